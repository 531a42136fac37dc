// A sed -E script: substitutions with back-references, line ranges, labels and branches.
names labels: () hoisted;

start = (command "\n")+;

command = address? "s/" pattern:regex "/" replacement:(r"[a-z ]" | backreference)* "/" "g"? where {
        require group_exists: forall b in self..backreference: int(b.n) <= count(pattern..group);
    }
    | address? ("d" | "p")
    | address? ("b " | "t ") name:label where { require label_exists: name in labels; }
    | ":" name:label where { require label_once: name not in local(labels); declare labels[name]; };

address = first:line ("," last:line)? where { require range_forward: not present(last) or int(first) <= int(last); };

regex = (atom ("*" | "+" | bounds)?)+;
atom = r"[a-z.]" | group | class;
group = "(" regex ("|" regex)* ")";
class = "[" low:r"[a-z]" "-" high:r"[a-z]" "]" where { require class_order: text(low) <= text(high); };
bounds = "{" least:r"[0-9]{1,2}" "," most:r"[0-9]{1,2}" "}" where { require bounds_order: int(least) <= int(most); };

backreference = "\\" n:r"[1-9]";
label = r"[a-z]{1,8}";
line = r"[1-9][0-9]{0,2}";

// A Markdown article with headings, and footnotes that are defined at the end.
names notes: () hoisted;

start = sections:section+ definitions:definition* where {
    require starts_with_title: len(sections[0].marks) == 1;
    require no_skipped_level: forall i in range(1, count(sections)): len(sections[i].marks) <= len(sections[i - 1].marks) + 1;
    require footnote_used: forall d in definitions: exists r in self..reference: r.id == d.id;
};

section = marks:r"#{1,6}" " " words "\n\n" paragraph*;
paragraph = sentence (" " sentence)* "\n\n";
sentence = words "." reference?;

reference = "[^" id:label "]" where { require footnote_defined: id in notes; };

definition = "[^" id:label "]: " words ".\n" where {
    require defined_once: id not in local(notes);
    declare notes[id];
};

label = r"[a-z0-9]{1,6}";
words = r"[A-Z][a-z]*( [a-z]+)*";

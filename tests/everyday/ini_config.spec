// An INI file with a required [main] section and ${key} references to earlier keys of the same section.
names options: ();

start = sections:section+;

section = "[" name:word "]\n" (entry | comment)* "\n" where { scope options; };

entry = key:word " = " value "\n" where {
    require key_once: lower(key) not in local(options);
    declare options[lower(key)];
};

value = r"[0-9]+" | "yes" | "no" | r#""[a-z ]*""# | reference;
reference = "${" key:word "}" where { require reference_known: lower(key) in options; };
comment = r"; [a-z ]*\n";
word = r"[A-Za-z][a-z_]*";

require section_once: distinct([text(s.name) for s in start.sections]);
require has_main: exists s in start.sections: s.name == "main";

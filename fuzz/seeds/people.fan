import os
<start> ::= <row>+ <Client:Server:bye>? [[ 'a' b'\xff' ]]
<row> ::= <age> ',' <name>{1,2} "\n" <byte>{int(<age>)}
<age> ::= <digit>{1,2} := str(7)
<name> ::= r'^[a-c]+$'
    | ('z' | """\101""")*
<bye> ::= rb'[\x00-\x10]' <LF>;
where int(<age>) > 18 and not str(<name>).startswith("a")
where forall <r> in <row>: len(str(<r>.<name>)) < 3
where exists <n> in <start>..<name>: str(<n>) in ["a", "b"]
where os.path.exists(str(<name>))

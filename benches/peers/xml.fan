<start> ::= <element>
<element> ::= <open> <attributes> ">" <child> <close>
<open> ::= "<" <name>
<close> ::= "</" <name> ">"
<child> ::= <element> | <text>
<attributes> ::= <attribute>*
<attribute> ::= " " <name> "=\"" <text> "\""
<name> ::= <letter>+
<text> ::= <character>+
<character> ::= <letter> | <digit> | " "
<letter> ::= "a" | "b" | "c" | "d" | "e" | "f" | "g" | "h" | "i" | "j" | "k" | "l" | "m" | "n" | "o" | "p" | "q" | "r" | "s" | "t" | "u" | "v" | "w" | "x" | "y" | "z"
<digit> ::= "0" | "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9"

where forall <e> in <element>: <e>.<open>.<name> == <e>.<close>.<name>
where forall <s> in <attributes>: len({str(n) for n in *<s>..<name>}) == |<s>..<name>|

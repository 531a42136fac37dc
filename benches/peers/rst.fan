<start> ::= <block>+
<block> ::= <title> | <paragraph> | <label> | <enumeration>
<title> ::= <words> "\n" <underline> "\n\n"
<underline> ::= "===" "="+
<paragraph> ::= <words> (" " <used> "_")? "\n\n"
<label> ::= ".. _" <defined> ":\n\n" <words> "\n\n"
<enumeration> ::= ("#. " <words> "\n")+ "\n"
<used> ::= <word>
<defined> ::= <word>
<words> ::= <word> (" " <word>)*
<word> ::= <letter>+
<letter> ::= "a" | "b" | "c" | "d" | "e" | "f" | "g" | "h" | "i" | "j" | "k" | "l" | "m" | "n" | "o" | "p" | "q" | "r" | "s" | "t" | "u" | "v" | "w" | "x" | "y" | "z"

where forall <t> in <title>: len(str(<t>.<underline>)) >= len(str(<t>.<words>))
where forall <u> in <used>: exists <d> in <defined>: str(<u>) == str(<d>)
where len({str(d) for d in *<defined>}) == |<defined>|

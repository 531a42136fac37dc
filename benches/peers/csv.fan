<start> ::= <record>+
<record> ::= <field> <more>* "\n"
<more> ::= ";" <field>
<field> ::= <plain>+ | "\"" <quoted>+ "\""
<plain> ::= <letter> | <digit>
<quoted> ::= <plain> | " " | ";"
<letter> ::= "a" | "b" | "c" | "d" | "e" | "f" | "g" | "h" | "i" | "j" | "k" | "l" | "m" | "n" | "o" | "p" | "q" | "r" | "s" | "t" | "u" | "v" | "w" | "x" | "y" | "z"
<digit> ::= "0" | "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9"

where forall <a> in <record>: forall <b> in <record>: |<a>..<field>| == |<b>..<field>|

<start> ::= "void run(void)" <block>
<block> ::= "{" <items> "}"
<items> ::= "" | <declaration> <items> | <statement> <items>
<declaration> ::= "int " <letter> ";"
<statement> ::= <block> | "if(" <expr> ")" <statement> | "while(" <expr> ")" <statement> | "do " <statement> "while(" <expr> ");" | <expr> ";"
<expr> ::= <variable> "=" <expr> | <sum> "<" <sum> | <sum>
<sum> ::= <term> | <term> "+" <sum> | <term> "-" <sum>
<term> ::= <variable> | <digit>
<variable> ::= <letter>
<letter> ::= "a" | "b" | "c" | "d" | "e" | "f" | "g" | "h" | "i" | "j" | "k" | "l" | "m" | "n" | "o" | "p" | "q" | "r" | "s" | "t" | "u" | "v" | "w" | "x" | "y" | "z"
<digit> ::= "0" | "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9"

def scope_errors(node, scopes):
    kind = str(node.symbol)
    if kind == "<declaration>":
        name = str(node)[4]
        errors = int(name in scopes[-1])
        scopes[-1].add(name)
        return errors
    if kind == "<variable>":
        return int(all(str(node) not in scope for scope in scopes))
    inner = scopes + [set()] if kind == "<block>" else scopes
    return sum(scope_errors(child, inner) for child in node.children)

where scope_errors(<start>, []) == 0

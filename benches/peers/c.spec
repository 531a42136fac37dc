names variables: ();

start = "void run(void)" block;
block = "{" (declaration | statement)* "}" where { scope variables; };
declaration = "int " name:letter ";" where {
    require not_redeclared: name not in local(variables);
    declare variables[name];
};
statement = block | "if(" expr ")" statement | "while(" expr ")" statement | "do " statement "while(" expr ");" | expr ";";
expr = variable "=" expr | sum "<" sum | sum;
sum = term (r"[+-]" term)*;
term = variable | r"[0-9]";
variable = name:letter where { require declared: name in variables; };
letter = r"[a-z]";

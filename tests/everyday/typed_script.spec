// A tiny statically typed scripting language with constants, variables and blocks.
type Ty = Num | Str | Bool;
type Binding = Binding(ty: Ty, mutable: bool);
names vars: Binding;

skip r"[ \n]+";
set spaced = true;
token ident = r"[a-z]{1,3}[0-9]";

start = statement+;
block = "{" @indent statement* @dedent @line "}" where { scope vars; };

statement = @line kind:("const" | "var") name:ident "=" e:expr ";" where {
        require not_redeclared: name not in local(vars);
        declare vars[name] = Binding(e.ty, kind == "var");
    }
    | @line target:variable "=" e:expr ";" where {
        require not_constant: target.binding.mutable;
        require assignment_type: e.ty == target.ty;
    }
    | @line ("if" | "while") c:expr block where { require condition_is_bool: c.ty == Bool; };

expr = atom
    | a:atom "<" b:atom where { require operand_types: a.ty == Num and b.ty == Num; let ty = Bool; }
    | a:atom ".." b:atom where { require operand_types: a.ty == Str and b.ty == Str; let ty = Str; }
    | a:atom ("+" | "*") b:atom where { require operand_types: a.ty == Num and b.ty == Num; let ty = Num; };

atom = r"[0-9]+" where { let ty = Num; }
    | r#""[a-z]*""# where { let ty = Str; }
    | ("true" | "false") where { let ty = Bool; }
    | "(" expr ")"
    | variable;

variable = name:ident where { require declared: name in vars; let binding = vars[name]; let ty = binding.ty; };

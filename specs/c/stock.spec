// Ready-made declarations, for the mistakes that need a setting which chance seldom gives.
//
// Each is only one case of the general rules, and means the same. The alternatives that use them weigh
// little, so valid programs have few; violate mode turns to them when the usual ones lead nowhere.

stock_line = @2 stock_declaration[File] @line | stock_array @line | @2 stock_object @line;

stock_external = @3 stock_pair @line | @2 stock_alias @line | record_definition_line
    | @3 opaque_line function_definition[Definition] @line;

stock_declaration[place: Place] = s:stock_specifiers[place] init_declarator[s.ty, s.words, s.align, place] ";";

stock_array = "char" d:init_declarator[Char, [], 0, File] ";" where {
    prefer present(d.ty) and d.ty is Array and (d.ty.length is Fixed implies d.ty.length.n <= 4);
};

stock_object = r:stock_record d:init_declarator[r.ty, [], 0, File] ";" where { prefer d.ty is Record; };

// A typedef name for a function type, and a use of it.
stock_alias = "typedef" "int" d:init_declarator[Int, ["typedef"], 0, File] ";"
    @line again:ident init_declarator[d.ty, [], 0, File] ";" where {
        when again == d.id;
        prefer d.ty is Func;
    };

// One name, declared twice.
stock_pair =
      "typedef" "int" first:init_declarator[Int, ["typedef"], 0, File] ";" @line
      "typedef" "int" again:init_declarator[Int, ["typedef"], 0, File] ";" where { prefer again.id == first.id; }
    | @2 "static" "int" first:init_declarator[Int, ["static"], 0, File] ";" @line
      ("extern" "int" again:init_declarator[Int, ["extern"], 0, File] | @3 "int" again:init_declarator[Int, [], 0, File]) ";"
      where { prefer again.id == first.id; };

stock_specifiers[place: Place] =
      @6 "char" where { let ty = Char; let words: [text] = []; let align = 0; }
    | @6 r:stock_record where { prefer not place is ForLoop; let ty = r.ty; let words: [text] = []; let align = 0; }
    | @2 "extern" "int" where { let ty = Int; let words = ["extern"]; let align = 0; }
    | "static" "int" where { let ty = Int; let words = ["static"]; let align = 0; }
    | @2 "_Thread_local" "int" where { let ty = Int; let words = ["_Thread_local"]; let align = 0; }
    | @2 "static" "inline" "int" where { prefer place is File; let ty = Int; let words = ["static", "inline"]; let align = 0; }
    | @2 "_Alignas" @glue "(" n:decimal ")" "long" where {
        when n in ["1", "2", "4", "8", "16"];
        let ty = Long;
        let words = ["_Alignas"];
        let align = int(n);
    };

// A bit-field and a flexible array member.
stock_record = "struct" open_brace "unsigned" bits:ident ":" width:decimal ";" "char" rest:ident open_bracket close_bracket ";" close_brace where {
    when width in ["1", "3", "7"] and bits != rest and not is_alias(bits, aliases) and not is_alias(rest, aliases);
    let ty = Record("struct", here());
    declare records[ty.id] = lay_out("struct",
        [Member(bits, UInt, int(width), 0, 0), Member(rest, Array(Char, Open), -1, 0, 0)], records);
};

// Locals for the expression after them to misuse.
stock_locals =
    @line "register" "char" "*" @glue local_name[Ptr(Char), Register] "=" zero ";"
    @line "const" "int" local_name[qualify(Int, 1), Object] "=" zero ";"
    @line "void" "(" "*" @glue local_name[Ptr(Func(Void, [Ptr(Char)], Variadic)), Object] ")" @glue "(" "char" "*" "," "..." ")" ";"
    @line r:stock_record local_name[r.ty, Object] ";"
    @line tag:local_tag ";" @line "extern" t:record_reference init_declarator[t.ty, ["extern"], 0, Block] ";"
    where { prefer t.ty == tag.ty; };

stock_vla = "int" size:local_name[Int, Object] "=" plain_integer ";"
    @line "char" local_name[Array(Char, Variable), Object] open_bracket again:ident close_bracket ";" where {
        when again == text(size);
        declare vlas[here()];
    };

// It has a label that no jump from outside may go to.
stock_block = open_brace @indent @line stock_vla @line label_name @glue ":" @line full_effect ";" @dedent @line close_brace
    where { scope vars, aliases, tags, vlas; };

local_name[t: Ty, kind: Kind] = name:ident where {
    when not is_alias(name, aliases);
    require no_redeclaration: name not in local(vars);
    declare vars[name] = Named(only_if(name not in local(vars), t), kind, NoLinkage);
};

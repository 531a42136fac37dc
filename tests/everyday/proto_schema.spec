// A proto3 schema: messages and enums, which may be used before they are defined.
names types: () hoisted;
names fields: ();

skip r"[ \n]+";
set spaced = true;
token type_name = r"[A-Z][a-z]+";
token ident = r"[a-z][a-z_]*";
token constant = r"[A-Z][A-Z_]+";
token number = r"0|[1-9][0-9]*";

start = "syntax" "=" "\"proto3\"" ";" @line (message | enumeration)+;

message = "message" name:type_name "{" @indent members:field* @dedent @line "}" @line where {
    scope fields;
    require type_once: name not in local(types);
    require numbers_unique: distinct([int(f.tag) for f in members]);
    declare types[name];
};

field = @line "repeated"? field_type name:ident "=" tag:number ";" where {
    require field_once: name not in local(fields);
    require number_allowed: 1 <= int(tag) <= 536870911 and not (19000 <= int(tag) <= 19999);
    declare fields[name];
};

field_type = "int32" | "string" | "bool" | name:type_name where { require type_defined: name in types; };

enumeration = "enum" name:type_name "{" (constant "=" numbers:number ";")+ "}" @line where {
    require type_once: name not in local(types);
    require first_is_zero: int(numbers[0]) == 0;
    declare types[name];
};

// A SQL script that creates tables and inserts rows into them.
names tables: [text];

skip r"[ \n]+";
set spaced = true;
token ident = r"[a-z][a-z0-9_]*";

start = (create | insert)+;

create = "CREATE" "TABLE" name:ident "(" columns:column ("," columns:column)* ")" ";" @line where {
    require table_is_new: name not in tables;
    require column_once: distinct([text(c.name) for c in columns]);
    declare tables[name] = [text(c.kind) for c in columns];
};

column = name:ident kind:("INT" | "TEXT" | "BOOL");

insert = "INSERT" "INTO" name:ident "VALUES" "(" items:literal ("," items:literal)* ")" ";" @line where {
    require table_exists: name in tables;
    let kinds = tables[name];
    require value_count: count(items) == count(kinds);
    require value_types: forall i in range(min(count(items), count(kinds))): items[i].kind == "NULL" or items[i].kind == kinds[i];
};

literal = r"-?[0-9]+" where { let kind = "INT"; }
    | r"'[a-z ]*'" where { let kind = "TEXT"; }
    | ("TRUE" | "FALSE") where { let kind = "BOOL"; }
    | "NULL" where { let kind = "NULL"; };

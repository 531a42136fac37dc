// SQLite scripts that create, fill, change and query tables, in which every name resolves and every arity fits.

set extension = "sql";
set size = 1500;
// SQLite's parser has a stack of 100 symbols.
set max_repeat = 12;
set spaced = true;
set no_space_before = [";", ",", ")", "."];
set no_space_after = ["(", "."];

skip r"[ \t\r\n\x0c\u{feff}]+" | r"--[^\n]*" | r"/\*([^*]|\*+[^*/])*\*+/";

token name = @0 r"[A-Za-z_[^\x00-\x7f\u{feff}]]" name_part*
    | r"(id|item|price|owner|city|title|score|kind|stock|label|note|tag|cost|region|part|grade|code|unit|team|shop|batch|zone|lot)(_[a-z]|[0-9])?";
name_part = r"[A-Za-z0-9_$[^\x00-\x7f]]";
token parameter = r"\?[0-9]*" | r"[:@$]" name_part+;
token quoted_name = r#""[^"]+"|`[^`]+`|\[[^\]]+\]"#;
token integer = @0 r"[0-9]+" | @24 r"[0-9]" | @12 r"[1-9][0-9]{1,3}" | machine_edge;
// Around the limits of integers of 8 to 64 bits, and of the whole numbers that a double has.
machine_edge = r"12[78]|25[56]|3276[78]|6553[56]|214748364[78]|429496729[56]|900719925474099[23]|922337203685477580[78]|1844674407370955161[56]";
token real = @0 r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+|0[xX][0-9A-Fa-f]+" | r"[1-9]?[0-9]\.[0-9]{1,2}";
token string = @0 r"'([^']|'')*'" | @20 r"'[a-z]{1,8}'" | @4 r"'([a-z%_ é]|''){0,6}'" | "'" awkward_text "'";
// Texts that a driver or a later query may take for something else. A real NUL would end the statement.
awkward_text = "\\u0000" | "__proto__" | "NULL" | "NaN" | "--" | ";" | "\\" | "0" | machine_edge;
token blob = @0 r"[xX]'([0-9A-Fa-f]{2})*'" | r"x'([0-9a-f]{2}){0,4}'";
// A number that runs into a name, and a blob that is not whole bytes.
reject r"([0-9]+\.?[0-9]*|\.[0-9]+)[A-Za-z_$[^\x00-\x7f]]" name_part* | r"[xX]'[^']*'";

// A table or a subquery in a `FROM`. `depth` counts the queries around it.
type Source = Source(columns: [text], depth: int, schema: text);
type Column = Column(ambiguous: bool, depth: int);
// A name that `AS` or a lone `*` gives to a result column.
type ResultName = ResultName(aggregate: bool, depth: int);
// Where an expression stands. `aggregates` tells whether it may have aggregate functions. The rest
// only shapes the output: it reads no query outside `lowest`, and may have to qualify its columns.
type Context = Context(depth: int, lowest: int, aggregates: bool, qualify: bool);

// All keys are in lower case, without quotes. Those of temporary tables and indexes start with `temp.`.
// The columns of each table, which are `[]` once it is dropped.
names tables: [text];
// The table of each index, which is `""` once it is dropped.
names indexes: text;
// The columns so far of one list: a table, an index, a `SET` or a `FROM`.
names listed: ();
names sources: Source hoisted;
names columns: Column hoisted;
names result_names: ResultName;

identifier = n:name where { let key = lower(n); }
    | @0 n:soft_keyword where { let key = lower(n); }
    | @0 n:quoted_name where { let key = lower(n[1:len(n) - 1]); };
// Some of the keywords that SQLite also takes as names.
soft_keyword = i"ASC" | i"BEGIN" | i"CASCADE" | i"DESC" | i"END" | i"IGNORE" | i"KEY" | i"OFFSET" | i"REPLACE";

// A statement may be empty, and the last needs no semicolon.
start = (statement ";" @line | @0 ";")+ (@0 statement | "") | @0 statement?;

statement = @2 create_table
    | @14 use_of_tables where { prefer count(tables) > 0; }
    | @0 drop
    | @0 rename_table
    | @0 (i"BEGIN" locking? | i"COMMIT" | i"END" | i"ROLLBACK") i"TRANSACTION"?
    | @0 i"PRAGMA" (schema ".")? identifier ("=" (identifier | literal | i"ON"))?;
locking = n:name where { when upper(n) in ["DEFERRED", "IMMEDIATE", "EXCLUSIVE"]; };

use_of_tables = @2 create_index | add_column | @4 insert | @2 update | delete | @7 select[0, 0, 0];

// The schema

fn is_table(key: text, known: names([text])) -> bool = key in known and known[key] != [];
fn is_index(key: text, known: names(text)) -> bool = key in known and known[key] != "";
fn key_in(schema: text, key: text) -> text = if schema == "temp" then "temp." ++ key else key;

schema = n:identifier where {
    when n.key in ["main", "temp"];
    let key = n.key;
};

// A name with the schema that it is written with, or else `otherwise`.
qualified[otherwise: text] = n:identifier where { let schema = otherwise; let key = n.key; }
    | @0 s:schema "." n:identifier where { let schema = s.key; let key = n.key; };

create_table = i"CREATE" n:new_table "(" @indent
    @line items:column_definition
    (@5 ("," @line items:column_definition){1,5} | ("," @line items:column_definition){12,14} | @0 ("," @line items:column_definition)*)
    (@0 ("," table_constraint)+ | "") @dedent @line ")" (@0 table_options | "")
    where {
        scope listed;
        declare tables[n.stored] = [item.key for item in items];
    }
    | @0 i"CREATE" n:new_table i"AS" q:select[0, 0, 0] where { declare tables[n.stored] = q.names; }
    // The table stays as it is, and the names in the new definition are not looked at.
    | @0 i"CREATE" existing_table (
        "(" unread_column ("," unread_column)* ("," table_constraint)* ")" table_options?
        | i"AS" select[0, 0, 0]
    );
unread_column = identifier column_type? column_constraint;

table_options = table_option ("," table_option)*;
table_option = n:name where { when upper(n) == "STRICT"; }
    | n:name m:name where { when upper(n) == "WITHOUT" and upper(m) == "ROWID"; };

if_not_exists = i"IF" i"NOT" i"EXISTS";
temporary = n:name where { when upper(n) in ["TEMP", "TEMPORARY"]; };

new_table = i"TABLE" (@0 if_not_exists | "") n:new_name["main"] where { let stored = n.stored; }
    | @0 i"TABLE" if_not_exists? s:schema "." n:new_name[s.key] where { let stored = n.stored; }
    | @0 temporary i"TABLE" if_not_exists? (s:schema ".")? n:new_name["temp"] where {
        when s.key == "temp";
        let stored = n.stored;
    };

existing_table = t:temporary? i"TABLE" if_not_exists n:qualified[if present(t) then "temp" else "main"] where {
    when is_table(key_in(n.schema, n.key), tables) and (present(t) implies n.schema == "temp");
};

new_name[schema: text] = n:identifier where {
    let stored = key_in(schema, n.key);
    /// A new table or index has a name that no table or index of its schema has.
    require name_unused: not is_table(stored, tables) and not is_index(stored, indexes);
};

column_definition = n:identifier (@6 column_type | "") column_constraint where {
    /// The columns of a table have different names.
    require distinct_columns: n.key not in local(listed);
    declare listed[n.key];
    let key = n.key;
};

column_type = t:name (@0 name+ | "") (@0 "(" integer ("," integer)? ")" | "") where {
    prefer t in ["INTEGER", "TEXT", "REAL", "NUMERIC", "BLOB"];
};

// Nothing is generated that could make a later `INSERT` or `UPDATE` fail on its data.
column_constraint = @6 "" | @2 default | i"COLLATE" collation
    | @0 (default | i"COLLATE" collation | i"NOT"? i"NULL" | i"UNIQUE" | i"PRIMARY" i"KEY" i"AUTOINCREMENT"? | references | check)+;
default = i"DEFAULT" (literal | @0 "-" literal | @0 name);
collation = n:name where { when upper(n) in collations(); prefer n in collations(); };
fn collations() -> [text] = ["NOCASE", "RTRIM", "BINARY"];
references = i"REFERENCES" identifier name_list? (i"ON" (i"DELETE" | i"UPDATE") (i"CASCADE" | i"SET" i"NULL"))*;
table_constraint = (i"CONSTRAINT" identifier)?
    ((i"PRIMARY" i"KEY" | i"UNIQUE") name_list | i"FOREIGN" i"KEY" name_list references | check);
name_list = "(" identifier ("," identifier)* ")";
check = i"CHECK" "(" (identifier | literal) comparison_operator (identifier | literal) ")";

// A temporary table hides another of its name.
table = t:table_in["main"] where { when not is_table("temp." ++ t.key, tables); let key = t.key; let schema = "main"; let columns = t.columns; }
    | @0 t:table_in["temp"] where { when is_table("temp." ++ t.key, tables); let key = t.key; let schema = "temp"; let columns = t.columns; }
    | @0 s:schema "." t:table_in[s.key] where { let key = t.key; let schema = s.key; let columns = t.columns; };

table_in[schema: text] = n:identifier where {
    when schema == "main";
    /// A table is created before it is used, and not dropped.
    require table_exists: n.key in tables and tables[n.key] != [];
    let key = n.key;
    let columns = if tables[n.key] != [] then tables[n.key] else none;
}
    | @0 n:identifier where {
        when schema == "temp";
        require table_exists: is_table("temp." ++ n.key, tables);
        let key = n.key;
        let columns = if tables["temp." ++ n.key] != [] then tables["temp." ++ n.key] else none;
    };

column_of[columns: [text]] = n:identifier where {
    /// An index, an `INSERT` or a `SET` names columns of its own table.
    require column_in_table: n.key in columns;
    prefer n.key not in local(listed);
    declare listed[n.key];
};

create_index = i"CREATE" (@0 i"UNIQUE" | "") i"INDEX" (@0 if_not_exists | "") n:new_name["main"] i"ON" t:table_in["main"] indexed[t.columns] where {
    when not is_table("temp." ++ t.key, tables);
    declare indexes[n.stored] = t.key;
}
    // An index is in the schema of its table.
    | @0 i"CREATE" i"UNIQUE"? i"INDEX" if_not_exists? n:new_name["temp"] i"ON" t:table_in["temp"] indexed[t.columns] where {
        when is_table("temp." ++ t.key, tables);
        declare indexes[n.stored] = "temp." ++ t.key;
    }
    | @0 i"CREATE" i"UNIQUE"? i"INDEX" if_not_exists? s:schema "." n:new_name[s.key] i"ON" t:table_in[s.key] indexed[t.columns] where {
        declare indexes[n.stored] = key_in(s.key, t.key);
    }
    | @0 i"CREATE" i"UNIQUE"? i"INDEX" if_not_exists n:qualified[""] i"ON" t:identifier
        "(" identifier direction ("," identifier direction)* ")" where {
        let schema = if n.schema != "" then n.schema else if is_table("temp." ++ t.key, tables) then "temp" else "main";
        when is_index(key_in(schema, n.key), indexes) and is_table(key_in(schema, t.key), tables);
    };
indexed[columns: [text]] = "(" column_of[columns] direction ("," column_of[columns] direction)* ")" where { scope listed; };
direction = @4 "" | i"ASC" | i"DESC";

add_column = i"ALTER" i"TABLE" t:table i"ADD" i"COLUMN"? n:identifier column_type? column_constraint where {
    /// The columns of a table have different names.
    require distinct_columns: n.key not in t.columns;
    declare tables[key_in(t.schema, t.key)] = t.columns ++ [n.key];
};

rename_table = i"ALTER" i"TABLE" t:table rename:name to:name n:new_name[t.schema] where {
    when upper(rename) == "RENAME" and upper(to) == "TO";
    let old = key_in(t.schema, t.key);
    declare tables[old] = [];
    declare tables[n.stored] = t.columns;
    declare indexes[index] = n.stored for index in keys(indexes) if indexes[index] == old;
};

drop = i"DROP" i"TABLE" t:dropped_table where {
    declare tables[t.stored] = [];
    declare indexes[index] = "" for index in keys(indexes) if indexes[index] == t.stored;
}
    | i"DROP" i"INDEX" optional:if_exists? n:qualified[""] where {
        let stored = key_in(if n.schema == "" and is_index("temp." ++ n.key, indexes) then "temp" else n.schema, n.key);
        when present(optional) or is_index(stored, indexes);
        declare indexes[stored] = "";
    };
if_exists = i"IF" i"EXISTS";

dropped_table = t:table where { let stored = key_in(t.schema, t.key); }
    | if_exists n:qualified[""] where {
        let stored = key_in(if n.schema == "" and is_table("temp." ++ n.key, tables) then "temp" else n.schema, n.key);
    };

// Changing rows

insert = insert_into t:table (rows[count(t.columns)] | @0 i"DEFAULT" i"VALUES")
    | insert_into t:table "(" list:column_list[t.columns] ")" rows[count(list.items)] where { scope listed; };
insert_into = i"INSERT" (@9 "" | i"OR" (i"IGNORE" | i"REPLACE" | @0 failing)) i"INTO" | @0 i"REPLACE" i"INTO";
failing = i"ROLLBACK" | n:name where { when upper(n) in ["ABORT", "FAIL"]; };
column_list[columns: [text]] = items:column_of[columns] ("," items:column_of[columns])*;

rows[width: int] = @5 i"VALUES" row[width] ("," row[width])* | @indent @line select[0, 0, width] @dedent;
row[width: int] = "(" items:value ("," items:value)* ")" where {
    /// A row has one value for each column that it is inserted into.
    require one_value_per_column: count(items) == width;
    prefer count(items) <= width + 12;
};
value = @8 literal | @1 expression[Context(0, 0, false, false)];

update = i"UPDATE" (@0 i"OR" (i"IGNORE" | i"REPLACE" | failing) | "") t:target i"SET" assignment[t.columns] ("," assignment[t.columns])*
    (@4 i"WHERE" condition[Context(0, 0, false, false)] | "")
    where { scope sources, columns, listed; };
assignment[columns: [text]] = column_of[columns] "=" expression[Context(0, 0, false, false)];

delete = i"DELETE" i"FROM" target (@6 i"WHERE" condition[Context(0, 0, false, false)] | "")
    where { scope sources, columns; };

target = t:table where {
    declare sources[t.key] = Source(t.columns, 0, t.schema);
    declare columns[c] = Column(false, 0) for c in t.columns;
    let columns = t.columns;
};

// Queries

// `wanted` is the number of columns that the query must have, or 0 for any.
select[depth: int, lowest: int, wanted: int] =
      @9 q:query[depth, lowest, wanted, true] where { let names = q.names; }
    | q:query[depth, lowest, wanted, false] more:compound[depth, lowest, q.width] (@0 compound_order | "") limit
        where { let names = q.names; };
compound[depth: int, lowest: int, wanted: int] =
    (i"UNION" i"ALL"? | i"INTERSECT" | i"EXCEPT") query[depth, lowest, wanted, false] (@0 compound[depth, lowest, wanted] | "");
compound_order = i"ORDER" i"BY" (identifier | integer) direction ("," (identifier | integer) direction)*;

// A query that is not `whole` is a part of a compound, and has no `ORDER BY` or `LIMIT` of its own.
query[depth: int, lowest: int, wanted: int, whole: bool] =
      @8 i"SELECT" quantifier r:results[Context(depth, lowest, true, false), wanted] from[depth]
        clauses[depth, lowest] ending[depth, r.width, whole] where {
        scope sources, columns, listed, result_names;
        let names = r.names;
        let width = r.width;
    }
    | i"SELECT" quantifier f:all_from[depth] clauses[depth, lowest] ending[depth, count(f.names), whole] where {
        scope sources, columns, listed, result_names;
        /// A query has as many columns as its place needs: in an `INSERT`, in a compound, or one as a value.
        require result_column_count: wanted == 0 or count(f.names) in [wanted];
        prefer wanted <= 1;
        let names = f.names;
        let width = count(f.names);
    }
    | @0 i"SELECT" quantifier r:starred_results[Context(depth, lowest, true, false)] f:from[depth]
        clauses[depth, lowest] ending[depth, count(expanded(r.keys, f)), whole] where {
        scope sources, columns, listed, result_names;
        let names = expanded(r.keys, f);
        let width = count(names);
        require result_column_count: wanted == 0 or width == wanted;
    }
    | @0 i"SELECT" quantifier r:results[Context(depth, lowest, true, false), wanted] clauses[depth, lowest]
        ending[depth, r.width, whole] where {
        scope sources, columns, listed, result_names;
        let names = r.names;
        let width = r.width;
    };
quantifier = @8 "" | i"DISTINCT" | @0 i"ALL";

all_from[depth: int] = "*" f:from[depth] where {
    declare result_names[key] = ResultName(false, depth) for key in f.names;
    let names = f.names;
};

results[c: Context, wanted: int] =
    items:result[c] ("," items:result[c])* where {
        /// A query has as many columns as its place needs: in an `INSERT`, in a compound, or one as a value.
        require result_column_count: wanted == 0 or count(items) == wanted;
        prefer count(items) <= wanted + 13;
        declare result_names[item.key] = item.given for item in items if present(item.given);
        let names = [item.key for item in items];
        let width = count(items);
    };

// Results with a star among them. The key of a star is `*`, after the name of its source if it has one.
starred_results[c: Context] = items:result_or_star[c] ("," items:result_or_star[c])* where {
    let keys = [item.key for item in items];
    when self != "*" and exists key in keys: ends_with(key, "*");
    declare result_names[item.key] = item.given for item in items if present(item.given);
};
result_or_star[c: Context] = result[c] | "*" where { let key = "*"; } | n:identifier "." "*" where {
    require source_in_from: n.key in sources;
    let key = n.key ++ "*";
};

/// The names of results, with each star replaced by the columns of its sources.
fn expanded(keys: [text], from: from) -> [text] = flatten([
    if key == "*" then from.names
    else if ends_with(key, "*") then flatten([s.names for s in [from.first] ++ [j.s for j in from.joins] if s.key ++ "*" == key])
    else [key]
    for key in keys
]);

result[c: Context] = @3 n:column[c] where { let key = n.key; }
    | @2 e:expression[c] (i"AS" | @0 "") n:identifier where {
        let key = n.key;
        let given = ResultName(exists call in e..aggregate: call.depth == c.depth, c.depth);
    }
    | @0 e:expression[c] where {
        // A bare column is for the first alternative. Otherwise n of them could be read in 2^n ways.
        when not matches(e, r"[A-Za-z_[^\x00-\x7f]][A-Za-z0-9_$.[^\x00-\x7f]]*") or lower(e) == "null"
            or lower(e) in result_names or lower(e) in built_in_names();
        let key = "";
    };

from[depth: int] = i"FROM" first:source[depth] joins:join[depth]* where {
    prefer count(joins) <= 2;
    let names = first.names ++ flatten([item.names for item in joins]);
};

join[depth: int] =
      @5 (@3 "" | i"INNER" | @2 i"LEFT" i"OUTER"?) i"JOIN" s:source[depth]
        i"ON" condition[Context(depth, depth, false, true)] where { let names = s.names; }
    | ("," | i"CROSS" i"JOIN" | @0 i"JOIN") s:source[depth] where { let names = s.names; };

source[depth: int] = s:named_source[depth] where {
    prefer s.key not in local(sources);
    declare sources[s.key] = Source(s.names, depth, s.schema);
    declare columns[c] = Column(c in local(listed), depth) for c in s.names;
    declare listed[c] for c in s.names;
    let key = s.key;
    let names = s.names;
};

named_source[depth: int] =
      @5 t:table where { let key = t.key; let schema = t.schema; let names = t.columns; }
    | @4 t:table (i"AS" | @0 "") n:alias where { let key = n.key; let schema = t.schema; let names = t.columns; }
    | "(" q:select[depth + 1, depth + 1, 0] ")" (i"AS" | @0 "") n:alias where {
        prefer depth < 2;
        let key = n.key;
        let schema = "";
        let names = q.names;
    }
    | @0 "(" q:select[depth + 1, depth + 1, 0] ")" where { let key = ""; let schema = ""; let names = q.names; };
alias = identifier;

// SQLite does not let `GROUP BY` and `ORDER BY` read an outer query.
clauses[depth: int, lowest: int] =
    (@3 i"WHERE" condition[Context(depth, lowest, false, false)] | @2 "")
    (i"GROUP" i"BY" term[Context(depth, depth, false, false)] ("," term[Context(depth, depth, false, false)])*
        (i"HAVING" condition[Context(depth, depth, true, false)])? | @3 "");
term[c: Context] = column[c] | @0 expression[c];

ending[depth: int, width: int, whole: bool] =
      @2 ""
    | i"ORDER" i"BY" ordering[depth, width] ("," ordering[depth, width])* limit where { when whole; }
    | limit_clause where { when whole; };
ordering[depth: int, width: int] =
      @3 column[Context(depth, depth, true, false)] direction
    | n:integer direction where {
        /// A number in `ORDER BY` is the position of a result column.
        require order_position_in_range: 1 <= int(n) <= width;
    }
    // On its own, the name of a result comes before any column.
    | @0 n:identifier direction where { when n.key in local(result_names); }
    // A number beyond 32 bits is a constant, and not a position.
    | @0 e:expression[Context(depth, depth, true, false)] direction where {
        when not matches(e, r"[0-9]+") or int(e) >= 1 << 31;
    };
limit = @3 "" | limit_clause;
limit_clause = i"LIMIT" (row_count | @0 parameter) (i"OFFSET" (row_count | @0 parameter) | @3 "");
// A number beyond 64 bits is a real, which fails here when the statement runs.
row_count = n:integer where { prefer int(n) < 1 << 63; };

// Expressions. Precedence changes no constraint, so these rules have only the levels that syntax needs.

condition[c: Context] = test[c] (@3 "" | (i"AND" | i"OR") condition[c]);

test[c: Context] = @10 sum[c] comparison_operator sum[c]
    | @2 (@4 column[c] | call[c] | @0 sum[c]) i"IS" i"NOT"? i"NULL"
    | sum[c] i"NOT"? i"BETWEEN" sum[c] i"AND" sum[c]
    | sum[c] i"NOT"? (i"LIKE" | i"GLOB") (string | @0 sum[c])
    | sum[c] i"NOT"? i"IN" "(" (literal | @0 sum[c]) ("," (literal | @0 sum[c]))* ")"
    | sum[c] i"NOT"? i"IN" subquery[c, 1]
    | i"EXISTS" subquery[c, 0]
    | i"NOT" test[c]
    | @0 sum[c];
comparison_operator = @4 "=" | "<" | "<=" | ">" | ">=" | "<>" | "!=" | @0 "==";

expression[c: Context] = @12 sum[c] | @1 condition[c];

sum[c: Context] = operand[c] (@5 "" | ("+" | "-" | "*" | "/" | "%" | "||" | @0 r"&|\||<<|>>") sum[c]);

operand[c: Context] = @24 column[c] | @10 literal | @4 call[c] | @6 aggregate[c]
    | @1 subquery[c, 1]
    | "(" expression[c] ")"
    | ("-" | @0 "+" | @0 "~") @glue operand[c]
    | i"CAST" @glue "(" expression[c] i"AS" (column_type | @0 "") ")"
    | i"CASE" (@0 sum[c] | "") i"WHEN" condition[c] i"THEN" sum[c] (@0 (i"WHEN" condition[c] i"THEN" sum[c])+ | "")
        (i"ELSE" sum[c])? i"END"
    | @0 operand[c] i"COLLATE" collation
    | @0 parameter
    | @0 result_name[c]
    | @0 n:identifier where { when n.key in built_in_names(); };
fn built_in_names() -> [text] = ["true", "false", "rowid", "current_timestamp"];

// A name is looked up from the innermost query outward: in each, first the columns and then the results.
result_name[c: Context] = n:identifier where {
    when n.key in result_names;
    let found = result_names[n.key];
    /// A column that two tables of a query have is written with its table.
    require column_unambiguous: n.key not in columns or columns[n.key].depth < found.depth;
    /// An aggregate stands among the results, in `HAVING` or in `ORDER BY`, and not inside another.
    require aggregate_placement: c.aggregates or not found.aggregate or found.depth < c.depth;
};

subquery[c: Context, width: int] = "(" select[c.depth + 1, c.lowest, width] ")" where {
    prefer c.depth < 2 and not c.qualify;
    // SQLite drops the results of an inner query that nothing reads, without checking a subquery among them.
    prefer c.depth == 0 or not c.aggregates;
};

literal = @6 integer | @4 string | real | i"NULL" | blob;

column[c: Context] =
      @2 n:identifier where {
        /// A column belongs to a table of this query, or of one around it.
        require column_exists: n.key in columns;
        let found = columns[n.key];
        /// A column that two tables of a query have is written with its table.
        require column_unambiguous: not found.ambiguous;
        prefer not c.qualify;
        prefer found.depth >= c.lowest;
        prefer n.key not in result_names or result_names[n.key].depth <= found.depth;
        let key = n.key;
    }
    | s:source_name[c] "." n:identifier where {
        /// A qualified column belongs to the table that it names.
        require column_in_source: n.key in s.columns;
        let key = n.key;
    };

source_name[c: Context] = n:identifier where {
    /// A qualifier is a table or an alias in the `FROM` of this query, or of one around it.
    require source_in_from: n.key in sources;
    let found = sources[n.key];
    prefer found.depth >= c.lowest;
    let columns = found.columns;
}
    | @0 s:schema "." n:identifier where {
        require source_in_from: n.key in sources and sources[n.key].schema == s.key;
        let columns = sources[n.key].columns;
    };

// Functions

call[c: Context] = @24 f:function_name @glue "(" a:arguments[c, arity(lower(f))] ")" where {
    // Current SQLite takes two or more arguments, and 3.40 only three.
    prefer lower(f) == "iif" implies count(a.items) in [1, 3];
}
    | f:name @glue "(" real_product[c] ")" where { when lower(f) == "abs"; };

// `abs` and `sum` fail when an integer overflows, so they are generated only on reals.
real_product[c: Context] = column[c] "*" real;

function_name = f:(name | @0 i"REPLACE") where {
    when lower(f) not in ["count", "sum", "avg", "total", "group_concat"];
    /// A function is one that SQLite has built in.
    require function_exists: lower(f) in scalar_functions();
    prefer lower(f) != "abs";
};

arguments[c: Context, counts: [int]] =
      @9 items:expression[c] ("," items:expression[c])* where {
        /// A function gets as many arguments as it takes.
        require argument_count: counts[0] <= count(items) <= counts[1];
        prefer count(items) <= 13;
    }
    | @1 "" where {
        /// A function gets as many arguments as it takes.
        require argument_count: counts[0] == 0;
    };

fn scalar_functions() -> [text] =
    ["abs", "length", "lower", "upper", "hex", "quote", "typeof", "unicode", "round", "trim", "ltrim", "rtrim",
        "ifnull", "nullif", "instr", "substr", "replace", "iif", "coalesce", "min", "max", "printf",
        "date", "time", "datetime", "julianday", "strftime", "random"];

/// The least and the greatest number of arguments.
fn arity(f: text) -> [int] =
    if f in ["abs", "length", "lower", "upper", "hex", "quote", "typeof", "unicode"] then [1, 1]
    else if f in ["round", "trim", "ltrim", "rtrim"] then [1, 2]
    else if f in ["ifnull", "nullif", "instr"] then [2, 2]
    else if f == "substr" then [2, 3]
    else if f == "replace" then [3, 3]
    else if f in ["coalesce", "iif", "min", "max"] then [2, 127]
    else if f == "random" then [0, 0]
    else [0, 127];

aggregate[c: Context] = aggregate_call[Context(c.depth, c.depth, false, c.qualify)] where {
    /// An aggregate stands among the results, in `HAVING` or in `ORDER BY`, and not inside another.
    require aggregate_placement: c.aggregates;
    let depth = c.depth;
};

aggregate_call[c: Context] =
      @3 f:name @glue "(" "*" ")" where { when lower(f) == "count"; }
    | @5 f:aggregate_name @glue "(" (@5 "" | i"DISTINCT") term[c] ")"
    | f:name @glue "(" real_product[c] ")" where { when lower(f) == "sum"; }
    | @0 f:name "(" expression[c] "," expression[c] ")" where { when lower(f) == "group_concat"; };
aggregate_name = f:name where {
    when lower(f) in ["count", "sum", "avg", "total", "min", "max", "group_concat"];
    prefer lower(f) != "sum";
};

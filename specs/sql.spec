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
token integer = @0 r"[0-9]+" | @2 r"[0-9]" | r"[1-9][0-9]{1,3}";
token real = @0 r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+|0[xX][0-9A-Fa-f]+" | r"[1-9]?[0-9]\.[0-9]{1,2}";
token string = @0 r"'([^']|'')*'" | @5 r"'[a-z]{1,8}'" | r"'([a-z%_ é]|''){0,6}'";
token blob = @0 r"[xX]'([0-9A-Fa-f]{2})*'" | r"x'([0-9a-f]{2}){0,4}'";
// A number that runs into a name, and a blob that is not whole bytes.
reject r"([0-9]+\.?[0-9]*|\.[0-9]+)[A-Za-z_$[^\x00-\x7f]]" name_part* | r"[xX]'[^']*'";

// A table or a subquery in a `FROM`. `depth` counts the queries around it.
type Source = Source(columns: [text], depth: int);
type Column = Column(ambiguous: bool, depth: int);
// A name that `AS` or a lone `*` gives to a result column.
type ResultName = ResultName(aggregate: bool, depth: int);
// Where an expression stands. `aggregates` tells whether it may have aggregate functions. The rest
// only shapes the output: it reads no query outside `lowest`, and may have to qualify its columns.
type Context = Context(depth: int, lowest: int, aggregates: bool, qualify: bool);

// All keys are in lower case, without quotes.
names tables: [text];
names indexes: ();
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
    | @0 i"DROP" (i"TABLE" | i"INDEX") i"IF" i"EXISTS" identifier
    | @0 i"DROP" (i"TABLE" table | i"INDEX" identifier)
    | @0 (i"BEGIN" locking? | i"COMMIT" | i"END" | i"ROLLBACK") i"TRANSACTION"?
    | @0 i"PRAGMA" identifier ("=" (identifier | literal | i"ON"))?;
locking = n:name where { when upper(n) in ["DEFERRED", "IMMEDIATE", "EXCLUSIVE"]; };

use_of_tables = @2 create_index | add_column | @4 insert | @2 update | delete | @7 select[0, 0, 0];

// The schema

create_table = i"CREATE" i"TABLE" (@0 if_not_exists | "") n:new_name "(" @indent
    @line items:column_definition
    (@5 ("," @line items:column_definition){1,5} | ("," @line items:column_definition){12,14} | @0 ("," @line items:column_definition)*)
    (@0 ("," table_constraint)+ | "") @dedent @line ")"
    where {
        scope listed;
        declare tables[n.key] = [item.key for item in items];
    };
if_not_exists = i"IF" i"NOT" i"EXISTS";

new_name = n:identifier where {
    /// A new table or index has a name that no table or index has yet.
    require name_unused: n.key not in tables and n.key not in indexes;
    let key = n.key;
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

table = n:identifier where {
    /// A table is created before it is used.
    require table_exists: n.key in tables;
    let key = n.key;
    let columns = tables[n.key];
};

column_of[columns: [text]] = n:identifier where {
    /// An index, an `INSERT` or a `SET` names columns of its own table.
    require column_in_table: n.key in columns;
    prefer n.key not in local(listed);
    declare listed[n.key];
};

create_index = i"CREATE" (@0 i"UNIQUE" | "") i"INDEX" (@0 if_not_exists | "") n:new_name i"ON" t:table
    "(" column_of[t.columns] direction ("," column_of[t.columns] direction)* ")"
    where { scope listed; declare indexes[n.key]; };
direction = @4 "" | i"ASC" | i"DESC";

add_column = i"ALTER" i"TABLE" t:table i"ADD" i"COLUMN"? n:identifier column_type? column_constraint where {
    /// The columns of a table have different names.
    require distinct_columns: n.key not in t.columns;
    declare tables[t.key] = t.columns ++ [n.key];
};

// Changing rows

insert = insert_into t:table rows[count(t.columns)]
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
    declare sources[t.key] = Source(t.columns, 0);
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
    }
    // With a star among them, their names and number are not followed.
    | @0 (items:result[c] | stars:star) ("," (items:result[c] | stars:star))* where {
        when count(stars) > 0 and self != "*";
        declare result_names[item.key] = item.given for item in items if present(item.given);
    };
star = (identifier ".")? "*";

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
    declare sources[s.key] = Source(s.names, depth);
    declare columns[c] = Column(c in local(listed), depth) for c in s.names;
    declare listed[c] for c in s.names;
    let names = s.names;
};

named_source[depth: int] =
      @5 t:table where { let key = t.key; let names = t.columns; }
    | @4 t:table (i"AS" | @0 "") n:alias where { let key = n.key; let names = t.columns; }
    | "(" q:select[depth + 1, depth + 1, 0] ")" (i"AS" | @0 "") n:alias where {
        prefer depth < 2;
        let key = n.key;
        let names = q.names;
    }
    | @0 "(" q:select[depth + 1, depth + 1, 0] ")" where { let key = ""; let names = q.names; };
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
limit_clause = i"LIMIT" (integer | @0 parameter) (i"OFFSET" (integer | @0 parameter) | @3 "");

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

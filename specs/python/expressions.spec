// Python's tokens and expressions. No rule depends on how tightly an operator binds, so those of
// arithmetic share one level.

token word = @12 r"[a-z]" | @6 r"(data|item|key|node|size|total|value)[0-9]?" | @0 r"[A-Za-z_[^\x00-\x7f]][0-9A-Za-z_[^\x00-\x7f]]*";
identifier = word | @0 "match" | @0 "case" | @0 "__future__";

token number = @8 r"[0-9]|[1-9][0-9]{1,2}" | r"0x[0-9a-f]{1,4}" | r"[0-9]\.[0-9]{1,2}(e-?[0-9])?" | r"[1-9]j"
    | @0 r"0(_?0)*|[1-9](_?[0-9])*|0[xX](_?[0-9a-fA-F])+|0[oO](_?[0-7])+|0[bB](_?[01])+"
    | @0 (digits "." digits? | "." digits) exponent? r"[jJ]?" | @0 digits (exponent r"[jJ]?" | r"[jJ]");
digits = r"[0-9](_?[0-9])*";
exponent = r"[eE][+-]?" digits;

token plain_string = r#""[a-z ]{0,6}""# | r"'[a-z ]{0,6}(\\n)?'" | @0 r"[uU]?" escaped_text | @0 r"[rR]" quoted;
token bytes_string = r"b'[a-z]{0,4}'" | @0 r"[bB]" escaped_bytes | @0 r"[bB][rR]|[rR][bB]" raw_bytes;
// The fields of one are not checked.
token formatted_string = r#"f"[a-z ]{0,4}\{(len|int|[0-9])(!r|:>8)?\}""# | @0 r"[fF][rR]?|[rR][fF]" quoted;
quoted = r#""([^"\\\r\n]|\\(?s:.)|\\\r\n)*""# | r"'([^'\\\r\n]|\\(?s:.)|\\\r\n)*'"
    | r#""""("{0,2}([^"\\]|\\(?s:.)))*""""# | r"'''('{0,2}([^'\\]|\\(?s:.)))*'''";

escaped_text = "\"" (r#"[^"\\\r\n]"# | text_escape)* "\"" | "'" (r"[^'\\\r\n]" | text_escape)* "'"
    | "\"\"\"" (r#""{0,2}"# (r#"[^"\\]"# | text_escape))* "\"\"\"" | "'''" (r"'{0,2}" (r"[^'\\]" | text_escape))* "'''";
text_escape = r"\\([^xuUN]|\r\n|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|N\{[0-9A-Za-z -]+\})";

// Bytes are written in ASCII.
escaped_bytes = "\"" (r#"[\x00-\x7f--["\\\r\n]]"# | byte_escape)* "\"" | "'" (r"[\x00-\x7f--['\\\r\n]]" | byte_escape)* "'"
    | "\"\"\"" (r#""{0,2}"# (r#"[\x00-\x7f--["\\]]"# | byte_escape))* "\"\"\""
    | "'''" (r"'{0,2}" (r"[\x00-\x7f--['\\]]" | byte_escape))* "'''";
byte_escape = r"\\([\x00-\x7f--x]|\r\n|x[0-9a-fA-F]{2})";
raw_bytes = r#""([\x00-\x7f--["\\\r\n]]|\\[\x00-\x7f]|\\\r\n)*""# | r"'([\x00-\x7f--['\\\r\n]]|\\[\x00-\x7f]|\\\r\n)*'"
    | r#""""("{0,2}([\x00-\x7f--["\\]]|\\[\x00-\x7f]))*""""# | r"'''('{0,2}([\x00-\x7f--['\\]]|\\[\x00-\x7f]))*'''";

strings = @12 string | parts:string{2,} where {
    /// Bytes are not joined to text.
    require bytes_not_mixed: forall pair in pairs(parts): pair[0].is_bytes == pair[1].is_bytes;
};

string = @6 (@3 plain_string | formatted_string) where { let is_bytes = false; } | bytes_string where { let is_bytes = true; };

@size(20) expressions = @12 expression | expression_list | starred where {
    /// A starred expression is an item of a list, a tuple or a set.
    require starred_in_display: false;
};

expression_list = (@9 expression | starred) ("," | @4 ("," (@9 expression | starred))+ (@9 "" | ","));
starred = "*" @glue arithmetic;

named_expression = @12 expression | walrus;

walrus = binding ":=" expression where {
    let is_repeated = inside(produced, lambda_body) or inside(clauses, lambda_body);
    /// `:=` stands neither in what a comprehension goes over, nor in a comprehension of a class.
    require walrus_position: not inside(iterable) and not (is_repeated and context[0] is Class);
    prefer (inside(iterable) or not inside(produced) and not inside(clauses) and not inside(loop_head)) and not inside(parameters);
};

expression = @24 disjunction | disjunction "if" disjunction "else" expression | lambda;

lambda = "lambda" parameters[false]? ":" enter[Lambda] lambda_body where {
    scope context, bound, variables, foreign, parameter_names;
};
lambda_body = expression where { scope mentioned, exits; };

disjunction = inversion (@10 "" | (("or" | "and") inversion)+);
inversion = @20 arithmetic (@7 "" | (comparison arithmetic)+) | "not" inversion;
comparison = @2 "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not" "in" | "is" | "is" "not";
arithmetic = factor (@3 "" | (operator factor)+);
operator = @4 "+" | @2 "-" | @2 "*" | "/" | "//" | "%" | "@" | "**" | "<<" | ">>" | "&" | "|" | "^";
factor = @24 primary | ("+" | "-" | "~") @glue factor | awaited;

awaited = "await" primary where {
    /// `await` stands in an `async def`, or in a generator expression.
    require await_in_coroutine: context[0] is Coroutine or inside(lazy_element, lambda_body) or inside(lazy_clauses, lambda_body);
    prefer not inside(comprehension) and not inside(generator);
};

yield_expression = (@3 "yield" expressions? | "yield" delegates:"from" expression) where {
    /// `yield` stands in a function.
    require yield_in_function: context[0] in [Function, Coroutine, Lambda];
    /// `yield from` does not stand in an `async def`.
    require yield_from_not_in_coroutine: present(delegates) implies context[0] != Coroutine;
    /// `yield` does not stand in a comprehension.
    require yield_not_in_comprehension: not inside(produced, lambda_body) and not inside(clauses, lambda_body)
        and not inside(loop_head, lambda_body);
    require async_generator_returns_nothing: context[0] != Coroutine or "return" not in local(exits);
    declare exits["yield"];
};

primary = @12 atom | @2 primary "." identifier | @3 call | primary subscript;

call = (use_of_name | @0 primary) @glue (@12 arguments | generator);

atom = @24 use_of_name | @8 number | @4 strings | "None" | "True" | "False" | "..."
    | @3 "(" (@6 named_expression | yield_expression | @2 item "," items? |) ")"
    | @2 "[" items? "]"
    | "{" (items | @2 entry ("," entry)* (@9 "" | ",") |) "}"
    | @3 "[" comprehension[false] "]"
    | "{" (comprehension[false] | comprehension[true]) "}"
    | generator;

use_of_name = name:identifier where { prefer name in bound; declare mentioned[name]; };

item = @9 named_expression | starred;
items = item ("," item)* (@9 "" | ",");
entry = @6 expression ":" expression | "**" @glue arithmetic;

// The first iterable is evaluated in the scope around. The other parts of a generator expression may await in any scope.
generator = "(" lazy_element (@12 "" | "async") loop_head iterable lazy_clauses ")" where { scope bound, variables, foreign; };
lazy_element = produced[false];
lazy_clauses = clauses;

comprehension[is_mapping: bool] = produced[is_mapping] (@6 "" | async_clause) loop_head iterable clauses where {
    scope bound, variables, foreign;
};

produced[is_mapping: bool] = named_expression where { when not is_mapping; scope mentioned; }
    | expression ":" expression where { when is_mapping; scope mentioned; };
loop_head = "for" targets "in" where { scope mentioned; };
iterable = disjunction;
clauses = filters ((@6 "" | async_clause) loop_head iterable filters)* where { scope mentioned; };
filters = @2 "" | ("if" disjunction)+;

async_clause = "async" where {
    require async_in_coroutine: context[0] is Coroutine or inside(lazy_element, lambda_body) or inside(lazy_clauses, lambda_body);
};

subscript = @glue "[" slice (@6 "" | ("," slice)+) (@12 "" | ",") "]";
slice = @4 named_expression | expression? ":" @glue expression? (@4 "" | ":" @glue expression?) | @0 "*" expression;

arguments = "(" (@6 a:argument ("," a:argument)* (@12 "" | ",") |) ")" where {
    let marks = join([item.mark for item in a]);
    /// A positional argument does not follow a keyword argument.
    require positional_before_keyword: not matches(marks, r".*[dk].*p.*");
    /// `*` does not follow `**` in a call.
    require star_before_double_star: not matches(marks, r".*k.*v.*");
    /// A keyword is given once.
    require keyword_unique: distinct([item.keyword for item in a if item.mark == "d"]);
};

argument = @10 named_expression where { let mark = "p"; let keyword = ""; }
    | @3 name:identifier @glue "=" @glue expression where {
        require debug_not_bound: name != "__debug__";
        let mark = "d";
        let keyword = text(name);
    }
    | "*" @glue expression where { let mark = "v"; let keyword = ""; }
    | "**" @glue expression where { let mark = "k"; let keyword = ""; };

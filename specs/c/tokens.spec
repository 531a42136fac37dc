// Identifiers, punctuators, constants and string literals (C17 6.4).

// Names that the implementation declares. They stand before `ident`, so that they win over it.
token predefined = r"__(func|FUNCTION|PRETTY_FUNCTION|FILE|LINE|DATE|TIME|STDC|STDC_VERSION|STDC_HOSTED)__"
    | r"__builtin_(va_start|va_end|va_copy|expect|bswap(16|32|64)|unreachable|trap|alloca)"
    | r"__builtin_(isnan|isinf|isinf_sign|isfinite|isnormal|signbit|fpclassify|flt_rounds)"
    | r"__builtin_(is(greater|less)(equal)?|islessgreater|isunordered)"
    | r"__builtin_(constant_p|va_arg_pack(_len)?|(clz|ctz|popcount)l{0,2})";
// What `I` expands to.
token imaginary_unit = r"__extension__ +1\.0iF";
token predefined_float = r"__builtin_(huge_val|inf|nan)[fl]?";
token predefined_type = r"__builtin_va_list|__float128|__int128_t|__uint128_t";

// The GNU keywords that system headers use, because they work in strict C too.
token gnu_qualifier = r"__(const|volatile|restrict)(__)?";
token gnu_signed = r"__signed(__)?";
token gnu_noun = r"__complex(__)?|__int128";
token gnu_float = r"_Float(32x?|64x?|128)";
token gnu_alignof = r"__alignof(__)?";
token gnu_typeof = r"__typeof(__)?";

// Names that a header turns into a keyword, an operator or a string. Without it, each is an identifier.
token macro_word = r"alignas|alignof|complex|noreturn|thread_local|(and|not|or|xor)(_eq)?|bitand|bitor|compl";
token format_macro = r"(PRI[diouxX]|SCN[dioux])((LEAST|FAST)?(8|16|32|64)|MAX|PTR)";

token ident = @2 word | @3 word r"[0-9]" | @3 word "_" word | @2 word "_" word r"[0-9]{1,2}"
    | @0 letter (letter | r"[0-9]")*;
letter = r"[A-Za-z_\u{c0}-\u{d7ff}]" | "\\u" short_code;

word = "acc" | "area" | "base" | "bit" | "buf" | "cell" | "code" | "col" | "count" | "cur" | "data"
    | "depth" | "dst" | "edge" | "end" | "entry" | "flag" | "hash" | "head" | "high" | "id" | "item"
    | "key" | "kind" | "last" | "left" | "len" | "level" | "limit" | "line" | "link" | "list" | "low"
    | "mark" | "mask" | "mode" | "next" | "node" | "page" | "pair" | "part" | "pos" | "prev" | "rank"
    | "rate" | "right" | "root" | "row" | "scale" | "size" | "slot" | "span" | "src" | "state" | "step"
    | "sum" | "tail" | "top" | "total" | "unit" | "val" | "width";

token open_brace = "{" | @0 "<%";
token close_brace = "}" | @0 "%>";
token open_bracket = "[" | @0 "<:";
token close_bracket = "]" | @0 ":>";

token decimal = @600 r"[0-9]" | @300 r"[1-9][0-9]" | @40 r"[1-9][0-9]{2}" | @4 r"[1-9][0-9]{3,9}"
    | @1 r"[1-9][0-9]{10,18}" | @0 r"[1-9][0-9]*";

// Every integer constant that is not a plain `decimal`.
token other_integer = @16 r"0x[0-9a-f]{1,2}" | @4 r"0[0-7]{1,3}" | @16 r"[1-9][0-9]?(u|L|UL|LL)" | r"0x1[0-9a-f]{15,16}"
    | @0 r"([1-9][0-9]*|0[0-7]*|0[xX][0-9A-Fa-f]+)([uU](l|L|ll|LL)?|(l|L|ll|LL)[uU]?)?";

token floating = @6 r"[1-9]?[0-9]\.[0-9]{1,2}" | @2 r"[0-9]\.[0-9]f" | r"[1-9]\.[0-9]e-[1-9]"
    | @0 r"(([0-9]*\.[0-9]+|[0-9]+\.)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+)[fFlL]?"
    | @0 r"0[xX]([0-9A-Fa-f]*\.[0-9A-Fa-f]+|[0-9A-Fa-f]+\.?)[pP][+-]?[0-9]+[fFlL]?";

// A preprocessing number that is no constant, such as `1foo` or `1.0e`.
reject r"\.?[0-9]([0-9A-Za-z_.]|[eEpP][+-])*";

token character = @160 r"'[a-zA-Z0-9 +*#]'" | @40 r"'\\[nt0]'" | @6 r"'\\x1[0-9a-f]'" | @4 r"L'\\x1[0-9a-f]{2}'"
    | @2 r"'\\x1[0-9a-f]{2}'"
    | @0 r"[LuU]?'" (rb"[^'\\\n]" | escape)+ "'";

token string = @80 "\"" word "\"" | @40 "\"" word " " word r#"(\\n)?""# | @10 "L\"" word "\"" | @10 "u\"" word "\""
    | @8 r#""\\x1[0-9a-f]""# | @2 r#""\\x1[0-9a-f]{2}""#
    | @0 r#"(u8|[LuU])?""# (rb#"[^"\\\n]"# | escape)* "\"";

escape = r#"\\(['"?\\abfnrtv0-7]|x[0-9A-Fa-f]|\r?\n)"# | r"\\(u|U0000)" short_code | r"\\U00(0[1-9A-Fa-f]|10)[0-9A-Fa-f]{4}";
// No surrogate, and below 00A0 only `$`, `@` and the backquote.
short_code = r"(?i)00(24|40|60|[a-f][0-9a-f])|(0[1-9a-f]|d[0-7]|[1-9a-cef][0-9a-f])[0-9a-f]{2}";

token include_line = r"#[ \t]*include[ \t]*<" standard_header ".h>";
standard_header = r"assert|complex|ctype|errno|fenv|float|inttypes|iso646|limits|locale|math|setjmp|signal"
    | r"std(align|arg|atomic|bool|def|int|io|lib|noreturn)|string|tgmath|threads|time|uchar|wchar|wctype";

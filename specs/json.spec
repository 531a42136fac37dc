// JSON texts, exactly as RFC 8259 defines them, in UTF-8.

set extension = "json";
set size = 500;
// Many readers limit nesting to about 1000 levels.
set max_repeat = 400;

start = space (@8 container | scalar) space;

value = @3 scalar | container;
container = @3 object | @2 array;
scalar = @5 string | @4 number | "true" | "false" | "null";

// Names may repeat: the RFC only advises against it.
@size(200) object = "{" space (@9 member ("," space member)* | "") "}";
member = string space ":" space value space;

@size(100) array = "[" space (@9 value space ("," space value space)* | "") "]";

number = @0 r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?"
    | @4 r"-?(0|[1-9][0-9]{0,4})"
    | @2 r"-?(0|[1-9][0-9]{0,3})\.[0-9]{1,6}"
    | @2 r"-?(0|[1-9][0-9]?)(\.[0-9]{1,4})?[eE][+-]?[0-9]{1,3}"
    | r"-?[1-9][0-9]{9,24}";

// The RFC's grammar allows any `\u` escape, even half of a surrogate pair.
string = @0 r#""([^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9A-Fa-f]{4})*""#
    | @3 r#""[a-z]{1,8}(_[a-z]{2,6})?""#
    | @2 "\"" piece{0,5} "\"";

piece = @4 r"[ !#-\[\]-~]"
    | @2 r#"\\["\\/bfnrt]"#
    | r"\\u([0-9a-cA-CeEfF][0-9a-fA-F]|[dD][0-7])[0-9a-fA-F]{2}"
    | r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    | r"[à-öα-ωあ-ん😀-😏]"
    | r"[^\x00-\x7e]";

space = @0 r"[ \t\n\r]*" | @12 "" | @4 " " | r"[ \t\n\r]{1,3}";

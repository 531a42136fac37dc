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
    | r"-?[1-9][0-9]{9,24}"
    | machine_edge;

// Around the limits of integers of 8 to 64 bits, and of floating point.
machine_edge = @3 r"-?(12[789]|25[56]|3276[789]|6553[56]|214748364[789]|429496729[56])"
    | @3 r"-?(900719925474099[123]|922337203685477580[789]|1844674407370955161[56])"
    | r"-0(\.0)?|-?(3\.4028235e38|1\.7976931348623157e308|2\.2250738585072014e-308|5e-324)";

// The RFC's grammar allows any `\u` escape, even half of a surrogate pair.
string = @0 r#""([^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9A-Fa-f]{4})*""#
    | @12 r#""[a-z]{1,8}(_[a-z]{2,6})?""#
    | @8 "\"" piece{0,5} "\""
    | "\"" awkward_text "\"";

// Texts that readers, or the languages that they are written in, take for something else.
awkward_text = @2 r"([a-z]{1,3})?\\u0000([a-z]{1,3})?"
    | @2 "__proto__" | "constructor" | "toString"
    | @2 r"null|true|NaN|-?0"
    | @2 r"\\u(001f|007f|2028|feff|ffff)";

piece = @4 r"[ !#-\[\]-~]"
    | @2 r#"\\["\\/bfnrt]"#
    | r"\\u([0-9a-cA-CeEfF][0-9a-fA-F]|[dD][0-7])[0-9a-fA-F]{2}"
    | r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    | r"[à-öα-ωあ-ん😀-😏]"
    | r"[^\x00-\x7e]";

space = @0 r"[ \t\n\r]*" | @12 "" | @4 " " | r"[ \t\n\r]{1,3}";

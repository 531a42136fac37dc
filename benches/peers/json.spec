start = value;
value = object | array | string | number | "true" | "false" | "null";
object = "{" (member ("," member)*)? "}";
member = string ":" value;
array = "[" (value ("," value)*)? "]";
string = r#""[a-z0-9 ]*""#;
number = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?";

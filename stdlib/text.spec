// Characters, words and tests on text.

digit = r"[0-9]";
hex_digit = r"[0-9A-Fa-f]";
letter = r"[A-Za-z]";
lowercase = r"[a-z]";
uppercase = r"[A-Z]";
alphanumeric = r"[A-Za-z0-9]";
/// Visible ASCII, and the space.
printable = r"[ -~]";
/// Any Unicode character.
character = r"(?s).";
blank = r"[ \t]";
whitespace = r"[ \t\r\n]";
newline = @4 "\n" | "\r\n";
word = r"[A-Za-z]+";
identifier = r"[A-Za-z_][A-Za-z0-9_]*";

fn same_ignoring_case(a: text, b: text) -> bool = lower(a) == lower(b);
fn is_ascii(x: text) -> bool = matches(x, rb"[\x00-\x7f]*");
fn is_utf8(x: text) -> bool = matches(x, r"(?s).*");
/// The length in characters.
fn width(x: text) -> int = count(chars(x));
/// All before the first `separator`, or all of `x`.
fn before(x: text, separator: text) -> text = split(x, separator)[0];

//! Fandango's standard symbols. Each `<name>` derives `<_name>`, which has the definition. A grammar
//! may redefine either, and so changes all the symbols that are built on it.

const SYMBOLS: &[(&str, &str)] = &[
    ("digit", "r'[0-9]'"),
    ("hexdigit", "r'[0-9a-fA-F]'"),
    ("octdigit", "r'[0-7]'"),
    ("ascii_letter", "r'[a-zA-Z]'"),
    ("ascii_lowercase_letter", "r'[a-z]'"),
    ("ascii_uppercase_letter", "r'[A-Z]'"),
    // Fandango has no backslash in these two.
    ("punctuation", r"r'[!-/:-@\[\]-`{-~]'"),
    ("printable", r"r'[ -\[\]-~\t-\r]'"),
    ("whitespace", r"r'[ \t-\r]'"),
    ("alphanum", "r'[a-zA-Z0-9_]'"),
    ("any_letter", r"r'\w'"),
    ("any_digit", r"r'\d'"),
    ("any_whitespace", r"r'\s'"),
    ("any_non_letter", r"r'\W'"),
    ("any_non_digit", r"r'\D'"),
    ("any_non_whitespace", r"r'\S'"),
    ("any_char", "r'(?s).'"),
    ("char", "r'(?s).'"),
    ("ascii_char", r"rb'[\x00-\x7f]'"),
    ("utf8_char", "<utf8_char1> | <utf8_char2> | <utf8_char3> | <utf8_char4>"),
    ("utf8_char1", r"rb'[\x00-\x7f]'"),
    ("utf8_char2", r"rb'[\xc2-\xdf]' <utf8_continuation_byte>"),
    ("utf8_char3", r"rb'[\xe0-\xef]' <utf8_continuation_byte>{2}"),
    ("utf8_char4", r"rb'[\xf0-\xf5]' <utf8_continuation_byte>{3}"),
    ("utf8_continuation_byte", r"rb'[\x80-\xbf]'"),
    ("bit", "0 | 1"),
    ("byte", r"rb'[\x00-\xff]'"),
    ("int8", "<byte>"),
    ("int16", "<byte>{2}"),
    ("int32", "<byte>{4}"),
    ("int64", "<byte>{8}"),
    ("float32", "<byte>{4}"),
    ("float64", "<byte>{8}"),
    ("DEL", r"b'\x7f'"),
];
/// The symbols for the bytes from 0 on.
const CONTROLS: &str = "NUL SOH STX ETX EOT ENQ ACK BEL BS HT LF VT FF CR SO SI DLE DC1 DC2 DC3 \
                        DC4 NAK SYN ETB CAN EM SUB ESC FS GS RS US SP";

/// The definition of `<_name>`, in Fandango's notation.
pub fn definition(name: &str) -> Option<String> {
    let controls = || CONTROLS.split(' ');
    if name == "ascii_control" {
        Some(format!("<{}> | <DEL>", controls().collect::<Vec<_>>().join("> | <")))
    } else if let Some(code) = controls().position(|known| known == name) {
        Some(format!(r"b'\x{code:02x}'"))
    } else {
        SYMBOLS.iter().find(|known| known.0 == name).map(|known| known.1.to_owned())
    }
}

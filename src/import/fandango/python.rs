//! Python's words and string literals.

use super::skip;
use crate::cursor::{Cursor, Read};

/// A string literal. The escapes of a raw one are still in its text, but for those of quotes.
pub struct Literal {
    pub text: String,
    pub raw: bool,
    pub bytes: bool,
}

pub fn string(cursor: &mut Cursor<'_>) -> Read<Literal> {
    let start = *cursor;
    let prefix = cursor.take_while(|c| "rbRB".contains(c)).to_lowercase();
    let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| cursor.eat(quote))
    else {
        return start.error("expected a `<symbol>`, a string or a bracket");
    };
    let (raw, bytes, mut text) = (prefix.contains('r'), prefix.contains('b'), String::new());
    while !cursor.eat(quote) {
        let Some(c) = cursor.bump().filter(|&c| c != '\n' || quote.len() > 1) else {
            return start.error("this string has no closing quote");
        };
        let escaped = if c == '\\' { cursor.bump().unwrap_or(c) } else { c };
        let simple = [
            ('n', '\n'),
            ('r', '\r'),
            ('t', '\t'),
            ('a', '\x07'),
            ('b', '\x08'),
            ('f', '\x0c'),
            ('v', '\x0b'),
            ('\\', '\\'),
            ('\'', '\''),
            ('"', '"'),
        ];
        match (
            simple.iter().find(|known| known.0 == escaped),
            [('x', 2), ('u', 4), ('U', 8)].iter().find(|known| known.0 == escaped),
        ) {
            _ if c != '\\' => text.push(c),
            _ if raw && "'\"".contains(escaped) => text.push(escaped),
            _ if !raw && !bytes && escaped == 'N' => {
                return cursor.error(
                    "a character cannot be imported by its name; write `\\u` and its number",
                );
            }
            _ if !raw && escaped == '\n' => {}
            _ if !raw && escaped.is_digit(8) => {
                let more = cursor
                    .rest()
                    .bytes()
                    .take(2)
                    .take_while(|byte| (b'0'..=b'7').contains(byte))
                    .count();
                text.extend(
                    u32::from_str_radix(&cursor.text[cursor.at - 1..cursor.at + more], 8)
                        .ok()
                        .and_then(char::from_u32),
                );
                cursor.at += more;
            }
            (Some(known), _) if !raw => text.push(known.1),
            (_, Some(&(_, width))) if !raw && (!bytes || escaped == 'x') => {
                let value = cursor
                    .rest()
                    .get(..width)
                    .and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?));
                text.push(value.map_or_else(
                    || cursor.error("expected the hexadecimal number of a character"),
                    Ok,
                )?);
                cursor.at += width;
            }
            _ => text.extend([c, escaped]),
        }
    }
    Ok(Literal { text, raw, bytes })
}

pub fn keyword(cursor: &mut Cursor<'_>, wanted: &str) -> bool {
    let mut after = *cursor;
    skip(&mut after);
    let found = after.word() == wanted;
    *cursor = if found { after } else { *cursor };
    found
}

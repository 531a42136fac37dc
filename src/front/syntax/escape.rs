//! Rust's escapes in quoted literals.

/// The bytes that `body` spells. In `raw_bytes`, `\xNN` may be any byte. An error holds the offset
/// of the bad escape and what is wrong with it.
pub fn unescape(body: &str, raw_bytes: bool) -> Result<Vec<u8>, (usize, &'static str)> {
    let mut out = Vec::new();
    let mut rest = body;
    while let Some((plain, escape)) = rest.split_once('\\') {
        out.extend_from_slice(plain.as_bytes());
        let at = body.len() - escape.len() - 1;
        let mut chars = escape.chars();
        let kind = chars.next();
        rest = chars.as_str();
        match kind {
            Some('n') => out.push(b'\n'),
            Some('r') => out.push(b'\r'),
            Some('t') => out.push(b'\t'),
            Some('0') => out.push(0),
            Some(c @ ('\\' | '"' | '\'')) => out.push(c as u8),
            Some('\n') => rest = rest.trim_start(),
            Some('x') => {
                let byte = rest
                    .get(..2)
                    .and_then(hex)
                    .ok_or((at, "`\\x` takes two hexadecimal digits"))?;
                if byte > 0x7f && !raw_bytes {
                    return Err((
                        at,
                        "text is UTF-8: write `b\"...\"` for a raw byte, or `\\u{...}` for a character",
                    ));
                }
                out.push(byte as u8);
                rest = &rest[2..];
            }
            Some('u') => {
                let wrong = (at, "`\\u` takes a character's number in braces, as in `\\u{e9}`");
                let (digits, after) =
                    rest.strip_prefix('{').and_then(|open| open.split_once('}')).ok_or(wrong)?;
                let c = hex(&digits.replace('_', "")).and_then(char::from_u32).ok_or(wrong)?;
                out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
                rest = after;
            }
            _ => {
                return Err((
                    at,
                    "unknown escape; write `\\\\` for a backslash, or `r\"...\"` for a regex",
                ));
            }
        }
    }
    out.extend_from_slice(rest.as_bytes());
    Ok(out)
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

//! The backslash escapes that `unescape` reads.

/// None if an escape is unknown or cut short.
pub fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0u32, |sum, &digit| {
            sum.checked_mul(16)?.checked_add(char::from(digit).to_digit(16)?)
        })
    };
    let mut decoded = Vec::new();
    while let Some(at) = memchr::memchr(b'\\', rest) {
        decoded.extend(&rest[..at]);
        let (&letter, after) = rest[at + 1..].split_first()?;
        let (digits, after) = match (letter, after) {
            (b'u', [b'{', braced @ ..]) => {
                memchr::memchr(b'}', braced).map(|end| (&braced[..end], &braced[end + 1..]))?
            }
            (b'x', _) => after.split_at_checked(2)?,
            (b'u', _) => after.split_at_checked(4)?,
            (b'U', _) => after.split_at_checked(8)?,
            _ => (&[][..], after),
        };
        rest = after;
        match letter {
            b'x' => decoded.push(number(digits)? as u8),
            b'u' | b'U' => {
                let mut point = number(digits)?;
                let low = rest.strip_prefix(b"\\u").and_then(|next| number(next.get(..4)?));
                if let (0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) = (point, low) {
                    (point, rest) = (0x10000 + ((point & 0x3ff) << 10 | low & 0x3ff), &rest[6..]);
                }
                let character = char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER);
                decoded.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
            _ if letter.is_ascii_alphanumeric() => {
                decoded.push(b"\0\x07\x08\t\n\x0b\x0c\r"[memchr::memchr(letter, b"0abtnvfr")?])
            }
            _ => decoded.push(letter),
        }
    }
    decoded.extend(rest);
    Some(decoded)
}

//! Functions from bytes to bytes.

use sha2::Digest;

use crate::ir::Transform;

/// None where the bytes are not what the function reads.
pub fn transform(function: Transform, bytes: &[u8]) -> Option<Vec<u8>> {
    Some(match function {
        Transform::Md5 => md5::Md5::digest(bytes).to_vec(),
        Transform::Sha1 => sha1::Sha1::digest(bytes).to_vec(),
        Transform::Sha256 => sha2::Sha256::digest(bytes).to_vec(),
        Transform::Sha512 => sha2::Sha512::digest(bytes).to_vec(),
        Transform::Hex => {
            bytes.iter().flat_map(|byte| format!("{byte:02x}").into_bytes()).collect()
        }
        Transform::Unescape => unescape(bytes)?,
    })
}

/// `parameters` are as the catalogues of CRCs give them: the width, the polynomial, the first value,
/// 1 if bits are reflected, and what the result is xored with.
pub fn crc(bytes: &[u8], [width, polynomial, first, reflected, last]: [u64; 5]) -> Option<u64> {
    let spare = 64u64.checked_sub(width).filter(|&spare| spare < 64)?;
    [polynomial, first, last]
        .iter()
        .all(|number| number.leading_zeros() >= spare as u32)
        .then_some(())?;
    let polynomial = if reflected == 1 { polynomial.reverse_bits() >> spare } else { polynomial };
    let mut crc = crc_any::CRCu64::create_crc(polynomial, width as u8, first, last, reflected == 1);
    crc.update(bytes);
    Some(crc.get_crc())
}

fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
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

//! Functions from bytes to bytes.

use sha2::Digest;

use crate::ir::{Transform, unescape};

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

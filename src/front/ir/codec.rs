//! Invertible encodings.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::write::{DeflateEncoder, ZlibEncoder};
use flate2::{Compression, Decompress, FlushDecompress, Status};

use super::Limit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Codec {
    Base64,
    Deflate,
    Zlib,
}

impl Codec {
    pub const NAMES: [(&str, Codec); 3] =
        [("base64", Codec::Base64), ("deflate", Codec::Deflate), ("zlib", Codec::Zlib)];

    /// `level` is the compression level, from 0 to 9.
    pub fn encode(self, content: &[u8], level: u32) -> Vec<u8> {
        let level = Compression::new(level);
        let done = match self {
            Codec::Base64 => return STANDARD.encode(content).into_bytes(),
            Codec::Deflate => {
                let mut encoder = DeflateEncoder::new(Vec::new(), level);
                encoder.write_all(content).and_then(|()| encoder.finish())
            }
            Codec::Zlib => {
                let mut encoder = ZlibEncoder::new(Vec::new(), level);
                encoder.write_all(content).and_then(|()| encoder.finish())
            }
        };
        done.expect("writing to memory")
    }

    /// Decodes the stream at the start of `bytes`: its length there, and its content. Base64 takes
    /// every whole quartet up to its padding. Gives up once the content passes `most` bytes.
    pub fn decode(self, bytes: &[u8], most: usize) -> Result<Option<(usize, Vec<u8>)>, Limit> {
        if self == Codec::Base64 {
            let digits = bytes
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
                .count();
            let padded = digits.next_multiple_of(4);
            let decode = |end: usize| Some((end, STANDARD.decode(bytes.get(..end)?).ok()?));
            return Ok(decode(padded).or_else(|| decode(digits - digits % 4)));
        }
        let mut stream = Decompress::new(self == Codec::Zlib);
        let mut content = Vec::new();
        while content.len() <= most {
            content.reserve(content.len().max(256));
            let before = (stream.total_in(), stream.total_out());
            match stream.decompress_vec(
                &bytes[before.0 as usize..],
                &mut content,
                FlushDecompress::None,
            ) {
                Ok(Status::StreamEnd) => return Ok(Some((stream.total_in() as usize, content))),
                Ok(_) if before != (stream.total_in(), stream.total_out()) => {}
                _ => return Ok(None),
            }
        }
        Err(Limit::Size)
    }
}

//! Invertible encodings.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use flate2::write::{DeflateEncoder, ZlibEncoder};
use flate2::{Compression, Decompress, FlushDecompress, Status};

use super::Limit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Codec {
    Base64,
    /// Without padding.
    Base64Url,
    Deflate,
    Zlib,
}

impl Codec {
    pub const NAMES: [(&str, Codec); 4] = [
        ("base64", Codec::Base64),
        ("base64url", Codec::Base64Url),
        ("deflate", Codec::Deflate),
        ("zlib", Codec::Zlib),
    ];

    /// Its stream has no end of its own, so it takes all the digits that it can.
    pub fn is_greedy(self) -> bool {
        matches!(self, Codec::Base64 | Codec::Base64Url)
    }

    /// `level` is the compression level, from 0 to 9.
    pub fn encode(self, content: &[u8], level: u32) -> Vec<u8> {
        let level = Compression::new(level);
        let done = match self {
            Codec::Base64 => return STANDARD.encode(content).into_bytes(),
            Codec::Base64Url => return URL_SAFE_NO_PAD.encode(content).into_bytes(),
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
    /// every whole quartet up to its padding, and base64url a last part of one too. Gives up once the content passes `most` bytes.
    pub fn decode(self, bytes: &[u8], most: usize) -> Result<Option<(usize, Vec<u8>)>, Limit> {
        if self.is_greedy() {
            let is_url = self == Codec::Base64Url;
            let (engine, signs) =
                if is_url { (&URL_SAFE_NO_PAD, b"-_") } else { (&STANDARD, b"+/") };
            let is_digit = |byte: &&u8| byte.is_ascii_alphanumeric() || signs.contains(byte);
            let digits = bytes.iter().take_while(is_digit).count();
            let whole = if is_url { digits } else { digits.next_multiple_of(4) };
            let decode = |end: usize| Some((end, engine.decode(bytes.get(..end)?).ok()?));
            return Ok(decode(whole).or_else(|| decode(digits - digits % 4)));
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

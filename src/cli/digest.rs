//! A short sum of texts and files, which tells whether one of them has changed. It is the same in every release.

use std::io::BufRead;
use std::path::Path;

#[derive(Default, Clone)]
pub struct Digest(crc32fast::Hasher);

impl Digest {
    pub fn part(mut self, bytes: impl AsRef<[u8]>) -> Digest {
        self.0.update(&(bytes.as_ref().len() as u64).to_le_bytes());
        self.0.update(bytes.as_ref());
        self
    }

    /// As much of a regular file as can be read.
    pub fn file(mut self, path: &Path) -> Digest {
        if let Some(Ok(file)) = path.is_file().then(|| std::fs::File::open(path)) {
            let mut file = std::io::BufReader::with_capacity(1 << 16, file);
            while let Ok(bytes @ [_, ..]) = file.fill_buf() {
                self.0.update(bytes);
                let count = bytes.len();
                file.consume(count);
            }
        }
        self.part("")
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:08x}", self.0.clone().finalize())
    }
}

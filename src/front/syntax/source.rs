//! Source texts, and places in them.

/// Every text that went into a spec. A [`Span`] names one by its index.
#[derive(Debug, Default, Clone)]
pub struct Sources(Vec<Source>);

#[derive(Debug, Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// A range of bytes in one source.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: u32, start: usize, end: usize) -> Span {
        Span { file, start: start as u32, end: end as u32 }
    }

    pub fn to(self, other: Span) -> Span {
        Span { end: other.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> u32 {
        self.0.push(Source { name, text });
        self.0.len() as u32 - 1
    }

    pub fn all(&self) -> impl Iterator<Item = &Source> {
        self.0.iter()
    }

    pub fn get(&self, file: u32) -> &Source {
        &self.0[file as usize]
    }

    /// The text of `span` on one line, cut short if it is long.
    pub fn excerpt(&self, span: Span) -> String {
        const LONGEST: usize = 90;
        let words: Vec<&str> = self.get(span.file).text[span.range()].split_whitespace().collect();
        let line = words.join(" ");
        match line.char_indices().nth(LONGEST) {
            Some((cut, _)) => format!("{}...", &line[..cut]),
            None => line,
        }
    }

    /// `file:line:column` of the start of `span`.
    pub fn locate(&self, span: Span) -> String {
        let source = self.get(span.file);
        let before = &source.text[..span.start as usize];
        let line = before.bytes().filter(|&byte| byte == b'\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("{}:{line}:{column}", source.name)
    }
}

/// Reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, with
/// any line ending. The error says why the bytes are not text.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let good = error.utf8_error().valid_up_to();
            let line = bytes[..good].iter().filter(|&&byte| byte == b'\n').count() + 1;
            format!(
                "line {line} has the byte 0x{:02x}, which is not UTF-8; save the file as UTF-8",
                bytes[good]
            )
        })?,
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let units: Vec<u16> = pairs.iter().map(|&pair| unit(pair)).collect();
    String::from_utf16(&units)
        .ok()
        .filter(|_| rest.is_empty())
        .ok_or_else(|| "it starts as UTF-16 but is not; save the file as UTF-8".to_owned())
}

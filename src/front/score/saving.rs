//! Whether an input fails only because of the way that its file was saved.

use super::{Reader, Scorer, Stage};

/// What it does, and the changed bytes if it applies.
type Change = (&'static str, fn(&[u8]) -> Option<Vec<u8>>);

/// A file needs at most one change of each group.
const CHANGES: [&[Change]; 3] = [
    &[
        ("without its byte-order mark", |input| {
            input.strip_prefix(b"\xef\xbb\xbf").map(<[u8]>::to_vec)
        }),
        ("in the UTF-8 encoding in place of UTF-16", |input| {
            is_wide(input).then(|| crate::syntax::decode(input).ok().map(String::into_bytes))?
        }),
        ("in the UTF-8 encoding in place of Latin-1", |input| {
            let is_latin =
                !is_wide(input) && !input.contains(&0) && std::str::from_utf8(input).is_err();
            is_latin.then(|| {
                input.iter().map(|&byte| char::from(byte)).collect::<String>().into_bytes()
            })
        }),
    ],
    &[
        ("without its final newline", |input| {
            input.strip_suffix(b"\r\n").or(input.strip_suffix(b"\n")).map(<[u8]>::to_vec)
        }),
        ("with a final newline", |input| {
            let ending: &[u8] = if input.contains(&b'\r') { b"\r\n" } else { b"\n" };
            (!input.ends_with(b"\n")).then(|| [input, ending].concat())
        }),
    ],
    &[
        ("with LF line endings in place of CRLF", |input| replace(input, b"\r\n", b"\n")),
        ("with CRLF line endings in place of LF", |input| {
            replace(input, b"\n", b"\r\n").filter(|_| !input.contains(&b'\r'))
        }),
    ],
];

fn is_wide(input: &[u8]) -> bool {
    input.starts_with(b"\xff\xfe") || input.starts_with(b"\xfe\xff")
}

fn replace(input: &[u8], from: &[u8], to: &[u8]) -> Option<Vec<u8>> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, from).chain([input.len()]);
    let parts: Vec<&[u8]> =
        ends.map(|end| &input[std::mem::replace(&mut start, end + from.len())..end]).collect();
    (parts.len() > 1).then(|| parts.join(to))
}

impl Scorer<'_> {
    /// Names the fewest changes that make the input parse or, if it parses already, that make it valid.
    pub(super) fn saving_hint(
        &mut self,
        input: &[u8],
        stage: Stage,
        reader: &mut dyn Reader,
    ) -> Option<String> {
        let mut sets: Vec<Vec<Change>> = vec![Vec::new()];
        for group in CHANGES {
            sets.extend(
                sets.clone()
                    .iter()
                    .flat_map(|set| group.iter().map(move |change| [set, &[*change][..]].concat())),
            );
        }
        sets.sort_by_key(Vec::len);
        let mut mends = |set: &&Vec<Change>| {
            let changed = set[0].1(input).and_then(|first| {
                set[1..].iter().try_fold(first, |bytes, change| change.1(&bytes))
            });
            changed.is_some_and(|changed| match stage {
                // Most inputs that fail a constraint are meant to, so they get only the quick look.
                Stage::Semantic => {
                    reader.read(&changed, false).is_some() || self.quickly_valid(&changed).is_some()
                }
                _ => {
                    reader.stop(&changed).is_none()
                        || self
                            .classify_with(&changed, false, reader)
                            .is_ok_and(|found| found.0 >= Stage::Semantic)
                }
            })
        };
        let names: Vec<&str> =
            sets[1..].iter().find(&mut mends)?.iter().map(|change| change.0).collect();
        Some(format!(
            "the input {} {}",
            if stage == Stage::Semantic { "is valid" } else { "parses" },
            names.join(" and ")
        ))
    }
}

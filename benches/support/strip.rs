//! Takes statements out of a spec.

/// The text of a spec without its statements that start with `keyword`, but for those whose next word is in `kept`.
pub fn without(source: &str, keyword: &str, kept: &[&str]) -> String {
    let (mut out, mut rest) = (String::new(), source);
    while let Some(at) = rest.find(&format!("{keyword} ")) {
        let line = rest[..at].rsplit('\n').next().unwrap_or_default();
        let name = rest[at + keyword.len() + 1..].split([':', ' ']).next().unwrap_or_default();
        let is_statement = !line.contains("//")
            && (line.trim().is_empty() || line.trim_end().ends_with(['{', ';']));
        if is_statement && !kept.contains(&name) {
            out += &rest[..at];
            rest = &rest[at + statement_length(&rest[at..])..];
        } else {
            out += &rest[..at + keyword.len()];
            rest = &rest[at + keyword.len()..];
        }
    }
    (out + rest)
        .lines()
        .filter(|line| !line.trim_start().starts_with("///"))
        .map(|line| format!("{line}\n"))
        .collect()
}

/// Up to the first `;` that is outside brackets, quotes and comments.
fn statement_length(text: &str) -> usize {
    let (mut depth, mut at) = (0, 0);
    loop {
        let until = |from: usize, end: &str| {
            from + text[from..].find(end).map_or(0, |found| found + end.len())
        };
        at = match &text.as_bytes()[at..] {
            [b';', ..] if depth == 0 => return at + 1,
            [b'/', b'/', ..] => until(at, "\n"),
            [b'#', b'"', ..] => until(at + 2, "\"#"),
            [b'"', b'\\', b'"', ..] => until(at + 3, "\""),
            [b'"', ..] => until(at + 1, "\""),
            [byte, ..] => {
                depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
                at + 1
            }
            [] => return at,
        };
    }
}

//! Python's regexes in our dialect, where the two read the same text differently.

use super::grammar::regex_char;

pub fn translate(regex: &str) -> String {
    let (mut rest, mut out) = (unanchored(regex), String::new());
    // Inside a class: where its first member stands in `out`.
    let mut class: Option<usize> = None;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match (c, class) {
            ('\\', _) => {
                let octal =
                    rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
                let (escape, after) =
                    rest.split_at(rest.chars().next().map_or(0, char::len_utf8).max(octal));
                rest = after;
                out += &match u32::from_str_radix(escape, 8) {
                    // A shorter number is a back-reference.
                    Ok(code) if octal == 3 || escape.starts_with('0') || class.is_some() => {
                        regex_char(code)
                    }
                    _ if escape == "b" && class.is_some() => regex_char(8),
                    // In ours these would be word boundaries, or mistakes.
                    _ if escape == "<" || escape == ">" || !escape.is_ascii() => escape.to_owned(),
                    _ => format!("\\{escape}"),
                };
            }
            ('[', None) => {
                out.push(c);
                class = Some(out.len() + usize::from(rest.starts_with('^')));
            }
            (']', Some(first)) if out.len() > first => {
                out.push(c);
                class = None;
            }
            // In ours these nest classes, or combine them.
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', c]),
            ('-', Some(first))
                if out.len() == first || out.ends_with('-') && !out.ends_with("\\-") =>
            {
                out += "\\-"
            }
            ('{', None) => {
                let count = &rest[..rest
                    .bytes()
                    .take_while(|byte| byte.is_ascii_digit() || *byte == b',')
                    .count()];
                out += match count {
                    _ if count.is_empty()
                        || count.matches(',').count() > 1
                        || !rest[count.len()..].starts_with('}') =>
                    {
                        "\\{"
                    }
                    _ if count.starts_with(',') => "{0",
                    _ => "{",
                };
            }
            _ => out.push(c),
        }
    }
    out
}

/// A regex of ours matches a whole string anyway.
fn unanchored(regex: &str) -> &str {
    let is_escaped = |before: &str| (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
    let regex = regex.trim_start_matches('^');
    regex.strip_suffix('$').filter(|before| !is_escaped(before)).unwrap_or(regex)
}

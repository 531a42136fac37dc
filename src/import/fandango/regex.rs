//! Python's regexes in our dialect, where the two read the same text differently.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use crate::grammar::regex_char;

const POSSESSIVE: &str = "a possessive quantifier is imported as a plain one, which may match more";
const FUZZY: &str = "these braces are imported as text, but Fandango's parser allows errors there";
const POSIX: &str = "a class such as `[:alpha:]` is imported as its characters, \
                     but Fandango's parser reads it as a POSIX class";
const FLAGS: &str = "of the flags, only `i`, `m`, `s` and `u` mean here what they do in Python";
/// The start of the name of an empty group that stands in for the `+` of a possessive quantifier.
const MARK: &str = "possessive_at_";

/// The regex, and where it may differ from the original.
pub fn translate(regex: &str, bytes: bool) -> (String, BTreeSet<&'static str>) {
    let (mut rest, mut out, mut caveats) = (unanchored(regex), String::new(), BTreeSet::new());
    // Where in `out` the latest quantifier ends, and where the possessive ones do.
    let (mut quantifier, mut possessive) = (None, Vec::new());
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
            ('[' | ']' | '&' | '~', Some(_)) => {
                let after_name =
                    rest.strip_prefix(':').map(|name| name.trim_start_matches(char::is_lowercase));
                if c == '[' && after_name.is_some_and(|after| after.starts_with(":]")) {
                    caveats.insert(POSIX);
                }
                out.extend(['\\', c]);
            }
            ('-', Some(first))
                if out.len() == first || out.ends_with('-') && !out.ends_with("\\-") =>
            {
                out += "\\-"
            }
            ('{', None) => {
                let in_braces = |allowed: &str| {
                    let (inside, after) = rest.split_at(rest.find(|c| !allowed.contains(c))?);
                    (!inside.is_empty() && after.starts_with('}')).then_some(inside)
                };
                if let Some(count) =
                    in_braces("0123456789,").filter(|count| count.matches(',').count() < 2)
                {
                    out += &format!("{{{}{count}}}", if count.starts_with(',') { "0" } else { "" });
                    (rest, quantifier) = (&rest[count.len() + 1..], Some(out.len()));
                } else {
                    let costs = in_braces("0123456789,<=+deis");
                    if costs.is_some_and(|costs| costs.split(',').all(is_error_limit)) {
                        caveats.insert(FUZZY);
                    }
                    out += "\\{";
                }
            }
            ('+', None) if quantifier == Some(out.len()) => possessive.push(out.len()),
            ('*' | '+' | '?', None) => {
                out.push(c);
                quantifier = Some(out.len());
            }
            ('(', None) if rest.starts_with('?') => {
                let mut flags = rest[1..].chars().take_while(|&c| c.is_alphabetic() || c == '-');
                if !rest.starts_with("?P") && flags.any(|flag| !"imsu-".contains(flag)) {
                    caveats.insert(FLAGS);
                }
                out.push(c);
            }
            _ => out.push(c),
        }
    }
    if !possessive.is_empty() && !never_give_back(&out, &possessive, bytes) {
        caveats.insert(POSSESSIVE);
    }
    (out, caveats)
}

/// Such as `e<=1` or `2i+1s<4`.
fn is_error_limit(text: &str) -> bool {
    text.split('+').all(|term| term.matches(char::is_alphabetic).count() == 1)
}

/// Whether each quantifier that ends at one of these offsets repeats single characters, with which
/// nothing after it can start. It then matches the same, possessive or not.
fn never_give_back(regex: &str, ends: &[usize], bytes: bool) -> bool {
    let (mut marked, mut from) = (String::new(), 0);
    for &end in ends {
        marked += &format!("{}(?<{MARK}{end}>)", &regex[from..end]);
        from = end;
    }
    marked += &regex[from..];
    let mut parser = regex_syntax::ParserBuilder::new().unicode(!bytes).utf8(!bytes).build();
    let Ok(hir) = parser.parse(&marked) else { return false };
    harmless_marks(&hir, &ClassUnicode::empty()) == ends.len()
}

/// `follow` has the characters that can come next after `hir`.
fn harmless_marks(hir: &Hir, follow: &ClassUnicode) -> usize {
    match hir.kind() {
        HirKind::Capture(group) => harmless_marks(&group.sub, follow),
        HirKind::Alternation(branches) => {
            branches.iter().map(|branch| harmless_marks(branch, follow)).sum()
        }
        HirKind::Repetition(repeat) if repeat.max == Some(1) => harmless_marks(&repeat.sub, follow),
        HirKind::Repetition(repeat) => {
            let mut again = first(&repeat.sub);
            again.union(follow);
            harmless_marks(&repeat.sub, &again)
        }
        HirKind::Concat(items) => {
            let (mut follow, mut count) = (follow.clone(), 0);
            for (index, item) in items.iter().enumerate().rev() {
                count += harmless_marks(item, &follow);
                if let Some(mut clash) = possessed(item, items.get(index + 1)) {
                    clash.intersect(&follow);
                    count += usize::from(clash.ranges().is_empty());
                }
                if !can_be_empty(item) {
                    follow = ClassUnicode::empty();
                }
                follow.union(&first(item));
            }
            count
        }
        _ => 0,
    }
}

/// The single characters that `item` repeats, if `next` is a mark.
fn possessed(item: &Hir, next: Option<&Hir>) -> Option<ClassUnicode> {
    let (HirKind::Repetition(repeat), HirKind::Capture(mark)) = (item.kind(), next?.kind()) else {
        return None;
    };
    let is_single = match repeat.sub.kind() {
        HirKind::Literal(text) => text.0.len() == 1,
        kind => matches!(kind, HirKind::Class(_)),
    };
    (is_single && mark.name.as_ref()?.starts_with(MARK)).then(|| first(&repeat.sub))
}

fn can_be_empty(hir: &Hir) -> bool {
    hir.properties().minimum_len().is_none_or(|length| length == 0)
}

/// The characters or bytes with which a match can start, and perhaps more.
fn first(hir: &Hir) -> ClassUnicode {
    let range = |low: char, high: char| ClassUnicodeRange::new(low, high);
    let any_of = |items: &[Hir]| {
        ClassUnicode::new(items.iter().flat_map(|item| first(item).ranges().to_vec()))
    };
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => ClassUnicode::empty(),
        HirKind::Literal(text) => ClassUnicode::new(text.0.first().map(|&byte| match byte {
            ..0x80 => range(byte.into(), byte.into()),
            _ => range('\u{80}', char::MAX),
        })),
        HirKind::Class(Class::Unicode(class)) => class.clone(),
        HirKind::Class(Class::Bytes(class)) => ClassUnicode::new(
            class.iter().map(|bytes| range(bytes.start().into(), bytes.end().into())),
        ),
        HirKind::Capture(group) => first(&group.sub),
        HirKind::Repetition(repeat) => first(&repeat.sub),
        HirKind::Alternation(branches) => any_of(branches),
        HirKind::Concat(items) => {
            let solid = items.iter().position(|item| !can_be_empty(item));
            any_of(solid.map_or(&items[..], |last| &items[..=last]))
        }
    }
}

/// A regex of ours matches a whole string anyway.
fn unanchored(regex: &str) -> &str {
    let is_escaped = |before: &str| (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
    let regex = regex.trim_start_matches('^');
    regex.strip_suffix('$').filter(|before| !is_escaped(before)).unwrap_or(regex)
}

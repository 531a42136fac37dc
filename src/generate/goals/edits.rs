//! The languages that are one small change away from a pattern.

use indexmap::IndexMap;

use crate::ir::{Pattern, UNBOUNDED};

/// Of each kind of change, so many get a name of their own, and each name stands for so many places.
const MOST_NAMED: usize = 4;
const MOST_PLACES: usize = 8;
/// A part is not changed if another that can be is over so many times as likely.
const RARE: f64 = 8.;
/// A repetition with a greater bound is not taken past it.
const LONGEST_RUN: u64 = 10_000;
/// A changed item with more positions than this is put only first in its repetition.
const LARGEST_MOVED: u64 = 100;

/// A change of one part of a pattern.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    TooFew,
    TooMany,
    Neighbour,
    CutShort,
    LeftOut,
    Replaced,
    Recased,
}

/// Each with its change in words. What is put in is among `spare`, which is ASCII.
/// Some of their strings may still be the pattern's own.
pub fn near_misses(pattern: &Pattern, spare: &[u8]) -> Vec<(String, Pattern)> {
    let visible = Vec::from_iter(spare.iter().copied().filter(u8::is_ascii_graphic));
    let before = |more: &[u8]| Pattern::Seq(vec![Pattern::one_of(more), pattern.clone()]);
    let after = |more: &[u8]| Pattern::Seq(vec![pattern.clone(), Pattern::one_of(more)]);
    let whole = [
        ("a character more at the end", !visible.is_empty(), after(&visible)),
        ("a character more in front", !visible.is_empty(), before(&visible)),
        ("a space at one end", spare.contains(&b' '), any([before(b" "), after(b" ")])),
        ("a line break at the end", spare.contains(&b'\n'), after(b"\n")),
        ("every letter in the other case", recased(pattern) != *pattern, recased(pattern)),
        ("no text at all", true, Pattern::Literal(Vec::new())),
    ];
    let whole = whole.into_iter().filter(|own| own.1).map(|own| (own.0.to_owned(), own.2));
    let parts = Change::ALL.into_iter().flat_map(|change| change.everywhere(pattern, &visible));
    parts.chain(whole).collect()
}

impl Change {
    const ALL: [Change; 7] = [
        Change::TooFew,
        Change::TooMany,
        Change::Neighbour,
        Change::CutShort,
        Change::LeftOut,
        Change::Replaced,
        Change::Recased,
    ];

    /// With no `part`, it stands for any.
    fn name(self, part: Option<&Pattern>) -> String {
        let regex = part.map(|part| part.to_hir().to_string().replace("(?-u:", "(?:"));
        let regex = regex.filter(|regex| regex.len() <= 24);
        let or = |other: &str| regex.clone().unwrap_or_else(|| other.to_owned());
        match self {
            Change::TooFew => format!("one too few in {}", or("a repetition")),
            Change::TooMany => format!("one too many in {}", or("a repetition")),
            Change::Neighbour => format!("a character just outside {}", or("a class")),
            Change::CutShort => "a word cut short".to_owned(),
            Change::LeftOut => "a character left out".to_owned(),
            Change::Replaced => "a wrong character".to_owned(),
            Change::Recased => "one letter in the other case".to_owned(),
        }
    }

    fn everywhere(self, pattern: &Pattern, spare: &[u8]) -> Vec<(String, Pattern)> {
        let mut found = Vec::new();
        visit(pattern, (&mut Vec::new(), 1.), &mut |part, path, chance| {
            found.extend(
                self.of(part, spare).map(|_| (chance, self.name(Some(part)), path.to_vec())),
            );
        });
        // A part that few strings have is one that few readers know of.
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = found.first().map_or(0., |likeliest| likeliest.0 / RARE);
        let mut places = IndexMap::<String, Vec<Vec<usize>>>::new();
        for (_, name, path) in found.into_iter().take_while(|own| own.0 >= least) {
            let is_named = places.len() < MOST_NAMED || places.contains_key(&name);
            places.entry(if is_named { name } else { self.name(None) }).or_default().push(path);
        }
        let changed = |paths: Vec<Vec<usize>>| {
            any(spread(paths.len()).filter_map(|at| self.along(pattern, &paths[at], spare)))
        };
        places.into_iter().map(|(name, paths)| (name, changed(paths))).collect()
    }

    /// The strings that go through the part at the end of `path`, with that changed.
    fn along(self, pattern: &Pattern, path: &[usize], spare: &[u8]) -> Option<Pattern> {
        let [at, rest @ ..] = path else { return self.of(pattern, spare) };
        match pattern {
            Pattern::Seq(items) => {
                let mut items = items.clone();
                items[*at] = self.along(&items[*at], rest, spare)?;
                Some(Pattern::Seq(items))
            }
            Pattern::Choice(branches) => self.along(&branches[*at].1, rest, spare),
            Pattern::Repeat { item, min, max: max @ 1.. } => {
                let changed = self.along(item, rest, spare)?;
                let less = |by: u64| {
                    let max = if *max == UNBOUNDED { UNBOUNDED } else { max - by };
                    item.as_ref().clone().repeated(min.saturating_sub(by), max)
                };
                let mut orders = vec![vec![changed.clone(), less(1)]];
                if *max > 1 && changed.positions() <= LARGEST_MOVED {
                    orders.push(vec![less(1), changed.clone()]);
                    orders.push(vec![item.as_ref().clone(), changed, less(2)]);
                }
                Some(any(orders.into_iter().map(Pattern::Seq)))
            }
            _ => None,
        }
    }

    /// None if this is no change of such a part.
    fn of(self, part: &Pattern, spare: &[u8]) -> Option<Pattern> {
        let some_of = |bytes: Vec<u8>| (!bytes.is_empty()).then(|| Pattern::one_of(&bytes));
        let other_than =
            |own: &[u8]| Vec::from_iter(spare.iter().copied().filter(|byte| !own.contains(byte)));
        match (self, part) {
            (Change::TooFew, Pattern::Repeat { item, min: min @ 1..=LONGEST_RUN, .. }) => {
                Some(item.as_ref().clone().repeated(min - 1, min - 1))
            }
            (Change::TooMany, Pattern::Repeat { item, max: max @ ..=LONGEST_RUN, .. }) => {
                Some(item.as_ref().clone().repeated(max + 1, max + 1))
            }
            (Change::Neighbour, Pattern::Class(class)) => {
                let outside = other_than(&class.single);
                let touches = |byte: &u8| class.single.iter().any(|own| own.abs_diff(*byte) == 1);
                some_of(outside.iter().copied().filter(touches).collect()).or(some_of(outside))
            }
            (Change::LeftOut, Pattern::Class(_)) => Some(Pattern::Literal(Vec::new())),
            (Change::Recased, Pattern::Class(_)) => Some(recased(part)).filter(|own| own != part),
            (_, Pattern::Literal(bytes)) => {
                let text = str::from_utf8(bytes).ok().filter(|text| !text.is_empty());
                let starts = Vec::from_iter(
                    (0..=bytes.len()).filter(|&at| text.is_none_or(|own| own.is_char_boundary(at))),
                );
                let count = starts.len() - 1;
                let change = |at: usize| {
                    let own = &bytes[starts[at]..starts[at + 1]];
                    let is_last = at > 0 && at + 1 == count;
                    let new = match self {
                        Change::CutShort if is_last => Pattern::Literal(Vec::new()),
                        Change::LeftOut if !is_last => Pattern::Literal(Vec::new()),
                        Change::Replaced => some_of(other_than(own))?,
                        Change::Recased if own[0].is_ascii_alphabetic() => {
                            recased(&Pattern::Literal(own.to_vec()))
                        }
                        _ => return None,
                    };
                    let [before, after] = [&bytes[..starts[at]], &bytes[starts[at + 1]..]]
                        .map(|kept| Pattern::Literal(kept.to_vec()));
                    Some(Pattern::Seq(vec![before, new, after]))
                };
                let changed = Vec::from_iter(spread(count).filter_map(change));
                (!changed.is_empty()).then(|| any(changed))
            }
            _ => None,
        }
    }
}

/// Calls `visitor` on each part, with the positions that lead to it and the chance that a string has it.
fn visit(
    pattern: &Pattern,
    (path, chance): (&mut Vec<usize>, f64),
    visitor: &mut impl FnMut(&Pattern, &[usize], f64),
) {
    visitor(pattern, path, chance);
    let (parts, chance): (Vec<&Pattern>, _) = match pattern {
        Pattern::Seq(items) => (items.iter().collect(), chance),
        Pattern::Choice(branches) => {
            (branches.iter().map(|branch| &branch.1).collect(), chance / branches.len() as f64)
        }
        Pattern::Repeat { item, max: 1.., .. } => (vec![item], chance),
        _ => return,
    };
    for (at, part) in parts.into_iter().enumerate() {
        path.push(at);
        visit(part, (path, chance), visitor);
        path.pop();
    }
}

/// A few of the positions below `count`, evenly apart, with the first and the last.
fn spread(count: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(MOST_PLACES);
    (0..taken).map(move |step| step * (count - 1) / (taken - 1).max(1))
}

pub fn any(options: impl IntoIterator<Item = Pattern>) -> Pattern {
    Pattern::Choice(options.into_iter().map(|option| (1, option)).collect())
}

/// With each letter of ASCII in its other case. A class that has both cases stays.
fn recased(pattern: &Pattern) -> Pattern {
    let other = |byte: &u8| if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { *byte };
    match pattern {
        Pattern::Literal(bytes) => Pattern::Literal(bytes.iter().map(other).collect()),
        Pattern::Class(class) => {
            let others = class.single.iter().map(other);
            let others = Vec::from_iter(others.filter(|byte| !class.single.contains(byte)));
            if others.is_empty() { pattern.clone() } else { Pattern::one_of(&others) }
        }
        Pattern::Seq(items) => Pattern::Seq(items.iter().map(recased).collect()),
        Pattern::Choice(branches) => {
            Pattern::Choice(branches.iter().map(|own| (own.0, recased(&own.1))).collect())
        }
        Pattern::Repeat { item, min, max } => recased(item).repeated(*min, *max),
    }
}

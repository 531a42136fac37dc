//! Regular languages in a form to sample from: regexes, literals, and token rules with weights.

use regex_syntax::hir::{self, Hir, HirKind};

use super::UNBOUNDED;
use crate::syntax::ast::Regex;
use crate::syntax::{Diagnostic, Span};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pattern {
    Literal(Vec<u8>),
    Class(Class),
    Seq(Vec<Pattern>),
    /// Branches with their weights.
    Choice(Vec<(u32, Pattern)>),
    Repeat {
        item: Box<Pattern>,
        min: u64,
        max: u64,
    },
}

/// A set of characters or of bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Class {
    pub(super) set: hir::Class,
    /// The members that are one byte long, and of those the ones to draw most of the time.
    pub single: Vec<u8>,
    pub common: Vec<u8>,
    /// The ranges of longer characters.
    pub wide: Vec<(char, char)>,
}

impl Class {
    pub(super) fn new(set: hir::Class) -> Class {
        let (single, wide): (Vec<u8>, _) = match &set {
            hir::Class::Bytes(bytes) => {
                (bytes.iter().flat_map(|range| range.start()..=range.end()).collect(), Vec::new())
            }
            hir::Class::Unicode(chars) => (
                chars
                    .iter()
                    .flat_map(|range| range.start()..=range.end().min('\x7f'))
                    .map(|c| c as u8)
                    .collect(),
                chars
                    .iter()
                    .filter(|range| !range.end().is_ascii())
                    .map(|range| (range.start().max('\u{80}'), range.end()))
                    .collect(),
            ),
        };
        let graphic: Vec<u8> =
            single.iter().copied().filter(|byte| (b' '..=b'~').contains(byte)).collect();
        let text = matches!(set, hir::Class::Unicode(_)) && graphic.len() > 8;
        let mut common = if text { graphic } else { single.clone() };
        // In binary data the extremes matter most, and chance alone gives few.
        let extremes = [(0, 12), (0xff, 4), (1, 2), (0x7f, 2), (0x80, 2)];
        for (byte, more) in extremes.into_iter().filter(|_| single.len() == 256) {
            common.extend(std::iter::repeat_n(byte, more));
        }
        Class { common, set, single, wide }
    }
}

impl Pattern {
    pub fn parse(regex: &Regex) -> Result<Pattern, Diagnostic> {
        let mut parser = regex_syntax::ParserBuilder::new()
            .unicode(!regex.bytes)
            .utf8(!regex.bytes)
            .nest_limit(100)
            .build();
        let hir = parser.parse(&regex.pattern).map_err(|error| {
            let (why, at) = match &error {
                regex_syntax::Error::Parse(error) => (error.kind().to_string(), *error.span()),
                regex_syntax::Error::Translate(error) => (error.kind().to_string(), *error.span()),
                other => return Diagnostic::error(regex.span, other.to_string()),
            };
            let start = regex.span.start as usize;
            Diagnostic::error(
                Span::new(regex.span.file, start + at.start.offset, start + at.end.offset),
                format!("bad regex: {why}"),
            )
        })?;
        if !hir.properties().look_set().is_empty() {
            let help =
                "a regex always stands for whole strings; write `\\^` or `\\$` for the characters"
                    .to_owned();
            return Err(Diagnostic::error(
                regex.span,
                "a regex cannot have anchors or word boundaries",
            )
            .with_help(help));
        }
        Ok(Pattern::from_hir(&hir))
    }

    /// Matches `text` in any ASCII case, and mostly generates it as written.
    pub fn caseless(text: &[u8]) -> Pattern {
        let letters = text.iter().map(|byte| {
            let cases = [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]
                .map(|b| hir::ClassBytesRange::new(b, b));
            Pattern::Class(Class::new(hir::Class::Bytes(hir::ClassBytes::new(cases))))
        });
        Pattern::Choice(vec![
            (1, Pattern::Literal(text.to_vec())),
            (0, Pattern::Seq(letters.collect())),
        ])
    }

    /// Any text that has a match of this pattern in it.
    pub fn anywhere(self) -> Pattern {
        let byte =
            Class::new(hir::Class::Bytes(hir::ClassBytes::new([hir::ClassBytesRange::new(
                0, 255,
            )])));
        let anything = Pattern::Class(byte).repeated(0, UNBOUNDED);
        Pattern::Seq(vec![anything.clone(), self, anything])
    }

    /// One of these bytes.
    pub fn one_of(bytes: &[u8]) -> Pattern {
        let ranges = bytes.iter().map(|&byte| hir::ClassBytesRange::new(byte, byte));
        Pattern::Class(Class::new(hir::Class::Bytes(hir::ClassBytes::new(ranges))))
    }

    /// Whether it has a class of bytes, or a literal that is no printable text.
    pub fn is_binary(&self) -> bool {
        match self {
            Pattern::Literal(bytes) => bytes.iter().any(|byte| !(b' '..=b'~').contains(byte)),
            Pattern::Class(class) => matches!(class.set, hir::Class::Bytes(_)),
            Pattern::Seq(items) => items.iter().any(Pattern::is_binary),
            Pattern::Choice(branches) => branches.iter().any(|branch| branch.1.is_binary()),
            Pattern::Repeat { item, .. } => item.is_binary(),
        }
    }

    /// Any text of printable ASCII.
    pub fn printable() -> Pattern {
        let range = hir::ClassBytes::new([hir::ClassBytesRange::new(b' ', b'~')]);
        Pattern::Class(Class::new(hir::Class::Bytes(range))).repeated(0, UNBOUNDED)
    }

    pub fn repeated(self, min: u64, max: u64) -> Pattern {
        Pattern::Repeat { item: Box::new(self), min, max }
    }

    fn from_hir(hir: &Hir) -> Pattern {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => Pattern::Literal(Vec::new()),
            HirKind::Literal(literal) => Pattern::Literal(literal.0.to_vec()),
            HirKind::Class(class) => Pattern::Class(Class::new(class.clone())),
            HirKind::Capture(capture) => Pattern::from_hir(&capture.sub),
            HirKind::Concat(items) => Pattern::Seq(items.iter().map(Pattern::from_hir).collect()),
            HirKind::Alternation(branches) => {
                // `0|[1-9][0-9]*` should not be 0 half of the time.
                let weight = |hir: &Hir| {
                    if matches!(hir.kind(), HirKind::Literal(_) | HirKind::Empty) { 1 } else { 8 }
                };
                Pattern::Choice(
                    branches.iter().map(|hir| (weight(hir), Pattern::from_hir(hir))).collect(),
                )
            }
            HirKind::Repetition(repeat) => Pattern::from_hir(&repeat.sub)
                .repeated(repeat.min.into(), repeat.max.map_or(UNBOUNDED, u64::from)),
        }
    }

    pub fn to_hir(&self) -> Hir {
        let narrow = |n: u64| u32::try_from(n).unwrap_or(u32::MAX);
        match self {
            Pattern::Literal(bytes) => Hir::literal(bytes.as_slice()),
            Pattern::Class(class) => Hir::class(class.set.clone()),
            Pattern::Seq(items) => Hir::concat(items.iter().map(Pattern::to_hir).collect()),
            Pattern::Choice(branches) => {
                Hir::alternation(branches.iter().map(|branch| branch.1.to_hir()).collect())
            }
            Pattern::Repeat { item, min, max } => Hir::repetition(hir::Repetition {
                min: narrow(*min),
                max: (*max != UNBOUNDED).then(|| narrow(*max)),
                greedy: true,
                sub: Box::new(item.to_hir()),
            }),
        }
    }

    /// About how many states it has as a nondeterministic automaton.
    pub fn positions(&self) -> u64 {
        match self {
            Pattern::Literal(bytes) => bytes.len() as u64,
            Pattern::Class(class) => 1 + 2 * class.wide.len() as u64,
            Pattern::Seq(items) => {
                items.iter().map(Pattern::positions).fold(0, u64::saturating_add)
            }
            Pattern::Choice(branches) => {
                branches.iter().map(|branch| branch.1.positions()).fold(0, u64::saturating_add)
            }
            Pattern::Repeat { item, min, max } => {
                item.positions().saturating_mul(if *max == UNBOUNDED { min + 1 } else { *max })
            }
        }
    }

    /// The pattern without its branches of weight 0.
    pub fn drawn(&self) -> Pattern {
        match self {
            Pattern::Seq(items) => Pattern::Seq(items.iter().map(Pattern::drawn).collect()),
            Pattern::Choice(branches) => {
                let kept = branches
                    .iter()
                    .filter(|branch| branch.0 > 0 || branches.iter().all(|other| other.0 == 0));
                let mut kept = Vec::from_iter(kept.map(|branch| (branch.0, branch.1.drawn())));
                if kept.len() == 1 { kept.remove(0).1 } else { Pattern::Choice(kept) }
            }
            Pattern::Repeat { item, min, max } => item.drawn().repeated(*min, *max),
            leaf => leaf.clone(),
        }
    }

    /// If it is a text in any case: a pattern that draws every case of it.
    pub fn other_cases(&self) -> Option<&Pattern> {
        let Pattern::Choice(both) = self else { return None };
        (*self == Pattern::caseless(both.first()?.1.literal()?)).then(|| &both[1].1)
    }

    pub fn literal(&self) -> Option<&[u8]> {
        if let Pattern::Literal(bytes) = self { Some(bytes) } else { None }
    }

    /// The lengths of the shortest and the longest string. The first is `UNBOUNDED` if there is none.
    pub fn lengths(&self) -> (u64, u64) {
        match self {
            Pattern::Literal(bytes) => (bytes.len() as u64, bytes.len() as u64),
            Pattern::Class(class) => (
                class.set.minimum_len().map_or(UNBOUNDED, |n| n as u64),
                class.set.maximum_len().unwrap_or(0) as u64,
            ),
            Pattern::Seq(items) => items
                .iter()
                .map(Pattern::lengths)
                .fold((0, 0), |a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1))),
            Pattern::Choice(branches) => branches
                .iter()
                .map(|b| b.1.lengths())
                .fold((UNBOUNDED, 0), |a, b| (a.0.min(b.0), a.1.max(b.1))),
            Pattern::Repeat { item, min, max } => {
                let (least, most) = item.lengths();
                (least.saturating_mul(*min), most.saturating_mul(*max))
            }
        }
    }
}

//! What is true of a spec before any input is made: the texts and numbers of its fields, the routes
//! to its alternatives, and proofs that a goal cannot be reached.
//!
//! This crate is a part of `specgen`, and has no stable API of its own.

#![forbid(unsafe_code)]

pub mod alternative;
mod decoding;
pub mod facts;
mod field;
mod language;
pub mod normal;
pub mod numbers;
pub mod policy;
mod print;
mod proof;
mod ranges;
mod routes;
pub mod smt;
mod symbolic;
mod topics;
mod typical;

use std::sync::{Arc, OnceLock};

use specgen_front::ir::{AltId, Dfa, ElemId, Kind, Label, Pattern, Program, reach, reversed};
pub use specgen_front::ir::{Measure, Target};

use crate::smt::IntSet;
pub use decoding::{Decoding, Width};
pub use facts::{Facts, Query};
pub use field::{Lengths, Numbers, Spelling, recase, strings};
pub use language::{Known, TextTest};
pub use normal::canonical::canonical;
pub use normal::loose::Normalise;
pub use numbers::interval::{Interval, Set};
pub use print::{places_of, print, print_decimal};
pub use proof::{Claim, Proof, Waiver};
pub use ranges::spelled_range;
pub use routes::Lure;
use routes::Routes;
pub use symbolic::{Aspect, Site, Subject, Symbolic, World};
pub use topics::Topics;

/// The facts of a spec. Each is found on first use, so start-up pays only for what it needs.
pub struct Plan {
    pub program: Arc<Program>,
    fields: Vec<Field>,
    routes: OnceLock<Routes>,
    pub typical_size: u64,
}

#[derive(Default)]
struct Field {
    pattern: OnceLock<Option<Box<Pattern>>>,
    lengths: OnceLock<Option<Lengths>>,
    /// Its strings that need nothing of weight 0, if those are fewer.
    drawn: OnceLock<Option<Box<(Dfa, Lengths)>>>,
    numbers: [OnceLock<Box<(Measure, Numbers)>>; 4],
}

impl Plan {
    pub fn new(program: Arc<Program>) -> Plan {
        Plan {
            fields: program.elements.iter().map(|_| Field::default()).collect(),
            routes: OnceLock::new(),
            typical_size: typical::typical_size(&program),
            program,
        }
    }

    #[inline]
    pub fn routes(&self) -> &Routes {
        self.routes.get_or_init(|| {
            let declaring = self.program.alts.iter().filter(|alt| !alt.declares.is_empty());
            let callers = reversed(&self.program.call_graph());
            Routes::new(&self.program, &reach(&callers, declaring.map(|alt| alt.rule)))
        })
    }

    /// The element as a pattern, if it is regular.
    pub fn pattern(&self, id: ElemId) -> Option<&Pattern> {
        self.fields[id].pattern.get_or_init(|| self.program.as_pattern(id).map(Box::new)).as_deref()
    }

    pub fn lengths(&self, id: ElemId) -> Option<&Lengths> {
        self.fields[id].lengths.get_or_init(|| Lengths::new(self.program.language(id)?)).as_ref()
    }

    /// The strings of an element that are generated: those that need nothing of weight 0 or, where
    /// that is too much to tell, all.
    pub fn drawn(&self, id: ElemId) -> Option<(&Dfa, &Lengths)> {
        let whole = self.program.language(id)?;
        let narrowed = self.fields[id].drawn.get_or_init(|| {
            let pattern = self.pattern(id)?;
            let drawn = Some(pattern.drawn()).filter(|drawn| drawn != pattern)?;
            let dfa = Dfa::if_modest(&drawn)?.intersect(whole, true)?;
            Lengths::new(&dfa).map(|lengths| Box::new((dfa, lengths)))
        });
        match narrowed {
            Some(found) => Some((&found.0, &found.1)),
            None => Some((whole, self.lengths(id)?)),
        }
    }

    pub fn numbers(&self, id: ElemId, measure: Measure) -> Option<&Numbers> {
        let dfa = self
            .program
            .language(id)
            .filter(|_| measure.is_content() && measure != Measure::Text)?;
        let make = || {
            Box::new((
                measure,
                Numbers::new(
                    dfa,
                    &self.lengths(id).map_or_else(|| self.sizes(id), |lengths| lengths.set.clone()),
                    measure,
                ),
            ))
        };
        self.fields[id]
            .numbers
            .iter()
            .map(|slot| slot.get_or_init(make))
            .find(|known| known.0 == measure)
            .map(|known| &known.1)
    }

    fn sizes(&self, id: ElemId) -> IntSet {
        IntSet::counts(self.program.element(id).size.min, self.program.element(id).size.max)
    }

    /// A set around the values that a measure of an element can have, and whether it always has one.
    pub fn range(&self, id: ElemId, measure: Measure) -> (IntSet, bool) {
        let element = self.program.element(id);
        let spaced = self.program.lexer.is_some() && self.program.sole_terminal(id).is_none();
        let set = match (measure, &element.kind) {
            (Measure::Count, &Kind::Repeat { min, max, .. }) => IntSet::counts(min, max),
            (Measure::Len, _) if spaced => IntSet::counts(element.size.min, u64::MAX),
            (Measure::Len, _) => {
                self.lengths(id).map_or_else(|| self.sizes(id), |lengths| lengths.set.clone())
            }
            (Measure::Text | Measure::Value | Measure::Decoded, _) => IntSet::all(),
            _ => match self.numbers(id, measure).filter(|_| !spaced || measure.is_written()) {
                Some(numbers) => return (numbers.set.clone(), numbers.total),
                None if measure.is_written() => return (IntSet::all(), false),
                None => IntSet::counts(0, u64::MAX),
            },
        };
        (set, true)
    }

    /// The length of each item of a repetition, if they are all as long.
    pub fn item_width(&self, id: ElemId) -> Option<u64> {
        let size = self.program.element(self.program.element(id).kind.item()?).size;
        (size.min == size.max && size.min > 0 && self.program.lexer.is_none()).then_some(size.min)
    }

    /// For a list label as in `a ("," a)*`: the repetition, and how many items stand outside it.
    pub fn counted(&self, alt: AltId, label: &Label) -> Option<(ElemId, u64)> {
        let (mut repeats, mut fixed) = (Vec::new(), 0);
        for &element in &label.elements {
            let above = std::iter::successors(
                self.program
                    .elements
                    .get(self.program.element(element).parent.index())
                    .map(|_| self.program.element(element).parent),
                |&id| {
                    Some(self.program.element(id).parent)
                        .filter(|_| id != self.program.alt(alt).body)
                },
            );
            match above
                .filter(|&id| {
                    !matches!(self.program.element(id).kind, Kind::Seq(_) | Kind::Group(_))
                })
                .collect::<Vec<_>>()[..]
            {
                [] => fixed += 1,
                [repeat] if self.program.element(repeat).kind.item().is_some() => {
                    repeats.push(repeat)
                }
                _ => return None,
            }
        }
        if let [repeat] = repeats[..] { Some((repeat, fixed)) } else { None }
    }
}

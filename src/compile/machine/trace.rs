//! The notes of how near the comparisons of a statement come to their limits.

use rustc_hash::FxHashMap;
use specgen_front::eval::{FARTHEST, boundary_distance};
use specgen_front::ir::Comparison;
use specgen_front::ir::decimal::USUAL_PLACES;

use super::Machine;
use super::value::{Word, tag};

/// A comparison's place, whether it is an equality that held, and its least boundary distance.
pub type Note = (u32, bool, u64);

/// What the machine keeps only while it reads.
#[derive(Default)]
pub struct Trace {
    pub is_on: bool,
    /// The notes of the current statement, and of all carriers.
    pub read: Vec<Note>,
    kept: Vec<Note>,
    /// Counts the lookups of hoisted names, and the statements.
    pub lookups: u32,
    pub statement: u64,
    /// The parts of a statement that are evaluated once for it, each with the statement that it is of.
    pub cached: Vec<(u64, Word)>,
    pub indices: FxHashMap<usize, (u64, Option<FxHashMap<Word, Word>>)>,
}

impl Trace {
    pub fn clear(&mut self) {
        self.kept.clear();
        self.indices.clear();
        self.lookups = 0;
    }

    #[inline(always)]
    pub fn begin(&mut self) {
        self.read.clear();
    }

    #[inline]
    fn note(&mut self, note: Note) {
        match self.read.iter_mut().find(|known| (known.0, known.1) == (note.0, note.1)) {
            Some(known) => known.2 = known.2.min(note.2),
            None => self.read.push(note),
        }
    }

    /// Keeps the notes so far, and gives where they are.
    #[inline(always)]
    pub fn keep(&mut self) -> Word {
        let place = Word::new(tag::INT, self.read.len(), self.kept.len());
        self.kept.append(&mut self.read);
        place
    }

    /// Notes again what a carrier has kept.
    #[inline(always)]
    pub fn inherit(&mut self, place: Word) {
        if place.tag() == tag::INT {
            (place.high()..place.high() + place.low()).for_each(|at| self.note(self.kept[at]));
        }
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub fn begin_statement(&mut self) {
        (self.fuel, self.trace.statement) = (self.most_fuel, self.trace.statement + 1);
    }

    /// Evaluates what is no part of a statement.
    #[inline(always)]
    pub fn evaluate(&mut self, operand: &crate::machine::code::Operand) -> Word {
        self.begin_statement();
        operand.get(self)
    }

    pub fn traced_comparison(&mut self, (op, place): (Comparison, u32), a: Word, b: Word) -> Word {
        let Some(order) = self.order_of_ints(a, b) else { return a.worst(b) };
        let places = self.program.compared_places[place as usize];
        let distance = if a.are_ints(b) && places < USUAL_PLACES {
            let flips_at_equality =
                order.is_ne() && op.holds(order) != op.holds(std::cmp::Ordering::Equal);
            FARTHEST.min(a.number().abs_diff(b.number()) - u64::from(flips_at_equality))
        } else {
            boundary_distance(
                op,
                [a, b].map(|side| self.heap.big(side).unwrap_or_default()),
                places,
            )
        };
        self.trace.note((place, op == Comparison::Eq && order.is_eq(), distance));
        Word::bool(op.holds(order))
    }
}

//! What the compiled reader, which is in a later crate, gives to a scorer.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{AltId, ConstraintId, ElemId};

/// What the constraints and the repetitions of one derivation come to.
#[derive(Default)]
pub struct Reading {
    /// The instances of constraints that hold.
    pub fulfilled: u64,
    /// By constraint: whether any instance of it applies.
    pub exercised: Vec<bool>,
    /// By constraint, place, and whether it is an equality that holds: the least boundary distance.
    pub closest: FxHashMap<(ConstraintId, u32, bool), u64>,
    /// The repetitions, with the counts that they have.
    pub counts: Vec<(ElemId, u32)>,
    /// In a survey: each call, with the alternative that it comes to past those that only pass a rule on.
    pub calls: FxHashSet<(ElemId, AltId)>,
    /// The output that the spec expects.
    pub expected: Option<Vec<u8>>,
}

/// Reads an input in one pass. It may miss a derivation.
pub trait Reader {
    /// What a valid derivation comes to.
    fn read(&mut self, input: &[u8], is_survey: bool) -> Option<Reading>;

    /// If it finds no derivation, constraints aside: the furthest symbol that it came to, and its offset.
    fn stop(&mut self, input: &[u8]) -> Option<(usize, usize)>;
}

/// It misses every derivation.
impl Reader for () {
    fn read(&mut self, _: &[u8], _: bool) -> Option<Reading> {
        None
    }

    fn stop(&mut self, _: &[u8]) -> Option<(usize, usize)> {
        Some((0, 0))
    }
}

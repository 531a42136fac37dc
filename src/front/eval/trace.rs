//! How close the instances of each constraint come to the boundaries of what they read.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{AltId, ConstraintId, Expr, Op, Program};

/// The comparisons that are limits of the language, and so count as places.
pub struct Places {
    /// Each with the alternative in whose statements it is a limit.
    limits: BTreeSet<(AltId, u32)>,
    /// Whether a comparison is a limit anywhere.
    pub anywhere: Vec<bool>,
    /// By function: whether it can come to one.
    functions: Vec<bool>,
}

/// A comparison's place, whether it is an equality that held, and its least boundary distance.
type Readings = SmallVec<[(u32, bool, u64); 2]>;

pub struct Trace<'p> {
    pub places: &'p Places,
    /// What the statement being evaluated has read so far.
    reading: Readings,
    /// What each attribute has read, by its slot in the tree.
    attributes: FxHashMap<usize, Readings>,
    /// The least distances that the instances of each constraint have read.
    pub closest: FxHashMap<(ConstraintId, u32, bool), u64>,
}

impl Places {
    pub fn new(program: &Program) -> Places {
        let mut places = Places {
            limits: BTreeSet::new(),
            anywhere: vec![false; program.comparisons.len()],
            functions: vec![false; program.functions.len()],
        };
        for (id, alt) in program.reachable_alts() {
            let sites = program.statements(alt).into_iter().flat_map(|statement| statement.1);
            for place in sites.filter_map(|site| program.limit_at(alt, &site)) {
                places.limits.insert((id, place));
                places.anywhere[place as usize] = true;
            }
        }
        // A recursive function is never opened up, so nothing under it is a limit.
        while let Some(id) = (0..program.functions.len()).find(|&id| {
            let function = &program.functions[id];
            !places.functions[id] && !function.recursive && places.are_in(&function.body)
        }) {
            places.functions[id] = true;
        }
        places
    }

    /// Whether `expr`, or a function that it calls, has a comparison that can be a limit.
    pub fn are_in(&self, expr: &Expr) -> bool {
        expr.contains(&|part| match *part {
            Expr::Op(Op::Compare(_, place), _) => self.anywhere.get(place as usize) == Some(&true),
            Expr::Op(Op::Call(id), _) => self.are_in_function(id),
            _ => false,
        })
    }

    #[inline]
    pub fn are_in_function(&self, id: u32) -> bool {
        self.functions[id as usize]
    }

    /// The limits in the statements of an alternative.
    pub fn of(&self, alt: AltId) -> impl Iterator<Item = u32> {
        self.limits.range((alt, 0)..=(alt, u32::MAX)).map(|own| own.1)
    }

    #[inline]
    pub fn has(&self, alt: AltId, place: u32) -> bool {
        self.anywhere.get(place as usize) == Some(&true) && self.limits.contains(&(alt, place))
    }
}

impl<'p> Trace<'p> {
    pub fn new(places: &'p Places) -> Trace<'p> {
        let (attributes, closest) = Default::default();
        Trace { places, reading: Readings::new(), attributes, closest }
    }

    pub fn note(&mut self, place: u32, equal: bool, distance: u64) {
        match self.reading.iter_mut().find(|known| (known.0, known.1) == (place, equal)) {
            Some(known) => known.2 = known.2.min(distance),
            None => self.reading.push((place, equal, distance)),
        }
    }

    /// Starts on another statement, and gives what the one that it interrupts has read.
    pub fn begin(&mut self) -> Readings {
        std::mem::take(&mut self.reading)
    }

    /// Ends the attribute in `slot`, and goes on with the statement that it interrupted.
    pub fn end_attribute(&mut self, slot: usize, interrupted: Readings) {
        let read = std::mem::replace(&mut self.reading, interrupted);
        if !read.is_empty() {
            self.attributes.insert(slot, read);
        } else if !self.attributes.is_empty() {
            self.attributes.remove(&slot);
        }
    }

    /// Whoever reads an attribute reads all that it has read.
    #[inline]
    pub fn read_attribute(&mut self, slot: usize) {
        for (place, equal, distance) in self.attributes.get(&slot).cloned().unwrap_or_default() {
            self.note(place, equal, distance);
        }
    }

    /// Ends an instance, which counts for `constraint` if it applies.
    pub fn end_instance(&mut self, constraint: ConstraintId, applies: bool) {
        for (place, equal, distance) in self.begin().into_iter().filter(|_| applies) {
            let closest = self.closest.entry((constraint, place, equal)).or_insert(distance);
            *closest = distance.min(*closest);
        }
    }
}

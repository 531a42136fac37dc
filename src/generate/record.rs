//! What the search has tried and kept, and what has stood in its way.

use std::sync::{Arc, Mutex, PoisonError};

use specgen_engine::Runner;

use crate::ir::{ElemId, Program};
use crate::plan::Cause;

pub struct Record {
    /// The alternatives and branches that the input so far has, by their elements.
    chosen: Vec<ElemId>,
    pub tally: Tally,
    /// How often each statement has stood in the way: constraints by their ids, and then `prefer`s.
    blame: Vec<(u32, Option<Cause>)>,
    constraints: usize,
    /// That of the whole run, which gets this one's at the end.
    pub total: Option<Arc<Mutex<Tally>>>,
}

/// By element, over all inputs so far.
pub struct Tally {
    pub inputs: u64,
    pub bytes: u64,
    /// By constraint: how often it stood in the way.
    pub blame: Vec<u64>,
    pub dropped: Vec<u64>,
    pub kept: Vec<u64>,
    /// A text was chosen for it as a whole, so the choices inside it were not counted.
    pub spelled: Vec<bool>,
}

impl Record {
    pub fn new(program: &Program) -> Record {
        let constraints = program.constraints.len();
        Record {
            chosen: Vec::new(),
            tally: Tally::new(program),
            blame: vec![(0, None); constraints],
            constraints,
            total: None,
        }
    }

    #[inline]
    pub fn choose(&mut self, option: ElemId) {
        self.chosen.push(option);
    }

    #[inline]
    pub fn mark(&self) -> usize {
        self.chosen.len()
    }

    #[inline]
    pub fn rewind(&mut self, mark: usize) {
        self.chosen.drain(mark..).for_each(|option| self.tally.dropped[option] += 1);
    }

    /// The input is given out.
    pub fn keep(&mut self, bytes: usize) {
        self.count(bytes);
        self.chosen.drain(..).for_each(|option| self.tally.kept[option] += 1);
    }

    /// An input is given out whose choices are counted elsewhere.
    #[inline]
    pub fn count(&mut self, bytes: usize) {
        self.tally.inputs += 1;
        self.tally.bytes += bytes as u64;
    }

    pub fn blame(&mut self, cause: Option<Cause>) {
        let Some(Cause { constraint, .. }) = cause else { return };
        let index = constraint.map(|id| id.index()).unwrap_or_else(|| {
            let mut preferences = self.constraints..self.blame.len();
            preferences.find(|&index| self.blame[index].1 == cause).unwrap_or_else(|| {
                self.blame.push((0, cause));
                self.blame.len() - 1
            })
        });
        constraint.into_iter().for_each(|id| self.tally.blame[id] += 1);
        self.blame[index] = (self.blame[index].0.saturating_add(1), cause);
    }

    /// The statements that have stood in the way since this was last asked, the most often first.
    pub fn take_blame(&mut self) -> Vec<Cause> {
        let mut blamed = std::mem::replace(&mut self.blame, vec![(0, None); self.constraints]);
        blamed.sort_by_key(|blamed| std::cmp::Reverse(blamed.0));
        blamed.into_iter().filter_map(|blamed| blamed.1).collect()
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        self.rewind(0);
        if let Some(total) = &self.total {
            total.lock().unwrap_or_else(PoisonError::into_inner).add(&self.tally);
        }
    }
}

impl Tally {
    pub fn new(program: &Program) -> Tally {
        let (elements, blame) = (program.elements.len(), vec![0; program.constraints.len()]);
        Tally {
            inputs: 0,
            bytes: 0,
            blame,
            dropped: vec![0; elements],
            kept: vec![0; elements],
            spelled: vec![false; elements],
        }
    }

    /// Adds what the compiled engine has counted.
    pub fn absorb(&mut self, runner: &Runner<'_>) {
        for (index, [chosen, undone]) in runner.choices().iter().enumerate() {
            self.dropped[index] += undone;
            self.kept[index] += chosen - undone;
        }
        self.blame.iter_mut().zip(runner.blame()).for_each(|(all, own)| *all += own);
        runner.spelled().iter().for_each(|&id| self.spelled[id] = true);
    }

    fn add(&mut self, other: &Tally) {
        self.inputs += other.inputs;
        self.bytes += other.bytes;
        for (all, own) in [
            (&mut self.blame, &other.blame),
            (&mut self.dropped, &other.dropped),
            (&mut self.kept, &other.kept),
        ] {
            all.iter_mut().zip(own).for_each(|(all, own)| *all += own);
        }
        self.spelled.iter_mut().zip(&other.spelled).for_each(|(all, own)| *all |= own);
    }
}

//! The pilot's run: rounds of inputs, each made by the lessons of those before it.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};
use specgen_front::ir::Program;
use specgen_front::random::Random;

use crate::machine::Machine;
use crate::machine::lessons::Lessons;
use crate::machine::run::Search;
use crate::machine::steps::Code;
use crate::policy::*;

impl Lessons {
    /// Makes the same inputs whatever the seed and the size, in rounds that double.
    pub fn learn(program: &Program, code: &Code, size: u32, has_size: bool) -> Lessons {
        let first = Lessons::new(program, code, size);
        let mut machine = Machine::new(
            program,
            code,
            Search::new(code, Arc::new(first.clone()), program.constraints.len()),
        );
        let (mut notes, mut work, mut seen) = (Box::new(first), 0, FxHashSet::default());
        let operations = program.expressions().map(|expr| expr.size() as u64).sum::<u64>();
        let more = (PILOT_WORK_PER_OPERATION * operations).min(3 * PILOT_WORK);
        let most_work = PILOT_WORK + more / if code.twins.is_empty() { 1 } else { PILOT_FOR_GOALS };
        let mut failures = 0;
        for index in 1..=PILOT_INPUTS {
            (machine.random, machine.search.notes) = (Random::new(0, &[index]), Some(notes));
            let is_made = machine.input(size, has_size, failures).is_some();
            failures = if is_made { 0 } else { failures + 1 };
            notes = machine.search.notes.take().unwrap_or_default();
            notes.note_input(
                &machine.trail,
                (machine.out.bytes.len(), machine.search.work),
                is_made,
            );
            let is_new = is_made && seen.insert(FxBuildHasher.hash_one(&machine.out.bytes));
            notes.record.distinct_inputs += u64::from(is_new);
            work += u64::from(machine.search.work) + machine.out.bytes.len() as u64 / 16;
            let is_last = index == PILOT_INPUTS || work > most_work;
            if is_last || (index + 1).is_power_of_two() {
                notes.settle();
                notes.boost_scarce(&machine.choices);
                if is_last || index >= 15 && notes.is_clean() {
                    break;
                }
                machine.search.adopt(Arc::new(Lessons::clone(&notes)));
                notes.fade();
            }
        }
        notes.kept = machine.choices.iter().map(|[chosen, undone]| chosen - undone).collect();
        *notes
    }
}

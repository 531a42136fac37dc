//! The pilot's run: rounds of inputs, each made by the lessons of those before it.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};
use specgen_front::ir::Program;
use specgen_front::random::Random;

use super::{Count, Lessons, Record};
use crate::compile::Code;
use crate::machine::{Machine, Undo};
use crate::policy::*;
use crate::run::Search;

impl Lessons {
    /// Makes the same inputs whatever the seed and the size, in rounds that double.
    pub fn learn(program: &Program, code: &Code, size: u32, has_size: bool) -> Lessons {
        let first = Lessons {
            sites: vec![Vec::new(); code.sites],
            variety: vec![(0, false); code.sites],
            promises: vec![[0; 2]; program.env.len()],
            naturals: vec![[0; 3]; code.spelled.len()],
            is_typed: program.rules.iter().any(|rule| rule.has_operands && rule.recursive),
            record: Record { size: size.into(), ..Record::default() },
            ..Lessons::default()
        };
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
            notes.note_input(&machine, is_made);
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

    fn note_input(&mut self, machine: &Machine<'_>, is_made: bool) {
        let (record, work) = (&mut self.record, u64::from(machine.search.work));
        record.attempts += 1;
        record.inputs += u64::from(is_made);
        record.bytes += machine.out.bytes.len() as u64;
        record.work += work;
        self.kept_work += work * u64::from(is_made);
        for undo in &machine.trail {
            match *undo {
                Undo::Promised(whole, _) => self.note_promise(whole.into(), true),
                Undo::Made(site, option, outline) => {
                    let own = self.outlines.get_mut(&outline);
                    let levels = own.into_iter().chain([&mut self.sites[site as usize]]);
                    levels.for_each(|counts| counts[usize::from(option)].lasted += 1.);
                }
                _ => {}
            }
        }
    }

    fn is_clean(&self) -> bool {
        let sum = |part: fn(&Count) -> f32| {
            self.sites.iter().flatten().map(|count| part(count) as u64).sum::<u64>()
        };
        self.record.distinct_inputs == self.record.attempts
            && sum(|count| count.wasted) as f32 * CLEAN <= sum(|count| count.tried) as f32
    }
}

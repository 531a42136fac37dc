//! Making a node again by the same decisions, with values that are only known from the pass before.

use super::{Fail, Made, SizeBudget};
use crate::machine::heap::Words;
use crate::machine::steps::{Replay, Step};
use crate::machine::value::{Word, tag};
use crate::machine::{Machine, Undo};
use crate::policy::PASSES;

impl<'e> Machine<'e> {
    pub(super) fn replay(&mut self, replay: &'e Replay, budget: SizeBudget) -> Made {
        let (mark, random, mut guesses) = (self.mark(), self.random.clone(), Words::new());
        let (patience, is_closing, seeking) =
            (self.search.patience, self.search.is_closing, self.search.seeking);
        let mut pass = 0;
        loop {
            pass += 1;
            let made = self.emit(&replay.body, budget);
            let made = made.map_err(|fail| if pass == 1 { fail } else { Fail::Again })?;
            let faults = self.search.editor.faults;
            let is_kept = self.act(&replay.tests);
            let editor = &self.search.editor;
            if is_kept && (editor.faults == faults || editor.is_following()) {
                return Ok(made);
            }
            let found = Words::from_iter(replay.guesses.iter().map(|(_, guess)| {
                self.fuel = self.most_fuel;
                let value = guess.get(self);
                self.lasting(value)
            }));
            if pass == PASSES || found == guesses {
                return is_kept.then_some(made).ok_or(Fail::Again);
            }
            guesses = found;
            self.rewind(mark);
            replay.guesses.iter().zip(&guesses).for_each(|(own, &value)| self.set(own.0, value));
            self.random = random.clone();
            (self.search.patience, self.search.is_closing) = (patience, is_closing);
            self.seek(seeking);
        }
    }

    /// A value that outlasts the nodes: each of those in it gives way to its text.
    fn lasting(&mut self, value: Word) -> Word {
        let all = |m: &mut Self, count: usize| {
            let items = Words::from_slice(&m.heap.items[value.high()..][..count]);
            Words::from_iter(
                items.into_iter().map(|item| specgen_front::ir::deeper(|| m.lasting(item))),
            )
        };
        match value.tag() {
            tag::NODE => self.text(value),
            tag::LIST => {
                let items = all(self, value.low());
                self.heap.list(&items)
            }
            tag::DATA => {
                let fields = all(self, self.program.variants[value.low()].fields.len());
                self.heap.data(value.low() as u32, &fields)
            }
            tag::VIEW | tag::MAP => Word::NONE,
            _ => value,
        }
    }

    /// A step that takes one random word and `bytes` of the budget, and no work, however it turns out.
    pub(super) fn apart(&mut self, step: &'e Step, bytes: u32, budget: SizeBudget) -> Made {
        let (seed, start, work) = (self.random.next(), self.spent(), self.search.work);
        let made = self.emit_by(seed, step, budget);
        let search = &mut self.search;
        search.most_work = search.most_work.saturating_sub(search.work - work);
        search.work = work;
        self.trail.push(Undo::Uncounted(self.out.uncounted as u32));
        self.out.uncounted += self.spent().saturating_sub(start + bytes as usize);
        made
    }
}

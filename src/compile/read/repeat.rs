//! Repetitions. Each takes as many items as it can, and can give back only its last.

use specgen_front::ir::ElemId;

use super::Reader;
use super::code::{Instruction, Repetition};
use crate::machine::LEAF;
use crate::machine::value::{Word, tag};

/// Its start, as a group has it; the address of its node; the choices and the slots before it; its
/// count with the bounds of that; of the current item, its start and the choice to end before it;
/// and of the log, its length and its latest event at the start, and the length at which it is next folded.
pub const TEMPS: u32 = 13;
const NODE: u32 = 2;
const COUNT: u32 = 5;
const LOG: u32 = 10;

/// The frames of items that nothing reads are given back once they have so many slots.
const MOST_UNREAD: usize = 1 << 12;
/// The events of the items are folded, and the history collected, each time that either has so many more.
const MOST_EVENTS: u32 = 1 << 16;

impl<'e> Reader<'e> {
    #[inline(always)]
    fn repetition(&self, entry: u32) -> &'e Repetition {
        match &self.grammar.instructions[entry as usize] {
            Instruction::Enter(repetition) => repetition,
            _ => unreachable!("a repetition is entered there"),
        }
    }

    #[inline(always)]
    pub(super) fn node_of_repetition(&mut self, temps: u32) -> usize {
        self.temps::<1>(temps + NODE)[0] as usize
    }

    #[inline(always)]
    pub(super) fn repeat(&mut self, own: &Repetition, entry: u32) -> Option<u32> {
        let (min, max) = if own.count.is_some() { self.counted(own)? } else { own.bounds };
        let (start, collected) = (self.pos, self.m.collected.len() as u32);
        let mut node = 0;
        if own.has_node {
            node = self.new_frame(2, start, collected);
            self.m.slots[node + 1] = Word::EMPTY;
        }
        if own.is_plain && !self.is_survey {
            let end = self.limit.min(start.saturating_add(max));
            self.pos +=
                self.lookahead.run_of(own.item, &self.m.out.bytes[start as usize..end as usize]);
            self.steps += u64::from(self.pos - start) / 16;
        }
        let (choices, top, count) =
            (self.choices.len() as u32, self.m.top as u32, self.pos - start);
        *self.temps(own.temps) = [start, collected, node as u32, choices, top, count, min, max];
        *self.temps(own.temps + LOG) =
            [self.log.len(), self.log.latest, self.log.len() + MOST_EVENTS];
        self.next_item(own, entry, [count, min, max])
    }

    #[inline(never)]
    fn counted(&mut self, own: &Repetition) -> Option<(u32, u32)> {
        let (count, is_advice) = own.count.as_ref()?;
        let count = self.m.evaluate(count);
        self.note_lookups();
        if count == Word::NONE && *is_advice {
            return Some(own.bounds);
        }
        let count = u32::try_from(count.number()).ok().filter(|_| count.tag() == tag::INT)?;
        (own.bounds.0..=own.bounds.1).contains(&count).then_some((count, count))
    }

    #[inline(always)]
    fn next_item(
        &mut self,
        own: &Repetition,
        entry: u32,
        [count, min, max]: [u32; 3],
    ) -> Option<u32> {
        let symbol = self.symbol();
        let may_end = count >= min && self.lookahead.can_follow(own.element, symbol);
        if count == max || !self.lookahead.can_enter(own.item, symbol) {
            return may_end.then_some(own.exit);
        }
        *self.temps(own.temps + COUNT + 3) =
            [self.pos, if may_end { self.choices.len() as u32 } else { u32::MAX }];
        if may_end {
            self.keep_end(entry, count);
        }
        Some(entry + 1)
    }

    #[inline(always)]
    pub(super) fn again(&mut self, entry: u32) -> Option<u32> {
        let own = self.repetition(entry);
        let [_, collected, _, choices, top, count, min, max, start, end, _, _, folding] =
            *self.temps(own.temps);
        ((self.pos > start || count < min) && self.step()).then_some(())?;
        if self.pos == self.limit && end != u32::MAX && self.is_terminator(own, start) {
            return None;
        }
        let (choices, end) = (choices as usize, self.choices.get(end as usize).copied());
        self.choices.truncate(choices);
        self.choices.extend(end);
        if self.log.len() > folding || self.history.recent() > MOST_EVENTS {
            self.fold_events(own, choices);
        }
        if own.forgets
            && self.m.top > top as usize + MOST_UNREAD
            && self.m.collected.len() == collected as usize
        {
            self.m.top = top as usize;
            self.outcomes.forget(top);
        }
        *self.temps(own.temps + COUNT) = [count + 1];
        self.next_item(own, entry, [count + 1, min, max])
    }

    /// `choices` were there before the repetition. It has at most one of its own.
    #[cold]
    fn fold_events(&mut self, own: &Repetition, choices: usize) {
        let [len, first] = *self.temps(own.temps + LOG);
        let mut kept = first;
        let event = self.choices.get_mut(choices).map_or(&mut kept, |own| &mut own.mark.event);
        *event = self.log.fold(len, first, *event);
        self.outcomes.forget(u32::MAX);
        let calls = [&mut self.call].into_iter().chain(self.callers.iter_mut().rev());
        self.history.collect([
            &mut calls.map(|call| &mut call.start.state),
            &mut self.choices.iter_mut().rev().map(|choice| &mut choice.mark.state),
        ]);
        *self.temps(own.temps + LOG + 2) =
            [self.log.len() + (self.log.len() - len).max(MOST_EVENTS)];
    }

    /// A separator and then nothing, at the very end, is more likely what follows the repetition.
    #[cold]
    fn is_terminator(&mut self, own: &Repetition, start: u32) -> bool {
        let (next, end) =
            (self.lookahead.next[own.element], std::mem::replace(&mut self.pos, start));
        let may_follow = next != ElemId::NONE && self.lookahead.can_start(next, self.symbol());
        self.pos = end;
        may_follow && self.latest.start == end
    }

    /// Ends it with fewer items after all.
    pub(super) fn end_after(&mut self, entry: u32, count: u32) -> u32 {
        let own = self.repetition(entry);
        *self.temps(own.temps + COUNT) = [count];
        own.exit
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, entry: u32) {
        let own = self.repetition(entry);
        let [start, collected, node, _, _, count] = *self.temps(own.temps);
        if own.is_rated {
            self.log.count(own.element, count);
        }
        if own.has_node {
            self.extend(node as usize, start, collected);
            if !own.has_items {
                self.m.slots[node as usize + 1] = Word::int(count.into());
            }
        }
        let node = if own.has_node {
            Word::new(tag::NODE, LEAF, node as usize)
        } else {
            crate::machine::run::NOTHING
        };
        self.latest = super::Latest { node, start, collected };
    }
}

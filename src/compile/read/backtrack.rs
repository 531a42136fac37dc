//! Calls and choices: returning from the one, and going back to the other.

use super::Reader;
use super::code::{Instruction, Site};
use crate::machine::FIRST_ALT;
use crate::machine::value::{Word, tag};

/// A moment to return to.
#[derive(Default, Clone, Copy)]
pub struct Mark {
    pub pos: u32,
    pub limit: u32,
    pub state: u32,
    pub event: u32,
    trail: u32,
    undo: u32,
    pub top: u32,
}

/// A rule that is being read.
#[derive(Default, Clone, Copy)]
pub struct Call {
    pub site: u32,
    pub goal: u32,
    pub start: Mark,
    /// The address of its arguments.
    pub args: u32,
    /// How many of each there were before it.
    pub choices: u32,
    pub collected: u32,
    pub temps: u32,
    pub steps: u32,
    pub lookups: u32,
    pub outcomes: u32,
    /// It must end at the limit.
    pub is_exact: bool,
    pub refused: Ends,
    pub running: Running,
}

/// The alternative that a call is at.
#[derive(Default, Clone, Copy)]
pub struct Running {
    pub head: u32,
    /// That of the climbs after it.
    pub menu: u32,
    pub frame: u32,
    /// How many it has.
    pub temps: u32,
    /// How many there were before it.
    pub choices: u32,
    pub undo: u32,
    pub is_exact: bool,
    pub has_scopes: bool,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub mark: Mark,
    /// The ways that are left or, with a count, the entry of a repetition that may end.
    at: u32,
    count: u32,
    node: Word,
}

/// From this many slots on, a call gives back those that it no longer needs.
const SPARED_FROM: usize = 1 << 12;
const NO_COUNT: u32 = u32::MAX;
/// Marks an address as an entry of the context.
pub const CONTEXT: u32 = 1 << 31;

impl<'e> Reader<'e> {
    #[inline(always)]
    pub(super) fn mark(&self) -> Mark {
        Mark {
            pos: self.pos,
            limit: self.limit,
            state: self.history.state,
            event: self.log.latest,
            trail: self.m.trail.len() as u32,
            undo: self.undo.len() as u32,
            top: self.m.top as u32,
        }
    }

    #[inline(always)]
    pub(super) fn rewind(&mut self, mark: Mark) {
        (self.pos, self.limit, self.log.latest) = (mark.pos, mark.limit, mark.event);
        self.history.state = mark.state;
        self.m.top = self.m.top.min(mark.top.max(self.outcomes.top) as usize);
        self.m.undo_to(mark.trail as usize);
        while self.undo.len() > mark.undo as usize
            && let Some((address, old)) = self.undo.pop()
        {
            match address & CONTEXT {
                0 => self.m.slots[address as usize] = old,
                _ => self.m.context[(address & !CONTEXT) as usize] = old,
            }
        }
    }

    /// Sets a slot of the running alternative, until one of its choices is returned to.
    #[inline(always)]
    pub(super) fn assign(&mut self, address: usize, word: Word) {
        let old = std::mem::replace(&mut self.m.slots[address], word);
        if self.choices.len() > self.call.running.choices as usize {
            self.undo.push((address as u32, old));
        }
    }

    #[inline(always)]
    pub(super) fn keep_ways(&mut self, ways: u32) {
        self.choices.push(Choice {
            mark: self.mark(),
            at: ways,
            count: NO_COUNT,
            node: self.latest.node,
        });
    }

    #[inline(always)]
    pub(super) fn keep_end(&mut self, entry: u32, count: u32) {
        self.choices.push(Choice { mark: self.mark(), at: entry, count, node: Word::NONE });
    }

    #[inline(always)]
    fn site(&self) -> &'e Site {
        match &self.grammar.instructions[self.call.site as usize] {
            Instruction::Call(site) => site,
            _ => unreachable!("a call is made there"),
        }
    }

    /// Returns from the current call, whose node is the latest.
    #[inline(always)]
    pub(super) fn finish(&mut self) -> Option<u32> {
        let (site, after) = (self.site(), self.call.site + 1);
        if !self.ends_well(site, self.call.is_exact) {
            return site.is_recursive.then(|| self.note_refusal()).and(None);
        }
        self.choices.truncate(self.call.choices as usize);
        self.latest = self.whole(self.latest.node);
        if self.m.top > SPARED_FROM {
            self.compact();
        }
        if site.is_recursive && self.is_costly() {
            self.note_match();
        }
        self.note_call(site.element);
        self.call = self.callers.pop()?;
        self.m.frame = self.call.running.frame as usize;
        Some(after)
    }

    /// Gives back the frames inside the call's node, if nothing can reach them.
    #[inline(never)]
    fn compact(&mut self) {
        let (node, top, extra) =
            (self.latest.node, self.call.start.top as usize, usize::from(self.m.code.collects));
        let alt = (node.tag() == tag::NODE)
            .then(|| self.grammar.alts[node.low() - FIRST_ALT].as_ref())
            .flatten();
        let frame = alt.and_then(|alt| alt.frame.as_ref());
        let size = frame.map_or(0, |frame| frame.saved as usize + extra);
        let has_nodes = |&slot: &u32| {
            let mut word = self.m.slots[node.high() + slot as usize];
            while word.tag() == tag::LIST
                && let Some(&first) = self.m.heap.items(word).first()
            {
                word = first;
            }
            word.tag() == tag::NODE
        };
        if self.m.top > top + size
            && self.m.collected.len() == self.call.collected as usize
            && frame.is_none_or(|frame| !frame.members.iter().any(has_nodes))
            && self.drops_outcomes()
        {
            if frame.is_some() {
                self.m.slots.copy_within(node.high() - extra..node.high() - extra + size, top);
                self.latest.node = Word::new(tag::NODE, node.low(), top + extra);
            }
            self.m.top = top + size;
        }
    }

    /// Goes on at the latest choice that is left. None if there is none, or a limit is hit.
    #[inline(never)]
    pub(super) fn backtrack(&mut self) -> Option<u32> {
        loop {
            self.furthest = self.furthest.max(self.pos);
            (self.step() && !self.m.is_halted).then_some(())?;
            while self.choices.len() <= self.call.choices as usize {
                self.abandon();
                if self.site().is_recursive && self.is_costly() {
                    self.note_failure();
                }
                self.call = self.callers.pop()?;
            }
            let choice = self.choices.pop()?;
            if self.choices.len() < self.call.running.choices as usize {
                self.abandon();
            }
            self.rewind(choice.mark);
            self.m.frame = self.call.running.frame as usize;
            if choice.count != NO_COUNT {
                return Some(self.end_after(choice.at, choice.count));
            }
            self.latest = self.whole(choice.node);
            if let Some(next) = self.take(choice.at) {
                return Some(next);
            }
        }
    }

    /// Gives up the running alternative.
    #[inline(always)]
    fn abandon(&mut self) {
        self.undo.truncate(self.call.start.undo as usize);
        if self.call.running.has_scopes {
            self.leave_scopes();
        }
    }

    /// Gives up the calls that are left.
    pub(super) fn unwind(&mut self) {
        self.abandon();
        while let Some(call) = self.callers.pop() {
            self.call = call;
            self.abandon();
        }
        self.choices.clear();
    }

    /// Whether a call of the goal would be a left recursion that climbing does not cover.
    #[inline(always)]
    pub(super) fn is_open(&self, goal: u32) -> bool {
        let calls = [&self.call].into_iter().chain(self.callers.iter().skip(1).rev());
        !self.callers.is_empty()
            && calls.take_while(|call| call.start.pos == self.pos).any(|call| call.goal == goal)
    }
}

/// The positions at which a call's rule has ended.
#[derive(Default, Clone, Copy, PartialEq)]
pub enum Ends {
    #[default]
    None,
    One(u32),
    Several,
}

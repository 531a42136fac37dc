//! The latest outcomes of costly calls, so that alternatives which start alike do not read that again.

use super::backtrack::{Call, Ends, Mark};
use super::code::Site;
use super::{Latest, Reader};
use crate::machine::value::{Word, mix};

const ROOM: usize = 256;
/// A call of fewer steps is just made again.
const COSTLY: u32 = 8;
/// The outcomes inside a call of so few symbols are not worth their frames.
const SHORT: u32 = 4;

/// A new one takes the place of an old one.
#[derive(Default)]
pub struct Outcomes {
    all: Vec<Outcome>,
    /// Where each was put, in order.
    pub places: Vec<u8>,
    /// Only those of this age stand.
    age: u32,
    /// None starts from this position on, or has a frame from this address on.
    end: u32,
    pub top: u32,
}

#[derive(Default, Clone, Copy)]
struct Outcome {
    age: u32,
    call: Call,
    /// Where it ended, and its node.
    end: Option<(Mark, Word)>,
    /// Every way has been tried, and its site could use none of the ends.
    has_failed: bool,
}

impl Outcomes {
    /// The frames from `top` on are gone.
    pub fn forget(&mut self, top: u32) {
        if self.age == u32::MAX {
            *self = Outcomes::default();
        }
        (self.age, self.end, self.top) = (self.age + 1, 0, self.top.min(top));
    }

    #[inline(always)]
    fn place(goal: u32, pos: u32) -> usize {
        mix(goal.into(), u64::from(pos) << 32) as usize % ROOM
    }

    fn add(&mut self, call: Call, end: Option<(Mark, Word)>, has_failed: bool) {
        self.all.resize(ROOM, Outcome::default());
        self.places.push(Outcomes::place(call.goal, call.start.pos) as u8);
        self.all[Outcomes::place(call.goal, call.start.pos)] =
            Outcome { age: self.age, call, end, has_failed };
        self.end = self.end.max(call.start.pos + 1);
        self.top = self.top.max(end.map_or(call.start, |end| end.0).top);
    }
}

impl Reader<'_> {
    #[inline(always)]
    pub(super) fn is_costly(&self) -> bool {
        (self.steps as u32).wrapping_sub(self.call.steps) >= COSTLY
    }

    /// Forgets those inside the current call, unless they are worth keeping.
    pub(super) fn drops_outcomes(&mut self) -> bool {
        let (own, first) = (&mut self.outcomes, self.call.outcomes as usize);
        if own.places.len() > first && self.pos - self.call.start.pos > SHORT {
            return false;
        }
        own.places.drain(first..).for_each(|place| own.all[usize::from(place)].age = 0);
        own.top = own.top.min(self.call.start.top);
        true
    }

    #[inline(never)]
    pub(super) fn note_match(&mut self) {
        // The nodes that it has collected would have to be put back at their places.
        if self.m.collected.len() == self.call.collected as usize {
            self.outcomes.add(self.call, Some((self.mark(), self.latest.node)), false);
        }
    }

    /// The rule has ended where its site cannot go on, though another may.
    #[inline(never)]
    pub(super) fn note_refusal(&mut self) {
        self.call.refused = match self.call.refused {
            Ends::None => {
                self.note_match();
                Ends::One(self.pos)
            }
            Ends::One(end) if end == self.pos => Ends::One(end),
            _ => Ends::Several,
        };
    }

    #[inline(never)]
    pub(super) fn note_failure(&mut self) {
        let known = self.outcome(
            self.call.goal,
            self.call.start,
            self.call.args as usize..self.call.start.top as usize,
        );
        let end = known
            .and_then(|known| known.end)
            .filter(|end| self.call.refused == Ends::One(end.0.pos));
        self.outcomes.add(self.call, end, true);
    }

    fn outcome(&self, goal: u32, start: Mark, args: std::ops::Range<usize>) -> Option<Outcome> {
        let known = self.outcomes.all.get(Outcomes::place(goal, start.pos))?;
        let key = |mark: Mark| (mark.pos, mark.limit, mark.state);
        let is_same = (known.age, known.call.goal, key(known.call.start))
            == (self.outcomes.age, goal, key(start));
        (is_same && self.m.slots[known.call.args as usize..][..args.len()] == self.m.slots[args])
            .then_some(*known)
    }

    /// Whether a call matches, if that is known. It has then been made.
    #[inline(always)]
    pub(super) fn recall(
        &mut self,
        site: &Site,
        at: u32,
        args: usize,
        is_exact: bool,
    ) -> Option<bool> {
        if self.pos < self.outcomes.end { self.look_up(site, at, args, is_exact) } else { None }
    }

    #[inline(never)]
    fn look_up(&mut self, site: &Site, at: u32, args: usize, is_exact: bool) -> Option<bool> {
        let Outcome { call, end, has_failed, .. } =
            self.outcome(site.goal, self.mark(), args..args + site.args.len())?;
        if let Some((end, node)) = end {
            self.pos = end.pos;
            if self.ends_well(site, is_exact) {
                self.replay(end.state);
                self.log.replay(call.start.event, end.event);
                self.latest = Latest {
                    node,
                    start: call.start.pos,
                    collected: self.m.collected.len() as u32,
                };
                self.note_call(site.element);
                return Some(true);
            }
            self.pos = call.start.pos;
        }
        let has_no_other_end = end.is_some() || call.refused == Ends::None;
        (has_failed && call.is_exact == is_exact && (has_no_other_end || call.site == at))
            .then_some(false)
    }
}

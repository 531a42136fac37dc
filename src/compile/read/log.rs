//! What a score needs to know of a derivation. Each event points to the one before it, so going
//! back is forgetting the latest, and the events of a call can be had again at no cost.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use specgen_front::ir::{AltId, ConstraintId, ElemId, Program};
use specgen_front::score::Reading;

#[derive(Default)]
pub struct Log {
    /// The first is a placeholder.
    events: Vec<Event>,
    pub latest: u32,
    /// A constraint, a comparison's place, and whether that is an equality which held.
    comparisons: IndexSet<(ConstraintId, u32, bool), FxBuildHasher>,
}

#[derive(Clone, Copy)]
struct Event {
    before: u32,
    /// Its kind in the three low bits, and an id.
    subject: u32,
    value: u64,
}

/// Of a block: a bit for each constraint that holds or, with `MANY`, a count for its one.
const HELD: u32 = 0;
const COUNT: u32 = 1;
const DISTANCE: u32 = 2;
/// The events after one, up to another.
const AGAIN: u32 = 3;
const CALL: u32 = 4;
/// So many more instances have held than the other events say.
const MORE: u32 = 5;
pub const MANY: u64 = 1 << 63;

/// The constraints of a block that an event says have held, and how many instances those are.
#[inline(always)]
fn held(value: u64) -> (u64, u64) {
    if value & MANY == 0 { (value, value.count_ones().into()) } else { (1, value & !MANY) }
}

impl Log {
    pub fn clear(&mut self) {
        self.events.clear();
        self.latest = 0;
        self.add(AGAIN, 0, 0);
    }

    pub fn footprint(&self) -> usize {
        size_of_val(&self.events[..])
    }

    #[inline(always)]
    fn add(&mut self, kind: u32, id: u32, value: u64) {
        let before = std::mem::replace(&mut self.latest, self.events.len() as u32);
        self.events.push(Event { before, subject: id << 3 | kind, value });
    }

    #[inline(always)]
    pub fn held(&mut self, block: u32, which: u64) {
        self.add(HELD, block, which);
    }

    #[inline(always)]
    pub fn count(&mut self, repetition: ElemId, count: u32) {
        self.add(COUNT, repetition.0, count.into());
    }

    #[inline(never)]
    pub fn call(&mut self, element: ElemId, alt: usize) {
        self.add(CALL, element.0, alt as u64);
    }

    pub fn distance(&mut self, comparison: (ConstraintId, u32, bool), distance: u64) {
        let id = self.comparisons.insert_full(comparison).0;
        self.add(DISTANCE, id as u32, distance);
    }

    pub fn replay(&mut self, first: u32, last: u32) {
        if first != last {
            self.add(AGAIN, 0, u64::from(first) << 32 | u64::from(last));
        }
    }

    pub fn len(&self) -> u32 {
        self.events.len() as u32
    }

    /// The events after one up to another, the last first.
    #[inline(always)]
    fn for_each(&self, first: u32, last: u32, mut take: impl FnMut(Event)) {
        let mut stretches = vec![(first, last)];
        while let Some((first, mut at)) = stretches.pop() {
            while at != first {
                let event = self.events[at as usize];
                match event.subject & 7 {
                    AGAIN => stretches.push(((event.value >> 32) as u32, event.value as u32)),
                    _ => take(event),
                }
                at = event.before;
            }
        }
    }

    /// Puts a few events that say the same in place of all from `len` on, which follow `first`.
    /// Only `kept` and the latest can be gone back to afterwards. Gives the new number of the former.
    #[cold]
    pub fn fold(&mut self, len: u32, first: u32, kept: u32) -> u32 {
        let stretches = [(first, kept), (kept, self.latest)].map(|(first, last)| {
            let mut all = IndexMap::<(u32, u64), u64, FxBuildHasher>::default();
            self.for_each(first, last, |Event { subject, value, .. }| match subject & 7 {
                HELD => {
                    let (bits, count) = held(value);
                    let known = all.entry((subject, 0)).or_default();
                    let new = (bits & !*known).count_ones();
                    *known |= bits;
                    *all.entry((MORE, 0)).or_default() += count - u64::from(new);
                }
                MORE => *all.entry((MORE, 0)).or_default() += value,
                DISTANCE => {
                    _ = all
                        .entry((subject, 0))
                        .and_modify(|own| *own = value.min(*own))
                        .or_insert(value)
                }
                _ => _ = all.insert((subject, value), value),
            });
            all
        });
        self.events.truncate(len as usize);
        self.latest = first;
        stretches.map(|all| {
            all.iter()
                .for_each(|(&(subject, _), &value)| self.add(subject & 7, subject >> 3, value));
            self.latest
        })[0]
    }

    pub fn reading(&self, program: &Program, blocks: &[Vec<ConstraintId>]) -> Reading {
        let mut reading =
            Reading { exercised: vec![false; program.constraints.len()], ..Reading::default() };
        let (mut exercised, mut closest) =
            (vec![0u64; blocks.len()], vec![None; self.comparisons.len()]);
        // By element: the small counts that it has had.
        let mut counts = vec![0u64; program.elements.len()];
        self.for_each(0, self.latest, |Event { subject, value, .. }| {
            let id = (subject >> 3) as usize;
            match subject & 7 {
                HELD => {
                    let (bits, count) = held(value);
                    (reading.fulfilled, exercised[id]) =
                        (reading.fulfilled + count, exercised[id] | bits);
                }
                MORE => reading.fulfilled += value,
                COUNT if value < 64 && counts[id] >> value & 1 == 1 => {}
                COUNT => {
                    counts[id] |= 1u64.unbounded_shl(value as u32);
                    reading.counts.push((ElemId(id as u32), value as u32));
                }
                CALL => _ = reading.calls.insert((ElemId(id as u32), AltId(value as u32))),
                _ => closest[id] = Some(value.min(closest[id].unwrap_or(value))),
            }
        });
        for (block, held) in blocks.iter().zip(exercised).filter(|own| own.1 != 0) {
            for (_, constraint) in block.iter().enumerate().filter(|own| held >> own.0 & 1 == 1) {
                reading.exercised[constraint.index()] = true;
            }
        }
        let found = self.comparisons.iter().zip(closest);
        reading.closest = found.filter_map(|(&key, distance)| Some((key, distance?))).collect();
        reading
    }
}

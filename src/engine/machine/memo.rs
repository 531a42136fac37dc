//! Recent results of functions. A result stands until a namespace that the call read changes.

use super::value::{Word, mix};

pub const MOST_ARGS: usize = 4;
/// Among the bits of what was read: a hoisted name, whose lookups must be made each time.
pub const HOISTED: u32 = 1 << 31;

pub struct Memo {
    results: Vec<Recent>,
    /// A bit for each namespace that has been read. Namespaces may share one.
    pub read: u32,
    /// By bit: the time of the latest change.
    changed: [u64; 32],
    clock: u64,
    /// The calls that had to be made. It depends on earlier inputs, so only the pilot may read it.
    pub misses: u32,
}

/// What was read for a result, and when.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    read: u32,
    time: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Recent {
    call: Call,
    value: Word,
    stamp: Stamp,
}

#[derive(Clone, Copy, Default)]
pub struct Call {
    /// One more than its id.
    pub function: u64,
    pub args: [Word; MOST_ARGS],
}

impl Memo {
    /// With room that suits so many functions.
    pub fn new(functions: usize) -> Memo {
        let results = vec![Recent::default(); (functions * 256).next_power_of_two().min(1 << 14)];
        Memo { results, read: 0, changed: [0; 32], clock: 0, misses: 0 }
    }

    pub fn clear(&mut self) {
        self.results.fill(Recent::default());
    }

    #[inline(always)]
    pub fn note_read(&mut self, entry: usize) {
        self.read |= 1 << (entry % 31);
    }

    #[inline(always)]
    pub fn note_change(&mut self, entry: usize) {
        self.clock += 1;
        self.changed[entry % 31] = self.clock;
    }

    #[inline(always)]
    pub fn stamp(&self, read: u32) -> Stamp {
        Stamp { read, time: self.clock }
    }

    #[inline(always)]
    pub fn stands(&self, Stamp { mut read, time }: Stamp) -> bool {
        while read != 0 {
            if self.changed[read.trailing_zeros() as usize % 32] > time {
                return false;
            }
            read &= read - 1;
        }
        true
    }

    /// Where a call with `N` arguments is kept.
    #[inline(always)]
    pub fn place<const N: usize>(&self, call: &Call) -> usize {
        let hash = call.args[..N].iter().fold(call.function << 40, |hash, arg| mix(hash, arg.0));
        hash as usize & (self.results.len() - 1)
    }

    #[inline(always)]
    pub fn recall<const N: usize>(&mut self, place: usize, call: &Call) -> Option<Word> {
        let recent = &self.results[place];
        let differs = (0..N).fold(recent.call.function ^ call.function, |differs, at| {
            differs | recent.call.args[at].0 ^ call.args[at].0
        });
        (differs == 0 && self.stands(recent.stamp)).then(|| {
            self.read |= recent.stamp.read;
            recent.value
        })
    }

    #[inline(always)]
    pub fn remember(&mut self, place: usize, call: Call, value: Word) {
        if self.read & HOISTED == 0 {
            self.results[place] = Recent { call, value, stamp: self.stamp(self.read) };
        }
    }
}

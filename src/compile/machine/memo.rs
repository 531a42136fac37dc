//! Recent results of functions. A result stands until a namespace that it read changes.
//!
//! Results are appended to one log, so those that are needed together share cache lines. Each
//! function has a small index into it, in which a new result takes the place of an old one.

use super::value::{Word, seed};

/// Among the bits of what was read: something that must be evaluated each time, such as a hoisted name.
pub const VOLATILE: u32 = 1 << 31;

/// The log is emptied when it has so many words.
const LOG: usize = 1 << 17;

pub struct Memo {
    /// A row has a stamp, the arguments and the result.
    log: Vec<Word>,
    /// Where a row starts in the log, under some bits of its key's hash. An empty entry is 0.
    index: Vec<u32>,
    /// A bit for each namespace that has been read. Namespaces may share one.
    pub read: u32,
    /// By bit: the time of the latest change.
    changed: [u32; 32],
    clock: u32,
    /// The calls and the costly operators that had to be evaluated. It depends on earlier inputs, so only the pilot may read it.
    pub misses: u32,
}

/// What was read for a result, and when.
#[derive(Clone, Copy)]
pub struct Stamp(Word);

/// Where its entries start in the index, and a mask for their number.
#[derive(Clone, Copy)]
pub struct Table(u32, u32);

/// The entry of a key, and the bits of its hash that are kept there.
#[derive(Clone, Copy)]
pub struct Bucket(u32, u32);

impl Table {
    /// Takes so many entries, after those that other tables have `used`.
    pub fn new(used: &mut usize, entries: usize) -> Table {
        Table(std::mem::replace(used, *used + entries) as u32, entries as u32 - 1)
    }

    #[inline(always)]
    pub fn place(self, key: &[Word]) -> Bucket {
        // Small numbers and variants without fields are neighbours, so they share cache lines.
        let spread = |word: &Word| (word.0 >> 4).wrapping_add(seed(word.0 >> 12) >> 32) as u32;
        let hash =
            key.iter().fold(0, |hash: u32, word| hash.wrapping_mul(37).wrapping_add(spread(word)));
        Bucket(self.0 + (hash & self.1), hash & !(LOG as u32 - 1) | LOG as u32)
    }
}

impl Memo {
    pub fn new(entries: usize) -> Memo {
        let (log, index) = (Vec::new(), vec![0; entries]);
        Memo { log, index, read: 0, changed: [0; 32], clock: 1, misses: 0 }
    }

    /// No stamp from before may be used afterwards.
    pub fn clear(&mut self) {
        self.forget();
        (self.changed, self.clock) = ([0; 32], 1);
    }

    #[cold]
    pub fn forget(&mut self) {
        if !self.log.is_empty() {
            self.log.clear();
            self.index.fill(0);
        }
    }

    /// Its clock could run over in the next input.
    #[inline]
    pub fn is_old(&self) -> bool {
        self.clock >= 1 << 28
    }

    #[inline(always)]
    pub fn note_read(&mut self, entry: usize) {
        self.read |= 1 << (entry % 31);
    }

    #[inline(always)]
    pub fn note_change(&mut self, entry: usize) {
        self.clock = self.clock.saturating_add(1);
        self.changed[entry % 31] = self.clock;
    }

    #[inline(always)]
    pub fn stamp(&self, read: u32) -> Stamp {
        // A clock that has stopped gives stamps that never stand.
        Stamp(Word(u64::from(self.clock % u32::MAX) << 32 | u64::from(read)))
    }

    #[inline(always)]
    pub fn stands(&self, Stamp(stamp): Stamp) -> bool {
        let (mut read, time) = (stamp.0 as u32, stamp.high() as u32);
        while read != 0 {
            if self.changed[read.trailing_zeros() as usize % 32] > time {
                return false;
            }
            read &= read - 1;
        }
        time > 0
    }

    #[inline(always)]
    pub fn recall(&mut self, Bucket(entry, bits): Bucket, key: &[Word]) -> Option<Word> {
        let row = (self.index[entry as usize] ^ bits) as usize;
        let [stamp, known @ .., value] = self.log.get(row..row + key.len() + 2)? else {
            return None;
        };
        let differs = known.iter().zip(key).fold(0, |differs, (a, b)| differs | a.0 ^ b.0);
        if differs != 0 || !self.stands(Stamp(*stamp)) {
            return None;
        }
        self.read |= stamp.0 as u32;
        Some(*value)
    }

    /// With what has been read.
    #[inline]
    pub fn remember(&mut self, Bucket(entry, bits): Bucket, key: &[Word], value: Word) {
        if self.log.len() + key.len() + 2 > LOG {
            self.forget();
        }
        if self.read & VOLATILE == 0 {
            self.index[entry as usize] = bits | self.log.len() as u32;
            self.log.push(self.stamp(self.read).0);
            key.iter().for_each(|&word| self.log.push(word));
            self.log.push(value);
        }
    }
}

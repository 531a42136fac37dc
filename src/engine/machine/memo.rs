//! Recent results of functions. Each has a table of its own, in which a
//! new result takes the place of an old one. A result stands until a namespace that it read changes.

use super::value::{Word, seed};

/// Among the bits of what was read: something that must be evaluated each time, such as a hoisted name.
pub const VOLATILE: u32 = 1 << 31;

pub struct Memo {
    /// A row has a stamp, the arguments and the result.
    rows: Vec<Word>,
    /// A bit for each namespace that has been read. Namespaces may share one.
    pub read: u32,
    /// By bit: the time of the latest change.
    changed: [u32; 32],
    clock: u32,
    /// Nothing from before this time stands.
    cleared: u32,
    /// The calls and the costly operators that had to be evaluated. It depends on earlier inputs, so only the pilot may read it.
    pub misses: u32,
}

/// What was read for a result, and when.
#[derive(Clone, Copy)]
pub struct Stamp(Word);

/// Where its rows start, and a mask for their number.
#[derive(Clone, Copy)]
pub struct Table(u32, u32);

impl Table {
    /// Takes the room for so many rows, after the `used` words of other tables.
    pub fn new(used: &mut usize, rows: usize, arity: usize) -> Table {
        let start = std::mem::replace(used, (*used + rows * (arity + 2)).next_multiple_of(8));
        Table(start as u32, rows as u32 - 1)
    }

    /// Where the row of a key starts.
    #[inline(always)]
    pub fn row(self, key: &[Word]) -> usize {
        // Small numbers and variants without fields are neighbours, so they share cache lines.
        let spread = |word: &Word| (word.0 >> 4).wrapping_add(seed(word.0 >> 12) >> 40);
        let hash =
            key.iter().fold(0, |hash: u64, word| hash.wrapping_mul(37).wrapping_add(spread(word)));
        self.0 as usize + (hash as u32 & self.1) as usize * (key.len() + 2)
    }
}

impl Memo {
    pub fn new(words: usize) -> Memo {
        let rows = vec![Word(0); words];
        Memo { rows, read: 0, changed: [0; 32], clock: 1, cleared: 1, misses: 0 }
    }

    pub fn clear(&mut self) {
        if self.is_old() {
            *self = Memo::new(self.rows.len());
        }
        self.clock += 1;
        self.cleared = self.clock;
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
        time >= self.cleared
    }

    #[inline(always)]
    pub fn recall(&mut self, row: usize, key: &[Word]) -> Option<Word> {
        let [stamp, known @ .., value] = &self.rows[row..][..key.len() + 2] else { return None };
        let differs = known.iter().zip(key).fold(0, |differs, (a, b)| differs | a.0 ^ b.0);
        if differs != 0 || !self.stands(Stamp(*stamp)) {
            return None;
        }
        self.read |= stamp.0 as u32;
        Some(*value)
    }

    /// With what has been read.
    #[inline]
    pub fn remember(&mut self, row: usize, key: &[Word], value: Word) {
        if self.read & VOLATILE == 0 {
            let words = [self.stamp(self.read).0].into_iter().chain(key.iter().copied());
            self.rows[row..].iter_mut().zip(words.chain([value])).for_each(|(to, word)| *to = word);
        }
    }
}

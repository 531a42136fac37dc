//! Long lists that are joined from others. Each has room at both ends, so a list that grows by
//! `++` shares its items with those that it has been, and takes linear time and memory.

use super::{Heap, Words, hash_of, shifted};
use crate::machine::value::{Word, mix, tag};

/// Shorter ones are just copied.
const LONG: usize = 32;

/// The items that such lists share, and the room around them.
#[derive(Clone)]
pub struct Buffer {
    used: std::ops::Range<usize>,
    room: std::ops::Range<usize>,
}

impl Heap {
    /// `a ++ b`, and how many items that has read or written.
    pub fn joined(&mut self, a: Word, b: Word) -> (Word, usize) {
        let len = a.low() + b.low();
        if len < LONG {
            let both: Words = self.items(a).iter().chain(self.items(b)).copied().collect();
            return (self.list(&both), len);
        }
        let [first, second] = [a, b].map(|list| self.grown.get(&list).copied());
        let hash = |known: Option<(u64, usize)>, list| {
            known.map_or_else(|| hash_of(self.items(list)), |own| own.0)
        };
        let hash = shifted(hash(first, a), b.low()).wrapping_add(hash(second, b));
        let mut work = first.map_or(a.low(), |_| 0) + second.map_or(b.low(), |_| 0);
        let is_at = |part: Word, offset: usize| {
            part.high() == offset || self.items(part) == &self.items[offset..][..part.low()]
        };
        let is_it = |word: Word| {
            (word.tag(), word.low()) == (tag::LIST, len)
                && is_at(a, word.high())
                && is_at(b, word.high() + a.low())
        };
        let key = mix(0, hash);
        if let Some(&(_, found)) = self.interned.find(key, |own| own.0 == key && is_it(own.1)) {
            return (found, work);
        }
        let range = |list: Word| list.high()..list.high() + list.low();
        let fits_after =
            |own: &Buffer| own.used.end == range(a).end && own.used.end + b.low() <= own.room.end;
        let fits_before =
            |own: &Buffer| own.used.start == b.high() && own.used.start >= own.room.start + a.low();
        let (buffer, start) = match (first, second) {
            (Some((_, buffer)), _) if fits_after(&self.buffers[buffer]) => (buffer, a.high()),
            (_, Some((_, buffer))) if fits_before(&self.buffers[buffer]) => {
                (buffer, b.high() - a.low())
            }
            _ => {
                // Only what has grown before is likely to go on.
                let [before, after] = [second, first].map(|known| known.map_or(0, |_| len / 2));
                let (room, start) = (self.items.len(), self.items.len() + before);
                self.items.resize(start + len + after, Word::NONE);
                self.buffers.push(Buffer { used: start..start, room: room..self.items.len() });
                (self.buffers.len() - 1, start)
            }
        };
        for (part, to) in
            [(a, start), (b, start + a.low())].into_iter().filter(|own| own.0.high() != own.1)
        {
            self.items.copy_within(range(part), to);
            work += part.low();
        }
        let used = &mut self.buffers[buffer].used;
        *used = used.start.min(start)..used.end.max(start + len);
        let word = Word::new(tag::LIST, len, start);
        self.interned.insert_unique(key, (key, word), |entry| entry.0);
        self.grown.insert(word, (hash, buffer));
        (word, work)
    }
}

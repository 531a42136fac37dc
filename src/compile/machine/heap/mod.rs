//! Where texts, lists, big integers and maps are kept. They are interned, apart from lists that grow.

mod growing;

use std::hash::BuildHasher;

use dashu_int::IBig;
use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use specgen_front::ir::{self, Bindings, Value};

use super::value::{Bytes, Word, mix, tag};
use growing::Buffer;

pub type Words = SmallVec<[Word; 16]>;

/// A list from this length on is searched through an index.
const INDEXED_FROM: usize = 64;

#[derive(Clone, Default)]
pub struct Heap {
    bytes: Vec<u8>,
    pub items: Vec<Word>,
    bigs: IndexSet<IBig, FxBuildHasher>,
    /// Its keys and values are words, each held as an int.
    pub maps: Bindings,
    pub(super) interned: HashTable<(u64, Word)>,
    /// The long lists that were joined from others, each with its hash and its buffer.
    pub(super) grown: FxHashMap<Word, (u64, usize)>,
    pub(super) buffers: Vec<Buffer>,
    /// By the offset of a long list: how many of its items are indexed, and where each last stood.
    indices: FxHashMap<usize, (usize, FxHashMap<Word, usize>)>,
}

impl Heap {
    /// Of a text.
    #[inline(always)]
    pub fn bytes(&self, text: Word) -> Bytes<'_> {
        match text.tag() {
            tag::SHORT => Bytes::Short(text.0.to_le_bytes()),
            _ => Bytes::Stored(&self.bytes[text.high()..][..text.low()]),
        }
    }

    /// Of a list.
    #[inline(always)]
    pub fn items(&self, list: Word) -> &[Word] {
        &self.items[list.high()..][..list.low()]
    }

    #[inline(always)]
    pub fn text(&mut self, text: &[u8]) -> Word {
        if text.len() <= Word::LONGEST_SHORT { Word::short(text) } else { self.long_text(text) }
    }

    fn long_text(&mut self, text: &[u8]) -> Word {
        let hash = FxBuildHasher.hash_one(text);
        let is_it = |&(known, word): &(u64, Word)| {
            known == hash && word.tag() == tag::TEXT && *self.bytes(word) == *text
        };
        if let Some(found) = self.interned.find(hash, is_it) {
            return found.1;
        }
        let word = Word::new(tag::TEXT, text.len(), self.bytes.len());
        self.bytes.extend_from_slice(text);
        self.interned.insert_unique(hash, (hash, word), |entry| entry.0);
        word
    }

    pub fn list(&mut self, items: &[Word]) -> Word {
        if items.is_empty() {
            return Word::EMPTY;
        }
        let hash = mix(0, hash_of(items));
        let is_it = |&(known, word): &(u64, Word)| {
            known == hash && word.tag() == tag::LIST && self.items(word).iter().eq(items)
        };
        if let Some(found) = self.interned.find(hash, is_it) {
            return found.1;
        }
        let word = Word::new(tag::LIST, items.len(), self.items.len());
        self.items.extend_from_slice(items);
        self.interned.insert_unique(hash, (hash, word), |entry| entry.0);
        word
    }

    /// One more item for a list that only this has made. Such a list has room up to a power of two,
    /// and is not interned, so it must never be compared as a whole.
    #[inline]
    pub fn appended(&mut self, list: Word, item: Word) -> Word {
        const FIRST_ROOM: usize = 8;
        let (len, mut offset) = (list.low(), list.high());
        if len == 0 {
            offset = self.items.len();
            self.items.extend_from_slice(&[item; FIRST_ROOM]);
        } else if len >= FIRST_ROOM && len.is_power_of_two() {
            let old = std::mem::replace(&mut offset, self.items.len());
            self.items.extend_from_within(old..old + len);
            self.items.resize(offset + 2 * len, item);
        } else {
            self.items[offset + len] = item;
            if len >= INDEXED_FROM
                && let Some(index) = self.indices.get_mut(&offset)
            {
                index.0 = index.0.min(len);
            }
        }
        Word::new(tag::LIST, len + 1, offset)
    }

    #[inline]
    pub fn contains(&mut self, list: Word, item: Word) -> bool {
        if list.low() <= INDEXED_FROM {
            self.items(list).contains(&item)
        } else {
            self.contains_by_index(list, item)
        }
    }

    fn contains_by_index(&mut self, list: Word, item: Word) -> bool {
        let items = &self.items[list.high()..][..list.low()];
        let (indexed, places) = self.indices.entry(list.high()).or_default();
        for (place, &item) in items.iter().enumerate().skip(*indexed) {
            let known = places.entry(item).or_insert(place);
            if *known > place || items[*known] != item {
                *known = place;
            }
        }
        *indexed = items.len().max(*indexed);
        places.get(&item).is_some_and(|&place| items.get(place) == Some(&item))
    }

    pub fn data(&mut self, variant: u32, fields: &[Word]) -> Word {
        Word::new(tag::DATA, variant as usize, self.list(fields).high())
    }

    pub fn int(&mut self, n: IBig) -> Word {
        let small = i64::try_from(&n).ok().and_then(Word::checked_int);
        small.unwrap_or_else(|| Word::new(tag::BIG, 0, self.bigs.insert_full(n).0))
    }

    pub fn big(&self, word: Word) -> Option<IBig> {
        match word.tag() {
            tag::INT => Some(word.number().into()),
            tag::BIG => Some(self.bigs[word.high()].clone()),
            _ => None,
        }
    }

    /// An integer that fits 128 bits.
    #[inline]
    pub fn wide(&self, word: Word) -> Option<i128> {
        match word.tag() {
            tag::INT => Some(word.number().into()),
            tag::BIG => i128::try_from(&self.bigs[word.high()]).ok(),
            _ => None,
        }
    }

    /// A value of the reference evaluator. Of maps, only the empty one can be a constant.
    pub fn import(&mut self, from: &ir::Heap, value: Value) -> Word {
        let mut all = |list| -> Words {
            from.items(list).iter().map(|&item| self.import(from, item)).collect()
        };
        match value {
            Value::Int(_) | Value::Big(_) => from.big(value).map_or(Word::ERROR, |n| self.int(n)),
            Value::Bool(truth) => Word::bool(truth),
            Value::Text(text) => self.text(from.bytes(text)),
            Value::List(list) => {
                let items = all(list);
                self.list(&items)
            }
            Value::Data(variant, fields) => {
                let fields = all(fields);
                self.data(variant, &fields)
            }
            Value::Names(state, _) => {
                let mut pairs: Vec<_> = from.bindings.visible(state, false).collect();
                let mut map = Bindings::EMPTY;
                while let Some((key, value)) = pairs.pop() {
                    let (key, value) = (self.import(from, key), self.import(from, value));
                    map = self.maps.declare(map, held(key), held(value));
                }
                Word::new(tag::MAP, 0, map as usize)
            }
            Value::Excused => Word::NONE,
            _ => Word::ERROR,
        }
    }

    /// Roughly the bytes in use.
    pub fn footprint(&self) -> usize {
        let tables = 16 * self.interned.len() + 48 * (self.bigs.len() + self.grown.len());
        self.bytes.len() + 8 * self.items.len() + tables + self.maps.footprint()
    }

    /// Goes back to `first`, and keeps the memory.
    pub fn reset(&mut self, first: &Heap) {
        self.bytes.truncate(first.bytes.len());
        self.items.truncate(first.items.len());
        self.bigs.truncate(first.bigs.len());
        self.maps.clone_from(&first.maps);
        self.interned.clear();
        for &entry in &first.interned {
            self.interned.insert_unique(entry.0, entry, |entry| entry.0);
        }
        self.indices.clear();
        self.grown.clear();
        self.buffers.clear();
    }
}

const RADIX: u64 = 0x9e37_79b9_7f4a_7c15;

/// A polynomial, so that the hash of two lists together follows from theirs.
#[inline(always)]
pub fn hash_of(items: &[Word]) -> u64 {
    items.iter().fold(0, |hash, item| hash.wrapping_mul(RADIX).wrapping_add(mix(0, item.0)))
}

/// The part that a list with this hash has in the hash of one with so many more items after it.
pub fn shifted(hash: u64, items: usize) -> u64 {
    hash.wrapping_mul(RADIX.wrapping_pow(items as u32))
}

/// A word as a map holds it.
pub fn held(word: Word) -> Value {
    Value::Int(word.0 as i64)
}

pub fn released(value: Value) -> Word {
    Word(value.bits().1)
}

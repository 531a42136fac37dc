//! Recent results of pure functions, in a table where each call has one place.

use crate::ir::Value;

pub const ARGS: usize = 4;

#[derive(Default)]
pub struct Memo {
    entries: Vec<Entry>,
    /// How many results have been put in since it last grew.
    puts: usize,
}

/// One cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Entry(Key, Value);

#[derive(Clone, Copy)]
pub struct Key {
    /// The function, and the kinds of the arguments.
    head: u64,
    args: [u64; ARGS],
}

const MAX_ENTRIES: usize = 1 << 13;

impl Key {
    #[inline(always)]
    pub fn new(function: u32) -> Key {
        Key { head: u64::from(function) + 1, args: [0; ARGS] }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Value) {
        let (tag, payload) = value.bits();
        self.head |= u64::from(tag) << (32 + 4 * index);
        self.args[index] = payload;
    }

    #[inline(always)]
    fn hash(&self) -> usize {
        let [a, b, c, d] = self.args;
        let sum = self.head.wrapping_mul(0x9e37_79b9_7f4a_7c15)
            ^ (a ^ c.rotate_left(21)).wrapping_mul(0xc2b2_ae3d_27d4_eb4f)
            ^ (b ^ d.rotate_left(21)).wrapping_mul(0x1656_67b1_9e37_79f9);
        (sum >> 48) as usize
    }

    #[inline(always)]
    fn equals(&self, other: &Key) -> bool {
        self.args
            .iter()
            .zip(&other.args)
            .fold(self.head ^ other.head, |differ, (a, b)| differ | a ^ b)
            == 0
    }
}

impl Memo {
    #[inline(always)]
    pub fn get(&self, key: &Key) -> Option<Value> {
        self.entries
            .get(key.hash() & self.entries.len().wrapping_sub(1))
            .filter(|entry| entry.0.equals(key))
            .map(|entry| entry.1)
    }

    pub fn put(&mut self, key: Key, value: Value) {
        self.puts += 1;
        if self.puts > self.entries.len() / 2 && self.entries.len() < MAX_ENTRIES {
            (self.entries, self.puts) =
                (vec![Entry(Key { head: 0, ..key }, value); (4 * self.entries.len()).max(128)], 0);
        }
        let place = key.hash() & (self.entries.len() - 1);
        self.entries[place] = Entry(key, value);
    }
}

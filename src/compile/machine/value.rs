//! Values in one machine word. Those without nodes are equal just when their words are.

/// A tag in the low 4 bits. An int has the other 60; most kinds split them into `low` and `high`.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Word(pub u64);

/// The kinds of [`Word`], each with what it holds.
pub mod tag {
    pub const INT: u64 = 0;
    /// `high` indexes the heap's big integers.
    pub const BIG: u64 = 1;
    pub const BOOL: u64 = 2;
    /// A text of up to seven bytes: its length in the rest of the first byte, and then the bytes.
    pub const SHORT: u64 = 3;
    /// A longer text: its length, and its offset in the heap.
    pub const TEXT: u64 = 4;
    /// The length, and the offset in the heap.
    pub const LIST: u64 = 5;
    /// The variant, and the offset of its fields.
    pub const DATA: u64 = 6;
    /// A live view of a namespace. It is frozen into a map before it is stored.
    pub const VIEW: u64 = 7;
    /// A persistent map: whether it shows only its innermost scope, and its state.
    pub const MAP: u64 = 8;
    /// The node's layout, and its frame.
    pub const NODE: u64 = 9;
    /// Where a node lies: in bytes or, with a lexer, in tokens.
    pub const SPAN: u64 = 10;
    /// The same inside decoded content.
    pub const DECODED: u64 = 11;
}

impl Word {
    pub const FALSE: Word = Word(tag::BOOL);
    pub const TRUE: Word = Word(tag::BOOL | 16);
    pub const EMPTY: Word = Word(tag::LIST);
    /// The excused value.
    pub const NONE: Word = Word(14);
    pub const ERROR: Word = Word(15);
    pub const LONGEST_SHORT: usize = 7;

    #[inline(always)]
    pub fn new(tag: u64, low: usize, high: usize) -> Word {
        Word((high as u64) << 32 | (low as u64) << 4 | tag)
    }

    /// Of a number that fits 60 bits.
    #[inline(always)]
    pub fn int(n: i64) -> Word {
        Word((n << 4) as u64)
    }

    #[inline(always)]
    pub fn checked_int(n: i64) -> Option<Word> {
        Some(Word::int(n)).filter(|word| word.number() == n)
    }

    #[inline(always)]
    pub fn bool(truth: bool) -> Word {
        Word(tag::BOOL | u64::from(truth) << 4)
    }

    #[inline(always)]
    pub fn short(text: &[u8]) -> Word {
        let bytes = text.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        Word(bytes << 8 | (text.len() as u64) << 4 | tag::SHORT)
    }

    /// The same for the last `len` of these bytes, of which there is at least one.
    #[inline(always)]
    pub fn short_from_end(bytes: [u8; 8], len: usize) -> Word {
        Word(u64::from_le_bytes(bytes) >> (64 - 8 * len) << 8 | (len as u64) << 4 | tag::SHORT)
    }

    /// Of a short text. It is copied as a whole block, which needs no call.
    #[inline(always)]
    pub fn write_short(self, out: &mut Vec<u8>) {
        let end = out.len() + (self.0 >> 4 & 7) as usize;
        out.extend_from_slice(&(self.0 >> 8).to_le_bytes());
        out.truncate(end);
    }

    #[inline(always)]
    pub fn span(start: usize, end: usize) -> Word {
        Word((end as u64) << 34 | (start as u64) << 4 | tag::SPAN)
    }

    #[inline(always)]
    pub fn tag(self) -> u64 {
        self.0 & 15
    }

    #[inline(always)]
    pub fn low(self) -> usize {
        (self.0 as u32 >> 4) as usize
    }

    #[inline(always)]
    pub fn high(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    pub fn number(self) -> i64 {
        self.0 as i64 >> 4
    }

    /// Of a span.
    #[inline(always)]
    pub fn range(self) -> std::ops::Range<usize> {
        (self.0 >> 4) as usize & ((1 << 30) - 1)..(self.0 >> 34) as usize
    }

    #[inline(always)]
    pub fn are_ints(self, other: Word) -> bool {
        (self.0 | other.0) & 15 == tag::INT
    }

    #[inline(always)]
    pub fn is_text(self) -> bool {
        matches!(self.tag(), tag::SHORT | tag::TEXT)
    }

    #[inline(always)]
    pub fn is_undefined(self) -> bool {
        self.0 & 14 == 14
    }

    /// As the value of a constraint: it is violated.
    #[inline(always)]
    pub fn fails(self) -> bool {
        self == Word::FALSE || self == Word::ERROR
    }

    /// Of a truth value. One that is undefined stays so.
    #[inline(always)]
    pub fn negated(self) -> Word {
        if self.is_undefined() { self } else { Word(self.0 ^ 16) }
    }

    #[inline(always)]
    pub fn excused(self) -> Word {
        if self == Word::ERROR { Word::NONE } else { self }
    }

    /// The result of an operator that cannot take this operand.
    #[inline(always)]
    pub fn mistyped(self) -> Word {
        if self == Word::NONE { Word::NONE } else { Word::ERROR }
    }

    /// The same for two operands. An error wins.
    #[inline(always)]
    pub fn worst(self, other: Word) -> Word {
        let has_error = self == Word::ERROR || other == Word::ERROR;
        if !has_error && (self == Word::NONE || other == Word::NONE) {
            Word::NONE
        } else {
            Word::ERROR
        }
    }
}

/// The bytes of a text, wherever they are kept.
pub enum Bytes<'a> {
    Short([u8; 8]),
    Stored(&'a [u8]),
}

impl std::ops::Deref for Bytes<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Short(word) => &word[1..][..usize::from(word[0] >> 4 & 7)],
            Bytes::Stored(bytes) => bytes,
        }
    }
}

/// One step of a 64-bit hash.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let sum = (hash.rotate_left(23) ^ word).wrapping_add(0x2d35_8dcc_aa6c_78a5);
    let wide = u128::from(sum) * 0x9e37_79b9_7f4a_7c15;
    (wide >> 64) as u64 ^ wide as u64
}

/// The start of a hash for a small id. Mixed in as it is, it would cancel out with a small word.
#[inline(always)]
pub fn seed(id: u64) -> u64 {
    (id + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

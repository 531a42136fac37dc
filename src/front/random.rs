//! The one source of every random decision.

use std::sync::Arc;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use fastrand::Rng;

/// A seeded stream that is the same on every platform, which a script can override.
#[derive(Clone)]
pub struct Random {
    seeded: Rng,
    script: Option<Box<Script>>,
    pub salt: Salt,
}

/// Changes the characters that a stream gives, and none of its other decisions.
#[derive(Clone, Copy, Default)]
pub struct Salt {
    /// 0 changes nothing.
    pub value: u32,
    /// The draws that have any of these bits are spared.
    pub spared: u32,
}

/// Decisions that a caller has made, four bytes for each.
#[derive(Clone)]
struct Script {
    bytes: Arc<[u8]>,
    used: usize,
}

#[inline]
fn mix(word: u64) -> u64 {
    Rng::with_seed(word).u64(..)
}

impl Default for Random {
    fn default() -> Random {
        Random::new(0, &[])
    }
}

impl Random {
    /// The stream for one input. Different `path`s under one seed are independent.
    #[inline]
    pub fn new(seed: u64, path: &[u64]) -> Random {
        let seed = path.iter().fold(seed, |seed, part| mix(seed).wrapping_add(*part));
        Random { seeded: Rng::with_seed(mix(seed)), script: None, salt: Salt::default() }
    }

    /// Another stream with the same salt.
    #[inline]
    pub fn fork(&self, seed: u64) -> Random {
        Random { salt: self.salt, ..Random::new(seed, &[]) }
    }

    /// Takes its decisions from the bytes, and goes on from a fixed seed when they run out.
    pub fn scripted(bytes: &[u8]) -> Random {
        let script = Script { bytes: bytes.into(), used: 0 };
        Random { script: Some(Box::new(script)), ..Random::default() }
    }

    #[inline(always)]
    #[allow(clippy::should_implement_trait, reason = "the stream never ends")]
    pub fn next(&mut self) -> u64 {
        if self.script.is_some() { self.next_scripted() } else { self.seeded.u64(..) }
    }

    /// A word that depends on the decisions so far, and changes none of those to come.
    #[inline]
    pub fn peek(&self) -> u64 {
        self.seeded.clone().u64(..)
    }

    /// A word to draw characters from.
    #[inline(always)]
    pub fn characters(&mut self) -> u64 {
        let bits = self.next();
        if self.salt.value == 0 { bits } else { self.salted(bits) }
    }

    #[cold]
    fn salted(&self, bits: u64) -> u64 {
        let Salt { value, spared } = self.salt;
        if (bits >> 32) as u32 & spared == 0 { mix(bits ^ u64::from(value)) } else { bits }
    }

    #[cold]
    fn next_scripted(&mut self) -> u64 {
        let Some(script) = self.script.as_mut().filter(|script| script.used < script.bytes.len())
        else {
            self.script = None;
            return self.seeded.u64(..);
        };
        let bytes = script.bytes.iter().skip(script.used).take(4);
        script.used += 4;
        mix(bytes.fold(1, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// Uniform in `0..n`, or 0 if that is empty.
    #[inline]
    pub fn below(&mut self, n: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(n)) >> 64) as u64
    }

    #[inline]
    pub fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    #[inline]
    pub fn percent(&mut self, chance: u64) -> bool {
        self.below(100) < chance
    }

    /// A random share of `n`, between two percentages.
    #[inline]
    pub fn share(&mut self, n: u64, least: u64, most: u64) -> u64 {
        n.saturating_mul(least * 10 + self.below((most - least) * 10 + 1)) / 1000
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.index(items.len()))
    }

    /// An index, by weight. None if all weights are 0.
    #[inline]
    pub fn weighted(&mut self, weights: impl Iterator<Item = u64> + Clone) -> Option<usize> {
        let mut left = self.below(weights.clone().sum());
        { weights }.position(|weight| {
            let hit = left < weight;
            left = left.wrapping_sub(weight);
            hit
        })
    }

    /// The number of successes before a failure, with about this mean.
    #[inline]
    pub fn geometric(&mut self, mean: u64) -> u64 {
        Random::geometric_from(self.next(), mean)
    }

    /// The same, from the high bits of a random word.
    #[inline]
    pub fn geometric_from(bits: u64, mean: u64) -> u64 {
        // A piecewise linear logarithm: floating point could differ between platforms.
        let x = bits | 1;
        let zeros = u64::from(x.leading_zeros());
        let log = (zeros << 8) + (!(x << zeros) >> 55 & 0xff);
        (log * (2 * mean + 1) * 89) >> 16
    }

    /// Uniform in `0..n`, for positive `n`.
    pub fn big_below(&mut self, n: &IBig) -> IBig {
        if let Ok(small) = u64::try_from(n) {
            return self.below(small).into();
        }
        let words = n.bit_len().div_ceil(64);
        let fraction = (0..words).fold(UBig::ZERO, |sum, _| (sum << 64) + self.next());
        (IBig::from(fraction) * n) >> (64 * words)
    }

    /// In `0..n`, with every order of magnitude equally likely.
    pub fn big_scaled(&mut self, n: &IBig) -> IBig {
        let bits = self.index(n.bit_len()) + 1;
        self.big_below(&(IBig::ONE << bits).min(n.clone()))
    }
}

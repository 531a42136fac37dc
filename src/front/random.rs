//! The one source of every random decision.

use std::convert::Infallible;
use std::sync::Arc;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use rand::rand_core::utils;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng, TryRng};

/// A seeded stream that is the same on every platform, which a script can override.
#[derive(Clone)]
pub struct Random {
    seeded: Xoshiro256PlusPlus,
    script: Option<Script>,
}

/// Decisions that a caller has made, four bytes for each.
#[derive(Clone)]
struct Script {
    bytes: Arc<[u8]>,
    used: usize,
}

impl TryRng for Script {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.next_u64() as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let bytes = self.bytes.iter().skip(self.used).take(4);
        self.used += 4;
        Ok(mix(bytes.fold(1, |word, &byte| word << 8 | u64::from(byte))))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

fn mix(word: u64) -> u64 {
    Xoshiro256PlusPlus::seed_from_u64(word).next_u64()
}

impl Default for Random {
    fn default() -> Random {
        Random::new(0, &[])
    }
}

impl Random {
    /// The stream for one input. Different `path`s under one seed are independent.
    pub fn new(seed: u64, path: &[u64]) -> Random {
        let seed = path.iter().fold(seed, |seed, part| mix(seed).wrapping_add(*part));
        Random { seeded: Xoshiro256PlusPlus::seed_from_u64(seed), script: None }
    }

    /// Takes its decisions from the bytes, and goes on from a fixed seed when they run out.
    pub fn scripted(bytes: &[u8]) -> Random {
        Random { script: Some(Script { bytes: bytes.into(), used: 0 }), ..Random::default() }
    }

    #[inline]
    #[expect(clippy::should_implement_trait, reason = "it never ends, so it gives no `Option`")]
    pub fn next(&mut self) -> u64 {
        match &mut self.script {
            Some(script) if script.used < script.bytes.len() => script.next_u64(),
            _ => self.seeded.next_u64(),
        }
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
        // A piecewise linear logarithm: floating point could differ between platforms.
        let x = self.next() | 1;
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

//! The one source of every random decision.

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};

/// A seeded generator (wyrand), which a script can override.
#[derive(Clone, Default)]
pub struct Random {
    state: u64,
    /// Decisions that a caller has made, and how many bytes of them are used. They come first.
    script: Option<(std::sync::Arc<[u8]>, usize)>,
}

impl Random {
    /// The stream for one input. Different `path`s under one seed are independent.
    pub fn new(seed: u64, path: &[u64]) -> Random {
        let step = |state: u64, part: &u64| {
            Random { state: state ^ part.wrapping_mul(0x9e37_79b9_7f4a_7c15), script: None }.next()
        };
        Random { state: path.iter().fold(step(seed, &0), step), script: None }
    }

    /// Takes each decision from four of the bytes, and goes on from a fixed seed when they run out.
    pub fn scripted(bytes: &[u8]) -> Random {
        Random { state: 0, script: Some((bytes.into(), 0)) }
    }

    #[cold]
    fn next_scripted(&mut self) -> u64 {
        let Some((bytes, used)) = self.script.take().filter(|script| script.1 < script.0.len())
        else {
            return self.next();
        };
        let word = bytes[used..].iter().take(4).fold(1, |word, &byte| word << 8 | u64::from(byte));
        self.script = Some((bytes, used + 4));
        Random::new(word, &[]).next()
    }

    #[inline]
    pub fn next(&mut self) -> u64 {
        if self.script.is_some() {
            return self.next_scripted();
        }
        self.state = self.state.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        let product = u128::from(self.state) * u128::from(self.state ^ 0x8bb8_4b93_962e_acc9);
        (product >> 64) as u64 ^ product as u64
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

//! Sets of integers, as unions of intervals. Beyond 125 bits, all numbers are alike.

use specgen_front::ir::{Arith, Comparison};
use specgen_front::random::Random;

use super::set::IntSet;

const INFINITY: i128 = 1 << 125;

/// With both ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

#[derive(Debug, Clone)]
pub struct Set {
    hull: Interval,
    /// Unless the hull is all there is to it: its intervals, in order and apart.
    parts: Vec<Interval>,
}

#[inline]
fn is_infinite(n: i128) -> bool {
    n.abs() >= INFINITY
}

/// All bits up to the highest of a number.
fn ones(n: i128) -> i128 {
    n.checked_ilog2().map_or(0, |bit| (2 << bit) - 1)
}

/// Division of 128 bits is many times as slow as that of 64.
#[inline]
pub fn floor_div(a: i128, b: i128) -> i128 {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => a.div_euclid(b).into(),
        _ if is_infinite(a) => a,
        _ => a.div_euclid(b),
    }
}

impl Interval {
    pub const ALL: Interval = Interval { low: -INFINITY, high: INFINITY };

    #[inline]
    pub fn new(low: i128, high: i128) -> Interval {
        Interval { low: low.clamp(-INFINITY, INFINITY), high: high.clamp(-INFINITY, INFINITY) }
    }

    #[inline]
    pub fn point(n: i128) -> Interval {
        Interval::new(n, n)
    }

    #[inline]
    pub fn as_point(self) -> Option<i128> {
        (self.low == self.high && !is_infinite(self.low)).then_some(self.low)
    }

    /// The numbers that compare so with one of its own. None for `!=`.
    #[inline(always)]
    pub fn compared(self, op: Comparison) -> Option<Interval> {
        Some(match op {
            Comparison::Eq => self,
            Comparison::Ne => return None,
            Comparison::Lt => {
                Interval { high: self.high - i128::from(self.high < INFINITY), ..Interval::ALL }
            }
            Comparison::Le => Interval { high: self.high, ..Interval::ALL },
            Comparison::Gt => {
                Interval { low: self.low + i128::from(self.low > -INFINITY), ..Interval::ALL }
            }
            Comparison::Ge => Interval { low: self.low, ..Interval::ALL },
        })
    }

    #[inline(always)]
    pub fn common(self, other: Interval) -> Interval {
        Interval { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// The least interval that has both.
    #[inline]
    pub fn around(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The quotients by a positive `divisor`.
    #[inline]
    pub fn over(self, divisor: i128) -> Interval {
        Interval { low: floor_div(self.low, divisor), high: floor_div(self.high, divisor) }
    }

    #[inline]
    pub fn negated(self) -> Interval {
        Interval { low: -self.high, high: -self.low }
    }

    #[inline]
    pub fn plus(self, other: Interval) -> Interval {
        let low =
            if self.low.min(other.low) == -INFINITY { -INFINITY } else { self.low + other.low };
        let high =
            if self.high.max(other.high) == INFINITY { INFINITY } else { self.high + other.high };
        Interval::new(low, high)
    }

    pub fn times(self, other: Interval) -> Interval {
        let ends = [
            (self.low, other.low),
            (self.low, other.high),
            (self.high, other.low),
            (self.high, other.high),
        ];
        let products = ends.map(|(a, b)| a.saturating_mul(b));
        Interval::new(
            products.into_iter().fold(i128::MAX, Ord::min),
            products.into_iter().fold(i128::MIN, Ord::max),
        )
    }

    /// Around all that `op` gives for a member of each.
    pub fn arith(self, op: Arith, other: Interval) -> Interval {
        let (Interval { low: a, high: b }, Interval { low: c, high: d }) = (self, other);
        let power = || Interval::new(1 << c.clamp(0, 124), 1 << d.clamp(0, 125));
        match (op, self.as_point(), other.as_point()) {
            (Arith::Add, ..) => self.plus(other),
            (Arith::Sub, ..) => self.plus(other.negated()),
            (Arith::Mul, ..) => self.times(other),
            (Arith::Div, ..) if c > 0 => self.over(c).around(self.over(d)),
            (Arith::Mod, _, Some(1..)) if self.over(c).as_point().is_some() => {
                Interval::new(a.rem_euclid(c), b.rem_euclid(c))
            }
            (Arith::Mod, ..) if c > 0 => Interval::new(0, d - i128::from(d < INFINITY)),
            (Arith::Shl, ..) => self.times(power()),
            (Arith::Shr, ..) => self.arith(Arith::Div, power()),
            // The bits above those that vary are the same in every member.
            (Arith::And, _, Some(0..)) if a >= 0 && b < INFINITY => {
                Interval::new(a & !ones(a ^ b) & c, (a | ones(a ^ b)) & c)
            }
            (Arith::And, ..) if c >= 0 => Interval::new(0, d),
            (Arith::And, ..) if a >= 0 => Interval::new(0, b),
            // Neither is more than the sum.
            (Arith::Or | Arith::Xor, ..) if a >= 0 && c >= 0 => {
                let low = if op == Arith::Or { a.max(c) } else { 0 };
                Interval::new(low, self.plus(other).high.min(ones(b.max(d))))
            }
            _ => Interval::ALL,
        }
    }

    /// The same numbers, exactly.
    pub fn set(self) -> IntSet {
        let low = (self.low > -INFINITY).then(|| self.low.into());
        IntSet::between(low, (self.high < INFINITY).then(|| self.high.into()))
    }

    /// The numbers whose product with a positive `factor` is in it.
    #[inline]
    pub fn before_times(self, factor: i128) -> Interval {
        Interval { low: -floor_div(-self.low, factor), high: floor_div(self.high, factor) }
    }

    /// Around the numbers that are in it after `^` with one of `masks`. None if those can be negative.
    pub fn before_xor(self, masks: Interval) -> Option<Interval> {
        if let (Some(n), Some(mask)) = (self.as_point(), masks.as_point()) {
            return Some(Interval::point(n ^ mask));
        }
        let changed = ones(masks.high);
        (masks.low >= 0).then(|| {
            let end = |n: i128, moved| if is_infinite(n) { n } else { moved };
            Interval::new(end(self.low, self.low & !changed), end(self.high, self.high | changed))
        })
    }

    /// The numbers whose quotient by a positive `divisor` is in it.
    #[inline]
    pub fn before_over(self, divisor: i128) -> Interval {
        let high = self.high.saturating_mul(divisor).saturating_add(divisor - 1);
        Interval::new(self.low.saturating_mul(divisor), high)
    }
}

impl FromIterator<Interval> for Set {
    fn from_iter<I: IntoIterator<Item = Interval>>(parts: I) -> Set {
        let mut parts = Vec::from_iter(parts);
        parts.sort_unstable_by_key(|part| part.low);
        parts.dedup_by(|next, kept| {
            let touches = next.low <= kept.high + 1;
            kept.high = if touches { kept.high.max(next.high) } else { kept.high };
            touches
        });
        Set::of_parts(parts)
    }
}

impl Set {
    #[inline(always)]
    pub fn of(interval: Interval) -> Set {
        Set { hull: interval, parts: Vec::new() }
    }

    #[inline]
    pub fn empty() -> Set {
        Set::of(Interval { low: 1, high: 0 })
    }

    fn of_parts(mut parts: Vec<Interval>) -> Set {
        parts.retain(|part| part.low <= part.high);
        match parts[..] {
            [] => Set::empty(),
            [only] => Set::of(only),
            [first, .., last] => Set { hull: Interval { low: first.low, high: last.high }, parts },
        }
    }

    #[inline(always)]
    fn parts(&self) -> &[Interval] {
        if self.is_interval() { std::slice::from_ref(&self.hull) } else { &self.parts }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.hull.low > self.hull.high
    }

    /// Whether it has all of its hull, and that is not empty.
    #[inline]
    pub fn is_interval(&self) -> bool {
        self.parts.is_empty() && !self.is_empty()
    }

    #[inline(always)]
    pub fn point(&self) -> Option<i128> {
        self.hull.as_point()
    }

    #[inline(always)]
    pub fn hull(&self) -> Interval {
        self.hull
    }

    #[inline(always)]
    pub fn contains(&self, n: i128) -> bool {
        self.overlaps(Interval { low: n, high: n })
    }

    #[inline(always)]
    pub fn overlaps(&self, other: Interval) -> bool {
        let meets = |part: &Interval| part.low.max(other.low) <= part.high.min(other.high);
        meets(&self.hull) && (self.parts.is_empty() || self.parts.iter().any(meets))
    }

    /// Keeps what is in `other`.
    #[inline(always)]
    pub fn keep(&mut self, other: Interval) {
        self.hull = self.hull.common(other);
        if !self.parts.is_empty() {
            self.keep_of_parts(other);
        }
    }

    #[inline(never)]
    fn keep_of_parts(&mut self, other: Interval) {
        self.parts.iter_mut().for_each(|part| *part = part.common(other));
        *self = Set::of_parts(std::mem::take(&mut self.parts));
    }

    pub fn remove(&mut self, other: Interval) {
        if self.overlaps(other) {
            let below = self
                .parts()
                .iter()
                .map(|part| Interval { high: part.high.min(other.low - 1), ..*part });
            let above = self
                .parts()
                .iter()
                .map(|part| Interval { low: part.low.max(other.high + 1), ..*part });
            *self = Set::of_parts(below.chain(above).collect());
        }
    }

    pub fn add(&mut self, other: &Set) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        *self = self.parts().iter().chain(other.parts()).copied().collect();
    }

    #[inline]
    pub fn moved(mut self, by: i128) -> Set {
        self.hull = self.hull.plus(Interval::point(by));
        self.parts.iter_mut().for_each(|part| *part = part.plus(Interval::point(by)));
        self
    }

    #[inline]
    pub fn nearest(&self, n: i128) -> Option<i128> {
        self.parts()
            .iter()
            .map(|part| n.max(part.low).min(part.high))
            .min_by_key(|near| near.abs_diff(n))
    }

    /// A member, of a set that is not empty. Its ends turn up, and so does every order of magnitude.
    #[inline]
    pub fn draw(&self, random: &mut Random) -> i128 {
        let bits = |part: &Interval| {
            u64::from(128 - part.high.abs_diff(part.low).leading_zeros()).min(24) + 1
        };
        let Interval { low, high } = match self.parts[..] {
            [] if self.hull.low >= self.hull.high => return self.hull.low,
            [] => self.hull,
            _ => self.parts[random.weighted(self.parts.iter().map(bits)).unwrap_or(0)],
        };
        let (kind, origin) = (random.next(), 0.clamp(low, high));
        let is_bounded = !is_infinite(low) && !is_infinite(high);
        let mut up_to = |most: u128| match u64::try_from(most + 1) {
            Ok(count) => i128::from(random.below(count)),
            Err(_) => {
                ((u128::from(random.next()) << 64 | u128::from(random.next())) % (most + 1)) as i128
            }
        };
        match kind & 15 {
            0 if !is_infinite(low) => low,
            1 if !is_infinite(high) => high,
            share if is_bounded && (share < 8 || high - low < 16) => {
                low + up_to(high.abs_diff(low))
            }
            _ => {
                let is_down = origin == high || origin > low && kind & 16 == 0;
                let room = origin.abs_diff(if is_down { low } else { high });
                let widest = if room >> 124 == 0 { 128 - room.leading_zeros() } else { 32 };
                let width = ((kind >> 32) * u64::from(widest)) >> 32;
                let distance = up_to(room.min((2 << width) - 1));
                if is_down { origin - distance } else { origin + distance }
            }
        }
    }
}

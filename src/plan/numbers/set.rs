//! Sets of integers: ranges, thinned by a congruence.

use dashu_int::IBig;
use dashu_int::ops::{DivEuclid, ExtendedGcd, RemEuclid};
use smallvec::{SmallVec, smallvec};
use specgen_front::ir::Comparison;
use specgen_front::random::Random;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct IntSet {
    /// Inclusive, ascending and apart. Finite ends are members.
    ranges: SmallVec<[(End, End); 1]>,
    /// Members leave this remainder by this modulus.
    stride: Option<Box<(IBig, IBig)>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum End {
    Lowest,
    At(IBig),
    Highest,
}

impl End {
    fn finite(&self) -> Option<&IBig> {
        if let End::At(n) = self { Some(n) } else { None }
    }

    fn map(&self, change: impl FnOnce(&IBig) -> IBig) -> End {
        self.finite().map_or(self.clone(), |n| End::At(change(n)))
    }
}

impl IntSet {
    pub fn all() -> IntSet {
        IntSet::between(None, None)
    }

    pub fn empty() -> IntSet {
        IntSet { ranges: SmallVec::new(), stride: None }
    }

    pub fn one(n: impl Into<IBig>) -> IntSet {
        let n = n.into();
        IntSet::between(Some(n.clone()), Some(n))
    }

    pub fn between(low: Option<IBig>, high: Option<IBig>) -> IntSet {
        let range = (low.map_or(End::Lowest, End::At), high.map_or(End::Highest, End::At));
        if range.0 <= range.1 {
            IntSet { ranges: smallvec![range], stride: None }
        } else {
            IntSet::empty()
        }
    }

    /// `low..=high`, where `u64::MAX` is no bound.
    pub fn counts(low: u64, high: u64) -> IntSet {
        IntSet::between(Some(low.into()), (high != u64::MAX).then(|| high.into()))
    }

    /// Every `x` with `x op n`.
    pub fn compared(op: Comparison, n: IBig) -> IntSet {
        match op {
            Comparison::Eq => IntSet::one(n),
            Comparison::Lt => IntSet::between(None, Some(n - 1)),
            Comparison::Le => IntSet::between(None, Some(n)),
            Comparison::Gt => IntSet::between(Some(n + 1), None),
            Comparison::Ge => IntSet::between(Some(n), None),
            Comparison::Ne => IntSet {
                ranges: smallvec![(End::Lowest, End::At(&n - 1)), (End::At(n + 1), End::Highest)],
                stride: None,
            },
        }
    }

    /// Every `x` with `a * x + b op 0`.
    pub fn solving(a: &IBig, b: &IBig, op: Comparison) -> IntSet {
        if a.is_zero() {
            return if op.holds(b.cmp(&IBig::ZERO)) { IntSet::all() } else { IntSet::empty() };
        } else if *a < IBig::ZERO {
            return IntSet::solving(&-a, &-b, op.flipped());
        }
        let floor = (-b).div_euclid(a);
        match op {
            _ if &floor * a == -b => IntSet::compared(op, floor),
            Comparison::Eq => IntSet::empty(),
            Comparison::Ne => IntSet::all(),
            Comparison::Lt | Comparison::Le => IntSet::compared(Comparison::Le, floor),
            Comparison::Gt | Comparison::Ge => IntSet::compared(Comparison::Gt, floor),
        }
    }

    /// Every `x` for which `factor * x` and `remainder` are congruent by a non-zero `modulus`.
    pub fn congruent(factor: &IBig, remainder: &IBig, modulus: &IBig) -> IntSet {
        let modulus = modulus * modulus.signum();
        let (divisor, inverse, _) = factor.gcd_ext(&modulus);
        let divisor = IBig::from(divisor);
        if !(remainder % &divisor).is_zero() {
            return IntSet::empty();
        }
        let modulus = modulus / &divisor;
        let remainder = (remainder / divisor * inverse).rem_euclid(&modulus).into();
        IntSet {
            stride: (!modulus.is_one()).then(|| Box::new((modulus, remainder))),
            ..IntSet::all()
        }
    }

    /// The union or, where strides differ, a set around it.
    pub fn union(sets: impl IntoIterator<Item = IntSet>) -> IntSet {
        let sets: SmallVec<[IntSet; 2]> = sets.into_iter().filter(|set| !set.is_empty()).collect();
        let stride = sets
            .first()
            .and_then(|first| first.stride.clone())
            .filter(|_| sets.iter().all(|set| set.stride == sets[0].stride));
        let mut all: Vec<(End, End)> = sets.into_iter().flat_map(|set| set.ranges).collect();
        all.sort();
        let mut ranges: SmallVec<[(End, End); 1]> = SmallVec::new();
        for (low, high) in all {
            match ranges.last_mut() {
                Some(last) if low <= last.1.map(|n| n + 1) => last.1 = high.max(last.1.clone()),
                _ => ranges.push((low, high)),
            }
        }
        IntSet { ranges, stride }
    }

    pub fn intersect(&self, other: &IntSet) -> IntSet {
        let stride =
            match (&self.stride, &other.stride) {
                (Some(a), Some(b)) => {
                    let steps = IntSet::congruent(&a.0, &(&b.1 - &a.1), &b.0);
                    if steps.is_empty() {
                        return steps;
                    }
                    Some(steps.stride.map_or(a.clone(), |steps| {
                        Box::new((&a.0 * steps.0, &a.1 + &a.0 * steps.1))
                    }))
                }
                (a, b) => a.clone().or_else(|| b.clone()),
            };
        let (mut ranges, mut i, mut j) = (SmallVec::new(), 0, 0);
        while let (Some(a), Some(b)) = (self.ranges.get(i), other.ranges.get(j)) {
            let (mut low, mut high) = ((&a.0).max(&b.0).clone(), (&a.1).min(&b.1).clone());
            if let Some((modulus, remainder)) = stride.as_deref() {
                (low, high) = (
                    low.map(|n| n + (remainder - n).rem_euclid(modulus)),
                    high.map(|n| n - (n - remainder).rem_euclid(modulus)),
                );
            }
            if low <= high {
                ranges.push((low, high));
            }
            if a.1 < b.1 { i += 1 } else { j += 1 }
        }
        IntSet { ranges, stride }
    }

    /// Every `x` whose product with a positive `factor` is a member.
    pub fn divided(&self, factor: &IBig) -> IntSet {
        let ends = self.ranges().map(|(low, high)| {
            IntSet::between(
                low.map(|n| (n + factor - 1u8).div_euclid(factor)),
                high.map(|n| n.div_euclid(factor)),
            )
        });
        IntSet::union(ends).intersect(
            &self.stride().map_or_else(IntSet::all, |(modulus, remainder)| {
                IntSet::congruent(factor, remainder, modulus)
            }),
        )
    }

    /// The set shifted by `offset`, after a change of sign if `negate`.
    pub fn moved(&self, negate: bool, offset: &IBig) -> IntSet {
        if self.stride.is_none() && !negate {
            let mut ranges = SmallVec::new();
            self.ranges.iter().for_each(|(low, high)| {
                ranges.push((low.map(|n| n + offset), high.map(|n| n + offset)))
            });
            return IntSet { ranges, stride: None };
        }
        let turn = |n: Option<&IBig>| n.map(|n| if negate { offset - n } else { offset + n });
        IntSet::union(self.ranges().map(|(low, high)| {
            if negate {
                IntSet::between(turn(high), turn(low))
            } else {
                IntSet::between(turn(low), turn(high))
            }
        }))
        .intersect(&self.stride().map_or_else(IntSet::all, |(modulus, remainder)| {
            IntSet::congruent(&IBig::ONE, &turn(Some(remainder)).unwrap_or_default(), modulus)
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn contains(&self, n: &IBig) -> bool {
        self.stride
            .as_deref()
            .is_none_or(|(modulus, remainder)| IBig::from(n.rem_euclid(modulus)) == *remainder)
            && self.ranges().any(|(low, high)| {
                low.is_none_or(|low| low <= n) && high.is_none_or(|high| n <= high)
            })
    }

    /// The ranges, where None is no bound.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = (Option<&IBig>, Option<&IBig>)> + Clone {
        self.ranges.iter().map(|range| (range.0.finite(), range.1.finite()))
    }

    /// The modulus and the remainder that all members share.
    pub fn stride(&self) -> Option<&(IBig, IBig)> {
        self.stride.as_deref()
    }

    pub fn min(&self) -> Option<&IBig> {
        self.ranges.first()?.0.finite()
    }

    pub fn max(&self) -> Option<&IBig> {
        self.ranges.last()?.1.finite()
    }

    /// Its member, if it has just one.
    pub fn only(&self) -> Option<&IBig> {
        self.min().filter(|&min| Some(min) == self.max())
    }

    /// The smallest range around the set.
    pub fn hull(&self) -> IntSet {
        if self.is_empty() {
            IntSet::empty()
        } else {
            IntSet::between(self.min().cloned(), self.max().cloned())
        }
    }

    pub fn nearest(&self, n: &IBig) -> Option<IBig> {
        let above = self.intersect(&IntSet::compared(Comparison::Ge, n.clone()));
        let below = self.intersect(&IntSet::compared(Comparison::Le, n.clone()));
        match (above.min(), below.max()) {
            (Some(above), Some(below)) => {
                Some(if above - n <= n - below { above } else { below }.clone())
            }
            (above, below) => above.or(below).cloned(),
        }
    }

    /// The members up to `most`, if there are any, and otherwise the smallest.
    pub fn preferring_up_to(&self, most: u64) -> IntSet {
        let small = self.intersect(&IntSet::compared(Comparison::Le, most.into()));
        if small.is_empty() {
            self.min().map_or(small, |min| IntSet::one(min.clone()))
        } else {
            small
        }
    }

    /// A member. Narrow ranges are sampled evenly, and wide ones also by order of magnitude.
    pub fn sample(&self, random: &mut Random) -> Option<IBig> {
        let width = |(low, high): (Option<&IBig>, Option<&IBig>)| {
            low.zip(high).and_then(|(low, high)| u64::try_from(high - low).ok())
        };
        let weights = self.ranges().map(|range| {
            u64::from(width(range).map_or(64, |width| width.saturating_add(1).ilog2() + 1))
        });
        let (low, high) = self.ranges().nth(if self.ranges.len() == 1 {
            0
        } else {
            random.weighted(weights)?
        })?;
        let one = IBig::ONE;
        let step = self.stride().map_or(&one, |stride| &stride.0);
        let open = |end: &IBig| (end * end.signum() * 4u8).max(IBig::from(1u64 << 32));
        Some(match (low, high) {
            (Some(low), Some(high)) if low == high => low.clone(),
            (Some(low), Some(high)) => {
                let members = (high - low) / step + 1;
                match members < IBig::from(1 << 12) || random.percent(70) {
                    true => low + random.big_below(&members) * step,
                    false if *high <= IBig::ZERO => high - random.big_scaled(&members) * step,
                    false => low + random.big_scaled(&members) * step,
                }
            }
            (Some(low), None) => low + random.big_scaled(&open(low)) * step,
            (None, Some(high)) => high - random.big_scaled(&open(high)) * step,
            (None, None) => {
                let distance = random.big_scaled(&open(&IBig::ZERO)) * step;
                self.stride().map_or(IBig::ZERO, |stride| stride.1.clone())
                    + if random.percent(50) { distance } else { -distance }
            }
        })
    }
}

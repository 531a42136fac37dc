//! Intervals and their unions against brute force.

use std::collections::BTreeSet;

use specgen_front::eval::arith;
use specgen_front::ir::{Arith, Comparison};
use specgen_front::random::Random;

use specgen_plan::numbers::interval::{Interval, Set};

fn number(random: &mut Random) -> i128 {
    i128::from(random.below(41)) - 20
}

fn interval(random: &mut Random) -> Interval {
    let low = number(random);
    Interval::new(low, low + i128::from(random.below(12)))
}

fn members(interval: Interval) -> std::ops::RangeInclusive<i128> {
    interval.low..=interval.high
}

#[test]
fn arithmetic_on_intervals_is_tight() {
    use Comparison::*;
    let random = &mut Random::default();
    for _ in 0..500 {
        let (a, b, factor) = (interval(random), interval(random), 1 + i128::from(random.below(5)));
        let hull = |op: fn(i128, i128) -> i128| {
            let results = members(a).flat_map(|x| members(b).map(move |y| op(x, y)));
            Interval::new(results.clone().min().unwrap(), results.max().unwrap())
        };
        assert_eq!(a.plus(b), hull(|x, y| x + y));
        assert_eq!(a.plus(b.negated()), hull(|x, y| x - y));
        assert_eq!(a.times(b), hull(|x, y| x * y));
        for n in -170..170 {
            let has = |interval, n| members(interval).contains(&n);
            assert_eq!(has(a.before_times(factor), n), has(a, n * factor), "{a:?} {factor}");
            assert_eq!(
                has(a.before_over(factor), n),
                has(a, n.div_euclid(factor)),
                "{a:?} {factor}"
            );
            for op in [Eq, Lt, Le, Gt, Ge] {
                let holds = members(a).any(|x| op.holds(n.cmp(&x)));
                assert_eq!(has(a.compared(op).unwrap(), n), holds, "{n} {op:?} {a:?}");
            }
        }
    }
}

#[test]
fn every_operator_stays_within_its_interval() {
    use Arith::*;
    let random = &mut Random::default();
    for _ in 0..3000 {
        let (a, b) = (interval(random), interval(random));
        // Either may have lost a bound.
        let [wide_a, wide_b] = [a, b].map(|own| match random.below(6) {
            0 => Interval { low: own.low, ..Interval::ALL },
            1 => Interval { high: own.high, ..Interval::ALL },
            _ => own,
        });
        for op in [Add, Sub, Mul, Div, Mod, And, Or, Xor, Shl, Shr] {
            let results = wide_a.arith(op, wide_b).set();
            for (x, y) in members(a).flat_map(|x| members(b).map(move |y| (x, y))) {
                let result = arith(op, &x.into(), &y.into(), u64::MAX).unwrap();
                assert!(
                    result.is_none_or(|n| results.contains(&n)),
                    "{x} {op:?} {y}: {wide_a:?} {wide_b:?}"
                );
            }
        }
    }
}

#[test]
fn a_set_has_the_members_of_its_model() {
    let random = &mut Random::default();
    for _ in 0..500 {
        let (mut set, mut model) = (Set::empty(), BTreeSet::new());
        for _ in 0..12 {
            let (other, n) = (interval(random), number(random));
            match random.below(8) {
                0 => {
                    let wide = Interval::new(other.low - 10, other.high + 10);
                    set.keep(wide);
                    model.retain(|n| members(wide).contains(n));
                }
                1 => (set, model) = (set.moved(n), model.iter().map(|old| old + n).collect()),
                2 | 3 => {
                    set.remove(other);
                    model.retain(|n| !members(other).contains(n));
                }
                _ => {
                    set.add(&Set::of(other));
                    model.extend(members(other));
                }
            }
            assert!((-280..280).filter(|&n| set.contains(n)).eq(model.iter().copied()), "{set:?}");
            assert_eq!(set.is_empty(), model.is_empty());
            assert_eq!(set.point(), model.first().copied().filter(|_| model.len() == 1));
            let probe = interval(random);
            assert_eq!(set.overlaps(probe), model.range(members(probe)).next().is_some());
            assert_eq!(set.nearest(n), model.iter().copied().min_by_key(|near| near.abs_diff(n)));
            if let (Some(&low), Some(&high)) = (model.first(), model.last()) {
                assert_eq!(set.hull(), Interval::new(low, high));
                assert!((0..8).all(|_| model.contains(&set.draw(random))), "{set:?}");
            }
        }
    }
}

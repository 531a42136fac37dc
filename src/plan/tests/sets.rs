//! Sets of unbounded integers against brute force, on the numbers near zero.

use dashu_int::IBig;
use specgen_front::ir::Comparison;
use specgen_front::random::Random;
use specgen_plan::numbers::set::IntSet;

type Model = Box<dyn Fn(i64) -> bool>;

const SEEN: std::ops::RangeInclusive<i64> = -150..=150;

fn number(random: &mut Random) -> i64 {
    random.below(25) as i64 - 12
}

/// A set, and the test of its members.
fn set(random: &mut Random, depth: u32) -> (IntSet, Model) {
    let (a, b, factor) = (number(random), number(random), 1 + random.below(6) as i64);
    let op = *random.pick(&Comparison::ALL).unwrap();
    if depth == 0 {
        return match random.below(3) {
            0 => (
                IntSet::between(Some(a.into()), Some(b.into())),
                Box::new(move |n| a <= n && n <= b),
            ),
            1 => (
                IntSet::solving(&a.into(), &b.into(), op),
                Box::new(move |n| op.holds((a * n + b).cmp(&0))),
            ),
            _ => (
                IntSet::congruent(&a.into(), &b.into(), &factor.into()),
                Box::new(move |n| (a * n - b) % factor == 0),
            ),
        };
    }
    let (inner, has) = set(random, depth - 1);
    match random.below(4) {
        0 => (inner.divided(&factor.into()), Box::new(move |n| has(n * factor))),
        1 => (inner.moved(false, &a.into()), Box::new(move |n| has(n - a))),
        2 => (inner.moved(true, &a.into()), Box::new(move |n| has(a - n))),
        _ => {
            let (other, other_has) = set(random, depth - 1);
            (inner.intersect(&other), Box::new(move |n| has(n) && other_has(n)))
        }
    }
}

#[test]
fn a_set_has_the_members_of_its_model() {
    let random = &mut Random::default();
    for case in 0..2000 {
        let (set, has) = set(random, case % 4);
        assert!(SEEN.into_iter().all(|n| set.contains(&n.into()) == has(n)), "{set:?}");
        assert_eq!(set.is_empty(), !SEEN.into_iter().any(&has), "{set:?}");
        assert!(set.min().into_iter().chain(set.max()).all(|end| set.contains(end)), "{set:?}");
        assert_eq!(set.sample(random).map(|n| set.contains(&n)), (!set.is_empty()).then_some(true));
        let from = number(random);
        let distance = SEEN.filter(|&n| has(n)).map(|n| IBig::from(n - from).pow(2)).min();
        assert_eq!(set.nearest(&from.into()).map(|n| (n - from).pow(2)), distance, "{set:?}");
    }
}

#[test]
fn a_union_has_both_sets_and_without_strides_no_more() {
    let random = &mut Random::default();
    for case in 0..1000 {
        let [(a, a_has), (b, b_has)] = [(); 2].map(|()| set(random, case % 3));
        let is_exact = a.stride() == b.stride();
        let union = IntSet::union([a, b]);
        for n in SEEN {
            let (is_in, should) = (union.contains(&n.into()), a_has(n) || b_has(n));
            assert!(is_in == should || is_in && !is_exact, "{n} {union:?}");
        }
    }
}

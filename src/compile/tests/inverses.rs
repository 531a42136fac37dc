//! Backward propagation against brute force: through any chain of operators, a field gets every
//! number that meets a comparison, and gets it without a search.

mod support;

use std::collections::BTreeSet;

use specgen_compile::{Engine, Purpose, Size};
use specgen_front::eval::arith;
use specgen_front::ir::{Arith, Comparison};
use specgen_front::random::Random;

const SIZE: Size = Size { bytes: 8, is_asked: false };
const NUMBERS: std::ops::Range<i64> = 0..10_000;
const ATTEMPTS: u64 = 1500;

/// An operator with a constant, which is on its left if true.
type Link = (Arith, i64, bool);

fn link(random: &mut Random) -> Link {
    use Arith::*;
    let (n, is_left) = (1 + random.below(12) as i64, random.percent(50));
    let links = [
        (Add, 37 * n, is_left),
        (Sub, 37 * n, is_left),
        (Mul, n, is_left),
        (Mul, -n, is_left),
        (Div, n, false),
        (Mod, 900 + 100 * n, false),
        (Shl, n % 4, false),
        (Shr, n % 4, false),
        (And, 0x7ff << (n % 3), is_left),
        (Xor, 37 * n, is_left),
    ];
    *random.pick(&links).unwrap()
}

fn value(links: &[Link], n: i64) -> i64 {
    links.iter().fold(n, |n, &(op, constant, is_left)| {
        let (a, b) = if is_left { (constant, n) } else { (n, constant) };
        arith(op, &a.into(), &b.into(), 64).unwrap().unwrap().try_into().unwrap()
    })
}

fn written(links: &[Link]) -> String {
    links.iter().fold("int(n)".to_owned(), |inner, &(op, constant, is_left)| match is_left {
        true => format!("({constant} {} {inner})", op.symbol()),
        false => format!("({inner} {} {constant})", op.symbol()),
    })
}

/// An interval has too many numbers where `^` is to give a range, or a multiple a remainder.
fn is_loose(links: &[Link]) -> bool {
    use Arith::*;
    let is_under = |inner: &[Arith], outer: &[Arith]| {
        let mut rest = links.iter().skip_while(|link| !inner.contains(&link.0));
        rest.any(|link| outer.contains(&link.0))
    };
    is_under(&[Xor], &[Div, Shr, And]) || is_under(&[Mul, Shl], &[Mod, And])
}

#[test]
fn every_solution_is_made_and_nothing_is_searched_for() {
    let (random, mut compared) = (&mut Random::default(), 0);
    for case in 0..300 {
        let links = Vec::from_iter((0..=case % 3).map(|_| link(random)));
        let target = value(&links, random.below(NUMBERS.end as u64) as i64);
        let op = *random.pick(&[Comparison::Eq, Comparison::Le]).unwrap();
        // A range of results is no range of operands for `^`.
        let op = if links.iter().any(|link| link.0 == Arith::Xor) { Comparison::Eq } else { op };
        let least = if op == Comparison::Eq { target } else { target - 3 };
        let is_solution = |n: &i64| (least..=target).contains(&value(&links, *n));
        let solutions = BTreeSet::from_iter(NUMBERS.filter(is_solution));
        let condition = match op {
            Comparison::Eq => format!("{} == {target}", written(&links)),
            _ => format!("{least} <= {} <= {target}", written(&links)),
        };
        let text =
            format!(r#"start = n:r"0|[1-9][0-9]{{0,3}}" where {{ require r: {condition}; }};"#);
        let engine = Engine::new(support::load(&text), SIZE, &[], Purpose::Inputs).unwrap();
        let (mut runner, mut made, mut work) = (engine.runner(SIZE), Vec::new(), 0);
        for index in 0..ATTEMPTS {
            let input = runner.attempt(Random::new(1, &[index]), 0);
            made.extend(
                input.map(|own| str::from_utf8(own.bytes).unwrap().parse::<i64>().unwrap()),
            );
            work += runner.work();
        }
        assert!(!made.is_empty(), "{condition}");
        let is_cheap = made.len() as u64 * 10 > ATTEMPTS * 9 && work < 10 * ATTEMPTS;
        assert!(is_cheap || is_loose(&links), "{condition}: {} inputs in {work} steps", made.len());
        let made = BTreeSet::from_iter(made);
        assert!(made.is_subset(&solutions), "{condition}");
        if solutions.len() <= 40 && is_cheap {
            assert_eq!(made, solutions, "{condition}");
            compared += 1;
        }
    }
    assert!(compared > 200, "only {compared} have few solutions");
}

//! How a constraint is spelled does not matter: each form of it generates, and they agree.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use specgen::{Mode, Options, Stage};

use crate::dice::{Dice, load};
use crate::support::run;

/// Tests of the item `x` that chance seldom passes, and some that it seldom fails.
const NARROW: [&str; 4] =
    ["int(x.n) == 70707", "int(x.n) % 997 == 3", "starts_with(x.w, \"qz\")", "x.w == \"needle\""];
const WIDE: [&str; 4] =
    ["int(x.n) >= 70000", "len(x.w) >= 5", "int(x.n) < 90000", "x.w != \"hay\""];

/// That every item passes `each`, and some item `one`.
struct Meaning {
    each: [&'static str; 2],
    one: &'static str,
}

impl Meaning {
    fn spelled(&self, dice: &mut Dice) -> String {
        let (is_top, mut functions) = (dice.below(2) == 1, String::new());
        let list = if is_top {
            dice.pick(&["start..item", "start.items"])
        } else {
            dice.pick(&["items", "self..item"])
        };
        let mut named = |dice: &mut Dice, test: String| match dice.below(3) {
            0 => {
                let name = format!("f{}", functions.len());
                functions += &format!("fn {name}(x: item) -> bool = {test};\n");
                format!("{name}(x)")
            }
            _ => format!("({test})"),
        };
        let [a, b] = self.each;
        let tests = match dice.below(4) {
            0 => vec![a.to_owned(), b.to_owned()],
            1 => vec![format!("{a} and {b}")],
            2 => vec![format!("not (not ({a}) or not ({b}))")],
            _ => vec![format!("if {a} then {b} else false")],
        };
        let mut conditions = Vec::new();
        for test in tests {
            let test = named(dice, test);
            conditions.push(match dice.below(3) {
                0 => format!("(forall x in {list}: {test})"),
                1 => format!("not (exists x in {list}: not {test})"),
                _ => format!("count([x for x in {list} if not {test}]) == 0"),
            });
        }
        let one = named(dice, self.one.to_owned());
        conditions.push(match dice.below(4) {
            0 => format!("(exists x in {list}: {one})"),
            1 => format!("not (forall x in {list}: not {one})"),
            2 => format!("count([x for x in {list} if {one}]) >= 1"),
            _ => format!("count([x for x in {list} if {one}]) > 0"),
        });
        if dice.below(2) == 1 {
            conditions = vec![conditions.join(" and ")];
        }
        let statement = |(index, condition): (usize, &String)| match dice.below(2) {
            1 if !is_top => format!("let v{index} = {condition}; require r{index}: v{index};\n"),
            _ => format!("require r{index}: {condition};\n"),
        };
        let statements: String = conditions.iter().enumerate().map(statement).collect();
        let (inside, outside) = if is_top {
            (String::new(), statements)
        } else {
            (format!(" where {{ {statements} }}"), String::new())
        };
        format!(
            "start = (items:item \";\"){{4,}}{inside};\n\
             item = w:r\"[a-z]{{1,8}}\" \"=\" n:r\"0|[1-9][0-9]{{0,5}}\";\n{functions}{outside}"
        )
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_spelling_generates(decisions in prop::collection::vec(any::<u8>(), 48)) {
        let mut dice = Dice(decisions.into_iter());
        let meaning = Meaning { each: [dice.pick(&WIDE[..2]), dice.pick(&WIDE[2..])], one: dice.pick(&NARROW) };
        let sources = [(); 2].map(|()| meaning.spelled(&mut dice));
        let specs = sources.each_ref().map(|source| load(source));
        for (index, spec) in specs.iter().enumerate() {
            let given = spec.generator(Options::new(Mode::Valid).count(20)).unwrap().samples().filter(Result::is_ok).count();
            prop_assert_eq!(given, 20, "{}", sources[index]);
            for sample in run(spec, Options::new(Mode::Valid).count(5)).samples {
                prop_assert_eq!(specs[1 - index].score(&sample.bytes).unwrap().stage, Stage::Valid);
            }
        }
    }
}

//! Random specs that are small enough for brute force. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer or different.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use specgen::{Error, Level, Mode, Spec, Stage, Status};

use crate::dice::{Dice, dice, every_mode, load};
use crate::support::text;

/// An expression over three fields, as source and as a function that gives `None` for an error.
type Formula<T> = (String, Box<dyn Fn([i64; 3]) -> Option<T>>);

fn term(dice: &mut Dice, depth: usize) -> Formula<i64> {
    match dice.below(if depth == 0 { 4 } else { 7 }) {
        field @ 0..=2 => (
            format!("int({})", ["a", "b", "c"][field]),
            Box::new(move |fields| Some(fields[field])),
        ),
        3 => {
            let constant = dice.below(14) as i64 - 2;
            (constant.to_string(), Box::new(move |_| Some(constant)))
        }
        _ => {
            let (op, (left, f), (right, g)) = (
                dice.pick(&['+', '-', '*', '/', '%', '&', '^']),
                term(dice, depth - 1),
                term(dice, depth - 1),
            );
            let apply = move |x: i64, y: i64| match op {
                '+' => Some(x + y),
                '-' => Some(x - y),
                '*' => Some(x * y),
                '/' => x.checked_div_euclid(y),
                '%' => x.checked_rem_euclid(y),
                '&' => Some(x & y),
                _ => Some(x ^ y),
            };
            (
                format!("({left} {op} {right})"),
                Box::new(move |fields| apply(f(fields)?, g(fields)?)),
            )
        }
    }
}

fn formula(dice: &mut Dice, depth: usize) -> Formula<bool> {
    match dice.below(if depth == 0 { 1 } else { 6 }) {
        0..=2 => {
            let orders = [
                ("<", [true, false, false]),
                ("==", [false, true, false]),
                (">=", [false, true, true]),
                ("!=", [true, false, true]),
            ];
            let ((op, holds), (left, f), (right, g)) =
                (dice.pick(&orders), term(dice, 2), term(dice, 1));
            (
                format!("{left} {op} {right}"),
                Box::new(move |fields| {
                    Some(holds[(f(fields)?.cmp(&g(fields)?) as i8 + 1) as usize])
                }),
            )
        }
        3 => {
            let (inner, f) = formula(dice, depth - 1);
            (format!("not ({inner})"), Box::new(move |fields| f(fields).map(|value| !value)))
        }
        choice => {
            let (decisive, (left, f), (right, g)) =
                (choice == 4, formula(dice, depth - 1), formula(dice, depth - 1));
            let join = move |x, y| {
                if x == Some(decisive) || y == Some(decisive) {
                    Some(decisive)
                } else {
                    Option::and(x, y)
                }
            };
            (
                format!("({left}) {} ({right})", if decisive { "or" } else { "and" }),
                Box::new(move |fields| join(f(fields), g(fields))),
            )
        }
    }
}

/// A spec, and for each of its strings the constraints that its best derivation violates.
fn finite_spec(dice: &mut Dice) -> (String, BTreeMap<String, Vec<String>>) {
    let domains = ["0 1 2 3 4", "1 10 11 2", "-2 -1 0 3", "00 01 07 10", "2 4 8"];
    let [a, b, c] = [(); 3].map(|()| dice.pick(&domains).split(' ').collect::<Vec<_>>());
    let gap = dice.pick(&[",", ",", ""]);
    let formulas: Vec<_> = (0..=dice.below(3)).map(|_| formula(dice, 1)).collect();
    let requires: String = formulas
        .iter()
        .enumerate()
        .map(|(index, formula)| format!("    require c{index}: {};\n", formula.0))
        .collect();
    let [x, y, z] = [&a, &b, &c].map(|domain| domain.join("|"));
    let source = format!(
        "start = a:r\"{x}\" \"{gap}\" b:r\"{y}\" \"{gap}\" c:r\"{z}\" where {{\n{requires}}};"
    );
    let mut derivations = Vec::new();
    for (a, b) in a.iter().flat_map(|a| b.iter().map(move |b| (a, b))) {
        for fields in c.iter().map(|c| [*a, *b, *c]) {
            let values = fields.map(|field| field.parse().unwrap());
            let violated: Vec<_> = (0..formulas.len())
                .filter(|&index| formulas[index].1(values) != Some(true))
                .map(|index| format!("c{index}"))
                .collect();
            derivations.push((fields, violated));
        }
    }
    // The best derivation of a string comes last, and so stays in the map.
    derivations.sort_by_key(|(fields, violated)| {
        (std::cmp::Reverse(violated.len()), fields.map(str::len))
    });
    (
        source,
        derivations.into_iter().map(|(fields, violated)| (fields.join(gap), violated)).collect(),
    )
}

const LONGEST: usize = 5;

/// A grammar of three rules over `a` and `b`, and its strings of up to `LONGEST` bytes.
fn grammar(dice: &mut Dice) -> (String, BTreeSet<String>) {
    const NAMES: [&str; 3] = ["start", "p", "q"];
    let element = |dice: &mut Dice, kinds| {
        (
            dice.below(kinds),
            dice.pick(&[
                ("", 1, 1),
                ("", 1, 1),
                ("", 1, 1),
                ("?", 0, 1),
                ("*", 0, LONGEST),
                ("+", 1, LONGEST),
                ("{2,3}", 2, 3),
            ]),
        )
    };
    // The first alternative has no rule in it, so each rule derives something.
    let rules = NAMES.map(|_| {
        [2, 5, 5].map(|kinds| (0..dice.below(4)).map(|_| element(dice, kinds)).collect::<Vec<_>>())
    });
    let concat = |left: &BTreeSet<String>, right: &BTreeSet<String>| -> BTreeSet<String> {
        left.iter()
            .flat_map(|x| {
                right
                    .iter()
                    .filter(|y| x.len() + y.len() <= LONGEST)
                    .map(move |y| format!("{x}{y}"))
            })
            .collect()
    };
    let mut strings = [vec!["a"], vec!["b"], vec![], vec![], vec![]]
        .map(|set| set.into_iter().map(String::from).collect::<BTreeSet<_>>());
    loop {
        let before = strings.clone();
        for (rule, alternative) in rules
            .iter()
            .enumerate()
            .flat_map(|(index, rule)| rule.iter().map(move |alternative| (index, alternative)))
        {
            strings[2 + rule].extend(alternative.iter().fold(
                BTreeSet::from([String::new()]),
                |prefixes, &(symbol, (_, min, max))| {
                    std::iter::successors(Some(prefixes), |set| Some(concat(set, &before[symbol])))
                        .take(max + 1)
                        .skip(min)
                        .flatten()
                        .collect()
                },
            ));
        }
        if strings == before {
            break;
        }
    }
    let mut source = String::new();
    for (name, rule) in NAMES.iter().zip(&rules) {
        let written = rule.each_ref().map(|elements| {
            elements
                .iter()
                .map(|(symbol, suffix)| {
                    format!("{}{}", ["\"a\"", "\"b\"", "start", "p", "q"][*symbol], suffix.0)
                })
                .collect::<Vec<_>>()
        });
        source += &format!(
            "{name} = {};\n",
            written
                .map(|elements| if elements.is_empty() {
                    "\"\"".to_owned()
                } else {
                    elements.join(" ")
                })
                .join(" | ")
        );
    }
    (source, strings[2].clone())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 150, ..ProptestConfig::default() })]

    #[test]
    fn finite_languages_agree_with_brute_force(choices in dice()) {
        let dice = &mut Dice(choices.into_iter());
        let (source, language) = finite_spec(dice);
        let spec = load(&source);
        for (input, violated) in &language {
            let names: BTreeSet<_> = spec.score(input.as_bytes()).unwrap().violations.into_iter().map(|violation| violation.constraint).collect();
            prop_assert_eq!(&Vec::from_iter(names), violated, "{} under\n{}", input, source);
        }
        let satisfiable = language.values().any(Vec::is_empty);
        for mut options in every_mode(dice) {
            let violating = options.mode == Mode::Violate && options.level == Level::Constraint;
            options.uses_solver |= violating;
            let made = spec.generator(options).and_then(|generator| Ok((generator.samples().collect::<Result<Vec<_>, _>>()?, generator.goals().to_vec())));
            let Ok((samples, goals)) = made else {
                prop_assert!(!satisfiable && matches!(made, Err(Error::Unsatisfiable(_))), "{:?} under\n{}", made, source);
                continue;
            };
            for sample in samples {
                let label = (sample.stage >= Stage::Semantic).then(|| Vec::from_iter(sample.violates.clone()));
                prop_assert_eq!(language.get(&text(&sample)), label.as_ref(), "{:?} under\n{}", sample, source);
            }
            for name in spec.constraints().filter(|_| violating) {
                let infeasible = goals.iter().filter(|goal| goal.constraint.as_deref() == Some(name)).all(|goal| goal.status == Status::Infeasible);
                let witness = language.iter().find(|entry| *entry.1 == [name]);
                prop_assert!(!infeasible || witness.is_none(), "{:?} is said to be infeasible under\n{}", witness, source);
            }
        }
    }

    #[test]
    fn grammars_agree_with_brute_force(choices in dice()) {
        let dice = &mut Dice(choices.into_iter());
        let (source, language) = grammar(dice);
        let spec = load(&source);
        let judge = Spec::parse(&source).unwrap();
        for (length, bits) in (0..=LONGEST).flat_map(|length| (0..1 << length).map(move |bits| (length, bits))) {
            let input: String = (0..length).map(|i| if bits >> i & 1 == 0 { 'a' } else { 'b' }).collect();
            prop_assert_eq!(judge.score(input.as_bytes()).unwrap().stage == Stage::Valid, language.contains(&input), "{:?} under\n{}", input, source);
        }
        for options in every_mode(dice) {
            for sample in spec.generator(options).unwrap().samples() {
                let sample = sample.unwrap_or_else(|error| panic!("{error} under\n{source}"));
                if sample.bytes.len() <= LONGEST {
                    prop_assert_eq!(sample.stage == Stage::Valid, language.contains(&text(&sample)), "{:?} under\n{}", sample, source);
                }
            }
        }
    }
}

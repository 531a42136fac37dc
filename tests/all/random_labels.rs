//! Random specs with every feature of the language, whose labels are held against their scores.
//! `scripts/long-labels.sh` runs this for millions of labels.

use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use specgen::{Error, Limit, Loader, Mode, Options, Side, Spec, Stage};

use crate::dice::{Dice, dice, every_mode, load};
use crate::support::{disagreement, text};

const NUMBERS: [&str; 22] = [
    "int(a)",
    "int(b)",
    "3",
    "len(w)",
    "count(xs)",
    "len(a)",
    "sum([int(x) for x in xs])",
    "int(a) + int(b)",
    "int(b) % 3",
    "int(xs[0])",
    "len(self)",
    "offset(b)",
    "12",
    "offset(self)",
    "offset(w) + len(w)",
    "k",
    "a.value + k",
    "weight(w.kind)",
    "len(self) - len(w)",
    "int(xs[count(xs) - 1])",
    "max([int(x) for x in xs])",
    "count([n for n in [6 / int(x) for x in xs] if k > 1])",
];

/// A condition on the numbers `a` and `b`, the word `w`, the list of numbers `xs` and the argument `k`.
pub fn condition(dice: &mut Dice, depth: usize) -> String {
    let (left, right) = (dice.pick(&NUMBERS), dice.pick(&NUMBERS));
    let op = dice.pick(&["==", "<", ">=", "!=", "<=", ">"]);
    let texts = [
        "a == b",
        "a != b",
        "w == \"ab\"",
        "contains(w, \"b\")",
        "w != \"a\"",
        "a > b",
        "w.kind is Long",
        "w not in local(seen)",
        "count(seen) == 0 or w in seen",
        "starts_with(self, \"1\")",
        "ends_with(a, b)",
        "[int(x) for x in xs] == range(count(xs))",
        "forall x in xs: int(x) in [len(y) for y in xs]",
        "forall x in xs: exists y in xs: y.value == x.value / 2",
        "forall i in range(count(xs)): sum([int(x) for x in xs][:i]) <= int(xs[i])",
    ];
    match dice.below(if depth == 0 { 11 } else { 14 }) {
        0..=4 => format!("{left} {op} {right}"),
        5 | 10 => dice.pick(&texts).to_owned(),
        6 => "distinct([text(x) for x in xs])".to_owned(),
        7 => format!("forall x in xs: int(x) {op} {right}"),
        8 => format!("exists x in xs: int(x) {op} {right}"),
        9 => "text(a) in [text(x) for x in xs]".to_owned(),
        _ => {
            let (first, second) = (condition(dice, depth - 1), condition(dice, depth - 1));
            format!("({first}) {} ({second})", dice.pick(&["or", "and", "implies"]))
        }
    }
}

/// A spec whose `item` has these statements.
pub fn spec_around(dice: &mut Dice, statements: &str) -> String {
    let skip = dice.pick(&["", "", "skip \" \";\n", "skip r\" +\"; set spaced = true;\n"]);
    let token = if skip.is_empty() { "" } else { dice.pick(&["", "token "]) };
    let number = dice.pick(&["[0-9]", "[0-9]{1,2}", "0|[1-9][0-9]{0,2}", "-?[0-9]", "[0-9]+"]);
    let word = dice.pick(&["[ab]{1,3}", "[a-c]+", "a|ab|b"]);
    let (gap, optional) = (dice.pick(&["\",\"", "\",\"", ""]), dice.pick(&["", "", "?"]));
    let (first, last) = (dice.pick(&["", "", "\"+\"?"]), dice.pick(&["", "", "\"!\"?"]));
    let repeat = dice.pick(&["{0,3}", "+", "*", "{2}", "{1,4}"]);
    let starts = [
        "item[1]",
        "\"=\" item[2]",
        "item[0] (\";\" item[3]){0,2}",
        "item[1] | \"(\" start \")\"",
        "item[1] | start \";\" item[2]",
        "item[1] | other",
        "other? item[1]",
        "n:r\"[0-3]\" \":\" item[int(n)]",
        "n:r\"[0-3]\" \":\" base64<item[int(n)]>",
        "n:r\"[0-3]\" z:zlib<item[int(n)]> where { require inner: offset(z.content.w) != int(n); }",
    ];
    let start = dice.pick(&starts[..starts.len() - if skip.is_empty() { 0 } else { 2 }]);
    let global = dice.pick(&[
        "",
        "",
        "require top: distinct([text(w) for w in start..word]);",
        "require top: count(start..number) <= 5;",
        "require top: len(start) > 6;",
        "require top: forall n in start..number: int(n) in [len(w) for w in start..word] or int(n) > 2;",
    ]);
    let other =
        format!("other = number {gap} number word where {{ require short: len(self) < 5; }};");
    format!(
        "{skip}type Kind = Short | Long(size: int);\nnames seen: Kind;\n\
         fn weight(kind: Kind) -> int = match kind {{ Short => 1, Long(size) => 2 * size }};\n\
         start = {start};\n\
         item[k: int] = {first} a:number {gap} b:number{optional} w:word ({gap} xs:number){repeat} {last} \
         where {{\n{statements}    declare seen[w] = w.kind;\n}};\n\
         {token}number = r\"{number}\" where {{ let value = int(self); }};\n\
         word = r\"{word}\" where {{ let kind = if len(self) > 1 then Long(len(self)) else Short; }};\n\
         {}\n{global}",
        if start.contains("other") { &other } else { "" }
    )
}

fn random_spec(dice: &mut Dice) -> String {
    let mut statements = String::new();
    for index in 0..=dice.below(3) {
        statements += &format!("    require c{index}: {};\n", condition(dice, 1));
    }
    match dice.below(5) {
        3 => statements += &format!("    when {};\n", condition(dice, 0)),
        4 => statements += &format!("    prefer {};\n", condition(dice, 0)),
        _ => {}
    }
    spec_around(dice, &statements)
}

/// A valid input that meets every `prefer`, found among those of the bare grammar.
pub fn known_solution(source: &str) -> Option<Vec<u8>> {
    let strict =
        source.replace("prefer ", "require preferred: ").replace("when ", "require matched: ");
    let judge = Spec::parse(&strict).unwrap();
    let bare = judge.constraints().fold(Loader::new(), Loader::ignore).parse(&strict).unwrap();
    let generator = bare.generator(Options::new(Mode::Valid).size(10).count(40)).unwrap();
    let mut inputs = generator.samples().map(|sample| sample.unwrap().bytes);
    inputs.find(|input| judge.score(input).is_ok_and(|score| score.stage == Stage::Valid))
}

/// Gives the number of labels that it has checked. `count` is the number of valid inputs.
/// `given_up` gets the spec if a valid input is known, and valid mode ends in an error.
fn check(
    choices: Vec<u8>,
    count: Option<u64>,
    given_up: &mut Vec<String>,
) -> Result<u64, TestCaseError> {
    let dice = &mut Dice(choices.into_iter());
    let source = random_spec(dice);
    let (spec, judge) = (load(&source), Spec::parse(&source).unwrap());
    let (mut refuted, mut witness, mut labels) = (false, None, 0);
    let solution = known_solution(&source);
    if let Some(solution) = &solution {
        let made = judge
            .generator(Options::new(Mode::Valid).count(3))
            .unwrap()
            .samples()
            .find_map(Result::err);
        prop_assert!(
            made.is_none(),
            "{:?}, though {:?} is valid under\n{}",
            made,
            solution.escape_ascii().to_string(),
            source
        );
    }
    for mut options in every_mode(dice) {
        // Valid inputs come far faster than the others.
        let share = if options.mode == Mode::Valid { 1 } else { 200 };
        options.count = count.map(|count| (count / share).max(10)).or(options.count);
        let all_valid = options.mode == Mode::Valid || options.side == Some(Side::Inside);
        let is_valid_mode = options.mode == Mode::Valid;
        let again = options.clone();
        let generator = spec.generator(options);
        let samples =
            generator.map_or_else(|error| vec![Err(error)], |made| made.samples().collect());
        refuted |= samples.iter().any(|sample| matches!(sample, Err(Error::Unsatisfiable(_))));
        for sample in samples {
            let sample = match sample {
                Ok(sample) => sample,
                // A proof is held against the other modes below.
                Err(Error::Unsatisfiable(_)) => continue,
                // A random spec, or a goal of one, may have no input.
                Err(error @ (Error::GaveUp(_) | Error::Limit(_))) => {
                    // The effort here is low, and the usual one must do.
                    let usual = || judge.generator(again.clone()).unwrap();
                    let is_wrong = is_valid_mode
                        && solution.is_some()
                        && usual().samples().any(|sample| sample.is_err());
                    given_up.extend(is_wrong.then(|| format!("{error}\n{source}")));
                    continue;
                }
                Err(error) => return Err(TestCaseError::fail(format!("{error}\n{source}"))),
            };
            // A search for derivations that ran out of budget confirms and refutes nothing.
            let score = match judge.score(&sample.bytes) {
                Err(Error::Limit(Limit::Search)) => break,
                score => score.unwrap(),
            };
            if let Some(wrong) = disagreement(&score, &sample) {
                prop_assert!(!score.violations_exact, "{}\n{}", wrong, source);
                continue;
            }
            prop_assert!(!all_valid || sample.stage == Stage::Valid, "{:?}\n{}", sample, source);
            witness = witness.or((sample.stage == Stage::Valid).then(|| text(&sample)));
            labels += 1;
        }
    }
    prop_assert!(
        !refuted || witness.is_none(),
        "{:?} is valid under the unsatisfiable\n{}",
        witness,
        source
    );
    Ok(labels)
}

/// `SPECGEN_LABELS` asks for at least that many labels, and `SPECGEN_SEED` for other specs, of which
/// the first `SPECGEN_SKIP` are left out.
#[test]
fn labels_agree_with_scores() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (wanted, rng_seed) =
        (number("SPECGEN_LABELS"), RngSeed::Fixed(number("SPECGEN_SEED").unwrap_or(1)));
    let mut runner = TestRunner::new(ProptestConfig { rng_seed, ..ProptestConfig::default() });
    let (mut specs, mut labels, mut given_up) = (0, 0, Vec::new());
    while wanted.map_or(specs < 80, |wanted| labels < wanted) {
        let choices = dice().new_tree(&mut runner).unwrap().current();
        let count = wanted.map(|wanted| wanted / 1000);
        if specs >= number("SPECGEN_SKIP").unwrap_or(0) {
            let checked = AssertUnwindSafe(|| check(choices.clone(), count, &mut given_up));
            let source = || random_spec(&mut Dice(choices.clone().into_iter()));
            labels += catch_unwind(checked)
                .unwrap_or_else(|_| panic!("a panic at spec {specs}:\n{}", source()))
                .unwrap_or_else(|failure| panic!("at spec {specs}: {failure}"));
        }
        specs += 1;
        if specs % 100 == 0 {
            println!("{labels} labels from {specs} specs so far");
        }
    }
    println!("{labels} labels from {specs} specs agree with their scores");
    assert!(given_up.is_empty(), "{} specs were given up on: {}", given_up.len(), given_up[0]);
    assert!(labels > 10 * specs, "only {labels} labels from {specs} specs");
}

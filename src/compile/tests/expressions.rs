//! The engine against the reference evaluator, on specs with random expressions.

#[path = "../../plan/tests/random_spec/mod.rs"]
mod random_spec;

use std::sync::{Arc, OnceLock};

use specgen_front::ir::Program;
use specgen_front::random::Random;
use specgen_front::score::scorer;

use specgen_compile::{Engine, Purpose, Runner, Size};

const SIZE: Size = Size { bytes: 12, is_asked: false };
const SPECS: u64 = 800;
const INPUTS: u64 = 12;

struct Made {
    text: String,
    expected: Option<Vec<u8>>,
    is_sure: bool,
}

/// Up to `INPUTS` inputs, each with all the attempts that it is allowed.
fn generate(program: &Arc<Program>) -> Vec<Made> {
    let engine =
        Engine::new(program.clone(), SIZE, &[], Purpose::Inputs).expect("the spec is small");
    let mut runner = engine.runner(SIZE);
    let mut attempt = |index, attempt| {
        let input = runner.attempt(Random::new(1, &[index, attempt]), attempt)?;
        let text = String::from_utf8(input.bytes.to_vec()).unwrap();
        Some(Made { text, expected: input.expected, is_sure: input.is_sure })
    };
    (0..INPUTS).filter_map(|index| (0..Runner::ATTEMPTS).find_map(|n| attempt(index, n))).collect()
}

#[test]
fn closures_give_the_reference_values() {
    // How to print a value of each type. An error leaves no expected output at all.
    let printers = [
        ('b', r#"if start.v then "true" else "false""#),
        ('i', "digits(start.v)"),
        ('t', r#""'" ++ start.v"#),
        ('l', r#"join([digits(x) for x in start.v], ",")"#),
    ];
    let mut outputs = Vec::new();
    for seed in 0..SPECS {
        let random = &mut Random::new(seed, &[]);
        let (ty, printed) = random.pick(&printers).unwrap();
        let value = random_spec::expression(random, *ty, 1 + seed as u32 % 4);
        let expected =
            format!(r#"set expected = if present(start.v) then ({printed}) else "none";"#);
        let (spec, program) = random_spec::spec(random, &format!("let v = {value};"), &expected);
        let (program, lookahead, places) = (Arc::new(program), OnceLock::new(), OnceLock::new());
        let mut scorer = scorer(&program, &lookahead, &places);
        let inputs = generate(&program);
        assert_eq!(inputs.len() as u64, INPUTS, "seed {seed}: nothing is required by{spec}");
        for Made { text, expected, is_sure } in inputs {
            let reference = scorer.score(text.as_bytes()).unwrap().expected;
            let [found, reference] =
                [expected, reference].map(|bytes| Some(bytes?.escape_ascii().to_string()));
            assert!(is_sure, "seed {seed}, input {text}:{spec}");
            assert_eq!(found, reference, "seed {seed}, input {text}:{spec}");
            outputs.push(found);
        }
    }
    for wanted in [Some("true"), Some("false"), Some("none"), None] {
        let count = outputs.iter().filter(|output| output.as_deref() == wanted).count();
        assert!(count > outputs.len() / 25, "only {count} of {} are {wanted:?}", outputs.len());
    }
}

#[test]
fn constraints_are_met_where_they_can_be() {
    const SAMPLES: usize = 24;
    let mut selective = 0;
    for seed in 0..SPECS {
        let random = &mut Random::new(seed, &[]);
        let ty = if random.percent(50) { 'b' } else { 'c' };
        let condition = random_spec::expression(random, ty, 1 + seed as u32 % 3);
        let (spec, program) = random_spec::spec(random, &format!("require c: {condition};"), "");
        let (program, lookahead, places) = (Arc::new(program), OnceLock::new(), OnceLock::new());
        let mut scorer = scorer(&program, &lookahead, &places);
        let mut is_valid = |text: &str| scorer.valid_root(text.as_bytes()).is_some();
        let inputs = generate(&program);
        for Made { text, is_sure, .. } in &inputs {
            assert!(!is_sure || is_valid(text), "seed {seed}: {text} violates{spec}");
        }
        let mut valid: Vec<String> = (0..SAMPLES).map(|_| random_spec::input(random)).collect();
        valid.retain(|text| is_valid(text));
        let is_met = inputs.iter().any(|input| is_valid(&input.text));
        assert!(is_met || valid.len() < SAMPLES / 4, "seed {seed}: {valid:?} satisfy{spec}");
        selective += u64::from(is_met && valid.len() < SAMPLES);
    }
    assert!(selective > SPECS / 3, "only {selective} constraints both refuse and allow inputs");
}

//! How a spec is spelled does not matter: each form of it is constructed as well as the first.

mod respell;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use specgen_compile::{Engine, Purpose, Size};
use specgen_front::ir::Program;
use specgen_front::random::Random;
use specgen_front::score::scorer;

use respell::{FORMS, respelled};
use support::load;

const SIZE: Size = Size { bytes: 200, is_asked: false };
const ATTEMPTS: u64 = 100;
/// A form may take so many times the work of the first for each byte, and give as many times fewer.
const TOLERANCE: u64 = 3;

/// What the steps give, with no search behind them.
struct Yield {
    inputs: BTreeSet<Vec<u8>>,
    bytes: u64,
    work: u64,
}

fn construct(program: &Arc<Program>) -> Yield {
    let engine = Engine::new(program.clone(), SIZE, &[], Purpose::Inputs).expect("it is small");
    let (mut runner, mut inputs, mut work) = (engine.runner(SIZE), BTreeSet::new(), 0);
    for index in 0..ATTEMPTS {
        let input = runner.attempt(Random::new(1, &[index]), 0);
        inputs.extend(input.map(|input| input.bytes.to_vec()));
        work += runner.work();
    }
    Yield { bytes: inputs.iter().map(|input| input.len() as u64).sum(), inputs, work }
}

#[test]
fn every_form_is_constructed() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/everyday");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let (mut worse, mut forms_tried) = (Vec::new(), 0);
    for path in BTreeSet::from_iter(paths) {
        let text = std::fs::read_to_string(&path).unwrap();
        let (program, lookahead, places) = (load(&text), OnceLock::new(), OnceLock::new());
        let (mut scorer, first) = (scorer(&program, &lookahead, &places), construct(&program));
        let mut seen = BTreeSet::from([respelled(&text, &[], Random::default())]);
        for (seed, forms) in (0..).zip(FORMS.chunks(1).chain([&FORMS[..]; 2])) {
            let other = respelled(&text, forms, Random::new(seed, &[]));
            if !seen.insert(other.clone()) {
                continue;
            }
            let name = format!("{} as {forms:?} ({seed})", path.display());
            let made = construct(&load(&other));
            let wrong = made.inputs.iter().take(10).find(|own| scorer.valid_root(own).is_none());
            assert_eq!(wrong, None, "{name}:\n{other}");
            if TOLERANCE * made.bytes < first.bytes
                || made.work * first.bytes > TOLERANCE * first.work * made.bytes
            {
                worse.push(format!(
                    "{name}: {} bytes in {} steps, not {} in {}",
                    made.bytes, made.work, first.bytes, first.work
                ));
            }
            forms_tried += 1;
        }
    }
    assert!(worse.is_empty(), "{} of {forms_tried}:\n{}", worse.len(), worse.join("\n"));
    assert!(forms_tried > 250, "only {forms_tried} forms");
}

//! Strips specs of their constraints and infers them again: `cargo bench --bench infer [-- NAME...]`.
//! It prints a Markdown table, and leaves the inferred specs in `target/tmp`.

#[path = "support/strip.rs"]
mod strip;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use specgen::{Inference, Mode, Options, Spec, Stage};
use strip::without;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SAMPLES: u64 = 200;
const FRESH: u64 = 300;
/// For each goal of violate mode.
const VIOLATIONS: u64 = 8;

fn inputs(spec: &Spec, options: Options) -> Result<Vec<specgen::Sample>> {
    Ok(spec.generator(options)?.samples().collect::<std::result::Result<_, _>>()?)
}

fn main() -> Result<()> {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    println!(
        "| Spec | Recovered | Candidates | Survivors | Added | Fresh valid accepted | Seconds | Missed |\n|---|--:|--:|--:|--:|--:|--:|---|"
    );
    let (mut recovered, mut total) = (0, 0);
    for name in ["date", "csv", "xml", "tar", "png", "tinyc"]
        .into_iter()
        .filter(|name| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        let source =
            Spec::built_in_text(&format!("{name}.spec")).unwrap_or(include_str!("date.spec"));
        let (original, stripped) =
            (Spec::parse(source)?, Spec::parse(&without(source, "require", &[]))?);
        let valid =
            |seed, count| inputs(&original, Options::new(Mode::Valid).seed(seed).count(count));
        let mut inference =
            Inference::new(valid(1, SAMPLES)?.into_iter().map(|sample| sample.bytes).collect());
        inference.jobs = std::thread::available_parallelism()?.into();
        let start = Instant::now();
        let result = inference.run(&stripped)?;
        let seconds = start.elapsed().as_secs_f64();
        std::fs::write(format!("{}/{name}.spec", env!("CARGO_TARGET_TMPDIR")), &result.spec)?;

        // An inferred constraint counts only if it accepts 99% of fresh valid inputs.
        let inferred = Spec::parse(&result.spec)?;
        let mut scorer = inferred.scorer();
        let mut broken = |input: &[u8]| -> Result<(Stage, BTreeSet<String>)> {
            // An input on which the parser gives up counts against the result either way.
            let Ok(score) = scorer.score(input) else {
                return Ok((Stage::Syntax, BTreeSet::new()));
            };
            Ok((
                score.stage,
                score.violations.into_iter().map(|violation| violation.constraint).collect(),
            ))
        };
        let (mut mistakes, mut accepted) = (BTreeMap::<String, u64>::new(), 0);
        for sample in valid(2, FRESH)? {
            let (stage, names) = broken(&sample.bytes)?;
            accepted += u64::from(stage == Stage::Valid);
            names.into_iter().for_each(|name| *mistakes.entry(name).or_default() += 1);
        }
        let is_sound = |name: &String| mistakes.get(name).is_none_or(|count| count * 100 <= FRESH);

        // An original is recovered if such constraints reject 95% of the fresh inputs that violate it.
        let violate = Options::new(Mode::Violate).seed(3);
        let goals = original.generator(violate.clone())?.expected();
        let mut verdicts = BTreeMap::<String, (u64, u64)>::new();
        for sample in inputs(&original, violate.count(goals * VIOLATIONS))? {
            let (rejected, all) = verdicts.entry(sample.violates.unwrap_or_default()).or_default();
            (*rejected, *all) =
                (*rejected + u64::from(broken(&sample.bytes)?.1.iter().any(is_sound)), *all + 1);
        }
        let miss = |name: &str| match verdicts.get(name) {
            None => Some(format!("`{name}` (never violated)")),
            Some((rejected, all)) => {
                (rejected * 100 < all * 95).then(|| format!("`{name}` ({}%)", 100 * rejected / all))
            }
        };
        let (missed, count) = (
            original.constraints().filter_map(miss).collect::<Vec<_>>(),
            original.constraints().count(),
        );
        (recovered, total) = (recovered + count - missed.len(), total + count);
        println!(
            "| {name} | {} of {count} | {} | {} | {} | {:.0}% | {seconds:.1} | {} |",
            count - missed.len(),
            result.candidates,
            result.survivors,
            result.constraints.len(),
            100.0 * accepted as f64 / FRESH as f64,
            missed.join(", ")
        );
    }
    println!(
        "\nRecovered: {recovered} of {total}, {:.0}%",
        100.0 * recovered as f64 / total as f64
    );
    Ok(())
}

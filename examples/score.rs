//! Scores three inputs against a built-in spec: `cargo run --example score`.

use specgen::Spec;

fn main() -> Result<(), specgen::Error> {
    let spec = Spec::load("xml.spec")?;
    let mut scorer = spec.scorer();
    for input in ["<a><b/></a>", "<a><b></a></b>", "<a"] {
        let score = scorer.score(input.as_bytes())?;
        println!("{input}: {}, correctness {:.2}", score.stage.name(), score.correctness);
        for violation in &score.violations {
            println!(
                "  {} fails at {}",
                violation.constraint,
                &input[violation.start..violation.end]
            );
        }
    }
    Ok(())
}

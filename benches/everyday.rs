//! The specs of `tests/everyday/` on one thread: `cargo bench --bench everyday`.

#[path = "support/clock.rs"]
#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod clock;

use clock::{Output, thread_seconds};
use specgen::{Mode, Options, Spec};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let mut rows = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/everyday"))? {
        let (path, start) = (entry?.path(), thread_seconds());
        let spec = Spec::load(&path)?;
        spec.generator(Options::new(Mode::Valid))?.samples().next().transpose()?;
        let first = thread_seconds() - start;
        let output = Output::generate(&spec, Options::new(Mode::Valid), 0.3)?;
        rows.push((output.inputs as f64 / output.seconds, first, path));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!("| Spec | First input, ms | Distinct inputs/s |\n|---|--:|--:|");
    for (rate, first, path) in &rows {
        println!(
            "| {} | {:.0} | {rate:.0} |",
            path.file_stem().unwrap_or_default().display(),
            first * 1e3
        );
    }
    let slowest = rows.iter().map(|row| row.1).fold(0.0, f64::max);
    println!(
        "\nMedian: {:.0} inputs/s. Slowest first input: {:.0} ms.",
        rows[rows.len() / 2].0,
        slowest * 1e3
    );
    Ok(())
}

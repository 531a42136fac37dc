//! specgen against itself, as Markdown tables: `cargo bench --bench speed`. Rates are for each CPU second on one thread.

#[path = "support/clock.rs"]
mod clock;

use std::process::{Command, Stdio};
use std::time::Instant;

use clock::{Output, short, thread_seconds};
use specgen::{Mode, Options, Spec, Stage};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SPECS: [&str; 5] = ["csv.spec", "json.spec", "xml.spec", "tinyc.spec", "c.spec"];
const SOLVER_BOUND: [(&str, &str); 2] = [
    (
        "three coupled fields",
        r#"start = x:n "," y:n "," z:n where {
            require sum: 7 * int(x) + 4 * int(y) + int(z) == 2000011;
            require order: int(y) > int(x);
            require remainder: int(z) % 997 == 5;
        };
        n = r"[0-9]+";"#,
    ),
    (
        "check digits before their number",
        r#"start = digits:r"[0-9]{2}" account:r"[0-9]{22}" where { require iban: (100 * int(account) + int(digits)) % 97 == 1; };"#,
    ),
];

fn main() -> Result<()> {
    // First, because the peak never falls.
    let memory = memory()?;
    println!(
        "| Spec | Start-up | Valid | Violate | Boundary | Two jobs | Two processes | Generating 10 times as much | Scoring | Scoring 10 times as much |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    for name in SPECS {
        let (spec, small) = (Spec::load(name)?, if name == "c.spec" { 5_000 } else { 20_000 });
        let valid = Output::generate(&spec, Options::new(Mode::Valid), 1.0)?;
        let [violate, boundary] = [Mode::Violate, Mode::Boundary].map(|mode| {
            let output = Output::generate(&spec, Options::new(mode), 1.0);
            output.ok().filter(|output| output.inputs > 0).map_or("-".to_owned(), |output| format!("{:.2}", output.rate() / valid.rate()))
        });
        let [smaller, larger] = [small, 10 * small].map(|size| Output::generate(&spec, Options::new(Mode::Valid).size(size), 1.0));
        let (smaller, larger) = (smaller?, larger?);
        let scoring = [scoring(&spec, &smaller)?, scoring(&spec, &larger)?];
        let count = ((2.0 * valid.inputs as f64 / valid.seconds) as u64).to_string();
        // Two processes that share nothing show how much the machine lets two jobs gain.
        let [one, two, apart] =
            [("1", 1), ("2", 1), ("1", 2)].map(|(jobs, copies)| wall(&["gen", name, "-n", &count, "--jobs", jobs], copies, 3));
        let one = one?;
        println!(
            "| `{name}` | {:.1} ms | {}B/s | {violate} | {boundary} | {:.2} | {:.2} | {:.1} | {}B/s | {:.1} |",
            1e3 * wall(&["gen", name, "--size", "1"], 1, 10)?,
            short(valid.rate()),
            one / two?,
            2.0 * one / apart?,
            10.0 * smaller.rate() / larger.rate(),
            short(scoring[0]),
            10.0 * scoring[0] / scoring[1],
        );
    }
    println!("\n| Solver-bound spec | Distinct inputs/s |\n|---|--:|");
    for (name, source) in SOLVER_BOUND {
        let output = Output::generate(&Spec::parse(source)?, Options::new(Mode::Valid), 1.0)?;
        println!("| {name} | {} |", short(output.inputs as f64 / output.seconds));
    }
    println!("\nPeak memory after 10,000 and after 100,000 XML inputs: {}", memory.join(" and "));
    Ok(())
}

/// The best of several times that copies of the command take, all at once, by the wall clock.
fn wall(arguments: &[&str], copies: usize, runs: usize) -> Result<f64> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_specgen"));
    command.args(arguments).args(["--seed", "1"]).stdout(Stdio::null());
    (0..runs).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        for mut child in (0..copies).map(|_| command.spawn()).collect::<std::io::Result<Vec<_>>>()? {
            child.wait()?;
        }
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

fn scoring(spec: &Spec, output: &Output) -> Result<f64> {
    let (mut scorer, start, mut bytes) = (spec.scorer(), thread_seconds(), 0);
    for input in output.first.iter().cycle().take_while(|_| thread_seconds() - start < 0.7) {
        if scorer.score(input)?.stage != Stage::Valid {
            return Err("a valid input does not score as valid".into());
        }
        bytes += input.len();
    }
    Ok(bytes as f64 / (thread_seconds() - start))
}

fn memory() -> Result<Vec<String>> {
    let (spec, mut peaks) = (Spec::load("xml.spec")?, Vec::new());
    for sample in spec.generator(Options::new(Mode::Valid).size(100).count(100_000))?.samples() {
        if [10_000, 100_000].contains(&(sample?.index + 1)) {
            let status = std::fs::read_to_string("/proc/self/status")?;
            peaks.extend(status.lines().find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned())));
        }
    }
    Ok(peaks)
}

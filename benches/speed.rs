//! specgen against itself, as Markdown tables: `cargo bench --bench speed`. Rates are for each CPU second on one thread.

#[path = "support/clock.rs"]
mod clock;

use std::process::{Command, Stdio};
use std::time::Instant;

use clock::{Output, short, thread_seconds};
use specgen::{Mode, Options, Spec, Stage};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 5;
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
        let spec = Spec::load(name)?;
        let [
            starts,
            valid,
            violate,
            boundary,
            one,
            two,
            apart,
            small,
            large,
            scoring,
            scoring_large,
        ] = best(|| rates(name, &spec))?;
        let [violate, boundary] = [violate, boundary]
            .map(|rate| if rate > 0.0 { format!("{:.2}", rate / valid) } else { "-".to_owned() });
        println!(
            "| `{name}` | {:.1} ms | {}B/s | {violate} | {boundary} | {:.2} | {:.2} | {:.1} | {}B/s | {:.1} |",
            1e3 / starts,
            short(valid),
            two / one,
            apart / one,
            10.0 * small / large,
            short(scoring),
            10.0 * scoring / scoring_large,
        );
    }
    println!("\n| Solver-bound spec | Distinct inputs/s |\n|---|--:|");
    for (name, source) in SOLVER_BOUND {
        let spec = Spec::parse(source)?;
        let [rate] = best(|| {
            Output::generate(&spec, Options::new(Mode::Valid), 1.0)
                .map(|output| [output.inputs as f64 / output.seconds])
        })?;
        println!("| {name} | {} |", short(rate));
    }
    println!("\nPeak memory after 10,000 and after 100,000 XML inputs: {}", memory.join(" and "));
    Ok(())
}

/// The highest of each rate in several rounds, since other work on the machine can only lower one.
fn best<const N: usize>(round: impl Fn() -> Result<[f64; N]>) -> Result<[f64; N]> {
    (0..ROUNDS).try_fold([0.0; N], |best, _| {
        round().map(|rates| std::array::from_fn(|index| rates[index].max(best[index])))
    })
}

fn rates(name: &str, spec: &Spec) -> Result<[f64; 11]> {
    let valid = Output::generate(spec, Options::new(Mode::Valid), 0.5)?;
    let [violate, boundary] = [Mode::Violate, Mode::Boundary].map(|mode| {
        Output::generate(spec, Options::new(mode), 0.5)
            .ok()
            .filter(|output| output.inputs > 0)
            .map_or(0.0, |output| output.rate())
    });
    let size = if name == "c.spec" { 5_000 } else { 20_000 };
    let [small, large] = [size, 10 * size]
        .map(|size| Output::generate(spec, Options::new(Mode::Valid).size(size), 0.5));
    let (small, large, count) =
        (small?, large?, (1.5 * valid.inputs as f64 / valid.seconds).ceil());
    // Two processes that share nothing show how much the machine lets two jobs gain.
    let [one, two, apart] = [("1", 1), ("2", 1), ("1", 2)].map(|(jobs, copies)| {
        runs_a_second(&["gen", name, "-n", &count.to_string(), "--jobs", jobs], copies)
            .map(|runs| runs * count)
    });
    let [starts] = best(|| Ok([runs_a_second(&["gen", name, "--size", "1"], 1)?]))?;
    Ok([
        starts,
        valid.rate(),
        violate,
        boundary,
        one?,
        two?,
        apart?,
        small.rate(),
        large.rate(),
        scoring(spec, &small)?,
        scoring(spec, &large)?,
    ])
}

/// Runs copies of the command, all at once, by the wall clock.
fn runs_a_second(arguments: &[&str], copies: u32) -> Result<f64> {
    let (mut command, start) = (Command::new(env!("CARGO_BIN_EXE_specgen")), Instant::now());
    command.args(arguments).args(["--seed", "1"]).stdout(Stdio::null());
    for mut child in (0..copies).map(|_| command.spawn()).collect::<std::io::Result<Vec<_>>>()? {
        child.wait()?;
    }
    Ok(f64::from(copies) / start.elapsed().as_secs_f64())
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
            peaks.extend(
                status
                    .lines()
                    .find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned())),
            );
        }
    }
    Ok(peaks)
}

//! Speed and memory on one thread, as a Markdown table: `cargo bench --bench speed`.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::time::{Duration, Instant};

use specgen::{Mode, Options, Spec, Stage};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SLICE: Duration = Duration::from_millis(1500);

fn main() -> Result<()> {
    println!("| Measure | Result |\n|---|--:|");
    // First, because the peak never falls.
    memory()?;
    for name in ["csv.spec", "xml.spec", "tinyc.spec", "c.spec"] {
        let start = Instant::now();
        Spec::load(name)?.generator(Options::new(Mode::Valid))?.samples().next().transpose()?;
        println!("| `{name}`: load, and the first input | {:.1} ms |", start.elapsed().as_secs_f64() * 1e3);
        println!("| `{name}`: distinct valid output | {} |", generating(name, Options::new(Mode::Valid))?);
    }
    println!("| Csmith, with its defaults | {} |", csmith()?);
    for size in [10_000, 100_000, 1_000_000] {
        println!("| `c.spec` at size {size} | {} |", generating("c.spec", Options::new(Mode::Valid).size(size))?);
    }
    for name in ["csv.spec", "xml.spec", "json.spec", "c.spec"] {
        for size in [10_000, 100_000] {
            scoring(name, size)?;
        }
    }
    Ok(())
}

/// Repeats `work`, which gives a number of bytes, for at least `time`.
fn rate(time: Duration, mut work: impl FnMut() -> Result<usize>) -> Result<String> {
    let (start, mut bytes) = (Instant::now(), 0);
    while start.elapsed() < time {
        bytes += work()?;
    }
    Ok(format!("{:.0} KB/s", bytes as f64 / 1e3 / start.elapsed().as_secs_f64()))
}

fn generating(name: &str, options: Options) -> Result<String> {
    let spec = Spec::load(name)?;
    let generator = spec.generator(options.count(u64::MAX))?;
    let (mut samples, mut seen, hasher) = (generator.samples(), HashSet::new(), RandomState::new());
    rate(SLICE, || {
        let bytes = samples.next().ok_or("the inputs ran out")??.bytes;
        Ok(if seen.insert(hasher.hash_one(&bytes)) { bytes.len() } else { 0 })
    })
}

fn csmith() -> Result<String> {
    // It leaves a file in its working folder.
    let folder = tempfile::tempdir()?;
    let run = |arguments: &[&str]| Command::new("csmith").args(arguments).current_dir(&folder).output();
    if run(&["--version"]).is_err() {
        return Ok("not installed".to_owned());
    }
    let mut seed = 0;
    rate(3 * SLICE, || {
        seed += 1;
        Ok(run(&["--seed", &seed.to_string()])?.stdout.len())
    })
}

fn scoring(name: &str, size: u64) -> Result<()> {
    let spec = Spec::load(name)?;
    let generator = spec.generator(Options::new(Mode::Valid).size(size).count(20))?;
    let input = generator
        .samples()
        .flatten()
        .map(|sample| sample.bytes)
        .find(|bytes| bytes.len() as u64 > size / 2)
        .ok_or("no input is large enough")?;
    let mut scorer = spec.scorer();
    let rate = rate(SLICE / 3, || match scorer.score(&input)?.stage {
        Stage::Valid => Ok(input.len()),
        stage => Err(format!("a valid input of {name} scores {}", stage.name()).into()),
    })?;
    println!("| `{name}`: scoring {} bytes | {rate} |", input.len());
    Ok(())
}

fn memory() -> Result<()> {
    let spec = Spec::load("xml.spec")?;
    for sample in spec.generator(Options::new(Mode::Valid).size(100).count(100_000))?.samples() {
        let made = sample?.index + 1;
        if made == 10_000 || made == 100_000 {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).map_or("unknown", str::trim);
            println!("| `xml.spec`: peak memory after {made} inputs | {peak} |");
        }
    }
    Ok(())
}

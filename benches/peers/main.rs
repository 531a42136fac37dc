//! specgen beside its peers, at the mean size of each: `cargo bench --bench peers [-- PEER...]`.
//! It installs them under `target/tmp`, which needs python3-venv, and Csmith from `scripts/install-needs.sh bench`.

#[path = "../support/clock.rs"]
mod clock;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clock::{Output, short};
use specgen::{Mode, Options, Spec};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");
const WORK: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers");
const PEER_SECONDS: &str = "15";
const CSMITH_SMALL: &str = "--max-funcs 1 --max-block-size 2 --max-block-depth 2 --max-expr-complexity 3 --max-array-dim 1 \
    --max-array-len-per-dim 3 --no-structs --no-unions";

/// A real reader of each language.
fn validator(language: &str) -> Vec<&'static str> {
    let has_docutils = |python: &&str| {
        Command::new(python)
            .args(["-c", "import docutils"])
            .output()
            .is_ok_and(|output| output.status.success())
    };
    let python = |script| {
        vec![Some("python3").filter(has_docutils).unwrap_or("/usr/bin/python3"), "-c", script]
    };
    match language {
        "csv" => python(
            "import csv, sys; sys.exit(len({len(r) for r in csv.reader(sys.stdin, delimiter=';', strict=True)}) != 1)",
        ),
        "rst" => python(
            "import docutils.core as d, sys; d.publish_string(sys.stdin.read(), settings_overrides={'halt_level': 2})",
        ),
        "json" => python("import json, sys; json.load(sys.stdin)"),
        "xml" => vec!["xmllint", "--noout", "--nonet", "{}"],
        "tar" => vec!["tar", "-tf", "{}"],
        "wasm.spec" => {
            vec!["node", "-e", "new WebAssembly.Module(fs.readFileSync(process.argv[1]))", "{}"]
        }
        _ => vec!["clang", "-std=c17", "-fsyntax-only", "-I/usr/include/csmith", "-x", "c", "{}"],
    }
}

/// The CPU seconds that a command takes, and its standard output.
fn timed(command: &mut Command) -> Result<(f64, Vec<u8>)> {
    let children = || -> Result<f64> {
        let stat = fs::read_to_string("/proc/self/stat")?;
        stat.rsplit(") ")
            .next()
            .unwrap_or_default()
            .split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| Ok(ticks.parse::<f64>()? / 100.0))
            .sum()
    };
    let (before, output) = (children()?, command.current_dir(WORK).stderr(Stdio::null()).output()?);
    Ok((children()? - before, output.stdout))
}

fn must(command: &mut Command) -> Result<()> {
    if command.status()?.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}

/// A program from PyPI, in an environment of its own.
fn from_pypi(program: &str, package: &str) -> Result<PathBuf> {
    let folder = Path::new(WORK).join(program);
    if !folder.join("bin").join(program).exists() {
        eprintln!("installing {package}");
        must(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        must(Command::new(folder.join("bin/pip")).args(["install", "--quiet", package]))?;
    }
    Ok(folder.join("bin").join(program))
}

/// The time that it takes to start is not counted.
fn python_peer(program: &Path, arguments: &[&str]) -> Result<Output> {
    let folder = tempfile::tempdir()?;
    let start_up = timed(Command::new(program).arg("--version"))?.0;
    let seconds = timed(
        Command::new("timeout")
            .arg(PEER_SECONDS)
            .arg(program)
            .args(arguments)
            .arg("-d")
            .arg(folder.path()),
    )?
    .0;
    output_in(folder.path(), seconds - start_up)
}

fn output_in(folder: &Path, seconds: f64) -> Result<Output> {
    let inputs = fs::read_dir(folder)?
        .map(|entry| Ok(fs::read(entry?.path())?))
        .collect::<Result<Vec<_>>>()?;
    Ok(Output::of(inputs.iter().map(Vec::as_slice), seconds))
}

fn fandango(language: &str) -> Result<Output> {
    let grammar = format!("{HERE}/{language}.fan");
    python_peer(
        &from_pypi("fandango", "fandango-fuzzer==1.3.1")?,
        &["fuzz", "-f", &grammar, "-n", "1000000", "--random-seed", "1"],
    )
}

fn isla(language: &str) -> Result<Output> {
    let [grammar, constraint] =
        ["bnf", "isla"].map(|extension| format!("{HERE}/{language}.{extension}"));
    python_peer(
        &from_pypi("isla", "isla-solver==1.14.4")?,
        &["solve", &grammar, &constraint, "-n", "1000000"],
    )
}

/// The output of a program that is a crate in this folder.
fn rust_peer(name: &str, arguments: &[&str]) -> Result<Vec<u8>> {
    let build = ["build", "--quiet", "--release", "--locked", "--target-dir", WORK];
    must(Command::new("cargo").args(build).current_dir(Path::new(HERE).join(name)))?;
    Ok(timed(Command::new(Path::new(WORK).join("release").join(name)).args(arguments))?.1)
}

fn wasm_smith(_: &str) -> Result<Output> {
    let folder = tempfile::tempdir()?;
    let printed = rust_peer("smith", &[&folder.path().to_string_lossy(), "5000"])?;
    output_in(folder.path(), str::from_utf8(&printed)?.trim().parse()?)
}

fn fandango_rs(language: &str) -> Result<Output> {
    let printed = rust_peer("compiled", &[language, "300000"])?;
    let (seconds, inputs) = printed.split_at(
        printed.iter().position(|&byte| byte == b'\n').ok_or("fandango-rs printed nothing")?,
    );
    Ok(Output::of(
        inputs[1..].split(|&byte| byte == 0).filter(|input| !input.is_empty()),
        str::from_utf8(seconds)?.parse()?,
    ))
}

fn csmith(flags: &str, count: u32) -> Result<Output> {
    let script =
        format!("for seed in $(seq {count}); do csmith --seed $seed {flags}; printf '\\0'; done");
    let (seconds, printed) = timed(Command::new("sh").args(["-c", &script]))?;
    Ok(Output::of(printed.split(|&byte| byte == 0).filter(|input| !input.is_empty()), seconds))
}

fn mean_size(output: &Output) -> f64 {
    output.bytes as f64 / output.inputs.max(1) as f64
}

/// specgen's output at the `--size` that comes closest to a mean.
fn matched(spec: &Spec, mean: f64) -> Result<Output> {
    let (mut size, options) =
        (mean, |size: f64| Options::new(Mode::Valid).seed(1).size(size as u64));
    for _ in 0..if mean < 2e4 { 5 } else { 0 } {
        size *= (mean / mean_size(&Output::generate(spec, options(size), 0.1)?)).clamp(0.5, 2.0);
    }
    // Close to the shortest input there are too few different ones to time.
    while size < 50.0 && Output::generate(spec, options(size), 0.1)?.inputs < 2000 {
        size *= 1.2;
    }
    Output::generate(spec, options(size), if mean < 3e3 { 0.5 } else { 4.0 })
}

/// The table's cells: the mean size, the rate, and for the first inputs the share that the
/// validator accepts and the share of the spec's 2-paths that they reach.
fn cells(output: &Output, language: &str, spec: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("inputs"))?;
    (0..).zip(&output.first).try_for_each(|(index, input)| {
        fs::write(folder.path().join(format!("inputs/{index}")), input)
    })?;
    fs::write(folder.path().join("any.spec"), r#"start = rb"[\x00-\xff]*";"#)?;
    let specgen = |arguments: &[&str]| -> Result<String> {
        let output = Command::new(env!("CARGO_BIN_EXE_specgen"))
            .args(arguments)
            .current_dir(&folder)
            .output()?;
        Ok(String::from_utf8(output.stderr)?)
    };
    let run = specgen(
        &[
            &["run", "any.spec", "--inputs", "inputs", "--shrink-runs", "0", "-o", "found", "--"],
            &validator(language)[..],
        ]
        .concat(),
    )?;
    let accepted = run
        .split(" other, ")
        .nth(1)
        .and_then(|rest| rest.split('.').next())
        .map_or("-".to_owned(), |share| format!("{share}%"));
    // Csmith's macros keep `c.spec` from reading its programs.
    let is_readable = output.first.first().is_some_and(|input| !input.starts_with(b"/*"));
    let scored =
        if is_readable { specgen(&["score", "inputs", "--spec", spec])? } else { String::new() };
    let paths = scored
        .lines()
        .find_map(|line| line.strip_prefix("2-paths that no input reaches: ")?.split_once(" of "));
    let paths =
        paths.map_or(Ok::<_, std::num::ParseFloatError>("-".to_owned()), |(left, all)| {
            Ok(format!("{:.0}%", 100.0 - 100.0 * left.parse::<f64>()? / all.parse::<f64>()?))
        })?;
    Ok(format!("{:.0} | {} | {accepted} | {paths}", mean_size(output), short(output.rate())))
}

fn main() -> Result<()> {
    fs::create_dir_all(WORK)?;
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    type Peer = (&'static str, &'static [&'static str], fn(&str) -> Result<Output>);
    let peers: [Peer; 6] = [
        ("Fandango", &["csv", "xml", "rst", "c", "tar"], fandango),
        ("ISLa", &["csv", "xml", "c"], isla),
        ("fandango-rs", &["csv", "xml", "json"], fandango_rs),
        ("Csmith, small", &["c.spec"], |_| csmith(CSMITH_SMALL, 500)),
        ("Csmith, default", &["c.spec"], |_| csmith("", 12)),
        ("wasm-smith", &["wasm.spec"], wasm_smith),
    ];
    println!(
        "| Peer | Language | Mean bytes | Bytes/s | Valid | 2-paths | specgen: mean bytes | Bytes/s | Valid | 2-paths | Ratio |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (peer, languages, run) in peers
        .into_iter()
        .filter(|peer| wanted.is_empty() || wanted.iter().any(|name| peer.0.starts_with(name)))
    {
        for &language in languages {
            let spec = if language.contains('.') {
                language.to_owned()
            } else {
                format!("{HERE}/{language}.spec")
            };
            let theirs = run(language)?;
            if theirs.inputs == 0 {
                println!("| {peer} | {language} | no output in {PEER_SECONDS} s | | | | | | | | |");
                continue;
            }
            let ours = matched(&Spec::load(&spec)?, mean_size(&theirs))?;
            let [left, right] = [&theirs, &ours].map(|output| cells(output, language, &spec));
            println!(
                "| {peer} | {language} | {} | {} | {} |",
                left?,
                right?,
                short(ours.rate() / theirs.rate())
            );
        }
    }
    Ok(())
}

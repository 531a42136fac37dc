//! The stage of clang's first error for each kind of input: `cargo bench --bench clang [-- INPUTS]`.
//! It prints a Markdown table, and draws it in `docs/clang.svg`.

#[path = "support/strip.rs"]
mod strip;

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use specgen::{Mode, Options, Spec};
use strip::without;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZE: u64 = 600;
const STAGES: [(&str, &str); 5] = [
    ("other", "#5a6675"),
    ("lexical", "#7a3e9d"),
    ("syntax", "#c0392b"),
    ("semantic", "#b9770e"),
    ("valid", "#1e8449"),
];
const FEW: [&str; 3] = ["identifier_declared", "label_defined", "object_defined_once"];

struct Random(u64);

impl Random {
    fn below(&mut self, n: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % n.max(1)
    }

    /// 1, 2, 4 or 8 changes of the kinds that byte fuzzers stack.
    fn havoc(&mut self, input: &[u8]) -> Vec<u8> {
        let mut bytes = input.to_vec();
        for _ in 0..1 << self.below(4) {
            let (at, from) = (self.below(bytes.len()), self.below(bytes.len()));
            let run = from..bytes.len().min(from + 1 + self.below(16));
            match self.below(4) {
                _ if bytes.is_empty() => {}
                0 => bytes[at] ^= 1 << self.below(8),
                1 => bytes[at] = self.below(256) as u8,
                2 => drop(bytes.drain(run)),
                _ => drop(bytes.splice(at..at, bytes[run].to_vec())),
            }
        }
        bytes
    }
}

fn generate(spec: &Spec, mode: Mode, count: usize) -> Result<Vec<Vec<u8>>> {
    let (mut options, mut inputs) =
        (Options::new(mode).seed(1).size(SIZE).count(count as u64), Vec::new());
    options.jobs = std::thread::available_parallelism()?.into();
    spec.generator(options)?.for_each(|sample| {
        inputs.push(sample.bytes);
        std::ops::ControlFlow::Continue(())
    })?;
    Ok(inputs)
}

/// `c.spec` without its preferences, and with only these constraints.
fn stripped(kept: &[&str]) -> Result<Spec> {
    let (folder, specs) =
        (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")).join("specs"));
    fs::create_dir(folder.path().join("c"))?;
    for file in fs::read_dir(specs.join("c"))?
        .map(|entry| entry.map(|entry| entry.path()))
        .chain([Ok(specs.join("c.spec"))])
    {
        let file = file?;
        let text = without(&without(&fs::read_to_string(&file)?, "require", kept), "prefer", &[]);
        fs::write(folder.path().join(file.strip_prefix(&specs)?), text)?;
    }
    let spec = Spec::load(folder.path().join("c.spec"))?;
    if spec.constraints().count() == kept.len() {
        Ok(spec)
    } else {
        Err(format!("c.spec lacks one of {kept:?}").into())
    }
}

/// The share of each stage, and then that of duplicates. Only clang's word counts, so any bytes will do for the spec.
fn shares(inputs: &[Vec<u8>]) -> Result<[f64; 6]> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("inputs"))?;
    fs::write(folder.path().join("any.spec"), r#"start = rb"[\x00-\xff]*";"#)?;
    (0..).zip(inputs).try_for_each(|(index, input)| {
        fs::write(folder.path().join(format!("inputs/{index}")), input)
    })?;
    let arguments = "run any.spec --inputs inputs --target clang --shrink-runs 0 -o findings --report report.json";
    let output = Command::new(env!("CARGO_BIN_EXE_specgen"))
        .args(arguments.split(' '))
        .current_dir(&folder)
        .output()?;
    let report = fs::read(folder.path().join("report.json"))
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let report: serde_json::Value = serde_json::from_slice(&report)?;
    let count = |column: usize| {
        STAGES.get(column).map_or(&report["duplicates"], |stage| &report["stages"][stage.0])
    };
    Ok(std::array::from_fn(|column| {
        count(column).as_f64().unwrap_or_default() / inputs.len() as f64
    }))
}

fn main() -> Result<()> {
    let count = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(2000);
    let (c, mut random) = (Spec::load("c.spec")?, Random(1));
    let (valid, grammar) =
        (generate(&c, Mode::Valid, count)?, generate(&stripped(&[])?, Mode::Valid, count)?);
    let rows: [(&str, Vec<Vec<u8>>); 8] = [
        (
            "random bytes",
            (0..count).map(|_| (0..SIZE).map(|_| random.below(256) as u8).collect()).collect(),
        ),
        (
            "10 valid seeds, byte mutation",
            valid.iter().take(10).cycle().take(count).map(|seed| random.havoc(seed)).collect(),
        ),
        ("grammar only", grammar.clone()),
        ("grammar, then byte mutation", grammar.iter().map(|input| random.havoc(input)).collect()),
        ("grammar and 3 constraints", generate(&stripped(&FEW)?, Mode::Valid, count)?),
        ("specgen, valid", valid),
        ("specgen, violate", generate(&c, Mode::Violate, count)?),
        ("specgen, boundary", generate(&c, Mode::Boundary, count)?),
    ];
    println!(
        "| Generator | Other | Lexing | Syntax | Semantic | Valid | Duplicates |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    let mut chart = String::from(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 820 270\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"820\" height=\"270\" fill=\"#fff\"/>\n",
    );
    for (x, (stage, color)) in (210..).step_by(100).zip(STAGES) {
        writeln!(
            chart,
            "<rect x=\"{x}\" y=\"6\" width=\"12\" height=\"12\" fill=\"{color}\"/><text x=\"{}\" y=\"17\">{stage}</text>",
            x + 17
        )?;
    }
    for (y, (name, inputs)) in (30..).step_by(30).zip(&rows) {
        let (shares, mut x) = (shares(inputs)?, 210.0);
        println!(
            "| {name} | {} |",
            shares.map(|share| format!("{:.2}%", 100.0 * share)).join(" | ")
        );
        writeln!(chart, "<text x=\"202\" y=\"{}\" text-anchor=\"end\">{name}</text>", y + 17)?;
        for (share, (_, color)) in shares.into_iter().zip(STAGES).filter(|bar| bar.0 > 0.0) {
            writeln!(
                chart,
                "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"24\" fill=\"{color}\"/>",
                600.0 * share
            )?;
            if share > 0.06 {
                writeln!(
                    chart,
                    "<text x=\"{:.1}\" y=\"{}\" fill=\"#fff\">{:.0}%</text>",
                    x + 5.0,
                    y + 17,
                    100.0 * share
                )?;
            }
            x += 600.0 * share;
        }
    }
    Ok(fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/clang.svg"), chart + "</svg>\n")?)
}

//! Makes inputs for a C function: a spec of its initial state, and programs that replay each call.

mod analysis;
mod coverage;
mod inputs;
mod learn;
mod lessons;
mod library;
mod memory;
mod model;
mod program;
mod runner;
mod spec;
mod state;
mod symbols;
mod tools;
mod types;
mod uses;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{ArgGroup, Parser, ValueEnum};

use coverage::Coverage;
use inputs::{Job, Summary};
use tools::Source;

/// Make inputs for a C function: a spec of its arguments, and a program that replays each call.
///
/// The function runs with your rights, in a scratch folder. Calls that touch files, processes or the
/// network are stubbed, unless --allow names them. That is no sandbox: run only code that you trust.
#[derive(Parser)]
#[command(version, group(ArgGroup::new("which").required(true)))]
struct Arguments {
    /// The C file
    file: PathBuf,
    /// The function to call
    #[arg(long, value_name = "NAME", group = "which")]
    function: Option<String>,
    /// Take each function of the file, in a folder of its own, and print a table
    #[arg(long, group = "which")]
    all: bool,
    /// How many inputs for each function
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    count: u16,
    /// The seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The kind of input
    #[arg(long, value_enum, default_value_t = Mode::Valid)]
    mode: Mode,
    /// Add a precondition, such as '0 <= count <= count(items)'
    #[arg(
        short,
        long = "constraint",
        value_name = "EXPR",
        conflicts_with = "all",
        allow_hyphen_values = true
    )]
    constraints: Vec<String>,
    /// Use this spec, which an earlier call wrote, and learn nothing
    #[arg(long, value_name = "FILE", conflicts_with = "all")]
    spec: Option<PathBuf>,
    /// Call this undefined function for real
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
    /// An empty or a new folder for the results
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Flags for the compiler
    #[arg(last = true, value_name = "CC_FLAGS")]
    flags: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Valid,
    Violate,
    Boundary,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(has_inputs) => ExitCode::from(u8::from(!has_inputs)),
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").trim_start_matches("Error: "));
            ExitCode::from(2)
        }
    }
}

fn run(arguments: Arguments) -> Result<bool> {
    let Arguments { file, function, output, flags, .. } = arguments;
    if output.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} is not empty; choose another folder", output.display());
    }
    let mut model = analysis::analyse(&file, &flags, function.as_deref(), &arguments.allow)?;
    let (source, scratch) = (Source { file, flags }, tempfile::tempdir()?);
    let program = runner::build(&mut model, &source, scratch.path())?;
    let job = Job {
        model: &model,
        source: &source,
        program: &program,
        count: arguments.count.into(),
        seed: arguments.seed,
        mode: match arguments.mode {
            Mode::Valid => specgen::Mode::Valid,
            Mode::Violate => specgen::Mode::Violate,
            Mode::Boundary => specgen::Mode::Boundary,
        },
        constraints: &arguments.constraints,
        spec: arguments.spec.as_deref(),
        replays: if arguments.all { 1 } else { usize::MAX },
    };
    if arguments.all {
        return table(&job, &output);
    }
    let mut summary = Summary::default();
    job.run(0, &output, &mut summary)?;
    let branches = summary
        .coverage
        .map(|coverage| format!(", which take {coverage} branches"))
        .unwrap_or_default();
    eprintln!("{} drivers in {}{branches}", summary.inputs, output.display());
    if !summary.failures.is_empty() {
        eprintln!("failed: {}; see {}", failures(&summary), output.join("failing").display());
    }
    summary.notes.iter().for_each(|note| eprintln!("{note}"));
    Ok(summary.inputs > 0 || output.join("failing").exists() && job.mode == specgen::Mode::Violate)
}

/// The kinds of failure, the most common first.
fn failures(summary: &Summary) -> String {
    let kinds = summary.failures.clone().sorted_by(|_, a, _, b| b.cmp(a));
    Vec::from_iter(kinds.map(|(kind, count)| format!("{kind} ({count})"))).join(", ")
}

fn table(job: &Job<'_>, output: &std::path::Path) -> Result<bool> {
    let (functions, mut out) = (&job.model.functions, std::io::stdout());
    let width =
        functions.iter().map(|function| function.name.len()).fold("function".len(), usize::max);
    writeln!(out, "{:width$}  spec  inputs  replays  {:12}  failures", "function", "branches")?;
    let (mut totals, mut branches) = ([0; 3], Coverage::default());
    for (id, function) in functions.iter().enumerate() {
        let mut summary = Summary::default();
        let error = job.run(id, &output.join(&function.name), &mut summary).err();
        let marks = [summary.has_spec, summary.inputs > 0, summary.replayed > 0];
        totals = std::array::from_fn(|at| totals[at] + usize::from(marks[at]));
        let own = summary.coverage.unwrap_or_default();
        branches = Coverage { taken: branches.taken + own.taken, all: branches.all + own.all };
        let [spec, _, replays] = marks.map(|mark| if mark { "yes" } else { "no" });
        let error =
            error.map(|error| format!("{error:#}").lines().next().unwrap_or_default().to_owned());
        let notes = [failures(&summary)].into_iter().chain(summary.notes).chain(error);
        let notes = Vec::from_iter(notes.filter(|note| !note.is_empty())).join("; ");
        let own = summary.coverage.map(|own| own.to_string()).unwrap_or_default();
        let row = format!(
            "{:width$}  {spec:4}  {:6}  {replays:7}  {own:12}  {notes}",
            function.name, summary.inputs
        );
        writeln!(out, "{}", row.trim_end())?;
    }
    let [specs, found, replayed] = totals;
    writeln!(
        out,
        "{} functions: {specs} with a spec, {found} with an input, {replayed} with a driver that replays; {branches} branches in those",
        functions.len()
    )?;
    Ok(found > 0)
}

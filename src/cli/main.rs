//! The `specgen` command. It uses only the library's public API.

#![deny(unsafe_code)]

mod args;
mod check;
mod completions;
mod corpus;
mod digest;
mod files;
mod findings;
mod format;
mod generate;
mod import;
mod infer;
mod lsp;
mod output;
#[path = "../parallel/ordered.rs"]
mod parallel;
mod parse;
mod pause;
mod report;
mod room;
mod run;
mod score;
mod shrink;
mod signals;
mod target;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Generates valid, violating and boundary test inputs from a grammar with constraints, and scores any input.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  specgen gen tinyc.spec --mode violate -n 20
  specgen score input.c --spec c.spec

SPEC is a spec file, the name of a built-in spec (see `specgen list`), a JSON Schema, or a .g4, .abnf or .fan grammar.
Exit status: 0 yes; 1 no (not valid, unsatisfiable, too few inputs, a finding); 2 a wrong call, a wrong spec or an I/O error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Gen(generate::Gen),
    Cover(generate::Cover),
    Score(score::Score),
    Run(run::Run),
    Shrink(shrink::Shrink),
    Parse(parse::Parse),
    Infer(infer::Infer),
    Import(import::Import),
    Fmt(format::Fmt),
    Lsp(lsp::Lsp),
    List(check::List),
    Completions(completions::Completions),
}

/// Why a command could not give its answer.
pub enum Failure {
    Library(specgen::Error),
    /// A wrong call or an I/O error.
    Message(String),
    /// Whoever read the output has stopped, which is no news to them.
    ClosedPipe,
    /// Ctrl-C, while other programs were being run.
    Interrupted,
}

/// The answer: yes or no.
pub type Outcome = Result<bool, Failure>;

impl From<specgen::Error> for Failure {
    fn from(error: specgen::Error) -> Failure {
        Failure::Library(error)
    }
}

impl Failure {
    /// For `map_err`: an I/O error while doing `what`.
    pub fn io(what: impl std::fmt::Display) -> impl FnOnce(std::io::Error) -> Failure {
        move |error| {
            if error.kind() == std::io::ErrorKind::BrokenPipe {
                Failure::ClosedPipe
            } else {
                Failure::Message(format!("cannot {what}: {error}"))
            }
        }
    }
}

fn main() -> ExitCode {
    if target::watchdog::serve() {
        return ExitCode::SUCCESS;
    }
    let outcome = match Cli::parse().command {
        Command::Check(command) => command.run(),
        Command::Gen(command) => command.run(),
        Command::Cover(command) => command.run(),
        Command::Score(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Shrink(command) => command.run(),
        Command::Parse(command) => command.run(),
        Command::Infer(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Fmt(command) => command.run(),
        Command::Lsp(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Completions(command) => command.run(),
    };
    let (message, status) = match outcome {
        Ok(yes) => return ExitCode::from(u8::from(!yes)),
        Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Interrupted) => ("interrupted".to_owned(), 130),
        Err(Failure::Library(error @ specgen::Error::NoSeeds)) => (format!("error: {error}"), 2),
        Err(Failure::Library(specgen::Error::Spec(mistakes))) => {
            (mistakes.render(terminal::color(&std::io::stderr())), 2)
        }
        Err(Failure::Library(specgen::Error::Usage(message)) | Failure::Message(message)) => {
            (format!("error: {}", specgen::printable(message.as_bytes())), 2)
        }
        Err(Failure::Library(error)) => (format!("error: {error}"), 1),
    };
    terminal::say(message.trim_end());
    ExitCode::from(status)
}

//! Programs under test: how one is called, and what its answer means.

mod edges;
mod process;
mod rules;
mod step;
pub mod watchdog;

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use clap::Args;
use specgen::Stage;
use tempfile::TempDir;

use crate::digest::Digest;
use crate::{Failure, args};

pub use edges::Edges;
use process::Limits;
pub use process::Supervisor;
use rules::Rules;
use step::Step;

#[derive(Args)]
#[command(next_help_heading = "The program")]
pub struct TargetFlags {
    /// A target file or a built-in target, then values for its variables: 'run-gcc flags=-O3'. `run` takes several
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "command")]
    target: Vec<OsString>,
    /// The time after which the program counts as hanging
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = args::seconds)]
    timeout: Duration,
    /// How much of the program's output is kept: half from its start, half from its end
    #[arg(long, value_name = "BYTES", default_value = "64k", value_parser = args::bytes)]
    max_output: u64,
    /// The program and its arguments; {} stands for the input's file, which is otherwise its standard input
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub struct Target {
    name: String,
    /// At least one. The last is the one whose output counts.
    steps: Vec<Step>,
    rules: Rules,
    /// Whether its standard output is held against the spec's, and against that of other targets.
    pub compares: bool,
    version: OnceLock<Option<String>>,
    pub timeout: Duration,
    max_output: usize,
    /// The name of the input's file.
    pub file: String,
    /// Of its command, or of its target file and variables.
    pub digest: Digest,
}

/// Runs a target on one input after another, in a scratch folder of its own.
pub struct Runner<'t> {
    target: &'t Target,
    supervisor: &'t Supervisor,
    scratch: TempDir,
    map: Option<edges::Map>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Accepted,
    /// At this stage, if the target tells.
    Rejected(Option<Stage>),
    Crashed,
    Hung,
}

pub struct Answer {
    pub verdict: Verdict,
    /// The line of the output that says why.
    pub message: String,
    /// Standard output and standard error together.
    pub output: Vec<u8>,
    /// Standard output alone, if it was asked for and the input was accepted.
    pub stdout: Option<Vec<u8>>,
    /// That of the last step that ran. None if its time ran out.
    pub status: Option<ExitStatus>,
    pub edges: Option<Vec<u32>>,
}

const NO_PROGRAM: &str = "name the program: `--target NAME`, or `-- COMMAND {}` at the end";

impl TargetFlags {
    /// At least one. `extension` is that of the inputs.
    pub fn all(&self, extension: Option<&str>) -> Result<Vec<Target>, Failure> {
        let target = |name: &OsString, steps: Vec<Vec<OsString>>, rules: Rules| {
            let steps = steps.into_iter().enumerate().map(|(at, words)| Step::new(words, at > 0));
            let extension = rules.extension.as_deref().or(extension);
            Ok(Target {
                name: name.to_string_lossy().into_owned(),
                steps: steps.collect::<Result<_, Failure>>()?,
                compares: self.target.is_empty() || rules.compare.is_some(),
                version: OnceLock::new(),
                timeout: self.timeout,
                max_output: self.max_output as usize,
                file: extension
                    .map_or("input".to_owned(), |extension| format!("input.{extension}")),
                digest: self
                    .command
                    .iter()
                    .map(|word| word.as_bytes())
                    .fold(rules.digest.clone(), Digest::part),
                rules,
            })
        };
        let from_file = |given: &OsString| {
            let rules = Rules::load(given)?;
            let words = |words: &Vec<String>| words.iter().map(OsString::from).collect();
            let steps: Vec<Vec<OsString>> =
                rules.steps.iter().chain([&rules.command]).map(words).collect();
            let is_plain = self.target.len() == 1 && steps.len() == 1;
            let name = steps[0].first().filter(|_| is_plain).unwrap_or(given).clone();
            target(&name, steps, rules)
        };
        match self.command.first() {
            Some(name) => Ok(vec![target(name, vec![self.command.clone()], Rules::default())?]),
            None if self.target.is_empty() => Err(Failure::Message(NO_PROGRAM.to_owned())),
            None => self.target.iter().map(from_file).collect(),
        }
    }

    /// None if neither a target nor a command is given.
    pub fn open(&self, extension: Option<&str>) -> Result<Option<Target>, Failure> {
        let is_given = !self.target.is_empty() || !self.command.is_empty();
        is_given.then(|| self.require(extension)).transpose()
    }

    pub fn require(&self, extension: Option<&str>) -> Result<Target, Failure> {
        let only = <[Target; 1]>::try_from(self.all(extension)?).map(|[target]| target);
        only.map_err(|_| Failure::Message("only `run` takes more than one --target".to_owned()))
    }
}

impl Target {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A digest of the programs and the scripts that it names.
    pub fn code(&self) -> Digest {
        self.steps.iter().flat_map(Step::code).fold(Digest::default(), Digest::file)
    }

    /// Whether the program was built with AFL++'s instrumentation.
    pub fn is_instrumented(&self) -> bool {
        self.steps.iter().any(|step| edges::is_instrumented(&step.program))
    }

    /// Standard input is the input's file for the first step, unless some step names that file.
    fn reads_input(&self, step: usize) -> bool {
        step == 0 && !self.steps.iter().any(Step::takes_file)
    }

    /// A script that runs the program on the file of this name beside it, or on the one that it is given.
    pub fn script(&self, file: &str) -> Vec<u8> {
        let mut script =
            format!("#!/bin/sh\ninput=$(realpath \"${{1:-$(dirname \"$0\")/{file}}}\")\n")
                .into_bytes();
        match std::env::current_dir() {
            // On another machine that folder is missing, and most programs do without it.
            Ok(folder) if !self.rules.scratch => script.extend(
                [&b"cd "[..], &step::quote(folder.as_os_str().as_bytes()), b" 2>/dev/null\n"]
                    .concat(),
            ),
            _ => script.extend(b"cd \"$(mktemp -d)\" || exit\n"),
        }
        for (at, step) in self.steps.iter().enumerate() {
            let (before, after) =
                if at + 1 == self.steps.len() { ("exec ", "\n") } else { ("", " || exit\n") };
            let stdin = if self.reads_input(at) { " <\"$input\"" } else { " </dev/null" };
            script.extend(
                [before.as_bytes(), &step.line(), stdin.as_bytes(), after.as_bytes()].concat(),
            );
        }
        script
    }

    /// `traced` makes each answer carry the edges that the program executed.
    pub fn runner<'t>(
        &'t self,
        supervisor: &'t Supervisor,
        traced: bool,
    ) -> Result<Runner<'t>, Failure> {
        let scratch = tempfile::Builder::new()
            .prefix("specgen-")
            .tempdir()
            .map_err(Failure::io("make a scratch folder"))?;
        let map = traced
            .then(edges::Map::new)
            .transpose()
            .map_err(Failure::io("share memory for the program's edges"))?;
        Ok(Runner { target: self, supervisor, scratch, map })
    }
}

impl Runner<'_> {
    pub fn run(&mut self, input: &[u8]) -> Result<Answer, Failure> {
        self.run_with(input, false)
    }

    /// With `keeps_stdout`, the answer has standard output by itself too.
    pub fn run_with(&mut self, input: &[u8], keeps_stdout: bool) -> Result<Answer, Failure> {
        let (target, folder) = (self.target, self.scratch.path().join("run"));
        let file = folder.join(&target.file);
        // Whatever the run before left behind could change this one.
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder)
            .and_then(|()| fs::write(&file, input))
            .map_err(Failure::io(format!("write {}", file.display())))?;
        let shown = if target.rules.scratch { Path::new(&target.file) } else { &file };
        let mut answer = Answer {
            verdict: Verdict::Accepted,
            message: String::new(),
            output: Vec::new(),
            stdout: None,
            status: None,
            edges: None,
        };
        for (at, step) in target.steps.iter().enumerate() {
            let mut command = step.command(&folder, shown);
            command.stdin(if target.reads_input(at) {
                fs::File::open(&file).map_err(Failure::io("read the input back"))?.into()
            } else {
                Stdio::null()
            });
            if target.rules.scratch {
                command
                    .current_dir(&folder)
                    .envs([("HOME", &folder), ("TMPDIR", &folder)])
                    .env("LC_ALL", "C");
            }
            self.map.iter().for_each(|map| map.attach_to(&mut command));
            let keeps_stdout = keeps_stdout && at + 1 == target.steps.len();
            let limits = Limits { time: target.timeout, output: target.max_output, keeps_stdout };
            let ended = self
                .supervisor
                .run(command, limits)
                .map_err(Failure::io(format!("run `{}`", step.words[0].display())))?
                .ok_or(Failure::Interrupted)?;
            let text = String::from_utf8_lossy(&ended.output)
                .replace(&*file.to_string_lossy(), &target.file);
            (answer.verdict, answer.message) = target.rules.judge(ended.status, &text);
            answer.output.extend(ended.output);
            answer.status = ended.status;
            if answer.verdict != Verdict::Accepted {
                break;
            }
            answer.stdout = ended.stdout;
        }
        answer.edges = self.map.as_mut().map(edges::Map::take);
        Ok(answer)
    }

    /// The first line of what the program says of its version. A script is not asked: it would take the flag for an input.
    pub fn version(&self) -> Option<&str> {
        let target = self.target;
        let ask = || {
            let (first, mut start) = (&target.steps[0], [0; 2]);
            let words = if target.rules.version_command.is_empty() {
                fs::File::open(&first.program).ok()?.read_exact(&mut start).ok()?;
                (&start != b"#!").then(|| vec![first.program.clone().into(), "--version".into()])?
            } else {
                target.rules.version_command.iter().map(OsString::from).collect()
            };
            let mut command =
                Step::new(words, false).ok()?.command(self.scratch.path(), Path::new(""));
            command.current_dir(self.scratch.path()).stdin(Stdio::null());
            let limits = Limits {
                time: target.timeout.min(Duration::from_secs(2)),
                output: 4096,
                keeps_stdout: false,
            };
            let ended = self.supervisor.run(command, limits).ok()??;
            let line = ended.output.split(|&byte| byte == b'\n').next()?;
            (ended.status?.success() && !line.is_empty()).then(|| specgen::printable(line))
        };
        target.version.get_or_init(ask).as_deref()
    }
}

impl Verdict {
    /// The name that JSON output uses.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Accepted => "valid",
            Verdict::Rejected(stage) => stage.map_or("other", Stage::name),
            Verdict::Crashed => "crash",
            Verdict::Hung => "timeout",
        }
    }
}

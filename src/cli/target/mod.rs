//! Programs under test: how one is called, and what its answer means.

mod edges;
mod process;
mod rules;

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::Args;
use specgen::Stage;
use tempfile::TempDir;

use crate::{Failure, args};

pub use edges::Edges;
pub use process::Supervisor;
use rules::Rules;

#[derive(Args)]
#[command(next_help_heading = "The program")]
pub struct TargetFlags {
    /// A target file, or a built-in target: clang, gcc, sqlite3 or xmllint
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "command")]
    target: Option<PathBuf>,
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
    program: PathBuf,
    command: Vec<OsString>,
    rules: Rules,
    pub timeout: Duration,
    max_output: usize,
    /// The name of the input's file.
    pub file: String,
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
    pub edges: Option<Vec<u32>>,
}

impl TargetFlags {
    /// None if neither a target nor a command is given. `extension` is that of the inputs.
    pub fn open(&self, extension: Option<&str>) -> Result<Option<Target>, Failure> {
        let rules = self.target.as_deref().map(Rules::load).transpose()?.unwrap_or_default();
        let command = if self.target.is_some() {
            rules.command.iter().map(OsString::from).collect()
        } else {
            self.command.clone()
        };
        let Some(name) = command.first() else { return Ok(None) };
        let program = locate(Path::new(name))
            .map_err(|why| Failure::Message(format!("cannot run `{}`: {why}", name.display())))?;
        let file = rules
            .extension
            .as_deref()
            .or(extension)
            .map_or("input".to_owned(), |extension| format!("input.{extension}"));
        Ok(Some(Target {
            program,
            command,
            rules,
            timeout: self.timeout,
            max_output: self.max_output as usize,
            file,
        }))
    }

    pub fn require(&self, extension: Option<&str>) -> Result<Target, Failure> {
        self.open(extension)?.ok_or_else(|| {
            Failure::Message(
                "name the program: `--target NAME`, or `-- COMMAND {}` at the end".to_owned(),
            )
        })
    }
}

/// The executable that a name stands for, as a shell would find it.
fn locate(name: &Path) -> Result<PathBuf, String> {
    let runs = |path: &Path| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = if name.as_os_str().as_bytes().contains(&b'/') {
        fs::metadata(name).map_err(|error| error.to_string())?;
        Some(name.to_owned()).filter(|path| runs(path)).ok_or("it is not an executable file")?
    } else {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| runs(path)).ok_or_else(|| match name.to_str() {
            Some(name) if name.contains(' ') => "it is not on PATH; there is no shell, so give each argument as a word of its own",
            _ if name.exists() => "it is not on PATH; write ./ before the name of a file in this folder",
            _ => "it is not on PATH",
        })?
    };
    std::path::absolute(found).map_err(|error| error.to_string())
}

impl Target {
    pub fn name(&self) -> String {
        self.command[0].to_string_lossy().into_owned()
    }

    /// Whether the program was built with AFL++'s instrumentation.
    pub fn is_instrumented(&self) -> bool {
        edges::is_instrumented(&self.program)
    }

    fn takes_file(&self) -> bool {
        self.command[1..].iter().any(|word| memchr::memmem::find(word.as_bytes(), b"{}").is_some())
    }

    /// The arguments, with `file` for each `{}`.
    fn arguments(&self, file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        self.command[1..].iter().map(move |word| around_braces(word.as_bytes()).join(file))
    }

    /// A script that runs the program on the file of this name beside it, or on the one that it is given.
    pub fn script(&self, file: &str) -> Vec<u8> {
        let quote = |word: &[u8]| {
            shlex::bytes::try_quote(word).map_or(Vec::new(), |quoted| quoted.into_owned())
        };
        let word = |word: &OsString| {
            let parts = around_braces(word.as_bytes());
            let quoted: Vec<Vec<u8>> = parts
                .iter()
                .map(
                    |part| {
                        if part.is_empty() && parts.len() > 1 { Vec::new() } else { quote(part) }
                    },
                )
                .collect();
            quoted.join(&b"\"$input\""[..])
        };
        let folder = match std::env::current_dir() {
            Ok(folder) if !self.rules.scratch => quote(folder.as_os_str().as_bytes()),
            _ => b"\"$(mktemp -d)\"".to_vec(),
        };
        let words: Vec<Vec<u8>> = [quote(self.program.as_os_str().as_bytes())]
            .into_iter()
            .chain(self.command[1..].iter().map(word))
            .collect();
        let head =
            format!("#!/bin/sh\ninput=$(realpath \"${{1:-$(dirname \"$0\")/{file}}}\")\ncd ");
        let tail: &[u8] = if self.takes_file() { b" </dev/null\n" } else { b" <\"$input\"\n" };
        [head.as_bytes(), &folder, b" || exit\nexec ", &words.join(&b' '), tail].concat()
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

fn around_braces(word: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    memchr::memmem::find_iter(word, b"{}")
        .chain([word.len()])
        .map(|end| &word[std::mem::replace(&mut start, end + 2)..end])
        .collect()
}

impl Runner<'_> {
    pub fn run(&mut self, input: &[u8]) -> Result<Answer, Failure> {
        let (target, folder) = (self.target, self.scratch.path().join("run"));
        let file = folder.join(&target.file);
        // Whatever the run before left behind could change this one.
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder)
            .and_then(|()| fs::write(&file, input))
            .map_err(Failure::io(format!("write {}", file.display())))?;
        let mut command = Command::new(&target.program);
        let shown = if target.rules.scratch { Path::new(&target.file) } else { &file };
        std::os::unix::process::CommandExt::arg0(&mut command, &target.command[0]);
        command.args(target.arguments(shown.as_os_str().as_bytes()).map(OsString::from_vec));
        command.stdin(if target.takes_file() {
            Stdio::null()
        } else {
            fs::File::open(&file).map_err(Failure::io("read the input back"))?.into()
        });
        if target.rules.scratch {
            command
                .current_dir(&folder)
                .envs([("HOME", &folder), ("TMPDIR", &folder)])
                .env("LC_ALL", "C");
        }
        self.map.iter().for_each(|map| map.attach_to(&mut command));
        let ended = self.supervisor.run(command, target.timeout, target.max_output);
        let (status, output) = ended
            .map_err(Failure::io(format!("run `{}`", target.name())))?
            .ok_or(Failure::Interrupted)?;
        let (verdict, message) = target.rules.judge(
            status,
            &String::from_utf8_lossy(&output).replace(&*file.to_string_lossy(), &target.file),
        );
        Ok(Answer { verdict, message, output, edges: self.map.as_mut().map(edges::Map::take) })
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

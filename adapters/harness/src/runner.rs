//! Runs a function on a state, in a child process under the sanitizers.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::memory::{Content, Memory};
use crate::model::{Model, Type};
use crate::tools::{self, Source};
use crate::{program, symbols};

const SERVER: &str = include_str!("../c/server.c");
/// As in `c/server.c`.
const RETURNED: i32 = 77;
/// These leave room in the runtime's table of blocks, and stay under its largest.
const MOST_OBJECTS: usize = 2000;
const MOST_BYTES: u64 = 1 << 25;
const SANITIZERS: [&str; 3] = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
const COVERAGE: [&str; 3] =
    ["-fsanitize-coverage=trace-pc-guard", "-fprofile-instr-generate", "-fcoverage-mapping"];

pub struct Run {
    /// The record, if the function has returned.
    pub outcome: Result<String, Failure>,
    pub edges: Vec<u32>,
}

#[derive(Clone)]
pub struct Failure {
    /// The same for failures at one place.
    pub signature: String,
    pub kind: String,
    pub report: String,
    /// The pointer whose object it has run over, and the items that this would have needed.
    pub overrun: Option<(String, u64)>,
}

/// Builds the program in `folder`, and adds to `model` the stubs that this shows to be missing.
pub fn build(model: &mut Model, source: &Source, folder: &Path) -> Result<PathBuf> {
    const FAILED: &str = "cannot build the file under the sanitizers";
    let [server, server_object, calls, object, program] =
        ["harness_server.c", "server.o", "harness_calls.c", "calls.o", "runner"]
            .map(|name| folder.join(name));
    fs::write(&server, SERVER)?;
    tools::output(Command::new("clang").arg("-c").arg(&server).arg("-o").arg(&server_object))?;
    model.undefined_macros = source.undefined_macros()?;
    let checks = Vec::from_iter(SANITIZERS.iter().chain(&COVERAGE).map(AsRef::as_ref));
    let compile = |model: &Model, compiler, flags: &[&std::ffi::OsStr]| {
        fs::write(&calls, program::runner(model, &source.bare_name()))?;
        source.compile(compiler, &[flags, &["-c".as_ref(), calls.as_os_str()]].concat(), &object)
    };
    // `cc` builds the drivers, and may make other calls. Where it fails, no driver runs.
    if compile(model, "cc", &[]).is_ok() {
        symbols::bind_undefined(model, &object)?;
    }
    loop {
        compile(model, "clang", &checks).context(FAILED)?;
        if !symbols::bind_undefined(model, &object)? {
            break;
        }
    }
    let objects = [object.as_os_str(), server_object.as_os_str()];
    source.compile("clang", &[&checks[..], &objects].concat(), &program).context(FAILED)?;
    Ok(program)
}

pub struct Runner<'m> {
    model: &'m Model,
    server: Child,
    answers: BufReader<ChildStdout>,
    /// The function runs in it.
    pub folder: TempDir,
}

impl<'m> Runner<'m> {
    /// Names in reports cost far more than a run does, so only one that `explains` has them.
    pub fn start(model: &'m Model, program: &Path, explains: bool) -> Result<Runner<'m>> {
        let folder = tempfile::tempdir()?;
        let options = format!(
            "symbolize={}:detect_leaks=0:handle_abort=1:print_legend=0:print_stacktrace=1",
            u8::from(explains)
        );
        let mut command = Command::new(program);
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        command
            .envs([("ASAN_OPTIONS", &options), ("UBSAN_OPTIONS", &options)])
            .env("LLVM_PROFILE_FILE", folder.path().join("profile-%m"));
        let mut server = command.spawn().context("cannot start the runner")?;
        let answers = BufReader::new(server.stdout.take().context("the runner has no output")?);
        Ok(Runner { model, server, answers, folder })
    }

    /// With `is_profiled`, a run that returns adds to the profile in its folder.
    pub fn run(&mut self, function: usize, memory: &Memory, is_profiled: bool) -> Result<Run> {
        let bytes = memory
            .objects
            .iter()
            .map(|object| object.count.saturating_mul(self.model.size(&object.item)));
        if memory.objects.len() > MOST_OBJECTS || bytes.fold(0, u64::saturating_add) > MOST_BYTES {
            let kind = "the state is too large".to_owned();
            let failure =
                Failure { signature: kind.clone(), report: kind.clone(), kind, overrun: None };
            return Ok(Run { outcome: Err(failure), edges: Vec::new() });
        }
        let words = [function as u64, is_profiled.into()].into_iter().chain(self.encoded(memory));
        fs::write(
            self.folder.path().join("request"),
            Vec::from_iter(words.flat_map(u64::to_ne_bytes)),
        )?;
        self.server
            .stdin
            .as_mut()
            .context("the runner has no input")?
            .write_all(b"\n")
            .context("the runner has stopped")?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        let mut numbers = line.split_whitespace();
        let Some(status) = numbers.next().and_then(|status| status.parse::<i32>().ok()) else {
            bail!("the runner has stopped")
        };
        let read = |name| {
            fs::read(self.folder.path().join(name))
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let record = read("record")?;
        let (addresses, record) = record.split_once('\n').unwrap_or_default();
        let outcome = match status {
            RETURNED => Ok(record.to_owned()),
            _ => Err(self.failure(status, read("report")?, addresses, memory)),
        };
        Ok(Run { outcome, edges: numbers.filter_map(|edge| edge.parse().ok()).collect() })
    }

    fn encoded(&self, memory: &Memory) -> Vec<u64> {
        let mut words = vec![memory.objects.len() as u64];
        for object in &memory.objects {
            words.extend([
                object.variable.map_or(0, |id| id as u64 + 1),
                object.count * self.model.size(&object.item),
            ]);
        }
        words.push(memory.stores.len() as u64);
        for store in &memory.stores {
            let width = if let Type::Int { bits, .. } = store.ty {
                bits.into()
            } else {
                8 * self.model.size(&store.ty)
            };
            words.extend([store.place.object as u64, store.place.offset, width]);
            words.extend(match &store.content {
                &Content::Int(n) => vec![0, n as u64],
                &Content::Real(x) if width == 32 => vec![0, (x as f32).to_bits().into()],
                Content::Real(x) => vec![0, x.to_bits()],
                Content::Address(target) => vec![1, target.object as u64, target.offset / 8],
                &Content::Stub(stub) => vec![2, stub as u64],
            });
        }
        words
    }

    fn failure(
        &self,
        status: i32,
        mut report: String,
        addresses: &str,
        memory: &Memory,
    ) -> Failure {
        report.truncate(report.find("Shadow bytes around").unwrap_or(report.len()));
        let after = |mark: &str| report.split_once(mark).map(|found| found.1);
        let word = |text: &str| {
            text.split(|c: char| c.is_whitespace() || ",:)".contains(c))
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let kind = match (after("runtime error: "), after("Sanitizer: ")) {
            (Some(what), _)
                if what.lines().next().is_some_and(|line| line.contains("null pointer")) =>
            {
                "null pointer".to_owned()
            }
            (Some(_), _) => "undefined behaviour".to_owned(),
            (_, Some(what)) if word(what) == "ABRT" => "abort".to_owned(),
            (_, Some(what)) => word(what),
            _ if report.starts_with("timeout") || status < 0 => "timeout".to_owned(),
            _ => "exit".to_owned(),
        };
        let address =
            |text: &str| u64::from_str_radix(word(text).trim_start_matches("0x"), 16).ok();
        let overrun = || {
            let (start, at) = (address(after("-byte region [")?)?, address(after("on address ")?)?);
            let index = addresses.split(' ').position(|own| address(own) == Some(start))?;
            let object = &memory.objects[index];
            let needed = at.checked_sub(start)? / self.model.size(&object.item) + 1;
            Some(((object.site.clone(), needed), needed <= object.count + 1))
        };
        let (overrun, is_adjacent) = overrun().unzip();
        let frames = report
            .lines()
            .filter(|line| line.trim_start().starts_with('#'))
            .filter_map(|line| line.split_once("/runner+"));
        let frames: String = frames.take(2).map(|frame| word(frame.1)).collect();
        // An access far from its object lands in any other, or in none, by chance.
        let site = overrun.as_ref().filter(|_| is_adjacent == Some(true)).map(|overrun| &overrun.0);
        let signature = format!("{} {site:?}", if frames.is_empty() { &kind } else { &frames });
        if report.is_empty() {
            report = format!("{kind}: the process ended with status {status}\n");
        }
        Failure { signature, kind, report, overrun }
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        // It ends at the end of its input, which `wait` closes.
        let _ = self.server.wait();
    }
}

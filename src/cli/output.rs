//! Where generated inputs go: standard output, raw or as JSON lines, or a folder with a manifest.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use base64::Engine;
use clap::Args;
use serde::Serialize;
use specgen::{Mode, Sample, Stage, Summary};

use crate::args::one_of;
use crate::corpus::{self, Corpus};
use crate::{Failure, files, report};

/// The version of the manifest's and the report's formats.
const FORMAT_VERSION: u32 = 1;
const FLUSH_EVERY: Duration = Duration::from_millis(5);

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Write a file for each input into this folder, with a manifest
    #[arg(short = 'o', long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Use a folder that is not empty, replacing the files of an earlier run and no others
    #[arg(long, requires = "output")]
    force: bool,
    /// Show how often each alternative and branch was tried and kept
    #[arg(long)]
    pub stats: bool,
    /// How to print inputs
    #[arg(long = "format", value_name = "FORMAT", default_value = "raw", value_parser = one_of(&[("raw", false), ("jsonl", true)]), action = clap::ArgAction::Set)]
    jsonl: bool,
    /// What stands between raw inputs; \n, \r, \t and \0 are understood
    #[arg(long, value_name = "TEXT", default_value = "\\n", allow_hyphen_values = true)]
    separator: String,
    /// Write what became of each goal to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

pub struct Sink {
    mode: Mode,
    target: Target,
    first: bool,
    flushed: Option<Instant>,
}

/// Looking at the clock costs as much as a small input does, so a fast run looks seldom.
#[derive(Default)]
pub struct Pace {
    looked: Option<Instant>,
    stride: u32,
    left: u32,
}

impl Pace {
    /// Counts one input.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        if let Some(left) = self.left.checked_sub(1) {
            self.left = left;
            return false;
        }
        let now = Instant::now();
        let is_fast = self.looked.replace(now).is_some_and(|then| (now - then).as_millis() == 0);
        self.stride = if is_fast { (self.stride + 1).min(63) } else { 0 };
        self.left = self.stride;
        true
    }
}

enum Target {
    Raw(BufWriter<StdoutLock<'static>>, Vec<u8>),
    Terminal(StdoutLock<'static>),
    Jsonl(BufWriter<StdoutLock<'static>>),
    /// The corpus is started with the first input, so a run that fails early leaves an earlier one whole.
    Folder {
        path: PathBuf,
        extension: String,
        seed: u64,
        corpus: Option<Corpus>,
    },
}

#[derive(Serialize)]
struct Record<'a> {
    index: u64,
    mode: Mode,
    #[serde(flatten)]
    content: Content<'a>,
    stage: Stage,
    violates: Option<&'a str>,
    goal: Option<&'a str>,
    #[serde(flatten)]
    expected: Option<Expected<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Content<'a> {
    Text(&'a str),
    Base64(String),
    File(&'a str),
}

#[derive(Serialize)]
enum Expected<'a> {
    #[serde(rename = "expected")]
    Text(&'a str),
    #[serde(rename = "expected_base64")]
    Base64(String),
}

impl Expected<'_> {
    fn of(bytes: &[u8]) -> Expected<'_> {
        let encoded = |_| Expected::Base64(base64::engine::general_purpose::STANDARD.encode(bytes));
        std::str::from_utf8(bytes).map_or_else(encoded, Expected::Text)
    }
}

/// What it takes to make a run's output again.
pub fn provenance(seed: impl Serialize) -> serde_json::Value {
    let arguments: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect();
    serde_json::json!({"version": FORMAT_VERSION, "specgen": env!("CARGO_PKG_VERSION"), "seed": seed, "arguments": arguments})
}

/// A summary as a page, which ends with its provenance.
pub fn page(summary: &Summary<'_>, seed: Option<u64>) -> String {
    let made = specgen::printable(provenance(seed).to_string().as_bytes());
    let made = html_escape::encode_text(&made);
    summary.html().replacen("</html>", &format!("<h2>This run</h2>\n<pre>{made}</pre>\n</html>"), 1)
}

impl OutputFlags {
    pub fn open(&self, mode: Mode, seed: u64, extension: Option<&str>) -> Result<Sink, Failure> {
        if let Some(path) = &self.output {
            files::make_folder(path, self.force)?;
        }
        let extension = extension.map(|extension| format!(".{extension}")).unwrap_or_default();
        report::check_all(&self.report, self.output.as_deref(), |name| {
            corpus::is_taken(name, &extension)
        })?;
        let buffered = || BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let target = match &self.output {
            Some(path) => Target::Folder { path: path.clone(), extension, seed, corpus: None },
            None if self.jsonl => Target::Jsonl(buffered()),
            None if io::stdout().is_terminal() => Target::Terminal(io::stdout().lock()),
            None => Target::Raw(
                buffered(),
                [("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t"), ("\\0", "\0")]
                    .iter()
                    .fold(self.separator.clone(), |text, escape| text.replace(escape.0, escape.1))
                    .into_bytes(),
            ),
        };
        Ok(Sink { mode, target, first: true, flushed: None })
    }
}

impl Sink {
    pub fn is_stdout(&self) -> bool {
        !matches!(self.target, Target::Folder { .. })
    }

    pub fn write(&mut self, sample: &Sample) -> Result<(), Failure> {
        let (mode, first) = (self.mode, std::mem::replace(&mut self.first, false));
        let record = |content| Record {
            index: sample.index,
            mode,
            content,
            stage: sample.stage,
            violates: sample.violates.as_deref(),
            goal: sample.goal.as_deref(),
            expected: sample.expected.as_deref().map(Expected::of),
            version: None,
            seed: None,
        };
        let written = match &mut self.target {
            Target::Raw(out, separator) => out
                .write_all(if first { &[] } else { separator })
                .and_then(|()| out.write_all(&sample.bytes)),
            Target::Terminal(out) => out.write_all(for_terminal(sample).as_bytes()),
            Target::Jsonl(out) => {
                let content = std::str::from_utf8(&sample.bytes).map_or_else(
                    |_| {
                        Content::Base64(
                            base64::engine::general_purpose::STANDARD.encode(&sample.bytes),
                        )
                    },
                    Content::Text,
                );
                serde_json::to_writer(&mut *out, &record(content))
                    .map_err(io::Error::from)
                    .and_then(|()| out.write_all(b"\n"))
            }
            Target::Folder { path, extension, seed, corpus } => {
                let corpus = match corpus {
                    Some(corpus) => corpus,
                    None => corpus.insert(Corpus::start(path, &provenance(*seed))?),
                };
                let name = format!("{:06}{extension}", sample.index);
                let line = serde_json::json!(Record {
                    version: Some(FORMAT_VERSION),
                    seed: Some(*seed),
                    ..record(Content::File(&name))
                });
                return corpus.add(&name, &sample.bytes, sample.expected.as_deref(), &line);
            }
        };
        written.map_err(Failure::io("write the output"))
    }

    /// Keeps a reader from waiting for the buffer to fill where inputs come slowly.
    pub fn flush_when_due(&mut self) -> Result<(), Failure> {
        if self.flushed.is_some_and(|then| then.elapsed() < FLUSH_EVERY) {
            return Ok(());
        }
        self.flush()
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        self.flushed = Some(Instant::now());
        match &mut self.target {
            Target::Raw(out, _) | Target::Jsonl(out) => {
                out.flush().map_err(Failure::io("write the output"))
            }
            _ => Ok(()),
        }
    }
}

fn for_terminal(sample: &Sample) -> String {
    let label = sample
        .violates
        .as_ref()
        .map_or(sample.stage.name().to_owned(), |name| format!("violates {name}"));
    let heading = format!(
        "--- {}: {label}{}",
        sample.index,
        sample.goal.as_ref().map(|goal| format!("; {goal}")).unwrap_or_default()
    );
    let heading = if crate::terminal::color(&io::stdout()) {
        format!("\x1b[2m{heading}\x1b[0m")
    } else {
        heading
    };
    match std::str::from_utf8(&sample.bytes) {
        Ok(text) if !text.contains('\0') => {
            format!(
                "{heading}\n{}\n",
                specgen::printable(text.replace("\r\n", "\n").trim_end_matches('\n').as_bytes())
            )
        }
        _ => format!(
            "{heading}\n({} bytes of binary data; use -o DIR, or redirect the output)\n",
            sample.bytes.len()
        ),
    }
}

//! `specgen run`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::sync_channel;

use clap::Args;
use serde_json::json;
use specgen::{Error, Generator, Sample, Score, Stage, Summary};

use crate::args::one_of;
use crate::findings::{Findings, Kind, Label};
use crate::generate::{self, Common, ModeFlags};
use crate::target::{Answer, Edges, Runner, Supervisor, Target, TargetFlags, Verdict};
use crate::{Failure, Outcome, files, output, parallel, terminal};

/// Feed inputs to a program, and find where it disagrees with the spec, crashes or hangs
#[derive(Args)]
#[command(after_help = "\
Examples:
  specgen run c.spec -n 1000 --target clang
  specgen run xml.spec --mode violate --target xmllint -o findings
  specgen run json.spec --inputs corpus --html report.html -- jq . {}")]
pub struct Run {
    #[command(flatten)]
    mode: ModeFlags,
    /// Feed the files of this folder, labelled by scoring them, in place of generated inputs
    #[arg(long, value_name = "DIR", conflicts_with_all = ["mode", "count", "level", "size", "from", "unique", "only", "side"])]
    inputs: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    target: TargetFlags,
    /// Count the edges of AFL++'s instrumentation [default: if the program itself has it]
    #[arg(long, help_heading = "The program")]
    edges: bool,
    /// Valid inputs, whose edges each input's are measured against
    #[arg(long, value_name = "DIR", help_heading = "The program")]
    seeds: Option<PathBuf>,
    #[command(flatten)]
    results: ResultFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct ResultFlags {
    /// Save findings in this folder [default: a new temporary one]
    #[arg(short = 'o', long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Use a folder that is not empty, adding to what is there
    #[arg(long, requires = "output")]
    force: bool,
    /// The runs of the program that shrinking one finding may take; 0 turns it off
    #[arg(long, value_name = "N", default_value_t = 1000)]
    shrink_runs: u64,
    /// jsonl prints a record for each input
    #[arg(long = "format", value_name = "FORMAT", default_value = "text", value_parser = one_of(&[("text", false), ("jsonl", true)]), action = clap::ArgAction::Set)]
    jsonl: bool,
    /// Write the figures, the findings and the goals to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the summary to this file, as a page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

enum Input {
    Made(Sample),
    File(PathBuf),
}

/// One input, with the word of the spec and that of the program.
struct Trial {
    name: String,
    bytes: Vec<u8>,
    label: Label,
    score: Option<Score>,
    answer: Answer,
}

struct Tally<'s, 't> {
    verdicts: BTreeMap<&'static str, u64>,
    disagreements: u64,
    /// The files that could not be read or scored.
    skipped: u64,
    summary: Summary<'s>,
    edges: Option<Edges>,
    findings: Findings<'t>,
}

const STAGES: [&str; 5] = ["lexical", "syntax", "semantic", "other", "valid"];

impl Run {
    pub fn run(self) -> Outcome {
        let (options, spec) = (self.mode.options(&self.common)?, self.common.load()?);
        let (target, results) = (self.target.require(spec.extension())?, &self.results);
        let listed =
            self.inputs.as_ref().map(|folder| files::of_flag("--inputs", folder)).transpose()?;
        let seeds = self
            .seeds
            .as_ref()
            .map(|folder| files::read_all("--seeds", folder, &self.common.flags))
            .transpose()?;
        results.output.iter().try_for_each(|folder| files::make_folder(folder, results.force))?;
        results
            .report
            .iter()
            .chain(&results.html)
            .try_for_each(|path| files::check_writable(path))?;
        let generator =
            listed.is_none().then(|| self.common.generator(&spec, options.clone())).transpose()?;

        let (supervisor, traced) =
            (Supervisor::new()?, self.edges || seeds.is_some() || target.is_instrumented());
        let mut runner = target.runner(&supervisor, traced)?;
        let mut tally = Tally {
            verdicts: BTreeMap::new(),
            disagreements: 0,
            skipped: 0,
            summary: spec.scorer().summary(),
            edges: traced.then(Edges::default),
            findings: Findings::new(&target, results.output.clone()),
        };
        if let (Some(seeds), Some(edges)) = (seeds, &mut tally.edges) {
            baseline(seeds, &mut runner, edges)?;
        }
        let mut generated = Ok(());
        let fed = std::thread::scope(|scope| {
            let (sender, inputs) = sync_channel(4);
            let (shard, shards) = (options.shard.0 as usize, options.shard.1 as usize);
            let listed: Vec<PathBuf> =
                listed.into_iter().flatten().skip(shard).step_by(shards).collect();
            let total = generator.as_ref().map_or(listed.len() as u64, Generator::expected);
            let (generator, generated) = (&generator, &mut generated);
            scope.spawn(move || {
                let send = |input| {
                    if sender.send(input).is_ok() {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                };
                let _ = listed.into_iter().map(Input::File).try_for_each(send);
                *generated = generator.iter().try_for_each(|generator| {
                    generator.for_each(|sample| send(Input::Made(sample)))
                });
            });
            let bar = terminal::progress(total, results.jsonl);
            let (room, fresh) = (crate::room::Room::default(), || spec.scorer().for_summary());
            let state = || (fresh(), target.runner(&supervisor, traced).map_err(Some));
            let work = |(scorer, runner): &mut (_, Result<Runner<'_>, Option<Failure>>), input| {
                let score = |input: &[u8]| {
                    room.with(input.len(), scorer, fresh, |scorer| scorer.score(input))
                };
                self.trial(
                    score,
                    runner
                        .as_mut()
                        .map_err(|failure| failure.take().unwrap_or(Failure::Interrupted))?,
                    input,
                )
            };
            parallel::in_order(
                inputs.into_iter(),
                parallel::Pool { jobs: options.jobs, backlog: 8 * options.jobs },
                state,
                work,
                |trial| {
                    bar.inc(1);
                    match trial? {
                        Ok(trial) => tally.add(&target, trial, results.jsonl),
                        Err(why) => {
                            bar.suspend(|| terminal::say(why));
                            tally.skipped += 1;
                            Ok(())
                        }
                    }
                },
            )
        });
        let ended =
            fed.and_then(|()| tally.findings.shrink(&spec, &mut runner, results.shrink_runs));
        // What was found so far is reported, however the run ended.
        tally.publish(&target, results, options.seed, generator.as_ref())?;
        ended?;
        let complete = generator.map_or(Ok(true), |generator| {
            generate::conclude(&generator, options.mode, tally.inputs(), generated)
        })?;
        match tally.skipped {
            0 => Ok(complete && tally.findings.list.is_empty()),
            skipped => Err(Failure::Message(format!(
                "{skipped} of the inputs could not be read or scored"
            ))),
        }
    }

    /// The inner error says why this one input is skipped.
    fn trial(
        &self,
        score: impl FnOnce(&[u8]) -> Result<Score, Error>,
        runner: &mut Runner<'_>,
        input: Input,
    ) -> Result<Result<Trial, String>, Failure> {
        let (name, bytes, label, score) = match input {
            Input::Made(Sample { index, bytes, stage, violates, .. }) => {
                let score = score(&bytes).ok();
                (index.to_string(), bytes, Label { stage, violates }, score)
            }
            Input::File(file) => {
                let read = self.common.flags.read(&file).map_err(|why| why.to_string());
                match read
                    .and_then(|bytes| Ok((score(&bytes).map_err(|why| why.to_string())?, bytes)))
                {
                    Ok((score, bytes)) => {
                        (file.to_string_lossy().into_owned(), bytes, label_of(&score), Some(score))
                    }
                    Err(why) => {
                        return Ok(Err(format!("error: skipped {}: {why}", files::shown(&file))));
                    }
                }
            }
        };
        Ok(Ok(Trial { answer: runner.run(&bytes)?, name, bytes, label, score }))
    }
}

fn label_of(score: &Score) -> Label {
    let names: std::collections::BTreeSet<&str> =
        score.violations.iter().map(|violation| violation.constraint.as_str()).collect();
    Label {
        stage: score.stage,
        violates: (!names.is_empty()).then(|| Vec::from_iter(names).join(", ")),
    }
}

/// Notes the edges of the seeds that the program accepts.
fn baseline(
    (names, seeds): (Vec<PathBuf>, Vec<Vec<u8>>),
    runner: &mut Runner<'_>,
    edges: &mut Edges,
) -> Result<(), Failure> {
    let mut accepted = 0;
    for (name, seed) in names.iter().zip(seeds) {
        match runner.run(&seed)? {
            Answer { edges: Some(none), .. } if none.is_empty() => {
                return Err(Failure::Message(
                    "the program reports no edges; --seeds needs one that afl-clang-fast has built"
                        .to_owned(),
                ));
            }
            Answer { verdict: Verdict::Accepted, edges: Some(executed), .. } => {
                edges.add_seed(&executed);
                accepted += 1;
            }
            _ => terminal::say(format!(
                "skipped {}: the program does not accept it",
                files::shown(name)
            )),
        }
    }
    if accepted == 0 {
        Err(Failure::Message("the program accepts none of --seeds".to_owned()))
    } else {
        Ok(())
    }
}

impl Tally<'_, '_> {
    fn inputs(&self) -> u64 {
        self.verdicts.values().sum()
    }

    fn count(&self, verdict: &str) -> u64 {
        self.verdicts.get(verdict).copied().unwrap_or(0)
    }

    fn add(
        &mut self,
        target: &Target,
        Trial { name, bytes, label, score, answer }: Trial,
        jsonl: bool,
    ) -> Result<(), Failure> {
        *self.verdicts.entry(answer.verdict.name()).or_default() += 1;
        score.iter().for_each(|score| self.summary.add("the spec", &name, &bytes, score));
        let stage = match answer.verdict {
            Verdict::Accepted => Some(Stage::Valid),
            Verdict::Rejected(stage) => stage,
            Verdict::Crashed | Verdict::Hung => None,
        };
        self.summary.add_verdict(&target.name(), stage);
        let depth = self
            .edges
            .as_mut()
            .zip(answer.edges.as_ref())
            .map(|(edges, executed)| edges.add(executed));
        let finding = Kind::of(label.stage, answer.verdict);
        if let Some(kind) = finding {
            self.disagreements +=
                u64::from(matches!(kind, Kind::ValidRejected | Kind::InvalidAccepted));
            self.findings.add(kind, &name, &bytes, &label, &answer)?;
        }
        if jsonl {
            let record = json!({
                "input": name, "stage": label.stage, "violates": label.violates,
                "verdict": answer.verdict.name(), "message": answer.message, "finding": finding, "edges": depth,
            });
            terminal::print(&format!("{record}\n"))?;
        }
        Ok(())
    }

    fn publish(
        &self,
        target: &Target,
        flags: &ResultFlags,
        seed: u64,
        generator: Option<&Generator<'_>>,
    ) -> Result<(), Failure> {
        let (crashes, timeouts, duplicates) =
            (self.count("crash"), self.count("timeout"), self.summary.duplicates());
        let verdicts = STAGES
            .into_iter()
            .chain(["crash", "timeout"].into_iter().filter(|verdict| self.count(verdict) > 0));
        let shares: Vec<String> = verdicts
            .map(|verdict| {
                format!(
                    "{:.1}% {verdict}",
                    100.0 * self.count(verdict) as f64 / self.inputs().max(1) as f64
                )
            })
            .collect();
        self.findings.summarise();
        if self.inputs() > 0 {
            terminal::say(format!(
                "{} inputs, by {}: {}",
                self.inputs(),
                specgen::printable(target.name().as_bytes()),
                shares.join(", ")
            ));
            terminal::say(format!(
                "disagreements: {}, crashes: {crashes}, timeouts: {timeouts}, duplicates: {duplicates}",
                self.disagreements
            ));
            self.edges.iter().for_each(terminal::say);
        }
        let mut report = output::provenance(seed);
        report["inputs"] = json!(self.inputs());
        report["stages"] = STAGES.iter().map(|&stage| (stage, self.count(stage))).collect();
        (report["crashes"], report["timeouts"], report["duplicates"]) =
            (json!(crashes), json!(timeouts), json!(duplicates));
        report["disagreements"] = json!(self.disagreements);
        report["edges"] = json!(self.edges.as_ref().map(Edges::json));
        report["findings"] = self.findings.json();
        report["goals"] = json!(generator.map_or(&[][..], Generator::goals));
        flags.report.iter().try_for_each(|path| files::write(path, format!("{report:#}\n")))?;
        flags
            .html
            .iter()
            .try_for_each(|path| files::write(path, output::page(&self.summary, Some(seed))))
    }
}

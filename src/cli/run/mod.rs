//! `specgen run`.

mod campaign;
mod plan;
mod tally;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use clap::Args;
use specgen::{Error, Generator, Options, Sample, Score, Spec};

use crate::args::{self, one_of};
pub use crate::findings::panel::{Panel, Trial};
use crate::findings::{Findings, Label, Origin};
use crate::generate::{self, Common, ModeFlags};
use crate::target::{Answer, Edges, Runner, Supervisor, Target, TargetFlags, Verdict};
use crate::{Failure, Outcome, files, parallel, report, terminal};
use campaign::Campaign;
use plan::Plan;
use tally::Tally;

/// Feed inputs to a program, and find where it disagrees with the spec, crashes or hangs
#[derive(Args)]
#[command(after_help = "\
Examples:
  specgen run c.spec -n 1000 --target clang
  specgen run xml.spec --mode violate --target xmllint -o findings
  specgen run cexec.spec --for 2h --target 'run-gcc flags=-O3' --target run-clang -o hunt
  specgen run json.spec --inputs corpus --html report.html -- jq . {}")]
pub struct Run {
    #[command(flatten)]
    mode: ModeFlags,
    /// Feed the files of this folder, labelled by scoring them, in place of generated inputs
    #[arg(long, value_name = "DIR", conflicts_with_all = ["mode", "count", "level", "size", "from", "unique", "only", "side"])]
    inputs: Option<PathBuf>,
    /// Go on for this long, such as 90s, 15m or 2h. With -o, a later call goes on from where this one stops
    #[arg(long = "for", value_name = "DURATION", conflicts_with_all = ["inputs", "unique"], value_parser = duration)]
    duration: Option<Duration>,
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

/// More inputs than a campaign has time for.
const ENDLESS: u64 = 1 << 48;
/// How often a campaign saves its place, and how often it says so where no bar is shown.
const SAVE_EVERY: Duration = Duration::from_secs(5);
const SAY_EVERY: Duration = Duration::from_secs(60);

fn duration(text: &str) -> Result<Duration, String> {
    args::seconds(text)
        .or_else(|_| humantime::parse_duration(text).map_err(|error| error.to_string()))
}

impl Run {
    pub fn run(self) -> Outcome {
        let (mut options, spec) = (self.mode.options(&self.common)?, self.common.load()?);
        let (targets, results) = (self.target.all(spec.extension())?, &self.results);
        let listed =
            self.inputs.as_ref().map(|folder| files::of_flag("--inputs", folder)).transpose()?;
        let seeds = self
            .seeds
            .as_ref()
            .map(|folder| files::read_all("--seeds", folder, &self.common.flags))
            .transpose()?;
        let mut campaign = self.open_folder(&spec, &mut options, &targets)?;
        let reports = results.report.iter().chain(&results.html);
        report::check_all(reports, results.output.as_deref(), |name| {
            self.duration.is_some() && name.trim_start_matches('.') == campaign::FILE
        })?;
        let generator =
            listed.is_none().then(|| self.common.generator(&spec, options.clone())).transpose()?;

        let (supervisor, traced) =
            (Supervisor::new()?, self.edges || seeds.is_some() || targets[0].is_instrumented());
        let words: Vec<String> =
            std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let call = format!(
            "specgen {}",
            shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
        );
        let origin = Origin { seed: listed.is_none().then_some(options.seed), call };
        let counts = campaign.as_ref().map(|campaign| campaign.counts.clone()).unwrap_or_default();
        let earlier = campaign.as_ref().map(|campaign| campaign.findings.clone());
        let mut tally = Tally {
            spec: &spec,
            panel: Panel::new(&targets, &supervisor, traced)?,
            set_ups: vec![tally::SetUp::Untried; targets.len()],
            counts,
            skipped: 0,
            summary: spec.scorer().summary(),
            edges: traced.then(Edges::default),
            findings: Findings::new(origin, results.output.clone(), earlier),
        };
        if let (Some(seeds), Some(edges)) = (seeds, &mut tally.edges) {
            baseline(seeds, &mut tally.panel.runners[0], edges)?;
        }
        let mut save = |tally: &Tally<'_, '_>| {
            campaign.iter_mut().zip(&results.output).try_for_each(|(campaign, folder)| {
                (campaign.counts, campaign.findings) =
                    (tally.counts.clone(), tally.findings.list.clone());
                campaign.save(folder)
            })
        };
        save(&tally)?;
        let (shard, shards) = (options.shard.0 as usize, options.shard.1 as usize);
        let listed: Vec<PathBuf> =
            listed.into_iter().flatten().skip(shard).step_by(shards).collect();
        let total = generator.as_ref().map_or(listed.len() as u64, Generator::expected);
        let bar = terminal::progress(self.duration.is_none().then_some(total), results.jsonl);
        let (mut saved, mut said) = (Instant::now(), Instant::now());
        let source = Source { listed, generator: generator.as_ref(), jobs: options.jobs };
        let (fed, generated) = self.feed(
            source,
            &spec,
            || Panel::new(&targets, &supervisor, traced),
            |trial| {
                bar.inc(1);
                let known = tally.findings.list.len();
                match trial {
                    Ok(trial) => tally.add(&trial, results.jsonl)?,
                    Err(why) => {
                        bar.suspend(|| terminal::say(why));
                        tally.skipped += 1;
                    }
                }
                if self.duration.is_some() {
                    bar.set_message(tally.live());
                    if bar.is_hidden() && said.elapsed() > SAY_EVERY {
                        terminal::say(tally.live());
                        said = Instant::now();
                    }
                    if tally.findings.list.len() > known || saved.elapsed() > SAVE_EVERY {
                        save(&tally)?;
                        saved = Instant::now();
                    }
                }
                Ok(())
            },
        );
        drop(bar);
        let ended = fed
            .and_then(|()| tally.check_set_ups())
            .and_then(|()| save(&tally))
            .and_then(|()| tally.findings.shrink(&spec, &mut tally.panel, results.shrink_runs));
        // What was found so far is reported, however the run ended.
        save(&tally)?;
        tally.publish(results, options.seed, generator.as_ref())?;
        ended?;
        let complete = generator.map_or(Ok(true), |generator| {
            // A campaign owes no number of inputs.
            let given = if self.duration.is_some() && tally.inputs() > 0 {
                generator.expected()
            } else {
                tally.inputs()
            };
            generate::conclude(&generator, options.mode, given, generated)
        })?;
        match tally.skipped {
            0 => Ok(complete && tally.findings.list.is_empty()),
            skipped => Err(Failure::Message(format!(
                "{skipped} of the inputs could not be read or scored"
            ))),
        }
    }

    /// Makes the folder for findings. For a campaign, sets `options` to go on from where it is.
    fn open_folder(
        &self,
        spec: &Spec,
        options: &mut Options,
        targets: &[Target],
    ) -> Result<Option<Campaign>, Failure> {
        options.count = options.count.or(self.duration.map(|_| ENDLESS));
        let Some(folder) = &self.results.output else { return Ok(None) };
        if self.duration.is_none() {
            return files::make_folder(folder, self.results.force).map(|()| None);
        }
        let plan = Plan::new(&self.common, spec, options, targets);
        let campaign =
            Campaign::open(folder, self.results.force, plan, self.common.seed, options.seed)?;
        (options.seed, options.skip) = (campaign.seed, campaign.counts.verdicts.values().sum());
        Ok(Some(campaign))
    }

    /// Tries the inputs on all threads, and hands the trials to `take` in order. The second result is the generator's.
    fn feed<'t>(
        &self,
        Source { listed, generator, jobs }: Source<'_, '_>,
        spec: &Spec,
        panel: impl Fn() -> Result<Panel<'t>, Failure> + Sync,
        mut take: impl FnMut(Result<Trial, String>) -> Result<(), Failure>,
    ) -> (Result<(), Failure>, Result<(), Error>) {
        let (started, mut generated) = (Instant::now(), Ok(()));
        let fed = std::thread::scope(|scope| {
            let (sender, inputs) = sync_channel(4);
            let generated = &mut generated;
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
            let inputs = inputs.into_iter().take_while(move |_| {
                self.duration.is_none_or(|duration| started.elapsed() < duration)
            });
            let (room, fresh) = (crate::room::Room::default(), || spec.scorer().for_summary());
            let state = || (fresh(), panel().map_err(Some));
            let work = |(scorer, panel): &mut (_, Result<Panel<'t>, Option<Failure>>), input| {
                let panel = panel
                    .as_mut()
                    .map_err(|failure| failure.take().unwrap_or(Failure::Interrupted))?;
                let mut trial = self.label(input, |input| {
                    room.with(input.len(), scorer, fresh, |scorer| scorer.score(input))
                });
                trial.iter_mut().try_for_each(|trial| panel.ask(trial, None)).map(|()| trial)
            };
            parallel::in_order(
                inputs,
                parallel::Pool { jobs, backlog: 8 * jobs },
                state,
                work,
                |trial| take(trial?),
            )
        });
        (fed, generated)
    }

    /// The error says why this one input is skipped.
    fn label(
        &self,
        input: Input,
        score: impl FnOnce(&[u8]) -> Result<Score, Error>,
    ) -> Result<Trial, String> {
        match input {
            Input::Made(Sample { index, bytes, stage, violates, expected, .. }) => {
                let score = score(&bytes).ok();
                Ok(Trial {
                    expected,
                    ..Trial::new(index.to_string(), bytes, Label { stage, violates }, score)
                })
            }
            Input::File(file) => {
                let skipped = |why: &dyn std::fmt::Display| {
                    format!("error: skipped {}: {why}", files::shown(&file))
                };
                let bytes = self.common.flags.read(&file).map_err(|why| skipped(&why))?;
                let score = score(&bytes).map_err(|why| skipped(&why))?;
                Ok(Trial::new(
                    file.to_string_lossy().into_owned(),
                    bytes,
                    label_of(&score),
                    Some(score),
                ))
            }
        }
    }
}

/// Where the inputs of a run come from.
struct Source<'g, 's> {
    listed: Vec<PathBuf>,
    generator: Option<&'g Generator<'s>>,
    jobs: usize,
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

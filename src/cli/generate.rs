//! `specgen gen` and `specgen cover`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use specgen::{
    ChoiceStats, Criterion, Generator, GoalReport, Level, Mode, Options, Side, Spec, Status,
};

use crate::args::{self, SpecFlags, one_of};
use crate::output::{self, OutputFlags};
use crate::{Failure, Outcome, files, terminal};

const MOST_LISTED: usize = 5;

/// Generate inputs
#[derive(Args)]
#[command(after_help = "\
Examples:
  specgen gen xml.spec -n 1000 --size 4k -o corpus
  specgen gen c.spec --mode violate --only declared
  specgen gen csv.spec --mode boundary --side both --format jsonl")]
pub struct Gen {
    #[command(flatten)]
    mode: ModeFlags,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Args)]
pub struct ModeFlags {
    /// The kind of input
    #[arg(long, default_value = "valid", value_parser = one_of(&[("valid", Mode::Valid), ("violate", Mode::Violate), ("boundary", Mode::Boundary)]))]
    mode: Mode,
    /// How many inputs [default: one, or one for each goal]
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<u64>,
    /// What violate mode breaks [default: constraint]
    #[arg(long, value_parser = one_of(&[("constraint", Level::Constraint), ("syntax", Level::Syntax), ("lexical", Level::Lexical)]))]
    level: Option<Level>,
    /// How far boundary mode takes repetitions and recursions that have no bound [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..u64::from(u32::MAX)))]
    max_repeat: Option<u64>,
}

/// Generate a small suite that covers a criterion
#[derive(Args)]
#[command(
    after_help = "Examples:\n  specgen cover date.spec --criterion mcdc --report goals.json\n  specgen cover json.spec --criterion k-path --k 3 -o suite"
)]
pub struct Cover {
    /// What to cover
    #[arg(long, value_parser = one_of(&[
        ("decision", Criterion::Decision), ("condition", Criterion::Condition), ("multi-condition", Criterion::MultiCondition),
        ("mcdc", Criterion::Mcdc), ("limit", Criterion::Limit), ("mutation", Criterion::Mutation), ("k-path", Criterion::KPath),
    ]))]
    criterion: Criterion,
    /// The length of a k-path
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
    k: u8,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Args)]
pub struct Common {
    /// A spec file, or the name of a built-in spec
    pub spec: PathBuf,
    /// The seed [default: a random one, which is printed]
    #[arg(long, value_name = "S")]
    pub seed: Option<u64>,
    /// The mean size to aim for
    #[arg(long, value_name = "BYTES", value_parser = args::bytes)]
    size: Option<u64>,
    /// Draw free characters from this class of a regex, such as '[ -~]', wherever the grammar allows
    #[arg(long, value_name = "CLASS")]
    alphabet: Option<String>,
    /// Mutate and recombine the files of this folder, in place of generating from nothing
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// Leave out repeated inputs
    #[arg(long)]
    unique: bool,
    /// Keep only the goals of this constraint
    #[arg(long, value_name = "CONSTRAINT")]
    only: Vec<String>,
    /// The side of each edge [default: inside for boundary mode, both for cover]
    #[arg(long, value_parser = one_of(&[("inside", Side::Inside), ("outside", Side::Outside), ("both", Side::Both)]))]
    side: Option<Side>,
    /// The number of threads, which does not change the output [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Give only the I-th of every N inputs, counting from 0
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(u64, u64)>,
    #[command(flatten)]
    pub flags: SpecFlags,
}

fn shard(text: &str) -> Result<(u64, u64), String> {
    let parsed =
        text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    parsed
        .filter(|(index, count)| index < count)
        .ok_or_else(|| "expected I/N with I below N, such as 0/4".to_owned())
}

impl Gen {
    pub fn run(self) -> Outcome {
        generate(self.mode.options(&self.common)?, &self.common, &self.output)
    }
}

impl Cover {
    pub fn run(self) -> Outcome {
        let mut options = self.common.options(Mode::Cover);
        (options.criterion, options.k) = (self.criterion, self.k.into());
        generate(options, &self.common, &self.output)
    }
}

impl ModeFlags {
    pub fn options(&self, common: &Common) -> Result<Options, Failure> {
        let misplaced = [
            ("--level", "--mode violate", self.level.is_some() && self.mode != Mode::Violate),
            ("--side", "--mode boundary", common.side.is_some() && self.mode != Mode::Boundary),
            (
                "--only",
                "--mode violate or boundary",
                !common.only.is_empty() && self.mode == Mode::Valid,
            ),
            (
                "--only",
                "--level constraint",
                !common.only.is_empty()
                    && self.level.is_some_and(|level| level != Level::Constraint),
            ),
        ];
        if let Some((flag, needs, _)) = misplaced.iter().find(|check| check.2) {
            return Err(Failure::Message(format!("{flag} needs {needs}")));
        }
        let mut options = common.options(self.mode);
        (options.count, options.level, options.max_repeat) =
            (self.count, self.level.unwrap_or_default(), self.max_repeat);
        Ok(options)
    }
}

impl Common {
    fn options(&self, mode: Mode) -> Options {
        let mut options = Options::new(mode).seed(self.seed.unwrap_or_else(args::any_seed));
        (options.size, options.unique, options.only, options.side) =
            (self.size, self.unique, self.only.clone(), self.side);
        options.alphabet.clone_from(&self.alphabet);
        (options.jobs, options.shard) = (args::jobs(self.jobs), self.shard.unwrap_or((0, 1)));
        options
    }

    pub fn load(&self) -> Result<Spec, Failure> {
        self.flags.load(&self.spec)
    }

    /// Reads the seeds and settles the goals, saying what the caller has yet to know of them.
    pub fn generator<'s>(
        &self,
        spec: &'s Spec,
        mut options: Options,
    ) -> Result<Generator<'s>, Failure> {
        let mut names = Vec::new();
        if let Some(folder) = &self.from {
            (names, options.seeds) = files::read_all("--from", folder, &self.flags)?;
        }
        if self.seed.is_none() {
            terminal::say(format!("seed {}", options.seed));
        }
        let spinner = (options.mode != Mode::Valid).then(|| terminal::spinner("pursuing goals"));
        let generator = spec.generator(options);
        drop(spinner);
        let skipped = match &generator {
            Ok(generator) => generator.skipped_seeds().to_vec(),
            Err(specgen::Error::NoSeeds) => (0..names.len()).collect(),
            Err(_) => Vec::new(),
        };
        skipped.iter().for_each(|&index| {
            terminal::say(format!("skipped {}: it does not parse", files::shown(&names[index])))
        });
        Ok(generator?)
    }
}

fn generate(options: Options, common: &Common, output: &OutputFlags) -> Outcome {
    let (spec, mode, seed) = (common.load()?, options.mode, options.seed);
    let is_counted = mode == Mode::Valid || options.count.is_some();
    let mut sink = output.open(mode, seed, spec.extension())?;
    let generator = common.generator(&spec, options)?;
    let bar = terminal::progress(is_counted.then(|| generator.expected()), sink.is_stdout());
    let (mut given, mut failure, mut pace) = (0, None, output::Pace::default());
    let ended = generator.for_each(|sample| {
        given += 1;
        failure = sink.write(&sample).err();
        if failure.is_none() && pace.is_due() {
            failure = sink.flush_when_due().err();
            bar.set_position(given);
        }
        if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    drop(bar);
    failure.map_or_else(|| sink.flush(), Err)?;
    if let Some(path) = &output.report {
        let mut report = output::provenance(seed);
        report["goals"] = serde_json::json!(generator.goals());
        crate::report::write(path, format!("{report:#}\n"))?;
    }
    report_choices(&generator, output.stats, (mode == Mode::Valid).then_some(given));
    conclude(&generator, mode, given, ended)
}

/// Lists every choice if asked to, and otherwise names those that a long run of `valid` inputs lacks.
fn report_choices(generator: &Generator<'_>, all: bool, valid: Option<u64>) {
    const LONG_RUN: u64 = 1000;
    if all {
        terminal::say(format!("{:>10} {:>10}  choice", "tried", "kept"));
        for ChoiceStats { rule, choice, place, tried, kept, .. } in generator.stats() {
            terminal::say(format!("{tried:>10} {kept:>10}  {rule}: {choice} ({place})"));
        }
    } else if let Some(given @ LONG_RUN..) = valid {
        let missed: Vec<ChoiceStats> =
            generator.stats().into_iter().filter(|choice| choice.missed).collect();
        for ChoiceStats { rule, choice, place, .. } in missed.iter().take(MOST_LISTED) {
            terminal::say(format!(
                "warning: none of {given} inputs has {choice} in {rule} ({place})"
            ));
        }
        if missed.len() > MOST_LISTED {
            terminal::say(format!(
                "and {} more (--stats lists them all)",
                missed.len() - MOST_LISTED
            ));
        }
    }
}

/// Says what became of the goals, and whether all the inputs that were asked for were given.
pub fn conclude(
    generator: &Generator<'_>,
    mode: Mode,
    given: u64,
    ended: Result<(), specgen::Error>,
) -> Outcome {
    if mode != Mode::Valid {
        summarise(generator.goals());
    }
    ended
        .as_ref()
        .err()
        .and_then(|error| generator.diagnose(error))
        .into_iter()
        .for_each(terminal::say);
    ended?;
    generator
        .size_warning()
        .into_iter()
        .for_each(|warning| terminal::say(format!("warning: {warning}")));
    if given < generator.expected() {
        let why =
            if given == 0 { "no goal was reached" } else { "no more different ones were found" };
        terminal::say(format!("only {given} of {} inputs: {why}", generator.expected()));
    }
    Ok(given == generator.expected()
        && (mode == Mode::Valid
            || generator.goals().iter().any(|goal| goal.status == Status::Reached)))
}

fn summarise(goals: &[GoalReport]) {
    let with = |status| goals.iter().filter(move |goal| goal.status == status);
    let [reached, infeasible, unknown] =
        [Status::Reached, Status::Infeasible, Status::Unknown].map(|status| with(status).count());
    let line = |goal: &GoalReport| {
        format!("{}; {}", goal.goal, goal.reason.as_deref().unwrap_or_default())
    };
    // That a constraint has no input at all matters most.
    let has_input =
        |goal: &&GoalReport| with(Status::Reached).any(|other| other.constraint == goal.constraint);
    if let Some(goal) = with(Status::Infeasible).min_by_key(has_input) {
        let others =
            if infeasible > 1 { format!(" (and {} more)", infeasible - 1) } else { String::new() };
        terminal::say(format!("infeasible: {}{others}", line(goal)));
    }
    with(Status::Unknown)
        .take(MOST_LISTED)
        .for_each(|goal| terminal::say(format!("unknown: {}", line(goal))));
    let more =
        if infeasible > 1 || unknown > MOST_LISTED { " (--report lists them all)" } else { "" };
    terminal::say(format!(
        "{} goals: {reached} reached, {infeasible} infeasible, {unknown} unknown{more}",
        goals.len()
    ));
}

//! Generating inputs: the public face of the modes, and the stream of samples.

mod aim;
mod aiming;
pub mod compiled;
mod confirm;
mod diagnose;
mod edit;
mod engines;
mod goals;
mod listing;
mod options;
mod policy;
mod pursue;
mod search;
mod searched;
mod settle;
mod size;
mod source;
mod stats;
mod stream;
mod tally;
mod worker;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;

use crate::compiled::Shortfall;
use crate::error::Error;
use crate::ir::{ConstraintId, Limit};
use crate::plan::Proof;
use crate::random::Random;
use crate::score::Stage;
use crate::spec::Spec;
use edit::corpus::{Corpus, Seed};
pub use options::{Criterion, Level, Mode, Options, Side};
use policy::{ATTEMPTS, CHOOSY, EVASIVE, WORK};
use settle::{Entry, Settled};
pub use source::Source;
pub use stats::ChoiceStats;
pub use stream::Samples;
use worker::{Made, Worker};

/// A run of one spec with one set of options. Each input depends only on those and on its index.
pub struct Generator<'s> {
    spec: &'s Spec,
    options: Options,
    entries: Vec<Entry>,
    /// The order in which the goals are pursued. The reserves, which come last, are not in it.
    order: Vec<usize>,
    engines: engines::Engines,
    settled: OnceLock<Settled>,
    reports: OnceLock<Vec<GoalReport>>,
    corpus: Option<Arc<Corpus>>,
    skipped: Vec<usize>,

    refutation: OnceLock<Option<Vec<String>>>,
    whole_language: OnceLock<Option<Vec<Made>>>,
    tally: Arc<Mutex<tally::Tally>>,
}

/// One generated input, and its label.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// Its position in the stream of all shards.
    pub index: u64,
    /// The input.
    pub bytes: Vec<u8>,
    /// The stage that scoring gives it.
    pub stage: Stage,
    /// The one constraint that it violates, if its stage is semantic.
    pub violates: Option<String>,
    /// The goal that it was made for.
    pub goal: Option<String>,
    /// If it is valid: the output that the spec expects of it, if it states one.
    pub expected: Option<Vec<u8>>,
}

/// What became of one goal.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct GoalReport {
    /// The goal, in words.
    pub goal: String,
    /// The constraint that it belongs to.
    pub constraint: Option<String>,
    /// Whether it was reached.
    pub status: Status,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The end of the search for a goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// An input reaches it.
    Reached,
    /// It is proved that none can.
    Infeasible,
    /// The budget was spent.
    Unknown,
}

impl<'s> Generator<'s> {
    pub(crate) fn new(spec: &'s Spec, options: Options) -> Result<Generator<'s>, Error> {
        let generator = Generator::unsettled(spec, options)?;
        if generator.options.mode != Mode::Valid
            && generator.reached(&mut generator.worker(), 0).is_none()
            && let Some(conflict) = generator.refutation()
        {
            return Err(Error::Unsatisfiable(conflict.clone()));
        }
        Ok(generator)
    }

    /// One whose goals are listed, but not yet pursued.
    fn unsettled(spec: &'s Spec, mut options: Options) -> Result<Generator<'s>, Error> {
        let program = &spec.program;
        if options.shard.0 >= options.shard.1 {
            return Err(Error::Usage(format!(
                "there is no shard {} of {}: they count from 0",
                options.shard.0, options.shard.1
            )));
        } else if options.size.is_some_and(|size| size > program.limits.size())
            || program.rule(program.root).drawn.min > program.limits.size()
        {
            return Err(Limit::Size.into());
        }
        let mut goals = goals::list(&spec.plan, &options)?;
        goals.sort_by_key(|goal| goal.is_reserve);
        let entries: Vec<Entry> = goals.into_iter().map(Entry::new).collect();
        let inputs = std::mem::take(&mut options.seeds);
        let seeds = crate::parallel::in_parallel(
            inputs.iter(),
            options.jobs,
            || spec.general_scorer(),
            |scorer, input| Seed::parse(scorer, input),
        );
        let skipped: Vec<usize> =
            (0..seeds.len()).filter(|&index| seeds[index].is_none()).collect();
        let parsed = seeds.len() - skipped.len();
        if parsed == 0 && !seeds.is_empty() {
            return Err(Error::NoSeeds);
        }
        let corpus = (parsed > 0)
            .then(|| Arc::new(Corpus::new(program, seeds.into_iter().flatten().collect(), parsed)));
        Ok(Generator {
            spec,
            options,
            order: settle::interleaved(&entries),
            entries,
            corpus,
            skipped,
            engines: Default::default(),
            settled: OnceLock::new(),
            reports: OnceLock::new(),
            refutation: OnceLock::new(),
            whole_language: OnceLock::new(),
            tally: Arc::new(Mutex::new(tally::Tally::new(program))),
        })
    }

    /// The goals of the mode, and what became of each. Those that no input has needed yet are pursued now.
    pub fn goals(&self) -> &[GoalReport] {
        self.reports.get_or_init(|| self.report())
    }

    /// The positions in [`Options::seeds`] of those that do not parse, and so are not used.
    pub fn skipped_seeds(&self) -> &[usize] {
        &self.skipped
    }

    /// How many inputs this shard is to give. Without [`Options::count`], that takes pursuing every goal.
    pub fn expected(&self) -> u64 {
        let (shard, shards) = self.options.shard;
        self.total().saturating_sub(shard).div_ceil(shards).saturating_sub(self.options.skip)
    }

    fn total(&self) -> u64 {
        let is_valid = self.options.mode == Mode::Valid;
        self.options
            .count
            .unwrap_or_else(|| if is_valid { 1 } else { self.settled().reached.len() as u64 })
    }

    /// The inputs, made one by one on the calling thread. They end after an error, and early if
    /// there are no more different ones or no goal was reached.
    pub fn samples(&self) -> Samples<'_> {
        Samples::new(self)
    }

    fn worker(&self) -> Worker<'_> {
        let mut worker = Worker::new(self.spec, self.options.size);
        (worker.corpus, worker.total) = (self.corpus.clone(), Some(self.tally.clone()));
        worker.uses_solver = self.options.uses_solver;
        worker
    }

    #[inline(always)]
    fn nth<'w>(&'w self, worker: &mut Worker<'w>, index: u64) -> Result<Sample, Error> {
        match (self.options.mode != Mode::Valid).then(|| self.reached(worker, index)).flatten() {
            Some(first) => Ok(self.label(index, self.recall(worker, first)?, Some(first.goal))),
            None => self.sample(worker, index, &|attempt| {
                Random::new(self.options.seed, &[index, attempt])
            }),
        }
    }

    #[inline(always)]
    fn sample<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: u64,
        random: &dyn Fn(u64) -> Random,
    ) -> Result<Sample, Error> {
        if self.options.mode == Mode::Valid {
            return Ok(self.label(index, self.valid(worker, random)?, None));
        }
        let all = &self.settled().reached;
        let reached =
            all.get((index % all.len().max(1) as u64) as usize).ok_or(Error::GaveUp(Vec::new()))?;
        Ok(self.label(index, self.repeat(worker, reached, random)?, Some(reached.goal)))
    }

    #[inline(always)]
    fn valid<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        random: &dyn Fn(u64) -> Random,
    ) -> Result<Made, Error> {
        worker.compiled(random).map_or_else(|| self.searched(worker, random), Ok)
    }

    /// A valid input from the search.
    #[inline(never)]
    fn searched<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        random: &dyn Fn(u64) -> Random,
    ) -> Result<Made, Error> {
        let (mut limits, start, budget) =
            (0, worker.spent, |usual| self.spec.program.limits.budget(usual));
        let most = budget(WORK.saturating_add(self.options.size.unwrap_or(0).saturating_mul(2000)));
        let sizes = self.spec.program.rule(self.spec.program.root).drawn;
        let least = sizes.min
            + worker.size.bytes.min(sizes.max / 2).saturating_sub(sizes.min) / (2 * EVASIVE.1);
        let is_choosy = worker.corpus.is_none() && !random(u64::MAX).percent(CHOOSY.2);
        worker.take_obstacles();
        worker.scatters = worker.corpus.is_none()
            && matches!(self.spec.compiled().shortfall, Some(Shortfall::Uneven | Shortfall::Dull));
        for attempt in 0..budget(ATTEMPTS) {
            // Attempts that each go a long way are few.
            if attempt > 8 && worker.spent - start > most {
                break;
            }
            // What is nearly empty is easily right, so it would take the place of all else.
            let is_choosy = is_choosy && attempt < CHOOSY.0 && worker.spent - start < CHOOSY.1;
            worker.least = if is_choosy { least } else { 0 };
            let made = worker.search_valid(random(attempt), attempt);
            worker.least = 0;
            match made {
                Ok(Some(made)) => return Ok(made),
                Err(limit) if limits + 1 == budget(ATTEMPTS).min(3) => return Err(limit.into()),
                Err(_) => limits += 1,
                Ok(None)
                    if attempt >= 2
                        && let Some(conflict) = self.refutation() =>
                {
                    return Err(Error::Unsatisfiable(conflict.clone()));
                }
                Ok(None) if attempt == 20 && self.whole_language(worker).is_some() => break,
                Ok(None) => {}
            }
        }
        match self.whole_language(worker) {
            Some(valid) => random(0).pick(valid).cloned().ok_or_else(|| {
                Error::Unsatisfiable(self.spec.constraints().map(String::from).collect())
            }),
            None => Err(Error::GaveUp(self.blamed(&worker.take_obstacles()))),
        }
    }

    /// The constraints that conflict, if it is proved that no input is valid.
    fn refutation(&self) -> Option<&Vec<String>> {
        let names = |core: Vec<ConstraintId>| {
            core.into_iter().map(|id| self.spec.program.constraint_name(id).to_owned()).collect()
        };
        self.refutation
            .get_or_init(|| {
                if let Proof::Impossible(core) = self.spec.plan.refute(None, false) {
                    Some(names(core))
                } else {
                    None
                }
            })
            .as_ref()
    }

    #[inline(always)]
    fn label(&self, index: u64, made: Made, goal: Option<usize>) -> Sample {
        let violates = made.violates.map(|id| self.spec.program.constraint_name(id).to_owned());
        Sample {
            index,
            bytes: made.bytes,
            stage: made.stage,
            expected: made.expected,
            violates,
            goal: goal.map(|goal| self.known(goal).name.clone()),
        }
    }
}

impl Spec {
    /// Prepares to generate. In a mode with goals, each is pursued when its input is first needed.
    pub fn generator(&self, options: Options) -> Result<Generator<'_>, Error> {
        let spec = options.alphabet.as_ref().map_or(Ok(self), |class| self.narrowed_to(class))?;
        Generator::new(spec, options)
    }

    /// Makes `input` as small as it can while `test` stays true of it and it keeps its label: its
    /// stage, and the constraints that it violates. Lengths and checksums are computed again along
    /// the way. `test` is not asked about `input` itself, and ends the search early by breaking.
    ///
    /// ```
    /// use std::ops::ControlFlow::Continue;
    ///
    /// let spec = specgen::Spec::parse(r#"start = n:r"[0-9]+" ":" s:r"[a-z]*" where { require size: int(n) == len(s); };"#)?;
    /// assert_eq!(spec.shrink(b"12:thequickfoxy", |input| Continue(input.contains(&b'q')))?, b"1:q");
    /// # Ok::<(), specgen::Error>(())
    /// ```
    pub fn shrink(
        &self,
        input: &[u8],
        mut test: impl FnMut(&[u8]) -> ControlFlow<(), bool>,
    ) -> Result<Vec<u8>, Error> {
        Ok(edit::shrink::shrink(self, input, &mut test)?)
    }
}

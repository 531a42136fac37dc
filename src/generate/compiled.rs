//! Valid inputs from the compiled engine, and whether a spec is better left to the interpreter.

use rustc_hash::FxHashMap;
use specgen_engine::{Engine, Record, Runner, Size};

use super::options::Engines;
use super::policy::{COMPILED_WORK, EVASIVE, EVEN, SHORT, STARVED, TRIAL, TRIAL_BYTES};
use super::worker::{Made, Worker};
use crate::random::Random;
use crate::spec::Spec;

/// A spec's engine, and why it is not used if it is not.
pub struct Compiled {
    pub engine: Option<Engine>,
    pub shortfall: Option<&'static str>,
}

impl Compiled {
    pub fn new(spec: &Spec) -> Compiled {
        match Engine::new(spec.program.clone(), Worker::size(spec, None), &[]) {
            Some(engine) => Compiled { shortfall: shortfall(spec, &engine), engine: Some(engine) },
            None => {
                Compiled { engine: None, shortfall: Some("it needs too many specialised rules") }
            }
        }
    }

    /// That of the pilot's inputs.
    fn mean_size(&self) -> u64 {
        self.engine.as_ref().map(Engine::pilot).map_or(0, Record::mean_size)
    }

    pub fn runner(&self, size: Size) -> Option<Runner<'_>> {
        let is_used = |engine: &&Engine| self.shortfall.is_none() && engine.scales_to(size.bytes);
        self.engine.as_ref().filter(is_used).map(|engine| engine.runner(size))
    }
}

/// Where the pilot has not done plainly well, the interpreter makes a few inputs to compare it with.
/// Both count steps and never time, so the choice is always the same.
pub fn shortfall(spec: &Spec, engine: &Engine) -> Option<&'static str> {
    let (pilot, size) = (engine.pilot(), Worker::size(spec, None));
    if 6 * pilot.inputs < pilot.attempts {
        return Some("its steps seldom reach the end of an input");
    } else if 2 * pilot.distinct_inputs < pilot.inputs
        && !spec.program.constraints.is_empty()
        && is_duller(spec, engine)
    {
        return Some("its steps make few different inputs");
    }
    let (mean, starved) = (pilot.mean_size(), engine.starved());
    let is_small = 100 * mean
        < SHORT * size.bytes.min(spec.program.rule(spec.program.root).drawn.max).min(pilot.size);
    let is_wasteful = pilot.work > 2 * pilot.bytes;
    if !is_wasteful && starved.is_empty() && !is_small {
        return None;
    }
    let mut worker =
        Worker::new(spec, size.is_asked.then_some(pilot.size), Engines::default(), None);
    let mut work = 0;
    for index in 0..4 * TRIAL.0 {
        let tally = &worker.cx.record.tally;
        if work > TRIAL.1 || tally.inputs == TRIAL.0 || tally.bytes > TRIAL_BYTES {
            break;
        }
        let _ = worker.attempt(None, Random::new(0, &[index]), 0);
        work += worker.cx.expense();
    }
    let tally = &worker.cx.record.tally;
    let lost = starved.iter().map(|&id| tally.kept[id]).sum::<u64>();
    if 100 * lost > STARVED * tally.kept.iter().sum::<u64>() {
        Some("its steps hardly ever keep some common alternatives")
    } else if tally.inputs > 0 && falls_short(engine, tally.bytes / tally.inputs, mean) {
        Some("its steps cut inputs short")
    } else if is_wasteful && pilot.work * tally.bytes > COMPILED_WORK * work * pilot.bytes {
        Some("its steps waste more work than the interpreter's search")
    } else {
        None
    }
}

/// Whether the engine keeps to a few of its inputs, or the interpreter soon makes another.
fn is_duller(spec: &Spec, engine: &Engine) -> bool {
    let (mut runner, mut ours) = (engine.runner(Worker::size(spec, None)), FxHashMap::default());
    for random in (0..EVEN.0).map(|index| Random::new(0, &[index])) {
        if let Some(input) = runner.attempt(random, 0) {
            *ours.entry(input.bytes.to_vec()).or_insert(0) += 1;
        }
    }
    if ours.values().any(|&count| count > EVEN.1) {
        return true;
    }
    let (mut worker, mut work) = (Worker::new(spec, None, Engines::default(), None), 0);
    for index in 0..TRIAL.0 {
        let made = worker.attempt(None, Random::new(0, &[index]), 0).ok().flatten();
        work += worker.cx.expense();
        if made.is_some_and(|made| !ours.contains_key(&made.bytes)) {
            return true;
        } else if work > TRIAL.1 {
            break;
        }
    }
    false
}

/// Whether inputs stay well below the interpreter's `usual` size, even where that is asked for.
fn falls_short(engine: &Engine, usual: u64, mean: u64) -> bool {
    let is_short = |mean: u64| 100 * mean < SHORT * usual;
    is_short(mean) && {
        let mut runner = engine.runner(Size { bytes: usual, is_asked: true });
        let length = |index| Some(runner.attempt(Random::new(0, &[index]), 0)?.bytes.len() as u64);
        let lengths: Vec<u64> = (0..2 * TRIAL.0).filter_map(length).collect();
        is_short(lengths.iter().sum::<u64>() / lengths.len().max(1) as u64)
    }
}

impl Worker<'_> {
    /// A valid input from the compiled engine. None if that gives up, or is not used.
    #[inline(always)]
    pub fn compiled(&mut self, random: &dyn Fn(u64) -> Random) -> Option<Made> {
        if self.corpus.is_some() || !self.cx.settings.engines.construction {
            return None;
        }
        let (spec, size) = (self.spec, self.size);
        self.runner.get_or_insert_with(|| spec.compiled().runner(size).map(Box::new)).as_ref()?;
        let mut attempts = 0..spec.program.limits.budget(Runner::ATTEMPTS).min(64);
        let made = attempts.find_map(|attempt| {
            let input = self.runner.as_mut()?.as_mut()?.attempt(random(attempt), attempt)?;
            let (bytes, proof) = (input.bytes.to_vec(), input.is_sure.then_some(input.expected));
            // What is nearly empty never fails, so it would take the place of all that does.
            let is_evasive = (1..=EVASIVE.0).contains(&attempt)
                && bytes.len() as u64 * EVASIVE.1 < size.bytes.min(spec.compiled().mean_size());
            let judged = (!is_evasive).then(|| self.expected_of_valid(&bytes, proof));
            let Some(Ok(Some(expected))) = judged else {
                self.runner.as_mut()?.as_mut()?.discard();
                return None;
            };
            Some(Made::valid(bytes, expected))
        })?;
        self.cx.record.count(made.bytes.len());
        Some(made)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        for runner in self.runner.iter().chain(&self.goal_runners).flatten() {
            self.cx.record.tally.absorb(runner);
        }
    }
}

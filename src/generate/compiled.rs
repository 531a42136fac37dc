//! Valid inputs from the compiled engine, and whether a spec is better left to the interpreter.

use rustc_hash::FxHashMap;
use specgen_engine::{Engine, Record, Runner, Size};

use super::options::Engines;
use super::policy::{EVASIVE, EVEN, SELDOM, TRIAL};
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

/// Only steps are counted and never time, so the choice is always the same.
pub fn shortfall(spec: &Spec, engine: &Engine) -> Option<&'static str> {
    let pilot = engine.pilot();
    let is_dull = 2 * pilot.distinct_inputs < pilot.inputs && !spec.program.constraints.is_empty();
    if SELDOM * pilot.inputs < pilot.attempts {
        Some("its steps seldom reach the end of an input")
    } else if is_dull && is_duller(spec, engine) {
        Some("its steps make few different inputs")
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
    if ours.len() > 1 && ours.values().any(|&count| count > EVEN.1) {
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

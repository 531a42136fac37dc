//! Valid inputs from the compiled steps, and whether a spec is better left to search.

use rustc_hash::FxHashMap;
use specgen_compile::{Engine, Purpose, Record, Runner, Size};

use super::policy::{EVASIVE, EVEN, SELDOM, TRIAL};
use super::size::mean_size;
use super::worker::{Made, Worker};
use crate::compiled::{Compiled, Shortfall};
use crate::ir::{ElemId, Element, Kind, Program};
use crate::random::Random;
use crate::spec::Spec;

impl Spec {
    /// How each constraint is met, and the steps that its alternative is compiled to, in words.
    pub fn explain(&self) -> String {
        self.explanation(None)
    }

    /// The same, or `only` for one constraint.
    pub(crate) fn explanation(&self, only: Option<&str>) -> String {
        let Compiled { engine, shortfall } = self.compiled();
        let steps = engine.as_ref().map(|engine| engine.explain(only)).unwrap_or_default();
        match shortfall {
            None => steps,
            Some(why) => format!(
                "{steps}\nEach input is left to search, since {why}. That starts from what the steps make, and mends what their tests refuse.\n"
            ),
        }
    }

    /// It is compiled when it is first needed.
    pub(crate) fn compiled(&self) -> &Compiled {
        self.compiled.get_or_init(|| Compiled::new(self))
    }

    /// The same for the engine that can make and revise drafts.
    pub(crate) fn editable(&self) -> Option<&Engine> {
        self.editable.get_or_init(|| Compiled::editable(self)).as_ref()
    }
}

impl Compiled {
    pub fn new(spec: &Spec) -> Compiled {
        match Engine::new(spec.program.clone(), mean_size(spec, None), &[], Purpose::Inputs) {
            Some(engine) => Compiled { shortfall: shortfall(spec, &engine), engine: Some(engine) },
            None => Compiled { engine: None, shortfall: Some(Shortfall::TooLarge) },
        }
    }

    /// The engine that a search for valid inputs runs on. None if the spec is too large to compile.
    pub fn editable(spec: &Spec) -> Option<Engine> {
        Engine::new(spec.program.clone(), mean_size(spec, None), &[], Purpose::Drafts)
    }

    /// That of the pilot's inputs.
    fn mean_size(&self) -> u64 {
        self.engine.as_ref().map(Engine::pilot).map_or(0, Record::mean_size)
    }

    pub fn runner(&self, size: Size) -> Option<Runner<'_>> {
        self.engine.as_ref().filter(|_| self.shortfall.is_none()).map(|engine| engine.runner(size))
    }
}

/// Only steps are counted and never time, so the choice is always the same.
pub fn shortfall(spec: &Spec, engine: &Engine) -> Option<Shortfall> {
    let pilot = engine.pilot();
    if SELDOM * pilot.inputs < pilot.attempts {
        return Some(Shortfall::Seldom);
    } else if 4 * pilot.distinct_inputs >= 3 * pilot.inputs || spec.program.constraints.is_empty() {
        return None;
    }
    let (mut runner, mut ours) = (engine.runner(mean_size(spec, None)), FxHashMap::default());
    let attempts = EVEN.0.min(EVEN.2 * pilot.attempts / pilot.work.max(1));
    for random in (0..attempts).map(|index| Random::new(0, &[index])) {
        if let Some(input) = runner.attempt(random, 0) {
            *ours.entry(input.bytes.to_vec()).or_insert(0) += 1;
        }
    }
    let (most, all) = (ours.values().copied().max().unwrap_or(0), ours.values().sum::<u64>());
    if 2 * ours.len() as u64 >= all {
        return None;
    } else if 100 * most * ours.len() as u64 > EVEN.1 * all && !has_weights(&spec.program) {
        return Some(Shortfall::Uneven);
    }
    let mut worker = Worker::new(spec, None);
    worker.uses_solver = false;
    let is_new = |index| {
        let made =
            (worker.spent <= TRIAL.1).then(|| worker.search_valid(Random::new(0, &[index]), 0));
        matches!(made, Some(Ok(Some(made))) if !ours.contains_key(&made.bytes))
    };
    (0..TRIAL.0).any(is_new).then_some(Shortfall::Dull)
}

fn has_weights(program: &Program) -> bool {
    let is_uneven =
        |own: &Element| matches!(&own.kind, Kind::Choice(all) if all.iter().any(|it| it.0 > 1));
    program.reachable_alts().any(|own| own.1.weight.is_some_and(|weight| weight > 0))
        || ElemId::all()
            .zip(&program.elements)
            .any(|own| program.is_generated(own.0) && is_uneven(own.1))
}

impl Worker<'_> {
    /// A valid input from the compiled steps. None if they give up, or are not used.
    #[inline(always)]
    pub fn compiled(&mut self, random: &dyn Fn(u64) -> Random) -> Option<Made> {
        if self.corpus.is_some() {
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
        self.count(made.bytes.len());
        Some(made)
    }
}

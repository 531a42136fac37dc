//! The programs of a run, each asked about the same input.

use specgen::{Mode, Options, Score, Spec};

use super::{Case, Label, Said};
use crate::Failure;
use crate::target::{Answer, Runner, Supervisor, Target, Verdict};

/// One input, with the word of the spec and that of the programs.
pub struct Trial {
    pub name: String,
    pub bytes: Vec<u8>,
    pub label: Label,
    pub score: Option<Score>,
    pub expected: Option<Vec<u8>>,
    /// One for each target. None where it was not asked.
    pub answers: Vec<Option<Answer>>,
}

pub struct Panel<'t> {
    pub targets: &'t [Target],
    pub runners: Vec<Runner<'t>>,
}

/// How many valid inputs a program must turn away, all for one reason, to count as broken.
const PROBES: u64 = 30;

impl Trial {
    pub fn new(name: String, bytes: Vec<u8>, label: Label, score: Option<Score>) -> Trial {
        let expected = score.as_ref().and_then(|score| score.expected.clone());
        Trial { name, bytes, label, score, expected, answers: Vec::new() }
    }
}

impl<'t> Panel<'t> {
    /// With `traced`, the first target's answers carry its edges.
    pub fn new(
        targets: &'t [Target],
        supervisor: &'t Supervisor,
        traced: bool,
    ) -> Result<Panel<'t>, Failure> {
        let runners = targets
            .iter()
            .enumerate()
            .map(|(at, target)| target.runner(supervisor, traced && at == 0));
        Ok(Panel { targets, runners: runners.collect::<Result<_, _>>()? })
    }

    /// Gets the answers that the trial lacks: of the targets with these `names`, or of all.
    pub fn ask(&mut self, trial: &mut Trial, names: Option<&[String]>) -> Result<(), Failure> {
        let is_compared = trial.expected.is_some() || self.targets.len() > 1;
        trial.answers.resize_with(self.targets.len(), || None);
        for ((target, runner), answer) in
            self.targets.iter().zip(&mut self.runners).zip(&mut trial.answers)
        {
            if answer.is_none()
                && names.is_none_or(|names| names.iter().any(|name| name == target.name()))
            {
                *answer = Some(runner.run_with(&trial.bytes, is_compared && target.compares)?);
            }
        }
        Ok(())
    }

    pub fn said<'a>(&'a self, trial: &'a Trial) -> Vec<Said<'a>> {
        let pairs = self.targets.iter().zip(&trial.answers);
        pairs.filter_map(|(target, answer)| Some((target, answer.as_ref()?))).collect()
    }

    pub fn cases(&self, trial: &Trial) -> Vec<Case> {
        super::cases(trial.label.stage, trial.expected.as_deref(), &self.said(trial))
    }

    pub fn version(&self, target: &Target) -> Option<&str> {
        self.runners[self.targets.iter().position(|own| std::ptr::eq(own, target))?].version()
    }

    /// Fails if a target that has given this `message` gives it for valid inputs of all sizes too.
    pub fn check_set_up(
        &mut self,
        target: usize,
        message: &str,
        spec: &Spec,
    ) -> Result<(), Failure> {
        for probe in 0..PROBES {
            let mut options = Options::new(Mode::Valid).seed(probe);
            options.size = (probe % 2 == 0).then_some(1);
            let sample =
                spec.generator(options).ok().and_then(|generator| generator.samples().next()?.ok());
            let Some(sample) = sample else { return Ok(()) };
            let answer = self.runners[target].run(&sample.bytes)?;
            if !matches!(answer.verdict, Verdict::Rejected(_))
                || super::gist(&answer.message) != super::gist(message)
            {
                return Ok(());
            }
        }
        Err(Failure::Message(format!(
            "the set-up is broken: `{}` fails on every input, {PROBES} valid ones included, with: {message}",
            self.targets[target].name()
        )))
    }
}

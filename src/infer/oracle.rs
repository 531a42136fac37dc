//! Testing the chosen constraints against a program. Its answers become new samples.

use std::ops::ControlFlow;

use super::filter::with_constant;
use super::{Candidate, Learner};
use crate::error::Error;
use crate::generate::{Mode, Options};

/// Says whether a program accepts an input, or ends the questions.
pub type Ask<'a> = &'a mut dyn FnMut(&[u8]) -> ControlFlow<(), bool>;

pub struct Oracle<'a> {
    ask: Ask<'a>,
    /// The questions that may still be asked.
    left: u64,
}

const ROUNDS: u64 = 5;
/// The inputs behind each share that is reported, and behind each test of a constraint.
const MEASURED: u64 = 100;
const VIOLATIONS: u64 = 6;

impl<'a> Oracle<'a> {
    pub fn new(ask: Ask<'a>, budget: u64) -> Oracle<'a> {
        Oracle { ask, left: budget }
    }

    fn accepts(&mut self, input: &[u8]) -> Option<bool> {
        self.left = self.left.checked_sub(1)?;
        let answer = (self.ask)(input).continue_value();
        self.left = answer.map_or(0, |_| self.left);
        answer
    }
}

impl Learner<'_> {
    /// Learns, tests, and learns again from the answers. Gives the share of generated inputs that the
    /// program accepts, before and after.
    pub(super) fn learn_from(
        &mut self,
        oracle: &mut Oracle<'_>,
    ) -> Result<Option<(f64, f64)>, Error> {
        let accepted = self
            .valid
            .iter()
            .take(5)
            .filter_map(|sample| oracle.accepts(sample))
            .reduce(|a, b| a || b);
        if accepted == Some(false) {
            return Err(Error::Usage("the program accepts none of the first valid samples; it must exit 0 on a valid input".to_owned()));
        }
        let size = MEASURED.min(oracle.left / 4);
        let before = self.measure(oracle, 0, size)?;
        let mut after = None;
        for round in 1..=ROUNDS {
            self.learn()?;
            // What is kept back pays for measuring the result.
            let kept = oracle.left.min(size);
            oracle.left -= kept;
            let refuted = self.test_each(oracle, round)?;
            oracle.left += kept;
            let earlier = after.or(before);
            after = self.measure(oracle, round, size)?.or(after);
            let is_stuck = round > 1 && after <= earlier;
            if !refuted && after == Some(1.0) || is_stuck || oracle.left < 3 * size.max(1) {
                break;
            }
        }
        Ok(before.zip(after))
    }

    fn generate(&self, mut options: Options, round: u64) -> Result<Vec<Vec<u8>>, Error> {
        (options.seed, options.size, options.jobs) =
            (self.seed ^ round << 56, Some(self.mean_size() as u64), self.jobs);
        let spec = self.draft.compile(&self.statements(), 30)?;
        Ok(spec.generator(options).map_or(Vec::new(), |generator| {
            generator.samples().flatten().map(|sample| sample.bytes).collect()
        }))
    }

    /// The share of valid inputs that the program accepts. Each becomes a sample, of one kind or the other.
    fn measure(
        &mut self,
        oracle: &mut Oracle<'_>,
        round: u64,
        count: u64,
    ) -> Result<Option<f64>, Error> {
        let inputs = self.generate(Options::new(Mode::Valid).count(count), round)?;
        let answers: Vec<(bool, Vec<u8>)> =
            inputs.into_iter().map_while(|input| Some((oracle.accepts(&input)?, input))).collect();
        let share = (!answers.is_empty()).then(|| {
            answers.iter().filter(|answer| answer.0).count() as f64 / answers.len() as f64
        });
        answers.into_iter().for_each(|(accepted, input)| {
            if accepted { &mut self.valid } else { &mut self.invalid }.push(input)
        });
        Ok(share)
    }

    /// Drops each constraint of which the program accepts a violation, or moves it out to where the
    /// program's own bound is. Says whether any was wrong.
    fn test_each(&mut self, oracle: &mut Oracle<'_>, round: u64) -> Result<bool, Error> {
        let mut refuted = false;
        for index in (0..self.chosen.len()).rev() {
            let verdict = self.accepts_violation(oracle, index, VIOLATIONS, round)?;
            self.chosen[index].tested = verdict.is_some();
            if verdict == Some(true) {
                refuted = true;
                if !self.move_bound(oracle, index, round)? {
                    self.refuted.push(self.chosen.remove(index));
                }
            }
        }
        Ok(refuted)
    }

    /// None if no input violates it alone, or the budget is spent. The first input is on its edge.
    fn accepts_violation(
        &mut self,
        oracle: &mut Oracle<'_>,
        index: usize,
        count: u64,
        round: u64,
    ) -> Result<Option<bool>, Error> {
        let mut options = Options::new(Mode::Violate).count(count);
        options.only.push(self.names().swap_remove(index));
        // A changed sample is likely to be right in what the spec does not know yet.
        options.seeds = self.valid.iter().take(16).cloned().collect();
        let mut verdict = None;
        for input in if oracle.left == 0 { Vec::new() } else { self.generate(options, round)? } {
            match oracle.accepts(&input) {
                Some(true) => {
                    self.valid.push(input);
                    return Ok(Some(true));
                }
                Some(false) => self.invalid.push(input),
                None => break,
            }
            verdict = Some(false);
        }
        Ok(verdict)
    }

    /// Searches outward for a bound whose violation the program rejects, by doubling and then by halving.
    fn move_bound(
        &mut self,
        oracle: &mut Oracle<'_>,
        index: usize,
        round: u64,
    ) -> Result<bool, Error> {
        let Some((template, start, outward)) = self.chosen[index].bound.clone() else {
            return Ok(false);
        };
        let at = |step: i64| start.saturating_add(step.saturating_mul(outward));
        // The program accepts what is just beyond `wrong`. Beyond `right` it accepts nothing, or there is nothing.
        let (mut wrong, mut right, mut rejects) = (0i64, None, false);
        while right != Some(wrong + 1) && wrong < 1 << 32 && oracle.left > 0 {
            let step = right.map_or(16 * wrong + 1, |right: i64| wrong.midpoint(right));
            self.chosen[index].condition = with_constant(&template, &at(step).to_string());
            match self.accepts_violation(oracle, index, 3, round)? {
                Some(true) if self.chosen[index].of_size && step > 2000 => return Ok(false),
                Some(true) => wrong = step,
                verdict => (right, rejects) = (Some(step), verdict.is_some()),
            }
        }
        let edge = at(right.unwrap_or_default());
        self.chosen[index] = Candidate {
            condition: with_constant(&template, &edge.to_string()),
            bound: Some((template, edge, outward)),
            ..self.chosen[index].clone()
        };
        Ok(rejects && right == Some(wrong + 1))
    }
}

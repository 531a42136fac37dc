//! The check of a label against the bytes. One derivation proves an input valid, and any other label
//! is a claim about all of them: the verifier tries those, and the general parser stands behind it.

use specgen_compile::Verdict;

use super::aiming::REPEATED_FROM;
use super::goals::Outcome;
use super::worker::{Made, Worker};
use crate::ir::Limit;
use crate::parse::Parsed;
use crate::score::Stage;
use crate::tree::NodeId;

impl Worker<'_> {
    /// The input with its label, if that is the one that a goal asks for. With a `proof`, it meets all
    /// constraints that the goal does not waive, and that has its expected output.
    pub fn confirmed(
        &mut self,
        bytes: Vec<u8>,
        proof: Option<Option<Vec<u8>>>,
        outcome: Outcome,
        (attempt, is_first): (u64, bool),
    ) -> Result<Option<Made>, Limit> {
        let made = |bytes, stage, violates| Made { stage, violates, ..Made::valid(bytes, None) };
        if outcome == Outcome::Valid {
            let expected = self.expected_of_valid(&bytes, proof)?;
            return Ok(expected.map(|expected| Made::valid(bytes, expected)));
        }
        let spec = self.spec;
        // Among types it often runs out of steps, so it is compiled only for a stream.
        let is_due = !is_first || !spec.program.rule(spec.program.root).has_operands;
        let verifier =
            is_due.then(|| self.verifier.get_or_insert_with(|| spec.verifier().map(Box::new)));
        let label = verifier.and_then(Option::as_mut).and_then(|verifier| match outcome {
            Outcome::Mutated(_) if verifier.parses(&bytes)? => Some(None),
            Outcome::Mutated(_) if verifier.has_strays() => Some(Some((Stage::Lexical, None))),
            Outcome::Mutated(_) => Some(Some((Stage::Syntax, None))),
            _ => match verifier.verdict(&bytes)? {
                Verdict::Violates(id) => Some(Some((Stage::Semantic, Some(id)))),
                Verdict::Valid if matches!(outcome, Outcome::Violates(_)) => Some(None),
                Verdict::Valid if spec.program.settings.expected.is_some() => None,
                Verdict::Valid => Some(Some((Stage::Valid, None))),
                Verdict::Worse => (attempt < REPEATED_FROM).then_some(None),
            },
        });
        let found = match label {
            Some(None) => None,
            Some(Some((stage, violates))) => {
                debug_assert!(
                    self.judge(bytes.clone()).ok().flatten().is_none_or(|(other, ..)| (
                        other.stage,
                        other.violates
                    ) == (
                        stage, violates
                    )),
                    "the verifier and the parser disagree on \"{}\"",
                    bytes.escape_ascii()
                );
                Some((made(bytes, stage, violates), 1))
            }
            None => self.judge(bytes)?.map(|(made, _, instances)| (made, instances)),
        };
        Ok(found
            .filter(|(made, instances)| fits(made, *instances, outcome, attempt))
            .map(|own| own.0))
    }

    /// If the bytes are valid, the output that is expected of them. A debug build checks a `proof` too.
    #[inline(always)]
    pub fn expected_of_valid(
        &mut self,
        bytes: &[u8],
        proof: Option<Option<Vec<u8>>>,
    ) -> Result<Option<Option<Vec<u8>>>, Limit> {
        if proof.is_none() {
            return self.parse_as_valid(bytes);
        } else if cfg!(debug_assertions) {
            let verdict = self.parse_as_valid(bytes);
            let agrees = verdict.is_err() || verdict.as_ref() == Ok(&proof);
            assert!(agrees, "\"{}\" was made as valid, and is not", bytes.escape_ascii());
        }
        Ok(proof)
    }

    /// An error if the parser cannot tell.
    fn parse_as_valid(&mut self, bytes: &[u8]) -> Result<Option<Option<Vec<u8>>>, Limit> {
        let scorer = &mut self.scorer;
        let root = match scorer.quickly_valid(bytes) {
            Some(root) => root,
            None => match scorer.classify(bytes, false)? {
                (Stage::Valid, parsed) => parsed
                    .root
                    .inspect(|&root| _ = scorer.machine.evaluate(root))
                    .ok_or(Limit::Search)?,
                (_, parsed) if parsed.may_be_valid => return Err(Limit::Search),
                _ => return Ok(None),
            },
        };
        Ok(Some(scorer.machine.expected(root)))
    }

    /// The label that scoring gives the bytes, their root, and the number of violated instances. None if they
    /// violate several constraints, or if the search cannot tell. A search that has used up all of
    /// its budget is an error, because few of those can be afforded.
    pub(super) fn judge(
        &mut self,
        bytes: Vec<u8>,
    ) -> Result<Option<(Made, Option<NodeId>, usize)>, Limit> {
        // Ties between derivations with one violation may be left unsettled, as `score` leaves them.
        // With less effort than it has by default, it might settle them otherwise.
        let is_usual = self.spec.program.limits.effort >= 100;
        let is_sure = |parsed: &Parsed| {
            parsed.exact || is_usual && !parsed.may_be_valid && parsed.violated == 1
        };
        let (stage, parsed) = match self.scorer.classify(&bytes, false) {
            Ok((stage, parsed)) if stage == Stage::Valid || is_sure(&parsed) => (stage, parsed),
            Err(limit @ (Limit::Search | Limit::Memory)) => return Err(limit),
            _ => return Ok(None),
        };
        let violations = parsed
            .root
            .filter(|_| stage == Stage::Semantic)
            .map_or(Vec::new(), |root| self.scorer.machine.evaluate(root).violations);
        let violates = violations.first().map(|instance| instance.constraint);
        let single = violations.iter().all(|instance| Some(instance.constraint) == violates);
        let valid = parsed
            .root
            .filter(|_| stage == Stage::Valid && self.spec.program.settings.expected.is_some());
        let expected = valid.and_then(|root| {
            self.scorer.machine.evaluate(root);
            self.scorer.machine.expected(root)
        });
        Ok(single.then_some((
            Made {
                bytes,
                stage,
                violates,
                expected,
                is_dear: stage != Stage::Valid && !parsed.exact,
            },
            parsed.root,
            violations.len(),
        )))
    }
}

/// Whether an input, with so many violated instances, has the label that a goal asks for.
fn fits(made: &Made, instances: usize, outcome: Outcome, attempt: u64) -> bool {
    let is_labelled = match outcome {
        Outcome::Valid => made.stage == Stage::Valid,
        Outcome::Violates(id) => made.violates == Some(id),
        Outcome::ValidOrViolates(id) => made.stage == Stage::Valid || made.violates == Some(id),
        Outcome::Mutated(mutation) if mutation.is_lexical() => made.stage == Stage::Lexical,
        Outcome::Mutated(_) => made.stage == Stage::Syntax,
    };
    is_labelled && (instances <= 1 || attempt >= REPEATED_FROM)
}

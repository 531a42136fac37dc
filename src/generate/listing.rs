//! Where the grammar leaves few strings, all of them are tried. That finds what the search misses, or proves that there is none.

use super::Generator;
use super::goals::{Goal, Outcome};
use super::policy::MAX_LISTED;
use super::worker::{Made, Worker};
use crate::ir::{Dfa, ElemId, Kind, Program};
use crate::plan::strings;

/// The most bytes of a string that is listed.
const LONGEST: u64 = 1000;

/// Whether no input has more than one node of an element.
fn is_single(program: &Program, mut id: ElemId) -> bool {
    loop {
        let (element, rule) = (program.element(id), program.alt(program.element(id).alt).rule);
        let mut calls = ElemId::below(program.elements.len());
        let mut calls = calls.by_ref().filter(|&id| program.element(id).kind.rule() == Some(rule));
        id = match element.parent {
            ElemId::NONE if rule == program.root => return true,
            ElemId::NONE => match (calls.next(), calls.next()) {
                (Some(call), None) if !program.rule(rule).recursive => call,
                _ => return false,
            },
            parent => match program.element(parent).kind {
                Kind::Repeat { max: 2.., .. } | Kind::Counted { .. } => return false,
                _ => parent,
            },
        };
    }
}

impl Generator<'_> {
    /// Every valid input, if the grammar has few enough strings to try them all.
    pub(super) fn whole_language(&self, worker: &mut Worker<'_>) -> Option<&Vec<Made>> {
        self.whole_language.get_or_init(|| self.listed(worker, None)).as_ref()
    }

    /// Whether a goal fixes a count that leaves few strings, and none of those is valid.
    pub(super) fn is_ruled_out_by_listing(&self, goal: &Goal) -> bool {
        let program = &self.spec.program;
        let ([way], Outcome::Valid) = (&goal.ways[..], goal.outcome) else { return false };
        let Some((id, count)) = way.count else { return false };
        is_single(program, id)
            && self.listed(&mut self.worker(), Some((id, count))).is_some_and(|all| all.is_empty())
    }

    /// The valid inputs in which a repetition, if it is there, has this count.
    fn listed(&self, worker: &mut Worker<'_>, count: Option<(ElemId, u64)>) -> Option<Vec<Made>> {
        let program = Some(&self.spec.program).filter(|program| program.lexer.is_none())?;
        let pattern = program.pattern_with(program.body(program.root_alt())[0], count)?;
        let dfa = (pattern.lengths().1 < LONGEST).then(|| Dfa::if_modest(&pattern))??;
        worker.valid_among(strings(&dfa, MAX_LISTED)?)
    }
}

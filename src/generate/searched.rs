//! A worker's attempts by search: from the grammar or from seeds, for a valid input or for a goal.

use std::sync::Arc;

use specgen_compile::Size;
use specgen_compile::route::Route;

use super::aiming::{Attempt, Course};
use super::edit::corpus::Corpus;
use super::edit::deface::defaced;
use super::goals::{Mutation, Outcome};
use super::policy::{ATTEMPT_WORK, BOLDNESS, FROM_VALID, QUESTIONS, RESIZE_FROM, SEEDED_ATTEMPTS};
use super::search::{Changed, Obstacles, Search, Terms};
use super::worker::{GOAL_ENGINES, Made, Worker};
use crate::ir::Limit;
use crate::random::Random;
use crate::spec::Spec;
use crate::tree::{Draft, Goal, Part, Splice};

impl<'p> Worker<'p> {
    /// One attempt, which depends on nothing but its arguments.
    pub fn search_valid(&mut self, random: Random, attempt: u64) -> Result<Option<Made>, Limit> {
        let (spec, size) = (self.spec, self.size);
        let engine = spec.editable().ok_or(Limit::Memory)?;
        let new = || Box::new(Search::new(spec, engine.runner(size), Vec::new()));
        self.searches[GOAL_ENGINES].get_or_insert_with(new);
        self.searched(GOAL_ENGINES, (None, size), None, Outcome::Valid, random, (attempt, false))
    }

    pub(super) fn search_goal(
        &mut self,
        course: Course<'p>,
        (route, size): (Route<'p>, Size),
        Attempt { number, random, .. }: Attempt,
    ) -> Result<Option<Made>, Limit> {
        let (spec, index) = (self.spec, course.aiming.index);
        self.searches[index].get_or_insert_with(|| Box::new(course.aiming.search(spec, size)));
        self.searched(
            index,
            (Some(route), size),
            course.aiming.bases.as_ref(),
            course.goal.outcome,
            random,
            (number, true),
        )
    }

    /// What has been in the way of its searches since this was last asked.
    pub fn take_obstacles(&mut self) -> Obstacles {
        let all = self.searches.iter_mut().flatten().map(|own| std::mem::take(&mut own.obstacles));
        all.max_by_key(|own| own.blamed().len()).unwrap_or_default()
    }

    fn searched(
        &mut self,
        index: usize,
        (route, size): (Option<Route<'p>>, Size),
        bases: Option<&Corpus>,
        outcome: Outcome,
        random: Random,
        (attempt, is_first): (u64, bool),
    ) -> Result<Option<Made>, Limit> {
        let Some(search) = &mut self.searches[index] else { return Ok(None) };
        let bytes = size.bytes + route.as_ref().map_or(0, |own| u64::from(own.manner.size));
        search.begin(terms(self.spec, bytes, attempt, self.uses_solver), random);
        let draft = match (&self.corpus, bases) {
            // What no variation of the seeds reaches is left to the grammar alone.
            (Some(seeds), _)
                if attempt < SEEDED_ATTEMPTS[usize::from(route.is_some())] || attempt % 2 == 0 =>
            {
                seeds.vary(search, route)
            }
            (_, Some(bases)) if search.random.percent(FROM_VALID) => bases.vary(search, route),
            _ => from_grammar(search, (route, size), attempt),
        };
        let draft = draft.filter(|own| own.input().len() as u64 >= self.least);
        let draft = draft.map(|draft| if self.scatters { search.scattered(draft) } else { draft });
        let bytes = draft.as_ref().and_then(|draft| match outcome {
            Outcome::Mutated(mutation) => broken(search, self.spec, draft, mutation),
            _ => Some(draft.input().to_vec()),
        });
        self.spent += search.work;
        let (Some(draft), Some(bytes)) = (draft, bytes) else {
            return search.limit.map_or(Ok(None), Err);
        };
        self.spent += bytes.len() as u64 / 4;
        let made = self.confirmed(bytes, None, outcome, (attempt, is_first))?;
        if let (Some(made), Some(search)) = (&made, &mut self.searches[index]) {
            search.runner.keep(draft);
            self.count(made.bytes.len());
        }
        Ok(made)
    }
}

/// Those of an attempt at an input of so many bytes.
pub fn terms(spec: &Spec, bytes: u64, attempt: u64, uses_solver: bool) -> Terms {
    // Long and short searches get about the same work, as in Luby's schedule of restarts.
    let patience = 1 << (attempt + 1).trailing_zeros().min(6);
    let most_work = spec.program.limits.budget(patience * ATTEMPT_WORK.0 + bytes * ATTEMPT_WORK.1);
    // Another attempt is much cheaper than a question to z3.
    let questions = if uses_solver && attempt > 0 { QUESTIONS } else { 0 };
    Terms { patience, most_work, questions, ..Terms::default() }
}

/// A draft that nothing is wrong with.
pub fn from_grammar<'p>(
    search: &mut Search<'p>,
    (route, mut size): (Option<Route<'p>>, Size),
    attempt: u64,
) -> Option<Arc<Draft>> {
    if attempt >= RESIZE_FROM {
        // The size may be what is in the way.
        size.bytes = size.bytes.clamp(4, 50_000) << if attempt.is_multiple_of(5) { 2 } else { 0 };
        let halvings = u64::from(size.bytes.ilog2()).min(attempt);
        size.bytes >>= search.random.below(halvings).max(search.random.below(halvings));
    }
    let boldness = search.random.pick(&BOLDNESS).map_or(0, |&own| own);
    search.terms.is_bold = search.random.percent(boldness);
    let draft = search.draft(route, size, boldness)?;
    search.repaired(Changed { draft, is_resized: false })
}

/// The input with the end of its route out of the grammar, and with what depends on that part mended.
fn broken(
    search: &mut Search<'_>,
    spec: &Spec,
    draft: &Draft,
    mutation: Mutation,
) -> Option<Vec<u8>> {
    let piece = draft.pieces.iter().position(|own| own.goal == Some(Goal::Place))? as u32;
    let (text, random) = (draft.text(piece), &mut search.random);
    match mutation {
        Mutation::TooFew | Mutation::TooMany | Mutation::Swap => {
            defaced(spec, draft.input().to_vec(), draft.span(piece), mutation, random)
        }
        _ => {
            let text = defaced(spec, text.to_vec(), 0..text.len(), mutation, random)?;
            let splice =
                Splice::replace(draft, piece, Part::Text(draft.piece(piece).element, &text));
            let draft = draft.spliced(&spec.program, &[splice]);
            Some(search.mended_around(draft, piece).input().to_vec())
        }
    }
}

//! The compiled engine's attempts at the first input for a goal.

use std::ops::Range;

use specgen_engine::route::Variation;

use super::Generator;
use super::aiming::{Aiming, Attempt, Course};
use super::goals::{Goal, Mutation, Outcome};
use super::policy::{CONSTRUCTING, CONSTRUCTING_TYPED, SHARED_AMONG_WAYS};
use super::pursue::{Means, Reached};
use super::route::Place;
use super::worker::{Made, Worker};
use crate::ir::Program;

impl Goal {
    /// Whether its change may leave a length or a checksum out of date, which only the interpreter can mend.
    pub fn is_to_be_mended(&self, program: &Program) -> bool {
        matches!(self.outcome, Outcome::Mutated(own) if !matches!(own, Mutation::TooFew | Mutation::TooMany))
            && program.lexer.is_none()
            && program.elements.iter().any(|own| !own.steers.is_empty())
    }

    /// How many of its ways are as good as the first. The others are only to be fallen back on.
    pub fn best_ways(&self) -> usize {
        let mut own = self.ways.iter().enumerate().filter(|way| !way.1.aim.passed_down);
        match (own.next(), own.next(), own.next()) {
            (Some((first, way)), Some(_), None) if matches!(way.aim.place, Place::Alt(_)) => {
                first + 1
            }
            _ => self.ways.len(),
        }
    }
}

impl Generator<'_> {
    /// None if the goals are left to the interpreter.
    pub(super) fn aiming(&self) -> Option<&Aiming> {
        let is_wanted = self.corpus.is_none() && self.options.engines.construction;
        let goals = self.entries.iter().map(|entry| &entry.listed);
        let new = || (is_wanted && goals.len() > 0).then(|| Aiming::new(self.spec, goals))?;
        self.aiming[0].get_or_init(new).as_ref()
    }

    fn course<'g>(&'g self, goal: &'g Goal, way: usize) -> Option<Course<'g>> {
        let engines = self.aiming().into_iter().chain(self.aiming[1].get().into_iter().flatten());
        engines.filter_map(|aiming| aiming.course(&self.spec.program, goal, way)).next()
    }

    pub(super) fn course_of(&self, reached: &Reached) -> Option<Course<'_>> {
        let Means::Compiled(engine, twins) = reached.means else { return None };
        let aiming = self.aiming[engine].get()?.as_ref()?;
        Some(Course { aiming, goal: self.known(reached.goal), way: reached.way, twins })
    }

    pub(super) fn first_attempt(&self, goal: usize, number: u64) -> Attempt {
        let random = self.first_random(goal, number);
        Attempt {
            number,
            random,
            variation: Variation::Apart,
            luck: None,
            most_work: None,
            is_probe: false,
        }
    }

    /// The first try, which does not wait for the solver.
    pub(super) fn construct_first<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        is_wanted: &dyn Fn(&mut Worker<'w>, &Made) -> bool,
    ) -> Option<(Reached, Made)> {
        let (goal, (attempts, work)) = (&self.entries[index].listed, CONSTRUCTING[0]);
        (!goal.is_to_be_mended(&self.spec.program)).then_some(())?;
        self.construct(worker, (index, goal), 0..goal.best_ways(), (0..attempts, work), is_wanted)
    }

    /// A later try, in a round that has so many goals.
    pub(super) fn construct_again<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        ways: Range<usize>,
        (round, rivals): (u64, usize),
    ) -> Option<(Reached, Made)> {
        let (attempts, work) = match CONSTRUCTING_TYPED {
            _ if self.sprints() => CONSTRUCTING[1],
            (attempts, work, all) => (attempts, work.min(all / rivals.max(1) as u64)),
        };
        // Among types the other ways are seldom much easier, so each kind gets only a part of the work.
        let is_shared = !self.sprints() && ways.len() < self.goal(index).ways.len();
        let work = if is_shared { work / SHARED_AMONG_WAYS } else { work };
        // A way that the first try has not had starts with the plain attempts.
        let is_new = round == 0
            && (ways.start > 0
                || self.goal(index).name != self.entries[index].listed.name
                || self.goal(index).ways.len() != self.entries[index].listed.ways.len());
        let first = if is_new { 0 } else { CONSTRUCTING[0].0 + round * attempts };
        let budget = (first..first + attempts, work);
        self.construct(worker, (index, self.goal(index)), ways, budget, &|_, _| true)
    }

    fn construct<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        (index, goal): (usize, &'w Goal),
        ways: Range<usize>,
        (attempts, work): (Range<u64>, u64),
        is_wanted: &dyn Fn(&mut Worker<'w>, &Made) -> bool,
    ) -> Option<(Reached, Made)> {
        let ways = ways.filter(|&way| {
            goal.obstacle.is_none() && goal.ways[way].aim.is_routed(&self.spec.plan)
        });
        let courses = Vec::from_iter(ways.filter_map(|way| self.course(goal, way)));
        let (start, first) = (worker.spent, attempts.start);
        let most = start + self.spec.program.limits.budget(work);
        for attempt in attempts.filter(|_| !courses.is_empty()) {
            let course = match goal.outcome {
                Outcome::Mutated(_) => {
                    courses[self.first_random(index, !attempt).index(courses.len())]
                }
                _ => courses[attempt as usize % courses.len()],
            };
            let before = worker.spent;
            if let Some(made) = worker.construct(course, self.first_attempt(index, attempt))
                && is_wanted(worker, &made)
            {
                let means =
                    (Means::Compiled(course.aiming.index, course.twins), worker.spent - start);
                let reached = Reached::new(index, (course.way, attempt), means, &made);
                return Some((
                    Reached {
                        luck: worker.luck.take(),
                        last_work: worker.spent - before,
                        ..reached
                    },
                    made,
                ));
            } else if worker.spent > most && attempt > first + 1 {
                break;
            }
        }
        None
    }
}

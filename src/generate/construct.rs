//! The compiled engine's attempts at one goal. What reached a goal that took a search is kept for its
//! later inputs, and the rest is drawn anew.

use std::ops::Range;

use specgen_engine::route::Variation;

use super::Generator;
use super::aiming::{Aiming, Course};
use super::goals::{Goal, Outcome};
use super::policy::{CONSTRUCTING, EASY_GOAL, REDRAWN};
use super::pursue::{Means, Reached};
use super::route::Place;
use super::worker::{Made, Worker};
use crate::random::Random;

impl Goal {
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

    /// The first try, which does not wait for the solver.
    pub(super) fn construct_first<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        is_wanted: &dyn Fn(&mut Worker<'w>, &Made) -> bool,
    ) -> Option<(Reached, Made)> {
        let (goal, (attempts, work)) = (&self.entries[index].listed, CONSTRUCTING[0]);
        self.construct(worker, (index, goal), 0..goal.best_ways(), (0..attempts, work), is_wanted)
    }

    pub(super) fn construct_again<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        ways: Range<usize>,
        round: u64,
    ) -> Option<(Reached, Made)> {
        let (attempts, work) = CONSTRUCTING[1];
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
        let (most, first) = (worker.spent + self.spec.program.limits.budget(work), attempts.start);
        for attempt in attempts.filter(|_| !courses.is_empty()) {
            let course = match goal.outcome {
                Outcome::Mutated(_) => {
                    courses[self.first_random(index, !attempt).index(courses.len())]
                }
                _ => courses[attempt as usize % courses.len()],
            };
            let random = self.first_random(index, attempt);
            if let Some(made) = worker.construct(course, (attempt, random), Variation::Apart)
                && is_wanted(worker, &made)
            {
                let means = Means::Compiled(course.aiming.index, course.twins);
                return Some((Reached::new(index, (course.way, attempt), means, &made), made));
            } else if worker.spent > most && attempt > first + 1 {
                break;
            }
        }
        None
    }

    /// Another input for a goal that it has reached.
    pub(super) fn construct_more<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        random: &dyn Fn(u64) -> Random,
    ) -> Option<Made> {
        let kept = self.course_of(reached)?;
        let is_mutated = matches!(kept.goal.outcome, Outcome::Mutated(_));
        let fresh = if reached.attempt < EASY_GOAL || is_mutated { EASY_GOAL } else { 0 };
        for turn in 0..fresh {
            let (mut random, mut course) = (random(turn), kept);
            if is_mutated {
                course.way = random.index(kept.goal.ways.len());
            }
            // An attempt's number sets its manner, and that of the first success is the likeliest.
            let attempt = if turn % 2 == 0 { reached.attempt } else { turn / 2 };
            if let Some(made) = worker.construct(course, (attempt, random), Variation::Shared) {
                return Some(made);
            }
        }
        (fresh..).zip(REDRAWN).find_map(|(turn, share)| {
            let first = self.first_random(reached.goal, reached.attempt);
            let variation = Variation::Redrawn(random(turn).next(), share);
            worker.construct(kept, (reached.attempt, first), variation)
        })
    }
}

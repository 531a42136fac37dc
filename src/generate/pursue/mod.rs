//! The tries at the first input for a goal: by the compiled steps, and then by search.

mod repeat;

use std::ops::Range;
use std::sync::OnceLock;

use specgen_compile::Luck;
use specgen_compile::route::Variation;

use super::Generator;
use super::aiming::{Attempt, Course};
use super::goals::{Goal, Outcome};
use super::policy::{
    CONSTRUCTING, CONSTRUCTING_TYPED, GOAL_ATTEMPTS, GOAL_SPRINT, GOAL_WORK, MANY_GOALS,
    SHARED_AMONG_WAYS,
};
use super::search::{Cause, Obstacles};
use super::worker::{Made, Worker};
use crate::ir::{ConstraintId, Limit};
use crate::random::Random;
use repeat::Recipe;

/// A goal, and the attempt that first reached it.
#[derive(Clone)]
pub struct Reached {
    pub goal: usize,
    pub way: usize,
    pub attempt: u64,
    /// The index of the engine, and the twins of the way.
    pub engine: usize,
    pub twins: [usize; 3],
    /// The input, unless it is large enough to be better made again.
    pub made: Option<Made>,
    /// The parser has used up its budget to confirm it.
    pub is_dear: bool,
    /// The work of the search and of its last attempt, and what has made the goal's own node.
    pub work: u64,
    pub last_work: u64,
    pub luck: Option<Luck>,
    pub recipe: OnceLock<Option<Recipe>>,
}

/// What stopped the tries at a goal, and what was in their way.
#[derive(Clone)]
pub struct Miss(pub Limit, pub Obstacles);

/// A later round of tries at the goals that have been missed.
#[derive(Clone, Copy)]
pub struct Round {
    pub number: u64,
    /// How many goals share it, and the work of the search for each.
    pub rivals: usize,
    pub work: u64,
    pub is_last: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Means {
    Steps,
    Search,
}

/// Some attempts at some ways of a goal.
pub struct Try {
    means: Means,
    ways: Range<usize>,
    attempts: Range<u64>,
    work: u64,
}

/// Says of an input with the right label whether it will do.
pub type Filter<'a, 'w> = &'a dyn Fn(&mut Worker<'w>, &Made) -> bool;

const MAX_KEPT: usize = 64 << 10;

impl Default for Miss {
    fn default() -> Miss {
        Miss(Limit::Search, Obstacles::default())
    }
}

impl Try {
    pub fn by_search(ways: Range<usize>, round: u64, work: u64) -> Try {
        let attempts = round * GOAL_ATTEMPTS..(round + 1) * GOAL_ATTEMPTS;
        Try { means: Means::Search, ways, attempts, work }
    }
}

impl Generator<'_> {
    pub(super) fn first_random(&self, goal: usize, attempt: u64) -> Random {
        Random::new(self.options.seed, &[u64::MAX, goal as u64, attempt])
    }

    pub(super) fn first_attempt(&self, goal: usize, number: u64) -> Attempt {
        let (random, variation) = (self.first_random(goal, number), Variation::Apart);
        Attempt { number, random, variation, luck: None, most_work: None, is_probe: false }
    }

    /// The work of the search for one goal in one round. Many goals start with less each.
    pub(super) fn goal_work(&self, round: u64) -> u64 {
        let goals = (self.order.len() as u64).max(1);
        let share = (GOAL_WORK * MANY_GOALS.0.pow(2) / goals.pow(2)).max(MANY_GOALS.1);
        (share << (2 * round.min(8))).min(GOAL_WORK)
    }

    /// Whether goals get a short try first, and then share a budget. Among types, the rare
    /// declarations that many goals need leave nothing to be saved.
    pub(super) fn sprints(&self) -> bool {
        !self.spec.program.rule(self.spec.program.root).has_operands
    }

    /// The work for each of the `missed` goals in a later round.
    pub(super) fn shared_work(&self, round: u64, missed: usize) -> u64 {
        let share = GOAL_SPRINT.1 / missed.max(1) as u64;
        self.goal_work(round).min(if self.sprints() { share } else { u64::MAX })
    }

    /// The first try at a goal, which does not wait for the solver.
    pub(super) fn start_on<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        is_wanted: Filter<'_, 'w>,
    ) -> Result<(Reached, Made), Miss> {
        let (goal, (attempts, work)) = (&self.entries[index].listed, CONSTRUCTING[0]);
        let ways = 0..goal.best_ways();
        let first = match self.corpus {
            Some(_) => Try::by_search(ways, 0, self.goal_work(0) / 4),
            None if goal.is_to_be_mended(&self.spec.program) => return Err(Miss::default()),
            None => Try { means: Means::Steps, ways, attempts: 0..attempts, work },
        };
        self.try_at(worker, (index, goal), first, is_wanted)
    }

    /// A later try by the steps, in a round that has so many goals.
    fn again(&self, index: usize, ways: Range<usize>, Round { number, rivals, .. }: Round) -> Try {
        let (goal, listed) = (self.goal(index), &self.entries[index].listed);
        let (attempts, work) = match CONSTRUCTING_TYPED {
            _ if self.sprints() => CONSTRUCTING[1],
            (attempts, work, all) => (attempts, work.min(all / rivals.max(1) as u64)),
        };
        // Among types the other ways are seldom much easier, so each kind gets only a part of the work.
        let is_shared = !self.sprints() && ways.len() < goal.ways.len();
        let work = if is_shared { work / SHARED_AMONG_WAYS } else { work };
        // A way that the first try has not had starts with the plain attempts.
        let is_new = number == 0
            && (ways.start > 0 || goal.name != listed.name || goal.ways.len() != listed.ways.len());
        let first = if is_new { 0 } else { CONSTRUCTING[0].0 + number * attempts };
        Try { means: Means::Steps, ways, attempts: first..first + attempts, work }
    }

    /// The tries of a later round, in order. An input that is exactly where it should be is worth a search.
    fn tries(&self, index: usize, round: Round) -> Vec<Try> {
        let goal = self.goal(index);
        let (best, all, is_crowded) = (goal.best_ways(), goal.ways.len(), self.is_crowded(goal));
        let search =
            Try::by_search(0..all, round.number + u64::from(self.corpus.is_some()), round.work);
        let sprint = Try::by_search(0..best, 0, GOAL_SPRINT.0);
        if goal.is_optional {
            return Vec::from_iter((!is_crowded).then_some(sprint));
        } else if self.corpus.is_some() {
            return vec![search];
        } else if goal.is_to_be_mended(&self.spec.program) {
            return vec![search, self.again(index, 0..all, round)];
        }
        let mut tries = vec![self.again(index, 0..best, round)];
        tries.extend((best < all && round.number == 0 && self.sprints()).then_some(sprint));
        tries.push(self.again(index, best..all, round));
        tries.extend((round.is_last || !is_crowded).then_some(search));
        tries
    }

    pub(super) fn pursue<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        round: Round,
        is_wanted: Filter<'_, 'w>,
    ) -> Result<(Reached, Made), Miss> {
        let (before, mut miss) = (worker.refusals(), Miss::default());
        for next in self.tries(index, round) {
            let is_search = next.means == Means::Search;
            match self.try_at(worker, (index, self.goal(index)), next, is_wanted) {
                Err(own) if is_search => miss = own,
                Err(_) => {}
                found => return found,
            }
        }
        // Without a search, it is what has refused most.
        let counts = worker.refusals().into_iter().zip(before).map(|own| own.0 - own.1);
        let most = ConstraintId::all().zip(counts).max_by_key(|own| own.1).filter(|own| own.1 > 0);
        if let Some((id, _)) =
            most.filter(|_| miss.1.blamed().iter().all(|&own| own == Cause::Goal))
        {
            miss.1.blame(Cause::Constraint(id));
        }
        Err(miss)
    }

    /// Among types, a search seldom finds what the steps have missed. With many goals it is kept
    /// for a constraint that has no input in the end.
    fn is_crowded(&self, goal: &Goal) -> bool {
        let is_violation = matches!(goal.outcome, Outcome::Violates(_));
        self.corpus.is_none() && self.is_among_many_types() && is_violation
    }

    pub(super) fn is_among_many_types(&self) -> bool {
        !self.sprints() && self.order.len() as u64 > MANY_GOALS.0
    }

    fn try_at<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        (index, goal): (usize, &'w Goal),
        Try { means, ways, attempts, work }: Try,
        is_wanted: Filter<'_, 'w>,
    ) -> Result<(Reached, Made), Miss> {
        let ways = ways.filter(|&way| {
            goal.obstacle.is_none() && goal.ways[way].aim.is_routed(&self.spec.plan)
        });
        let courses = Vec::from_iter(ways.filter_map(|way| self.course(means, goal, way)));
        let (start, first, mut limits) = (worker.spent, attempts.start, Vec::new());
        let most = start + self.spec.program.limits.budget(work);
        worker.take_obstacles();
        for attempt in attempts.filter(|_| !courses.is_empty()) {
            let course = match goal.outcome {
                Outcome::Mutated(_) => {
                    courses[self.first_random(index, !attempt).index(courses.len())]
                }
                _ => courses[attempt as usize % courses.len()],
            };
            let before = worker.spent;
            match worker.follow(course, self.first_attempt(index, attempt)) {
                Ok(Some(made)) if is_wanted(worker, &made) => {
                    let work = [start, before].map(|since| worker.spent - since);
                    return Ok((Reached::new((index, attempt), course, work, worker, &made), made));
                }
                Ok(_) => {}
                Err(limit) => limits.push(limit),
            }
            // A limit that most attempts stay within is a matter of luck.
            let is_limited = limits.len() > 2 && 2 * limits.len() as u64 > attempt - first;
            if is_limited && means == Means::Search || worker.spent > most && attempt > first + 1 {
                break;
            }
        }
        Err(Miss(limits.pop().unwrap_or(Limit::Search), worker.take_obstacles()))
    }
}

impl Reached {
    fn new(
        (goal, attempt): (usize, u64),
        course: Course<'_>,
        [work, last_work]: [u64; 2],
        worker: &mut Worker<'_>,
        made: &Made,
    ) -> Reached {
        Reached {
            goal,
            way: course.way,
            attempt,
            engine: course.aiming.index,
            twins: course.twins,
            made: (made.bytes.len() <= MAX_KEPT).then(|| made.clone()),
            is_dear: made.is_dear,
            work,
            last_work,
            luck: worker.luck.take(),
            recipe: OnceLock::new(),
        }
    }
}

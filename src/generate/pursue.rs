//! The attempts at one goal: at its first input, and at more. The interpreter gets what the compiled engine misses.

use specgen_engine::route::Variation;

use super::goals::{Goal, Outcome, Way};
use super::policy::{FEWEST_GOAL_ATTEMPTS, GOAL_ATTEMPTS, GOAL_SPRINT, GOAL_WORK, MANY_GOALS};
use super::route::Place;
use super::worker::{Made, Worker};
use super::{Engines, Generator};
use crate::error::Error;
use crate::eval::MAX_STEPS;
use crate::ir::Limit;
use crate::random::Random;

/// A goal, and the attempt that first reached it.
#[derive(Clone)]
pub struct Reached {
    pub goal: usize,
    pub way: usize,
    pub attempt: u64,
    pub means: Means,
    /// The input, unless it is large enough to be better made again.
    made: Option<Made>,
}

#[derive(Clone, Copy)]
pub enum Means {
    /// The index of the engine, and the twins of the way.
    Compiled(usize, [usize; 2]),
    Interpreted(Engines),
}

impl Reached {
    pub fn new(goal: usize, (way, attempt): (usize, u64), means: Means, made: &Made) -> Reached {
        let made = (made.bytes.len() <= MAX_KEPT).then(|| made.clone());
        Reached { goal, way, attempt, means, made }
    }
}

/// What stopped the search for a goal, and the statements that were most often in its way.
#[derive(Clone)]
pub struct Miss(pub Limit, pub Vec<String>);

const MAX_KEPT: usize = 64 << 10;

impl Generator<'_> {
    pub(super) fn first_random(&self, goal: usize, attempt: u64) -> Random {
        Random::new(self.options.seed, &[u64::MAX, goal as u64, attempt])
    }

    /// The work for one goal in one round. Many goals start with less each.
    pub(super) fn goal_work(&self, round: u64) -> u64 {
        let goals = (self.order.len() as u64).max(1);
        let share = (GOAL_WORK * MANY_GOALS.0.pow(2) / goals.pow(2)).max(MANY_GOALS.1);
        self.spec.program.limits.budget((share << (2 * round.min(8))).min(GOAL_WORK))
    }

    /// Whether goals get a short try first, and then share a budget. Among types, the rare
    /// declarations that many goals need leave nothing to be saved.
    pub(super) fn sprints(&self) -> bool {
        !self.spec.program.rule(self.spec.program.root).has_operands
    }

    /// The work for each of the `missed` goals in a later round.
    pub(super) fn shared_work(&self, round: u64, missed: usize) -> u64 {
        let share = self.spec.program.limits.budget(GOAL_SPRINT.1) / missed.max(1) as u64;
        self.goal_work(round).min(if self.sprints() { share } else { u64::MAX })
    }

    /// The first try at a goal.
    pub(super) fn start_on<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
    ) -> Result<(Reached, Made), Miss> {
        if self.aiming().is_some() {
            let found = self.construct_first(worker, index, &|_, _| true);
            return found.ok_or(Miss(Limit::Search, Vec::new()));
        } else if !self.sprints() {
            return self.search(worker, index, 0, self.goal_work(0));
        }
        self.sprint(worker, index)
    }

    fn sprint<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
    ) -> Result<(Reached, Made), Miss> {
        worker.cx.record.take_blame();
        let work = self.spec.program.limits.budget(GOAL_SPRINT.0);
        self.take_turns(worker, index, (0, work), self.turns(self.goal(index)))
            .map_err(|limit| Miss(limit, self.blamed(worker)))
    }

    /// Who takes a turn at each attempt. Where a goal couples fields, what construction fixes first
    /// often leaves the rest no solution, so there local search also gets the whole node to itself.
    fn turns(&self, goal: &Goal) -> Vec<Engines> {
        let (all, plan) = (self.options.engines, &self.spec.plan);
        let is_coupled = |way: &Way| match way.aim.place {
            Place::Alt(alt) => way.aim.plan(plan, alt).coupled && !plan.alt(alt).typed,
            _ => false,
        };
        let alone = Engines { construction: false, local_search: true, solver: false };
        let helps = all.local_search
            && all != alone
            && plan.program.env.is_empty()
            && goal.ways.iter().any(is_coupled);
        [all].into_iter().chain(helps.then_some(alone)).collect()
    }

    /// A later try. An input that is exactly where it should be is worth the interpreter's time.
    pub(super) fn pursue<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        round: u64,
        work: u64,
    ) -> Result<(Reached, Made), Miss> {
        if self.goal(index).is_optional {
            // Without the compiled engine, that was its first try.
            let is_due = self.aiming().is_some();
            return if is_due {
                self.sprint(worker, index)
            } else {
                Err(Miss(Limit::Search, Vec::new()))
            };
        }
        let ways = self.goal(index).ways.len();
        let best = self.goal(index).best_ways();
        if let Some(found) = self.construct_again(worker, index, 0..best, round) {
            return Ok(found);
        }
        let is_due = best < ways && round == 0 && self.sprints() && self.aiming().is_some();
        match is_due.then(|| self.sprint(worker, index).ok()).flatten() {
            Some(found) if found.0.way < best => Ok(found),
            found => match self.construct_again(worker, index, best..ways, round).or(found) {
                Some(found) => Ok(found),
                None => self.search(worker, index, round, work),
            },
        }
    }

    /// Repair can spend the budget on trees that are better given up, so construction gets a last
    /// try without it, unless the goal is among types, where repair does nothing.
    pub(super) fn search<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        round: u64,
        work: u64,
    ) -> Result<(Reached, Made), Miss> {
        worker.cx.record.take_blame();
        let (all, goal, plan) = (self.options.engines, self.goal(index), &self.spec.plan);
        let alone = Engines { construction: true, local_search: false, solver: false };
        let is_typed =
            |way: &Way| matches!(way.aim.place, Place::Alt(alt) if way.aim.plan(plan, alt).typed);
        match self.take_turns(worker, index, (round, work), self.turns(goal)) {
            Err(Limit::Search)
                if round == 0
                    && all.construction
                    && all != alone
                    && !goal.ways.iter().all(is_typed) =>
            {
                self.take_turns(worker, index, (round, work), vec![alone])
            }
            result => result,
        }
        .map_err(|limit| Miss(limit, self.blamed(worker)))
    }

    /// Gives each way its share of the attempts, the best way first.
    fn take_turns<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        (round, most): (u64, u64),
        team: Vec<Engines>,
    ) -> Result<(Reached, Made), Limit> {
        let (goal, limits) = (self.goal(index), self.spec.program.limits);
        let attempts = limits.budget(GOAL_ATTEMPTS).max(FEWEST_GOAL_ATTEMPTS);
        let (mut hits, mut steps) = (Vec::new(), 0);
        let mut turns: Vec<(Engines, u64)> = team.into_iter().map(|engines| (engines, 0)).collect();
        for attempt in
            (round * attempts..(round + 1) * attempts).filter(|_| goal.obstacle.is_none())
        {
            for (engines, work) in &mut turns {
                let way = match goal.outcome {
                    Outcome::Mutated(_) => {
                        self.first_random(index, !attempt).index(goal.ways.len())
                    }
                    _ if goal.ways.len() > 2 => attempt as usize % goal.ways.len(),
                    _ if attempt < attempts / 6 && *work < most / 6 || attempt % 4 == 0 => 0,
                    _ => goal.ways.len() - 1,
                };
                worker.cx.settings.engines = *engines;
                let random = self.first_random(index, attempt);
                match worker.attempt(Some((goal, &goal.ways[way])), random, attempt) {
                    Ok(Some(made)) => {
                        let means = Means::Interpreted(*engines);
                        return Ok((Reached::new(index, (way, attempt), means, &made), made));
                    }
                    Ok(None) => {}
                    Err(limit) => hits.push(limit),
                }
                *work += worker.cx.expense();
                steps += worker.cx.machine.steps;
            }
            // Attempts at a huge input are few.
            turns.retain(|turn| attempt < 2 || turn.1 <= most);
            // A limit that most attempts stay within is a matter of luck.
            let is_limited = hits.len() > 2 && 2 * hits.len() as u64 > attempt % attempts;
            if is_limited || turns.is_empty() || steps > limits.budget(MAX_STEPS) {
                break;
            }
        }
        Err(hits.pop().unwrap_or(Limit::Search))
    }

    /// Another input for a goal. One that is too hard to reach again gives the first once more.
    pub(super) fn repeat<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        random: &dyn Fn(u64) -> Random,
    ) -> Result<Made, Error> {
        let Means::Interpreted(engines) = reached.means else {
            return self
                .construct_more(worker, reached, random)
                .map_or_else(|| self.recall(worker, reached), Ok);
        };
        let (goal, mut work) = (self.goal(reached.goal), 0);
        worker.cx.settings.engines = engines;
        for turn in 0..(2 * reached.attempt + 8).min(48) {
            let mut random = random(turn);
            let is_mutated = matches!(goal.outcome, Outcome::Mutated(_));
            let way = if is_mutated { random.index(goal.ways.len()) } else { reached.way };
            // An attempt's number sets its manner, and that of the first success is the likeliest.
            let attempt = if turn % 2 == 0 { reached.attempt } else { turn };
            if let Ok(Some(made)) = worker.attempt(Some((goal, &goal.ways[way])), random, attempt) {
                return Ok(made);
            }
            work += worker.cx.expense();
            if turn > 2 && work > self.goal_work(0) {
                break;
            }
        }
        self.recall(worker, reached)
    }

    /// The input that first reached a goal.
    pub(super) fn recall<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
    ) -> Result<Made, Error> {
        if let Some(made) = &reached.made {
            return Ok(made.clone());
        }
        let random = self.first_random(reached.goal, reached.attempt);
        let again = match reached.means {
            Means::Interpreted(engines) => {
                let goal = self.goal(reached.goal);
                worker.cx.settings.engines = engines;
                worker.attempt(Some((goal, &goal.ways[reached.way])), random, reached.attempt)?
            }
            Means::Compiled(..) => self
                .course_of(reached)
                .and_then(|own| worker.construct(own, (reached.attempt, random), Variation::Apart)),
        };
        again.ok_or(Error::GaveUp(Vec::new()))
    }
}

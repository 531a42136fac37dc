//! The attempts at the first input for a goal. The interpreter gets what the compiled engine misses.

use std::sync::OnceLock;

use specgen_engine::route::Luck;

use super::goals::{Goal, Outcome, Way};
use super::policy::{FEWEST_GOAL_ATTEMPTS, GOAL_ATTEMPTS, GOAL_SPRINT, GOAL_WORK, MANY_GOALS};
use super::repeat::Recipe;
use super::route::Place;
use super::worker::{Made, Worker};
use super::{Engines, Generator};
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
    pub made: Option<Made>,
    /// The parser has used up its budget to confirm it.
    pub is_dear: bool,
    /// The work of the search and of its last attempt, and what has made the goal's own node.
    pub work: u64,
    pub last_work: u64,
    pub luck: Option<Luck>,
    pub recipe: OnceLock<Option<Recipe>>,
}

#[derive(Clone, Copy)]
pub enum Means {
    /// The index of the engine, and the twins of the way.
    Compiled(usize, [usize; 3]),
    Interpreted(Engines),
}

impl Reached {
    pub fn new(
        goal: usize,
        (way, attempt): (usize, u64),
        (means, work): (Means, u64),
        made: &Made,
    ) -> Reached {
        Reached {
            goal,
            way,
            attempt,
            means,
            made: (made.bytes.len() <= MAX_KEPT).then(|| made.clone()),
            is_dear: made.is_dear,
            work,
            last_work: work,
            luck: None,
            recipe: OnceLock::new(),
        }
    }
}

/// What stopped the search for a goal, and the statements that were most often in its way.
#[derive(Clone)]
pub struct Miss(pub Limit, pub Vec<String>);

/// A later round of tries at the goals that have been missed.
#[derive(Clone, Copy)]
pub struct Round {
    pub number: u64,
    /// How many goals share it, and the interpreter's work for each.
    pub rivals: usize,
    pub work: u64,
    pub is_last: bool,
}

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
        Round { number: round, rivals, work, is_last }: Round,
    ) -> Result<(Reached, Made), Miss> {
        let refusals = worker.refusals();
        if self.goal(index).is_optional {
            // Without the compiled engine, that was its first try.
            let is_due = self.aiming().is_some() && !self.is_crowded(self.goal(index));
            return if is_due {
                self.sprint(worker, index)
            } else {
                Err(Miss(Limit::Search, Vec::new()))
            };
        }
        let ways = self.goal(index).ways.len();
        if self.goal(index).is_to_be_mended(&self.spec.program) {
            let unmended = |worker| self.construct_again(worker, index, 0..ways, (round, rivals));
            return match self.search(worker, index, round, work) {
                Err(miss) => unmended(worker).ok_or(miss),
                found => found,
            };
        }
        let best = self.goal(index).best_ways();
        if let Some(found) = self.construct_again(worker, index, 0..best, (round, rivals)) {
            return Ok(found);
        }
        let is_due = best < ways && round == 0 && self.sprints() && self.aiming().is_some();
        match is_due.then(|| self.sprint(worker, index).ok()).flatten() {
            Some(found) if found.0.way < best => Ok(found),
            found => {
                match self.construct_again(worker, index, best..ways, (round, rivals)).or(found) {
                    Some(found) => Ok(found),
                    None if !is_last && self.is_crowded(self.goal(index)) => {
                        let counts =
                            worker.refusals().into_iter().zip(refusals).map(|own| own.0 - own.1);
                        let most = self.spec.constraints().zip(counts).max_by_key(|own| own.1);
                        let blamed = most.filter(|own| own.1 > 0).map(|own| own.0.to_owned());
                        Err(Miss(Limit::Search, Vec::from_iter(blamed)))
                    }
                    None => self.search(worker, index, round, work),
                }
            }
        }
    }

    /// Among types, the interpreter only draws as the compiled engine does, and more slowly. With many
    /// goals it is kept for a constraint that has no input in the end.
    pub(super) fn is_crowded(&self, goal: &Goal) -> bool {
        let is_among_many = self.aiming().is_some() && self.order.len() as u64 > MANY_GOALS.0;
        !self.sprints() && is_among_many && matches!(goal.outcome, Outcome::Violates(_))
    }

    fn is_typed(&self, index: usize) -> bool {
        let is_typed =
            |way: &Way| matches!(way.aim.place, Place::Alt(alt) if self.spec.plan.alt(alt).typed);
        self.goal(index).ways.iter().all(is_typed)
    }

    /// Repair can spend the budget on trees that are better given up, so construction gets a last
    /// try without it, unless the compiled engine has had that, or the goal is among types, where repair does nothing.
    pub(super) fn search<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        round: u64,
        work: u64,
    ) -> Result<(Reached, Made), Miss> {
        worker.cx.record.take_blame();
        let (all, goal) = (self.options.engines, self.goal(index));
        let alone = Engines { construction: true, local_search: false, solver: false };
        match self.take_turns(worker, index, (round, work), self.turns(goal)) {
            Err(Limit::Search)
                if round == 0
                    && all.construction
                    && all != alone
                    && !self.is_typed(index)
                    && self.aiming().is_none() =>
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
                        let means = (Means::Interpreted(*engines), *work + worker.cx.expense());
                        let reached = Reached::new(index, (way, attempt), means, &made);
                        return Ok((Reached { last_work: worker.cx.expense(), ..reached }, made));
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
}

//! Decides each goal of a run: reached, infeasible or unknown. In cover mode, also picks the suite.

use super::diagnose::Relaxed;
use super::goals::{Goal, Outcome, Way};
use super::policy::{FEWEST_GOAL_ATTEMPTS, GOAL_ATTEMPTS, GOAL_ROUNDS, GOAL_WORK};
use super::route::Place;
use super::worker::{Made, Worker};
use super::{Engines, Generator, GoalReport, Mode, Status};
use crate::error::Error;
use crate::eval::MAX_STEPS;
use crate::ir::Limit;
use crate::parallel::in_parallel;
use crate::random::Random;

/// A goal, and the attempt that first reached it.
pub struct Reached {
    pub goal: usize,
    pub way: usize,
    pub attempt: u64,
    pub engines: Engines,
    /// The input, unless it is large enough to be better made again.
    made: Option<Made>,
}

/// What stopped the search for a goal, and the statements that were most often in its way.
#[derive(Clone)]
struct Miss(Limit, Vec<String>);

const MAX_KEPT: usize = 64 << 10;

impl Generator<'_> {
    pub(super) fn settle(&mut self) {
        if self.goals.is_empty() {
            return;
        }
        let (plan, options) = (&self.spec.plan, &self.options);
        in_parallel(
            self.goals.iter_mut(),
            options.jobs,
            || (),
            |(), goal| goal.prepare(plan, options.engines.solver),
        );
        let (results, reached) = if options.mode == Mode::Cover {
            self.cover()
        } else {
            let pursue = |goals: Vec<usize>, round| {
                in_parallel(
                    goals.into_iter(),
                    options.jobs,
                    || self.worker(),
                    |worker, goal| (goal, self.pursue(worker, goal, round).map(|found| found.0)),
                )
            };
            let mut found: Vec<Result<Reached, Miss>> =
                pursue((0..self.goals.len()).collect(), 0).into_iter().map(|pair| pair.1).collect();
            // A constraint without any input is worth more than one more way to fail another.
            let rounds = if plan.program.env.is_empty() { GOAL_ROUNDS.0 } else { GOAL_ROUNDS.1 };
            for round in 1..rounds {
                let served: Vec<_> = found
                    .iter()
                    .flatten()
                    .map(|reached| self.goals[reached.goal].constraint)
                    .collect();
                let is_wanting = |&goal: &usize| {
                    matches!(found[goal], Err(Miss(Limit::Search, _)))
                        && self.goals[goal].obstacle.is_none()
                        && self.goals[goal].constraint.is_some()
                        && !served.contains(&self.goals[goal].constraint)
                };
                pursue((0..self.goals.len()).filter(is_wanting).collect(), round)
                    .into_iter()
                    .for_each(|(goal, result)| found[goal] = result);
            }
            (
                found.iter().map(|found| found.as_ref().map(|_| ()).map_err(Miss::clone)).collect(),
                found.into_iter().flatten().collect(),
            )
        };
        let mut relaxed = Relaxed::default();
        let report = |(goal, result): (&Goal, Result<(), Miss>)| {
            let (status, reason) = match (result, goal.obstacle.clone()) {
                (Ok(()), _) => (Status::Reached, None),
                (_, Some((proved, why))) => {
                    (if proved { Status::Infeasible } else { Status::Unknown }, Some(why))
                }
                (Err(Miss(limit, blamed)), None) => {
                    let why = self
                        .diagnosis(Some(goal), &blamed, &mut relaxed)
                        .map(|why| format!("; {why}"));
                    (
                        Status::Unknown,
                        Some(format!("stopped by {limit}{}", why.unwrap_or_default())),
                    )
                }
            };
            GoalReport {
                goal: goal.name.clone(),
                constraint: goal
                    .constraint
                    .map(|id| self.spec.program.constraint_name(id).to_owned()),
                status,
                reason,
            }
        };
        self.reports = self.goals.iter().zip(results).map(report).collect();
        self.reached = interleave(reached, |reached: &Reached| self.goals[reached.goal].constraint);
    }

    fn first_random(&self, goal: usize, attempt: u64) -> Random {
        Random::new(self.options.seed, &[u64::MAX, goal as u64, attempt])
    }

    /// Who takes a turn at each attempt. Where a goal couples fields, what construction fixes first
    /// often leaves the rest no solution, so there local search also gets the whole node to itself.
    fn turns(&self, goal: &Goal) -> Vec<Engines> {
        let (all, plan) = (self.options.engines, &self.spec.plan);
        let is_coupled = |way: &Way| matches!(way.aim.place, Place::Alt(alt) if way.aim.plan(plan, alt).coupled && !plan.alt(alt).typed && plan.program.env.is_empty());
        let alone = Engines { construction: false, local_search: true, solver: false };
        [all]
            .into_iter()
            .chain(
                (all.local_search && all != alone && goal.ways.iter().any(is_coupled))
                    .then_some(alone),
            )
            .collect()
    }

    /// Repair can spend the budget on trees that are better given up, so construction gets a last try without it.
    fn pursue<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        round: u64,
    ) -> Result<(Reached, Made), Miss> {
        worker.cx.record.take_blame();
        let (all, alone) = (
            self.options.engines,
            Engines { construction: true, local_search: false, solver: false },
        );
        match self.take_turns(worker, index, round, self.turns(&self.goals[index])) {
            Err(Limit::Search) if round == 0 && all.construction && all != alone => {
                self.take_turns(worker, index, round, vec![alone])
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
        round: u64,
        team: Vec<Engines>,
    ) -> Result<(Reached, Made), Limit> {
        let (goal, budget) = (&self.goals[index], |usual| self.spec.program.limits.budget(usual));
        let (attempts, mut limits, mut steps) =
            (budget(GOAL_ATTEMPTS).max(FEWEST_GOAL_ATTEMPTS), Vec::new(), 0);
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
                    _ if attempt < attempts / 6 && *work < budget(GOAL_WORK / 6)
                        || attempt % 4 == 0 =>
                    {
                        0
                    }
                    _ => goal.ways.len() - 1,
                };
                worker.cx.settings.engines = *engines;
                match worker.attempt(
                    Some((goal, &goal.ways[way])),
                    self.first_random(index, attempt),
                    attempt,
                ) {
                    Ok(Some(made)) => {
                        let kept = (made.bytes.len() <= MAX_KEPT).then(|| made.clone());
                        return Ok((
                            Reached { goal: index, way, attempt, engines: *engines, made: kept },
                            made,
                        ));
                    }
                    Ok(None) => {}
                    Err(limit) => limits.push(limit),
                }
                *work += worker.cx.expense();
                steps += worker.cx.machine.steps;
            }
            // Attempts at a huge input are few.
            turns.retain(|turn| attempt < 2 || turn.1 <= budget(GOAL_WORK));
            // A limit that most attempts stay within is a matter of luck.
            let is_limited = limits.len() > 2 && 2 * limits.len() as u64 > attempt % attempts;
            if is_limited || turns.is_empty() || steps > budget(MAX_STEPS) {
                break;
            }
        }
        Err(limits.pop().unwrap_or(Limit::Search))
    }

    /// The input that first reached a goal.
    pub(super) fn recall<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
    ) -> Result<Made, Error> {
        let goal = &self.goals[reached.goal];
        worker.cx.settings.engines = reached.engines;
        let mut again = || {
            worker.attempt(
                Some((goal, &goal.ways[reached.way])),
                self.first_random(reached.goal, reached.attempt),
                reached.attempt,
            )
        };
        reached
            .made
            .clone()
            .map_or_else(&mut again, |made| Ok(Some(made)))?
            .ok_or(Error::GaveUp(Vec::new()))
    }

    /// Aims at one label at a time, strikes all that each input covers, and at the end drops the
    /// inputs that cover nothing of their own.
    fn cover(&self) -> (Vec<Result<(), Miss>>, Vec<Reached>) {
        let (mut worker, mut suite) = (self.worker(), Vec::<(Reached, Vec<usize>)>::new());
        let (mut covers, mut limits) =
            (vec![0u32; self.goals.len()], vec![Miss(Limit::Search, Vec::new()); self.goals.len()]);
        for index in 0..self.goals.len() {
            match (covers[index] == 0).then(|| self.pursue(&mut worker, index, 0)) {
                Some(Ok((reached, made))) => {
                    let covered = worker.covered(&made, &self.goals, self.options.k.max(1));
                    let covered: Vec<usize> =
                        (0..covered.len()).filter(|&goal| covered[goal] || goal == index).collect();
                    covered.iter().for_each(|&goal| covers[goal] += 1);
                    suite.push((reached, covered));
                }
                Some(Err(limit)) => limits[index] = limit,
                None => {}
            }
        }
        suite.retain(|(_, covered)| {
            let needed = covered.iter().any(|&goal| covers[goal] == 1);
            covered.iter().for_each(|&goal| covers[goal] -= u32::from(!needed));
            needed
        });
        (
            covers
                .iter()
                .zip(limits)
                .map(|(&count, limit)| if count > 0 { Ok(()) } else { Err(limit) })
                .collect(),
            suite.into_iter().map(|entry| entry.0).collect(),
        )
    }
}

/// Takes one of each group in turn, so that the first few inputs already vary.
fn interleave<T, K: Eq + std::hash::Hash>(items: Vec<T>, group: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen = rustc_hash::FxHashMap::<K, usize>::default();
    let mut ranked: Vec<(usize, T)> = items
        .into_iter()
        .map(|item| (*seen.entry(group(&item)).and_modify(|count| *count += 1).or_insert(0), item))
        .collect();
    ranked.sort_by_key(|entry| entry.0);
    ranked.into_iter().map(|entry| entry.1).collect()
}

//! Decides each goal of a run: reached, infeasible or unknown. In cover mode, also picks the suite.
//! A goal is pursued when its input is first needed, so the first inputs need not wait for the last.

use std::sync::OnceLock;

use super::aim::Place;
use super::goals::{Goal, Outcome};
use super::policy::{FRUITFUL_ROUNDS, GOAL_ROUNDS, GOALS_A_ROUND, SCOUTS};
use super::pursue::{Miss, Reached, Round};
use super::worker::{Made, Worker};
use super::{Generator, GoalReport, Mode, Status};
use crate::ir::{AltId, ConstraintId, Limit};
use crate::parallel::in_parallel;

/// A goal of the run, and what is known of it so far.
pub struct Entry {
    constraint: Option<ConstraintId>,
    is_reserve: bool,
    pub listed: Goal,
    /// With what the solver says of it, once the first try has missed it.
    prepared: OnceLock<Goal>,
    first_round: OnceLock<Result<Reached, Miss>>,
}

/// What has become of all goals.
#[derive(Default)]
pub struct Settled {
    /// In the order of the stream.
    pub reached: Vec<Reached>,
    results: Vec<Result<(), Miss>>,
    /// The median of the work that has reached one.
    pub usual_work: u64,
}

impl Settled {
    fn new(reached: Vec<Reached>, results: Vec<Result<(), Miss>>) -> Settled {
        let mut works = Vec::from_iter(reached.iter().map(|own| own.work));
        works.sort_unstable();
        Settled { reached, results, usual_work: works.get(works.len() / 2).map_or(0, |&work| work) }
    }
}

impl Entry {
    pub fn new(goal: Goal) -> Entry {
        let (prepared, first_round) = Default::default();
        Entry {
            constraint: goal.constraint,
            is_reserve: goal.is_reserve,
            listed: goal,
            prepared,
            first_round,
        }
    }
}

/// The goals with one of each constraint in turn, so that the first few inputs already vary.
pub fn interleaved(entries: &[Entry]) -> Vec<usize> {
    let mut seen = rustc_hash::FxHashMap::<_, usize>::default();
    let mut rank =
        |entry: &Entry| *seen.entry(entry.constraint).and_modify(|n| *n += 1).or_insert(0);
    let ranks: Vec<usize> = entries.iter().map(&mut rank).collect();
    let mut order: Vec<usize> =
        (0..entries.len()).filter(|&goal| !entries[goal].is_reserve).collect();
    order.sort_by_key(|&goal| ranks[goal]);
    order
}

impl Generator<'_> {
    pub(super) fn goal(&self, index: usize) -> &Goal {
        let entry = &self.entries[index];
        entry.prepared.get_or_init(|| {
            let mut goal = entry.listed.clone();
            goal.prepare(&self.spec.plan, self.options.uses_solver);
            goal
        })
    }

    pub(super) fn known(&self, index: usize) -> &Goal {
        self.entries[index].prepared.get().unwrap_or(&self.entries[index].listed)
    }

    pub(super) fn first_round<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        goal: usize,
    ) -> Option<&'w Reached> {
        let pursue = || self.start_on(worker, goal, &|_, _| true).map(|found| found.0);
        self.entries[goal].first_round.get_or_init(pursue).as_ref().ok()
    }

    /// The goal that is reached at this place in the stream, before the stream starts over.
    pub(super) fn reached<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: u64,
    ) -> Option<&'w Reached> {
        let is_open = self.settled.get().is_none() && self.options.mode != Mode::Cover;
        let order = self.order.iter().filter(|_| is_open);
        let early = order.filter_map(|&goal| self.first_round(worker, goal)).nth(index as usize);
        early.or_else(|| self.settled().reached.get(index as usize))
    }

    pub(super) fn settled(&self) -> &Settled {
        self.settled.get_or_init(|| match self.options.mode {
            Mode::Valid => Settled::default(),
            Mode::Cover => self.cover(),
            Mode::Violate | Mode::Boundary => self.pursue_all(),
        })
    }

    fn place(&self, goal: usize) -> Option<AltId> {
        self.goal(goal).ways.iter().rev().find_map(|way| match way.aim.place {
            Place::Alt(alt) => Some(alt),
            _ => None,
        })
    }

    /// A few of the optional goals at each place. The others are pursued only if one of those is reached.
    fn scouts(&self, missed: &[usize]) -> Vec<usize> {
        let mut places = std::collections::BTreeMap::<_, Vec<usize>>::new();
        for &goal in missed {
            if self.goal(goal).is_optional && self.goal(goal).obstacle.is_none() {
                places.entry(self.place(goal)).or_default().push(goal);
            }
        }
        let spread = |goals: &Vec<usize>| {
            Vec::from_iter(goals.iter().copied().step_by(goals.len().div_ceil(SCOUTS)))
        };
        places.values().flat_map(spread).collect()
    }

    fn pursue_all(&self) -> Settled {
        let (jobs, worker) = (self.options.jobs, || self.worker());
        let first = in_parallel(self.order.iter(), jobs, worker, |worker, &goal| {
            self.first_round(worker, goal)
        });
        let mut reached: Vec<Reached> = first.into_iter().flatten().cloned().collect();
        let result = |entry: &Entry| match entry.first_round.get() {
            Some(Err(miss)) => Err(miss.clone()),
            _ => Ok(()),
        };
        let mut results: Vec<Result<(), Miss>> = self.entries.iter().map(result).collect();
        // A constraint without any input is worth more than one more way to fail another.
        let program = &self.spec.program;
        let typed =
            (self.order.len() as u64 / GOALS_A_ROUND.0).clamp(GOAL_ROUNDS.1, GOALS_A_ROUND.1);
        let rounds = if program.rule(program.root).has_operands { typed } else { GOAL_ROUNDS.0 };
        let missed =
            Vec::from_iter(self.order.iter().copied().filter(|&own| results[own].is_err()));
        in_parallel(missed.iter(), jobs, || (), |(), &goal| self.goal(goal));
        let is_wanting = |&goal: &usize| {
            reached
                .iter()
                .all(|own| self.entries[own.goal].constraint != self.entries[goal].constraint)
        };
        let reserves = (self.order.len()..self.entries.len()).filter(is_wanting);
        self.note_missed(missed.iter().copied().chain(reserves).collect());
        let scouts = self.scouts(&missed);
        // Where the search has got somewhere, more of it may get further.
        let mut is_fruitful = false;
        for round in 0..rounds.max(FRUITFUL_ROUNDS) {
            let is_wanting = |&goal: &usize| {
                let constraint = self.entries[goal].constraint;
                let is_alone = || {
                    constraint.is_some()
                        && reached
                            .iter()
                            .all(|other| self.entries[other.goal].constraint != constraint)
                };
                let is_due = |limit: Limit| match self.goal(goal).is_optional {
                    true if scouts.contains(&goal) => round == 0,
                    true => {
                        round == 1
                            && scouts.iter().any(|&own| {
                                results[own].is_ok() && self.place(own) == self.place(goal)
                            })
                    }
                    false => {
                        round == 0
                            || limit == Limit::Search
                                && (is_fruitful || round < rounds && is_alone())
                    }
                };
                results[goal].as_ref().is_err_and(|Miss(limit, _)| {
                    self.goal(goal).obstacle.is_none() && is_due(*limit)
                })
            };
            let wanting: Vec<usize> = self.order.iter().copied().filter(is_wanting).collect();
            let rivals = wanting.iter().filter(|&&goal| !self.goal(goal).is_optional).count();
            let work = self.shared_work(round, rivals);
            let round = Round { number: round, rivals, work, is_last: round + 1 == rounds };
            let found = in_parallel(wanting.iter(), jobs, worker, |worker, &goal| {
                self.pursue(worker, goal, round, &|_, _| true)
            });
            let is_searched = |own: &(Reached, Made)| {
                self.is_searched(&own.0) && !self.goal(own.0.goal).is_optional
            };
            is_fruitful = round.number + 1 < FRUITFUL_ROUNDS
                && self.corpus.is_none()
                && !self.is_among_many_types()
                && found.iter().flatten().any(is_searched);
            for (goal, found) in wanting.into_iter().zip(found) {
                results[goal] = found.map(|found| reached.push(found.0));
            }
        }
        let mut reserves = None;
        for (goal, result) in results.iter_mut().enumerate().skip(self.order.len()) {
            let is_own = |other: &Reached| {
                self.entries[other.goal].constraint == self.entries[goal].constraint
            };
            let is_wanted = !reached.iter().any(is_own) && self.goal(goal).obstacle.is_none();
            let found = is_wanted.then(|| {
                let round = Round { number: 0, rivals: 1, work: self.goal_work(0), is_last: true };
                self.pursue(reserves.get_or_insert_with(worker), goal, round, &|_, _| true)
            });
            let found = found.unwrap_or(Err(Miss::default()));
            *result = found.map(|found| reached.push(found.0));
        }
        Settled::new(reached, results)
    }

    pub(super) fn report(&self) -> Vec<GoalReport> {
        let report = |(index, result): (usize, &Result<(), Miss>)| {
            let goal = self.known(index);
            let (status, reason) = match (result, goal.obstacle.clone()) {
                (Ok(()), _) => (Status::Reached, None),
                (_, Some((true, why))) => (Status::Infeasible, Some(why)),
                (_, Some((false, why))) => (Status::Unknown, Some(why)),
                (Err(_), None) if self.is_ruled_out_by_listing(goal) => {
                    (Status::Infeasible, Some("none of the few such strings is valid".to_owned()))
                }
                (Err(Miss(limit, obstacles)), None) => {
                    let why = self.diagnosis(obstacles, goal.outcome != Outcome::Valid);
                    let why = why.map(|why| format!("; {why}")).unwrap_or_default();
                    (Status::Unknown, Some(format!("stopped by {limit}{why}")))
                }
            };
            let constraint =
                goal.constraint.map(|id| self.spec.program.constraint_name(id).to_owned());
            GoalReport { goal: goal.name.clone(), constraint, status, reason }
        };
        let results = self.settled().results.iter().enumerate();
        let is_due = |goal: &Goal| !goal.is_reserve && !goal.is_optional;
        results.filter(|own| own.1.is_ok() || is_due(self.known(own.0))).map(report).collect()
    }

    /// The engine does not see whether each step of a path is directly in the one before.
    fn cover_one<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        index: usize,
        is_first: bool,
    ) -> Result<(Reached, Made), Miss> {
        let (goal, k) = (&self.entries[index].listed, self.options.k.max(1));
        let is_covered = |worker: &mut Worker<'w>, made: &Made| worker.covered(made, &[goal], k)[0];
        let round = Round { number: 0, rivals: 1, work: self.goal_work(0), is_last: true };
        match is_first {
            true => self.start_on(worker, index, &is_covered),
            false => self.pursue(worker, index, round, &is_covered),
        }
    }

    /// Aims at one label at a time, strikes all that each input covers, and at the end drops the
    /// inputs that cover nothing of their own.
    fn cover(&self) -> Settled {
        let goals = Vec::from_iter(self.entries.iter().map(|entry| &entry.listed));
        let (mut worker, mut suite) = (self.worker(), Vec::<(Reached, Vec<usize>)>::new());
        let mut covers = vec![0u32; goals.len()];
        let mut misses = vec![Miss::default(); goals.len()];
        for (turn, index) in (0..goals.len()).chain(0..goals.len()).enumerate() {
            if turn == goals.len() {
                self.note_missed((0..goals.len()).filter(|&own| covers[own] == 0).collect());
            }
            let is_first = turn < goals.len();
            match (covers[index] == 0).then(|| self.cover_one(&mut worker, index, is_first)) {
                Some(Ok((reached, made))) => {
                    let covered = worker.covered(&made, &goals, self.options.k.max(1));
                    let covered: Vec<usize> =
                        (0..covered.len()).filter(|&goal| covered[goal] || goal == index).collect();
                    covered.iter().for_each(|&goal| covers[goal] += 1);
                    suite.push((reached, covered));
                }
                Some(Err(miss)) => misses[index] = miss,
                None => {}
            }
        }
        suite.retain(|(_, covered)| {
            let needed = covered.iter().any(|&goal| covers[goal] == 1);
            covered.iter().for_each(|&goal| covers[goal] -= u32::from(!needed));
            needed
        });
        let result = |(&count, miss): (&u32, Miss)| if count > 0 { Ok(()) } else { Err(miss) };
        let results = covers.iter().zip(misses).map(result).collect();
        Settled::new(suite.into_iter().map(|entry| entry.0).collect(), results)
    }
}

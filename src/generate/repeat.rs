//! More inputs for a goal that has been reached. What took a search is kept, and the rest is drawn anew.

use specgen_engine::route::{Luck, Variation};

use super::Engines;
use super::Generator;
use super::aiming::{Attempt, Course};
use super::goals::Outcome;
use super::policy::{AFRESH, CONSTRUCTING, PROBING, Probing, REDRAWN, SEARCHED_AGAIN};
use super::pursue::{Means, Reached};
use super::worker::{Made, Worker};
use crate::error::Error;
use crate::random::Random;

/// The attempts that make a goal's later inputs.
#[derive(Clone)]
pub struct Recipe {
    /// It sets their manner.
    number: u64,
    /// The goal's own node is made as it has been before.
    luck: Option<Luck>,
    tries: u64,
}

impl Generator<'_> {
    /// Another input for a goal. One that is too hard to reach again gives the first once more.
    pub(super) fn repeat<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        random: &dyn Fn(u64) -> Random,
    ) -> Result<Made, Error> {
        let made = match reached.means {
            Means::Compiled(..) => self.construct_more(worker, reached, random),
            Means::Interpreted(engines) => self.search_more(worker, reached, engines, random),
        };
        made.map_or_else(|| self.recall(worker, reached), Ok)
    }

    fn construct_more<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        random: &dyn Fn(u64) -> Random,
    ) -> Option<Made> {
        let course = self.course_of(reached)?;
        let recipe = reached.recipe.get_or_init(|| self.recipe(worker, reached, course));
        if let Some(Recipe { number, luck, tries }) = recipe {
            let is_afresh = luck.is_some() && random(u64::MAX).below(AFRESH) == 0;
            let found = (0..*tries).find_map(|turn| {
                let luck = luck.as_ref().filter(|_| !is_afresh || turn > 1).cloned();
                follow(worker, course, (*number, luck), random(turn), false)
            });
            if found.is_some() {
                return found;
            }
        }
        (1..).zip(REDRAWN).find_map(|(turn, share)| {
            let variation = Variation::Redrawn(random(!turn).next(), share);
            let first = self.first_attempt(reached.goal, reached.attempt);
            worker.construct(course, Attempt { variation, ..first })
        })
    }

    /// The one that keeps least, among those that are not far dearer than the cheapest. It is found by
    /// attempts that depend only on the seed.
    fn recipe<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        course: Course<'w>,
    ) -> Option<Recipe> {
        let Probing { successes, work, cheap, dearer, most } = PROBING;
        let is_easy = reached.attempt < CONSTRUCTING[0].0;
        let numbers = [0].into_iter().chain((reached.attempt > 0).then_some(reached.attempt));
        let mut kinds = Vec::from_iter(numbers.filter(|_| is_easy).map(|number| (number, None)));
        kinds.extend(reached.luck.clone().map(|luck| (reached.attempt, Some(luck))));
        let (mut found, work) = (Vec::new(), work + successes * reached.work.min(work));
        for index in 0..most {
            let Some((number, luck)) = kinds.get(index).cloned() else { break };
            let (start, mut inputs, mut tries) = (worker.spent, Vec::new(), 0);
            while (inputs.len() as u64) < successes
                && worker.spent - start < work
                && tries < 16 * successes
            {
                let random =
                    self.first_random(reached.goal, u64::MAX / 2 + tries + 1000 * index as u64);
                if let Some(made) = follow(worker, course, (number, luck.clone()), random, true) {
                    inputs.push(made.bytes);
                    kinds.extend(worker.luck.take().map(|luck| (number, Some(luck))));
                }
                tries += 1;
            }
            let (made, bytes) = (inputs.len() as u64, inputs.iter().map(Vec::len).sum::<usize>());
            if made > 1 && (luck.is_none() || inputs.iter().any(|own| *own != inputs[0])) {
                let cost = (worker.spent - start) / made;
                found.push((cost, Recipe { number, luck, tries: 6 + 4 * tries / made }));
                if cost < cheap + bytes as u64 / made {
                    break;
                }
            }
        }
        let least = found.iter().map(|own| own.0).min()?;
        let is_fit =
            |own: &(u64, Recipe)| own.0 <= least * if own.1.luck.is_some() { 1 } else { dearer };
        found.into_iter().find(is_fit).map(|own| own.1)
    }

    /// The interpreter can keep nothing, so the dearer its search was, the more seldom is it made again.
    fn search_more<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        engines: Engines,
        random: &dyn Fn(u64) -> Random,
    ) -> Option<Made> {
        (random(u64::MAX).below(reached.work.max(1)) < SEARCHED_AGAIN).then_some(())?;
        let (goal, mut work) = (self.goal(reached.goal), 0);
        worker.cx.settings.engines = engines;
        for turn in 0..(2 * reached.attempt + 8).min(48) {
            let mut random = random(turn);
            let is_mutated = matches!(goal.outcome, Outcome::Mutated(_));
            let way = if is_mutated { random.index(goal.ways.len()) } else { reached.way };
            // An attempt's number sets its manner, and that of the first success is the likeliest.
            let attempt = if turn % 2 == 0 { reached.attempt } else { turn };
            if let Ok(Some(made)) = worker.attempt(Some((goal, &goal.ways[way])), random, attempt) {
                return Some(made);
            }
            work += worker.cx.expense();
            if turn > 2 && work > (2 * reached.work + SEARCHED_AGAIN).min(self.goal_work(0)) {
                break;
            }
        }
        None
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
        let first = self.first_attempt(reached.goal, reached.attempt);
        let again = match reached.means {
            Means::Interpreted(engines) => {
                let goal = self.goal(reached.goal);
                worker.cx.settings.engines = engines;
                worker.attempt(Some((goal, &goal.ways[reached.way])), first.random, first.number)?
            }
            Means::Compiled(..) => {
                self.course_of(reached).and_then(|own| worker.construct(own, first))
            }
        };
        again.ok_or(Error::GaveUp(Vec::new()))
    }
}

fn follow<'w>(
    worker: &mut Worker<'w>,
    mut course: Course<'w>,
    (number, luck): (u64, Option<Luck>),
    mut random: Random,
    is_probe: bool,
) -> Option<Made> {
    if matches!(course.goal.outcome, Outcome::Mutated(_)) {
        course.way = random.index(course.goal.ways.len());
    }
    worker
        .construct(course, Attempt { number, random, variation: Variation::Shared, luck, is_probe })
}

//! More inputs for a goal that has been reached. What took a search is kept, and the rest is drawn anew.

use specgen_compile::route::Variation;
use specgen_compile::{Luck, Purpose};

use super::Reached;
use crate::error::Error;
use crate::generate::Generator;
use crate::generate::aiming::{Attempt, Course};
use crate::generate::goals::Outcome;
use crate::generate::policy::{
    AFRESH, CONSTRUCTING, DEAR, FOLLOWED, PROBING, Probing, REDRAWN, RESTART, SEARCHED_AGAIN,
    SPARED,
};
use crate::generate::worker::{Made, Worker};
use crate::ir::Limit;
use crate::random::{Random, Salt};

/// The attempts that make a goal's later inputs.
#[derive(Clone)]
pub struct Recipe {
    /// It sets their manner.
    number: u64,
    /// The goal's own node is made as it has been before.
    luck: Option<Luck>,
    /// Its characters are drawn anew all the same, but for those that a salt spares.
    spared: Option<u32>,
    tries: u64,
    /// The work for each input.
    cost: u64,
}

/// The random streams of a later input, beside those of its attempts, which count up from 0.
#[derive(Clone, Copy)]
enum Stream {
    Dear,
    Followed,
    Afresh,
    Searched,
    Replayed,
    Salted(u32),
    Redrawn(u32),
}

impl Stream {
    fn number(self) -> u64 {
        let (kind, index) = match self {
            Stream::Dear => (1, 0),
            Stream::Followed => (2, 0),
            Stream::Afresh => (3, 0),
            Stream::Searched => (4, 0),
            Stream::Replayed => (5, 0),
            Stream::Salted(spared) => (6, spared),
            Stream::Redrawn(turn) => (7, turn),
        };
        kind << 32 | u64::from(index)
    }
}

struct Probe {
    recipe: Recipe,
    is_cheap: bool,
}

impl Recipe {
    fn afresh(number: u64) -> Recipe {
        Recipe { number, luck: None, spared: None, tries: 0, cost: 0 }
    }
}

impl Generator<'_> {
    /// Another input for a goal. One that is too hard to reach again gives the first once more, with other characters if it can.
    pub fn repeat<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        random: &dyn Fn(u64) -> Random,
    ) -> Result<Made, Error> {
        if reached.is_dear
            && reached.made.is_some()
            && random(Stream::Dear.number()).below(DEAR) != 0
        {
            return self.recall(worker, reached);
        }
        let made = self.course_of(reached).and_then(|course| match course.aiming.purpose {
            Purpose::Inputs => self.construct_more(worker, (reached, course), random),
            Purpose::Drafts => self.search_more(worker, (reached, course), random),
        });
        let salted = |spared: u32| {
            let value = random(Stream::Salted(spared).number()).next() as u32;
            self.replay(worker, reached, Salt { value, spared }).ok().flatten()
        };
        // With other characters an attempt may take another course, and then costs what those that failed did.
        let work = reached.last_work.max(reached.work / (reached.attempt + 1));
        let is_due = || self.affords(SPARED.len() as u64 * work, random(Stream::Replayed.number()));
        let made = made.or_else(|| is_due().then(|| SPARED.into_iter().find_map(salted))?);
        made.map_or_else(|| self.recall(worker, reached), Ok)
    }

    fn construct_more<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        (reached, course): (&Reached, Course<'w>),
        random: &dyn Fn(u64) -> Random,
    ) -> Option<Made> {
        let recipe = reached.recipe.get_or_init(|| self.recipe(worker, reached, course));
        let allowed = FOLLOWED.0 + FOLLOWED.1 * (self.settled().usual_work + reached.last_work);
        if let Some(recipe) = recipe
            && random(Stream::Followed.number()).below(recipe.cost.max(1)) < allowed
        {
            let is_afresh =
                recipe.luck.is_some() && random(Stream::Afresh.number()).below(AFRESH) == 0;
            let afresh = Recipe::afresh(recipe.number);
            let found = (0..recipe.tries).find_map(|turn| {
                let recipe = if is_afresh && turn < 2 { &afresh } else { recipe };
                follow(worker, (reached, course), recipe, random(turn), false)
            });
            if found.is_some() {
                return found;
            }
        }
        (1..).zip(REDRAWN).find_map(|(turn, share)| {
            let variation =
                Variation::Redrawn(random(Stream::Redrawn(turn).number()).next(), share);
            let first = self.first_attempt(reached.goal, reached.attempt);
            let made = worker.follow(course, Attempt { variation, ..first }).ok()?;
            made.filter(|made| reached.made.as_ref().is_none_or(|first| first.bytes != made.bytes))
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
        let (number, is_easy) = (reached.attempt, reached.attempt < CONSTRUCTING[0].0);
        let lucky = |spared| {
            Some(Recipe { luck: Some(reached.luck.clone()?), spared, ..Recipe::afresh(number) })
        };
        let numbers = [0].into_iter().chain((number > 0).then_some(number)).filter(|_| is_easy);
        let mut kinds = Vec::from_iter(numbers.map(Recipe::afresh));
        kinds.extend([Some(0), None].into_iter().filter_map(lucky));
        let (mut found, mut index) = (Vec::new(), 0);
        while let Some(kind) = kinds.get(index).filter(|_| index < PROBING.most).cloned() {
            let probe = self.probe(worker, (reached, course), kind, index, &mut kinds);
            let is_cheap = probe.as_ref().is_some_and(|own| own.is_cheap);
            found.extend(probe);
            index = if is_cheap { PROBING.most } else { index + 1 };
        }
        let Some(least) = found.iter().map(|own| own.recipe.cost).min() else {
            // The goal's node is all of the input, and some of its characters matter.
            let halves = (0..PROBING.halves).filter_map(|bit| lucky(Some(1 << bit)));
            let rest = halves.chain((!is_easy).then(|| Recipe::afresh(number)));
            let probe =
                |(index, kind)| self.probe(worker, (reached, course), kind, index, &mut kinds);
            return (PROBING.most..).zip(rest).find_map(probe).map(|own| own.recipe);
        };
        let is_fit = |own: &Probe| {
            own.recipe.cost <= least * if own.recipe.luck.is_some() { 1 } else { PROBING.dearer }
        };
        found.into_iter().find(is_fit).map(|own| own.recipe)
    }

    /// None unless a recipe's inputs differ. What has made them is added to the `kinds` to try.
    fn probe<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        (reached, course): (&Reached, Course<'w>),
        recipe: Recipe,
        index: usize,
        kinds: &mut Vec<Recipe>,
    ) -> Option<Probe> {
        let Probing { successes, work, cheap, .. } = PROBING;
        let (start, mut inputs, mut tries) = (worker.spent, Vec::new(), 0);
        let end = start + work + successes * reached.work.min(work.max(reached.last_work));
        while (inputs.len() as u64) < successes && worker.spent < end && tries < 16 * successes {
            let random =
                self.first_random(reached.goal, u64::MAX / 2 + tries + 1000 * index as u64);
            if let Some(made) = follow(worker, (reached, course), &recipe, random, true) {
                inputs.push(made.bytes);
                let spared = recipe.spared.or(recipe.luck.is_none().then_some(0));
                kinds.extend(worker.luck.take().map(|luck| Recipe {
                    luck: Some(luck),
                    spared,
                    ..recipe
                }));
            }
            tries += 1;
        }
        let (made, bytes) =
            (inputs.len() as u64, inputs.iter().map(Vec::len).sum::<usize>() as u64);
        let differ = (1..inputs.len()).all(|index| !inputs[..index].contains(&inputs[index]));
        (made > 1 && (differ || recipe.luck.is_none())).then(|| {
            let (cost, tries) = ((worker.spent - start) / made, 6 + 4 * tries / made);
            Probe {
                recipe: Recipe { tries, cost, ..recipe },
                is_cheap: cost < cheap + bytes / made,
            }
        })
    }

    /// The work that a search or a replay may take for each later input.
    fn allowance(&self) -> u64 {
        SEARCHED_AGAIN.0 + SEARCHED_AGAIN.1 * self.settled().usual_work
    }

    /// What is twice as dear as that is done for a quarter of them, so no goal takes most of the time.
    fn affords(&self, work: u64, mut random: Random) -> bool {
        (0..2).all(|_| random.below(work.max(1)) < self.allowance())
    }

    /// A search keeps nothing, so one that was far dearer than most is seldom made again.
    fn search_more<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        (reached, mut course): (&Reached, Course<'w>),
        random: &dyn Fn(u64) -> Random,
    ) -> Option<Made> {
        self.affords(reached.work, random(Stream::Searched.number())).then_some(())?;
        let end = worker.spent + (2 * reached.work + self.allowance()).min(self.goal_work(0));
        for turn in 0..(2 * reached.attempt + 8).min(48) {
            let mut random = random(turn);
            if matches!(course.goal.outcome, Outcome::Mutated(_)) {
                course.way = random.index(course.goal.ways.len());
            }
            // An attempt's number sets its manner, and that of the first success is the likeliest.
            let number = if turn % 2 == 0 { reached.attempt } else { turn };
            let attempt = Attempt { random, ..self.first_attempt(reached.goal, number) };
            if let Ok(Some(made)) = worker.follow(course, attempt) {
                return Some(made);
            } else if turn > 2 && worker.spent > end {
                break;
            }
        }
        None
    }

    /// The input that first reached a goal.
    pub fn recall<'w>(&'w self, worker: &mut Worker<'w>, reached: &Reached) -> Result<Made, Error> {
        if let Some(made) = &reached.made {
            return Ok(made.clone());
        }
        self.replay(worker, reached, Salt::default())?.ok_or(Error::GaveUp(Vec::new()))
    }

    fn replay<'w>(
        &'w self,
        worker: &mut Worker<'w>,
        reached: &Reached,
        salt: Salt,
    ) -> Result<Option<Made>, Limit> {
        let mut first = self.first_attempt(reached.goal, reached.attempt);
        first.random.salt = salt;
        self.course_of(reached).map_or(Ok(None), |course| worker.follow(course, first))
    }
}

fn follow<'w>(
    worker: &mut Worker<'w>,
    (reached, mut course): (&Reached, Course<'w>),
    recipe: &Recipe,
    mut random: Random,
    is_probe: bool,
) -> Option<Made> {
    if matches!(course.goal.outcome, Outcome::Mutated(_)) {
        course.way = random.index(course.goal.ways.len());
    }
    let most_work = Some(RESTART.0 + RESTART.1 * reached.last_work);
    let (number, mut luck) = (recipe.number, recipe.luck.clone());
    if let (Some(luck), Some(spared)) = (&mut luck, recipe.spared) {
        luck.salt = Salt { value: random.next() as u32, spared };
    }
    let variation = Variation::Shared;
    worker.follow(course, Attempt { number, random, variation, luck, most_work, is_probe }).ok()?
}

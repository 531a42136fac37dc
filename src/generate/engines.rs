//! The engines that a run's goals are compiled into. Each is made when it is first needed.

use std::sync::OnceLock;

use specgen_compile::Purpose;

use super::Generator;
use super::aiming::{Aiming, Course};
use super::edit::corpus::{Corpus, Seed};
use super::goals::Goal;
use super::policy::{ATTEMPTS, BASES, GOAL_WORK};
use super::pursue::{Means, Reached};
use super::searched::{from_grammar, terms};
use super::size::mean_size;
use super::worker::GOAL_ENGINES;
use crate::random::Random;

/// Their indices: for the goals as they are listed, for those that the solver has moved, and for
/// the search. With seeds, the first two are for the search too.
const LISTED: usize = 0;
const MOVED: usize = 1;
const SEARCHED: usize = 2;

#[derive(Default)]
pub struct Engines {
    all: [OnceLock<Option<Aiming>>; GOAL_ENGINES],
    /// The goals that the first try has missed.
    missed: OnceLock<Vec<usize>>,
}

impl Generator<'_> {
    /// None if the spec is too large to compile, or no goal needs that engine.
    fn engine(&self, index: usize) -> Option<&Aiming> {
        let missed = || self.engines.missed.get().into_iter().flatten().map(|&own| self.goal(own));
        let new = || match index {
            LISTED => {
                let purpose = if self.corpus.is_some() { Purpose::Drafts } else { Purpose::Inputs };
                let goals = self.entries.iter().map(|entry| &entry.listed);
                Aiming::new(self.spec, goals, purpose, index)
            }
            MOVED => self.engine(LISTED)?.beside(&self.spec.program, missed(), index),
            _ => {
                let mut aiming = Aiming::new(self.spec, missed(), Purpose::Drafts, index)?;
                aiming.bases = self.bases(&aiming);
                Some(aiming)
            }
        };
        let is_due = index == LISTED || self.engines.missed.get().is_some();
        is_due.then(|| self.engines.all[index].get_or_init(new).as_ref())?
    }

    /// A few valid inputs, if they come easily. With one of those, only the goal is left to reach.
    fn bases(&self, aiming: &Aiming) -> Option<Corpus> {
        let size = mean_size(self.spec, self.options.size);
        let (mut search, mut seeds, mut work) = (aiming.search(self.spec, size), Vec::new(), 0);
        for attempt in (0..ATTEMPTS).map(|attempt| (attempt, attempt % BASES)) {
            let random = Random::new(self.options.seed, &[u64::MAX - 1, attempt.0]);
            search.begin(terms(self.spec, size.bytes, attempt.1, self.options.uses_solver), random);
            seeds.extend(from_grammar(&mut search, (None, size), attempt.1).map(Seed::of));
            work += search.work;
            if seeds.len() as u64 == BASES || work > GOAL_WORK / 4 {
                break;
            }
        }
        (!seeds.is_empty()).then(|| Corpus::loose(&self.spec.program, seeds))
    }

    /// Says which goals are to get more tries, once the first have been made.
    pub(super) fn note_missed(&self, goals: Vec<usize>) {
        self.engines.missed.get_or_init(|| goals);
    }

    pub(super) fn course<'g>(
        &'g self,
        means: Means,
        goal: &'g Goal,
        way: usize,
    ) -> Option<Course<'g>> {
        let indices = match means {
            Means::Search if self.corpus.is_none() => SEARCHED..=SEARCHED,
            _ => LISTED..=MOVED,
        };
        { indices }.find_map(|index| self.engine(index)?.course(&self.spec.program, goal, way))
    }

    pub(super) fn is_searched(&self, reached: &Reached) -> bool {
        reached.engine == SEARCHED
    }

    pub(super) fn course_of(&self, reached: &Reached) -> Option<Course<'_>> {
        let (aiming, goal) = (self.engine(reached.engine)?, self.known(reached.goal));
        Some(Course { aiming, goal, way: reached.way, twins: reached.twins })
    }
}

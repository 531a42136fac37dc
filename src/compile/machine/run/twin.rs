//! The goal's own node. One that has been made can be made again by the same decisions, without
//! the tries that failed.

use std::sync::Arc;

use specgen_front::random::{Random, Salt};

use super::backtrack::Progress;
use super::{Made, SizeBudget};
use crate::machine::Machine;
use crate::machine::steps::Site;
use crate::machine::value::mix;
use crate::policy::{LUCKY, TWIN_PATIENCE};
use crate::route::Temper;

/// No more are kept, since each site looks through them all.
const MOST_SHORTCUTS: usize = 64;

/// The decisions that have made a twin.
#[derive(Clone)]
pub struct Luck {
    seed: u64,
    pub salt: Salt,
    budget: SizeBudget,
    /// With the sticky seed.
    temper: (Temper, u64),
    shortcuts: Arc<[Shortcut]>,
}

/// From the start of a site's search to its last try.
#[derive(Clone)]
struct Shortcut {
    key: u64,
    random: Random,
    progress: Progress,
}

/// What one attempt knows of its twin.
#[derive(Default)]
pub struct Twinning {
    /// While it is made: its depth, and the further work that each of its children may waste.
    depth: Option<u32>,
    stake: u32,
    shortcuts: Vec<Shortcut>,
    /// The work at the end of the last try that came as far as a child.
    tried: u32,
    /// How often it has been made, and how the last time.
    pub made: u32,
    pub luck: Option<Luck>,
}

impl Twinning {
    pub fn with(luck: Option<Luck>) -> Twinning {
        Twinning { luck, ..Twinning::default() }
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.depth.is_some()
    }
}

impl Machine<'_> {
    pub(super) fn twin(
        &mut self,
        budget: SizeBudget,
        make: impl FnOnce(&mut Self, SizeBudget) -> Made,
    ) -> Made {
        let (start, stretch) = (self.search.work, self.search.journey.manner.stretch);
        let luck = self.search.journey.twin.luck.clone().filter(|_| self.random.percent(LUCKY));
        let (seed, budget) = match &luck {
            Some(luck) => (luck.seed, luck.budget),
            None if stretch == 0 => (self.random.next(), budget),
            None => (
                self.random.next(),
                SizeBudget { bytes: self.portion(stretch, 95, 125), fill: true },
            ),
        };
        let random = std::mem::replace(&mut self.random, Random::new(seed, &[]));
        let salt = luck.as_ref().map_or(random.salt, |luck| luck.salt);
        self.random.salt = salt;
        let usual = (self.search.journey.manner.temper, self.search.journey.sticky_seed);
        let temper = luck.as_ref().map_or(usual, |luck| luck.temper);
        self.set_temper(temper);
        let (is_wayward, search) = (self.is_wayward(), &mut self.search);
        let twin = &mut search.journey.twin;
        let outer = (twin.depth, twin.stake, search.is_daring, search.prunes);
        twin.depth = Some(search.depth + 1);
        twin.stake = TWIN_PATIENCE.0 + start.saturating_sub(twin.tried) / 100 * TWIN_PATIENCE.1;
        twin.shortcuts.clear();
        twin.shortcuts.extend(luck.iter().flat_map(|luck| luck.shortcuts.iter().cloned()));
        (search.is_daring, search.prunes) =
            (search.is_daring | is_wayward, search.prunes & !is_wayward);
        let made = make(self, budget);
        self.set_temper(usual);
        let search = &mut self.search;
        let twin = &mut search.journey.twin;
        (twin.depth, twin.stake, search.is_daring, search.prunes) = outer;
        self.random = random;
        if search.work > start + 2 {
            twin.tried = search.work;
        }
        if made.is_ok() {
            twin.made += 1;
            twin.luck = Some(Luck {
                seed,
                salt,
                budget,
                temper,
                shortcuts: twin.shortcuts.drain(..).collect(),
            });
        }
        made
    }

    fn set_temper(&mut self, temper: (Temper, u64)) {
        (self.search.journey.manner.temper, self.search.journey.sticky_seed) = temper;
        self.seek(self.search.seeking);
    }

    /// The further work that a child may waste, if it is one of the twin's.
    #[inline(always)]
    pub(super) fn stake(&self) -> u32 {
        let twin = &self.search.journey.twin;
        if twin.depth == Some(self.search.depth) { twin.stake } else { 0 }
    }

    /// The key of a search that starts here, and how far it came the last time. The decisions go on from there.
    #[cold]
    pub(super) fn take_shortcut(&mut self, site: &Site) -> (u64, Option<Progress>) {
        let key = mix(self.random.clone().next(), site.id as u64);
        let known = self.search.journey.twin.shortcuts.iter().rfind(|own| own.key == key);
        if let Some(known) = known {
            let salt = self.random.salt;
            self.random = known.random.clone();
            self.random.salt = salt;
        }
        (key, known.map(|own| own.progress))
    }

    /// The earliest give way, as they are mostly of tries that failed in the end.
    #[cold]
    pub(super) fn leave_shortcut(&mut self, key: u64, (random, progress): (Random, Progress)) {
        let shortcuts = &mut self.search.journey.twin.shortcuts;
        if shortcuts.len() == MOST_SHORTCUTS {
            shortcuts.drain(..MOST_SHORTCUTS / 2);
        }
        shortcuts.push(Shortcut { key, random, progress });
    }
}

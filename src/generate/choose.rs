//! Chooses among alternatives and branches: by weight, among those that suit the size budget and
//! that lead to the goal.

use smallvec::SmallVec;

use super::budget::Task;
use super::context::Context;
use super::demand::Want;
use super::policy::{
    DETOUR, DIRECT_ROUTE, EVEN_BYTES, FAVOURITES, HABIT, SERVE_WANTS, THROUGH_LIST,
};
use super::route::{Aim, Place, Route};
use crate::ir::{AltId, ElemId, Expr, NONE, RuleId, Size, Target};
use crate::plan::{Choices, Menu, SLACK, fits};
use crate::random::Random;

/// How an option must be able to use a fill budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stretch {
    No,
    Branches,
    Length,
}

impl<'p> Context<'p> {
    /// Whether an option of this size suits the task.
    #[inline]
    pub fn fitness(size: Size, task: Task, stretching: Stretch) -> bool {
        fits(size, task.bytes)
            && match stretching {
                Stretch::No => true,
                Stretch::Branches => size.branches,
                Stretch::Length => size.max >= task.bytes / 2,
            }
    }

    /// Chooses by weight among what suits the budget. Failing that, it gives `smallest` if that has
    /// weight, or else something small.
    #[inline]
    pub fn choose_sized(
        &mut self,
        options: impl Iterator<Item = (u64, Size)> + Clone,
        task: &mut Task,
        smallest: usize,
    ) -> Option<usize> {
        let stretches = if task.fill && task.bytes >= SLACK {
            &[Stretch::Branches, Stretch::Length, Stretch::No][..]
        } else {
            &[Stretch::No]
        };
        for &stretch in stretches {
            let weights = options
                .clone()
                .map(|(weight, size)| if Self::fitness(size, *task, stretch) { weight } else { 0 });
            if let Some(index) = self.random.weighted(weights) {
                task.fill &= stretch == Stretch::Branches
                    || stretch == Stretch::Length
                        && !options.clone().any(|option| option.1.branches);
                return Some(index);
            }
        }
        task.fill = false;
        if options.clone().nth(smallest).is_some_and(|option| option.0 > 0)
            && (self.stack.len() > 200 || task.bytes == 0 || self.random.percent(60))
        {
            return Some(smallest);
        }
        let least =
            options.clone().filter(|option| option.0 > 0).map(|option| option.1.min).min()?;
        let closeness = |size: Size| {
            (1 + size.min - least).min(1 << 10).pow(2) * if size.branches { 16 } else { 1 }
        };
        self.random.weighted(
            options.map(
                |(weight, size)| if weight == 0 { 0 } else { (weight / closeness(size)).max(1) },
            ),
        )
    }

    /// As `choose_sized`, by the menu's tables where they tell.
    #[inline]
    pub fn choose_from(&mut self, menu: &Menu, task: &mut Task) -> usize {
        let growing = task.fill && task.bytes >= SLACK;
        if let Some(index) =
            self.plan.first_modes.as_ref().and_then(|_| self.choose_in_mode(menu, task))
        {
            return index;
        } else if self.has_manner() {
            let options = menu.options.iter().map(|option| (option.0, option.1.size));
            return self.choose_in_manner(menu, options, task).unwrap_or(menu.smallest);
        }
        let mut bits = self.random.next();
        if let Some(swarm) =
            self.settings.swarm.filter(|_| (bits >> 32) % 100 < self.program.settings.swarm)
        {
            // Favourites are drawn by weight, so over many inputs the weights hold.
            let favourite = u64::from(menu.options[0].1.id.0) << 8 | (bits % FAVOURITES);
            bits = Random::new(swarm ^ favourite, &[]).next();
        }
        match menu.choose(task.bytes, growing, bits as u32) {
            Some(index) => {
                task.fill = growing;
                index
            }
            None => self.choose_slowly(menu, task),
        }
    }

    /// Chooses among the options that suit the lexer's mode. None if all do, or none.
    #[inline(never)]
    fn choose_in_mode(&mut self, menu: &Menu, task: &mut Task) -> Option<usize> {
        // In some modes a recursion has no end. Far past its size an input is ended anyway, and so fails.
        (self.machine.tree.bytes.len() as u64 <= self.settings.largest_part).then_some(())?;
        let mut options = SmallVec::<[(u64, Size); 16]>::new();
        for (weight, part) in &menu.options {
            let suits = part.size.min == 0 || self.can_begin(part.id);
            options.push((if suits { *weight } else { 0 }, part.size));
        }
        options.iter().zip(&menu.options).any(|(now, usual)| now.0 != usual.0).then_some(())?;
        self.choose_sized(options.iter().copied(), task, menu.smallest)
    }

    #[inline]
    fn has_manner(&self) -> bool {
        (self.settings.evenness > 0 || self.settings.habits.is_some())
            && self.route.reached.is_none()
    }

    /// As `choose_sized`, in the manner of this attempt at a goal. Even chances bring out what is
    /// rare, and habits make the parts of an input agree, as two declarations of one name must.
    #[inline(never)]
    fn choose_in_manner(
        &mut self,
        menu: &Menu,
        options: impl Iterator<Item = (u64, Size)> + Clone,
        task: &mut Task,
    ) -> Option<usize> {
        let habit = self.settings.habits.filter(|_| self.random.percent(HABIT));
        let own = habit.map(|habit| Random::new(habit, &[menu.options[0].1.id.0.into()]));
        let outer = own.map(|own| std::mem::replace(&mut self.random, own));
        let most = if self.is_even() { 1 } else { u64::MAX };
        if most == 1 && self.stack.len() + (self.output.depth as usize) < EVEN_BYTES.1 {
            task.bytes = task.bytes.max(self.random.below(EVEN_BYTES.0));
        }
        let chosen = self.choose_sized(
            options.map(|(weight, size)| (weight.min(most), size)),
            task,
            menu.smallest,
        );
        outer.into_iter().for_each(|outer| self.random = outer);
        chosen
    }

    /// Whether the next choice is to give a rare option the same chance as a common one.
    #[inline]
    fn is_even(&mut self) -> bool {
        self.settings.evenness > 0
            && self.route.reached.is_none()
            && self.random.percent(self.settings.evenness)
    }

    #[inline(never)]
    fn choose_slowly(&mut self, menu: &Menu, task: &mut Task) -> usize {
        self.choose_sized(
            menu.options.iter().map(|option| (option.0, option.1.size)),
            task,
            menu.smallest,
        )
        .unwrap_or(menu.smallest)
    }

    #[inline]
    pub fn choose(
        &mut self,
        choices: &Choices,
        task: &mut Task,
        tried: &[u32],
        wants: &[Want<'_>],
    ) -> Option<usize> {
        let picks = &choices.picks;
        if picks.len() == 1 {
            return tried.is_empty().then_some(0);
        } else if tried.is_empty() && wants.is_empty() && !task.has_goal {
            return Some(self.choose_from(&choices.menu, task));
        }
        self.choose_among_rest(choices, task, tried, wants)
    }

    fn choose_among_rest(
        &mut self,
        choices: &Choices,
        task: &mut Task,
        tried: &[u32],
        wants: &[Want<'_>],
    ) -> Option<usize> {
        let picks = &choices.picks;
        let mut weights: SmallVec<[u64; 64]> = match task.has_goal || self.route.inside {
            true => picks.iter().map(|pick| pick.weight).collect(),
            false => choices.menu.options.iter().map(|option| option.0).collect(),
        };
        tried.iter().for_each(|&index| weights[index as usize] = 0);
        if task.has_goal {
            return self.choose_route(
                picks
                    .iter()
                    .zip(&weights)
                    .map(|(pick, &weight)| (weight, self.program.alt(pick.alt).body))
                    .collect(),
            );
        }
        if wants.iter().any(Want::is_narrow) && self.random.percent(SERVE_WANTS) {
            let serving: SmallVec<[u64; 64]> = picks
                .iter()
                .zip(&weights)
                .map(
                    |(pick, &weight)| {
                        if weight > 0 && self.serves(pick.alt, wants) { weight } else { 0 }
                    },
                )
                .collect();
            if serving.iter().any(|&weight| weight > 0) {
                (weights, task.fill) = (serving, false);
            }
        }
        let options = weights.iter().zip(picks).map(|(&weight, pick)| (weight, pick.size));
        match self.has_manner() {
            true => self.choose_in_manner(&choices.menu, options, task),
            false => self.choose_sized(options, task, choices.menu.smallest),
        }
    }

    /// Whether an alternative can take wants to a place where they can be met directly.
    fn serves(&self, id: AltId, wants: &[Want<'_>]) -> bool {
        let alt = self.program.alt(id);
        wants.iter().all(|want| match want.path.first().map(|&name| alt.member(name)) {
            None => true,
            Some(Some(Expr::Let(index))) => {
                let attribute = &alt.lets[*index as usize].expr;
                Target::behind(attribute).is_some()
                    || !self.program.element(alt.body).size.branches
                        && alt.views.is_empty()
                        && !matches!(attribute, Expr::Const(_))
            }
            Some(member) => member.is_some(),
        })
    }

    #[inline]
    pub fn choose_branch(
        &mut self,
        menu: &Menu,
        task: &mut Task,
        tried: &[usize],
    ) -> Option<usize> {
        let options = menu.options.iter().enumerate().map(|(index, (weight, part))| {
            (if tried.contains(&index) { 0 } else { *weight }, part)
        });
        if task.has_goal {
            return self.choose_route(options.map(|(weight, part)| (weight, part.id)).collect());
        } else if tried.is_empty() {
            return Some(self.choose_from(menu, task));
        }
        let options = options.map(|(weight, part)| (weight, part.size));
        let smallest = options
            .clone()
            .enumerate()
            .min_by_key(|(_, option)| (option.0 == 0, option.1.min, option.1.height))?
            .0;
        self.choose_sized(options, task, smallest)
    }

    /// A goal may name an alternative that only passes a rule on, which must then not be flattened away.
    #[inline]
    pub fn choices(&self, rule: RuleId, task: Task) -> &'p Choices {
        let on_path = task.has_goal
            && self.route.aim.is_some_and(|aim| match aim.place {
                Place::Element(id, _) => {
                    self.program.alt(self.program.element(id).alt).passes.is_some()
                }
                ref place => matches!(place, Place::Path(_)),
            });
        if on_path { self.plan.own_choices(rule) } else { self.plan.choices(rule) }
    }

    /// Chooses among options that lead to the goal, mostly one that gets closer.
    pub fn choose_route(&mut self, options: SmallVec<[(u64, ElemId); 16]>) -> Option<usize> {
        let (program, distances) = (self.program, self.route.distances);
        if let Some(next) = self.route.next_step().map(|alt| program.alt(alt)) {
            let leads = |id: ElemId| {
                id == next.body
                    || program.element(id).parent != ElemId::NONE
                        && program.calls(id).any(|rule| rule == next.rule)
            };
            return self
                .random
                .weighted(options.iter().map(|option| u64::from(option.0 > 0 && leads(option.1))));
        }
        let distance = |option: &(u64, ElemId)| {
            Some(distances[option.1]).filter(|&distance| option.0 > 0 && distance != NONE)
        };
        let nearest = options.iter().filter_map(distance).min()?;
        // Among types, the nearest place for a nesting may be one where nothing nested can stand.
        let is_nesting = self.route.nest > 0
            && !(self.route.is_before_nesting() && self.settings.defers_demands);
        if let Some(ranking) = self.route.ranking.filter(|_| is_nesting) {
            let closest =
                (0..options.len()).filter(|&index| distance(&options[index]) == Some(nearest));
            return closest
                .max_by_key(|&index| Random::new(ranking, &[options[index].1.0.into()]).next());
        }
        let direct = is_nesting
            || self.stack.len() > 24
            || self.random.percent(if self.settings.leads > 0 || self.route.aim.is_none() {
                DIRECT_ROUTE.1
            } else {
                DIRECT_ROUTE.0
            });
        let most = if self.is_even() { 1 } else { u64::MAX };
        self.random.weighted(options.iter().map(|option| {
            distance(option)
                .filter(|&distance| !direct || distance == nearest)
                .map_or(0, |_| option.0.min(most))
        }))
    }

    /// Draws another way from an element to the goal's alternative: the shortest, or one through a
    /// rule that it asks after, through a list that can declare something for it, or through any
    /// place above it.
    pub fn reroute(&mut self, from: ElemId) {
        let Some(aim @ &Aim { place: Place::Alt(goal), .. }) = self.route.aim else { return };
        let (program, routes, random) = (self.program, self.plan.routes(), &mut self.random);
        let chance = if self.repetitions.len() > 1 { THROUGH_LIST.1 } else { THROUGH_LIST.0 };
        let is_inside = |alt: &AltId| self.stack.iter().any(|active| active.open.frame.id == *alt);
        let around = random.pick(aim.surroundings(self.plan)).filter(|alt| !is_inside(alt));
        let via = match () {
            _ if around.is_some() && random.percent(DETOUR.0) => around.copied(),
            _ if self.settings.leads > 0 && random.percent(chance) => {
                random.pick(&routes.hosting).copied()
            }
            _ if random.percent(DETOUR.0) => {
                routes.above(program, goal, 1 + random.geometric(2).min(DETOUR.1), random)
            }
            _ => None,
        };
        let leads = |from: ElemId, to: AltId| routes.to_alt(program, to)[from] != NONE;
        self.route = match via.filter(|&via| leads(from, via) && leads(program.alt(via).body, goal))
        {
            Some(via) => self.route.via(self.plan, via),
            None => Route { via: None, distances: aim.distances(self.plan), ..self.route },
        };
    }

    /// On entering an alternative: the task for its children, and the aim if its node is the goal.
    #[inline]
    pub fn arrive(&mut self, id: AltId, task: Task) -> (Task, Option<&'p Aim>) {
        let arrived = Task { has_goal: false, ..task };
        if !task.has_goal || self.route.via.is_some_and(|via| via != id) {
            return (task, None);
        }
        let Some(aim) = self.route.aim else { return (arrived, None) };
        if self.route.via.take().is_some() {
            self.route.distances = aim.distances(self.plan);
        }
        let counts = match &aim.place {
            Place::Alt(alt) if *alt == id => {
                return (
                    Task {
                        bytes: task
                            .bytes
                            .max(self.program.element(self.program.alt(id).body).drawn.min + 24),
                        ..arrived
                    },
                    Some(aim),
                );
            }
            Place::Nest(alts, _) => alts.contains(&id),
            Place::Path(alts) => alts[alts.len() - self.route.nest as usize] == id,
            _ => false,
        };
        self.route.nest -= u64::from(counts);
        match aim.place {
            _ if counts && self.route.nest == 0 => (arrived, None),
            Place::Nest(..) if counts => (Task { has_goal: true, ..Task::SMALLEST }, None),
            _ => (task, None),
        }
    }
}

//! The steps on the route to a goal. Each of them has the goal in it, or fails. All others run as usual.

use std::ops::Range;

use specgen_front::ir::{ElemId, NONE};

use super::backtrack::{Struck, bit};
use super::node::Ask;
use super::site::Call;
use super::twin::{Luck, Twinning};
use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::steps::{Choice, Node, Part, Seq, Site, Step, Target};
use crate::machine::value::mix;
use crate::machine::{Machine, Undo};
use crate::policy::{
    DETOUR, FARTHER, FIELD_TRIES, GOAL_BYTES, LAST_PART, LEVEL_PATIENCE, PRELUDE_BYTES, RETRIEVAL,
    ROUTE_PATIENCE, TWIN_PATIENCE,
};
use crate::route::{Force, Manner, Place, Route, Stop, Variation};

/// The most passes of a route that is no deep nesting.
const SHALLOW: u32 = 4;

/// A route, and how far the input has come on it.
#[derive(Default)]
pub struct Journey<'e> {
    stops: Vec<Stop<'e>>,
    pub manner: Manner,
    pub(super) hosts: &'e [bool],
    variation: Variation,
    pub(super) errand: Vec<Stop<'e>>,
    is_errand: bool,
    pub(super) namespaces: &'e [u16],
    pub(super) words: &'e [String],
    pub(super) lures: [&'e [u32]; 3],
    /// It decides the favourites of a sticky input.
    pub(super) sticky_seed: u64,
    /// The passes that are still to be made.
    pub left: u32,
    /// The work at the start of the try that the innermost site on the route is at.
    begun: u32,
    pub twin: Twinning,
    /// Of the step at which it has ended.
    pub span: Option<Range<usize>>,
}

impl<'e> Journey<'e> {
    pub fn with_luck(self, luck: Option<Luck>) -> Self {
        Journey { twin: Twinning::with(luck), ..self }
    }

    pub fn new(
        Route { stops, manner, hosts, variation, errand, namespaces, words, lures }: Route<'e>,
    ) -> Journey<'e> {
        let left = stops.iter().map(|stop| stop.times).sum();
        Journey {
            stops,
            manner,
            hosts,
            variation,
            errand,
            namespaces,
            words,
            lures,
            left,
            ..Journey::default()
        }
    }

    pub(super) fn for_errand(&self, work: u32) -> Journey<'e> {
        Journey {
            stops: self.errand.clone(),
            is_errand: true,
            left: self.errand.len() as u32,
            manner: Manner { prelude_items: 0, has_filler: false, size: 0, ..self.manner },
            hosts: self.hosts,
            sticky_seed: self.sticky_seed,
            lures: self.lures,
            begun: work.saturating_sub(PRELUDE_BYTES),
            ..Journey::default()
        }
    }

    /// Whether it is a goal's own route, and has no twin at its end.
    pub(super) fn ends_at_a_place(&self) -> bool {
        !self.is_errand
            && self.stops.last().is_some_and(|own| !matches!(own.place, Place::Twin(..)))
    }

    pub(super) fn stop(&self) -> Stop<'e> {
        let mut passes = 0;
        let is_next = |stop: &&Stop<'_>| {
            passes += stop.times;
            passes >= self.left
        };
        *self.stops.iter().rev().find(is_next).expect("it has a stop left")
    }

    /// Nothing need be longer at each level of a deep nesting. In front of it there is room for what it needs.
    pub(super) fn is_deep(&self) -> bool {
        self.left > SHALLOW && self.left < self.stops.iter().map(|stop| stop.times).sum()
    }
}

fn distance(distances: &[u32], part: &Part) -> u32 {
    match &part.step {
        _ if part.element != ElemId::NONE => distances[part.element],
        Step::Stencil(both) if let Step::Seq(seq) = &both.1 => nearest(distances, seq),
        Step::Seq(seq) => nearest(distances, seq),
        _ => NONE,
    }
}

fn nearest(distances: &[u32], seq: &Seq) -> u32 {
    seq.parts.iter().map(|part| distance(distances, part)).min().unwrap_or(NONE)
}

impl<'e> Machine<'e> {
    #[inline(never)]
    pub(super) fn emit_routed(&mut self, step: &'e Step, budget: SizeBudget) -> Made {
        let start = self.out.position();
        let made = match step {
            Step::Stencil(both) => self.emit_routed(&both.1, budget),
            Step::Reuse(reuse) => self.emit_routed(&reuse.step, budget),
            Step::Seq(seq) => self.routed_sequence(seq, budget),
            Step::Site(site) => self.asked_site(site, budget, None),
            Step::Repeat(repeat) => self.kept_repeat(repeat, budget),
            Step::Tally(slot, step) => self.tally(*slot, step, budget),
            Step::Child(child) if !child.is_picked => self.child(child, budget),
            Step::Child(_)
            | Step::Text(_)
            | Step::Pattern(..)
            | Step::Token(..)
            | Step::Word(..)
            | Step::Name(_) => self.last_step(step, budget),
            _ => self.emit_other(step, budget),
        };
        let journey = &mut self.search.journey;
        let made =
            made.and_then(|made| if journey.left == 0 { Ok(made) } else { Err(Fail::Again) });
        self.search.is_routed = made.is_err();
        journey.span.get_or_insert(start..self.out.position());
        made
    }

    fn pass(&mut self) {
        let journey = &mut self.search.journey;
        (journey.left, journey.span) = (journey.left - 1, None);
        self.trail.push(Undo::Passed);
        self.search.is_routed = journey.left > 0;
    }

    /// Passes what is left, at a step that has nothing more in it to go into.
    pub(super) fn end_route(&mut self) -> Result<Force, Fail> {
        let is_only_alts =
            self.search.journey.stops.iter().all(|own| matches!(own.place, Place::Alts(_)));
        let force = match self.search.journey.stop().place {
            Place::Element(_, force) => force,
            // Small alternatives are written out in their callers.
            Place::Alts(_) if self.search.journey.left <= SHALLOW && is_only_alts => Force::Visit,
            _ => return Err(Fail::Never),
        };
        (0..self.search.journey.left).for_each(|_| self.pass());
        Ok(force)
    }

    fn last_step(&mut self, step: &'e Step, budget: SizeBudget) -> Made {
        let (length, sampler, kind) = match (self.end_route()?, step) {
            (Force::Visit, _) => return self.emit(step, budget),
            (Force::Length(length), Step::Pattern(sampler, _)) => (length, sampler, None),
            (Force::Length(length), Step::Word(sampler, _, kind)) => (length, sampler, Some(*kind)),
            _ => return Err(Fail::Never),
        };
        let mut text = Vec::new();
        sampler.write_exactly(&mut self.random, &mut text, length);
        // Not every pattern can be drawn to a length.
        for _ in 0..FIELD_TRIES * u32::from(text.len() as u64 != length && length < 100) {
            text.clear();
            sampler.write(&mut self.random, &mut text, 0);
            if text.len() as u64 == length {
                break;
            }
        }
        (text.len() as u64 == length).then_some(()).ok_or(Fail::Again)?;
        match kind {
            Some(kind) => {
                let lexeme = self.out.lexeme(self.program, kind, &text).ok_or(Fail::Again)?;
                self.token(lexeme, &text)?
            }
            None => self.out.bytes.extend(text),
        }
        Ok(NOTHING)
    }

    /// The node to make in place of one, which is its twin if the route ends there.
    pub(super) fn arrive(&mut self, id: usize) -> Result<&'e Node, Fail> {
        let node = &self.code.nodes[id];
        let found = match self.search.journey.stop().place {
            Place::Twin(twin, alt) if alt == node.alt => {
                self.code.twins.get(&(twin, id)).ok_or(Fail::Never)?
            }
            Place::Alts(alts) if alts.contains(&node.alt) => node,
            _ => return Ok(node),
        };
        self.pass();
        Ok(found)
    }

    /// Makes what is beside the route.
    pub(super) fn aside<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let Journey { variation, left, .. } = self.search.journey;
        self.search.is_routed = false;
        let seed = match variation {
            Variation::Shared => return make(self),
            Variation::Apart => self.random.next(),
            Variation::Redrawn(salt, share) => {
                let (seed, other) = (self.random.next(), |seed| mix(seed, salt));
                if left == 0 || (other(seed) >> 8) % 100 < share { other(seed) } else { seed }
            }
        };
        let own = self.random.fork(seed);
        let outer = std::mem::replace(&mut self.random, own);
        let made = make(self);
        self.random = outer;
        made
    }

    /// Mostly one of the nearest, each by its weight.
    fn way_among(&mut self, ways: impl Iterator<Item = (u32, f32)> + Clone) -> Option<usize> {
        let mut open = ways.clone().map(|way| way.0).enumerate().filter(|way| way.1 != NONE);
        let (first, distance) = open.next()?;
        let Some(nearest) = open.map(|way| way.1.min(distance)).min() else { return Some(first) };
        let weight = |(distance, weight): (u32, f32)| match distance - nearest {
            0 => (weight * 1e6) as u64 + 1,
            further @ ..20 => (weight * DETOUR.powi(further as i32) * 1e6) as u64,
            _ => 0,
        };
        self.random.weighted(ways.map(weight))
    }

    fn routed_sequence(&mut self, seq: &'e Seq, budget: SizeBudget) -> Made {
        let journey = &self.search.journey;
        let (distances, hosts) = (journey.stop().distances, journey.hosts);
        // Declarations can only go in front of the goal in a list.
        let is_host = |part: &Part| {
            hosts.get(part.element.index()) == Some(&true) && distances[part.element] != NONE
        };
        let has_host = journey.manner.prelude_items > 0 && seq.parts.iter().any(is_host);
        let way = |part: &Part| match !has_host || is_host(part) {
            true => (distance(distances, part), 1.),
            false => (NONE, 0.),
        };
        // A recursion at the end is a list, whose first item is not the only one.
        let last = seq.parts.iter().rposition(|part| way(part).0 != NONE);
        let last = last.filter(|_| !journey.is_deep() && self.random.percent(LAST_PART));
        let Some(carrier) = last.or_else(|| self.way_among(seq.parts.iter().map(way))) else {
            (self.end_route()? == Force::Visit).then_some(()).ok_or(Fail::Never)?;
            return self.sequence(seq, budget);
        };
        let (start, first_token, main) =
            (self.spent(), self.out.tokens.len(), self.main_part(seq, budget));
        if let Some(rehearsal) = &seq.rehearsal {
            return self.rehearsed(seq, rehearsal, budget, [main, carrier]);
        }
        for (index, part) in seq.parts.iter().enumerate() {
            part.before.write_any(&mut self.out.bytes);
            let own = self.share(part, index, main, budget, start);
            self.search.patience = self.kept_since(start, first_token);
            self.search.is_routed = true;
            let made = match index == carrier {
                true => self.emit_routed(&part.step, own),
                false => self.aside(|m| m.emit(&part.step, own)),
            };
            // Another part may be a better place for it.
            let is_only = || seq.parts.iter().filter(|own| way(own).0 != NONE).count() == 1;
            let is_sure = made.is_err() && part.is_independent && (index != carrier || is_only());
            made.map_err(|fail| if is_sure { fail } else { Fail::Again })?;
        }
        seq.tail.write_any(&mut self.out.bytes);
        Ok(NOTHING)
    }

    /// A site tries again for about as long as it would take the one above it to make another context.
    pub(super) fn routed_site(
        &mut self,
        site: &'e Site,
        call: Call,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        let Journey { begun, left, manner, .. } = self.search.journey;
        let distances = self.search.journey.stop().distances;
        let distance = |option: &Choice| distances[option.element as usize];
        let Some(nearest) = site.options.iter().map(distance).min().filter(|&own| own != NONE)
        else {
            (self.end_route()? == Force::Visit).then_some(()).ok_or(Fail::Never)?;
            return self.search_site(site, call, ask, None);
        };
        let context = call.work.saturating_sub(begun).saturating_mul(ROUTE_PATIENCE.1) / 100;
        let levels = LEVEL_PATIENCE * (left - 1).min(10_000);
        let mut allowed = ROUTE_PATIENCE.0 + context + levels + manner.size / 2 + manner.stretch;
        let mut struck: Struck = 0;
        loop {
            let way = |(index, option): (usize, &Choice)| match struck & bit(index) {
                0 => (distance(option), option.weight),
                _ => (NONE, 0.),
            };
            // Of the ways to nest, one may be far easier than the others, and is needed at each level.
            let Journey { sticky_seed, .. } = self.search.journey;
            let sticks =
                self.search.journey.is_deep() && self.is_wayward() && self.search.work == call.work;
            let stuck =
                sticks.then(|| self.random.fork(mix(sticky_seed, site.options[0].element.into())));
            let outer = stuck.map(|own| std::mem::replace(&mut self.random, own));
            let index = self.way_among(site.options.iter().enumerate().map(way));
            outer.into_iter().for_each(|own| self.random = own);
            let index = index.ok_or(Fail::Never)?;
            let option = &site.options[index];
            // Where the shortest way is closed, a longer one mostly leads round to it again.
            if struck != 0 && distance(option) > nearest && !self.random.percent(FARTHER) {
                return Err(Fail::Again);
            }
            let (start, twins) = (self.search.work, self.search.journey.twin.made);
            (self.search.journey.begun, self.search.patience) = (start, call.patience);
            match self.routed_option(site, option, call, ask) {
                Err(Fail::Never) => struck |= bit(index),
                Err(Fail::Again) => {}
                made => return made,
            }
            self.rewind(call.mark);
            self.search.is_routed = true;
            let goes_on = if self.search.journey.twin.made > twins {
                allowed = allowed.saturating_add(self.search.work - start + 2 * TWIN_PATIENCE.0);
                self.random.percent(RETRIEVAL)
            } else {
                self.search.work - call.work <= allowed
            };
            if !(goes_on && self.work()) || self.is_halted {
                return Err(Fail::Again);
            }
        }
    }

    fn routed_option(
        &mut self,
        site: &'e Site,
        option: &'e Choice,
        Call { mut budget, args, .. }: Call,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        self.choose(option.element);
        if !self.search.journey.is_deep() {
            let room = self.random.below(GOAL_BYTES.into()) as u32;
            budget.bytes = budget.bytes.max(option.size.min.saturating_add(room));
        }
        budget.fill &= option.size.branches;
        let (made, is_fixed) = match &option.target {
            Target::Branch(step) => {
                let element = self.program.element(ElemId(option.element));
                if element.parent == ElemId::NONE
                    && let Place::Alts(alts) = self.search.journey.stop().place
                    && alts.contains(&element.alt)
                {
                    self.pass();
                }
                (self.emit(step, budget)?, option.is_fixed)
            }
            &Target::Node(id) => {
                let node = self.arrive(id)?;
                let made = match std::ptr::eq(node, &self.code.nodes[id]) {
                    true => self.call(site, node, args, budget),
                    false => self.twin(budget, |m, budget| m.call(site, node, args, budget)),
                };
                (made?, node.is_fixed)
            }
        };
        let Some(ask) = ask else { return Ok(made) };
        self.judge(ask, made).ok_or(if is_fixed { Fail::Never } else { Fail::Again })
    }
}

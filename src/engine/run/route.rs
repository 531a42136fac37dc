//! The steps on the route to a goal. Each of them has the goal in it, or fails. All others run as usual.

use std::ops::Range;

use specgen_front::ir::{ElemId, NONE};
use specgen_front::random::Random;

use super::list::Items;
use super::node::Ask;
use super::site::{Call, Struck, bit};
use super::{Fail, Made, NOTHING, Task};
use crate::compile::steps::{Choice, Node, Part, Repeat, Seq, Site, Step, Target};
use crate::machine::value::mix;
use crate::machine::{Machine, Undo};
use crate::policy::{GOAL_BYTES, GOAL_PATIENCE, ITEM_TRIES, LEAD_BYTES, LED_TRIES};
use crate::route::{Force, Manner, Place, Route, Stop, Variation};

/// A route, and how far the input has come on it.
#[derive(Default)]
pub struct Journey<'e> {
    stops: Vec<Stop<'e>>,
    pub manner: Manner,
    hosts: &'e [bool],
    variation: Variation,
    /// The passes that are still to be made.
    pub left: u32,
    /// The work on what has failed, and the most that the steps around the current one allow.
    wasted: u32,
    deadline: u32,
    /// Of the step at which it has ended.
    pub span: Option<Range<usize>>,
}

/// The goal is in the first item of a list that has so many items, and so many bytes, in front of it.
#[derive(Clone, Copy)]
pub struct Lead {
    items: u32,
    bytes: u32,
    /// If that fails, it is tried so many times more, each after further items.
    tries: u32,
    is_host: bool,
}

impl<'e> Journey<'e> {
    pub fn new(Route { stops, manner, hosts, variation }: Route<'e>) -> Journey<'e> {
        let left = stops.iter().map(|stop| stop.times).sum();
        Journey { stops, manner, hosts, variation, left, deadline: u32::MAX, ..Journey::default() }
    }

    fn stop(&self) -> Stop<'e> {
        let mut passes = 0;
        let is_next = |stop: &&Stop<'_>| {
            passes += stop.times;
            passes >= self.left
        };
        *self.stops.iter().rev().find(is_next).expect("it has a stop left")
    }

    /// A list need not be longer at each level of a deep nesting.
    fn is_deep(&self) -> bool {
        self.left > 4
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
    pub(super) fn emit_routed(&mut self, step: &'e Step, task: Task) -> Made {
        let start = self.out.position();
        let made = match step {
            Step::Stencil(both) => self.emit_routed(&both.1, task),
            Step::Seq(seq) => self.routed_sequence(seq, task),
            Step::Site(site) => self.asked_site(site, task, None),
            Step::Repeat(repeat) => self.kept_repeat(repeat, task),
            Step::Tally(slot, step) => self.tally(*slot, step, task),
            Step::Child(child) if !child.is_picked => self.child(child, task),
            Step::Child(_)
            | Step::Text(_)
            | Step::Pattern(..)
            | Step::Token(..)
            | Step::Word(..)
            | Step::Name(_) => self.last_step(step, task),
            _ => self.emit_other(step, task),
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
    fn end_route(&mut self) -> Result<Force, Fail> {
        let is_only_alts =
            self.search.journey.stops.iter().all(|own| matches!(own.place, Place::Alts(_)));
        let force = match self.search.journey.stop().place {
            Place::Element(_, force) => force,
            // Small alternatives are written out in their callers.
            Place::Alts(_) if !self.search.journey.is_deep() && is_only_alts => Force::Visit,
            _ => return Err(Fail::Never),
        };
        (0..self.search.journey.left).for_each(|_| self.pass());
        Ok(force)
    }

    fn last_step(&mut self, step: &'e Step, task: Task) -> Made {
        let (length, sampler, kind) = match (self.end_route()?, step) {
            (Force::Visit, _) => return self.emit(step, task),
            (Force::Length(length), Step::Pattern(sampler, _)) => (length, sampler, None),
            (Force::Length(length), Step::Word(sampler, _, kind)) => (length, sampler, Some(*kind)),
            _ => return Err(Fail::Never),
        };
        let mut text = Vec::new();
        sampler.write_exactly(&mut self.random, &mut text, length);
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
    fn aside<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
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
        let outer = std::mem::replace(&mut self.random, Random::new(seed, &[]));
        let made = make(self);
        self.random = outer;
        made
    }

    /// Mostly one of the nearest, each by its weight.
    fn way_among(&mut self, ways: impl Iterator<Item = (u32, f32)> + Clone) -> Option<usize> {
        let nearest = ways.clone().map(|way| way.0).min().filter(|&own| own != NONE)?;
        let is_detour = self.random.percent(self.search.journey.manner.detours);
        let is_open = |distance| distance == nearest || is_detour && distance != NONE;
        let weight = |way: (u32, f32)| if is_open(way.0) { (way.1 * 1024.) as u64 + 1 } else { 0 };
        self.random.weighted(ways.map(weight))
    }

    fn routed_sequence(&mut self, seq: &'e Seq, task: Task) -> Made {
        let journey = &self.search.journey;
        let (distances, hosts) = (journey.stop().distances, journey.hosts);
        // Declarations can only go in front of the goal in a list.
        let is_host = |part: &Part| {
            hosts.get(part.element.index()) == Some(&true) && distances[part.element] != NONE
        };
        let has_host = journey.manner.leads > 0 && seq.parts.iter().any(is_host);
        let way = |part: &Part| match !has_host || is_host(part) {
            true => (distance(distances, part), 1.),
            false => (NONE, 0.),
        };
        let Some(carrier) = self.way_among(seq.parts.iter().map(way)) else {
            (self.end_route()? == Force::Visit).then_some(()).ok_or(Fail::Never)?;
            return self.sequence(seq, task);
        };
        let (start, first_token, main) =
            (self.spent(), self.out.tokens.len(), self.main_part(seq, task));
        if let Some(rehearsal) = &seq.rehearsal {
            return self.rehearsed(seq, rehearsal, task, [main, carrier]);
        }
        for (index, part) in seq.parts.iter().enumerate() {
            part.before.write_any(&mut self.out.bytes);
            let own = self.share(part, index, main, task, start);
            self.search.patience = self.kept_since(start, first_token);
            self.search.is_routed = true;
            let made = match index == carrier {
                true => self.emit_routed(&part.step, own),
                false => self.aside(|m| m.emit(&part.step, own)),
            };
            // Another part may be a better place for it.
            let is_sure = part.is_independent && (index != carrier || seq.parts.len() == 1);
            made.map_err(|fail| if is_sure { fail } else { Fail::Again })?;
        }
        seq.tail.write_any(&mut self.out.bytes);
        Ok(NOTHING)
    }

    /// Steps near the goal give up in time for those above them to try another context.
    pub(super) fn routed_site(
        &mut self,
        site: &'e Site,
        call: Call,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        let Journey { wasted, deadline, left, manner, .. } = self.search.journey;
        let distances = self.search.journey.stop().distances;
        let distance = |option: &Choice| distances[option.element as usize];
        let Some(nearest) = site.options.iter().map(distance).min().filter(|&own| own != NONE)
        else {
            (self.end_route()? == Force::Visit).then_some(()).ok_or(Fail::Never)?;
            return self.search_site(site, call, ask, None);
        };
        let steps = 1 + nearest.min(20) + 2 * (left - 1).min(10_000);
        let allowed = GOAL_PATIENCE * steps * steps.min(8).div_ceil(2) + manner.size / 2;
        let (own, mut struck) = (deadline.min(wasted.saturating_add(allowed)), 0 as Struck);
        let made = loop {
            let way = |(index, option): (usize, &Choice)| match struck & bit(index) {
                0 => (distance(option), option.weight),
                _ => (NONE, 0.),
            };
            let Some(index) = self.way_among(site.options.iter().enumerate().map(way)) else {
                break Err(Fail::Never);
            };
            (self.search.journey.deadline, self.search.patience) = (own, call.patience);
            match self.routed_option(site, &site.options[index], call, ask) {
                Err(Fail::Never) => struck |= bit(index),
                Err(Fail::Again) => {}
                made => break made,
            }
            self.rewind(call.mark);
            self.search.is_routed = true;
            let has_work = self.work() && !self.is_halted;
            self.search.journey.wasted = wasted.saturating_add(self.search.work - call.work);
            if !has_work || self.search.journey.wasted > own {
                break Err(Fail::Again);
            }
        };
        self.search.journey.deadline = deadline;
        made
    }

    fn routed_option(
        &mut self,
        site: &'e Site,
        option: &'e Choice,
        Call { mut task, args, .. }: Call,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        self.choose(option.element);
        if !self.search.journey.is_deep() {
            let room = self.random.below(GOAL_BYTES.into()) as u32;
            task.bytes = task.bytes.max(option.size.min.saturating_add(room));
        }
        task.fill &= option.size.branches;
        let (made, is_fixed) = match &option.target {
            Target::Branch(step) => {
                let element = self.program.element(ElemId(option.element));
                if element.parent == ElemId::NONE
                    && let Place::Alts(alts) = self.search.journey.stop().place
                    && alts.contains(&element.alt)
                {
                    self.pass();
                }
                (self.emit(step, task)?, option.is_fixed)
            }
            &Target::Node(id) => {
                let node = self.arrive(id)?;
                (self.call(site, node, args, task)?, node.is_fixed)
            }
        };
        let Some(ask) = ask else { return Ok(made) };
        self.judge(ask, made).ok_or(if is_fixed { Fail::Never } else { Fail::Again })
    }

    /// Says which item of a list is to have the goal, or sets its count if the list is the goal.
    #[inline(never)]
    pub(super) fn route_items(&mut self, repeat: &Repeat, items: &mut Items) -> Result<(), Fail> {
        let journey = &self.search.journey;
        let Stop { place, distances, .. } = journey.stop();
        if matches!(place, Place::Element(id, _) if id == repeat.id)
            || distances[repeat.element as usize] == NONE
        {
            let count = match self.end_route()? {
                Force::Visit => return Ok(()),
                Force::Count(count) => u32::try_from(count)
                    .ok()
                    .filter(|count| (items.min..=items.max).contains(count)),
                Force::TooFew => items.min.checked_sub(1),
                Force::TooMany => items.max.checked_add(1),
                Force::Length(_) => None,
            };
            items.min = count.ok_or(Fail::Never)?;
            items.max = items.min;
            items.task.bytes = items.task.bytes.max(items.min.saturating_mul(repeat.size.min));
            return Ok(());
        }
        let is_host = journey.hosts[repeat.id.index()] && journey.manner.leads > 0;
        let mut lead = Lead { items: 0, bytes: 0, tries: 0, is_host };
        if !journey.is_deep() {
            let mean = if is_host { journey.manner.leads } else { 1 };
            lead.tries = if is_host { LED_TRIES } else { 0 };
            lead.items = self.random.geometric(mean.into()) as u32;
            lead.bytes = if items.task.fill { self.portion(items.task.bytes, 0, 70) } else { 0 };
        }
        (items.lead, items.min) = (Some(lead), items.min.max(1));
        self.search.is_routed = false;
        (items.max > 0).then_some(()).ok_or(Fail::Never)
    }

    /// An item of a list that is on the route. The list cannot end before the goal.
    #[inline(never)]
    pub(super) fn routed_item(
        &mut self,
        repeat: &'e Repeat,
        items: &mut Items,
        task: Task,
    ) -> Result<(), Fail> {
        let Some(mut lead) = items.lead.filter(|_| self.search.journey.left > 0) else {
            return self.aside(|m| m.free_item(repeat, items, task));
        };
        if items.min == items.max && lead.items >= items.max {
            lead.items = self.random.below(items.max.into()) as u32;
        }
        let (mark, is_last) = (self.mark(), items.count + 1 >= items.max);
        let used = self.spent().saturating_sub(items.start);
        if is_last || items.count >= lead.items && used >= lead.bytes as usize {
            self.search.is_routed = true;
            let made = self.emit_routed(&repeat.item, task);
            if made.is_err() {
                self.rewind(mark);
            }
            self.search.is_routed = false;
            items.count += u32::from(made.is_ok());
            if made.is_ok() || is_last || lead.tries == 0 || self.is_spent() {
                return made.map(|_| ()).map_err(|_| Fail::Again);
            }
            let more = self.random.geometric(self.search.journey.manner.leads.into()) as u32;
            (lead.items, lead.tries) = (items.count + 1 + more, lead.tries - 1);
        }
        let mut task = task;
        if lead.is_host && used >= lead.bytes as usize {
            task.bytes = repeat.size.min.saturating_add(self.portion(LEAD_BYTES, 20, 180));
        }
        let made =
            (0..ITEM_TRIES).any(|_| self.aside(|m| m.free_item(repeat, items, task)).is_ok());
        if !made {
            (lead.items, lead.bytes, lead.tries) = (0, 0, 0);
            self.work().then_some(()).ok_or(Fail::Never)?;
        }
        (items.lead, items.min) = (Some(lead), items.min.max(items.count + 1));
        items.wanted = items.wanted.map(|wanted| wanted.max(items.count + 1));
        Ok(())
    }
}

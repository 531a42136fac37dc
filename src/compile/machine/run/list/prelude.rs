//! A list on the route to a goal, and the items in front of the one that has the goal.

use specgen_front::ir::NONE;

use super::Items;
use crate::machine::run::{Fail, SizeBudget};
use crate::machine::steps::Repeat;
use crate::machine::{Machine, Undo};
use crate::policy::{ERRAND, ITEM_TRIES, LONG_PRELUDE, PRELUDE_BYTES};
use crate::route::{Force, Place, Stop};

/// The goal is in the first item of a list that has so many items, and so many bytes, in front of it.
#[derive(Clone, Copy)]
pub struct Prelude {
    items: u32,
    bytes: u32,
    /// They are there for what they declare.
    is_host: bool,
}

impl<'e> Machine<'e> {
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
            items.budget.bytes = items.budget.bytes.max(items.min.saturating_mul(repeat.size.min));
            return Ok(());
        }
        let (manner, is_deep) = (journey.manner, journey.is_deep());
        let is_host = journey.hosts[repeat.id.index()] && manner.prelude_items > 0;
        let mut count = match is_host {
            _ if is_deep => 0,
            true if self.random.percent(LONG_PRELUDE) => {
                self.portion(manner.prelude_items, 50, 250)
            }
            true => 0,
            false => self.random.geometric(1) as u32,
        };
        if items.min == items.max && count >= items.max {
            count = self.random.below(items.max.into()) as u32;
        }
        let is_filled = manner.has_filler && items.budget.fill && !is_deep;
        let bytes = if is_filled { self.portion(items.budget.bytes, 0, 70) } else { 0 };
        (items.prelude, items.min) =
            (Some(Prelude { items: count, bytes, is_host }), items.min.max(1));
        self.search.is_routed = false;
        (items.max > 0).then_some(()).ok_or(Fail::Never)
    }

    /// An item of a list that is on the route. The list cannot end before the goal.
    #[inline(never)]
    pub(super) fn routed_item(
        &mut self,
        repeat: &'e Repeat,
        items: &mut Items,
        budget: SizeBudget,
    ) -> Result<(), Fail> {
        let Some(prelude) = items.prelude.filter(|_| self.search.journey.left > 0) else {
            return self.aside(|m| m.free_item(repeat, items, budget));
        };
        let is_filled = self.spent().saturating_sub(items.start) >= prelude.bytes as usize;
        let is_due = items.count + 1 >= items.max || items.count >= prelude.items && is_filled;
        let item = |m: &mut Self, items: &mut Items| match prelude.is_host && is_filled {
            true => m.prelude_item(repeat, items),
            false => m.free_item(repeat, items, budget),
        };
        if !is_due && (0..ITEM_TRIES).any(|_| self.aside(|m| item(m, items)).is_ok()) {
            items.min = items.min.max(items.count + 1);
            items.wanted = items.wanted.map(|wanted| wanted.max(items.count + 1));
            return Ok(());
        }
        self.search.is_routed = true;
        let (mark, made) = (self.mark(), self.emit_routed(&repeat.item, budget));
        if made.is_err() {
            self.rewind(mark);
        }
        self.search.is_routed = false;
        items.count += u32::from(made.is_ok());
        made.map(|_| ()).map_err(|_| Fail::Again)
    }

    /// A small item, which may run the errand.
    fn prelude_item(&mut self, repeat: &'e Repeat, items: &mut Items) -> Result<(), Fail> {
        let bytes = repeat.size.min.saturating_add(self.portion(PRELUDE_BYTES, 20, 180));
        let (budget, errand) = (SizeBudget { bytes, fill: false }, &self.search.journey.errand);
        let can_run =
            errand.first().is_some_and(|own| own.distances[repeat.element as usize] != NONE);
        if !can_run || !self.random.percent(ERRAND) {
            return self.free_item(repeat, items, budget);
        }
        let (mark, first) = (self.mark(), self.trail.len());
        let errand = self.search.journey.for_errand(self.search.work);
        let journey = std::mem::replace(&mut self.search.journey, errand);
        self.search.is_routed = true;
        let made = self.emit_routed(&repeat.item, budget);
        if made.is_err() {
            self.rewind(mark);
        }
        // Its stops are none of the goal's.
        let passed = self.trail[first..].iter_mut().filter(|undo| matches!(undo, Undo::Passed));
        passed.for_each(|undo| *undo = Undo::Nothing);
        (self.search.journey, self.search.is_routed) = (journey, false);
        made.map(|_| items.count += 1)
    }
}

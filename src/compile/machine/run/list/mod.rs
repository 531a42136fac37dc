//! Repetitions. One goes on while it has room, or is too short.

mod ending;
mod prelude;

use specgen_front::ir::{Limit, NONE};

use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::steps::{Repeat, Step};
use crate::machine::value::{Word, tag};
use crate::machine::{Machine, Mark};
use crate::policy::{FEW_ITEMS, ITEM_TRIES};
use prelude::Prelude;

/// The state of one repetition.
pub(super) struct Items {
    pub min: u32,
    pub max: u32,
    /// The count to reach, unless the budget decides, and that to reach even where the budget is spent.
    pub wanted: Option<u32>,
    usual: u32,
    pub count: u32,
    /// Those that a draft has given it, which all else here leaves out.
    given: u32,
    pub start: usize,
    /// If it is on the route.
    pub prelude: Option<Prelude>,
    pub budget: SizeBudget,
    patience: u16,
    /// The frame of its node, and whether that keeps just the count.
    node: Option<(usize, bool)>,
}

impl<'e> Machine<'e> {
    #[inline(always)]
    pub(super) fn repeat(&mut self, repeat: &'e Repeat, budget: SizeBudget) -> Made {
        if repeat.is_plain && self.search.seeking.is_none() {
            self.plain_repeat(repeat, budget)
        } else {
            self.kept_repeat(repeat, budget)
        }
    }

    #[inline(always)]
    fn begin_items(&self, repeat: &Repeat, budget: SizeBudget) -> Items {
        Items {
            min: repeat.min,
            max: repeat.max,
            wanted: None,
            usual: 0,
            count: 0,
            given: 0,
            start: self.spent(),
            prelude: None,
            budget,
            patience: self.search.patience,
            node: None,
        }
    }

    /// One with no node, no computed count and no condition.
    #[inline(never)]
    fn plain_repeat(&mut self, repeat: &'e Repeat, budget: SizeBudget) -> Made {
        let mut items = self.begin_items(repeat, budget);
        self.plan_items(repeat, &mut items);
        self.free_items(repeat, &mut items).map(|()| NOTHING)
    }

    /// Begins a repetition, and gives its node.
    #[inline(always)]
    pub(super) fn open_items(&mut self, repeat: &Repeat, budget: SizeBudget) -> (Items, Word) {
        let mut items = self.begin_items(repeat, budget);
        let mut node = NOTHING;
        if let Some((slot, has_items)) = repeat.node {
            let inside = if has_items { Word::EMPTY } else { Word::int(0) };
            node = self.leaf(self.out.position(), self.collected.len(), inside);
            self.assign(self.frame + slot as usize, node);
            items.node = Some((node.high(), !has_items));
        }
        (items, node)
    }

    #[inline(never)]
    pub(super) fn kept_repeat(&mut self, repeat: &'e Repeat, budget: SizeBudget) -> Made {
        let (items, node) = self.open_items(repeat, budget);
        self.all_items(repeat, items, None).map(|()| node)
    }

    /// Goes on with a repetition that has items already, up to a `total` if there is one.
    pub(super) fn further_items(
        &mut self,
        repeat: &'e Repeat,
        items: Items,
        total: Option<u32>,
    ) -> Result<(), Fail> {
        self.end_items(&items);
        let (given, start) = (items.count, self.spent());
        let (min, max) = (items.min.saturating_sub(given), items.max.saturating_sub(given));
        let count = total.map(|total| i128::from(total.saturating_sub(given)));
        self.all_items(repeat, Items { count: 0, given, start, min, max, ..items }, count)
    }

    #[inline(always)]
    fn all_items(
        &mut self,
        repeat: &'e Repeat,
        mut items: Items,
        mut count: Option<i128>,
    ) -> Result<(), Fail> {
        if let Some(total) = repeat.count.as_ref().filter(|_| count.is_none()) {
            self.fuel = self.most_fuel;
            let total = Some(total.get(self)).filter(|total| total.tag() == tag::INT);
            count = Some(i128::from(total.ok_or(Fail::Never)?.number()) - i128::from(items.given));
        }
        if let Some(count) = count {
            items.min = self.affordable(repeat, count)?;
            items.max = items.min;
        }
        if self.search.is_routed {
            self.route_items(repeat, &mut items)?;
        }
        if self.search.seeking.is_some_and(|distances| distances[repeat.element as usize] != NONE) {
            items.min = items.min.max(1).min(items.max);
        }
        match &repeat.ending {
            Some(ending) => {
                ending.pays.iter().for_each(|own| self.hoisting[own.0].payers += 1);
                let made = self.ended_items(repeat, ending, &mut items);
                ending.pays.iter().for_each(|own| self.hoisting[own.0].payers -= 1);
                made?
            }
            None => {
                self.plan_items(repeat, &mut items);
                if !self.items_at_once(repeat, &mut items)? {
                    self.free_items(repeat, &mut items)?
                }
            }
        }
        self.end_items(&items);
        Ok(())
    }

    /// A count that chance has made huge is better drawn again.
    pub(super) fn affordable(&self, repeat: &Repeat, count: i128) -> Result<u32, Fail> {
        let most = self.search.largest_part / repeat.size.min.max(1);
        u32::try_from(count).ok().filter(|&count| count <= most.max(repeat.min)).ok_or(Fail::Never)
    }

    #[inline(always)]
    pub(super) fn end_items(&mut self, items: &Items) {
        if let Some((frame, is_counted)) = items.node {
            self.extend_to_here(frame);
            if is_counted {
                self.slots[frame + 1] = Word::int((items.given + items.count).into());
            }
        }
    }

    #[inline(always)]
    pub(super) fn plan_items(&mut self, repeat: &Repeat, items: &mut Items) {
        let (Items { min, max, budget, .. }, size, is_guess) =
            (&*items, repeat.size, !self.search.has_size);
        let (min, max, budget) = (*min, *max, *budget);
        items.wanted = match max - min {
            0 => Some(min),
            // What is constrained is mostly there to be tested, so is seldom left out altogether.
            _ if !budget.fill => match self.natural_count(min, max, size) {
                0 if size.is_constrained && is_guess => Some(self.natural_count(min, max, size)),
                count => Some(count),
            },
            ..=64 if size.max <= 4 && is_guess && self.random.percent(FEW_ITEMS) => {
                Some(self.natural_count(min, max, size))
            }
            room @ ..=8 if max.saturating_mul(size.min.max(1)) < budget.bytes => {
                Some(max - self.random.below(u64::from(room) + 1) as u32 / 2)
            }
            _ => None,
        };
        // Constraints can make an item any size, which the grammar does not show.
        if is_guess && budget.fill && repeat.is_read {
            items.usual = self.natural_count(min, max, size);
            items.wanted = items
                .wanted
                .or((!size.nests && self.random.percent(FEW_ITEMS)).then_some(items.usual));
        }
    }

    /// The budget for one more item, if the list has room for one.
    #[inline(always)]
    pub(super) fn next_item(&mut self, repeat: &Repeat, items: &Items) -> Option<SizeBudget> {
        let (size, count, budget) = (repeat.size, items.count, items.budget);
        if count >= items.wanted.unwrap_or(items.max) {
            return None;
        }
        let used = self.spent().saturating_sub(items.start).min(1 << 31) as u32;
        let mut left = budget.bytes.saturating_sub(used.max(count / 2));
        if count < items.usual {
            left = left.max(budget.bytes / 3).max(size.min).max(1);
        } else if count >= items.min {
            // What is left is less than an item needs, or than half of a typical one.
            let is_spent = match items.wanted {
                Some(_) => left < size.min,
                None => {
                    left < size.min / 2
                        || u64::from(left) * (2 * u64::from(count) + 2) < used.into()
                }
            };
            let is_short = !budget.fill && count < size.always_fitting();
            if (left == 0 || is_spent) && !is_short {
                return None;
            }
        }
        if repeat.is_blind && (!budget.fill || items.wanted.is_none()) {
            return Some(SizeBudget { bytes: size.min, fill: false });
        }
        Some(self.item_budget(size, left, items.wanted.map(|wanted| wanted - count), budget))
    }

    /// Writes all the items, if each is one byte that nothing reads, or their count is fixed and they are a stencil.
    #[inline(always)]
    pub(super) fn items_at_once(
        &mut self,
        repeat: &Repeat,
        items: &mut Items,
    ) -> Result<bool, Fail> {
        if items.prelude.is_some() {
            return Ok(false);
        } else if !repeat.is_bytes {
            let is_done =
                items.min == items.max && self.follow_items(repeat, items.min, items.budget);
            items.count = if is_done { items.min } else { 0 };
            return Ok(is_done);
        }
        let count = items.wanted.map_or(items.budget.bytes.max(items.usual), |wanted| {
            wanted.min(items.budget.bytes.max(3))
        });
        items.count = count.clamp(items.min, items.max);
        self.has_room(items.count.into())?;
        let (out, count) = (&mut self.out.bytes, items.count as usize);
        match &repeat.item {
            Step::Pattern(sampler, _) => sampler.write_many(&mut self.random, out, count),
            Step::Text(text) => out.resize(out.len() + count, text.bytes[0]),
            _ => {}
        }
        Ok(true)
    }

    #[cold]
    fn has_room(&mut self, more: u64) -> Result<(), Fail> {
        if more + self.out.bytes.len() as u64 > self.program.limits.size() {
            self.halt(Limit::Size);
        }
        if self.is_spent() { Err(Fail::Never) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn item(
        &mut self,
        repeat: &'e Repeat,
        items: &mut Items,
        budget: SizeBudget,
    ) -> Result<(), Fail> {
        match items.prelude {
            Some(_) => self.routed_item(repeat, items, budget),
            None => self.free_item(repeat, items, budget),
        }
    }

    /// Makes one item, in a few tries.
    #[inline(always)]
    pub(super) fn free_item(
        &mut self,
        repeat: &'e Repeat,
        items: &mut Items,
        budget: SizeBudget,
    ) -> Result<(), Fail> {
        if repeat.is_sure {
            self.emit(&repeat.item, budget)?;
        } else {
            let (mark, is_closing) = (self.mark(), self.search.is_closing);
            // An item that must be there is worth as much as those before it.
            let patience = match items.count < items.min {
                true => items.patience.saturating_add(items.count.min(1000) as u16),
                false => items.patience.min(repeat.patience),
            };
            self.search.patience = patience;
            if let Err(fail) = self.emit(&repeat.item, budget) {
                self.item_again(repeat, budget, (mark, is_closing, patience), fail)?;
            }
        }
        items.count += 1;
        if items.count.is_multiple_of(256) {
            self.search.work += 1;
            self.has_room(0)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn item_again(
        &mut self,
        repeat: &'e Repeat,
        budget: SizeBudget,
        (mark, is_closing, patience): (Mark, bool, u16),
        mut fail: Fail,
    ) -> Result<(), Fail> {
        for tries in 1.. {
            self.rewind(mark);
            (self.search.is_closing, self.search.patience) = (is_closing, patience);
            // In a typed language, another budget can make a difference.
            if tries == ITEM_TRIES
                || fail == Fail::Never && (repeat.patience == 0 || !repeat.size.branches)
                || !self.work()
            {
                break;
            }
            fail = match self.emit(&repeat.item, budget) {
                Err(fail) => fail,
                Ok(_) => return Ok(()),
            };
        }
        Err(fail)
    }

    #[inline(always)]
    fn free_items(&mut self, repeat: &'e Repeat, items: &mut Items) -> Result<(), Fail> {
        while let Some(budget) = self.next_item(repeat, items) {
            match self.item(repeat, items, budget) {
                Ok(()) => {}
                Err(_) if items.count >= items.min && !repeat.is_sure && !self.is_spent() => break,
                Err(fail) if items.count == 0 => return Err(fail),
                Err(_) => return Err(self.cut_short(items)),
            }
        }
        Ok(())
    }

    /// Where the work has run out on a list that would pass the size limit, that limit is the cause.
    #[cold]
    fn cut_short(&mut self, items: &Items) -> Fail {
        if self.is_spent() && items.min == items.max {
            let each = self.spent().saturating_sub(items.start) as u64 / u64::from(items.count);
            _ = self.has_room(each * u64::from(items.min - items.count));
        }
        Fail::Again
    }
}

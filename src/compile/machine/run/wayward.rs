//! The decisions of an attempt at a goal that needs something rare.

use super::SizeBudget;
use super::menu::MenuId;
use crate::machine::Machine;
use crate::machine::steps::{Choice, Site};
use crate::machine::value::mix;
use crate::policy::{ECHO, EVENNESS, LURED, STICKINESS, WAYWARD_BYTES};
use crate::route::Temper;

/// At this depth, no option that nests is taken against the weights.
const DEEPEST: u64 = 40;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn is_wayward(&self) -> bool {
        self.search.journey.manner.temper != Temper::Plain
    }

    /// The option to try, unless that is left to the menu.
    #[cold]
    pub(super) fn wayward_option(
        &mut self,
        site: &Site,
        menu: MenuId,
        tries: u32,
    ) -> Option<usize> {
        for lure in self.search.journey.lures.into_iter().filter(|own| !own.is_empty()) {
            let is_next = |option: &Choice| lure[option.element as usize] <= 1;
            if tries == 0 && self.random.percent(LURED) && site.options.iter().any(is_next) {
                return self.toward(site, lure, 0);
            }
        }
        let journey = &self.search.journey;
        let is_sticky = journey.manner.temper == Temper::Sticky && tries == 0;
        let sticks = is_sticky && self.random.percent(STICKINESS);
        let random = match sticks {
            true => mix(journey.sticky_seed, site.options[0].element.into()),
            false => self.random.next(),
        };
        if (random >> 8 & 0xffff) % 100 >= EVENNESS[usize::from(sticks)] || site.is_operand {
            return Some(self.search.menus.draw(menu, random));
        }
        let index = (random >> 32) as usize % site.options.len();
        let size = site.options[index].size;
        let is_shallow = !size.nests || self.random.below(DEEPEST) >= self.search.depth.into();
        (size.min <= WAYWARD_BYTES && is_shallow).then_some(index)
    }

    /// An option that the budget has no room for gets some.
    #[cold]
    pub(super) fn wayward_budget(&mut self, option: &Choice, budget: SizeBudget) -> SizeBudget {
        let room = if option.threshold > budget.bytes {
            self.random.below(WAYWARD_BYTES.into())
        } else {
            0
        };
        SizeBudget {
            bytes: budget.bytes.max(option.size.min.saturating_add(room as u32)),
            ..budget
        }
    }

    /// Now and then gives one of the goal's words, a name that it can see, or the text of a recent token of a kind.
    #[cold]
    pub(super) fn echo(&mut self, kind: u32, text: &mut Vec<u8>) -> Option<()> {
        let journey = &self.search.journey;
        self.random.percent(ECHO[usize::from(journey.twin.is_open())]).then_some(())?;
        if let Some(word) = self.random.pick(journey.words).filter(|_| journey.twin.is_open())
            && self.out.lexeme(self.program, kind, word.as_bytes()).is_some()
        {
            text.extend(word.as_bytes());
            return Some(());
        }
        let names = self.random.pick(journey.namespaces).filter(|_| self.random.percent(50));
        let name = names.and_then(|&own| self.random.pick(&self.names[usize::from(own)].entries));
        if let Some(name) = name.filter(|name| name.key.is_text()) {
            text.extend(&*self.heap.bytes(name.key));
            return Some(());
        }
        let mean = 1 << (2 * self.random.below(3));
        let back = self.random.geometric(mean) as usize;
        let recent = self.out.tokens.iter().rev().take(1000).filter(|own| own.kind == kind);
        let token = recent.take(back + 1).last()?;
        text.extend(&self.out.bytes[token.start as usize..token.end as usize]);
        Some(())
    }
}

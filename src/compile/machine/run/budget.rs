//! Spending a size budget on the parts of a sequence, and on the items of a list.

use specgen_plan::policy::LARGE_FORMS;

use crate::machine::Machine;
use crate::machine::steps::{Part, Seq, Site, Size};
use crate::policy::{
    ANY_OPTION, LARGE_FACTOR, LARGE_PART, OPERAND_BYTES, OVERDRAFT, ROOMY_ITEM, SLACK,
};

/// With just two fields it is passed in two registers.
#[derive(Clone, Copy)]
pub struct SizeBudget {
    pub bytes: u32,
    /// The bytes are to be used up, and are not just a limit.
    pub fill: bool,
}

/// No part is to take up the budget.
const NO_MAIN: usize = usize::MAX;

impl SizeBudget {
    /// The bytes that a terminal is to have beyond its shortest text.
    #[inline(always)]
    pub fn spare(self, least: u32) -> u32 {
        if self.fill { self.bytes.saturating_sub(least) } else { 0 }
    }
}

impl Machine<'_> {
    /// The bytes written that count against budgets.
    #[inline(always)]
    pub(super) fn spent(&self) -> usize {
        self.out.bytes.len().saturating_sub(self.out.uncounted)
    }

    /// The value of [`specgen_plan::alternative::RARELY`].
    pub fn rare_factor(&mut self) -> i64 {
        let has_room =
            !self.search.has_size || i128::from(self.search.bytes) >= *LARGE_FORMS.start();
        let is_large = has_room && self.random.percent(LARGE_PART);
        if is_large { 1 + self.random.below(LARGE_FACTOR) as i64 } else { 0 }
    }

    /// A random share of `n`, between two percentages.
    #[inline(always)]
    pub(super) fn portion(&mut self, n: u32, least: u64, most: u64) -> u32 {
        let factor = (least << 16) / 100 + self.random.below(((most - least) << 16) / 100);
        ((u64::from(n) * factor) >> 16).min(u32::MAX.into()) as u32
    }

    /// The part that gets what the others leave of a budget that is to be filled.
    #[inline(always)]
    pub(super) fn main_part(&mut self, seq: &Seq, budget: SizeBudget) -> usize {
        match seq.mains[..] {
            _ if !budget.fill || budget.bytes < seq.least.saturating_add(SLACK) => NO_MAIN,
            [] => NO_MAIN,
            [(only, _)] => only,
            _ => self.draw_main_part(seq, budget.bytes - seq.least),
        }
    }

    fn draw_main_part(&mut self, seq: &Seq, spare: u32) -> usize {
        let weights = seq.mains.iter().map(|&(index, weight)| {
            let size = seq.parts[index].size;
            if size.max - size.min >= spare / 2 { weight.into() } else { size.branches.into() }
        });
        self.random.weighted(weights).map_or(NO_MAIN, |at| seq.mains[at].0)
    }

    /// The budget for a part of a sequence that began at `start`.
    #[inline(always)]
    pub(super) fn share(
        &mut self,
        part: &Part,
        index: usize,
        main: usize,
        budget: SizeBudget,
        start: usize,
    ) -> SizeBudget {
        let (size, fill) = (part.size, main == index);
        if size.min == size.max {
            return SizeBudget { bytes: size.min, fill: false };
        }
        let used = self.spent().saturating_sub(start) as u32;
        let spare = budget.bytes.saturating_sub(used).saturating_sub(part.needed);
        let extra = match part.growing {
            0 => spare,
            later if fill => spare - root(spare).saturating_mul(2 * later).min(spare / 3),
            _ if !size.branches && main <= index => spare,
            later if main != NO_MAIN && main > index && !size.is_hinted => {
                self.modest(spare / (later + 1))
            }
            _ if !size.branches => spare,
            later => self.portion(spare / (later + 1), 40, 160).min(spare),
        };
        SizeBudget { bytes: size.min.saturating_add(extra), fill }
    }

    /// A budget for one part of something that has `bytes`: between its square root and most of it.
    #[inline(always)]
    fn modest(&mut self, bytes: u32) -> u32 {
        let (bits, random) = (u64::from((bytes | 1).ilog2()) + 1, self.random.next());
        let ceiling = 4 << ((bits * (115 + (((random & 0xffff) * 115) >> 16))) >> 8);
        u64::from(bytes).min(ceiling + (((random >> 32) * ceiling) >> 32)) as u32
    }

    /// The budget for a site, with its rule's `@size` taken into account.
    #[inline(always)]
    pub(super) fn sized(&mut self, site: &Site, mut budget: SizeBudget) -> SizeBudget {
        // Recursion always costs something, so it ends even where it adds no bytes.
        budget.bytes = budget.bytes.saturating_sub(site.is_recursive.into());
        match site.hint {
            Some(hint) if !budget.fill || budget.bytes / 4 < hint => {
                let most = if site.is_typed { budget.bytes.max(OVERDRAFT) } else { budget.bytes };
                budget.bytes = most.min(self.portion(hint, 10, 190));
                budget.fill = !self.search.is_closing;
            }
            // A size that is only a guess must not keep the small options out.
            _ if budget.fill && site.is_flat && !self.search.has_size => {
                budget.fill = !self.random.percent(ANY_OPTION)
            }
            _ => {}
        }
        if site.is_operand {
            budget.bytes = budget.bytes.min(OPERAND_BYTES);
        }
        budget
    }

    /// The budget for the next item of a list that has `left` bytes and, if that is known, `items` to go.
    #[inline(always)]
    pub(super) fn item_budget(
        &mut self,
        item: Size,
        left: u32,
        items: Option<u32>,
        budget: SizeBudget,
    ) -> SizeBudget {
        let is_open_ended = || !self.search.has_size && item.nests && item.is_constrained;
        let bytes = match items {
            _ if item.min == item.max => item.min,
            Some(items) if !item.branches && !budget.fill => left / items.max(1),
            Some(items) => self.portion(left / items.max(1), 50, 150).min(left),
            None if item.is_hinted || is_open_ended() && self.random.percent(ROOMY_ITEM) => {
                self.portion(left, 40, 100)
            }
            None => item.min + self.modest(left.saturating_sub(item.min)),
        };
        SizeBudget {
            bytes: bytes.max(item.min),
            fill: budget.fill && items.is_some_and(|items| items < 4),
        }
    }

    /// The count of a repetition that need not fill its budget.
    #[inline(always)]
    pub(super) fn natural_count(&mut self, min: u32, max: u32, item: Size) -> u32 {
        min + match u64::from(max - min) {
            0 => 0,
            narrow @ 1..=12 => self.random.below(narrow + 1),
            wide @ ..=64 if item.max <= 4 && self.random.below(12) == 0 => {
                wide - self.random.below(2)
            }
            wide => self.random.geometric(if item.max <= 4 { 4 } else { 2 }).min(wide),
        } as u32
    }
}

#[inline(always)]
fn root(n: u32) -> u32 {
    (n as f32).sqrt() as u32
}

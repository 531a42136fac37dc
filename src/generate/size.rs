//! Spending a size budget: on alternatives, on the elements of a sequence, and on repetitions.

use smallvec::SmallVec;

use super::build::{Builder, Task};
use super::wants::Want;
use crate::ir::{ElemId, RuleId, Size};
use crate::plan::Choices;

/// Below this many spare bytes, nothing is stretched to use them.
const SLACK: u64 = 8;

/// The state of one sequence's budget.
pub struct Shares {
    /// The element that gets what the others leave, if the budget is firm, and the one with the goal.
    main: Option<usize>,
    carrier: Option<usize>,
    /// The least that the elements still to come need, and how many of them can grow.
    needed: u64,
    growing: u64,
    start: usize,
}

impl Builder<'_> {
    /// The task for a rule, with its `@size` taken into account.
    #[inline]
    pub fn sized(&mut self, rule: RuleId, task: Task) -> Task {
        let rule = self.program.rule(rule);
        // Recursion always costs something, so it ends even where it adds no bytes.
        let bytes = task.bytes.saturating_sub(rule.recursive.into());
        match rule.size_hint {
            Some(hint) if !task.firm || bytes < 4 * hint => Task { bytes: bytes.min(self.random.share(hint, 10, 190)), firm: true, ..task },
            _ => Task { bytes, ..task },
        }
    }

    /// Whether an option of this size suits the task.
    #[inline]
    pub fn fitness(size: Size, task: Task, stretching: Stretch) -> bool {
        let fits = size.min < task.bytes || !size.branches && size.max <= task.bytes + 2 * SLACK || !size.branches && size.min <= SLACK;
        fits && match stretching {
            Stretch::No => true,
            Stretch::Branches => size.branches,
            Stretch::Length => size.max >= task.bytes / 2,
        }
    }

    /// Chooses by weight among what suits the budget. Failing that, it gives `smallest` if that has
    /// weight, or else something small.
    #[inline]
    pub fn choose_sized(&mut self, options: impl Iterator<Item = (u64, Size)> + Clone, task: &mut Task, smallest: usize) -> Option<usize> {
        let stretches =
            if task.firm && task.bytes >= SLACK { &[Stretch::Branches, Stretch::Length, Stretch::No][..] } else { &[Stretch::No] };
        for &stretch in stretches {
            let weights = options.clone().map(|(weight, size)| if Self::fitness(size, *task, stretch) { weight } else { 0 });
            if let Some(index) = self.random.weighted(weights) {
                task.firm &= stretch == Stretch::Branches || stretch == Stretch::Length && !options.clone().any(|option| option.1.branches);
                return Some(index);
            }
        }
        task.firm = false;
        if options.clone().nth(smallest).is_some_and(|option| option.0 > 0)
            && (self.stack.len() > 200 || task.bytes == 0 || self.random.percent(60))
        {
            return Some(smallest);
        }
        let least = options.clone().filter(|option| option.0 > 0).map(|option| option.1.min).min()?;
        let closeness = |size: Size| (1 + size.min - least).min(1 << 10).pow(2) * if size.branches { 16 } else { 1 };
        self.random.weighted(options.map(|(weight, size)| if weight == 0 { 0 } else { (weight / closeness(size)).max(1) }))
    }

    #[inline]
    pub fn choose(&mut self, choices: &Choices, task: &mut Task, tried: &[u32], wants: &[Want]) -> Option<usize> {
        let picks = &choices.picks;
        if picks.len() == 1 {
            return tried.is_empty().then_some(0);
        } else if tried.is_empty() && wants.is_empty() && !task.carry {
            return self.choose_sized(picks.iter().map(|pick| (pick.weight, pick.size)), task, choices.smallest);
        }
        let mut weights: SmallVec<[u64; 64]> = picks.iter().map(|pick| pick.weight).collect();
        tried.iter().for_each(|&index| weights[index as usize] = 0);
        if task.carry {
            return self
                .choose_route(picks.iter().zip(&weights).map(|(pick, &weight)| (weight, self.program.alt(pick.alt).body)).collect());
        }
        if wants.iter().any(Want::is_narrow) && self.random.percent(90) {
            let serving: SmallVec<[u64; 64]> = picks
                .iter()
                .zip(&weights)
                .map(|(pick, &weight)| if weight > 0 && self.serves(pick.alt, wants) { weight } else { 0 })
                .collect();
            if serving.iter().any(|&weight| weight > 0) {
                (weights, task.firm) = (serving, false);
            }
        }
        self.choose_sized(weights.iter().zip(picks).map(|(&weight, pick)| (weight, pick.size)), task, choices.smallest)
    }

    #[inline]
    pub fn shares(&mut self, items: &[ElemId], task: Task) -> Shares {
        let mut shares = Shares { main: None, carrier: None, needed: 0, growing: 0, start: self.spent() };
        for size in items.iter().map(|&id| self.program.element(id).drawn) {
            shares.needed = shares.needed.saturating_add(size.min);
            shares.growing += u64::from(size.branches);
        }
        if task.firm && task.bytes >= shares.needed.saturating_add(SLACK) {
            let rank = |id: ElemId| {
                let (size, appetite) = (self.program.element(id).drawn, self.plan.appetite[id as usize]);
                let absorbs = size.max - size.min >= (task.bytes - shares.needed) / 2;
                match (absorbs, size.branches) {
                    (false, _) => u64::from(size.branches),
                    (true, false) => 8,
                    (true, true) => {
                        500 << (6 * u8::from(appetite.hinted)
                            + 4 * u8::from(appetite.nests)
                            + 2 * u8::from(appetite.constrained)
                            + 5 * u8::from(self.program.element(id).kind.item().is_some() && appetite.hinted))
                    }
                }
            };
            shares.main = self.random.weighted(items.iter().map(|&id| rank(id)));
        }
        if task.carry {
            shares.carrier = self.choose_route(items.iter().map(|&id| (1, id)).collect());
        }
        shares
    }

    /// The task for the next element of a sequence.
    #[inline]
    pub fn share(&mut self, shares: &mut Shares, index: usize, id: ElemId, task: Task) -> Task {
        let size = self.program.element(id).drawn;
        let carry = shares.carrier == Some(index);
        let spare = task.bytes.saturating_sub((self.spent() - shares.start) as u64).saturating_sub(shares.needed);
        shares.needed = shares.needed.saturating_sub(size.min);
        shares.growing -= u64::from(size.branches);
        let firm = shares.main == Some(index);
        let extra = match shares.main {
            _ if size.min == size.max => 0,
            _ if firm && shares.growing == 0 => spare,
            _ if firm => spare - spare.isqrt().saturating_mul(2 * shares.growing).min(spare / 3),
            Some(main) if main > index && !self.plan.appetite[id as usize].hinted => self.modest(spare / (shares.growing + 1)),
            _ if !size.branches || shares.growing == 0 => spare,
            _ => self.random.share(spare / (shares.growing + 1), 40, 160).min(spare),
        };
        Task { bytes: size.min.saturating_add(extra), firm, carry }
    }

    /// A budget for one part of something that has `bytes`: between its square root and most of it.
    #[inline]
    pub fn modest(&mut self, bytes: u64) -> u64 {
        let bits = u64::from(bytes.max(1).ilog2()) + 1;
        let ceiling = 4 << (bits * (45 + self.random.below(45)) / 100);
        bytes.min(ceiling + self.random.below(ceiling))
    }

    /// The task for the next item of a repetition that has `left` bytes and, if that is known, `items` to go.
    #[inline]
    pub fn item_task(&mut self, item: ElemId, left: u64, items: Option<u64>, firm: bool) -> Task {
        let least = self.program.element(item).drawn.min;
        let bytes = match items {
            Some(items) => self.random.share(left / items.max(1), 50, 150).min(left),
            None if self.plan.appetite[item as usize].hinted => self.random.share(left, 40, 100),
            None => least + self.modest(left.saturating_sub(least)),
        };
        Task { bytes: bytes.max(least), firm: firm && items.is_some_and(|items| items < 4), carry: false }
    }

    /// The count of a repetition that need not fill its budget.
    #[inline]
    pub fn natural_count(&mut self, min: u64, max: u64, item: ElemId) -> u64 {
        match max - min {
            0 => min,
            narrow @ 1..=12 => min + self.random.below(narrow + 1),
            wide => min + self.random.geometric(if self.program.element(item).drawn.max <= 4 { 4 } else { 2 }).min(wide),
        }
    }
}

/// How an option must be able to use a firm budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stretch {
    No,
    Branches,
    Length,
}

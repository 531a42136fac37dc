//! Spending a size budget: on alternatives, on the elements of a sequence, and on repetitions.

use smallvec::SmallVec;

use super::build::{Builder, Task};
use super::wants::Want;
use crate::ir::{RuleId, Size};
use crate::plan::{Choices, Menu, Part, SLACK, Sequence, fits};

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

impl Shares {
    /// Passes an element of fixed size, which needs no task.
    #[inline(always)]
    pub fn skip(&mut self, part: &Part) {
        self.needed = self.needed.saturating_sub(part.size.min);
    }
}

impl Builder<'_> {
    /// The task for a rule, with its `@size` taken into account.
    #[inline]
    pub fn sized(&mut self, rule: RuleId, task: Task) -> Task {
        let rule = self.program.rule(rule);
        // Recursion always costs something, so it ends even where it adds no bytes.
        let bytes = task.bytes.saturating_sub(rule.recursive.into());
        match rule.size_hint {
            Some(hint) if !task.firm || bytes < 4 * hint => {
                Task { bytes: bytes.min(self.random.share(hint, 10, 190)), firm: true, ..task }
            }
            _ => Task { bytes, ..task },
        }
    }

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
        let stretches = if task.firm && task.bytes >= SLACK {
            &[Stretch::Branches, Stretch::Length, Stretch::No][..]
        } else {
            &[Stretch::No]
        };
        for &stretch in stretches {
            let weights = options
                .clone()
                .map(|(weight, size)| if Self::fitness(size, *task, stretch) { weight } else { 0 });
            if let Some(index) = self.random.weighted(weights) {
                task.firm &= stretch == Stretch::Branches
                    || stretch == Stretch::Length
                        && !options.clone().any(|option| option.1.branches);
                return Some(index);
            }
        }
        task.firm = false;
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
        let growing = task.firm && task.bytes >= SLACK;
        match menu.choose(task.bytes, growing, self.random.next() as u32) {
            Some(index) => {
                task.firm = growing;
                index
            }
            None => self.choose_slowly(menu, task),
        }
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
        wants: &[Want],
    ) -> Option<usize> {
        let picks = &choices.picks;
        if picks.len() == 1 {
            return tried.is_empty().then_some(0);
        } else if tried.is_empty() && wants.is_empty() && !task.carry {
            return Some(self.choose_from(&choices.menu, task));
        }
        self.choose_among_rest(choices, task, tried, wants)
    }

    fn choose_among_rest(
        &mut self,
        choices: &Choices,
        task: &mut Task,
        tried: &[u32],
        wants: &[Want],
    ) -> Option<usize> {
        let picks = &choices.picks;
        let mut weights: SmallVec<[u64; 64]> = picks.iter().map(|pick| pick.weight).collect();
        tried.iter().for_each(|&index| weights[index as usize] = 0);
        if task.carry {
            return self.choose_route(
                picks
                    .iter()
                    .zip(&weights)
                    .map(|(pick, &weight)| (weight, self.program.alt(pick.alt).body))
                    .collect(),
            );
        }
        if wants.iter().any(Want::is_narrow) && self.random.percent(90) {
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
                (weights, task.firm) = (serving, false);
            }
        }
        self.choose_sized(
            weights.iter().zip(picks).map(|(&weight, pick)| (weight, pick.size)),
            task,
            choices.menu.smallest,
        )
    }

    #[inline(always)]
    pub fn shares(&mut self, sequence: &Sequence, task: Task) -> Shares {
        let Sequence { ref parts, needed, growing, sole } = *sequence;
        let main = if task.firm && task.bytes >= needed.saturating_add(SLACK) {
            sole.or_else(|| self.main_part(parts, task.bytes - needed))
        } else {
            None
        };
        let carrier = if task.carry {
            self.choose_route(parts.iter().map(|part| (1, part.id)).collect())
        } else {
            None
        };
        Shares { main, carrier, needed, growing, start: self.spent() }
    }

    #[inline(never)]
    fn main_part(&mut self, parts: &[Part], spare: u64) -> Option<usize> {
        let rank = |&Part { size, appetite, repeats, .. }: &Part| match (
            size.max - size.min >= spare / 2,
            size.branches,
        ) {
            (false, _) => u64::from(size.branches),
            (true, false) => 8,
            (true, true) => {
                500 << (6 * u8::from(appetite.hinted)
                    + 4 * u8::from(appetite.nests)
                    + 2 * u8::from(appetite.constrained)
                    + 5 * u8::from(repeats && appetite.hinted))
            }
        };
        self.random.weighted(parts.iter().map(rank))
    }

    /// The task for the next element of a sequence.
    #[inline(always)]
    pub fn share(&mut self, shares: &mut Shares, index: usize, part: &Part, task: Task) -> Task {
        let size = part.size;
        let carry = shares.carrier == Some(index);
        let spare = task
            .bytes
            .saturating_sub((self.spent() - shares.start) as u64)
            .saturating_sub(shares.needed);
        shares.needed = shares.needed.saturating_sub(size.min);
        shares.growing -= u64::from(size.branches);
        let firm = shares.main == Some(index);
        let extra = match shares.main {
            _ if size.min == size.max => 0,
            _ if firm && shares.growing == 0 => spare,
            _ if firm => spare - spare.isqrt().saturating_mul(2 * shares.growing).min(spare / 3),
            Some(main) if main > index && !part.appetite.hinted => {
                self.modest(divide(spare, shares.growing + 1))
            }
            _ if !size.branches || shares.growing == 0 => spare,
            _ => self.random.share(divide(spare, shares.growing + 1), 40, 160).min(spare),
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
    pub fn item_task(&mut self, item: &Part, left: u64, items: Option<u64>, firm: bool) -> Task {
        let least = item.size.min;
        let bytes = match items {
            Some(items) => self.random.share(divide(left, items.max(1)), 50, 150).min(left),
            None if item.appetite.hinted => self.random.share(left, 40, 100),
            None => least + self.modest(left.saturating_sub(least)),
        };
        Task {
            bytes: bytes.max(least),
            firm: firm && items.is_some_and(|items| items < 4),
            carry: false,
        }
    }

    /// The count of a repetition that need not fill its budget.
    #[inline]
    pub fn natural_count(&mut self, min: u64, max: u64, item: Size) -> u64 {
        match max - min {
            0 => min,
            narrow @ 1..=12 => min + self.random.below(narrow + 1),
            wide => min + self.random.geometric(if item.max <= 4 { 4 } else { 2 }).min(wide),
        }
    }
}

/// Narrow division is several times as quick.
#[inline]
fn divide(a: u64, b: u64) -> u64 {
    if (a | b) >> 32 == 0 { u64::from(a as u32 / b as u32) } else { a / b }
}

/// How an option must be able to use a firm budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stretch {
    No,
    Branches,
    Length,
}

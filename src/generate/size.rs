//! Spending a size budget: on the elements of a sequence, and on repetitions.

use super::budget::Task;
use super::context::Context;
use super::failure::{Failure, Outcome};
use super::policy::{ANY_OPTION, FEW_ITEMS, FULL_FIELD, LARGEST_PARTS, ROOMY_ITEM};
use crate::ir::{RuleId, Size};
use crate::plan::{Part, SLACK, Sequence};
use crate::smt::IntSet;

/// The state of one sequence's budget.
pub struct Shares {
    /// The element that gets what the others leave, if the budget is fill, and the one with the goal.
    main: Option<usize>,
    carrier: Option<usize>,
    /// The least that the elements still to come need, and how many of them can grow.
    needed: u64,
    growing: u64,
    start: usize,
}

/// The state of one repetition's budget.
pub struct Items {
    pub item: Part,
    pub min: u64,
    pub max: u64,
    /// The count to reach, unless the budget decides.
    pub wanted: Option<u64>,
    /// The count to reach even where the budget is spent.
    usual: u64,
    pub task: Task,
    pub start: usize,
    /// The offset of the latest item.
    latest: usize,
    pub count: u64,
}

impl Shares {
    /// Passes an element of fixed size, which needs no task.
    #[inline(always)]
    pub fn skip(&mut self, part: &Part) {
        self.needed = self.needed.saturating_sub(part.size.min);
    }
}

impl Context<'_> {
    /// The task for a rule, with its `@size` taken into account.
    #[inline]
    pub fn sized(&mut self, id: RuleId, task: Task) -> Task {
        let (plan, rule) = (self.plan, self.program.rule(id));
        let has_flat_options = || {
            let options = &plan.choices(id).menu.options;
            options.len() > 1 && options.iter().all(|option| !option.1.appetite.nests)
        };
        // Recursion always costs something, so it ends even where it adds no bytes.
        let bytes = task.bytes.saturating_sub(rule.recursive.into());
        match rule.size_hint {
            Some(hint) if !task.fill || bytes < 4 * hint => {
                // An item that is only there to let its list end has no size to reach.
                let fill = !self.repetitions.last().is_some_and(|open| open.closing);
                Task { bytes: bytes.min(self.random.share(hint, 10, 190)), fill, ..task }
            }
            _ if task.fill && !self.settings.has_size && has_flat_options() => {
                self.open_to_all(Task { bytes, ..task })
            }
            _ => Task { bytes, ..task },
        }
    }

    /// The task for a choice. A size that is only a guess must not keep its small options out.
    #[inline]
    pub fn open_to_all(&mut self, task: Task) -> Task {
        Task {
            fill: task.fill && (self.settings.has_size || !self.random.percent(ANY_OPTION)),
            ..task
        }
    }

    /// Whether a part may have this many bytes. A number that chance has made huge is better drawn again.
    pub fn affords(&mut self, bytes: u64) -> bool {
        // Counts inside counted items multiply, however modest each is.
        let (most, used) = (self.settings.largest_part, self.machine.tree.bytes.len() as u64);
        let is_bloated = self.route.aim.is_some() && used > most.saturating_mul(LARGEST_PARTS);
        bytes <= most && !is_bloated && self.has_room(bytes)
    }

    #[inline(always)]
    pub fn shares(&mut self, sequence: &Sequence, task: Task) -> Shares {
        let Sequence { ref parts, needed, growing, sole } = *sequence;
        let main = if task.fill && task.bytes >= needed.saturating_add(SLACK) {
            sole.or_else(|| self.main_part(parts, task.bytes - needed))
        } else {
            None
        };
        let carrier = if task.has_goal { self.carrier(parts) } else { None };
        Shares { main, carrier, needed, growing, start: self.spent() }
    }

    /// The element that gets the goal. If declarations are to lead up to it, that has a list for them.
    #[inline(never)]
    fn carrier(&mut self, parts: &[Part]) -> Option<usize> {
        let is_host = |part: &Part| {
            self.settings.leads > 0
                && self.plan.routes().hosts[part.id]
                && self.route.can_be_in(part.id)
        };
        let has_host = parts.iter().any(is_host);
        self.choose_route(
            parts.iter().map(|part| (u64::from(!has_host || is_host(part)), part.id)).collect(),
        )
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
        let has_goal = shares.carrier == Some(index);
        let spare = task
            .bytes
            .saturating_sub((self.spent() - shares.start) as u64)
            .saturating_sub(shares.needed);
        shares.needed = shares.needed.saturating_sub(size.min);
        shares.growing -= u64::from(size.branches);
        let fill = shares.main == Some(index);
        let extra = match shares.main {
            _ if size.min == size.max => 0,
            _ if fill && shares.growing == 0 => spare,
            _ if fill => spare - spare.isqrt().saturating_mul(2 * shares.growing).min(spare / 3),
            Some(main) if main > index && !part.appetite.hinted => {
                self.modest(divide(spare, shares.growing + 1))
            }
            _ if !size.branches || shares.growing == 0 => spare,
            _ => self.random.share(divide(spare, shares.growing + 1), 40, 160).min(spare),
        };
        Task { bytes: size.min.saturating_add(extra), fill, has_goal }
    }

    /// The task for something that is to have one of these lengths.
    pub fn task_for_lengths(&mut self, lengths: &IntSet, task: Task) -> Outcome<Task> {
        let bytes = |n: &dashu_int::IBig| {
            u64::try_from(n).unwrap_or(if n.sign() == dashu_int::Sign::Negative {
                0
            } else {
                u64::MAX
            })
        };
        let (least, most) = (lengths.min().map_or(0, bytes), lengths.max().map_or(u64::MAX, bytes));
        if least <= task.bytes / 2 && (task.fill || least <= SLACK) {
            return Ok(Task { bytes: task.bytes.min(most - most / 8), ..task });
        }
        Failure::OutOfBudget
            .unless(least <= self.settings.largest_part.min(self.program.limits.size()))?;
        let bytes = least + self.random.share((most.max(least) - least).min(least), 20, 80);
        Ok(Task { bytes, fill: true, ..task })
    }

    /// The lengths for one part of a node that is to have one of `lengths`, has `used` some bytes,
    /// and has the parts `after` still to come. With tokens, separators make these only a guide.
    pub fn lengths_left(&self, lengths: &IntSet, used: u64, after: &[Part]) -> IntSet {
        let sum = |size: fn(&Part) -> u64| after.iter().map(size).fold(used, u64::saturating_add);
        let (least, most) = (sum(|part| part.size.min), sum(|part| part.size.max));
        if least == most && self.program.lexer.is_none() {
            return lengths.moved(false, &-dashu_int::IBig::from(least));
        }
        let low = lengths
            .min()
            .filter(|_| most < u64::MAX && self.program.lexer.is_none())
            .map(|min| min - most);
        IntSet::between(low, lengths.max().map(|max| max - least))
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
    pub fn item_task(&mut self, item: &Part, left: u64, items: Option<u64>, fill: bool) -> Task {
        let least = item.size.min;
        let is_open_ended =
            !self.settings.has_size && item.appetite.nests && item.appetite.constrained;
        let bytes = match items {
            Some(items) => self.random.share(divide(left, items.max(1)), 50, 150).min(left),
            None if item.appetite.hinted || is_open_ended && self.random.percent(ROOMY_ITEM) => {
                self.random.share(left, 40, 100)
            }
            None => least + self.modest(left.saturating_sub(least)),
        };
        Task {
            bytes: bytes.max(least),
            fill: fill && items.is_some_and(|items| items < 4),
            has_goal: false,
        }
    }

    #[inline]
    pub fn items(
        &mut self,
        item: Part,
        min: u64,
        max: u64,
        task: Task,
        is_outermost: bool,
    ) -> Items {
        let least = item.size.min.max(1);
        let wanted = match max - min {
            0 => Some(min),
            // What is constrained is mostly there to be tested, so is seldom left out altogether.
            _ if !task.fill => match self.natural_count(min, max, item.size) {
                0 if item.appetite.constrained && !self.settings.has_size => {
                    Some(self.natural_count(min, max, item.size))
                }
                count => Some(count),
            },
            ..=64
                if item.size.max <= 4
                    && !self.settings.has_size
                    && self.random.percent(FEW_ITEMS) =>
            {
                Some(self.natural_count(min, max, item.size))
            }
            room if room <= 8 && max.saturating_mul(least) < task.bytes => {
                Some(max - self.random.below(room + 1) / 2)
            }
            _ => None,
        };
        // Constraints can make an item any size, which the grammar does not show.
        let is_guess = !self.settings.has_size
            && task.fill
            && is_outermost
            && (item.appetite.constrained || self.program.element(item.id).observed);
        let usual = if is_guess { self.natural_count(min, max, item.size) } else { 0 };
        let wanted = wanted
            .or((is_guess && !item.appetite.nests && self.random.percent(FEW_ITEMS))
                .then_some(usual));
        Items {
            item,
            min,
            max,
            wanted,
            usual,
            task,
            start: self.spent(),
            latest: usize::MAX,
            count: 0,
        }
    }

    /// The task for one more item, if there is to be one.
    #[inline]
    pub fn next_item(&mut self, items: &mut Items) -> Option<Task> {
        let used = (self.spent() - items.start) as u64;
        self.end_part(std::mem::replace(&mut items.latest, self.machine.tree.bytes.len()));
        let (left, size) =
            (items.task.bytes.saturating_sub(used.max(items.count / 2)), items.item.size);
        let left = if items.count < items.usual {
            left.max(items.task.bytes / 3).max(size.min).max(1)
        } else {
            left
        };
        // What is left is less than an item needs, or than half of a typical one.
        let is_spent = if items.wanted.is_some() {
            left < size.min
        } else {
            left < size.min / 2 || left.saturating_mul(2 * items.count + 2) < used
        };
        let short = !size.branches && size.min <= 2 && !items.task.fill && items.count < 3;
        let done = items.count >= items.wanted.unwrap_or(items.max)
            || self.plan.first_modes.is_some()
                && items.count >= items.min
                && !self.can_begin(items.item.id)
            || items.count >= items.min.max(items.usual) && (left == 0 || is_spent) && !short;
        if done || self.machine.limit.is_some() || items.count % 1024 == 1023 && !self.has_room(0) {
            return None;
        } else if size.min == size.max {
            return Some(Task { bytes: size.min, ..Task::SMALLEST });
        }
        Some(self.item_task(
            &items.item,
            left,
            items.wanted.map(|wanted| wanted - items.count),
            items.task.fill,
        ))
    }

    /// The count of a repetition that need not fill its budget.
    #[inline]
    pub fn natural_count(&mut self, min: u64, max: u64, item: Size) -> u64 {
        match max - min {
            0 => min,
            narrow @ 1..=12 => min + self.random.below(narrow + 1),
            ..=64 if item.max <= 4 && self.random.percent(FULL_FIELD) => max - self.random.below(2),
            wide => min + self.random.geometric(if item.max <= 4 { 4 } else { 2 }).min(wide),
        }
    }
}

/// Narrow division is several times as quick.
#[inline]
fn divide(a: u64, b: u64) -> u64 {
    if (a | b) >> 32 == 0 { u64::from(a as u32 / b as u32) } else { a / b }
}

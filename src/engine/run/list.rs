//! Repetitions. One goes on while it has room, is too short, or owes something.

use specgen_front::ir::NONE;

use super::intervals::{Interval, Set};
use super::narrow::Want;
use super::{Fail, Made, NOTHING, Task};
use crate::code::Closure;
use crate::compile::steps::{Ending, Repeat, Step};
use crate::machine::value::{Word, tag};
use crate::machine::{Machine, Mark};
use crate::policy::{FALSE_ITEMS, FEW_ITEMS, ITEM_TRIES, OWED_ITEMS};

/// A moment between the items of a list, with their count.
type Moment = Option<(Mark, u32)>;

/// The state of one repetition.
struct Items {
    min: u32,
    max: u32,
    /// The count to reach, unless the budget decides, and that to reach even where the budget is spent.
    wanted: Option<u32>,
    usual: u32,
    count: u32,
    start: usize,
    task: Task,
    /// The frame of its node, and whether that keeps just the count.
    node: Option<(usize, bool)>,
}

impl<'e> Machine<'e> {
    #[inline(always)]
    pub(super) fn repeat(&mut self, repeat: &'e Repeat, task: Task) -> Made {
        if repeat.is_plain && self.search.seeking.is_none() {
            self.plain_repeat(repeat, task)
        } else {
            self.kept_repeat(repeat, task)
        }
    }

    /// One with no node, no computed count and no condition.
    #[inline(never)]
    fn plain_repeat(&mut self, repeat: &'e Repeat, task: Task) -> Made {
        let (start, min, max) = (self.out.bytes.len(), repeat.min, repeat.max);
        let mut items =
            Items { min, max, wanted: None, usual: 0, count: 0, start, task, node: None };
        self.plan_items(repeat, &mut items);
        self.free_items(repeat, &mut items).map(|()| NOTHING)
    }

    #[inline(never)]
    fn kept_repeat(&mut self, repeat: &'e Repeat, task: Task) -> Made {
        let (start, min, max) = (self.out.bytes.len(), repeat.min, repeat.max);
        let mut items =
            Items { min, max, wanted: None, usual: 0, count: 0, start, task, node: None };
        let mut node = NOTHING;
        if let Some((slot, has_items)) = repeat.node {
            let inside = if has_items { Word::EMPTY } else { Word::int(0) };
            node = self.leaf(self.out.position(), self.collected.len(), inside);
            self.assign(self.frame + slot as usize, node);
            items.node = Some((node.high(), !has_items));
        }
        if let Some(count) = &repeat.count {
            self.fuel = self.most_fuel;
            let count = Some(count.get(self)).filter(|count| count.tag() == tag::INT);
            items.min = self.affordable(repeat, count.ok_or(Fail::Never)?.number().into())?;
            items.max = items.min;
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
                if !self.bytes_at_once(repeat, &mut items)? {
                    self.free_items(repeat, &mut items)?
                }
            }
        }
        self.end_items(&items);
        Ok(node)
    }

    /// A count that chance has made huge is better drawn again.
    fn affordable(&self, repeat: &Repeat, count: i128) -> Result<u32, Fail> {
        let most = self.search.largest_part / repeat.size.min.max(1);
        u32::try_from(count).ok().filter(|&count| count <= most.max(repeat.min)).ok_or(Fail::Never)
    }

    #[inline(always)]
    fn end_items(&mut self, items: &Items) {
        if let Some((frame, is_counted)) = items.node {
            self.extend_to_here(frame);
            if is_counted {
                self.slots[frame + 1] = Word::int(items.count.into());
            }
        }
    }

    #[inline(always)]
    fn plan_items(&mut self, repeat: &Repeat, items: &mut Items) {
        let (Items { min, max, task, .. }, size, is_guess) =
            (&*items, repeat.size, !self.search.has_size);
        let (min, max, task) = (*min, *max, *task);
        items.wanted = match max - min {
            0 => Some(min),
            // What is constrained is mostly there to be tested, so is seldom left out altogether.
            _ if !task.fill => match self.natural_count(min, max, size) {
                0 if size.is_constrained && is_guess => Some(self.natural_count(min, max, size)),
                count => Some(count),
            },
            ..=64 if size.max <= 4 && is_guess && self.random.percent(FEW_ITEMS) => {
                Some(self.natural_count(min, max, size))
            }
            room @ ..=8 if max.saturating_mul(size.min.max(1)) < task.bytes => {
                Some(max - self.random.below(u64::from(room) + 1) as u32 / 2)
            }
            _ => None,
        };
        // Constraints can make an item any size, which the grammar does not show.
        if is_guess && task.fill && repeat.is_read {
            items.usual = self.natural_count(min, max, size);
            items.wanted = items
                .wanted
                .or((!size.nests && self.random.percent(FEW_ITEMS)).then_some(items.usual));
        }
    }

    /// The task for one more item, if the budget has room for one.
    #[inline(always)]
    fn next_item(&mut self, repeat: &Repeat, items: &Items) -> Option<Task> {
        let (size, count, task) = (repeat.size, items.count, items.task);
        if count >= items.wanted.unwrap_or(items.max) {
            return None;
        }
        if repeat.is_blind && count < items.min && !task.fill {
            return Some(Task { bytes: size.min, ..task });
        }
        let used = self.out.bytes.len().saturating_sub(items.start).min(1 << 31) as u32;
        let mut left = task.bytes.saturating_sub(used.max(count / 2));
        if count < items.usual {
            left = left.max(task.bytes / 3).max(size.min).max(1);
        } else if count >= items.min {
            // What is left is less than an item needs, or than half of a typical one.
            let is_spent = match items.wanted {
                Some(_) => left < size.min,
                None => {
                    left < size.min / 2
                        || u64::from(left) * (2 * u64::from(count) + 2) < used.into()
                }
            };
            let is_short = !task.fill && count < size.always_fitting();
            if (left == 0 || is_spent) && !is_short {
                return None;
            }
        }
        if repeat.is_blind && (!task.fill || items.wanted.is_none()) {
            return Some(Task { bytes: size.min, fill: false, ..task });
        }
        Some(self.item_task(size, left, items.wanted.map(|wanted| wanted - count), task))
    }

    /// Writes all the items, if each is one byte that nothing reads.
    #[inline(always)]
    fn bytes_at_once(&mut self, repeat: &Repeat, items: &mut Items) -> Result<bool, Fail> {
        if !repeat.is_bytes {
            return Ok(false);
        }
        let count = items.wanted.map_or(items.task.bytes.max(items.usual), |wanted| {
            wanted.min(items.task.bytes.max(3))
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
        self.is_halted |= more + self.out.bytes.len() as u64 > self.program.limits.size();
        if self.is_spent() { Err(Fail::Never) } else { Ok(()) }
    }

    /// Makes one item, in a few tries.
    #[inline(always)]
    fn item(&mut self, repeat: &'e Repeat, items: &mut Items, mut task: Task) -> Result<(), Fail> {
        if repeat.is_sure {
            self.emit(&repeat.item, task)?;
        } else {
            let (mark, is_closing) = (self.mark(), self.search.is_closing);
            // An item that must be there is worth as much as those before it.
            task.patience = match items.count < items.min {
                true => task.patience.saturating_add(items.count.min(1000) as u16),
                false => task.patience.min(repeat.patience),
            };
            if let Err(fail) = self.emit(&repeat.item, task) {
                self.item_again(repeat, task, (mark, is_closing), fail)?;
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
        task: Task,
        (mark, is_closing): (Mark, bool),
        mut fail: Fail,
    ) -> Result<(), Fail> {
        for tries in 1.. {
            self.rewind(mark);
            self.search.is_closing = is_closing;
            // In a typed language, another budget can make a difference.
            if tries == ITEM_TRIES
                || fail == Fail::Never && (repeat.patience == 0 || !repeat.size.branches)
                || !self.work()
            {
                break;
            }
            fail = match self.emit(&repeat.item, task) {
                Err(fail) => fail,
                Ok(_) => return Ok(()),
            };
        }
        Err(fail)
    }

    #[inline(always)]
    fn free_items(&mut self, repeat: &'e Repeat, items: &mut Items) -> Result<(), Fail> {
        while let Some(task) = self.next_item(repeat, items) {
            match self.item(repeat, items, task) {
                Ok(()) => {}
                Err(_) if items.count >= items.min && !repeat.is_sure && !self.is_spent() => break,
                Err(fail) => return Err(if items.count == 0 { fail } else { Fail::Again }),
            }
        }
        Ok(())
    }

    /// The counts that the conditions leave to the repetition itself. They also narrow its bounds.
    fn counts(
        &mut self,
        repeat: &Repeat,
        ending: &'e Ending,
        items: &mut Items,
    ) -> Result<Option<Set>, Fail> {
        let mut counts = None;
        self.fuel = self.most_fuel;
        if let Some((domain, before)) = &ending.counts {
            let (mut want, before) = (Want::new(None, true), i128::from(before.get(self).number()));
            want.number = Set::of(Interval::new(
                before + i128::from(items.min),
                before + i128::from(items.max),
            ));
            self.narrow(domain, &mut want).then_some(()).ok_or(Fail::Never)?;
            counts = Some(want.number.moved(-before));
        }
        if let Some(domain) = &ending.lengths {
            let mut want = Want::new(None, true);
            self.narrow(domain, &mut want).then_some(()).ok_or(Fail::Never)?;
            let (width, hull) = (repeat.size.min, want.length.hull());
            if want.has_length && width == repeat.size.max && width > 0 && !self.out.has_tokens {
                let own = counts.get_or_insert_with(|| {
                    Set::of(Interval::new(items.min.into(), items.max.into()))
                });
                own.keep(hull.before_times(width.into()));
            } else if want.has_length {
                items.task = self.task_for(&want.length, items.task)?;
            }
        }
        if let Some(counts) = &counts {
            (!counts.is_empty()).then_some(()).ok_or(Fail::Never)?;
            items.min = self.affordable(repeat, counts.hull().low)?;
            items.max = counts.hull().high.clamp(items.min.into(), items.max.into()) as u32;
        }
        Ok(counts)
    }

    fn holds(&mut self, tests: &[Closure], items: &Items) -> bool {
        if !tests.is_empty() {
            self.end_items(items);
            self.fuel = self.most_fuel;
            if self.code.collects {
                self.extend_to_here(self.frame);
            }
        }
        tests.iter().all(|test| !test(self).fails())
    }

    /// A list that conditions decide the end of.
    #[inline(always)]
    fn ended_items(
        &mut self,
        repeat: &'e Repeat,
        ending: &'e Ending,
        items: &mut Items,
    ) -> Result<(), Fail> {
        let counts = self.counts(repeat, ending, items)?;
        self.plan_items(repeat, items);
        if ending.residual.is_empty() && self.bytes_at_once(repeat, items)? {
            items.wanted = Some(0);
        }
        let (mut failures, mut solvent): (_, Moment) = (0, None);
        // The last moment at which the residual conditions held, and whether they do now.
        let (mut good, mut is_good, mut next_look) = (None, true, 0);
        let is_watched = !ending.residual.is_empty()
            && (self.search.notes.is_some() || !self.search.lessons.recovers(repeat.element));
        while let Some(task) = self.next_item(repeat, items) {
            if is_watched && items.count >= next_look {
                next_look = items.count + 1 + items.count / 16;
                let was_good = std::mem::replace(&mut is_good, self.holds(&ending.residual, items));
                if let Some(notes) =
                    self.search.notes.as_mut().filter(|_| was_good != is_good && good.is_some())
                {
                    notes.note_recovery(repeat.element, is_good);
                }
                let patience = FALSE_ITEMS * if self.search.notes.is_some() { 2 } else { 1 };
                match good {
                    _ if is_good => good = Some((self.mark(), items.count)),
                    Some((mark, count))
                        if items.count >= count + patience + count / 8
                            && !self.search.lessons.recovers(repeat.element) =>
                    {
                        self.rewind(mark);
                        solvent = solvent.filter(|own| own.1 <= count);
                        (items.count, next_look, is_good, failures) =
                            (count, count + 1, true, failures + 1);
                        if failures >= ITEM_TRIES && count >= items.min {
                            break;
                        }
                    }
                    _ => {}
                }
            }
            if ending.pays.iter().any(|own| self.hoisting[own.0].debts.is_empty()) {
                solvent = Some((self.mark(), items.count));
            }
            match self.item(repeat, items, task) {
                Err(_) if items.count < items.min || self.is_spent() => return Err(Fail::Again),
                Err(_) => break,
                Ok(()) => self.write_off(ending, items, solvent, &mut good),
            }
        }
        let is_settled = ending.until.is_empty()
            && ending.residual.is_empty()
            && counts.as_ref().is_none_or(|counts| counts.contains(items.count.into()));
        if is_settled && ending.pays.iter().all(|own| self.hoisting[own.0].debts.is_empty()) {
            return Ok(());
        }
        self.close_list(repeat, ending, items, counts, [good, solvent])
    }

    /// Goes back to where a list was `solvent` if it has passed a number that it owes.
    #[inline(always)]
    fn write_off(
        &mut self,
        ending: &Ending,
        items: &mut Items,
        solvent: Moment,
        good: &mut Moment,
    ) {
        if let Some((mark, count)) = solvent
            && ending.pays.iter().any(|own| self.is_overdue(own.0))
            && self.work()
        {
            self.rewind(mark);
            (items.count, *good) = (count, good.filter(|good| good.1 <= count));
        }
    }

    /// Adds small items until the list may end. Failing that, it goes back to where it was `good`.
    #[inline(never)]
    fn close_list(
        &mut self,
        repeat: &'e Repeat,
        ending: &'e Ending,
        items: &mut Items,
        counts: Option<Set>,
        [good, solvent]: [Moment; 2],
    ) -> Result<(), Fail> {
        let mut overdraft = OWED_ITEMS + 2 * ending.until.len() as u32;
        let mut good = good.filter(|good| good.1 >= items.min);
        let may_recover = good.is_none() || self.search.lessons.recovers(repeat.element);
        let seeking = self.search.seeking;
        loop {
            let debt = ending.pays.iter().find(|own| self.debts(own.0).next().is_some());
            let is_counted =
                counts.as_ref().is_none_or(|counts| counts.contains(items.count.into()));
            let is_paid = self.holds(&ending.until, items);
            if is_counted
                && is_paid
                && debt.is_none()
                && (self.holds(&ending.residual, items) || !may_recover)
            {
                break;
            } else if overdraft == 0 || items.count >= items.max {
                break;
            }
            let sought = ending.sought.as_deref().filter(|_| !is_paid);
            self.seek(debt.map(|own| &*own.1).or(sought).or(seeking));
            self.search.is_closing = true;
            let task = Task {
                bytes: repeat.size.min.saturating_add(OWED_ITEMS),
                fill: false,
                ..items.task
            };
            let made = self.item(repeat, items, task);
            self.search.is_closing = false;
            self.write_off(ending, items, solvent.filter(|own| own.1 >= items.min), &mut good);
            self.seek(self.search.seeking.and(seeking));
            overdraft = overdraft.saturating_sub(if made.is_ok() { 1 } else { 4 });
        }
        if let Some((mark, count)) = good.filter(|_| !self.holds(&ending.residual, items)) {
            self.rewind(mark);
            items.count = count;
        }
        if self.is_spent() { Err(Fail::Never) } else { Ok(()) }
    }

    /// An item that pays what its list owes: now and then, and always where the list is to end.
    pub(super) fn owing(
        &mut self,
        plain: &'e Step,
        owed: &'e [(Closure, Step)],
        task: Task,
    ) -> Made {
        let is_closing = std::mem::take(&mut self.search.is_closing);
        let (turns, first) =
            (if is_closing { owed.len() } else { 1 }, self.random.index(owed.len()));
        self.fuel = self.most_fuel;
        let due = owed.iter().cycle().skip(first).take(turns).find(|due| due.0(self).fails());
        match due.filter(|_| is_closing || self.random.percent(60)) {
            Some((_, paying)) => {
                let mark = self.mark();
                self.emit(paying, task).or_else(|_| {
                    self.rewind(mark);
                    self.emit(plain, task)
                })
            }
            None => self.emit(plain, task),
        }
    }
}

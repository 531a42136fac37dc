//! The items of a repetition: as many as the budget or a demand says, and more until it may end.

use super::Run;
use crate::generate::budget::Task;
use crate::generate::context::Progress;
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{CLOSING_TRIES, LED_TRIES, SIDEWAYS, SPARE_ITEM};
use crate::generate::size::Items;
use crate::ir::{ElemId, Expr, Kind, Measure, UNBOUNDED, Value};
use crate::plan::Part;
use crate::smt::IntSet;

impl<'p> Run<'_, 'p> {
    /// Gives the number of items.
    pub(super) fn repetition(
        &mut self,
        id: ElemId,
        mut task: Task,
        demands: &Demands<'p>,
    ) -> Outcome<u32> {
        let (item, min, max) = match &self.cx.program.element(id).kind {
            &Kind::Repeat { item, min, max } => (item, min, max),
            Kind::Counted { item, count } => {
                self.computed_count(*item, count).map(|count| (*item, count, count))?
            }
            _ => return Err(Failure::RuledOut),
        };
        let mut lengths = demands.ints(Measure::Len);
        let by_width = self
            .cx
            .plan
            .item_width(id)
            .and_then(|width| Some(lengths.take()?.divided(&width.into())));
        let counts =
            demands.ints(Measure::Count).into_iter().chain(by_width).reduce(|a, b| a.intersect(&b));
        let (min, max) = counts.map_or(Ok((min, max)), |counts| {
            self.counts_among(item, &counts.intersect(&IntSet::counts(min, max)), task)
        })?;
        Failure::OutOfBudget
            .unless(self.cx.affords(min.saturating_mul(self.cx.program.element(item).drawn.min)))?;
        if let Some(text) = self.constant_text(item).filter(|_| min == max && !task.has_goal) {
            let bytes = &mut self.cx.machine.tree.bytes;
            match text {
                [] => {}
                [byte] => bytes.resize(bytes.len() + min as usize, *byte),
                _ => (0..min).for_each(|_| bytes.extend_from_slice(text)),
            }
            return Ok(min as u32);
        }
        if let Some(lengths) = &lengths {
            task = self.cx.task_for_lengths(lengths, task)?;
        }
        let (level, is_outermost) = (self.cx.level(), self.cx.repetitions.is_empty());
        self.cx.repetitions.push(Progress {
            element: id,
            level,
            count: 0,
            remaining: None,
            expected: 0,
            closing: false,
            failures: 0,
        });
        if !self.tactics.start_list(self) && !task.has_goal {
            self.cx.repetitions.pop();
            return Err(Failure::RuledOut);
        }
        let (before, is_open) = (self.cx.expense(), max == UNBOUNDED && lengths.is_none());
        let leads = if task.has_goal && is_open { self.tactics.lead(self, id) } else { 0 };
        // What has cost so much to prepare is worth many tries.
        let led = (leads > 0)
            .then(|| self.cx.expense() + LED_TRIES.2 + LED_TRIES.1 * (self.cx.expense() - before));
        let mut items = self.cx.items(Part::new(self.cx.plan, item), min, max, task, is_outermost);
        let result = self.items(&mut items, lengths.as_ref(), led);
        self.cx.repetitions.pop();
        result.map(|()| (leads + items.count) as u32)
    }

    pub fn computed_count(&mut self, item: ElemId, count: &Expr) -> Outcome<u64> {
        let (open, cx) = (self.cx.top().open, &mut *self.cx);
        cx.machine.forget_attributes(open.frame);
        let Value::Int(count @ 0..0xffff_ffff) = cx.machine.compute(&open, count) else {
            return Err(Failure::RuledOut);
        };
        let least = (count as u64).saturating_mul(cx.program.element(item).drawn.min.max(1));
        Failure::RuledOut.unless(least <= cx.program.limits.size()).map(|()| count as u64)
    }

    /// The least and the most items, of `allowed`. Where that has gaps, one count is settled on.
    fn counts_among(&mut self, item: ElemId, allowed: &IntSet, task: Task) -> Outcome<(u64, u64)> {
        let (cx, count) =
            (&mut *self.cx, |n: &dashu_int::IBig| u64::try_from(n).unwrap_or(u64::MAX));
        let min = allowed
            .min()
            .map(count)
            .filter(|&min| min < u32::MAX.into())
            .ok_or(Failure::RuledOut)?;
        let max = allowed.max().map_or(u64::MAX, count);
        if allowed.ranges().len() == 1 && allowed.stride().is_none() {
            return Ok((min, max));
        }
        let size = cx.program.element(item).drawn;
        let room =
            task.bytes / if size.min == size.max { size.min.max(1) } else { 2 * size.min + 2 };
        let natural = if task.fill { room } else { cx.natural_count(min, max, size) };
        allowed
            .nearest(&natural.into())
            .map(|settled| (count(&settled), count(&settled)))
            .ok_or(Failure::RuledOut)
    }

    fn constant_text(&self, id: ElemId) -> Option<&'p [u8]> {
        let (program, element) = (self.cx.program, self.cx.program.element(id));
        let terminal = program
            .sole_terminal(id)
            .filter(|_| program.lexer.is_none() && element.inert && !element.observed)?;
        program.terminal(terminal).pattern.literal()
    }

    /// One of the items, late enough to have a context, takes the goal. If declarations have been put
    /// in front for it, the first does, and is tried until the expense is `led`.
    fn items(
        &mut self,
        items: &mut Items,
        lengths: Option<&IntSet>,
        led: Option<u64>,
    ) -> Outcome<()> {
        let (item, whole, first) = (items.item.id, items.task, self.cx.machine.tree.bytes.len());
        let is_plain = self.cx.program.element(item).bare
            && !self.cx.program.element(item).observed
            && lengths.is_none();
        let (mut goal_is_due, mut failures, mut misses, mut closers) = (whole.has_goal, 0, 0, 0);
        let due = if goal_is_due && self.cx.route.nest == 0 && led.is_none() {
            self.cx.random.share(whole.bytes, 0, 100)
        } else {
            0
        };
        let (mut failure, mut is_stalled, mut since) = (Failure::RuledOut, false, None);
        // The items in a row that have brought the end no nearer.
        let mut detours = 0;
        while self.cx.machine.limit.is_none() {
            let next = self.cx.next_item(items).filter(|_| !is_stalled && closers == 0);
            let (used, has_place) =
                ((self.cx.spent() - items.start) as u64, items.count < items.max);
            let is_last_chance = next.is_none() || items.count + 1 == items.max;
            let has_goal = goal_is_due
                && has_place
                && (is_last_chance
                    || used >= due && (misses == 0 || led.is_some() || self.cx.random.percent(60)));
            if let Some(task) = next.filter(|_| is_plain && !has_goal) {
                self.cx.plain(item, task);
                items.count += 1;
                continue;
            }
            let may_end = next.is_none() && !has_goal;
            self.report(items, may_end, failures);
            let debt = if may_end && has_place { self.debt(lengths, first) } else { 0 };
            let task = match next {
                _ if has_goal && self.cx.route.nest > 0 => Task { has_goal, ..Task::SMALLEST },
                Some(task) => Task {
                    has_goal,
                    bytes: if has_goal { task.bytes.max(whole.bytes / 3) } else { task.bytes },
                    ..task
                },
                None if has_goal => Task { has_goal, ..Task::up_to(whole.bytes / 3) },
                None if debt > 0 => {
                    Task::up_to(items.item.size.min + self.cx.modest(whole.bytes / 3 + 24))
                }
                None => break,
            };
            // More room may help an item that has failed. One that nests would fail at each level, and grow for ever.
            let more = if items.item.appetite.nests { 0 } else { 4 * failures };
            let (start, roomier) =
                (self.cx.checkpoint(), Task { bytes: task.bytes + more, ..task });
            let before = self.cx.expense();
            let make = |run: &mut Self| run.item(item, roomier, lengths, first, may_end);
            let made = if has_goal && led.is_some() {
                if self.cx.route.via.is_none() || misses > 0 {
                    self.cx.reroute(item);
                }
                let steps =
                    self.cx.route.aim.map_or(0, |aim| aim.distances(self.cx.plan)[item].min(30));
                self.apart(LED_TRIES.0 * u64::from(steps + 4), make)
            } else {
                make(self)
            };
            let cost = made.map_or(self.cx.expense() - before, |()| 0);
            let made = made.and_then(|()| {
                Failure::Unlucky.unless(has_goal || self.tactics.keeps(self))?;
                let after = if debt == 0 { return Ok(()) } else { self.debt(lengths, first) };
                let is_sideways =
                    after == debt && self.cx.random.percent(SIDEWAYS * (1 + failures));
                detours = if after < debt { 0 } else { detours + u64::from(is_sideways) };
                Failure::Unlucky.unless(after < debt || is_sideways)
            });
            let Err(why) = made else {
                (items.count, failures, goal_is_due) =
                    (items.count + 1, 0, goal_is_due && !has_goal);
                (closers, since) = (closers + u64::from(debt > 0), None);
                let most = if self.cx.may_retry() { items.count / 2 + 1000 } else { CLOSING_TRIES };
                if closers > most || detours > CLOSING_TRIES {
                    break;
                }
                continue;
            };
            self.rewind(start);
            failure = if why == Failure::RuledOut && items.count == 0 {
                failure
            } else {
                Failure::Unlucky
            };
            // A spare item that nothing suits is a sign that the list has all that it can have.
            let is_spare = debt == 0 && items.count >= items.min && !self.cx.settings.has_size;
            let weight = (cost / SPARE_ITEM.0).min(SPARE_ITEM.1);
            let weight = weight.max(2 * u64::from(why == Failure::RuledOut));
            let is_hopeless = debt > 0 && why == Failure::RuledOut;
            failures += if (is_spare || is_hopeless) && !has_goal { weight } else { 0 };
            let is_stuck = self.cx.is_stuck(*since.get_or_insert(before));
            *(if has_goal { &mut misses } else { &mut failures }) += 1;
            let patience = match (items.count < items.min, self.cx.may_retry()) {
                (true, _) if is_stuck && !has_goal => 0,
                _ if is_stuck && debt > 0 => 0,
                (_, true) if debt > 0 => CLOSING_TRIES,
                (true, true) => 12,
                (_, true) if whole.fill => 8,
                _ if whole.fill && items.count > 0 => 4,
                _ => 2,
            };
            self.cx.effort.work += u64::from(has_goal) + 2 * u64::from(why == Failure::RuledOut);
            let is_missed =
                led.map_or(misses > 6 || !self.cx.may_retry(), |most| self.cx.expense() > most);
            if has_goal && is_missed || failures > patience && (may_end || items.count < items.min)
            {
                break;
            } else if failures > patience {
                (is_stalled, failures) = (true, 0);
            }
        }
        failure.unless(!goal_is_due && items.count >= items.min)
    }

    /// Tells the tactics how far the innermost repetition has got.
    fn report(&mut self, items: &Items, closing: bool, failures: u64) {
        let used = (self.cx.spent() - items.start) as u64;
        let remaining = (items.min == items.max).then(|| items.max.saturating_sub(items.count + 1));
        let typical = used.checked_div(items.count).unwrap_or(2 * items.item.size.min).max(1);
        let by_budget = items.task.bytes.saturating_sub(used) / typical;
        let expected = items
            .wanted
            .map_or(by_budget, |wanted| wanted.saturating_sub(items.count + 1))
            .max(items.min.saturating_sub(items.count + 1));
        if let Some(progress) = self.cx.repetitions.last_mut() {
            *progress = Progress {
                count: items.count,
                remaining,
                expected,
                closing,
                failures,
                ..*progress
            };
        }
    }

    /// How far the repetition that began at the offset `first` is from a place where it may end.
    fn debt(&mut self, lengths: Option<&IntSet>, first: usize) -> u64 {
        let used = (self.cx.machine.tree.bytes.len() - first) as u64;
        let next = lengths.and_then(|lengths| {
            u64::try_from(lengths.intersect(&IntSet::counts(used, u64::MAX)).min()?).ok()
        });
        next.map_or(0, |next| next - used).saturating_add(self.tactics.debt(self))
    }

    /// One item, which keeps the repetition within `lengths`, and if it is `closing` may fill it up.
    fn item(
        &mut self,
        item: ElemId,
        task: Task,
        lengths: Option<&IntSet>,
        first: usize,
        closing: bool,
    ) -> Outcome<()> {
        let Some(lengths) = lengths else { return self.element(item, task) };
        let used = |run: &Self| dashu_int::IBig::from(run.cx.machine.tree.bytes.len() - first);
        let left = lengths.moved(false, &-used(self));
        let fills = closing
            && self.cx.random.percent(70)
            && left.min().is_some_and(|least| *least <= (2 * task.bytes).into());
        let wanted = if fills { left } else { IntSet::between(None, left.max().cloned()) };
        let (makers, outer) = (self.cx.program.makers(item), self.cx.top().wants.len());
        let want =
            Want::own(Measure::Len, Allowed::Ints(wanted.intersect(&IntSet::counts(1, u64::MAX))));
        self.cx.top().wants.extend(makers.into_iter().map(|id| (id, want.clone())));
        let result = self.element(item, task);
        self.cx.top().wants.truncate(outer);
        result.and_then(|()| {
            Failure::Unlucky.unless(lengths.max().is_none_or(|most| used(self) <= *most))
        })
    }
}

//! Lists whose end is decided by conditions: their counts, their residuals, and what they owe.

use specgen_plan::alternative::Due;
use specgen_plan::{Interval, Set};

use super::Items;
use crate::machine::code::Closure;
use crate::machine::run::narrow::Want;
use crate::machine::run::{Fail, Made, SizeBudget};
use crate::machine::steps::{Debt, Ending, Repeat, Step};
use crate::machine::{Machine, Mark};
use crate::policy::{
    DEAR, EXERCISED, FALSE_ITEMS, ITEM_TRIES, NEARING, OWED_ITEMS, PATIENCE, PAYING, RETREATS,
};

/// A moment between the items of a list, with their count.
type Moment = Option<(Mark, u32)>;

impl<'e> Machine<'e> {
    /// The counts that the conditions leave to the repetition itself. They also narrow its bounds.
    fn counts(
        &mut self,
        repeat: &Repeat,
        ending: &'e Ending,
        items: &mut Items,
    ) -> Result<Option<Set>, Fail> {
        let mut counts = None;
        self.fuel = self.most_fuel;
        if let Some((domain, before)) = &ending.counts
            && let Some(total) = domain.only_value().filter(|_| ending.lengths.is_none())
            && let (total, before) = (total.get(self), before.get(self))
            && total.are_ints(before)
        {
            let count = self.affordable(repeat, (total.number() - before.number()).into())?;
            (items.min..=items.max).contains(&count).then_some(()).ok_or(Fail::Never)?;
            (items.min, items.max) = (count, count);
            return Ok(None);
        } else if let Some((domain, before)) = &ending.counts {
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
                items.budget = self.budget_for(&want.length, items.budget)?;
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
    pub(super) fn ended_items(
        &mut self,
        repeat: &'e Repeat,
        ending: &'e Ending,
        items: &mut Items,
    ) -> Result<(), Fail> {
        if ending.is_modest {
            let is_outermost = !self.search.has_size && self.search.depth <= 1;
            let bytes = if is_outermost { self.search.bytes / 4 } else { items.budget.bytes };
            items.budget = SizeBudget { bytes, fill: is_outermost };
        }
        let counts = self.counts(repeat, ending, items)?;
        self.plan_items(repeat, items);
        if ending.residual.is_empty() && self.items_at_once(repeat, items)? {
            items.wanted = Some(0);
        }
        let (mut failures, mut solvent): (_, Moment) = (0, None);
        // The last moment at which the residual conditions held, and whether they do now.
        let (mut good, mut is_good, mut next_look) = (None, true, 0);
        let (mut retreats, mut alive): (_, Moment) = (0, None);
        let is_watched = !ending.residual.is_empty()
            && (self.search.notes.is_some()
                || ending.distance.is_some()
                || !self.search.lessons.recovers(repeat.element));
        while let Some(budget) = self.next_item(repeat, items) {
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
                            && ending.distance.is_none()
                            && !self.search.lessons.recovers(repeat.element) =>
                    {
                        self.rewind(mark);
                        (solvent, alive) = (solvent.filter(|own| own.1 <= count), None);
                        (items.count, next_look, is_good, failures) =
                            (count, count + 1, true, failures + 1);
                        if failures >= ITEM_TRIES && count >= items.min {
                            break;
                        } else if failures >= OWED_ITEMS + items.min || !self.work() {
                            return Err(Fail::Again);
                        }
                    }
                    _ => {}
                }
            }
            if ending.pays.iter().any(|own| self.hoisting[own.0].debts.is_empty()) {
                solvent = Some((self.mark(), items.count));
            }
            self.search.is_closing |= items.count + 1 == items.max && !ending.until.is_empty();
            let before = ending.is_trace.then(|| (self.mark(), items.count));
            let trail = self.trail.len();
            let made = self.item(repeat, items, budget);
            if let Some(notes) = self.search.notes.as_mut().filter(|_| !ending.pays.is_empty()) {
                notes.note_promises(&self.trail[trail..], false);
            }
            self.search.is_closing &= ending.until.is_empty();
            match made {
                // At a dead end, the item that has led there is made again.
                Err(_)
                    if let Some((mark, count)) = alive.filter(|_| {
                        let is_aside = self.search.journey.left == 0 && items.prelude.is_none();
                        is_aside && retreats < RETREATS * (items.count + 2) && self.work()
                    }) =>
                {
                    self.rewind(mark);
                    (items.count, retreats) = (count, retreats + 1);
                    [good, solvent] = [good, solvent].map(|own| own.filter(|own| own.1 <= count));
                }
                Err(_) if items.count < items.min || self.is_spent() => return Err(Fail::Again),
                Err(_) => break,
                Ok(()) => {
                    self.write_off(ending, items, &solvent, &mut good);
                    alive = before.filter(|own| own.1 < items.count);
                }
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
        solvent: &Moment,
        good: &mut Moment,
    ) {
        if ending.pays.iter().any(|own| self.is_overdue(own.0))
            && let Some((mark, count)) = *solvent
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
        let may_recover = good.is_none()
            || ending.distance.is_some()
            || self.search.lessons.recovers(repeat.element);
        let seeking = self.search.seeking;
        // Lists inside each other would otherwise multiply their tries.
        let patience = DEAR * (PATIENCE + u32::from(self.kept_since(items.start, 0)));
        let most_work = if repeat.size.nests { self.search.work + patience } else { u32::MAX };
        loop {
            let debt = ending.pays.iter().find(|own| self.debts(own.0).next().is_some());
            let is_counted =
                counts.as_ref().is_none_or(|counts| counts.contains(items.count.into()));
            let is_paid = self.holds(&ending.until, items);
            let may_end = is_counted
                && is_paid
                && debt.is_none()
                && (self.holds(&ending.residual, items) || !may_recover);
            if may_end
                || overdraft == 0
                || self.search.work > most_work && debt.is_none()
                || items.count >= items.max
            {
                break;
            }
            let sought = ending.sought.as_deref().filter(|_| !is_paid);
            self.seek(debt.map(|own| &*own.1).or(sought).or(seeking));
            (self.search.is_closing, self.search.has_paid) = (true, false);
            let budget =
                SizeBudget { bytes: repeat.size.min.saturating_add(OWED_ITEMS), fill: false };
            let (mark, count) = (self.mark(), items.count);
            let was_good = !may_recover && self.holds(&ending.residual, items);
            let made = match &ending.distance {
                Some(distance) => self.nearer_item(repeat, distance, items, budget),
                None => self.item(repeat, items, budget),
            };
            self.search.is_closing = false;
            if was_good && made.is_ok() && !self.holds(&ending.residual, items) {
                self.rewind(mark);
                (items.count, self.search.has_paid) = (count, false);
            }
            self.write_off(ending, items, &solvent.filter(|own| own.1 >= items.min), &mut good);
            self.seek(self.search.seeking.and(seeking));
            let is_progress = self.search.has_paid && self.work();
            if is_progress && ending.distance.is_some() {
                overdraft = overdraft.max(OWED_ITEMS);
            }
            overdraft =
                overdraft.saturating_sub(if made.is_ok() { (!is_progress).into() } else { 4 });
        }
        if let Some((mark, count)) = good.filter(|_| !self.holds(&ending.residual, items)) {
            self.rewind(mark);
            items.count = count;
        }
        if self.is_spent() { Err(Fail::Never) } else { Ok(()) }
    }

    /// An item that lessens a distance, which counts as a payment. Failing that, one that keeps it.
    fn nearer_item(
        &mut self,
        repeat: &'e Repeat,
        distance: &Closure,
        items: &mut Items,
        budget: SizeBudget,
    ) -> Result<(), Fail> {
        let measure = |m: &mut Self, items: &Items| {
            m.end_items(items);
            m.fuel = m.most_fuel;
            let word = distance(m);
            m.heap.wide(word)
        };
        let (mark, count, before) = (self.mark(), items.count, measure(self, items));
        for tries in 0..2 * NEARING {
            self.item(repeat, items, budget)?;
            let after = measure(self, items);
            self.search.has_paid |= after < before;
            if self.search.has_paid || after == before && tries >= NEARING {
                return Ok(());
            }
            self.rewind(mark);
            (items.count, self.search.is_closing) = (count, true);
        }
        Err(Fail::Again)
    }

    /// An item that pays what its list owes: now and then, and always where the list is to end.
    pub fn owing(&mut self, plain: &'e Step, debts: &'e [Debt], budget: SizeBudget) -> Made {
        if self.search.editor.is_following() {
            return self.emit(plain, budget);
        }
        let (is_closing, first) =
            (std::mem::take(&mut self.search.is_closing), self.random.index(debts.len()));
        self.fuel = self.most_fuel;
        let debt = if is_closing {
            let mut turns = debts.iter().cycle().skip(first).take(debts.len());
            let unpaid = turns.find(|own| own.due == Due::Soon && (own.is_paid)(self).fails());
            unpaid.or_else(|| debts.iter().find(|own| own.due == Due::Last))
        } else {
            Some(&debts[first]).filter(|own| match own.due {
                Due::Soon => self.random.percent(PAYING) && (own.is_paid)(self).fails(),
                Due::Last => false,
                Due::Never => self.random.percent(EXERCISED),
            })
        };
        let mark = self.mark();
        for payment in debt.into_iter().flat_map(|debt| &debt.payments) {
            if let Ok(made) = self.emit(payment, budget) {
                self.search.has_paid = true;
                return Ok(made);
            }
            self.rewind(mark);
        }
        self.emit(plain, budget)
    }
}

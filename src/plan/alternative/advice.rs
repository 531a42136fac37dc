//! Advice: what follows for a field from conditions that are only tested after it.

use crate::numbers::interval::Interval;
use specgen_front::ir::{
    Arith, Comparison, ElemId, EnvEntry, Expr, FIRST_PARAM, Kind, Op, RuleId, Slot, Value,
};

use super::fields::measures;
use super::hints::by_index;
use super::order::comparisons;
use super::prefix::{Reach, indexed, plus};
use super::{ASSUMED, AltPlan, DEBTS, Demand, FLOOR, Move, RARELY, ROOM, SELF, Test};
use crate::normal::{escapes, projected};
use crate::policy::{LARGE_FORMS, STEPS, STRETCHY};

impl AltPlan<'_, '_> {
    pub(super) fn push_advice(&mut self, makers: &[ElemId], advice: Expr) {
        let advice = Demand::Advice(advice);
        for &id in makers {
            if self.can_push(id, &advice) {
                self.demand_of(id, advice.clone());
            }
        }
    }

    /// Advice goes to the last field that it reads.
    pub(super) fn advise(&mut self, advice: Expr) {
        let field = self.last_field(&advice);
        if let Some((field, demand)) =
            field.and_then(|field| Some((field, self.as_demand(&advice, field)?)))
        {
            self.push_advice(&field.makers.clone(), demand);
        }
        self.hint_sum(&self.opened(&advice, 0), true);
        self.conditions.push((advice, true));
    }

    /// A number that sizes something later had better suit the room that there is.
    pub(super) fn advise_sizes(&mut self, tests: &[Test]) {
        let program = self.facts.program;
        let mut sizes: Vec<Expr> = Vec::new();
        for id in program.within(self.alt.body).into_iter().filter(|&id| self.facts.is_made(id)) {
            match &program.element(id).kind {
                Kind::Counted { item, count } => {
                    let width = program.element(*item).drawn.min.clamp(1, 1 << 20);
                    sizes.push(Expr::arith(Arith::Mul, count.clone(), Expr::int(width as i64)));
                }
                Kind::Call(rule, args) => {
                    let sizing =
                        (FIRST_PARAM..).zip(args).filter(|arg| self.is_size(*rule, arg.0, 0));
                    sizes.extend(sizing.filter_map(|arg| Some(arg.1.split()?.1[0].clone())));
                }
                _ => {}
            }
        }
        for test in tests.iter().filter(|test| self.fields_in(&test.expr).len() > 1) {
            let mut condition = &self.opened(&test.expr, 0);
            while let Some((Op::Forall, [_, body])) = condition.split() {
                condition = body;
            }
            for comparison in comparisons(condition) {
                let Some((Op::Compare(..), [a, b])) = comparison.split() else { continue };
                let time = |side: &Expr| (!side.is_closed(), self.time_of(side));
                let (early, late) = if time(a) < time(b) { (a, b) } else { (b, a) };
                let is_size = measures(late) && !measures(early) && early.is_closed();
                sizes.extend(is_size.then(|| early.clone()));
            }
        }
        sizes.retain(|size| !self.fields_in(size).is_empty());
        let is_large = |id: &&ElemId| program.element(**id).drawn.max >= STRETCHY.into();
        let is_main = sizes.len() == 1 && self.body.iter().filter(is_large).count() == 1;
        for size in sizes {
            self.advise(Expr::compare(Comparison::Le, size.clone(), ROOM));
            if is_main {
                self.advise(Expr::compare(Comparison::Ge, size, FLOOR));
            }
        }
    }

    /// The same for a number in a list that one in a later list must equal, if that sets a count.
    pub(super) fn advise_entries(&mut self, test: &Test) -> Option<()> {
        let condition = self.opened(&test.expr, 0);
        let (Op::Forall, [over, body]) = condition.split()? else { return None };
        let body = projected(self.facts.program, &by_index(over, body)?.1);
        let (Comparison::Eq, late, early) = self.sides(&body)? else { return None };
        let sets_count = |part: &Expr| match part.split() {
            Some((Op::Member(name), [Expr::Op(Op::Index, of)])) => {
                let makers = self.mapped(&of[0]).map_or(Vec::new(), |own| own.source.makers);
                makers.into_iter().any(|id| self.facts.counts_by(id, name))
            }
            _ => false,
        };
        late.contains(&sets_count).then_some(())?;
        let own = indexed(early).into_iter().find_map(|own| self.mapped(own.0))?;
        let share = plus(Expr::arith(Arith::Div, ROOM, Expr::int(STEPS)), STEPS);
        let advice = Expr::compare(Comparison::Le, early.clone(), share);
        let advice = self.at_item(&advice, &own, Reach::SoFar)?;
        self.demand_of_items(&own.source, Demand::Advice(advice));
        Some(())
    }

    /// Whether a parameter of a rule is a count or a length.
    fn is_size(&self, rule: RuleId, param: Slot, depth: usize) -> bool {
        let (program, param) = (self.facts.program, Expr::Slot(param));
        let is_number = |expr: &Expr| {
            expr.has(&param)
                && !escapes(expr, &param, &|op| matches!(op, Op::Arith(_) | Op::Excuse))
        };
        let sizes = |id: ElemId| match &program.element(id).kind {
            Kind::Counted { count, .. } => *count == param || is_number(count),
            Kind::Call(inner, args) if depth < 3 && *inner != rule => (FIRST_PARAM..)
                .zip(args)
                .any(|(slot, arg)| is_number(arg) && self.is_size(*inner, slot, depth + 1)),
            _ => false,
        };
        let equates = |expr: &Expr| matches!(expr.split(), Some((Op::Compare(Comparison::Eq, _), [a, b])) if *a == param && measures(b) || *b == param && measures(a));
        program.rule(rule).alts.iter().map(|&alt| program.alt(alt)).any(|alt| {
            let mut conditions = alt
                .requires
                .iter()
                .map(|require| &require.expr)
                .chain(alt.guards.iter().map(|guard| &guard.1));
            conditions.any(|condition| condition.contains(&equates))
                || program.within(alt.body).into_iter().any(sizes)
        })
    }

    /// A declaration of a hoisted name had better be of one that has been used already. Gives the
    /// tests that it then has the value which that use has read.
    pub(super) fn advise_debts(&mut self) -> Vec<Expr> {
        let mut tests = Vec::new();
        for declare in &self.alt.declares {
            let entry = self.facts.program.env[usize::from(declare.entry)];
            let (EnvEntry::Names { whole: Some(whole) }, Some(parts)) = (entry, declare.single())
            else {
                continue;
            };
            let [filter, key, value] = parts.map(|part| match part.split() {
                Some((Op::Excuse, [inner])) => self.without_self(inner),
                _ => self.without_self(part),
            });
            self.advise(Op::In.of([key.clone(), Op::Env(whole | DEBTS).of([Expr::TRUE])]));
            if !matches!(value, Expr::Const(_)) && !value.has(&SELF) && filter == Expr::TRUE {
                let [is_it, agrees] = [(0, key), (1, value)].map(|(at, own)| {
                    Op::Equal
                        .of([Op::Index.of([Expr::Local(0), Expr::int(at)]), Op::Excuse.of([own])])
                });
                let assumed = Op::Env(whole | ASSUMED).of([Expr::TRUE]);
                tests.push(Op::Forall.of([assumed, Op::Or.of([is_it.negated(), agrees])]));
            }
        }
        tests
    }

    /// Where a derived size has a form for large numbers, what it measures is sometimes so large.
    pub(super) fn advise_forms(&mut self, derivation: &Expr, slot: Slot) -> Option<()> {
        let (Op::Compare(Comparison::Eq, _), [a, b]) = derivation.split()? else { return None };
        let (number, size) = if a.has(&Expr::Slot(slot)) { (a, b) } else { (b, a) };
        (measures(size) && !size.has(&SELF)).then_some(())?;
        for Interval { low, .. } in self.ranges_by_alternative(number)? {
            if LARGE_FORMS.contains(&low) {
                let least = Expr::arith(Arith::Mul, RARELY, Expr::int(low as i64));
                self.advise(Expr::compare(Comparison::Ge, size.clone(), least));
            }
        }
        Some(())
    }

    /// What is said of the node's length is said of the sum of its parts.
    pub(super) fn advise_parts(&mut self, tests: &[Test]) {
        let length = Op::Len.of([SELF]);
        let is_derived =
            |slot| self.field(slot).is_some_and(|field| self.is_patched(field.last.into()));
        let opened = tests.iter().map(|test| self.opened(&test.expr, 0));
        let conditions = Vec::from_iter(opened.filter(|condition| {
            condition.has(&length) && !self.fields_in(condition).into_iter().any(is_derived)
        }));
        if let Some(stages) = self.variable_parts().filter(|_| !conditions.is_empty()) {
            let sum = self.length_with(&stages);
            conditions
                .iter()
                .for_each(|condition| self.advise(condition.substitute(&length, &sum)));
        }
    }

    fn is_patched(&self, stage: usize) -> bool {
        self.order.moves.contains(&Move::Patch(stage))
    }

    /// The top-level elements whose length varies. None if that of one cannot be read in its turn.
    pub(super) fn variable_parts(&self) -> Option<Vec<usize>> {
        let program = self.facts.program;
        let size = |stage: usize| program.element(self.body[stage]).drawn;
        let all = Vec::from_iter((0..self.body.len()).filter(|&at| size(at).min != size(at).max));
        let is_known = |&stage: &usize| !self.is_patched(stage) && self.may_have_field(stage);
        (program.lexer.is_none() && all.iter().all(is_known)).then_some(all)
    }

    /// The length of those, and of all elements that have just one.
    pub(super) fn length_with(&mut self, stages: &[usize]) -> Expr {
        let sizes = self.body.iter().map(|&id| self.facts.program.element(id).drawn);
        let fixed = sizes.filter(|size| size.min == size.max).map(|size| size.min.min(1 << 40));
        stages.iter().fold(Expr::int(fixed.sum::<u64>() as i64), |sum, &stage| {
            Expr::arith(Arith::Add, sum, Op::Len.of([Expr::Slot(self.whole_field(stage))]))
        })
    }

    pub(super) fn advise_bounds(&mut self, tests: &[Test]) {
        for test in tests {
            for (slot, bound) in self.bounds(&self.opened(&test.expr, 0)) {
                let field = self.last_field(&bound).filter(|field| field.slot == slot);
                if let Some((field, advice)) =
                    field.and_then(|own| Some((own, self.as_demand(&bound, own)?)))
                {
                    self.push_advice(&field.makers.clone(), advice);
                }
            }
        }
    }

    /// A comparison bounds each earlier child that it reads, by the ranges of what comes later.
    pub(super) fn bounds(&self, condition: &Expr) -> Vec<(Slot, Expr)> {
        let Some((Op::Compare(op, _), [a, b])) = condition.split() else { return Vec::new() };
        let sides: &[_] = match op {
            Comparison::Eq => &[(Comparison::Le, a, b), (Comparison::Le, b, a)],
            Comparison::Lt | Comparison::Le => &[(op, a, b)],
            Comparison::Gt | Comparison::Ge => &[(op.flipped(), b, a)],
            Comparison::Ne => &[],
        };
        let bound = |slot: Slot, (op, less, more): (Comparison, &Expr, &Expr)| {
            let time = Some(self.time_of(&Expr::Slot(slot)))
                .filter(|&own| own < self.time_of(condition))?;
            let (less, more) = (self.extreme(less, false, time)?, self.extreme(more, true, time)?);
            (self.range(&less).high >= self.range(&more).low)
                .then(|| (slot, Expr::compare(op, less, more)))
        };
        let slots = self.fields_in(condition).into_iter();
        slots.flat_map(|slot| sides.iter().filter_map(move |&side| bound(slot, side))).collect()
    }

    /// The least or the greatest value that a number can still get, in terms of what is there at `time`.
    fn extreme(&self, number: &Expr, is_most: bool, time: usize) -> Option<Expr> {
        if self.time_of(number) <= time {
            return Some(number.clone());
        }
        let is_positive = |factor: &Expr| matches!(factor, Expr::Const(Value::Int(1..)));
        let by_parts = || {
            if let Some((op @ (Op::Min | Op::Max), [Expr::Op(Op::List, items)])) = number.split() {
                // What is not known yet can only move it the other way.
                let known = items.iter().map(|item| self.extreme(item, is_most, time));
                let known: Vec<Expr> = match (op == Op::Min) == is_most {
                    true => known.flatten().collect(),
                    false => known.collect::<Option<_>>()?,
                };
                return match &known[..] {
                    [] => None,
                    [only] => Some(only.clone()),
                    _ => Some(op.of([Expr::Op(Op::List, known.into())])),
                };
            }
            let (Op::Arith(op), [a, b]) = number.split()? else { return None };
            let is_rising = match op {
                Arith::Add => true,
                Arith::Sub => false,
                Arith::Mul if is_positive(a) || is_positive(b) => true,
                Arith::Div | Arith::Shl | Arith::Shr if is_positive(b) => true,
                _ => return None,
            };
            let a = self.extreme(a, is_most, time)?;
            Some(Expr::arith(op, a, self.extreme(b, is_most == is_rising, time)?))
        };
        by_parts().or_else(|| {
            let Interval { low, high } = self.range(number);
            i64::try_from(if is_most { high } else { low }).ok().map(Expr::int)
        })
    }
}

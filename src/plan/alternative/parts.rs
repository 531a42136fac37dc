//! What a condition on a whole asks of its parts. Those are hints, so the condition is still tested.

use specgen_front::ir::{Arith, Comparison, Expr, Kind, Op};

use super::AltPlan;
use super::lists::unless;
use crate::normal::{conjuncts, isolated, projected};

/// The first `if` among the terms of a comparison.
fn choice_in(expr: &Expr) -> Option<&Expr> {
    match expr.split()? {
        (Op::If, _) => Some(expr),
        (Op::Arith(_) | Op::Compare(..), sides) => sides.iter().find_map(choice_in),
        _ => None,
    }
}

impl AltPlan<'_, '_> {
    /// Simpler conditions that follow from one, and can take its place in the plan. None if it is simple.
    pub(super) fn parts_of(&self, condition: &Expr) -> Option<Vec<Expr>> {
        let opened = self.with_lists(&self.opened(condition, 0));
        let is_there = |part: &Expr| matches!(part.split(), Some((Op::Present, &[Expr::Slot(slot)])) if self.alt.label_at(slot).is_some_and(|own| !own.optional));
        let opened = opened.replace(&mut |part, _| is_there(part).then_some(Expr::TRUE));
        let counted = projected(self.facts.program, &self.with_computed_counts(&opened));
        let parts = self.split(&counted).or_else(|| (counted != opened).then(|| vec![counted]))?;
        Some(parts.iter().flat_map(|part| conjuncts(&part.normal())).collect())
    }

    fn split(&self, condition: &Expr) -> Option<Vec<Expr>> {
        match condition.split()? {
            (Op::Forall, [list, body]) => self.split_forall(list, body),
            (Op::Or, [guard, rest] | [rest, guard])
                if let Some((Op::Forall, [list, body])) = rest.split()
                    && self.time_of(guard) < self.time_of(list) =>
            {
                let body = Op::Or.of([guard.shifted(1), body.clone()]);
                Some(vec![Op::Forall.of([list.clone(), body])])
            }
            (Op::Distinct, [Expr::Op(Op::Concat, both)]) if both.iter().all(Expr::is_closed) => {
                let (a, b) = (&both[0], &both[1]);
                let (first, last) = if self.time_of(b) < self.time_of(a) { (b, a) } else { (a, b) };
                let is_new = Op::Not.of([Op::In.of([Expr::Local(0), first.clone()])]);
                let each = both.iter().map(|own| Op::Distinct.of([own.clone()]));
                Some(each.chain([Op::Forall.of([last.clone(), is_new])]).collect())
            }
            (Op::If, [test @ Expr::Op(Op::Present, _), a @ Expr::Op(Op::And, _), b]) => {
                Some(vec![unless(test, a.clone()), unless(&test.negated(), b.clone())])
            }
            (
                Op::Equal,
                [Expr::Op(Op::Make(variant), parts), other]
                | [other, Expr::Op(Op::Make(variant), parts)],
            ) if parts.iter().any(|part| self.is_number_after(part, other)) => {
                let names = &self.facts.program.variants[*variant as usize].fields;
                let field = |(&name, part): (_, &Expr)| {
                    Op::Equal.of([part.clone(), Op::Field(name).of([other.clone()])])
                };
                Some(names.iter().zip(parts).map(field).collect())
            }
            (Op::Equal, [own, other] | [other, own]) if self.time_of(other) < self.time_of(own) => {
                let (start, key) = match own.split()? {
                    (Op::Map, [start, Expr::TRUE, key]) => (start, key.clone()),
                    _ => (own, Expr::Local(0)),
                };
                let (Op::Slice, [list, from, to]) = start.split()? else { return None };
                self.mapped(list)?;
                let item = key.with_variable(&Op::Index.of([list.clone(), Expr::Local(0)]));
                let at = Expr::arith(Arith::Sub, Expr::Local(0), from.clone());
                let same = Op::Equal.of([item, Op::Index.of([other.clone(), at])]);
                Some(vec![Op::Forall.of([Op::Range.of([from.clone(), to.clone()]), same])])
            }
            _ if let Some(parts) = self.split_extreme(condition) => Some(parts),
            (Op::Compare(..), _) => {
                let choice = choice_in(condition)?;
                let (_, [test, a, b]) = choice.split()? else { return None };
                let is_list = |slot| self.field(slot).is_some_and(|field| field.is_list);
                self.fields_in(test).into_iter().any(is_list).then_some(())?;
                let with = |test: &Expr, value| unless(test, condition.substitute(choice, value));
                Some(vec![with(test, a), with(&test.negated(), b)])
            }
            _ => None,
        }
    }

    /// Whether it is the number of a field that comes after all that `other` reads.
    fn is_number_after(&self, part: &Expr, other: &Expr) -> bool {
        let number = if let Expr::Op(Op::Excuse, inner) = part { &inner[0] } else { part };
        matches!(number, Expr::Op(Op::Int | Op::Be | Op::Le, _))
            && self.time_of(other) < self.time_of(number)
    }

    /// Of a comparison with the least or the greatest of a list: no item passes the bound, or one reaches it, or both.
    fn split_extreme(&self, condition: &Expr) -> Option<Vec<Expr>> {
        let (_, late, _) = self.sides(condition)?;
        let mut found = None;
        late.visit(&mut |part| match part.split() {
            Some((op @ (Op::Min | Op::Max), [list])) if let Some(own) = self.mapped(list) => {
                found = Some((part, op, list, own))
            }
            _ => {}
        });
        let (extreme, kind, list, own) = found?;
        let condition = isolated(condition, extreme);
        let (op, _, bound) = self
            .sides(&condition)
            .filter(|sides| sides.1 == extreme && self.is_ready(&own.source, sides.2))?;
        let within = if kind == Op::Max { Comparison::Le } else { Comparison::Ge };
        let each = |quantifier: Op, op| {
            quantifier.of([list.clone(), Expr::compare(op, Expr::Local(0), bound.clone())])
        };
        match op {
            Comparison::Eq => Some(vec![each(Op::Forall, within), each(Op::Exists, op)]),
            Comparison::Ne => None,
            _ if op == within || op == within.flipped().negated() => {
                Some(vec![each(Op::Forall, op)])
            }
            _ => Some(vec![each(Op::Exists, op)]),
        }
    }

    fn split_forall(&self, list: &Expr, body: &Expr) -> Option<Vec<Expr>> {
        let over = |list: &Expr, body: Expr| Op::Forall.of([list.clone(), body]);
        Some(match list.split()? {
            (Op::Concat, both) => both.iter().map(|part| over(part, body.clone())).collect(),
            (Op::List, items) => {
                items.iter().map(|item| body.instantiate(std::slice::from_ref(item))).collect()
            }
            (Op::Slice, [list, from, to]) if self.mapped(list).is_some() => {
                // A slice ends where its list does.
                let count = Op::Count.of([list.clone()]);
                let to = if *to == count {
                    count
                } else {
                    Op::Min.of([Op::List.of([to.clone(), count])])
                };
                let item = Op::Index.of([list.shifted(1), Expr::Local(0)]);
                vec![over(&Op::Range.of([from.clone(), to]), body.with_variable(&item))]
            }
            (Op::If, [test, a, b]) => {
                let guarded =
                    |test: Expr, list| over(list, Op::Or.of([test.shifted(1), body.clone()]));
                vec![guarded(test.negated(), a), guarded(test.normal(), b)]
            }
            (Op::Flatten, [Expr::Op(Op::Map, map)]) => {
                // The body stays under its own binder, with the outer item's around that.
                let inner = Op::Forall.of([Expr::TRUE, body.clone()]).shifted(1);
                let inner = over(&map[2], inner.split()?.1[1].clone());
                vec![over(&map[0], unless(&map[1], inner))]
            }
            _ => return None,
        })
    }

    /// The same value, with the count or the length of a list as the expression that has set it.
    fn with_computed_counts(&self, condition: &Expr) -> Expr {
        let program = self.facts.program;
        condition.replace(&mut |part, depth| {
            let (op @ (Op::Count | Op::Len), [of]) = part.split()? else { return None };
            let of = if let Expr::Op(Op::Items, node) = of { &node[0] } else { of };
            let &Expr::Slot(slot) = of else { return None };
            let id = self.body[usize::from(self.field(slot)?.whole?)];
            let Kind::Counted { item, count } = &program.element(id).kind else { return None };
            let (count, size) = (self.opened(count, 0), program.element(*item).size);
            // The rest of the condition must be known in time to steer what sets the count.
            let rest = condition.substitute(part, &Expr::TRUE);
            (depth == 0 && self.time_of(&rest) < self.time_of(&count)).then_some(())?;
            let is_even = size.min == size.max && size.min < 1 << 20 && program.lexer.is_none();
            match op {
                Op::Count => Some(count),
                _ => is_even.then(|| Expr::arith(Arith::Mul, count, Expr::int(size.min as i64))),
            }
        })
    }

    /// If a condition holds of an empty list just for that: what it asks of any other.
    pub(super) fn unless_empty<'e>(&self, condition: &'e Expr, list: &Expr) -> Option<&'e Expr> {
        let node = if let Expr::Op(Op::Items, node) = list { &node[0] } else { list };
        let is_empty = |guard: &Expr| {
            let Some((Op::Compare(op, _), [Expr::Op(Op::Count, of), bound])) = guard.split() else {
                return false;
            };
            let is_zero = matches!(op, Comparison::Eq | Comparison::Le) && *bound == Expr::int(0)
                || op == Comparison::Lt && *bound == Expr::int(1);
            is_zero && [list, node].contains(&&of[0])
        };
        match condition.split()? {
            (Op::Or, [guard, rest] | [rest, guard]) if is_empty(guard) => Some(rest),
            _ => None,
        }
    }
}

//! A condition on a list, as it reads from one item: in terms of that item, and of the registers
//! that hold those before it.

use specgen_front::ir::{Arith, Comparison, Expr, Op, Value};

use super::lists::{Mapped, passing, unless};
use super::{AltPlan, INDEX, ITEM};
use crate::normal::with_calls;

/// What the whole list stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The items before this one.
    Before,
    /// More items may follow, so only those up to this one can be read, by their indices.
    SoFar,
    /// This item is the last.
    Last,
}

struct View<'m> {
    own: &'m Mapped,
    reach: Reach,
    /// It is only tried, so no register is made.
    is_dry: bool,
}

pub(super) fn plus(expr: Expr, constant: i64) -> Expr {
    if constant == 0 { expr } else { Expr::arith(Arith::Add, expr, Expr::int(constant)) }
}

/// How far an index is from `INDEX`.
pub(super) fn offset_of(index: &Expr) -> Option<i64> {
    match index.split() {
        None => (*index == INDEX).then_some(0),
        Some((
            Op::Arith(Arith::Add),
            [inner, Expr::Const(Value::Int(n))] | [Expr::Const(Value::Int(n)), inner],
        )) => offset_of(inner)?.checked_add(*n),
        Some((Op::Arith(Arith::Sub), [inner, Expr::Const(Value::Int(n))])) => {
            offset_of(inner)?.checked_sub(*n)
        }
        _ => None,
    }
}

/// The lists that an expression indexes, each with its index.
pub(super) fn indexed(expr: &Expr) -> Vec<(&Expr, &Expr)> {
    let mut found = Vec::new();
    expr.visit(&mut |part| {
        if let Some((Op::Index, [list, index])) = part.split() {
            found.push((list, index))
        }
    });
    found
}

/// A loop over the list in which only the items up to `ITEM` count, or those up to the variable of a
/// loop around it, as their offsets tell: the same loop over the items so far.
fn over_earlier_items(expr: &Expr, own: &Mapped) -> Option<Expr> {
    let (op @ (Op::Map | Op::Exists | Op::Forall), [list, test, rest @ ..]) = expr.split()? else {
        return None;
    };
    (*list == own.list && own.filter == Expr::TRUE).then_some(())?;
    let is_forall = op == Op::Forall;
    let reach = |part: &Expr| {
        let (Op::Compare(op, _), [Expr::Op(Op::Offset, a), Expr::Op(Op::Offset, b)]) =
            part.split()?
        else {
            return None;
        };
        let (op, last) = match (&a[0], &b[0]) {
            (Expr::Local(0), last) => (op, last),
            (last, Expr::Local(0)) => (op.flipped(), last),
            _ => return None,
        };
        matches!(*last, ITEM | Expr::Local(1..)).then_some(())?;
        let op = if is_forall { op.negated() } else { op };
        Some(([Comparison::Lt, Comparison::Le].iter().position(|&own| own == op)?, *last == ITEM))
    };
    let parts = test.operands_of(if is_forall { Op::Or } else { Op::And });
    let (bound, (reach, is_met)) = parts.iter().find_map(|part| Some((part, reach(part)?)))?;
    let start = Op::Slice.of([list.clone(), Expr::int(0), plus(INDEX, reach as i64)]);
    let test = match is_met {
        true => test.substitute(bound, &Expr::Const(Value::Bool(!is_forall))),
        false => test.clone(),
    };
    Some(Expr::Op(op, [start, test].into_iter().chain(rest.iter().cloned()).collect()))
}

impl AltPlan<'_, '_> {
    /// `INDEX` is the place of the item among those of `own`. None unless all that is left of `expr`
    /// is known when the item is begun.
    pub(super) fn at_item(&mut self, expr: &Expr, own: &Mapped, reach: Reach) -> Option<Expr> {
        let expr = &with_calls(self.facts.program, expr, &|arg| arg.has(&own.list));
        let is_itself = own.key == ITEM && own.filter == Expr::TRUE && reach != Reach::Before;
        let this = Op::Index.of([own.list.clone(), INDEX]);
        let expr = &if is_itself { expr.substitute(&this, &ITEM) } else { expr.clone() };
        let tried = self.seen(expr, &View { own, reach, is_dry: true });
        self.is_ready(&own.source, &tried).then_some(())?;
        let seen = self.seen(expr, &View { own, reach, is_dry: false });
        if !seen.has(&INDEX) {
            return Some(seen);
        }
        Some(seen.substitute(&INDEX, &Op::Count.of([self.before(own)])))
    }

    /// What is not understood is left as it is.
    fn seen(&mut self, expr: &Expr, view: &View) -> Expr {
        if let Some(bounded) = over_earlier_items(expr, view.own) {
            return self.seen(&bounded, view);
        }
        self.seen_of_list(expr, view)
            .or_else(|| self.seen_of_start(expr, view))
            .unwrap_or_else(|| expr.map_operands(|part| self.seen(part, view)))
    }

    /// The start of the list as a value of its own, for whatever reads it.
    fn seen_of_start(&mut self, list: &Expr, view: &View) -> Option<Expr> {
        matches!(list.split()?.0, Op::Slice).then_some(())?;
        let (mapped, reach) = self.part_of_list(list, Op::List, view)?;
        let before =
            if view.is_dry { Expr::Const(Value::EMPTY_LIST) } else { self.before(&mapped) };
        Some(match reach {
            Reach::Before => before,
            _ => Op::Concat.of([before, Op::List.of([mapped.key])]),
        })
    }

    fn seen_of_list(&mut self, expr: &Expr, view: &View) -> Option<Expr> {
        let (op, operands) = expr.split()?;
        let at = usize::from(op == Op::In);
        let (mapped, reach) = self.part_of_list(operands.get(at)?, op, view)?;
        let Mapped { filter, key, .. } = &mapped;
        let is_aligned = *filter == view.own.filter;
        if op == Op::Count && is_aligned && reach != Reach::SoFar {
            return Some(plus(INDEX, (reach == Reach::Last).into()));
        }
        let mut operands = operands.to_vec();
        operands[at] = Expr::TRUE;
        operands = operands.iter().map(|part| self.seen(part, view)).collect();
        let offset = operands.get(1).and_then(offset_of);
        if op == Op::Index && reach != Reach::Before && is_aligned && offset == Some(0) {
            return Some(key.clone());
        }
        operands[at] =
            if view.is_dry { Expr::Const(Value::EMPTY_LIST) } else { self.before(&mapped) };
        let before = Expr::Op(op, operands.clone().into());
        let passed = |test: Expr| passing(filter, test);
        let added = |more: Expr| {
            Expr::arith(
                Arith::Add,
                before.clone(),
                if *filter == Expr::TRUE {
                    more
                } else {
                    Op::If.of([filter.clone(), more, Expr::int(0)])
                },
            )
        };
        let of_key = |body: &Expr| body.instantiate(std::slice::from_ref(key));
        Some(match (op, reach) {
            (_, Reach::Before) => before,
            (Op::Index, Reach::Last) if is_aligned && !operands[1].is_closed() => {
                let all = Op::Concat.of([operands[0].clone(), Op::List.of([key.clone()])]);
                Op::Index.of([all, operands[1].clone()])
            }
            (Op::Index, _) if is_aligned && offset.is_none_or(|offset| offset < 0) => before,
            (_, Reach::SoFar) => return None,
            (Op::Count, _) => added(Expr::int(1)),
            (Op::Sum, _) => added(key.clone()),
            (Op::Min | Op::Max, _) if *filter == Expr::TRUE => {
                let count = Op::Count.of([operands[0].clone()]);
                let both = op.of([Op::List.of([before, key.clone()])]);
                Op::If.of([Expr::compare(Comparison::Eq, count, Expr::int(0)), key.clone(), both])
            }
            (Op::In, _) => {
                Op::Or.of([before, passed(Op::Equal.of([key.clone(), operands[0].clone()]))])
            }
            (Op::Exists, _) => Op::Or.of([before, passed(of_key(&operands[1]))]),
            (Op::Fold, _) => {
                let step = operands[2].split()?.1[0].instantiate(&[before.clone(), key.clone()]);
                Op::If.of([filter.clone(), step, before])
            }
            (Op::Forall, _) => Op::And.of([before, unless(filter, of_key(&operands[1]))]),
            _ => return None,
        })
    }

    /// If the operand of `op` is a comprehension over the list, or the start of one: how far it reaches.
    fn part_of_list(&mut self, list: &Expr, op: Op, view: &View) -> Option<(Mapped, Reach)> {
        if let Some((Op::Map, [start @ Expr::Op(Op::Slice, of), filter, key])) = list.split()
            && !matches!(op, Op::Map | Op::Slice | Op::Index)
            && let Some((_, reach)) = self.part_of_list(start, op, view)
        {
            return Some((
                self.mapped(&Op::Map.of([of[0].clone(), filter.clone(), key.clone()]))?,
                reach,
            ));
        }
        let (list, reach) = match list.split() {
            Some((Op::Slice, [list, Expr::Const(Value::Int(0)), to])) => {
                self.mapped(list).filter(|mapped| mapped.filter == view.own.filter)?;
                let offset = usize::try_from(offset_of(&self.seen(to, view))?).ok()?;
                (list, *[Reach::Before, Reach::Last].get(offset)?)
            }
            _ => (list, view.reach),
        };
        let counted = || self.mapped(&Op::Items.of([list.clone()])).filter(|_| op == Op::Count);
        let mapped = self.mapped(list).or_else(counted)?;
        let is_read = !matches!(op, Op::Map | Op::Slice);
        (is_read && mapped.list == view.own.list).then_some((mapped, reach))
    }
}

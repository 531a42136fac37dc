//! A condition on a list, as it reads from one item: in terms of that item, and of the registers
//! that hold those before it. What comes of this is only a hint, so the condition is still tested.

use specgen_front::ir::{Arith, Comparison, Expr, Op, Value};

use super::lists::{Mapped, unless};
use super::{AltPlan, Demand, INDEX, ITEM};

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
fn offset_of(index: &Expr) -> Option<i64> {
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

impl AltPlan<'_, '_> {
    /// `INDEX` is the place of the item among those of `own`. None unless all that is left of `expr`
    /// is known when the item is begun.
    pub(super) fn at_item(&mut self, expr: &Expr, own: &Mapped, reach: Reach) -> Option<Expr> {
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
        self.seen_of_list(expr, view)
            .unwrap_or_else(|| expr.map_operands(|part| self.seen(part, view)))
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
        let passed = |test: Expr| Op::And.of([filter.clone(), test]);
        let added = |more: Expr| {
            Expr::arith(Arith::Add, before.clone(), Op::If.of([filter.clone(), more, Expr::int(0)]))
        };
        let of_key = |body: &Expr| body.instantiate(std::slice::from_ref(key));
        Some(match (op, reach) {
            (_, Reach::Before) => before,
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
            (Op::Forall, _) => Op::And.of([before, unless(filter, of_key(&operands[1]))]),
            _ => return None,
        })
    }

    /// If the operand of `op` is a comprehension over the list, or the start of one: how far it reaches.
    fn part_of_list(&mut self, list: &Expr, op: Op, view: &View) -> Option<(Mapped, Reach)> {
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

    /// Asks this of each item, where it can be told from that item and those before it.
    pub(super) fn hint_items(&mut self, own: &Mapped, condition: &Expr) -> Option<()> {
        let demand = self.at_item(condition, own, Reach::SoFar)?;
        self.demand_of_items(&own.source, Demand::Test(unless(&own.filter, demand)));
        Some(())
    }

    /// Gives each item the instances of `forall` in which it is the latest.
    pub(super) fn hint_forall(&mut self, over: &Expr, body: &Expr) -> Option<()> {
        if let Some((Op::Range, [from, to])) = over.split() {
            return self.hint_by_index([from, to], &body.instantiate(&[INDEX]));
        }
        if let Some((Op::Forall, [inner, pair])) = body.split().filter(|_| over.is_closed())
            && let Some(mapped) =
                self.mapped(inner).filter(|mapped| self.is_ready(&mapped.source, over))
        {
            let pair = pair.instantiate(std::slice::from_ref(&mapped.key));
            return self.hint_items(&mapped, &Op::Forall.of([over.clone(), pair]));
        }
        let mapped = self.mapped(over)?;
        let demand = match body.split() {
            Some((Op::Forall, [inner, pair])) if inner == over => {
                self.is_ready(&mapped.source, &pair.instantiate(&[ITEM, ITEM])).then_some(())?;
                let (before, new) = (self.before(&mapped), &mapped.key);
                let with = |sides: [Expr; 2]| {
                    let body = pair.replace(&mut |part, depth| match *part {
                        Expr::Local(index) if index >= depth => {
                            Some(sides[usize::from(index == depth)].shifted(depth))
                        }
                        _ => None,
                    });
                    Op::Forall.of([before.clone(), body])
                };
                Op::And
                    .of([with([Expr::Local(0), new.clone()]), with([new.clone(), Expr::Local(0)])])
            }
            _ => {
                let body = body.instantiate(std::slice::from_ref(&mapped.key));
                let places = self.fixed_places(&body, &mapped)?;
                let is_past = |at: &Expr| Expr::compare(Comparison::Gt, INDEX, at.clone());
                unless(&Expr::all(places.iter().map(is_past)), body)
            }
        };
        self.hint_items(&mapped, &demand)
    }

    /// The indices at which an expression reads a list. None if one is not known before the list.
    fn fixed_places(&self, expr: &Expr, own: &Mapped) -> Option<Vec<Expr>> {
        let is_own = |list: &Expr| self.mapped(list).is_some_and(|mapped| mapped.list == own.list);
        let is_fixed =
            |at: &Expr| at.is_closed() && !at.has(&ITEM) && self.is_ready(&own.source, at);
        let places = indexed(expr).into_iter().filter(|own| is_own(own.0));
        places.map(|own| is_fixed(own.1).then(|| own.1.clone())).collect()
    }

    /// A condition on the items at some fixed places goes to the latest of them.
    pub(super) fn hint_at_places(&mut self, condition: &Expr) -> Option<()> {
        let (list, _) = indexed(condition).into_iter().max_by_key(|own| self.time_of(own.0))?;
        let own = self.mapped(list)?;
        let rank = |at: &Expr| if let Expr::Const(Value::Int(at)) = at { *at } else { i64::MAX };
        let latest = self.fixed_places(condition, &own)?.into_iter().max_by_key(rank)?;
        let here = condition.replace(&mut |part, _| match part.split() {
            Some((Op::Index, [list, at])) if *at == latest && self.mapped(list).is_some() => {
                Some(Op::Index.of([list.clone(), INDEX]))
            }
            _ => None,
        });
        self.hint_items(&own, &unless(&Expr::compare(Comparison::Eq, INDEX, latest), here))
    }

    fn hint_by_index(&mut self, [from, to]: [&Expr; 2], body: &Expr) -> Option<()> {
        let offsets = indexed(body).into_iter().filter_map(|own| Some((own.0, offset_of(own.1)?)));
        let (list, latest) = offsets.max_by_key(|own| (self.time_of(own.0), own.1))?;
        let (own, index) = (self.mapped(list)?, plus(INDEX, -latest));
        let to = self.at_item(to, &own, Reach::Last)?;
        let is_inside = Op::And.of([
            Expr::compare(Comparison::Le, from.clone(), index.clone()),
            Expr::compare(Comparison::Lt, index.clone(), to),
        ]);
        self.hint_items(&own, &unless(&is_inside, body.substitute(&INDEX, &index)))
    }

    /// Each item of a list that equals another is that other's at its place. Gives what is
    /// then left to say of their counts.
    pub(super) fn hint_equal(&mut self, a: &Expr, b: &Expr) -> Option<Expr> {
        let (list, other) = if self.time_of(a) > self.time_of(b) { (a, b) } else { (b, a) };
        let (list, other) = if self.mapped(list).is_some() { (list, other) } else { (other, list) };
        let own = self.mapped(list)?;
        let item = match other.split() {
            Some((Op::Range, [from, _])) => Expr::compare(
                Comparison::Eq,
                own.key.clone(),
                Expr::arith(Arith::Add, from.clone(), INDEX),
            ),
            _ => Op::Equal.of([own.key.clone(), Op::Index.of([other.clone(), INDEX])]),
        };
        self.hint_items(&own, &item)?;
        let [count, wanted] = [list, other].map(|list| Op::Count.of([list.clone()]));
        let is_fixed = self.is_ready(&own.source, other);
        Some(if is_fixed { Expr::compare(Comparison::Eq, count, wanted) } else { Expr::TRUE })
    }

    /// A sum of numbers that are never negative must not pass its bound at any item.
    pub(super) fn hint_sum(&mut self, condition: &Expr) -> Option<()> {
        let (Op::Compare(op, _), [a, b]) = condition.split()? else { return None };
        let (op, sum, bound) =
            if self.time_of(a) > self.time_of(b) { (op, a, b) } else { (op.flipped(), b, a) };
        let op = match op {
            Comparison::Eq | Comparison::Le => Comparison::Le,
            Comparison::Lt => op,
            _ => return None,
        };
        let terms = sum.operands_of(Op::Arith(Arith::Add));
        let latest = terms.iter().max_by_key(|term| self.time_of(term))?;
        let (Op::Sum, [list]) = latest.split()? else { return None };
        let own = self.mapped(list)?;
        let mut others = terms.iter().filter(|term| *term != latest).chain([&bound]);
        let is_known = others.all(|term| self.is_ready(&own.source, term));
        let makers = if own.source.below.is_none() { &own.source.makers[..] } else { &[] };
        (is_known && self.range_of_item(&own.key, makers).low >= 0).then_some(())?;
        let demand = Expr::compare(op, sum.clone(), bound.clone());
        let demand = self.at_item(&demand, &own, Reach::Last)?;
        self.demand_of_items(&own.source, Demand::Test(demand));
        Some(())
    }
}

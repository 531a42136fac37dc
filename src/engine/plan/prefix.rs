//! A condition on a list, as it reads from one item: in terms of that item, and of the registers
//! that hold those before it. What comes of this is only a hint, so the condition is still tested.

use specgen_front::ir::{Arith, Comparison, Expr, Op, Value};

use super::lists::{Mapped, unless};
use super::normal::with_calls;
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

/// A loop over the list in which only the items up to `ITEM` count, as their offsets tell: the
/// same loop over those.
fn over_earlier_items(expr: &Expr, own: &Mapped) -> Option<Expr> {
    let (op @ (Op::Map | Op::Exists | Op::Forall), [list, test, rest @ ..]) = expr.split()? else {
        return None;
    };
    (*list == own.list && own.filter == Expr::TRUE).then_some(())?;
    let [other, this] = [Expr::Local(0), ITEM].map(|node| Op::Offset.of([node]));
    let is_forall = op == Op::Forall;
    let reach = |part: &Expr| {
        let comparison = match part.split()? {
            (Op::Compare(own, _), [a, b]) if (a, b) == (&other, &this) => own,
            (Op::Compare(own, _), [a, b]) if (b, a) == (&other, &this) => own.flipped(),
            _ => return None,
        };
        let comparison = if is_forall { comparison.negated() } else { comparison };
        [Comparison::Lt, Comparison::Le].iter().position(|&own| own == comparison)
    };
    let parts = test.operands_of(if is_forall { Op::Or } else { Op::And });
    let (bound, reach) = parts.iter().find_map(|part| Some((part, reach(part)?)))?;
    let start = Op::Slice.of([list.clone(), Expr::int(0), plus(INDEX, reach as i64)]);
    let test = test.substitute(bound, &Expr::Const(Value::Bool(!is_forall)));
    Some(Expr::Op(op, [start, test].into_iter().chain(rest.iter().cloned()).collect()))
}

/// With a fold up to each place at which a scan is read.
fn without_scans(expr: &Expr) -> Expr {
    match expr.split() {
        Some((Op::Index, [Expr::Op(Op::Scan, scan), at])) => {
            let items = Op::Slice.of([scan[0].clone(), Expr::int(0), plus(without_scans(at), 1)]);
            Op::Fold.of([items, scan[1].clone(), scan[2].clone()])
        }
        Some((Op::Count, [Expr::Op(Op::Scan, scan)])) => Op::Count.of([scan[0].clone()]),
        _ => expr.map_operands(without_scans),
    }
}

impl AltPlan<'_, '_> {
    /// `INDEX` is the place of the item among those of `own`. None unless all that is left of `expr`
    /// is known when the item is begun.
    pub(super) fn at_item(&mut self, expr: &Expr, own: &Mapped, reach: Reach) -> Option<Expr> {
        let expr = &with_calls(self.facts.program, expr, &|arg| arg.has(&own.list));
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
        let reads_earlier = |part: &Expr| {
            let is_loop = |op: Op| op.binds(1) || op.binds(2) || matches!(op, Op::Call(_));
            part.split().is_some_and(|(op, parts)| {
                is_loop(op) && parts.iter().any(|own| self.is_earlier(own))
            })
        };
        if let Some(id) =
            self.last_repetition(&own.source).filter(|_| demand.contains(&reads_earlier))
        {
            self.lists.endings.entry(id).or_default().is_trace = true;
        }
        self.demand_of_items(&own.source, Demand::Test(unless(&own.filter, demand)));
        Some(())
    }

    /// Gives each item the instances of `forall` in which it is the latest.
    pub(super) fn hint_forall(&mut self, over: &Expr, body: &Expr) -> Option<()> {
        let (own, condition) = self.instances(over, body)?;
        self.hint_items(&own, &condition)
    }

    /// What makes an item the latest in an instance of `exists` that holds.
    pub(super) fn witness(&mut self, over: &Expr, body: &Expr) -> Option<(Mapped, Expr)> {
        let (own, condition) = self.instances(over, &body.negated())?;
        let demand = self.at_item(&condition, &own, Reach::SoFar)?.negated();
        Some((own, demand))
    }

    /// A list, and the instances of `forall` in which the item at `INDEX` is its latest.
    fn instances(&mut self, over: &Expr, body: &Expr) -> Option<(Mapped, Expr)> {
        if let Some((Op::Range, [from, to])) = over.split() {
            return self.instances_by_index([from, to], &body.instantiate(&[INDEX]));
        } else if let Some((Op::Scan, [list, ..])) = over.split() {
            let body = body.instantiate(&[Op::Index.of([over.clone(), INDEX])]);
            return self.instances_by_index([&Expr::int(0), &Op::Count.of([list.clone()])], &body);
        }
        if let Some((Op::Forall, [inner @ Expr::Op(Op::Range, _), pair])) = body.split()
            && inner.is_closed()
            && over.is_closed()
        {
            let swapped = pair.instantiate(&[Expr::Local(0), Expr::Local(1)]);
            return self.instances(inner, &Op::Forall.of([over.clone(), swapped]));
        }
        if let Some((Op::Forall, [inner, pair])) = body.split().filter(|_| over.is_closed())
            && let Some(mapped) =
                self.mapped(inner).filter(|mapped| self.is_ready(&mapped.source, over))
        {
            let pair = pair.instantiate(std::slice::from_ref(&mapped.key));
            return Some((mapped, Op::Forall.of([over.clone(), pair])));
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
        Some((mapped, demand))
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

    fn instances_by_index(
        &mut self,
        [from, to]: [&Expr; 2],
        body: &Expr,
    ) -> Option<(Mapped, Expr)> {
        let body = &without_scans(body);
        let mut places = Vec::from_iter(indexed(body).into_iter().map(|own| (own, 0)));
        body.visit(&mut |part| {
            if let Some((Op::Slice, [list, _, end])) = part.split() {
                places.push(((list, end), 1))
            }
        });
        let offsets =
            places.into_iter().filter_map(|((list, at), past)| Some((list, offset_of(at)? - past)));
        let (list, latest) = offsets.max_by_key(|own| (self.time_of(own.0), own.1))?;
        let (own, index) = (self.mapped(list)?, plus(INDEX, -latest));
        let to = self.at_item(&without_scans(to), &own, Reach::Last)?;
        let is_inside = Op::And.of([
            Expr::compare(Comparison::Le, from.clone(), index.clone()),
            Expr::compare(Comparison::Lt, index.clone(), to),
        ]);
        Some((own, unless(&is_inside, body.substitute(&INDEX, &index))))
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

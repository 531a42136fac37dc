//! What a condition on a list asks of each item. That is only a hint, so the condition is still tested.

use crate::numbers::interval::Interval;
use specgen_front::ir::{Arith, Comparison, Expr, Op, Value};

use super::lists::{Due, Mapped, unless};
use super::prefix::{Reach, indexed, offset_of, plus};
use super::{ANY, AltPlan, Demand, INDEX, ITEM, ROOM};
use crate::normal::projected;
use crate::policy::STEPS;

/// The places of a list whose items can be told one by one.
fn places(list: &Expr) -> Option<[Expr; 2]> {
    let count = match list.split()? {
        (Op::Map, [Expr::Op(Op::Range, ends), Expr::Const(Value::TRUE), _]) => {
            return Some([ends[0].clone(), ends[1].clone()]);
        }
        (Op::Scan, [items, ..]) => Op::Count.of([items.clone()]),
        (Op::Concat, [Expr::Op(Op::List, first), rest]) => {
            plus(count_of(rest)?, first.len() as i64)
        }
        _ => return None,
    };
    Some([Expr::int(0), count])
}

/// Of such a list whose places are its indices.
fn count_of(list: &Expr) -> Option<Expr> {
    places(list).filter(|own| own[0] == Expr::int(0)).map(|[_, count]| count)
}

/// The item of such a list at one of its places.
fn item_at(list: &Expr, at: &Expr) -> Expr {
    match list.split() {
        Some((Op::Scan, [items, first, step])) => {
            let items = Op::Slice.of([items.clone(), Expr::int(0), plus(at.clone(), 1)]);
            Op::Fold.of([items, first.clone(), step.clone()])
        }
        Some((Op::Concat, [first @ Expr::Op(_, items), rest])) => {
            let count = items.len() as i64;
            let is_first = Expr::compare(Comparison::Lt, at.clone(), Expr::int(count));
            let own = Op::Index.of([first.clone(), at.clone()]);
            Op::If.of([is_first, own, item_at(rest, &plus(at.clone(), -count))])
        }
        Some((Op::Map, [.., item])) => item.instantiate(std::slice::from_ref(at)),
        _ => unreachable!("it has no places"),
    }
}

/// A quantifier over such a list, or over a range, as one over the places `INDEX`.
pub(super) fn by_index(over: &Expr, body: &Expr) -> Option<([Expr; 2], Expr)> {
    match over.split()? {
        (Op::Range, [from, to]) => Some(([from.clone(), to.clone()], body.instantiate(&[INDEX]))),
        _ => Some((places(over)?, body.instantiate(&[item_at(over, &INDEX)]))),
    }
}

/// Where such a list is indexed or counted, with just what that takes.
fn fused(expr: &Expr) -> Expr {
    let expr = expr.map_operands(fused);
    match expr.split() {
        Some((Op::Count, [list])) if let Some(count) = count_of(list) => count,
        Some((Op::Index, [list, at])) if count_of(list).is_some() => item_at(list, at),
        _ => expr,
    }
}

impl AltPlan<'_, '_> {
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
        if let Some(advice) = self.small_step(&demand, own) {
            self.demand_of_items(&own.source, Demand::Advice(advice));
        }
        self.demand_of_items(&own.source, Demand::Test(unless(&own.filter, demand)));
        Some(())
    }

    /// A number that must pass an earlier item's had better leave room for the items after it.
    fn small_step(&self, demand: &Expr, own: &Mapped) -> Option<Expr> {
        let (op, [a, b]) = demand.split()? else { return None };
        let (before, number) = match op {
            Op::Or if !a.has(&ITEM) => {
                return Some(Op::Or.of([a.clone(), self.small_step(b, own)?]));
            }
            Op::Compare(Comparison::Lt | Comparison::Le, _) => (a, b),
            Op::Compare(Comparison::Gt | Comparison::Ge, _) => (b, a),
            _ => return None,
        };
        let is_rising = !before.has(&ITEM) && before.contains(&|part| self.is_earlier(part));
        let high = self.range_of_item(number, &own.source.makers).high;
        let high = i64::try_from(high).ok().filter(|_| is_rising && own.source.below.is_none())?;
        let room = Expr::arith(Arith::Sub, Expr::int(high), before.clone());
        let items = plus(Expr::arith(Arith::Div, ROOM, Expr::int(STEPS)), STEPS);
        let step = plus(Expr::arith(Arith::Div, room, items), 1);
        // Where it may stay the same, it often does.
        let may_stay = matches!(op, Op::Compare(Comparison::Le | Comparison::Ge, _));
        let coin = if may_stay { Expr::arith(Arith::Mod, ANY, Expr::int(2)) } else { Expr::int(1) };
        let most = Expr::arith(Arith::Add, before.clone(), Expr::arith(Arith::Mul, coin, step));
        Some(Expr::compare(Comparison::Le, number.clone(), most))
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
    pub(super) fn instances(&mut self, over: &Expr, body: &Expr) -> Option<(Mapped, Expr)> {
        if let Some(([from, to], body)) = by_index(over, body) {
            return self.instances_by_index([&from, &to], &body);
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
        let body = &fused(&projected(self.facts.program, body));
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
        let to = self.at_item(&fused(to), &own, Reach::Last)?;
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
        match list.split().filter(|_| self.time_of(list) > self.time_of(other)) {
            Some((Op::Reversed, [list])) => {
                return self.hint_equal(list, &Op::Reversed.of([other.clone()]));
            }
            Some((Op::Join, [list, separator])) => return self.hint_joined(list, separator, other),
            Some((Op::Sorted, [list, _])) => return self.hint_permuted(list, other),
            _ => {}
        }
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

    /// The same where the order is free: each item is one of the other's that is not used up yet.
    fn hint_permuted(&mut self, list: &Expr, other: &Expr) -> Option<Expr> {
        let other = if let Expr::Op(Op::Sorted, of) = other { &of[0] } else { other };
        let own = self.mapped(list).filter(|own| self.is_ready(&own.source, other))?;
        let times = |list: &Expr| {
            let is_same = Op::Equal.of([Expr::Local(0), Expr::Local(1)]);
            Op::Count.of([Op::Map.of([list.clone(), is_same, Expr::TRUE])])
        };
        let is_left = Expr::compare(Comparison::Lt, times(&self.before(&own)), times(other));
        let left = Op::Map.of([other.clone(), is_left, Expr::Local(0)]);
        self.hint_items(&own, &Op::In.of([own.key.clone(), left]))?;
        Some(Expr::compare(
            Comparison::Eq,
            Op::Count.of([list.clone()]),
            Op::Count.of([other.clone()]),
        ))
    }

    /// Each item of a list that joins to a known text is a start of what is left of that.
    fn hint_joined(&mut self, list: &Expr, separator: &Expr, whole: &Expr) -> Option<Expr> {
        let own = self.mapped(list)?;
        [separator, whole].iter().all(|part| self.is_ready(&own.source, part)).then_some(())?;
        let (before, len) = (self.before(&own), |text: &Expr| Op::Len.of([text.clone()]));
        let gaps = Expr::arith(Arith::Mul, Op::Count.of([before.clone()]), len(separator));
        let lengths = Op::Map.of([before, Expr::TRUE, len(&Expr::Local(0))]);
        let used = Expr::arith(Arith::Add, Op::Sum.of([lengths]), gaps);
        let rest = Op::Slice.of([whole.clone(), used, len(whole)]);
        // With the rest as a variable, its start of each length, if the separator or the end follows.
        let [start, after] =
            [[Expr::int(0), Expr::Local(0)], [Expr::Local(0), len(&Expr::Local(1))]]
                .map(|[from, to]| Op::Slice.of([Expr::Local(1), from, to]));
        let is_all = Expr::compare(Comparison::Eq, len(&after), Expr::int(0));
        let is_cut = Op::Or.of([is_all, Op::StartsWith.of([after, separator.clone()])]);
        let ends = Op::Range.of([Expr::int(0), plus(len(&Expr::Local(0)), 1)]);
        let starts = Op::Bind.of([rest, Op::Map.of([ends, is_cut, start])]);
        self.hint_items(&own, &Op::In.of([own.key.clone(), starts]))?;
        let is_whole =
            Op::Equal.of([Op::Join.of([list.clone(), separator.clone()]), whole.clone()]);
        self.owe(&own.source, is_whole, Due::Soon, Vec::new());
        Some(Expr::TRUE)
    }

    /// A comparison, with the side first that is known later.
    pub(super) fn sides<'e>(
        &self,
        condition: &'e Expr,
    ) -> Option<(Comparison, &'e Expr, &'e Expr)> {
        let (Op::Compare(op, _), [a, b]) = condition.split()? else { return None };
        Some(if self.time_of(a) > self.time_of(b) { (op, a, b) } else { (op.flipped(), b, a) })
    }

    /// A sum of numbers that are never negative must not pass its bound at any item.
    pub(super) fn hint_sum(&mut self, condition: &Expr, is_advice: bool) -> Option<()> {
        let (op, sum, bound) = match condition.split()? {
            // Of several totals that will do, the greatest is the bound.
            (Op::Or, both) => {
                let [(_, sum, a), (_, other, b)] = [self.sides(&both[0])?, self.sides(&both[1])?];
                let is_total = |own: &Expr| matches!(self.sides(own), Some((Comparison::Eq, ..)));
                (sum == other && both.iter().all(is_total)).then_some(())?;
                (Comparison::Le, sum, &Op::Max.of([Op::List.of([a.clone(), b.clone()])]))
            }
            _ => self.sides(condition)?,
        };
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
        let low = self.range_of_item(&own.key, makers).low;
        let is_rising = low >= 0;
        // A number of which nothing is known is mostly not negative either.
        (is_known && (is_rising || low == Interval::ALL.low)).then_some(())?;
        let demand = Expr::compare(op, sum.clone(), bound.clone());
        let demand = self.at_item(&demand, &own, Reach::Last)?;
        let kind = if is_rising && !is_advice { Demand::Test } else { Demand::Advice };
        self.demand_of_items(&own.source, kind(demand));
        Some(())
    }
}

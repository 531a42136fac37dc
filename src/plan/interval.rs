//! Interval arithmetic: what an expression can still come to, while some fields are not made yet.

use dashu_int::IBig;

use super::Plan;
use crate::Normalise;
use crate::eval::Machine;
use crate::ir::{
    Alt, AltId, Arith, Comparison, ElemId, Expr, Measure, Op, SELF_SLOT, Target, Value,
};
use crate::smt::IntSet;

/// The integers from the first to the second. `FAR` and its negative stand for no bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interval(pub i128, pub i128);

const FAR: i128 = 1 << 120;
/// A function is run on at most so many arguments to find its range.
const MAX_TABULATED: u64 = 128;
/// How many rules deep the range of an attribute is followed.
const MAX_DEPTH: u32 = 4;

/// An expression made ready for interval arithmetic. A truth value is 0 or 1.
#[derive(Debug, Clone, PartialEq)]
pub enum Estimate {
    /// What is evaluated as a whole, and its range while it is unknown.
    Leaf(Expr, Interval),
    Op(Op, Vec<Estimate>),
}

impl Interval {
    pub const ALL: Interval = Interval(-FAR, FAR);
    const TRUTH: Interval = Interval(0, 1);

    pub fn point(n: i128) -> Interval {
        Interval::new(n, n)
    }

    /// Ends that are out of range become no bound, or the furthest one.
    pub fn new(low: i128, high: i128) -> Interval {
        Interval(low.clamp(-FAR, FAR - 1), high.clamp(1 - FAR, FAR))
    }

    pub fn around(set: &IntSet) -> Interval {
        let end = |end: Option<&IBig>, far: i128| {
            end.map_or(far, |n| {
                i128::try_from(n).unwrap_or(if *n < IBig::ZERO { -FAR } else { FAR })
            })
        };
        Interval::new(end(set.min(), -FAR), end(set.max(), FAR))
    }

    pub fn low(self) -> Option<i128> {
        (self.0 > -FAR).then_some(self.0)
    }

    pub fn high(self) -> Option<i128> {
        (self.1 < FAR).then_some(self.1)
    }

    pub fn set(self) -> IntSet {
        IntSet::between(self.low().map(IBig::from), self.high().map(IBig::from))
    }

    /// Every `x` for which `x op y` holds of some member `y`.
    pub fn compared(self, op: Comparison) -> IntSet {
        let end = match op {
            Comparison::Eq => return self.set(),
            Comparison::Ne => self.low().filter(|_| self.0 == self.1),
            Comparison::Lt | Comparison::Le => self.high(),
            Comparison::Gt | Comparison::Ge => self.low(),
        };
        end.map_or_else(IntSet::all, |end| IntSet::compared(op, end.into()))
    }

    fn hull(self, other: Interval) -> Interval {
        Interval(self.0.min(other.0), self.1.max(other.1))
    }

    fn meet(self, other: Interval) -> Interval {
        Some(Interval(self.0.max(other.0), self.1.min(other.1)))
            .filter(|both| both.0 <= both.1)
            .unwrap_or(self)
    }

    pub fn arith(self, op: Arith, other: Interval) -> Interval {
        let (Interval(a, b), Interval(c, d)) = (self, other);
        let corners = |f: fn(i128, i128) -> i128| {
            let all = [f(a, c), f(a, d), f(b, c), f(b, d)];
            Interval::new(
                all.into_iter().fold(FAR, i128::min),
                all.into_iter().fold(-FAR, i128::max),
            )
        };
        let power = || Interval(1 << c.clamp(0, 119), if d < 120 { 1 << d.max(0) } else { FAR });
        let ones = || if b.max(d) < FAR { (2 << b.max(d).max(1).ilog2()) - 1 } else { FAR };
        match op {
            Arith::Add => Interval::new(
                if a.min(c) == -FAR { -FAR } else { a + c },
                if b.max(d) == FAR { FAR } else { b + d },
            ),
            Arith::Sub => self.arith(Arith::Add, Interval(-d, -c)),
            Arith::Mul => corners(i128::saturating_mul),
            Arith::Div if c > 0 => corners(|x, y| if x.abs() == FAR { x } else { x.div_euclid(y) }),
            Arith::Mod
                if c > 0 && c == d && a > -FAR && b < FAR && a.div_euclid(c) == b.div_euclid(c) =>
            {
                Interval(a.rem_euclid(c), b.rem_euclid(c))
            }
            Arith::Mod if c > 0 => Interval(0, if d == FAR { FAR } else { d - 1 }),
            Arith::Shl => self.arith(Arith::Mul, power()),
            Arith::Shr => self.arith(Arith::Div, power()),
            Arith::And if a == b && c == d => Interval::point(a & c),
            Arith::Or if a == b && c == d => Interval::point(a | c),
            Arith::Xor if a == b && c == d => Interval::point(a ^ c),
            // The bits above those that vary are the same in every member.
            Arith::And if a >= 0 && b < FAR && c == d && c >= 0 => {
                let varying = (a ^ b).checked_ilog2().map_or(0, |bit| (2 << bit) - 1);
                Interval(a & !varying & c, (a | varying) & c)
            }
            Arith::And if c >= 0 => Interval(0, d),
            Arith::And if a >= 0 => Interval(0, b),
            // Neither is more than the sum, which packs fields just as they do.
            Arith::Or | Arith::Xor if a >= 0 && c >= 0 => {
                let is_apart = |n: i128, most: i128| n != 0 && most >> n.trailing_zeros() == 0;
                let sum = self.arith(Arith::Add, other);
                match op {
                    _ if a == b && is_apart(a, d) || c == d && is_apart(c, b) => sum,
                    Arith::Or => Interval::new(a.max(c), sum.1.min(ones())),
                    _ => Interval::new(0, sum.1.min(ones())),
                }
            }
            _ => Interval::ALL,
        }
    }

    fn test(self, op: Comparison, other: Interval) -> Interval {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let orders = [
            (Less, self.0 < other.1),
            (Equal, self.0 <= other.1 && other.0 <= self.1),
            (Greater, self.1 > other.0),
        ];
        let can_be =
            |holds| orders.iter().any(|&(order, possible)| possible && op.holds(order) == holds);
        Interval((!can_be(false)).into(), can_be(true).into())
    }
}

impl Estimate {
    /// Its range, given those of its leaves.
    pub fn range(&self, leaf: &mut impl FnMut(&Expr, Interval) -> Interval) -> Interval {
        let (op, parts) = match self {
            Estimate::Leaf(expr, range) => return leaf(expr, *range),
            Estimate::Op(op, parts) => (*op, parts),
        };
        let first = parts[0].range(leaf);
        let mut rest = parts[1..].iter();
        let mut next = || rest.next().map_or(first, |part| part.range(leaf));
        match op {
            Op::Arith(op) => first.arith(op, next()),
            Op::Compare(op, _) => first.test(op, next()),
            Op::If => match (first, next(), next()) {
                (Interval(1, _), taken, _) | (Interval(_, 0), _, taken) => taken,
                (_, a, b) => a.hull(b),
            },
            Op::And | Op::Min => (1..parts.len())
                .map(|_| next())
                .fold(first, |a, b| Interval(a.0.min(b.0), a.1.min(b.1))),
            _ => (1..parts.len())
                .map(|_| next())
                .fold(first, |a, b| Interval(a.0.max(b.0), a.1.max(b.1))),
        }
    }

    /// Its range before anything is made.
    pub fn at_first(&self) -> Interval {
        self.range(&mut |_, range| range)
    }
}

impl Plan {
    /// Of an integer in the alternative `alt`.
    pub fn estimate(&self, alt: AltId, expr: &Expr) -> Estimate {
        Estimator { plan: self, alt, items: &[], depth: 0 }.number(expr)
    }

    /// By its operators alone, whatever the grammar and the constraints say of its fields.
    pub fn bare_estimate(&self, alt: AltId, expr: &Expr) -> Estimate {
        Estimator { plan: self, alt, items: &[], depth: MAX_DEPTH }.number(expr)
    }
}

#[derive(Clone, Copy)]
struct Estimator<'a> {
    plan: &'a Plan,
    alt: AltId,
    /// The elements that the item hole stands for.
    items: &'a [ElemId],
    depth: u32,
}

impl Estimator<'_> {
    fn truth(self, expr: &Expr) -> Estimate {
        match expr.split() {
            Some((op @ (Op::And | Op::Or | Op::If), parts)) => {
                Estimate::Op(op, parts.iter().map(|part| self.truth(part)).collect())
            }
            Some((op @ Op::Compare(..), parts)) => {
                Estimate::Op(op, parts.iter().map(|part| self.number(part)).collect())
            }
            _ => Estimate::Leaf(expr.clone(), Interval::TRUTH),
        }
    }

    fn number(self, expr: &Expr) -> Estimate {
        let all = |op, parts: &[Expr]| {
            Estimate::Op(op, parts.iter().map(|part| self.number(part)).collect())
        };
        let range = match (expr, expr.split()) {
            (_, Some((op @ Op::Arith(_), parts))) => return all(op, parts),
            (_, Some((op @ (Op::Min | Op::Max), [Expr::Op(Op::List, parts)])))
                if !parts.is_empty() =>
            {
                return all(op, parts);
            }
            (_, Some((Op::If, [condition, a, b]))) => {
                return Estimate::Op(
                    Op::If,
                    vec![self.truth(&condition.normal()), self.number(a), self.number(b)],
                );
            }
            (Expr::Const(Value::Int(n)), _) => Interval::point((*n).into()),
            (_, Some((Op::Call(_), args))) => self.of_call(expr, args).unwrap_or(Interval::ALL),
            (_, Some((Op::Sum, [Expr::Op(Op::Map, map)])))
                if self.never_falls(&map[0], &map[2]) =>
            {
                Interval(0, FAR)
            }
            _ => self.of_field(expr).unwrap_or(match expr.split() {
                Some((Op::Len | Op::Count | Op::Be | Op::Le | Op::Offset, _)) => Interval(0, FAR),
                _ => Interval::ALL,
            }),
        };
        Estimate::Leaf(expr.clone(), range)
    }

    /// Whether no item of a list has a negative `term`.
    fn never_falls(self, list: &Expr, term: &Expr) -> bool {
        let program = &*self.plan.program;
        let node = if let Some((Op::Items, [node])) = list.split() { node } else { list };
        let label =
            if let Expr::Slot(slot) = *node { program.alt(self.alt).label_at(slot) } else { None };
        let item = |&id: &ElemId| program.element(id).kind.item().unwrap_or(id);
        let items: Vec<ElemId> = label.iter().flat_map(|label| &label.elements).map(item).collect();
        let each = Estimator { items: &items, ..self };
        !term.has(&Expr::ITEM) && each.number(&term.instantiate(&[Expr::ITEM])).at_first().0 >= 0
    }

    /// Runs a function, such as a power, on every value of its one argument that is not a constant.
    fn of_call(self, call: &Expr, args: &[Expr]) -> Option<Interval> {
        let &[arg] =
            &args.iter().filter(|arg| !matches!(arg, Expr::Const(_))).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let range = self.number(arg).at_first();
        let (least, most) = (i64::try_from(range.low()?).ok()?, i64::try_from(range.high()?).ok()?);
        let mut machine =
            (most.abs_diff(least) <= MAX_TABULATED).then(|| Machine::new(&self.plan.program))?;
        let frame = machine.frame(self.alt, crate::ir::NONE);
        let values: Vec<Value> = (least..=most)
            .map(|n| machine.run(&call.substitute(arg, &Expr::int(n)), frame))
            .collect();
        let numbers = values
            .into_iter()
            .filter_map(|value| machine.heap.big(value))
            .filter(|_| machine.limit.is_none());
        numbers.map(|n| Interval::around(&IntSet::one(n))).reduce(Interval::hull)
    }

    /// What the grammar allows a field, within what constraints say of it outright.
    fn of_field(self, expr: &Expr) -> Option<Interval> {
        let (program, alt) = (&*self.plan.program, self.plan.program.alt(self.alt));
        let target = Target::parse(expr, true).filter(|_| self.depth < MAX_DEPTH)?;
        let elements = match target.root {
            Expr::Slot(SELF_SLOT) if target.path.is_empty() => {
                program.makers(*program.body(self.alt).first().filter(|_| alt.stages == 1)?)
            }
            Expr::Slot(slot) => alt.label_at(slot).filter(|label| !label.list)?.elements.clone(),
            Expr::Hole(0) => self.items.to_vec(),
            _ => return None,
        };
        let range =
            elements.iter().map(|&id| self.of_element(id, &target)).reduce(Interval::hull)?;
        Some(self.stated(expr, range))
    }

    fn stated(self, expr: &Expr, range: Interval) -> Interval {
        let limits = self.plan.stated_limits(self.alt).iter().filter(|limit| limit.0 == *expr);
        limits.fold(range, |range, limit| range.meet(limit.1))
    }

    fn of_element(self, id: ElemId, target: &Target) -> Interval {
        let program = &*self.plan.program;
        let own = if target.path.is_empty() {
            Interval::around(&self.plan.range(id, target.measure).0)
        } else {
            Interval::ALL
        };
        let rule = program
            .element(id)
            .kind
            .rule()
            .filter(|&rule| !program.rule(rule).inert && !program.rule(rule).has_operands);
        let within = |alt_id: AltId| {
            let (alt, inner) = (
                program.alt(alt_id),
                Estimator { alt: alt_id, items: &[], depth: self.depth + 1, ..self },
            );
            let read = target.expr.substitute(&target.root, &Expr::Slot(SELF_SLOT)).replace(
                &mut |part, _| match part.split()? {
                    (Op::Member(name), [Expr::Slot(SELF_SLOT)]) => alt.member(name).cloned(),
                    _ => None,
                },
            );
            let read = program.simplified(&program.exposed(alt, &read));
            inner.stated(&read, inner.number(&read).at_first())
        };
        let is_own = |alt: &Alt| {
            alt.passes.is_none() && program.is_drawn(alt.body) && !alt.is_always_wrong()
        };
        let alts = rule.filter(|_| target.measure != Measure::Len).map(|rule| {
            let rules = program.rules.iter().zip(program.stand_ins(rule)).filter(|own| *own.1);
            Vec::from_iter(rules.flat_map(|own| &own.0.alts).filter(|&&id| is_own(program.alt(id))))
        });
        alts.filter(|alts| alts.len() <= 32)
            .and_then(|alts| alts.into_iter().map(|&alt| within(alt)).reduce(Interval::hull))
            .map_or(own, |inner| own.meet(inner))
    }
}

/// The integers that the constraints of an alternative hold between constants.
pub(super) fn stated_limits(plan: &Plan, id: AltId) -> Vec<(Expr, Interval)> {
    let (program, alt) = (&*plan.program, plan.program.alt(id));
    let conditions = alt.requires.iter().map(|require| &require.expr).chain(&alt.prefers);
    let compared = |op, n: i64| Interval::around(&IntSet::compared(op, n.into()));
    let limit = |part: Expr| match part.split()? {
        (Op::Compare(op, _), [field, Expr::Const(Value::Int(n))]) => {
            Some((field.clone(), compared(op, *n)))
        }
        (Op::Compare(op, _), [Expr::Const(Value::Int(n)), field]) => {
            Some((field.clone(), compared(op.flipped(), *n)))
        }
        (Op::In, [field, Expr::Const(Value::List(list))]) => {
            let points = program.heap.items(*list).iter().map(|&n| program.heap.big(n));
            let points: Vec<IntSet> = points.map(|n| n.map(IntSet::one)).collect::<Option<_>>()?;
            (!points.is_empty()).then(|| (field.clone(), Interval::around(&IntSet::union(points))))
        }
        _ => None,
    };
    conditions.flat_map(|condition| program.conjuncts(alt, condition)).filter_map(limit).collect()
}

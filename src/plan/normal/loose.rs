//! One normal form for all spellings of a condition, so that the spelling does not decide its plan.
//!
//! Attributes and calls are inlined, negations go inward, comprehensions are fused into what reads
//! them, counts of nothing and of something become quantifiers, and conjuncts come apart.

use std::cmp::Ordering;

use specgen_front::ir::{
    Alt, Arith, Comparison, Expr, Op, Program, SELF_SLOT, Target, Value, deeper,
};

/// A quantifier over a list that is written out is unrolled, up to this length.
const MAX_UNROLLED: usize = 16;
/// A number among so many others, some of them fields, is equal to one or another.
const MAX_CASES: usize = 4;
/// A test of an `if` becomes an `if` of tests, up to this size.
const MAX_LIFTED: usize = 120;

/// Brings the expressions of a program into normal form.
pub trait Normalise {
    /// The conjuncts of a condition, each in normal form.
    fn conjuncts(&self, alt: &Alt, condition: &Expr) -> Vec<Expr>;

    /// `expr` with the attributes inlined, and the calls through which it reads children, in
    /// negation normal form.
    fn exposed(&self, alt: &Alt, expr: &Expr) -> Expr;

    /// Rewrites from the inside out, until no rule applies.
    fn simplified(&self, expr: &Expr) -> Expr;
}

impl Normalise for Program {
    fn conjuncts(&self, alt: &Alt, condition: &Expr) -> Vec<Expr> {
        let normal = self.simplified(&self.exposed(alt, condition));
        normal
            .operands_of(Op::And)
            .into_iter()
            .filter(|part| **part != Expr::TRUE)
            .cloned()
            .collect()
    }

    fn exposed(&self, alt: &Alt, expr: &Expr) -> Expr {
        let reads_child = |arg: &Expr| match (arg, arg.split()) {
            (Expr::Slot(slot), _) => *slot == SELF_SLOT || alt.label_at(*slot).is_some(),
            (Expr::Local(_) | Expr::Hole(0), _) => true,
            (_, Some((Op::Arith(_) | Op::List, _))) => {
                !Target::all_in(arg).is_empty() || !arg.is_closed()
            }
            (_, Some((Op::Map | Op::Items | Op::Descendants(_), _))) => true,
            (_, Some((Op::Member(_), _))) => !self.rule(alt.rule).has_operands,
            _ if !arg.is_closed() && !self.rule(alt.rule).has_operands => true,
            _ => Target::parse(arg, false).is_some(),
        };
        self.inline(alt, expr, &|args| args.iter().any(reads_child)).normal()
    }

    fn simplified(&self, expr: &Expr) -> Expr {
        let expr = expr.map_operands(|operand| self.simplified(operand));
        let Some((op, operands)) = expr.split() else { return expr };
        let rewritten = folded(op, operands)
            .or_else(|| fused(op, operands))
            .or_else(|| quantified(self, op, operands))
            .or_else(|| compared(self, op, operands));
        rewritten.map_or(expr, |rewritten| deeper(|| self.simplified(&rewritten)))
    }
}

fn written_out(program: &Program, list: &Expr) -> Option<Vec<Expr>> {
    let items: Vec<Expr> = match list {
        Expr::Const(Value::List(list)) => {
            program.heap.items(*list).iter().map(|&item| Expr::Const(item)).collect()
        }
        Expr::Op(Op::List, items) => items.to_vec(),
        _ => return None,
    };
    (items.len() <= MAX_UNROLLED).then_some(items)
}

fn quantified(program: &Program, op: Op, operands: &[Expr]) -> Option<Expr> {
    Some(match (op, operands) {
        (Op::Forall | Op::Exists, [list, body]) if let Some(items) = written_out(program, list) => {
            let parts = items.into_iter().map(|item| body.instantiate(&[item]));
            if op == Op::Forall { Expr::all(parts) } else { Expr::any(parts) }
        }
        (Op::Forall | Op::Exists, [Expr::Op(Op::Flatten, lists), body]) => {
            let body = body.shifted(2).replace(&mut |part, depth| {
                let Expr::Local(index) = *part else { return None };
                (index >= depth + 2)
                    .then(|| Expr::Local(if index == depth + 2 { depth } else { index - 1 }))
            });
            op.of([lists[0].clone(), op.of([Expr::Local(0), body])])
        }
        (Op::Forall, [list, Expr::Op(Op::And, parts)]) => {
            Expr::all(parts.iter().map(|part| op.of([list.clone(), part.clone()])))
        }
        (Op::Forall, [Expr::Op(Op::Range, ends), body])
            if let Some(peeled) = last_apart(ends, body) =>
        {
            peeled
        }
        (Op::Or, [other, Expr::Op(Op::Forall, inner)] | [Expr::Op(Op::Forall, inner), other])
            if !other.contains(&|part| matches!(part, Expr::Op(Op::Forall | Op::Exists, _))) =>
        {
            Op::Forall.of([inner[0].clone(), Op::Or.of([other.shifted(1), inner[1].clone()])])
        }
        (Op::In, [value @ (Expr::Const(_) | Expr::Hole(1..)), Expr::Op(Op::Map, map)]) => {
            let is_it = Op::Equal.of([map[2].clone(), value.clone()]);
            Op::Exists.of([map[0].clone(), Op::And.of([map[1].normal(), is_it])])
        }
        (
            Op::Not,
            [
                inner @ Expr::Op(
                    Op::And | Op::Or | Op::If | Op::Forall | Op::Exists | Op::Compare(..) | Op::Not,
                    _,
                ),
            ],
        ) => inner.negated(),
        _ => return None,
    })
}

fn compared(program: &Program, op: Op, operands: &[Expr]) -> Option<Expr> {
    let is_test = matches!(op, Op::Compare(..) | Op::Equal | Op::In | Op::Is(_));
    let choice = operands.iter().position(|operand| matches!(operand, Expr::Op(Op::If, _)));
    let reads_node =
        |expr: &Expr| !Target::all_in(&Op::Equal.of([expr.clone(), Expr::TRUE])).is_empty();
    if let Some(index) =
        choice.filter(|_| is_test && operands.iter().map(Expr::size).sum::<usize>() < MAX_LIFTED)
        && let Some((_, [condition, a, b])) = operands[index].split()
        && reads_node(&operands[index])
    {
        let with = |branch: &Expr| {
            let mut operands = operands.to_vec();
            operands[index] = branch.clone();
            Expr::Op(op, operands.into())
        };
        return Some(Op::If.of([condition.normal(), with(a), with(b)]));
    }
    let is_mapped = |list: &Expr| match list.split() {
        Some((Op::Map, [_, filter, _])) => *filter == Expr::TRUE,
        other => matches!(other, Some((Op::Range, _))),
    };
    match (op, operands) {
        (
            Op::Equal,
            [list, Expr::Op(Op::Sorted, sorted)] | [Expr::Op(Op::Sorted, sorted), list],
        ) if sorted.iter().all(|operand| operand == list) => ascending(program, list),
        (Op::Equal, [Expr::Op(Op::Sorted, a), Expr::Op(Op::Sorted, b)])
            if a[0] == a[1] && b[0] == b[1] =>
        {
            Some(permuted(&a[0], &b[0]))
        }
        (Op::In, [value, Expr::Op(Op::List, items)])
            if is_integer(program, value)
                && items.len() <= MAX_CASES
                && items.iter().any(|item| !matches!(item, Expr::Const(_))) =>
        {
            let is_it = |item: &Expr| Expr::compare(Comparison::Eq, value.clone(), item.clone());
            Some(Expr::any(items.iter().map(is_it)))
        }
        (Op::Equal, [a @ Expr::Op(Op::Range, _), b @ Expr::Op(Op::Map, _)]) => {
            compared(program, op, &[b.clone(), a.clone()])
        }
        (Op::Equal, [a, b]) if is_mapped(a) && is_mapped(b) => {
            let [count, other] = [a, b].map(|list| Op::Count.of([list.clone()]));
            let items = [a, b].map(|list| match list.split() {
                Some((Op::Range, [from, _])) => {
                    Expr::arith(Arith::Add, Expr::Local(0), from.shifted(1))
                }
                _ => Op::Index.of([list.shifted(1), Expr::Local(0)]),
            });
            let each =
                Op::Forall.of([Op::Range.of([Expr::int(0), count.clone()]), Op::Equal.of(items)]);
            Some(Expr::all([Expr::compare(Comparison::Eq, count, other), each]))
        }
        (Op::Equal, [a, b]) if (is_truth(a) || is_truth(b)) && a.size() + b.size() < MAX_LIFTED => {
            Some(Op::If.of([a.normal(), b.normal(), b.negated()]))
        }
        (Op::Equal, [a, b]) if is_integer(program, a) || is_integer(program, b) => {
            Some(Expr::compare(Comparison::Eq, a.clone(), b.clone()))
        }
        (Op::Compare(op, _), [a, b]) => {
            aggregated(program, op, a, b).or_else(|| aggregated(program, op.flipped(), b, a))
        }
        _ => None,
    }
}

/// That no item of a comprehension is below the one before.
fn ascending(program: &Program, list: &Expr) -> Option<Expr> {
    let (Op::Map, [_, _, each]) = list.split()? else { return None };
    let before = Expr::arith(Arith::Sub, Expr::Local(0), Expr::int(1));
    let [a, b] = [before, Expr::Local(0)].map(|at| Op::Index.of([list.shifted(1), at]));
    let test = match each.split()?.0 {
        _ if is_integer(program, each) => Expr::compare(Comparison::Le, a, b),
        Op::Text | Op::Content | Op::Lower | Op::Upper => {
            Expr::compare(Comparison::Le, Op::Order.of([a, b]), Expr::int(0))
        }
        _ => return None,
    };
    let count = Op::Count.of([list.clone()]);
    Some(Op::Forall.of([Op::Range.of([Expr::int(1), count]), test]))
}

fn is_integer(program: &Program, expr: &Expr) -> bool {
    match expr {
        Expr::Op(Op::Member(name), _) => program.int_attributes.contains(name),
        Expr::Op(op, _) => matches!(
            op,
            Op::Arith(_)
                | Op::Int
                | Op::Decimal(_)
                | Op::Be
                | Op::Le
                | Op::Len
                | Op::Count
                | Op::Offset
                | Op::Sum
        ),
        _ => matches!(expr, Expr::Const(Value::Int(_))),
    }
}

/// `aggregate op bound` as a quantifier, where it says what one does.
fn aggregated(program: &Program, op: Comparison, aggregate: &Expr, bound: &Expr) -> Option<Expr> {
    use Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
    let (kind, [list]) = aggregate.split()? else { return None };
    if let (Op::Count, Some((Op::Map, [inner, filter, _]))) = (kind, list.split()) {
        let is_all = *bound == program.simplified(&Op::Count.of([inner.clone()]));
        let (quantifier, body) = match (op, bound) {
            (Eq | Le, Expr::Const(Value::Int(0))) | (Lt, Expr::Const(Value::Int(1))) => {
                (Op::Forall, filter.negated())
            }
            (Ne | Gt, Expr::Const(Value::Int(0))) | (Ge, Expr::Const(Value::Int(1))) => {
                (Op::Exists, filter.normal())
            }
            (Eq | Ge, _) if is_all => (Op::Forall, filter.normal()),
            (Ne | Lt, _) if is_all => (Op::Exists, filter.negated()),
            _ => return None,
        };
        return Some(quantifier.of([inner.clone(), body]));
    }
    let quantifier = match (kind, op) {
        (Op::Max, Le | Lt) | (Op::Min, Ge | Gt) => Op::Forall,
        (Op::Max, Ge | Gt) | (Op::Min, Le | Lt) => Op::Exists,
        _ => return None,
    };
    Some(quantifier.of([list.clone(), Expr::compare(op, Expr::Local(0), bound.shifted(1))]))
}

/// That two lists have the same items equally often, as a test of each item of the later one.
fn permuted(a: &Expr, b: &Expr) -> Expr {
    let last_slot = |list: &Expr| {
        let mut last = 0;
        list.visit(&mut |part| {
            last = if let Expr::Slot(slot) = part { last.max(*slot) } else { last }
        });
        last
    };
    let (early, late) = if last_slot(a) > last_slot(b) { (b, a) } else { (a, b) };
    let [count, other] = [late, early].map(|list| Op::Count.of([list.clone()]));
    let copies = |list: Expr| {
        let is_same =
            Op::Equal.of([Expr::Local(0), Op::Index.of([late.shifted(2), Expr::Local(1)])]);
        Op::Count.of([Op::Map.of([list, is_same, Expr::Local(0)])])
    };
    let before = Op::Slice.of([late.shifted(1), Expr::int(0), Expr::Local(0)]);
    let is_left = Expr::compare(Comparison::Lt, copies(before), copies(early.shifted(1)));
    Expr::all([
        Expr::compare(Comparison::Eq, count.clone(), other),
        Op::Forall.of([late.clone(), Op::In.of([Expr::Local(0), early.shifted(1)])]),
        Op::Forall.of([Op::Range.of([Expr::int(0), count]), is_left]),
    ])
}

fn is_truth(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Op(
            Op::Compare(..) | Op::Equal | Op::In | Op::Present | Op::Not | Op::And | Op::Or,
            _
        )
    )
}

/// A `forall` over indices whose body asks whether it is at the last, as one condition on the
/// others and one on that.
fn last_apart(ends: &[Expr], body: &Expr) -> Option<Expr> {
    let [from, count @ Expr::Op(Op::Count, _)] = ends else { return None };
    let last = Expr::arith(Arith::Sub, count.clone(), Expr::int(1));
    let at = |place: Ordering| {
        body.replace(&mut |part, depth| {
            let (Op::Compare(op, _), [a, b]) = part.split()? else { return None };
            let next = Expr::arith(Arith::Add, Expr::Local(depth), Expr::int(1));
            let asks = |index: &Expr, end: &Expr| {
                *index == Expr::Local(depth) && *end == last || *index == next && end == count
            };
            let op = if asks(a, b) { op } else { asks(b, a).then(|| op.flipped())? };
            Some(Expr::Const(Value::Bool(op.holds(place))))
        })
    };
    let earlier = Some(at(Ordering::Less)).filter(|it| count.is_closed() && it != body)?;
    let is_empty = Expr::compare(Comparison::Le, count.clone(), from.clone());
    Some(Expr::all([
        Op::Forall.of([Op::Range.of([from.clone(), last.clone()]), earlier]),
        Op::Or.of([is_empty, at(Ordering::Equal).instantiate(std::slice::from_ref(&last))]),
    ]))
}

/// What constants decide.
fn folded(op: Op, operands: &[Expr]) -> Option<Expr> {
    use Expr::Const;
    let truth = |holds: bool| Const(Value::Bool(holds));
    Some(match (op, operands) {
        (Op::Arith(op), [Const(Value::Int(a)), Const(Value::Int(b))]) => Expr::int(
            specgen_front::eval::arith(op, &(*a).into(), &(*b).into(), 128)
                .ok()??
                .try_into()
                .ok()?,
        ),
        (Op::Compare(op, _), [Const(Value::Int(a)), Const(Value::Int(b))]) => {
            truth(op.holds(a.cmp(b)))
        }
        (Op::Equal, [Const(a), Const(b)]) if a.is_defined() && b.is_defined() => truth(a == b),
        (Op::Equal, [test, Const(Value::Bool(wanted))] | [Const(Value::Bool(wanted)), test]) => {
            if *wanted {
                test.normal()
            } else {
                test.negated()
            }
        }
        (Op::Is(wanted), [Const(Value::Data(variant, _))]) => truth(*variant == wanted),
        (Op::Is(wanted), [Expr::Op(Op::Make(variant), _)]) => truth(*variant == wanted),
        (Op::Not, [Const(Value::Bool(holds))]) => truth(!holds),
        (
            Op::And | Op::Or,
            [Const(Value::Bool(known)), other] | [other, Const(Value::Bool(known))],
        ) => {
            if *known == (op == Op::Or) {
                truth(*known)
            } else {
                other.clone()
            }
        }
        (Op::If, [Const(Value::Bool(taken)), a, b]) => if *taken { a } else { b }.clone(),
        (Op::If, [condition, a, Const(Value::Bool(otherwise))]) => match otherwise {
            true => Op::Or.of([condition.negated(), a.clone()]),
            false => Op::And.of([condition.normal(), a.clone()]),
        },
        (Op::If, [condition, a @ Const(Value::Bool(_)), b]) => {
            Op::If.of([condition.negated(), b.clone(), a.clone()])
        }
        (Op::Index, [Expr::Op(Op::List, items), Const(Value::Int(index))]) => {
            items.get(usize::try_from(*index).ok()?)?.clone()
        }
        (Op::Count, [Expr::Op(Op::List, items)]) => Expr::int(items.len() as i64),
        _ => return None,
    })
}

/// Reads through a comprehension to the list that it is made from.
fn fused(op: Op, operands: &[Expr]) -> Option<Expr> {
    match (op, operands) {
        (Op::Map, [list, filter, Expr::Local(0)]) if *filter == Expr::TRUE => {
            return Some(list.clone());
        }
        (Op::Count, [Expr::Op(Op::Items, node)]) => return Some(op.of([node[0].clone()])),
        _ => {}
    }
    let ((Op::Map, [list, filter, each]), rest) = (operands.first()?.split()?, &operands[1..])
    else {
        return None;
    };
    let (list, keeps_all) = (list.clone(), *filter == Expr::TRUE);
    Some(match (op, rest) {
        (Op::Forall, [body]) => {
            op.of([list, Op::Or.of([filter.negated(), body.with_variable(each)])])
        }
        (Op::Exists, [body]) => {
            op.of([list, Op::And.of([filter.normal(), body.with_variable(each)])])
        }
        (Op::Map, [test, body]) => op.of([
            list,
            Op::And.of([filter.clone(), test.with_variable(each)]),
            body.with_variable(each),
        ]),
        (Op::Count, []) if keeps_all => op.of([list]),
        (Op::Index, [index]) if keeps_all => each.instantiate(&[op.of([list, index.clone()])]),
        (Op::Index, [index]) if *each != Expr::Local(0) => each.instantiate(&[
            op.of([Op::Map.of([list, filter.clone(), Expr::Local(0)]), index.clone()])
        ]),
        (Op::Count, []) if *each != Expr::Local(0) => {
            op.of([Op::Map.of([list, filter.clone(), Expr::Local(0)])])
        }
        (Op::Slice, [from, to]) if keeps_all => {
            Op::Map.of([op.of([list, from.clone(), to.clone()]), Expr::TRUE, each.clone()])
        }
        _ => return None,
    })
}

//! Loops that spell out a quantifier or a sum.

use specgen_front::ir::{Arith, Comparison, Expr, Op, Value};

/// The state of a fold, in its step.
const STATE: Expr = Expr::Local(1);

/// The operator that a loop stands for. The value is the same wherever no part is undefined.
pub fn plainer(expr: &Expr) -> Option<Expr> {
    match expr.split()? {
        (Op::Fold, [list, first, Expr::Op(Op::Each, step)]) => of_fold(list, first, &step[0]),
        (Op::Compare(op, _), [a, b]) => of_count(a, op, b).or_else(|| of_count(b, op.flipped(), a)),
        _ => None,
    }
}

fn of_count(count: &Expr, op: Comparison, bound: &Expr) -> Option<Expr> {
    use Comparison::*;
    let (Op::Count, [Expr::Op(Op::Map, map)]) = count.split()? else { return None };
    let (list, test) = (&map[0], Some(&map[1]).filter(|test| **test != Expr::TRUE)?);
    let (quantifier, body) = match (op, bound) {
        (Eq | Le, Expr::Const(Value::Int(0))) | (Lt, Expr::Const(Value::Int(1))) => {
            (Op::Forall, test.negated())
        }
        (Ne | Gt, Expr::Const(Value::Int(0))) | (Ge, Expr::Const(Value::Int(1))) => {
            (Op::Exists, test.normal())
        }
        (Eq | Ge, _) if *bound == Op::Count.of([list.clone()]) => (Op::Forall, test.normal()),
        _ => return None,
    };
    Some(quantifier.of([list.clone(), body]))
}

fn of_fold(list: &Expr, first: &Expr, step: &Expr) -> Option<Expr> {
    let (filter, step) = match step.split()? {
        (Op::If, [test, step, STATE]) => (without_state(test)?, step),
        (Op::If, [test, STATE, step]) => (without_state(test)?.negated(), step),
        _ => (Expr::TRUE, step),
    };
    let (op, term) = match step.split()? {
        (op, [STATE, term]) | (op @ (Op::And | Op::Or | Op::Arith(Arith::Add)), [term, STATE]) => {
            (op, without_state(term)?)
        }
        _ => return None,
    };
    let (whole, neutral) = match op {
        Op::And if filter == Expr::TRUE => (Op::Forall.of([list.clone(), term]), Expr::TRUE),
        Op::Or if filter == Expr::TRUE => (Op::Exists.of([list.clone(), term]), Expr::FALSE),
        Op::Arith(Arith::Add | Arith::Sub) => {
            let is_all = filter == Expr::TRUE && term == Expr::Local(0);
            let terms =
                if is_all { list.clone() } else { Op::Map.of([list.clone(), filter, term]) };
            (Op::Sum.of([terms]), Expr::int(0))
        }
        _ => return None,
    };
    let is_whole = *first == neutral && op != Op::Arith(Arith::Sub);
    Some(if is_whole { whole } else { op.of([first.clone(), whole]) })
}

/// A part of a step, under the binder of the item alone. None if it reads the state.
fn without_state(part: &Expr) -> Option<Expr> {
    (!part.reads_local(&|index| index == 1)).then(|| {
        part.replace(&mut |part, depth| match *part {
            Expr::Local(index) if index > depth => Some(Expr::Local(index - 1)),
            _ => None,
        })
    })
}

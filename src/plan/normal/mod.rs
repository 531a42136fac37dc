//! The normal form of conditions. What it rewrites is not evaluated again as it was written, so
//! each rewrite must keep the value, errors and excused values included.

pub mod canonical;
pub mod idioms;
pub mod loose;

use specgen_front::eval::Machine;
use specgen_front::ir::{Arith, Expr, Heap, Op, Program, Value, deeper};

/// Inlining stops where an expression would pass this many nodes.
pub const MOST_INLINED: usize = 1500;

/// The same value, with negations pushed inward and constants folded.
pub fn normalised(folder: &mut Machine<'_>, condition: &Expr) -> Expr {
    let normal = folded(folder, condition).normal();
    folded(folder, &normal)
}

/// Conditions of which one fails if the normalised `condition` does. If that does not fail, then
/// neither do they, unless a part of it is an error that an excused guard hides.
pub fn conjuncts(condition: &Expr) -> Vec<Expr> {
    let each = |inner: &Expr, around: &dyn Fn(Expr) -> Expr| {
        deeper(|| conjuncts(inner)).into_iter().map(around).collect()
    };
    match condition.split() {
        _ if *condition == Expr::TRUE => Vec::new(),
        Some((Op::And, _)) => {
            condition.operands_of(Op::And).into_iter().flat_map(conjuncts).collect()
        }
        Some((Op::Or, [guard, rest @ Expr::Op(Op::And, _)])) => {
            each(rest, &|part| Op::Or.of([guard.clone(), part]))
        }
        Some((Op::Forall, [list, body @ Expr::Op(Op::And | Op::Or, _)])) => {
            each(body, &|part| Op::Forall.of([list.clone(), part]))
        }
        _ => vec![condition.clone()],
    }
}

/// The same value, with what is constant evaluated.
pub fn folded(folder: &mut Machine<'_>, expr: &Expr) -> Expr {
    let expr = expr.map_operands(|operand| folded(folder, operand));
    let Some((op, operands)) = expr.split() else { return expr };
    let truth = |operand: &Expr| match operand {
        Expr::Const(Value::Bool(truth)) => Some(*truth),
        _ => None,
    };
    match (op, operands) {
        (Op::If, [condition, a, b]) if let Some(taken) = truth(condition) => {
            if taken { a } else { b }.clone()
        }
        (Op::And | Op::Or, [known, other] | [other, known]) if let Some(truth) = truth(known) => {
            if truth == (op == Op::Or) { known } else { other }.clone()
        }
        (Op::Implies, [premise, rest]) if let Some(holds) = truth(premise) => {
            if holds {
                rest.clone()
            } else {
                Expr::TRUE
            }
        }
        (Op::Sum, [Expr::Op(Op::Map, map)]) if let Some(filter) = counted(map) => {
            Op::Count.of([Op::Map.of([map[0].clone(), filter, Expr::int(1)])])
        }
        (Op::Not, [inner]) if is_logical(inner) => inner.negated(),
        _ if let Some(listed) = with_first_item(&folder.heap, &expr) => listed,
        (Op::Cached | Op::Each | Op::Range, _) => expr,
        _ if operands.iter().all(|operand| matches!(operand, Expr::Const(_))) => {
            let value = folder.run(&expr, folder.frame(folder.program.root_alt(), 0));
            let is_sure = folder.limit.take().is_none() && value != Value::Unknown;
            if is_sure { Expr::Const(value) } else { expr }
        }
        _ => expr,
    }
}

/// Whether a negation can be pushed into it.
fn is_logical(expr: &Expr) -> bool {
    use Op::*;
    matches!(expr, Expr::Op(Not | And | Or | Implies | Forall | Exists | Compare(..), _))
}

/// A constant item in front of a list, such as the first state of a scan, written out so that a plan can count it.
fn with_first_item(heap: &Heap, expr: &Expr) -> Option<Expr> {
    let (Op::Concat, [Expr::Const(Value::List(first)), rest]) = expr.split()? else { return None };
    let (&[first], false) = (heap.items(*first), matches!(rest, Expr::Const(_))) else {
        return None;
    };
    Some(Op::Concat.of([Op::List.of([Expr::Const(first)]), rest.clone()]))
}

/// If a comprehension has only ones and zeros: the filter that leaves its ones.
fn counted(map: &[Expr]) -> Option<Expr> {
    let bits = [Expr::int(1), Expr::int(0)];
    match (&map[1], map[2].split()) {
        (filter, _) if map[2] == bits[0] => Some(filter.clone()),
        (&Expr::TRUE, Some((Op::If, [test, a, b]))) if [a, b] == [&bits[0], &bits[1]] => {
            Some(test.clone())
        }
        (&Expr::TRUE, Some((Op::If, [test, a, b]))) if [b, a] == [&bits[0], &bits[1]] => {
            Some(test.negated())
        }
        _ => None,
    }
}

/// The same value, with each attribute written out for which `definition` gives one.
pub fn with_attributes<'a>(expr: &Expr, definition: &impl Fn(u16) -> Option<&'a Expr>) -> Expr {
    fn expand<'a>(
        expr: &Expr,
        definition: &impl Fn(u16) -> Option<&'a Expr>,
        room: &mut usize,
    ) -> Expr {
        expr.replace(&mut |part, _| {
            let Expr::Let(index) = *part else { return None };
            let body = definition(index)?;
            *room = room.checked_sub(body.size())?;
            Some(deeper(|| expand(body, definition, room)))
        })
    }
    expand(expr, definition, &mut { MOST_INLINED })
}

/// The same value, with the calls and bindings written out of which `is_wanted` holds for an argument.
pub fn with_calls(program: &Program, expr: &Expr, is_wanted: &impl Fn(&Expr) -> bool) -> Expr {
    fn expand(
        program: &Program,
        expr: &Expr,
        is_wanted: &impl Fn(&Expr) -> bool,
        room: &mut usize,
    ) -> Expr {
        let expr = expr.map_operands(|operand| expand(program, operand, is_wanted, room));
        let body = match expr.split() {
            Some((Op::Not, [inner])) if is_logical(inner) => return inner.negated(),
            Some((Op::Bind, [value, body])) => body.instantiate(std::slice::from_ref(value)),
            Some((Op::Call(id), args)) if args.iter().any(is_wanted) => {
                let function = &program.functions[id as usize];
                if function.recursive || function.host.is_some() {
                    return expr;
                }
                let listed = with_first_item(&program.heap, &function.body);
                listed.as_ref().unwrap_or(&function.body).instantiate(args)
            }
            _ => return expr,
        };
        let Some(left) = room.checked_sub(body.size()) else { return expr };
        *room = left;
        deeper(|| expand(program, &body, is_wanted, room))
    }
    expand(program, expr, is_wanted, &mut { MOST_INLINED })
}

/// The same value, with the terms of each comparison moved away from the one that has `subject`.
/// A demand on a sum then keeps its form at each level of a recursion.
pub fn isolated(expr: &Expr, subject: &Expr) -> Expr {
    let expr = expr.map_operands(|operand| isolated(operand, subject));
    let Some((Op::Compare(mut op, place), [a, b])) = expr.split() else { return expr };
    let (mut side, mut other) = match (a.has(subject), b.has(subject)) {
        (true, false) => (a, b.clone()),
        (false, true) => {
            op = op.flipped();
            (b, a.clone())
        }
        _ => return expr,
    };
    let arith = |op, a: &Expr, b: &Expr| Op::Arith(op).of([a.clone(), b.clone()]);
    let mut is_moved = false;
    while let Some((Op::Arith(link), [a, b])) = side.split() {
        (side, other) = match (link, a.has(subject), b.has(subject)) {
            (Arith::Add, true, false) => (a, arith(Arith::Sub, &other, b)),
            (Arith::Add, false, true) => (b, arith(Arith::Sub, &other, a)),
            (Arith::Sub, true, false) => (a, arith(Arith::Add, &other, b)),
            (Arith::Sub, false, true) => {
                op = op.flipped();
                (b, arith(Arith::Sub, a, &other))
            }
            _ => break,
        };
        is_moved = true;
    }
    if is_moved { Op::Compare(op, place).of([side.clone(), other]) } else { expr }
}

/// The same value where that is defined, with each part taken out of a list or a variant that is
/// written out around it. It serves only as advice.
pub fn projected(program: &Program, expr: &Expr) -> Expr {
    let expr = expr.map_operands(|operand| projected(program, operand));
    let part = match expr.split() {
        Some((Op::Index, [Expr::Op(Op::List, items), Expr::Const(Value::Int(at))])) => {
            usize::try_from(*at).ok().and_then(|at| items.get(at))
        }
        Some((Op::Field(name), [Expr::Op(Op::Make(variant), fields)])) => {
            let names = &program.variants[*variant as usize].fields;
            names.iter().position(|&own| own == name).map(|at| &fields[at])
        }
        _ => None,
    };
    part.cloned().unwrap_or(expr)
}

/// Whether an operator reads nothing of a node but its bytes.
pub fn reads_text(op: Op) -> bool {
    use Op::*;
    matches!(op, Text | Content | Len | Bytes | Chars | Int | Be | Le | Decimal(_) | Lower | Upper)
        || matches!(op, Contains | StartsWith | EndsWith | Matches(_) | Split | Transform(_))
        || matches!(op, Crc | Crc32 | Adler32 | Decode(_))
}

/// Whether `node` stands in `expr` other than as an operand of an operator that passes `test`.
pub fn escapes(expr: &Expr, node: &Expr, test: &impl Fn(Op) -> bool) -> bool {
    match expr.split() {
        None => expr == node,
        Some((op, operands)) => operands
            .iter()
            .any(|operand| if operand == node { !test(op) } else { escapes(operand, node, test) }),
    }
}

#[cfg(test)]
mod tests;

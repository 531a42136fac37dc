//! Lengths and counts that a constraint fixes in advance, so that the parser need not search for them.

use super::{Alt, AltId, Arith, Comparison, ElemId, Expr, Op, Program, SELF_SLOT};

/// Unless `kind` has the value of `expr`, a constraint is violated.
pub struct Steer {
    pub kind: SteerKind,
    /// Reads only what stands left of the element.
    pub expr: Expr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SteerKind {
    Len,
    Count,
    /// The distance from the start of the node to the end of the element.
    End,
}

pub fn attach(program: &mut Program) {
    for id in 0..program.alts.len() as AltId {
        let alt = program.alt(id);
        let inlined = alt.requires.iter().map(|require| {
            program.inline(alt, &require.expr, &|args| {
                args.iter().any(|arg| matches!(arg, Expr::Slot(_)))
            })
        });
        let found: Vec<_> = inlined
            .flat_map(|expr| {
                expr.operands_of(Op::And)
                    .into_iter()
                    .filter_map(|part| steer(program, id, part))
                    .collect::<Vec<_>>()
            })
            .collect();
        for (element, steer) in found {
            program.elements[element as usize].steer.get_or_insert(steer);
        }
    }
}

fn steer(program: &Program, id: AltId, condition: &Expr) -> Option<(ElemId, Steer)> {
    let alt = program.alt(id);
    let (Op::Compare(Comparison::Eq, _), [a, b]) = condition.split()? else { return None };
    let (late, early) = if alt.stage_of(a) > alt.stage_of(b) { (a, b) } else { (b, a) };
    let (measure, mut expr) = isolate(alt, late, early.clone())?;
    let in_bytes = program.lexer.is_none();
    let varies = |id: &ElemId| program.element(*id).size.min != program.element(*id).size.max;
    let top_level = |slot| {
        alt.label_at(slot)
            .filter(|label| !label.list && !label.optional && label.elements.len() == 1)
            .map(|label| label.elements[0])
            .filter(|id| program.body(program.element(*id).alt).contains(id))
    };
    let (element, kind) = match measure.split()? {
        (Op::Len, [Expr::Slot(SELF_SLOT)]) if in_bytes => {
            let body = program.body(id);
            let last = body.iter().rposition(varies)?;
            let rest = body[last + 1..]
                .iter()
                .fold(0u64, |sum, &id| sum.saturating_add(program.element(id).size.min));
            expr = Expr::arith(Arith::Sub, expr, Expr::int(rest.try_into().ok()?));
            (body[last], SteerKind::End)
        }
        (Op::Len, [Expr::Slot(slot)]) if in_bytes => (top_level(*slot)?, SteerKind::Len),
        (Op::Count, [Expr::Slot(slot)]) => (
            top_level(*slot)
                .filter(|&id| matches!(program.element(id).kind, super::Kind::Repeat { .. }))?,
            SteerKind::Count,
        ),
        _ => return None,
    };
    (varies(&element) && alt.stage_of(&expr) <= program.element(element).stage)
        .then_some((element, Steer { kind, expr }))
}

/// Solves `late == value` for the part of `late` that is known last. Where a product has no whole
/// solution the result is some other number, which is harmless: every length then violates.
fn isolate<'e>(alt: &Alt, late: &'e Expr, value: Expr) -> Option<(&'e Expr, Expr)> {
    let Some((Op::Arith(op), [a, b])) = late.split() else { return Some((late, value)) };
    let left = alt.stage_of(a) > alt.stage_of(b);
    let (inner, known) = if left { (a, b.clone()) } else { (b, a.clone()) };
    let value = match op {
        Arith::Add => Expr::arith(Arith::Sub, value, known),
        Arith::Sub if left => Expr::arith(Arith::Add, value, known),
        Arith::Sub => Expr::arith(Arith::Sub, known, value),
        Arith::Mul => Expr::arith(Arith::Div, value, known),
        _ => return None,
    };
    isolate(alt, inner, value)
}

//! The fields that constraints compare with those of other items, as in `a.trip == b.trip`.

use crate::ir::{Comparison, ElemId, Expr, Measure, Op, Program, Symbol};

/// By element: its label's name, and the names of the labels whose texts it is compared with.
pub struct Joins(Vec<Option<(Symbol, Vec<Symbol>)>>);

impl Joins {
    pub fn new(program: &Program) -> Joins {
        let mut pairs = Vec::new();
        for (_, alt) in program.reachable_alts() {
            let requires = alt.requires.iter().map(|require| &require.expr);
            for expr in requires.chain(alt.lets.iter().map(|attribute| &attribute.expr)) {
                collect(expr, &mut pairs);
            }
        }
        let joined = |id: ElemId| {
            let element = program.element(id);
            let name = program.alt(element.alt).labels[usize::from(element.label?)].name;
            let others = pairs.iter().filter(|pair| pair.0 == name).map(|pair| pair.1);
            Some((name, Vec::from_iter(others))).filter(|found| !found.1.is_empty())
        };
        Joins(ElemId::below(program.elements.len()).map(joined).collect())
    }

    #[inline]
    pub fn of(&self, id: ElemId) -> Option<(Symbol, &[Symbol])> {
        self.0[id].as_ref().map(|found| (found.0, &found.1[..]))
    }
}

/// Two fields that must only differ are better left to chance.
fn collect(expr: &Expr, pairs: &mut Vec<(Symbol, Symbol)>) {
    match expr.split() {
        Some((Op::Not, [Expr::Op(Op::Equal, _)])) | None => {}
        Some((Op::Equal | Op::Compare(Comparison::Eq, _), [a, b]))
            if let Some((a, b)) = field(a).zip(field(b)) =>
        {
            pairs.extend([(a, b), (b, a)])
        }
        Some((_, operands)) => operands.iter().for_each(|operand| collect(operand, pairs)),
    }
}

/// The label whose content an expression reads, of an item that a variable stands for or finds.
fn field(expr: &Expr) -> Option<Symbol> {
    match expr.split()? {
        (Op::Member(name), [item]) if !item.is_closed() => Some(name),
        (op, [node, rest @ ..]) if Measure::of(op, rest).is_some_and(Measure::is_content) => {
            field(node)
        }
        _ => None,
    }
}

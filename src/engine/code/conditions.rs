//! Truth values. The commonest tests are made in place, since a call of a closure costs more.

use specgen_front::ir::{Expr, Op};

use super::{Closure, Coder, Operand, code};
use crate::machine::Machine;
use crate::machine::memo::Call;
use crate::machine::value::{Word, tag};

pub struct Condition {
    kind: Kind,
    is_negated: bool,
}

/// The first two read a slot or its member, as [`Operand::Read`] does.
enum Kind {
    Is(u32, u32, u32),
    /// A function that is remembered.
    Call(u32, u32, u32),
    Code(Closure),
}

impl Condition {
    #[inline(always)]
    pub fn get(&self, m: &mut Machine<'_>) -> Word {
        let word = match self.kind {
            Kind::Is(slot, column, variant) => match m.read(slot, column) {
                data if data.tag() == tag::DATA => {
                    return Word::bool((data.low() == variant as usize) != self.is_negated);
                }
                other => return other.mistyped(),
            },
            Kind::Call(slot, column, id) => {
                let args = [m.read(slot, column), Word(0), Word(0), Word(0)];
                m.recall::<1>(Call { function: u64::from(id) + 1, args })
            }
            Kind::Code(ref code) => code(m),
        };
        Word(word.0 ^ u64::from(self.is_negated & !word.is_undefined()) << 4)
    }
}

impl Coder<'_, '_> {
    pub fn condition(&mut self, expr: &Expr) -> Condition {
        let kind = match expr.split() {
            Some((Op::Not, [inner])) => {
                let inner = self.condition(inner);
                return Condition { is_negated: !inner.is_negated, ..inner };
            }
            Some((Op::Call(id), args)) if let Some(body) = self.written_out(id, args) => {
                return self.condition(&body);
            }
            Some((Op::Is(variant), [of])) if let Some((slot, column)) = self.place(of) => {
                Kind::Is(slot, column, variant)
            }
            Some((Op::Call(id), [of]))
                if let Some((slot, column)) = self.place(of)
                    && self.remembers(id, 1) =>
            {
                Kind::Call(slot, column, id)
            }
            _ => Kind::Code(self.compile(expr).closure()),
        };
        Condition { kind, is_negated: false }
    }

    /// A chain of `and`, or of `or` and `implies`.
    pub(super) fn connective(&mut self, op: Op, operands: &[Expr]) -> Operand {
        let (decisive, mut parts) = (Word::bool(op != Op::And), Vec::new());
        self.chain(op, operands, &mut parts);
        code(move |m| {
            let mut result = decisive.negated();
            for (part, recurs) in &parts {
                // An undefined operand may have been what ends a recursion.
                if result.is_undefined() && *recurs {
                    break;
                }
                match part.get(m) {
                    found if found == decisive => return found,
                    found if found.is_undefined() => result = found.worst(result),
                    _ => {}
                }
            }
            result
        })
    }

    fn chain(&mut self, op: Op, operands: &[Expr], parts: &mut Vec<(Condition, bool)>) {
        for (index, operand) in operands.iter().enumerate() {
            let functions = &self.linker.program.functions;
            let is_recursive = |part: &Expr| match part.split() {
                Some((Op::Call(id), _)) => functions[id as usize].recursive,
                _ => false,
            };
            let recurs = index > 0 && self.frame.is_recursive && operand.contains(&is_recursive);
            let is_premise = op == Op::Implies && index == 0;
            match operand.split() {
                Some((own @ (Op::And | Op::Or | Op::Implies), inner))
                    if (own == Op::And) == (op == Op::And) && !is_premise && !recurs =>
                {
                    specgen_front::ir::deeper(|| self.chain(own, inner, parts))
                }
                _ => {
                    let mut part = self.condition(operand);
                    part.is_negated ^= is_premise;
                    parts.push((part, recurs));
                }
            }
        }
    }
}

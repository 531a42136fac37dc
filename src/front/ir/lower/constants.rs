//! `const` items. A use stands for the definition, with its arithmetic worked out.

use super::expr::{REPORTED, Scope};
use super::types::Typed;
use super::*;

pub enum Constant<'a> {
    Written(&'a Name, Option<&'a ast::Type>, &'a ast::Expr),
    /// Its definition is being checked.
    Open,
    Checked(Typed),
}

impl Lowerer<'_> {
    pub(super) fn lower_constants(&mut self) {
        for index in 0..self.constant_values.len() {
            if let Constant::Written(name, ..) = self.constant_values[index] {
                self.constant(index, name);
            }
        }
    }

    pub(super) fn constant(&mut self, index: usize, used: &Name) -> Typed {
        let found = match std::mem::replace(&mut self.constant_values[index], Constant::Open) {
            Constant::Checked(found) => found,
            Constant::Open => {
                self.error(used.span, format!("the constant `{}` is defined by itself", used.text));
                return REPORTED;
            }
            Constant::Written(_, ty, value) => {
                let found =
                    self.expr(value, &mut Scope { shown_depth: u16::MAX, ..Scope::default() });
                let ty = ty.map_or(found.1.clone(), |ty| self.resolve(ty));
                let expr = self.convert(found, &ty, value.span);
                (self.worked_out(&expr), ty)
            }
        };
        self.constant_values[index] = Constant::Checked(found.clone());
        found
    }

    fn worked_out(&mut self, expr: &Expr) -> Expr {
        let expr = expr.map_operands(|operand| self.worked_out(operand));
        let number = |heap: &Heap, op, a, b| {
            let (a, b): (dashu_int::IBig, _) = (heap.big(a)?, heap.big(b)?);
            let shift = usize::try_from(&b).ok().filter(|&shift| shift <= 4096);
            match op {
                Arith::Add => Some(a + b),
                Arith::Sub => Some(a - b),
                Arith::Mul if dashu_int::ops::BitTest::bit_len(&a) <= 4096 => Some(a * b),
                Arith::Shl => Some(a << shift?),
                _ => None,
            }
        };
        match expr.split() {
            Some((Op::Arith(op), &[Expr::Const(a), Expr::Const(b)])) => {
                number(&self.program.heap, op, a, b)
                    .map_or(expr, |n| Expr::Const(self.program.heap.int(n)))
            }
            Some((op @ (Op::List | Op::Make(_)), parts)) => self.fold_constants(op, parts.to_vec()),
            _ => expr,
        }
    }
}

//! Partial evaluation: what is known of an alternative's values before any of its nodes is made.

use std::sync::Arc;

use specgen_front::eval::Machine;
use specgen_front::ir::{Alt, ElemId, Expr, FIRST_PARAM, Op, Symbol, Value};

use super::{AltPlan, Facts};
use crate::normal::folded;

/// By parameter: the constant that an alternative is compiled for, which its callers do not pass.
pub type Arguments = Arc<[Option<Value>]>;

/// The value of an argument that is worth a rule's being compiled for it. A spec has only a few of
/// these, so a recursion cannot make ever more.
pub fn flag(argument: &Expr) -> Option<Value> {
    match *argument {
        Expr::Const(value @ (Value::Bool(_) | Value::Data(_, 0))) => Some(value),
        _ => None,
    }
}

pub fn with_arguments(expr: &Expr, arguments: &[Option<Value>]) -> Expr {
    expr.replace(&mut |part, _| argument(part, arguments))
}

fn argument(part: &Expr, arguments: &[Option<Value>]) -> Option<Expr> {
    let Expr::Slot(slot) = *part else { return None };
    arguments.get(usize::from(slot.checked_sub(FIRST_PARAM)?))?.map(Expr::Const)
}

/// An error is left to be evaluated, since it may be excused.
pub fn constant(expr: &Expr) -> Option<Value> {
    match *expr {
        Expr::Const(value) if value != Value::Error => Some(value),
        _ => None,
    }
}

/// The value of a member that is written as a constant.
pub fn constant_member(alt: &Alt, name: Symbol) -> Option<Value> {
    let &Expr::Let(index) = alt.member(name)? else { return None };
    constant(&alt.lets[usize::from(index)].expr)
}

impl Facts<'_> {
    /// The value that a member has in every node that these elements make.
    fn shared_member(&self, makers: &[ElemId], name: Symbol) -> Option<Value> {
        let mut values = Vec::new();
        for &id in makers {
            for (alt, _) in self.options(self.program.element(id).kind.rule()?).iter() {
                values.push(constant_member(self.program.alt(*alt), name)?);
            }
        }
        values.first().copied().filter(|first| values.iter().all(|value| value == first))
    }
}

impl<'p> AltPlan<'_, 'p> {
    /// The same value, with the arguments, attributes and members put in that are constants.
    pub fn with_constants(&self, expr: &Expr) -> Expr {
        expr.replace(&mut |part, _| match (part, part.split()) {
            (&Expr::Let(index), _) => constant(self.lets.get(usize::from(index))?).map(Expr::Const),
            (_, Some((Op::Member(name), &[Expr::Slot(slot)]))) => {
                let field = self.field(slot).filter(|field| field.whole.is_some())?;
                self.facts.shared_member(&field.makers, name).map(Expr::Const)
            }
            _ => argument(part, &self.arguments),
        })
    }

    pub(super) fn fold_attributes(&mut self, folder: &mut Machine<'p>) {
        self.lets = self.alt.lets.iter().map(|own| self.without_self(&own.expr)).collect();
        for index in 0..self.lets.len() {
            self.lets[index] = folded(folder, &self.with_constants(&self.lets[index]));
        }
    }
}

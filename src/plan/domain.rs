//! What a condition says about one field, given everything else.

use super::isolate::{Isolated, isolate};
use crate::ir::{Comparison, Expr, Measure, Op, Target, TermId};

/// The values that a condition allows its target, or more. Its expressions are evaluated when the
/// target is generated, and one that is still unknown then allows everything.
#[derive(Debug, Clone, PartialEq)]
pub enum Domain {
    Any,
    /// Everything if this is true, and otherwise nothing.
    When(Expr),
    Compare(Comparison, Expr),
    Residue {
        factor: Expr,
        modulus: Expr,
        remainder: Expr,
    },
    /// The items of a list, the keys of a namespace, or one text.
    Among(Expr),
    Matches(TermId, bool),
    /// `contains`, `starts_with` or `ends_with`.
    Affix(Op, Expr),
    And(Box<[Domain; 2]>),
    Or(Box<[Domain; 2]>),
    If(Expr, Box<[Domain; 2]>),
}

impl Domain {
    /// `condition` is in negation normal form.
    pub fn of(condition: &Expr, target: &Target) -> Domain {
        let both = |a, b| Box::new([Domain::of(a, target), Domain::of(b, target)]);
        let free = |expr: &Expr| !expr.contains(&|part| *part == target.expr);
        let is_target = |expr: &Expr| {
            Target::behind(expr).is_some_and(|found| {
                (found.root, &found.path, found.measure, found.any_case)
                    == (target.root, &target.path, target.measure, target.any_case)
            })
        };
        let tests_target = |test: &Expr| Target::tested(test).is_some_and(|found| found == *target);
        match condition.split() {
            _ if free(condition) => Domain::When(condition.clone()),
            Some((Op::And, [a, b])) => match *both(a, b) {
                [Domain::Any, other] | [other, Domain::Any] => other,
                parts => Domain::And(parts.into()),
            },
            Some((Op::Or, [a, b])) => Some(both(a, b))
                .filter(|parts| !parts.contains(&Domain::Any))
                .map_or(Domain::Any, Domain::Or),
            Some((Op::If, [c, a, b])) if free(c) => Domain::If(c.clone(), both(a, b)),
            Some((Op::If, [c, a, b])) => Domain::of(
                &Expr::any([
                    Expr::all([c.normal(), a.clone()]),
                    Expr::all([c.negated(), b.clone()]),
                ]),
                target,
            ),
            Some((Op::Compare(op, _), [a, b])) if target.measure != Measure::Text => {
                Domain::compare(op, a, b, target)
            }
            Some((Op::Equal, [a, b])) if is_target(a) && free(b) => Domain::Among(b.clone()),
            Some((Op::Equal, [a, b])) if is_target(b) && free(a) => Domain::Among(a.clone()),
            Some((Op::In, [a, b])) if is_target(a) && free(b) => Domain::Among(b.clone()),
            Some((Op::Matches(regex), _)) if tests_target(condition) => {
                Domain::Matches(regex, true)
            }
            Some((op @ (Op::Contains | Op::StartsWith | Op::EndsWith), [_, part]))
                if tests_target(condition) && free(part) =>
            {
                Domain::Affix(op, part.clone())
            }
            Some((Op::Not, [test @ Expr::Op(Op::Matches(regex), _)])) if tests_target(test) => {
                Domain::Matches(*regex, false)
            }
            _ => Domain::Any,
        }
    }

    fn compare(op: Comparison, a: &Expr, b: &Expr, target: &Target) -> Domain {
        let both = |first, second| {
            Box::new([Domain::compare(first, a, b, target), Domain::compare(second, a, b, target)])
        };
        match (isolate(op, a, b, &target.expr), op) {
            (Some(Isolated::Compare(op, bound)), _) => Domain::Compare(op, bound),
            (Some(Isolated::Residue { factor, modulus, remainder }), _) => {
                Domain::Residue { factor, modulus, remainder }
            }
            (None, Comparison::Eq) => Some(both(Comparison::Le, Comparison::Ge))
                .filter(|parts| !parts.contains(&Domain::Any))
                .map_or(Domain::Any, Domain::And),
            (None, Comparison::Ne) => Some(both(Comparison::Lt, Comparison::Gt))
                .filter(|parts| !parts.contains(&Domain::Any))
                .map_or(Domain::Any, Domain::Or),
            _ => Domain::Any,
        }
    }

    /// Whether it can tell one value of the target from another.
    pub fn says_something(&self) -> bool {
        match self {
            Domain::Any | Domain::When(_) => false,
            Domain::And(parts) | Domain::Or(parts) | Domain::If(_, parts) => {
                parts.iter().any(Domain::says_something)
            }
            _ => true,
        }
    }

    /// The one value that it allows, if it is an equation.
    pub fn equation(&self) -> Option<&Expr> {
        if let Domain::Compare(Comparison::Eq, value) | Domain::Among(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

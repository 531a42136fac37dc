//! What a condition says about one field, given everything else.

use super::isolate::{Isolated, isolate};
use crate::ir::{Comparison, Expr, Op, Slot, Symbol, TermId, Value};

/// Something that an expression can read of a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Measure {
    /// The number that it spells, in this base.
    Int(u32),
    Be,
    Le,
    Len,
    Count,
    Text,
    /// The path ends at an attribute.
    Value,
}

/// A measure of a child, or of a child's child, and so on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// None for the innermost bound variable.
    pub root: Option<Slot>,
    pub path: Vec<Symbol>,
    pub measure: Measure,
    /// It is read through `lower` or `upper`, so its letters may have either case.
    pub any_case: bool,
    /// The expression that reads it.
    pub expr: Expr,
}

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

impl Measure {
    /// Whether it is what the node says, as opposed to how large the node is.
    pub fn is_content(self) -> bool {
        matches!(self, Measure::Int(_) | Measure::Be | Measure::Le | Measure::Text)
    }

    /// The measure that `op` takes of its first operand, given the others.
    pub fn of(op: Op, rest: &[Expr]) -> Option<Measure> {
        Some(match (op, rest) {
            (Op::Int, [Expr::Const(Value::Int(base))]) => Measure::Int(*base as u32),
            (Op::Be, _) => Measure::Be,
            (Op::Le, _) => Measure::Le,
            (Op::Len, _) => Measure::Len,
            (Op::Count, _) => Measure::Count,
            (Op::Content | Op::Text, _) => Measure::Text,
            _ => return None,
        })
    }
}

impl Target {
    /// Whether its value leaves the node nothing else to say, so that an equation fixes the node.
    pub fn is_whole(&self) -> bool {
        self.measure.is_content() && !self.any_case
    }

    /// Reads `expr` as a target. `compared` says that it is an operand of arithmetic or of a comparison.
    pub fn parse(expr: &Expr, compared: bool) -> Option<Target> {
        let (op, [first, rest @ ..]) = expr.split()? else { return None };
        let (measure, node) = match op {
            Op::Member(_) if compared => (Measure::Value, expr),
            _ => (Measure::of(op, rest)?, first),
        };
        Target::at(node, measure, expr)
    }

    /// The target that a value is, case aside.
    pub fn behind(expr: &Expr) -> Option<Target> {
        Target::parse(expr, true).or_else(|| Target::folded(expr))
    }

    /// The text under `lower` or `upper`.
    fn folded(expr: &Expr) -> Option<Target> {
        let (Op::Lower | Op::Upper, [node]) = expr.split()? else { return None };
        Some(Target { any_case: true, ..Target::at(node, Measure::Text, node)? })
    }

    fn at(mut node: &Expr, measure: Measure, expr: &Expr) -> Option<Target> {
        let mut path = Vec::new();
        let root = loop {
            match (node, node.split()) {
                (Expr::Slot(slot), _) => break Some(*slot),
                (Expr::Local(0), _) => break None,
                (_, Some((Op::Member(name), [parent]))) => {
                    path.insert(0, name);
                    node = parent;
                }
                (_, Some((Op::Items | Op::Content | Op::Text, [inner]))) if path.is_empty() => {
                    node = inner
                }
                _ => return None,
            }
        };
        Some(Target { root, path, measure, any_case: false, expr: expr.clone() })
    }

    /// The text of the node that a test such as `matches` is about.
    fn tested(expr: &Expr) -> Option<Target> {
        match expr.split()? {
            (Op::Matches(_), [node, ..]) => Target::at(node, Measure::Text, node),
            (Op::Contains | Op::StartsWith | Op::EndsWith, [node, ..]) => {
                Target::at(node, Measure::Text, node).or_else(|| Target::folded(node))
            }
            _ => Target::folded(expr),
        }
    }

    /// The targets in a condition, outside its binders.
    pub fn all_in(expr: &Expr) -> Vec<Target> {
        fn search(expr: &Expr, compared: bool, found: &mut Vec<Target>) {
            match (Target::parse(expr, compared).or_else(|| Target::tested(expr)), expr.split()) {
                (Some(target), _) if found.contains(&target) => {}
                (Some(target), _) => found.push(target),
                (_, Some((op, operands))) => {
                    let compared =
                        matches!(op, Op::Arith(_) | Op::Compare(..) | Op::In | Op::Equal);
                    operands
                        .iter()
                        .enumerate()
                        .filter(|(i, _)| !op.binds(*i))
                        .for_each(|(_, operand)| search(operand, compared, found));
                }
                _ => {}
            }
        }
        let mut found = Vec::new();
        search(expr, false, &mut found);
        found
    }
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

//! What an expression reads of a node: a number that it spells, its size, or its text.

use super::{Expr, Op, Slot, Symbol, Value};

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
    pub fn tested(expr: &Expr) -> Option<Target> {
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

//! What an expression reads of a node: a number that it spells, its size, or its text.

use super::{Arith, Expr, Op, Slot, Symbol, Value};

/// Something that an expression can read of a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Measure {
    /// The number that it spells, in this base.
    Int(u32),
    /// The units of the decimal that it spells, each with so many places.
    Decimal(u16),
    Be,
    Le,
    Len,
    Count,
    Text,
    /// The path ends at an attribute.
    Value,
    /// A number that the spec computes from its text in some way of its own, as from a varint.
    Decoded,
}

/// A measure of a child, or of a child's child, and so on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// A slot, a hole or the innermost bound variable.
    pub root: Expr,
    pub path: Vec<Symbol>,
    pub measure: Measure,
    /// The expression that reads it.
    pub expr: Expr,
}

impl Measure {
    /// Whether it is what the node says, as opposed to how large the node is.
    pub fn is_content(self) -> bool {
        self.is_written() || matches!(self, Measure::Be | Measure::Le | Measure::Text)
    }

    /// Whether it is a number in digits, which not every text is.
    pub fn is_written(self) -> bool {
        matches!(self, Measure::Int(_) | Measure::Decimal(_))
    }

    /// The measure that `op` takes of its first operand, given the others.
    pub fn of(op: Op, rest: &[Expr]) -> Option<Measure> {
        Some(match (op, rest) {
            (Op::Int, [Expr::Const(Value::Int(base))]) => Measure::Int(*base as u32),
            (Op::Decimal(places), _) => Measure::Decimal(places),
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
    pub fn slot(&self) -> Option<Slot> {
        if let Expr::Slot(slot) = self.root { Some(slot) } else { None }
    }

    /// Reads an integer as a function of one node's text alone.
    fn decoded(expr: &Expr) -> Option<Target> {
        let (mut root, mut pure) = (None, expr.is_closed());
        expr.visit(&mut |part| match part {
            Expr::Slot(_) | Expr::Hole(0) => pure &= *root.get_or_insert(part) == part,
            Expr::Let(_) | Expr::Hole(_) => pure = false,
            Expr::Op(Op::Count | Op::Index | Op::Map, operands) => {
                pure &= operands[0].split().is_some()
            }
            Expr::Op(op, _) => {
                pure &= !matches!(
                    op,
                    Op::Member(_)
                        | Op::Descendants(_)
                        | Op::Offset
                        | Op::Items
                        | Op::Env(_)
                        | Op::Field(_)
                        | Op::Crc
                        | Op::Transform(_)
                        | Op::Crc32
                        | Op::Adler32
                )
            }
            _ => {}
        });
        // Arithmetic on one reading is isolated. On several, as of each byte, it is a decoding.
        let (op, operands) = expr.split()?;
        let reads_byte = |part: &Expr| matches!(part, Expr::Op(Op::Bytes | Op::Chars, _));
        let is_combined =
            matches!(op, Op::Arith(_)) && operands.iter().all(|side| side.contains(&reads_byte));
        let is_arithmetic =
            matches!(op, Op::Arith(_) | Op::If | Op::Min | Op::Max | Op::Order) && !is_combined;
        Target::at(root.filter(|_| pure && !is_arithmetic)?, Measure::Decoded, expr)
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

    /// The text under `lower` or `upper`.
    fn folded(expr: &Expr) -> Option<Target> {
        let (Op::Lower | Op::Upper, [node]) = expr.split()? else { return None };
        Target::at(node, Measure::Text, node)
    }

    fn at(mut node: &Expr, measure: Measure, expr: &Expr) -> Option<Target> {
        let mut path = Vec::new();
        let root = loop {
            match (node, node.split()) {
                (Expr::Slot(_) | Expr::Hole(_) | Expr::Local(0), _) => break node.clone(),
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
        Some(Target { root, path, measure, expr: expr.clone() })
    }

    /// The text of a node that is an operand of a test such as `matches`.
    fn tested(expr: &Expr, within: Op) -> Option<Target> {
        let is_test = matches!(
            within,
            Op::Matches(_) | Op::Contains | Op::StartsWith | Op::EndsWith | Op::Split | Op::Order
        );
        Target::folded(expr).or_else(|| is_test.then(|| Target::at(expr, Measure::Text, expr))?)
    }

    /// The targets in a condition, apart from those of its own variables.
    pub fn all_in(expr: &Expr) -> Vec<Target> {
        /// `within` is the operator that `expr` is an operand of.
        fn search(expr: &Expr, within: Op, found: &mut Vec<Target>) {
            let is_read =
                matches!(expr, Expr::Op(Op::Int | Op::Be | Op::Le | Op::Sum | Op::Count, _));
            let is_number =
                matches!(within, Op::Arith(_) | Op::Compare(..)) || within == Op::In && is_read;
            let target = Target::parse(expr, is_number || matches!(within, Op::In | Op::Equal))
                .or_else(|| Target::tested(expr, within))
                .or_else(|| is_number.then(|| Target::decoded(expr))?);
            match (target, expr.split()) {
                (Some(target), _) if found.contains(&target) || target.root == Expr::Local(0) => {}
                (Some(target), _) => found.push(target),
                (_, Some((op, operands))) => {
                    let op = if (within, op) == (Op::Contains, Op::Concat) { within } else { op };
                    for (place, operand) in operands.iter().enumerate() {
                        // A sum is a number wherever it stands.
                        let is_position = (op, place) == (Op::Index, 1)
                            && matches!(operand, Expr::Op(Op::Sum, _));
                        search(operand, if is_position { Op::Arith(Arith::Add) } else { op }, found)
                    }
                }
                _ => {}
            }
        }
        let mut found = Vec::new();
        search(expr, Op::And, &mut found);
        found
    }
}

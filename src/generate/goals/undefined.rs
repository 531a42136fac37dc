//! The ways to violate a constraint by an undefined value, such as an index past the end.

use std::cell::OnceCell;

use super::Lister;
use crate::ir::{AltId, Arith, Comparison, Expr, Measure, Op, Require, Value, is_steerable};
use crate::plan::{Claim, Proof, Waiver};

/// In words, and as a condition that is true where the value is undefined.
type Undefined = (&'static str, Expr);

const MOST_WAYS: usize = 12;
const BY_ZERO: &str = "dividing by zero";

impl Lister<'_> {
    /// Each with whether it is only a reserve. A division by zero is none, nor is any way where each
    /// of the `ordinary` ones is refuted.
    pub(super) fn undefined_ways(
        &self,
        id: AltId,
        require: &Require,
        ordinary: &[Expr],
    ) -> Vec<(Undefined, bool)> {
        let (alt, waiver) = (self.program.alt(id), Waiver::One(require.constraint));
        let is_refuted = |condition: &Expr| {
            matches!(
                self.plan.refute(Some(Claim { alt: id, condition, waiver }), false),
                Proof::Impossible(_)
            )
        };
        let whole = self.program.inline(alt, &require.expr, &|_| true).normal();
        let (ways, is_last) = (self.ways_in(id, &whole), OnceCell::new());
        let sort = |way: Undefined| {
            let is_plain = !self.program.is_hard(alt, &way.1);
            if way.0 == BY_ZERO && is_plain && is_steerable(alt, &way.1) {
                Some((way, false))
            } else if *is_last.get_or_init(|| ordinary.iter().all(is_refuted)) {
                (!is_refuted(&way.1)).then_some((way, false))
            } else {
                is_plain.then_some((way, true))
            }
        };
        ways.into_iter().filter_map(sort).collect()
    }

    /// With what must hold around each, so that nothing else decides the result.
    fn ways_in(&self, id: AltId, expr: &Expr) -> Vec<Undefined> {
        let Some((op, operands)) = expr.split() else { return Vec::new() };
        let under = |guard: Expr, ways: Vec<Undefined>| {
            ways.into_iter().map(move |(how, way)| (how, Op::And.of([guard.clone(), way])))
        };
        let for_some = |list: &Expr, ways: Vec<Undefined>| {
            let inside =
                ways.into_iter().map(|(how, way)| (how, Op::Exists.of([list.clone(), way])));
            self.ways_in(id, list).into_iter().chain(inside).collect()
        };
        let mut ways: Vec<Undefined> = match (op, operands) {
            (Op::Or, [a, b]) => {
                let (left, right) = (self.ways_in(id, a), self.ways_in(id, b));
                let shared = Vec::from_iter(left.iter().filter(|way| right.contains(way)).cloned());
                shared
                    .into_iter()
                    .chain(under(b.negated(), left))
                    .chain(under(a.negated(), right))
                    .collect()
            }
            (Op::If, [test, a, b]) => (self.ways_in(id, test).into_iter())
                .chain(under(test.normal(), self.ways_in(id, a)))
                .chain(under(test.negated(), self.ways_in(id, b)))
                .collect(),
            (Op::Forall | Op::Exists, [list, body]) => for_some(list, self.ways_in(id, body)),
            (Op::Map, [list, filter, body]) => for_some(
                list,
                self.ways_in(id, filter)
                    .into_iter()
                    .chain(under(filter.normal(), self.ways_in(id, body)))
                    .collect(),
            ),
            _ => {
                let free = operands.iter().enumerate().filter(|own| !op.binds(own.0));
                free.flat_map(|own| self.ways_in(id, own.1)).chain(self.ways_of(id, expr)).collect()
            }
        };
        let mut seen = rustc_hash::FxHashSet::default();
        ways.retain(|way| seen.insert(way.1.clone()) && seen.len() <= MOST_WAYS);
        ways
    }

    /// Those of one operator, whose operands are defined.
    fn ways_of(&self, id: AltId, expr: &Expr) -> Vec<Undefined> {
        let is = |a: &Expr, op, b: &Expr| Expr::compare(op, a.clone(), b.clone());
        let zero = Expr::int(0);
        let size = |of: &Expr| match of {
            Expr::Op(Op::Text | Op::Content | Op::Lower | Op::Upper, _)
            | Expr::Const(Value::Text(_)) => Op::Len.of([of.clone()]),
            _ => Op::Count.of([of.clone()]),
        };
        match expr.split() {
            Some((Op::Arith(Arith::Div | Arith::Mod), [_, b])) => {
                vec![(BY_ZERO, is(b, Comparison::Eq, &zero))]
            }
            Some((Op::Arith(Arith::Shl | Arith::Shr), [_, b])) => {
                vec![("a negative shift", is(b, Comparison::Lt, &zero))]
            }
            Some((Op::Index, [names @ Expr::Op(Op::Env(_) | Op::LocalNames, _), key])) => {
                vec![(
                    "a name that is not declared",
                    Op::In.of([key.clone(), names.clone()]).negated(),
                )]
            }
            Some((Op::Index, [of, at])) => vec![
                ("an index past the end", is(at, Comparison::Ge, &size(of))),
                ("a negative index", is(at, Comparison::Lt, &zero)),
            ],
            Some((Op::Slice, [of, from, to])) => vec![
                ("a slice past the end", is(to, Comparison::Gt, &size(of))),
                ("a slice that ends before it starts", is(from, Comparison::Gt, to)),
                ("a negative index", is(from, Comparison::Lt, &zero)),
            ],
            Some((Op::Min | Op::Max, [list])) if !matches!(list, Expr::Op(Op::List, _)) => {
                vec![("an empty list", is(&size(list), Comparison::Eq, &zero))]
            }
            Some((op @ (Op::Int | Op::Decimal(_)), [text, rest @ ..]))
                if self.may_be_no_number(id, text, Measure::of(op, rest)) =>
            {
                vec![(
                    "a text that is no number",
                    Op::Not.of([Op::Present.of([Op::Excuse.of([expr.clone()])])]),
                )]
            }
            _ => Vec::new(),
        }
        .into_iter()
        .filter(|way| {
            !matches!(way.1.split(), Some((Op::Compare(..), [Expr::Const(_), Expr::Const(_)])))
        })
        .collect()
    }

    /// Whether a field can have a byte, or no byte at all, that plainly makes it no number.
    fn may_be_no_number(&self, id: AltId, text: &Expr, measure: Option<Measure>) -> bool {
        let base = if let Some(Measure::Int(base)) = measure { base } else { 10 };
        let is_part = |&byte: &u8| {
            char::from(byte).is_digit(base)
                || b"+-".contains(&byte)
                || matches!(measure, Some(Measure::Decimal(_))) && b".eE".contains(&byte)
        };
        let node =
            if let Some((Op::Text | Op::Content, [node])) = text.split() { node } else { text };
        let alt = self.program.alt(id);
        let elements = match *node {
            Expr::Slot(crate::ir::SELF_SLOT) => vec![alt.body],
            Expr::Slot(slot) => {
                alt.label_at(slot).map_or(Vec::new(), |label| label.elements.clone())
            }
            _ => Vec::new(),
        };
        elements.into_iter().filter_map(|element| self.program.language(element)).any(|dfa| {
            let mut edges = (0..dfa.states() as u32).flat_map(|state| dfa.edges(state));
            dfa.is_final(dfa.start) || edges.any(|edge| !edge.0.iter().all(is_part))
        })
    }
}

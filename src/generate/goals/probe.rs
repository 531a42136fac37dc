//! Tries a value for one part of a node, to tell at listing time whether the node's own statements allow it.

use super::Lister;
use crate::ir::{AltId, ConstraintId, Dfa, Expr, NONE, Op, Program, Scoped, Value};
use crate::plan::{Known, TextTest};

/// Conditions that read nothing but one value, which stands as [`Expr::ITEM`].
pub struct Probe {
    alt: AltId,
    conditions: Vec<Expr>,
}

impl Probe {
    /// The strings of `texts` that pass those of the conditions that are regular.
    pub fn narrowed(&self, program: &Program, texts: &Dfa) -> Option<Dfa> {
        let is_text = |part: &Expr| match part.split() {
            Some((Op::Text | Op::Content, [node])) => *node == Expr::ITEM,
            _ => *part == Expr::ITEM,
        };
        let mut known = |operand: &Expr| match *operand {
            Expr::Const(Value::Text(text)) => Some(Known::Text(program.heap.bytes(text).to_vec())),
            Expr::Const(Value::Int(length)) => length.try_into().ok().map(Known::Length),
            _ => None,
        };
        let test = |own| TextTest::parse(program, own, &is_text)?.evaluated(&mut known);
        let tests = Vec::from_iter(self.conditions.iter().filter_map(test));
        if tests.is_empty() {
            Some(texts.clone())
        } else {
            TextTest::All(tests).within(program, texts)
        }
    }
}

impl Lister<'_> {
    /// What a goal's `condition` says of `part` alone, with every statement that the goal does not waive.
    pub(super) fn probe(
        &self,
        id: AltId,
        part: &Scoped,
        condition: &Expr,
        waived: Option<ConstraintId>,
    ) -> Probe {
        let alt = self.program.alt(id);
        let requires = alt.requires.iter().filter(|require| Some(require.constraint) != waived);
        let statements = (requires.map(|require| &require.expr))
            .chain(&alt.prefers)
            .chain(alt.guards.iter().map(|guard| &guard.1));
        let mut conditions = Vec::new();
        gather(condition, part, (Op::Exists, 0), &mut conditions);
        for statement in statements {
            let opened = self.program.opened(alt, statement).normal();
            gather(&opened, part, (Op::Forall, 0), &mut conditions);
        }
        Probe { alt: id, conditions }
    }

    pub(super) fn allows(&mut self, probe: &Probe, value: Value) -> bool {
        let frame = self.machine.frame(probe.alt, NONE);
        probe.conditions.iter().all(|condition| {
            let closed = condition.substitute(&Expr::ITEM, &Expr::Const(value));
            !self.machine.run(&closed, frame).fails()
        })
    }
}

/// Adds the conjuncts that read only `part`, going through each `quantifier` over its lists.
fn gather(
    condition: &Expr,
    part: &Scoped,
    (quantifier, depth): (Op, usize),
    found: &mut Vec<Expr>,
) {
    for conjunct in condition.operands_of(Op::And) {
        if let Some((op, [list, body])) = conjunct.split()
            && op == quantifier
            && part.lists.get(depth) == Some(list)
        {
            gather(body, part, (quantifier, depth + 1), found);
        } else if depth == part.lists.len() {
            let own = conjunct.replace(&mut |inner, binders| {
                (*inner == part.expr.shifted(binders)).then_some(Expr::ITEM)
            });
            let reads_more = |inner: &Expr| {
                matches!(
                    inner,
                    Expr::Slot(_)
                        | Expr::Let(_)
                        | Expr::Op(Op::Member(_) | Op::Items | Op::Descendants(_) | Op::Offset, _)
                )
            };
            if own.has(&Expr::ITEM) && own.is_closed() && !own.contains(&reads_more) {
                found.push(own);
            }
        }
    }
}

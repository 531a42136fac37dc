//! What must hold of a node's arguments and first children, if a condition is to hold in the end.

use crate::numbers::interval::Interval;
use specgen_front::eval::Machine;
use specgen_front::ir::{Comparison, Expr, Op, deeper};

use super::{AltPlan, Query, Test};
use crate::normal::{conjuncts, normalised, with_calls};

impl<'p> AltPlan<'_, 'p> {
    /// Tests that a number which a caller asks for is within the alternative's range. Without them
    /// a recursion that has overshot it would go on for ever.
    pub(super) fn in_range(&self, tests: &[Test]) -> Vec<Expr> {
        let mut found = Vec::new();
        for test in tests.iter().filter(|_| self.facts.has(self.alt.body, Query::Recursive)) {
            let Some((Op::Compare(op, _), [own, asked @ Expr::Hole(_)])) = test.expr.split() else {
                continue;
            };
            let Interval { low, high } = self.range(own);
            let bound = |end: i128, op| {
                Some(Expr::compare(op, Expr::int(end.try_into().ok()?), asked.clone()))
            };
            found.extend(
                match op {
                    _ if self.time_of(own) == 0 => [None, None],
                    Comparison::Eq => [bound(low, Comparison::Le), bound(high, Comparison::Ge)],
                    Comparison::Lt | Comparison::Le => [bound(low, op), None],
                    Comparison::Gt | Comparison::Ge => [bound(high, op), None],
                    Comparison::Ne => [None, None],
                }
                .into_iter()
                .flatten(),
            );
        }
        found
    }

    /// For a twin: tests that follow from the condition, and can be made before it.
    pub(super) fn prospects(&mut self, folder: &mut Machine<'p>, condition: &Expr) -> Vec<Expr> {
        let mut found = Vec::new();
        for part in conjuncts(&normalised(folder, &self.without_self(condition))) {
            let opened = normalised(folder, &self.opened(&part, 0));
            let mut tests = conjuncts(&opened);
            if let Some((Op::Exists, [list, body])) = opened.split() {
                // Only the range of the item counts, so any one can stand for it.
                let body = body.instantiate(&[Op::Index.of([list.clone(), Expr::int(0)])]);
                tests.extend(
                    conjuncts(&body).iter().flat_map(|own| self.bounds(own)).map(|own| own.1),
                );
            }
            for time in 0..self.time_of(&part) {
                let is_later = |arg: &Expr| self.time_of(arg) > time;
                let whole = with_calls(self.facts.program, &self.opened(&part, time), &is_later);
                let known = self.known_part(&normalised(folder, &whole), time);
                tests.extend(conjuncts(&normalised(folder, &known)));
            }
            for test in tests.into_iter().filter(|own| *own != part) {
                found.extend((!found.contains(&test)).then_some(test));
            }
        }
        found
    }

    /// The condition, with what cannot be told at `time` taken to be as it needs to be.
    fn known_part(&self, condition: &Expr, time: usize) -> Expr {
        let known = |part: &Expr| deeper(|| self.known_part(part, time));
        match condition.split() {
            _ if self.time_of(condition) <= time => condition.clone(),
            Some((op @ (Op::And | Op::Or), [a, b])) => op.of([known(a), known(b)]),
            Some((Op::If, [test, a, b])) if self.time_of(test) <= time => {
                Op::If.of([test.clone(), known(a), known(b)])
            }
            Some((Op::If, [test, a, b])) => Expr::any([
                Op::And.of([known(test), known(a)]),
                Op::And.of([known(&test.negated()), known(b)]),
            ]),
            _ => Expr::TRUE,
        }
    }
}

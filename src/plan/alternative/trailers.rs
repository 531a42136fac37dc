//! What the elements after a list ask of the names that its items declare. The list goes on until that
//! holds, by items that bring it nearer.

use specgen_front::ir::{Arith, Comparison, ElemId, EnvEntry, Expr, Op};

use super::{AltPlan, INSIDE, Query, SELF, Test};
use crate::normal::{conjuncts, with_attributes, with_calls};

/// How far a condition in normal form is from holding: 0 if it does.
pub(super) fn distance(condition: &Expr) -> Expr {
    let at_least = |a: Expr, b: Expr| Op::Max.of([Op::List.of([a, b])]);
    let minus = |a: &Expr, b: &Expr| Expr::arith(Arith::Sub, a.clone(), b.clone());
    let gap = match condition.split() {
        Some((Op::And, [a, b])) => Expr::arith(Arith::Add, distance(a), distance(b)),
        Some((Op::Or, [a, b])) => Op::Min.of([Op::List.of([distance(a), distance(b)])]),
        Some((Op::Forall, [list, body])) => {
            Op::Sum.of([Op::Map.of([list.clone(), Expr::TRUE, distance(body)])])
        }
        Some((Op::Compare(op, _), [a, b])) if op != Comparison::Ne => {
            let gap = at_least(minus(a, b), minus(b, a));
            Expr::arith(Arith::Add, gap, Expr::int(1))
        }
        _ => Expr::int(1),
    };
    Op::If.of([condition.clone(), Expr::int(0), gap])
}

impl AltPlan<'_, '_> {
    pub(super) fn await_names(&mut self, tests: &[Test]) {
        let program = self.facts.program;
        for (stage, &list) in self.body.iter().enumerate() {
            if program.element(list).kind.item().is_none() {
                continue;
            }
            let own = tests.iter().map(|test| self.opened(&test.expr, self.order.begun[stage]));
            let mut conditions = Vec::from_iter(own.filter(|own| {
                let is_late = |slot| self.time_of(&Expr::Slot(slot)) > self.order.begun[stage];
                !own.has(&SELF) && !self.fields_in(own).into_iter().any(is_late)
            }));
            conditions.retain(|own| self.time_of(own) == self.order.first[stage + 1]);
            for (later, &id) in self.body.iter().enumerate().skip(stage + 1) {
                let is_kept = |entry: u16| {
                    let between = &self.body[stage + 1..later];
                    between.iter().all(|&id| !self.facts.has(id, Query::Declares(entry)))
                };
                let asked = self.preconditions(id).into_iter();
                conditions.extend(asked.filter(|own| namespaces(own).into_iter().all(is_kept)));
            }
            let is_changed = |entry: u16| {
                program.env[usize::from(entry)] == EnvEntry::Names { whole: None }
                    && self.facts.has(list, Query::Declares(entry))
            };
            conditions.retain(|own| namespaces(own).into_iter().any(is_changed));
            if !conditions.is_empty() {
                let ending = self.lists.endings.entry(list).or_default();
                ending.distance = Some(distance(&Expr::all(conditions.iter().cloned())));
                ending.until.extend(conditions);
            }
        }
    }

    /// What the one alternative of a call asks of the names as they are in front of it.
    fn preconditions(&self, call: ElemId) -> Vec<Expr> {
        let program = self.facts.program;
        let rule = program.element(call).kind.rule();
        let Some(&[(id, _)]) = rule.map(|rule| self.facts.options(rule)).as_deref() else {
            return Vec::new();
        };
        let alt = program.alt(id);
        let stated = alt.requires.iter().map(|own| &own.expr);
        let stated = stated.chain(alt.guards.iter().map(|own| &own.1)).chain(&alt.prefers);
        let opened = |condition: &Expr| {
            let opened = with_attributes(condition, &|at| Some(&alt.lets[usize::from(at)].expr));
            with_calls(program, &opened, &|_| true).normal()
        };
        let is_untouched = |entry: u16| !self.facts.has(alt.body, Query::Declares(entry));
        let as_here = |condition: Expr| {
            condition.replace(&mut |part, _| match part.split() {
                Some((op @ Op::Env(_), _)) => Some(op.of([INSIDE])),
                _ => None,
            })
        };
        (stated.flat_map(|condition| conjuncts(&opened(condition))))
            .filter(|own| reads_only_names(own) && namespaces(own).into_iter().all(is_untouched))
            .map(as_here)
            .collect()
    }
}

fn reads_only_names(expr: &Expr) -> bool {
    match expr {
        Expr::Op(Op::Env(_), _) | Expr::Const(_) | Expr::Local(_) => true,
        Expr::Op(_, operands) => operands.iter().all(reads_only_names),
        _ => false,
    }
}

fn namespaces(expr: &Expr) -> Vec<u16> {
    let mut found = Vec::new();
    expr.visit(&mut |part| {
        if let Expr::Op(Op::Env(entry), _) = part {
            found.push(*entry)
        }
    });
    found
}

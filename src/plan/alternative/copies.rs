//! A node that is to have a known text. Each of its plain parts is a start of what is left of that text.

use specgen_front::ir::{Arith, Comparison, ElemId, Expr, Kind, Op, Value};

use super::{ANY, AltPlan, Demand, ITEM, POSITION, Query, Test};

/// A list that has the node's text wherever a condition on the node holds.
fn originals(condition: &Expr) -> Option<Expr> {
    let is_own = |side: &Expr| matches!(side.split(), Some((Op::Text | Op::Content, [ITEM])));
    let list = match condition.split()? {
        (Op::Equal, [own, other] | [other, own]) if is_own(own) => Op::List.of([other.clone()]),
        (Op::In, [own, list]) if is_own(own) && !matches!(list, Expr::Op(Op::Env(_), _)) => {
            list.clone()
        }
        (Op::And, both) => both.iter().find_map(originals)?,
        (Op::Or, [guard, rest] | [rest, guard]) if !guard.has(&ITEM) => {
            Op::If.of([guard.clone(), Expr::Const(Value::Excused), originals(rest)?])
        }
        (Op::Exists, [list, body]) => {
            let filters = body.operands_of(Op::And).into_iter().filter(|own| !own.has(&ITEM));
            let each = [list.clone(), Expr::all(filters.cloned()), originals(body)?];
            Op::Flatten.of([Op::Map.of(each)])
        }
        _ => return None,
    };
    (!list.has(&ITEM)).then_some(list)
}

/// If demands leave a node only some known texts: the demand to have one of those, from here on.
pub fn copy_for(demands: &[Demand]) -> Option<Demand> {
    let any_of = |condition: &Expr| {
        let at = Expr::arith(Arith::Mod, ANY, Op::Count.of([Expr::Local(0)]));
        Some(Op::Bind.of([originals(condition)?, Op::Index.of([Expr::Local(0), at])]))
    };
    let (mut needed, mut advised) = (Vec::new(), Vec::new());
    for demand in demands {
        match demand {
            Demand::Copy(_) => return None,
            Demand::Test(test) => needed.extend(any_of(test)),
            Demand::Late(advice) => advised.extend(any_of(advice).map(|own| Op::Excuse.of([own]))),
            _ => {}
        }
    }
    let or_else = |own: Expr, next| {
        let choice = Op::If.of([Op::Present.of([Expr::Local(0)]), Expr::Local(0), next]);
        Op::Bind.of([own, choice])
    };
    Some(Demand::Copy([needed.into_iter().chain(advised).reduce(or_else)?, POSITION]))
}

impl AltPlan<'_, '_> {
    /// Takes on such a demand, and gives its tests. The first fails at once if there is no text to have.
    pub(super) fn copy(&mut self, copy: &[Expr; 2]) -> Vec<Test> {
        let expr = Expr::compare(Comparison::Ge, Op::Len.of([copy[0].clone()]), Expr::int(0));
        [vec![Test { expr, constraint: None }], self.copy_into(self.alt.body, copy)].concat()
    }

    /// Hands it on to the parts of an element. Gives the tests for those that are fields.
    fn copy_into(&mut self, id: ElemId, copy: &[Expr; 2]) -> Vec<Test> {
        let (program, element) = (self.facts.program, self.facts.program.element(id));
        let is_branch = element.parent != ElemId::NONE
            && matches!(program.element(element.parent).kind, Kind::Choice(_));
        let is_one = match element.kind {
            Kind::Call(rule, _) => {
                program.rule(rule).exports.is_empty() && !self.facts.has(id, Query::Fallible)
            }
            Kind::Repeat { .. } | Kind::Group(_) => !self.facts.has(id, Query::Fallible),
            _ => false,
        };
        let is_whole =
            self.facts.terminal(id).is_some() || is_one && self.facts.plain(id, true).is_some();
        if !self.facts.is_made(id) || matches!(element.kind, Kind::Encoded(..)) {
            return Vec::new();
        } else if !is_whole {
            if element.kind.rule().is_some() {
                self.pushed.entry(id).or_default().push(Demand::Copy(copy.clone()));
            }
            let parts = element.kind.children().into_iter();
            return parts.flat_map(|part| self.copy_into(part, copy)).collect();
        } else if !is_branch && self.is_literal(id) {
            return Vec::new();
        }
        let [original, start] = copy.clone();
        let from = Expr::arith(Arith::Sub, Op::Offset.of([ITEM]), start);
        let rest = Op::Slice.of([original.clone(), from, Op::Len.of([original])]);
        let test = Op::StartsWith.of([rest, Op::Text.of([ITEM])]);
        match self.fields.iter().find(|own| own.whole.is_some() && own.makers.contains(&id)) {
            Some(field) if field.makers[0] != id => Vec::new(),
            Some(field) => {
                let expr = test.substitute(&ITEM, &Expr::Slot(field.slot));
                vec![Test { expr, constraint: None }]
            }
            None => {
                self.local.entry(id).or_default().push(Demand::Test(test));
                Vec::new()
            }
        }
    }

    fn is_literal(&self, id: ElemId) -> bool {
        let pattern = self.facts.plain(id, true);
        pattern.is_some_and(|own| matches!(*own, specgen_front::ir::Pattern::Literal(_)))
    }
}

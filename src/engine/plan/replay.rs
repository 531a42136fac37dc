//! Conditions that tie something deep inside a child to what comes after it, such as a reference to a
//! later item, or a length in a header that covers the body.
//!
//! The node is made once, and the later values are kept as *guesses*. If a condition fails, the node is
//! made again by the same random decisions, with the guesses as advice. The fields that take that advice
//! are made *apart*, so that nothing else changes with them. The conditions are tested after each pass.

use specgen_front::ir::{Comparison, Expr, Op, Slot};

use super::advice::measures;
use super::lists::unless;
use super::normal::{conjuncts, with_calls};
use super::{AltPlan, Demand, ITEM, Move, SELF, Test};

#[derive(Default)]
pub struct Replay {
    /// Each with the slot that has its value from the pass before.
    pub guesses: Vec<(Slot, Expr)>,
    pub tests: Vec<Test>,
}

impl Replay {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.guesses.iter().map(|guess| &guess.1).chain(self.tests.iter().map(|test| &test.expr))
    }
}

impl AltPlan<'_, '_> {
    /// Takes on a `forall` that ties each item to what is not known when the item is made.
    pub(super) fn replay_items(&mut self, test: &Test, condition: &Expr) -> Option<()> {
        let (Op::Forall, [over, body]) = condition.split()? else { return None };
        let own = self.mapped(over).filter(|_| self.may_replay(condition))?;
        let demand = unless(&own.filter, body.instantiate(std::slice::from_ref(&own.key)));
        let demand =
            with_calls(self.facts.program, &demand, &|arg| !arg.is_closed() || arg.has(&ITEM));
        let (demand, start) = (demand.normal(), self.start_of(&own.source.makers));
        self.ties(&demand, start).then_some(())?;
        let demand = self.guessed(&demand, start);
        self.demand_of_items(&own.source, Demand::Late(demand));
        self.replay.tests.push(test.clone());
        Some(())
    }

    /// Takes on an equation between a number inside a child, and a measure of more than that child.
    pub(super) fn replay_member(&mut self, test: &Test) -> Option<()> {
        let condition = self.opened(&test.expr, 0);
        let (Op::Compare(Comparison::Eq, _), sides) = condition.split()? else { return None };
        let (mut numbers, mut is_measured) = (Vec::new(), false);
        condition.visit(&mut |part| match part.split() {
            Some((Op::Int | Op::Be | Op::Le, [of, ..])) => numbers.push((part, of)),
            Some((Op::Len | Op::Count | Op::Offset, _)) => is_measured = true,
            _ => {}
        });
        let &[(number, mut node @ Expr::Op(Op::Member(_), _))] = &numbers[..] else { return None };
        while let Some((Op::Member(_), [of])) = node.split() {
            node = of;
        }
        let &Expr::Slot(slot) = node else { return None };
        let field = self.field(slot).filter(|_| is_measured && self.may_replay(&condition))?;
        self.order.moves.contains(&Move::Make(field.whole?.into())).then_some(())?;
        let (makers, start) = (field.makers.clone(), self.start_of(&field.makers));
        // A plain text is given its length in one pass.
        let is_plain = |slot: Slot| {
            let makers = self.field(slot).map_or(&[][..], |field| &field.makers);
            makers.iter().all(|&id| self.facts.plain(id, true).is_some())
        };
        let later = self.fields_in(&condition).into_iter().filter(|&other| other != slot);
        let mut later = later.filter(|&other| self.time_of(&Expr::Slot(other)) > start);
        let is_alone = sides.iter().any(|side| !side.has(number));
        (is_alone && (condition.has(&SELF) || later.any(|other| !is_plain(other)))).then_some(())?;
        let demand = condition.substitute(number, &number.substitute(node, &ITEM));
        let late = Demand::Late(demand.clone());
        makers.iter().all(|&id| self.can_push(id, &late)).then_some(())?;
        let late = Demand::Late(self.guessed(&demand, start));
        makers.iter().for_each(|&id| self.demand_of(id, late.clone()));
        self.replay.tests.push(test.clone());
        Some(())
    }

    /// A namespace is not the same at the end of the node, and what is published is not undone.
    fn may_replay(&self, condition: &Expr) -> bool {
        !self.facts.program.rule(self.alt.rule).recursive
            && self.alt.publishes.is_empty()
            && !self.opened(condition, 0).contains(&|part| matches!(part, Expr::Op(Op::Env(_), _)))
    }

    /// Whether a demand asks for a match with something later, which chance hardly ever gives.
    fn ties(&self, demand: &Expr, start: usize) -> bool {
        match demand.split() {
            Some((Op::And | Op::Or, parts) | (Op::If, [_, parts @ ..])) => {
                parts.iter().any(|part| self.ties(part, start))
            }
            Some((Op::Forall, [over, body])) => {
                self.time_of(over) <= start && self.ties(body, start)
            }
            Some((Op::Exists | Op::In | Op::Equal | Op::Is(_) | Op::Index, _))
            | Some((Op::StartsWith | Op::EndsWith | Op::Compare(Comparison::Eq, _), _)) => {
                self.time_of(demand) > start
            }
            Some((Op::Compare(op, _), sides)) if op != Comparison::Ne => {
                sides.iter().any(|side| measures(side) && self.time_of(side) > start)
            }
            _ => false,
        }
    }

    /// A demand with a guess for each largest part that is not known at `start`.
    fn guessed(&mut self, demand: &Expr, start: usize) -> Expr {
        match demand.split() {
            _ if self.time_of(demand) <= start => demand.clone(),
            _ if demand.is_closed() && !demand.has(&ITEM) => {
                let known = self.replay.guesses.iter().find(|guess| guess.1 == *demand);
                Expr::Slot(known.map(|guess| guess.0).unwrap_or_else(|| {
                    let slot = self.new_slot();
                    self.replay.guesses.push((slot, demand.clone()));
                    slot
                }))
            }
            Some((Op::Exists, [list, body])) if list.is_closed() && !list.has(&ITEM) => {
                let (list, body) = without_nodes(list, body);
                Op::Exists.of([self.guessed(&list, start), self.guessed(&body, start)])
            }
            _ => demand.map_operands(|part| self.guessed(part, start)),
        }
    }

    /// Passes advice from guesses on to the fields that it reads, which are then made apart.
    pub(super) fn advise_late(&mut self, advice: &Expr) {
        for advice in conjuncts(&self.opened(advice, 0).normal()) {
            if let Some((Op::Forall, [over, body])) = advice.split()
                && let Some(own) = self.mapped(over)
            {
                let demand = unless(&own.filter, body.instantiate(std::slice::from_ref(&own.key)));
                if self.is_ready(&own.source, &demand) {
                    self.demand_of_items(&own.source, Demand::Late(demand));
                }
                continue;
            }
            let pushed = self.last_field(&advice).and_then(|field| {
                let demand = Demand::Late(self.as_demand(&advice, field)?);
                let can_push = field.makers.iter().all(|&id| self.can_push(id, &demand));
                can_push.then(|| (field.slot, field.makers.clone(), demand))
            });
            for slot in self.fields_in(&advice) {
                let makers = self.field(slot).into_iter().flat_map(|field| field.makers.clone());
                if pushed.as_ref().is_none_or(|own| own.0 != slot) {
                    self.apart.extend(Vec::from_iter(makers));
                }
            }
            if let Some((_, makers, demand)) = pushed {
                makers.iter().for_each(|&id| self.demand_of(id, demand.clone()));
            }
            self.conditions.push((advice, true));
        }
    }
}

/// The list and the body of an `exists`, over just what the body reads of each item. A node does
/// not outlast its pass.
fn without_nodes(list: &Expr, body: &Expr) -> (Expr, Expr) {
    let is_own = |part: &Expr, depth: u16| {
        !part.has(&ITEM) && !part.is_closed() && !part.reads_local(&|index| index != depth)
    };
    let (filters, rest): (Vec<&Expr>, Vec<&Expr>) =
        body.operands_of(Op::And).into_iter().partition(|part| is_own(part, 0));
    let mut parts = Vec::new();
    let body = Expr::all(rest.into_iter().cloned()).replace(&mut |part, depth| {
        is_own(part, depth).then(|| {
            parts.push(part.instantiate(&vec![Expr::TRUE; depth.into()]));
            Op::Index.of([Expr::Local(depth), Expr::int(parts.len() as i64 - 1)])
        })
    });
    let filter = Expr::all(filters.into_iter().cloned());
    (Op::Map.of([list.clone(), filter, Expr::Op(Op::List, parts.into())]), body)
}

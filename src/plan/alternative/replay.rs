//! Conditions that tie something deep inside a child to what comes after it, such as a reference to a
//! later item, or a length in a header that covers the body.
//!
//! The node is made once, and the later values are kept as *guesses*. If a condition fails, the node is
//! made again by the same random decisions, with the guesses as advice. The fields that take that advice
//! are made *apart*, so that nothing else changes with them. The conditions are tested after each pass.

use specgen_front::ir::{Arith, Comparison, Expr, Kind, Op, Slot};

use super::fields::measures;
use super::hints::by_index;
use super::lists::{Mapped, Source, unless};
use super::prefix::{Reach, indexed};
use super::{AltPlan, BACKWARD, Demand, INDEX, ITEM, Move, SELF, Test, copy_for};
use crate::normal::{conjuncts, projected, with_calls};
use crate::policy::STRETCHY;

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
        if let Some(backward) = self.among_earlier(&demand, &own.source) {
            self.demand_of_items(&own.source, Demand::Test(unless(&BACKWARD, backward)));
        }
        let demand = self.guessed(&demand, start);
        self.demand_of_items(&own.source, Demand::Late(demand));
        self.replay.tests.push(test.clone());
        Some(())
    }

    /// Takes on a `forall` in which each item of a list gives the place or the size of one in a later list, as a directory does.
    pub(super) fn replay_entries(&mut self, test: &Test, condition: &Expr) -> Option<()> {
        let (Op::Forall, [over, body]) = condition.split()? else { return None };
        let ([from, to], body) = by_index(over, body).filter(|_| self.may_replay(condition))?;
        let body = projected(self.facts.program, &body);
        let (Comparison::Eq, late, early) = self.sides(&body)? else { return None };
        let list_of = |side| indexed(side).into_iter().find_map(|own| self.mapped(own.0));
        let (own, later) = (list_of(early)?, list_of(late)?);
        // A plain text is given its length in one pass.
        let is_plain = later.source.makers.iter().all(|&id| self.facts.is_plain(id));
        let is_placed = |part: &Expr| matches!(part, Expr::Op(Op::Offset, _));
        (late.contains(&is_placed) || measures(late) && !is_plain).then_some(())?;
        (own.list != later.list && !measures(early) && !early.contains(&is_placed)).then_some(())?;
        let each = late.replace(&mut |part, depth| (*part == INDEX).then_some(Expr::Local(depth)));
        let all = Op::Map.of([Op::Range.of([from.clone(), to]), Expr::TRUE, each]);
        let all = self.guessed(&all, self.start_of(&own.source.makers));
        let guess = Op::Index.of([all, Expr::arith(Arith::Sub, INDEX, from)]);
        let demand = Expr::compare(Comparison::Eq, early.clone(), guess);
        let demand = self.at_item(&demand, &own, Reach::SoFar)?;
        self.demand_of_items(&own.source, Demand::Late(demand));
        self.replay.tests.push(test.clone());
        Some(())
    }

    /// Takes on a condition that looks for an item of a list by an offset from an earlier list. No item can be asked for its offset.
    pub(super) fn replay_places(&mut self, test: &Test) -> Option<()> {
        let condition = self.facts.reads_offsets.then(|| self.exposed(&test.expr))?;
        let condition = &with_calls(self.facts.program, &condition, &|_| true).normal();
        let is_its_offset = |body: &Expr| {
            let mut is_compared = false;
            body.replace(&mut |part, depth| {
                let is_it = |side: &Expr| side.has(&Op::Offset.of([Expr::Local(depth)]));
                let is_equation =
                    matches!(part, Expr::Op(Op::Compare(Comparison::Eq | Comparison::Ne, _), _));
                is_compared |= is_equation && is_it(part);
                None
            });
            is_compared
        };
        let mut searched = None;
        condition.visit(&mut |part| match part.split() {
            Some((Op::Exists | Op::Forall, [over, body]))
                if over.is_closed() && is_its_offset(body) =>
            {
                searched = searched.max(Some(self.time_of(over)))
            }
            _ => {}
        });
        let searched = searched.filter(|_| self.may_replay(condition))?;
        let is_earlier =
            |part: &Expr| self.mapped(part).is_some_and(|own| self.time_of(&own.list) < searched);
        condition.contains(&is_earlier).then_some(())?;
        let first = condition.split().and_then(|own| own.1.first()).filter(|over| is_earlier(over));
        if first.and_then(|_| self.replay_items(test, condition)).is_none() {
            self.replay.tests.push(test.clone());
        }
        Some(())
    }

    /// A demand that looks for a match among items of the same repetition, with only the earlier ones to look at.
    fn among_earlier(&mut self, demand: &Expr, source: &Source) -> Option<Expr> {
        let repetition = self.last_repetition(source)?;
        let earlier = |plan: &Self, part: &Expr| {
            let is_beside = |own: &Mapped| plan.last_repetition(&own.source) == Some(repetition);
            plan.mapped(part).filter(|own| part.is_closed() && !part.has(&ITEM) && is_beside(own))
        };
        let rest = demand.replace(&mut |part, _| earlier(self, part).map(|_| Expr::TRUE));
        let is_placed = |part: &Expr| matches!(part.split(), Some((Op::Index | Op::Count, [list, ..])) if earlier(self, list).is_some());
        (self.is_ready(source, &rest) && !demand.contains(&is_placed)).then_some(())?;
        Some(demand.replace(&mut |part, _| earlier(self, part).map(|own| self.before(&own))))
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
            makers.iter().all(|&id| self.facts.is_plain(id))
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

    /// Takes on a `forall` over a list inside a child, whose numbers are held against later offsets or lengths.
    pub(super) fn replay_inside(&mut self, test: &Test) -> Option<()> {
        let condition = self.opened(&test.expr, 0);
        let (Op::Forall, [over, body]) = condition.split()? else { return None };
        // A later part can be given one length, but seldom one that passes any number.
        let is_bound = matches!(body.split(), Some((Op::Compare(op, _), _)) if !matches!(op, Comparison::Eq | Comparison::Ne));
        let field =
            self.last_field(over).filter(|field| !field.is_list && self.mapped(over).is_none())?;
        self.order.moves.contains(&Move::Make(field.whole?.into())).then_some(())?;
        let (makers, start) = (field.makers.clone(), self.start_of(&field.makers));
        let demand = condition.substitute(&Expr::Slot(field.slot), &ITEM);
        let is_measure = |part: &Expr| {
            matches!(part, Expr::Op(Op::Len | Op::Offset, _))
                && part.is_closed()
                && !part.has(&ITEM)
        };
        let rest = demand.replace(&mut |part, _| is_measure(part).then_some(Expr::TRUE));
        let is_placed = demand.contains(&|part| {
            is_measure(part)
                && self.time_of(part) > start
                && (part.has(&SELF) || matches!(part, Expr::Op(Op::Offset, _)) || is_bound)
        });
        let late = Demand::Late(demand.clone());
        let can_push = makers.iter().all(|&id| self.can_push(id, &late));
        (is_placed && self.time_of(&rest) <= start && can_push && self.may_replay(&condition))
            .then_some(())?;
        let late = Demand::Late(self.guessed(&demand, start));
        makers.iter().for_each(|&id| self.demand_of(id, late.clone()));
        self.replay.tests.push(test.clone());
        Some(())
    }

    /// Takes on a given length of the node, if a plain text in front of its last part can take up the rest.
    pub(super) fn replay_filler(&mut self, test: &Test) -> Option<()> {
        let condition = self.opened(&test.expr, 0);
        let (Comparison::Eq, own, length) = self.sides(&condition)? else { return None };
        (*own == Op::Len.of([SELF]) && self.may_replay(&condition)).then_some(())?;
        let mut parts = self.variable_parts()?;
        let is_filler = |&stage: &usize| {
            let pattern = self.facts.plain(self.body[stage], true);
            let element = self.facts.program.element(self.body[stage]);
            !matches!(element.kind, Kind::Counted { .. })
                && pattern.is_some_and(|own| own.lengths().1 >= STRETCHY.into())
        };
        let at = parts.iter().rposition(is_filler).filter(|at| at + 1 < parts.len())?;
        let stage = parts.remove(at);
        let start = self.order.begun[stage];
        (self.time_of(length) <= start && self.fields_in(length).is_empty()).then_some(())?;
        let (others, filler) = (self.length_with(&parts), Expr::Slot(self.whole_field(stage)));
        self.advise(Expr::compare(Comparison::Le, others.clone(), length.clone()));
        self.conditions.push((condition.clone(), true));
        let rest = self.guessed(&Expr::arith(Arith::Sub, length.clone(), others), start);
        self.advise_late(&Expr::compare(Comparison::Eq, Op::Len.of([filler]), rest));
        self.replay.tests.push(test.clone());
        Some(())
    }

    /// Advice on what comes before the latest number of a `forall`, which is bounded from both sides: there must be room between the bounds.
    fn room_between(&self, advice: &Expr) -> Option<Expr> {
        let (Op::Forall, [Expr::Op(Op::Range, ends), body]) = advice.split()? else { return None };
        let bounds =
            body.operands_of(Op::And).into_iter().filter_map(|part| match part.split()? {
                (Op::Compare(Comparison::Le | Comparison::Lt, _), [less, more]) => {
                    Some((less, more))
                }
                (Op::Compare(Comparison::Ge | Comparison::Gt, _), [more, less]) => {
                    Some((less, more))
                }
                _ => None,
            });
        let (least, number) = bounds.clone().max_by_key(|own| self.time_of(own.1))?;
        let (sum, most) = bounds
            .into_iter()
            .find(|own| own.0.operands_of(Op::Arith(Arith::Add)).contains(&number))?;
        let room = Expr::compare(Comparison::Le, sum.substitute(number, least), most.clone());
        let time = Some(self.time_of(&room))
            .filter(|&time| least.is_closed() && time < self.time_of(number))?;
        let (list, _) = indexed(&room).into_iter().find(|own| self.time_of(own.0) == time)?;
        let places = Op::Range.of([ends[0].clone(), Op::Count.of([list.clone()])]);
        Some(Op::Forall.of([places, room]))
    }

    /// A namespace is not the same at the end of the node, and what is published is not undone.
    pub(super) fn may_replay(&self, condition: &Expr) -> bool {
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
            _ if let Some(indexed) = of_each_item(demand) => self.guessed(&indexed, start),
            Some((Op::Exists, [list, body])) if list.is_closed() && !list.has(&ITEM) => {
                let (list, body) = without_nodes(list, body);
                Op::Exists.of([self.guessed(&list, start), self.guessed(&body, start)])
            }
            _ => demand.map_operands(|part| self.guessed(part, start)),
        }
    }

    /// Takes on all such advice of a parent. What it says of the same items is looked at together.
    pub(super) fn inherit_late(&mut self, demands: &[Demand]) {
        let mut all: Vec<Expr> = Vec::new();
        for demand in demands {
            let Demand::Late(advice) = demand else { continue };
            let advice = self.without_self(&self.on_self(advice));
            match (all.last_mut(), advice) {
                (Some(Expr::Op(Op::Forall, known)), Expr::Op(Op::Forall, own))
                    if known[0] == own[0] =>
                {
                    known[1] = Op::And.of([known[1].clone(), own[1].clone()])
                }
                (_, advice) => all.push(advice),
            }
        }
        all.iter().for_each(|advice| self.advise_late(advice));
    }

    /// Passes advice from guesses on to the fields that it reads, which are then made apart.
    fn advise_late(&mut self, advice: &Expr) {
        let advice = self.opened(advice, 0).normal();
        for advice in self.room_between(&advice).into_iter().chain(conjuncts(&advice)) {
            if let Some((Op::Forall, [over @ Expr::Op(Op::Range, _), body])) = advice.split()
                && let Some((own, demand)) = self.instances(over, body)
                && let Some(demand) = self.at_item(&demand, &own, Reach::SoFar)
            {
                self.demand_of_items(&own.source, Demand::Late(demand));
                continue;
            }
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
                if pushed.as_ref().is_none_or(|own| {
                    own.0 != slot || copy_for(std::slice::from_ref(&own.2)).is_some()
                }) {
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

/// What is read of a node at some place in a list, as the item of a list of just that. A node does not outlast its pass.
fn of_each_item(expr: &Expr) -> Option<Expr> {
    let (op @ (Op::Member(_) | Op::Content | Op::Text | Op::Offset), [node]) = expr.split()? else {
        return None;
    };
    let node = of_each_item(node).unwrap_or_else(|| node.clone());
    let (Op::Index, [list, at]) = node.split()? else { return None };
    let each = Op::Map.of([list.clone(), Expr::TRUE, op.of([Expr::Local(0)])]);
    (list.is_closed() && !list.has(&ITEM)).then(|| Op::Index.of([each, at.clone()]))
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

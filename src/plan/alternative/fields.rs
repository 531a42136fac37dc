//! The slots of an alternative that hold its children, and when each value in its frame is known.

use specgen_front::ir::{ElemId, EnvEntry, Expr, Kind, Op, Program, RuleId, Slot, Stage};

use super::{AltPlan, ITEM, Move, Query, SELF};
use crate::normal::{reads_text, with_attributes, with_calls};
use crate::numbers::interval::Interval;

/// A label, or a slot that stands for a child without one.
pub struct Field {
    pub slot: Slot,
    /// The elements that make its nodes.
    pub makers: Vec<ElemId>,
    /// The top-level element that is its one node, if there is such.
    pub whole: Option<Stage>,
    pub is_list: bool,
    pub latest: Option<Slot>,
    /// The last top-level element that it can be in.
    pub last: Stage,
}

impl AltPlan<'_, '_> {
    pub(super) fn add_labels(&mut self) {
        let (facts, program) = (self.facts, self.facts.program);
        for label in self.alt.labels.iter().filter(|label| label.read) {
            let made = label.elements.iter().copied().filter(|&id| program.is_generated(id));
            let makers: Vec<ElemId> = made.collect();
            let stage = makers.first().map(|&first| program.element(first).stage);
            let is_whole = |&stage: &Stage| facts.makers(self.body[usize::from(stage)]) == makers;
            self.fields.push(Field {
                slot: label.slot,
                whole: stage.filter(|stage| !label.list && is_whole(stage)),
                is_list: label.list,
                latest: label.latest,
                last: label.stage - 1,
                makers,
            });
        }
    }

    pub fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    pub fn field(&self, slot: Slot) -> Option<&Field> {
        self.fields.iter().find(|field| field.slot == slot)
    }

    /// A demand as it reads inside the alternative.
    pub(super) fn on_self(&self, demand: &Expr) -> Expr {
        // A function of the node hides which of its fields are read.
        let hides =
            |part: &Expr| matches!(part.split(), Some((Op::Call(_), args)) if args.contains(&ITEM));
        let opened = demand
            .contains(&hides)
            .then(|| with_calls(self.facts.program, demand, &|arg| *arg == ITEM));
        opened.as_ref().unwrap_or(demand).replace(&mut |part, _| match part.split() {
            Some((Op::Member(name), [ITEM])) => {
                let absent = Expr::Const(specgen_front::ir::Value::Excused);
                Some(self.alt.member(name).cloned().unwrap_or(absent))
            }
            _ => (*part == ITEM).then_some(SELF),
        })
    }

    /// The text of an alternative with one element is that element's.
    pub(super) fn without_self(&mut self, expr: &Expr) -> Expr {
        let is_text =
            |part: &Expr| part.split().is_some_and(|(op, of)| reads_text(op) && of[0] == SELF);
        if self.body.len() != 1 || !expr.contains(&is_text) {
            return expr.clone();
        }
        let slot = self.whole_field(0);
        fn rewrite(expr: &Expr, slot: Slot) -> Expr {
            let is_text = expr.split().is_some_and(|(op, _)| reads_text(op));
            expr.map_operands(|part| {
                if is_text && *part == SELF { Expr::Slot(slot) } else { rewrite(part, slot) }
            })
        }
        rewrite(expr, slot)
    }

    /// Whether a top-level element's node can go into a slot of its own, since no list takes it.
    pub(super) fn may_have_field(&self, stage: usize) -> bool {
        let makers = self.facts.makers(self.body[stage]);
        let shares = |field: &&Field| field.makers.iter().any(|id| makers.contains(id));
        self.fields.iter().filter(shares).all(|field| field.whole.is_some())
    }

    /// The slot of a top-level element, which gets one if it has none.
    pub(super) fn whole_field(&mut self, stage: usize) -> Slot {
        let (whole, last) = (Some(stage as Stage), stage as Stage);
        if let Some(field) = self.fields.iter().find(|field| field.whole == whole) {
            return field.slot;
        }
        let (slot, makers) = (self.new_slot(), self.facts.makers(self.body[stage]));
        self.fields.push(Field { slot, makers, whole, is_list: false, latest: None, last });
        slot
    }

    /// `expr` with the attributes written out that are not known at `time`.
    pub fn opened(&self, expr: &Expr, time: usize) -> Expr {
        with_attributes(expr, &|index| {
            let index = usize::from(index);
            (self.let_times[index] > time).then(|| &self.lets[index])
        })
    }

    /// How many moves must be done before `expr` can be evaluated, to the value that the spec means.
    pub fn time_of(&self, expr: &Expr) -> usize {
        match (expr, expr.split()) {
            (&SELF, _) => self.order.moves.len(),
            (Expr::Slot(slot), _) => {
                self.field(*slot).map_or(0, |field| self.order.done[usize::from(field.last)])
            }
            (Expr::Let(index), _) => self.let_times[usize::from(*index)],
            (_, Some((Op::Env(entry), [view]))) => self.order.first[self.settled(entry, view)],
            (_, Some((Op::Offset, [SELF]))) if self.facts.program.lexer.is_none() => 0,
            (_, Some((Op::Descendants(rule), [SELF]))) => self.time_of_descendants(rule),
            (_, Some((_, operands))) => {
                operands.iter().map(|part| self.time_of(part)).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// Whether all that `expr` reads is there at `time`, though a namespace may still change. So is
    /// the node itself, for a field that is patched in at its end.
    pub fn is_known_at(&self, expr: &Expr, time: usize) -> bool {
        let is_whole = self.order.moves[time..].iter().all(|next| matches!(next, Move::Patch(_)));
        match expr.split() {
            None if *expr == SELF => is_whole,
            Some((Op::Env(_), _)) => true,
            Some((Op::Offset | Op::Descendants(_), [SELF])) | None => self.time_of(expr) <= time,
            Some((_, operands)) => operands.iter().all(|operand| self.is_known_at(operand, time)),
        }
    }

    /// The other fields of its top-level element that are final when an element inside that is begun:
    /// they come before it, or are in other branches.
    pub fn settled_before(&self, id: ElemId) -> Vec<Slot> {
        let program = self.facts.program;
        let around = Vec::from_iter(program.ancestry(id));
        let repeats = |&own: &ElemId| {
            let kind = &program.element(own).kind;
            kind.item().is_some() && !matches!(kind, Kind::Repeat { max: 1, .. })
        };
        let is_past = |&maker: &ElemId| {
            let fork = program.ancestry(maker).find(|own| around.contains(own));
            match fork
                .filter(|&fork| fork != maker && fork != id)
                .map(|own| &program.element(own).kind)
            {
                Some(Kind::Seq(parts)) => {
                    let at = |inner| parts.iter().position(|&part| program.is_inside(inner, part));
                    at(maker) < at(id)
                }
                kind => matches!(kind, Some(Kind::Choice(_))),
            }
        };
        let stage = program.element(id).stage;
        let is_settled = |field: &&Field| {
            field.last == stage
                && field.whole.is_none()
                && !field.is_list
                && field.makers.iter().all(is_past)
        };
        let fields = self.fields.iter().filter(|_| !around.iter().any(repeats));
        fields.filter(is_settled).map(|field| field.slot).collect()
    }

    /// The conditions of which the field in `slot` is the last one to be read, after some that are `settled`.
    pub fn closed_by(&self, slot: Slot, settled: &[Slot], start: usize) -> Vec<(Expr, bool)> {
        let node = Expr::Slot(slot);
        let is_closed = |condition: &Expr| {
            let others = condition.substitute(&node, &Expr::TRUE);
            self.time_of(&others) > start && self.time_of(&without(&others, settled)) <= start
        };
        let is_there = Op::Present.of([node.clone()]);
        let tests = self.conditions.iter().filter(|own| !own.1 && !settled.is_empty());
        let opened = tests.map(|own| self.opened(&own.0, start));
        let closed = opened.filter(|own| own.has(&node) && is_closed(own));
        closed.map(|own| (own.substitute(&is_there, &Expr::TRUE), false)).collect()
    }

    /// The conditions that are decided once a branch of a choice is taken, since that tells which
    /// of the fields in the choice are present.
    pub fn guards(&self, choice: ElemId, branch: ElemId) -> Vec<Expr> {
        fn is_sure(program: &Program, id: ElemId, maker: ElemId) -> bool {
            let kind = &program.element(id).kind;
            id == maker
                || matches!(kind, Kind::Seq(_) | Kind::Group(_))
                    && kind.children().into_iter().any(|part| is_sure(program, part, maker))
        }
        let program = self.facts.program;
        let is_inside = |field: &Field| {
            !field.is_list && field.makers.iter().any(|own| program.within(choice).contains(own))
        };
        if !self.fields.iter().any(is_inside) {
            return Vec::new();
        }
        let start = self.start_of(&[choice]);
        let presence = |part: &Expr| {
            let (Op::Present, &[Expr::Slot(slot)]) = part.split()? else { return None };
            let makers = &self.field(slot).filter(|field| !field.is_list)?.makers;
            let is_in = |id| move |maker: &ElemId| program.within(id).contains(maker);
            if makers.iter().any(|&maker| is_sure(program, branch, maker)) {
                return Some(Expr::TRUE);
            }
            (makers.iter().all(is_in(choice)) && !makers.iter().any(is_in(branch)))
                .then_some(Expr::FALSE)
        };
        let guard = |(condition, _): &(Expr, bool)| {
            let opened = self.opened(condition, start);
            let guard = opened.replace(&mut |part, _| presence(part));
            (self.time_of(&opened) > start && self.time_of(&guard) <= start).then_some(guard)
        };
        self.conditions.iter().filter(|own| !own.1).filter_map(guard).collect()
    }

    /// Whether the last descendants that may be collected have just been made.
    pub fn ends_descendants(&self, time: usize) -> bool {
        let made = self.order.done.iter().position(|&done| done == time);
        made.is_some_and(|stage| self.facts.holds_collected(self.body[stage]))
    }

    fn time_of_descendants(&self, rule: RuleId) -> usize {
        let last = self.body.iter().rposition(|&id| self.facts.has(id, Query::Of(rule)));
        last.map_or(0, |stage| self.order.done[stage])
    }

    /// The stage whose environment a view shows.
    pub(super) fn stage_of_view(&self, view: &Expr) -> usize {
        let own = self.alt.views.iter().find(|own| *view == Expr::Slot(own.1));
        own.map_or(self.body.len(), |own| own.0.into())
    }

    /// The stage from which a view's entry is as the view shows it.
    fn settled(&self, entry: u16, view: &Expr) -> usize {
        let entry = match self.facts.program.env.get(usize::from(entry)) {
            Some(EnvEntry::Names { .. }) => entry,
            Some(EnvEntry::Whole) => entry - 1,
            _ => return 0,
        };
        let is_inner = self.alt.inner.is_some_and(|slot| *view == Expr::Slot(slot));
        let sees_children = is_inner || !self.alt.scoped.contains(&entry);
        let changes = |&stage: &usize| {
            self.alt
                .declares
                .iter()
                .any(|own| own.entry == entry && usize::from(own.stage) == stage)
                || sees_children && self.facts.has(self.body[stage], Query::Declares(entry))
        };
        (0..self.stage_of_view(view)).rev().find(changes).map_or(0, |stage| stage + 1)
    }

    /// The fields that `expr` reads, directly or through attributes.
    pub fn fields_in(&self, expr: &Expr) -> Vec<Slot> {
        let (mut found, mut seen, mut pending) =
            (Vec::new(), vec![false; self.lets.len()], vec![expr]);
        while let Some(expr) = pending.pop() {
            expr.visit(&mut |part| match *part {
                Expr::Slot(slot) if !found.contains(&slot) => {
                    let own =
                        self.fields.iter().find(|own| own.slot == slot || own.latest == Some(slot));
                    found.extend(own.map(|field| field.slot));
                }
                Expr::Let(index) if !std::mem::replace(&mut seen[usize::from(index)], true) => {
                    pending.push(&self.lets[usize::from(index)])
                }
                _ => {}
            });
        }
        found
    }
}

/// An expression with a constant for each of these slots, to tell when the rest of it is known.
pub fn without(expr: &Expr, slots: &[Slot]) -> Expr {
    expr.replace(&mut |part, _| {
        matches!(part, Expr::Slot(slot) if slots.contains(slot)).then_some(Expr::TRUE)
    })
}

pub fn measures(expr: &Expr) -> bool {
    expr.contains(&|part| matches!(part, Expr::Op(Op::Len | Op::Count, _)))
}

impl AltPlan<'_, '_> {
    pub fn range(&self, number: &Expr) -> Interval {
        self.range_of_item(number, &[])
    }

    /// The same for an attribute of a child, in each alternative of its rule.
    pub(super) fn ranges_by_alternative(&self, attribute: &Expr) -> Option<Vec<Interval>> {
        let (Op::Member(name), &[Expr::Slot(slot)]) = attribute.split()? else { return None };
        let program = self.facts.program;
        let rule = program.element(*self.field(slot)?.makers.first()?).kind.rule()?;
        let alts = program.rule(rule).alts.iter().map(|&alt| program.alt(alt));
        let range = |alt| Some(self.facts.range(alt, alt.member(name)?, []));
        alts.filter(|alt| self.facts.is_made(alt.body)).map(range).collect()
    }

    /// Whether a demand compares a number of its node that cannot be negative.
    pub fn is_on_natural(&self, demand: &Expr, makers: &[ElemId]) -> bool {
        matches!(demand.split(), Some((Op::Compare(..), [own, _]))
            if own.has(&super::ITEM) && self.range_of_item(own, makers).low >= 0)
    }

    /// The range where `ITEM` is the node of one of these elements.
    pub(super) fn range_of_item(&self, number: &Expr, makers: &[ElemId]) -> Interval {
        let single = self.fields.iter().filter(|field| field.whole.is_some());
        let nodes = single.map(|field| (Expr::Slot(field.slot), field.makers.clone()));
        self.facts.range(self.alt, number, nodes.chain([(super::ITEM, makers.to_vec())]))
    }
}

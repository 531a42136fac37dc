//! What is wrong with a draft, by the reference evaluator, and how far it is from being right.

use std::sync::Arc;

use super::{Search, is_field};
use crate::eval::Frame;
use crate::generate::policy::HUGE_GOAL_PART;
use crate::ir::{ConstraintId, Expr, Kind, Limit, NONE, Op, SELF_SLOT, Value};
use crate::syntax::Span;
use crate::tree::{Draft, Goal, NodeId, NodeKind};

/// Only so many faults are measured.
const MOST_MEASURED: usize = 200;

pub struct Judged<'p> {
    pub draft: Arc<Draft>,
    pub faults: Vec<Fault<'p>>,
    /// The violations that are meant to be there.
    pub waived: Vec<Fault<'p>>,
    pub distance: u64,
}

/// A condition that fails at a piece and, under an outer `forall`, at an element.
#[derive(Clone, Copy)]
pub struct Fault<'p> {
    pub piece: u32,
    pub frame: Frame<'p>,
    /// Of a count: the number that the list should have.
    pub condition: &'p Expr,
    pub element: Option<Value>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Constraint(ConstraintId),
    Preference(Span),
    Guard,
    /// The computed count of this piece.
    Count(u32),
    Goal,
}

/// Two for being a fault, and one more for each doubling of its gap, in 256ths. A checksum that is
/// off by billions would otherwise hide all others.
fn weight(gap: u64) -> u64 {
    let (gap, bits) = (u128::from(gap.max(1)), gap.max(1).ilog2());
    (u64::from(bits + 2) << 16) + ((gap << 16 >> bits) & 0xffff) as u64
}

impl<'p> Search<'p> {
    /// None if evaluating it hits a limit.
    pub fn judge(&mut self, draft: Draft) -> Option<Judged<'p>> {
        let machine = &mut self.machine;
        machine.reset();
        // A recursion that has run away is better stopped long before memory is short.
        (machine.optimistic, machine.max_bytes) = (true, (128 << 20) + 400 * draft.pieces.len());
        machine.max_range = HUGE_GOAL_PART + draft.input().len() as u64;
        draft.load(self.program, &mut machine.tree, machine.first_env);
        let (faults, waived) = self.faults(&draft);
        let mut distance = weight(1) * faults.len().saturating_sub(MOST_MEASURED) as u64;
        for fault in faults.iter().take(MOST_MEASURED) {
            distance += weight(self.gap(&draft, fault));
        }
        // The steps in functions are not repeatable, and the nodes of a typed language call many.
        let each = if self.program.rule(self.program.root).has_operands { 4 } else { 1 };
        self.work += 2 + each * draft.pieces.len() as u64 / 2 + self.machine.repeatable_steps / 4;
        let is_large = draft.input().len() as u64 > self.program.limits.size();
        if let Some(limit) = self.machine.limit.or(is_large.then_some(Limit::Size)) {
            self.limit = Some(limit);
            return None;
        }
        self.obstacles.note(&draft, faults.iter().map(|fault| fault.cause));
        Some(Judged { draft: Arc::new(draft), faults, waived, distance })
    }

    /// That of a rule's piece, if it has one.
    pub(super) fn frame_at(&self, piece: u32) -> Option<Frame<'p>> {
        match self.machine.tree.node(NodeId(piece)).kind {
            NodeKind::Rule { alt, slots } if slots != NONE => Some(self.machine.frame(alt, slots)),
            _ => None,
        }
    }

    fn is_waived(&self, draft: &Draft, piece: u32, constraint: ConstraintId) -> bool {
        self.terms.waived.contains(&constraint)
            || matches!(draft.piece(piece).goal, Some(Goal::Twin(twin)) if self.twins[twin as usize].waived.contains(&constraint))
    }

    fn preferences(&self, frame: Frame<'p>) -> &'p [Expr] {
        if self.terms.tolerated.binary_search(&frame.id).is_ok() { &[] } else { &frame.alt.prefers }
    }

    fn goal_at(&self, draft: &Draft, piece: u32) -> Option<&'p Expr> {
        let Goal::Twin(twin) = draft.piece(piece).goal? else { return None };
        Some(&self.twins[twin as usize].condition)
    }

    /// All that must hold at a piece, and whether each must be true outright.
    pub(super) fn conditions_at(
        &self,
        draft: &Draft,
        piece: u32,
        frame: Frame<'p>,
    ) -> Vec<(&'p Expr, bool)> {
        let requires = frame.alt.requires.iter();
        let requires = requires.filter(|own| !self.is_waived(draft, piece, own.constraint));
        let own = (requires.map(|require| &require.expr))
            .chain(self.preferences(frame))
            .chain(frame.alt.guards.iter().map(|guard| &guard.1));
        let goal = self.goal_at(draft, piece).map(|goal| (goal, true));
        own.map(|expr| (expr, false)).chain(goal).collect()
    }

    /// Those that count, and those that are waived.
    fn faults(&mut self, draft: &Draft) -> (Vec<Fault<'p>>, Vec<Fault<'p>>) {
        let (program, findings) = (self.program, self.machine.evaluate(NodeId(0)));
        let (mut faults, mut waived) = (Vec::new(), Vec::new());
        let fault = |piece, frame, condition, cause| Fault {
            piece,
            frame,
            condition,
            element: None,
            cause,
        };
        for instance in &findings.violations {
            let (piece, element) = (instance.node.0, instance.element);
            let Some(frame) = self.frame_at(piece) else { continue };
            let whole = &frame.alt.requires[instance.require].run;
            // A text leads back to no node, but the list that it is from does.
            let (condition, element) = match (whole.split(), element) {
                (_, None | Some(Value::Text(_))) => (whole, None),
                (Some((Op::Forall, [_, body])), _) => (body, element),
                _ => (whole, None),
            };
            let own = fault(piece, frame, condition, Cause::Constraint(instance.constraint));
            let is_waived = self.is_waived(draft, piece, instance.constraint);
            if is_waived { &mut waived } else { &mut faults }.push(Fault { element, ..own });
        }
        for &NodeId(piece) in &findings.disliked {
            let Some(frame) = self.frame_at(piece) else { continue };
            for (prefer, &span) in self.preferences(frame).iter().zip(&frame.alt.prefer_spans) {
                if self.machine.run(prefer, frame).fails() {
                    faults.push(fault(piece, frame, prefer, Cause::Preference(span)));
                }
            }
        }
        for piece in 0..draft.pieces.len() as u32 {
            let goal = self.goal_at(draft, piece);
            let is_due = findings.broken || goal.is_some();
            let Some(frame) = is_due.then(|| self.frame_at(piece)).flatten() else { continue };
            for (_, guard) in &frame.alt.guards {
                if self.machine.run(guard, frame).fails() {
                    faults.push(fault(piece, frame, guard, Cause::Guard));
                }
            }
            let missed = goal.filter(|goal| self.machine.run(goal, frame) != Value::TRUE);
            faults.extend(missed.map(|goal| fault(piece, frame, goal, Cause::Goal)));
        }
        // A goal of one item too few or too many is meant to be miscounted.
        for &NodeId(list) in
            findings.miscounted.iter().filter(|own| draft.piece(own.0).goal.is_none())
        {
            let owner = draft.ancestry(list).find(|&own| draft.alt(own).is_some()).unwrap_or(0);
            if let Kind::Counted { count, .. } = &program.element(draft.piece(list).element).kind
                && let NodeKind::Rule { alt, slots } = self.machine.tree.node(NodeId(owner)).kind
            {
                faults.push(fault(
                    owner,
                    self.machine.frame(alt, slots),
                    count,
                    Cause::Count(list),
                ));
            }
        }
        (faults, waived)
    }

    fn gap(&mut self, draft: &Draft, fault: &Fault<'p>) -> u64 {
        let Fault { frame, condition, element, .. } = *fault;
        match fault.cause {
            Cause::Count(list) => match self.machine.run(condition, frame) {
                Value::Int(count) => count.abs_diff(draft.count(list).unwrap_or(0).into()),
                _ => u64::MAX,
            },
            _ => self.machine.graded_distance(condition, frame, element.as_slice()),
        }
    }

    /// The pieces that a failing condition names or, if it names none, its own.
    pub(super) fn pieces_read(&self, fault: &Fault<'p>) -> Vec<u32> {
        let (machine, frame) = (&self.machine, fault.frame);
        let slots = frame.alt.slots_read(fault.condition).into_iter();
        let slots = slots.filter(|&slot| slot != SELF_SLOT && frame.base != NONE);
        let values = slots.map(|slot| &machine.tree.slots[frame.slot(slot)]).chain(&fault.element);
        let items = values.flat_map(|value| match value {
            Value::List(list) => machine.heap.items(*list),
            value => std::slice::from_ref(value),
        });
        let piece = |value: &Value| if let Value::Node(node) = value { Some(node.0) } else { None };
        let pieces = Vec::from_iter(items.filter_map(piece));
        if pieces.is_empty() { vec![fault.piece] } else { pieces }
    }

    /// By piece: it is a field in what some fault reads, and is not what a waived violation names.
    pub(super) fn suspect_fields(&self, judged: &Judged<'p>) -> Vec<bool> {
        let Judged { draft, faults, .. } = judged;
        let mut read =
            Vec::from_iter(faults.iter().take(MOST_MEASURED).flat_map(|own| self.pieces_read(own)));
        read.sort_unstable();
        read.dedup_by(|inner, outer| draft.extent(*outer).contains(inner));
        let mut fields = vec![false; draft.pieces.len()];
        for piece in read.into_iter().flat_map(|piece| draft.extent(piece)) {
            fields[piece as usize] = is_field(draft, piece);
        }
        let goals = (0..).zip(&draft.pieces).filter(|own| own.1.goal.is_some()).map(|own| own.0);
        let kept = self.kept_fields(judged).into_iter().chain(goals);
        kept.flat_map(|own| draft.ancestry(own)).for_each(|own| fields[own as usize] = false);
        fields
    }

    /// Those that a waived violation names. A twin has that among its tests.
    pub(super) fn kept_fields(&self, Judged { draft, waived, .. }: &Judged<'p>) -> Vec<u32> {
        let meant = waived.iter().filter(|own| draft.piece(own.piece).goal.is_none());
        meant.flat_map(|own| self.pieces_read(own)).filter(|&own| is_field(draft, own)).collect()
    }
}

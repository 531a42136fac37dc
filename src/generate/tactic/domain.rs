//! Tells each child what its node's conditions allow it, given the children before it: sets of
//! numbers, texts to pick from, and demands on its attributes.

use crate::generate::budget::Task;
use crate::generate::context::{Context, Layer};
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::policy::{BLIND_PICK, LARGEST_GOAL_PART, MODEST_COUNT, SMALL_SIZES};
use crate::generate::run::{Run, Tactic};
use crate::ir::{ElemId, Measure, NONE, Target, Value};
use crate::plan::{FIRST_HOLE, Request};
use crate::smt::IntSet;

#[derive(Default)]
pub struct Domain;

impl<'p> Tactic<'p> for Domain {
    fn demand(&self, run: &mut Run<'_, 'p>, id: ElemId, task: Task, demands: &mut Demands<'p>) {
        let cx = &mut *run.cx;
        let frame = cx.top().open.frame;
        if frame.base == NONE {
            return;
        }
        cx.machine.forget_attributes(frame);
        demands.crowd = cx.top().crowd;
        for index in cx.top().layers() {
            if let Some(layer) = cx.top().layer(index).filter(|_| !cx.top().relaxed) {
                bounds(cx, layer, id, index > 0 && !layer.binding, demands);
            }
        }
        let (label, active) = (cx.program.element(id).label, cx.top());
        // A field that follows its data needs no limit of its own.
        let follows = active.reopened && active.child_plans(label).any(|child| child.derived);
        let child =
            label.and_then(|label| active.plan.children.get(label as usize)).filter(|_| !follows);
        let sizes = child.map_or(&[][..], |child| &child.sizes);
        // What else is asked of it may need more. Its sizes may be factors, so all are small or none.
        let chance = if demands.conditions.is_empty() { SMALL_SIZES.0 } else { SMALL_SIZES.1 };
        // A length that could follow its data is made first only to show its rarer forms.
        let is_small = child.is_some_and(|child| !sizes.is_empty() && !child.derived)
            && !task.has_goal
            && cx.random.percent(chance);
        for (target, request) in sizes {
            keep_modest(cx, id, (target, request.as_ref()), (task, is_small), demands);
        }
    }
}

/// `is_branch` says that the layer is one side of an `or`.
fn bounds<'p>(
    cx: &mut Context<'p>,
    layer: Layer<'p>,
    id: ElemId,
    is_branch: bool,
    demands: &mut Demands<'p>,
) {
    let (frame, crowd, element) = (cx.top().open.frame, cx.top().crowd, cx.program.element(id));
    let is_single = |&label: &u16| !frame.alt.labels[label as usize].list;
    let child =
        element.label.filter(is_single).and_then(|label| layer.plan.children.get(label as usize));
    let is_all = !layer.plan.own.is_empty()
        && frame.alt.stages == 1
        && cx.program.makers(cx.program.body(frame.id)[0]).contains(&id);
    let is_typed = child.is_some_and(|child| child.typed) && !cx.route.inside;
    cx.fill_holes(layer.values);
    for bound in child
        .into_iter()
        .flat_map(|child| &child.bounds)
        .chain(layer.plan.own.iter().filter(|_| is_all))
    {
        if is_typed && bound.domain.scans_names() && cx.random.percent(BLIND_PICK) {
            continue;
        }
        let known = demands.wants.len();
        cx.want(bound, frame, crowd, demands);
        demands.wants[known..]
            .iter_mut()
            .for_each(|want| want.is_optional |= is_branch && !bound.relative);
    }
    // The count of a label that stands in this repetition.
    for child in layer.plan.children.iter().filter(|_| element.kind.item().is_some()) {
        let Some((_, fixed)) = child.counted.filter(|counted| counted.0 == id) else { continue };
        for bound in child.bounds.iter().filter(|bound| bound.target.measure == Measure::Count) {
            if let Some(Allowed::Ints(set)) = cx.allowed(&bound.domain, frame) {
                demands.wants.push(Want::on(
                    &bound.target,
                    Allowed::Ints(set.moved(false, &-dashu_int::IBig::from(fixed))),
                ));
            }
        }
    }
    let is_call = element.kind.rule().is_some() && !element.bare;
    for asked in child.into_iter().flat_map(|child| &child.requests).filter(|_| is_call) {
        demands.conditions.extend(cx.asked(asked, layer, frame));
    }
}

/// Narrows a number that sets a later size to what the budget of the node has room for.
fn keep_modest<'p>(
    cx: &mut Context<'p>,
    id: ElemId,
    (target, request): (&'p Target, Option<&Request>),
    (task, is_small): (Task, bool),
    demands: &mut Demands<'p>,
) {
    let (restarts, label) = (cx.settings.restarts, cx.program.element(id).label);
    let active = cx.top();
    let sizes: usize = active.plan.children.iter().map(|child| child.sizes.len()).sum();
    let (frame, room) = (active.open.frame, active.room.max(task.bytes));
    let unit = label.map_or(1, |label| active.plan.children[label as usize].unit.max(1));
    // There may be fewer items to be had than there is room for.
    let halvings = u64::from(2 * active.failures.max(restarts).min(4));
    let halvings = if halvings > 0 { cx.random.below(halvings + 1) } else { 0 };
    let fitting = (2 * room / unit).max(MODEST_COUNT);
    let most = (if sizes > 1 { room.isqrt() } else { room }.min(fitting) >> halvings).max(4);
    if let Some(request) = request {
        let most = if is_small {
            most
        } else if cx.route.inside && cx.random.percent(30) {
            cx.settings.largest_part.min(LARGEST_GOAL_PART)
        } else {
            4 * most + if sizes > 1 && cx.random.percent(SMALL_SIZES.0) { 0 } else { 1100 }
        };
        cx.machine.holes[FIRST_HOLE as usize] = Value::Int(most as i64);
        // A goal may be about this very number.
        let is_unbounded = task.has_goal && cx.random.percent(20)
            || cx.route.inside && cx.settings.largest_part == u64::MAX && cx.random.percent(50);
        return demands
            .conditions
            .extend(cx.demand(request, frame, false, None).filter(|_| !is_unbounded));
    } else if target.measure == Measure::Decoded {
        return;
    }
    let same = demands
        .wants
        .iter()
        .filter(|want| want.measure == target.measure && want.path[..] == target.path);
    let range =
        if target.path.is_empty() { cx.plan.range(id, target.measure).0 } else { IntSet::all() };
    let allowed = same
        .filter_map(|want| want.allowed.ints())
        .fold(range.intersect(&IntSet::counts(0, u64::MAX)), |a, b| a.intersect(b));
    demands.wants.push(Want::on(target, Allowed::Ints(allowed.preferring_up_to(most))));
}

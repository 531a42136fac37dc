//! Lists that are written as a recursion which passes a state along, such as instructions with
//! their operand stack. Once the size budget is spent, each item must bring that state nearer to one
//! in which the recursion may end.

use smallvec::SmallVec;

use crate::generate::context::{Context, Layer};
use crate::generate::policy::SIDEWAYS;
use crate::generate::run::{Run, Scrutiny, Tactic};
use crate::ir::{ElemId, Expr, FIRST_PARAM, Kind, Value};

#[derive(Default)]
pub struct Recursion;

impl<'p> Tactic<'p> for Recursion {
    #[inline]
    fn scrutiny(&self, cx: &Context<'p>, id: ElemId) -> Scrutiny {
        if tail_after(cx, cx.level(), id).is_some() { Scrutiny::Tested } else { Scrutiny::None }
    }

    fn accepts(&self, run: &mut Run<'_, 'p>, level: usize, value: Value) -> bool {
        let cx = &mut *run.cx;
        let Some((tail, args)) = tail_after(cx, level, cx.stack[level].element)
            .filter(|_| matches!(value, Value::Node(_)))
        else {
            return true;
        };
        let open = cx.stack[level].open;
        let before: SmallVec<[Value; 4]> =
            cx.machine.tree.slots[open.frame.slot(FIRST_PARAM)..][..args.len()].into();
        let after: SmallVec<[Value; 4]> =
            args.iter().map(|arg| cx.machine.compute(&open, arg)).collect();
        let [before, after] = [before, after].map(|args| distance_from_end(cx, level, tail, &args));
        after < before
            || after == 0
            || cx.random.percent(if after == before { SIDEWAYS } else { SIDEWAYS / 3 })
    }
}

/// The call with which the node at `level` recurs, and its arguments, if `id` is the last child that
/// they read and the size budget is spent.
#[inline]
fn tail_after<'p>(cx: &Context<'p>, level: usize, id: ElemId) -> Option<(ElemId, &'p [Expr])> {
    let (active, program) = (&cx.stack[level], cx.program);
    let (tail, stage) = active.plan.recursion?;
    let Kind::Call(_, args) = &program.element(tail).kind else { return None };
    let is_spent = active.room <= 2 * program.element(active.open.frame.alt.body).drawn.min;
    (is_spent
        && !active.relaxed
        && !active.reopened
        && program.element(id).stage + 1 == stage
        && program.element(id).label.is_some())
    .then_some((tail, args))
}

/// How far the smallest alternative would be from meeting all that is asked of it, with these arguments.
fn distance_from_end(cx: &mut Context<'_>, level: usize, tail: ElemId, args: &[Value]) -> u64 {
    let (frame, label) = (cx.stack[level].open.frame, cx.program.element(tail).label);
    let choices = cx.plan.choices(frame.alt.rule);
    let end = choices.picks[choices.menu.smallest].alt;
    let mut layers = vec![Layer::own(cx.plan.alt(end))];
    for layer in cx.stack[level]
        .layers()
        .filter_map(|index| cx.stack[level].layer(index))
        .collect::<Vec<_>>()
    {
        for asked in label
            .and_then(|label| layer.plan.children.get(label as usize))
            .into_iter()
            .flat_map(|child| &child.requests)
        {
            let demand = cx.asked(asked, layer, frame);
            layers.extend(demand.map(|demand| Layer {
                values: demand.values,
                ..Layer::own(cx.plan.meeting(demand.id, end))
            }));
        }
    }
    let slots = cx.machine.tree.slots.len();
    let ending = cx.machine.new_frame(
        end,
        if cx.program.alt(end).rule == frame.alt.rule { args } else { &[] },
        0,
    );
    let distance = layers.iter().fold(0u64, |sum, layer| {
        cx.fill_holes(layer.values);
        layer.plan.opening.iter().fold(sum, |sum, test| {
            sum.saturating_add(cx.machine.graded_distance(&test.expr, ending, &[]))
        })
    });
    cx.machine.tree.slots.truncate(slots);
    distance
}

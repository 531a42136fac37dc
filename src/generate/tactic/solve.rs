//! Fields that arithmetic ties together too tightly to go from left to right. z3 solves them once,
//! from the grammar alone, and a walk stretches its few models into many.

use crate::generate::context::Context;
use crate::generate::demand::{Allowed, Want};
use crate::generate::failure::Outcome;
use crate::generate::run::{Attempt, Run, Tactic};
use crate::plan::Solved;
use crate::smt::IntSet;

#[derive(Default)]
pub struct Solve;

impl<'p> Tactic<'p> for Solve {
    #[inline]
    fn begin(&self, run: &mut Run<'_, 'p>, attempt: Attempt) -> Outcome<()> {
        let is_due =
            attempt.number > 1 || run.cx.top().plan.narrow || !run.cx.settings.engines.construction;
        for (sampler, fields) in
            is_due.then(|| solved(run.cx)).flatten().into_iter().flat_map(|solved| &solved.clusters)
        {
            let values = sampler.sample(&mut run.cx.random, &mut run.cx.effort.searched);
            for (value, (path, measure)) in values
                .into_iter()
                .flatten()
                .zip(fields)
                .filter_map(|pair| Some((pair.0, pair.1.as_ref()?)))
            {
                run.pass_on(&Want {
                    path: path[..].into(),
                    ..Want::own(*measure, Allowed::Ints(IntSet::one(value)))
                });
            }
        }
        Ok(())
    }

    fn would_retry(&self, cx: &Context<'p>) -> bool {
        solved(cx).is_some()
    }
}

/// The solutions for the top node, if nothing is asked of it that they leave out.
fn solved<'p>(cx: &Context<'p>) -> Option<&'p Solved> {
    let active = cx.stack.last()?;
    let is_alone = active.wants.is_empty() && active.more.iter().all(|layer| !layer.binding);
    let is_open = active.plan.coupled
        && !active.plan.typed
        && cx.settings.engines.solver
        && cx.may_retry()
        && is_alone;
    is_open.then(|| cx.plan.solved(active.open.frame.id, active.plan))?
}

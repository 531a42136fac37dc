//! Chooses the side of an `or`, an `implies` or an `if` before the children are made, and makes it a
//! demand. Otherwise the side that is easiest to meet by chance always wins.

use crate::generate::context::Layer;
use crate::generate::failure::Outcome;
use crate::generate::policy::{FORK, SHORTCUT};
use crate::generate::run::{Attempt, Run, Tactic};

#[derive(Default)]
pub struct Branch;

impl<'p> Tactic<'p> for Branch {
    #[inline]
    fn begin(&self, run: &mut Run<'_, 'p>, attempt: Attempt) -> Outcome<()> {
        let (cx, mut index) = (&mut *run.cx, 0);
        // A branch may have branches of its own.
        while let Some(layer) = cx.top().layer(index) {
            for branches in &layer.plan.forks {
                let (frame, first) = (cx.top().open.frame, cx.random.index(branches.len()));
                let chance = if attempt.number == 0 { FORK.0 } else { FORK.1 };
                if !cx.random.percent(if branches.len() == 1 { SHORTCUT } else { chance }) {
                    continue;
                }
                let mut sides = branches[first..]
                    .iter()
                    .chain(&branches[..first])
                    .map(|plan| Layer { plan, binding: false, ..layer });
                let open = sides.find(|&side| cx.passes(&side.plan.opening, side, frame));
                cx.top().more.extend(open);
            }
            index += 1;
        }
        Ok(())
    }
}

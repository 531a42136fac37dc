//! The last resort: local search on a finished subtree. A move regenerates one node that a failing
//! condition reads, under the demand that the condition makes of it now that all else is known, and
//! is kept if the tree comes no further from the truth. Where moves of one node do not help, the
//! fields are solved for together.

mod balance;
mod culprit;
mod faults;
mod formula;
mod moves;
mod snapshot;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::generate::budget::Task;
use crate::generate::context::Layer;
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{
    DIRECTED, EARNED_WORK, FOLLOWING_ROUNDS, FORWARD_NODES, FORWARD_REFERENCE, IDLE_ROUNDS,
    MOVES_BEFORE_SOLVING, NESTED_REPAIRS, REPAIR_ROUNDS,
};
use crate::generate::run::{Run, Tactic};
use crate::ir::ElemId;
use crate::smt::{Formula, Sampler};
use crate::tree::{Edge, NodeId};
use faults::{Faults, Subtree};
use snapshot::Snapshot;

#[derive(Default)]
pub struct Repair {
    /// z3's answers, by formula. They depend on nothing else, so keeping them changes no output.
    samplers: RefCell<FxHashMap<Formula, Sampler>>,
    /// How many repairs are under way. A move makes a node again, which may be mended in its turn.
    depth: std::cell::Cell<u32>,
}

impl<'p> Tactic<'p> for Repair {
    fn mend(
        &self,
        run: &mut Run<'_, 'p>,
        root: NodeId,
        demands: &[Layer<'p>],
    ) -> Option<Outcome<u32>> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let is_allowed = depth < NESTED_REPAIRS.0 || depth < NESTED_REPAIRS.1 && run.cx.may_retry();
        // Only a goal is a reason for a move to make far more than there is.
        let largest = run.cx.settings.largest_part;
        if run.cx.route.aim.is_none() {
            run.cx.settings.largest_part = largest.min(run.cx.patience());
        }
        let mended = is_allowed.then(|| self.search(run, Subtree { root, demands }));
        run.cx.settings.largest_part = largest;
        self.depth.set(depth);
        Some(mended.unwrap_or(Err(Failure::Unlucky)))
    }

    /// What was judged on the names so far, or at positions that have moved since, is judged again.
    fn finish(&self, run: &mut Run<'_, 'p>, root: NodeId) -> Option<Outcome<u32>> {
        let (output, subtree) = (&run.cx.output, Subtree { root, demands: &[] });
        let refers = output.provisional && run.cx.plan.refers_forward;
        (output.provisional || output.moved && run.cx.plan.reads_offsets).then(|| {
            let env = self.search(run, subtree)?;
            Ok(refers.then(|| refer_forward(run, subtree)).flatten().unwrap_or(env))
        })
    }
}

impl Repair {
    fn search<'p>(&self, run: &mut Run<'_, 'p>, subtree: Subtree<'_, 'p>) -> Outcome<u32> {
        let mut faults = subtree.faults(run.cx)?;
        let (engines, mut misses, mut solves) = (run.cx.settings.engines, 0, 0);
        let (first, mut gains, mut idle) = (faults.list.len(), 0, 0);
        let rounds = if subtree.demands.is_empty() { REPAIR_ROUNDS.0 } else { REPAIR_ROUNDS.1 };
        let (mut since, mut fewest) = (run.cx.expense(), first);
        for round in 0.. {
            if faults.list.is_empty()
                || round >= rounds + 2 * (first + gains)
                || idle >= IDLE_ROUNDS
                || round > 1 && (!run.cx.may_retry() || run.cx.is_stuck(since))
                || run.cx.machine.limit.is_some()
            {
                break;
            }
            let (movable, before) =
                (subtree.movable(run.cx, &faults.list), Snapshot::of(run.cx, subtree.root));
            run.cx.effort.work += 1 + movable.size / 8;
            let rederived = moves::rederive(run, subtree, &faults, &movable);
            let mut solved = rederived;
            // Every other try leaves sizes alone, so that a length field follows its data.
            while !solved && solves < 8 && (misses >= MOVES_BEFORE_SOLVING || !engines.construction)
            {
                solved = formula::solve(run, &self.samplers, subtree, &movable, solves % 2 == 1);
                solves += if solved || solves % 2 == 0 { 1 } else { 8 };
            }
            let chance = if round < DIRECTED.0 { DIRECTED.1 } else { DIRECTED.2 };
            let moved = solved
                || engines.local_search && moves::make_one(run, subtree, &faults, &movable, chance);
            idle = if moved { 0 } else { idle + 1 };
            let bar = if solved { u64::MAX } else { faults.distance };
            match moved.then(|| settled(run, subtree, bar)) {
                Some(Ok(after))
                    if rederived
                        || after.distance <= faults.distance
                        || solved && !after.spoils(run.cx, &faults) =>
                {
                    let is_nearer = !solved && after.distance < faults.distance;
                    gains += usize::from(is_nearer);
                    // Numbers can creep nearer for ever, so only a fault less counts in full.
                    if after.list.len() < fewest {
                        (since, fewest) = (run.cx.expense(), after.list.len());
                    } else if is_nearer {
                        since = since.midpoint(run.cx.expense());
                    }
                    // A search that is getting somewhere earns the work for some more moves.
                    if is_nearer && gains <= REPAIR_ROUNDS.0 && run.cx.settings.defers_demands {
                        run.cx.allow(movable.size * EARNED_WORK);
                    }
                    misses = if after.list.len() < faults.list.len() { 0 } else { misses + 1 };
                    (solves, faults) = (if is_nearer { solves.min(6) } else { solves }, after);
                }
                _ => {
                    before.restore(run.cx);
                    (faults, misses) = (subtree.faults(run.cx)?, misses + 1);
                }
            }
        }
        Failure::Unlucky.unless(faults.list.is_empty()).map(|()| faults.env)
    }
}

/// The faults after a move. While they are further from the truth than `bar`, derived fields follow it.
fn settled<'p>(run: &mut Run<'_, 'p>, subtree: Subtree<'_, 'p>, bar: u64) -> Outcome<Faults<'p>> {
    let mut faults = subtree.faults(run.cx)?;
    for _ in 0..FOLLOWING_ROUNDS {
        let may_help = faults.distance > bar && faults.list.iter().any(|it| it.is_derived(run.cx));
        if !(may_help
            && moves::rederive(run, subtree, &faults, &subtree.movable(run.cx, &faults.list)))
        {
            break;
        }
        faults = subtree.faults(run.cx)?;
    }
    Ok(faults)
}

/// Computes derived fields again after a change that nothing else is to undo.
pub fn refresh_derived(run: &mut Run<'_, '_>, root: NodeId) {
    let subtree = Subtree { root, demands: &[] };
    for _ in 0..REPAIR_ROUNDS.0 {
        let Ok(faults) = subtree.faults(run.cx) else { return };
        if !moves::rederive(run, subtree, &faults, &subtree.movable(run.cx, &faults.list)) {
            return;
        }
    }
}

/// Draws some uses of hoisted names again, which so far could only name what stands before them.
/// Gives the environment after the subtree, if it has done so and all still holds.
fn refer_forward<'p>(run: &mut Run<'_, 'p>, subtree: Subtree<'_, 'p>) -> Option<u32> {
    let (cx, root) = (&mut *run.cx, Edge { element: ElemId::NONE, node: subtree.root });
    // Each change goes over the whole subtree.
    let most = (FORWARD_NODES / cx.machine.tree.nodes.len() as u64).clamp(1, FORWARD_REFERENCE.1);
    let uses = cx.machine.tree.preorder(root).filter_map(|edge| {
        let frame = cx.machine.frame_of(edge.node)?;
        (cx.plan.alt(frame.id).refers && !faults::is_goal(cx, edge.node))
            .then_some((edge.node, frame))
    });
    let mut uses: Vec<_> = uses.collect();
    uses.retain(|_| cx.random.percent(FORWARD_REFERENCE.0));
    uses.truncate(most as usize);
    (!uses.is_empty()).then_some(())?;
    let (movable, before, mut moved) =
        (subtree.movable(cx, &[]), Snapshot::of(cx, subtree.root), false);
    for &site in &movable.sites {
        if run.cx.program.element(site.edge.element).observed
            && let Some((_, frame)) = uses.iter().find(|used| used.0 == site.owner)
        {
            let layers = [Layer::own(run.cx.plan.alt(frame.id))];
            let made =
                run.regenerate(subtree.root, site, &layers, Task::SMALLEST, &Default::default());
            moved |= made.is_ok();
        }
    }
    moved.then_some(())?;
    let sound = subtree.faults(run.cx).ok().filter(|faults| faults.list.is_empty());
    if sound.is_none() {
        before.restore(run.cx);
    }
    sound.map(|faults| faults.env)
}

//! Finds numbers that no rearranging isolates, as under `x * x + y * y <= 9`, by halving their range
//! for as long as interval arithmetic says that the tests can still hold. Where a few fields have
//! few solutions together, it lists them all, so that each is as likely as any other.

use std::sync::Arc;

use crate::eval::Frame;
use crate::generate::context::{Context, Layer};
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{BISECT_FROM, BISECT_STEPS, SMALL_CLUSTER};
use crate::generate::run::{Attempt, Run, Tactic, Turn};
use crate::ir::{ElemId, Expr, Measure, Target};
use crate::plan::{AltPlan, Estimate, Interval};
use crate::smt::IntSet;

/// Unbounded fields are searched this far.
const REACH: i128 = 1 << 70;

#[derive(Default)]
pub struct Bisect {
    /// By the address of a plan: every solution for its fields, if there are few.
    clusters: super::Table<usize, Option<Arc<Vec<Vec<i128>>>>>,
}

impl<'p> Tactic<'p> for Bisect {
    #[inline]
    fn begin(&self, run: &mut Run<'_, 'p>, _: Attempt) -> Outcome<()> {
        let active = run.cx.top();
        let (plan, frame) = (active.plan, active.open.frame);
        if !plan.coupled
            || plan.typed
            || !active.wants.is_empty()
            || active.more.iter().any(|layer| layer.binding)
        {
            return Ok(());
        }
        let key = std::ptr::from_ref(plan) as usize;
        let Some(solutions) = self
            .clusters
            .borrow_mut()
            .entry(key)
            .or_insert_with(|| cluster(run.cx, plan, frame).map(Arc::new))
            .clone()
        else {
            return Ok(());
        };
        for ((label, target), &value) in
            fields(plan).zip(run.cx.random.pick(&solutions).into_iter().flatten())
        {
            let want = Want::on(target, Allowed::Ints(IntSet::one(value)));
            run.cx
                .top()
                .wants
                .extend(frame.alt.labels[label].elements.iter().map(|&id| (id, want.clone())));
        }
        Ok(())
    }

    fn narrow(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        demands: &Demands<'p>,
    ) -> Option<Outcome<Demands<'p>>> {
        let cx = &mut *run.cx;
        let (element, active) = (cx.program.element(id), &cx.stack[cx.level()]);
        let (label, frame, is_due) =
            (element.label?, active.open.frame, turn.number >= BISECT_FROM || !element.inert);
        let target = active
            .child_plans(Some(label))
            .find_map(|child| child.searched.as_ref())
            .filter(|_| is_due && !active.relaxed)?;
        let layers: Vec<Layer<'p>> =
            active.layers().filter_map(|index| active.layer(index)).collect();
        let mut allowed = cx.plan.range(id, target.measure).0;
        allowed = demands
            .ints(target.measure)
            .map_or(allowed.clone(), |wanted| wanted.intersect(&allowed));
        // A goal inside the child may be to break its own limits.
        let limits = active
            .child_plans(Some(label))
            .flat_map(|child| &child.tests)
            .find_map(|test| test.estimate.as_ref()?.of(&target.expr));
        if let Some(limits) = limits.filter(|_| !turn.task.has_goal) {
            allowed = allowed.intersect(&limits.set());
        }
        let is_picked = demands.own().any(|want| matches!(want.allowed, Allowed::Texts(_)));
        (allowed.only().is_none() && !is_picked && turn.number < BISECT_FROM + 3).then_some(())?;
        let around = Interval::around(&allowed);
        let (mut pending, mut steps) =
            (vec![Interval(around.0.max(-REACH), around.1.min(REACH))], 0);
        cx.machine.forget_attributes(frame);
        while let Some(range) = pending.pop().filter(|_| steps < BISECT_STEPS) {
            steps += 1;
            let part = allowed.intersect(&range.set());
            let range = Interval::around(&part);
            let may_hold = |cx: &mut Context<'p>, layer: &Layer<'p>| {
                cx.fill_holes(layer.values);
                let tests = layer
                    .plan
                    .children
                    .get(label as usize)
                    .into_iter()
                    .flat_map(|child| &child.tests);
                may_hold(
                    cx,
                    frame,
                    tests.filter_map(|test| test.estimate.as_ref()),
                    &[(&target.expr, range)],
                )
            };
            if part.is_empty() || !layers.iter().all(|layer| may_hold(cx, layer)) {
                continue;
            } else if range.0 == range.1 {
                cx.effort.work += u64::from(steps) / 8;
                let mut narrowed = demands.clone();
                narrowed.wants.push(Want::on(target, Allowed::Ints(part)));
                return Some(Ok(narrowed));
            }
            let first = cx.random.index(2);
            pending.extend([first, 1 - first].map(|half| halves(range)[half]));
        }
        cx.effort.work += u64::from(steps) / 8;
        Some(Err(if steps < BISECT_STEPS { Failure::RuledOut } else { Failure::Unlucky }))
    }
}

/// A wide range is split by magnitude, so that small numbers are found, and found soon.
fn halves(Interval(low, high): Interval) -> [Interval; 2] {
    let bits = |n: i128| n.unsigned_abs().checked_ilog2().unwrap_or(0);
    let middle = match () {
        _ if low < -1 && high > 0 => -1,
        _ if low >= 0 && bits(high) > bits(low) + 8 => 1 << ((bits(low) + bits(high)) / 2),
        _ if high <= 0 && bits(low) > bits(high) + 8 => -1 << ((bits(low) + bits(high)) / 2),
        _ => (low + high).div_euclid(2),
    };
    [Interval(low, middle), Interval(middle + 1, high)]
}

fn may_hold<'p, 'e>(
    cx: &mut Context<'p>,
    frame: Frame<'p>,
    mut tests: impl Iterator<Item = &'e Estimate>,
    assumed: &[(&Expr, Interval)],
) -> bool {
    tests.all(|test| test.now(&mut cx.machine, frame, assumed) != Interval(0, 0))
}

/// The children that spell a number which a test reads, by their labels.
fn fields(plan: &AltPlan) -> impl Iterator<Item = (usize, &Target)> {
    let searched = plan.children.iter().enumerate().filter(|child| !child.1.derived);
    searched.filter_map(|(label, child)| Some((label, child.searched.as_ref()?)))
}

/// Every solution for the fields, if the tests read nothing else and have few.
fn cluster<'p>(
    cx: &mut Context<'p>,
    plan: &'p AltPlan,
    frame: Frame<'p>,
) -> Option<Vec<Vec<i128>>> {
    let (mut targets, mut sets, mut tests) = (Vec::new(), Vec::new(), Vec::new());
    for (label, target) in fields(plan) {
        let &[element] = &frame.alt.labels[label].elements[..] else { return None };
        (target.measure != Measure::Text && !frame.alt.labels[label].optional).then_some(())?;
        targets.push(&target.expr);
        sets.push(cx.plan.range(element, target.measure).0);
        for test in &plan.children[label].tests {
            tests
                .extend(Some(test.estimate.as_ref()?).filter(|estimate| !tests.contains(estimate)));
        }
    }
    let mut is_closed = targets.len() > 1;
    for test in &tests {
        test.range(&mut |leaf, range| {
            is_closed &= matches!(leaf, Expr::Const(_)) || targets.contains(&leaf);
            range
        });
    }
    is_closed.then_some(())?;
    let whole = sets
        .iter()
        .map(Interval::around)
        .map(|range| Interval(range.0.max(-REACH), range.1.min(REACH)));
    let (mut found, mut pending) = (Vec::new(), vec![whole.collect::<Vec<_>>()]);
    for _ in 0..SMALL_CLUSTER.1 {
        let Some(ranges) = pending.pop() else { return Some(found) };
        let assumed: Vec<(&Expr, Interval)> =
            targets.iter().copied().zip(ranges.iter().copied()).collect();
        let truth = |test: &&Estimate| {
            test.range(&mut |leaf, range| {
                assumed.iter().find(|known| known.0 == leaf).map_or(range, |known| known.1)
            })
        };
        let least = tests
            .iter()
            .map(truth)
            .fold(Interval(1, 1), |all, one| Interval(all.0.min(one.0), all.1.min(one.1)));
        let volume =
            ranges.iter().fold(1i128, |volume, range| volume.saturating_mul(range.1 - range.0 + 1));
        let widest = (0..ranges.len()).max_by_key(|&index| ranges[index].1 - ranges[index].0)?;
        match least {
            Interval(_, 0) => {}
            Interval(1, _) if volume + found.len() as i128 > SMALL_CLUSTER.0 as i128 => {
                return None;
            }
            _ if volume > 1 => pending.extend(
                halves(ranges[widest])
                    .map(|half| [&ranges[..widest], &[half], &ranges[widest + 1..]].concat()),
            ),
            Interval(1, _)
                if ranges.iter().zip(&sets).all(|(range, set)| set.contains(&range.0.into())) =>
            {
                found.push(ranges.iter().map(|range| range.0).collect())
            }
            _ => {}
        }
    }
    None
}

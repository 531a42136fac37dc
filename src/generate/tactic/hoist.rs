//! Hoisted names that are used before the elements that declare them, as columns before SQL's
//! `FROM`. Those elements are rehearsed: made, taken back, and made the same again in their turn.

use smallvec::SmallVec;

use crate::eval::Open;
use crate::generate::budget::Task;
use crate::generate::context::Checkpoint;
use crate::generate::failure::{Failure, Outcome};
use crate::generate::run::{Run, Tactic};
use crate::ir::{Stage, Value};
use crate::random::Random;

#[derive(Default)]
pub struct Hoist;

impl<'p> Tactic<'p> for Hoist {
    fn arrange(&self, run: &mut Run<'_, 'p>, task: Task) -> Option<Outcome<()>> {
        let cx = &mut *run.cx;
        let (frame, (stages, entries)) = (cx.top().open.frame, cx.top().plan.rehearsed.as_ref()?);
        let body = cx.program.body(frame.id);
        let sequence = cx.plan.sequence(frame.alt.body, body);
        let mut shares = cx.shares(sequence, task);
        let tasks: Vec<Task> = sequence
            .parts
            .iter()
            .enumerate()
            .map(|(index, part)| cx.share(&mut shares, index, part, task))
            .collect();
        let mut script =
            Script { random: Random::new(cx.random.next(), &[]), entries, tasks: &tasks };
        let first = *stages.start();
        let are_small = sequence.parts[..first as usize].iter().all(|part| !part.size.branches);
        if are_small && !task.has_goal && use_no_names(run, &tasks[..first as usize]) {
            let mut rest = (0..).zip(body).skip(first as usize);
            return Some(
                rest.try_for_each(|(stage, &id)| run.stage(stage, id, tasks[stage as usize])),
            );
        }
        let made = rehearse(run, stages.clone(), script.clone()).and_then(|()| {
            (0..).zip(body).try_for_each(|(stage, &id)| match stages.contains(&stage) {
                true => script.play(run, stage),
                false => run.stage(stage, id, tasks[stage as usize]),
            })
        });
        Some(made)
    }
}

/// Makes the first elements, if they need no hoisted name. Otherwise it leaves all as it was, so that
/// they make the same choices when the names are known.
fn use_no_names(run: &mut Run<'_, '_>, tasks: &[Task]) -> bool {
    let (before, random, lookups) =
        (Before::now(run), run.cx.random.clone(), run.cx.output.lookups);
    let mut stages = (0..).zip(run.cx.program.body(before.open.frame.id).iter().zip(tasks));
    let is_made = stages.all(|(stage, (&id, &task))| run.stage(stage, id, task).is_ok())
        && run.cx.output.lookups == lookups;
    if !is_made {
        before.restore(run);
        run.cx.random = random;
    }
    is_made
}

/// The top node before any of its children.
struct Before<'p> {
    start: Checkpoint,
    open: Open<'p>,
    slots: SmallVec<[Value; 8]>,
}

impl<'p> Before<'p> {
    fn now(run: &mut Run<'_, 'p>) -> Before<'p> {
        let (start, open) = (run.cx.checkpoint(), run.cx.top().open);
        let slots = &run.cx.machine.tree.slots[open.frame.slot(0)..open.frame.attribute(0)];
        Before { start, open, slots: SmallVec::from_slice(slots) }
    }

    fn restore(&self, run: &mut Run<'_, 'p>) {
        run.rewind(self.start);
        let slots = &mut run.cx.machine.tree.slots[self.open.frame.slot(0)..];
        slots[..self.slots.len()].copy_from_slice(&self.slots);
        run.cx.top().open = self.open;
    }
}

/// What makes some elements come out the same each time.
#[derive(Clone)]
struct Script<'a> {
    random: Random,
    /// The entries of the environment that hold all the hoisted names.
    entries: &'a [u16],
    tasks: &'a [Task],
}

impl Script<'_> {
    /// Makes one element on a random state of its own, knowing only the hoisted names so far.
    fn play(&mut self, run: &mut Run<'_, '_>, stage: Stage) -> Outcome<()> {
        let open = run.cx.top().open;
        let machine = &mut run.cx.machine;
        run.cx.top().open.env = self
            .entries
            .iter()
            .fold(open.env, |env, &entry| machine.with_entry(env, entry, Value::Unknown));
        run.tactics.forget();
        std::mem::swap(&mut self.random, &mut run.cx.random);
        let result = run.stage(
            stage,
            run.cx.program.body(open.frame.id)[stage as usize],
            self.tasks[stage as usize],
        );
        std::mem::swap(&mut self.random, &mut run.cx.random);
        for &entry in self.entries {
            let (env, whole) =
                (run.cx.top().open.env, run.cx.machine.heap.items(open.env)[entry as usize]);
            run.cx.top().open.env = run.cx.machine.with_entry(env, entry, whole);
        }
        result
    }
}

/// Learns the names that these stages will declare, and gives them to the top node.
fn rehearse(
    run: &mut Run<'_, '_>,
    stages: std::ops::RangeInclusive<Stage>,
    mut script: Script<'_>,
) -> Outcome<()> {
    let saved = Before::now(run);
    stages.into_iter().try_for_each(|stage| script.play(run, stage))?;
    let (before, after) = (saved.open, run.cx.top().open.env);
    saved.restore(run);
    let (machine, mut env) = (&mut run.cx.machine, before.env);
    for entry in script.entries.iter().map(|&entry| entry as usize) {
        let Value::Names(all, _) = machine.heap.items(after)[entry - 1] else {
            return Err(Failure::Unlucky);
        };
        let outer = machine.heap.items(before.outer);
        let whole = machine.hoist(outer[entry - usize::from(outer[entry] == Value::Unknown)], all);
        env = machine.with_entry(env, entry as u16, whole);
    }
    run.cx.top().open = Open { env, ..before };
    Ok(())
}

//! Keeps conditions on lists true item by item, as the plan's watches say: each item fits those
//! before it, some are made witnesses, running sums leave room, and a list goes on until it may end.

mod keys;
mod replay;
mod watcher;

use std::cell::RefCell;

use smallvec::SmallVec;

use crate::eval::Frame;
use crate::generate::budget::Task;
use crate::generate::context::{Context, Layer, Progress};
use crate::generate::demand::Demands;
use crate::generate::failure::Outcome;
use crate::generate::policy::{INVARIANT, INVARIANT_ITEMS, NEAREST_WATCHES, NESTED_DEBT};
use crate::generate::run::{Attempt, Run, Scrutiny, Search, Tactic};
use crate::ir::{ElemId, Value, deeper};
use crate::plan::Duty;
use crate::plan::list::bit;
use crate::tree::{Edge, NodeId, NodeKind};
use watcher::Watcher;

#[derive(Default)]
pub struct List<'p> {
    /// The watches of the nodes on the stack, outermost first.
    watchers: RefCell<Vec<Watcher<'p>>>,
}

type Indices = SmallVec<[usize; 4]>;

impl<'p> List<'p> {
    /// The watches that are in force: those of the nearest nodes and of the outermost, unless a
    /// finished node between is being changed.
    #[inline]
    fn in_force(&self, cx: &Context<'p>, mut test: impl FnMut(&Watcher<'p>) -> bool) -> Indices {
        let watchers = self.watchers.borrow();
        let mut found = Indices::new();
        for range in window(&watchers, NEAREST_WATCHES) {
            for (index, watcher) in range.clone().zip(&watchers[range]) {
                if test(watcher) && watcher.level >= cx.floor && !cx.stack[watcher.level].relaxed {
                    found.push(index);
                }
            }
        }
        found
    }

    /// Those whose lists the node of `id`, a child at `level`, will be an item of.
    #[inline]
    fn on(&self, cx: &Context<'p>, level: usize, id: ElemId) -> Indices {
        if self.masks()[0] & bit(id) == 0 { Indices::new() } else { self.on_item(cx, level, id) }
    }

    #[inline]
    fn masks(&self) -> [u64; 2] {
        self.watchers.borrow().last().map_or([0; 2], |last| last.masks)
    }

    fn on_item(&self, cx: &Context<'p>, level: usize, id: ElemId) -> Indices {
        let element = cx.program.element(id);
        if !element.observed
            && element.kind.rule().is_none_or(|rule| !cx.program.rule(rule).collected)
        {
            return Indices::new();
        }
        self.in_force(cx, |watcher| {
            let (source, Some(depth)) = (&watcher.watch.source, level.checked_sub(watcher.level))
            else {
                return false;
            };
            let is_item = if source.rule.is_some() {
                source.rule == element.kind.rule()
            } else {
                depth == source.depth && source.elements.contains(&id)
            };
            let top = || {
                if depth == 0 {
                    Some(element)
                } else {
                    cx.program.elements.get(cx.stack[watcher.level].element.index())
                }
            };
            is_item
                && !matches!(watcher.watch.duty, Duty::Whole { .. })
                && top().is_some_and(|top| (source.start..source.end).contains(&top.stage))
        })
    }

    /// Those that the innermost repetition is the one to see to.
    #[inline]
    fn of_repetition(&self, cx: &Context<'p>) -> Indices {
        if cx.repetitions.last().is_none_or(|open| self.masks()[1] & bit(open.element) == 0) {
            return Indices::new();
        }
        self.in_force(cx, |watcher| {
            watcher.watch.duty.holds_at_end()
                && progress(cx, watcher).is_some_and(|found| found.0 + 1 == cx.repetitions.len())
        })
    }

    /// Shows the items inside a finished node at `level` to the `stale` watchers again.
    fn note_inside(&self, cx: &mut Context<'p>, node: NodeId, level: usize, stale: &[usize]) {
        for edge in cx.machine.tree.children(node).to_vec() {
            let is_rule = matches!(cx.machine.tree.node(edge.node).kind, NodeKind::Rule { .. });
            deeper(|| self.note_inside(cx, edge.node, level + usize::from(is_rule), stale));
            let watching = self.on(cx, level, edge.element).into_iter().rev();
            for index in watching.filter(|index| stale.contains(index)) {
                self.with(cx, index, Value::Node(edge.node), |cx, it| it.note(cx, edge.node));
            }
        }
    }

    /// Runs `work` on one watcher, with the holes of its expressions filled in.
    fn with<T>(
        &self,
        cx: &mut Context<'p>,
        index: usize,
        item: Value,
        work: impl FnOnce(&mut Context<'p>, &mut Watcher<'p>) -> T,
    ) -> T {
        let mut watchers = self.watchers.borrow_mut();
        let (before, own) = watchers.split_at_mut(index);
        own[0].fill_holes(cx, before, item);
        work(cx, &mut own[0])
    }
}

/// The outermost watchers and the `nearest` ones, with all others of their nodes.
fn window(watchers: &[Watcher<'_>], nearest: usize) -> [std::ops::Range<usize>; 2] {
    let Some(far) = watchers.len().checked_sub(nearest) else { return [0..0, 0..watchers.len()] };
    let near = watchers.partition_point(|own| own.level < watchers[far].level);
    let outermost =
        watchers.partition_point(|own| own.level <= watchers[NEAREST_WATCHES - 1].level);
    [0..outermost.min(near), near..watchers.len()]
}

/// The outermost repetition that is adding to a watcher's list, with its place among the open ones.
fn progress(cx: &Context<'_>, watcher: &Watcher<'_>) -> Option<(usize, Progress)> {
    let (source, first) =
        (&watcher.watch.source, cx.repetitions.partition_point(|open| open.level < watcher.level));
    let is_its = |open: &Progress| {
        let top = if open.level == watcher.level {
            open.element
        } else {
            cx.stack[watcher.level].element
        };
        source.grows_in(open.element)
            && cx
                .program
                .elements
                .get(top.index())
                .is_some_and(|top| (source.start..source.end).contains(&top.stage))
    };
    (first..).zip(cx.repetitions[first..].iter().copied()).take(8).find(|open| is_its(&open.1))
}

/// Whether the innermost repetition, which may need more items before it can end, is to be made. Inside
/// an item that only brings another of its kind to an end, each such list would start more than one.
fn may_open_debt(cx: &mut Context<'_>) -> bool {
    let Some((own, outer)) = cx.repetitions.split_last() else { return true };
    let near = outer.iter().rev().take(NEAREST_WATCHES);
    match near.filter(|open| open.closing && open.element == own.element).count() {
        0 => true,
        1 => cx.random.percent(NESTED_DEBT),
        _ => false,
    }
}

impl<'p> Tactic<'p> for List<'p> {
    #[inline]
    fn rewind(&self, first: NodeId) {
        let mut watchers = self.watchers.borrow_mut();
        // A watch in force may read the notes of those just before it.
        let [outermost, near] = window(&watchers, 2 * NEAREST_WATCHES);
        outermost.chain(near).for_each(|index| watchers[index].rewind(first));
    }

    fn pick(
        &self,
        run: &mut Run<'_, 'p>,
        search: &Search<'_>,
        task: &mut Task,
    ) -> Option<Outcome<usize>> {
        self.pick_by_key(run.cx, search, task)
    }

    #[inline]
    fn begin(&self, run: &mut Run<'_, 'p>, _: Attempt) -> Outcome<()> {
        let cx = &mut *run.cx;
        for index in cx.top().layers() {
            let Some(layer) = cx.top().layer(index).filter(|layer| !layer.plan.watches.is_empty())
            else {
                continue;
            };
            let (level, frame) = (cx.level(), cx.top().open.frame);
            for watch in &layer.plan.watches {
                let (mut watcher, outer) =
                    (Watcher::new(cx, watch, layer, (level, frame)), self.masks());
                watcher.masks = [0, 1].map(|kind| watcher.masks[kind] | outer[kind]);
                self.watchers.borrow_mut().push(watcher);
            }
        }
        Ok(())
    }

    #[inline]
    fn scrutiny(&self, cx: &Context<'p>, id: ElemId) -> Scrutiny {
        let of = |index: usize| {
            if self.watchers.borrow()[index].watch.typed {
                Scrutiny::Typed
            } else {
                Scrutiny::Tested
            }
        };
        self.on(cx, cx.level(), id).into_iter().map(of).max().unwrap_or(Scrutiny::None)
    }

    fn demand(&self, run: &mut Run<'_, 'p>, id: ElemId, task: Task, demands: &mut Demands<'p>) {
        let cx = &mut *run.cx;
        let watching = self.on(cx, cx.level(), id);
        if watching.is_empty() {
            return;
        }
        // The way to the goal settles its key.
        let is_settled = task.has_goal && self.is_keyed(cx, id, &watching);
        // An item is a witness of one thing at a time, since two may well exclude each other.
        let (mut has_witness, mut violates, first) =
            (false, false, if watching.len() > 1 { cx.random.index(watching.len()) } else { 0 });
        // In an ordered list the witnesses come in their order.
        let is_ordered = |index: &&usize| {
            let duty = &self.watchers.borrow()[**index].watch.duty;
            matches!(duty, Duty::Count { ordered: Some(_), .. })
        };
        let place =
            |&index: &usize| self.with(cx, index, Value::Unknown, |cx, it| it.last_place(cx));
        let next = watching.iter().filter(is_ordered).filter_map(place).min();
        for &index in watching[first..].iter().chain(&watching[..first]) {
            self.with(cx, index, Value::Unknown, |cx, watcher| {
                let progress = progress(cx, watcher).map(|found| found.1);
                let is_due = watcher.last_place(cx) <= next;
                let is_witness =
                    watcher.decide(cx, progress, is_due && !has_witness && !is_settled);
                (has_witness, violates) =
                    (has_witness || is_witness, violates || is_witness && watcher.is_goal());
            });
        }
        for index in watching {
            self.with(cx, index, Value::Unknown, |cx, watcher| {
                cx.stack[watcher.level].asking = true;
                let progress = progress(cx, watcher).map(|found| found.1);
                let may_be_last = task.has_goal || progress.is_none_or(|open| open.expected == 0);
                watcher.exempt =
                    watcher.watch.waived && violates || watcher.watch.spares_last && may_be_last;
                watcher.demand(cx, id, progress, demands);
            });
        }
    }

    #[inline]
    fn accepts(&self, run: &mut Run<'_, 'p>, level: usize, item: Value) -> bool {
        let cx = &mut *run.cx;
        self.on(cx, level, cx.stack[level].element)
            .into_iter()
            .all(|index| self.with(cx, index, item, |cx, watcher| watcher.accepts(cx)))
    }

    fn take(&self, run: &mut Run<'_, 'p>, edge: Edge) {
        let cx = &mut *run.cx;
        // Notes come before the watches that read them, which must not see this item among them yet.
        for index in self.on(cx, cx.level(), edge.element).into_iter().rev() {
            self.with(cx, index, Value::Node(edge.node), |cx, watcher| watcher.note(cx, edge.node));
        }
    }

    #[inline]
    fn changed(&self, run: &mut Run<'_, 'p>, node: NodeId, first: NodeId) {
        let (level, mut stale) = (run.cx.level(), Indices::new());
        for (index, watcher) in self.watchers.borrow_mut().iter_mut().enumerate() {
            if watcher.level < level && watcher.items.last().is_some_and(|item| item.0 >= first) {
                watcher.rewind(first);
                stale.push(index);
            }
        }
        if !stale.is_empty() {
            self.note_inside(run.cx, node, level, &stale);
        }
    }

    #[inline]
    fn start_list(&self, run: &mut Run<'_, 'p>) -> bool {
        let cx = &mut *run.cx;
        self.of_repetition(cx).into_iter().all(|index| {
            let Duty::Whole { folds, .. } = self.watchers.borrow()[index].watch.duty else {
                return true;
            };
            if folds {
                self.with(cx, index, Value::Unknown, |cx, watcher| watcher.start(cx));
            }
            may_open_debt(cx)
        })
    }

    #[inline]
    fn keeps(&self, run: &mut Run<'_, 'p>) -> bool {
        let cx = &mut *run.cx;
        let Some(&Progress { count, remaining, .. }) = cx
            .repetitions
            .last()
            .filter(|open| open.count < INVARIANT_ITEMS && !self.watchers.borrow().is_empty())
        else {
            return true;
        };
        self.of_repetition(cx).into_iter().all(|index| {
            let Watcher { watch, luck, .. } = self.watchers.borrow()[index];
            let Duty::Whole { folds, .. } = watch.duty else { return true };
            luck >= if remaining.is_some() || folds { INVARIANT.1 } else { INVARIANT.0 }
                || self.with(cx, index, Value::Unknown, |cx, watcher| {
                    watcher.holds_its_ground(cx, count == 0 && !folds)
                })
        })
    }

    #[inline]
    fn debt(&self, run: &mut Run<'_, 'p>) -> u64 {
        let cx = &mut *run.cx;
        let debts = self
            .of_repetition(cx)
            .into_iter()
            .map(|index| self.with(cx, index, Value::Unknown, |cx, watcher| watcher.debt(cx)));
        debts.fold(0, u64::saturating_add)
    }

    fn propose(
        &self,
        run: &mut Run<'_, 'p>,
        frame: Frame<'p>,
        layer: Layer<'p>,
    ) -> Option<(NodeId, Demands<'p>)> {
        replay::propose(run.cx, frame, layer)
    }

    #[inline]
    fn end(&self, run: &mut Run<'_, 'p>) {
        let (mut watchers, level) = (self.watchers.borrow_mut(), run.cx.level());
        while watchers.pop_if(|watcher| watcher.level >= level).is_some() {}
    }
}

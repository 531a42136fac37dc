//! The life of one node's frame: opened, filled from left to right, judged, and closed.

use smallvec::SmallVec;

use super::{Frame, Machine};
use crate::ir::{
    AltId, Bindings, Declare, EnvEntry, Expr, FIRST_PARAM, NONE, Op, SELF_SLOT, Stage,
    UNDEFINED_SLOT, Value,
};
use crate::tree::{Edge, NodeId, NodeKind};

/// A node whose children are being added.
#[derive(Clone, Copy)]
pub struct Open<'p> {
    pub frame: Frame<'p>,
    /// The environment for the next child.
    pub env: u32,
    /// The environment around the node, with the node's own declarations so far.
    pub outer: u32,
    /// Where its items start in the machine's pending list.
    pub pending: u32,
}

type Entries = SmallVec<[Value; 32]>;

impl<'p> Machine<'p> {
    /// Makes a frame in which only the arguments are known. `here` is the position, in tokens.
    #[inline]
    pub fn new_frame(&mut self, id: AltId, args: &[Value], here: u32) -> Frame<'p> {
        let frame = self.frame(id, self.tree.slots.len() as u32);
        self.tree.slots.resize(frame.attribute(frame.alt.lets.len() as u16), Value::Unknown);
        self.start_frame(frame, args, here);
        frame
    }

    #[inline]
    pub(super) fn start_frame(&mut self, frame: Frame<'p>, args: &[Value], here: u32) {
        self.tree.slots[frame.slot(UNDEFINED_SLOT)] = Value::Error;
        self.tree.slots[frame.slot(FIRST_PARAM)..][..args.len()].copy_from_slice(args);
        if let Some(slot) = frame.alt.here {
            self.tree.slots[frame.slot(slot)] = Value::Int(here.into());
        }
        self.forget_attributes(frame);
    }

    #[inline]
    pub fn forget_attributes(&mut self, frame: Frame<'p>) {
        self.tree.slots[frame.attribute(0)..][..frame.alt.lets.len()].fill(Value::Pending);
    }

    /// Opens the node's scopes. `node` is the node itself, if an earlier pass has seen it whole.
    #[inline]
    pub fn open(&mut self, frame: Frame<'p>, env: u32, node: NodeId) -> Open<'p> {
        let inner =
            if frame.alt.scoped.is_empty() { env } else { self.open_scopes(frame, env, node) };
        Open { frame, env: inner, outer: env, pending: self.pending.len() as u32 }
    }

    pub fn reopen(&self, frame: Frame<'p>, env: u32, outer: u32) -> Open<'p> {
        Open { frame, env, outer, pending: self.pending.len() as u32 }
    }

    fn open_scopes(&mut self, frame: Frame<'p>, env: u32, node: NodeId) -> u32 {
        let mut entries = Entries::from_slice(self.heap.items(env));
        for &index in &frame.alt.scoped {
            let entry = &mut entries[index as usize];
            *entry = match (self.program.env[index as usize], *entry) {
                (EnvEntry::Names { .. }, Value::Names(state, _)) => {
                    Value::Names(self.heap.bindings.open(state), false)
                }
                (EnvEntry::Whole, around) if node != NodeId::NONE => self
                    .wholes
                    .get(&(node, index))
                    .copied()
                    .map_or(around, |all| self.hoist(around, all)),
                (EnvEntry::Inside(rule, _), _) => Value::Bool(rule == frame.alt.rule),
                (EnvEntry::Enclosing(..), _) => Value::Excused,
                _ => Value::Unknown,
            };
        }
        self.heap.list_id(&entries)
    }

    /// A scope inside `around`, with the names of the innermost scope of `all`.
    pub fn hoist(&mut self, around: Value, all: u32) -> Value {
        let around = if let Value::Names(state, _) = around { state } else { Bindings::EMPTY };
        let names: Vec<(Value, Value)> = self.heap.bindings.visible(all, true).collect();
        let opened = self.heap.bindings.open(around);
        Value::Names(
            names
                .into_iter()
                .rev()
                .fold(opened, |state, (key, value)| self.heap.bindings.declare(state, key, value)),
            false,
        )
    }

    /// Gives a finished child to its label.
    #[inline]
    pub fn bind(&mut self, frame: Frame<'p>, edge: Edge) {
        let label = self.program.element(edge.element).label.filter(|_| frame.base != NONE);
        let Some(label) = label else { return };
        let (label, node) = (&frame.alt.labels[label as usize], Value::Node(edge.node));
        if !label.read {
            return;
        } else if label.list {
            self.pending.push((label.slot, node));
        }
        if let Some(slot) = if label.list { label.latest } else { Some(label.slot) } {
            self.tree.slots[frame.slot(slot)] = node;
        }
    }

    /// Binds a child and the labels in its groups and repetitions.
    pub fn bind_all(&mut self, frame: Frame<'p>, edge: Edge) {
        if !self.program.element(edge.element).inert
            && matches!(self.tree.node(edge.node).kind, NodeKind::Group | NodeKind::Repeat { .. })
        {
            (0..self.tree.children(edge.node).len())
                .for_each(|index| self.bind_all(frame, self.tree.children(edge.node)[index]));
        }
        self.bind(frame, edge);
    }

    /// The number of list items that wait for their labels to be complete.
    pub fn pending_items(&self) -> u32 {
        self.pending.len() as u32
    }

    pub fn drop_pending(&mut self, keep: u32) {
        self.pending.truncate(keep as usize);
    }

    /// Follows the top-level element at `stage`.
    #[inline]
    pub fn pass(&mut self, open: &Open<'p>, stage: Stage) {
        if open.frame.alt.completes_at(stage + 1) {
            self.complete_labels(open, stage + 1..=stage + 1);
        }
    }

    /// Gives their final values to the labels whose last place is in `stages`.
    pub fn complete_labels(&mut self, open: &Open<'p>, stages: std::ops::RangeInclusive<Stage>) {
        for label in &open.frame.alt.labels {
            if !label.read || !(label.list || label.optional) || !stages.contains(&label.stage) {
                continue;
            }
            let slot = open.frame.slot(label.slot);
            if label.list {
                let first = self.locals.len();
                self.locals.extend(
                    self.pending[open.pending as usize..]
                        .iter()
                        .filter(|item| item.0 == label.slot)
                        .map(|item| item.1),
                );
                self.tree.slots[slot] = if self.locals.len() == first {
                    Value::EMPTY_LIST
                } else {
                    self.heap.list(&self.locals[first..])
                };
                self.locals.truncate(first);
            } else if !matches!(self.tree.slots[slot], Value::Node(_)) {
                self.tree.slots[slot] = Value::Excused;
            }
        }
    }

    /// Runs the statements that take effect at `stage`. False if a `when` rules the derivation out.
    #[inline]
    pub fn reach(&mut self, open: &mut Open<'p>, stage: Stage) -> bool {
        !open.frame.alt.acts_at(stage) || self.act(open, stage)
    }

    fn act(&mut self, open: &mut Open<'p>, stage: Stage) -> bool {
        let frame = open.frame;
        self.forget_attributes(frame);
        if let Some(view) = frame.alt.views.iter().find(|view| view.0 == stage) {
            self.tree.slots[frame.slot(view.1)] = Value::List(self.outside(open));
        }
        self.show_inner(open);
        let mut allowed = true;
        for (_, guard) in frame.alt.guards.iter().filter(|guard| guard.0 == stage) {
            allowed &= !self.run(guard, frame).fails();
        }
        for &(entry, index) in frame
            .alt
            .publishes
            .iter()
            .filter(|publish| frame.alt.lets[publish.1 as usize].stage == stage)
        {
            let value = self.run(&Op::Excuse.of([Expr::Let(index)]), frame);
            open.env = self.with_entry(open.env, entry, value);
        }
        for declare in frame.alt.declares.iter().filter(|declare| declare.stage == stage) {
            if let Value::List(pairs) = self.run(&declare.pairs, frame) {
                (0..self.heap.items(pairs).len())
                    .for_each(|index| self.declare(open, declare, self.heap.items(pairs)[index]));
            }
        }
        allowed
    }

    fn declare(
        &mut self,
        open: &mut Open<'p>,
        &Declare { entry, forgets, .. }: &Declare,
        pair: Value,
    ) {
        let Value::Data(_, fields) = pair else { return };
        let (&[key, value], Value::Names(inner, _)) =
            (self.heap.items(fields), self.heap.items(open.env)[entry as usize])
        else {
            return;
        };
        if !key.is_defined() {
            return;
        }
        let value = if forgets { Bindings::FORGOTTEN } else { value };
        let inner = match self.heap.items(open.outer)[entry as usize] {
            Value::Names(outer, _) if open.frame.alt.scoped.contains(&entry) => {
                let outer = self.heap.bindings.declare(outer, key, value);
                open.outer = self.with_entry(open.outer, entry, Value::Names(outer, false));
                self.heap.bindings.declare_outside(inner, key, value)
            }
            _ => self.heap.bindings.declare(inner, key, value),
        };
        open.env = self.with_entry(open.env, entry, Value::Names(inner, false));
    }

    pub fn with_entry(&mut self, env: u32, entry: u16, value: Value) -> u32 {
        let mut entries = Entries::from_slice(self.heap.items(env));
        entries[entry as usize] = value;
        self.heap.list_id(&entries)
    }

    #[inline]
    pub fn show_inner(&mut self, open: &Open<'p>) {
        if let Some(slot) = open.frame.alt.inner {
            self.tree.slots[open.frame.slot(slot)] = Value::List(open.env);
        }
    }

    /// Evaluates an argument or a count.
    pub fn compute(&mut self, open: &Open<'p>, expr: &Expr) -> Value {
        self.show_inner(open);
        self.run(expr, open.frame)
    }

    /// The environment as the node's own statements, and whatever follows the node, see it.
    #[inline]
    pub fn outside(&mut self, open: &Open<'p>) -> u32 {
        if open.frame.alt.scoped.is_empty() {
            return open.env;
        }
        let mut entries = Entries::from_slice(self.heap.items(open.env));
        open.frame.alt.scoped.iter().for_each(|&index| {
            entries[index as usize] = self.heap.items(open.outer)[index as usize]
        });
        self.heap.list_id(&entries)
    }

    /// Makes `node` the frame's `self`, and runs the last stage.
    #[inline]
    pub fn finish(&mut self, open: &mut Open<'p>, node: NodeId) -> bool {
        self.tree.slots[open.frame.slot(SELF_SLOT)] = Value::Node(node);
        self.drop_pending(open.pending);
        self.show_inner(open);
        self.reach(open, open.frame.alt.stages)
    }

    /// Evaluates the attributes of a finished node, and gives `verdict` each instance of its
    /// constraints: the index of the `require`, the element of an outer `forall`, and the value.
    pub fn judge(
        &mut self,
        frame: Frame<'p>,
        verdict: &mut impl FnMut(usize, Option<Value>, Value),
    ) {
        // What the last stage has evaluated still stands.
        let stands = frame.alt.acts_at(frame.alt.stages)
            && self.tree.slots[frame.slot(UNDEFINED_SLOT)] == Value::Error;
        let undefined = if stands {
            self.force_attributes(frame)
        } else {
            self.attributes(frame, Value::Error)
        };
        if undefined {
            // The constraints that fail without those attributes decide whether they are excused.
            self.attributes(frame, Value::Unknown);
            let mut excused = false;
            self.instances(frame, &mut |_, _, value| {
                excused |= !matches!(value, Value::Bool(true) | Value::Unknown)
            });
            self.attributes(frame, if excused { Value::Excused } else { Value::Error });
        }
        let mut violated = false;
        self.instances(frame, &mut |index, element, value| {
            violated |= value.fails();
            verdict(index, element, value);
        });
        if undefined && violated {
            self.attributes(frame, Value::Excused);
        }
    }

    /// Evaluates every attribute, with `undefined` for those that are. Says whether any is an error.
    fn attributes(&mut self, frame: Frame<'p>, undefined: Value) -> bool {
        self.tree.slots[frame.slot(UNDEFINED_SLOT)] = undefined;
        self.forget_attributes(frame);
        self.force_attributes(frame)
    }

    #[inline]
    fn force_attributes(&mut self, frame: Frame<'p>) -> bool {
        (0..frame.alt.lets.len() as u16)
            .fold(false, |any, index| any | (self.run(&Expr::Let(index), frame) == Value::Error))
    }

    fn instances(
        &mut self,
        frame: Frame<'p>,
        verdict: &mut impl FnMut(usize, Option<Value>, Value),
    ) {
        for (index, require) in frame.alt.requires.iter().enumerate() {
            let mut verdict = |machine: &mut Self, element, value: Value| {
                if let Some(trace) = &mut machine.trace {
                    trace.end_instance(require.constraint, value == Value::TRUE || value.fails());
                }
                verdict(index, element, value);
            };
            if let Some(trace) = &mut self.trace {
                trace.begin();
            }
            let Some((Op::Forall, [list, body])) = require.run.split() else {
                let value = self.run(&require.run, frame);
                verdict(self, None, value);
                continue;
            };
            self.refuel();
            match self.items(list, frame) {
                Ok((items, count)) => {
                    for position in 0..count {
                        let item = self.item(items, position);
                        self.fuel = self.program.limits.fuel;
                        let value = self.under(item, body, frame);
                        verdict(self, Some(item), value);
                    }
                }
                Err(undefined) => verdict(self, None, undefined),
            }
        }
    }
}

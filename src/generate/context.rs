//! The state of one input while it is built, which the executor and the tactics share.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::budget::Effort;
use super::demand::Want;
use super::options::Engines;
use super::policy::{PAST_GOAL, PATIENCE, SOLVER_QUESTIONS, SOLVING};
use super::record::Record;
use super::route::Route;
use crate::eval::{Frame, Machine, Open};
use crate::ir::{AltId, ElemId, Layout, Limit, Program, Stage, Value};
use crate::parse::Lookahead;
use crate::plan::{AltPlan, Cause, ChildPlan, FIRST_HOLE, Interval, Plan, Test};
use crate::random::Random;
use crate::tree::{Edge, Mark, NodeId, NodeKind};

pub struct Context<'p> {
    pub program: &'p Program,
    pub plan: &'p Plan,
    pub lookahead: &'p OnceLock<Lookahead>,
    pub machine: Machine<'p>,
    pub random: Random,
    /// The nodes being built, outermost first, and their finished children.
    pub stack: Vec<Active<'p>>,
    pub edges: Vec<Edge>,
    /// The repetitions being built, outermost first.
    pub repetitions: Vec<Progress>,
    /// The nodes on the stack below this level are not told what happens: a finished part of one
    /// is being changed.
    pub floor: usize,
    pub output: Output,
    pub effort: Effort,
    pub route: Route<'p>,
    pub record: Record,
    pub settings: Settings,
}

/// What one attempt at an input is told.
#[derive(Default)]
pub struct Settings {
    pub engines: Engines,
    /// The size of the input is to be met, and is not only a guess at what suits the spec.
    pub has_size: bool,
    /// Leave references between the items of a list to repair, which sees the whole list.
    pub open_references: bool,
    /// Leave what a node demands of its children to repair, which can change the earlier ones too.
    pub defers_demands: bool,
    /// The attempts before this one, where no size is asked for.
    pub restarts: u32,
    /// The questions that may still be put to z3.
    pub questions: u32,
    /// The terms that may be evaluated to solve for fields together.
    pub solving: u64,
    /// How many times the cost of a fresh start a search may spend without getting anywhere.
    pub patience: u64,
    /// The most bytes that a length or a count may ask for.
    pub largest_part: u64,
    /// The chance that a choice is made without regard to weights.
    pub evenness: u64,
    /// The seed of the option that each choice keeps coming back to, if they do.
    pub habits: Option<u64>,
    /// The seed of this input's favourites, if the spec wants it to have any.
    pub swarm: Option<u64>,
    /// How many more declarations may be put in front of the goal.
    pub leads: u64,
    /// The alternatives, in order, whose `prefer`s need not hold: a seed did not meet them either.
    pub tolerated: Vec<AltId>,
    /// In a variation of a seed, the most bytes that repair may make anew at once.
    pub largest_move: Option<usize>,
}

/// What is known of the output besides its bytes.
#[derive(Default)]
pub struct Output {
    pub pen: Pen,
    /// The recursive rules so far that have written nothing.
    pub idle: usize,
    /// How many parts without nodes are open.
    pub depth: u32,
    /// Bytes were changed after later ones were made, so positions must be checked again.
    pub moved: bool,
    /// A node has looked up a hoisted name, so its verdicts are provisional.
    pub provisional: bool,
    /// How often such a node has been begun.
    pub lookups: u64,
    /// It is not sure that the bytes parse as they were meant.
    pub needs_parsing: bool,
    pub scratch: Vec<u8>,
    /// Where the lexer has modes, its state after each token.
    pub modes: Vec<crate::ir::Modes>,
    pub leads: Vec<Lead>,
}

/// An item of a list that is there only for what it declares.
pub struct Lead {
    /// Its first and its last node, and the bytes or tokens that it has before and after those.
    pub first: NodeId,
    pub last: NodeId,
    pub leading: usize,
    pub trailing: usize,
    pub keys: Vec<Value>,
}

/// The layout that is due before the next token.
#[derive(Debug, Default, Clone, Copy)]
pub struct Pen {
    pub indent: u16,
    pub gap: Option<Layout>,
}

/// A node whose children are being made.
pub struct Active<'p> {
    pub open: Open<'p>,
    /// The plan of its own constraints, and those of all else that it is to meet.
    pub plan: &'p AltPlan,
    pub more: SmallVec<[Layer<'p>; 1]>,
    /// The child being made, and the place of the top-level element that it is in.
    pub element: ElemId,
    pub stage: Stage,
    /// What is wanted of its elements.
    pub wants: Vec<(ElemId, Want<'p>)>,
    /// Its size budget.
    pub room: u64,
    /// How many scopes are open, its own included.
    pub scopes: u32,
    /// As in [`Demands::crowd`](super::demand::Demands::crowd).
    pub crowd: i32,
    /// The tries at this node that have failed.
    pub failures: u32,
    /// The labels of the children that are only placeholders, as bits.
    pub postponed: u64,
    /// The goal is in it.
    pub has_goal: bool,
    /// The parent's tests of types read its attributes, and are run as it grows.
    pub scrutinised: bool,
    /// Its conditions have asked something of the current top-level element.
    pub asking: bool,
    /// They are left to repair for that element.
    pub relaxed: bool,
    /// Its elements share a length.
    pub is_fitted: bool,
    /// It is a finished node, one of whose children is made again.
    pub reopened: bool,
}

/// A plan that a node follows, with the values for its holes.
#[derive(Clone, Copy)]
pub struct Layer<'p> {
    pub plan: &'p AltPlan,
    pub values: u32,
    pub strict: bool,
    /// The statement of an ancestor that asks for it.
    pub cause: Option<Cause>,
    /// Its conditions must hold at the end. Those of one branch of an `or` need not.
    pub binding: bool,
}

/// How far a repetition has got.
#[derive(Clone, Copy)]
pub struct Progress {
    pub element: ElemId,
    /// The place of its node on the stack.
    pub level: usize,
    pub count: u64,
    /// The items after this one: how many, if that is fixed, and about how many in any case.
    pub remaining: Option<u64>,
    pub expected: u64,
    /// It would end here, if its conditions let it.
    pub closing: bool,
    /// The tries at this item that have failed.
    pub failures: u64,
}

#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub tree: Mark,
    pub edges: usize,
    pub env: u32,
    pub nest: u64,
    pending: u32,
    idle: usize,
    pen: Pen,
    record: usize,
}

impl Checkpoint {
    pub fn with_env(self, env: u32) -> Checkpoint {
        Checkpoint { env, ..self }
    }
}

impl<'p> Layer<'p> {
    pub fn own(plan: &'p AltPlan) -> Layer<'p> {
        Layer { plan, values: 0, strict: false, cause: None, binding: false }
    }
}

impl<'p> Active<'p> {
    pub fn new(open: Open<'p>, plan: &'p AltPlan, room: u64) -> Active<'p> {
        Active {
            open,
            plan,
            more: SmallVec::new(),
            element: ElemId::NONE,
            stage: 0,
            is_fitted: false,
            wants: Vec::new(),
            room,
            scopes: 0,
            crowd: 0,
            failures: 0,
            postponed: 0,
            has_goal: false,
            scrutinised: false,
            asking: false,
            relaxed: false,
            reopened: false,
        }
    }

    /// Whether nothing is asked of its children, by itself or from above, but by watches of lists.
    #[inline]
    pub fn is_quiet(&self) -> bool {
        self.plan.is_quiet & self.more.is_empty() & self.wants.is_empty() & !self.scrutinised
    }

    /// Gives up the sides of `or`s that were chosen for it, and says whether there were any.
    pub fn leave_branches(&mut self) -> bool {
        let chosen = self.more.len();
        if !self.reopened && self.postponed == 0 {
            self.more.retain(|layer| layer.binding);
        }
        self.more.len() < chosen
    }

    /// Its own plan is the first.
    #[inline]
    pub fn layer(&self, index: usize) -> Option<Layer<'p>> {
        index
            .checked_sub(1)
            .map_or(Some(Layer::own(self.plan)), |index| self.more.get(index).copied())
    }

    #[inline]
    pub fn layers(&self) -> std::ops::Range<usize> {
        0..1 + self.more.len()
    }

    #[inline]
    pub fn plans(&self) -> impl Iterator<Item = &'p AltPlan> {
        [self.plan].into_iter().chain(self.more.iter().map(|layer| layer.plan))
    }

    /// What each plan says of the children with this label.
    #[inline]
    pub fn child_plans(&self, label: Option<u16>) -> impl Iterator<Item = &'p ChildPlan> {
        self.plans().filter_map(move |plan| plan.children.get(label? as usize))
    }

    #[inline]
    pub fn is_postponed(&self, label: Option<u16>) -> bool {
        label.is_some_and(|label| {
            self.postponed.checked_shr(label.into()).is_some_and(|bits| bits & 1 == 1)
        })
    }
}

impl<'p> Context<'p> {
    pub fn new(plan: &'p Plan, lookahead: &'p OnceLock<Lookahead>) -> Context<'p> {
        let mut machine = Machine::new(&plan.program);
        machine.optimistic = true;
        Context {
            program: &plan.program,
            plan,
            lookahead,
            machine,
            random: Random::default(),
            stack: Vec::new(),
            edges: Vec::new(),
            repetitions: Vec::new(),
            floor: 0,
            output: Output::default(),
            effort: Effort::default(),
            route: Route::default(),
            record: Record::new(&plan.program),
            settings: Settings::default(),
        }
    }

    /// Gets ready for another input, which may waste this much work.
    pub fn reset(&mut self, route: Route<'p>, allowance: u64) {
        self.machine.reset();
        // A recursion that has run away is better stopped long before memory is short.
        self.machine.max_bytes = allowance
            .saturating_mul(100)
            .saturating_add(128 << 20)
            .min(crate::eval::MAX_BYTES as u64) as usize;
        self.machine.max_range = u64::MAX;
        self.edges.clear();
        self.record.rewind(0);
        self.settings.tolerated.clear();
        self.settings.largest_move = None;
        (self.settings.largest_part, self.settings.patience) = (u64::MAX, u64::MAX);
        (self.settings.questions, self.settings.solving) = (SOLVER_QUESTIONS, SOLVING.1);
        let blanks =
            self.program.limits.budget(allowance.saturating_mul(4).saturating_add(5_000_000));
        let output =
            Output { scratch: std::mem::take(&mut self.output.scratch), ..Output::default() };
        (self.output, self.route, self.effort) = (
            output,
            route,
            Effort { blanks, cutoff: u64::MAX, deepest: u64::MAX, ..Effort::default() },
        );
        self.effort.deadline = self.waste();
        self.allow(allowance);
    }

    /// Adds to the work that this input may waste.
    pub fn allow(&mut self, more: u64) {
        self.effort.deadline =
            self.effort.deadline.saturating_add(self.program.limits.budget(more));
    }

    #[inline]
    pub fn top(&mut self) -> &mut Active<'p> {
        self.stack.last_mut().expect("elements are generated inside an alternative")
    }

    #[inline]
    pub fn level(&self) -> usize {
        self.stack.len() - 1
    }

    #[inline]
    pub fn may_retry(&self) -> bool {
        self.waste() < self.effort.deadline && self.machine.limit.is_none()
    }

    /// Whether what has been spent in vain since the expense was `since` would pay for a fresh start,
    /// which can also undo an early choice that has left no way on.
    #[inline]
    pub fn is_stuck(&self, since: u64) -> bool {
        self.expense() - since > self.patience()
    }

    #[inline]
    pub fn patience(&self) -> u64 {
        (PATIENCE + self.machine.tree.bytes.len() as u64).saturating_mul(self.settings.patience)
    }

    #[inline]
    pub fn is_cut_off(&self) -> bool {
        let factor = if self.route.reached.is_none() { 1 } else { PAST_GOAL };
        self.effort.work / factor > self.effort.cutoff
            || self.stack.len() as u64 > self.effort.deepest
    }

    #[inline]
    fn work(&self) -> u64 {
        self.effort.work + self.machine.repeatable_steps / 8
    }

    /// What an attempt has cost. Local search counts here, but not towards the deadlines of nodes,
    /// which one search would use up.
    pub fn expense(&self) -> u64 {
        self.work() + self.effort.searched / 8
    }

    /// The work that has not become output, plus a constant. A count may ask for far more bytes
    /// than the budget, and making those is no waste.
    #[inline]
    pub fn waste(&self) -> u64 {
        self.work() + (8 << 30) - 4 * self.machine.tree.bytes.len() as u64
    }

    /// How much of the size budget is spent. Recursion that writes nothing spends some too.
    #[inline]
    pub fn spent(&self) -> usize {
        self.machine.tree.bytes.len() + self.output.idle
    }

    /// Holds a part that began at offset `start` to the limits. Every part that can repeat or nest
    /// passes here.
    #[inline]
    pub fn end_part(&mut self, start: usize) {
        let end = self.machine.tree.bytes.len();
        if end as u64 > self.program.limits.size() {
            self.machine.hit(Limit::Size);
        } else if end == start {
            match self.effort.blanks.checked_sub(1) {
                Some(left) => self.effort.blanks = left,
                None => _ = self.machine.hit(Limit::Search),
            }
        }
    }

    /// Notes a limit if the output has grown past it, or would with `more` bytes.
    #[inline]
    pub fn has_room(&mut self, more: u64) -> bool {
        if more.saturating_add(self.machine.tree.bytes.len() as u64) > self.program.limits.size() {
            self.machine.hit(Limit::Size);
        } else if self.machine.tree.footprint() > 2 * crate::eval::MAX_BYTES {
            self.machine.hit(Limit::Memory);
        }
        self.machine.limit.is_none()
    }

    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            tree: self.machine.tree.mark(),
            edges: self.edges.len(),
            env: self.stack.last().map_or(0, |active| active.open.env),
            nest: self.route.nest,
            pending: self.machine.pending_items(),
            idle: self.output.idle,
            pen: self.output.pen,
            record: self.record.mark(),
        }
    }

    pub fn rewind(&mut self, to: Checkpoint) {
        self.machine.tree.rewind(to.tree);
        self.machine.drop_pending(to.pending);
        self.edges.truncate(to.edges);
        self.record.rewind(to.record);
        (self.output.pen, self.output.idle, self.route.nest) = (to.pen, to.idle, to.nest);
        self.route.reached = self.route.reached.filter(|edge| edge.node < to.tree.nodes);
        while self.output.leads.pop_if(|lead| lead.last >= to.tree.nodes).is_some() {}
        let Some(active) = self.stack.last_mut() else { return };
        active.open.env = to.env;
        let frame = active.open.frame;
        for label in frame.alt.labels.iter().filter(|label| label.read) {
            let slot = &mut self.machine.tree.slots[frame.slot(label.latest.unwrap_or(label.slot))];
            if matches!(*slot, Value::Node(node) if node >= to.tree.nodes)
                || matches!(slot, Value::Building(..))
            {
                *slot = Value::Unknown;
            }
        }
    }

    /// Makes a node of all that has been written since `start`, without the separator before it.
    #[inline]
    pub fn node_since(&mut self, start: Checkpoint, kind: NodeKind) -> NodeId {
        let tree = &mut self.machine.tree;
        let (from, to) = match self.program.lexer {
            Some(_) => tree.span_of_tokens(start.tree.tokens, tree.tokens.len() as u32),
            None => (start.tree.bytes, tree.bytes.len() as u32),
        };
        let node = tree.add(kind, from, to, start.env, &self.edges[start.edges..]);
        self.edges.truncate(start.edges);
        node
    }

    /// Lets the statements from `stage` on see the names as they are now, until their turn comes.
    #[inline]
    pub fn preview(&mut self, open: &Open<'p>, stage: Stage) {
        for &(_, slot) in open.frame.alt.views.iter().filter(|view| view.0 >= stage) {
            self.machine.tree.slots[open.frame.slot(slot)] =
                Value::List(self.machine.outside(open));
        }
    }

    /// Gives the holes of a layer's expressions their values.
    #[inline]
    pub fn fill_holes(&mut self, values: u32) {
        if values != 0 {
            let values = self.machine.heap.items(values);
            self.machine.holes[FIRST_HOLE as usize..][..values.len()].copy_from_slice(values);
        }
    }

    /// Whether nothing that is known so far makes one of the tests fail.
    #[inline]
    pub fn passes(&mut self, tests: &[Test], layer: Layer<'p>, frame: Frame<'p>) -> bool {
        if tests.is_empty() {
            return true;
        }
        let failed = self.failing(tests, layer, frame);
        self.record.blame(failed.and_then(|index| tests[index].cause.or(layer.cause)));
        failed.is_none()
    }

    /// The index of the first of the tests that fails.
    #[inline]
    fn failing(&mut self, tests: &[Test], layer: Layer<'p>, frame: Frame<'p>) -> Option<usize> {
        self.fill_holes(layer.values);
        let machine = &mut self.machine;
        tests.iter().position(|test| match machine.run(&test.expr, frame) {
            Value::Excused => test.strict || layer.strict,
            Value::Unknown => test
                .estimate
                .as_ref()
                .is_some_and(|estimate| estimate.now(machine, frame, &[]) == Interval(0, 0)),
            value => value.fails(),
        })
    }

    /// Whether the conditions of a layer hold of a finished node.
    pub fn meets(&mut self, layer: Layer<'p>, frame: Frame<'p>) -> bool {
        self.fill_holes(layer.values);
        let holds = layer.plan.conditions.iter().all(|condition| {
            match self.machine.run(&condition.expr, frame) {
                Value::Excused => !layer.strict,
                value => !value.fails(),
            }
        });
        self.record.blame(layer.cause.filter(|_| !holds));
        holds
    }
}

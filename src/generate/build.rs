//! Builds one input, top down and from left to right, straight into its bytes.
//!
//! A failure rewinds to the nearest choice. Each rule has an allowance of work in proportion to its
//! size, and stops retrying when that is spent, so nested retries cannot multiply without bound.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::emit::Pen;
use super::route::Mission;
use super::wants::Want;
use super::watch::Watching;
use crate::eval::{Machine, Open};
use crate::ir::{
    AltId, ConstraintId, ElemId, Limit, NONE, Program, RuleId, Size, UNDEFINED_SLOT, Value, deeper,
};
use crate::parse::{Chart, Lookahead};
use crate::plan::{AltPlan, Pick, Plan};
use crate::random::Random;
use crate::tree::{Edge, Mark, NodeId, NodeKind};

pub struct Builder<'p> {
    pub program: &'p Program,
    pub plan: &'p Plan,
    pub machine: Machine<'p>,
    pub random: Random,
    /// The nodes being built, outermost first.
    pub stack: Vec<Active<'p>>,
    /// Their finished children.
    pub edges: Vec<Edge>,
    pub watching: Watching<'p>,
    /// Attribute values that can be built here, by the first lookup of their family of rules.
    pub witnesses: FxHashMap<AltId, Vec<(u32, Value)>>,
    pub scopes: u32,
    pub pen: Pen,
    pub mission: Mission<'p>,
    pub engines: Engines,
    pub work: u64,
    /// The terms that local search has evaluated.
    pub searched: u64,
    /// The recursive rules so far that have written nothing.
    pub idle: usize,
    /// How many more parts may write nothing. The size limit does not bound those.
    blanks: u64,
    /// How many rules without nodes are open.
    pub depth: u32,
    /// The waste at which retrying stops.
    deadline: u64,
    /// How far the nodes on the stack have gone past their budgets by choice.
    overdraft: u32,
    /// Bytes were changed after later ones were made, so positions must be checked again.
    pub moved: bool,
    /// A node has looked up a hoisted name.
    pub provisional: bool,
    /// It is not sure that the output splits into the tokens that were meant.
    pub doubtful: bool,
    /// Leave arithmetic and references between list items to repair, which sees the whole list.
    pub loose: bool,
    /// The alternatives, in order, whose `prefer`s need not hold: a seed did not meet them either.
    pub tolerated: Vec<AltId>,
    /// How often each constraint has stood in the way.
    pub blame: Vec<u32>,
    /// The alternatives' `prefer`s that were in force where generating failed.
    pub disliked: Vec<crate::syntax::Span>,
    /// The latest failure would happen again, however often it was tried.
    pub hopeless: bool,
    pub scratch: Vec<u8>,
    pub lookahead: &'p OnceLock<Lookahead>,
    pub chart: Chart,
    pub samplers: super::repair::Samplers,
}

/// The ways of meeting constraints that are switched on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Engines {
    /// Domains, derived fields, picks and push-down.
    pub construction: bool,
    /// Moves of one field at a time, and regeneration guided by distance.
    pub local_search: bool,
    /// z3, and the walk from its models.
    pub solver: bool,
}

impl Default for Engines {
    fn default() -> Engines {
        Engines { construction: true, local_search: true, solver: true }
    }
}

pub struct Active<'p> {
    pub open: Open<'p>,
    pub plan: &'p AltPlan,
    /// The child being made, and the watches on it.
    pub element: ElemId,
    pub watches: SmallVec<[u32; 2]>,
    /// The parent's conditions depend on this node's attributes, and are tested as it grows.
    pub demanded: bool,
    /// What is wanted of its children, by element.
    pub wants: Vec<(ElemId, Want)>,
    /// What the demands on the current child have said of attribute values, by their hash.
    pub verdicts: SmallVec<[(u64, bool); 8]>,
    /// Its size budget.
    pub room: u64,
}

/// The size to aim for, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Task {
    pub bytes: u64,
    /// Use it all. Otherwise it is only a ceiling.
    pub firm: bool,
    /// The goal is to be reached in here.
    pub carry: bool,
}

/// The search failed here. Whoever retries rewinds.
pub struct Stuck;

#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub tree: Mark,
    pub edges: usize,
    pending: u32,
    idle: usize,
    env: u32,
    pen: Pen,
    pub nest: u64,
}

/// How the parent takes the node that a rule makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    None,
    /// It is tested, but taken anyway after a few tries: repair can mend it.
    Soft,
    /// It must pass, and its attributes are tested as it grows.
    Hard,
}

/// An alternative that failed, before or after any of it was generated.
enum Failure {
    RuledOut,
    Wasted,
}

const MAX_OVERDRAFT: u32 = 40_000;

impl Checkpoint {
    pub fn env(&self) -> u32 {
        self.env
    }
}

impl Task {
    pub const SMALLEST: Task = Task { bytes: 0, firm: false, carry: false };
}

impl<'p> Builder<'p> {
    pub fn new(plan: &'p Plan, lookahead: &'p OnceLock<Lookahead>) -> Builder<'p> {
        let mut machine = Machine::new(&plan.program);
        machine.optimistic = true;
        Builder {
            program: &plan.program,
            plan,
            machine,
            random: Random::default(),
            stack: Vec::new(),
            edges: Vec::new(),
            watching: Watching::default(),
            witnesses: FxHashMap::default(),
            scopes: 0,
            pen: Pen::default(),
            mission: Mission::default(),
            engines: Engines::default(),
            work: 0,
            searched: 0,
            idle: 0,
            blanks: 0,
            depth: 0,
            deadline: 0,
            overdraft: 0,
            moved: false,
            provisional: false,
            doubtful: false,
            loose: false,
            hopeless: false,
            tolerated: Vec::new(),
            blame: vec![0; plan.program.constraints.len()],
            scratch: Vec::new(),
            disliked: Vec::new(),
            lookahead,
            chart: Chart::default(),
            samplers: Default::default(),
        }
    }

    pub fn reset(&mut self, mission: Mission<'p>, allowance: u64) {
        self.machine.reset();
        self.witnesses.values_mut().for_each(Vec::clear);
        self.edges.clear();
        (self.idle, self.provisional, self.searched) = (0, false, 0);
        self.blanks =
            self.program.limits.budget(allowance.saturating_mul(4).saturating_add(5_000_000));
        self.tolerated.clear();
        self.samplers.start_input();
        (self.pen, self.mission, self.moved, self.doubtful, self.work) =
            (Pen::default(), mission, false, false, 0);
        self.deadline = self.waste().saturating_add(self.program.limits.budget(allowance));
    }

    /// Adds to the work that this input may waste.
    pub fn allow(&mut self, more: u64) {
        self.deadline = self.deadline.saturating_add(self.program.limits.budget(more));
    }

    /// One attempt at a whole input, which is left in the machine's tree.
    pub fn input(&mut self, task: Task) -> Result<NodeId, Stuck> {
        let root = if self.program.rule(self.program.root).inert && !task.carry {
            self.plain(self.program.alt(self.program.root_alt()).body, task);
            self.machine.tree.add(
                NodeKind::Leaf,
                0,
                self.machine.tree.bytes.len() as u32,
                self.machine.first_env,
                &[],
            )
        } else {
            self.rule(self.program.root, &[], self.machine.first_env, task, &[], Scrutiny::None)?.0
        };
        if self.provisional || self.moved && self.plan.reads_offsets {
            self.repair(root)?;
        }
        self.end_output();
        self.end_part(0);
        if self.machine.limit.is_some() { Err(Stuck) } else { Ok(root) }
    }

    #[inline]
    pub fn top(&mut self) -> &mut Active<'p> {
        self.stack.last_mut().expect("elements are generated inside an alternative")
    }

    #[inline]
    pub fn may_retry(&self) -> bool {
        self.waste() < self.deadline && self.machine.limit.is_none()
    }

    /// All the work on this input so far.
    #[inline]
    pub fn effort(&self) -> u64 {
        self.work + self.machine.repeatable_steps / 8
    }

    /// What an attempt has cost. Local search counts here, but not towards the deadlines of nodes, which one search would use up.
    pub fn expense(&self) -> u64 {
        self.effort() + self.searched / 8
    }

    /// How much of the size budget is spent. Recursion that writes nothing spends some too.
    #[inline]
    pub fn spent(&self) -> usize {
        self.machine.tree.bytes.len() + self.idle
    }

    /// Holds a part that began at offset `start` to the limits. Every part that can repeat or nest passes here.
    #[inline]
    pub fn end_part(&mut self, start: usize) {
        let end = self.machine.tree.bytes.len();
        if end as u64 > self.program.limits.size() {
            self.machine.hit(Limit::Size);
        } else if end == start {
            match self.blanks.checked_sub(1) {
                Some(left) => self.blanks = left,
                None => _ = self.machine.hit(Limit::Search),
            }
        }
    }

    /// The work that has not become output, plus a constant. A count may ask for far more bytes
    /// than the budget, and making those is no waste.
    #[inline]
    fn waste(&self) -> u64 {
        self.effort() + (8 << 30) - 4 * self.machine.tree.bytes.len() as u64
    }

    /// Leaves the current rule only a little more to waste.
    pub fn hurry(&mut self) {
        self.deadline = self.deadline.min(self.waste() + self.program.limits.budget(30));
    }

    /// Runs `work` on an option that may be too large for its budget. Where the small options fail,
    /// such choices could otherwise go on for ever. Recursion with arguments is counting something.
    #[inline]
    pub fn overdrawing<T>(
        &mut self,
        size: Size,
        least: Size,
        task: Task,
        counting: bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let over = size.branches
            && size.min >= task.bytes
            && (size.min, size.height) > (least.min, least.height)
            && !task.carry;
        let cost = match (over, counting) {
            (false, _) => 0,
            (true, true) if self.stack.last().is_some_and(|active| active.demanded) => {
                MAX_OVERDRAFT / 40
            }
            (true, true) => 1,
            (true, false) => MAX_OVERDRAFT / 4,
        };
        if self.overdraft + cost > MAX_OVERDRAFT
            || over && self.waste() > self.deadline.saturating_add(if counting { 1000 } else { 0 })
        {
            return None;
        }
        self.overdraft += cost;
        let result = work(self);
        self.overdraft -= cost;
        Some(result)
    }

    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        let env = self.stack.last().map_or(0, |active| active.open.env);
        Checkpoint {
            tree: self.machine.tree.mark(),
            edges: self.edges.len(),
            pending: self.machine.pending_items(),
            idle: self.idle,
            env,
            pen: self.pen,
            nest: self.mission.nest,
        }
    }

    pub fn rewind(&mut self, to: Checkpoint) {
        self.machine.tree.rewind(to.tree);
        self.machine.drop_pending(to.pending);
        self.edges.truncate(to.edges);
        self.watching.rewind(to.tree.nodes);
        (self.pen, self.idle, self.mission.nest) = (to.pen, to.idle, to.nest);
        self.mission.reached = self.mission.reached.filter(|edge| edge.node < to.tree.nodes);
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

    pub fn blame(&mut self, constraint: Option<ConstraintId>) {
        if let Some(count) = constraint.map(|id| &mut self.blame[id as usize]) {
            *count = count.saturating_add(1);
        }
    }

    fn deadline_for(&self, rule: RuleId, task: Task, scrutiny: Scrutiny) -> u64 {
        let (now, limits) = (self.waste(), self.program.limits);
        let (left, demanded) = (
            self.deadline.saturating_sub(now),
            self.stack.last().is_some_and(|active| active.demanded),
        );
        now.saturating_add(match scrutiny {
            _ if task.carry => limits
                .budget(
                    self.mission
                        .allowance(self.program, rule)
                        .saturating_add(task.bytes.saturating_mul(10)),
                )
                .min(left),
            // A demand may be impossible, and the parent needs something left to try another way.
            Scrutiny::Hard if demanded && !self.plan.choices(rule).lookups.is_empty() => {
                limits.budget(60 + 2 * task.bytes.min(100)).min((left - left / 3).max(6))
            }
            Scrutiny::Hard if demanded => limits.budget(100 + 2 * task.bytes).min(left.max(12)),
            Scrutiny::Hard => {
                limits.budget(100 + 3 * if task.firm { task.bytes } else { task.bytes.min(40) })
            }
            // What is nearly done should not be lost for want of a few tries at its last part.
            _ => limits
                .budget(task.bytes.saturating_mul(20).saturating_add(400))
                .min(left.max(limits.budget(100))),
        })
    }

    /// Makes a node of `rule`, and gives it with the environment after it.
    pub fn rule(
        &mut self,
        rule: RuleId,
        args: &[Value],
        env: u32,
        task: Task,
        wants: &[Want],
        scrutiny: Scrutiny,
    ) -> Result<(NodeId, u32), Stuck> {
        let (choices, mut task) = (self.choices(rule, task), self.sized(rule, task));
        let outer = self.deadline;
        self.deadline = self.deadline_for(rule, task, scrutiny);
        let checkpoint = self.checkpoint();
        let (mut tried, mut wasted) = (SmallVec::<[u32; 8]>::new(), 0);
        let result = loop {
            if self.machine.limit.is_some()
                || task.carry && (!self.may_retry() || self.mission.is_lost(self.stack.len()))
            {
                break Err(Stuck);
            }
            let struggling = scrutiny == Scrutiny::Hard
                && !task.carry
                && !choices.lookups.is_empty()
                && (tried.len() as u32 + wasted >= 2 || !self.may_retry());
            let known = if struggling {
                self.known_way(choices, &tried, env, tried.len() as u32 + wasted)
            } else {
                None
            };
            let Some(index) = known.or_else(|| self.choose(choices, &mut task, &tried, wants))
            else {
                break Err(Stuck);
            };
            let pick = choices.picks[index];
            // An alternative of a rule that was only passed on takes no arguments.
            let args = if self.program.alt(pick.alt).rule == rule { args } else { &[] };
            let before = self.work;
            let failure = match self
                .overdrawing(
                    pick.size,
                    choices.picks[choices.menu.smallest].size,
                    task,
                    !args.is_empty(),
                    |builder| {
                        deeper(|| builder.alt(pick, args, env, task, wants, scrutiny, wasted))
                    },
                )
                .unwrap_or(Err(Failure::RuledOut))
            {
                Ok((node, after))
                    if scrutiny == Scrutiny::None
                        || self.accepts(Value::Node(node), after)
                        || scrutiny == Scrutiny::Soft && wasted >= 2 =>
                {
                    self.note_witness(choices, node);
                    let start = checkpoint.tree.bytes as usize;
                    self.idle += usize::from(
                        self.program.rule(rule).recursive && self.machine.tree.bytes.len() == start,
                    );
                    self.end_part(start);
                    break Ok((node, after));
                }
                Ok(_) => Failure::Wasted,
                Err(failure) => failure,
            };
            self.rewind(checkpoint);
            match failure {
                Failure::RuledOut => {
                    tried.push(index as u32);
                    // What rules a goal out is mostly settled further up.
                    wasted += u32::from(task.carry && self.mission.nest == 0);
                    // With the end of a recursion ruled out, going deeper is unlikely to help.
                    if index == choices.menu.smallest
                        && scrutiny == Scrutiny::Hard
                        && !task.carry
                        && self.program.rule(rule).recursive
                        && choices.lookups.is_empty()
                    {
                        task = Task { bytes: task.bytes / 2, ..Task::SMALLEST };
                    }
                }
                // A small alternative is cheap to try again, and may be the only one.
                Failure::Wasted => {
                    // A large node that fails is likely to fail again, at the same price.
                    wasted += if self.work - before > 300 && !task.carry && self.stack.len() > 1 {
                        3
                    } else {
                        1
                    };
                    tried.extend(
                        (choices.picks.len() > 1 + tried.len()
                            && self.random.percent(if pick.size.branches { 70 } else { 30 }))
                        .then_some(index as u32),
                    );
                    if wasted >= 2 && scrutiny == Scrutiny::Hard && !task.carry {
                        task = Task { bytes: task.bytes / 3, ..Task::SMALLEST };
                    }
                }
            }
            let patience = if !self.may_retry() {
                1
            } else if task.carry && self.mission.nest == 0 {
                3
            } else if scrutiny == Scrutiny::Hard && !task.carry {
                1 + choices.picks.len().min(4) as u32
            } else {
                4 + choices.picks.len().min(8) as u32
            };
            if wasted >= patience
                || tried.len() > 200
                || struggling && tried.len() > if self.may_retry() { 16 } else { 3 }
            {
                break Err(Stuck);
            }
        };
        (self.deadline, self.hopeless) =
            (outer, result.is_err() && (wasted == 0 || !choices.lookups.is_empty() && !task.carry));
        result
    }

    #[expect(
        clippy::too_many_arguments,
        reason = "they are those of `rule`, and what it has chosen"
    )]
    fn alt(
        &mut self,
        pick: Pick,
        args: &[Value],
        env: u32,
        task: Task,
        wants: &[Want],
        scrutiny: Scrutiny,
        attempt: u32,
    ) -> Result<(NodeId, u32), Failure> {
        let (id, alt) = (pick.alt, self.program.alt(pick.alt));
        (self.work, self.hopeless) = (self.work + 1, false);
        let (task, goal) = self.arrive(id, task);
        let start = self.checkpoint();
        let here = if self.program.lexer.is_some() {
            start.tree.tokens
        } else {
            self.machine.tree.offset(start.tree.bytes)
        };
        let frame = if alt.framed {
            self.machine.new_frame(id, args, here)
        } else {
            self.machine.frame(id, NONE)
        };
        if alt.framed && goal.is_some_and(|goal| goal.excuses()) {
            self.machine.tree.slots[frame.slot(UNDEFINED_SLOT)] = Value::Excused;
        }
        let plan = goal.map_or_else(|| self.plan.alt(id), |goal| goal.plan(self.plan, id));
        let demanded = scrutiny == Scrutiny::Hard && alt.framed && self.engines.construction;
        self.stack.push(Active {
            open: self.machine.open(frame, env, NONE),
            plan,
            element: NONE,
            watches: SmallVec::new(),
            demanded,
            wants: Vec::new(),
            verdicts: SmallVec::new(),
            room: task.bytes,
        });
        let (scoped, watches) = (!alt.scoped.is_empty(), self.start_watching());
        self.scopes += u32::from(scoped);
        let result = if self.prepare(wants, task, attempt, goal.is_some()) {
            self.fill(start, task, env, goal.is_some(), attempt)
                .map_err(|Stuck| self.failure_since(start))
        } else {
            Err(Failure::RuledOut)
        };
        for span in alt.prefer_spans.iter().filter(|_| result.is_err()) {
            if !self.disliked.contains(span) {
                self.disliked.push(*span);
            }
        }
        self.watching.stop(watches);
        self.stack.pop();
        if scoped {
            self.scopes -= 1;
            self.forget_witnesses();
        }
        result
    }

    /// A node of an alternative that no parent has asked for.
    pub fn unasked(&mut self, pick: Pick, env: u32) -> Option<NodeId> {
        self.alt(pick, &[], env, Task::SMALLEST, &[], Scrutiny::None, 0).ok().map(|made| made.0)
    }

    /// A hopeless child rules its alternative out, unless an earlier child may have made it so.
    fn failure_since(&self, start: Checkpoint) -> Failure {
        let unread = |edge: &Edge| {
            self.program.element(edge.element).inert && !self.program.element(edge.element).observed
        };
        if self.hopeless && self.edges[start.edges..].iter().all(unread) {
            Failure::RuledOut
        } else {
            Failure::Wasted
        }
    }

    /// Generates the children of the alternative on top of the stack, and judges its node.
    fn fill(
        &mut self,
        start: Checkpoint,
        task: Task,
        env: u32,
        is_goal: bool,
        attempt: u32,
    ) -> Result<(NodeId, u32), Stuck> {
        let (frame, plan) = (self.top().open.frame, self.top().plan);
        self.children(task)?;
        (self.hopeless, self.provisional) = (false, self.provisional || plan.provisional);
        let (from, to) = self.span_since(start);
        let node = self.machine.tree.add(
            NodeKind::Rule { alt: frame.id, slots: frame.base },
            from,
            to,
            env,
            &self.edges[start.edges..],
        );
        self.edges.truncate(start.edges);
        if is_goal {
            self.mission.reached = Some(Edge { element: frame.alt.body, node });
        }
        if frame.base == NONE {
            return Ok((node, self.top().open.env));
        }
        if !plan.derives.is_empty() && self.engines.construction {
            self.derive(node, plan, frame);
        }
        let mut open = self.top().open;
        if !self.machine.finish(&mut open, node) {
            return Err(Stuck);
        } else if self.is_sound(frame, is_goal) {
            return Ok((node, self.machine.outside(&open)));
        } else if plan.hard || attempt == 0 && !plan.narrow && self.would_solve(frame.id, plan) {
            return Err(Stuck);
        }
        Ok((node, self.repair(node)?))
    }

    /// Whether a finished node meets its constraints, its preferences and its goal.
    fn is_sound(&mut self, frame: crate::eval::Frame<'p>, is_goal: bool) -> bool {
        let (goal, mut sound) = (self.mission.aim.filter(|_| is_goal), true);
        let (blame, waiver) = (&mut self.blame, self.mission.waiver(is_goal));
        self.machine.judge(frame, &mut |index, _, value| {
            let constraint = frame.alt.requires[index].constraint;
            if value.fails() && !waiver.covers(constraint) {
                (sound, blame[constraint as usize]) =
                    (false, blame[constraint as usize].saturating_add(1));
            }
        });
        sound
            && frame.alt.prefers.iter().all(|prefer| !self.machine.run(prefer, frame).fails())
            && goal.is_none_or(|goal| self.machine.run(&goal.test, frame) == Value::TRUE)
    }
}

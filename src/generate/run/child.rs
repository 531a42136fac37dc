//! The elements of one alternative, and the tries at each child until its parent takes it.

use std::sync::LazyLock;

use smallvec::SmallVec;

use super::rule::Call;
use super::{Run, Scrutiny, Turn};
use crate::eval::Open;
use crate::generate::budget::Task;
use crate::generate::context::Context;
use crate::generate::demand::{Demands, Want};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{CHILD_TRIES, FIELD_TRIES, TYPED_FIELD_TRIES};
use crate::ir::{Codec, ElemId, Expr, Kind, Measure, NONE, RuleId, Value};
use crate::plan::{AltPlan, ChildPlan};
use crate::tree::{Edge, NodeId, NodeKind};

pub static NO_PLAN: LazyLock<AltPlan> = LazyLock::new(AltPlan::default);

impl<'p> Run<'_, 'p> {
    #[inline]
    pub fn element(&mut self, id: ElemId, task: Task) -> Outcome<()> {
        let element = self.cx.program.element(id);
        let is_quiet = !task.has_goal && self.cx.top().is_quiet();
        if is_quiet
            && let Kind::Call(rule, args) = &element.kind
            && !element.bare
            && !self.is_watched(id)
        {
            return self.quiet_call(id, *rule, args, task);
        }
        let is_free = || match is_quiet {
            true => !element.observed && element.kind.item().is_none() || !self.is_watched(id),
            false => !task.has_goal && self.is_free(id),
        };
        if !element.bare || !is_free() {
            return self.inspected(id, task);
        }
        // What can vary in length gets a node, so that repair can resize it.
        let cx = &mut *self.cx;
        let (Open { frame, env, .. }, plan) = (cx.top().open, cx.top().plan);
        let (bytes, tokens, repeats) = (
            cx.machine.tree.bytes.len() as u32,
            cx.machine.tree.tokens.len() as u32,
            element.kind.item().is_some(),
        );
        let count = cx.plain(id, task);
        let is_varied =
            frame.base != NONE && (element.size.min != element.size.max || plan.reads_own_bytes);
        if element.observed || repeats || is_varied || cx.plan.reads_offsets {
            let (tree, kind) = (
                &mut cx.machine.tree,
                if repeats { NodeKind::Repeat { count } } else { NodeKind::Leaf },
            );
            let (start, end) = match cx.program.lexer {
                Some(_) => tree.span_of_tokens(tokens, tree.tokens.len() as u32),
                None => (bytes, tree.bytes.len() as u32),
            };
            let edge = Edge { element: id, node: tree.add(kind, start, end, env, &[]) };
            cx.edges.push(edge);
            cx.machine.bind(frame, edge);
        }
        Ok(())
    }

    /// A child of a rule, of which nothing is asked.
    #[inline]
    fn quiet_call(&mut self, id: ElemId, rule: RuleId, args: &[Expr], task: Task) -> Outcome<()> {
        let outer = std::mem::replace(&mut self.cx.top().element, id);
        let made = self.call(rule, args, task, &Demands::default(), Scrutiny::None);
        let active = self.cx.top();
        active.element = outer;
        let (frame, edge) = (active.open.frame, Edge { element: id, node: made? });
        self.cx.edges.push(edge);
        self.cx.machine.bind(frame, edge);
        Ok(())
    }

    /// Whether a tactic has its own eye on a child.
    #[inline]
    fn is_watched(&self, id: ElemId) -> bool {
        let (program, element) = (self.cx.program, self.cx.program.element(id));
        let can_be_read = element.observed
            || element.label.is_some()
            || element.kind.rule().is_some_and(|rule| program.rule(rule).collected);
        can_be_read && self.tactics.scrutiny(self.cx, id) != Scrutiny::None
    }

    /// Whether any text of a bare element will do.
    #[inline]
    fn is_free(&self, id: ElemId) -> bool {
        let (program, active) = (self.cx.program, &self.cx.stack[self.cx.level()]);
        let element = program.element(id);
        let is_wanted = |want: &(ElemId, Want<'_>)| {
            program.element(want.0).stage == element.stage
                && (want.0 == id || element.label.is_none())
        };
        let has_own =
            active.open.frame.alt.stages == 1 && active.plans().any(|plan| !plan.own.is_empty());
        !active.wants.iter().any(is_wanted)
            && !has_own
            && (!element.observed && element.kind.item().is_none() || self.is_unasked(id))
    }

    /// Whether the top node asks nothing of a child.
    #[inline]
    fn is_unasked(&self, id: ElemId) -> bool {
        let (active, element) = (&self.cx.stack[self.cx.level()], self.cx.program.element(id));
        if active.is_quiet() {
            return !self.is_watched(id);
        }
        // Nothing can be told of a list before it is whole.
        let is_item =
            element.label.is_some_and(|label| active.open.frame.alt.labels[label as usize].list);
        if is_item && active.open.frame.alt.stages > 1 && active.wants.is_empty() {
            return !self.is_watched(id);
        }
        let is_counted = |child: &ChildPlan| {
            child.counted.is_some_and(|counted| counted.0 == id) && !child.bounds.is_empty()
        };
        active
            .child_plans(element.label)
            .all(|child| is_item || child.is_free() && !(child.feeds && active.scrutinised))
            && (active.open.frame.alt.stages > 1 || active.plans().all(|plan| plan.own.is_empty()))
            && active.wants.iter().all(|want| want.0 != id)
            && (element.kind.item().is_none()
                || !active.plans().flat_map(|plan| &plan.children).any(is_counted))
            && !self.is_watched(id)
    }

    fn inspected(&mut self, id: ElemId, task: Task) -> Outcome<()> {
        let element = self.cx.program.element(id);
        match &element.kind {
            Kind::Layout(hint) => self.cx.layout(*hint),
            Kind::Seq(items) => {
                let sequence = self.cx.plan.sequence(id, items);
                let mut shares = self.cx.shares(sequence, task);
                for (index, part) in sequence.parts.iter().enumerate() {
                    if part.literal && !task.has_goal && self.cx.top().wants.is_empty() {
                        shares.skip(part);
                        self.cx.plain(part.id, Task::SMALLEST);
                        continue;
                    }
                    let task = self.cx.share(&mut shares, index, part, task);
                    self.element(part.id, task)?;
                }
            }
            Kind::Choice(branches) => self.choice(id, branches, task)?,
            Kind::Group(inner)
                if !(element.observed || task.has_goal && self.cx.route.forces(id).is_some())
                    && self.cx.top().wants.iter().all(|want| want.0 != id) =>
            {
                self.element(*inner, task)?
            }
            _ => self.child(id, task, &Demands::default())?,
        }
        Ok(())
    }

    fn choice(&mut self, id: ElemId, branches: &[(u32, ElemId)], mut task: Task) -> Outcome<()> {
        let (program, start) = (self.cx.program, self.cx.checkpoint());
        let (mut tried, mut failure) = (SmallVec::<[usize; 4]>::new(), Failure::RuledOut);
        if !self.cx.plan.appetite[id].nests {
            task = self.cx.open_to_all(task);
        }
        while let Some(index) =
            self.cx.choose_branch(self.cx.plan.menu(id, branches), &mut task, &tried)
        {
            let (branch, size) = (branches[index].1, program.element(branches[index].1).drawn);
            let passes_values = |&id: &ElemId| matches!(&program.element(id).kind, Kind::Call(_, args) if !args.is_empty());
            let is_counting = size.min <= task.bytes
                || !self.cx.plan.appetite[branch].nests
                || program.within(branch).iter().any(passes_values);
            self.cx.record.choose(branch);
            match self.overdrawing((size, program.element(id).drawn), task, is_counting, |run| {
                run.element(branch, task)
            }) {
                Ok(()) if self.absence_suits(id) && (size.max > 0 || self.emptiness_suits(id)) => {
                    return Ok(());
                }
                Ok(()) | Err(Failure::RuledOut) => {}
                Err(other) => failure = other,
            }
            self.rewind(start);
            tried.push(index);
        }
        Err(failure)
    }

    /// After a choice: whether the optional labels that it has left out may be absent.
    fn absence_suits(&mut self, choice: ElemId) -> bool {
        let (element, constructs) =
            (self.cx.program.element(choice), self.cx.settings.engines.construction);
        let active = &self.cx.stack[self.cx.level()];
        let Open { frame, env, .. } = active.open;
        if element.parent != frame.alt.body || frame.base == NONE || !constructs || active.relaxed {
            return true;
        }
        let slot = |label: u16| frame.slot(frame.alt.labels[label as usize].slot);
        let is_absent = |&index: &u16| {
            let label = &frame.alt.labels[index as usize];
            let is_bound = matches!(self.cx.machine.tree.slots[slot(index)], Value::Node(_));
            label.read
                && !label.list
                && label.stage == element.stage + 1
                && !is_bound
                && !active.is_postponed(Some(index))
        };
        let absent: SmallVec<[u16; 2]> =
            (0..frame.alt.labels.len() as u16).filter(is_absent).collect();
        let feeds =
            absent.iter().any(|&label| active.child_plans(Some(label)).any(|child| child.feeds));
        absent.iter().for_each(|&label| self.cx.machine.tree.slots[slot(label)] = Value::Excused);
        self.cx.machine.forget_attributes(frame);
        let level = self.cx.level();
        let suits = absent.iter().all(|&label| self.passes_tests(level, label))
            && (!feeds || self.tactics.confirms(self, env));
        absent.iter().for_each(|&label| self.cx.machine.tree.slots[slot(label)] = Value::Unknown);
        suits
    }

    /// After an empty branch of a choice: whether the lists that end with it may have no items.
    fn emptiness_suits(&mut self, choice: ElemId) -> bool {
        let cx = &mut *self.cx;
        let (element, active) = (cx.program.element(choice), &cx.stack[cx.level()]);
        let Open { frame, pending, .. } = active.open;
        let lists = frame.alt.labels.iter();
        let lists =
            lists.filter(|label| label.read && label.list && label.stage == element.stage + 1);
        if element.parent != frame.alt.body
            || frame.base == NONE
            || lists.clone().next().is_none()
            || !cx.settings.engines.construction
            || active.relaxed
            || active.postponed != 0
            || !frame.alt.views.is_empty()
            || cx.machine.pending_items() != pending
        {
            return true;
        }
        let bind = |cx: &mut Context<'p>, value| {
            lists.clone().for_each(|label| cx.machine.tree.slots[frame.slot(label.slot)] = value);
            cx.machine.forget_attributes(frame);
        };
        bind(cx, Value::EMPTY_LIST);
        let suits = cx.top().layers().all(|index| {
            let Some(layer) = cx.top().layer(index) else { return true };
            cx.fill_holes(layer.values);
            let mut conditions = layer.plan.conditions.iter();
            conditions.all(|condition| {
                condition.waived || cx.machine.run(&condition.expr, frame) != Value::FALSE
            })
        });
        bind(cx, Value::Unknown);
        suits
    }

    /// Generates an element that makes a node, until the conditions on it hold.
    pub fn child(&mut self, id: ElemId, mut task: Task, given: &Demands<'p>) -> Outcome<()> {
        let is_unasked = given.is_empty() && !task.has_goal && self.is_unasked(id);
        let outer = std::mem::replace(&mut self.cx.top().element, id);
        let (mut demands, mut scrutiny) = (Demands::default(), Scrutiny::None);
        let force = self.cx.route.forces(id).filter(|_| task.has_goal);
        if !is_unasked {
            if !given.is_empty() {
                demands = given.clone();
            }
            demands.wants.extend(
                self.cx.top().wants.iter().filter(|want| want.0 == id).map(|want| want.1.clone()),
            );
            demands.wants.extend(force.and_then(|force| force.want()));
            task.has_goal &= force.is_none();
            self.tactics.demand(self, id, task, &mut demands);
            scrutiny = self.scrutiny(id);
            self.cx.top().asking |= scrutiny != Scrutiny::None || !demands.is_empty();
        }
        let made = if is_unasked {
            self.by_grammar(id, task, &demands, scrutiny)
        } else {
            self.tries(id, task, &demands, scrutiny)
        };
        let result = made.and_then(|node| {
            // A text that other wants have chosen may be of another size.
            Failure::Unlucky.unless(
                force.is_none_or(|force| force.is_met_by(self.cx.machine.tree.node(node))),
            )?;
            let (cx, edge) = (&mut *self.cx, Edge { element: id, node });
            let (label, frame) = (cx.program.element(id).label, cx.top().open.frame);
            cx.edges.push(edge);
            if !cx.top().is_postponed(label) {
                cx.machine.bind(frame, edge);
            }
            cx.route.reached = force.map(|_| edge).or(cx.route.reached);
            if scrutiny != Scrutiny::None {
                self.tactics.take(self, edge);
            }
            Ok(())
        });
        if result == Err(Failure::RuledOut) && !is_unasked && self.cx.top().leave_branches() {
            self.cx.top().element = outer;
            return self.child(
                id,
                Task { has_goal: task.has_goal || force.is_some(), ..task },
                given,
            );
        } else if result.is_err() && !demands.wants.is_empty() {
            let (label, cx) = (self.cx.program.element(id).label, &mut *self.cx);
            let tests =
                cx.stack[cx.stack.len() - 1].child_plans(label).flat_map(|child| &child.tests);
            tests.for_each(|test| cx.record.blame(test.cause));
        }
        self.cx.top().element = outer;
        result
    }

    fn scrutiny(&self, id: ElemId) -> Scrutiny {
        let active = &self.cx.stack[self.cx.level()];
        let of = |child: &ChildPlan| match () {
            _ if child.typed || active.scrutinised && child.feeds => Scrutiny::Typed,
            _ if child.tests.is_empty() || active.relaxed => Scrutiny::None,
            _ => Scrutiny::Tested,
        };
        let own = active
            .child_plans(self.cx.program.element(id).label)
            .filter(|_| self.cx.settings.engines.construction)
            .map(of);
        own.fold(self.tactics.scrutiny(self.cx, id), Scrutiny::max)
    }

    fn tries(
        &mut self,
        id: ElemId,
        mut task: Task,
        demands: &Demands<'p>,
        scrutiny: Scrutiny,
    ) -> Outcome<NodeId> {
        Failure::RuledOut.unless(!demands.wants.iter().any(|want| want.allowed.is_nothing()))?;
        let (element, start) = (self.cx.program.element(id), self.cx.checkpoint());
        let (offset, is_rule) =
            (self.cx.random.next() as u32, element.kind.rule().is_some() && !element.bare);
        let mut most = 1;
        for number in 0.. {
            let turn = Turn { number, offset, task, scrutiny };
            let narrowed = (number > 0)
                .then(|| self.tactics.narrow(self, id, turn, demands))
                .flatten()
                .transpose()?;
            let (demands, is_narrowed) = (narrowed.as_ref().unwrap_or(demands), narrowed.is_some());
            if number >= most && !is_narrowed {
                break;
            }
            let made = self.tactics.make(self, id, turn, demands);
            let is_cheap = made.is_some() || element.bare && !element.drawn.branches;
            // A rule has its own tries, and tests each node that it makes.
            let is_tested = made.is_none()
                && element.kind.rule().is_some()
                && (is_rule || task.has_goal || !demands.wants.is_empty());
            most = match scrutiny {
                _ if is_tested => 1,
                Scrutiny::None if made.is_none() => 1,
                Scrutiny::Typed if is_cheap => TYPED_FIELD_TRIES,
                _ if is_cheap || demands.ints(Measure::Len).is_some() => FIELD_TRIES,
                _ => CHILD_TRIES,
            };
            self.cx.effort.work += u64::from(!is_tested);
            let failure = match made.unwrap_or_else(|| self.by_grammar(id, task, demands, scrutiny))
            {
                Ok(node)
                    if is_tested
                        || scrutiny == Scrutiny::None
                        || self.cx.top().is_postponed(element.label) =>
                {
                    return Ok(node);
                }
                Ok(node)
                    if {
                        let env = self.cx.top().open.env;
                        self.accepts(Value::Node(node), env)
                    } =>
                {
                    return Ok(node);
                }
                Ok(_) => Failure::Unlucky,
                Err(failure) => failure,
            };
            self.rewind(start);
            let is_over = failure != Failure::Unlucky && !is_narrowed
                || !is_cheap && !self.cx.may_retry()
                || number >= FIELD_TRIES.max(most);
            if is_over || task.has_goal && !element.inert {
                return Err(failure);
            }
            // Fresh keys run out among the short ones.
            task = Task {
                bytes: task.bytes.max(element.drawn.min + u64::from(number)),
                fill: task.fill || number > 8,
                ..task
            };
        }
        Err(Failure::Unlucky)
    }

    /// Makes the node of an element as its grammar says. Leaves the output to be rewound if it fails.
    fn by_grammar(
        &mut self,
        id: ElemId,
        mut task: Task,
        demands: &Demands<'p>,
        scrutiny: Scrutiny,
    ) -> Outcome<NodeId> {
        let element = self.cx.program.element(id);
        if let Kind::Call(rule, args) = &element.kind
            && (!element.bare || task.has_goal || !demands.wants.is_empty())
        {
            return self.call(*rule, args, task, demands, scrutiny);
        }
        let start = self.cx.checkpoint();
        let kind = match &element.kind {
            Kind::Repeat { .. } | Kind::Counted { .. } => {
                NodeKind::Repeat { count: self.repetition(id, task, demands)? }
            }
            Kind::Encoded(codec, content) => return self.encoded(*codec, *content, task, demands),
            kind => {
                if let Some(lengths) = demands.ints(Measure::Len) {
                    task = self.cx.task_for_lengths(&lengths, task)?;
                }
                match kind {
                    Kind::Group(inner) if !element.bare || task.has_goal => {
                        self.element(*inner, task).map(|()| NodeKind::Group)?
                    }
                    _ => {
                        self.cx.plain(id, task);
                        NodeKind::Leaf
                    }
                }
            }
        };
        Ok(self.cx.node_since(start, kind))
    }

    #[inline]
    fn call(
        &mut self,
        rule: RuleId,
        args: &[Expr],
        task: Task,
        demands: &Demands<'p>,
        scrutiny: Scrutiny,
    ) -> Outcome<NodeId> {
        let (open, mut values) = (self.cx.top().open, SmallVec::<[Value; 4]>::new());
        if !args.is_empty() {
            self.cx.machine.forget_attributes(open.frame);
            args.iter().for_each(|arg| values.push(self.cx.machine.compute(&open, arg)));
        }
        let lengths = if demands.wants.is_empty() { None } else { demands.ints(Measure::Len) };
        let task = lengths.map_or(Ok(task), |lengths| self.cx.task_for_lengths(&lengths, task))?;
        let (node, env) =
            self.rule(Call { rule, args: &values, env: open.env, demands, scrutiny }, task)?;
        self.cx.top().open.env = env;
        Ok(node)
    }

    fn encoded(
        &mut self,
        codec: Codec,
        content: ElemId,
        task: Task,
        demands: &Demands<'p>,
    ) -> Outcome<NodeId> {
        let start = self.cx.checkpoint();
        let inside = demands.wants.iter().filter(|want| !want.path.is_empty());
        let inner =
            Demands::of(inside.map(|want| Want { path: want.path[1..].into(), ..want.clone() }));
        self.cx.machine.tree.begin_content();
        let made = self.child(content, task, &inner);
        let cx = &mut *self.cx;
        let plain = cx.machine.tree.end_content(start.tree.nodes);
        made?;
        cx.machine.tree.bytes.extend(codec.encode(&plain, [0, 1, 6, 9][cx.random.index(4)]));
        // Base64 takes all the digits that it can, which may be more than were meant.
        cx.output.needs_parsing |= codec.is_greedy();
        Ok(cx.node_since(start, NodeKind::Encoded))
    }

    /// Whether nothing known so far speaks against `value` as the current child of the top node.
    /// `env` is the environment after it.
    pub fn accepts(&mut self, value: Value, env: u32) -> bool {
        let level = self.cx.level();
        self.accepts_at(level, value, env)
            && (!self.forwards(level) || self.tactics.confirms(self, env))
    }

    /// Whether the parent of the node at `level` tests what that node's current child feeds.
    #[inline]
    pub fn forwards(&self, level: usize) -> bool {
        let active = &self.cx.stack[level];
        active.scrutinised
            && active
                .child_plans(self.cx.program.element(active.element).label)
                .any(|child| child.feeds)
    }

    /// As `accepts`, by the node at `level` alone.
    pub fn accepts_at(&mut self, level: usize, value: Value, env: u32) -> bool {
        self.place(level, value, env).is_none_or(|label| self.passes_tests(level, label))
            && self.tactics.accepts(self, level, value)
    }

    /// Makes `value` the current child of the node at `level`, and gives its label if tests can read that.
    #[inline]
    fn place(&mut self, level: usize, value: Value, env: u32) -> Option<u16> {
        let open = self.cx.stack[level].open;
        let element = self.cx.program.element(self.cx.stack[level].element);
        let label = &open.frame.alt.labels[element.label? as usize];
        (label.read && !label.list).then_some(())?;
        self.cx.machine.tree.slots[open.frame.slot(label.slot)] = value;
        self.cx.machine.forget_attributes(open.frame);
        // A finished child has left the names as later statements will see them.
        if env != open.env || matches!(value, Value::Node(_)) {
            self.cx.preview(&Open { env, ..open }, element.stage + 1);
        }
        element.label
    }

    #[inline]
    fn passes_tests(&mut self, level: usize, label: u16) -> bool {
        let cx = &mut *self.cx;
        let (frame, relaxed) = (cx.stack[level].open.frame, cx.stack[level].relaxed);
        cx.stack[level].layers().all(|index| {
            let Some(layer) = cx.stack[level].layer(index) else { return true };
            let child =
                layer.plan.children.get(label as usize).filter(|child| child.typed || !relaxed);
            child.is_none_or(|child| cx.passes(&child.tests, layer, frame))
        })
    }
}

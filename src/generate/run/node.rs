//! Makes one node of an alternative: its children in order, and then the verdict on it.

use smallvec::SmallVec;

use super::rule::Call;
use super::{Attempt, Run, Scrutiny};
use crate::eval::Frame;
use crate::generate::budget::Task;
use crate::generate::context::{Active, Checkpoint, Layer};
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{FORWARD_GOAL, JUDGE_SCOPES_FROM, TINY_NODE, WORTH_MENDING};
use crate::ir::{AltId, ElemId, Measure, NONE, Stage, UNDEFINED_SLOT, Value};
use crate::plan::{Cause, Sequence};
use crate::tree::{Edge, NodeId, NodeKind};

impl<'p> Run<'_, 'p> {
    /// Gives the node with the environment after it.
    pub(super) fn node(
        &mut self,
        id: AltId,
        call: Call<'_, 'p>,
        attempt: Attempt,
        start: &Checkpoint,
    ) -> Outcome<(NodeId, u32)> {
        let way = (self.cx.route.via, self.cx.route.distances);
        let result = self.arrived(id, call, attempt, start);
        (self.cx.route.via, self.cx.route.distances) = way;
        result
    }

    #[inline(always)]
    fn arrived(
        &mut self,
        id: AltId,
        call: Call<'_, 'p>,
        attempt: Attempt,
        start: &Checkpoint,
    ) -> Outcome<(NodeId, u32)> {
        let cx = &mut *self.cx;
        let (alt, (mut task, mut goal)) = (cx.program.alt(id), cx.arrive(id, attempt.task));
        cx.effort.work += 1;
        cx.record.choose(alt.body);
        let start = start.with_env(call.env);
        let here = if cx.program.lexer.is_some() {
            start.tree.tokens
        } else {
            cx.machine.tree.offset(start.tree.bytes)
        };
        let own = cx.plan.alt(id);
        let is_framed =
            alt.framed || !call.demands.conditions.is_empty() || own.rehearsed.is_some();
        let frame = if is_framed {
            cx.machine.new_frame(id, call.args, here)
        } else {
            cx.machine.frame(id, NONE)
        };
        // Arguments that a recursion counts up may be right further down.
        if goal.is_some_and(|goal| {
            goal.on_arguments && is_framed && cx.machine.run(&goal.test, frame) != Value::TRUE
        }) {
            let leads_on = |&id: &ElemId| {
                cx.program.element(id).kind.rule().is_some() && cx.route.can_be_in(id)
            };
            Failure::RuledOut.unless(cx.program.within(alt.body).iter().any(leads_on))?;
            (task, goal) = (attempt.task, None);
        }
        if is_framed && goal.is_some_and(|goal| goal.excuses()) {
            cx.machine.tree.slots[frame.slot(UNDEFINED_SLOT)] = Value::Excused;
        }
        let plan = match (goal, cx.route.aim.filter(|aim| aim.passed_down && cx.route.inside)) {
            (Some(goal), _) => goal.plan(cx.plan, id),
            (None, Some(above)) => above.plan_below(cx.plan, id),
            _ => own,
        };
        let open = cx.machine.open(frame, call.env, NodeId::NONE);
        let scopes = cx.stack.last().map_or(0, |parent| parent.scopes);
        let active = cx.stack.push_mut(Active {
            scrutinised: call.scrutiny == Scrutiny::Typed && alt.framed,
            scopes: scopes + u32::from(!alt.scoped.is_empty()),
            crowd: call.demands.crowd,
            failures: attempt.number,
            has_goal: task.has_goal,
            ..Active::new(open, plan, task.bytes)
        });
        for demand in &call.demands.conditions {
            let plan = cx.plan.meeting(demand.id, id);
            // Where a constraint is to fail, a lookup that it guards may be excused.
            if plan.looks_up && goal.is_some_and(|goal| goal.excuses()) {
                continue;
            }
            active.more.push(Layer {
                plan,
                values: demand.values,
                strict: demand.strict,
                cause: demand.cause,
                binding: true,
            });
        }
        cx.output.lookups += u64::from(plan.provisional);

        let (attempt, inside) =
            (Attempt { task, is_goal: goal.is_some(), ..attempt }, cx.route.inside);
        cx.route.inside |= attempt.is_goal;
        call.demands.wants.iter().for_each(|want| self.pass_on(want));
        let before = plan.hoists && std::mem::take(&mut self.cx.output.provisional);
        let result = self.open(attempt).and_then(|()| self.fill(start, attempt));
        self.cx.output.provisional |= before;
        if is_framed && (!plan.is_quiet || !alt.scoped.is_empty() || !self.cx.top().more.is_empty())
        {
            self.tactics.end(self);
        }
        self.cx.route.inside = inside;
        self.cx.stack.truncate(self.cx.level());
        result
    }

    /// A node of an alternative that no parent has asked for.
    pub fn unasked(&mut self, id: AltId, env: u32) -> Outcome<NodeId> {
        let (rule, demands) = (self.cx.program.alt(id).rule, &Demands::default());
        let call = Call { rule, args: &[], env, demands, scrutiny: Scrutiny::None };
        self.node(
            id,
            call,
            Attempt { number: 0, task: Task::SMALLEST, is_goal: false },
            &self.cx.checkpoint(),
        )
        .map(|made| made.0)
    }

    /// Runs the tests that need no child, and lets the tactics prepare.
    #[inline]
    fn open(&mut self, attempt: Attempt) -> Outcome<()> {
        let cx = &mut *self.cx;
        let open = cx.top().open;
        if open.frame.base == NONE {
            return Ok(());
        }
        cx.preview(&open, 0);
        if cx.top().is_quiet() {
            return Ok(());
        }
        let constructs = cx.settings.engines.construction;
        for index in cx.top().layers().filter(|_| constructs) {
            let passes = cx
                .top()
                .layer(index)
                .is_none_or(|layer| cx.passes(&layer.plan.opening, layer, open.frame));
            Failure::RuledOut.unless(passes)?;
        }
        self.tactics.begin(self, attempt)
    }

    fn fill(&mut self, start: Checkpoint, attempt: Attempt) -> Outcome<(NodeId, u32)> {
        let (frame, plan) = (self.cx.top().open.frame, self.cx.top().plan);
        let arranged =
            plan.rehearsed.as_ref().and_then(|_| self.tactics.arrange(self, attempt.task));
        arranged
            .unwrap_or_else(|| self.children(attempt, start))
            .map_err(|failure| self.blamed(failure, start))?;
        let cx = &mut *self.cx;
        cx.output.provisional |= plan.provisional;
        let node = cx.node_since(start, NodeKind::Rule { alt: frame.id, slots: frame.base });
        if attempt.is_goal {
            cx.route.reached = Some(Edge { element: frame.alt.body, node });
        }
        if frame.base == NONE {
            return Ok((node, cx.top().open.env));
        }
        let (is_postponed, first) = (cx.top().postponed != 0, start.tree.nodes);
        if is_postponed {
            self.tactics.complete(self, node).map_err(|_| Failure::Unlucky)?;
            self.tactics.changed(self, node, first);
        }
        let mut open = self.cx.top().open;
        let allowed = self.cx.machine.finish(&mut open, node);
        // A `when` that read a placeholder has not had its say.
        let guards = frame.alt.guards.iter().filter(|_| is_postponed);
        Failure::Unlucky.unless(
            allowed && { guards }.all(|guard| !self.cx.machine.run(&guard.1, frame).fails()),
        )?;
        if plan.hoists {
            self.cx.machine.note_hoisted(&open, node);
        }
        if !self.is_sound(frame, attempt.is_goal) {
            // It may need a name that comes later, which only the end of the input can offer.
            let cx = &mut *self.cx;
            let is_early = attempt.is_goal && cx.output.provisional && !plan.hoists;
            if is_early
                && cx.top().more.iter().all(|layer| !layer.binding)
                && cx.random.percent(FORWARD_GOAL)
            {
                return Ok((node, cx.machine.outside(&open)));
            }
            Failure::Unlucky.unless(self.is_worth_mending(start, attempt))?;
        } else if !(plan.hoists && self.is_provisional()) {
            return Ok((node, self.cx.machine.outside(&open)));
        } else if plan.closes_hoisting && self.cx.top().more.iter().all(|layer| !layer.binding) {
            let env = self.tactics.finish(self, node).and_then(Result::ok);
            self.cx.output.provisional = false;
            self.tactics.changed(self, node, first);
            return Ok((node, env.ok_or(Failure::Unlucky)?));
        }
        let demands: SmallVec<[Layer<'p>; 2]> =
            self.cx.top().more.iter().copied().filter(|layer| layer.binding).collect();
        let env =
            self.tactics.mend(self, node, &demands).and_then(Result::ok).ok_or(Failure::Unlucky)?;
        self.tactics.changed(self, node, first);
        Ok((node, env))
    }

    /// Whether the verdicts in the top node, a scope of hoisted names, can be made final now and should be.
    fn is_provisional(&self) -> bool {
        let (cx, level) = (&*self.cx, self.cx.level());
        cx.output.provisional
            && (cx.stack[level].plan.closes_hoisting
                || cx.machine.tree.bytes.len() > JUDGE_SCOPES_FROM)
            && level > 0
            && !cx.stack[1..level].iter().any(|active| active.plan.hoists)
    }

    /// A child that is ruled out rules its alternative out, unless an earlier choice has made it so.
    fn blamed(&mut self, failure: Failure, start: Checkpoint) -> Failure {
        let cx = &mut *self.cx;
        let active = &cx.stack[cx.level()];
        let is_unread = |edge: &Edge| {
            let element = cx.program.element(edge.element);
            element.bare && !element.observed
                || element.size.max == 0
                || active.is_postponed(element.label)
        };
        // What an operand is ruled out by is not known, since that may be anywhere above it.
        let is_apart = !cx.program.rule(active.open.frame.alt.rule).has_operands
            && !active.has_goal
            && !active.is_fitted
            && active.open.env == start.env
            && active.plans().all(|plan| !plan.dependent.contains(&active.stage));
        let is_forced = (is_apart || cx.edges[start.edges..].iter().all(is_unread))
            && active
                .more
                .iter()
                .all(|layer| layer.binding || !layer.plan.read.contains(&active.stage));
        if failure == Failure::RuledOut && !is_forced { Failure::Unlucky } else { failure }
    }

    fn is_worth_mending(&self, start: Checkpoint, attempt: Attempt) -> bool {
        let active = &self.cx.stack[self.cx.level()];
        let is_large =
            self.cx.machine.tree.bytes.len() - start.tree.bytes as usize >= WORTH_MENDING;
        let is_left_open = self.cx.settings.open_references
            || !active.plan.pointers.is_empty()
            || self.cx.settings.defers_demands
                && active.plan.children.iter().any(|child| !child.requests.is_empty())
            || !self.cx.settings.engines.construction;
        // Of a few bytes there is little to keep, and another alternative may meet the demands.
        let is_tiny = self.cx.machine.tree.bytes.len() - (start.tree.bytes as usize) < TINY_NODE;
        let others = self.cx.program.rule(active.open.frame.alt.rule).alts.len() - 1;
        let is_hopeless = |layer: &Layer<'_>| {
            is_tiny && (others > 1 || active.open.frame.alt.stages == 1)
                || !is_large && others > 0 && layer.plan.only_tests_texts()
        };
        let is_replaceable = !(active.has_goal || attempt.is_goal)
            && active.more.iter().any(|layer| layer.binding && is_hopeless(layer))
            && self.cx.settings.engines.construction;
        !is_replaceable
            && !active.plans().all(|plan| plan.typed)
            && (attempt.number > 1 || is_large || is_left_open || active.plan.narrow)
            && (attempt.number > 0
                || is_left_open
                || active.plan.narrow
                || !self.tactics.would_retry(self.cx))
    }

    /// Whether a finished node meets its constraints, its preferences, its goal and the demands on it.
    fn is_sound(&mut self, frame: Frame<'p>, is_goal: bool) -> bool {
        let cx = &mut *self.cx;
        let (goal, waiver, record, mut sound) =
            (cx.route.aim.filter(|_| is_goal), cx.route.waiver(is_goal), &mut cx.record, true);
        cx.machine.judge(frame, &mut |index, _, value| {
            let require = &frame.alt.requires[index];
            if value.fails() && !waiver.covers(require.constraint) {
                sound = false;
                record.blame(Some(Cause {
                    constraint: Some(require.constraint),
                    span: require.span,
                }));
            }
        });
        for (prefer, &span) in frame.alt.prefers.iter().zip(&frame.alt.prefer_spans) {
            if sound && cx.machine.run(prefer, frame).fails() {
                sound = false;
                cx.record.blame(Some(Cause { constraint: None, span }));
            }
        }
        sound
            && goal.is_none_or(|goal| cx.machine.run(&goal.test, frame) == Value::TRUE)
            && cx.top().layers().all(|index| {
                cx.top().layer(index).is_none_or(|layer| !layer.binding || cx.meets(layer, frame))
            })
    }

    /// Generates the top-level elements, and runs the statements between them.
    fn children(&mut self, attempt: Attempt, start: Checkpoint) -> Outcome<()> {
        let (frame, mut task) = (self.cx.top().open.frame, attempt.task);
        let sequence = self.cx.plan.sequence(frame.alt.body, self.cx.program.body(frame.id));
        if !task.has_goal && self.cx.top().is_quiet() {
            return self.quiet_children(sequence, task);
        }
        let lengths = self.own_lengths();
        if let Some(lengths) = &lengths {
            task = self.cx.task_for_lengths(lengths, task)?;
        }
        let mut shares = self.cx.shares(sequence, task);
        for (stage, part) in (0..).zip(&sequence.parts) {
            let active = self.cx.top();
            if part.literal
                && !task.has_goal
                && !frame.alt.acts_at(stage)
                && active.wants.is_empty()
                && active.plans().all(|plan| plan.own.is_empty())
            {
                shares.skip(part);
                self.cx.plain(part.id, Task::SMALLEST);
                continue;
            }
            let task = self.cx.share(&mut shares, stage as usize, part, task);
            if part.size.min != part.size.max
                && let Some(lengths) = self.lengths_now(lengths.as_ref())
            {
                self.cx.top().is_fitted = true;
                let used = (self.cx.machine.tree.bytes.len() - start.tree.bytes as usize) as u64;
                let left =
                    self.cx.lengths_left(&lengths, used, &sequence.parts[stage as usize + 1..]);
                self.cx.top().wants.push((part.id, Want::own(Measure::Len, Allowed::Ints(left))));
            }
            if frame.base == NONE {
                self.element(part.id, task)?;
                continue;
            }
            let before = self.cx.checkpoint();
            match (!self.defers(part.id, task)).then(|| self.stage(stage, part.id, task)) {
                // What its conditions leave no way to make may be mended once the node is whole.
                Some(Err(failure)) if self.may_relax(failure, start, attempt, task) => {
                    self.rewind(before)
                }
                None => {}
                Some(result) => {
                    result?;
                    continue;
                }
            }
            self.cx.top().relaxed = true;
            self.stage(stage, part.id, task)?;
            self.cx.top().relaxed = false;
        }
        Ok(())
    }

    /// As `children`, where nothing is asked of them.
    #[inline]
    fn quiet_children(&mut self, sequence: &Sequence, task: Task) -> Outcome<()> {
        let (frame, mut shares) = (self.cx.top().open.frame, self.cx.shares(sequence, task));
        for (stage, part) in (0..).zip(&sequence.parts) {
            if part.literal && !frame.alt.acts_at(stage) {
                shares.skip(part);
                self.cx.plain(part.id, Task::SMALLEST);
                continue;
            }
            let task = self.cx.share(&mut shares, stage as usize, part, task);
            match frame.base {
                NONE => self.element(part.id, task)?,
                _ => self.stage(stage, part.id, task)?,
            }
        }
        Ok(())
    }

    /// Whether this attempt makes a child without its parent's demands. Earlier children may have left
    /// no way to meet those, and finding that out can take all the work that mending would need.
    fn defers(&self, id: ElemId, task: Task) -> bool {
        let (active, label) = (&self.cx.stack[self.cx.level()], self.cx.program.element(id).label);
        let child = label.and_then(|label| active.plan.children.get(label as usize));
        self.cx.settings.defers_demands
            && !task.has_goal
            && active.open.frame.alt.declares.is_empty()
            && child
                .is_some_and(|child| !child.requests.is_empty() && !child.typed && !child.frozen)
    }

    fn may_relax(
        &mut self,
        failure: Failure,
        start: Checkpoint,
        attempt: Attempt,
        task: Task,
    ) -> bool {
        let active = self.cx.top();
        let (asking, alt) = (active.asking, active.open.frame.alt);
        // Statements that have taken effect between the children must not do so twice.
        let acts = alt.declares.iter().any(|declare| declare.stage < alt.stages);
        asking
            && !acts
            && !task.has_goal
            && self.cx.may_retry()
            && self.blamed(failure, start) == Failure::Unlucky
            && self.is_worth_mending(start, attempt)
    }

    /// Runs the statements before a top-level element, and generates it.
    #[inline]
    pub fn stage(&mut self, stage: Stage, id: ElemId, task: Task) -> Outcome<()> {
        let mut open = self.cx.top().open;
        (self.cx.top().stage, self.cx.top().asking) = (stage, false);
        if open.frame.alt.acts_at(stage) {
            Failure::Unlucky.unless(self.cx.machine.reach(&mut open, stage))?;
            self.cx.top().open = open;
        }
        self.cx.preview(&open, stage + 1);
        self.element(id, task)?;
        self.cx.machine.pass(&open, stage);
        Ok(())
    }
}

//! Tries the alternatives of a rule until one gives a node that its parent takes.

use smallvec::SmallVec;

use super::{Attempt, Run, Scrutiny, Search};
use crate::generate::budget::Task;
use crate::generate::demand::{Demand, Demands, Want};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{LARGE_NODE, MAX_OVERDRAFT, OPERAND_WORK, PERSISTENCE, TYPED_WORK};
use crate::ir::{FIRST_PARAM, Limit, RuleId, Size, Value, deeper};
use crate::plan::SLACK;
use crate::tree::NodeId;

/// Each open node takes a few kilobytes of stack. Up to the first depth, any effort allows that.
const DEEP: usize = 1 << 16;
const MAX_DEPTH: u64 = 1 << 20;
/// How many open nodes are searched for the last turn of a recursion.
const NEAR: usize = 12;

#[derive(Clone, Copy)]
pub struct Call<'a, 'p> {
    pub rule: RuleId,
    pub args: &'a [Value],
    pub env: u32,
    pub demands: &'a Demands<'p>,
    pub scrutiny: Scrutiny,
}

impl<'p> Run<'_, 'p> {
    /// Makes a node of a rule, and gives it with the environment after it.
    pub fn rule(&mut self, call: Call<'_, 'p>, task: Task) -> Outcome<(NodeId, u32)> {
        let (program, rule) = (self.cx.program, self.cx.program.rule(call.rule));
        let (choices, mut task) =
            (self.cx.choices(call.rule, task), self.cx.sized(call.rule, task));
        if self.cx.stack.len() > DEEP
            && self.cx.stack.len() as u64 > program.limits.budget(MAX_DEPTH)
        {
            self.cx.machine.hit(Limit::Memory);
        }
        let deadline = self.deadline_for(call, task);
        let (outer, start) =
            (std::mem::replace(&mut self.cx.effort.deadline, deadline), self.cx.checkpoint());
        let (is_operand, typed) =
            (!choices.lookups.is_empty(), call.scrutiny == Scrutiny::Typed && !task.has_goal);
        let (mut tried, mut failures, mut again) = (SmallVec::<[u32; 8]>::new(), 0, None);
        let since = self.cx.expense();
        let result = loop {
            let cx = &mut *self.cx;
            if cx.machine.limit.is_some()
                || cx.is_cut_off()
                || task.has_goal && (!cx.may_retry() || cx.route.is_lost(cx.stack.len()))
            {
                break None;
            }
            let struggling =
                typed && is_operand && (tried.len() as u32 + failures >= 2 || !cx.may_retry());
            let wants = &call.demands.wants;
            let search = Search { choices, tried: &tried, failures, wants, env: call.env };
            let suggested = if struggling {
                self.tactics.suggest(self, &search)
            } else {
                again.map(|again: (usize, u32)| again.0)
            };
            let is_keyed = call.scrutiny == Scrutiny::Tested && choices.has_constants();
            let Some(index) = suggested.or_else(|| {
                match is_keyed.then(|| self.tactics.pick(self, &search, &mut task)).flatten() {
                    Some(picked) => picked.ok(),
                    None => self.cx.choose(choices, &mut task, &tried, wants),
                }
            }) else {
                break None;
            };
            let (pick, before) = (choices.picks[index], self.cx.effort.work);
            // An alternative of a rule that was only passed on takes no arguments.
            let call = Call {
                args: if program.alt(pick.alt).rule == call.rule { call.args } else { &[] },
                ..call
            };
            let attempt = Attempt { number: failures, task, is_goal: false };
            let is_counting = self.has_new_arguments(call) || self.counts_down(call.demands);
            let sizes = (pick.size, choices.picks[choices.menu.smallest].size);
            let failure = match self.overdrawing(sizes, task, is_counting, |run| {
                // Looking at the stack costs as much as a small node does.
                match run.cx.stack.len().is_multiple_of(4) {
                    true => deeper(|| run.node(pick.alt, call, attempt, &start)),
                    false => run.node(pick.alt, call, attempt, &start),
                }
            }) {
                Ok((node, env))
                    if call.scrutiny == Scrutiny::None || self.accepts(Value::Node(node), env) =>
                {
                    break Some((node, env));
                }
                Ok(_) => Failure::Unlucky,
                Err(failure) => failure,
            };
            self.rewind(start);
            let (cx, repeats) = (&mut *self.cx, again.take().map_or(0, |again| again.1));
            if failure == Failure::RuledOut {
                tried.push(index as u32);
                // What rules a goal out is mostly settled further up.
                failures += u32::from(task.has_goal && cx.route.nest == 0);
                // With the end of a recursion ruled out, going deeper is unlikely to help.
                if index == choices.menu.smallest && typed && rule.recursive && !is_operand {
                    task = Task::up_to(task.bytes / 2);
                }
            } else {
                let is_large =
                    cx.effort.work - before > LARGE_NODE && !task.has_goal && cx.stack.len() > 1;
                failures += if is_large { 3 } else { 1 };
                if cx.is_stuck(since) {
                    tried.push(index as u32);
                } else if !rule.has_operands
                    && !is_large
                    && !task.has_goal
                    && repeats + 1 < PERSISTENCE
                    && choices.picks.len() > 1
                {
                    again = Some((index, repeats + 1));
                } else if choices.picks.len() > 1 + tried.len()
                    && cx.random.percent(if pick.size.branches || repeats > 0 { 70 } else { 30 })
                {
                    tried.push(index as u32);
                }
                if failures >= 2 && typed {
                    task = Task::up_to(task.bytes / 3);
                } else if wants.iter().any(Want::is_for_length) {
                    task.bytes += SLACK;
                }
            }
            // Each level would otherwise try its alternatives at full depth, one inside the other.
            if rule.recursive && !call.demands.conditions.is_empty() && !task.has_goal {
                task.bytes /= if cx.may_retry() { 1 } else { 4 };
            }
            let picks = choices.picks.len() as u32;
            let patience = match () {
                _ if !cx.may_retry() => 1,
                _ if task.has_goal && cx.route.nest == 0 => 3,
                // What an ancestor turns down is mostly the fault of a choice further up.
                _ if typed
                    && !is_operand
                    && cx.route.aim.is_none()
                    && cx.stack.last().is_some_and(|active| active.scrutinised) =>
                {
                    2
                }
                _ if typed => 1 + picks.min(4),
                _ if rule.has_operands || picks == 1 => 4 + picks.min(8),
                _ => PERSISTENCE * picks.min(16),
            };
            if failures >= patience
                || tried.len() > 200
                || struggling && tried.len() > if cx.may_retry() { 16 } else { 3 }
            {
                break None;
            }
        };
        self.cx.effort.deadline = outer;
        let Some((node, env)) = result else {
            return Err(if failures == 0 || is_operand && !task.has_goal {
                Failure::RuledOut
            } else {
                Failure::Unlucky
            });
        };
        if is_operand {
            self.tactics.made(self, choices, node);
        }
        let start = start.tree.bytes as usize;
        self.cx.output.idle +=
            usize::from(rule.recursive && self.cx.machine.tree.bytes.len() == start);
        self.cx.end_part(start);
        Ok((node, env))
    }

    /// Whether a call has arguments, and others than a near ancestor of its rule. A recursion that only
    /// hands a context on counts nothing, and may never end.
    #[inline]
    fn has_new_arguments(&self, call: Call<'_, 'p>) -> bool {
        let frames = self.cx.stack.iter().rev().take(NEAR).map(|active| active.open.frame);
        let mut own = frames.filter(|frame| frame.alt.rule == call.rule);
        let slots = &self.cx.machine.tree.slots;
        !call.args.is_empty()
            && !own.any(|frame| slots[frame.slot(FIRST_PARAM)..].starts_with(call.args))
    }

    /// Whether demands on a child ask for less than those on its parent, so that a recursion which
    /// hands them on comes to an end.
    #[inline]
    fn counts_down(&self, demands: &Demands<'p>) -> bool {
        let size = |values: u32| {
            let magnitude =
                |value: &Value| if let Value::Int(n) = value { n.unsigned_abs() } else { 0 };
            self.cx.machine.heap.items(values).iter().map(magnitude).fold(0, u64::saturating_add)
        };
        !demands.conditions.is_empty() && {
            let above = self.cx.stack.last().into_iter().flat_map(|active| &active.more);
            let above = above
                .filter(|layer| layer.binding)
                .map(|layer| size(layer.values))
                .fold(0, u64::saturating_add);
            let own = demands.conditions.iter().map(|demand| size(demand.values));
            let own = own.fold(0, u64::saturating_add);
            // Demands without any number count nothing, and may contradict each other for ever.
            let has_constant = |demand: &Demand| self.cx.plan.has_number(demand.id);
            own < above || above == 0 && (own > 0 || demands.conditions.iter().any(has_constant))
        }
    }

    fn deadline_for(&self, call: Call<'_, 'p>, task: Task) -> u64 {
        let cx = &*self.cx;
        let (now, limits) = (cx.waste(), cx.program.limits);
        let (left, scrutinised) = (
            cx.effort.deadline.saturating_sub(now),
            cx.stack.last().is_some_and(|active| active.scrutinised),
        );
        now.saturating_add(match call.scrutiny {
            _ if task.has_goal => limits
                .budget(
                    cx.route
                        .allowance(cx.program, call.rule)
                        .saturating_add(task.bytes.saturating_mul(10)),
                )
                .min(left),
            // A type may be impossible, and the parent needs something left to try another way.
            Scrutiny::Typed if scrutinised && !cx.plan.choices(call.rule).lookups.is_empty() => {
                limits.budget(OPERAND_WORK + 2 * task.bytes.min(100)).min((left - left / 3).max(6))
            }
            Scrutiny::Typed if scrutinised => {
                limits.budget(TYPED_WORK + 2 * task.bytes).min(left.max(12))
            }
            Scrutiny::Typed => limits
                .budget(TYPED_WORK + 3 * if task.fill { task.bytes } else { task.bytes.min(40) }),
            // What is nearly done should not be lost for want of a few tries at its last part.
            _ => limits
                .budget(task.bytes.saturating_mul(20).saturating_add(400))
                .max(if cx.settings.defers_demands { left - left / 3 } else { 0 })
                .min(left.max(limits.budget(100))),
        })
    }

    /// Runs `work` on an option that may be too large for its budget, given its size and the least
    /// of any. Where the small options fail, such choices could otherwise go on for ever. Recursion
    /// with arguments or demands is counting something, and may go further.
    #[inline]
    pub(super) fn overdrawing<T>(
        &mut self,
        (size, least): (Size, Size),
        task: Task,
        is_counting: bool,
        work: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let cx = &mut *self.cx;
        let over = size.branches
            && size.min >= task.bytes
            && (size.min, size.height) > (least.min, least.height)
            && !task.has_goal;
        let cost = match (over, is_counting) {
            (false, _) => 0,
            (true, true) if cx.stack.last().is_some_and(|active| active.scrutinised) => {
                MAX_OVERDRAFT / 40
            }
            (true, true) => 1,
            (true, false) => MAX_OVERDRAFT / 4,
        };
        let is_late = over
            && cx.waste() > cx.effort.deadline.saturating_add(if is_counting { 1000 } else { 0 });
        Failure::RuledOut.unless(cx.effort.overdraft + cost <= MAX_OVERDRAFT && !is_late)?;
        cx.effort.overdraft += cost;
        let result = work(self);
        self.cx.effort.overdraft -= cost;
        result
    }
}

//! The executor. It builds one input top down and from left to right, straight into its bytes, and
//! has the evaluator judge each node as it ends. It knows no tactic, only the [`Tactic`] interface.
//!
//! A failure rewinds to the nearest choice. Each rule has an allowance of work in proportion to its
//! size, and stops retrying when that is spent, so nested retries cannot multiply without bound.

mod child;
mod node;
mod repetition;
mod rule;
mod tactic;
mod wants;

use super::budget::Task;
use super::context::{Active, Checkpoint, Context, Layer};
use super::demand::Demands;
use super::failure::{Failure, Outcome};
use crate::tree::{Edge, NodeId, NodeKind};
pub use tactic::{Attempt, Scrutiny, Search, Tactic, Turn};

pub struct Run<'r, 'p> {
    pub cx: &'r mut Context<'p>,
    pub tactics: &'r dyn Tactic<'p>,
}

/// A child in a finished tree, with the rule node that it belongs to.
#[derive(Clone, Copy)]
pub struct Site {
    pub edge: Edge,
    pub owner: NodeId,
}

impl<'p> Run<'_, 'p> {
    /// One attempt at a whole input, which is left in the machine's tree.
    pub fn input(&mut self, task: Task) -> Outcome<NodeId> {
        let (program, env) = (self.cx.program, self.cx.machine.first_env);
        let root = if program.rule(program.root).inert && !task.has_goal {
            self.cx.plain(program.alt(program.root_alt()).body, task);
            let tree = &mut self.cx.machine.tree;
            tree.add(NodeKind::Leaf, 0, tree.bytes.len() as u32, env, &[])
        } else {
            let call = rule::Call {
                rule: program.root,
                args: &[],
                env,
                demands: &Demands::default(),
                scrutiny: Scrutiny::None,
            };
            let root = self.rule(call, task)?.0;
            self.tactics.finish(self, root).transpose()?;
            root
        };
        self.cx.end_output();
        self.cx.end_part(0);
        Failure::OutOfBudget.unless(self.cx.machine.limit.is_none()).map(|()| root)
    }

    /// Gives `work` an allowance of its own, which is not charged to what is around it.
    pub fn apart<T>(&mut self, allowance: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let (allowance, cx) = (self.cx.program.limits.budget(allowance), &mut *self.cx);
        let (cutoff, before) = (cx.effort.cutoff, cx.effort.work);
        let left = cx.effort.deadline.saturating_sub(cx.waste());
        (cx.effort.cutoff, cx.effort.deadline) = (before + allowance, cx.waste() + 2 * allowance);
        let result = work(self);
        let cx = &mut *self.cx;
        cx.effort.cutoff = cutoff.saturating_add(cx.effort.work - before);
        cx.effort.deadline = cx.waste() + left;
        result
    }

    #[inline]
    pub fn rewind(&mut self, to: Checkpoint) {
        self.cx.rewind(to);
        self.tactics.rewind(to.tree.nodes);
    }

    /// Generates a child again, by these plans of its owner, and puts it in the old one's place in
    /// the tree under `root`. The first plan is the owner's own.
    pub fn regenerate(
        &mut self,
        root: NodeId,
        site: Site,
        layers: &[Layer<'p>],
        task: Task,
        demands: &Demands<'p>,
    ) -> Outcome<NodeId> {
        let cx = &mut *self.cx;
        let NodeKind::Rule { alt, slots } = cx.machine.tree.node(site.owner).kind else {
            return Err(Failure::RuledOut);
        };
        let (frame, env) = (cx.machine.frame(alt, slots), cx.machine.tree.node(site.edge.node).env);
        let plan = layers.first().map_or(&*child::NO_PLAN, |layer| layer.plan);
        let active = Active::new(cx.machine.reopen(frame, env, env), plan, task.bytes);
        let (scopes, floor) = (
            cx.stack.last().map_or(0, |parent| parent.scopes),
            std::mem::replace(&mut cx.floor, cx.stack.len()),
        );
        cx.stack.push(Active {
            more: layers.iter().skip(1).copied().collect(),
            scopes,
            reopened: true,
            ..active
        });
        let (start, pen, pending) = (cx.checkpoint(), cx.output.pen, cx.machine.pending_items());
        let made = self
            .child(site.edge.element, task, demands)
            .and_then(|()| self.cx.edges.pop().ok_or(Failure::Unlucky));
        match made {
            Ok(new) => self.transplant(root, site.edge.node, new, start.tree.bytes),
            Err(_) => self.rewind(start),
        }
        self.cx.machine.drop_pending(pending);
        (self.cx.output.pen, self.cx.floor) = (pen, floor);
        self.cx.stack.pop();
        made.map(|edge| edge.node)
    }

    /// Puts `new`, whose bytes are all after `end`, in the place of `old` in the tree under `root`.
    pub fn transplant(&mut self, root: NodeId, old: NodeId, new: Edge, end: u32) {
        let (lexer, output) = (self.cx.program.lexer.as_ref(), &mut self.cx.output);
        output.needs_parsing |= !self.cx.machine.tree.replace(lexer, root, (old, new), end);
        output.moved = true;
    }
}

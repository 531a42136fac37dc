//! The reference evaluator: one pass over a finished tree, from left to right.

use smallvec::SmallVec;

use super::{Machine, Open};
use crate::ir::{ConstraintId, EnvEntry, Kind, NONE, Value, deeper};
use crate::tree::{Edge, NodeId, NodeKind};

#[derive(Debug, Default, Clone)]
pub struct Findings {
    pub fulfilled: u64,
    pub violations: Vec<Instance>,
    /// For each constraint, whether any instance of it applied.
    pub exercised: Vec<bool>,
    /// The tree is no derivation: a computed count or a `when` does not hold.
    pub broken: bool,
    /// The repetitions whose computed count does not.
    pub miscounted: Vec<NodeId>,
    /// Nodes with a `prefer` that does not hold.
    pub disliked: Vec<NodeId>,
    /// The environment after the tree.
    pub env: u32,
}

impl Findings {
    pub fn is_valid(&self) -> bool {
        self.violations.is_empty() && !self.broken
    }
}

/// A constraint at one node, and under an outer `forall` at one element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Instance {
    pub constraint: ConstraintId,
    pub node: NodeId,
    /// The index of the `require` in the node's alternative.
    pub require: usize,
    pub element: Option<Value>,
}

/// A declaration may depend on a hoisted name, and another on that one, this many times over.
const HOISTING_PASSES: usize = 8;

impl<'p> Machine<'p> {
    /// Evaluates the tree under the rule node `root` from scratch, in the environment and with the
    /// arguments that it has.
    pub fn evaluate(&mut self, root: NodeId) -> Findings {
        let args: Vec<Value> =
            self.frame_of(root).filter(|frame| frame.base != NONE).map_or(Vec::new(), |frame| {
                let end = frame.alt.labels.first().map_or(frame.alt.slots, |label| label.slot);
                self.tree.slots[frame.slot(crate::ir::FIRST_PARAM)..frame.slot(end)].to_vec()
            });
        let mut passes = if self.program.has_hoisted_names() { HOISTING_PASSES } else { 1 };
        loop {
            self.wholes_changed = false;
            let mut findings = Findings {
                exercised: vec![false; self.program.constraints.len()],
                ..Findings::default()
            };
            findings.env = self.walk_rule(root, &args, self.tree.node(root).env, &mut findings);
            passes -= 1;
            if passes == 0 || !self.wholes_changed {
                return findings;
            }
        }
    }

    /// The output that the spec expects of an evaluated tree, if it states one and that is defined.
    pub fn expected(&mut self, root: NodeId) -> Option<Vec<u8>> {
        let (index, frame) = (self.program.settings.expected?, self.frame_of(root)?);
        let value = self.run(&crate::ir::Expr::Let(index), frame);
        self.bytes_of(value).map(Vec::from)
    }

    /// Evaluates a child of an open node from scratch, and binds its labels.
    pub fn walk_child(&mut self, open: &mut Open<'p>, edge: Edge, findings: &mut Findings) {
        let (element, node) = (self.program.element(edge.element), *self.tree.node(edge.node));
        self.tree.nodes[edge.node].env = open.env;
        match (node.kind, &element.kind) {
            _ if element.inert => {}
            (NodeKind::Rule { alt, .. }, Kind::Call(rule, args)) => {
                let own = self.program.alt(alt).rule == *rule;
                let mut values = SmallVec::<[Value; 4]>::new();
                args.iter().filter(|_| own).for_each(|arg| values.push(self.compute(open, arg)));
                open.env = deeper(|| self.walk_rule(edge.node, &values, open.env, findings));
            }
            (kind, element) => {
                if let (NodeKind::Repeat { count }, Kind::Counted { count: wanted, .. }) =
                    (kind, element)
                    && self.compute(open, wanted) != Value::Int(count.into())
                {
                    findings.broken = true;
                    findings.miscounted.push(edge.node);
                }
                (0..node.edge_count as usize).for_each(|index| {
                    self.walk_child(open, self.tree.children(edge.node)[index], findings)
                });
            }
        }
        self.bind(open.frame, edge);
    }

    /// Keeps the hoisted names of a finished node's scopes, for the next pass over it.
    #[inline]
    pub fn note_hoisted(&mut self, open: &Open<'p>, node: NodeId) {
        for &entry in open
            .frame
            .alt
            .scoped
            .iter()
            .filter(|&&entry| self.program.env[entry as usize] == EnvEntry::Whole)
        {
            if let Value::Names(all, _) = self.heap.items(open.env)[entry as usize - 1] {
                let all = Some(all).filter(|&all| !self.heap.bindings.is_empty(all, true));
                let known = match all {
                    Some(all) => self.wholes.insert((node, entry), all),
                    None => self.wholes.remove(&(node, entry)),
                };
                self.wholes_changed |= known != all;
            }
        }
    }

    fn walk_rule(
        &mut self,
        node: NodeId,
        args: &[Value],
        env: u32,
        findings: &mut Findings,
    ) -> u32 {
        let NodeKind::Rule { alt: id, slots } = self.tree.node(node).kind else { return env };
        let (alt, children) = (self.program.alt(id), self.tree.children(node).len());
        let mut frame = self.frame(id, slots);
        if !alt.framed {
            let mut open = self.reopen(frame, env, env);
            (0..children).for_each(|index| {
                self.walk_child(&mut open, self.tree.children(node)[index], findings)
            });
            return open.env;
        }
        let start = self.tree.node(node).start;
        let here = if alt.here.is_some() && self.program.lexer.is_some() {
            self.tree.token_at(start) as u32
        } else {
            self.tree.offset(start)
        };
        if slots == NONE {
            frame = self.new_frame(id, args, here);
            self.tree.nodes[node].kind = NodeKind::Rule { alt: id, slots: frame.base };
        } else {
            self.tree.slots[frame.slot(0)..frame.slot(alt.slots)].fill(Value::Unknown);
            self.start_frame(frame, args, here);
        }

        let mut open = self.open(frame, env, node);
        let mut next = 0;
        for stage in 0..alt.stages {
            findings.broken |= !self.reach(&mut open, stage);
            while let Some(&edge) = self
                .tree
                .children(node)
                .get(next)
                .filter(|edge| self.program.element(edge.element).stage == stage)
            {
                self.walk_child(&mut open, edge, findings);
                next += 1;
            }
            self.pass(&open, stage);
        }
        findings.broken |= !self.finish(&mut open, node);
        self.note_hoisted(&open, node);
        self.judge(frame, &mut |require, element, value| {
            let constraint = alt.requires[require].constraint;
            findings.fulfilled += u64::from(value == Value::TRUE);
            findings.violations.extend(value.fails().then_some(Instance {
                constraint,
                node,
                require,
                element,
            }));
            if let Some(exercised) = findings.exercised.get_mut(constraint.index()) {
                *exercised |= value == Value::TRUE || value.fails();
            }
        });
        if self.optimistic && alt.prefers.iter().any(|prefer| self.run(prefer, frame).fails()) {
            findings.disliked.push(node);
        }
        self.outside(&open)
    }
}

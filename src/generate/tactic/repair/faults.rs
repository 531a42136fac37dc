//! What is wrong with a finished subtree, and which of its nodes may be replaced.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::Frame;
use crate::generate::context::{Context, Layer};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::run::Site;
use crate::ir::{AltId, ElemId, Expr, NONE, Op, Value};
use crate::plan::{AltPlan, Cause};
use crate::tree::{Edge, NodeId, NodeKind};

/// The latest node of the tree, with what its ancestors demand of it.
#[derive(Clone, Copy)]
pub struct Subtree<'a, 'p> {
    pub root: NodeId,
    pub demands: &'a [Layer<'p>],
}

/// A condition that fails at a node and, under an outer `forall`, at an element.
#[derive(Clone, Copy)]
pub struct Fault<'p> {
    pub node: NodeId,
    pub frame: Frame<'p>,
    pub condition: &'p Expr,
    pub element: Option<Value>,
    /// The values for the condition's holes.
    pub values: u32,
}

pub struct Faults<'p> {
    pub list: Vec<Fault<'p>>,
    pub distance: u64,
    /// The environment after the subtree.
    pub env: u32,
}

#[derive(Default)]
pub struct Movable {
    /// In input order.
    pub sites: Vec<Site>,
    pub elements: FxHashMap<NodeId, ElemId>,
    /// All nodes of the subtree that have statements, and the number of all.
    pub framed: Vec<NodeId>,
    pub size: u64,
}

/// Only so many faults are measured; each other one counts as 1.
const MAX_MEASURED: usize = 200;

pub fn is_goal(cx: &Context<'_>, node: NodeId) -> bool {
    cx.route.reached.is_some_and(|edge| {
        edge.node == node && cx.program.element(edge.element).parent == ElemId::NONE
    })
}

pub fn plan_at<'p>(cx: &Context<'p>, node: NodeId, alt: AltId) -> &'p AltPlan {
    cx.route
        .aim
        .filter(|_| is_goal(cx, node))
        .map_or_else(|| cx.plan.alt(alt), |aim| aim.plan(cx.plan, alt))
}

/// The frame of a rule's node. One that only a demand reads has none that the evaluator knows of.
pub fn frame_at<'p>(cx: &Context<'p>, node: NodeId) -> Option<Frame<'p>> {
    match cx.machine.tree.node(node).kind {
        NodeKind::Rule { alt, slots } if slots != NONE => Some(cx.machine.frame(alt, slots)),
        _ => None,
    }
}

pub fn preferences<'p>(cx: &Context<'p>, frame: Frame<'p>) -> &'p [Expr] {
    if cx.settings.tolerated.binary_search(&frame.id).is_ok() { &[] } else { &frame.alt.prefers }
}

impl<'p> Subtree<'_, 'p> {
    /// Every plan that a node follows, its own first.
    pub fn layers(self, cx: &Context<'p>, node: NodeId, alt: AltId) -> Vec<Layer<'p>> {
        [Layer::own(plan_at(cx, node, alt))]
            .into_iter()
            .chain(self.demands.iter().copied().filter(|_| node == self.root))
            .collect()
    }

    /// Fails if the tree is no derivation at all.
    pub fn faults(self, cx: &mut Context<'p>) -> Outcome<Faults<'p>> {
        let findings = cx.machine.evaluate(self.root);
        Failure::Unlucky.unless(!findings.broken)?;
        let fault =
            |node, frame, condition| Fault { node, frame, condition, element: None, values: 0 };
        let mut list = Vec::new();
        for instance in &findings.violations {
            let frame = frame_at(cx, instance.node).ok_or(Failure::Unlucky)?;
            let require = &frame.alt.requires[instance.require];
            let is_below = cx.route.aim.is_some_and(|aim| aim.passed_down);
            if !cx.route.waiver(is_below || is_goal(cx, instance.node)).covers(instance.constraint)
            {
                cx.record.blame(Some(Cause {
                    constraint: Some(instance.constraint),
                    span: require.span,
                }));
                list.push(match (require.run.split(), instance.element) {
                    (Some((Op::Forall, [_, body])), element @ Some(_)) => {
                        Fault { element, ..fault(instance.node, frame, body) }
                    }
                    _ => fault(instance.node, frame, &require.run),
                });
            }
        }
        for &node in &findings.disliked {
            let frame = frame_at(cx, node).ok_or(Failure::Unlucky)?;
            list.extend(
                preferences(cx, frame)
                    .iter()
                    .filter(|prefer| cx.machine.run(prefer, frame).fails())
                    .map(|prefer| fault(node, frame, prefer)),
            );
        }
        if let Some((aim, goal)) =
            cx.route.aim.zip(cx.route.reached).filter(|pair| is_goal(cx, pair.1.node))
            && cx
                .machine
                .tree
                .preorder(Edge { element: ElemId::NONE, node: self.root })
                .any(|edge| edge.node == goal.node)
            && let Some(frame) = frame_at(cx, goal.node)
                .filter(|&frame| cx.machine.run(&aim.test, frame) != Value::TRUE)
        {
            list.push(fault(goal.node, frame, &aim.test));
        }
        for &layer in self.demands {
            let frame = frame_at(cx, self.root).ok_or(Failure::Unlucky)?;
            let conditions = layer.plan.conditions.iter().map(|condition| Fault {
                values: layer.values,
                ..fault(self.root, frame, &condition.expr)
            });
            if !cx.meets(layer, frame) {
                list.extend(conditions);
            }
        }
        let distance = list.iter().take(MAX_MEASURED).fold(list.len() as u64, |sum, fault| {
            cx.fill_holes(fault.values);
            sum.saturating_add(
                cx.machine
                    .graded_distance(fault.condition, fault.frame, fault.element.as_slice())
                    .clamp(1, 1 << 48),
            )
        });
        Ok(Faults { list, distance, env: findings.env })
    }

    /// A frozen child stays as it is, unless one of the `faults` lies in it.
    pub fn movable(self, cx: &Context<'p>, faults: &[Fault<'p>]) -> Movable {
        let (tree, goal, mut found) =
            (&cx.machine.tree, cx.route.reached.map(|edge| edge.node), Movable::default());
        let (mut stack, mut parents) = (
            vec![(Edge { element: ElemId::NONE, node: self.root }, self.root, false)],
            FxHashMap::default(),
        );
        let has_fault = |node: NodeId| {
            let span = tree.node(node).start..tree.node(node).end;
            let mut faulty = faults.iter().take(MAX_MEASURED).map(|fault| tree.node(fault.node));
            faulty.any(|own| span.contains(&own.start) && own.end <= span.end)
        };
        while let Some((edge, mut owner, mut frozen)) = stack.pop() {
            found.size += 1;
            if let (Some(element), NodeKind::Rule { alt, .. }) =
                (cx.program.elements.get(edge.element.index()), tree.node(owner).kind)
            {
                frozen |= element
                    .label
                    .and_then(|label| cx.plan.alt(alt).children.get(label as usize))
                    .is_some_and(|child| child.frozen && !has_fault(edge.node));
                found.sites.extend((!frozen).then_some(Site { edge, owner }));
            }
            if let NodeKind::Rule { alt, .. } = tree.node(edge.node).kind {
                owner = edge.node;
                found.framed.extend(cx.program.alt(alt).framed.then_some(owner));
            }
            frozen |= tree.node(edge.node).kind == NodeKind::Encoded;
            parents.extend(
                tree.children(edge.node)
                    .iter()
                    .filter(|_| goal.is_some())
                    .map(|child| (child.node, edge.node)),
            );
            stack
                .extend(tree.children(edge.node).iter().rev().map(|&child| (child, owner, frozen)));
        }
        let protected: FxHashSet<NodeId> =
            std::iter::successors(goal, |node| parents.get(node).copied()).collect();
        // A goal of nesting has no one node, and lies in whatever has structure.
        let nested = cx.route.aim.is_some() && goal.is_none() && cx.stack.len() < 3;
        found.sites.retain(|Site { edge, .. }| {
            !(protected.contains(&edge.node) || nested && cx.plan.appetite[edge.element].nests)
        });
        found.elements =
            found.sites.iter().map(|site| (site.edge.node, site.edge.element)).collect();
        found
    }
}

impl Faults<'_> {
    /// Whether a node that was sound `before` is wrong now, and has no field that could be computed
    /// again. A formula leaves out what it cannot express, so its solution may do that.
    pub fn spoils(&self, cx: &Context<'_>, before: &Faults<'_>) -> bool {
        let known: FxHashSet<NodeId> = before.list.iter().map(|fault| fault.node).collect();
        self.list.iter().any(|fault| !known.contains(&fault.node) && !fault.is_derived(cx))
    }
}

impl Fault<'_> {
    /// Whether its node has a field that can be computed again.
    pub fn is_derived(&self, cx: &Context<'_>) -> bool {
        let plan = plan_at(cx, self.node, self.frame.id);
        !plan.derives.is_empty() || !plan.pointers.is_empty() || plan.equations().next().is_some()
    }
}

impl Movable {
    pub fn site(&self, node: NodeId) -> Option<Site> {
        self.elements
            .get(&node)
            .and_then(|_| self.sites.iter().copied().find(|site| site.edge.node == node))
    }
}

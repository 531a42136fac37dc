//! The last resort: mends a finished subtree. Its constraints become a formula over the fields that
//! it actually has, which local search and then z3 solve. What no formula can say is left to
//! regenerating a node to blame, kept if it comes no further from the truth.

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::build::{Active, Builder, Stuck, Task};
use super::wants::{Allowed, Want};
use crate::eval::Frame;
use crate::ir::{Expr, NONE, Op, Value};
use crate::plan::{AltPlan, Aspect, Measure, Site, Subject, Symbolic, World};
use crate::smt::{self, Formula, IntSet, Sampler, Term};
use crate::tree::{Edge, NodeId, NodeKind, Tree};

/// z3's answers, by formula. They depend on nothing else, so keeping them changes no output.
#[derive(Default)]
pub struct Samplers {
    known: FxHashMap<Formula, Sampler>,
    /// The questions that the current input may still ask.
    pub allowance: u32,
}

impl Samplers {
    pub fn start_input(&mut self) {
        self.allowance = 6;
        if self.known.len() > 256 {
            self.known.clear();
        }
    }
}

/// What is wrong with a subtree.
struct Faults<'p> {
    /// Conditions that fail: their node, and the element of an outer `forall`.
    list: Vec<(NodeId, &'p Expr, Option<Value>)>,
    distance: u64,
    env: u32,
}

/// The nodes of a subtree that may be replaced, in input order, each with the rule node that owns it.
struct Movable {
    nodes: Vec<(Edge, NodeId)>,
    elements: FxHashMap<NodeId, u32>,
    framed: Vec<NodeId>,
    size: u64,
}

const ROUNDS: u32 = 40;
pub static NO_PLAN: std::sync::LazyLock<AltPlan> = std::sync::LazyLock::new(AltPlan::default);

impl<'p> Builder<'p> {
    /// Makes the constraints under `root`, the latest node, hold. Gives the environment after it.
    pub fn repair(&mut self, root: NodeId) -> Result<u32, Stuck> {
        let watching = std::mem::take(&mut self.watching);
        let result = self.mend(root);
        self.watching = watching;
        result
    }

    /// Computes derived fields again after a change that nothing else is to undo.
    pub fn refresh_derived(&mut self, root: NodeId) {
        for _ in 0..ROUNDS {
            let Some(faults) = self.faults(root) else { return };
            if !self.rederive(root, &faults, &self.movable(root)) {
                return;
            }
        }
    }

    fn mend(&mut self, root: NodeId) -> Result<u32, Stuck> {
        let mut faults = self.faults(root).ok_or(Stuck)?;
        let mut solving = 0;
        for round in 0..ROUNDS {
            if faults.list.is_empty() {
                return Ok(faults.env);
            } else if round > 1 && !self.may_retry() || self.machine.limit.is_some() {
                break;
            }
            let movable = self.movable(root);
            self.work += 1 + movable.size / 2;
            let before = Snapshot::of(&self.machine.tree, root, self.mission.reached);
            // Every other round leaves sizes alone, so that a length field follows its data.
            let mut solved = self.rederive(root, &faults, &movable);
            while !solved && solving < 8 {
                solved = self.solve(root, &movable, solving % 2 == 1);
                solving += if solved || solving % 2 == 0 { 1 } else { 8 };
            }
            let changed =
                solved || self.engines.local_search && self.mutate(root, &faults, &movable);
            if !changed {
                continue;
            }
            match self.faults(root) {
                Some(after) if solved || after.distance <= faults.distance => {
                    solving = if solved || after.distance == faults.distance {
                        solving
                    } else {
                        solving.min(6)
                    };
                    faults = after;
                }
                _ => {
                    self.mission.reached = before.restore(&mut self.machine.tree);
                    faults = self.faults(root).ok_or(Stuck)?;
                }
            }
        }
        if faults.list.is_empty() { Ok(faults.env) } else { Err(Stuck) }
    }

    fn goal_at(&self, node: NodeId) -> bool {
        self.mission.reached.is_some_and(|edge| {
            edge.node == node && self.program.element(edge.element).parent == NONE
        })
    }

    /// None if the tree is no derivation at all.
    fn faults(&mut self, root: NodeId) -> Option<Faults<'p>> {
        let findings = self.machine.evaluate(root);
        let mut list = Vec::new();
        for instance in &findings.violations {
            let require = &self.machine.frame_of(instance.node)?.alt.requires[instance.require];
            if !self.mission.waiver(self.goal_at(instance.node)).covers(instance.constraint) {
                self.blame(Some(instance.constraint));
                list.push(match (require.run.split(), instance.element) {
                    (Some((Op::Forall, [_, body])), element @ Some(_)) => {
                        (instance.node, body, element)
                    }
                    _ => (instance.node, &require.run, None),
                });
            }
        }
        for &node in &findings.disliked {
            let frame = self.machine.frame_of(node)?;
            list.extend(
                preferences(frame, &self.tolerated)
                    .iter()
                    .filter(|prefer| self.machine.run(prefer, frame).fails())
                    .map(|prefer| (node, prefer, None)),
            );
        }
        if let Some((aim, goal)) = self
            .mission
            .aim
            .zip(self.mission.reached)
            .filter(|pair| self.goal_at(pair.1.node) && self.is_under(root, pair.1.node))
            && let Some(frame) = self.machine.frame_of(goal.node)
            && self.machine.run(&aim.test, frame) != Value::TRUE
        {
            list.push((goal.node, &aim.test, None));
        }
        let mut distance = 0u64;
        for &(node, expr, element) in list.iter().take(200) {
            let gap =
                self.machine.distance(expr, true, self.machine.frame_of(node)?, element.as_slice());
            distance = distance.saturating_add(gap.clamp(1, 1 << 48));
        }
        (!findings.broken).then_some(Faults {
            distance: distance.saturating_add(list.len() as u64),
            list,
            env: findings.env,
        })
    }

    fn is_under(&self, root: NodeId, node: NodeId) -> bool {
        self.machine.tree.preorder(Edge { element: NONE, node: root }).any(|edge| edge.node == node)
    }

    fn plan_at(&self, node: NodeId, alt: u32) -> &'p AltPlan {
        self.mission
            .aim
            .filter(|_| self.goal_at(node))
            .map_or_else(|| self.plan.alt(alt), |aim| aim.plan(self.plan, alt))
    }

    fn movable(&self, root: NodeId) -> Movable {
        let (tree, goal) = (&self.machine.tree, self.mission.reached.map(|edge| edge.node));
        let mut found = Movable {
            nodes: Vec::new(),
            elements: FxHashMap::default(),
            framed: Vec::new(),
            size: 0,
        };
        let (mut stack, mut parents) =
            (vec![(Edge { element: NONE, node: root }, root, false)], FxHashMap::default());
        while let Some((edge, mut owner, mut frozen)) = stack.pop() {
            found.size += 1;
            if let (Some(element), NodeKind::Rule { alt, .. }) =
                (self.program.elements.get(edge.element as usize), tree.node(owner).kind)
            {
                frozen |= element
                    .label
                    .and_then(|label| self.plan_at(owner, alt).children.get(label as usize))
                    .is_some_and(|child| child.frozen);
                found.nodes.extend((!frozen).then_some((edge, owner)));
            }
            if let NodeKind::Rule { alt, .. } = tree.node(edge.node).kind {
                owner = edge.node;
                found.framed.extend(self.program.alt(alt).framed.then_some(owner));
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
        let protected: rustc_hash::FxHashSet<NodeId> =
            std::iter::successors(goal, |node| parents.get(node).copied()).collect();
        // A goal of nesting has no one node, and lies in whatever has structure.
        let nested = self.mission.aim.is_some() && goal.is_none() && self.stack.len() < 3;
        found.nodes.retain(|(edge, _)| {
            !(protected.contains(&edge.node)
                || nested && self.plan.appetite[edge.element as usize].nests)
        });
        found.elements = found.nodes.iter().map(|(edge, _)| (edge.node, edge.element)).collect();
        found
    }

    /// Computes derived fields again, from the inside out, where what they depend on has changed.
    fn rederive(&mut self, root: NodeId, faults: &Faults<'p>, movable: &Movable) -> bool {
        let (mut changed, mut text) = (false, Vec::new());
        let mut nodes: Vec<NodeId> = faults.list.iter().map(|fault| fault.0).collect();
        nodes.dedup();
        nodes.retain(|_| self.engines.construction && self.moved);
        for node in nodes {
            let Some(frame) = self.machine.frame_of(node) else { continue };
            for (label, measure, value) in self.plan_at(node, frame.id).equations() {
                let field = self
                    .machine
                    .tree
                    .children(node)
                    .iter()
                    .copied()
                    .find(|edge| self.program.element(edge.element).label == Some(label));
                let Some(field) = field.filter(|edge| movable.elements.contains_key(&edge.node))
                else {
                    continue;
                };
                self.machine.forget_attributes(frame);
                let value = self.machine.run(value, frame);
                let present = self.machine.tree.text(field.node);
                let holds =
                    measure.read(present).is_some_and(|n| Some(n) == self.machine.heap.big(value));
                if !holds
                    && self.spell_value(field.element, measure, value, &mut text)
                    && text != present
                {
                    let want =
                        Want::own(Measure::Text, Allowed::Texts(self.machine.heap.text(&text)));
                    changed |= self
                        .regenerate(root, field, node, &NO_PLAN, Task::SMALLEST, &[want])
                        .is_some();
                }
            }
        }
        changed
    }

    /// Solves for the fields, and writes the new values. Says whether anything changed.
    fn solve(&mut self, root: NodeId, movable: &Movable, sizes: bool) -> bool {
        let goal =
            self.mission.aim.zip(self.mission.reached).filter(|pair| self.goal_at(pair.1.node));
        let mut symbolic = Symbolic::new(
            self.plan,
            &mut self.machine,
            World::Tree { movable: &movable.elements, root, sizes },
        );
        for &node in &movable.framed {
            let Some(frame) = symbolic.machine.frame_of(node) else { continue };
            let (site, aim) = (
                Site { subject: Subject::Node(node), frame },
                goal.filter(|goal| goal.1.node == node).map(|goal| goal.0),
            );
            let requires =
                frame.alt.requires.iter().filter(|require| {
                    !aim.is_some_and(|aim| aim.waiver.covers(require.constraint))
                });
            let conditions = requires
                .map(|require| &require.expr)
                .chain(preferences(frame, &self.tolerated))
                .chain(frame.alt.guards.iter().map(|guard| &guard.1));
            for (expr, strictly) in
                conditions.map(|expr| (expr, false)).chain(aim.map(|aim| (&aim.condition, true)))
            {
                let holds = symbolic.holds(expr, site, strictly);
                symbolic.builder.assert(holds);
            }
        }
        if symbolic.exhausted() {
            self.work += 50_000;
            return false;
        }
        let Symbolic { builder, unknowns, texts, .. } = symbolic;
        self.work += builder.values.len() as u64 / 4;
        let mut present = vec![IBig::ZERO; builder.formula.vars.len()];
        builder.formula.terms.iter().zip(&builder.values).for_each(|(term, value)| {
            if let Term::Var(var) = term {
                present[*var as usize] = value.clone()
            }
        });
        let mut solution = present.clone();
        for (formula, vars, asserts) in builder.formula.clusters() {
            if vars.is_empty() || asserts.iter().all(|&t| builder.values[t as usize].is_one()) {
                continue;
            }
            let start: Vec<IBig> = vars.iter().map(|&var| present[var as usize].clone()).collect();
            let near = self
                .engines
                .local_search
                .then(|| {
                    smt::search(
                        &formula,
                        &start,
                        None,
                        &mut self.random,
                        self.program.limits.budget(1_000_000),
                        &mut self.searched,
                    )
                })
                .flatten();
            let found = near.or_else(|| self.ask_solver(formula, sizes));
            vars.iter()
                .zip(found.into_iter().flatten())
                .for_each(|(&var, value)| solution[var as usize] = value);
        }
        let mut changes: FxHashMap<NodeId, Vec<(Aspect, &IBig, bool)>> = FxHashMap::default();
        for &(subject, aspect, term) in &unknowns {
            if let (Subject::Node(node), &Term::Var(var)) =
                (subject, &builder.formula.terms[term as usize])
            {
                changes.entry(node).or_default().push((
                    aspect,
                    &solution[var as usize],
                    solution[var as usize] != present[var as usize],
                ));
            }
        }
        changes.retain(|_, values| values.iter().any(|value| value.2));
        let mut fresh: FxHashMap<&IBig, Value> = FxHashMap::default();
        // Children come before their parents, whose replacement would leave nothing to change.
        movable.nodes.iter().rev().fold(false, |changed, &(edge, owner)| {
            let Some(values) = changes.get(&edge.node) else { return changed };
            let name = values
                .iter()
                .find(|value| value.0 == Aspect::Whole(Measure::Text) && value.2)
                .map(|value| value.1);
            let text = name.and_then(|name| {
                usize::try_from(name).ok().and_then(|id| texts.get(id)).or(fresh.get(name)).copied()
            });
            let wants = self.wants_of(edge.node, values, text);
            let task = Task {
                bytes: self.machine.tree.text(edge.node).len() as u64 + 8,
                ..Task::SMALLEST
            };
            let Some(new) = self.regenerate(root, edge, owner, &NO_PLAN, task, &wants) else {
                return changed;
            };
            fresh.extend(
                name.map(|name| (name, self.machine.apply(Op::Content, &[Value::Node(new)]))),
            );
            true
        })
    }

    fn wants_of(
        &mut self,
        node: NodeId,
        values: &[(Aspect, &IBig, bool)],
        mut text: Option<Value>,
    ) -> Vec<Want> {
        if values.iter().any(|value| matches!(value, (Aspect::Byte(_), _, true))) {
            let mut bytes = self.machine.tree.text(node).to_vec();
            values.iter().for_each(|value| {
                // A change inside the node may have made it shorter since.
                if let (Aspect::Byte(index), Ok(byte)) = (value.0, u8::try_from(value.1))
                    && let Some(place) = bytes.get_mut(index as usize)
                {
                    *place = byte
                }
            });
            text = Some(self.machine.heap.text(&bytes));
        }
        let numbers = values.iter().filter_map(|value| match value.0 {
            Aspect::Whole(measure) if measure != Measure::Text => {
                Some((measure, Allowed::Ints(IntSet::one(value.1.clone()))))
            }
            _ => None,
        });
        numbers
            .chain(text.map(|text| (Measure::Text, Allowed::Texts(text))))
            .map(|(measure, allowed)| Want::own(measure, allowed))
            .collect()
    }

    fn ask_solver(&mut self, formula: Formula, sizes: bool) -> Option<Vec<IBig>> {
        // With sizes fixed, a field or two may well have no solution, which is not worth a slow question.
        if !self.engines.solver || !sizes && formula.vars.len() < 3 || formula.terms.len() > 20_000
        {
            return None;
        }
        self.samplers.allowance = self.samplers.allowance.checked_sub(1)?;
        self.work += 1000;
        let rlimit = self.program.limits.budget(200_000);
        self.samplers
            .known
            .entry(formula)
            .or_insert_with_key(|formula| Sampler::new(formula.clone(), 3, rlimit))
            .sample(&mut self.random, &mut self.searched)
    }

    /// Regenerates one node that a failing condition reads, or a part of one.
    fn mutate(&mut self, root: NodeId, faults: &Faults<'p>, movable: &Movable) -> bool {
        let (node, expr, element) = faults.list[self.random.index(faults.list.len())];
        let Some(frame) = self.machine.frame_of(node) else { return false };
        let suspects = self.nodes_read(frame, expr, element);
        let Some(&suspect) = self.random.pick(&suspects) else { return false };
        let inside: Vec<NodeId> = self
            .machine
            .tree
            .preorder(Edge { element: NONE, node: suspect })
            .map(|edge| edge.node)
            .filter(|node| movable.elements.contains_key(node))
            .collect();
        let Some(&chosen) =
            (if self.random.percent(35) { inside.first() } else { self.random.pick(&inside) })
        else {
            return false;
        };
        let Some(&(edge, owner)) = movable.nodes.iter().find(|found| found.0.node == chosen) else {
            return false;
        };
        let NodeKind::Rule { alt, .. } = self.machine.tree.node(owner).kind else { return false };
        let length = self.machine.tree.text(chosen).len() as u64;
        let task = Task {
            bytes: self.random.share(length + 8, 0, 250),
            firm: self.random.percent(50),
            carry: false,
        };
        self.regenerate(root, edge, owner, self.plan_at(owner, alt), task, &[]).is_some()
    }

    fn nodes_read(&mut self, frame: Frame<'p>, expr: &Expr, element: Option<Value>) -> Vec<NodeId> {
        let mut values: Vec<Value> = frame
            .alt
            .slots_read(expr)
            .into_iter()
            .map(|slot| self.machine.tree.slots[frame.slot(slot)])
            .collect();
        if matches!(element, Some(Value::Node(_))) && self.random.percent(80) {
            values = element.into_iter().collect();
        }
        let items = values.iter().flat_map(|value| {
            if let Value::List(list) = value {
                self.machine.heap.items(*list)
            } else {
                std::slice::from_ref(value)
            }
        });
        items
            .filter_map(|value| if let Value::Node(node) = value { Some(*node) } else { None })
            .collect()
    }

    /// Generates the element of `edge` again, as a child of `owner`, and puts it in the old one's place.
    pub fn regenerate(
        &mut self,
        root: NodeId,
        edge: Edge,
        owner: NodeId,
        plan: &'p AltPlan,
        task: Task,
        wants: &[Want],
    ) -> Option<NodeId> {
        let NodeKind::Rule { alt, slots } = self.machine.tree.node(owner).kind else { return None };
        let (frame, env) = (self.machine.frame(alt, slots), self.machine.tree.node(edge.node).env);
        self.stack.push(Active {
            open: self.machine.reopen(frame, env, env),
            plan,
            element: NONE,
            watches: SmallVec::new(),
            demanded: false,
            wants: Vec::new(),
            verdicts: SmallVec::new(),
            room: task.bytes,
        });
        let (start, pen, pending) = (self.checkpoint(), self.pen, self.machine.pending_items());
        let made = self.child(edge.element, task, wants).ok().and_then(|()| self.edges.pop());
        match made {
            Some(new) => self.transplant(root, edge.node, new, start.tree.bytes),
            None => self.rewind(start),
        }
        self.machine.drop_pending(pending);
        self.pen = pen;
        self.stack.pop();
        made.map(|edge| edge.node)
    }
}

fn preferences<'p>(frame: Frame<'p>, tolerated: &[u32]) -> &'p [Expr] {
    if tolerated.binary_search(&frame.id).is_ok() { &[] } else { &frame.alt.prefers }
}

/// The part of a tree that repairing one subtree can change.
struct Snapshot {
    mark: crate::tree::Mark,
    nodes: Vec<(NodeId, crate::tree::Node, SmallVec<[Edge; 4]>)>,
    from: usize,
    bytes: Vec<u8>,
    tokens: Vec<crate::ir::Token>,
    reached: Option<Edge>,
}

impl Snapshot {
    fn of(tree: &Tree, root: NodeId, reached: Option<Edge>) -> Snapshot {
        let nodes = tree
            .preorder(Edge { element: NONE, node: root })
            .map(|edge| (edge.node, *tree.node(edge.node), tree.children(edge.node).into()))
            .collect();
        let from = tree.node(root).start;
        Snapshot {
            mark: tree.mark(),
            nodes,
            from: from as usize,
            bytes: tree.bytes[from as usize..].to_vec(),
            tokens: tree.tokens[tree.token_at(from).saturating_sub(1)..].to_vec(),
            reached,
        }
    }

    fn restore(self, tree: &mut Tree) -> Option<Edge> {
        tree.rewind(self.mark);
        tree.bytes.truncate(self.from);
        tree.bytes.extend(self.bytes);
        tree.tokens.truncate(self.mark.tokens as usize - self.tokens.len());
        tree.tokens.extend(self.tokens);
        for (id, node, edges) in self.nodes {
            tree.nodes[id as usize] = node;
            tree.edges[node.first_edge as usize..][..edges.len()].copy_from_slice(&edges);
        }
        self.reached
    }
}

//! Changes bytes that are already written: the derive tactic, and replacing a node in a finished tree.

use super::build::Builder;
use crate::eval::Frame;
use crate::ir::{ElemId, NONE, SELF_SLOT, Value};
use crate::plan::{AltPlan, Measure};
use crate::tree::{DECODED, Edge, NodeId, NodeKind, Tree};

impl<'p> Builder<'p> {
    #[inline]
    pub fn is_derived(&self, id: ElemId) -> bool {
        let child = self
            .stack
            .last()
            .and_then(|active| active.plan.children.get(self.program.element(id).label? as usize));
        self.engines.construction && child.is_some_and(|child| child.derived)
    }

    /// A leaf to be written over once its value is known. Until then its label reads as unknown.
    pub fn placeholder(&mut self, id: ElemId) -> NodeId {
        let start = self.checkpoint();
        let count = self.plain(id, super::build::Task::SMALLEST);
        self.node_since(
            start,
            self.program
                .element(id)
                .kind
                .item()
                .map_or(NodeKind::Leaf, |_| NodeKind::Repeat { count }),
        )
    }

    /// Computes the derived fields of `node`, which is the latest node of the tree.
    pub fn derive(&mut self, node: NodeId, plan: &AltPlan, frame: Frame<'p>) {
        let program = self.program;
        let field = |builder: &Self, label: u16| {
            builder
                .machine
                .tree
                .children(node)
                .iter()
                .copied()
                .find(|edge| program.element(edge.element).label == Some(label))
        };
        self.machine.tree.slots[frame.slot(SELF_SLOT)] = Value::Node(node);
        for derive in &plan.derives {
            let value =
                field(self, derive.label).map_or(Value::Excused, |edge| Value::Node(edge.node));
            self.machine.tree.slots[frame.slot(frame.alt.labels[derive.label as usize].slot)] =
                value;
        }
        let mut text = std::mem::take(&mut self.scratch);
        for _ in 0..if plan.derives.iter().any(|derive| derive.circular) { 4 } else { 1 } {
            let mut changed = false;
            for derive in &plan.derives {
                let Some(edge) = field(self, derive.label) else { continue };
                self.machine.forget_attributes(frame);
                let value = self.machine.run(&derive.value, frame);
                if self.spell_value(edge.element, derive.measure, value, &mut text)
                    && text != self.machine.tree.text(edge.node)
                {
                    self.overwrite(edge, node, &text);
                    changed = true;
                }
            }
            if !changed {
                break;
            }
        }
        self.scratch = text;
    }

    pub fn spell_value(
        &self,
        id: ElemId,
        measure: Measure,
        value: Value,
        text: &mut Vec<u8>,
    ) -> bool {
        text.clear();
        match (self.machine.bytes_of(value), self.machine.heap.big(value)) {
            (Some(bytes), _) => {
                text.extend_from_slice(bytes);
                self.program.language(id).is_some_and(|dfa| dfa.accepts(text))
            }
            (_, n) => n.is_some_and(|n| self.spell_number(id, measure, &n, None, text)),
        }
    }

    /// Gives a child of `owner` another text. Every node made between the two lies to the child's right.
    fn overwrite(&mut self, edge: Edge, owner: NodeId, text: &[u8]) {
        let tree = &mut self.machine.tree;
        let old = *tree.node(edge.node);
        let growth = (text.len() as u32).wrapping_sub(old.end - old.start);
        self.doubtful |= self.program.lexer.is_some();
        if growth == 0 {
            return tree.bytes[old.start as usize..old.end as usize].copy_from_slice(text);
        }
        tree.bytes.splice(old.start as usize..old.end as usize, text.iter().copied());
        for (id, node) in (edge.node..)
            .zip(&mut tree.nodes[edge.node as usize..])
            .filter(|(_, node)| node.start & DECODED == 0)
        {
            node.start =
                node.start.wrapping_add(if id == edge.node || id == owner { 0 } else { growth });
            node.end = node.end.wrapping_add(growth);
        }
        let first = tree.token_at(old.start);
        for token in &mut tree.tokens[first..] {
            (token.start, token.end) = (
                token.start.wrapping_add(if token.start == old.start { 0 } else { growth }),
                token.end.wrapping_add(growth),
            );
        }
        if let NodeKind::Repeat { count } = &mut tree.nodes[edge.node as usize].kind {
            let width = self.plan.item_width(edge.element);
            *count = (text.len() as u64 / width.unwrap_or(1)) as u32;
            self.doubtful |= width.is_none();
        }
        self.moved = true;
    }

    /// Puts `new`, whose nodes start at `first_node` and whose bytes are all after `end`, in the
    /// place of `old` in the tree under `root`, which ends at `end`.
    pub fn transplant(
        &mut self,
        root: NodeId,
        old: NodeId,
        new: Edge,
        first_node: NodeId,
        end: u32,
    ) {
        let tree = &mut self.machine.tree;
        let (was, fresh) = (*tree.node(old), *tree.node(new.node));
        let mut text = tree.text(new.node).to_vec();
        let mut lead = 0;
        // The tokens around the old ones may have stood tight against them.
        if let Some(separator) =
            self.program.lexer.as_ref().and_then(|lexer| lexer.separators.first())
        {
            let joins = |byte: Option<&u8>, own: Option<&u8>| {
                byte.zip(own).is_some_and(|pair| {
                    [pair.0, pair.1]
                        .iter()
                        .all(|byte| !byte.is_ascii_whitespace() && !b"()[]{},;".contains(byte))
                })
            };
            if joins(
                tree.bytes[..end as usize].get(was.end as usize),
                text.last().or(tree.bytes[..was.start as usize].last()),
            ) {
                text.extend(separator);
            }
            if joins(tree.bytes[..was.start as usize].last(), text.first()) {
                lead = separator.len() as u32;
                text.splice(0..0, separator.iter().copied());
            }
        }
        let meant = self.program.lexer.as_ref().map(|_| meant_tokens(tree, root, old, end));
        tree.bytes.truncate(end as usize);
        tree.bytes.splice(was.start as usize..was.end as usize, text.iter().copied());
        let growth = (text.len() as u32).wrapping_sub(was.end - was.start);

        // Going down, a node is an ancestor until it turns out to have ended before the old one.
        let (mut passed, mut stack) = (false, vec![(root, 0u32)]);
        while let Some((id, next)) = stack.pop() {
            let node = *tree.node(id);
            if next == 0 && passed {
                tree.nodes[id as usize].start = node.start.max(was.end).wrapping_add(growth);
            }
            if next == node.edge_count || node.kind == NodeKind::Encoded {
                tree.nodes[id as usize].end =
                    if passed { node.end.max(was.end).wrapping_add(growth) } else { node.end };
                continue;
            }
            stack.push((id, next + 1));
            let edge = &mut tree.edges[(node.first_edge + next) as usize];
            if edge.node == old && !passed {
                (*edge, passed) = (new, true);
                stack.iter().for_each(|above| {
                    tree.nodes[above.0 as usize].start =
                        tree.nodes[above.0 as usize].start.min(was.start)
                });
            } else {
                stack.push((edge.node, 0));
            }
        }
        for node in
            tree.nodes[first_node as usize..].iter_mut().filter(|node| node.start & DECODED == 0)
        {
            let moved = |position: u32| {
                position.clamp(fresh.start, fresh.end) - fresh.start + was.start + lead
            };
            (node.start, node.end) = (moved(node.start), moved(node.end));
        }
        if let Some((lexer, (first, meant))) = self.program.lexer.as_ref().zip(meant) {
            // The token before the subtree is split again too, since the new text may run into it.
            let from = if first == 0 { 0 } else { tree.tokens[first].start as usize };
            tree.tokens.truncate(first);
            lexer.split(&tree.bytes, from, &mut tree.tokens);
            self.doubtful |= !tree.tokens[first..]
                .iter()
                .map(|token| (token.kind, token.end - token.start))
                .eq(meant);
        }
        self.moved = true;
    }

    /// Puts a leaf with this text in the place of a node, whatever the grammar says.
    pub fn deface(&mut self, root: NodeId, old: Edge, text: &[u8]) {
        let tree = &mut self.machine.tree;
        let end = tree.bytes.len() as u32;
        tree.bytes.extend_from_slice(text);
        let node = tree.add(NodeKind::Leaf, end, tree.bytes.len() as u32, NONE, &[]);
        self.transplant(root, old.node, Edge { node, ..old }, node, end);
        self.mission.reached = Some(Edge { node, ..old });
    }
}

/// The index of the token before `root`, and from there on the kinds and lengths of the tokens, with
/// those after `end` in the place of `old`'s.
fn meant_tokens(tree: &Tree, root: NodeId, old: NodeId, end: u32) -> (usize, Vec<(u32, u32)>) {
    let [first, from, to, new] =
        [tree.node(root).start, tree.node(old).start, tree.node(old).end, end]
            .map(|position| tree.token_at(position));
    let first = first.min(from).saturating_sub(1);
    let parts = [first..from, new..tree.tokens.len(), to..new];
    (
        first,
        parts
            .into_iter()
            .flat_map(|range| &tree.tokens[range])
            .map(|token| (token.kind, token.end - token.start))
            .collect(),
    )
}

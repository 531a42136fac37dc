//! Changes bytes that are already written: the derive tactic, and replacing a node in a finished tree.

use super::build::Builder;
use crate::eval::Frame;
use crate::ir::{ElemId, NONE, SELF_SLOT, Value};
use crate::plan::{AltPlan, Measure};
use crate::tree::{DECODED, Edge, NodeId, NodeKind};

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

    /// Puts `new`, whose bytes are all after `end`, in the place of `old` in the tree under `root`.
    pub fn transplant(&mut self, root: NodeId, old: NodeId, new: Edge, end: u32) {
        let lexer = self.program.lexer.as_ref();
        self.doubtful |= !self.machine.tree.replace(lexer, root, (old, new), end);
        self.moved = true;
    }

    /// Puts a leaf with this text in the place of a node, whatever the grammar says.
    pub fn deface(&mut self, root: NodeId, old: Edge, text: &[u8]) {
        let tree = &mut self.machine.tree;
        let (end, tokens) = (tree.bytes.len() as u32, tree.tokens.len() as u32);
        tree.bytes.extend_from_slice(text);
        let mut span = (end, tree.bytes.len() as u32);
        if let Some(lexer) = &self.program.lexer {
            lexer.split(&tree.bytes, end as usize, &mut tree.tokens);
            span = tree.span_of_tokens(tokens, tree.tokens.len() as u32);
        }
        let node = tree.add(NodeKind::Leaf, span.0, span.1, NONE, &[]);
        self.transplant(root, old.node, Edge { node, ..old }, end);
        self.mission.reached = Some(Edge { node, ..old });
    }
}

//! Takes a valid input out of the grammar by one change, and then mends what depended on the part changed.

use super::goals::{Mutation, strays};
use super::run::Run;
use super::tactic::refresh_derived;
use crate::ir::{ElemId, NONE};
use crate::parse::Lookahead;
use crate::tree::{DECODED, Edge, NodeId, NodeKind};

impl Run<'_, '_> {
    /// Applies a mutation at the node that the goal has reached. Parsing has yet to confirm the result.
    pub fn break_grammar(&mut self, root: NodeId, mutation: Mutation) -> Option<()> {
        let edge = self.cx.route.reached?;
        let (tree, element) = (&self.cx.machine.tree, self.cx.program.element(edge.element));
        let node = *tree.node(edge.node);
        let mut text = Some(tree.text(edge.node).to_vec()).filter(|_| node.start & DECODED == 0)?;
        let gap = self
            .cx
            .program
            .lexer
            .as_ref()
            .and_then(|lexer| lexer.separators.first())
            .map_or(&[][..], Vec::as_slice);
        match mutation {
            Mutation::Drop => text.clear(),
            Mutation::Repeat => text = [&text[..], gap, &text].concat(),
            Mutation::Swap => {
                let next = tree
                    .tokens
                    .get(tree.token_at(node.end))
                    .map_or((node.end, node.end + 1), |token| (token.start, token.end));
                let swapped =
                    [tree.bytes.get(next.0 as usize..next.1 as usize)?, gap, &text, gap].concat();
                self.cx.machine.tree.bytes.splice(node.start as usize..next.1 as usize, swapped);
                return Some(());
            }
            Mutation::Substitute => {
                let terminals: Vec<ElemId> = ElemId::below(self.cx.program.elements.len())
                    .filter(|&id| Mutation::InsertStray.suits(self.cx.program, id))
                    .collect();
                let other = *self.cx.random.pick(&terminals)?;
                self.cx.natural(other, &mut text);
            }
            Mutation::TooMany => {
                let mut item = Vec::new();
                self.cx.natural(element.kind.item()?, &mut item).then_some(())?;
                text.extend([gap, &item].concat());
            }
            Mutation::TooFew => {
                let NodeKind::Repeat { count: count @ 1.. } = node.kind else { return None };
                let last = tree
                    .children(edge.node)
                    .last()
                    .filter(|_| node.edge_count == count)
                    .map(|last| (tree.node(last.node).start - node.start) as usize);
                text.truncate(last.unwrap_or(text.len() - text.len() / count as usize));
            }
            Mutation::Truncate => _ = text.pop(),
            Mutation::InsertStray | Mutation::SubstituteStray => {
                let strays = strays(
                    self.cx.program,
                    self.cx.lookahead.get_or_init(|| Lookahead::new(self.cx.program)),
                );
                let visible: Vec<u8> =
                    strays.iter().copied().filter(u8::is_ascii_graphic).collect();
                let from = if visible.is_empty() || self.cx.random.percent(25) {
                    &strays
                } else {
                    &visible
                };
                let (stray, at) = (*self.cx.random.pick(from)?, self.cx.random.index(text.len()));
                text.splice(
                    at..text.len().min(at + usize::from(mutation == Mutation::SubstituteStray)),
                    [stray],
                );
            }
        }
        let in_tree = self
            .cx
            .machine
            .tree
            .preorder(Edge { element: ElemId::NONE, node: root })
            .any(|found| found.node == edge.node);
        in_tree.then(|| self.deface(root, edge, &text))?;
        refresh_derived(self, root);
        Some(())
    }

    /// Puts any text in the place of a node.
    fn deface(&mut self, root: NodeId, old: Edge, text: &[u8]) {
        let tree = &mut self.cx.machine.tree;
        let (end, tokens) = (tree.bytes.len() as u32, tree.tokens.len() as u32);
        tree.bytes.extend_from_slice(text);
        let mut span = (end, tree.bytes.len() as u32);
        if let Some(lexer) = &self.cx.program.lexer {
            lexer.split(&tree.bytes, end as usize, &mut tree.tokens);
            span = tree.span_of_tokens(tokens, tree.tokens.len() as u32);
        }
        let node = tree.add(NodeKind::Leaf, span.0, span.1, NONE, &[]);
        self.transplant(root, old.node, Edge { node, ..old }, end);
        self.cx.route.reached = Some(Edge { node, ..old });
    }
}

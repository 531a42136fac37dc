//! Takes a valid input out of the grammar by one change, and then mends what depended on the part changed.

use std::ops::Range;

use super::context::Context;
use super::goals::{Mutation, strays};
use super::run::Run;
use super::tactic::refresh_derived;
use crate::ir::{ElemId, NONE, Program};
use crate::parse::Lookahead;
use crate::tree::{DECODED, Edge, NodeId, NodeKind};

fn gap(program: &Program) -> &[u8] {
    program.lexer.as_ref().and_then(|lexer| lexer.separators.first()).map_or(&[], Vec::as_slice)
}

impl Context<'_> {
    /// Applies a mutation to the element at `span`. One of a count is made with its repetition.
    pub fn mutate(
        &mut self,
        bytes: &mut Vec<u8>,
        mut span: Range<usize>,
        mutation: Mutation,
    ) -> Option<()> {
        let (program, mut text) = (self.program, bytes.get(span.clone())?.to_vec());
        match mutation {
            Mutation::TooFew | Mutation::TooMany => {}
            Mutation::Drop => text.clear(),
            Mutation::Repeat => text = [&text[..], gap(program), &text].concat(),
            Mutation::Truncate => _ = text.pop(),
            Mutation::Swap => {
                let mut tokens = Vec::new();
                program.lexer.iter().for_each(|lexer| lexer.split(bytes, 0, &mut tokens));
                let mut later = tokens.iter().map(|own| own.start as usize..own.end as usize);
                let next =
                    later.find(|own| own.start >= span.end).unwrap_or(span.end..span.end + 1);
                span.end = next.end;
                text = [bytes.get(next)?, gap(program), &text, gap(program)].concat();
            }
            Mutation::Substitute => {
                let is_terminal = |&id: &ElemId| Mutation::InsertStray.suits(program, id);
                let terminals =
                    Vec::from_iter(ElemId::below(program.elements.len()).filter(is_terminal));
                let other = *self.random.pick(&terminals)?;
                self.natural(other, &mut text);
            }
            Mutation::InsertStray | Mutation::SubstituteStray => {
                let mut strays =
                    strays(program, self.lookahead.get_or_init(|| Lookahead::new(program)));
                program.alphabet.iter().for_each(|alphabet| alphabet.narrow_bytes(&mut strays));
                let visible = Vec::from_iter(strays.iter().copied().filter(u8::is_ascii_graphic));
                let from =
                    if visible.is_empty() || self.random.percent(25) { &strays } else { &visible };
                let (stray, at) = (*self.random.pick(from)?, self.random.index(text.len()));
                let end = text.len().min(at + usize::from(mutation == Mutation::SubstituteStray));
                text.splice(at..end, [stray]);
            }
        }
        bytes.splice(span, text);
        Some(())
    }
}

impl Run<'_, '_> {
    /// Applies a mutation at the node that the goal has reached. Parsing has yet to confirm the result.
    pub fn break_grammar(&mut self, root: NodeId, mutation: Mutation) -> Option<()> {
        let edge = self.cx.route.reached?;
        let (tree, element) = (&self.cx.machine.tree, self.cx.program.element(edge.element));
        let node = *tree.node(edge.node);
        let mut text = Some(tree.text(edge.node).to_vec()).filter(|_| node.start & DECODED == 0)?;
        match mutation {
            Mutation::Swap => {
                let mut bytes = std::mem::take(&mut self.cx.machine.tree.bytes);
                let span = node.start as usize..node.end as usize;
                let swapped = self.cx.mutate(&mut bytes, span, mutation);
                self.cx.machine.tree.bytes = bytes;
                return swapped;
            }
            Mutation::TooMany => {
                let mut item = Vec::new();
                self.cx.natural(element.kind.item()?, &mut item).then_some(())?;
                text.extend([gap(self.cx.program), &item].concat());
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
            _ => self.cx.mutate(&mut text, 0..(node.end - node.start) as usize, mutation)?,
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

//! The part of a tree that changing one subtree can touch, to go back to.

use crate::generate::context::Context;
use crate::ir::Token;
use crate::tree::{Edge, Mark, Node, NodeId};

pub struct Snapshot {
    mark: Mark,
    /// Its nodes, and the edges of each in turn.
    nodes: Vec<(NodeId, Node)>,
    edges: Vec<Edge>,
    /// All from the end of the token before the subtree on.
    bytes: Vec<u8>,
    tokens: Vec<Token>,
    reached: Option<Edge>,
}

impl Snapshot {
    pub fn of(cx: &Context<'_>, root: NodeId) -> Snapshot {
        let (tree, start) = (&cx.machine.tree, cx.machine.tree.node(root).start);
        let (mut nodes, mut edges) = (vec![(root, *tree.node(root))], tree.children(root).to_vec());
        while let Some(&Edge { node, .. }) = edges.get(nodes.len() - 1) {
            nodes.push((node, *tree.node(node)));
            edges.extend_from_slice(tree.children(node));
        }
        let first = tree.token_at(start);
        let from = if cx.program.lexer.is_some() {
            tree.span_of_tokens(first as u32, first as u32).0
        } else {
            start
        };
        Snapshot {
            mark: tree.mark(),
            nodes,
            edges,
            bytes: tree.bytes[from as usize..].to_vec(),
            tokens: tree.tokens[first..].to_vec(),
            reached: cx.route.reached,
        }
    }

    pub fn restore(self, cx: &mut Context<'_>) {
        let tree = &mut cx.machine.tree;
        tree.rewind(self.mark);
        tree.bytes.truncate(self.mark.bytes as usize - self.bytes.len());
        tree.bytes.extend(self.bytes);
        tree.tokens.truncate(self.mark.tokens as usize - self.tokens.len());
        tree.tokens.extend(self.tokens);
        let mut edges = &self.edges[..];
        for (id, node) in self.nodes {
            let (own, rest) = edges.split_at(node.edge_count as usize);
            (tree.nodes[id], edges) = (node, rest);
            tree.edges[node.first_edge as usize..][..own.len()].copy_from_slice(own);
        }
        cx.route.reached = self.reached;
    }
}

//! The part of a tree that changing one subtree can touch, to go back to.

use smallvec::SmallVec;

use crate::generate::context::Context;
use crate::ir::{ElemId, Token};
use crate::tree::{Edge, Mark, Node, NodeId};

pub struct Snapshot {
    mark: Mark,
    nodes: Vec<(NodeId, Node, SmallVec<[Edge; 4]>)>,
    /// All from the end of the token before the subtree on.
    bytes: Vec<u8>,
    tokens: Vec<Token>,
    reached: Option<Edge>,
}

impl Snapshot {
    pub fn of(cx: &Context<'_>, root: NodeId) -> Snapshot {
        let (tree, start) = (&cx.machine.tree, cx.machine.tree.node(root).start);
        let nodes = tree
            .preorder(Edge { element: ElemId::NONE, node: root })
            .map(|edge| (edge.node, *tree.node(edge.node), tree.children(edge.node).into()));
        let first = tree.token_at(start);
        let from = if cx.program.lexer.is_some() {
            tree.span_of_tokens(first as u32, first as u32).0
        } else {
            start
        };
        Snapshot {
            mark: tree.mark(),
            nodes: nodes.collect(),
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
        for (id, node, edges) in self.nodes {
            tree.nodes[id] = node;
            tree.edges[node.first_edge as usize..][..edges.len()].copy_from_slice(&edges);
        }
        cx.route.reached = self.reached;
    }
}

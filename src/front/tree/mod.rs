//! Derivation trees: flat arenas over the bytes that they derive.

mod draft;

use crate::ir::{AltId, ElemId, Token, Value};

pub use crate::ir::NodeId;
pub use draft::{Draft, Goal, Part, Piece, Splice, Writer};

/// Marks a position in [`Tree::decoded`].
pub const DECODED: u32 = 1 << 31;

#[derive(Default, Clone)]
pub struct Tree {
    pub bytes: Vec<u8>,
    /// The contents of encoded elements.
    pub decoded: Vec<u8>,
    /// Where each of those starts.
    contents: Vec<u32>,
    /// Empty unless the spec has a `skip`.
    pub tokens: Vec<Token>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The frames of rule nodes.
    pub slots: Vec<Value>,
    last_token: std::cell::Cell<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    pub kind: NodeKind,
    pub start: u32,
    pub end: u32,
    pub first_edge: u32,
    pub edge_count: u32,
    /// The environment at its start.
    pub env: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    /// Its frame starts at `slots`, if the alternative needs one.
    Rule {
        alt: AltId,
        slots: u32,
    },
    /// A terminal, or anything else whose inside is not recorded.
    Leaf,
    Group,
    /// Its children are its items where they are needed, and otherwise the nodes inside them.
    Repeat {
        count: u32,
    },
    Encoded,
}

/// A child, and the element that it stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub element: ElemId,
    pub node: NodeId,
}

/// The sizes of the arenas at some moment, to return to.
#[derive(Debug, Clone, Copy)]
pub struct Mark {
    pub bytes: u32,
    pub tokens: u32,
    pub nodes: NodeId,
    decoded: u32,
    edges: u32,
    slots: u32,
}

impl Tree {
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    #[inline]
    pub fn children(&self, id: NodeId) -> &[Edge] {
        let node = self.node(id);
        &self.edges[node.first_edge as usize..][..node.edge_count as usize]
    }

    #[inline]
    pub fn add(
        &mut self,
        kind: NodeKind,
        start: u32,
        end: u32,
        env: u32,
        children: &[Edge],
    ) -> NodeId {
        self.nodes.push(Node {
            kind,
            start,
            end,
            first_edge: self.edges.len() as u32,
            edge_count: children.len() as u32,
            env,
        });
        match children {
            [] => {}
            [only] => self.edges.push(*only),
            _ => self.edges.extend_from_slice(children),
        }
        NodeId::new(self.nodes.len() - 1)
    }

    #[inline]
    pub fn slice(&self, start: u32, end: u32) -> &[u8] {
        let from = if start & DECODED == 0 { &self.bytes } else { &self.decoded };
        &from[(start & !DECODED) as usize..(end & !DECODED) as usize]
    }

    #[inline]
    pub fn text(&self, id: NodeId) -> &[u8] {
        self.slice(self.node(id).start, self.node(id).end)
    }

    /// The index of the first token that starts at or after `position`.
    pub fn token_at(&self, position: u32) -> usize {
        // Evaluation moves along the input, so the last answer is close.
        let (tokens, mut reach) = (&self.tokens[..], 8);
        let guess = self.last_token.get().min(tokens.len());
        let found = loop {
            let (from, to) = (guess.saturating_sub(reach), tokens.len().min(guess + reach));
            let index = from + tokens[from..to].partition_point(|token| token.start < position);
            if (index > from || from == 0) && (index < to || to == tokens.len()) {
                break index;
            }
            reach *= 16;
        };
        self.last_token.set(found);
        found
    }

    /// The bytes of the tokens `from..to`. With none, the place just after the token before.
    #[inline]
    pub fn span_of_tokens(&self, from: u32, to: u32) -> (u32, u32) {
        let end = to.checked_sub(1).map_or(0, |last| self.tokens[last as usize].end);
        (if from < to { self.tokens[from as usize].start } else { end }, end)
    }

    /// How far a position is from the start of the input, or of the decoded content that it is in.
    #[inline]
    pub fn offset(&self, position: u32) -> u32 {
        let starts = if position & DECODED == 0 { &[] } else { &self.contents[..] };
        position - starts[..starts.partition_point(|&start| start <= position)].last().unwrap_or(&0)
    }

    /// Adds the content of an encoded element, and gives the position at which it starts.
    pub fn add_decoded(&mut self, content: &[u8]) -> u32 {
        let start = self.decoded.len() as u32 | DECODED;
        self.contents.push(start);
        self.decoded.extend_from_slice(content);
        // A byte apart, so that the end of one is not the start of the next.
        self.decoded.push(0);
        start
    }

    /// The text of a node, without what is skipped between its tokens.
    pub fn content(&self, id: NodeId) -> std::borrow::Cow<'_, [u8]> {
        if self.tokens.is_empty() {
            return self.text(id).into();
        }
        let node = self.node(id);
        let tokens = &self.tokens[self.token_at(node.start)..];
        if tokens.first().is_none_or(|first| first.end >= node.end) {
            return self.text(id).into();
        }
        tokens
            .iter()
            .take_while(|token| token.end <= node.end)
            .flat_map(|token| self.slice(token.start, token.end))
            .copied()
            .collect()
    }

    /// `root` and the nodes under it, in input order, parents first.
    pub fn preorder(&self, root: Edge) -> impl Iterator<Item = Edge> {
        let mut stack = smallvec::SmallVec::<[Edge; 16]>::from_elem(root, 1);
        std::iter::from_fn(move || {
            let edge = stack.pop()?;
            self.children(edge.node).iter().rev().for_each(|&child| stack.push(child));
            Some(edge)
        })
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark {
            bytes: self.bytes.len() as u32,
            decoded: self.decoded.len() as u32,
            tokens: self.tokens.len() as u32,
            nodes: NodeId::new(self.nodes.len()),
            edges: self.edges.len() as u32,
            slots: self.slots.len() as u32,
        }
    }

    #[inline]
    pub fn rewind(&mut self, mark: Mark) {
        self.bytes.truncate(mark.bytes as usize);
        self.decoded.truncate(mark.decoded as usize);
        while self.contents.pop_if(|start| *start >= mark.decoded | DECODED).is_some() {}
        self.tokens.truncate(mark.tokens as usize);
        self.nodes.truncate(mark.nodes.index());
        self.edges.truncate(mark.edges as usize);
        self.slots.truncate(mark.slots as usize);
    }

    /// As `rewind`, and gives the memory back.
    pub fn release(&mut self, mark: Mark) {
        self.rewind(mark);
        self.nodes.shrink_to_fit();
        self.edges.shrink_to_fit();
        self.slots.shrink_to_fit();
        self.decoded.shrink_to_fit();
    }

    pub fn clear(&mut self) {
        // What a huge tree leaves behind would add to the memory of whatever comes next.
        if self.nodes.capacity() > 1 << 22 {
            *self = Tree::default();
        }
        self.rewind(Mark { bytes: 0, decoded: 0, tokens: 0, nodes: NodeId(0), edges: 0, slots: 0 });
    }

    /// Roughly the bytes in use, apart from the input's own.
    pub fn footprint(&self) -> usize {
        self.nodes.len() * size_of::<Node>()
            + self.edges.len() * size_of::<Edge>()
            + self.slots.len() * size_of::<Value>()
            + self.decoded.len()
    }
}

//! A derivation that can be edited: its nodes in input order, each with its text.

use std::ops::Range;

use super::{DECODED, Edge, Node, NodeId, NodeKind, Tree};
use crate::ir::{AltId, ElemId, Kind, NONE, Program, deeper};

/// It is immutable, and shared between threads. An edit makes another.
#[derive(Default, Clone)]
pub struct Draft {
    bytes: Vec<u8>,
    /// The contents of its encoded parts, and where each starts, as in a [`Tree`].
    decoded: Vec<u8>,
    contents: Vec<u32>,
    /// Every node, parents first. Those that only pass a rule on are left out.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub element: ElemId,
    pub kind: NodeKind,
    pub goal: Option<Goal>,
    pub parent: u32,
    /// The index after its last descendant.
    pub after: u32,
    /// Where the skipped text before it starts.
    lead: u32,
    start: u32,
    end: u32,
}

/// What an input was made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// A node of the twin with this index.
    Twin(u32),
    /// The end of a route that has no twin.
    Place,
}

/// Puts `parts` in the place of some consecutive children of a piece.
#[derive(Clone)]
pub struct Splice<'a> {
    pub parent: u32,
    /// The pieces that go, with their descendants. If it is empty, it says where to insert.
    pub range: Range<u32>,
    pub parts: Vec<Part<'a>>,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// A piece of any draft, standing for this element.
    Copy(ElemId, &'a Draft, u32),
    Text(ElemId, &'a [u8]),
}

/// Writes a draft from left to right.
pub struct Writer<'a> {
    program: &'a Program,
    draft: Draft,
    parent: u32,
    /// The skipped text for the next token, in place of its own.
    lead: Option<&'a [u8]>,
    /// Where the latest token starts.
    last: usize,
}

impl<'a> Splice<'a> {
    pub fn remove(draft: &Draft, range: Range<u32>) -> Splice<'a> {
        Splice { parent: draft.piece(range.start).parent, range, parts: Vec::new() }
    }

    pub fn replace(draft: &Draft, piece: u32, part: Part<'a>) -> Splice<'a> {
        Splice { parts: vec![part], ..Splice::remove(draft, draft.extent(piece)) }
    }
}

impl Draft {
    /// The derivation under `root`, which is of all of the tree's bytes.
    pub fn of(program: &Program, tree: &Tree, root: NodeId) -> Draft {
        let mut pieces = Vec::<Piece>::new();
        let (mut stack, mut written) =
            (vec![(Edge { element: ElemId::NONE, node: root }, NONE)], 0);
        while let Some((mut edge, parent)) = stack.pop() {
            while let NodeKind::Rule { alt, .. } = tree.node(edge.node).kind
                && program.alt(alt).passes.is_some()
                && alt != program.root_alt()
            {
                edge.node = tree.children(edge.node)[0].node;
            }
            let (Node { mut kind, start, end, .. }, index) =
                (*tree.node(edge.node), pieces.len() as u32);
            let lead = if program.lexer.is_some() { written.min(start) } else { start };
            written = if kind == NodeKind::Leaf { end } else { written };
            if let NodeKind::Rule { slots, .. } = &mut kind {
                *slots = NONE;
            }
            let (element, after) = (edge.element, index + 1);
            pieces.push(Piece { element, kind, goal: None, parent, after, lead, start, end });
            stack.extend(tree.children(edge.node).iter().rev().map(|&child| (child, index)));
        }
        for index in (1..pieces.len()).rev() {
            let Piece { parent, after, .. } = pieces[index];
            pieces[parent as usize].after = pieces[parent as usize].after.max(after);
        }
        let (decoded, contents) = (tree.decoded.clone(), tree.contents.clone());
        Draft { bytes: tree.bytes.clone(), decoded, contents, pieces }
    }

    /// Fills an empty tree. Each node has the index of its piece.
    pub fn load(&self, program: &Program, tree: &mut Tree, env: u32) {
        tree.bytes.extend_from_slice(&self.bytes);
        tree.decoded.extend_from_slice(&self.decoded);
        tree.contents.extend_from_slice(&self.contents);
        program.lexer.iter().for_each(|lexer| lexer.split(&tree.bytes, 0, &mut tree.tokens));
        for (index, &Piece { kind, start, end, .. }) in (0..).zip(&self.pieces) {
            let first_edge = tree.edges.len() as u32;
            let edge = |child| Edge { element: self.piece(child).element, node: NodeId(child) };
            tree.edges.extend(self.children(index).map(edge));
            let edge_count = tree.edges.len() as u32 - first_edge;
            tree.nodes.push(Node { kind, start, end, first_edge, edge_count, env });
        }
    }

    /// A copy with the splices done. What takes a place keeps its layout.
    pub fn spliced(&self, program: &Program, splices: &[Splice<'_>]) -> Draft {
        let mut writer = Writer::new(program);
        writer.draft.pieces.reserve(self.pieces.len());
        writer.copy(ElemId::NONE, self, 0, splices);
        writer.finish(self.tail())
    }

    pub fn input(&self) -> &[u8] {
        &self.bytes
    }

    pub fn piece(&self, index: u32) -> &Piece {
        &self.pieces[index as usize]
    }

    /// A piece with its descendants.
    pub fn extent(&self, index: u32) -> Range<u32> {
        index..self.piece(index).after
    }

    pub fn text(&self, index: u32) -> &[u8] {
        self.slice(self.piece(index).start, self.piece(index).end)
    }

    fn slice(&self, start: u32, end: u32) -> &[u8] {
        let from = if start & DECODED == 0 { &self.bytes } else { &self.decoded };
        &from[(start & !DECODED) as usize..(end & !DECODED) as usize]
    }

    /// Where a piece stands. For decoded content, that is past the end of the input.
    pub fn span(&self, index: u32) -> Range<usize> {
        self.piece(index).start as usize..self.piece(index).end as usize
    }

    /// The skipped text before a piece.
    pub fn lead(&self, index: u32) -> &[u8] {
        self.slice(self.piece(index).lead, self.piece(index).start)
    }

    /// The skipped text after the last token.
    pub fn tail(&self) -> &[u8] {
        &self.bytes[self.piece(0).end as usize..]
    }

    pub fn children(&self, index: u32) -> impl Iterator<Item = u32> {
        self.siblings(index + 1..self.piece(index).after)
    }

    /// The outermost pieces of a range.
    pub fn siblings(&self, Range { start, end }: Range<u32>) -> impl Iterator<Item = u32> {
        let inside = move |piece: u32| (piece < end).then_some(piece);
        std::iter::successors(inside(start), move |&piece| inside(self.piece(piece).after))
    }

    /// A piece and those above it, the root aside.
    pub fn ancestry(&self, index: u32) -> impl Iterator<Item = u32> {
        let below_root = |piece: u32| (piece != 0).then_some(piece);
        std::iter::successors(below_root(index), move |&own| below_root(self.piece(own).parent))
    }

    pub fn alt(&self, index: u32) -> Option<AltId> {
        if let NodeKind::Rule { alt, .. } = self.piece(index).kind { Some(alt) } else { None }
    }

    /// The number of items, if it is a repetition.
    pub fn count(&self, index: u32) -> Option<u32> {
        if let NodeKind::Repeat { count } = self.piece(index).kind { Some(count) } else { None }
    }

    pub fn is_item(&self, index: u32) -> bool {
        index > 0 && self.count(self.piece(index).parent).is_some()
    }

    /// The children of a piece that an element of its own has made. Failing any, the place for them.
    pub fn made_by(&self, program: &Program, among: Range<u32>, id: ElemId) -> Range<u32> {
        let is_own = |&piece: &u32| program.is_inside(self.piece(piece).element, id);
        let mut own = self.siblings(among.clone()).filter(is_own);
        match own.next() {
            Some(first) => first..self.piece(own.last().unwrap_or(first)).after,
            None => {
                let is_later = |&piece: &u32| program.precedes(id, self.piece(piece).element);
                let place = self.siblings(among.clone()).find(is_later).unwrap_or(among.end);
                place..place
            }
        }
    }

    /// The siblings from `index` on that make up one optional part, if it starts one.
    pub fn optional(&self, program: &Program, index: u32) -> Option<Range<u32>> {
        let (own, is_empty) = (self.piece(index), |id| program.element(id).size.max == 0);
        let parent = self.pieces.get(own.parent as usize).filter(|_| !self.is_item(index))?;
        let mut above = program.ancestry(own.element).take_while(|&id| id != parent.element);
        let choice = above.find(|&id| match &program.element(id).kind {
            Kind::Choice(branches) => branches.iter().any(|branch| is_empty(branch.1)),
            _ => false,
        })?;
        let range = self.made_by(program, own.parent + 1..parent.after, choice);
        (range.start == index).then_some(range)
    }
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program) -> Writer<'a> {
        Writer { program, draft: Draft::default(), parent: NONE, lead: None, last: 0 }
    }

    pub fn finish(mut self, tail: &[u8]) -> Draft {
        self.draft.bytes.extend_from_slice(tail);
        self.draft
    }

    fn begin(&mut self, element: ElemId, kind: NodeKind, goal: Option<Goal>) -> usize {
        let (pieces, parent, at) =
            (&mut self.draft.pieces, self.parent, self.draft.bytes.len() as u32);
        let after = pieces.len() as u32 + 1;
        pieces.push(Piece { element, kind, goal, parent, after, lead: at, start: at, end: at });
        pieces.len() - 1
    }

    /// A piece without children, after its skipped text.
    pub fn text(
        &mut self,
        (element, kind, goal): (ElemId, NodeKind, Option<Goal>),
        lead: &[u8],
        text: &[u8],
    ) {
        let index = self.begin(element, kind, goal);
        let Draft { bytes, pieces, .. } = &mut self.draft;
        if let (Some(lexer), Some(&first)) = (&self.program.lexer, text.first()) {
            let lead = self.lead.take().unwrap_or(lead);
            let merges = lead.is_empty()
                && self.last < bytes.len()
                && lexer.runs_on(&bytes[self.last..], first);
            bytes.extend(lexer.separators.first().filter(|_| merges).map_or(lead, Vec::as_slice));
            self.last = bytes.len();
        }
        pieces[index].start = bytes.len() as u32;
        bytes.extend_from_slice(text);
        pieces[index].end = bytes.len() as u32;
    }

    /// A piece whose children `inside` writes. An encoding that it is `known` to have is kept with its content.
    pub fn node(
        &mut self,
        (element, kind, goal): (ElemId, NodeKind, Option<Goal>),
        known: Option<[&[u8]; 2]>,
        inside: impl FnOnce(&mut Self),
    ) {
        let index = self.begin(element, kind, goal);
        let outer = std::mem::replace(&mut self.parent, index as u32);
        deeper(|| inside(self));
        self.parent = outer;
        let draft = &mut self.draft;
        draft.pieces[index].after = draft.pieces.len() as u32;
        match self.program.elements.get(element.index()).map(|own| &own.kind) {
            Some(&Kind::Encoded(codec, _)) => {
                let start = draft.pieces[index].start;
                let plain = draft.bytes.split_off(start as usize);
                match known.filter(|known| known[0] == plain) {
                    Some([_, encoded]) => draft.bytes.extend_from_slice(encoded),
                    None => draft.bytes.extend(codec.encode(&plain, 6)),
                }
                let place = draft.decoded.len() as u32 | DECODED;
                draft.contents.push(place);
                draft.decoded.extend(plain.into_iter().chain([0]));
                let inner = draft.pieces[index + 1..].iter_mut();
                for Piece { lead, start: own, end, .. } in inner.filter(|it| it.end & DECODED == 0)
                {
                    [lead, own, end].into_iter().for_each(|at| *at = *at - start + place);
                }
            }
            _ => {
                let children = draft.children(index as u32).map(|child| *draft.piece(child));
                let (count, first) = children.fold((0, None), |(count, first), child| {
                    (count + 1, first.or((child.start < child.end).then_some(child.start)))
                });
                let piece = &mut draft.pieces[index];
                piece.start = first.unwrap_or(piece.start);
                if let NodeKind::Repeat { count: own } = &mut piece.kind {
                    *own = count;
                }
            }
        }
        draft.pieces[index].end = draft.bytes.len() as u32;
    }

    /// Writes a piece of another draft, with those of the `splices` that are inside it.
    pub fn copy(&mut self, element: ElemId, from: &'a Draft, index: u32, splices: &[Splice<'a>]) {
        let Piece { kind, goal, after, .. } = *from.piece(index);
        let own = Vec::from_iter(splices.iter().filter(|splice| splice.parent == index));
        if after == index + 1 && own.is_empty() {
            return self.text((element, kind, goal), from.lead(index), from.text(index));
        }
        let known = (kind == NodeKind::Encoded).then(|| [from.text(index + 1), from.text(index)]);
        self.node((element, kind, goal), known, |writer| {
            let (mut child, mut done) = (index + 1, None);
            loop {
                let is_next = |own: &&&Splice<'a>| own.range.start == child && done != Some(child);
                if let Some(splice) = own.iter().find(is_next) {
                    if child < after && !splice.parts.is_empty() && !from.text(child).is_empty() {
                        writer.lead.get_or_insert(from.lead(child));
                    }
                    splice.parts.iter().for_each(|&part| writer.part(part));
                    (done, child) = (Some(child), splice.range.end);
                } else if child < after {
                    writer.copy(from.piece(child).element, from, child, splices);
                    child = from.piece(child).after;
                } else {
                    return;
                }
            }
        })
    }

    fn part(&mut self, part: Part<'a>) {
        match part {
            Part::Copy(element, from, piece) => self.copy(element, from, piece, &[]),
            Part::Text(element, text) => self.text((element, NodeKind::Leaf, None), &[], text),
        }
    }
}

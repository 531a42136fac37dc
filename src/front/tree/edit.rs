//! Puts one subtree in the place of another, and moves all that follows it.

use std::ops::Range;

use smallvec::SmallVec;

use super::{DECODED, Edge, NodeId, NodeKind, Tree};
use crate::ir::{Lexer, Token};

impl Tree {
    /// Puts `new`, which is all that has been written from the byte `end` on, in the place of `old`
    /// in the tree under `root`. False if the bytes may now split into other tokens than the tree's.
    pub fn replace(
        &mut self,
        lexer: Option<&Lexer>,
        root: NodeId,
        (old, new): (NodeId, Edge),
        end: u32,
    ) -> bool {
        let symbols = |tree: &Tree, id: NodeId| {
            let (start, end) = (tree.node(id).start, tree.node(id).end);
            let index = |at| if lexer.is_some() { tree.token_at(at) as u32 } else { at };
            index(start)..index(end)
        };
        let (was, fresh) = (symbols(self, old), symbols(self, new.node));
        let growth = (fresh.len() as u32).wrapping_sub(was.len() as u32);
        let after = |at: u32| at.max(was.end).wrapping_add(growth);
        let mut moved: SmallVec<[(NodeId, Range<u32>); 16]> = SmallVec::new();
        for edge in self.preorder(new).filter(|edge| self.node(edge.node).start & DECODED == 0) {
            let Range { start, end } = symbols(self, edge.node);
            let inside = |at: u32| at.clamp(fresh.start, fresh.end) - fresh.start + was.start;
            moved.push((edge.node, inside(start)..inside(end)));
        }
        // Separators between tokens may change, and move what is on either side of them.
        let from = if lexer.is_some() { 0 } else { was.start };
        let is_in_place = lexer.is_none() && growth == 0;
        // Empty nodes share their position with others, so only the order of the tree tells
        // which of them stand after the old one.
        let (mut passed, mut stack) = (false, SmallVec::<[_; 16]>::from_elem((root, 0, false), 1));
        while let Some((id, next, starts_after)) = stack.pop() {
            let node = *self.node(id);
            if next == node.edge_count || node.kind == NodeKind::Encoded {
                let Range { start, end } = symbols(self, id);
                let start = if starts_after { after(start) } else { start };
                moved.push((id, start..if passed { after(end) } else { end }));
                continue;
            }
            stack.push((id, next + 1, starts_after));
            let place = (node.first_edge + next) as usize;
            let child = self.edges[place].node;
            let stays = if passed { is_in_place } else { self.node(child).end < from };
            if child == old && !passed {
                (self.edges[place], passed) = (new, true);
            } else if !stays {
                stack.push((child, 0, passed));
            }
        }
        let parted = match lexer {
            Some(lexer) => self.move_tokens(lexer, was, fresh, end),
            None => {
                let text = SmallVec::<[u8; 16]>::from_slice(self.slice(fresh.start, fresh.end));
                self.bytes.truncate(end as usize);
                self.bytes.splice(was.start as usize..was.end as usize, text);
                true
            }
        };
        for (id, Range { start, end }) in moved {
            let span = if lexer.is_some() { self.span_of_tokens(start, end) } else { (start, end) };
            (self.nodes[id].start, self.nodes[id].end) = span;
        }
        parted
    }

    /// Moves the last tokens, `fresh`, to where those of `was` are. What is skipped around the old
    /// ones stays, and gets a separator where the lexer would run two tokens together.
    fn move_tokens(&mut self, lexer: &Lexer, was: Range<u32>, fresh: Range<u32>, end: u32) -> bool {
        let moved = self.tokens.split_off(fresh.start as usize);
        let rest = self.tokens.split_off(was.start as usize);
        let from = self.tokens.last().map_or(0, |last| last.end);
        let tail = self.bytes.split_off(from as usize);
        let bytes = |start: u32, end: u32| &tail[(start - from) as usize..(end - from) as usize];
        let gap_before = |index: usize| {
            let start = index.checked_sub(1).map_or(from, |previous| rest[previous].end);
            bytes(start, rest.get(index).map_or(end, |token| token.start))
        };
        let mut parted = true;
        let mut write = |tree: &mut Tree, gap: &[u8], run: &[Token]| {
            let Some((first, last)) = run.first().zip(run.last()) else { return };
            let text = bytes(first.start, last.end);
            let previous =
                tree.tokens.last().map_or(&[][..], |last| tree.slice(last.start, last.end));
            let gaps =
                [gap].into_iter().chain(lexer.of(first.kind).separators.iter().map(Vec::as_slice));
            let before = tree.tokens.last().map_or(lexer, |last| lexer.of(last.kind));
            let parting = { gaps }.find(|gap| before.parts(previous, gap, text));
            parted &= parting.is_some();
            tree.bytes.extend(parting.unwrap_or(gap));
            let shift = (tree.bytes.len() as u32).wrapping_sub(first.start);
            tree.bytes.extend(text);
            tree.tokens.extend(run.iter().map(|token| Token {
                start: token.start.wrapping_add(shift),
                end: token.end.wrapping_add(shift),
                ..*token
            }));
        };
        let following = &rest[was.len()..];
        let is_last = rest.is_empty();
        write(self, if is_last { &[] } else { gap_before(0) }, &moved);
        write(self, gap_before(if moved.is_empty() { 0 } else { was.len() }), following);
        let ending = gap_before(rest.len());
        let last = self.tokens.last().map_or(&[][..], |last| self.slice(last.start, last.end));
        parted &= ending.first().is_none_or(|&next| !lexer.runs_on(last, next));
        self.bytes.extend(ending);
        parted
    }
}

//! Takes out of an input the declarations that were put in for its goal, and that it does not need.

use std::ops::Range;

use super::context::Context;
use crate::ir::Value;
use crate::tree::DECODED;

pub struct Pruner {
    bytes: Vec<u8>,
    /// In input order.
    parts: Vec<Part>,
}

struct Part {
    /// With the separator after it.
    span: Range<usize>,
    /// The offsets after it at which one of its names stands.
    mentions: Vec<usize>,
    /// It stays even if nothing mentions it.
    is_pinned: bool,
}

impl Pruner {
    /// Of the input that has just been made.
    pub fn new(cx: &Context<'_>) -> Pruner {
        let (tree, mut parts) = (&cx.machine.tree, Vec::<Part>::new());
        for lead in &cx.output.leads {
            let (start, end) = (tree.node(lead.first).start, tree.node(lead.last).end);
            // Tokens that have no node may stand before its first node and after its last.
            let (first, next) = (tree.token_at(start), tree.token_at(end) + lead.trailing);
            let (start, end) = match cx.program.lexer {
                Some(_) => {
                    let start_of = |token: usize| {
                        tree.tokens
                            .get(token)
                            .map_or(tree.bytes.len(), |token| token.start as usize)
                    };
                    (start_of(first.saturating_sub(lead.leading)), start_of(next))
                }
                None => {
                    ((start as usize).saturating_sub(lead.leading), end as usize + lead.trailing)
                }
            };
            let is_in_order = parts.last().map_or(0, |last| last.span.end) <= start && start <= end;
            if !is_in_order || end > tree.bytes.len() || tree.node(lead.first).start & DECODED != 0
            {
                continue;
            }
            let names = lead.keys.iter().filter(|key| matches!(key, Value::Text(_)));
            let mut mentions = Vec::new();
            for name in names.filter_map(|&key| cx.machine.bytes_of(key)) {
                let is_token = |at: &usize| {
                    let token = tree.tokens.get(tree.token_at(*at as u32));
                    token.is_none_or(|token| {
                        (token.start as usize..token.end as usize) == (*at..at + name.len())
                    })
                };
                mentions.extend(
                    memchr::memmem::find_iter(&tree.bytes[end..], name)
                        .map(|at| end + at)
                        .filter(is_token),
                );
            }
            parts.push(Part { span: start..end, mentions, is_pinned: false });
        }
        Pruner { bytes: tree.bytes.clone(), parts }
    }

    /// The input without the parts that are neither pinned nor mentioned by what stays.
    fn pruned(&self) -> Vec<u8> {
        let mut dropped: Vec<&Range<usize>> = Vec::new();
        for part in self.parts.iter().rev().filter(|part| !part.is_pinned) {
            if part.mentions.iter().all(|at| dropped.iter().any(|span| span.contains(at))) {
                dropped.push(&part.span);
            }
        }
        let (mut bytes, mut from) = (Vec::new(), 0);
        for span in dropped.into_iter().rev() {
            bytes
                .extend_from_slice(&self.bytes[std::mem::replace(&mut from, span.end)..span.start]);
        }
        bytes.extend_from_slice(&self.bytes[from..]);
        bytes
    }

    /// What `check` makes of the smallest version that it takes, if it takes the whole at least.
    pub fn smallest<T>(mut self, mut check: impl FnMut(Vec<u8>) -> Option<T>) -> Option<T> {
        let mut last = self.pruned();
        if let found @ Some(_) = check(last.clone()) {
            return found;
        }
        // Something is needed that has no name, or that acts by being there. Halving finds it.
        let mut best = (last != self.bytes).then(|| check(self.bytes.clone()))??;
        self.parts.iter_mut().for_each(|part| part.is_pinned = true);
        let mut pending = Vec::from_iter(std::iter::once(0..self.parts.len()));
        while let Some(range) = pending.pop() {
            self.parts[range.clone()].iter_mut().for_each(|part| part.is_pinned = false);
            let bytes = self.pruned();
            if let Some(found) = (bytes != last).then(|| check(bytes.clone())).flatten() {
                best = found;
                continue;
            }
            last = bytes;
            self.parts[range.clone()].iter_mut().for_each(|part| part.is_pinned = true);
            let middle = range.start + range.len() / 2;
            if range.len() > 1 {
                pending.extend([range.start..middle, middle..range.end]);
            }
        }
        Some(best)
    }
}

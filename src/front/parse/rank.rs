//! Which of two derivations of one span is the better.

use std::cmp::Ordering;

use super::*;
use crate::tree::NodeKind;

impl Parser<'_, '_> {
    /// By the fewest violated, the most fulfilled, the earlier alternative, and the longer child.
    /// A valid input is judged by any of its valid derivations, so those need no order.
    pub(super) fn beats(
        &mut self,
        a: (u32, u32, AltId, NodeId),
        b: (u32, u32, AltId, NodeId),
    ) -> bool {
        match (a.0, b.1, a.2).cmp(&(b.0, a.1, b.2)) {
            Ordering::Equal if self.level > 0 || a.0 > 0 => self.prefers(
                self.machine.tree.children(a.3).to_vec(),
                self.machine.tree.children(b.3).to_vec(),
            ),
            order => order.is_lt(),
        }
    }

    /// Compares two lists of children in input order, down to their first difference.
    pub(super) fn prefers(&mut self, mut a: Vec<Edge>, mut b: Vec<Edge>) -> bool {
        let tree = &self.machine.tree;
        let key = |edge: Edge| {
            let node = tree.node(edge.node);
            (
                edge.element,
                std::cmp::Reverse(node.end),
                if let NodeKind::Rule { alt, .. } = node.kind { alt } else { AltId(0) },
            )
        };
        a.reverse();
        b.reverse();
        while let (Some(x), Some(y)) = (a.pop(), b.pop()) {
            self.steps += 1;
            if key(x) != key(y) {
                return key(x) < key(y);
            } else if x.node != y.node {
                a.extend(tree.children(x.node).iter().rev());
                b.extend(tree.children(y.node).iter().rev());
            }
        }
        false
    }

    /// Whether `item` is to go on from a place where paths can meet, or one as good already has.
    /// Until a call comes back to a position that it has passed, nothing is recorded.
    #[inline]
    pub(super) fn survives(&mut self, item: &Item) -> bool {
        let joined = &mut self.chart.calls[item.call as usize].joined;
        if item.pos >= *joined {
            *joined = item.pos + 1;
            return true;
        }
        self.compete(item)
    }

    fn compete(&mut self, item: &Item) -> bool {
        let context = self
            .chart
            .opened
            .get(item.opened as usize)
            .map(|opened| (opened.context, self.relevant_count(item, opened)));
        let state = (!self.context_free).then_some((item.env, item.outer, item.seen, item.deep));
        let key = mix((
            item.call,
            item.at,
            item.phase,
            item.pos,
            context,
            state,
            item.steering,
            item.debt,
        ));
        let own = (item.violated, item.fulfilled, item.edges);
        let wins = self.chart.joins.get(&key).copied().is_none_or(|rival| {
            match (own.0, rival.1).cmp(&(rival.0, own.1)) {
                _ if self.hasty => false,
                Ordering::Equal => {
                    let (mut a, mut b) = (Vec::new(), Vec::new());
                    if self.level > 0 {
                        Chart::unlink(&self.chart.links, own.2, &mut a);
                        Chart::unlink(&self.chart.links, rival.2, &mut b);
                    }
                    self.steps += a.len() as u64;
                    self.prefers(a, b)
                }
                order => order.is_lt(),
            }
        });
        if wins {
            self.chart.joins.insert(key, own);
        }
        wins
    }

    /// The count of the innermost repetition, as far as it can still make a difference.
    pub(super) fn relevant_count(&self, item: &Item, opened: &Opened) -> u32 {
        let steered = matches!(item.steering, Steering::Count(_) | Steering::NotCount(_));
        if opened.max == NONE && !steered { item.count.min(opened.min) } else { item.count }
    }
}

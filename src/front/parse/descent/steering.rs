//! Elements whose length, count or offset a condition fixes, by a field before them or after them.

use std::ops::Range;

use super::{Descent, Node, Shape};
use crate::eval::Open;
use crate::ir::{ElemId, Kind, Stage, SteerKind, Value};

/// What the fields that are known say of an element.
#[derive(Default, Clone, Copy)]
struct Extent {
    end: Option<u32>,
    count: Option<u64>,
}

impl<'p> Descent<'_, 'p> {
    /// Parses a top-level element that is steered or could take any bytes, and perhaps some after
    /// it, up to the stage `last`. Gives the stage that it has come to.
    pub(super) fn steered(
        &mut self,
        open: &mut Open<'p>,
        node: Node,
        id: ElemId,
        last: Stage,
    ) -> Option<Stage> {
        let (element, swallows) = (self.program.element(id), self.lookahead.swallows(id));
        let late = element.steers.iter().filter(|steer| {
            (element.stage + 1..=last).contains(&steer.stage)
                && (swallows || steer.kind.is_of_items())
        });
        if let Some(known) = late.map(|steer| steer.stage).max() {
            return self.postponed(open, node, id, known).map(|()| known);
        }
        let extent = self.extent(open, node, id)?;
        self.within(open, node, id, extent)?;
        self.pass(open, element.stage);
        Some(element.stage + 1)
    }

    /// None if a field asks for what cannot be.
    fn extent(&mut self, open: &Open<'p>, node: Node, id: ElemId) -> Option<Extent> {
        let (mut extent, steers) = (Extent::default(), &self.program.element(id).steers);
        for steer in steers.iter().filter(|steer| !steer.kind.is_of_items()) {
            self.machine.forget_attributes(open.frame);
            let value = match self.machine.compute(open, &steer.expr) {
                Value::Unknown | Value::Excused => continue,
                Value::Int(value) => u32::try_from(value).ok()?,
                _ => return None,
            };
            match super::super::origin(self.machine, steer.kind, node.start, self.pos) {
                Some(origin) => extent.end = extent.end.or(origin.checked_add(value)),
                None => extent.count = extent.count.or(Some(value.into())),
            }
        }
        extent.end.is_none_or(|end| (self.pos..=self.limit).contains(&end)).then_some(extent)
    }

    fn within(
        &mut self,
        open: &mut Open<'p>,
        node: Node,
        id: ElemId,
        extent: Extent,
    ) -> Option<()> {
        let after = self.after(id).iter().map(|&next| self.program.element(next).size);
        let (least, most) = after.fold((0u64, 0u64), |sum, size| {
            (sum.0.saturating_add(size.min), sum.1.saturating_add(size.max))
        });
        let (limit, exact) = match extent.end {
            Some(end) => (end, true),
            // What takes any bytes must leave those that the rest of its node needs.
            None if self.lookahead.swallows(id) => {
                (self.limit.checked_sub(least.try_into().ok()?)?, node.exact && least == most)
            }
            None => (self.limit, node.exact && most == 0),
        };
        self.up_to(limit, exact, |this| {
            this.element(open, id, Shape { exact, count: extent.count })
        })
    }

    /// Runs `parse` as if the input ended at `limit`, which with `exact` it must reach.
    pub(super) fn up_to(
        &mut self,
        limit: u32,
        exact: bool,
        parse: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        (self.pos..=self.limit).contains(&limit).then_some(())?;
        let outer = std::mem::replace(&mut self.limit, limit);
        let matched = parse(self);
        self.limit = outer;
        matched.filter(|()| !exact || self.pos == limit)
    }

    /// The top-level elements after `id`.
    fn after(&self, id: ElemId) -> &'p [ElemId] {
        let element = self.program.element(id);
        &self.program.body(element.alt)[element.stage as usize + 1..]
    }

    /// Leaves an element unread, parses what follows it up to the stage `known`, and then comes
    /// back to split it as those fields say.
    fn postponed(
        &mut self,
        open: &mut Open<'p>,
        node: Node,
        id: ElemId,
        known: Stage,
    ) -> Option<()> {
        let (start, stage) = (self.pos, self.program.element(id).stage);
        if node.exact {
            self.peek_at_footer(open, id);
        }
        let stated = self.extent(open, node, id)?.end;
        let ends: Range<u32> = match stated.or_else(|| self.end_from_behind(open, node, id)) {
            Some(end) => end..end + 1,
            None if self.lookahead.swallows(id) => start..self.limit + 1,
            None => {
                let mut end = start;
                self.tentatively(open, |this, open| {
                    this.element(open, id, Shape::ANY)?;
                    end = this.pos;
                    None
                });
                end..end + 1
            }
        };
        for end in ends {
            if !self.lookahead.can_follow(id, self.symbol(end)) {
                continue;
            }
            self.step()?;
            let (mark, first) = (self.machine.tree.mark(), self.edges.len());
            let fits = self.tentatively(open, |this, open| {
                this.pos = end;
                this.body(open, node, stage + 1..known, None)?;
                let (resume, later) = (std::mem::replace(&mut this.pos, start), this.edges.len());
                let extent = this.extent(open, node, id)?;
                extent.end.is_none_or(|stated| stated == end).then_some(())?;
                this.within(open, node, id, Extent { end: Some(end), ..extent })?;
                this.pass(open, stage);
                this.edges[first..].rotate_left(later - first);
                this.pos = resume;
                Some(())
            });
            if fits {
                return Some(());
            }
            self.machine.tree.rewind(mark);
            self.epoch += 1;
        }
        None
    }

    /// Reads the elements of fixed length with which the node ends, whose place is known.
    fn peek_at_footer(&mut self, open: &mut Open<'p>, id: ElemId) {
        let (start, edges, pending) = (self.pos, self.edges.len(), self.machine.pending_items());
        let mut end = u64::from(self.limit);
        for &field in self.after(id).iter().rev() {
            let element = self.program.element(field);
            if element.size.min != element.size.max || end < u64::from(start) + element.size.min {
                break;
            }
            end -= element.size.min;
            self.pos = end as u32;
            if element.inert || element.kind.rule().is_some() {
                self.element(open, field, Shape::ANY);
            }
        }
        self.pos = start;
        self.edges.truncate(edges);
        self.machine.drop_pending(pending);
    }

    /// Where an element ends, if the end of its node and the lengths of all after it are known.
    fn end_from_behind(&mut self, open: &Open<'p>, node: Node, id: ElemId) -> Option<u32> {
        let mut end = u64::from(Some(self.limit).filter(|_| node.exact)?);
        for &next in self.after(id) {
            let element = self.program.element(next);
            let mut value = |expr| match self.machine.compute(open, expr) {
                Value::Int(value) => u64::try_from(value).ok(),
                _ => None,
            };
            let item = element.kind.item().map(|item| self.program.element(item).size);
            let width = item.filter(|size| size.min == size.max).map(|size| size.min);
            let length = match &element.kind {
                _ if element.size.min == element.size.max => Some(element.size.min),
                Kind::Counted { count, .. } => value(count)?.checked_mul(width?),
                _ => element.steers.iter().find_map(|steer| match steer.kind {
                    SteerKind::Len => value(&steer.expr),
                    SteerKind::Count => value(&steer.expr)?.checked_mul(width?),
                    _ => None,
                }),
            };
            end = end.checked_sub(length?)?;
        }
        Some(end as u32).filter(|&end| end >= self.pos)
    }

    /// Where the first items of a repetition end, as far as a table says.
    pub(super) fn item_ends(&mut self, open: &Open<'p>, id: ElemId, most: u64) -> Vec<u32> {
        let steers = &self.program.element(id).steers;
        let of_items = steers.iter().filter(|steer| steer.kind.is_of_items());
        let Some(steer) = of_items.min_by_key(|steer| steer.kind != SteerKind::ItemLen) else {
            return Vec::new();
        };
        self.machine.forget_attributes(open.frame);
        let most = most.min(u64::from(self.limit - self.pos) + 1);
        let values = self.machine.tabulate(&steer.expr, open.frame, most).into_iter();
        let origin = self.pos - self.machine.tree.offset(self.pos);
        match steer.kind {
            SteerKind::ItemLen => {
                let mut end = self.pos;
                values
                    .map_while(|length| end.checked_add(length).inspect(|&next| end = next))
                    .collect()
            }
            _ => values.skip(1).map_while(|offset| origin.checked_add(offset)).collect(),
        }
    }
}

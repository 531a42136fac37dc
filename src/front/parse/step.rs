//! Moves one item through its alternative.

use super::*;
use crate::eval::Open;
use crate::ir::{Dfa, Stage, Steer, TermId};
use crate::tree::NodeKind;

/// A run of any bytes that is longer than this is split one end at a time.
const LONG_RUN: u32 = 256;

impl<'p> Parser<'_, 'p> {
    /// Runs an item until it waits or fails. Other ways on are queued, to run after it.
    pub(super) fn run(&mut self, mut item: Item) {
        loop {
            self.steps += 1;
            if self.steps.is_multiple_of(1 << 16) {
                // Lets the search look at its budget, which a run of empty items would never do.
                return self.chart.stack.push(item);
            }
            let goes_on = match item.phase {
                Phase::Stage => self.stage(&mut item),
                Phase::Enter => self.enter(&mut item),
                Phase::Split => self.split(&mut item),
                Phase::Rivals => self.rivals(&item),
                Phase::Loop => self.repeat(&mut item),
                Phase::Close => self.close(&mut item),
                Phase::Exit => self.exit(&mut item),
            };
            if !goes_on {
                self.furthest = self.furthest.max(item.pos);
                if item.pos == self.fragment.to
                    && item.phase == Phase::Enter
                    && self.program.element(item.at).size.min > 0
                {
                    self.wants(&item, item.pos + 1);
                }
                return;
            }
        }
    }

    /// `item.at` is the body at its start, and otherwise the top-level element just parsed.
    fn stage(&mut self, item: &mut Item) -> bool {
        let element = self.program.element(item.at);
        let (id, alt) = (element.alt, self.program.alt(element.alt));
        let stage = if item.at == alt.body { 0 } else { element.stage + 1 };
        if stage == 0 && !alt.scoped.is_empty() {
            item.env = self.machine.open(self.machine.frame(id, NONE), item.env, NodeId::NONE).env;
        }
        if stage == alt.stages {
            self.complete(item, id);
            return false;
        }
        if alt.framed && alt.acts_at(stage) {
            let mut open = self.build_frame(item, id, stage);
            let allowed = self.machine.reach(&mut open, stage);
            self.machine.drop_pending(open.pending);
            if !allowed {
                self.machine.tree.slots.truncate(open.frame.base as usize);
                return false;
            }
            (item.env, item.outer, item.frame) = (open.env, open.outer, open.frame.base);
        }
        (item.at, item.phase, item.steering) =
            (self.program.body(id)[stage as usize], Phase::Enter, Steering::Free);
        let call = &self.chart.calls[item.call as usize];
        match self.program.element(item.at).steer() {
            Some(steer) => return self.steer(item, steer),
            None if call.exact && stage + 1 == alt.stages => {
                item.steering = Steering::End(call.limit)
            }
            None => {}
        }
        true
    }

    /// Notes that an item needs the input up to `end`, which may be more than there is.
    fn wants(&mut self, item: &Item, end: u32) {
        if self.level_of(item) == 0
            && self.chart.calls[item.call as usize].limit == self.fragment.to
            && !self.chart.calls[item.call as usize].exact
        {
            self.missing = self.missing.max(end.saturating_sub(self.fragment.to));
        }
    }

    /// Whether `item.at` is a top-level element whose end is fixed.
    #[inline]
    pub(super) fn must_reach_limit(&self, item: &Item) -> bool {
        matches!(item.steering, Steering::End(_)) && self.is_top_level(item.at)
    }

    #[inline]
    fn is_top_level(&self, id: ElemId) -> bool {
        self.program.element(self.program.element(id).parent).parent == ElemId::NONE
    }

    /// Goes on with the length that a constraint fixes, and puts off all others.
    fn steer(&mut self, item: &mut Item, steer: &Steer) -> bool {
        let value = match self.with_frame(item, |machine, open| machine.compute(open, &steer.expr))
        {
            Value::Int(value) => u32::try_from(value).unwrap_or(NONE),
            Value::Big(_) => NONE,
            _ => return true,
        };
        let origin =
            origin(self.machine, steer.kind, self.chart.calls[item.call as usize].pos, item.pos);
        let (taken, others, fits) = match origin.map(|origin| origin.saturating_add(value)) {
            None => (Steering::Count(value), Steering::NotCount(value), true),
            Some(end) => {
                self.wants(item, if value == NONE { 0 } else { end });
                (
                    Steering::End(end),
                    Steering::NotEnd(end),
                    (item.pos..=self.limit(item)).contains(&end),
                )
            }
        };
        if !steer.syntactic {
            self.push(Item { steering: others, debt: true, ..*item });
        }
        item.steering = taken;
        fits
    }

    #[inline]
    pub(super) fn limit(&self, item: &Item) -> u32 {
        if let Steering::End(end) = item.steering {
            end
        } else {
            self.chart.calls[item.call as usize].limit
        }
    }

    fn enter(&mut self, item: &mut Item) -> bool {
        let element = self.program.element(item.at);
        match &element.kind {
            Kind::Terminal(terminal) => return self.terminal(item, *terminal),
            Kind::Call(rule, args) => {
                self.call(item, *rule, args);
                return false;
            }
            Kind::Seq(items) if !items.is_empty() => item.at = items[0],
            Kind::Seq(_) | Kind::Layout(_) => item.phase = Phase::Exit,
            Kind::Choice(branches) => {
                let (symbol, lookahead) = (self.symbol(item.pos), self.lookahead);
                let mut viable = branches
                    .iter()
                    .rev()
                    .map(|branch| branch.1)
                    .filter(|&branch| lookahead.can_enter(branch, symbol));
                let Some(mut at) = viable.next() else { return false };
                viable.for_each(|earlier| {
                    self.push(Item { at: std::mem::replace(&mut at, earlier), ..*item })
                });
                item.at = at;
            }
            Kind::Group(inner) => {
                if element.observed || self.fragment.detailed {
                    self.open(item, 0, NONE);
                }
                item.at = *inner;
            }
            Kind::Repeat { min, max, .. } => {
                let (min, max) = (*min as u32, (*max).min(NONE.into()) as u32);
                match item.steering {
                    Steering::Count(count)
                        if self.is_top_level(item.at) && !(min..=max).contains(&count) =>
                    {
                        return false;
                    }
                    Steering::Count(count) if self.is_top_level(item.at) => {
                        self.open(item, count, count)
                    }
                    _ => self.open(item, min, max),
                }
                item.phase = Phase::Loop;
            }
            Kind::Counted { count, .. } => {
                let Value::Int(count) =
                    self.with_frame(item, |machine, open| machine.compute(open, count))
                else {
                    return false;
                };
                let Some(count) = u32::try_from(count).ok().filter(|&count| count != NONE) else {
                    return false;
                };
                self.open(item, count, count);
                item.phase = Phase::Loop;
            }
            Kind::Encoded(codec, content) => return self.encoded(item, *codec, *content),
        }
        true
    }

    fn terminal(&mut self, item: &mut Item, id: TermId) -> bool {
        let (terminal, start) = (self.program.terminal(id), item.pos);
        let end = if let Some(kind) = terminal.token {
            (self.symbol(start) == kind as usize + 1).then_some(start + 1)
        } else if let Some(literal) = terminal.pattern.literal() {
            let rest = self.machine.tree.slice(start, self.limit(item));
            let same = rest.iter().zip(literal).take_while(|pair| pair.0 == pair.1).count();
            self.furthest = self.furthest.max(start + same as u32);
            (same == literal.len()).then_some(start + same as u32)
        } else {
            self.regex(item, self.program.dfa(id))
        };
        end.inspect(|&end| self.matched(item, end)).is_some()
    }

    /// The longest match that the next byte allows. The shorter ones are queued.
    fn regex(&mut self, item: &Item, dfa: &Dfa) -> Option<u32> {
        let (limit, steered) = (self.limit(item), self.must_reach_limit(item));
        let (mut ends, mut state, mut end) =
            (std::mem::take(&mut self.chart.ends), dfa.start, item.pos);
        let (swallows, mut run) = (self.lookahead.swallows(item.at), None);
        for &byte in self.machine.tree.slice(item.pos, limit) {
            if swallows && limit - end > LONG_RUN && dfa.takes_anything(state) {
                run = Some(std::mem::replace(&mut end, limit));
                break;
            } else if dfa.is_final(state)
                && !steered
                && self.lookahead.can_follow(item.at, byte as usize + 1)
            {
                ends.push(end);
            }
            state = dfa.step(state, byte);
            if state == Dfa::DEAD {
                break;
            }
            end += 1;
        }
        ends.extend(dfa.is_final(state).then_some(end));
        self.furthest = self.furthest.max(end);
        self.steps += u64::from(run.unwrap_or(end) - item.pos) / 16;
        if ends.len() * size_of::<Item>() > self.program.limits.parser_memory() / 8 {
            self.machine.hit(Limit::Memory);
            ends.clear();
        }
        let idle = ends.first() == Some(&item.pos) && self.repeats_idly(item);
        let longest = ends.pop().filter(|&end| !(idle && end == item.pos));
        for &end in ends.iter().skip(idle.into()) {
            let mut shorter = *item;
            self.matched(&mut shorter, end);
            self.push(shorter);
        }
        ends.clear();
        self.chart.ends = ends;
        if let Some(split) = run.filter(|_| !steered) {
            self.push(Item { phase: Phase::Split, split, ..*item });
        }
        longest
    }

    /// Ends a run of any bytes at the next place where what follows can start.
    fn split(&mut self, item: &mut Item) -> bool {
        let rest = self.machine.tree.slice(item.split, self.limit(item));
        let follows = |&byte: &u8| self.lookahead.can_follow(item.at, byte as usize + 1);
        let Some(end) = rest.iter().position(follows).map(|at| item.split + at as u32) else {
            return false;
        };
        self.steps += u64::from(end - item.split) / 16;
        self.push(Item { split: end + 1, ..*item });
        self.matched(item, end);
        true
    }

    #[inline]
    fn matched(&mut self, item: &mut Item, end: u32) {
        if self.program.element(item.at).observed || self.fragment.detailed {
            let node = self.make_node(NodeKind::Leaf, item.pos, end, item.env, NONE, (0, 0));
            self.add_child(item, node);
        }
        (item.pos, item.phase) = (end, Phase::Exit);
    }

    fn open(&mut self, item: &mut Item, min: u32, max: u32) {
        let around = self
            .chart
            .opened
            .get(item.opened as usize)
            .map(|opened| (opened.context, self.relevant_count(item, opened)));
        let start = self.program.element(item.at).observed.then_some(item.pos);
        let context = mix((around, start, min, max));
        self.chart.opened.push(Opened {
            parent: item.opened,
            edges: item.edges,
            count: item.count,
            start: item.pos,
            item_start: NONE,
            env: item.env,
            min,
            max,
            context,
        });
        (item.opened, item.edges, item.count) = (self.chart.opened.len() as u32 - 1, NONE, 0);
    }

    fn repeat(&mut self, item: &mut Item) -> bool {
        let (opened, element) =
            (self.chart.opened[item.opened as usize], self.program.element(item.at));
        let Some(inner) = element.kind.item() else { return false };
        if item.count < opened.min && is_plain_byte(self.program, inner) && !self.fragment.detailed
        {
            let end = self.limit(item).min(item.pos.saturating_add(opened.min - item.count));
            let length = self.lookahead.run_of(inner, self.machine.tree.slice(item.pos, end));
            (item.pos, item.count) = (item.pos + length, item.count + length);
            item.seen = item.seen.wrapping_add(if element.observed { length.into() } else { 0 });
            self.steps += u64::from(length) / 16;
            if item.pos == self.fragment.to {
                self.wants(item, item.pos.saturating_add(opened.min - item.count));
            }
        }
        let symbol = self.symbol(item.pos);
        let stops = item.count >= opened.min
            && self.lookahead.can_follow(item.at, symbol)
            && (!self.is_top_level(item.at) || self.obeys(item));
        if item.count == opened.max || !self.lookahead.can_enter(inner, symbol) {
            item.phase = Phase::Close;
            return stops;
        } else if stops {
            self.push(Item { phase: Phase::Close, ..*item });
        }
        // An item past the minimum must not be empty, so where it starts is noted.
        if item.count >= opened.min && self.program.element(inner).size.min == 0 {
            self.chart.opened.push(Opened { item_start: item.pos, ..opened });
            item.opened = self.chart.opened.len() as u32 - 1;
        }
        (item.at, item.phase) = (inner, Phase::Enter);
        true
    }

    /// Whether `item.at` is the item of a repetition, which would not move on if it were empty.
    #[inline]
    pub(super) fn repeats_idly(&self, item: &Item) -> bool {
        let parent = self.program.element(item.at).parent;
        self.program.element(parent).kind.item().is_some()
            && self.chart.opened[item.opened as usize].item_start == item.pos
    }

    #[inline]
    fn obeys(&self, item: &Item) -> bool {
        match item.steering {
            Steering::End(end) => item.pos == end,
            Steering::NotEnd(end) => item.pos != end,
            Steering::NotCount(count) => item.phase != Phase::Loop || item.count != count,
            _ => true,
        }
    }

    fn close(&mut self, item: &mut Item) -> bool {
        let opened = self.chart.opened[item.opened as usize];
        let kind = if matches!(self.program.element(item.at).kind, Kind::Group(_)) {
            NodeKind::Group
        } else {
            NodeKind::Repeat { count: item.count }
        };
        self.steps += u64::from(item.count) / 8;
        let node = self.make_node(
            kind,
            opened.start,
            item.pos,
            opened.env,
            item.edges,
            (mix(item.count), 0),
        );
        (item.opened, item.edges, item.count, item.phase) =
            (opened.parent, opened.edges, opened.count, Phase::Exit);
        self.add_child(item, node);
        true
    }

    fn exit(&mut self, item: &mut Item) -> bool {
        let element = self.program.element(item.at);
        let (parent, next) = (self.program.element(element.parent), self.lookahead.next[item.at]);
        let varies = element.size.min != element.size.max;
        if !self.lookahead.can_follow(item.at, self.symbol(item.pos)) {
            return false;
        }
        match parent.kind {
            Kind::Seq(_) if parent.parent == ElemId::NONE => {
                item.phase = Phase::Stage;
                return self.obeys(item)
                    && (next == ElemId::NONE
                        || !varies
                        || element.stage == 0 && element.kind.rule().is_some()
                        || self.survives(item));
            }
            Kind::Seq(_) if next != ElemId::NONE => {
                let survives = !varies || self.survives(item);
                (item.at, item.phase) = (next, Phase::Enter);
                return survives;
            }
            Kind::Repeat { .. } | Kind::Counted { .. } => {
                if self.repeats_idly(item) {
                    return false;
                }
                (item.at, item.phase, item.count) = (element.parent, Phase::Loop, item.count + 1);
                item.seen = item.seen.wrapping_add(parent.observed.into());
                return self.survives(item);
            }
            Kind::Group(_) if parent.observed || self.fragment.detailed => {
                item.phase = Phase::Close
            }
            Kind::Choice(_)
                if !varies
                    && parent.size.min == parent.size.max
                    && !self.survives(&Item { at: element.parent, ..*item }) =>
            {
                return false;
            }
            _ => {}
        }
        item.at = element.parent;
        true
    }

    #[inline]
    pub(super) fn signature_of(&self, node: NodeId) -> (u64, u64) {
        self.chart.signatures[node.index() - self.first_node.index()]
    }

    #[inline]
    pub(super) fn make_node(
        &mut self,
        kind: NodeKind,
        from: u32,
        to: u32,
        env: u32,
        edges: u32,
        signature: (u64, u64),
    ) -> NodeId {
        self.chart.edges.clear();
        Chart::unlink(&self.chart.links, edges, &mut self.chart.edges);
        self.chart.signatures.push(signature);
        let (start, end) = span(self.machine, from, to);
        self.machine.tree.add(kind, start, end, env, &self.chart.edges)
    }

    #[inline]
    pub(super) fn add_child(&mut self, item: &mut Item, node: NodeId) {
        self.chart.links.push((Edge { element: item.at, node }, item.edges));
        item.edges = self.chart.links.len() as u32 - 1;
        let (own, deep) = self.signature_of(node);
        item.deep = item.deep.wrapping_add(deep);
        if self.program.element(item.at).observed {
            let node = self.machine.tree.node(node);
            item.seen = item.seen.wrapping_add(mix((item.at, node.start, node.end, own)));
        }
    }

    /// A new frame that holds the item's children so far.
    pub(super) fn build_frame(&mut self, item: &Item, id: AltId, stage: Stage) -> Open<'p> {
        let call = self.chart.calls[item.call as usize];
        let args: smallvec::SmallVec<[Value; 4]> = self.machine.heap.items(call.args).into();
        let frame = self.machine.new_frame(id, &args, self.machine.tree.offset(call.pos));
        for &(_, slot) in frame.alt.views.iter().filter(|_| item.frame != NONE) {
            self.machine.tree.slots[frame.slot(slot)] =
                self.machine.tree.slots[item.frame as usize + slot as usize];
        }
        let open = self.machine.reopen(frame, item.env, item.outer);
        let mut edges = std::mem::take(&mut self.chart.edges);
        edges.clear();
        // Inside a repetition only the latest items matter, and there may be very many before them.
        let (mut link, mut opened) = (item.edges, item.opened);
        loop {
            let most = if opened == NONE { usize::MAX } else { 2 * frame.alt.labels.len() + 16 };
            edges.extend(
                std::iter::successors(self.chart.links.get(link as usize), |link| {
                    self.chart.links.get(link.1 as usize)
                })
                .take(most)
                .map(|link| link.0),
            );
            let Some(around) = self.chart.opened.get(opened as usize) else { break };
            (link, opened) = (around.edges, around.parent);
        }
        edges.iter().rev().for_each(|&edge| self.machine.bind_all(frame, edge));
        self.chart.edges = edges;
        self.machine.complete_labels(&open, 0..=stage);
        open
    }

    /// Evaluates something for the element that `item` stands before.
    pub(super) fn with_frame<T>(
        &mut self,
        item: &Item,
        work: impl FnOnce(&mut Machine<'p>, &Open<'p>) -> T,
    ) -> T {
        let element = self.program.element(item.at);
        let open = self.build_frame(item, element.alt, element.stage);
        let result = work(self.machine, &open);
        self.machine.drop_pending(open.pending);
        self.machine.tree.slots.truncate(open.frame.base as usize);
        result
    }
}

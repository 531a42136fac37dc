//! Rules: each is parsed once for a position and a context, and its results go to all who wait.

use super::*;
use crate::eval::Frame;
use crate::ir::Expr;
use crate::tree::NodeKind;

/// The most nodes under one that is empty.
const MAX_EMPTY_NODES: u64 = 100_000;

/// All that the results of a call depend on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Context {
    pub rule: RuleId,
    pub pos: u32,
    pub args: u32,
    pub env: u32,
    /// It cannot end after this and, if `exact`, not before.
    pub limit: u32,
    pub exact: bool,
}

impl std::ops::Deref for Call {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

#[derive(Clone, Copy)]
pub struct Call {
    context: Context,
    /// The violations on the path that first led here.
    pub base: u32,
    /// The furthest position at which one of its paths could have met another.
    pub joined: u32,
    previous: u32,
    waiters: u32,
    results: u32,
    /// The range of its results' ends.
    ends: (u32, u32),
}

#[derive(Clone, Copy)]
pub struct Waiter {
    call: u32,
    at: ElemId,
    /// An index into `saved`, or `NONE` at the plain start of an alternative.
    item: u32,
    next: u32,
}

#[derive(Clone, Copy)]
pub struct Found {
    end: u32,
    env: u32,
    node: NodeId,
    alt: AltId,
    violated: u32,
    fulfilled: u32,
    next: u32,
}

impl<'p> Parser<'_, 'p> {
    pub(super) fn start_call(&mut self, context: Context, base: u32) -> u32 {
        let Context { rule, pos, .. } = context;
        let id = self.chart.calls.len() as u32;
        let previous =
            std::mem::replace(&mut self.chart.calls_at[(pos - self.fragment.from) as usize], id);
        self.chart.calls.push(Call {
            context,
            base,
            joined: 0,
            previous,
            waiters: NONE,
            results: NONE,
            ends: (NONE, 0),
        });
        let furthest = &mut self.chart.furthest_call[rule];
        if self.chart.calls.get(*furthest as usize).is_none_or(|call| call.pos <= pos) {
            *furthest = id;
        }
        let symbol = self.symbol(pos);
        for &alt in self.program.rule(rule).alts.iter().rev() {
            let alt = self.program.alt(alt);
            if !self.lookahead.can_enter(alt.body, symbol) {
                continue;
            }
            // A left-recursive alternative has nothing to do until this call has a result.
            match alt.left_recursion {
                Some(at) => self.wait(id, Waiter { call: id, at, item: NONE, next: NONE }),
                None => self.push(self.first_item(id, alt.body)),
            }
        }
        id
    }

    #[inline]
    fn first_item(&self, id: u32, at: ElemId) -> Item {
        let Context { pos, env, .. } = self.chart.calls[id as usize].context;
        let (phase, steering) = (Phase::Stage, Steering::Free);
        Item {
            call: id,
            at,
            phase,
            pos,
            edges: NONE,
            opened: NONE,
            count: 0,
            env,
            outer: env,
            frame: NONE,
            steering,
            violated: 0,
            fulfilled: 0,
            debt: false,
            iterated: false,
            split: 0,
            seen: 0,
            deep: 0,
        }
    }

    #[inline]
    fn find_call(&mut self, context: Context) -> Option<u32> {
        let (Context { rule, pos, .. }, same) = (context, |call: &Call| call.context == context);
        let mut id = self.chart.furthest_call[rule];
        let furthest = self.chart.calls.get(id as usize).filter(|call| call.pos >= pos)?;
        if !same(furthest) {
            id = self.chart.calls_at[(pos - self.fragment.from) as usize];
            while !same(self.chart.calls.get(id as usize)?) {
                id = self.chart.calls[id as usize].previous;
                self.steps += 1;
            }
        }
        Some(id)
    }

    #[inline]
    fn wait(&mut self, id: u32, waiter: Waiter) {
        let next = std::mem::replace(
            &mut self.chart.calls[id as usize].waiters,
            self.chart.waiters.len() as u32,
        );
        self.chart.waiters.push(Waiter { next, ..waiter });
    }

    pub(super) fn call(&mut self, item: &Item, rule: RuleId, args: &[Expr]) {
        if self.iterates(item, rule) {
            return self.iterate(*item, rule);
        }
        let args = if args.is_empty() { 0 } else { self.arguments(item, args) };
        let exact = self.must_reach_limit(item) && !self.program.rule(rule).recursive;
        let context =
            Context { rule, args, pos: item.pos, env: item.env, limit: self.limit(item), exact };
        let id = match self.find_call(context) {
            Some(id) => id,
            None => self.start_call(context, self.level_of(item)),
        };
        let caller = &self.chart.calls[item.call as usize];
        let plain = (item.pos, item.env, item.edges, item.opened, item.frame)
            == (caller.pos, caller.env, NONE, NONE, NONE)
            && item.steering == Steering::Free
            && !item.debt;
        let waiter = Waiter {
            call: item.call,
            at: item.at,
            item: if plain { NONE } else { self.chart.saved.len() as u32 },
            next: NONE,
        };
        self.chart.saved.extend((!plain).then_some(*item));
        self.wait(id, waiter);
        let mut link = self.chart.calls[id as usize].results;
        while let Some(&found) = self.chart.results.get(link as usize) {
            self.resume(waiter, &found, self.symbol(found.end));
            link = found.next;
        }
    }

    /// Whether a call is of the item's own rule, as the last thing that it does, where nothing can
    /// tell the nested nodes from one. As a call, each of its ends would go up through all levels.
    fn iterates(&self, item: &Item, id: RuleId) -> bool {
        let (program, call) = (self.program, &self.chart.calls[item.call as usize]);
        let is_last = |at: ElemId| {
            let mut around = std::iter::successors(Some(at), |&at| {
                Some(program.element(at).parent).filter(|&at| at != ElemId::NONE)
            });
            around.all(|at| self.lookahead.next[at] == ElemId::NONE)
        };
        let body = program.body(program.element(item.at).alt);
        call.rule == id
            && item.opened == NONE
            && !self.fragment.detailed
            && !program.rule(id).collected
            && !program.element(item.at).observed
            && body[..body.len() - 1].iter().any(|&before| program.element(before).size.min > 0)
            && is_last(item.at)
            && program.rule(id).alts.iter().all(|&alt| !program.alt(alt).framed)
    }

    /// Makes one node of the children so far, and goes on with each alternative in the same call.
    fn iterate(&mut self, mut item: Item, rule: RuleId) {
        if !self.survives(&item) {
            return;
        }
        let (call, alt) = (self.chart.calls[item.call as usize], self.program.element(item.at).alt);
        let kind = NodeKind::Rule { alt, slots: NONE };
        let node = self.make_node(kind, call.pos, item.pos, call.env, item.edges, (0, 0));
        (item.edges, item.iterated, item.phase) = (NONE, true, Phase::Stage);
        self.add_child(&mut item, node);
        for &alt in self.program.rule(rule).alts.iter().rev() {
            let at = self.program.alt(alt).body;
            if self.lookahead.can_enter(at, self.symbol(item.pos)) {
                self.push(Item { at, ..item });
            }
        }
    }

    pub(super) fn arguments(&mut self, item: &Item, args: &[Expr]) -> u32 {
        let values = self.with_frame(item, |machine, open| {
            args.iter()
                .map(|arg| machine.compute(open, arg))
                .collect::<smallvec::SmallVec<[Value; 4]>>()
        });
        self.machine.heap.list_id(&values)
    }

    #[inline]
    fn resume(&mut self, waiter: Waiter, found: &Found, symbol: usize) {
        self.steps += 1;
        if !self.lookahead.can_follow(waiter.at, symbol) {
            return;
        }
        let mut item = self
            .chart
            .saved
            .get(waiter.item as usize)
            .copied()
            .unwrap_or_else(|| self.first_item(waiter.call, waiter.at));
        if found.end == item.pos && (self.repeats_idly(&item) || !self.affords_empty(found.node)) {
            return;
        }
        (item.phase, item.pos, item.env) = (Phase::Exit, found.end, found.env);
        item.violated += found.violated;
        item.fulfilled += found.fulfilled;
        self.add_child(&mut item, found.node);
        self.push(item);
    }

    /// Charges one more use of a node that is empty. Only such a node can stand in a derivation
    /// many times, and whatever walks the derivation meets all of it each time.
    fn affords_empty(&mut self, node: NodeId) -> bool {
        let (tree, most) = (&self.machine.tree, self.program.limits.budget(MAX_EMPTY_NODES));
        if !tree.children(node).is_empty() && self.machine.limit.is_none() {
            let nodes =
                tree.preorder(Edge { element: ElemId::NONE, node }).take(most as usize + 1).count()
                    as u64;
            self.steps += 16 * nodes.saturating_sub(16);
            if nodes > most {
                self.machine.hit(Limit::Search);
            }
        }
        self.machine.limit.is_none()
    }

    /// Ends an alternative: makes its node, judges it, and hands it on.
    pub(super) fn complete(&mut self, item: &Item, id: AltId) {
        let (alt, call) = (self.program.alt(id), self.chart.calls[item.call as usize]);
        let mut found = Found {
            end: item.pos,
            env: item.env,
            node: NodeId::NONE,
            alt: id,
            violated: item.violated,
            fulfilled: item.fulfilled,
            next: NONE,
        };
        if alt.passes.is_some() && !self.fragment.detailed && !item.iterated {
            found.node = self.chart.links[item.edges as usize].0.node;
            return self.deliver(item.call, found);
        }
        let mark = self.machine.tree.mark();
        let open = alt.framed.then(|| self.build_frame(item, id, alt.stages));
        let kind = NodeKind::Rule { alt: id, slots: open.map_or(NONE, |open| open.frame.base) };
        found.node =
            self.make_node(kind, call.pos, item.pos, call.env, item.edges, (item.deep, item.deep));
        let mut allowed = item.iterated
            || !(self.program.rule(call.rule).recursive && self.loops(found.node, call.rule));
        let mut undecided = false;
        if let Some(mut open) = open {
            allowed &= self.machine.finish(&mut open, found.node);
            self.machine.note_hoisted(&open, found.node);
            let before = self.machine.steps;
            self.machine.judge(open.frame, &mut |_, _, value| {
                found.fulfilled += u32::from(value == Value::TRUE);
                found.violated += u32::from(value.fails());
                undecided |= value == Value::Unknown;
            });
            found.env = self.machine.outside(&open);
            self.steps += (self.machine.steps - before) / 4
                + if item.debt { u64::from(item.pos - call.pos) / 32 } else { 0 };
        }
        if !allowed {
            self.chart.signatures.pop();
            return self.machine.tree.rewind(mark);
        }
        let signature = self.signature(item, found.node, open.map(|open| open.frame), undecided);
        self.chart.signatures[found.node.index() - self.first_node.index()] = signature;
        self.deliver(item.call, found);
    }

    /// Two nodes over one span with equal signatures are alike to every expression outside them.
    fn signature(
        &self,
        item: &Item,
        node: NodeId,
        frame: Option<Frame<'p>>,
        undecided: bool,
    ) -> (u64, u64) {
        let call = &self.chart.calls[item.call as usize];
        let rule = self.program.rule(call.rule);
        let mut own = 0u64;
        for (&name, frame) in rule.exports.iter().flat_map(|name| frame.map(|frame| (name, frame)))
        {
            own = own.wrapping_add(match frame.alt.member(name) {
                Some(&Expr::Let(index)) => {
                    mix((name, self.machine.tree.slots[frame.attribute(index)]))
                }
                Some(_) => mix((name, item.seen)),
                None => 0,
            });
        }
        let mut deep = item.deep;
        if rule.collected || undecided {
            let alt = frame.filter(|_| undecided).map(|frame| (frame.id, item.seen));
            deep = deep.wrapping_add(mix((
                call.rule,
                self.machine.tree.node(node).start,
                item.pos,
                own,
                alt,
            )));
        }
        (own.wrapping_add(deep), deep)
    }

    /// Whether the node has a descendant of its own rule over its own span.
    fn loops(&self, node: NodeId, rule: RuleId) -> bool {
        let tree = &self.machine.tree;
        let span = |id| (tree.node(id).start, tree.node(id).end);
        let mut stack: smallvec::SmallVec<[NodeId; 4]> = smallvec::smallvec![node];
        while let Some(id) = stack.pop() {
            for edge in tree.children(id).iter().filter(|edge| span(edge.node) == span(node)) {
                if self.program.element(edge.element).kind.rule() == Some(rule) {
                    return true;
                }
                stack.push(edge.node);
            }
        }
        false
    }

    fn deliver(&mut self, id: u32, mut found: Found) {
        if id == 0 && found.end == self.fragment.to {
            self.offer(found);
        }
        let call = self.chart.calls[id as usize];
        let signature =
            |parser: &Self, node| if parser.context_free { 0 } else { parser.signature_of(node).0 };
        let mut link =
            if (call.ends.0..=call.ends.1).contains(&found.end) { call.results } else { NONE };
        while let Some(&rival) = self.chart.results.get(link as usize) {
            self.steps += 1;
            if rival.end == found.end
                && (rival.env == found.env || self.context_free)
                && signature(self, rival.node) == signature(self, found.node)
            {
                if self.hasty
                    || !self.beats(
                        (found.violated, found.fulfilled, found.alt, found.node),
                        (rival.violated, rival.fulfilled, rival.alt, rival.node),
                    )
                {
                    return;
                }
                self.chart.results[link as usize] = Found { next: rival.next, ..found };
                break;
            }
            link = rival.next;
        }
        if link == NONE {
            found.next = call.results;
            let call = &mut self.chart.calls[id as usize];
            (call.results, call.ends) = (
                self.chart.results.len() as u32,
                (call.ends.0.min(found.end), call.ends.1.max(found.end)),
            );
            self.chart.results.push(found);
        }
        let (symbol, mut link) = (self.symbol(found.end), call.waiters);
        while let Some(&waiter) = self.chart.waiters.get(link as usize) {
            self.resume(waiter, &found, symbol);
            link = waiter.next;
        }
    }

    /// Those of the whole fragment that were asked for, and the fewest violations of any further one.
    pub(super) fn derivations(&self) -> (Vec<Derivation>, Option<u32>) {
        let derivation = |violated, fulfilled, node| Derivation {
            node,
            violated,
            fulfilled,
            signature: self.signature_of(node),
        };
        let Some(most) = self.fragment.all_up_to else {
            let best = self.best.map(|best| derivation(best.0, best.1, best.3));
            return (Vec::from_iter(best), best.filter(|_| !self.inexact).map(|own| own.violated));
        };
        let result = |link: u32| self.chart.results.get(link as usize);
        let (asked, worse): (Vec<_>, Vec<_>) =
            std::iter::successors(result(self.chart.calls[0].results), |found| result(found.next))
                .filter(|found| found.end == self.fragment.to)
                .map(|found| derivation(found.violated, found.fulfilled, found.node))
                .partition(|own| own.violated <= most);
        let further = worse.iter().map(|own| own.violated).chain(self.chart.later.keys().copied());
        (asked, further.min().filter(|_| !self.inexact))
    }

    /// Considers a derivation of the whole fragment.
    fn offer(&mut self, found: Found) {
        let mut candidate = (found.violated, found.fulfilled, found.alt, found.node);
        if self.machine.read_hoisted && self.fragment.rule == self.program.root {
            let findings = self.machine.evaluate(found.node);
            self.steps += u64::from(self.fragment.to);
            (candidate.0, candidate.1) =
                (findings.violations.len() as u32, findings.fulfilled as u32);
        }
        if self.best.is_none_or(|best| self.beats(candidate, best)) {
            self.best = Some(candidate);
        }
    }
}

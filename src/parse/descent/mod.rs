//! A quick guess at the derivation of a valid input, by recursive descent. It never goes back into
//! a child that has matched, and it judges nothing, so it proves nothing: the reference evaluator
//! must confirm its tree, and the full parser stands behind it.

use smallvec::SmallVec;

use super::Lookahead;
use super::lookahead::END;
use crate::eval::{Machine, Open};
use crate::ir::{
    AltId, Dfa, ElemId, Kind, Limit, NONE, Program, RuleId, SteerKind, TermId, Value, deeper,
};
use crate::tree::{Edge, NodeId, NodeKind};

struct Descent<'a, 'p> {
    program: &'p Program,
    machine: &'a mut Machine<'p>,
    lookahead: &'a Lookahead,
    detailed: bool,
    /// The syntax depends on values, so frames are filled along the way.
    evaluates: bool,
    pos: u32,
    /// The current element cannot end after this.
    limit: u32,
    /// The finished children of the open nodes.
    edges: Vec<Edge>,
    /// For each rule its latest match, and the calls that are open, with their best match so far.
    latest: Vec<(Key, Option<Match>)>,
    open: Vec<(RuleId, Key, Option<Match>, bool)>,
    steps: u64,
    furthest: u32,
    given_up: bool,
}

/// A position, a limit, an environment and arguments.
type Key = [u32; 4];

#[derive(Clone, Copy)]
struct Match {
    node: NodeId,
    end: u32,
    env: u32,
}

const MAX_DEPTH: usize = 4000;
/// The rules that may be tried for each symbol that is passed.
const STEPS_PER_SYMBOL: u64 = 120;
/// Where descent runs out of memory at no more than this, so would the full parser.
const LEAN_BYTES_PER_SYMBOL: u64 = 200;

/// The root of a derivation of the machine's input, if one is easily found.
pub fn descend(machine: &mut Machine<'_>, lookahead: &Lookahead, detailed: bool) -> Option<NodeId> {
    let (program, env) = (machine.program, machine.first_env);
    // Trying every alternative for the longest, each with a frame, is slower than the full parser.
    (program.lexer.is_none() || lookahead.context_free).then_some(())?;
    let limit =
        if program.lexer.is_some() { machine.tree.tokens.len() } else { machine.tree.bytes.len() }
            as u32;
    let mut descent = Descent {
        program,
        machine,
        lookahead,
        detailed,
        evaluates: lookahead.reads_values,
        pos: 0,
        limit,
        edges: Vec::new(),
        latest: vec![([NONE; 4], None); program.rules.len()],
        open: Vec::new(),
        steps: 0,
        furthest: 0,
        given_up: false,
    };
    let found = descent.rule(program.root, 0, env)?;
    (found.end == limit && !descent.given_up && descent.machine.limit.is_none())
        .then_some(found.node)
}

impl<'p> Descent<'_, 'p> {
    #[inline]
    fn symbol(&self, pos: u32) -> usize {
        match &self.program.lexer {
            _ if pos >= self.limit => END,
            None => self.machine.tree.bytes[pos as usize] as usize + 1,
            Some(lexer) => {
                (self.machine.tree.tokens[pos as usize].kind as usize).min(lexer.kinds.len()) + 1
            }
        }
    }

    #[inline]
    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        if self.steps.is_multiple_of(256) {
            self.furthest = self.furthest.max(self.pos);
            let (passed, bytes) = (u64::from(self.furthest), self.machine.tree.footprint());
            self.given_up |= self.steps > 2000 + STEPS_PER_SYMBOL * passed;
            if bytes > self.program.limits.parser_memory() {
                self.given_up = true;
                if bytes as u64 <= LEAN_BYTES_PER_SYMBOL * passed {
                    self.machine.hit(Limit::Memory);
                }
            }
        }
        (!self.given_up).then_some(())
    }

    /// Makes a node of the edges from `first` on, and of the symbols from `from` to here.
    #[inline]
    fn node(&mut self, kind: NodeKind, from: u32, env: u32, first: usize) -> NodeId {
        let (start, end) = super::span(self.machine, from, self.pos);
        let node = self.machine.tree.add(kind, start, end, env, &self.edges[first..]);
        self.edges.truncate(first);
        node
    }

    fn rule(&mut self, rule: RuleId, args: u32, env: u32) -> Option<Match> {
        let (start, key) = (self.pos, [self.pos, self.limit, env, args]);
        if self.latest[rule as usize].0 == key {
            return self.latest[rule as usize].1;
        } else if !self.program.rule(rule).recursive {
            let found = self.alternatives(rule, args, env);
            self.latest[rule as usize] = (
                if found.is_some_and(|found| found.end == start) { [NONE; 4] } else { key },
                found,
            );
            return found;
        }
        // A call that leads back to itself gets what that has matched so far, and is then tried again.
        if let Some(again) = self
            .open
            .iter_mut()
            .rev()
            .take_while(|call| call.1[0] == start)
            .find(|call| (call.0, call.1) == (rule, key))
        {
            again.3 = true;
            return again.2;
        }
        self.given_up |= self.open.len() > MAX_DEPTH;
        self.open.push((rule, key, None, false));
        let found = loop {
            self.pos = start;
            let (found, call) =
                (deeper(|| self.alternatives(rule, args, env)), self.open.last_mut()?);
            let is_longer = found.map(|found| found.end) > call.2.map(|best| best.end);
            call.2 = if is_longer { found } else { call.2 };
            if !(is_longer && call.3) {
                break call.2;
            }
        };
        self.open.pop();
        let provisional =
            self.open.iter().rev().take_while(|call| call.1[0] == start).any(|call| call.3);
        self.latest[rule as usize] = (
            if provisional || found.is_some_and(|found| found.end == start) {
                [NONE; 4]
            } else {
                key
            },
            found,
        );
        found
    }

    /// The first alternative that the next symbol can follow or, with tokens, the longest; and then
    /// the left-recursive ones, for as long as one goes on.
    #[inline]
    fn alternatives(&mut self, rule: RuleId, args: u32, env: u32) -> Option<Match> {
        let (program, start, symbol) = (self.program, self.pos, self.symbol(self.pos));
        let (mut best, mut grows) = (None::<Match>, false);
        for &id in &program.rule(rule).alts {
            let alt = program.alt(id);
            grows |= alt.left_recursion.is_some();
            if alt.left_recursion.is_none()
                && (best.is_none() || program.lexer.is_some())
                && self.lookahead.can_enter(alt.body, symbol)
            {
                let found = self.alt(id, args, env, start, None);
                best = if found.map(|found| found.end) > best.map(|best| best.end) {
                    found
                } else {
                    best
                };
            }
        }
        while let Some(left) = best.filter(|_| grows) {
            let (lookahead, symbol) = (self.lookahead, self.symbol(left.end));
            let viable = program.rule(rule).alts.iter().filter(|&&id| {
                program
                    .alt(id)
                    .left_recursion
                    .is_some_and(|first| lookahead.can_follow(first, symbol))
            });
            let longer = viable
                .filter_map(|&id| self.alt(id, args, env, start, Some(left)))
                .filter(|found| found.end > left.end)
                .min_by_key(|found| !found.end);
            (best, grows) = (longer.or(best), longer.is_some());
        }
        best
    }

    fn alt(
        &mut self,
        id: AltId,
        args: u32,
        env: u32,
        start: u32,
        left: Option<Match>,
    ) -> Option<Match> {
        self.step()?;
        let (alt, first) = (self.program.alt(id), self.edges.len());
        let mut open = self.machine.reopen(self.machine.frame(id, NONE), env, env);
        if self.evaluates && alt.framed {
            let args: SmallVec<[Value; 4]> = SmallVec::from_slice(self.machine.heap.items(args));
            let frame = self.machine.new_frame(id, &args, start);
            open = self.machine.open(frame, env, NONE);
        }
        self.pos = start;
        let matched = self
            .body(&mut open, start, left)
            .filter(|()| self.lookahead.can_follow(alt.body, self.symbol(self.pos)));
        let node = match matched {
            None => None,
            Some(()) if alt.passes.is_some() && !self.detailed => {
                self.edges.pop().map(|edge| edge.node)
            }
            Some(()) => Some(self.node(
                NodeKind::Rule { alt: id, slots: open.frame.base },
                start,
                env,
                first,
            )),
        };
        self.edges.truncate(first);
        if open.frame.base == NONE {
            return Some(Match { node: node?, end: self.pos, env: open.env });
        }
        self.machine.drop_pending(open.pending);
        let node = node.filter(|&node| self.machine.finish(&mut open, node))?;
        // Attributes are evaluated when they are read, and now from the whole node.
        self.machine.forget_attributes(open.frame);
        Some(Match { node, end: self.pos, env: self.machine.outside(&open) })
    }

    #[inline]
    fn body(&mut self, open: &mut Open<'p>, start: u32, left: Option<Match>) -> Option<()> {
        let framed = open.frame.base != NONE;
        for (stage, &id) in (0..).zip(self.program.body(open.frame.id)) {
            (!framed || self.machine.reach(open, stage)).then_some(())?;
            match (left.filter(|_| stage == 0), &self.program.element(id).steer) {
                (Some(left), _) => self.take(open, id, left),
                (None, None) => self.element(open, id, None)?,
                (None, Some(steer)) => {
                    self.machine.forget_attributes(open.frame);
                    let Value::Int(value @ 0..0xffff_ffff) =
                        self.machine.compute(open, &steer.expr)
                    else {
                        return None;
                    };
                    let base = if steer.kind == SteerKind::End { start } else { self.pos };
                    if steer.kind == SteerKind::Count {
                        self.element(open, id, Some(value as u64))?;
                    } else {
                        let end = base
                            .checked_add(value as u32)
                            .filter(|end| (self.pos..=self.limit).contains(end))?;
                        let outer = std::mem::replace(&mut self.limit, end);
                        let matched = self.element(open, id, None);
                        self.limit = outer;
                        matched.filter(|()| self.pos == end)?;
                    }
                }
            }
            if framed {
                self.machine.pass(open, stage);
            }
        }
        Some(())
    }

    #[inline]
    fn take(&mut self, open: &mut Open<'p>, element: ElemId, found: Match) {
        (self.pos, open.env) = (found.end, found.env);
        self.edges.push(Edge { element, node: found.node });
        if open.frame.base != NONE {
            self.machine.bind(open.frame, Edge { element, node: found.node });
        }
    }

    /// Leaves no trace where the element does not match.
    #[inline]
    fn attempt(
        &mut self,
        open: &mut Open<'p>,
        id: ElemId,
        accept: impl FnOnce(&Self) -> bool,
    ) -> bool {
        let (pos, env, edges, pending) =
            (self.pos, open.env, self.edges.len(), self.machine.pending_items());
        if self.element(open, id, None).is_some() && accept(self) {
            return true;
        }
        let labels =
            self.edges.drain(edges..).filter_map(|edge| self.program.element(edge.element).label);
        for label in labels
            .map(|label| &open.frame.alt.labels[label as usize])
            .filter(|label| open.frame.base != NONE && !label.list)
        {
            self.machine.tree.slots[open.frame.slot(label.slot)] = Value::Unknown;
        }
        self.machine.drop_pending(pending);
        (self.pos, open.env) = (pos, env);
        false
    }

    fn element(&mut self, open: &mut Open<'p>, id: ElemId, count: Option<u64>) -> Option<()> {
        let (element, start, first, env) =
            (self.program.element(id), self.pos, self.edges.len(), open.env);
        let kind = match &element.kind {
            Kind::Terminal(terminal) => {
                self.pos = self.terminal(id, *terminal)?;
                NodeKind::Leaf
            }
            Kind::Call(rule, args) => {
                let args = if args.is_empty() || open.frame.base == NONE {
                    0
                } else {
                    self.arguments(open, args)
                };
                let found = self.rule(*rule, args, env)?;
                self.take(open, id, found);
                return Some(());
            }
            Kind::Seq(items) => {
                return items.iter().try_for_each(|&item| self.element(open, item, None));
            }
            Kind::Choice(branches) => {
                let (lookahead, symbol) = (self.lookahead, self.symbol(start));
                let mut viable =
                    branches.iter().filter(|branch| lookahead.can_enter(branch.1, symbol));
                return viable
                    .any(|branch| {
                        self.attempt(open, branch.1, |this| {
                            lookahead.can_follow(id, this.symbol(this.pos))
                        })
                    })
                    .then_some(());
            }
            Kind::Group(inner) => self.element(open, *inner, None).map(|()| NodeKind::Group)?,
            &Kind::Repeat { item, min, max } => {
                let (least, most) =
                    count.map_or((min, max), |count| (count.max(min), count.min(max)));
                self.repeat(open, id, item, least, most)?
            }
            Kind::Counted { item, count } => {
                self.machine.forget_attributes(open.frame);
                let Value::Int(count @ 0..0xffff_ffff) = self.machine.compute(open, count) else {
                    return None;
                };
                self.repeat(open, id, *item, count as u64, count as u64)?
            }
            Kind::Encoded(..) => {
                self.given_up = true;
                return None;
            }
            Kind::Layout(_) => return Some(()),
        };
        if element.observed || self.detailed || matches!(kind, NodeKind::Repeat { .. }) {
            let node = self.node(kind, start, env, first);
            self.take(open, id, Match { node, end: self.pos, env: open.env });
        }
        Some(())
    }

    fn arguments(&mut self, open: &Open<'p>, args: &[crate::ir::Expr]) -> u32 {
        self.machine.forget_attributes(open.frame);
        let values: SmallVec<[Value; 4]> =
            args.iter().map(|arg| self.machine.compute(open, arg)).collect();
        self.machine.heap.list_id(&values)
    }

    fn repeat(
        &mut self,
        open: &mut Open<'p>,
        id: ElemId,
        item: ElemId,
        min: u64,
        max: u64,
    ) -> Option<NodeKind> {
        let mut count = 0;
        while count < max && self.lookahead.can_enter(item, self.symbol(self.pos)) {
            self.step()?;
            let (start, edges) = (self.pos, self.edges.len());
            // A separator and then nothing, at the very end, is more likely a terminator.
            let is_idle = |this: &Self| {
                let is_empty = |edge: &Edge| this.machine.tree.text(edge.node).is_empty();
                this.pos == start
                    || this.pos == this.limit
                        && this.edges[edges..].last().is_some_and(is_empty)
                        && this.may_end_in(id, start)
            };
            if !self.attempt(open, item, |this| count < min || !is_idle(this)) {
                break;
            }
            count += 1;
        }
        (min..=max).contains(&count).then_some(NodeKind::Repeat { count: count as u32 })
    }

    /// Whether the element after a repetition can start at `pos`.
    fn may_end_in(&self, id: ElemId, pos: u32) -> bool {
        let next = self.lookahead.next[id as usize];
        next != NONE && self.lookahead.can_enter(next, self.symbol(pos))
    }

    /// The end of the longest match that the next symbol can follow.
    #[inline]
    fn terminal(&mut self, element: ElemId, id: TermId) -> Option<u32> {
        let (terminal, start) = (self.program.terminal(id), self.pos);
        if let Some(kind) = terminal.token {
            return (self.symbol(start) == kind as usize + 1).then_some(start + 1);
        }
        let rest = &self.machine.tree.bytes[start as usize..self.limit as usize];
        if let Some(literal) = terminal.pattern.literal() {
            return (rest.len() >= literal.len()
                && rest.iter().zip(literal).all(|pair| pair.0 == pair.1))
            .then_some(start + literal.len() as u32);
        }
        let dfa = self.program.dfa(id);
        let (mut state, mut end, mut best) = (dfa.start, start, None);
        for &byte in rest {
            if dfa.is_final(state) && self.lookahead.can_follow(element, byte as usize + 1) {
                best = Some(end);
            }
            state = dfa.step(state, byte);
            if state == Dfa::DEAD {
                break;
            }
            end += 1;
        }
        best = if dfa.is_final(state) { Some(end) } else { best };
        // What was read beyond the match is work without progress.
        self.steps += u64::from(end - best.unwrap_or(start)) & !255;
        best
    }
}

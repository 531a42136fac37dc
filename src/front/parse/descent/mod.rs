//! A quick guess at the derivation of a valid input, by recursive descent. It never goes back into
//! a child that has matched, and it judges nothing, so it proves nothing: the reference evaluator
//! must confirm its tree, and the full parser stands behind it.

mod steering;

use std::ops::Range;

use smallvec::SmallVec;

use super::Lookahead;
use super::lookahead::END;
use crate::eval::{Machine, Open};
use crate::ir::{
    AltId, Codec, Dfa, ElemId, Kind, Limit, NONE, Program, RuleId, Stage, TermId, Value, deeper,
};
use crate::tree::{Edge, Mark, NodeId, NodeKind};

struct Descent<'a, 'p> {
    program: &'p Program,
    machine: &'a mut Machine<'p>,
    lookahead: &'a Lookahead,
    detailed: bool,
    /// The syntax depends on values, so frames are filled along the way.
    evaluates: bool,
    /// Take the longest alternative that matches, and not the first.
    longest: bool,
    /// Counts the times that nodes were taken back, which ends what is remembered of them.
    epoch: u32,
    pos: u32,
    /// The current element cannot end after this.
    limit: u32,
    /// The finished children of the open nodes.
    edges: Vec<Edge>,
    /// For each rule its latest match, and the calls that are open, with their best match so far.
    latest: Vec<(Key, Option<Match>)>,
    open: Vec<(RuleId, Key, Option<Match>, bool)>,
    steps: u64,
    /// The position at which it started, and the furthest since.
    origin: u32,
    furthest: u32,
    given_up: bool,
}

/// A position, a limit, an environment, arguments and an epoch.
type Key = [u32; 5];

/// The node being parsed.
#[derive(Clone, Copy)]
struct Node {
    start: u32,
    /// It must end at the limit.
    exact: bool,
}

/// What is known of an element in advance.
#[derive(Clone, Copy)]
struct Shape {
    /// It must end at the limit.
    exact: bool,
    count: Option<u64>,
}

impl Shape {
    const ANY: Shape = Shape { exact: false, count: None };
}

/// A derivation that may be valid, and the steps that it took to find.
pub struct Guess {
    pub root: NodeId,
    pub steps: u64,
}

#[derive(Clone, Copy)]
struct Match {
    node: NodeId,
    end: u32,
    env: u32,
}

/// The nodes that a repetition may gather although nothing reads them.
const MAX_UNREAD: usize = 4096;
const MAX_DEPTH: usize = 1 << 17;
/// The rules that may be tried for each symbol that is passed.
const STEPS_PER_SYMBOL: u64 = 120;
/// Where descent runs out of memory at no more than this, so would the full parser.
const LEAN_BYTES_PER_SYMBOL: u64 = 200;

/// A derivation of the machine's input, if one is easily found.
pub fn descend(machine: &mut Machine<'_>, lookahead: &Lookahead, detailed: bool) -> Option<Guess> {
    let (program, env) = (machine.program, machine.first_env);
    // Trying every alternative for the longest, each with a frame, is slower than the full parser.
    (program.lexer.is_none() || lookahead.context_free).then_some(())?;
    let whole = super::Fragment::whole(machine, detailed);
    let policies = if program.lexer.is_some() { &[true][..] } else { &[false, true] };
    for &longest in policies {
        let mark = machine.tree.mark();
        let mut descent = Descent::new(machine, lookahead, detailed, longest, 0..whole.to);
        match descent.whole(program.root, 0, env) {
            Some(found) => return Some(Guess { root: found.node, steps: descent.steps }),
            None if descent.given_up || machine.limit.is_some() => break,
            None => machine.tree.rewind(mark),
        }
    }
    None
}

impl<'a, 'p> Descent<'a, 'p> {
    fn new(
        machine: &'a mut Machine<'p>,
        lookahead: &'a Lookahead,
        detailed: bool,
        longest: bool,
        range: Range<u32>,
    ) -> Self {
        Descent {
            program: machine.program,
            lookahead,
            detailed,
            evaluates: lookahead.reads_values,
            longest,
            epoch: 0,
            pos: range.start,
            limit: range.end,
            edges: Vec::new(),
            latest: vec![([NONE; 5], None); machine.program.rules.len()],
            open: Vec::new(),
            steps: 0,
            origin: range.start,
            furthest: range.start,
            given_up: false,
            machine,
        }
    }

    fn whole(&mut self, rule: RuleId, args: u32, env: u32) -> Option<Match> {
        let found = self.rule(rule, args, env, self.program.lexer.is_none())?;
        (found.end == self.limit && !self.given_up && self.machine.limit.is_none()).then_some(found)
    }

    #[inline]
    fn symbol(&self, pos: u32) -> usize {
        match &self.program.lexer {
            _ if pos >= self.limit => END,
            None => self.machine.tree.slice(pos, pos + 1)[0] as usize + 1,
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
            let (passed, bytes) =
                (u64::from(self.furthest - self.origin), self.machine.tree.footprint());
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

    /// With `exact`, a rule that is not recursive takes only what ends at the limit.
    fn rule(&mut self, rule: RuleId, args: u32, env: u32, exact: bool) -> Option<Match> {
        let (start, key) = (self.pos, [self.pos, self.limit, env, args, self.epoch]);
        let (known, found) = self.latest[rule];
        if known == key && !(exact && found.is_some_and(|found| found.end != self.limit)) {
            return found;
        } else if !self.program.rule(rule).recursive {
            let found = deeper(|| self.alternatives(rule, args, env, exact));
            let holds_again = found.map_or(!exact, |found| found.end > start);
            self.latest[rule] = (if holds_again { key } else { [NONE; 5] }, found);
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
                (deeper(|| self.alternatives(rule, args, env, false)), self.open.last_mut()?);
            let is_longer = found.map(|found| found.end) > call.2.map(|best| best.end);
            call.2 = if is_longer { found } else { call.2 };
            if !(is_longer && call.3) {
                break call.2;
            }
        };
        self.open.pop();
        let provisional =
            self.open.iter().rev().take_while(|call| call.1[0] == start).any(|call| call.3);
        self.latest[rule] = (
            if provisional || found.is_some_and(|found| found.end == start) {
                [NONE; 5]
            } else {
                key
            },
            found,
        );
        found
    }

    /// The first alternative that the next symbol can follow, or the longest; and then
    /// the left-recursive ones, for as long as one goes on.
    #[inline]
    fn alternatives(&mut self, rule: RuleId, args: u32, env: u32, exact: bool) -> Option<Match> {
        let (program, start, symbol) = (self.program, self.pos, self.symbol(self.pos));
        let (mut best, mut grows) = (None::<Match>, false);
        for &id in &program.rule(rule).alts {
            let alt = program.alt(id);
            grows |= alt.left_recursion.is_some();
            if alt.left_recursion.is_none()
                && (best.is_none() || self.longest && !exact)
                && self.lookahead.can_enter(alt.body, symbol)
            {
                let found = self.alt(id, args, env, Node { start, exact }, None);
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
                .filter_map(|&id| self.alt(id, args, env, Node { start, exact }, Some(left)))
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
        node: Node,
        left: Option<Match>,
    ) -> Option<Match> {
        self.step()?;
        let start = node.start;
        let (alt, first) = (self.program.alt(id), self.edges.len());
        let mut open = self.machine.reopen(self.machine.frame(id, NONE), env, env);
        if self.evaluates && alt.framed {
            let args: SmallVec<[Value; 4]> = SmallVec::from_slice(self.machine.heap.items(args));
            let frame = self.machine.new_frame(id, &args, self.machine.tree.offset(start));
            open = self.machine.open(frame, env, NodeId::NONE);
        }
        self.pos = start;
        let matched = self
            .body(&mut open, node, 0..alt.stages, left)
            .filter(|()| !node.exact || self.pos == self.limit)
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
    fn body(
        &mut self,
        open: &mut Open<'p>,
        node: Node,
        stages: Range<Stage>,
        left: Option<Match>,
    ) -> Option<()> {
        let (body, mut stage) = (self.program.body(open.frame.id), stages.start);
        while stage < stages.end {
            let id = body[stage as usize];
            (open.frame.base == NONE || self.machine.reach(open, stage)).then_some(())?;
            if let Some(left) = left.filter(|_| stage == 0) {
                self.take(open, id, left);
            } else if self.lookahead.swallows(id) || !self.program.element(id).steers.is_empty() {
                stage = self.steered(open, node, id, stages.end)?;
                continue;
            } else {
                let exact = node.exact && stage as usize + 1 == body.len();
                self.element(open, id, Shape { exact, count: None })?;
            }
            self.pass(open, stage);
            stage += 1;
        }
        Some(())
    }

    #[inline]
    fn pass(&mut self, open: &Open<'p>, stage: Stage) {
        if open.frame.base != NONE {
            self.machine.pass(open, stage);
        }
    }

    #[inline]
    fn take(&mut self, open: &mut Open<'p>, element: ElemId, found: Match) {
        (self.pos, open.env) = (found.end, found.env);
        self.edges.push(Edge { element, node: found.node });
        if open.frame.base != NONE {
            self.machine.bind(open.frame, Edge { element, node: found.node });
        }
    }

    /// Leaves no trace where `parse` fails.
    #[inline]
    fn tentatively(
        &mut self,
        open: &mut Open<'p>,
        parse: impl FnOnce(&mut Self, &mut Open<'p>) -> Option<()>,
    ) -> bool {
        let (pos, env, edges, pending) =
            (self.pos, open.env, self.edges.len(), self.machine.pending_items());
        if parse(self, open).is_some() {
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

    fn element(&mut self, open: &mut Open<'p>, id: ElemId, shape: Shape) -> Option<()> {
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
                let found = self.rule(*rule, args, env, shape.exact)?;
                self.take(open, id, found);
                return Some(());
            }
            Kind::Seq(items) => {
                return (1..).zip(items).try_for_each(|(number, &item)| {
                    self.element(open, item, if number == items.len() { shape } else { Shape::ANY })
                });
            }
            Kind::Choice(branches) => {
                let (lookahead, symbol) = (self.lookahead, self.symbol(start));
                let mut viable =
                    branches.iter().filter(|branch| lookahead.can_enter(branch.1, symbol));
                let matches = |branch: &(u32, ElemId)| {
                    self.tentatively(open, |this, open| {
                        this.element(open, branch.1, shape)?;
                        let ends_well = !shape.exact || this.pos == this.limit;
                        (ends_well && lookahead.can_follow(id, this.symbol(this.pos))).then_some(())
                    })
                };
                return viable.any(matches).then_some(());
            }
            Kind::Group(inner) => self.element(open, *inner, shape).map(|()| NodeKind::Group)?,
            &Kind::Repeat { item, min, max } => {
                let (least, most) =
                    shape.count.map_or((min, max), |count| (count.max(min), count.min(max)));
                self.repeat(open, id, item, least, most)?
            }
            Kind::Counted { item, count } => {
                self.machine.forget_attributes(open.frame);
                let Value::Int(count @ 0..0xffff_ffff) = self.machine.compute(open, count) else {
                    return None;
                };
                self.repeat(open, id, *item, count as u64, count as u64)?
            }
            Kind::Encoded(codec, content) => self.encoded(open, *codec, *content)?,
            Kind::Layout(_) => return Some(()),
        };
        if element.observed
            || self.detailed
            || matches!(kind, NodeKind::Repeat { .. } | NodeKind::Encoded)
        {
            let node = self.node(kind, start, env, first);
            self.take(open, id, Match { node, end: self.pos, env: open.env });
        }
        Some(())
    }

    fn encoded(&mut self, open: &mut Open<'p>, codec: Codec, content: ElemId) -> Option<NodeKind> {
        let Kind::Call(rule, args) = &self.program.element(content).kind else { return None };
        let (used, range) = super::decode(self.machine, codec, self.pos, self.limit)?;
        let args = if open.frame.base == NONE { 0 } else { self.arguments(open, args) };
        let mut inner =
            Descent::new(self.machine, self.lookahead, self.detailed, self.longest, range);
        let found = deeper(|| inner.whole(*rule, args, open.env));
        self.steps += u64::from(used) / 16;
        self.take(open, content, Match { end: self.pos + used, ..found? });
        Some(NodeKind::Encoded)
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
        if super::is_plain_byte(self.program, item) && !self.detailed {
            let end = u64::from(self.limit).min(max.saturating_add(self.pos.into())) as u32;
            let length = self.lookahead.run_of(item, self.machine.tree.slice(self.pos, end));
            (self.pos, count) = (self.pos + length, length.into());
        }
        let ends = if self.program.element(id).steers.is_empty() {
            Vec::new()
        } else {
            self.item_ends(open, id, max)
        };
        let (mark, first) = (self.machine.tree.mark(), self.edges.len());
        let is_unread = self.program.element(id).inert && !self.detailed;
        let mut room = if is_unread { mark.nodes.index() + MAX_UNREAD } else { usize::MAX };
        while count < max && self.lookahead.can_enter(item, self.symbol(self.pos)) {
            self.step()?;
            if self.machine.tree.nodes.len() > room {
                self.keep_counts(mark, first);
                room = 2 * self.machine.tree.nodes.len() - mark.nodes.index() + MAX_UNREAD;
            }
            let (start, edges) = (self.pos, self.edges.len());
            // A separator and then nothing, at the very end, is more likely a terminator.
            let is_idle = |this: &Self| {
                let is_empty = |edge: &Edge| this.machine.tree.text(edge.node).is_empty();
                this.pos == start
                    || this.pos == this.limit
                        && this.edges[edges..].last().is_some_and(is_empty)
                        && this.may_end_in(id, start)
            };
            let parse = |this: &mut Self, open: &mut Open<'p>| match ends.get(count as usize) {
                Some(&end) => this.up_to(end, true, |this| {
                    this.element(open, item, Shape { exact: true, count: None })
                }),
                None => {
                    this.element(open, item, Shape::ANY).filter(|()| count < min || !is_idle(this))
                }
            };
            if !self.tentatively(open, parse) {
                break;
            }
            count += 1;
        }
        (min..=max).contains(&count).then_some(NodeKind::Repeat { count: count as u32 })
    }

    /// Drops the nodes since `mark`, which the edges from `first` on lead to and no expression
    /// reads. A score wants to know the counts of their repetitions, so one node for each stays.
    #[cold]
    fn keep_counts(&mut self, mark: Mark, first: usize) {
        let (tree, mut counts) = (&mut self.machine.tree, Vec::new());
        let mut pending = self.edges.split_off(first);
        while let Some(edge) = pending.pop() {
            pending.extend_from_slice(tree.children(edge.node));
            if let NodeKind::Repeat { count } = tree.node(edge.node).kind {
                counts.push((edge.element, count));
            }
        }
        counts.sort_unstable();
        counts.dedup();
        tree.rewind(mark);
        self.epoch += 1;
        for (element, count) in counts {
            self.edges.push(Edge {
                element,
                node: tree.add(NodeKind::Repeat { count }, 0, 0, NONE, &[]),
            });
        }
    }

    /// Whether the element after a repetition can start at `pos`.
    fn may_end_in(&self, id: ElemId, pos: u32) -> bool {
        let next = self.lookahead.next[id];
        next != ElemId::NONE && self.lookahead.can_enter(next, self.symbol(pos))
    }

    /// The end of the longest match that the next symbol can follow.
    #[inline]
    fn terminal(&mut self, element: ElemId, id: TermId) -> Option<u32> {
        let (terminal, start) = (self.program.terminal(id), self.pos);
        if let Some(kind) = terminal.token {
            return (self.symbol(start) == kind as usize + 1).then_some(start + 1);
        }
        let rest = self.machine.tree.slice(start, self.limit);
        if let Some(literal) = terminal.pattern.literal() {
            return (rest.len() >= literal.len()
                && rest.iter().zip(literal).all(|pair| pair.0 == pair.1))
            .then_some(start + literal.len() as u32);
        }
        let dfa = self.program.dfa(id);
        let (mut state, mut end, mut best) = (dfa.start, start, None);
        let swallows = self.lookahead.swallows(element);
        for &byte in rest {
            if swallows && dfa.takes_anything(state) {
                return Some(self.limit);
            } else if dfa.is_final(state) && self.lookahead.can_follow(element, byte as usize + 1) {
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

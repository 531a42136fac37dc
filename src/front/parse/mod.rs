//! Input bytes to the derivation that violates the fewest constraints.
//!
//! The parser is a GLL parser, so it takes any context-free grammar. It runs depth first, evaluates
//! each node as it is finished, and puts off every path by the number of violations on it. So a valid
//! input costs one derivation, and the first ones found for an invalid input are the best.

mod calls;
mod content;
mod descent;
mod distance;
mod lookahead;
mod memory;
mod rank;
mod step;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::eval::Machine;
use crate::ir::{AltId, Codec, ElemId, Kind, Limit, NONE, Program, RuleId, SteerKind, Value};
use crate::tree::{Edge, NodeId};
pub use descent::descend;
pub use distance::{Change, Network, changes_near, distance, is_misfit};
pub use lookahead::Lookahead;

/// From this many symbols on, an input is too long to try every way of splitting it.
pub const LARGE: u64 = 16 << 10;

/// What to parse: a rule, over a range of the machine's tree, in tokens if the spec has them.
#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub rule: RuleId,
    pub args: &'a [Value],
    pub env: u32,
    pub from: u32,
    pub to: u32,
    /// Make a node of every terminal and group, and not just of those that expressions read.
    pub detailed: bool,
    /// Give up where no valid derivation is found.
    pub valid_only: bool,
    /// The steps in which a derivation has already been found. The search for a better one is then
    /// held to a multiple of those, and finds nothing if it runs out.
    pub guessed_in: Option<u64>,
    /// Find every derivation with at most so many violations that an expression can tell from the others.
    pub all_up_to: Option<u32>,
}

/// One derivation of a whole fragment.
#[derive(Clone, Copy)]
pub(crate) struct Derivation {
    node: NodeId,
    violated: u32,
    fulfilled: u32,
    signature: (u64, u64),
}

#[derive(Default)]
pub struct Parsed {
    pub root: Option<NodeId>,
    pub violated: u32,
    pub fulfilled: u32,
    /// No other derivation is better.
    pub exact: bool,
    /// The search ran out before it had ruled out a valid derivation.
    pub may_be_valid: bool,
    /// No derivation gets past this position.
    pub furthest: u32,
    /// A derivation that had violated nothing needed at least this many bytes after the input's end.
    pub missing: u32,
    /// The best, or all that were asked for, and the fewest violations that a further one can have.
    pub(crate) derivations: Vec<Derivation>,
    pub(crate) untried: Option<u32>,
    pub(crate) steps: u64,
}

/// The parser's memory, kept from one input to the next.
#[derive(Default)]
pub struct Chart {
    stack: Vec<Item>,
    /// Items that must wait, by the violations on their path.
    later: BTreeMap<u32, Vec<Item>>,
    calls: Vec<calls::Call>,
    /// The latest call at each position, and the furthest of each rule.
    calls_at: Vec<u32>,
    furthest_call: Vec<u32>,
    waiters: Vec<calls::Waiter>,
    results: Vec<calls::Found>,
    saved: Vec<Item>,
    links: Vec<(Edge, u32)>,
    opened: Vec<Opened>,
    contents: Vec<content::Content>,
    joins: FxHashMap<u64, (u32, u32, u32)>,
    /// By node: a hash of all that expressions can tell of it, and of the part that `..` can.
    signatures: Vec<(u64, u64)>,
    edges: Vec<Edge>,
    ends: Vec<u32>,
}

/// A place in an alternative, at a position, with the children so far.
#[derive(Clone, Copy)]
struct Item {
    call: u32,
    at: ElemId,
    phase: Phase,
    pos: u32,
    /// The children of the innermost open node, as a list in `links`, last first.
    edges: u32,
    opened: u32,
    /// The items so far of the innermost repetition.
    count: u32,
    env: u32,
    outer: u32,
    /// The frame as it stood at the last stage with statements.
    frame: u32,
    steering: Steering,
    violated: u32,
    fulfilled: u32,
    /// It left a length that a constraint fixes, so a violation is sure to come.
    debt: bool,
    /// It has gone on from the end of one alternative to the start of the next, in a tail call.
    iterated: bool,
    /// The shortest end that is still to be tried, in the phase `Split`. In `Rivals`, which content.
    split: u32,
    seen: u64,
    deep: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phase {
    /// Before a top-level element, or at the end, with statements to run.
    Stage,
    Enter,
    /// In a long run of any bytes, whose ends are tried one at a time.
    Split,
    /// At encoded content, whose other derivations are still to be tried.
    Rivals,
    /// Between the items of a repetition.
    Loop,
    /// About to close a repetition.
    Close,
    Exit,
}

/// The end or the count of the current top-level element.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Steering {
    Free,
    End(u32),
    NotEnd(u32),
    Count(u32),
    NotCount(u32),
}

/// A group or a repetition that is being parsed, and what it interrupted.
#[derive(Clone, Copy)]
struct Opened {
    parent: u32,
    edges: u32,
    count: u32,
    start: u32,
    /// Where the current item started, if it could be empty and must not be.
    item_start: u32,
    env: u32,
    min: u32,
    max: u32,
    /// What tells it from others that are open at the same place.
    context: u64,
}

struct Parser<'a, 'p> {
    program: &'p Program,
    machine: &'a mut Machine<'p>,
    lookahead: &'a Lookahead,
    chart: &'a mut Chart,
    fragment: Fragment<'a>,
    first_node: NodeId,
    level: u32,
    steps: u64,
    /// The search for the best derivation ran out, and any will do.
    hasty: bool,
    /// While hasty, derivations need not be told apart: nothing in the syntax depends on them.
    context_free: bool,
    best: Option<(u32, u32, AltId, NodeId)>,
    inexact: bool,
    may_be_valid: bool,
    furthest: u32,
    missing: u32,

    turn: Option<memory::Turn>,
}

impl Fragment<'_> {
    /// All of the machine's input, which has been split into tokens if the spec has them.
    pub fn whole(machine: &Machine<'_>, detailed: bool) -> Fragment<'static> {
        let to = if machine.program.lexer.is_some() {
            machine.tree.tokens.len()
        } else {
            machine.tree.bytes.len()
        };
        Fragment {
            rule: machine.program.root,
            args: &[],
            env: machine.first_env,
            from: 0,
            to: to as u32,
            detailed,
            valid_only: false,
            guessed_in: None,
            all_up_to: None,
        }
    }
}

/// Makes `input` the machine's input.
pub fn load(machine: &mut Machine<'_>, input: &[u8]) {
    machine.reset();
    machine.tree.bytes.extend_from_slice(input);
    if let Some(lexer) = &machine.program.lexer {
        lexer.split(input, 0, &mut machine.tree.tokens);
    }
}

pub fn parse(
    machine: &mut Machine<'_>,
    lookahead: &Lookahead,
    chart: &mut Chart,
    fragment: Fragment<'_>,
) -> Result<Parsed, Limit> {
    let program = machine.program;
    chart.clear((fragment.to - fragment.from) as usize, program.rules.len());
    let first_node = NodeId::new(machine.tree.nodes.len());
    let (furthest, best) = (fragment.from, None);
    let mut parser = Parser {
        program,
        machine,
        lookahead,
        chart,
        fragment,
        first_node,
        level: 0,
        steps: 0,
        hasty: false,
        context_free: false,
        best,
        inexact: false,
        may_be_valid: false,
        furthest,
        missing: 0,
        turn: None,
    };
    let (mark, result) = (parser.machine.tree.mark(), parser.search());
    let (derivations, untried) = parser.derivations();
    // The memory of a large search is given back before the next one has its turn.
    if parser.turn.is_some() {
        *parser.chart = Chart::default();
        if parser.best.is_none() || result.is_err() {
            parser.machine.tree.release(mark);
        }
    }
    result?;
    let (violated, fulfilled) = parser.best.map_or((0, 0), |best| (best.0, best.1));
    Ok(Parsed {
        root: parser.best.map(|best| best.3),
        violated,
        fulfilled,
        exact: parser.is_done() || !parser.inexact,
        missing: parser.missing,
        may_be_valid: parser.may_be_valid,
        furthest: parser.furthest,
        derivations,
        untried,
        steps: parser.steps,
    })
}

impl Parser<'_, '_> {
    fn search(&mut self) -> Result<(), Limit> {
        let length = u64::from(self.fragment.to - self.fragment.from);
        let per_symbol = 200 + self.program.alts.len() as u64;
        let limits = self.program.limits;
        let most = self.fragment.guessed_in.map_or(u64::MAX, |steps| 40 * steps);
        let mut budget = limits.budget(1_000_000 + most.min(per_symbol * length));
        let args = self.machine.heap.list_id(self.fragment.args);
        let Fragment { rule, from: pos, env, to: limit, .. } = self.fragment;
        self.start_call(calls::Context { rule, args, pos, env, limit, exact: false }, 0);
        let mut checked = 0;
        while let Some(item) = self.next_item() {
            self.run(item);
            if self.is_done() || self.hasty && self.best.is_some() {
                break;
            } else if let Some(limit) = self.machine.limit {
                return Err(limit);
            } else if self.steps < checked + 4096 {
                continue;
            }
            checked = self.steps;
            let bytes = self.chart.footprint() + self.machine.tree.footprint();
            if bytes > memory::SHARE && self.turn.is_none() {
                self.turn = memory::Turn::take();
            }
            // Tables grow by doubling, so they reserve more than they use.
            let full = bytes > limits.parser_memory() / 4 * 3;
            // Only ties are left to settle, or the input is cut short and what is left is chance.
            let is_cut = self.missing > 0 && self.level > 0 && length > LARGE;
            if self.best.is_some() || is_cut {
                budget = budget.min(limits.budget(1_000_000 + 2 * length + 3 * self.steps));
            }
            if self.steps <= budget && !full {
                continue;
            }
            self.inexact = true;
            self.may_be_valid |= self.level == 0;
            if self.best.is_some()
                || is_cut
                || self.fragment.valid_only
                || self.fragment.guessed_in.is_some()
            {
                break;
            } else if self.hasty || full {
                return Err(if full { Limit::Memory } else { Limit::Search });
            }
            budget += limits.budget(50_000_000 + 4 * per_symbol * length);
            self.hurry();
        }
        self.machine.limit.map_or(Ok(()), Err)
    }

    /// Whether a valid derivation has been found, and one is enough.
    #[inline]
    fn is_done(&self) -> bool {
        self.best.is_some_and(|best| best.0 == 0) && self.fragment.all_up_to.is_none()
    }

    #[inline]
    fn next_item(&mut self) -> Option<Item> {
        if self.chart.stack.is_empty() {
            let next = self.chart.later.first_entry()?;
            let most = self.fragment.all_up_to.or(self.best.map(|best| best.0));
            if self.fragment.valid_only || most.is_some_and(|most| most < *next.key()) {
                return None;
            }
            (self.level, self.chart.stack) = next.remove_entry();
        }
        self.chart.stack.pop()
    }

    /// Gives up on the best derivation, and goes on from the paths that got furthest.
    fn hurry(&mut self) {
        let mut items: Vec<Item> =
            std::mem::take(&mut self.chart.later).into_values().rev().flatten().collect();
        items.append(&mut self.chart.stack);
        items.sort_by_key(|item| (!item.debt, item.pos, std::cmp::Reverse(item.violated)));
        self.chart.stack = items;
        self.hasty = true;
        self.context_free = self.lookahead.context_free;
    }

    #[inline]
    fn level_of(&self, item: &Item) -> u32 {
        self.chart.calls[item.call as usize].base + item.violated + u32::from(item.debt)
    }

    /// Queues an item, which runs before those queued earlier at its level.
    #[inline]
    fn push(&mut self, item: Item) {
        self.steps += 1;
        match self.level_of(&item) {
            level if level <= self.level || self.hasty && !item.debt => self.chart.stack.push(item),
            _ if self.hasty => self.chart.later.entry(0).or_default().push(item),
            level => self.chart.later.entry(level).or_default().push(item),
        }
    }

    #[inline]
    fn symbol(&self, pos: u32) -> usize {
        if pos >= self.fragment.to {
            lookahead::END
        } else if let Some(lexer) = &self.program.lexer {
            (self.machine.tree.tokens[pos as usize].kind as usize).min(lexer.kinds.len()) + 1
        } else {
            self.machine.tree.slice(pos, pos + 1)[0] as usize + 1
        }
    }
}

/// The bytes of the symbols `from..to`.
#[inline]
fn span(machine: &Machine<'_>, from: u32, to: u32) -> (u32, u32) {
    if machine.program.lexer.is_none() { (from, to) } else { machine.tree.span_of_tokens(from, to) }
}

/// The position that a steer's value counts from, for an element at `pos` in a node at `start`.
/// None for a count.
fn origin(machine: &Machine<'_>, kind: SteerKind, start: u32, pos: u32) -> Option<u32> {
    match kind {
        SteerKind::Len | SteerKind::ItemLen => Some(pos),
        SteerKind::End => Some(start),
        SteerKind::Offset | SteerKind::ItemOffset => Some(pos - machine.tree.offset(pos)),
        SteerKind::Count => None,
    }
}

/// Decodes the stream at `pos`: its length, and the positions of its content in the tree.
fn decode(
    machine: &mut Machine<'_>,
    codec: Codec,
    pos: u32,
    limit: u32,
) -> Option<(u32, std::ops::Range<u32>)> {
    let room = (machine.program.limits.size() as usize).saturating_sub(machine.tree.decoded.len());
    let decoded = codec.decode(machine.tree.slice(pos, limit), room);
    let (used, content) = decoded.map_err(|limit| machine.hit(limit)).ok()??;
    let from = machine.tree.add_decoded(&content);
    Some((used as u32, from..from + content.len() as u32))
}

/// Whether an element is one byte that needs no node, so that a run of it is read in one go.
#[inline]
pub fn is_plain_byte(program: &Program, id: ElemId) -> bool {
    let element = program.element(id);
    (element.size.min, element.size.max) == (1, 1)
        && element.inert
        && !element.observed
        && program.lexer.is_none()
}

impl Chart {
    fn clear(&mut self, length: usize, rules: usize) {
        self.stack.clear();
        self.later.clear();
        self.calls.clear();
        self.calls_at.clear();
        self.calls_at.resize(length + 1, NONE);
        self.furthest_call.clear();
        self.furthest_call.resize(rules, NONE);
        self.waiters.clear();
        self.results.clear();
        self.saved.clear();
        self.links.clear();
        self.opened.clear();
        self.contents.clear();
        self.signatures.clear();
        if !self.joins.is_empty() {
            self.joins = FxHashMap::default();
        }
    }

    fn footprint(&self) -> usize {
        let items = self.stack.len()
            + self.saved.len()
            + self.later.values().take(64).map(Vec::len).sum::<usize>();
        items * size_of::<Item>()
            + size_of_val(&self.calls[..])
            + size_of_val(&self.waiters[..])
            + size_of_val(&self.results[..])
            + size_of_val(&self.links[..])
            + size_of_val(&self.opened[..])
            + size_of_val(&self.signatures[..])
            + self.joins.len() * 32
    }

    /// Appends the list that ends at `link` to `edges`, in input order.
    fn unlink(links: &[(Edge, u32)], mut link: u32, edges: &mut Vec<Edge>) {
        let first = edges.len();
        while let Some(&(edge, previous)) = links.get(link as usize) {
            edges.push(edge);
            link = previous;
        }
        edges[first..].reverse();
    }
}

/// A hash whose sums make good hashes too.
#[inline]
fn mix(parts: impl std::hash::Hash) -> u64 {
    use std::hash::BuildHasher;
    let hash = rustc_hash::FxBuildHasher.hash_one(parts);
    (hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

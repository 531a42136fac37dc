//! Input bytes to the derivation that violates the fewest constraints.
//!
//! The parser is a GLL parser, so it takes any context-free grammar. It runs depth first, evaluates
//! each node as it is finished, and puts off every path by the number of violations on it. So a valid
//! input costs one derivation, and the first ones found for an invalid input are the best.

mod calls;
mod descent;
mod distance;
mod lookahead;
mod rank;
mod step;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::eval::Machine;
use crate::ir::{AltId, ElemId, Kind, Limit, NONE, Program, RuleId, Value};
use crate::tree::{Edge, NodeId};
pub use descent::descend;
pub use distance::{Change, Network, distance};
pub use lookahead::Lookahead;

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
}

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
    seen: u64,
    deep: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phase {
    /// Before a top-level element, or at the end, with statements to run.
    Stage,
    Enter,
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
    let first_node = machine.tree.nodes.len() as NodeId;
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
    };
    parser.search()?;
    let (violated, fulfilled) = parser.best.map_or((0, 0), |best| (best.0, best.1));
    Ok(Parsed {
        root: parser.best.map(|best| best.3),
        violated,
        fulfilled,
        exact: violated == 0 || !parser.inexact,
        may_be_valid: parser.may_be_valid,
        furthest: parser.furthest,
    })
}

impl Parser<'_, '_> {
    fn search(&mut self) -> Result<(), Limit> {
        let length = u64::from(self.fragment.to - self.fragment.from);
        let per_symbol = 200 + self.program.alts.len() as u64;
        let limits = self.program.limits;
        let mut budget = limits.budget(1_000_000 + per_symbol * length);
        let args = self.machine.heap.list_id(self.fragment.args);
        self.start_call(
            self.fragment.rule,
            args,
            self.fragment.from,
            self.fragment.env,
            self.fragment.to,
            0,
        );
        let mut checked = 0;
        while let Some(item) = self.next_item() {
            self.run(item);
            if self.best.is_some_and(|best| best.0 == 0 || self.hasty) {
                break;
            } else if let Some(limit) = self.machine.limit {
                return Err(limit);
            } else if self.steps < checked + 4096 {
                continue;
            }
            checked = self.steps;
            let full =
                self.chart.footprint() + self.machine.tree.footprint() > limits.parser_memory();
            if self.steps <= budget && !full {
                continue;
            }
            self.inexact = true;
            self.may_be_valid |= self.level == 0;
            if self.best.is_some() || self.fragment.valid_only {
                break;
            } else if self.hasty || full {
                return Err(if full { Limit::Memory } else { Limit::Search });
            }
            budget += limits.budget(50_000_000 + 4 * per_symbol * length);
            self.hurry();
        }
        self.machine.limit.map_or(Ok(()), Err)
    }

    #[inline]
    fn next_item(&mut self) -> Option<Item> {
        if self.chart.stack.is_empty() {
            let (level, items) = self.chart.later.pop_first()?;
            if self.fragment.valid_only || self.best.is_some_and(|best| best.0 < level) {
                return None;
            }
            (self.level, self.chart.stack) = (level, items);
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
    if machine.program.lexer.is_none() {
        return (from, to);
    }
    let tokens = &machine.tree.tokens;
    let end = to.checked_sub(1).map_or(0, |last| tokens[last as usize].end);
    (if from < to { tokens[from as usize].start } else { end }, end)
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

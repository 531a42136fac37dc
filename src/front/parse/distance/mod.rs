//! The distance from an input to the grammar: an Earley parser whose items carry a count of edits.
//!
//! A first pass allows edits only around each place where parsing fails, which gives an upper bound
//! in linear time. That is exact if as many separate stretches of the input need an edit, or if a
//! second pass, which allows edits everywhere, finds nothing better within its budget.

mod network;
mod window;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashSet;

use crate::ir::NONE;
use network::Move;
pub use network::Network;
pub use window::{changes_near, is_misfit};

pub struct Distance {
    pub count: u64,
    pub exact: bool,
    /// The first edits, in order. None if the bound is only that of writing a new input, or a new end of it.
    pub changes: Option<Vec<Change>>,
}

/// One edit, before the symbol at `at`.
#[derive(Clone, Copy)]
pub struct Change {
    pub at: u32,
    pub deletes: bool,
    /// A class of symbols, any of which will do.
    pub inserts: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    /// The edits from the start of the input, and from the start of the rule.
    total: u32,
    inner: u32,
    state: u32,
    origin: u32,
    trail: u32,
}

#[derive(Clone, Copy)]
enum Trail {
    Change(Change),
    InsertRule(u32, u32),
    Both(u32, u32),
}

struct Search<'a> {
    network: &'a Network,
    symbols: Cow<'a, [u32]>,
    root: u32,
    /// The origin of the root.
    bottom: u32,
    /// The items that wait for a rule, each moved past it, sorted by rule; by position.
    waiting: Vec<(u32, Item)>,
    waiting_from: Vec<usize>,
    trails: Vec<Trail>,
    seen: FxHashSet<(u32, u32)>,
    queue: BinaryHeap<Reverse<Item>>,
    budget: u64,
}

/// How far on either side of a failure edits are tried, and how many more than the best path has.
const WINDOW: usize = 20;
const BEAM: u32 = 3;
const MAX_CHANGES: usize = 10_000;
/// An item costs one more for each this many that it leads to, which may never be taken up themselves.
const FAN_OUT: u64 = 16;

/// `budget` counts items, and is spent at most twice in all.
pub fn distance(network: &Network, root: u32, symbols: &[u32], budget: u64) -> Distance {
    let search = |budget| Search::new(network, root, symbols.into(), budget);
    let rewrite = u64::from(network.width(Move::Call(root))).max(symbols.len() as u64);
    let (found, first_failure) = search(budget).around_failures();
    let mut best = found.filter(|found| found.count <= rewrite).unwrap_or(Distance {
        count: rewrite,
        exact: false,
        changes: None,
    });
    let misfits = || search(budget / 2).misfits(first_failure + 1);
    best.exact = best.count <= 1 || best.count < 1000 && best.count == 1 + u64::from(misfits());
    if !best.exact
        && symbols.len() as u64 * best.count < budget
        && let Some(better) = search(budget / 2).everywhere(best.count as u32 - 1)
    {
        best = Distance { exact: true, ..better.unwrap_or(best) };
    }
    best
}

impl<'a> Search<'a> {
    fn new(network: &'a Network, root: u32, symbols: Cow<'a, [u32]>, budget: u64) -> Search<'a> {
        let (waiting, waiting_from, trails, seen, queue) = Default::default();
        Search {
            network,
            symbols,
            root,
            bottom: 0,
            waiting,
            waiting_from,
            trails,
            seen,
            queue,
            budget,
        }
    }

    /// The items of a stretch that starts anywhere in any rule, which may then return to any of its callers.
    fn start_anywhere(&mut self, at: usize) -> Vec<Item> {
        self.bottom = at as u32 - 1;
        let anywhere =
            |state| Item { total: 0, inner: 0, state, origin: at as u32 - 1, trail: NONE };
        let calls =
            self.network.states.iter().flat_map(|state| &state.moves).filter_map(|&(step, to)| {
                if let Move::Call(rule) = step { Some((rule, anywhere(to))) } else { None }
            });
        self.waiting = calls.collect();
        self.waiting.sort_by_key(|entry| entry.0);
        self.waiting_from.resize(at, 0);
        self.waiting_from[at - 1] = 0;
        (0..self.network.states.len() as u32).map(anywhere).collect()
    }

    fn first(&self) -> Vec<Item> {
        vec![Item {
            total: 0,
            inner: 0,
            state: self.network.rules[self.root as usize].start,
            origin: 0,
            trail: NONE,
        }]
    }

    /// An upper bound, and the position at which the input first stops being the start of a sentence.
    fn around_failures(mut self) -> (Option<Distance>, usize) {
        let (mut recent, mut items) = (VecDeque::new(), self.first());
        let (mut at, mut editing_until, mut first_failure) = (0, 0, None);
        while at <= self.symbols.len() && self.budget > 0 {
            let (best, editing) =
                (items.iter().map(|item| item.total).min().unwrap_or(0), at < editing_until);
            let ceiling = if at == self.symbols.len() && editing {
                NONE - 1
            } else {
                best.saturating_add(if editing { BEAM } else { 0 })
            };
            let mut next = Vec::new();
            if let Some(done) =
                self.advance(at, &items, at == self.symbols.len(), editing, ceiling, &mut next)
            {
                return (Some(self.result(done, 0)), first_failure.unwrap_or(at));
            } else if self.budget == 0 || next.is_empty() && editing {
                break;
            }
            recent.push_back(std::mem::replace(&mut items, next));
            recent.drain(..recent.len().saturating_sub(WINDOW));
            at += 1;
            if items.is_empty() {
                first_failure.get_or_insert(at - 1);
                (editing_until, at) = (at + WINDOW, at - recent.len());
                items = recent.pop_front().unwrap_or_default();
                recent.clear();
            }
        }
        // Out of budget: the rest is deleted, and what has been started is finished.
        self.budget = 4 * at as u64 + 1_000_000;
        let done = self.advance(at, &items, true, true, NONE - 1, &mut Vec::new());
        (
            done.map(|done| self.result(done, self.symbols.len().saturating_sub(at))),
            first_failure.unwrap_or(at),
        )
    }

    /// How many separate stretches from `at` on are no part of any sentence. Each needs an edit of its own.
    fn misfits(mut self, mut at: usize) -> u32 {
        let (mut count, mut items) = (0, Vec::new());
        while at <= self.symbols.len() {
            if items.is_empty() {
                items = self.start_anywhere(at);
            }
            let mut next = Vec::new();
            if self.advance(at, &items, at == self.symbols.len(), false, 0, &mut next).is_some()
                || self.budget == 0
            {
                break;
            }
            (count, items, at) = (count + u32::from(next.is_empty()), next, at + 1);
        }
        count
    }

    /// The best repair with at most `most` edits, if there is one. None if the budget runs out.
    fn everywhere(mut self, most: u32) -> Option<Option<Distance>> {
        let mut items = self.first();
        for at in 0..=self.symbols.len() {
            let mut next = Vec::new();
            if let Some(done) =
                self.advance(at, &items, at == self.symbols.len(), true, most, &mut next)
            {
                return Some(Some(self.result(done, 0)));
            }
            (self.budget > 0).then_some(())?;
            items = next;
        }
        Some(None)
    }

    /// Completes the set at one position, cheapest item first, and fills in the start of the next.
    /// At the end of the input, gives the cheapest item that finishes the root.
    fn advance(
        &mut self,
        at: usize,
        kernel: &[Item],
        last: bool,
        editing: bool,
        ceiling: u32,
        next: &mut Vec<Item>,
    ) -> Option<Item> {
        let (network, here) = (self.network, at as u32);
        self.waiting.truncate(self.waiting_from.get(at).copied().unwrap_or(usize::MAX));
        self.waiting_from.truncate(at);
        self.waiting_from.push(self.waiting.len());
        self.seen.clear();
        self.queue.clear();
        self.queue.extend(kernel.iter().copied().map(Reverse));
        let symbol = self.symbols.get(at).copied().filter(|_| !last);
        // Items as cheap as the one at hand skip the heap.
        let mut now: Vec<Item> = Vec::new();
        while let Some(item) = now
            .pop()
            .or_else(|| self.queue.pop().map(|entry| entry.0))
            .filter(|item| item.total <= ceiling)
        {
            self.budget = self.budget.checked_sub(1)?;
            if !self.seen.insert((item.state, item.origin)) {
                continue;
            }
            let (state, may_edit) =
                (&network.states[item.state as usize], editing && item.total < ceiling);
            let finishes = state.ends == self.root && item.origin == self.bottom;
            if finishes && last {
                return Some(item);
            } else if state.ends != NONE && item.origin != here {
                let waiting = &self.waiting[self.waiting_from[item.origin as usize]
                    ..self.waiting_from[item.origin as usize + 1]];
                let waiting = &waiting[waiting.partition_point(|entry| entry.0 < state.ends)..];
                let waiting = &waiting[..waiting.partition_point(|entry| entry.0 == state.ends)];
                self.budget = self.budget.saturating_sub(waiting.len() as u64 / FAN_OUT);
                for &(_, waiter) in waiting {
                    let resumed = Item {
                        total: waiter.total.saturating_add(item.inner),
                        inner: waiter.inner.saturating_add(item.inner),
                        trail: join(&mut self.trails, waiter.trail, item.trail),
                        ..waiter
                    };
                    if resumed.total <= item.total {
                        now.push(resumed)
                    } else {
                        self.queue.push(Reverse(resumed))
                    }
                }
            }
            let mut reads = finishes;
            self.budget = self.budget.saturating_sub(state.moves.len() as u64 / FAN_OUT);
            for &(step, to) in &state.moves {
                let (moved, width) = (Item { state: to, ..item }, network.width(step));
                match step {
                    Move::Free => {}
                    Move::Call(rule) => {
                        self.waiting.push((rule, moved));
                        now.extend(symbol.map(|_| Item {
                            inner: 0,
                            state: network.rules[rule as usize].start,
                            origin: here,
                            trail: NONE,
                            ..item
                        }));
                    }
                    Move::Symbol(class) => match symbol {
                        Some(symbol) if network.has(class, symbol) => next.push(moved),
                        Some(_) if may_edit => next.push(self.edited(
                            moved,
                            1,
                            Trail::Change(Change { at: here, deletes: true, inserts: Some(class) }),
                        )),
                        _ => {}
                    },
                }
                reads |= matches!(step, Move::Symbol(_));
                let insertion = match step {
                    _ if width == 0 => {
                        now.push(moved);
                        continue;
                    }
                    _ if !may_edit || item.total.saturating_add(width) > ceiling => continue,
                    Move::Symbol(class) => {
                        Trail::Change(Change { at: here, deletes: false, inserts: Some(class) })
                    }
                    Move::Call(rule) => Trail::InsertRule(here, rule),
                    Move::Free => continue,
                };
                let inserted = self.edited(moved, width, insertion);
                self.queue.push(Reverse(inserted));
            }
            if reads && may_edit && symbol.is_some() {
                next.push(self.edited(
                    item,
                    1,
                    Trail::Change(Change { at: here, deletes: true, inserts: None }),
                ));
            }
        }
        self.waiting[self.waiting_from[at]..].sort_by_key(|entry| entry.0);
        None
    }

    fn edited(&mut self, item: Item, cost: u32, edit: Trail) -> Item {
        self.trails.push(edit);
        self.budget = self.budget.saturating_sub(1);
        let own = self.trails.len() as u32 - 1;
        Item {
            total: item.total + cost,
            inner: item.inner + cost,
            trail: join(&mut self.trails, item.trail, own),
            ..item
        }
    }

    /// `dropped` symbols at the end are deleted too.
    fn result(&self, done: Item, dropped: usize) -> Distance {
        let (mut changes, mut stack) = (Vec::new(), vec![done.trail]);
        while let Some(link) = stack.pop().filter(|_| changes.len() < MAX_CHANGES) {
            match self.trails.get(link as usize) {
                Some(&Trail::Change(change)) => changes.push(change),
                Some(&Trail::InsertRule(at, rule)) => changes.extend(
                    self.network.shortest(rule).take(MAX_CHANGES).map(|class| Change {
                        at,
                        deletes: false,
                        inserts: Some(class),
                    }),
                ),
                Some(&Trail::Both(first, second)) => stack.extend([second, first]),
                None => {}
            }
        }
        changes.truncate(MAX_CHANGES);
        Distance {
            count: u64::from(done.total) + dropped as u64,
            exact: false,
            changes: (dropped == 0).then_some(changes),
        }
    }
}

fn join(trails: &mut Vec<Trail>, first: u32, second: u32) -> u32 {
    if first == NONE || second == NONE {
        return first.min(second);
    }
    trails.push(Trail::Both(first, second));
    trails.len() as u32 - 1
}

//! Scopes and declarations, and the history of both, by which a call's outcome is known to stand.
//!
//! A scope of hoisted names is first read as if each were declared before its uses, and a constraint
//! that then fails is only a *doubt*. If that may have mattered, it is read again with all its names.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use specgen_front::ir::{AltId, EnvEntry, Program};

use super::Reader;
use super::code::Frame;
use crate::compile::steps::Scope;
use crate::machine::value::Word;

/// A scope is read at most so many times.
const MOST_READINGS: u32 = 4;
/// So many of the changes that have come after a state are recognised when they come again.
const SIBLINGS: usize = 8;
/// More declarations than these are not copied out of a scope, or deep scopes would take quadratic time.
const MOST_COPIED: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// With how often it has been read before.
    Opened(AltId, u32),
    Published(u16, Word),
    /// If true, around the innermost scope.
    Declared(u16, [Word; 2], bool),
    /// The declarations in this namespace between two states, which have outlived a scope.
    Outlived(u16, [u32; 2]),
    /// A hoisted name was looked up where not all are known.
    LookedUp,
    Doubted,
}

/// All that has happened to the environment, as a tree. Equal states have equal environments.
pub struct History {
    pub state: u32,
    states: Vec<State>,
    /// By entry, for each of its open scopes: whether all its hoisted names are known.
    is_known: Vec<Vec<bool>>,
    /// How many are not.
    unknown: u32,
    /// By alternative and position: the hoisted names of its scopes, and how often it has been read.
    hoisted: FxHashMap<(AltId, u32), (Vec<Hoisted>, u32)>,
    pub may_read_again: bool,
    /// The lookups that are part of the state.
    lookups: u32,
    /// Those that have been evaluated and not yet made: all of one stage see the names before any of them.
    pub declared: Vec<Change>,
}

/// The entry of a whole, a key and a value.
type Hoisted = (usize, [Word; 2]);

struct State {
    parent: u32,
    /// The one that last came after it, and the one that came after its parent before it.
    child: u32,
    sibling: u32,
    change: Change,
}

impl History {
    pub fn new(program: &Program) -> History {
        History {
            state: 0,
            states: Vec::new(),
            is_known: vec![Vec::new(); program.env.len()],
            unknown: 0,
            hoisted: FxHashMap::default(),
            may_read_again: false,
            lookups: 0,
            declared: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.states.clear();
        self.states.push(State {
            parent: 0,
            child: 0,
            sibling: 0,
            change: Change::Opened(AltId::NONE, 0),
        });
        self.hoisted.clear();
        (self.state, self.lookups) = (0, 0);
    }

    pub fn footprint(&self) -> usize {
        size_of_val(&self.states[..])
    }

    #[inline]
    pub fn add(&mut self, change: Change) {
        let (parent, mut own) = (self.state, self.states[self.state as usize].child);
        for _ in 0..SIBLINGS {
            match &self.states[own as usize] {
                _ if own == 0 => break,
                known if known.change == change => return self.state = own,
                known => own = known.sibling,
            }
        }
        self.state = self.states.len() as u32;
        let sibling = std::mem::replace(&mut self.states[parent as usize].child, self.state);
        self.states.push(State { parent, child: 0, sibling, change });
    }

    /// For what is said as well once as many times.
    fn add_once(&mut self, change: Change) {
        if self.unknown > 0 && self.states[self.state as usize].change != change {
            self.add(change);
        }
    }

    /// The changes that lead from one state to another, the last first.
    fn between(&self, first: u32, mut last: u32) -> SmallVec<[Change; 8]> {
        let mut changes = SmallVec::new();
        while last != first {
            changes.push(self.states[last as usize].change);
            last = self.states[last as usize].parent;
        }
        changes
    }
}

impl Reader<'_> {
    #[inline(always)]
    pub(super) fn note_lookups(&mut self) {
        if self.m.trace.lookups != self.history.lookups {
            self.history.lookups = self.m.trace.lookups;
            self.history.add_once(Change::LookedUp);
        }
    }

    /// Whether a test that fails may be due to a hoisted name that was looked up after `lookups` others.
    #[cold]
    pub(super) fn doubts(&mut self, lookups: u32) -> bool {
        let is_doubtful = self.history.unknown > 0 && self.m.trace.lookups != lookups;
        if is_doubtful {
            self.history.add_once(Change::Doubted);
        }
        is_doubtful
    }

    #[inline(never)]
    pub(super) fn open_scopes(&mut self, alt: AltId, frame: &Frame) {
        let History { hoisted, is_known, unknown, .. } = &mut self.history;
        let known = if hoisted.is_empty() { None } else { hoisted.get(&(alt, self.pos)) };
        for (saved, (entry, scope)) in (frame.saved..).zip(&frame.scopes) {
            if let Scope::Context(word) = scope {
                let old = std::mem::replace(&mut self.m.context[*entry], *word);
                self.m.set(saved, old);
                continue;
            }
            self.m.names[*entry].open();
            self.m.memo.note_change(*entry);
            if self.m.is_whole(*entry) {
                is_known[*entry].push(known.is_some());
                *unknown += u32::from(known.is_none());
            }
        }
        for &(entry, [key, value]) in known.into_iter().flat_map(|own| &own.0) {
            self.m.push_name(entry, key, value, false);
        }
        let readings = known.map_or(0, |own| own.1);
        self.history.add(Change::Opened(alt, readings));
        self.call.running.has_scopes = true;
    }

    /// Takes back the scopes of the running alternative.
    #[inline(never)]
    pub(super) fn leave_scopes(&mut self) {
        let running = &mut self.call.running;
        let (base, head) = (running.frame as usize, running.head);
        running.has_scopes = false;
        let Some(frame) = &self.alternative(head).frame else { return };
        for (saved, (entry, scope)) in (frame.saved as usize..).zip(&frame.scopes) {
            if let Scope::Context(_) = scope {
                self.m.context[*entry] = self.m.slots[base + saved];
                continue;
            }
            let start = self.m.names[*entry].scopes.pop().unwrap_or(0);
            self.m.truncate_names(*entry, start as usize);
            self.history.unknown -= u32::from(self.history.is_known[*entry].pop() == Some(false));
        }
    }

    /// Closes them, and keeps in the history only what outlives them. False if what has been read
    /// in them does not stand, since their hoisted names are not those that were assumed.
    #[inline(never)]
    pub(super) fn close_scopes(&mut self, alt: AltId, frame: &Frame) -> bool {
        let inside = [self.call.start.state, self.history.state];
        let changes = self.history.between(inside[0], inside[1]);
        let is_own = |entry: u16| frame.scopes.iter().any(|own| own.0 == usize::from(entry));
        let (mut hoisted, mut has_looked, mut is_sure) = (Vec::new(), false, true);
        for &change in changes.iter().rev() {
            match change {
                Change::Declared(entry, pair, false) if is_own(entry) => {
                    if let EnvEntry::Names { whole: Some(whole) } =
                        self.m.program.env[usize::from(entry)]
                    {
                        hoisted.push((whole.into(), pair));
                        is_sure &= !has_looked;
                    }
                }
                Change::LookedUp => has_looked = true,
                Change::Doubted => is_sure = false,
                _ => {}
            }
        }
        let place = (alt, self.call.start.pos);
        let stands = match changes.last() {
            Some(&Change::Opened(_, readings @ 1..)) => self
                .history
                .hoisted
                .get(&place)
                .is_some_and(|own| own.1 == readings && own.0 == hoisted),
            _ => is_sure || !frame.scopes.iter().any(|own| self.m.is_whole(own.0)),
        };
        self.leave_scopes();
        self.history.state = self.call.start.state;
        if !stands {
            let known = self.history.hoisted.entry(place).or_default();
            *known = (hoisted, known.1 + 1);
            self.history.may_read_again = known.1 < MOST_READINGS;
            self.history.declared.clear();
            return false;
        }
        let mut referred = SmallVec::<[u16; 8]>::new();
        for &change in changes.iter().rev() {
            match change {
                Change::Declared(entry, ..) | Change::Outlived(entry, _)
                    if changes.len() > MOST_COPIED && !is_own(entry) && !self.is_hoisted(entry) =>
                {
                    referred.extend((!referred.contains(&entry)).then_some(entry))
                }
                Change::Outlived(entry, _) if !is_own(entry) => self.history.add(change),
                Change::Declared(entry, pair, is_outer) if is_outer || !is_own(entry) => {
                    self.history.add(Change::Declared(entry, pair, false))
                }
                Change::LookedUp | Change::Doubted => self.history.add_once(change),
                _ => {}
            }
        }
        referred.into_iter().for_each(|entry| self.history.add(Change::Outlived(entry, inside)));
        true
    }

    fn is_hoisted(&self, entry: u16) -> bool {
        matches!(self.m.program.env[usize::from(entry)], EnvEntry::Names { whole: Some(_) })
    }

    #[inline(always)]
    pub(super) fn declare_all(&mut self) {
        for at in 0..self.history.declared.len() {
            let change = self.history.declared[at];
            self.history.add(change);
            self.declare(change);
        }
        self.history.declared.clear();
    }

    fn declare(&mut self, change: Change) {
        let Change::Declared(entry, [key, value], is_outer) = change else { return };
        self.m.push_name(entry.into(), key, value, is_outer);
        if let EnvEntry::Names { whole: Some(whole) } = self.m.program.env[usize::from(entry)] {
            let mut scopes = self.history.is_known[usize::from(whole)].iter().rev();
            if scopes.nth(is_outer.into()) == Some(&false) {
                self.m.push_name(whole.into(), key, value, is_outer);
            }
        }
    }

    /// Goes to a later state that a whole call has led to before.
    pub(super) fn replay(&mut self, state: u32) {
        let mut changes = self.history.between(self.history.state, state);
        while let Some(change) = changes.pop() {
            self.steps += 1;
            let Change::Outlived(entry, [first, last]) = change else {
                self.declare(change);
                continue;
            };
            let is_its = |inner: &Change| matches!(*inner, Change::Declared(own, ..) | Change::Outlived(own, _) if own == entry);
            changes.extend(self.history.between(first, last).into_iter().filter(is_its));
        }
        self.history.state = state;
    }
}

//! Scopes and declarations.
//!
//! A scope of hoisted names is first read as if each were declared before its uses, and a constraint
//! that then fails is only a *doubt*. If that may have mattered, it is read again with all its names.

use smallvec::SmallVec;
use specgen_front::ir::{AltId, EnvEntry};

use super::Reader;
use super::code::Frame;
use super::history::{Change, History};
use crate::machine::steps::Scope;

/// A scope is read at most so many times.
const MOST_READINGS: u32 = 4;
/// More declarations than these are not copied out of a scope, or deep scopes would take quadratic time.
const MOST_COPIED: usize = 8;
/// Once a namespace has more hidden entries than these, it takes no repeated declaration.
const MOST_HIDDEN: usize = 1 << 14;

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
        let states = self.history.between(inside[0], inside[1]);
        let is_own = |entry: u16| frame.scopes.iter().any(|own| own.0 == usize::from(entry));
        let (mut hoisted, mut has_looked, mut is_sure) = (Vec::new(), false, true);
        for &state in states.iter().rev() {
            match self.history.change(state) {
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
        let stands = match states.last().map(|&own| self.history.change(own)) {
            Some(Change::Opened(_, readings @ 1..)) => self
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
        for &state in states.iter().rev() {
            let change = self.history.change(state);
            match change {
                Change::Declared(entry, ..) | Change::Outlived(entry, _)
                    if states.len() > MOST_COPIED && !is_own(entry) && !self.is_hoisted(entry) =>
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
            if !self.skips(change) {
                self.history.add(change);
                self.declare(change);
            }
        }
        self.history.declared.clear();
    }

    /// Whether a declaration is left out, since there are many like it that change only the order of the names.
    #[inline(always)]
    fn skips(&mut self, change: Change) -> bool {
        let Change::Declared(entry, [key, value], false) = change else { return false };
        let names = &self.m.names[usize::from(entry)];
        let is_needless =
            names.hidden() > MOST_HIDDEN && self.may_skip && names.latest(key, true) == Some(value);
        if is_needless {
            self.has_skipped = true;
            self.lose_order(entry.into());
        }
        is_needless
    }

    /// Whatever reads the order of these names from now on is unsure.
    #[cold]
    fn lose_order(&mut self, entry: usize) {
        let EnvEntry::Names { whole } = self.m.program.env[entry] else { return };
        for entry in [entry].into_iter().chain(whole.map(usize::from)) {
            if !std::mem::replace(&mut self.m.names[entry].is_reordered, true) {
                self.m.memo.note_change(entry);
                self.outcomes.forget(u32::MAX);
            }
        }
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
        let mut states = self.history.between(self.history.state, state);
        while let Some(change) = states.pop().map(|own| self.history.change(own)) {
            self.steps += 1;
            let Change::Outlived(entry, [first, last]) = change else {
                self.declare(change);
                continue;
            };
            let is_its = |&inner: &u32| matches!(self.history.change(inner), Change::Declared(own, ..) | Change::Outlived(own, _) if own == entry);
            states.extend(self.history.between(first, last).into_iter().filter(is_its));
        }
        self.history.state = state;
    }
}

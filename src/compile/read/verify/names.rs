//! Scopes and declarations, as changes that can be undone in the reverse order.

use specgen_front::ir::deeper;

use super::Verifier;
use crate::machine::steps::Scope;
use crate::machine::value::{Word, mix, tag};
use crate::read::code::Frame;

/// Each names an entry of the environment.
pub enum Change {
    Opened(usize),
    Declared(usize),
    /// With the keys and the values that the scope had.
    Closed(usize, Vec<[Word; 2]>),
    /// With what `inside` or `enclosing` gave before.
    Context(usize, Word),
}

impl Verifier<'_> {
    #[inline(always)]
    pub(super) fn open_scopes(&mut self, frame: &Frame) {
        for (saved, (entry, scope)) in (frame.saved..).zip(&frame.scopes) {
            match scope {
                Scope::Names => self.open_scope(*entry),
                Scope::Context(word) => {
                    self.m.set(saved, self.m.context[*entry]);
                    self.set_context(*entry, *word);
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn close_scopes(&mut self, frame: &Frame) {
        for (saved, (entry, scope)) in (frame.saved..).zip(&frame.scopes) {
            match scope {
                Scope::Names => _ = self.close_scope(*entry),
                Scope::Context(_) => self.set_context(*entry, self.m.slot(saved)),
            }
        }
    }

    pub(super) fn set_context(&mut self, entry: usize, word: Word) {
        let old = std::mem::replace(&mut self.m.context[entry], word);
        self.changes.push(Change::Context(entry, old));
    }

    fn open_scope(&mut self, entry: usize) {
        self.m.names[entry].open();
        self.m.memo.note_change(entry);
        self.changes.push(Change::Opened(entry));
    }

    /// Gives the names that it had.
    fn close_scope(&mut self, entry: usize) -> Vec<[Word; 2]> {
        let names = &mut self.m.names[entry];
        let start = names.scopes.pop().unwrap_or(0) as usize;
        let pairs = Vec::from_iter(names.entries[start..].iter().map(|own| [own.key, own.value]));
        self.m.truncate_names(entry, start);
        self.spend(pairs.len());
        self.changes.push(Change::Closed(entry, pairs.clone()));
        pairs
    }

    /// Declares in the innermost scope or, if `is_outer`, in the one around it.
    pub(super) fn declare(&mut self, entry: usize, pair: [Word; 2], is_outer: bool) {
        let inner = is_outer.then(|| self.close_scope(entry));
        self.push(entry, pair);
        self.note(entry, pair[0]);
        self.note(entry, pair[1]);
        if let Some(inner) = inner {
            self.open_scope(entry);
            self.m.names[entry].is_reordered |= !inner.is_empty();
            inner.into_iter().for_each(|pair| self.push(entry, pair));
        }
    }

    fn push(&mut self, entry: usize, [key, value]: [Word; 2]) {
        self.m.names[entry].push(key, value, 0);
        self.m.memo.note_change(entry);
        self.changes.push(Change::Declared(entry));
    }

    /// Makes a value part of the state.
    pub(super) fn note(&mut self, entry: usize, value: Word) {
        self.path.state = mix(mix(self.path.state, entry as u64 + 1), self.fingerprint(value));
    }

    /// Equal only for equal values. The address of a node says nothing once its path has been left.
    pub(super) fn fingerprint(&mut self, value: Word) -> u64 {
        self.serial += 1;
        if self.has_node(value) { mix(self.serial, 1) } else { value.0 }
    }

    fn has_node(&self, value: Word) -> bool {
        let count = match value.tag() {
            tag::LIST => value.low(),
            tag::DATA => self.m.program.variants[value.low()].fields.len(),
            other => return other == tag::NODE || other == tag::MAP,
        };
        (0..count).any(|at| deeper(|| self.has_node(self.m.heap.items[value.high() + at])))
    }

    #[inline(always)]
    pub(super) fn undo_changes(&mut self, count: usize) {
        while self.changes.len() > count
            && let Some(change) = self.changes.pop()
        {
            self.undo(change);
        }
    }

    fn undo(&mut self, change: Change) {
        let m = &mut self.m;
        match change {
            Change::Opened(entry) => {
                m.names[entry].scopes.pop();
                m.memo.note_change(entry);
            }
            Change::Declared(entry) => m.truncate_names(entry, m.names[entry].entries.len() - 1),
            Change::Closed(entry, pairs) => {
                m.names[entry].open();
                pairs.into_iter().for_each(|[key, value]| m.names[entry].push(key, value, 0));
                m.memo.note_change(entry);
            }
            Change::Context(entry, old) => m.context[entry] = old,
        }
    }
}

//! A namespace as a stack of declarations, so that undoing one, or closing a scope, is truncating.

use std::ops::Range;

use specgen_front::ir::Bindings;

use super::heap::held;
use super::value::{Word, mix, tag};

const NOWHERE: u32 = u32::MAX;
/// Declared in place of a value, it takes the key out.
pub const FORGOTTEN: Word = Word::ERROR;

#[derive(Clone, Copy)]
pub struct Entry {
    pub key: Word,
    pub value: Word,
    /// The entry before it in its bucket, and the one of the same key that it hides.
    next: u32,
    hides: u32,
    /// The number of different keys up to it: in all scopes, and in its own.
    keys: u32,
    local_keys: u32,
    /// The state of the persistent map just after it, once that has been asked for.
    frozen: u32,
    pub is_hidden: bool,
    /// A hash of the outline of its value.
    pub class: u8,
}

pub struct Namespace {
    pub entries: Vec<Entry>,
    buckets: Vec<u32>,
    /// Where each open scope starts.
    pub scopes: Vec<u32>,
    /// A name was put in under later ones, or not put in again, so their order is not that of the reference evaluator.
    pub is_reordered: bool,
}

/// What an expression sees of a namespace: its outermost `depth` scopes, or only the last of those.
#[derive(Clone, Copy)]
pub struct View {
    pub entry: usize,
    pub depth: usize,
    pub is_local: bool,
}

impl View {
    pub const LOCAL: u64 = 1 << 4;

    #[inline(always)]
    pub fn of(word: Word) -> View {
        View { entry: word.low() >> 1, depth: word.high(), is_local: word.0 & View::LOCAL != 0 }
    }

    #[inline(always)]
    pub fn word(self) -> Word {
        Word::new(tag::VIEW, self.entry << 1 | usize::from(self.is_local), self.depth)
    }
}

impl Default for Namespace {
    fn default() -> Namespace {
        let buckets = vec![NOWHERE; 64];
        Namespace { entries: Vec::new(), buckets, scopes: Vec::new(), is_reordered: false }
    }
}

impl Namespace {
    /// The entries that a view covers, hidden ones included.
    #[inline(always)]
    pub fn range(&self, view: View) -> Range<usize> {
        let end = self.scopes.get(view.depth).map_or(self.entries.len(), |&end| end as usize);
        let start = if view.is_local { self.start_of(view.depth) } else { 0 };
        start..end
    }

    #[inline(always)]
    fn start_of(&self, depth: usize) -> usize {
        self.scopes.get(depth.wrapping_sub(1)).map_or(0, |&start| start as usize)
    }

    #[inline(always)]
    fn bucket(&self, key: Word) -> usize {
        mix(0, key.0) as usize & (self.buckets.len() - 1)
    }

    /// The latest entry of a key before `end`.
    #[inline(always)]
    fn find(&self, key: Word, end: usize) -> Option<usize> {
        let mut at = self.buckets[self.bucket(key)] as usize;
        loop {
            let entry = self.entries.get(at)?;
            if entry.key == key && at < end {
                return Some(at);
            }
            at = entry.next as usize;
        }
    }

    #[inline(always)]
    pub fn get(&self, view: View, key: Word) -> Option<Word> {
        let range = self.range(view);
        self.value(self.find(key, range.end).filter(|&at| at >= range.start)?)
    }

    #[inline(always)]
    pub fn latest(&self, key: Word, is_local: bool) -> Option<Word> {
        let at = self.find(key, usize::MAX)?;
        (!is_local || at >= self.start_of(self.scopes.len())).then(|| self.value(at))?
    }

    #[inline(always)]
    fn value(&self, at: usize) -> Option<Word> {
        Some(self.entries[at].value).filter(|&value| value != FORGOTTEN)
    }

    /// How many entries are not visible.
    #[inline(always)]
    pub fn hidden(&self) -> usize {
        self.entries.last().map_or(0, |last| self.entries.len() - last.keys as usize)
    }

    pub fn count(&self, view: View) -> usize {
        let last = self.entries[self.range(view)].last();
        last.map_or(0, |last| if view.is_local { last.local_keys } else { last.keys }) as usize
    }

    /// The entries that are not hidden, oldest first.
    pub fn visible(&self, view: View) -> impl Iterator<Item = &Entry> {
        let range = self.range(view);
        let is_latest = move |&at: &usize| {
            !self.entries[at].is_hidden || self.find(self.entries[at].key, range.end) == Some(at)
        };
        self.range(view)
            .filter(is_latest)
            .map(|at| &self.entries[at])
            .filter(|own| own.value != FORGOTTEN)
    }

    /// Declares in the innermost scope.
    pub fn push(&mut self, key: Word, value: Word, class: u8) {
        let (at, start) = (self.entries.len(), self.start_of(self.scopes.len()));
        if 2 * at >= self.buckets.len() {
            self.grow();
        }
        let hides = self.find(key, at);
        let (keys, local_keys) = self
            .entries
            .last()
            .map_or((0, 0), |last| (last.keys, if at > start { last.local_keys } else { 0 }));
        if let Some(hidden) = hides {
            self.entries[hidden].is_hidden = true;
        }
        let (bucket, is_name) = (self.bucket(key), u32::from(value != FORGOTTEN));
        let replaced = hides.filter(|&hidden| self.value(hidden).is_some());
        self.entries.push(Entry {
            key,
            value,
            next: std::mem::replace(&mut self.buckets[bucket], at as u32),
            hides: hides.map_or(NOWHERE, |hidden| hidden as u32),
            keys: keys + is_name - u32::from(replaced.is_some()),
            local_keys: local_keys + is_name - u32::from(replaced.is_some_and(|own| own >= start)),
            frozen: NOWHERE,
            is_hidden: false,
            class,
        });
    }

    /// Declares in the scope around the innermost one, and gives the number of entries before it.
    pub fn push_outside(&mut self, key: Word, value: Word, class: u8) -> usize {
        let start = self.scopes.pop().map_or(0, |start| start as usize);
        let inner = self.entries[start..].to_vec();
        self.truncate(start);
        self.push(key, value, class);
        self.open();
        inner.iter().for_each(|entry| self.push(entry.key, entry.value, entry.class));
        self.is_reordered |= !inner.is_empty();
        start
    }

    #[inline]
    pub fn open(&mut self) {
        self.scopes.push(self.entries.len() as u32);
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        while self.entries.len() > len
            && let Some(entry) = self.entries.pop()
        {
            let bucket = self.bucket(entry.key);
            self.buckets[bucket] = entry.next;
            if let Some(hidden) = self.entries.get_mut(entry.hides as usize) {
                hidden.is_hidden = false;
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.buckets = vec![NOWHERE; 4 * self.buckets.len()];
        for at in 0..self.entries.len() {
            let bucket = self.bucket(self.entries[at].key);
            self.entries[at].next = std::mem::replace(&mut self.buckets[bucket], at as u32);
        }
    }

    /// The view as a persistent map, made by the same steps that the reference evaluator takes.
    pub fn freeze(&mut self, view: View, maps: &mut Bindings) -> Word {
        let end = self.range(view).end;
        let known = self.entries[..end].iter().rposition(|entry| entry.frozen != NOWHERE);
        let (mut state, from) =
            known.map_or((Bindings::EMPTY, 0), |at| (self.entries[at].frozen, at + 1));
        let scopes = &self.scopes[..view.depth];
        let mut opened = known.map_or(0, |at| scopes.partition_point(|&s| s as usize <= at));
        for at in from..=end {
            while scopes.get(opened).is_some_and(|&start| start as usize <= at) {
                (state, opened) = (maps.open(state), opened + 1);
            }
            if let Some(entry) = self.entries[..end].get_mut(at) {
                let value =
                    if entry.value == FORGOTTEN { Bindings::FORGOTTEN } else { held(entry.value) };
                state = maps.declare(state, held(entry.key), value);
                entry.frozen = state;
            }
        }
        Word::new(tag::MAP, view.is_local.into(), state as usize)
    }
}

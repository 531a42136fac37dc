//! Namespaces as persistent maps. A state is an id: declaring makes a new one and keeps the old, so
//! the parser can hold many at once and the generator can backtrack for free.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::Value;

#[derive(Clone)]
pub struct Bindings {
    entries: Vec<Entry>,
    /// A hash trie. A link is 0 for nothing, or an index: odd of an entry, even of a branch.
    branches: Vec<[u32; 4]>,
    interned: FxHashMap<(u32, Value, Value, u32), u32>,
}

/// A declaration or the opening of a scope, and so also the state just after it.
#[derive(Clone, Copy)]
struct Entry {
    key: Value,
    value: Value,
    previous: u32,
    /// An earlier entry, chosen so that any one is a logarithmic number of steps away.
    jump: u32,
    len: u32,
    /// The number of different keys up to it.
    keys: u32,
    /// The scope that the name belongs to, and the one that is open.
    level: u32,
    depth: u32,
    trie: u32,
}

const OPENING: Value = Value::Pending;

impl Entry {
    fn is_name(&self) -> bool {
        self.key != OPENING && self.value != Bindings::FORGOTTEN
    }
}

impl Default for Bindings {
    fn default() -> Bindings {
        let empty = Entry {
            key: OPENING,
            value: OPENING,
            previous: 0,
            jump: 0,
            len: 0,
            keys: 0,
            level: 0,
            depth: 0,
            trie: 0,
        };
        Bindings { entries: vec![empty], branches: vec![[0; 4]], interned: FxHashMap::default() }
    }
}

impl Bindings {
    pub const EMPTY: u32 = 0;
    /// Declared in place of a value, it takes the key out.
    pub const FORGOTTEN: Value = Value::Error;

    pub fn open(&mut self, state: u32) -> u32 {
        self.push(state, OPENING, OPENING, self.entry(state).depth + 1)
    }

    pub fn declare(&mut self, state: u32, key: Value, value: Value) -> u32 {
        self.push(state, key, value, self.entry(state).depth)
    }

    /// Declares in the scope around the open one, whose own names go on shadowing.
    pub fn declare_outside(&mut self, state: u32, key: Value, value: Value) -> u32 {
        match self.latest(state, true, key) {
            Some(_) => state,
            None => self.push(state, key, value, self.entry(state).depth - 1),
        }
    }

    pub fn get(&self, state: u32, local: bool, key: Value) -> Option<Value> {
        self.latest(state, local, key).filter(|&value| value != Self::FORGOTTEN)
    }

    fn latest(&self, state: u32, local: bool, key: Value) -> Option<Value> {
        let entry = self.entry(self.find(state, key)?);
        (!local || entry.level == self.entry(state).depth).then_some(entry.value)
    }

    /// The visible keys and their values, latest first.
    pub fn visible(&self, state: u32, local: bool) -> impl Iterator<Item = (Value, Value)> {
        let latest = move |&(id, entry): &(u32, &Entry)| self.find(state, entry.key) == Some(id);
        self.declarations(state, local).filter(latest).map(|(_, entry)| (entry.key, entry.value))
    }

    /// The keys of [`Bindings::visible`], with one that is declared again as often, and those that are forgotten. That needs no lookups.
    pub fn declared(&self, state: u32, local: bool) -> impl Iterator<Item = Value> {
        self.declarations(state, local).map(|(_, entry)| entry.key)
    }

    fn declarations(&self, state: u32, local: bool) -> impl Iterator<Item = (u32, &Entry)> {
        let depth = self.entry(state).depth;
        std::iter::successors(Some((state, self.entry(state))), |(_, entry)| {
            Some((entry.previous, self.entry(entry.previous)))
        })
        .take_while(move |&(id, entry)| id != Self::EMPTY && !(local && entry.key == OPENING))
        .filter(move |(_, entry)| entry.is_name() && (!local || entry.level == depth))
    }

    pub fn count(&self, state: u32, local: bool) -> usize {
        if local { self.visible(state, true).count() } else { self.entry(state).keys as usize }
    }

    pub fn is_empty(&self, state: u32, local: bool) -> bool {
        if local { self.visible(state, true).next().is_none() } else { self.entry(state).keys == 0 }
    }

    pub fn footprint(&self) -> usize {
        self.entries.len() * 2 * size_of::<Entry>() + self.branches.len() * 16
    }

    fn entry(&self, id: u32) -> &Entry {
        &self.entries[id as usize]
    }

    fn find(&self, state: u32, key: Value) -> Option<u32> {
        let (mut link, mut path) = (self.entry(state).trie, trie_path(key));
        while link != 0 && link & 1 == 0 {
            link = self.branches[link as usize >> 1][path as usize & 3];
            path >>= 2;
        }
        (link != 0 && self.entry(link >> 1).key == key).then_some(link >> 1)
    }

    fn push(&mut self, state: u32, key: Value, value: Value, level: u32) -> u32 {
        let id = self.entries.len() as u32;
        let known = *self.interned.entry((state, key, value, level)).or_insert(id);
        if known != id {
            return known;
        }
        let before = *self.entry(state);
        let far = self.entry(before.jump);
        let jump = if before.len - far.len == far.len - self.entry(far.jump).len {
            far.jump
        } else {
            state
        };
        let depth = before.depth.max(level);
        self.entries.push(Entry {
            key,
            value,
            previous: state,
            jump,
            len: before.len + 1,
            keys: before.keys + u32::from(key != OPENING && value != Self::FORGOTTEN)
                - u32::from(self.get(state, false, key).is_some()),
            level,
            depth,
            trie: before.trie,
        });
        if key != OPENING {
            self.entries[id as usize].trie = self.insert(before.trie, id, 0);
        }
        id
    }

    fn insert(&mut self, link: u32, id: u32, shift: u32) -> u32 {
        let key = self.entry(id).key;
        let digit = |key| (trie_path(key) >> shift) as usize & 3;
        let mut branch = [0; 4];
        if link == 0 || link & 1 == 1 && self.entry(link >> 1).key == key {
            return id << 1 | 1;
        } else if link & 1 == 1 {
            branch[digit(self.entry(link >> 1).key)] = link;
        } else {
            branch = self.branches[link as usize >> 1];
        }
        branch[digit(key)] = self.insert(branch[digit(key)], id, shift + 2);
        self.branches.push(branch);
        (self.branches.len() as u32 - 1) << 1
    }
}

/// Different keys get different paths: the hash spreads them, and the payload tells them apart.
fn trie_path(key: Value) -> u128 {
    let (tag, payload) = key.bits();
    (u128::from(payload) << 4 | u128::from(tag)) << 32
        | u128::from(FxBuildHasher.hash_one(payload) as u32)
}

//! Values. They are interned, so each is `Copy`, and equality and hashing take constant time.

mod names;

use std::hash::{BuildHasher, Hash};

use dashu_int::IBig;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{AltId, NodeId};
pub use names::Bindings;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Int(i64),
    /// An integer that `Int` cannot hold.
    Big(u32),
    Bool(bool),
    Text(u32),
    List(u32),
    /// A variant of a user type, and the list of its fields.
    Data(u32, u32),
    /// The names visible in a state of a namespace; if the flag is set, those of its innermost scope.
    Names(u32, bool),
    Node(NodeId),
    /// A node that is still being built: its alternative, and where its frame starts.
    Building(AltId, u32),
    /// A node known only by its attributes: its alternative, and the list of their values.
    Witness(AltId, u32),
    Excused,
    Error,
    /// Depends on what has not been read or generated yet.
    Unknown,
    /// An attribute that has not been evaluated.
    Pending,
}

impl Value {
    pub const TRUE: Value = Value::Bool(true);
    pub const FALSE: Value = Value::Bool(false);
    /// Also the value of `()`, and the fields of a variant that has none.
    pub const EMPTY_LIST: Value = Value::List(0);

    /// The variant and its contents as plain numbers, which are equal just when the values are.
    #[inline(always)]
    pub fn bits(self) -> (u8, u64) {
        let pair = |a: u32, b: u32| u64::from(a) | u64::from(b) << 32;
        match self {
            Value::Int(n) => (0, n as u64),
            Value::Big(id) => (1, id.into()),
            Value::Bool(b) => (2, b.into()),
            Value::Text(id) => (3, id.into()),
            Value::List(id) => (4, id.into()),
            Value::Data(a, b) => (5, pair(a, b)),
            Value::Names(a, b) => (6, pair(a, b.into())),
            Value::Node(id) => (7, id.0.into()),
            Value::Building(a, b) => (8, pair(a.0, b)),
            Value::Witness(a, b) => (9, pair(a.0, b)),
            Value::Excused => (10, 0),
            Value::Error => (11, 0),
            Value::Unknown => (12, 0),
            Value::Pending => (13, 0),
        }
    }

    #[inline]
    pub fn is_defined(self) -> bool {
        !matches!(self, Value::Excused | Value::Error | Value::Unknown)
    }

    /// As the value of a constraint: it is violated.
    #[inline]
    pub fn fails(self) -> bool {
        matches!(self, Value::Bool(false) | Value::Error)
    }
}

#[derive(Clone)]
pub struct Heap {
    texts: Interner<u8>,
    lists: Interner<Value>,
    big_bytes: Interner<u8>,
    bigs: Vec<IBig>,
    pub bindings: Bindings,
}

impl Default for Heap {
    fn default() -> Heap {
        let mut lists = Interner::default();
        lists.intern(&[]);
        Heap {
            texts: Interner::default(),
            lists,
            big_bytes: Interner::default(),
            bigs: Vec::new(),
            bindings: Bindings::default(),
        }
    }
}

impl Heap {
    pub fn text(&mut self, bytes: &[u8]) -> Value {
        Value::Text(self.texts.intern(bytes))
    }

    pub fn list(&mut self, items: &[Value]) -> Value {
        Value::List(self.list_id(items))
    }

    pub fn list_id(&mut self, items: &[Value]) -> u32 {
        self.lists.intern(items)
    }

    pub fn int(&mut self, n: IBig) -> Value {
        if let Ok(small) = i64::try_from(&n) {
            return Value::Int(small);
        }
        let id = self.big_bytes.intern(&n.to_le_bytes());
        if id as usize == self.bigs.len() {
            self.bigs.push(n);
        }
        Value::Big(id)
    }

    #[inline]
    pub fn bytes(&self, text: u32) -> &[u8] {
        self.texts.get(text)
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.texts.bounds.len() as u32 - 1).map(|text| self.bytes(text))
    }

    #[inline]
    pub fn items(&self, list: u32) -> &[Value] {
        self.lists.get(list)
    }

    pub fn big(&self, value: Value) -> Option<IBig> {
        match value {
            Value::Int(n) => Some(n.into()),
            Value::Big(id) => Some(self.bigs[id as usize].clone()),
            _ => None,
        }
    }

    /// Roughly the bytes in use.
    pub fn footprint(&self) -> usize {
        self.texts.footprint()
            + self.lists.footprint()
            + 3 * self.big_bytes.footprint()
            + self.bindings.footprint()
    }
}

/// Gives equal slices equal ids.
#[derive(Clone)]
struct Interner<T> {
    items: Vec<T>,
    /// Slice `i` is `bounds[i]..bounds[i + 1]`.
    bounds: Vec<usize>,
    ids: HashTable<(u32, u32)>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { items: Vec::new(), bounds: vec![0], ids: HashTable::new() }
    }
}

impl<T: Copy + Eq + Hash> Interner<T> {
    fn intern(&mut self, slice: &[T]) -> u32 {
        let short = FxBuildHasher.hash_one(slice) as u32;
        let spread = |short: u32| u64::from(short).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        if let Some(&(id, _)) =
            self.ids.find(spread(short), |&(id, hash)| hash == short && self.get(id) == slice)
        {
            return id;
        }
        let id = self.bounds.len() as u32 - 1;
        self.items.extend_from_slice(slice);
        self.bounds.push(self.items.len());
        self.ids.insert_unique(spread(short), (id, short), |entry| spread(entry.1));
        id
    }

    #[inline]
    fn get(&self, id: u32) -> &[T] {
        &self.items[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }

    fn footprint(&self) -> usize {
        self.items.len() * size_of::<T>() + self.bounds.len() * 20
    }
}

//! The history of scopes and declarations, by which a call's outcome is known to stand.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use specgen_front::ir::{AltId, Program};

use crate::machine::value::Word;

/// So many of the changes that have come after a state are recognised when they come again.
const SIBLINGS: usize = 8;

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
    /// The last state that a collection has kept.
    collected: u32,
    /// By entry, for each of its open scopes: whether all its hoisted names are known.
    pub is_known: Vec<Vec<bool>>,
    /// How many are not.
    pub unknown: u32,
    /// By alternative and position: the hoisted names of its scopes, and how often it has been read.
    pub hoisted: FxHashMap<(AltId, u32), (Vec<Hoisted>, u32)>,
    pub may_read_again: bool,
    /// The lookups that are part of the state.
    pub lookups: u32,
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
            collected: 0,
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
        (self.state, self.collected, self.lookups) = (0, 0, 0);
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
    pub fn add_once(&mut self, change: Change) {
        if self.unknown > 0 && self.change(self.state) != change {
            self.add(change);
        }
    }

    /// The states after one up to another, the last first.
    pub fn between(&self, first: u32, mut last: u32) -> SmallVec<[u32; 8]> {
        let mut states = SmallVec::new();
        while last != first {
            states.push(last);
            last = self.states[last as usize].parent;
        }
        states
    }

    pub fn change(&self, state: u32) -> Change {
        self.states[state as usize].change
    }

    /// How many states have come since the last collection.
    #[inline(always)]
    pub fn recent(&self) -> u32 {
        self.states.len() as u32 - self.collected
    }

    /// Drops the recent states that the current one does not rest on, and renumbers those of the
    /// `marks`, which lead to it. Every state is later than those that it rests on.
    #[cold]
    pub fn collect(&mut self, marks: [&mut dyn Iterator<Item = &mut u32>; 2]) {
        let mut first = self.state;
        while first > self.collected {
            first = self.states[first as usize].parent;
        }
        let place = |state: u32| state.saturating_sub(first) as usize;
        // First whether each is live, and then its new number.
        let mut numbers = vec![0; self.states.len() - first as usize];
        numbers[place(self.state)] = 1;
        for at in (1..numbers.len()).rev() {
            let State { parent, sibling, change, .. } = self.states[first as usize + at];
            let inner = if let Change::Outlived(_, [_, last]) = change { last } else { 0 };
            self.states[parent as usize].child = sibling;
            if numbers[at] != 0 {
                (numbers[place(parent)], numbers[place(inner)]) = (1, 1);
            }
        }
        let moved = |numbers: &[u32], own| if own > first { numbers[place(own)] } else { own };
        let mut last = first;
        for at in 1..numbers.len() {
            if numbers[at] != 0 {
                let State { parent, mut change, .. } = self.states[first as usize + at];
                if let Change::Outlived(_, inside) = &mut change {
                    *inside = inside.map(|own| moved(&numbers, own));
                }
                last += 1;
                let parent = moved(&numbers, parent);
                let sibling = std::mem::replace(&mut self.states[parent as usize].child, last);
                self.states[last as usize] = State { parent, child: 0, sibling, change };
                numbers[at] = last;
            }
        }
        self.states.truncate(last as usize + 1);
        self.state = moved(&numbers, self.state);
        self.collected = last;
        for marks in marks {
            marks.take_while(|own| **own > first).for_each(|own| *own = moved(&numbers, *own));
        }
    }
}

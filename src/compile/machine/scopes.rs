//! Declaring and looking up, and what makes that exact for hoisted names.
//!
//! A hoisted namespace has two stacks: the names declared so far, and the *whole*, which also has
//! those that are expected later. Each lookup in the whole is noted as an assumption, and the end of
//! the scope holds the assumptions against what was really declared.

use specgen_front::ir::EnvEntry;

use super::heap::{held, released};
use super::memo::VOLATILE;
use super::names::View;
use super::value::{Word, mix, tag};
use super::{Machine, Undo};

/// A declaration is held against so many at once, and against all at the end of its scope.
const RECENT_ASSUMPTIONS: usize = 256;

#[derive(Default)]
pub struct Hoisting {
    pub assumptions: Vec<Assumption>,
    /// By open scope: its first assumption.
    firsts: Vec<usize>,
    /// The names that have been used and not declared yet, each with the depth of its scope.
    pub debts: Vec<(Word, usize)>,
    /// The open lists whose items can declare them.
    pub payers: u32,
}

#[derive(Clone, Copy)]
pub struct Assumption {
    key: Word,
    depth: usize,
    seen: Seen,
}

#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Absent,
    Present,
    Value(Word),
}

impl Machine<'_> {
    /// The namespace as it stands, without its innermost scope if `is_outer`.
    #[inline(always)]
    pub fn view(&self, entry: usize, is_outer: bool) -> View {
        let depth = self.names[entry].scopes.len() - usize::from(is_outer);
        View { entry, depth, is_local: false }
    }

    #[inline(always)]
    pub fn is_whole(&self, entry: usize) -> bool {
        matches!(self.program.env[entry], EnvEntry::Whole)
    }

    /// The value of a key in a view or a map. `reads_value` says that more than its presence matters.
    #[inline(always)]
    pub fn look_up(&mut self, names: Word, key: Word, reads_value: bool) -> Option<Word> {
        if names.tag() == tag::MAP {
            return self.look_up_in_map(names, key);
        }
        let view = View::of(names);
        let found = self.names[view.entry].get(view, key);
        self.memo.note_read(view.entry);
        if self.is_whole(view.entry) {
            self.assume(view, key, found, reads_value);
        }
        found
    }

    /// The same in a namespace that is not hoisted, as it stands.
    #[inline(always)]
    pub fn look_up_now(&mut self, entry: usize, is_local: bool, key: Word) -> Option<Word> {
        let key = self.frozen(key);
        self.memo.note_read(entry);
        self.names[entry].latest(key, is_local)
    }

    fn look_up_in_map(&self, map: Word, key: Word) -> Option<Word> {
        self.heap.maps.get(map.high() as u32, map.low() == 1, held(key)).map(released)
    }

    fn assume(&mut self, view: View, key: Word, found: Option<Word>, reads_value: bool) {
        self.memo.read |= VOLATILE;
        if self.trace.is_on {
            return self.trace.lookups = self.trace.lookups.wrapping_add(1);
        }
        let present = |value| if reads_value { Seen::Value(value) } else { Seen::Present };
        let assumptions = &mut self.hoisting[view.entry].assumptions;
        self.trail.push(Undo::Assumed(view.entry as u16, assumptions.len() as u32));
        let seen = found.map_or(Seen::Absent, present);
        assumptions.push(Assumption { key, depth: view.depth, seen });
    }

    /// Notes that an expression reads all of a view, or with `is_ordered` its order too.
    pub fn read_all(&mut self, view: View, is_ordered: bool) {
        self.memo.note_read(view.entry);
        let is_shuffled = is_ordered && self.names[view.entry].is_reordered;
        if self.is_whole(view.entry) || is_shuffled {
            self.is_unsure |= is_shuffled || !self.trace.is_on;
            self.trace.lookups = self.trace.lookups.wrapping_add(1);
            self.memo.read |= VOLATILE;
        }
    }

    /// A value that can be stored: a view becomes a map.
    #[inline(always)]
    pub fn frozen(&mut self, word: Word) -> Word {
        if word.tag() == tag::VIEW { self.freeze(View::of(word)) } else { word }
    }

    fn freeze(&mut self, view: View) -> Word {
        self.read_all(view, true);
        self.names[view.entry].freeze(view, &mut self.heap.maps)
    }

    /// Declares in the innermost scope or, if `is_outer`, in the one around it.
    pub fn declare(&mut self, entry: usize, key: Word, value: Word, is_outer: bool) {
        self.push_name(entry, key, value, is_outer);
        if let EnvEntry::Names { whole: Some(whole) } = self.program.env[entry] {
            let whole = usize::from(whole);
            self.push_name(whole, key, value, is_outer);
            let debt = (key, self.view(whole, is_outer).depth);
            let debts = &mut self.hoisting[whole].debts;
            if let Some(at) = debts.iter().position(|&owed| owed == debt) {
                debts.remove(at);
                self.trail.push(Undo::Paid(whole as u16, debt.1 as u32, key));
            }
        }
    }

    pub fn push_name(&mut self, entry: usize, key: Word, value: Word, is_outer: bool) {
        let class = self.class(value);
        let names = &mut self.names[entry];
        let mut before = names.entries.len();
        if is_outer {
            before = names.push_outside(key, value, class);
        } else {
            names.push(key, value, class);
        }
        self.trail.push(Undo::Declared(entry as u16, before as u32));
        self.memo.note_change(entry);
    }

    /// A hash of a value's variant, and of those of its fields.
    fn class(&self, value: Word) -> u8 {
        let variant = |word: Word| match word.tag() {
            tag::DATA | tag::BOOL => u64::from(word.0 as u32),
            _ => 0,
        };
        let count = match value.tag() {
            tag::DATA => self.program.variants[value.low()].fields.len(),
            tag::BOOL => 0,
            _ => return 0,
        };
        let fields = (0..count).map(|at| variant(self.heap.items[value.high() + at]));
        fields.fold(mix(0, variant(value)), mix) as u8
    }

    /// Uses a hoisted name that is still to be declared. Its value is taken to be that of another.
    pub fn promise(&mut self, whole: usize, key: Word) {
        let value = self.random.pick(&self.names[whole].entries).map(|other| other.value);
        self.push_name(whole, key, value.unwrap_or(Word::EMPTY), false);
        let depth = self.view(whole, false).depth;
        self.hoisting[whole].debts.push((key, depth));
        self.trail.push(Undo::Promised(whole as u16, key));
    }

    /// The names that the innermost scope still owes.
    pub fn debts(&self, whole: usize) -> impl Iterator<Item = Word> {
        let depth = self.names[whole].scopes.len();
        self.hoisting[whole].debts.iter().filter(move |debt| debt.1 == depth).map(|debt| debt.0)
    }

    /// What has been read of names that the innermost scope has not declared: a list of pairs of a
    /// key and its value or, where it was found absent, a value that is of no type.
    pub fn assumed_values(&mut self, whole: usize) -> Word {
        let (hoisting, depth) = (&self.hoisting[whole], self.view(whole, false).depth);
        let pair = |own: &Assumption| match own.seen {
            Seen::Value(value) if hoisting.debts.contains(&(own.key, depth)) => {
                Some([own.key, value])
            }
            Seen::Absent if own.depth == depth => Some([own.key, Word::EMPTY]),
            _ => None,
        };
        let recent = hoisting.assumptions.iter().rev().take(RECENT_ASSUMPTIONS);
        let pairs = Vec::from_iter(recent.filter_map(pair));
        let pairs = Vec::from_iter(pairs.iter().map(|pair| self.heap.list(pair)));
        self.heap.list(&pairs)
    }

    /// Whether a number is owed that is below the latest one declared. Such numbers mostly rise.
    #[inline(always)]
    pub fn is_overdue(&self, whole: usize) -> bool {
        !self.hoisting[whole].debts.is_empty()
            && self.debts(whole).any(|debt| {
                let latest = self.names[whole - 1].entries.last().map(|entry| entry.key);
                latest
                    .is_some_and(|latest| latest.are_ints(debt) && latest.number() > debt.number())
            })
    }

    #[inline]
    pub fn truncate_names(&mut self, entry: usize, len: usize) {
        if self.names[entry].entries.len() > len {
            self.names[entry].truncate(len);
            self.memo.note_change(entry);
        }
    }

    #[inline]
    pub fn open_scope(&mut self, entry: usize) {
        self.names[entry].open();
        // A view of this depth may have shown another scope before.
        self.memo.note_change(entry);
        if self.is_whole(entry) {
            let hoisting = &mut self.hoisting[entry];
            hoisting.firsts.push(hoisting.assumptions.len());
        }
    }

    /// False if a hoisted name turns out otherwise than was assumed. The whole of a hoisted
    /// namespace must be closed before the names declared in it.
    #[inline]
    pub fn close_scope(&mut self, entry: usize) -> bool {
        let start = self.names[entry].scopes.pop().unwrap_or(0);
        self.truncate_names(entry, start as usize);
        !self.is_whole(entry) || self.settle_assumptions(entry)
    }

    /// Checks those that the closing scope decides, and leaves the others to the scope around it.
    fn settle_assumptions(&mut self, whole: usize) -> bool {
        let (outer, own) = (self.view(whole, false), self.view(whole - 1, false));
        let hoisting = &mut self.hoisting[whole];
        let (first, mut holds) = (hoisting.firsts.pop().unwrap_or(0), true);
        let mut kept = first;
        for at in first..hoisting.assumptions.len() {
            let Assumption { key, depth, seen } = hoisting.assumptions[at];
            if depth == own.depth {
                let local = View { is_local: true, ..own };
                if let Some(value) = self.names[whole - 1].get(local, key) {
                    holds &= seen == Seen::Present || seen == Seen::Value(value);
                    continue;
                }
                holds &= seen == Seen::Absent || self.names[whole].get(outer, key).is_some();
            }
            // What stands outside of all scopes is never seen.
            if depth.min(outer.depth) == 0 {
                holds &= seen == Seen::Absent;
                continue;
            }
            hoisting.assumptions[kept] = Assumption { key, depth: depth.min(outer.depth), seen };
            kept += 1;
        }
        hoisting.assumptions.truncate(kept);
        holds && hoisting.debts.iter().all(|debt| debt.1 != own.depth)
    }
}

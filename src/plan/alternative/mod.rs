//! What is decided once for each alternative: the order of its elements, and where each condition is met.

mod advice;
mod alt;
mod bounds;
pub mod constants;
mod copies;
mod fields;
mod hints;
mod lists;
mod order;
mod owed;
mod parts;
mod prefix;
mod prospects;
mod replay;
mod trailers;
pub mod twin;

use rustc_hash::{FxHashMap, FxHashSet};
use specgen_front::ir::{Alt, ConstraintId, ElemId, Expr, RuleId, SELF_SLOT, Slot};

pub use crate::facts::{Facts, Query, computed_by};
pub use alt::{Need, Needs, Wanted, hands_on_self};
pub use bounds::merged;
use constants::Arguments;
pub use copies::copy_for;
pub use fields::{Field, without};
use lists::Lists;
pub use lists::{Due, Ending, Owed};
use order::Order;
use replay::Replay;
pub use twin::Twin;

/// The node that a demand is about. The holes after it are values that the parent gives.
pub const ITEM: Expr = Expr::ITEM;
/// The most values that a parent can give.
pub const MOST_GIVENS: usize = 248;
/// The offset of what is made next, and the bytes that its node may use. Only advice reads these.
pub const POSITION: Expr = Expr::Hole(255);
pub const ROOM: Expr = Expr::Hole(254);
/// Half of those where they are to be used up, and otherwise 0.
pub const FLOOR: Expr = Expr::Hole(252);
/// Mostly 0, and now and then a small factor.
pub const RARELY: Expr = Expr::Hole(251);
/// A random number that is not negative.
pub const ANY: Expr = Expr::Hole(250);
/// True in some inputs, whose items refer only to those before them.
pub const BACKWARD: Expr = Expr::Hole(249);
/// The view of the environment as the next child would have it.
pub const INSIDE: Expr = Expr::FALSE;
/// Stands for the index of an item while a condition on a list is rewritten.
const INDEX: Expr = Expr::Hole(253);
/// With an entry of the environment: the hoisted names that its scope still owes.
pub const DEBTS: u16 = 1 << 15;
/// The same for the pairs of a name that it has not declared and the value that has been read of it.
pub const ASSUMED: u16 = 1 << 14;

/// What a parent asks of a child's node. A rule is compiled once for each set of demands.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Demand {
    /// It must not fail. The parent does not evaluate it again.
    Test(Expr),
    /// It should hold, where it can.
    Advice(Expr),
    /// Advice that is better in a later pass, so what takes it is made apart.
    Late(Expr),
    Note(Note),
    /// It is the part of a text that is written from an offset on, unless that text is excused.
    Copy([Expr; 2]),
    /// The demand holds of each descendant of that rule.
    Each(RuleId, Box<Demand>),
}

/// Adds an item's key to a register: a node whose items are a comprehension over the list so far.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Note {
    pub register: Expr,
    pub filter: Expr,
    pub key: Expr,
    pub is_distinct: bool,
    /// A bound on the number of keys.
    pub most: Option<Expr>,
    /// The item's tests read the register, so the key is added after all of them.
    pub is_last: bool,
    /// What is blamed when a key is refused.
    pub constraint: Option<ConstraintId>,
}

/// A conjunct that is evaluated.
#[derive(Debug, Clone)]
pub struct Test {
    pub expr: Expr,
    /// The `require` that it is part of.
    pub constraint: Option<ConstraintId>,
}

impl Note {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        [&self.register, &self.filter, &self.key].into_iter().chain(&self.most)
    }
}

impl Demand {
    pub fn map(&self, change: &mut impl FnMut(&Expr) -> Expr) -> Demand {
        match self {
            Demand::Test(expr) => Demand::Test(change(expr)),
            Demand::Advice(expr) => Demand::Advice(change(expr)),
            Demand::Late(expr) => Demand::Late(change(expr)),
            Demand::Copy(both) => Demand::Copy(both.each_ref().map(change)),
            Demand::Each(rule, inner) => Demand::Each(*rule, Box::new(inner.map(change))),
            Demand::Note(note) => Demand::Note(Note {
                register: change(&note.register),
                filter: change(&note.filter),
                key: change(&note.key),
                most: note.most.as_ref().map(change),
                ..*note
            }),
        }
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Demand::Test(expr) | Demand::Advice(expr) | Demand::Late(expr) => vec![expr],
            Demand::Copy(both) => both.iter().collect(),
            Demand::Each(_, inner) => inner.exprs(),
            Demand::Note(note) => note.exprs().collect(),
        }
    }
}

pub struct AltPlan<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub alt: &'p Alt,
    pub body: &'p [ElemId],
    pub arguments: Arguments,
    /// The slots in use: the alternative's own, its attributes, and the plan's.
    pub slots: Slot,
    pub fields: Vec<Field>,
    pub lets: Vec<Expr>,
    pub let_times: Vec<usize>,
    pub order: Order,
    /// These two are by time.
    pub tests: Vec<Vec<Test>>,
    pub notes: Vec<Vec<Note>>,
    /// All that is asked of the fields, and whether it is only advice. Their values are drawn by this.
    pub conditions: Vec<(Expr, bool)>,
    /// By element: the demands that its rule is compiled with, and those that are checked here.
    pub pushed: FxHashMap<ElemId, Vec<Demand>>,
    pub local: FxHashMap<ElemId, Vec<Demand>>,
    pub lists: Lists,
    pub replay: Replay,
    /// The elements that take advice from the guesses of a replay.
    pub apart: FxHashSet<ElemId>,
    /// Some `require` is met elsewhere, so it is not known here whether it was excused.
    pub has_moved: bool,
    /// It is to violate a constraint, so an attribute that is undefined is excused.
    pub excuses: bool,
    /// How each conjunct of a `require` is met, other than by a test.
    pub account: Vec<(ConstraintId, &'static str)>,
    /// More demands may be made of rules.
    may_push: bool,
    inherited: usize,
}

pub const SELF: Expr = Expr::Slot(SELF_SLOT);

/// Each is about the top-level element with this index.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Move {
    Make(usize),
    Hole(usize),
    Patch(usize),
}

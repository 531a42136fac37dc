//! The tactics: each one way of meeting a class of constraints, behind the [`Tactic`] interface.
//! A new one is a file here and a place in [`Tactics`].

mod bisect;
mod branch;
mod declare;
mod derive;
mod domain;
mod field;
mod hoist;
mod list;
mod operand;
mod recursion;
mod repair;
mod reuse;
mod solve;
mod spell;

use super::context::Context;
use super::run::{Run, Tactic};
pub use repair::refresh_derived;

/// A table that a tactic keeps between its turns.
type Table<K, V> = std::cell::RefCell<rustc_hash::FxHashMap<K, V>>;

/// Nests tactics as pairs, which ask them in this order.
macro_rules! in_order {
    ($last:ty) => { $last };
    ($first:ty, $($rest:ty),+) => { ($first, in_order!($($rest),+)) };
}

/// Those that meet a constraint while its node is made, and those that search.
type Construction<'p> = in_order!(
    branch::Branch,
    bisect::Bisect,
    domain::Domain,
    list::List<'p>,
    derive::Derive,
    recursion::Recursion,
    hoist::Hoist,
    declare::Declare,
    reuse::Reuse,
    operand::Operand
);
type Search = in_order!(solve::Solve, field::Field, repair::Repair);

/// The state of every tactic, for one thread.
#[derive(Default)]
pub struct Tactics<'p>((Construction<'p>, Search));

impl<'p> Tactics<'p> {
    /// An executor for a new input, with the tactics that are switched on.
    pub fn start<'r>(&'r self, cx: &'r mut Context<'p>) -> Run<'r, 'p> {
        self.0.forget();
        let tactics: &dyn Tactic<'p> =
            if cx.settings.engines.construction { &self.0 } else { &self.0.1 };
        Run { cx, tactics }
    }
}

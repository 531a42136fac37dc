//! What a parent needs of a child, as data.

use smallvec::SmallVec;

use crate::ir::{Expr, Measure, Symbol, Target, Value};
use crate::plan::{Cause, DemandId, Known, TextTest};
use crate::smt::IntSet;

/// All that is asked of one child. It is only advice: the parent's tests decide.
#[derive(Default, Clone)]
pub struct Demands<'p> {
    pub wants: Vec<Want<'p>>,
    pub conditions: SmallVec<[Demand; 1]>,
    /// It is one of about this many items that are still to rise or, if negative, to fall.
    pub crowd: i32,
}

/// A condition on the child's own node, which its alternative plans as it does its constraints.
#[derive(Clone, Copy)]
pub struct Demand {
    pub id: DemandId,
    /// The list of the values for its holes.
    pub values: u32,
    pub strict: bool,
    pub cause: Option<Cause>,
}

/// The values that a measure of a node, or of a node inside it, should have.
#[derive(Clone)]
pub struct Want<'p> {
    pub path: SmallVec<[Symbol; 2]>,
    pub measure: Measure,
    /// A text that is allowed may be written in any case.
    pub any_case: bool,
    pub allowed: Allowed,
    /// How a decoded number is computed from the text in the item hole.
    pub decoding: Option<&'p Expr>,
    /// It is one of several ways to meet a condition, and names constants of the spec.
    pub is_optional: bool,
    /// Leave room for this many more above it or, if negative, below it.
    pub crowd: i32,
}

#[derive(Clone)]
pub enum Allowed {
    /// If it is empty, nothing is allowed, whatever the measure.
    Ints(IntSet),
    /// A text, a list of texts, or the keys of a namespace.
    Texts(Value),
    Language(TextTest<Known>),
}

impl Allowed {
    pub fn nothing() -> Allowed {
        Allowed::Ints(IntSet::empty())
    }

    pub fn is_nothing(&self) -> bool {
        self.ints().is_some_and(IntSet::is_empty)
    }

    pub fn ints(&self) -> Option<&IntSet> {
        if let Allowed::Ints(set) = self { Some(set) } else { None }
    }
}

impl<'p> Want<'p> {
    pub fn on(target: &Target, allowed: Allowed) -> Want<'p> {
        Want {
            path: SmallVec::from_slice(&target.path),
            any_case: target.any_case,
            ..Want::own(target.measure, allowed)
        }
    }

    /// A want of the node itself.
    pub fn own(measure: Measure, allowed: Allowed) -> Want<'p> {
        Want {
            path: SmallVec::new(),
            measure,
            any_case: false,
            allowed,
            decoding: None,
            is_optional: false,
            crowd: 0,
        }
    }

    /// Whether it asks for some length at least, and for none at most.
    pub fn is_for_length(&self) -> bool {
        self.measure == Measure::Len && self.allowed.ints().is_some_and(|set| set.max().is_none())
    }

    /// Whether a node is unlikely to meet it by chance.
    pub fn is_narrow(&self) -> bool {
        self.allowed.ints().is_none_or(|set| set.max().is_some() || !set.contains(&9.into()))
    }
}

impl<'p> Demands<'p> {
    pub fn of(wants: impl IntoIterator<Item = Want<'p>>) -> Demands<'p> {
        Demands { wants: wants.into_iter().collect(), ..Demands::default() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.wants.is_empty() && self.conditions.is_empty()
    }

    /// The wants of the node itself.
    pub fn own(&self) -> impl Iterator<Item = &Want<'p>> + Clone {
        self.wants.iter().filter(|want| want.path.is_empty())
    }

    /// The values that all wants allow one measure of the node itself, if any is of that measure.
    pub fn ints(&self, measure: Measure) -> Option<IntSet> {
        let mut sets = self
            .own()
            .filter(|want| want.measure == measure)
            .filter_map(|want| want.allowed.ints());
        let first = sets.next()?.clone();
        Some(sets.fold(first, |all, set| all.intersect(set)))
    }
}

//! What a caller asks of an input for a goal: the twins to compile, and the route to one.

use specgen_front::ir::{AltId, ElemId};

/// The places that an input is to pass, each inside the one before.
#[derive(Clone)]
pub struct Route<'a> {
    pub stops: Vec<Stop<'a>>,
    pub manner: Manner,
    /// By element: it is, or has in it, a list whose items can declare names.
    pub hosts: &'a [bool],
    pub variation: Variation,
    /// The stops of some of the items in front of the goal, at what it may need.
    pub errand: Vec<Stop<'a>>,
    /// The namespaces that the goal reads.
    pub namespaces: &'a [u16],
    /// Tokens that its own node may need.
    pub words: &'a [String],
    /// By element: the distances to things that it may need, or nothing. A choice next to one tends towards it.
    pub lures: [&'a [u32]; 3],
}

#[derive(Clone, Copy)]
pub struct Stop<'a> {
    pub place: Place<'a>,
    /// By element: how far it is from the place, or `NONE`.
    pub distances: &'a [u32],
    /// It is passed so many times.
    pub times: u32,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// By its index among the engine's.
    Twin(usize, AltId),
    /// Any one of these.
    Alts(&'a [AltId]),
    Element(ElemId, Force),
}

/// What is done at an element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Count(u64),
    Length(u64),
    /// A repetition gets one item less than it must have, or one more than it may.
    TooFew,
    TooMany,
    Visit,
}

/// How one attempt goes about it.
#[derive(Default, Clone, Copy)]
pub struct Manner {
    /// The mean number of items in front of the goal, in a list whose items can declare.
    pub prelude_items: u32,
    /// Some of the input's size is spent in front of the goal.
    pub has_filler: bool,
    pub temper: Temper,
    /// The bytes that the goal's own node is to fill, or 0.
    pub stretch: u32,
    /// The bytes that the goal itself needs, and the most that a count or a length may ask for beyond the usual.
    pub size: u32,
    pub largest_part: u32,
    /// Beyond a unit for each byte.
    pub most_work: Option<u64>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Temper {
    /// The weights and the pilot's lessons hold.
    #[default]
    Plain,
    /// Rare options get their turn, and tokens are often those that have been before.
    Wayward,
    /// Choices also tend to repeat themselves, so that parts are alike.
    Sticky,
}

/// Where the decisions for the parts beside a route come from.
#[derive(Default, Clone, Copy)]
pub enum Variation {
    #[default]
    Shared,
    /// Each has a random stream of its own, so it can be drawn anew while the others stay.
    Apart,
    /// The same, and a salt changes those after the goal, and so many percent of those before it.
    Redrawn(u64, u64),
}

//! What a grammar is compiled to: flat code for each alternative, and the ways to start and to climb.

use std::ops::Range;

use rustc_hash::FxHashMap;
use specgen_front::ir::{AltId, Codec, ConstraintId, ElemId, RuleId, SteerKind, TermId};

use crate::machine::code::declare::Declare;
use crate::machine::code::{Operand, Routine};
use crate::machine::steps::{Code, Scope};
use crate::machine::value::Word;

/// A spec, compiled for reading. It is immutable, and shared between threads.
pub struct Grammar {
    /// The functions and constants of its expressions.
    pub(super) code: Code,
    /// It starts with a call of the root.
    pub(super) instructions: Vec<Instruction>,
    /// By id. None for one that the reader cannot judge.
    pub(super) alts: Vec<Option<Alternative>>,
    pub(super) heads: Vec<Head>,
    /// By rule: the heads that start with it.
    pub(super) users: Vec<Vec<u32>>,
    pub(super) goals: Vec<Goal>,
    pub(super) menus: Vec<Menu>,
    /// The constraints that are tested together.
    pub(super) blocks: Vec<Vec<ConstraintId>>,
}

pub enum Instruction {
    Terminal(Terminal),
    Call(Box<Site>),
    /// By its menu.
    Choose(u32),
    Jump(u32),
    /// Notes in two temps where a group starts.
    Begin(u32),
    /// Ends one. Without temps, it started with its alternative.
    Group(Option<u32>),
    Bind(Binding),
    Enter(Box<Repetition>),
    /// Ends an item of the repetition that is entered there.
    Again(u32),
    Leave(u32),
    Judge(Box<Statements>),
    /// Sets the limit for an element, and keeps the one before in these temps.
    Narrow(Box<Extent>, u32),
    Widen(u32),
    /// Goes on in the content of an encoded element, and comes back.
    Decode(Codec, u32),
    Decoded(u32),
    End,
    Accept,
}

pub enum Terminal {
    Token(usize),
    Byte(usize),
    Literal(Box<[u8]>),
    Regex(TermId, ElemId),
}

pub struct Site {
    pub element: ElemId,
    pub goal: u32,
    /// The menu of the goal's starts.
    pub starts: u32,
    pub args: Box<[Operand]>,
    pub tail: Tail,
    pub is_recursive: bool,
    /// If nothing but the text of its rule matters: an element with the same language.
    pub spelled: Option<ElemId>,
}

/// What an element is the last part of, and so must end with.
#[derive(Clone, Copy, PartialEq)]
pub enum Tail {
    Nothing,
    Alternative,
    /// This temp says whether it must end at the limit.
    Extent(u32),
}

/// Where the latest element's node goes.
#[derive(Default)]
pub struct Binding {
    pub slot: Option<u32>,
    pub list: Option<u32>,
    /// The temps of the repetition whose item it is.
    pub items: Option<u32>,
}

pub struct Repetition {
    pub element: ElemId,
    pub item: ElemId,
    pub bounds: (u32, u32),
    /// It must have this many items or, if that is only advice and undefined, any number.
    pub count: Option<(Operand, bool)>,
    pub temps: u32,
    /// Where it is left.
    pub exit: u32,
    pub has_node: bool,
    pub has_items: bool,
    /// Its count is part of a score.
    pub is_rated: bool,
    /// Each item is one byte that nothing reads.
    pub is_plain: bool,
    /// No node in its items is read once they have ended.
    pub forgets: bool,
}

/// What is known of where a top-level element ends.
pub struct Extent {
    pub ends: Vec<(SteerKind, Operand)>,
    /// The bytes that it must leave for the rest of its node.
    pub leaves: u32,
    /// That rest takes just those.
    pub is_rest_fixed: bool,
}

pub struct Alternative {
    pub id: AltId,
    pub body: ElemId,
    pub temps: u32,
    pub frame: Option<Frame>,
}

pub struct Frame {
    pub size: u32,
    pub params: u32,
    pub blanks: Box<[(u32, Word)]>,
    pub here: Option<u32>,
    pub collected: Option<RuleId>,
    pub scopes: Box<[(usize, Scope)]>,
    /// Where the values that its scopes replace are kept.
    pub saved: u32,
    /// The statements of its first stage, unless that is its last too, and of the last.
    pub first: Option<Statements>,
    pub last: Statements,
    /// For the verifier: the statements of all stages.
    pub clauses: Box<[Clause]>,
    /// The attributes that are not constant, if it has constraints that could excuse them.
    pub attributes: Box<[u32]>,
    /// The slots that others can read.
    pub members: Box<[u32]>,
}

/// One way in which an alternative can begin.
pub struct Head {
    pub alt: AltId,
    pub rule: RuleId,
    /// Its first element: the corner, or what is read at `entry`.
    pub element: ElemId,
    pub entry: u32,
    /// The rule that has been read before it is entered.
    pub corner: Option<RuleId>,
    /// The corner's node stands in for its own.
    pub passes: bool,
    /// It is one terminal, and has no frame.
    pub is_leaf: bool,
    /// It can read more after its corner.
    pub grows: bool,
}

/// A rule that is called, with all that can start it.
pub struct Goal {
    pub rule: RuleId,
    /// The heads without a corner, in the order in which they are tried.
    pub starts: Vec<u32>,
    /// Those with one, each with its place in the order of the spec, from the goal down.
    pub ranks: FxHashMap<u32, usize>,
    /// For each rule that is a corner of it, however deep: its menu of climbs.
    pub corners: FxHashMap<RuleId, Corner>,
}

#[derive(Clone, Copy)]
pub struct Corner {
    pub menu: u32,
    /// The goal can go on after it.
    pub grows: bool,
    /// Its node can stand in for the goal's.
    pub passes: bool,
}

/// A place where the next symbol tells which ways there are to go on.
pub enum Menu {
    /// Each with its entry.
    Branches(Vec<(ElemId, u32)>),
    Starts(u32),
    /// Within a goal, after a node of a rule.
    Climbs(u32, RuleId),
}

#[derive(Default)]
pub struct Statements {
    pub acts: Box<[Act]>,
    /// The verifier has these of the frame's clauses in place of the acts.
    pub clauses: Range<usize>,
    pub declares: Box<[Declare]>,
}

pub enum Act {
    Attributes(Routine),
    /// An attribute that keeps the comparisons which it reads, in that slot.
    Carrier(Routine, u32),
    Guard(Routine),
    /// Constraints that read no limit, with their block.
    Requires(Box<[Routine]>, u32),
    /// One that does, or that has an instance for each item of a list.
    Instances(Box<Instances>),
    /// An entry of the context, and the slot of its attribute.
    Publish(u16, u32),
}

/// A statement. `reads` has a bit for each attribute that it depends on.
pub struct Clause {
    pub reads: u64,
    pub routine: Routine,
    pub role: Role,
}

pub enum Role {
    /// Its index, and its slot.
    Let(usize, u32),
    Guard,
    /// Under a `forall`: the list, and the slot of its variable.
    Require(ConstraintId, Option<(Operand, u32)>),
    /// An entry of the context.
    Publish(usize),
}

pub struct Instances {
    pub constraint: ConstraintId,
    pub block: u32,
    /// With the slot of its variable.
    pub list: Option<(Operand, u32)>,
    pub condition: Routine,
}

//! What a spec is compiled to: steps that write its elements, with the tests that follow each.

pub mod domain;
pub mod stencil;

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use specgen_front::ir::{AltId, Codec, ElemId, Layout, RuleId};
use specgen_plan::alternative::Due;

use super::code::declare::Declare;
use super::code::{Closure, Function, Operand, Routine};
use super::heap::Heap;
use super::output::{Lexeme, Literal};
use super::sampler::Sampler;
use super::value::Word;
use domain::{Domain, Leaf, Solver};
use stencil::Stencil;

/// A compiled spec. It is immutable, and shared between threads.
#[derive(Clone)]
pub struct Code {
    /// The first is the root.
    pub nodes: Vec<Node>,
    /// By the index of a twin, and the node that it stands in for.
    pub twins: rustc_hash::FxHashMap<(usize, usize), Node>,
    pub functions: Vec<Option<Function>>,
    /// A column for each member's name, with its place in each layout, or 0.
    pub members: Vec<u16>,
    pub constants: Heap,
    pub constants_footprint: usize,
    /// The texts among those.
    pub texts: rustc_hash::FxHashSet<Word>,
    /// How many sites, menus, tables, numerals and pools there are.
    pub sites: usize,
    pub menus: usize,
    pub tables: usize,
    pub numerals: usize,
    pub pools: usize,
    /// The fields that have a domain of texts. Each has its index here as its id.
    pub spelled: Vec<ElemId>,
    /// The size of the index to the results of functions.
    pub memo_entries: usize,
    pub most_steps: i64,
    pub collects: bool,
    /// Some expression reads an offset, which a patch of another width would make stale.
    pub reads_positions: bool,
    /// Every input must be confirmed by parsing it.
    pub is_unsure: bool,
}

/// An alternative, compiled for one set of demands.
#[derive(Clone)]
pub struct Node {
    pub alt: AltId,
    pub body: Step,
    /// None if it keeps nothing, so it runs in its caller's frame.
    pub frame: Option<Frame>,
    /// It has no choices, so making it again gives the same.
    pub is_fixed: bool,
    /// It is just a name that is looked up, and shows each candidate to its parent.
    pub is_name: bool,
}

#[derive(Clone)]
pub struct Frame {
    pub size: u32,
    /// How many parameters it has, a bit for each that is a constant and is not passed, and the slots of its givens.
    pub params: u32,
    pub constants: u32,
    pub givens: Range<u32>,
    /// The first values of the slots that need one.
    pub blanks: Box<[(u32, Word)]>,
    /// An attribute that is an error would be excused if a `require` is. Such a node is refused.
    /// These are the attributes to look at, and whether a `require` may have been excused unseen.
    pub attributes: Box<[u32]>,
    pub has_moved: bool,
    pub bookkeeping: Option<Box<Bookkeeping>>,
}

/// What only some frames have to do when they are opened and closed.
#[derive(Clone)]
pub struct Bookkeeping {
    /// Where the values go that its scopes replace.
    pub saved: usize,
    /// The lengths that its node may have.
    pub lengths: Option<Domain>,
    pub registers: Vec<u32>,
    pub here: Option<u32>,
    pub collected: Option<RuleId>,
    pub scopes: Vec<(usize, Scope)>,
    /// The declarations at its end.
    pub declares: Vec<Declare>,
    pub is_unsure: bool,
}

#[derive(Clone)]
pub enum Scope {
    Names,
    /// What `inside` or `enclosing` gives from here on.
    Context(Word),
}

#[derive(Clone)]
pub enum Step {
    Text(Literal),
    /// With the length of its shortest text.
    Pattern(Arc<Sampler>, u32),
    Token(Lexeme, SmallVec<[u8; 8]>),
    /// A token of this kind that has many texts.
    Word(Arc<Sampler>, u32, u32),
    /// One of the names in this namespace, where nothing else is asked or read of it.
    Name(Arc<(Operand, Leaf)>),
    Layout(Layout),
    /// A step, and a quicker way to the same.
    Stencil(Box<(Stencil, Step)>),
    Seq(Box<Seq>),
    Site(Box<Site>),
    Repeat(Box<Repeat>),
    Encoded(Codec, Box<Step>),
    Child(Box<Child>),
    /// An item, and what its list may owe.
    Owing(Box<Step>, Vec<Debt>),
    Replay(Box<Replay>),
    Reuse(Box<Reuse>),
    /// A step that may come out otherwise in a replay, with the bytes that it counts for.
    Apart(Box<Step>, u32),
    /// An item of a list of which only the count in this slot is read.
    Tally(u32, Box<Step>),
    Check(Routine),
    Effects(Box<Effects>),
    /// Keeps so many bytes free, and their span in a slot.
    Hole(u32, usize),
    /// Makes a step, and moves its bytes into the hole in a slot.
    Patch(u32, Box<Step>),
    Piece(Box<Piece>),
    Body(Box<Body>),
    Never,
}

/// In editable code: all that is done for one element.
#[derive(Clone)]
pub struct Piece {
    pub element: ElemId,
    pub step: Step,
}

/// The same for a node, which may be the twin with this index.
#[derive(Clone)]
pub struct Body {
    pub alt: AltId,
    pub twin: Option<u32>,
    pub step: Step,
}

/// Bounds on a length in bytes.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub min: u32,
    pub max: u32,
    /// It can grow by repetition or recursion.
    pub branches: bool,
    /// It can contain a rule with a `@size`, a recursive rule, or a condition.
    pub is_hinted: bool,
    pub nests: bool,
    pub is_constrained: bool,
}

impl Size {
    /// How many items of this size a list may have whatever its budget.
    #[inline(always)]
    pub fn always_fitting(self) -> u32 {
        if !self.branches && self.min <= 2 { 3 } else { 0 }
    }
}

#[derive(Clone, Default)]
pub struct Seq {
    pub parts: Vec<Part>,
    pub tail: Literal,
    /// The least that it needs.
    pub least: u32,
    /// The parts that could take up a large budget, each with its weight for that.
    pub mains: Vec<(usize, u32)>,
    pub rehearsal: Option<Rehearsal>,
}

#[derive(Clone)]
pub struct Part {
    pub before: Literal,
    pub step: Step,
    /// `NONE` unless it is one element.
    pub element: ElemId,
    pub size: Size,
    /// The least that it and the later parts need, and how many of those later ones can grow.
    pub needed: u32,
    pub growing: u32,
    /// What it must meet depends on no earlier part, so a sure failure is that of the whole.
    pub is_independent: bool,
    /// Its budget matters only where it is to be filled.
    pub is_blind: bool,
}

/// A part that declares hoisted names is made once before an earlier one, which can then use them.
#[derive(Clone)]
pub struct Rehearsal {
    pub using: usize,
    pub declaring: usize,
    /// The hoisted namespaces, by the entries of their wholes.
    pub wholes: Vec<usize>,
}

/// A call of a rule, or a choice in a group. What each call reads comes first, to share cache lines.
#[derive(Clone, Default)]
#[repr(C)]
pub struct Site {
    /// Sites that only call rules share these.
    pub options: Arc<[Choice]>,
    /// The rule's arguments, and then the values that its demands read.
    pub args: Box<[Operand]>,
    /// By budget, up to some size: how many of its thresholds it has reached.
    pub fitting: Box<[u8]>,
    pub last_threshold: u32,
    pub id: u32,
    pub params: u32,
    pub first_menu: u32,
    /// The same for its tables, if it has such.
    pub first_table: Option<u32>,
    /// It is plain, and has one option and no `@size`. Only what is in that can be made again.
    pub direct: Option<u32>,
    pub hint: Option<u32>,
    /// A recursion is asked for a number that cannot be negative, so going on brings it nearer.
    pub counts_down: bool,
    /// It has no arguments, and is no operand. It has those, and a choice.
    pub is_plain: bool,
    pub has_situations: bool,
    pub is_recursive: bool,
    /// It is in a typed language, and is an operand there: one of its options is a name.
    pub is_typed: bool,
    pub is_operand: bool,
    /// Its rule has an operand somewhere in it.
    pub is_prunable: bool,
    /// The pilot raises the weight of an option that is scarce.
    pub is_balanced: bool,
    /// None of its options can fail, and none nests.
    pub is_sure: bool,
    pub is_flat: bool,
    /// Nothing reads the node, so its frames are freed.
    pub frees: bool,
    /// For a few options that cannot fail: a way to draw one that needs no menu.
    pub quick: Option<Quick>,
    /// The budgets from which one more option fits, in order. Each range has four menus.
    pub thresholds: Vec<u32>,
}

impl Site {
    /// How many of its thresholds a budget has reached.
    #[inline(always)]
    pub fn fitting(&self, bytes: u32) -> usize {
        match self.fitting.get(bytes.min(self.last_threshold) as usize) {
            _ if self.last_threshold == 0 => 0,
            Some(&fitting) => fitting.into(),
            None => self.thresholds.partition_point(|&least| least <= bytes),
        }
    }
}

#[derive(Clone)]
pub struct Quick {
    /// The least budget that all options fit, and the most that need not be filled by a large one.
    pub least: u32,
    pub most: u32,
    /// Where the share of each option ends among 31 bits, the last aside.
    pub ends: [i32; 8],
}

#[derive(Clone)]
pub struct Choice {
    /// It has no choices, so making it again gives the same.
    pub is_fixed: bool,
    pub target: Target,
    /// Its element in the spec.
    pub element: u32,
    pub weight: f32,
    pub size: Size,
    pub height: u32,
    /// The least budget that it fits.
    pub threshold: u32,
}

#[derive(Clone)]
pub enum Target {
    Node(usize),
    Branch(Box<Step>),
}

#[derive(Clone)]
pub struct Repeat {
    pub id: ElemId,
    pub item: Step,
    /// That of the item.
    pub element: u32,
    pub size: Size,
    pub min: u32,
    pub max: u32,
    pub count: Option<Operand>,
    /// The slot of its node, and whether that has the items and not just their number.
    pub node: Option<(u32, bool)>,
    pub ending: Option<Box<Ending>>,
    pub is_sure: bool,
    /// Each item is one byte that nothing reads. It is not that, and has none of the above three.
    pub is_bytes: bool,
    pub is_plain: bool,
    /// Its items are a stencil, which this one repeats.
    pub stencil: Option<Stencil>,
    /// It is not inside another repetition of its alternative, and something reads its items.
    pub is_read: bool,
    /// The most patience for an item that can be left out.
    pub patience: u16,
    /// The budget of an item matters only where it is to be filled.
    pub is_blind: bool,
}

#[derive(Clone)]
pub struct Debt {
    pub is_paid: Closure,
    pub due: Due,
    /// Items that pay it, the best first.
    pub payments: Vec<Step>,
}

/// The steps of a node, which are run again with better guesses if its tests fail.
#[derive(Clone)]
pub struct Replay {
    pub body: Step,
    pub tests: Routine,
    /// Each with its slot.
    pub guesses: Vec<(u32, Operand)>,
}

/// A field that may have the text of an earlier one in its pool.
#[derive(Clone)]
pub struct Reuse {
    pub step: Step,
    pub pool: usize,
    /// Otherwise it is only for a goal that needs something rare.
    pub is_usual: bool,
    pub leaf: Leaf,
}

/// What decides where a list may end.
#[derive(Clone, Default)]
pub struct Ending {
    /// The counts that the list may have, and its count so far.
    pub counts: Option<(Domain, Operand)>,
    pub lengths: Option<Domain>,
    pub until: Vec<Closure>,
    pub residual: Vec<Closure>,
    pub distance: Option<Closure>,
    /// The distances to what the list may owe: a descendant, or by namespace a hoisted name.
    pub sought: Option<Arc<[u32]>>,
    pub pays: Vec<(usize, Arc<[u32]>)>,
    /// It takes up no budget.
    pub is_modest: bool,
    pub is_trace: bool,
}

/// An element whose node is kept or tested. It is made again until the tests pass.
#[derive(Clone)]
pub struct Child {
    pub step: Step,
    pub slot: u32,
    /// It is inside a group, so its slot must be restored if it is undone.
    pub is_nested: bool,
    /// Its slot takes its text in place of a node.
    pub is_text: bool,
    /// The slots of a label's latest item and of its list, and of the repetition that it is an item of.
    pub latest: Option<u32>,
    pub list: Option<u32>,
    pub items: Option<u32>,
    pub checks: Checks,
    /// It has no tests, so it is made only once.
    pub is_free: bool,
    pub solver: Option<Box<Solver>>,
    /// It has tests, and its solver does nothing but pick.
    pub is_picked: bool,
    pub is_name: bool,
}

#[derive(Clone, Default)]
pub struct Checks {
    /// The tests of an operand that read it only through its attributes, with the `let`s that they need.
    pub typed: Routine,
    pub rest: Routine,
    /// The tests of a name. They wait until the parent has accepted what it stands for.
    pub late: Routine,
    /// The largest parts of `typed` that do not read the child.
    pub givens: Box<[Operand]>,
    /// The columns of the operand's attributes that anything reads, numbers aside, if a choice follows.
    pub class: Box<[u32]>,
    /// Nothing in them reads where the child is, so a token can be judged before it is written.
    pub is_blind: bool,
}

#[derive(Clone)]
pub struct Effects {
    /// The entries that `enclosing` reads, each with the slot of its value.
    pub publishes: Vec<(usize, u32)>,
    pub declares: Vec<Declare>,
}

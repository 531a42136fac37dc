//! The checked spec, and the analyses that both parsing and generating need.

mod alphabet;
mod analysis;
mod automaton;
mod codec;
pub mod decimal;
mod derived;
mod escapes;
mod expr;
mod fields;
mod heap;
mod id;
mod lexer;
#[warn(missing_docs)]
mod limits;
mod load;
mod lower;
mod narrowing;
mod pattern;
mod regular;
mod rewrite;
mod sites;
mod steer;
mod target;

use std::sync::{Arc, OnceLock};

pub use crate::syntax::ast::{Arith, Comparison};
use crate::syntax::{Sources, Span};
pub use alphabet::Alphabet;
pub use analysis::{components, reach, reversed};
pub use automaton::Dfa;
pub use codec::Codec;
pub use escapes::unescape;
pub use expr::{Expr, NO_PLACE, Op, Transform};
pub use fields::Scoped;
pub use heap::Bindings;
pub use heap::{Heap, Value};
pub use id::{AltId, ConstraintId, ElemId, Id, NodeId, RuleId, Symbol, TermId};
pub use lexer::{Lexed, Lexer, Modes, Token};
pub use limits::{Limit, Limits};
pub use load::{Buffers, File, Origin, built_in, built_in_names, load, read_text};
pub use lower::{Failure, Request, built_in_functions, compile};
pub use pattern::{Class, Pattern};
pub use sites::{Site, cases, is_steerable};
pub use steer::{Steer, SteerKind};
pub use target::{Measure, Target};

/// An index into the frame of an alternative.
pub type Slot = u16;
/// How many of an alternative's top-level elements are complete.
pub type Stage = u16;
/// A function that the library's user supplies, from bytes to a number.
pub type HostFunction = Arc<dyn Fn(&[u8]) -> u64 + Send + Sync>;

/// Stands for "no position" and the like, where an `Option` would double a hot table.
pub const NONE: u32 = u32::MAX;
/// The size of what has no upper bound, or no finite derivation.
pub const UNBOUNDED: u64 = u64::MAX;

/// The slot of `self`.
pub const SELF_SLOT: Slot = 0;
/// The slot that holds what an undefined `let` evaluates to.
pub const UNDEFINED_SLOT: Slot = 1;
/// Parameters stand from here on.
pub const FIRST_PARAM: Slot = 2;

/// A spec that has passed every check. Immutable, and shared between threads.
#[derive(Default)]
pub struct Program {
    pub sources: Sources,
    standard_files: Vec<u32>,
    /// The type of each `let` in words, by the place of its name.
    pub attribute_types: rustc_hash::FxHashMap<Span, String>,
    pub rules: Vec<Rule>,
    pub alts: Vec<Alt>,
    pub elements: Vec<Element>,
    pub terminals: Vec<Terminal>,
    /// The terminals past those of the spec.
    derived: derived::Derived,
    pub functions: Vec<Function>,
    pub constraints: Vec<Constraint>,
    pub variants: Vec<Variant>,
    pub symbols: Vec<String>,
    /// The integer comparisons, by the place that [`Op::Compare`] carries.
    pub comparisons: Vec<Span>,
    /// The decimal places of the numbers that each compares.
    pub compared_places: Vec<u16>,
    /// The names of attributes that are integers.
    pub int_attributes: Vec<Symbol>,
    /// The name of each entry of an environment that is a namespace.
    pub namespaces: Vec<String>,
    /// What each entry of an environment holds.
    pub env: Vec<EnvEntry>,
    /// The constants. Every evaluator starts from a copy.
    pub heap: Heap,
    /// A rule around the start rule, which holds the top-level statements.
    pub root: RuleId,
    pub lexer: Option<Lexer>,
    pub settings: Settings,
    pub limits: Limits,
    /// What its weights have been narrowed to.
    pub alphabet: Option<Alphabet>,
}

#[derive(Default)]
pub struct Rule {
    pub name: String,
    pub span: Span,
    pub params: Vec<String>,
    pub alts: Vec<AltId>,
    /// The size that `@size` asks for.
    pub size_hint: Option<u64>,
    /// Some `..` collects this rule.
    pub collected: bool,
    /// The labels and attributes that expressions read from outside.
    pub exports: Vec<Symbol>,
    pub size: Size,
    /// The size without what has weight 0.
    pub drawn: Size,
    /// No expression can tell what its nodes hold, beyond their text.
    pub inert: bool,
    pub recursive: bool,
    pub reachable: bool,
    /// It can contain an alternative that [looks a name up](Program::looks_up): it is an expression
    /// of some typed language, or has one in it.
    pub has_operands: bool,
    stand_ins: OnceLock<Vec<bool>>,
}

#[derive(Default, Clone)]
pub struct Alt {
    pub rule: RuleId,
    pub span: Span,
    pub weight: Option<u32>,
    /// A sequence: the top-level elements.
    pub body: ElemId,
    pub stages: Stage,
    pub labels: Vec<Label>,
    pub lets: Vec<Let>,
    pub requires: Vec<Require>,
    pub guards: Vec<(Stage, Expr)>,
    pub prefers: Vec<Expr>,
    /// Where the spec states each of those.
    pub prefer_spans: Vec<Span>,
    pub declares: Vec<Declare>,
    /// Environment entries that change for the children only.
    pub scoped: Vec<u16>,
    /// Attributes that `enclosing` reads: the entry, and the `let` that fills it.
    pub publishes: Vec<(u16, u16)>,
    /// Slots that hold the environment which statements see at a stage.
    pub views: Vec<(Stage, Slot)>,
    /// The slot of the environment inside the node, for `inner`, arguments and counts.
    pub inner: Option<Slot>,
    pub here: Option<Slot>,
    /// What `x.name` reads.
    pub members: Vec<(Symbol, Expr)>,
    /// The number of slots before the attributes.
    pub slots: Slot,
    /// It has something to evaluate or to read, so its nodes need a frame.
    pub framed: bool,
    /// It only passes on this rule, whose node can stand in for its own.
    pub passes: Option<RuleId>,
    /// Its first element, if that is its own rule and nothing happens before it.
    pub left_recursion: Option<ElemId>,
    /// By stage: whether any statement takes effect there, and whether a list or an optional label is complete.
    staged: Vec<(bool, bool)>,
    /// By symbol: the place in the frame of the member of that name.
    offsets: Vec<Option<Slot>>,
}

#[derive(Clone)]
pub struct Label {
    pub name: Symbol,
    pub slot: Slot,
    /// It can occur more than once, so its value is a list.
    pub list: bool,
    pub optional: bool,
    /// For a list, the slot of its latest item.
    pub latest: Option<Slot>,
    /// When its last occurrence is complete.
    pub stage: Stage,
    pub elements: Vec<ElemId>,
    pub read: bool,
}

#[derive(Clone)]
pub struct Let {
    pub name: Symbol,
    pub expr: Expr,
    pub stage: Stage,
}

#[derive(Clone)]
pub struct Require {
    pub constraint: ConstraintId,
    pub span: Span,
    pub expr: Expr,
    /// The same with loop invariants cached, for evaluation.
    pub run: Expr,
    /// Parts of the source whose values explain a violation.
    pub shown: Vec<(Span, Expr)>,
}

#[derive(Clone)]
pub struct Declare {
    pub entry: u16,
    pub stage: Stage,
    /// A list of `PAIR`s.
    pub pairs: Expr,
    /// It takes their keys out of the namespace.
    pub forgets: bool,
}

impl Declare {
    /// Its filter, its key and its value, if it has no `for`.
    pub fn single(&self) -> Option<[&Expr; 3]> {
        let (Op::If, [filter, Expr::Op(Op::List, one), _]) = self.pairs.split()? else {
            return None;
        };
        let (Op::Make(_), [key, value]) = one[0].split()? else { return None };
        Some([filter, key, value])
    }
}

/// The variant that holds a declaration's key and value.
pub const PAIR: u32 = 0;

pub struct Constraint {
    pub name: String,
    pub doc: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EnvEntry {
    /// The names declared so far. A hoisted namespace also has an entry with all of its names.
    Names {
        whole: Option<u16>,
    },
    Whole,
    /// Whether a node of the first rule is open, with none of the second open inside that.
    Inside(RuleId, Option<RuleId>),
    Enclosing(RuleId, Symbol),
}

pub struct Element {
    pub kind: Kind,
    pub span: Span,
    pub alt: AltId,
    pub parent: ElemId,
    /// The index of the top-level element that this is, or is part of.
    pub stage: Stage,
    /// An index into the alternative's labels.
    pub label: Option<u16>,
    /// An expression can reach its node.
    pub observed: bool,
    /// A repetition whose items an expression can reach.
    pub itemised: bool,
    /// Nothing inside it needs a node, and nothing that has weight does.
    pub inert: bool,
    pub bare: bool,
    pub size: Size,
    /// The size without what has weight 0.
    pub drawn: Size,
    generated: bool,
    pub steers: Vec<Steer>,
    language: OnceLock<Option<Box<Dfa>>>,
}

pub enum Kind {
    Terminal(TermId),
    Call(RuleId, Vec<Expr>),
    Seq(Vec<ElemId>),
    /// Branches with their weights.
    Choice(Vec<(u32, ElemId)>),
    /// Makes one node of its content.
    Group(ElemId),
    Repeat {
        item: ElemId,
        min: u64,
        max: u64,
    },
    Counted {
        item: ElemId,
        count: Expr,
    },
    Encoded(Codec, ElemId),
    Layout(Layout),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Space,
    Glue,
    Line,
    Indent,
    Dedent,
}

/// Bounds on a length in bytes, separators aside.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub min: u64,
    pub max: u64,
    /// The height of the lowest derivation among the smallest.
    pub height: u32,
    /// It can grow by repetition or recursion, and not just by a longer terminal.
    pub branches: bool,
}

pub struct Terminal {
    /// As the spec spells it.
    pub name: String,
    pub pattern: Pattern,
    /// Its kind, if input is split into tokens.
    pub token: Option<u32>,
    dfa: OnceLock<Dfa>,
}

pub struct Function {
    pub name: String,
    pub body: Expr,
    pub host: Option<HostFunction>,
    pub recursive: bool,

    /// It takes no nodes, so its result depends on its arguments' values alone.
    pub memoised: bool,
}

pub struct Variant {
    pub name: String,
    pub fields: Vec<Symbol>,
}

#[derive(Default)]
pub struct Settings {
    pub extension: Option<String>,
    pub size: Option<u64>,
    pub max_repeat: Option<u64>,
    /// The attribute of the root that holds the expected output.
    pub expected: Option<u16>,
    /// The chance that a choice takes one of the favourites which each input has of its own.
    pub swarm: u64,
    pub spaced: bool,
    pub no_space_before: Vec<Vec<u8>>,
    pub no_space_after: Vec<Vec<u8>>,
    /// Advice for inputs that do not parse: a regex to search for, and what to say if it is found.
    pub hints: Vec<(TermId, String)>,
}

impl Program {
    pub fn rule(&self, id: RuleId) -> &Rule {
        &self.rules[id]
    }

    pub fn alt(&self, id: AltId) -> &Alt {
        &self.alts[id]
    }

    pub fn element(&self, id: ElemId) -> &Element {
        &self.elements[id]
    }

    #[inline]
    pub fn terminal(&self, id: TermId) -> &Terminal {
        let own = self.terminals.get(id.index());
        own.unwrap_or_else(|| self.derived.get(id.index() - self.terminals.len()))
    }

    pub fn symbol(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol]
    }

    pub fn constraint_name(&self, id: ConstraintId) -> &str {
        &self.constraints[id].name
    }

    /// Whether a place is in the standard library.
    pub fn is_standard(&self, span: Span) -> bool {
        self.standard_files.contains(&span.file)
    }

    pub fn root_alt(&self) -> AltId {
        self.rule(self.root).alts[0]
    }

    /// The top-level elements of an alternative.
    pub fn body(&self, alt: AltId) -> &[ElemId] {
        match &self.element(self.alt(alt).body).kind {
            Kind::Seq(items) => items,
            _ => unreachable!("lowering makes every body a sequence"),
        }
    }

    /// The count that stands in for the maximum of an unbounded repetition, unless told otherwise.
    pub fn max_repeat(&self) -> u64 {
        self.settings.max_repeat.unwrap_or(1000)
    }

    /// Every expression of the spec.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let statements = self.alts.iter().flat_map(|alt| {
            (alt.requires.iter().map(|require| &require.expr))
                .chain(alt.lets.iter().map(|attribute| &attribute.expr))
                .chain(alt.guards.iter().map(|guard| &guard.1))
                .chain(&alt.prefers)
                .chain(alt.declares.iter().map(|declare| &declare.pairs))
        });
        let computed = self.elements.iter().flat_map(|element| match &element.kind {
            Kind::Call(_, args) => &args[..],
            Kind::Counted { count, .. } => std::slice::from_ref(count),
            _ => &[],
        });
        statements.chain(computed).chain(self.functions.iter().map(|function| &function.body))
    }

    pub fn reads_offsets(&self) -> bool {
        self.expressions()
            .any(|expr| expr.contains(&|part| matches!(part, Expr::Op(Op::Offset, _))))
    }

    pub fn has_hoisted_names(&self) -> bool {
        self.env.contains(&EnvEntry::Whole)
    }

    /// The alternatives that an input can contain.
    pub fn reachable_alts(&self) -> impl Iterator<Item = (AltId, &Alt)> {
        AltId::all().zip(&self.alts).filter(|(_, alt)| self.rule(alt.rule).reachable)
    }

    /// `id` and every element inside it, outermost first. Does not enter rules.
    pub fn within(&self, id: ElemId) -> Vec<ElemId> {
        let (mut found, mut stack) = (Vec::new(), vec![id]);
        while let Some(id) = stack.pop() {
            found.push(id);
            stack.extend(self.element(id).kind.children().into_iter().rev());
        }
        found
    }

    /// The rules that `id` names.
    pub fn calls(&self, id: ElemId) -> impl Iterator<Item = RuleId> {
        self.within(id).into_iter().filter_map(|id| self.element(id).kind.rule())
    }
}

impl Kind {
    pub fn children(&self) -> Vec<ElemId> {
        match self {
            Kind::Terminal(_) | Kind::Call(..) | Kind::Layout(_) => Vec::new(),
            Kind::Seq(items) => items.clone(),
            Kind::Choice(branches) => branches.iter().map(|branch| branch.1).collect(),
            Kind::Group(item)
            | Kind::Repeat { item, .. }
            | Kind::Counted { item, .. }
            | Kind::Encoded(_, item) => vec![*item],
        }
    }

    pub fn rule(&self) -> Option<RuleId> {
        if let Kind::Call(rule, _) = self { Some(*rule) } else { None }
    }

    /// The item of a repetition.
    pub fn item(&self) -> Option<ElemId> {
        if let Kind::Repeat { item, .. } | Kind::Counted { item, .. } = self {
            Some(*item)
        } else {
            None
        }
    }
}

impl Alt {
    /// It has a `require` that is simply false, so it is only there to be violated.
    pub fn is_always_wrong(&self) -> bool {
        self.requires.iter().any(|require| require.expr == Expr::Const(Value::FALSE))
    }

    /// The constraints that each generated node of it violates: they are simply false, or a `prefer` denies a part of them.
    pub fn always_violated(&self) -> impl Iterator<Item = ConstraintId> {
        let is_denied =
            |part: &&Expr| **part == Expr::FALSE || self.prefers.contains(&part.negated());
        let violated = self
            .requires
            .iter()
            .filter(move |own| own.expr.operands_of(Op::And).iter().any(is_denied));
        violated.map(|require| require.constraint)
    }

    pub fn member(&self, name: Symbol) -> Option<&Expr> {
        self.members.iter().find(|member| member.0 == name).map(|member| &member.1)
    }

    /// Where a member stands in the frame, with the attributes after the slots.
    #[inline]
    pub fn offset_of(&self, name: Symbol) -> Option<Slot> {
        *self.offsets.get(name.index())?
    }

    /// Whether any statement takes effect at `stage`.
    #[inline]
    pub fn acts_at(&self, stage: Stage) -> bool {
        self.staged[stage as usize].0
    }

    /// Whether a label that is read gets its final value only at `stage`.
    #[inline]
    pub fn completes_at(&self, stage: Stage) -> bool {
        self.staged[stage as usize].1
    }

    pub fn label_at(&self, slot: Slot) -> Option<&Label> {
        self.labels.iter().find(|label| label.slot == slot)
    }

    /// The stage from which `expr` can be evaluated.
    pub fn stage_of(&self, expr: &Expr) -> Stage {
        let mut stage = 0;
        expr.visit(&mut |part| {
            stage = stage.max(match *part {
                Expr::Slot(slot) if slot == SELF_SLOT || Some(slot) == self.inner => self.stages,
                Expr::Slot(slot) => self.label_at(slot).map_or(0, |label| label.stage),
                Expr::Let(index) => self.lets[index as usize].stage,
                _ => 0,
            });
        });
        stage
    }

    /// The slots that `expr` reads, directly or through attributes.
    pub fn slots_read(&self, expr: &Expr) -> Vec<Slot> {
        let (mut slots, mut seen, mut stack) =
            (Vec::new(), vec![false; self.lets.len()], vec![expr]);
        while let Some(expr) = stack.pop() {
            expr.visit(&mut |part| match *part {
                Expr::Slot(slot) if !slots.contains(&slot) => slots.push(slot),
                Expr::Let(index) if !std::mem::replace(&mut seen[index as usize], true) => {
                    stack.push(&self.lets[index as usize].expr);
                }
                _ => {}
            });
        }
        slots
    }
}

/// Runs `work`, on a new stack segment from the heap if this one is nearly used up.
#[inline]
pub fn deeper<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, work)
}

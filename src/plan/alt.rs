//! The plan for some conditions at one alternative: for each child, what is known of it in advance
//! and what is tested after it; and which fields are made at the end.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use super::{Bound, Estimate, Plan, Request, Solved, Waiver, Watch};
use crate::ir::{Alt, AltId, ConstraintId, ElemId, Expr, Measure, Stage, Target};
use crate::syntax::Span;

/// Something that a node is generated to satisfy.
#[derive(Clone)]
pub struct Condition {
    pub expr: Expr,
    pub cause: Option<Cause>,
    /// It must be true, and not merely excused.
    pub strict: bool,
    /// It is a constraint that one item is to violate, so it holds only for the others.
    pub waived: bool,
}

/// The statement that a condition comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cause {
    /// None for a `prefer`.
    pub constraint: Option<ConstraintId>,
    pub span: Span,
}

#[derive(Default)]
pub struct AltPlan {
    pub conditions: Vec<Condition>,
    /// Tests that need no child.
    pub opening: Vec<Test>,
    /// By label.
    pub children: Vec<ChildPlan>,
    /// Bounds on `self`: on its length or, where it is just one element, on anything.
    pub own: Vec<Bound>,
    /// The children that are made at the end, in order.
    pub derives: Vec<Derive>,
    pub pointers: Vec<Pointers>,
    pub watches: Vec<Watch>,
    /// For each `or` that spans several children, the plans of its branches.
    pub forks: Vec<Vec<AltPlan>>,
    /// By attribute: the measure that it simply is.
    pub attributes: Vec<Option<Target>>,
    /// The top-level elements that its conditions read, and those on which an earlier one has a
    /// bearing, by a condition or an argument.
    pub read: Vec<Stage>,
    pub dependent: Vec<Stage>,
    /// It has nothing for any tactic to do.
    pub is_quiet: bool,
    /// Some condition relates several fields in a way that bounds may not meet.
    pub coupled: bool,
    /// An equation ties three fields or more, so going from left to right is not worth a try.
    pub narrow: bool,
    /// Every condition is about names and types, where repair has nothing to offer.
    pub typed: bool,
    /// A child is an expression that may be a name, so witnesses can be sought for it.
    pub has_operands: bool,
    /// It looks up a hoisted name, so its verdicts are provisional until the input is whole.
    pub provisional: bool,
    /// A condition reads the value of a name.
    pub looks_up: bool,
    /// It opens a scope of hoisted names.
    pub hoists: bool,
    /// No hoisted name that is used inside that scope is declared outside it.
    pub closes_hoisting: bool,

    /// A use of a hoisted name is all it does, so it can be drawn again once all the names are known.
    pub refers: bool,
    /// Its last element, if that is its own rule with arguments that read its children, and the
    /// stage at which those are known.
    pub recursion: Option<(ElemId, Stage)>,
    /// Top-level elements that declare hoisted names which earlier ones use, and those names' entries.
    pub rehearsed: Option<(RangeInclusive<Stage>, Vec<u16>)>,
    /// A condition computes with the bytes of the whole node, so repair needs a node for every field.
    pub reads_own_bytes: bool,
    pub solved: OnceLock<Option<Solved>>,
}

#[derive(Default)]
pub struct ChildPlan {
    pub bounds: Vec<Bound>,
    pub requests: Vec<Asked>,
    /// Numbers in it that set the size of something later, so should suit the size budget. One that
    /// is an attribute has the demand that keeps it below its hole.
    pub sizes: Vec<(Target, Option<Request>)>,
    /// The bytes that each one more of what it counts takes at least.
    pub unit: u64,
    pub tests: Vec<Test>,
    /// A number of its own that tests read, which bisection can find.
    pub searched: Option<Target>,
    /// A test is about names and types: it is tested as the child grows, and must pass.
    pub typed: bool,
    /// An attribute that others read depends on it.
    pub feeds: bool,
    pub derived: bool,
    /// For a list: the repetition that sets its count, and how many items stand outside that.
    pub counted: Option<(ElemId, u64)>,
    /// What follows it was generated from its value, so it cannot be changed afterwards.
    pub frozen: bool,
}

/// A demand that a condition makes of a child.
pub struct Asked {
    pub request: Request,
    /// The holes are the ends of what this allows, because the condition reads later children too.
    pub range: Option<super::Domain>,
    pub cause: Option<Cause>,
    pub strict: bool,
}

#[derive(Clone)]
pub struct Test {
    pub expr: Expr,
    /// For a test of numbers, which can fail before all of them are known.
    pub estimate: Option<Estimate>,
    pub cause: Option<Cause>,
    pub strict: bool,
}

pub struct Derive {
    pub label: u16,
    /// The field of the child that an equation fixes, and its value.
    pub equation: Option<(Target, Expr)>,
    /// The field is all of the child, which has no nodes inside, so it can be written over.
    pub in_place: Option<Measure>,
    /// The side of the condition that it follows.
    pub(super) source: Expr,
    /// Its value can depend on its own length.
    pub circular: bool,
}

/// A field of each item of a list that is written once all else is there. The variable of `field`
/// and of `value` is one of `indices`.
pub struct Pointers {
    pub indices: Expr,
    pub field: Expr,
    pub measure: Measure,
    pub value: Expr,
}

impl ChildPlan {
    /// Whether nothing is asked of it.
    #[inline]
    pub fn is_free(&self) -> bool {
        self.bounds.is_empty()
            && self.tests.is_empty()
            && self.requests.is_empty()
            && self.sizes.is_empty()
            && !self.derived
    }
}

impl Condition {
    pub fn of(expr: Expr) -> Condition {
        Condition { expr, cause: None, strict: false, waived: false }
    }

    pub fn all_of(alt: &Alt, waiver: Waiver) -> Vec<Condition> {
        let stated = |expr: &Expr, constraint, span| Condition {
            cause: Some(Cause { constraint, span }),
            ..Condition::of(expr.clone())
        };
        let requires = alt.requires.iter().map(|require| Condition {
            waived: waiver.covers(require.constraint),
            ..stated(&require.expr, Some(require.constraint), require.span)
        });
        let guards = alt.guards.iter().map(|guard| Condition::of(guard.1.clone()));
        let prefers =
            alt.prefers.iter().zip(&alt.prefer_spans).map(|(expr, &span)| stated(expr, None, span));
        requires.chain(guards).chain(prefers).collect()
    }
}

impl AltPlan {
    pub fn new(plan: &Plan, id: AltId, conditions: Vec<Condition>) -> AltPlan {
        AltPlan::beside(plan, id, None, conditions)
    }

    /// The plan for more conditions at a node that follows `base` too.
    pub(super) fn beside(
        plan: &Plan,
        id: AltId,
        base: Option<&AltPlan>,
        conditions: Vec<Condition>,
    ) -> AltPlan {
        super::planner::Planner::new(plan, id, base).plan(conditions)
    }

    /// Whether it can only try a child's texts by chance, with no distance to guide a search.
    pub fn only_tests_texts(&self) -> bool {
        let is_blind = |child: &ChildPlan| {
            child.bounds.is_empty()
                && child.requests.is_empty()
                && child.tests.iter().all(|test| test.estimate.is_none())
        };
        self.children.iter().any(|child| !child.tests.is_empty())
            && self.children.iter().all(is_blind)
            && self.own.len() + self.watches.len() + self.derives.len() == 0
    }

    /// Each field that an equation fixes, whether from what follows it or from what comes before:
    /// its label, what is read of it, and its value.
    pub fn equations(&self) -> impl Iterator<Item = (u16, Measure, &Expr)> {
        let bounds = (0..)
            .zip(&self.children)
            .flat_map(|(label, child)| child.bounds.iter().map(move |bound| (label, bound)));
        let bounds =
            bounds.filter(|(_, bound)| bound.target.path.is_empty() && bound.target.is_whole());
        let last_first = bounds.filter_map(|(label, bound)| {
            Some((label, bound.target.measure, bound.domain.equation()?))
        });
        let derived = self.derives.iter().filter_map(|derive| {
            Some((derive.label, derive.in_place?, &derive.equation.as_ref()?.1))
        });
        derived.chain(last_first.filter(|field| !self.children[field.0 as usize].derived))
    }
}

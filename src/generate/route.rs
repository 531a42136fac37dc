//! Forces a path from the root to a goal's place. All else is generated as usual.

use std::sync::OnceLock;

use super::demand::{Allowed, Want};
use crate::ir::{AltId, ElemId, Expr, Measure, NONE, Program, RuleId};
use crate::plan::{AltPlan, Condition, Plan, Topics, Waiver};
use crate::tree::{Edge, Node, NodeKind};

/// A place in the spec, and what is to be true there.
pub struct Aim {
    pub place: Place,
    /// For an alternative: what must be true at its node, as planned and as evaluated.
    pub condition: Expr,
    pub test: Expr,
    /// The constraints that need not hold at that node.
    pub waiver: Waiver,
    /// They need not hold under it either: the condition is of what it passes down.
    pub passed_down: bool,
    /// The condition reads nothing but the node's arguments.
    pub on_arguments: bool,
    plan: OnceLock<AltPlan>,
    below: OnceLock<Box<[OnceLock<Box<AltPlan>>]>>,
    distances: OnceLock<Vec<u32>>,
    surroundings: OnceLock<Vec<AltId>>,
    topics: OnceLock<Topics>,
}

#[derive(Clone)]
pub enum Place {
    Alt(AltId),
    Element(ElemId, Force),
    /// Any of these recursive alternatives, this many deep.
    Nest(Vec<AltId>, u64),
    /// These alternatives, each directly inside the one before.
    Path(Vec<AltId>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Count(u64),
    Length(u64),
    Visit,
}

/// The goal of the input being built, and how far it has got.
#[derive(Default, Clone, Copy)]
pub struct Route<'p> {
    pub aim: Option<&'p Aim>,
    /// To the goal's place or, while there is one, to the alternative that it is to pass first.
    pub distances: &'p [u32],
    pub via: Option<AltId>,
    /// The levels of nesting, or the steps of a path, that are still to go.
    pub nest: u64,
    /// The size that the goal itself asks for.
    pub size: u64,
    pub reached: Option<Edge>,
    /// The goal's own node is being built.
    pub inside: bool,
    /// If set, it ranks the ways to nest, and every level takes the best. An operator that can stand
    /// in itself then nests to any depth, where a random chain soon has one that is ill typed.
    pub ranking: Option<u64>,
}

/// Without what it has worked out.
impl Clone for Aim {
    fn clone(&self) -> Aim {
        let Aim { passed_down, on_arguments, .. } = *self;
        let aim = Aim::new(self.place.clone(), self.condition.clone(), self.waiver);
        Aim { passed_down, on_arguments, ..aim }
    }
}

impl Aim {
    pub fn new(place: Place, condition: Expr, waiver: Waiver) -> Aim {
        Aim {
            place,
            test: condition.optimised(),
            condition,
            waiver,
            passed_down: false,
            on_arguments: false,
            plan: OnceLock::new(),
            below: OnceLock::new(),
            distances: OnceLock::new(),
            surroundings: OnceLock::new(),
            topics: OnceLock::new(),
        }
    }

    pub fn at(place: Place) -> Aim {
        Aim::new(place, Expr::TRUE, Waiver::Nothing)
    }

    pub fn excuses(&self) -> bool {
        self.waiver != Waiver::Nothing
    }

    pub fn plan<'p>(&'p self, plan: &Plan, id: AltId) -> &'p AltPlan {
        self.plan.get_or_init(|| {
            let mut conditions = Condition::all_of(plan.program.alt(id), self.waiver);
            conditions
                .insert(0, Condition { strict: true, ..Condition::of(self.condition.clone()) });
            AltPlan::new(plan, id, conditions)
        })
    }

    /// The plan of a node under the goal's own, where that passes down what is to violate.
    pub fn plan_below<'p>(&'p self, plan: &'p Plan, id: AltId) -> &'p AltPlan {
        let alt = plan.program.alt(id);
        if !alt.requires.iter().any(|require| self.waiver.covers(require.constraint)) {
            return plan.alt(id);
        }
        let plans =
            self.below.get_or_init(|| plan.program.alts.iter().map(|_| OnceLock::new()).collect());
        plans[id]
            .get_or_init(|| Box::new(AltPlan::new(plan, id, Condition::all_of(alt, self.waiver))))
    }

    /// For each element, the fewest alternatives between it and the place, by what has weight.
    pub fn distances<'p>(&'p self, plan: &'p Plan) -> &'p [u32] {
        let program = &*plan.program;
        let body = |alt: &AltId| program.alt(*alt).body;
        let to_any = |targets: &[ElemId]| plan.routes().to_any(program, targets);
        match &self.place {
            Place::Alt(alt) => {
                let own = || {
                    plan.routes().to_condition(program, *alt, &self.condition).unwrap_or_default()
                };
                match self.distances.get_or_init(own) {
                    own if own.is_empty() => plan.routes().to_alt(program, *alt),
                    own => own,
                }
            }
            Place::Path(alts) => plan.routes().to_alt(program, alts[0]),
            Place::Element(element, _) => self.distances.get_or_init(|| to_any(&[*element])),
            Place::Nest(alts, _) => {
                self.distances.get_or_init(|| to_any(&Vec::from_iter(alts.iter().map(body))))
            }
        }
    }

    /// The alternatives that its node had better be under.
    pub fn surroundings(&self, plan: &Plan) -> &[AltId] {
        self.surroundings.get_or_init(|| match self.place {
            Place::Alt(alt) => plan.routes().surroundings(&plan.program, alt, &self.condition),
            _ => Vec::new(),
        })
    }

    pub fn topics(&self, plan: &Plan) -> &Topics {
        self.topics.get_or_init(|| match self.place {
            Place::Alt(alt) => Topics::of(&plan.program, alt, &self.condition),
            _ => Topics::default(),
        })
    }

    /// Whether what has weight leads from the root to the place.
    pub fn is_routed(&self, plan: &Plan) -> bool {
        self.distances(plan)[plan.program.alt(plan.program.root_alt()).body] != NONE
    }
}

impl<'p> Route<'p> {
    pub fn new(aim: &'p Aim, plan: &'p Plan, size: u64) -> Route<'p> {
        let nest = match &aim.place {
            Place::Nest(_, depth) => *depth,
            Place::Path(alts) => alts.len() as u64,
            _ => 0,
        };
        Route {
            aim: Some(aim),
            distances: aim.distances(plan),
            via: None,
            nest,
            size,
            reached: None,
            inside: false,
            ranking: None,
        }
    }

    /// The same route, by way of a node of this alternative.
    pub fn via(self, plan: &'p Plan, alt: AltId) -> Route<'p> {
        Route { via: Some(alt), distances: plan.routes().to_alt(&plan.program, alt), ..self }
    }

    /// The work that a rule on the way may waste. It grows with the distance left, so that those
    /// near the goal give up in time for those above to try another context.
    pub fn allowance(&self, program: &Program, rule: RuleId) -> u64 {
        let distance = program
            .rule(rule)
            .alts
            .iter()
            .map(|&alt| self.distances[program.alt(alt).body])
            .min()
            .map_or(0, |distance| u64::from(distance.min(30)));
        400 + 150 * distance * (distance + 1) + self.size + self.nest.saturating_mul(300)
    }

    /// Whether what has weight leads from an element to the goal's place.
    pub fn can_be_in(&self, id: ElemId) -> bool {
        self.distances[id] != NONE
    }

    pub fn is_before_nesting(&self) -> bool {
        matches!(self.aim, Some(Aim { place: Place::Nest(_, levels), .. }) if *levels == self.nest)
    }

    /// Whether a route has wandered too deep to be getting anywhere.
    pub fn is_lost(&self, depth: usize) -> bool {
        match self.aim.map(|aim| &aim.place) {
            Some(Place::Nest(_, levels)) => depth as u64 > 40 + 12 * (levels - self.nest),
            _ => depth > 200,
        }
    }

    pub fn forces(&self, id: ElemId) -> Option<Force> {
        if let Place::Element(element, force) = self.aim?.place {
            (element == id).then_some(force)
        } else {
            None
        }
    }

    /// A cover goal may cost any constraint, but only at its own node.
    pub fn waiver(&self, at_goal: bool) -> Waiver {
        self.aim
            .filter(|aim| at_goal || aim.passed_down && self.inside)
            .map_or(Waiver::Nothing, |aim| aim.waiver)
    }

    /// The alternative that must come next, in the middle of a path.
    pub fn next_step(&self) -> Option<AltId> {
        let Place::Path(alts) = &self.aim?.place else { return None };
        (self.nest < alts.len() as u64)
            .then(|| alts.get(alts.len() - self.nest as usize).copied())
            .flatten()
    }
}

impl Force {
    pub fn is_met_by(self, node: &Node) -> bool {
        match self {
            Force::Count(wanted) => {
                matches!(node.kind, NodeKind::Repeat { count } if u64::from(count) == wanted)
            }
            Force::Length(length) => u64::from(node.end - node.start) == length,
            Force::Visit => true,
        }
    }

    pub fn want<'p>(self) -> Option<Want<'p>> {
        let (measure, n) = match self {
            Force::Count(count) => (Measure::Count, count),
            Force::Length(length) => (Measure::Len, length),
            Force::Visit => return None,
        };
        Some(Want::own(measure, Allowed::Ints(crate::smt::IntSet::one(n))))
    }
}

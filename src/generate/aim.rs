//! The place of a goal, what is to be true there, and how far each element is from it.

use std::sync::OnceLock;

use crate::ir::{AltId, ElemId, Expr, NONE};
use crate::plan::{Plan, Topics, Waiver};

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
            distances: OnceLock::new(),
            surroundings: OnceLock::new(),
            topics: OnceLock::new(),
        }
    }

    pub fn at(place: Place) -> Aim {
        Aim::new(place, Expr::TRUE, Waiver::Nothing)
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

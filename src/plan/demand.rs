//! Demands: what a parent needs of a child, as a condition on the child's own node.
//!
//! Under `a:time b:time where { require a.millis < b.millis; }` the demand on `b` is
//! `? < self.millis`, with the value of `a.millis` for the hole. Each alternative of `time` plans
//! that like one of its own constraints, with its `let millis` inlined, and so may hand a demand on.

use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::{AltPlan, Condition, Plan};
use crate::eval::HOLES;
use crate::ir::{AltId, Expr, Op, SELF_SLOT, Value};

/// The holes of a demand start here. Those before are for the variables of a list.
pub const FIRST_HOLE: u8 = 8;
/// A recursion can make ever larger demands. Past this size a child is only tested.
const MAX_SIZE: usize = 400;
const MAX_NESTING: u32 = 24;

/// A condition on `self`, with holes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct DemandId(u32);

/// How a node makes a demand of a child.
pub struct Request {
    pub demand: DemandId,
    /// What fills the holes, in the node's own terms.
    pub holes: Vec<Expr>,
}

/// Every demand of a spec so far. Equal ones are one, which ends the planning of a recursion.
#[derive(Default)]
pub struct Demands {
    all: boxcar::Vec<Demand>,
    ids: Mutex<FxHashMap<Expr, DemandId>>,
}

struct Demand {
    condition: Expr,
    plans: Box<[OnceLock<Box<AltPlan>>]>,
}

impl Plan {
    /// What `condition` asks of the node `subject`. None if that is too much to plan.
    pub(super) fn request(&self, condition: &Expr, subject: &Expr) -> Option<Request> {
        let mut holes: Vec<Expr> = Vec::new();
        let demand = condition.replace(&mut |part, _| {
            if part == subject {
                return Some(Expr::Slot(SELF_SLOT));
            } else if matches!(part, Expr::Const(_)) || part.has(subject) || !part.is_closed() {
                return None;
            }
            let index = holes.iter().position(|hole| hole == part).unwrap_or_else(|| {
                holes.push(part.clone());
                holes.len() - 1
            });
            Some(Expr::Hole(FIRST_HOLE.saturating_add(index.min(HOLES) as u8)))
        });
        let fits = holes.len() <= HOLES - FIRST_HOLE as usize
            && demand.size() <= MAX_SIZE
            && nesting(&demand) <= MAX_NESTING;
        fits.then(|| Request { demand: self.intern(demand), holes })
    }

    fn intern(&self, condition: Expr) -> DemandId {
        let mut ids = self.demands.ids.lock().unwrap_or_else(PoisonError::into_inner);
        *ids.entry(condition).or_insert_with_key(|condition| {
            let plans = self.program.alts.iter().map(|_| OnceLock::new()).collect();
            DemandId(self.demands.all.push(Demand { condition: condition.clone(), plans }) as u32)
        })
    }

    /// Whether a demand has an integer constant.
    pub fn has_number(&self, demand: DemandId) -> bool {
        let condition = &self.demands.all[demand.0 as usize].condition;
        condition.contains(&|part| matches!(part, Expr::Const(Value::Int(_))))
    }

    /// How a node of the alternative `id` meets a demand.
    pub fn meeting(&self, demand: DemandId, id: AltId) -> &AltPlan {
        let (demand, alt) = (&self.demands.all[demand.0 as usize], self.program.alt(id));
        demand.plans[id].get_or_init(|| {
            let expr = demand.condition.replace(&mut |part, _| match part.split()? {
                (Op::Member(name), [Expr::Slot(SELF_SLOT)]) => {
                    Some(alt.member(name).cloned().unwrap_or(Expr::Const(Value::Excused)))
                }
                (Op::Present, [Expr::Slot(SELF_SLOT)]) => Some(Expr::TRUE),
                // A child that is sure to come is not known to be present until it has.
                (Op::Present, [Expr::Op(Op::Member(name), of)])
                    if of[0] == Expr::Slot(SELF_SLOT) =>
                {
                    let Expr::Slot(slot) = alt.member(*name)? else { return None };
                    alt.label_at(*slot).filter(|label| !label.optional).map(|_| Expr::TRUE)
                }
                _ => None,
            });
            let expr = self.by_field(&self.program.inline(alt, &expr, &|_| false)).unwrap_or(expr);
            Box::new(AltPlan::beside(self, id, Some(self.alt(id)), vec![Condition::of(expr)]))
        })
    }

    /// `condition` with each comparison of a variant that has one field as one of that field, if it
    /// has any. The two differ where the field is excused, which a demand can afford and a proof cannot.
    fn by_field(&self, condition: &Expr) -> Option<Expr> {
        let (program, mut is_changed) = (&*self.program, false);
        let changed = condition.replace(&mut |part, _| {
            let (op @ (Op::Equal | Op::In), [Expr::Op(Op::Make(variant), fields), other]) =
                part.split()?
            else {
                return None;
            };
            let ([field], &[name]) = (&fields[..], &program.variants[*variant as usize].fields[..])
            else {
                return None;
            };
            let constant = |value: &Value| match *value {
                Value::Data(own, values) if own == *variant => {
                    Some(Expr::Const(program.heap.items(values)[0]))
                }
                _ => None,
            };
            let candidates = match (op, other) {
                (Op::Equal, Expr::Const(value)) => {
                    Expr::Op(Op::List, constant(value).into_iter().collect())
                }
                (_, Expr::Const(Value::List(list))) => Expr::Op(
                    Op::List,
                    program.heap.items(*list).iter().filter_map(constant).collect(),
                ),
                _ => Op::Map.of([
                    if op == Op::In { other.clone() } else { Op::List.of([other.clone()]) },
                    Op::Is(*variant).of([Expr::Local(0)]),
                    Op::Field(name).of([Expr::Local(0)]),
                ]),
            };
            is_changed = true;
            Some(Op::In.of([field.clone(), candidates]))
        });
        is_changed.then_some(changed)
    }
}

fn nesting(expr: &Expr) -> u32 {
    expr.split().map_or(0, |(_, operands)| 1 + operands.iter().map(nesting).max().unwrap_or(0))
}

//! A goal is a place in the spec plus a condition to meet there, and a mode is only a list of goals.

mod arguments;
mod boundary;
mod cover;
mod edits;
mod mutations;
mod probe;
mod texts;
mod unbounded;
mod undefined;
mod values;
mod violate;

use dashu_int::IBig;

use super::aim::{Aim, Place};
use super::options::{Level, Mode, Options};
use crate::error::Error;
use crate::eval::Machine;
use crate::ir::{
    AltId, Arith, Comparison, ConstraintId, ElemId, Expr, Op, Program, Require, Value,
};
use crate::plan::Facts;
use crate::plan::{self, Claim, Plan, Proof, Waiver};
use crate::syntax::Span;
pub use mutations::{Mutation, strays};

#[derive(Clone)]
pub struct Goal {
    pub name: String,
    pub constraint: Option<ConstraintId>,
    pub outcome: Outcome,
    /// Ways to reach it, the best first. Any one will do.
    pub ways: Vec<Way>,
    /// Why no way is left, and whether that is a proof.
    pub obstacle: Option<(bool, String)>,
    /// It is tried only if no other goal of its constraint is reached, and reported only if it is.
    pub is_reserve: bool,
    /// It is a goal only where the other constraints allow it: it gets a short try, and is reported only if it is reached.
    pub is_optional: bool,
}

/// What the input must turn out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Valid,
    Violates(ConstraintId),
    ValidOrViolates(ConstraintId),
    /// A valid input with this done to it, which takes it out of the grammar.
    Mutated(Mutation),
}

#[derive(Clone)]
pub struct Way {
    pub aim: Aim,
    /// If the aim puts a number on an edge: the rest of its condition with the side of that edge,
    /// and the distance from the edge.
    pub edge: Option<(Expr, Expr)>,
    /// The least size of an input that reaches it.
    pub size: u64,
    /// The repetition whose count it fixes, and that count.
    pub count: Option<(ElemId, u64)>,
}

/// Lists the goals of one spec.
struct Lister<'a> {
    plan: &'a Plan,
    program: &'a Program,
    facts: Facts<'a>,
    machine: Machine<'a>,
    goals: Vec<Goal>,
    seen: rustc_hash::FxHashSet<(AltId, Expr, bool)>,
}

pub fn list(plan: &Plan, options: &Options) -> Result<Vec<Goal>, Error> {
    let program = &*plan.program;
    let only = options.only.iter().map(|name| {
        program
            .constraints
            .iter()
            .position(|known| known.name == *name)
            .ok_or_else(|| Error::Usage(program.no_such_constraint(name)))
    });
    let only: Vec<usize> = only.collect::<Result<_, _>>()?;
    let mut lister = Lister {
        facts: Facts::new(program, &[]),
        plan,
        program,
        machine: Machine::new(program),
        goals: Vec::new(),
        seen: Default::default(),
    };
    match options.mode {
        Mode::Valid => {}
        Mode::Violate if options.level == Level::Constraint => {
            lister.violations();
            lister.near_misses(None);
        }
        Mode::Violate => lister.goals = Mutation::goals(program, options.level),
        Mode::Boundary => {
            lister.boundaries(options.side(), options.max_repeat.unwrap_or(program.max_repeat()));
            let live = lister.live_alts();
            let is_live = |way: &Way| match &way.aim.place {
                Place::Alt(alt) => live[*alt],
                Place::Element(id, _) => {
                    let is_made = |rule| program.rule(rule).alts.iter().any(|&alt| live[alt]);
                    live[program.element(*id).alt]
                        && program.element(*id).kind.rule().is_none_or(is_made)
                }
                Place::Nest(alts, _) | Place::Path(alts) => alts.iter().any(|&alt| live[alt]),
            };
            lister.goals.retain(|goal| goal.is_optional || goal.ways.iter().any(is_live));
        }
        Mode::Cover => lister.labels(options)?,
    }
    lister.goals.retain(|goal| {
        only.is_empty() || goal.constraint.is_some_and(|id| only.contains(&id.index()))
    });
    Ok(lister.goals)
}

/// The greatest length or count that a condition plainly asks for.
fn least_size(condition: &Expr) -> u64 {
    match condition.split() {
        Some((Op::And, both)) => both.iter().map(least_size).max().unwrap_or(0),
        Some((Op::Exists, [_, body])) => least_size(body),
        Some((Op::Compare(Comparison::Eq | Comparison::Ge | Comparison::Gt, _), [size, least]))
            if is_size(size) =>
        {
            sum_of(least).unwrap_or(0)
        }
        _ => 0,
    }
}

fn sum_of(constants: &Expr) -> Option<u64> {
    let constant = |term: &Expr| match term {
        Expr::Const(Value::Int(n)) => u64::try_from(*n).ok(),
        _ => None,
    };
    let mut terms = constants.operands_of(Op::Arith(Arith::Add)).into_iter().map(constant);
    terms.try_fold(0u64, |sum, term| sum.checked_add(term?))
}

fn is_size(number: &Expr) -> bool {
    let is_made_up =
        |part: &Expr| matches!(part, Expr::Op(Op::Range | Op::Call(_) | Op::Flatten, _));
    matches!(number, Expr::Op(Op::Len | Op::Count, _)) && !number.contains(&is_made_up)
}

impl Way {
    pub fn at(place: Place, size: u64) -> Way {
        Way { aim: Aim::at(place), edge: None, size, count: None }
    }

    pub fn least_size(&self) -> u64 {
        self.size.max(least_size(&self.aim.condition))
    }

    /// The greatest constant that its condition compares a number with.
    pub fn bound(&self) -> u64 {
        let constant = |part: &Expr| match part.split()? {
            (Op::Compare(Comparison::Eq | Comparison::Ge | Comparison::Gt, _), [_, bound]) => {
                sum_of(bound)
            }
            _ => None,
        };
        self.aim.condition.operands_of(Op::And).into_iter().filter_map(constant).max().unwrap_or(0)
    }

    fn when(alt: AltId, condition: Expr, outcome: Outcome) -> Way {
        let waiver = match outcome {
            Outcome::Violates(id) | Outcome::ValidOrViolates(id) => Waiver::One(id),
            _ => Waiver::Nothing,
        };
        Way { aim: Aim::new(Place::Alt(alt), condition, waiver), edge: None, size: 0, count: None }
    }

    /// `a op b` holds by the least margin, under `context`. `op` is an ordering.
    fn on_edge(
        (program, alt): (&Program, AltId),
        context: &dyn Fn(Expr) -> Expr,
        (op, a, b): (Comparison, &Expr, &Expr),
        outcome: Outcome,
    ) -> Way {
        let unit = values::common_unit(program, alt, [a, b]);
        let step = |by: i64| match b {
            _ if by == 0 => b.clone(),
            _ if let Some(unit) = unit.clone() => {
                Expr::arith(if by > 0 { Arith::Add } else { Arith::Sub }, b.clone(), unit)
            }
            Expr::Const(Value::Int(n)) if n.checked_add(by).is_some() => Expr::int(n + by),
            _ => Expr::arith(if by > 0 { Arith::Add } else { Arith::Sub }, b.clone(), Expr::int(1)),
        };
        let last = step(i64::from(op == Comparison::Gt) - i64::from(op == Comparison::Lt));
        let (high, low) =
            if matches!(op, Comparison::Lt | Comparison::Le) { (&last, a) } else { (a, &last) };
        let gap = Expr::arith(Arith::Sub, high.clone(), low.clone());
        let edge = Some((context(Expr::compare(op, a.clone(), b.clone())), gap));
        Way {
            edge,
            ..Way::when(alt, context(Expr::compare(Comparison::Eq, a.clone(), last)), outcome)
        }
    }
}

impl Lister<'_> {
    fn print(&self, alt: AltId, expr: &Expr) -> String {
        let alt = self.program.alt(alt);
        plan::print(&self.machine, alt, &self.program.closed_up(alt, expr))
    }

    /// Adds a goal, unless one is there whose first way says the same.
    fn add(
        &mut self,
        name: String,
        constraint: Option<ConstraintId>,
        outcome: Outcome,
        ways: Vec<Way>,
    ) {
        let fresh = match ways.first().map(|way| (&way.aim.place, &way.aim.condition)) {
            Some((Place::Alt(alt), condition)) => {
                self.seen.insert((*alt, plan::canonical(condition), outcome == Outcome::Valid))
                    || matches!(outcome, Outcome::Violates(_))
            }
            _ => true,
        };
        let ways = self.through_callers(ways);
        self.goals.extend(fresh.then_some(Goal {
            name,
            constraint,
            outcome,
            ways,
            obstacle: None,
            is_reserve: false,
            is_optional: false,
        }));
    }

    /// Adds an optional goal.
    fn offer(
        &mut self,
        name: String,
        constraint: Option<ConstraintId>,
        outcome: Outcome,
        way: Way,
    ) {
        let Place::Alt(alt) = way.aim.place else { return };
        if self.seen.insert((alt, plan::canonical(&way.aim.condition), outcome == Outcome::Valid)) {
            let (ways, obstacle, is_reserve, is_optional) = (vec![way], None, false, true);
            self.goals.push(Goal {
                name,
                constraint,
                outcome,
                ways,
                obstacle,
                is_reserve,
                is_optional,
            });
        }
    }

    /// As [`Lister::whereabouts`], of a part of a constraint. One that is imported is documented by a pointer into its own file.
    fn place_in(&self, alt: AltId, constraint: Option<ConstraintId>, span: Span) -> String {
        let doc = constraint.map(|id| self.program.constraints[id].doc.as_str());
        match doc.filter(|doc| doc.starts_with("#/") && !doc.contains('\n')) {
            Some(pointer) => {
                format!("in {} ({pointer})", self.program.rule(self.program.alt(alt).rule).name)
            }
            None => self.whereabouts(alt, span),
        }
    }

    fn place_of(&self, alt: AltId, require: &Require) -> String {
        self.place_in(alt, Some(require.constraint), require.span)
    }

    /// `in rule (file:line:column)`
    fn whereabouts(&self, alt: AltId, span: Span) -> String {
        format!(
            "in {} ({})",
            self.program.rule(self.program.alt(alt).rule).name,
            self.program.sources.locate(span)
        )
    }
}

impl Goal {
    /// Whether its change may leave a length or a checksum out of date, which only a search can mend.
    pub fn is_to_be_mended(&self, program: &Program) -> bool {
        matches!(self.outcome, Outcome::Mutated(own) if !matches!(own, Mutation::TooFew | Mutation::TooMany))
            && program.lexer.is_none()
            && program.elements.iter().any(|own| !own.steers.is_empty())
    }

    /// How many of its ways are as good as the first. The others are only to be fallen back on.
    pub fn best_ways(&self) -> usize {
        let mut own = self.ways.iter().enumerate().filter(|way| !way.1.aim.passed_down);
        match (own.next(), own.next(), own.next()) {
            (Some((first, way)), Some(_), None) if matches!(way.aim.place, Place::Alt(_)) => {
                first + 1
            }
            _ => self.ways.len(),
        }
    }

    /// Drops the ways that are proved impossible, and moves each edge to where it can be reached.
    pub fn prepare(&mut self, plan: &Plan, solver: bool) {
        let program = &*plan.program;
        let (mut conflicts, mut unproved, mut shaped) = (Vec::new(), None, None);
        let mut ways = std::mem::take(&mut self.ways);
        if ways.is_empty() {
            unproved = Some("no way to it is known".to_owned());
        }
        ways.retain_mut(|way| {
            if way.least_size() > program.limits.size() {
                unproved = Some(format!("it would pass {}", crate::ir::Limit::Size));
                return false;
            } else if !way.aim.is_routed(plan) {
                shaped = Some("only what has weight 0 leads to it");
                return false;
            }
            let (&Place::Alt(alt), true) = (&way.aim.place, solver) else { return true };
            let waiver = way.aim.waiver;
            let loosest = way.edge.as_ref().map_or(&way.aim.condition, |edge| &edge.0);
            let claim = Some(Claim { alt, condition: loosest, waiver });
            if let Proof::Impossible(_) = plan.refute(claim, true) {
                match plan.refute(claim, false) {
                    Proof::Impossible(core) => conflicts.extend(core),
                    Proof::Open => shaped = Some("a `prefer` rules it out"),
                }
                return false;
            }
            if let Some((side, gap)) = way.edge.as_ref().filter(|edge| edge.1.is_closed())
                && let Some(least) = plan.least(Claim { alt, condition: side, waiver }, gap)
                && least > IBig::ZERO
            {
                let Ok(least) = i64::try_from(least) else {
                    shaped = Some("nothing that is generated comes near it");
                    return false;
                };
                let places = plan::places_of(program, program.alt(alt), gap);
                self.name = format!(
                    "{}, as near as it can be: {} away",
                    self.name.split(", as near as").next().unwrap_or_default(),
                    plan::print_decimal(&least.into(), places)
                );
                way.count = None;
                way.aim = Aim::new(
                    Place::Alt(alt),
                    Expr::all([
                        side.clone(),
                        Expr::compare(Comparison::Eq, gap.clone(), Expr::int(least)),
                    ]),
                    waiver,
                );
            }
            true
        });
        conflicts.sort_unstable();
        conflicts.dedup();
        let names: Vec<&str> = conflicts.iter().map(|&id| program.constraint_name(id)).collect();
        let proof = if names.is_empty() {
            "the grammar and its own condition rule it out".to_owned()
        } else {
            format!("`{}` rules it out", names.join("` with `"))
        };
        if ways.is_empty()
            && self.obstacle.is_none()
            && !matches!(self.outcome, Outcome::Mutated(_))
        {
            self.obstacle = Some(
                unproved.map_or((true, shaped.map_or(proof, String::from)), |why| (false, why)),
            );
        }
        self.ways = ways;
    }
}

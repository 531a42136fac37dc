//! Questions to z3 about the grammar alone: proofs that something cannot be, and the nearest value that can.

mod counting;
mod variants;

use dashu_int::IBig;
use specgen_front::eval::Machine;
use specgen_front::ir::{AltId, Comparison, ConstraintId, ElemId, Expr, Kind, NONE};

use crate::smt::{self, Answer, FALSE, T, TRUE};
use crate::symbolic::places::Step;
use crate::{Plan, Symbolic, World};
use variants::is_of_another_variant;

/// Which constraints need not hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiver {
    Nothing,
    One(ConstraintId),
    Everything,
}

/// That some node of an alternative makes a condition true, while the constraints hold.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub alt: AltId,
    pub condition: &'a Expr,
    pub waiver: Waiver,
}

pub enum Proof {
    /// With the constraints that rule it out. With none, the grammar does.
    Impossible(Vec<ConstraintId>),
    /// Not refuted, though there may still be no such input.
    Open,
}

/// z3's resource limit for one question: a fraction of a second.
const RLIMIT: u64 = 400_000;
const MAX_DEPTH: usize = 8;
const MAX_PLACES: usize = 200;

impl Waiver {
    pub fn covers(self, constraint: ConstraintId) -> bool {
        self == Waiver::Everything || self == Waiver::One(constraint)
    }
}

/// Writes down the constraints of an alternative and of the children that it must have.
struct Unfolding<'a, 'p> {
    symbolic: Symbolic<'a, 'p>,
    claim: Option<Claim<'a>>,
    /// A switch for each constraint, so that z3 can say which ones conflict.
    switches: Option<Vec<(ConstraintId, T)>>,
    /// Every `prefer` holds too.
    generated: bool,
    /// The place at which the claim was made.
    claimed: Option<u32>,
    open: Vec<AltId>,
}

impl<'a, 'p> Unfolding<'a, 'p> {
    fn new(
        plan: &'p Plan,
        machine: &'a mut Machine<'p>,
        claim: Option<Claim<'a>>,
        generated: bool,
    ) -> Self {
        let switches = (!generated).then(Vec::new);
        Unfolding {
            symbolic: Symbolic::new(plan, machine, World::Grammar),
            claim,
            switches,
            generated,
            claimed: None,
            open: Vec::new(),
        }
    }

    /// Asserts everything from the root down, or from the claim's alternative if that has no one place.
    fn assert_all(&mut self) {
        let plan = self.symbolic.plan;
        let top = self
            .claim
            .map(|claim| claim.alt)
            .filter(|&alt| !plan.has_one_place(alt))
            .unwrap_or(plan.program.root_alt());
        let root = self.symbolic.place(
            NONE,
            Step::Element(ElemId::NONE),
            plan.sole_caller(top).unwrap_or(ElemId::NONE),
            true,
        );
        let holds = self.alt(root, top, false);
        self.symbolic.builder.assert(holds);
    }

    /// `guessed` says that the node may be of another alternative.
    fn alt(&mut self, place: u32, id: AltId, guessed: bool) -> T {
        let alt = self.symbolic.machine.program.alt(id);
        if self.open.contains(&id)
            || self.open.len() > MAX_DEPTH
            || self.symbolic.places.len() > MAX_PLACES
        {
            self.symbolic.exact = false;
            return TRUE;
        }
        let (site, mut parts) = (self.symbolic.site(place, id), Vec::new());
        if !guessed {
            self.symbolic.places[place as usize].alt = id;
        }
        if let Some(claim) =
            self.claim.filter(|claim| claim.alt == id && self.claimed.is_none() && !guessed)
        {
            self.claimed = Some(place);
            parts.push(self.symbolic.holds(claim.condition, site, true));
        }
        for require in alt.requires.iter().filter(|require| {
            !self.claim.is_some_and(|claim| claim.waiver.covers(require.constraint))
        }) {
            let holds = self.symbolic.holds(&require.expr, site, false);
            let builder = &mut self.symbolic.builder;
            let off = self.switches.as_mut().map_or(FALSE, |switches| {
                let known = switches
                    .iter()
                    .position(|switch| switch.0 == require.constraint)
                    .unwrap_or_else(|| {
                        switches.push((require.constraint, builder.unknown()));
                        switches.len() - 1
                    });
                builder.not(switches[known].1)
            });
            parts.push(builder.or([off, holds]));
        }
        for condition in alt
            .guards
            .iter()
            .map(|guard| &guard.1)
            .chain(alt.prefers.iter().filter(|_| self.generated))
        {
            parts.push(self.symbolic.holds(condition, site, false));
        }
        self.open.push(id);
        parts.push(self.element(place, alt.body));
        self.open.pop();
        self.symbolic.builder.and(parts)
    }

    fn element(&mut self, owner: u32, id: ElemId) -> T {
        let program = self.symbolic.machine.program;
        let parts: Vec<T> = match &program.element(id).kind {
            _ if program.element(id).inert && self.claim.is_none() => return TRUE,
            Kind::Seq(items) => items.iter().map(|&item| self.element(owner, item)).collect(),
            Kind::Group(item) | Kind::Repeat { item, min: 1.., .. } => {
                return self.element(owner, *item);
            }
            Kind::Call(rule, _) => {
                let place = self.symbolic.place(owner, Step::Element(id), id, true);
                let alts = &program.rule(*rule).alts;
                if let Some(claim) =
                    self.claim.filter(|claim| alts.contains(&claim.alt) && self.claimed.is_none())
                {
                    return self.alt(place, claim.alt, false);
                } else if alts.len() > 8 || alts.len() > 1 && program.rule(*rule).recursive {
                    return TRUE;
                }
                let options: Vec<T> =
                    alts.iter().map(|&alt| self.alt(place, alt, alts.len() > 1)).collect();
                return self.symbolic.builder.or(options);
            }
            _ => return TRUE,
        };
        self.symbolic.builder.and(parts)
    }
}

impl Plan {
    fn rlimit(&self) -> u64 {
        self.program.limits.budget(RLIMIT)
    }

    /// The only element that names the alternative's rule.
    fn sole_caller(&self, alt: AltId) -> Option<ElemId> {
        let program = &self.program;
        let calls = ElemId::all().zip(&program.elements).filter(|(_, element)| {
            element.kind.rule() == Some(program.alt(alt).rule)
                && program.rule(program.alt(element.alt).rule).reachable
        });
        if let [(only, _)] = calls.take(2).collect::<Vec<_>>()[..] { Some(only) } else { None }
    }

    /// Whether every input has exactly one node of the alternative's rule, in the same place.
    fn has_one_place(&self, mut alt: AltId) -> bool {
        for _ in 0..MAX_DEPTH {
            let Some(call) = self.sole_caller(alt) else { return alt == self.program.root_alt() };
            alt = self.program.element(call).alt;
            if !self.program.body(alt).contains(&call)
                || self.program.rule(self.program.alt(alt).rule).alts.len() > 1
            {
                return false;
            }
        }
        false
    }

    /// Tries to refute a claim or, with none, that the spec has any valid input.
    /// With `generated`, every `prefer` must hold too, and the proof names no constraints.
    pub fn refute(&self, claim: Option<Claim<'_>>, generated: bool) -> Proof {
        if generated
            && claim.is_some_and(|own| is_of_another_variant(&self.program, own.alt, own.condition))
        {
            return Proof::Impossible(Vec::new());
        }
        let mut machine = Machine::new(&self.program);
        let mut unfolding = Unfolding::new(self, &mut machine, claim, generated);
        unfolding.assert_all();
        let (constraints, switches): (Vec<ConstraintId>, Vec<T>) =
            unfolding.switches.into_iter().flatten().unzip();
        let mut formula = unfolding.symbolic.builder.formula;
        let asserted = formula.asserts.len();
        // Most claims are easily true, and asking z3 costs milliseconds.
        formula.asserts.extend(&switches);
        let start: Vec<IBig> = formula
            .vars
            .iter()
            .map(|var| var.domain.nearest(&IBig::ONE).unwrap_or_default())
            .collect();
        if smt::search(
            &formula,
            &start,
            &mut specgen_front::random::Random::new(0, &[]),
            50_000,
            &mut 0,
        )
        .is_some()
        {
            return Proof::Open;
        }
        formula.asserts.truncate(asserted);
        match smt::check(&formula, &switches, self.rlimit()) {
            Answer::Unsat(core) => {
                Proof::Impossible(core.into_iter().map(|index| constraints[index]).collect())
            }
            _ => Proof::Open,
        }
    }

    /// The least value that `gap`, which the claim keeps from being negative, can be generated with.
    pub fn least(&self, claim: Claim<'_>, gap: &Expr) -> Option<IBig> {
        let mut machine = Machine::new(&self.program);
        let mut unfolding = Unfolding::new(self, &mut machine, Some(claim), true);
        unfolding.assert_all();
        let site = unfolding.symbolic.site(unfolding.claimed?, claim.alt);
        let gap = unfolding.symbolic.number_of(gap, site).value;
        let builder = &mut unfolding.symbolic.builder;
        let touching = builder.compare(Comparison::Eq, gap, FALSE);
        let start: Vec<IBig> = builder
            .formula
            .vars
            .iter()
            .map(|var| var.domain.nearest(&IBig::ONE).unwrap_or_default())
            .collect();
        builder.formula.asserts.push(touching);
        if smt::search(
            &builder.formula,
            &start,
            &mut specgen_front::random::Random::new(0, &[]),
            50_000,
            &mut 0,
        )
        .is_some()
        {
            return Some(IBig::ZERO);
        }
        builder.formula.asserts.pop();
        let positive = builder.compare(Comparison::Ge, gap, FALSE);
        smt::minimise(&builder.formula, &[positive], gap, self.rlimit())
    }
}

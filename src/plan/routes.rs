//! How far each element is from a place in the grammar, by what has weight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use specgen_front::eval::Machine;
use specgen_front::ir::{
    Alt, AltId, ElemId, Element, EnvEntry, Expr, FIRST_PARAM, Kind, NONE, Op, Program, TermId,
    UNBOUNDED, Value,
};
use specgen_front::random::Random;

/// An argument is followed up through so many calls.
const MAX_FOLLOWED: usize = 500;
/// And while its condition is no larger than this, which a recursion would make ever larger.
const MAX_PASSED: usize = 24;
/// A condition on an operand is seldom met by one that has been made for a goal.
const OPERAND_TOLL: u32 = 3;

/// Something beside its route that a goal may need.
#[derive(Clone, Copy)]
pub enum Lure {
    Keyword(TermId),
    Maker(AltId),
}

pub struct Routes {
    /// By rule: the elements that name it.
    callers: Vec<Vec<ElemId>>,
    to_alts: Vec<OnceLock<Vec<u32>>>,
    /// By alternative, and then by terminal.
    to_lures: Vec<OnceLock<Vec<u32>>>,
    /// By element: the distance that the conditions on it count for. Each may be in the way of a goal inside it.
    tolls: Vec<u32>,
    /// By alternative: each of its nodes contains a whole list that can declare.
    pub is_large: Vec<bool>,
    /// By element: it is, or has in it, a list without a limit whose items can declare.
    pub hosts: Vec<bool>,
    /// The alternatives that have one.
    pub hosting: Vec<AltId>,
}

impl Routes {
    /// `declares` says of each rule whether it can contain a declaration.
    pub fn new(program: &Program, declares: &[bool]) -> Routes {
        let mut callers = vec![Vec::new(); program.rules.len()];
        let mut hosts: Vec<bool> = Vec::new();
        for (id, element) in ElemId::all().zip(&program.elements) {
            element.kind.rule().into_iter().for_each(|rule| callers[rule].push(id));
            let is_host = matches!(element.kind, Kind::Repeat { max: UNBOUNDED, .. })
                && program.calls(id).any(|rule| declares[rule]);
            let has_host = element.kind.children().into_iter().any(|child| hosts[child]);
            hosts.push((is_host || has_host) && program.is_generated(id));
        }
        let mut readers = vec![0; program.elements.len()];
        for alt in &program.alts {
            for condition in alt.requires.iter().map(|require| &require.expr).chain(&alt.prefers) {
                let labels =
                    alt.slots_read(condition).into_iter().filter_map(|slot| alt.label_at(slot));
                labels.flat_map(|label| &label.elements).for_each(|&id| readers[id] += 1);
            }
        }
        let operands = operand_rules(program);
        let toll = |(element, readers): (&Element, u32)| match element.kind.rule() {
            Some(rule) if operands[rule] => OPERAND_TOLL * readers.min(4),
            _ => readers.min(1),
        };
        let tolls = program.elements.iter().zip(readers).map(toll).collect();
        let hosting: Vec<AltId> = program
            .reachable_alts()
            .filter(|(_, alt)| hosts[alt.body])
            .map(|found| found.0)
            .collect();
        let is_large = always_contains(program, &|id| hosting.contains(&id));
        Routes {
            callers,
            to_alts: program.alts.iter().map(|_| OnceLock::new()).collect(),
            to_lures: vec![OnceLock::new(); program.alts.len() + program.terminals.len()],
            is_large,
            hosts,
            hosting,
            tolls,
        }
    }

    /// For each element, the fewest alternatives and conditions between it and an alternative.
    pub fn to_alt(&self, program: &Program, id: AltId) -> &[u32] {
        self.to_alts[id].get_or_init(|| {
            self.distances(program, &[program.alt(id).body], &|call| self.tolls[call], true)
        })
    }

    /// The same without the conditions.
    pub fn to_lure(&self, program: &Program, lure: Lure) -> &[u32] {
        match lure {
            Lure::Maker(id) => self.to_lures[id.index()]
                .get_or_init(|| self.to_any(program, &[program.alt(id).body])),
            Lure::Keyword(id) => self.to_lures[program.alts.len() + id.index()].get_or_init(|| {
                let is_it = |own: &Element| matches!(own.kind, Kind::Terminal(own) if own == id);
                let found = ElemId::all().zip(&program.elements).filter(|own| is_it(own.1));
                self.to_any(program, &Vec::from_iter(found.map(|own| own.0)))
            }),
        }
    }

    /// For each element, the fewest alternatives between it and one of the targets.
    pub fn to_any(&self, program: &Program, targets: &[ElemId]) -> Vec<u32> {
        self.distances(program, targets, &|_| 0, false)
    }

    fn distances(
        &self,
        program: &Program,
        targets: &[ElemId],
        toll: &dyn Fn(ElemId) -> u32,
        is_weighed: bool,
    ) -> Vec<u32> {
        let mut distances = vec![NONE; program.elements.len()];
        let mut queue: BinaryHeap<(Reverse<u32>, ElemId)> =
            targets.iter().map(|&id| (Reverse(0), id)).collect();
        while let Some((Reverse(distance), id)) = queue.pop() {
            let (element, alt) = (program.element(id), program.alt(program.element(id).alt));
            if distances[id] != NONE || !program.is_drawn(id) {
                continue;
            }
            distances[id] = distance;
            let distance = distance + if is_weighed { rarity(program, id) } else { 0 };
            let above = distance + u32::from(alt.passes.is_none());
            match element.parent {
                ElemId::NONE => queue.extend(
                    self.callers[alt.rule]
                        .iter()
                        .filter(|&&call| toll(call) != NONE)
                        .map(|&call| (Reverse(above + toll(call)), call)),
                ),
                parent => queue.push((Reverse(distance), parent)),
            }
        }
        distances
    }

    /// The alternatives of the rules that a condition asks after, with `inside` or `enclosing`.
    pub fn surroundings(&self, program: &Program, id: AltId, condition: &Expr) -> Vec<AltId> {
        let (alt, mut found) = (program.alt(id), Vec::new());
        let condition = program.inline(alt, condition, &|_| false);
        condition.visit(&mut |part| {
            if let Expr::Op(Op::Env(entry), _) = *part
                && let EnvEntry::Inside(rule, _) | EnvEntry::Enclosing(rule, _) =
                    program.env[entry as usize]
            {
                found.extend(&program.rule(rule).alts);
            }
        });
        found
    }

    /// As `to_alt`, around the calls whose constants would make `condition` false. None if there are none.
    pub fn to_condition(&self, program: &Program, id: AltId, condition: &Expr) -> Option<Vec<u32>> {
        let alt = program.alt(id);
        let soft = alt.prefers.iter().chain(alt.guards.iter().map(|guard| &guard.1));
        let condition = Expr::all([condition].into_iter().chain(soft).cloned());
        let condition = program.inline(alt, &condition, &|_| false);
        let parts = condition.operands_of(Op::And).into_iter();
        let mut barring = Barring {
            routes: self,
            machine: Machine::new(program),
            seen: FxHashMap::default(),
            barred: Vec::new(),
        };
        for part in parts.filter(|part| is_of_arguments(program, id, part)) {
            barring.may_pass(id, part);
        }
        let barred = Some(barring.barred).filter(|barred| !barred.is_empty())?;
        // A recursion has other arguments further down. Among types, that way is too long.
        let leads_round = |rule| program.rule(rule).recursive && !program.rule(rule).has_operands;
        let toll = |call: ElemId| match barred.contains(&call) {
            true if program.element(call).kind.rule().is_some_and(leads_round) => {
                self.tolls[call] + 1
            }
            true => NONE,
            false => self.tolls[call],
        };
        let own = self.distances(program, &[program.alt(id).body], &toll, true);
        (own[program.alt(program.root_alt()).body] != NONE).then_some(own)
    }

    /// An alternative up to so many calls above `id`, with each rule that makes a call as likely as
    /// any other. Going down from the root would nearly always come to `id` the same way.
    pub fn above(
        &self,
        program: &Program,
        id: AltId,
        calls: u64,
        random: &mut Random,
    ) -> Option<AltId> {
        let (mut seen, mut found, mut left) = (vec![program.alt(id).rule], None, calls);
        while let Some(&rule) = seen.last().filter(|_| left > 0) {
            let generated = self.callers[rule].iter().filter(|&&call| program.is_generated(call));
            let mut alts: Vec<AltId> = generated.map(|&call| program.element(call).alt).collect();
            alts.retain(|&alt| !seen.contains(&program.alt(alt).rule));
            let alike = |alt: &AltId| {
                alts.iter()
                    .filter(|&&other| program.alt(other).rule == program.alt(*alt).rule)
                    .count() as u64
            };
            let Some(index) = random.weighted(alts.iter().map(|alt| 5040_u64.div_ceil(alike(alt))))
            else {
                break;
            };
            seen.push(program.alt(alts[index]).rule);
            if program.alt(alts[index]).passes.is_none() {
                (found, left) = (Some(alts[index]), left - 1);
            }
        }
        found
    }
}

/// Follows a condition on arguments up through the calls that pass them on.
struct Barring<'a> {
    routes: &'a Routes,
    machine: Machine<'a>,
    /// Whether some call can make a condition true in an alternative.
    seen: FxHashMap<(AltId, Expr), bool>,
    barred: Vec<ElemId>,
}

impl Barring<'_> {
    /// Where no call can, none is barred: they may lead to the goal in another way, and the call
    /// that has passed the condition on is barred in their place.
    fn may_pass(&mut self, id: AltId, condition: &Expr) -> bool {
        let (program, key) = (self.machine.program, (id, condition.clone()));
        match self.seen.get(&key) {
            Some(&known) => return known,
            None if self.seen.len() >= MAX_FOLLOWED || condition.size() > MAX_PASSED => {
                return true;
            }
            None => self.seen.insert(key.clone(), true),
        };
        let (mut barred, mut may_pass) = (Vec::new(), false);
        for &call in &self.routes.callers[program.alt(id).rule] {
            let (caller, kind) = (program.element(call).alt, &program.element(call).kind);
            let (Kind::Call(_, args), true) = (kind, program.is_generated(call)) else { continue };
            let passed = condition.at_call(args);
            let passes = if !passed.contains(&|part| {
                matches!(part, Expr::Slot(_) | Expr::Let(_) | Expr::Op(Op::Env(_), _))
            }) {
                self.machine.run(&passed, self.machine.frame(caller, NONE)) == Value::TRUE
            } else {
                !is_of_arguments(program, caller, &passed) || self.may_pass(caller, &passed)
            };
            may_pass |= passes;
            barred.extend((!passes).then_some(call));
        }
        self.barred.extend(barred.into_iter().filter(|_| may_pass));
        self.seen.insert(key, may_pass);
        may_pass
    }
}

/// By rule: a name that is looked up can be all of it.
fn operand_rules(program: &Program) -> Vec<bool> {
    let mut found = vec![false; program.rules.len()];
    loop {
        let is_new = |alt: &&Alt| {
            !found[alt.rule]
                && (program.looks_up(alt) || alt.passes.is_some_and(|rule| found[rule]))
        };
        let new = Vec::from_iter(program.alts.iter().filter(is_new).map(|alt| alt.rule));
        if new.is_empty() {
            return found;
        }
        new.into_iter().for_each(|rule| found[rule] = true);
    }
}

/// In bits: how seldom an element is chosen among the alternatives or the branches beside it.
fn rarity(program: &Program, id: ElemId) -> u32 {
    let (element, alt) = (program.element(id), program.alt(program.element(id).alt));
    let weight = |alt: &Alt| u64::from(alt.weight.unwrap_or(1));
    let (own, total): (u64, u64) = match element.parent {
        ElemId::NONE if alt.passes.is_some() && alt.weight.is_none() => return 0,
        ElemId::NONE => (
            weight(alt),
            program.rule(alt.rule).alts.iter().map(|&own| weight(program.alt(own))).sum(),
        ),
        parent if let Kind::Choice(branches) = &program.element(parent).kind => {
            let own = branches.iter().find(|own| own.1 == id).map_or(1, |own| own.0);
            (own.into(), branches.iter().map(|own| u64::from(own.0)).sum())
        }
        _ => return 0,
    };
    (total.max(1) as f32 / own.max(1) as f32).log2().round() as u32
}

fn is_of_arguments(program: &Program, id: AltId, expr: &Expr) -> bool {
    let arguments =
        FIRST_PARAM..FIRST_PARAM + program.rule(program.alt(id).rule).params.len() as u16;
    !expr.contains(&|part| match part {
        Expr::Slot(slot) => !arguments.contains(slot),
        _ => matches!(part, Expr::Let(_) | Expr::Hole(_)),
    })
}

/// By alternative: whatever is generated of it has a node of one that passes `test`.
fn always_contains(program: &Program, test: &dyn Fn(AltId) -> bool) -> Vec<bool> {
    let mut found: Vec<bool> = AltId::below(program.alts.len()).map(test).collect();
    loop {
        let mut elements: Vec<bool> = Vec::new();
        for element in &program.elements {
            let is_drawn = |id: &ElemId| program.is_drawn(*id);
            elements.push(match &element.kind {
                Kind::Call(rule, _) => {
                    let alts = program.rule(*rule).alts.iter();
                    alts.filter(|&&alt| is_drawn(&program.alt(alt).body)).all(|&alt| found[alt])
                }
                kind @ Kind::Choice(_) => {
                    kind.children().into_iter().filter(is_drawn).all(|id| elements[id])
                }
                Kind::Repeat { min: 0, .. } | Kind::Counted { .. } => false,
                kind => kind.children().into_iter().any(|id| elements[id]),
            });
        }
        let more: Vec<bool> = program
            .alts
            .iter()
            .zip(&found)
            .map(|(alt, &known)| known || elements[alt.body])
            .collect();
        if std::mem::replace(&mut found, more) == found {
            return found;
        }
    }
}

//! Goals on the compiled engine: the twin and the route of each way, and one attempt at it.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use specgen_engine::route::{self, Manner, Route, Stop, Twin, Variation};
use specgen_engine::{Engine, Size};

use super::goals::{Goal, Mutation, Outcome, Way};
use super::policy::{
    DETOUR, DETOURS, EVENNESS, GOAL_ATTEMPTS, GOAL_SIZE, HUGE_GOAL_PART, LARGEST_GOAL_PART,
    MOST_LEADS, SMALL_GOAL_ATTEMPTS, THROUGH_LIST,
};
use super::route::{Force, Place};
use super::worker::{Made, Worker};
use crate::ir::{AltId, NONE, Program};
use crate::plan::Plan;
use crate::random::Random;
use crate::spec::Spec;

/// An engine that has the twins of some goals.
pub struct Aiming {
    engine: Engine,
    twins: IndexSet<Twin, FxBuildHasher>,
    /// That of its runner among a worker's.
    pub index: usize,
}

/// A way of a goal, with the engine that can follow it.
#[derive(Clone, Copy)]
pub struct Course<'g> {
    pub aiming: &'g Aiming,
    pub goal: &'g Goal,
    pub way: usize,
    /// Its twin, and that of the way which it leads on to.
    pub twins: [usize; 2],
}

fn twin_of(program: &Program, way: &Way) -> Option<Twin> {
    let Place::Alt(alt) = way.aim.place else { return None };
    let constraints = program.alt(alt).requires.iter().map(|require| require.constraint);
    let waived = constraints.filter(|&id| way.aim.waiver.covers(id)).collect();
    Some(Twin { alt, condition: way.aim.condition.clone(), waived })
}

fn twins_of<'g>(
    program: &Program,
    goals: impl Iterator<Item = &'g Goal>,
) -> IndexSet<Twin, FxBuildHasher> {
    goals.flat_map(|goal| &goal.ways).filter_map(|way| twin_of(program, way)).collect()
}

/// What a condition on a caller's fields is for: the way that has it as one on the arguments.
fn onward(goal: &Goal, way: usize) -> Option<&Way> {
    goal.ways[way..]
        .iter()
        .find(|own| !own.aim.passed_down)
        .filter(|_| goal.ways[way].aim.passed_down)
}

impl Aiming {
    /// None if the spec is better left to the interpreter.
    pub fn new<'g>(spec: &Spec, goals: impl Iterator<Item = &'g Goal>) -> Option<Aiming> {
        let twins = twins_of(&spec.program, goals);
        let size = Worker::size(spec, None);
        let engine = Engine::new(spec.program.clone(), size, &Vec::from_iter(twins.clone()))?;
        super::compiled::shortfall(spec, &engine).is_none().then_some(Aiming {
            engine,
            twins,
            index: 0,
        })
    }

    /// One for those of the goals that have a twin which this one lacks.
    pub fn beside<'g>(
        &self,
        program: &Program,
        goals: impl Iterator<Item = &'g Goal>,
    ) -> Option<Aiming> {
        let is_new = |goal: &&Goal| {
            (0..goal.ways.len()).any(|way| self.course(program, goal, way).is_none())
        };
        let twins = Some(twins_of(program, goals.filter(is_new))).filter(|all| !all.is_empty())?;
        let engine = self.engine.with_twins(&Vec::from_iter(twins.clone()))?;
        Some(Aiming { engine, twins, index: 1 })
    }

    pub fn course<'g>(
        &'g self,
        program: &Program,
        goal: &'g Goal,
        way: usize,
    ) -> Option<Course<'g>> {
        let index = |way: Option<&Way>| match way.and_then(|way| twin_of(program, way)) {
            Some(twin) => self.twins.get_index_of(&twin),
            None => Some(0),
        };
        // Only the interpreter can bring a length or a checksum up to date with a change.
        let has_lengths =
            || program.lexer.is_none() && program.elements.iter().any(|own| !own.steers.is_empty());
        let is_spliced = matches!(goal.outcome, Outcome::Mutated(own) if !matches!(own, Mutation::TooFew | Mutation::TooMany));
        (!(is_spliced && has_lengths())).then_some(())?;
        let twins = [index(goal.ways.get(way))?, index(onward(goal, way))?];
        Some(Course { aiming: self, goal, way, twins })
    }
}

impl<'g> Course<'g> {
    fn stops(self, plan: &'g Plan) -> Vec<Stop<'g>> {
        let ways = [Some(&self.goal.ways[self.way]), onward(self.goal, self.way)];
        let mut stops = Vec::new();
        for (way, twin) in ways.into_iter().flatten().zip(self.twins) {
            let stop = |place, times| Stop { place, distances: way.aim.distances(plan), times };
            match &way.aim.place {
                &Place::Alt(alt) => stops.push(stop(route::Place::Twin(twin, alt), 1)),
                &Place::Element(id, force) => {
                    let force = match (self.goal.outcome, force) {
                        (Outcome::Mutated(Mutation::TooFew), _) => route::Force::TooFew,
                        (Outcome::Mutated(Mutation::TooMany), _) => route::Force::TooMany,
                        (_, Force::Count(count)) => route::Force::Count(count),
                        (_, Force::Length(length)) => route::Force::Length(length),
                        (_, Force::Visit) => route::Force::Visit,
                    };
                    stops.push(stop(route::Place::Element(id, force), 1))
                }
                Place::Nest(alts, depth) => {
                    stops.push(stop(route::Place::Alts(alts), (*depth).min(1 << 30) as u32))
                }
                Place::Path(alts) => stops.extend(alts.iter().map(|alt| through(plan, alt))),
            }
        }
        stops
    }

    /// An alternative to pass on the way. Going down from the root would nearly always take the same one.
    fn detour(self, plan: &'g Plan, is_led: bool, random: &mut Random) -> Option<Stop<'g>> {
        let (aim, program, routes) = (&self.goal.ways[self.way].aim, &*plan.program, plan.routes());
        let Place::Alt(goal) = aim.place else { return None };
        let via = match random.pick(aim.surroundings(plan)) {
            Some(&around) if random.percent(DETOUR.0) => around,
            _ if is_led && random.percent(THROUGH_LIST.0) => *random.pick(&routes.hosting)?,
            _ if random.percent(DETOUR.0) => {
                routes.above(program, goal, 1 + random.geometric(2).min(DETOUR.1), random)?
            }
            _ => return None,
        };
        let (alts, body) = (&program.rule(program.alt(via).rule).alts, program.body(via));
        let leads_on = body.iter().any(|&id| aim.distances(plan)[id] != NONE);
        let is_compiled = program.alt(via).passes.is_none() && !program.alt(via).is_always_wrong();
        alts.iter()
            .find(|&&own| own == via && leads_on && is_compiled)
            .map(|alt| through(plan, alt))
    }
}

fn through<'g>(plan: &'g Plan, alt: &'g AltId) -> Stop<'g> {
    let place = route::Place::Alts(std::slice::from_ref(alt));
    Stop { place, distances: plan.routes().to_alt(&plan.program, *alt), times: 1 }
}

impl<'p> Worker<'p> {
    /// One attempt, which depends on nothing but its arguments. Its number sets its manner.
    pub fn construct(
        &mut self,
        course: Course<'p>,
        (attempt, mut random): (u64, Random),
        variation: Variation,
    ) -> Option<Made> {
        let (plan, program) = (&self.spec.plan, &*self.spec.program);
        let (way, routes) = (&course.goal.ways[course.way], plan.routes());
        self.spent += 1;
        (way.least_size() <= program.limits.size()).then_some(())?;
        let has_hosts = matches!(way.aim.place, Place::Alt(_)) && !routes.hosting.is_empty();
        let leads = has_hosts.then(|| 1 + random.below((2 * attempt + 1).min(MOST_LEADS)));
        let manner = Manner {
            leads: leads.unwrap_or(0) as u32,
            detours: if attempt % 3 == 1 { 0 } else { DETOURS },
            evenness: if attempt >= EVENNESS.0 && attempt % 5 % 3 != 1 { EVENNESS.1 } else { 0 },
            is_daring: attempt > 0,
            size: way.least_size().min(1 << 30) as u32,
            largest_part: match attempt {
                _ if attempt < SMALL_GOAL_ATTEMPTS || attempt.is_multiple_of(2) => 0,
                _ if attempt % 8 == 7 => HUGE_GOAL_PART as u32,
                _ => LARGEST_GOAL_PART as u32,
            },
        };
        let mut stops = course.stops(plan);
        stops.splice(..0, course.detour(plan, has_hosts && attempt > 1, &mut random));
        // An input for a goal is to be just large enough to show its point.
        let doublings = (attempt % GOAL_ATTEMPTS / GOAL_SIZE.1).min(16);
        let small = program.rule(program.root).drawn.min.saturating_add(GOAL_SIZE.0 << doublings);
        let bytes = if self.is_sized { self.size.bytes } else { self.size.bytes.min(small) };
        let size = Size { bytes, is_asked: self.size.is_asked };
        let runner = self.goal_runners[course.aiming.index]
            .get_or_insert_with(|| Box::new(course.aiming.engine.runner(size)));
        let route = Route { stops, manner, hosts: &routes.hosts, variation };
        let input = runner.follow(route, size, random.clone());
        let draft =
            input.map(|own| (own.bytes.to_vec(), own.is_sure.then_some(own.expected), own.span));
        self.spent += runner.work();
        let (mut bytes, proof, span) = draft?;
        if let Outcome::Mutated(mutation) = course.goal.outcome {
            self.cx.random = random;
            self.cx.mutate(&mut bytes, span?, mutation)?;
        }
        let made = self.confirmed(bytes, proof, course.goal.outcome, attempt).ok().flatten();
        match &made {
            Some(made) => self.cx.record.count(made.bytes.len()),
            None => self.goal_runners[course.aiming.index].as_mut()?.discard(),
        }
        made
    }
}

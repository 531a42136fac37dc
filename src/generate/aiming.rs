//! The twin and the route of each way of a goal, and one attempt at it.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use specgen_compile::route::{self, Manner, Route, Stop, Temper, Variation};
use specgen_compile::{Engine, Luck, Purpose, Size};

use super::aim::{Force, Place};
use super::edit::corpus::Corpus;
use super::edit::deface::defaced;
use super::goals::{Goal, Mutation, Outcome, Way};
use super::policy::{
    CONSTRUCTING, CONSTRUCTING_TYPED, DETOUR, GOAL_ATTEMPTS, GOAL_SIZE, HUGE_GOAL_PART, KEPT,
    LARGEST_GOAL_PART, PLAIN_ATTEMPTS, PRELUDE_ITEMS, SMALL_GOAL_ATTEMPTS, STRETCHED, WAYWARD,
};
use super::search::Search;
use super::size::mean_size;
use super::worker::{Made, Worker};
use crate::ir::{AltId, Comparison, Expr, Limit, NONE, Op, Program};
use crate::plan::alternative::twin::Twin;
use crate::plan::{Lure, Plan, Waiver};
use crate::random::Random;
use crate::spec::Spec;

/// An engine that has the twins of some goals.
pub struct Aiming {
    engine: Engine,
    twins: IndexSet<Twin, FxBuildHasher>,
    /// That of its runner among a worker's.
    pub index: usize,
    pub purpose: Purpose,
    /// Valid inputs that a search can start from.
    pub bases: Option<Corpus>,
}

/// A way of a goal, with the engine that can follow it.
#[derive(Clone, Copy)]
pub struct Course<'g> {
    pub aiming: &'g Aiming,
    pub goal: &'g Goal,
    pub way: usize,
    /// Its twin, that of the way which it leads on to, and one in which just one instance fails.
    pub twins: [usize; 3],
}

/// All that an attempt depends on, besides its course.
pub struct Attempt {
    /// It sets the manner.
    pub number: u64,
    pub random: Random,
    pub variation: Variation,
    pub luck: Option<Luck>,
    pub most_work: Option<u64>,
    /// Its input is not given out.
    pub is_probe: bool,
}

fn twin_of(program: &Program, way: &Way) -> Option<Twin> {
    let Place::Alt(alt) = way.aim.place else { return None };
    let constraints = program.alt(alt).requires.iter().map(|require| require.constraint);
    let waived = constraints.filter(|&id| way.aim.waiver.covers(id)).collect();
    Some(Twin { alt, condition: way.aim.condition.clone(), waived })
}

/// Where a `forall` is to be violated, the twin that lets at most one of its items fail.
fn strict_twin_of(program: &Program, way: &Way) -> Option<Twin> {
    let twin = twin_of(program, way)?;
    let requires = program.alt(twin.alt).requires.iter();
    let once =
        requires.filter(|own| way.aim.waiver == Waiver::One(own.constraint)).filter_map(|own| {
            let (Op::Forall, [list, body]) = own.expr.split()? else { return None };
            let failing = Op::Map.of([list.clone(), body.negated(), Expr::int(1)]);
            let once = Expr::compare(Comparison::Le, Op::Count.of([failing]), Expr::int(1));
            // That follows, and lets each of the other items be constructed.
            let each =
                twin.condition.split().filter(|own| own.0 == Op::Exists && own.1[0] == *list);
            let each = each.map(|own| {
                Op::Forall.of([list.clone(), Op::Or.of([body.clone(), own.1[1].clone()])])
            });
            Some(Expr::all(each.into_iter().chain([once])))
        });
    let condition = Expr::all([twin.condition.clone()].into_iter().chain(once));
    Some(Twin { condition, ..twin })
}

fn twins_of<'g>(
    program: &Program,
    goals: impl Iterator<Item = &'g Goal>,
) -> IndexSet<Twin, FxBuildHasher> {
    let both = |way| [twin_of(program, way), strict_twin_of(program, way)];
    goals.flat_map(|goal| &goal.ways).flat_map(both).flatten().collect()
}

/// What a condition on a caller's fields is for: the way that has it as one on the arguments.
fn onward(goal: &Goal, way: usize) -> Option<&Way> {
    goal.ways[way..]
        .iter()
        .find(|own| !own.aim.passed_down)
        .filter(|_| goal.ways[way].aim.passed_down)
}

impl Aiming {
    /// None if the spec is too large to compile.
    pub fn new<'g>(
        spec: &Spec,
        goals: impl Iterator<Item = &'g Goal>,
        purpose: Purpose,
        index: usize,
    ) -> Option<Aiming> {
        let (twins, size) = (twins_of(&spec.program, goals), mean_size(spec, None));
        let all = Vec::from_iter(twins.clone());
        let engine = Engine::new(spec.program.clone(), size, &all, purpose)?;
        Some(Aiming { engine, twins, index, purpose, bases: None })
    }

    pub fn search<'g>(&'g self, spec: &'g Spec, size: Size) -> Search<'g> {
        Search::new(spec, self.engine.runner(size), self.twins.iter().collect())
    }

    /// One for those of the goals that have a twin which this one lacks.
    pub fn beside<'g>(
        &self,
        program: &Program,
        goals: impl Iterator<Item = &'g Goal>,
        index: usize,
    ) -> Option<Aiming> {
        let is_new = |goal: &&Goal| {
            (0..goal.ways.len()).any(|way| self.course(program, goal, way).is_none())
        };
        let twins = Some(twins_of(program, goals.filter(is_new))).filter(|all| !all.is_empty())?;
        let engine = self.engine.with_twins(&Vec::from_iter(twins.clone()))?;
        Some(Aiming { engine, twins, index, purpose: self.purpose, bases: None })
    }

    pub fn course<'g>(
        &'g self,
        program: &Program,
        goal: &'g Goal,
        way: usize,
    ) -> Option<Course<'g>> {
        let index =
            |twin: Option<Twin>| twin.map_or(Some(0), |twin| self.twins.get_index_of(&twin));
        let (own, next) =
            (&goal.ways[way], onward(goal, way).and_then(|way| twin_of(program, way)));
        let twins =
            [index(twin_of(program, own))?, index(next)?, index(strict_twin_of(program, own))?];
        Some(Course { aiming: self, goal, way, twins })
    }
}

impl<'g> Course<'g> {
    fn stops(self, plan: &'g Plan, attempt: u64) -> Vec<Stop<'g>> {
        let ways = [Some(&self.goal.ways[self.way]), onward(self.goal, self.way)];
        let (own, mut stops) =
            (self.twins[if attempt < REPEATED_FROM { 2 } else { 0 }], Vec::new());
        for (way, twin) in ways.into_iter().flatten().zip([own, self.twins[1]]) {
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

    /// Alternatives to pass on the way: one that the condition asks after or any above the goal, and the goal's own.
    fn detour(self, plan: &'g Plan, random: &mut Random) -> Vec<Stop<'g>> {
        let (aim, program, routes) = (&self.goal.ways[self.way].aim, &*plan.program, plan.routes());
        let Place::Alt(goal) = aim.place else { return Vec::new() };
        // An argument that a recursion counts up or down has its value after about as many levels.
        let (rule, bound) =
            (program.rule(program.alt(goal).rule), self.goal.ways[self.way].bound());
        if aim.on_arguments && rule.recursive && bound > 1 && random.percent(50) {
            let times = bound.saturating_sub(random.geometric(1)).clamp(1, 1 << 16) as u32;
            let place = route::Place::Alts(&rule.alts);
            return vec![Stop { place, distances: aim.distances(plan), times }];
        }
        let (outer, own) = match random.pick(aim.surroundings(plan)) {
            Some(&around) if random.percent(WAYWARD.around) => (Some(around), 2 * WAYWARD.own),
            _ if random.percent(WAYWARD.above) => {
                (routes.above(program, goal, 1 + random.geometric(2).min(DETOUR), random), 0)
            }
            _ => (None, WAYWARD.own),
        };
        let stop = |via: AltId| {
            let (alts, body) = (&program.rule(program.alt(via).rule).alts, program.body(via));
            let leads_on = body.iter().any(|&id| aim.distances(plan)[id] != NONE);
            let is_compiled =
                program.alt(via).passes.is_none() && !program.alt(via).is_always_wrong();
            alts.iter()
                .find(|&&own| own == via && leads_on && is_compiled)
                .map(|alt| through(plan, alt))
        };
        outer.into_iter().chain(random.percent(own).then_some(goal)).filter_map(stop).collect()
    }

    /// An alternative that makes a variant which the goal tests: mostly a rare one, as the others turn up by chance.
    fn maker(self, plan: &'g Plan, random: &mut Random) -> Option<&'g AltId> {
        let (program, topics) = (&*plan.program, self.goal.ways[self.way].aim.topics(plan));
        let kept = |&id: &AltId| match program.rule(program.alt(id).rule).alts[..] {
            [_] => KEPT.1,
            _ => self.aiming.engine.kept(program.alt(id).body),
        };
        let rarity = |all: &Vec<AltId>| (1 << 40) / (KEPT.0 + all.iter().map(kept).sum::<u64>());
        let variant = random.weighted(topics.makers.iter().map(rarity))?;
        random.pick(&topics.makers[variant])
    }

    /// The distances to a keyword that the goal tests, to one that goes with it, and to a maker.
    fn lures(self, plan: &'g Plan, random: &mut Random) -> [&'g [u32]; 3] {
        let (program, topics) = (&*plan.program, self.goal.ways[self.way].aim.topics(plan));
        let [own, other] = topics.keywords.each_ref().map(|all| {
            random
                .pick(all)
                .filter(|_| random.percent(WAYWARD.lures[0]))
                .copied()
                .map(Lure::Keyword)
        });
        let maker = self.maker(plan, random).filter(|_| random.percent(WAYWARD.lures[1]));
        [own, other, maker.copied().map(Lure::Maker)]
            .map(|lure| lure.map_or(&[][..], |own| plan.routes().to_lure(program, own)))
    }

    /// Stops for the items in front of the goal: a declaration that it reads, and in that a variant that it tests.
    fn errand(self, plan: &'g Plan, random: &mut Random) -> Vec<Stop<'g>> {
        let (program, topics) = (&*plan.program, self.goal.ways[self.way].aim.topics(plan));
        let maker = self.maker(plan, random);
        let declarer = random.pick(&topics.declarers);
        let can_hold = |&&alt: &&AltId| {
            maker.is_none_or(|&own| {
                own != alt && plan.routes().to_alt(program, own)[program.alt(alt).body] != NONE
            })
        };
        let declarer = declarer.filter(can_hold).filter(|_| random.percent(WAYWARD.around));
        declarer.into_iter().chain(maker).map(|alt| through(plan, alt)).collect()
    }
}

fn through<'g>(plan: &'g Plan, alt: &'g AltId) -> Stop<'g> {
    let place = route::Place::Alts(std::slice::from_ref(alt));
    Stop { place, distances: plan.routes().to_alt(&plan.program, *alt), times: 1 }
}

impl<'p> Worker<'p> {
    /// By constraint: how often it has refused something in the attempts so far.
    pub fn refusals(&self) -> Vec<u64> {
        let runners = || self.goal_runners.iter().flatten();
        let count = |id| runners().map(|runner| runner.blame()[id]).sum();
        (0..self.spec.program.constraints.len()).map(count).collect()
    }

    /// One attempt, which depends on nothing but its arguments.
    pub fn follow(
        &mut self,
        course: Course<'p>,
        mut attempt: Attempt,
    ) -> Result<Option<Made>, Limit> {
        self.spent += 1;
        if course.goal.ways[course.way].least_size() > self.spec.program.limits.size() {
            return Ok(None);
        }
        let route = self.route(course, &mut attempt);
        match course.aiming.purpose {
            Purpose::Inputs => Ok(self.construct(course, route, attempt)),
            Purpose::Drafts => self.search_goal(course, route, attempt),
        }
    }

    fn route(&self, course: Course<'p>, attempt: &mut Attempt) -> (Route<'p>, Size) {
        let (plan, program) = (&self.spec.plan, &*self.spec.program);
        let (way, routes) = (&course.goal.ways[course.way], plan.routes());
        let &mut Attempt { number: attempt, ref mut random, variation, most_work, .. } = attempt;
        let has_hosts = matches!(way.aim.place, Place::Alt(_)) && !routes.hosting.is_empty();
        let is_late = attempt >= CONSTRUCTING[0].0 + CONSTRUCTING_TYPED.0;
        let temper = match attempt {
            ..PLAIN_ATTEMPTS => Temper::Plain,
            _ if random.percent(WAYWARD.plain) => Temper::Plain,
            _ if random.percent(WAYWARD.sticky[usize::from(is_late)]) => Temper::Sticky,
            _ => Temper::Wayward,
        };
        let is_stretched = attempt % 2 == 1 && STRETCHED.contains(&way.bound());
        let manner = Manner {
            prelude_items: random
                .pick(&PRELUDE_ITEMS)
                .filter(|_| has_hosts)
                .map_or(0, |&items| items),
            has_filler: self.is_sized,
            temper,
            most_work,
            stretch: if is_stretched { way.bound() as u32 } else { 0 },
            size: way.least_size().min(1 << 30) as u32,
            largest_part: match attempt {
                _ if attempt < SMALL_GOAL_ATTEMPTS || attempt.is_multiple_of(2) => 0,
                _ if attempt % 8 == 7 => HUGE_GOAL_PART as u32,
                _ => LARGEST_GOAL_PART as u32,
            },
        };
        let mut stops = course.stops(plan, attempt);
        stops.splice(..0, course.detour(plan, random));
        let is_led = temper != Temper::Plain && has_hosts;
        let errand =
            (is_led && random.percent(WAYWARD.errand)).then(|| course.errand(plan, random));
        let namespaces = if is_led { &way.aim.topics(plan).namespaces[..] } else { &[] };
        let words = if temper == Temper::Plain { &[] } else { &way.aim.topics(plan).words[..] };
        let lures = if temper == Temper::Plain { [&[][..]; 3] } else { course.lures(plan, random) };
        // An input for a goal is to be just large enough to show its point.
        let doublings = (attempt % GOAL_ATTEMPTS / GOAL_SIZE.1).min(16);
        let doublings = if program.rule(program.root).has_operands { 0 } else { doublings };
        let small = program.rule(program.root).drawn.min.saturating_add(GOAL_SIZE.0 << doublings);
        let bytes = if self.is_sized { self.size.bytes } else { self.size.bytes.min(small) };
        let size = Size { bytes, is_asked: self.size.is_asked };
        let route = Route {
            stops,
            manner,
            hosts: &routes.hosts,
            variation,
            errand: errand.unwrap_or_default(),
            namespaces,
            words,
            lures,
        };
        (route, size)
    }

    fn construct(
        &mut self,
        course: Course<'p>,
        (route, size): (Route<'p>, Size),
        Attempt { number: attempt, mut random, variation, luck, is_probe, .. }: Attempt,
    ) -> Option<Made> {
        let is_first = matches!(variation, Variation::Apart);
        let runner = self.goal_runners[course.aiming.index]
            .get_or_insert_with(|| Box::new(course.aiming.engine.runner(size)));
        let input = runner.follow((route, size), luck, random.clone());
        self.luck = input.as_ref().and_then(|input| input.luck.cloned());
        let draft =
            input.map(|own| (own.bytes.to_vec(), own.is_sure.then_some(own.expected), own.span));
        self.spent += runner.work();
        let (mut bytes, proof, span) = draft?;
        if let Outcome::Mutated(mutation) = course.goal.outcome {
            bytes = defaced(self.spec, bytes, span?, mutation, &mut random)?;
        }
        self.spent += bytes.len() as u64 / 4 * u64::from(course.goal.outcome != Outcome::Valid);
        let made =
            self.confirmed(bytes, proof, course.goal.outcome, (attempt, is_first)).ok().flatten();
        match made.as_ref().filter(|_| !is_probe) {
            Some(made) => self.count(made.bytes.len()),
            None => self.goal_runners[course.aiming.index].as_mut()?.discard(),
        }
        made
    }
}

/// From this attempt at a goal on, an input may violate its constraint more than once.
pub const REPEATED_FROM: u64 = 8;

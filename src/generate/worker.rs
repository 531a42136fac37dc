//! One thread's state, and its attempts at inputs with the interpreter.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use specgen_engine::route::Luck;
use specgen_engine::{Runner, Size, Verifier};

use super::budget::Task;
use super::confirm::fits;
use super::context::Context;
use super::edit::Corpus;
use super::goals::{Goal, Outcome, Way};
use super::options::Engines;
use super::policy::{
    ANY_WHOLE, ASK_FROM, DEFAULT_SIZES, DEFERRING, EVENNESS, GOAL_ATTEMPTS, GOAL_SIZE,
    HUGE_GOAL_PART, LARGER_PART, LARGEST_GOAL_PART, LARGEST_PART, LEADS, OPEN_REFERENCES,
    OPEN_REFERENCES_BELOW, RESIZE_FROM, SMALL_GOAL_ATTEMPTS, SOLVING, TYPED_GOAL_WORK, WASTE,
};
use super::prune::Pruner;
use super::route::{Place, Route};
use super::tactic::Tactics;
use crate::ir::{ConstraintId, ElemId, Limit, Value};
use crate::random::Random;
use crate::score::{Scorer, Stage, paths_in};
use crate::spec::Spec;
use crate::tree::{Edge, NodeId, NodeKind};

pub struct Worker<'p> {
    pub spec: &'p Spec,
    /// Once a valid input has been asked for: the compiled engine's state, if that is used.
    pub runner: Option<Option<Box<Runner<'p>>>>,
    /// The same for the engines of goals, and for the verifier.
    pub goal_runners: [Option<Box<Runner<'p>>>; 2],
    pub verifier: Option<Option<Box<Verifier<'p>>>>,
    /// The work on compiled goals so far.
    pub spent: u64,
    /// What has made the goal's own node in the last attempt of that kind.
    pub luck: Option<Luck>,
    pub cx: Context<'p>,
    tactics: Tactics<'p>,
    pub scorer: Scorer<'p>,
    /// The seeds that inputs are made from, if any.
    pub corpus: Option<Arc<Corpus>>,
    pub size: Size,
    /// The caller has asked for the size, so it holds for goals too.
    pub is_sized: bool,
}

/// An input whose label is sure.
#[derive(Clone)]
pub struct Made {
    pub bytes: Vec<u8>,
    pub stage: Stage,
    pub violates: Option<ConstraintId>,
    pub expected: Option<Vec<u8>>,
    /// The parser has used up its budget on it.
    pub is_dear: bool,
}

impl Made {
    #[inline(always)]
    pub fn valid(bytes: Vec<u8>, expected: Option<Vec<u8>>) -> Made {
        Made { bytes, stage: Stage::Valid, violates: None, expected, is_dear: false }
    }
}

impl<'p> Worker<'p> {
    pub fn new(
        spec: &'p Spec,
        size: Option<u64>,
        engines: Engines,
        corpus: Option<Arc<Corpus>>,
    ) -> Worker<'p> {
        let mut cx = Context::new(&spec.plan, &spec.lookahead);
        cx.settings.engines = engines;
        Worker {
            spec,
            runner: None,
            goal_runners: [None, None],
            verifier: None,
            spent: 0,
            luck: None,
            cx,
            tactics: Tactics::default(),
            corpus,
            scorer: spec.general_scorer(),
            is_sized: size.is_some(),
            size: Worker::size(spec, size),
        }
    }

    /// The mean size: the caller's, the spec's, or a guess.
    pub fn size(spec: &Spec, size: Option<u64>) -> Size {
        let program = &spec.program;
        let asked = size.or(program.settings.size);
        let usual = spec.plan.typical_size.clamp(DEFAULT_SIZES.0, DEFAULT_SIZES.1);
        let usual = usual.max(program.rule(program.root).drawn.min.saturating_mul(2));
        Size {
            bytes: asked.unwrap_or(usual).min(program.limits.size() * 2 / 3),
            is_asked: asked.is_some(),
        }
    }

    /// One attempt, which depends on nothing but its arguments. Later attempts try other sizes.
    pub fn attempt(
        &mut self,
        aim: Option<(&Goal, &'p Way)>,
        random: Random,
        attempt: u64,
    ) -> Result<Option<Made>, Limit> {
        let made = match (self.build(aim, random, attempt)?, aim) {
            (Some(_), Some(aim)) if !self.cx.output.leads.is_empty() => self.pruned(aim, attempt),
            (Some(root), _) => self.labelled(root, aim, attempt)?,
            (None, _) => None,
        };
        if let Some(made) = &made {
            self.cx.record.keep(made.bytes.len());
        }
        Ok(made)
    }

    /// The bytes of an attempt, with no label.
    pub fn draft(
        &mut self,
        aim: Option<(&Goal, &'p Way)>,
        random: Random,
        attempt: u64,
    ) -> Result<Option<Vec<u8>>, Limit> {
        Ok(self.build(aim, random, attempt)?.map(|_| self.cx.machine.tree.bytes.clone()))
    }

    /// The input that has just been made, without the declarations that its goal does not need.
    fn pruned(&mut self, (goal, way): (&Goal, &'p Way), attempt: u64) -> Option<Made> {
        Pruner::new(&self.cx).smallest(|bytes| {
            self.cx.effort.work += bytes.len() as u64;
            let (made, root, instances) = self.judge(bytes).ok()??;
            let (machine, edge) =
                (&mut self.scorer.machine, Edge { element: ElemId::NONE, node: root? });
            let nodes: Vec<NodeId> = machine.tree.preorder(edge).map(|edge| edge.node).collect();
            let is_reached = nodes.into_iter().any(|node| {
                let frame = machine
                    .frame_of(node)
                    .filter(|frame| matches!(way.aim.place, Place::Alt(alt) if alt == frame.id));
                frame.is_some_and(|frame| machine.run(&way.aim.test, frame) == Value::TRUE)
            });
            (is_reached && fits(&made, instances, goal.outcome, attempt)).then_some(made)
        })
    }

    /// Gets the context ready for an attempt, and gives its task.
    fn prepare(&mut self, way: Option<&'p Way>, random: Random, attempt: u64) -> Task {
        let (program, cx) = (self.cx.program, &mut self.cx);
        let root = program.rule(program.root).drawn;
        cx.random = random;
        // An input for a goal is to be just large enough to show its point.
        let doublings = (attempt % GOAL_ATTEMPTS / GOAL_SIZE.1).min(16);
        let is_small = way.is_some() && !self.is_sized;
        let most =
            if is_small { root.min.saturating_add(GOAL_SIZE.0 << doublings) } else { u64::MAX };
        let mut bytes = cx.random.share(self.size.bytes.min(most), 50, 150);
        let mut fill = self.size.is_asked || root.branches && root.max > 4096;
        fill &= self.is_sized || way.is_some() || !cx.random.percent(ANY_WHOLE);
        if attempt >= RESIZE_FROM {
            bytes = (bytes.min(50_000) << 2) >> cx.random.below(8);
            fill &= cx.random.percent(70);
        }
        let chance = if attempt > 0 { OPEN_REFERENCES.1 } else { OPEN_REFERENCES.0 };
        cx.settings.open_references = bytes < OPEN_REFERENCES_BELOW && cx.random.percent(chance);
        cx.settings.defers_demands = (attempt + 1).is_multiple_of(DEFERRING);
        let mut route =
            way.map_or_else(Route::default, |way| Route::new(&way.aim, cx.plan, way.size));
        let place = match way.map(|way| &way.aim.place) {
            Some(&Place::Alt(alt)) if self.corpus.is_none() => Some(alt),
            _ => None,
        };
        let has_hosts = place.is_some() && !cx.plan.routes().hosting.is_empty();
        let is_led = has_hosts && attempt >= LEADS.0 && attempt % 2 == 1;

        let nests = route.aim.is_some_and(|aim| matches!(aim.place, Place::Nest(..)));
        route.ranking = (nests && !attempt.is_multiple_of(3)).then(|| cx.random.next());
        let size =
            [route.size, root.min, 10 * route.nest].into_iter().fold(bytes, u64::saturating_add);
        cx.reset(route, size.saturating_mul(WASTE.1).saturating_add(WASTE.0));
        cx.settings.restarts = if self.is_sized || way.is_some() { 0 } else { attempt as u32 };
        cx.settings.has_size = self.size.is_asked || attempt >= RESIZE_FROM;
        // Long and short searches get about the same work, as in Luby's schedule of restarts.
        let doublings = u64::from((attempt + 1).trailing_zeros()) + attempt / 4;
        if !program.rule(program.root).has_operands && self.corpus.is_none() {
            cx.settings.patience = (1 + u64::from(way.is_some())) << doublings.min(32);
        }
        let part_with = |spare: u64| size.saturating_mul(LARGEST_PART.2).saturating_add(spare);
        let is_early = way.is_some() && attempt < SMALL_GOAL_ATTEMPTS;
        if is_early || !(attempt + 1).is_multiple_of(LARGEST_PART.0) {
            let is_roomy = way.is_some() && !is_early && attempt % 2 == 1;
            let spare = if is_roomy { LARGEST_GOAL_PART } else { LARGEST_PART.1 };
            cx.settings.largest_part = part_with(spare);
        } else if way.is_none() && attempt / LARGEST_PART.0 < LARGER_PART.0 {
            let usual = part_with(LARGEST_PART.1);
            let steps = (attempt / LARGEST_PART.0) as u32 + 1;
            cx.settings.largest_part = usual.saturating_mul(LARGER_PART.1.saturating_pow(steps));
        }
        if way.is_some() {
            let most = part_with(HUGE_GOAL_PART << (attempt / GOAL_ATTEMPTS).min(20));
            cx.settings.largest_part = cx.settings.largest_part.min(most);
            cx.machine.max_range = most;
        }
        if place.is_some() && attempt > 0 && !is_led {
            cx.reroute(program.alt(program.root_alt()).body);
        }
        let is_even = place.is_some() && attempt >= EVENNESS.0 && attempt % 5 % 3 != 1;
        cx.settings.evenness = if is_even { EVENNESS.1 } else { 0 };
        cx.settings.habits =
            (has_hosts && attempt > 4 && attempt % 7 % 2 == 1).then(|| cx.random.next());
        cx.settings.swarm = (program.settings.swarm > 0).then(|| cx.random.next());
        cx.settings.leads = if is_led { LEADS.1 << ((attempt - LEADS.0) / 2 % 3) } else { 0 };
        if let Some(way) = way {
            cx.effort.deepest = size.saturating_add(way.bound()).saturating_mul(2);
            let is_typed = has_hosts && program.rule(program.root).has_operands;
            let (base, each) =
                if is_typed { TYPED_GOAL_WORK } else { (WASTE.0 << (attempt / 4).min(6), WASTE.1) };
            cx.effort.cutoff =
                program.limits.budget(base.saturating_add(size.saturating_mul(each)));
        }
        // Another attempt is much cheaper than a question to z3.
        let asks_from = if self.corpus.is_some() { ASK_FROM.1 } else { ASK_FROM.0 };
        cx.settings.questions *= u32::from(attempt >= asks_from);
        cx.settings.solving = (SOLVING.0 << attempt.min(16)).min(SOLVING.1);
        Task { bytes, fill, has_goal: way.is_some() }
    }

    /// The root of an input that has been to its goal's place.
    fn build(
        &mut self,
        aim: Option<(&Goal, &'p Way)>,
        random: Random,
        attempt: u64,
    ) -> Result<Option<NodeId>, Limit> {
        let task = self.prepare(aim.map(|aim| aim.1), random, attempt);
        let mut run = self.tactics.start(&mut self.cx);
        // What no variation of the seeds reaches is left to the grammar alone.
        let varies = attempt < if aim.is_some() { 12 } else { 60 } || attempt.is_multiple_of(2);
        let built = match self.corpus.as_ref().filter(|_| varies) {
            Some(corpus) => run.vary(corpus, aim.is_some()),
            None => run.input(task),
        };
        let Ok(root) = built else {
            return run.cx.machine.limit.map_or(Ok(None), Err);
        };
        let cx = &*run.cx;
        let is_there = |goal: Edge| {
            !cx.output.moved
                || cx
                    .machine
                    .tree
                    .preorder(Edge { element: ElemId::NONE, node: root })
                    .any(|edge| edge.node == goal.node)
        };
        let arrived = aim.is_none_or(|(_, way)| match way.aim.place {
            Place::Alt(_) | Place::Element(..) => cx.route.reached.is_some_and(is_there),
            _ => cx.route.nest == 0,
        });
        let is_done = arrived
            && match aim.map(|aim| aim.0.outcome) {
                Some(Outcome::Mutated(mutation)) => run.break_grammar(root, mutation).is_some(),
                _ => true,
            };
        Ok(is_done.then_some(root))
    }

    /// The input with its label, if that is the one that the goal asks for.
    fn labelled(
        &mut self,
        root: NodeId,
        aim: Option<(&Goal, &'p Way)>,
        attempt: u64,
    ) -> Result<Option<Made>, Limit> {
        let outcome = aim.map_or(Outcome::Valid, |aim| aim.0.outcome);
        // One derivation proves an input valid. Any other label is a claim about all of them.
        let (bytes, cx) = (self.cx.machine.tree.bytes.clone(), &mut self.cx);
        let proof = match (outcome, cx.output.needs_parsing) {
            (Outcome::Valid, false) => Some((&mut cx.machine, root)),
            (Outcome::Valid, true) => {
                self.scorer.quickly_valid(&bytes).map(|root| (&mut self.scorer.machine, root))
            }
            _ => None,
        };
        if let Some((machine, root)) = proof {
            if machine.program.settings.expected.is_some() && cx.output.moved {
                machine.evaluate(root);
            }
            return Ok(Some(Made::valid(bytes, machine.expected(root))));
        }
        self.confirmed(bytes, None, outcome, (attempt, false))
    }

    /// The valid ones among `inputs` that meet every `prefer`. None if the search cannot tell of
    /// one, or if only a `prefer` is in the way.
    pub fn valid_among(&mut self, inputs: Vec<Vec<u8>>) -> Option<Vec<Made>> {
        let (mut valid, mut unpreferred) = (Vec::new(), false);
        for bytes in inputs {
            match self.scorer.classify(&bytes, false).ok()? {
                (Stage::Valid, parsed) => {
                    let machine = &mut self.scorer.machine;
                    machine.optimistic = true;
                    let disliked = machine.evaluate(parsed.root?).disliked;
                    machine.optimistic = false;
                    unpreferred |= !disliked.is_empty();
                    let made = Made::valid(bytes, machine.expected(parsed.root?));
                    valid.extend(disliked.is_empty().then_some(made));
                }
                (_, parsed) if parsed.may_be_valid => return None,
                _ => {}
            }
        }
        Some(valid).filter(|valid| !(valid.is_empty() && unpreferred))
    }

    /// For each goal, whether the input covers it.
    pub fn covered(&mut self, made: &Made, goals: &[&Goal], k: usize) -> Vec<bool> {
        let root = self.scorer.classify(&made.bytes, true).ok().and_then(|found| found.1.root);
        let machine = &mut self.scorer.machine;
        let (mut nodes, mut paths) =
            (vec![Vec::<NodeId>::new(); machine.program.alts.len()], FxHashSet::default());
        if let Some(root) = root {
            machine.evaluate(root);
            paths_in(&machine.tree, root, k, &mut paths);
            for edge in machine.tree.preorder(Edge { element: ElemId::NONE, node: root }) {
                if let NodeKind::Rule { alt, .. } = machine.tree.node(edge.node).kind {
                    nodes[alt].push(edge.node);
                }
            }
        }
        let mut holds = |way: &Way| match &way.aim.place {
            Place::Alt(alt) => nodes[*alt].iter().any(|&node| {
                machine
                    .frame_of(node)
                    .is_some_and(|frame| machine.run(&way.aim.test, frame) == Value::TRUE)
            }),
            Place::Path(path) => paths.contains(path),
            _ => false,
        };
        let labelled = |goal: &Goal| match goal.outcome {
            Outcome::Valid => made.stage == Stage::Valid,
            Outcome::Violates(id) => made.violates == Some(id),
            _ => true,
        };
        goals.iter().map(|goal| labelled(goal) && goal.ways.iter().any(&mut holds)).collect()
    }
}

//! One thread's attempts at inputs, and the check of each label against the bytes.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::build::{Builder, Engines, Task};
use super::edit::Corpus;
use super::goals::{Goal, Outcome, Way};
use super::route::{Mission, Place};
use crate::ir::{ConstraintId, Limit, NONE, Value};
use crate::random::Random;
use crate::score::{Scorer, Stage, paths_in};
use crate::spec::Spec;
use crate::tree::{Edge, NodeId, NodeKind};

pub struct Worker<'p> {
    pub builder: Builder<'p>,
    pub scorer: Scorer<'p>,
    /// The seeds that inputs are made from, if any.
    pub corpus: Option<Arc<Corpus>>,
    /// The mean size, and whether the caller or the spec has asked for it.
    size: (u64, bool),
}

/// An input whose label is sure.
#[derive(Clone)]
pub struct Made {
    pub bytes: Vec<u8>,
    pub stage: Stage,
    pub violates: Option<ConstraintId>,
}

const DEFAULT_SIZE: u64 = 100;

impl<'p> Worker<'p> {
    pub fn new(
        spec: &'p Spec,
        size: Option<u64>,
        engines: Engines,
        corpus: Option<Arc<Corpus>>,
    ) -> Worker<'p> {
        let program = &spec.program;
        let asked = size.or(program.settings.size);
        let usual = DEFAULT_SIZE.max(program.rule(program.root).drawn.min.saturating_mul(2));
        let mut builder = Builder::new(&spec.plan, &spec.lookahead);
        builder.engines = engines;
        Worker {
            builder,
            corpus,
            scorer: spec.scorer(),
            size: (asked.unwrap_or(usual).min(program.limits.size() * 2 / 3), asked.is_some()),
        }
    }

    /// One attempt, which depends on nothing but its arguments. Later attempts try other sizes.
    pub fn attempt(
        &mut self,
        aim: Option<(&Goal, &'p Way)>,
        random: Random,
        attempt: u64,
    ) -> Result<Option<Made>, Limit> {
        let (program, builder) = (self.builder.program, &mut self.builder);
        builder.random = random;
        let (mut bytes, mut firm) = (
            builder.random.share(self.size.0, 50, 150),
            self.size.1
                || program.rule(program.root).drawn.branches
                    && program.rule(program.root).drawn.max > 4096,
        );
        if attempt >= 4 {
            (bytes, firm) = (
                (bytes.min(50_000) << 2) >> builder.random.below(8),
                firm && builder.random.percent(70),
            );
        }
        builder.loose = bytes < 1000 && builder.random.percent(if attempt > 0 { 50 } else { 10 });
        let mut mission =
            aim.map_or_else(Mission::default, |(_, way)| Mission::new(&way.aim, program, way.size));
        mission.ranking = (!attempt.is_multiple_of(3)
            && mission.aim.is_some_and(|aim| matches!(aim.place, Place::Nest(..))))
        .then(|| builder.random.next());
        let root_size = program.rule(program.root).drawn.min;
        builder.reset(
            mission,
            bytes
                .saturating_add(mission.size)
                .saturating_add(root_size)
                .saturating_add(10 * mission.nest)
                .saturating_mul(40)
                .saturating_add(6000),
        );
        // What no variation of the seeds reaches is left to the grammar alone.
        let built =
            match self.corpus.as_ref().filter(|_| {
                attempt < if aim.is_some() { 12 } else { 60 } || attempt.is_multiple_of(2)
            }) {
                Some(corpus) => {
                    // Another change is much cheaper to try than z3.
                    builder.samplers.allowance *= u32::from(attempt >= 8);
                    builder.vary(corpus, aim.is_some())
                }
                None => builder.input(Task { bytes, firm, carry: aim.is_some() }),
            };
        let Ok(root) = built else {
            return builder.machine.limit.map_or(Ok(None), Err);
        };

        let outcome = aim.map_or(Outcome::Valid, |aim| aim.0.outcome);
        let lost = |builder: &Builder<'_>, goal: Edge| {
            builder.moved
                && builder
                    .machine
                    .tree
                    .preorder(Edge { element: NONE, node: root })
                    .all(|edge| edge.node != goal.node)
        };
        let arrived = aim.is_none_or(|(_, way)| match way.aim.place {
            Place::Alt(_) | Place::Element(..) => {
                builder.mission.reached.is_some_and(|goal| !lost(builder, goal))
            }
            _ => builder.mission.nest == 0,
        });
        if !arrived
            || matches!(outcome, Outcome::Mutated(mutation) if builder.break_grammar(root, mutation).is_none())
        {
            return Ok(None);
        }
        let bytes = builder.machine.tree.bytes.clone();
        // One derivation proves an input valid. Any other label is a claim about all of them.
        if outcome == Outcome::Valid
            && (!builder.doubtful || self.scorer.quickly_valid(&bytes).is_some())
        {
            return Ok(Some(Made { bytes, stage: Stage::Valid, violates: None }));
        }
        let Some((made, instances)) = self.judge(bytes)? else { return Ok(None) };
        let fits = match outcome {
            Outcome::Valid => made.stage == Stage::Valid,
            Outcome::Violates(id) => made.violates == Some(id),
            Outcome::ValidOrViolates(id) => made.stage == Stage::Valid || made.violates == Some(id),
            Outcome::Mutated(mutation) => {
                made.stage == if mutation.is_lexical() { Stage::Lexical } else { Stage::Syntax }
            }
        };
        Ok((fits && (instances <= 1 || attempt >= 8)).then_some(made))
    }

    /// The label that scoring gives the bytes, and the number of violated instances. None if they
    /// violate several constraints, or if the search cannot tell. A search that has used up all of
    /// its budget is an error, because few of those can be afforded.
    fn judge(&mut self, bytes: Vec<u8>) -> Result<Option<(Made, usize)>, Limit> {
        let (stage, parsed) = match self.scorer.classify(&bytes, false) {
            Ok((stage, parsed))
                if stage == Stage::Valid || parsed.exact =>
            {
                (stage, parsed)
            }
            Err(limit @ (Limit::Search | Limit::Memory)) => return Err(limit),
            _ => return Ok(None),
        };
        let violations = parsed
            .root
            .filter(|_| stage == Stage::Semantic)
            .map_or(Vec::new(), |root| self.scorer.machine.evaluate(root).violations);
        let violates = violations.first().map(|instance| instance.constraint);
        let single = violations.iter().all(|instance| Some(instance.constraint) == violates)
            ;
        Ok(single.then_some((Made { bytes, stage, violates }, violations.len())))
    }

    /// The valid ones among `inputs` that meet every `prefer`. None if the search cannot tell of
    /// one, or if only a `prefer` is in the way.
    pub fn valid_among(&mut self, inputs: Vec<Vec<u8>>) -> Option<Vec<Made>> {
        let (mut valid, mut unpreferred) = (Vec::new(), false);
        for bytes in inputs {
            match self.scorer.classify(&bytes, false).ok()? {
                (stage @ Stage::Valid, parsed) => {
                    let machine = &mut self.scorer.machine;
                    machine.optimistic = true;
                    let disliked = machine.evaluate(parsed.root?).disliked;
                    machine.optimistic = false;
                    unpreferred |= !disliked.is_empty();
                    valid.extend(disliked.is_empty().then_some(Made {
                        bytes,
                        stage,
                        violates: None,
                    }));
                }
                (_, parsed) if parsed.may_be_valid => return None,
                _ => {}
            }
        }
        Some(valid).filter(|valid| !(valid.is_empty() && unpreferred))
    }

    /// For each goal, whether the input covers it.
    pub fn covered(&mut self, made: &Made, goals: &[Goal], k: usize) -> Vec<bool> {
        let root = self.scorer.classify(&made.bytes, true).ok().and_then(|found| found.1.root);
        let machine = &mut self.scorer.machine;
        let (mut nodes, mut paths) =
            (vec![Vec::<NodeId>::new(); machine.program.alts.len()], FxHashSet::default());
        if let Some(root) = root {
            machine.evaluate(root);
            paths_in(&machine.tree, root, k, &mut paths);
            for edge in machine.tree.preorder(Edge { element: NONE, node: root }) {
                if let NodeKind::Rule { alt, .. } = machine.tree.node(edge.node).kind {
                    nodes[alt as usize].push(edge.node);
                }
            }
        }
        let mut holds = |way: &Way| match &way.aim.place {
            Place::Alt(alt) => nodes[*alt as usize].iter().any(|&node| {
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

//! One thread's state.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashSet;
use specgen_compile::{Luck, Runner, Size, Verifier};

use super::aim::Place;
use super::edit::corpus::Corpus;
use super::goals::{Goal, Outcome, Way};
use super::search::Search;
use super::size::mean_size;
use super::tally::Tally;
use crate::ir::{ConstraintId, ElemId, Value};
use crate::score::{Scorer, Stage, paths_in};
use crate::spec::Spec;
use crate::tree::{Edge, NodeId, NodeKind};

pub struct Worker<'p> {
    pub spec: &'p Spec,
    /// Once a valid input has been asked for: the state of the compiled steps, if those are used.
    pub runner: Option<Option<Box<Runner<'p>>>>,
    /// The same for the engines of goals, and for the verifier.
    pub goal_runners: [Option<Box<Runner<'p>>>; GOAL_ENGINES],
    pub verifier: Option<Option<Box<Verifier<'p>>>>,
    /// By the engine of goals, and last that for valid inputs.
    pub searches: [Option<Box<Search<'p>>>; GOAL_ENGINES + 1],
    /// The work on goals and searches so far.
    pub spent: u64,
    /// What has made the goal's own node in the last attempt by the steps.
    pub luck: Option<Luck>,
    pub scorer: Scorer<'p>,
    /// The seeds that inputs are made from, if any.
    pub corpus: Option<Arc<Corpus>>,
    pub size: Size,
    /// The caller has asked for the size, so it holds for goals too.
    pub is_sized: bool,
    pub uses_solver: bool,
    /// The numbers of a valid input that a search has found are to be spread out.
    pub scatters: bool,
    /// The fewest bytes that such an input may have.
    pub least: u64,
    /// The inputs that it has given out, and their bytes.
    given: [u64; 2],
    /// That of the whole run, which gets this one's counts at the end.
    pub total: Option<Arc<Mutex<Tally>>>,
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
    pub fn new(spec: &'p Spec, size: Option<u64>) -> Worker<'p> {
        Worker {
            spec,
            runner: None,
            goal_runners: Default::default(),
            verifier: None,
            searches: Default::default(),
            spent: 0,
            luck: None,
            scorer: spec.general_scorer(),
            corpus: None,
            size: mean_size(spec, size),
            is_sized: size.is_some(),
            uses_solver: true,
            scatters: false,
            least: 0,
            given: [0; 2],
            total: None,
        }
    }

    /// An input of so many bytes is given out.
    #[inline]
    pub fn count(&mut self, bytes: usize) {
        self.given = [self.given[0] + 1, self.given[1] + bytes as u64];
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

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let Some(total) = &self.total else { return };
        let mut total = total.lock().unwrap_or_else(PoisonError::into_inner);
        (total.inputs, total.bytes) = (total.inputs + self.given[0], total.bytes + self.given[1]);
        let runners = self.runner.iter().chain(&self.goal_runners).flatten().map(|own| &**own);
        let searches = self.searches.iter().flatten().map(|own| &own.runner);
        runners.chain(searches).for_each(|runner| total.absorb(runner));
    }
}

pub const GOAL_ENGINES: usize = 3;

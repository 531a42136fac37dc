//! Boundary distances and interestingness.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{Reading, Score, Scorer};

use crate::ir::{AltId, Comparison, ConstraintId, ElemId, Expr, Kind, Op, Program, UNBOUNDED};
use crate::tree::{NodeId, NodeKind, Tree};

/// A constraint's closest approach to a boundary.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Boundary {
    /// The constraint's name.
    pub constraint: String,
    /// The smallest change of one side that flips one of its comparisons, minus one.
    pub distance: u64,
}

/// The mean of `1 / (1 + distance)` over the places that an input exercises, if it exercises any.
#[derive(Debug, Default, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Interestingness {
    /// Over comparisons of integers.
    pub semantic: Option<f64>,
    /// Over repetitions.
    pub syntactic: Option<f64>,
}

/// The equalities that a constraint demands outright, by their place. They have no freedom.
#[derive(Default)]
pub struct Demanded(FxHashSet<(u32, ConstraintId)>);

impl Demanded {
    pub fn new(program: &Program) -> Demanded {
        let mut demanded = Demanded::default();
        for (id, alt) in program.reachable_alts() {
            for require in &alt.requires {
                demanded.note_demands(program, id, &require.expr, require.constraint);
            }
        }
        demanded
    }

    pub fn has_place(&self, place: u32) -> bool {
        self.0.iter().any(|demand| demand.0 == place)
    }

    fn note_demands(
        &mut self,
        program: &Program,
        alt: AltId,
        expr: &Expr,
        constraint: ConstraintId,
    ) {
        let inner: Vec<&Expr> = match (expr, expr.split()) {
            (Expr::Let(index), _) => vec![&program.alt(alt).lets[*index as usize].expr],
            (_, Some((Op::And, both))) => both.iter().collect(),
            (_, Some((Op::Forall | Op::Bind, [_, body]))) => vec![body],
            (_, Some((Op::Call(id), _))) if !program.functions[id as usize].recursive => {
                vec![&program.functions[id as usize].body]
            }
            (_, Some((Op::Compare(Comparison::Eq, place), _))) => {
                return self.0.extend([(place, constraint)]);
            }
            _ => return,
        };
        inner.into_iter().for_each(|inner| self.note_demands(program, alt, inner, constraint));
    }
}

/// The counts that boundary mode aims at for a repetition. A fixed count, and `?`, have none.
pub fn repetition_goals(kind: &Kind, max_repeat: u64) -> Vec<u64> {
    let mut counts = match *kind {
        Kind::Repeat { min, max: UNBOUNDED, .. } => vec![min, min + 1, max_repeat.max(min + 1)],
        Kind::Repeat { min, max, .. } if min < max => vec![min, min + 1, max - 1, max],
        _ => Vec::new(),
    };
    counts.sort_unstable();
    counts.dedup();
    counts
}

/// Each repetition under `root`, with its count.
pub(super) fn counts_in(tree: &Tree, root: NodeId) -> Vec<(ElemId, u32)> {
    let (mut counts, mut stack) = (FxHashSet::default(), vec![root]);
    while let Some(node) = stack.pop() {
        for edge in tree.children(node) {
            let child = tree.node(edge.node);
            stack.extend((child.edge_count > 0).then_some(edge.node));
            if let NodeKind::Repeat { count } = child.kind {
                counts.insert((edge.element, count));
            }
        }
    }
    counts.into_iter().collect()
}

impl Scorer<'_> {
    pub(super) fn rate(&mut self, reading: Reading, score: &mut Score) {
        let program = self.machine.program;
        let idle = program.constraints.iter().zip(&reading.exercised).filter(|pair| !pair.1);
        score.unexercised = idle.map(|pair| pair.0.name.clone()).collect();
        (score.fulfilled, score.expected) = (reading.fulfilled, reading.expected);
        let demanded = self.demanded.get_or_insert_with(|| Demanded::new(program));
        let (mut places, mut constraints) = (BTreeMap::new(), BTreeMap::new());
        let keep_least = |map: &mut BTreeMap<u32, u64>, key: u32, distance: u64| {
            _ = map.entry(key).and_modify(|least| *least = distance.min(*least)).or_insert(distance)
        };
        for ((constraint, place, equal), distance) in reading.closest {
            if !(equal && demanded.0.contains(&(place, constraint))) {
                keep_least(&mut places, place, distance);
                keep_least(&mut constraints, constraint.0, distance);
            }
        }
        let boundary = |(id, distance)| Boundary {
            constraint: program.constraint_name(ConstraintId(id)).to_owned(),
            distance,
        };
        score.boundaries = constraints.into_iter().map(boundary).collect();
        score.boundaries.sort_by_key(|boundary| boundary.distance);

        // For each repetition: its goal counts, and the least distance from one.
        let mut nearest = FxHashMap::<ElemId, (Vec<u64>, u64)>::default();
        for (element, count) in reading.counts {
            let (goals, least) = nearest.entry(element).or_insert_with(|| {
                (repetition_goals(&program.element(element).kind, self.max_repeat), u64::MAX)
            });
            let distance =
                goals.iter().map(|goal| goal.abs_diff(count.into())).min().unwrap_or(u64::MAX);
            *least = distance.min(*least);
            if let Some(reach) = score.reach.as_mut().filter(|_| distance == 0) {
                reach.counts.insert((element, count.into()));
            }
        }
        let repetitions = nearest
            .into_iter()
            .filter(|entry| !entry.1.0.is_empty())
            .map(|(element, (_, least))| (element.0, least))
            .collect();
        if let Some(reach) = &mut score.reach {
            reach
                .comparisons
                .extend(places.iter().filter(|place| *place.1 == 0).map(|place| *place.0));
        }
        let mean = |map: BTreeMap<u32, u64>| {
            (!map.is_empty()).then(|| {
                map.values().map(|&d| 1.0 / (1.0 + d as f64)).sum::<f64>() / map.len() as f64
            })
        };
        score.interestingness =
            Interestingness { semantic: mean(places), syntactic: mean(repetitions) };
    }
}

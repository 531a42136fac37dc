//! Inputs that are made from seeds: mutated, recombined, and then steered to the goal.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use specgen_compile::edit::Tolerance;
use specgen_compile::route::{Place, Route};

use crate::generate::search::{Changed, Donors, Judged, Search};
use crate::ir::{AltId, ElemId, Kind, NONE, Program, RuleId};
use crate::random::Random;
use crate::score::Scorer;
use crate::tree::{Draft, Goal, NodeKind};

/// A move may replace this many bytes of a seed, or half of it.
const SMALL_MOVE: usize = 32;

pub struct Seed {
    draft: Arc<Draft>,
    /// The alternatives that have a `prefer` which the input does not meet.
    disliked: Vec<AltId>,
}

/// Seeds, indexed by what their pieces can stand for.
pub struct Corpus {
    seeds: Vec<Seed>,
    donors: FxHashMap<Shape, Vec<(u32, u32)>>,
    /// How many of the seeds, from the first on, are changed. The others only give parts.
    bases: usize,
    /// A variation is to keep most of its seed.
    is_faithful: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Rule(RuleId),
    Element(ElemId),
}

impl Seed {
    /// Of a draft that has been generated. A parser may prefer a derivation that has weight 0.
    pub fn of(draft: Arc<Draft>) -> Seed {
        Seed { draft, disliked: Vec::new() }
    }

    /// None if the input does not parse.
    pub fn parse(scorer: &mut Scorer<'_>, input: &[u8]) -> Option<Seed> {
        let root = scorer.classify(input, true).ok()?.1.root?;
        let machine = &mut scorer.machine;
        machine.optimistic = true;
        let findings = machine.evaluate(root);
        machine.optimistic = false;
        let alt_of = |&node| match machine.tree.node(node).kind {
            NodeKind::Rule { alt, .. } => Some(alt),
            _ => None,
        };
        let mut disliked = Vec::from_iter(findings.disliked.iter().filter_map(alt_of));
        disliked.sort_unstable();
        disliked.dedup();
        Some(Seed { draft: Arc::new(Draft::of(machine.program, &machine.tree, root)), disliked })
    }
}

impl Corpus {
    pub fn new(program: &Program, seeds: Vec<Seed>, bases: usize) -> Corpus {
        let mut donors = FxHashMap::<Shape, Vec<(u32, u32)>>::default();
        for (number, Seed { draft, .. }) in (0..).zip(&seeds) {
            for (index, piece) in (0..).zip(&draft.pieces).skip(1) {
                let rule = draft.alt(index).map(|alt| Shape::Rule(program.alt(alt).rule));
                donors
                    .entry(rule.unwrap_or(Shape::Element(piece.element)))
                    .or_default()
                    .push((number, index));
            }
        }
        Corpus { seeds, donors, bases, is_faithful: true }
    }

    /// Of seeds that are only there to start from.
    pub fn loose(program: &Program, seeds: Vec<Seed>) -> Corpus {
        let bases = seeds.len();
        Corpus { is_faithful: false, ..Corpus::new(program, seeds, bases) }
    }

    /// One attempt at a variation of a seed that nothing is wrong with, by a route if there is one.
    pub fn vary<'p>(
        &self,
        search: &mut Search<'p>,
        route: Option<Route<'p>>,
    ) -> Option<Arc<Draft>> {
        let seed = &self.seeds[search.random.index(self.bases)];
        let mut draft = seed.draft.clone();
        search.terms.tolerated.clone_from(&seed.disliked);
        search.terms.largest_move =
            self.is_faithful.then(|| (draft.input().len() / 2).max(SMALL_MOVE));
        search.terms.most_work += 40 * draft.pieces.len() as u64;
        for _ in 0..search.random.geometric(1).min(6) + u64::from(route.is_none()) {
            let changed =
                pick_piece(search, &draft).and_then(|own| search.changed(&draft, own, self));
            let is_kept = |own: &Judged<'_>| self.is_faithful || own.faults.is_empty();
            if let Some(judged) =
                changed.and_then(|changed| search.settled(changed, 0)).filter(is_kept)
            {
                draft = judged.draft;
            }
        }
        let is_routed = route.is_some();
        let draft = match route {
            Some(route) => steered(search, &draft, route)?,
            None => Arc::unwrap_or_clone(draft),
        };
        let draft = search.repaired(Changed { draft, is_resized: false })?;
        (is_routed || draft.input() != seed.draft.input()).then_some(draft)
    }
}

impl Donors for Corpus {
    fn donor(&self, program: &Program, id: ElemId, random: &mut Random) -> Option<(&Draft, u32)> {
        let shapes: Vec<Shape> = match program.element(id).kind {
            Kind::Call(rule, _) => {
                let rules = RuleId::all().zip(program.stand_ins(rule));
                rules.filter(|rule| *rule.1).map(|rule| Shape::Rule(rule.0)).collect()
            }
            _ => vec![Shape::Element(id)],
        };
        let pools = Vec::from_iter(shapes.iter().filter_map(|shape| self.donors.get(shape)));
        let pool = pools[random.weighted(pools.iter().map(|pool| pool.len() as u64))?];
        random.pick(pool).map(|&(seed, piece)| (&*self.seeds[seed as usize].draft, piece))
    }
}

/// Half of the time each element has the same chance, so that long lists do not take every change.
fn pick_piece(search: &mut Search<'_>, draft: &Draft) -> Option<u32> {
    let mut groups = BTreeMap::<ElemId, Vec<u32>>::new();
    for piece in (1..draft.pieces.len() as u32).filter(|&own| search.can_vary(draft, own)) {
        groups.entry(draft.piece(piece).element).or_default().push(piece);
    }
    let (groups, random) = (Vec::from_iter(groups.into_values()), &mut search.random);
    let most = if random.percent(50) { 1 } else { 1000 };
    let group = &groups[random.weighted(groups.iter().map(|own| own.len().min(most) as u64))?];
    // Of two, the smaller: a change should leave most of the seed.
    [(); 2]
        .map(|()| random.pick(group).copied())
        .into_iter()
        .flatten()
        .min_by_key(|&own| draft.text(own).len())
}

/// Takes a node that is there for the goal's, or makes the goal in place of one that can hold it.
fn steered<'p>(search: &mut Search<'p>, draft: &Arc<Draft>, route: Route<'p>) -> Option<Draft> {
    let (first, all) = (*route.stops.first()?, 0..draft.pieces.len() as u32);
    if let Place::Twin(twin, alt) = route.stops.last()?.place
        && let nodes = Vec::from_iter(all.clone().filter(|&own| draft.alt(own) == Some(alt)))
        && let Some(&node) = search.random.pick(&nodes)
        && (node == 0 || search.random.percent(50))
    {
        let mut draft = Draft::clone(draft);
        draft.pieces[node as usize].goal = Some(Goal::Twin(twin as u32));
        return Some(draft);
    }
    let holders = Vec::from_iter(
        all.skip(1).filter(|&own| first.distances[draft.piece(own).element] != NONE),
    );
    let is_small =
        |own: &u32| search.terms.largest_move.is_none_or(|most| draft.text(*own).len() <= most);
    let small = Vec::from_iter(holders.iter().copied().filter(is_small));
    let holders = if small.is_empty() { holders } else { small };
    let some = [(); 3].map(|()| search.random.pick(&holders).copied());
    let holder = some.into_iter().flatten().min_by_key(|&own| draft.text(own).len())?;
    let bytes = draft.text(holder).len().min(2000) as u64 + 40;
    search.redrawn(draft, holder, bytes, Tolerance::Lenient(0), Some(route))
}

//! Inputs that are made from seeds: mutated, recombined, and then steered to the goal.

use rustc_hash::FxHashMap;

use super::seed::{Seed, count_range, stand_ins};
use super::{Part, Splice};
use crate::generate::budget::Task;
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::WORTH_MENDING;
use crate::generate::route::Place;
use crate::generate::run::{Run, Site};
use crate::ir::{ElemId, Kind, Program, RuleId};
use crate::tree::{Edge, NodeId, NodeKind};

/// Seeds, indexed by what their pieces can stand for.
pub struct Corpus {
    seeds: Vec<Seed>,
    /// For each seed, its pieces that can vary, grouped by element.
    varying: Vec<Vec<Vec<u32>>>,
    donors: FxHashMap<Shape, Vec<(u32, u32)>>,
    /// How many of the seeds, from the first on, are changed. The others only give parts.
    bases: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Rule(RuleId),
    Element(ElemId),
}

/// What is left to do after a splice.
enum Renew {
    Nothing,
    Piece(u32),
    /// The node of the first part.
    Part,
}

impl Corpus {
    pub fn new(program: &Program, seeds: Vec<Seed>, bases: usize) -> Corpus {
        let (mut donors, mut varying) =
            (FxHashMap::<Shape, Vec<(u32, u32)>>::default(), Vec::new());
        for (number, seed) in (0..).zip(&seeds) {
            let mut groups = std::collections::BTreeMap::<ElemId, Vec<u32>>::new();
            for (index, piece) in (0..).zip(&seed.pieces).skip(1) {
                let shape = seed.alt(index).map_or(Shape::Element(piece.element), |alt| {
                    Shape::Rule(program.alt(alt).rule)
                });
                let fixed = program
                    .sole_terminal(piece.element)
                    .is_some_and(|id| program.terminal(id).pattern.literal().is_some());
                donors.entry(shape).or_default().push((number, index));
                if !fixed || seed.optional(program, index).is_some() {
                    groups.entry(piece.element).or_default().push(index);
                }
            }
            varying.push(groups.into_values().collect());
        }
        Corpus { seeds, varying, donors, bases }
    }
}

impl Run<'_, '_> {
    /// One attempt at a variation of a seed, which is left in the machine's tree.
    pub fn vary(&mut self, corpus: &Corpus, aimed: bool) -> Outcome<NodeId> {
        let number = self.cx.random.index(corpus.bases);
        let seed = &corpus.seeds[number];
        self.cx.settings.tolerated.clone_from(&seed.disliked);
        self.cx.settings.largest_move = Some((seed.input().len() / 2).max(WORTH_MENDING / 3));
        self.cx.allow(4 * seed.pieces.len() as u64);
        let (mut splices, mut renewals) = (Vec::new(), Vec::new());
        for _ in 0..self.cx.random.geometric(1).min(6) + u64::from(!aimed) {
            let Some(piece) = self.pick_piece(corpus, number) else { break };
            let (splice, renew) = self.change(corpus, seed, piece);
            if matches!(renew, Renew::Part) && splices.is_empty() {
                splices.extend(splice);
                renewals.push(renew);
                break;
            }
            splices.extend(splice);
            if let Renew::Piece(piece) = renew {
                // What has weight 0 is kept as it is, or replaced by what has weight.
                let mut above = std::iter::successors(Some(piece), |&piece| {
                    Some(seed.piece(piece).parent).filter(|&parent| parent > 0)
                });
                renewals.extend(
                    above
                        .find(|&piece| self.cx.program.is_generated(seed.piece(piece).element))
                        .map(Renew::Piece),
                );
            }
        }
        let (root, copying) = self.assemble(seed, &splices);
        self.recount(root, &copying.resized)?;
        for renew in renewals {
            let node = if let Renew::Piece(piece) = renew {
                copying.nodes.get(piece as usize)
            } else {
                copying.parts.first()
            };
            if let Some(site) =
                self.sites(root).into_iter().find(|site| Some(&site.edge.node) == node)
            {
                let bytes = self.cx.random.share(
                    self.cx.machine.tree.text(site.edge.node).len().min(2000) as u64 + 12,
                    30,
                    200,
                );
                self.renew(root, site, Task { bytes, ..Task::SMALLEST })?;
                self.recount(root, &[])?;
            }
        }
        self.mended(root)?;
        if aimed {
            self.steer(root)?;
            self.recount(root, &[])?;
            self.mended(root)?;
        }
        let unchanged = self.cx.machine.tree.bytes == seed.input() && !aimed;
        if unchanged || !self.cx.has_room(0) { Err(Failure::Unlucky) } else { Ok(root) }
    }

    /// Half of the time each element has the same chance, so that long lists do not take every change.
    fn pick_piece(&mut self, corpus: &Corpus, seed: usize) -> Option<u32> {
        let (groups, by_element) = (&corpus.varying[seed], self.cx.random.percent(50));
        let group = self.cx.random.weighted(
            groups.iter().map(|group| if by_element { 1 } else { group.len().min(1000) as u64 }),
        )?;
        let [a, b] = [(); 2].map(|()| self.cx.random.pick(&groups[group]).copied());
        // Of two, the smaller: a change should leave most of the seed.
        a.into_iter().chain(b).min_by_key(|&piece| corpus.seeds[seed].text(piece).len())
    }

    fn change<'a>(
        &mut self,
        corpus: &'a Corpus,
        seed: &'a Seed,
        index: u32,
    ) -> (Option<Splice<'a>>, Renew) {
        let piece = seed.piece(index);
        if matches!(piece.kind, NodeKind::Repeat { .. }) && piece.after > index + 1 {
            let items: Vec<u32> = seed.children(index).collect();
            let item = items[self.cx.random.index(items.len())];
            return self.change_list(corpus, seed, item);
        } else if matches!(seed.piece(piece.parent).kind, NodeKind::Repeat { .. })
            && self.cx.random.percent(60)
        {
            return self.change_list(corpus, seed, index);
        } else if let Some(range) =
            seed.optional(self.cx.program, index).filter(|_| self.cx.random.percent(30))
        {
            return (Some(Splice::remove(seed, range)), Renew::Nothing);
        }
        // All of an input is too much to replace, unless it has no parts.
        let whole = 2 * seed.text(index).len() > seed.input().len();
        if let Some(child) =
            seed.children(index).max_by_key(|&child| seed.text(child).len()).filter(|_| whole)
        {
            return self.change(corpus, seed, child);
        }
        let donor = self.cx.random.percent(50).then(|| self.donor(corpus, piece.element)).flatten();
        match donor.filter(|donor| donor.0.text(donor.1) != seed.text(index)) {
            Some((from, part)) => (
                Some(Splice::replace(seed, index, Part::Copy(piece.element, from, part))),
                Renew::Nothing,
            ),
            None => (None, Renew::Piece(index)),
        }
    }

    /// Removes, moves or repeats an item, or puts one beside it from another list or from the grammar.
    fn change_list<'a>(
        &mut self,
        corpus: &'a Corpus,
        seed: &'a Seed,
        item: u32,
    ) -> (Option<Splice<'a>>, Renew) {
        let (piece, list) = (seed.piece(item), seed.piece(seed.piece(item).parent));
        let (NodeKind::Repeat { count }, (min, max)) =
            (list.kind, count_range(self.cx.program, list.element))
        else {
            return (None, Renew::Piece(item));
        };
        let own = |item: u32| Part::Copy(seed.piece(item).element, seed, item);
        let at = if self.cx.random.percent(50) { item } else { piece.after };
        let insert = |part| Some(Splice { parent: piece.parent, range: at..at, parts: vec![part] });
        let grows = u64::from(count) < max;
        match self.cx.random.below(10) {
            0..=1 if u64::from(count) > min => {
                (Some(Splice::remove(seed, item..piece.after)), Renew::Nothing)
            }
            2 if piece.after < list.after => {
                let range = item..seed.piece(piece.after).after;
                (
                    Some(Splice {
                        parent: piece.parent,
                        range,
                        parts: vec![own(piece.after), own(item)],
                    }),
                    Renew::Nothing,
                )
            }
            3 if grows => (insert(own(item)), Renew::Nothing),
            4..=6 if grows => match self.donor(corpus, piece.element) {
                Some((from, part)) => {
                    (insert(Part::Copy(piece.element, from, part)), Renew::Nothing)
                }
                None => (None, Renew::Piece(item)),
            },
            7..=8 if grows => (insert(own(item)), Renew::Part),
            _ => (None, Renew::Piece(item)),
        }
    }

    /// A piece of any seed that can stand for the element.
    fn donor<'a>(&mut self, corpus: &'a Corpus, id: ElemId) -> Option<(&'a Seed, u32)> {
        let shapes: Vec<Shape> = match self.cx.program.element(id).kind {
            Kind::Call(rule, _) => RuleId::all()
                .zip(stand_ins(self.cx.program, rule))
                .filter(|rule| rule.1)
                .map(|rule| Shape::Rule(rule.0))
                .collect(),
            _ => vec![Shape::Element(id)],
        };
        let pools: Vec<&Vec<(u32, u32)>> =
            shapes.iter().filter_map(|shape| corpus.donors.get(shape)).collect();
        let pool = pools[self.cx.random.weighted(pools.iter().map(|pool| pool.len() as u64))?];
        self.cx.random.pick(pool).map(|&(seed, piece)| (&corpus.seeds[seed as usize], piece))
    }

    /// Takes a node that is there for the goal's, or generates the goal in place of one that can hold it.
    fn steer(&mut self, root: NodeId) -> Outcome<()> {
        let (aim, mut sites) = (self.cx.route.aim.ok_or(Failure::Unlucky)?, self.sites(root));
        if let Place::Alt(wanted) = aim.place
            && self.cx.random.percent(50)
        {
            let nodes = sites.iter().map(|site| site.edge.node).chain([root]);
            let is_wanted = |node: &NodeId| matches!(self.cx.machine.tree.node(*node).kind, NodeKind::Rule { alt, .. } if alt == wanted);
            if let Some(&node) = self.cx.random.pick(&nodes.filter(is_wanted).collect::<Vec<_>>()) {
                self.cx.route.reached =
                    Some(Edge { element: self.cx.program.alt(wanted).body, node });
                return Ok(());
            }
        }
        sites.retain(|site| self.cx.route.can_be_in(site.edge.element));
        let length = |site: &&Site| self.cx.machine.tree.text(site.edge.node).len();
        let site = *[(); 3]
            .map(|()| self.cx.random.pick(&sites))
            .into_iter()
            .flatten()
            .min_by_key(length)
            .ok_or(Failure::Unlucky)?;
        let bytes = self.cx.machine.tree.text(site.edge.node).len().min(2000) as u64 + 40;
        self.renew(root, site, Task { bytes, fill: false, has_goal: true })
    }
}

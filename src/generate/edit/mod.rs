//! Changing inputs that exist. A seed's derivation is copied with some parts spliced in or out, and
//! the copy is mended as any other tree is: counts, then derived fields, then whatever is still false.

mod seed;
mod shrink;
mod vary;

use std::ops::Range;

use super::budget::Task;
use super::context::Layer;
use super::demand::{Demands, Want};
use super::failure::{Failure, Outcome};
use super::run::{Run, Site};
use crate::ir::{Comparison, ElemId, Expr, Kind, Target, deeper};
use crate::plan::{Normalise, Solver};
use crate::tree::{Edge, NodeId, NodeKind};

pub use seed::Seed;
pub use shrink::shrink;
pub use vary::Corpus;

/// Puts `parts` in the place of some consecutive children of a piece.
#[derive(Clone)]
struct Splice<'a> {
    parent: u32,
    /// The pieces that go, with their descendants. If it is empty, it says where to insert.
    range: Range<u32>,
    parts: Vec<Part<'a>>,
}

#[derive(Clone, Copy)]
enum Part<'a> {
    /// A piece of any seed, standing for this element.
    Copy(ElemId, &'a Seed, u32),
    Text(ElemId, &'a [u8]),
}

/// The state of one copy.
#[derive(Default)]
struct Copying<'a> {
    /// The node of each piece of the main seed that was copied, or `NONE`.
    nodes: Vec<NodeId>,
    /// The nodes of the parts, and the repetitions that have changed their count.
    parts: Vec<NodeId>,
    resized: Vec<NodeId>,
    /// The skipped text for the next token, in place of its own.
    lead: Option<&'a [u8]>,
    /// Where the latest token starts.
    last: usize,
}

impl<'a> Splice<'a> {
    fn remove(seed: &Seed, range: Range<u32>) -> Splice<'a> {
        Splice { parent: seed.piece(range.start).parent, range, parts: Vec::new() }
    }

    fn replace(seed: &Seed, piece: u32, part: Part<'a>) -> Splice<'a> {
        Splice { parts: vec![part], ..Splice::remove(seed, piece..seed.piece(piece).after) }
    }
}

impl Run<'_, '_> {
    /// Makes the machine's tree a copy of `seed` with the splices done, and gives its root.
    fn assemble<'a>(&mut self, seed: &'a Seed, splices: &[Splice<'a>]) -> (NodeId, Copying<'a>) {
        let mut copying =
            Copying { nodes: vec![NodeId::NONE; seed.pieces.len()], ..Copying::default() };
        let root = self.copy(seed, 0, Some(splices), &mut copying);
        let tree = &mut self.cx.machine.tree;
        tree.bytes.extend_from_slice(seed.tail());
        if let Some(lexer) = &self.cx.program.lexer {
            lexer.split(&tree.bytes, 0, &mut tree.tokens);
        }
        (self.cx.output.moved, self.cx.output.needs_parsing) = (true, true);
        (root, copying)
    }

    /// `splices` is None inside a part, which is copied as it is.
    fn copy<'a>(
        &mut self,
        seed: &'a Seed,
        index: u32,
        splices: Option<&[Splice<'a>]>,
        copying: &mut Copying<'a>,
    ) -> NodeId {
        let piece = seed.piece(index);
        let node = match (
            piece.kind,
            self.cx.program.elements.get(piece.element.index()).map(|element| &element.kind),
        ) {
            (NodeKind::Leaf, _) => self.copy_text(seed.lead(index), seed.text(index), copying),
            (_, Some(&Kind::Encoded(codec, content))) => {
                let first = NodeId::new(self.cx.machine.tree.nodes.len());
                self.cx.machine.tree.begin_content();
                let edge = Edge {
                    element: content,
                    node: deeper(|| self.copy_content(seed, index, splices, copying)),
                };
                let tree = &mut self.cx.machine.tree;
                let plain = tree.end_content(first);
                let start = tree.bytes.len() as u32;
                let encoded = if plain == seed.text(index + 1) {
                    seed.text(index).to_vec()
                } else {
                    codec.encode(&plain, 6)
                };
                tree.bytes.extend(encoded);
                tree.add(
                    NodeKind::Encoded,
                    start,
                    tree.bytes.len() as u32,
                    self.cx.machine.first_env,
                    &[edge],
                )
            }
            (mut kind, _) => {
                let (first, mut start) =
                    (self.cx.edges.len(), self.cx.machine.tree.bytes.len() as u32);
                deeper(|| self.copy_children(seed, index, splices, copying));
                let (tree, children) = (&mut self.cx.machine.tree, &self.cx.edges[first..]);
                start = children
                    .iter()
                    .map(|edge| tree.node(edge.node))
                    .find(|node| node.start < node.end)
                    .map_or(start, |node| node.start);
                if let NodeKind::Repeat { count } = &mut kind
                    && std::mem::replace(count, children.len() as u32) != children.len() as u32
                {
                    copying.resized.push(NodeId::new(tree.nodes.len()));
                }
                let node = tree.add(
                    kind,
                    start,
                    tree.bytes.len() as u32,
                    self.cx.machine.first_env,
                    children,
                );
                self.cx.edges.truncate(first);
                node
            }
        };
        if splices.is_some() {
            copying.nodes[index as usize] = node;
        }
        node
    }

    fn copy_content<'a>(
        &mut self,
        seed: &'a Seed,
        index: u32,
        splices: Option<&[Splice<'a>]>,
        copying: &mut Copying<'a>,
    ) -> NodeId {
        let first = self.cx.edges.len();
        self.copy_children(seed, index, splices, copying);
        self.cx
            .edges
            .drain(first..)
            .next()
            .expect("no splice removes the content of an encoding")
            .node
    }

    fn copy_children<'a>(
        &mut self,
        seed: &'a Seed,
        index: u32,
        splices: Option<&[Splice<'a>]>,
        copying: &mut Copying<'a>,
    ) {
        let own: Vec<&Splice<'a>> =
            splices.into_iter().flatten().filter(|splice| splice.parent == index).collect();
        let (mut child, end) = (index + 1, seed.piece(index).after);
        let mut done = None;
        loop {
            if let Some(splice) =
                own.iter().find(|splice| splice.range.start == child && done != Some(child))
            {
                // What takes a place keeps its layout.
                if child < end && !splice.parts.is_empty() && !seed.text(child).is_empty() {
                    copying.lead.get_or_insert(seed.lead(child));
                }
                for &part in &splice.parts {
                    let edge = match part {
                        Part::Copy(element, from, piece) => {
                            Edge { element, node: self.copy(from, piece, None, copying) }
                        }
                        Part::Text(element, text) => {
                            Edge { element, node: self.copy_text(&[], text, copying) }
                        }
                    };
                    copying.parts.push(edge.node);
                    self.cx.edges.push(edge);
                }
                (done, child) = (Some(child), splice.range.end);
            } else if child < end {
                let node = self.copy(seed, child, splices, copying);
                self.cx.edges.push(Edge { element: seed.piece(child).element, node });
                child = seed.piece(child).after;
            } else {
                return;
            }
        }
    }

    fn copy_text(&mut self, lead: &[u8], text: &[u8], copying: &mut Copying<'_>) -> NodeId {
        let tree = &mut self.cx.machine.tree;
        if let (Some(lexer), Some(&first)) = (&self.cx.program.lexer, text.first()) {
            let lead = copying.lead.take().unwrap_or(lead);
            let merges = lead.is_empty()
                && copying.last < tree.bytes.len()
                && lexer.runs_on(&tree.bytes[copying.last..], first);
            tree.bytes.extend_from_slice(
                lexer.separators.first().filter(|_| merges).map_or(lead, Vec::as_slice),
            );
            copying.last = tree.bytes.len();
        }
        let start = tree.bytes.len() as u32;
        tree.bytes.extend_from_slice(text);
        tree.add(NodeKind::Leaf, start, tree.bytes.len() as u32, self.cx.machine.first_env, &[])
    }

    /// Every node under `root` that can be generated again, in input order. Decoded content cannot.
    fn sites(&self, root: NodeId) -> Vec<Site> {
        let (tree, mut found) = (&self.cx.machine.tree, Vec::new());
        let mut stack = vec![(Edge { element: ElemId::NONE, node: root }, root)];
        while let Some((edge, owner)) = stack.pop() {
            found.extend((edge.node != root).then_some(Site { edge, owner }));
            let owner = match tree.node(edge.node).kind {
                NodeKind::Rule { .. } => edge.node,
                NodeKind::Encoded => continue,
                _ => owner,
            };
            stack.extend(tree.children(edge.node).iter().rev().map(|&child| (child, owner)));
        }
        found
    }

    /// Generates a site again, by what its owner's constraints say of it. The tree must be evaluated.
    fn renew(
        &mut self,
        root: NodeId,
        site @ Site { edge, owner }: Site,
        task: Task,
    ) -> Outcome<()> {
        let NodeKind::Rule { alt, .. } = self.cx.machine.tree.node(owner).kind else {
            return Err(Failure::Unlucky);
        };
        // A derived field is only a placeholder to its plan, which mending then fills.
        self.cx.indent_as_at(self.cx.machine.tree.node(edge.node).start);
        self.regenerate(root, site, &[Layer::own(self.cx.plan.alt(alt))], task, &Demands::default())
            .map(drop)
    }

    /// Changes the tree until its constraints hold.
    fn mended(&mut self, root: NodeId) -> Outcome<()> {
        self.tactics.mend(self, root, &[]).unwrap_or(Err(Failure::RuledOut)).map(drop)
    }

    /// Makes every computed count right again. One of `resized` sets the field that it is computed
    /// from, and any other is generated anew.
    fn recount(&mut self, root: NodeId, resized: &[NodeId]) -> Outcome<()> {
        for round in 0..8 {
            let miscounted = self.cx.machine.evaluate(root).miscounted;
            if miscounted.is_empty() {
                return Ok(());
            }
            // Inner ones come last, and go first: replacing an outer one would leave them nowhere.
            for site @ Site { edge, owner } in self
                .sites(root)
                .into_iter()
                .rev()
                .filter(|site| miscounted.contains(&site.edge.node))
            {
                if !(round == 0
                    && resized.contains(&edge.node)
                    && self.state_count(root, edge, owner).is_some())
                {
                    self.regenerate(root, site, &[], Task::SMALLEST, &Demands::default())?;
                }
            }
        }
        Err(Failure::Unlucky)
    }

    fn state_count(&mut self, root: NodeId, repeat: Edge, owner: NodeId) -> Option<NodeId> {
        let (program, frame) = (self.cx.program, self.cx.machine.frame_of(owner)?);
        let (Kind::Counted { count, .. }, NodeKind::Repeat { count: items }) =
            (&program.element(repeat.element).kind, self.cx.machine.tree.node(repeat.node).kind)
        else {
            return None;
        };
        let equation = program.exposed(
            frame.alt,
            &Expr::compare(Comparison::Eq, count.clone(), Expr::int(items.into())),
        );
        let target = Target::all_in(&equation)
            .into_iter()
            .find(|target| target.measure.is_content() || !target.path.is_empty())?;
        let label = frame.alt.label_at(target.slot()?)?;
        let field = self
            .cx
            .machine
            .tree
            .children(owner)
            .iter()
            .copied()
            .find(|edge| label.elements.contains(&edge.element))?;
        let domain = Solver { plan: self.cx.plan, alt: frame.id, items: &[], target: &target }
            .domain(&equation.normal());
        let demands = Demands::of([Want::on(&target, self.cx.allowed(&domain, frame)?)]);
        self.regenerate(root, Site { edge: field, owner }, &[], Task::SMALLEST, &demands).ok()
    }
}

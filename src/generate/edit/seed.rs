//! The derivation of an input that is to be changed, in a flat form that threads can share.

use std::ops::Range;

use crate::ir::{AltId, ConstraintId, ElemId, Kind, NONE, Program, RuleId, reach};
use crate::score::Scorer;
use crate::tree::{DECODED, Edge, NodeId, NodeKind};

pub struct Seed {
    /// The input, and after it the contents of its encoded parts.
    text: Vec<u8>,
    length: usize,
    /// Every node, parents first. Those that only pass a rule on are left out.
    pub pieces: Vec<Piece>,
    /// The alternatives that have a `prefer` which the input does not meet.
    pub disliked: Vec<AltId>,
    /// The piece and the constraint of each violation.
    pub violations: Vec<(u32, ConstraintId)>,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub element: ElemId,
    pub kind: NodeKind,
    pub parent: u32,
    /// The index after its last descendant.
    pub after: u32,
    /// Where the skipped text before it starts.
    lead: u32,
    start: u32,
    end: u32,
}

impl Seed {
    /// None if the input does not parse.
    pub fn parse(scorer: &mut Scorer<'_>, input: &[u8]) -> Option<Seed> {
        let root = scorer.classify(input, true).ok()?.1.root?;
        let machine = &mut scorer.machine;
        machine.optimistic = true;
        let findings = machine.evaluate(root);
        machine.optimistic = false;
        let (program, tree) = (machine.program, &machine.tree);
        let alt_of = |node: NodeId| {
            if let NodeKind::Rule { alt, .. } = tree.node(node).kind { Some(alt) } else { None }
        };
        let place = |position: u32| {
            (position & !DECODED) + if position & DECODED == 0 { 0 } else { input.len() as u32 }
        };
        let (mut pieces, mut indices) = (Vec::<Piece>::new(), vec![NONE; tree.nodes.len()]);
        let (mut stack, mut written) =
            (vec![(Edge { element: ElemId::NONE, node: root }, NONE)], 0);
        while let Some((mut edge, parent)) = stack.pop() {
            while alt_of(edge.node).is_some_and(|alt| program.alt(alt).passes.is_some()) {
                edge.node = tree.children(edge.node)[0].node;
            }
            let (node, index) = (tree.node(edge.node), pieces.len() as u32);
            let (start, end) = (place(node.start), place(node.end));
            let lead = if program.lexer.is_some() { written.min(start) } else { start };
            written = if node.kind == NodeKind::Leaf { end } else { written };
            let kind =
                alt_of(edge.node).map_or(node.kind, |alt| NodeKind::Rule { alt, slots: NONE });
            pieces.push(Piece {
                element: edge.element,
                kind,
                parent,
                after: index + 1,
                lead,
                start,
                end,
            });
            indices[edge.node] = index;
            stack.extend(tree.children(edge.node).iter().rev().map(|&child| (child, index)));
        }
        for index in (1..pieces.len()).rev() {
            let Piece { parent, after, .. } = pieces[index];
            pieces[parent as usize].after = pieces[parent as usize].after.max(after);
        }
        let mut disliked: Vec<AltId> =
            findings.disliked.iter().filter_map(|&node| alt_of(node)).collect();
        disliked.sort_unstable();
        disliked.dedup();
        let violations = findings
            .violations
            .iter()
            .map(|instance| (indices[instance.node], instance.constraint))
            .collect();
        Some(Seed {
            text: [input, &tree.decoded].concat(),
            length: input.len(),
            pieces,
            disliked,
            violations,
        })
    }

    pub fn input(&self) -> &[u8] {
        &self.text[..self.length]
    }

    pub fn piece(&self, index: u32) -> &Piece {
        &self.pieces[index as usize]
    }

    pub fn text(&self, index: u32) -> &[u8] {
        &self.text[self.span(index)]
    }

    /// Where a piece stands. For decoded content, that is past the end of the input.
    pub fn span(&self, index: u32) -> Range<usize> {
        self.piece(index).start as usize..self.piece(index).end as usize
    }

    /// The skipped text before a piece.
    pub fn lead(&self, index: u32) -> &[u8] {
        &self.text[self.piece(index).lead as usize..self.piece(index).start as usize]
    }

    /// The skipped text after the last token.
    pub fn tail(&self) -> &[u8] {
        &self.input()[self.piece(0).end as usize..]
    }

    pub fn children(&self, index: u32) -> impl Iterator<Item = u32> {
        let inside = move |child: u32| (child < self.piece(index).after).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| inside(self.piece(child).after))
    }

    pub fn alt(&self, index: u32) -> Option<AltId> {
        if let NodeKind::Rule { alt, .. } = self.piece(index).kind { Some(alt) } else { None }
    }

    /// The siblings from `index` on that make up one optional part, if it starts one.
    pub fn optional(&self, program: &Program, index: u32) -> Option<Range<u32>> {
        let parent = self.pieces.get(self.piece(index).parent as usize)?;
        let choice_of = |piece: u32| {
            let above = std::iter::successors(Some(self.piece(piece).element), |&id| {
                Some(program.elements.get(id.index())?.parent)
            });
            above.skip(1).take_while(|&id| id != ElemId::NONE && id != parent.element).find(|&id| {
                match &program.element(id).kind {
                    Kind::Choice(branches) => {
                        branches.iter().any(|branch| program.element(branch.1).size.max == 0)
                    }
                    _ => false,
                }
            })
        };
        let choice =
            choice_of(index).filter(|_| !matches!(parent.kind, NodeKind::Repeat { .. }))?;
        let mut members = self
            .children(self.piece(index).parent)
            .filter(|&child| choice_of(child) == Some(choice))
            .peekable();
        members.peek().filter(|&&first| first == index)?;
        Some(index..self.piece(members.last()?).after)
    }
}

/// For each rule, whether its node can stand where `rule` is named.
pub fn stand_ins(program: &Program, rule: RuleId) -> Vec<bool> {
    let passed = |rule: &crate::ir::Rule| {
        rule.alts.iter().filter_map(|&alt| program.alt(alt).passes).collect()
    };
    reach(&program.rules.iter().map(passed).collect::<Vec<_>>(), [rule])
}

/// The least and the most items that the element of a repetition's node can have.
pub fn count_range(program: &Program, id: ElemId) -> (u64, u64) {
    if let Kind::Repeat { min, max, .. } = program.element(id).kind {
        (min, max)
    } else {
        (0, u64::MAX)
    }
}

//! Takes a valid input out of the grammar by one change, and then mends what depended on the part changed.

use super::build::Builder;
use super::goals::{Goal, Outcome};
use super::options::Level;
use super::route::{Aim, Force, Place};
use crate::ir::{ElemId, Kind, Lexed, NONE, Program, UNBOUNDED};
use crate::parse::Lookahead;
use crate::tree::{DECODED, Edge, NodeId, NodeKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mutation {
    Drop,
    Repeat,
    Swap,
    Substitute,
    TooFew,
    TooMany,
    InsertStray,
    SubstituteStray,
    Truncate,
}

impl Mutation {
    pub fn goals(program: &Program, level: Level) -> Vec<Goal> {
        let all: &[(Mutation, &str)] = match level {
            Level::Lexical => &[
                (Self::InsertStray, "insert a stray byte"),
                (Self::SubstituteStray, "put a stray byte for another"),
                (Self::Truncate, "cut a token short"),
            ],
            _ => &[
                (Self::Drop, "drop an element"),
                (Self::Repeat, "repeat an element"),
                (Self::Swap, "swap an element with what follows"),
                (Self::Substitute, "put another terminal for an element"),
                (Self::TooFew, "one repetition too few"),
                (Self::TooMany, "one repetition too many"),
            ],
        };
        let no_strays =
            level == Level::Lexical && strays(program, &Lookahead::new(program)).is_empty();
        let goal = |&(mutation, name): &(Mutation, &str)| {
            let place = |id| Place::Element(id, mutation.force(&program.element(id).kind));
            let ways: Vec<_> = (0..program.elements.len() as ElemId)
                .filter(|&id| mutation.suits(program, id))
                .map(|id| super::goals::Way { aim: Aim::at(place(id)), edge: None, size: 0 })
                .collect();
            let obstacle = no_strays.then(|| {
                (program.lexer.is_none(), "every byte is part of some terminal".to_owned())
            });
            (!ways.is_empty()).then(|| Goal {
                name: name.to_owned(),
                constraint: None,
                outcome: Outcome::Mutated(mutation),
                ways,
                obstacle: obstacle.filter(|_| mutation != Self::Truncate),
            })
        };
        all.iter().filter_map(goal).collect()
    }

    pub fn is_lexical(self) -> bool {
        matches!(self, Self::InsertStray | Self::SubstituteStray | Self::Truncate)
    }

    fn suits(self, program: &Program, id: ElemId) -> bool {
        let element = program.element(id);
        program.is_generated(id)
            && element.alt != program.root_alt()
            && match (self, &element.kind) {
                (Self::TooFew, kind) => {
                    matches!(kind, Kind::Repeat { min: 1.., .. } | Kind::Counted { .. })
                }
                (Self::TooMany, kind) => {
                    kind.item().is_some() && !matches!(kind, Kind::Repeat { max: UNBOUNDED, .. })
                }
                (Self::Truncate, Kind::Terminal(terminal)) => {
                    program.lexer.is_some()
                        && element.size.min > 1
                        && program.terminal(*terminal).pattern.literal().is_none()
                }
                (_, kind) => {
                    self != Self::Truncate && matches!(kind, Kind::Terminal(_))
                        || !self.is_lexical() && matches!(kind, Kind::Call(..))
                }
            }
    }

    fn force(self, kind: &Kind) -> Force {
        match (self, kind) {
            (Self::TooFew, Kind::Repeat { min, .. }) => Force::Count(*min),
            (Self::TooMany, Kind::Repeat { max, .. }) => Force::Count(*max),
            _ => Force::Visit,
        }
    }
}

/// Bytes that no token starts with or, without tokens, that no terminal holds.
fn strays(program: &Program, lookahead: &Lookahead) -> Vec<u8> {
    let starts_nothing = |lexer: &crate::ir::Lexer, byte| {
        lexer
            .kinds
            .get(lexer.dfa.pattern(lexer.dfa.step(lexer.dfa.start, byte)) as usize)
            .is_none_or(|kind| *kind == Lexed::Reject)
    };
    (0..=255)
        .filter(|&byte| {
            program
                .lexer
                .as_ref()
                .map_or_else(|| !lookahead.knows(byte), |lexer| starts_nothing(lexer, byte))
        })
        .collect()
}

impl Builder<'_> {
    /// Applies a mutation at the node that the goal has reached. Parsing has yet to confirm the result.
    pub fn break_grammar(&mut self, root: NodeId, mutation: Mutation) -> Option<()> {
        let edge = self.mission.reached?;
        let (tree, element) = (&self.machine.tree, self.program.element(edge.element));
        let node = *tree.node(edge.node);
        let mut text = Some(tree.text(edge.node).to_vec()).filter(|_| node.start & DECODED == 0)?;
        let gap = self
            .program
            .lexer
            .as_ref()
            .and_then(|lexer| lexer.separators.first())
            .map_or(&[][..], Vec::as_slice);
        match mutation {
            Mutation::Drop => text.clear(),
            Mutation::Repeat => text = [&text[..], gap, &text].concat(),
            Mutation::Swap => {
                let next = tree
                    .tokens
                    .get(tree.token_at(node.end))
                    .map_or((node.end, node.end + 1), |token| (token.start, token.end));
                let swapped =
                    [tree.bytes.get(next.0 as usize..next.1 as usize)?, gap, &text, gap].concat();
                self.machine.tree.bytes.splice(node.start as usize..next.1 as usize, swapped);
                return Some(());
            }
            Mutation::Substitute => {
                let terminals: Vec<ElemId> = (0..self.program.elements.len() as ElemId)
                    .filter(|&id| Mutation::InsertStray.suits(self.program, id))
                    .collect();
                let other = *self.random.pick(&terminals)?;
                self.natural(other, &mut text);
            }
            Mutation::TooMany => {
                let mut item = Vec::new();
                self.natural(element.kind.item()?, &mut item).then_some(())?;
                text.extend([gap, &item].concat());
            }
            Mutation::TooFew => {
                let NodeKind::Repeat { count: count @ 1.. } = node.kind else { return None };
                let last = tree
                    .children(edge.node)
                    .last()
                    .filter(|_| node.edge_count == count)
                    .map(|last| (tree.node(last.node).start - node.start) as usize);
                text.truncate(last.unwrap_or(text.len() - text.len() / count as usize));
            }
            Mutation::Truncate => _ = text.pop(),
            Mutation::InsertStray | Mutation::SubstituteStray => {
                let strays = strays(
                    self.program,
                    self.lookahead.get_or_init(|| Lookahead::new(self.program)),
                );
                let visible: Vec<u8> =
                    strays.iter().copied().filter(u8::is_ascii_graphic).collect();
                let from =
                    if visible.is_empty() || self.random.percent(25) { &strays } else { &visible };
                let (stray, at) = (*self.random.pick(from)?, self.random.index(text.len()));
                text.splice(
                    at..text.len().min(at + usize::from(mutation == Mutation::SubstituteStray)),
                    [stray],
                );
            }
        }
        let in_tree = self
            .machine
            .tree
            .preorder(Edge { element: NONE, node: root })
            .any(|found| found.node == edge.node);
        in_tree.then(|| self.deface(root, edge, &text))?;
        self.refresh_derived(root);
        Some(())
    }
}

//! The goals of violate mode below the constraints: one change that takes an input out of the grammar.

use super::{Goal, Outcome, Way};
use crate::generate::aim::{Aim, Force, Place};
use crate::generate::options::Level;
use crate::ir::{ElemId, Kind, Lexed, Program, UNBOUNDED};
use crate::parse::Lookahead;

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
            let ways: Vec<_> = ElemId::below(program.elements.len())
                .filter(|&id| mutation.suits(program, id))
                .map(|id| Way { aim: Aim::at(place(id)), edge: None, size: 0, count: None })
                .collect();
            let obstacle = no_strays.then(|| {
                (program.lexer.is_none(), "every byte is part of some terminal".to_owned())
            });
            (!ways.is_empty()).then(|| Goal {
                is_reserve: false,
                is_optional: false,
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

    pub fn suits(self, program: &Program, id: ElemId) -> bool {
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
pub fn strays(program: &Program, lookahead: &Lookahead) -> Vec<u8> {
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

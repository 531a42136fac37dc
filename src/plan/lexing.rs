//! The modes of the lexer in which each element can begin.

use crate::ir::{ElemId, Kind, Program};

/// By element, a bit for each mode in which it has a first token. Modes beyond 127 share bits.
pub struct FirstModes(Vec<u128>);

impl FirstModes {
    /// None unless the lexer has several modes.
    pub fn new(program: &Program) -> Option<FirstModes> {
        let lexer = program.lexer.as_ref().filter(|lexer| !lexer.other_modes.is_empty())?;
        let (mut sets, mut is_growing) = (vec![0; program.elements.len()], true);
        while std::mem::take(&mut is_growing) {
            for (id, element) in ElemId::all().zip(&program.elements) {
                let union = |ids: &[ElemId]| ids.iter().fold(0, |all, &id| all | sets[id]);
                let set = match &element.kind {
                    &Kind::Terminal(terminal) => (program.terminal(terminal).token)
                        .and_then(|kind| lexer.moves.get(kind as usize))
                        .map_or(u128::MAX, |moves| bit(moves.0)),
                    Kind::Call(rule, _) => union(&Vec::from_iter(
                        program.rule(*rule).alts.iter().map(|&alt| program.alt(alt).body),
                    )),
                    Kind::Seq(items) => {
                        let solid = items.iter().position(|&id| program.element(id).size.min > 0);
                        union(&items[..solid.map_or(items.len(), |at| at + 1)])
                    }
                    kind => union(&kind.children()),
                };
                is_growing |= std::mem::replace(&mut sets[id], set) != set;
            }
        }
        Some(FirstModes(sets))
    }

    pub fn has(&self, id: ElemId, mode: u8) -> bool {
        self.0[id] & bit(mode) != 0
    }
}

fn bit(mode: u8) -> u128 {
    1 << (mode % 128)
}

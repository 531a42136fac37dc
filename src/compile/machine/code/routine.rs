//! Control flow as flat code: statements, `and`, `or`, `if` and bindings. Most of its instructions
//! test a slot in place, since a call of a closure costs several times as much.
//!
//! The jumps assume that each condition is true or false. One that is undefined is finished by its
//! [`Formula`], which has the three-valued meaning.

use specgen_front::ir::ConstraintId;

use super::Closure;
use crate::machine::Machine;
use crate::machine::value::{Word, tag};

/// The index of an instruction or, from `EXIT` on, a small word that is the routine's result.
pub type Target = u32;
pub const EXIT: Target = 1 << 31;
/// The routine's result is what the instruction has got.
pub const RESULT: Target = u32::MAX;
/// In place of a column: the instruction gets its own word.
pub const CONSTANT: u32 = u32::MAX - 1;

#[derive(Clone, Default)]
pub struct Routine {
    pub(super) instructions: Box<[Instruction]>,
    pub(super) details: Option<Box<Details>>,
}

/// What is not needed while all values are defined.
#[derive(Clone, Default)]
pub(super) struct Details {
    pub doubts: Vec<Doubt>,
    pub tested: Vec<ConstraintId>,
}

#[derive(Clone)]
pub(super) struct Instruction {
    pub origin: Origin,
    pub word: Word,
    pub role: Role,
    /// Where it goes on if the value is its word, and if not.
    pub next: [Target; 2],
}

/// An [`Operand`](super::Operand) in less room.
#[derive(Clone)]
pub(super) enum Origin {
    Code(Closure),
    Read(u32, u32),
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It leaves out so many high bits of the value. The number is that of its doubt.
    Branch(u8, u32),
    /// Into a slot. If true, a view is frozen first.
    Store(bool, u32),
}

/// A whole condition, and what becomes of its value.
#[derive(Clone)]
pub(super) struct Doubt {
    pub formula: Formula,
    /// Where it goes on if that is true, false, and undefined.
    pub next: [Target; 3],
    pub undefined: Undefined,
}

#[derive(Clone, Copy)]
pub(super) enum Undefined {
    /// An error fails as false does. If true, it is a `require`, and the frame notes that it was excused.
    Test(bool),
    /// It is the value of what the condition is part of, which goes to this slot unless it is the result.
    Value(u32),
}

#[derive(Clone)]
pub(super) enum Formula {
    /// An instruction, and whether it is negated.
    Atom(Target, bool),
    /// The value that decides it, and its parts. Those marked can recur.
    Chain(Word, Vec<(Formula, bool)>),
}

impl Instruction {
    #[inline(always)]
    fn get(&self, m: &mut Machine<'_>) -> Word {
        match self.origin {
            Origin::Code(ref code) => code(m),
            Origin::Read(_, CONSTANT) => self.word,
            Origin::Read(slot, column) => m.read(slot, column),
        }
    }

    #[inline(always)]
    fn differs(&self, value: Word, ignored: u8) -> bool {
        (value.0 ^ self.word.0).wrapping_shl(ignored.into()) != 0
    }
}

impl Formula {
    fn has(&self, atom: Target) -> bool {
        match self {
            Formula::Atom(own, _) => *own == atom,
            Formula::Chain(_, parts) => parts.iter().any(|part| part.0.has(atom)),
        }
    }
}

impl Routine {
    pub fn is_empty(&self) -> bool {
        self.instructions.is_empty()
    }

    /// The `require`s that it has tests of.
    pub fn tested(&self) -> impl Iterator<Item = ConstraintId> {
        self.details.iter().flat_map(|details| details.tested.iter().rev().copied())
    }

    /// Statements give true, or else the id of the `require` that refuses, if it is one.
    #[inline(never)]
    pub fn run(&self, m: &mut Machine<'_>) -> Word {
        let mut at = 0;
        while let Some(instruction) = self.instructions.get(at as usize) {
            let mut value = instruction.get(m);
            at = match instruction.role {
                Role::Branch(_, doubt) if value.is_undefined() => {
                    match self.resolve(m, doubt, (at, value)) {
                        (RESULT, value) => return value,
                        (next, _) => next,
                    }
                }
                Role::Branch(ignored, _) if instruction.differs(value, ignored) => {
                    instruction.next[1]
                }
                Role::Branch(..) => instruction.next[0],
                Role::Store(..) if instruction.next[0] == RESULT => return value,
                Role::Store(freezes, slot) => {
                    if value.tag() == tag::VIEW && freezes {
                        value = m.frozen(value);
                    }
                    m.set(slot, value);
                    instruction.next[0]
                }
            };
        }
        Word((at - EXIT).into())
    }

    /// Finishes the condition of which an atom is undefined. Gives where to go on, and its value.
    #[inline(never)]
    fn resolve(&self, m: &mut Machine<'_>, doubt: u32, atom: (Target, Word)) -> (Target, Word) {
        let doubt = &self.details.as_ref().expect("a branch has a doubt").doubts[doubt as usize];
        let value = self.finish(m, &doubt.formula, Some(atom));
        let outcome = match (value, doubt.undefined) {
            (Word::TRUE, _) => 0,
            (Word::FALSE, _) | (Word::ERROR, Undefined::Test(_)) => 1,
            (_, Undefined::Test(is_required)) => {
                if is_required {
                    m.set(1, Word::TRUE);
                }
                0
            }
            (_, Undefined::Value(slot)) => {
                if doubt.next[2] != RESULT {
                    m.set(slot, value);
                }
                2
            }
        };
        (doubt.next[outcome], value)
    }

    /// The value of a formula. What comes before the atom that is `known` has not decided it.
    fn finish(
        &self,
        m: &mut Machine<'_>,
        formula: &Formula,
        mut known: Option<(Target, Word)>,
    ) -> Word {
        let (decisive, parts) = match *formula {
            Formula::Atom(at, is_negated) => {
                let instruction = &self.instructions[at as usize];
                let value = known.map_or_else(|| instruction.get(m), |known| known.1);
                return match instruction.role {
                    Role::Branch(ignored, _) if !value.is_undefined() => {
                        Word::bool(instruction.differs(value, ignored) == is_negated)
                    }
                    _ => value,
                };
            }
            Formula::Chain(decisive, ref parts) => (decisive, parts),
        };
        let first = known.and_then(|known| parts.iter().position(|part| part.0.has(known.0)));
        let mut result = decisive.negated();
        for (part, recurs) in &parts[first.unwrap_or(0)..] {
            // An undefined operand may have been what ends a recursion.
            if result.is_undefined() && *recurs {
                break;
            }
            match self.finish(m, part, known.take()) {
                found if found == decisive => return found,
                found if found.is_undefined() => result = found.worst(result),
                _ => {}
            }
        }
        result
    }
}

impl Machine<'_> {
    /// Runs statements. False as soon as a test fails.
    #[inline(always)]
    pub fn act(&mut self, statements: &Routine) -> bool {
        statements.is_empty() || {
            self.fuel = self.most_fuel;
            let verdict = statements.run(self);
            if verdict.tag() == tag::INT {
                self.search.blame[verdict.number() as usize] += 1;
            }
            verdict == Word::TRUE
        }
    }
}

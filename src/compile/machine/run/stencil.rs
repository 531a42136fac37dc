//! Flat code for steps that are regular, and that nothing constrains but the names in scope. It runs in one loop, with no
//! budgets to share and nothing to undo, wherever a budget is only a limit.

use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::Machine;
use crate::machine::code::Operand;
use crate::machine::sampler::characters::Characters;
use crate::machine::sampler::{self};
use crate::machine::steps::domain::Leaf;
use crate::machine::steps::stencil::{DEEPEST, Instruction, Kind, Loop, MOST_ROUNDS, Stencil};
use crate::machine::steps::{Repeat, Step};

impl<'e> Machine<'e> {
    #[inline(always)]
    pub(super) fn stencil(
        &mut self,
        (stencil, step): &'e (Stencil, Step),
        budget: SizeBudget,
    ) -> Made {
        if budget.fill || budget.bytes < stencil.least || !self.search.is_usual {
            return self.emit_apart(step, budget);
        }
        self.follow(stencil, self.out.bytes.len() + budget.bytes as usize, 0);
        Ok(NOTHING)
    }

    /// Writes so many items by their stencil. False if they need budgets of their own.
    #[inline(always)]
    pub(super) fn follow_items(&mut self, repeat: &Repeat, count: u32, budget: SizeBudget) -> bool {
        let suits = |stencil: &&Stencil| {
            let fits = u64::from(stencil.least) * u64::from(count) <= budget.bytes.into();
            !budget.fill && fits && count <= MOST_ROUNDS && self.search.is_usual
        };
        let Some(stencil) = repeat.stencil.as_ref().filter(suits) else { return false };
        self.follow(stencil, self.out.bytes.len() + budget.bytes as usize, count);
        true
    }

    #[inline(never)]
    fn emit_apart(&mut self, step: &'e Step, budget: SizeBudget) -> Made {
        self.emit(step, budget)
    }

    #[inline(never)]
    fn follow(&mut self, stencil: &Stencil, limit: usize, count: u32) {
        // By open loop: the rounds that it has left, and how many of those need room.
        let (mut at, mut rounds) = (stencil.entry, [(0, 0); DEEPEST + 1]);
        rounds[0].0 = count;
        while let Some(instruction) = stencil.instructions.get(at as usize) {
            instruction.text.write(&mut self.out.bytes);
            at = instruction.next;
            match instruction.kind {
                Kind::Nothing => {}
                Kind::Byte(ref table) => {
                    self.out.bytes.push(table[usize::from(self.random.characters() as u8)])
                }
                Kind::Run(ref characters, min, more) => self.run(characters, min, more),
                Kind::Choose(ref choice) => {
                    let (entry, element) = choice.1[choice.0.draw(self.random.next())];
                    element.into_iter().for_each(|element| self.choose(element));
                    at = entry;
                }
                Kind::Round(id, is_first) => {
                    let own = &stencil.loops[id as usize];
                    let (left, optional) = &mut rounds[own.depth % (DEEPEST + 1)];
                    if is_first {
                        (*left, *optional) = self.rounds(own);
                    }
                    let needed = own.item.map_or(0, |item| item.min as usize);
                    while *left > *optional || *left > 0 && self.out.bytes.len() + needed <= limit {
                        *left -= 1;
                        match &stencil.instructions[own.body as usize] {
                            // A list of words needs no other instruction.
                            Instruction { text, kind: Kind::Run(characters, min, more), next }
                                if *next == own.again =>
                            {
                                text.write(&mut self.out.bytes);
                                self.run(characters, *min, *more)
                            }
                            _ => {
                                at = own.body;
                                break;
                            }
                        }
                    }
                }
                Kind::Tally(slot) => self.increment(slot),
                Kind::Name(ref name, element, choice) => match self.stencilled_name(name) {
                    Ok(()) => self.choose(element),
                    Err(_) => at = choice,
                },
            }
        }
    }

    #[inline(never)]
    fn stencilled_name(&mut self, (names, leaf): &(Operand, Leaf)) -> Result<(), Fail> {
        self.name(names, leaf)
    }

    #[inline(always)]
    fn run(&mut self, characters: &Characters, min: u32, more: u64) {
        let count = u64::from(min) + sampler::extra(more, 5, 1, &mut self.random, &mut 0);
        characters.write(count as usize, &mut self.random, &mut self.out.bytes)
    }

    #[inline(always)]
    fn rounds(&mut self, &Loop { min, max, item, .. }: &Loop) -> (u32, u32) {
        let Some(item) = item else {
            return (
                min + sampler::extra((max - min).into(), 3, 1, &mut self.random, &mut 0) as u32,
                0,
            );
        };
        let count = self.natural_count(min, max, item);
        (count, count.saturating_sub(min.max(item.always_fitting())))
    }
}

//! Flat code for steps that are regular, and that nothing constrains but the names in scope. It runs in one loop, with no
//! budgets to share and nothing to undo, wherever a budget is only a limit.

use std::sync::Arc;

use super::characters::Characters;
use super::sampler::{self, Sampler};
use super::table::Table;
use super::{Fail, Made, NOTHING, Task};
use crate::code::Operand;
use crate::compile::domain::Leaf;
use crate::compile::steps::{Node, Repeat, Site, Size, Step, Target};
use crate::machine::Machine;
use crate::machine::output::Literal;

/// The most instructions, the deepest loops, and the most rounds that one must make.
const MOST_INSTRUCTIONS: usize = 200;
const DEEPEST: usize = 3;
const MOST_ROUNDS: u32 = 32;
const END: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Stencil {
    instructions: Vec<Instruction>,
    loops: Vec<Loop>,
    entry: u32,
    /// The least budget that all of its options fit.
    least: u32,
    /// How many loops are open, and how many steps have been looked at, while it is built.
    depth: usize,
    visits: usize,
}

/// It writes its text, does what its kind says, and mostly goes on to the next.
#[derive(Clone)]
struct Instruction {
    text: Literal,
    kind: Kind,
    next: u32,
}

#[derive(Clone)]
enum Kind {
    Nothing,
    Byte(Box<[u8; 256]>),
    Run(Arc<Characters>, u32, u64),
    Choose(Arc<(Table, Vec<Branch>)>),
    /// The start of a loop if true, and otherwise the end of a round.
    Round(u32, bool),
    Tally(u32),
    /// A declared name, with its element. Where there is none, it goes back to the choice that it is an option of.
    Name(Arc<(Operand, Leaf)>, u32, u32),
}

/// Its entry, and its element if it is one of the grammar.
type Branch = (u32, Option<u32>);

#[derive(Clone, Copy)]
struct Loop {
    /// Where a round starts, and where it ends.
    body: u32,
    again: u32,
    depth: usize,
    min: u32,
    max: u32,
    /// None inside a terminal, where no budget holds.
    item: Option<Size>,
}

impl Stencil {
    /// None unless the step is regular and small.
    pub fn new(step: &Step, nodes: &[Node]) -> Option<Stencil> {
        let mut stencil = Stencil::default();
        stencil.entry = stencil.step(step, nodes, END)?;
        Some(stencil)
    }

    /// For a list whose count is decided outside of it. It starts at the end of a round.
    pub fn of_items(repeat: &Repeat, nodes: &[Node]) -> Option<Stencil> {
        let mut stencil = Stencil::default();
        let item = |own: &mut Stencil, again| own.step(&repeat.item, nodes, again);
        stencil.repeat((0, 0, None), END, item).filter(|_| !repeat.is_bytes).map(|_| stencil)
    }

    /// This and those below give the entry of code that goes on at `next`.
    fn add(&mut self, text: Literal, kind: Kind, next: u32) -> Option<u32> {
        self.instructions.push(Instruction { text, kind, next });
        Some(self.instructions.len() as u32 - 1).filter(|&at| (at as usize) < MOST_INSTRUCTIONS)
    }

    fn text(&mut self, text: &Literal, next: u32) -> Option<u32> {
        match self.instructions.get(next as usize).cloned() {
            _ if text.bytes.is_empty() => Some(next),
            Some(then) => {
                let both = Literal::new(&[&*text.bytes, &then.text.bytes].concat());
                self.add(both, then.kind, then.next)
            }
            None => self.add(text.clone(), Kind::Nothing, next),
        }
    }

    fn repeat(
        &mut self,
        (min, max, item): (u32, u32, Option<Size>),
        next: u32,
        body: impl FnOnce(&mut Self, u32) -> Option<u32>,
    ) -> Option<u32> {
        (self.depth < DEEPEST && min <= MOST_ROUNDS).then_some(())?;
        let id = self.loops.len();
        self.loops.push(Loop {
            body: END,
            again: self.instructions.len() as u32,
            depth: self.depth,
            min,
            max,
            item,
        });
        let again = self.add(Literal::default(), Kind::Round(id as u32, false), next)?;
        self.depth += 1;
        self.loops[id].body = body(self, again)?;
        self.depth -= 1;
        self.add(Literal::default(), Kind::Round(id as u32, true), next)
    }

    fn step(&mut self, step: &Step, nodes: &[Node], next: u32) -> Option<u32> {
        self.visits += 1;
        match step {
            _ if self.visits > MOST_INSTRUCTIONS => None,
            Step::Text(text) => self.text(text, next),
            Step::Pattern(sampler, _) => self.pattern(sampler, next),
            Step::Stencil(both) => self.step(&both.1, nodes, next),
            Step::Seq(seq) if seq.rehearsal.is_none() => {
                let tail = self.text(&seq.tail, next)?;
                seq.parts.iter().try_rfold(tail, |next, part| {
                    let entry = self.step(&part.step, nodes, next)?;
                    self.text(&part.before, entry)
                })
            }
            Step::Site(site) => self.site(site, nodes, next),
            Step::Repeat(repeat) if repeat.is_plain => {
                let counts = (repeat.min, repeat.max, Some(repeat.size));
                self.repeat(counts, next, |own, again| own.step(&repeat.item, nodes, again))
            }
            Step::Tally(slot, step) => {
                let tally = self.add(Literal::default(), Kind::Tally(*slot), next)?;
                self.step(step, nodes, tally)
            }
            _ => None,
        }
    }

    fn site(&mut self, site: &Site, nodes: &[Node], next: u32) -> Option<u32> {
        (site.is_plain && site.hint.is_none() && !site.is_recursive).then_some(())?;
        let (mut branches, mut names) = (Vec::new(), Vec::new());
        for option in &*site.options {
            let step = match &option.target {
                Target::Branch(step) => &**step,
                Target::Node(id) => &Some(&nodes[*id]).filter(|node| node.frame.is_none())?.body,
            };
            branches.push(if let Step::Name(name) = step {
                names.push((self.instructions.len(), name.clone(), option.element));
                (self.add(Literal::default(), Kind::Nothing, next)?, None)
            } else {
                (self.step(step, nodes, next)?, Some(option.element))
            });
        }
        (names.len() < branches.len()).then_some(())?;
        if let [(only, _)] = branches[..] {
            return Some(only);
        }
        self.least = self.least.max(site.last_threshold);
        let table = Table::new(&Vec::from_iter(site.options.iter().map(|option| option.weight)));
        let choice =
            self.add(Literal::default(), Kind::Choose(Arc::new((table, branches))), next)?;
        for (at, name, element) in names {
            self.instructions[at].kind = Kind::Name(name, element, choice);
        }
        Some(choice)
    }

    fn pattern(&mut self, sampler: &Sampler, next: u32) -> Option<u32> {
        match &sampler.kind {
            _ if let Some(table) = &sampler.byte => {
                self.add(Literal::default(), Kind::Byte(table.clone()), next)
            }
            sampler::Kind::Text(text) => self.text(text, next),
            sampler::Kind::Run(characters, min, more) => {
                let min = u16::try_from(*min).ok()?.into();
                self.add(Literal::default(), Kind::Run(characters.clone(), min, *more), next)
            }
            sampler::Kind::Seq(items) => {
                items.iter().try_rfold(next, |next, item| self.pattern(item, next))
            }
            sampler::Kind::Choice(_, branches, _) if branches.is_empty() => None,
            sampler::Kind::Choice(table, branches, _) => {
                let entries = branches.iter().map(|own| Some((self.pattern(&own.1, next)?, None)));
                let choice = Arc::new((Table::clone(table), entries.collect::<Option<_>>()?));
                self.add(Literal::default(), Kind::Choose(choice), next)
            }
            sampler::Kind::Repeat(item, min, more) => {
                let max = min.saturating_add(*more).min(u32::MAX.into()) as u32;
                let counts = (u32::try_from(*min).ok()?, max, None);
                self.repeat(counts, next, |own, again| own.pattern(item, again))
            }
        }
    }
}

impl<'e> Machine<'e> {
    #[inline(always)]
    pub(super) fn stencil(&mut self, (stencil, step): &'e (Stencil, Step), task: Task) -> Made {
        if task.fill || task.bytes < stencil.least || !self.search.is_usual {
            return self.emit_apart(step, task);
        }
        self.follow(stencil, self.out.bytes.len() + task.bytes as usize, 0);
        Ok(NOTHING)
    }

    /// Writes so many items by their stencil. False if they need budgets of their own.
    #[inline(always)]
    pub(super) fn follow_items(&mut self, repeat: &Repeat, count: u32, task: Task) -> bool {
        let suits = |stencil: &&Stencil| {
            let fits = u64::from(stencil.least) * u64::from(count) <= task.bytes.into();
            !task.fill && fits && count <= MOST_ROUNDS && self.search.is_usual
        };
        let Some(stencil) = repeat.stencil.as_ref().filter(suits) else { return false };
        self.follow(stencil, self.out.bytes.len() + task.bytes as usize, count);
        true
    }

    #[inline(never)]
    fn emit_apart(&mut self, step: &'e Step, task: Task) -> Made {
        self.emit(step, task)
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

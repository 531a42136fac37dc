//! Flat code for steps that are regular, and that nothing constrains but the names in scope.

use std::sync::Arc;

use super::domain::Leaf;
use super::{Node, Repeat, Site, Size, Step, Target};
use crate::machine::code::Operand;
use crate::machine::output::Literal;
use crate::machine::sampler::characters::Characters;
use crate::machine::sampler::{self, Sampler};
use crate::machine::table::Table;

/// The most instructions, the deepest loops, and the most rounds that one must make.
pub const MOST_INSTRUCTIONS: usize = 200;

pub const DEEPEST: usize = 3;

pub const MOST_ROUNDS: u32 = 32;

pub const END: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Stencil {
    pub instructions: Vec<Instruction>,
    pub loops: Vec<Loop>,
    pub entry: u32,
    /// The least budget that all of its options fit.
    pub least: u32,
    /// How many loops are open, and how many steps have been looked at, while it is built.
    pub depth: usize,
    pub visits: usize,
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

/// It writes its text, does what its kind says, and mostly goes on to the next.
#[derive(Clone)]
pub struct Instruction {
    pub text: Literal,
    pub kind: Kind,
    pub next: u32,
}

#[derive(Clone)]
pub enum Kind {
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
pub type Branch = (u32, Option<u32>);

#[derive(Clone, Copy)]
pub struct Loop {
    /// Where a round starts, and where it ends.
    pub body: u32,
    pub again: u32,
    pub depth: usize,
    pub min: u32,
    pub max: u32,
    /// None inside a terminal, where no budget holds.
    pub item: Option<Size>,
}

//! Steps in a row, with the constant text between them joined, and what each needs of a budget.

use specgen_front::ir::ElemId;

use crate::machine::code::Routine;
use crate::machine::output::Literal;
use crate::machine::steps::{Child, Choice, Effects, Part, Rehearsal, Seq, Size, Step, Target};

#[derive(Default)]
pub struct Row {
    parts: Vec<Part>,
    text: Vec<u8>,
}

impl Row {
    /// The index of the next step that is not constant text.
    pub fn len(&self) -> usize {
        self.parts.len()
    }

    pub fn add(&mut self, step: Step, (element, size): (ElemId, Size), is_independent: bool) {
        match step {
            Step::Text(text) => self.text.extend(&text.bytes),
            step => {
                let before = Literal::new(&std::mem::take(&mut self.text));
                self.parts.push(Part {
                    is_blind: step.is_blind(),
                    before,
                    step,
                    element,
                    size,
                    needed: 0,
                    growing: 0,
                    is_independent,
                })
            }
        }
    }

    pub fn add_check(&mut self, actions: Routine) {
        if !actions.is_empty() {
            let is_independent = self.parts.iter().all(|part| part.step.is_constant());
            self.add(Step::Check(actions), (ElemId::NONE, Size::default()), is_independent);
        }
    }

    pub fn add_effects(&mut self, effects: Option<Effects>) {
        if let Some(effects) = effects {
            self.add(Step::Effects(Box::new(effects)), (ElemId::NONE, Size::default()), true);
        }
    }

    /// A row of one step is that step, and so gives its node.
    pub fn finish(mut self, rehearsal: Option<Rehearsal>) -> Step {
        match &self.parts[..] {
            [] => Step::Text(Literal::new(&self.text)),
            [only]
                if only.is_independent && only.before.bytes.is_empty() && self.text.is_empty() =>
            {
                self.parts.remove(0).step
            }
            _ => self.finish_without_node(rehearsal),
        }
    }

    pub fn finish_without_node(mut self, rehearsal: Option<Rehearsal>) -> Step {
        let (mut needed, mut growing) = (self.text.len() as u32, 0);
        for part in self.parts.iter_mut().rev() {
            needed = needed.saturating_add(part.size.min);
            (part.needed, part.growing) = (needed, growing);
            needed = needed.saturating_add(part.before.bytes.len() as u32);
            growing += u32::from(part.size.branches);
        }
        let variable =
            self.parts.iter().enumerate().filter(|(_, part)| part.size.min < part.size.max);
        let mut mains: Vec<(usize, u32)> =
            variable.map(|(index, part)| (index, part.appetite())).collect();
        // Beside a list or a recursion, a longer terminal would hardly ever be chosen.
        if self.parts.iter().any(|part| part.size.branches && part.size.max == u32::MAX) {
            mains.retain(|main| self.parts[main.0].size.branches);
        }
        let tail = Literal::new(&self.text);
        Step::Seq(Box::new(Seq { parts: self.parts, tail, least: needed, mains, rehearsal }))
    }
}

impl Part {
    /// How good a place it is for most of a large budget.
    fn appetite(&self) -> u32 {
        let Size { branches, is_hinted, nests, is_constrained, .. } = self.size;
        let repeats = match self.step.inner() {
            Step::Child(child) => matches!(child.step, Step::Repeat(_)),
            step => matches!(step, Step::Repeat(_)),
        };
        let merits = [(is_hinted, 6), (nests, 4), (is_constrained, 2), (repeats && is_hinted, 5)];
        let bits: u32 = merits.into_iter().filter(|merit| merit.0).map(|merit| merit.1).sum();
        if branches { 500 << bits } else { 8 }
    }
}

impl Size {
    pub fn fixed(self) -> Size {
        Size { min: self.min, max: self.min, ..Size::default() }
    }
}

impl Step {
    /// That of its element, if it is a piece.
    pub fn inner(&self) -> &Step {
        if let Step::Piece(piece) = self { &piece.step } else { self }
    }

    pub fn child(&self) -> Option<&Child> {
        match self.inner() {
            Step::Child(child) => Some(child),
            Step::Apart(step, _) => step.child(),
            _ => None,
        }
    }

    /// Whether its budget matters only where that is to be filled.
    pub fn is_blind(&self) -> bool {
        match self {
            Step::Text(_)
            | Step::Pattern(..)
            | Step::Token(..)
            | Step::Word(..)
            | Step::Name(_)
            | Step::Layout(_) => true,
            Step::Check(_) | Step::Effects(_) | Step::Hole(..) => true,
            Step::Seq(seq) => seq.parts.iter().all(|part| part.is_blind),
            Step::Child(child) => child.is_free && child.solver.is_none() && child.step.is_blind(),
            Step::Tally(_, step) => step.is_blind(),
            Step::Piece(piece) => piece.step.is_blind(),
            Step::Site(site) => {
                let is_blind = |option: &Choice| matches!(&option.target, Target::Branch(step) if step.is_blind());
                site.is_sure
                    && site.hint.is_none()
                    && site.thresholds.is_empty()
                    && site.options.iter().all(is_blind)
            }
            _ => false,
        }
    }

    /// Whether it makes no random decision.
    pub fn is_constant(&self) -> bool {
        match self {
            Step::Text(_)
            | Step::Token(..)
            | Step::Layout(_)
            | Step::Check(_)
            | Step::Effects(_)
            | Step::Never => true,
            Step::Seq(seq) => seq.parts.iter().all(|part| part.step.is_constant()),
            Step::Child(child) => child.step.is_constant(),
            Step::Tally(_, step) => step.is_constant(),
            Step::Piece(piece) => piece.step.is_constant(),
            _ => false,
        }
    }
}

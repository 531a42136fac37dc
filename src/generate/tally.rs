//! What a run has tried and kept, and what has stood in its way.

use specgen_compile::Runner;

use crate::ir::Program;

/// By element, over all inputs so far.
pub struct Tally {
    pub inputs: u64,
    pub bytes: u64,
    /// By constraint: how often it stood in the way.
    pub blame: Vec<u64>,
    pub dropped: Vec<u64>,
    pub kept: Vec<u64>,
    /// A text was chosen for it as a whole, so the choices inside it were not counted.
    pub spelled: Vec<bool>,
}

impl Tally {
    pub fn new(program: &Program) -> Tally {
        let (elements, blame) = (program.elements.len(), vec![0; program.constraints.len()]);
        Tally {
            inputs: 0,
            bytes: 0,
            blame,
            dropped: vec![0; elements],
            kept: vec![0; elements],
            spelled: vec![false; elements],
        }
    }

    /// Adds what a runner has counted.
    pub fn absorb(&mut self, runner: &Runner<'_>) {
        for (index, [chosen, undone]) in runner.choices().iter().enumerate() {
            self.dropped[index] += undone;
            self.kept[index] += chosen - undone;
        }
        self.blame.iter_mut().zip(runner.blame()).for_each(|(all, own)| *all += own);
        runner.spelled().iter().for_each(|&id| self.spelled[id] = true);
    }
}

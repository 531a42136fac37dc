//! An alternative as a goal has it.

use specgen_front::ir::{Alt, AltId, ConstraintId, Expr, Program};

/// An alternative with one more condition, and without some of its constraints.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Twin {
    pub alt: AltId,
    /// It must be true, and not just excused.
    pub condition: Expr,
    pub waived: Vec<ConstraintId>,
}

impl Twin {
    pub fn alternative(&self, program: &Program) -> Alt {
        let mut alt = program.alt(self.alt).clone();
        alt.requires.retain(|require| !self.waived.contains(&require.constraint));
        alt.prefers.insert(0, self.condition.clone());
        alt
    }
}

//! Why a part of an input could not be made.

/// Whoever goes on after a failure rewinds the output first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// It would fail again here, however often it was tried.
    RuledOut,
    /// Other random choices may do better.
    Unlucky,
    /// The work for it is spent, or a limit is hit.
    OutOfBudget,
}

pub type Outcome<T> = Result<T, Failure>;

impl Failure {
    /// `Ok` if `holds`, and otherwise this failure.
    #[inline]
    pub fn unless(self, holds: bool) -> Outcome<()> {
        if holds { Ok(()) } else { Err(self) }
    }
}

//! The two budgets of a part of an input: its size, and the work that it may waste.

/// The size to aim for, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Task {
    pub bytes: u64,
    /// Use it all. Otherwise it is only a ceiling.
    pub fill: bool,
    /// The goal is to be reached in here.
    pub has_goal: bool,
}

impl Task {
    pub const SMALLEST: Task = Task { bytes: 0, fill: false, has_goal: false };

    pub fn up_to(bytes: u64) -> Task {
        Task { bytes, ..Task::SMALLEST }
    }
}

/// Counts steps, never time, so that a seed gives the same input on any machine.
#[derive(Default)]
pub struct Effort {
    /// The nodes that were made, kept or not.
    pub work: u64,
    /// The terms that local search has evaluated.
    pub searched: u64,
    /// The waste at which retrying stops.
    pub deadline: u64,
    /// The work at which all is given up, while the goal has not been reached.
    pub cutoff: u64,
    /// The same for the open nodes. A recursion that is asked for what it cannot give goes on for ever.
    pub deepest: u64,
    /// How far the open nodes have gone past their size budgets by choice.
    pub overdraft: u32,
    /// How many more parts may write nothing. The size limit does not bound those.
    pub blanks: u64,
}

//! What to generate.

use serde::Serialize;

/// The kind of input to generate.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Inputs that satisfy every constraint.
    #[default]
    Valid,
    /// Inputs that break exactly one constraint, or the grammar in one place: see [`Level`].
    Violate,
    /// Inputs on the edge of a comparison, a repetition, a regex or a recursion: see [`Side`].
    Boundary,
    /// A small suite that covers a [`Criterion`].
    Cover,
}

/// What violate mode breaks.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// One constraint.
    #[default]
    Constraint,
    /// The grammar.
    Syntax,
    /// One token.
    Lexical,
}

/// Which side of its edges an input is to be on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Side {
    /// The side that the constraint allows. These inputs are valid.
    Inside,
    /// The other side. These inputs violate at most the constraint whose edge it is.
    Outside,
    /// Both.
    Both,
}

/// What a suite is to cover.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// Each constraint and each `if`, true and false.
    #[default]
    Decision,
    /// Each operand of `and`, `or` and `not`, true and false.
    Condition,
    /// Each combination of a decision's conditions.
    MultiCondition,
    /// Each condition, true and false, while it decides the outcome.
    Mcdc,
    /// The edges of each comparison.
    Limit,
    /// For each changed operator, an input on which it computes something else.
    Mutation,
    /// Each chain of `k` alternatives of the grammar.
    KPath,
}

/// The settings of one run. The same spec, options and version give the same inputs, for any `jobs`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The kind of input.
    pub mode: Mode,
    /// The seed of every random decision.
    pub seed: u64,
    /// How many inputs, over all shards. By default one, or one for each goal that is reached.
    pub count: Option<u64>,
    /// The mean size to aim for, in bytes. Constraints and goals override it.
    pub size: Option<u64>,
    /// A class of a regex, such as `[ -~]`. Free characters come from it wherever the grammar allows.
    pub alphabet: Option<String>,
    /// Leave out inputs that this shard has already given.
    pub unique: bool,
    /// Inputs to mutate and recombine, in place of generating from nothing. They set the size.
    pub seeds: Vec<Vec<u8>>,
    /// Keep only the goals of these constraints.
    pub only: Vec<String>,
    /// For violate mode.
    pub level: Level,
    /// By default inside for boundary mode, and both for cover mode.
    pub side: Option<Side>,
    /// How far boundary mode takes what has no upper bound.
    pub max_repeat: Option<u64>,
    /// For cover mode.
    pub criterion: Criterion,
    /// The length of a k-path.
    pub k: usize,
    /// The threads that settle goals, and that [`Generator::for_each`](super::Generator::for_each) uses.
    pub jobs: usize,
    /// `(i, n)` keeps the inputs whose index leaves `i` when divided by `n`.
    pub shard: (u64, u64),
    /// How many of this shard's first inputs to leave out, so that a run can go on where one stopped.
    pub skip: u64,
    /// Whether z3 may be asked. It is for tests, and no part of the API.
    #[doc(hidden)]
    pub uses_solver: bool,
}

impl Options {
    /// The defaults for a mode, with seed 0 and one thread.
    pub fn new(mode: Mode) -> Options {
        Options {
            mode,
            seed: 0,
            count: None,
            size: None,
            alphabet: None,
            unique: false,
            seeds: Vec::new(),
            only: Vec::new(),
            level: Level::default(),
            side: None,
            max_repeat: None,
            criterion: Criterion::default(),
            k: 2,
            jobs: 1,
            shard: (0, 1),
            skip: 0,
            uses_solver: true,
        }
    }

    /// Sets [`Options::seed`].
    pub fn seed(self, seed: u64) -> Options {
        Options { seed, ..self }
    }

    /// Sets [`Options::count`].
    pub fn count(self, count: u64) -> Options {
        Options { count: Some(count), ..self }
    }

    /// Sets [`Options::size`].
    pub fn size(self, bytes: u64) -> Options {
        Options { size: Some(bytes), ..self }
    }

    pub(crate) fn side(&self) -> Side {
        self.side.unwrap_or(if self.mode == Mode::Cover { Side::Both } else { Side::Inside })
    }
}

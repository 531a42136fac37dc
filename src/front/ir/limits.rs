//! The adjustable limits on work and size.

use std::fmt;

/// Bounds on what one spec or one input may cost. `docs/limits.md` explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest input, generated or scored, in bytes.
    pub max_size: u64,
    /// The widest integer, in bits.
    pub max_int_bits: u64,
    /// The function calls that one evaluation of one statement may make.
    pub fuel: u64,
    /// Scales the budgets of the searches for derivations, inputs and edits, in percent.
    pub effort: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { max_size: 256 << 20, max_int_bits: 1 << 20, fuel: 1_000_000, effort: 100 }
    }
}

impl Limits {
    /// Offsets are 32 bits wide, and one bit tells decoded content from the input.
    pub(crate) const LARGEST_INPUT: u64 = 1 << 30;

    /// A search budget, scaled by `effort`.
    #[doc(hidden)]
    #[inline]
    pub fn budget(&self, usual: u64) -> u64 {
        (usual.saturating_mul(self.effort) / 100).max(1)
    }

    /// The most bytes for parsing one input.
    #[doc(hidden)]
    pub fn parser_memory(&self) -> usize {
        self.budget(2 << 30) as usize
    }

    #[doc(hidden)]
    pub fn size(&self) -> u64 {
        self.max_size.min(Self::LARGEST_INPUT)
    }
}

/// The limit that stopped some work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::max_size`].
    Size,
    /// [`Limits::max_int_bits`].
    IntegerWidth,
    /// [`Limits::fuel`].
    Fuel,
    /// [`Limits::effort`].
    Search,
    /// The memory for one input's derivation and values.
    Memory,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::Size => "the size limit (--max-size)",
            Limit::IntegerWidth => "the integer width limit (--max-int-bits)",
            Limit::Fuel => "the function fuel limit (--fuel)",
            Limit::Search => "the search budget (--effort)",
            Limit::Memory => "the memory limit for one input (--effort)",
        })
    }
}

//! The steps that a spec keeps once it has been compiled.

use std::fmt;

use specgen_compile::Engine;

/// A spec's engine, and why it is not used if it is not.
pub struct Compiled {
    pub engine: Option<Engine>,
    pub shortfall: Option<Shortfall>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortfall {
    TooLarge,
    Seldom,
    Uneven,
    Dull,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Shortfall::TooLarge => "it is too large to compile",
            Shortfall::Seldom => "its steps seldom reach the end of an input",
            Shortfall::Uneven => "its steps keep to a few of its inputs",
            Shortfall::Dull => "its steps make few different inputs",
        })
    }
}

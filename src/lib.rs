mod error;
mod eval;
mod ir;
mod parse;
mod score;
mod spec;
mod syntax;
mod tree;

pub use error::{Diagnostics, Error};
pub use ir::{Limit, Limits};
pub use score::{Boundary, Interestingness, Score, Scorer, Stage, Violation};
pub use spec::{Loader, Spec};

//! Generates test inputs from a grammar with named constraints: valid ones, ones that violate exactly
//! one constraint, and ones on a boundary. Also scores any input against the same spec.
//!
//! ```
//! use specgen::{Mode, Options, Spec, Stage};
//!
//! let spec = Spec::parse(r#"start = age:r"[0-9]{1,3}" where { require adult: int(age) > 18; };"#)?;
//! for sample in spec.generator(Options::new(Mode::Violate).seed(7).count(10))?.samples() {
//!     let sample = sample?;
//!     assert_eq!(sample.violates.as_deref(), Some("adult"));
//!     assert_eq!(spec.score(&sample.bytes)?.stage, Stage::Semantic);
//! }
//! # Ok::<(), specgen::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod compiled;
mod generate;
mod infer;
mod outline;
mod owned;
mod parallel;
mod scorer;
mod spec;

use specgen_front::{error, eval, ir, parse, random, score, syntax, tree};
use specgen_import as import;
use specgen_plan::{self as plan, smt};

pub use error::{Diagnostics, Error, Message, Place};
pub use generate::{
    ChoiceStats, Criterion, Generator, GoalReport, Level, Mode, Options, Sample, Samples, Side,
    Source, Status,
};
pub use import::{Imported, import, import_schema};
pub use infer::{Inference, Inferred};
pub use ir::{Buffers, Limit, Limits};
pub use outline::{Outline, format};
pub use owned::{OwnedGenerator, OwnedSamples};
#[doc(hidden)]
pub use score::is_binary;
pub use score::{
    Boundary, DerivationNode, Edit, Interestingness, Score, Stage, Summary, Violation,
};
pub use scorer::Scorer;
pub use spec::{Loader, Spec, read_text};
pub use syntax::printable;

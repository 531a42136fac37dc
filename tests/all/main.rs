//! The integration tests, in one binary so that they link once.

mod c;
#[cfg(feature = "cli")]
mod cli;
mod diagnostics;
mod dice;
mod docs;
mod editing;
#[cfg(feature = "cli")]
mod folder;
mod formats;
mod infer;
mod language;
mod modes;
mod parsing;
mod random_labels;
mod random_specs;
mod support;
#[cfg(feature = "cli")]
mod targets;

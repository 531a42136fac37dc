//! The integration tests, in one binary so that they link once.

mod c;
#[cfg(feature = "cli")]
mod cli;
mod demands;
mod diagnostics;
mod dice;
mod docs;
mod editing;
mod everyday;
#[cfg(feature = "cli")]
mod folder;
mod formats;
mod infer;
mod language;
mod modes;
mod parsing;
mod random_labels;
mod random_specs;
mod reports;
mod spelling;
mod support;
#[cfg(feature = "cli")]
mod targets;

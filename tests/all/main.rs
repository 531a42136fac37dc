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
mod import_lexers;
mod infer;
mod language;
mod layouts;
mod modes;
#[cfg(feature = "cli")]
mod outputs;
mod parsing;
mod random_labels;
mod random_specs;
mod reports;
#[cfg(feature = "cli")]
mod schemas;
mod shelf;
mod spelling;
mod support;
#[cfg(feature = "cli")]
mod targets;

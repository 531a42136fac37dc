//! The integration tests, in one binary so that they link once.

#[cfg(feature = "cli")]
mod cli;
mod diagnostics;
mod docs;
mod formats;
mod language;
mod modes;
mod random_specs;
mod support;

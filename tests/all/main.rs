//! The integration tests, in one binary so that they link once.

mod alphabets;
mod c;
#[cfg(feature = "cli")]
mod cli;
mod compiled;
mod constants;
mod constructed;
mod demands;
mod dependent;
mod diagnostics;
mod dice;
mod directories;
mod docs;
mod edges;
mod editing;
#[cfg(feature = "cli")]
mod editors;
mod everyday;
#[cfg(feature = "cli")]
mod folder;
mod formats;
mod import_lexers;
mod infer;
mod language;
mod layers;
mod layouts;
mod modes;
#[cfg(feature = "cli")]
mod outputs;
#[cfg(feature = "cli")]
mod own_files;
mod parsing;
mod pasted;
mod random_labels;
mod random_specs;
mod reading;
mod repairs;
mod reports;
mod schemas;
mod searching;
mod servers;
#[cfg(feature = "cli")]
mod shelf;
mod spelling;
mod states;
mod structures;
mod support;
#[cfg(feature = "cli")]
mod targets;
mod undefined;

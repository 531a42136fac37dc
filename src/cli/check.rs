//! `specgen check` and `specgen list`: looking at specs.

use std::path::PathBuf;

use clap::Args;
use specgen::Spec;

use crate::args::SpecFlags;
use crate::{Failure, Outcome, terminal};

/// Check a spec for mistakes
#[derive(Args)]
#[command(after_help = "Example:\n  specgen check tar.spec --explain")]
pub struct Check {
    /// A spec file, or the name of a built-in spec
    spec: PathBuf,
    /// Print how each constraint is met when generating
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    flags: SpecFlags,
}

/// List the built-in specs, or print one to copy and edit
#[derive(Args)]
#[command(
    after_help = "Examples:\n  specgen list\n  specgen list csv.spec > mine.spec\n  specgen list std.binary"
)]
pub struct List {
    /// A built-in spec, a file that one uses, or a module of the standard library
    name: Option<String>,
}

impl Check {
    pub fn run(self) -> Outcome {
        let spec = self.flags.load(&self.spec)?;
        if self.explain {
            terminal::print(&spec.explain())?;
        }
        let count = spec.constraints().count();
        terminal::say(format!(
            "{}: no mistakes, {count} constraint{}",
            self.spec.display(),
            if count == 1 { "" } else { "s" }
        ));
        Ok(true)
    }
}

impl List {
    pub fn run(self) -> Outcome {
        let Some(name) = self.name else {
            let summary = |name| {
                Spec::built_in_text(name)
                    .and_then(|text| text.lines().next())
                    .unwrap_or_default()
                    .trim_start_matches(['/', ' '])
            };
            return terminal::print(
                &Spec::built_in_names()
                    .map(|name| format!("{name:<12}{}\n", summary(name)))
                    .collect::<String>(),
            )
            .map(|()| true);
        };
        let text =
            Spec::built_in_text(&name).or_else(|| Spec::built_in_text(&format!("{name}.spec")));
        terminal::print(text.ok_or_else(|| {
            Failure::Message(format!(
                "no built-in spec is named `{name}`; `specgen list` shows them"
            ))
        })?)
        .map(|()| true)
    }
}

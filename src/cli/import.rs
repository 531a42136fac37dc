//! `specgen import`.

use std::path::PathBuf;

use clap::Args;

use crate::{Outcome, terminal};

/// Print a spec with the language of an ANTLR 4, ABNF or Fandango grammar
#[derive(Args)]
#[command(
    after_help = "Examples:\n  specgen import SqlLexer.g4 SqlParser.g4 > sql.spec\n  specgen import uri.abnf > uri.spec"
)]
pub struct Import {
    /// The grammar's files: .g4, .abnf or .fan
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Import {
    pub fn run(self) -> Outcome {
        let imported = specgen::import(&self.files)?;
        if !imported.warnings.is_empty() {
            terminal::say(imported.warnings.render(terminal::color(&std::io::stderr())).trim_end());
        }
        terminal::print(&imported.spec).map(|()| true)
    }
}

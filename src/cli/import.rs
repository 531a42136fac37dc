//! `specgen import`.

use std::path::PathBuf;

use clap::Args;

use crate::{Failure, Outcome, terminal};

/// Print a spec with the language of a JSON Schema, or of an ANTLR 4, ABNF or Fandango grammar
#[derive(Args)]
#[command(
    after_help = "Examples:\n  specgen import order.schema.json > order.spec\n  specgen import api.yaml --schema 'POST /pets' > pet.spec\n  specgen import SqlLexer.g4 SqlParser.g4 > sql.spec"
)]
pub struct Import {
    /// The schema (.json, .yaml), or the grammar's files (.g4, .abnf, .fan)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Choose this schema, or this operation's request body, from an OpenAPI document
    #[arg(long, value_name = "NAME")]
    schema: Option<String>,
}

impl Import {
    pub fn run(self) -> Outcome {
        let imported = match (&self.files[..], &self.schema) {
            (files, None) => specgen::import(files)?,
            ([file], Some(name)) => specgen::import_schema(file, name)?,
            _ => return Err(Failure::Message("--schema chooses from one file".to_owned())),
        };
        if !imported.warnings.is_empty() {
            terminal::say(imported.warnings.render(terminal::color(&std::io::stderr())).trim_end());
        }
        terminal::print(&imported.spec).map(|()| true)
    }
}

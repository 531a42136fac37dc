//! Turns other grammar notations into specs with the same language. What cannot be carried over
//! becomes a comment in the output and a located warning.

mod abnf;
mod antlr;
mod antlr_tokens;
mod cursor;
mod fandango;
mod grammar;
mod python;

use std::path::Path;

use crate::error::{Diagnostics, Error};
use crate::spec::Spec;
use crate::syntax::{Diagnostic, Sources};
use cursor::Cursor;
use grammar::Grammar;

/// A spec made from another grammar.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The text of the spec.
    pub spec: String,
    /// What could not be carried over.
    pub warnings: Diagnostics,
}

/// Imports a grammar from its files: ANTLR 4 (`.g4`, combined or split), ABNF (`.abnf`) or Fandango (`.fan`).
pub fn import<P: AsRef<Path>>(paths: &[P]) -> Result<Imported, Error> {
    let mut sources = Sources::default();
    for path in paths.iter().map(AsRef::as_ref) {
        let text = crate::ir::read_text(path).map_err(|why| Error::Usage(format!("cannot read {}: {why}", path.display())))?;
        sources.add(path.display().to_string(), text);
    }
    let notation = |path: &P| match path
        .as_ref()
        .extension()
        .map(|extension| extension.to_ascii_lowercase())
        .as_ref()
        .and_then(|extension| extension.to_str())
    {
        Some("g4" | "g") => Some(0),
        Some("abnf" | "txt") => Some(1),
        Some("fan") => Some(2),
        _ => None,
    };
    let notation = paths.first().and_then(notation).filter(|&first| paths.iter().all(|path| notation(path) == Some(first)));
    let notation = notation
        .ok_or_else(|| Error::Usage("the files must all end in .g4 (ANTLR 4), all in .abnf, or all in .fan (Fandango)".to_owned()))?;
    let files = (0..paths.len() as u32).map(|file| Cursor::new(file, &sources.get(file).text)).collect();
    let mut grammar = Grammar::default();
    let read: fn(Vec<Cursor<'_>>, &mut Grammar) -> Result<(), Diagnostic> = [antlr::read, abnf::read, fandango::read][notation];
    let mistakes =
        stacker::maybe_grow(4 << 20, 32 << 20, || read(files, &mut grammar)).map_or_else(|mistake| vec![mistake], |()| grammar.undefined());
    if !mistakes.is_empty() {
        return Err(Error::Spec(Diagnostics::new(sources, mistakes)));
    }
    let names: Vec<String> =
        paths.iter().map(|path| path.as_ref().file_name().unwrap_or_default().to_string_lossy().replace('\n', " ")).collect();
    let spec = grammar.print(&names.join(" and "));
    // A grammar can be wrong in ways that only checking finds, such as a rule without an end.
    Spec::parse(&spec)?;
    Ok(Imported { spec, warnings: Diagnostics::new(sources, grammar.warnings) })
}

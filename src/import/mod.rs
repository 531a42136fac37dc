//! Turns other grammar notations into specs with the same language. What cannot be carried over
//! becomes a comment in the output and a located warning.

mod abnf;
mod antlr;
mod antlr_chars;
mod antlr_eof;
mod antlr_files;
mod antlr_kinds;
mod antlr_lazy;
mod antlr_tokens;
mod antlr_writer;
mod cursor;
mod fandango;
mod fandango_constraints;
mod fandango_facts;
mod fandango_standard;
mod grammar;
mod python;
mod python_expr;
mod python_regex;

use std::path::{Path, PathBuf};

use crate::error::{Diagnostics, Error};
use crate::syntax::{Diagnostic, Sources, printable};
use cursor::{Cursor, Read};
use grammar::Grammar;

const MAX_FILES: usize = 100;

/// A spec made from another grammar.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The text of the spec.
    pub spec: String,
    /// What could not be carried over.
    pub warnings: Diagnostics,
}

struct Notation {
    extensions: &'static [&'static str],
    /// The names of the files that one refers to.
    uses: fn(Cursor<'_>) -> Vec<String>,
    /// Those are read before it, and not after it.
    used_first: bool,
    read: fn(Vec<Cursor<'_>>, &mut Grammar) -> Read<()>,
}

const NOTATIONS: [Notation; 3] = [
    Notation {
        extensions: &["g4", "g"],
        uses: antlr_files::uses,
        used_first: false,
        read: antlr::read,
    },
    Notation {
        extensions: &["abnf", "txt"],
        uses: |_| Vec::new(),
        used_first: false,
        read: abnf::read,
    },
    Notation { extensions: &["fan"], uses: fandango::uses, used_first: true, read: fandango::read },
];

impl Notation {
    fn covers(&self, path: &Path) -> bool {
        path.extension().is_some_and(|found| {
            self.extensions.iter().any(|known| found.eq_ignore_ascii_case(known))
        })
    }
}

/// Imports a grammar from its files: ANTLR 4 (`.g4`, combined or split), ABNF (`.abnf`) or Fandango (`.fan`).
/// The files that they import or include are read too, if they lie beside them.
pub fn import<P: AsRef<Path>>(paths: &[P]) -> Result<Imported, Error> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let notation = NOTATIONS
        .iter()
        .find(|notation| !paths.is_empty() && paths.iter().all(|path| notation.covers(path)));
    let notation = notation.ok_or_else(|| {
        Error::Usage(
            "the files must all end in .g4 (ANTLR 4), all in .abnf, or all in .fan (Fandango)"
                .to_owned(),
        )
    })?;
    let mut files = Files {
        notation,
        given: &paths,
        sources: Sources::default(),
        seen: Vec::new(),
        order: Vec::new(),
        missing: Vec::new(),
    };
    paths.iter().try_for_each(|path| files.add(path))?;
    let Files { sources, order, missing, .. } = files;
    let names: Vec<_> =
        paths.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy()).collect();
    let cursors =
        order.into_iter().map(|file| Cursor::new(file, &sources.get(file).text)).collect();
    // The readers recurse over nesting that they cap, which a thread's stack may not hold.
    match stacker::grow(32 << 20, || convert(notation, cursors, &names.join(" and "))) {
        Ok((spec, warnings)) => {
            Ok(Imported { spec, warnings: Diagnostics::new(sources, warnings) })
        }
        Err(mut mistakes) => {
            if let Some((first, name)) = mistakes.first_mut().zip(missing.first()) {
                *first = first.clone().with_help(format!(
                    "the grammar names {name}, which is not beside it; pass that file too"
                ));
            }
            Err(Error::Spec(Diagnostics::new(sources, mistakes)))
        }
    }
}

/// The spec and its warnings, or the mistakes.
fn convert(
    notation: &Notation,
    files: Vec<Cursor<'_>>,
    origin: &str,
) -> Result<(String, Vec<Diagnostic>), Vec<Diagnostic>> {
    let mut grammar = Grammar::default();
    (notation.read)(files, &mut grammar).map_err(|mistake| vec![mistake])?;
    let undefined = grammar.undefined();
    if !undefined.is_empty() {
        return Err(undefined);
    }
    // A grammar can be wrong in ways that only checking finds, such as a rule without an end.
    let printed = grammar.print(origin);
    let mistakes = printed.mistakes();
    if mistakes.is_empty() { Ok((printed.text, grammar.warnings)) } else { Err(mistakes) }
}

struct Files<'a> {
    notation: &'a Notation,
    given: &'a [&'a Path],
    sources: Sources,
    seen: Vec<PathBuf>,
    /// The order in which they are to be read.
    order: Vec<u32>,
    /// Those that are named and not there.
    missing: Vec<String>,
}

impl Files<'_> {
    fn add(&mut self, path: &Path) -> Result<(), Error> {
        let refuse = |why: String| {
            Error::Usage(printable(format!("cannot read {}: {why}", path.display()).as_bytes()))
        };
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.seen.contains(&identity) {
            return Ok(());
        } else if self.seen.len() == MAX_FILES {
            return Err(refuse(format!(
                "the grammar has more than the limit of {MAX_FILES} files"
            )));
        }
        self.seen.push(identity);
        let file = self
            .sources
            .add(path.display().to_string(), crate::ir::read_text(path).map_err(refuse)?);
        self.order.extend((!self.notation.used_first).then_some(file));
        for name in (self.notation.uses)(Cursor::new(file, &self.sources.get(file).text)) {
            let beside = path.with_file_name(name);
            let given = self
                .given
                .iter()
                .find(|given| given.file_name() == beside.file_name() && **given != path);
            let used = given.map_or(beside, |given| given.to_path_buf());
            if self.notation.covers(&used) && used.is_file() {
                self.add(&used)?;
            } else {
                self.missing
                    .push(printable(used.file_name().unwrap_or_default().as_encoded_bytes()));
            }
        }
        self.order.extend(self.notation.used_first.then_some(file));
        Ok(())
    }
}

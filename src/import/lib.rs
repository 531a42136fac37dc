//! Turns other grammar notations into specs with the same language. What cannot be carried over
//! becomes a comment in the output and a located warning.
//!
//! This crate is a part of `specgen`, and has no stable API of its own.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod abnf;
mod antlr;
mod cursor;
mod fandango;
mod grammar;
mod schema;

use std::path::{Path, PathBuf};

use specgen_front::{error, ir, score, syntax};

use crate::error::{Diagnostics, Error, diagnostics};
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

/// The spec and its warnings, or the mistakes.
type Converted = Result<(String, Vec<Diagnostic>), Vec<Diagnostic>>;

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
        uses: antlr::files::uses,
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
        ends_in(path, self.extensions)
    }
}

fn ends_in(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    extensions.iter().any(|known| found.eq_ignore_ascii_case(known))
}

/// Whether a file that is given as a spec is to be imported. A spec may well end in `.txt`.
pub fn is_foreign(path: &Path) -> bool {
    ends_in(path, schema::EXTENSIONS) || ends_in(path, &["g4", "abnf", "fan"])
}

fn unreadable(path: &Path, why: String) -> Error {
    Error::Usage(printable(format!("cannot read {}: {why}", path.display()).as_bytes()))
}

/// The readers recurse over nesting that they cap, which a thread's stack may not hold.
fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(64 << 20, work)
}

fn finish(sources: Sources, converted: Converted) -> Result<Imported, Error> {
    match converted {
        Ok((spec, warnings)) => Ok(Imported { spec, warnings: diagnostics(sources, warnings) }),
        Err(mistakes) => Err(Error::Spec(diagnostics(sources, mistakes))),
    }
}

/// Imports one of the schemas in an OpenAPI document, or in the `$defs` of a JSON Schema. `name` is
/// its own, or that of an operation with a request body: an `operationId`, or such as `POST /pets`.
pub fn import_schema(path: impl AsRef<Path>, name: &str) -> Result<Imported, Error> {
    let path = path.as_ref();
    if !ends_in(path, schema::EXTENSIONS) {
        return Err(unreadable(
            path,
            "only a .json or .yaml file has schemas to choose from".into(),
        ));
    }
    read_schema(path, Some(name))
}

fn read_schema(path: &Path, name: Option<&str>) -> Result<Imported, Error> {
    let text = crate::ir::read_text(path).map_err(|why| unreadable(path, why))?;
    let (sources, converted) = with_room(|| schema::convert(path, text, name));
    finish(sources, converted)
}

/// Imports a JSON Schema (`.json`, `.yaml`), or a grammar from its files: ANTLR 4 (`.g4`, combined or
/// split), ABNF (`.abnf`) or Fandango (`.fan`). The local files that they refer to are read too.
pub fn import<P: AsRef<Path>>(paths: &[P]) -> Result<Imported, Error> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    if let [path] = paths[..]
        && ends_in(path, schema::EXTENSIONS)
    {
        return read_schema(path, None);
    }
    let notation = NOTATIONS
        .iter()
        .find(|notation| !paths.is_empty() && paths.iter().all(|path| notation.covers(path)));
    let notation = notation.ok_or_else(|| {
        Error::Usage(
            "the files must all end in .g4 (ANTLR 4), all in .abnf, or all in .fan (Fandango); \
             a JSON Schema is one file that ends in .json or .yaml"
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
    let mut converted = with_room(|| convert(notation, cursors, &names.join(" and ")));
    let first = converted.as_mut().err().and_then(|mistakes| mistakes.first_mut());
    if let Some((first, name)) = first.zip(missing.first()) {
        first.help =
            Some(format!("the grammar names {name}, which is not beside it; pass that file too"));
    }
    finish(sources, converted)
}

fn convert(notation: &Notation, files: Vec<Cursor<'_>>, origin: &str) -> Converted {
    let mut grammar = Grammar::default();
    (notation.read)(files, &mut grammar).map_err(|mistake| vec![mistake])?;
    let undefined = grammar.undefined();
    if !undefined.is_empty() {
        return Err(undefined);
    }
    grammar.drop_endless();
    // A grammar can be wrong in ways that only checking finds, such as a root without an end.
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
        let refuse = |why: String| unreadable(path, why);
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

//! What can go wrong, and how it is shown.

use std::fmt;
use std::sync::Arc;

use crate::ir::Limit;
use crate::syntax::{Diagnostic, Sources, Span};

/// Why specgen could not do what was asked.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The spec has mistakes.
    #[error("{0}")]
    Spec(Diagnostics),
    /// The call is wrong: a file cannot be read, or an option names something that does not exist.
    #[error("{0}")]
    Usage(String),
    /// There are seeds, and none of them is in the grammar.
    #[error("no seed parses; `specgen score` says why")]
    NoSeeds,
    /// It is proved that no input satisfies these constraints together.
    #[error("the spec is unsatisfiable: {}", conflict(.0))]
    Unsatisfiable(Vec<String>),
    /// The search for an input gave up, mostly at these constraints. One may still exist.
    #[error("no input was found within {}{}", Limit::Search, obstacles(.0))]
    GaveUp(Vec<String>),
    /// A limit stopped the work.
    #[error("stopped by {0}")]
    Limit(Limit),
}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Error {
        Error::Limit(limit)
    }
}

fn conflict(names: &[String]) -> String {
    match names {
        [] => "no input is in its grammar".to_owned(),
        [only] => format!("no input fulfils `{only}`"),
        _ => format!("`{}` cannot hold together", names.join("`, `")),
    }
}

fn obstacles(names: &[String]) -> String {
    if names.is_empty() {
        String::new()
    } else {
        format!("; the search kept failing at `{}`", names.join("`, `"))
    }
}

/// Located messages about a spec or a grammar. `Display` renders them without colour.
#[derive(Clone)]
pub struct Diagnostics(Arc<(Sources, Vec<Diagnostic>)>);

/// A range of bytes in a text, whose lines end in `\n` alone.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The path of its file, or the name of a built-in one.
    pub file: String,
    /// Its bytes.
    pub range: std::ops::Range<usize>,
}

/// Where `span` is.
pub fn place(sources: &Sources, span: Span) -> Place {
    Place { file: sources.get(span.file).name.clone(), range: span.range() }
}

/// One of [`Diagnostics`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Message {
    /// What is wrong.
    pub text: String,
    /// What may mend it.
    pub help: Option<String>,
    /// Where it is.
    pub place: Place,
    /// It is suspicious, and no mistake.
    pub is_warning: bool,
}

/// The messages of `list`, whose spans are in `sources`.
pub fn diagnostics(sources: Sources, list: Vec<Diagnostic>) -> Diagnostics {
    Diagnostics(Arc::new((sources, list)))
}

/// The messages that are no warnings.
pub fn mistakes(diagnostics: &Diagnostics) -> impl Iterator<Item = &Diagnostic> {
    diagnostics.0.1.iter().filter(|diagnostic| !diagnostic.warning)
}

impl Diagnostics {
    /// Each message, with its place.
    pub fn messages(&self) -> impl Iterator<Item = Message> {
        let (sources, list) = &*self.0;
        list.iter().map(|own| Message {
            text: own.message.clone(),
            help: own.help.clone(),
            place: place(sources, own.span),
            is_warning: own.warning,
        })
    }

    /// Whether there is nothing to say.
    pub fn is_empty(&self) -> bool {
        self.0.1.is_empty()
    }

    /// The first few messages, each with the source around it.
    pub fn render(&self, color: bool) -> String {
        const MOST: usize = 25;
        let (sources, list) = &*self.0;
        let mut text: String =
            list.iter().take(MOST).map(|diagnostic| diagnostic.render(sources, color)).collect();
        if list.len() > MOST {
            text += &format!("... and {} more\n", list.len() - MOST);
        }
        text
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(false).trim_end())
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

//! Loading a spec: the entry to everything else.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use specgen_compile::{Engine, Exhaustive, Grammar, Reader, Verifier};

use crate::compiled::Compiled;
use crate::error::{Diagnostics, Error, diagnostics};
use crate::eval::Places;
use crate::import;
use crate::ir::{self, Alphabet, Failure, Limits, Origin, Program, Request};
use crate::parse::Lookahead;
use crate::plan::Plan;
use crate::score::{self};

/// A checked spec. It is immutable, and can be shared between threads.
pub struct Spec {
    pub(crate) program: Arc<Program>,
    pub(crate) plan: Plan,
    pub(crate) compiled: OnceLock<Compiled>,
    pub(crate) editable: OnceLock<Option<Engine>>,
    lookahead: OnceLock<Lookahead>,
    places: OnceLock<Places>,
    grammar: OnceLock<Option<Grammar>>,
    exhaustive: OnceLock<Option<Exhaustive>>,
    /// The same spec with the weights for an alphabet. That one has the next.
    narrowed: OnceLock<(String, Box<Spec>)>,
    warnings: Diagnostics,
    /// How it was loaded.
    origin: Origin,
    loader: Loader,
}

/// Loads specs, with changes to them.
///
/// ```
/// let spec = specgen::Loader::new().constraint("count(start..record) == 3").load("csv.spec")?;
/// # Ok::<(), specgen::Error>(())
/// ```
#[derive(Default, Clone)]
pub struct Loader(Request, Option<String>);

impl Spec {
    /// Loads the file at `path` or, where there is none, the built-in spec of that name. A JSON
    /// Schema or a grammar in another notation is [imported](crate::import()).
    pub fn load(path: impl AsRef<Path>) -> Result<Spec, Error> {
        Loader::new().load(path)
    }

    /// Checks the text of a spec.
    pub fn parse(text: &str) -> Result<Spec, Error> {
        Loader::new().parse(text)
    }

    /// The names of the built-in specs.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        ir::built_in_names()
    }

    /// The text of a built-in spec such as `"xml.spec"`, or of a module such as `"std.text"`.
    pub fn built_in_text(name: &str) -> Option<&'static str> {
        ir::built_in(name)
    }

    /// What is suspicious in the spec, though not wrong.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// The names of its constraints.
    pub fn constraints(&self) -> impl Iterator<Item = &str> {
        self.program.constraints.iter().map(|constraint| constraint.name.as_str())
    }

    /// The file extension that it gives its inputs, if any.
    pub fn extension(&self) -> Option<&str> {
        self.program.settings.extension.as_deref()
    }

    /// What it is made of, in order: the name of each built-in file, and the tokens of any other text.
    /// Comments, layout and the places of its files make no difference to it.
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.program.sources.all().flat_map(|source| {
            let (name, text) = (source.name.as_str(), source.text.as_str());
            let module = name.strip_prefix("stdlib/").and_then(|file| file.strip_suffix(".spec"));
            let built_in = module.map_or(name.to_owned(), |module| format!("std.{module}"));
            if ir::built_in(&built_in) == Some(text) {
                return vec![name];
            }
            let tokens = crate::syntax::token::tokenize(0, text, &mut Vec::new());
            tokens.iter().map(|&(start, _, end)| &text[start..end]).collect()
        })
    }

    pub(crate) fn lookahead(&self) -> &Lookahead {
        self.lookahead.get_or_init(|| Lookahead::new(&self.program))
    }

    /// The spec that accepts the same inputs, and draws its characters from `class`.
    pub(crate) fn narrowed_to(&self, class: &str) -> Result<&Spec, Error> {
        let mut last = self;
        loop {
            match last.narrowed.get() {
                Some((own, spec)) if own == class => return Ok(spec),
                Some((_, spec)) => last = spec,
                None => {
                    let mut loader = self.loader.clone();
                    loader.0.alphabet = Some(Alphabet::parse(class).map_err(Error::Usage)?);
                    let spec = Box::new(loader.compile(&self.origin)?);
                    last.narrowed.get_or_init(|| (class.to_owned(), spec));
                }
            }
        }
    }

    /// The spec that its root file would be with this text, with these limits.
    pub(crate) fn edited(&self, text: String, limits: Limits) -> Result<Spec, Error> {
        self.loader.clone().limits(limits).compile(&Origin::Edited(
            "the inferred spec".to_owned(),
            Box::new(self.origin.clone()),
            text,
        ))
    }

    /// One that makes trees, and has no compiled reader.
    pub(crate) fn general_scorer(&self) -> score::Scorer<'_> {
        score::scorer(&self.program, &self.lookahead, &self.places)
    }

    pub(crate) fn verifier(&self) -> Option<Verifier<'_>> {
        let program = &*self.program;
        let lookahead = self.lookahead();
        let places = self.places.get_or_init(|| Places::new(program));
        let code = self.exhaustive.get_or_init(|| Exhaustive::new(program, lookahead, places));
        Some(code.as_ref()?.verifier(program, lookahead))
    }

    pub(crate) fn reader(&self) -> Option<Reader<'_>> {
        let program = &*self.program;
        let lookahead = self.lookahead();
        let places = self.places.get_or_init(|| Places::new(program));
        let grammar = self.grammar.get_or_init(|| Grammar::new(program, lookahead, places));
        Some(grammar.as_ref()?.reader(program, lookahead))
    }
}

impl Loader {
    /// A loader that changes nothing.
    pub fn new() -> Loader {
        Loader::default()
    }

    /// Makes `rule` the root in place of `start`.
    pub fn start(mut self, rule: impl Into<String>) -> Loader {
        self.0.start = Some(rule.into());
        self
    }

    /// Adds a top-level constraint. These are named `extra_1`, `extra_2` and so on.
    pub fn constraint(mut self, expr: impl Into<String>) -> Loader {
        self.0.extra.push(expr.into());
        self
    }

    /// Drops the constraint of this name.
    pub fn ignore(mut self, constraint: impl Into<String>) -> Loader {
        self.0.ignore.push(constraint.into());
        self
    }

    /// Supplies the body of `fn name(data: text) -> int;`. It must be pure.
    pub fn function(
        mut self,
        name: impl Into<String>,
        body: impl Fn(&[u8]) -> u64 + Send + Sync + 'static,
    ) -> Loader {
        self.0.host.push((name.into(), Arc::new(body)));
        self
    }

    /// Changes the limits.
    pub fn limits(mut self, limits: Limits) -> Loader {
        self.0.limits = limits;
        self
    }

    /// Chooses one of the schemas of the file, as [`import_schema`](crate::import_schema) does.
    pub fn schema(mut self, name: impl Into<String>) -> Loader {
        self.1 = Some(name.into());
        self
    }

    /// As [`Spec::load`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Spec, Error> {
        let path = path.as_ref();
        let imported = match &self.1 {
            Some(name) => import::import_schema(path, name)?,
            None if import::is_foreign(path) => import::import(&[path])?,
            None => return self.compile(&Origin::find(path)),
        };
        let origin = Origin::Text(format!("{} as imported", path.display()), imported.spec);
        Ok(Spec { warnings: imported.warnings, ..self.compile(&origin)? })
    }

    /// As [`Spec::parse`]. A `use "file"` in the text is relative to the current folder.
    pub fn parse(&self, text: &str) -> Result<Spec, Error> {
        self.compile(&Origin::Text("spec".to_owned(), text.to_owned()))
    }

    pub(crate) fn compile(&self, origin: &Origin) -> Result<Spec, Error> {
        // The front end recurses over nesting that it caps, which a small thread stack may not hold.
        match stacker::maybe_grow(4 << 20, 32 << 20, || ir::compile(origin, &self.0)) {
            Ok((program, warnings)) => {
                let sources =
                    if warnings.is_empty() { Default::default() } else { program.sources.clone() };
                let program = Arc::new(program);
                Ok(Spec {
                    plan: Plan::new(program.clone()),
                    program,
                    compiled: OnceLock::new(),
                    editable: OnceLock::new(),
                    lookahead: OnceLock::new(),
                    places: OnceLock::new(),
                    grammar: OnceLock::new(),
                    exhaustive: OnceLock::new(),
                    narrowed: OnceLock::new(),
                    warnings: diagnostics(sources, warnings),
                    origin: origin.clone(),
                    loader: self.clone(),
                })
            }
            Err(Failure::Call(message)) => Err(Error::Usage(message)),
            Err(Failure::Located(sources, list)) => Err(Error::Spec(diagnostics(sources, list))),
        }
    }
}

/// Reads a text file as specs are read: UTF-8 or UTF-16, with or without a byte-order mark, with any line ending.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, Error> {
    ir::read_text(path.as_ref())
        .map_err(|why| Error::Usage(format!("cannot read {}: {why}", path.as_ref().display())))
}

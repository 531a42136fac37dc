//! A spec as an editor sees it: its mistakes, what each name stands for, and its layout.

mod names;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::error::{self, Error, Message, Place};
use crate::ir::{self, Buffers, Limits, Origin};
use crate::syntax::{self, Sources, Span};
use crate::{Loader, Mode, Options, Spec};
use names::{Kind, Mention};

const EXAMPLES: u64 = 4;
const EXAMPLE_BYTES: usize = 120;
/// An editor waits for its examples.
const EXAMPLE_EFFORT: u64 = 5;
const NO_START: &str = "the spec has no rule named `start`";

/// The text of a spec that is being edited, analysed as far as its mistakes allow. Offsets are into
/// that text, whose lines end in `\n` alone.
pub struct Outline {
    origin: Origin,
    sources: Sources,
    mentions: Vec<Mention>,
    /// The files in which a mistake of syntax may hide mentions.
    broken: Vec<u32>,
    spec: OnceLock<Result<Spec, Error>>,
}

/// Gives a spec the usual spaces and indentation, and keeps its comments and its line breaks. `name`
/// is for the message about a mistake of syntax.
pub fn format(name: &str, text: &str) -> Result<String, Error> {
    let (mut sources, mut problems) = (Sources::default(), Vec::new());
    let file = sources.add(name.to_owned(), text.to_owned());
    stacker::maybe_grow(4 << 20, 32 << 20, || drop(syntax::parse_file(file, text, &mut problems)));
    if !problems.is_empty() {
        return Err(Error::Spec(error::diagnostics(sources, problems)));
    }
    Ok(syntax::lay_out(text, &syntax::token::tokenize(file, text, &mut problems)))
}

impl Outline {
    /// `text` stands in for the file at `path`, which need not exist.
    pub fn new(path: impl AsRef<Path>, text: &str) -> Outline {
        let mut buffers = Buffers::default();
        buffers.insert(path.as_ref(), text.to_owned());
        Outline::among(path, buffers)
    }

    /// Of the file at `path`, where `buffers` stand in for it and for the files that it uses.
    pub fn among(path: impl AsRef<Path>, buffers: Buffers) -> Outline {
        let origin = Origin::Open(path.as_ref().to_owned(), Arc::new(buffers));
        let (mut sources, mut problems) = (Sources::default(), Vec::new());
        let mentions = stacker::maybe_grow(4 << 20, 32 << 20, || {
            names::mentions(&ir::load(&origin, &mut sources, &mut problems).unwrap_or_default())
        });
        let broken = problems.iter().map(|problem| problem.span.file).collect();
        Outline { spec: OnceLock::new(), origin, sources, mentions, broken }
    }

    /// The spec, or its mistakes.
    pub fn spec(&self) -> Result<&Spec, &Error> {
        self.spec.get_or_init(|| Loader::new().compile(&self.origin)).as_ref()
    }

    /// Its mistakes and warnings. A spec without `start` is a library, and that is no mistake.
    pub fn messages(&self) -> Result<Vec<Message>, &Error> {
        match self.spec() {
            Ok(spec) => Ok(spec.warnings().messages().collect()),
            Err(Error::Spec(found)) => {
                Ok(found.messages().filter(|message| message.text != NO_START).collect())
            }
            Err(other) => Err(other),
        }
    }

    /// The name and the text of each of its files, its own first. A [`Place`] is in one of these texts.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sources.all().map(|source| (source.name.as_str(), source.text.as_str()))
    }

    fn at(&self, offset: usize) -> Option<&Mention> {
        self.in_file(0, offset)
    }

    fn in_file(&self, file: usize, offset: usize) -> Option<&Mention> {
        let is_at = |span: Span| {
            span.file as usize == file && (span.start..=span.end).contains(&(offset as u32))
        };
        self.mentions.iter().find(|mention| is_at(mention.span))
    }

    fn alike<'a>(&'a self, own: &'a Mention) -> impl Iterator<Item = &'a Mention> {
        self.mentions.iter().filter(|other| other.kind == own.kind && other.name == own.name)
    }

    /// Each place that has the name at `offset` with the same meaning, and whether it defines that.
    pub fn mentions(&self, offset: usize) -> Vec<(Place, bool)> {
        self.mentions_in(0, offset)
    }

    /// The same for an offset in the one of [`files`](Self::files) that has the index `file`.
    pub fn mentions_in(&self, file: usize, offset: usize) -> Vec<(Place, bool)> {
        let all = self.in_file(file, offset).into_iter().flat_map(|own| self.alike(own));
        all.map(|mention| (error::place(&self.sources, mention.span), mention.defines)).collect()
    }

    /// A file that spells `name` where a mistake of syntax hides what it means there.
    pub fn hiding(&self, name: &str) -> Option<&str> {
        let hides = |&&file: &&u32| {
            let tokens = syntax::token::tokenize(file, &self.sources.get(file).text, &mut vec![]);
            let spelled = tokens.iter().filter(|token| token.1 == syntax::token::Token::Name(name));
            let is_known = |mention: &&Mention| mention.span.file == file && mention.name == name;
            spelled.count() > self.mentions.iter().filter(is_known).count()
        };
        self.broken.iter().find(hides).map(|&file| self.sources.get(file).name.as_str())
    }

    /// The names that may be written at `offset`, each with what it is, such as `rule`.
    pub fn names(&self, offset: usize) -> Vec<(&str, &'static str)> {
        let is_visible = |mention: &&Mention| match mention.kind {
            Kind::Local(scope) | Kind::Label(scope) => {
                scope.file == 0 && scope.range().contains(&offset)
            }
            Kind::Constraint => false,
            _ => true,
        };
        let defined = self.mentions.iter().filter(|mention| mention.defines).filter(is_visible);
        let defined = defined.map(|mention| (mention.name.as_str(), mention.kind.word()));
        let built_in = ir::built_in_functions().map(|name| (name, Kind::Function.word()));
        Vec::from_iter(defined.chain(built_in).collect::<indexmap::IndexSet<_>>())
    }

    /// In Markdown, with the range of the name at `offset`: its definition, and its type, the
    /// steps for a constraint, or examples of a rule.
    pub fn describe(&self, offset: usize) -> Option<(String, Range<usize>)> {
        let own = self.at(offset)?;
        let defining = self.alike(own).filter(|mention| mention.defines);
        let distance =
            |other: &&Mention| (other.span.file, other.span.start.abs_diff(own.span.start));
        let place = defining.min_by_key(distance)?.span;
        let source = &self.sources.get(place.file).text;
        let start = source[..place.start as usize].rfind('\n').map_or(0, |at| at + 1);
        let line = source[start..].lines().next().unwrap_or_default().trim();
        let mut parts =
            vec![format!("```specgen\n{line}\n```"), syntax::doc_comment(source, start)];
        parts.extend(match own.kind {
            Kind::Rule => self.examples(&own.name),
            Kind::Constraint => self.spec().ok().map(|spec| {
                format!("How it is met:\n```text\n{}```", spec.explanation(Some(&own.name)))
            }),
            _ => self.spec().ok().and_then(|spec| {
                spec.program.attribute_types.get(&place).map(|ty| format!("Type: `{ty}`"))
            }),
        });
        parts.retain(|part| !part.is_empty());
        Some((parts.join("\n\n"), own.span.range()))
    }

    fn examples(&self, rule: &str) -> Option<String> {
        let mut limits = Limits::default();
        (limits.effort, limits.max_size) = (EXAMPLE_EFFORT, 1 << 16);
        let spec = Loader::new().start(rule).limits(limits).compile(&self.origin).ok()?;
        let generator = spec.generator(Options::new(Mode::Valid).count(EXAMPLES).size(40)).ok()?;
        let line = |sample: crate::Sample| {
            let more = if sample.bytes.len() > EXAMPLE_BYTES { "..." } else { "" };
            let shown = syntax::printable(&sample.bytes[..sample.bytes.len().min(EXAMPLE_BYTES)]);
            format!("{}{more}\n", shown.replace('\n', "\\n"))
        };
        let lines: indexmap::IndexSet<String> = generator.samples().flatten().map(line).collect();
        (!lines.is_empty()).then(|| format!("Examples:\n```text\n{}```", String::from_iter(lines)))
    }
}

//! A spec as an editor sees it: its mistakes, what each name stands for, and its layout.

mod names;

use std::ops::Range;
use std::path::Path;

use crate::error::{self, Error, Place};
use crate::ir::{self, Limits, Origin};
use crate::syntax::{self, Sources, Span};
use crate::{Loader, Mode, Options, Spec};
use names::{Kind, Mention};

const EXAMPLES: u64 = 4;
const EXAMPLE_BYTES: usize = 120;
/// An editor waits for its examples.
const EXAMPLE_EFFORT: u64 = 5;

/// The text of a spec that is being edited, analysed as far as its mistakes allow. Offsets are into
/// that text, whose lines end in `\n` alone.
pub struct Outline {
    origin: Origin,
    sources: Sources,
    mentions: Vec<Mention>,
    spec: Result<Spec, Error>,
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
        let origin = Origin::Edited(
            path.as_ref().display().to_string(),
            Box::new(Origin::File(path.as_ref().to_owned())),
            text.to_owned(),
        );
        let mut sources = Sources::default();
        let mentions = stacker::maybe_grow(4 << 20, 32 << 20, || {
            names::mentions(&ir::load(&origin, &mut sources, &mut Vec::new()).unwrap_or_default())
        });
        Outline { spec: Loader::new().compile(&origin), origin, sources, mentions }
    }

    /// The spec, or its mistakes.
    pub fn spec(&self) -> Result<&Spec, &Error> {
        self.spec.as_ref()
    }

    fn at(&self, offset: usize) -> Option<&Mention> {
        let is_at =
            |span: Span| span.file == 0 && (span.start..=span.end).contains(&(offset as u32));
        self.mentions.iter().find(|mention| is_at(mention.span))
    }

    fn alike<'a>(&'a self, own: &'a Mention) -> impl Iterator<Item = &'a Mention> {
        self.mentions.iter().filter(|other| other.kind == own.kind && other.name == own.name)
    }

    /// Each place that has the name at `offset` with the same meaning, and whether it defines that.
    pub fn mentions(&self, offset: usize) -> Vec<(Place, bool)> {
        let all = self.at(offset).into_iter().flat_map(|own| self.alike(own));
        all.map(|mention| (error::place(&self.sources, mention.span), mention.defines)).collect()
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
    /// tactics for a constraint, or examples of a rule.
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
        parts.extend(self.spec.as_ref().ok().and_then(|spec| match own.kind {
            Kind::Rule => self.examples(&own.name),
            Kind::Constraint => {
                let tactics = spec.explanation(Some(&own.name));
                Some(format!("How it is met:\n```text\n{tactics}```"))
            }
            _ => spec.program.attribute_types.get(&place).map(|ty| format!("Type: `{ty}`")),
        }));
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

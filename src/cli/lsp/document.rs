//! One open spec, in the protocol's terms.

use std::path::{Path, PathBuf};

use lsp_types::{
    CompletionItem, CompletionItemKind, Diagnostic, DiagnosticSeverity, Hover, HoverContents,
    Location, MarkupContent, MarkupKind, Position, Range, TextEdit, Uri, WorkspaceEdit,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use specgen::{Error, Outline, Place};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct Document {
    uri: Uri,
    path: PathBuf,
    text: String,
    outline: Outline,
}

/// The protocol counts columns in units of UTF-16.
fn position(text: &str, offset: usize) -> Position {
    let before = text.get(..offset).unwrap_or(text);
    let line = before.rsplit('\n').next().unwrap_or_default();
    Position::new(before.matches('\n').count() as u32, line.encode_utf16().count() as u32)
}

fn range(text: &str, offsets: &std::ops::Range<usize>) -> Range {
    Range::new(position(text, offsets.start), position(text, offsets.end))
}

impl Document {
    pub fn new(uri: Uri, text: &str) -> Document {
        let path = PathBuf::from(&*percent_decode_str(uri.path().as_str()).decode_utf8_lossy());
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Document { outline: Outline::new(&path, &text), uri, path, text }
    }

    pub fn offset(&self, position: Position) -> usize {
        let mut lines = self.text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(position.line as usize).map(str::len).sum();
        let (line, mut left) =
            (lines.next().unwrap_or_default().trim_end_matches('\n'), position.character);
        let fits =
            |c: &char| left.checked_sub(c.len_utf16() as u32).map(|rest| left = rest).is_some();
        start + line.chars().take_while(fits).map(char::len_utf8).sum::<usize>()
    }

    fn is_here(&self, place: &Place) -> bool {
        Path::new(&place.file) == self.path
    }

    /// None for a place in a built-in file.
    fn location(&self, place: &Place) -> Option<Location> {
        if self.is_here(place) {
            return Some(Location::new(self.uri.clone(), range(&self.text, &place.range)));
        }
        let text = specgen::read_text(&place.file)
            .ok()
            .filter(|_| Path::new(&place.file).is_absolute())?;
        let uri = format!("file://{}", utf8_percent_encode(&place.file, ESCAPED));
        Some(Location::new(uri.parse().ok()?, range(&text, &place.range)))
    }

    pub fn mistakes(&self) -> Vec<Diagnostic> {
        let found = match self.outline.spec() {
            Ok(spec) => spec.warnings(),
            Err(Error::Spec(mistakes)) => mistakes,
            Err(other) => {
                let note = Diagnostic::new_simple(Range::default(), other.to_string());
                return vec![Diagnostic {
                    severity: Some(DiagnosticSeverity::INFORMATION),
                    ..note
                }];
            }
        };
        let diagnostic = |message: specgen::Message| {
            let (range, text) = match self.is_here(&message.place) {
                true => (range(&self.text, &message.place.range), message.text),
                false => (Range::default(), format!("in {}: {}", message.place.file, message.text)),
            };
            Diagnostic {
                severity: Some(if message.is_warning {
                    DiagnosticSeverity::WARNING
                } else {
                    DiagnosticSeverity::ERROR
                }),
                source: Some("specgen".to_owned()),
                ..Diagnostic::new_simple(
                    range,
                    [text].into_iter().chain(message.help).collect::<Vec<_>>().join("; "),
                )
            }
        };
        found.messages().map(diagnostic).collect()
    }

    /// The places of the name at `offset` that are `wanted`, by whether they define it.
    pub fn locations(&self, offset: usize, wanted: impl Fn(bool) -> bool) -> Vec<Location> {
        let mentions = self.outline.mentions(offset);
        mentions
            .iter()
            .filter(|mention| wanted(mention.1))
            .filter_map(|mention| self.location(&mention.0))
            .collect()
    }

    pub fn rename(&self, offset: usize, name: &str) -> Result<WorkspaceEdit, String> {
        let mentions = self.outline.mentions(offset);
        let locations =
            mentions.iter().map(|mention| self.location(&mention.0)).collect::<Option<Vec<_>>>();
        let locations = locations.filter(|_| mentions.iter().any(|mention| mention.1));
        let locations =
            locations.ok_or("only a name that your own files define and use can be renamed")?;
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || specgen::format("", &format!("{name} = \"\";")).is_err() {
            return Err(format!("`{name}` cannot be a name"));
        } else if self
            .outline
            .names(offset)
            .iter()
            .any(|known| known.0 == name && known.1 != "function")
        {
            return Err(format!("`{name}` is taken"));
        }
        let edit =
            |location: Location| (location.uri, TextEdit::new(location.range, name.to_owned()));
        let mut edits = WorkspaceEdit::default();
        for (uri, edit) in locations.into_iter().map(edit) {
            edits.changes.get_or_insert_default().entry(uri).or_default().push(edit);
        }
        Ok(edits)
    }

    pub fn hover(&self, offset: usize) -> Option<Hover> {
        let (value, offsets) = self.outline.describe(offset)?;
        let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
        Some(Hover { contents, range: Some(range(&self.text, &offsets)) })
    }

    pub fn completions(&self, offset: usize) -> Vec<CompletionItem> {
        let item = |(name, what): (&str, &str)| CompletionItem {
            kind: Some(match what {
                "rule" | "type" => CompletionItemKind::CLASS,
                "function" => CompletionItemKind::FUNCTION,
                "variant" => CompletionItemKind::ENUM_MEMBER,
                _ => CompletionItemKind::VARIABLE,
            }),
            ..CompletionItem::new_simple(name.to_owned(), what.to_owned())
        };
        self.outline.names(offset).into_iter().map(item).collect()
    }

    pub fn formatting(&self) -> Option<Vec<TextEdit>> {
        let tidy = specgen::format("", &self.text).ok().filter(|tidy| *tidy != self.text)?;
        Some(vec![TextEdit::new(range(&self.text, &(0..self.text.len())), tidy)])
    }
}

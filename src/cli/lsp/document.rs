//! One open spec, in the protocol's terms.

use std::path::PathBuf;

use lsp_types::{
    CompletionItem, CompletionItemKind, Hover, HoverContents, MarkupContent, MarkupKind, Position,
    Range, TextEdit, Uri,
};
use specgen::Outline;

pub struct Document {
    pub uri: Uri,
    pub path: PathBuf,
    /// Its lines end in `\n` alone.
    pub text: String,
}

/// The protocol counts columns in units of UTF-16.
fn position(text: &str, offset: usize) -> Position {
    let before = text.get(..offset).unwrap_or(text);
    let line = before.rsplit('\n').next().unwrap_or_default();
    Position::new(before.matches('\n').count() as u32, line.encode_utf16().count() as u32)
}

pub fn range(text: &str, offsets: &std::ops::Range<usize>) -> Range {
    Range::new(position(text, offsets.start), position(text, offsets.end))
}

impl Document {
    pub fn new(uri: Uri, text: &str) -> Document {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Document { path: super::uri::path(&uri), uri, text }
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

    pub fn word_at(&self, offset: usize) -> &str {
        let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let rest = &self.text[self.text[..offset].trim_end_matches(is_inner).len()..];
        rest.split(|c| !is_inner(c)).next().unwrap_or_default()
    }

    pub fn hover(&self, outline: &Outline, position: Position) -> Option<Hover> {
        let (value, offsets) = outline.describe(self.offset(position))?;
        let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
        Some(Hover { contents, range: Some(range(&self.text, &offsets)) })
    }

    pub fn completions(&self, outline: &Outline, position: Position) -> Vec<CompletionItem> {
        let item = |(name, what): (&str, &str)| CompletionItem {
            kind: Some(match what {
                "rule" | "type" => CompletionItemKind::CLASS,
                "function" => CompletionItemKind::FUNCTION,
                "variant" => CompletionItemKind::ENUM_MEMBER,
                _ => CompletionItemKind::VARIABLE,
            }),
            ..CompletionItem::new_simple(name.to_owned(), what.to_owned())
        };
        outline.names(self.offset(position)).into_iter().map(item).collect()
    }

    pub fn formatting(&self) -> Option<Vec<TextEdit>> {
        let tidy = specgen::format("", &self.text).ok().filter(|tidy| *tidy != self.text)?;
        Some(vec![TextEdit::new(range(&self.text, &(0..self.text.len())), tidy)])
    }
}

//! The open documents, and what spans several files. Each answer is worked out from the texts as they are then.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lsp_types::{
    Diagnostic, DiagnosticSeverity, Location, Position, Range, TextEdit, Uri, WorkspaceEdit,
};
use specgen::{Buffers, Message, Outline, Place};

use super::document::{Document, range};
use super::uri;

#[derive(Default)]
pub struct Workspace(pub BTreeMap<Uri, Document>);

/// The outline of a document that is the one in question or uses it, and the index of that one among its files.
type View = (Outline, usize);

fn key(name: &str) -> PathBuf {
    Buffers::key(Path::new(name))
}

impl Workspace {
    pub fn document(&self, uri: &Uri) -> Result<&Document, String> {
        self.0.get(uri).ok_or_else(|| "that document is not open".to_owned())
    }

    pub fn outline(&self, root: &Document) -> Outline {
        let mut buffers = Buffers::default();
        for document in self.0.values().chain([root]) {
            buffers.insert(&document.path, document.text.clone());
        }
        Outline::among(&root.path, buffers)
    }

    /// The open documents that use `document`, as they see it.
    fn users(&self, document: &Document) -> Vec<View> {
        let own = Buffers::key(&document.path);
        let view = |other: &Document| {
            let outline = self.outline(other);
            let file = outline.files().position(|file| key(file.0) == own)?;
            (file > 0).then_some((outline, file))
        };
        self.0.values().filter(|other| other.uri != document.uri).filter_map(view).collect()
    }

    /// Its own view first.
    fn views(&self, document: &Document) -> Vec<View> {
        [(self.outline(document), 0)].into_iter().chain(self.users(document)).collect()
    }

    /// None for a place in a built-in file.
    fn location(&self, outline: &Outline, place: &Place) -> Option<Location> {
        let text = outline.files().find(|file| file.0 == place.file)?.1;
        let open = |is_it: &dyn Fn(&Path) -> bool| self.0.values().find(|own| is_it(&own.path));
        let (path, file) = (Path::new(&place.file), key(&place.file));
        let document = open(&|own| own.display().to_string() == place.file)
            .or_else(|| open(&|own| path.is_absolute() && Buffers::key(own) == file));
        let uri = document.map(|document| document.uri.clone()).or_else(|| uri::of_file(path))?;
        Some(Location::new(uri, range(text, &place.range)))
    }

    /// Each mention of the name at `offset` once, and whether it defines that. One in a built-in file has no location.
    fn mentions(&self, views: &[View], offset: usize) -> Vec<(Option<Location>, bool)> {
        let mut all = indexmap::IndexMap::new();
        for (outline, file) in views {
            for (place, defines) in outline.mentions_in(*file, offset) {
                all.entry((key(&place.file), place.range.start))
                    .or_insert_with(|| (self.location(outline, &place), defines));
            }
        }
        all.into_values().collect()
    }

    /// The places of the name at `position` that are `wanted`, by whether they define it.
    pub fn locations(
        &self,
        document: &Document,
        position: Position,
        wanted: impl Fn(bool) -> bool,
    ) -> Vec<Location> {
        let mentions = self.mentions(&self.views(document), document.offset(position)).into_iter();
        mentions.filter(|mention| wanted(mention.1)).filter_map(|mention| mention.0).collect()
    }

    pub fn rename(
        &self,
        document: &Document,
        position: Position,
        name: &str,
    ) -> Result<WorkspaceEdit, String> {
        let (views, offset) = (self.views(document), document.offset(position));
        let mentions = self.mentions(&views, offset);
        let is_defined = mentions.iter().any(|mention| mention.1);
        let locations = mentions.into_iter().map(|mention| mention.0).collect::<Option<Vec<_>>>();
        let locations = locations
            .filter(|_| is_defined)
            .ok_or("only a name that your own files define and use can be renamed")?;
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || specgen::format("", &format!("{name} = \"\";")).is_err() {
            return Err(format!("`{name}` cannot be a name"));
        }
        for (outline, file) in &views {
            // No scope of another file holds an offset past its end.
            let names = outline.names(if *file == 0 { offset } else { usize::MAX });
            if names.iter().any(|known| known.0 == name && known.1 != "function") {
                return Err(format!("`{name}` is taken"));
            } else if let Some(file) = outline.hiding(document.word_at(offset)) {
                return Err(format!("a mistake in {file} hides a use of this name; mend it first"));
            }
        }
        let mut edits = WorkspaceEdit::default();
        for Location { uri, range } in locations {
            let edit = TextEdit::new(range, name.to_owned());
            edits.changes.get_or_insert_default().entry(uri).or_default().push(edit);
        }
        Ok(edits)
    }

    /// A library may rely on what its user defines, so it is checked as part of an open document that uses it.
    pub fn mistakes(&self, document: &Document) -> Vec<Diagnostic> {
        let has_start = |outline: &Outline| outline.names(usize::MAX).contains(&("start", "rule"));
        let own = self.outline(document);
        let users = if has_start(&own) { Vec::new() } else { self.users(document) };
        let (outline, file) = users.into_iter().find(|user| has_start(&user.0)).unwrap_or((own, 0));
        let messages = match outline.messages() {
            Ok(messages) => messages,
            Err(other) => {
                let note = Diagnostic::new_simple(Range::default(), other.to_string());
                return vec![Diagnostic {
                    severity: Some(DiagnosticSeverity::INFORMATION),
                    ..note
                }];
            }
        };
        let (name, text) = outline.files().nth(file).unwrap_or_default();
        let diagnostic = |message: Message| {
            let (range, text) = match message.place.file == name {
                true => (range(text, &message.place.range), message.text),
                false if file > 0 => return None,
                false => (Range::default(), format!("in {}: {}", message.place.file, message.text)),
            };
            let text = Vec::from_iter([text].into_iter().chain(message.help)).join("; ");
            Some(Diagnostic {
                severity: Some(match message.is_warning {
                    true => DiagnosticSeverity::WARNING,
                    false => DiagnosticSeverity::ERROR,
                }),
                source: Some("specgen".to_owned()),
                ..Diagnostic::new_simple(range, text)
            })
        };
        messages.into_iter().filter_map(diagnostic).collect()
    }
}

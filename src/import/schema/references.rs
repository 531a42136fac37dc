//! Finds what a `$ref` names: by identifier, anchor or pointer, here or in a local file.

use std::path::{Path, PathBuf};

use fluent_uri::{Iri, IriRef};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{Documents, Id};
use super::vocabulary::{self, Draft, Shape};
use crate::MAX_FILES;
use crate::cursor::Read;
use crate::syntax::{Diagnostic, Sources};

const NOT_IN_URIS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'{').add(b'}').add(b'|');
const NOT_IN_PATHS: &AsciiSet = &NOT_IN_URIS.add(b'%').add(b'#').add(b'?').add(b'[').add(b']');

struct File {
    path: PathBuf,
    uri: String,
    draft: Draft,
}

/// The files of a schema.
#[derive(Default)]
pub struct Library {
    pub documents: Documents,
    pub sources: Sources,
    /// By their numbers in `sources`.
    files: Vec<File>,
    /// Schemas by their URIs, and by those with an anchor.
    named: FxHashMap<String, Id>,
    /// How many schemas have each dynamic anchor. A recursive anchor is one without a name.
    dynamic: FxHashMap<String, usize>,
}

impl Library {
    /// Adds a file. Unless it says otherwise, it is of the draft `usual`.
    pub fn add(&mut self, path: &Path, text: String, usual: Draft) -> Read<Id> {
        let file = self.sources.add(path.display().to_string(), text);
        let text = &self.sources.get(file).text;
        let root = match path.extension().map(|found| found.to_ascii_lowercase()) {
            Some(found) if found == "yaml" || found == "yml" => {
                self.documents.read_yaml(file, text)
            }
            _ => self.documents.read_json(file, text),
        }?;
        let draft = Draft::of(&self.documents, root)?.unwrap_or(usual);
        self.files.push(File { path: path.to_owned(), uri: file_uri(path), draft });
        self.named.insert(file_uri(path), root);
        self.register(root, false, &mut FxHashSet::default());
        Ok(root)
    }

    pub fn draft(&self, id: Id) -> Draft {
        self.file(id).draft
    }

    fn file(&self, id: Id) -> &File {
        &self.files[self.documents[id].span.file as usize]
    }

    fn string(&self, id: Id, keyword: &str) -> Option<&str> {
        self.documents.text(self.documents.get(id, keyword)?)
    }

    fn identifier(&self, id: Id) -> Option<&str> {
        let draft = self.draft(id);
        let is_ignored = draft <= Draft::Seven && self.string(id, "$ref").is_some();
        self.string(id, if draft == Draft::Four { "id" } else { "$id" }).filter(|_| !is_ignored)
    }

    fn base(&self, id: Id) -> String {
        let identifiers =
            self.documents.lineage(id).into_iter().filter_map(|id| self.identifier(id));
        identifiers.fold(self.file(id).uri.clone(), |base, own| joined(&base, own).unwrap_or(base))
    }

    /// Notes the names of all schemas under `id`. The keys of a table are names, and no keywords.
    fn register(&mut self, id: Id, is_table: bool, seen: &mut FxHashSet<Id>) {
        if !seen.insert(id) {
            return;
        }
        let own = self.identifier(id).map(split);
        let anchors = [self.string(id, "$anchor"), self.string(id, "$dynamicAnchor")];
        let anchors = anchors.into_iter().chain([own.map(|own| own.1)]).flatten();
        let names: Vec<String> = (anchors.filter(|anchor| !anchor.is_empty()))
            .map(|anchor| format!("{}#{anchor}", self.base(id)))
            .chain(own.filter(|own| !own.0.is_empty()).map(|_| self.base(id)))
            .collect();
        names.into_iter().for_each(|name| _ = self.named.entry(name).or_insert(id));
        let recursive = self.documents.get(id, "$recursiveAnchor").map(|_| "");
        if let Some(anchor) = self.string(id, "$dynamicAnchor").or(recursive) {
            *self.dynamic.entry(anchor.to_owned()).or_default() += 1;
        }
        for (step, child) in self.documents.children(id) {
            let shape = vocabulary::find(&step).filter(|_| !is_table).map(|keyword| keyword.shape);
            let holds_names = matches!(shape, Some(Shape::Table | Shape::Dependencies))
                || !is_table && ["$defs", "definitions", "schemas"].contains(&step.as_str());
            if !matches!(shape, Some(Shape::Value | Shape::Values)) {
                self.register(child, holds_names, seen);
            }
        }
    }

    /// Whether the schema that a dynamic reference names may depend on the way to it.
    pub fn is_ambiguous(&self, reference: Id) -> bool {
        let anchor = split(self.documents.text(reference).unwrap_or_default()).1;
        self.dynamic.get(anchor).is_some_and(|&count| count > 1)
    }

    /// What the string `reference` names.
    pub fn resolve(&mut self, reference: Id) -> Read<Id> {
        let span = self.documents[reference].span;
        let text = self.documents.text(reference).unwrap_or_default().to_owned();
        let (address, fragment) = split(&text);
        let uri = joined(&self.base(reference), address)
            .ok_or_else(|| Diagnostic::error(span, "this is no URI"))?;
        let resource = match self.named.get(&uri) {
            Some(&known) => known,
            None => self.fetch(reference, address, &uri)?,
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = if fragment.is_empty() || fragment.starts_with('/') {
            let mut steps = fragment.split('/').skip(1);
            steps.try_fold(resource, |id, step| {
                self.documents.get(id, &step.replace("~1", "/").replace("~0", "~"))
            })
        } else {
            self.named.get(&format!("{}#{fragment}", self.base(resource))).copied()
        };
        found.ok_or_else(|| Diagnostic::error(span, format!("there is nothing at `{text}`")))
    }

    /// Reads the file that a reference names: by its relative path, or else by its name alone.
    fn fetch(&mut self, reference: Id, address: &str, uri: &str) -> Read<Id> {
        let (span, draft) = (self.documents[reference].span, self.draft(reference));
        let decoded = percent_decode_str(address).decode_utf8_lossy();
        let is_remote = Iri::parse(address).is_ok_and(|_| !address.starts_with("file:"));
        let name = decoded.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let relative = if is_remote { name } else { decoded.trim_start_matches("file://") };
        let path = self.file(reference).path.with_file_name("").join(relative);
        if !path.is_file() {
            return Err(if uri.starts_with("file:") {
                Diagnostic::error(span, format!("there is no file {}", path.display()))
            } else {
                Diagnostic::error(span, format!("{uri} is remote, and specgen opens no connection"))
                    .with_help(format!("download it to {}", path.display()))
            });
        }
        let root = match self.named.get(&file_uri(&path)) {
            Some(&known) => known,
            None if self.files.len() == MAX_FILES => {
                let message = format!("the schema has more than the limit of {MAX_FILES} files");
                return Err(Diagnostic::error(span, message));
            }
            None => {
                let text = crate::ir::read_text(&path).map_err(|why| {
                    Diagnostic::error(span, format!("cannot read {}: {why}", path.display()))
                })?;
                self.add(&path, text, draft)?
            }
        };
        // A file of the same name need not be the same schema.
        if is_remote && self.identifier(root).is_some() && self.base(root) != uri {
            let message = format!("{uri} is remote, and {} is another schema", path.display());
            let help = "download it under another name, and refer to that file".to_owned();
            return Err(Diagnostic::error(span, message).with_help(help));
        }
        self.named.insert(uri.to_owned(), root);
        Ok(root)
    }
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn file_uri(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), NOT_IN_PATHS))
}

/// The URI that `reference` is when read at `base`, without a fragment.
fn joined(base: &str, reference: &str) -> Option<String> {
    let address = utf8_percent_encode(split(reference).0, NOT_IN_URIS).to_string();
    if address.is_empty() {
        return Some(base.to_owned());
    }
    let uri =
        IriRef::parse(address.as_str()).ok()?.resolve_against(&Iri::parse(base).ok()?).ok()?;
    Some(uri.into_string())
}

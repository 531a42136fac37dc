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
    root: Id,
    /// It is OpenAPI before 3.1, or a part of such a document. There no schema has an identifier.
    is_old_api: bool,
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
        let is_old_api = match self.files.first() {
            Some(first) => first.is_old_api && self.documents.get(root, "$schema").is_none(),
            None => draft == Draft::Four && vocabulary::is_api(&self.documents, root),
        };
        self.files.push(File {
            path: path.to_owned(),
            uri: file_uri(path),
            draft,
            root,
            is_old_api,
        });
        self.named.insert(file_uri(path), root);
        self.register(root, false, &mut FxHashSet::default());
        Ok(root)
    }

    /// By the nearest `$schema` around it.
    pub fn draft(&self, id: Id) -> Draft {
        let mut around = std::iter::successors(Some(id), |&id| self.documents[id].parent);
        around
            .find_map(|id| Draft::named(self.string(id, "$schema")?))
            .unwrap_or(self.file(id).draft)
    }

    fn file(&self, id: Id) -> &File {
        &self.files[self.documents[id].span.file as usize]
    }

    fn string(&self, id: Id, keyword: &str) -> Option<&str> {
        self.documents.text(self.documents.get(id, keyword)?)
    }

    fn identifier(&self, id: Id) -> Option<&str> {
        let draft = self.draft(id);
        let is_ignored =
            self.file(id).is_old_api || draft <= Draft::Seven && self.string(id, "$ref").is_some();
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

    /// Where the file with this URI may be: as far from `from` as their URIs are apart, and for a
    /// remote one beside it, by its name alone.
    fn places(&self, from: &File, uri: &str, is_remote: bool) -> Vec<PathBuf> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        if let Some(path) = uri.strip_prefix("file://") {
            return vec![decoded(path).into()];
        }
        let base = self.base(from.root);
        let [base, own] =
            [&base, uri].map(|uri| Vec::from_iter(uri.trim_end_matches('/').split('/')));
        let (folder, name) = (&base[..base.len() - 1], own[own.len() - 1]);
        let shared = folder.iter().zip(&own[..own.len() - 1]).take_while(|(a, b)| a == b).count();
        let steps =
            std::iter::repeat_n("..", folder.len() - shared).chain(own[shared..].iter().copied());
        let [apart, beside] = [Vec::from_iter(steps).join("/"), name.to_owned()]
            .map(|relative| from.path.with_file_name("").join(decoded(&relative)));
        // A scheme, an empty step and a host.
        match (shared >= 3, is_remote) {
            (true, true) => vec![beside, apart],
            (true, false) => vec![apart],
            (false, _) => vec![beside],
        }
    }

    /// Reads the file that a reference names: at one of its `places`.
    fn fetch(&mut self, reference: Id, address: &str, uri: &str) -> Read<Id> {
        let (span, draft) = (self.documents[reference].span, self.draft(reference));
        let is_remote = Iri::parse(address).is_ok_and(|_| !address.starts_with("file:"));
        let places = self.places(self.file(reference), uri, is_remote);
        let path = places.iter().find(|path| path.is_file()).unwrap_or(&places[0]).clone();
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

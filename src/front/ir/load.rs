//! Finds and parses a spec's files, following `use`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::syntax::ast::Item;
use crate::syntax::{self, Diagnostic, Sources, Span, did_you_mean};

const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
const MAX_SPEC_BYTES: u64 = 16 << 20;
const MAX_FILES: usize = 1000;

/// Where a file of a spec comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf),
    /// A path under `specs/` or `stdlib/`.
    Embedded(String),
    /// A name for messages, and the text.
    Text(String, String),
    /// A name for messages, and another text in the place of this one.
    Edited(String, Box<Origin>, String),
    /// A file as an editor has it. It and the files that it uses are looked for among the buffers first.
    Open(PathBuf, Arc<Buffers>),
}

/// Texts that stand in for files, which need not exist.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Buffers(BTreeMap<PathBuf, String>);

impl Buffers {
    /// What all the paths of one file have in common.
    pub fn key(path: &Path) -> PathBuf {
        let unsaved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(unsaved).unwrap_or_else(|| path.to_owned())
    }

    /// Makes `text`, whose lines end in `\n` alone, stand in for the file at `path`.
    pub fn insert(&mut self, path: &Path, text: String) {
        self.0.insert(Buffers::key(path), text);
    }

    fn get(&self, path: &Path) -> Option<&String> {
        self.0.get(&Buffers::key(path))
    }
}

pub struct File {
    pub items: Vec<Item>,
    /// It is a module of the standard library, whose names the user's own may shadow.
    pub standard: bool,
    pub id: u32,
}

/// The text of the built-in spec or module with this file name.
pub fn built_in(name: &str) -> Option<&'static str> {
    match name.strip_prefix("std.") {
        Some(module) => embedded(&format!("stdlib/{module}.spec")),
        None => embedded(&format!("specs/{name}")),
    }
}

/// The complete languages that are built in.
pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    EMBEDDED
        .iter()
        .filter_map(|file| file.0.strip_prefix("specs/"))
        .filter(|name| !name.contains('/'))
}

fn embedded(path: &str) -> Option<&'static str> {
    EMBEDDED.iter().find(|file| file.0 == path).map(|file| file.1)
}

impl Origin {
    /// The file at `path` or, where there is none, the built-in spec of that name.
    pub fn find(path: &Path) -> Origin {
        match path
            .to_str()
            .filter(|name| !path.exists() && embedded(&format!("specs/{name}")).is_some())
        {
            Some(name) => Origin::Embedded(format!("specs/{name}")),
            None => Origin::File(path.to_owned()),
        }
    }

    fn relative(&self, path: &str) -> Origin {
        match self {
            Origin::Embedded(from) => {
                Origin::Embedded(format!("{}/{path}", from.rsplit_once('/').unwrap_or_default().0))
            }
            Origin::File(from) => {
                let beside = from.parent().unwrap_or(Path::new("")).join(path);
                let fallback = format!("specs/{path}");
                if !beside.exists() && embedded(&fallback).is_some() {
                    Origin::Embedded(fallback)
                } else {
                    Origin::File(beside)
                }
            }
            Origin::Text(..) => Origin::find(Path::new(path)),
            Origin::Edited(_, origin, _) => origin.relative(path),
            Origin::Open(from, buffers) => {
                let beside = from.parent().unwrap_or(Path::new("")).join(path);
                if buffers.get(&beside).is_some() || beside.is_file() {
                    Origin::Open(beside, buffers.clone())
                } else {
                    Origin::File(from.clone()).relative(path)
                }
            }
        }
    }

    /// The name to show, and the text. The error says what is wrong, and with which file.
    pub fn read(&self) -> Result<(String, String), String> {
        match self {
            Origin::Text(name, text) => Ok((name.clone(), syntax::decode(text.as_bytes())?)),
            Origin::Edited(name, _, text) => Ok((name.clone(), text.clone())),
            Origin::Open(path, buffers) => match buffers.get(path) {
                Some(text) => Ok((path.display().to_string(), text.clone())),
                None => Origin::File(path.clone()).read(),
            },
            Origin::Embedded(path) => {
                let name = path.trim_start_matches("specs/");
                Ok((
                    name.to_owned(),
                    embedded(path).ok_or_else(|| format!("no built-in file `{name}`"))?.to_owned(),
                ))
            }
            Origin::File(path) => {
                let name = path.display().to_string();
                let text = read_text(path).map_err(|why| {
                    let name = syntax::printable(name.as_bytes());
                    let near = did_you_mean(&name, built_in_names())
                        .or_else(|| did_you_mean(&format!("{name}.spec"), built_in_names()));
                    format!(
                        "cannot read {name}: {why}{}",
                        near.map(|hint| format!("; {hint}")).unwrap_or_default()
                    )
                })?;
                Ok((name, text))
            }
        }
    }

    fn identity(&self) -> Origin {
        match self {
            Origin::File(path) | Origin::Open(path, _) => Origin::File(Buffers::key(path)),
            Origin::Edited(_, origin, _) => origin.identity(),
            other => other.clone(),
        }
    }
}

/// Reads a text file of at most the size of a spec, in any encoding that editors save.
pub fn read_text(path: &Path) -> Result<String, String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
    file.take(MAX_SPEC_BYTES + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_SPEC_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MAX_SPEC_BYTES >> 20));
    }
    syntax::decode(&bytes)
}

/// The root file, then every file that it uses, each once.
pub fn load(
    root: &Origin,
    sources: &mut Sources,
    problems: &mut Vec<Diagnostic>,
) -> Result<Vec<File>, String> {
    let mut queue = vec![(root.clone(), None::<Span>)];
    let (mut seen, mut files) = (vec![root.identity()], Vec::new());
    let (mut done, mut bytes) = (0, 0);
    while let Some((origin, used_at)) = queue.get(done).cloned() {
        done += 1;
        let read = match &origin {
            // Reading a pipe or a terminal could wait for ever.
            Origin::File(path) if used_at.is_some() && path.exists() && !path.is_file() => {
                Err(format!("cannot read {}: it is not a regular file", path.display()))
            }
            _ => origin.read(),
        };
        bytes += read.as_ref().map_or(0, |(_, text)| text.len() as u64);
        let read = match read {
            Ok(_) if bytes > MAX_SPEC_BYTES => {
                Err(format!("the spec is larger than the limit of {} MiB", MAX_SPEC_BYTES >> 20))
            }
            read => read,
        };
        let (name, text) = match (read, used_at) {
            (Ok(read), _) => read,
            (Err(why), None) => return Err(why),
            (Err(why), Some(span)) => {
                problems.push(Diagnostic::error(span, why));
                continue;
            }
        };
        let id = sources.add(name, text);
        let items = syntax::parse_file(id, &sources.get(id).text, problems);
        for item in &items {
            let (next, span) = match item {
                Item::UseFile(path, span) => (origin.relative(path), *span),
                Item::UseModule(root, module) => {
                    let (name, span) =
                        (format!("{}.{}", root.text, module.text), root.span.to(module.span));
                    if root.text != "std" || built_in(&name).is_none() {
                        let modules: Vec<_> = EMBEDDED
                            .iter()
                            .filter_map(|file| {
                                file.0.strip_prefix("stdlib/")?.strip_suffix(".spec")
                            })
                            .collect();
                        let help = format!(
                            "the modules are std.{}; a file is used as `use \"file.spec\";`",
                            modules.join(", std.")
                        );
                        problems.push(
                            Diagnostic::error(span, format!("no module `{name}`")).with_help(help),
                        );
                        continue;
                    }
                    (Origin::Embedded(format!("stdlib/{}.spec", module.text)), span)
                }
                _ => continue,
            };
            let identity = next.identity();
            if seen.contains(&identity) {
                continue;
            } else if seen.len() == MAX_FILES {
                problems.push(Diagnostic::error(
                    span,
                    format!("the spec uses more than the limit of {MAX_FILES} files"),
                ));
                return Ok(files);
            }
            seen.push(identity);
            queue.push((next, Some(span)));
        }
        files.push(File {
            items,
            standard: matches!(&origin, Origin::Embedded(path) if path.starts_with("stdlib/")),
            id,
        });
    }
    Ok(files)
}

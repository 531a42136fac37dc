//! Chooses the schema to import from a file that has several.

use indexmap::IndexMap;

use super::document::Id;
use super::references::Library;
use crate::cursor::Read;
use crate::syntax::{Diagnostic, Span, did_you_mean};

const METHODS: [&str; 6] = ["post", "put", "patch", "delete", "get", "query"];
const MOST_LISTED: usize = 30;
const MAX_HOPS: usize = 20;

/// The schema called `name` or, without one, the file's own.
pub fn choose(library: &mut Library, root: Id, name: Option<&str>) -> Read<Id> {
    let documents = &library.documents;
    let is_api = ["openapi", "swagger"].iter().any(|key| documents.get(root, key).is_some());
    if name.is_none() && !is_api {
        return Ok(root);
    }
    let at =
        |from: Id, steps: &[&str]| steps.iter().try_fold(from, |id, step| documents.get(id, step));
    let tables = [&["components", "schemas"][..], &["$defs"], &["definitions"]];
    // Each is a schema, or a request's body.
    let mut known: IndexMap<String, (Id, bool)> = (tables.iter())
        .flat_map(|steps| at(root, steps).into_iter().flat_map(|table| documents.members(table)))
        .map(|(name, id)| (name.to_owned(), (id, false)))
        .collect();
    for (path, item) in at(root, &["paths"]).into_iter().flat_map(|id| documents.members(id)) {
        for method in METHODS {
            let Some(body) = at(item, &[method, "requestBody"]) else { continue };
            let own = at(item, &[method, "operationId"]).and_then(|id| documents.text(id));
            let route = format!("{} {path}", method.to_uppercase());
            for name in own.map(String::from).into_iter().chain([route]) {
                known.entry(name).or_insert((body, true));
            }
        }
    }
    match name.and_then(|name| known.get(name)) {
        Some(&(body, true)) => json_content(library, body),
        Some(&(schema, false)) => Ok(schema),
        None => {
            let start = documents[root].span.start;
            let names = || known.keys().map(String::as_str);
            let message = match name {
                Some(name) => format!("there is no schema or request named `{name}`"),
                None => "this describes an API; choose a schema or a request with --schema".into(),
            };
            let more = if known.len() > MOST_LISTED { ", ..." } else { "" };
            let listed = names().take(MOST_LISTED).collect::<Vec<_>>().join(", ");
            let help = (name.and_then(|name| did_you_mean(name, names())))
                .or_else(|| (!known.is_empty()).then(|| format!("it has: {listed}{more}")));
            Err(Diagnostic::error(Span { end: start, ..documents[root].span }, message)
                .with_help(help))
        }
    }
}

fn json_content(library: &mut Library, mut body: Id) -> Read<Id> {
    for _ in 0..MAX_HOPS {
        if let Some(reference) = library.documents.get(body, "$ref") {
            body = library.resolve(reference)?;
        }
    }
    let documents = &library.documents;
    let content = documents.get(body, "content").into_iter().flat_map(|id| documents.members(id));
    let mut json = content.filter(|(media, _)| media.contains("json") || *media == "*/*");
    json.find_map(|(_, media)| documents.get(media, "schema"))
        .ok_or_else(|| Diagnostic::error(documents[body].span, "this body has no schema for JSON"))
}

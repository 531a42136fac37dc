//! Chooses the schema to import from a file that has several.

use indexmap::IndexMap;

use super::document::Id;
use super::references::Library;
use super::vocabulary::is_api;
use crate::cursor::Read;
use crate::syntax::{Diagnostic, Span, did_you_mean};

const METHODS: [&str; 8] = ["post", "put", "patch", "delete", "get", "query", "options", "head"];
const MOST_LISTED: usize = 30;
const MAX_HOPS: usize = 20;
/// Where a file keeps its schemas by name.
pub const TABLES: [&[&str]; 3] = [&["components", "schemas"], &["$defs"], &["definitions"]];

/// What a schema describes.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Document,
    /// A value in an API, which may go either way.
    Component,
    Request,
    Reply,
}

/// The schema called `name` or, without one, the file's own.
pub fn choose(library: &mut Library, root: Id, name: Option<&str>) -> Read<(Id, Usage)> {
    let documents = &library.documents;
    let usage = if is_api(documents, root) { Usage::Component } else { Usage::Document };
    if name.is_none() && usage == Usage::Document {
        return Ok((root, usage));
    }
    let members =
        |steps: &[&str]| documents.at(root, steps).into_iter().flat_map(|id| documents.members(id));
    // Each is a schema, or what has a body.
    let mut known: IndexMap<String, (Id, Usage)> = TABLES
        .into_iter()
        .flat_map(members)
        .map(|(name, id)| (name.to_owned(), (id, usage)))
        .collect();
    let paths = Vec::from_iter(members(&["paths"]).map(|(path, item)| (path.to_owned(), item)));
    let (mut replies, mut unread) = (Vec::new(), None);
    for (path, item) in paths {
        // One path that cannot be read keeps no other from being used.
        let Ok(item) = followed(library, item).map_err(|mistake| unread = Some(mistake)) else {
            continue;
        };
        for method in METHODS {
            let Some(operation) = library.documents.get(item, method) else { continue };
            let request = request_of(library, [operation, item]);
            let documents = &library.documents;
            let own = documents.get(operation, "operationId").and_then(|id| documents.text(id));
            for name in own
                .map(String::from)
                .into_iter()
                .chain([format!("{} {path}", method.to_uppercase())])
            {
                let statuses = documents
                    .get(operation, "responses")
                    .into_iter()
                    .flat_map(|id| documents.members(id));
                replies.extend(statuses.map(|(status, id)| (format!("{name} {status}"), id)));
                request.into_iter().for_each(|body| {
                    _ = known.entry(name.clone()).or_insert((body, Usage::Request))
                });
            }
        }
    }
    let listed = known.len();
    replies
        .into_iter()
        .for_each(|(name, body)| _ = known.entry(name).or_insert((body, Usage::Reply)));
    match (name.and_then(|name| known.get(name)), unread) {
        (Some(&(body, usage @ (Usage::Request | Usage::Reply))), _) => {
            Ok((json_content(library, body)?, usage))
        }
        (Some(&schema), _) => Ok(schema),
        (None, Some(mistake)) if name.is_some() => Err(mistake),
        (None, _) => {
            let (span, names) = (library.documents[root].span, || known.keys().map(String::as_str));
            let message = match name {
                Some(name) => format!("there is no schema or request named `{name}`"),
                None => "this describes an API; choose a schema or a request with --schema".into(),
            };
            let more = if listed > MOST_LISTED { ", ..." } else { "" };
            let shown = names().take(listed.min(MOST_LISTED)).collect::<Vec<_>>().join(", ");
            let help = (name.and_then(|name| did_you_mean(name, names())))
                .or_else(|| (listed > 0).then(|| format!("it has: {shown}{more}")));
            Err(Diagnostic::error(Span { end: span.start, ..span }, message).with_help(help))
        }
    }
}

/// What a chain of references ends in.
pub fn followed(library: &mut Library, mut id: Id) -> Read<Id> {
    for _ in 0..MAX_HOPS {
        let Some(reference) = library.documents.get(id, "$ref") else { break };
        id = library.resolve(reference)?;
    }
    Ok(id)
}

/// An operation's request body. In Swagger 2.0 that is a parameter of its own, or of its path.
fn request_of(library: &mut Library, [operation, path]: [Id; 2]) -> Option<Id> {
    let documents = &library.documents;
    let lists = [operation, path].into_iter().filter_map(|id| documents.get(id, "parameters"));
    let parameters = Vec::from_iter(lists.flat_map(|list| documents.items(list)).copied());
    documents.get(operation, "requestBody").or_else(|| {
        parameters.into_iter().find_map(|parameter| {
            let parameter = followed(library, parameter).ok()?;
            let place = library.documents.text(library.documents.get(parameter, "in")?)?;
            (place == "body").then_some(parameter)
        })
    })
}

/// The schema of the most specific media type that JSON is of.
fn json_content(library: &mut Library, body: Id) -> Read<Id> {
    let (body, documents) = (followed(library, body)?, &library.documents);
    let rank = |media: &str| match media
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
        .as_str()
    {
        "application/json" => Some(0),
        kind if kind.ends_with("+json") => Some(1),
        kind if kind.contains("json") => Some(2),
        "application/*" => Some(3),
        kind => (kind == "*/*").then_some(4),
    };
    let content = documents.get(body, "content").into_iter().flat_map(|id| documents.members(id));
    let ranked =
        content.filter_map(|(media, id)| Some((rank(media)?, documents.get(id, "schema")?)));
    (ranked.min_by_key(|own| own.0).map(|own| own.1).or_else(|| documents.get(body, "schema")))
        .ok_or_else(|| Diagnostic::error(documents[body].span, "this body has no schema for JSON"))
}

//! Reads JSON Schema, alone or in an OpenAPI document.
//!
//! Every rule of the spec matches any JSON value, so that a wrong one is a violation and no syntax
//! error. What a keyword says of items and members is spelled out in the grammar (`rules`), and all
//! else is a condition (`conditions`).

mod alternative;
mod cases;
mod checked;
mod conditions;
mod containers;
mod discriminator;
mod document;
mod formats;
mod lookalikes;
mod members;
mod names;
mod openapi;
mod pattern;
mod print;
mod references;
mod rules;
mod subject;
mod test;
mod vocabulary;

use std::path::Path;

use super::grammar::{quoted, warning_comment};
use crate::ir::{self, Origin, Request};
use crate::score::{self, Stage};
use crate::syntax::{Diagnostic, Sources, printable};
use alternative::Alternative;
use checked::{Found, Schemas};
use conditions::Conditions;
use names::Names;
use references::Library;
use rules::Rules;
use vocabulary::Draft;

pub const EXTENSIONS: &[&str] = &["json", "yaml", "yml"];

/// The files that were read, and the spec with its warnings or else the mistakes.
pub fn convert(path: &Path, text: String, name: Option<&str>) -> (Sources, super::Converted) {
    let mut library = Library::default();
    let converted = spec(&mut library, path, text, name);
    (library.sources, converted)
}

fn spec(library: &mut Library, path: &Path, text: String, name: Option<&str>) -> super::Converted {
    let only = |mistake| vec![mistake];
    let file = library.add(path, text, Draft::Y2020).map_err(only)?;
    let (root, usage) = openapi::choose(library, file, name).map_err(only)?;
    if vocabulary::Shape::Schema.complaint(&library.documents, root).is_some() {
        let message = "a schema is an object, `true` or `false`";
        return Err(only(Diagnostic::error(library.documents[root].span, message)));
    }
    let doubt = if root == file {
        vocabulary::doubt(&library.documents, root).map_err(only)?
    } else {
        None
    };
    let (mut found, root) = Found::starting_at(root, usage, library).map_err(only)?;
    found.warnings.extend(doubt);
    let schemas = Schemas::new(library, found).map_err(only)?;
    let (functions, passed_over) = Default::default();
    let conditions = Conditions {
        schemas: &schemas,
        names: Names::new(schemas.documents),
        functions,
        passed_over,
    };
    let (mut rules, start) = Rules::starting_at(root, &conditions).map_err(only)?;
    add_samples(&mut rules);

    let warnings = warnings(&rules);
    let comments: String = warnings
        .iter()
        .map(|warning| {
            warning_comment(&warning.message, &library.sources.excerpt(warning.span)) + "\n"
        })
        .collect();
    let origin =
        printable(path.file_name().unwrap_or_default().as_encoded_bytes()).replace('\n', " ");
    let printed = rules.print(format!(
        "// Imported from {origin}.\n\n{comments}use std.json;\n\nset extension = \"json\";\n\nstart = ws {start} ws;\n"
    ));
    let mistakes = printed.mistakes();
    if mistakes.is_empty() { Ok((printed.text, warnings)) } else { Err(mistakes) }
}

/// Gives each rule its samples as alternatives. Schemas often have invalid ones, so each is scored first.
fn add_samples(rules: &mut Rules<'_>) {
    let conditions = rules.conditions;
    let sampled = rules.all.keys().enumerate().filter(|(at, _)| !rules.all[*at].samples.is_empty());
    let probes: Vec<String> = sampled.map(|(at, name)| format!("\"{at}:\" {name}")).collect();
    if probes.is_empty() {
        return;
    }
    let probe = rules.print(format!("use std.json;\nstart = {};\n", probes.join(" | ")));
    let origin = Origin::Text("spec".to_owned(), probe.text);
    let Ok((program, _)) = ir::compile(&origin, &Request::default()) else { return };
    let (lookahead, places) = Default::default();
    let mut scorer = score::scorer(&program, &lookahead, &places);
    for (at, rule) in rules.all.values_mut().enumerate() {
        for &sample in &rule.samples {
            let Some(text) = conditions.schemas.documents.written(sample) else { continue };
            let is_new = rule.alternatives.iter().all(|other| other.elements != quoted(&text));
            if is_new
                && scorer
                    .score(format!("{at}:{text}").as_bytes())
                    .is_ok_and(|score| score.stage == Stage::Valid)
            {
                let value = Some(conditions.literal(sample));
                let place = rule.alternatives.partition_point(|other| !other.is_wrong());
                rule.alternatives
                    .insert(place, Alternative { value, ..Alternative::new(1, quoted(&text)) });
            }
        }
    }
}

fn warnings(rules: &Rules<'_>) -> Vec<Diagnostic> {
    let (conditions, schemas) = (rules.conditions, rules.conditions.schemas);
    let mut warnings = schemas.found.warnings.clone();
    // Printing the functions finds what they pass over.
    rules.print(String::new());
    let stated =
        rules.all.values().flat_map(|rule| &rule.alternatives).flat_map(|alt| &alt.conditions);
    let stated: rustc_hash::FxHashSet<_> = stated.map(|condition| condition.place).collect();
    for place in schemas.all().filter_map(|schema| schemas.get(schema, "format")) {
        let name = schemas.documents.text(place).unwrap_or_default();
        let message = if formats::find(name).is_some() {
            if stated.contains(&place) || !conditions.passed_over.borrow().contains(&place) {
                continue;
            }
            "this format is not checked: none counts where it would choose among schemas"
        } else if formats::width(name).is_none() && !formats::is_hint(name) {
            "this format is not known, so it allows any value"
        } else {
            continue;
        };
        warnings.push(Diagnostic::warning(schemas.documents[place].span, message));
    }
    warnings.sort_by_key(|warning| warning.span);
    warnings
}

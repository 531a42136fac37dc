//! The names that schemas and their keywords have in the spec.

use std::cell::RefCell;

use heck::ToSnakeCase;
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{Documents, Id};
use crate::grammar::identifier;

const MAX_LENGTH: usize = 48;

/// Names of one kind, each given out once.
#[derive(Default)]
pub struct Taken(FxHashSet<String>);

impl Taken {
    pub fn of(names: &[&str]) -> Taken {
        Taken(names.iter().map(|&name| name.to_owned()).collect())
    }

    /// The first of `wishes` that is free, or else the last with a number.
    pub fn claim(&mut self, wishes: &[String]) -> String {
        let numbered =
            wishes.last().into_iter().flat_map(|last| (2..).map(move |n| format!("{last}_{n}")));
        let mut all = wishes.iter().cloned().chain(numbered);
        all.find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }
}

pub struct Names<'l> {
    documents: &'l Documents,
    owners: RefCell<(FxHashMap<Id, String>, Taken)>,
    constraints: RefCell<(FxHashMap<Id, String>, Taken)>,
}

impl<'l> Names<'l> {
    pub fn new(documents: &'l Documents) -> Names<'l> {
        let owners = (FxHashMap::default(), Taken::of(&["start", "ws", "comma", "colon", "json"]));
        Names { documents, owners: owners.into(), constraints: Default::default() }
    }

    /// The name of a schema: that of its property or its definition, with more where that is taken.
    pub fn owner(&self, schema: Id) -> String {
        if let Some(known) = self.owners.borrow().0.get(&schema) {
            return known.clone();
        }
        let wishes = self.wishes(schema);
        let (known, taken) = &mut *self.owners.borrow_mut();
        known.entry(schema).or_insert_with(|| taken.claim(&wishes)).clone()
    }

    fn wishes(&self, schema: Id) -> Vec<String> {
        let entry = &self.documents[schema];
        let Some(parent) = entry.parent else {
            let title = self.documents.get(schema, "title").and_then(|id| self.documents.text(id));
            return vec![word(title.filter(|title| title.len() <= 20).unwrap_or("document"))];
        };
        let (holder, own) = (&self.documents[parent], word(&entry.step));
        let within = |outer: Id, part: &str| {
            let outer = self.owner(outer);
            format!(
                "{}_{part}",
                &outer[outer.len().saturating_sub(MAX_LENGTH)..]
                    .trim_start_matches(|c: char| !c.is_alphabetic())
            )
        };
        let nth =
            |part: &str| format!("{part}{}", entry.step.parse::<usize>().map_or(0, |at| at + 1));
        let is_listed = !self.documents.items(parent).is_empty();
        match (holder.step.as_str(), holder.parent) {
            ("$defs" | "definitions" | "schemas", _) => vec![own],
            ("properties", Some(outer)) => vec![own.clone(), within(outer, &own)],
            ("patternProperties", Some(outer)) => vec![within(outer, "value")],
            ("dependencies" | "dependentSchemas", Some(outer)) => {
                vec![within(outer, &format!("with_{own}"))]
            }
            ("allOf", Some(outer)) if is_listed => vec![within(outer, &nth("part"))],
            ("anyOf" | "oneOf", Some(outer)) if is_listed => vec![within(outer, &nth("option"))],
            (_, Some(outer)) if is_listed => vec![within(outer, &nth("item"))],
            _ => match entry.step.as_str() {
                "schema" => vec!["body".to_owned()],
                "items" | "additionalItems" => vec![within(parent, "item")],
                "additionalProperties" => vec![within(parent, "value")],
                _ => vec![within(parent, own.trim_end_matches('_'))],
            },
        }
    }

    /// The name of the constraint that comes from `place`, which is in `schema`.
    pub fn constraint(&self, schema: Id, place: Id) -> String {
        if let Some(known) = self.constraints.borrow().0.get(&place) {
            return known.clone();
        }
        let mut wish = self.owner(schema).trim_end_matches('_').to_owned();
        let lineage = self.documents.lineage(place);
        for &id in lineage.iter().skip_while(|&&id| id != schema).skip(1) {
            let step = &self.documents[id].step;
            // A name in a list says more than its position.
            let name = self.documents.text(id).filter(|_| step.parse::<usize>().is_ok());
            wish = format!("{wish}_{}", word(name.unwrap_or(step)).trim_matches('_'));
        }
        let (known, taken) = &mut *self.constraints.borrow_mut();
        known.entry(place).or_insert_with(|| taken.claim(&[identifier(&wish)])).clone()
    }
}

fn word(text: &str) -> String {
    let snake: String = text.to_snake_case().chars().take(MAX_LENGTH).collect();
    match identifier(&snake) {
        name if name.is_empty() => "unnamed".to_owned(),
        // The standard library's rules start so.
        name if name.starts_with("json_") => name.replacen('_', "", 1),
        name => name,
    }
}

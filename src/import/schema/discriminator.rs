//! OpenAPI's `discriminator`: a member whose value names the branch that an object is of.
//!
//! Each branch gets a *tag*, a further schema that requires the member with one of the branch's names.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::document::{Id, Value};
use super::openapi::{TABLES, followed};
use super::references::Library;
use crate::cursor::Read;

#[derive(Default)]
pub struct Tags {
    /// By branch.
    pub schemas: FxHashMap<Id, Id>,
    /// By the schema of a tag's member: a name that the mapping replaces, so that not all servers know it.
    pub replaced: FxHashMap<Id, String>,
    /// By a schema that others extend: the choice among those.
    choices: FxHashMap<Id, Id>,
    /// By a schema with branches that extend it: the same without the branches.
    bases: FxHashMap<Id, Id>,
}

impl Tags {
    /// Tags the branches of a schema, if it has such and a discriminator.
    pub fn add_branches(&mut self, library: &mut Library, schema: Id) -> Read<()> {
        let Some(discriminator) = library.documents.get(schema, "discriminator") else {
            return Ok(());
        };
        for branch in branches(library, schema) {
            if library.documents.get(branch, "$ref").is_some() {
                let target = followed(library, branch)?;
                self.tag(library, discriminator, branch, &[target])?;
            }
        }
        Ok(())
    }

    /// What a reference to `target` stands for. `heir` is the schema that extends it by that reference.
    pub fn meaning(&mut self, library: &mut Library, target: Id, heir: Option<Id>) -> Read<Id> {
        let Some(discriminator) = library.documents.get(target, "discriminator") else {
            return Ok(target);
        };
        let own = branches(library, target);
        match heir {
            Some(heir) if own.is_empty() && is_named(library, heir) => {
                let heirs = heirs(library, heir);
                self.tag(library, discriminator, heir, &heirs).map(|()| target)
            }
            Some(heir)
                if own
                    .iter()
                    .any(|&branch| followed(library, branch).is_ok_and(|own| own == heir)) =>
            {
                self.tag(library, discriminator, heir, &[heir])?;
                self.base(library, target)
            }
            None if own.is_empty() => self.choice(library, discriminator, target),
            _ => Ok(target),
        }
    }

    /// Whether a schema with an `allOf` is more than a reference in it.
    pub fn can_extend(library: &Library, schema: Id) -> bool {
        is_named(library, schema) || parts(library, schema, "allOf").len() > 1
    }

    fn base(&mut self, library: &mut Library, schema: Id) -> Read<Id> {
        if let Some(&known) = self.bases.get(&schema) {
            return Ok(known);
        }
        let kept = library
            .documents
            .members(schema)
            .filter(|own| !["oneOf", "anyOf", "discriminator"].contains(&own.0));
        let value = Value::Object(kept.map(|(name, id)| (name.to_owned(), id)).collect());
        let base = library.documents.imply(value, schema, "base")?;
        Ok(*self.bases.entry(schema).or_insert(base))
    }

    /// One of the schemas that extend `base`, or that itself.
    fn choice(&mut self, library: &mut Library, discriminator: Id, base: Id) -> Read<Id> {
        if let Some(&known) = self.choices.get(&base) {
            return Ok(known);
        }
        let mut options = Vec::new();
        for heir in heirs(library, base) {
            let part = if heir == base { self.base(library, base)? } else { heir };
            let parts =
                library.documents.add(Value::Array(vec![part]), library.documents[heir].span)?;
            let option = library.documents.imply(object([("allOf", parts)]), heir, "case")?;
            self.tag(library, discriminator, option, &[heir])?;
            options.push(option);
        }
        let options =
            library.documents.add(Value::Array(options), library.documents[discriminator].span)?;
        let choice = library.documents.imply(object([("anyOf", options)]), base, "kind")?;
        Ok(*self.choices.entry(base).or_insert(choice))
    }

    /// Requires of `branch` a name of one of `targets`.
    fn tag(
        &mut self,
        library: &mut Library,
        discriminator: Id,
        branch: Id,
        targets: &[Id],
    ) -> Read<()> {
        let documents = &library.documents;
        // In Swagger 2.0 it is just the member's name.
        let property =
            documents.text(documents.get(discriminator, "propertyName").unwrap_or(discriminator));
        let Some(property) =
            property.map(String::from).filter(|_| !self.schemas.contains_key(&branch))
        else {
            return Ok(());
        };
        let mapping = documents
            .get(discriminator, "mapping")
            .into_iter()
            .flat_map(|id| documents.members(id));
        let mapping: IndexMap<String, Id> =
            mapping.map(|(name, id)| (name.to_owned(), id)).collect();
        let (mut names, mut replaced) = (IndexSet::new(), None);
        for &target in targets {
            let (own, before) = (library.documents[target].step.clone(), names.len());
            for (name, &reference) in &mapping {
                let is_its = library.documents.text(reference) == Some(&own)
                    || library.resolve(reference).is_ok_and(|id| id == target);
                names.extend(is_its.then(|| name.clone()));
            }
            // Without a mapping, constants that the branch gives the member are its names.
            let listed = listed(library, target, &property).filter(|_| names.len() == before);
            if listed.is_none() && !mapping.contains_key(&own) && is_named(library, target) {
                replaced = replaced.or((names.len() > before).then(|| own.clone()));
                names.insert(own);
            }
            names.extend(listed.into_iter().flatten());
        }
        if names.is_empty() {
            return Ok(());
        }
        let (span, documents) = (library.documents[discriminator].span, &mut library.documents);
        let names = names
            .into_iter()
            .map(|name| documents.add(Value::String(name), span))
            .collect::<Read<_>>()?;
        let names = documents.add(Value::Array(names), span)?;
        let member = documents.add(object([("enum", names)]), span)?;
        let properties = documents.add(object([(&property, member)]), span)?;
        let name = documents.add(Value::String(property), span)?;
        let required = documents.add(Value::Array(vec![name]), span)?;
        let tag = documents.imply(
            object([("required", required), ("properties", properties)]),
            targets[0],
            "discriminator",
        )?;
        self.schemas.insert(branch, tag);
        self.replaced.extend(replaced.map(|name| (member, name)));
        Ok(())
    }
}

fn object<const N: usize>(members: [(&str, Id); N]) -> Value {
    Value::Object(members.into_iter().map(|(name, id)| (name.to_owned(), id)).collect())
}

fn parts(library: &Library, schema: Id, keyword: &str) -> Vec<Id> {
    library
        .documents
        .get(schema, keyword)
        .map_or(Vec::new(), |id| library.documents.items(id).to_vec())
}

fn branches(library: &Library, schema: Id) -> Vec<Id> {
    [parts(library, schema, "oneOf"), parts(library, schema, "anyOf")].concat()
}

/// Whether it stands in a table of schemas.
fn is_named(library: &Library, schema: Id) -> bool {
    let table = library.documents[schema].parent.map(|id| library.documents[id].step.as_str());
    TABLES.iter().any(|steps| steps.last().copied() == table)
}

/// The texts that a schema, or a part of it, lists for a member.
fn listed(library: &Library, schema: Id, property: &str) -> Option<Vec<String>> {
    let documents = &library.documents;
    [schema].into_iter().chain(parts(library, schema, "allOf")).find_map(|part| {
        let member = documents.at(part, &["properties", property])?;
        let values = documents
            .get(member, "const")
            .map_or_else(|| parts(library, member, "enum"), |only| vec![only]);
        let texts: Option<Vec<String>> =
            values.into_iter().map(|id| documents.text(id).map(String::from)).collect();
        texts.filter(|texts| !texts.is_empty() && !texts.contains(&documents[schema].step))
    })
}

/// A schema, and those of its table that extend it by `allOf`, directly or not.
fn heirs(library: &mut Library, base: Id) -> Vec<Id> {
    let table = library.documents[base].parent.filter(|_| is_named(library, base));
    let others = Vec::from_iter(
        table.into_iter().flat_map(|id| library.documents.members(id)).map(|own| own.1),
    );
    let (mut found, mut done) = (IndexSet::from([base]), 0);
    while let Some(&known) = found.get_index(done) {
        for &other in &others {
            let mut parts = parts(library, other, "allOf").into_iter();
            found.extend(
                parts
                    .any(|part| followed(library, part).is_ok_and(|own| own == known))
                    .then_some(other),
            );
        }
        done += 1;
    }
    Vec::from_iter(found)
}

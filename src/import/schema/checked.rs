//! The schemas that the root leads to, with their keywords checked and their references followed.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::discriminator::Tags;
use super::document::{Documents, Id, Value};
use super::openapi::Usage;
use super::pattern::Matcher;
use super::references::Library;
use super::vocabulary::{self, DEPENDENCIES, Draft, REFERENCES, SAMPLES, Shape};
use crate::cursor::Read;
use crate::syntax::Diagnostic;

/// The most schemas that apply to one value through one schema, each counted as often as it does.
const MAX_IN_PLACE: usize = 5000;

pub struct Schemas<'l> {
    pub library: &'l Library,
    pub documents: &'l Documents,
    pub found: Found,
}

#[derive(Default)]
pub struct Found {
    /// The keywords that count. A list of `items` goes by `prefixItems`, and the rest by `items`.
    keywords: IndexMap<Id, IndexMap<&'static str, Id>>,
    targets: FxHashMap<Id, Id>,
    /// None for a pattern that cannot be carried over.
    matchers: FxHashMap<String, Option<Matcher>>,
    /// For some of those: a part of what they match.
    pub narrowed: FxHashMap<String, Matcher>,
    pub tags: Tags,
    /// The schemas of members that must not be there, each with its `readOnly` or `writeOnly`.
    withheld: FxHashMap<Id, Id>,
    pub warnings: Vec<Diagnostic>,
}

impl Found {
    /// Also gives the schema that `root` stands for.
    pub fn starting_at(mut root: Id, usage: Usage, library: &mut Library) -> Read<(Found, Id)> {
        let mut found = Found::default();
        if usage != Usage::Document {
            root = found.tags.meaning(library, root, None)?;
        }
        let mut work = vec![root];
        while let Some(schema) = work.pop().or_else(|| found.unread_tag()) {
            if found.keywords.contains_key(&schema) {
                continue;
            }
            let keywords = found.keywords_of(schema, library);
            found.note_access(schema, usage, &library.documents);
            found.tags.add_branches(library, schema)?;
            for (&name, &value) in &keywords {
                let documents = &library.documents;
                let is_list = |id: Id| matches!(documents[id].value, Value::Array(_));
                let children = documents.children(value).into_iter().map(|child| child.1);
                match vocabulary::find(name).map(|keyword| keyword.shape) {
                    Some(Shape::Schema | Shape::Items) => work.push(value),
                    Some(Shape::Schemas | Shape::Table) => work.extend(children),
                    Some(Shape::Dependencies) => work.extend(children.filter(|&id| !is_list(id))),
                    Some(Shape::Reference) => work.push(found.follow(name, value, usage, library)?),
                    _ => {}
                }
            }
            let documents = &library.documents;
            let own = keywords.get("pattern").and_then(|&id| Some((documents.text(id)?, id)));
            let keys = keywords.get("patternProperties").map(|&id| documents.members(id));
            for (pattern, id) in own.into_iter().chain(keys.into_iter().flatten()) {
                found.add_pattern(pattern, id, documents);
            }
            found.keywords.insert(schema, keywords);
        }
        Ok((found, root))
    }

    fn unread_tag(&self) -> Option<Id> {
        self.tags.schemas.values().copied().filter(|tag| !self.keywords.contains_key(tag)).min()
    }

    fn note_access(&mut self, schema: Id, usage: Usage, documents: &Documents) {
        for (keyword, kept_from) in [("readOnly", Usage::Request), ("writeOnly", Usage::Reply)] {
            match documents.get(schema, keyword).filter(|&id| documents.truth(id) == Some(true)) {
                Some(place) if usage == kept_from => _ = self.withheld.insert(schema, place),
                Some(place)
                    if usage == Usage::Component
                        && !self.warnings.iter().any(|own| own.message.contains(keyword)) =>
                {
                    let message = format!(
                        "`{keyword}` counts only where --schema names a request or a reply"
                    );
                    self.warn(documents, place, message)
                }
                _ => {}
            }
        }
    }

    fn warn(&mut self, documents: &Documents, id: Id, message: String) {
        self.warnings.push(Diagnostic::warning(documents[id].span, message));
    }

    fn keywords_of(&mut self, schema: Id, library: &Library) -> IndexMap<&'static str, Id> {
        let (documents, draft) = (&library.documents, library.draft(schema));
        if Shape::Schema.complaint(documents, schema).is_some() {
            self.warn(documents, schema, "this is no schema, so any value is allowed".to_owned());
        }
        if let Some(id) = documents.get(schema, "$vocabulary") {
            self.warn(documents, id, "vocabularies are not carried over".to_owned());
        }
        let stands_alone = draft <= Draft::Seven
            && documents.get(schema, "$ref").is_some_and(|id| documents.text(id).is_some());
        let mut keywords = IndexMap::new();
        for (name, value) in documents.members(schema) {
            let Some(keyword) = vocabulary::find(name) else { continue };
            let is_sample = SAMPLES.contains(&name);
            let why = match keyword.shape.complaint(documents, value) {
                Some(_) if is_sample => continue,
                Some(wanted) => format!("it should be {wanted}"),
                None if !keyword.drafts.contains(&draft) => {
                    "the schema's draft does not have it".to_owned()
                }
                None if stands_alone && name != "$ref" && !is_sample => {
                    "before draft 2019-09, nothing counts beside a `$ref`".to_owned()
                }
                None => {
                    keywords.insert(keyword.name, value);
                    continue;
                }
            };
            self.warn(documents, value, format!("this `{name}` is ignored: {why}"));
        }
        let rest = keywords.shift_remove("additionalItems");
        if let Some(&items) = keywords.get("items")
            && matches!(documents[items].value, Value::Array(_))
        {
            keywords.shift_remove("items");
            keywords.insert("prefixItems", items);
            keywords.extend(rest.map(|rest| ("items", rest)));
        }
        keywords
    }

    fn follow(
        &mut self,
        keyword: &str,
        reference: Id,
        usage: Usage,
        library: &mut Library,
    ) -> Read<Id> {
        let mut target = library.resolve(reference)?;
        if usage != Usage::Document {
            let lineage = library.documents.lineage(reference);
            let heir = lineage
                .last_chunk()
                .filter(|&&[_, list, ..]: &&[Id; 4]| library.documents[list].step == "allOf");
            // An `allOf` that only wraps a reference, to put a description beside it, extends nothing.
            let heir = heir.map(|own| own[0]).filter(|&heir| Tags::can_extend(library, heir));
            target = self.tags.meaning(library, target, heir)?;
        }
        if keyword != "$ref" && library.is_ambiguous(reference) {
            let message = format!("this `{keyword}` is read as a `$ref`, whatever leads to it");
            self.warn(&library.documents, reference, message);
        }
        self.targets.insert(reference, target);
        Ok(target)
    }

    fn add_pattern(&mut self, pattern: &str, place: Id, documents: &Documents) {
        if !self.matchers.contains_key(pattern) {
            let matcher = Matcher::new(pattern).map_err(|why| {
                self.narrowed
                    .extend(Matcher::narrowed(pattern).map(|own| (pattern.to_owned(), own)));
                self.warn(documents, place, format!("this pattern is left out: {why}"));
            });
            self.matchers.insert(pattern.to_owned(), matcher.ok());
        }
    }
}

impl<'l> Schemas<'l> {
    pub fn new(library: &'l Library, found: Found) -> Read<Schemas<'l>> {
        let schemas = Schemas { library, documents: &library.documents, found };
        let mut sizes = FxHashMap::default();
        for &schema in schemas.found.keywords.keys() {
            schemas.size_in_place(schema, &mut sizes, &mut FxHashSet::default())?;
        }
        Ok(schemas)
    }

    fn size_in_place(
        &self,
        schema: Id,
        sizes: &mut FxHashMap<Id, usize>,
        open: &mut FxHashSet<Id>,
    ) -> Read<usize> {
        let refuse = |message: String| Err(Diagnostic::error(self.documents[schema].span, message));
        let too_many =
            || format!("more than the limit of {MAX_IN_PLACE} schemas apply to this value");
        if let Some(&size) = sizes.get(&schema) {
            return Ok(size);
        } else if !open.insert(schema) {
            return refuse("this schema refers to itself, for the same value, without end".into());
        } else if open.len() > MAX_IN_PLACE {
            return refuse(too_many());
        }
        let inner = self.in_place(schema).into_iter();
        let size = 1 + inner.map(|id| self.size_in_place(id, sizes, open)).sum::<Read<usize>>()?;
        if size > MAX_IN_PLACE {
            return refuse(too_many());
        }
        open.remove(&schema);
        sizes.insert(schema, size);
        Ok(size)
    }

    pub fn keywords(&self, schema: Id) -> impl Iterator<Item = (&'static str, Id)> {
        self.found.keywords.get(&schema).into_iter().flatten().map(|(&name, &id)| (name, id))
    }

    pub fn get(&self, schema: Id, keyword: &str) -> Option<Id> {
        self.found.keywords.get(&schema)?.get(keyword).copied()
    }

    pub fn list(&self, schema: Id, keyword: &str) -> &'l [Id] {
        self.get(schema, keyword).map_or(&[], |id| self.documents.items(id))
    }

    pub fn table(&self, schema: Id, keyword: &str) -> Vec<(&'l str, Id)> {
        self.get(schema, keyword).into_iter().flat_map(|id| self.documents.members(id)).collect()
    }

    pub fn matcher(&self, pattern: &str) -> Option<&Matcher> {
        self.found.matchers.get(pattern)?.as_ref()
    }

    /// The schemas that hold wherever this one does.
    pub fn conjuncts(&self, schema: Id) -> Vec<Id> {
        let references = REFERENCES.iter().filter_map(|keyword| self.get(schema, keyword));
        let targets = references.map(|reference| self.found.targets[&reference]);
        let tag = self.found.tags.schemas.get(&schema);
        targets.chain(self.list(schema, "allOf").iter().chain(tag).copied()).collect()
    }

    /// It and all that hold wherever it does.
    fn closure(&self, schema: Id) -> Vec<Id> {
        [schema]
            .into_iter()
            .chain(self.conjuncts(schema).into_iter().flat_map(|id| self.closure(id)))
            .collect()
    }

    /// If a member with this schema must not be there: the schema that says so, and its keyword.
    pub fn refusal(&self, member: Id) -> Option<(Id, Id)> {
        let withheld = Some(&self.found.withheld).filter(|all| !all.is_empty())?;
        self.closure(member).into_iter().find_map(|id| Some((id, *withheld.get(&id)?)))
    }

    /// Whether `schema` keeps the member of this name out of the request or the reply.
    pub fn withholds(&self, schema: Id, name: &str) -> bool {
        let member = |id: Id| self.documents.get(self.get(id, "properties")?, name);
        !self.found.withheld.is_empty()
            && self
                .closure(schema)
                .into_iter()
                .filter_map(member)
                .any(|id| self.refusal(id).is_some())
    }

    /// Each name that brings in more, with the schema or the list of names that it brings.
    pub fn dependencies(&self, schema: Id) -> Vec<(&'l str, Id)> {
        DEPENDENCIES.iter().flat_map(|keyword| self.table(schema, keyword)).collect()
    }

    pub fn all(&self) -> impl Iterator<Item = Id> {
        self.found.keywords.keys().copied()
    }

    pub fn is_schema(&self, id: Id) -> bool {
        self.found.keywords.contains_key(&id)
    }

    /// The schemas directly in it that are about the same value.
    pub fn in_place(&self, schema: Id) -> Vec<Id> {
        let mut all = self.conjuncts(schema);
        all.extend(["anyOf", "oneOf"].iter().flat_map(|keyword| self.list(schema, keyword)));
        all.extend(["not", "if", "then", "else"].iter().filter_map(|name| self.get(schema, name)));
        let dependencies = self.dependencies(schema).into_iter().map(|dependency| dependency.1);
        all.extend(dependencies.filter(|&id| self.is_schema(id)));
        all
    }

    /// It and all schemas in it that are about the same value.
    pub fn family(&self, schema: Id) -> Vec<Id> {
        let inner = self.in_place(schema).into_iter().flat_map(|id| self.family(id));
        [schema].into_iter().chain(inner).collect()
    }

    /// The schema that it stands for, if it only refers to one.
    pub fn referent(&self, schema: Id) -> Id {
        let mut asserted = self.keywords(schema).filter(|(name, _)| !SAMPLES.contains(name));
        match (asserted.next(), asserted.next(), &self.conjuncts(schema)[..]) {
            (Some(_), None, &[only]) => self.referent(only),
            _ => schema,
        }
    }

    /// The values that `const` or `enum` allows.
    pub fn choices(&self, schema: Id) -> Option<Vec<Id>> {
        let listed = self.get(schema, "enum").map(|id| self.documents.items(id).to_vec());
        self.get(schema, "const").map(|only| vec![only]).or(listed)
    }
}

//! What each keyword asks of a value, as a condition of a spec.

use std::cell::RefCell;

use indexmap::{IndexMap, IndexSet};

use super::checked::Schemas;
use super::document::{Id, Value};
use super::formats;
use super::names::Names;
use super::subject::{Kind, Subject};
use super::test::Test;
use super::vocabulary::{DEPENDENCIES, Draft, SAMPLES};
use crate::grammar::quoted;

/// A condition, and the place in a schema that states it.
#[derive(Clone)]
pub struct Condition {
    pub schema: Id,
    pub place: Id,
    pub test: Test,
}

pub struct Conditions<'s> {
    pub schemas: &'s Schemas<'s>,
    pub names: Names<'s>,
    /// The schemas that a condition calls a function for, by its name.
    pub functions: RefCell<IndexMap<String, Id>>,
    /// Each `format` that a condition passes over.
    pub passed_over: RefCell<IndexSet<Id>>,
}

impl Conditions<'_> {
    /// Whether the subject is valid under `schema`. As in validators, no `format` decides that.
    pub fn test(&self, schema: Id, subject: &Subject) -> Test {
        if let Some(truth) = self.schemas.documents.truth(schema) {
            return truth.into();
        }
        // A wrong type settles it, and the rest need not be worked out.
        if self
            .schemas
            .get(schema, "type")
            .is_some_and(|id| self.of_type(schema, id, subject).is(false))
        {
            return false.into();
        }
        let own = self.schemas.keywords(schema).flat_map(|(keyword, value)| match keyword {
            "format" => {
                self.passed_over
                    .borrow_mut()
                    .extend((subject.kind == Kind::String).then_some(value));
                Vec::new()
            }
            _ => self.of_keyword(schema, keyword, value, subject),
        });
        let inherited = self.schemas.conjuncts(schema).into_iter().map(|id| self.test(id, subject));
        Test::all(own.map(|condition| condition.test).chain(inherited))
    }

    /// Whether `value`, which is a `Json`, is valid under `schema`.
    pub fn call(&self, schema: Id, value: &str) -> Test {
        let (schemas, schema) = (self.schemas, self.schemas.referent(schema));
        let asserted = schemas.keywords(schema).filter(|(name, _)| !SAMPLES.contains(name)).count();
        match schemas.choices(schema) {
            _ if asserted == 0 => (schemas.documents.truth(schema) != Some(false)).into(),
            Some(choices) if asserted == 1 => {
                Test::among(value, &Vec::from_iter(choices.iter().map(|&id| self.literal(id))))
            }
            _ => {
                let name = format!("fits_{}", self.names.owner(schema));
                self.functions.borrow_mut().insert(name.clone(), schema);
                Test::atom(format!("{name}({value})"))
            }
        }
    }

    /// A value as an expression of the type `Json`.
    pub fn literal(&self, id: Id) -> String {
        match &self.schemas.documents[id].value {
            Value::Null => "Null".to_owned(),
            Value::Boolean(truth) => format!("Boolean({truth})"),
            Value::Number(digits) => format!("Number({digits})"),
            Value::String(text) => format!("String({})", quoted(text)),
            Value::Array(items) => {
                format!(
                    "Array([{}])",
                    Vec::from_iter(items.iter().map(|&id| self.literal(id))).join(", ")
                )
            }
            Value::Object(members) => {
                let sorted = members.clone().sorted_by(|a, _, b, _| a.cmp(b));
                let members = sorted
                    .map(|(name, id)| format!("Member({}, {})", quoted(&name), self.literal(id)));
                format!("Object([{}])", Vec::from_iter(members).join(", "))
            }
        }
    }

    /// The conditions of one keyword. The schemas that `conjuncts` gives have none here.
    pub fn of_keyword(
        &self,
        schema: Id,
        keyword: &str,
        value: Id,
        subject: &Subject,
    ) -> Vec<Condition> {
        let (schemas, documents) = (self.schemas, self.schemas.documents);
        let has = |id: Id| has_name(documents.text(id).unwrap_or_default());
        let branches = || documents.items(value).iter().map(|&id| self.test(id, subject));
        let mut parts = Vec::new();
        let test = match (keyword, subject.kind) {
            ("type", _) => self.of_type(schema, value, subject),
            ("const", _) => self.among(&[value], subject),
            ("enum", _) => self.among(documents.items(value), subject),
            ("not", _) => !self.test(value, subject),
            ("anyOf", _) => Test::any(branches()),
            ("oneOf", _) => self.one_of(documents.items(value), branches().collect()),
            ("then" | "else", _) => {
                match schemas.get(schema, "if").map(|id| self.test(id, subject)) {
                    Some(holds) => (if keyword == "then" { holds } else { !holds })
                        .implies(self.test(value, subject)),
                    None => true.into(),
                }
            }
            ("required", Kind::Object) => {
                let is_due = |name: &&Id| {
                    !schemas.withholds(schema, documents.text(**name).unwrap_or_default())
                };
                parts.extend(
                    documents.items(value).iter().filter(is_due).map(|&name| (name, has(name))),
                );
                true.into()
            }
            (_, Kind::Object) if DEPENDENCIES.contains(&keyword) => {
                for (name, brought) in documents.members(value) {
                    let others = documents.items(brought).iter();
                    parts.extend(others.map(|&other| (other, has_name(name).implies(has(other)))));
                    if schemas.is_schema(brought) {
                        parts.push((brought, has_name(name).implies(self.test(brought, subject))));
                    }
                }
                true.into()
            }
            (_, Kind::Number) => self.of_number(schema, keyword, value, subject),
            (_, Kind::String) => self.of_string(keyword, value, subject.term),
            (_, Kind::Array) => self.of_array(schema, keyword, value, subject),
            (_, Kind::Object) => self.of_object(schema, keyword, value, subject),
            (_, Kind::Null | Kind::Boolean) => true.into(),
        };
        let all = parts.into_iter().chain([(value, test)]).filter(|(_, test)| !test.is(true));
        all.map(|(place, test)| Condition { schema, place, test }).collect()
    }

    fn of_type(&self, schema: Id, types: Id, subject: &Subject) -> Test {
        let documents = self.schemas.documents;
        let has = |name: &str| {
            documents
                .items(types)
                .iter()
                .chain([&types])
                .any(|&id| documents.text(id) == Some(name))
        };
        let flag = |name| documents.truth(self.schemas.get(schema, name)?);
        let is_nullable = flag("nullable").or_else(|| flag("x-nullable"));
        if has(subject.kind.name()) || subject.kind == Kind::Null && is_nullable == Some(true) {
            return true.into();
        } else if subject.kind != Kind::Number || !has("integer") {
            return false.into();
        }
        match subject.is_whole {
            Some(is_whole) => is_whole.into(),
            None if subject.is_node && self.schemas.library.draft(schema) == Draft::Four => {
                Test::atom("matches(n, r\"-?[0-9]+\")".to_owned())
            }
            None => Test::relation(format!("{} % 1 == 0", subject.term)),
        }
    }

    fn among(&self, choices: &[Id], subject: &Subject) -> Test {
        let spelled = |&id: &Id| match (&self.schemas.documents[id].value, subject.kind) {
            (Value::Null, Kind::Null) => Some("true".to_owned()),
            (Value::Boolean(truth), Kind::Boolean) => Some(truth.to_string()),
            (Value::Number(digits), Kind::Number) => {
                (subject.is_whole != Some(digits.contains('.'))).then(|| digits.clone())
            }
            (Value::String(text), Kind::String) => Some(quoted(text)),
            (Value::Array(_), Kind::Array) | (Value::Object(_), Kind::Object) => {
                Some(self.literal(id))
            }
            _ => None,
        };
        let choices = Vec::from_iter(choices.iter().filter_map(spelled).collect::<IndexSet<_>>());
        match subject.kind {
            Kind::Null => (!choices.is_empty()).into(),
            Kind::Boolean if subject.is_node => {
                choices.iter().any(|choice| choice == subject.term).into()
            }
            _ => Test::among(subject.term, &choices),
        }
    }

    fn one_of(&self, branches: &[Id], tests: Vec<Test>) -> Test {
        let live: Vec<_> = branches.iter().zip(tests).filter(|(_, test)| !test.is(false)).collect();
        let mut all = vec![Test::any(live.iter().map(|(_, test)| test.clone()))];
        for (at, (branch, test)) in live.iter().enumerate() {
            let rivals = live[at + 1..].iter().filter(|rival| !self.are_apart(**branch, *rival.0));
            all.push(!Test::all([test.clone(), Test::any(rivals.map(|rival| rival.1.clone()))]));
        }
        Test::all(all)
    }

    /// Whether it is plain that no value is valid under both: by their constants, or by those of a tag.
    pub fn are_apart(&self, a: Id, b: Id) -> bool {
        let (schemas, documents) = (self.schemas, self.schemas.documents);
        let differ = |a: Id, b: Id| {
            let values = |id: Id| {
                let choices = schemas.choices(schemas.referent(id))?;
                Some(IndexSet::<String>::from_iter(choices.iter().map(|&id| self.literal(id))))
            };
            values(a).zip(values(b)).is_some_and(|(a, b)| a.is_disjoint(&b))
        };
        let tagged = |id: Id| schemas.found.tags.schemas.get(&id).copied();
        if tagged(a).zip(tagged(b)).is_some_and(|(a, b)| self.have_other_tags(a, b, &differ)) {
            return true;
        }
        let (a, b) = (schemas.referent(a), schemas.referent(b));
        let is_object =
            |id| schemas.get(id, "type").and_then(|id| documents.text(id)) == Some("object");
        differ(a, b) || (is_object(a) || is_object(b)) && self.have_other_tags(a, b, &differ)
    }

    /// Whether a member that one of two schemas requires has values in them that `differ`.
    fn have_other_tags(&self, a: Id, b: Id, differ: &impl Fn(Id, Id) -> bool) -> bool {
        let (schemas, documents) = (self.schemas, self.schemas.documents);
        let tag = |id: Id, name: &str| documents.get(schemas.get(id, "properties")?, name);
        let required = [a, b].into_iter().flat_map(|id| schemas.list(id, "required"));
        let mut tags = required.filter_map(|&name| documents.text(name));
        tags.any(|name| tag(a, name).zip(tag(b, name)).is_some_and(|(a, b)| differ(a, b)))
    }

    fn of_number(&self, schema: Id, keyword: &str, value: Id, subject: &Subject) -> Test {
        let (documents, n) = (self.schemas.documents, subject.term);
        let flag = |name| self.schemas.get(schema, name).and_then(|id| documents.truth(id));
        if let Some(bits) =
            documents.text(value).filter(|_| keyword == "format").and_then(formats::width)
        {
            let limit = 1i128 << (bits - 1);
            return Test::relation(format!("{} <= {n} <= {}", -limit, limit - 1));
        }
        let Some(bound) = documents.number(value) else { return true.into() };
        let operator = match keyword {
            "minimum" if flag("exclusiveMinimum") != Some(true) => ">=",
            "maximum" if flag("exclusiveMaximum") != Some(true) => "<=",
            "minimum" | "exclusiveMinimum" => ">",
            "maximum" | "exclusiveMaximum" => "<",
            "multipleOf" => return Test::relation(format!("{n} % {bound} == 0")),
            _ => return true.into(),
        };
        Test::relation(format!("{n} {operator} {bound}"))
    }

    fn of_string(&self, keyword: &str, value: Id, s: &str) -> Test {
        let text = self.schemas.documents.text(value).unwrap_or_default();
        match keyword {
            "minLength" | "maxLength" => self.bound(keyword, &format!("count(chars({s}))"), value),
            "pattern" => self.schemas.matcher(text).map_or(true.into(), |matcher| matcher.test(s)),
            "format" => formats::find(text).map_or(true.into(), |format| format.test(s)),
            _ => true.into(),
        }
    }

    /// A keyword such as `minItems`, on the number `count`.
    pub fn bound(&self, keyword: &str, count: &str, limit: Id) -> Test {
        match (keyword.starts_with("min"), self.schemas.documents.number(limit).unwrap_or("0")) {
            (true, "0") => true.into(),
            (true, limit) => Test::relation(format!("{count} >= {limit}")),
            (false, limit) => Test::relation(format!("{count} <= {limit}")),
        }
    }
}

pub fn has_name(name: &str) -> Test {
    Test::relation(format!("{} in names", quoted(name)))
}

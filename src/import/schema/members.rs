//! The alternative for an object, and the rule for its members.

use indexmap::IndexSet;

use super::alternative::Alternative;
use super::cases::Case;
use super::conditions::Condition;
use super::document::{Id, json_string};
use super::rules::{ANY_VALUE, DESCRIBED, Rule, Rules};
use super::test::Test;
use crate::grammar::quoted;

/// The weight of a member that the schema names. Any other has 1, unless it is described.
const NAMED: u32 = 4;

impl<'s> Rules<'s> {
    pub(super) fn object(&mut self, owner: &str, case: &Case) -> Alternative {
        let names = self.mentioned(case);
        let mut alternatives: Vec<_> = names.iter().map(|name| self.named(name, case)).collect();
        alternatives.extend(self.unnamed(&names, case));
        let is_plain =
            |only: &Alternative| only.children == [ANY_VALUE] && only.conditions.is_empty();
        let member = if matches!(&alternatives[..], [only] if is_plain(only)) {
            "json_member".to_owned()
        } else {
            let name = self.taken.claim(&[format!("{}_member", owner.trim_end_matches('_'))]);
            let rule = Rule {
                schemas: case.schemas.clone(),
                alternatives,
                samples: Vec::new(),
                is_witness: self.is_witness,
            };
            self.all.insert(name.clone(), rule);
            name
        };
        let elements = format!("\"{{\" ws (members:{member} (comma members:{member})* ws)? \"}}\"");
        Alternative {
            statements: ["let names = [m.name for m in members];", "prefer distinct(names);"]
                .map(String::from)
                .into(),
            value: Some(
                "Object(sorted([Member(m.name, m.value) for m in members], names))".to_owned(),
            ),
            children: vec![member],
            ..Alternative::new(DESCRIBED, elements)
        }
    }

    /// The names that a case, or a condition in it, speaks of.
    fn mentioned(&self, case: &Case) -> IndexSet<&'s str> {
        let all = self.conditions.schemas;
        let texts = |ids: &'s [Id]| ids.iter().filter_map(|&id| all.documents.text(id));
        let described =
            |schema: Id| all.table(schema, "properties").into_iter().map(|member| member.0);
        let mut names: IndexSet<&str> = case.schemas.iter().flat_map(|&id| described(id)).collect();
        for schema in
            case.schemas.iter().flat_map(|&schema| self.conditions.still_open(case, schema))
        {
            names.extend(described(schema).chain(texts(all.list(schema, "required"))));
            for (name, brought) in all.dependencies(schema) {
                names.extend([name].into_iter().chain(texts(all.documents.items(brought))));
            }
        }
        names
    }

    fn named(&mut self, name: &str, case: &Case) -> Alternative {
        let all = self.conditions.schemas;
        let mut schemas = Vec::new();
        for &schema in &case.schemas {
            let own =
                all.get(schema, "properties").and_then(|table| all.documents.get(table, name));
            let patterns = all.table(schema, "patternProperties").into_iter();
            let matching = patterns
                .filter(|(text, _)| all.matcher(text).is_some_and(|matcher| matcher.accepts(name)));
            let found: Vec<Id> = own.into_iter().chain(matching.map(|pattern| pattern.1)).collect();
            schemas.extend(all.get(schema, "additionalProperties").filter(|_| found.is_empty()));
            schemas.extend(found);
        }
        let key =
            format!("({} | @0 json_escaped_name[{}])", quoted(&json_string(name)), quoted(name));
        self.member(NAMED, &key, &quoted(name), &schemas)
    }

    /// An alternative for each pattern that is the first to match a name, and one for the other names.
    fn unnamed(&mut self, names: &IndexSet<&str>, case: &Case) -> Vec<Alternative> {
        let (conditions, all) = (self.conditions, self.conditions.schemas);
        let patterns = case.schemas.iter().flat_map(|&schema| {
            all.table(schema, "patternProperties")
                .into_iter()
                .map(move |(text, id)| (schema, text, id))
        });
        let (mut is_doubtful, mut carried) = (false, Vec::new());
        for (schema, text, id) in patterns {
            is_doubtful |= all.matcher(text).is_none();
            carried.extend(all.matcher(text).map(|matcher| (schema, matcher.test("name"), id)));
        }
        let is_new = !Test::among("name", &Vec::from_iter(names.iter().map(|name| quoted(name))));
        let mut alternatives = Vec::new();
        for first in 0..=carried.len() {
            let own = carried.get(first);
            let (mut schemas, mut tests) = (Vec::from_iter(own.map(|own| own.2)), Vec::new());
            for (schema, matches, place) in carried.iter().skip(first + 1).cloned() {
                let test = matches.implies(conditions.call(place, "v.value"));
                tests.push(Condition { schema, place, test });
            }
            for &schema in case.schemas.iter().filter(|&&id| own.is_none_or(|own| own.0 != id)) {
                let Some(place) = all.get(schema, "additionalProperties") else { continue };
                let is_described = conditions.has_pattern_for(schema, "name");
                if is_described.is(false) || own.is_none() && !is_described.is(true) {
                    schemas.push(place);
                } else {
                    let test = Test::any([is_described, conditions.call(place, "v.value")]);
                    tests.push(Condition { schema, place, test });
                }
            }
            let earlier = carried[..first].iter().map(|pattern| !pattern.1.clone());
            let guard = Test::all(
                own.map(|own| own.1.clone()).into_iter().chain([is_new.clone()]).chain(earlier),
            );
            let key = if carried.is_empty() { "k:json_string" } else { "k:json_ascii_string" };
            let weight = if is_doubtful {
                0
            } else if schemas.is_empty() {
                1
            } else {
                NAMED
            };
            let mut alternative = self.member(weight, key, "k.s", &schemas);
            alternative.statements.extend((!guard.is(true)).then(|| format!("when {guard};")));
            alternative
                .conditions
                .extend(tests.into_iter().filter(|condition| !condition.test.is(true)));
            alternatives.push(alternative);
        }
        alternatives
    }

    fn member(&mut self, weight: u32, key: &str, name: &str, schemas: &[Id]) -> Alternative {
        let documents = self.conditions.schemas.documents;
        // A member that must not be there breaks that alone, whatever its value is.
        let refusal = |&id: &Id| {
            let holder =
                documents[id].parent.filter(|_| documents[id].step == "additionalProperties");
            let is_false = documents.truth(id) == Some(false);
            let (schema, place) = if is_false {
                (holder.unwrap_or(id), id)
            } else {
                self.conditions.schemas.refusal(id)?
            };
            Some(Condition { schema, place, test: false.into() })
        };
        let refusals = Vec::from_iter(schemas.iter().filter_map(refusal));
        let schemas = Vec::from_iter(
            schemas.iter().copied().filter(|&id| documents.truth(id) != Some(false)),
        );
        let weight = if self.is_doubtful(&schemas) { 0 } else { weight };
        let rule = self.name(&schemas);
        Alternative {
            weight: if refusals.is_empty() { weight } else { weight.min(1) },
            elements: format!("{key} colon v:{rule}"),
            statements: vec![format!("let name = {name};")],
            conditions: refusals,
            value: Some("v.value".to_owned()),
            children: vec![rule],
        }
    }
}

//! What the keywords for arrays and objects ask, as conditions on their items and members.

use super::conditions::{Conditions, has_name};
use super::document::Id;
use super::subject::{Kind, Subject};
use super::test::Test;
use crate::grammar::quoted;

const EACH_ITEM: &str = "item in items";
const EACH_INDEX: &str = "i in range(count(items))";
const EACH_MEMBER: &str = "m in members";

impl Conditions<'_> {
    pub(super) fn of_array(&self, schema: Id, keyword: &str, value: Id, subject: &Subject) -> Test {
        let (schemas, documents) = (self.schemas, self.schemas.documents);
        let item = subject.value_of("item");
        let contained = || schemas.get(schema, "contains").map(|id| self.call(id, &item));
        match keyword {
            "minItems" | "maxItems" => self.bound(keyword, "count(items)", value),
            "uniqueItems" if documents.truth(value) == Some(true) => {
                Test::atom(format!("distinct([{item} for {EACH_ITEM}])"))
            }
            "prefixItems" => {
                Test::all(documents.items(value).iter().enumerate().map(|(at, &id)| {
                    let fits = self.call(id, &subject.value_of(&format!("items[{at}]")));
                    Test::relation(format!("count(items) > {at}")).implies(fits)
                }))
            }
            "items" => match schemas.list(schema, "prefixItems").len() {
                0 => self.call(value, &item).for_all(EACH_ITEM),
                first => Test::relation(format!("i >= {first}"))
                    .implies(self.call(value, &subject.value_of("items[i]")))
                    .for_all(EACH_INDEX),
            },
            "contains" if schemas.get(schema, "minContains").is_none() => {
                self.call(value, &item).for_some(EACH_ITEM)
            }
            "minContains" | "maxContains" if let Some(fits) = contained() => {
                self.bound(keyword, &format!("count([item for {EACH_ITEM} if {fits}])"), value)
            }
            "unevaluatedItems" => {
                let fits = self.call(value, &subject.value_of("items[i]"));
                Test::any([self.evaluates(schema, subject), fits]).for_all(EACH_INDEX)
            }
            _ => true.into(),
        }
    }

    pub(super) fn of_object(
        &self,
        schema: Id,
        keyword: &str,
        value: Id,
        subject: &Subject,
    ) -> Test {
        let members = self.schemas.documents.members(value);
        let fits = |id: Id| self.call(id, "m.value");
        match keyword {
            "minProperties" | "maxProperties" => self.bound(keyword, "count(members)", value),
            "propertyNames" => {
                let name = Subject::node(Kind::String, "m.name");
                self.test(value, &name).for_all(EACH_MEMBER)
            }
            "properties" => Test::all(members.map(|(name, id)| {
                let fits = if self.schemas.refusal(id).is_some() { false.into() } else { fits(id) };
                Test::among("m.name", &[quoted(name)]).implies(fits).for_all(EACH_MEMBER)
            })),
            "patternProperties" => Test::all(members.filter_map(|(pattern, id)| {
                Some(
                    self.schemas
                        .matcher(pattern)?
                        .test("m.name")
                        .implies(fits(id))
                        .for_all(EACH_MEMBER),
                )
            })),
            "additionalProperties" => {
                Test::any([self.describes(schema, "m.name"), fits(value)]).for_all(EACH_MEMBER)
            }
            "unevaluatedProperties" => {
                Test::any([self.evaluates(schema, subject), fits(value)]).for_all(EACH_MEMBER)
            }
            _ => true.into(),
        }
    }

    /// Whether a pattern of `patternProperties` matches. One that is left out is taken to.
    pub fn has_pattern_for(&self, schema: Id, name: &str) -> Test {
        let patterns = self.schemas.table(schema, "patternProperties").into_iter();
        let matchers = patterns.map(|(pattern, _)| self.schemas.matcher(pattern));
        Test::any(matchers.map(|matcher| matcher.map_or(true.into(), |matcher| matcher.test(name))))
    }

    fn describes(&self, schema: Id, name: &str) -> Test {
        let listed = self.schemas.table(schema, "properties");
        let listed = Vec::from_iter(listed.iter().map(|(name, _)| quoted(name)));
        Test::any([Test::among(name, &listed), self.has_pattern_for(schema, name)])
    }

    /// Whether a keyword in `schema`, which holds, has looked at the item `i` or the member `m`.
    fn evaluates(&self, schema: Id, subject: &Subject) -> Test {
        let schemas = self.schemas;
        let has = |schema, keyword| schemas.get(schema, keyword).is_some();
        let (rest, unevaluated) = match subject.kind {
            Kind::Array => ("items", "unevaluatedItems"),
            _ => ("additionalProperties", "unevaluatedProperties"),
        };
        let inside =
            |id: Id| if has(id, unevaluated) { true.into() } else { self.evaluates(id, subject) };
        let provided = |condition: Test, id: Id| Test::all([inside(id), condition]);
        let mut ways = vec![has(schema, rest).into()];
        if subject.kind == Kind::Array {
            let first = schemas.list(schema, "prefixItems").len();
            ways.extend((first > 0).then(|| Test::relation(format!("i < {first}"))));
            let is_counted = schemas.library.draft(schema) == super::vocabulary::Draft::Y2020;
            let contained = schemas.get(schema, "contains").filter(|_| is_counted);
            ways.extend(contained.map(|id| self.call(id, &subject.value_of("items[i]"))));
        } else {
            ways.push(self.describes(schema, "m.name"));
            let brought = schemas.dependencies(schema).into_iter();
            ways.extend(brought.map(|(name, id)| provided(has_name(name), id)));
        }
        ways.extend(schemas.conjuncts(schema).into_iter().map(inside));
        let branches = ["anyOf", "oneOf"].into_iter().flat_map(|name| schemas.list(schema, name));
        let condition = schemas.get(schema, "if");
        ways.extend(
            branches.copied().chain(condition).map(|id| provided(self.test(id, subject), id)),
        );
        if let Some(holds) = condition.map(|id| self.test(id, subject)) {
            ways.extend(schemas.get(schema, "then").map(|id| provided(holds.clone(), id)));
            ways.extend(schemas.get(schema, "else").map(|id| provided(!holds, id)));
        }
        Test::any(ways)
    }
}

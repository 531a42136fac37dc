//! Splits schemas that hold together into cases, each of which the grammar can spell out.
//!
//! A branch of `anyOf`, `oneOf` or `if` that describes items or members becomes a part of its case,
//! so they are generated to fit it. Any other branch stays a condition.

use super::conditions::{Condition, Conditions};
use super::document::Id;
use super::subject::Subject;
use super::test::Test;

/// One choice among any number of branches is spelled out, and more while the cases are this few.
const MAX_CASES: usize = 8;
/// The keywords that the grammar stands for, with a rule for each item or member.
const SPELLED: [&str; 5] =
    ["properties", "patternProperties", "additionalProperties", "prefixItems", "items"];

#[derive(Clone, Default)]
pub struct Case {
    /// Those that hold in it.
    pub schemas: Vec<Id>,
    /// The keywords whose branch is chosen.
    settled: Vec<Id>,
    /// That no other branch of a `oneOf` holds.
    exclusions: Vec<Condition>,
    /// Which way each `if` goes.
    pub guards: Vec<Test>,
}

impl Conditions<'_> {
    pub fn cases(&self, schemas: &[Id], subject: &Subject) -> Vec<Case> {
        let mut cases = vec![Case::default()];
        schemas
            .iter()
            .for_each(|&schema| cases = self.with(std::mem::take(&mut cases), schema, subject));
        cases
    }

    fn with(&self, cases: Vec<Case>, schema: Id, subject: &Subject) -> Vec<Case> {
        let (done, mut cases): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|case| case.schemas.contains(&schema));
        if cases.is_empty() {
            return done;
        }
        cases.iter_mut().for_each(|case| case.schemas.push(schema));
        for conjunct in self.schemas.conjuncts(schema) {
            cases = self.with(cases, conjunct, subject);
        }
        for keyword in ["anyOf", "oneOf", "if"] {
            let Some(place) = self.schemas.get(schema, keyword) else { continue };
            let options = match keyword {
                "if" => self.outcomes(schema, place, subject),
                _ => self.branches(schema, place, keyword == "oneOf", subject),
            };
            let is_deep = |option: &Case| option.schemas.iter().any(|&id| self.is_deep(id));
            let has_room = cases.len() == 1 || cases.len() * options.len() <= MAX_CASES;
            if options.len() == 1
                || subject.kind.is_container() && has_room && options.iter().any(is_deep)
            {
                cases = options
                    .iter()
                    .flat_map(|option| self.choose(&cases, option, subject))
                    .collect();
            }
        }
        cases.extend(done);
        cases
    }

    fn choose(&self, cases: &[Case], option: &Case, subject: &Subject) -> Vec<Case> {
        let mut cases = cases.to_vec();
        for case in &mut cases {
            case.settled.extend(&option.settled);
            case.exclusions.extend(option.exclusions.iter().cloned());
            case.guards.extend(option.guards.iter().filter(|guard| !guard.is(true)).cloned());
        }
        option.schemas.iter().fold(cases, |cases, &schema| self.with(cases, schema, subject))
    }

    fn branches(&self, schema: Id, place: Id, is_exclusive: bool, subject: &Subject) -> Vec<Case> {
        let tests =
            self.schemas.documents.items(place).iter().map(|&id| (id, self.test(id, subject)));
        let live: Vec<(Id, Test)> = tests.filter(|(_, test)| !test.is(false)).collect();
        let option = |(at, &(branch, _)): (usize, &(Id, Test))| {
            let rivals = (live.iter().enumerate()).filter(|(other, rival)| {
                is_exclusive && *other != at && !self.are_apart(branch, rival.0)
            });
            let test = !Test::any(rivals.map(|(_, rival)| rival.1.clone()));
            let exclusions =
                Vec::from_iter((!test.is(true)).then_some(Condition { schema, place, test }));
            Case { schemas: vec![branch], settled: vec![place], exclusions, guards: Vec::new() }
        };
        live.iter().enumerate().map(option).collect()
    }

    fn outcomes(&self, schema: Id, condition: Id, subject: &Subject) -> Vec<Case> {
        let holds = self.test(condition, subject);
        let sides = ["then", "else"].map(|keyword| self.schemas.get(schema, keyword));
        let option = |(guard, side): (Test, Option<Id>)| Case {
            schemas: Vec::from_iter(side),
            settled: sides.into_iter().flatten().collect(),
            exclusions: Vec::new(),
            guards: vec![guard],
        };
        let guards = [holds.clone(), !holds].into_iter().zip(sides);
        guards.filter(|(guard, _)| !guard.is(false)).map(option).collect()
    }

    fn is_deep(&self, schema: Id) -> bool {
        let family = self.schemas.family(schema);
        family.iter().any(|&id| SPELLED.iter().any(|name| self.schemas.get(id, name).is_some()))
    }

    /// What must hold in a case, besides what its items or members say.
    pub fn of_case(&self, case: &Case, subject: &Subject) -> Vec<Condition> {
        let mut conditions = case.exclusions.clone();
        for &schema in &case.schemas {
            if self.schemas.documents.truth(schema) == Some(false) {
                conditions.push(Condition { schema, place: schema, test: false.into() });
            }
            for (keyword, value) in self.schemas.keywords(schema) {
                if !SPELLED.contains(&keyword) && !case.settled.contains(&value) {
                    conditions.extend(self.of_keyword(schema, keyword, value, subject));
                }
            }
        }
        // One part of an `allOf` may require what another withholds.
        let documents = self.schemas.documents;
        conditions.retain(|own| {
            let is_required = documents[own.place]
                .parent
                .is_some_and(|list| self.schemas.get(own.schema, "required") == Some(list));
            let name = documents.text(own.place).filter(|_| is_required);
            !name
                .is_some_and(|name| case.schemas.iter().any(|&id| self.schemas.withholds(id, name)))
        });
        conditions
    }

    /// Whether the grammar has anything to say of the items or the members of a case.
    pub fn is_spelled(&self, case: &Case, subject: &Subject) -> bool {
        let keywords = if subject.kind == super::subject::Kind::Object {
            &SPELLED[..3]
        } else {
            &SPELLED[3..]
        };
        case.schemas
            .iter()
            .any(|&id| keywords.iter().any(|name| self.schemas.get(id, name).is_some()))
    }

    /// `schema`, and those in it that a case leaves to conditions.
    pub fn still_open(&self, case: &Case, schema: Id) -> Vec<Id> {
        let is_settled = |id: Id| {
            let holder = self.schemas.documents[id].parent;
            case.settled.iter().any(|&place| place == id || Some(place) == holder)
        };
        let inner = self.schemas.in_place(schema).into_iter();
        let open = inner.filter(|&id| !is_settled(id) && !case.schemas.contains(&id));
        [schema].into_iter().chain(open.flat_map(|id| self.schemas.family(id))).collect()
    }
}

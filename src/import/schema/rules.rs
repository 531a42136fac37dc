//! A rule for each set of schemas that hold together, with an alternative for each way to spell a value.

use indexmap::{IndexMap, IndexSet};

use super::alternative::Alternative;
use super::cases::Case;
use super::conditions::{Condition, Conditions};
use super::document::{Id, Value, json_string};
use super::formats;
use super::lookalikes::lookalikes;
use super::names::Taken;
use super::subject::{Kind, Subject};
use super::test::Test;
use super::vocabulary::SAMPLES;
use crate::cursor::Read;
use crate::grammar::{quoted, regex_literal};
use crate::syntax::Diagnostic;

const MAX_RULES: usize = 20_000;
const MOST_SAMPLES: usize = 5;
/// The weight of a kind of value that the schema describes. A sample, or another kind, has 1.
pub const DESCRIBED: u32 = 8;
/// The name of a constant that is false, for a string whose pattern is left out.
pub const PATTERN_IS_MET: &str = "PATTERN_THAT_IS_LEFT_OUT";
pub const ANY_VALUE: &str = "json_value";

pub struct Rule {
    /// The schemas of its values, or those of the object whose member it is.
    pub schemas: Vec<Id>,
    pub alternatives: Vec<Alternative>,
    /// Values that it should give now and then. Not all need be valid.
    pub samples: Vec<Id>,
    /// It is one more way to an item, which makes one that a `contains` asks for. Its conditions are guards.
    pub is_witness: bool,
}

pub struct Rules<'s> {
    pub conditions: &'s Conditions<'s>,
    pub all: IndexMap<String, Rule>,
    pub taken: Taken,
    known: IndexMap<(Vec<Id>, bool), String>,
    /// The rule that is being defined is a witness, and so are those under it.
    pub is_witness: bool,
}

impl<'s> Rules<'s> {
    /// The rules, and the name of the one for `root`.
    pub fn starting_at(root: Id, conditions: &'s Conditions<'s>) -> Read<(Rules<'s>, String)> {
        let (all, taken, known) = Default::default();
        let mut rules = Rules { conditions, all, taken, known, is_witness: false };
        let name = rules.name(&[root]);
        for next in 0.. {
            let Some((schemas, name)) = rules.known.get_index(next) else { break };
            let ((schemas, is_witness), name) = (schemas.clone(), name.clone());
            rules.is_witness = is_witness;
            if next == MAX_RULES {
                let message = format!("the spec needs more than the limit of {MAX_RULES} rules");
                return Err(Diagnostic::error(conditions.schemas.documents[root].span, message));
            }
            rules.define(name, schemas);
        }
        Ok((rules, name))
    }

    /// The rule for values that are valid under all of `schemas`.
    pub fn name(&mut self, schemas: &[Id]) -> String {
        let all = self.conditions.schemas;
        let has_samples = |id: Id| SAMPLES.iter().any(|name| all.get(id, name).is_some());
        let says_anything =
            |&id: &Id| all.keywords(id).next().is_some() || all.documents.truth(id) == Some(false);
        let schemas = schemas.iter().map(|&id| if has_samples(id) { id } else { all.referent(id) });
        let mut schemas = Vec::from_iter(schemas.filter(says_anything).collect::<IndexSet<_>>());
        let Some(&first) = schemas.first() else { return ANY_VALUE.to_owned() };
        schemas.sort_unstable();
        let suffix = if self.is_witness { "_contained" } else { "" };
        let name = || self.taken.claim(&[self.conditions.names.owner(first) + suffix]);
        self.known.entry((schemas, self.is_witness)).or_insert_with(name).clone()
    }

    fn define(&mut self, name: String, schemas: Vec<Id>) {
        let (conditions, all) = (self.conditions, self.conditions.schemas);
        let mut samples = IndexSet::new();
        for schema in schemas.iter().flat_map(|&schema| all.family(schema)) {
            let single =
                ["default", "example"].into_iter().filter_map(|name| all.get(schema, name));
            samples.extend(
                single.chain(all.list(schema, "examples").iter().copied()).take(MOST_SAMPLES),
            );
            // No other alternative would hit on these.
            let is_rare = |&id: &Id| match &all.documents[id].value {
                Value::String(text) => json_string(text).contains('\\'),
                Value::Number(digits) => {
                    digits.split('.').nth(1).is_some_and(|places| places.len() > 6)
                }
                other => matches!(other, Value::Array(_) | Value::Object(_)),
            };
            samples.extend(all.choices(schema).into_iter().flatten().filter(is_rare));
        }
        let rule = Rule {
            schemas: schemas.clone(),
            alternatives: Vec::new(),
            samples: Vec::from_iter(samples),
            is_witness: self.is_witness,
        };
        self.all.insert(name.clone(), rule);

        let mut kinds = Vec::new();
        for kind in Kind::ALL {
            let mut own = Vec::new();
            if kind.is_container() {
                let subject = Subject::node(kind, "value");
                for case in conditions.cases(&schemas, &subject) {
                    own.push(self.container(&name, &case, &subject));
                }
            } else {
                own = self.scalars(&schemas, kind);
            }
            kinds.push((kind, own));
        }
        let lookalikes = lookalikes(&kinds);
        let alternatives = merged(kinds.into_iter().flat_map(|own| own.1).collect());
        self.all[&name].alternatives = [alternatives, lookalikes].concat();
    }

    fn container(&mut self, name: &str, case: &Case, subject: &Subject) -> Alternative {
        let conditions = self.conditions.of_case(case, subject);
        let mut plain = Alternative::new(1, format!("json_{}", subject.kind.name()));
        if conditions.iter().any(|condition| condition.test.is(false)) {
            plain.conditions =
                conditions.into_iter().filter(|condition| condition.test.is(false)).collect();

            if case.guards.is_empty() {
                return plain;
            }
            return Alternative {
                conditions: plain.conditions,
                ..self.spelled(name, case, subject)
            };
        } else if conditions.is_empty()
            && case.guards.is_empty()
            && !self.conditions.is_spelled(case, subject)
        {
            return plain;
        }
        Alternative { conditions, ..self.spelled(name, case, subject) }
    }

    fn spelled(&mut self, name: &str, case: &Case, subject: &Subject) -> Alternative {
        let mut alternative =
            if subject.kind == Kind::Array { self.array(case) } else { self.object(name, case) };
        // Its few values are among the samples.
        if case.schemas.iter().any(|&schema| self.conditions.schemas.choices(schema).is_some()) {
            alternative.weight = 0;
        }
        alternative.statements.extend(case.guards.iter().map(|guard| format!("when {guard};")));
        alternative
    }

    fn array(&mut self, case: &Case) -> Alternative {
        let all = self.conditions.schemas;
        let prefixes = || case.schemas.iter().map(|&id| (id, all.list(id, "prefixItems")));
        let length = prefixes().map(|(_, prefix)| prefix.len()).max().unwrap_or(0);
        let at = |at: usize| -> Vec<Id> {
            prefixes()
                .filter_map(|(id, prefix)| prefix.get(at).copied().or(all.get(id, "items")))
                .collect()
        };
        let (mut children, mut items) = (Vec::new(), Vec::new());
        for index in 0..=length {
            let mut options = IndexSet::from([self.name(&at(index))]);
            for contained in case.schemas.iter().filter_map(|&id| all.get(id, "contains")) {
                let outer = std::mem::replace(&mut self.is_witness, true);
                options.insert(self.name(&[vec![contained], at(index)].concat()));
                self.is_witness = outer;
            }
            let options = Vec::from_iter(options);
            items.push(if let [only] = &options[..] {
                only.clone()
            } else {
                format!("({})", options.join(" | "))
            });
            children.extend(options);
        }
        let mut rest = format!(" (comma items:{})*", items[length]);
        for item in items[1.min(length)..length].iter().rev() {
            rest = format!(" (comma items:{item}{rest})?");
        }
        Alternative {
            value: Some("Array([item.value for item in items])".to_owned()),
            children,
            ..Alternative::new(DESCRIBED, format!("\"[\" ws (items:{}{rest} ws)? \"]\"", items[0]))
        }
    }

    /// The alternatives for one kind of value that has no parts.
    fn scalars(&self, schemas: &[Id], kind: Kind) -> Vec<Alternative> {
        let spell = |weight: u32, elements: &str, subject: Subject, value: &str| {
            let cases = self.conditions.cases(schemas, &subject);
            let conditions =
                cases.iter().flat_map(|case| self.conditions.of_case(case, &subject)).collect();
            Alternative {
                conditions,
                value: Some(value.to_owned()),
                ..Alternative::new(weight, elements)
            }
        };
        let number = |term, is_whole| Subject { is_whole, ..Subject::node(kind, term) };
        let mut spellings = match kind {
            Kind::Boolean => ["true", "false"]
                .map(|truth| {
                    spell(
                        DESCRIBED / 2,
                        &quoted(truth),
                        Subject::node(kind, truth),
                        &format!("Boolean({truth})"),
                    )
                })
                .to_vec(),
            Kind::Number => vec![
                spell(DESCRIBED, "n:json_integer", number("int(n)", Some(true)), "Number(int(n))"),
                spell(
                    DESCRIBED / 2,
                    "n:json_fraction",
                    number("decimal(n)", Some(false)),
                    "Number(decimal(n))",
                ),
                spell(
                    0,
                    "n:json_numeral",
                    number("decimal(n, 400)", None),
                    "Number(decimal(n, 400))",
                ),
            ],
            Kind::String => {
                vec![spell(DESCRIBED, "x:json_string", Subject::node(kind, "x.s"), "x.value")]
            }
            _ => vec![spell(1, "json_null", Subject::node(kind, ""), "Null")],
        };
        if kind == Kind::String && !spellings[0].is_wrong() {
            self.refine_strings(schemas, &mut spellings);
        }
        let failed = |alternative: &Alternative| -> Vec<Condition> {
            alternative
                .conditions
                .iter()
                .filter(|condition| condition.test.is(false))
                .cloned()
                .collect()
        };
        let is_uniform = |other: &Alternative| is_same(&failed(other), &failed(&spellings[0]));
        let is_free = spellings.iter().all(|other| other.conditions.is_empty());
        let is_free = is_free
            && spellings.iter().all(|other| other.statements.is_empty())
            && (kind != Kind::String || spellings.len() == 1);
        let is_refused = spellings[0].is_wrong() && spellings.iter().all(is_uniform);
        if let Some(measure) = self.measure_of(schemas, kind, &spellings[0]) {
            spellings[0].statements.push(measure.to_owned());
            // No keyword describes it, so it has about the weight of a sample.
            let weights = if kind == Kind::String { &[1][..] } else { &[2, 1, 0] };
            for (own, &weight) in spellings.iter_mut().zip(weights).filter(|_| is_free) {
                own.weight = weight;
            }
        } else if is_free || is_refused {
            let conditions = failed(&spellings[0]);
            return vec![Alternative {
                conditions,
                ..Alternative::new(1, format!("json_{}", kind.name()))
            }];
        }
        spellings
    }

    /// An attribute for a number or a text that has a `type` and no other keyword. Boundary mode aims only at what is read.
    fn measure_of(&self, schemas: &[Id], kind: Kind, first: &Alternative) -> Option<&'static str> {
        let all = self.conditions.schemas;
        let mut family = schemas.iter().flat_map(|&schema| all.family(schema));
        let is_unread = first.conditions.is_empty() && first.statements.is_empty();
        (is_unread && family.any(|id| all.get(id, "type").is_some())).then_some(())?;
        match kind {
            Kind::Number => Some("let number = int(n);"),
            Kind::String if first.elements.starts_with("x:") => {
                Some("let length = count(chars(x.s));")
            }
            _ => None,
        }
    }

    /// Keeps to what all validators read alike under a regex, and adds texts that look real.
    fn refine_strings(&self, schemas: &[Id], spellings: &mut Vec<Alternative>) {
        let all = self.conditions.schemas;
        let subject = Subject::node(Kind::String, "text(s)");
        let case = self.conditions.cases(schemas, &subject).remove(0);
        let general = &mut spellings[0];
        if general
            .conditions
            .iter()
            .any(|condition| condition.test.to_string().contains("matches("))
        {
            general.elements = "x:json_ascii_string".to_owned();
        }
        let said = |name| case.schemas.iter().filter_map(move |&id| all.get(id, name));
        for pattern in said("pattern")
            .filter_map(|id| all.documents.text(id))
            .filter(|text| all.matcher(text).is_none())
        {
            let narrowed =
                all.found.narrowed.get(pattern).map(|matcher| matcher.test("x.s").to_string());
            general.elements = "x:json_ascii_string".to_owned();
            general
                .statements
                .push(format!("prefer {};", narrowed.as_deref().unwrap_or(PATTERN_IS_MET)));
        }
        if !general.statements.is_empty() {
            return;
        }
        let replaced = case.schemas.iter().filter_map(|id| all.found.tags.replaced.get(id));
        general.statements.extend(replaced.map(|name| format!("prefer x.s != {};", quoted(name))));
        let format =
            said("format").find_map(|id| Some((id, formats::find(all.documents.text(id)?)?)));
        let Some((place, format)) = format else { return };
        let mut conditions = self.conditions.of_case(&case, &subject);
        conditions.retain(|condition| condition.place != place);
        general.weight = 1;
        if case.schemas.iter().all(|&id| all.choices(id).is_none()) {
            // Free text serves to score the format, and to violate it.
            general.statements.push(format!("prefer {};", !format.spelling("x.s")));
        }
        let spelling = |(weight, regex): (u32, &String)| Alternative {
            conditions: conditions.clone(),
            value: Some("String(s)".to_owned()),
            ..Alternative::new(
                weight,
                format!("\"\\\"\" s:{} \"\\\"\"", regex_literal(regex, false)),
            )
        };
        spellings.splice(
            ..0,
            [(3 * DESCRIBED, &format.usual), (DESCRIBED, &format.agreed)].map(spelling),
        );
    }

    /// Whether values under `schemas` might break a pattern that is left out.
    pub fn is_doubtful(&self, schemas: &[Id]) -> bool {
        let all = self.conditions.schemas;
        let patterns =
            schemas.iter().flat_map(|&id| all.family(id)).filter_map(|id| all.get(id, "pattern"));
        patterns.filter_map(|id| all.documents.text(id)).any(|text| all.matcher(text).is_none())
    }
}

fn is_same(a: &[Condition], b: &[Condition]) -> bool {
    let key = |condition: &Condition| -> (Id, Test) { (condition.place, condition.test.clone()) };
    a.iter().map(key).eq(b.iter().map(key))
}

/// Makes one alternative of the kinds that are wrong for the same reason, and puts those last.
fn merged(alternatives: Vec<Alternative>) -> Vec<Alternative> {
    let (wrong, mut kept): (Vec<_>, Vec<_>) =
        alternatives.into_iter().partition(Alternative::is_wrong);
    let mut groups: Vec<(Alternative, Vec<String>)> = Vec::new();
    for alternative in wrong {
        let is_plain = |other: &Alternative| other.elements.starts_with("json_");
        let fits = |first: &Alternative| {
            is_plain(first)
                && is_plain(&alternative)
                && is_same(&first.conditions, &alternative.conditions)
        };
        match groups.iter_mut().find(|group| fits(&group.0)) {
            Some(group) if group.1.contains(&alternative.elements) => {}
            Some(group) => group.1.push(alternative.elements),
            None => groups.push((alternative.clone(), vec![alternative.elements])),
        }
    }
    kept.extend(groups.into_iter().map(|(first, kinds)| Alternative {
        elements: if kinds.len() == 1 {
            first.elements
        } else {
            format!("({})", kinds.join(" | "))
        },
        weight: first.weight.min(1),
        ..first
    }));
    kept
}

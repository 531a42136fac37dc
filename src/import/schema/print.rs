//! The text of the spec.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::alternative::Alternative;
use super::document::Id;
use super::rules::{PATTERN_IS_MET, Rules};
use super::subject::{Kind, Subject};
use crate::grammar::Printed;
use crate::syntax::printable;

impl Rules<'_> {
    /// The rules after `head`, and the functions that they call.
    pub fn print(&self, head: String) -> Printed {
        let documents = self.conditions.schemas.documents;
        let (mut printed, valued) = (Printed::new(head), self.valued());
        let mut documented = FxHashSet::default();
        for (name, rule) in &self.all {
            let weights: FxHashSet<u32> = rule.alternatives.iter().map(|alt| alt.weight).collect();
            let mut print = |alternative: &Alternative| {
                let statements = self.statements(
                    alternative,
                    valued.contains(name.as_str()),
                    (!rule.is_witness).then_some(&mut documented),
                );
                let weight = if weights.len() > 1 {
                    format!("@{} ", alternative.weight)
                } else {
                    String::new()
                };
                let body = match &statements[..] {
                    [] => String::new(),
                    [only] => format!(" where {{ {only} }}"),
                    _ => format!(" where {{\n        {}\n    }}", statements.join("\n        ")),
                };
                format!("{weight}{}{body}", alternative.elements)
            };
            let is_needed =
                |(at, own): &(usize, &Alternative)| !rule.is_witness || *at == 0 || !own.is_wrong();
            let alternatives = Vec::from_iter(
                rule.alternatives.iter().enumerate().filter(is_needed).map(|own| print(own.1)),
            )
            .join("\n    | ");
            printed.add(documents[rule.schemas[0]].span, &format!("\n{name} = {alternatives};\n"));
        }
        if printed.text.contains(PATTERN_IS_MET) {
            printed.text +=
                &format!("\n// No text is known to match it.\nconst {PATTERN_IS_MET} = false;\n");
        }
        let mut defined = FxHashSet::default();
        loop {
            let functions = self.conditions.functions.borrow().clone();
            let is_due = |name: &String| {
                !defined.contains(name) && printed.text.contains(&format!("{name}("))
            };
            let due: Vec<_> = functions.into_iter().filter(|(name, _)| is_due(name)).collect();
            if due.is_empty() {
                break;
            }
            for (name, schema) in due {
                printed.add(documents[schema].span, &self.function(&name, schema));
                defined.insert(name);
            }
        }
        printed
    }

    /// The rules whose `Json` a condition reads.
    fn valued(&self) -> FxHashSet<&str> {
        let alternatives =
            |name: &str| self.all.get(name).into_iter().flat_map(|rule| &rule.alternatives);
        let readers =
            self.all.keys().flat_map(|name| alternatives(name)).filter(|alt| reads(alt, "value"));
        let mut work: Vec<&String> =
            readers.flat_map(|alternative| &alternative.children).collect();
        let mut valued = FxHashSet::default();
        while let Some(name) = work.pop() {
            if valued.insert(name.as_str()) {
                work.extend(alternatives(name).flat_map(|alternative| &alternative.children));
            }
        }
        valued
    }

    /// Without the places that are `documented`, its conditions are guards.
    fn statements(
        &self,
        alternative: &Alternative,
        is_valued: bool,
        documented: Option<&mut FxHashSet<Id>>,
    ) -> Vec<String> {
        let (lets, others): (Vec<_>, Vec<_>) = alternative
            .statements
            .iter()
            .cloned()
            .partition(|statement| statement.starts_with("let "));
        let mut statements = lets;
        let value =
            alternative.value.as_ref().filter(|_| is_valued || reads(alternative, " value"));
        statements.extend(value.map(|value| format!("let value = {value};")));
        statements.extend(others);
        let Some(documented) = documented else {
            statements
                .extend(alternative.conditions.iter().map(|own| format!("when {};", own.test)));
            return statements;
        };
        for condition in &alternative.conditions {
            if documented.insert(condition.place) {
                let pointer = self.conditions.schemas.documents.pointer(condition.place);
                statements
                    .push(format!("/// {}", printable(pointer.as_bytes()).replace('\n', "\\n")));
            }
            let name = self.conditions.names.constraint(condition.schema, condition.place);
            statements.push(format!("require {name}: {};", condition.test));
        }
        statements
    }

    fn function(&self, name: &str, schema: Id) -> String {
        let mut text = format!("\nfn {name}(value: Json) -> bool = match value {{\n");
        let mut has_rest = false;
        for kind in Kind::ALL {
            let test = self.conditions.test(schema, &Subject::in_function(kind));
            let (pattern, body) = match kind {
                _ if test.is(false) => {
                    has_rest = true;
                    continue;
                }
                Kind::Object if test.to_string().contains("in names") => (
                    "Object(members)",
                    format!("{{ let names = [m.name for m in members]; {test} }}"),
                ),
                Kind::Object => ("Object(members)", test.to_string()),
                Kind::Array => ("Array(items)", test.to_string()),
                Kind::String => ("String(s)", test.to_string()),
                Kind::Number => ("Number(n)", test.to_string()),
                Kind::Boolean => ("Boolean(truth)", test.to_string()),
                Kind::Null => ("Null", test.to_string()),
            };
            let _ = writeln!(text, "    {pattern} => {body},");
        }
        text + if has_rest { "    _ => false,\n};\n" } else { "};\n" }
    }
}

/// Whether a condition or a guard of it has `word` in it. One in a quoted text only costs an attribute.
fn reads(alternative: &Alternative, word: &str) -> bool {
    let tests = alternative.conditions.iter().map(|condition| format!(" {}", condition.test));
    tests
        .chain(alternative.statements.iter().cloned())
        .any(|text| text.replace('(', " ").contains(word))
}

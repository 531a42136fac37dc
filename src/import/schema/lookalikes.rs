//! Values of a wrong type that a lenient reader takes for the right one, as it may `"5"` for 5.

use super::alternative::Alternative;
use super::subject::Kind;

/// The right kind, the wrong one, its elements, and its `Json`.
const LOOKALIKES: [(Kind, Kind, &str, &str); 9] = [
    (Kind::Boolean, Kind::String, r#""\"" s:("true" | "false") "\"""#, "String(text(s))"),
    (Kind::Boolean, Kind::Number, r#"n:("0" | "1")"#, "Number(int(n))"),
    (Kind::Null, Kind::String, r#""\"null\"""#, r#"String("null")"#),
    (Kind::String, Kind::Number, "n:json_integer", "Number(int(n))"),
    (Kind::String, Kind::Array, r#""[" x:json_string "]""#, "Array([x.value])"),
    (Kind::Array, Kind::String, r#""\"[]\"""#, r#"String("[]")"#),
    (Kind::Array, Kind::Object, r#""{}""#, "Object([])"),
    (Kind::Object, Kind::String, r#""\"{}\"""#, r#"String("{}")"#),
    (Kind::Object, Kind::Array, r#""[]""#, "Array([])"),
];

/// More alternatives for a rule that has these for each kind. Each has only values that one of
/// those has too, with the same violation, so no score changes. It is there to have a goal of its own.
pub fn lookalikes(kinds: &[(Kind, Vec<Alternative>)]) -> Vec<Alternative> {
    let of = |kind| kinds.iter().filter(move |own| own.0 == kind).flat_map(|own| &own.1);
    let right = |kind| of(kind).find(|own| !own.is_wrong() && own.weight > 0);
    let wrong = |kind: Kind, elements: &str, value: &str| {
        let [only] = Vec::from_iter(of(kind))[..] else { return None };
        let is_plain = only.elements == format!("json_{}", kind.name());
        (is_plain && only.is_wrong() && only.conditions.len() == 1).then(|| Alternative {
            conditions: only.conditions.clone(),
            value: Some(value.to_owned()),
            ..Alternative::new(1, elements)
        })
    };
    // The number in the quotes is one that would be valid without them.
    let quoted_number = right(Kind::Number).and_then(|number| {
        let is_spelled = number.elements.starts_with("n:");
        let digits = if is_spelled { &number.elements } else { "n:json_integer" };
        let quoted = wrong(Kind::String, &format!(r#""\"" {digits} "\"""#), "String(text(n))")?;
        let bounds = number.conditions.iter().map(|own| format!("prefer {};", own.test));
        Some(Alternative { statements: bounds.collect(), ..quoted })
    });
    let others = LOOKALIKES.into_iter().filter(|own| right(own.0).is_some());
    let others = others.filter_map(|(_, kind, elements, value)| wrong(kind, elements, value));
    quoted_number.into_iter().chain(others).collect()
}

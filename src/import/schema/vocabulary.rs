//! The drafts of JSON Schema, and the keywords that each has.

use super::document::{Documents, Id, Value};
use crate::cursor::Read;
use crate::syntax::{Diagnostic, Span, printable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    Four,
    Six,
    Seven,
    Y2019,
    Y2020,
}

impl Draft {
    /// The draft that a file names, as a schema or by its version of OpenAPI.
    pub fn of(documents: &Documents, root: Id) -> Read<Option<Draft>> {
        let said = |key| documents.get(root, key).and_then(|id| documents.written(id));
        if let Some(version) = said("openapi").or_else(|| said("swagger")) {
            let is_old = version.trim_matches('"').starts_with(['2']) || version.contains("\"3.0");
            let dialect = said("jsonSchemaDialect").and_then(|uri| Draft::named(&uri));
            return Ok(Some(if is_old || version == "3" {
                Draft::Four
            } else {
                dialect.unwrap_or(Draft::Y2020)
            }));
        }
        let (Some(id), Some(uri)) = (documents.get(root, "$schema"), said("$schema")) else {
            return Ok(None);
        };
        if uri.contains("draft-03") {
            return Err(Diagnostic::error(documents[id].span, "drafts before 4 are not supported"));
        }
        Ok(Draft::named(&uri))
    }

    pub fn named(uri: &str) -> Option<Draft> {
        let marks = [
            ("draft-04", Draft::Four),
            ("draft-06", Draft::Six),
            ("draft-07", Draft::Seven),
            ("2019-09", Draft::Y2019),
            ("2020-12", Draft::Y2020),
        ];
        marks.into_iter().find(|(mark, _)| uri.contains(mark)).map(|(_, draft)| draft)
    }
}

pub fn is_api(documents: &Documents, root: Id) -> bool {
    ["openapi", "swagger"].iter().any(|key| documents.get(root, key).is_some())
}

/// An error for a file that is no schema at all, and a warning for one that only has definitions.
pub fn doubt(documents: &Documents, root: Id) -> Read<Option<Diagnostic>> {
    const NOTES: [&str; 9] = [
        "title",
        "description",
        "id",
        "deprecated",
        "readOnly",
        "writeOnly",
        "contentEncoding",
        "contentMediaType",
        "contentSchema",
    ];
    let asserts = |(name, value): (&str, Id)| {
        find(name).is_some_and(|own| own.shape.complaint(documents, value).is_none())
            && !SAMPLES.contains(&name)
    };
    let is_foreign = |name: &str| {
        !name.starts_with('$')
            && !name.starts_with("x-")
            && !NOTES.contains(&name)
            && find(name).is_none()
    };
    let dialect = documents.get(root, "$schema").and_then(|id| documents.text(id));
    let place = Span { end: documents[root].span.start, ..documents[root].span };
    if documents.members(root).any(asserts) {
        Ok(None)
    } else if ["$defs", "definitions"].iter().any(|name| documents.get(root, name).is_some()) {
        let warning =
            Diagnostic::warning(place, "this schema only has definitions, so it allows any value");
        Ok(Some(warning.with_help("choose one of them with --schema".to_owned())))
    } else if let Some((name, _)) = documents.members(root).find(|own| is_foreign(own.0))
        && !dialect.is_some_and(|uri| uri.contains("json-schema.org"))
    {
        let name = printable(name.as_bytes());
        Err(Diagnostic::error(place, "this is no JSON Schema: it has none of its keywords")
            .with_help(format!(
                "`{name}` is not one. For any JSON value, use json.spec or the schema `{{}}`"
            )))
    } else {
        Ok(None)
    }
}

/// What the value of a keyword is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Schema,
    Schemas,
    /// One schema, or one for each position.
    Items,
    /// Schemas by name.
    Table,
    /// By name, a schema or a list of names.
    Dependencies,
    Reference,
    Types,
    Names,
    Text,
    Number,
    /// A number or, as in draft 4, a flag on another keyword.
    Bound,
    Divisor,
    Count,
    Flag,
    Value,
    Values,
}

pub const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

impl Shape {
    /// What the value should be, if it is not that.
    pub fn complaint(self, documents: &Documents, id: Id) -> Option<&'static str> {
        let value = &documents[id].value;
        let is_schema =
            |&id: &Id| matches!(documents[id].value, Value::Object(_) | Value::Boolean(_));
        let is_list = |id: Id, of: &dyn Fn(&Id) -> bool| matches!(&documents[id].value, Value::Array(items) if items.iter().all(of));
        let is_table = |of: &dyn Fn(&Id) -> bool| matches!(value, Value::Object(members) if members.values().all(of));
        let is_name = |&id: &Id| documents.text(id).is_some();
        let is_type = |&id: &Id| documents.text(id).is_some_and(|name| TYPES.contains(&name));
        let number = documents.number(id);
        let (fits, wanted) = match self {
            Shape::Schema => (is_schema(&id), "a schema"),
            Shape::Schemas => (is_list(id, &is_schema), "a list of schemas"),
            Shape::Items => (is_schema(&id) || is_list(id, &is_schema), "a schema"),
            Shape::Table => (matches!(value, Value::Object(_)), "an object of schemas"),
            Shape::Dependencies => (
                is_table(&|id| is_schema(id) || is_list(*id, &is_name)),
                "an object of schemas, or of lists of names",
            ),
            Shape::Reference | Shape::Text => (is_name(&id), "a string"),
            Shape::Types => (is_type(&id) || is_list(id, &is_type), "a type, or a list of types"),
            Shape::Names => (is_list(id, &is_name), "a list of names"),
            Shape::Number => (number.is_some(), "a number"),
            Shape::Bound => (number.is_some() || documents.truth(id).is_some(), "a number"),
            Shape::Divisor => {
                (number.is_some_and(|n| n != "0" && !n.starts_with('-')), "a number above 0")
            }
            Shape::Count => (number.is_some_and(|n| !n.contains(['-', '.'])), "a count"),
            Shape::Flag => (documents.truth(id).is_some(), "`true` or `false`"),
            Shape::Value => (documents.is_small(id), "of at most 10,000 values"),
            Shape::Values => (
                is_list(id, &|&id| documents.is_small(id)),
                "a list, of at most 10,000 values each",
            ),
        };
        (!fits).then_some(wanted)
    }
}

pub struct Keyword {
    pub name: &'static str,
    pub shape: Shape,
    pub drafts: std::ops::RangeInclusive<Draft>,
}

/// The keywords that only give sample values.
pub const SAMPLES: [&str; 3] = ["default", "example", "examples"];
pub const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
pub const DEPENDENCIES: [&str; 3] = ["dependencies", "dependentRequired", "dependentSchemas"];

pub fn find(name: &str) -> Option<Keyword> {
    use Draft::*;
    use Shape::*;
    const ALL: &[(&[&str], Shape, Draft, Draft)] = &[
        (&["$ref"], Reference, Four, Y2020),
        (&["$recursiveRef"], Reference, Y2019, Y2019),
        (&["$dynamicRef"], Reference, Y2020, Y2020),
        (&["type"], Types, Four, Y2020),
        (&["nullable", "x-nullable"], Flag, Four, Four),
        (&["enum", "examples"], Values, Four, Y2020),
        (&["default", "example"], Value, Four, Y2020),
        (&["const"], Value, Six, Y2020),
        (&["minimum", "maximum"], Number, Four, Y2020),
        (&["exclusiveMinimum", "exclusiveMaximum"], Bound, Four, Y2020),
        (&["multipleOf"], Divisor, Four, Y2020),
        (&["minLength", "maxLength", "minItems", "maxItems"], Count, Four, Y2020),
        (&["minProperties", "maxProperties"], Count, Four, Y2020),
        (&["minContains", "maxContains"], Count, Y2019, Y2020),
        (&["pattern", "format"], Text, Four, Y2020),
        (&["uniqueItems"], Flag, Four, Y2020),
        (&["required"], Names, Four, Y2020),
        (&["items"], Items, Four, Y2020),
        (&["prefixItems"], Schemas, Y2020, Y2020),
        (&["additionalItems", "additionalProperties", "not"], Schema, Four, Y2020),
        (&["contains", "propertyNames"], Schema, Six, Y2020),
        (&["if", "then", "else"], Schema, Seven, Y2020),
        (&["unevaluatedItems", "unevaluatedProperties"], Schema, Y2019, Y2020),
        (&["allOf", "anyOf", "oneOf"], Schemas, Four, Y2020),
        (&["properties", "patternProperties"], Table, Four, Y2020),
        (&["dependencies"], Dependencies, Four, Seven),
        (&["dependentRequired", "dependentSchemas"], Dependencies, Y2019, Y2020),
    ];
    ALL.iter().find_map(|&(names, shape, first, last)| {
        let name = names.iter().find(|&&known| known == name)?;
        Some(Keyword { name, shape, drafts: first..=last })
    })
}

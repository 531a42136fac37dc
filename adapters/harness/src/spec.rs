//! Writes the spec of a function's initial state.

use std::fmt::Write;

use indexmap::IndexMap;

use crate::lessons::{Lesson, Lessons};
use crate::model::{Field, Function, Model, Role, Type};

/// An array lists at most this many items, and a pointer that needs more has zeros after them.
const MOST_LISTED: u64 = 16;
const MOST_CONSTANTS: usize = 40;
/// A field of its record's own type is taken to point back if it has such a name.
const BACKWARD: [&str; 4] = ["prev", "parent", "back", "owner"];

const HEAD: &str = "\
// A pointer is `null`, or a list of the items that it points at. A text stands in backticks, and has a zero
// at its end. `+ n` adds so many items of zeros. `same` points where the last argument of its type does, and
// `outer` at the nearest record around. A stub returns its `results` in turn. An `initial` global is left alone.

set max_repeat = 40;
";

struct Writer<'a> {
    model: &'a Model,
    function: &'a Function,
    lessons: &'a Lessons,
    rules: IndexMap<String, String>,
    /// The records whose rules are being written, the outermost first.
    open: Vec<usize>,
}

pub fn write(model: &Model, function: &Function, lessons: &Lessons) -> String {
    let mut writer = Writer { model, function, lessons, rules: IndexMap::new(), open: Vec::new() };
    let (fields, mut start, mut names) = (model.fields_of(function), String::new(), String::new());
    for (at, (field, &id)) in fields.iter().zip(&function.variables).enumerate() {
        let label = &field.label;
        let element = match model.variables[id].role {
            Role::Global { .. } if lessons.has(Lesson::Initial, field) => {
                let _ = write!(start, "\n    \"{label} = initial\\n\"");
                continue;
            }
            Role::Global { is_set_up } => {
                let weight = if is_set_up { 20 } else { 1 };
                format!("(@{weight} \"initial\" | @2 {label}:{})", writer.rule(field))
            }
            Role::Results => format!("{label}:{}", writer.results(field)),
            Role::Argument => {
                let is_alike = |earlier: &&Field| {
                    earlier.ty.is_pointer() && earlier.ty.item() == field.ty.item()
                };
                match fields[..at]
                    .iter()
                    .rfind(is_alike)
                    .filter(|_| !lessons.has(Lesson::Unshared, field))
                {
                    Some(earlier) => {
                        format!("{label}:{}[{}.length]", writer.pointer(field, true), earlier.label)
                    }
                    None => format!("{label}:{}", writer.rule(field)),
                }
            }
        };
        let _ = write!(start, "\n    \"{label} = \" {element} \"\\n\"");
        let _ = match (&field.ty, field.ty.item()) {
            (Type::Int { .. }, _) => writeln!(names, "let {label} = int(start.{label});"),
            _ if field.ty.is_pointer() && writer.is_text(field) => {
                writeln!(names, "let {label} = start.{label}.text;")
            }
            (_, Some(Type::Int { .. })) => writeln!(names, "let {label} = start.{label}.values;"),
            (_, Some(_)) => writeln!(names, "let {label} = start.{label}.items;"),
            _ => writeln!(names, "let {label} = start.{label};"),
        };
    }
    let lengths = writer.lengths(&fields, "start.").join("\n");
    // There is room for each record a few times over, so that no pointer is null for want of it.
    let records = writer.rules.iter().filter(|rule| rule.0.ends_with("_record"));
    let size = 60 + 40 * fields.len() + records.map(|rule| 30 + rule.1.len()).sum::<usize>();
    let rules: String = writer.rules.values().map(|rule| format!("\n{rule};\n")).collect();
    let start = if start.is_empty() { " \"\"" } else { &start };
    format!(
        "// The initial state of `{}`.\n//\n{HEAD}set size = {size};\n\nstart ={start};\n\n{names}{lengths}\n{rules}",
        function.name
    )
}

fn block(statements: &[String]) -> String {
    match statements {
        [] => String::new(),
        [only] => format!(" where {{ {only} }}"),
        _ => format!(" where {{\n        {}\n    }}", statements.join("\n        ")),
    }
}

impl Writer<'_> {
    /// Defines the rule `name` unless it is there. `body` is all that follows the name.
    fn define(&mut self, name: String, body: impl FnOnce(&mut Self) -> String) -> String {
        if !self.rules.contains_key(&name) {
            self.rules.insert(name.clone(), String::new());
            self.rules[&name] = format!("{name}{}", body(self));
        }
        name
    }

    fn rule(&mut self, field: &Field) -> String {
        let site = &field.site;
        match &field.ty {
            Type::Int { .. } => self.number(field),
            Type::Real { .. } => self.define("real".into(), |_| {
                r#" = @8 r"-?[0-9]{1,2}\.[0-9]{1,3}" | @4 r"[0-9]" | r"-?[1-9]e-?[12]?[0-9]" | r"-?inf|nan""#.into()
            }),
            Type::Pointer { .. } => self.pointer(field, false),
            Type::Callback(_) => self.define(format!("{site}_callback"), |writer| format!(" = @9 \"stub\" | \"null\"{}", block(&writer.refusal(field)))),
            &Type::Array(_, count) => self.define(format!("{site}_array"), |writer| {
                let most = if matches!(field.ty.item(), Some(Type::Int { .. })) { MOST_LISTED } else { 3 };
                let more = format!("{{0,{}}}", count.clamp(1, most) - 1);
                format!(" = {}{}", writer.list(field, &more, true), block(&values(field, "[int(item) for item in items]")))
            }),
            &Type::Record(id) => self.record(id),
            Type::Other { .. } => "\"initial\"".to_owned(),
        }
    }

    fn number(&mut self, field: &Field) -> String {
        let (Type::Int { bits, is_signed, .. }, Some((low, high))) = (&field.ty, field.ty.range())
        else {
            unreachable!("it is an integer")
        };
        let plain = self.define(format!("{}int{bits}", if *is_signed { "" } else { "u" }), |_| {
            let (sign, digits) = (if *is_signed { "-?" } else { "" }, high.to_string().len() - 1);
            let negative = if *is_signed { " | @3 r\"-[1-9]\"" } else { "" };
            format!(
                " = (@14 r\"[0-9]\" | @8 r\"[1-9][0-9]{{1,2}}\"{negative} | @2 r\"{sign}[1-9][0-9]{{0,{digits}}}\" | \"{high}\" | \"{low}\") \
                 where {{\n    when {low} <= int(self) <= {high};\n}}"
            )
        });
        let (site, range) = (&field.site, self.lessons.range(&field.site));
        let constants =
            field.constants.iter().filter(|n| (low..=high).contains(n)).take(MOST_CONSTANTS);
        let constants: Vec<String> = constants.map(|n| format!("\"{n}\"")).collect();
        if constants.is_empty() && range.is_none() {
            return plain;
        }
        self.define(format!("{site}_number"), |_| {
            let limit = range.map(|(low, high)| {
                format!("require {site}_in_range: {low} <= int(self) <= {high};")
            });
            let known = if constants.is_empty() {
                String::new()
            } else {
                format!(" | @{} ({})", constants.len().min(3), constants.join(" | "))
            };
            format!(" = (@2 {plain}{known}){}", block(&Vec::from_iter(limit)))
        })
    }

    fn record(&mut self, id: usize) -> String {
        let record = &self.model.records[id];
        self.define(format!("{}_record", record.name), |writer| {
            writer.open.push(id);
            let mut text = " = \"{\"".to_owned();
            for (at, field) in record.fields.iter().enumerate() {
                let (comma, label) = (if at == 0 { "" } else { ", " }, &field.label);
                let _ = write!(text, "\n    \"{comma}{label} = \" {label}:{}", writer.rule(field));
            }
            writer.open.pop();
            text + " \"}\"" + &block(&writer.lengths(&record.fields, ""))
        })
    }

    fn lengths(&self, fields: &[Field], holder: &str) -> Vec<String> {
        let label =
            |site: &str| fields.iter().find(|field| field.site == site).map(|field| &field.label);
        let statement = |(number, pointer): (&str, &str)| {
            let (own, other) = (label(number)?, label(pointer)?);
            Some(format!(
                "require {number}_within_{other}: 0 <= int({holder}{own}) <= {holder}{other}.length;"
            ))
        };
        self.lessons.lengths().filter_map(statement).collect()
    }

    fn list(&mut self, field: &Field, more: &str, may_be_empty: bool) -> String {
        let item = field.item().map(|item| self.rule(&item)).unwrap_or_default();
        let items = format!("items:{item} (\", \" items:{item}){more}");
        if may_be_empty {
            format!("\"[\" (@9 {items} | \"\") \"]\"")
        } else {
            format!("\"[\" {items} \"]\"")
        }
    }

    fn results(&mut self, field: &Field) -> String {
        self.define(field.site.clone(), |writer| {
            let text = writer.is_text(field).then(|| "let text = \"\";".to_owned());
            let statements =
                [values(field, "[int(item) for item in items]"), Vec::from_iter(text)].concat();
            format!(" = {}{}", writer.list(field, "{0,2}", false), block(&statements))
        })
    }

    fn refusal(&self, field: &Field) -> Vec<String> {
        Vec::from_iter(
            self.lessons
                .has(Lesson::NotNull, field)
                .then(|| format!("require {}_not_null: false;", field.site)),
        )
    }

    fn is_text(&self, field: &Field) -> bool {
        matches!(field.ty.item(), Some(Type::Int { spelling: "char", .. }))
            || self.lessons.has(Lesson::Terminated, field)
    }

    /// With `may_be_same`, the rule takes the length of an earlier argument.
    fn pointer(&mut self, field: &Field, may_be_same: bool) -> String {
        let (site, least) = (&field.site, self.lessons.min_length(&field.site));
        self.define(format!("{site}_pointer"), |writer| {
            let mut own = Vec::new();
            let is_counted = least > 1 || writer.lessons.lengths().any(|pair| pair.1 == site);
            let (mut elements, mut length) = match field.ty.item() {
                _ if writer.is_text(field) => {
                    own.push("let text = text(characters);".to_owned());
                    (
                        format!("\"`\" characters:{} \"`\"", writer.characters()),
                        "len(characters) + 1",
                    )
                }
                Some(Type::Record(_)) if !is_counted => {
                    (writer.list(field, "{0}", false), "count(items)")
                }
                _ => {
                    own.extend(values(field, "[int(item) for item in items]"));
                    (writer.list(field, "*", true), "count(items)")
                }
            };
            let padded = format!("{length} + int(zeros)");
            if least > MOST_LISTED {
                elements += " \" + \" zeros:r\"0|[1-9][0-9]{0,5}\"";
                own.push(format!("prefer int(zeros) <= {least};"));
                length = &padded;
            }
            own.insert(0, format!("let length = {length};"));
            let enough =
                (least > 0).then(|| format!("require {site}_min_length: length >= {least};"));
            own.extend(enough.clone());
            let nothing = if writer.is_text(field) {
                vec!["let text = \"\";".to_owned()]
            } else {
                values(field, "[]")
            };
            let null =
                [vec!["let length = 0;".to_owned()], nothing, writer.refusal(field)].concat();
            let is_link =
                writer.open.last().is_some_and(|&id| field.ty.item() == Some(&Type::Record(id)));
            let mut text = format!(
                "@{} {elements}{}\n    | @2 \"null\"{}",
                if is_link { 5 } else { 24 },
                block(&own),
                block(&null)
            );
            if may_be_same {
                let statements = [
                    vec!["let length = earlier;".to_owned(), "when earlier > 0;".to_owned()],
                    Vec::from_iter(enough),
                ]
                .concat();
                return format!("[earlier: int] = {text}\n    | @3 \"same\"{}", block(&statements));
            } else if let Some(&Type::Record(id)) = field.ty.item()
                && writer.open.contains(&id)
                && least <= 1
                && !writer.lessons.has(Lesson::Unshared, field)
                && (!is_link || BACKWARD.iter().any(|word| field.label.contains(word)))
            {
                let _ = write!(
                    text,
                    "\n    | @100 \"outer\" where {{ let length = 1; when inside({}_record); }}",
                    writer.model.records[id].name
                );
            }
            format!(" = {text}")
        })
    }

    fn characters(&mut self) -> String {
        let words: Vec<String> = self
            .function
            .words
            .iter()
            .take(MOST_CONSTANTS)
            .map(|word| format!("{word:?}"))
            .collect();
        let known =
            if words.is_empty() { String::new() } else { format!(" | @6 ({})", words.join(" | ")) };
        self.define("characters".into(), |_| {
            format!(r#" = (@4 r"[a-z]{{1,4}}" | @2 r"[0-9]" | " " | r"[ -_a-~]"{known})*"#)
        })
    }
}

/// The attribute that has the items of a field as numbers, if they are.
fn values(field: &Field, list: &str) -> Vec<String> {
    Vec::from_iter(
        matches!(field.ty.item(), Some(Type::Int { .. }))
            .then(|| format!("let values: [int] = {list};")),
    )
}

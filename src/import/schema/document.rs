//! JSON and YAML files as one arena of values, each with its place in the source.

use indexmap::IndexMap;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};
use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::cursor::Read;
use crate::ir::decimal;
use crate::syntax::{Diagnostic, Span};

const MAX_DEPTH: usize = 200;
/// The most values in one that is written out. YAML's aliases can make a small file stand for more.
const MAX_WRITTEN: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

#[derive(Clone)]
pub enum Value {
    Null,
    Boolean(bool),
    /// In its shortest spelling without an exponent.
    Number(String),
    String(String),
    Array(Vec<Id>),
    Object(IndexMap<String, Id>),
}

pub struct Entry {
    pub value: Value,
    pub span: Span,
    pub parent: Option<Id>,
    /// Its name or its index in the parent.
    pub step: String,
    /// How many values it has when written out, and how deep they nest.
    extent: (usize, usize),
}

/// A sequence or a mapping of YAML that is still being read.
#[derive(Default)]
struct Collection {
    anchor: usize,
    span: Span,
    is_mapping: bool,
    items: Vec<Id>,
}

#[derive(Default)]
pub struct Documents(Vec<Entry>);

impl std::ops::Index<Id> for Documents {
    type Output = Entry;

    fn index(&self, id: Id) -> &Entry {
        &self.0[id.0 as usize]
    }
}

impl Documents {
    pub fn read_json(&mut self, file: u32, text: &str) -> Read<Id> {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        let parsed = parsed.map_err(|error| {
            let span = Span::new(file, error.range().start, error.range().end);
            Diagnostic::error(span, format!("this is not JSON: {}", error.kind()))
        })?;
        self.json(file, &parsed.value.ok_or_else(|| empty(file))?)
    }

    fn json(&mut self, file: u32, source: &ast::Value<'_>) -> Read<Id> {
        let span = Span::new(file, source.start(), source.end());
        let value = match source {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(truth) => Value::Boolean(truth.value),
            ast::Value::StringLit(text) => Value::String(text.value.to_string()),
            ast::Value::NumberLit(digits) => number(digits.value).ok_or_else(|| {
                Diagnostic::error(span, "this is no decimal number of at most 1,000 places")
            })?,
            ast::Value::Array(array) => Value::Array(
                array.elements.iter().map(|item| self.json(file, item)).collect::<Read<_>>()?,
            ),
            ast::Value::Object(object) => Value::Object(
                (object.properties.iter())
                    .map(|member| {
                        Ok((member.name.as_str().into(), self.json(file, &member.value)?))
                    })
                    .collect::<Read<_>>()?,
            ),
        };
        self.add(value, span)
    }

    /// The first document of a YAML file.
    pub fn read_yaml(&mut self, file: u32, text: &str) -> Read<Id> {
        let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
        let at = |mark: &saphyr_parser::Marker| *offsets.get(mark.index()).unwrap_or(&text.len());
        let (mut anchors, mut open) = (FxHashMap::default(), Vec::<Collection>::new());
        let mut merge_keys = FxHashSet::default();
        for event in Parser::new_from_str(text) {
            let (event, place) = event.map_err(|error| {
                let span = Span::new(file, at(error.marker()), at(error.marker()));
                Diagnostic::error(span, format!("this is not YAML: {}", error.info()))
            })?;
            let span = Span::new(file, at(&place.start), at(&place.end).max(at(&place.start)));
            let (anchor, id) = match event {
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    let is_mapping = matches!(event, Event::MappingStart(..));
                    open.push(Collection { anchor, span, is_mapping, items: Vec::new() });
                    continue;
                }
                Event::Scalar(text, style, anchor, tag) => {
                    let is_key = open
                        .last()
                        .is_some_and(|open| open.is_mapping && open.items.len() % 2 == 0);
                    let kind = tag.as_ref().map(|tag| tag.suffix.as_str());
                    let is_resolved = match kind {
                        Some(kind) => ["null", "bool", "int", "float", "merge"].contains(&kind),
                        None => style == ScalarStyle::Plain,
                    };
                    let merges = is_key && is_resolved && text == "<<";
                    // A key is a name, as it is typed.
                    let plain = (is_resolved && !is_key).then(|| plain_scalar(&text)).flatten();
                    let id = self.add(plain.unwrap_or_else(|| Value::String(text.into())), span)?;
                    merge_keys.extend(merges.then_some(id));
                    (anchor, id)
                }
                Event::Alias(anchor) => match anchors.get(&anchor) {
                    Some(&id) => (0, id),
                    None => return Err(Diagnostic::error(span, "this alias is inside its anchor")),
                },
                Event::SequenceEnd | Event::MappingEnd => {
                    let Collection { anchor, span, is_mapping, items } =
                        open.pop().unwrap_or_default();
                    let value = if is_mapping {
                        self.mapping(&items, &merge_keys)
                    } else {
                        Value::Array(items)
                    };
                    (anchor, self.add(value, span)?)
                }
                _ => continue,
            };
            anchors.insert(anchor, id);
            match open.last_mut() {
                Some(parent) => parent.items.push(id),
                None => return Ok(id),
            }
        }
        Err(empty(file))
    }

    /// An object of keys and values in turn. A key `<<` without quotes merges others into it.
    fn mapping(&self, items: &[Id], merge_keys: &FxHashSet<Id>) -> Value {
        let mut members = IndexMap::new();
        for &[key, value] in items.as_chunks().0 {
            let name = self.text(key).map(String::from).or_else(|| self.written(key));
            if !merge_keys.contains(&key) {
                members.insert(name.unwrap_or_default(), value);
                continue;
            }
            for &merged in self.items(value).iter().chain([&value]) {
                for (name, value) in self.members(merged) {
                    members.entry(name.to_owned()).or_insert(value);
                }
            }
        }
        Value::Object(members)
    }

    pub fn add(&mut self, value: Value, span: Span) -> Read<Id> {
        let id = Id(self.0.len() as u32);
        self.0.push(Entry { value, span, parent: None, step: String::new(), extent: (1, 1) });
        let mut extent = (1usize, 1);
        for (step, child) in self.children(id) {
            let child = &mut self.0[child.0 as usize];
            extent = (extent.0.saturating_add(child.extent.0), extent.1.max(child.extent.1 + 1));
            if child.parent.is_none() {
                (child.parent, child.step) = (Some(id), step);
            }
        }
        self.0[id.0 as usize].extent = extent;
        if extent.1 > MAX_DEPTH {
            let message = format!("this nests deeper than the limit of {MAX_DEPTH}");
            return Err(Diagnostic::error(span, message));
        }
        Ok(id)
    }

    /// Adds a value that the file only implies, as if it stood in `parent` under the name `step`.
    pub fn imply(&mut self, value: Value, parent: Id, step: &str) -> Read<Id> {
        let id = self.add(value, self[parent].span)?;
        (self.0[id.0 as usize].parent, self.0[id.0 as usize].step) =
            (Some(parent), step.to_owned());
        Ok(id)
    }

    /// What a path of names leads to.
    pub fn at(&self, from: Id, steps: &[&str]) -> Option<Id> {
        steps.iter().try_fold(from, |id, step| self.get(id, step))
    }

    pub fn children(&self, id: Id) -> Vec<(String, Id)> {
        let items = self.items(id).iter().enumerate().map(|(at, &item)| (at.to_string(), item));
        items.chain(self.members(id).map(|(name, value)| (name.to_owned(), value))).collect()
    }

    /// The member of this name, or the item at this index.
    pub fn get(&self, id: Id, step: &str) -> Option<Id> {
        match &self[id].value {
            Value::Object(members) => members.get(step).copied(),
            _ => self.items(id).get(step.parse::<usize>().ok()?).copied(),
        }
    }

    pub fn items(&self, id: Id) -> &[Id] {
        if let Value::Array(items) = &self[id].value { items } else { &[] }
    }

    pub fn members(&self, id: Id) -> impl Iterator<Item = (&str, Id)> {
        let members = if let Value::Object(all) = &self[id].value { Some(all) } else { None };
        members.into_iter().flatten().map(|(name, &value)| (name.as_str(), value))
    }

    pub fn text(&self, id: Id) -> Option<&str> {
        if let Value::String(text) = &self[id].value { Some(text) } else { None }
    }

    pub fn number(&self, id: Id) -> Option<&str> {
        if let Value::Number(digits) = &self[id].value { Some(digits) } else { None }
    }

    pub fn truth(&self, id: Id) -> Option<bool> {
        if let Value::Boolean(truth) = self[id].value { Some(truth) } else { None }
    }

    /// It and all that it is in, from the root down.
    pub fn lineage(&self, id: Id) -> Vec<Id> {
        let mut ids: Vec<Id> = std::iter::successors(Some(id), |&id| self[id].parent).collect();
        ids.reverse();
        ids
    }

    /// Where it is in its file, as in `#/properties/age`.
    pub fn pointer(&self, id: Id) -> String {
        let step = |&id: &Id| format!("/{}", self[id].step.replace('~', "~0").replace('/', "~1"));
        format!("#{}", self.lineage(id)[1..].iter().map(step).collect::<String>())
    }

    pub fn is_small(&self, id: Id) -> bool {
        self[id].extent.0 <= MAX_WRITTEN
    }

    /// As JSON, unless that would be too large.
    pub fn written(&self, id: Id) -> Option<String> {
        self.is_small(id).then_some(())?;
        Some(match &self[id].value {
            Value::Null => "null".to_owned(),
            Value::Boolean(truth) => truth.to_string(),
            Value::Number(digits) => digits.clone(),
            Value::String(text) => json_string(text),
            Value::Array(items) => {
                let items = items.iter().map(|&item| self.written(item));
                format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(", "))
            }
            Value::Object(members) => {
                let members = (members.iter()).map(|(name, &id)| {
                    Some(format!("{}: {}", json_string(name), self.written(id)?))
                });
                format!("{{{}}}", members.collect::<Option<Vec<_>>>()?.join(", "))
            }
        })
    }
}

pub fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn empty(file: u32) -> Diagnostic {
    Diagnostic::error(Span::new(file, 0, 0), "the file has no value in it")
}

fn number(text: &str) -> Option<Value> {
    let units = decimal::read(text.as_bytes(), decimal::MAX_PLACES)?;
    decimal::spellings(&units, decimal::MAX_PLACES).next().map(Value::Number)
}

/// What an unquoted scalar is in YAML 1.2, unless it is a string.
fn plain_scalar(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(Value::Boolean(true)),
        "false" | "False" | "FALSE" => Some(Value::Boolean(false)),
        _ => {
            let in_base =
                |prefix, base| u128::from_str_radix(text.strip_prefix(prefix)?, base).ok();
            let whole = in_base("0x", 16).or_else(|| in_base("0o", 8));
            whole.map(|value| Value::Number(value.to_string())).or_else(|| number(text))
        }
    }
}

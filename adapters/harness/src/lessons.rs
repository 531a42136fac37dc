//! What runs have shown that a function needs of its state.

use crate::model::{Field, Model, Type};
use crate::state::{self, Value};

/// Each is about a site: an argument, a global, a field of every record of one type, or their items.
#[derive(Clone, PartialEq)]
pub enum Lesson {
    NotNull(String),
    Unshared(String),
    /// It points at a text with a zero at its end.
    Terminated(String),
    MinLength(String, u64),
    /// The number is at most the length of the pointer beside it.
    Length {
        number: String,
        pointer: String,
    },
    Range(String, i128, i128),
    /// The global keeps the value that the file gives it.
    Initial(String),
}

#[derive(Default)]
pub struct Lessons(pub Vec<Lesson>);

impl Lessons {
    pub fn has(&self, lesson: fn(String) -> Lesson, field: &Field) -> bool {
        self.0.contains(&lesson(field.site.clone()))
    }

    pub fn min_length(&self, site: &str) -> u64 {
        let own = |lesson: &Lesson| {
            if let Lesson::MinLength(own, length) = lesson
                && own == site
            {
                *length
            } else {
                0
            }
        };
        self.0.iter().map(own).max().unwrap_or(0)
    }

    pub fn range(&self, site: &str) -> Option<(i128, i128)> {
        let own = |lesson: &Lesson| {
            if let Lesson::Range(own, low, high) = lesson
                && own == site
            {
                Some((*low, *high))
            } else {
                None
            }
        };
        self.0.iter().filter_map(own).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)))
    }

    /// Each number with the pointer whose length it is.
    pub fn lengths(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|lesson| match lesson {
            Lesson::Length { number, pointer } => Some((number.as_str(), pointer.as_str())),
            _ => None,
        })
    }
}

impl Lesson {
    /// Changes a state as little as makes it follow the lesson.
    pub fn apply(&self, model: &Model, fields: &[Field], values: &mut [Value]) {
        state::visit(model, fields, values, &mut |fields, values| {
            let at = |site: &String| fields.iter().position(|field| field.site == *site);
            match self {
                Lesson::NotNull(site)
                    if let Some(at) = at(site)
                        && values[at] == Value::Null =>
                {
                    values[at] = least(model, &fields[at].ty)
                }
                Lesson::Unshared(site)
                    if let Some(at) = at(site)
                        && matches!(values[at], Value::Same | Value::Outer) =>
                {
                    values[at] = least(model, &fields[at].ty);
                }
                Lesson::Terminated(site)
                    if let Some(Value::Items(items, _)) = at(site).map(|at| &mut values[at]) =>
                {
                    items.extend((items.last() != Some(&Value::Int(0))).then_some(Value::Int(0)));
                }
                Lesson::MinLength(site, length)
                    if let Some(Value::Items(items, spare)) =
                        at(site).map(|at| &mut values[at]) =>
                {
                    *spare = (*spare).max(length.saturating_sub(items.len() as u64));
                }
                Lesson::Length { number, pointer }
                    if let Some((number, pointer)) = at(number).zip(at(pointer)) =>
                {
                    let length = values[pointer].length().into();
                    if matches!(values[number], Value::Int(n) if !(0..=length).contains(&n)) {
                        values[number] = Value::Int(length);
                    }
                }
                Lesson::Range(site, low, high)
                    if let Some(Value::Int(n)) = at(site).map(|at| &mut values[at]) =>
                {
                    *n = low + (*n - low).rem_euclid(high - low + 1);
                }
                Lesson::Initial(site) if let Some(at) = at(site) => values[at] = Value::Initial,
                _ => {}
            }
        });
    }
}

/// A pointer to one item of zeros.
fn least(model: &Model, ty: &Type) -> Value {
    ty.item().map_or(Value::Stub, |item| Value::Items(vec![zero(model, item)], 0))
}

fn zero(model: &Model, ty: &Type) -> Value {
    match ty {
        Type::Int { .. } => Value::Int(0),
        Type::Real { .. } => Value::Real(0.0),
        Type::Record(id) => Value::Record(
            model.records[*id].fields.iter().map(|field| zero(model, &field.ty)).collect(),
        ),
        Type::Array(..) => Value::Items(Vec::new(), 0),
        Type::Pointer { .. } | Type::Callback(_) | Type::Other { .. } => Value::Null,
    }
}

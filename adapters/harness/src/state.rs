//! An initial state as a tree of values, read from the text that the spec describes.

use anyhow::{Result, bail};

use crate::model::{Field, Model, Type};

#[derive(Clone, PartialEq)]
pub enum Value {
    Int(i128),
    Real(f64),
    Null,
    /// What an earlier argument of the same type points at.
    Same,
    /// The nearest record around its own that has the type that it points at.
    Outer,
    Stub,
    /// A global keeps the value that the file gives it.
    Initial,
    /// What an array has or a pointer points at, and how many items of zeros follow.
    Items(Vec<Value>, u64),
    Record(Vec<Value>),
}

impl Value {
    pub fn length(&self) -> u64 {
        if let Value::Items(items, spare) = self { items.len() as u64 + spare } else { 0 }
    }
}

/// Gives `visitor` each group of values that stand side by side, from the inside out.
pub fn visit(
    model: &Model,
    fields: &[Field],
    values: &mut [Value],
    visitor: &mut dyn FnMut(&[Field], &mut [Value]),
) {
    for (field, value) in fields.iter().zip(values.iter_mut()) {
        match (&field.ty, value) {
            (Type::Record(id), Value::Record(inner)) => {
                visit(model, &model.records[*id].fields, inner, visitor)
            }
            (_, Value::Items(items, _)) if let Some(item) = field.item() => {
                items
                    .chunks_mut(1)
                    .for_each(|one| visit(model, std::slice::from_ref(&item), one, visitor));
            }
            _ => {}
        }
    }
    visitor(fields, values);
}

/// The value of each of a function's variables.
pub fn read(model: &Model, fields: &[Field], text: &str) -> Result<Vec<Value>> {
    let mut reader = Reader { model, rest: text };
    let values = reader.fields(fields)?;
    if !reader.rest.trim().is_empty() {
        return reader.expected("the end");
    }
    Ok(values)
}

struct Reader<'a> {
    model: &'a Model,
    rest: &'a str,
}

impl Reader<'_> {
    fn eat(&mut self, mark: &str) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\n', ',']);
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let found: String = self.rest.chars().take(30).collect();
        bail!("the spec gives a state that does not fit the function: expected {what} at {found:?}")
    }

    fn fields(&mut self, fields: &[Field]) -> Result<Vec<Value>> {
        let one = |field: &Field| match self.eat(&field.label) && self.eat("=") {
            true => self.value(&field.ty),
            false => self.expected(&format!("`{} =`", field.label)),
        };
        fields.iter().map(one).collect()
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        self.eat("");
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c));
        let (digits, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        let Ok(number) = digits.parse() else { return self.expected("a number") };
        self.rest = rest;
        Ok(number)
    }

    fn value(&mut self, ty: &Type) -> Result<Value> {
        Ok(match ty {
            _ if self.eat("initial") => Value::Initial,
            Type::Int { .. } => Value::Int(self.number()?),
            Type::Real { .. } => Value::Real(self.number()?),
            Type::Pointer { .. } | Type::Callback(_) if self.eat("null") => Value::Null,
            Type::Pointer { .. } if self.eat("same") => Value::Same,
            Type::Pointer { .. } if self.eat("outer") => Value::Outer,
            Type::Callback(_) if self.eat("stub") => Value::Stub,
            Type::Record(id) if self.eat("{") => {
                let values = self.fields(&self.model.records[*id].fields)?;
                if self.eat("}") { Value::Record(values) } else { self.expected("`}`")? }
            }
            _ if let Some(item) = ty.item() => self.items(item)?,
            _ => self.expected("a value")?,
        })
    }

    fn items(&mut self, item: &Type) -> Result<Value> {
        let mut items = Vec::new();
        if matches!(item, Type::Int { bytes: 1, .. }) && self.eat("`") {
            let Some((text, rest)) = self.rest.split_once('`') else {
                return self.expected("a closing backtick");
            };
            items.extend(text.bytes().chain([0]).map(|byte| Value::Int(byte.into())));
            self.rest = rest;
        } else if self.eat("[") {
            while !self.eat("]") {
                items.push(self.value(item)?);
            }
        } else {
            return self.expected("`[`");
        }
        Ok(Value::Items(items, if self.eat("+") { self.number()? } else { 0 }))
    }
}

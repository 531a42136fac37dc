//! A state as objects and the stores that fill them. The runner and a driver each carry these out.

use crate::model::{Field, Function, Model, Role, Type};
use crate::state::Value;

pub struct Object {
    /// The variable that it is, unless it is on the heap.
    pub variable: Option<usize>,
    /// The pointer that first leads to it, or the variable.
    pub site: String,
    pub item: Type,
    pub count: u64,
}

/// A part of an object.
#[derive(Clone)]
pub struct Place {
    pub object: usize,
    /// In bits.
    pub offset: u64,
    /// As C spells it.
    pub path: String,
}

pub enum Content {
    Int(i128),
    Real(f64),
    Address(Place),
    Stub(usize),
}

pub struct Store {
    pub place: Place,
    pub ty: Type,
    pub is_const: bool,
    pub content: Content,
}

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
    /// All else is zero.
    pub stores: Vec<Store>,
}

struct Filler<'m> {
    model: &'m Model,
    memory: Memory,
    /// The records that are being filled, the outermost first.
    open: Vec<(Type, Place)>,
    /// What each argument so far points at.
    arguments: Vec<(Type, Option<Place>)>,
}

impl Memory {
    pub fn new(model: &Model, function: &Function, values: &[Value]) -> Memory {
        let mut filler =
            Filler { model, memory: Memory::default(), open: Vec::new(), arguments: Vec::new() };
        for (&id, value) in
            function.variables.iter().zip(values).filter(|(_, value)| **value != Value::Initial)
        {
            let (field, object) = (&model.variables[id].field, filler.memory.objects.len());
            filler.memory.objects.push(Object {
                variable: Some(id),
                site: field.site.clone(),
                item: field.ty.clone(),
                count: 1,
            });
            let target =
                filler.fill(Place { object, offset: 0, path: field.name.clone() }, field, value);
            let item = field.ty.item().filter(|_| model.variables[id].role == Role::Argument);
            filler.arguments.extend(item.map(|item| (item.clone(), target)));
        }
        filler.memory
    }
}

impl Filler<'_> {
    /// Gives what it has made `place` point at, if anything.
    fn fill(&mut self, place: Place, field: &Field, value: &Value) -> Option<Place> {
        let item = field.ty.item();
        let content = match (&field.ty, value) {
            (_, &Value::Int(n)) if n != 0 => Content::Int(n),
            (_, &Value::Real(x)) => Content::Real(x),
            (&Type::Callback(stub), Value::Stub) => Content::Stub(stub),
            (_, Value::Same) => Content::Address(
                self.arguments.iter().rfind(|earlier| Some(&earlier.0) == item)?.1.clone()?,
            ),
            (_, Value::Outer) => Content::Address(
                self.open.iter().rev().skip(1).find(|open| Some(&open.0) == item)?.1.clone(),
            ),
            (Type::Pointer { .. }, Value::Items(items, _)) => {
                let object = self.memory.objects.len();
                self.memory.objects.push(Object {
                    variable: None,
                    site: field.site.clone(),
                    item: item?.clone(),
                    count: value.length(),
                });
                let whole = Place { object, offset: 0, path: format!("object_{object}") };
                self.fill_items(&whole, &field.item()?, items);
                Content::Address(Place { path: whole.path + "[0]", ..whole })
            }
            (&Type::Array(_, count), Value::Items(items, _)) => {
                self.fill_items(&place, &field.item()?, &items[..items.len().min(count as usize)]);
                return None;
            }
            (Type::Record(id), Value::Record(values)) => {
                self.open.push((field.ty.clone(), place.clone()));
                for (inner, value) in self.model.records[*id].fields.iter().zip(values) {
                    let path = if inner.name.is_empty() {
                        place.path.clone()
                    } else {
                        format!("{}.{}", place.path, inner.name)
                    };
                    let inner =
                        Field { is_const: inner.is_const || field.is_const, ..inner.clone() };
                    self.fill(
                        Place { offset: place.offset + inner.offset, path, ..place },
                        &inner,
                        value,
                    );
                }
                self.open.pop();
                return None;
            }
            _ => return None,
        };
        let target =
            if let Content::Address(target) = &content { Some(target.clone()) } else { None };
        self.memory.stores.push(Store {
            place,
            ty: field.ty.clone(),
            is_const: field.is_const,
            content,
        });
        target
    }

    fn fill_items(&mut self, whole: &Place, item: &Field, values: &[Value]) {
        for (at, value) in (0..).zip(values) {
            let offset = whole.offset + 8 * at * self.model.size(&item.ty);
            self.fill(
                Place { offset, path: format!("{}[{at}]", whole.path), ..*whole },
                item,
                value,
            );
        }
    }
}

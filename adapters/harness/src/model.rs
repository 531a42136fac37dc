//! What is known of a C file: its types, its variables, its functions, and what it leaves undefined.

use std::collections::BTreeSet;

#[derive(Clone, PartialEq)]
pub enum Type {
    Int {
        bits: u32,
        is_signed: bool,
        spelling: &'static str,
        bytes: u64,
    },
    Real {
        bytes: u64,
    },
    /// Without a target, it points at bytes.
    Pointer {
        target: Option<Box<Type>>,
        is_text: bool,
    },
    /// A pointer to a function, with the stub that it can point at.
    Callback(usize),
    Array(Box<Type>, u64),
    Record(usize),
    /// It is left as zero, and not compared.
    Other {
        bytes: u64,
    },
}

pub const BYTE: Type = Type::Int { bits: 8, is_signed: false, spelling: "unsigned char", bytes: 1 };

/// A field of a record, or a variable of a function's state.
#[derive(Clone)]
pub struct Field {
    /// As the spec labels it.
    pub label: String,
    /// As C spells it; empty for an anonymous member.
    pub name: String,
    /// The name for what is learned of it.
    pub site: String,
    pub ty: Type,
    /// In bits.
    pub offset: u64,
    pub is_const: bool,
    /// The numbers that the code compares it with, or stores in it.
    pub constants: BTreeSet<i128>,
}

pub struct Record {
    pub name: String,
    /// None if C has no name for it.
    pub spelling: Option<String>,
    pub bytes: u64,
    /// Of a union, only its largest member.
    pub fields: Vec<Field>,
    /// A union whose bytes may be those of a pointer.
    pub hides_pointers: bool,
}

pub struct Variable {
    pub field: Field,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Argument,
    /// With a table or a pointer as its first value, which is seldom worth replacing.
    Global {
        is_set_up: bool,
    },
    /// What a stub returns, call by call.
    Results,
}

pub struct Stub {
    /// The name of its definition.
    pub name: String,
    /// The name that calls go by, if that is another.
    pub replaces: Option<String>,
    pub result: String,
    pub parameters: Vec<String>,
    pub is_variadic: bool,
    pub body: Body,
}

pub enum Body {
    Empty,
    Exits,
    /// It returns the items of this variable.
    Results(usize, Type),
    /// It returns this expression of its parameters `a0`, `a1` and so on.
    Computed(String),
}

pub struct Function {
    pub name: String,
    pub result: Option<Type>,
    /// Its arguments first.
    pub variables: Vec<usize>,
    /// The texts and the characters that it, or what it calls, has as literals.
    pub words: BTreeSet<String>,
    /// Why it cannot be called, if so.
    pub obstacle: Option<&'static str>,
}

#[derive(Default)]
pub struct Model {
    pub records: Vec<Record>,
    pub variables: Vec<Variable>,
    pub stubs: Vec<Stub>,
    pub functions: Vec<Function>,
    /// A definition for each variable that the file only declares.
    pub definitions: Vec<String>,
    /// The stub that each symbol stands for in the file's object.
    pub bindings: std::collections::BTreeMap<String, String>,
    /// The functions that are allowed, and the variables of the C library, by name and by symbol.
    pub real: Vec<String>,
    /// The names that the file or its headers `#undef`, so that no macro can rename them.
    pub undefined_macros: Vec<String>,
}

impl Type {
    pub fn range(&self) -> Option<(i128, i128)> {
        match *self {
            Type::Int { bits, is_signed: true, .. } => {
                Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1))
            }
            Type::Int { bits, .. } => Some((0, (1 << bits) - 1)),
            _ => None,
        }
    }

    /// What a pointer or an array has.
    pub fn item(&self) -> Option<&Type> {
        match self {
            Type::Pointer { target, .. } => Some(target.as_deref().unwrap_or(&BYTE)),
            Type::Array(item, _) => Some(item),
            _ => None,
        }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Type::Pointer { .. })
    }
}

impl Field {
    /// The items of a pointer or an array, as a field of their own.
    pub fn item(&self) -> Option<Field> {
        let ty = self.ty.item()?.clone();
        Some(Field {
            site: format!("{}_item", self.site),
            ty,
            is_const: self.is_const && !self.ty.is_pointer(),
            ..self.clone()
        })
    }
}

impl Model {
    pub fn size(&self, ty: &Type) -> u64 {
        match ty {
            Type::Int { bytes, .. } | Type::Real { bytes } | Type::Other { bytes } => *bytes,
            Type::Pointer { .. } | Type::Callback(_) => size_of::<usize>() as u64,
            Type::Array(item, count) => self.size(item) * count,
            Type::Record(id) => self.records[*id].bytes,
        }
    }

    /// A name of the type that a variable's name can follow. Every pointer is a `void *`.
    pub fn spelling(&self, ty: &Type) -> Option<String> {
        Some(match ty {
            Type::Int { spelling, .. } => (*spelling).to_owned(),
            Type::Real { bytes: 4 } => "float".to_owned(),
            Type::Real { .. } => "double".to_owned(),
            Type::Pointer { .. } | Type::Callback(_) => "void *".to_owned(),
            Type::Array(item, count) => format!("__typeof__({}[{count}])", self.spelling(item)?),
            Type::Record(id) => self.records[*id].spelling.clone()?,
            Type::Other { .. } => return None,
        })
    }

    pub fn fields_of(&self, function: &Function) -> Vec<Field> {
        function.variables.iter().map(|&id| self.variables[id].field.clone()).collect()
    }

    /// Each type that a value of `ty` can lead to, itself included.
    pub fn reach(&self, ty: &Type, found: &mut Vec<Type>) {
        if found.contains(ty) {
            return;
        }
        found.push(ty.clone());
        match ty {
            Type::Record(id) => {
                self.records[*id].fields.iter().for_each(|field| self.reach(&field.ty, found))
            }
            _ => ty.item().into_iter().for_each(|item| self.reach(item, found)),
        }
    }
}

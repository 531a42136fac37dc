//! Turns clang's types into the model's.

use std::collections::{HashMap, HashSet};

use clang::{Entity, EntityKind, TypeKind};

use crate::model::{Body, Field, Model, Record, Role, Stub, Type, Variable};
use crate::uses::Uses;

/// The words that a spec reserves, and the names that mean something at its top level.
const RESERVED: &str = "where if then else for in not and or implies forall exists is match self true false none start";

pub struct Builder<'t> {
    pub model: Model,
    pub uses: Uses<'t>,
    records: HashMap<Entity<'t>, usize>,
    callbacks: HashMap<(String, String), usize>,
    names: HashSet<String>,
}

impl<'t> Builder<'t> {
    pub fn new(uses: Uses<'t>) -> Builder<'t> {
        let (model, records, callbacks, names) = Default::default();
        Builder { model, uses, records, callbacks, names }
    }

    /// A name that no record, field or stub has yet.
    fn unique(&mut self, wish: &str) -> String {
        let mut names = [wish.to_owned()].into_iter().chain((2..).map(|n| format!("{wish}_{n}")));
        names.find(|name| self.names.insert(name.clone())).unwrap_or_default()
    }

    pub fn field(&mut self, entity: Entity<'t>, name: &str, ty: Type) -> Field {
        let is_reserved = RESERVED.split(' ').any(|word| word == name);
        let label = if is_reserved {
            format!("{name}_")
        } else {
            name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        };
        Field {
            site: label.clone(),
            label,
            name: name.to_owned(),
            ty,
            offset: 0,
            is_const: entity.get_type().is_some_and(is_const),
            constants: self
                .uses
                .constants
                .get(&entity.get_canonical_entity())
                .cloned()
                .unwrap_or_default(),
        }
    }

    /// `owner` is the name of what has this type.
    pub fn ty(&mut self, source: clang::Type<'t>, owner: &str) -> Type {
        use TypeKind::*;
        let ty = source.get_canonical_type();
        let bytes = ty.get_sizeof().unwrap_or(0) as u64;
        let int =
            |spelling, is_signed| Type::Int { bits: 8 * bytes as u32, is_signed, spelling, bytes };
        match ty.get_kind() {
            Bool => Type::Int { bits: 1, is_signed: false, spelling: "_Bool", bytes },
            CharS | CharU => int("char", ty.get_kind() == CharS),
            SChar => int("signed char", true),
            UChar => int("unsigned char", false),
            Short => int("short", true),
            UShort => int("unsigned short", false),
            Int => int("int", true),
            UInt => int("unsigned", false),
            Long => int("long", true),
            ULong => int("unsigned long", false),
            LongLong => int("long long", true),
            ULongLong => int("unsigned long long", false),
            Float | Double => Type::Real { bytes },
            Enum if let Some(base) =
                ty.get_declaration().and_then(|own| own.get_enum_underlying_type()) =>
            {
                self.ty(base, owner)
            }
            Pointer if let Some(target) = ty.get_pointee_type() => self.pointer(target, owner),
            ConstantArray if let Some((item, count)) = ty.get_element_type().zip(ty.get_size()) => {
                Type::Array(Box::new(self.ty(item, owner)), count as u64)
            }
            Record
                if bytes > 0
                    && let Some(declaration) = ty.get_declaration() =>
            {
                self.record(declaration)
            }
            _ => Type::Other { bytes },
        }
    }

    /// As `ty`, for a parameter, where an array or a function is a pointer.
    pub fn parameter(&mut self, source: clang::Type<'t>, owner: &str) -> Type {
        let ty = source.get_canonical_type();
        match ty.get_element_type().filter(|_| is_array(ty)).or(ty.get_result_type().map(|_| ty)) {
            Some(target) => self.pointer(target, owner),
            None => self.ty(ty, owner),
        }
    }

    fn pointer(&mut self, target: clang::Type<'t>, owner: &str) -> Type {
        if target.get_result_type().is_some() {
            let key = (owner.to_owned(), target.get_display_name());
            let known = self.callbacks.get(&key).copied();
            return Type::Callback(known.unwrap_or_else(|| {
                self.callbacks.insert(key, self.model.stubs.len());
                let name = self.unique(owner);
                self.stub(format!("harness_stub_{name}"), &name, target)
            }));
        }
        let is_system = target.get_display_name().contains("_IO_FILE");
        let ty = (!is_system).then(|| self.ty(target, owner));
        let ty = ty.filter(|ty| self.model.spelling(ty).is_some() && self.model.size(ty) > 0);
        let is_text =
            target.is_const_qualified() && matches!(ty, Some(Type::Int { spelling: "char", .. }));
        Type::Pointer { target: ty.map(Box::new), is_text }
    }

    fn record(&mut self, declaration: Entity<'t>) -> Type {
        if let Some(&known) = self.records.get(&declaration) {
            return Type::Record(known);
        }
        let Some(ty) = declaration.get_type() else { return Type::Other { bytes: 0 } };
        let (id, spelling) =
            (self.model.records.len(), spelled(ty).filter(|name| !name.contains("__va_list")));
        let name = self
            .unique(spelling.as_deref().and_then(|name| name.rsplit(' ').next()).unwrap_or("part"));
        let bytes = ty.get_sizeof().unwrap_or(0) as u64;
        self.records.insert(declaration, id);
        self.model.records.push(Record {
            name: name.clone(),
            spelling,
            bytes,
            fields: Vec::new(),
            hides_pointers: false,
        });
        let mut fields = Vec::new();
        for (at, member) in ty.get_fields().unwrap_or_default().into_iter().enumerate() {
            let own = member.get_name().filter(|name| !name.contains(' ')).unwrap_or_default();
            let Some(source) =
                member.get_type().filter(|_| !(own.is_empty() && member.is_bit_field()))
            else {
                continue;
            };
            let mut ty = self.ty(source, &own);
            if let (Type::Int { bits, .. }, Some(width)) = (&mut ty, member.get_bit_field_width()) {
                *bits = width as u32;
            }
            let mut field = self.field(member, &own, ty);
            if own.is_empty() {
                field.label = format!("member_{at}");
            }
            field.site = self.unique(&format!("{name}_{}", field.label));
            field.offset = member.get_offset_of_field().unwrap_or(0) as u64;
            let is_fixed = field.is_const && member.is_bit_field();
            let is_settable = !(is_fixed || matches!(field.ty, Type::Other { .. }));
            fields.extend(is_settable.then_some(field));
        }
        if declaration.get_kind() == EntityKind::UnionDecl {
            let mut inside = Vec::new();
            fields.iter().for_each(|field| self.model.reach(&field.ty, &mut inside));
            self.model.records[id].hides_pointers =
                inside.iter().any(|ty| matches!(ty, Type::Pointer { .. } | Type::Callback(_)));
            fields = fields
                .into_iter()
                .rev()
                .max_by_key(|field| self.model.size(&field.ty))
                .into_iter()
                .collect();
        }
        self.model.records[id].fields = fields;
        Type::Record(id)
    }

    /// Adds a definition called `name` for a function of the type `ty`, which the state calls `label`.
    pub fn stub(&mut self, name: String, label: &str, ty: clang::Type<'t>) -> usize {
        let (id, ty) = (self.model.stubs.len(), ty.get_canonical_type());
        let (result, parameters) =
            (ty.get_result_type().unwrap_or(ty), ty.get_argument_types().unwrap_or_default());
        let spell = |ty: &clang::Type<'_>| match spelled(*ty) {
            Some(name) if name.contains("__va_list") => "__builtin_va_list".to_owned(),
            Some(name) if name.contains(['(', '[']) => format!("__typeof__({name})"),
            name => name.unwrap_or_else(|| "void *".to_owned()),
        };
        self.model.stubs.push(Stub {
            name,
            replaces: None,
            result: spell(&result),
            parameters: parameters.iter().map(spell).collect(),
            is_variadic: ty.is_variadic() && !parameters.is_empty(),
            body: Body::Empty,
        });
        let returned = self.ty(result, label);
        self.model.stubs[id].body = match allocation(label, &returned, &parameters) {
            Some(expression) => Body::Computed(expression),
            None if self.model.spelling(&returned).is_none() => Body::Empty,
            None => {
                let label = format!("{label}_results");
                let field = Field {
                    name: format!("harness_results_{id}"),
                    site: label.clone(),
                    label,
                    ty: Type::Pointer { target: Some(Box::new(returned.clone())), is_text: false },
                    offset: 0,
                    is_const: false,
                    constants: Default::default(),
                };
                self.model.variables.push(Variable { field, role: Role::Results });
                Body::Results(self.model.variables.len() - 1, returned)
            }
        };
        id
    }
}

/// What a function does that allocates, by its name and its type.
fn allocation(name: &str, result: &Type, parameters: &[clang::Type<'_>]) -> Option<String> {
    let name = name.to_lowercase();
    (name.contains("alloc") && matches!(result, Type::Pointer { target: None, .. }))
        .then_some(())?;
    let numbered = |is_integer: bool| {
        let all =
            parameters.iter().enumerate().filter(move |(_, ty)| ty.is_integer() == is_integer);
        all.map(|(at, _)| format!("a{at}"))
    };
    let last = numbered(true).next_back()?;
    Some(match numbered(false).next_back().filter(|_| name.contains("realloc")) {
        Some(old) => format!("harness_realloc({old}, {last})"),
        None => {
            format!("harness_calloc({}, {last})", numbered(true).nth_back(1).unwrap_or("1".into()))
        }
    })
}

/// None for a type without a name.
fn spelled(ty: clang::Type<'_>) -> Option<String> {
    Some(ty.get_display_name())
        .filter(|name| !name.contains("(unnamed") && !name.contains("(anonymous"))
}

fn is_array(ty: clang::Type<'_>) -> bool {
    matches!(
        ty.get_kind(),
        TypeKind::ConstantArray | TypeKind::IncompleteArray | TypeKind::VariableArray
    )
}

pub fn is_const(ty: clang::Type<'_>) -> bool {
    let ty = ty.get_canonical_type();
    ty.is_const_qualified() || is_array(ty) && ty.get_element_type().is_some_and(is_const)
}

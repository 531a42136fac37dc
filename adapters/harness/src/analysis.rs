//! Reads a C file with libclang.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clang::diagnostic::Severity;
use clang::{Clang, Entity, EntityKind, Index, Linkage, StorageClass, TypeKind};
use indexmap::IndexSet;

use crate::model::{Body, Function, Model, Role, Type, Variable};
use crate::types::{Builder, is_const};
use crate::uses::Uses;
use crate::{library, symbols};

/// The items of an array that the file declares without a size.
const UNSIZED_ITEMS: usize = 1024;

/// The model of one function of a file or, without a name, of all. Those in `allowed` are not stubbed.
pub fn analyse(
    file: &Path,
    flags: &[String],
    only: Option<&str>,
    allowed: &[String],
) -> Result<Model> {
    std::fs::File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let clang =
        Clang::new().map_err(|why| anyhow!("libclang is needed (Debian: libclang-dev): {why}"))?;
    let index = Index::new(&clang, false, false);
    // The programs around the file do without fortified headers too.
    let arguments = [&["-xc".to_owned()], flags, &["-Wp,-U_FORTIFY_SOURCE".to_owned()]].concat();
    let unit = index.parser(file).arguments(&arguments).parse();
    let unit =
        unit.with_context(|| format!("clang cannot read {} with these flags", file.display()))?;
    if let Some(error) =
        unit.get_diagnostics().iter().find(|found| found.get_severity() >= Severity::Error)
    {
        bail!("{} does not compile: {error}", file.display());
    }
    let (mut uses, mut defined, mut roots) = (Uses::default(), HashMap::new(), Vec::new());
    for entity in unit.get_entity().get_children() {
        let is_definition = match entity.get_kind() {
            EntityKind::FunctionDecl => entity.is_definition(),
            EntityKind::VarDecl => {
                entity.is_definition() || entity.get_storage_class() != Some(StorageClass::Extern)
            }
            _ => false,
        };
        if is_definition {
            uses.add(entity);
            defined.insert(entity.get_canonical_entity(), entity);
            roots.extend((!entity.is_in_system_header()).then_some(entity));
        }
    }
    let own = roots.iter().filter(|entity| {
        let place = entity.get_location().and_then(|place| place.get_expansion_location().file);
        entity.get_kind() == EntityKind::FunctionDecl && place == unit.get_file(file)
    });
    let chosen: Vec<_> =
        own.clone().filter(|&&entity| only.is_none_or(|only| name(entity) == only)).collect();
    if let (Some(only), []) = (only, &chosen[..]) {
        let names: Vec<String> = own.take(40).map(|&entity| name(entity)).collect();
        bail!("{} defines no function `{only}`; it has: {}", file.display(), names.join(", "));
    }
    let mut builder = Builder::new(uses);
    builder.model.real = allowed.to_vec();
    let mut inputs = HashMap::new();
    for entity in builder.uses.reach(roots.iter().copied()) {
        let input = match (entity.get_kind(), defined.get(&entity)) {
            (EntityKind::VarDecl, definition) => builder.global(entity, definition.copied()),
            // A weak reference is another name for a symbol, which only the object shows.
            (_, None) if entity.get_linkage() == Some(Linkage::Internal) => None,
            (_, None) => builder.undefined(entity, allowed),
            (_, Some(own)) if own.is_inline_function() && !own.is_in_system_header() => {
                // This makes the compiler emit it. As an undefined symbol, it would get a stub.
                builder
                    .model
                    .definitions
                    .push(format!("extern __typeof__({0}) {0};", name(entity)));
                None
            }
            _ => None,
        };
        inputs.extend(input.map(|input| (entity, input)));
    }
    for &entity in chosen {
        builder.function(entity, &inputs);
    }
    Ok(builder.model)
}

fn name(entity: Entity<'_>) -> String {
    entity.get_name().unwrap_or_default()
}

/// The name that the linker knows it by.
fn symbol(entity: Entity<'_>) -> String {
    entity.get_mangled_name().map_or_else(|| name(entity), |own| own.replace('\x01', ""))
}

impl<'t> Builder<'t> {
    fn add_variable(&mut self, variable: Variable) -> usize {
        self.model.variables.push(variable);
        self.model.variables.len() - 1
    }

    /// Its variable, if a state can set it.
    fn global(&mut self, entity: Entity<'t>, definition: Option<Entity<'t>>) -> Option<usize> {
        let (name, source) = (name(entity), definition.unwrap_or(entity).get_type()?);
        if entity.is_in_system_header() {
            self.model.real.push(symbol(entity));
            return None;
        } else if definition.is_none() {
            let spelling = source.get_canonical_type().get_display_name();
            self.model.definitions.push(match source.get_canonical_type().get_kind() {
                TypeKind::IncompleteArray => format!(
                    "__typeof__({}) {name};",
                    spelling.replacen("[]", &format!("[{UNSIZED_ITEMS}]"), 1)
                ),
                _ => format!("__typeof__({spelling}) {name};"),
            });
        }
        let ty = self.ty(source, &name);
        if is_const(source) || matches!(ty, Type::Other { .. }) || entity.get_tls_kind().is_some() {
            return None;
        }
        let has_value = definition.is_some_and(|own| {
            own.get_children().last().is_some_and(Entity::is_expression) && own.is_definition()
        });
        let role = Role::Global {
            is_set_up: has_value && !matches!(ty, Type::Int { .. } | Type::Real { .. }),
        };
        let field = self.field(entity, &name, ty);
        Some(self.add_variable(Variable { field, role }))
    }

    /// Gives it a stub unless it is called for real. The variable has what that returns.
    fn undefined(&mut self, entity: Entity<'t>, allowed: &[String]) -> Option<usize> {
        let (name, symbol) = (name(entity), symbol(entity));
        let plain = library::plain_name(&symbol);
        if allowed.contains(&name) {
            self.model.real.push(symbol);
            return None;
        } else if library::is_harmless(plain) || library::TRACKED.contains(&plain) {
            return None;
        }
        let ty = entity.get_type()?;
        let id = self.stub(format!("harness_stub_{name}"), &name, ty);
        let stub = &mut self.model.stubs[id];
        stub.replaces = Some(name);
        if symbols::is_plain(&symbol) && !library::is_runtime(&symbol) {
            self.model.bindings.entry(symbol).or_insert(stub.name.clone());
        }
        if ty.get_display_name().contains("noreturn") {
            stub.body = Body::Exits;
        }
        if let Body::Results(variable, _) = stub.body { Some(variable) } else { None }
    }

    fn function(&mut self, entity: Entity<'t>, inputs: &HashMap<Entity<'t>, usize>) {
        let (mut variables, mut obstacle) = (IndexSet::new(), None);
        let reached = self.uses.reach([entity]);
        let others: Vec<usize> =
            reached.iter().filter_map(|entity| inputs.get(entity).copied()).collect();
        let mut labels: HashSet<String> =
            others.iter().map(|&id| self.model.variables[id].field.label.clone()).collect();
        for argument in entity.get_arguments().unwrap_or_default() {
            let Some(source) = argument.get_type() else { continue };
            let ty = self.parameter(source, &name(argument));
            if source.get_canonical_type().get_display_name().contains("__va_list") {
                obstacle = Some("it takes a va_list");
            } else if self.model.spelling(&ty).is_none() {
                obstacle = Some("a parameter has a type that is not supported");
            }
            let mut field = self.field(argument, &name(argument), ty);
            while field.label.is_empty() || !labels.insert(field.label.clone()) {
                field.label += "_argument";
            }
            field.name = format!("harness_{}_{}", self.model.functions.len(), field.label);
            (field.site, field.is_const) = (field.label.clone(), false);
            variables.insert(self.add_variable(Variable { field, role: Role::Argument }));
        }
        variables.extend(others);
        let (mut types, mut next) = (Vec::new(), 0);
        while let Some(&id) = variables.get_index(next) {
            self.model.reach(&self.model.variables[id].field.ty, &mut types);
            variables.extend(types.iter().filter_map(|ty| match ty {
                &Type::Callback(stub)
                    if let Body::Results(variable, _) = self.model.stubs[stub].body =>
                {
                    Some(variable)
                }
                _ => None,
            }));
            next += 1;
        }
        let result = entity
            .get_result_type()
            .filter(|ty| ty.get_canonical_type().get_kind() != TypeKind::Void);
        let result = result.map(|ty| self.ty(ty, "result"));
        if result.as_ref().is_some_and(|ty| self.model.spelling(ty).is_none()) {
            obstacle = Some("its result has a type that is not supported");
        }
        let words = self.uses.words_in(&reached);
        self.model.functions.push(Function {
            name: name(entity),
            result,
            variables: Vec::from_iter(variables),
            words,
            obstacle,
        });
    }
}

//! The C around the user's file: for the runner, and for a driver. Both record a call with the same code.

use std::fmt::Write;

use crate::library::TRACKED;
use crate::memory::{Content, Memory, Store};
use crate::model::{Body, Function, Model, Role, Stub, Type};
use crate::symbols::NOTHING;

const RUNTIME: &str = include_str!("../c/runtime.h");

/// The program that can call each function, on the states that `c/server.c` builds.
pub fn runner(model: &Model, include: &str) -> String {
    let functions: Vec<&Function> =
        model.functions.iter().filter(|function| function.obstacle.is_none()).collect();
    let mut text = frame(
        model,
        include,
        &functions,
        "extern int harness_is_inside;\n#define HARNESS_INSIDE(is) harness_is_inside = is",
    );
    let is_declared = |id: usize| {
        model.variables[id].role != Role::Argument
            || functions.iter().any(|function| function.variables.contains(&id))
    };
    let variables = model.variables.iter().enumerate().map(|(id, variable)| {
        if is_declared(id) { format!("(void *)&{}", variable.field.name) } else { "0".to_owned() }
    });
    let stubs = model.stubs.iter().map(|stub| format!("(void *){}", stub.name));
    let calls = model.functions.iter().map(|function| {
        if function.obstacle.is_none() {
            format!("harness_call_{}", function.name)
        } else {
            "0".to_owned()
        }
    });
    let list =
        |items: Vec<String>| items.iter().map(|item| format!("{item}, ")).collect::<String>();
    let _ = writeln!(text, "void *const harness_variables[] = {{{}0}};", list(variables.collect()));
    let _ = writeln!(text, "void *const harness_stubs[] = {{{}0}};", list(stubs.collect()));
    let _ = writeln!(text, "void (*const harness_calls[])(void) = {{{}0}};", list(calls.collect()));
    text
}

/// The program that builds `memory`, calls `function`, and fails unless it then finds `record`.
pub fn driver(
    model: &Model,
    include: &str,
    function: &Function,
    comment: &str,
    memory: &Memory,
    record: Option<&str>,
) -> String {
    let mut text: String = comment
        .lines()
        .map(|line| format!("// {line}").trim_end_matches([' ', '\\']).to_owned() + "\n")
        .collect();
    text += &frame(model, include, &[function], "#define HARNESS_INSIDE(is)");
    text += "#undef main\nint main(void) {\n";
    for (index, object) in memory.objects.iter().enumerate() {
        let _ = match object.variable.map(|id| &model.variables[id]) {
            None => {
                let item = model.spelling(&object.item).unwrap_or_default();
                writeln!(
                    text,
                    "    {item} *object_{index} = harness_new({}, sizeof *object_{index});",
                    object.count
                )
            }
            Some(variable) if matches!(variable.role, Role::Global { .. }) => {
                writeln!(
                    text,
                    "    __builtin_memset((void *)&{0}, 0, sizeof {0});",
                    variable.field.name
                )
            }
            Some(_) => Ok(()),
        };
    }
    text.extend(memory.stores.iter().map(|store| format!("    {};\n", assignment(model, store))));
    let _ = writeln!(text, "    harness_call_{}();", function.name);
    let verdict = record.map_or("0".to_owned(), |record| {
        let lines = record
            .as_bytes()
            .chunks(90)
            .map(|line| format!("\n        \"{}\"", line.escape_ascii()));
        format!("harness_check(\"\"{})", lines.collect::<String>())
    });
    text + &format!("    return {verdict};\n}}\n")
}

fn assignment(model: &Model, store: &Store) -> String {
    let spelling = model.spelling(&store.ty).unwrap_or_default();
    let value = match &store.content {
        &Content::Int(n) if n == i128::from(i64::MIN) => format!("{} - 1", n + 1),
        &Content::Int(n) if n > i128::from(i64::MAX) => format!("{n}ULL"),
        Content::Int(n) => n.to_string(),
        Content::Real(x) if x.is_nan() => "0.0 / 0.0".to_owned(),
        Content::Real(x) if x.is_infinite() => format!("{:?} / 0.0", x.signum()),
        Content::Real(x) => format!("{x:?}"),
        Content::Address(target) => match target.path.strip_suffix("[0]") {
            Some(whole) => format!("(void *){whole}"),
            None => format!("(void *)&{}", target.path),
        },
        Content::Stub(stub) => format!("(void *){}", model.stubs[*stub].name),
    };
    let place = &store.place.path;
    if store.is_const {
        format!("*({spelling} *)&{place} = {value}")
    } else {
        format!("{place} = {value}")
    }
}

/// The file with what it lacks, and for each of `functions` one that calls it and makes the record.
fn frame(model: &Model, include: &str, functions: &[&Function], prelude: &str) -> String {
    let mut text = "\n#undef _FORTIFY_SOURCE\n#define main harness_replaced_main\n".to_owned();
    text.extend(TRACKED.iter().map(|name| format!("#define {name} harness_{name}\n")));
    // A macro keeps the compiler from taking a function for its built-in of that name. What makes
    // sure of the stub is the assembler, which binds a symbol within this object alone.
    let bind = |symbol: &str, stub: &str| format!("__asm__(\".set {symbol}, {stub}\");\n");
    for stub in &model.stubs {
        for name in stub.replaces.iter().filter(|name| !model.undefined_macros.contains(name)) {
            let renamed = format!("harness_named_{name}");
            let _ = write!(text, "#define {name} {renamed}\n{}", bind(&renamed, &stub.name));
        }
    }
    // The runtime itself needs the real `calloc`.
    let is_unnamed =
        |name: &&&str| **name != "calloc" && model.undefined_macros.iter().any(|own| own == **name);
    text.extend(
        TRACKED.iter().filter(is_unnamed).map(|name| bind(name, &format!("harness_{name}"))),
    );
    text.extend(model.bindings.iter().map(|(symbol, stub)| bind(symbol, stub)));
    if model.bindings.values().any(|stub| stub == NOTHING) {
        let _ = writeln!(text, "__attribute__((used)) long {NOTHING}(void) {{ return 0; }}");
    }
    let _ = writeln!(text, "#include \"{include}\"\n\n{prelude}\n{RUNTIME}");
    text.extend(model.definitions.iter().map(|definition| format!("{definition}\n")));
    for (id, variable) in model.variables.iter().enumerate() {
        let is_used = || functions.iter().any(|function| function.variables.contains(&id));
        if variable.role == Role::Results || variable.role == Role::Argument && is_used() {
            let _ = writeln!(
                text,
                "static {} {};",
                model.spelling(&variable.field.ty).unwrap_or_default(),
                variable.field.name
            );
        }
    }
    text.extend(model.stubs.iter().map(|stub| definition(model, stub)));
    let mut views = Views { model, types: Vec::new() };
    let calls: String = functions.iter().map(|function| views.call(function)).collect();
    let mut bodies = String::new();
    for index in 0.. {
        let Some(ty) = views.types.get(index).cloned() else { break };
        let (spelling, body) =
            (model.spelling(&ty).unwrap_or_default(), views.view("(*item)", &ty, 0));
        let _ = writeln!(text, "static harness_viewer harness_view_{index};");
        let _ = writeln!(
            bodies,
            "static void harness_view_{index}(const void *pointer) {{\n    {spelling} const *item = pointer;\n{body}}}"
        );
    }
    text + &bodies + &calls
}

fn definition(model: &Model, stub: &Stub) -> String {
    let mut parameters: Vec<String> =
        stub.parameters.iter().enumerate().map(|(at, ty)| format!("{ty} a{at}")).collect();
    parameters.extend(stub.is_variadic.then(|| "...".to_owned()));
    let body = match &stub.body {
        Body::Empty => String::new(),
        Body::Exits => "__builtin_abort();".to_owned(),
        Body::Computed(expression) => format!("return {expression};"),
        Body::Results(variable, ty) => format!(
            "static harness_size calls; {} *all = {}; return all[harness_next(all, sizeof *all, &calls)];",
            model.spelling(ty).unwrap_or_default(),
            model.variables[*variable].field.name
        ),
    };
    format!(
        "__attribute__((used)) {} ({})({}) {{ {body} }}\n",
        stub.result,
        stub.name,
        parameters.join(", ")
    )
}

/// Writes the code that puts values into the record.
struct Views<'m> {
    model: &'m Model,
    /// Those that pointers lead to. Each gets a function.
    types: Vec<Type>,
}

impl Views<'_> {
    fn call(&mut self, function: &Function) -> String {
        let variables = function.variables.iter().map(|&id| &self.model.variables[id]);
        let arguments = variables.clone().filter(|variable| variable.role == Role::Argument);
        let arguments: Vec<&str> = arguments.map(|variable| variable.field.name.as_str()).collect();
        let mut call = format!("({})({})", function.name, arguments.join(", "));
        let mut views = String::new();
        if let Some(ty) = &function.result {
            let cast = if matches!(ty, Type::Pointer { .. } | Type::Callback(_)) {
                "(void *)"
            } else {
                ""
            };
            call = format!(
                "{} harness_result = {cast}{call}",
                self.model.spelling(ty).unwrap_or_default()
            );
            views =
                format!("    harness_say(\" result:\");\n{}", self.view("harness_result", ty, 0));
        }
        for field in variables.map(|variable| &variable.field) {
            let _ = write!(
                views,
                "    harness_say(\" {}:\");\n{}",
                field.label,
                self.view(&field.name, &field.ty, 0)
            );
        }
        format!(
            "static void harness_call_{}(void) {{\n    HARNESS_INSIDE(1);\n    {call};\n    HARNESS_INSIDE(0);\n{views}    harness_end();\n}}\n",
            function.name
        )
    }

    fn view(&mut self, place: &str, ty: &Type, depth: usize) -> String {
        let statement = match ty {
            Type::Int { is_signed: true, .. } => format!("harness_signed({place});"),
            Type::Int { .. } => format!("harness_unsigned({place});"),
            Type::Real { .. } => format!("harness_real({place});"),
            Type::Callback(_) => format!("harness_say({place} ? \" function\" : \" null\");"),
            Type::Pointer { target: None, .. } => {
                format!("harness_pointer((const void *){place}, 1, 0, 0);")
            }
            Type::Pointer { target: Some(target), is_text } => {
                let index =
                    self.types.iter().position(|known| known == &**target).unwrap_or_else(|| {
                        self.types.push((**target).clone());
                        self.types.len() - 1
                    });
                let spelling = self.model.spelling(target).unwrap_or_default();
                format!(
                    "harness_pointer((const void *){place}, sizeof({spelling}), harness_view_{index}, {});",
                    u8::from(*is_text)
                )
            }
            Type::Array(item, count) => {
                let (i, body) = (
                    format!("harness_{depth}"),
                    self.view(&format!("{place}[harness_{depth}]"), item, depth + 1),
                );
                format!(
                    "{{ harness_size {i}; for ({i} = 0; {i} < {count}; {i}++) {{\n{body}    }} }}"
                )
            }
            Type::Record(id) if !self.model.records[*id].hides_pointers => {
                let part = |name: &str| {
                    if name.is_empty() { place.to_owned() } else { format!("{place}.{name}") }
                };
                let fields = self.model.records[*id].fields.iter();
                return fields
                    .map(|field| self.view(&part(&field.name), &field.ty, depth))
                    .collect();
            }
            Type::Record(_) | Type::Other { .. } => return String::new(),
        };
        format!("    {statement}\n")
    }
}

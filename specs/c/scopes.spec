// The name spaces of C, and the tables that go with them (C17 6.2.1 to 6.2.3).

type Entity = Named(ty: Ty, kind: Kind, linkage: Linkage) | Constant(ty: Ty, kind: Kind, value: int) | Alias(ty: Ty);
type Linkage = NoLinkage | Internal | External;
type State = Declared | Tentative | Defined;
type Symbol = Symbol(ty: Ty, linkage: Linkage, state: State, threaded: bool, align: int);
/// A name that a header or a parameter list hands on to another scope.
type Export = Export(name: text, entity: Entity);

/// Where a declaration stands. `Main` is a `Definition` that ends the file; `Nested` and `NestedParameter`
/// are inside a declarator's parentheses.
type Place = File | Block | ForLoop | Definition | Main | Parameter | Field | TypeName | Literal
    | Nested | NestedParameter | Row | Element | Pointee;
fn is_definition(p: Place) -> bool = p is Definition or p is Main;
fn is_parameter(p: Place) -> bool = p is Parameter or p is NestedParameter;
fn nested(p: Place) -> Place = if is_definition(p) then p else if is_parameter(p) then NestedParameter else Nested;
fn at_file_scope(p: Place) -> bool = p is File or is_definition(p);

// With block scope:

/// Ordinary identifiers.
names vars: Entity;
/// True for a typedef name, and false for a name that hides one. The parser reads no other table.
names aliases: bool;
names tags: Ty;
/// The positions of the variably modified declarations that are in scope.
names vlas: ();

// For the whole file:

/// Objects and functions with linkage, whether they are visible or not.
names linked: Symbol;
/// The structs and unions that are complete, by `id`.
names records: Layout;
/// Those whose definition has begun.
names opened: ();
/// Those that have an object at file scope, by type.
names instances: ();

// For one function, switch or member list:

/// With the `vlas` that are in scope at each.
names labels: [int] hoisted;
names cases: ();
names members: ();

fn is_alias(name: text, known: names(bool)) -> bool = name in known and known[name];
fn has_linkage(e: Entity) -> bool = e is Named and not e.linkage is NoLinkage;

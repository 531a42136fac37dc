// Objects, their declarations, and the places that an expression can name (C17 6.2.4, 6.5.2, 6.7).
//
// A piece of code runs never, once, or once for each turn of the loops around it. Rules take those
// runs as the argument `at`, each with the values of the loops' counters, and have a result for each.

const ONCE: [[int]] = [[]];
/// What a null or a dangling pointer leads to.
const NOWHERE = -1;

/// An object's address is the position of its declaration. A scalar has no `shape`.
type Object = Object(address: int, spelling: text, ty: Ty, shape: [int]);
type Struct = Struct(address: int, types: [Ty]);
type Pointer = Pointer(address: int, spelling: text, ty: Ty);
type Target = Null | Element(of: int, index: int);

// What is visible:
names scalars: Object;
names arrays: Object;
names structs: Struct;
names pointers: Pointer;
/// With the number of loops around its own.
names counters: int;
names defined: ();

// The state of the running program, by address:
names memory: [int];
names targets: Target;
names alive: ();
names progress: int;

// In a nest of loops, an object that one statement stores to is used by no other. So each statement
// can be followed through all of its runs at once.
names stored: ();
names used: ();

token scalar_id = @30 r"[b-hn-ort-z]" | @8 r"[xy][0-9]" | r"v[1-9][0-9]{1,2}" | @0 r"v[0-9]+";
token array_id = @4 r"a[0-9]" | r"a[1-9][0-9]" | @0 r"a[0-9]+";
token struct_id = @4 r"s[0-9]" | r"s[1-9][0-9]" | @0 r"s[0-9]+";
token pointer_id = @4 r"p[0-9]" | r"p[1-9][0-9]" | @0 r"p[0-9]+";
token function_id = @3 r"f[1-9][0-9]" | r"f[1-9][0-9]{2,4}";
token member_id = r"m[0-9]";
token counter_id = r"[ijk]";

scalar[at: [[int]], is_static: bool] =
      t:type_name id:scalar_id "=" c:initial ";" where {
        when is_static and id not in scalars;
        let name = text(id);
        declare scalars[id] = Object(here(), t.spelling, t.ty, []);
        declare memory[here()] = [convert(c.value, t.ty)];
        declare alive[here()];
    }
    | t:type_name id:scalar_id "=" e:full[at] ";" where {
        when not is_static and id not in scalars;
        let name = text(id);
        declare scalars[id] = Object(here(), t.spelling, t.ty, []);
        declare memory[here()] = converted(e.values, t.ty);
        declare alive[here()];
    };

array = t:type_name id:array_id s:shape "=" "{" c:initial ("," c:initial){s.size - 1} "}" ";" where {
    when id not in arrays;
    let name = text(id);
    declare arrays[id] = Object(here(), t.spelling, t.ty, s.lengths);
    declare memory[here()] = converted([x.value for x in c], t.ty);
    declare alive[here()];
};

shape = @4 "[" n:decimal "]" where {
    when int(n) in [4, 8, 9, 16];
    let lengths = [int(n)];
    let size = int(n);
}
    | "[" n:decimal "]" "[" m:decimal "]" where {
        when int(n) in [2, 4] and int(m) in [3, 4];
        let lengths = [int(n), int(m)];
        let size = int(n) * int(m);
    };

structure = "struct" "{" m:member[0] (m:member[m.index + 1]){1,4} "}" id:struct_id "="
    "{" c:initial ("," c:initial){count(m) - 1} "}" ";" where {
        when id not in structs;
        let name = text(id);
        declare structs[id] = Struct(here(), [x.ty for x in m]);
        declare memory[here()] = [convert(c[k].value, m[k].ty) for k in range(count(m))];
        declare alive[here()];
    };

fn member_name(index: int) -> text = "m" ++ digits(index);

member[position: int] =
      t:type_name id:member_id ";" where {
        when id == member_name(position);
        let index = position;
        let ty = t.ty;
    }
    | @2 w:("signed" | "unsigned") id:member_id ":" width:decimal ";" where {
        when id == member_name(position) and int(width) in range(1, 33);
        let index = position;
        let ty = Integer(int(width), w == "signed");
    };

pointer[at: [[int]]] = t:type_name "*" @glue id:pointer_id "=" a:address[t.spelling] ";" where {
    when id not in pointers;
    declare pointers[id] = Pointer(here(), t.spelling, t.ty);
    declare targets[here()] = a.target;
};

address[spelling: text] =
      @8 "&" @glue name:scalar_id where {
        when name in scalars and scalars[name].spelling == spelling;
        let target = Element(scalars[name].address, 0);
    }
    | @8 "&" @glue name:array_id "[" n:decimal "]" where {
        when name in arrays and arrays[name].spelling == spelling and count(arrays[name].shape) == 1;
        when int(n) in range(arrays[name].shape[0]);
        let target = Element(arrays[name].address, int(n));
    }
    | @1 "(" "void" "*" ")" @glue zero where { let target = Null; };

// A place is some of the cells of one object: for each run, the index of one.
place[at: [[int]]] =
      @16 name:scalar_id where {
        when name in scalars;
        prefer inside(idiom) implies name in local(scalars);
        let ty = scalars[name].ty;
        let object = scalars[name].address;
        let cells = each(at, 0);
    }
    | @5 name:array_id "[" i:index[at] "]" where {
        when name in arrays and count(arrays[name].shape) == 1;
        prefer not inside(idiom);
        let length = arrays[name].shape[0];
        /// A subscript lies within its array.
        require index_in_bounds: forall k in range(count(at)): 0 <= i.values[k] < length;
        prefer forall v in i.values: v in range(-1, length + 2);
        let ty = arrays[name].ty;
        let object = arrays[name].address;
        let cells = [v % length for v in i.values];
    }
    | @2 name:array_id "[" i:index[at] "]" "[" j:index[at] "]" where {
        when name in arrays and count(arrays[name].shape) == 2;
        prefer not inside(idiom);
        let rows = arrays[name].shape[0];
        let columns = arrays[name].shape[1];
        require index_in_bounds: forall k in range(count(at)): 0 <= i.values[k] < rows and 0 <= j.values[k] < columns;
        let ty = arrays[name].ty;
        let object = arrays[name].address;
        let cells = [i.values[k] % rows * columns + j.values[k] % columns for k in range(count(at))];
    }
    | @3 name:struct_id "." m:member_id where {
        when name in structs and m in member_names(structs[name]);
        prefer not inside(idiom);
        let ty = structs[name].types[int(m[1:])];
        let object = structs[name].address;
        let cells = each(at, int(m[1:]));
    }
    | @3 "*" @glue p:dereferenced[at] where {
        prefer not inside(idiom);
        let ty = p.ty;
        let object = p.object;
        let cells = each(at, p.cell);
    }
    | @1 p:dereferenced[at] "[" i:index[at] "]" where {
        prefer not inside(idiom);
        let length = count(memory[p.object]);
        /// An access through a pointer stays within the object that it points into.
        require pointer_in_bounds: forall k in range(count(at)): p.object <= NOWHERE or 0 <= p.cell + i.values[k] < length;
        let ty = p.ty;
        let object = p.object;
        let cells = [(p.cell + v) % length for v in i.values];
    };

fn each(at: [[int]], value: int) -> [int] = [value for run in at];
fn member_names(s: Struct) -> [text] = [member_name(k) for k in range(count(s.types))];

dereferenced[at: [[int]]] = name:pointer_id where {
    when name in pointers;
    let target = targets[pointers[name].address];
    let runs = at != [];
    /// A null pointer is not dereferenced.
    require pointer_not_null: runs implies target is Element;
    /// An object is not used after the end of its block.
    require object_alive: runs and target is Element implies target.of in alive;
    let is_sound = runs and target is Element and target.of in alive;
    let ty = pointers[name].ty;
    let object = if is_sound then target.of else NOWHERE;
    let cell = if is_sound then target.index else 0;
};

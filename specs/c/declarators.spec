// Declarators and type names (C17 6.7.6, 6.7.7).
//
// Each takes the type to its left and gives the declared `ty`. What stands in parentheses is read
// around a `Hole`, which the suffixes to its right then fill. `params` and `param_names` are those
// of the suffix nearest the name, which a function definition needs. The parser reads only
// `param_names`: the names in the list that hide a typedef name.

type Param = Param(name: text, ty: Ty, kind: Kind);
/// A parameter list, with the enumerators and the tags that are declared in it.
type Params = Params(all: [Param], constants: [Export], tags: [Export]);

declarator[t: Ty, place: Place] =
      @10 id:identifier s:suffixes[t, place] where {
        prefer place is Main implies id == "main" and s.ty == Func(t, [], Prototype);
        let name = text(id);
        let ty = s.ty;
        let params = s.params;
        let param_names = s.param_names;
    }
    | @4 p:pointer[t] d:declarator[p.ty, place] where {
        prefer not place is Main;
        let name = d.name;
        let ty = d.ty;
        let params = d.params;
        let param_names = d.param_names;
    }
    | @1 "(" d:declarator[Hole, nested(place)] ")"
        @glue s:suffixes[t, if d.ty is Hole then place else Pointee] where {
        // A pointer to an array or to a function.
        prefer not is_definition(place) and not place is Nested and not place is NestedParameter;
        prefer bare(around_hole(d.ty)) is Ptr;
        require array_element_complete: around_hole(d.ty) is Array implies is_complete(s.ty, records);
        require function_result: around_hole(d.ty) is Func implies not (s.ty is Array or s.ty is Func);
        require restrict_on_pointer: restricts_hole(d.ty) implies not s.ty is Func;
        let name = d.name;
        let ty = fill(d.ty, s.ty);
        let params = if d.ty is Hole then s.params else d.params;
        let param_names = if present(d.param_names) then d.param_names else s.param_names;
    };

pointer[t: Ty] = "*" (@24 @glue | @2 q:qualifier (@1 | @0 q:qualifier+) | q:"restrict") where {
    let bits = qualifier_bits([text(x) for x in q]);
    require restrict_on_pointer: bits & 4 != 0 implies not t is Func;
    let ty = qualify(Ptr(t), bits);
};

fn fill(t: Ty, with: Ty) -> Ty = match t {
    Hole => with,
    Qualified(bits, of) => Qualified(bits, fill(of, with)),
    Ptr(to) => Ptr(fill(to, with)),
    Array(of, length) => Array(fill(of, with), length),
    Func(result, params, form) => Func(fill(result, with), params, form),
};
/// The pointer, array or function type that is made directly from the `Hole`.
fn around_hole(t: Ty) -> Ty = {
    let next = match t { Hole => t, Ptr(to) => to, Func(result, _, _) => result, _ => t.of };
    if next is Hole then t else around_hole(next)
};
fn restricts_hole(t: Ty) -> bool = match t {
    Qualified(bits, of) => if of == Ptr(Hole) then bits & 4 != 0 else restricts_hole(of),
    Ptr(to) => restricts_hole(to),
    Array(of, _) => restricts_hole(of),
    Func(result, _, _) => restricts_hole(result),
    _ => false,
};

// `place` is `Row` after one pair of brackets, `Element` after more, and `Pointee` after parentheses.
suffixes[t: Ty, place: Place] =
      @12 where {
        prefer not is_definition(place) and not place is Pointee;
        let ty = t;
    }
    | @5 s:suffix[t, place] where {
        prefer not place is Element;
        let ty = s.ty;
        let params = s.params;
        let param_names = s.param_names;
    };

suffix[t: Ty, place: Place] =
      @3 open_bracket n:array_length[place] close_bracket rest:suffixes[t, if place is Row then Element else Row] where {
        prefer not is_definition(place) and qualifiers_of(t) == 0;
        /// The elements of an array have a complete object type.
        require array_element_complete: place is Row or place is Element or is_complete(t, records);
        require array_element_complete: is_complete(t, records) implies is_complete(rest.ty, records);
        require flexible_record_not_nested: place is Row or place is Element or not is_flexible(t, records);
        let array = only_if(is_complete(rest.ty, records), Array(rest.ty, n.length));
        let ty = if is_parameter(place) and n.bits != 0 then Qualified(n.bits, array) else array;
        /// An array is smaller than 2^61 bytes.
        require array_size_limit: size_of(array, records) < 1 << 61;
        prefer size_of(array, records) < 1 << 16 or size_of(array, records) >= 1 << 61;
    }
    | @2 @glue "(" p:parameters[is_definition(place)] ")" rest:results[t] where {
        scope vars, aliases, tags;
        prefer is_definition(place) or place in [File, Block, ForLoop, Field] or place is Pointee and not inside(parameters);
        /// A function does not return an array or a function.
        require function_result: not (t is Array or t is Func);
        prefer not t is Qualified;
        let ty = only_if(not (rest.ty is Array or rest.ty is Func), Func(rest.ty, p.types, p.form));
        let params = Params(p.params,
            [Export(name, inner(vars)[name]) for name in keys(inner(vars)) if inner(vars)[name] is Constant],
            [Export(name, Alias(inner(tags)[name])) for name in keys(inner(tags))]);
        let param_names: [text] = keys(inner(aliases));
    };

results[t: Ty] = @200 where { let ty = t; } | @1 suffix[t, Element] where { require function_result: t is Array or t is Func; let ty = only_if(false, t); };

// The first alternative is only the commonest case of the second.
@size(4) array_length[place: Place] =
      @30 q:array_qualifiers[place] n:plain_integer where {
        let bits = q.bits;
        /// A constant array size is positive.
        require array_size_positive: n.value >= 1;
        prefer n.value <= 16 or n.value >= 1 << 61;
        let length = Fixed(max(n.value, 1));
    }
    | @5 q:array_qualifiers[place] e:assignment where {
        let bits = q.bits;
        /// An array size is an integer.
        require array_size_integer: is_integer(e.ty);
        require array_size_positive: e.kind is Integer implies e.value >= 1;
        prefer place is Block or place is File or place is Field;
        prefer if e.kind is Integer then e.value <= 64 else e.kind is Floating or is_plainly_variable(e.ty, e.kind);
        let length = if not is_integer(e.ty) then none else if e.kind is Integer then Fixed(max(e.value, 1)) else Variable;
    }
    | @8 q:array_qualifiers[place] where {
        when not q.static;
        prefer not place is Pointee;
        let bits = q.bits;
        let length = Open;
    }
    | @0 q:array_qualifiers[place] "*" where {
        when not q.static;
        require array_parameter_syntax: inside(parameters) and not enclosing(parameters).in_definition;
        let bits = q.bits;
        let length = Variable;
    };

array_qualifiers[place: Place] =
      @40 where { let bits = 0; let static = false; }
    | (q:qualifier | @0 s:"static" q:qualifier* | @0 q:qualifier+ (s:"static" | q:qualifier)) where {
        let bits = qualifier_bits([text(x) for x in q]);
        let static = present(s);
        /// Only the outermost brackets of a parameter hold qualifiers or `static`, and only a prototype has `[*]`.
        require array_parameter_syntax: is_parameter(place);
        prefer not is_parameter(place);
    };

parameters[defining: bool] =
      @10 list:parameter_list[defining] where {
        let params = [p for p in list.all if not is_void(p.ty)];
        let types = [bare(p.ty) for p in params];
        let in_definition = defining;
        let form = list.form;
    }
    // Only the commonest case of the first alternative.
    | @2 "void" where {
        let params: [Param] = [];
        let types: [Ty] = [];
        let form = Prototype;
    }
    | @0 where {
        let params: [Param] = [];
        let types = [bare(p.ty) for p in params];
        let form = Unspecified;
    }
    | @1 list:old_parameters where {
        prefer not defining;
        /// Only a function definition lists parameters without types.
        require parameters_typed: defining;
        let params = [Param(name, Hole, Object) for name in list.names];
        let types: [Ty] = [];
        let form = Unspecified;
    };

old_parameters =
      name:old_parameter where { let names = [text(name)]; }
    | @0 name:old_parameter ("," name:old_parameter)+ where {
        let names = [text(n) for n in name];
        require parameter_names_distinct: distinct(names);
    };

old_parameter = name:identifier where { when not is_alias(name, aliases); };

parameter_list[defining: bool] =
    p:parameter[defining] (@3 | @2 "," p:parameter[defining] (@2 | ("," p:parameter[defining])+))
    (@5 | "," more:"...") where {
        /// `void` as a parameter stands alone, without a name or a qualifier.
        require void_parameter_alone: forall x in p: is_void(x.param.ty) implies count(p) == 1 and not present(more) and x.plain;
        let all = [x.param for x in p];
        let form = if present(more) then Variadic else Prototype;
    };

/// The type that a parameter has. `a[const]` is `*const a`.
fn adjusted(t: Ty) -> Ty = match t { Qualified(bits, of) => Qualified(bits, decay(of)), _ => decay(t) };

@size(16) parameter[defining: bool] =
      @1 s:specifiers[Parameter] d:abstract_declarator[s.ty, Parameter] where {
        let plain = d.ty is Void and s.storage == "";
        let param = Param("", adjusted(d.ty), Object);
        /// Every parameter of a function definition has a name.
        require definition_parameters_named: not defining;
        prefer is_readable(d.ty, records);
    }
    // The exception: the `void` of an empty list.
    | @0 s:specifiers[Parameter] where {
        require definition_parameters_named: is_void(s.ty);
        let plain = s.ty is Void and s.storage == "";
        let param = Param("", decay(s.ty), Object);
    }
    | @12 s:specifiers[Parameter] d:declarator[s.ty, Parameter] where {
        /// The parameters of a function have different names.
        require parameter_names_distinct: d.name not in local(vars);
        let plain = false;
        let param = Param(d.name, adjusted(d.ty), if s.storage == "register" then Register else Object);
        /// Every parameter of a function definition has a complete type.
        require definition_parameters_complete: defining implies is_readable(d.ty, records);
        prefer not defining implies is_readable(d.ty, records);
        declare vars[d.name] = Named(param.ty, param.kind, NoLinkage);
        declare aliases[d.name] = false if d.name in aliases;
    };

@size(8) type_name = s:specifiers[TypeName] d:abstract_declarator[s.ty, TypeName] where { let ty = d.ty; };

literal_type_name = s:specifiers[TypeName] d:abstract_declarator[s.ty, Literal] where { let ty = d.ty; };

abstract_declarator[t: Ty, place: Place] = @2 where { let ty = t; } | derivation[t, place];

derivation[t: Ty, place: Place] =
      @12 p:pointer[t] d:abstract_declarator[p.ty, place] where {
        prefer not place is Literal and not (bare(t) is Ptr and bare(bare(t).to) is Ptr);
        let ty = d.ty;
    }
    | @6 s:suffix[t, place] where { prefer not place is TypeName; let ty = s.ty; }
    | @0 "(" d:derivation[Hole, nested(place)] ")" s:suffixes[t, Pointee] where {
        require array_element_complete: around_hole(d.ty) is Array implies is_complete(s.ty, records);
        require function_result: around_hole(d.ty) is Func implies not (s.ty is Array or s.ty is Func);
        require restrict_on_pointer: restricts_hole(d.ty) implies not s.ty is Func;
        let ty = fill(d.ty, s.ty);
    };

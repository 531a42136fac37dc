// Declarations, linkage and function definitions (C17 6.2.2, 6.7, 6.9).

declaration[place: Place] =
      @24 s:specifiers[place] init_declarator[s.ty, s.words, s.align, place]
        (@10 | "," init_declarator[s.ty, s.words, s.align, place] (@1 | @0 ("," init_declarator[s.ty, s.words, s.align, place])+)) ";"
        where { let words = s.words; }
    | @10 late_modifiers[place] tag_declaration late_modifiers[place] ";" where {
        require for_declares_automatic: not place is ForLoop;
        prefer not place is Block;
    }
    | @1 s:specifiers[place] ";" where {
        when not s.tagged;
        require declares_something: false;
    }
    | @1 static_assertion where { prefer not place is ForLoop; }
    // For a compiler that lacks these types, glibc defines them.
    | @0 "typedef" (real_floating | predefined_type) gnu_float ";" where { when place is File; };

tag_declaration =
      @12 r:record_definition where { require declares_something: not r.anonymous; }
    | @4 enum_definition
    | @2 local_tag
    | @0 e:enum_reference where { require enum_defined: e.ty is Enum implies e.name in local(tags); };

static_assertion = static_assert_keyword @glue "(" e:constant_expression "," message:string_literal ")" ";" where {
    /// The condition of a `_Static_assert` is not zero.
    require static_assertion_holds: e.value != 0;
    // Current clang refuses a numeric escape in the message.
    prefer not matches(message, r".*\\[x0-7].*");
};

static_assert_keyword = "_Static_assert" | @0 name:ident where { when name == "static_assert" and name in macros; };

init_declarator[t: Ty, words: [text], align: int, place: Place] =
      @2 d:declared[t, words, align, place] where {
        let id = d.name;
        let ty = d.ty;
        let storage = storage_of(words);
        /// An object that is defined has a complete type.
        require object_type_complete: storage == "typedef" or storage == "extern" or d.ty is Func
            or is_complete(d.ty, records)
            or place is File and (storage == "" and is_record(d.ty) or d.ty is Array);
        prefer place is File and storage != "typedef" and not d.ty is Func implies is_complete(d.ty, records) or is_void(d.ty);
        prefer place is ForLoop implies storage == "extern" or d.ty is Func;
        prefer not (storage == "extern" and is_void(d.ty));
    }
    | @5 d:declared[t, words, align, place] "="
        i:initializer[initialized_type(d.ty, words, records), place is File or has_static_storage(words)] where {
        let name = d.name;
        let id = d.name;
        let storage = storage_of(words);
        /// Only an object has an initialiser: no typedef or function does.
        require initializer_on_object: storage != "typedef";
        require initializer_on_object: storage == "typedef" or not d.ty is Func;
        /// An `extern` declaration in a block has no initialiser.
        require block_extern_not_initialized: storage == "extern" implies not place is Block;
        /// A variable-length array has no initialiser.
        require vla_not_initialized: not is_vla(d.ty);
        require object_type_complete: d.ty is Func or d.ty is Array or is_complete(d.ty, records);
        /// An object with linkage is initialised once.
        require object_defined_once: place is File implies not d.was_defined;
        prefer storage == "extern" implies not place is File;
        let ty = completed(d.ty, i.extent);
        let known = d.kind is Static and qualifiers_of(ty) == 1 and is_arithmetic(ty) and i.constant;
        declare vars[d.name] = Named(ty, if known then Known else d.kind, d.linkage)
            if (known or is_open_array(d.ty)) and storage != "typedef";
        declare linked[d.name] = Symbol(ty, d.linkage, Defined, d.threaded, d.alignment) if place is File and storage != "typedef";
    };

fn has_static_storage(words: [text]) -> bool = "static" in words or "extern" in words;
fn initialized_type(t: Ty, words: [text], known: names(Layout)) -> Ty =
    only_if("typedef" not in words and can_initialize(t, known), t);

// A declarator, and all that holds for it with or without an initialiser or a body.
declared[t: Ty, words: [text], align: int, place: Place] = d:declarator[t, place] where {
    let name = d.name;
    let storage = storage_of(words);
    let is_typedef = "typedef" in words;
    let is_function = d.ty is Func and not is_typedef;
    let inherits = name in vars and has_linkage(vars[name]);
    let linkage =
        if is_typedef then NoLinkage
        else if storage == "static" and (at_file_scope(place) or is_function) then Internal
        else if storage == "extern" or is_function then (if inherits then vars[name].linkage else External)
        else if at_file_scope(place) then External
        else NoLinkage;
    let again = name in local(vars);
    let clash = again and (if is_typedef then not vars[name] is Alias else linkage is NoLinkage or not inherits);
    let relinked = not clash and not linkage is NoLinkage and name in linked;
    let repeated = relinked and compatible(linked[name].ty, d.ty);
    let threaded = "_Thread_local" in words;
    let same_duration = repeated implies is_function or linked[name].threaded == threaded;
    let same_alignment = repeated and linked[name].align != 0 and (align != 0 or storage != "extern")
        implies align == linked[name].align;
    let alignment = if relinked then max(align, linked[name].align) else align;

    /// A name without linkage is declared once in its scope.
    require no_redeclaration: not clash;
    /// A typedef name is defined again only as the same type.
    require typedef_same_type: again and is_typedef and not clash implies vars[name].ty == d.ty and not is_variably_modified(d.ty);
    /// All declarations of an object or a function have compatible types.
    require redeclaration_compatible: relinked implies compatible(linked[name].ty, d.ty);
    /// A name does not have both internal and external linkage.
    require linkage_agrees: repeated and (at_file_scope(place) or storage != "static")
        implies linked[name].linkage == linkage;
    /// A function declared in a block has no storage class but `extern`.
    require block_function_storage: is_function and not at_file_scope(place) implies storage == "" or storage == "extern";
    require for_declares_automatic: place is ForLoop implies not is_function;
    require function_specifier_on_function: is_inline(words) implies is_function;
    require thread_local_storage: threaded implies not is_function;
    require thread_local_storage: same_duration;
    require alignment_on_object: "_Alignas" in words implies not is_function;
    /// `_Alignas` does not weaken the alignment of a type, or differ from that of an earlier declaration.
    require alignment_not_weaker: align > 0 and align & align - 1 == 0 and (d.ty is Array or is_complete(d.ty, records))
        implies align >= align_of(d.ty, records);
    require alignment_not_weaker: same_alignment;
    /// Only a name in a block, without linkage, has a variably modified type; a `static` array has a fixed size.
    require vla_is_automatic: is_variably_modified(d.ty)
        implies not at_file_scope(place) and linkage is NoLinkage and not (storage == "static" and is_vla(d.ty));
    /// `main` returns `int`, takes nothing or `int` and `char **`, and is not `inline`.
    require main_signature: name == "main" and is_function implies is_main(d.ty) and not is_inline(words);

    // gcc wants a definition of every `static` or `inline` function that is used.
    prefer is_function and (storage == "static" or is_inline(words))
        implies is_definition(place) and storage == "static" or place is Block and not is_inline(words);
    prefer storage == "register" implies not is_aggregate(d.ty);
    prefer is_typedef implies not (is_variably_modified(d.ty) or is_open_array(d.ty));
    prefer relinked implies at_file_scope(place) and "_Alignas" not in words;
    prefer same_duration and same_alignment;
    prefer repeated implies linked[name].ty == d.ty;

    let ty = if relinked and inherits then composite(d.ty, vars[name].ty) else d.ty;
    let kind = if storage == "register" then Register
        else if threaded or linkage is NoLinkage and storage != "static" then Object
        else Static;
    let was_defined = repeated and linked[name].state is Defined;
    let state = if relinked and not linked[name].state is Declared then linked[name].state
        else if place is File and storage == "" and (is_record(ty) or is_complete(ty, records)) then Tentative
        else Declared;
    let usable = not clash and (linkage is NoLinkage implies ty is Array or is_complete(ty, records));
    let params = d.params;
    let param_names = d.param_names;
    declare vars[name] = if is_typedef then Alias(ty) else Named(only_if(usable, ty), kind, linkage);
    declare aliases[name] = is_typedef if is_typedef or name in aliases;
    declare linked[name] = Symbol(if relinked then composite(ty, linked[name].ty) else ty, linkage, state, threaded, alignment)
        if not linkage is NoLinkage;
    declare vlas[here()] if is_variably_modified(d.ty) and not at_file_scope(place);
    declare instances[bare(ty)] if place is File and not is_typedef and is_record(ty);
};

fn is_main(f: Ty) -> bool = bare(f.result) is Int and count(f.params) <= 3
    and (forall i in range(count(f.params)): if i == 0 then f.params[i] is Int
        else f.params[i] is Ptr and bare(f.params[i].to) is Ptr and bare(bare(f.params[i].to).to) is Char);

function_definition[place: Place] = @line head:function_head[place] function_body[head.result, head.params, head.param_names];

function_head[place: Place] =
    s:specifiers[place] d:declared[s.ty, s.words, s.align, place] old:old_declarations where {
        when present(d.param_names);
        /// A function is defined once.
        require function_defined_once: not d.was_defined;
        let result = d.ty.result;
        /// A function that is defined returns `void` or a complete type.
        require definition_result_complete: is_readable(result, records);
        // Without an object to return, the whole body would be made in vain.
        prefer is_record(result) implies bare(result) in instances;
        let untyped = [p.name for p in d.params.all if p.ty is Hole];
        let all_typed = count(untyped) == count(old.params) and (forall p in old.params: p.name in untyped);
        require parameters_typed: all_typed;
        let all = [([o for o in old.params if o.name == p.name] ++ [typed(p)])[0] for p in d.params.all];
        let params = Params(all, d.params.constants, d.params.tags);
        let ty = if d.ty.form is Unspecified then Func(result, [bare(p.ty) for p in all], Unspecified) else d.ty;
        let agrees = count(untyped) > 0 and not d.ty.form is Unspecified
            implies compatible(Func(result, [bare(p.ty) for p in all], Unspecified), d.ty);
        require redeclaration_compatible: agrees;
        // No old-style definition is generated.
        prefer all_typed and agrees;
        let param_names = d.param_names;
        declare linked[d.name] = Symbol(ty, d.linkage, Defined, d.threaded, d.alignment);
    };

fn typed(p: Param) -> Param = if p.ty is Hole then Param(p.name, Int, p.kind) else p;

// The declarations between the `)` and the `{` of an old-style definition.
old_declarations =
      where { let params: [Param] = []; }
    | @0 list:old_declaration+ where {
        scope vars;
        let params = flatten([d.params for d in list]);
    };

old_declaration = s:specifiers[Parameter] d:declarator[s.ty, Parameter] ("," d:declarator[s.ty, Parameter])* ";" where {
    require void_parameter_alone: forall x in d: not is_void(x.ty);
    require definition_parameters_complete: forall x in d: is_readable(x.ty, records);
    let kind = if s.storage == "register" then Register else Object;
    let params = [Param(x.name, adjusted(x.ty), kind) for x in d];
    declare vars[p.name] = Named(p.ty, p.kind, NoLinkage) for p in params;
};

@size(450) function_body[returns: Ty, params: Params, param_names: [text]] =
    open_brace @indent enter[params, param_names]
    (@1 (unreachable block_item[Plain])+ | @0)
    ending[Body] @dedent @line close_brace where {
        scope vars, aliases, tags, vlas, labels;
        let result = returns;
    };

enter[params: Params, param_names: [text]] = where {
    declare vars[p.name] = Named(only_if(is_readable(p.ty, records), p.ty), p.kind, NoLinkage) for p in params.all if p.name != "";
    declare vars[e.name] = e.entity for e in params.constants;
    declare tags[e.name] = e.entity.ty for e in params.tags;
    declare aliases[name] = false for name in param_names;
};

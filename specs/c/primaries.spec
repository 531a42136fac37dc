// Primary, postfix, unary and cast expressions (C17 6.5.1 to 6.5.4).

primary = @90 variable
    | @30 literal
    | @10 "(" operation ")"
    | @0 "(" expression ")"
    | @1 generic_selection
    | @0 built_in;

variable = name:identifier where {
    when not is_alias(name, aliases) and name not in macros;
    /// An identifier is declared before it is used.
    require identifier_declared: name in vars;
    prefer name != "main" and name != enclosing(init_declarator).name;
    let ty = vars[name].ty;
    let kind = vars[name].kind;
    let decays_register = if kind is Register then ty is Array and not inside(measured) else false;
    require address_not_of_register: not decays_register;
    prefer not decays_register;
    let value = if vars[name] is Constant then vars[name].value else none;
};

type Choice = Choice(when_ty: Ty, ty: Ty, kind: Kind, value: int);

// A `default` association has the type `Hole`.
generic_selection = "_Generic" @glue "(" e:assignment "," list:associations ")" where {
    prefer is_lvalue(e.kind) and not e.kind is BitField and is_scalar(e.ty);
    let matching = [c for c in list.choices if compatible(c.when_ty, decay(e.ty))];
    let chosen = (matching ++ [c for c in list.choices if c.when_ty is Hole])[0];
    /// Some association of a `_Generic` matches, or there is a `default`.
    require generic_has_match: count(matching) > 0 or (exists c in list.choices: c.when_ty is Hole);
    let ty = chosen.ty;
    let kind = chosen.kind;
    let value = chosen.value;
};

associations =
    a:association[[]] ("," a:association[a.types]){0,3} (@1 | @0 ("," a:association[a.types])+) where {
        let choices = [x.choice for x in a];
    };

association[seen: [Ty]] =
      t:type_name @glue ":" e:assignment where {
        /// An association names a complete object type that is not variably modified.
        require generic_type_complete: is_complete(t.ty, records) and not is_variably_modified(t.ty);
        /// No two associations name compatible types.
        require generic_types_distinct: forall s in seen: not compatible(s, t.ty);
        prefer is_arithmetic(e.ty) and not e.kind is BitField;
        let types = seen ++ [t.ty];
        let choice = Choice(t.ty, e.ty, e.kind, e.value);
    }
    | "default" @glue ":" e:assignment where {
        /// A `_Generic` has at most one `default`.
        require generic_one_default: Hole not in seen;
        prefer is_arithmetic(e.ty) and not e.kind is BitField;
        let types = seen ++ [Hole];
        let choice = Choice(Hole, e.ty, e.kind, e.value);
    };

postfix = primary
    | @22 a:postfix open_bracket i:expression close_bracket where {
        /// A subscript has one pointer and one integer.
        require subscript_operands: is_pointer(a.ty) and is_integer(i.ty) or is_integer(a.ty) and is_pointer(i.ty);
        let element = pointee(sum_type(a.ty, i.ty));
        /// What is subscripted has elements of a complete object type.
        require subscript_element_complete: is_complete(element, records);
        prefer not is_pointer(i.ty) and not a.kind is Text and not is_constant(Int, a.kind);
        prefer i.kind is Integer implies 0 <= i.value < (if a.ty is Array and a.ty.length is Fixed then a.ty.length.n else 8);
        let ty = only_if(is_complete(element, records), element);
        let kind = if a.kind is Text and i.kind is Integer then Known
            else if displaced(a.ty, a.kind, i.ty, i.kind) is Address then Static else Object;
    }
    | @14 call
    | @22 e:postfix @glue "." name:identifier where {
        /// The left side of `.` is a struct or a union that is not atomic.
        require member_of_record: is_record(e.ty) and qualifiers_of(e.ty) & 8 == 0;
        /// Only a complete struct or union has members.
        require member_of_complete_type: is_readable(e.ty, records);
        let layout = layout_of(e.ty, records);
        /// The struct or union has a member of that name.
        require member_exists: name in layout.field_names;
        let ty = qualify(field(layout, name).ty, qualifiers_of(e.ty));
        let kind = if not is_lvalue(e.kind) then Temporary else if field(layout, name).width >= 0 then BitField else e.kind;
        prefer ty is Array implies not is_const(ty) and (kind is Object or kind is Static);
    }
    | @50 e:postfix "->" name:identifier where {
        /// The left side of `->` points to a struct or a union.
        require arrow_on_record_pointer: is_pointer(e.ty) and is_record(pointee(e.ty));
        require member_of_complete_type: is_pointer(e.ty) implies is_readable(pointee(e.ty), records);
        let layout = layout_of(pointee(e.ty), records);
        require member_exists: name in layout.field_names;
        let ty = qualify(field(layout, name).ty, qualifiers_of(pointee(e.ty)));
        let kind = if field(layout, name).width >= 0 then BitField else if is_address(e.ty, e.kind) then Static else Object;
        prefer not is_constant(Int, e.kind) and (ty is Array implies qualifiers_of(ty) == 0);
    }
    | @2 increment
    | @4 "(" t:literal_type_name ")" @glue i:braced[literal_type(t.ty, records), not inside(function_body)] where {
        /// A compound literal has a complete object type of fixed size, or is an array of unknown size.
        require compound_literal_type: can_initialize(t.ty, records);
        prefer inside(function_body) and not inside(braced);
        prefer is_aggregate(t.ty);
        let ty = completed(literal_type(t.ty, records), i.extent);
        let kind = if inside(function_body) then Object else if t.ty is Array then Static else Known;
    };

fn layout_of(t: Ty, known: names(Layout)) -> Layout = if is_record(t) and is_complete(t, known) then known[bare(t).id] else none;
fn field(layout: Layout, name: text) -> Member = [f for f in layout.fields if f.name == name][0];
fn literal_type(t: Ty, known: names(Layout)) -> Ty = only_if(can_initialize(t, known), t);

increment = e:postfix @glue ("++" | "--") where {
    /// The operand of `++` or `--` is an lvalue.
    require increment_lvalue: is_assignable_place(e.ty, e.kind);
    /// The operand of `++` or `--` is a real number or a pointer.
    require increment_operand: is_assignable_place(e.ty, e.kind) implies is_real(e.ty) or is_pointer(e.ty);
    /// What is modified is not `const`, and has no `const` member.
    require modifies_no_const: e.ty is Array or not is_const(e.ty);
    /// Pointer arithmetic is on pointers to complete object types.
    require pointer_arithmetic_complete: bare(e.ty) is Ptr implies can_step(e.ty, records);
    let ty = only_if(is_scalar(e.ty), decay(e.ty));
    let kind = Effect;
};

call = f:postfix @glue "(" arguments[signature(f.ty)] ")" where {
    when count(generics) == 0 or text(f) not in generics;
    /// What is called is a function, or a pointer to one.
    require callee_is_function: is_pointer(f.ty) and pointee(f.ty) is Func;
    let result = bare(signature(f.ty).result);
    /// A called function returns `void` or a complete type.
    require call_result_complete: is_readable(result, records);
    prefer not is_constant(Int, f.kind);
    let ty = only_if(is_readable(result, records), result);
    let kind = Effect;
};

fn signature(t: Ty) -> Ty = only_if(pointee(t) is Func, pointee(t));
fn arity(f: Ty) -> int = if f.form is Unspecified then 0 else count(f.params);

arguments[f: Ty] =
      where {
        /// A call has an argument for every parameter.
        require enough_arguments: arity(f) == 0;
    }
    | a:argument[f, 0] ("," a:argument[f, a.next])* where {
        require enough_arguments: count(a) >= arity(f);
        /// A call has no more arguments than the prototype allows.
        require no_extra_arguments: f.form is Prototype implies count(a) <= arity(f);
        prefer f.form is Prototype or count(a) <= arity(f) + 2;
    };

argument[f: Ty, i: int] =
      @10 passed[f, i] where { let next = i + 1; }
    | @1 zero where {
        require argument_type: i < arity(f) implies is_scalar(f.params[i]);
        let next = i + 1;
    };

passed[f: Ty, i: int] = e:assignment where {
    /// An argument converts to the type of its parameter.
    require argument_type: i < arity(f) implies assignable(f.params[i], e.ty, is_null(e.kind, e.value));
    /// A pointer conversion keeps the qualifiers of what is pointed to.
    require conversion_keeps_qualifiers: i < arity(f) implies keeps_qualifiers(f.params[i], e.ty);
    /// An argument without a parameter type is not `void`.
    require argument_not_void: i >= arity(f) implies not is_void(e.ty);
    /// A struct or union whose value is used is complete.
    require value_complete: is_readable(e.ty, records);
    prefer i < arity(f) implies is_natural(f.params[i], e.ty, is_null(e.kind, e.value));
};

unary = postfix
    | @1 ("++" | "--") @glue e:unary where {
        require increment_lvalue: is_assignable_place(e.ty, e.kind);
        require increment_operand: is_assignable_place(e.ty, e.kind) implies is_real(e.ty) or is_pointer(e.ty);
        require modifies_no_const: e.ty is Array or not is_const(e.ty);
        require pointer_arithmetic_complete: bare(e.ty) is Ptr implies can_step(e.ty, records);
        let ty = only_if(is_scalar(e.ty), decay(e.ty));
        let kind = Effect;
    }
    | @10 ("&" | @0 macro["bitand"]) @glue e:cast where {
        /// The operand of `&` is an lvalue or a function.
        require address_of_lvalue: is_lvalue(e.kind);
        /// A bit-field has no address.
        require address_not_of_bit_field: not e.kind is BitField;
        /// A `register` object has no address, so a `register` array is only for `sizeof`.
        require address_not_of_register: e.kind is Register implies e.ty is Array;
        prefer not e.kind is Text and not is_vla(e.ty) and not is_void(e.ty) and not e.ty is Func;
        let ty = only_if(is_lvalue(e.kind), Ptr(e.ty));
        let kind = if e.kind is Static or e.kind is Known or e.kind is Text then Address else Temporary;
    }
    | @12 "*" @glue e:cast where {
        /// The operand of `*` is a pointer.
        require dereference_pointer: is_pointer(e.ty);
        let ty = pointee(e.ty);
        prefer not e.kind is Text and not is_constant(Int, e.kind) and not e.ty is Func;
        prefer not is_void(ty);
        let kind = if is_address(e.ty, e.kind) then Static else Object;
    }
    | @3 "-" @glue e:cast where {
        /// The operand of unary `+` or `-` is a number.
        require sign_operand: is_arithmetic(e.ty);
        let ty = promote(e.ty);
        let kind = tested(e.kind);
        let value = wrap(-e.value, ty);
        prefer e.kind is Integer implies fits(-e.value, ty);
    }
    | @0 "+" @glue e:cast where {
        require sign_operand: is_arithmetic(e.ty);
        let ty = promote(e.ty);
        let kind = tested(e.kind);
        let value = e.value;
    }
    | @1 ("~" | @0 macro["compl"]) @glue e:cast where {
        /// The operand of `~` is an integer.
        require complement_operand: is_integer(e.ty);
        let ty = common_integer(e.ty, Int);
        let kind = tested(e.kind);
        let value = wrap(-e.value - 1, ty);
    }
    | @2 ("!" | @0 macro["not"]) @glue e:cast where {
        /// The operand of `!` is a number or a pointer.
        require not_operand: is_scalar(e.ty);
        prefer is_testable(e.ty, e.kind);
        let ty = Int;
        let kind = tested(e.kind);
        let value = truth(e.value == 0);
    }
    | @1 measured
    | @1 "sizeof" @glue "(" t:type_name ")" where {
        require sizeof_complete: is_complete(t.ty, records);
        let ty = ULong;
        let kind = if is_vla(t.ty) then Temporary else Integer;
        let value = size_of(t.ty, records);
    }
    | @1 ("_Alignof" | @0 gnu_alignof | @0 macro["alignof"]) @glue "(" t:type_name ")" where {
        require sizeof_complete: is_complete(t.ty, records);
        let ty = ULong;
        let kind = Integer;
        let value = align_of(t.ty, records);
    };

measured = "sizeof" e:unary where {
    /// `sizeof` and `_Alignof` apply to a complete object type.
    require sizeof_complete: is_complete(e.ty, records);
    /// `sizeof` does not apply to a bit-field.
    require sizeof_not_bit_field: not e.kind is BitField;
    prefer is_lvalue(e.kind) and not is_vla(e.ty);
    let ty = ULong;
    let kind = if is_vla(e.ty) then Temporary else Integer;
    let value = size_of(e.ty, records);
};

cast = unary
    // These three give weight to the commonest casts.
    | @3 "(" "const" "char" "*" ")" @glue string_literal where {
        let ty = Ptr(qualify(Char, 1));
        let kind = Address;
    }
    | @4 "(" "void" ")" @glue e:variable where {
        require value_complete: is_readable(e.ty, records);
        let ty = Void;
        let kind = Temporary;
    }
    | @2 "(" "void" "*" ")" @glue n:decimal where {
        when n in ["0"];
        let ty = Ptr(Void);
        let kind = Null;
    }
    | @4 "(" t:type_name ")" @glue e:cast where {
        let to = bare(t.ty);
        /// A cast is to `void`, a number or a pointer.
        require cast_to_scalar: to is Void or to is Ptr or is_arithmetic(to);
        /// What is cast to a number or a pointer is a number or a pointer.
        require cast_from_scalar: to is Ptr or is_arithmetic(to) implies is_scalar(e.ty);
        /// Pointers and floating types do not convert to each other.
        require cast_pointer_not_floating: not (to is Ptr and is_floating(e.ty) or is_floating(to) and is_pointer(e.ty));
        require value_complete: to is Void implies is_readable(e.ty, records);
        prefer to is Ptr and is_pointer(e.ty) implies (to.to is Func) == (pointee(e.ty) is Func);
        prefer not (to is Ptr and is_integer(e.ty));
        prefer is_integer(to) implies not is_constant(e.ty, e.kind) or e.kind is Integer and fits(e.value, to) and not to is Bool;
        let ty = only_if(to is Void or to is Ptr or is_arithmetic(to), to);
        let kind = cast_kind(to, e.ty, e.kind, e.kind is Integer and e.value == 0);
        let value = wrap(e.value, to);
    };

fn cast_kind(to: Ty, from: Ty, k: Kind, zero: bool) -> Kind =
    if k is Trapping and is_integer(to) then k
    else if to is Void or not is_constant(from, k) then Temporary
    else if is_folded(k) then Folded
    else if to is Ptr then (if zero and to.to is Void then Null else Address)
    else if is_integer(to) and (k is Integer or k is Floating) then Integer
    else if is_number(k) then Arithmetic
    else if to is Bool or scalar_size(to) == 8 then Folded
    else Temporary;

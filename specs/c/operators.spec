// Binary operators, `?:`, assignment and the comma (C17 6.5.5 to 6.5.17).
//
// Each operator has its own alternative, so that the generator can look for operands that suit it.

product = cast | multiplied;

multiplied =
      @6 l:product "*" r:cast where {
        /// The operands of `*` and `/` are numbers.
        require multiplicative_operands: is_arithmetic(l.ty) and is_arithmetic(r.ty);
        let ty = common(l.ty, r.ty);
        let kind = combined(l.kind, r.kind);
        let value = wrap(l.value * r.value, ty);
        prefer kind is Integer implies fits(l.value * r.value, ty);
    }
    | @3 l:product "/" r:cast where {
        require multiplicative_operands: is_arithmetic(l.ty) and is_arithmetic(r.ty);
        let ty = common(l.ty, r.ty);
        let kind = divided(l.kind, r.kind, r.value);
        let value = wrap(quotient(wrap(l.value, ty), wrap(r.value, ty)), ty);
        prefer is_number(r.kind) implies not r.kind is Arithmetic and r.value > 0;
    }
    | @2 l:product "%" r:cast where {
        /// The operands of `%` are integers.
        require remainder_operands: is_integer(l.ty) and is_integer(r.ty);
        let ty = common_integer(l.ty, r.ty);
        let kind = divided(l.kind, r.kind, r.value);
        let value = wrap(remainder(wrap(l.value, ty), wrap(r.value, ty)), ty);
        prefer is_number(r.kind) implies not r.kind is Arithmetic and r.value > 0;
    };

additive = product | added;

added =
      @12 l:additive "+" r:product where {
        /// `+` takes two numbers, or a pointer and an integer.
        require addition_operands: addable(l.ty, r.ty);
        let ty = sum_type(l.ty, r.ty);
        require pointer_arithmetic_complete: can_step(ty, records);
        prefer is_pointer(l.ty) implies not (l.kind is Text or is_constant(Int, l.kind));
        prefer is_pointer(r.ty) implies is_pointer(l.ty);
        let kind = displaced(l.ty, l.kind, r.ty, r.kind);
        let value = wrap(l.value + r.value, ty);
        prefer kind is Integer implies fits(l.value + r.value, ty);
    }
    | @7 l:additive "-" r:product where {
        /// `-` takes two numbers, a pointer and an integer, or pointers to compatible types.
        require subtraction_operands: subtractable(l.ty, r.ty);
        let ty = difference_type(l.ty, r.ty);
        require pointer_arithmetic_complete: subtractable(l.ty, r.ty)
            implies can_step(l.ty, records) and can_step(r.ty, records);
        prefer is_pointer(l.ty) implies not (l.kind is Text or is_constant(Int, l.kind));
        let kind = displaced(l.ty, l.kind, r.ty, r.kind);
        let value = wrap(l.value - r.value, ty);
        prefer kind is Integer implies fits(l.value - r.value, ty);
    };

shift = additive | shifted;

shifted =
      @1 l:shift "<<" r:additive where {
        /// The operands of `<<` and `>>` are integers.
        require shift_operands: is_integer(l.ty) and is_integer(r.ty);
        let ty = only_if(is_integer(l.ty) and is_integer(r.ty), promote(l.ty));
        let kind = combined(l.kind, r.kind);
        let value = wrap(l.value << (r.value & 63), ty);
        prefer r.kind is Integer implies 0 <= r.value < 16;
        prefer kind is Integer implies l.value >= 0 and fits(l.value << (r.value & 63), ty);
    }
    | @1 l:shift ">>" r:additive where {
        require shift_operands: is_integer(l.ty) and is_integer(r.ty);
        let ty = only_if(is_integer(l.ty) and is_integer(r.ty), promote(l.ty));
        let kind = combined(l.kind, r.kind);
        let value = wrap(l.value >> (r.value & 63), ty);
        prefer r.kind is Integer implies 0 <= r.value < 16;
    };

relational = shift | ordered;

// `a < b < c` is valid, but current clang makes its warning an error.
comparand = shift | @0 ordered;

ordered =
      @2 l:comparand "<" r:shift where {
        /// An ordering is between real numbers, or pointers to compatible object types.
        require relational_operands: orderable(l.ty, r.ty);
        prefer is_testable(l.ty, l.kind) and not r.ty is Func and l != r;
        let ty = Int;
        let kind = combined(l.kind, r.kind);
        let value = truth(ordering(l.ty, l.value, r.ty, r.value) < 0);
    }
    | @1 l:comparand ">" r:shift where {
        require relational_operands: orderable(l.ty, r.ty);
        prefer is_testable(l.ty, l.kind) and not r.ty is Func and l != r;
        let ty = Int;
        let kind = combined(l.kind, r.kind);
        let value = truth(ordering(l.ty, l.value, r.ty, r.value) > 0);
    }
    | @1 l:comparand "<=" r:shift where {
        require relational_operands: orderable(l.ty, r.ty);
        prefer is_testable(l.ty, l.kind) and not r.ty is Func and l != r;
        let ty = Int;
        let kind = combined(l.kind, r.kind);
        let value = truth(ordering(l.ty, l.value, r.ty, r.value) <= 0);
    }
    | @1 l:comparand ">=" r:shift where {
        require relational_operands: orderable(l.ty, r.ty);
        prefer is_testable(l.ty, l.kind) and not r.ty is Func and l != r;
        let ty = Int;
        let kind = combined(l.kind, r.kind);
        let value = truth(ordering(l.ty, l.value, r.ty, r.value) >= 0);
    };

equality = relational | equated;

equated =
      @1 l:equality "==" r:relational where {
        /// `==` and `!=` take two numbers, related pointers, or a pointer and a null pointer constant.
        require equality_operands: equatable(l.ty, is_null(l.kind, l.value), r.ty, is_null(r.kind, r.value));
        prefer is_testable(l.ty, l.kind) and not r.ty is Func and l != r;
        let ty = Int;
        let kind = combined(l.kind, r.kind);
        let value = truth(ordering(l.ty, l.value, r.ty, r.value) == 0);
    }
    | @1 l:equality ("!=" | @0 macro["not_eq"]) r:relational where {
        require equality_operands: equatable(l.ty, is_null(l.kind, l.value), r.ty, is_null(r.kind, r.value));
        prefer is_testable(l.ty, l.kind) and not r.ty is Func and l != r;
        let ty = Int;
        let kind = combined(l.kind, r.kind);
        let value = truth(ordering(l.ty, l.value, r.ty, r.value) != 0);
    };

bit_and = equality | masked;

masked =
    @2 l:bit_and ("&" | @0 macro["bitand"]) r:equality where {
        /// The operands of `&`, `^` and `|` are integers.
        require bitwise_operands: is_integer(l.ty) and is_integer(r.ty);
        let ty = common_integer(l.ty, r.ty);
        let kind = combined(l.kind, r.kind);
        let value = wrap(l.value & r.value, ty);
    };

bit_xor = bit_and | toggled;

toggled =
    @1 l:bit_xor ("^" | @0 macro["xor"]) r:bit_and where {
        require bitwise_operands: is_integer(l.ty) and is_integer(r.ty);
        let ty = common_integer(l.ty, r.ty);
        let kind = combined(l.kind, r.kind);
        let value = wrap(l.value ^ r.value, ty);
    };

bit_or = bit_xor | merged;

merged =
    @1 l:bit_or ("|" | @0 macro["bitor"]) r:bit_xor where {
        require bitwise_operands: is_integer(l.ty) and is_integer(r.ty);
        let ty = common_integer(l.ty, r.ty);
        let kind = combined(l.kind, r.kind);
        let value = wrap(l.value | r.value, ty);
    };

logical_and = bit_or | conjunction;

conjunction =
    @2 l:logical_and ("&&" | @0 macro["and"]) r:bit_or where {
        /// The operands of `&&` and `||` are numbers or pointers.
        require logical_operands: is_scalar(l.ty) and is_scalar(r.ty);
        let ty = Int;
        prefer is_testable(l.ty, l.kind) and is_testable(r.ty, r.kind);
        let kind = short_circuited(l.kind, r.kind, l.value == 0);
        let value = truth(l.value != 0 and r.value != 0);
    };

logical_or = logical_and | disjunction;

disjunction =
    @2 l:logical_or ("||" | @0 macro["or"]) r:logical_and where {
        require logical_operands: is_scalar(l.ty) and is_scalar(r.ty);
        let ty = Int;
        prefer is_testable(l.ty, l.kind) and is_testable(r.ty, r.kind);
        let kind = short_circuited(l.kind, r.kind, l.value != 0);
        let value = truth(l.value != 0 or r.value != 0);
    };

conditional = logical_or | chosen;

chosen =
    @3 c:logical_or "?" a:expression ":" b:conditional where {
        /// The first operand of `?:` is a number or a pointer.
        require conditional_test_scalar: is_scalar(c.ty);
        /// The branches of `?:` are numbers, related pointers, the same struct or union, or `void`.
        require conditional_branches: branches_agree(a.ty, is_null(a.kind, a.value), b.ty, is_null(b.kind, b.value));
        require value_complete: is_readable(a.ty, records);
        prefer is_testable(c.ty, c.kind) and not a.ty is Func and not b.ty is Func;
        // Against a `void *`, gcc makes the result point to a `restrict void`, and rejects that.
        prefer not points_to_restrict(decay(a.ty)) and not points_to_restrict(decay(b.ty));
        prefer is_natural(decay(a.ty), b.ty, is_null(b.kind, b.value)) and is_natural(decay(b.ty), a.ty, is_null(a.kind, a.value));
        let ty = only_if(is_readable(a.ty, records), branch_type(a.ty, is_null(a.kind, a.value), b.ty, is_null(b.kind, b.value)));
        let kind = if not is_constant(c.ty, c.kind) then Temporary
            else if c.kind is Integer and is_integral(a.kind) and is_integral(b.kind) then (if c.value != 0 then a.kind else b.kind)
            else if not (is_constant(a.ty, a.kind) and is_constant(b.ty, b.kind)) then
            (if c.kind is Integer and (if c.value != 0 then is_constant(a.ty, a.kind) else is_constant(b.ty, b.kind))
                then Folded else Temporary)
            else if ty is Ptr then Address
            else if c.kind is Integer then combined(a.kind, b.kind)
            else Arithmetic;
        let value = wrap(if c.value != 0 then a.value else b.value, ty);
    };

assignment = conditional | @1 assigning;

// The left side is any `conditional`, so that `a + b = c` is a semantic error, as it is for compilers.
assigning =
      @12 l:conditional "=" r:assignment where {
        /// What is assigned to is an lvalue, and is not an array, a function or `void`.
        require assignment_lvalue: is_assignable_place(l.ty, l.kind) and not is_void(l.ty);
        require modifies_no_const: l.ty is Array or not has_const(l.ty, records);
        require value_complete: is_lvalue(l.kind) implies is_readable(l.ty, records);
        let ty = only_if(is_assignable_place(l.ty, l.kind) and not is_void(l.ty) and is_readable(l.ty, records), bare(l.ty));
        /// The right side of `=` converts to the type of the left.
        require assignment_types: assignable(ty, r.ty, is_null(r.kind, r.value));
        require conversion_keeps_qualifiers: keeps_qualifiers(ty, r.ty);
        prefer is_natural(ty, r.ty, is_null(r.kind, r.value)) and l != r;
        let kind = Effect;
    }
    | @3 l:conditional ("+=" | "-=") r:assignment where {
        require assignment_lvalue: is_assignable_place(l.ty, l.kind);
        require modifies_no_const: l.ty is Array or not is_const(l.ty);
        let ty = only_if(is_assignable_place(l.ty, l.kind), bare(l.ty));
        /// `+=` and `-=` take two numbers, or a pointer and then an integer.
        require additive_assignment_operands: is_arithmetic(ty) and is_arithmetic(r.ty) or ty is Ptr and is_integer(r.ty);
        require pointer_arithmetic_complete: can_step(ty, records);
        let kind = Effect;
    }
    | @1 l:conditional ("*=" | "/=") r:assignment where {
        require assignment_lvalue: is_assignable_place(l.ty, l.kind);
        require modifies_no_const: l.ty is Array or not is_const(l.ty);
        let ty = only_if(is_assignable_place(l.ty, l.kind), bare(l.ty));
        /// `*=` and `/=` take numbers.
        require multiplicative_assignment_operands: is_arithmetic(ty) and is_arithmetic(r.ty);
        prefer is_number(r.kind) implies r.value != 0;
        let kind = Effect;
    }
    | @2 l:conditional ("%=" | "<<=" | ">>=" | "&=" | "^=" | "|="
        | @0 macro["and_eq"] | @0 macro["xor_eq"] | @0 macro["or_eq"]) r:assignment where {
        require assignment_lvalue: is_assignable_place(l.ty, l.kind);
        require modifies_no_const: l.ty is Array or not is_const(l.ty);
        let ty = only_if(is_assignable_place(l.ty, l.kind), bare(l.ty));
        /// `%=`, `<<=`, `>>=`, `&=`, `^=` and `|=` take integers.
        require integer_assignment_operands: is_integer(ty) and is_integer(r.ty);
        prefer r.kind is Integer implies 0 < r.value < 32;
        let kind = Effect;
    };

expression = assignment
    | @1 l:expression "," r:assignment where {
        require value_complete: is_readable(l.ty, records) and is_readable(r.ty, records);
        prefer l.kind is Effect;
        let ty = only_if(is_readable(r.ty, records), decay(r.ty));
        let kind = if has_known_value(l.kind) and is_constant(r.ty, r.kind) then Folded
            else if r.kind is Effect then Effect else Temporary;
    };

// The first alternatives are only the commonest cases of the last.
@size(4) constant_expression =
      @16 n:plain_integer where { let value = n.value; }
    | @1 "-" @glue n:plain_integer where { let value = -n.value; }
    | @2 e:computed where { let value = e.value; };

computed = e:conditional where {
    /// Case labels, enumerators, bit-field widths, designators, alignments and static assertions
    /// take integer constant expressions.
    require integer_constant_expression: e.kind is Integer;
    prefer e.kind is Integer or e.kind is Floating or is_plainly_variable(e.ty, e.kind);
    let value = if e.kind is Integer then e.value else none;
};

// What is worth putting in parentheses.
operation = @10 added | @2 multiplied | @2 shifted | @1 ordered | @1 equated | masked | toggled | merged
    | @1 conjunction | @1 disjunction | chosen;

// Statements (C17 6.8).
//
// A statement is `open` if it ends in an `if` without an `else`: an `else` after it is its own.

/// What a block is for. It only shapes generated programs.
type Role = Plain | Body | Cases | Arm;

// Jumps stand apart from other items, so that generated blocks have them only at the end.
@size(120) block[role: Role] =
    open_brace @indent block_items[role] @dedent @line close_brace where {
        scope vars, aliases, tags, vlas;
    };

block_items[role: Role] =
      @8 (unreachable block_item[role])+ ending[role]
    | @1 @line jump[role] unreachable where { prefer not role is Cases; }
    | @0;

unreachable = | @0 jump[Plain]+;

ending[role: Role] =
      @300 where { prefer role is Plain or role is Cases or role is Body and not is_complete(enclosing(function_body).result, records); }
    | @100 @line jump[role] unreachable where { prefer not role is Cases; };

block_item[role: Role] =
      @9 @line d:declaration[Block] where {
        /// `_Thread_local` is for objects at file scope, or `static` or `extern` ones, in all their declarations.
        require thread_local_storage: "_Thread_local" in d.words implies has_static_storage(d.words);
        prefer not role is Cases;
    }
    | @24 @line statement where { prefer not role is Cases; }
    | @4 @line switch_label where { prefer role is Cases or role is Arm or not inside(switch_body); };

// Any statement but a jump, or one with a `case` or `default` label.
statement = unbraced | @0 block[Plain];

unbraced =
      @50 full_effect ";" where { let open = false; }
    | @0 ";"
    | @12 if_statement
    | @12 loop
    | @3 "switch" "(" e:switch_value ")" s:switch_body[e.ty, keys(vlas)] where { let open = s.open; }
    | @3 label_name @glue ":" @line s:labelled where { let open = s.open; };

labelled = statement | @0 jump[Plain] | @0 switch_label;

substatement[role: Role] = block[role]
    | @0 s:braceless where { scope vars, aliases, tags; let open = s.open; };
braceless = unbraced | jump[Plain] | switch_label;

label_name = name:identifier where {
    /// The labels of a function have different names.
    require label_defined_once: name not in local(labels);
    declare labels[name] = keys(vlas);
};

// The first alternatives are only the commonest cases of the last.
@size(36) full_effect =
      @48 assigning
    | @20 call
    | @4 increment
    | @1 evaluated;

evaluated = e:expression where { require value_complete: is_readable(e.ty, records); };

@size(24) condition = e:(@5 ordered | @3 equated | @3 expression) where {
    /// A condition is a number or a pointer.
    require condition_scalar: is_scalar(e.ty);
    prefer is_testable(e.ty, e.kind);
};

if_statement =
      @2 "if" "(" condition ")" substatement[Plain] where { scope vars, aliases, tags; let open = true; }
    | "if" "(" condition ")" a:substatement[Plain] "else" b:substatement[Plain] where {
        scope vars, aliases, tags;
        when not a.open;
        let open = b.open;
    };

loop =
      @2 "while" "(" condition ")" s:substatement[Plain] where { scope vars, aliases, tags; let open = s.open; }
    | @1 "do" substatement[Plain] "while" "(" condition ")" ";" where { scope vars, aliases, tags; let open = false; }
    | @3 "for" "(" (@3 loop_declaration | (@3 full_effect |) ";") (@12 condition |) ";" (@12 loop_step |) ")" s:substatement[Plain] where {
        scope vars, aliases, tags, vlas;
        let open = s.open;
    };

loop_declaration = d:declaration[ForLoop] where {
    /// A `for` loop declares only automatic objects.
    require for_declares_automatic: storage_of(d.words) not in ["static", "extern", "typedef"]
        and "_Thread_local" not in d.words;
};

loop_step = @3 increment | full_effect;

@size(12) switch_value = e:expression where {
    /// A `switch` is on an integer.
    require switch_on_integer: is_integer(e.ty);
    prefer not is_constant(e.ty, e.kind);
    let ty = common_integer(e.ty, Int);
};

@size(160) switch_body[control: Ty, outer_vlas: [int]] =
    s:substatement[Cases] where {
        scope cases;
        let ty = control;
        let vlas_before = outer_vlas;
        let open = s.open;
    };

@size(60) switch_label = (@2 case_label | default_label) @glue ":" s:substatement[Arm] where {
    /// No `goto` or `switch` jumps into the scope of a variably modified type.
    require jump_skips_no_vla: inside(switch_body) implies count(vlas) == count(enclosing(switch_body).vlas_before);
    let open = s.open;
};

case_label = "case" n:constant_expression where {
    /// A `case` label is inside a `switch`.
    require case_in_switch: inside(switch_body);
    let value = wrap(n.value, enclosing(switch_body).ty);
    /// The cases of a `switch` have different values.
    require case_values_distinct: digits(value) not in local(cases);
    prefer value == n.value;
    declare cases[digits(value)] if present(value);
};

default_label = "default" where {
    /// A `default` label is inside a `switch`.
    require default_in_switch: inside(switch_body);
    /// A `switch` has one `default` at most.
    require one_default: inside(switch_body) implies "default" not in local(cases);
    declare cases["default"];
};

jump[role: Role] =
      @12 "goto" name:identifier ";" where {
        /// The label of a `goto` is defined in the same function.
        require label_defined: name in labels;
        require jump_skips_no_vla: name in labels implies (forall v in labels[name]: v in vlas);
        prefer role is Plain;
    }
    | @3 "continue" ";" where {
        /// `continue` is inside a loop.
        require continue_in_loop: inside(loop);
        prefer role is Plain;
    }
    | @4 "break" ";" where {
        /// `break` is inside a loop or a `switch`.
        require break_in_loop_or_switch: inside(loop) or inside(switch_body);
        prefer not role is Body;
    }
    | @1 "return" ";" where {
        /// `return` has a value, unless the function returns `void`.
        require return_has_value: is_void(enclosing(function_body).result);
    }
    | @2 "return" returned[enclosing(function_body).result] ";" where {
        /// `return` has no value in a function that returns `void`.
        require void_return_has_no_value: not is_void(enclosing(function_body).result);
    };

@size(24) returned[result: Ty] =
      @10 e:expression where {
        /// A returned value converts to the function's result type.
        require return_type: is_void(result) or assignable(result, e.ty, is_null(e.kind, e.value));
        require conversion_keeps_qualifiers: keeps_qualifiers(result, e.ty);
        prefer is_natural(result, e.ty, is_null(e.kind, e.value));
    }
    | @1 zero where { require return_type: is_void(result) or is_scalar(result); };

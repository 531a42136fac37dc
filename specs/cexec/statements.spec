// Statements (C17 6.8). They stand in the order in which they run, so the state at each is known.

item[at: [[int]]] =
      @12 statement[at]
    | @2 scalar[at, false] where { when not inside(nest); }
    | @1 pointer[at] where { when not inside(nest); };

statement[at: [[int]]] =
      @12 assignment[at]
    | @2 observation[at] where { when not inside(nest); }
    | @16 idiom[at] where { when not inside(nest); prefer at != []; }
    | @3 "if" "(" c:condition[at] ")" block[chosen(at, c.values, true)] where {
        prefer at == [] or chosen(at, c.values, true) != [];
    }
    | @2 "if" "(" c:condition[at] ")" block[chosen(at, c.values, true)] "else" block[chosen(at, c.values, false)]
    | @1 "switch" "(" e:masked[at] ")" "{" @line cases[at, e.values, each(at, 0), []] "}"
    | @4 nest[at] where { when not inside(nest); prefer at != []; }
    | @4 loop[at] where { when inside(nest); }
    | @2 name:pointer_id "=" a:address[pointers[name].spelling] ";" where {
        when name in pointers and not inside(nest);
        declare targets[pointers[name].address] = a.target if at != [];
    }
    | @1 block[at];

@size(24) condition[at: [[int]]] = e:test[at] where { let values = e.values; };

@size(110) block[at: [[int]]] = "{" @indent (@line item[at])+ @dedent @line "}" where {
    scope scalars, arrays, structs, pointers, alive;
};

@size(44) observation[at: [[int]]] = "mix" @glue "(" e:full[at] ")" ";" where {
    // A bare name gives an optimiser nothing to do.
    prefer len(e) > 4;
    declare progress["hash"] = fold(hash = progress["hash"], v in e.values: mixed(hash, v));
};

// Expressions over the same two values, which is where an optimiser looks for identities.
@size(900) idiom[at: [[int]]] = "{" @indent @line t:type_name twin[at, t.spelling] "," twin[at, t.spelling] ";"
    (@line observation[at])+ @dedent @line "}" where { scope scalars, alive; };

twin[at: [[int]], spelling: text] = id:scalar_id "=" name:scalar_id where {
    when id not in scalars and name in scalars and name not in local(scalars);
    declare scalars[id] = Object(here(), spelling, type_of(spelling), []);
    declare memory[here()] = converted(loaded(memory[scalars[name].address], each(at, 0)), type_of(spelling));
    declare alive[here()];
};

/// The cells of an object, and the result of each operation on them before its conversion.
type Update = Update(cells: [int], results: [int]);

// Its runs take their turns, so in a loop it may be a reduction.
assignment[at: [[int]]] = p:place[at] op:(@6 "=" | @3 "+=" | "-=" | "*=" | @2 "^=" | "|=" | "&=") e:full[at] ";" where {
    when p.object not in used and p.object not in stored;
    let ty = common(p.ty, e.ty);
    let update = updated(memory[p.object], p.cells, p.ty, op[:len(op) - 1], e.values, ty);
    /// The signed result of a compound assignment fits in the type of its operation.
    require compound_assignment_fits: forall k in checked(op != "=", ty, at): holds(ty, update.results[k]);
    declare stored[p.object] if inside(nest) after p;
    declare memory[p.object] = update.cells;
};

fn updated(object: [int], cells: [int], t: Ty, op: text, values: [int], operation: Ty) -> Update =
    fold(state = Update(object, []), k in range(count(cells)): {
        let exact = operate(op, convert(state.cells[cells[k]], operation), convert(values[k], operation));
        let result = if op == "" then values[k] else convert(exact, operation);
        Update(put(state.cells, cells[k], convert(result, t)), state.results ++ [exact])
    });

nest[at: [[int]]] = loop[at] where { scope stored, used; };

loop[at: [[int]]] = head:loop_head[at] loop_body[head.runs, head.name];

loop_head[at: [[int]]] = "for" "(" "int" i:counter_id "=" from:decimal ";" again:counter_id "<" to:limit[at] ";" last:counter_id "++" ")" where {
    when i not in counters and again == i and last == i and int(from) in [0, 1];
    let name = text(i);
    let runs = flatten([[at[k] ++ [turn] for turn in range(int(from), to.values[k])] for k in range(count(at))]);
    prefer count(runs) <= 32 and (at == [] or runs != []);
};

@size(12) limit[at: [[int]]] =
      @2 n:decimal where { when int(n) in [2, 3, 4, 8, 9, 16]; let values = each(at, int(n)); }
    | e:masked[at] where { let values = e.values; };

loop_body[at: [[int]], name: text] = enter[name] block[at] where { scope counters; };
enter[name: text] = where { declare counters[name] = count(counters); };

// `running` says of each run whether it falls through from the case before.
cases[at: [[int]], controls: [int], running: [int], seen: [int]] =
      @3 c:case[at, controls, running, seen] cases[at, controls, c.falling, seen ++ [c.label]]
    | "default" @glue ":" block[chosen(at, [running[k] | truth(controls[k] not in seen) for k in range(count(at))], true)] @line;

case[at: [[int]], controls: [int], running: [int], seen: [int]] =
    "case" n:decimal @glue ":" block[chosen(at, entered(controls, running, int(n)), true)] (@3 leaves:"break;" |) @line where {
        when int(n) in range(8) and int(n) not in seen;
        let label = int(n);
        let falling = if present(leaves) then each(at, 0) else entered(controls, running, label);
    };

fn entered(controls: [int], running: [int], label: int) -> [int] =
    [running[k] | truth(controls[k] == label) for k in range(count(controls))];

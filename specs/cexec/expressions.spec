// Expressions, each with its type and its value in each run (C17 6.5). None has a side effect.
//
// After an undefined operation the spec goes on with the value that a processor would give, so that
// the rest of the program is still held to the rules.

@size(44) full[at: [[int]]] = e:expr[at] where { let ty = e.ty; let values = e.values; };

expr[at: [[int]]] =
      @80 p:place[at] where {
        when p.object not in stored;
        let ty = p.ty;
        let values = loaded(memory[p.object], p.cells);
        declare used[p.object] if inside(nest);
    }
    | @0 c:constant where {
        let ty = c.ty;
        let values = each(at, c.value);
    }
    | @0 c:extreme where {
        let ty = c.ty;
        let values = each(at, c.value);
    }
    | @6 c:counter[at] where {
        let ty = INT;
        let values = c.values;
    }
    | @14 "(" l:expr[at] op:("+" | "-") r:operand[at] ")" where {
        let ty = common(l.ty, r.ty);
        let exact = computed(text(op), converted(l.values, ty), converted(r.values, ty));
        /// A signed sum fits in its type.
        require addition_fits: forall k in checked(op == "+", ty, at): least(ty) <= l.values[k] + r.values[k] <= most(ty);
        /// A signed difference fits in its type.
        require subtraction_fits: forall k in checked(op == "-", ty, at): least(ty) <= l.values[k] - r.values[k] <= most(ty);
        let values = converted(exact, ty);
    }
    | @5 "(" l:expr[at] "*" r:operand[at] ")" where {
        let ty = common(l.ty, r.ty);
        /// A signed product fits in its type.
        require multiplication_fits: forall k in checked(true, ty, at): least(ty) <= l.values[k] * r.values[k] <= most(ty);
        let values = converted(computed("*", converted(l.values, ty), converted(r.values, ty)), ty);
    }
    | @5 "(" l:expr[at] op:("/" | "%") r:operand[at] ")" where {
        let ty = common(l.ty, r.ty);
        /// A divisor is not zero.
        require divisor_not_zero: forall k in range(count(at)): r.values[k] != 0;
        /// The least number of a signed type is not divided by -1.
        require quotient_fits: forall k in checked(true, ty, at): r.values[k] != -1 or l.values[k] > least(ty);
        let values = converted(computed(text(op), converted(l.values, ty), converted(r.values, ty)), ty);
    }
    | @22 "(" l:expr[at] op:("&" | "|" | "^") r:operand[at] ")" where {
        let ty = common(l.ty, r.ty);
        let values = computed(text(op), converted(l.values, ty), converted(r.values, ty));
    }
    | @8 "(" l:expr[at] op:("<<" | ">>") r:index[at] ")" where {
        let ty = promoted(l.ty);
        let width = ty.bits;
        // Under UBSan, gcc's time grows exponentially with the depth of nested shifts.
        prefer len(l) <= 60;
        /// A shift is by less than the width of its left operand.
        require shift_within_width: forall k in range(count(at)): r.values[k] < width;
        /// A shift is not by a negative number.
        require shift_count_not_negative: forall k in range(count(at)): r.values[k] >= 0;
        /// What is shifted left is not negative.
        require shifted_not_negative: forall k in checked(op == "<<", ty, at): l.values[k] >= 0;
        let exact = computed(text(op), l.values, [v % width for v in r.values]);
        /// A signed left shift loses no bit, and does not reach the sign.
        require left_shift_fits: forall k in checked(op == "<<", ty, at):
            r.values[k] in range(width) implies l.values[k] << r.values[k] <= most(ty);
        let values = converted(exact, ty);
    }
    | @16 c:comparison[at] where { let ty = INT; let values = c.values; }
    | @3 "(" l:test[at] "&&" r:test[chosen(at, l.values, true)] ")" where {
        let ty = INT;
        let values = merged(l.values, truths(r.values), each(at, 0));
    }
    | @3 "(" l:test[at] "||" r:test[chosen(at, l.values, false)] ")" where {
        let ty = INT;
        let values = merged(l.values, each(at, 1), truths(r.values));
    }
    | @8 "(" c:test[at] "?" a:expr[chosen(at, c.values, true)] ":" b:operand[chosen(at, c.values, false)] ")" where {
        let ty = common(a.ty, b.ty);
        let values = converted(merged(c.values, a.values, b.values), ty);
    }
    | @6 "-" @glue e:expr[at] where {
        let ty = promoted(e.ty);
        /// The least number of a signed type is not negated.
        require negation_fits: forall k in checked(true, ty, at): e.values[k] > least(ty);
        let values = converted([-v for v in e.values], ty);
    }
    | @10 "~" @glue e:expr[at] where {
        let ty = promoted(e.ty);
        let values = converted([-v - 1 for v in e.values], ty);
    }
    | @2 "!" @glue e:expr[at] where {
        let ty = INT;
        let values = [truth(v == 0) for v in e.values];
    }
    | @7 "(" t:type_name ")" @glue e:expr[at] where {
        let ty = t.ty;
        let values = converted(e.values, ty);
    }
    | @9 e:phrase[at] where { let ty = e.ty; let values = e.values; }
    | @2 "(" l:position[at] op:(@3 "-" | "==" | "!=" | "<" | ">=") r:position[at] ")" where {
        when l.object == r.object;
        let ty = if op == "-" then LONG else INT;
        let values = computed(text(op), l.cells, r.cells);
    };

// What people write for a minimum or a maximum, a magnitude, and a rotation. An operand that stands
// again has the value that it had, so its copy is given no runs.
phrase[at: [[int]]] =
      @5 "(" l:brief[at] op:("<" | "<=" | ">" | ">=") r:bound[at] "?" a:brief[[]] ":" b:bound[[]] ")" where {
        when a == l and b == r;
        let ty = common(l.ty, r.ty);
        let left = converted(l.values, ty);
        let right = converted(r.values, ty);
        let values = [if operate(text(op), left[k], right[k]) == 1 then left[k] else right[k] for k in range(count(at))];
    }
    | @2 "(" e:brief[at] "<" zero "?" "-" @glue a:brief[[]] ":" b:brief[[]] ")" where {
        when a == e and b == e;
        let ty = promoted(e.ty);
        require negation_fits: forall k in checked(true, ty, at): e.values[k] > least(ty);
        let values = converted([max(v, -v) for v in e.values], ty);
    }
    | "(" "(" e:brief[at] "<<" n:decimal ")" "|" "(" again:brief[[]] ">>" m:decimal ")" ")" where {
        when e.ty in [UINT, ULONG] and again == e and int(n) in range(1, e.ty.bits) and int(m) == e.ty.bits - int(n);
        let ty = e.ty;
        let values = converted([v << int(n) | v >> int(m) for v in e.values], ty);
    };

@size(6) brief[at: [[int]]] = e:expr[at] where { let ty = e.ty; let values = e.values; };
@size(6) bound[at: [[int]]] = e:operand[at] where { let ty = e.ty; let values = e.values; };

// The address of an element, or of the end of its array.
position[at: [[int]]] = "(" name:array_id "+" i:index[at] ")" where {
    when name in arrays and count(arrays[name].shape) == 1;
    when forall v in i.values: v in range(arrays[name].shape[0] + 1);
    let object = arrays[name].address;
    let cells = i.values;
};

// These are no constants of C's own, but are written as if they were.
extreme = @2 "-" @glue one:decimal where { when one == "1"; let ty = INT; let value = -1; }
    | "(" "-" @glue n:other_constant "-" one:decimal ")" where {
        when n in ["0x7fffffff", "0x7fffffffffffffff"] and one == "1";
        let ty = type_of_constant(text(n));
        let value = least(ty);
    };

// Two minus signs in a row would be one token, so generated ones get a space between them.
reject "--";

comparison[at: [[int]]] = "(" l:expr[at] op:(@2 "==" | @2 "!=" | "<" | "<=" | ">" | ">=") r:operand[at] ")" where {
    let values = computed(text(op), converted(l.values, common(l.ty, r.ty)), converted(r.values, common(l.ty, r.ty)));
};

counter[at: [[int]]] = name:counter_id where {
    when name in counters;
    let values = [run[counters[name]] for run in at];
};

// These three give weight to the expressions that people write in such places.
operand[at: [[int]]] = @9 e:expr[at] where { let ty = e.ty; let values = e.values; }
    | @2 c:(@6 constant | extreme) where { let ty = c.ty; let values = each(at, c.value); };
test[at: [[int]]] = @3 e:comparison[at] where { let values = e.values; } | e:expr[at] where { let values = e.values; };

index[at: [[int]]] =
      @8 e:counter[at] where { let values = e.values; }
    | @8 n:decimal where { let values = each(at, int(n)); }
    | @3 e:masked[at] where { let values = e.values; }
    | @1 e:expr[at] where { let values = e.values; };

masked[at: [[int]]] = "(" e:expr[at] "&" n:decimal ")" where {
    when int(n) in [1, 3, 7, 15, 31];
    let values = [v & int(n) for v in e.values];
};

fn loaded(object: [int], cells: [int]) -> [int] = [object[cell] for cell in cells];

/// The runs in which an operation can overflow: none, if its type is unsigned.
fn checked(applies: bool, t: Ty, at: [[int]]) -> [int] = if applies and t.signed then range(count(at)) else [];

/// The result in mathematics, before it is converted to its type.
fn operate(op: text, a: int, b: int) -> int = match op {
    "+" => a + b, "-" => a - b, "*" => a * b,
    "&" => a & b, "|" => a | b, "^" => a ^ b,
    "<<" => a << b, ">>" => a >> b,
    "/" => if b == 0 then 0 else truncated_div(a, b),
    "%" => if b == 0 then 0 else truncated_mod(a, b),
    "==" => truth(a == b), "!=" => truth(a != b),
    "<" => truth(a < b), "<=" => truth(a <= b), ">" => truth(a > b), ">=" => truth(a >= b),
    "" => b,
};

fn computed(op: text, a: [int], b: [int]) -> [int] = [operate(op, a[k], b[k]) for k in range(count(a))];
fn truths(values: [int]) -> [int] = [truth(v != 0) for v in values];

/// The runs in which a condition is true, or those in which it is false.
fn chosen(at: [[int]], conditions: [int], wanted: bool) -> [[int]] =
    [at[k] for k in range(count(at)) if (conditions[k] != 0) == wanted];

/// For each run, the next value of `a` where its condition is true, and otherwise the next of `b`.
fn merged(conditions: [int], a: [int], b: [int]) -> [int] = [{
    let before = sum(truths(conditions[:k]));
    if conditions[k] != 0 then a[before] else b[k - before]
} for k in range(count(conditions))];

// Initialisers, with designators and omitted braces (C17 6.7.9).
//
// `fixed` says that the object has static storage, so that its initialisers are constants.
// `extent` is the number of elements that an array of unknown size gets.

/// The subobject that the next initialiser is for: element `index` of `whole`, which is itself at `outer`.
type Cursor = At(whole: Ty, index: int, outer: Cursor) | End;

initializer[t: Ty, fixed: bool] =
      @30 e:single[t, fixed] where { let extent = e.extent; let constant = e.constant; }
    | @30 b:braced[t, fixed] where { prefer is_aggregate(t); let extent = b.extent; let constant = false; }
    // The same, but seldom generated.
    | @1 b:braced[t, fixed] where { prefer not is_aggregate(t); let extent = b.extent; let constant = false; }
    // These two are only common cases of the first.
    | @60 s:string_literal where {
        prefer t is Array and t.of is Char;
        require array_initializer: t is Array and takes_string(t, s.ty);
        require string_fits: if t is Array then holds_string(t, s.ty) else true;
        let extent = s.ty.length.n;
        let constant = true;
    }
    | @3 zero where {
        require initializer_type: is_scalar(t) and not t is Array;
        let extent = 1;
        let constant = true;
    };

single[t: Ty, fixed: bool] = e:assignment where {
    let is_string = if t is Array then (if e.kind is Text then takes_string(t, e.ty) else false) else false;
    /// An array is initialised by a list in braces, or by a string literal of its character type.
    require array_initializer: if t is Array then is_string else true;
    /// A string literal fits in the array that it initialises, its final null character aside.
    require string_fits: if is_string then holds_string(t, e.ty) else true;
    /// An initialiser converts to the type of its object.
    require initializer_type: t is Array or assignable(t, e.ty, is_null(e.kind, e.value));
    require conversion_keeps_qualifiers: keeps_qualifiers(t, e.ty);
    /// An object with static storage is initialised with constants.
    require static_initializer_constant: fixed and assignable(t, e.ty, is_null(e.kind, e.value)) implies is_constant(e.ty, e.kind);
    prefer is_natural(t, e.ty, is_null(e.kind, e.value)) and (fixed implies is_plain_constant(t, e.ty, e.kind, e.value));
    let extent = if is_string then e.ty.length.n else 1;
    let constant = is_constant(e.ty, e.kind);
};

braced[t: Ty, fixed: bool] =
    open_brace i:item[t, fixed, At(t, 0, End)] ("," i:item[t, fixed, i.next])* (@8 | ",") close_brace where {
        prefer count(i) <= 6;
        let extent = max([x.extent for x in i]);
    };

item[t: Ty, fixed: bool, at: Cursor] =
      @5 v:element[fixed, if at is End then none else at, false] where {
        /// A list has no more initialisers than its object has parts.
        require no_excess_initializers: at is At;
        let next = v.next;
        let extent = v.extent;
    }
    | @1 d:designators[t, End] "=" v:element[fixed, d.at, true] where {
        prefer at is At;
        let next = v.next;
        let extent = v.extent;
    };

element[fixed: bool, at: Cursor, designated: bool] = v:element_value[fixed, at, designated] where {
    /// A flexible array member has no initialiser.
    require flexible_member_not_initialized: not is_flexible_member(at, records);
    let next = v.next;
    let extent = v.extent;
};

element_value[fixed: bool, at: Cursor, designated: bool] =
      @10 e:assignment where {
        // After a designator, a string is for the one element, and does not fill the array around it.
        let fills = e.kind is Text and not (designated and not is_aggregate(target(at, records)));
        let found = descend(at, e.ty, fills, records);
        let t = target(found, records);
        let is_string = t is Array;
        require string_fits: if is_string then holds_string(t, e.ty) else true;
        require initializer_type: is_string or assignable(t, e.ty, is_null(e.kind, e.value));
        require conversion_keeps_qualifiers: keeps_qualifiers(t, e.ty);
        require static_initializer_constant: fixed and assignable(t, e.ty, is_null(e.kind, e.value)) implies is_constant(e.ty, e.kind);
        prefer not is_aggregate(target(at, records));
        prefer is_string or found == at;
        prefer is_natural(t, e.ty, is_null(e.kind, e.value)) and (fixed implies is_plain_constant(t, e.ty, e.kind, e.value));
        let next = advance(found, records);
        let extent = if found.whole is Hole then e.ty.length.n else outermost(at) + 1;
    }
    | @10 braced[target(at, records), fixed] where {
        /// A scalar has one pair of braces at most.
        require scalar_braces: is_aggregate(at.whole);
        prefer is_aggregate(target(at, records)) or not is_aggregate(at.whole);
        let next = advance(at, records);
        let extent = outermost(at) + 1;
    }
    | @1 zero where {
        prefer not is_aggregate(target(at, records));
        let next = advance(descend(at, Int, false, records), records);
        let extent = outermost(at) + 1;
    };

designators[t: Ty, outer: Cursor] =
      d:designator[t, outer] where { let at = d.at; }
    | @0 d:designator[t, outer] rest:designators[target(d.at, records), d.at] where { let at = rest.at; };

designator[t: Ty, outer: Cursor] =
      @space open_bracket n:constant_expression close_bracket where {
        /// `[n] =` designates an element of an array.
        require index_designator_on_array: t is Array;
        /// A designated element is within its array.
        require designator_in_bounds: t is Array implies 0 <= n.value and (t.length is Fixed implies n.value < t.length.n);
        prefer n.value <= 64;
        let at = At(only_if(t is Array, t), n.value, outer);
    }
    | "." name:identifier where {
        /// `.name =` designates a member of a struct or union.
        require member_designator_on_record: is_record(t);
        let layout = layout_of(t, records);
        /// A designated member exists.
        require designated_member_exists: name in layout.field_names;
        let at = find_member(t, name, outer, records);
    };

fn can_initialize(t: Ty, known: names(Layout)) -> bool = (t is Array or is_complete(t, known)) and not is_vla(t);
fn completed(t: Ty, extent: int) -> Ty = if is_open_array(t) then Array(t.of, Fixed(extent)) else t;
fn takes_string(array: Ty, literal: Ty) -> bool =
    if literal.of is Char then rank(array.of) == 2 else compatible(bare(array.of), literal.of);
fn holds_string(array: Ty, literal: Ty) -> bool = array.length is Fixed implies literal.length.n - 1 <= array.length.n;
/// Compilers agree on whether this is a constant.
fn is_plain_constant(to: Ty, t: Ty, k: Kind, value: int) -> bool =
    if not is_constant(t, k) then is_plainly_variable(t, k)
    else not is_folded(k) and (is_integer(to) and is_arithmetic(t) implies k is Integer and fits(value, to));

// A cursor whose `whole` is a `Hole` is on the array that `outer` is in: a string in braces fills it.
fn target(at: Cursor, known: names(Layout)) -> Ty = match bare(at.whole) {
    Array(of, _) => of,
    Record(_, id) => known[id].members[at.index].ty,
    Hole => at.outer.whole,
    _ => at.whole,
};
fn parts(t: Ty, known: names(Layout)) -> int = match bare(t) {
    Array(_, length) => if length is Fixed then length.n else 1 << 64,
    Record(keyword, id) => if keyword == "union" then 1 else count(known[id].members),
    _ => 1,
};
fn advance(at: Cursor, known: names(Layout)) -> Cursor =
    if at is End or at.whole is Hole then End
    else if at.index + 1 < parts(at.whole, known) then At(at.whole, at.index + 1, at.outer)
    else advance(at.outer, known);
fn outermost(at: Cursor) -> int = if at.outer is End then at.index else outermost(at.outer);
fn is_flexible_member(at: Cursor, known: names(Layout)) -> bool = is_record(at.whole) and is_open_array(target(at, known));

/// Where braces are left out, an expression is for the first subobject that can take it.
fn descend(at: Cursor, from: Ty, is_text: bool, known: names(Layout)) -> Cursor = {
    let t = target(at, known);
    if is_text and at.outer is End and at.index == 0 and at.whole is Array and takes_string(at.whole, from) then At(Hole, 0, at)
    else if t is Array and not (is_text and takes_string(t, from)) or is_record(t) and bare(t) != bare(from)
        then descend(At(t, 0, at), from, is_text, known)
        else at
};

fn find_member(t: Ty, name: text, outer: Cursor, known: names(Layout)) -> Cursor = {
    let all = layout_of(t, known).members;
    let i = [i for i in range(count(all)) if (exists f in visible(all[i], known): f.name == name)][0];
    if all[i].name == name then At(t, i, outer) else find_member(all[i].ty, name, At(t, i, outer), known)
};

// Structs, unions and enumerations (C17 6.7.2.1 to 6.7.2.3).

record_keyword = @5 "struct" | "union";

fn keyword_of(t: Ty) -> text = if t is Record then t.keyword else "enum";

// A tag that is not yet visible declares an incomplete type.
record_reference = k:record_keyword name:identifier where {
    prefer name in tags;
    /// A tag is used with the keyword that declared it.
    require tag_keyword_matches: name in tags implies keyword_of(tags[name]) == text(k);
    let ty = if name in tags then only_if(keyword_of(tags[name]) == text(k), tags[name]) else Record(text(k), here());
    declare tags[name] = ty if name not in tags;
};

// `struct s;` and `struct s { ... }` mean the tag of this scope, and hide any other.
local_tag = k:record_keyword name:identifier where {
    require tag_keyword_matches: name in local(tags) implies keyword_of(tags[name]) == text(k);
    let known = name in local(tags) and keyword_of(tags[name]) == text(k);
    let ty = if known then tags[name] else Record(text(k), here());
    declare tags[name] = ty if name not in local(tags);
};

record_head =
      @30 t:local_tag where {
        /// A struct, union or enumeration is defined once.
        require tag_defined_once: t.ty.id not in opened;
        let ty = t.ty;
        let anonymous = false;
        declare opened[ty.id];
    }
    | @1 k:record_keyword where { let ty = Record(text(k), here()); let anonymous = true; };

record_definition = head:record_head body:record_body[head.ty.keyword] where {
    scope members;
    let ty = head.ty;
    let anonymous = head.anonymous;
    declare records[ty.id] = lay_out(ty.keyword, body.all, records);
};

@size(110) record_body[keyword: text] = open_brace @indent list:member_list[keyword, []] @dedent @line close_brace where {
    let all = list.all;
    /// A struct or union has a named member.
    require record_has_member: exists m in all: m.name != "" or m.width < 0;
};

member_list[keyword: text, before: [Member]] =
      @2 where { let all = before; prefer count(before) != 1; }
    | @3 @line m:member_declaration[keyword, before] rest:member_list[keyword, before ++ m.all] where {
        let all = rest.all;
    };

member_declaration[keyword: text, before: [Member]] =
      @30 s:specifiers[Field] m:member[s.ty, s.align, keyword, before]
        (@1 | @0 ("," m:member[s.ty, s.align, keyword, before ++ [m.member]])+) ";" where {
        let all = [x.member for x in m];
    }
    | @0 s:specifiers[Field] ";" where {
        let anonymous = present(s.anonymous) and s.anonymous;
        /// A declaration declares a name, a tag or enumerators, or is an anonymous struct or union.
        require declares_something: anonymous;
        let inherited = if anonymous then layout_of(s.ty, records).field_names else [];
        /// The members of a struct or union have different names.
        require member_names_distinct: forall name in inherited: name not in local(members);
        let all = [Member("", if anonymous then s.ty else Int, -1, s.align, 0)];
        declare members[name] for name in inherited;
    }
    | @0 static_assertion where { let all: [Member] = []; };

member[t: Ty, align: int, keyword: text, before: [Member]] =
      @12 d:declarator[t, Field] where {
        require member_names_distinct: d.name not in local(members);
        /// A member is not a function.
        require member_not_function: not d.ty is Func;
        /// A member has a complete type.
        require member_type_complete: d.ty is Func or d.ty is Array or is_complete(d.ty, records);
        /// A member does not have a variably modified type.
        require member_size_fixed: not is_variably_modified(d.ty);
        /// An array of unknown size is the last member of a struct that has other named members.
        require flexible_member_last: follows_no_flexible(before)
            and (is_open_array(d.ty) implies keyword == "struct" and (exists m in before: m.name != "" or m.width < 0));
        /// A struct with a flexible array member is not a member of a struct, nor an element of an array.
        require flexible_record_not_nested: keyword == "struct" implies not is_flexible(d.ty, records);
        prefer keyword == "union" implies not is_flexible(d.ty, records);
        prefer is_complete(d.ty, records) implies size_of(d.ty, records) < 4096;
        require alignment_not_weaker: align != 0 and (d.ty is Array or is_complete(d.ty, records))
            implies align >= align_of(d.ty, records);
        prefer align == 0;
        let ty = d.ty;
        let usable = d.ty is Array or is_complete(d.ty, records);
        let member = Member(d.name, if usable then d.ty else none, -1, align, 0);
        declare members[d.name];
    }
    | @12 d:declarator[t, Field] ":" width:constant_expression where {
        require member_names_distinct: d.name not in local(members);
        /// A bit-field has an integer type that is not atomic.
        require bit_field_type: is_integer(d.ty) and qualifiers_of(d.ty) & 8 == 0;
        require alignment_on_object: align == 0;
        prefer align == 0;
        /// A bit-field is no wider than its type.
        require bit_field_width_fits: is_integer(d.ty) implies width.value <= bit_width(d.ty);
        /// A bit-field's width is positive, or zero if it has no name.
        require bit_field_width_positive: width.value >= 1;
        require flexible_member_last: follows_no_flexible(before);
        prefer d.ty == t and not bare(t) is Enum and is_arithmetic(t);
        let member = Member(d.name, d.ty, max(width.value, 1), 0, 0);
        declare members[d.name];
    }
    | @0 ":" width:constant_expression where {
        require bit_field_type: is_integer(t);
        require bit_field_width_fits: is_integer(t) implies width.value <= bit_width(t);
        require bit_field_width_positive: width.value >= 0;
        require flexible_member_last: follows_no_flexible(before);
        let member = Member("", t, max(width.value, 0), 0, 0);
    };

fn follows_no_flexible(before: [Member]) -> bool = count(before) > 0 implies not is_open_array(before[count(before) - 1].ty);

// Layout, by the System V ABI. Offsets are in bits.

fn round_up(n: int, unit: int) -> int = n + -n % unit;
fn member_align(m: Member, known: names(Layout)) -> int = max(m.align, align_of(m.ty, known));
fn member_end(m: Member, known: names(Layout)) -> int =
    m.offset + (if m.width >= 0 then m.width else 8 * size_of(m.ty, known));

fn placed(m: Member, at: int, known: names(Layout)) -> Member = {
    let unit = 8 * member_align(m, known);
    Member(m.name, m.ty, m.width, m.align, if m.width > 0 and at % unit + m.width <= unit then at else round_up(at, unit))
};

fn visible(m: Member, known: names(Layout)) -> [Member] =
    if m.name != "" then [m]
    else if is_record(m.ty) then [Member(f.name, qualify(f.ty, qualifiers_of(m.ty)), f.width, f.align, m.offset + f.offset)
        for f in layout_of(m.ty, known).fields]
    else [];

fn lay_out(keyword: text, declared: [Member], known: names(Layout)) -> Layout = {
    let all = if keyword == "union" then declared else fold(done = declared[:0], m in declared:
        done ++ [placed(m, if count(done) == 0 then 0 else member_end(done[count(done) - 1], known), known)]);
    let kept = [m for m in all if m.name != "" or m.width < 0];
    let fields = flatten([visible(m, known) for m in kept]);
    let align = max([1] ++ [member_align(m, known) for m in kept]);
    Layout(kept, fields, [f.name for f in fields],
        round_up(max([0] ++ [member_end(m, known) for m in all]), 8 * align) / 8, align,
        (exists m in kept: has_const(m.ty, known)),
        (exists m in kept: is_open_array(m.ty) or keyword == "union" and is_flexible(m.ty, known)))
};

// Enumerations

enum_reference = "enum" name:identifier where {
    /// An enumeration is defined before it is used.
    require enum_defined: name in tags;
    require tag_keyword_matches: tags[name] is Enum or name not in tags;
    let ty = only_if(tags[name] is Enum, tags[name]);
};

@size(50) enum_definition = "enum" (@6 name:enum_tag |) open_brace e:enumerator[0] ("," e:enumerator[e.value + 1])* (@5 | ",") close_brace where {
    let ty = Enum(here(), if (exists x in e: x.value < 0) then Int else UInt);
    declare tags[name] = ty if present(name);
};

enum_tag = name:identifier where {
    require tag_defined_once: name in local(tags) implies not tags[name] is Enum;
    require tag_keyword_matches: name in local(tags) implies tags[name] is Enum;
};

enumerator[next: int] =
      @15 name:enumerator_name where {
        /// An enumerator's value fits in an `int`.
        require enumerator_range: next != 0x8000_0000;
        prefer next != 0x8000_0000;
        let value = next;
        declare vars[name] = Constant(Int, Integer, value);
        declare aliases[name] = false if name in aliases;
    }
    | @5 name:enumerator_name "=" n:constant_expression where {
        require enumerator_range: -0x8000_0000 <= n.value <= 0x7fff_ffff;
        let value = n.value;
        declare vars[name] = Constant(Int, Integer, value);
        declare aliases[name] = false if name in aliases;
    };

enumerator_name = name:identifier where {
    /// An enumerator's name is new in its scope.
    require enumerator_name_new: name not in local(vars);
};

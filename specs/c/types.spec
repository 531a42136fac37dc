// Types, their sizes on x86-64, and compatibility (C17 6.2.5, 6.2.7).

type Ty = Void | Bool | Char | SChar | UChar | Short | UShort | Int | UInt | Long | ULong | LLong | ULLong
    | Float | Double | LDouble | Complex(real: Ty)
    | Enum(id: int, base: Ty)
    | Ptr(to: Ty)
    | Array(of: Ty, length: Length)
    | Func(result: Ty, params: [Ty], form: Form)
    // The members are in `records`, so that a type stays the same when it is completed.
    | Record(keyword: text, id: int)
    // Never directly around an array or another `Qualified`. `qualifier_bit` gives the bits.
    | Qualified(bits: int, of: Ty)
    // In a parenthesised declarator, the type that is yet to be read from its right.
    | Hole;

type Length = Fixed(n: int) | Open | Variable;
type Form = Prototype | Variadic | Unspecified;

// A `width` of -1 is no bit-field. An anonymous struct or union has the name "".
type Member = Member(name: text, ty: Ty, width: int, align: int, offset: int);
// `members` are those that an initialiser fills; `fields` are those that `.` finds.
type Layout = Layout(members: [Member], fields: [Member], field_names: [text],
    size: int, align: int, has_const: bool, flexible: bool);

// Qualifiers

fn qualifier_bit(word: text) -> int = match word {
    "const" | "__const" | "__const__" => 1,
    "volatile" | "__volatile" | "__volatile__" => 2,
    "restrict" | "__restrict" | "__restrict__" => 4,
    "_Atomic" => 8,
    _ => 0,
};
fn qualifier_bits(words: [text]) -> int =
    sum([bit for bit in [1, 2, 4, 8] if (exists w in words: qualifier_bit(w) == bit)]);
fn bare(t: Ty) -> Ty = match t { Qualified(_, of) => of, _ => t };
fn qualifiers_of(t: Ty) -> int = match t { Qualified(bits, _) => bits, Array(of, _) => qualifiers_of(of), _ => 0 };
fn is_const(t: Ty) -> bool = qualifiers_of(t) & 1 == 1;
fn qualify(t: Ty, more: int) -> Ty = if more == 0 then t else match t {
    Qualified(bits, of) => Qualified(bits | more, of),
    Array(of, length) => Array(qualify(of, more), length),
    Func => t,
    _ => Qualified(more, t),
};
fn points_to_restrict(t: Ty) -> bool = t is Ptr and qualifiers_of(t.to) & 4 != 0;
fn may_be_restrict(t: Ty) -> bool = match bare(t) {
    Ptr(to) => not to is Func,
    Array(of, _) => may_be_restrict(of),
    _ => false,
};

// Classes

/// The type of an operand's value: unqualified, with arrays and functions turned into pointers.
fn decay(t: Ty) -> Ty = match t { Qualified(_, of) => of, Array(of, _) => Ptr(of), Func => Ptr(t), _ => t };

/// The integer conversion rank from 1 to 6, then the floating types; 0 for all others.
fn rank(t: Ty) -> int = match t {
    Bool => 1,
    Char | SChar | UChar => 2,
    Short | UShort => 3,
    Int | UInt | Enum => 4,
    Long | ULong => 5,
    LLong | ULLong => 6,
    Float => 7,
    Double => 8,
    LDouble => 9,
    Complex(real) => rank(real),
    Qualified(_, of) => rank(of),
    _ => 0,
};
fn is_integer(t: Ty) -> bool = 1 <= rank(t) <= 6;
fn is_floating(t: Ty) -> bool = rank(t) > 6;
fn is_arithmetic(t: Ty) -> bool = rank(t) > 0;
fn is_real(t: Ty) -> bool = rank(t) > 0 and not bare(t) is Complex;
fn is_void(t: Ty) -> bool = bare(t) is Void;
fn is_record(t: Ty) -> bool = bare(t) is Record;
/// Whether the value of an operand of this type is a pointer.
fn is_pointer(t: Ty) -> bool = decay(t) is Ptr;
fn is_scalar(t: Ty) -> bool = is_arithmetic(t) or is_pointer(t);
fn is_aggregate(t: Ty) -> bool = t is Array or is_record(t);
fn is_open_array(t: Ty) -> bool = t is Array and t.length is Open;
fn is_unsigned(t: Ty) -> bool = match bare(t) {
    Bool | UChar | UShort | UInt | ULong | ULLong => true,
    Enum(_, base) => is_unsigned(base),
    _ => false,
};
fn pointee(t: Ty) -> Ty = match decay(t) { Ptr(to) => to, _ => none };

fn is_complete(t: Ty, known: names(Layout)) -> bool = match bare(t) {
    Void | Func => false,
    Array(_, length) => not length is Open,
    Record(_, id) => id in known,
    _ => true,
};
/// An incomplete struct or union has no value to read.
fn is_readable(t: Ty, known: names(Layout)) -> bool = is_record(t) implies bare(t).id in known;
fn is_vla(t: Ty) -> bool = match t { Array(of, length) => length is Variable or is_vla(of), _ => false };
fn is_variably_modified(t: Ty) -> bool = match bare(t) {
    Array(of, length) => length is Variable or is_variably_modified(of),
    Ptr(to) => is_variably_modified(to),
    Func(result, _, _) => is_variably_modified(result),
    _ => false,
};
fn has_const(t: Ty, known: names(Layout)) -> bool = is_const(t) or match bare(t) {
    Array(of, _) => has_const(of, known),
    Record(_, id) => id in known and known[id].has_const,
    _ => false,
};
fn is_flexible(t: Ty, known: names(Layout)) -> bool =
    is_record(t) and bare(t).id in known and known[bare(t).id].flexible;

// Sizes

fn scalar_size(t: Ty) -> int = match bare(t) {
    Bool | Char | SChar | UChar => 1,
    Short | UShort => 2,
    Int | UInt | Enum | Float => 4,
    Long | ULong | LLong | ULLong | Double | Ptr => 8,
    LDouble => 16,
    Complex(real) => 2 * scalar_size(real),
};
/// An array without a fixed length counts as empty.
fn size_of(t: Ty, known: names(Layout)) -> int = match bare(t) {
    Array(of, length) => if length is Fixed then length.n * size_of(of, known) else 0,
    Record(_, id) => known[id].size,
    Hole => 1,
    _ => scalar_size(t),
};
fn align_of(t: Ty, known: names(Layout)) -> int = match bare(t) {
    Array(of, _) => align_of(of, known),
    Record(_, id) => known[id].align,
    Complex(real) => scalar_size(real),
    _ => scalar_size(t),
};
fn bit_width(t: Ty) -> int = if bare(t) is Bool then 1 else 8 * scalar_size(t);

// Compatible and composite types

fn compatible(a: Ty, b: Ty) -> bool = a == b or match a {
    Qualified(bits, of) => b is Qualified and bits == b.bits and compatible(of, b.of),
    Ptr(to) => b is Ptr and compatible(to, b.to),
    Array(of, length) => b is Array and compatible(of, b.of)
        and (length is Fixed and b.length is Fixed implies length == b.length),
    Func(result, _, _) => b is Func and compatible(result, b.result) and compatible_parameters(a, b),
    Enum(_, base) => base == b,
    _ => b is Enum and b.base == a,
};

// The `params` of an `Unspecified` function are those of its old-style definition, if any.
fn compatible_parameters(a: Ty, b: Ty) -> bool =
    if a.form is Unspecified and b.form is Unspecified then true
    else if b.form is Unspecified then compatible_parameters(b, a)
    else if a.form is Unspecified and count(a.params) == 0
    then b.form is Prototype and (forall p in b.params: compatible(p, promote_argument(p)))
    else (a.form is Variadic) == (b.form is Variadic) and count(a.params) == count(b.params)
    and (forall i in range(count(a.params)): compatible(a.params[i], b.params[i])
        or a.form is Unspecified and compatible(promote_argument(a.params[i]), b.params[i]));

fn composite(a: Ty, b: Ty) -> Ty = if a == b or not compatible(a, b) then a else match a {
    Qualified(bits, of) => Qualified(bits, composite(of, b.of)),
    Ptr(to) => Ptr(composite(to, b.to)),
    Array(of, length) => Array(composite(of, b.of), if length is Fixed or b.length is Open then length else b.length),
    Func(result, params, form) =>
        if form is Unspecified then Func(composite(result, b.result), b.params, b.form)
        else if b.form is Unspecified then Func(composite(result, b.result), params, form)
        else Func(composite(result, b.result), [composite(params[i], b.params[i]) for i in range(count(params))], form),
    _ => a,
};

/// `t`, or `none` unless `ok`: what follows from a violated constraint is then excused.
fn only_if(ok: bool, t: Ty) -> Ty = if ok then t else none;

// Integer types, their conversions and constants, on a machine where `long` has 64 bits (C17 6.2.5, 6.3.1, 6.4.4.1).
//
// A conversion to a signed type that cannot hold the value, and `>>` of a negative number, are up to
// the implementation. Here they go by two's complement, as in gcc, clang and tcc.

/// A bit-field has a type of its own width.
type Ty = Bool | Integer(bits: int, signed: bool);

const INT = Integer(32, true);
const UINT = Integer(32, false);
const LONG = Integer(64, true);
const ULONG = Integer(64, false);

type_name = w:(@12 "int" | @9 "unsigned" | @3 "long" | @2 "unsigned long" | @1 "long long" | @1 "unsigned long long"
    | @2 "short" | @2 "unsigned short" | @2 "signed char" | @2 "unsigned char" | @2 "_Bool") where {
        let spelling = text(w);
        let ty = type_of(spelling);
    };

fn type_of(spelling: text) -> Ty = if spelling == "_Bool" then Bool else Integer(
    if contains(spelling, "char") then 8 else if contains(spelling, "short") then 16 else if contains(spelling, "long") then 64 else 32,
    not starts_with(spelling, "unsigned"));

fn is_signed(t: Ty) -> bool = t is Integer and t.signed;
fn least(t: Ty) -> int = if is_signed(t) then -(1 << t.bits - 1) else 0;
fn most(t: Ty) -> int = if t is Bool then 1 else if t.signed then (1 << t.bits - 1) - 1 else (1 << t.bits) - 1;
fn holds(t: Ty, n: int) -> bool = max(least(t), min(n, most(t))) == n;

fn truth(b: bool) -> int = if b then 1 else 0;

fn convert(n: int, t: Ty) -> int =
    if t is Bool then truth(n != 0) else if t.signed then wrap_signed(n, t.bits) else wrap_unsigned(n, t.bits);

fn converted(values: [int], t: Ty) -> [int] = {
    let low = least(t);
    let high = most(t);
    if (forall v in values: low <= v <= high) then values else [convert(v, t) for v in values]
};

/// The integer promotions.
fn promoted(t: Ty) -> Ty = if t is Bool or t.bits < 32 then INT else t;

/// The usual arithmetic conversions.
fn common(left: Ty, right: Ty) -> Ty = {
    let a = promoted(left);
    let b = promoted(right);
    if a.bits == b.bits then Integer(a.bits, a.signed and b.signed) else if a.bits > b.bits then a else b
};

// Constants are mostly small, powers of two, masks, or next to the limit of a type.
token decimal = @5 r"[0-2]" | @3 r"[3-8]" | @2 r"1[056]|3[12]|6[34]" | r"[1-9][0-9]{1,2}" | @0 r"[1-9][0-9]{0,17}";
token other_constant = (
    @6 r"0x[1248]0{0,7}" | @6 r"0x[137f]f{0,7}" | @3 r"0x(7ffffff[ef]|8000000[01]|fffffff[ef])" | @2 r"0x[0-9a-f]{2,8}"
    | @2 r"0x(7ffffffffffffff[ef]|800000000000000[01]|fffffffffffffff[ef])" | r"0x[0-9a-f]{9,16}" | @0 r"0x[0-9a-f]{1,16}"
) (@6 "" | @3 "u" | "L" | "uL")
    | r"[0-9](u|L|uL)";

constant = n:(@3 decimal | @2 other_constant) where {
    let value = value_of(text(n));
    let ty = type_of_constant(text(n));
};

fn value_of(n: text) -> int = {
    let body = split(split(n, "u")[0], "L")[0];
    if starts_with(body, "0x") then int(body[2:], 16) else int(body)
};

/// The first type that its suffix allows and that holds it.
fn type_of_constant(n: text) -> Ty = [t for t in [INT, UINT, LONG, ULONG]
    if holds(t, value_of(n)) and (t.bits == 64 or not ends_with(n, "L"))
    and (if contains(n, "u") then not t.signed else t.signed or starts_with(n, "0x"))][0];

/// The first value of an object with static storage.
initial = @4 c:constant where { let value = c.value; }
    | "-" @glue c:constant where { let value = convert(-c.value, c.ty); };

zero = n:decimal where { when n == "0"; };

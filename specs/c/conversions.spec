// Conversions and constant expressions (C17 6.3, 6.6).
//
// Every expression has a `ty` and a `kind`. A constant also has a `value`.

type Kind =
    // Values
      Temporary
    | Effect        // the result of a call, an assignment, `++` or `--`
    | Trapping      // it would be `Integer`, but divides by zero; an operand that is not evaluated may
    // Constants
    | Integer       // an integer constant expression
    | Floating      // a floating constant; its `value` is the whole part
    | Arithmetic    // any other arithmetic constant expression
    | Null          // `(void *)0`
    | Address       // an address constant
    | Folded        // no constant by the standard, but clang takes it as a static initialiser
    // Lvalues and function designators
    | Object
    | Static        // its address is a constant
    | Known         // a `Static` whose value is `Folded`: a `const` number, a compound literal, `"abc"[1]`
    | Text          // a string literal
    | Register
    | BitField;

fn is_lvalue(k: Kind) -> bool = match k { Object | Static | Known | Text | Register | BitField => true, _ => false };
fn is_number(k: Kind) -> bool = match k { Integer | Floating | Arithmetic => true, _ => false };
fn is_integral(k: Kind) -> bool = k is Integer or k is Trapping;
fn is_folded(k: Kind) -> bool = k is Folded or k is Known;
fn has_known_value(k: Kind) -> bool = is_number(k) or is_folded(k) or k is Null or k is Address;
fn is_address(t: Ty, k: Kind) -> bool = match k {
    Null | Address => true,
    Static | Text => t is Array or t is Func,
    _ => false,
};
fn is_constant(t: Ty, k: Kind) -> bool = has_known_value(k) or is_address(t, k);
fn is_zero(n: int) -> bool = match n { 0 => true, _ => false };
fn is_null(k: Kind, value: int) -> bool = k is Null or k is Integer and is_zero(value);
/// A person might test this: it is not always true, or always false.
fn is_testable(t: Ty, k: Kind) -> bool = not (is_constant(t, k) or t is Array or t is Func);
/// Compilers fold more than the standard asks for, but not this.
fn is_plainly_variable(t: Ty, k: Kind) -> bool = k is Effect or is_lvalue(k) and not is_const(t);

fn combined(a: Kind, b: Kind) -> Kind =
    if a is Integer and b is Integer then Integer
    else if is_number(a) and is_number(b) then Arithmetic
    else if has_known_value(a) and has_known_value(b) then Folded
    else if is_integral(a) and is_integral(b) then Trapping
    else Temporary;
fn tested(k: Kind) -> Kind = combined(k, Integer);
/// `decided` says that `&&` or `||` does not evaluate its right side.
fn short_circuited(a: Kind, b: Kind, decided: bool) -> Kind =
    if a is Integer and decided and not has_known_value(b) then (if b is Trapping then Integer else Folded) else combined(a, b);
fn divided(a: Kind, b: Kind, divisor: int) -> Kind =
    if a is Integer and b is Integer and divisor == 0 then Trapping else combined(a, b);
/// The kind of a sum of two numbers, or of a pointer and a number.
fn displaced(a: Ty, ak: Kind, b: Ty, bk: Kind) -> Kind =
    if is_address(a, ak) and is_number(bk) or is_number(ak) and is_address(b, bk) then Address
    else combined(ak, bk);

// Arithmetic

fn promote(t: Ty) -> Ty = match bare(t) {
    Enum(_, base) => base,
    _ if rank(t) >= 4 => bare(t),
    _ if rank(t) >= 1 => Int,
    _ => none,
};
fn promote_argument(t: Ty) -> Ty = if t is Float then Double else if is_integer(t) then promote(t) else t;
fn unsigned_of(t: Ty) -> Ty = match t { Int => UInt, Long => ULong, LLong => ULLong, _ => t };

/// The usual arithmetic conversions.
fn common(left: Ty, right: Ty) -> Ty = {
    let a = promote(left);
    let b = promote(right);
    let high = if rank(a) >= rank(b) then a else b;
    let low = if rank(a) >= rank(b) then b else a;
    if not (is_arithmetic(a) and is_arithmetic(b)) then none
    else if low is Complex and not high is Complex then Complex(high)
    else if is_integer(high) and is_unsigned(low) and scalar_size(low) == scalar_size(high) then unsigned_of(high)
    else high
};
fn common_integer(a: Ty, b: Ty) -> Ty = only_if(is_integer(a) and is_integer(b), common(a, b));

/// `n` converted to `t`.
fn wrap(n: int, t: Ty) -> int =
    if not is_integer(t) then n
    else if bare(t) is Bool then truth(not is_zero(n))
    else if is_unsigned(t) then n % (1 << bit_width(t))
    else (n + (1 << bit_width(t) - 1)) % (1 << bit_width(t)) - (1 << bit_width(t) - 1);
fn fits(n: int, t: Ty) -> bool = wrap(n, t) == n;
fn truth(b: bool) -> int = if b then 1 else 0;
fn quotient(a: int, b: int) -> int = if (a < 0) == (b < 0) then abs(a) / abs(b) else -(abs(a) / abs(b));
fn remainder(a: int, b: int) -> int = a - b * quotient(a, b);
/// Negative, zero or positive, after the usual arithmetic conversions.
fn ordering(a: Ty, x: int, b: Ty, y: int) -> int = wrap(x, common(a, b)) - wrap(y, common(a, b));

// Pointers

fn same_pointee(a: Ty, b: Ty) -> bool = compatible(unqualified(pointee(a)), unqualified(pointee(b)));
fn unqualified(t: Ty) -> Ty = match t {
    Array(of, length) => Array(unqualified(of), length),
    Qualified(bits, of) => qualify(of, bits & 8),
    _ => t,
};
/// Two pointers that convert to each other without a cast, qualifiers aside.
fn related_pointers(a: Ty, b: Ty) -> bool = is_pointer(a) and is_pointer(b) and (same_pointee(a, b)
    or is_void(pointee(a)) and not pointee(b) is Func
    or is_void(pointee(b)) and not pointee(a) is Func);
/// Arithmetic needs the size of what a pointer points to.
fn can_step(t: Ty, known: names(Layout)) -> bool = is_pointer(t) implies is_complete(pointee(t), known);

// Assignment, and what converts "as if by assignment"

fn assignable(to: Ty, from: Ty, null: bool) -> bool = match bare(to) {
    Bool => is_scalar(from),
    Ptr => related_pointers(to, from) or null,
    Record => bare(to) == bare(from),
    _ => is_arithmetic(to) and is_arithmetic(from),
};
fn keeps_qualifiers(to: Ty, from: Ty) -> bool = bare(to) is Ptr and related_pointers(to, from)
    implies qualifiers_of(pointee(from)) & 7 | qualifiers_of(pointee(to)) == qualifiers_of(pointee(to));
/// A person would not store a pointer in a `_Bool`, or write a null pointer as `2 - 2`.
fn is_natural(to: Ty, from: Ty, null: bool) -> bool =
    not (bare(to) is Bool and is_pointer(from) or bare(to) is Ptr and null and not is_pointer(from));

fn is_assignable_place(t: Ty, k: Kind) -> bool = is_lvalue(k) and not (t is Array or t is Func);

fn equatable(a: Ty, a_null: bool, b: Ty, b_null: bool) -> bool =
    is_arithmetic(a) and is_arithmetic(b) or related_pointers(a, b)
    or is_pointer(a) and b_null or a_null and is_pointer(b);
fn orderable(a: Ty, b: Ty) -> bool = is_real(a) and is_real(b)
    or is_pointer(a) and is_pointer(b) and same_pointee(a, b) and not pointee(a) is Func;
fn addable(a: Ty, b: Ty) -> bool =
    is_arithmetic(a) and is_arithmetic(b) or is_pointer(a) and is_integer(b) or is_integer(a) and is_pointer(b);
fn subtractable(a: Ty, b: Ty) -> bool = is_arithmetic(a) and is_arithmetic(b)
    or is_pointer(a) and (is_integer(b) or is_pointer(b) and same_pointee(a, b));
fn sum_type(a: Ty, b: Ty) -> Ty =
    only_if(addable(a, b), if is_pointer(a) then decay(a) else if is_pointer(b) then decay(b) else common(a, b));
fn difference_type(a: Ty, b: Ty) -> Ty = only_if(subtractable(a, b), if is_pointer(b) then Long else sum_type(a, b));

fn branches_agree(a: Ty, a_null: bool, b: Ty, b_null: bool) -> bool =
    equatable(a, a_null, b, b_null) or (is_void(a) or is_record(a)) and bare(a) == bare(b);
fn branch_type(a: Ty, a_null: bool, b: Ty, b_null: bool) -> Ty = only_if(branches_agree(a, a_null, b, b_null),
    if is_arithmetic(a) and is_arithmetic(b) then common(a, b)
    else if is_pointer(a) and b_null then decay(a)
    else if is_pointer(b) and a_null then decay(b)
    else if is_pointer(a) then Ptr(qualify(
        if same_pointee(a, b) then composite(unqualified(pointee(a)), unqualified(pointee(b))) else Void,
        qualifiers_of(pointee(a)) | qualifiers_of(pointee(b))))
    else bare(a));

// Written numbers, which `int(x)` reads, and arithmetic.

/// Without leading zeros.
natural = r"0|[1-9][0-9]*";
integer = r"0|-?[1-9][0-9]*";
decimal = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?";
scientific = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?";
hexadecimal = r"[0-9A-Fa-f]+";
octal = r"[0-7]+";

fn pow(base: int, exponent: int) -> int =
    if exponent <= 0 then 1
    else pow(base * base, exponent / 2) * (if exponent % 2 == 1 then base else 1);
fn gcd(a: int, b: int) -> int = if b == 0 then abs(a) else gcd(b, a % b);
fn ceil_div(a: int, b: int) -> int = (a + b - 1) / b;
/// What must be added to `n` to reach a multiple of `unit`.
fn padding(n: int, unit: int) -> int = -n % unit;
fn fits_unsigned(n: int, width: int) -> bool = 0 <= n < 1 << width;
fn fits_signed(n: int, width: int) -> bool = -(1 << width - 1) <= n < 1 << width - 1;

/// What is left of `n` in `width` bits, read without a sign and as two's complement.
fn wrap_unsigned(n: int, width: int) -> int = n % (1 << width);
fn wrap_signed(n: int, width: int) -> int = (n + (1 << width - 1)) % (1 << width) - (1 << width - 1);
fn rotate_left(n: int, by: int, width: int) -> int =
    wrap_unsigned(n << by % width | wrap_unsigned(n, width) >> -by % width, width);

/// Division that rounds towards zero, as most processors do, and what it leaves.
fn truncated_div(a: int, b: int) -> int = if a < 0 then -(-a / b) else a / b;
fn truncated_mod(a: int, b: int) -> int = a - b * truncated_div(a, b);

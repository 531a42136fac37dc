// Binary integers, which `be(x)` and `le(x)` read, and bit fields.

byte = rb"[\x00-\xff]";
u8 = rb"[\x00-\xff]";
u16 = rb"[\x00-\xff]{2}";
u24 = rb"[\x00-\xff]{3}";
u32 = rb"[\x00-\xff]{4}";
u64 = rb"[\x00-\xff]{8}";
/// Any number of bytes.
blob = rb"[\x00-\xff]*";
/// A string that ends in NUL.
c_string = rb"[\x01-\xff]*\x00";

/// The `width` bits of `n` from bit `low` upward.
fn bits(n: int, low: int, width: int) -> int = (n >> low) % (1 << width);
fn bit(n: int, index: int) -> bool = bits(n, index, 1) == 1;
/// `n`, read as two's complement.
fn signed(n: int, width: int) -> int = if n >= 1 << width - 1 then n - (1 << width) else n;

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

// Signed integers, in two's complement. Each has the attribute `value`.
i8 = n:u8 where { let value = signed(be(n), 8); };
i16be = n:u16 where { let value = signed(be(n), 16); };
i16le = n:u16 where { let value = signed(le(n), 16); };
i32be = n:u32 where { let value = signed(be(n), 32); };
i32le = n:u32 where { let value = signed(le(n), 32); };
i64be = n:u64 where { let value = signed(be(n), 64); };
i64le = n:u64 where { let value = signed(le(n), 64); };

// IEEE 754 numbers, with the attributes `sign`, `exponent` and `fraction` as they are stored.
// Zeros, ones, infinities, NaNs, and the least and the greatest numbers come up often.
f32be = n:(@12 u32
    | b"\x00\x00\x00\x00" | b"\x80\x00\x00\x00" | b"\x3f\x80\x00\x00"
    | b"\x00\x00\x00\x01" | b"\x00\x80\x00\x00" | b"\x7f\x7f\xff\xff"
    | b"\x7f\x80\x00\x00" | b"\xff\x80\x00\x00" | b"\x7f\xc0\x00\x00") where {
        let sign = bits(be(n), 31, 1);
        let exponent = bits(be(n), 23, 8);
        let fraction = bits(be(n), 0, 23);
    };
f32le = n:(@12 u32
    | b"\x00\x00\x00\x00" | b"\x00\x00\x00\x80" | b"\x00\x00\x80\x3f"
    | b"\x01\x00\x00\x00" | b"\x00\x00\x80\x00" | b"\xff\xff\x7f\x7f"
    | b"\x00\x00\x80\x7f" | b"\x00\x00\x80\xff" | b"\x00\x00\xc0\x7f") where {
        let sign = bits(le(n), 31, 1);
        let exponent = bits(le(n), 23, 8);
        let fraction = bits(le(n), 0, 23);
    };
f64be = n:(@12 u64
    | b"\x00\x00\x00\x00\x00\x00\x00\x00" | b"\x80\x00\x00\x00\x00\x00\x00\x00"
    | b"\x3f\xf0\x00\x00\x00\x00\x00\x00" | b"\x00\x00\x00\x00\x00\x00\x00\x01"
    | b"\x00\x10\x00\x00\x00\x00\x00\x00" | b"\x7f\xef\xff\xff\xff\xff\xff\xff"
    | b"\x7f\xf0\x00\x00\x00\x00\x00\x00" | b"\xff\xf0\x00\x00\x00\x00\x00\x00"
    | b"\x7f\xf8\x00\x00\x00\x00\x00\x00") where {
        let sign = bits(be(n), 63, 1);
        let exponent = bits(be(n), 52, 11);
        let fraction = bits(be(n), 0, 52);
    };
f64le = n:(@12 u64
    | b"\x00\x00\x00\x00\x00\x00\x00\x00" | b"\x00\x00\x00\x00\x00\x00\x00\x80"
    | b"\x00\x00\x00\x00\x00\x00\xf0\x3f" | b"\x01\x00\x00\x00\x00\x00\x00\x00"
    | b"\x00\x00\x00\x00\x00\x00\x10\x00" | b"\xff\xff\xff\xff\xff\xff\xef\x7f"
    | b"\x00\x00\x00\x00\x00\x00\xf0\x7f" | b"\x00\x00\x00\x00\x00\x00\xf0\xff"
    | b"\x00\x00\x00\x00\x00\x00\xf8\x7f") where {
        let sign = bits(le(n), 63, 1);
        let exponent = bits(le(n), 52, 11);
        let fraction = bits(le(n), 0, 52);
    };

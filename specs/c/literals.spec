// The types and values of constants and string literals (C17 6.4.4, 6.4.5).

plain_integer = n:decimal where {
    let value = int(n);
    /// An integer constant fits in some integer type.
    require integer_constant_fits: value <= 0x7fff_ffff_ffff_ffff;
    let ty = if value <= 0x7fff_ffff then Int else Long;
    let kind = Integer;
};

// A plain `0` suits any scalar. Where an alternative has it, the generator is never without a pointer.
zero = n:decimal where { when n in ["0"]; };

literal = @16 plain_integer
    | @2 n:other_integer where {
        let value = integer_value(lower(n));
        let types = [t for t in integer_types(lower(n)) if fits(value, t)];
        require integer_constant_fits: count(types) > 0;
        let ty = types[0];
        let kind = Integer;
    }
    | @3 n:floating where {
        let ty = if ends_with(lower(n), "f") then Float else if ends_with(lower(n), "l") then LDouble else Double;
        let kind = Floating;
        let value = whole_part(lower(n));
    }
    | @2 c:character where {
        let prefix = split(c, "'")[0];
        let units = code_units(text(c)[len(prefix) + 1:len(c) - 1], prefix);
        /// An escape sequence fits in the character type, and so does a wide or multibyte character.
        require character_fits: units_fit(units, prefix)
            and (count(units) == 1 or prefix == "" and matches(c, rb"[\x00-\x7f]*"));
        let ty = if prefix == "" then Int else unit_type(prefix);
        let kind = Integer;
        let value = if count(units) == 1 then wrap(units[0], unit_type(prefix))
            else wrap(sum([units[i] << 8 * (count(units) - 1 - i) for i in range(count(units))]), Int);
    }
    | @3 string_literal;

string_literal = s:string (@12 | s:string (@1 | @0 s:string+)) where {
    let prefixes = [split(p, "\"")[0] for p in s if not starts_with(p, "\"")];
    let prefix = (prefixes ++ [""])[0];
    /// Adjacent string literals do not have different prefixes.
    require string_prefixes_agree: forall p in prefixes: p == prefix;
    let units = flatten([code_units(text(p)[len(split(p, "\"")[0]) + 1:len(p) - 1], prefix) for p in s]);
    require character_fits: units_fit(units, prefix);
    let ty = Array(unit_type(prefix), Fixed(count(units) + 1));
    let kind = Text;
};

// Numbers, in lower case

fn without_suffix(n: text) -> text = split(split(n, "u")[0], "l")[0];
fn integer_value(n: text) -> int =
    if starts_with(n, "0x") then int(without_suffix(n[2:len(n)]), 16)
    else int(without_suffix(n), if starts_with(n, "0") then 8 else 10);
fn integer_types(n: text) -> [Ty] = [t for t in [Int, UInt, Long, ULong, LLong, ULLong]
    if rank(t) >= 3 + count(split(n, "l"))
    and (if contains(n, "u") then is_unsigned(t) else starts_with(n, "0") or not is_unsigned(t))];

fn whole_part(n: text) -> int = {
    let hex = starts_with(n, "0x");
    let body = if matches(n, r".*[fl]") then n[0:len(n) - 1] else n;
    let parts = if hex then split(body[2:len(body)], "p") else split(body, "e");
    let mantissa = split(parts[0] ++ ".", ".");
    let exponent = (if count(parts) > 1 then int(parts[1]) else 0) - len(mantissa[1]) * (if hex then 4 else 1);
    let all = int(mantissa[0] ++ mantissa[1], if hex then 16 else 10);
    let scale = power(if hex then 2 else 10, min(abs(exponent), 80));
    if exponent < 0 then all / scale else all * scale
};
fn power(base: int, n: int) -> int = if n == 0 then 1 else base * power(base, n - 1);

// Characters

fn unit_type(prefix: text) -> Ty = match prefix { "L" => Int, "u" => UShort, "U" => UInt, _ => Char };
fn units_fit(units: [int], prefix: text) -> bool = max(units ++ [0]) < 1 << bit_width(unit_type(prefix));

/// The elements that the text between the quotes stands for.
fn code_units(body: text, prefix: text) -> [int] = {
    let pieces = split(join(split(body, "\\\\"), "\\134"), "\\");
    plain_units(pieces[0], prefix) ++ flatten([escaped_units(p, prefix) for p in pieces[1:count(pieces)]])
};
fn plain_units(s: text, prefix: text) -> [int] =
    if unit_type(prefix) is Char then bytes(s) else flatten([encoded(c, prefix) for c in chars(s)]);
/// Only the number of units matters where there are several.
fn encoded(c: int, prefix: text) -> [int] = match unit_type(prefix) {
    Char if c >= 0x80 => [0x80 for i in range(if c < 0x800 then 2 else if c < 0x10000 then 3 else 4)],
    UShort if c >= 0x10000 => [0xd800, 0xdc00],
    _ => [c],
};
/// `s` runs from just after one backslash to the next.
fn escaped_units(s: text, prefix: text) -> [int] = {
    let end = match s[0:1] {
        "x" => hex_end(s, 1),
        "u" => 5,
        "U" => 9,
        "\r" => 2,
        _ => if matches(s, rb"[0-7]{3}[\x00-\xff]*") then 3 else if matches(s, rb"[0-7]{2}[\x00-\xff]*") then 2 else 1,
    };
    let first = match s[0:1] {
        "x" => [int(s[1:end], 16)],
        "u" | "U" => encoded(int(s[1:end], 16), prefix),
        "\r" | "\n" => [],
        "a" => [7], "b" => [8], "t" => [9], "n" => [10], "v" => [11], "f" => [12], "r" => [13],
        "'" | "\"" | "?" => bytes(s[0:1]),
        _ => [int(s[0:end], 8)],
    };
    first ++ plain_units(s[end:len(s)], prefix)
};
fn hex_end(s: text, i: int) -> int = if i < len(s) and matches(s[i:i + 1], r"[0-9A-Fa-f]") then hex_end(s, i + 1) else i;

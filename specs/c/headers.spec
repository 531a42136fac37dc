// What the standard headers declare on x86-64 Linux, and what compilers predefine.
// None of it is generated. The less common headers are in `library.spec`.

use "library.spec";

/// The macros that have a syntax of their own.
names macros: ();
/// The type-generic macros, with their signatures.
names generics: Ty;

include = line:include_line where {
    let header = split(split(line, "<")[1], ".")[0];
    let headers = [header] ++ included_by(header);
    let all = flatten([exports(h) for h in headers]);
    let structs = header_records() ++ flatten([library_records(h) for h in headers]);
    declare vars[e.name] = e.entity for e in all;
    declare aliases[name] = true for name in [e.name for e in flatten([header_types(h) for h in headers])];
    declare linked[e.name] = Symbol(e.entity.ty, External, Declared, false, 0) for e in all if has_linkage(e.entity);
    declare records[r.id] = lay_out("struct", r.all, records) for r in structs;
    declare opened[r.id] for r in structs;
    declare tags[e.name] = e.entity.ty for e in flatten([library_tags(h) for h in headers]);
    declare macros[name] for name in flatten([header_macros(h) for h in headers]);
    declare generics[e.name] = e.entity.ty for e in flatten([generic_macros(h) for h in headers]);
};

fn included_by(header: text) -> [text] = match header {
    "inttypes" => ["stdint"],
    "tgmath" => ["math", "complex"],
    "threads" => ["time"],
    _ => [],
};

built_in =
      name:predefined where {
        let entity = predefined_entity(name);
        let ty = entity.ty;
        let kind = entity.kind;
        let value = if entity is Constant then entity.value else none;
    }
    | name:predefined_float "(" string? ")" where {
        let ty = if matches(name, r".*_(huge_val|inf|nan)") then Double else if ends_with(name, "f") then Float else LDouble;
        let kind = Arithmetic;
    }
    | imaginary_unit where { let ty = Complex(Float); let kind = Arithmetic; }
    | va_arg_keyword "(" list:assignment "," t:type_name ")" where {
        require argument_type: decay(list.ty) == decay(va_list());
        require value_complete: is_complete(t.ty, records);
        let ty = bare(t.ty);
        let kind = Effect;
    }
    | offsetof_keyword "(" t:type_name "," m:member_path[t.ty] ")" where {
        let ty = ULong;
        let kind = Integer;
        let value = m.offset;
    }
    | name:ident "(" n:literal ")" where {
        when name in macros and ends_with(name, "_C");
        let signed = if contains(name, "64") or contains(name, "MAX") then Long else Int;
        let ty = if matches(name, r"UINT(32|64|MAX)_C") then unsigned_of(signed) else signed;
        let kind = n.kind;
        let value = n.value;
    }
    | name:generic_name "(" a:assignment ("," a:assignment)* ")" where {
        let f = generic_signature(name, generics[name], [x.ty for x in a]);
        require enough_arguments: count(a) >= arity(f);
        require no_extra_arguments: count(a) <= arity(f);
        require argument_type: forall i in range(min(count(a), arity(f))):
            assignable(f.params[i], a[i].ty, is_null(a[i].kind, a[i].value));
        let ty = f.result;
        let kind = if name == "ATOMIC_VAR_INIT" then (if is_lvalue(a[0].kind) then Temporary else a[0].kind)
            else if starts_with(name, "CMPLX") and (forall x in a: is_number(x.kind)) then Arithmetic
            else Effect;
        let value = if name == "ATOMIC_VAR_INIT" then a[0].value else none;
    }
    | (s:string)* m:format_piece (s:string | m:format_piece)* where {
        let pieces = [text(p) for p in s] ++ [format_text(p) for p in m];
        let prefix = ([split(p, "\"")[0] for p in pieces if not starts_with(p, "\"")] ++ [""])[0];
        let units = flatten([code_units(p[len(split(p, "\"")[0]) + 1:len(p) - 1], prefix) for p in pieces]);
        let ty = Array(unit_type(prefix), Fixed(count(units) + 1));
        let kind = Text;
    }
    // The system's `assert` expands to a block in parentheses.
    | "(" b:block[Plain] ")" where {
        when contains(b, "__assert_fail");
        let ty = Void;
        let kind = Effect;
    };

va_arg_keyword = "__builtin_va_arg" | name:ident where { when name == "va_arg" and name in macros; };
offsetof_keyword = "__builtin_offsetof" | name:ident where { when name == "offsetof" and name in macros; };
generic_name = name:ident where { when name in generics; };

// A word that a header defines as a macro is an ordinary name where that header is not included.
identifier = ident | @0 plain_word;
plain_word = name:macro_word where { when name not in macros; }
    | format_macro where { when "PRId8" not in macros; };
macro[word: text] = name:macro_word where { when name == word and name in macros; };
format_piece = format_macro where { when "PRId8" in macros; };

member_path[t: Ty] =
      f:offset_field[t] where { let ty = f.ty; let offset = f.offset; }
    | p:member_path[t] "." f:offset_field[p.ty] where { let ty = f.ty; let offset = p.offset + f.offset; }
    | p:member_path[t] open_bracket i:expression close_bracket where {
        require subscript_operands: p.ty is Array and is_integer(i.ty);
        let ty = p.ty.of;
        let offset = p.offset + i.value * size_of(ty, records);
    };

offset_field[t: Ty] = name:identifier where {
    require member_of_record: is_record(t);
    require member_of_complete_type: is_readable(t, records);
    let layout = layout_of(t, records);
    require member_exists: name in layout.field_names;
    let found = field(layout, name);
    require address_not_of_bit_field: found.width < 0;
    let ty = found.ty;
    let offset = found.offset / 8;
};

fn predefined_entity(name: text) -> Entity = match name {
    "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => Named(Array(qualify(Char, 1), Fixed(1)), Static, NoLinkage),
    "__FILE__" | "__DATE__" | "__TIME__" => Named(Array(Char, Fixed(1)), Text, NoLinkage),
    "__LINE__" | "__STDC__" | "__STDC_HOSTED__" => Constant(Int, Integer, 1),
    "__STDC_VERSION__" => Constant(Long, Integer, 201710),
    _ => Named(Func(
        if matches(name, r".*(va_(start|end|copy)|unreachable|trap)") then Void
        else if name == "__builtin_alloca" then Ptr(Void)
        else Long, [], Unspecified), Static, NoLinkage),
};

// Shorthands. Each takes one or more names, with spaces between them.

fn each(list: text, entity: Entity) -> [Export] = [Export(name, entity) for name in split(list, " ")];
fn functions(list: text, result: Ty, params: [Ty]) -> [Export] =
    each(list, Named(Func(result, params, Prototype), Static, External));
fn variadics(list: text, result: Ty, params: [Ty]) -> [Export] =
    each(list, Named(Func(result, params, Variadic), Static, External));
fn function_macros(list: text, result: Ty, params: [Ty], form: Form) -> [Export] =
    each(list, Named(Func(result, params, form), Static, NoLinkage));
fn integers(list: text, t: Ty, value: int) -> [Export] = each(list, Constant(t, Integer, value));
fn types(list: text, t: Ty) -> [Export] = each(list, Alias(t));
fn signed_limits(prefix: text, t: Ty, bits: int) -> [Export] =
    integers(prefix ++ "_MIN", t, -(1 << bits - 1)) ++ integers(prefix ++ "_MAX", t, (1 << bits - 1) - 1);
fn unsigned_limit(prefix: text, t: Ty, bits: int) -> [Export] = integers(prefix ++ "_MAX", t, (1 << bits) - 1);

fn str() -> Ty = Ptr(Char);
fn cstr() -> Ty = Ptr(qualify(Char, 1));
fn mem() -> Ty = Ptr(Void);
fn cmem() -> Ty = Ptr(qualify(Void, 1));
fn null() -> [Export] = each("NULL", Constant(mem(), Null, 0));

// The library's structs have negative ids, which no position in a file has.
type LibraryRecord = LibraryRecord(id: int, all: [Member]);
fn library(id: int) -> Ty = Record("struct", id);
fn va_list() -> Ty = Array(Ptr(library(-1)), Fixed(1));
fn file() -> Ty = Ptr(library(-2));
fn plain_member(name: text, t: Ty) -> Member = Member(name, t, -1, 0, 0);
fn header_records() -> [LibraryRecord] = [
    LibraryRecord(-2, [plain_member("__state", Array(Long, Fixed(27)))]),
    LibraryRecord(-3, [plain_member("__state", Array(Long, Fixed(2)))]),
    LibraryRecord(-4, [plain_member("quot", Int), plain_member("rem", Int)]),
    LibraryRecord(-5, [plain_member("quot", Long), plain_member("rem", Long)]),
    LibraryRecord(-6, [plain_member("quot", LLong), plain_member("rem", LLong)]),
    LibraryRecord(-7, [plain_member("__long", LLong), plain_member("__double", LDouble)])
];

fn header_macros(header: text) -> [text] = match header {
    "stdarg" => ["va_arg"],
    "stddef" => ["offsetof"],
    "assert" => ["static_assert"],
    "complex" => ["complex"],
    // It stands for every `format_macro`.
    "inttypes" => ["PRId8"],
    "iso646" => split("and and_eq bitand bitor compl not not_eq or or_eq xor xor_eq", " "),
    "stdalign" => ["alignas", "alignof"],
    "stdnoreturn" => ["noreturn"],
    "threads" => ["thread_local"],
    "stdint" => flatten([["INT" ++ n ++ "_C", "UINT" ++ n ++ "_C"] for n in ["8", "16", "32", "64", "MAX"]]),
    _ => [],
};

fn header_types(header: text) -> [Export] = match header {
    "stdio" => types("size_t", ULong) ++ types("FILE", library(-2)) ++ types("fpos_t", library(-3)),
    "stdlib" => types("size_t", ULong) ++ types("wchar_t", Int) ++ types("div_t", library(-4))
        ++ types("ldiv_t", library(-5)) ++ types("lldiv_t", library(-6)),
    "string" => types("size_t", ULong),
    "stdarg" => types("va_list", va_list()),
    "stddef" => types("size_t", ULong) ++ types("ptrdiff_t", Long) ++ types("wchar_t", Int) ++ types("max_align_t", library(-7)),
    "stdint" => types("int8_t int_least8_t int_fast8_t", SChar) ++ types("uint8_t uint_least8_t uint_fast8_t", UChar)
        ++ types("int16_t int_least16_t", Short) ++ types("uint16_t uint_least16_t", UShort)
        ++ types("int32_t int_least32_t", Int) ++ types("uint32_t uint_least32_t", UInt)
        ++ types("int64_t int_least64_t int_fast16_t int_fast32_t int_fast64_t intptr_t intmax_t", Long)
        ++ types("uint64_t uint_least64_t uint_fast16_t uint_fast32_t uint_fast64_t uintptr_t uintmax_t", ULong),
    "stdbool" => types("bool", Bool),
    "math" => types("float_t", Float) ++ types("double_t", Double),
    _ => library_types(header),
};

fn exports(header: text) -> [Export] = header_types(header) ++ match header {
    "stdio" => stdio_h(),
    "stdlib" => stdlib_h(),
    "string" => string_h(),
    "stdarg" => function_macros("va_start", Void, [decay(va_list())], Variadic)
        ++ function_macros("va_end", Void, [decay(va_list())], Prototype)
        ++ function_macros("va_copy", Void, [decay(va_list()), decay(va_list())], Prototype),
    "stddef" => null(),
    "stdint" => stdint_h(),
    "stdbool" => integers("false", Int, 0) ++ integers("true __bool_true_false_are_defined", Int, 1),
    "limits" => integers("CHAR_BIT", Int, 8) ++ integers("MB_LEN_MAX", Int, 16)
        ++ signed_limits("CHAR", Int, 8) ++ signed_limits("SCHAR", Int, 8) ++ unsigned_limit("UCHAR", Int, 8)
        ++ signed_limits("SHRT", Int, 16) ++ unsigned_limit("USHRT", Int, 16)
        ++ signed_limits("INT", Int, 32) ++ unsigned_limit("UINT", UInt, 32)
        ++ signed_limits("LONG", Long, 64) ++ unsigned_limit("ULONG", ULong, 64)
        ++ signed_limits("LLONG", LLong, 64) ++ unsigned_limit("ULLONG", ULLong, 64),
    "math" => math_h(Double, "") ++ math_h(Float, "f") ++ math_h(LDouble, "l") ++ math_macros(),
    "ctype" => functions("isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace", Int, [Int])
        ++ functions("isupper isxdigit tolower toupper", Int, [Int]),
    "assert" => function_macros("assert", Void, [Bool], Prototype),
    _ => library_exports(header),
};

fn stdio_h() -> [Export] = null() ++ flatten([
    each("stdin stdout stderr", Named(file(), Static, External)),
    integers("EOF", Int, -1), integers("BUFSIZ", Int, 8192), integers("FILENAME_MAX", Int, 4096),
    integers("FOPEN_MAX", Int, 16), integers("L_tmpnam", Int, 20), integers("TMP_MAX", Int, 238328),
    integers("SEEK_SET _IOFBF", Int, 0), integers("SEEK_CUR _IOLBF", Int, 1), integers("SEEK_END _IONBF", Int, 2),
    variadics("printf scanf", Int, [cstr()]),
    variadics("fprintf fscanf", Int, [file(), cstr()]),
    variadics("sprintf", Int, [str(), cstr()]),
    variadics("snprintf", Int, [str(), ULong, cstr()]),
    variadics("sscanf", Int, [cstr(), cstr()]),
    functions("vprintf vscanf", Int, [cstr(), decay(va_list())]),
    functions("vfprintf vfscanf", Int, [file(), cstr(), decay(va_list())]),
    functions("vsprintf", Int, [str(), cstr(), decay(va_list())]),
    functions("vsnprintf", Int, [str(), ULong, cstr(), decay(va_list())]),
    functions("vsscanf", Int, [cstr(), cstr(), decay(va_list())]),
    functions("puts remove", Int, [cstr()]),
    functions("rename", Int, [cstr(), cstr()]),
    functions("tmpfile", file(), []),
    functions("tmpnam", str(), [str()]),
    functions("fclose fflush fgetc getc feof ferror", Int, [file()]),
    functions("fopen", file(), [cstr(), cstr()]),
    functions("freopen", file(), [cstr(), cstr(), file()]),
    functions("setbuf", Void, [file(), str()]),
    functions("setvbuf", Int, [file(), str(), Int, ULong]),
    functions("fgets", str(), [str(), Int, file()]),
    functions("fputc putc ungetc", Int, [Int, file()]),
    functions("fputs", Int, [cstr(), file()]),
    functions("getchar", Int, []),
    functions("putchar", Int, [Int]),
    functions("fread", ULong, [mem(), ULong, ULong, file()]),
    functions("fwrite", ULong, [cmem(), ULong, ULong, file()]),
    functions("fgetpos", Int, [file(), Ptr(library(-3))]),
    functions("fsetpos", Int, [file(), Ptr(qualify(library(-3), 1))]),
    functions("fseek", Int, [file(), Long, Int]),
    functions("ftell", Long, [file()]),
    functions("rewind clearerr", Void, [file()]),
    functions("perror", Void, [cstr()])
]);

fn comparison() -> Ty = Ptr(Func(Int, [cmem(), cmem()], Prototype));
fn stdlib_h() -> [Export] = null() ++ flatten([
    integers("EXIT_SUCCESS", Int, 0), integers("EXIT_FAILURE", Int, 1), integers("RAND_MAX", Int, 0x7fff_ffff),
    each("MB_CUR_MAX", Constant(ULong, Temporary, 0)),
    functions("atof", Double, [cstr()]),
    functions("atoi system", Int, [cstr()]),
    functions("atol", Long, [cstr()]),
    functions("atoll", LLong, [cstr()]),
    functions("strtof", Float, [cstr(), Ptr(str())]),
    functions("strtod", Double, [cstr(), Ptr(str())]),
    functions("strtold", LDouble, [cstr(), Ptr(str())]),
    functions("strtol", Long, [cstr(), Ptr(str()), Int]),
    functions("strtoll", LLong, [cstr(), Ptr(str()), Int]),
    functions("strtoul", ULong, [cstr(), Ptr(str()), Int]),
    functions("strtoull", ULLong, [cstr(), Ptr(str()), Int]),
    functions("rand", Int, []),
    functions("srand", Void, [UInt]),
    functions("malloc", mem(), [ULong]),
    functions("calloc aligned_alloc", mem(), [ULong, ULong]),
    functions("realloc", mem(), [mem(), ULong]),
    functions("free", Void, [mem()]),
    functions("abort", Void, []),
    functions("exit _Exit quick_exit", Void, [Int]),
    functions("atexit at_quick_exit", Int, [Ptr(Func(Void, [], Prototype))]),
    functions("getenv", str(), [cstr()]),
    functions("bsearch", mem(), [cmem(), cmem(), ULong, ULong, comparison()]),
    functions("qsort", Void, [mem(), ULong, ULong, comparison()]),
    functions("abs", Int, [Int]),
    functions("labs", Long, [Long]),
    functions("llabs", LLong, [LLong]),
    functions("div", library(-4), [Int, Int]),
    functions("ldiv", library(-5), [Long, Long]),
    functions("lldiv", library(-6), [LLong, LLong]),
    functions("mblen", Int, [cstr(), ULong]),
    functions("mbtowc", Int, [Ptr(Int), cstr(), ULong]),
    functions("wctomb", Int, [str(), Int]),
    functions("mbstowcs", ULong, [Ptr(Int), cstr(), ULong]),
    functions("wcstombs", ULong, [str(), Ptr(qualify(Int, 1)), ULong])
]);

fn string_h() -> [Export] = null() ++ flatten([
    functions("memcpy memmove", mem(), [mem(), cmem(), ULong]),
    functions("memcmp", Int, [cmem(), cmem(), ULong]),
    functions("memchr", mem(), [cmem(), Int, ULong]),
    functions("memset", mem(), [mem(), Int, ULong]),
    functions("strcpy strcat strtok", str(), [str(), cstr()]),
    functions("strncpy strncat", str(), [str(), cstr(), ULong]),
    functions("strcmp strcoll", Int, [cstr(), cstr()]),
    functions("strncmp", Int, [cstr(), cstr(), ULong]),
    functions("strxfrm", ULong, [str(), cstr(), ULong]),
    functions("strchr strrchr", str(), [cstr(), Int]),
    functions("strspn strcspn", ULong, [cstr(), cstr()]),
    functions("strpbrk strstr", str(), [cstr(), cstr()]),
    functions("strerror", str(), [Int]),
    functions("strlen", ULong, [cstr()])
]);

fn sized_limits(bits: int, signed: Ty, unsigned: Ty) -> [Export] = flatten([
    signed_limits("INT" ++ family ++ digits(bits), signed, bits) ++ unsigned_limit("UINT" ++ family ++ digits(bits), unsigned, bits)
    for family in ["", "_LEAST"]]);
fn stdint_h() -> [Export] = flatten([
    sized_limits(8, Int, Int), sized_limits(16, Int, Int), sized_limits(32, Int, UInt), sized_limits(64, Long, ULong),
    signed_limits("INT_FAST8", Int, 8), unsigned_limit("UINT_FAST8", Int, 8),
    flatten([signed_limits(p, Long, 64) ++ unsigned_limit("U" ++ p, ULong, 64)
        for p in ["INT_FAST16", "INT_FAST32", "INT_FAST64", "INTPTR", "INTMAX"]]),
    signed_limits("PTRDIFF", Long, 64), unsigned_limit("SIZE", ULong, 64),
    signed_limits("WCHAR", Int, 32), signed_limits("SIG_ATOMIC", Int, 32),
    integers("WINT_MIN", UInt, 0), unsigned_limit("WINT", UInt, 32)
]);

/// The functions of one floating type, whose names end in `suffix`.
fn math_h(t: Ty, suffix: text) -> [Export] = [Export(e.name ++ suffix, e.entity) for e in flatten([
    functions("acos asin atan cos sin tan acosh asinh atanh cosh sinh tanh exp exp2 expm1 log log10 log1p log2", t, [t]),
    functions("logb cbrt fabs sqrt erf erfc lgamma tgamma ceil floor nearbyint rint round trunc", t, [t]),
    functions("atan2 hypot pow fmod remainder copysign nextafter fdim fmax fmin", t, [t, t]),
    functions("fma", t, [t, t, t]),
    functions("frexp", t, [t, Ptr(Int)]),
    functions("ldexp scalbn", t, [t, Int]),
    functions("scalbln", t, [t, Long]),
    functions("modf", t, [t, Ptr(t)]),
    functions("remquo", t, [t, t, Ptr(Int)]),
    functions("nexttoward", t, [t, LDouble]),
    functions("nan", t, [cstr()]),
    functions("ilogb", Int, [t]),
    functions("lrint lround", Long, [t]),
    functions("llrint llround", LLong, [t])
])];
fn math_macros() -> [Export] = flatten([
    each("HUGE_VAL", Constant(Double, Arithmetic, 1)),
    each("HUGE_VALF INFINITY NAN", Constant(Float, Arithmetic, 1)),
    each("HUGE_VALL", Constant(LDouble, Arithmetic, 1)),
    integers("FP_NAN", Int, 0), integers("FP_INFINITE", Int, 1), integers("FP_ZERO", Int, 2),
    integers("FP_SUBNORMAL", Int, 3), integers("FP_NORMAL", Int, 4), integers("FP_ILOGB0 FP_ILOGBNAN", Int, -0x8000_0000),
    numbered(1, ["MATH_ERRNO MATH_ERREXCEPT math_errhandling"]),
    function_macros("fpclassify isfinite isinf isnan isnormal signbit", Int, [LDouble], Prototype),
    function_macros("isgreater isgreaterequal isless islessequal islessgreater isunordered", Int, [LDouble, LDouble], Prototype)
]);

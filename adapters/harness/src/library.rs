//! Which functions of the C library are called for real.

/// Those that the runtime has versions of, which keep track of the heap.
pub const TRACKED: [&str; 6] = ["malloc", "calloc", "realloc", "free", "strdup", "strndup"];

/// They compute, or end the program, and touch no file, process or network.
const HARMLESS: &str = "memcpy memmove memset memcmp memchr memrchr memmem mempcpy bzero strlen strnlen \
    strcpy strncpy stpcpy strcat strncat strcmp strncmp strcasecmp strncasecmp strcoll strchr strrchr strstr \
    strspn strcspn strpbrk strtok strtok_r strsep strerror atoi atol atoll atof strtol strtoul strtoll \
    strtoull strtod strtof strtold sprintf snprintf vsprintf vsnprintf sscanf vsscanf qsort bsearch abs labs \
    llabs div ldiv isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper \
    isxdigit tolower toupper htonl htons ntohl ntohs localeconv alloca setjmp _setjmp longjmp _longjmp abort \
    exit __assert_fail __errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc";
const MATHEMATICAL: &str = "fabs floor ceil round trunc rint sqrt cbrt hypot pow exp exp2 log log2 log10 \
    sin cos tan asin acos atan atan2 sinh cosh tanh fmod fmin fmax frexp ldexp modf copysign";

pub fn is_harmless(name: &str) -> bool {
    let plain = [name, name.strip_suffix(['f', 'l']).unwrap_or(name)];
    ["__builtin_", "__sync_", "__atomic_", "__c11_"].iter().any(|prefix| name.starts_with(prefix))
        || HARMLESS.split_whitespace().any(|known| known == name)
        || MATHEMATICAL.split_whitespace().any(|known| plain.contains(&known))
}

/// What a compiler calls for a built-in that only computes, or in place of a harmless function.
const GENERATED: &str = "bcmp bcopy index rindex stpncpy ffs ffsl ffsll mcount _GLOBAL_OFFSET_TABLE_ \
    __tls_get_addr __stack_chk_fail __stack_chk_guard __gcc_personality_v0 _Unwind_Resume __cpu_model \
    __cpu_indicator_init __dso_handle __fentry__";
const GENERATED_MATHEMATICAL: &str = "sincos exp10 expm1 log1p logb ilogb fma fdim lround llround lrint \
    llrint nearbyint roundeven remainder remquo nextafter scalbn scalbln asinh acosh atanh erf erfc \
    lgamma tgamma nan cabs carg cexp clog cpow csqrt";
const RUNTIME_PREFIXES: &str = "harness_ __asan_ __ubsan_ __sanitizer_ __sancov_ __llvm_ llvm_gcda_ \
    llvm_gcov_ __gcov_ __start_ __stop_ __aarch64_ __aeabi_ __fix __float __extend __trunc";
/// Compilers turn a call of one of these into a call of another.
const PRINTING: [&str; 9] =
    ["printf", "fprintf", "vprintf", "vfprintf", "puts", "fputs", "putchar", "fputc", "fwrite"];

/// The function that a symbol of the C library is a version of: `open` for `open64` or `__open_2`.
pub fn plain_name(symbol: &str) -> &str {
    let standard = ["__isoc99_", "__isoc23_"].iter().find_map(|start| symbol.strip_prefix(start));
    let checked =
        ["_chk", "_2"].iter().find_map(|end| symbol.strip_prefix("__")?.strip_suffix(end));
    let name = standard.or(checked).unwrap_or(symbol);
    name.strip_suffix("64").unwrap_or(name)
}

/// Whether a call of `function` may be compiled to one of `symbol`.
pub fn serves(symbol: &str, function: &str) -> bool {
    let name = plain_name(symbol);
    symbol == function
        || name == function
        || PRINTING.contains(&name) && PRINTING.contains(&function)
}

/// Whether an object may leave `symbol` to the libraries: it is harmless, or a compiler's helper.
pub fn is_runtime(symbol: &str) -> bool {
    let name = plain_name(symbol);
    let plain = [name, name.strip_suffix(['f', 'l']).unwrap_or(name)];
    // Arithmetic such as `__divti3` ends in a machine mode and a number of operands.
    let is_arithmetic =
        symbol.strip_prefix("__").and_then(|rest| rest.strip_suffix(['2', '3', '4']));
    let modes = ["si", "di", "ti", "sf", "df", "xf", "tf", "sc", "dc", "xc", "tc"];
    is_harmless(name)
        || TRACKED.contains(&name)
        || GENERATED.split_whitespace().any(|known| known == symbol)
        || GENERATED_MATHEMATICAL.split_whitespace().any(|known| plain.contains(&known))
        || RUNTIME_PREFIXES.split_whitespace().any(|prefix| symbol.starts_with(prefix))
        || is_arithmetic.is_some_and(|rest| modes.iter().any(|mode| rest.ends_with(mode)))
}

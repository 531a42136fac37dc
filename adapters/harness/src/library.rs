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

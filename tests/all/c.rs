//! `c.spec` and `tinyc.spec` on headers, GNU keywords and the corners where compilers differ.

use std::fs;
use std::process::{Command, Output};

use specgen::{Mode, Options, Spec, Stage};

use crate::support::{run, text};

const HEADERS: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math \
    setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string \
    tgmath threads time uchar wchar wctype";

fn compile(compiler: &str, flags: &[&str], source: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input.c");
    fs::write(&path, source).unwrap();
    Command::new(compiler).arg("-std=c17").args(flags).arg(path).output().unwrap()
}

fn including(headers: &str, code: &str) -> String {
    let lines: String =
        headers.split_whitespace().map(|header| format!("#include <{header}.h>\n")).collect();
    format!("{lines}{code}\n")
}

/// The constraints that `source` violates or, if it does not parse, `"syntax"`.
fn faults(spec: &Spec, source: &str) -> String {
    let score = spec.score(source.as_bytes()).unwrap();
    if matches!(score.stage, Stage::Lexical | Stage::Syntax) {
        return "syntax".to_owned();
    }
    let names: Vec<&str> =
        score.violations.iter().map(|violation| violation.constraint.as_str()).collect();
    names.join(" ")
}

/// Each case is some headers, the code after them, and its `faults`. Clang accepts those with none.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    let spec = Spec::load("c.spec").unwrap();
    for &(headers, code, expected) in cases {
        let source = including(headers, code);
        let clang = compile("clang", &["-pedantic-errors", "-fsyntax-only"], &source);
        assert_eq!(clang.status.success(), expected.is_empty(), "clang, on {source}");
        assert_eq!(faults(&spec, &source), expected, "{source}");
    }
}

#[test]
fn what_current_clang_refuses_is_still_valid() {
    let chained = "int f(int a, int b) { return a < b <= 1 > a; }";
    let escaped = r#"_Static_assert(1, "\x1f" "\0");"#;
    let spec = Spec::load("c.spec").unwrap();
    assert_eq!([faults(&spec, chained), faults(&spec, escaped)], ["", ""]);
    assert_eq!(faults(&Spec::load("tinyc.spec").unwrap(), chained), "");
}

/// Whether two of `<`, `<=`, `>` and `>=` have only names, numbers and arithmetic between them.
fn has_chained_comparison(program: &str) -> bool {
    let is_ordering = |word: &&str| ["<", "<=", ">", ">="].contains(word);
    let is_arithmetic = |word: &&str| {
        word.chars().all(|c| c.is_alphanumeric() || "_+-*/%".contains(c)) && !word.is_empty()
    };
    let rest: Vec<&str> = program.split(' ').filter(|word| !is_arithmetic(word)).collect();
    rest.windows(2).any(|pair| pair.iter().all(is_ordering))
}

#[test]
fn what_current_clang_refuses_is_not_generated() {
    assert!(has_chained_comparison("if (a < b + 1 <= c)"));
    assert!(!has_chained_comparison("if ((a < b) <= c && a < b)"));
    for name in ["c.spec", "tinyc.spec"] {
        let options = Options::new(Mode::Valid).count(200);
        for sample in run(&Spec::load(name).unwrap(), options).samples {
            let program = text(&sample);
            assert!(!has_chained_comparison(&program), "{program}");
            for line in program.lines().filter(|line| line.contains("_Static_assert")) {
                assert!(!line.rsplit(", ").next().unwrap().contains("\\x"), "{line}");
            }
        }
    }
}

#[test]
fn a_universal_character_name_is_not_for_a_basic_letter() {
    check(&[("", "int caf\\u00e9;", ""), ("", "int \\u0041;", "syntax")]);
}

#[test]
fn every_standard_header_can_be_included() {
    let mut cases: Vec<_> = HEADERS.split_whitespace().map(|name| (name, "int x;", "")).collect();
    cases.push((HEADERS, "int x;", ""));
    assert_eq!(cases.len(), 30);
    check(&cases);
}

#[test]
fn headers_declare_their_names() {
    check(&[
        ("time errno", "int f(void) { time_t t = time(0); return t < 0 ? errno : 0; }", ""),
        ("time", "int f(time_t t) { struct tm *p = gmtime(&t); return p->tm_year; }", ""),
        ("time", "int f(struct tm *p) { return p->tm_century; }", "member_exists"),
        ("time", "struct tm { int a; };", "tag_defined_once"),
        ("time", "int f(void) { return errno; }", "identifier_declared"),
        ("wchar", "struct tm now;", "object_type_complete"),
        ("wchar time", "struct tm now; size_t f(void) { return wcsftime(0, 0, L\"\", &now); }", ""),
        ("errno", "_Static_assert(EDOM == 33 && EILSEQ == 84, \"\");", ""),
        ("errno", "int *p = &errno;", "static_initializer_constant"),
        ("float", "double big = DBL_MAX; char digits[LDBL_MANT_DIG == 64];", ""),
        ("fenv", "int f(fenv_t *e) { return fegetenv(e) + fesetenv(FE_DFL_ENV); }", ""),
        ("locale", "char f(void) { setlocale(LC_ALL, NULL); return *localeconv()->grouping; }", ""),
        ("setjmp", "jmp_buf b; void f(void) { if (!setjmp(b)) longjmp(b, 1); }", ""),
        ("signal", "int f(void) { return signal(SIGINT, SIG_IGN) == SIG_ERR; }", ""),
        ("signal", "int g(int); void f(void) { signal(SIGINT, g); }", "argument_type"),
        ("threads", "once_flag o = ONCE_FLAG_INIT; struct timespec t; mtx_t m; thrd_t id;", ""),
        ("uchar wctype", "char16_t s[] = u\"a\"; wint_t f(void) { return towupper(WEOF); }", ""),
    ]);
}

#[test]
fn macros_with_a_syntax_of_their_own() {
    check(&[
        ("inttypes", "char s[] = \"%\" PRId64 \"\\n\"; char five[sizeof s == 5]; int64_t n;", ""),
        ("stdint", "char s[] = \"%\" PRId64;", "syntax"),
        ("stdalign", "static alignas(16) int a; alignas(long) char b[alignof(int)];", ""),
        ("iso646", "int f(int a) { a or_eq compl a; return not a and a not_eq (1 bitor 2); }", ""),
        ("iso646", "int f(double a) { return a xor 1; }", "bitwise_operands"),
        ("iso646", "int and;", "syntax"),
        ("", "int f(int a) { return a and 1; }", "syntax"),
        ("", "struct or { int not; } xor = { .not = 1 }; int PRId64(void) { return xor.not; }", ""),
        ("stdalign", "alignas(3) char a;", "alignment_power_of_two"),
        ("stdnoreturn", "static inline noreturn void f(void) { for (;;); }", ""),
        ("stdnoreturn", "noreturn int x;", "function_specifier_on_function"),
        ("threads", "static thread_local int a;", ""),
        ("threads", "void f(void) { thread_local int a; }", "thread_local_storage"),
        ("complex", "long double complex z = 1 + 2 * I; complex float w;", ""),
        ("complex", "int f(double complex z) { return csqrt(z) < 1; }", "relational_operands"),
        ("", "double complex, I; int noreturn, alignas, thread_local, and, atomic_load;", ""),
    ]);
}

#[test]
fn type_generic_macros_follow_their_arguments() {
    check(&[
        ("tgmath", "char a[sizeof sqrt(1.0f) == 4], b[sizeof pow(1.0f, 2) == 8];", ""),
        ("tgmath", "char a[sizeof sqrt(1.0f) == 8];", "array_size_positive"),
        ("tgmath", "double (*p)(double) = sqrt; int f(void) { return fabs(I) < 1; }", ""),
        ("stdatomic", "atomic_int n = 1; atomic_flag b = ATOMIC_FLAG_INIT;", ""),
        ("stdatomic", "int f(_Atomic(int *) *p) { return *atomic_fetch_add(p, 1); }", ""),
        (
            "stdatomic",
            "int f(atomic_long *p, long e) { return atomic_compare_exchange_weak(p, &e, 1); }",
            "",
        ),
        ("stdatomic", "int f(int *p) { return atomic_load(p); }", "argument_type"),
        ("stdatomic", "void f(atomic_int *p) { atomic_store_explicit(p, 1); }", "enough_arguments"),
    ]);
}

#[test]
fn gnu_spellings_mean_what_the_keywords_do() {
    check(&[
        ("", "__signed__ char a; signed char a; __signed long b; long b;", ""),
        ("", "__signed__ unsigned a;", "type_specifiers_combine"),
        ("", "__const int a; int __const__ a; const int a;", ""),
        ("", "void f(__const__ int a) { a = 1; }", "modifies_no_const"),
        ("", "__volatile__ int a; __volatile int a; volatile int a;", ""),
        ("", "__volatile__ int a; int a;", "redeclaration_compatible"),
        ("", "__complex__ float a; float _Complex a; unsigned __int128 b;", ""),
        ("", "__thread int a; extern _Thread_local int a; char b[__alignof(long)];", ""),
        ("", "long a; __typeof__(a) b; long b; __typeof(int *) c; int *c;", ""),
        ("", "int f(void) __asm(\"g\") __attribute((const));", ""),
    ]);
}

#[test]
fn preprocessed_system_headers_are_valid() {
    let spec = Spec::load("c.spec").unwrap();
    let code = "double complex z = I; int f(double x) { return isless(x, FLT_ROUNDS); }";
    let headers = "sys/stat pthread time unistd error linux/types complex float math";
    let source = format!("#define _GNU_SOURCE\n{}", including(headers, code));
    for compiler in ["clang", "gcc"] {
        let expanded = compile(compiler, &["-E", "-P"], &source);
        assert!(expanded.status.success(), "{compiler}");
        assert_eq!(faults(&spec, &String::from_utf8_lossy(&expanded.stdout)), "", "{compiler}");
    }
}

#[test]
fn macro_names_do_not_hide_a_missing_semicolon() {
    let spec = Spec::load("c.spec").unwrap();
    for source in ["int x\nint y;", "void f(int x) { x = 1\nf(x); }"] {
        let edits = spec.score(source.as_bytes()).unwrap().edits;
        let found: Vec<_> = edits.iter().map(|edit| (edit.start, edit.insert.as_str())).collect();
        assert_eq!(found, [(source.find('\n').unwrap(), ";")], "{source}");
    }
}

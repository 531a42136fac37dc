// The names of the headers that `headers.spec` does not list itself, with the values of glibc on x86-64.

/// Constants that count up from `first`. A `-` is a number without a name.
fn numbered(first: int, lines: [text]) -> [Export] = {
    let all = split(join(lines, " "), " ");
    [Export(all[i], Constant(Int, Integer, first + i)) for i in range(count(all)) if all[i] != "-"]
};
fn constant_pointer(t: Ty) -> Ty = Ptr(qualify(t, 1));
fn members_of(list: text, t: Ty) -> [Member] = [plain_member(name, t) for name in split(list, " ")];
fn opaque(t: Ty, length: int) -> [Member] = [plain_member("__state", Array(t, Fixed(length)))];

fn tm() -> Ty = library(-8);
fn timespec() -> Ty = library(-9);
fn lconv() -> Ty = library(-10);
fn fenv() -> Ty = library(-11);
fn jmp_buf() -> Ty = Array(library(-12), Fixed(1));
fn mbstate() -> Ty = library(-13);
fn mutex() -> Ty = library(-14);
fn condition_variable() -> Ty = library(-15);
fn once_flag() -> Ty = library(-16);
fn atomic_flag() -> Ty = library(-17);
fn imaxdiv() -> Ty = library(-18);
fn memory_order() -> Ty = Enum(-19, UInt);

fn library_records(header: text) -> [LibraryRecord] = match header {
    "time" => [
        LibraryRecord(tm().id, members_of("tm_sec tm_min tm_hour tm_mday tm_mon tm_year tm_wday tm_yday tm_isdst", Int)
            ++ opaque(Long, 2)),
        LibraryRecord(timespec().id, members_of("tv_sec tv_nsec", Long))
    ],
    "locale" => [LibraryRecord(lconv().id, flatten([
        members_of("decimal_point thousands_sep grouping int_curr_symbol currency_symbol", str()),
        members_of("mon_decimal_point mon_thousands_sep mon_grouping positive_sign negative_sign", str()),
        members_of("int_frac_digits frac_digits", Char),
        members_of("p_cs_precedes p_sep_by_space n_cs_precedes n_sep_by_space p_sign_posn n_sign_posn", Char),
        members_of("int_p_cs_precedes int_p_sep_by_space int_n_cs_precedes int_n_sep_by_space", Char),
        members_of("int_p_sign_posn int_n_sign_posn", Char)
    ]))],
    "fenv" => [LibraryRecord(fenv().id, opaque(UInt, 8))],
    "setjmp" => [LibraryRecord(jmp_buf().of.id, opaque(Long, 25))],
    "wchar" | "uchar" => [LibraryRecord(mbstate().id, members_of("__count __value", Int))],
    "threads" => [
        LibraryRecord(mutex().id, opaque(Long, 5)),
        LibraryRecord(condition_variable().id, opaque(Long, 6)),
        LibraryRecord(once_flag().id, members_of("__state", Int))
    ],
    "stdatomic" => [LibraryRecord(atomic_flag().id, members_of("__state", Bool))],
    "inttypes" => [LibraryRecord(imaxdiv().id, members_of("quot rem", Long))],
    _ => [],
};

fn library_tags(header: text) -> [Export] = match header {
    "time" => types("tm", tm()) ++ types("timespec", timespec()),
    "wchar" => types("tm", tm()),
    "locale" => types("lconv", lconv()),
    _ => [],
};

fn library_types(header: text) -> [Export] = match header {
    "fenv" => types("fenv_t", fenv()) ++ types("fexcept_t", UShort),
    "inttypes" => types("imaxdiv_t", imaxdiv()),
    "setjmp" => types("jmp_buf", jmp_buf()),
    "signal" => types("sig_atomic_t", Int),
    "stdatomic" => atomic_types() ++ types("atomic_flag", atomic_flag()) ++ types("memory_order", memory_order()),
    "threads" => types("thrd_t", ULong) ++ types("tss_t", UInt) ++ types("mtx_t", mutex())
        ++ types("cnd_t", condition_variable()) ++ types("once_flag", once_flag())
        ++ types("thrd_start_t", thread_start()) ++ types("tss_dtor_t", destructor()),
    "time" => types("size_t", ULong) ++ types("clock_t time_t", Long),
    "uchar" => types("size_t", ULong) ++ types("mbstate_t", mbstate()) ++ types("char16_t", UShort) ++ types("char32_t", UInt),
    "wchar" => types("size_t", ULong) ++ types("mbstate_t", mbstate()) ++ types("wchar_t", Int) ++ types("wint_t", UInt),
    "wctype" => types("wint_t", UInt) ++ types("wctype_t", ULong) ++ types("wctrans_t", constant_pointer(Int)),
    _ => [],
};

fn library_exports(header: text) -> [Export] = match header {
    "complex" => complex_h(Double, "") ++ complex_h(Float, "f") ++ complex_h(LDouble, "l")
        ++ each("I _Complex_I", Constant(Complex(Float), Arithmetic, 0)),
    "errno" => errno_h(),
    "fenv" => fenv_h(),
    "float" => float_h(),
    "inttypes" => inttypes_h(),
    "locale" => locale_h(),
    "setjmp" => functions("setjmp", Int, [decay(jmp_buf())]) ++ functions("longjmp", Void, [decay(jmp_buf()), Int]),
    "signal" => signal_h(),
    "stdalign" => integers("__alignas_is_defined __alignof_is_defined", Int, 1),
    "stdatomic" => stdatomic_h(),
    "threads" => threads_h(),
    "time" => time_h(),
    "uchar" => uchar_h(),
    "wchar" => wchar_h(),
    "wctype" => wctype_h(),
    _ => [],
};

/// The functions of one complex type, whose names end in `suffix`.
fn complex_h(t: Ty, suffix: text) -> [Export] = [Export(e.name ++ suffix, e.entity) for e in flatten([
    functions("cacos casin catan ccos csin ctan cacosh casinh catanh ccosh csinh ctanh", Complex(t), [Complex(t)]),
    functions("cexp clog csqrt conj cproj", Complex(t), [Complex(t)]),
    functions("cpow", Complex(t), [Complex(t), Complex(t)]),
    functions("cabs carg cimag creal", t, [Complex(t)])
])];

fn errno_h() -> [Export] = each("errno", Named(Int, Object, External)) ++ numbered(1, [
    "EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY",
    "EEXIST EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK",
    "EPIPE EDOM ERANGE EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY ELOOP - ENOMSG EIDRM ECHRNG EL2NSYNC",
    "EL3HLT EL3RST ELNRNG EUNATCH ENOCSI EL2HLT EBADE EBADR EXFULL ENOANO EBADRQC EBADSLT - EBFONT ENOSTR",
    "ENODATA ETIME ENOSR ENONET ENOPKG EREMOTE ENOLINK EADV ESRMNT ECOMM EPROTO EMULTIHOP EDOTDOT EBADMSG",
    "EOVERFLOW ENOTUNIQ EBADFD EREMCHG ELIBACC ELIBBAD ELIBSCN ELIBMAX ELIBEXEC EILSEQ ERESTART ESTRPIPE",
    "EUSERS ENOTSOCK EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT ESOCKTNOSUPPORT EOPNOTSUPP",
    "EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET ECONNABORTED",
    "ECONNRESET ENOBUFS EISCONN ENOTCONN ESHUTDOWN ETOOMANYREFS ETIMEDOUT ECONNREFUSED EHOSTDOWN EHOSTUNREACH",
    "EALREADY EINPROGRESS ESTALE EUCLEAN ENOTNAM ENAVAIL EISNAM EREMOTEIO EDQUOT ENOMEDIUM EMEDIUMTYPE",
    "ECANCELED ENOKEY EKEYEXPIRED EKEYREVOKED EKEYREJECTED EOWNERDEAD ENOTRECOVERABLE ERFKILL EHWPOISON"
]) ++ integers("EWOULDBLOCK", Int, 11) ++ integers("EDEADLOCK", Int, 35) ++ integers("ENOTSUP", Int, 95);

fn fenv_h() -> [Export] = flatten([
    integers("FE_INVALID", Int, 1), integers("FE_DIVBYZERO", Int, 4), integers("FE_OVERFLOW", Int, 8),
    integers("FE_UNDERFLOW", Int, 16), integers("FE_INEXACT", Int, 32), integers("FE_ALL_EXCEPT", Int, 61),
    integers("FE_TONEAREST", Int, 0), integers("FE_DOWNWARD", Int, 0x400), integers("FE_UPWARD", Int, 0x800),
    integers("FE_TOWARDZERO", Int, 0xc00),
    each("FE_DFL_ENV", Constant(constant_pointer(fenv()), Address, -1)),
    functions("feclearexcept feraiseexcept fetestexcept fesetround", Int, [Int]),
    functions("fegetexceptflag", Int, [Ptr(UShort), Int]),
    functions("fesetexceptflag", Int, [constant_pointer(UShort), Int]),
    functions("fegetround", Int, []),
    functions("fegetenv feholdexcept", Int, [Ptr(fenv())]),
    functions("fesetenv feupdateenv", Int, [constant_pointer(fenv())])
]);

/// As for any floating constant, the `value` is the whole part. That of the greatest is only large.
fn floating_limits(prefix: text, t: Ty, values: [int]) -> [Export] = {
    let limits = split("MANT_DIG DIG DECIMAL_DIG MIN_EXP MIN_10_EXP MAX_EXP MAX_10_EXP HAS_SUBNORM", " ");
    [Export(prefix ++ limits[i], Constant(Int, Integer, values[i])) for i in range(count(limits))]
        ++ [Export(prefix ++ name, Constant(t, Floating, 0)) for name in ["EPSILON", "MIN", "TRUE_MIN"]]
        ++ each(prefix ++ "MAX", Constant(t, Floating, 1 << 127))
};
fn float_h() -> [Export] = flatten([
    floating_limits("FLT_", Float, [24, 6, 9, -125, -37, 128, 38, 1]),
    floating_limits("DBL_", Double, [53, 15, 17, -1021, -307, 1024, 308, 1]),
    floating_limits("LDBL_", LDouble, [64, 18, 21, -16381, -4931, 16384, 4932, 1]),
    integers("FLT_RADIX", Int, 2), integers("FLT_EVAL_METHOD", Int, 0), integers("DECIMAL_DIG", Int, 21),
    each("FLT_ROUNDS", Constant(Int, Temporary, 1))
]);

fn inttypes_h() -> [Export] = flatten([
    functions("imaxabs", Long, [Long]),
    functions("imaxdiv", imaxdiv(), [Long, Long]),
    functions("strtoimax", Long, [cstr(), Ptr(str()), Int]),
    functions("strtoumax", ULong, [cstr(), Ptr(str()), Int]),
    functions("wcstoimax", Long, [cwstr(), Ptr(wstr()), Int]),
    functions("wcstoumax", ULong, [cwstr(), Ptr(wstr()), Int])
]);

/// What a `format_macro` such as `PRId64` stands for, quotes included.
fn format_text(name: text) -> text = {
    let size = name[4:len(name)];
    let modifier = if matches(size, r".*(64|MAX|PTR)|FAST(16|32)") then "l"
        else if starts_with(name, "PRI") or ends_with(size, "32") then ""
        else if ends_with(size, "8") then "hh" else "h";
    "\"" ++ modifier ++ name[3:4] ++ "\""
};

fn locale_h() -> [Export] = null() ++ flatten([
    numbered(0, ["LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_ALL",
        "LC_PAPER LC_NAME LC_ADDRESS LC_TELEPHONE LC_MEASUREMENT LC_IDENTIFICATION"]),
    functions("setlocale", str(), [Int, cstr()]),
    functions("localeconv", Ptr(lconv()), [])
]);

fn signal_handler() -> Ty = Ptr(Func(Void, [Int], Prototype));
fn signal_h() -> [Export] = numbered(1, [
    "SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE",
    "SIGALRM SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ",
    "SIGVTALRM SIGPROF SIGWINCH SIGPOLL SIGPWR SIGSYS"
]) ++ flatten([
    integers("SIGIOT", Int, 6), integers("SIGCLD", Int, 17), integers("SIGIO", Int, 29),
    each("SIGRTMIN SIGRTMAX", Constant(Int, Temporary, 0)),
    each("SIG_DFL SIG_ERR SIG_IGN", Constant(signal_handler(), Address, 0)),
    functions("signal", signal_handler(), [Int, signal_handler()]),
    functions("raise", Int, [Int])
]);

fn atomic_types() -> [Export] = [Export("atomic_" ++ e.name, Alias(qualify(e.entity.ty, 8))) for e in flatten([
    types("bool", Bool), types("char", Char), types("schar", SChar), types("uchar", UChar),
    types("short", Short), types("ushort char16_t", UShort), types("int wchar_t", Int), types("uint char32_t", UInt),
    types("long ptrdiff_t", Long), types("ulong size_t", ULong), types("llong", LLong), types("ullong", ULLong),
    [e for e in header_types("stdint") if not matches(e.name, r"u?int[0-9]+_t")]
])];
fn stdatomic_h() -> [Export] = {
    let flag = Ptr(qualify(atomic_flag(), 2));
    flatten([
        [Export("ATOMIC_" ++ name ++ "_LOCK_FREE", Constant(Int, Integer, 2))
            for name in split("BOOL CHAR CHAR16_T CHAR32_T WCHAR_T SHORT INT LONG LLONG POINTER", " ")],
        [Export("memory_order_" ++ e.name, e.entity) for e in numbered(0, ["relaxed consume acquire release acq_rel seq_cst"])],
        each("ATOMIC_FLAG_INIT", Constant(atomic_flag(), Folded, 0)),
        functions("atomic_thread_fence atomic_signal_fence", Void, [memory_order()]),
        functions("atomic_flag_test_and_set", Bool, [flag]),
        functions("atomic_flag_test_and_set_explicit", Bool, [flag, memory_order()]),
        functions("atomic_flag_clear", Void, [flag]),
        functions("atomic_flag_clear_explicit", Void, [flag, memory_order()])
    ])
};

fn thread_start() -> Ty = Ptr(Func(Int, [mem()], Prototype));
fn destructor() -> Ty = Ptr(Func(Void, [mem()], Prototype));
fn threads_h() -> [Export] = flatten([
    numbered(0, ["thrd_success thrd_busy thrd_error thrd_nomem thrd_timedout"]),
    numbered(0, ["mtx_plain mtx_recursive mtx_timed"]),
    integers("TSS_DTOR_ITERATIONS", Int, 4),
    each("ONCE_FLAG_INIT", Constant(once_flag(), Folded, 0)),
    functions("call_once", Void, [Ptr(once_flag()), Ptr(Func(Void, [], Prototype))]),
    functions("cnd_broadcast cnd_init cnd_signal", Int, [Ptr(condition_variable())]),
    functions("cnd_destroy", Void, [Ptr(condition_variable())]),
    functions("cnd_wait", Int, [Ptr(condition_variable()), Ptr(mutex())]),
    functions("cnd_timedwait", Int, [Ptr(condition_variable()), Ptr(mutex()), constant_pointer(timespec())]),
    functions("mtx_destroy", Void, [Ptr(mutex())]),
    functions("mtx_init", Int, [Ptr(mutex()), Int]),
    functions("mtx_lock mtx_trylock mtx_unlock", Int, [Ptr(mutex())]),
    functions("mtx_timedlock", Int, [Ptr(mutex()), constant_pointer(timespec())]),
    functions("thrd_create", Int, [Ptr(ULong), thread_start(), mem()]),
    functions("thrd_current", ULong, []),
    functions("thrd_detach", Int, [ULong]),
    functions("thrd_equal", Int, [ULong, ULong]),
    functions("thrd_exit", Void, [Int]),
    functions("thrd_join", Int, [ULong, Ptr(Int)]),
    functions("thrd_sleep", Int, [constant_pointer(timespec()), Ptr(timespec())]),
    functions("thrd_yield", Void, []),
    functions("tss_create", Int, [Ptr(UInt), destructor()]),
    functions("tss_delete", Void, [UInt]),
    functions("tss_get", mem(), [UInt]),
    functions("tss_set", Int, [UInt, mem()])
]);

fn time_h() -> [Export] = null() ++ flatten([
    integers("CLOCKS_PER_SEC", Long, 1000000), integers("TIME_UTC", Int, 1),
    functions("clock", Long, []),
    functions("difftime", Double, [Long, Long]),
    functions("mktime", Long, [Ptr(tm())]),
    functions("time", Long, [Ptr(Long)]),
    functions("timespec_get", Int, [Ptr(timespec()), Int]),
    functions("asctime", str(), [constant_pointer(tm())]),
    functions("ctime", str(), [constant_pointer(Long)]),
    functions("gmtime localtime", Ptr(tm()), [constant_pointer(Long)]),
    functions("strftime", ULong, [str(), ULong, cstr(), constant_pointer(tm())])
]);

fn uchar_h() -> [Export] = flatten([
    functions("mbrtoc16", ULong, [Ptr(UShort), cstr(), ULong, Ptr(mbstate())]),
    functions("mbrtoc32", ULong, [Ptr(UInt), cstr(), ULong, Ptr(mbstate())]),
    functions("c16rtomb", ULong, [str(), UShort, Ptr(mbstate())]),
    functions("c32rtomb", ULong, [str(), UInt, Ptr(mbstate())])
]);

fn wstr() -> Ty = Ptr(Int);
fn cwstr() -> Ty = constant_pointer(Int);
fn wchar_h() -> [Export] = null() ++ flatten([
    signed_limits("WCHAR", Int, 32), integers("WEOF", UInt, 0xffff_ffff),
    variadics("wprintf wscanf", Int, [cwstr()]),
    variadics("fwprintf fwscanf", Int, [file(), cwstr()]),
    variadics("swprintf", Int, [wstr(), ULong, cwstr()]),
    variadics("swscanf", Int, [cwstr(), cwstr()]),
    functions("vwprintf vwscanf", Int, [cwstr(), decay(va_list())]),
    functions("vfwprintf vfwscanf", Int, [file(), cwstr(), decay(va_list())]),
    functions("vswprintf", Int, [wstr(), ULong, cwstr(), decay(va_list())]),
    functions("vswscanf", Int, [cwstr(), cwstr(), decay(va_list())]),
    functions("fgetwc getwc", UInt, [file()]),
    functions("fgetws", wstr(), [wstr(), Int, file()]),
    functions("fputwc putwc", UInt, [Int, file()]),
    functions("fputws", Int, [cwstr(), file()]),
    functions("fwide", Int, [file(), Int]),
    functions("getwchar", UInt, []),
    functions("putwchar btowc", UInt, [Int]),
    functions("ungetwc", UInt, [UInt, file()]),
    functions("wcstof", Float, [cwstr(), Ptr(wstr())]),
    functions("wcstod", Double, [cwstr(), Ptr(wstr())]),
    functions("wcstold", LDouble, [cwstr(), Ptr(wstr())]),
    functions("wcstol", Long, [cwstr(), Ptr(wstr()), Int]),
    functions("wcstoll", LLong, [cwstr(), Ptr(wstr()), Int]),
    functions("wcstoul", ULong, [cwstr(), Ptr(wstr()), Int]),
    functions("wcstoull", ULLong, [cwstr(), Ptr(wstr()), Int]),
    functions("wcscpy wcscat", wstr(), [wstr(), cwstr()]),
    functions("wcsncpy wcsncat wmemcpy wmemmove", wstr(), [wstr(), cwstr(), ULong]),
    functions("wcscmp wcscoll", Int, [cwstr(), cwstr()]),
    functions("wcsncmp wmemcmp", Int, [cwstr(), cwstr(), ULong]),
    functions("wcsxfrm", ULong, [wstr(), cwstr(), ULong]),
    functions("wcschr wcsrchr", wstr(), [cwstr(), Int]),
    functions("wcsspn wcscspn", ULong, [cwstr(), cwstr()]),
    functions("wcspbrk wcsstr", wstr(), [cwstr(), cwstr()]),
    functions("wcstok", wstr(), [wstr(), cwstr(), Ptr(wstr())]),
    functions("wmemchr", wstr(), [cwstr(), Int, ULong]),
    functions("wmemset", wstr(), [wstr(), Int, ULong]),
    functions("wcslen", ULong, [cwstr()]),
    functions("wcsftime", ULong, [wstr(), ULong, cwstr(), constant_pointer(tm())]),
    functions("wctob", Int, [UInt]),
    functions("mbsinit", Int, [constant_pointer(mbstate())]),
    functions("mbrlen", ULong, [cstr(), ULong, Ptr(mbstate())]),
    functions("mbrtowc", ULong, [wstr(), cstr(), ULong, Ptr(mbstate())]),
    functions("wcrtomb", ULong, [str(), Int, Ptr(mbstate())]),
    functions("mbsrtowcs", ULong, [wstr(), Ptr(cstr()), ULong, Ptr(mbstate())]),
    functions("wcsrtombs", ULong, [str(), Ptr(cwstr()), ULong, Ptr(mbstate())])
]);

fn wctype_h() -> [Export] = flatten([
    integers("WEOF", UInt, 0xffff_ffff),
    functions("iswalnum iswalpha iswblank iswcntrl iswdigit iswgraph iswlower iswprint iswpunct", Int, [UInt]),
    functions("iswspace iswupper iswxdigit", Int, [UInt]),
    functions("iswctype", Int, [UInt, ULong]),
    functions("wctype", ULong, [cstr()]),
    functions("towlower towupper", UInt, [UInt]),
    functions("towctrans", UInt, [UInt, constant_pointer(Int)]),
    functions("wctrans", constant_pointer(Int), [cstr()])
]);

// Type-generic macros. In their signatures, a `Hole` is the type that the arguments decide.

fn generic_macros(header: text) -> [Export] = match header {
    "complex" => flatten([functions("CMPLXF", Complex(Float), [Float, Float]),
        functions("CMPLX", Complex(Double), [Double, Double]), functions("CMPLXL", Complex(LDouble), [LDouble, LDouble])]),
    "stdatomic" => atomic_macros(),
    "tgmath" => [e for e in math_h(Hole, "") if e.name not in ["modf", "nan"]]
        ++ functions("carg cimag conj cproj creal", Hole, [Hole]),
    _ => [],
};

fn atomic_macros() -> [Export] = {
    let object = Ptr(qualify(Hole, 10));
    let ordered = flatten([
        functions("atomic_load", Hole, [object]),
        functions("atomic_store", Void, [object, Hole]),
        functions("atomic_exchange", Hole, [object, Hole]),
        functions("atomic_fetch_add atomic_fetch_sub atomic_fetch_or atomic_fetch_xor atomic_fetch_and", Hole, [object, Long]),
        functions("atomic_compare_exchange_strong atomic_compare_exchange_weak", Bool, [object, Ptr(Hole), Hole])
    ]);
    ordered ++ flatten([functions(e.name ++ "_explicit", e.entity.ty.result,
        e.entity.ty.params ++ [memory_order() for i in range(if contains(e.name, "compare") then 2 else 1)]) for e in ordered])
        ++ functions("atomic_init", Void, [object, Hole])
        ++ functions("atomic_is_lock_free", Bool, [object])
        ++ functions("kill_dependency ATOMIC_VAR_INIT", Hole, [Hole])
};

/// The signature `f` of the macro `name`, for arguments of the types `given`.
fn generic_signature(name: text, f: Ty, given: [Ty]) -> Ty = {
    let t = if starts_with(name, "atomic_") then (if is_pointer(given[0]) then bare(pointee(given[0])) else Int)
        else if name in ["kill_dependency", "ATOMIC_VAR_INIT"] then decay(given[0])
        else widest([given[i] for i in range(min(count(given), count(f.params))) if f.params[i] is Hole]);
    let result = if t is Complex and name in ["fabs", "carg", "cimag", "creal"] then t.real else t;
    Func(instance(f.result, result), [instance(p, t) for p in f.params], Prototype)
};
fn instance(t: Ty, generic: Ty) -> Ty = if t is Hole or t is Ptr and bare(t.to) is Hole then fill(t, generic) else t;
/// In `tgmath.h`, an integer counts as a `double`.
fn widest(all: [Ty]) -> Ty =
    if count(all) == 0 then Float else common(if is_floating(all[0]) then all[0] else Double, widest(all[1:count(all)]));

// Declaration specifiers (C17 6.7.1 to 6.7.5).
//
// A modifier is any specifier that is not a type specifier. Each list of them has the attributes
// `words` and `align`. A typedef name is a specifier only where no other type specifier is.

specifiers[place: Place] = before:modifiers[place] t:type_specifier[place] after:late_modifiers[place] where {
    let words = before.words ++ t.words ++ after.words;
    let storage = storage_of(words);
    let atomic = qualifier_bits(words) & 8 != 0;
    /// A declaration has one storage class at most, but `_Thread_local` goes with `static` or `extern`.
    require one_storage_class: has_one_storage_class(words);
    /// No typedef, function, parameter, bit-field or `register` object has an `_Alignas`.
    require alignment_on_object: may_be_aligned(words, place);
    /// Only a pointer to an object is `restrict`.
    require restrict_on_pointer: qualifier_bits(words) & 4 != 0 implies may_be_restrict(t.ty);
    /// An array or a function is not `_Atomic`, nor is the operand of `_Atomic( )` qualified or incomplete.
    require atomic_type: atomic implies not (t.ty is Array or t.ty is Func);
    prefer is_inline(words) implies place is Parameter or storage == "static";
    prefer qualifier_bits(words) != 0 implies not (t.ty is Array or t.ty is Func or is_void(t.ty));
    prefer not atomic;
    let ty = qualify(t.ty, qualifier_bits(words));
    let align = max(before.align, after.align);
    let anonymous = t.anonymous;
    let tagged = present(t.tagged);
};

fn has_one_storage_class(words: [text]) -> bool = distinct([0 for w in words if is_storage_class(w)])
    and ("_Thread_local" in words implies storage_of(words) in ["", "static", "extern"]);
fn may_be_aligned(words: [text], place: Place) -> bool =
    "_Alignas" in words implies not (place is Parameter or storage_of(words) in ["typedef", "register"]);
fn is_storage_class(word: text) -> bool = word in ["typedef", "extern", "static", "auto", "register"];
fn storage_of(words: [text]) -> text = ([w for w in words if is_storage_class(w)] ++ [""])[0];
fn is_inline(words: [text]) -> bool = exists w in words: w in ["inline", "__inline", "__inline__", "_Noreturn", "noreturn"];

modifiers[place: Place] =
      @60 where { let words: [text] = []; let align = 0; }
    | @24 m:storage_class[place] rest:second_modifiers[place] where {
        prefer not place is Main;
        let words = [text(m)] ++ rest.words;
        let align = rest.align;
    }
    | @9 m:other_modifier[place] rest:late_modifiers[place] where {
        prefer not place is Main;
        let words = [m.word] ++ rest.words;
        let align = max(m.align, rest.align);
    };

second_modifiers[place: Place] =
      @40 where { let words: [text] = []; let align = 0; }
    | @4 m:storage_class[place] rest:late_modifiers[place] where {
        let words = [text(m)] ++ rest.words;
        let align = rest.align;
    }
    | @12 m:other_modifier[place] rest:late_modifiers[place] where {
        let words = [m.word] ++ rest.words;
        let align = max(m.align, rest.align);
    };

late_modifiers[place: Place] =
      where { let words: [text] = []; let align = 0; }
    | @0 m:storage_class[place] rest:late_modifiers[place] where {
        let words = [text(m)] ++ rest.words;
        let align = rest.align;
    }
    | @0 m:other_modifier[place] rest:late_modifiers[place] where {
        let words = [m.word] ++ rest.words;
        let align = max(m.align, rest.align);
    };

storage_class[place: Place] =
      @10 "static" where {
        when takes_storage(place);
        /// The only storage class of a parameter is `register`.
        require parameter_storage: not place is Parameter;
    }
    | @12 "typedef" where {
        when takes_storage(place) and not is_definition(place);
        require parameter_storage: not place is Parameter;
        prefer not place is Block and not place is ForLoop;
    }
    | @6 "extern" where {
        when takes_storage(place);
        require parameter_storage: not place is Parameter;
        prefer not is_definition(place);
    }
    | @3 "register" where {
        when takes_storage(place);
        /// Nothing at file scope is `auto` or `register`.
        require file_scope_storage: not at_file_scope(place);
    }
    | @1 "auto" where {
        when takes_storage(place);
        prefer not place is Block;
        require file_scope_storage: not at_file_scope(place);
        require parameter_storage: not place is Parameter;
    };

fn is_alignment(n: int) -> bool = n in [0] ++ [1 << i for i in range(29)];
fn takes_storage(p: Place) -> bool = not (p is Field or p is TypeName);

other_modifier[place: Place] =
      @20 q:qualifier where { let word = text(q); let align = 0; prefer not is_definition(place); }
    | @1 w:("inline" | @0 "__inline" | @0 "__inline__" | @0 "_Noreturn" | @0 macro["noreturn"]) where {
        when takes_storage(place);
        /// Only a function is `inline` or `_Noreturn`.
        require function_specifier_on_function: not place is Parameter;
        prefer place is Parameter or at_file_scope(place);
        let word = text(w);
        let align = 0;
    }
    | @6 ("_Thread_local" | @0 "__thread" | @0 macro["thread_local"]) where {
        when takes_storage(place);
        require parameter_storage: not place is Parameter;
        prefer not is_definition(place);
        let word = "_Thread_local";
        let align = 0;
    }
    | @4 ("_Alignas" | @0 macro["alignas"]) @glue "(" n:constant_expression ")" where {
        when not place is TypeName;
        /// An alignment is zero or a power of two, up to 2^28.
        require alignment_power_of_two: is_alignment(n.value);
        prefer place is File or place is Block or place is Parameter;
        prefer 1 <= n.value <= 64;
        let word = "_Alignas";
        let align = n.value;
    }
    | @0 ("_Alignas" | macro["alignas"]) "(" t:type_name ")" where {
        when not place is TypeName;
        require sizeof_complete: is_complete(t.ty, records);
        let word = "_Alignas";
        let align = align_of(t.ty, records);
    };

qualifier = @12 "const" | @2 "volatile" | @1 "restrict" | @0 "_Atomic" | @0 gnu_qualifier;

type_specifier[place: Place] =
      @40 w:(adjective | @4 noun) where {
        when standard_word(w) != "_Complex";
        prefer place is Main implies w in ["int", "long"];
        let ty = basic_type([text(w)]);
        let words: [text] = [];
    }
    // Functions and casts have this type more often than objects do.
    | @10 "void" where { prefer place is Definition or place is TypeName; let ty = Void; let words: [text] = []; }
    | @6 first:(adjective | @0 noun) m:late_modifiers[place] w:(adjective | @4 noun)
        (@1 | @0 (m:late_modifiers[place] w:(adjective | noun))+) where {
        let ty = basic_type([text(first)] ++ [text(x) for x in w]);
        /// The type specifiers of a declaration name a type together.
        require type_specifiers_combine: present(ty);
        prefer not place is Main;
        prefer text(first) != text(w[0]) or text(first) == "long";
        prefer text(w[0]) != "unsigned" and text(w[0]) != "signed";
        let words = flatten([x.words for x in m]);
    }
    | @10 name:identifier where {
        when name in aliases and aliases[name];
        prefer not place is Main;
        let ty = vars[name].ty;
        let words: [text] = [];
    }
    | @26 t:record_reference where { prefer not place is Main; let tagged = true; let ty = t.ty; let words: [text] = []; }
    | @3 t:enum_reference where { prefer not place is Main; let tagged = true; let ty = t.ty; let words: [text] = []; }
    | @2 t:record_definition where {
        prefer place is File;
        let tagged = true;
        let ty = t.ty;
        let words: [text] = [];
        let anonymous = t.anonymous;
    }
    | @0 t:enum_definition where { let tagged = true; let ty = t.ty; let words: [text] = []; }
    | @1 "_Atomic" @glue "(" t:type_name ")" where {
        prefer place is File;
        prefer t.ty is Qualified;
        require atomic_type: is_complete(t.ty, records) and not (t.ty is Array or t.ty is Qualified);
        let ty = qualify(t.ty, 8);
        let words: [text] = [];
    }
    | @0 (t:real_floating macro["complex"] | macro["complex"] t:real_floating) where {
        let ty = Complex(t.ty);
        let words: [text] = [];
    }
    | @0 gnu_typeof "(" (t:type_name | e:expression) ")" where {
        let ty = if present(t) then t.ty else e.ty;
        let words: [text] = [];
    }
    | @0 name:predefined_type where {
        let ty = if name == "__builtin_va_list" then va_list() else if contains(name, "loat") then LDouble else LLong;
        let words: [text] = [];
    };

real_floating = "float" where { let ty = Float; }
    | "double" where { let ty = Double; }
    | ("long" "double" | "double" "long") where { let ty = LDouble; };

adjective = @6 "unsigned" | @4 "long" | @2 "short" | @1 "signed" | @0 gnu_signed;
noun = @16 "int" | @5 "char" | @4 "double" | @2 "float" | @3 "void" | @1 "_Bool" | @0 "_Complex"
    | @0 gnu_noun | @0 gnu_float;

/// The standard type specifiers that a GNU one counts as.
fn standard_word(word: text) -> text = match word {
    "__signed" | "__signed__" => "signed",
    "__complex" | "__complex__" => "_Complex",
    "_Float32" => "float",
    "_Float32x" | "_Float64" => "double",
    "_Float64x" | "_Float128" => "long double",
    "__int128" => "long long",
    _ => word,
};

/// `none` where the words name no type.
fn basic_type(written: [text]) -> Ty = {
    let words = flatten([split(standard_word(w), " ") for w in written]);
    let order = ["signed", "unsigned", "short", "long", "char", "int", "float", "double", "void", "_Bool", "_Complex"];
    match join(flatten([[w for w in words if w == next] for next in order]), " ") {
        "void" => Void,
        "_Bool" => Bool,
        "char" => Char,
        "signed char" => SChar,
        "unsigned char" => UChar,
        "short" | "signed short" | "short int" | "signed short int" => Short,
        "unsigned short" | "unsigned short int" => UShort,
        "int" | "signed" | "signed int" => Int,
        "unsigned" | "unsigned int" => UInt,
        "long" | "signed long" | "long int" | "signed long int" => Long,
        "unsigned long" | "unsigned long int" => ULong,
        "long long" | "signed long long" | "long long int" | "signed long long int" => LLong,
        "unsigned long long" | "unsigned long long int" => ULLong,
        "float" => Float,
        "double" => Double,
        "long double" => LDouble,
        "float _Complex" => Complex(Float),
        "double _Complex" => Complex(Double),
        "long double _Complex" => Complex(LDouble),
        _ => none,
    }
};

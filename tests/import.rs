//! Imported grammars keep their language, and say what they lose.

use specgen::{Error, Imported, Mode, Options, Spec, Stage};

fn import(name: &str, source: &str) -> Result<Imported, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), source).unwrap();
    specgen::import(&[folder.path().join(name)])
}

#[track_caller]
fn check(name: &str, source: &str, valid: &[&str], invalid: &[&str]) -> Imported {
    let imported = import(name, source).unwrap();
    let spec = Spec::parse(&imported.spec).unwrap();
    for (input, wanted) in
        valid.iter().map(|input| (input, true)).chain(invalid.iter().map(|input| (input, false)))
    {
        assert_eq!(
            spec.score(input.as_bytes()).unwrap().stage == Stage::Valid,
            wanted,
            "{input:?} under\n{}",
            imported.spec
        );
    }
    for sample in spec.generator(Options::new(Mode::Valid).count(20)).unwrap().samples() {
        assert_eq!(
            spec.score(&sample.unwrap().bytes).unwrap().stage,
            Stage::Valid,
            "{}",
            imported.spec
        );
    }
    imported
}

/// The spec has the grammar's meaning, and so there is nothing to warn of.
#[track_caller]
fn exact(name: &str, source: &str, valid: &[&str], invalid: &[&str]) {
    let warnings = check(name, source, valid, invalid).warnings;
    assert!(warnings.is_empty(), "{source} gave {warnings}");
}

#[track_caller]
fn warns(name: &str, source: &str, message: &str, place: &str) {
    let warnings = import(name, source).unwrap().warnings.to_string();
    assert!(warnings.contains(message) && warnings.contains(place), "{source} gave {warnings}");
}

/// Imports the first `given` of these files.
fn import_files(files: &[(&str, &str)], given: usize) -> Spec {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    for (path, (_, source)) in paths.iter().zip(files) {
        std::fs::write(path, source).unwrap();
    }
    Spec::parse(&specgen::import(&paths[..given]).unwrap().spec).unwrap()
}

fn accepts(spec: &Spec, input: impl AsRef<[u8]>) -> bool {
    spec.score(input.as_ref()).unwrap().stage == Stage::Valid
}

#[test]
fn antlr_lexer_features() {
    let source = r#"grammar G; options { caseInsensitive = true; }
        helper: NAME; file: (xs+=item | 'if' ~(';' | NAME))* ';' EOF; item: helper # Plain | TEXT # Quoted;
        IF: 'if'; NAME: [\p{L}_]+; TEXT: '"' ('\\"' | .)*? '"'; NUM: '0'..'9'+;
        COMMENT: '/*' .*? '*/' -> channel(HIDDEN); WS: [ \n]+ -> skip;"#;
    let imported = check(
        "G.g4",
        source,
        &["é \"a\" \"b\" /* x */ IF 12 /* * */;", ";"],
        &["if x;", "/* a */ */;", "\"a\"\";"],
    );
    assert!(imported.warnings.is_empty());
}

#[test]
fn antlr_unicode_blocks() {
    let source = r"grammar G; s: A; A: [\p{InBasic_Latin}\p{Block=Cyrillic}] [\P{InLatin_1_Supplement}] [\p{Inherited}]?;";
    check("G.g4", source, &["ab", "яĀ", "a\u{7f}\u{301}"], &["éa", "aé", "aÿ", "abc"]);
}

#[test]
fn antlr_without_a_skip_still_has_tokens() {
    check("G.g4", "grammar G; s: A A | A ',' A; A: 'a'+;", &["a,aa"], &["aa", "a ,a"]);
}

#[test]
fn antlr_code_is_named_and_located() {
    let source = "grammar G;\n@header { import x; }\ns: {ok()}? A {print(\"}\");};\nA: '(' A* ')';\nW: ' ' -> skip;";
    let imported = check("G.g4", source, &["(()())"], &["(()"]);
    let warnings = imported.warnings.to_string();
    assert!(
        ["G.g4:2:1", "G.g4:3:4", "predicate", "nests at most"]
            .iter()
            .all(|part| warnings.contains(part)),
        "{warnings}"
    );
    assert!(imported.spec.contains("//     {ok()}?"), "{}", imported.spec);
}

#[test]
fn abnf_as_an_rfc_prints_it() {
    let source = "   pair-list = pair *(\",\" Pair) ; a comment\n\nAuthor        Standards Track          [Page 3]\n\x0c\nRFC 9999     Pairs     May 2020\n\n   \
                  pair      = \"k\" 2HEXDIG\n               [%s\"X\"]\n   pair      =/ %d49.50 / %x3C-3E\n";
    check("pairs.abnf", source, &["KaFX,12,=", "k00"], &["k00x", "k0", "12,", "?"]);
}

#[test]
fn fandango_constraints_with_an_equivalent() {
    let source = "import os\n<start> ::= <row>+\n<row> ::= <age> ',' <name> \"\\n\"\n<age> ::= <digit>{1,2}\n<name> ::= r'[a-c]+'\n    | 'z'\n\
                  where int(<age>) > 18\nwhere forall <r> in <row>: len(str(<r>.<name>)) < 3\nwhere os.path.exists(str(<name>))\n";
    let imported = check("people.fan", source, &["19,ab\n99,z\n"], &["18,a\n", "20,abc\n"]);
    assert_eq!(imported.warnings.to_string().matches("not carried over").count(), 2);
}

#[test]
fn a_broken_grammar_is_located() {
    for (name, source, place) in [
        ("G.g4", "grammar G;\ns: a;\n", ":2:4"),
        ("G.g4", "grammar G;\ns: 'a'\nt: 'b';", ":3:2"),
        ("G.g4", "grammar G;\ns: 'a' ws;\nws: ' ' -> skip;", ":3:9"),
        ("g.abnf", "a = b\nb = (\"x\"\n", ":3:1"),
        ("g.fan", "<start> ::= <a>\n<a> ::= 'x\n", ":2:9"),
    ] {
        let message = import(name, source).unwrap_err().to_string();
        assert!(message.contains(place), "{source:?} gave {message}");
    }
}

#[test]
fn what_only_the_checker_finds_is_located_in_the_grammar() {
    for (name, source, place) in [
        ("G.g4", "grammar G;\ns: A;\nA: [\\p{Nothing}];", "G.g4:3:1"),
        ("g.abnf", "a = b\nb = \"x\" b\n", "g.abnf:2:1"),
        ("g.fan", "<start> ::= <a>\n<a> ::= r'(?=x)'\n", "g.fan:2:1"),
    ] {
        let message = import(name, source).unwrap_err().to_string();
        assert!(message.contains(place), "{source:?} gave {message}");
    }
}

#[test]
fn antlr_tokens_that_the_parser_never_sees() {
    let source = "grammar G; tokens { INDENT, DEDENT } s: NOTE* (A | block)+; block: INDENT s DEDENT; A: 'a'; NOTE: '#' -> channel(HIDDEN);";
    let imported = check("G.g4", source, &["a#a", "#a"], &["", "#"]);
    assert!(
        ["no lexer rule makes", "this rule needs a token"]
            .iter()
            .all(|part| imported.warnings.to_string().contains(part))
    );
    assert!(
        import("G.g4", "grammar G; tokens { T } s: T;")
            .unwrap_err()
            .to_string()
            .contains("`s` matches nothing")
    );
}

#[test]
fn an_antlr_fragment_is_never_a_token() {
    let source = "grammar G; s: NAME TEXT?; fragment IDLE: [eE]; fragment X: 'x'; NAME: [a-z]+; TEXT: '<' (X | [0-9])*? '>';";
    check("G.g4", source, &["e", "x<x1>"], &["E"]);
}

#[test]
fn antlr_loops_that_stop_early() {
    check(
        "G.g4",
        "grammar G; s: A+; A: 'a'; C: '/*' .*? ('*/' | EOF) -> skip;",
        &["a/* b */a"],
        &["a/* b */ */", "a/*b"],
    );
    check(
        "G.g4",
        "grammar G; s: (options {} : A); A: ('<' .*?) 'é';",
        &["<èêé", "<é"],
        &["<éé", "<è"],
    );
}

#[test]
fn antlr_loops_stop_only_for_the_paths_that_are_preferred() {
    check(
        "G.g4",
        r#"grammar G; s: A; A: '"' ('\\"' | .)*? '"';"#,
        &[r#""a\"b""#, r#""a\""#],
        &[r#""a"b""#],
    );
    check("G.g4", "grammar G; s: A; A: '<' B '>'; fragment B: .*?;", &["<a>", "<>"], &["<a>>"]);
    check("G.g4", "grammar G; s: A; A: 'ab' | 'a' .*? 'c';", &["ab", "axbc"], &["abc"]);
}

#[test]
fn antlr_tokens_keep_their_place_and_their_channel() {
    check(
        "G.g4",
        "grammar G; s: A ';' | B '!'; X: 'a' [0-9] -> type(B); A: [a-z] [0-9]; B: [A-Z];",
        &["a1!", "b1;", "Q!"],
        &["a1;"],
    );
    check(
        "G.g4",
        "grammar G; tokens { T } s: T '+'; X: 'x' -> type(T); P: '+'; Y: 'y' -> type(P);",
        &["x+", "xy"],
        &["yy"],
    );
    check("G.g4", "grammar G; s: A (',' A)*; A: 'a'; COMMA: ',' -> skip;", &["a,"], &["a,a"]);
    assert!(
        check("G.g4", "grammar G; s: B; B: YES | 'no'; YES: 'yes';", &["yes", "no"], &[])
            .warnings
            .is_empty()
    );
    warns("G.g4", "grammar G; s: D; D: [0-9]*;", "can be empty", ":1:18");
}

const CASELESS: &str = "options { caseInsensitive = true; }";

#[test]
fn antlr_gives_a_second_case_to_the_ends_of_ranges() {
    let token = |body: &str, valid: &[&str], invalid: &[&str]| {
        exact("G.g4", &format!("grammar G; {CASELESS} s: A; A: {body};"), valid, invalid)
    };
    token("[a-z]+", &["aB"], &["\u{212a}", "ſ"]);
    token("'für'", &["FÜR", "fÜr"], &["fur"]);
    token("'ß' | 'ς' | 'ǅ' | 'İ' | 'ᾀ'", &["ß", "Σ", "ǆ", "Ǆ", "i", "ᾈ"], &["ẞ", "σ", "ǅ", "I"]);
    token("'<' .*? 'k'", &["<\u{212a}K"], &["<\u{212a}"]);
    token("~('k' | 'é' | 'x'..'y')", &["\u{212a}", "d"], &["K", "É", "X"]);
    token(r"[\p{Lu}]", &["A"], &["a"]);
    token("[A-c]", &["Z", "_"], &["z"]);
    token("[à-ÿ]", &["ÿ"], &["À", "Ÿ"]);
    token("[à-þ]", &["À", "×"], &["Ÿ"]);
    let source = format!("grammar G; {CASELESS} I: [a-zé]; s: 'é' | I I;");
    exact("G.g4", &source, &["É", "aa"], &["Éa"]);
    exact("G.g4", &format!("grammar G; s: 'a'; A {CASELESS}: 'a';"), &["a"], &["A"]);
    exact("G.g4", "grammar G; options { /* caseInsensitive = true; */ } s: 'a';", &["a"], &["A"]);
}

#[test]
fn an_imported_antlr_grammar_has_the_options_of_its_importer() {
    for (main, base, wanted) in [(CASELESS, "", true), ("", CASELESS, false)] {
        let main = format!("grammar G; {main} import B; s: A X; A: 'a';");
        let base = format!("lexer grammar B; {base} A: 'b'; X: 'x';");
        let spec = import_files(&[("B.g4", &base), ("G.g4", &main)], 2);
        assert_eq!(["ax", "aX", "bx"].map(|input| accepts(&spec, input)), [true, wanted, false]);
    }
}

#[test]
fn antlr_commands_decide_what_the_parser_sees() {
    let rules = |rules: &str, valid: &[&str], invalid: &[&str]| {
        exact("G.g4", &format!("grammar G; {rules}"), valid, invalid)
    };
    rules("s: A A | B; A: 'a'; B: 'b' W; fragment W: ' ' -> skip;", &["aa", "b "], &["a a"]);
    rules("s: A | A H A; A: 'a'; H: '#' -> channel(HIDDEN);", &["a#"], &["a#a"]);
    rules("s: 'a'; A: 'a' -> channel(HIDDEN); H: '#' -> type(A);", &["a#"], &["a"]);
    rules("s: A; A: 'a'; H: '#' -> skip, type(A);", &["#"], &["a#"]);
    rules("s: A H; A: 'a'; H: '#' -> channel(HIDDEN), channel(0);", &["a#"], &["a"]);
    rules("s: 'b' 'b' | A; A: 'a'; B: 'b' -> type(A);", &["a", "b"], &["bb"]);
    rules("s: ~B; A: 'a'; B: 'b' -> type(A);", &["a", "b"], &[]);
    rules("s: A | C C; A: 'a'; B: 'b' -> type(C); C: 'c' -> type(A);", &["c", "bb"], &["b", "cc"]);
    warns("G.g4", "grammar G; s: A; A: 'a'; B: 'b' | 'c' -> skip;", "whole rule", ":1:39");
}

#[test]
fn the_earlier_antlr_token_wins_every_tie() {
    for (earlier, later) in [("'a'", "'a'"), ("[a-z]", "[a-z]"), ("[a-z]", "[a]"), ("[a-z]", "F")] {
        let source = format!("grammar G; s: B | A A;\nA: {earlier};\nB: {later}; fragment F: 'a';");
        check("G.g4", &source, &["aa"], &["a"]);
        warns("G.g4", &source, "earlier tokens match every text", ":3:1");
    }
    check("G.g4", "grammar G; s: B | A; A: 'a'; S: [bc] -> skip; B: 'b';", &["ba"], &["b"]);
    check("G.g4", "grammar G; s: 'a' | A A; A: ('a');", &["a"], &["aa"]);
    let source = format!("grammar G; s: B | A A; A: [a-z]; B {CASELESS}: 'a';");
    exact("G.g4", &source, &["A", "aa"], &["a"]);
    check("G.g4", "grammar G; s: A B; A: 'a' {strict}?; B: 'a';", &["aa"], &["a"]);
    let mistake = import("G.g4", "grammar G; s: B; A: 'a'; B: 'a';").unwrap_err().to_string();
    assert!(mistake.contains("hidden by earlier ones"), "{mistake}");
}

#[test]
fn antlr_eof_is_only_at_the_end() {
    check(
        "G.g4",
        "grammar G; s: line* EOF; line: 'a' end; end: ';' | EOF;",
        &["a;a", "a;a;", ""],
        &["aa", "aa;"],
    );
    check("G.g4", "grammar G; s: 'a' (';' s? | EOF) 'b'?;", &["a", "a;b", "a;a"], &["ab", "a;ab"]);
    check("G.g4", "grammar G; s: ~('b' | EOF) EOF; A: 'a'; B: 'b';", &["a"], &["b"]);
    assert!(
        import("G.g4", "grammar G; s: EOF 'a';")
            .unwrap_err()
            .to_string()
            .contains("goes on after `EOF`")
    );
}

#[test]
fn a_missing_file_is_named() {
    assert!(
        import("G.g4", "grammar G; import Base; s: A;")
            .unwrap_err()
            .to_string()
            .contains("Base.g4")
    );
}

#[test]
fn abnf_core_rules_follow_the_grammar() {
    check("g.abnf", "a = WSP\nWSP =/ \"k\"", &[" ", "k"], &["x"]);
    check("g.abnf", "a = OCTET / %x100", &["é", "\u{100}"], &["\u{101}"]);
}

#[test]
fn fandango_constraints_keep_their_meaning() {
    let pair = |constraint: &str| {
        format!(
            "<start> ::= <a> <a> <b>?\n<a> ::= <digit>\n<b> ::= ' ' <digit>\nwhere {constraint}"
        )
    };
    check("g.fan", &pair("int(<a>) > 5 and int(<b>) > 5"), &["67", "67 8"], &["11", "67 1"]);
    check(
        "g.fan",
        &pair("(int(<a>) == 1 or int(<a>) == 2) and (int(<a>) + 1) * 2 > 0"),
        &["11", "22"],
        &["12"],
    );
    check("g.fan", &pair("not (int(<a>) == 1 or int(<a>) == 2)"), &["34"], &["31"]);
    exact("g.fan", &pair("int(<a>) + int(<a>) != 3"), &["11"], &["12"]);
    exact("g.fan", &pair("int(<b>) < int(<a>) < 3"), &["11", "22 1"], &["55", "22 2"]);
    exact("g.fan", &pair("not (int(<start>.<b>) == 1 or int(<a>) == 2)"), &["22"], &["22 3"]);
    exact("g.fan", &pair("exists <q> in <start>.<a>: int(<q>) == 1"), &["21"], &["22"]);
    exact("g.fan", &pair("exists <q> in <start>.<b>: int(<q>) > 1"), &["11 2"], &["11", "11 1"]);
    exact("g.fan", &pair("<a>..<a> == '1'"), &["11"], &["12"]);
    exact("g.fan", &pair("str(<a>) in '12'"), &["12"], &["13"]);
    for constraint in
        ["int(<a>) % -3 == -1", "<a> == <digit>", "forall <a> in <b>: <start>.<a> == '1'"]
    {
        warns("g.fan", &pair(constraint), "no equivalent", ":4:6");
    }
    warns("g.fan", &pair("6 // int(<a>) == 6"), "divisor", ":4:6");
}

#[test]
fn a_recursive_fandango_start_stands_for_each_of_its_nodes() {
    let digits = "<start> ::= <digit> | <digit> <start> | '(' <digit> <digit> ')'\nwhere";
    exact("g.fan", &format!("{digits} str(<start>).startswith('1')"), &["11"], &["12"]);
    exact("g.fan", &format!("{digits} int(<start>.<digit>) == 1"), &["1(11)"], &["12", "1(12)"]);
    exact("g.fan", &format!("{digits} exists <q> in <start>: <q> == '2'"), &["2", "12"], &["21"]);
}

#[test]
fn fandango_strings_have_characters() {
    let with = |body: &str, constraint: &str| format!("<start> ::= {body}\nwhere {constraint}");
    exact("g.fan", &with("r'[a-c]+'", "str(<start>) in ['a' 'b', 'c']"), &["ab"], &["a"]);
    exact("g.fan", &with("r'[aé]+'", "len(str(<start>)) == 1"), &["é"], &["aa"]);
    exact("g.fan", &with("<byte>+", "len(str(<start>)) == 2"), &["é", "ab"], &["a", "éé"]);
    exact("g.fan", &with("r'[aA]'", "str(<start>).upper() == 'a'.upper()"), &["a", "A"], &[]);
    exact("g.fan", &with("rb'[0-9]{2}'", "int(<start>) == 12"), &["12"], &["13"]);
    exact("g.fan", &with("r' ?[0-9](_[0-9])?'", "int(<start>) > 5"), &[" 1_2", "6"], &[" 5"]);
    exact("g.fan", &with("<hexdigit>+", "int(str(<start>), 16) == 26"), &["1a"], &["26"]);
    let latin = import_files(&[("g.fan", &with("<byte>+", "<start> == 'é'"))], 1);
    assert!(accepts(&latin, b"\xe9") && !accepts(&latin, "é"));
    warns("g.fan", &with("r'[aé]'", "str(<start>).upper() == 'É'"), "only ASCII letters", ":2:6");
    warns("g.fan", &with("'é' <byte>?", "len(str(<start>)) == 1"), "no equivalent", ":2:6");
    for body in ["<byte>", "<any_digit>", "<digit>*", "<digit> | '-' <start>"] {
        warns("g.fan", &with(body, "int(<start>) == 1"), "no number", ":2:6");
    }
    exact("g.fan", r"<start> ::= b'\u0041'", &[r"\u0041"], &["A"]);
}

#[test]
fn fandango_standard_symbols_are_built_on_each_other() {
    exact("g.fan", "<start> ::= <int16> <int8>\n<byte> ::= 'x'", &["xxx"], &["abc"]);
    exact("g.fan", "<start> ::= <digit>\n<_digit> ::= 'x'", &["x"], &["1"]);
    exact("g.fan", "<start> ::= <_digit> <digit>\n<digit> ::= 'x'", &["1x"], &["xx"]);
    exact("g.fan", "<start> ::= <ascii_control>\n<NUL> ::= 'x'", &["x", "\x01"], &["\0"]);
    exact("g.fan", "<start> ::= <int16>\nwhere str(<byte>) == 'a'", &["aa"], &["ab"]);
    exact("g.fan", "<start> ::= <printable> <punctuation>", &["a]", "\r~"], &["\\]", "a\\"]);
}

#[test]
fn a_fandango_regex_is_exact_or_warned_of() {
    exact("g.fan", "<start> ::= r'a*+b[0-9]++c?+'", &["aab1", "b12c"], &["aab", "b1cc"]);
    exact("g.fan", "<start> ::= r'a{1,2}+' 'a'", &["aa", "aaa"], &["aaaa"]);
    for (regex, message) in [
        ("a*+a", "possessive"),
        ("a?+b?a", "possessive"),
        ("(a++b?)*", "possessive"),
        ("(ab)++c", "possessive"),
        ("[[:alpha:]]", "POSIX"),
        ("(?:ab){e<=1}", "allows errors"),
        ("(?x)[a b]", "flags"),
    ] {
        warns("g.fan", &format!("<start> ::= r'{regex}'"), message, ":1:13");
    }
}

#[test]
fn fandango_regexes_are_read_as_python_does() {
    check(
        "g.fan",
        r"<start> ::= r'{a{,2}}[[&&~][\0-\7][]x]'",
        &["{aa}&\x01]", "{}[\0x"],
        &["{aaa}&\x01]", "{}a\0x"],
    );
}

#[test]
fn antlr_recursion_inside_a_loop_that_stops_early() {
    let source = r#"grammar G; s: B+; W: ' ' -> skip;
        B: '{' (B | '"' ('\\' . | ~["\\])*? '"' | '`' .*? '`' | '/*' .*? '*/' | '//' ~[\n]* | '\\' . | ~["`{\\])*? '}';"#;
    let comments = "grammar G; s: A+; A: 'a'; C: '/*' (C | .)*? '*/' -> skip;";
    assert!(
        check("G.g4", comments, &["a/* b */a/* c */", "a/* /* b */ c */a"], &["a/* b */ */"])
            .spec
            .len()
            < 6000
    );
    check("G.g4", source, &["{a} {\"}\"}"], &["{a"]);
}

#[test]
fn the_files_that_a_grammar_names_are_read() {
    let antlr = [
        ("P.g4", "parser grammar P; options { tokenVocab = L; } s: A B;"),
        ("L.g4", "lexer grammar L; import Base, L; A: 'a';"),
        ("Base.g4", "lexer grammar Base; A: 'x'; B: 'b';"),
    ];
    let fandango = [
        ("top.fan", "include('base.fan')\n<a> ::= 'a'"),
        ("base.fan", "include('top.fan')\n<start> ::= <a> 'b'; <a> ::= 'x'"),
    ];
    for spec in [import_files(&antlr, 1), import_files(&fandango, 1)] {
        assert_eq!(["ab", "xb"].map(|input| accepts(&spec, input)), [true, false]);
    }
}

#[test]
fn abnf_as_http_writes_it() {
    check(
        "g.abnf",
        "a = 1#2(\"x\" | \"y\") \";\" #DIGIT",
        &["x;", "x , y;1,2,3"],
        &[";", "x,y,x;", "x;1,"],
    );
}

#[test]
fn fandango_parties_permutations_and_python_strings() {
    let source = "<start> ::= <Client:Server:a> [[ 'x' 'y' <STX> ]]\n    where str(<a>) != 'A'\n<a> ::= '\\101' | r'^\\<\\\\\"$'";
    check("g.fan", source, &["<\\\"y\x02x"], &["Axy\x02", "<\\\"xx\x02"]);
}

#[test]
fn a_grammar_that_explodes_is_refused() {
    let doubling: String = (0..40).map(|i| format!("fragment F{i}: F{0} | F{0};", i + 1)).collect();
    for (name, source) in [
        ("G.g4", format!("grammar G; s: A; A: .*? F0; {doubling} fragment F40: 'a';")),
        ("G.g4", format!("grammar G; s: A; A: ~F0; {doubling} fragment F40: 'a';")),
        ("G.g4", format!("grammar G; s: {};", "(".repeat(10_000))),
        ("g.abnf", format!("a = {}\"x\"{}", "#(".repeat(60), ")".repeat(60))),
        ("g.fan", format!("<start> ::= [[ {} ]]", "'a' ".repeat(30))),
    ] {
        let message = import(name, &source).unwrap_err().to_string();
        assert!(
            message.contains("the limit of") && message.contains(&format!("{name}:1:")),
            "{message}"
        );
    }
}

#[test]
fn a_grammar_cannot_drive_the_terminal() {
    let imported = check(
        "g.fan",
        "<start> ::= r'\x1b' 'a'\nwhere str(<start>) != '\x1b'\n\x07",
        &["\x1ba"],
        &[],
    );
    assert!(!format!("{}{}", imported.spec, imported.warnings).contains(['\x1b', '\x07']));
}

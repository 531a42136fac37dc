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
    for (input, wanted) in valid.iter().map(|input| (input, true)).chain(invalid.iter().map(|input| (input, false))) {
        assert_eq!(spec.score(input.as_bytes()).unwrap().stage == Stage::Valid, wanted, "{input:?} under\n{}", imported.spec);
    }
    for sample in spec.generator(Options::new(Mode::Valid).count(20)).unwrap().samples() {
        assert_eq!(spec.score(&sample.unwrap().bytes).unwrap().stage, Stage::Valid, "{}", imported.spec);
    }
    imported
}

#[test]
fn antlr_lexer_features() {
    let source = r#"grammar G; options { caseInsensitive = true; }
        helper: NAME; file: (xs+=item | 'if' ~(';' | NAME))* ';' EOF; item: helper # Plain | TEXT # Quoted;
        IF: 'if'; NAME: [\p{L}_]+; TEXT: '"' ('\\"' | .)*? '"'; NUM: '0'..'9'+;
        COMMENT: '/*' .*? '*/' -> channel(HIDDEN); WS: [ \n]+ -> skip;"#;
    let imported = check("G.g4", source, &["é \"a\" \"b\" /* x */ IF 12 /* * */;", ";"], &["if x;", "/* a */ */;", "\"a\"\";"]);
    assert!(imported.warnings.is_empty());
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
    assert!(["G.g4:2:1", "G.g4:3:4", "predicate", "nests at most"].iter().all(|part| warnings.contains(part)), "{warnings}");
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
        ("g.abnf", "a = b\nb = (\"x\"\n", ":3:1"),
        ("g.fan", "<start> ::= <a>\n<a> ::= 'x\n", ":2:9"),
    ] {
        let message = import(name, source).unwrap_err().to_string();
        assert!(message.contains(place), "{source:?} gave {message}");
    }
}

//! Imported grammars whose lexers have a state, or whose elements are not whole bytes.

use specgen::{Mode, Spec, Stage};

use crate::support::{options, run};

#[track_caller]
fn check(name: &str, source: &str, valid: &[&[u8]], invalid: &[&[u8]]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), source).unwrap();
    let spec = Spec::load(folder.path().join(name)).unwrap();
    let accepts = |input: &&[u8]| spec.score(input).unwrap().stage == Stage::Valid;
    assert!(valid.iter().all(accepts) && !invalid.iter().any(accepts), "{source}");
    assert!(run(&spec, options(Mode::Valid, |o| o.count = Some(30))).texts().len() > 10);
    spec.warnings().to_string()
}

#[test]
fn antlr_modes_and_more() {
    let source = r#"grammar g; s: (WORD | STRING | OPEN WORD* CLOSE)+ EOF;
        WORD: [a-z]+; WS: ' ' -> skip; OPEN: '<' -> pushMode(TAG);
        QUOTE: '"' -> more, mode(STR); NOTE: '#' -> skip, pushMode(COMMENT);
        mode TAG; NAME: [A-Z]+ -> type(WORD); GAP: '_' -> skip; CLOSE: '>' -> popMode;
        mode STR; STRING: '"' -> mode(DEFAULT_MODE); PIECE: . -> more;
        mode COMMENT; END: '#' -> skip, popMode; REST: . -> more;"#;
    let warnings = check("g.g4", source, &[br#"a <B_C> "<x" #"#], &[b"<a>", b"A", b"\"a"]);
    assert_eq!(warnings, "");
    check("g.g4", source, &[b"a #<?# b"], &[]);
}

#[test]
fn antlr_eof_as_a_branch_of_a_token() {
    let source = "grammar g; s: (W END)+; W: [a-z]; END: ';' | EOF;";
    assert_eq!(check("g.g4", source, &[b"a;b", b"a;"], &[b"ab;"]), "");
}

#[test]
fn antlr_indentation() {
    let source = "grammar g; tokens { INDENT, DEDENT } file: (NL | line)* EOF;
        line: W NL | 'if' block ('else' block)?; block: ':' NL INDENT line+ DEDENT;
        W: [a-z]; NL: '\\n'; WS: ' ' -> skip;";
    let valid = b"if:\n  a\n\n  if:\n     b\nelse:\n c\nd\n";
    assert!(check("g.g4", source, &[valid], &[b"if:\na\n", b"a\n b\n"]).contains("as in Python"));
}

#[test]
fn antlr_rules_that_derive_nothing_and_other_roots() {
    let source = "grammar g; s: (W | GHOST | lost)+; lost: lost W; spare: W; W: [a-z];";
    let warnings = check("g.g4", source, &[b"ab"], &[b""]);
    for message in
        ["no lexer rule makes", "derives nothing finite", "the root is `s`", "another: spare"]
    {
        assert!(warnings.contains(message), "{warnings}");
    }
}

#[test]
fn fandango_bits_and_counts() {
    let source = "<start> ::= <flag> <rest> <size> <byte>{int(<size>)} <n> 'x'{int(<n>)}
<flag> ::= 1 <bit>
<rest> ::= <bit>{5} 0
<size> ::= 0 0 0 0 0 0 <bit>{2}
<n> ::= <digit>";
    let invalid: [&[u8]; 3] = [b"\x81\x02ab1x", b"\x80\x01ab1x", b"\x80\x02ab2x"];
    assert_eq!(check("g.fan", source, &[b"\x80\x02ab1x"], &invalid), "");
}

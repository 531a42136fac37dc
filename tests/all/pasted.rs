//! Grammars as people paste them.

use specgen::{Loader, Spec, Stage};

use crate::schemas::load_files;

fn read(name: &str, grammar: &str) -> Result<Spec, String> {
    load_files(&[(name, grammar)], Loader::new()).map_err(|error| error.to_string())
}

#[track_caller]
fn reads(grammar: &str, right: &str, wrong: &str) {
    for text in [grammar.to_owned(), grammar.replace('\n', "\r\n")] {
        let spec = read("g.abnf", &text).unwrap();
        assert!(spec.warnings().is_empty(), "{}", spec.warnings());
        let is_valid = |input: &str| spec.score(input.as_bytes()).unwrap().stage == Stage::Valid;
        assert!(is_valid(right) && !is_valid(wrong), "{grammar}");
    }
}

#[test]
fn a_name_in_angle_brackets_is_its_rule() {
    reads("stamp = <Hour> \":\" <DIGIT>\nhour = <two>\ntwo = 2DIGIT\n", "12:3", ":");
}

#[test]
fn a_stub_gives_way_to_its_definition() {
    reads(
        "link = \"<\" to \">\"\nto = <to, see RFC 1>\n\nto = 1*ALPHA\nALPHA = <Defined in RFC 5234>\n",
        "<ab>",
        "<>",
    );
    reads("link = \"<\" to \">\"\nto = 1*ALPHA\nto = <to>\n", "<ab>", "<>");
}

#[test]
fn the_text_of_an_rfc() {
    let text = "3.1.  Tickets\n\n   A ticket names a seat, and is \"checked\" once; that is all:\n\n      \
        ticket = row \"-\" seat\n               [ note ]\n      row    = 1*2DIGIT ; from the front\n   \
        Rows are counted from the front, so\n   row = 1 is the nearest.\n\n      seat   = %x41-43 /\n\n\
        Doe          Standards Track          [Page 7]\n\x0c\nRFC 9999          Tickets          May 2020\n\n               \
        %x44-46\n\n         Note that the aisle has no letter\n\n      note   = \"!\"\n\nAppendix A.  Collected ABNF\n\n   \
        row = 1*2DIGIT\n";
    reads(text, "12-E!", "12-G");
}

#[test]
fn mistakes_in_abnf_are_still_shown() {
    for (grammar, error) in [
        ("a = b\nb = \"x\"\nb = \"y\"\n", "defined twice"),
        ("A text.\n\na = b\nb = \"x\"\nb = \"y\"\n", "defined twice"),
        ("a = b\n\nb ::= \"x\"\n", "expected"),
        ("a = \"x\" c\n", "no rule named `c`"),
        ("a = (\"x\"\n", "expected `)`"),
    ] {
        assert!(read("g.abnf", grammar).err().unwrap().contains(error), "{grammar}");
    }
    let example =
        read("g.abnf", "A text.\n\n  a = \"x\"\n\nFor example:\n\n  q=0.5, or so\n").unwrap();
    assert!(example.warnings().to_string().contains("left out"));
}

#[test]
fn a_lexer_rule_cannot_use_a_parser_rule() {
    let error = read("G.g4", "grammar G; start: A; part: 'x'; A: 'a' part;").err().unwrap();
    assert!(error.contains("cannot use the parser rule `part`"), "{error}");
}

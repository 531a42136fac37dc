//! `Options::alphabet`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use specgen::{Error, Level, Mode, Options, Side, Spec};

use crate::schemas::load;
use crate::support::{options, run};

const ASCII: &str = r"[\t\n\r -~]";

fn within(class: &str, mode: Mode) -> Options {
    options(mode, |o| {
        (o.alphabet, o.count, o.max_repeat) = (Some(class.to_owned()), Some(80), Some(9));
        o.side = (mode == Mode::Boundary).then_some(Side::Both);
    })
}

fn characters(source: &str, options: Options) -> String {
    let texts = run(&Spec::parse(source).unwrap(), options).texts();
    BTreeSet::from_iter(texts.iter().flat_map(|text| text.chars())).into_iter().collect()
}

#[test]
fn it_holds_in_every_mode_and_with_seeds() {
    let source =
        r#"start = (w:r"[^,]{1,9}" ",")+ where { require short: forall x in w: len(x) < 5; };"#;
    for mode in [Mode::Valid, Mode::Violate, Mode::Boundary, Mode::Cover] {
        for seeds in [vec![], vec![b"xy,z,".to_vec()]] {
            let mut options = within("[x-zé]", mode);
            options.seeds = seeds;
            let found = characters(source, options);
            assert!(
                found.starts_with(",xyz") && found.chars().all(|own| ",xyzé".contains(own)),
                "{mode:?}: {found}"
            );
        }
    }
}

#[test]
fn it_gives_way_to_the_grammar_and_to_constraints() {
    let valid = |source, class| characters(source, within(class, Mode::Valid));
    assert_eq!(valid(r#"start = r"[a-z]{3}" "=" r"0|[1-3][0-3]*";"#, "[ab]"), "0123=ab");
    assert_eq!(
        valid(r#"start = s:r"[^,]{2}" where { require fixed: matches(s, r"é."); };"#, "[ab]"),
        "abé"
    );
    assert_eq!(
        valid(r#"start = ("<" r"[à-ö]+" ">" | "é" | r"[a-c]")+ ("\r\n" | "\n");"#, r"[\na-z]"),
        "\nabc"
    );
    let prefixed = r#"start = s:r"[^,]{3}" where { require fixed: starts_with(s, "é"); };"#;
    assert_eq!(valid(prefixed, "[ab]"), "abé");
    assert_eq!(valid(r#"start = r"[a-z]+" | @0 r"[^,]+";"#, "[α-γ]"), "αβγ");
    let binary = r#"start = n:rb"[\x00-\xff]{2}" rb"[\x00-\xff]"{be(n)} where { require few: be(n) == 3; };"#;
    assert_eq!(valid(binary, "[ab]"), "\0\x03ab");
}

fn decoded(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(decoded).collect(),
        Value::Object(members) => {
            members.iter().map(|own| own.0.clone() + &decoded(own.1)).collect()
        }
        _ => String::new(),
    }
}

#[test]
fn it_holds_for_a_schema_after_escapes_are_decoded() {
    let spec = load(&json!({"type": "object", "properties": {
        "a": {"type": "string", "maxLength": 9, "examples": ["Zoë"]},
        "b": {"type": "string", "pattern": "^.{2}a$"},
    }}));
    for mode in [Mode::Valid, Mode::Violate, Mode::Boundary] {
        let mut options = within(r"[a-f\n]", mode);
        options.count = Some(150);
        let texts = run(&spec, options).texts();
        let values = texts.iter().map(|text| serde_json::from_str::<Value>(text).unwrap());
        let all: String = values.filter(Value::is_object).map(|value| decoded(&value)).collect();
        assert_eq!(String::from_iter(BTreeSet::from_iter(all.chars())), "\nabcdef", "{mode:?}");
    }
}

#[test]
fn built_in_specs_keep_to_ascii() {
    for name in ["json.spec", "xml.spec", "csv.spec", "tar.spec"] {
        let found = run(&Spec::load(name).unwrap(), within(ASCII, Mode::Valid).count(20));
        assert!(
            found.samples.len() == 20 && found.samples.iter().all(|own| own.bytes.is_ascii()),
            "{name}"
        );
    }
}

#[test]
fn a_stray_byte_is_from_it_too() {
    let mut options = within("[0-9%]", Mode::Violate);
    options.level = Level::Lexical;
    assert_eq!(characters(r#"start = r"[0-2]{3}";"#, options), "%0123456789");
}

#[test]
fn one_spec_serves_several_alphabets() {
    let spec = Spec::parse(r#"start = r"[a-z]";"#).unwrap();
    for class in ["a", "[b]", "a"] {
        assert_eq!(
            run(&spec, within(class, Mode::Valid)).texts(),
            [class.trim_matches(['[', ']']).to_owned()].into()
        );
    }
    assert_eq!(run(&spec, Options::new(Mode::Valid).count(400)).texts().len(), 26);
}

#[test]
fn a_bad_one_is_an_error_that_says_why() {
    let spec = Spec::parse(r#"start = r"[a-z]";"#).unwrap();
    let cases = [
        ("", "no character"),
        (r"[^\s\S]", "no character"),
        ("a-z", "one class"),
        ("[a-z]+", "one class"),
        ("[a", "unclosed"),
    ];
    for (class, why) in cases {
        let Err(Error::Usage(message)) = spec.generator(within(class, Mode::Valid)) else {
            panic!("`{class}` is taken")
        };
        assert!(
            message.starts_with(&format!("bad alphabet `{class}`")) && message.contains(why),
            "{message}"
        );
    }
}

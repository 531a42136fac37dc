//! The built-in specs, against real readers. `scripts/install-needs.sh` installs those.

use std::fs;
use std::process::Command;

use specgen::{Level, Mode, Options, Sample, Spec, Stage};

use crate::support::{options, run, text};

const CLANG: &str = r#"clang -std=c17 -pedantic-errors -fsyntax-only -x c "$1""#;
const GCC: &str = r#"gcc -std=c17 -pedantic-errors -fsyntax-only -x c "$1""#;
// xmllint only prints namespace errors; its status stays 0.
const XMLLINT: &str = r#"out=$(xmllint --noout --nonet "$1" 2>&1) && ! echo "$out" | grep 'error :'"#;
const CSV: &str = r#"python3 -c 'import csv, sys
rows = csv.reader(open(sys.argv[1], newline="", encoding="utf-8"), strict=True)
assert len({max(len(row), 1) for row in rows}) == 1' "$1""#;

fn generate(name: &str, options: Options) -> Vec<Sample> {
    let samples = run(&Spec::load(name).unwrap(), options).samples;
    assert!(!samples.is_empty());
    samples
}

fn valid(name: &str, count: u64) -> Vec<Sample> {
    generate(name, Options::new(Mode::Valid).count(count))
}

/// What the shell command says against the input in the file `$1`, if it rejects it.
fn complaint(reader: &str, sample: &Sample) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input"), &sample.bytes).unwrap();
    let output = Command::new("sh").args(["-c", reader, "sh", "input"]).current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    assert_ne!(output.status.code(), Some(127), "a reader is not installed: {reader}\n{said}");
    (!output.status.success()).then_some(said)
}

/// The reader accepts exactly the samples that are labelled valid.
#[track_caller]
fn agrees(reader: &str, samples: &[Sample]) {
    for sample in samples {
        let complaint = complaint(reader, sample);
        assert_eq!(
            complaint.is_none(),
            sample.stage == Stage::Valid,
            "{}\n{:?}\n{}",
            text(sample),
            sample.goal,
            complaint.unwrap_or_default()
        );
    }
}

/// Each construct is in at least a fifth of the samples.
#[track_caller]
fn are_common(constructs: &[&str], samples: &[Sample]) {
    for construct in constructs {
        let count = samples.iter().filter(|sample| text(sample).contains(construct)).count();
        assert!(count * 5 >= samples.len(), "{construct:?} is in only {count} of {} inputs", samples.len());
    }
}

fn violating(name: &str, constraint: &str) -> Vec<Sample> {
    generate(name, options(Mode::Violate, |o| o.only = vec![constraint.to_owned()]))
}

#[test]
fn csv() {
    let samples = valid("csv.spec", 8);
    agrees(CSV, &samples);
    agrees(CSV, &violating("csv.spec", "equal_field_counts"));
    are_common(&[",", "\"\"", "\r\n"], &samples);
}

#[test]
fn json() {
    let samples = valid("json.spec", 100);
    let broken = generate("json.spec", options(Mode::Violate, |o| (o.level, o.count) = (Level::Syntax, Some(60))).size(60));
    for sample in samples.iter().chain(&broken) {
        // Skipping values checks the grammar alone, and not the range of numbers.
        let parses = str::from_utf8(&sample.bytes).is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
        assert_eq!(parses, sample.stage == Stage::Valid, "{}", text(sample));
    }
    are_common(&["{", "[", "\\u", "null"], &samples);
}

#[test]
fn xml() {
    let samples = valid("xml.spec", 40);
    agrees(XMLLINT, &samples);
    agrees(XMLLINT, &generate("xml.spec", Options::new(Mode::Violate).size(300)));
    are_common(&["</", "/>", "xmlns:", "<!--", "<![CDATA[", "&#", "<!ENTITY"], &samples);
}

#[test]
fn tar() {
    agrees(r#"tar -tf "$1""#, &valid("tar.spec", 20));
}

#[test]
fn zip() {
    agrees(r#"unzip -tq "$1""#, &valid("zip.spec", 20));
}

#[test]
fn png() {
    let samples = valid("png.spec", 30);
    agrees(r#"pngcheck "$1""#, &samples);
    are_common(&["PLTE"], &samples);
}

#[test]
fn sql() {
    let samples = valid("sql.spec", 30);
    agrees(r#"sqlite3 -bail :memory: < "$1""#, &samples);
    are_common(&["SELECT", "INSERT", "JOIN", "WHERE"], &samples);
}

#[test]
fn rst() {
    let reader = r#"python3 -c 'import docutils.core, sys
docutils.core.publish_doctree(open(sys.argv[1], encoding="utf-8").read(), settings_overrides={"halt_level": 2})' "$1""#;
    let samples = valid("rst.spec", 8);
    agrees(reader, &samples);
    are_common(&["**", ".. "], &samples);
}

#[test]
fn tinyc_is_accepted() {
    let samples = valid("tinyc.spec", 25);
    agrees(CLANG, &samples);
    agrees(GCC, &samples);
    are_common(&["if (", "while (", "for (", "return", "*", "&"], &samples);
}

#[test]
fn c_is_accepted() {
    let samples = valid("c.spec", 25);
    agrees(CLANG, &samples);
    agrees(GCC, &samples);
    are_common(&["struct ", "typedef ", "enum ", "if (", "for (", "return", "[", "->"], &samples);
}

#[test]
fn tinyc_violations_are_rejected() {
    let spec = Spec::load("tinyc.spec").unwrap();
    let run = run(&spec, Options::new(Mode::Violate).size(300));
    assert_eq!(run.violated(), spec.constraints().collect());
    agrees(CLANG, &run.samples);
}

#[test]
fn c_violations_are_rejected() {
    let some = [
        "callee_is_function",
        "relational_operands",
        "sizeof_complete",
        "bit_field_width_positive",
        "static_assertion_holds",
        "no_redeclaration",
        "designated_member_exists",
        "case_in_switch",
        "continue_in_loop",
    ];
    let run = run(&Spec::load("c.spec").unwrap(), options(Mode::Violate, |o| o.only = some.map(String::from).into()).size(300));
    assert_eq!(run.violated(), some.into());
    agrees(&format!("{CLANG} && {GCC}"), &run.samples);
}

#[test]
fn a_designated_c_string_is_for_one_element() {
    let spec = Spec::load("c.spec").unwrap();
    let stage = |source: &str| spec.score(source.as_bytes()).unwrap().stage;
    assert_eq!(stage(r#"char a[4] = { [0] = "x" };"#), specgen::Stage::Semantic);
    assert_eq!(stage(r#"char a[4] = { "x" }, b[2][4] = { [0] = "x" }, *p[2] = { [0] = "x" };"#), specgen::Stage::Valid);
}

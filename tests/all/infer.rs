//! Learning constraints from samples.

use std::ops::ControlFlow::Continue;

use specgen::{Inference, Inferred, Mode, Options, Spec, Stage};

use crate::support::run;

fn inputs(spec: &Spec, mode: Mode, seed: u64, count: u64) -> Vec<Vec<u8>> {
    run(spec, Options::new(mode).seed(seed).count(count))
        .samples
        .into_iter()
        .map(|sample| sample.bytes)
        .collect()
}

fn accepts(spec: &Spec, input: &[u8]) -> bool {
    spec.score(input).unwrap().stage == Stage::Valid
}

/// The result accepts nearly all fresh valid inputs and no violating ones, with at most `most` constraints.
#[track_caller]
fn assert_agrees(truth: &Spec, inferred: &Inferred, most: usize) {
    let spec = Spec::parse(&inferred.spec).unwrap();
    let recall =
        inputs(truth, Mode::Valid, 2, 100).iter().filter(|input| accepts(&spec, input)).count();
    let missed =
        inputs(truth, Mode::Violate, 3, 60).iter().filter(|input| accepts(&spec, input)).count();
    assert!(
        recall >= 95 && missed == 0 && inferred.constraints.len() <= most,
        "{recall} accepted, {missed} missed by\n{}",
        inferred.spec
    );
}

/// `«` and `»` stand around what is taken out.
fn parts(source: &str) -> (Spec, Spec) {
    let stripped: String = source.split(['«', '»']).step_by(2).collect();
    (Spec::parse(&source.replace(['«', '»'], "")).unwrap(), Spec::parse(&stripped).unwrap())
}

#[track_caller]
fn recover(source: &str, most: usize) -> Inferred {
    let (truth, stripped) = parts(source);
    let inferred = Inference::new(inputs(&truth, Mode::Valid, 1, 150)).run(&stripped).unwrap();
    assert_agrees(&truth, &inferred, most);
    inferred
}

#[test]
fn lengths_and_checksums_are_found_in_a_grammar_that_is_ambiguous_without_them() {
    let inferred = recover(
        r#"use std.binary;
        start = packet+;
        packet = kind:r"[A-D]" size:u16 body:blob check:u32 «where {
            require a: be(size) == len(body);
            require b: be(check) == crc32(kind ++ size ++ body);
        }»;"#,
        4,
    );
    assert!(
        inferred.spec.contains("require size_matches_body_length: be(size) == len(body);"),
        "{}",
        inferred.spec
    );
}

#[test]
fn declare_before_use_and_distinctness_are_found() {
    recover(
        r#"start = (binding | mention)+;
        binding = "let " id:name ";";
        mention = "see " id:name ";";
        name = r"[a-z]{3}";
        «require a: forall m in start..mention: exists b in start..binding: b.id == m.id and offset(b) < offset(m);
        require b: distinct([text(b.id) for b in start..binding]);»"#,
        4,
    );
}

#[test]
fn sets_bounds_and_implications_join_what_is_there() {
    let inferred = recover(
        r#"start = kind:r"[AB]" ":" level:r"[0-9]{2}" ":" code:r"[0-9]" where {
            // This one stays.
            require given: int(level) >= 1;
            «require a: if kind == "A" then int(level) <= 5 else int(level) <= 20;
            require b: int(code) in [2, 3, 7];»
        };"#,
        4,
    );
    assert!(
        inferred.spec.contains("// This one stays.")
            && inferred.spec.contains("/// Inferred: it holds"),
        "{}",
        inferred.spec
    );
}

#[test]
fn a_bound_that_samples_only_happen_to_have_needs_evidence() {
    let (truth, stripped) =
        parts(r#"start = "n=" n:r"[0-9]{4}" «where { require a: int(n) >= 3000; }»;"#);
    let mut inference = Inference::new(
        (0..60).map(|i| format!("n={}", 3456 + 97 * i + i * i % 31).into_bytes()).collect(),
    );
    assert_eq!(inference.run(&stripped).unwrap().constraints, [""; 0]);

    let inferred =
        inference.run_against(&stripped, 2000, |input| Continue(accepts(&truth, input))).unwrap();
    assert_agrees(&truth, &inferred, 1);
    assert!(
        inferred.spec.contains("int(n) >= 3000")
            && inferred.accepted.is_some_and(|(before, after)| before < 0.9 && after == 1.0),
        "{inferred:?}"
    );

    inference.invalid = vec![b"n=0012".to_vec(), b"n=2500".to_vec(), b"n=5000".to_vec()];
    let inferred = inference.run(&stripped).unwrap();
    assert_eq!((inferred.constraints, inferred.unexplained), (vec!["n_min".to_owned()], vec![2]));
}

#[test]
fn digits_are_octal_only_where_the_grammar_has_no_others() {
    for (digits, reading) in [("0-9", "int(year) <= 2024"), ("0-7", "int(year, 8) <= 1044")] {
        let spec =
            Spec::parse(&format!(r#"start = year:r"[{digits}]{{4}}" " " r"[a-z]+";"#)).unwrap();
        let samples = (0..200)
            .map(|i| format!("{} {}", 2020 + i % 5, "x".repeat(1 + i / 5)).into_bytes())
            .collect();
        let inferred = Inference::new(samples).run(&spec).unwrap().spec;
        assert!(inferred.contains(reading), "{inferred}");
    }
}

#[test]
fn a_program_refutes_what_the_samples_suggest() {
    let spec = Spec::parse(r#"start = a:r"[a-z]{3}" "-" b:r"[a-z]{3}";"#).unwrap();
    let inference =
        Inference::new((b'a'..=b'z').map(|c| vec![c, b'x', b'y', b'-', c, b'x', b'y']).collect());
    assert_eq!(inference.run(&spec).unwrap().constraints.len(), 1);
    assert_eq!(
        inference.run_against(&spec, 2000, |_| Continue(true)).unwrap().constraints,
        [""; 0]
    );
}

#[test]
fn too_few_samples_add_nothing_and_bad_ones_are_listed() {
    let source = "start = a:r\"[0-9]\" \"=\" b:r\"[0-9]\";\n";
    let inferred = Inference::new([&b"1=1"[..], b"oops", b"2=2", b"1=1"].map(Vec::from).into())
        .run(&Spec::parse(source).unwrap())
        .unwrap();
    assert_eq!(
        (inferred.too_few, inferred.skipped, inferred.spec.as_str()),
        (true, vec![1], source)
    );
}

#[test]
fn the_grammar_of_assertions_can_be_extended() {
    let (truth, stripped) = parts(
        r#"start = a:r"[0-9]{2}" "," b:r"[0-9]{2,4}" «where { require a: int(b) == int(a) * int(a) + 1; }»;"#,
    );
    let assertions =
        Spec::parse(r#"use std.assertions; start = assertion | "$value-is-square: $value == $value2 * $value2 + #";"#).unwrap();
    let mut inference = Inference::new(inputs(&truth, Mode::Valid, 1, 60));
    inference.assertions = Some(&assertions);
    assert!(inference.run(&stripped).unwrap().constraints.contains(&"b_is_square".to_owned()));
    let wrong = Spec::parse(r#"start = "odd: $valu > 1";"#).unwrap();
    inference.assertions = Some(&wrong);
    assert!(inference.run(&stripped).unwrap_err().to_string().contains("`$valu`"));
}

#[test]
fn threads_change_nothing() {
    let (truth, stripped) = parts(
        r#"start = n:r"[0-9]{1,2}" ":" xs:r"[a-c],"* «where { require a: int(n) == count(xs); }»;"#,
    );
    let mut inference = Inference::new(inputs(&truth, Mode::Valid, 1, 60));
    let one = inference.run(&stripped).unwrap().spec;
    inference.jobs = 3;
    assert!(one.contains("require") && inference.run(&stripped).unwrap().spec == one);
}

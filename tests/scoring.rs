//! Distances, interestingness, summaries and derivations.

use proptest::prelude::*;
use specgen::{Spec, Stage};

const LISTS: &str = r#"start = item; item = "x" | "(" item ("," item)* ")";"#;
const ADULT: &str =
    r#"start = "a"{2,9} n:r"[0-9]+" where { let age = int(n); require adult: age > 18; };"#;

fn in_lists(text: &[u8]) -> bool {
    let (mut depth, mut wants_item) = (0, true);
    text.iter().all(|&byte| {
        let fits =
            if wants_item { b"x(".contains(&byte) } else { depth > 0 && b",)".contains(&byte) };
        (depth, wants_item) =
            (depth + i32::from(byte == b'(') - i32::from(byte == b')'), b"(,".contains(&byte));
        fits
    }) && depth == 0
        && !wants_item
}

fn within(text: &[u8], edits: u64) -> bool {
    let edited = |at: usize, removed: usize, inserted: &[u8]| {
        within(&[&text[..at], inserted, &text[text.len().min(at + removed)..]].concat(), edits - 1)
    };
    in_lists(text)
        || edits > 0
            && (0..=text.len()).any(|at| {
                edited(at, 1, b"")
                    || b"x(),".chunks(1).any(|byte| edited(at, 0, byte) || edited(at, 1, byte))
            })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
    #[test]
    fn distance_is_that_of_brute_force(text in "[x(),]{0,5}") {
        let score = Spec::parse(LISTS).unwrap().score(text.as_bytes()).unwrap();
        prop_assert_eq!((Some(score.distance), score.distance_exact), ((0..).find(|&edits| within(text.as_bytes(), edits)), true));
    }
}

#[test]
fn a_few_errors_in_a_large_input_are_exact_and_shown() {
    let spec = Spec::parse(r#"skip " "; start = (r"[a-z]+" "=" r"[0-9]+" ";")+;"#).unwrap();
    let input = ["a = 1; ".repeat(3000), "b = 2 ".to_owned()].concat().repeat(3);
    let score = spec.score(input.as_bytes()).unwrap();
    assert_eq!((score.stage, score.distance, score.distance_exact), (Stage::Syntax, 3, true));
    assert_eq!(
        score.render("input", input.as_bytes(), false).matches("insert `;` here").count(),
        3
    );
}

#[test]
fn a_computed_count_gives_a_true_upper_bound() {
    let spec = Spec::parse(r#"start = n:r"[0-9]" r"[a-z]"{int(n)};"#).unwrap();
    assert_eq!(spec.score(b"3abcd").unwrap().distance, 1);
    assert_eq!(spec.score(b"3ab").unwrap().distance, 1);
}

#[test]
fn boundary_distances_and_interestingness() {
    let spec = Spec::parse(ADULT).unwrap();
    let score = spec.score(b"aaaaa27").unwrap();
    assert_eq!(
        (score.boundaries[0].distance, score.interestingness.semantic),
        (8, Some(1.0 / 9.0))
    );
    assert_eq!(score.interestingness.syntactic, Some(1.0 / 3.0));
    assert_eq!(spec.score(b"aa10").unwrap().violations[0].distance, 9);
}

#[test]
fn a_summary_counts_stages_duplicates_and_what_is_not_reached() {
    let spec = Spec::parse(
        r#"skip " "; start = n:r"[0-9]+" where { require adult: int(n) > 18; } | "<b>" | "z";"#,
    )
    .unwrap();
    let mut scorer = spec.scorer().for_summary();
    let mut summary = scorer.summary();
    for input in ["30", "30", " 30", "5", "<b> <b>"] {
        summary.add("<i>", "<img>", input.as_bytes(), &scorer.score(input.as_bytes()).unwrap());
    }
    let text = summary.to_string();
    for line in [
        "20.0% syntax, 20.0% semantic, 60.0% valid",
        "1 of bytes, 2 of token sequences",
        "adult (1)",
        "int(n) > 18",
        "start#3",
    ] {
        assert!(text.contains(line), "{line:?} is not in\n{text}");
    }
    let page = summary.html();
    assert!(page.contains("&lt;img&gt;") && !page.contains("<img>") && !page.contains("<i>"));
}

#[test]
fn a_derivation_has_labels_attributes_and_violations() {
    let spec = Spec::parse(ADULT).unwrap();
    let nodes = spec.scorer().derivation(b"aa7").unwrap().unwrap();
    assert_eq!(
        (&nodes[0].attributes[..], &nodes[0].violations[..]),
        (&[("age".to_owned(), "7".to_owned())][..], &["adult".to_owned()][..])
    );
    let last = nodes.last().unwrap();
    assert_eq!((last.depth, last.label.as_deref(), last.start, last.end), (1, Some("n"), 2, 3));
    assert!(spec.scorer().derivation(b"a").unwrap().is_none());
}

#[test]
fn too_many_ways_to_end_a_regex_hit_a_limit() {
    let mut limits = specgen::Limits::default();
    limits.effort = 1;
    let spec = specgen::Loader::new()
        .limits(limits)
        .parse(r#"start = r"a*" r"a*" "b" | "b" r"a*";"#)
        .unwrap();
    assert!(matches!(
        spec.score(&[b'a'; 100_000]),
        Err(specgen::Error::Limit(specgen::Limit::Memory))
    ));
}

#[test]
fn the_way_that_a_file_was_saved_is_named() {
    let hints =
        |source: &str, input: &[u8]| Spec::parse(source).unwrap().score(input).unwrap().hints;
    let setting = r#"start = "a=" v:r"(?s).*" where { require number: matches(v, r"[0-9]+"); };"#;
    assert_eq!(hints(setting, b"a=1\n"), ["the input is valid without its final newline"]);
    assert!(hints(setting, b"a=x\n").is_empty());
    assert_eq!(
        hints(r#"start = (r"[a-zé]+" "\n")+;"#, b"caf\xe9\r\n"),
        [
            "the input parses in the UTF-8 encoding in place of Latin-1 and with LF line endings in place of CRLF"
        ]
    );
}

//! The violations and boundaries that a tester would choose, and the words that name them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use specgen::{Mode, Options, Side, Spec, Stage, Status};

use crate::schemas::{broken, documents, load};
use crate::support::{Run, options, run, text};

fn violations(source: &str) -> BTreeSet<String> {
    run(&Spec::parse(source).unwrap(), Options::new(Mode::Violate).count(400)).texts()
}

fn boundaries(spec: &Spec) -> Run {
    run(spec, options(Mode::Boundary, |o| o.max_repeat = Some(30)))
}

/// Each regex must match one of the texts as a whole.
#[track_caller]
fn assert_all_turn_up(texts: &BTreeSet<String>, regexes: &[&str]) {
    for regex in regexes {
        let wanted = Spec::parse(&format!("start = r#\"{regex}\"#;")).unwrap();
        let matches = |text: &String| wanted.score(text.as_bytes()).unwrap().stage == Stage::Valid;
        assert!(texts.iter().any(matches), "nothing like {regex} among {texts:?}");
    }
}

fn strings_of(schema: Value) -> BTreeSet<String> {
    let values = documents(&load(&schema), Mode::Violate, Some(400));
    values.iter().filter_map(|value| Some(value.as_str()?.to_owned())).collect()
}

#[test]
fn a_pattern_is_missed_in_each_small_way() {
    let texts = violations(
        r#"start = s:r"[ -~\n]{0,12}" where { require shape: matches(s, r"[b-f]{2,4}=[0-9]"); };"#,
    );
    assert_all_turn_up(
        &texts,
        &[
            "[b-f]=[0-9]",
            "[b-f]{5}=[0-9]",
            "[b-f]*[ag][b-f]*=[0-9]",
            "[b-f]{2,4}=[/:]",
            "[b-f]{2,4}[0-9]",
            "[B-F]{2,4}=[0-9]",
            "[b-f]{2,4}=[0-9][!-~]",
            "[!-a][b-f]{2,4}=[0-9]",
            "[b-f]{2,4}=[0-9]\n",
        ],
    );
}

#[test]
fn words_prefixes_and_suffixes_are_missed_by_a_little() {
    let words = r#"start = (s:r"[A-Za-z]{1,8}" ";")+ where { require known: forall w in s: w in ["get", "post"]; };"#;
    let (any, after) = ("([a-z]+;)*", ";([a-z]+;)*");
    let misses = ["(ge|pos)", "(GET|POST)", "(get|post)[A-Za-z]", "[A-Za-z](get|post)"];
    let misses = misses.map(|miss| format!("{any}{miss}{after}"));
    assert_all_turn_up(&violations(words), &misses.each_ref().map(String::as_str));

    let ends = r#"start = p:r"[ -~]{1,14}" where { require path: starts_with(p, "/api/") and ends_with(p, ".js"); };"#;
    assert_all_turn_up(
        &violations(ends),
        &[r"/API/.*\.js", r"./api/.*\.js", r"/api/.*\.j", r"/api/.*\.js."],
    );

    let shaped =
        r#"start = n:r"[A-Za-z]{2}[0-9]{10}" where { require country: starts_with(n, "DE"); };"#;
    assert_all_turn_up(&violations(shaped), &["de[0-9]{10}", "(D[F-Z]|[E-Z]E)[0-9]{10}"]);
}

#[test]
fn keywords_of_texts_are_missed_by_a_little() {
    let colours = strings_of(json!({"type": "string", "enum": ["red", "green"]}));
    assert_all_turn_up(&colours, &["RED|GREEN", "re|gree", "(red|green) | (red|green)", ""]);
    let dates = strings_of(json!({"type": "string", "format": "date"}));
    assert_all_turn_up(&dates, &["[0-9]{3}-[0-9]{2}-[0-9]{2}", "[0-9]{4}-[0-9]{2}-[0-9]{2}."]);
}

#[test]
fn a_near_miss_that_breaks_more_is_no_goal() {
    let spec =
        load(&json!({"type": "string", "pattern": "^[0-9]{5}$", "minLength": 5, "maxLength": 5}));
    let found = run(&spec, Options::new(Mode::Violate));
    assert_eq!(found.goals_with(Status::Unknown), [""; 0]);
    let has_goal = |words| found.goals.iter().any(|goal| goal.goal.contains(words));
    assert!(has_goal("just outside [0-9]") && !has_goal("one too many"));
}

#[test]
fn the_near_misses_of_a_forbidden_word_are_inside() {
    let spec =
        Spec::parse(r#"start = s:r"[a-zA-Z]{1,6}" where { require free: s != "else"; };"#).unwrap();
    assert_all_turn_up(&boundaries(&spec).texts(), &["els", "ELSE", "else[a-zA-Z]"]);
    let spec =
        Spec::parse(r#"start = s:r"[a-zA-Z]{1,6}" where { require word: s == "else"; };"#).unwrap();
    let outside = run(&spec, options(Mode::Boundary, |o| o.side = Some(Side::Outside)));
    assert_all_turn_up(&outside.texts(), &["els", "ELSE", "else[a-zA-Z]"]);
}

#[test]
fn a_wrong_type_may_look_like_the_right_one() {
    let cases = [
        (json!({"type": "integer", "minimum": 5, "maximum": 5}), json!("5")),
        (json!({"enum": [7]}), json!("7")),
        (json!({"type": "null"}), json!("null")),
        (json!({"type": "array"}), json!("[]")),
        (json!({"type": "object"}), json!([])),
    ];
    for (schema, lookalike) in cases {
        let spec = load(&schema);
        assert!(documents(&spec, Mode::Violate, None).contains(&lookalike), "{schema}");
        assert_eq!(broken(&spec, &lookalike.to_string()).len(), 1);
    }
    let truths = documents(&load(&json!({"type": "boolean"})), Mode::Violate, Some(60));
    assert!(
        [json!("true"), json!("false"), json!(0), json!(1)].iter().all(|own| truths.contains(own))
    );
}

fn numbers(found: &Run) -> BTreeSet<i128> {
    let number = |sample| text(sample).trim().trim_end_matches(".00").parse().ok();
    found.samples.iter().filter_map(number).collect()
}

#[test]
fn a_number_without_a_bound_has_the_edges_of_machines() {
    let edges = [127, 256, 65535, (1 << 31) - 1, 1 << 32, (1 << 53) + 1, 1 << 63, 1 << 64];
    let sources = [
        r#"start = n:r"[1-9][0-9]*" where { require some: int(n) > 3; };"#,
        r#"start = n:r"[1-9][0-9]*\.[0-9]{2}" where { require some: decimal(n) > 3.5; };"#,
        r#"start = x:item where { require some: x.v > 3; }; item = n:r"[1-9][0-9]*" where { let v = int(n); };"#,
        r#"start = item; item = n:r"[1-9][0-9]*"; require some: forall x in start..item: int(x) > 3;"#,
    ];
    let schemas = [json!({"type": "number"}), json!({"type": "integer", "minimum": 3})];
    for spec in
        sources.map(|own| Spec::parse(own).unwrap()).into_iter().chain(schemas.iter().map(load))
    {
        let found = boundaries(&spec);
        assert!(numbers(&found).is_superset(&edges.into()), "{:?}", found.texts());
        assert_eq!(found.goals_with(Status::Unknown), [""; 0]);
    }
}

#[test]
fn edges_of_machines_are_goals_only_where_they_are_valid() {
    let below = numbers(&boundaries(&load(&json!({"type": "integer", "maximum": 200}))));
    assert!(
        below.is_superset(&[128, -129, -(1 << 31), -(1 << 63) - 1].into())
            && below.last() == Some(&200)
    );
    let bounded = boundaries(&load(&json!({"type": "integer", "minimum": 0, "maximum": 70000})));
    assert_eq!(numbers(&bounded), [0, 70000].into());
    let length =
        r#"start = n:r"0|[1-9][0-9]*" ":" s:r"a*" where { require size: int(n) == len(s); };"#;
    let found = boundaries(&Spec::parse(length).unwrap());
    assert!(found.samples.iter().all(|sample| sample.bytes.len() < 40));
}

#[test]
fn a_string_of_a_schema_is_empty_and_long() {
    let lengths = |schema: Value| {
        let texts = boundaries(&load(&schema)).texts().into_iter();
        BTreeSet::from_iter(
            texts.map(|own| serde_json::from_str::<String>(&own).unwrap().chars().count()),
        )
    };
    assert_eq!(lengths(json!({"type": "string"})), [0, 30].into());
    assert_eq!(lengths(json!({"type": "string", "minLength": 2})), [2, 30].into());
}

#[test]
fn built_in_specs_draw_awkward_values() {
    for name in ["json.spec", "sql.spec"] {
        let spec = Spec::load(name).unwrap();
        let generator = spec.generator(Options::new(Mode::Valid).count(600)).unwrap();
        let all: String = generator.samples().map(|sample| text(&sample.unwrap())).collect();
        for part in ["2147483648", "9223372036854775807", "__proto__", r"\u0000"] {
            assert!(all.contains(part), "{name} never has {part}");
        }
    }
}

#[test]
fn goals_are_in_the_words_of_the_schema() {
    let spec = load(&json!({
        "type": "object", "required": ["price", "roles"], "additionalProperties": false,
        "properties": {
            "price": {"type": "number", "minimum": 0, "maximum": 9.5},
            "roles": {"type": "array", "uniqueItems": true, "items": {"enum": ["a", "b", "c"]}},
            "mail": {"type": "string", "format": "email", "maxLength": 30},
            "pair": {"type": "array", "prefixItems": [{"type": "null"}], "items": false},
        },
    }));
    let found = [run(&spec, Options::new(Mode::Violate)), boundaries(&spec)];
    let names =
        Vec::from_iter(found.iter().flat_map(|own| &own.goals).map(|goal| goal.goal.as_str()));
    assert!(
        found.iter().all(|own| own.goals_with(Status::Unknown).is_empty()),
        "{:?}",
        found[1].goals
    );
    assert!(
        names.iter().all(|name| !name.contains("stdlib") && !name.contains("* 10")),
        "{names:#?}"
    );
    for name in [
        "violate price_maximum in price (#/properties/price/maximum) by a little: decimal(n) > 9.5",
        "just inside price_maximum in price (#/properties/price/maximum): int(n) == 9",
        "just inside price_minimum in price (#/properties/price/minimum): decimal(n) == 0, as near as it can be: 0.000001 away",
    ] {
        assert!(names.contains(&name), "{name} is not among {names:#?}");
    }
}

#[test]
fn an_input_has_the_member_that_its_goal_is_about() {
    let spec = load(
        &json!({"type": "object", "required": ["b"], "properties": {"a": {"type": "integer", "maximum": 7}}}),
    );
    let only =
        options(Mode::Boundary, |o| (o.only, o.count) = (vec!["a_maximum".to_owned()], Some(200)));
    for text in run(&spec, only).texts() {
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["a"], 7, "{text}");
    }
}

#[test]
fn no_boundary_lies_in_a_branch_of_weight_zero() {
    let spec = Spec::parse(
        r#"start = kind:("1" | @0 r"[0-9]") ":" n:r"[0-9]{2}" where {
            require small: int(kind) == 1 implies int(n) < 50;
        };"#,
    )
    .unwrap();
    let texts = run(&spec, Options::new(Mode::Boundary)).texts();
    assert!(texts.contains("1:49") && texts.iter().all(|text| text.starts_with("1:")), "{texts:?}");
}

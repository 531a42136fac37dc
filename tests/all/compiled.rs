//! Which specs the compiled engine takes, and what it promises of its inputs.

use std::collections::BTreeSet;

use specgen::{Mode, Options, Spec};

const LEFT: &str = "Each input is left to search";

#[test]
fn every_built_in_spec_runs_compiled() {
    for name in Spec::built_in_names() {
        assert!(!Spec::load(name).unwrap().explain().contains(LEFT), "{name}");
    }
}

#[test]
fn an_input_depends_only_on_the_seed_and_its_index() {
    let spec = Spec::load("tinyc.spec").unwrap();
    let from = |skip| {
        let mut options = Options::new(Mode::Valid).seed(3).count(60);
        options.skip = skip;
        let generator = spec.generator(options).unwrap();
        Vec::from_iter(generator.samples().map(|sample| sample.unwrap().bytes))
    };
    assert_eq!(from(0)[45..], from(45));
}

#[test]
fn explain_has_the_steps_and_says_what_is_left_to_search() {
    let explain = |source: &str| Spec::parse(source).unwrap().explain();
    let sized = explain(
        r#"start = n:r"[0-9]{3}" body:r"[a-z]*" where { require sized: int(n) == len(body); };"#,
    );
    assert!(sized.contains("patch a hole") && !sized.contains("search"), "{sized}");
    let hashed = explain(r#"start = t:r"[a-z]{8}" where { require low: crc32(t) % 4 == 0; };"#);
    assert!(hashed.contains("search"), "{hashed}");
}

#[test]
fn a_branch_of_weight_zero_is_not_drawn_to_meet_a_constraint() {
    let spec = Spec::parse(
        r#"start = name:(@0 r"[A-Za-z]{4}" | r"[a-zA-Z][x-z]{3}") n:(@0 r"[0-9]+" | r"[1-4]000") where {
            require lower: matches(name, r"[a-z]...");
            require small: int(n) < 3500;
        };"#,
    )
    .unwrap();
    let generator = spec.generator(Options::new(Mode::Valid).count(200)).unwrap();
    for sample in generator.samples() {
        let bytes = sample.unwrap().bytes;
        assert!(bytes[1] >= b'x' && bytes.ends_with(b"000"), "{}", bytes.escape_ascii());
    }
}

/// Its different inputs, of 300. It must run compiled, and seldom make a `digit` in vain.
#[track_caller]
pub fn constructed(source: &str) -> BTreeSet<String> {
    let spec = Spec::parse(source).unwrap();
    assert!(!spec.explain().contains(LEFT), "{source}\n{}", spec.explain());
    let generator = spec.generator(Options::new(Mode::Valid).count(300)).unwrap();
    let texts = generator.samples().map(|own| String::from_utf8(own.unwrap().bytes).unwrap());
    let texts = texts.collect();
    for choice in generator.stats().iter().filter(|choice| choice.rule == "digit") {
        assert!(10 * choice.kept >= 8 * choice.tried, "{choice:?}\n{source}");
    }
    texts
}

#[test]
fn a_flag_decides_whether_an_optional_part_is_made() {
    for condition in [
        r#"(flag == "y") == present(part)"#,
        r#"if present(part) then flag == "y" else flag != "y""#,
        r#"(flag == "n" implies not present(part)) and (present(part) or flag == "n")"#,
    ] {
        let texts = constructed(&format!(
            r#"start = flag:r"[yn]" ("=" part:digit)? ";" r"[a-z]{{6}}" where {{ require flagged: {condition}; }};
            digit = "1" | "2";"#
        ));
        let heads = BTreeSet::from_iter(texts.iter().map(|text| &text[..text.len() - 6]));
        assert!(heads.iter().eq(&["n;", "y=1;", "y=2;"]), "{heads:?}");
    }
}

#[test]
fn a_field_is_solved_through_a_list_or_a_variant() {
    for (packed, first, second) in
        [("[int(a), int(b)]", "[0]", "[1]"), ("Pair(int(a), int(b))", ".x", ".y")]
    {
        let texts = constructed(&format!(
            r#"type Pair = Pair(x: int, y: int);
            start = p:pair "," q:pair where {{
                require next: q.both{first} == p.both{first} + 1 and q.both{second} == 2 * p.both{second};
            }};
            pair = a:r"[0-9]+" "." b:r"[0-9]+" where {{ let both = {packed}; }};"#
        ));
        assert!(texts.len() > 250, "{texts:?}");
    }
}

#[test]
fn a_bound_that_is_huge_or_undefined_is_still_tested() {
    let spec = Spec::parse(
        r#"start = k:r"[0-9]" ":" n:r"[0-9]{6}" where {
            require above: int(n) > 9 / int(k) + (if int(k) == 1 then 1 << 130 else 0);
        };"#,
    )
    .unwrap();
    assert!(!spec.explain().contains(LEFT));
    let generator = spec.generator(Options::new(Mode::Valid).count(300)).unwrap();
    assert!(generator.samples().all(|sample| sample.unwrap().bytes[0] >= b'2'));
}

#[test]
fn a_list_that_cannot_reach_its_count_is_given_up() {
    let spec = Spec::parse(
        r#"start = (xs:r"[0-9]"){12} where { require few: sum([int(x) + 1 for x in xs]) % 1000 < 4; };"#,
    )
    .unwrap();
    assert!(spec.explain().contains(LEFT));
}

#[test]
fn a_rule_is_compiled_for_each_constant_argument() {
    let spec = Spec::parse(
        r#"type Place = Top | Inner;
        fn deeper(place: Place) -> Place = Inner;
        start = item[Top, 1, true] ";" n:r"[01]" item[Inner, int(n), int(n) == 0];
        item[place: Place, n: int, is_short: bool] =
              "t" where { require at_top: place is Top; }
            | d:r"[01]" where { when place is Inner; require given: int(d) == n; }
            | "(" item[deeper(place), 1 - n, true] ")" where { when place is Top or not is_short; };"#,
    )
    .unwrap();
    let inputs = |mode| {
        let generator = spec.generator(Options::new(mode).count(300)).unwrap();
        let text = |sample: specgen::Sample| String::from_utf8(sample.bytes).unwrap();
        BTreeSet::from_iter(generator.samples().map(|sample| text(sample.unwrap())))
    };
    let valid = ["(0);00", "(0);1(0)", "(0);11", "t;00", "t;1(0)", "t;11"];
    let found = inputs(Mode::Valid);
    assert!(found.len() >= 5 && found.iter().all(|own| valid.contains(&&**own)), "{found:?}");
    let found = inputs(Mode::Violate);
    let has = |part| found.iter().any(|own| own.contains(part));
    assert!(
        has("(t)") && has("(1)") && !found.iter().any(|own| valid.contains(&&**own)),
        "{found:?}"
    );
}

#[test]
fn an_option_that_never_works_does_not_keep_out_a_larger_one() {
    let source = r#"set size = 4;
        start = r"[a-z]{3}" v:value where { require long: crc32(v) == crc32("a rather long text, which no budget of this spec has room for"); };
        value = digit | "a rather long text, which no budget of this spec has room for";
        digit = r"[0-9]";"#;
    let spec = Spec::parse(source).unwrap();
    assert!(!spec.explain().contains(LEFT));
    let generator = spec.generator(Options::new(Mode::Valid).count(200)).unwrap();
    assert!(generator.samples().all(|sample| sample.is_ok()));
    let tries = generator.stats().iter().map(|choice| choice.tried).sum::<u64>();
    assert!(tries < 1000, "{tries}");
}

#[test]
fn a_constrained_number_has_every_sign_and_spelling() {
    for (pattern, reader, count) in [("[-+]?[0-9]", "int", 14), (r"[-+]?0?\.[15]", "decimal", 12)] {
        let source = format!(r#"start = n:r"{pattern}" where {{ require c: {reader}(n) < 2; }};"#);
        let options = Options::new(Mode::Valid).seed(1).count(3000);
        assert_eq!(
            crate::support::run(&Spec::parse(&source).unwrap(), options).texts().len(),
            count
        );
    }
}

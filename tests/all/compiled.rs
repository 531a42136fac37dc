//! Which specs the compiled engine takes, and what it promises of its inputs.

use specgen::{Mode, Options, Spec};

const LEFT: &str = "The whole spec is left to search";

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

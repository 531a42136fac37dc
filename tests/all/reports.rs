//! What a run says of itself: its goals, its choices, and why it gave up.

use specgen::{Error, Mode, Options, Side, Spec, Status};

use crate::support::{Run, options, run};

fn boundaries(source: &str) -> Run {
    let change = |o: &mut Options| (o.side, o.max_repeat) = (Some(Side::Both), Some(4));
    run(&Spec::parse(source).unwrap(), options(Mode::Boundary, change))
}

fn names(run: &Run) -> String {
    run.goals.iter().map(|goal| format!("{}\n", goal.goal)).collect()
}

#[test]
fn no_goal_is_for_a_value_that_cannot_exist() {
    let names = names(&boundaries(
        r#"start = a:r"[0-9]{1,4}" " " s:("200" | "404") (" " gone)? where {
            require aligned: int(a) % 16 == 0;
            require found: int(s) == 200;
        };
        gone = old where { require removed: false; };
        old = r"x{2,9}";"#,
    ));
    assert!(names.contains("int(a) % 16 == 1"), "{names}");
    assert!(
        !["== -1", "== 199", "== 201", "in old"].iter().any(|part| names.contains(part)),
        "{names}"
    );
}

#[test]
fn an_argument_has_edges() {
    let passed = boundaries(
        r#"start = n:r"[0-9]{5}" body[int(n) + 1];
        body[size: int] = "." where { require small: size <= 31000; };"#,
    );
    assert!(
        passed.texts().contains("30999.") && passed.texts().contains("31000."),
        "{:?}",
        passed.texts()
    );
    let counted = boundaries(
        r#"start = value[1];
        value[depth: int] = "x" | "(" value[depth + 1] ")" where { require shallow: depth <= 17; };"#,
    );
    let depths: Vec<usize> = counted.texts().iter().map(|text| text.len() / 2).collect();
    assert!(depths.contains(&17) && depths.contains(&18), "{depths:?}");
    assert_eq!(Vec::from_iter(counted.violated()), ["shallow"]);
}

#[test]
fn a_goal_reads_in_the_words_of_its_spec() {
    let names = names(&boundaries(
        r#"fn weight(t: text) -> int = 3 * int(t[0:1]) + 7 * int(t[1:2]);
        start = d:r"[0-9]{2}" where { require light: weight(d) <= 40; };"#,
    ));
    assert!(names.contains("weight(d) == 40") && !names.contains("7 *"), "{names}");
}

#[test]
fn counting_proves_only_what_is_so() {
    let status = |most: usize| {
        let source = format!(
            r#"start = (s:suit " ")+ where {{ require few: count(s) <= {most}; require different: distinct([text(x) for x in s]); }};
            suit = "C" | "D" | "H" | "S";"#
        );
        let only = |o: &mut Options| o.only = vec!["few".to_owned()];
        run(&Spec::parse(&source).unwrap(), options(Mode::Violate, only)).goals[0].status
    };
    assert_eq!((status(3), status(4)), (Status::Reached, Status::Infeasible));
}

const HASHED: &str = r#"start = t:r"[a-z]{30}" where {
    require lucky: crc32(t) == 7;
    require early: starts_with(t, "a");
};"#;

#[test]
fn giving_up_points_at_the_constraint_and_the_closest_input() {
    let spec = Spec::parse(HASHED).unwrap();
    let generator = spec.generator(Options::new(Mode::Valid)).unwrap();
    let error = generator.samples().next().unwrap().unwrap_err();
    assert!(matches!(&error, Error::GaveUp(names) if names[0] == "lucky"), "{error}");
    let why = generator.diagnose(&error).unwrap();
    assert!(why.contains("breaks `lucky` (spec:2:20); the closest is \"a"), "{why}");
}

#[test]
fn an_unknown_goal_says_what_it_always_breaks_too() {
    let only = |o: &mut Options| o.only = vec!["early".to_owned()];
    let goal = run(&Spec::parse(HASHED).unwrap(), options(Mode::Violate, only)).goals.remove(0);
    assert_eq!(goal.status, Status::Unknown);
    assert!(
        goal.reason.as_ref().unwrap().contains("breaks `lucky` (spec:2:20) too; the closest is"),
        "{goal:?}"
    );
}

#[test]
fn stats_count_choices_and_name_those_that_are_missed() {
    let spec = Spec::parse(
        r#"start = "a" | @0 "b" | t:r"[a-z]{9}" where { require lucky: crc32(t) == 7; };"#,
    )
    .unwrap();
    let generator =
        spec.generator(options(Mode::Valid, |o| (o.count, o.jobs) = (Some(400), 2))).unwrap();
    generator.for_each(|_| std::ops::ControlFlow::Continue(())).unwrap();
    let stats = generator.stats();
    let counts: Vec<_> =
        stats.iter().map(|choice| (choice.tried > 0, choice.kept, choice.missed)).collect();
    assert_eq!(counts, [(true, 400, false), (false, 0, false), (true, 0, true)]);
    assert_eq!(
        (&*stats[0].rule, &*stats[0].choice, &*stats[0].place),
        ("start", "\"a\"", "spec:1:9")
    );
}

#[test]
fn a_size_that_is_not_met_is_explained() {
    let warning = |source: &str| {
        let spec = Spec::parse(source).unwrap();
        let generator = spec
            .generator(options(Mode::Valid, |o| (o.count, o.size) = (Some(5), Some(5000))))
            .unwrap();
        assert_eq!(generator.samples().flatten().count(), 5);
        generator.size_warning().unwrap_or_default()
    };
    assert_eq!(warning(r#"start = r"[a-z]"+;"#), "");
    assert!(
        warning(r#"start = r"[a-z]"{1,9};"#).ends_with("not 5000: the grammar allows at most 9")
    );
    let keys =
        r#"start = (k:r"[a-z]" ",")+ where { require once: distinct([text(x) for x in k]); };"#;
    assert!(warning(keys).contains("`once` (spec:1:"), "{}", warning(keys));
}

//! Constraints that only an undefined value violates, and recursions that a lexer mode keeps open.

use specgen::{Mode, Options, Spec};

use crate::support::run;

#[test]
fn an_undefined_value_is_a_violation() {
    for condition in [
        "[1, 2, 3][int(d)] > 0",
        "int(d) < 2 or [1, 2, 3][int(d) - 2] > 0",
        "forall x in xs: [1, 2][int(x)] > 0",
        "len(\"abc\"[:int(d)]) >= 0",
        "max([int(x) for x in xs]) >= 0",
        "1 << int(d) - 3 > 0 or true and 1 << int(d) - 3 <= 0",
        "9 / (int(d) - 4) < 10",
        "int(w) < 100",
    ] {
        let source = format!(
            r#"start = d:r"[0-9]" w:r"[0-9x]" (xs:r"[0-9]")* where {{ require c: {condition}; }};"#
        );
        let found = run(&Spec::parse(&source).unwrap(), Options::new(Mode::Violate));
        assert!(found.violated().contains("c"), "{condition}");
    }
}

#[test]
fn what_is_always_defined_gets_no_such_goal() {
    let spec =
        Spec::parse(r#"start = d:r"[0-2]" where { require c: [1, 2, 3][int(d)] > 0; };"#).unwrap();
    let generator = spec.generator(Options::new(Mode::Violate)).unwrap();
    assert!(generator.goals().iter().all(|goal| goal.status == specgen::Status::Infeasible));
}

#[test]
fn a_recursion_ends_in_a_mode_that_has_no_end_for_it() {
    let spec = Spec::parse(
        r#"skip " ";
        token open = "<" -> push(inner);
        token close in inner = ">" -> pop;
        token again in inner = "+" -> push(inner);
        start = (open | close | again) start | "end";"#,
    )
    .unwrap();
    assert_eq!(run(&spec, Options::new(Mode::Valid).count(30)).samples.len(), 30);
}

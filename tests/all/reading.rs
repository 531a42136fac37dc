//! Scores of long inputs, and how a score says what is wrong.

use specgen::{Limits, Loader, Mode, Options, Score, Spec, Stage};

use crate::support::run;

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(separator)
}

fn scored(spec: &str, input: &str) -> Score {
    Spec::parse(spec).unwrap().score(input.as_bytes()).unwrap()
}

#[test]
fn long_lists_are_read_within_a_small_share_of_the_limits() {
    const ITEMS: usize = 6000;
    let named =
        |pattern: &str, separator| list(ITEMS, separator, |i| pattern.replace('#', &i.to_string()));
    let mut limits = Limits::default();
    limits.effort = 2;
    for (name, inputs) in [
        (
            "python.spec",
            vec![
                format!("t = {{{}}}\n", named("#: 1", ", ")),
                format!("print({})\n", named("#", ", ")),
            ],
        ),
        (
            "c.spec",
            vec![
                format!("struct s {{ {} }};", named("int m#;", " ")),
                format!("int t[] = {{ {} }};", named("#", ", ")),
                format!("int f({});", named("int a#", ", ")),
                format!("int f(int, ...); int main() {{ f({}); }}", named("#", ", ")),
                format!("int main() {{ switch (1) {{ {}; }} }}", named("case #:", " ")),
            ],
        ),
        ("sql.spec", vec![format!("CREATE TABLE t (a); SELECT {} FROM t;", named("a + #", ", "))]),
        ("xml.spec", vec![format!("<a {} xmlns:p='u'/>", named("p:a#='1'", " "))]),
    ] {
        let spec = Loader::new().limits(limits).load(name).unwrap();
        for input in inputs {
            assert_eq!(spec.score(input.as_bytes()).unwrap().stage, Stage::Valid, "{input:.30}");
        }
    }
}

#[test]
fn large_inputs_are_counted_as_their_parts_are() {
    let spec = Spec::load("python.spec").unwrap();
    let part = "def f(a, b=1):\n    if a: return [x for x in (a, b) if f(x, b=x)]\n";
    let [one, many] = [1, 900].map(|count| spec.score(part.repeat(count).as_bytes()).unwrap());
    assert_eq!((many.fulfilled, many.unexercised), (900 * one.fulfilled, one.unexercised));
}

#[test]
fn a_list_whose_events_are_folded_scores_as_its_items_do() {
    let spec = r#"start = item ("," item)* ("," "1" "!")?;
        item = n:r"[0-9]" d:"-"* where {
            require small: int(n) < 8;
            require short: count(d) < 3 or int(n) == 0;
            require dashes: forall x in d: x == "-";
        };"#;
    let [few, many] = [1, 50_000].map(|count| scored(spec, &("2--,5,3-,".repeat(count) + "1!")));
    assert_eq!((many.stage, many.fulfilled), (Stage::Valid, 50_000 * few.fulfilled));
    assert_eq!(format!("{:?}", many.boundaries), format!("{:?}", few.boundaries));
}

#[test]
fn names_that_outlive_many_scopes_are_declared_when_a_call_is_made_again() {
    let spec = r#"names inner: (); names outer: ();
        start = block "?" use | block "!" use;
        block = "{" (declaration | block)* "}" where { scope inner; };
        declaration = n:r"[a-z]" where { declare outer[text(n)]; declare inner[text(n)]; };
        use = n:r"[a-z]" where { require known: n in outer and n not in inner; };"#;
    for (end, stage) in [("!q", Stage::Valid), ("?a", Stage::Valid), ("!z", Stage::Semantic)] {
        assert_eq!(scored(spec, &("{abcdef{ghijkl{mnopqr}}stu}".to_owned() + end)).stage, stage);
    }
}

#[test]
fn names_stay_declared_when_their_history_is_collected() {
    let spec = r#"names inner: (); names outer: ();
        start = block "?" use | block "!" use;
        block = "{" (block "?" | block | declaration)* "}" where { scope inner; };
        declaration = n:r"[a-z]" where {
            require fresh: n not in local(inner);
            declare outer[text(n)];
            declare inner[text(n)];
        };
        use = n:r"[a-z]" where { require known: n in outer and n not in inner; };"#;
    let items = "{abcde{fghijklm}}".repeat(6000);
    for end in ["!x", "?y", "!z", "!m"] {
        let score = scored(spec, &format!("{{x{{{items}y}}{items}z}}{end}"));
        assert_eq!((score.stage, score.fulfilled), (Stage::Valid, 2 * 6000 * 13 + 4));
    }
}

#[test]
fn names_that_are_declared_over_and_over_keep_their_order() {
    let spec = r#"names seen: ();
        start = declaration* "!" n:r"[a-z]" where { require oldest: keys(seen)[0] == text(n); };
        declaration = n:r"[a-z]" where { declare seen[text(n)]; };"#;
    for (end, stage) in [("!b", Stage::Valid), ("b!a", Stage::Valid), ("!a", Stage::Semantic)] {
        assert_eq!(scored(spec, &("ab".repeat(9000) + "a" + end)).stage, stage);
        assert_eq!(scored(spec, &("ab".repeat(9000) + "baba" + end)).stage, stage);
    }
}

#[test]
fn a_summary_has_the_paths_of_the_derivations() {
    let spec = Spec::parse(
        r#"start = sum; sum = atom | sum "+" atom; atom = digit | group; digit = r"[0-9]"+; group = "(" sum ")";"#,
    )
    .unwrap();
    let summary_of = |inputs: &[&str]| {
        let mut scorer = spec.scorer().for_summary();
        let mut summary = scorer.summary();
        for input in inputs {
            summary.add("all", input, input.as_bytes(), &scorer.score(input.as_bytes()).unwrap());
        }
        summary.to_string()
    };
    let some = summary_of(&["1+2"]);
    assert!(some.contains("atom#2 > group") && !some.contains("sum#2 > sum#1"), "{some}");
    let all = summary_of(&["1", "1+2+(3)", "((1+2))"]);
    assert!(!all.contains(" > "), "{all}");
}

#[test]
fn one_wrong_token_is_one_edit_in_a_long_file() {
    let spec = Spec::load("python.spec").unwrap();
    let block = "class A:\n    def f(self, x):\n        if x:\n            y = g(x)\n        return [x, 1]\n".repeat(300);
    for (wrong, line) in [
        ("x = = 1\n", 1),
        ("x = f(1\nif x:\n    y = 2\n", 1),
        ("def f(x)\n    pass\n", 1),
        ("x = [1, 2)\n", 1),
        ("x = 1 ?\n", 1),
        ("if x:\n    y = 1\n  z = 2\n", 2),
    ] {
        for after in ["", &block] {
            let input = format!("{block}{wrong}{after}");
            let score = spec.score(input.as_bytes()).unwrap();
            let place = 1 + input[..score.edits[0].start].matches('\n').count();
            assert_eq!((score.distance, score.edits.len(), place), (1, 1, 1500 + line), "{wrong}");
        }
    }
    let score = spec.score(format!("{block}x = = 1\n{block}y = 2 3\n").as_bytes()).unwrap();
    assert_eq!((score.stage, score.distance, score.edits.len()), (Stage::Syntax, 2, 2));
}

#[test]
fn a_decimal_distance_has_its_unit() {
    let away = |number: &str, input: &str| {
        let spec =
            format!(r#"start = n:r"{number}" where {{ require low: decimal(n) <= 12.5; }};"#);
        let score = scored(&spec, input);
        assert!(score.boundaries[0].distance < 1 << 53);
        let text = score.render("n", input.as_bytes(), false);
        let said = text.split_once("it is ").unwrap().1.split_once(" away").unwrap().0.to_owned();
        (score.violations[0].distance, score.violations[0].unit, said)
    };
    assert_eq!(away(r"[0-9]+\.[0-9]{2}", "13.00"), (50, 0.01, "0.5".into()));
    assert_eq!(away("[0-9.e]+", "112.625"), (100_125, 0.001, "100.125".into()));
    assert_eq!(away("[0-9.e]+", "3e30").2, "about 3.000e30");
}

#[test]
fn a_forall_shows_the_item_that_fails() {
    for (condition, shown) in [
        ("forall x in xs: int(x) < 9", "9"),
        ("count(xs) > 1 and forall x in xs: int(x) < 9", "9"),
        ("count(xs) > 1 implies small(xs)", "9"),
        ("forall i in range(count(xs)): int(xs[i]) < 9", "9"),
        ("forall n in values: n < 9", "9"),
        ("forall pair in pairs(xs): int(pair[0]) < int(pair[1])", "9,3"),
    ] {
        let spec = format!(
            r#"fn small(all: [node]) -> bool = forall x in all: int(x) < 9;
            start = xs:r"[0-9]" ("," xs:r"[0-9]")* where {{ let values = [int(x) for x in xs]; require c: {condition}; }};"#
        );
        let (input, score) = ("1,2,9,3,4", scored(&spec, "1,2,9,3,4"));
        assert_eq!(
            &input[score.violations[0].start..score.violations[0].end],
            shown,
            "{condition}"
        );
    }
}

#[test]
fn a_wrong_size_is_no_truncation() {
    let spec = Spec::load("png.spec").unwrap();
    let mut input = run(&spec, Options::new(Mode::Valid)).samples.remove(0).bytes;
    let last = input.len() - 9;
    input[last] = 200;
    let score = spec.score(&input).unwrap();
    assert_eq!((score.stage, &score.hints[..]), (Stage::Semantic, &[][..]));
}

#[test]
fn a_binary_input_without_a_zero_has_offsets() {
    let spec = r#"start = "\x01\n" n:rb"[\x01-\x09]" word:r"[a-z]*" where { require size: be(n) == len(word); };"#;
    let text = scored(spec, "\x01\n\x05abc").render("m", b"\x01\n\x05abc", false);
    assert!(text.contains("at byte 0") && !text.contains("m:1"), "{text}");
}

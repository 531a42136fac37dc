//! Specs that are easy to get wrong for a search: each must still reach its goals, and vary.

use std::collections::BTreeSet;

use specgen::{Mode, Options, Side, Spec, Status};

use crate::support::{options, run};

#[test]
fn goals_are_reached_behind_pass_through_rules_and_in_typed_nesting() {
    let typed = r#"type T = Int | Ptr(to: T); start = e;
        e = "x" where { let t = Int; let place = true; }
          | "-" a:e where { require number: a.t is Int; let t = Int; let place = false; }
          | "&" a:e where { require place: a.place; let t = Ptr(a.t); let place = false; }
          | "*" a:e where { require pointer: a.t is Ptr; let t = a.t.to; let place = true; };"#;
    for source in [r#"start = item+; item = code | "x"; code = r"a{2,4}";"#, typed] {
        let run = run(
            &Spec::parse(source).unwrap(),
            options(Mode::Boundary, |options| options.max_repeat = Some(60)),
        );
        assert_eq!(run.goals_with(Status::Unknown), [""; 0], "{source}");
    }
}

#[test]
fn a_negated_regex_on_a_recursive_child_leaves_its_alternative_alive() {
    let source = r#"start = (p | "x\n"){20}; p = l:line where { when not matches(l, r"-[^\n]*\n"); };
        line = "A" w* "\n" | @0 "-" w* "\n"; w = " a" | "(" w ")";"#;
    assert!(
        run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(5))
            .texts()
            .iter()
            .any(|text| text.contains('A'))
    );
}

#[test]
fn a_preference_for_a_variant_is_proved_to_rule_its_violation_out() {
    let source = r#"type T = A | B; start = x:item where { require is_a: x.t is A; prefer x.t is A; };
        item = "a" where { let t = A; } | "b" where { let t = B; };"#;
    assert_eq!(
        run(&Spec::parse(source).unwrap(), Options::new(Mode::Violate))
            .goals_with(Status::Infeasible)
            .len(),
        1
    );
}

#[test]
fn inputs_that_once_broke_the_engine_get_an_answer() {
    let nested =
        Spec::parse(r#"start = base64<c> | w; c = d r"[ab]" "z"; d = "a"; w = r"[A-Za-z=]+";"#)
            .unwrap();
    assert_eq!(nested.score(b"YWI=").unwrap().stage, specgen::Stage::Valid);
    let empty = Spec::parse(r#"start = (""{4294967295}){4294967295};"#).unwrap();
    assert_eq!(
        empty
            .generator(Options::new(Mode::Valid))
            .unwrap()
            .samples()
            .next()
            .unwrap()
            .unwrap()
            .bytes,
        b""
    );
    let passed_on = r#"start = outer; outer = inner "."; inner = "a" where { let n = 1; } | "(" outer ")" x where { let n = 2; };
        x = "x" where { require r: enclosing(inner).n > 0; };"#;
    assert!(Spec::parse(&format!("{passed_on} y = i:inner where {{ let m = i.n; }};")).is_ok());
}

#[test]
fn the_edges_of_coupled_items_are_reached_with_little_effort() {
    let source = r#"start = xs:n ("," xs:n){3,9} where {
            require total: sum([int(x) for x in xs]) == 12345;
            require bounded: forall x in xs: 500 <= int(x) <= 4000;
            require different: distinct([int(x) for x in xs]);
        };
        n = r"[1-9][0-9]{0,3}";"#;
    let mut limits = specgen::Limits::default();
    limits.effort = 3;
    let spec = specgen::Loader::new().limits(limits).parse(source).unwrap();
    let mut options = Options::new(Mode::Boundary).size(200);
    options.side = Some(Side::Both);
    let generator = spec.generator(options).unwrap();
    let reached = generator.goals().iter().filter(|goal| goal.status == Status::Reached);
    assert!(reached.count() >= 10, "{:?}", generator.goals());
}

#[test]
fn an_input_does_not_depend_on_the_function_results_that_earlier_ones_left() {
    let spec = Spec::load("c.spec").unwrap();
    let texts = |shard| {
        run(&spec, options(Mode::Valid, |options| options.shard = shard).seed(1).count(24)).texts()
    };
    let (part, whole) = (texts((3, 4)), texts((0, 1)));
    assert!(part.len() == 6 && part.is_subset(&whole));
}

#[test]
fn text_that_is_compared_in_any_case_is_picked() {
    let texts = |source: &str| {
        run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(40)).texts()
    };
    let field = |regex: &str, test: &str| {
        texts(&format!(r#"start = f:r"{regex}" where {{ require c: {test}; }};"#))
    };
    assert_eq!(
        field("[A-Z]{5}", r#"lower(f) in ["hello", "world"]"#),
        ["HELLO", "WORLD"].map(String::from).into()
    );
    assert_eq!(
        field("[A-Z][a-z]{4}", r#"upper(f) == "HELLO""#),
        ["Hello"].map(String::from).into()
    );
    assert!(field("[A-Za-z]{5}", r#"lower(f) == "hello""#).len() > 4);
    assert!(field("[A-Z]{9}", r#"starts_with(lower(f), "hello")"#).len() > 30);
    assert!(
        texts(r#"start = a:r"[a-z]{8}" b:r"[A-Z]{8}" where { require c: lower(a) == lower(b); };"#)
            .len()
            > 30
    );
    let keyed = r#"start = k:key where { require c: k.key == "content-type"; };
        key = n:r"[A-Z-]+" where { let key = lower(n); };"#;
    assert_eq!(texts(keyed), ["CONTENT-TYPE"].map(String::from).into());
    let referring = r#"start = ds:def+ us:ref+ where { require c: forall u in us: exists d in ds: lower(d.n) == lower(u.n); };
        def = "+" n:r"[a-z]{8}";
        ref = "?" n:r"[A-Z]{8}";"#;
    assert!(texts(referring).len() > 30);
}

#[test]
fn a_forced_size_holds_beside_a_test_of_the_text() {
    for test in [r#"ends_with(self, "halt\n")"#, r#"contains(self, "halt")"#] {
        let source = format!(
            r#"start = line+ where {{ require halts: {test}; }}; line = "nop\n" | "halt\n";"#
        );
        let run = run(
            &Spec::parse(&source).unwrap(),
            options(Mode::Boundary, |o| o.max_repeat = Some(5)),
        );
        let counts: BTreeSet<usize> = run.texts().iter().map(|text| text.lines().count()).collect();
        assert_eq!(counts, [1, 2, 5].into());
    }
    let spec =
        Spec::parse(r#"start = r"[a-z]{1,6}" where { require known: self in ["abc", "abcd"]; };"#)
            .unwrap();
    for sample in run(&spec, Options::new(Mode::Boundary)).samples {
        let goal = sample.goal.unwrap();
        assert!(goal.ends_with(&format!(": {} bytes", sample.bytes.len())), "{goal}");
    }
}

#[test]
fn a_list_with_constraints_inside_can_have_a_suffix() {
    let source = r#"names labels: () hoisted;
        start = line+ where { scope labels; require halts: ends_with(self, "halt\n"); };
        line = l:r"[a-z]{3}" ":\n" where { declare labels[l]; }
            | "jmp " t:r"[a-z]{3}" "\n" where { require defined: t in labels; }
            | "halt\n";"#;
    let texts = run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(30)).texts();
    assert!(
        texts.iter().all(|text| text.ends_with("halt\n"))
            && texts.iter().any(|text| text.contains("jmp"))
    );
}

#[test]
fn a_checksum_can_cover_its_own_field() {
    let source = r#"use std.binary; use std.checksums;
        start = b"\x45\x00" u16 u32 u32 "." blob where { require sums: internet_checksum(text(self)[0:12]) == 0; };"#;
    for sample in run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(20)).samples {
        let words =
            sample.bytes[..12].chunks(2).map(|word| u32::from(word[0]) * 256 + u32::from(word[1]));
        assert_eq!(words.sum::<u32>() % 0xffff, 0);
    }
}

#[test]
fn a_drawn_number_sets_no_huge_size() {
    for source in [
        "use std.binary; start = n:u32 data:blob where { require size: le(n) == 0 or le(n) == len(data); };",
        r#"start = n:varint data:rb"[\x00-\xff]*" where { require size: n.value == len(data); };
           varint = rb"[\x80-\xff]{0,3}[\x00-\x7f]" where { let value = sum([(bytes(self)[i] & 127) << 7 * i for i in range(len(self))]); };"#,
    ] {
        let samples =
            run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(60)).samples;
        assert!(samples.iter().all(|sample| sample.bytes.len() < 5000), "{source}");
    }
}

#[test]
fn fields_vary_behind_arithmetic_that_is_not_linear() {
    let source = r#"start = a:date " " b:date where { require next: 0 < b.days - a.days <= 2; };
        date = y:r"[0-9]{4}" "-" m:r"[0-9]{2}" "-" d:r"[0-9]{2}" where {
            require range: 1970 <= int(y) <= 2100 and 1 <= int(m) <= 12 and 1 <= int(d) <= 28;
            let year = if int(m) <= 2 then int(y) - 1 else int(y);
            let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * ((int(m) + 9) % 12) + 2) / 5 + int(d);
        };"#;
    let texts = run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(40)).texts();
    let years: BTreeSet<&str> = texts.iter().map(|text| &text[..4]).collect();
    assert!(years.len() >= 15, "{texts:?}");
}

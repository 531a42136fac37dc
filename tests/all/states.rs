//! States that change from item to item: in a namespace, or as a function of the items so far.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use specgen::{Mode, Options, Spec, Stage};

use crate::support::{run, text};

const FILES: &str = r#"names open: int;
    start = step*;
    step = "+" n:name where { require closed: n not in open; declare open[n] = 1; }
         | "-" n:name where { require is_open: n in open; forget open[n]; }
         | "!" where { forget open[n] for n in keys(open) if n != "a"; }
         | "=" all:r"[0-3]" own:r"[0-3]" where {
             require counted: int(all) == count(open) and int(own) == count(local(open));
             require handed_on: int(all) == total(put(open, "z", 0)) and present(stored);
             let stored = Stored(open);
         }
         | "{" step* "}" where { scope open; };
    name = r"[a-c]";
    type Stored = Stored(all: names(int));
    fn total(all: names(int)) -> int = sum(values(all)) * count(all) / count(keys(all));"#;

/// A valid trace of `FILES`, and a step that cannot follow it.
fn trace(dice: &[u8]) -> (String, String) {
    let (mut text, mut scopes) = (String::new(), vec![BTreeMap::<char, bool>::new()]);
    let is_open = |scopes: &[BTreeMap<char, bool>], name| {
        scopes.iter().rev().find_map(|scope| scope.get(&name).copied()) == Some(true)
    };
    let count = |scopes: &[_]| ('a'..='c').filter(|&name| is_open(scopes, name)).count();
    for &die in dice {
        let (name, last) = (char::from(b'a' + die % 3), scopes.len() - 1);
        match die / 3 % 8 {
            0 => (text += "{", scopes.push(BTreeMap::new())).0,
            1 if last > 0 => (text += "}", scopes.truncate(last)).0,
            2 => (text += "!", scopes[last].extend([('b', false), ('c', false)])).0,
            3 | 4 => text += &format!("={}{}", count(&scopes), count(&scopes[last..])),
            _ => {
                let was_open = is_open(&scopes, name);
                text += &format!("{}{name}", if was_open { '-' } else { '+' });
                scopes[last].insert(name, !was_open);
            }
        }
    }
    let wrong = if is_open(&scopes, 'b') { "+b" } else { "-b" };
    let end = "}".repeat(scopes.len() - 1);
    (format!("{text}{end}"), format!("{text}{wrong}{end}"))
}

#[test]
fn a_forgotten_name_is_gone_until_its_scope_ends() {
    let spec = Spec::parse(FILES).unwrap();
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest!(config, |(dice in prop::collection::vec(any::<u8>(), 0..40))| {
        let (right, wrong) = trace(&dice);
        prop_assert_eq!(spec.score(right.as_bytes()).unwrap().stage, Stage::Valid, "{}", right);
        prop_assert_eq!(spec.score(wrong.as_bytes()).unwrap().violations.len(), 1, "{}", wrong);
    });
}

#[test]
fn a_forgotten_name_is_declared_again_in_every_mode() {
    let spec = Spec::parse(&FILES.replace("require handed_on", "require counted")).unwrap();
    let valid = run(&spec, Options::new(Mode::Valid).seed(1).count(200));
    assert!(valid.texts().iter().filter(|own| own.matches("+a").count() > 1).count() > 50);
    assert_eq!(run(&spec, Options::new(Mode::Violate).seed(1).count(200)).violated().len(), 3);
    assert!(run(&spec, Options::new(Mode::Boundary).seed(1)).samples.len() > 3);
}

#[test]
fn a_duplicate_that_is_declared_too_late_gets_a_warning() {
    let warns = |body: &str| {
        let source =
            r#"names seen: (); start = item+; item = n:r"[a-z]" "{" item* "}" where { # };"#;
        Spec::parse(&source.replace('#', body))
            .unwrap()
            .warnings()
            .to_string()
            .contains("`after n`")
    };
    assert!(warns("require once: n not in seen; declare seen[n];"));
    assert!(warns(r#"require once: n != "x" and n not in local(seen); declare seen[n];"#));
    assert!(!warns("require once: n not in seen; declare seen[n] after n;"));
    assert!(!warns("require once: n not in local(seen); declare seen[n]; scope seen;"));
    assert!(!warns("require once: n not in seen or present(self); declare seen[n];"));
}

/// Each says that the running total stays between 0 and 9.
const TOTALS: [&str; 8] = [
    "forall h in [total(moves[:i + 1]) for i in range(count(moves))]: 0 <= h <= 9",
    "forall h in scan(h = 0, m in moves: h + int(m)): 0 <= h <= 9",
    "forall i in range(count(moves)): 0 <= scan(h = 0, m in moves: h + int(m))[i] <= 9",
    "forall i in range(count(moves)): 0 <= total(moves[:i + 1]) <= 9",
    "forall p in enumerate(moves): 0 <= total(moves[:p[0]]) + int(p[1]) <= 9",
    "forall m in moves: 0 <= total([p for p in moves if offset(p) <= offset(m)]) <= 9",
    "forall m in moves: 0 <= int(m) + sum([int(p) for p in moves if offset(m) > offset(p)]) <= 9",
    "forall s in [1, -1]: forall n in range(1, count(moves) + 1): s * (2 * total(moves[:n]) - 9) <= 9",
];

#[test]
fn a_condition_on_the_items_so_far_is_constructed_however_it_is_spelled() {
    for condition in TOTALS {
        let spec = Spec::parse(&format!(
            r#"start = (moves:r"[+-][0-9]"){{60}} where {{ require within: {condition}; }};
            fn total(all: [node]) -> int = fold(h = 0, m in all: h + int(m));"#
        ));
        let spec = spec.unwrap();
        assert!(!spec.explain().contains("whole spec"), "{condition}");
        for sample in run(&spec, Options::new(Mode::Valid).seed(1).count(20)).samples {
            let step = |total: &mut i32, own: &[u8]| {
                *total += str::from_utf8(own).unwrap().parse::<i32>().unwrap();
                Some(*total)
            };
            let totals = Vec::from_iter(sample.bytes.chunks(2).scan(0, step));
            let (least, most) = (totals.iter().min().unwrap(), totals.iter().max().unwrap());
            assert!((0..3).contains(least) && (7..10).contains(most), "{}", text(&sample));
        }
    }
}

#[test]
fn scan_zip_and_enumerate_have_their_values() {
    for condition in [
        "scan(s = 1, x in [2, 3, 4]: s * x) == [2, 6, 24] and scan(s = 1, x in range(0): s) == []",
        "zip([1, 2, 3], [4, 5]) == [[1, 4], [2, 5]] and enumerate([7, 8]) == [[0, 7], [1, 8]]",
        r#"[digits(p[0]) ++ p[1] for p in enumerate(xs)] == ["0a", "1b"]"#,
        r#"zip(xs, [true, false]) == zip(["a", "b"], [true, false])"#,
        r#"exists p in zip(xs, [true, false]): not p[1] and offset(p[0]) == 1"#,
        "not present([none, 1]) and P(none) == P(none) and P(none) != P(1)",
    ] {
        for (condition, stage) in [("#", Stage::Valid), ("not (#)", Stage::Semantic)]
            .map(|(form, stage)| (form.replace('#', condition), stage))
        {
            let source = r#"type T = P(n: int); start = xs:r"[ab]"+ where { require c: #; };"#;
            let spec = Spec::parse(&source.replace('#', &condition)).unwrap();
            assert_eq!(spec.score(b"ab").unwrap().stage, stage, "{condition}");
        }
    }
}

#[test]
fn a_trace_goes_on_past_an_item_that_would_end_it() {
    let spec = Spec::parse(
        r#"start = steps:step+ where {
            require begins: forall s in steps: (s.op == "begin") == (count(earlier(steps, s)) == 0);
            require stops: forall s in steps: forall p in earlier(steps, s): p.op != "end";
            require ends: forall s in steps: exists e in steps: e.id == s.id and e.op == "end";
        };
        step = id:r"[1-3]" op:("begin" | "work" | "end");
        fn earlier(all: [step], s: step) -> [step] =
            [p for p in all if offset(p) < offset(s) and p.id == s.id];"#,
    );
    let (spec, mut options) = (spec.unwrap(), Options::new(Mode::Valid).seed(1).count(100));
    options.size = Some(150);
    assert!(!spec.explain().contains("whole spec"));
    let long = run(&spec, options).samples.into_iter().filter(|own| own.bytes.len() > 75).count();
    assert!(long > 60, "{long}");
}

#[test]
fn a_list_is_made_as_a_copy_in_any_order() {
    for (copy, is_ordered) in [
        ("sorted(ys) == sorted(xs)", false),
        ("reversed(sorted(xs)) == reversed(sorted(ys))", false),
        ("reversed(ys) == reversed(xs)", true),
    ] {
        let spec = Spec::parse(&format!(
            r#"start = (a:r"[a-z]{{4}}" ","){{6,9}} "=" (b:r"[a-z]{{4}}" ",")+ where {{
                let xs = [text(x) for x in a];
                let ys = [text(y) for y in b];
                require same: {copy};
            }};"#
        ));
        let spec = spec.unwrap();
        assert!(!spec.explain().contains("whole spec"), "{copy}");
        let texts = run(&spec, Options::new(Mode::Valid).seed(1).count(50)).texts();
        let same = texts.iter().filter(|own| own.split_once('=').is_some_and(|(a, b)| a == b));
        assert_eq!(same.count() > 25, is_ordered, "{copy}");
    }
}

#[test]
fn a_list_is_made_to_join_to_a_text() {
    for joined in ["join(parts)", r#"join(parts, "-")"#] {
        let spec = Spec::parse(&format!(
            r#"start = whole:r"[a-z]{{9}}-[a-z]{{9}}" "=" ("<" parts:r"[a-z-]+" ">")+ where {{
                require same: "to" ++ text(whole) == {joined};
            }};"#
        ));
        let spec = spec.unwrap();
        assert!(!spec.explain().contains("whole spec"), "{joined}");
        let texts = run(&spec, Options::new(Mode::Valid).seed(1).count(50)).texts();
        assert!(texts.iter().filter(|own| own.contains("><")).count() > 10, "{joined}");
    }
}

#[test]
fn a_list_that_is_its_own_reverse_can_be_planned() {
    let source = r#"start = xs:r"[ab]"{4} where { require c: reversed(xs) == [x for x in xs]; };"#;
    let texts = run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(200)).texts();
    assert_eq!(Vec::from_iter(texts), ["aaaa", "abba", "baab", "bbbb"]);
}

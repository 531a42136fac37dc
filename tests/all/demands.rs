//! One small spec for each class of constraint that chance does not meet, generated with little effort.

use std::collections::BTreeSet;

use specgen::{Limits, Loader, Mode, Options, Spec};

use crate::support::{options, run, text};

const NUMBER: &str = "number = r\"0|[1-9][0-9]{0,5}\";";

pub fn load(source: &str) -> Spec {
    let mut limits = Limits::default();
    limits.effort = 20;
    Loader::new().limits(limits).parse(source).unwrap_or_else(|error| panic!("{error}"))
}

/// 100 valid inputs, of which at least 70 differ.
#[track_caller]
pub fn varied(source: &str) -> BTreeSet<String> {
    let texts = run(&load(source), Options::new(Mode::Valid).count(100)).texts();
    assert!(texts.len() >= 70, "{} different inputs from {source}", texts.len());
    texts
}

#[track_caller]
pub fn assert_share(texts: &BTreeSet<String>, least: usize, test: impl Fn(&str) -> bool) {
    let count = texts.iter().filter(|text| test(text)).count();
    assert!(count >= least, "only {count} of {texts:?}");
}

#[test]
fn predicates_on_text() {
    varied(
        r#"start = t:r"[0-9]{2}:[0-9]{2}:[0-9]{2}" where { require r: "09:00:00" <= t < "09:30:00"; };"#,
    );
    varied(
        r#"start = p:r"[a-z/.]{1,30}" where {
            require r: starts_with(p, "src/") and ends_with(p, ".rs") and not contains(p, "//");
        };"#,
    );
}

#[test]
fn witnesses_and_cardinalities() {
    let texts = varied(&format!(
        r#"start = (xs:number " ")+ where {{
            require some: exists x in xs: int(x) == 4711;
            require two: count([x for x in xs if int(x) % 1000 == 7]) == 2;
        }}; {NUMBER}"#
    ));
    assert_share(&texts, 20, |text| !text.starts_with("4711 "));
}

#[test]
fn running_sums_and_orderings() {
    let sum = varied(&format!(
        r#"start = (xs:number " ")+ where {{ require r: sum([int(x) for x in xs]) == 90001; }}; {NUMBER}"#
    ));
    assert_share(&sum, 30, |text| text.matches(' ').count() >= 3);
    let falling = varied(&format!(
        r#"start = (xs:number " "){{12}} where {{ require r: forall i in range(1, count(xs)): int(xs[i - 1]) > int(xs[i]); }}; {NUMBER}"#
    ));
    assert_share(&falling, 70, |text| text.matches(' ').count() == 12);
}

#[test]
fn a_field_that_counts_some_items_follows_them() {
    let texts = varied(&format!(
        r#"start = n:number ":" xs:("+" | "-")+ where {{ require r: int(n) == count([x for x in xs if x == "+"]); }}; {NUMBER}"#
    ));
    assert_share(&texts, 70, |text| text.len() < 1000);
}

#[test]
fn fields_of_variable_width() {
    let spec = load(
        r#"fn value(t: text) -> int = sum([(bytes(t)[i] % 128) << (7 * (len(t) - 1 - i)) for i in range(len(t))]);
        start = n:rb"[\x80-\xff]{0,2}[\x00-\x7f]" body:r"[a-z]*" where { require r: value(n) == len(body); };"#,
    );
    let samples =
        run(&spec, options(Mode::Valid, |o| (o.count, o.size) = (Some(40), Some(400)))).samples;
    assert!(samples.iter().filter(|sample| sample.bytes.len() > 130).count() >= 30);
    let edges = run(&spec, Options::new(Mode::Boundary)).samples;
    let lengths: BTreeSet<usize> = edges
        .iter()
        .map(|sample| {
            sample.bytes.iter().rev().take_while(|byte| byte.is_ascii_lowercase()).count()
        })
        .collect();
    assert!(lengths.contains(&127) && lengths.contains(&128), "{lengths:?}");
}

#[test]
fn a_sum_of_bytes_has_many_spellings() {
    varied(r#"start = d:r"[0-9]{8}" where { require r: sum([b - 48 for b in bytes(d)]) == 11; };"#);
}

#[test]
fn demands_on_attributes() {
    varied(
        r#"start = a:time "-" b:time where { require r: b.seconds == a.seconds + 90; };
        time = h:two ":" m:two ":" s:two where {
            require clock: int(h) < 24 and int(m) < 60 and int(s) < 60;
            let seconds = int(h) * 3600 + int(m) * 60 + int(s);
        };
        two = r"[0-9]{2}";"#,
    );
}

#[test]
fn a_use_before_its_declaration() {
    varied(
        r#"names labels: () hoisted;
        start = "entry " goto "\n" label+;
        goto = n:name where { require defined: n in labels; };
        label = n:name ":\n" where { declare labels[n]; };
        name = r"[a-z]{6}";"#,
    );
}

#[test]
fn an_item_of_a_namespace_by_its_value() {
    let texts = varied(
        r#"names held: bool;
        start = step+;
        step = "+" k:r"[0-9]{3}" where { declare held[int(k)] = true; }
            | "-" k:r"[0-9]{3}" where { require r: int(k) in held and held[int(k)]; declare held[int(k)] = false; };"#,
    );
    assert_share(&texts, 50, |text| text.contains('-'));
}

#[test]
fn both_sides_of_an_or_are_taken() {
    let texts = varied(&format!(
        r#"start = a:number "," b:number where {{ require r: int(a) == 31337 or int(b) > 5; }}; {NUMBER}"#
    ));
    assert_share(&texts, 10, |text| text.starts_with("31337,"));
    assert_share(&texts, 10, |text| !text.starts_with("31337,"));
}

#[test]
fn a_table_of_texts_does_not_bring_out_those_of_weight_zero() {
    let spec = load(
        r#"fn plain(t: text) -> text = match t { "i32" | "s32" => "int", "c64" => "complex", _ => t };
        start = t:("int" | "char" | @0 r"i32|s32|c64") where { when plain(t) != "complex"; };"#,
    );
    assert_eq!(
        Vec::from_iter(run(&spec, Options::new(Mode::Valid).count(200)).texts()),
        ["char", "int"]
    );
}

#[test]
fn small_alternatives_show_beside_one_that_can_grow() {
    let spec = load(
        r#"start = message;
        message = "ping" | n:r"[0-9]{3}" body:r"[a-z]"* where { require r: int(n) == count(body); };"#,
    );
    let samples = run(&spec, Options::new(Mode::Valid).count(200)).samples;
    assert!(samples.iter().filter(|sample| text(sample) == "ping").count() >= 30);
}

#[test]
fn lists_of_large_items_are_not_cut_to_one() {
    let texts =
        varied(r#"start = line+; line = t:r"[a-z]+" "\n" where { require r: len(t) >= 300; };"#);
    assert_share(&texts, 20, |text| text.lines().count() >= 3);
}

#[test]
fn a_small_language_is_covered_evenly() {
    let spec = load(
        r#"start = x:n "," y:n where { require r: int(x) * int(x) + 2 * int(y) * int(y) <= 12; };
        n = r"0|[1-9][0-9]{0,3}";"#,
    );
    let samples = run(&spec, Options::new(Mode::Valid).count(1100)).samples;
    let points: BTreeSet<String> = samples.iter().map(text).collect();
    assert_eq!(points.len(), 11);
    for point in points {
        let count = samples.iter().filter(|sample| text(sample) == point).count();
        assert!((50..200).contains(&count), "{point} came {count} times");
    }
}

#[test]
fn a_when_on_a_derived_field_is_judged_on_its_final_text() {
    let spec = load(
        r#"start = n:(@0 r"[0-9]{3}" | r"[0-9]{2}") ":" body:r"[a-z]{90,110}" where {
            when len(n) == 2;
            require r: int(n) == len(body);
        };"#,
    );
    assert_share(&run(&spec, Options::new(Mode::Valid).count(60)).texts(), 60, |text| {
        text.len() <= 102
    });
}

#[test]
fn equal_lists_are_met_item_by_item() {
    varied(&format!(
        r#"start = (xs:number " ")+ ";" (ys:number " ")+ where {{
            require doubled: [2 * int(x) for x in xs] == [int(y) for y in ys];
        }}; {NUMBER}"#
    ));
}

#[test]
fn a_flag_that_selects_a_count_is_not_kept_small() {
    let texts = varied(r#"start = n:r"[0-9]{3}" "x"{if int(n) >= 800 then int(n) % 8 else 0};"#);
    assert_share(&texts, 5, |text| text.contains('x'));
}

#[test]
fn a_demand_that_does_not_shrink_ends_its_recursion() {
    let texts = varied(
        r#"start = (n:r"[1-9]" "=" e:expr ";")+ where { require fits: forall i in range(count(n)): int(n[i]) == e[i].width; };
        expr = "ab" where { let width = 2; } | "~" e:expr where { let width = e.width; }
            | "{" a:expr b:expr "}" where { let width = a.width + b.width; };"#,
    );
    assert!(texts.iter().all(|text| text.len() < 5000));
}

#[test]
fn counting_moves_the_edges_of_a_repetition() {
    let spec = load(
        r#"start = fields:field+ where {
            let keys = [text(f.key) for f in fields];
            require once: distinct(keys);
            require needed: "a" in keys and ("b" in keys or "c" in keys) and "d" in keys;
        };
        field = key:r"[a-e]" "=" r"[0-9]";"#,
    );
    let found = run(&spec, Options::new(Mode::Boundary));
    let repeats =
        found.samples.iter().filter(|sample| sample.goal.as_ref().unwrap().starts_with("repeat"));
    assert_eq!(repeats.map(|sample| sample.bytes.len() / 3).collect::<Vec<_>>(), [3, 5]);
}

#[test]
fn a_goal_gets_the_declaration_that_it_needs_and_no_other() {
    let spec = Spec::parse(
        r#"type Kind = Plain | Frozen; names vars: Kind; skip " "; set spaced = true; set size = 3000;
        token id = r"[a-z]{5}";
        start = statement+;
        statement = "var" k:kind name:id ";" where { declare vars[name] = k.kind; }
            | "set" name:id ";" where {
                require declared: name in vars;
                let kind = vars[name];
                require thawed: kind is Plain;
            };
        kind = @5000 "mut" where { let kind = Plain; } | "const" where { let kind = Frozen; };"#,
    )
    .unwrap();
    let found = run(&spec, options(Mode::Violate, |options| options.only = vec!["thawed".into()]));
    assert_eq!(found.violated(), ["thawed"].into());
    assert!(found.samples[0].bytes.len() < 600, "{}", text(&found.samples[0]));
}

#[test]
fn the_first_input_does_not_wait_for_the_last_goal() {
    let calls = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let called = calls.clone();
    let note = move |_: &[u8]| {
        called.store(true, std::sync::atomic::Ordering::Relaxed);
        1
    };
    let spec = Loader::new()
        .function("noted", note)
        .parse(
            r#"fn noted(data: text) -> int;
            start = @1000000 n:r"[0-9]" where { require early: int(n) < 5; } | w:"x" where { require late: noted(w) == 1; };"#,
        )
        .unwrap();
    let generator = spec.generator(Options::new(Mode::Violate)).unwrap();
    assert_eq!(generator.samples().next().unwrap().unwrap().violates.as_deref(), Some("early"));
    assert!(!calls.load(std::sync::atomic::Ordering::Relaxed));
    assert!(generator.goals().iter().any(|goal| goal.constraint.as_deref() == Some("late")));
    assert!(calls.load(std::sync::atomic::Ordering::Relaxed));
}

#[test]
fn a_number_that_is_put_together_from_bytes() {
    varied(
        r#"fn seven(x: text) -> int = { let b = bytes(x); b[0] << 14 | b[1] << 7 | b[2] };
        start = size:r"[\x00-\x7f]{3}" data:r"[a-z]+" where { require sized: seven(size) == len(data) + 1; };"#,
    );
}

#[test]
fn a_checksum_over_its_own_field_needs_no_solver() {
    for (field, sum) in [
        ("u16", "internet_checksum(self) == 0"),
        ("u8", "sum8(self) == 255"),
        ("u8", "xor8(self) == 0"),
    ] {
        let spec = load(&format!(
            "use std.binary; use std.checksums;
            start = b\"\\x45\\x00\" check:{field} (byte byte){{3,9}} where {{ require intact: {sum}; }};"
        ));
        let made = run(
            &spec,
            options(Mode::Valid, |options| {
                options.count = Some(50);
                options.uses_solver = false;
            }),
        );
        assert_eq!(made.texts().len(), 50, "{sum}");
    }
}

#[test]
fn an_earlier_part_gives_way_where_it_leaves_a_later_one_no_solution() {
    let spec = Spec::parse(
        r#"start = puzzle:puzzle "\n" solution:grid where {
            require kept: forall r in range(3): forall c in range(3):
                puzzle.rows[r].cells[c] == "." or text(puzzle.rows[r].cells[c]) == text(solution.rows[r].cells[c]);
        };
        puzzle = rows:clues{3};
        clues = cells:clue{3} "\n";
        clue = r"[1-3.]";
        grid = rows:row{3} where { require columns: forall c in range(3): distinct([int(r.cells[c]) for r in rows]); };
        row = cells:cell{3} "\n" where { require once: distinct([int(c) for c in cells]); };
        cell = r"[1-3]";"#,
    );
    let texts = run(&spec.unwrap(), Options::new(Mode::Valid).count(100)).texts();
    assert_share(&texts, 40, |text| text[..12].matches('.').count() < 6);
}

#[test]
fn the_sides_of_an_area_are_made_before_it() {
    let texts = varied(
        r#"use std.binary;
        start = head:head pixels:blob where {
            require area: len(pixels) == head.stride * abs(head.height.value);
            require stated: le(head.size) == 0 or le(head.size) == len(pixels);
        };
        head = width:i32le height:i32le depth:u8 size:u32 where {
            let stride = (width.value * le(depth) + 31) / 32 * 4;
            require sides: width.value > 0 and height.value != 0;
            require known_depth: le(depth) in [1, 8, 24];
        };"#,
    );
    assert_share(&texts, 30, |text| text.len() > 40);
}

#[test]
fn a_goal_that_no_item_can_meet_is_proved_infeasible() {
    let spec = load(&format!(
        r#"start = (xs:number ",")+ ys:flagged+ where {{
            require first: int(xs[0]) == 0;
            require set: forall y in ys: int(y.flag) == 1;
        }};
        flagged = flag:r"[01]" ";"; {NUMBER}"#
    ));
    let made = run(&spec, Options::new(Mode::Violate));
    assert_eq!(made.violated(), BTreeSet::from(["first", "set"]));
    assert_eq!(made.goals_with(specgen::Status::Unknown), [""; 0]);
}

#[test]
fn a_name_is_left_undeclared_where_its_parent_tests_its_value() {
    let spec = load(
        r#"names constants: int;
        start = definition* usage+;
        definition = name:id "=" n:r"[0-9]" ";" where { declare constants[name] = int(n); };
        usage = o:operand "," where { require small: o.value <= 5; };
        operand = n:r"[0-9]" where { let value = int(n); }
            | name:id where { require defined: name in constants; let value = constants[name]; };
        id = r"[A-Z]{3}";"#,
    );
    assert_eq!(run(&spec, Options::new(Mode::Violate)).violated(), ["defined", "small"].into());
}

#[test]
fn a_text_holds_another_whatever_is_put_around_it() {
    varied(
        r#"start = mark:r"[a-z]{8}" ":" body:r"[a-z-]+" where {
            require marked: contains("-" ++ body, "--" ++ mark);
        };"#,
    );
}

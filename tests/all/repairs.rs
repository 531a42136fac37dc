//! Specs whose parts constrain each other, so that an early choice can leave no way on.

use specgen::{Mode, Options, Status};

use crate::demands::{assert_share, load, varied};
use crate::support::{options, run};

#[test]
fn some_items_count_where_a_field_counts_them() {
    let texts = varied(
        r#"start = n:r"[0-9]{1,2}" ":" (xs:r"[0-9]{4}" " ")+ where {
            require zeros: int(n) == count([x for x in xs if int(x) == 0]);
        };"#,
    );
    assert_share(&texts, 15, |text| !text.starts_with("0:") && !text.starts_with("00:"));
}

#[test]
fn a_derived_field_is_changed_by_way_of_its_source() {
    varied(
        r#"start = n:r"[0-9]{2}" ":" items:item+ where {
            require defaults: int(n) == count([i for i in items if int(i.setting) == 0]);
            require numbered: forall i in items: int(i.number) < int(n);
        };
        item = number:r"[0-9]{3}" "/" setting:r"[0-9]{3}" " ";"#,
    );
}

#[test]
fn a_sorted_list_does_not_pass_a_key_that_it_needs() {
    let texts = varied(
        r#"start = entries:entry+ where {
            let tags = [int(e.tag) for e in entries];
            require rising: forall p in pairs(tags): p[0] < p[1];
            require required: forall t in [256, 257, 273, 279]: t in tags;
        };
        entry = tag:r"[0-9]{5}" "=" r"[a-z]+" ";";"#,
    );
    assert_share(&texts, 30, |text| text.matches(';').count() > 4);
}

#[test]
fn sorted_texts_leave_room_for_those_to_come() {
    let texts = varied(
        r#"start = (words:r"[a-z]{4}" " "){8} where {
            require ordered: [text(w) for w in words] == sorted([text(w) for w in words]);
        };"#,
    );
    assert_share(&texts, 60, |text| !text.split(' ').nth(3).unwrap().starts_with('z'));
}

#[test]
fn an_earlier_table_follows_what_it_describes_through_a_function() {
    varied(
        r#"start = entries:entry{2} bodies:body{2} where {
            require sizes: forall i in range(2): int(bodies[i].width) == pixels(int(entries[i].width));
        };
        entry = width:r"[0-9]{4}" ",";
        body = width:r"[0-9]{4}" ";" where { require whole: int(width) % 100 == 64; };
        fn pixels(n: int) -> int = if n == 0 then 256 else n;"#,
    );
}

#[test]
fn a_cycle_through_hoisted_names_is_closed() {
    let spec = load(
        r#"names hosts: () hoisted;
        start = block+;
        block = alias:name ":" (" " name "!" | " " jump)+ "\n" where { declare hosts[alias]; };
        jump = target:name where { require defined: target in hosts; };
        name = r"[a-z]{6}";
        require no_loop:
            acyclic(flatten([[[text(b.alias), text(j.target)] for j in b..jump] for b in start..block]));"#,
    );
    assert_eq!(run(&spec, Options::new(Mode::Violate)).violated(), ["defined", "no_loop"].into());
}

#[test]
fn lists_are_ordered_by_the_first_items_that_differ() {
    let spec = load(
        r#"start = a:version "<" b:version where { require rising: a.parts < b.parts; };
        version = ns:r"[0-9]+" ("." ns:r"[0-9]+")* where { let parts = [int(n) for n in ns]; };"#,
    );
    let is_valid = |text: &str| spec.score(text.as_bytes()).unwrap().violations.is_empty();
    assert_eq!(["1.9<1.10", "1.2<1.2.0", "1.9.9<2"].map(is_valid), [true; 3]);
    assert_eq!(["1.10<1.9", "1.2.0<1.2", "1.2<1.2"].map(is_valid), [false; 3]);
}

#[test]
fn flags_above_a_length_are_not_kept_small_with_it() {
    let spec = load(
        r#"use std.binary;
        start = bits<masked:1, size:7> payload:blob where { require sized: size == len(payload); };"#,
    );
    let samples = run(&spec, Options::new(Mode::Valid).count(100)).samples;
    assert!(samples.iter().filter(|sample| sample.bytes[0] >= 0x80).count() >= 25);
}

#[test]
fn a_reference_reaches_the_last_item_of_a_typed_pool() {
    let spec = load(
        r#"start = pool:constant+ where {
            let kinds = [c.kind for c in pool];
            require named: forall r in self..index: 1 <= int(r) <= count(kinds) and kinds[int(r) - 1] == "text";
        };
        constant = "t" where { let kind = "text"; } | "n" where { let kind = "number"; }
            | "c" index where { let kind = "class"; } | "p" index "," index where { let kind = "pair"; };
        index = r"[0-9]{3}";"#,
    );
    let made = run(&spec, options(Mode::Boundary, |options| options.max_repeat = Some(10)));
    let reached = made.goals_with(Status::Reached);
    assert!(reached.iter().any(|goal| goal.contains("== count(kinds)")), "{reached:?}");
}

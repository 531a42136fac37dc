//! Specs whose parts constrain each other, so that an early choice can leave no way on.

use specgen::{Mode, Options, Side, Status};

use crate::demands::{assert_share, load, varied};
use crate::support::{options, run};

#[test]
fn some_items_count_where_a_field_counts_them() {
    for zeros in [
        "count([x for x in xs if int(x) == 0])",
        "sum([1 for x in xs if 0 == int(x)])",
        "sum([if int(x) == 0 then 1 else 0 for x in xs])",
        "sum([if int(x) > 0 then 0 else 1 for x in xs])",
        "fold(t = 0, x in xs: t + (if int(x) == 0 then 1 else 0))",
        "count(xs) - count([x for x in xs if int(x) != 0])",
    ] {
        let texts = varied(&format!(
            r#"start = n:r"[0-9]{{1,2}}" ":" (xs:r"[0-9]{{4}}" " ")+ where {{
                require zeros: int(n) == {zeros};
            }};"#
        ));
        assert_share(&texts, 15, |text| !text.starts_with("0:") && !text.starts_with("00:"));
    }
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
    let made = run(&spec, options(Mode::Boundary, |options| options.max_repeat = Some(10)).seed(3));
    let reached = made.goals_with(Status::Reached);
    assert!(reached.iter().any(|goal| goal.contains("== count(kinds)")), "{reached:?}");
}

#[test]
fn a_list_gets_the_kind_of_item_that_a_later_field_indexes() {
    varied(
        r#"start = pool:entry{3} "=" at:r"[0-9]{3}" where {
            require is_class: int(at) < count(pool) and pool[int(at)].kind == "class";
        };
        entry = kind:r"[a-z]{5}" ";";"#,
    );
}

#[test]
fn the_rest_of_a_field_varies_where_a_slice_of_it_is_decoded() {
    for payload in [r#"payload:byte*"#, r#"n:u8 payload:byte{be(n)}"#] {
        for slice in ["[0:2]", "[len(payload) - 2:]"] {
            varied(&format!(
                "use std.binary; start = {payload} where {{
                    require code: len(payload) >= 2 and be(text(payload){slice}) == 1000;
                }};"
            ));
        }
    }
}

#[test]
fn nested_blocks_end_with_the_stack_that_they_need() {
    let texts = varied(
        r#"names stack: text;
        start = block["if"];
        block[results: text] = "(" begin step[stack[0]]* ")" where {
            scope stack;
            require leaves_results: inner(stack)[0] == results;
        };
        begin = where { declare stack[0] = ""; };
        step[now: text] = t:r"[if]" where { declare stack[0] = now ++ t; }
            | "-" where { require not_empty: now != ""; declare stack[0] = now[:len(now) - 1]; }
            | @4 t:r"[if]" block[text(t)] block[text(t)] where { declare stack[0] = now ++ t; };"#,
    );
    assert_share(&texts, 20, |text| text.matches('(').count() > 1);
}

#[test]
fn an_item_that_nothing_may_follow_ends_some_lists() {
    let texts = varied(
        r#"start = (xs:r"[a-c]" r"[0-9]{2} ")+ where {
            require closed: forall p in pairs(xs): p[0] != "c";
        };"#,
    );
    assert_share(&texts, 10, |text| text.contains('c') && text.len() > 4);
}

#[test]
fn items_point_at_others_of_the_right_kind() {
    let texts = varied(
        r#"start = pool:entry+ where {
            require named: forall e in pool: present(e.name) implies
                int(e.name) < count(pool) and pool[int(e.name)].kind == "text";
        };
        entry = kind:"text" r"[a-z]+;" | kind:"class" name:r"[0-9]{5}";"#,
    );
    assert_share(&texts, 50, |text| text.contains("class"));
}

#[test]
fn a_witness_gets_the_item_that_it_needs_before_it() {
    varied(
        r#"start = pool:entry+ "=" main:r"[0-9]{3}" where {
            require named: forall e in pool: present(e.name) implies pool[int(e.name)].kind == "text";
            require is_class: pool[int(main)].kind == "class";
        };
        entry = kind:"text" r"[a-z]+;" | @9 kind:"class" name:r"[0-9]{5}";"#,
    );
}

#[test]
fn an_indexed_item_has_no_edge_between_its_literals() {
    let spec = load(
        r#"start = pool:entry+ at:r"[0-9]" where {
            let tags = [int(e.tag) for e in pool];
            require is_class: int(at) < count(tags) and tags[int(at)] == 7;
        };
        entry = tag:"1" ";" | tag:"7" ";" | tag:"8" ";";"#,
    );
    let run = run(&spec, options(Mode::Boundary, |options| options.side = Some(Side::Both)));
    let has = |end: &str| run.goals.iter().any(|goal| goal.goal.ends_with(end));
    assert!(has("== 8") && !has("== 6"), "{:?}", run.goals);
}

#[test]
fn a_list_of_descendants_follows_the_repair_of_a_part() {
    varied(
        r#"start = m:chain[0] r"[0-9]{3}" where {
            let labels = [text(r) for r in m..ring];
            require closed: forall l in labels: count([k for k in labels if k == l]) % 2 == 0;
        };
        chain[incoming: int] = a:atom rings:ring* ("(" branches:link ")")* next:link? where {
            let onward = if present(next) then next.order else 0;
            require valence: incoming + count(rings) + sum([b.order for b in branches]) + onward <= a.valence;
        };
        link = b:bond chain[b.order] where { let order = b.order; };
        bond = "" where { let order = 1; } | "=" where { let order = 2; };
        atom = "C" where { let valence = 4; } | "Cl" where { let valence = 1; };
        ring = r"[1-9]";"#,
    );
}

#[test]
fn the_parts_of_a_limited_total_leave_room_for_each_other() {
    for last in ["", "+ (if present(next) then next.order else 0)"] {
        let spec = load(&format!(
            r#"start = chain[0] r"[0-9]{{3}}";
            chain[incoming: int] = a:r"[1-4]" rings:r"[a-z]"* ("(" branches:link ")")* next:link? where {{
                require valence: incoming + count(rings) + sum([b.order for b in branches]) {last} <= int(a);
            }};
            link = b:bond chain[b.order] where {{ let order = b.order; }};
            bond = "-" where {{ let order = 1; }} | "=" where {{ let order = 2; }};"#
        ));
        let texts = run(&spec, Options::new(Mode::Valid).count(100)).texts();
        assert_share(&texts, 20, |text| text.contains('('));
    }
}

#[test]
fn a_count_shrinks_to_the_keys_that_there_are() {
    varied(
        r#"set size = 900;
        start = n:r"[0-9]{4}" (keys:r"[a-f]" r"[0-9];"){int(n)} where {
            require some: int(n) > 1;
            require rising: forall p in pairs(keys): text(p[0]) < text(p[1]);
        };"#,
    );
}

#[test]
fn demands_that_contradict_each_other_end_their_recursion() {
    let spec = load(
        r#"type T = Int | Ptr(to: T);
        start = e;
        e = "x" where { let t = Int; let place = true; }
          | "-" a:e where { require number: a.t is Int; let t = Int; let place = false; }
          | "&" a:e where { require place: a.place; let t = Ptr(a.t); let place = false; }
          | "*" a:e where { require pointer: a.t is Ptr; let t = a.t.to; let place = true; };"#,
    );
    let texts = run(&spec, Options::new(Mode::Valid).count(20).size(12)).texts();
    assert_share(&texts, 3, |text| text.contains("*&"));
}

#[test]
fn the_last_item_and_no_other_has_a_mark() {
    for test in ["(n == 8) == (i == count(xs) - 1)", "(n != 8) == (i + 1 < count(xs))"] {
        let test = test.replace("(n ", "(int(xs[i]) ");
        let spec = load(&format!(
            r#"start = (xs:r"[0-9]{{6}}" ";")+ where {{
                require marked: forall i in range(count(xs)): {test};
            }};"#
        ));
        let texts = run(&spec, Options::new(Mode::Valid).count(100)).texts();
        assert_share(&texts, 50, |text| text.len() > 14 && text.ends_with("000008;"));
        assert_eq!(run(&spec, Options::new(Mode::Violate)).violated().len(), 1);
    }
}

#[test]
fn fields_that_are_packed_with_shifts_meet_a_narrow_range() {
    let texts = varied(
        r#"start = net:address " " host:address where {
            require near: net.value < host.value < net.value + 200;
        };
        address = a:octet "." b:octet "." c:octet "." d:octet where {
            let value = int(a) << 24 | int(b) << 16 | int(c) << 8 | int(d);
        };
        octet = r"0|[1-9][0-9]{0,2}" where { require byte: int(self) <= 255; };"#,
    );
    assert_share(&texts, 30, |text| text.find('.') > Some(1));
}

#[test]
fn a_number_in_a_slice_is_among_some() {
    varied(
        r#"start = n:r"[0-9]{2}" p:r"[0-9]*" where {
            require sized: len(p) == int(n);
            require code: int(text(p)[:6]) in [100000, 300001];
        };"#,
    );
}

#[test]
fn a_field_that_is_not_empty_starts_with_a_code() {
    let spec = load(
        r#"start = n:r"[0-9]{2}" ":" p:r"[0-9]*" where {
            require sized: len(p) == int(n);
            require code: len(p) > 0 implies int(text(p)[:6]) in [100000, 300001];
        };"#,
    );
    let texts = run(&spec, Options::new(Mode::Valid).count(100)).texts();
    assert_share(&texts, 15, |text| text.contains(":300001"));
    assert!(texts.contains("00:"));
}

#[test]
fn encoded_content_has_a_length() {
    let source = r#"start = (key ";"){8};
        key = k:base64<data> where { require exact: len(k.content) == 32; };
        data = rb"[\x00-\xff]*";"#;
    assert_share(&varied(source), 100, |text| text.len() == 8 * 45);
}

#[test]
fn a_text_does_not_grow_without_end_towards_a_huge_number() {
    let spec = load(
        r#"skip " ";
        fn weight(size: int) -> int = if size > 1 then 2 * size else 1;
        start = item | start ";" item;
        item = "+"? number b:number w:word number{1,4} where { require heavy: weight(w.size) > int(b); };
        token number = r"[0-9]+";
        word = r"[a-c]+" where { let size = len(self); };
        require different: distinct([text(w) for w in start..word]);"#,
    );
    let texts = run(&spec, Options::new(Mode::Violate).seed(1).count(50)).texts();
    assert!(texts.iter().all(|text| text.len() < 1 << 20));
}

//! Kinds of constraint that chance does not meet, and that the compiled engine must construct.

use std::collections::BTreeSet;

use crate::compiled::constructed;
use crate::demands::assert_share;

/// At least 250 of 300 inputs differ.
#[track_caller]
pub fn varied(source: &str) -> BTreeSet<String> {
    let texts = constructed(source);
    assert!(texts.len() >= 250, "{} different inputs from {source}", texts.len());
    texts
}

#[track_caller]
fn list_where(condition: &str) -> BTreeSet<String> {
    varied(&format!(
        r#"start = xs:item+ where {{ let ns = [x.n for x in xs]; require r: {condition}; }};
        item = t:r"0|-?[1-9][0-9]{{0,3}}" r"[a-z]{{3}}" " " where {{ let n = int(t); }};"#
    ))
}

fn is_long(text: &str) -> bool {
    text.matches(' ').count() >= 5
}

#[test]
fn items_at_fixed_places_and_at_the_end() {
    for condition in [
        "ns[0] == 1234",
        "1234 == xs[1].n + xs[0].n",
        "ns[count(ns) - 1] == 1234",
        "xs[count(xs) - 1].n - xs[0].n == 77",
        "forall x in xs: x.n == ns[0]",
    ] {
        assert_share(&list_where(condition), 200, is_long);
    }
}

#[test]
fn the_last_items_bring_a_total_to_its_mark() {
    for condition in [
        "sum(ns) == 0",
        "50000 == sum([x.n for x in xs]) + 7",
        "sum([n for n in ns if n > 0]) == 0 - sum([n for n in ns if n < 0])",
        "sum(ns) >= 30000",
        "max(ns) == 9999",
    ] {
        assert_share(&list_where(condition), 200, is_long);
    }
}

#[test]
fn few_items_pass_a_filter_that_nearly_all_would() {
    assert_share(&list_where("count([x for x in xs if x.n != 4321]) <= 1"), 200, is_long);
}

#[test]
fn a_recursion_brings_a_sum_to_its_mark() {
    for condition in ["n.length == 255", "250 == n.length - 5", "n.length + len(id) == 263"] {
        let texts = varied(&format!(
            r#"start = id:r"[a-z]{{8}}" n:name where {{ require r: {condition}; }};
            name = "." where {{ let length = 1; }}
                | @3 l:r"[a-z]{{1,9}}-" rest:name where {{ let length = len(l) + rest.length; }};"#
        ));
        assert!(texts.iter().all(|text| text.len() == 263), "{condition}: {texts:?}");
    }
}

#[test]
fn a_list_equals_another_item_by_item() {
    assert_share(&list_where("ns == range(1, count(xs) + 1)"), 200, is_long);
    assert_share(&list_where("[3, 1, 4, 1, 5] == ns"), 250, is_long);
    assert_share(
        &list_where("forall i in range(count(xs)): xs[i].n == sum(ns[:i]) % 97 + 1"),
        200,
        is_long,
    );
}

#[test]
fn a_later_list_has_a_match_for_each_earlier_item() {
    for condition in ["text(a) in [text(b) for b in bs]", "exists b in bs: a == b"] {
        varied(&format!(
            r#"start = (firsts:name " ")+ ";" (bs:name " ")* where {{ require r: forall a in firsts: {condition}; }};
            name = r"[a-z]{{5}}";"#
        ));
    }
}

#[test]
fn references_lead_both_ways() {
    for condition in [
        "forall t in self..target: text(t) in [text(l.name) for l in lines]",
        "forall t in self..target: exists l in lines: l.name == t",
    ] {
        let texts = varied(&format!(
            r#"start = lines:line{{2,}} where {{ require r: {condition}; }};
            line = name:word ":" ("nop" | ">" target) "\n";
            target = word;
            word = r"[a-z]{{4,9}}";"#
        ));
        let leads = |text: &str, is_forward: bool| {
            text.match_indices('>').any(|(at, _)| {
                let label = format!("{}:", text[at + 1..].lines().next().unwrap());
                (text.find(&label).unwrap() > at) == is_forward
            })
        };
        assert_share(&texts, 100, |text| leads(text, true) && leads(text, false));
    }
}

#[test]
fn an_index_points_at_an_item_of_its_kind() {
    let texts = varied(
        r##"start = pool:entry{3,} where {
            let kinds = [e.is_text for e in pool];
            require r: forall i in self..index: int(i) < count(kinds) and kinds[int(i)];
        };
        entry = r"[a-z]{4};" where { let is_text = true; } | "#" index ";" where { let is_text = false; };
        index = r"0|[1-9][0-9]{0,4}";"##,
    );
    assert_share(&texts, 200, |text| text.contains('#'));
}

#[test]
fn a_length_inside_a_header_covers_what_follows() {
    for condition in ["int(head.size) == len(self)", "len(body) + len(head) == int(head.size)"] {
        varied(&format!(
            r#"start = head:head body:part+ where {{ require r: {condition}; }};
            head = r"[a-z]+" "=" size:r"[1-9][0-9]*" ";";
            part = "(" r"[a-z]*" part? ")";"#
        ));
    }
}

#[test]
fn the_last_part_makes_up_the_length_of_its_node() {
    varied(
        r#"start = r"[a-z]+" ":" r"[0-9]{2}" r"_{0,63}" where { require r: len(self) % 64 == 0; };"#,
    );
}

#[test]
fn an_earlier_child_leaves_room_for_later_ones() {
    varied(
        r#"start = a:octet "." b:octet "." c:octet r" [a-z]{4}" where {
            require r: (int(a) * 256 + int(b)) * 256 + int(c) >= 16770000;
        };
        octet = r"[0-9]{1,3}" where { require byte: int(self) <= 255; };"#,
    );
}

#[test]
fn texts_with_a_known_start_end_or_order() {
    for condition in ["starts_with(b, a)", "ends_with(b, a ++ \"x\")", "contains(b, a)"] {
        varied(&format!(
            r#"start = a:r"[a-z]{{4}}" " " b:r"[a-z]+" where {{ require r: {condition}; }};"#
        ));
    }
    let sorted = varied(
        r#"start = (xs:r"[a-z]{6}" " ")+ where {
            require r: forall i in range(1, count(xs)): text(xs[i - 1]) < text(xs[i]);
        };"#,
    );
    assert_share(&sorted, 200, is_long);
}

#[test]
fn a_recursive_item_is_held_against_those_before_it_and_not_itself() {
    let texts = varied(
        r#"start = dict;
        dict = "{" es:entry* "}" where {
            require r: forall i in range(count(es) - 1): int(es[i].key.a.b.n) + 0 + 0 < int(es[i + 1].key.a.b.n) + 0 + 0;
        };
        entry = key:key ("x" | dict) " ";
        key = a:outer; outer = b:inner; inner = n:r"[0-9]{4}";"#,
    );
    assert_share(&texts, 100, |text| text.matches(' ').count() >= 2);
}

#[test]
fn a_size_sometimes_takes_its_long_form() {
    let texts = varied(
        r#"start = size:size body:r"[a-z]*" where { require r: size.value == len(body); };
        size = n:r"[0-9]{2}" where { let value = int(n); }
            | "+" n:r"[0-9]{3}" where { let value = int(n); require long: value >= 400; };"#,
    );
    assert_share(&texts, 5, |text| text.starts_with('+'));
}

#[test]
fn a_name_that_is_used_early_gets_the_type_that_was_read() {
    let texts = varied(
        r#"type Ty = Num | Text;
        names cells: Ty hoisted;
        start = (cell ";"){4,};
        cell = at:name ":" t:ty "=" e:expr where {
            require once: at not in local(cells);
            require typed: e.ty == t.ty;
            declare cells[at] = t.ty;
        };
        ty = "%" where { let ty = Num; } | "$" where { let ty = Text; };
        expr = "1" where { let ty = Num; } | "''" where { let ty = Text; }
            | at:name where { require defined: at in cells; let ty = cells[at]; };
        name = r"[a-z]{4}";"#,
    );
    let is_forward = |text: &str| {
        text.match_indices(':')
            .any(|(at, _)| text[..at].contains(&format!("={};", &text[at - 4..at])))
    };
    assert_share(&texts, 60, is_forward);
}

#[test]
fn a_trace_over_the_states_before_its_items_comes_back_to_rest() {
    let texts = varied(
        r#"start = moves:move+;
        move = way:r"[-+]" r"[a-z]{3}" " ";
        fn step(level: int, m: move) -> int = if m.way == "+" then level + 1 else level - 1;
        fn levels(moves: [move]) -> [int] = [0] ++ scan(level = 0, m in moves: step(level, m));
        require above_ground: forall p in zip(levels(start.moves), start.moves): p[0] > 0 or p[1].way == "+";
        require ends_at_rest: fold(level = 0, m in start.moves: step(level, m)) == 0;"#,
    );
    assert_share(&texts, 150, |text| text.matches('+').count() >= 6);
}

#[test]
fn a_witness_in_two_lists_is_owed_by_both() {
    varied(
        r#"start = keys:item{6} "=" values:item{6} where {
            require r: exists p in zip(keys, values): int(p[0].n) == 4711 and int(p[1].n) == 815;
        };
        item = n:r"[1-9][0-9]{0,4}" " ";"#,
    );
}

#[test]
fn a_sum_over_the_bytes_of_a_field_has_texts_of_many_lengths() {
    let texts = varied(
        r#"start = t:r"[a-z1-8]{1,8}" where {
            require r: sum([if c <= 56 then c - 48 else 1 for c in bytes(t)]) == 8;
        };"#,
    );
    assert!(BTreeSet::from_iter(texts.iter().map(String::len)).len() >= 6, "{texts:?}");
}

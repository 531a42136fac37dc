//! Trees, traces and containers whose constraints tie many parts together. The compiled engine must construct them.

use specgen::{Mode, Options, Spec, Status};

use crate::compiled::constructed;
use crate::demands::assert_share;
use crate::support::{options, run};

#[test]
fn a_search_tree_is_ordered_and_balanced_at_every_level() {
    for order in [
        "(forall k in a.keys: k < int(key)) and (forall k in b.keys: k > int(key))",
        "not (exists k in a.keys: int(key) <= k) and not (exists k in b.keys: k <= int(key))",
    ] {
        let texts = constructed(&format!(
            r#"set size = 120;
            start = height:r"[0-9]" ":" t:tree where {{ require tall: int(height) == t.height; }};
            tree = "." where {{ let keys: [int] = []; let height = 0; }}
                | "(" a:tree key:r"[1-9][0-9]{{0,4}}" b:tree ")" where {{
                    let keys = a.keys ++ [int(key)] ++ b.keys;
                    let height = 1 + max(a.height, b.height);
                    require ordered: {order};
                    require balanced: a.height <= b.height + 1 and b.height <= a.height + 1;
                }};"#
        ));
        assert_share(&texts, 60, |text| text.matches('(').count() >= 5);
    }
}

#[test]
fn a_node_with_attributes_can_be_copied() {
    for condition in ["ps[0] == ps[count(ps) - 1]", "text(ps[count(ps) - 1]) in [text(ps[0])]"] {
        let texts = constructed(&format!(
            r#"start = ps:point ps:point (ps:point)+ where {{ require closed: {condition}; }};
            point = "<" x:number ("," | ";") number+ ">" where {{ require near: int(x) < 90000; }};
            number = r"[1-9][0-9]{{4}}";"#
        ));
        assert_share(&texts, 200, |text| text.matches('<').count() >= 4);
    }
}

#[test]
fn a_trace_goes_on_until_its_trailer_can_follow() {
    for (trailer, own) in [
        ("require none_left: count(lent) == 0;", ""),
        ("require none_left: forall n in values(lent): n < 0;", ""),
        ("", "require none_left: count(lent) == 0;"),
    ] {
        let texts = constructed(&format!(
            r#"names lent: int;
            start = step+ end where {{ {own} }};
            step = @3 "+" b:r"[a-z]{{4}}" where {{ require free: b not in lent; declare lent[b] = 1; }}
                | "-" b:r"[a-z]{{4}}" where {{ require out: b in lent; forget lent[b]; }};
            end = "." where {{ {trailer} }};"#
        ));
        assert_share(&texts, 120, |text| text.matches('+').count() >= 4);
    }
}

#[test]
fn a_path_extends_one_that_is_declared() {
    let texts = constructed(
        r#"names folders: ();
        start = (folder "\n")+;
        folder = p:r"(/[a-z]{3}){1,3}" where {
            let above = p[:len(p) - 4];
            require has_parent: above == "" or above in folders;
            declare folders[p];
        };"#,
    );
    assert_share(&texts, 20, |text| text.lines().any(|line| line.len() > 4));
}

#[test]
fn a_rising_number_leaves_room_for_later_items() {
    let texts = constructed(
        r#"set size = 200;
        start = (ts:r"[0-9]{4}" " ")+ where { require rising: forall p in pairs(ts): int(p[0]) < int(p[1]); };"#,
    );
    assert_share(&texts, 200, |text| text.len() >= 100);
}

#[test]
fn a_directory_gives_the_places_of_later_items() {
    for condition in [
        "forall i in range(int(n)): int(entries[i].at) == offset(parts[i]) and int(entries[i].size) + 2 == len(parts[i])",
        "forall i in range(int(n)): len(parts[i]) - 2 == int(entries[i].size) and offset(parts[i]) == int(entries[i].at)",
        "forall p in zip(entries, parts): int(p[0].at) == offset(p[1]) and int(p[0].size) == len(p[1]) - 2",
        "forall e in entries: exists p in parts: offset(p) == int(e.at) and len(p) == int(e.size) + 2",
    ] {
        let texts = constructed(&format!(
            r#"start = n:r"[1-5]" entries:entry{{int(n)}} parts:part{{int(n)}} where {{ require located: {condition}; }};
            entry = "@" at:r"[0-9]{{4}}" "+" size:r"[0-9]{{3}}";
            part = "[" k:r"[0-9]" r"[a-z]"{{int(k)}} "]";"#
        ));
        assert_share(&texts, 80, |text| text.matches('[').count() >= 3);
    }
}

#[test]
fn a_filler_takes_up_what_is_left_of_a_page() {
    let texts = constructed(
        r#"start = n:r"[1-6]" slots:slot{int(n)} r"_*" cells:cell{int(n)} where {
            require whole: len(self) == 100;
            require located: forall i in range(int(n)): int(slots[i]) == offset(cells[int(n) - 1 - i]);
        };
        slot = r"[0-9]{2}";
        cell = "<" k:r"[0-9]" r"[a-z]"{int(k)};"#,
    );
    assert_share(&texts, 80, |text| text.matches('<').count() >= 3);
}

#[test]
fn ranges_inside_a_child_lie_in_a_later_one() {
    let texts = constructed(
        r#"start = table:table data:r"[a-z]{20,60}" where {
            require inside: forall i in range(count(table.starts)):
                offset(data) <= int(table.starts[i]) and int(table.starts[i]) + int(table.sizes[i]) <= len(self);
        };
        table = n:r"[1-4]" sizes:number{int(n)} ":" starts:number{int(n)};
        number = r"[0-9]{5}";"#,
    );
    assert_share(&texts, 80, |text| text.starts_with(['3', '4']));
}

#[test]
fn an_extreme_is_reached_and_not_passed() {
    for condition in ["max(ns) == int(top)", "int(top) == min(ns)", "max(ns) + 7 < 50"] {
        let texts = constructed(&format!(
            r#"start = head:head xs:item+ where {{ let ns = [int(x.v) for x in xs]; let top = text(head.v); require r: {condition}; }};
            head = v:r"[1-9][0-9]{{3}}" ":";
            item = v:r"[0-9]{{4}}" " ";"#
        ));
        assert_share(&texts, 150, |text| text.matches(' ').count() >= 4);
    }
}

#[test]
fn a_length_does_not_keep_out_items_that_have_conditions() {
    let texts = constructed(
        r#"start = n:r"[0-9]{3}" (item*){bytes: int(n)};
        item = v:r"[0-9]{3}" where { require small: int(v) < 500; };"#,
    );
    assert_share(&texts, 150, |text| text.len() >= 9);
}

#[test]
fn a_literal_in_any_case_is_violated_by_another_case() {
    let spec = Spec::parse(r#"start = w:i"get" where { require lower: w == "get"; };"#).unwrap();
    assert_eq!(Vec::from_iter(run(&spec, Options::new(Mode::Violate)).violated()), ["lower"]);
}

#[test]
fn a_count_that_leaves_few_strings_is_refuted_by_trying_them() {
    let spec = Spec::parse(
        r#"start = xs:r"[a-c]"+ where { require paired: forall x in xs: count([y for y in xs if y == x]) > 1; };"#,
    );
    let run = run(&spec.unwrap(), options(Mode::Boundary, |own| own.max_repeat = Some(6)));
    assert!(run.goals_with(Status::Infeasible).iter().any(|goal| goal.ends_with(" 1 times")));
    assert!(run.goals_with(Status::Reached).iter().any(|goal| goal.ends_with(" 2 times")));
}

//! Lists that describe, or repeat, the items of other lists.

use specgen::{Mode, Options};

use crate::demands::{assert_share, load, varied};
use crate::support::run;

#[test]
fn entries_give_the_place_and_the_shape_of_later_items() {
    let source = r#"start = n:r"[0-9]" entries:entry{int(n)} "|" grids:grid{int(n)} where {
            require some: int(n) >= 1;
            require places: forall i in range(int(n)): int(entries[i].at) == offset(grids[i]);
            require sizes: forall i in range(int(n)): int(entries[i].size) == len(grids[i]);
            require widths: forall i in range(int(n)): int(grids[i].w) == side(entries[i].w);
            require heights: forall i in range(int(n)): int(grids[i].h) == 2 * side(entries[i].h);
        };
        entry = w:r"[0-9]{3}" h:r"[0-9]{3}" "+" size:r"[0-9]{7}" "@" at:r"[0-9]{7}" ";";
        grid = w:r"[0-9]{4}" h:r"[0-9]{4}" r"[a-z]"{int(w) * int(h)};
        fn side(t: text) -> int = if int(t) == 0 then 1000 else int(t);"#;
    assert_share(&varied(source), 30, |text| text.matches(';').count() > 2);
    assert_eq!(run(&load(source), Options::new(Mode::Violate)).violated().len(), 5);
}

#[test]
fn one_list_has_the_keys_of_another_in_any_order() {
    let texts = varied(
        r#"start = (xs:r"[a-z]{4}" ",")+ "=" (ys:r"[a-z]{4}" ",")+ where {
            require same: sorted([text(y) for y in ys]) == sorted([text(x) for x in xs]);
        };"#,
    );
    assert_share(&texts, 30, |text| text.split_once('=').is_some_and(|(xs, ys)| xs != ys));
}

#[test]
fn joined_items_start_with_a_text() {
    let texts = varied(
        r#"start = name:r"[a-z]{6}" ":" (parts:part)+ where {
            require greets: starts_with(join([text(p.data) for p in parts]), "to " ++ text(name));
        };
        part = "<" data:r"[a-z ]+" ">";"#,
    );
    assert_share(&texts, 30, |text| text.contains("><"));
}

#[test]
fn a_count_is_zero_or_a_later_one() {
    let texts = varied(
        r#"start = a:n b:n c:n r"[a-z]"{int(a)} r"[A-Z]"{int(b)} r"[+-]"{int(c)} where {
            require counts: int(c) > 0 and int(a) in [0, int(c)] and int(b) in [0, int(c)];
        };
        n = r"[0-9]{5}";"#,
    );
    assert_share(&texts, 5, |text| text[..5] == text[10..15]);
    assert_share(&texts, 5, |text| text.starts_with("00000"));
}

#[test]
fn counts_inside_counted_items_do_not_multiply() {
    let spec = load(
        r#"start = size:n tables:table where { require size: size.v == len(tables); };
        table = k:n rows:row* where { require rows: k.v == count(rows); };
        row = k:n cells:cell* where { require cells: k.v == count(cells); };
        cell = r"[ab]" where { let one = 1; };
        n = d:r"[0-9]{1,7}" ":" where { let v = int(d); };"#,
    );
    for seed in 0..4 {
        let texts = run(&spec, Options::new(Mode::Violate).seed(seed)).texts();
        assert!(texts.len() > 6 && texts.iter().all(|text| text.len() < 300_000));
    }
}

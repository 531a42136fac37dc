//! Fields and items that depend on what is beside them, and that the compiled engine must construct.

use crate::constructed::varied;
use crate::demands::assert_share;

#[test]
fn a_field_is_made_to_fit_another_in_its_branch() {
    let texts = varied(
        r#"start = (op:"add " a:n " " b:n " " c:n | op:"neg " a:n " " c:n) where {
            require sum: op == "add " implies int(c) == int(a) + int(b);
            require negated: op == "neg " implies int(c) == 99999 - int(a);
        };
        n = r"0|[1-9][0-9]{0,4}";"#,
    );
    for op in ["add", "neg"] {
        assert_share(&texts, 90, |text| text.starts_with(op));
    }
}

#[test]
fn a_number_is_read_off_the_record_that_it_must_be_in() {
    let texts = varied(
        r#"type Offer = Offer(state: text, price: int);
        names offers: Offer;
        start = step{8};
        step = "o" who:r"[a-c]" price:r"[1-9][0-9]{4}" where { declare offers[who] = Offer("open", int(price)); }
             | "t" who:r"[a-c]" price:r"[1-9][0-9]{4}" where {
                 require offered: who in offers and offers[who] == Offer("open", int(price));
                 forget offers[who];
             };"#,
    );
    assert_share(&texts, 200, |text| text.matches('t').count() >= 2);
}

#[test]
fn an_optional_part_meets_each_of_its_conditions() {
    let texts = varied(
        r#"start = a:word b:word ("(" c:word d:word ")")? where {
            require copied: if present(c) then c == a and d == b else len(a) > 0;
        };
        word = r"[a-z]{5} ";"#,
    );
    assert_share(&texts, 60, |text| text.contains('('));
}

#[test]
fn a_list_goes_on_until_it_has_declared_what_earlier_fields_name() {
    let texts = varied(
        r#"names driven: ();
        names ports: ();
        start = outputs:port{5} ":" item+ where {
            scope driven;
            require all_driven: forall p in outputs: p.name in inner(driven);
        };
        port = name:r"[a-z]{4}" where { require once: name not in ports; declare ports[name]; };
        item = "+" name:r"[a-z]{4}" where { require known: name in ports; declare driven[name]; }
             | @6 r"-[a-z]{20}";"#,
    );
    assert_share(&texts, 250, |text| text.matches('+').count() >= 5);
}

#[test]
fn two_lists_are_distinct_together() {
    let texts = varied(
        r#"start = xs:letter{12} "," ys:letter{12} r"[0-9]{4}" where {
            require r: distinct([text(x) for x in xs] ++ [text(y) for y in ys]);
        };
        letter = r"[a-z]";"#,
    );
    assert_share(&texts, 250, |text| text.len() == 29);
}

#[test]
fn an_item_is_held_against_what_each_earlier_one_has_seen() {
    let texts = varied(
        r#"start = items:item{12,};
        item = n:r"[0-9]" " ";
        fn earlier(all: [item], x: item) -> [item] = [p for p in all if offset(p) < offset(x)];
        fn is_new(all: [item], x: item) -> bool = forall p in earlier(all, x): p.n != x.n;
        require few_kinds: forall x in start.items:
            is_new(start.items, x) implies count([p for p in earlier(start.items, x) if is_new(start.items, p)]) < 3;"#,
    );
    assert_share(&texts, 250, |text| text.len() >= 24);
}

#[test]
fn offsets_point_into_a_list_inside_a_later_child() {
    let texts = varied(
        r#"start = uses:entry{4} table:table where {
            require points: forall u in uses: exists s in table.names: offset(s) - offset(table) == int(u.at);
        };
        entry = at:r"[0-9]{3}" ",";
        table = "[" names:name{3,6} "]";
        name = r"[a-z]{4,9}" ";";"#,
    );
    assert_share(&texts, 250, |text| text.contains(";]"));
}

#[test]
fn numbers_inside_a_child_stay_below_a_later_length() {
    let texts = varied(
        r#"start = cues:cues audio:r"[a-z]{20,90}" where {
            require inside: forall p in cues.points: int(p) < len(audio);
        };
        cues = "[" points:point{3,} "]";
        point = r"[0-9]{6}";"#,
    );
    assert_share(&texts, 250, |text| text.starts_with("[0000"));
}

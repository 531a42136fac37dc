//! What specs mean, as tables of inputs and verdicts.

use specgen::{Error, Limit, Limits, Loader, Mode, Options, Spec, Stage};

use crate::support::{options, run, text};

/// A verdict is a stage or, for the semantic stage, the violated instances in input order.
/// The spec must also generate valid inputs, and a violation of each constraint that the table names alone.
#[track_caller]
fn check(source: &str, table: &[(impl AsRef<[u8]>, &str)]) {
    let spec = Spec::parse(source).unwrap();
    for (input, expected) in table {
        let score = spec.score(input.as_ref()).unwrap();
        let names: Vec<&str> =
            score.violations.iter().map(|violation| violation.constraint.as_str()).collect();
        let verdict = if score.stage == Stage::Semantic {
            names.join(" ")
        } else {
            score.stage.name().to_owned()
        };
        assert_eq!(verdict, *expected, "\"{}\" under {source}", input.as_ref().escape_ascii());
    }
    assert_eq!(run(&spec, Options::new(Mode::Valid).count(20).size(40)).samples.len(), 20);
    let violations = run(&spec, Options::new(Mode::Violate).size(40));
    for name in spec.constraints().filter(|name| table.iter().any(|row| row.1 == *name)) {
        assert!(
            violations.violated().contains(name),
            "nothing violates {name} under {source}\n{:#?}",
            violations.goals
        );
    }
}

/// Holds each expression against "true", "false", "excused" or "error", with `n` bound to the text "12".
#[track_caller]
fn check_values(table: &[(&str, &str)]) {
    let counts = |expr: &str| {
        let score = Spec::parse(&format!(
            r#"start = n:r"[0-9]+" gone:"!"? where {{ require it: {expr}; }};"#
        ))
        .unwrap()
        .score(b"12")
        .unwrap();
        (score.fulfilled > 0, score.violated > 0)
    };
    for (expr, expected) in table {
        let value = match (counts(expr), counts(&format!("not ({expr})"))) {
            ((true, false), (false, true)) => "true",
            ((_, true), (true, false)) => "false",
            ((false, false), (false, false)) => "excused",
            ((_, true), (false, true)) => "error",
            _ => "inconsistent",
        };
        assert_eq!(value, *expected, "{expr}");
    }
}

#[test]
fn arithmetic_is_unbounded_and_euclidean() {
    check_values(&[
        ("-7 / 2 == -4 and -7 % 2 == 1", "true"),
        ("7 / -2 == -3 and 7 % -2 == 1", "true"),
        ("-int(n) / -5 == 3 and -int(n) % -5 == 3", "true"),
        ("(int(n) << 100) >> 100 == 12", "true"),
        ("9223372036854775807 + int(n) > 9223372036854775807", "true"),
        ("-9223372036854775808 / (11 - int(n)) == 9223372036854775808", "true"),
        ("0xff + 0o7 + 0b11 + 1_000 == 1265", "true"),
        ("1 | 2 ^ 3 & 4 << 1 + 1 == 3", "true"),
        ("-int(n) & 0xff == 244 and -int(n) >> 3 == -2", "true"),
        ("1 <= int(n) <= 11", "false"),
        ("false implies false implies false", "true"),
        ("min(int(n), 3) + max([1, 5]) + abs(-2) == 10", "true"),
    ]);
}

#[test]
fn texts_and_lists() {
    check_values(&[
        (r#"n == "12" and n < "2" and len(n) == 2"#, "true"),
        ("bytes(n) == [49, 50] and be(n) == 0x3132 and le(n) == 0x3231", "true"),
        (r#"int(n, 16) == 18 and int("-007") == -7 and digits(255, 2) == "11111111""#, "true"),
        (r#"len("é") == 2 and chars("é") == [233]"#, "true"),
        (r#"matches(n, r"1")"#, "false"),
        (r#"contains(n, "2") and starts_with(n, "1") and not ends_with(n, "1")"#, "true"),
        (r#"join(split("a,b", ","), "-") == lower("A-B")"#, "true"),
        ("sum([x * x for x in range(4) if x != 2]) == 10", "true"),
        ("[a + b for a in range(4) if a != 1 for b in range(a) if b > 0] == [3, 4, 5]", "true"),
        ("flatten([[1], [2, 3]])[1:3] ++ [4] == range(2, 5)", "true"),
        ("distinct([1, int(n), 12])", "false"),
        (r#"crc32("123456789") == 0xcbf43926 and adler32("Wikipedia") == 0x11e60398"#, "true"),
        ("{ let a = int(n); let b = a + 1; a * b == 156 }", "true"),
    ]);
}

#[test]
fn undefined_values_propagate_unless_another_operand_decides() {
    check_values(&[
        ("len(gone) == 1", "excused"),
        ("present(gone)", "false"),
        ("int(n) / 0 == 1", "error"),
        (r#"int("x") == 1"#, "error"),
        ("bytes(n)[2] == 1", "error"),
        ("len(gone) == int(n) / 0", "error"),
        ("len(gone) == 1 and int(n) / 0 == 1", "error"),
        ("int(n) / 0 == 1 or int(n) == 12", "true"),
        ("int(n) / 0 == 1 and int(n) == 13", "false"),
        ("len(gone) == 1 and int(n) == 12", "excused"),
        ("len(gone) == 1 implies int(n) == 12", "true"),
        ("if len(gone) == 1 then true else true", "excused"),
        ("exists x in [0, 12]: int(n) / x == 1", "true"),
        ("exists x in [0, 5]: int(n) / x == 1", "error"),
        ("int(n) / 0 == int(n) / 0", "error"),
        ("len(gone) * 0 == 0", "excused"),
    ]);
}

#[test]
fn one_mistake_is_one_violation() {
    check(
        r#"start = q:quotient where { require small: q.value < 5; };
           quotient = a:r"[0-9]" "/" b:r"[0-9]" where { require nonzero: int(b) != 0; let value = int(a) / int(b); };"#,
        &[("8/2", "valid"), ("8/1", "small"), ("8/0", "nonzero")],
    );
    check(
        r#"start = q:quotient where { require small: q.value < 5; };
           quotient = a:r"[0-9]" "/" b:r"[0-9]" where { let value = int(a) / int(b); };"#,
        &[("8/2", "valid"), ("8/0", "small")],
    );
}

#[test]
fn an_outer_forall_has_an_instance_for_each_element() {
    let source = r#"start = ds:digit+ where { require low: forall d in ds: int(d) < 5; }; digit = r"[0-9]";"#;
    check(source, &[("123", "valid"), ("17", "low"), ("7189", "low low low")]);
    let score = Spec::parse(source).unwrap().score(b"1712").unwrap();
    assert_eq!(
        (score.fulfilled, score.violated, score.violations[0].start, score.violations[0].end),
        (3, 1, 1, 2)
    );
    assert_eq!(score.correctness, (2.0 + 0.75) / 3.0);
}

#[test]
fn any_context_free_grammar_parses() {
    check(
        r#"start = start "+" start | "1";"#,
        &[("1+1+1+1", "valid"), ("1+", "syntax"), ("1-1", "lexical"), ("", "syntax")],
    );
    check(
        r#"start = a a "x"; a = a | a a | "" | "y";"#,
        &[("x", "valid"), ("yyyx", "valid"), ("xy", "syntax")],
    );
    check(r#"start = ("a"?)* ("b"*)+;"#, &[("", "valid"), ("aabb", "valid"), ("ba", "syntax")]);
    check(
        r#"start = r"a*" "a" r"a|ab" "c";"#,
        &[("aac", "valid"), ("aaabc", "valid"), ("ac", "syntax")],
    );
    check(
        r#"start = "a"{2} "b"{1,2} "c"{2,};"#,
        &[("aabccc", "valid"), ("abcc", "syntax"), ("aabbbcc", "syntax"), ("aabc", "syntax")],
    );
    check(r#"start = i"select" r"[α-ω]";"#, &[("SeLeCtβ", "valid"), ("select", "syntax")]);
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let spec = Spec::parse(
        r#"start = n:nest where { require even: n.depth % 2 == 0; };
           nest = "(" n:nest ")" where { let depth = n.depth + 1; } | "x" where { let depth = 0; };"#,
    );
    let (spec, nested) =
        (spec.unwrap(), |depth: usize| format!("{}x{}", "(".repeat(depth), ")".repeat(depth)));
    assert_eq!(spec.score(nested(50_000).as_bytes()).unwrap().stage, Stage::Valid);
    assert_eq!(spec.score(nested(50_001).as_bytes()).unwrap().stage, Stage::Semantic);
}

#[test]
fn an_input_is_valid_if_some_derivation_is() {
    check(
        r#"start = a:r"[0-9]+" b:r"[0-9]+" where { require same: a == b; };"#,
        &[("1212", "valid"), ("121", "same"), ("1", "syntax")],
    );
    check(
        r#"start = e:sum where { require two: e.value == 2; };
           sum = a:sum "-" b:sum where { let value = a.value - b.value; } | d:r"[0-9]" where { let value = int(d); };"#,
        &[("5-2-1", "valid"), ("3-2-1", "valid"), ("4-2-1", "two")],
    );
}

#[test]
fn ties_go_to_fewest_violated_most_fulfilled_earlier_alternative_longer_child() {
    let choice = |first: &str, second: &str| {
        format!(
            r#"start = "0" | n:r"[1-9]" where {{ {first} }} | n:r"[1-9]" where {{ {second} }};"#
        )
    };
    let verdict = |source: String| {
        Spec::parse(&source).unwrap().score(b"1").unwrap().violations.remove(0).constraint
    };
    assert_eq!(
        verdict(choice("require a: int(n) > 5; require b: int(n) > 6;", "require c: int(n) > 7;")),
        "c"
    );
    assert_eq!(
        verdict(choice("require a: int(n) > 5;", "require b: int(n) > 6; require c: int(n) > 0;")),
        "b"
    );
    assert_eq!(verdict(choice("require a: int(n) > 5;", "require b: int(n) > 6;")), "a");
    let spec =
        Spec::parse(r#"start = head r"a+"; head = r"a+" where { require long: len(self) > 9; };"#)
            .unwrap();
    assert_eq!(spec.score(b"aaaa").unwrap().violations[0].end, 3);
}

#[test]
fn labels_in_groups_are_optional_or_lists() {
    check(
        r#"start = a:digit ("," a:digit)* (";" z:digit)? where { require total: sum([int(x) for x in a]) < 10; require last: int(z) > 5; };
           digit = r"[0-9]";"#,
        &[("1,2,3", "valid"), ("5,5", "total"), ("1;2", "last"), ("1;7", "valid")],
    );
    check(
        r#"start = list; list = "(" list* ")"; require few: count(start..list) <= 3;"#,
        &[("(()())", "valid"), ("((())())", "few")],
    );
}

#[test]
fn descendants_include_a_child_that_is_all_of_its_parent() {
    check(
        r#"start = x:item "," n:r"[0-9]" where { require counted: count(x..round) == int(n); };
           item = round | "[" item* "]"; round = "(" item? ")";"#,
        &[("([[]]),1", "valid"), ("(),0", "counted"), ("[()(())],3", "valid")],
    );
}

#[test]
fn tokens_take_the_longest_match_then_a_literal() {
    check(
        r#"skip r"[ \n]+" | r"/\*[a-z]*\*/"; token name = r"[a-z]+"; reject r"[0-9]+[a-z]+";
           start = ("let" name ("=" | "==" "=") r"[0-9]+")+;"#,
        &[
            ("let x=1", "valid"),
            (" let/*c*/lets = 1 let y===2\n", "valid"),
            ("letx=1", "syntax"),
            ("let let=1", "syntax"),
            ("let x = = = 1", "syntax"),
            ("let x=1let y=2", "lexical"),
            ("let x=$", "lexical"),
        ],
    );
    check(
        r#"skip " "; token low = r"[a-c]"; token any = r"[a-z]"; start = low any;"#,
        &[("a z", "valid"), ("a b", "syntax")],
    );
    check(
        r#"skip " "; start = a:pair "=" b:pair where { require same: a == b; }; pair = "(" r"[a-z]" ")";"#,
        &[("( a )=(a)", "valid"), ("(a)=(b)", "same")],
    );
    check(
        r#"skip " "; token byte = r"[0-9]+" where { require fits: int(self) < 256; }; start = byte+;"#,
        &[("25 6", "valid"), ("256", "fits")],
    );
}

const BLOCKS: &str = r#"
    names vars: int; skip " "; token name = r"[a-z]{1,2}";
    start = item+;
    block = "{" item* "}" where { scope vars; };
    loop = "loop" block;
    item = "var" n:name v:r"[0-9]" where { require fresh: n not in local(vars); declare vars[n] = int(v); }
         | "use" n:name where { require declared: n in vars; let value = vars[n]; require nonzero: value != 0; }
         | "break" where { require in_loop: inside(loop); }
         | block | loop;"#;

#[test]
fn names_are_visible_from_their_declaration_to_the_end_of_their_scope() {
    check(
        BLOCKS,
        &[
            ("var a 1 use a", "valid"),
            ("use a var a 1", "declared"),
            ("{ var a 1 } use a", "declared"),
            ("var a 1 var a 2", "fresh"),
            ("var a 0 { var a 1 use a }", "valid"),
            ("var a 0 { var a 1 } use a", "nonzero"),
            ("loop { { break } }", "valid"),
            ("loop { } break", "in_loop"),
        ],
    );
}

#[test]
fn hoisted_names_are_visible_in_their_whole_scope() {
    check(
        r#"names labels: () hoisted; skip " "; token name = r"[a-z]{1,2}";
           start = body+; body = "{" item* "}" where { scope labels; };
           item = n:name ":" where { require once: n not in local(labels); declare labels[n]; }
                | "goto" n:name where { require defined: n in labels; };"#,
        &[
            ("{ goto a a: }", "valid"),
            ("{ a: goto a }", "valid"),
            ("{ goto a } { a: }", "defined"),
            ("{ a: a: }", "once"),
        ],
    );
}

#[test]
fn declarations_take_effect_after_a_label_or_at_the_end() {
    let source = |timing: &str| {
        format!(
            r#"names vars: (); start = (n:binding ";")+;
               binding = n:r"[a-z]" "=" (value | "0") where {{ declare vars[n]{timing}; }};
               value = n:r"[a-z]" where {{ require declared: n in vars; }};"#
        )
    };
    check(&source(""), &[("a=0;b=a;", "valid"), ("a=a;", "declared")]);
    check(&source(" after n"), &[("a=a;", "valid"), ("a=b;", "declared")]);
}

#[test]
fn when_is_syntax_and_prefer_is_ignored_in_scoring() {
    check(
        r#"names types: (); start = item+;
           item = "+" n:r"[a-z]" where { declare types[n]; } | n:r"[a-z]" "*" where { when n in types; };"#,
        &[("+aa*", "valid"), ("+ab*", "syntax")],
    );
    let source = r#"start = n:r"[0-9]" where { prefer int(n) > 6; } | @0 "x";"#;
    check(source, &[("1", "valid"), ("x", "valid")]);
    assert_eq!(
        Vec::from_iter(
            run(&Spec::parse(source).unwrap(), Options::new(Mode::Valid).count(100)).texts()
        ),
        ["7", "8", "9"]
    );
}

#[test]
fn a_computed_count_is_syntax() {
    check(
        r#"start = (n:r"[0-9]" r"[a-z0-9]"{int(n)})+;"#,
        &[("2ab011", "valid"), ("2a", "syntax"), ("1ab", "syntax")],
    );
    check(
        r#"start = n:r"[0-9]" "x"{int(n) - 5};"#,
        &[("5", "valid"), ("7xx", "valid"), ("4", "syntax")],
    );
}

#[test]
fn a_length_constraint_steers_the_parser() {
    let source = r#"start = packet+; packet = size:rb"[\x00-\xff]" data:rb"[\x00-\xff]*" where { require sized: be(size) == len(data); };"#;
    check(source, &[(&b"\x02ab\x00\x01\x01"[..], "valid"), (b"\x05ab", "sized")]);
    let score = Spec::parse(source).unwrap().score(&b"\x03\x01\x02\x03".repeat(20_000)).unwrap();
    assert_eq!(
        (score.stage, score.fulfilled, score.violations_exact),
        (Stage::Valid, 20_000, true)
    );
}

#[test]
fn offsets_and_checksums() {
    check(
        r#"start = at:r"[0-9]{2}" r"-{0,20}" body:r"[a-z]+" ":" crc:r"[0-9a-f]{8}" where {
               require points: int(at) == offset(body); require intact: int(crc, 16) == crc32(body);
           };"#,
        &[
            ("03-abc:352441c2", "valid"),
            ("02-abc:352441c2", "points"),
            ("02abd:352441c2", "intact"),
        ],
    );
}

#[test]
fn encoded_content_is_parsed_and_constrained() {
    check(
        r#"start = "<" d:base64<number> ">" where { require big: int(d.content) > 100; }; number = r"[0-9]{1,3}";"#,
        &[("<MTIz>", "valid"), ("<MTI=>", "big"), ("<YWJj>", "syntax"), ("<MTI>", "syntax")],
    );
    check(
        r#"start = d:zlib<word> where { require short: len(d.content) < 4; }; word = r"[a-z]+";"#,
        &[
            (b"\x78\x9c\x4b\x4c\x4a\x06\x00\x02\x4d\x01\x27", "valid"),
            (b"\x78\x9c\x4b\x4c\x4a\x06\x00\x02\x4d\x01\x28", "syntax"),
        ],
    );
}

#[test]
fn parameters_and_enclosing_pass_context_down() {
    check(
        r#"start = w:r"[1-3]" (";" row[int(w)])+;
           row[width: int] = cells:r"[a-z]"+ where { require wide: count(cells) == width; };"#,
        &[("2;ab;cd", "valid"), ("2;ab;c", "wide")],
    );
    check(
        r#"start = group+; group = "(" m:r"[0-9]" item* ")" where { let most = int(m); };
           item = d:r"[0-9]" where { require bounded: int(d) <= enclosing(group).most; } | group;"#,
        &[("(53(98)5)", "valid"), ("(5(9)8)", "bounded")],
    );
}

#[test]
fn types_match_and_forwarded_attributes() {
    check(
        r#"type Ty = Int | Array(of: Ty, length: int);
           fn size(t: Ty) -> int = match t { Int => 4, Array(of, n) if n > 0 => n * size(of) };
           start = t:ty where { require small: size(t.ty) <= 64; };
           ty = "i" where { let ty = Int; } | "(" ty ")" | "[" n:r"[0-9]" "]" t:ty where { let ty = Array(t.ty, int(n)); };"#,
        &[("[4]([4]i)", "valid"), ("([9][2](i))", "small"), ("[0]i", "small")],
    );
}

#[test]
fn host_functions_work_in_both_directions() {
    let source = r#"fn weight(data: text) -> int; start = w:r"[a-z]{3}" n:r"[0-9]+" where { require checked: int(n) == weight(w); };"#;
    let weight = |data: &[u8]| data.iter().map(|&byte| u64::from(byte)).sum::<u64>();
    let spec = Loader::new().function("weight", weight).parse(source).unwrap();
    assert_eq!(
        (spec.score(b"abc294").unwrap().stage, spec.score(b"abc295").unwrap().stage),
        (Stage::Valid, Stage::Semantic)
    );
    for sample in run(&spec, Options::new(Mode::Valid).count(20)).samples {
        assert_eq!(text(&sample)[3..].parse(), Ok(weight(&sample.bytes[..3])));
    }
    assert!(Spec::parse(source).is_err());
}

#[test]
fn a_loader_changes_the_root_and_the_constraints() {
    let source = r#"start = n "," n; n = r"[0-9]" where { require odd: int(self) % 2 == 1; };"#;
    let spec =
        Loader::new().start("n").ignore("odd").constraint("int(start) > 7").parse(source).unwrap();
    assert_eq!(
        Vec::from_iter(
            run(&spec, options(Mode::Valid, |o| (o.count, o.unique) = (Some(9), true))).texts()
        ),
        ["8", "9"]
    );
    assert_eq!(spec.score(b"2").unwrap().violations[0].constraint, "extra_1");
}

#[test]
fn a_limit_is_an_error_and_not_a_verdict() {
    let mut limits = Limits::default();
    (limits.max_size, limits.max_int_bits, limits.fuel) = (4, 256, 100);
    let down = "fn down(n: int) -> int = if n == 0 then 0 else down(n - 1);";
    for (expr, input, limit) in [
        ("int(n) > 0", "12345", Limit::Size),
        ("(1 << int(n)) % 7 == 1", "999", Limit::IntegerWidth),
        ("down(int(n)) == 0", "999", Limit::Fuel),
    ] {
        let spec = Loader::new()
            .limits(limits)
            .parse(&format!(r#"{down} start = n:r"[0-9]+" where {{ require it: {expr}; }};"#))
            .unwrap();
        assert!(
            matches!(spec.score(input.as_bytes()), Err(Error::Limit(hit)) if hit == limit),
            "{expr}"
        );
    }
}

#[test]
fn boundary_distance_is_the_smallest_change_that_flips_minus_one() {
    let spec =
        Spec::parse(r#"start = age:r"[0-9]+" where { require adult: int(age) > 18; };"#).unwrap();
    for (input, distance) in [("18", 0), ("19", 0), ("27", 8), ("10", 8)] {
        let score = spec.score(input.as_bytes()).unwrap();
        assert_eq!(
            (score.boundaries[0].distance, score.interestingness.semantic),
            (distance, Some(1.0 / (1.0 + distance as f64)))
        );
    }
}

#[test]
fn an_extension_adds_to_a_rule_of_any_file() {
    let spec = Spec::parse(
        r#"use std.json;
        start = json_value | word[2];
        json_scalar |= "NaN";
        word[n: int] |= "b"{n} | "c";
        word[n: int] = "a"{n};"#,
    );
    let spec = spec.unwrap();
    for (input, stage) in [("[1,NaN]", Stage::Valid), ("bb", Stage::Valid), ("b", Stage::Syntax)] {
        assert_eq!(spec.score(input.as_bytes()).unwrap().stage, stage, "{input}");
    }
    let texts = run(&spec, Options::new(Mode::Valid).seed(1).count(500)).texts();
    assert!(texts.contains("bb") && texts.iter().any(|text| text.contains("NaN")));
}

#[test]
fn base64url_has_its_own_alphabet_and_no_padding() {
    let spec =
        Spec::parse(r#"start = base64url<body> "." base64url<body>; body = rb"\xfb\xff{0,3}";"#);
    let spec = spec.unwrap();
    for (input, is_valid) in
        [("-w.-_8", true), ("-___.-____w", true), ("-w==.-w", false), ("+w.-w", false)]
    {
        assert_eq!(
            spec.score(input.as_bytes()).unwrap().stage == Stage::Valid,
            is_valid,
            "{input}"
        );
    }
    let made = run(&spec, Options::new(Mode::Valid).seed(1).count(500));
    assert_eq!(made.texts().len(), 16);
}

#[test]
fn a_value_whose_type_is_not_stated_has_its_fields() {
    let items = r#"type Key = Key(letter: text);
        names seen: ();
        start = items:item+ end;
        item = c:r"[a-z]" where { declare seen[Key(text(c))]; };"#;
    check(
        &format!(
            r#"{items} end = "." where {{ require no_x: forall k in keys(seen): k.letter != "x"; }};"#
        ),
        &[("ab.", "valid"), ("ax.", "no_x")],
    );
    check(
        &format!(
            r#"{items} end = ".";
            require x_first: fold(k = none, i in start.items: if present(k) then Key(k.letter) else Key(i.c)).letter == "x";"#
        ),
        &[("xb.", "valid"), ("ax.", "x_first")],
    );
}

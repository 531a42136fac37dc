//! Inputs that the parser must be steered through, and what is said where it cannot get through.

use specgen::{Limits, Loader, Mode, Options, Side, Spec, Stage, Status};

use crate::support::{options, run};

fn stage(spec: &str, input: &[u8]) -> Stage {
    let score = Spec::parse(&format!("use std.binary;\n{spec}")).unwrap().score(input).unwrap();
    assert!(score.decided);
    score.stage
}

/// Two hundred sections, a table of their offsets and sizes, and where the table starts.
fn sections(header: usize) -> (Vec<u8>, Vec<u8>, [u8; 4]) {
    let (mut data, mut table) = (Vec::new(), Vec::new());
    for index in 0..200usize {
        let (offset, size) = (header + data.len(), 1 + index % 37);
        table.extend([offset as u32, size as u32].map(u32::to_le_bytes).concat());
        data.extend(vec![index as u8; size]);
    }
    let end = ((header + data.len()) as u32).to_le_bytes();
    (data, table, end)
}

#[test]
fn a_table_steers_sections_wherever_it_stands() {
    let spec = |start: &str, rules: &str| {
        format!(
            r#"start = {start} where {{
                {rules}
                require one_each: count(secs) == count(table);
                require sizes: forall i in range(count(table)): le(table[i].size) == len(secs[i]);
            }};
            section = rb"[\x00-\xff]+";
            entry = off:u32 size:u32;"#
        )
    };
    let at = "require table_at: le(at) == offset(table);";
    let counted = "require counted: le(n) == count(table);";
    let (data, table, end) = sections(4);
    let header = spec("at:u32 secs:section+ table:entry+", at);
    assert_eq!(stage(&header, &[&end[..], &data, &table].concat()), Stage::Valid);
    let (data, table, end) = sections(0);
    let footer = spec("secs:section+ table:entry+ at:u32", at);
    assert_eq!(stage(&footer, &[&data[..], &table, &end].concat()), Stage::Valid);
    let last = spec("secs:section+ table:entry+ n:u8", counted);
    assert_eq!(stage(&last, &[&data[..], &table, &[200]].concat()), Stage::Valid);
    let first = spec("n:u8 table:entry+ secs:section+", counted);
    assert_eq!(stage(&first, &[&[200][..], &table, &data].concat()), Stage::Valid);
}

#[test]
fn a_length_steers_from_behind_and_from_a_when() {
    let records = |record: &dyn Fn(Vec<u8>, [u8; 4]) -> Vec<u8>| -> Vec<u8> {
        (1..300u32)
            .flat_map(|size| record(vec![b'x'; 7 * size as usize], (7 * size).to_be_bytes()))
            .collect()
    };
    let behind =
        r#"start = r+; r = "<" d:blob ">" n:u32 where { require size: be(n) == len(d); };"#;
    let input = records(&|data, size| [b"<", &data[..], b">", &size].concat());
    assert_eq!(stage(behind, &input), Stage::Valid);
    let syntactic = "start = r+; r = n:u32 d:blob where { when be(n) == len(d); };";
    assert_eq!(stage(syntactic, &records(&|data, size| [&size[..], &data].concat())), Stage::Valid);
}

#[test]
fn a_right_recursion_is_decided_either_way() {
    let spec = r#"start = words " "? "!"; words = "hey" | "hey" " " | "hey" " " words;"#;
    let mut limits = Limits::default();
    limits.effort = 5;
    let spec = Loader::new().limits(limits).parse(spec).unwrap();
    for (end, stage) in [("!", Stage::Valid), ("hey", Stage::Syntax)] {
        assert_eq!(spec.score(("hey ".repeat(20_000) + end).as_bytes()).unwrap().stage, stage);
    }
}

#[test]
fn a_search_that_runs_out_blames_nothing() {
    let spec = r#"start = xs:r"[0-9]+"+ where { require total: sum([int(x) for x in xs]) == 1; };"#;
    let (input, mut limits) = (b"1234567890123456789012345678901234567890", Limits::default());
    limits.effort = 5;
    let score = Loader::new().limits(limits).parse(spec).unwrap().score(input).unwrap();
    let text = score.render("digits", input, false);
    assert!(!score.decided && text.contains("undecided") && !text.contains("violate"), "{text}");
}

#[test]
fn a_truncated_binary_file_is_named_and_shown_in_hex() {
    let spec = Spec::load("png.spec").unwrap();
    let whole = run(&spec, Options::new(Mode::Valid)).samples.remove(0).bytes;
    let input = &whole[..whole.len() - 20];
    let score = spec.score(input).unwrap();
    let text = score.render("a.png", input, false);
    assert!(text.contains("truncated") && !text.contains("newline"), "{text}");
    assert!(text.contains(&format!("  {:08x}  ", input.len() / 16 * 16)), "{text}");
    assert_eq!((score.error_offset, score.edits), (Some(input.len()), vec![]));
}

#[test]
fn edits_are_offered_for_slips_alone() {
    let spec = Spec::load("c.spec").unwrap();
    let edits = |input: &str| spec.score(input.as_bytes()).unwrap().edits;
    assert_eq!(edits("#include <none.h>\nint main(void) { return 0; }"), []);
    assert_eq!(edits("int main(void) { return 0 }")[0].insert, ";");
}

#[test]
fn a_comparison_counts_only_for_the_instances_that_read_it() {
    let spec = Spec::parse(
        r#"start = "a" n:number where { require big: n.large; } | "b" n:number where { require small: not n.large; };
           number = r"[0-9]+" where { let large = int(self) > 10; };"#,
    );
    let near = spec.unwrap().score(b"a12").unwrap().boundaries;
    assert_eq!(
        Vec::from_iter(near.iter().map(|near| (&near.constraint[..], near.distance))),
        [("big", 1)]
    );
    let empty = Spec::load("c.spec").unwrap().score(b"int main(void) { return 0; }").unwrap();
    assert!(empty.boundaries.len() <= 5, "{:?}", empty.boundaries);
    assert!(empty.boundaries.iter().all(|near| !empty.unexercised.contains(&near.constraint)));
}

#[test]
fn labels_hold_around_absent_tokens_and_inside_encodings() {
    for source in [
        r#"skip r" +"; start = "let" d; d = "mut"? n:r"[a-z]{1,8}" "!"? where { require c: len(self) == 8; };"#,
        r#"skip r" +"; start = x:t y:t where { require c: x > y; }; t = n:r"[ab]{1,2}" where { require d: n != "b"; } | "-";"#,
        r#"start = n:r"[0-9]" base64<body[n]> where { require c: int(n) != 3; }; body[k: node] = r"[ab]"{int(k)};"#,
        r#"start = zlib<b> zlib<b>; b = r"[01]"{0,2} y:r"[ab]" where { require c: offset(y) != 1; };"#,
    ] {
        let spec = Spec::parse(source).unwrap();
        for mode in [Mode::Valid, Mode::Violate, Mode::Boundary] {
            let made =
                run(&spec, options(mode, |o| (o.side, o.count) = (Some(Side::Both), Some(200))));
            assert_eq!(made.samples.len(), 200, "{source}");
        }
    }
}

#[test]
fn a_when_hides_no_goal_and_a_failing_prefer_is_named() {
    let spec = Spec::parse(r#"start = n:r"[a-z]+" where { when text(n) != "if"; };"#).unwrap();
    assert_eq!(run(&spec, Options::new(Mode::Boundary)).goals_with(Status::Reached).len(), 2);
    let spec =
        Spec::parse(r#"start = a:r"[0-9]" where { require r: int(a) > 5; prefer int(a) < 5; };"#)
            .unwrap();
    let error =
        spec.generator(Options::new(Mode::Valid)).unwrap().samples().next().unwrap().unwrap_err();
    assert!(error.to_string().contains("prefer int(a) < 5"), "{error}");
}

#[test]
fn a_long_chain_of_rules_needs_no_deep_stack() {
    let rules: String = (0..20_000).map(|i| format!("r{i} = \"a\" r{};\n", i + 1)).collect();
    let spec = Spec::parse(&format!("start = r0;\n{rules}r20000 = \"a\";")).unwrap();
    assert_eq!(run(&spec, Options::new(Mode::Valid)).samples[0].bytes.len(), 20_001);
}

#[test]
fn a_fragment_with_the_same_pattern_gives_a_token_no_rank() {
    let source = r#"skip " "; start = A A | B; D = r"[0-9]"; token A = r"[0-5]"; token B = D;"#;
    let spec = Spec::parse(source).unwrap();
    let stages = [&b"1 2"[..], b"7", b"1"].map(|input| spec.score(input).unwrap().stage);
    assert_eq!(stages, [Stage::Valid, Stage::Valid, Stage::Syntax]);
}

#[test]
fn a_long_list_that_nothing_reads_keeps_its_counts() {
    let spec = specgen::Spec::load("json.spec").unwrap();
    let list = |times: usize| format!("[[1,2,3,4,5,6,7],{}0]", "[1,2,3,4,5],".repeat(times));
    let [short, long] = [1000, 20_000].map(|times| {
        spec.scorer().max_repeat(times as u64 + 1).score(list(times).as_bytes()).unwrap()
    });
    let few = spec.scorer().max_repeat(11).score(list(10).as_bytes()).unwrap();
    assert_eq!(long.stage, specgen::Stage::Valid);
    assert_eq!(
        [short.interestingness.syntactic, long.interestingness.syntactic],
        [few.interestingness.syntactic; 2]
    );
}

#[test]
fn every_derivation_of_encoded_content_is_seen_from_outside() {
    let content = r#"names seen: ();
        pair = a:number b:number+ where { require odd: int(a) % 2 == 1; declare seen[a]; };
        number = r"[0-9]{1,3}";"#;
    let conditions = [
        "count(c..number) == 2",
        "count(c..number) == 6",
        "len(P.a) == 1",
        "len(P.a) == 2",
        "len(P.a) == 3 and count(P.b) == 3",
        "count(c..number) == 7",
        "\"123\" in seen",
        "\"12\" in seen and count(P.b) == 4",
    ];
    for condition in conditions {
        let violations = |element: &str, pair: &str, input: &str| {
            let x = condition.replace('P', pair);
            let start =
                format!("start = c:{element} \";\" where {{ require x: {x}; require y: {x}; }};");
            let spec = Spec::parse(&format!("{start}\n{content}")).unwrap();
            let score = spec.score(input.as_bytes()).unwrap();
            assert!(score.violations_exact);
            Vec::from_iter(score.violations.iter().map(|own| own.constraint.to_string()))
        };
        assert_eq!(
            violations("base64<pair>", "c.content", "MTIzNDU2;"),
            violations("pair", "c", "123456;"),
            "{condition}"
        );
    }
}

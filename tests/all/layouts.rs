//! What binary and layout-sensitive languages need: bit fields, varints, decimals, modes and indentation.

use specgen::{Mode, Options, Spec, Stage};

use crate::support::run;

/// Scores the examples, and holds what each mode generates against the scorer.
#[track_caller]
fn check(source: &str, valid: &[&[u8]], invalid: &[&[u8]]) -> Spec {
    let spec = Spec::parse(source).unwrap();
    for (inputs, is_valid) in [(valid, true), (invalid, false)] {
        for input in inputs {
            let stage = spec.score(input).unwrap().stage;
            assert_eq!(stage == Stage::Valid, is_valid, "{}", input.escape_ascii());
        }
    }
    assert_eq!(run(&spec, Options::new(Mode::Valid).count(20)).samples.len(), 20);
    let broken = run(&spec, Options::new(Mode::Violate));
    assert_eq!(broken.violated().len(), spec.constraints().count());
    spec
}

#[test]
fn bit_fields_are_packed_in_either_order() {
    let rule = |order| {
        format!(
            "start = {order}<a:3, b:9, c:4> where {{ require r: a == 5 and b == 300 and c == 1; }};"
        )
    };
    check(&rule("bits"), &[b"\xb2\xc1"], &[b"\x65\x19"]);
    check(&rule("bits_le"), &[b"\x65\x19"], &[b"\xb2\xc1"]);
    check(
        r#"start = bits<n:4, m:4> "x"{n} where { require r: m > n; };"#,
        &[b"\x23xx"],
        &[b"\x23x"],
    );
}

#[test]
fn children_fill_a_length() {
    let source = r#"start = n:r"[0-9]" (("ab" | "c")*){bytes: int(n)} "c"*;"#;
    check(source, &[b"3abc", b"2abcc", b"0c"], &[b"1ab", b"4abc"]);
}

#[test]
fn varints_have_their_published_values() {
    let cases: [(&str, i64, &[u8]); 6] = [
        ("uleb32", 624_485, b"\xe5\x8e\x26"),
        ("sleb32", -123_456, b"\xc0\xbb\x78"),
        ("zigzag32", -2, b"\x03"),
        ("midi_varint", 0x2000, b"\xc0\x00"),
        ("mqtt_varint", 16_384, b"\x80\x80\x01"),
        ("der_length", 435, b"\x82\x01\xb3"),
    ];
    for (rule, value, bytes) in cases {
        check(
            &format!(
                "use std.varints; start = n:{rule} where {{ require r: n.value == {value}; }};"
            ),
            &[bytes],
            &[b"\x01"],
        );
    }
}

#[test]
fn checksums_have_their_published_values() {
    let facts = [
        "crc8_smbus(x) == 0xf4",
        "crc16_arc(x) == 0xbb3d",
        "crc16_modbus(x) == 0x4b37",
        "crc16_xmodem(x) == 0x31c3",
        "crc32c(x) == 0xe3069283",
        "crc64_xz(x) == 0x995dc9bbdf1939fa",
        "crc(x, 16, 0x1021, 0xb2aa, true, 0) == 0x63d0",
        "crc(x, 5, 5, 0x1f, true, 0x1f) == 0x19",
        r#"hex(md5(x)) == "25f9e794323b453885f5181f1b624d0b""#,
        r#"starts_with(hex(sha1(x)), "f7c3bc1d") and starts_with(hex(sha256(x)), "15e2b0d3")"#,
        r#"unescape("a\\n\\u00e9\\ud83d\\ude00\\\"") == "a\né😀\"""#,
    ];
    for fact in facts {
        let spec = Spec::parse(&format!(
            r#"use std.checksums; start = x:"123456789" where {{ require r: {fact}; }};"#
        ));
        assert_eq!(spec.unwrap().score(b"123456789").unwrap().stage, Stage::Valid, "{fact}");
    }
    check(
        r#"start = x:r"[a-z]+" " " h:r"[0-9a-f]{64}" where { require r: h == hex(sha256(x)); };"#,
        &[],
        &[],
    );
}

#[test]
fn decimals_are_exact_and_have_edges() {
    let source =
        r#"start = p:r"[1-9]?[0-9]\.[0-9]{2}" where { require r: 12.5 <= decimal(p) < 20; };"#;
    let spec = check(source, &[b"12.50", b"19.99"], &[b"12.49", b"20.00"]);
    let edges = run(&spec, Options::new(Mode::Boundary)).texts();
    assert!(edges.contains("12.50") && edges.contains("19.99"), "{edges:?}");
    let sum = r#"n = r"[0-9]\.[0-9]"; start = a:n "+" b:n "=" c:n where { require r: decimal(a) + decimal(b) == decimal(c); };"#;
    check(sum, &[b"0.1+0.2=0.3"], &[b"0.1+0.2=0.4"]);
}

#[test]
fn modes_nest_for_interpolation() {
    let source = r#"
        skip " ";
        token quote = "\"" -> push(string);
        token close = "}" -> pop;
        token words in string = r"[a-z ]+";
        token hole in string = "${" -> push(main);
        token unquote in string = "\"" -> pop;
        start = r"[a-z]+" | quote words? (hole start close words?)* unquote;"#;
    check(source, &[br#""a b${ "c ${d}" } e""#], &[br#""a${b""#, b"a b"]);
}

#[test]
fn indentation_makes_blocks_outside_of_brackets() {
    let source = r#"
        use std.indentation;
        skip r" +";
        set brackets = ["(", ")"];
        start = line (newline line)*;
        line = "x" | "(" "x" ")" | "do" indent start dedent;"#;
    check(
        source,
        &[b"do\n  do\n   x\n\n  (\nx)\nx\n"],
        &[b"do\nx", b"do\n  x\n x", b" x", b"x\n  x"],
    );
}

#[test]
fn inside_stops_at_another_rule() {
    let source = r#"start = loop | function | "b" where { require r: inside(loop, function); };
        loop = "l" start; function = "f" start;"#;
    check(source, &[b"lb", b"flb"], &[b"lfb", b"b"]);
}

#[test]
fn pairs_and_cycles() {
    let rising = r#"start = xs:r"[0-9]"{2,} where { require r: forall p in pairs(xs): int(p[0]) < int(p[1]); };"#;
    check(rising, &[b"147"], &[b"174"]);
    let graph = r#"start = es:edge+ where { require r: acyclic([[e.a, e.b] for e in es]); };
        edge = a:r"[a-e]" b:r"[a-e]" ";";"#;
    check(graph, &[b"ab;bc;ac;"], &[b"ab;bc;ca;", b"aa;"]);
}

#[test]
fn a_wrong_use_is_a_located_error() {
    let cases = [
        ("start = bits<a:3>;", "these fields have 3 bits"),
        ("start = bits<a:8>*;", "cannot be repeated"),
        (r#"start = ("a"{bytes: 1})*;"#, "cannot stand in a group"),
        (r#"token a = "a" -> push(other); start = a;"#, "no token is in a mode named `other`"),
        (r#"start = "a" where { require r: 1.5 / 2 == 1; };"#, "not exact"),
        (r#"use std.indentation; start = "a";"#, "indentation needs tokens"),
    ];
    for (source, words) in cases {
        let error = Spec::parse(source).err().unwrap().to_string();
        assert!(
            error.contains(words) && error.contains(":1:") | error.contains("indentation.spec:"),
            "{error}"
        );
    }
}

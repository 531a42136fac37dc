//! No spec and no input takes the process down, and files are read as people save them.

use std::path::Path;

use specgen::{Limits, Loader, Mode, Options, Spec, Stage};

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

/// Rules `r0` to `r{depth}`, of which each but the last is the next one twice.
fn doubling(depth: usize, last: &str) -> String {
    each(depth, |i| format!("r{i} = r{0} r{0};", i + 1)) + &format!("r{depth} = {last};")
}

#[track_caller]
fn refused(text: &str, wanted: &str) {
    let Err(error) = Spec::parse(text) else {
        panic!("it loads, but should be refused with {wanted:?}")
    };
    assert!(error.to_string().contains(wanted), "{error}");
}

fn samples(spec: &Spec) -> Vec<Vec<u8>> {
    spec.generator(Options::new(Mode::Valid).count(5))
        .unwrap()
        .samples()
        .map(|sample| sample.unwrap().bytes)
        .collect()
}

fn rendered(spec: &str, input: &[u8]) -> String {
    Spec::parse(spec).unwrap().score(input).unwrap().render("input", input, false)
}

#[test]
fn deep_nesting_is_refused() {
    refused(&format!("start = {};", "(".repeat(10_000)), "limit of 200");
    refused(&format!("start = \"a\"; require q: {} true;", "not ".repeat(10_000)), "limit of 1000");
    let groups =
        each(40, |i| format!("r{i} = {} r{} {};", "(".repeat(190), i + 1, "\"b\")?".repeat(190)));
    refused(&format!("skip \" \"; token start = r0; {groups} r40 = \"a\";"), "limit of 250");
    let lets = each(300, |i| format!("let a{} = [a{i}];", i + 1));
    refused(&format!("start = \"a\" where {{ let a0 = 1; {lets} }};"), "type of this nests deeper");
}

#[test]
fn patterns_share_one_limit() {
    refused(&format!("start = r\"{}\";", r"\w".repeat(100_000)), "limit of 512 MiB");
    refused(&format!("start = r\"(?i){}\";", r"[\s\S]".repeat(2000)), "limit of 512 MiB");
    refused(&format!("start = i\"{}\";", "a".repeat(3 << 20)), "limit of 512 MiB");
    refused(
        &format!(
            "skip \" \"; token start = r0; {}",
            doubling(14, &format!("\"{}\"", "a".repeat(100_000)))
        ),
        "limit of 512 MiB",
    );
    refused(
        &format!("skip \" \"; token start = r0; {}", doubling(30, "\"a\"")),
        "limit of 100000 pieces",
    );
}

#[test]
fn an_expression_that_doubles_is_refused() {
    for (before, after) in [("", "[0:]"), ("(if 0 <= len(", ") <= 5 then \"a\" else \"b\")")] {
        refused(
            &format!(
                "start = \"a\"; require q: {}text(start){} == \"a\";",
                before.repeat(60),
                after.repeat(60)
            ),
            "100000 operations",
        );
    }
}

#[test]
fn too_many_namespaces_or_files_are_refused() {
    refused(
        &(each(40_000, |i| format!("names n{i}: int hoisted;")) + "start = \"a\";"),
        "limit of 1000 namespaces",
    );
    refused(&each(2000, |i| format!("use \"absent-{i}.spec\";")), "limit of 1000 files");
    refused(&" ".repeat(17 << 20), "limit of 16 MiB");
    refused("use \".\";", "not a regular file");
}

#[test]
fn many_mistakes_are_reported_quickly() {
    refused(&each(20_000, |i| format!("rule{i} = absent{i};")), "no rule named `absent0`");
}

#[test]
fn a_long_literal_is_generated_and_scored() {
    let spec = Spec::parse(&format!(
        "start = x:\"{}\" where {{ require q: int(x) == 0; }};",
        "0".repeat(900_000)
    ))
    .unwrap();
    let sample =
        spec.generator(Options::new(Mode::Valid)).unwrap().samples().next().unwrap().unwrap();
    assert_eq!(sample.bytes.len(), 900_000);
    assert_eq!(spec.score(b"0").unwrap().stage, Stage::Syntax);
}

#[test]
fn a_distance_beyond_32_bits_does_not_overflow() {
    let spec = Spec::parse(&format!(
        "start = r0 \"b\" nested; nested = \"c\" r0 r1 r2; {}",
        doubling(30, "\"aa\"")
    ))
    .unwrap();
    assert_eq!(spec.score(b"bca").unwrap().stage, Stage::Syntax);
}

#[test]
fn a_fault_far_down_an_input_is_located() {
    let text = rendered("start = r\"\\n*\";", &[&[b'\n'; 1_200_000][..], b"x"].concat());
    assert!(
        text.contains("input:1200001:1") && text.contains("the margin counts from line 1200001"),
        "{text}"
    );
}

/// The same text as editors save it.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let wide = |text: &str, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<u8>>()
    };
    vec![
        format!("\u{feff}{text}").into_bytes(),
        text.replace("    ", "\t").into_bytes(),
        text.trim_end().into(),
        wide(&format!("\u{feff}{crlf}"), u16::to_le_bytes),
        wide(&format!("\u{feff}{text}"), u16::to_be_bytes),
        wide(text, u16::to_le_bytes),
        crlf.into_bytes(),
    ]
}

#[track_caller]
fn same_however_saved<T: PartialEq + std::fmt::Debug>(
    name: &str,
    text: &str,
    read: impl Fn(&Path) -> T,
) {
    let folder = tempfile::Builder::new().prefix("Données 文 ").tempdir().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        read(&folder.path().join(name))
    };
    let clean = read(text.as_bytes());
    as_saved(text)
        .iter()
        .for_each(|bytes| assert_eq!(read(bytes), clean, "{}", bytes.escape_ascii()));
}

#[test]
fn a_spec_or_a_grammar_is_the_same_however_it_is_saved() {
    let spec =
        "// é\nstart = n:r\"[0-9]{3}\" \"é\n\" where {\n    require big: int(n) > 500;\n};\n";
    same_however_saved("é.spec", spec, |path| samples(&Spec::load(path).unwrap()));
    for (name, grammar) in [
        ("é.g4", "grammar G;\ns:\n    A+; // é\nA: 'é';\n"),
        ("é.abnf", "a = \"x\" ; é\n    / b\nb = DIGIT\n"),
        ("é.fan", "<start> ::= 'é'\n    | <digit>\nwhere len(str(<start>)) > 0\n"),
    ] {
        same_however_saved(name, grammar, |path| specgen::import(&[path]).unwrap().spec);
    }
}

#[test]
fn other_notations_get_a_hint() {
    for rule in ["start ::= \"a\";", "<start> ::= \"a\"", "start: \"a\";", "start -> \"a\";"] {
        refused(rule, "a rule is written `name = ...;`");
    }
    for rule in
        ["<start> = \"a\";", "start = <a>;", "start = \"x\" <a>;", "start = a <a>; a = \"a\";"]
    {
        refused(rule, "stands bare");
    }
    for rule in ["start = 'a';", "start = “a”;", "start = ‘a’;", "start = „a“;"] {
        refused(rule, "straight double quotes");
    }
}

#[test]
fn a_failure_names_the_way_that_the_input_was_saved() {
    for (input, wanted) in [
        (&b"a\nb\n"[..], "final newline"),
        (b"a\r\nb", "CRLF"),
        (b"\xef\xbb\xbfa\nb", "byte-order mark"),
        (b"\xff\xfea\0\n\0b\0", "UTF-16"),
        // No single change mends these.
        (b"a\r\nb\r\n", "CRLF"),
        (b"\xef\xbb\xbfa\r\nb", "byte-order mark"),
        (b"a\0\n\0b\0", "UTF-16"),
    ] {
        let text = rendered(r#"start = "a\nb";"#, input);
        assert!(text.contains(wanted), "{text}");
    }
}

#[test]
fn no_text_drives_the_terminal() {
    let any = r#"start = x:rb"(?s).*" where { require q: x == "a"; };"#;
    let token = "skip \" \"; start = \"a\" r\"\x1b[a-z]\";";
    let texts = [
        rendered(any, b"\x1b[2J\x07\r\xc2\x9b\x9b"),
        rendered(token, b"a \x1b]0;x\x07"),
        rendered(token, b"a"),
        Spec::parse("use \"\\u{1b}[2J\"; \x1b").err().unwrap().to_string(),
        Spec::load("\x1b[2J.spec").err().unwrap().to_string(),
    ];
    for text in texts {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
}

fn low_limits(text: &str) -> Spec {
    let mut limits = Limits::default();
    (limits.effort, limits.max_size) = (1, 1 << 20);
    Loader::new().limits(limits).parse(text).unwrap()
}

fn first_error(spec: &Spec) -> String {
    spec.generator(Options::new(Mode::Valid))
        .and_then(|generator| generator.samples().next().unwrap())
        .unwrap_err()
        .to_string()
}

#[test]
fn generating_a_vast_derivation_of_empty_parts_is_refused() {
    let counted = r#"start = n:"100000" (("a"?){int(n)}){int(n)};"#.to_owned();
    let doubled =
        ["\"a\"?", "\"a\" | \"\""].map(|last| format!("start = r0; {}", doubling(60, last)));
    for text in doubled.into_iter().chain([r#"start = ("a"?){4000000000};"#.to_owned(), counted]) {
        assert!(first_error(&low_limits(&text)).contains("--effort"), "{text}");
    }
}

#[test]
fn small_computed_counts_that_multiply_meet_the_size_limit() {
    let mut limits = Limits::default();
    limits.max_size = 1 << 20;
    let text = r#"start = n:"1000" ((("a"{int(n)}){int(n)}){int(n)}){int(n)};"#;
    assert!(first_error(&Loader::new().limits(limits).parse(text).unwrap()).contains("--max-size"));
}

#[test]
fn scoring_a_vast_derivation_of_empty_parts_is_refused() {
    let spec =
        |depth| Spec::parse(&format!("start = r0 \"x\"; {}", doubling(depth, "\"a\"?"))).unwrap();
    assert!(spec(60).score(b"aax").unwrap_err().to_string().contains("--effort"));
    assert_eq!(spec(12).score(b"aax").unwrap().stage, Stage::Valid);
}

#[test]
fn a_limit_on_a_small_language_is_not_called_unsatisfiable() {
    let text = r#"fn down(n: int) -> bool = if n == 0 then true else down(n - 1);
        start = d:r"[a-z]{3}[0-5]" where { require deep: if crc32(d) == crc32("abc3") then down(5000000 + len(d)) else false; };"#;
    let message = first_error(&Spec::parse(text).unwrap());
    assert!(message.contains("--fuel") || message.contains("--effort"), "{message}");
}

#[test]
fn nested_repetitions_in_a_regex_do_not_multiply() {
    let nested = |repeat: &str| format!("{}a{}", "(".repeat(25), format!("{repeat}b)").repeat(25));
    for regex in [nested("+"), nested("*"), format!("(ab){}", "+".repeat(60))] {
        let spec = Spec::parse(&format!("start = r\"{regex}\";")).unwrap();
        for size in [100, 50_000] {
            for sample in
                spec.generator(Options::new(Mode::Valid).count(5).size(size)).unwrap().samples()
            {
                let bytes = sample.unwrap().bytes;
                assert!(bytes.len() < 500_000, "{regex}: {} bytes", bytes.len());
                assert_eq!(spec.score(&bytes).unwrap().stage, Stage::Valid, "{regex}");
            }
        }
    }
}

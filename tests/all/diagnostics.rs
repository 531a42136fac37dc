//! What the author of a wrong spec reads.

use specgen::{Error, Spec};

macro_rules! snapshots {
    ($($name:ident: $source:expr,)*) => {$(
        #[test]
        fn $name() {
            let Err(Error::Spec(diagnostics)) = Spec::parse($source) else { panic!("the spec has no located mistake") };
            insta::assert_snapshot!(diagnostics.to_string());
        }
    )*};
}

snapshots! {
    missing_semicolon: "start = word\nword = \"a\";",
    unclosed_text: "start = \"a;\n",
    no_start: "word = \"a\";",
    near_misses: "start = size:nubmer where {\n    require a: int(sise) > 0;\n    require b: lenn(size) > 0;\n};\nnumber = r\"[0-9]+\";",
    wrong_types: "start = n:r\"[0-9]\" where {\n    require a: n + 1 > 2;\n    require b: int(n);\n    require c: len(n, n) == 1;\n};",
    wrong_regexes: "start = r\"[a-\" r\"^a\";",
    endless_rule: "start = \"(\" start \")\";",
    defined_twice: "start = \"a\";\nstart = \"b\";",
    reversed_repetition: "start = \"a\"{3,2};",
    count_reads_ahead: "start = \"a\"{int(n)} n:r\"[0-9]\";",
    wrong_arguments: "start = row row[\"a\"];\nrow[n: int] = \"x\"{n};",
    recursive_token: "skip \" \";\ntoken nest = \"(\" nest? \")\";\nstart = nest;",
    unknown_module: "use std.txet;\nstart = \"a\";",
    forgets_hoisted: "names labels: () hoisted;\nstart = n:r\"[a-z]\" where { forget labels[n]; };",
    extends_nothing: "start = word;\nword = \"a\";\nwrod |= \"b\";",
    extends_with_other_parameters: "start = word[1];\nword[n: int] = \"a\"{n};\nword |= \"b\";",
    when_reads_hoisted: "names labels: () hoisted;\nstart = n:r\"[a-z]\" where { when n in labels; declare labels[n]; };",
}

#[test]
fn a_spec_that_is_cut_short_or_has_a_gap_loads_or_says_why_not() {
    let source = "type T = A | B(x: int); names v: T; skip \" \"; token id = r\"[a-z]\";\n"
        .to_owned()
        + "start = (@2 n:id | \"é\"){1,2} r[1] where { declare v[n[0]] = B(1); };\n"
        + "r[k: int] = \"x\"{k} where { require q: forall t in values(v): match t { B(x) => x > k, _ => true }; };";
    assert!(Spec::parse(&source).is_ok());
    for (at, gap) in source.char_indices() {
        for damaged in
            [source[..at].to_owned(), [&source[..at], &source[at + gap.len_utf8()..]].concat()]
        {
            assert!(
                Spec::parse(&damaged).err().is_none_or(|error| !error.to_string().is_empty()),
                "{damaged}"
            );
        }
    }
}

#[test]
fn very_deep_nesting_is_refused() {
    let (open, close) = ("(".repeat(50_000), ")".repeat(50_000));
    assert!(Spec::parse(&format!("start = {open}\"a\"{};", ")+".repeat(50_000))).is_err());
    assert!(
        Spec::parse(&format!("start = \"a\"; require it: {}true{close};", "not (".repeat(50_000)))
            .is_err()
    );
    assert!(Spec::parse(&format!("start = {open}")).is_err());
}

#[test]
fn built_in_specs_have_no_warnings() {
    for name in Spec::built_in_names() {
        assert_eq!(Spec::load(name).unwrap().warnings().to_string(), "", "{name}");
    }
}

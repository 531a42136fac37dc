//! The built-in specs, against real readers. `scripts/install-needs.sh` installs those.

mod files;

use std::fs;
use std::process::Command;

use specgen::{Level, Mode, Options, Sample, Spec, Stage};

use crate::support::{options, run, text};

const CLANG: &str = r#"clang -std=c17 -pedantic-errors -fsyntax-only -x c "$1""#;
const GCC: &str = r#"gcc -std=c17 -pedantic-errors -fsyntax-only -x c "$1""#;
// xmllint only prints namespace errors; its status stays 0.
const XMLLINT: &str =
    r#"out=$(xmllint --noout --nonet "$1" 2>&1) && ! echo "$out" | grep 'error :'"#;
const CSV: &str = r#"python3 -c 'import csv, sys
rows = csv.reader(open(sys.argv[1], newline="", encoding="utf-8"), strict=True)
assert len({max(len(row), 1) for row in rows}) == 1' "$1""#;
const SQLITE: &str = r#"sqlite3 -bail :memory: < "$1""#;
const PYTHON: &str =
    r#"python3 -c 'import sys; compile(open(sys.argv[1], "rb").read(), "input", "exec")' "$1""#;
const DOCUTILS: &str = r#"python3 -c 'import docutils.core, sys
docutils.core.publish_doctree(open(sys.argv[1], encoding="utf-8").read(), settings_overrides={"halt_level": 2})' "$1""#;

fn generate(name: &str, options: Options) -> Vec<Sample> {
    let samples = run(&Spec::load(name).unwrap(), options).samples;
    assert!(!samples.is_empty());
    samples
}

fn valid(name: &str, count: u64) -> Vec<Sample> {
    generate(name, Options::new(Mode::Valid).count(count))
}

/// What the shell command says against the input in the file `$1`, if it rejects it.
fn complaint(reader: &str, input: &[u8]) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input"), input).unwrap();
    let output = Command::new("sh")
        .args(["-c", reader, "sh", "input"])
        .current_dir(&folder)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    assert_ne!(output.status.code(), Some(127), "a reader is not installed: {reader}\n{said}");
    (!output.status.success()).then_some(said)
}

/// The reader accepts exactly the samples that are labelled valid.
#[track_caller]
fn agrees(reader: &str, samples: &[Sample]) {
    for sample in samples {
        let complaint = complaint(reader, &sample.bytes);
        assert_eq!(
            complaint.is_none(),
            sample.stage == Stage::Valid,
            "{}\n{:?}\n{}",
            text(sample),
            sample.goal,
            complaint.unwrap_or_default()
        );
    }
}

/// The spec and the reader both accept just the inputs that are marked so.
#[track_caller]
fn judged_alike(name: &str, reader: &str, inputs: impl IntoIterator<Item = (String, bool)>) {
    let spec = Spec::load(name).unwrap();
    for (input, valid) in inputs {
        assert_eq!(complaint(reader, input.as_bytes()).is_none(), valid, "the reader, on {input}");
        assert_eq!(
            spec.score(input.as_bytes()).unwrap().stage == Stage::Valid,
            valid,
            "{name}, on {input}"
        );
    }
}

/// Each construct is in at least a fifth of the samples.
#[track_caller]
fn are_common(constructs: &[&str], samples: &[Sample]) {
    for construct in constructs {
        let count = samples.iter().filter(|sample| text(sample).contains(construct)).count();
        assert!(
            count * 5 >= samples.len(),
            "{construct:?} is in only {count} of {} inputs",
            samples.len()
        );
    }
}

fn violating(name: &str, constraint: &str) -> Vec<Sample> {
    generate(name, options(Mode::Violate, |o| o.only = vec![constraint.to_owned()]))
}

#[test]
fn csv() {
    let samples = valid("csv.spec", 8);
    agrees(CSV, &samples);
    agrees(CSV, &violating("csv.spec", "equal_field_counts"));
    are_common(&[",", "\"\"", "\r\n"], &samples);
}

#[test]
fn json() {
    let samples = valid("json.spec", 100);
    let broken = generate(
        "json.spec",
        options(Mode::Violate, |o| (o.level, o.count) = (Level::Syntax, Some(60))).size(60),
    );
    for sample in samples.iter().chain(&broken) {
        // Skipping values checks the grammar alone, and not the range of numbers.
        let parses = str::from_utf8(&sample.bytes)
            .is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
        assert_eq!(parses, sample.stage == Stage::Valid, "{}", text(sample));
    }
    are_common(&["{", "[", "\\u", "null"], &samples);
}

#[test]
fn xml() {
    let samples = valid("xml.spec", 40);
    agrees(XMLLINT, &samples);
    agrees(XMLLINT, &generate("xml.spec", Options::new(Mode::Violate).size(300)));
    are_common(&["</", "/>", "xmlns:", "<!--", "<![CDATA[", "&#", "<!ENTITY"], &samples);
}

#[test]
fn tar() {
    agrees(r#"tar -tf "$1""#, &valid("tar.spec", 20));
}

#[test]
fn zip() {
    agrees(r#"unzip -tq "$1""#, &valid("zip.spec", 20));
}

/// Writes archives into the current folder, in the forms that are accepted and not generated.
const ARCHIVES: &str = r#"
import io, zipfile

class Pipe(io.BytesIO):
    def seek(self, *_): raise OSError

def archive(entries, out=io.BytesIO, **options):
    with zipfile.ZipFile(out := out(), "w") as made:
        for name, data in entries.items():
            with made.open(name, "w", **options) as entry:
                entry.write(data)
        made.filelist.sort(key=lambda entry: entry.filename)
    return out.getvalue()

inner = archive({"a": b"a"})
def added_to():
    out = io.BytesIO()
    out.write(inner)
    return out

found = {
    "empty": archive({}),
    "nested": archive({"a.zip": inner, "b": b"b" * 100}),
    "reordered": archive({"b": b"b", "a": b"a"}),
    "added_to": archive({"b": b"b"}, added_to),
    "zip64_entry": archive({"a": b"a"}, force_zip64=True),
    "zip64_descriptor": archive({"a": b"a"}, Pipe, force_zip64=True),
}
zipfile.ZIP64_LIMIT = 1
found["zip64_directory"] = archive({"a": b"aaaa", "b": b"bbbb"}, force_zip64=True)
for name, data in found.items():
    open(name, "wb").write(data)
"#;

#[test]
fn zip_as_tools_write_it() {
    let (spec, folder) = (Spec::load("zip.spec").unwrap(), tempfile::tempdir().unwrap());
    let made = Command::new("python3").args(["-c", ARCHIVES]).current_dir(&folder).status();
    assert!(made.unwrap().success());
    for entry in fs::read_dir(&folder).unwrap() {
        let path = entry.unwrap().path();
        let archive = fs::read(&path).unwrap();
        assert_eq!(spec.score(&archive).unwrap().stage, Stage::Valid, "{}", path.display());
    }
    // The uncompressed size in the extra field of the local header.
    let mut archive = fs::read(folder.path().join("zip64_entry")).unwrap();
    archive[35] += 1;
    assert_eq!(spec.score(&archive).unwrap().stage, Stage::Semantic);
}

#[test]
fn png() {
    let samples = valid("png.spec", 30);
    agrees(r#"pngcheck "$1""#, &samples);
    are_common(&["PLTE"], &samples);
}

#[test]
fn sql() {
    let samples = valid("sql.spec", 30);
    agrees(SQLITE, &samples);
    are_common(&["SELECT", "INSERT", "JOIN", "WHERE"], &samples);
}

#[test]
fn sql_that_can_overflow_is_generated_on_reals() {
    let all: String = valid("sql.spec", 300).iter().map(text).collect();
    assert!(all.contains("count(*)") && all.contains("COLLATE NOCASE"));
    for function in ["sum(", "abs("] {
        let arguments: Vec<&str> =
            all.split(function).skip(1).map(|rest| rest.split(')').next().unwrap()).collect();
        let is_real = |argument: &&str| {
            argument.split_once(" * ").is_some_and(|(_, factor)| factor.contains('.'))
        };
        assert!(!arguments.is_empty() && arguments.iter().all(is_real), "{function} {arguments:?}");
    }
}

#[test]
fn sql_names_resolve_as_in_sqlite() {
    let queries = [
        ("SELECT t.a AS a FROM t, t AS u ORDER BY a", true),
        ("SELECT * FROM t, t AS u ORDER BY a", true),
        ("SELECT t.a FROM t, t AS u ORDER BY a", false),
        ("SELECT 1 AS a FROM t, t AS u WHERE a = 1", false),
        ("SELECT a AS m FROM t WHERE m = 1", true),
        ("SELECT a AS m, m + 1 FROM t", false),
        ("SELECT max(a) AS m FROM t WHERE m = 1", false),
        ("SELECT max(a) AS m FROM t GROUP BY a HAVING m = 1", true),
        ("SELECT (SELECT max(a) FROM t) AS m FROM t WHERE m = 1", true),
        ("SELECT a FROM t ORDER BY 2147483647", false),
        ("SELECT a FROM t ORDER BY 2147483648", true),
        ("SELECT *, a AS m, t.* FROM t ORDER BY m", true),
        ("SELECT replace(key, 'x', 'y'), rtrim(a), sum(a), abs(a) FROM t", true),
    ];
    judged_alike(
        "sql.spec",
        SQLITE,
        queries.map(|(query, valid)| (format!("CREATE TABLE t (a, key); {query};"), valid)),
    );
}

#[test]
fn sql_schemas_change_as_in_sqlite() {
    let scripts = [
        ("CREATE TABLE IF NOT EXISTS t (c); SELECT a FROM t", true),
        ("CREATE TABLE IF NOT EXISTS t (c); SELECT c FROM t", false),
        ("CREATE INDEX i ON t (a); CREATE INDEX IF NOT EXISTS i ON t (b)", true),
        ("CREATE INDEX IF NOT EXISTS t ON t (a)", false),
        ("CREATE TEMP TABLE t (c); SELECT c FROM t; SELECT main.t.a FROM main.t", true),
        ("CREATE TEMP TABLE t (c); SELECT a FROM t", false),
        ("CREATE TEMP TABLE main.u (c)", false),
        ("SELECT a FROM temp.t", false),
        ("CREATE TABLE u AS SELECT t.*, 1 AS c FROM t; SELECT b, c FROM u", true),
        ("CREATE TABLE u AS SELECT a FROM t; SELECT b FROM u", false),
        ("CREATE INDEX i ON t (a); DROP TABLE t; CREATE TABLE i (c)", true),
        ("DROP TABLE main.t; SELECT a FROM t", false),
        ("ALTER TABLE t RENAME TO u; SELECT a FROM u; CREATE TABLE t (c)", true),
    ];
    judged_alike(
        "sql.spec",
        SQLITE,
        scripts.map(|(script, valid)| (format!("CREATE TABLE t (a, b); {script};"), valid)),
    );
}

#[test]
fn python_is_judged_as_by_its_compiler() {
    let programs = [
        ("global print", true),
        ("import os\nglobal os", true),
        ("print(x)\nglobal x", false),
        ("def f(a=x):\n global x", true),
        ("def f(a):\n global a", false),
        ("def f():\n [x for x in y]\n global x", true),
        ("def f():\n [x for x in y]\n global y", false),
        ("def f():\n global x\n x: int", false),
        ("class A:\n def f(): nonlocal __class__", true),
        ("del (), [[]]", true),
        ("a.__debug__ = 1", false),
        ("async def f():\n yield 1\n return 2", false),
        ("async def f():\n return 2\n yield", false),
        ("async def f():\n yield 1\n return", true),
        ("async def f():\n lambda: (yield)\n return 1", true),
        ("def f(): [x async for x in y]", false),
        ("def f(): ([x async for x in y] for y in z)", true),
        ("async def f(): [x async for x in y]", true),
        ("(x for x in await y)", false),
        ("def f(): [x for x in y if (yield)]", false),
        ("[x for x in (y := 1)]", false),
        ("b'é'", false),
        ("rb'é'", false),
        ("b'\\x4'", false),
        ("'\\u123'", false),
        ("r'\\x', b'\\u', '\\U0010ffff'", true),
        ("x = 1\nfrom __future__ import annotations", false),
        ("'a'; from __future__ import division\nfrom __future__ import annotations\nx", true),
        ("b'a'\nfrom __future__ import division", false),
        ("from __future__ import braces", false),
    ];
    judged_alike("python.spec", PYTHON, programs.map(|(text, valid)| (format!("{text}\n"), valid)));
}

#[test]
fn rst() {
    let samples = valid("rst.spec", 8);
    agrees(DOCUTILS, &samples);
    are_common(&["**", ".. "], &samples);
}

#[test]
fn rst_emphasis_runs_to_the_first_stars_that_can_end_it() {
    let texts = [
        ("A *b\nc\nd **e** f\n", true),
        ("A **b **c d** e\n", true),
        ("A **b *c* d\n", false),
        ("A *b\n\nC *d*\n", false),
    ];
    judged_alike("rst.spec", DOCUTILS, texts.map(|(text, valid)| (text.to_owned(), valid)));
}

#[test]
fn tinyc_is_accepted() {
    let samples = valid("tinyc.spec", 25);
    agrees(CLANG, &samples);
    agrees(GCC, &samples);
    are_common(&["if (", "while (", "for (", "return", "*", "&"], &samples);
}

#[test]
fn c_is_accepted() {
    let samples = valid("c.spec", 25);
    agrees(CLANG, &samples);
    agrees(GCC, &samples);
    are_common(&["struct ", "typedef ", "enum ", "if (", "for (", "return", "["], &samples);
    // It needs a record and a pointer to that, so it is in only a fifth of the programs.
    let arrows = valid("c.spec", 200).iter().filter(|own| text(own).contains("->")).count();
    assert!(arrows >= 25, "`->` is in only {arrows} of 200 inputs");
}

#[test]
fn tinyc_violations_are_rejected() {
    let spec = Spec::load("tinyc.spec").unwrap();
    let run = run(&spec, Options::new(Mode::Violate).size(300));
    assert_eq!(run.violated(), spec.constraints().collect());
    agrees(CLANG, &run.samples);
}

#[test]
fn c_violations_are_rejected() {
    let some = [
        "callee_is_function",
        "relational_operands",
        "sizeof_complete",
        "bit_field_width_positive",
        "static_assertion_holds",
        "no_redeclaration",
        "designated_member_exists",
        "case_in_switch",
        "continue_in_loop",
    ];
    let run = run(
        &Spec::load("c.spec").unwrap(),
        options(Mode::Violate, |o| o.only = some.map(String::from).into()).size(300),
    );
    assert_eq!(run.violated(), some.into());
    agrees(&format!("{CLANG} && {GCC}"), &run.samples);
}

#[test]
fn a_designated_c_string_is_for_one_element() {
    let spec = Spec::load("c.spec").unwrap();
    let stage = |source: &str| spec.score(source.as_bytes()).unwrap().stage;
    assert_eq!(stage(r#"char a[4] = { [0] = "x" };"#), specgen::Stage::Semantic);
    assert_eq!(
        stage(r#"char a[4] = { "x" }, b[2][4] = { [0] = "x" }, *p[2] = { [0] = "x" };"#),
        specgen::Stage::Valid
    );
}

#[test]
fn c_qualifiers_stand_in_the_outermost_brackets_of_a_parameter() {
    let sources = [
        (
            "void f(int (*a[const 1])[7], int (b[static 2]), int (*(c)[restrict]), int (*[const 2])(void));",
            true,
        ),
        ("void f(int (a[const 1])[7]); void f(int (*a)[7]) { a = 0; }", true),
        ("void f(int (a[const 1])[7]) { a = 0; }", false),
        ("void f(int (*a)[const 1]);", false),
        ("void f(int (a[1])[const 1]);", false),
        ("void f(void (a[const 1]));", false),
        ("int (*a[const 1])[7];", false),
    ];
    judged_alike("c.spec", CLANG, sources.map(|(source, valid)| (format!("{source}\n"), valid)));
}

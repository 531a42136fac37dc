//! `run`, `shrink` and `infer` against programs.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::folder::{Folder, records};

fn report(folder: &Folder, arguments: &str, status: i32) -> Value {
    folder.run(&format!("run --seed 1 --report report.json -o found --force {arguments}"), status);
    serde_json::from_str(&folder.read("report.json")).unwrap()
}

fn with_script(script: &str) -> Folder {
    let folder = Folder::new();
    folder.write("t.sh", script);
    folder
}

pub fn is_gone(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z"))
}

#[test]
fn a_disagreement_is_grouped_saved_and_reproducible() {
    let folder = with_script(
        r#"read -r word age; [ "$age" -gt 20 ] || { echo "error: $age is too young"; exit 3; }"#,
    );
    let report = report(&folder, "age.spec -n 300 -- sh t.sh", 1);
    assert!(
        report["disagreements"].as_u64() > Some(1) && report["duplicates"].as_u64() > Some(200),
        "{report}"
    );
    assert_eq!(
        (report["findings"].as_array().unwrap().len(), &report["findings"][0]["count"]),
        (1, &report["stages"]["other"])
    );
    let again =
        Command::new(folder.0.path().join("found/001-valid-rejected/command.sh")).output().unwrap();
    assert_eq!(
        (again.status.code(), again.stdout),
        (Some(3), folder.read("found/001-valid-rejected/output.txt").into_bytes())
    );
    folder.run("run age.spec -o found -- true", 2);
}

#[test]
fn findings_are_shrunk_beside_their_originals() {
    let folder = with_script(r#"grep -q 7 "$1" && kill -ABRT $$; exit 0"#);
    let report = report(&folder, "json.spec -n 5 -- sh t.sh {}", 1);
    assert_eq!(
        (&report["findings"][0]["message"], &report["disagreements"]),
        (&json!("SIGABRT"), &json!(0))
    );
    assert!(
        folder.read("found/001-crash/input.json").len() < 12
            && folder.read("found/001-crash/original.json").len() > 50
    );
}

#[test]
fn files_are_labelled_by_their_score() {
    let folder = Folder::new();
    [("a", "age 30"), ("b", "age 3"), ("c", "age")]
        .iter()
        .for_each(|(name, text)| folder.write(&format!("in/{name}"), text));
    let rows = records(
        &folder
            .run("run age.spec --inputs in --format jsonl --html page.html -o found -- true", 1)
            .stdout,
    );
    let seen: Vec<Value> =
        rows.iter().map(|row| json!([row["stage"], row["violates"], row["finding"]])).collect();
    assert_eq!(
        seen,
        [
            json!(["valid", null, null]),
            json!(["semantic", "adult", "invalid-accepted"]),
            json!(["syntax", null, "invalid-accepted"])
        ]
    );
    assert!(
        folder.read("page.html").contains("the spec (3)")
            && folder.read("page.html").contains("true (3)")
    );
}

#[test]
fn output_is_capped_and_a_hang_leaves_no_process() {
    let folder =
        with_script("sleep 600 & echo $! >> pids; setsid sleep 600 & echo $! >> pids; yes");
    assert_eq!(
        report(&folder, "age.spec --timeout 0.5 --max-output 1k --shrink-runs 0 -- sh t.sh", 1)["timeouts"],
        1
    );
    assert_eq!(folder.read("found/001-hang/output.txt").len(), 1024);
    assert_eq!(folder.read("pids").lines().filter(|pid| is_gone(pid)).count(), 2);
}

#[test]
fn an_interruption_leaves_no_process_and_still_reports() {
    let folder = with_script("sleep 600 & echo $! >> pids; wait");
    let arguments =
        "run age.spec -n 9 --jobs 1 --timeout 600 --report report.json -- sh t.sh".split(' ');
    let mut run = Command::new(env!("CARGO_BIN_EXE_specgen"))
        .args(arguments)
        .current_dir(&folder.0)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while fs::read(folder.0.path().join("pids")).unwrap_or_default().is_empty() {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    // Not SIGINT: a shell's background job inherits that it is ignored.
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&run),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert!(
        folder.read("pids").lines().all(is_gone)
            && folder.read("report.json").contains("\"stages\"")
    );
}

#[test]
fn a_program_that_cannot_run_is_one_error_before_any_work() {
    let folder = with_script("exit 0");
    for (command, cause) in [
        ("-- no-such-program", "not on PATH"),
        ("-- ./t.sh", "not an executable"),
        ("--target clong", "clang, dnspython, gcc"),
        ("", "name the program"),
    ] {
        let stderr = folder.run(&format!("run age.spec -o found {command}"), 2).stderr;
        assert!(
            stderr.contains(cause)
                && stderr.lines().count() == 1
                && !folder.0.path().join("found").exists(),
            "{stderr}"
        );
    }
}

#[test]
fn a_target_file_maps_statuses_and_messages_however_it_is_saved() {
    let folder = with_script(
        r#"read -r word age; [ "$age" -gt 18 ] && exit 5; [ "$age" = 18 ] && exit 7; echo "bad: age"; exit 1"#,
    );
    let target = "version = 1\ncommand = ['sh', 't.sh']\naccept = [5]\n[[stages]]\nstage = 'syntax'\nstatus = [7]\n[[stages]]\nstage = 'semantic'\npattern = '^bad'\n";
    [("a", "age 30"), ("b", "age 18"), ("c", "age 3")]
        .iter()
        .for_each(|(name, text)| folder.write(&format!("in/{name}"), text));
    let wide: Vec<u8> = format!("\u{feff}{}", target.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [target.as_bytes(), &wide] {
        fs::write(folder.0.path().join("é.toml"), bytes).unwrap();
        let stages = &report(&folder, "age.spec --inputs in --target é.toml", 0)["stages"];
        assert_eq!(
            stages,
            &json!({"lexical": 0, "syntax": 1, "semantic": 1, "other": 0, "valid": 1})
        );
    }
    for (text, cause) in [
        ("command = ['sh']\nmesage = 'x'", "line 2"),
        ("command = ['sh']\ncrash = '('", "bad regex"),
        ("version = 2\nnew = 1", "later specgen"),
    ] {
        folder.write("wrong.toml", text);
        assert!(folder.run("run age.spec --target wrong.toml", 2).stderr.contains(cause), "{text}");
    }
}

#[test]
fn built_in_targets_tell_the_stages_apart() {
    let c = ["int x = '';", "int x = ;", "int x = y;", "int x;"];
    let xml = ["<a>\u{1}</a>", "<a", "<p:a/>", "<a/>"];
    let sql = ["SELECT 1a$;", "SELECT FROM;", "SELECT a FROM t;", "SELECT 1;"];
    for (target, spec, inputs) in [
        ("clang", "tinyc.spec", c),
        ("gcc", "tinyc.spec", c),
        ("xmllint", "xml.spec", xml),
        ("sqlite3", "sql.spec", sql),
    ] {
        let folder = Folder::new();
        inputs
            .iter()
            .enumerate()
            .for_each(|(index, input)| folder.write(&format!("in/{index}"), &format!("{input}\n")));
        let rows = records(
            &folder
                .run(
                    &format!("run {spec} --inputs in --target {target} --format jsonl -o found"),
                    0,
                )
                .stdout,
        );
        assert_eq!(
            rows.iter().map(|row| &row["verdict"]).collect::<Vec<_>>(),
            ["lexical", "syntax", "semantic", "valid"],
            "{target}"
        );
    }
}

/// What the spec and the target each make of every input.
fn stages_and_verdicts(spec: &str, target: &str, inputs: &[&str]) -> Vec<Value> {
    let folder = Folder::new();
    for (index, input) in inputs.iter().enumerate() {
        folder.write(&format!("in/{index:02}"), &format!("{input}\n"));
    }
    let arguments = format!("run {spec} --inputs in --target {target} --format jsonl -o found");
    let rows = records(&folder.run(&arguments, 0).stdout);
    rows.iter().map(|row| json!([row["stage"], row["verdict"]])).collect()
}

#[track_caller]
fn are_all_at(stage: &str, spec: &str, target: &str, inputs: &[&str]) {
    let found = stages_and_verdicts(spec, target, inputs);
    assert_eq!(found.len(), inputs.len());
    for (input, found) in inputs.iter().zip(found) {
        assert_eq!(found, json!([stage, stage]), "{target}, on {input}");
    }
}

#[test]
fn compilers_name_the_stage_of_their_rarer_messages() {
    let lexical = [
        "double x = 0x1.0;",
        "double x = 0x.p1;",
        "double x = 1i;",
        "int x = 0b1;",
        "int x = 1z;",
        r"int x = '\e';",
        r#"char *s = "\U00110000";"#,
        "#include <nosuch.h>",
        "#error stop",
        "#define",
    ];
    let syntax = [
        "struct s{int a};",
        "struct s{int a;;};",
        "enum e {};",
        "_Static_assert(1);",
        "int a[3] = {[0] 1};",
        "int a[3] = {[0 ... 1] = 1};",
        "void f(...);",
        "void f(void) { void g(void) {} }",
        "void f(void) { a: ; void *p = &&a; }",
        "void f(int x) { switch (x) { case 1 ... 2: ; } }",
    ];
    let semantic = ["long x = 18446744073709551616;", "typedef typedef int t;"];
    for target in ["clang", "gcc"] {
        are_all_at("lexical", "c.spec", target, &lexical);
        are_all_at("syntax", "c.spec", target, &syntax);
        are_all_at("semantic", "c.spec", target, &semantic);
    }
}

#[test]
fn sql_has_the_tokens_and_short_statements_of_sqlite() {
    let valid = [
        "",
        "SELECT 1",
        "; SELECT 1;; SELECT 2;",
        "SELECT 1 AS é, 2 AS a$b, 1e3, 0x1F, x'0a';",
        "SELECT ?, ?2, :a, @b, $c, CAST(1 AS);",
        "CREATE TABLE t (a DOUBLE PRECISION, b UNSIGNED BIG INT); DROP TABLE t;",
        "CREATE TABLE t (a); BEGIN IMMEDIATE; REPLACE INTO t VALUES (1); END;",
        "CREATE TABLE t (fail); INSERT OR FAIL INTO t VALUES (1); UPDATE OR IGNORE t SET fail = 2;",
    ];
    are_all_at("valid", "sql.spec", "sqlite3", &valid);
    are_all_at("lexical", "sql.spec", "sqlite3", &["SELECT 1a;", "SELECT 1.5x;", "SELECT x'0';"]);
    are_all_at("semantic", "sql.spec", "sqlite3", &["DROP TABLE t;", "SELECT iif(1);"]);
}

#[test]
fn sql_on_which_versions_of_sqlite_differ_is_accepted_and_not_generated() {
    let folder = Folder::new();
    folder.write("short.sql", "SELECT iif(1, 2), iif(1, 2, 3, 4);");
    folder.run("score short.sql --spec sql.spec", 0);
    // SQLite 3.40 takes only three arguments.
    assert_eq!(report(&folder, "sql.spec -n 200 --target sqlite3", 0)["stages"]["valid"], 200);
}

#[test]
fn the_sqlite_target_writes_nothing_outside() {
    let folder = Folder::new();
    let outside = folder.0.path().join("outside").display().to_string();
    let scripts = [
        format!("ATTACH '{outside}' AS a; CREATE TABLE a.t(x);"),
        format!("VACUUM INTO '{outside}';"),
        format!(".output {outside}\nSELECT 1;"),
    ];
    scripts
        .iter()
        .enumerate()
        .for_each(|(index, script)| folder.write(&format!("in/{index}"), script));
    assert_eq!(report(&folder, "sql.spec --inputs in --target sqlite3", 0)["stages"]["valid"], 0);
    assert!(!folder.0.path().join("outside").exists());
}

#[test]
fn shrink_prints_the_result_and_needs_a_command_that_passes() {
    let folder = Folder::new();
    folder.write("a.json", r#"[1, {"key": [true, null]}]"#);
    assert_eq!(folder.run("shrink a.json --spec json.spec -- grep -q null {}", 0).stdout, "null");
    assert!(
        folder.run("shrink a.json --spec json.spec -- false", 2).stderr.contains("must exit 0")
    );
}

#[test]
fn seeds_and_samples_that_do_not_parse_are_reported() {
    let folder = with_script(r#"IFS== read -r a b; [ "$a" = "$b" ]"#);
    folder.write("pair.spec", r#"start = a:r"[a-z]{2}" "=" b:r"[a-z]{2}";"#);
    ('a'..='t').for_each(|c| folder.write(&format!("in/{c}"), &format!("{c}x={c}x")));
    folder.write("in/wrong", "?");
    assert!(folder.run("gen pair.spec --from in", 0).stderr.contains("skipped in/wrong"));
    let inferred = folder.run("infer pair.spec --valid in --seed 1 --max-runs 200 -- sh t.sh", 0);
    assert!(
        inferred.stdout.contains("b == a")
            && inferred.stderr.contains("skipped in/wrong")
            && inferred.stderr.contains("100% after"),
        "{}",
        inferred.stderr
    );
}

//! The command, as a script sees it.

use std::fs;

use serde_json::{Value, json};

use crate::folder::{Folder, records};

#[test]
fn raw_output_is_exactly_the_bytes() {
    let folder = Folder::new();
    folder.write("one.spec", r#"start = "x";"#);
    assert_eq!(folder.run("gen one.spec", 0).stdout, "x");
    assert_eq!(folder.run("gen one.spec -n 3", 0).stdout, "x\nx\nx");
    assert_eq!(folder.run("gen one.spec -n 2 --separator \\0", 0).stdout, "x\0x");
    assert_eq!(folder.run("gen one.spec -n 2 --unique", 1).stdout, "x");
}

#[test]
fn the_printed_seed_reproduces_the_run() {
    let folder = Folder::new();
    let first = folder.run("gen age.spec -n 20", 0);
    let seed = first.stderr.trim().strip_prefix("seed ").unwrap();
    assert_eq!(
        folder.run(&format!("gen age.spec -n 20 --jobs 3 --seed {seed}"), 0).stdout,
        first.stdout
    );
}

#[test]
fn jsonl_has_labels_and_base64_for_binary() {
    let folder = Folder::new();
    let violations =
        records(&folder.run("gen age.spec --mode violate -n 4 --seed 1 --format jsonl", 0).stdout);
    assert_eq!(violations.len(), 4);
    for (index, record) in violations.iter().enumerate() {
        assert_eq!(
            json!([record["index"], record["mode"], record["stage"], record["violates"]]),
            json!([index, "violate", "semantic", "adult"])
        );
        assert!(record["text"].as_str().unwrap()[4..].parse::<u8>().unwrap() <= 18);
    }
    folder.write("binary.spec", r#"start = b"\xff";"#);
    let record = &records(&folder.run("gen binary.spec --format jsonl", 0).stdout)[0];
    assert_eq!(
        json!([record["base64"], record["text"], record["violates"]]),
        json!(["/w==", null, null])
    );
}

#[test]
fn an_output_folder_is_reused_only_by_force() {
    let folder = Folder::new();
    folder.run("gen age.spec -n 5 -o out", 0);
    let manifest = records(&folder.read("out/manifest.jsonl"));
    assert_eq!(manifest.len(), 5);
    assert!(
        folder.read(&format!("out/{}", manifest[4]["file"].as_str().unwrap())).starts_with("age ")
    );
    assert_eq!(records(&folder.run("score out --spec age.spec --format jsonl", 0).stdout).len(), 5);

    folder.write("out/notes", "mine");
    assert!(folder.run("gen age.spec -n 2 -o out", 2).stderr.contains("--force"));
    assert_eq!(records(&folder.read("out/manifest.jsonl")), manifest);
    folder.run("gen age.spec -n 2 -o out --force", 0);
    assert_eq!(folder.read("out/notes"), "mine");
    assert!(
        folder.0.path().join("out/000001.txt").exists()
            && !folder.0.path().join("out/000002.txt").exists()
    );
}

#[test]
fn a_report_replaces_only_a_report() {
    let folder = Folder::new();
    folder.write("input", "age 20");
    for command in ["gen age.spec --report", "score input --spec age.spec --html"] {
        assert!(
            folder.run(&format!("{command} age.spec"), 2).stderr.contains("no report of specgen")
        );
        folder.run(&format!("{command} out"), 0);
        folder.run(&format!("{command} out"), 0);
        assert!(folder.read("out").contains("\"arguments\""));
    }
}

#[test]
fn an_interrupted_run_leaves_only_files_that_its_manifest_names() {
    use std::process::Command;
    for _ in 0..10 {
        let folder = Folder::new();
        let mut command = Command::new(env!("CARGO_BIN_EXE_specgen"));
        let mut child = command
            .args("gen age.spec -n 10000000 --seed 1 -o out".split(' '))
            .current_dir(&folder.0)
            .spawn()
            .unwrap();
        while !folder.0.path().join("out/000020.txt").exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
        assert!(!child.wait().unwrap().success());
        let files = std::fs::read_dir(folder.0.path().join("out")).unwrap().count();
        assert_eq!(files, 2 + folder.read("out/manifest.jsonl").lines().count());
    }
}

#[test]
fn cover_reports_each_goal() {
    let folder = Folder::new();
    let output = folder.run("cover age.spec --criterion limit --seed 1 --report goals.json", 0);
    assert!(
        output.stdout.contains("age 18")
            && output.stdout.contains("age 19")
            && output.stderr.contains("0 unknown")
    );
    let report: Value = serde_json::from_str(&folder.read("goals.json")).unwrap();
    assert_eq!(
        json!([report["goals"][0]["constraint"], report["goals"][0]["status"]]),
        json!(["adult", "reached"])
    );
}

#[test]
fn score_answers_in_argument_order() {
    let folder = Folder::new();
    for (name, text) in
        [("valid", "age 19"), ("semantic", "age 18"), ("syntax", "age "), ("stdin", "age ?")]
    {
        folder.write(name, text);
    }
    let scores = records(
        &folder.run("score valid semantic syntax - --spec age.spec --format jsonl", 1).stdout,
    );
    assert_eq!(
        scores.iter().map(|score| &score["stage"]).collect::<Vec<_>>(),
        ["valid", "semantic", "syntax", "lexical"]
    );
    assert!(
        scores
            .windows(2)
            .all(|pair| pair[0]["correctness"].as_f64() > pair[1]["correctness"].as_f64())
    );
    assert!(folder.run("score semantic --spec age.spec", 1).stdout.contains("adult"));
    assert!(
        folder.run("score semantic --spec age.spec --ignore adult", 0).stdout.contains("valid")
    );
    assert_eq!(
        records(&folder.run("score absent valid --spec age.spec --format jsonl", 2).stdout).len(),
        1
    );
}

#[test]
fn an_unsatisfiable_spec_is_a_no() {
    let output = Folder::new().run("gen age.spec -c len(start)==5", 1);
    assert!(
        output.stdout.is_empty()
            && output.stderr.contains("unsatisfiable")
            && output.stderr.contains("adult"),
        "{}",
        output.stderr
    );
}

#[test]
fn used_files_are_relative_to_their_user() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("sub")).unwrap();
    folder.write("sub/old.spec", r#"use "../age.spec"; require old: int(start.n) > 98;"#);
    assert_eq!(folder.run("gen sub/old.spec", 0).stdout, "age 99");
}

#[test]
fn built_in_specs_are_listed_and_checked() {
    let folder = Folder::new();
    assert!(folder.run("list", 0).stdout.contains("xml.spec"));
    folder.write("copy.spec", &folder.run("list csv.spec", 0).stdout);
    assert!(folder.run("check copy.spec --explain", 0).stdout.contains("equal_field_counts"));
}

#[test]
fn a_wrong_call_gets_status_2_and_a_message() {
    let folder = Folder::new();
    folder.write("wrong.spec", "start =\n  missing;");
    for (arguments, mention) in [
        ("check wrong.spec", "wrong.spec:2:3"),
        ("gen absent.spec", "absent.spec"),
        ("gen .", "cannot read"),
        ("gen age.spec --mode sideways", "sideways"),
        ("gen age.spec --size big", "big"),
        ("gen age.spec --shard 2/2", "2/2"),
        ("gen age.spec --jobs 0", "--jobs"),
        ("gen age.spec --level syntax", "--mode violate"),
        ("gen age.spec --mode violate --only adlut", "adlut"),
        ("gen age.spec --ignore adlut", "adlut"),
        ("gen age.spec --start nowhere", "nowhere"),
        ("gen age.spec -c 1+", "1+"),
        ("gen age.spec -o age.spec", "age.spec"),
        ("gen age.spec --report absent/goals.json", "absent"),
        ("cover age.spec", "--criterion"),
        ("score absent --spec age.spec", "absent"),
        ("list absent", "absent"),
    ] {
        let output = folder.run(arguments, 2);
        assert!(
            output.stdout.is_empty() && output.stderr.contains(mention),
            "specgen {arguments}\n{}",
            output.stderr
        );
    }
}

#[test]
fn every_command_has_an_example_and_its_flags_are_in_the_reference() {
    let (folder, reference) =
        (Folder::new(), fs::read_to_string(crate::support::in_repository("docs/cli.md")).unwrap());
    for command in [
        "check",
        "gen",
        "cover",
        "score",
        "run",
        "shrink",
        "parse",
        "infer",
        "import",
        "list",
        "completions",
    ] {
        let help = folder.run(&format!("{command} --help"), 0).stdout;
        assert!(help.contains(&format!("\n  specgen {command}")), "{command} has no example");
        let flags =
            help.split("Example").next().unwrap().lines().filter_map(|line| {
                line.split_whitespace().take(2).find(|word| word.starts_with("--"))
            });
        for flag in flags.filter(|flag| flag.len() > 2 && *flag != "--help") {
            assert!(reference.contains(flag), "docs/cli.md lacks {flag} of {command}");
        }
    }
    assert!(folder.run("completions bash", 0).stdout.contains("--max-repeat"));
}

#[test]
fn a_report_at_the_end_of_long_output_is_a_crash() {
    let folder = Folder::new();
    folder.write("t.sh", "seq 100000; echo 'SUMMARY: AddressSanitizer: overflow a.c:3'; exit 1");
    folder.run("run age.spec --mode violate -n 2 --report report.json -- sh t.sh", 1);
    assert_eq!(serde_json::from_str::<Value>(&folder.read("report.json")).unwrap()["crashes"], 2);
}

#[test]
fn an_ignored_hangup_stays_ignored() {
    let folder = Folder::new();
    let status = std::process::Command::new("nohup")
        .args([env!("CARGO_BIN_EXE_specgen"), "run", "csv.spec", "-n", "3", "--"])
        .args(["sh", "-c", "kill -HUP $PPID"])
        .current_dir(folder.0.path())
        .output();
    assert_eq!(status.unwrap().status.code(), Some(0));
}

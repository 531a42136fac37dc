//! Expected outputs, and the findings that compare programs.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use specgen::{Mode, Options, Spec};

use crate::folder::{Folder, records};

const SUM: &str = r#"
    const BASE = 10;
    set expected = digits(fold(total = BASE, n in start.ns: total + int(n))) ++ "\n";
    start = (ns:r"[1-9]" "\n"){2,6};"#;

fn with_sum() -> Folder {
    let folder = Folder::new();
    folder.write("sum.spec", SUM);
    folder.write("right.sh", "t=10; while read -r n; do t=$((t + n)); done; echo $t");
    folder.write("wrong.sh", "t=10; while read -r n; do [ $n = 7 ] || t=$((t + n)); done; echo $t");
    folder.write(
        "t.toml",
        "command = ['sh', '{script}']\ncompare = 'stdout'\nvariables = { script = 'right.sh' }",
    );
    folder
}

fn findings(folder: &Folder, arguments: &str, status: i32) -> Value {
    folder.run(&format!("run --seed 1 --report report.json -o found {arguments}"), status);
    serde_json::from_str::<Value>(&folder.read("report.json")).unwrap()["findings"].take()
}

#[test]
fn records_and_folders_carry_the_expected_output() {
    let folder = with_sum();
    for record in records(&folder.run("gen sum.spec -n 20 --format jsonl", 0).stdout) {
        let total: u32 =
            record["text"].as_str().unwrap().lines().map(|n| n.parse::<u32>().unwrap()).sum();
        assert_eq!(record["expected"], format!("{}\n", total + 10));
    }
    folder.run("gen sum.spec -n 3 -o out", 0);
    let names =
        fs::read_dir(folder.0.path().join("out")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(
        names.filter(|path| path.extension().is_some_and(|end| end == "expected")).count(),
        3
    );
    folder.run("score out --spec sum.spec", 0);
}

#[test]
fn a_wrong_output_is_shrunk_with_its_expected_one() {
    assert_eq!(findings(&with_sum(), "sum.spec -n 12 --target t.toml", 0), json!([]));
    let folder = with_sum();
    assert_eq!(findings(&folder, "sum.spec -n 12 -- sh wrong.sh", 1)[0]["kind"], "wrong-output");
    let input = folder.read("found/001-wrong-output/input");
    let total: u32 = input.lines().map(|n| n.parse::<u32>().unwrap()).sum();
    assert!(input.len() == 4 && input.contains('7'), "{input}");
    assert_eq!(folder.read("found/001-wrong-output/expected.txt"), format!("{}\n", total + 10));
}

#[test]
fn a_difference_names_the_minority() {
    let folder = Folder::new();
    for (name, command) in [("a", "['cat']"), ("b", "['tr', 'a', 'b']"), ("c", "['cat', '{}']")] {
        folder.write(name, &format!("command = {command}\ncompare = 'stdout'"));
    }
    let found = findings(&folder, "age.spec -n 1 --target a --target b --target c", 1);
    assert_eq!((&found[0]["kind"], &found[0]["targets"]), (&json!("differ"), &json!(["b"])));
}

#[test]
fn a_finding_explains_itself_and_can_be_moved() {
    let folder = Folder::new();
    folder.write("t.toml", "steps = [['cp', '{}', 'copy']]\ncommand = ['cat', 'copy']");
    findings(&folder, "age.spec --mode violate --target t.toml", 1);
    fs::rename(folder.0.path().join("found/001-invalid-accepted"), folder.0.path().join("moved"))
        .unwrap();
    let text = folder.read("moved/README.md");
    assert!(
        ["`adult`", "age.spec:1:", "seed 1", "exit status: 0"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    let again = Command::new(folder.0.path().join("moved/command.sh")).output().unwrap();
    assert_eq!(again.stdout, folder.read("moved/input.txt").into_bytes());
}

#[test]
fn a_program_that_always_fails_is_a_broken_set_up() {
    assert!(
        Folder::new()
            .run("run age.spec -n 5 -- sh missing.sh", 2)
            .stderr
            .contains("the set-up is broken")
    );
}

#[test]
fn a_campaign_goes_on_from_its_folder() {
    let folder = Folder::new();
    let go = |count| {
        records(
            &folder
                .run(&format!("run age.spec --for 1h -n {count} -o hunt --format jsonl -- true"), 0)
                .stdout,
        )
    };
    assert_eq!(go(3).len(), 3);
    assert_eq!(go(5).iter().map(|record| &record["input"]).collect::<Vec<_>>(), ["3", "4"]);
}

#[test]
fn c_programs_print_what_the_spec_computes() {
    let found = findings(
        &Folder::new(),
        "cexec.spec -n 6 --size 2000 --target run-gcc --target run-clang",
        0,
    );
    assert_eq!(found, json!([]));
}

#[test]
fn a_recursion_that_only_hands_a_context_on_ends() {
    let source = r#"start = item[1]+; item[n: int] = "x" where { when n == 0; } | "(" item[n]+ ")" | @0 "y";"#;
    let spec = Spec::parse(source).unwrap();
    let generator = spec.generator(Options::new(Mode::Valid)).unwrap();
    assert!(
        generator.samples().all(|sample| sample.map_or(true, |sample| sample.bytes.len() < 10_000))
    );
}

//! The user's files and findings stay whole, whatever is killed and whatever is in the way.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::folder::Folder;

const LINES: &str = r#"start = (r"[a-z]{3,8}" "\n"){3,9};"#;

fn names(folder: &Folder, name: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.0.path().join(name)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|own| own.unwrap().file_name().display().to_string()));
    names.sort();
    names
}

fn start(folder: &Folder, arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_specgen"));
    command.args(arguments.split(' ')).current_dir(&folder.0).stderr(Stdio::null()).spawn().unwrap()
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let nap = |_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1;
    assert!((0..12_000).any(nap), "it never happened");
}

#[test]
fn force_removes_only_what_the_manifest_names() {
    let folder = Folder::new();
    folder.write("sum.spec", r#"set expected = "1"; start = "a";"#);
    folder.run("gen sum.spec -n 2 -o out", 0);
    // As a kill may leave it.
    folder.write("out/manifest.jsonl", folder.read("out/manifest.jsonl").trim_end_matches("}\n"));
    folder.run("gen age.spec -o out --force", 0);
    assert_eq!(names(&folder, "out"), ["000000.txt", "manifest.jsonl", "run.json"]);
    folder.write("out/000000.txt.expected", "mine");
    folder.write("out/000000.expected", "mine");
    folder.run("gen sum.spec -o out --force", 2);
    let mine = ["000000.expected", "000000.txt.expected", "manifest.jsonl", "run.json"];
    assert_eq!(names(&folder, "out"), mine);
    for name in ["out/manifest.jsonl", "out/run.json"] {
        let theirs = folder.read(name);
        folder.write(name, r#"{"version": 1, "seed": 2}"#);
        folder.run("gen age.spec -o out --force", 2);
        assert_eq!(names(&folder, "out"), mine);
        folder.write(name, &theirs);
    }
}

#[test]
fn force_clears_up_after_a_kill() {
    let folder = Folder::new();
    for signal in
        [rustix::process::Signal::KILL; 5].into_iter().chain([rustix::process::Signal::TERM])
    {
        let mut run = start(&folder, "gen age.spec -n 10000000 -o out --force --jobs 1");
        wait_until(|| folder.0.path().join("out/000020.txt").exists());
        rustix::process::kill_process(rustix::process::Pid::from_child(&run), signal).unwrap();
        run.wait().unwrap();
        if signal == rustix::process::Signal::TERM {
            assert_eq!(
                names(&folder, "out").len(),
                folder.read("out/manifest.jsonl").lines().count() + 2
            );
        }
        folder.run("gen age.spec -o out --force", 0);
        assert_eq!(names(&folder, "out"), ["000000.txt", "manifest.jsonl", "run.json"]);
    }
}

#[test]
fn a_report_takes_no_name_of_another_file() {
    let folder = Folder::new();
    folder.write("package.json", r#"{"specgen": "0.1.0", "version": 1}"#);
    folder.write("notes.html", r#"<p>It writes name="generator" content="specgen"."#);
    folder.run("gen age.spec -o old", 0);
    for name in ["package.json", "notes.html", "old/run.json", "old/manifest.jsonl"] {
        let before = folder.read(name);
        folder.run(&format!("gen age.spec --report {name}"), 2);
        assert_eq!(folder.read(name), before);
    }
    for name in ["manifest.jsonl", "../new/run.json", "000000.txt"] {
        folder.run(&format!("gen age.spec -o new --report new/{name}"), 2);
    }
    folder.run("gen age.spec -o new --report new/goals.json", 0);
    folder.run("run age.spec --report same --html ./same -- true", 2);
    folder.run("run age.spec --for 1h -n 1 -o hunt --report hunt/campaign.json -- true", 2);
}

#[test]
fn fmt_keeps_the_file_itself_and_leaves_a_read_only_one() {
    let folder = Folder::new();
    let [file, link] = ["a.spec", "link"].map(|name| folder.0.path().join(name));
    for messy in ["a=b;", "a     =     b;\n\n\n"] {
        folder.write("a.spec", messy);
        let _ = fs::hard_link(&file, &link);
        folder.run("fmt a.spec", 0);
        assert_eq!(folder.read("link"), "a = b;\n");
        assert_eq!(file.metadata().unwrap().nlink(), 2);
    }
    folder.write("a.spec", "a=b;");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o444)).unwrap();
    assert!(folder.run("fmt a.spec", 2).stderr.contains("read-only"));
    assert_eq!(folder.read("a.spec"), "a=b;");
}

#[test]
fn a_campaign_goes_on_only_as_it_began() {
    let folder = Folder::new();
    let files = [
        ("main.spec", "use \"lib.spec\"; start = word;", "use \"lib.spec\"; start = word word;"),
        ("lib.spec", "word = r\"[a-z]+\";", "word = r\"[0-9]+\";"),
        ("t.toml", "command = ['sh', 't.sh']", "command = ['sh', 't.sh', '-x']"),
        ("t.sh", "exit 0", "true"),
    ];
    files.iter().for_each(|(name, text, _)| folder.write(name, text));
    let go = |more: &str, status| {
        folder.run(&format!("run main.spec --for 1h -n 2 -o hunt --target t.toml {more}"), status)
    };
    go("", 0);
    for (name, text, other) in files {
        folder.write(name, other);
        assert!(go("", 2).stderr.contains("another folder"));
        folder.write(name, text);
    }
    for flags in ["--size 99", "-c len(start)>2", "--start word", "--timeout 3"] {
        assert!(go(flags, 2).stderr.contains("another folder"));
    }
    folder.write("lib.spec", "// A comment.\nword=r\"[a-z]+\" ;");
    go("--jobs 1 --shrink-runs 5", 0);
    folder.run("run age.spec --for 1h -n 2 -o bare -- true a", 0);
    folder.run("run age.spec --for 1h -n 2 -o bare -- true b", 2);
    for text in ["made", "made again"] {
        folder.write("out.js", text);
        folder.run("run age.spec --for 1h -n 2 -o writes -- true -o out.js", 0);
    }
}

#[test]
fn a_stored_campaign_goes_on_and_keeps_its_findings() {
    let folder = Folder::new();
    folder.write("lines.spec", LINES);
    let go = |count: u32| {
        folder.run(
            &format!("run lines.spec --for 1h -n {count} --seed 1 -o hunt -- grep -qv e {{}} -z"),
            1,
        );
        serde_json::from_str::<Value>(&folder.read("hunt/campaign.json")).unwrap()
    };
    let mut stored = go(30);
    let original = folder.read("hunt/001-valid-rejected/original");
    // As the first release wrote it, and as a kill during shrinking leaves it.
    stored.as_object_mut().unwrap().remove("settings");
    stored["findings"][0]["shrunk"] = false.into();
    folder.write("hunt/campaign.json", &stored.to_string());
    folder.write("hunt/001-valid-rejected/input", "eeeeee\naaaaaa\naaaaaa\naaa\n");
    assert!(go(60)["findings"][0]["count"].as_u64() > stored["findings"][0]["count"].as_u64());
    assert_eq!(folder.read("hunt/001-valid-rejected/original"), original);
    // As a kill leaves it between saving a finding and noting it.
    (stored["findings"], stored["verdicts"]) = (serde_json::json!([]), serde_json::json!({}));
    folder.write("hunt/campaign.json", &stored.to_string());
    folder.write("hunt/001-valid-rejected/input", &original);
    go(30);
    assert_eq!(names(&folder, "hunt"), ["001-valid-rejected", "campaign.json"]);
}

#[test]
fn a_readme_quotes_what_is_not_its_own() {
    let folder = Folder::new();
    folder.write("in/a`<b>\n# c", "age 3");
    let mut command = Command::new(env!("CARGO_BIN_EXE_specgen"));
    command.args("run age.spec --inputs in -o found -- true".split(' ')).arg("\n\n<i>");
    command.current_dir(&folder.0).output().unwrap();
    let text = folder.read("found/001-invalid-accepted/README.md");
    assert!(text.contains("`` in/a`<b>\\n# c ``") && text.contains("\n    <i>"), "{text}");
}

#[test]
fn no_target_outlives_a_killed_run() {
    let folder = Folder::new();
    folder.write(
        "t.sh",
        "env -i sleep 150 & a=$!; setsid sleep 150 & echo $$ $a $! > new; mv new pids; wait",
    );
    let mut run = start(&folder, "run age.spec --timeout 600 -- sh t.sh");
    wait_until(|| folder.0.path().join("pids").exists());
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until(|| folder.read("pids").split_whitespace().all(crate::targets::is_gone));
}

#[test]
fn shrink_warns_of_a_command_that_ignores_its_input() {
    let folder = Folder::new();
    folder.write("lines.spec", LINES);
    folder.write("big", "apple\nzebra\nmango\n");
    let warns = |command: &str| {
        folder
            .run(&format!("shrink big --spec lines.spec -- {command}"), 0)
            .stderr
            .contains("warning")
    };
    assert_eq!(
        ["grep -q zebra big", "grep -q zebra {}", "grep -q ."].map(warns),
        [true, false, false]
    );
}

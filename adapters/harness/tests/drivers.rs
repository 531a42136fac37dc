//! Drivers pass on the code that they were made from, and fail on a changed one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const SOURCE: &str = include_str!("shapes.c");

struct Made {
    folder: TempDir,
    status: Option<i32>,
    said: String,
}

fn harness(source: &str, flags: &[&str]) -> Made {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shapes.c"), source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_specgen-harness"));
    let done = command
        .args(["shapes.c", "-n", "6", "-o", "out"])
        .args(flags)
        .current_dir(&folder)
        .output()
        .unwrap();
    let said = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
    Made { folder, status: done.status.code(), said }
}

impl Made {
    fn files(&self, folder: &str, extension: &str) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.folder.path().join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
    }

    fn texts(&self, folder: &str, extension: &str) -> String {
        self.files(folder, extension).iter().map(|path| fs::read_to_string(path).unwrap()).collect()
    }

    fn passes(&self, driver: &Path, source: &str) -> bool {
        let (folder, program) = (self.folder.path(), self.folder.path().join("driver"));
        fs::write(folder.join("shapes.c"), source).unwrap();
        let built = Command::new("gcc")
            .args(["-w", "-O2", "-I"])
            .args([folder, driver])
            .arg("-o")
            .arg(&program)
            .status();
        assert!(built.unwrap().success());
        Command::new(program).output().unwrap().status.success()
    }
}

#[test]
fn drivers_notice_a_change_in_each_kind_of_state() {
    for (function, learned, right, wrong) in [
        ("largest", "count_within_items", "i = 0; i < count", "i = 1; i < count"),
        ("prepended", "link_record", "list->weight : -1", "list->weight : -2"),
        ("halve", "span_size_within_items", "/= 2", "/= 3"),
        ("above", "scale_not_null", "> bias", "<= bias"),
        ("erase", "remove_results", "remove(text) : 0", "remove(text) + 1 : 1"),
    ] {
        let made = harness(SOURCE, &["--function", function]);
        let drivers = made.files("out", "c");
        assert!(
            drivers.len() == 6 && made.texts("out", "spec").contains(learned),
            "{function}: {}",
            made.said
        );
        assert!(drivers.iter().all(|driver| made.passes(driver, SOURCE)), "{function}");
        assert!(
            !drivers.iter().all(|driver| made.passes(driver, &SOURCE.replace(right, wrong))),
            "{function}"
        );
    }
}

#[test]
fn a_rare_failure_is_kept_with_its_report() {
    let made = harness(SOURCE, &["--function", "share"]);
    assert!(made.texts("out/failing", "txt").contains("division by zero"), "{}", made.said);
    assert!(made.texts("out/failing", "c").contains("// parts = 0"));
}

#[test]
fn preconditions_hold_and_have_edges() {
    let made = harness(
        SOURCE,
        &["--function", "largest", "-c", "count == count(items)", "-c", "count == 2"],
    );
    assert_eq!(made.texts("out", "c").matches("// count = 2\n").count(), 6, "{}", made.said);
    let spec = &made.files("out", "spec")[0];
    let again = harness(
        SOURCE,
        &["--function", "largest", "--spec", spec.to_str().unwrap(), "--mode", "violate"],
    );
    assert!(again.texts("out", "c").contains("// Goal: violate given_"), "{}", again.said);
}

#[test]
fn all_has_a_row_for_each_function() {
    let said = harness(SOURCE, &["--all"]).said;
    assert!(
        said.contains("6 functions: 6 with a spec, 6 with an input, 6 with a driver that replays"),
        "{said}"
    );
    assert!(
        said.lines().any(|row| row.starts_with("largest") && row.ends_with("4 of 4")),
        "{said}"
    );
}

#[test]
fn a_wrong_call_is_one_error() {
    for (source, message) in
        [("int f( {", "shapes.c:1:"), (SOURCE, "defines no function `f`; it has: largest")]
    {
        let made = harness(source, &["--function", "f"]);
        assert!(
            made.status == Some(2) && made.said.lines().count() == 1 && made.said.contains(message),
            "{}",
            made.said
        );
    }
}

#[test]
fn a_call_is_stubbed_however_it_is_declared() {
    let fortified = ["-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"];
    let open = "#include <fcntl.h>\nint f(void) { return open(PATH, O_CREAT | O_WRONLY, 0600); }";
    for (source, flags) in [
        (open, &fortified[..]),
        (&format!("#define _FORTIFY_SOURCE 2\n{open}"), &["-O2"]),
        ("#include <stdio.h>\n#undef fopen\nint f(void) { return !fopen(PATH, \"w\"); }", &[]),
        (
            "#include <stdlib.h>\n#undef malloc\n\
             static int g(char *, int) __attribute__((weakref(\"mkdir\")));\n\
             int f(void) { free(malloc(1)); return g(PATH, 448); }",
            &[],
        ),
        ("int abs2(char *, int) __asm__(\"mkdir\");\nint f(void) { return abs2(PATH, 448); }", &[]),
        (
            "int g(char *, int);\nint g(char *, int) __asm__(\"mkdir\");\n\
             int f(void) { __builtin_printf(\"x\\n\"); return g(PATH, 448); }",
            &[],
        ),
    ] {
        let outside = tempfile::tempdir().unwrap();
        let source = source.replace("PATH", &format!("{:?}", outside.path().join("made")));
        let made = harness(&source, &[&["--function", "f", "--"], flags].concat());
        assert_eq!(made.status, Some(0), "{source}\n{}", made.said);
        made.passes(&made.files("out", "c")[0], &source);
        assert_eq!(outside.path().read_dir().unwrap().count(), 0, "{source}");
    }
}

#[test]
fn an_allowed_call_and_the_helpers_of_the_compiler_are_real() {
    let outside = tempfile::tempdir().unwrap();
    let source = format!(
        "#include <fcntl.h>\ninline int two(void) {{ return 2; }}\n\
         int f(void) {{ volatile __int128 n = 7; volatile double x = 2.5;\n\
         return n / (n - 4) == two() && __builtin_lround(x) == 3 && open({:?}, O_CREAT, 0600) > 0; }}",
        outside.path().join("made")
    );
    let made =
        harness(&source, &["--function", "f", "--allow", "open", "--", "-D_FILE_OFFSET_BITS=64"]);
    assert!(outside.path().join("made").exists(), "{}", made.said);
}

//! The specs of binary and layout-sensitive languages, against real readers.

use std::process::Command;

use specgen::{Mode, Options, Spec, Stage};

use crate::folder::Folder;
use crate::support::{options, run};

fn stage(spec: &Spec, input: &[u8]) -> Stage {
    spec.score(input).unwrap().stage
}

#[test]
fn cpython_agrees_on_python() {
    Folder::new().run("run python.spec --seed 1 -n 30 --target python3", 0);
    Folder::new().run("run python.spec --seed 1 --mode violate --effort 5 --target python3", 0);
}

#[test]
fn readelf_accepts_elf() {
    Folder::new().run("run elf.spec --seed 1 -n 30 --target readelf", 0);
}

#[test]
fn what_clang_writes_is_valid() {
    let folder = Folder::new();
    folder.write(
        "a.c",
        "int t[9]; long f(int n) { long s = 0; while (n--) s += t[n % 9]; return s; }",
    );
    for (name, target) in [("wasm.spec", "--target=wasm32"), ("elf.spec", "--target=x86_64-linux")]
    {
        let made = Command::new("clang")
            .args([target, "-O1", "-c", "a.c"])
            .current_dir(&folder.0)
            .status();
        assert!(made.unwrap().success());
        let object = std::fs::read(folder.0.path().join("a.o")).unwrap();
        assert_eq!(stage(&Spec::load(name).unwrap(), &object), Stage::Valid, "{name}");
    }
}

#[test]
fn wasm_keeps_its_operand_stack() {
    let spec = Spec::load("wasm.spec").unwrap();
    let module = |body: &[u8]| {
        let head = b"\0asm\x01\0\0\0\x01\x05\x01\x60\0\x01\x7f\x03\x02\x01\0\x0a";
        [&head[..], &[body.len() as u8 + 4, 1, body.len() as u8 + 2, 0], body, b"\x0b"].concat()
    };
    assert_eq!(stage(&spec, &module(b"\x41\x01\x41\x02\x6a")), Stage::Valid);
    assert_eq!(stage(&spec, &module(b"\x00\x6a")), Stage::Valid);
    assert_eq!(stage(&spec, &module(b"\x41\x01\x42\x02\x6a")), Stage::Semantic);
    assert_eq!(run(&spec, Options::new(Mode::Valid).count(8)).samples.len(), 8);
}

#[test]
fn dns_pointers_lead_back() {
    let spec = Spec::load("dns.spec").unwrap();
    let message = |to: u8| {
        [&b"\0\0\0\0\0\x02\0\0\0\0\0\0\x01a\0\0\x01\0\x01\xc0"[..], &[to, 0, 1, 0, 1]].concat()
    };
    assert_eq!(
        (stage(&spec, &message(12)), stage(&spec, &message(19))),
        (Stage::Valid, Stage::Semantic)
    );
    assert_eq!(
        run(&spec, options(Mode::Violate, |_| {})).violated().len(),
        spec.constraints().count()
    );
}

#[test]
fn the_wildcard_of_a_python_pattern_is_no_name() {
    let spec = Spec::load("python.spec").unwrap();
    let case = |pattern: &str, body: &str| {
        let text = format!("def f():\n match 1:\n  case {pattern}: pass\n def g(): {body}\n");
        stage(&spec, text.as_bytes()) == Stage::Valid
    };
    assert!(case("[_, *_, x()]", "pass") && case("[x, a.b()]", "nonlocal x"));
    assert!(!case("_()", "pass") && !case("_.a", "pass") && !case("[_]", "nonlocal _"));
}

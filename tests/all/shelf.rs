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

#[test]
fn dns_points_to_any_label_and_sends_no_negative_ttl() {
    let spec = Spec::load("dns.spec").unwrap();
    let header = b"\0\0\x80\0\0\x01\0\x01\0\0\0\0\x01a\0\0\x01\0\x01";
    let answer = |to: u8, ttl: u8| {
        [&header[..], &[0xc0, to, 0, 1, 0, 1, ttl, 0, 0, 0, 0, 4, 1, 2, 3, 4]].concat()
    };
    assert_eq!(stage(&spec, &answer(14, 0)), Stage::Valid);
    assert_eq!(stage(&spec, &answer(15, 0)), Stage::Semantic);
    assert_eq!(stage(&spec, &answer(12, 0x80)), Stage::Valid);

    let source = r#"use "dns.spec"; require large: exists t in start..ttl: be(t) >= 1 << 31;"#;
    let large = Spec::parse(source).unwrap();
    for sample in run(&spec, Options::new(Mode::Valid).count(30)).samples {
        assert_eq!(stage(&large, &sample.bytes), Stage::Semantic);
    }
}

#[test]
fn wasm_flags_and_opcodes_may_be_padded() {
    let spec = Spec::load("wasm.spec").unwrap();
    let section = |id: u8, body: &[u8]| [&[id, body.len() as u8][..], body].concat();
    for (padding, is_valid) in [(0, true), (3, true), (4, false)] {
        let padded = |n: u8| [vec![0x80 | n], vec![0x80; padding], vec![0]].concat();
        let element = [&[1][..], &padded(1), &[0, 0]].concat();
        let data = [&[1][..], &padded(1), &[0]].concat();
        let body = [&b"\0\x43\0\0\0\0\xfc"[..], &padded(1), b"\x1a\x0b"].concat();
        let code = [&[1, body.len() as u8][..], &body].concat();
        let function = [section(1, b"\x01\x60\0\0"), section(3, b"\x01\0"), section(10, &code)];
        for sections in [section(9, &element), section(11, &data), function.concat()] {
            let module = [&b"\0asm\x01\0\0\0"[..], &sections].concat();
            assert_eq!(stage(&spec, &module) == Stage::Valid, is_valid, "{module:?}");
        }
    }
}

/// The little-endian number of `width` bytes at an offset.
fn field(file: &[u8], at: usize, width: usize) -> usize {
    file[at..at + width].iter().rev().fold(0, |n, &byte| (n << 8) | usize::from(byte))
}

#[test]
fn elf_keeps_the_generic_abi() {
    let spec = Spec::load("elf.spec").unwrap();
    let mut stripped = 0;
    for sample in run(&spec, Options::new(Mode::Valid).count(100)).samples {
        let mut file = sample.bytes;
        let (kind, sections_at, segments) =
            (field(&file, 16, 2), field(&file, 40, 8), field(&file, 56, 2));
        assert_eq!(sections_at % 8, 0);
        assert_eq!(kind == 1, segments == 0);
        let addresses: Vec<_> = (0..segments).map(|i| field(&file, 80 + 56 * i, 8)).collect();
        assert!(addresses.is_sorted());
        if segments >= 2 {
            file[40..48].fill(0);
            file[58..64].fill(0);
            assert_eq!(stage(&spec, &file), Stage::Valid, "without sections");
            file[64..176].rotate_left(56);
            assert_eq!(stage(&spec, &file), Stage::Semantic, "with two loads swapped");
            stripped += 1;
        }
    }
    assert!(stripped > 0);
}

#[test]
fn an_error_of_readelf_is_seen_in_the_middle_of_a_line() {
    let arguments = "--mode violate --only relocation_symbol -n 2 --seed 1 --target readelf";
    Folder::new().run(&format!("run elf.spec {arguments}"), 0);
}

//! Changing inputs that exist: seeds, shrinking, and the source that a fuzzer drives.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};

use specgen::{Error, Level, Mode, Options, Spec, Stage};

use crate::support::{options, run, text, wrong_label};

const PACKETS: &str = r#"
    start = n:r"[0-9]+" ":" packet{int(n)};
    packet = size:r"[0-9]+" "=" body:r"[a-z]*" "/" check:r"[0-9]+" ";" where {
        require size_matches: int(size) == len(body);
        require check_matches: int(check) == sum(bytes(body));
    };"#;

#[track_caller]
fn shrunk(spec: &Spec, input: &str, part: &str) -> String {
    let small = spec
        .shrink(input.as_bytes(), |input| Continue(String::from_utf8_lossy(input).contains(part)))
        .unwrap();
    String::from_utf8(small).unwrap()
}

fn seeded(mode: Mode, seeds: &[&str], count: u64) -> Options {
    options(mode, |options| {
        (options.seeds, options.count) =
            (seeds.iter().map(|seed| seed.as_bytes().to_vec()).collect(), Some(count))
    })
}

#[test]
fn shrinking_recomputes_counts_lengths_and_checksums() {
    assert_eq!(
        shrunk(&Spec::parse(PACKETS).unwrap(), "3:2=ab/195;3=xyz/363;1=c/99;", "y"),
        "1:1=y/121;"
    );
}

#[test]
fn shrinking_drops_the_head_of_a_list() {
    let spec = Spec::parse(r#"start = n:r"[0-9]" ":" xs:x ("," xs:x)* where { require r: int(n) == count(xs); }; x = r"[a-z]";"#).unwrap();
    assert_eq!(shrunk(&spec, "3:a,b,c", "c"), "1:c");
}

#[test]
fn shrinking_keeps_the_one_violation() {
    let spec = Spec::parse(PACKETS).unwrap();
    let small = shrunk(&spec, "3:2=ab/195;3=xyz/7;1=c/99;", "y");
    assert_eq!(small, "1:1=y/7;");
    assert_eq!(spec.score(small.as_bytes()).unwrap().violations[0].constraint, "check_matches");
}

#[test]
fn shrinking_drops_columns_hoists_subtrees_and_renames() {
    let both = |input: &[u8]| Continue(input.contains(&b'b') && input.contains(&b'h'));
    assert!(
        Spec::load("csv.spec").unwrap().shrink(b"a,b,c\nd,e,f\ng,h,i", both).unwrap().len() <= 5
    );
    assert_eq!(
        shrunk(
            &Spec::load("json.spec").unwrap(),
            r#"{"a": [1, {"b": [true, 27]}], "c": null}"#,
            "7"
        ),
        "7"
    );
    let program = "// A comment.\nint other;\nint f(int count) {\n  int *p = &count;\n  while (count) { count = *p % 7; }\n  return 1;\n}\n";
    let small = shrunk(&Spec::load("tinyc.spec").unwrap(), program, "%");
    assert!(small.len() < 40 && !small.contains("comment") && !small.contains("count"), "{small}");
}

#[test]
fn shrinking_an_input_that_does_not_parse_keeps_its_stage() {
    let spec = Spec::load("json.spec").unwrap();
    let small = shrunk(&spec, r#"{"a": [1, 2,, 3], "b": {"c": null}}"#, ",,");
    assert_eq!(
        (small.as_str(), spec.score(small.as_bytes()).unwrap().stage),
        (",,", Stage::Syntax)
    );
}

#[test]
fn shrinking_stops_when_the_test_says_so() {
    let mut calls = 0;
    let small = Spec::load("json.spec")
        .unwrap()
        .shrink(b"[1, 2, 3]", |_| {
            calls += 1;
            Break(())
        })
        .unwrap();
    assert_eq!((calls, &small[..]), (1, &b"[1, 2, 3]"[..]));
}

#[test]
fn binary_formats_shrink_to_valid_files() {
    for name in ["png.spec", "zip.spec", "tar.spec"] {
        let spec = Spec::load(name).unwrap();
        let inputs = run(&spec, Options::new(Mode::Valid).size(3000).count(3)).samples;
        let large = inputs.into_iter().map(|sample| sample.bytes).max_by_key(Vec::len).unwrap();
        let small = spec
            .shrink(&large, |input| {
                Continue(spec.score(input).unwrap().stage == Stage::Valid || panic!("{name}"))
            })
            .unwrap();
        assert!(small.len() < large.len() / 2, "{name}: from {} to {}", large.len(), small.len());
    }
}

#[test]
fn mutants_keep_most_of_a_seed_and_have_the_label_of_the_mode() {
    let (spec, seed) =
        (Spec::parse(PACKETS).unwrap(), "4:3=qqq/339;3=www/357;3=zzz/366;3=jjj/318;");
    for mode in [Mode::Valid, Mode::Violate, Mode::Boundary] {
        let run = run(&spec, seeded(mode, &[seed], 100).seed(1));
        let related = run
            .samples
            .iter()
            .filter(|sample| {
                ["qqq", "www", "zzz", "jjj"].iter().any(|part| text(sample).contains(part))
            })
            .count();
        assert!(
            run.texts().len() > 40 && related > 70,
            "{mode:?}: {} different, {related} related",
            run.texts().len()
        );
        assert!(mode != Mode::Valid || !run.texts().contains(seed));
        assert!(mode != Mode::Violate || run.violated().len() == 2);
    }
    let mut syntax = seeded(Mode::Violate, &[seed], 20);
    syntax.level = Level::Syntax;
    assert_eq!(run(&spec, syntax).samples.len(), 20);
}

#[test]
fn seeds_are_recombined_and_invalid_ones_repaired() {
    let texts = run(
        &Spec::parse(PACKETS).unwrap(),
        seeded(Mode::Valid, &["2:3=qqq/339;1=a/97;", "2:9=www/0;1=b/98;"], 200),
    )
    .texts();
    assert!(texts.iter().any(|text| text.contains("qqq") && text.contains("www")));
}

#[test]
fn seeds_that_do_not_parse_are_named() {
    let spec = Spec::parse(PACKETS).unwrap();
    assert_eq!(
        spec.generator(seeded(Mode::Valid, &["?", "0:", "1:"], 1)).unwrap().skipped_seeds(),
        [0, 2]
    );
    assert!(matches!(spec.generator(seeded(Mode::Valid, &["?"], 1)), Err(Error::NoSeeds)));
}

#[test]
fn mutants_of_every_built_in_format_are_labelled_rightly() {
    for name in Spec::built_in_names() {
        let spec = Spec::load(name).unwrap();
        let seeds = run(&spec, Options::new(Mode::Valid).size(600).count(3))
            .samples
            .into_iter()
            .map(|sample| sample.bytes)
            .collect();
        assert!(
            run(
                &spec,
                options(Mode::Valid, |options| (options.seeds, options.count) = (seeds, Some(12)))
            )
            .texts()
            .len()
                > 8,
            "{name}"
        );
    }
}

#[test]
fn a_callers_bytes_decide_the_input() {
    let spec = Spec::parse(PACKETS).unwrap();
    for mode in [Mode::Valid, Mode::Violate] {
        let generator = spec.generator(Options::new(mode)).unwrap();
        let (mut source, mut seen) = (generator.source(), BTreeSet::new());
        for decisions in (0..=60u8)
            .map(|n| (0..n).map(|i| i.wrapping_mul(n) ^ n).collect::<Vec<u8>>())
            .chain([vec![0; 4096], vec![255; 4096]])
        {
            let sample = source.draw(&decisions).unwrap();
            assert_eq!(
                (wrong_label(&spec, &sample), &generator.source().draw(&decisions).unwrap()),
                (None, &sample)
            );
            assert_eq!(
                wrong_label(&spec, &source.mutate(&sample.bytes, Some(&decisions), 1).unwrap()),
                None
            );
            seen.insert(sample.bytes);
        }
        assert!(seen.len() > 40, "{mode:?}: {}", seen.len());
        assert_eq!(
            wrong_label(&spec, &source.mutate(b"not in the grammar", None, 1).unwrap()),
            None
        );
    }
}

#[cfg(feature = "arbitrary")]
#[test]
fn an_unstructured_gives_inputs() {
    let spec = Spec::parse(PACKETS).unwrap();
    let generator = spec.generator(Options::new(Mode::Valid)).unwrap();
    let mut data = arbitrary::Unstructured::new(b"some bytes from a fuzzer, and some more");
    assert_eq!(wrong_label(&spec, &generator.source().arbitrary(&mut data).unwrap()), None);
    assert!(data.len() < 39);
}

#[test]
fn mending_a_mutant_keeps_most_of_its_seed() {
    let spec = Spec::parse(
        r#"start = (definition | usage)+;
        definition = "def " id:r"[a-z]{6}" "\n";
        usage = "use " id:r"[a-z]{6}" "\n";
        require defined: forall u in start..usage: exists d in start..definition: d.id == u.id;"#,
    );
    let seed: String =
        "abcdef".chars().map(|c| format!("def seed{c}{c}\nuse seed{c}{c}\n")).collect();
    let options = options(Mode::Valid, |options| {
        (options.seeds, options.count) = (vec![seed.into()], Some(40))
    });
    let mutants = run(&spec.unwrap(), options).texts();
    assert!(mutants.iter().all(|text| text.contains("seed")), "{mutants:?}");
}

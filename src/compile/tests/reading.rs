//! The compiled reader against the general parser and the reference evaluator.

#[allow(dead_code)]
#[path = "../../plan/tests/random_spec/mod.rs"]
mod random_spec;

use std::sync::{Arc, OnceLock};

use specgen_front::eval::Places;
use specgen_front::ir::{self, Origin, Program, Request};
use specgen_front::parse::Lookahead;
use specgen_front::random::Random;
use specgen_front::score::{Reader, Score, Stage, scorer};

use specgen_compile::{Engine, Exhaustive, Grammar, Size, Verdict};

/// Gives `check` each input with its reference score, and with the reader's if that finds it valid.
fn compare(
    program: &Program,
    inputs: &[Vec<u8>],
    mut check: impl FnMut(&str, Score, Option<Score>),
) {
    let (lookahead, places) =
        (OnceLock::from(Lookahead::new(program)), OnceLock::from(Places::new(program)));
    let Some(grammar) = Grammar::new(program, lookahead.wait(), places.wait()) else { return };
    let mut reader = grammar.reader(program, lookahead.wait());
    let mut scorer = scorer(program, &lookahead, &places);
    for input in inputs {
        let own = reader.read(input, false).map(|_| scorer.score_with(input, &mut reader).unwrap());
        if own.is_some() || scorer.valid_root(input).is_some() {
            let Some(reference) = scorer.score(input).ok().filter(|score| score.decided) else {
                continue;
            };
            check(&input.escape_ascii().to_string(), reference, own);
        }
    }
}

/// Holds the verifier against the reference scores. Counts each kind of verdict, and the inputs without one.
fn verify(program: &Program, inputs: &[Vec<u8>], spec: &str, counts: &mut [u32; 4]) {
    let (lookahead, places) =
        (OnceLock::from(Lookahead::new(program)), OnceLock::from(Places::new(program)));
    let Some(code) = Exhaustive::new(program, lookahead.wait(), places.wait()) else { return };
    let mut verifier = code.verifier(program, lookahead.wait());
    let mut scorer = scorer(program, &lookahead, &places);
    for input in inputs {
        let (verdict, parses) = (verifier.verdict(input), verifier.parses(input));
        counts[3] += u32::from(verdict.is_none());
        let classified = verdict.and_then(|_| scorer.classify(input, false).ok());
        let Some((_, parsed)) = classified.filter(|own| own.1.exact) else { continue };
        let violations = parsed.root.map(|root| scorer.machine.evaluate(root).violations);
        let (kind, expected) = match violations.as_deref() {
            Some([]) => (0, Verdict::Valid),
            Some([only]) => (1, Verdict::Violates(only.constraint)),
            _ => (2, Verdict::Worse),
        };
        counts[kind] += 1;
        let input = input.escape_ascii();
        assert_eq!(verdict, Some(expected), "input {input}:\n{spec}");
        assert_ne!(parses, Some(parsed.root.is_none()), "input {input}:\n{spec}");
    }
}

#[test]
fn an_input_with_one_derivation_has_the_reference_score() {
    let (mut read, mut missed, mut measured, mut verdicts) = (0, 0, 0, [0; 4]);
    for seed in 0..1200 {
        let random = &mut Random::new(seed, &[]);
        let depth = 1 + seed as u32 % 3;
        let [first, second, number] =
            ['c', 'b', 'i'].map(|ty| random_spec::expression(random, ty, depth));
        let statements = format!("let v = {number}; let q = {second}; require c: {first} or q;");
        let items = "require top: start.v != 3 or start.q; set expected = digits(start.v);";
        let (spec, program) = random_spec::spec(random, &statements, items);
        let inputs = Vec::from_iter((0..16).map(|_| random_spec::input(random).into_bytes()));
        verify(&program, &inputs, &spec, &mut verdicts);
        compare(&program, &inputs, |input, reference, own| {
            let Some(own) = own else { return missed += 1 };
            assert_eq!(
                format!("{own:?}"),
                format!("{reference:?}"),
                "seed {seed}, input {input}:{spec}"
            );
            (read, measured) = (read + 1, measured + usize::from(!own.boundaries.is_empty()));
        });
    }
    assert!(verdicts[..3].iter().all(|&count| count > 100), "{verdicts:?}");
    assert!(
        read > 3 * missed && measured > 1000,
        "{read} read, {missed} missed, {measured} measured"
    );
}

/// Four rules that call each other in any place, with names that are scoped, hoisted and collected.
fn random_grammar(random: &mut Random) -> String {
    const PARTS: [&str; 22] = [
        "p",
        "q",
        "r",
        "s",
        "p",
        "q",
        "\"a\"",
        "\"b\"",
        "\"(\"",
        "\")\"",
        "\"+\"",
        "\"(\" p \")\"",
        "\"(\" q \")\"",
        "r?",
        "(\"+\" s)*",
        "(q | \"a\")",
        "(r | s \"b\")",
        "define",
        "refer",
        "label",
        "jump",
        "deep[1]",
    ];
    const STATEMENTS: [&str; 10] = [
        "",
        "",
        "",
        "scope near;",
        "scope far;",
        "scope near, far;",
        "require short: len(self) < 9;",
        "when len(self) != 2;",
        "require few: count(near) < 2;",
        "declare near[text(self)] = len(self); require jumps: count(self..jump) < 3;",
    ];
    let mut text = String::from(
        r#"names near: int; names far: int hoisted;
        start = p;
        define = "d" n:r"[xy]" where { require fresh: n not in local(near); declare near[n] = offset(n); };
        refer = "u" n:r"[xy]" where { require known: n in near; require close: offset(n) - near[n] < 9; };
        label = "l" n:r"[xy]" where { declare far[n] = offset(n); };
        jump = "j" n:r"[xy]" where { require target: n in far; require apart: far[n] != offset(n) + 2; };
        deep[k: int] = "[" deep[k + 1] "]" | deep[k] "!" | s where { require shallow: k < 3 or inside(q); };
        "#,
    );
    for rule in ["p", "q", "r", "s"] {
        let mut alternatives = vec![format!("\"{rule}\"")];
        for _ in 0..=random.index(3) {
            let parts =
                Vec::from_iter((0..=random.index(3)).map(|_| *random.pick(&PARTS).unwrap()));
            let own =
                format!("{} where {{ {} }}", parts.join(" "), random.pick(&STATEMENTS).unwrap());
            alternatives.insert(random.index(alternatives.len() + 1), own);
        }
        text += &format!("{rule} = {};\n", alternatives.join(" | "));
    }
    text
}

#[test]
fn what_it_reads_in_any_grammar_is_valid() {
    let (mut read, mut missed, mut verdicts) = (0, 0, [0; 4]);
    for seed in 0..std::env::var("SPECGEN_GRAMMARS").map_or(250, |count| count.parse().unwrap()) {
        let random = &mut Random::new(seed, &[]);
        let spec = random_grammar(random);
        let compile =
            |text: String| ir::compile(&Origin::Text("random".into(), text), &Request::default());
        let Ok((program, _)) = compile(spec.clone()) else { continue };
        // The sentences of the bare grammar, which may break any constraint.
        let bare = spec.split("where {").map(|part| part.split_once('}').map_or(part, |own| own.1));
        let Ok((bare, _)) = compile(bare.collect()) else { panic!("{spec}") };
        let size = Size { bytes: 14, is_asked: true };
        let engine =
            Engine::new(Arc::new(bare), size, &[], specgen_compile::Purpose::Inputs).unwrap();
        let mut runner = engine.runner(size);
        let draw = |index| Some(runner.attempt(Random::new(seed, &[index]), 0)?.bytes.to_vec());
        let inputs = Vec::from_iter((0..40).filter_map(draw).filter(|input| input.len() < 30));
        let shortened = inputs.iter().filter_map(|input| Some(input.get(1..)?.to_vec())).take(8);
        verify(&program, &[inputs.clone(), shortened.collect()].concat(), &spec, &mut verdicts);
        compare(&program, &inputs, |input, reference, own| {
            assert_eq!(reference.stage, Stage::Valid, "seed {seed}, input {input}:\n{spec}");
            *if own.is_some() { &mut read } else { &mut missed } += 1;
        });
    }
    assert!(verdicts[..3].iter().all(|&count| count > 100), "{verdicts:?}");
    assert!(read > 1000 && read > 2 * missed, "{read} read, {missed} missed");
}

#[test]
fn a_list_that_grows_is_equal_to_one_that_is_written_out() {
    let spec = r#"fn up(n: int) -> [int] = if n == 0 then [] else up(n - 1) ++ [n - 1];
        fn down(i: int, n: int) -> [int] = if i == n then [] else [i] ++ down(i + 1, n);
        start = d:r"[0-9]+" where {
            let n = int(d);
            require forks: up(n) ++ [7] != up(n) ++ [8] and (up(n) ++ [8])[n] == 8 and ([9] ++ down(0, n))[0] == 9;
            require same: up(n) == [i for i in range(n)] and down(0, n) == up(n) and up(n) ++ down(n, 2 * n) == up(2 * n);
            require found: n not in up(n) and n in up(n + 1) and 8 in up(n) ++ [8];
        };"#;
    let Ok((program, _)) =
        ir::compile(&Origin::Text("lists".into(), spec.into()), &Request::default())
    else {
        panic!()
    };
    let inputs = [3, 31, 32, 33, 100, 400, 99].map(|n| n.to_string().into_bytes());
    let mut count = 0;
    compare(&program, &inputs, |input, _, own| count += own.map(|_| 1).expect(input));
    assert_eq!(count, inputs.len());
}

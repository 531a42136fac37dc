//! Each rewrite against the reference evaluator, on random expressions.

#[path = "../tests/random_spec/mod.rs"]
mod random_spec;

use std::sync::OnceLock;

use specgen_front::eval::Frame;
use specgen_front::ir::Comparison;
use specgen_front::random::Random;
use specgen_front::score::scorer;

use super::*;

const SPECS: u64 = 150;
const EXPRESSIONS: usize = 20;
const INPUTS: usize = 8;

/// Calls `check` for random expressions of the `types`, each on several inputs. It gives an error
/// for a mismatch, and otherwise whether the rewrite changed the expression.
fn for_all(
    types: &[char],
    check: impl for<'p> Fn(&mut Machine<'p>, Frame<'p>, &Expr, Value) -> Result<bool, String>,
) {
    let (mut values, mut changed) = (Vec::new(), 0);
    for seed in 0..SPECS {
        let random = &mut Random::new(seed, &[]);
        let sources: Vec<String> = (0..EXPRESSIONS)
            .map(|i| random_spec::expression(random, types[i % types.len()], 1 + i as u32 % 4))
            .collect();
        let lets: String =
            sources.iter().enumerate().map(|(i, text)| format!("let e{i} = {text};\n")).collect();
        let (_, program) = random_spec::spec(random, &lets, "");
        let (lookahead, places) = (OnceLock::new(), OnceLock::new());
        let mut scorer = scorer(&program, &lookahead, &places);
        for _ in 0..INPUTS {
            let input = random_spec::input(random);
            let root = scorer.valid_root(input.as_bytes()).expect("nothing is required");
            let machine = &mut scorer.machine;
            machine.evaluate(root);
            let frame = machine.frame_of(machine.tree.children(root)[0].node).unwrap();
            let attributes = &frame.alt.lets[frame.alt.lets.len() - EXPRESSIONS..];
            for (attribute, source) in attributes.iter().zip(&sources) {
                let value = machine.run(&attribute.expr, frame);
                match check(machine, frame, &attribute.expr, value) {
                    Ok(is_changed) => changed += usize::from(is_changed),
                    Err(why) => panic!("seed {seed}, input {input}: {source}\nis {value:?}, {why}"),
                }
                assert_eq!(machine.limit, None, "seed {seed}: {source}");
                values.push(value);
            }
        }
    }
    for wanted in [Value::TRUE, Value::FALSE, Value::Error, Value::Excused] {
        let count = values.iter().filter(|&&value| value == wanted).count();
        assert!(count > values.len() / 25, "only {count} of {} are {wanted:?}", values.len());
    }
    assert!(changed > values.len() / 10, "only {changed} of {} are rewritten", values.len());
}

fn keeps_values(
    types: &[char],
    rewrite: impl for<'p> Fn(&mut Machine<'p>, Frame<'p>, &Expr) -> Expr,
) {
    for_all(types, |machine, frame, expr, value| {
        let rewritten = rewrite(machine, frame, expr);
        match machine.run(&rewritten, frame) {
            found if found == value => Ok(rewritten != *expr),
            found => Err(format!("but {found:?} as {rewritten:?}")),
        }
    });
}

const ANY_TYPE: &[char] = &['b', 'i', 'c', 't', 'l'];

#[test]
fn normalising_keeps_values() {
    keeps_values(&['c'], |machine, _, expr| normalised(machine, expr));
}

#[test]
fn pushing_negations_keeps_values() {
    keeps_values(&['c'], |_, _, expr| expr.normal());
}

#[test]
fn folding_keeps_values() {
    keeps_values(ANY_TYPE, |machine, _, expr| folded(machine, expr));
}

#[test]
fn isolating_keeps_values() {
    for_all(&['c', 'i'], |machine, frame, subject, _| {
        let lets = &frame.alt.lets[frame.alt.lets.len() - EXPRESSIONS..];
        let numbers = Vec::from_iter(lets.iter().skip(1).step_by(2).map(|own| &own.expr));
        let Some(index) = numbers.iter().position(|&own| own == subject) else { return Ok(false) };
        let random = &mut Random::new(index as u64, &[subject.size() as u64]);
        let mut beside = |ops: &[Op], inner: Expr| {
            let mut sides = [inner, numbers[random.index(numbers.len())].clone()];
            sides.swap(0, random.index(2));
            ops[random.index(ops.len())].of(sides)
        };
        let sum = (0..3)
            .fold(subject.clone(), |sum, _| beside(&[Arith::Add, Arith::Sub].map(Op::Arith), sum));
        let ops = [Comparison::Lt, Comparison::Ge, Comparison::Eq].map(|op| Op::Compare(op, 0));
        let test = beside(&ops, sum);
        let moved = isolated(&test, subject);
        match [&test, &moved].map(|own| machine.run(own, frame)) {
            [before, after] if before == after => Ok(moved != test),
            values => Err(format!("but {test:?} and {moved:?} are {values:?}")),
        }
    });
}

#[test]
fn inlining_attributes_keeps_values() {
    keeps_values(ANY_TYPE, |_, frame, expr| {
        with_attributes(expr, &|index| Some(&frame.alt.lets[usize::from(index)].expr))
    });
}

#[test]
fn inlining_calls_keeps_values() {
    keeps_values(ANY_TYPE, |machine, _, expr| with_calls(machine.program, expr, &|_| true));
}

/// Whether a part of `condition` that is split has an excused guard before a false conjunction.
fn has_excused_guard<'p>(
    machine: &mut Machine<'p>,
    frame: Frame<'p>,
    condition: &Expr,
    variables: &[Value],
) -> bool {
    let mut value = |expr| machine.run_with(expr, frame, variables);
    match condition.split() {
        Some((Op::And, both)) => {
            both.iter().any(|part| has_excused_guard(machine, frame, part, variables))
        }
        Some((Op::Or, [guard, rest @ Expr::Op(Op::And, _)])) => {
            value(guard) == Value::Excused && value(rest) == Value::FALSE
                || has_excused_guard(machine, frame, rest, variables)
        }
        Some((Op::Forall, [list, body])) if let Value::List(list) = value(list) => {
            let items = machine.heap.items(list).to_vec();
            items
                .into_iter()
                .any(|item| has_excused_guard(machine, frame, body, &[variables, &[item]].concat()))
        }
        _ => false,
    }
}

#[test]
fn a_conjunct_fails_when_the_condition_does() {
    for_all(&['c'], |machine, frame, expr, value| {
        let condition = normalised(machine, expr);
        let parts = conjuncts(&condition);
        let values: Vec<Value> = parts.iter().map(|part| machine.run(part, frame)).collect();
        // `none or (false and error)` is excused, though its conjunct `none or error` is an error.
        let is_hidden = value == Value::Excused
            && !values.contains(&Value::FALSE)
            && has_excused_guard(machine, frame, &condition, &[]);
        let is_exact = values.iter().any(|part| part.fails()) == value.fails()
            && values.iter().all(|&part| part == Value::TRUE) == (value == Value::TRUE);
        if is_exact || is_hidden {
            Ok(parts.len() > 1)
        } else {
            Err(format!("but its conjuncts are {values:?}: {parts:?}"))
        }
    });
}

//! Each mode keeps its promise, as judged by checkers written in Rust.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use specgen::{Criterion, Error, Level, Mode, Options, Side, Spec, Stage, Status};

use crate::support::{CRITERIA, Run, in_repository, options, run, text};

const DATE: &str = r#"
    start = year:r"[0-9]{4}" "-" month:r"[0-9]{2}" "-" day:r"[0-9]{2}" where {
        require month_range: 1 <= int(month) <= 12;
        require day_range: 1 <= int(day) <= last_day(int(year), int(month));
    };
    fn last_day(y: int, m: int) -> int =
        if m == 2 then (if y % 4 == 0 and (y % 100 != 0 or y % 400 == 0) then 29 else 28)
        else if m in [4, 6, 9, 11] then 30 else 31;"#;

fn numbers(text: &str, separator: char) -> Vec<i64> {
    text.split(separator).map(|field| field.parse().unwrap()).collect()
}

fn failed<const N: usize>(checks: [(&'static str, bool); N]) -> Vec<&'static str> {
    checks.into_iter().filter(|check| !check.1).map(|check| check.0).collect()
}

fn date_faults(text: &str) -> Vec<&'static str> {
    let [year, month, day] = numbers(text, '-')[..] else { panic!("{text} is not a date") };
    let last = match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    failed([("month_range", (1..=12).contains(&month)), ("day_range", (1..=last).contains(&day))])
}

/// Generates, and holds each label against `faults`.
#[track_caller]
fn judged(source: &str, options: Options, faults: impl Fn(&str) -> Vec<&'static str>) -> Run {
    let run = run(&Spec::parse(source).unwrap(), options);
    assert!(!run.samples.is_empty());
    for sample in &run.samples {
        assert_eq!(
            faults(&text(sample)),
            Vec::from_iter(sample.violates.as_deref()),
            "{}",
            text(sample)
        );
    }
    run
}

fn boundary(side: Side) -> Options {
    options(Mode::Boundary, |o| (o.side, o.max_repeat) = (Some(side), Some(50)))
}

fn cover(criterion: Criterion) -> Options {
    options(Mode::Cover, |o| o.criterion = criterion)
}

#[test]
fn valid_inputs_vary() {
    let texts = judged(DATE, Options::new(Mode::Valid).count(300), date_faults).texts();
    assert!(texts.len() > 290);
    assert_eq!(texts.iter().map(|date| &date[5..7]).collect::<BTreeSet<_>>().len(), 12);
}

#[test]
fn coupled_arithmetic_is_solved_in_many_ways() {
    let source = r#"start = a:n " " b:n " " c:n where {
        require product: int(a) * int(b) == int(c) + 7; require ordered: 100 < int(a) and int(a) < int(b);
    }; n = r"[1-9][0-9]{0,6}";"#;
    let faults = |text: &str| {
        let n = numbers(text, ' ');
        failed([("product", n[0] * n[1] == n[2] + 7), ("ordered", 100 < n[0] && n[0] < n[1])])
    };
    assert!(judged(source, Options::new(Mode::Valid).count(30), faults).texts().len() > 20);
    assert_eq!(judged(source, Options::new(Mode::Violate), faults).violated().len(), 2);
}

#[test]
fn size_is_the_mean_to_aim_for() {
    let spec = Spec::parse(r#"start = item+; item = r"[a-z]{1,5}" ";" | "(" item* ")";"#).unwrap();
    for size in [100, 5000] {
        let mean = run(&spec, Options::new(Mode::Valid).count(40).size(size))
            .samples
            .iter()
            .map(|s| s.bytes.len() as u64)
            .sum::<u64>()
            / 40;
        assert!((size / 2..size * 2).contains(&mean), "{mean} for {size}");
    }
}

#[test]
fn recursion_that_adds_no_bytes_ends() {
    let spec = Spec::parse(
        r#"start = "" | start{2,3} q | start start* "a"; q = "b" "a" | start q | "a"?;"#,
    )
    .unwrap();
    assert_eq!(run(&spec, Options::new(Mode::Valid).seed(1).count(6).size(10)).samples.len(), 6);
}

#[test]
fn violate_breaks_each_side_of_a_range_by_a_little_and_by_a_lot() {
    let run = judged(DATE, Options::new(Mode::Violate), date_faults);
    let months: BTreeSet<i64> = run.texts().iter().map(|date| numbers(date, '-')[1]).collect();
    assert!(months.contains(&0) && months.contains(&13) && months.last() > Some(&20), "{months:?}");
    assert_eq!(run.violated(), ["day_range", "month_range"].into());
    assert_eq!(run.goals_with(Status::Unknown), [""; 0]);
}

#[test]
fn only_keeps_the_goals_of_one_constraint() {
    let only = |name: &str| {
        options(Mode::Violate, |o| (o.only, o.count) = (vec![name.to_owned()], Some(30)))
    };
    assert_eq!(judged(DATE, only("day_range"), date_faults).violated(), ["day_range"].into());
    assert!(matches!(Spec::parse(DATE).unwrap().generator(only("day")), Err(Error::Usage(_))));
}

#[test]
fn a_violation_holds_by_every_derivation() {
    let source = r#"start = a:r"[01]{1,3}" b:r"[01]{1,3}" where { require same: a == b; };"#;
    judged(source, Options::new(Mode::Violate).count(200), |text| {
        failed([("same", text[..text.len() / 2] == text[text.len() / 2..])])
    });
}

#[test]
fn an_implied_constraint_is_infeasible_to_violate_alone() {
    let source = r#"start = n:r"[0-9]{1,3}" where { require adult: int(n) >= 18; require born: int(n) > 0; };"#;
    let run = judged(source, Options::new(Mode::Violate), |text| {
        failed([("adult", numbers(text, ' ')[0] >= 18), ("born", numbers(text, ' ')[0] > 0)])
    });
    let born: Vec<_> =
        run.goals.iter().filter(|goal| goal.constraint.as_deref() == Some("born")).collect();
    assert!(!born.is_empty());
    assert!(
        born.iter().all(|goal| goal.status == Status::Infeasible
            && goal.reason.as_ref().unwrap().contains("adult")),
        "{born:?}"
    );
}

#[test]
fn an_unsatisfiable_spec_names_the_conflict() {
    let spec = Spec::parse(
        r#"start = a:r"[0-9]+" "," b:r"[0-9]+" where {
        require less: int(a) < int(b); require more: int(a) > int(b); require short: len(a) < 9;
    };"#,
    )
    .unwrap();
    let first = spec
        .generator(Options::new(Mode::Valid))
        .and_then(|generator| generator.samples().next().unwrap());
    let Err(Error::Unsatisfiable(names)) = first else { panic!("{first:?}") };
    assert_eq!(BTreeSet::from_iter(names), ["less", "more"].map(String::from).into());
}

#[test]
fn boundaries_are_found_once_for_each_branch() {
    for (side, endings) in [
        (Side::Inside, ["-02-28", "-02-29", "-30", "-31", "-01"]),
        (Side::Outside, ["-02-29", "-02-30", "-31", "-32", "-00"]),
    ] {
        let run = judged(DATE, boundary(side), date_faults);
        for ending in endings {
            assert!(
                run.texts().iter().any(|date| date.ends_with(ending)),
                "no {ending} in {:?}",
                run.texts()
            );
        }
        assert!(side == Side::Outside || run.violated().is_empty());
    }
}

#[test]
fn later_inputs_for_a_hard_goal_differ() {
    let source = r#"start = id:r"[a-z]{8}" ":" n:name where { require short: n.length <= 255; };
        name = "." where { let length = 1; } | @3 l:r"[a-z]{1,9}" "-" rest:name where { let length = len(l) + 1 + rest.length; };"#;
    let (spec, mut options) = (Spec::parse(source).unwrap(), Options::new(Mode::Boundary));
    (options.only, options.count) = (vec!["short".into()], Some(100));
    let texts = run(&spec, options).texts();
    assert!(texts.len() >= 95, "{} differ", texts.len());
    assert!(texts.iter().all(|text| text.len() == 9 + 255), "{texts:?}");
}

#[test]
fn a_goal_is_not_made_of_what_only_seems_smallest() {
    let source = r#"start = id:r"[a-z]{8}" body{3} where { require named: id != "aaaaaaaa"; };
        body = "fixed" r"[0-9]{200}" | "counted" padding[200];
        padding[n: int] = r"[0-9]"{n};"#;
    let options = options(Mode::Violate, |options| options.count = Some(100));
    let texts = run(&Spec::parse(source).unwrap(), options).texts();
    let fixed: usize = texts.iter().map(|text| text.matches("fixed").count()).sum();
    assert!((100..200).contains(&fixed), "{fixed} of 300");
}

#[test]
fn a_goal_has_only_the_brackets_that_it_needs() {
    let condition = "int(a) - (int(b) - int(c)) + 2 * (int(a) + 1) + len(a ++ b ++ c)";
    let source =
        format!("start = a:d b:d c:d where {{ require r: {condition} <= 20; }}; d = r\"[0-9]\";");
    let run = run(&Spec::parse(&source).unwrap(), Options::new(Mode::Violate));
    let goals = run.goals_with(Status::Reached);
    assert!(goals[0].ends_with(&format!(": {condition} > 20")), "{goals:?}");
}

#[test]
fn a_hidden_boundary_becomes_the_nearest_reachable_value() {
    let spec = Spec::parse(
        r#"start = n:r"[1-9][0-9]{0,3}" where { require below: int(n) < 1000; require sevens: int(n) % 7 == 0; };"#,
    );
    let texts = run(&spec.unwrap(), boundary(Side::Both)).texts();
    assert!(texts.contains("994") && texts.contains("1001"), "{texts:?}");
}

#[test]
fn repetitions_and_recursions_go_to_their_ends() {
    let lengths = |source| {
        run(&Spec::parse(source).unwrap(), boundary(Side::Inside))
            .texts()
            .iter()
            .map(String::len)
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(lengths(r#"start = "a"{2,9};"#), [2, 3, 8, 9].into());
    assert_eq!(lengths(r#"start = "a"*;"#), [0, 1, 50].into());
    assert!(lengths(r#"start = r"[a-z]{3,7}";"#).is_superset(&[3, 7].into()));
    assert!(lengths(r#"start = "(" start ")" | "x";"#).last() >= Some(&99));
}

#[test]
fn constraints_still_hold_in_a_long_repetition() {
    let source = r#"start = n:r"[0-9]+" (" " ws:word)+ where {
        require counted: int(n) == count(ws); require unique: distinct([text(w) for w in ws]);
    }; word = r"[a-z]{1,4}";"#;
    let run = judged(source, options(Mode::Boundary, |o| o.max_repeat = Some(5000)), |text| {
        let words: Vec<&str> = text.split(' ').collect();
        failed([
            ("counted", words[0].parse() == Ok(words.len() - 1)),
            ("unique", BTreeSet::from_iter(&words).len() == words.len()),
        ])
    });
    assert!(run.texts().iter().any(|text| text.matches(' ').count() == 5000));
}

#[test]
fn syntax_and_lexical_violations_are_outside_the_grammar() {
    let spec = Spec::parse(r#"skip " "; start = "[" r"[0-9]+" ("," r"[0-9]+"){0,3} "]";"#).unwrap();
    let is_list = |text: &str| {
        let items =
            text.trim_matches(' ').strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map(
                |inner| inner.split(',').map(|item| item.trim_matches(' ')).collect::<Vec<_>>(),
            );
        items.is_some_and(|items| {
            items.len() <= 4
                && items
                    .iter()
                    .all(|item| !item.is_empty() && item.bytes().all(|byte| byte.is_ascii_digit()))
        })
    };
    for (level, stage) in [(Level::Syntax, Stage::Syntax), (Level::Lexical, Stage::Lexical)] {
        let run = run(&spec, options(Mode::Violate, |o| (o.level, o.count) = (level, Some(60))));
        assert!(run.texts().len() > 30);
        for sample in &run.samples {
            let splits = sample.bytes.iter().all(|byte| b"[], 0123456789".contains(byte));
            assert_eq!(
                (sample.stage, splits, is_list(&text(sample))),
                (stage, level == Level::Syntax, false),
                "{}",
                text(sample)
            );
        }
    }
}

#[test]
fn each_criterion_covers_what_it_names() {
    let source = r#"start = a:r"[0-9]" b:r"[0-9]" c:r"[0-9]" where { require it: int(a) > 4 and (int(b) > 4 or int(c) > 4); };"#;
    let decision = |v: [bool; 3]| v[0] && (v[1] || v[2]);
    let conditions = |text: &str| [0, 1, 2].map(|i| text.as_bytes()[i] > b'4');
    let suite = |criterion| {
        judged(source, cover(criterion), |text| failed([("it", decision(conditions(text)))]))
            .texts()
    };
    let vectors =
        |criterion| suite(criterion).iter().map(|text| conditions(text)).collect::<BTreeSet<_>>();
    let digits = |criterion, i: usize| {
        suite(criterion).iter().map(|text| text.as_bytes()[i]).collect::<BTreeSet<_>>()
    };

    assert_eq!(
        vectors(Criterion::Decision).into_iter().map(decision).collect::<BTreeSet<_>>().len(),
        2
    );
    assert_eq!(vectors(Criterion::MultiCondition).len(), 8);
    for i in 0..3 {
        let decides = |v: &[bool; 3]| decision(*v) != decision([0, 1, 2].map(|j| v[j] != (i == j)));
        assert_eq!(
            vectors(Criterion::Condition).iter().map(|v| v[i]).collect::<BTreeSet<_>>().len(),
            2
        );
        assert_eq!(
            vectors(Criterion::Mcdc)
                .into_iter()
                .filter(decides)
                .map(|v| v[i])
                .collect::<BTreeSet<_>>()
                .len(),
            2
        );
        assert!(digits(Criterion::Limit, i).is_superset(&(*b"45").into()));
        assert!(digits(Criterion::Mutation, i).contains(&b'4'), "only 4 tells `>` from `>=`");
    }
}

#[test]
fn k_paths_reach_each_chain_of_alternatives() {
    let spec = Spec::parse(r#"start = "a" inner | "b" inner; inner = "x" | "y" | "z";"#).unwrap();
    assert_eq!(
        Vec::from_iter(run(&spec, cover(Criterion::KPath)).texts()),
        ["ax", "ay", "az", "bx", "by", "bz"]
    );
}

#[test]
fn the_triangle_example_is_covered() {
    let source = std::fs::read_to_string(in_repository("examples/triangle.spec")).unwrap();
    for criterion in CRITERIA {
        let run = judged(&source, cover(criterion), |text| {
            let (sides, kind) = text.trim_end().split_once(": ").unwrap();
            let mut sides = numbers(sides, ' ');
            sides.sort();
            let closes = sides[0] + sides[1] > sides[2];
            sides.dedup();
            failed([(
                "classified",
                kind == if closes {
                    ["equilateral", "isosceles", "scalene"][sides.len() - 1]
                } else {
                    "invalid"
                },
            )])
        });
        assert_eq!(run.goals_with(Status::Unknown), [""; 0], "{criterion:?}");
    }
}

#[test]
fn the_utf8_example_is_covered() {
    let spec = Spec::load(in_repository("examples/utf8.spec")).unwrap();
    for options in CRITERIA.map(cover).into_iter().chain([
        Options::new(Mode::Valid).count(50),
        Options::new(Mode::Violate),
        boundary(Side::Both),
    ]) {
        let run = run(&spec, options);
        assert!(!run.samples.is_empty());
        assert_eq!(run.goals_with(Status::Unknown), [""; 0]);
        for sample in &run.samples {
            assert_eq!(
                str::from_utf8(&sample.bytes).is_ok(),
                sample.stage == Stage::Valid,
                "{}",
                sample.bytes.escape_ascii()
            );
        }
    }
}

#[test]
fn unique_exhausts_a_small_language() {
    let spec =
        Spec::parse(r#"start = n:r"[0-9]{3}" where { require it: int(n) % 7 == 3; };"#).unwrap();
    let run = run(&spec, options(Mode::Valid, |o| (o.unique, o.count) = (true, Some(500))));
    assert_eq!(run.texts(), (3..1000).step_by(7).map(|n| format!("{n:03}")).collect());
    assert_eq!(run.samples.len(), run.texts().len());
}

#[test]
fn jobs_and_shards_give_the_same_stream() {
    let coupled = r#"start = a:r"[0-9]{3}" b:r"[0-9]{3}" where { require it: int(a) * int(a) + int(b) * int(b) == 422500; };"#;
    for spec in
        [Spec::parse(DATE), Spec::parse(coupled), Spec::load("tinyc.spec")].map(Result::unwrap)
    {
        for mode in [Mode::Valid, Mode::Violate] {
            let stream = |seed, jobs, shard| {
                let generator = spec
                    .generator(
                        options(mode, |o| (o.jobs, o.shard) = (jobs, shard))
                            .seed(seed)
                            .count(45)
                            .size(200),
                    )
                    .unwrap();
                let mut samples = Vec::new();
                let keep = |sample| {
                    samples.push(sample);
                    ControlFlow::Continue(())
                };
                generator.for_each(keep).unwrap();
                samples
            };
            let whole = stream(5, 1, (0, 1));
            let mut shards = [stream(5, 1, (0, 2)), stream(5, 2, (1, 2))].concat();
            shards.sort_by_key(|sample| sample.index);
            assert_eq!(whole.len(), 45);
            assert!(whole == stream(5, 3, (0, 1)), "jobs change the {mode:?} stream");
            assert!(whole == shards, "shards change the {mode:?} stream");
            assert!(whole != stream(6, 1, (0, 1)), "the seed does not change the {mode:?} stream");
        }
    }
}

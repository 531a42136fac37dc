//! Goals reached against effort, for each engine alone and for all together: `cargo bench --bench engines`.

use std::time::Instant;

use specgen::{Error, Limits, Loader, Mode, Options, Side, Spec, Status};

const BUILT_IN: [&str; 2] = ["csv.spec", "xml.spec"];

const ARITHMETIC: [(&str, &str); 3] = [
    (
        "non-linear",
        r#"start = a:n " " b:n " " c:n where {
            require right_angle: int(a) * int(a) + int(b) * int(b) == int(c) * int(c);
            require ordered: int(a) < int(b);
            require area: 1000 <= int(a) * int(b) <= 50000;
        };
        n = r"[1-9][0-9]{0,2}";"#,
    ),
    (
        "sums",
        r#"start = xs:n ("," xs:n){3,9} where {
            require total: sum([int(x) for x in xs]) == 12345;
            require bounded: forall x in xs: 500 <= int(x) <= 4000;
            require different: distinct([int(x) for x in xs]);
        };
        n = r"[1-9][0-9]{0,3}";"#,
    ),
    (
        "orderings",
        r#"start = xs:n ("," xs:n){7,11} where {
            require rising: forall i in range(count(xs) - 1): int(xs[i]) + 3 <= int(xs[i + 1]);
            require narrow: int(xs[count(xs) - 1]) - int(xs[0]) <= 60;
            require high: int(xs[0]) >= 5000;
        };
        n = r"[1-9][0-9]{0,3}";"#,
    ),
];

/// Construction, local search and the solver.
const ENGINES: [[bool; 3]; 4] =
    [[true, false, false], [false, true, false], [false, false, true], [true; 3]];

fn main() -> Result<(), Error> {
    println!(
        "| Spec | Effort | Goals | Infeasible | Construction | Local search | Solver | Together |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    );
    for (name, source) in BUILT_IN
        .map(|name| (name, None))
        .into_iter()
        .chain(ARITHMETIC.map(|(name, source)| (name, Some(source))))
    {
        for effort in if source.is_some() { [3, 10, 30] } else { [10, 30, 100] } {
            let mut limits = Limits::default();
            limits.effort = effort;
            let loader = Loader::new().limits(limits);
            let spec = source.map_or_else(|| loader.load(name), |source| loader.parse(source))?;
            let (mut cells, mut goals) = (String::new(), Vec::new());
            for engines in ENGINES {
                let start = Instant::now();
                goals = statuses(&spec, engines)?;
                cells += &format!(
                    " {} in {:.2} s |",
                    count(&goals, Status::Reached),
                    start.elapsed().as_secs_f64()
                );
            }
            println!(
                "| {name} | {effort} | {} | {} |{cells}",
                goals.len(),
                count(&goals, Status::Infeasible)
            );
        }
    }
    Ok(())
}

fn count(goals: &[Status], status: Status) -> usize {
    goals.iter().filter(|goal| **goal == status).count()
}

/// What becomes of the goals of violate mode and of boundary mode.
fn statuses(spec: &Spec, engines: [bool; 3]) -> Result<Vec<Status>, Error> {
    let mut statuses = Vec::new();
    for mode in [Mode::Violate, Mode::Boundary] {
        let mut options = Options::new(mode).size(200);
        (options.max_repeat, options.side) =
            (Some(12), (mode == Mode::Boundary).then_some(Side::Both));
        [options.engines.construction, options.engines.local_search, options.engines.solver] =
            engines;
        statuses.extend(spec.generator(options)?.goals().iter().map(|goal| goal.status));
    }
    Ok(statuses)
}

//! Violate mode: for each constraint, each way that it can fail, by a little and by a lot.

use super::{Lister, Outcome, Way};
use crate::ir::{
    Alt, AltId, Arith, Comparison, ConstraintId, Expr, Op, Require, Value, is_steerable,
};
use crate::syntax::Span;

const MAX_WAYS: usize = 12;
/// "By a lot" is by at least this much, where the grammar has room for it.
const A_LOT: i64 = 10;

/// One way for a condition to be true: a conjunction, under some `exists`.
#[derive(Clone, Default)]
struct Case {
    /// What holds outside each list, outermost first.
    lists: Vec<(Vec<Expr>, Expr)>,
    parts: Vec<Expr>,
}

impl Lister<'_> {
    pub(super) fn violations(&mut self) {
        let program = self.program;
        // Where a constraint cannot be violated alone, it has goals only if it has no other place.
        let is_open = |alt: &Alt, own: ConstraintId| {
            program.is_generated(alt.body) && alt.always_violated().all(|other| other == own)
        };
        let mut has_place = vec![false; program.constraints.len()];
        for (_, alt) in program.reachable_alts() {
            let open = alt.requires.iter().filter(|require| is_open(alt, require.constraint));
            open.for_each(|require| has_place[require.constraint] = true);
        }
        for (id, alt) in program.reachable_alts() {
            for require in &alt.requires {
                let has_place = std::mem::replace(&mut has_place[require.constraint], true);
                if has_place && !is_open(alt, require.constraint) {
                    continue;
                }
                let outcome = Outcome::Violates(require.constraint);
                let name = self.program.constraint_name(require.constraint);
                let place = self.place_of(id, require);
                let whole = self.program.opened(alt, &require.expr).negated();
                let mut cases = split(alt, &whole);
                // Ways that differ only in names and types are many, and most cannot be told impossible.
                if cases.len() > MAX_WAYS
                    || self.program.is_hard(alt, &whole)
                        && !cases.iter().all(|case| case.margin(alt).is_some())
                {
                    cases = vec![Case { lists: Vec::new(), parts: vec![require.expr.negated()] }];
                }
                // Where there is no other way to fail, the goal stays to say that there is none.
                let is_possible =
                    |case: &Case| !case.parts.iter().any(|part| self.is_absurd(id, part));
                if cases.iter().any(is_possible) {
                    cases.retain(is_possible);
                }
                let ordinary = Vec::from_iter(cases.iter().map(|case| case.with(None)));
                for ((how, condition), is_reserve) in self.undefined_ways(id, require, &ordinary) {
                    self.add(
                        format!("violate {name} {place} by {how}: {}", self.print(id, &condition)),
                        Some(require.constraint),
                        outcome,
                        vec![Way::when(id, condition, outcome)],
                    );
                    self.goals.last_mut().into_iter().for_each(|own| own.is_reserve = is_reserve);
                }
                // A `prefer` may have made one of the cases sure, and then the others are hard to have alone.
                let is_sure = |case: &Case| case.parts.iter().any(|own| alt.prefers.contains(own));
                let has_sure = cases.iter().any(is_sure);
                for case in cases {
                    let first = self.goals.len();
                    self.ways_to_fail(id, require, &case);
                    let added = self.goals[first..].iter_mut();
                    added.for_each(|goal| goal.is_optional = has_sure && !is_sure(&case));
                }
            }
        }
    }

    fn ways_to_fail(&mut self, id: AltId, require: &Require, case: &Case) {
        let (alt, outcome) = (self.program.alt(id), Outcome::Violates(require.constraint));
        let (name, place) =
            (self.program.constraint_name(require.constraint), self.place_of(id, require));
        let any = || Way::when(id, case.with(None), outcome);
        let text = self.failure(id, require, &case.with(None));
        let Some((index, op, a, b)) = case.margin(alt) else {
            self.add(
                format!("violate {name} {place}: {text}"),
                Some(require.constraint),
                outcome,
                vec![any()],
            );
            return;
        };
        let (a, b) = &self.in_whole_numbers(op, (a, b)).unwrap_or((a.clone(), b.clone()));
        let context = |part: Expr| case.with(Some((index, part)));
        let little = Way::on_edge((self.program, id), &context, (op, a, b), outcome);
        self.add(
            format!("violate {name} {place} by a little: {text}"),
            Some(require.constraint),
            outcome,
            vec![little, any()],
        );
        let away =
            if matches!(op, Comparison::Lt | Comparison::Le) { Arith::Sub } else { Arith::Add };
        let far = Expr::arith(away, b.clone(), Expr::int(A_LOT));
        // A size that is off by millions tests nothing more, and takes long to make.
        let sized = [a, b].iter().any(|side| {
            side.contains(&|part| {
                matches!(part, Expr::Op(Op::Len | Op::Count | Op::Member(_) | Op::Offset, _))
            })
        });
        let too_far = Expr::arith(away, b.clone(), Expr::int(8 * A_LOT));
        let bounds = [Expr::compare(op, a.clone(), far)]
            .into_iter()
            .chain(sized.then(|| Expr::compare(op.negated(), a.clone(), too_far)));
        let lot = Way::when(id, context(Expr::all(bounds)), outcome);
        self.add(
            format!("violate {name} {place} by a lot: {text}"),
            Some(require.constraint),
            outcome,
            vec![lot, any()],
        );
    }

    /// A way for a constraint to fail, in the words of the spec.
    fn failure(&self, id: AltId, require: &Require, condition: &Expr) -> String {
        let (program, alt) = (self.program, self.program.alt(id));
        let has_data = |part: &Expr| match *part {
            Expr::Const(Value::List(list)) => {
                matches!(program.heap.items(list), [Value::Data(..), ..])
            }
            _ => matches!(part, Expr::Const(Value::Data(_, 1..)) | Expr::Op(Op::Make(_), _)),
        };
        let spans = program.body(id).iter().map(|&own| program.element(own).span);
        match spans.reduce(Span::to) {
            Some(elements) if require.expr == Expr::FALSE && alt.rule != program.root => {
                format!("it is {}", program.sources.excerpt(elements))
            }
            // The places of the decimals in a variant are not known here.
            _ if *condition == require.expr.negated() && condition.contains(&has_data) => {
                format!("not ({})", program.sources.excerpt(require.span))
            }
            _ => self.print(id, condition),
        }
    }
}

impl Case {
    /// The condition, with one part replaced.
    fn with(&self, replacement: Option<(usize, Expr)>) -> Expr {
        let mut parts = self.parts.clone();
        replacement.into_iter().for_each(|(index, part)| parts[index] = part);
        self.lists.iter().rev().fold(Expr::all(parts), |inner, (outside, list)| {
            Expr::all(outside.iter().cloned().chain([Op::Exists.of([list.clone(), inner])]))
        })
    }

    /// The last part that orders a number of the input.
    fn margin(&self, alt: &Alt) -> Option<(usize, Comparison, &Expr, &Expr)> {
        self.parts.iter().enumerate().rev().find_map(|(index, part)| match part.split()? {
            (Op::Compare(op, _), [a, b])
                if !matches!(op, Comparison::Eq | Comparison::Ne) && is_steerable(alt, part) =>
            {
                Some(if is_steerable(alt, a) {
                    (index, op, a, b)
                } else {
                    (index, op.flipped(), b, a)
                })
            }
            _ => None,
        })
    }
}

fn split(alt: &Alt, condition: &Expr) -> Vec<Case> {
    let atom = |part: Expr| Case { lists: Vec::new(), parts: vec![part] };
    match condition.split() {
        Some((Op::Or, [a, b])) => [split(alt, a), split(alt, b)].concat(),
        Some((Op::If, [c, a, b])) => [(c.normal(), a), (c.negated(), b)]
            .into_iter()
            .flat_map(|(taken, branch)| after(&[taken], split(alt, branch)))
            .collect(),
        Some((Op::And, [a, b])) => match (split(alt, a), split(alt, b)) {
            (left, right)
                if left.len() * right.len() <= 4
                    && left.iter().all(|case| case.lists.is_empty()) =>
            {
                left.iter().flat_map(|case| after(&case.parts, right.clone())).collect()
            }
            (_, right) => after(std::slice::from_ref(a), right),
        },
        Some((Op::Exists, [list, body])) => split(alt, body)
            .into_iter()
            .map(|case| Case {
                lists: [vec![(Vec::new(), list.clone())], case.lists].concat(),
                ..case
            })
            .collect(),
        Some((Op::Compare(Comparison::Ne, place), [a, b])) if is_steerable(alt, condition) => {
            [Comparison::Lt, Comparison::Gt]
                .map(|op| atom(Op::Compare(op, place).of([a.clone(), b.clone()])))
                .into()
        }
        _ if matches!(condition, Expr::Const(value) if *value != Value::TRUE) => {
            vec![atom(Expr::FALSE)]
        }
        _ => vec![atom(condition.clone())],
    }
}

/// The cases that are possible at all, each with `first` holding too.
fn after(first: &[Expr], mut cases: Vec<Case>) -> Vec<Case> {
    cases.retain(|case| case.parts != [Expr::FALSE]);
    for case in &mut cases {
        case.lists
            .first_mut()
            .map_or(&mut case.parts, |outermost| &mut outermost.0)
            .splice(0..0, first.iter().cloned());
    }
    cases
}

//! Keeps the candidates that every sample fulfils and enough exercise, and finds their constants.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::draft::{HOLES, nodes};
use super::term::literal;
use super::{Candidate, Learner, MIN_INSTANCES, MIN_SAMPLES};
use crate::error::Error;
use crate::eval::{Frame, Machine};
use crate::ir::{Arith, Comparison, Expr, Op, Program, Value};
use crate::parallel::in_parallel;

/// What the samples are to decide of a candidate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    /// Only whether it holds.
    Nothing,
    /// `a op #` or `a op b + #`, where `op` is `==`, `<=` or `>=`.
    Bound(Comparison),
    /// `a == # * b`
    Factor,
    /// `a % # == 0`
    Modulus,
    /// `a in #...`, or `a not in #...`
    Set(bool),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    Int(i64),
    Text(Vec<u8>),
}

/// One candidate's record over the samples.
struct Trial {
    index: usize,
    expr: Expr,
    fit: Fit,
    refuted: bool,
    /// For an equation: how often it was false. A few times may be the fault of the derivation.
    misses: Option<u64>,
    /// Its support, as a candidate has it.
    nodes: u64,
    occurs: u64,
    samples: u64,
    exercised: u64,
    /// In how many samples each value was seen, and the values of the current one.
    seen: BTreeMap<Seen, u64>,
    current: BTreeSet<Seen>,
    /// Of an ordering: some values of its lesser side and its greater, and how often they are as near as it allows.
    pairs: Vec<(i64, i64)>,
    tight: u64,
    /// Of a demand that values differ: the pairs of them that could have been equal.
    chances: u64,
}

const MOST_MEMBERS: usize = 12;
const MOST_RETRIED: usize = 20;
const MOST_SEEN: usize = 4096;

fn is_hole(program: &Program, expr: &Expr) -> bool {
    matches!(expr, Expr::Op(Op::Call(id), _) if program.functions[*id as usize].name.starts_with("infer_"))
}

/// The fit of the atom that a condition comes to, and the operands that decide it. None if a `#` stands where it cannot be fitted.
fn shape<'e>(program: &Program, expr: &'e Expr) -> Option<(Fit, &'e Expr, Option<&'e Expr>)> {
    let hole = |expr: &Expr| is_hole(program, expr);
    let fitted = |op| matches!(op, Comparison::Eq | Comparison::Le | Comparison::Ge);
    Some(match expr.split() {
        _ if !expr.contains(&hole) => (Fit::Nothing, expr, None),
        Some((Op::Forall | Op::Implies, [_, inner])) => return shape(program, inner),
        Some((Op::In, [a, set])) if hole(set) => (Fit::Set(true), a, None),
        Some((Op::Not, [Expr::Op(Op::In, operands)])) if hole(&operands[1]) => {
            (Fit::Set(false), &operands[0], None)
        }
        Some((Op::Compare(op, _), [a, b])) if fitted(op) => match (a.split(), b.split()) {
            _ if hole(b) => (Fit::Bound(op), a, None),
            (_, Some((Op::Arith(Arith::Add), [b, offset]))) if hole(offset) => {
                (Fit::Bound(op), a, Some(b))
            }
            (_, Some((Op::Arith(Arith::Mul), [factor, b])))
                if hole(factor) && op == Comparison::Eq =>
            {
                (Fit::Factor, a, Some(b))
            }
            (Some((Op::Arith(Arith::Mod), [a, modulus])), _)
                if hole(modulus) && op == Comparison::Eq =>
            {
                (Fit::Modulus, a, None)
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn seen(machine: &Machine<'_>, value: Value) -> Option<Seen> {
    if let Value::Int(n) = value {
        Some(Seen::Int(n))
    } else {
        machine
            .bytes_of(value)
            .filter(|text| text.len() < 256)
            .map(|text| Seen::Text(text.to_vec()))
    }
}

/// The values that `a != b`, or `distinct` of numbers, says to differ. A list of names is taken at its word.
fn distinguished<'p>(
    machine: &mut Machine<'p>,
    expr: &Expr,
    frame: Frame<'p>,
    variables: &[Value],
) -> Option<Vec<Seen>> {
    let operands = match expr.split()? {
        (Op::Compare(Comparison::Ne, _) | Op::Distinct, operands) => operands,
        (Op::Not, [Expr::Op(Op::Equal, operands)]) => operands,
        _ => return None,
    };
    let values = match operands
        .iter()
        .map(|operand| machine.run_with(operand, frame, variables))
        .collect::<Vec<_>>()[..]
    {
        [Value::List(list)] => machine
            .heap
            .items(list)
            .iter()
            .copied()
            .filter(|item| matches!(item, Value::Int(_)))
            .collect(),
        ref pair => pair.to_vec(),
    };
    values.into_iter().map(|value| seen(machine, value)).collect()
}

impl Trial {
    /// Goes down through quantifiers and guards, so that only what is really tested counts.
    fn observe<'p>(
        &mut self,
        machine: &mut Machine<'p>,
        expr: &Expr,
        frame: Frame<'p>,
        variables: &mut Vec<Value>,
    ) {
        let mut value = |expr: &Expr| machine.run_with(expr, frame, variables);
        match expr.split() {
            Some((Op::Forall, [list, body])) => match value(list) {
                Value::List(list) => {
                    for index in 0..machine.heap.items(list).len().min(200) {
                        variables.push(machine.heap.items(list)[index]);
                        self.observe(machine, body, frame, variables);
                        variables.pop();
                        if self.refuted {
                            break;
                        }
                    }
                }
                other => self.refuted |= other == Value::Error,
            },
            Some((Op::Implies, [guard, body])) => match value(guard) {
                Value::Bool(true) => self.observe(machine, body, frame, variables),
                other => self.refuted |= other == Value::Error,
            },
            Some((Op::Compare(op, _), [a, b]))
                if self.fit == Fit::Nothing && op != Comparison::Eq && op != Comparison::Ne =>
            {
                let (a, b, verdict) = (value(a), value(b), value(expr));
                if let (Value::Int(a), Value::Int(b)) = (a, b) {
                    self.tight += u64::from(
                        a.abs_diff(b) == u64::from(matches!(op, Comparison::Lt | Comparison::Gt)),
                    );
                    self.pairs.extend((self.pairs.len() < 300).then_some((a.min(b), a.max(b))));
                }
                self.note(verdict);
            }
            _ if self.fit == Fit::Nothing => {
                let verdict = value(expr);
                if let Some(values) = distinguished(machine, expr, frame, variables) {
                    self.chances += (values.len() * values.len().saturating_sub(1) / 2) as u64;
                    values
                        .into_iter()
                        .take(if self.seen.len() < MOST_SEEN { 100 } else { 0 })
                        .for_each(|seen| *self.seen.entry(seen).or_default() += 1);
                }
                self.note(verdict);
            }
            _ => {
                let Some((_, a, b)) = shape(machine.program, expr) else { return };
                let (a, b) = (
                    machine.run_with(a, frame, variables),
                    b.map(|b| machine.run_with(b, frame, variables)),
                );
                let seen = match (a, b) {
                    (Value::Excused, _) | (_, Some(Value::Excused)) => return,
                    (Value::Int(0), Some(Value::Int(0))) if self.fit == Fit::Factor => return,
                    (Value::Int(a), Some(Value::Int(b))) if self.fit == Fit::Factor => {
                        (a.checked_rem(b) == Some(0)).then(|| Seen::Int(a / b))
                    }
                    (Value::Int(a), Some(Value::Int(b))) => a.checked_sub(b).map(Seen::Int),
                    (_, None) => seen(machine, a),
                    _ => None,
                };
                self.exercised += 1;
                self.refuted |= seen.map(|seen| self.sight(seen)).is_none();
                self.refuted |= match self.fit {
                    Fit::Bound(Comparison::Eq) | Fit::Factor => self.seen.len() > 1,
                    Fit::Set(true) => self.seen.len() > MOST_MEMBERS,
                    Fit::Modulus => self.modulus() == 1,
                    _ => self.seen.len() > MOST_SEEN,
                };
            }
        }
    }

    fn sight(&mut self, seen: Seen) {
        if self.current.insert(seen.clone()) {
            *self.seen.entry(seen).or_default() += 1;
        }
    }

    fn note(&mut self, verdict: Value) {
        self.exercised += u64::from(verdict == Value::TRUE);
        self.misses = self.misses.map(|misses| misses + u64::from(verdict.fails()));
        self.refuted |=
            verdict.fails() && self.misses.is_none_or(|misses| misses > 3 + self.exercised / 4);
    }

    fn numbers(&self) -> impl DoubleEndedIterator<Item = (i64, u64)> {
        self.seen.iter().filter_map(
            |(seen, &count)| if let Seen::Int(n) = seen { Some((*n, count)) } else { None },
        )
    }

    fn modulus(&self) -> u64 {
        fn gcd(a: u64, b: u64) -> u64 {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        self.numbers().take(64).fold(0, |divisor, number| gcd(divisor, number.0.unsigned_abs()))
    }

    /// The candidate with its constant, unless the samples give none. `usual` is its record on
    /// inputs that the grammar alone made.
    fn conclude(&self, candidate: &Candidate, usual: Option<&Trial>) -> Option<Candidate> {
        let Trial { nodes, occurs, samples, exercised, .. } = *self;
        let mut found = Candidate {
            nodes,
            occurs,
            samples,
            exercised,
            fitted: self.fit != Fit::Nothing,
            ..candidate.clone()
        };
        let sightings: u64 = self.seen.values().sum();
        let (low, high) = (
            self.numbers().next().unwrap_or_default(),
            self.numbers().next_back().unwrap_or_default(),
        );
        let spread = high.0.abs_diff(low.0).saturating_add(1);
        let constant = match self.fit {
            Fit::Nothing => {
                // An ordering that would hold between any two samples is one of ranges, not of the fields.
                let crossings = self
                    .pairs
                    .iter()
                    .map(|pair| self.pairs.iter().filter(|other| pair.0 > other.1).count())
                    .sum::<usize>();
                let constant_side = self.pairs.iter().all(|pair| pair.0 == self.pairs[0].0);
                let loose = crossings < 2 * self.pairs.len() && self.tight < 3
                    || candidate.of_size && self.tight * 50 < self.exercised;
                // Values that would hardly have met anyway say nothing of whether they may.
                let meetings =
                    self.seen.values().map(|&count| (count * (count - 1)) as f64).sum::<f64>()
                        / (sightings as f64).powi(2);
                found.doubtful = loose && !constant_side
                    || self.chances > 0 && meetings * (self.chances as f64) < 4.0;
                return Some(found);
            }
            Fit::Bound(Comparison::Eq) => low.0.to_string(),
            Fit::Factor => (low.0 > 1).then(|| low.0.to_string())?,
            Fit::Modulus => Some(self.modulus())
                .filter(|&modulus| {
                    self.seen.len() > 1 && self.numbers().all(|n| n.0.unsigned_abs() % modulus == 0)
                })?
                .to_string(),
            Fit::Bound(op) => {
                // A true bound is met often, or the samples fill the range right up to it.
                let (edge, outward) = if op == Comparison::Le { (high, 1) } else { (low, -1) };
                let dense = self.seen.len() as u64 * 5 >= spread.saturating_mul(2)
                    && self.seen.len() > 1
                    && 4 * edge.1 * spread >= sightings;
                found.doubtful = if candidate.of_size {
                    edge.1 * 100 < sightings.max(30) * 15
                } else {
                    edge.1 * 20 < sightings.max(60) && !dense
                };
                found.bound = Some((candidate.condition.clone(), edge.0, outward));
                edge.0.to_string()
            }
            Fit::Set(true) => {
                // Where a member was hardly seen, others are likely not to have been seen at all.
                found.doubtful = candidate.of_size || self.seen.values().any(|&count| count < 3);
                found.rivals *= 1 << (self.seen.len() / 2);
                let is_range = self.seen.len() as u64 == spread && spread > 2;
                (!is_range).then(|| list(self.seen.keys()))?
            }
            Fit::Set(false) => {
                let usual = usual.filter(|_| !candidate.of_size)?;
                let is_missed = |&(seen, &count): &(&Seen, &u64)| {
                    !self.seen.contains_key(seen)
                        && count.saturating_sub(2 * count.isqrt() + 1) * self.samples
                            >= 4 * usual.samples
                };
                let missed: Vec<&Seen> =
                    usual.seen.iter().filter(is_missed).map(|entry| entry.0).collect();
                found.rivals *= 4 << missed.len().min(8);
                (1..=6).contains(&missed.len()).then(|| list(missed.into_iter()))?
            }
        };
        found.condition = with_constant(&candidate.condition, &constant);
        (!found.condition.ends_with(" + 0")).then_some(found)
    }
}

fn list<'a>(members: impl Iterator<Item = &'a Seen>) -> String {
    let member = |seen: &Seen| match seen {
        Seen::Int(n) => n.to_string(),
        Seen::Text(text) => literal(text),
    };
    format!("[{}]", members.map(member).collect::<Vec<_>>().join(", "))
}

pub fn with_constant(condition: &str, constant: &str) -> String {
    let condition = constant.strip_prefix('-').map_or(condition.to_owned(), |size| {
        condition.replace(&format!("+ {}", HOLES[2].1), &format!("- {size}"))
    });
    HOLES.iter().fold(condition, |text, hole| text.replace(hole.1, constant))
}

impl Learner<'_> {
    /// `usual` are inputs that the spec so far generates. None if an equation was adopted that
    /// changes how the samples are split, so that all else must be looked at again.
    pub(super) fn filter(
        &mut self,
        candidates: &[Candidate],
        usual: &[Vec<u8>],
    ) -> Result<Option<Vec<Candidate>>, Error> {
        let conditions: Vec<_> = candidates
            .iter()
            .map(|candidate| (candidate.alt, candidate.condition.clone()))
            .collect();
        let probed = self.draft.probe(&self.statements(), &conditions)?;
        let program = &*probed.spec.program;
        // Each thread takes a share of the candidates through all the inputs.
        let run = |part: usize, inputs: &[Vec<u8>], wanted: &(dyn Fn(Fit) -> bool + Sync)| {
            let trial = |(index, expr): &(usize, Expr)| {
                let fit = shape(program, expr)
                    .map(|shape| shape.0)
                    .filter(|&fit| wanted(fit) && index % self.jobs == part)?;
                let (seen, current, pairs) = Default::default();
                Some(Trial {
                    index: *index,
                    expr: expr.clone(),
                    fit,
                    refuted: false,
                    misses: (fit == Fit::Nothing && is_equation(expr)).then_some(0),
                    nodes: 0,
                    occurs: 0,
                    samples: 0,
                    exercised: 0,
                    seen,
                    current,
                    pairs,
                    tight: 0,
                    chances: 0,
                })
            };
            let mut trials: Vec<Vec<(Expr, Trial)>> = probed
                .probes
                .iter()
                .map(|probes| {
                    probes
                        .iter()
                        .filter_map(trial)
                        .map(|trial| (quick(program, &trial.expr), trial))
                        .collect()
                })
                .collect();
            let mut scorer = probed.spec.general_scorer();
            for input in inputs {
                let (nodes, mut exercised) =
                    (nodes(&mut scorer, input).unwrap_or_default(), FxHashSet::default());
                for alt in nodes.iter().map(|node| node.1.id).collect::<BTreeSet<_>>() {
                    for (_, trial) in &mut trials[alt] {
                        trial.occurs += 1;
                        trial.current.clear();
                    }
                }
                for (_, frame) in nodes {
                    trials[frame.id].retain_mut(|(expr, trial)| {
                        let before = trial.exercised;
                        trial.observe(&mut scorer.machine, expr, frame, &mut Vec::new());
                        trial.nodes += 1;
                        trial.samples +=
                            u64::from(trial.exercised > before && exercised.insert(trial.index));
                        scorer.machine.steps = 0;
                        scorer.machine.limit.take().is_none() && !trial.refuted
                    });
                }
            }
            trials.into_iter().flatten().map(|(_, trial)| (trial.index, trial)).collect::<Vec<_>>()
        };
        let all = |inputs, wanted| {
            in_parallel(0..self.jobs, self.jobs, || (), |(), part| run(part, inputs, wanted))
                .into_iter()
                .flatten()
                .collect::<BTreeMap<_, _>>()
        };
        let (trials, usual) =
            (all(&self.valid, &|_| true), all(usual, &|fit| fit == Fit::Set(false)));
        let supported = trials
            .values()
            .filter(|trial| trial.samples >= MIN_SAMPLES && trial.exercised >= MIN_INSTANCES);
        let mut spellings = FxHashSet::default();
        let mut is_new = |trial: &&Trial| {
            trial.fit != Fit::Nothing
                || spellings.insert((candidates[trial.index].alt, spelling(&trial.expr)))
        };
        let (mut near, exact): (Vec<&Trial>, Vec<&Trial>) =
            supported.filter(|trial| is_new(trial)).partition(|trial| trial.misses > Some(0));
        let conclude =
            |trial: &Trial| trial.conclude(&candidates[trial.index], usual.get(&trial.index));
        let survivors = exact.into_iter().filter_map(conclude).collect();
        near.sort_by_key(|trial| std::cmp::Reverse(trial.exercised));
        for candidate in near.into_iter().take(MOST_RETRIED).filter_map(conclude) {
            if self.adopt_by_some_split(Candidate { nodes: 0, samples: 0, ..candidate })? {
                return Ok(None);
            }
        }
        Ok(Some(survivors))
    }
}

fn is_equation(expr: &Expr) -> bool {
    match expr.split() {
        Some((Op::Forall, [_, body])) => is_equation(body),
        other => {
            matches!(other, Some((Op::Equal | Op::Compare(Comparison::Eq, _), [_, b])) if !matches!(b, Expr::Const(_)))
        }
    }
}

/// The condition with its loop invariants cached, unless that would hide a constant's place.
fn quick(program: &Program, expr: &Expr) -> Expr {
    if expr.contains(&|part| is_hole(program, part)) { expr.clone() } else { expr.optimised() }
}

/// The same for conditions that say the same by algebra, or with the operands of `==` and `or` swapped.
fn spelling(expr: &Expr) -> Expr {
    fn ordered(expr: &Expr) -> Expr {
        let mut expr = expr.map_operands(ordered);
        if let Expr::Op(op, operands) = &mut expr {
            *op = if let Op::Compare(comparison, _) = *op {
                Op::Compare(comparison, crate::ir::NO_PLACE)
            } else {
                *op
            };
            if matches!(
                op,
                Op::Equal
                    | Op::Or
                    | Op::And
                    | Op::Compare(Comparison::Eq, _)
                    | Op::Arith(Arith::Add | Arith::Mul)
            ) {
                operands.sort_by_cached_key(|operand| crate::score::hash(operand));
            }
        }
        expr
    }
    ordered(&crate::plan::canonical(&expr.normal()))
}

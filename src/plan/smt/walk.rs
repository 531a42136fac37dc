//! Many solutions from a few. Around a model, the formula is a system of linear equations and
//! inequalities; a walk along the lattice of the equations stays inside it.

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use specgen_front::ir::{Arith, Comparison};
use specgen_front::random::Random;

use super::{Formula, IntSet, T, Term, z3};

pub struct Sampler {
    pub formula: Formula,
    regions: Vec<Region>,
}

struct Region {
    model: Vec<IBig>,
    /// By how much each inequality holds at the model.
    slack: Vec<IBig>,
    /// Steps that keep the equations: the change of each variable, then of each slack.
    steps: Vec<(Vec<IBig>, Vec<IBig>)>,
}

/// The change of a term by the change of each variable and quotient.
type Slopes = Vec<IBig>;

/// Past this many dimensions a model is used as it is.
const MAX_DIMENSIONS: usize = 96;

impl Sampler {
    /// Asks z3 for up to `models` models.
    pub fn new(formula: Formula, models: usize, rlimit: u64) -> Sampler {
        let found = z3::models(&formula, models, rlimit)
            .into_iter()
            .filter(|model| formula.holds(model, &mut Vec::new()));
        Sampler { regions: found.map(|model| Region::around(&formula, model)).collect(), formula }
    }

    pub fn sample(&self, random: &mut Random) -> Option<Vec<IBig>> {
        let region = random.pick(&self.regions)?;
        let mut values = Vec::with_capacity(self.formula.terms.len());
        let walked = (0..4)
            .map(|_| region.walk(random))
            .find(|point| self.formula.holds(point, &mut values));
        Some(walked.unwrap_or_else(|| region.model.clone()))
    }
}

impl Region {
    fn around(formula: &Formula, model: Vec<IBig>) -> Region {
        let quotients = formula
            .terms
            .iter()
            .filter(|term| matches!(term, Term::Arith(Arith::Div | Arith::Mod, ..)))
            .count();
        let dimensions = model.len() + quotients;
        if dimensions > MAX_DIMENSIONS || formula.terms.len() > 5000 {
            return Region { model, slack: Vec::new(), steps: Vec::new() };
        }
        let mut system = System {
            formula,
            dimensions,
            used: model.len(),
            values: Vec::new(),
            slopes: vec![None; formula.terms.len()],
            equations: Vec::new(),
            bounds: Vec::new(),
        };
        formula.evaluate(&model, &mut system.values);
        formula.asserts.iter().for_each(|&t| system.keep(t));
        for (index, (var, value)) in formula.vars.iter().zip(&model).enumerate() {
            let high = var
                .modest
                .map(|modest| IBig::from(modest).max(value.clone()))
                .into_iter()
                .chain(var.domain.max().cloned())
                .min();
            system.bounds.extend(var.domain.min().map(|low| (system.unit(index, 1), value - low)));
            system.bounds.extend(high.map(|high| (system.unit(index, -1), high - value)));
        }
        let mut basis: Vec<Slopes> = (0..system.used).map(|index| system.unit(index, 1)).collect();
        system.equations.iter().for_each(|equation| restrict(&mut basis, equation));
        shorten(&mut basis);
        let step = |step: &Slopes| {
            (
                step[..model.len()].to_vec(),
                system.bounds.iter().map(|bound| dot(&bound.0, step)).collect(),
            )
        };
        Region {
            steps: basis.iter().map(step).collect(),
            slack: system.bounds.iter().map(|bound| bound.1.clone()).collect(),
            model,
        }
    }

    fn walk(&self, random: &mut Random) -> Vec<IBig> {
        let (mut point, mut slack) = (self.model.clone(), self.slack.clone());
        let first = random.index(self.steps.len());
        for (step, effects) in self
            .steps
            .iter()
            .cycle()
            .skip(first)
            .take(if self.steps.len() == 1 { 1 } else { 2 * self.steps.len() })
        {
            let (mut low, mut high) = (None::<IBig>, None::<IBig>);
            for (room, effect) in slack.iter().zip(effects).filter(|pair| !pair.1.is_zero()) {
                let reach = -(room / effect);
                if *effect > IBig::ZERO {
                    low = low.max(Some(reach))
                } else {
                    high = Some(high.map_or(reach.clone(), |high| high.min(reach)))
                }
            }
            let length = match (low, high) {
                (Some(low), Some(high)) => random.big_below(&(high - &low + 1)) + low,
                (low, high) => IntSet::between(low, high).sample(random).unwrap_or_default(),
            };
            point
                .iter_mut()
                .zip(step)
                .chain(slack.iter_mut().zip(effects))
                .for_each(|(value, change)| *value += change * &length);
        }
        point
    }
}

/// The linear conditions under which the formula holds for the same reasons as at the model.
struct System<'a> {
    formula: &'a Formula,
    dimensions: usize,
    used: usize,
    values: Vec<IBig>,
    slopes: Vec<Option<Slopes>>,
    /// What must not change.
    equations: Vec<Slopes>,
    /// What must not fall below 0, and its value at the model.
    bounds: Vec<(Slopes, IBig)>,
}

impl System<'_> {
    fn unit(&self, index: usize, length: i8) -> Slopes {
        (0..self.dimensions).map(|i| IBig::from(if i == index { length } else { 0 })).collect()
    }

    /// Keeps a condition at its truth value.
    fn keep(&mut self, t: T) {
        let value = self.values[t as usize].clone();
        match &self.formula.terms[t as usize] {
            Term::Not(inner) => self.keep(*inner),
            term @ (Term::And(parts) | Term::Or(parts)) => {
                let all = matches!(term, Term::And(_)) == value.is_one();
                let reasons: Vec<T> = parts
                    .iter()
                    .copied()
                    .filter(|&part| self.values[part as usize] == value)
                    .take(if all { usize::MAX } else { 1 })
                    .collect();
                reasons.into_iter().for_each(|part| self.keep(part));
            }
            &Term::Compare(op, a, b) => {
                let difference = &self.values[a as usize] - &self.values[b as usize];
                let slopes = combine(&self.slopes(a), &self.slopes(b), &IBig::NEG_ONE);
                let (sign, strict) = match if value.is_one() { op } else { op.negated() } {
                    Comparison::Eq => return self.equations.push(slopes),
                    // Any other value will do, and the rare miss is caught by the final check.
                    Comparison::Ne => return,
                    op => (
                        if matches!(op, Comparison::Gt | Comparison::Ge) { 1 } else { -1 },
                        matches!(op, Comparison::Gt | Comparison::Lt),
                    ),
                };
                self.bounds.push((
                    slopes.iter().map(|slope| slope * sign).collect(),
                    difference * sign - u8::from(strict),
                ));
            }
            _ => {}
        }
    }

    fn freeze(&mut self, t: T) -> IBig {
        let slopes = self.slopes(t);
        self.equations.push(slopes);
        self.values[t as usize].clone()
    }

    fn slopes(&mut self, t: T) -> Slopes {
        if let Some(known) = &self.slopes[t as usize] {
            return known.clone();
        }
        let zero = self.unit(0, 0);
        let slopes = specgen_front::ir::deeper(|| match self.formula.terms[t as usize] {
            Term::Var(var) => self.unit(var as usize, 1),
            Term::Arith(op @ (Arith::Add | Arith::Sub), a, b) => combine(
                &self.slopes(a),
                &self.slopes(b),
                &IBig::from(if op == Arith::Add { 1 } else { -1 }),
            ),
            Term::Arith(Arith::Mul, a, b) => {
                let (a, b) = if self.slopes(a) == zero { (b, a) } else { (a, b) };
                combine(&zero, &self.slopes(a), &self.freeze(b))
            }
            Term::Arith(op @ (Arith::Div | Arith::Mod), a, b)
                if self.values[b as usize] > IBig::ZERO =>
            {
                let (divisor, quotient) = (self.freeze(b), self.unit(self.used, 1));
                self.used += 1;
                let remainder = combine(&self.slopes(a), &quotient, &-&divisor);
                let value = &self.values[a as usize]
                    - (&self.values[a as usize]).div_euclid(&divisor) * &divisor;
                self.bounds
                    .push((combine(&zero, &remainder, &IBig::NEG_ONE), divisor - 1 - &value));
                self.bounds.push((remainder.clone(), value));
                if op == Arith::Div { quotient } else { remainder }
            }
            Term::Arith(_, a, b) => {
                self.freeze(a);
                self.freeze(b);
                zero
            }
            Term::If(c, a, b) => {
                self.keep(c);
                self.slopes(if self.values[c as usize].is_one() { a } else { b })
            }
            _ => {
                self.keep(t);
                zero
            }
        });
        self.slopes[t as usize].insert(slopes).clone()
    }
}

fn dot(a: &[IBig], b: &[IBig]) -> IBig {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `a + factor * b`
fn combine(a: &[IBig], b: &[IBig], factor: &IBig) -> Slopes {
    a.iter().zip(b).map(|(a, b)| a + b * factor).collect()
}

/// Makes `basis` a basis of its steps that leave `equation` unchanged, by Euclid's algorithm.
fn restrict(basis: &mut Vec<Slopes>, equation: &Slopes) {
    loop {
        let effects: Vec<(usize, IBig)> = basis
            .iter()
            .map(|step| dot(step, equation))
            .enumerate()
            .filter(|effect| !effect.1.is_zero())
            .collect();
        let Some((pivot, least)) =
            effects.iter().min_by_key(|effect| &effect.1 * effect.1.signum())
        else {
            return;
        };
        if effects.len() == 1 {
            basis.remove(*pivot);
            return;
        }
        for (index, effect) in effects.iter().filter(|effect| effect.0 != *pivot) {
            basis[*index] = combine(&basis[*index], &basis[*pivot], &-(effect / least));
        }
    }
}

/// Makes the steps short and nearly orthogonal, or the walk would hardly move.
fn shorten(basis: &mut [Slopes]) {
    for _ in 0..if basis.len() > 24 { 2 } else { 20 } {
        let mut changed = false;
        for i in 0..basis.len() {
            for j in (0..basis.len()).filter(|&j| j != i) {
                let (norm, overlap) = (dot(&basis[j], &basis[j]), dot(&basis[i], &basis[j]));
                let times: IBig =
                    (&overlap * 2u8 + overlap.signum() * (&norm - 1u8)) / (norm * 2u8);
                if !times.is_zero() {
                    (basis[i], changed) = (combine(&basis[i], &basis[j], &-times), true);
                }
            }
        }
        if !changed {
            return;
        }
    }
}

//! Local search: changes one variable at a time, to a value that is solved for and not guessed.

use std::cell::RefCell;

use dashu_int::IBig;
use dashu_int::ops::Abs;
use rustc_hash::FxHashMap;
use specgen_front::ir::{Arith, Comparison, deeper};
use specgen_front::random::Random;

use super::{Formula, IntSet, T, Term};

/// A solution near `start`, within about `work` evaluations of terms. Adds those that it took to `spent`.
pub fn search(
    formula: &Formula,
    start: &[IBig],
    random: &mut Random,
    work: u64,
    spent: &mut u64,
) -> Option<Vec<IBig>> {
    let (mut vars, mut values, mut last) = (start.to_vec(), Vec::new(), None);
    let steps = (work / (4 * formula.terms.len() as u64))
        .min(30 + 6 * (formula.asserts.len() + formula.vars.len()) as u64);
    for _ in 0..=steps {
        formula.evaluate(&vars, &mut values);
        *spent += 4 * formula.terms.len() as u64;
        let failing: Vec<T> =
            formula.asserts.iter().copied().filter(|&t| values[t as usize].is_zero()).collect();
        let Some(&aim) = random.pick(&failing) else { return Some(vars) };
        let involved = formula.cone(&[aim]).into_iter().filter_map(|t| {
            if let Term::Var(var) = formula.terms[t as usize] { Some(var) } else { None }
        });
        let mut involved: Vec<u32> = involved.collect();
        if involved.len() > 1 {
            involved.retain(|&var| Some(var) != last);
        }
        // Of a few variables, the one whose move leaves the fewest other asserts unreachable.
        let mut best: Option<(usize, u32, IBig)> = None;
        for _ in 0..involved.len().min(3) {
            let var = involved.swap_remove(random.index(involved.len()));
            let (broken, value) = Move::new(formula, &values, var).choose(aim, &vars, random)?;
            if best.as_ref().is_none_or(|best| broken < best.0) {
                best = Some((broken, var, value));
            }
            if broken == 0 {
                break;
            }
        }
        let (_, var, value) = best?;
        (vars[var as usize], last) = (value, Some(var));
    }
    None
}

/// By a term and a truth value. Terms are shared, so a walk without this takes exponential time.
type Known<V> = FxHashMap<(T, bool), V>;

/// How far a condition is from the truth value `wanted`.
fn gap(
    formula: &Formula,
    values: &[IBig],
    (t, wanted): (T, bool),
    known: &mut Known<IBig>,
) -> IBig {
    match &formula.terms[t as usize] {
        _ if values[t as usize].is_one() == wanted => IBig::ZERO,
        _ if let Some(gap) = known.get(&(t, wanted)) => gap.clone(),
        Term::Not(inner) => gap(formula, values, (*inner, !wanted), known),
        term @ (Term::And(parts) | Term::Or(parts)) => {
            let gaps =
                parts.iter().map(|&part| deeper(|| gap(formula, values, (part, wanted), known)));
            let is_all = matches!(term, Term::And(_)) == wanted;
            let gap = if is_all { gaps.sum() } else { gaps.min().unwrap_or(IBig::ONE) };
            known.entry((t, wanted)).or_insert(gap).clone()
        }
        Term::Compare(_, a, b) => {
            (&values[*a as usize] - &values[*b as usize]).abs().max(IBig::ONE)
        }
        _ => IBig::ONE,
    }
}

/// The formula as a function of one variable.
struct Move<'a> {
    formula: &'a Formula,
    values: &'a [IBig],
    var: u32,
    shapes: Vec<Shape>,
    solved: RefCell<Known<Option<IntSet>>>,
}

#[derive(Clone)]
enum Shape {
    Fixed,
    /// Its slope, while every `if` keeps its branch.
    Linear(IBig),
    Other,
}

impl<'a> Move<'a> {
    fn new(formula: &'a Formula, values: &'a [IBig], var: u32) -> Move<'a> {
        let (shapes, solved) = (Vec::with_capacity(values.len()), RefCell::default());
        let mut this = Move { formula, values, var, shapes, solved };
        formula
            .terms
            .iter()
            .for_each(|term| this.shapes.push(this.shape(term).unwrap_or(Shape::Other)));
        this
    }

    fn slope(&self, t: T) -> Option<&IBig> {
        match &self.shapes[t as usize] {
            Shape::Fixed => Some(&super::ZERO),
            Shape::Linear(slope) => Some(slope),
            Shape::Other => None,
        }
    }

    fn is_fixed(&self, t: T) -> bool {
        matches!(self.shapes[t as usize], Shape::Fixed)
    }

    fn shape(&self, term: &Term) -> Option<Shape> {
        Some(Shape::Linear(match *term {
            Term::Var(var) if var == self.var => IBig::ONE,
            _ if term.operands().iter().all(|&operand| self.is_fixed(operand)) => {
                return Some(Shape::Fixed);
            }
            Term::Arith(Arith::Add, a, b) => self.slope(a)? + self.slope(b)?,
            Term::Arith(Arith::Sub, a, b) => self.slope(a)? - self.slope(b)?,
            Term::Arith(Arith::Mul, a, b) if self.is_fixed(b) => {
                self.slope(a)? * &self.values[b as usize]
            }
            Term::Arith(Arith::Mul, a, b) if self.is_fixed(a) => {
                self.slope(b)? * &self.values[a as usize]
            }
            Term::If(c, a, b) if self.is_fixed(c) => {
                return Some(
                    self.shapes[if self.values[c as usize].is_one() { a } else { b } as usize]
                        .clone(),
                );
            }
            _ => return None,
        }))
    }

    /// The values of the variable, now `current`, that give `t` the truth value `wanted`. None
    /// where that cannot be worked out.
    fn solve(&self, t: T, wanted: bool, current: &IBig) -> Option<IntSet> {
        let known = self.solved.borrow().get(&(t, wanted)).cloned();
        known.unwrap_or_else(|| {
            let set = self.solve_anew(t, wanted, current);
            self.solved.borrow_mut().insert((t, wanted), set.clone());
            set
        })
    }

    fn solve_anew(&self, t: T, wanted: bool, current: &IBig) -> Option<IntSet> {
        if self.is_fixed(t) {
            return Some(if self.values[t as usize].is_one() == wanted {
                IntSet::all()
            } else {
                IntSet::empty()
            });
        }
        let term = &self.formula.terms[t as usize];
        match term {
            Term::Not(inner) => self.solve(*inner, !wanted, current),
            Term::And(parts) | Term::Or(parts) => {
                let sets = parts
                    .iter()
                    .map(|&part| specgen_front::ir::deeper(|| self.solve(part, wanted, current)))
                    .collect::<Option<Vec<_>>>()?;
                Some(if matches!(term, Term::And(_)) == wanted {
                    sets.iter().fold(IntSet::all(), |a, b| a.intersect(b))
                } else {
                    IntSet::union(sets)
                })
            }
            Term::Compare(op, a, b) => {
                let op = if wanted { *op } else { op.negated() };
                let (a, b, op) =
                    if self.is_fixed(*a) { (*b, *a, op.flipped()) } else { (*a, *b, op) };
                let value = |t: T| &self.values[t as usize];
                if let (Term::Arith(Arith::Mod, inner, modulus), Comparison::Eq) =
                    (&self.formula.terms[a as usize], op)
                    && self.is_fixed(b)
                    && self.is_fixed(*modulus)
                    && !value(*modulus).is_zero()
                {
                    let slope = self.slope(*inner)?;
                    return Some(IntSet::congruent(
                        slope,
                        &(value(b) - value(*inner) + slope * current),
                        value(*modulus),
                    ));
                }
                let slope = self.slope(a)? - self.slope(b)?;
                Some(IntSet::solving(&slope, &(value(a) - value(b) - &slope * current), op))
            }
            _ => None,
        }
    }

    /// About where the two sides of a comparison meet.
    fn root(&self, t: T, current: &IBig) -> Option<IBig> {
        let Term::Compare(_, a, b) = self.formula.terms[t as usize] else { return None };
        let slope = Some(self.slope(a)? - self.slope(b)?).filter(|slope| !slope.is_zero())?;
        Some(current - (&self.values[a as usize] - &self.values[b as usize]) / slope)
    }

    /// A value that makes `aim` true if one is found, and how many asserts it is known to fail.
    fn choose(&self, aim: T, vars: &[IBig], random: &mut Random) -> Option<(usize, IBig)> {
        let (var, current) = (&self.formula.vars[self.var as usize], &vars[self.var as usize]);
        let (mut allowed, mut broken, mut exact) = (var.domain.clone(), 0, true);
        for &t in [aim]
            .iter()
            .chain(self.formula.asserts.iter().filter(|&&t| t != aim && !self.is_fixed(t)))
        {
            match self.solve(t, true, current).map(|set| allowed.intersect(&set)) {
                Some(set) if !set.is_empty() => allowed = set,
                Some(_) => broken += if t == aim { 1000 } else { 1 },
                None => exact = false,
            }
        }
        if let Some(modest) = var.modest {
            allowed = allowed.preferring_up_to(modest);
        }
        if exact {
            // Where the aim is out of this variable's reach, it goes some of the way.
            let toward = self
                .root(aim, current)
                .filter(|_| broken >= 1000 && random.percent(85))
                .and_then(|root| {
                    let far = allowed.nearest(&root)?;
                    allowed
                        .nearest(&(&far + (current - &far) / (IBig::ONE << (1 + random.index(12)))))
                });
            return Some((broken, toward.or_else(|| allowed.sample(random))?));
        }
        self.guess(aim, vars, &allowed, random)
    }

    /// The best of some values: a neighbour, those to which the slope towards it points, and random ones.
    fn guess(
        &self,
        aim: T,
        vars: &[IBig],
        allowed: &IntSet,
        random: &mut Random,
    ) -> Option<(usize, IBig)> {
        let (formula, current) = (self.formula, &vars[self.var as usize]);
        let (before, mut root) =
            (gap(formula, self.values, (aim, true), &mut Known::default()), None::<IBig>);
        let (mut trial, mut values) = (vars.to_vec(), Vec::new());
        let guesses = (0..12).filter_map(|round| {
            let value = match (round, &root) {
                (0, _) => [current + 1, current - 1]
                    .into_iter()
                    .find(|neighbour| allowed.contains(neighbour)),
                (1..=3, Some(root)) => allowed.nearest(&(root + (round - 2))),
                _ if round % 3 == 0 => {
                    allowed.nearest(&(current + IBig::from(random.below(33)) - 16))
                }
                _ => allowed.sample(random),
            }?;
            trial[self.var as usize] = value.clone();
            formula.evaluate(&trial, &mut values);
            if round == 0 {
                let slope = (gap(formula, &values, (aim, true), &mut Known::default()) - &before)
                    * (&value - current);
                root = (!slope.is_zero()).then(|| current - &before / slope);
            }
            let failing = formula.asserts.iter().filter(|&&t| values[t as usize].is_zero());
            Some((
                failing.clone().count(),
                failing
                    .map(|&t| gap(formula, &values, (t, true), &mut Known::default()))
                    .sum::<IBig>(),
                value,
            ))
        });
        guesses.min_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1))).map(|best| (best.0, best.2))
    }
}

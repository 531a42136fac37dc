//! Formulas over integers, and three ways to solve them: local search, z3, and a random walk that
//! stretches one of z3's models into many. Knows nothing of grammars.

mod local;
mod walk;
mod z3;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use specgen_front::eval::arith;
use specgen_front::ir::{Arith, Comparison};

pub use self::z3::{Answer, check, minimise};
pub use crate::numbers::set::IntSet;
pub use local::search;
pub use walk::Sampler;

/// An index into [`Formula::terms`]. A truth value is 0 or 1.
pub type T = u32;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Term {
    Const(IBig),
    Var(u32),
    /// Where the operation is undefined, any value.
    Arith(Arith, T, T),
    If(T, T, T),
    Compare(Comparison, T, T),
    Not(T),
    And(Vec<T>),
    Or(Vec<T>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Var {
    pub domain: IntSet,
    /// Stay at or below this unless the formula demands more: the variable is a size.
    pub modest: Option<u64>,
}

/// A conjunction of terms. Operands come before the terms that use them.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Formula {
    pub terms: Vec<Term>,
    pub vars: Vec<Var>,
    pub asserts: Vec<T>,
}

/// Builds a formula, sharing equal terms and folding constants.
pub struct Builder {
    pub formula: Formula,
    /// Each term's value, given the values that the variables were created with.
    pub values: Vec<IBig>,
    ids: FxHashMap<Term, T>,
}

static ZERO: IBig = IBig::ZERO;

pub const FALSE: T = 0;
pub const TRUE: T = 1;
/// Formulas never need wider numbers: what would be is left to the evaluator, and its limit.
const MAX_BITS: u64 = 1 << 16;

impl Term {
    pub fn operands(&self) -> smallvec::SmallVec<[T; 3]> {
        match self {
            Term::Const(_) | Term::Var(_) => Default::default(),
            Term::Arith(_, a, b) | Term::Compare(_, a, b) => [*a, *b][..].into(),
            Term::If(c, a, b) => [*c, *a, *b].into(),
            Term::Not(a) => [*a][..].into(),
            Term::And(parts) | Term::Or(parts) => parts[..].into(),
        }
    }

    fn value(&self, values: &[IBig], vars: &[IBig]) -> IBig {
        let of = |t: &T| &values[*t as usize];
        match self {
            Term::Const(n) => n.clone(),
            Term::Var(var) => vars[*var as usize].clone(),
            Term::Arith(op, a, b) => {
                arith(*op, of(a), of(b), MAX_BITS).ok().flatten().unwrap_or_default()
            }
            Term::If(c, a, b) => of(if of(c).is_one() { a } else { b }).clone(),
            Term::Compare(op, a, b) => op.holds(of(a).cmp(of(b))).into(),
            Term::Not(a) => of(a).is_zero().into(),
            Term::And(parts) => parts.iter().all(|part| of(part).is_one()).into(),
            Term::Or(parts) => parts.iter().any(|part| of(part).is_one()).into(),
        }
    }
}

impl Formula {
    /// Fills `values` with each term's value.
    pub fn evaluate(&self, vars: &[IBig], values: &mut Vec<IBig>) {
        values.clear();
        self.terms.iter().for_each(|term| values.push(term.value(values, vars)));
    }

    pub fn holds(&self, vars: &[IBig], values: &mut Vec<IBig>) -> bool {
        self.evaluate(vars, values);
        self.asserts.iter().all(|&t| values[t as usize].is_one())
            && self.vars.iter().zip(vars).all(|(var, value)| var.domain.contains(value))
    }

    /// The terms that `roots` are made of, in order.
    pub fn cone(&self, roots: &[T]) -> Vec<T> {
        let (mut seen, mut stack) = (rustc_hash::FxHashSet::default(), roots.to_vec());
        while let Some(t) = stack.pop() {
            if seen.insert(t) {
                stack.extend(self.terms[t as usize].operands());
            }
        }
        let mut cone: Vec<T> = seen.into_iter().collect();
        cone.sort_unstable();
        cone
    }

    /// The groups of asserts that share no variable, each as a formula of its own, with the
    /// variables and the asserts that it has from this one.
    pub fn clusters(&self) -> Vec<(Formula, Vec<u32>, Vec<T>)> {
        let mut graph = vec![Vec::new(); self.terms.len()];
        for t in self.cone(&self.asserts) {
            for operand in self.terms[t as usize]
                .operands()
                .into_iter()
                .filter(|&operand| !matches!(self.terms[operand as usize], Term::Const(_)))
            {
                graph[t as usize].push(operand);
                graph[operand as usize].push(t);
            }
        }
        let asserted: rustc_hash::FxHashSet<T> = self.asserts.iter().copied().collect();
        let groups = specgen_front::ir::components(&graph).into_iter().map(|(members, _)| {
            members.into_iter().filter(|t| asserted.contains(t)).collect::<Vec<T>>()
        });
        groups.filter(|asserts| !asserts.is_empty()).map(|asserts| self.part(asserts)).collect()
    }

    fn part(&self, mut asserts: Vec<T>) -> (Formula, Vec<u32>, Vec<T>) {
        asserts.sort_unstable();
        let cone = self.cone(&[&asserts[..], &[FALSE, TRUE]].concat());
        let new = |t: &T| cone.binary_search(t).unwrap_or_default() as T;
        let mut origins = Vec::new();
        let terms = cone.iter().map(|&t| match &self.terms[t as usize] {
            Term::Const(n) => Term::Const(n.clone()),
            Term::Var(var) => {
                origins.push(*var);
                Term::Var(origins.len() as u32 - 1)
            }
            Term::Arith(op, a, b) => Term::Arith(*op, new(a), new(b)),
            Term::If(c, a, b) => Term::If(new(c), new(a), new(b)),
            Term::Compare(op, a, b) => Term::Compare(*op, new(a), new(b)),
            Term::Not(a) => Term::Not(new(a)),
            Term::And(parts) => Term::And(parts.iter().map(new).collect()),
            Term::Or(parts) => Term::Or(parts.iter().map(new).collect()),
        });
        let terms = terms.collect();
        let vars = origins.iter().map(|&var| self.vars[var as usize].clone()).collect();
        (Formula { terms, vars, asserts: asserts.iter().map(new).collect() }, origins, asserts)
    }
}

impl Default for Builder {
    fn default() -> Builder {
        let formula = Formula { terms: Vec::new(), vars: Vec::new(), asserts: Vec::new() };
        let mut builder = Builder { formula, values: Vec::new(), ids: FxHashMap::default() };
        builder.int(0);
        builder.int(1);
        builder
    }
}

impl Builder {
    pub fn int(&mut self, n: impl Into<IBig>) -> T {
        self.add(Term::Const(n.into()))
    }

    pub fn var(&mut self, var: Var, value: IBig) -> T {
        self.formula.terms.push(Term::Var(self.formula.vars.len() as u32));
        self.formula.vars.push(var);
        self.values.push(value);
        self.values.len() as T - 1
    }

    /// A truth value that nothing decides.
    pub fn unknown(&mut self) -> T {
        let var = self.var(Var { domain: IntSet::counts(0, 1), modest: None }, IBig::ONE);
        self.compare(Comparison::Eq, var, TRUE)
    }

    pub fn constant(&self, t: T) -> Option<&IBig> {
        if let Term::Const(n) = &self.formula.terms[t as usize] { Some(n) } else { None }
    }

    fn add(&mut self, term: Term) -> T {
        if let Some(&known) = self.ids.get(&term) {
            return known;
        }
        let value = term.value(&self.values, &[]);
        if !matches!(term, Term::Const(_))
            && term.operands().iter().all(|&operand| self.constant(operand).is_some())
        {
            return self.int(value);
        }
        self.values.push(value);
        self.formula.terms.push(term.clone());
        *self.ids.entry(term).or_insert(self.values.len() as T - 1)
    }

    /// Shifts and masks by constants become products, quotients and remainders, which every solver
    /// here understands better.
    pub fn arith(&mut self, op: Arith, a: T, b: T) -> T {
        let small =
            |builder: &Builder, t: T| builder.constant(t).and_then(|n| u128::try_from(n).ok());
        match (op, small(self, a), small(self, b)) {
            (Arith::Add | Arith::Sub, _, Some(0)) | (Arith::Mul | Arith::Div, _, Some(1)) => a,
            (Arith::Add | Arith::Mul | Arith::And | Arith::Or | Arith::Xor, Some(_), None)
                if self.constant(b).is_none() =>
            {
                self.arith(op, b, a)
            }
            (Arith::Shl | Arith::Shr, _, Some(bits @ ..4096)) => {
                let power = self.int(IBig::ONE << bits as usize);
                self.arith(if op == Arith::Shl { Arith::Mul } else { Arith::Div }, a, power)
            }
            (Arith::And, None, Some(mask)) => self.masked(a, mask),
            (Arith::Or | Arith::Xor, None, Some(mask)) => {
                let (sum, common) = (self.arith(Arith::Add, a, b), self.masked(a, mask));
                let or = self.arith(Arith::Sub, sum, common);
                if op == Arith::Or { or } else { self.arith(Arith::Sub, or, common) }
            }
            _ => self.add(Term::Arith(op, a, b)),
        }
    }

    fn masked(&mut self, a: T, mut mask: u128) -> T {
        let mut sum = FALSE;
        while mask != 0 {
            let low = mask.trailing_zeros();
            let width = (mask >> low).trailing_ones();
            mask &= u128::MAX.checked_shl(low + width).unwrap_or(0);
            let (unit, modulus) =
                (self.int(IBig::ONE << low as usize), self.int(IBig::ONE << width as usize));
            let run = [(Arith::Div, unit), (Arith::Mod, modulus), (Arith::Mul, unit)]
                .into_iter()
                .fold(a, |t, (op, by)| self.arith(op, t, by));
            sum = self.arith(Arith::Add, sum, run);
        }
        sum
    }

    pub fn compare(&mut self, op: Comparison, a: T, b: T) -> T {
        if a == b {
            T::from(op.holds(std::cmp::Ordering::Equal))
        } else {
            self.add(Term::Compare(op, a, b))
        }
    }

    pub fn choose(&mut self, condition: T, a: T, b: T) -> T {
        match condition {
            FALSE => b,
            _ if condition == TRUE || a == b => a,
            _ => self.add(Term::If(condition, a, b)),
        }
    }

    pub fn not(&mut self, a: T) -> T {
        match self.formula.terms[a as usize] {
            Term::Not(inner) => inner,
            Term::Compare(op, a, b) => self.compare(op.negated(), a, b),
            _ => self.add(Term::Not(a)),
        }
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = T>) -> T {
        self.connect(parts, FALSE, Term::And)
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = T>) -> T {
        self.connect(parts, TRUE, Term::Or)
    }

    fn connect(
        &mut self,
        parts: impl IntoIterator<Item = T>,
        decisive: T,
        make: fn(Vec<T>) -> Term,
    ) -> T {
        let parts: Vec<T> = parts.into_iter().filter(|&part| part != 1 - decisive).collect();
        match parts[..] {
            _ if parts.contains(&decisive) => decisive,
            [] => 1 - decisive,
            [only] => only,
            _ => self.add(make(parts)),
        }
    }

    /// That `t` is in `set`.
    pub fn within(&mut self, t: T, set: &IntSet) -> T {
        let mut ranges = Vec::new();
        for (low, high) in set.ranges() {
            let ends = [(Comparison::Ge, low), (Comparison::Le, high)].map(|(op, end)| {
                end.map_or(TRUE, |end| {
                    let end = self.int(end.clone());
                    self.compare(op, t, end)
                })
            });
            ranges.push(self.and(ends));
        }
        let in_range = self.or(ranges);
        let Some((modulus, remainder)) = set.stride() else { return in_range };
        let (modulus, remainder) = (self.int(modulus.clone()), self.int(remainder.clone()));
        let left = self.arith(Arith::Mod, t, modulus);
        let in_step = self.compare(Comparison::Eq, left, remainder);
        self.and([in_range, in_step])
    }

    pub fn assert(&mut self, t: T) {
        match self.formula.terms[t as usize].clone() {
            Term::And(parts) => parts.into_iter().for_each(|part| self.assert(part)),
            _ if t == TRUE => {}
            _ => self.formula.asserts.push(t),
        }
    }
}

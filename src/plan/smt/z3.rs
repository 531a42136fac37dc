//! The only place that names z3. Each question gets a fresh context and a resource limit, never a
//! clock, so an answer depends on the formula alone and seeds reproduce.

use std::str::FromStr;

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use specgen_front::ir::{Arith, Comparison};
use specgen_front::random::Random;
use z3::ast::{Ast, BV, Bool, Int};
use z3::{Config, Params, SatResult, Solver, with_z3_config};

use super::{Formula, T, Term};

pub enum Answer {
    Sat(Vec<IBig>),
    /// The indices of a minimal set of the assumptions that cannot hold together.
    Unsat(Vec<usize>),
    Unknown,
}

pub fn check(formula: &Formula, assumptions: &[T], rlimit: u64) -> Answer {
    session(formula, rlimit, |session| {
        let ask = |kept: &[usize]| {
            session.ask(
                &kept.iter().map(|&index| session.truth(assumptions[index])).collect::<Vec<_>>(),
            )
        };
        let mut core: Vec<usize> = (0..assumptions.len()).collect();
        if let found @ (Answer::Sat(_) | Answer::Unknown) = ask(&core) {
            return found;
        }
        for dropped in 0..assumptions.len() {
            let without: Vec<usize> =
                core.iter().copied().filter(|&index| index != dropped).collect();
            if matches!(ask(&without), Answer::Unsat(_)) {
                core = without;
            }
        }
        Answer::Unsat(core)
    })
}

/// The least value of a term that is never negative, if z3 can prove which it is.
pub fn minimise(formula: &Formula, assumptions: &[T], term: T, rlimit: u64) -> Option<IBig> {
    session(formula, rlimit, |session| {
        let (mut low, mut high, mut values) = (IBig::ZERO, None::<IBig>, Vec::new());
        for _ in 0..400 {
            let probe = high.as_ref().map(|high| (&low + high) >> 1);
            let bound = probe.as_ref().map(|probe| session.number(term).le(number(probe)));
            match session.ask(
                &assumptions.iter().map(|&t| session.truth(t)).chain(bound).collect::<Vec<_>>(),
            ) {
                Answer::Sat(model) => {
                    formula.evaluate(&model, &mut values);
                    high = Some(values[term as usize].clone());
                }
                Answer::Unsat(_) => low = probe? + 1,
                Answer::Unknown => return None,
            }
            if high.as_ref().is_some_and(|high| *high <= low) {
                return high;
            }
        }
        None
    })
}

/// Up to `wanted` models that differ in their values and in the comparisons that hold.
pub fn models(formula: &Formula, wanted: usize, rlimit: u64) -> Vec<Vec<IBig>> {
    session(formula, rlimit, |session| {
        let mut found = Vec::new();
        for scale in [1u64, 64, 1 << 12, 1 << 30] {
            let sizes = formula.vars.iter().zip(&session.vars).filter_map(|(var, term)| {
                Some(term.le(Int::from_u64(var.modest?.saturating_mul(scale))))
            });
            let sizes: Vec<Bool> = sizes.collect();
            match session.ask(&sizes) {
                Answer::Sat(model) => found.push(model),
                Answer::Unsat(_) if !sizes.is_empty() => continue,
                _ => break,
            }
            sizes.iter().for_each(|size| session.solver.assert(size));
            break;
        }
        let mut random = Random::new(0, &[]);
        let atoms: Vec<T> = (0..)
            .zip(&formula.terms)
            .filter(|(t, term)| matches!(term, Term::Compare(..)) && !formula.asserts.contains(t))
            .map(|pair| pair.0)
            .collect();
        let mut timeouts = 0;
        for _ in 0..3 * wanted {
            if found.is_empty() || found.len() == wanted || timeouts == 2 || formula.vars.is_empty()
            {
                break;
            }
            let mut nudges = Vec::new();
            for _ in 0..atoms.len().min(random.index(3)) {
                let atom = session.truth(atoms[random.index(atoms.len())]);
                nudges.push(if random.percent(50) { atom } else { atom.not() });
            }
            let var = random.index(formula.vars.len());
            let known = &found[random.index(found.len())][var];
            let pivot = formula.vars[var]
                .domain
                .sample(&mut random)
                .filter(|_| random.percent(60))
                .unwrap_or_else(|| known + if random.percent(50) { 1 } else { -1 });
            nudges.push(if pivot > *known {
                session.vars[var].ge(number(&pivot))
            } else {
                session.vars[var].le(number(&pivot))
            });
            match session.ask(&nudges) {
                Answer::Sat(model) if !found.contains(&model) => found.push(model),
                Answer::Unknown => timeouts += 1,
                _ => {}
            }
        }
        found
    })
}

struct Session {
    solver: Solver,
    vars: Vec<Int>,
    terms: Vec<Encoded>,
}

enum Encoded {
    Number(Int),
    Truth(Bool),
}

fn session<R: Send + Sync>(
    formula: &Formula,
    rlimit: u64,
    work: impl FnOnce(&Session) -> R + Send + Sync,
) -> R {
    // Each context clears 16 MB. Once glibc has seen a larger block freed, it keeps those pages for the next.
    static KEEP_PAGES: std::sync::Once = std::sync::Once::new();
    KEEP_PAGES.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(20 << 20))));
    with_z3_config(&Config::new(), || {
        let solver = z3::Tactic::new("smt").solver();
        let mut params = Params::new();
        params.set_u32("rlimit", rlimit.min(u32::MAX.into()) as u32);
        // Version 4.8's newer arithmetic solver can ignore the limit on non-linear problems.
        params.set_u32("arith.solver", 2);
        // Otherwise each check swaps the process's handler of Ctrl-C, which crashes among threads.
        params.set_bool("ctrl_c", false);
        solver.set_params(&params);
        let vars = (0..formula.vars.len() as u32).map(Int::new_const).collect();
        let mut session = Session { solver, vars, terms: Vec::new() };
        for (var, term) in formula.vars.iter().zip(&session.vars) {
            let range = |(low, high): (Option<&IBig>, Option<&IBig>)| {
                Bool::and(
                    &[low.map(|n| term.ge(number(n))), high.map(|n| term.le(number(n)))]
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>(),
                )
            };
            session.solver.assert(Bool::or(&var.domain.ranges().map(range).collect::<Vec<_>>()));
            if let Some((modulus, remainder)) = var.domain.stride() {
                session.solver.assert(term.modulo(number(modulus)).eq(number(remainder)));
            }
        }
        let mut widths = Vec::new();
        for term in &formula.terms {
            widths.push(width(formula, term, &widths));
            let encoded = session.encode(term, &widths);
            session.terms.push(encoded);
        }
        formula.asserts.iter().for_each(|&t| session.solver.assert(session.truth(t)));
        work(&session)
    })
}

fn number(n: &IBig) -> Int {
    Int::from_str(&n.to_string()).expect("z3 reads any integer")
}

/// A bound on the bits of a term's magnitude.
fn width(formula: &Formula, term: &Term, widths: &[Option<u32>]) -> Option<u32> {
    let of = |t: &T| widths[*t as usize];
    let bits = match term {
        Term::Const(n) => n.bit_len() as u32,
        Term::Var(var) => {
            let domain = &formula.vars[*var as usize].domain;
            domain.min()?.bit_len().max(domain.max()?.bit_len()) as u32
        }
        Term::Arith(Arith::Mul, a, b) => of(a)? + of(b)?,
        Term::Arith(Arith::Shl, a, b) => of(a)? + 1u32.checked_shl(of(b)?.min(12))?,
        Term::Arith(Arith::Div | Arith::Shr, a, _) => of(a)? + 1,
        Term::Arith(Arith::Mod, _, b) => of(b)?,
        Term::Arith(_, a, b) | Term::If(_, a, b) => of(a)?.max(of(b)?) + 1,
        _ => 1,
    };
    (bits <= 512).then_some(bits)
}

impl Session {
    fn ask(&self, extra: &[Bool]) -> Answer {
        self.solver.push();
        extra.iter().for_each(|condition| self.solver.assert(condition));
        let answer = match self.solver.check() {
            SatResult::Unsat => Answer::Unsat(Vec::new()),
            SatResult::Unknown => Answer::Unknown,
            SatResult::Sat => self.model().map_or(Answer::Unknown, Answer::Sat),
        };
        self.solver.pop(1);
        answer
    }

    fn model(&self) -> Option<Vec<IBig>> {
        let model = self.solver.get_model()?;
        let value = |var: &Int| {
            model.eval(var, true)?.to_string().replace(['(', ')', ' ', '\n'], "").parse().ok()
        };
        self.vars.iter().map(value).collect()
    }

    fn number(&self, t: T) -> Int {
        match &self.terms[t as usize] {
            Encoded::Number(n) => n.clone(),
            Encoded::Truth(b) => b.ite(&Int::from_i64(1), &Int::from_i64(0)),
        }
    }

    fn truth(&self, t: T) -> Bool {
        match &self.terms[t as usize] {
            Encoded::Number(n) => n.eq(Int::from_i64(1)).simplify(),
            Encoded::Truth(b) => b.clone(),
        }
    }

    fn encode(&self, term: &Term, widths: &[Option<u32>]) -> Encoded {
        let truths = |parts: &[T]| parts.iter().map(|&part| self.truth(part)).collect::<Vec<_>>();
        Encoded::Truth(match term {
            Term::Const(n) => return Encoded::Number(number(n)),
            Term::Var(var) => return Encoded::Number(self.vars[*var as usize].clone()),
            Term::If(c, a, b) => {
                return Encoded::Number(self.truth(*c).ite(&self.number(*a), &self.number(*b)));
            }
            Term::Arith(op, a, b) => {
                let operands = widths[*a as usize].zip(widths[*b as usize]).map(|(a, b)| a.max(b));
                let bits = operands
                    .zip(widths[widths.len() - 1])
                    .map(|(operands, result)| operands.max(result) + 1);
                return Encoded::Number(arith(*op, self.number(*a), self.number(*b), bits));
            }
            Term::Compare(op, a, b) => {
                let (a, b) = (self.number(*a), self.number(*b));
                match op {
                    Comparison::Eq => a.eq(b),
                    Comparison::Ne => a.eq(b).not(),
                    Comparison::Lt => a.lt(b),
                    Comparison::Le => a.le(b),
                    Comparison::Gt => a.gt(b),
                    Comparison::Ge => a.ge(b),
                }
            }
            Term::Not(a) => self.truth(*a).not(),
            Term::And(parts) => Bool::and(&truths(parts)),
            Term::Or(parts) => Bool::or(&truths(parts)),
        })
    }
}

/// Operations on bits go through bit-vectors of `bits` bits. With no such bound the result is left
/// free, which keeps proofs sound.
fn arith(op: Arith, a: Int, b: Int, bits: Option<u32>) -> Int {
    let on_bits = |op: fn(&BV, BV) -> BV| {
        bits.map_or_else(
            || Int::fresh_const("any"),
            |bits| op(&BV::from_int(&a, bits), BV::from_int(&b, bits)).to_int(true),
        )
    };
    match op {
        Arith::Add => &a + &b,
        Arith::Sub => &a - &b,
        Arith::Mul => &a * &b,
        Arith::Div => a.div(&b),
        Arith::Mod => a.modulo(&b),
        Arith::And => on_bits(|a, b| a.bvand(b)),
        Arith::Or => on_bits(|a, b| a.bvor(b)),
        Arith::Xor => on_bits(|a, b| a.bvxor(b)),
        Arith::Shl => on_bits(|a, b| a.bvshl(b)),
        Arith::Shr => on_bits(|a, b| a.bvashr(b)),
    }
}

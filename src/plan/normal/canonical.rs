//! One spelling for comparisons that say the same, so that a goal is not listed twice.

use std::collections::BTreeMap;

use dashu_int::ops::Gcd;
use specgen_front::ir::{Arith, Comparison, Expr, Op, Value};

/// A constant, and a factor for each other term. The terms are ordered by their descriptions.
#[derive(Default)]
struct Sum<'a> {
    constant: i64,
    terms: BTreeMap<String, (&'a Expr, i64)>,
}

/// The condition with each comparison as a sum of terms against a constant. It is only to be compared with others.
pub fn canonical(condition: &Expr) -> Expr {
    linear(condition).unwrap_or_else(|| condition.map_operands(canonical))
}

fn linear(condition: &Expr) -> Option<Expr> {
    let (Op::Compare(op, _), [a, b]) = condition.split()? else { return None };
    let mut sum = Sum::default();
    sum.add(a, 1)?;
    sum.add(b, -1)?;
    let factors = || sum.terms.values().map(|term| term.1).filter(|&factor| factor != 0);
    let divisor = i64::try_from(factors().map(i64::unsigned_abs).reduce(Gcd::gcd)?).ok()?;
    let sign = factors().next()?.signum();
    let (op, bound) = (if sign < 0 { op.flipped() } else { op }, sum.constant.checked_mul(-sign)?);
    let (op, bound) = match op {
        Comparison::Lt => (Comparison::Le, bound.checked_sub(1)?.div_euclid(divisor)),
        Comparison::Le => (op, bound.div_euclid(divisor)),
        Comparison::Gt => (Comparison::Ge, bound.div_euclid(divisor).checked_add(1)?),
        Comparison::Ge => (op, bound.checked_sub(1)?.div_euclid(divisor) + 1),
        _ => (op, (bound % divisor == 0).then(|| bound / divisor)?),
    };
    let term = |&(expr, factor): &(&Expr, i64)| {
        Expr::arith(Arith::Mul, expr.clone(), Expr::int(sign * (factor / divisor)))
    };
    let left = sum.terms.values().map(term).reduce(|a, b| Expr::arith(Arith::Add, a, b))?;
    Some(Expr::compare(op, left, Expr::int(bound)))
}

impl<'a> Sum<'a> {
    /// None if a number would overflow.
    fn add(&mut self, expr: &'a Expr, factor: i64) -> Option<()> {
        match (expr, expr.split()) {
            (Expr::Const(Value::Int(n)), _) => {
                self.constant = self.constant.checked_add(n.checked_mul(factor)?)?
            }
            (_, Some((Op::Arith(op @ (Arith::Add | Arith::Sub)), [a, b]))) => {
                self.add(a, factor)?;
                self.add(b, if op == Arith::Add { factor } else { factor.checked_neg()? })?
            }
            (_, Some((Op::Arith(Arith::Mul), [Expr::Const(Value::Int(n)), other])))
            | (_, Some((Op::Arith(Arith::Mul), [other, Expr::Const(Value::Int(n))]))) => {
                self.add(other, factor.checked_mul(*n)?)?
            }
            _ => {
                let own = &mut self.terms.entry(format!("{expr:?}")).or_insert((expr, 0)).1;
                *own = own.checked_add(factor)?
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_comparisons_get_one_spelling_just_where_they_hold_for_the_same_numbers() {
        use Comparison::{Ge, Gt, Le, Lt};
        let (x, mut seen) = (Expr::Slot(2), rustc_hash::FxHashMap::default());
        for (op, factor) in
            [Lt, Le, Gt, Ge].into_iter().flat_map(|op| [-3, -1, 1, 2].map(|k| (op, k)))
        {
            for (offset, bound) in (-4..4).flat_map(|offset| [(offset, -5), (offset, 6)]) {
                let product = Expr::arith(Arith::Mul, Expr::int(factor), x.clone());
                let left = Expr::arith(Arith::Sub, product, Expr::int(offset));
                let spelling = canonical(&Expr::compare(op, left, Expr::int(bound)));
                let truth =
                    Vec::from_iter((-20..20).map(|x| op.holds((factor * x - offset).cmp(&bound))));
                assert_eq!(seen.entry(spelling).or_insert(truth.clone()), &truth);
            }
        }
        assert_eq!(seen.len(), rustc_hash::FxHashSet::from_iter(seen.values()).len());
    }
}

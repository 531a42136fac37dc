//! What a condition says about one field, given everything else.

use super::isolate::{Isolated, isolate};
use super::{Estimate, Plan, TextTest};
use crate::Normalise;
use crate::ir::{AltId, Comparison, ElemId, Expr, Measure, Op, Target};

/// The number of values that a byte has.
const NARROW: i128 = 256;

/// A field, and the values that one condition allows it.
pub struct Bound {
    pub target: Target,
    pub domain: Domain,
    /// For a decoded number: how it is computed from the text in the item hole.
    pub decoding: Option<Expr>,
    /// It depends on other values, as when each item of a list must be above the one before.
    pub relative: bool,
}

/// The values that a condition allows its target, or more. Its expressions are evaluated when the
/// target is generated, and one that is still unknown then allows all that it can come to.
#[derive(Debug, Clone, PartialEq)]
pub enum Domain {
    Any,
    /// Everything if this is true, and otherwise nothing.
    When(Expr),
    Compare(Comparison, Expr, Estimate),
    Residue {
        factor: Expr,
        modulus: Expr,
        remainder: Expr,
    },
    /// The items of a list, the keys of a namespace, or one value.
    Among(Expr),
    Language(TextTest<Expr>),
    /// The side of an `or` that another measure of the same node may meet. While that is open,
    /// chance says whether to count on it.
    Rival(Expr),
    And(Box<[Domain; 2]>),
    Or(Box<[Domain; 2]>),
    If(Expr, Box<[Domain; 2]>),
    /// What the domain allows with every item of the list for its variable, and with some item.
    Every(Expr, Box<Domain>),
    Some(Expr, Box<Domain>),
}

/// Works out the domains of one target.
pub struct Solver<'a> {
    pub plan: &'a Plan,
    pub alt: AltId,
    /// The elements that the item hole stands for.
    pub items: &'a [ElemId],
    pub target: &'a Target,
}

impl Solver<'_> {
    /// None if the condition, which is in normal form, tells no value from another.
    pub fn bound(&self, condition: &Expr) -> Option<Bound> {
        let (target, domain) =
            (self.target, Some(self.domain(condition)).filter(Domain::says_something)?);
        let decoding = (target.measure == Measure::Decoded)
            .then(|| target.expr.substitute(&target.root, &Expr::ITEM));
        let relative = condition.contains(&|part| {
            matches!(part, Expr::Hole(1..) | Expr::Slot(_)) && *part != target.root
        });
        Some(Bound { target: target.clone(), domain, decoding, relative })
    }

    pub fn domain(&self, condition: &Expr) -> Domain {
        let target = self.target;
        let both = |a, b| Box::new([self.domain(a), self.domain(b)]);
        let free = |expr: &Expr| !expr.has(&target.expr);
        let is_target = |expr: &Expr| {
            Target::behind(expr).is_some_and(|found| {
                (&found.root, &found.path, found.measure, found.any_case)
                    == (&target.root, &target.path, target.measure, target.any_case)
            })
        };
        let is_decoded = |expr: &Expr| target.measure == Measure::Decoded && *expr == target.expr;
        let language = || {
            let test = TextTest::of(&self.plan.program, condition, target)
                .filter(|_| target.measure == Measure::Text);
            test.filter(|test| !test.is_lenient()).map_or(Domain::Any, Domain::Language)
        };
        let quantified =
            |make: fn(Expr, Box<Domain>) -> Domain, list: &Expr, body: &Expr| match self
                .domain(body)
            {
                inner if inner.says_something() => make(list.clone(), inner.into()),
                _ => Domain::Any,
            };
        let indexed = || self.by_position(condition);
        match condition.split() {
            _ if free(condition) => Domain::When(condition.clone()),
            Some((Op::And, [a, b])) => match *both(a, b) {
                [Domain::Any, other] | [other, Domain::Any] => other,
                [Domain::Language(a), Domain::Language(b)] => {
                    Domain::Language(TextTest::All(vec![a, b]))
                }
                parts => Domain::And(parts.into()),
            },
            Some((Op::Or, [a, b])) => {
                let side = |part: &Expr| match self.domain(part) {
                    Domain::When(_)
                        if target.measure == Measure::Decoded && part.has(&target.root) =>
                    {
                        Domain::Rival(part.clone())
                    }
                    other => other,
                };
                Some(Box::new([side(a), side(b)]))
                    .filter(|parts| !parts.contains(&Domain::Any))
                    .map_or(Domain::Any, Domain::Or)
            }
            Some((Op::If, [c, a, b])) if free(c) => Domain::If(c.clone(), both(a, b)),
            Some((Op::If, [c, a, b])) => self.domain(&Expr::any([
                Expr::all([c.normal(), a.clone()]),
                Expr::all([c.negated(), b.clone()]),
            ])),
            Some((Op::Forall, [list, body])) if free(list) => quantified(Domain::Every, list, body),
            Some((Op::Exists, [list, body])) if free(list) => quantified(Domain::Some, list, body),
            _ if let Some((positions, body)) = indexed() => {
                quantified(Domain::Some, &positions, &body)
            }
            Some((Op::Compare(op, _), [a, b])) if target.measure != Measure::Text => {
                self.compare(op, a, b)
            }
            Some((Op::Equal, [a, b])) if is_target(b) && free(a) => Domain::Among(a.clone()),
            Some((Op::Equal | Op::In, [a, b])) if is_target(a) && free(b) => {
                Domain::Among(b.clone())
            }
            // The field is a part of the key, or the key is computed from it.
            Some((Op::In, [key, keys]))
                if free(keys)
                    && (matches!(key, Expr::Op(Op::List | Op::Arith(_) | Op::Index, _))
                        || is_decoded(key)) =>
            {
                let is_names = matches!(keys, Expr::Op(Op::Env(_) | Op::LocalNames, _));
                let keys = if is_names { Op::Keys.of([keys.clone()]) } else { keys.clone() };
                quantified(
                    Domain::Some,
                    &keys,
                    &self.plan.program.simplified(&same(&key.shifted(1), Expr::Local(0))),
                )
            }
            Some((Op::Not, [Expr::Op(Op::In, operands)]))
                if is_target(&operands[0]) && target.measure != Measure::Text
                    || is_decoded(&operands[0]) =>
            {
                match &operands[1] {
                    list @ (Expr::Const(_) | Expr::Hole(_) | Expr::Op(Op::List, _))
                        if free(list) =>
                    {
                        quantified(
                            Domain::Every,
                            list,
                            &Expr::compare(Comparison::Ne, operands[0].shifted(1), Expr::Local(0)),
                        )
                    }
                    _ => Domain::Any,
                }
            }
            _ => language(),
        }
    }

    /// For a test of the item that the target indexes: the positions, and the test of each.
    fn by_position(&self, test: &Expr) -> Option<(Expr, Expr)> {
        let mut found = None;
        test.visit(&mut |part| {
            if let Some((Op::Index, [list, index])) = part.split().filter(|_| part.is_closed()) {
                let is_text = matches!(
                    list,
                    Expr::Const(crate::ir::Value::Text(_)) | Expr::Op(Op::Text | Op::Content, _)
                );
                found = found
                    .or((index.has(&self.target.expr) && !list.has(&self.target.root) && !is_text)
                        .then_some((list, index)));
            }
        });
        let (list, index) = found?;
        let test = test
            .shifted(1)
            .replace(&mut |part, depth| (part == index).then_some(Expr::Local(depth)));
        let is_there = Expr::compare(Comparison::Eq, index.clone(), Expr::Local(0));
        let is_names = matches!(list, Expr::Op(Op::Env(_) | Op::LocalNames, _) | Expr::Hole(_));
        let is_number = !matches!(self.target.measure, Measure::Text | Measure::Value);
        let is_there = if is_names && !is_number { same(index, Expr::Local(0)) } else { is_there };
        Some((Op::Keys.of([list.clone()]), Expr::all([test, is_there])))
    }

    fn compare(&self, op: Comparison, a: &Expr, b: &Expr) -> Domain {
        let both = |first, second| {
            Some(Box::new([self.compare(first, a, b), self.compare(second, a, b)]))
                .filter(|parts| !parts.contains(&Domain::Any))
        };
        match (isolate(op, a, b, &self.target.expr), op) {
            (Some(Isolated::Compare(op, bound)), _) => {
                let estimate = self.plan.estimate(self.alt, self.items, &bound);
                Domain::Compare(op, bound, estimate)
            }
            (Some(Isolated::Residue { factor, modulus, remainder }), _) => {
                Domain::Residue { factor, modulus, remainder }
            }
            (None, Comparison::Eq) => {
                both(Comparison::Le, Comparison::Ge).map_or(Domain::Any, Domain::And)
            }
            (None, Comparison::Ne) => {
                both(Comparison::Lt, Comparison::Gt).map_or(Domain::Any, Domain::Or)
            }
            _ => Domain::Any,
        }
    }
}

/// That `key` equals `value`, part by part.
fn same(key: &Expr, value: Expr) -> Expr {
    match key {
        Expr::Op(Op::List, parts) => Expr::all(
            (0..)
                .zip(parts)
                .map(|(index, part)| same(part, Op::Index.of([value.clone(), Expr::int(index)]))),
        ),
        _ => Op::Equal.of([key.clone(), value]),
    }
}

impl Domain {
    /// Whether it goes through the keys of a namespace.
    pub fn scans_names(&self) -> bool {
        match self {
            Domain::Some(Expr::Op(Op::Keys, of), _) => matches!(of[0], Expr::Op(Op::Env(_), _)),
            Domain::And(parts) | Domain::Or(parts) | Domain::If(_, parts) => {
                parts.iter().any(Domain::scans_names)
            }
            _ => false,
        }
    }

    /// Whether it can tell one value of the target from another.
    pub fn says_something(&self) -> bool {
        match self {
            Domain::Any | Domain::When(_) | Domain::Rival(_) => false,
            Domain::And(parts) | Domain::Or(parts) | Domain::If(_, parts) => {
                parts.iter().any(Domain::says_something)
            }
            _ => true,
        }
    }

    /// Whether it allows few numbers, even before anything is known.
    pub fn is_narrow(&self) -> bool {
        match self {
            Domain::Compare(Comparison::Eq, _, estimate) => {
                let range = estimate.at_first();
                range.1 - range.0 < NARROW
            }
            Domain::And(parts) => parts.iter().any(Domain::is_narrow),
            Domain::Or(parts) | Domain::If(_, parts) => parts.iter().all(Domain::is_narrow),
            _ => false,
        }
    }

    /// Whether it allows no number above some other.
    pub fn is_capped(&self) -> bool {
        match self {
            Domain::Compare(op, ..) => matches!(op, Comparison::Le | Comparison::Lt),
            Domain::And(parts) => parts.iter().any(Domain::is_capped),
            Domain::Or(parts) | Domain::If(_, parts) => parts.iter().all(Domain::is_capped),
            _ => false,
        }
    }

    /// The one value that it allows, if it is an equation.
    pub fn equation(&self) -> Option<&Expr> {
        if let Domain::Compare(Comparison::Eq, value, _) | Domain::Among(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

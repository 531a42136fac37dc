//! Coverage criteria, as labels: each a place plus a condition.

use super::{Lister, Outcome, Way};
use crate::error::Error;
use crate::generate::aim::Place;
use crate::generate::options::{Criterion, Options, Side};
use crate::ir::Site;
use crate::ir::{Arith, Comparison, Expr, Op};
use crate::score::paths_of;

const MAX_CONDITIONS: usize = 12;
const MAX_PATHS: usize = 200_000;

impl Lister<'_> {
    pub(super) fn labels(&mut self, options: &Options) -> Result<(), Error> {
        let side = options.side();
        match options.criterion {
            Criterion::Limit => self.edges(side),
            Criterion::KPath => {
                let paths = paths_of(self.program, options.k.max(1), MAX_PATHS);
                for path in paths.ok_or_else(|| {
                    Error::Usage(format!("the grammar has more than the limit of {MAX_PATHS} paths of that length; lower --k"))
                })? {
                    if path.iter().all(|&alt| self.program.is_generated(self.program.alt(alt).body)) {
                        self.add(self.program.path_name(&path), None, Outcome::Valid, vec![Way::at(Place::Path(path), 0)]);
                    }
                }
            }
            criterion => {
                for (alt, constraint, sites) in self.statements() {
                    let outcome = match (constraint, side) {
                        (Some(id), Side::Outside) => Outcome::Violates(id),
                        (Some(id), Side::Both) => Outcome::ValidOrViolates(id),
                        (None, Side::Outside) => continue,
                        _ => Outcome::Valid,
                    };
                    let owner =
                        constraint.map_or("an attribute", |id| self.program.constraint_name(id));
                    for site in &sites {
                        for condition in labels_at(site, criterion).ok_or_else(|| {
                            Error::Usage(format!("a decision in {owner} has more than the limit of {MAX_CONDITIONS} conditions"))
                        })? {
                            let name =
                                format!("{owner} {}: {}", self.whereabouts(alt, self.program.alt(alt).span), self.print(alt, &condition));
                            let failing = Expr::any(
                                self.program
                                    .alt(alt)
                                    .requires
                                    .iter()
                                    .filter(|require| outcome == Outcome::Violates(require.constraint))
                                    .map(|require| require.expr.negated()),
                            );
                            let condition = if side == Side::Outside { Expr::all([condition, failing]) } else { condition };
                            self.add(name, constraint, outcome, vec![Way::when(alt, condition, outcome)]);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// None if there are too many.
fn labels_at(site: &Site, criterion: Criterion) -> Option<Vec<Expr>> {
    let both = |expr: &Expr| vec![expr.normal(), expr.negated()];
    let conditions = match criterion {
        Criterion::Decision if site.decision => both(&site.expr),
        Criterion::Condition | Criterion::Mcdc if site.is_atom() => both(&site.expr),
        Criterion::MultiCondition if site.decision => {
            let mut atoms = Vec::new();
            atoms_of(&site.expr, &mut atoms);
            let combination = |bits: u32| {
                Expr::all(atoms.iter().enumerate().map(|(i, atom)| {
                    if bits >> i & 1 == 0 { atom.normal() } else { atom.negated() }
                }))
            };
            (atoms.len() <= MAX_CONDITIONS)
                .then(|| (0..1 << atoms.len()).map(combination).collect())?
        }
        Criterion::Mutation => infections(&site.expr),
        _ => Vec::new(),
    };
    Some(
        conditions
            .into_iter()
            .map(|condition| site.reach(condition, criterion == Criterion::Mcdc))
            .collect(),
    )
}

fn atoms_of<'e>(expr: &'e Expr, atoms: &mut Vec<&'e Expr>) {
    match expr.split() {
        Some((Op::And | Op::Or | Op::Not | Op::Implies, operands)) => {
            operands.iter().for_each(|operand| atoms_of(operand, atoms))
        }
        _ if atoms.contains(&expr) => {}
        _ => atoms.push(expr),
    }
}

/// For each mutant of the outermost operator, and of the arithmetic under a comparison: the
/// condition under which it computes something else.
fn infections(expr: &Expr) -> Vec<Expr> {
    match expr.split() {
        Some((Op::And | Op::Or, [a, b])) => {
            vec![Expr::all([a.normal(), b.negated()]), Expr::all([a.negated(), b.normal()])]
        }
        Some((Op::Implies, [a, b])) => vec![a.negated(), Expr::all([a.normal(), b.negated()])],
        Some((Op::Compare(op, _), [a, b])) => {
            let orders =
                [std::cmp::Ordering::Less, std::cmp::Ordering::Equal, std::cmp::Ordering::Greater];
            let differs = |mutant: Comparison| {
                Comparison::ALL.into_iter().find(|test| {
                    orders
                        .iter()
                        .all(|&order| test.holds(order) == (op.holds(order) != mutant.holds(order)))
                })
            };
            let mut found: Vec<Expr> = Comparison::ALL
                .into_iter()
                .filter_map(differs)
                .map(|test| Expr::compare(test, a.clone(), b.clone()))
                .collect();
            [a, b].into_iter().for_each(|side| arithmetic_infections(side, &mut found));
            found
        }
        _ => Vec::new(),
    }
}

fn arithmetic_infections(expr: &Expr, found: &mut Vec<Expr>) {
    let Some((Op::Arith(op), [a, b])) = expr.split() else { return };
    let mutants: &[Arith] = match op {
        Arith::Add | Arith::Sub | Arith::Mul | Arith::Div | Arith::Mod => {
            &[Arith::Add, Arith::Sub, Arith::Mul, Arith::Div, Arith::Mod]
        }
        Arith::And | Arith::Or | Arith::Xor => &[Arith::And, Arith::Or, Arith::Xor],
        Arith::Shl | Arith::Shr => &[Arith::Shl, Arith::Shr],
    };
    found.extend(mutants.iter().filter(|&&mutant| mutant != op).map(|&mutant| {
        Expr::compare(Comparison::Ne, expr.clone(), Expr::arith(mutant, a.clone(), b.clone()))
    }));
    [a, b].into_iter().for_each(|operand| arithmetic_infections(operand, found));
}

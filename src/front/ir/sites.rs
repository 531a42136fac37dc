//! The decisions and the conditions in an expression, each with what it takes to get there.

use super::{
    Alt, ConstraintId, Expr, FIRST_PARAM, Measure, NO_PLACE, Op, Program, SELF_SLOT, Target, Value,
};

/// A condition somewhere inside a statement.
#[derive(Clone)]
pub struct Site {
    pub expr: Expr,
    /// It is a whole condition, and not an operand of `and`, `or` or `not`.
    pub decision: bool,
    /// Whether its being true helps the statement to hold. None where it only selects a value.
    pub polarity: Option<bool>,
    /// The statement demands it outright.
    pub demanded: bool,
    path: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    /// Without this it is not evaluated.
    Branch(Expr),
    /// Without this its value does not matter.
    Decisive(Expr),
    /// It is evaluated for each element of this list.
    Each(Expr),
}

const MAX_SITES: usize = 400;
const MAX_CASES: usize = 16;

impl Site {
    /// The condition that `inner` holds at this site; if `decisively`, while the site decides.
    pub fn reach(&self, inner: Expr, decisively: bool) -> Expr {
        self.path.iter().rev().fold(inner, |inner, step| match step {
            Step::Decisive(_) if !decisively => inner,
            Step::Branch(condition) | Step::Decisive(condition) => {
                Op::And.of([condition.clone(), inner])
            }
            Step::Each(list) => Op::Exists.of([list.clone(), inner]),
        })
    }

    /// The lists that its variables range over, outermost first.
    pub fn lists(&self) -> Vec<Expr> {
        let list =
            |step: &Step| if let Step::Each(list) = step { Some(list.clone()) } else { None };
        self.path.iter().filter_map(list).collect()
    }

    pub fn is_atom(&self) -> bool {
        !matches!(self.expr, Expr::Op(Op::And | Op::Or | Op::Not | Op::Implies, _))
    }

    pub fn has_rivals(&self) -> bool {
        self.path.iter().any(|step| matches!(step, Step::Decisive(_)))
    }

    /// `condition` says that `expr` is the statement's condition, and not just a value.
    pub fn all_in(expr: &Expr, condition: bool) -> Vec<Site> {
        let mut found = Vec::new();
        let root = Site {
            expr: Expr::TRUE,
            decision: true,
            polarity: condition.then_some(true),
            demanded: condition,
            path: Vec::new(),
        };
        root.search(expr, condition, &mut found);
        found
    }

    fn with(&self, step: Step) -> Site {
        Site { path: self.path.iter().cloned().chain([step]).collect(), ..self.clone() }
    }

    fn search(&self, expr: &Expr, is_condition: bool, found: &mut Vec<Site>) {
        let Some((op, operands)) = expr.split().filter(|_| found.len() < MAX_SITES) else { return };
        let is_condition = is_condition
            || matches!(
                op,
                Op::And | Op::Or | Op::Not | Op::Implies | Op::Compare(..) | Op::Equal | Op::In
            );
        found.extend(
            (is_condition && op != Op::If).then(|| Site { expr: expr.clone(), ..self.clone() }),
        );
        let operand =
            Site { decision: false, demanded: self.demanded && op == Op::And, ..self.clone() };
        let negative =
            Site { polarity: self.polarity.map(|positive| !positive), ..operand.clone() };
        let selecting = Site { decision: true, polarity: None, demanded: false, ..self.clone() };
        match (op, operands) {
            (Op::Not, [a]) => negative.search(a, true, found),
            (Op::And | Op::Or, [a, b]) => {
                for (own, other) in [(a, b), (b, a)] {
                    operand
                        .with(Step::Decisive(if op == Op::And {
                            other.normal()
                        } else {
                            other.negated()
                        }))
                        .search(own, true, found);
                }
            }
            (Op::Implies, [a, b]) => {
                negative.with(Step::Decisive(b.negated())).search(a, true, found);
                operand.with(Step::Branch(a.normal())).search(b, true, found);
            }
            (Op::If, [c, a, b]) => {
                selecting.search(c, true, found);
                for (taken, branch) in [(c.normal(), a), (c.negated(), b)] {
                    Site { decision: true, ..self.with(Step::Branch(taken)) }.search(
                        branch,
                        is_condition,
                        found,
                    );
                }
            }
            (Op::Forall | Op::Exists, [list, body]) => {
                selecting.search(list, false, found);
                Site {
                    decision: true,
                    demanded: self.demanded && op == Op::Forall,
                    ..self.with(Step::Each(list.clone()))
                }
                .search(body, true, found);
            }
            (Op::Map, [list, filter, body]) => {
                let each = selecting.with(Step::Each(list.clone()));
                each.search(filter, true, found);
                each.with(Step::Branch(filter.normal())).search(body, false, found);
            }
            _ => operands
                .iter()
                .enumerate()
                .filter(|(i, _)| !op.binds(*i))
                .for_each(|(_, inner)| selecting.search(inner, false, found)),
        }
    }
}

/// The values that a number can be computed as, each with the branches that lead to it.
pub fn cases(expr: &Expr) -> Vec<(Vec<Expr>, Expr)> {
    let found = match expr.split() {
        Some((Op::If, [c, a, b])) => {
            let under = |condition: Expr, branch| {
                cases(branch)
                    .into_iter()
                    .map(move |(inner, value)| ([vec![condition.clone()], inner].concat(), value))
            };
            under(c.normal(), a)
                .chain(under(c.negated(), b))
                .filter(|case| !matches!(case.1, Expr::Const(value) if !value.is_defined()))
                .collect()
        }
        Some((op @ (Op::Arith(_) | Op::Compare(..)), [a, b])) => {
            let right = cases(b);
            cases(a)
                .iter()
                .flat_map(|a| {
                    right.iter().map(move |b| {
                        ([&a.0[..], &b.0].concat(), op.of([a.1.clone(), b.1.clone()]))
                    })
                })
                .collect()
        }
        _ => Vec::new(),
    };
    if (1..=MAX_CASES).contains(&found.len()) { found } else { vec![(Vec::new(), expr.clone())] }
}

/// Whether a number, or one that a comparison compares, is one that the input spells or has as a
/// size, and not a property of a type or of the context.
pub fn is_steerable(alt: &Alt, expr: &Expr) -> bool {
    let of_child = |expr: &Expr| {
        expr.contains(&|part| {
            matches!(part, Expr::Slot(slot) if *slot == SELF_SLOT || alt.label_at(*slot).is_some())
                || matches!(part, Expr::Local(_))
        })
    };
    match expr.split() {
        Some((
            Op::Arith(_) | Op::Compare(..) | Op::Min | Op::Max | Op::Sum | Op::List,
            operands,
        )) => operands.iter().any(|operand| is_steerable(alt, operand)),
        Some((Op::If | Op::Map, [_, a, b])) => is_steerable(alt, a) || is_steerable(alt, b),
        Some((Op::Index, [list, _])) => is_steerable(alt, list),
        Some((
            Op::Offset
            | Op::Bytes
            | Op::Chars
            | Op::Int
            | Op::Decimal(_)
            | Op::Be
            | Op::Le
            | Op::Len,
            _,
        )) => of_child(expr),
        Some((Op::Count, [Expr::Op(Op::Descendants(_) | Op::Map | Op::Chars | Op::Split, _)])) => {
            of_child(expr)
                && !expr.contains(&|part| matches!(part, Expr::Op(Op::Field(_) | Op::Env(_), _)))
        }
        _ => Target::parse(expr, true)
            .is_some_and(|target| target.measure != Measure::Text && of_child(expr)),
    }
}

impl Program {
    /// A statement with every attribute inlined, and every call that is passed a child's number.
    pub fn opened(&self, alt: &Alt, expr: &Expr) -> Expr {
        let numeric = |arg: &Expr| {
            matches!(arg, Expr::Slot(slot) if *slot == SELF_SLOT || alt.label_at(*slot).is_some())
                || matches!(arg, Expr::Local(_))
                || is_steerable(alt, arg)
                    && !matches!(arg, Expr::Op(Op::Member(name), _) if !self.int_attributes.contains(name))
        };
        self.inline(alt, expr, &|args| {
            args.iter().any(|arg| numeric(arg) || Target::parse(arg, false).is_some())
        })
    }

    /// Undoes `opened`, so that an expression reads in the words of the spec.
    pub fn closed_up(&self, alt: &Alt, expr: &Expr) -> Expr {
        let mut named: Vec<Expr> = (0..alt.lets.len() as u16).map(Expr::Let).collect();
        for statement in alt
            .requires
            .iter()
            .map(|require| &require.expr)
            .chain(alt.lets.iter().map(|attribute| &attribute.expr))
        {
            statement.visit(&mut |part| {
                named.extend(matches!(part, Expr::Op(Op::Call(_), _)).then(|| part.clone()))
            });
        }
        let forms =
            named.into_iter().take(MAX_SITES).map(|short| (self.opened(alt, &short), short));
        let forms: Vec<(Expr, Expr)> =
            forms.filter(|(long, short)| long.size() > short.size() + 1).collect();
        expr.replace(&mut |part, _| {
            forms.iter().find(|form| form.0 == *part).map(|form| form.1.clone())
        })
    }

    /// Whether an expression is arithmetic on the rule's arguments, outside a typed language.
    pub fn reads_only_arguments(&self, alt: &Alt, expr: &Expr) -> bool {
        let rule = self.rule(alt.rule);
        let is_argument = |part: &Expr| matches!(*part, Expr::Slot(slot) if slot.checked_sub(FIRST_PARAM).is_some_and(|index| (index as usize) < rule.params.len()));
        let is_other = |part: &Expr| {
            !is_argument(part)
                && !matches!(
                    part,
                    Expr::Const(_)
                        | Expr::Op(Op::Arith(_) | Op::Compare(..) | Op::And | Op::Or | Op::Not, _)
                )
        };
        !rule.has_operands && expr.contains(&is_argument) && !expr.contains(&is_other)
    }

    /// The statements of an alternative that have conditions in them, opened up, each with the
    /// constraint that it is.
    pub fn statements(&self, alt: &Alt) -> Vec<(Option<ConstraintId>, Vec<Site>)> {
        let sites = |expr, condition| Site::all_in(&self.opened(alt, expr), condition);
        let requires = alt.requires.iter();
        let exported = alt.lets.iter().filter(|attribute| {
            self.rule(alt.rule).exports.contains(&attribute.name)
                && !self.is_hard(alt, &attribute.expr)
        });
        requires
            .map(|require| (Some(require.constraint), sites(&require.expr, true)))
            .chain(exported.map(|attribute| (None, sites(&attribute.expr, false))))
            .collect()
    }

    /// The place of the comparison at `site`, if it is a limit of the language: boundary mode aims
    /// at those, and scoring measures them. One that only selects a type, say, is none.
    pub fn limit_at(&self, alt: &Alt, site: &Site) -> Option<u32> {
        let Expr::Op(Op::Compare(_, place), _) = site.expr else { return None };
        let selects = || self.is_hard(alt, &site.reach(site.expr.clone(), false));
        let is_of_arguments = site.polarity.is_some() && self.reads_only_arguments(alt, &site.expr);
        (place != NO_PLACE
            && (is_steerable(alt, &site.expr) || is_of_arguments)
            && (site.polarity.is_some() || !selects()))
        .then_some(place)
    }

    /// Whether `expr` is about names and types, and not just about numbers and text.
    pub fn is_hard(&self, alt: &Alt, expr: &Expr) -> bool {
        let symbolic = |part: &Expr| {
            matches!(
                part,
                Expr::Op(Op::Env(_) | Op::Is(_) | Op::Field(_) | Op::Make(_), _)
                    | Expr::Const(Value::Data(..))
            )
        };
        let opaque = |part: &Expr| {
            self.rule(alt.rule).has_operands
                && part.split().is_some_and(|(op, operands)| {
                    matches!(
                        op,
                        Op::Call(_) | Op::Equal | Op::Present | Op::Not | Op::In | Op::Compare(..)
                    ) && operands
                        .iter()
                        .any(|operand| matches!(operand, Expr::Op(Op::Member(_), _)))
                })
        };
        let inlined = self.inline(alt, expr, &|_| true);
        matches!(inlined, Expr::Op(Op::Member(_), _))
            || inlined.contains(&|part| symbolic(part) || opaque(part))
    }
}

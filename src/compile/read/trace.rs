//! How near a constraint comes to its limits: which statements must note their comparisons, and the notes.
//!
//! An attribute that can read a limit is a *carrier*. It keeps its notes for whoever reads it.

use rustc_hash::FxHashSet;
use specgen_front::eval::Places;
use specgen_front::ir::{Expr, Op, Program, Symbol};

use crate::machine::code::Frame;

/// Whether `test` holds of a part of `expr`, or of a function that it hands nodes to.
fn comes_to(program: &Program, expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![expr], FxHashSet::default());
    while let Some(expr) = pending.pop() {
        if expr.contains(test) {
            return true;
        }
        expr.visit(&mut |part| match *part {
            Expr::Op(Op::Call(id), _)
                if !program.functions[id as usize].memoised && seen.insert(id) =>
            {
                pending.push(&program.functions[id as usize].body)
            }
            _ => {}
        });
    }
    false
}

/// A function's body, after each of its arguments has been evaluated.
fn bound(body: &Expr, args: &[Expr]) -> Expr {
    let bind =
        |body, (before, arg): (usize, &Expr)| Op::Bind.of([arg.shifted(before as u16), body]);
    args.iter().enumerate().rfold(body.clone(), bind)
}

/// The names of the attributes that are carriers anywhere.
pub fn carriers(program: &Program, places: &Places) -> FxHashSet<Symbol> {
    let mut names = FxHashSet::default();
    while places.anywhere.contains(&true) {
        let before = names.len();
        for (id, alt) in program.reachable_alts().filter(|own| !own.1.lets.is_empty()) {
            let frame =
                Frame { alt: Some((id, alt)), limits: places.of(id).collect(), ..Frame::default() };
            for attribute in &alt.lets {
                let tracer = Tracer { program, places, carriers: &names, frame: &frame };
                if !names.contains(&attribute.name) && tracer.has_notes(&attribute.expr) {
                    names.insert(attribute.name);
                }
            }
        }
        if names.len() == before {
            break;
        }
    }
    names
}

/// Rewrites the statements of one alternative.
pub struct Tracer<'a> {
    pub program: &'a Program,
    pub places: &'a Places,
    pub carriers: &'a FxHashSet<Symbol>,
    pub frame: &'a Frame<'a>,
}

impl Tracer<'_> {
    fn has_limit(&self, expr: &Expr) -> bool {
        !self.frame.limits.is_empty()
            && expr.contains(&|part| match *part {
                Expr::Op(Op::Compare(_, place), _) => self.frame.limits.contains(&place),
                Expr::Op(Op::Call(id), _) => {
                    self.places.are_in_function(id)
                        && self.has_limit(&self.program.functions[id as usize].body)
                }
                _ => false,
            })
    }

    fn has_notes(&self, expr: &Expr) -> bool {
        let is_carrier = |part: &Expr| match (part, self.frame.alt) {
            (Expr::Let(index), Some((_, alt))) => {
                self.carriers.contains(&alt.lets[usize::from(*index)].name)
            }
            (Expr::Op(Op::Member(name), _), _) => self.carriers.contains(name),
            _ => false,
        };
        self.has_limit(expr)
            || !self.carriers.is_empty() && comes_to(self.program, expr, &is_carrier)
    }

    /// The same value, with all evaluated in place that a score counts as exercised. None if it notes nothing.
    pub fn traced(&self, expr: &Expr) -> Option<Expr> {
        self.has_notes(expr).then(|| self.exercised(expr))
    }

    fn exercised(&self, expr: &Expr) -> Expr {
        let inner =
            || specgen_front::ir::deeper(|| expr.map_operands(|operand| self.exercised(operand)));
        match expr.split() {
            Some((op @ (Op::And | Op::Or), [a, b]))
                if self.places.are_in(b) && self.has_notes(b) =>
            {
                let both = op.of([Expr::Local(1), Expr::Local(0)]);
                Op::Bind.of([self.exercised(a), Op::Bind.of([self.exercised(b).shifted(1), both])])
            }
            Some((Op::Call(id), args)) if self.places.are_in_function(id) => {
                let body = &self.program.functions[id as usize].body;
                if self.has_notes(body) { self.exercised(&bound(body, args)) } else { inner() }
            }
            _ => inner(),
        }
    }
}

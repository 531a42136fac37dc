//! How near a constraint comes to its limits: which statements must note their comparisons, and the notes.
//!
//! An attribute that can read a limit is a *carrier*. It keeps its notes for whoever reads it.

use rustc_hash::{FxHashMap, FxHashSet};
use specgen_front::eval::{FARTHEST, Places, boundary_distance};
use specgen_front::ir::decimal::USUAL_PLACES;
use specgen_front::ir::{Comparison, Expr, Op, Program, Symbol};

use crate::code::Frame;
use crate::machine::Machine;
use crate::machine::value::{Word, tag};

/// A comparison's place, whether it is an equality that held, and its least boundary distance.
type Note = (u32, bool, u64);

/// What the machine keeps only while it reads.
#[derive(Default)]
pub struct Trace {
    pub is_on: bool,
    /// The notes of the current statement, and of all carriers.
    pub read: Vec<Note>,
    kept: Vec<Note>,
    /// Counts the lookups of hoisted names, and the statements.
    pub lookups: u32,
    pub statement: u64,
    /// The parts of a statement that are evaluated once for it, each with the statement that it is of.
    pub cached: Vec<(u64, Word)>,
    pub indices: FxHashMap<usize, (u64, Option<FxHashMap<Word, Word>>)>,
}

impl Trace {
    pub fn clear(&mut self) {
        self.kept.clear();
        self.indices.clear();
        self.lookups = 0;
    }

    #[inline(always)]
    pub fn begin(&mut self) {
        self.read.clear();
    }

    #[inline]
    fn note(&mut self, note: Note) {
        match self.read.iter_mut().find(|known| (known.0, known.1) == (note.0, note.1)) {
            Some(known) => known.2 = known.2.min(note.2),
            None => self.read.push(note),
        }
    }

    /// Keeps the notes so far, and gives where they are.
    #[inline(always)]
    pub fn keep(&mut self) -> Word {
        let place = Word::new(tag::INT, self.read.len(), self.kept.len());
        self.kept.append(&mut self.read);
        place
    }

    /// Notes again what a carrier has kept.
    #[inline(always)]
    pub fn inherit(&mut self, place: Word) {
        if place.tag() == tag::INT {
            (place.high()..place.high() + place.low()).for_each(|at| self.note(self.kept[at]));
        }
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub fn begin_statement(&mut self) {
        (self.fuel, self.trace.statement) = (self.most_fuel, self.trace.statement + 1);
    }

    /// Evaluates what is no part of a statement.
    #[inline(always)]
    pub fn evaluate(&mut self, operand: &crate::code::Operand) -> Word {
        self.begin_statement();
        operand.get(self)
    }

    pub fn traced_comparison(&mut self, (op, place): (Comparison, u32), a: Word, b: Word) -> Word {
        let Some(order) = self.order_of_ints(a, b) else { return a.worst(b) };
        let places = self.program.compared_places[place as usize];
        let distance = if a.are_ints(b) && places < USUAL_PLACES {
            let flips_at_equality =
                order.is_ne() && op.holds(order) != op.holds(std::cmp::Ordering::Equal);
            FARTHEST.min(a.number().abs_diff(b.number()) - u64::from(flips_at_equality))
        } else {
            boundary_distance(
                op,
                [a, b].map(|side| self.heap.big(side).unwrap_or_default()),
                places,
            )
        };
        self.trace.note((place, op == Comparison::Eq && order.is_eq(), distance));
        Word::bool(op.holds(order))
    }
}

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

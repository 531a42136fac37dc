//! Statements one by one, so that each violated instance is counted, and what it excuses is known.

use smallvec::SmallVec;
use specgen_front::ir::{Alt, ConstraintId, Expr, Op, Stage};
use specgen_plan::alternative::hands_on_self;

use super::Verifier;
use crate::machine::value::{Word, tag};
use crate::read::code::{Clause, Frame, Role, Statements};
use crate::read::compile::Builder;

/// The slots, counted from the end of a frame, of a bit for each attribute that is an error, and of
/// the state at the first of those.
const ERRORS: u32 = 1;
const STATE: u32 = 2;

fn bit(index: usize) -> u64 {
    1 << (index % 64)
}

fn reads(alt: &Alt, expr: &Expr) -> u64 {
    let (mut all, mut open) = (0, vec![expr]);
    let mut seen = vec![false; alt.lets.len()];
    while let Some(expr) = open.pop() {
        all |= if hands_on_self(expr) { u64::MAX } else { 0 };
        expr.visit(&mut |part| match *part {
            Expr::Let(index) if !std::mem::replace(&mut seen[usize::from(index)], true) => {
                all |= bit(index.into());
                open.push(&alt.lets[usize::from(index)].expr);
            }
            _ => {}
        });
    }
    all
}

impl Builder<'_, '_, '_> {
    /// Adds those of a stage to the alternative's.
    pub fn add_clauses(&mut self, stage: Stage) {
        let alt = self.alt;
        for (index, own) in alt.lets.iter().enumerate() {
            if own.stage == stage && self.lets[index] {
                self.add_clause(&own.expr, Role::Let(index, u32::from(alt.slots) + index as u32));
            }
        }
        for (_, guard) in alt.guards.iter().filter(|own| own.0 == stage) {
            self.add_clause(guard, Role::Guard);
        }
        for require in alt.requires.iter().filter(|own| alt.stage_of(&own.expr) == stage) {
            let (list, routine) = match require.run.split() {
                Some((Op::Forall, [list, body])) => {
                    let list = self.coder().compile(list);
                    let (slot, body) = self.coder().binding(|coder| coder.routine(body));
                    (Some((list, slot)), body)
                }
                _ => (None, self.coder().routine(&require.run)),
            };
            let role = Role::Require(require.constraint, list);
            self.clauses.push(Clause { reads: reads(alt, &require.expr), routine, role });
        }
        for own in alt.publishes.iter().filter(|own| alt.lets[usize::from(own.1)].stage == stage) {
            self.add_clause(&Expr::Let(own.1), Role::Publish(own.0.into()));
        }
    }

    fn add_clause(&mut self, expr: &Expr, role: Role) {
        let routine = self.coder().routine(expr);
        self.clauses.push(Clause { reads: reads(self.alt, expr), routine, role });
    }

    /// Gives the frame its last slots, and their first values.
    pub fn slots_of_errors(&mut self) -> (u32, Word) {
        self.frame.size += STATE;
        (self.frame.size - ERRORS, Word(0))
    }
}

type Declared = SmallVec<[(usize, [Word; 2], bool); 2]>;

impl<'e> Verifier<'e> {
    /// Runs the statements of a stage before the last. False if the path ends there.
    pub(super) fn judge(&mut self, statements: &'e Statements) -> bool {
        let Some(frame) = &self.alternative(self.path.running.alt).frame else { return true };
        self.act(frame, statements) && {
            let declared = self.declarations(statements);
            declared.into_iter().for_each(|own| self.declare(own.0, own.1, own.2));
            true
        }
    }

    pub(super) fn conclude(&mut self, frame: &'e Frame) -> bool {
        if !self.act(frame, &frame.last) {
            return false;
        }
        let declared = self.declarations(&frame.last);
        if self.errors(frame) != 0 && !self.excuse(frame) {
            return false;
        }
        self.close_scopes(frame);
        declared.into_iter().for_each(|own| self.declare(own.0, own.1, false));
        true
    }

    #[inline(always)]
    fn errors(&self, frame: &Frame) -> u64 {
        self.m.slot(frame.size - ERRORS).0
    }

    #[inline(always)]
    fn value(&mut self, clause: &Clause) -> Word {
        self.m.begin_statement();
        clause.routine.run(&mut self.m)
    }

    /// A constraint that reads an error waits until it is known whether that is excused.
    #[inline(always)]
    fn act(&mut self, frame: &'e Frame, statements: &Statements) -> bool {
        frame.clauses[statements.clauses.clone()].iter().all(|clause| match clause.role {
            Role::Let(index, slot) => {
                let value = self.value(clause);
                let value = self.m.frozen(value);
                self.m.set(slot, value);
                if value == Word::ERROR {
                    self.note_error(frame, index);
                }
                true
            }
            Role::Guard => !self.value(clause).fails(),
            Role::Require(..) => clause.reads & self.errors(frame) != 0 || self.count(clause),
            Role::Publish(entry) => {
                let value = self.value(clause).excused();
                self.set_context(entry, value);
                self.note(entry, value);
                true
            }
        })
    }

    #[cold]
    fn note_error(&mut self, frame: &Frame, index: usize) {
        let (errors, end) = (self.errors(frame), self.m.frame + frame.size as usize);
        if errors == 0 {
            self.m.assign(end - STATE as usize, Word(self.path.state));
        }
        self.m.assign(end - ERRORS as usize, Word(errors | bit(index)));
    }

    /// Excuses the attributes that are errors, if a constraint that reads none of them is violated
    /// or excused, and judges the constraints that have waited.
    #[cold]
    fn excuse(&mut self, frame: &'e Frame) -> bool {
        let (errors, alt) = (self.errors(frame), self.m.program.alt(self.path.running.alt));
        let mut waiting = frame
            .clauses
            .iter()
            .filter(|own| matches!(own.role, Role::Require(..)) && own.reads & errors != 0);
        self.is_in_doubt |= alt.lets.len() > 64;
        if self.m.slot(1) != Word::TRUE {
            self.is_in_doubt |= waiting.next().is_some();
            return true;
        }
        // They are evaluated again, and must see the names that they saw at first.
        self.is_in_doubt |= self.m.slot(frame.size - STATE).0 != self.path.state;
        let mut lets = Vec::from_iter(frame.clauses.iter().filter_map(|own| match own.role {
            Role::Let(index, slot) if (own.reads | bit(index)) & errors != 0 => Some((slot, own)),
            _ => None,
        }));
        lets.sort_by_key(|own| own.0);
        for (slot, clause) in lets {
            let value = self.value(clause);
            let value = self.m.frozen(value).excused();
            self.m.assign(self.m.frame + slot as usize, value);
        }
        waiting.all(|clause| self.count(clause))
    }

    /// Counts the instances of a constraint. False if too many are violated.
    #[inline(always)]
    fn count(&mut self, clause: &Clause) -> bool {
        let Role::Require(constraint, list) = &clause.role else { return true };
        let Some((list, slot)) = list else {
            let value = self.value(clause);
            return self.count_instance(*constraint, value);
        };
        let list = self.m.evaluate(list);
        if list.tag() != tag::LIST {
            return self.count_instance(*constraint, list);
        }
        self.spend(list.low() / 4);
        (0..list.low()).all(|index| {
            self.m.set(*slot, self.m.heap.items[list.high() + index]);
            self.m.fuel = self.m.most_fuel;
            let value = clause.routine.run(&mut self.m);
            self.count_instance(*constraint, value)
        })
    }

    #[inline(always)]
    fn count_instance(&mut self, constraint: ConstraintId, value: Word) -> bool {
        if value == Word::TRUE {
            self.path.fulfilled += u32::from(!self.is_lenient);
            return true;
        }
        self.m.assign(self.m.frame + 1, Word::TRUE);
        !value.fails() || self.is_lenient || self.path.violated.replace(constraint).is_none()
    }

    /// Evaluates them: all of one stage see the names as they are before any of them.
    #[inline(always)]
    fn declarations(&mut self, statements: &Statements) -> Declared {
        let (m, mut declared) = (&mut self.m, Declared::new());
        for declare in &statements.declares {
            let mut add = |pair: [Word; 2]| {
                let own = (declare.entry, pair, declare.is_outer);
                declared.extend((!pair[0].is_undefined()).then_some(own))
            };
            m.begin_statement();
            declare.for_each(m, &mut add);
        }
        declared
    }
}

//! Compiles control flow to a routine. It goes backwards, so each part knows where it goes on.

use specgen_front::ir::{Comparison, ConstraintId, Expr, Op, Value, deeper};
use specgen_plan::alternative::Note;

use super::routine::{
    CONSTANT, Details, Doubt, EXIT, Formula, Instruction, Origin, RESULT, Role, Routine, Target,
    Undefined,
};
use super::{Coder, Operand, code};
use crate::machine::value::{Word, tag};

pub enum Statement {
    Let(u32, Expr),
    /// With the `require` that it is part of.
    Test(Expr, Option<ConstraintId>),
    Note(Note),
    /// The node is read, so it must end here.
    Extend,
}

/// Where a value goes: into a slot and then on, or out as the `RESULT`.
#[derive(Clone, Copy)]
struct Sink {
    slot: u32,
    freezes: bool,
    next: Target,
}

/// The instructions so far, the last to run first.
#[derive(Default)]
struct Draft {
    instructions: Vec<Instruction>,
    details: Details,
}

fn exit(word: Word) -> Option<Target> {
    (word.0 < u64::from(EXIT) - 1).then(|| EXIT + word.0 as u32)
}

impl Draft {
    fn add(&mut self, source: Operand, word: Word, role: Role, next: [Target; 2]) -> Target {
        let (origin, word) = match (source, role) {
            (Operand::Const(own), Role::Store(..)) => (Origin::Read(0, CONSTANT), own),
            (Operand::Read(slot, column), _) => (Origin::Read(slot, column), word),
            (other, _) => (Origin::Code(other.closure()), word),
        };
        self.instructions.push(Instruction { origin, word, role, next });
        self.instructions.len() as Target - 1
    }

    fn store(&mut self, source: Operand, Sink { slot, freezes, next }: Sink) -> Target {
        match source {
            Operand::Const(word)
                if next == RESULT
                    && let Some(exit) = exit(word) =>
            {
                exit
            }
            _ => self.add(source, Word::NONE, Role::Store(freezes, slot), [next; 2]),
        }
    }

    /// Turns it around, so that it runs forwards through memory, from the instruction that was added last.
    fn finish(mut self, entry: Target) -> Routine {
        fn turn(formula: &mut Formula, turned: &impl Fn(Target) -> Target) {
            match formula {
                Formula::Atom(at, _) => *at = turned(*at),
                Formula::Chain(_, parts) => {
                    parts.iter_mut().for_each(|own| turn(&mut own.0, turned))
                }
            }
        }
        if entry >= EXIT {
            let result = Operand::Const(Word((entry - EXIT).into()));
            self.add(result, Word::NONE, Role::Store(false, 0), [RESULT; 2]);
        }
        debug_assert!(entry >= EXIT || entry as usize + 1 == self.instructions.len());
        let Draft { mut instructions, mut details } = self;
        let len = instructions.len() as Target;
        let turned = |at: Target| if at < EXIT { len - 1 - at } else { at };
        instructions.reverse();
        instructions.iter_mut().for_each(|own| own.next = own.next.map(turned));
        for doubt in &mut details.doubts {
            doubt.next = doubt.next.map(turned);
            turn(&mut doubt.formula, &turned);
        }
        let details = (!details.doubts.is_empty()).then(|| Box::new(details));
        Routine { instructions: instructions.into(), details }
    }
}

impl Coder<'_, '_> {
    pub fn statements(&mut self, statements: &[Statement]) -> Routine {
        let mut draft = Draft::default();
        let entry = statements.iter().rfold(EXIT + Word::TRUE.0 as u32, |next, statement| {
            let mut test = |coder: &mut Self,
                            source: Result<&Expr, Operand>,
                            id: Option<ConstraintId>| {
                let refusal = id.and_then(|id| exit(Word::int(id.0.into())));
                let mut refusal = refusal.unwrap_or(EXIT + Word::FALSE.0 as u32);
                if coder.linker.is_editable {
                    let forgives = Err(code(|m| Word::bool(m.search.editor.forgives())));
                    let next = [next, refusal, next];
                    refusal = coder.condition(&mut draft, forgives, next, Undefined::Test(false));
                }
                let next = [next, refusal, next];
                draft.details.tested.extend(id.filter(|_| source.is_ok()));
                coder.condition(&mut draft, source, next, Undefined::Test(id.is_some()))
            };
            match statement {
                Statement::Test(expr, id) => test(self, Ok(expr), *id),
                Statement::Note(note) => {
                    let noted = self.note(note);
                    test(self, Err(noted), note.constraint)
                }
                Statement::Extend => {
                    let extend = code(|m| {
                        m.extend_to_here(m.frame);
                        Word::TRUE
                    });
                    test(self, Err(extend), None)
                }
                &Statement::Let(slot, ref expr) => {
                    self.value(&mut draft, expr, Sink { slot, freezes: true, next })
                }
            }
        });
        draft.finish(entry)
    }

    pub fn routine(&mut self, expr: &Expr) -> Routine {
        let mut draft = Draft::default();
        let entry = self.value(&mut draft, expr, Sink { slot: 0, freezes: false, next: RESULT });
        draft.finish(entry)
    }

    fn value(&mut self, draft: &mut Draft, expr: &Expr, sink: Sink) -> Target {
        let mut choose = |coder: &mut Self, condition, [a, b]: [&Expr; 2]| {
            let [b, a] = [b, a].map(|branch| deeper(|| coder.value(draft, branch, sink)));
            coder.condition(draft, Ok(condition), [a, b, sink.next], Undefined::Value(sink.slot))
        };
        match expr.split() {
            Some((Op::If, [condition, a, b])) => choose(self, condition, [a, b]),
            Some((Op::And | Op::Or | Op::Implies | Op::Is(_), _)) => {
                choose(self, expr, [&Expr::TRUE, &Expr::FALSE])
            }
            Some((Op::Bind, [value, body])) => {
                let (slot, next) = self.binding(|coder| deeper(|| coder.value(draft, body, sink)));
                self.value(draft, value, Sink { slot, freezes: false, next })
            }
            Some((Op::Call(id), args)) if let Some(body) = self.written_out(id, args) => {
                self.value(draft, &body, sink)
            }
            _ => draft.store(self.compile(expr), sink),
        }
    }

    /// Of an expression, or of code that gives a truth value.
    fn condition(
        &mut self,
        draft: &mut Draft,
        source: Result<&Expr, Operand>,
        next: [Target; 3],
        undefined: Undefined,
    ) -> Target {
        let (entry, formula) = match source {
            Ok(expr) => self.formula(draft, expr, false, [next[0], next[1]]),
            Err(code) => atom(draft, code, (Word::TRUE, 0), false, [next[0], next[1]]),
        };
        draft.details.doubts.push(Doubt { formula, next, undefined });
        entry
    }

    fn formula(
        &mut self,
        draft: &mut Draft,
        expr: &Expr,
        is_negated: bool,
        next: [Target; 2],
    ) -> (Target, Formula) {
        let (source, wanted, is_negated) = match expr.split() {
            Some((Op::Not, [inner])) => return self.formula(draft, inner, !is_negated, next),
            Some((Op::Call(id), args)) if let Some(body) = self.written_out(id, args) => {
                return self.formula(draft, &body, is_negated, next);
            }
            Some((op @ (Op::And | Op::Or | Op::Implies), operands)) => {
                return deeper(|| self.chain(draft, (op, operands), is_negated, next));
            }
            Some((Op::Is(variant), [of])) => {
                (of, (Word::new(tag::DATA, variant as usize, 0), 32), is_negated)
            }
            Some((
                op @ (Op::Equal | Op::Compare(Comparison::Eq | Comparison::Ne, _)),
                [of, known],
            )) if !self.is_limit(op)
                && let Some(word) = self.comparable(known) =>
            {
                (of, (word, 0), is_negated != matches!(op, Op::Compare(Comparison::Ne, _)))
            }
            _ => (expr, (Word::TRUE, 0), is_negated),
        };
        atom(draft, self.compile(source), wanted, is_negated, next)
    }

    /// The word of a constant that an expression is equal to just where it has that word.
    fn comparable(&mut self, known: &Expr) -> Option<Word> {
        use Value::{Bool, Data, Int, List, Text};
        match *known {
            Expr::Const(value @ (Int(_) | Bool(_) | Text(_) | List(_) | Data(..))) => {
                Some(self.linker.constant(value))
            }
            _ => None,
        }
    }

    fn chain(
        &mut self,
        draft: &mut Draft,
        (op, operands): (Op, &[Expr]),
        is_negated: bool,
        [yes, no]: [Target; 2],
    ) -> (Target, Formula) {
        let (is_any, functions) = ((op != Op::And) != is_negated, &self.linker.program.functions);
        let is_recursive = |part: &Expr| match part.split() {
            Some((Op::Call(id), _)) => functions[id as usize].recursive,
            _ => false,
        };
        let (mut entry, mut parts) = (if is_any { no } else { yes }, Vec::new());
        for (index, operand) in operands.iter().enumerate().rev() {
            let recurs = index > 0 && self.frame.is_recursive && operand.contains(&is_recursive);
            let is_premise = op == Op::Implies && index == 0;
            let next = if is_any { [yes, entry] } else { [entry, no] };
            let (own, formula) = self.formula(draft, operand, is_negated != is_premise, next);
            entry = own;
            match formula {
                Formula::Chain(decisive, inner) if decisive == Word::bool(is_any) && !recurs => {
                    parts.extend(inner.into_iter().rev())
                }
                _ => parts.push((formula, recurs)),
            }
        }
        parts.reverse();
        (entry, Formula::Chain(Word::bool(is_any), parts))
    }
}

/// It belongs to the doubt that is added next.
fn atom(
    draft: &mut Draft,
    source: Operand,
    (word, ignored): (Word, u8),
    is_negated: bool,
    [yes, no]: [Target; 2],
) -> (Target, Formula) {
    let role = Role::Branch(ignored, draft.details.doubts.len() as u32);
    let at = draft.add(source, word, role, if is_negated { [no, yes] } else { [yes, no] });
    (at, Formula::Atom(at, is_negated))
}

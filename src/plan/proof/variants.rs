//! A proof by the variant of a value, which the solver knows nothing of once a function has computed it.

use specgen_front::ir::{AltId, Expr, Op, Program};

/// So many calls deep are followed.
const MOST_CALLS: u32 = 3;

/// Whether a condition says that a value is of one variant, where a `prefer` is then false.
pub fn is_of_another_variant(program: &Program, alt: AltId, condition: &Expr) -> bool {
    let mut preferences = program.alt(alt).prefers.iter();
    preferences.any(|preference| {
        condition.operands_of(Op::And).into_iter().any(|part| match part.split() {
            Some((Op::Is(variant), [value])) => {
                Known { program, value, variant }.truth(preference) == Some(false)
            }
            _ => false,
        })
    })
}

struct Known<'a> {
    program: &'a Program,
    value: &'a Expr,
    variant: u32,
}

impl Known<'_> {
    fn truth(&self, condition: &Expr) -> Option<bool> {
        match condition.split()? {
            (Op::Not, [inner]) => self.truth(inner).map(|truth| !truth),
            (Op::Is(variant), [value]) => {
                (self.reduced(value, MOST_CALLS) == *self.value).then_some(variant == self.variant)
            }
            _ => None,
        }
    }

    /// The same value, with the outermost calls and choices made as far as the variant decides them.
    fn reduced(&self, expr: &Expr, calls: u32) -> Expr {
        match expr.split().filter(|_| expr != self.value) {
            Some((Op::Call(id), args))
                if calls > 0
                    && args.iter().all(|arg| arg == self.value)
                    && self.program.functions[id as usize].host.is_none() =>
            {
                self.reduced(&self.program.functions[id as usize].body.instantiate(args), calls - 1)
            }
            Some((Op::Bind, [value, body])) if value == self.value => {
                self.reduced(&body.instantiate(std::slice::from_ref(value)), calls)
            }
            Some((Op::If, [test, a, b]))
                if let Some((Op::Is(variant), [value])) = test.split()
                    && value == self.value =>
            {
                self.reduced(if variant == self.variant { a } else { b }, calls)
            }
            _ => expr.clone(),
        }
    }
}

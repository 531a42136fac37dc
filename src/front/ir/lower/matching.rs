//! `match`, as a chain of `if`s.

use super::expr::Scope;
use super::types::Typed;
use super::*;
use crate::syntax::ast::{Arm, Pattern};

impl Lowerer<'_> {
    /// A value that no arm matches is an error, like a division by zero.
    pub(super) fn lower_match(
        &mut self,
        value: &ast::Expr,
        arms: &[Arm],
        scope: &mut Scope,
    ) -> Typed {
        let value = Self::content(self.expr(value, scope));
        if !matches!(value.0, Expr::Op(..)) {
            return self.arms(&value, arms, scope);
        }
        let (body, ty) = scope.binding("", value.1.clone(), |scope| {
            self.arms(&(Expr::Local(0), value.1), arms, scope)
        });
        (Op::Bind.of([value.0, body]), ty)
    }

    fn arms(&mut self, value: &Typed, arms: &[Arm], scope: &mut Scope) -> Typed {
        let (mut conditions, mut bodies) = (Vec::new(), Vec::new());
        for arm in arms {
            let before = scope.variables.len();
            let tests: Vec<Expr> = arm
                .patterns
                .iter()
                .map(|pattern| Expr::all(self.pattern(pattern, value, scope)))
                .collect();
            if arm.patterns.len() > 1 && scope.variables.len() > before {
                self.error_with(
                    arm.body.span,
                    "patterns joined by `|` cannot bind variables",
                    "write `_` for their fields".to_owned(),
                );
            }
            let guard = arm.guard.as_ref().map(|guard| self.expect(guard, &Type::Bool, scope));
            // `and` would let a guard that fails on the wrong variant hide an undefined value.
            conditions.push(
                guard
                    .into_iter()
                    .fold(Expr::any(tests), |test, guard| Op::If.of([test, guard, Expr::FALSE])),
            );
            bodies.push((self.expr(&arm.body, scope), arm.body.span));
            scope.variables.truncate(before);
        }
        let (bodies, ty) = self.unify(bodies);
        let chain = conditions.into_iter().zip(bodies).rev().fold(
            Expr::Const(Value::Error),
            |rest, (condition, body)| {
                if condition == Expr::TRUE { body } else { Op::If.of([condition, body, rest]) }
            },
        );
        (chain, ty)
    }

    /// The tests that make `value` match. Adds the pattern's variables to `scope`.
    fn pattern(&mut self, pattern: &Pattern, value: &Typed, scope: &mut Scope) -> Vec<Expr> {
        let (name, fields) = match pattern {
            Pattern::Literal(literal, span) => {
                let literal = self.literal(literal);
                let operands = [value.0.clone(), self.convert(literal.clone(), &value.1, *span)];
                return vec![
                    if literal.1 == Type::Int {
                        Op::Compare(Comparison::Eq, NO_PLACE)
                    } else {
                        Op::Equal
                    }
                    .of(operands),
                ];
            }
            Pattern::Name(name) if name.text == "_" => return Vec::new(),
            Pattern::Name(name)
                if !name.text.starts_with(char::is_uppercase)
                    && self.variants.get(&name.text, false).is_none() =>
            {
                scope.variables.push((name.text.clone(), value.clone(), scope.depth));
                return Vec::new();
            }
            Pattern::Name(name) => (name, None),
            Pattern::Variant(name, fields) => (name, Some(fields)),
        };
        let found = self.variants.find(name, self.is_standard(name.span));
        let Some(variant) = self.report(found) else { return Vec::new() };
        let (owner, types) = self.variant_types[variant as usize].clone();
        let mut tests =
            vec![Op::Is(variant).of([self.convert(value.clone(), &Type::Data(owner), name.span)])];
        if let Some(fields) = fields.filter(|fields| fields.len() != types.len()) {
            self.error(
                name.span,
                format!(
                    "`{}` has {}, not {}",
                    name.text,
                    counted(types.len(), "field"),
                    fields.len()
                ),
            );
        }
        let names = self.program.variants[variant as usize].fields.clone();
        for ((pattern, field), ty) in fields.into_iter().flatten().zip(names).zip(types) {
            tests.extend(self.pattern(
                pattern,
                &(Op::Field(field).of([value.0.clone()]), ty),
                scope,
            ));
        }
        tests
    }
}

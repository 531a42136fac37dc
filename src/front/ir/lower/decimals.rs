//! Exact decimals. Each expression's places are known, so it is lowered to arithmetic on integers.

use super::types::{Source, Typed};
use super::*;
use crate::ir::decimal::{MAX_PLACES, USUAL_PLACES, power};

/// Bounds on some texts: on their length, and on what follows a point, if one can have a point.
#[derive(Clone, Copy, Default)]
struct Shape {
    length: u64,
    places: Option<u64>,
}

const ANY: Shape = Shape { length: UNBOUNDED, places: Some(UNBOUNDED) };

impl Shape {
    fn of_byte(members: &[u8]) -> Shape {
        let has_exponent = members.iter().any(|byte| b"eE".contains(byte));
        Shape {
            length: 1,
            places: if has_exponent { ANY.places } else { members.contains(&b'.').then_some(0) },
        }
    }

    fn of(pattern: &Pattern) -> Shape {
        match pattern {
            Pattern::Literal(bytes) => {
                bytes.chunks(1).map(Shape::of_byte).fold(Shape::default(), Shape::then)
            }
            Pattern::Class(class) => Shape::of_byte(&class.single),
            Pattern::Seq(items) => items.iter().map(Shape::of).fold(Shape::default(), Shape::then),
            Pattern::Choice(branches) => {
                branches.iter().map(|branch| Shape::of(&branch.1)).fold(Shape::default(), Shape::or)
            }
            Pattern::Repeat { item, max, .. } => Shape::of(item).times(*max),
        }
    }

    fn then(self, next: Shape) -> Shape {
        let places = self.places.map(|places| places.saturating_add(next.length)).max(next.places);
        Shape { length: self.length.saturating_add(next.length), places }
    }

    fn or(self, other: Shape) -> Shape {
        Shape { length: self.length.max(other.length), places: self.places.max(other.places) }
    }

    fn times(self, most: u64) -> Shape {
        self.then(Shape {
            length: self.length.saturating_mul(most.saturating_sub(1)),
            places: None,
        })
    }
}

impl Lowerer<'_> {
    /// The most places that a value of this type can spell.
    pub(super) fn places_of(&self, ty: &Type) -> u16 {
        let Type::Node(sources) = ty else { return USUAL_PLACES };
        let mut fuel = 1000;
        let shapes = sources.iter().map(|source| match *source {
            Source::Rule(rule) => self.rule_shape(rule, &mut fuel),
            Source::Element(id) => self.shape(id, &mut fuel),
        });
        let places = shapes.reduce(Shape::or).unwrap_or(ANY).places.unwrap_or(0);
        u16::try_from(places).ok().filter(|&places| places <= MAX_PLACES).unwrap_or(USUAL_PLACES)
    }

    fn rule_shape(&self, rule: RuleId, fuel: &mut u32) -> Shape {
        let bodies = self.program.rule(rule).alts.iter().map(|&alt| self.program.alt(alt).body);
        bodies.map(|body| self.shape(body, fuel)).fold(Shape::default(), Shape::or)
    }

    fn shape(&self, id: ElemId, fuel: &mut u32) -> Shape {
        let Some(left) = fuel.checked_sub(1) else { return ANY };
        *fuel = left;
        deeper(|| match &self.program.element(id).kind {
            Kind::Terminal(terminal) => Shape::of(&self.program.terminal(*terminal).pattern),
            Kind::Call(rule, _) => self.rule_shape(*rule, fuel),
            Kind::Seq(items) => {
                items.iter().map(|&item| self.shape(item, fuel)).fold(Shape::default(), Shape::then)
            }
            Kind::Choice(branches) => branches
                .iter()
                .map(|branch| self.shape(branch.1, fuel))
                .fold(Shape::default(), Shape::or),
            Kind::Group(item) => self.shape(*item, fuel),
            Kind::Repeat { item, max, .. } => self.shape(*item, fuel).times(*max),
            Kind::Counted { item, .. } => self.shape(*item, fuel).times(UNBOUNDED),
            Kind::Encoded(..) => ANY,
            Kind::Layout(_) => Shape::default(),
        })
    }

    /// The same number with `fewer` places, or an error if it needs them.
    pub(super) fn shortened(&mut self, number: Expr, fewer: u16) -> Expr {
        let unit = Expr::Const(self.program.heap.int(power(fewer)));
        let [rest, units] =
            [Arith::Mod, Arith::Div].map(|op| Expr::arith(op, number.clone(), unit.clone()));
        let fits = Expr::compare(crate::ir::Comparison::Eq, rest, Expr::int(0));
        Op::If.of([fits, units, Expr::arith(Arith::Div, Expr::int(1), Expr::int(0))])
    }

    /// The same number with `more` places.
    pub(super) fn rescaled(&mut self, number: Expr, more: u16) -> Expr {
        let heap = &mut self.program.heap;
        match number {
            _ if more == 0 => number,
            Expr::Const(value) if let Some(units) = heap.big(value) => {
                Expr::Const(heap.int(units * power(more)))
            }
            _ => Expr::arith(Arith::Mul, number, Expr::Const(heap.int(power(more)))),
        }
    }

    /// An operator on two numbers, of which one at least is a decimal.
    pub(super) fn decimal_arith(&mut self, op: Arith, a: (Typed, Span), b: (Typed, Span)) -> Typed {
        let span = a.1.to(b.1);
        let [left, right] = [&a, &b].map(|operand| operand.0.1.places().unwrap_or(0));
        let (operands, places) = match op {
            Arith::Add | Arith::Sub | Arith::Mod => ([left.max(right); 2], left.max(right)),
            Arith::Mul if left + right <= MAX_PLACES => ([left, right], left + right),
            Arith::Mul => {
                return self
                    .refuse(span, &format!("this has more than the limit of {MAX_PLACES} places"));
            }
            Arith::Div => return self.refuse(
                span,
                "a quotient of decimals is not exact; multiply the other side of the comparison",
            ),
            _ => return self.refuse(span, &format!("`{}` takes ints, not decimals", op.symbol())),
        };
        let a = self.convert(a.0, &Type::Decimal(operands[0]), a.1);
        (
            Expr::arith(op, a, self.convert(b.0, &Type::Decimal(operands[1]), b.1)),
            Type::Decimal(places),
        )
    }
}

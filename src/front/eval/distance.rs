//! How far a condition is from having a given value.

use dashu_int::{IBig, UBig};

use super::{FARTHEST, Frame, Machine, flip_distance};
use crate::ir::{Comparison, Expr, Op, Value, decimal};

/// The items to take off the end of one sequence, and to put on, to make it the other.
fn apart<T: PartialEq>(a: &[T], b: &[T]) -> u64 {
    (a.len() + b.len() - 2 * a.iter().zip(b).take_while(|pair| pair.0 == pair.1).count()) as u64
}

/// Counts distances in a unit that is a power of ten, and finds the finest that they need.
pub struct Ruler {
    exponent: i32,
    finest: i32,
}

impl Ruler {
    /// As [`flip_distance`].
    fn measure(&mut self, op: Comparison, sides: [IBig; 2], places: u16) -> UBig {
        let ([a, b], places) = decimal::measured(sides, places);
        self.finest = self.finest.min(-i32::from(places));
        let shift = -i32::from(places) - self.exponent;
        let scale = decimal::power(shift.unsigned_abs() as u16);
        flip_distance(op, &if shift >= 0 { (a - b) * scale } else { (a - b) / scale })
    }
}

impl<'p> Machine<'p> {
    /// The distance from true for a score, with the exponent of ten that is its unit. That is of the
    /// last decimal place, or as much larger as it takes to count it.
    pub fn measured_distance(
        &mut self,
        expr: &Expr,
        frame: Frame<'p>,
        variables: &[Value],
    ) -> (u64, i32) {
        const COARSER: i32 = 6;
        let (mut exponent, mut is_first) = (0, true);
        loop {
            self.ruler = Some(Ruler { exponent, finest: 0 });
            let distance = self.distance(expr, true, frame, variables);
            let finest = self.ruler.take().map_or(0, |ruler| ruler.finest);
            exponent = match std::mem::take(&mut is_first) {
                true if finest < 0 => finest,
                _ if distance <= FARTHEST || exponent >= 300 => {
                    return (distance.min(FARTHEST), exponent);
                }
                _ => exponent + COARSER,
            };
        }
    }

    /// 0 if `expr` is `wanted` or excused. Otherwise the total change of compared integers that would
    /// make it so, where any other test that is wrong counts as 1.
    pub fn distance(
        &mut self,
        expr: &Expr,
        wanted: bool,
        frame: Frame<'p>,
        variables: &[Value],
    ) -> u64 {
        self.refuel();
        self.locals.extend_from_slice(variables);
        let distance = self.gap(expr, wanted, frame);
        self.locals.truncate(self.locals.len() - variables.len());
        distance
    }

    /// As `distance` from true, for a search: texts and lists are nearer the more of them fits.
    pub fn graded_distance(&mut self, expr: &Expr, frame: Frame<'p>, variables: &[Value]) -> u64 {
        self.graded = true;
        let distance = self.distance(expr, true, frame, variables);
        self.graded = false;
        distance
    }

    fn gap(&mut self, expr: &Expr, wanted: bool, frame: Frame<'p>) -> u64 {
        let combine = |all: bool, a: u64, b: u64| if all { a.saturating_add(b) } else { a.min(b) };
        match (expr, expr.split()) {
            (Expr::Let(index), _) => {
                return self.gap(&frame.alt.lets[*index as usize].expr, wanted, frame);
            }
            (_, Some((Op::Not, [a]))) => return self.gap(a, !wanted, frame),
            (_, Some((op @ (Op::And | Op::Or | Op::Implies), [a, b]))) => {
                return combine(
                    (op == Op::And) == wanted,
                    self.gap(a, wanted != (op == Op::Implies), frame),
                    self.gap(b, wanted, frame),
                );
            }
            (_, Some((Op::If, [condition, a, b]))) => {
                if let Value::Bool(taken) = self.eval(condition, frame) {
                    return self.gap(if taken { a } else { b }, wanted, frame);
                }
            }
            (_, Some((op @ (Op::Forall | Op::Exists), [list, body]))) => {
                let all = (op == Op::Forall) == wanted;
                if let Value::List(list @ 1..) = self.eval(list, frame) {
                    return self.heap.items(list).to_vec().into_iter().fold(
                        if all { 0 } else { u64::MAX },
                        |sum, item| {
                            self.locals.push(item);
                            let gap =
                                if self.afford(1) { self.gap(body, wanted, frame) } else { 1 };
                            self.locals.pop();
                            combine(all, sum, gap)
                        },
                    );
                }
            }
            (_, Some((Op::Call(id), args))) if !self.program.functions[id as usize].recursive => {
                let values: Vec<Value> = args.iter().map(|arg| self.eval(arg, frame)).collect();
                self.locals.extend_from_slice(&values);
                let gap = self.gap(&self.program.functions[id as usize].body, wanted, frame);
                self.locals.truncate(self.locals.len() - values.len());
                return gap;
            }
            (_, Some((Op::Compare(op, place), [a, b]))) => {
                let (a, b) = (self.eval(a, frame), self.eval(b, frame));
                if let (Some(a), Some(b)) = (self.heap.big(a), self.heap.big(b)) {
                    if op.holds(a.cmp(&b)) == wanted {
                        return 0;
                    }
                    let places =
                        self.program.compared_places.get(place as usize).copied().unwrap_or(0);
                    let away = match &mut self.ruler {
                        Some(ruler) => ruler.measure(op, [a, b], places),
                        None => flip_distance(op, &(a - b)),
                    };
                    return u64::try_from(away).unwrap_or(u64::MAX).saturating_add(1);
                }
            }
            (_, Some((Op::Equal, [a, b]))) if wanted => {
                let (a, b) = (self.eval(a, frame), self.eval(b, frame));
                if let (Value::List(a), Value::List(b), true) = (a, b, self.graded) {
                    return apart(self.heap.items(a), self.heap.items(b));
                } else if let Some((a, b)) =
                    self.bytes_of(a).zip(self.bytes_of(b)).filter(|_| self.graded)
                {
                    return apart(a, b);
                }
            }
            (_, Some((op @ (Op::StartsWith | Op::EndsWith | Op::Contains), [a, b])))
                if wanted && self.graded =>
            {
                let (a, b) = (self.eval(a, frame), self.eval(b, frame));
                if let Some((text, part)) = self.bytes_of(a).zip(self.bytes_of(b)) {
                    let last = text.len().saturating_sub(part.len());
                    let starts = match op {
                        Op::StartsWith => 0..=0,
                        Op::EndsWith => last..=last,
                        _ => 0..=last,
                    };
                    let same = |start: usize| {
                        text[start..].iter().zip(part).filter(|pair| pair.0 == pair.1).count()
                    };
                    return (part.len() - starts.map(same).max().unwrap_or(0)) as u64;
                }
            }
            (_, Some((Op::Distinct, [list]))) if wanted => {
                if let Value::List(list) = self.eval(list, frame) {
                    let items = self.heap.items(list);
                    return (items.len() - items.iter().collect::<rustc_hash::FxHashSet<_>>().len())
                        as u64;
                }
            }
            _ => {}
        }
        let value = self.eval(expr, frame);
        u64::from(value == Value::Error || value == Value::Bool(!wanted))
    }
}

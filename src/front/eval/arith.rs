//! Unbounded integers, on machine words while they fit.

use dashu_int::ops::{BitTest, DivEuclid, RemEuclid, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Machine, worst};
use crate::ir::{Arith, Comparison, Limit, Value};

/// `Ok(None)` where the result is undefined, and an error where it would be wider than `max_bits`.
pub fn arith(op: Arith, a: &IBig, b: &IBig, max_bits: u64) -> Result<Option<IBig>, Limit> {
    let shift = usize::try_from(b).unwrap_or(usize::MAX);
    let width = match op {
        Arith::Div | Arith::Mod if b.is_zero() => return Ok(None),
        Arith::Shl | Arith::Shr if *b < IBig::ZERO => return Ok(None),
        Arith::Shl if a.is_zero() => return Ok(Some(IBig::ZERO)),
        Arith::Shl => a.bit_len().saturating_add(shift),
        Arith::Mul => (a.bit_len() + b.bit_len()).saturating_sub(1),
        _ => 0,
    };
    if width as u64 > max_bits {
        return Err(Limit::IntegerWidth);
    }
    Ok(Some(match op {
        Arith::Add => a + b,
        Arith::Sub => a - b,
        Arith::Mul => a * b,
        Arith::Div => a.div_euclid(b),
        Arith::Mod => a.rem_euclid(b).into(),
        Arith::And => a & b,
        Arith::Or => a | b,
        Arith::Xor => a ^ b,
        Arith::Shl => a << shift,
        Arith::Shr => a >> shift.min(a.bit_len() + 1),
    }))
}

/// The smallest change of one side that flips a comparison, minus one, given `left - right`.
pub fn flip_distance(op: Comparison, difference: &IBig) -> UBig {
    let gap = difference.unsigned_abs();
    let order = difference.cmp(&IBig::ZERO);
    // Whether reaching equality is enough to flip it.
    let flips_at_equality = order.is_ne() && op.holds(order) != op.holds(std::cmp::Ordering::Equal);
    if flips_at_equality { gap - UBig::ONE } else { gap }
}

/// The largest distance that a score gives, which any reader of JSON can hold.
pub const FARTHEST: u64 = (1 << 53) - 1;

/// That of a comparison of two numbers with so many decimal places.
pub fn boundary_distance(op: Comparison, sides: [IBig; 2], places: u16) -> u64 {
    let [a, b] = crate::ir::decimal::measured(sides, places).0;
    u64::try_from(flip_distance(op, &(a - b))).map_or(FARTHEST, |distance| distance.min(FARTHEST))
}

/// A written number: an optional sign, then digits.
pub fn parse_int(text: &[u8], base: u32) -> Option<IBig> {
    let digits = text.strip_prefix(b"-").or_else(|| text.strip_prefix(b"+")).unwrap_or(text);
    if digits.is_empty() || !digits.iter().all(|&digit| char::from(digit).is_digit(base)) {
        return None;
    }
    IBig::from_str_radix(std::str::from_utf8(text).ok()?, base).ok()
}

impl Machine<'_> {
    #[inline]
    pub(super) fn arith(&mut self, op: Arith, a: Value, b: Value) -> Value {
        if let (Value::Int(a), Value::Int(b)) = (a, b) {
            let small = match op {
                Arith::Add => a.checked_add(b),
                Arith::Sub => a.checked_sub(b),
                Arith::Mul => a.checked_mul(b),
                Arith::Div => a.checked_div_euclid(b),
                Arith::Mod => a.checked_rem_euclid(b),
                Arith::And => Some(a & b),
                Arith::Or => Some(a | b),
                Arith::Xor => Some(a ^ b),
                Arith::Shl => (0..63).contains(&b).then(|| a.checked_mul(1 << b)).flatten(),
                Arith::Shr => (0..64).contains(&b).then(|| a >> b),
            };
            if let Some(n) = small {
                return Value::Int(n);
            }
        }
        self.big_arith(op, a, b)
    }

    #[inline(never)]
    fn big_arith(&mut self, op: Arith, a: Value, b: Value) -> Value {
        let (Some(x), Some(y)) = (self.heap.big(a), self.heap.big(b)) else { return worst(a, b) };
        match arith(op, &x, &y, self.program.limits.max_int_bits) {
            _ if self.heap.footprint() > super::MAX_BYTES => self.hit(Limit::Memory),
            Ok(result) => result.map_or(Value::Error, |n| self.heap.int(n)),
            Err(limit) => self.hit(limit),
        }
    }

    #[inline]
    pub(super) fn compare(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::Int(a), Value::Int(b)) => Value::Bool(op.holds(a.cmp(&b))),
            _ => self.big_compare(op, a, b),
        }
    }

    #[inline(never)]
    fn big_compare(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        let (Some(x), Some(y)) = (self.heap.big(a), self.heap.big(b)) else { return worst(a, b) };
        Value::Bool(op.holds(x.cmp(&y)))
    }

    #[inline(never)]
    pub(super) fn trace_comparison(&mut self, op: Comparison, place: u32, a: Value, b: Value) {
        if let (Some(x), Some(y), Some(trace)) =
            (self.heap.big(a), self.heap.big(b), &mut self.trace)
        {
            let distance =
                boundary_distance(op, [x, y], self.program.compared_places[place as usize]);
            trace.note(place, op == Comparison::Eq && a == b, distance);
        }
    }

    /// `int(text, base)`.
    pub(super) fn written_int(&mut self, text: Value, base: Value) -> Value {
        let Value::Int(base @ 2..=36) = base else { return Value::Error };
        let content;
        let text = match text {
            Value::Node(node) => {
                content = self.tree.content(node);
                &*content
            }
            _ => match self.bytes_of(text) {
                Some(bytes) => bytes,
                None => return Value::Unknown,
            },
        };
        let digit = |sum: i64, &digit: &u8| {
            sum.checked_mul(base)?.checked_add(char::from(digit).to_digit(base as u32)?.into())
        };
        if let Some(small) = text.iter().try_fold(0, digit).filter(|_| !text.is_empty()) {
            return Value::Int(small);
        } else if text.len() as u64 * u64::from(base.ilog2()) > self.program.limits.max_int_bits {
            return self.hit(Limit::IntegerWidth);
        }
        parse_int(text, base as u32).map_or(Value::Error, |n| self.heap.int(n))
    }
}

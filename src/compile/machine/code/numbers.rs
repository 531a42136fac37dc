//! Unbounded integers, on machine words while they fit.

use std::cmp::Ordering;

use specgen_front::eval;
use specgen_front::ir::{Arith, Comparison, Limit, Op};

use super::{Operand, code, with};
use crate::machine::Machine;
use crate::machine::value::{Word, tag};

pub fn arith(op: Arith, a: Operand, b: Operand) -> Operand {
    /// The operator is a constant in each closure, so that none branches on it.
    macro_rules! each {
        ($($name:ident)*) => { match op { $(Arith::$name => match b {
            Operand::Const(b) => code(move |m| {
                let a = a.get(m);
                m.arith(Arith::$name, a, b)
            }),
            b => code(move |m| {
                let (a, b) = (a.get(m), b.get(m));
                m.arith(Arith::$name, a, b)
            }),
        },)* } };
    }
    each!(Add Sub Mul Div Mod And Or Xor Shl Shr)
}

pub fn compare(op: Comparison, a: Operand, b: Operand) -> Operand {
    let verdicts = [Ordering::Less, Ordering::Equal, Ordering::Greater]
        .map(|order| Word::bool(op.holds(order)));
    with!(a b; code(move |m| {
        let (a, b) = (a(m), b(m));
        m.order_of_ints(a, b).map_or_else(|| a.worst(b), |order| verdicts[(order as i8 + 1) as usize])
    }))
}

/// The less or, if `wanted` says so, the greater of two numbers.
pub fn extreme(wanted: Ordering, a: Operand, b: Operand) -> Operand {
    code(move |m| {
        let (a, b) = (a.get(m), b.get(m));
        m.order_of_ints(a, b).map_or(a.worst(b), |order| if order == wanted { a } else { b })
    })
}

impl Machine<'_> {
    #[inline(always)]
    pub fn arith(&mut self, op: Arith, a: Word, b: Word) -> Word {
        let (x, y) = (a.number(), b.number());
        let small = match op {
            _ if !a.are_ints(b) => None,
            Arith::Add => Some(x + y),
            Arith::Sub => Some(x - y),
            Arith::Mul => x.checked_mul(y),
            Arith::Div => x.checked_div_euclid(y),
            Arith::Mod => x.checked_rem_euclid(y),
            Arith::And => Some(x & y),
            Arith::Or => Some(x | y),
            Arith::Xor => Some(x ^ y),
            Arith::Shl => (0..60).contains(&y).then(|| x.checked_mul(1 << y)).flatten(),
            Arith::Shr => (0..64).contains(&y).then(|| x >> y),
        };
        small.and_then(Word::checked_int).unwrap_or_else(|| self.big_arith(op, a, b))
    }

    #[inline(never)]
    fn big_arith(&mut self, op: Arith, a: Word, b: Word) -> Word {
        let (Some(x), Some(y)) = (self.heap.big(a), self.heap.big(b)) else { return a.worst(b) };
        match eval::arith(op, &x, &y, self.program.limits.max_int_bits) {
            Ok(None) => Word::ERROR,
            Ok(Some(n)) if self.affords(dashu_int::ops::BitTest::bit_len(&n) / 8) => {
                self.heap.int(n)
            }
            Ok(_) => self.halt(Limit::Memory),
            Err(_) => self.halt(Limit::IntegerWidth),
        }
    }

    /// None unless both are integers.
    #[inline(always)]
    pub fn order_of_ints(&self, a: Word, b: Word) -> Option<Ordering> {
        if a.are_ints(b) { Some((a.0 as i64).cmp(&(b.0 as i64))) } else { self.order_of_bigs(a, b) }
    }

    #[inline(never)]
    fn order_of_bigs(&self, a: Word, b: Word) -> Option<Ordering> {
        if let (Some(a), Some(b)) = (self.heap.wide(a), self.heap.wide(b)) {
            return Some(a.cmp(&b));
        }
        Some(self.heap.big(a)?.cmp(&self.heap.big(b)?))
    }

    /// `be(text)` or `le(text)`.
    #[inline(always)]
    pub fn binary_int(&mut self, op: Op, text: Word) -> Word {
        let digit = |n: u64, &byte: &u8| n << 8 | u64::from(byte);
        let read =
            self.bytes(text).filter(|bytes| bytes.len() <= 8).map(|bytes| match (op, &*bytes) {
                (_, &[a]) => a.into(),
                (Op::Be, &[a, b]) => u16::from_be_bytes([a, b]).into(),
                (Op::Be, &[a, b, c, d]) => u32::from_be_bytes([a, b, c, d]).into(),
                (Op::Le, &[a, b]) => u16::from_le_bytes([a, b]).into(),
                (Op::Le, &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
                (Op::Be, _) => bytes.iter().fold(0, digit),
                _ => bytes.iter().rev().fold(0, digit),
            });
        match read {
            Some(n) if n < 1 << 56 => Word::int(n as i64),
            Some(n) if self.program.limits.max_int_bits >= 64 => self.heap.int(n.into()),
            _ => self.apply(op, &mut [text]),
        }
    }

    /// `int(text)`.
    #[inline(always)]
    pub fn decimal_int(&mut self, text: Word) -> Word {
        let digit =
            |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| 10 * sum + i64::from(byte - b'0'));
        let short = self.bytes(text).filter(|bytes| (1..=17).contains(&bytes.len()));
        match short.and_then(|bytes| bytes.iter().try_fold(0, digit)) {
            Some(n) => Word::int(n),
            None => self.written_int(text, Word::int(10)),
        }
    }

    /// `int(text, base)`.
    pub fn written_int(&mut self, text: Word, base: Word) -> Word {
        let radix = base.number();
        let read = self.bytes(text).filter(|_| base.tag() == tag::INT && (2..=36).contains(&radix));
        let small = read.and_then(|bytes| {
            let digits = bytes.strip_prefix(b"-").unwrap_or(&bytes);
            let digit = |sum: i64, &digit: &u8| {
                sum.checked_mul(radix)?
                    .checked_add(char::from(digit).to_digit(radix as u32)?.into())
            };
            let n = digits.iter().try_fold(0, digit).filter(|_| !digits.is_empty())?;
            Word::checked_int(if digits.len() < bytes.len() { -n } else { n })
        });
        small.unwrap_or_else(|| {
            let content = self.content(text);
            self.apply(Op::Int, &mut [content, base])
        })
    }
}

//! What an operand should be for its operator to give what it should, with the others as they are.

use std::ops::Range;

use dashu_int::IBig;

use super::Search;
use crate::ir::{Arith, Measure, Op, Value};
use crate::smt::IntSet;

/// The names of a namespace among which one is picked.
const MOST_NAMES: usize = 64;

/// What an expression should come to.
#[derive(Clone)]
pub enum Should {
    /// Anything but what it is.
    Differ,
    BeAmong(IntSet),
    /// A text or a list.
    Be(Value),
    /// A text, with other bytes in the place of some.
    Have(Range<usize>, Vec<u8>),
    /// A list, by its item at this index.
    At(usize, Box<Should>),
}

impl Search<'_> {
    pub(super) fn equal_to(&self, value: Value) -> Should {
        match (self.machine.heap.big(value), value) {
            (Some(n), _) => Should::BeAmong(IntSet::one(n)),
            (_, Value::Text(_) | Value::List(_)) => Should::Be(value),
            _ => Should::Differ,
        }
    }

    /// For the operand at `index`. None where that is not known, or the operand cannot help.
    pub(super) fn inverse(
        &mut self,
        (op, operands): (Op, &[Value]),
        index: usize,
        (value, should): (Value, &Should),
    ) -> Option<Should> {
        let (own, other) = (operands[index], operands.get(usize::from(index == 0)).copied());
        // A condition that is undefined fails, as one that is false does.
        let (holds, number) =
            (value == Value::TRUE, other.and_then(|own| self.machine.heap.big(own)));
        Some(Should::BeAmong(match (op, should) {
            (Op::Compare(op, _), _) => {
                let op = if holds { op.negated() } else { op };
                IntSet::compared(if index == 0 { op } else { op.flipped() }, number?)
            }
            (Op::Equal, _) if !holds => return Some(self.equal_to(other?)),
            (Op::In, _) if !holds => return self.for_membership([operands[0], operands[1]], index),
            (Op::Arith(Arith::Add), Should::BeAmong(set)) => set.moved(false, &-number?),
            (Op::Arith(Arith::Sub), Should::BeAmong(set)) => set.moved(index == 1, &number?),
            (Op::Arith(Arith::Mul), Should::BeAmong(set)) => {
                set.divided(&number.filter(|factor| *factor > IBig::ZERO)?)
            }
            (Op::Arith(Arith::Xor), Should::BeAmong(set)) => {
                IntSet::one(set.sample(&mut self.random)? ^ number?)
            }
            (Op::Arith(Arith::Mod), Should::BeAmong(set)) if index == 0 => {
                let modulus = number.filter(|modulus| *modulus > IBig::ZERO)?;
                let remainders = IntSet::between(Some(IBig::ZERO), Some(&modulus - 1));
                let remainder = set.intersect(&remainders).sample(&mut self.random)?;
                IntSet::congruent(&IBig::ONE, &remainder, &modulus)
            }
            (Op::Arith(Arith::Div), Should::BeAmong(set)) if index == 0 => {
                let divisor = number.filter(|divisor| *divisor > IBig::ZERO)?;
                let least = set.nearest(&self.machine.heap.big(value)?)? * &divisor;
                IntSet::between(Some(least.clone()), Some(least + divisor - 1))
            }
            (Op::Reversed | Op::Sorted, &Should::Be(Value::List(wanted))) => {
                return self.rearranged(op, own, wanted);
            }
            _ => return self.text_inverse((op, operands), index, (value, should)),
        }))
    }

    /// That the first of two values is one of the items or the names of the second.
    fn for_membership(&mut self, [member, all]: [Value; 2], index: usize) -> Option<Should> {
        let heap = &self.machine.heap;
        let members = match all {
            Value::List(list) => heap.items(list).to_vec(),
            Value::Names(state, local) if index == 0 => {
                heap.bindings.declared(state, local).take(MOST_NAMES).collect()
            }
            _ => return None,
        };
        let at = self.random.index(members.len());
        let other = *members.get(at)?;
        Some(if index == 0 {
            self.equal_to(other)
        } else {
            Should::At(at, self.equal_to(member).into())
        })
    }

    /// The list that gives the `wanted` one when it is sorted or reversed, and is most like its `own`.
    fn rearranged(&mut self, op: Op, own: Value, wanted: u32) -> Option<Should> {
        let (heap, Value::List(own)) = (&mut self.machine.heap, own) else { return None };
        let mut left = Vec::from_iter(heap.items(wanted).iter().rev().copied());
        if op == Op::Sorted {
            let take = |item| left.iter().position(|own| own == item).map(|at| left.remove(at));
            let kept = Vec::from_iter(heap.items(own).iter().map(take));
            let filled =
                Vec::from_iter(kept.into_iter().filter_map(|own| own.or_else(|| left.pop())));
            left.splice(..0, filled);
        }
        Some(Should::Be(heap.list(&left)))
    }

    fn text_inverse(
        &mut self,
        (op, operands): (Op, &[Value]),
        index: usize,
        (value, should): (Value, &Should),
    ) -> Option<Should> {
        let machine = &self.machine;
        let text = |at: usize| machine.bytes_of(*operands.get(at)?);
        let position = |at: usize| match *operands.get(at)? {
            Value::Int(n) => usize::try_from(n).ok(),
            _ => None,
        };
        let (range, bytes) = match (op, should) {
            (Op::StartsWith | Op::EndsWith | Op::Contains, _)
                if value != Value::TRUE && index == 0 =>
            {
                let (whole, part) = (text(0)?.len(), text(1)?.to_vec());
                let taken = if self.random.percent(50) { part.len().min(whole) } else { 0 };
                let start = match op {
                    Op::StartsWith => 0,
                    Op::EndsWith => whole - taken,
                    _ => self.random.index(whole - taken + 1),
                };
                return Some(Should::Have(start..start + taken, part));
            }
            (_, Should::BeAmong(set)) if index == 0 => {
                let measure = Measure::of(
                    op,
                    &Vec::from_iter(operands[1..].iter().map(|&own| crate::ir::Expr::Const(own))),
                )?;
                let width = text(0).map(<[u8]>::len);
                let digits = digits(measure, &set.sample(&mut self.random)?, width.unwrap_or(0))?;
                return Some(Should::Have(0..width.unwrap_or(digits.len()), digits));
            }
            (_, Should::Have(range, bytes)) => (range.clone(), bytes.clone()),
            (_, &Should::Be(wanted)) => {
                let wanted = machine.bytes_of(wanted)?;
                (0..machine.bytes_of(value).map_or(wanted.len(), <[u8]>::len), wanted.to_vec())
            }
            _ => return None,
        };
        match (op, operands[0]) {
            (Op::Text | Op::Content | Op::Lower | Op::Upper, _) => Some(Should::Have(range, bytes)),
            (Op::Slice, _) if index == 0 => {
                let (from, to) = (position(1).unwrap_or(0), position(2));
                // A slice that is undefined is as wide as its ends say, and its number must be too.
                let padding = to
                    .filter(|_| value == Value::Error)
                    .map_or(0, |to| to.saturating_sub(from + bytes.len()));
                let filler = if bytes.iter().all(u8::is_ascii_digit) { b'0' } else { 0 };
                let bytes = [vec![filler; padding], bytes].concat();
                Some(Should::Have(from + range.start..from + range.end + padding, bytes))
            }
            (Op::Concat, _) => {
                let (at, should) = edit_among(&[text(0)?, text(1)?], &[], range, &bytes)?;
                (at == index).then_some(should)
            }
            (Op::Join, Value::List(list)) if index == 0 => {
                let parts = machine.heap.items(list).iter().map(|&own| machine.bytes_of(own));
                let (at, should) =
                    edit_among(&parts.collect::<Option<Vec<_>>>()?, text(1)?, range, &bytes)?;
                Some(Should::At(at, should.into()))
            }
            _ => None,
        }
    }
}

/// A number as a measure reads it, in at least so many bytes.
fn digits(measure: Measure, number: &IBig, width: usize) -> Option<Vec<u8>> {
    let magnitude = dashu_int::UBig::try_from(number.clone()).ok()?;
    let (zero, digits) = match measure {
        Measure::Int(base) => (b'0', magnitude.in_radix(base as _).to_string().into_bytes()),
        Measure::Be | Measure::Le => (0, magnitude.to_be_bytes().into()),
        _ => return None,
    };
    let mut digits = [vec![zero; width.saturating_sub(digits.len())], digits].concat();
    if measure == Measure::Le {
        digits.reverse();
    }
    Some(digits)
}

/// An edit of some joined texts as one of a single part: that of the first byte which is to change.
fn edit_among(
    parts: &[&[u8]],
    separator: &[u8],
    range: Range<usize>,
    bytes: &[u8],
) -> Option<(usize, Should)> {
    let whole = parts.join(separator);
    let same = whole.get(range.start..)?.iter().zip(bytes).take_while(|own| own.0 == own.1).count();
    let (mut start, mut end) = (range.start + same, range.end.max(range.start + same));
    for (index, part) in parts.iter().enumerate() {
        if start < part.len()
            || start == part.len() && (index + 1 == parts.len() || !separator.is_empty())
        {
            // What would stand in later parts is left to them.
            let is_shared =
                end > part.len() && range.len() == bytes.len() && index + 1 < parts.len();
            let own = &bytes[same..if is_shared { same + part.len() - start } else { bytes.len() }];
            return Some((index, Should::Have(start..end.min(part.len()), own.to_vec())));
        }
        let passed = part.len() + separator.len();
        (start, end) = (start.checked_sub(passed)?, end - passed);
    }
    None
}

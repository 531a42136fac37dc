//! The operators that evaluate an expression for each item of a list.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Frame, Machine, mistyped, undecided, worst};
use crate::ir::{Arith, Expr, Op, Value};

/// A range up to this length is within every limit on lists.
const SHORT_RANGE: i64 = 4096;

/// The items that an operator goes through. Those of a range or a text need no list.
#[derive(Clone, Copy)]
pub(super) enum Items {
    List(u32),
    From(i64),
    Bytes(Value),
}

impl<'p> Machine<'p> {
    /// The items of a list with their number or, if it is undefined, its value.
    #[inline]
    pub(super) fn items(&mut self, list: &Expr, frame: Frame<'p>) -> Result<(Items, usize), Value> {
        let list = match list.split() {
            Some((Op::Range, [from, to])) => match (self.eval(from, frame), self.eval(to, frame)) {
                (Value::Int(from), Value::Int(to)) if to.saturating_sub(from) <= SHORT_RANGE => {
                    return Ok((Items::From(from), to.saturating_sub(from).max(0) as usize));
                }
                (from, to) => self.apply(Op::Range, &[from, to]),
            },
            Some((Op::Bytes, [text])) => {
                let text = self.eval(text, frame);
                match self.bytes_of(text) {
                    Some(bytes) => return Ok((Items::Bytes(text), bytes.len())),
                    None => self.apply(Op::Bytes, &[text]),
                }
            }
            _ => self.eval(list, frame),
        };
        match list {
            Value::List(list) => Ok((Items::List(list), self.heap.items(list).len())),
            other => Err(mistyped(other)),
        }
    }

    #[inline]
    pub(super) fn item(&self, items: Items, index: usize) -> Value {
        match items {
            Items::List(list) => self.heap.items(list)[index],
            Items::From(first) => Value::Int(first + index as i64),
            Items::Bytes(text) => {
                self.bytes_of(text).map_or(Value::Error, |bytes| Value::Int(bytes[index].into()))
            }
        }
    }

    pub(super) fn quantify(
        &mut self,
        decisive: bool,
        [list, body]: [&Expr; 2],
        frame: Frame<'p>,
    ) -> Result<Value, Value> {
        let ((items, count), mut result) = (self.items(list, frame)?, Value::Bool(!decisive));
        for index in 0..count {
            self.charge(1)?;
            match self.under(self.item(items, index), body, frame) {
                Value::Bool(found) if found == decisive => return Ok(Value::Bool(decisive)),
                Value::Bool(_) => {}
                undefined => result = undecided(decisive, undefined, result),
            }
        }
        Ok(result)
    }

    /// Gives `take` each item of the comprehension with these operands. Fails if one is undefined.
    #[inline]
    fn comprehend(
        &mut self,
        operands: &[Expr],
        frame: Frame<'p>,
        mut take: impl FnMut(&mut Self, Value),
    ) -> Result<(), Value> {
        let ((items, count), mut undefined) = (self.items(&operands[0], frame)?, None);
        self.charge(count)?;
        for index in 0..count {
            self.locals.push(self.item(items, index));
            let value = match self.eval(&operands[1], frame) {
                Value::Bool(false) => None,
                Value::Bool(true) => Some(self.eval(&operands[2], frame)),
                other => Some(other),
            };
            self.locals.pop();
            match value {
                Some(value) if value.is_defined() => take(self, value),
                Some(value) => undefined = Some(worst(undefined.unwrap_or(value), value)),
                None => {}
            }
        }
        undefined.map_or(Ok(()), Err)
    }

    pub(super) fn map(&mut self, operands: &[Expr], frame: Frame<'p>) -> Result<Value, Value> {
        let mut items: SmallVec<[Value; 16]> = SmallVec::new();
        self.comprehend(operands, frame, |_, item| items.push(item))?;
        Ok(self.list(&items))
    }

    /// The sum of a comprehension or, if it `counts`, the number of its items.
    pub(super) fn total(
        &mut self,
        counts: bool,
        operands: &[Expr],
        frame: Frame<'p>,
    ) -> Result<Value, Value> {
        let mut sum = Value::Int(0);
        self.comprehend(operands, frame, |machine, item| {
            sum = machine.arith(Arith::Add, sum, if counts { Value::Int(1) } else { item })
        })?;
        Ok(sum)
    }

    pub(super) fn fold(
        &mut self,
        op: Op,
        [list, first, step]: [&Expr; 3],
        frame: Frame<'p>,
    ) -> Result<Value, Value> {
        let (items, count) = self.items(list, frame)?;
        self.charge(count)?;
        let mut states = Vec::new();
        let last = (0..count).fold(self.eval(first, frame), |state, index| {
            self.locals.push(state);
            let next = self.under(self.item(items, index), step, frame);
            self.locals.pop();
            states.extend((op == Op::Scan).then_some(next));
            next
        });
        Ok(if op == Op::Scan { self.apply(Op::List, &states) } else { last })
    }

    /// `list[index]`, where the list is a range or the bytes of a text.
    pub(super) fn nth(&mut self, list: &Expr, index: &Expr, frame: Frame<'p>) -> Value {
        match (self.items(list, frame), self.eval(index, frame)) {
            (Ok((items, count)), Value::Int(index)) if (0..count as i64).contains(&index) => {
                self.item(items, index as usize)
            }
            (Ok(_), index) => mistyped(index),
            (Err(undefined), index) => worst(undefined, index),
        }
    }

    #[inline]
    fn charge(&mut self, items: usize) -> Result<(), Value> {
        if self.afford(items) { Ok(()) } else { Err(Value::Error) }
    }

    pub(super) fn matching(
        &mut self,
        list: &Expr,
        key: &Expr,
        probe: &Expr,
        frame: Frame<'p>,
    ) -> Value {
        let (whole, probe) = (self.eval(list, frame), self.eval(probe, frame));
        let (Value::List(list), true) =
            (whole, probe.is_defined() && self.trace.is_none() || matches!(probe, Value::Text(_)))
        else {
            return whole;
        };
        let address = std::ptr::from_ref(key) as usize;
        if !self.indices.contains_key(&address) {
            let mut index: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
            for item in self.heap.items(list).to_vec() {
                index.entry(self.under(item, key, frame)).or_default().push(item);
            }
            let usable = index.keys().all(|key| key.is_defined());
            self.indices.insert(address, usable.then_some(index));
        }
        match &self.indices[&address] {
            Some(index) => self.heap.list(index.get(&probe).map_or(&[], Vec::as_slice)),
            None => whole,
        }
    }
}

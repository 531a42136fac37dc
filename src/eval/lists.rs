//! The operators that evaluate an expression for each item of a list.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Frame, Machine, undecided};
use crate::ir::{Expr, Op, Value};

impl<'p> Machine<'p> {
    pub(super) fn quantify(
        &mut self,
        decisive: bool,
        list: u32,
        body: &Expr,
        frame: Frame<'p>,
    ) -> Value {
        let mut result = Value::Bool(!decisive);
        for index in 0..self.heap.items(list).len() {
            if !self.afford(1) {
                return Value::Error;
            }
            match self.under(self.heap.items(list)[index], body, frame) {
                Value::Bool(found) if found == decisive => return Value::Bool(decisive),
                Value::Bool(_) => {}
                undefined => result = undecided(decisive, undefined, result),
            }
        }
        result
    }

    pub(super) fn map(&mut self, list: u32, filter: &Expr, body: &Expr, frame: Frame<'p>) -> Value {
        let mut items: SmallVec<[Value; 8]> = SmallVec::new();
        if !self.afford(self.heap.items(list).len()) {
            return Value::Error;
        }
        for index in 0..self.heap.items(list).len() {
            let item = self.heap.items(list)[index];
            match self.under(item, filter, frame) {
                Value::Bool(false) => {}
                Value::Bool(true) => items.push(self.under(item, body, frame)),
                undefined => items.push(undefined),
            }
        }
        self.apply(Op::List, &items)
    }

    pub(super) fn fold(&mut self, list: u32, first: &Expr, step: &Expr, frame: Frame<'p>) -> Value {
        if !self.afford(self.heap.items(list).len()) {
            return Value::Error;
        }
        (0..self.heap.items(list).len()).fold(self.eval(first, frame), |state, index| {
            self.locals.push(state);
            let next = self.under(self.heap.items(list)[index], step, frame);
            self.locals.pop();
            next
        })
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

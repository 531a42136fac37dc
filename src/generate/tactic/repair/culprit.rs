//! Follows the value of a failing condition back to one node that it comes from: through the
//! operands and the items that decide it, and through the attributes of other nodes.

use smallvec::SmallVec;

use super::faults::{Fault, frame_at};
use crate::eval::Frame;
use crate::generate::context::Context;
use crate::ir::{Comparison, Expr, Op, Value, deeper};
use crate::tree::NodeId;

/// The expressions that one walk may look at.
const MAX_STEPS: u32 = 200;

pub struct Culprit<'p> {
    pub node: NodeId,
    /// The equation of numbers that reads its text as a whole, as a checksum does.
    pub equation: Option<Equation<'p>>,
}

#[derive(Clone)]
pub struct Equation<'p> {
    pub sides: &'p [Expr],
    pub frame: Frame<'p>,
    pub variables: Vec<Value>,
}

struct Walk<'a, 'p> {
    cx: &'a mut Context<'p>,
    variables: Vec<Value>,
    steps: u32,
    /// Since the node that it has found, the walk has come back through a text operator alone.
    is_text: bool,
}

pub fn culprit<'p>(cx: &mut Context<'p>, fault: Fault<'p>) -> Option<Culprit<'p>> {
    cx.fill_holes(fault.values);
    let variables = fault.element.into_iter().collect();
    Walk { cx, variables, steps: 0, is_text: false }.follow(fault.condition, fault.frame)
}

impl<'p> Walk<'_, 'p> {
    fn value(&mut self, expr: &Expr, frame: Frame<'p>) -> Value {
        self.cx.machine.run_with(expr, frame, &self.variables)
    }

    fn under<T>(&mut self, value: Value, work: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.push(value);
        let result = work(self);
        self.variables.pop();
        result
    }

    fn follow(&mut self, expr: &'p Expr, frame: Frame<'p>) -> Option<Culprit<'p>> {
        self.steps += 1;
        (self.steps < MAX_STEPS).then_some(())?;
        let value = self.value(expr, frame);
        let (op, operands) = match (expr, value) {
            (_, Value::Node(node)) => return Some(Culprit { node, equation: None }),
            (Expr::Let(index), _) => {
                return deeper(|| self.follow(&frame.alt.lets[*index as usize].expr, frame));
            }
            (Expr::Op(op, operands), _) => (*op, &operands[..]),
            _ => return self.any_node_of(value),
        };
        match (op, operands) {
            (Op::And | Op::Or, _) => {
                let deciding: SmallVec<[&Expr; 2]> =
                    operands.iter().filter(|side| self.value(side, frame) == value).collect();
                self.any_of(deciding, frame)
            }
            (Op::If, [test, a, b]) => {
                let taken = if self.value(test, frame) == Value::TRUE { a } else { b };
                self.any_of([taken, taken, test], frame)
            }
            (Op::Forall | Op::Exists, [list, body]) => {
                let mut items = self.items(list, frame);
                items.retain(|&item| self.under(item, |walk| walk.value(body, frame)) == value);
                self.any_item(&items, [body], frame).or_else(|| self.follow(list, frame))
            }
            (Op::Distinct, [Expr::Op(Op::Map, map)]) => {
                let mut items = self.items(&map[0], frame);
                let mut keys = rustc_hash::FxHashSet::default();
                if self.cx.random.percent(50) {
                    items.reverse();
                }
                items.retain(|&item| !keys.insert(self.under(item, |it| it.value(&map[2], frame))));
                self.any_item(&items, [&map[2]], frame)
            }
            (Op::Map, [list, filter, body]) => {
                let items = self.items(list, frame);
                self.any_item(&items, [filter, body], frame).or_else(|| self.follow(list, frame))
            }
            (Op::Bind, [bound, body]) => {
                let item = [self.value(bound, frame)];
                self.any_item(&item, [body], frame).or_else(|| self.follow(bound, frame))
            }
            (Op::Fold | Op::Matching, [list, ..]) => self.follow(list, frame),
            (Op::Member(name), [owner]) => {
                let Value::Node(node) = self.value(owner, frame) else { return None };
                let inner = frame_at(self.cx, node);
                let found = inner.and_then(|inner| self.follow(inner.alt.member(name)?, inner));
                found.or(Some(Culprit { node, equation: None }))
            }
            (Op::Descendants(_) | Op::Items, _) => self.any_node_of(value),
            _ => {
                let mut found = self.any_of(operands, frame)?;
                match op {
                    Op::Content | Op::Text | Op::Bytes => self.is_text = true,
                    Op::Int | Op::Be | Op::Le | Op::Decimal(_) | Op::Len => self.is_text = false,
                    Op::Compare(Comparison::Eq, _) if self.is_text => {
                        let variables = self.variables.clone();
                        found.equation = Some(Equation { sides: operands, frame, variables });
                    }
                    _ => {}
                }
                Some(found)
            }
        }
    }

    fn items(&mut self, list: &Expr, frame: Frame<'p>) -> Vec<Value> {
        match self.value(list, frame) {
            Value::List(list) => self.cx.machine.heap.items(list).to_vec(),
            _ => Vec::new(),
        }
    }

    fn any_node_of(&mut self, list: Value) -> Option<Culprit<'p>> {
        let Value::List(list) = list else { return None };
        match *self.cx.random.pick(self.cx.machine.heap.items(list))? {
            Value::Node(node) => Some(Culprit { node, equation: None }),
            _ => None,
        }
    }

    fn any_item<const N: usize>(
        &mut self,
        items: &[Value],
        bodies: [&'p Expr; N],
        frame: Frame<'p>,
    ) -> Option<Culprit<'p>> {
        let item = *self.cx.random.pick(items)?;
        self.under(item, |walk| walk.any_of(bodies, frame))
    }

    fn any_of(
        &mut self,
        exprs: impl IntoIterator<Item = &'p Expr>,
        frame: Frame<'p>,
    ) -> Option<Culprit<'p>> {
        let mut exprs: SmallVec<[&Expr; 3]> =
            exprs.into_iter().filter(|expr| !matches!(expr, Expr::Const(_))).collect();
        let first = self.cx.random.index(exprs.len().max(1));
        exprs.rotate_left(first);
        exprs.into_iter().find_map(|expr| self.follow(expr, frame))
    }
}

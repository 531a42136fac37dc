//! The part of the input that makes a quantified condition fail.

use super::{Frame, Machine};
use crate::ir::{Expr, Op, Value, deeper};
use crate::tree::NodeId;

impl<'p> Machine<'p> {
    /// The nodes of the item at which a `forall` in a failing condition fails, the innermost if they
    /// nest. `item` is that of the condition itself, if it is one.
    pub fn culprits(
        &mut self,
        condition: &Expr,
        item: Option<Value>,
        frame: Frame<'p>,
    ) -> Vec<NodeId> {
        self.refuel();
        match (condition.split(), item) {
            (Some((Op::Forall, [list, body])), Some(item)) => {
                self.culprits_at(item, [list, body], frame)
            }
            _ => self.culprits_in(condition, frame),
        }
    }

    fn culprits_in(&mut self, expr: &Expr, frame: Frame<'p>) -> Vec<NodeId> {
        let inner = match (expr, expr.split()) {
            (Expr::Let(index), _) => Some(&frame.alt.lets[usize::from(*index)].expr),
            (_, Some((Op::Cached, [inner]) | (Op::Implies, [_, inner]))) => Some(inner),
            (_, Some((Op::And, both))) => both.iter().find(|own| self.eval(own, frame).fails()),
            (_, Some((Op::Or, both))) => both.iter().rfind(|own| own.contains(&is_forall)),
            (_, Some((Op::If, [test, a, b]))) => {
                Some(if self.eval(test, frame) == Value::TRUE { a } else { b })
            }
            (_, Some((Op::Forall, [list, body]))) => {
                let Ok((items, count)) = self.items(list, frame) else { return Vec::new() };
                let failing = (0..count).find_map(|index| {
                    let item = self.item(items, index);
                    self.under(item, body, frame).fails().then_some(item)
                });
                return failing
                    .map_or(Vec::new(), |item| self.culprits_at(item, [list, body], frame));
            }
            (_, Some((Op::Bind, [value, body]))) => {
                return self.culprits_under(std::slice::from_ref(value), body, frame);
            }
            (_, Some((Op::Call(id), args))) if !self.program.functions[id as usize].recursive => {
                return self.culprits_under(args, &self.program.functions[id as usize].body, frame);
            }
            _ => None,
        };
        inner.map_or(Vec::new(), |inner| deeper(|| self.culprits_in(inner, frame)))
    }

    fn culprits_under(&mut self, args: &[Expr], body: &Expr, frame: Frame<'p>) -> Vec<NodeId> {
        let values: Vec<Value> = args.iter().map(|arg| self.eval(arg, frame)).collect();
        self.locals.extend_from_slice(&values);
        let found = deeper(|| self.culprits_in(body, frame));
        self.locals.truncate(self.locals.len() - values.len());
        found
    }

    /// The item itself, or what the body finds by it, or what it was computed from.
    fn culprits_at(
        &mut self,
        item: Value,
        [list, body]: [&Expr; 2],
        frame: Frame<'p>,
    ) -> Vec<NodeId> {
        self.locals.push(item);
        let mut found = deeper(|| self.culprits_in(body, frame));
        if found.is_empty() {
            found = self.nodes_in(item);
        }
        if found.is_empty() {
            let mut lookups = Vec::new();
            body.replace(&mut |part, depth| {
                let is_lookup = depth == 0 && matches!(part, Expr::Op(Op::Index, _));
                lookups.extend(
                    (is_lookup && part.reads_local(&|index| index == 0)).then(|| part.clone()),
                );
                None
            });
            for lookup in &lookups {
                let value = self.eval(lookup, frame);
                found.extend(self.nodes_in(value));
            }
        }
        self.locals.pop();
        if found.is_empty() { self.sources_of(item, list, frame) } else { found }
    }

    fn sources_of(&mut self, item: Value, list: &Expr, frame: Frame<'p>) -> Vec<NodeId> {
        match (list, list.split()) {
            (Expr::Let(index), _) => {
                self.sources_of(item, &frame.alt.lets[usize::from(*index)].expr, frame)
            }
            (_, Some((Op::Cached, [list]))) => self.sources_of(item, list, frame),
            (_, Some((Op::Map, [source, filter, body]))) => {
                let Ok((items, count)) = self.items(source, frame) else { return Vec::new() };
                let first = (0..count).find_map(|index| {
                    let own = self.item(items, index);
                    (self.under(own, filter, frame) == Value::TRUE
                        && self.under(own, body, frame) == item)
                        .then_some(own)
                });
                first.map_or(Vec::new(), |own| self.culprits_at(own, [source, body], frame))
            }
            _ => Vec::new(),
        }
    }

    fn nodes_in(&self, value: Value) -> Vec<NodeId> {
        match value {
            Value::Node(node) => vec![node],
            Value::List(list) => {
                self.heap.items(list).iter().flat_map(|&own| self.nodes_in(own)).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn is_forall(part: &Expr) -> bool {
    matches!(part, Expr::Op(Op::Forall, _))
}

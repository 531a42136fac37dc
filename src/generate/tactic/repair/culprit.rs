//! Follows the value of a failing condition back to one node that it comes from: through the
//! operands and the items that decide it, and through the attributes of other nodes. On the way it
//! works out what that value should have been, for as long as each operator can be undone.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::faults::{Fault, frame_at};
use crate::eval::Frame;
use crate::generate::context::Context;
use crate::generate::demand::{Allowed, Want};
use crate::generate::policy::CULPRIT_STEPS;
use crate::ir::{Arith, Comparison, Expr, Measure, Op, Value, deeper};
use crate::smt::IntSet;
use crate::tree::NodeId;

pub struct Culprit<'p> {
    pub node: NodeId,
    /// What it should be for the condition to hold, with all else as it is.
    pub want: Option<Want<'p>>,
    /// The equation of numbers that reads its text as a whole, as a checksum does.
    pub equation: Option<Equation<'p>>,
}

#[derive(Clone)]
pub struct Equation<'p> {
    pub sides: &'p [Expr],
    pub frame: Frame<'p>,
    pub variables: Vec<Value>,
}

/// What an expression should come to.
#[derive(Clone)]
enum Should {
    /// Anything but what it is.
    Differ,
    BeAmong(IntSet),
    /// A text or a list.
    Be(Value),
    /// A list, by its item at this index.
    At(usize, Box<Should>),
}

struct Walk<'a, 'p> {
    cx: &'a mut Context<'p>,
    variables: Vec<Value>,
    /// The variables that stand for an expression, as a function's parameters do.
    arguments: Vec<Argument<'p>>,
    steps: u32,
    /// Since the node that it has found, the walk has come back through a text operator alone.
    is_text: bool,
}

#[derive(Clone, Copy)]
struct Argument<'p> {
    /// The place of its variable, and the number of variables that the expression sees.
    place: usize,
    depth: usize,
    expr: &'p Expr,
}

pub fn culprit<'p>(cx: &mut Context<'p>, fault: Fault<'p>) -> Option<Culprit<'p>> {
    cx.fill_holes(fault.values);
    let variables = fault.element.into_iter().collect();
    let mut walk = Walk { cx, variables, arguments: Vec::new(), steps: 0, is_text: false };
    walk.follow(fault.condition, fault.frame, Should::Differ)
}

impl Culprit<'_> {
    fn at(node: NodeId) -> Self {
        Culprit { node, want: None, equation: None }
    }

    /// Whether it is enough to write another text for it.
    fn is_spelled(&self) -> bool {
        self.want.as_ref().is_some_and(|want| want.measure.is_content())
    }
}

impl<'p> Walk<'_, 'p> {
    fn value(&mut self, expr: &Expr, frame: Frame<'p>) -> Value {
        self.cx.machine.run_with(expr, frame, &self.variables)
    }

    fn number(&mut self, expr: &Expr, frame: Frame<'p>) -> Option<IBig> {
        let value = self.value(expr, frame);
        self.cx.machine.heap.big(value)
    }

    fn under<T>(&mut self, values: &[Value], work: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.extend_from_slice(values);
        let result = work(self);
        self.variables.truncate(self.variables.len() - values.len());
        result
    }

    fn equal_to(&self, value: Value) -> Should {
        match (self.cx.machine.heap.big(value), value) {
            (Some(n), _) => Should::BeAmong(IntSet::one(n)),
            (_, Value::Text(_) | Value::List(_)) => Should::Be(value),
            _ => Should::Differ,
        }
    }

    fn follow(&mut self, expr: &'p Expr, frame: Frame<'p>, should: Should) -> Option<Culprit<'p>> {
        self.steps += 1;
        (self.steps < CULPRIT_STEPS).then_some(())?;
        let value = self.value(expr, frame);
        let (op, operands) = match (expr, value) {
            (_, Value::Node(node)) => return Some(Culprit::at(node)),
            (Expr::Let(index), _) => {
                return deeper(|| {
                    self.follow(&frame.alt.lets[*index as usize].expr, frame, should)
                });
            }
            (Expr::Local(index), _) if let Some(argument) = self.argument(*index) => {
                let inner = self.variables.split_off(argument.depth);
                let outer = self.arguments.partition_point(|other| other.place < argument.depth);
                let arguments = self.arguments.split_off(outer);
                let found = self.follow(argument.expr, frame, should);
                self.variables.extend(inner);
                self.arguments.extend(arguments);
                return found;
            }
            _ if let Some(source) = self.source_of(expr, value, frame) => {
                return self.follow(source, frame, should);
            }
            (Expr::Op(op, operands), _) => (*op, &operands[..]),
            _ => return self.any_node_of(value),
        };
        let any = |expr: &'p Expr| (expr, Should::Differ);
        match (op, operands) {
            (Op::Cached | Op::Excuse, [inner]) => self.follow(inner, frame, should),
            (Op::And | Op::Or, _) => {
                let deciding: SmallVec<[&Expr; 2]> =
                    operands.iter().filter(|side| self.value(side, frame) == value).collect();
                self.any_of(deciding.into_iter().map(any), frame)
            }
            (Op::If, [test, a, b]) => {
                let taken = if self.value(test, frame) == Value::TRUE { a } else { b };
                self.any_of([(taken, should.clone()), (taken, should), any(test)], frame)
            }
            (Op::Forall | Op::Exists, [list, body]) => {
                let mut items = self.items(list, frame);
                items.retain(|&item| self.under(&[item], |walk| walk.value(body, frame)) == value);
                self.any_item(&items, list, [any(body)], frame)
            }
            (Op::Distinct, [Expr::Op(Op::Map, map)]) => {
                let mut items = self.items(&map[0], frame);
                let mut keys = rustc_hash::FxHashSet::default();
                if self.cx.random.percent(50) {
                    items.reverse();
                }
                items.retain(|&item| {
                    !keys.insert(self.under(&[item], |it| it.value(&map[2], frame)))
                });
                self.any_item(&items, &map[0], [any(&map[2])], frame)
            }
            (Op::Sum, [Expr::Op(Op::Map, map)]) if let Should::BeAmong(sums) = &should => {
                let item = self.kept(map, frame);
                let item = *self.cx.random.pick(&item)?;
                let term = self.under(&[item], |walk| walk.number(&map[2], frame))?;
                let terms = sums.moved(false, &(term - self.cx.machine.heap.big(value)?));
                self.any_item(&[item], &map[0], [(&map[2], Should::BeAmong(terms))], frame)
            }
            (Op::Index, [list, index])
                if let (Value::List(_), Value::Int(at @ 0..)) =
                    (self.value(list, frame), self.value(index, frame)) =>
            {
                self.any_of([(list, Should::At(at as usize, should.into())), any(index)], frame)
            }
            (Op::Map | Op::Flatten | Op::Concat | Op::List, _)
                if let Should::At(index, item) = &should =>
            {
                self.item_of(op, operands, (*index, (**item).clone()), frame)
            }
            (Op::Map, [list, filter, body]) => {
                let (item, should) = self.differing(operands, frame, &should).unzip();
                match item.zip(should) {
                    Some((item, should)) => self.any_item(&[item], list, [(body, should)], frame),
                    None => {
                        let items = self.items(list, frame);
                        self.any_item(&items, list, [any(filter), any(body)], frame)
                    }
                }
            }
            (Op::In, [end, paths @ Expr::Op(Op::Reachable, graph)])
                if value == Value::FALSE
                    && let Some(edges) = self.rerouted(end, paths, frame) =>
            {
                self.follow(&graph[0], frame, edges)
            }
            (Op::Bind, [_, body]) => self.applied(body, &operands[..1], frame, should),
            (Op::Call(id), _)
                if let function = &self.cx.program.functions[id as usize]
                    && function.host.is_none()
                    && !function.recursive =>
            {
                self.applied(&function.body, operands, frame, should)
            }
            (Op::Fold | Op::Scan | Op::Matching, [list, ..]) => {
                self.follow(list, frame, Should::Differ)
            }
            (Op::Member(name), [owner]) => {
                let Value::Node(node) = self.value(owner, frame) else { return None };
                let inner = frame_at(self.cx, node);
                let found =
                    inner.and_then(|inner| self.follow(inner.alt.member(name)?, inner, should));
                found.or(Some(Culprit::at(node)))
            }
            (Op::Descendants(_) | Op::Items, _) => self.any_node_of(value),
            _ => self.through(op, operands, (value, should), frame),
        }
    }

    fn argument(&self, index: u16) -> Option<Argument<'p>> {
        let place = self.variables.len() - 1 - index as usize;
        self.arguments.iter().copied().find(|argument| argument.place == place)
    }

    /// What a derived field is computed from, if `expr` reads one that is up to date.
    fn source_of(&mut self, expr: &Expr, value: Value, frame: Frame<'p>) -> Option<&'p Expr> {
        let derives = self.cx.plan.alt(frame.id).derives.iter();
        let mut equations = derives.filter_map(|derive| derive.equation.as_ref());
        let (_, source) = equations.find(|(field, _)| field.expr == *expr)?;
        (self.value(source, frame) == value).then_some(source)
    }

    /// Follows a body whose variables are these arguments or, failing that, one of them.
    fn applied(
        &mut self,
        body: &'p Expr,
        args: &'p [Expr],
        frame: Frame<'p>,
        should: Should,
    ) -> Option<Culprit<'p>> {
        let values: SmallVec<[Value; 4]> = args.iter().map(|arg| self.value(arg, frame)).collect();
        let (depth, outer) = (self.variables.len(), self.arguments.len());
        let argument = |(place, expr)| Argument { place, depth, expr };
        self.arguments.extend((depth..).zip(args).map(argument));
        let found = self.under(&values, |walk| walk.follow(body, frame, should));
        self.arguments.truncate(outer);
        found.or_else(|| self.any_of(args.iter().map(|arg| (arg, Should::Differ)), frame))
    }

    /// Follows one operand of an operator that evaluates them all.
    fn through(
        &mut self,
        op: Op,
        operands: &'p [Expr],
        (value, should): (Value, Should),
        frame: Frame<'p>,
    ) -> Option<Culprit<'p>> {
        let wanted: SmallVec<[(&Expr, Should); 3]> = (0..operands.len())
            .map(|index| {
                let undone = self.undo(op, operands, index, (value, &should), frame);
                (&operands[index], undone.unwrap_or(Should::Differ))
            })
            .collect();
        let mut found = self.any_of(wanted, frame)?;
        if let Some(measure) = Measure::of(op, &operands[1..])
            && self.value(&operands[0], frame) == Value::Node(found.node)
        {
            found.want = match should {
                Should::BeAmong(set) => Some(Want::own(measure, Allowed::Ints(set))),
                Should::Be(text) => Some(Want::own(measure, Allowed::Texts(text))),
                Should::Differ | Should::At(..) => None,
            };
        }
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

    /// What the operand at `index` should be, given the other.
    fn undo(
        &mut self,
        op: Op,
        operands: &[Expr],
        index: usize,
        (value, should): (Value, &Should),
        frame: Frame<'p>,
    ) -> Option<Should> {
        let other = operands.get(1usize.checked_sub(index)?).filter(|_| operands.len() == 2)?;
        let other = self.value(other, frame);
        let number = self.cx.machine.heap.big(other);
        Some(Should::BeAmong(match (op, value, should) {
            (Op::Compare(op, _), Value::Bool(holds), _) => {
                let op = if holds { op.negated() } else { op };
                IntSet::compared(if index == 0 { op } else { op.flipped() }, number?)
            }
            (Op::Equal, Value::FALSE, _) => return Some(self.equal_to(other)),
            (Op::In, Value::FALSE, _) if index == 0 => {
                let offset = self.cx.random.next() as u32;
                let member = self.cx.candidate(other, (offset, 0))?;
                return Some(self.equal_to(member));
            }
            (Op::Arith(Arith::Add), _, Should::BeAmong(set)) => set.moved(false, &-number?),
            (Op::Arith(Arith::Sub), _, Should::BeAmong(set)) => set.moved(index == 1, &number?),
            (Op::Arith(Arith::Mul), _, Should::BeAmong(set)) => {
                set.divided(&number.filter(|factor| *factor > IBig::ZERO)?)
            }
            _ => return None,
        }))
    }

    /// That one of the edges on the `paths` of a `reachable` leads to `end`.
    fn rerouted(&mut self, end: &Expr, paths: &Expr, frame: Frame<'p>) -> Option<Should> {
        let (_, [edges, start]) = paths.split()? else { return None };
        let (end, start) = (self.value(end, frame), self.value(start, frame));
        let (edges, reached) = (self.items(edges, frame), self.items(paths, frame));
        let is_on_path = |&index: &usize| {
            let Value::List(edge) = edges[index] else { return false };
            let tail = self.cx.machine.heap.items(edge).first();
            tail.is_some_and(|tail| *tail == start || reached.contains(tail))
        };
        let candidates: Vec<usize> = (0..edges.len()).filter(is_on_path).collect();
        let head = Should::At(1, self.equal_to(end).into());
        Some(Should::At(*self.cx.random.pick(&candidates)?, head.into()))
    }

    /// Follows one item of the list that `op` makes.
    fn item_of(
        &mut self,
        op: Op,
        operands: &'p [Expr],
        (mut index, should): (usize, Should),
        frame: Frame<'p>,
    ) -> Option<Culprit<'p>> {
        let lists = match op {
            Op::List => return self.follow(operands.get(index)?, frame, should),
            Op::Map => {
                let item = *self.kept(operands, frame).get(index)?;
                return self.any_item(&[item], &operands[0], [(&operands[2], should)], frame);
            }
            Op::Flatten => self.items(&operands[0], frame),
            _ => operands.iter().map(|list| self.value(list, frame)).collect(),
        };
        let part = lists.iter().position(|list| {
            let Value::List(list) = list else { return true };
            let rest = index.checked_sub(self.cx.machine.heap.items(*list).len());
            rest.map(|rest| index = rest).is_none()
        })?;
        let should = Should::At(index, should.into());
        match op {
            Op::Flatten => self.follow(&operands[0], frame, Should::At(part, should.into())),
            _ => self.follow(&operands[part], frame, should),
        }
    }

    /// The items that the comprehension with these operands keeps.
    fn kept(&mut self, map: &[Expr], frame: Frame<'p>) -> Vec<Value> {
        let mut items = self.items(&map[0], frame);
        items.retain(|&item| self.under(&[item], |walk| walk.value(&map[1], frame)) == Value::TRUE);
        items
    }

    /// An item from which a comprehension makes something other than it should, and what that is.
    fn differing(
        &mut self,
        map: &[Expr],
        frame: Frame<'p>,
        should: &Should,
    ) -> Option<(Value, Should)> {
        let Should::Be(Value::List(wanted)) = *should else { return None };
        let wanted = self.cx.machine.heap.items(wanted).to_vec();
        let items = Some(self.kept(map, frame)).filter(|items| items.len() == wanted.len())?;
        let mut pairs: Vec<(Value, Value)> = items.into_iter().zip(wanted).collect();
        pairs.retain(|pair| self.under(&[pair.0], |walk| walk.value(&map[2], frame)) != pair.1);
        let &(item, wanted) = self.cx.random.pick(&pairs)?;
        Some((item, self.equal_to(wanted)))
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
            Value::Node(node) => Some(Culprit::at(node)),
            _ => None,
        }
    }

    /// Follows `bodies` with one of `items` for their variable or, failing that, where those come from.
    fn any_item<const N: usize>(
        &mut self,
        items: &[Value],
        source: &'p Expr,
        bodies: [(&'p Expr, Should); N],
        frame: Frame<'p>,
    ) -> Option<Culprit<'p>> {
        let item = self.cx.random.pick(items).copied();
        item.and_then(|item| self.under(&[item], |walk| walk.any_of(bodies, frame)))
            .or_else(|| self.follow(source, frame, Should::Differ))
    }

    /// Where it is known what some of them should be, a field that can be written over comes first.
    fn any_of(
        &mut self,
        exprs: impl IntoIterator<Item = (&'p Expr, Should)>,
        frame: Frame<'p>,
    ) -> Option<Culprit<'p>> {
        let mut exprs: SmallVec<[(&Expr, Should); 3]> =
            exprs.into_iter().filter(|expr| !matches!(expr.0, Expr::Const(_))).collect();
        let first = self.cx.random.index(exprs.len().max(1));
        exprs.rotate_left(first);
        let mut best = None;
        for (expr, should) in exprs {
            if best.is_some() && matches!(should, Should::Differ) {
                continue;
            }
            let is_text = self.is_text;
            match self.follow(expr, frame, should) {
                Some(found) if found.is_spelled() => return Some(found),
                found if best.is_none() => best = found,
                _ => self.is_text = is_text,
            }
        }
        best
    }
}

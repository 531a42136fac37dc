//! Follows the value of a failing condition back to one node that it comes from: through the
//! operands and the items that decide it, and through the attributes of other nodes. On the way it
//! works out what that value should have been, for as long as each operator can be undone.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::Search;
use super::faults::Fault;
use super::inverse::Should;
use super::language::bare;
use crate::eval::Frame;
use crate::ir::{Comparison, Expr, Measure, Op, Value, deeper};
use crate::plan::{Known, TextTest};
use crate::smt::IntSet;
use crate::tree::NodeId;

/// The expressions that one walk may look at.
const MOST_STEPS: u32 = 200;

pub struct Culprit<'p> {
    pub node: NodeId,
    /// What it should be for the condition to hold, with all else as it is.
    pub want: Option<Want>,
    /// The equation of numbers that reads its text as a whole, as a checksum does.
    pub equation: Option<Equation<'p>>,
}

pub enum Want {
    /// The numbers that a measure of it may have, and the one that it has.
    Number(Measure, IntSet, IBig),
    /// Other bytes in the place of some of its own.
    Edit(std::ops::Range<usize>, Vec<u8>),
    Passing(TextTest<Known>),
}

#[derive(Clone)]
pub struct Equation<'p> {
    pub sides: &'p [Expr],
    pub frame: Frame<'p>,
    pub variables: Vec<Value>,
}

struct Walk<'a, 'p> {
    search: &'a mut Search<'p>,
    variables: Vec<Value>,
    /// The variables that stand for an expression, as a function's parameters do.
    arguments: Vec<Argument<'p>>,
    steps: u32,
    /// Since the node that it has found, the walk has come back through a text operator alone.
    is_text: bool,
    /// It takes the first field that can be written over, and does not go on to its source.
    is_direct: bool,
}

#[derive(Clone, Copy)]
struct Argument<'p> {
    /// The place of its variable, and the number of variables that the expression sees.
    place: usize,
    depth: usize,
    expr: &'p Expr,
}

impl<'p> Search<'p> {
    pub(super) fn culprit(&mut self, fault: Fault<'p>, should: Should) -> Option<Culprit<'p>> {
        self.walk(fault, should, false)
    }

    /// The same, always to a field that can be written over if there is one.
    pub(super) fn derived_culprit(&mut self, fault: Fault<'p>) -> Option<Culprit<'p>> {
        self.walk(fault, Should::Differ, true)
    }

    fn walk(&mut self, fault: Fault<'p>, should: Should, is_direct: bool) -> Option<Culprit<'p>> {
        let (variables, arguments) = (fault.element.into_iter().collect(), Vec::new());
        let mut walk =
            Walk { search: self, variables, arguments, steps: 0, is_text: false, is_direct };
        let culprit = walk.follow(fault.condition, fault.frame, should);
        self.work += u64::from(walk.steps) / 2;
        culprit
    }
}

impl Culprit<'_> {
    fn at(node: NodeId) -> Self {
        Culprit { node, want: None, equation: None }
    }

    /// Whether it is enough to write another text for it.
    fn is_spelled(&self) -> bool {
        match &self.want {
            Some(Want::Number(measure, ..)) => measure.is_content(),
            want => want.is_some(),
        }
    }
}

impl<'p> Walk<'_, 'p> {
    fn value(&mut self, expr: &Expr, frame: Frame<'p>) -> Value {
        self.search.machine.run_with(expr, frame, &self.variables)
    }

    fn number(&mut self, expr: &Expr, frame: Frame<'p>) -> Option<IBig> {
        let value = self.value(expr, frame);
        self.search.machine.heap.big(value)
    }

    fn under<T>(&mut self, values: &[Value], work: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.extend_from_slice(values);
        let result = work(self);
        self.variables.truncate(self.variables.len() - values.len());
        result
    }

    fn follow(&mut self, expr: &'p Expr, frame: Frame<'p>, should: Should) -> Option<Culprit<'p>> {
        self.steps += 1;
        (self.steps < MOST_STEPS).then_some(())?;
        let value = self.value(expr, frame);
        let (op, operands) = match (expr, value) {
            (_, Value::Node(node)) => {
                let want = match should {
                    Should::Have(range, bytes) => Some(Want::Edit(range, bytes)),
                    _ => None,
                };
                return Some(Culprit { want, ..Culprit::at(node) });
            }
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
            (_, Value::Bool(holds))
                if self.search.random.percent(60)
                    && let Some(found) = self.tested(expr, frame, holds) =>
            {
                return Some(found);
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
                if self.search.random.percent(50) {
                    items.reverse();
                }
                items.retain(|&item| {
                    !keys.insert(self.under(&[item], |it| it.value(&map[2], frame)))
                });
                self.any_item(&items, &map[0], [any(&map[2])], frame)
            }
            (Op::Sum, [Expr::Op(Op::Map, map)]) if let Should::BeAmong(sums) = &should => {
                let item = self.kept(map, frame);
                let item = *self.search.random.pick(&item)?;
                let term = self.under(&[item], |walk| walk.number(&map[2], frame))?;
                let terms = sums.moved(false, &(term - self.search.machine.heap.big(value)?));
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
                let kept = self.kept(operands, frame);
                match self.differing(&kept, body, frame, &should) {
                    Some((item, should)) => self.any_item(&[item], list, [(body, should)], frame),
                    None => {
                        let is_narrow = !kept.is_empty() && self.search.random.percent(60);
                        let count = IBig::from(kept.len());
                        let items = if is_narrow { kept } else { self.items(list, frame) };
                        let found = self.any_item(&items, list, [any(filter), any(body)], frame)?;
                        let Should::Be(Value::List(wanted)) = should else { return Some(found) };
                        let wanted = IntSet::one(self.search.machine.heap.items(wanted).len());
                        Some(Culprit {
                            want: Some(Want::Number(Measure::Count, wanted, count)),
                            ..found
                        })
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
                if let function = &self.search.program.functions[id as usize]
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
                let inner = self.search.frame_at(node.0);
                let found =
                    inner.and_then(|inner| self.follow(inner.alt.member(name)?, inner, should));
                found.or(Some(Culprit::at(node)))
            }
            (Op::Descendants(_) | Op::Items, [of]) => {
                let is_inside = self.search.random.percent(80);
                let found = self.any_node_of(value).filter(|_| is_inside);
                found.or_else(|| self.follow(of, frame, Should::Differ))
            }
            _ => self.through(op, operands, (value, should), frame),
        }
    }

    /// The node of whose text a condition is a regular test, other than one of its length or for equality.
    fn tested(&mut self, condition: &Expr, frame: Frame<'p>, holds: bool) -> Option<Culprit<'p>> {
        let texts = match condition.split()? {
            (Op::Matches(_) | Op::StartsWith | Op::EndsWith | Op::Contains, [text, ..]) => {
                std::slice::from_ref(text)
            }
            (Op::Compare(..), [Expr::Op(Op::Order, both), _]) => &both[..],
            (Op::Forall | Op::Exists, [Expr::Op(Op::Split, split), _]) => &split[..1],
            _ => return None,
        };
        let subject = match bare(self.search.random.pick(texts)?) {
            Expr::Op(Op::Lower | Op::Upper, inner) => bare(&inner[0]),
            subject => subject,
        };
        let Value::Node(node) = self.value(subject, frame) else { return None };
        let test = self.search.text_test(condition, subject, frame)?;
        let want = Some(Want::Passing(if holds { test.negated() } else { test }));
        Some(Culprit { want, ..Culprit::at(node) })
    }

    fn argument(&self, index: u16) -> Option<Argument<'p>> {
        let place = self.variables.len() - 1 - index as usize;
        self.arguments.iter().copied().find(|argument| argument.place == place)
    }

    /// Now and then, what a field that `expr` reads is computed from: the other side of an equation that holds.
    fn source_of(&mut self, expr: &Expr, value: Value, frame: Frame<'p>) -> Option<&'p Expr> {
        let (op, operands) = expr.split()?;
        Measure::of(op, operands.get(1..)?)
            .filter(|own| own.is_content() && expr.is_closed() && !self.is_direct)?;
        let conjuncts = frame.alt.requires.iter().flat_map(|own| own.expr.operands_of(Op::And));
        let source = { conjuncts }.find_map(|own| match own.split()? {
            (Op::Compare(Comparison::Eq, _), [a, b]) if a == expr => Some(b),
            (Op::Compare(Comparison::Eq, _), [a, b]) if b == expr => Some(a),
            _ => None,
        })?;
        let is_known = matches!(source, Expr::Const(_));
        (!is_known && self.search.random.percent(70) && self.value(source, frame) == value)
            .then_some(source)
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
        let values =
            SmallVec::<[Value; 3]>::from_iter(operands.iter().map(|own| self.value(own, frame)));
        let undone = |index| self.search.inverse((op, &values), index, (value, &should));
        let undone = SmallVec::<[_; 3]>::from_iter((0..operands.len()).map(undone));
        let wanted = operands
            .iter()
            .zip(undone)
            .map(|(own, should)| (own, should.unwrap_or(Should::Differ)));
        let mut found = self.any_of(wanted, frame)?;
        // A count of nodes is changed by the list that any of them is in.
        let is_counted =
            op == Op::Count && (found.want.is_none() || self.search.random.percent(40));
        if let (Some(measure), Should::BeAmong(set)) = (Measure::of(op, &operands[1..]), should)
            && (is_counted || values[0] == Value::Node(found.node))
        {
            let present = self.search.machine.heap.big(value).unwrap_or_default();
            found.want = Some(Want::Number(measure, set, present));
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

    /// That one of the edges on the `paths` of a `reachable` leads to `end`.
    fn rerouted(&mut self, end: &Expr, paths: &Expr, frame: Frame<'p>) -> Option<Should> {
        let (_, [edges, start]) = paths.split()? else { return None };
        let (end, start) = (self.value(end, frame), self.value(start, frame));
        let (edges, reached) = (self.items(edges, frame), self.items(paths, frame));
        let is_on_path = |&index: &usize| {
            let Value::List(edge) = edges[index] else { return false };
            let tail = self.search.machine.heap.items(edge).first();
            tail.is_some_and(|tail| *tail == start || reached.contains(tail))
        };
        let candidates: Vec<usize> = (0..edges.len()).filter(is_on_path).collect();
        let head = Should::At(1, self.search.equal_to(end).into());
        Some(Should::At(*self.search.random.pick(&candidates)?, head.into()))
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
            let rest = index.checked_sub(self.search.machine.heap.items(*list).len());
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
        kept: &[Value],
        body: &Expr,
        frame: Frame<'p>,
        should: &Should,
    ) -> Option<(Value, Should)> {
        let Should::Be(Value::List(wanted)) = *should else { return None };
        let wanted = self.search.machine.heap.items(wanted).to_vec();
        (kept.len() == wanted.len()).then_some(())?;
        let mut pairs: Vec<(Value, Value)> = kept.iter().copied().zip(wanted).collect();
        pairs.retain(|pair| self.under(&[pair.0], |walk| walk.value(body, frame)) != pair.1);
        let &(item, wanted) = self.search.random.pick(&pairs)?;
        Some((item, self.search.equal_to(wanted)))
    }

    fn items(&mut self, list: &Expr, frame: Frame<'p>) -> Vec<Value> {
        match self.value(list, frame) {
            Value::List(list) => self.search.machine.heap.items(list).to_vec(),
            _ => Vec::new(),
        }
    }

    fn any_node_of(&mut self, list: Value) -> Option<Culprit<'p>> {
        let Value::List(list) = list else { return None };
        match *self.search.random.pick(self.search.machine.heap.items(list))? {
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
        let item = self.search.random.pick(items).copied();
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
        let first = self.search.random.index(exprs.len().max(1));
        exprs.rotate_left(first);
        let mut best = None;
        for (expr, should) in exprs {
            if best.is_some() && matches!(should, Should::Differ) {
                continue;
            }
            let is_text = self.is_text;
            match self.follow(expr, frame, should) {
                Some(found)
                    if found.is_spelled() && (self.is_direct || self.search.random.percent(80)) =>
                {
                    return Some(found);
                }
                found if best.is_none() => best = found,
                _ => self.is_text = is_text,
            }
        }
        best
    }
}

//! Backward propagation: from the conditions on a field to the values that it may take.
//!
//! Each operator between a condition and the field is inverted. What comes later is stood in for by
//! its range. A domain is only advice, since the conditions are still evaluated.

use std::sync::Arc;

use specgen_front::ir::{Arith, Comparison, Expr, Op, Slot, Value};
use specgen_plan::Interval;
use specgen_plan::alternative::without;
use specgen_plan::normal::{projected, with_calls};

use super::node::Builder;
use crate::machine::code::Operand;
use crate::machine::sampler::Sampler;
use crate::machine::steps::domain::{Bound, Domain, Link, Path, Pick, Reading, Relation, Unwrap};

/// A condition with more operations than this has no `if` taken out of its arithmetic.
const MOST_LIFTED: usize = 80;

/// What a domain is over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Leaf,
    Length,
    Count,
}

pub(super) struct Inverter<'b, 'c, 'a, 'p> {
    pub builder: &'b mut Builder<'c, 'a, 'p>,
    pub node: Expr,
    pub subject: Subject,
    /// The time at which the domain is narrowed.
    pub start: usize,
    /// The fields beside it that are final by then, though their element is not.
    pub settled: Vec<Slot>,
    /// The expression that reads the field's number.
    pub number: Option<Expr>,
    /// If the field is a literal in any case: all of those cases.
    pub others: Option<Arc<Sampler>>,
}

/// Of an expression that is a built-in reading of `node`.
pub(super) fn reading(expr: &Expr, node: &Expr) -> Option<Reading> {
    let (op, [of, rest @ ..]) = expr.split()? else { return None };
    let is_it = of == node
        || matches!(of.split(), Some((Op::Text | Op::Content, [inner])) if inner == node);
    Some(match (op, rest) {
        _ if !is_it => return None,
        (Op::Int, &[Expr::Const(Value::Int(base @ 2..=36))]) => Reading::Digits(base as u32),
        (Op::Be, _) => Reading::BigEndian,
        (Op::Le, _) => Reading::LittleEndian,
        (Op::Decimal(places), _) => Reading::Decimal(places),
        _ => return None,
    })
}

impl<'b, 'c, 'a, 'p> Inverter<'b, 'c, 'a, 'p> {
    pub(super) fn new(
        builder: &'b mut Builder<'c, 'a, 'p>,
        node: Expr,
        subject: Subject,
        start: usize,
    ) -> Self {
        Inverter { builder, node, subject, start, settled: Vec::new(), number: None, others: None }
    }

    pub(super) fn conditions(&mut self, conditions: &[(Expr, bool)]) -> Option<Domain> {
        let (program, node, mut parts) =
            (self.builder.compiler.program, self.node.clone(), Vec::new());
        for (condition, is_advice) in conditions.iter().filter(|condition| condition.0.has(&node)) {
            let condition =
                projected(program, &with_calls(program, condition, &|arg| arg.has(&node)));
            let condition = specgen_plan::normal::normalised(
                &mut self.builder.compiler.linker.folder,
                &condition,
            );
            for part in condition.operands_of(Op::And) {
                let domain = Some(self.domain(part)).filter(Domain::narrows);
                parts.extend(domain.map(|domain| {
                    if *is_advice { Domain::Advice(Box::new(domain)) } else { domain }
                }));
            }
        }
        (!parts.is_empty()).then(|| Domain::all(parts))
    }

    fn is_known(&self, expr: &Expr) -> bool {
        let is_known = |expr: &Expr| self.builder.plan.is_known_at(expr, self.start);
        !expr.has(&self.node)
            && (is_known(expr)
                || !self.settled.is_empty() && is_known(&without(expr, &self.settled)))
    }

    fn known(&mut self, expr: &Expr) -> Option<Operand> {
        self.is_known(expr).then(|| self.builder.operand(expr))
    }

    fn domain(&mut self, condition: &Expr) -> Domain {
        if !condition.has(&self.node) {
            return self.known(condition).map_or(Domain::Any, Domain::Known);
        }
        specgen_front::ir::deeper(|| self.inverted(condition).or_else(|| self.as_index(condition)))
            .unwrap_or(Domain::Any)
    }

    /// A condition on the item of a known list at an index that the field gives holds at some index.
    fn as_index(&mut self, condition: &Expr) -> Option<Domain> {
        let mut found = None;
        condition.visit(&mut |part| match part.split() {
            Some((Op::Index, [list, at]))
                if at.has(&self.node) && part.is_closed() && self.is_known(list) =>
            {
                found = Some((part, list, at))
            }
            _ => {}
        });
        let (item, list, at) = found.filter(|_| condition.is_closed())?;
        (self.is_number(at) && !matches!(list, Expr::Op(Op::Env(_) | Op::LocalNames, _)))
            .then_some(())?;
        let there = condition.replace(&mut |part, depth| {
            (part == item).then(|| Op::Index.of([list.clone(), Expr::Local(depth)]))
        });
        (!there.has(&self.node)).then_some(())?;
        let indices = Op::Keys.of([list.clone()]);
        let is_there = Expr::compare(Comparison::Eq, at.clone(), Expr::Local(0));
        self.inverted(&Op::Exists.of([indices, Op::And.of([there, is_there])]))
    }

    fn inverted(&mut self, condition: &Expr) -> Option<Domain> {
        let (op, operands) = condition.split()?;
        Some(match (op, operands) {
            (Op::And, _) => Domain::all(
                condition.operands_of(op).into_iter().map(|part| self.domain(part)).collect(),
            ),
            (Op::Or, _) => self.either(&condition.operands_of(op)),
            (Op::If, [test, a, b]) if let Some(test) = self.known(test) => {
                Domain::If(test, Box::new([self.domain(a), self.domain(b)]))
            }
            (Op::If, [test, a, b]) => self.either(&[
                &Op::And.of([test.normal(), a.clone()]),
                &Op::And.of([test.negated(), b.clone()]),
            ]),
            (Op::Forall | Op::Exists, [list, body]) => {
                let (list, slot) = (self.known(list)?, self.builder.frame.new_slot());
                self.builder.frame.locals.push(slot);
                let body = Box::new(self.domain(body));
                self.builder.frame.locals.pop();
                if op == Op::Forall {
                    Domain::Forall(list, slot, body)
                } else {
                    Domain::Exists(list, slot, body)
                }
            }
            (Op::Compare(..) | Op::Equal | Op::In, _)
                if let Some(lifted) = self.lifted(condition) =>
            {
                self.domain(&lifted)
            }
            (Op::Compare(op, _), [Expr::Op(Op::Order, both), Expr::Const(Value::Int(0))]) => {
                let at = usize::from(!both[0].has(&self.node));
                let op = if at == 0 { op } else { op.flipped() };
                self.related(Relation::Order(op), &both[at], &both[1 - at])?
            }
            (Op::StartsWith, [whole, own]) if self.is_known(whole) => {
                self.related(Relation::Start, own, whole)?
            }
            (Op::StartsWith, [own, part]) => self.related(Relation::Prefix, own, part)?,
            (Op::EndsWith, [own, part]) => self.related(Relation::Suffix, own, part)?,
            (Op::Contains, [own, part]) => self.related(Relation::Infix, own, part)?,
            (Op::Compare(op, _), [a, b]) => {
                let (op, own, other) =
                    if a.has(&self.node) { (op, a, b) } else { (op.flipped(), b, a) };
                let other = self.bound(other)?;
                let is_vacuous = matches!(other, Bound::Fixed(range) if matches!(op, Comparison::Lt | Comparison::Le) && range.high >= u64::MAX.into());
                (!is_vacuous).then_some(())?;
                Domain::Compare(self.path(own)?, op, other)
            }
            (Op::Equal, [a, b]) => {
                let (own, other) = if a.has(&self.node) { (a, b) } else { (b, a) };
                self.pick(own, other, true).or_else(|| {
                    let other = Bound::Known(self.known(other)?);
                    Some(Domain::Compare(
                        self.path(own).filter(|_| self.is_number(own))?,
                        Comparison::Eq,
                        other,
                    ))
                })?
            }
            (Op::In, [own, Expr::Op(Op::Range, ends)]) => self.domain(&Op::And.of([
                Expr::compare(Comparison::Ge, own.clone(), ends[0].clone()),
                Expr::compare(Comparison::Lt, own.clone(), ends[1].clone()),
            ])),
            (Op::In, [own, list]) => self.pick(own, list, false).or_else(|| {
                let list = self.known(list).filter(|_| self.is_number(own))?;
                Some(Domain::Among(self.path(own)?, list, self.builder.operand(own)))
            })?,
            (Op::Not, [Expr::Op(Op::Equal | Op::In, sides)])
                if let Some(others) = self.others.clone() =>
            {
                sides.iter().find(|own| self.unwraps(own).is_some_and(|own| own.is_empty()))?;
                Domain::Matching(others)
            }
            (Op::Matches(terminal), [own]) if self.unwraps(own)?.is_empty() => Domain::Matching(
                Arc::new(Sampler::new(&self.builder.compiler.program.terminal(terminal).pattern)),
            ),
            _ => return None,
        })
    }

    fn related(&mut self, relation: Relation, own: &Expr, other: &Expr) -> Option<Domain> {
        (self.is_known(other) && self.unwraps(own)?.is_empty()).then_some(())?;
        Some(Domain::Related(relation, self.builder.operand(other)))
    }

    fn is_number(&self, expr: &Expr) -> bool {
        matches!(
            expr,
            Expr::Op(
                Op::Arith(_)
                    | Op::Int
                    | Op::Be
                    | Op::Le
                    | Op::Decimal(_)
                    | Op::Len
                    | Op::Count
                    | Op::Sum,
                _
            )
        ) || matches!(expr, Expr::Op(Op::Index, of) if matches!(of[0], Expr::Op(Op::Bytes, _)))
    }

    fn either(&mut self, branches: &[&Expr]) -> Domain {
        let (mut known, mut parts) = (Vec::new(), Vec::new());
        for &branch in branches {
            match self.domain(branch) {
                Domain::Known(test) => known.push(test),
                part => parts.push(part),
            }
        }
        let measures = |is_length: bool| {
            parts.iter().any(|part| {
                part.has(
                    &|own| matches!(own, Domain::Compare(path, ..) if path.is_length == is_length),
                )
            })
        };
        let is_plain = |part: &Domain| part.rank().0 == 0 && !matches!(part, Domain::Any);
        let is_union = parts.iter().all(is_plain) && !(measures(true) && measures(false));
        let rest = match parts.len() {
            1 => parts.remove(0),
            _ if is_union => Domain::Union(parts),
            _ => Domain::Either(parts),
        };
        known.into_iter().fold(rest, |rest, test| Domain::If(test, Box::new([Domain::Any, rest])))
    }

    /// A test with an `if`, a `min` or a `max` around the field taken out of it.
    fn lifted(&self, test: &Expr) -> Option<Expr> {
        fn find<'e>(expr: &'e Expr, node: &Expr) -> Option<&'e Expr> {
            match expr.split().filter(|_| expr.has(node))? {
                (Op::If, _) => Some(expr),
                (Op::Min | Op::Max, [Expr::Op(Op::List, both)]) if both.len() == 2 => Some(expr),
                (Op::Arith(_) | Op::Compare(..) | Op::Equal | Op::In, sides) => {
                    sides.iter().find_map(|side| find(side, node))
                }
                _ => None,
            }
        }
        let choice = find(test, &self.node).filter(|_| test.size() <= MOST_LIFTED)?;
        let [condition, a, b] = match choice.split()? {
            (op, [Expr::Op(_, both)]) => {
                let op = if op == Op::Min { Comparison::Le } else { Comparison::Ge };
                [
                    Expr::compare(op, both[0].clone(), both[1].clone()),
                    both[0].clone(),
                    both[1].clone(),
                ]
            }
            (_, parts) => [parts[0].clone(), parts[1].clone(), parts[2].clone()],
        };
        let with = |value: &Expr| {
            test.replace(&mut |part, depth| (depth == 0 && part == choice).then(|| value.clone()))
        };
        Some(Op::If.of([condition, with(&a), with(&b)]))
    }

    fn pick(&mut self, own: &Expr, source: &Expr, is_one: bool) -> Option<Domain> {
        self.is_known(source).then_some(())?;
        let unwraps = self.unwraps(own)?;
        let (source, key) = (self.builder.operand(source), self.builder.operand(own));
        Some(Domain::Pick(Box::new(Pick { source, is_one, unwraps, key })))
    }

    /// From a value of `expr` to the field's text.
    fn unwraps(&mut self, expr: &Expr) -> Option<Vec<Unwrap>> {
        let (first, inner) = match expr.split() {
            None => return (*expr == self.node && self.subject == Subject::Leaf).then(Vec::new),
            Some((Op::Text | Op::Content | Op::Excuse, [inner])) => (None, inner),
            Some((Op::Lower | Op::Upper, [inner])) => (Some(Unwrap::Case), inner),
            Some((Op::Concat, [known, inner])) if let Some(known) = self.known(known) => {
                (Some(Unwrap::Prefix(known)), inner)
            }
            Some((Op::Concat, [inner, known])) => (Some(Unwrap::Suffix(self.known(known)?)), inner),
            Some((Op::List | Op::Make(_), parts)) => {
                let at = parts.iter().position(|part| part.has(&self.node))?;
                parts
                    .iter()
                    .enumerate()
                    .all(|(index, part)| index == at || self.is_known(part))
                    .then_some(())?;
                (Some(Unwrap::Part(at)), &parts[at])
            }
            _ => return None,
        };
        Some(first.into_iter().chain(self.unwraps(inner)?).collect())
    }

    fn path(&mut self, expr: &Expr) -> Option<Path> {
        let (op, operands) = expr.split()?;
        let is_own = |of: &Expr| {
            *of == self.node
                || matches!(of.split(), Some((Op::Text | Op::Content | Op::Items, [inner])) if *inner == self.node)
        };
        let is_length = match (op, operands, self.subject) {
            (Op::Count, [of], Subject::Count) if is_own(of) => false,
            (Op::Len, [of], Subject::Leaf | Subject::Length) if is_own(of) => true,
            (Op::Count, [Expr::Op(Op::Chars | Op::Bytes, of)], Subject::Leaf | Subject::Length)
                if is_own(&of[0]) =>
            {
                true
            }
            (Op::Arith(op), [a, b], _) if let Some(path) = self.through(op, a, b) => {
                return Some(path);
            }
            (.., Subject::Leaf) if reading(expr, &self.node).is_some() || self.is_probed(expr) => {
                (self.number.get_or_insert_with(|| expr.clone()) == expr).then_some(false)?
            }
            _ => return None,
        };
        Some(Path { links: Vec::new(), is_length })
    }

    /// Whether it is a number that depends on the field alone, and may grow with each of its bytes.
    fn is_probed(&self, expr: &Expr) -> bool {
        let is_foreign = |part: &Expr| match part {
            Expr::Op(op, _) => matches!(
                op,
                Op::Crc
                    | Op::Crc32
                    | Op::Adler32
                    | Op::Transform(_)
                    | Op::Decode(_)
                    | Op::Order
                    | Op::Call(_)
                    | Op::Member(_)
                    | Op::Offset
                    | Op::Items
                    | Op::Descendants(_)
            ),
            Expr::Const(_) | Expr::Local(_) => false,
            other => *other != self.node,
        };
        expr.is_closed() && !expr.contains(&is_foreign)
    }

    fn through(&mut self, op: Arith, a: &Expr, b: &Expr) -> Option<Path> {
        let is_left = a.has(&self.node);
        let (inner, other) = if is_left { (a, b) } else { (b, a) };
        (!other.has(&self.node)).then_some(())?;
        let power = || Expr::arith(Arith::Shl, Expr::int(1), other.clone());
        let links = match (op, other) {
            (Arith::Add | Arith::Or, _) => vec![(Link::Plus, other.clone())],
            (Arith::Sub, _) => {
                vec![(if is_left { Link::Minus } else { Link::From }, other.clone())]
            }
            (Arith::Xor, _) => vec![(Link::Xor, other.clone())],
            (Arith::Mul, _) => vec![(Link::Times, other.clone())],
            (Arith::Div, _) if is_left => vec![(Link::Over, other.clone())],
            (Arith::Mod, _) if is_left => vec![(Link::Modulo, other.clone())],
            (Arith::Shl, _) if is_left => vec![(Link::Times, power())],
            (Arith::Shr, _) if is_left => vec![(Link::Over, power())],
            (Arith::And, &Expr::Const(Value::Int(mask @ 1..0x4000_0000_0000_0000))) => {
                let (unit, values) =
                    (1 << mask.trailing_zeros(), (mask >> mask.trailing_zeros()) + 1);
                (values.count_ones() == 1).then_some(())?;
                [(Link::Times, unit), (Link::Modulo, values), (Link::Over, unit)]
                    .map(|(link, n)| (link, Expr::int(n)))
                    .into()
            }
            _ => return None,
        };
        let mut bounds = Vec::new();
        for (link, operand) in links {
            let operand =
                specgen_plan::normal::folded(&mut self.builder.compiler.linker.folder, &operand);
            bounds.push((link, self.bound(&operand)?));
        }
        let mut path = self.path(inner)?;
        path.links.splice(..0, bounds);
        Some(path)
    }

    /// None if nothing is known of its range.
    fn bound(&mut self, expr: &Expr) -> Option<Bound> {
        if let Some(known) = self.known(expr) {
            return Some(Bound::Known(known));
        }
        let plan = self.builder.plan;
        let (op, operands) = expr.split().filter(|_| !expr.has(&self.node))?;
        Some(match (op, operands) {
            (Op::Arith(op @ (Arith::Add | Arith::Sub | Arith::Mul)), [a, b]) => {
                Bound::Arith(op, Box::new([self.bound(a)?, self.bound(b)?]))
            }
            (Op::Min | Op::Max, [Expr::Op(Op::List, both)]) if let [a, b] = &both[..] => {
                Bound::Extreme(op == Op::Max, Box::new([self.bound(a)?, self.bound(b)?]))
            }
            _ => Bound::Fixed(Some(plan.range(expr)).filter(|own| *own != Interval::ALL)?),
        })
    }
}

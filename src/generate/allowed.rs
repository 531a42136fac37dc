//! Evaluates what a plan says of a child, with the values that are known by now.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::context::{Context, Layer};
use super::demand::{Allowed, Demand, Demands, Want};
use super::policy::{FEW_CANDIDATES, LATE_FORK};
use crate::eval::Frame;
use crate::ir::{Expr, Measure, Op, Value};
use crate::plan::{Asked, Bound, Cause, Domain, FIRST_HOLE, Known, Request};
use crate::smt::IntSet;

/// Of a list that a domain ranges over, so many items are looked at, for so many that fit.
const MAX_SCANNED: usize = 200;
const DEEPEST_LOOP: usize = 3;

impl<'p> Context<'p> {
    /// Adds the want of a bound, unless that allows everything.
    pub fn want(
        &mut self,
        bound: &'p Bound,
        frame: Frame<'p>,
        crowd: i32,
        demands: &mut Demands<'p>,
    ) {
        let crowd = if bound.relative && bound.target.measure.is_content() { crowd } else { 0 };
        let everything = || {
            (crowd != 0 && bound.target.measure != Measure::Text)
                .then(|| Allowed::Ints(IntSet::all()))
        };
        let Some(allowed) = self.allowed(&bound.domain, frame).or_else(everything) else { return };
        let is_size = matches!(bound.target.measure, Measure::Len | Measure::Count);
        let is_roomy = |set: &IntSet| {
            set.stride().is_none()
                && set.ranges().len() == 1
                && set.contains(&IBig::ZERO)
                && set.contains(&self.program.limits.size().into())
        };
        if !(is_size && allowed.ints().is_some_and(is_roomy)) {
            demands.wants.push(Want {
                decoding: bound.decoding.as_ref(),
                is_optional: !bound.relative && matches!(bound.domain, Domain::Or(_)),
                crowd,
                ..Want::on(&bound.target, allowed)
            });
        }
    }

    /// The demand of a request, unless nothing that it depends on is known.
    pub fn demand(
        &mut self,
        request: &Request,
        frame: Frame<'p>,
        strict: bool,
        cause: Option<Cause>,
    ) -> Option<Demand> {
        let values: SmallVec<[Value; 4]> =
            request.holes.iter().map(|hole| self.machine.run(hole, frame)).collect();
        (values.is_empty() || values.iter().any(|&value| value != Value::Unknown)).then(|| Demand {
            id: request.demand,
            values: self.machine.heap.list_id(&values),
            strict,
            cause,
        })
    }

    /// The demand that a layer makes of a child.
    pub fn asked(&mut self, asked: &Asked, layer: Layer<'p>, frame: Frame<'p>) -> Option<Demand> {
        self.fill_holes(layer.values);
        if let Some(range) = &asked.range {
            let allowed = self.allowed(range, frame)?;
            let ends = allowed
                .ints()
                .map(|set| [set.min().cloned(), set.max().cloned()])
                .filter(|_| !allowed.is_nothing())?;
            for (hole, end) in (FIRST_HOLE as usize..).zip(ends) {
                self.machine.holes[hole] =
                    end.map_or(Value::Unknown, |end| self.machine.heap.int(end));
            }
        }
        let strict = asked.range.is_none() && (asked.strict || layer.strict);
        self.demand(&asked.request, frame, strict, asked.cause.or(layer.cause))
    }

    /// What a domain allows now. None is everything.
    pub fn allowed(&mut self, domain: &Domain, frame: Frame<'p>) -> Option<Allowed> {
        let mut value = |expr: &Expr| self.machine.run(expr, frame);
        Some(match domain {
            Domain::Any => return None,
            Domain::When(condition) => return value(condition).fails().then(Allowed::nothing),
            Domain::Rival(condition) => {
                let verdict = value(condition);
                let is_out = verdict == Value::Unknown && self.random.percent(LATE_FORK);
                return (verdict.fails() || is_out).then(Allowed::nothing);
            }
            Domain::Compare(op, bound, estimate) => match value(bound) {
                Value::Unknown => Allowed::Ints(
                    Some(estimate.now(&mut self.machine, frame, &[]).compared(*op))
                        .filter(|set| *set != IntSet::all())?,
                ),
                Value::Error => Allowed::nothing(),
                bound => Allowed::Ints(IntSet::compared(*op, self.machine.heap.big(bound)?)),
            },
            Domain::Residue { factor, modulus, remainder } => {
                let [factor, modulus, remainder] =
                    [factor, modulus, remainder].map(value).map(|n| self.machine.heap.big(n));
                Allowed::Ints(IntSet::congruent(
                    &factor?,
                    &remainder?,
                    &modulus.filter(|modulus| !modulus.is_zero())?,
                ))
            }
            Domain::Among(values) => {
                let values = value(values);
                return self.among(values);
            }
            Domain::Language(test) => {
                Allowed::Language(test.evaluated(
                    &mut |expr| match self.machine.run(expr, frame) {
                        Value::Int(length) => u32::try_from(length).ok().map(Known::Length),
                        text => {
                            self.machine.bytes_of(text).map(|bytes| Known::Text(bytes.to_vec()))
                        }
                    },
                )?)
            }
            Domain::If(condition, branches) => {
                if let Value::Bool(taken) = value(condition) {
                    return self.allowed(&branches[usize::from(!taken)], frame);
                }
                match (self.allowed(&branches[0], frame)?, self.allowed(&branches[1], frame)?) {
                    (Allowed::Ints(a), Allowed::Ints(b)) => Allowed::Ints(IntSet::union([a, b])),
                    _ => return None,
                }
            }
            Domain::And(parts) => {
                let first = self.allowed(&parts[0], frame);
                return if first.as_ref().is_some_and(Allowed::is_nothing) {
                    first
                } else {
                    both(first, self.allowed(&parts[1], frame))
                };
            }
            Domain::Or(parts) => {
                match (self.allowed(&parts[0], frame)?, self.allowed(&parts[1], frame)?) {
                    (none, other) | (other, none) if none.is_nothing() => other,
                    (Allowed::Ints(a), Allowed::Ints(b)) if a.stride() == b.stride() => {
                        Allowed::Ints(IntSet::union([a, b]))
                    }
                    (a, _) if self.random.percent(50) => a,
                    (_, b) => b,
                }
            }
            Domain::Every(list, each) => {
                let Value::List(list) = value(list) else { return None };
                let mut all = None;
                for (scanned, index) in (0..self.machine.heap.items(list).len()).rev().enumerate() {
                    let item = self.machine.heap.items(list)[index];
                    all = both(all, self.allowed_with(each, frame, item));
                    // One range stays cheap to narrow, however long the list is.
                    let ranges = all.as_ref().and_then(Allowed::ints).map(IntSet::ranges);
                    if scanned >= MAX_SCANNED && ranges.is_none_or(|ranges| ranges.len() != 1) {
                        break;
                    }
                }
                return all;
            }
            Domain::Some(list, each) => {
                // Few of a namespace's keys are looked at, so they are not listed.
                let items = match list.split() {
                    Some((Op::Keys, [of])) if let names @ Value::Names(_, false) = value(of) => {
                        names
                    }
                    _ => value(list),
                };
                return self.some(each, frame, items);
            }
        })
    }

    fn allowed_with(&mut self, domain: &Domain, frame: Frame<'p>, item: Value) -> Option<Allowed> {
        // Each loop inside another would multiply the time.
        (self.machine.locals.len() < DEEPEST_LOOP).then_some(())?;
        self.machine.locals.push(item);
        let allowed = self.allowed(domain, frame);
        self.machine.locals.pop();
        allowed
    }

    fn some(&mut self, each: &Domain, frame: Frame<'p>, items: Value) -> Option<Allowed> {
        let count = match items {
            Value::List(list) => self.machine.heap.items(list).len(),
            Value::Names(state, _) => self.machine.heap.bindings.history(state) as usize,
            _ => return None,
        };
        let (mut sets, mut texts, offset) = (Vec::new(), Vec::new(), self.random.index(count));
        for index in (offset..count).chain(0..offset).take(MAX_SCANNED) {
            let heap = &self.machine.heap;
            let item = match items {
                Value::List(list) => heap.items(list)[index],
                Value::Names(state, _)
                    if let Some(key) = heap.bindings.key_before(state, index as u32) =>
                {
                    key
                }
                _ => continue,
            };
            match self.allowed_with(each, frame, item)? {
                Allowed::Ints(set) => sets.extend((!set.is_empty()).then_some(set)),
                Allowed::Texts(text @ Value::Text(_)) => texts.push(text),
                other => return Some(other),
            }
            if sets.len() + texts.len() == FEW_CANDIDATES / 2 {
                break;
            }
        }
        if sets.iter().any(|set| set.stride().is_some() && set.only().is_none()) {
            sets.truncate(1);
        }
        Some(if texts.is_empty() {
            Allowed::Ints(IntSet::union(sets))
        } else {
            Allowed::Texts(self.machine.heap.list(&texts))
        })
    }

    fn among(&mut self, values: Value) -> Option<Allowed> {
        let heap = &self.machine.heap;
        Some(match values {
            Value::Names(state, local) if heap.bindings.is_empty(state, local) => {
                Allowed::nothing()
            }
            Value::Text(_) | Value::Names(..) => Allowed::Texts(values),
            Value::List(list) if matches!(heap.items(list).first(), Some(Value::Text(_))) => {
                Allowed::Texts(values)
            }
            Value::List(list) => Allowed::Ints(IntSet::union(
                heap.items(list)
                    .iter()
                    .map(|&n| heap.big(n).map(IntSet::one))
                    .collect::<Option<Vec<_>>>()?,
            )),
            number => Allowed::Ints(IntSet::one(heap.big(number)?)),
        })
    }

    /// The candidate for this turn: each in turn where they are few, and otherwise mostly recent
    /// ones. None once they have all had theirs.
    pub fn candidate(&mut self, texts: Value, (offset, turn): (u32, u32)) -> Option<Value> {
        let random = &mut self.random;
        let mut index = |count: usize| match count {
            _ if count <= FEW_CANDIDATES => {
                ((turn as usize) < count).then(|| (offset as usize + turn as usize) % count)
            }
            _ if random.percent(60) => Some((random.geometric(10) as usize).min(count - 1)),
            _ => Some(random.index(count)),
        };
        let heap = &self.machine.heap;
        match texts {
            Value::List(list) => Some(heap.items(list)[index(heap.items(list).len())?]),
            Value::Names(state, local) => {
                let (keys, history) =
                    (|| heap.bindings.declared(state, local), heap.bindings.history(state));
                let few = if local || history < 40 {
                    keys().take(FEW_CANDIDATES + 1).count()
                } else {
                    FEW_CANDIDATES + 1
                };
                if local || few <= FEW_CANDIDATES {
                    return keys().nth(index(few)?);
                }
                let mut key = || heap.bindings.key_before(state, index(history as usize)? as u32);
                Some((0..4).find_map(|_| key()).unwrap_or(Value::Unknown))
            }
            text => index(1).map(|_| text),
        }
    }
}

/// What two domains allow, or more.
fn both(a: Option<Allowed>, b: Option<Allowed>) -> Option<Allowed> {
    match (a, b) {
        (Some(Allowed::Ints(a)), Some(Allowed::Ints(b))) => Some(Allowed::Ints(a.intersect(&b))),
        (Some(Allowed::Language(a)), Some(Allowed::Language(b))) => {
            Some(Allowed::Language(crate::plan::TextTest::All(vec![a, b])))
        }
        (a, Some(b)) if b.is_nothing() || matches!(a, Some(Allowed::Language(_))) => Some(b),
        (a, b) => a.or(b),
    }
}

//! The operators that need all of their operands.

use std::cmp::Ordering;

use dashu_int::{IBig, UBig};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{MAX_BYTES, Machine, worst};
use crate::ir::{Arith, Comparison, ElemId, Limit, Op, RuleId, Value, decimal};
use crate::tree::{Edge, NodeId, NodeKind};

/// The longest list that `range`, `bytes` and the like will build.
const MAX_LIST: usize = MAX_BYTES / 32;

impl Machine<'_> {
    #[inline]
    pub fn bytes_of(&self, value: Value) -> Option<&[u8]> {
        match value {
            Value::Text(text) => Some(self.heap.bytes(text)),
            Value::Node(node) => Some(self.tree.text(node)),
            _ => None,
        }
    }

    pub fn apply(&mut self, op: Op, values: &[Value]) -> Value {
        // A variant may have a field that is `none`.
        let blocks = |value: &&Value| {
            !(value.is_defined() || matches!(op, Op::Make(_)) && **value == Value::Excused)
        };
        if values.iter().any(|value| blocks(&value)) {
            return values.iter().filter(blocks).copied().reduce(worst).unwrap_or(Value::Error);
        }
        match (op, values) {
            (Op::List, _) => self.list(values),
            (Op::Make(variant), _) => Value::Data(variant, self.heap.list_id(values)),
            (Op::Arith(op), &[a, b]) => self.arith(op, a, b),
            (Op::Compare(op, _), &[a, b]) => self.compare(op, a, b),
            (Op::Equal, [a, b]) => Value::Bool(a == b),
            (Op::Int, &[text, base]) => self.written_int(text, base),
            (Op::Env(entry), &[Value::List(env)]) => self.entry(env, entry),
            (Op::In, &[key, Value::Names(state, local)]) => {
                Value::Bool(self.heap.bindings.get(state, local, key).is_some())
            }
            (Op::In, &[value, Value::List(list)]) => Value::Bool(self.has(list, value)),
            // Inside a function it would depend on whether the result is remembered.
            (Op::Range, &[Value::Int(from), Value::Int(to)])
                if self.depth == 0 && to.saturating_sub(from).max(0) as u64 > self.max_range =>
            {
                self.hit(Limit::Search)
            }
            (Op::Range, &[Value::Int(from), Value::Int(to)])
                if to.saturating_sub(from) <= MAX_LIST as i64 =>
            {
                self.list(&(from..to).map(Value::Int).collect::<Vec<_>>())
            }
            (Op::Range, &[_, to]) => {
                self.heap.big(to).map_or(Value::Error, |_| self.hit(Limit::Memory))
            }
            (Op::Digits, &[n, Value::Int(base @ 2..=36)]) => {
                self.heap.big(n).map_or(Value::Error, |n| {
                    self.heap.text(n.in_radix(base as _).to_string().as_bytes())
                })
            }
            (Op::Digits, _) => Value::Error,
            (Op::Point(places), &[units]) => {
                let text = self
                    .heap
                    .big(units)
                    .and_then(|units| decimal::spellings(&units, places).next());
                text.map_or(Value::Error, |text| self.heap.text(text.as_bytes()))
            }
            (_, &[Value::Names(state, local), ref rest @ ..]) => {
                self.on_names(op, state, local, rest)
            }
            (_, &[Value::List(list), ref rest @ ..]) => {
                self.on_list(op, list, rest).unwrap_or(Value::Error)
            }
            (
                Op::Content | Op::Count | Op::Items | Op::Offset | Op::Descendants(_),
                &[Value::Node(node)],
            ) => self.on_node(op, node),
            (_, &[first, ref rest @ ..]) => {
                self.on_bytes(op, first, rest).unwrap_or(Value::Unknown)
            }
            _ => Value::Error,
        }
    }

    /// The length of a text, or the number in a few bytes.
    #[inline]
    pub(super) fn measure(&self, op: Op, text: Value) -> Option<Value> {
        let (bytes, digit) = (self.bytes_of(text)?, |n: i64, &byte: &u8| n << 8 | i64::from(byte));
        Some(Value::Int(match op {
            Op::Len => bytes.len() as i64,
            Op::Be if bytes.len() < 8 => bytes.iter().fold(0, digit),
            Op::Le if bytes.len() < 8 => bytes.iter().rev().fold(0, digit),
            _ => return None,
        }))
    }

    pub(super) fn list(&mut self, items: &[Value]) -> Value {
        if items.len() > 64 && self.heap.footprint() + size_of_val(items) > self.max_bytes {
            self.hit(Limit::Memory)
        } else {
            self.heap.list(items)
        }
    }

    fn text(&mut self, bytes: &[u8]) -> Value {
        if bytes.len() > 64 && self.heap.footprint() + bytes.len() > self.max_bytes {
            self.hit(Limit::Memory)
        } else {
            self.heap.text(bytes)
        }
    }

    fn has(&mut self, list: u32, value: Value) -> bool {
        let items = self.heap.items(list);
        if items.len() < 32 || self.cached.is_empty() {
            return items.contains(&value);
        }
        self.sets.entry(list).or_insert_with(|| items.iter().copied().collect()).contains(&value)
    }

    fn on_names(&mut self, op: Op, state: u32, local: bool, rest: &[Value]) -> Value {
        match op {
            Op::LocalNames => Value::Names(state, true),
            Op::Put if self.heap.footprint() > self.max_bytes => self.hit(Limit::Memory),
            Op::Put => Value::Names(self.heap.bindings.declare(state, rest[0], rest[1]), local),
            Op::Index => self.heap.bindings.get(state, local, rest[0]).unwrap_or(Value::Error),
            _ => {
                let mut items: Vec<Value> = self
                    .heap
                    .bindings
                    .visible(state, local)
                    .map(|entry| if op == Op::Keys { entry.0 } else { entry.1 })
                    .collect();
                items.reverse();
                self.afford(items.len());
                self.apply(Op::List, &items)
            }
        }
    }

    fn on_node(&mut self, op: Op, id: NodeId) -> Value {
        let node = *self.tree.node(id);
        match (op, node.kind) {
            (Op::Content, _) => self.heap.text(&self.tree.content(id)),
            (Op::Offset, _) => Value::Int(self.tree.offset(node.start).into()),
            (Op::Count, NodeKind::Repeat { count }) => Value::Int(count.into()),
            (Op::Descendants(rule), _) => self.descendants(id, rule),
            (Op::Items, _) => {
                let items = self.tree.children(id).iter().map(|edge| Value::Node(edge.node));
                let items: SmallVec<[Value; 8]> = items.collect();
                self.afford(items.len() / 8);
                self.list(&items)
            }
            _ => Value::Error,
        }
    }

    fn descendants(&mut self, node: NodeId, rule: RuleId) -> Value {
        let (mut found, mut visited) = (Vec::new(), 0);
        for edge in self.tree.preorder(Edge { element: ElemId::NONE, node }).skip(1) {
            visited += 1;
            if matches!(self.tree.node(edge.node).kind, NodeKind::Rule { alt, .. } if self.program.alt(alt).rule == rule)
            {
                found.push(Value::Node(edge.node));
            }
        }
        self.afford(visited);
        self.list(&found)
    }

    /// Of two numbers, texts or lists. The first items that differ decide.
    fn order(&self, a: Value, b: Value) -> Ordering {
        let (Value::List(a), Value::List(b)) = (a, b) else {
            return (self.heap.big(a), self.bytes_of(a)).cmp(&(self.heap.big(b), self.bytes_of(b)));
        };
        let (a, b) = (self.heap.items(a), self.heap.items(b));
        let mut orders = a.iter().zip(b).map(|(&a, &b)| self.order(a, b));
        orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
    }

    /// None where the result is an error.
    fn on_list(&mut self, op: Op, list: u32, rest: &[Value]) -> Option<Value> {
        let items = self.heap.items(list);
        let built: Vec<Value> = match (op, rest) {
            (Op::Count, _) => return Some(Value::Int(items.len() as i64)),
            (Op::Index, &[index]) => return items.get(position(index)?).copied(),
            (Op::Keys, _) => (0..items.len() as i64).map(Value::Int).collect(),
            (Op::Distinct, _) if items.len() < 12 => {
                return Some(Value::Bool(
                    (1..items.len()).all(|i| !items[..i].contains(&items[i])),
                ));
            }
            (Op::Distinct, _) => {
                return Some(Value::Bool(
                    items.iter().collect::<FxHashSet<_>>().len() == items.len(),
                ));
            }
            (Op::Sum, _) => {
                return Some((0..items.len()).fold(Value::Int(0), |sum, i| {
                    self.arith(Arith::Add, sum, self.heap.items(list)[i])
                }));
            }
            (Op::Min | Op::Max, _) => {
                let better = if op == Op::Min { Comparison::Lt } else { Comparison::Gt };
                let items = items.to_vec();
                return items
                    .into_iter()
                    .reduce(|a, b| if self.compare(better, b, a) == Value::TRUE { b } else { a });
            }
            (Op::Join, &[separator]) => {
                let (parts, separator) = (
                    items.iter().map(|&item| self.bytes_of(item)).collect::<Option<Vec<_>>>()?,
                    self.bytes_of(separator)?,
                );
                if parts.iter().map(|part| part.len() + separator.len()).sum::<usize>() > MAX_BYTES
                {
                    return Some(self.hit(Limit::Memory));
                }
                return Some(self.text(&parts.join(separator)));
            }
            (Op::Slice, &[from, to]) => items.get(position(from)?..position(to)?)?.to_vec(),
            (Op::Concat, &[Value::List(other)]) => [items, self.heap.items(other)].concat(),
            (Op::Reachable, &[start]) => {
                let mut next = rustc_hash::FxHashMap::<Value, Vec<Value>>::default();
                for edge in items {
                    let Value::List(edge) = *edge else { return None };
                    let &[from, to] = self.heap.items(edge) else { return None };
                    next.entry(from).or_default().push(to);
                }
                let (mut found, edges) =
                    (indexmap::IndexSet::<_, rustc_hash::FxBuildHasher>::default(), items.len());
                let (mut from, mut done) = (Some(start), 0);
                while let Some(vertex) = from {
                    found.extend(next.remove(&vertex).unwrap_or_default());
                    (from, done) = (found.get_index(done).copied(), done + 1);
                }
                self.afford(edges);
                found.into_iter().collect()
            }
            (Op::Order, &[other]) => {
                return Some(Value::Int(self.order(Value::List(list), other) as i64));
            }
            (Op::Reversed, _) => items.iter().rev().copied().collect(),
            (Op::Put, &[index, value]) => {
                let mut items = items.to_vec();
                *items.get_mut(position(index)?)? = value;
                items
            }
            (Op::Sorted, &[Value::List(keys)]) => {
                let keys = Some(self.heap.items(keys)).filter(|keys| keys.len() == items.len())?;
                let mut order: Vec<usize> = (0..items.len()).collect();
                order.sort_by(|&a, &b| self.order(keys[a], keys[b]));
                order.into_iter().map(|index| items[index]).collect()
            }
            (Op::Flatten, _) => {
                let inner = |item: &Value| {
                    if let Value::List(inner) = item { self.heap.items(*inner) } else { &[] }
                };
                items.iter().flat_map(inner).copied().take(4 * MAX_LIST).collect()
            }
            _ => return None,
        };
        self.afford(built.len() / 8);
        Some(self.list(&built))
    }

    /// None where an operand only stands in for a node.
    fn on_bytes(&mut self, op: Op, first: Value, rest: &[Value]) -> Option<Value> {
        let bytes = self.bytes_of(first)?;
        let other = || self.bytes_of(rest[0]);
        let built: SmallVec<[u8; 32]> = match op {
            Op::Text | Op::Content => {
                return Some(if let Value::Node(node) = first {
                    self.heap.text(self.tree.text(node))
                } else {
                    first
                });
            }
            Op::Len => return self.measure(op, first),
            Op::Keys => {
                return Some(
                    self.apply(Op::Range, &[Value::Int(0), Value::Int(bytes.len() as i64)]),
                );
            }
            Op::Be | Op::Le if bytes.len() < 8 => return self.measure(op, first),
            Op::Be | Op::Le if bytes.len() as u64 * 8 > self.program.limits.max_int_bits => {
                return Some(self.hit(Limit::IntegerWidth));
            }
            Op::Be => return Some(self.heap.int(IBig::from(UBig::from_be_bytes(bytes)))),
            Op::Le => return Some(self.heap.int(IBig::from(UBig::from_le_bytes(bytes)))),
            Op::Decimal(places) => {
                let content = if let Value::Node(node) = first {
                    self.tree.content(node)
                } else {
                    bytes.into()
                };
                return Some(
                    decimal::read(&content, places)
                        .map_or(Value::Error, |units| self.heap.int(units)),
                );
            }
            Op::Transform(function) => {
                let Some(built) = super::texts::transform(function, bytes) else {
                    return Some(Value::Error);
                };
                built.into()
            }
            Op::Crc => {
                let Value::List(list) = rest[0] else { return None };
                let numbers = self
                    .heap
                    .items(list)
                    .iter()
                    .map(|&value| u64::try_from(self.heap.big(value)?).ok());
                let crc = numbers
                    .collect::<Option<Vec<u64>>>()
                    .and_then(|numbers| super::texts::crc(bytes, numbers.try_into().ok()?));
                return Some(crc.map_or(Value::Error, |crc| self.heap.int(crc.into())));
            }
            Op::Crc32 => return Some(Value::Int(crc32fast::hash(bytes).into())),
            Op::Adler32 => {
                let (a, b) = bytes.iter().fold((1, 0), |(a, b), &byte| {
                    ((a + i64::from(byte)) % 65521, (b + a + i64::from(byte)) % 65521)
                });
                return Some(Value::Int(b << 16 | a));
            }
            Op::Order => return Some(Value::Int(bytes.cmp(other()?) as i64)),
            Op::Contains => {
                return Some(Value::Bool(memchr::memmem::find(bytes, other()?).is_some()));
            }
            Op::StartsWith => return Some(Value::Bool(bytes.starts_with(other()?))),
            Op::EndsWith => return Some(Value::Bool(bytes.ends_with(other()?))),
            Op::Matches(terminal) => {
                return Some(Value::Bool(self.program.dfa(terminal).accepts(bytes)));
            }
            Op::Bytes | Op::Chars if bytes.len() > MAX_LIST => {
                return Some(self.hit(Limit::Memory));
            }
            Op::Bytes => {
                return Some(
                    self.list(
                        &bytes.iter().map(|&byte| Value::Int(byte.into())).collect::<Vec<_>>(),
                    ),
                );
            }
            Op::Chars => {
                let chars = std::str::from_utf8(bytes)
                    .map(|text| text.chars().map(|c| Value::Int(c as i64)).collect::<Vec<_>>());
                return Some(chars.map_or(Value::Error, |chars| self.list(&chars)));
            }
            Op::Split => {
                let (bytes, separator) = (bytes.to_vec(), other()?.to_vec());
                return Some(self.split(&bytes, &separator));
            }
            Op::Lower => bytes.iter().map(u8::to_ascii_lowercase).collect(),
            Op::Upper => bytes.iter().map(u8::to_ascii_uppercase).collect(),
            Op::Concat => {
                let mut both = SmallVec::from_slice(bytes);
                both.extend_from_slice(other()?);
                both
            }
            Op::Index | Op::Slice => {
                let range = position(rest[0]).and_then(|from| {
                    Some(from..rest.get(1).map_or(Some(from + 1), |&to| position(to))?)
                });
                let Some(part) = range.and_then(|range| bytes.get(range)) else {
                    return Some(Value::Error);
                };
                SmallVec::from_slice(part)
            }
            Op::Decode(codec) => match codec.decode(bytes, self.program.limits.size() as usize) {
                Ok(Some((used, content))) if used == bytes.len() => content.into(),
                Ok(_) => return Some(Value::Error),
                Err(limit) => return Some(self.hit(limit)),
            },
            // This is the last resort of `apply`. Each operator is named, so that a new one does
            // not compile until it is evaluated: here, of other values, or lazily by `eval`.
            Op::Arith(_)
            | Op::Compare(..)
            | Op::Equal
            | Op::Int
            | Op::Digits
            | Op::List
            | Op::Make(_)
            | Op::In
            | Op::Range => return None,
            Op::Count | Op::Sum | Op::Min | Op::Max | Op::Distinct | Op::Flatten | Op::Join => {
                return None;
            }
            Op::Point(_)
            | Op::Reachable
            | Op::Sorted
            | Op::Reversed
            | Op::Put
            | Op::Fold
            | Op::Scan
            | Op::Each => return None,
            Op::Descendants(_)
            | Op::Items
            | Op::Offset
            | Op::Env(_)
            | Op::LocalNames
            | Op::Values => return None,
            Op::Not
            | Op::And
            | Op::Or
            | Op::Implies
            | Op::If
            | Op::Forall
            | Op::Exists
            | Op::Map
            | Op::Bind
            | Op::Call(_) => return None,
            Op::Present
            | Op::Excuse
            | Op::Cached
            | Op::Matching
            | Op::Member(_)
            | Op::Is(_)
            | Op::Field(_) => return None,
        };
        self.afford(built.len() / 64);
        Some(self.text(&built))
    }

    fn split(&mut self, bytes: &[u8], separator: &[u8]) -> Value {
        if separator.is_empty() {
            return Value::Error;
        }
        let mut from = 0;
        let ends =
            memchr::memmem::find_iter(bytes, separator).chain([bytes.len()]).take(4 * MAX_LIST);
        let parts: Vec<Value> = ends
            .map(|end| {
                self.heap.text(&bytes[std::mem::replace(&mut from, end + separator.len())..end])
            })
            .collect();
        self.list(&parts)
    }
}

fn position(value: Value) -> Option<usize> {
    if let Value::Int(index) = value { index.try_into().ok() } else { None }
}

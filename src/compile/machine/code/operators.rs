//! The operators that need all of their operands. The rare ones go to the reference evaluator.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use specgen_front::eval::{MAX_BYTES, texts};
use specgen_front::ir::{Arith, Expr, Limit, Op, Value, decimal};

use super::{Coder, OWN, Operand, code, numbers, with};
use crate::machine::Machine;
use crate::machine::heap::{Words, held, released};
use crate::machine::memo::VOLATILE;
use crate::machine::names::View;
use crate::machine::value::{Word, tag};

type Text = SmallVec<[u8; 64]>;

impl Coder<'_, '_> {
    /// `is`, `==` or `in`, or with `wanted` false their negation.
    pub(super) fn test(&mut self, op: Op, operands: &[Expr], wanted: bool) -> Operand {
        let verdict = move |word: Word| if wanted { word } else { word.negated() };
        match (op, operands) {
            (Op::Is(variant), [a]) => {
                let a = self.compile(a);
                with!(a; code(move |m| match a(m) {
                    data if data.tag() == tag::DATA => Word::bool((data.low() == variant as usize) == wanted),
                    other => other.mistyped(),
                }))
            }
            (Op::Equal, [Expr::Op(Op::Content, a), Expr::Op(Op::Content, b)]) => {
                let (a, b) = (self.compile(&a[0]), self.compile(&b[0]));
                code(move |m| {
                    let (a, b) = (a.get(m), b.get(m));
                    verdict(m.same_content(a, b))
                })
            }
            (Op::Equal, [a, b]) => {
                let (a, b) = (self.compile(a), self.compile(b));
                with!(a b; code(move |m| match (a(m), b(m)) {
                    (a, b) if a.is_undefined() || b.is_undefined() => a.worst(b),
                    (a, b) => Word::bool((m.frozen(a) == m.frozen(b)) == wanted),
                }))
            }
            (_, [key, names]) if let Some((entry, is_local)) = self.current_names(names) => {
                let key = self.compile(key);
                code(move |m| match key.get(m) {
                    key if key.is_undefined() => key,
                    key => Word::bool(m.look_up_now(entry, is_local, key).is_some() == wanted),
                })
            }
            _ if let Some(fused) = self.over_items(op, operands) => {
                code(move |m| verdict(fused.get(m)))
            }
            _ => {
                let (item, list) = (self.compile(&operands[0]), self.compile(&operands[1]));
                with!(item list; code(move |m| {
                    let (item, list) = (item(m), list(m));
                    verdict(m.has(list, item))
                }))
            }
        }
    }

    pub(super) fn strict(&mut self, op: Op, operands: &[Expr]) -> Operand {
        match (op, operands) {
            (Op::Min | Op::Max, [Expr::Op(Op::List, both)]) if both.len() == 2 => {
                let wanted = if op == Op::Max { Ordering::Greater } else { Ordering::Less };
                numbers::extreme(wanted, self.compile(&both[0]), self.compile(&both[1]))
            }
            (Op::Count, [Expr::Op(Op::Keys | Op::Values, names)]) => self.unary(op, &names[0]),
            (Op::Count, [Expr::Op(Op::Items, node)]) => self.unary(op, &node[0]),
            (Op::Count, [Expr::Op(Op::Chars, text)]) => {
                let text = self.compile(&text[0]);
                code(move |m| {
                    let text = text.get(m);
                    let count = |bytes: &[u8]| Some(str::from_utf8(bytes).ok()?.chars().count());
                    let count = m.bytes(text).and_then(|bytes| count(&bytes));
                    count.map_or(text.mistyped(), |count| Word::int(count as i64))
                })
            }
            (Op::Index, [names, key])
                if let Some((entry, is_local)) = self.current_names(names) =>
            {
                let key = self.compile(key);
                code(move |m| match key.get(m) {
                    key if key.is_undefined() => key,
                    key => m.look_up_now(entry, is_local, key).unwrap_or(Word::ERROR),
                })
            }
            (_, [a]) => self.unary(op, a),
            (_, [a, b]) => binary(op, self.compile(a), self.compile(b)),
            _ => {
                let operands: Vec<Operand> =
                    operands.iter().map(|part| self.compile(part)).collect();
                code(move |m| {
                    let mut words = Words::new();
                    operands.iter().for_each(|operand| words.push(operand.get(m)));
                    m.apply(op, &mut words)
                })
            }
        }
    }

    fn unary(&mut self, op: Op, operand: &Expr) -> Operand {
        let a = self.compile(operand);
        match (op, a) {
            (Op::Member(name), Operand::Read(slot, OWN)) => {
                Operand::Read(slot, self.linker.column(name))
            }
            (Op::Member(name), a) => {
                let column = self.linker.column(name);
                code(move |m| {
                    let node = a.get(m);
                    m.member(node, column)
                })
            }
            (Op::Field(name), a) => {
                let column = self.linker.field_column(name);
                with!(a; code(move |m| match a(m) {
                    data if data.tag() == tag::DATA => match m.code.members[column as usize + data.low()] {
                        0 => Word::ERROR,
                        place => m.heap.items[data.high() + usize::from(place) - 1],
                    },
                    other => other.mistyped(),
                }))
            }
            (Op::Not, a) => with!(a; code(move |m| a(m).negated())),
            (Op::Excuse, Operand::Const(word)) => Operand::Const(word.excused()),
            (Op::Excuse, a) => with!(a; code(move |m| a(m).excused())),
            (Op::Present, a) => code(move |m| match a.get(m) {
                Word::ERROR => Word::ERROR,
                word => Word::bool(word != Word::NONE),
            }),
            (Op::LocalNames, Operand::Const(view)) => Operand::Const(Word(view.0 | View::LOCAL)),
            (Op::LocalNames, a) => code(move |m| Word(a.get(m).0 | View::LOCAL)),
            (Op::Text | Op::Content, Operand::Read(slot, OWN))
                if self.frame.texts.contains(&slot) =>
            {
                Operand::Read(slot, OWN)
            }
            (Op::Count, Operand::Read(slot, OWN)) if self.frame.tallies.contains(&slot) => {
                Operand::Read(slot, OWN)
            }
            (op, a) => {
                /// The operator is a constant in each closure.
                macro_rules! reading {
                    (|$m:ident, $word:ident| $body:expr) => {
                        code(move |$m| {
                            let $word = a.get($m);
                            $body
                        })
                    };
                }
                match op {
                    Op::Text => reading!(|m, word| m.text(word)),
                    Op::Content => reading!(|m, word| m.content(word)),
                    Op::Be => reading!(|m, word| m.binary_int(Op::Be, word)),
                    Op::Le => reading!(|m, word| m.binary_int(Op::Le, word)),
                    Op::Count => reading!(|m, word| m.count(word)),
                    Op::Len => reading!(|m, word| {
                        m.bytes(word).map_or(word.mistyped(), |bytes| Word::int(bytes.len() as i64))
                    }),
                    Op::Items => reading!(|m, word| match word.tag() {
                        tag::NODE => m.slots[word.high() + 1],
                        _ => word.mistyped(),
                    }),
                    Op::Matches(terminal) => reading!(|m, word| {
                        let accepts =
                            |bytes: &[u8]| Word::bool(m.program.dfa(terminal).accepts(bytes));
                        m.bytes(word).map_or(word.mistyped(), |bytes| accepts(&bytes))
                    }),
                    _ => reading!(|m, word| m.apply(op, &mut [word])),
                }
            }
        }
    }
}

fn binary(op: Op, a: Operand, b: Operand) -> Operand {
    match op {
        Op::Arith(op) => numbers::arith(op, a, b),
        Op::Compare(op, _) => numbers::compare(op, a, b),
        Op::Int if matches!(b, Operand::Const(base) if base == Word::int(10)) => code(move |m| {
            let text = a.get(m);
            m.decimal_int(text)
        }),
        Op::Int => code(move |m| {
            let (text, base) = (a.get(m), b.get(m));
            m.written_int(text, base)
        }),
        Op::Index => with!(a b; code(move |m| match (a(m), b(m)) {
            (list, at) if list.tag() == tag::LIST && at.tag() == tag::INT => {
                m.heap.items(list).get(at.number() as usize).copied().unwrap_or(Word::ERROR)
            }
            (names, key) if matches!(names.tag(), tag::VIEW | tag::MAP) && !key.is_undefined() => {
                let key = m.frozen(key);
                m.look_up(names, key, true).unwrap_or(Word::ERROR)
            }
            (a, b) => m.apply(op, &mut [a, b]),
        })),
        Op::Concat => code(move |m| match [a.get(m), b.get(m)] {
            [Word::EMPTY, other] | [other, Word::EMPTY] => other,
            mut words => m.apply(op, &mut words),
        }),
        _ => code(move |m| {
            let mut words = [a.get(m), b.get(m)];
            m.apply(op, &mut words)
        }),
    }
}

fn position(word: Word) -> Option<usize> {
    word.number().try_into().ok().filter(|_| word.tag() == tag::INT)
}

impl Machine<'_> {
    /// Whether a value of so many bytes is within the limits.
    #[inline]
    pub(super) fn affords(&mut self, bytes: usize) -> bool {
        self.steps -= bytes as i64 / 64;
        self.steps >= 0 && (bytes < 256 || bytes < 1 << 27 && self.heap.footprint() < MAX_BYTES / 2)
    }

    pub(super) fn list(&mut self, items: &[Word]) -> Word {
        if self.affords(size_of_val(items)) {
            self.heap.list(items)
        } else {
            self.halt(Limit::Memory)
        }
    }

    /// `item in list`, where the list may be a namespace or a map.
    #[inline(always)]
    pub(super) fn has(&mut self, list: Word, item: Word) -> Word {
        if item.is_undefined() {
            return item.worst(list);
        }
        let item = self.frozen(item);
        match list.tag() {
            tag::LIST => Word::bool(self.heap.contains(list, item)),
            tag::VIEW | tag::MAP => Word::bool(self.look_up(list, item, false).is_some()),
            _ => list.mistyped(),
        }
    }

    #[inline(always)]
    pub fn count(&mut self, word: Word) -> Word {
        let word = if word.tag() == tag::NODE { self.slots[word.high() + 1] } else { word };
        Word::int(match word.tag() {
            tag::LIST => word.low(),
            tag::INT => return word,
            tag::VIEW => {
                let view = View::of(word);
                self.read_all(view, false);
                self.names[view.entry].count(view)
            }
            tag::MAP => self.heap.maps.count(word.high() as u32, word.low() == 1),
            _ => return word.mistyped(),
        } as i64)
    }

    #[inline]
    fn same_content(&mut self, a: Word, b: Word) -> Word {
        if a.tag() == tag::NODE && b.tag() == tag::NODE && self.out.has_tokens {
            let [a, b] = [a, b].map(|node| self.out.content(self.slots[node.high()]));
            return Word::bool(a.eq(b));
        } else if self.has_gaps(a) || self.has_gaps(b) {
            let (a, b) = (self.content(a), self.content(b));
            return self.same_content(a, b);
        }
        match (self.bytes(a), self.bytes(b)) {
            (Some(a), Some(b)) => Word::bool(*a == *b),
            _ => a.worst(b),
        }
    }

    /// Of two numbers, texts or lists. The first items that differ decide.
    fn order(&self, a: Word, b: Word) -> Ordering {
        if a.tag() == tag::LIST && b.tag() == tag::LIST {
            let (a, b) = (self.heap.items(a), self.heap.items(b));
            let mut orders = a.iter().zip(b).map(|(&a, &b)| self.order(a, b));
            return orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()));
        }
        self.order_of_ints(a, b)
            .unwrap_or_else(|| self.bytes(a).as_deref().cmp(&self.bytes(b).as_deref()))
    }

    #[inline(never)]
    pub fn apply(&mut self, op: Op, words: &mut [Word]) -> Word {
        self.memo.misses = self.memo.misses.wrapping_add(1);
        // A variant may have a field that is `none`.
        let blocks =
            |word: &Word| *word == Word::ERROR || *word == Word::NONE && !matches!(op, Op::Make(_));
        if let Some(undefined) = words.iter().copied().filter(blocks).reduce(Word::worst) {
            return undefined;
        } else if matches!(op, Op::List | Op::Make(_) | Op::Put) {
            words.iter_mut().for_each(|word| *word = self.frozen(*word));
        }
        let native = match (op, &*words) {
            (Op::List, _) => return self.list(words),
            (Op::Make(variant), _) => return self.heap.data(variant, words),
            (Op::Offset | Op::Descendants(_), &[node]) => return self.on_node(op, node),
            (_, &[first, ref rest @ ..]) => match first.tag() {
                tag::LIST if op != Op::Reachable => {
                    Some(self.on_list(op, first, rest).unwrap_or(Word::ERROR))
                }
                tag::VIEW | tag::MAP => Some(self.on_names(op, first, rest)),
                tag::SHORT | tag::TEXT | tag::NODE => self.on_text(op, first, rest),
                _ => None,
            },
            _ => None,
        };
        native.unwrap_or_else(|| self.by_reference(op, words))
    }

    fn on_node(&mut self, op: Op, node: Word) -> Word {
        match op {
            _ if node.tag() != tag::NODE => Word::ERROR,
            Op::Descendants(rule) => {
                let range = self.slots[node.high() - 1];
                let inside = self.collected.get(range.low()..range.high()).unwrap_or_default();
                self.steps -= inside.len() as i64;
                let found: Words =
                    inside.iter().filter(|own| own.0 == rule).map(|own| own.1).collect();
                self.list(&found)
            }
            _ => Word::int(self.out.offset(self.slots[node.high()]) as i64),
        }
    }

    fn on_names(&mut self, op: Op, names: Word, rest: &[Word]) -> Word {
        let (state, is_local) = (names.high() as u32, names.low() == 1);
        let pick = |key, value| if op == Op::Keys { key } else { value };
        let items: Words = match (op, names.tag()) {
            (Op::Put, _) if self.heap.footprint() > MAX_BYTES / 2 => {
                return self.halt(Limit::Memory);
            }
            (Op::Put, _) => {
                let state = self.heap.maps.declare(state, held(rest[0]), held(rest[1]));
                return Word::new(tag::MAP, names.low(), state as usize);
            }
            (Op::Keys | Op::Values, tag::VIEW) => {
                let view = View::of(names);
                self.read_all(view, true);
                self.names[view.entry]
                    .visible(view)
                    .map(|entry| pick(entry.key, entry.value))
                    .collect()
            }
            (Op::Keys | Op::Values, _) => {
                let latest_first = self.heap.maps.visible(state, is_local);
                let mut items: Words =
                    latest_first.map(|(key, value)| pick(released(key), released(value))).collect();
                items.reverse();
                items
            }
            _ => return Word::ERROR,
        };
        self.steps -= items.len() as i64;
        items.iter().copied().find(|item| item.is_undefined()).unwrap_or_else(|| self.list(&items))
    }

    /// None where the result is an error.
    fn on_list(&mut self, op: Op, list: Word, rest: &[Word]) -> Option<Word> {
        let items = self.heap.items(list);
        let inner = |list: Word| if list.tag() == tag::LIST { self.heap.items(list) } else { &[] };
        let built: Words = match (op, rest) {
            (Op::Index, &[index]) => return items.get(position(index)?).copied(),
            (Op::Order, &[other]) => return Some(Word::int(self.order(list, other) as i64)),
            (Op::Distinct, _) if items.len() < 32 => {
                return Some(Word::bool(
                    (1..items.len()).all(|at| !items[..at].contains(&items[at])),
                ));
            }
            (Op::Distinct, _) => {
                return Some(Word::bool(FxHashSet::from_iter(items).len() == items.len()));
            }
            (Op::Sum, _) => {
                let add = |sum, at| self.arith(Arith::Add, sum, self.heap.items[list.high() + at]);
                return Some((0..list.low()).fold(Word::int(0), add));
            }
            (Op::Min, _) => return items.iter().copied().min_by(|&a, &b| self.order(a, b)),
            (Op::Max, _) => return items.iter().copied().max_by(|&a, &b| self.order(a, b)),
            (Op::Join, &[separator]) => {
                let (mut text, separator) = (Text::new(), self.bytes(separator)?);
                for (index, &item) in items.iter().enumerate() {
                    text.extend_from_slice(if index > 0 { &separator } else { &[] });
                    text.extend_from_slice(&self.bytes(item)?);
                    if text.len() > MAX_BYTES / 8 {
                        break;
                    }
                }
                return Some(self.built_text(&text));
            }
            (Op::Keys, _) => (0..items.len() as i64).map(Word::int).collect(),
            (Op::Slice, &[from, to]) => {
                Words::from_slice(items.get(position(from)?..position(to)?)?)
            }
            (Op::Concat, &[other]) if other.tag() == tag::LIST => {
                let is_small = list.low() + other.low() < 1 << 24;
                let joined = is_small.then(|| self.heap.joined(list, other));
                return Some(
                    joined
                        .filter(|own| self.affords(8 * own.1))
                        .map_or_else(|| self.halt(Limit::Memory), |own| own.0),
                );
            }
            (Op::Flatten, _) => {
                items.iter().flat_map(|&list| inner(list)).copied().take(1 << 24).collect()
            }
            (Op::Reversed, _) => items.iter().rev().copied().collect(),
            (Op::Put, &[index, value]) => {
                let mut items = Words::from_slice(items);
                *items.get_mut(position(index)?)? = value;
                items
            }
            (Op::Sorted, &[keys]) => {
                let keys = Some(inner(keys)).filter(|keys| keys.len() == items.len())?;
                let mut order = SmallVec::<[usize; 16]>::from_iter(0..items.len());
                order.sort_by(|&a, &b| self.order(keys[a], keys[b]));
                order.into_iter().map(|at| items[at]).collect()
            }
            _ => return None,
        };
        Some(self.list(&built))
    }

    fn built_text(&mut self, text: &[u8]) -> Word {
        if self.affords(text.len()) { self.heap.text(text) } else { self.halt(Limit::Memory) }
    }

    /// None for an operator that the reference evaluator is to apply.
    fn on_text(&mut self, op: Op, text: Word, rest: &[Word]) -> Option<Word> {
        let text = if matches!(op, Op::Decimal(_)) { self.content(text) } else { text };
        let bytes = self.bytes(text)?;
        let other = rest.first().and_then(|&other| self.bytes(other));
        let built: Text = match (op, other.as_deref()) {
            (Op::Order, Some(other)) => return Some(Word::int((*bytes).cmp(other) as i64)),
            (Op::StartsWith, Some(part)) => return Some(Word::bool(bytes.starts_with(part))),
            (Op::EndsWith, Some(part)) => return Some(Word::bool(bytes.ends_with(part))),
            (Op::Contains, Some(part)) => {
                return Some(Word::bool(memchr::memmem::find(&bytes, part).is_some()));
            }
            (Op::Transform(function), _) => {
                let built = texts::transform(function, &bytes);
                return Some(built.map_or(Word::ERROR, |built| self.built_text(&built)));
            }
            (Op::Crc32, _) => return Some(Word::int(crc32fast::hash(&bytes).into())),
            (Op::Decimal(places), _) => {
                return Some(
                    decimal::read(&bytes, places).map_or(Word::ERROR, |units| self.heap.int(units)),
                );
            }
            (Op::Split, Some(&[separator])) => {
                let bytes = Text::from_slice(&bytes);
                let parts: Words = bytes
                    .split(|&byte| byte == separator)
                    .map(|part| self.heap.text(part))
                    .collect();
                return Some(self.list(&parts));
            }
            (Op::Bytes, _) if bytes.len() < 1 << 20 => {
                let items: Words = bytes.iter().map(|&byte| Word::int(byte.into())).collect();
                return Some(self.list(&items));
            }
            (Op::Lower, _) if !bytes.iter().any(u8::is_ascii_uppercase) => {
                return Some(self.text(text));
            }
            (Op::Lower, _) => bytes.iter().map(u8::to_ascii_lowercase).collect(),
            (Op::Upper, _) => bytes.iter().map(u8::to_ascii_uppercase).collect(),
            (Op::Concat, Some(other)) if bytes.len() + other.len() <= Word::LONGEST_SHORT => {
                let tail = Word::short(other).0 >> 8 << (8 * bytes.len()) << 8;
                return Some(Word(Word::short(&bytes).0 + ((other.len() as u64) << 4) + tail));
            }
            (Op::Concat, Some(other)) => {
                let mut both = Text::from_slice(&bytes);
                both.extend_from_slice(other);
                both
            }
            (Op::Index | Op::Slice, _) => {
                let part = position(rest[0]).and_then(|from| {
                    bytes.get(from..rest.get(1).map_or(Some(from + 1), |&to| position(to))?)
                });
                match part {
                    Some(part) if part.len() <= Word::LONGEST_SHORT => {
                        return Some(Word::short(part));
                    }
                    Some(part) => Text::from_slice(part),
                    None => return Some(Word::ERROR),
                }
            }
            _ => return None,
        };
        Some(self.built_text(&built))
    }

    #[inline(never)]
    fn by_reference(&mut self, op: Op, words: &[Word]) -> Word {
        self.reference.reset();
        let values: SmallVec<[Value; 4]> = words.iter().map(|&word| self.export(word)).collect();
        let value = self.reference.apply(op, &values);
        if self.reference.limit.is_some() || self.heap.footprint() > MAX_BYTES / 2 {
            return self.halt(self.reference.limit.unwrap_or(Limit::Memory));
        }
        self.steps -= self.reference.steps as i64;
        self.heap.import(&self.reference.heap, value)
    }

    fn export(&mut self, word: Word) -> Value {
        let word = self.text(word);
        let mut all = |offset: usize, len: usize| {
            let items: Vec<Value> =
                (offset..offset + len).map(|at| self.export(self.heap.items[at])).collect();
            self.reference.heap.list_id(&items)
        };
        match word.tag() {
            tag::LIST => Value::List(all(word.high(), word.low())),
            tag::DATA => {
                let fields = self.program.variants[word.low()].fields.len();
                let items: Vec<Value> =
                    (0..fields).map(|at| self.export(self.heap.items[word.high() + at])).collect();
                Value::Data(word.low() as u32, self.reference.heap.list_id(&items))
            }
            tag::BOOL => Value::Bool(word == Word::TRUE),
            tag::SHORT | tag::TEXT => self.reference.heap.text(&self.heap.bytes(word)),
            _ if let Some(n) = self.heap.big(word) => self.reference.heap.int(n),
            _ if word == Word::NONE => Value::Excused,
            // A map has no counterpart, so only parsing can tell the result.
            _ => {
                (self.is_unsure, self.memo.read) = (true, self.memo.read | VOLATILE);
                Value::Error
            }
        }
    }
}

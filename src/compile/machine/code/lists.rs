//! The operators that go through the items of a list. A range, or a text's bytes, is never made into one.

use specgen_front::ir::{Arith, Expr, Limit, Op};

use super::{Coder, Operand, code};
use crate::machine::Machine;
use crate::machine::heap::Words;
use crate::machine::value::{Word, tag};

/// A range up to this length is within every limit on lists.
const SHORT_RANGE: i64 = 1 << 20;

#[derive(Clone)]
enum Source {
    List(Operand),
    Range(Operand, Operand),
    Bytes(Operand),
}

/// The items of a source at one moment.
#[derive(Clone, Copy)]
enum Items {
    At(usize),
    From(i64),
    Bytes(Word),
}

/// A list, with the slot of its variable, a filter unless that is `true`, and a body.
#[derive(Clone)]
struct Comprehension {
    source: Source,
    slot: u32,
    filter: Option<Operand>,
    body: Operand,
}

impl Source {
    /// The items with their number or, if the list is undefined, its value.
    #[inline(always)]
    fn open(&self, m: &mut Machine<'_>) -> Result<(Items, usize), Word> {
        let list = match self {
            Source::List(list) => list.get(m),
            Source::Range(from, to) => match (from.get(m), to.get(m)) {
                (from, to) if from.are_ints(to) && to.number() - from.number() <= SHORT_RANGE => {
                    let count = (to.number() - from.number()).max(0);
                    return Ok((Items::From(from.number()), count as usize));
                }
                (from, to) => m.apply(Op::Range, &mut [from, to]),
            },
            Source::Bytes(text) => {
                let text = text.get(m);
                let count = m.bytes(text).ok_or(text.mistyped())?.len();
                return Ok((Items::Bytes(text), count));
            }
        };
        if list.tag() == tag::LIST {
            Ok((Items::At(list.high()), list.low()))
        } else {
            Err(list.mistyped())
        }
    }

    /// As `open`, for a pass over all of them.
    #[inline(always)]
    fn charged(&self, m: &mut Machine<'_>) -> Result<(Items, usize), Word> {
        let (items, count) = self.open(m)?;
        m.steps -= count as i64;
        // Steps inside calls depend on what is remembered of earlier inputs.
        let is_spent = m.calls == 0 && count >= 16 && !m.charge(count / 16);
        if m.steps < 0 || is_spent { Err(m.halt(Limit::Search)) } else { Ok((items, count)) }
    }
}

impl Items {
    #[inline(always)]
    fn get(self, m: &Machine<'_>, index: usize) -> Word {
        match self {
            Items::At(offset) => m.heap.items[offset + index],
            Items::From(first) => Word::int(first + index as i64),
            Items::Bytes(text) => {
                m.bytes(text).map_or(Word::ERROR, |bytes| Word::int(bytes[index].into()))
            }
        }
    }
}

impl Comprehension {
    /// Gives `take` each value. Fails if one is undefined.
    #[inline(always)]
    fn each(
        &self,
        m: &mut Machine<'_>,
        mut take: impl FnMut(&mut Machine<'_>, Word),
    ) -> Result<(), Word> {
        let ((items, count), mut undefined) = (self.source.charged(m)?, None);
        for index in 0..count {
            m.set(self.slot, items.get(m, index));
            let value = match self.filter.as_ref().map_or(Word::TRUE, |filter| filter.get(m)) {
                Word::FALSE => continue,
                Word::TRUE => self.body.get(m),
                other => other.mistyped(),
            };
            if value.is_undefined() {
                undefined = Some(value.worst(undefined.unwrap_or(value)));
            } else {
                take(m, value);
            }
        }
        undefined.map_or(Ok(()), Err)
    }
}

impl Coder<'_, '_> {
    fn source(&mut self, list: &Expr) -> Source {
        match list.split() {
            Some((Op::Range, [from, to])) => Source::Range(self.compile(from), self.compile(to)),
            Some((Op::Bytes, [text])) => Source::Bytes(self.compile(text)),
            _ => Source::List(self.compile(list)),
        }
    }

    fn comprehension(&mut self, operands: &[Expr]) -> Comprehension {
        let source = self.source(&operands[0]);
        let (slot, (filter, body)) = self.binding(|coder| {
            let filter = Some(&operands[1]).filter(|filter| **filter != Expr::TRUE);
            (filter.map(|filter| coder.compile(filter)), coder.compile(&operands[2]))
        });
        Comprehension { source, slot, filter, body }
    }

    /// None for any other operator.
    pub(super) fn over_items(&mut self, op: Op, operands: &[Expr]) -> Option<Operand> {
        Some(match (op, operands) {
            (Op::Forall | Op::Exists, [list, body]) => {
                self.quantifier(op == Op::Exists, list, body)
            }
            (Op::Map, _) => {
                let map = self.comprehension(operands);
                code(move |m| {
                    let mut items = Words::new();
                    let done = map.each(m, |m, item| items.push(m.frozen(item)));
                    done.err().unwrap_or_else(|| m.list(&items))
                })
            }
            (Op::Sum, [Expr::Op(Op::Map, map)]) => {
                let map = self.comprehension(map);
                code(move |m| {
                    let mut sum = Word::int(0);
                    map.each(m, |m, item| sum = m.arith(Arith::Add, sum, item)).err().unwrap_or(sum)
                })
            }
            (Op::Count, [Expr::Op(Op::Map, map)]) => {
                let map = self.comprehension(map);
                code(move |m| {
                    let mut count = 0;
                    map.each(m, |_, _| count += 1).err().unwrap_or(Word::int(count))
                })
            }
            (Op::Sum, [Expr::Op(Op::Bytes, text)]) => self.byte_sum(&text[0]),
            (Op::Index, [list @ Expr::Op(Op::Bytes | Op::Range, _), index]) => {
                let (source, index) = (self.source(list), self.compile(index));
                code(move |m| match (source.open(m), index.get(m)) {
                    (Ok((items, count)), at)
                        if at.tag() == tag::INT && (at.number() as usize) < count =>
                    {
                        items.get(m, at.number() as usize)
                    }
                    (Ok(_), at) => at.mistyped(),
                    (Err(undefined), at) => undefined.worst(at),
                })
            }
            (Op::In, [value, Expr::Op(Op::Range, ends)]) => {
                let [value, from, to] = [value, &ends[0], &ends[1]].map(|part| self.compile(part));
                code(move |m| match (value.get(m), from.get(m), to.get(m)) {
                    (n, from, to)
                        if from.are_ints(to)
                            && n.tag() == tag::INT
                            && to.number() - from.number() <= SHORT_RANGE =>
                    {
                        Word::bool((from.number()..to.number()).contains(&n.number()))
                    }
                    (n, from, to) => {
                        let list = m.apply(Op::Range, &mut [from, to]);
                        m.has(list, n)
                    }
                })
            }
            (Op::Fold | Op::Scan, [list, first, Expr::Op(Op::Each, step)]) => {
                let (source, first) = (self.source(list), self.compile(first));
                let (state, (item, step)) =
                    self.binding(|coder| coder.binding(|coder| coder.compile(&step[0])));
                code(move |m| {
                    let (items, count) = match source.charged(m) {
                        Ok(found) => found,
                        Err(undefined) => return undefined,
                    };
                    let mut states = Vec::new();
                    let last = (0..count).fold(first.get(m), |so_far, index| {
                        m.set(state, so_far);
                        m.set(item, items.get(m, index));
                        let next = step.get(m);
                        states.extend((op == Op::Scan).then_some(next));
                        next
                    });
                    if op == Op::Scan { m.apply(Op::List, &mut states) } else { last }
                })
            }
            _ => return None,
        })
    }

    fn quantifier(&mut self, is_exists: bool, list: &Expr, body: &Expr) -> Operand {
        let (source, decisive) = (self.source(list), Word::bool(is_exists));
        let (slot, body) = self.binding(|coder| coder.compile(body));
        code(move |m| {
            let (items, count) = match source.charged(m) {
                Ok(found) => found,
                Err(undefined) => return undefined,
            };
            let mut result = decisive.negated();
            for index in 0..count {
                m.set(slot, items.get(m, index));
                match body.get(m) {
                    found if found == decisive => return found,
                    found if found.is_undefined() => result = found.worst(result),
                    _ => {}
                }
            }
            result
        })
    }

    /// `sum(bytes(text))`, without joining the text's parts.
    fn byte_sum(&mut self, text: &Expr) -> Operand {
        let has_tokens = self.linker.program.lexer.is_some();
        let parts = text.operands_of(Op::Concat).into_iter().map(|part| match part.split() {
            Some((Op::Content, [node])) if !has_tokens => self.compile(node),
            _ => self.compile(part),
        });
        let parts: Vec<Operand> = parts.collect();
        let sum = |chunk: &[u8]| i64::from(chunk.iter().map(|&byte| u16::from(byte)).sum::<u16>());
        code(move |m| {
            parts.iter().fold(Word::int(0), |total, part| {
                let text = part.get(m);
                let own = m.bytes(text).map(|bytes| Word::int(bytes.chunks(256).map(sum).sum()));
                m.arith(Arith::Add, total, own.unwrap_or(text.mistyped()))
            })
        })
    }
}

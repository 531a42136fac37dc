//! Tests of one text that are regular, and the automaton of the strings of a field that pass them.

use smallvec::SmallVec;
use specgen_front::ir::{Comparison, Dfa, Expr, Op, Program, TermId, Value};

/// `T` is an expression in a plan, and a [`Known`] once that is evaluated.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum TextTest<T> {
    /// The text stands in this order to another.
    Order(Comparison, T),
    StartsWith(T),
    EndsWith(T),
    Contains(T),
    Matches(TermId),
    Length(Comparison, T),
    /// The test holds of every part between these separators, which are one byte long.
    Parts(T, Box<TextTest<T>>),
    /// The test holds of the text under `lower` or `upper`.
    Folded(Op, Box<TextTest<T>>),
    Not(Box<TextTest<T>>),
    All(Vec<TextTest<T>>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Known {
    Text(Vec<u8>),
    Length(u32),
}

/// One number for each simple test, in the order of the tree.
type State = SmallVec<[u32; 8]>;

/// The states of an order, past those that count how much of the other text has matched.
const LESS: u32 = u32::MAX;
const GREATER: u32 = u32::MAX - 1;

impl TextTest<Expr> {
    /// Reads a condition in normal form as a test of the text that `is_text` recognises.
    pub fn parse(
        program: &Program,
        condition: &Expr,
        is_text: &dyn Fn(&Expr) -> bool,
    ) -> Option<TextTest<Expr>> {
        let parse = |part| TextTest::parse(program, part, is_text);
        let is_free = |other: &Expr| other.is_closed() && !other.contains(&is_text);
        let on = |text: &Expr, test: TextTest<Expr>| match text.split() {
            _ if is_text(text) => Some(test),
            Some((op @ (Op::Lower | Op::Upper), [inner])) if is_text(inner) => {
                Some(TextTest::Folded(op, test.into()))
            }
            _ => None,
        };
        let ordered = |op: Comparison, a: &Expr, b: &Expr| match is_free(b) {
            true => on(a, TextTest::Order(op, b.clone())),
            false => on(b, TextTest::Order(op.flipped(), a.clone())).filter(|_| is_free(a)),
        };
        let any = |tests: Vec<TextTest<Expr>>| {
            TextTest::All(tests.into_iter().map(TextTest::negated).collect()).negated()
        };
        match condition.split()? {
            (Op::Not, [inner]) => parse(inner).map(TextTest::negated),
            (Op::And, [a, b]) => Some(TextTest::All(vec![parse(a)?, parse(b)?])),
            (Op::Or, [a, b]) => Some(any(vec![parse(a)?, parse(b)?])),
            (Op::Equal, [a, b]) => ordered(Comparison::Eq, a, b),
            (Op::Compare(op, _), [Expr::Op(Op::Order, both), Expr::Const(Value::Int(0))]) => {
                ordered(op, &both[0], &both[1])
            }
            (Op::Compare(op, _), [Expr::Op(Op::Len, text), bound]) if is_free(bound) => {
                on(&text[0], TextTest::Length(op, bound.clone()))
            }
            (Op::Compare(op, _), [bound, Expr::Op(Op::Len, text)]) if is_free(bound) => {
                on(&text[0], TextTest::Length(op.flipped(), bound.clone()))
            }
            (Op::In, [text, Expr::Const(Value::List(list))])
                if program.heap.items(*list).len() <= 64 =>
            {
                let equals = |&item: &Value| TextTest::Order(Comparison::Eq, Expr::Const(item));
                on(text, any(program.heap.items(*list).iter().map(equals).collect()))
            }
            (Op::Matches(regex), [text]) => on(text, TextTest::Matches(regex)),
            (Op::StartsWith, [text, part]) if is_free(part) => {
                on(text, TextTest::StartsWith(part.clone()))
            }
            (Op::EndsWith, [text, part]) if is_free(part) => {
                on(text, TextTest::EndsWith(part.clone()))
            }
            // What is put around the text can only add matches, so this misses those that overlap it.
            (Op::Contains, [text, part]) if is_free(part) => {
                let mut pieces = text.operands_of(Op::Concat).into_iter();
                pieces.find_map(|piece| on(piece, TextTest::Contains(part.clone())))
            }
            (op @ (Op::Forall | Op::Exists), [Expr::Op(Op::Split, split), body])
                if is_free(&split[1]) && !body.contains(&is_text) =>
            {
                let body = if op == Op::Forall { body.clone() } else { body.negated() };
                let each = TextTest::parse(program, &body, &|part| *part == Expr::Local(0))?;
                let all = on(&split[0], TextTest::Parts(split[1].clone(), each.into()))?;
                Some(if op == Op::Forall { all } else { all.negated() })
            }
            _ => None,
        }
    }

    /// None if an operand is not known.
    pub fn evaluated(
        &self,
        known: &mut impl FnMut(&Expr) -> Option<Known>,
    ) -> Option<TextTest<Known>> {
        Some(match self {
            TextTest::Order(op, other) => TextTest::Order(*op, known(other)?),
            TextTest::StartsWith(part) => TextTest::StartsWith(known(part)?),
            TextTest::EndsWith(part) => TextTest::EndsWith(known(part)?),
            TextTest::Contains(part) => TextTest::Contains(known(part)?),
            TextTest::Matches(regex) => TextTest::Matches(*regex),
            TextTest::Length(op, bound) => TextTest::Length(*op, known(bound)?),
            TextTest::Parts(separator, each) => TextTest::Parts(
                known(separator).filter(|separator| separator.bytes().len() == 1)?,
                each.evaluated(known)?.into(),
            ),
            TextTest::Folded(op, inner) => TextTest::Folded(*op, inner.evaluated(known)?.into()),
            TextTest::Not(inner) => TextTest::Not(inner.evaluated(known)?.into()),
            TextTest::All(tests) => TextTest::All(
                tests.iter().map(|test| test.evaluated(known)).collect::<Option<_>>()?,
            ),
        })
    }
}

impl<T> TextTest<T> {
    pub fn negated(self) -> TextTest<T> {
        match self {
            TextTest::Not(inner) => *inner,
            TextTest::Order(op, other) => TextTest::Order(op.negated(), other),
            TextTest::Folded(op, inner) => TextTest::Folded(op, inner.negated().into()),
            other => TextTest::Not(other.into()),
        }
    }
}

impl Known {
    fn bytes(&self) -> &[u8] {
        if let Known::Text(bytes) = self { bytes } else { &[] }
    }

    fn length(&self) -> u32 {
        if let Known::Length(length) = self { *length } else { 0 }
    }
}

impl TextTest<Known> {
    /// The strings of `field` that pass. None if that automaton would be too large.
    pub fn within(&self, program: &Program, field: &Dfa) -> Option<Dfa> {
        let class = |byte| {
            let mut class = Vec::new();
            self.classify(program, byte, &mut class);
            class
        };
        let step = |state: &State, byte| {
            let mut next = state.clone();
            self.step(program, &mut next, byte);
            next
        };
        field.filtered(class, self.first(program), step, |state| self.verdict(program, state).0)
    }

    fn first(&self, program: &Program) -> State {
        match self {
            TextTest::Matches(regex) => smallvec::smallvec![program.dfa(*regex).start],
            TextTest::Parts(_, each) => [0].into_iter().chain(each.first(program)).collect(),
            TextTest::Folded(_, inner) | TextTest::Not(inner) => inner.first(program),
            TextTest::All(tests) => tests.iter().flat_map(|test| test.first(program)).collect(),
            _ => smallvec::smallvec![0],
        }
    }

    /// Moves the first numbers of `state` on, and says how many are its own.
    fn step(&self, program: &Program, state: &mut [u32], byte: u8) -> usize {
        let matched = state.first().map_or(0, |&matched| matched as usize);
        state[0] = match self {
            TextTest::Folded(op, inner) => return inner.step(program, state, fold(*op, byte)),
            TextTest::Not(inner) => return inner.step(program, state, byte),
            TextTest::All(tests) => {
                return tests
                    .iter()
                    .fold(0, |used, test| used + test.step(program, &mut state[used..], byte));
            }
            TextTest::Parts(separator, each) if separator.bytes() == [byte] => {
                let (holds, used) = each.verdict(program, &state[1..]);
                state[0] |= u32::from(!holds);
                state[1..=used].copy_from_slice(&each.first(program));
                return 1 + used;
            }
            TextTest::Parts(_, each) => return 1 + each.step(program, &mut state[1..], byte),
            TextTest::Matches(regex) => program.dfa(*regex).step(state[0], byte),
            TextTest::Length(_, bound) => state[0].min(bound.length()) + 1,
            TextTest::StartsWith(part) | TextTest::Contains(part)
                if matched == part.bytes().len() =>
            {
                state[0]
            }
            TextTest::Order(..) | TextTest::StartsWith(_) if state[0] >= GREATER => state[0],
            TextTest::Order(_, other) | TextTest::StartsWith(other) => {
                match other.bytes().get(matched) {
                    Some(&next) if next == byte => state[0] + 1,
                    Some(&next) if next > byte => LESS,
                    _ => GREATER,
                }
            }
            // The longest start of the part that the text now ends with.
            TextTest::EndsWith(part) | TextTest::Contains(part) => {
                let part = part.bytes();
                let fits = |&length: &usize| {
                    part[length - 1] == byte && part[..matched].ends_with(&part[..length - 1])
                };
                (1..=part.len().min(matched + 1)).rev().find(fits).unwrap_or(0) as u32
            }
        };
        1
    }

    /// Whether it holds of a text that ends here, and how many numbers of `state` are its own.
    fn verdict(&self, program: &Program, state: &[u32]) -> (bool, usize) {
        let holds = match self {
            TextTest::Folded(_, inner) => return inner.verdict(program, state),
            TextTest::Not(inner) => {
                let (holds, used) = inner.verdict(program, state);
                return (!holds, used);
            }
            TextTest::All(tests) => {
                return tests.iter().fold((true, 0), |(all, used), test| {
                    let (holds, own) = test.verdict(program, &state[used..]);
                    (all && holds, used + own)
                });
            }
            TextTest::Parts(_, each) => {
                let (holds, used) = each.verdict(program, &state[1..]);
                return (holds && state[0] == 0, 1 + used);
            }
            TextTest::Matches(regex) => program.dfa(*regex).is_final(state[0]),
            TextTest::Length(op, bound) => op.holds(state[0].cmp(&bound.length())),
            TextTest::Order(op, _) if state[0] >= GREATER => {
                op.holds(LESS.cmp(&state[0]).then(std::cmp::Ordering::Less))
            }
            TextTest::Order(op, other) => op.holds((state[0] as usize).cmp(&other.bytes().len())),
            TextTest::StartsWith(part) | TextTest::EndsWith(part) | TextTest::Contains(part) => {
                state[0] as usize == part.bytes().len()
            }
        };
        (holds, 1)
    }

    /// Appends what tells a byte from those that the test takes differently.
    fn classify(&self, program: &Program, byte: u8, class: &mut Vec<u32>) {
        match self {
            TextTest::Folded(op, inner) => inner.classify(program, fold(*op, byte), class),
            TextTest::Not(inner) => inner.classify(program, byte, class),
            TextTest::All(tests) => {
                tests.iter().for_each(|test| test.classify(program, byte, class))
            }
            TextTest::Parts(separator, each) => {
                class.push((separator.bytes() == [byte]).into());
                each.classify(program, byte, class);
            }
            TextTest::Matches(regex) => class.push(program.dfa(*regex).class(byte).into()),
            TextTest::Length(..) => {}
            TextTest::Order(_, text)
            | TextTest::StartsWith(text)
            | TextTest::EndsWith(text)
            | TextTest::Contains(text) => class.push(
                text.bytes()
                    .iter()
                    .map(|&own| u32::from(own < byte) + u32::from(own <= byte))
                    .sum(),
            ),
        }
    }
}

fn fold(op: Op, byte: u8) -> u8 {
    if op == Op::Lower { byte.to_ascii_lowercase() } else { byte.to_ascii_uppercase() }
}

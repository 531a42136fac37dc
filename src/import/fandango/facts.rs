//! What the rules of a Fandango grammar can derive, as far as that decides how a constraint is
//! translated. Rules go by their positions.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::grammar::{Grammar, Node};
use crate::ir::{Pattern, UNBOUNDED, reach, reversed};
use crate::syntax::Span;
use crate::syntax::ast::Regex;

pub struct Facts<'g> {
    pub grammar: &'g Grammar,
    /// The name of each rule in the spec.
    pub names: Vec<String>,
    callers: Vec<Vec<u32>>,
    /// Each rule with its terminals as patterns.
    shapes: Vec<Shape>,
    /// For each rule, whether it can have a bytes terminal, one beyond ASCII, and text beyond ASCII.
    bytes: Vec<bool>,
    high_bytes: Vec<bool>,
    wide_text: Vec<bool>,
    /// For each base that has been asked for, the moves of each rule.
    numerals: FxHashMap<u32, Vec<Moves>>,
}

/// How Python's `str` turns the bytes of a node into characters.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Ascii,
    Utf8,
    /// A node with a bytes terminal anywhere in it has one character for each byte.
    Latin1,
}

/// What Python's `int` meets in the texts of a rule.
#[derive(PartialEq)]
pub enum Numerals {
    /// Only ASCII digits, after an optional sign.
    Plain,
    /// Also blanks around them, or `_` between them.
    Padded,
    /// Also texts that are no such number, and perhaps padded ones.
    Other { padded: bool },
}

/// How often one node can have a rule as its child.
#[derive(Clone, Copy, Default)]
pub struct Occurrences {
    pub always: bool,
    /// 2 stands for any more than 1.
    pub most: usize,
}

enum Shape {
    Terminal(Pattern),
    Rule(usize),
    Seq(Vec<Shape>),
    Choice(Vec<Shape>),
    Repeat(Box<Shape>, u64, u64),
}

impl<'g> Facts<'g> {
    /// The grammar has no undefined names.
    pub fn new(grammar: &'g Grammar) -> Facts<'g> {
        let callers = reversed(&grammar.call_graph());
        let above = |holds: &dyn Fn(&Node) -> bool| {
            let has = |index: &u32| {
                let mut found = false;
                let body = &grammar.rules[*index as usize].body;
                body.walk(&mut |node| found = found || holds(node));
                found
            };
            reach(&callers, (0..grammar.rules.len() as u32).filter(has))
        };
        let is_bytes = |node: &Node| matches!(node, Node::Bytes(_) | Node::Regex(_, true));
        let is_wide = |node: &Node| pattern(node).is_some_and(|pattern| !is_ascii(&pattern));
        Facts {
            grammar,
            names: grammar.names(),
            shapes: grammar.rules.iter().map(|rule| Shape::new(&rule.body, grammar)).collect(),
            bytes: above(&is_bytes),
            high_bytes: above(&|node| is_bytes(node) && is_wide(node)),
            wide_text: above(&|node| !is_bytes(node) && is_wide(node)),
            numerals: FxHashMap::default(),
            callers,
        }
    }

    pub fn is_used(&self, rule: usize) -> bool {
        !self.callers[rule].is_empty()
    }

    pub fn is_recursive(&self, rule: usize) -> bool {
        reach(&self.callers, self.callers[rule].iter().copied())[rule]
    }

    pub fn has_bytes(&self, rule: usize) -> bool {
        self.bytes[rule]
    }

    /// None if it differs from node to node.
    pub fn encoding(&self, rule: usize) -> Option<Encoding> {
        match (self.wide_text[rule], self.bytes[rule]) {
            (true, true) => None,
            (true, false) => Some(Encoding::Utf8),
            (false, _) if self.high_bytes[rule] => Some(Encoding::Latin1),
            (false, _) => Some(Encoding::Ascii),
        }
    }

    pub fn numerals(&mut self, rule: usize, base: u32) -> Numerals {
        let moves = self.numerals.entry(base).or_insert_with(|| {
            let mut moves = vec![Moves::NONE; self.shapes.len()];
            let mut work = BTreeSet::from_iter(0..moves.len());
            while let Some(index) = work.pop_last() {
                let found = self.shapes[index].moves(base, &moves);
                if std::mem::replace(&mut moves[index], found) != found {
                    work.extend(self.callers[index].iter().map(|&caller| caller as usize));
                }
            }
            moves
        });
        let ends = moves[rule].0[State::Start as usize];
        let padding = State::PaddedDigits.bit() | State::Trailing.bit();
        match (ends & !(State::Digits.bit() | padding) != 0, ends & padding != 0) {
            (true, padded) => Numerals::Other { padded },
            (false, true) => Numerals::Padded,
            (false, false) => Numerals::Plain,
        }
    }
}

/// As in a spec, where a label under any repetition but `?` is a list.
pub fn occurrences(body: &Node, child: &str) -> Occurrences {
    let each = |items: &[Node]| Vec::from_iter(items.iter().map(|item| occurrences(item, child)));
    let (always, most) = match body {
        Node::Rule(name, _) => (name == child, usize::from(name == child)),
        Node::Labelled(_, item) => return occurrences(item, child),
        Node::Seq(items) => each(items)
            .iter()
            .fold((false, 0), |(always, most), item| (always || item.always, most + item.most)),
        Node::Choice(branches) => each(branches)
            .iter()
            .fold((true, 0), |(always, most), item| (always && item.always, item.most.max(most))),
        Node::Repeat(item, min, max) => {
            let item = occurrences(item, child);
            let times = if (*min, *max) == (0, Some(1)) { 1 } else { 2 };
            (item.always && *min > 0, item.most * times)
        }
        Node::Counted(item, ..) => (false, 2 * occurrences(item, child).most),
        _ => (false, 0),
    };
    Occurrences { always, most: most.min(2) }
}

/// None for all but terminals, and for a bad regex, which is reported later.
fn pattern(node: &Node) -> Option<Pattern> {
    match node {
        Node::Text(text) => Some(Pattern::Literal(text.clone().into_bytes())),
        Node::Bytes(bytes) => Some(Pattern::Literal(bytes.clone())),
        Node::Regex(pattern, bytes) => {
            let regex = Regex { pattern: pattern.clone(), bytes: *bytes, span: Span::default() };
            Pattern::parse(&regex).ok()
        }
        _ => None,
    }
}

fn is_ascii(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Literal(bytes) => bytes.is_ascii(),
        Pattern::Class(class) => class.single.is_ascii() && class.wide.is_empty(),
        Pattern::Seq(items) => items.iter().all(is_ascii),
        Pattern::Choice(branches) => branches.iter().all(|(_, branch)| is_ascii(branch)),
        Pattern::Repeat { item, .. } => is_ascii(item),
    }
}

impl Shape {
    fn new(node: &Node, grammar: &Grammar) -> Shape {
        let each = |items: &[Node]| items.iter().map(|item| Shape::new(item, grammar)).collect();
        let leaf = match node {
            Node::Seq(items) => return Shape::Seq(each(items)),
            Node::Choice(branches) => return Shape::Choice(each(branches)),
            Node::Repeat(item, min, max) => {
                let item = Box::new(Shape::new(item, grammar));
                return Shape::Repeat(item, (*min).into(), max.map_or(UNBOUNDED, u64::from));
            }
            Node::Counted(item, ..) => {
                return Shape::Repeat(Box::new(Shape::new(item, grammar)), 0, UNBOUNDED);
            }
            Node::Labelled(_, item) => return Shape::new(item, grammar),
            Node::Rule(name, _) => grammar.position(name).map(Shape::Rule),
            terminal => pattern(terminal).map(Shape::Terminal),
        };
        leaf.unwrap_or(Shape::Choice(Vec::new()))
    }

    fn moves(&self, base: u32, rules: &[Moves]) -> Moves {
        let moves = |shape: &Shape| shape.moves(base, rules);
        match self {
            Shape::Terminal(pattern) => Moves::of_pattern(pattern, base),
            Shape::Rule(index) => rules[*index],
            Shape::Seq(items) => items.iter().map(moves).fold(Moves::STAY, Moves::then),
            Shape::Choice(branches) => branches.iter().map(moves).fold(Moves::NONE, Moves::or),
            Shape::Repeat(item, min, max) => moves(item).repeated(*min, *max),
        }
    }
}

/// How far an automaton has come through the text of a Python integer.
#[derive(Clone, Copy)]
enum State {
    Start,
    Sign,
    Digits,
    /// After blanks at the start.
    Leading,
    /// After a `_`, or after blanks and a sign.
    BeforeDigit,
    PaddedDigits,
    /// After blanks at the end.
    Trailing,
    Wrong,
}

impl State {
    const ALL: [State; 8] = {
        use State::*;
        [Start, Sign, Digits, Leading, BeforeDigit, PaddedDigits, Trailing, Wrong]
    };

    fn bit(self) -> u8 {
        1 << self as u8
    }

    fn after(self, byte: u8, base: u32) -> State {
        use State::*;
        let is_digit = char::from(byte).is_digit(base);
        match (self, byte) {
            (Start | Sign | Digits, _) if is_digit => Digits,
            (Leading | BeforeDigit | PaddedDigits, _) if is_digit => PaddedDigits,
            (Start, b'+' | b'-') => Sign,
            (Leading, b'+' | b'-') | (Digits | PaddedDigits, b'_') => BeforeDigit,
            (Start | Leading, b' ' | b'\t'..=b'\r') => Leading,
            (Digits | PaddedDigits | Trailing, b' ' | b'\t'..=b'\r') => Trailing,
            _ => Wrong,
        }
    }
}

/// For each [`State`], the set of those to which some text of a language leads from it.
#[derive(Clone, Copy, PartialEq)]
struct Moves([u8; 8]);

impl Moves {
    const NONE: Moves = Moves([0; 8]);
    const STAY: Moves = Moves([1, 2, 4, 8, 16, 32, 64, 128]);

    fn of_pattern(pattern: &Pattern, base: u32) -> Moves {
        let of_byte = |&byte: &u8| Moves(State::ALL.map(|state| state.after(byte, base).bit()));
        let of_part = |part: &Pattern| Moves::of_pattern(part, base);
        match pattern {
            Pattern::Literal(bytes) => bytes.iter().map(of_byte).fold(Moves::STAY, Moves::then),
            Pattern::Class(class) => {
                let beyond_ascii = class.wide.first().map(|_| &0x80);
                class.single.iter().chain(beyond_ascii).map(of_byte).fold(Moves::NONE, Moves::or)
            }
            Pattern::Seq(items) => items.iter().map(of_part).fold(Moves::STAY, Moves::then),
            Pattern::Choice(branches) => {
                branches.iter().map(|(_, branch)| of_part(branch)).fold(Moves::NONE, Moves::or)
            }
            Pattern::Repeat { item, min, max } => of_part(item).repeated(*min, *max),
        }
    }

    fn or(self, other: Moves) -> Moves {
        Moves(std::array::from_fn(|from| self.0[from] | other.0[from]))
    }

    fn then(self, next: Moves) -> Moves {
        Moves(self.0.map(|reached| {
            let middles = State::ALL.into_iter().filter(|middle| reached & middle.bit() != 0);
            middles.fold(0, |ends, middle| ends | next.0[middle as usize])
        }))
    }

    fn repeated(self, min: u64, max: u64) -> Moves {
        /// More rounds than this lead to no new state.
        const ENOUGH: u64 = 16;
        let needed = (0..min.min(ENOUGH)).map(|_| self);
        let optional = (0..max.saturating_sub(min).min(ENOUGH)).map(|_| self.or(Moves::STAY));
        needed.chain(optional).fold(Moves::STAY, Moves::then)
    }
}

//! A position in a grammar's text.

use super::grammar::Node;
use crate::syntax::{Diagnostic, Span};

pub type Read<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    pub file: u32,
    pub text: &'t str,
    pub at: usize,
    pub depth: usize,
}

const MAX_DEPTH: usize = 90;
/// The most elements that one form may stand for, where writing it out copies its parts.
const MAX_COPIED: usize = 2000;

impl<'t> Cursor<'t> {
    pub fn new(file: u32, text: &'t str) -> Cursor<'t> {
        Cursor { file, text, at: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !test(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    pub fn word(&mut self) -> &'t str {
        self.take_while(|c| c.is_alphanumeric() || c == '_')
    }

    pub fn since(&self, start: usize) -> Span {
        Span::new(self.file, start, self.at)
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Read<T> {
        Err(Diagnostic::error(
            Span::new(self.file, self.at, self.at + self.peek().map_or(0, char::len_utf8)),
            message,
        ))
    }

    pub fn expect(&mut self, mark: &str) -> Read<()> {
        if self.eat(mark) { Ok(()) } else { self.error(format!("expected `{mark}`")) }
    }

    /// A number in this base, if one stands here.
    pub fn number(&mut self, base: u32) -> Read<Option<u32>> {
        match self.take_while(|c| c.is_digit(base)) {
            "" => Ok(None),
            digits => u32::from_str_radix(digits, base)
                .map(Some)
                .or_else(|_| self.error("this number is too large")),
        }
    }

    /// Sequences of at least one element, between any of `separators`. `element` gives None at the end of a sequence.
    pub fn alternatives(
        &mut self,
        separators: &[&str],
        mut element: impl FnMut(&mut Self) -> Read<Option<Node>>,
    ) -> Read<Node> {
        let mut branches = Vec::new();
        loop {
            let items: Vec<Node> =
                std::iter::from_fn(|| element(self).transpose()).collect::<Read<_>>()?;
            if items.is_empty() {
                return self.error("expected an element");
            }
            branches.push(Node::seq(items));
            if !separators.iter().any(|separator| self.eat(separator)) {
                return Ok(Node::choice(branches));
            }
        }
    }

    /// Refuses to make so many copies of `node`, read since `start`, that nesting could explode.
    pub fn may_copy(&self, start: usize, node: &Node, copies: usize) -> Read<()> {
        if node.size().saturating_mul(copies) <= MAX_COPIED {
            return Ok(());
        }
        Err(Diagnostic::error(
            self.since(start),
            format!("written out, this has more than the limit of {MAX_COPIED} elements"),
        ))
    }

    /// Reads what stands inside brackets.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == MAX_DEPTH {
            return self.error(format!("brackets nest deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let inside = read(self);
        self.depth -= 1;
        inside
    }
}

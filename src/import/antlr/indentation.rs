//! `INDENT` and `DEDENT`, which code makes for ANTLR, as the rules of `std.indentation`.
//!
//! There a line break starts a line and is no token if none follows, whereas in ANTLR's grammars
//! `NEWLINE` ends each line. So it is moved from the end of what has it to the start of what follows.

use rustc_hash::FxHashSet;

use super::eof::EOF;
use super::writer::is_lexer_rule;
use crate::grammar::{Grammar, Node, Role};

const INDENT: &str = "INDENT";
const DEDENT: &str = "DEDENT";

struct Lines {
    /// The token that ends a line.
    newline: String,
    /// The rules that always end in it.
    ending: FxHashSet<String>,
}

pub fn carry_over(grammar: &mut Grammar) {
    let mut before_indent = None;
    for rule in &grammar.rules {
        rule.body.walk(&mut |node| {
            let pairs = if let Node::Seq(items) = node { &items[..] } else { &[] }.windows(2);
            for pair in pairs {
                if let [Node::Rule(name, span), Node::Rule(next, _)] = pair
                    && next == INDENT
                    && is_lexer_rule(name)
                {
                    before_indent = Some((name.clone(), *span));
                }
            }
        });
    }
    let is_made = [INDENT, DEDENT].iter().any(|name| grammar.rule(name).is_some());
    let Some((newline, span)) = before_indent.filter(|_| !is_made) else { return };
    let parser_rules = || grammar.rules.iter().filter(|rule| !is_lexer_rule(&rule.name));
    let mut lines =
        Lines { newline, ending: parser_rules().map(|rule| rule.name.clone()).collect() };
    while let Some(rule) = parser_rules()
        .find(|rule| lines.ending.contains(&rule.name) && !lines.ends_line(&rule.body))
    {
        lines.ending.remove(&rule.name);
    }
    for rule in grammar.rules.iter_mut().filter(|rule| !is_lexer_rule(&rule.name)) {
        rule.body = lines.moved(&rule.body, false).unwrap_or(Node::EMPTY);
    }
    // The module's token for a line's start takes its place.
    if let Some(index) = grammar.position(&lines.newline) {
        grammar.rules[index].role = Role::Plain;
    }
    let has_token = |text: &str| {
        let is_it = |body: &Node| matches!(body, Node::Text(own) if own == text);
        grammar.rules.iter().any(|rule| rule.role == Role::Token && is_it(&rule.body))
    };
    let pairs = [["(", ")"], ["[", "]"], ["{", "}"]].into_iter();
    let brackets =
        Vec::from_iter(pairs.filter(|pair| pair.iter().all(|text| has_token(text))).flatten());
    grammar.items.push((format!("use std.indentation;\nset brackets = {brackets:?};"), span));
    grammar.reserved.extend(["newline", "indent", "dedent", "line_break"]);
    let message = "indentation is taken to work as in Python: blank lines do not count, nor do line \
                   breaks in brackets";
    grammar.omit(span, &lines.newline, message);
}

fn standard(name: &str) -> Node {
    Node::Verbatim(name.to_owned())
}

impl Lines {
    fn is(node: &Node, wanted: &str) -> bool {
        matches!(node, Node::Rule(name, _) if name == wanted)
    }

    fn ends_line(&self, node: &Node) -> bool {
        match node {
            Node::Rule(name, _) => {
                [&self.newline, DEDENT].contains(&name.as_str()) || self.ending.contains(name)
            }
            Node::Choice(branches) => branches.iter().all(|branch| self.ends_line(branch)),
            Node::Repeat(item, min, _) => *min > 0 && self.ends_line(item),
            Node::Seq(items) => items.iter().fold(false, |ended, item| self.after(item, ended)),
            _ => false,
        }
    }

    /// Whether a line has just ended after `node`, given whether one had before it.
    fn after(&self, node: &Node, ended: bool) -> bool {
        match node {
            Node::Repeat(item, 0, _) => ended && self.ends_line(item),
            _ => self.ends_line(node) || ended && Lines::is(node, EOF),
        }
    }

    /// `node` with its line breaks moved, and one before it if a line has `ended`. None for blank lines.
    fn moved(&self, node: &Node, ended: bool) -> Option<Node> {
        Some(match node {
            Node::Rule(name, _) if *name == self.newline => return None,
            Node::Rule(name, _) if name == INDENT => standard("indent"),
            Node::Rule(name, _) if name == DEDENT => standard("dedent"),
            Node::Choice(branches) => {
                let moved = branches.iter().map(|branch| self.moved(branch, ended));
                Node::choice(moved.map(|branch| branch.unwrap_or(Node::EMPTY)).collect())
            }
            Node::Seq(items) => {
                let (mut ended, mut moved) = (ended, Vec::new());
                for item in items {
                    moved.extend(self.moved(item, ended));
                    ended = self.after(item, ended);
                }
                Node::seq(moved)
            }
            Node::Repeat(item, min, max) if !self.ends_line(item) => {
                self.lines_of(item, ended, false, *min, *max)?
            }
            Node::Repeat(item, min, max) => self.lines_of(
                &item.without(&|name| name == self.newline && self.is_bare(item))?,
                ended,
                true,
                *min,
                *max,
            )?,
            _ if ended && !Lines::is(node, EOF) => {
                Node::seq(vec![standard("newline"), node.clone()])
            }
            _ => node.clone(),
        })
    }

    /// Whether the line break is all of `node`, or of each branch that has it.
    fn is_bare(&self, node: &Node) -> bool {
        let branches =
            if let Node::Choice(all) = node { &all[..] } else { std::slice::from_ref(node) };
        let has_it =
            |branch: &&Node| branch.references().iter().any(|found| found.0 == self.newline);
        branches.iter().filter(has_it).all(|branch| Lines::is(branch, &self.newline))
    }

    /// A repetition, where a line has `ended` before its first item or `between` the others.
    fn lines_of(
        &self,
        item: &Node,
        ended: bool,
        between: bool,
        min: u32,
        max: Option<u32>,
    ) -> Option<Node> {
        let first = self.moved(item, ended)?;
        if ended == between || max.is_some() {
            return Some(first.repeated(min, max));
        }
        let all = Node::seq(vec![first, self.moved(item, between)?.repeated(0, None)]);
        Some(if min == 0 { all.repeated(0, Some(1)) } else { all })
    }
}

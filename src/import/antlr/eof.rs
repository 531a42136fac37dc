//! `EOF` in parser rules, which a spec has no form for. A rule that can read it is split in two:
//! the derivations that do not, and those that do, after which nothing may follow.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::cursor::Read;
use crate::grammar::{Grammar, Node, Role};
use crate::ir::{reach, reversed};
use crate::syntax::Diagnostic;

pub const EOF: &str = "EOF";
/// The most elements that the second half of one rule may have.
const MAX_SIZE: usize = 100_000;

type Names = FxHashSet<String>;

struct Facts {
    /// The rules of which every derivation reads `EOF`.
    always: Names,
    /// Those with a derivation that reads nothing else.
    empty: Names,
    /// Those with one that ends in it.
    ending: Names,
}

pub fn remove(grammar: &mut Grammar) -> Read<()> {
    let callers = reversed(&grammar.call_graph());
    let readers = (0..)
        .zip(&grammar.rules)
        .filter(|(_, rule)| rule.body.references().iter().any(|found| found.0 == EOF));
    let reaching = grammar
        .rules
        .iter()
        .zip(reach(&callers, readers.map(|reader| reader.0)))
        .filter(|pair| pair.1);
    let reaching: Names =
        reaching.map(|pair| pair.0.name.clone()).chain([EOF.to_owned()]).collect();
    let least = |holds: &dyn Fn(&Node, &Names) -> bool| {
        let (mut known, mut work) = (Names::default(), BTreeSet::from_iter(0..grammar.rules.len()));
        while let Some(index) = work.pop_last() {
            let rule = &grammar.rules[index];
            if !known.contains(&rule.name) && holds(&rule.body, &known) {
                known.insert(rule.name.clone());
                work.extend(callers[index].iter().map(|&caller| caller as usize));
            }
        }
        known
    };
    let avoiding = least(&|body, known| {
        body.without(&|name| reaching.contains(name) && !known.contains(name)).is_some()
    });
    let (always, empty) = (&reaching - &avoiding, least(&can_be_empty));
    let ending = least(&|body, known| can_end(body, known, &empty));
    let facts = Facts { always, empty, ending };
    for (index, rule) in grammar
        .rules
        .clone()
        .into_iter()
        .enumerate()
        .filter(|(_, rule)| reaching.contains(&rule.name))
    {
        let ends = rule
            .body
            .references()
            .iter()
            .filter(|found| found.0 == EOF || facts.ending.contains(found.0))
            .count();
        if ends * rule.body.size() > MAX_SIZE {
            return Err(Diagnostic::error(
                rule.span,
                format!("without `EOF`, this rule is larger than the limit of {MAX_SIZE} elements"),
            ));
        }
        grammar.rules[index].body = match (facts.before_end(&rule.body), facts.at_end(&rule.body)) {
            (Some(mut body), Some(last)) if callers[index].is_empty() => {
                body.add_branches(last);
                body
            }
            (Some(body), Some(last)) => {
                let names = [rule.name.clone(), facts.name_at_end(&rule.name)];
                grammar.add(&names[1], rule.span, Role::Plain, last);
                if grammar.root.as_ref() == Some(&rule.name) {
                    let root = grammar.root.insert(format!("{} input", rule.name)).clone();
                    grammar.add(
                        &root,
                        rule.span,
                        Role::Plain,
                        Node::Choice(names.map(|name| Node::Rule(name, rule.span)).into()),
                    );
                }
                body
            }
            (Some(body), None) | (None, Some(body)) => body,
            (None, None) => {
                return Err(Diagnostic::error(
                    rule.span,
                    format!("`{}` matches nothing: it goes on after `EOF`", rule.name),
                ));
            }
        };
    }
    Ok(())
}

fn can_be_empty(node: &Node, empty: &Names) -> bool {
    match node {
        Node::Rule(name, _) => name == EOF || empty.contains(name),
        Node::Seq(items) => items.iter().all(|item| can_be_empty(item, empty)),
        Node::Choice(branches) => branches.iter().any(|branch| can_be_empty(branch, empty)),
        Node::Repeat(item, min, _) => *min == 0 || can_be_empty(item, empty),
        _ => false,
    }
}

/// The index of the first of the items after which nothing need follow.
fn first_final(items: &[Node], empty: &Names) -> usize {
    items.iter().rposition(|item| !can_be_empty(item, empty)).unwrap_or(0)
}

fn can_end(node: &Node, ending: &Names, empty: &Names) -> bool {
    match node {
        Node::Rule(name, _) => name == EOF || ending.contains(name),
        Node::Seq(items) => {
            items[first_final(items, empty)..].iter().any(|item| can_end(item, ending, empty))
        }
        Node::Choice(branches) => branches.iter().any(|branch| can_end(branch, ending, empty)),
        Node::Repeat(item, ..) => can_end(item, ending, empty),
        _ => false,
    }
}

impl Facts {
    /// No rule of a grammar has a space in its name.
    fn name_at_end(&self, name: &str) -> String {
        if self.always.contains(name) { name.to_owned() } else { format!("{name} at end") }
    }

    fn before_end(&self, node: &Node) -> Option<Node> {
        node.without(&|name| self.always.contains(name))
    }

    fn at_end(&self, node: &Node) -> Option<Node> {
        let either = |branches: Vec<Node>| (!branches.is_empty()).then(|| Node::choice(branches));
        let then = |before: Node, last: Node| match self.before_end(&before)? {
            Node::Seq(items) => Some(Node::seq(items.into_iter().chain([last]).collect())),
            before => Some(Node::seq(vec![before, last])),
        };
        match node {
            Node::Rule(name, _) if name == EOF => Some(Node::EMPTY),
            Node::Rule(name, span) if self.ending.contains(name) => {
                Some(Node::Rule(self.name_at_end(name), *span))
            }
            Node::Choice(branches) => {
                either(branches.iter().filter_map(|branch| self.at_end(branch)).collect())
            }
            Node::Seq(items) => {
                let lasts = (first_final(items, &self.empty)..items.len())
                    .filter_map(|at| Some((at, self.at_end(&items[at])?)));
                either(
                    lasts
                        .filter_map(|(at, last)| then(Node::Seq(items[..at].to_vec()), last))
                        .collect(),
                )
            }
            Node::Repeat(item, _, Some(1)) => self.at_end(item),
            Node::Repeat(item, ..) => then(item.clone().repeated(0, None), self.at_end(item)?),
            _ => None,
        }
    }
}

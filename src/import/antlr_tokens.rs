//! What ANTLR's lexer has and ours does not, as regular expressions: complements, loops that stop
//! early, the end of the input, and recursion.

use std::collections::BTreeMap;

use super::cursor::Read;
use super::grammar::{Grammar, Node, Role, Rule, regex_char, regex_range, suffix};
use crate::ir::{Dfa, Pattern};
use crate::syntax::ast::Regex;
use crate::syntax::{Diagnostic, Span};

/// The label on a set of tokens that stands for any other token.
pub const ANY_TOKEN: &str = "any token but";
/// A recursive token is unfolded this many times.
const UNFOLDINGS: usize = 3;

pub fn finish(grammar: &mut Grammar) -> Read<()> {
    let mut ends = Vec::new();
    grammar.rules.iter_mut().for_each(|rule| rule.body.visit(&mut |node| end_of_input(node, &mut ends)));
    for span in ends {
        grammar.omit(span, "EOF", "a token cannot see the end of the input, so what stands beside `EOF` is optional");
    }
    if !grammar.undefined().is_empty() {
        return Ok(());
    }
    for index in 0..grammar.rules.len() {
        let (name, mut body) = (grammar.rules[index].name.clone(), grammar.rules[index].body.clone());
        if let Some(span) = recursion(grammar, &name, &body, &mut Vec::new()).filter(|_| name.starts_with(char::is_uppercase)) {
            grammar.omit(span, &name, &format!("a token must be regular, so this one nests at most {UNFOLDINGS} deep"));
            grammar.rules[index].body = Node::Regex(regex(grammar, &body, &mut vec![name]), false);
            continue;
        }
        let mut failure = None;
        body.visit(&mut |node| match node {
            Node::Labelled(label, inner) if label == "~" => *node = Node::Regex(complement(grammar, inner), false),
            Node::Labelled(_, inner) => *node = other_tokens(grammar, inner),
            Node::Seq(items) => {
                while let Some(at) = items.iter().rposition(|item| matches!(item, Node::Lazy(..))) {
                    let tail = Node::Seq(items.split_off(at));
                    items.push(Node::Regex(
                        shortest(&regex(grammar, &tail, &mut Vec::new())).unwrap_or_else(|| failure.insert(name.clone()).clone()),
                        false,
                    ));
                }
            }
            _ => {}
        });
        if let Some(name) = failure {
            return Err(Diagnostic::error(Span::default(), format!("the loop in `{name}` that stops early is too large to import")));
        }
        // With nothing after it, such a loop stops at once.
        body.visit(&mut |node| {
            if let Node::Lazy(item, min, _) = node {
                *node = item.clone().repeated(*min, Some(*min))
            }
        });
        grammar.rules[index].body = body;
    }
    use_token_names(grammar);
    if grammar.root.is_none() {
        let Node::Choice(tokens) = other_tokens(grammar, &Node::EMPTY) else { return Ok(()) };
        grammar.rules.push(Rule { name: "start".to_owned(), role: Role::Plain, body: Node::Choice(tokens).repeated(0, None) });
    }
    if grammar.rules.iter().all(|rule| rule.role != Role::Skip) {
        grammar.items.push("// Nothing is skipped, but the input is still split into tokens.\nskip r\"[^\\s\\S]\";".to_owned());
    }
    Ok(())
}

fn end_of_input(node: &mut Node, found: &mut Vec<Span>) {
    if let Node::Rule(name, span) = node
        && name == "EOF"
    {
        found.push(*span);
        *node = Node::EMPTY;
    }
}

/// Where the rule `name` is named again from `node`.
fn recursion(grammar: &Grammar, name: &str, node: &Node, seen: &mut Vec<String>) -> Option<Span> {
    node.references().into_iter().find_map(|(other, span)| {
        if other == name || seen.contains(&other) {
            return (other == name).then_some(span);
        }
        seen.push(other.clone());
        recursion(grammar, name, &grammar.rule(&other)?.body, seen)
    })
}

/// A literal in a parser rule is the token that has just that text, in whatever case that allows.
fn use_token_names(grammar: &mut Grammar) {
    let caseless = |rule: &Rule| {
        if let (Role::Token, Node::Caseless(text)) = (rule.role, &rule.body) { Some((text.clone(), rule.name.clone())) } else { None }
    };
    let names: BTreeMap<String, String> = grammar.rules.iter().filter_map(caseless).collect();
    for rule in grammar.rules.iter_mut().filter(|rule| !rule.name.starts_with(char::is_uppercase)) {
        rule.body.visit(&mut |node| {
            if let Node::Text(text) = node
                && let Some(name) = names.get(text)
            {
                *node = Node::Rule(name.clone(), Span::default())
            }
        });
    }
}

fn other_tokens(grammar: &Grammar, excluded: &Node) -> Node {
    let spelling = |node: &Node| match node {
        Node::Text(text) | Node::Caseless(text) => Some(format!("'{text}")),
        Node::Rule(name, _) => Some(if let Some(Node::Text(text) | Node::Caseless(text)) = grammar.rule(name).map(|rule| &rule.body) {
            format!("'{text}")
        } else {
            name.clone()
        }),
        _ => None,
    };
    let (mut taken, mut all) = (Vec::new(), Vec::new());
    excluded.clone().visit(&mut |node| taken.extend(spelling(node)));
    for rule in &grammar.rules {
        all.extend((rule.role == Role::Token).then(|| Node::Rule(rule.name.clone(), Span::default())));
        if !rule.name.starts_with(char::is_uppercase) {
            rule.body.clone().visit(&mut |node| all.extend(matches!(node, Node::Text(_) | Node::Caseless(_)).then(|| node.clone())));
        }
    }
    all.retain(|node| {
        spelling(node).is_some_and(|own| {
            !taken.contains(&own) && {
                taken.push(own);
                true
            }
        })
    });
    Node::Choice(all)
}

fn complement(grammar: &Grammar, node: &Node) -> String {
    fn members(grammar: &Grammar, node: &Node, depth: usize) -> String {
        match node {
            Node::Choice(items) | Node::Seq(items) => items.iter().map(|item| members(grammar, item, depth)).collect(),
            Node::Text(text) => text.chars().map(|c| regex_char(c.into())).collect(),
            Node::Caseless(text) => text.chars().map(|c| regex_char(c.into()) + if c.is_alphabetic() { "(?i)" } else { "" }).collect(),
            Node::Regex(class, _) if !class.contains("[^") => class.replacen('[', "", 1).strip_suffix(']').unwrap_or(class).to_owned(),
            Node::Regex(class, _) => class.clone(),
            Node::Rule(name, _) if depth < 20 => grammar.rule(name).map(|rule| members(grammar, &rule.body, depth + 1)).unwrap_or_default(),
            _ => String::new(),
        }
    }
    let members = members(grammar, node, 0);
    format!("{}[^{}]", if members.contains("(?i)") { "(?i)" } else { "" }, members.replace("(?i)", ""))
}

fn regex(grammar: &Grammar, node: &Node, open: &mut Vec<String>) -> String {
    let spell = |text: &str| text.chars().map(|c| regex_char(c.into())).collect::<String>();
    match node {
        Node::Text(text) => spell(text),
        Node::Caseless(text) => format!("(?i:{})", spell(text)),
        Node::Bytes(_) => String::new(),
        Node::Regex(pattern, _) => format!("(?:{pattern})"),
        Node::Labelled(_, inner) => format!("(?:{})", complement(grammar, inner)),
        Node::Seq(items) => match items.iter().position(|item| matches!(item, Node::Lazy(..))).filter(|_| !open.is_empty()) {
            Some(at) => {
                let parts: Vec<String> = items.iter().map(|item| regex(grammar, item, open)).collect();
                parts[..at].concat() + "(?:" + &shortest(&parts[at..].concat()).unwrap_or_else(|| parts[at..].concat()) + ")"
            }
            None => items.iter().map(|item| regex(grammar, item, open)).collect(),
        },
        Node::Choice(branches) => {
            format!("(?:{})", branches.iter().map(|branch| regex(grammar, branch, open)).collect::<Vec<_>>().join("|"))
        }
        Node::Repeat(item, min, max) | Node::Lazy(item, min, max) => format!("(?:{}){}", regex(grammar, item, open), suffix(*min, *max)),
        Node::Rule(name, _) => {
            let Some(rule) =
                grammar.rule(name).filter(|_| open.iter().filter(|other| *other == name).count() < UNFOLDINGS && open.len() < 16)
            else {
                return "[^\\s\\S]".to_owned();
            };
            open.push(name.clone());
            let inner = regex(grammar, &rule.body, open);
            open.pop();
            inner
        }
    }
}

/// A regex for the matches of `pattern` that have no shorter match as a prefix: its automaton over
/// characters, cut at each accepting state, with the states then eliminated one by one.
fn shortest(pattern: &str) -> Option<String> {
    let dfa = Dfa::build([&Pattern::parse(&Regex { pattern: pattern.to_owned(), bytes: false, span: Span::default() }).ok()?])?;
    let (first, last) = (u32::MAX - 1, u32::MAX);
    let mut edges: BTreeMap<(u32, u32), String> =
        BTreeMap::from([((first, if dfa.is_final(dfa.start) { last } else { dfa.start }), String::new())]);
    let mut states: Vec<u32> = Some(dfa.start).filter(|&start| !dfa.is_final(start)).into_iter().collect();
    let mut done = 0;
    while let Some(&state) = states.get(done) {
        let mut ranges: BTreeMap<u32, Vec<(u32, u32)>> = BTreeMap::new();
        for c in '\0'..=char::MAX {
            let next = dfa.run(state, c.encode_utf8(&mut [0; 4]).as_bytes());
            let ranges = ranges.entry(if dfa.is_final(next) { last } else { next }).or_default();
            match ranges.last_mut().filter(|range| range.1 + 1 == c as u32 || range.1 == 0xd7ff && c == '\u{e000}') {
                Some(range) => range.1 = c.into(),
                None => ranges.push((c.into(), c.into())),
            }
        }
        for (next, ranges) in ranges.into_iter().filter(|edge| edge.0 != Dfa::DEAD) {
            states.extend((next != last && !states.contains(&next)).then_some(next));
            edges.insert((state, next), class(&ranges));
        }
        (states.len() < 40).then_some(())?;
        done += 1;
    }
    for state in states.into_iter().rev() {
        let around = edges
            .remove(&(state, state))
            .map(|inner| if is_atom(&inner) { inner + "*" } else { format!("(?:{inner})*") })
            .unwrap_or_default();
        let ins: Vec<_> = edges.extract_if(.., |edge, _| edge.1 == state).collect();
        let outs: Vec<_> = edges.extract_if(.., |edge, _| edge.0 == state).collect();
        for ((from, into), (to, out)) in ins.iter().flat_map(|into| outs.iter().map(move |out| (into, out))) {
            let path = Some(format!("{into}{around}{out}")).filter(|path| path.len() < 20_000)?;
            edges.entry((from.0, to.1)).and_modify(|known| *known = format!("(?:{known}|{path})")).or_insert(path);
        }
    }
    edges.remove(&(first, last))
}

/// Ascending ranges of characters as a class, negated where that is the shorter.
fn class(ranges: &[(u32, u32)]) -> String {
    match ranges {
        [(low, high)] if low == high => regex_char(*low),
        [(0, 0x10_ffff)] => "(?s:.)".to_owned(),
        [.., (_, 0x10_ffff)] => {
            let starts = [0].into_iter().chain(ranges.iter().map(|range| range.1 + 1));
            format!(
                "[^{}]",
                starts
                    .zip(ranges)
                    .filter(|(start, range)| *start < range.0)
                    .map(|(start, range)| regex_range(start, range.0 - 1))
                    .collect::<String>()
            )
        }
        _ => format!("[{}]", ranges.iter().map(|range| regex_range(range.0, range.1)).collect::<String>()),
    }
}

fn is_atom(pattern: &str) -> bool {
    use regex_syntax::ast::{Ast, parse::Parser};
    Parser::new().parse(pattern).is_ok_and(|ast| matches!(ast, Ast::Literal(_) | Ast::ClassBracketed(_) | Ast::Group(_)))
}

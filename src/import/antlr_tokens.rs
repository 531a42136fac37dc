//! What ANTLR's lexer has and ours does not, as regular expressions: complements, loops that stop
//! early, the end of the input, and recursion.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::cursor::Read;
use super::grammar::{Grammar, Node, Role, Rule, regex_char, regex_range, suffix};
use crate::ir::{Dfa, Pattern, components, reach, reversed};
use crate::syntax::ast::Regex;
use crate::syntax::{Diagnostic, Span};

/// The label on a set of tokens that stands for any other token.
pub const ANY_TOKEN: &str = "any token but";
/// A recursive token is unfolded at most this many times.
const UNFOLDINGS: usize = 3;
/// The most bytes that writing out may make, for one grammar. Automata count towards it too.
const MAX_WRITTEN: usize = 8 << 20;
/// How deep the rules may nest that one regex is made of.
const MAX_OPEN: usize = 50;
/// The most states of a loop that stops early, with all that follows it.
const MAX_STATES: usize = 40;
/// Inside a recursive token, a longer regex for such a loop is not worth its automaton.
const MAX_NESTED_LOOP: usize = 1000;
const NOTHING: &str = "[^\\s\\S]";

fn is_lexer_rule(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

pub fn finish(grammar: &mut Grammar) -> Read<()> {
    end_of_input(grammar);
    if !grammar.undefined().is_empty() {
        return Ok(());
    }
    let mut recursive = vec![false; grammar.rules.len()];
    for (members, cyclic) in components(&call_graph(grammar)) {
        members.into_iter().for_each(|member| recursive[member as usize] = cyclic);
    }
    let original = grammar.clone();
    let mut writer = Writer {
        grammar: &original,
        tokens: all_tokens(&original),
        open: Vec::new(),
        unfoldings: UNFOLDINGS,
        greedy: false,
        room: MAX_WRITTEN,
    };
    for (index, rule) in original.rules.iter().enumerate() {
        let body = if recursive[index] && is_lexer_rule(&rule.name) {
            writer.recursive(rule).map(|(regex, depth)| {
                let greedy = if writer.greedy { ", and its loop does not stop early" } else { "" };
                grammar.omit(rule.span, &rule.name, &format!("a token must be regular, so this one nests at most {depth} deep{greedy}"));
                Node::Regex(regex, false)
            })
        } else {
            writer.rewrite(rule.body.clone())
        };
        grammar.rules[index].body =
            body.map_err(|why| Diagnostic::error(rule.span, format!("`{}` cannot be imported: {why}", rule.name)))?;
    }
    use_token_names(grammar);
    if grammar.root.is_none() {
        let tokens = Node::Choice(writer.tokens.into_iter().map(|token| token.1).collect());
        grammar.add("start", Span::default(), Role::Plain, tokens.repeated(0, None));
    }
    prune(grammar)?;
    drop_idle_fragments(grammar);
    if grammar.rules.iter().all(|rule| rule.role != Role::Skip) {
        let item = format!("// Nothing is skipped, but the input is still split into tokens.\nskip r\"{NOTHING}\";");
        grammar.items.push((item, Span::default()));
    }
    Ok(())
}

fn call_graph(grammar: &Grammar) -> Vec<Vec<u32>> {
    let callees = |rule: &Rule| rule.body.references().into_iter().filter_map(|(name, _)| Some(grammar.position(name)? as u32)).collect();
    grammar.rules.iter().map(callees).collect()
}

/// Takes `EOF` out of the tokens.
fn end_of_input(grammar: &mut Grammar) {
    let references = grammar.rules.iter().flat_map(|rule| rule.body.references());
    for span in references.filter(|found| found.0 == "EOF").map(|found| found.1).collect::<Vec<_>>() {
        grammar.omit(span, "EOF", "a token cannot see the end of the input, so `EOF` is left out");
    }
    for rule in &mut grammar.rules {
        // As the empty text, it would let a loop that stops early stop at once.
        rule.body.visit(&mut |node| {
            let Node::Seq(items) = node else { return };
            let Some(at) = items.iter().position(|item| matches!(item, Node::Lazy(..))) else { return };
            match items[at + 1..].iter().map(|item| item.without(&|name| name == "EOF")).collect::<Option<Vec<_>>>() {
                Some(tail) => drop(items.splice(at + 1.., tail)),
                None => {
                    if let Node::Lazy(item, min, max) = items[at].clone() {
                        items[at] = Node::Repeat(item, min, max);
                    }
                }
            }
        });
        rule.body.visit(&mut |node| {
            if matches!(node, Node::Rule(name, _) if name == "EOF") {
                *node = Node::EMPTY;
            }
        });
    }
}

/// Leaves out what needs a token that the parser never sees: one without a rule, a skipped one, or a fragment.
fn prune(grammar: &mut Grammar) -> Read<()> {
    let mut unseen: FxHashSet<String> =
        grammar.rules.iter().filter(|rule| is_lexer_rule(&rule.name) && rule.role != Role::Token).map(|rule| rule.name.clone()).collect();
    let callers = reversed(&call_graph(grammar));
    let (mut empty, mut work): (FxHashSet<String>, BTreeSet<usize>) = (FxHashSet::default(), (0..grammar.rules.len()).collect());
    while let Some(index) = work.pop_last() {
        let rule = &mut grammar.rules[index];
        let absent = if is_lexer_rule(&rule.name) { &empty } else { &unseen };
        match rule.body.without(&|name| absent.contains(name)) {
            Some(body) => rule.body = body,
            None if grammar.root.as_ref() == Some(&rule.name) => {
                let message = format!("`{}` matches nothing: it needs a token that is skipped, or that no lexer rule makes", rule.name);
                let help = "give each name in `tokens {}` that it needs a lexer rule".to_owned();
                return Err(Diagnostic::error(rule.span, message).with_help(help));
            }
            None if empty.insert(rule.name.clone()) => {
                unseen.insert(rule.name.clone());
                work.extend(callers[index].iter().map(|&caller| caller as usize));
            }
            None => {}
        }
    }
    let lost = grammar.rules.iter().filter(|rule| empty.contains(&rule.name) && !is_lexer_rule(&rule.name));
    for (span, name) in lost.map(|rule| (rule.span, rule.name.clone())).collect::<Vec<_>>() {
        grammar.omit(span, &name, "this rule needs a token that is skipped, or that no lexer rule makes, so it is left out");
    }
    grammar.retain(|rule| !empty.contains(&rule.name));
    Ok(())
}

/// In a spec, a rule that is no part of a token makes tokens of its own, which could win over the real ones.
fn drop_idle_fragments(grammar: &mut Grammar) {
    let is_fragment = |rule: &Rule| is_lexer_rule(&rule.name) && rule.role == Role::Plain;
    let used = reach(&call_graph(grammar), (0..).zip(&grammar.rules).filter(|(_, rule)| !is_fragment(rule)).map(|(index, _)| index));
    let idle: FxHashSet<String> = grammar.rules.iter().zip(used).filter(|(_, used)| !used).map(|(rule, _)| rule.name.clone()).collect();
    grammar.retain(|rule| !idle.contains(&rule.name));
}

/// A literal in a parser rule is the token that has just that text, in whatever case that allows.
fn use_token_names(grammar: &mut Grammar) {
    let caseless = |rule: &Rule| {
        if let (Role::Token, Node::Caseless(text)) = (rule.role, &rule.body) { Some((text.clone(), rule.name.clone())) } else { None }
    };
    let names: BTreeMap<String, String> = grammar.rules.iter().filter_map(caseless).collect();
    for rule in grammar.rules.iter_mut().filter(|rule| !is_lexer_rule(&rule.name)) {
        rule.body.visit(&mut |node| {
            if let Node::Text(text) = node
                && let Some(name) = names.get(text)
            {
                *node = Node::Rule(name.clone(), Span::default())
            }
        });
    }
}

/// What tells a token from the others: its text if it has only one, or else its name.
fn spelling(grammar: &Grammar, node: &Node) -> Option<String> {
    match node {
        Node::Text(text) | Node::Caseless(text) => Some(format!("'{text}")),
        Node::Rule(name, _) => match &grammar.rule(name)?.body {
            literal @ (Node::Text(_) | Node::Caseless(_)) => spelling(grammar, literal),
            _ => Some(name.clone()),
        },
        _ => None,
    }
}

/// Each token that the parser can see, with its spelling.
fn all_tokens(grammar: &Grammar) -> Vec<(String, Node)> {
    let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
    for rule in &grammar.rules {
        all.extend((rule.role == Role::Token).then(|| Node::Rule(rule.name.clone(), rule.span)));
        if !is_lexer_rule(&rule.name) {
            rule.body.walk(&mut |node| all.extend(matches!(node, Node::Text(_) | Node::Caseless(_)).then(|| node.clone())));
        }
    }
    all.into_iter().filter_map(|node| Some((spelling(grammar, &node)?, node))).filter(|token| seen.insert(token.0.clone())).collect()
}

/// The error says why a rule cannot be imported.
type Written<T> = Result<T, String>;

/// Writes out what a spec has no form for, within one budget.
struct Writer<'g> {
    grammar: &'g Grammar,
    tokens: Vec<(String, Node)>,
    /// The rules that are being unfolded.
    open: Vec<&'g str>,
    unfoldings: usize,
    /// A loop that stops early was too large, and was left to go on.
    greedy: bool,
    room: usize,
}

impl<'g> Writer<'g> {
    fn spend(&mut self, bytes: usize) -> Written<()> {
        let too_large = || format!("written out, the grammar is larger than the limit of {} MiB", MAX_WRITTEN >> 20);
        self.room = self.room.checked_sub(bytes + 1).ok_or_else(too_large)?;
        Ok(())
    }

    fn rewrite(&mut self, node: Node) -> Written<Node> {
        let mut each = |items: Vec<Node>| items.into_iter().map(|item| self.rewrite(item)).collect::<Written<Vec<_>>>();
        Ok(match node {
            Node::Labelled(label, excluded) if label == ANY_TOKEN => {
                let mut taken = FxHashSet::default();
                excluded.walk(&mut |node| taken.extend(spelling(self.grammar, node)));
                self.spend(self.tokens.iter().map(|token| token.0.len() + 3).sum())?;
                Node::Choice(self.tokens.iter().filter(|token| !taken.contains(&token.0)).map(|token| token.1.clone()).collect())
            }
            Node::Labelled(_, excluded) => Node::Regex(self.complement(&excluded, 0)?, false),
            Node::Seq(mut items) => {
                let tail = items.split_off(items.iter().position(|item| matches!(item, Node::Lazy(..))).unwrap_or(items.len()));
                let mut items = each(items)?;
                if !tail.is_empty() {
                    items.push(Node::Regex(self.sequence(&tail)?, false));
                }
                Node::seq(items)
            }
            Node::Choice(branches) => Node::Choice(each(branches)?),
            Node::Repeat(item, min, max) => self.rewrite(*item)?.repeated(min, max),
            // With nothing after it, such a loop stops at once.
            Node::Lazy(item, min, _) => self.rewrite(*item)?.repeated(min, Some(min)),
            leaf => leaf,
        })
    }

    /// A class of the characters that are not in a set.
    fn complement(&mut self, set: &Node, depth: usize) -> Written<String> {
        let members = self.members(set, depth)?;
        Ok(format!("{}[^{}]", if members.contains("(?i)") { "(?i)" } else { "" }, members.replace("(?i)", "")))
    }

    /// The inside of a class, with `(?i)` somewhere if case does not matter.
    fn members(&mut self, node: &Node, depth: usize) -> Written<String> {
        let members = match node {
            Node::Choice(items) | Node::Seq(items) => items.iter().map(|item| self.members(item, depth)).collect::<Written<_>>()?,
            Node::Text(text) => text.chars().map(|c| regex_char(c.into())).collect(),
            Node::Caseless(text) => text.chars().map(|c| regex_char(c.into()) + if c.is_alphabetic() { "(?i)" } else { "" }).collect(),
            Node::Regex(class, _) if class.contains("[^") => class.clone(),
            Node::Regex(class, _) if class.ends_with(']') => class[..class.len() - 1].replacen('[', "", 1),
            Node::Labelled(_, inner) => self.complement(inner, depth)?,
            Node::Rule(name, _) if depth < MAX_OPEN => self.members(&self.rule(name).body, depth + 1)?,
            _ => return Err("`~` takes a set of single characters".to_owned()),
        };
        self.spend(members.len()).map(|()| members)
    }

    fn rule(&self, name: &str) -> &'g Rule {
        self.grammar.rule(name).expect("a grammar with undefined names is not written out")
    }

    /// The regex of a recursive rule, and how deep it nests: as deep as fits, with loops that still stop early.
    fn recursive(&mut self, rule: &'g Rule) -> Written<(String, usize)> {
        (self.unfoldings, self.greedy) = (1, false);
        let mut best = (self.unfold(rule)?, 1);
        while !self.greedy && self.unfoldings < UNFOLDINGS {
            self.unfoldings += 1;
            let deeper = self.unfold(rule).ok();
            let Some(regex) = deeper.filter(|_| !self.greedy) else {
                self.greedy = false;
                break;
            };
            best = (regex, self.unfoldings);
        }
        self.unfoldings = UNFOLDINGS;
        Ok(best)
    }

    fn unfold(&mut self, rule: &'g Rule) -> Written<String> {
        let times = self.open.iter().filter(|open| **open == rule.name).count();
        if times == self.unfoldings || times > 0 && self.open.len() >= 16 {
            return Ok(NOTHING.to_owned());
        } else if self.open.len() == MAX_OPEN {
            return Err(format!("its rules nest deeper than the limit of {MAX_OPEN}"));
        }
        self.open.push(&rule.name);
        let regex = self.regex(&rule.body);
        self.open.pop();
        regex
    }

    fn regex(&mut self, node: &Node) -> Written<String> {
        let spell = |text: &str| text.chars().map(|c| regex_char(c.into())).collect::<String>();
        let regex = match node {
            Node::Text(text) => spell(text),
            Node::Caseless(text) => format!("(?i:{})", spell(text)),
            Node::Bytes(_) => String::new(),
            Node::Regex(pattern, _) => format!("(?:{pattern})"),
            Node::Labelled(_, inner) => format!("(?:{})", self.complement(inner, 0)?),
            Node::Seq(items) => self.sequence(items)?,
            Node::Choice(branches) if branches.is_empty() => NOTHING.to_owned(),
            Node::Choice(branches) => {
                format!("(?:{})", branches.iter().map(|branch| self.regex(branch)).collect::<Written<Vec<_>>>()?.join("|"))
            }
            Node::Repeat(item, min, max) | Node::Lazy(item, min, max) => format!("(?:{}){}", self.regex(item)?, suffix(*min, *max)),
            Node::Rule(name, _) => self.unfold(self.rule(name))?,
        };
        self.spend(regex.len()).map(|()| regex)
    }

    /// From each loop that stops early to the end, a sequence has only its shortest matches.
    fn sequence(&mut self, items: &[Node]) -> Written<String> {
        let mut parts = Vec::new();
        for item in items.iter().rev() {
            parts.push(self.regex(item)?);
            if matches!(item, Node::Lazy(..)) {
                let tail: String = parts.drain(..).rev().collect();
                let nested = !self.open.is_empty();
                let shortest = if nested && tail.len() > MAX_NESTED_LOOP { None } else { self.shortest(&tail)? };
                if shortest.is_none() && !nested {
                    return Err(format!("its loop that stops early needs more than the limit of {MAX_STATES} states"));
                }
                self.greedy |= shortest.is_none();
                parts.push(shortest.unwrap_or(tail));
            }
        }
        Ok(parts.into_iter().rev().collect())
    }

    fn shortest(&mut self, regex: &str) -> Written<Option<String>> {
        self.spend(64 * regex.len())?;
        let pattern =
            Pattern::parse(&Regex { pattern: regex.to_owned(), bytes: false, span: Span::default() }).map_err(|why| why.message)?;
        let dfa = Dfa::build([&pattern]);
        self.spend(dfa.as_ref().map_or(MAX_WRITTEN / 3, |dfa| 8 * dfa.states()))?;
        let mut starts = (0..=0x80).chain([0xe000]).collect();
        boundaries(&pattern, &mut starts);
        Ok(dfa.and_then(|dfa| shortest(&dfa, &starts.into_iter().filter_map(char::from_u32).collect::<Vec<_>>())))
    }
}

/// Adds each character beyond ASCII that `pattern` may tell from the one before it.
fn boundaries(pattern: &Pattern, starts: &mut BTreeSet<u32>) {
    match pattern {
        Pattern::Literal(bytes) => starts.extend(String::from_utf8_lossy(bytes).chars().flat_map(|c| [c as u32, c as u32 + 1])),
        Pattern::Class(class) => starts.extend(class.wide.iter().flat_map(|&(low, high)| [low as u32, high as u32 + 1])),
        Pattern::Seq(items) => items.iter().for_each(|item| boundaries(item, starts)),
        Pattern::Choice(branches) => branches.iter().for_each(|branch| boundaries(&branch.1, starts)),
        Pattern::Repeat { item, .. } => boundaries(item, starts),
    }
}

/// A regex for the matches that have no shorter match as a prefix: the automaton over characters, cut at
/// each accepting state, with the states then eliminated one by one. All characters from one of `starts`
/// up to the next are alike.
fn shortest(dfa: &Dfa, starts: &[char]) -> Option<String> {
    let (first, last) = (u32::MAX - 1, u32::MAX);
    let mut edges: BTreeMap<(u32, u32), String> =
        BTreeMap::from([((first, if dfa.is_final(dfa.start) { last } else { dfa.start }), String::new())]);
    let mut states: Vec<u32> = Some(dfa.start).filter(|&start| !dfa.is_final(start)).into_iter().collect();
    let mut done = 0;
    while let Some(&state) = states.get(done) {
        let mut ranges: BTreeMap<u32, Vec<(u32, u32)>> = BTreeMap::new();
        for (index, &c) in starts.iter().enumerate() {
            let high = starts.get(index + 1).map_or(char::MAX as u32, |&next| next as u32 - 1);
            let next = dfa.run(state, c.encode_utf8(&mut [0; 4]).as_bytes());
            let ranges = ranges.entry(if dfa.is_final(next) { last } else { next }).or_default();
            match ranges.last_mut().filter(|range| range.1 + 1 == c as u32) {
                Some(range) => range.1 = high,
                None => ranges.push((c.into(), high)),
            }
        }
        for (next, ranges) in ranges.into_iter().filter(|edge| edge.0 != Dfa::DEAD) {
            states.extend((next != last && !states.contains(&next)).then_some(next));
            edges.insert((state, next), class(&ranges));
        }
        (states.len() < MAX_STATES).then_some(())?;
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
    Some(edges.remove(&(first, last)).unwrap_or_else(|| NOTHING.to_owned()))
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

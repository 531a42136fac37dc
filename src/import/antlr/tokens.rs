//! Makes ANTLR's tokens ours: each a regular expression, and only those that the parser can see.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::eof::{self, EOF};
use super::kinds::Kinds;
use super::writer::{Writer, is_lexer_rule};
use crate::cursor::Read;
use crate::grammar::{Grammar, NOTHING, Node, Role, Rule};
use crate::ir::{components, reach, reversed};
use crate::syntax::{Diagnostic, Span};

const UNSEEN: &str = "a token that is skipped, hidden by earlier ones, or made by no lexer rule";

pub fn finish(grammar: &mut Grammar, kinds: &Kinds) -> Read<()> {
    end_of_input(grammar);
    eof::remove(grammar)?;
    if !grammar.undefined().is_empty() {
        return Ok(());
    }
    let (calls, mut recursive) = (grammar.call_graph(), vec![false; grammar.rules.len()]);
    for (members, cyclic) in components(&calls) {
        members.into_iter().for_each(|member| recursive[member as usize] = cyclic);
    }
    let original = grammar.clone();
    let mut writer = Writer::new(&original);
    for (index, rule) in original.rules.iter().enumerate() {
        let body = if recursive[index] && is_lexer_rule(&rule.name) {
            writer.recursive(rule).map(|(regex, depth)| {
                let greedy = if writer.greedy { ", and its loop does not stop early" } else { "" };
                grammar.omit(
                    rule.span,
                    &rule.name,
                    &format!(
                        "a token must be regular, so this one nests at most {depth} deep{greedy}"
                    ),
                );
                Node::Regex(regex, false)
            })
        } else {
            writer.rewrite(rule.body.clone())
        };
        grammar.rules[index].body = body.map_err(|why| {
            Diagnostic::error(rule.span, format!("`{}` cannot be imported: {why}", rule.name))
        })?;
    }
    check_tokens(grammar, &original, &recursive);
    kinds.settle_ties(grammar, &original);
    if grammar.root.is_none() {
        let tokens = writer.any_token(&Node::EMPTY);
        grammar.add("start", Span::default(), Role::Plain, tokens.repeated(0, None));
    }
    prune(grammar)?;
    drop_idle_fragments(grammar);
    kinds.restore_literals(grammar);
    grammar.drop_endless();
    grammar.name_root(|name| !is_lexer_rule(name) && !name.contains(' '));
    if grammar.rules.iter().all(|rule| rule.role != Role::Skip) {
        let item = format!(
            "// Nothing is skipped, but the input is still split into tokens.\nskip r\"{NOTHING}\";"
        );
        grammar.items.push((item, Span::default()));
    }
    Ok(())
}

/// Holds each token against what ANTLR makes of it. `grammar` is `original`, rewritten rule by rule.
fn check_tokens(grammar: &mut Grammar, original: &Grammar, recursive: &[bool]) {
    let callers = reversed(&original.call_graph());
    let above = |holds: &dyn Fn(usize) -> bool| {
        reach(&callers, (0..original.rules.len() as u32).filter(|&index| holds(index as usize)))
    };
    let (recursive, lazy) = (
        above(&|index| recursive[index]),
        above(&|index| original.rules[index].body.stops_early()),
    );
    let rewritten = grammar.clone();
    let (mut theirs, mut ours, mut room) =
        (Writer::new(original), Writer::new(&rewritten), 200_000_000);
    for (index, rule) in original
        .rules
        .iter()
        .enumerate()
        .filter(|(index, rule)| rule.role != Role::Plain && !recursive[*index])
    {
        let mut warn = |message: &str| grammar.omit(rule.span, &rule.name, message);
        let Some(paths) = theirs.paths(rule) else { continue };
        if rule.role == Role::Token && paths.matches("", &mut room) == Some(true) {
            warn("this token can be empty, so here it may be left out");
        }
        // A loop that stops early depends on the whole token, and the rewriting saw only what follows it in its own sequence.
        if lazy[index] {
            let exact = paths.automaton(&mut room);
            if exact.is_none()
                || exact
                    != ours
                        .paths(&rewritten.rules[index])
                        .and_then(|paths| paths.automaton(&mut room))
            {
                match exact.and_then(|exact| exact.regex()) {
                    Some(regex) => grammar.rules[index].body = Node::Regex(regex, false),
                    None => warn(
                        "this token is too large to write out, so its loops that stop early may stop elsewhere",
                    ),
                }
            }
        }
    }
}

/// Takes `EOF` out of the tokens.
fn end_of_input(grammar: &mut Grammar) {
    // Where it is all of a branch, the parser can read it in the token's place.
    let mut ending = FxHashSet::default();
    for rule in grammar.rules.iter_mut().filter(|rule| rule.role == Role::Token) {
        let is_end = |branch: &Node| matches!(branch, Node::Rule(name, _) if name == EOF);
        if let Node::Choice(branches) = &mut rule.body
            && branches.iter().any(is_end)
            && !branches.iter().all(is_end)
        {
            branches.retain(|branch| !is_end(branch));
            ending.insert(rule.name.clone());
        }
    }
    for rule in grammar.rules.iter_mut().filter(|rule| !is_lexer_rule(&rule.name)) {
        rule.body.visit(&mut |node| {
            if let Node::Rule(name, span) = node
                && ending.contains(name)
            {
                let end = Node::Rule(EOF.to_owned(), *span);
                *node = Node::Choice(vec![node.clone(), end]);
            }
        });
    }
    let references = grammar
        .rules
        .iter()
        .filter(|rule| is_lexer_rule(&rule.name))
        .flat_map(|rule| rule.body.references());
    for span in references.filter(|found| found.0 == EOF).map(|found| found.1).collect::<Vec<_>>() {
        grammar.omit(span, EOF, "a token cannot see the end of the input, so `EOF` is left out");
    }
    for rule in grammar.rules.iter_mut().filter(|rule| is_lexer_rule(&rule.name)) {
        // As the empty text, it would let a loop that stops early stop at once.
        rule.body.visit(&mut |node| {
            let Node::Seq(items) = node else { return };
            let Some(at) = items.iter().position(|item| matches!(item, Node::Lazy(..))) else {
                return;
            };
            match items[at + 1..]
                .iter()
                .map(|item| item.without(&|name| name == EOF))
                .collect::<Option<Vec<_>>>()
            {
                Some(tail) => drop(items.splice(at + 1.., tail)),
                None => {
                    if let Node::Lazy(item, min, max) = items[at].clone() {
                        items[at] = Node::Repeat(item, min, max);
                    }
                }
            }
        });
        rule.body.visit(&mut |node| {
            if matches!(node, Node::Rule(name, _) if name == EOF) {
                *node = Node::EMPTY;
            }
        });
    }
}

/// Leaves out what needs a token that the parser never sees: one without a rule, a skipped one,
/// a fragment, or one that earlier tokens hide.
fn prune(grammar: &mut Grammar) -> Read<()> {
    let mut unseen: FxHashSet<String> = grammar
        .rules
        .iter()
        .filter(|rule| is_lexer_rule(&rule.name) && rule.role != Role::Token)
        .map(|rule| rule.name.clone())
        .collect();
    let callers = reversed(&grammar.call_graph());
    let (mut empty, mut work): (FxHashSet<String>, BTreeSet<usize>) =
        (FxHashSet::default(), (0..grammar.rules.len()).collect());
    while let Some(index) = work.pop_last() {
        let rule = &mut grammar.rules[index];
        let absent = if is_lexer_rule(&rule.name) { &empty } else { &unseen };
        match rule.body.without(&|name| absent.contains(name)) {
            Some(body) => rule.body = body,
            None if grammar.root.as_ref() == Some(&rule.name) => {
                let message = format!("`{}` matches nothing: it needs {UNSEEN}", rule.name);
                let help = "give each name in `tokens {}` a lexer rule, and put a keyword before \
                            the rules that also match it"
                    .to_owned();
                return Err(Diagnostic::error(rule.span, message).with_help(help));
            }
            None if empty.insert(rule.name.clone()) => {
                unseen.insert(rule.name.clone());
                work.extend(callers[index].iter().map(|&caller| caller as usize));
            }
            None => {}
        }
    }
    let lost = grammar
        .rules
        .iter()
        .filter(|rule| empty.contains(&rule.name) && !is_lexer_rule(&rule.name));
    for (span, name) in lost.map(|rule| (rule.span, rule.name.clone())).collect::<Vec<_>>() {
        grammar.omit(span, &name, &format!("this rule needs {UNSEEN}, so it is left out"));
    }
    grammar.retain(|rule| !empty.contains(&rule.name));
    Ok(())
}

/// In a spec, a rule that is no part of a token makes tokens of its own, which could win over the real ones.
fn drop_idle_fragments(grammar: &mut Grammar) {
    let is_fragment = |rule: &Rule| is_lexer_rule(&rule.name) && rule.role == Role::Plain;
    let used = reach(
        &grammar.call_graph(),
        (0..).zip(&grammar.rules).filter(|(_, rule)| !is_fragment(rule)).map(|(index, _)| index),
    );
    let idle: FxHashSet<String> = grammar
        .rules
        .iter()
        .zip(used)
        .filter(|(_, used)| !used)
        .map(|(rule, _)| rule.name.clone())
        .collect();
    grammar.retain(|rule| !idle.contains(&rule.name));
}

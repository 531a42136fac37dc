//! ANTLR's `more`, which makes a text the start of the next token. Here it is a token of its own,
//! which the parser reads before that one.

use indexmap::IndexSet;

use super::writer::is_lexer_rule;
use crate::grammar::{Action, Grammar, Node, Role, Rule};

/// `more` has the lexer rules with that command.
pub fn spell_out_more(grammar: &mut Grammar, more: &[String]) {
    let pieces: Vec<Rule> = more.iter().filter_map(|name| grammar.rule(name).cloned()).collect();
    let modes: IndexSet<Option<String>> = pieces.iter().map(mode_after).collect();
    let ends = |mode: &Option<String>| -> Vec<Rule> {
        let is_end = |rule: &&Rule| {
            rule.mode == *mode && rule.role != Role::Plain && !more.contains(&rule.name)
        };
        grammar.rules.iter().filter(is_end).cloned().collect()
    };
    let (mut skipped, mut led, mut prefixes) = (Vec::new(), Vec::new(), Vec::new());
    for mode in &modes {
        let (own, ends) = (pieces.iter().filter(|piece| mode_after(piece) == *mode), ends(mode));
        if !ends.is_empty() && ends.iter().all(|end| end.role == Role::Skip) {
            skipped.extend(own.map(|piece| piece.name.clone()));
            continue;
        }
        let read = |piece: &Rule| Node::Rule(piece.name.clone(), piece.span);
        let (inside, entering): (Vec<_>, Vec<_>) = own.partition(|piece| piece.mode == *mode);
        let span =
            inside.iter().chain(&entering).map(|piece| piece.span).next().unwrap_or_default();
        let entry = |piece: &&Rule| match modes.contains(&piece.mode) {
            true => Node::seq(vec![Node::Rule(prefix(&piece.mode), span), read(piece)]),
            false => read(piece),
        };
        let has_other_entry = mode.is_none()
            || (grammar.rules.iter()).any(|rule| {
                rule.mode != *mode && mode_after(rule) == *mode && !more.contains(&rule.name)
            });
        let mut parts = Vec::new();
        if !entering.is_empty() {
            let entry = Node::choice(entering.iter().map(entry).collect());
            parts.push(if has_other_entry { entry.repeated(0, Some(1)) } else { entry });
        }
        if !inside.is_empty() {
            parts.push(Node::choice(inside.into_iter().map(read).collect()).repeated(0, None));
        }
        prefixes.push((
            prefix(mode),
            span,
            Node::seq(parts),
            ends.iter().any(|end| end.role == Role::Skip),
        ));
        led.extend(ends.into_iter().map(|end| (end.name, prefix(mode))));
    }
    for rule in &mut grammar.rules {
        if skipped.contains(&rule.name) {
            rule.role = Role::Skip;
        } else if !is_lexer_rule(&rule.name) {
            rule.body.visit(&mut |node| {
                if let Node::Rule(name, span) = node
                    && let Some((_, prefix)) = led.iter().find(|end| end.0 == *name)
                {
                    *node = Node::seq(vec![Node::Rule(prefix.clone(), *span), node.clone()]);
                }
            });
        }
    }
    for (name, span, body, is_mixed) in prefixes {
        if is_mixed {
            let message = "what `more` keeps here is taken to start a token that is not skipped";
            grammar.omit(span, &name, message);
        }
        let body = body.without(&|name| skipped.iter().any(|piece| piece == name));
        grammar.add(&name, span, Role::Plain, body.unwrap_or(Node::EMPTY));
    }
}

/// The rule for what `more` has kept before a token of `mode`. No rule of a grammar has a space in its name.
fn prefix(mode: &Option<String>) -> String {
    format!("more in {}", mode.as_deref().unwrap_or("main"))
}

/// The mode that a token leaves the lexer in. Where it goes back, that is taken to be the first.
fn mode_after(rule: &Rule) -> Option<String> {
    match rule.actions.last() {
        None => rule.mode.clone(),
        Some(Action::Pop) => None,
        Some(Action::Push(mode) | Action::Switch(mode)) => mode.clone(),
    }
}

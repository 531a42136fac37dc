//! Which lexer rules make each kind of token that an ANTLR parser asks for.
//!
//! A literal in a parser rule stands for the lexer rule that is written as just that literal. If
//! there is none, it gets an implicit rule, which comes before all others. `type(...)` gives a
//! rule's tokens another kind. And a rule makes no tokens if earlier ones match all its texts.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chars::caseless_regex;
use super::eof::EOF;
use super::writer::{Writer, is_lexer_rule};
use super::{indentation, modes};
use crate::grammar::{Grammar, Node, Role, Rule};
use crate::ir::{Dfa, Pattern, reach, reversed};
use crate::syntax::Span;
use crate::syntax::ast::Regex;

/// A rule that stands for a kind that no rule makes. No rule of a grammar has a space in its name.
const UNMADE: &str = "No token";

/// What the reader learns about tokens, besides their rules.
#[derive(Default)]
pub struct Kinds {
    /// What each literal of the parser matches, by its [`literal_name`].
    pub literals: FxHashMap<String, Node>,
    /// The lexer rule that is just a literal, by that literal's [`literal_name`].
    pub aliases: FxHashMap<String, String>,
    /// Each rule with a `type(...)`, and the kind that this names.
    pub retyped: Vec<(String, String)>,
    /// The names in `tokens {}`.
    pub declared: Vec<(String, Span)>,
    /// The lexer rules with the command `more`.
    pub more: Vec<String>,
    /// The lexer rules that match only under a predicate, or at `EOF`.
    pub conditional: FxHashSet<String>,
    /// The tokens that the parser writes as literals.
    quoted: FxHashSet<String>,
}

/// The name by which a parser rule refers to a literal, which is given with its quotes.
pub fn literal_name(source: &str) -> String {
    format!("Literal {source}")
}

impl Kinds {
    /// Makes the parser rules name the lexer rules whose tokens they accept.
    pub fn resolve(&mut self, grammar: &mut Grammar) {
        self.add_implicit_rules(grammar);
        let mut makers: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for (rule, _) in &self.retyped {
            makers.insert(rule, Vec::new());
        }
        for (rule, kind) in &self.retyped {
            let own = || Vec::from_iter(grammar.rule(kind).map(|_| kind.as_str()));
            makers.entry(kind).or_insert_with(own).push(rule);
        }
        for rule in grammar.rules.iter_mut().filter(|rule| !is_lexer_rule(&rule.name)) {
            rule.body.visit(&mut |node| {
                let Node::Rule(name, span) = node else { return };
                if self.literals.contains_key(name) {
                    *name = self.aliases.get(name).unwrap_or(name).clone();
                    self.quoted.insert(name.clone());
                }
                let Some(rules) = makers.get(name.as_str()) else { return };
                let rules = if rules.is_empty() { &[UNMADE] } else { &rules[..] };
                let reference = |rule: &&str| Node::Rule((*rule).to_owned(), *span);
                *node = Node::choice(rules.iter().map(reference).collect());
            });
        }
        if makers.values().any(Vec::is_empty) {
            grammar.add(UNMADE, Span::default(), Role::Plain, Node::Choice(Vec::new()));
        }
        indentation::carry_over(grammar);
        modes::spell_out_more(grammar, &self.more);
        // Without a lexer, it is likelier that a file is missing.
        let has_lexer = grammar.rules.iter().any(|rule| rule.role != Role::Plain);
        for (name, span) in implicit_tokens(grammar) {
            let is_declared = self.declared.iter().any(|declared| declared.0 == name);
            if grammar.rule(&name).is_none() && (is_declared || has_lexer) {
                let message =
                    "no lexer rule makes this token, so the alternatives that need it are left out";
                grammar.omit(span, &name, message);
                grammar.add(&name, span, Role::Plain, Node::Choice(Vec::new()));
            }
        }
    }

    fn add_implicit_rules(&self, grammar: &mut Grammar) {
        let written = grammar.rules.clone();
        grammar.retain(|_| false);
        for (name, span) in written.iter().flat_map(|rule| rule.body.references()) {
            if let Some(body) = self.literals.get(name)
                && !self.aliases.contains_key(name)
                && grammar.rule(name).is_none()
            {
                grammar.add(name, span, Role::Token, body.clone());
            }
        }
        written.into_iter().for_each(|rule| grammar.insert(rule));
    }

    /// Lets the earlier rule win every tie, although in a spec a literal would. `grammar` is
    /// `original` with its tokens written as regular expressions.
    pub fn settle_ties(&self, grammar: &mut Grammar, original: &Grammar) {
        let conditional = self.conditional.iter().filter_map(|name| original.position(name));
        let callers = reversed(&original.call_graph());
        let conditional = reach(&callers, conditional.map(|index| index as u32));
        let mut modes = IndexMap::<_, Vec<usize>>::new();
        for (index, rule) in original.rules.iter().enumerate() {
            if rule.role != Role::Plain && !conditional[index] {
                modes.entry(&rule.mode).or_default().push(index);
            }
        }
        modes.into_values().for_each(|rivals| Kinds::settle_mode(grammar, original, rivals));
    }

    /// `rivals` are the tokens of one mode, of which there is at least one.
    fn settle_mode(grammar: &mut Grammar, original: &Grammar, rivals: Vec<usize>) {
        let first = rivals[0];
        let Some(lexer) = lexer(grammar, &rivals) else {
            let message = "the tokens are too large to compare, so a literal wins every tie";
            return grammar.omit(original.rules[first].span, &original.rules[first].name, message);
        };
        let winners: FxHashSet<u32> = (0..lexer.states() as u32)
            .flat_map(|state| lexer.edges(state))
            .map(|(_, target)| lexer.pattern(target))
            .collect();
        let parsed: FxHashSet<&str> = (original.rules.iter())
            .filter(|rule| !is_lexer_rule(&rule.name))
            .flat_map(|rule| rule.body.references())
            .map(|(name, _)| name)
            .collect();
        for (rank, index) in (0..).zip(rivals) {
            let Rule { name, span, .. } = &original.rules[index];
            if !winners.contains(&rank) {
                grammar.rules[index].role = Role::Plain;
                if parsed.contains(name.as_str()) {
                    let message = "earlier tokens match every text of this one, so the \
                                   alternatives that need it are left out";
                    grammar.omit(*span, name, message);
                }
            } else if let Some(text) = caseless_text(grammar, &grammar.rules[index].body)
                && !wins_in_any_case(&lexer, rank, text)
            {
                grammar.rules[index].body = Node::Regex(caseless_regex(text), false);
            }
        }
    }

    /// Puts literals back in the parser rules that had them, for the reader of the spec.
    pub fn restore_literals(&self, grammar: &mut Grammar) {
        let is_implicit = |rule: &Rule| self.literals.contains_key(&rule.name);
        let bodies: FxHashMap<String, Node> = (grammar.rules.iter())
            .filter(|rule| match rule.body {
                _ if rule.mode.is_some() || !rule.actions.is_empty() => false,
                Node::Text(_) => self.quoted.contains(&rule.name),
                Node::Caseless(_) => is_implicit(rule),
                _ => false,
            })
            .map(|rule| (rule.name.clone(), rule.body.clone()))
            .collect();
        let mut restored = FxHashSet::default();
        for rule in grammar.rules.iter_mut().filter(|rule| !is_lexer_rule(&rule.name)) {
            rule.body.visit(&mut |node| {
                if let Node::Rule(name, _) = node
                    && let Some((name, body)) = bodies.get_key_value(name)
                {
                    restored.insert(name);
                    *node = body.clone();
                }
            });
        }
        grammar.retain(|rule| !(is_implicit(rule) && restored.contains(&rule.name)));
    }
}

/// An automaton that gives each text to the first of these rules that matches it.
fn lexer(grammar: &Grammar, rules: &[usize]) -> Option<Dfa> {
    let mut writer = Writer::new(grammar);
    let pattern = |&index: &usize| {
        let pattern = writer.verbatim(&grammar.rules[index]).ok()?;
        Pattern::parse(&Regex { pattern, bytes: false, span: Span::default() }).ok()
    };
    Dfa::build(&rules.iter().map(pattern).collect::<Option<Vec<_>>>()?)
}

/// The text of a token that is one literal in any case, if only through fragments.
fn caseless_text<'g>(grammar: &'g Grammar, mut body: &'g Node) -> Option<&'g str> {
    while let Node::Rule(name, _) = body {
        body = &grammar.rule(name)?.body;
    }
    if let Node::Caseless(text) = body { Some(text) } else { None }
}

fn wins_in_any_case(lexer: &Dfa, rank: u32, text: &str) -> bool {
    let ends = text.bytes().fold(FxHashSet::from_iter([lexer.start]), |states, byte| {
        let cases = [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()];
        states.iter().flat_map(|&state| cases.map(|byte| lexer.step(state, byte))).collect()
    });
    ends.iter().all(|&state| lexer.pattern(state) == rank)
}

/// The tokens that the parser names and no rule defines.
fn implicit_tokens(grammar: &Grammar) -> Vec<(String, Span)> {
    let parser_rules = grammar.rules.iter().filter(|rule| !is_lexer_rule(&rule.name));
    let named = parser_rules.flat_map(|rule| rule.body.references());
    let missing = named
        .filter(|(name, _)| is_lexer_rule(name) && *name != EOF && grammar.rule(name).is_none());
    missing.map(|(name, span)| (name.to_owned(), span)).collect()
}

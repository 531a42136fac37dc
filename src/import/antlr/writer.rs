//! What ANTLR's lexer has and ours does not, as regular expressions: complements, loops that stop
//! early, and recursion.

use rustc_hash::FxHashSet;

use super::chars::{caseless_regex, range};
use super::lazy::{MAX_STATES, Paths};
use crate::grammar::{Grammar, NOTHING, Node, Role, Rule, regex_char, suffix};

/// The label on a set of tokens that stands for any other token.
pub const ANY_TOKEN: &str = "any token but";
/// A recursive token is unfolded at most this many times.
const UNFOLDINGS: usize = 3;
/// The most bytes that writing out may make, for one grammar. Automata count towards it too.
const MAX_WRITTEN: usize = 8 << 20;
/// How deep the rules may nest that one regex is made of.
const MAX_OPEN: usize = 50;
/// Inside a recursive token, a longer regex for such a loop is not worth its automaton.
const MAX_NESTED_LOOP: usize = 1000;
/// A recursive token with such a loop is unfolded no further than to a regex of this length.
const MAX_READABLE: usize = 5000;
/// The most work for the automaton of one such loop.
const MAX_STEPS: usize = 20_000_000;

pub fn is_lexer_rule(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

/// The error says why a rule cannot be imported.
pub type Written<T> = Result<T, String>;

/// Writes out what a spec has no form for, within one budget.
pub struct Writer<'g> {
    grammar: &'g Grammar,
    /// The rules that are being unfolded.
    open: Vec<&'g str>,
    unfoldings: usize,
    /// A loop that stops early was too large, and was left to go on.
    pub greedy: bool,
    /// Such loops are written as they are, with a `?`.
    verbatim: bool,
    room: usize,
}

impl<'g> Writer<'g> {
    pub fn new(grammar: &'g Grammar) -> Writer<'g> {
        Writer {
            grammar,
            open: Vec::new(),
            unfoldings: UNFOLDINGS,
            greedy: false,
            verbatim: false,
            room: MAX_WRITTEN,
        }
    }

    /// Any token that the parser can see, but those that `excluded` names.
    pub fn any_token(&self, excluded: &Node) -> Node {
        let excluded: FxHashSet<&str> =
            excluded.references().into_iter().map(|(name, _)| name).collect();
        let tokens = (self.grammar.rules.iter())
            .filter(|rule| rule.role == Role::Token && !excluded.contains(rule.name.as_str()));
        Node::Choice(tokens.map(|rule| Node::Rule(rule.name.clone(), rule.span)).collect())
    }

    /// The paths through a token, with all its fragments.
    pub fn paths(&mut self, rule: &'g Rule) -> Option<Paths> {
        Paths::new(&self.verbatim(rule).ok()?)
    }

    /// A token as one regex, in which loops that stop early are left as they are.
    pub fn verbatim(&mut self, rule: &'g Rule) -> Written<String> {
        self.verbatim = true;
        let regex = self.unfold(rule);
        self.verbatim = false;
        regex
    }

    fn spend(&mut self, bytes: usize) -> Written<()> {
        let too_large = || {
            format!(
                "written out, the grammar is larger than the limit of {} MiB",
                MAX_WRITTEN >> 20
            )
        };
        self.room = self.room.checked_sub(bytes + 1).ok_or_else(too_large)?;
        Ok(())
    }

    pub fn rewrite(&mut self, node: Node) -> Written<Node> {
        let mut each = |items: Vec<Node>| {
            items.into_iter().map(|item| self.rewrite(item)).collect::<Written<Vec<_>>>()
        };
        Ok(match node {
            Node::Labelled(label, excluded) if label == ANY_TOKEN => {
                let tokens = self.any_token(&excluded);
                self.spend(tokens.references().iter().map(|(name, _)| name.len() + 3).sum())?;
                tokens
            }
            Node::Labelled(_, excluded) => Node::Regex(self.complement(&excluded, 0)?, false),
            Node::Seq(mut items) => {
                let tail = items.split_off(
                    items
                        .iter()
                        .position(|item| matches!(item, Node::Lazy(..)))
                        .unwrap_or(items.len()),
                );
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
        Ok(format!("[^{}]", self.members(set, depth)?))
    }

    /// The inside of a class.
    fn members(&mut self, node: &Node, depth: usize) -> Written<String> {
        let members = match node {
            Node::Choice(items) | Node::Seq(items) => {
                items.iter().map(|item| self.members(item, depth)).collect::<Written<_>>()?
            }
            Node::Text(text) => text.chars().map(|c| regex_char(c.into())).collect(),
            Node::Caseless(text) => text.chars().map(|c| range(c.into(), c.into(), true)).collect(),
            Node::Regex(class, _) if class.contains("[^") => class.clone(),
            Node::Regex(class, _) if class.ends_with(']') => {
                class[..class.len() - 1].replacen('[', "", 1)
            }
            Node::Labelled(_, inner) => self.complement(inner, depth)?,
            Node::Rule(name, _) if depth < MAX_OPEN => {
                self.members(&self.rule(name).body, depth + 1)?
            }
            _ => return Err("`~` takes a set of single characters".to_owned()),
        };
        self.spend(members.len()).map(|()| members)
    }

    fn rule(&self, name: &str) -> &'g Rule {
        self.grammar.rule(name).expect("a grammar with undefined names is not written out")
    }

    /// The regex of a recursive rule, and how deep it nests: as deep as fits, with loops that still stop early.
    pub fn recursive(&mut self, rule: &'g Rule) -> Written<(String, usize)> {
        (self.unfoldings, self.greedy) = (1, false);
        let mut best = (self.whole(rule)?, 1);
        while !self.greedy && self.unfoldings < UNFOLDINGS {
            self.unfoldings += 1;
            let deeper = self.whole(rule).ok();
            let Some(regex) = deeper.filter(|regex| {
                !self.greedy && (regex.len() <= MAX_READABLE || !rule.body.stops_early())
            }) else {
                self.greedy = false;
                break;
            };
            best = (regex, self.unfoldings);
        }
        self.unfoldings = UNFOLDINGS;
        Ok(best)
    }

    /// A recursive rule as ANTLR reads it or, where that is too large, with each loop that stops early taken by itself.
    fn whole(&mut self, rule: &'g Rule) -> Written<String> {
        let verbatim = self
            .verbatim(rule)
            .ok()
            .filter(|regex| rule.body.stops_early() && regex.len() <= MAX_NESTED_LOOP);
        let exact = verbatim.map(|regex| self.settled(&regex)).transpose()?.flatten();
        exact.filter(|regex| regex.len() <= MAX_READABLE).map_or_else(|| self.unfold(rule), Ok)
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
            Node::Caseless(text) => caseless_regex(text),
            Node::Bytes(_) => String::new(),
            Node::Regex(pattern, _) => format!("(?:{pattern})"),
            Node::Labelled(_, inner) => format!("(?:{})", self.complement(inner, 0)?),
            Node::Seq(items) => self.sequence(items)?,
            Node::Choice(branches) if branches.is_empty() => NOTHING.to_owned(),
            Node::Choice(branches) => {
                format!(
                    "(?:{})",
                    branches
                        .iter()
                        .map(|branch| self.regex(branch))
                        .collect::<Written<Vec<_>>>()?
                        .join("|")
                )
            }
            Node::Repeat(item, min, max) => {
                format!("(?:{}){}", self.regex(item)?, suffix(*min, *max))
            }
            Node::Lazy(item, min, max) => {
                format!("(?:{}){}?", self.regex(item)?, suffix(*min, *max))
            }
            Node::Rule(name, _) => self.unfold(self.rule(name))?,
            Node::Counted(..) | Node::Verbatim(_) => {
                return Err("it names a parser rule".to_owned());
            }
        };
        self.spend(regex.len()).map(|()| regex)
    }

    /// From each loop that stops early to the end, a sequence is written as if it ended its token.
    fn sequence(&mut self, items: &[Node]) -> Written<String> {
        let mut parts = Vec::new();
        for item in items.iter().rev() {
            parts.push(self.regex(item)?);
            if matches!(item, Node::Lazy(..)) && !self.verbatim {
                let tail: String = parts.drain(..).rev().collect();
                let nested = !self.open.is_empty();
                let settled = if nested && tail.len() > MAX_NESTED_LOOP {
                    None
                } else {
                    self.settled(&tail)?
                };
                if settled.is_none() && !nested {
                    return Err(format!(
                        "its loop that stops early needs more than the limit of {MAX_STATES} states"
                    ));
                }
                self.greedy |= settled.is_none();
                parts.push(settled.unwrap_or(tail));
            }
        }
        Ok(parts.into_iter().rev().collect())
    }

    /// The same language, without loops that stop early.
    fn settled(&mut self, regex: &str) -> Written<Option<String>> {
        self.spend(64 * regex.len())?;
        let mut steps = MAX_STEPS;
        let settled = Paths::new(regex).and_then(|paths| paths.automaton(&mut steps)?.regex());
        self.spend((MAX_STEPS - steps) / 32 + settled.as_ref().map_or(0, String::len))
            .map(|()| settled)
    }
}

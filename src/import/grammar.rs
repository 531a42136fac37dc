//! A grammar between notations, and its printing as a spec.

use std::fmt::Write;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{self, Failure, Origin, Request};
use crate::syntax::token::RESERVED;
use crate::syntax::{Diagnostic, Span, did_you_mean, printable};

/// A regex that matches nothing.
pub const NOTHING: &str = "[^\\s\\S]";

#[derive(Default, Clone)]
pub struct Grammar {
    /// Only `add` and `retain` change which there are.
    pub rules: Vec<Rule>,
    index: FxHashMap<String, usize>,
    /// The root, unless a rule is named `start`.
    pub root: Option<String>,
    /// The root is a rule that reads to the end of the input, which makes it the best guess.
    pub root_ends_input: bool,
    /// Items to print after the rules, and where they come from.
    pub items: Vec<(String, Span)>,
    pub warnings: Vec<Diagnostic>,
    /// Names that its items bring in, which no rule may have.
    pub reserved: Vec<&'static str>,
    /// What was left out, for the reader of the spec.
    omissions: Vec<String>,
}

/// The text of a spec.
pub struct Printed {
    pub text: String,
    /// The offsets at which its rules and items start, and where they come from.
    places: Vec<(usize, Span)>,
}

#[derive(Clone)]
pub struct Rule {
    pub name: String,
    pub span: Span,
    pub role: Role,
    pub body: Node,
    /// For a token: its mode of the lexer, unless that is the first, and how it changes the mode.
    pub mode: Option<String>,
    pub actions: Vec<Action>,
}

#[derive(Clone)]
pub enum Action {
    Push(Option<String>),
    Switch(Option<String>),
    Pop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Token,
    Skip,
}

#[derive(Clone)]
pub enum Node {
    Text(String),
    Caseless(String),
    Bytes(Vec<u8>),
    /// A regex, and whether it is over bytes.
    Regex(String, bool),
    Rule(String, Span),
    Labelled(String, Box<Node>),
    Seq(Vec<Node>),
    Choice(Vec<Node>),
    Repeat(Box<Node>, u32, Option<u32>),
    /// A repetition that stops as early as it can. None is left by the time of printing.
    Lazy(Box<Node>, u32, Option<u32>),
    /// A repetition with a computed count: at first the rule that gives it, and then its expression.
    Counted(Box<Node>, String, Span),
    /// An element in the words of a spec.
    Verbatim(String),
}

impl Node {
    pub const EMPTY: Node = Node::Seq(Vec::new());

    pub fn seq(mut items: Vec<Node>) -> Node {
        items.retain(|item| !matches!(item, Node::Seq(inner) if inner.is_empty()));
        if items.len() == 1 { items.remove(0) } else { Node::Seq(items) }
    }

    pub fn choice(mut branches: Vec<Node>) -> Node {
        if branches.len() == 1 { branches.remove(0) } else { Node::Choice(branches) }
    }

    /// Adds alternatives.
    pub fn add_branches(&mut self, more: Node) {
        let branches =
            |node: Node| if let Node::Choice(branches) = node { branches } else { vec![node] };
        let mut all = branches(std::mem::replace(self, Node::EMPTY));
        all.extend(branches(more));
        *self = Node::Choice(all);
    }

    pub fn repeated(self, min: u32, max: Option<u32>) -> Node {
        Node::Repeat(Box::new(self), min, max)
    }

    pub fn visit(&mut self, visitor: &mut impl FnMut(&mut Node)) {
        match self {
            Node::Seq(items) | Node::Choice(items) => {
                items.iter_mut().for_each(|item| item.visit(visitor))
            }
            Node::Repeat(item, ..)
            | Node::Lazy(item, ..)
            | Node::Counted(item, ..)
            | Node::Labelled(_, item) => item.visit(visitor),
            _ => {}
        }
        visitor(self);
    }

    /// As `visit`, to read.
    pub fn walk<'n>(&'n self, visitor: &mut impl FnMut(&'n Node)) {
        match self {
            Node::Seq(items) | Node::Choice(items) => {
                items.iter().for_each(|item| item.walk(visitor))
            }
            Node::Repeat(item, ..)
            | Node::Lazy(item, ..)
            | Node::Counted(item, ..)
            | Node::Labelled(_, item) => item.walk(visitor),
            _ => {}
        }
        visitor(self);
    }

    /// Its elements, with a long text counted as several.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |node| {
            size += match node {
                Node::Text(text)
                | Node::Caseless(text)
                | Node::Regex(text, _)
                | Node::Rule(text, _) => 1 + text.len() / 64,
                Node::Bytes(bytes) => 1 + bytes.len() / 64,
                _ => 1,
            }
        });
        size
    }

    pub fn stops_early(&self) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= matches!(node, Node::Lazy(..)));
        found
    }

    /// The rules that it names.
    pub fn references(&self) -> Vec<(&str, Span)> {
        let mut found = Vec::new();
        self.walk(&mut |node| {
            found.extend(if let Node::Rule(name, span) = node {
                Some((name.as_str(), *span))
            } else {
                None
            })
        });
        found
    }

    /// What is left of it where the rules for which `absent` holds match nothing. None if nothing is.
    pub fn without(&self, absent: &impl Fn(&str) -> bool) -> Option<Node> {
        match self {
            Node::Rule(name, _) if absent(name) => None,
            Node::Seq(items) => {
                items.iter().map(|item| item.without(absent)).collect::<Option<_>>().map(Node::seq)
            }
            Node::Choice(branches) => {
                let branches: Vec<Node> =
                    branches.iter().filter_map(|branch| branch.without(absent)).collect();
                (!branches.is_empty()).then(|| Node::choice(branches))
            }
            Node::Repeat(item, min, max) => item
                .without(absent)
                .map(|item| item.repeated(*min, *max))
                .or((*min == 0).then_some(Node::EMPTY)),
            other => Some(other.clone()),
        }
    }
}

/// A character as it can stand anywhere in a regex.
pub fn regex_char(c: u32) -> String {
    match char::from_u32(c).filter(char::is_ascii_graphic) {
        Some(c) => regex_syntax::escape(c.encode_utf8(&mut [0; 4])),
        None => match c {
            0x20 => " ".to_owned(),
            9 => "\\t".to_owned(),
            10 => "\\n".to_owned(),
            13 => "\\r".to_owned(),
            ..=0xff => format!("\\x{c:02x}"),
            _ => format!("\\x{{{c:x}}}"),
        },
    }
}

/// A range of characters as it can stand in a class. Surrogates are no characters.
pub fn regex_range(low: u32, high: u32) -> String {
    let surrogates = 0xd800..=0xdfff;
    let (low, high) = (
        if surrogates.contains(&low) { 0xe000 } else { low },
        if surrogates.contains(&high) { 0xd7ff } else { high.min(0x10_ffff) },
    );
    match low.cmp(&high) {
        std::cmp::Ordering::Less => format!("{}-{}", regex_char(low), regex_char(high)),
        std::cmp::Ordering::Equal => regex_char(low),
        std::cmp::Ordering::Greater => String::new(),
    }
}

pub fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        printable(text.replace('\\', "\\\\").replace('"', "\\\"").as_bytes())
            .replace('\n', "\\n")
            .replace('\t', "\\t")
    )
}

pub fn regex_literal(pattern: &str, bytes: bool) -> String {
    let spell = |c: char| if c.is_control() { regex_char(c.into()) } else { c.to_string() };
    let pattern: String = pattern.chars().map(spell).collect();
    let after_quotes =
        pattern.split('"').skip(1).map(|rest| 1 + rest.len() - rest.trim_start_matches('#').len());
    let hashes = "#".repeat(after_quotes.max().unwrap_or(0));
    format!("{}{hashes}\"{pattern}\"{hashes}", if bytes { "rb" } else { "r" })
}

/// Tells the reader of a spec that `source` is not carried over as it is.
pub fn warning_comment(message: &str, source: &str) -> String {
    let line = |line: &str| format!("//     {}\n", printable(line.as_bytes()));
    let message = printable(message.as_bytes()).replace('\n', " ");
    format!("// Warning: {message}:\n{}", source.trim().lines().map(line).collect::<String>())
}

/// A name of another notation as one of ours.
pub fn identifier(name: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_alphanumeric() {
            c.to_string()
        } else if c.is_ascii() {
            "_".to_owned()
        } else {
            format!("u{:x}", c as u32)
        }
    };
    let name: String = name.chars().flat_map(|c| spell(c).into_bytes()).map(char::from).collect();
    if RESERVED.contains(&name.as_str()) {
        name + "_"
    } else if name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{name}")
    } else {
        name
    }
}

impl Grammar {
    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.position(name).map(|index| &self.rules[index])
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    /// For each rule, the positions of those that it names.
    pub fn call_graph(&self) -> Vec<Vec<u32>> {
        let callees = |rule: &Rule| {
            rule.body
                .references()
                .into_iter()
                .filter_map(|(name, _)| Some(self.position(name)? as u32))
                .collect()
        };
        self.rules.iter().map(callees).collect()
    }

    /// Adds a rule, in the place of any with its name.
    pub fn add(&mut self, name: &str, span: Span, role: Role, body: Node) {
        self.insert(Rule {
            name: name.to_owned(),
            span,
            role,
            body,
            mode: None,
            actions: Vec::new(),
        });
    }

    pub fn insert(&mut self, rule: Rule) {
        let index = *self.index.entry(rule.name.clone()).or_insert(self.rules.len());
        match self.rules.get_mut(index) {
            Some(known) => *known = rule,
            None => self.rules.push(rule),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Rule) -> bool) {
        self.rules.retain(keep);
        self.index = self.rules.iter().map(|rule| rule.name.clone()).zip(0..).collect();
    }

    /// Notes that `source`, at `span`, is not carried over as it is.
    pub fn omit(&mut self, span: Span, source: &str, message: &str) {
        self.warnings.push(Diagnostic::warning(span, message));
        self.omissions.push(warning_comment(message, source));
    }

    /// Leaves out the rules that derive nothing finite, and the alternatives that need them. If the
    /// root does, all stay, for the checker to point at.
    pub fn drop_endless(&mut self) {
        let callers = ir::reversed(&self.call_graph());
        let (mut ends, mut work) =
            (vec![false; self.rules.len()], Vec::from_iter(0..self.rules.len()));
        while let Some(index) = work.pop() {
            let is_endless = |name: &str| self.position(name).is_some_and(|at| !ends[at]);
            if !ends[index] && self.rules[index].body.without(&is_endless).is_some() {
                ends[index] = true;
                work.extend(callers[index].iter().map(|&caller| caller as usize));
            }
        }
        let endless = self.rules.iter().zip(ends).filter(|(_, ends)| !ends);
        let endless: IndexMap<String, Span> =
            endless.map(|(rule, _)| (rule.name.clone(), rule.span)).collect();
        if endless.is_empty() || endless.contains_key(self.root.as_deref().unwrap_or("start")) {
            return;
        }
        self.retain(|rule| !endless.contains_key(&rule.name));
        for rule in &mut self.rules {
            rule.body =
                rule.body.without(&|name| endless.contains_key(name)).unwrap_or(Node::EMPTY);
        }
        for (name, &span) in &endless {
            self.omit(span, name, "this rule derives nothing finite, so it is left out");
        }
    }

    /// Says which rule is the root, if the grammar has others that nothing uses.
    pub fn name_root(&mut self, is_candidate: impl Fn(&str) -> bool) {
        const MOST: usize = 12;
        let Some(root) = self.root.as_deref().and_then(|root| self.position(root)) else { return };
        let (callers, names) = (ir::reversed(&self.call_graph()), self.names());
        let is_other = |&at: &usize| {
            at != root
                && is_candidate(&self.rules[at].name)
                && callers[at].iter().all(|&by| by as usize == at)
        };
        let others =
            Vec::from_iter((0..self.rules.len()).filter(is_other).map(|at| names[at].as_str()));
        if !others.is_empty() {
            let more = if others.len() > MOST { ", ..." } else { "" };
            let others = others[..others.len().min(MOST)].join(", ");
            let message = format!(
                "the root is `{}`; --start can choose another: {others}{more}",
                names[root]
            );
            self.omissions.push(format!("// Note: {message}.\n"));
            self.warnings.push(Diagnostic::warning(self.rules[root].span, message));
        }
    }

    pub fn undefined(&self) -> Vec<Diagnostic> {
        const MOST: usize = 100;
        let names = || self.rules.iter().map(|rule| rule.name.as_str());
        let missing = self
            .rules
            .iter()
            .flat_map(|rule| rule.body.references())
            .filter(|(name, _)| self.rule(name).is_none())
            .take(MOST);
        let mistakes = missing.map(|(name, span)| {
            Diagnostic::error(span, format!("no rule named `{name}`"))
                .with_help(did_you_mean(name, names()))
        });
        mistakes
            .chain(
                self.rules
                    .is_empty()
                    .then(|| Diagnostic::error(Span::default(), "the grammar has no rules")),
            )
            .collect()
    }

    /// The name of each rule in the spec.
    pub fn names(&self) -> Vec<String> {
        let root = self.root.as_deref().unwrap_or("start");
        let mut taken: FxHashSet<String> = self.reserved.iter().map(|&name| name.into()).collect();
        let name = |(number, rule): (usize, &Rule)| {
            let mut name = identifier(&rule.name);
            if taken.contains(&name) || name == "start" && rule.name != root {
                name.push('_');
            }
            while !taken.insert(name.clone()) {
                name += &number.to_string();
            }
            name
        };
        self.rules.iter().enumerate().map(name).collect()
    }

    pub fn print(&self, origin: &str) -> Printed {
        let names: FxHashMap<&str, String> =
            self.rules.iter().map(|rule| rule.name.as_str()).zip(self.names()).collect();
        let root = self.root.as_deref().unwrap_or("start");
        let (origin, gap) = (
            printable(origin.as_bytes()).replace('\n', " "),
            if self.omissions.is_empty() { "" } else { "\n" },
        );
        let mut out = format!("// Imported from {origin}.\n\n{}{gap}", self.omissions.join("\n"));
        let mut places = vec![(0, self.rule(root).map(|rule| rule.span).unwrap_or_default())];
        if let Some(root) = names.get(root).filter(|name| *name != "start") {
            let _ = writeln!(out, "start = {root};\n");
        }
        for rule in &self.rules {
            places.push((out.len(), rule.span));
            let name = &names[rule.name.as_str()];
            let branches: Vec<String> = if let Node::Choice(branches) = &rule.body {
                &branches[..]
            } else {
                std::slice::from_ref(&rule.body)
            }
            .iter()
            .map(|node| print(node, 1, &names))
            .collect();
            let long = branches.iter().map(String::len).sum::<usize>() + 3 * branches.len() > 90;
            let body = branches.join(if long { "\n    | " } else { " | " });
            let (mode, actions) = rule.lexing();
            let _ = match rule.role {
                Role::Plain => writeln!(out, "{name} = {body};"),
                Role::Token => writeln!(out, "token {name}{mode} = {body}{actions};"),
                Role::Skip => writeln!(out, "{name} = {body};\nskip{mode} {name}{actions};"),
            };
        }
        for (item, span) in &self.items {
            places.push((out.len(), *span));
            let _ = writeln!(out, "\n{item}");
        }
        Printed { text: out, places }
    }
}

impl Rule {
    /// Its mode and its actions, as they follow its name and its body.
    fn lexing(&self) -> (String, String) {
        let name = |mode: &Option<String>| match mode.as_deref() {
            None => "main".to_owned(),
            Some("main") => "main_".to_owned(),
            Some(name) => identifier(name),
        };
        let actions = self.actions.iter().map(|action| match action {
            Action::Push(mode) => format!("push({})", name(mode)),
            Action::Switch(mode) => format!("switch({})", name(mode)),
            Action::Pop => "pop".to_owned(),
        });
        let actions = Vec::from_iter(actions).join(", ");
        (
            if self.mode.is_some() { format!(" in {}", name(&self.mode)) } else { String::new() },
            if actions.is_empty() { actions } else { format!(" -> {actions}") },
        )
    }
}

impl Printed {
    pub fn new(head: String) -> Printed {
        Printed { text: head, places: vec![(0, Span::default())] }
    }

    /// Appends text that comes from `span`.
    pub fn add(&mut self, span: Span, text: &str) {
        self.places.push((self.text.len(), span));
        self.text += text;
    }

    /// What the checker finds wrong, each at the rule or the item of the grammar that it comes from.
    pub fn mistakes(&self) -> Vec<Diagnostic> {
        let place = |offset: u32| {
            self.places[self.places.partition_point(|place| place.0 <= offset as usize) - 1].1
        };
        match ir::compile(&Origin::Text(String::new(), self.text.clone()), &Request::default()) {
            Ok(_) => Vec::new(),
            Err(Failure::Call(message)) => vec![Diagnostic::error(place(0), message)],
            Err(Failure::Located(_, found)) => found
                .into_iter()
                .filter(|found| !found.warning)
                .map(|found| {
                    let offset = if found.span.file == 0 { found.span.start } else { 0 };
                    Diagnostic { span: place(offset), ..found }
                })
                .collect(),
        }
    }
}

/// `tightness` is 1 in a choice, 2 in a sequence and 3 under a suffix or a label.
fn print(node: &Node, tightness: u8, names: &FxHashMap<&str, String>) -> String {
    let each = |items: &[Node], tightness| {
        items.iter().map(|item| print(item, tightness, names)).collect::<Vec<_>>()
    };
    let (text, own) = match node {
        Node::Caseless(text) if text.chars().any(|c| c.is_ascii_alphabetic()) => {
            return format!("i{}", quoted(text));
        }
        Node::Text(text) | Node::Caseless(text) => return quoted(text),
        Node::Bytes(bytes) => return format!("b\"{}\"", bytes.escape_ascii()),
        Node::Regex(pattern, bytes) => return regex_literal(pattern, *bytes),
        Node::Rule(name, _) => return names[name.as_str()].clone(),
        Node::Verbatim(text) => return text.clone(),
        Node::Counted(item, count, _) => (format!("{}{{{count}}}", print(item, 3, names)), 2),
        Node::Seq(items) if items.is_empty() => return "\"\"".to_owned(),
        Node::Labelled(label, item) => {
            (format!("{}:{}", identifier(label), print(item, 3, names)), 2)
        }
        Node::Seq(items) => (each(items, 2).join(" "), 2),
        Node::Choice(branches) => (each(branches, 1).join(" | "), 1),
        Node::Repeat(item, min, max) | Node::Lazy(item, min, max) => {
            (print(item, 3, names) + &suffix(*min, *max), 2)
        }
    };
    if own < tightness { format!("({text})") } else { text }
}

pub fn suffix(min: u32, max: Option<u32>) -> String {
    match (min, max) {
        (0, None) => "*".to_owned(),
        (1, None) => "+".to_owned(),
        (0, Some(1)) => "?".to_owned(),
        (_, None) => format!("{{{min},}}"),
        (_, Some(max)) if min == max => format!("{{{min}}}"),
        (_, Some(max)) => format!("{{{min},{max}}}"),
    }
}

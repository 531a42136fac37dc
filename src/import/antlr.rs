//! Reads ANTLR 4 grammars.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::antlr_eof::EOF;
use super::antlr_tokens;
use super::antlr_writer::{ANY_TOKEN, is_lexer_rule};
use super::cursor::{Cursor, Read};
use super::grammar::{Grammar, Node, Role, regex_range};
use crate::syntax::Span;

struct Reader<'g> {
    grammar: &'g mut Grammar,
    /// The current rule is the lexer's, and what holds for it.
    lexing: bool,
    caseless: bool,
    skipped: bool,
    /// For each kind that `type(...)` names, the tokens that have it.
    retyped: FxHashMap<String, Vec<Node>>,
    /// The number of rules before the first `mode`.
    plain: usize,
    /// The names in `tokens {}`.
    declared: Vec<(String, Span)>,
    kind: Option<String>,
    ends_input: bool,
}

pub fn read(files: Vec<Cursor<'_>>, grammar: &mut Grammar) -> Read<()> {
    let mut reader = Reader {
        grammar,
        lexing: false,
        caseless: false,
        skipped: false,
        retyped: FxHashMap::default(),
        plain: usize::MAX,
        declared: Vec::new(),
        kind: None,
        ends_input: false,
    };
    files.into_iter().try_for_each(|file| reader.file(file))?;
    let Reader { retyped, declared, plain, .. } = reader;
    // A token of another kind keeps its own rule, whose place decides ties, and stands in wherever the kind does.
    for index in 0..grammar.rules.len() {
        let mut body = std::mem::replace(&mut grammar.rules[index].body, Node::EMPTY);
        if !is_lexer_rule(&grammar.rules[index].name) {
            body.visit(&mut |node| {
                let kind = match &*node {
                    Node::Rule(name, _) => Some(name),
                    Node::Text(text) | Node::Caseless(text) => {
                        retyped.keys().filter(|kind| is_literal(grammar, kind, text)).min()
                    }
                    _ => None,
                };
                let Some((kind, others)) = kind.and_then(|kind| retyped.get_key_value(kind)) else {
                    return;
                };
                *node = Node::choice(
                    grammar
                        .rule(kind)
                        .map(|_| node.clone())
                        .into_iter()
                        .chain(others.iter().cloned())
                        .collect(),
                );
            });
        }
        grammar.rules[index].body = body;
    }
    for (name, span) in declared {
        if grammar.rule(&name).is_none() && !retyped.contains_key(&name) {
            grammar.omit(
                span,
                &name,
                "only code can make this token, so the alternatives that need it are left out",
            );
            grammar.add(&name, span, Role::Plain, Node::Choice(Vec::new()));
        }
    }
    antlr_tokens::finish(grammar, plain)
}

fn is_literal(grammar: &Grammar, token: &str, text: &str) -> bool {
    matches!(grammar.rule(token).map(|rule| &rule.body), Some(Node::Text(own) | Node::Caseless(own)) if own == text)
}

/// The files of the grammars that `import` and `tokenVocab` name. They stand before the first rule.
pub fn uses(mut cursor: Cursor<'_>) -> Vec<String> {
    let (cursor, mut names) = (&mut cursor, Vec::new());
    loop {
        match word(cursor) {
            "tokenVocab" if eat(cursor, "=") => {
                eat(cursor, "'");
                names.push(word(cursor));
            }
            "import" => loop {
                let name = word(cursor);
                names.push(if eat(cursor, "=") { word(cursor) } else { name });
                if !eat(cursor, ",") {
                    break;
                }
            },
            "" if cursor.eat("@") => {
                cursor.take_while(|c| c != '{');
                let _ = cursor.expect("{").and_then(|()| balanced(cursor, '{', '}'));
            }
            "" if cursor.bump().is_none_or(|c| c == ':') => {
                return names.iter().map(|name| format!("{name}.g4")).collect();
            }
            _ => {}
        }
    }
}

fn skip(cursor: &mut Cursor<'_>) {
    loop {
        cursor.take_while(char::is_whitespace);
        if cursor.eat("//") {
            cursor.take_while(|c| c != '\n');
        } else if cursor.eat("/*") {
            cursor.at += cursor.rest().find("*/").map_or(cursor.rest().len(), |end| end + 2);
        } else {
            return;
        }
    }
}

fn eat(cursor: &mut Cursor<'_>, mark: &str) -> bool {
    skip(cursor);
    cursor.eat(mark)
}

fn word<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    skip(cursor);
    cursor.word()
}

/// The text up to the bracket that closes the one just read.
fn balanced<'t>(cursor: &mut Cursor<'t>, open: char, close: char) -> Read<&'t str> {
    let (start, mut depth) = (*cursor, 1);
    while depth > 0 {
        skip(cursor);
        match cursor.bump() {
            None => return start.error(format!("this has no closing `{close}`")),
            Some('\\') => _ = cursor.bump(),
            Some(quote @ ('"' | '\'')) => {
                while let Some(c) = cursor.bump().filter(|&c| c != quote && c != '\n') {
                    cursor.at +=
                        if c == '\\' { cursor.peek().map_or(0, char::len_utf8) } else { 0 };
                }
            }
            Some(c) => depth += i32::from(c == open) - i32::from(c == close),
        }
    }
    Ok(&cursor.text[start.at..cursor.at - 1])
}

fn says_caseless(options: &str) -> Option<bool> {
    options
        .split_once("caseInsensitive")
        .map(|(_, value)| value.trim_start_matches([' ', '=', '\t', '\n']).starts_with("true"))
}

impl Reader<'_> {
    fn omit(&mut self, cursor: &Cursor<'_>, start: usize, message: &str) {
        self.grammar.omit(cursor.since(start), &cursor.text[start..cursor.at], message);
    }

    fn file(&mut self, mut cursor: Cursor<'_>) -> Read<()> {
        let (cursor, mut caseless) = (&mut cursor, false);
        loop {
            skip(cursor);
            let start = cursor.at;
            match cursor.word() {
                "" if cursor.peek().is_none() => return Ok(()),
                "" if cursor.eat("@") => self.named_action(cursor, start)?,
                "" => return cursor.error("expected a rule"),
                keyword @ ("lexer" | "parser" | "grammar" | "import" | "mode")
                    if !eat(&mut { *cursor }, ":") =>
                {
                    cursor.take_while(|c| c != ';');
                    cursor.expect(";")?;
                    if keyword == "mode" {
                        self.plain = self.plain.min(self.grammar.rules.len());
                        self.omit(cursor, start, "lexer modes are not carried over, so the tokens of this one match everywhere");
                    }
                }
                "options" if eat(cursor, "{") => {
                    caseless = says_caseless(balanced(cursor, '{', '}')?).unwrap_or(caseless)
                }
                "channels" if eat(cursor, "{") => _ = balanced(cursor, '{', '}')?,
                "tokens" if eat(cursor, "{") => {
                    while !eat(cursor, "}") {
                        match (cursor.at, cursor.word()) {
                            (_, "") => cursor
                                .expect(",")
                                .or_else(|mistake| cursor.expect(";").map_err(|_| mistake))?,
                            (at, name) => self.declared.push((name.to_owned(), cursor.since(at))),
                        }
                    }
                }
                "catch" | "finally" if !eat(&mut { *cursor }, ":") => {
                    self.named_action(cursor, start)?
                }
                "public" | "private" | "protected" if !eat(&mut { *cursor }, ":") => {}
                "fragment" => match word(cursor) {
                    "" => return cursor.error("expected the name of the fragment"),
                    name => self.rule(cursor, name, true, caseless)?,
                },
                name => self.rule(cursor, name, false, caseless)?,
            }
        }
    }

    fn named_action(&mut self, cursor: &mut Cursor<'_>, start: usize) -> Read<()> {
        cursor.take_while(|c| c != '{');
        cursor.expect("{")?;
        balanced(cursor, '{', '}')?;
        self.omit(cursor, start, "this action is not carried over");
        Ok(())
    }

    fn rule(
        &mut self,
        cursor: &mut Cursor<'_>,
        name: &str,
        fragment: bool,
        caseless: bool,
    ) -> Read<()> {
        (self.lexing, self.caseless, self.skipped, self.ends_input) =
            (name.starts_with(char::is_uppercase), caseless, false, false);
        let span = cursor.since(cursor.at - name.len());
        while !eat(cursor, ":") {
            let start = cursor.at;
            match cursor.word() {
                "options" if eat(cursor, "{") => {
                    self.caseless = says_caseless(balanced(cursor, '{', '}')?).unwrap_or(caseless)
                }
                "" if cursor.eat("[") => _ = balanced(cursor, '[', ']')?,
                "" if cursor.eat("@") => self.named_action(cursor, start)?,
                "returns" | "locals" => {}
                "throws" => _ = cursor.take_while(|c| !":@".contains(c)),
                _ => {
                    return cursor
                        .error(format!("expected `:` after the name of the rule `{name}`"));
                }
            }
        }
        let body = self.alternatives(cursor)?;
        cursor.expect(";")?;
        if !self.lexing
            && (self.grammar.root.is_none() || self.ends_input && !self.grammar.root_ends_input)
        {
            (self.grammar.root, self.grammar.root_ends_input) =
                (Some(name.to_owned()), self.ends_input);
        }
        let kind = self.kind.take().filter(|kind| kind != name && !self.skipped && !fragment);
        let role = if self.skipped {
            Role::Skip
        } else if self.lexing && !fragment {
            Role::Token
        } else {
            Role::Plain
        };
        // A grammar's own rule takes the place of one that it imports, which is read later.
        if self.grammar.rule(name).is_none() {
            kind.into_iter().for_each(|kind| {
                self.retyped.entry(kind).or_default().push(Node::Rule(name.to_owned(), span))
            });
            self.grammar.add(name, span, role, body);
        }
        Ok(())
    }

    fn alternatives(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        let (mut branches, mut items) = (Vec::new(), Vec::new());
        loop {
            skip(cursor);
            let start = cursor.at;
            if cursor.eat("#") {
                word(cursor);
            } else if cursor.eat("<") {
                balanced(cursor, '<', '>')?;
            } else if cursor.eat("{") {
                balanced(cursor, '{', '}')?;
                let message = if cursor.eat("?") {
                    "this predicate is taken to be true"
                } else {
                    "this action is not carried over"
                };
                self.omit(cursor, start, message);
            } else if cursor.rest().starts_with("->") && !self.lexing {
                return cursor.error(
                    "only a lexer rule, whose name starts with a capital, can have a command",
                );
            } else if cursor.eat("->") {
                self.commands(cursor)?;
            } else if cursor.peek().is_some_and(|c| !"|);".contains(c)) {
                match self.element(cursor)? {
                    // A loop that stops early looks past the end of its group.
                    Node::Seq(inner) if self.lexing => items.extend(inner),
                    element => items.push(element),
                }
            } else {
                branches.push(Node::seq(std::mem::take(&mut items)));
                if !cursor.eat("|") {
                    return Ok(Node::choice(branches));
                }
            }
        }
    }

    fn commands(&mut self, cursor: &mut Cursor<'_>) -> Read<()> {
        loop {
            skip(cursor);
            let (start, command) = (cursor.at, cursor.word());
            let argument = if eat(cursor, "(") { balanced(cursor, '(', ')')?.trim() } else { "" };
            match command {
                "" => return cursor.error("expected a lexer command"),
                "skip" | "channel" => {
                    self.skipped |= !matches!(argument, "0" | "DEFAULT_TOKEN_CHANNEL")
                }
                "type" if argument.is_empty() => return cursor.error("expected `type(TOKEN)`"),
                "type" => self.kind = Some(argument.to_owned()),
                _ => self.omit(cursor, start, "this lexer command is not carried over"),
            }
            if !eat(cursor, ",") {
                return Ok(());
            }
        }
    }

    fn element(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        let mut after_label = *cursor;
        if !after_label.word().is_empty() && (eat(&mut after_label, "+=") || after_label.eat("=")) {
            *cursor = after_label;
        }
        let atom = self.atom(cursor)?;
        if eat(cursor, "<") {
            balanced(cursor, '<', '>')?;
        }
        let Some((_, min, max)) = [("?", 0, Some(1)), ("*", 0, None), ("+", 1, None)]
            .into_iter()
            .find(|suffix| eat(cursor, suffix.0))
        else {
            return Ok(atom);
        };
        // In a parser rule, stopping early chooses among derivations and leaves the language alone.
        Ok(if eat(cursor, "?") && self.lexing {
            Node::Lazy(Box::new(atom), min, max)
        } else {
            atom.repeated(min, max)
        })
    }

    fn atom(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        skip(cursor);
        let start = cursor.at;
        let class = |reader: &Self, inside: &str| {
            Node::Regex(
                format!(
                    "{}[{inside}]",
                    if reader.caseless
                        && ["\\t", "\\n", "\\r"]
                            .iter()
                            .fold(inside.to_owned(), |rest, escape| rest.replace(escape, ""))
                            .contains(char::is_alphabetic)
                    {
                        "(?i)"
                    } else {
                        ""
                    }
                ),
                false,
            )
        };
        Ok(if cursor.eat("(") {
            let mut after = *cursor;
            if word(&mut after) == "options" && eat(&mut after, "{") {
                balanced(&mut after, '{', '}')?;
                *cursor = after;
            }
            eat(cursor, ":");
            let inner = cursor.nested(|cursor| self.alternatives(cursor))?;
            cursor.expect(")").map(|()| inner)?
        } else if cursor.eat("~") {
            let excluded = cursor.nested(|cursor| self.atom(cursor))?;
            let excluded = excluded
                .without(&|name| name == EOF && !self.lexing)
                .unwrap_or(Node::Choice(Vec::new()));
            Node::Labelled(if self.lexing { "~" } else { ANY_TOKEN }.to_owned(), Box::new(excluded))
        } else if cursor.eat(".") {
            if self.lexing {
                Node::Regex("(?s).".to_owned(), false)
            } else {
                Node::Labelled(ANY_TOKEN.to_owned(), Box::new(Node::Choice(Vec::new())))
            }
        } else if self.lexing && cursor.eat("[") {
            class(self, &set(cursor)?)
        } else if cursor.eat("'") {
            let text = literal(cursor)?;
            if eat(cursor, "..") && eat(cursor, "'") {
                let (&[low], &[high]) = (&text[..], &literal(cursor)?[..]) else {
                    return cursor.error("a range goes from one character to another");
                };
                return Ok(class(self, &regex_range(low, high)));
            }
            let units: Vec<u16> = text
                .iter()
                .flat_map(|&c| {
                    char::from_u32(c)
                        .map_or(vec![c as u16], |c| c.encode_utf16(&mut [0; 2]).to_vec())
                })
                .collect();
            if self.caseless {
                Node::Caseless(String::from_utf16_lossy(&units))
            } else {
                Node::Text(String::from_utf16_lossy(&units))
            }
        } else {
            let name = match cursor.word() {
                "" => return cursor.error("expected an element, or `;` at the end of the rule"),
                _ if eat(&mut { *cursor }, ":") => {
                    return cursor.error("the rule before this one needs a `;` at its end");
                }
                name => {
                    self.ends_input |= name == EOF;
                    Node::Rule(name.to_owned(), cursor.since(start))
                }
            };
            if !self.lexing && eat(cursor, "[") {
                balanced(cursor, '[', ']')?;
            }
            name
        })
    }
}

fn character(cursor: &mut Cursor<'_>) -> Read<u32> {
    match cursor.bump() {
        None | Some('\n') => cursor.error("this literal or set does not end on its line"),
        Some('\\') if cursor.eat("u{") => cursor
            .number(16)?
            .filter(|_| cursor.eat("}"))
            .map_or_else(|| cursor.error("expected hexadecimal digits and `}`"), Ok),
        Some('\\') if cursor.eat("u") => {
            let value =
                cursor.rest().get(..4).and_then(|digits| u32::from_str_radix(digits, 16).ok());
            value
                .inspect(|_| cursor.at += 4)
                .map_or_else(|| cursor.error("expected four hexadecimal digits"), Ok)
        }
        Some('\\') => Ok(cursor.bump().map_or(0, |c| {
            [('n', 10), ('r', 13), ('t', 9), ('b', 8), ('f', 12)]
                .iter()
                .find(|known| known.0 == c)
                .map_or(c.into(), |known| known.1)
        })),
        Some(c) => Ok(c.into()),
    }
}

fn literal(cursor: &mut Cursor<'_>) -> Read<Vec<u32>> {
    let mut text = Vec::new();
    while !cursor.eat("'") {
        text.push(character(cursor)?);
    }
    Ok(text)
}

/// The range of a property such as `InBasic_Latin` or `Block=Cyrillic`. Regexes know the other properties.
fn block(property: &str) -> Option<String> {
    let loose = |name: &str| name.replace([' ', '_', '-'], "").to_lowercase();
    let property = loose(property);
    let name = ["in", "block=", "blk="].iter().find_map(|prefix| property.strip_prefix(prefix))?;
    static BLOCKS: OnceLock<FxHashMap<String, String>> = OnceLock::new();
    let blocks = ('\0'..=char::MAX).step_by(16).filter_map(unicode_blocks::find_unicode_block);
    BLOCKS
        .get_or_init(|| {
            blocks
                .map(|block| (loose(block.name()), regex_range(block.start(), block.end())))
                .collect()
        })
        .get(name)
        .cloned()
}

/// The inside of a class, in the syntax of our regexes.
fn set(cursor: &mut Cursor<'_>) -> Read<String> {
    let mut inside = String::new();
    while !cursor.eat("]") {
        if cursor.rest().starts_with("\\p{") || cursor.rest().starts_with("\\P{") {
            let (escape, name) = cursor.take_while(|c| c != '}').split_at(3);
            inside += &match block(name) {
                Some(range) if escape == "\\P{" => format!("[^{range}]"),
                Some(range) => range,
                None => format!("{escape}{name}}}"),
            };
            cursor.expect("}")?;
        } else {
            let low = character(cursor)?;
            inside += &regex_range(
                low,
                if !cursor.rest().starts_with("-]") && cursor.eat("-") {
                    character(cursor)?
                } else {
                    low
                },
            );
        }
    }
    // A set of surrogates alone has no characters.
    Ok(if inside.is_empty() { "^\\s\\S".to_owned() } else { inside })
}

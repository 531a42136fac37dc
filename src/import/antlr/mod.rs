//! Reads ANTLR 4 grammars.

mod chars;
mod eof;
pub mod files;
mod indentation;
mod kinds;
mod lazy;
mod modes;
mod tokens;
mod writer;

use super::cursor::{Cursor, Read};
use super::grammar::{Action, Grammar, Node, Role, Rule};
use crate::syntax::Diagnostic;
use chars::{literal, range, set, text};
use eof::EOF;
use kinds::{Kinds, literal_name};
use writer::ANY_TOKEN;

struct Reader<'g> {
    grammar: &'g mut Grammar,
    kinds: Kinds,
    /// The grammar's `caseInsensitive`.
    caseless: bool,
    /// The latest `mode` of the current file.
    mode: Option<String>,
    current: Current,
}

/// What is known of the rule that is being read.
#[derive(Default)]
struct Current {
    lexing: bool,
    caseless: bool,
    /// Of `skip` and `type`, the later counts.
    skipped: bool,
    kind: Option<String>,
    /// Its tokens go to a channel that the parser does not read.
    off_channel: bool,
    actions: Vec<Action>,
    has_more: bool,
    has_predicate: bool,
    ends_input: bool,
}

pub fn read(files: Vec<Cursor<'_>>, grammar: &mut Grammar) -> Read<()> {
    let (kinds, current) = Default::default();
    let mut reader = Reader { grammar, kinds, caseless: false, mode: None, current };
    for family in files::families(&files) {
        reader.caseless = false;
        for (index, file) in family.into_iter().enumerate() {
            reader.file(file, index > 0)?;
        }
    }
    let mut kinds = reader.kinds;
    kinds.resolve(grammar);
    tokens::finish(grammar, &kinds)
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

pub fn eat(cursor: &mut Cursor<'_>, mark: &str) -> bool {
    skip(cursor);
    cursor.eat(mark)
}

pub fn word<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    skip(cursor);
    cursor.word()
}

/// The text up to the bracket that closes the one just read.
pub fn balanced<'t>(cursor: &mut Cursor<'t>, open: char, close: char) -> Read<&'t str> {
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

/// The value of `caseInsensitive` among the options whose `{` has been read.
fn caseless_option(cursor: &mut Cursor<'_>) -> Read<Option<bool>> {
    let options = &mut Cursor::new(cursor.file, balanced(cursor, '{', '}')?);
    loop {
        match word(options) {
            "caseInsensitive" if eat(options, "=") => return Ok(Some(word(options) == "true")),
            "" if options.bump().is_none() => return Ok(None),
            _ => {}
        }
    }
}

/// The literal that is all that the rule's body here matches, with its quotes.
fn sole_literal(mut cursor: Cursor<'_>) -> Option<&str> {
    skip(&mut cursor);
    let start = cursor.at;
    cursor.eat("'").then(|| literal(&mut cursor).ok())??;
    let source = &cursor.text[start..cursor.at];
    if eat(&mut cursor, "{") {
        balanced(&mut cursor, '{', '}').ok()?;
        cursor.eat("?");
    }
    (eat(&mut cursor, ";") || cursor.eat("->")).then_some(source)
}

/// None for the mode that input starts in.
fn mode_named(name: &str) -> Option<String> {
    (!["DEFAULT_MODE", "0"].contains(&name)).then(|| name.to_owned())
}

impl Reader<'_> {
    fn omit(&mut self, cursor: &Cursor<'_>, start: usize, message: &str) {
        self.grammar.omit(cursor.since(start), &cursor.text[start..cursor.at], message);
    }

    /// An imported grammar has the options of the one that imports it, and not its own.
    fn file(&mut self, mut cursor: Cursor<'_>, imported: bool) -> Read<()> {
        let cursor = &mut cursor;
        self.mode = None;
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
                    if keyword == "mode" {
                        self.mode = mode_named(word(cursor));
                    }
                    cursor.take_while(|c| c != ';');
                    cursor.expect(";")?;
                }
                "options" if eat(cursor, "{") => {
                    let own = caseless_option(cursor)?.filter(|_| !imported);
                    self.caseless = own.unwrap_or(self.caseless);
                }
                "channels" if eat(cursor, "{") => _ = balanced(cursor, '{', '}')?,
                "tokens" if eat(cursor, "{") => {
                    while !eat(cursor, "}") {
                        match (cursor.at, cursor.word()) {
                            (_, "") => cursor
                                .expect(",")
                                .or_else(|mistake| cursor.expect(";").map_err(|_| mistake))?,
                            (at, name) => {
                                self.kinds.declared.push((name.to_owned(), cursor.since(at)))
                            }
                        }
                    }
                }
                "catch" | "finally" if !eat(&mut { *cursor }, ":") => {
                    self.named_action(cursor, start)?
                }
                "public" | "private" | "protected" if !eat(&mut { *cursor }, ":") => {}
                "fragment" => match word(cursor) {
                    "" => return cursor.error("expected the name of the fragment"),
                    name => self.rule(cursor, name, true)?,
                },
                name => self.rule(cursor, name, false)?,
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

    fn rule(&mut self, cursor: &mut Cursor<'_>, name: &str, fragment: bool) -> Read<()> {
        let lexing = name.starts_with(char::is_uppercase);
        self.current = Current { lexing, caseless: self.caseless, ..Current::default() };
        let mut has_options = false;
        let span = cursor.since(cursor.at - name.len());
        while !eat(cursor, ":") {
            let start = cursor.at;
            match cursor.word() {
                "options" if eat(cursor, "{") => {
                    let own = caseless_option(cursor)?.filter(|_| lexing);
                    (self.current.caseless, has_options) = (own.unwrap_or(self.caseless), true);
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
        let alias = sole_literal(*cursor).filter(|_| !has_options);
        let body = self.alternatives(cursor)?;
        cursor.expect(";")?;
        // A grammar's own rule takes the place of one that it imports, which is read later.
        if self.grammar.rule(name).is_some() {
            return Ok(());
        }
        let Current {
            skipped,
            kind,
            off_channel,
            actions,
            has_more,
            has_predicate,
            ends_input,
            ..
        } = std::mem::take(&mut self.current);
        if !lexing && (self.grammar.root.is_none() || ends_input && !self.grammar.root_ends_input) {
            (self.grammar.root, self.grammar.root_ends_input) = (Some(name.to_owned()), ends_input);
        }
        // The commands of a fragment have no effect.
        let role = match (lexing && !fragment, skipped || off_channel) {
            (false, _) => Role::Plain,
            (true, false) => Role::Token,
            (true, true) => Role::Skip,
        };
        if let Some(kind) = kind.filter(|kind| kind != name && role == Role::Token) {
            self.kinds.retyped.push((name.to_owned(), kind));
        }
        if let Some(source) = alias.filter(|_| role != Role::Plain) {
            self.kinds.aliases.entry(literal_name(source)).or_insert_with(|| name.to_owned());
        }
        if lexing && (has_predicate || ends_input) {
            self.kinds.conditional.insert(name.to_owned());
        }
        self.kinds.more.extend((has_more && role == Role::Token).then(|| name.to_owned()));
        let (mode, actions) =
            if role == Role::Plain { (None, Vec::new()) } else { (self.mode.clone(), actions) };
        self.grammar.insert(Rule { name: name.to_owned(), span, role, body, mode, actions });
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
                    self.current.has_predicate = true;
                    "this predicate is taken to be true"
                } else {
                    "this action is not carried over"
                };
                self.omit(cursor, start, message);
            } else if cursor.rest().starts_with("->") && !self.current.lexing {
                return cursor.error(
                    "only a lexer rule, whose name starts with a capital, can have a command",
                );
            } else if cursor.eat("->") {
                self.commands(cursor)?;
                if !branches.is_empty() || cursor.depth > 0 || eat(&mut { *cursor }, "|") {
                    let message = "ANTLR allows a command only on a rule's one alternative; \
                                   here it holds for the whole rule";
                    self.omit(cursor, start, message);
                }
            } else if cursor.peek().is_some_and(|c| !"|);".contains(c)) {
                match self.element(cursor)? {
                    // A loop that stops early looks past the end of its group.
                    Node::Seq(inner) if self.current.lexing => items.extend(inner),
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
                "skip" => self.current.skipped = true,
                "more" => self.current.has_more = true,
                "pushMode" => self.current.actions.push(Action::Push(mode_named(argument))),
                "mode" => self.current.actions.push(Action::Switch(mode_named(argument))),
                "popMode" => self.current.actions.push(Action::Pop),
                "channel" => {
                    self.current.off_channel = !matches!(argument, "0" | "DEFAULT_TOKEN_CHANNEL")
                }
                "type" if argument.is_empty() => return cursor.error("expected `type(TOKEN)`"),
                "type" => {
                    (self.current.kind, self.current.skipped) = (Some(argument.to_owned()), false)
                }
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
        Ok(if eat(cursor, "?") && self.current.lexing {
            Node::Lazy(Box::new(atom), min, max)
        } else {
            atom.repeated(min, max)
        })
    }

    fn atom(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        skip(cursor);
        let start = cursor.at;
        let caseless = self.current.caseless;
        let class = |inside: String| Node::Regex(format!("[{inside}]"), false);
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
                .without(&|name| name == EOF && !self.current.lexing)
                .unwrap_or(Node::Choice(Vec::new()));
            Node::Labelled(
                if self.current.lexing { "~" } else { ANY_TOKEN }.to_owned(),
                Box::new(excluded),
            )
        } else if cursor.eat(".") {
            if self.current.lexing {
                Node::Regex("(?s).".to_owned(), false)
            } else {
                Node::Labelled(ANY_TOKEN.to_owned(), Box::new(Node::Choice(Vec::new())))
            }
        } else if self.current.lexing && cursor.eat("[") {
            class(set(cursor, caseless)?)
        } else if cursor.eat("'") {
            let characters = literal(cursor)?;
            let source = &cursor.text[start..cursor.at];
            let span = cursor.since(start);
            if eat(cursor, "..") && eat(cursor, "'") {
                let (&[low], &[high]) = (&characters[..], &literal(cursor)?[..]) else {
                    return cursor.error("a range goes from one character to another");
                };
                return Ok(class(range(low, high, caseless)));
            }
            if self.current.lexing || characters.is_empty() {
                return Ok(text(&characters, caseless));
            }
            let name = literal_name(source);
            self.kinds.literals.entry(name.clone()).or_insert_with(|| text(&characters, caseless));
            Node::Rule(name, span)
        } else {
            let name = match cursor.word() {
                "" => return cursor.error("expected an element, or `;` at the end of the rule"),
                _ if eat(&mut { *cursor }, ":") => {
                    return cursor.error("the rule before this one needs a `;` at its end");
                }
                name if self.current.lexing && name.starts_with(char::is_lowercase) => {
                    let message = format!("a lexer rule cannot use the parser rule `{name}`");
                    return Err(Diagnostic::error(cursor.since(start), message));
                }
                name => {
                    self.current.ends_input |= name == EOF;
                    Node::Rule(name.to_owned(), cursor.since(start))
                }
            };
            if !self.current.lexing && eat(cursor, "[") {
                balanced(cursor, '[', ']')?;
            }
            name
        })
    }
}

//! ABNF, as RFC 5234 and RFC 7405 define it, and as RFCs print it.

mod prose;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, Read};
use super::grammar::{Grammar, Node, Role, regex_range};
use crate::syntax::Span;

const CORE: &str = "ALPHA = %x41-5A / %x61-7A\nBIT = \"0\" / \"1\"\nCHAR = %x01-7F\nCR = %x0D\nCRLF = CR LF\nCTL = %x00-1F / %x7F\n\
    DIGIT = %x30-39\nDQUOTE = %x22\nHEXDIG = DIGIT / %x41-46 / %x61-66\nHTAB = %x09\nLF = %x0A\nLWSP = *(WSP / CRLF WSP)\n\
    OCTET = %x00-FF\nSP = %x20\nVCHAR = %x21-7E\nWSP = SP / HTAB\n";

const PROSE: &str = "this prose is imported as the empty text";

#[derive(Default)]
struct Reader {
    grammar: Grammar,
    /// Names are the same in any case: the index of each rule by its name in lower case.
    defined: FxHashMap<String, usize>,
    /// Some value is above 255, so values are characters and not bytes.
    unicode: bool,
    /// The rules that have a `=/` and no `=` before it.
    extended: Vec<usize>,
    /// The names of all rules in lower case, once a first pass has found them.
    names: FxHashSet<String>,
    /// The rules that are so far only prose, with that.
    stubs: BTreeMap<usize, (Span, String)>,
    /// Each definition without its blanks and comments. An RFC may print one twice.
    definitions: FxHashSet<String>,
}

pub fn read(files: Vec<Cursor<'_>>, grammar: &mut Grammar) -> Read<()> {
    let texts = Vec::from_iter(files.iter().map(|file| prose::rules(file.text, CORE)));
    let pass = |unicode, names| {
        let mut reader = Reader { unicode, names, ..Reader::default() };
        for (file, rules) in files.iter().zip(&texts) {
            reader.rules(Cursor::new(file.file, &rules.text), rules.had_prose)?;
        }
        Ok(reader)
    };
    let first = pass(false, FxHashSet::default())?;
    let mut core = Reader { unicode: first.unicode, ..Reader::default() };
    core.rules(Cursor::new(0, CORE), false)?;
    let names = first.defined.into_keys().chain(core.defined.keys().cloned()).collect();
    let mut reader = pass(first.unicode, names)?;
    // A stub of a core rule, such as `ALPHA = <Defined in RFC 5234>`, has that as its definition.
    for (at, stub) in std::mem::take(&mut reader.stubs) {
        match core.find(&reader.grammar.rules[at].name) {
            Some(own) => reader.grammar.rules[at].body = core.grammar.rules[own].body.clone(),
            None => reader.grammar.omit(stub.0, &stub.1, PROSE),
        }
    }
    for at in std::mem::take(&mut reader.extended) {
        if let Some(base) = core.find(&reader.grammar.rules[at].name) {
            reader.grammar.rules[at].body.add_branches(core.grammar.rules[base].body.clone());
        }
    }
    // The core rules need no definition.
    let mut index = 0;
    while let Some(rule) = reader.grammar.rules.get_mut(index) {
        let (mut body, span) = (std::mem::replace(&mut rule.body, Node::EMPTY), rule.span);
        body.visit(&mut |node| {
            let Node::Rule(name, _) = node else { return };
            if let (None, Some(at)) = (reader.find(name), core.find(name)) {
                reader.define(
                    &core.grammar.rules[at].name,
                    span,
                    core.grammar.rules[at].body.clone(),
                );
            }
            if let Some(at) = reader.find(name) {
                name.clone_from(&reader.grammar.rules[at].name);
            }
        });
        reader.grammar.rules[index].body = body;
        index += 1;
    }
    *grammar = reader.grammar;
    grammar.root = grammar.rules.first().map(|rule| rule.name.clone());
    Ok(())
}

fn name<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    if cursor.peek().is_some_and(|c| c.is_ascii_alphabetic()) {
        cursor.take_while(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    } else {
        ""
    }
}

/// Skips blanks and comments.
fn skip(cursor: &mut Cursor<'_>) {
    cursor.take_while(char::is_whitespace);
    while cursor.peek() == Some(';') {
        cursor.take_while(|c| c != '\n');
        cursor.take_while(char::is_whitespace);
    }
}

/// The prose value that stands here, with its brackets.
fn prose<'t>(cursor: &mut Cursor<'t>) -> Option<&'t str> {
    let end = cursor.rest().find('>').filter(|_| cursor.peek() == Some('<'))?;
    let value = &cursor.rest()[..=end];
    cursor.at += value.len();
    Some(value)
}

/// A definition as it is whatever its layout.
fn without_layout(mut cursor: Cursor<'_>, end: usize) -> String {
    let mut text = String::new();
    while cursor.at < end {
        let start = cursor.at;
        if cursor.eat("\"") {
            cursor.take_while(|c| c != '"');
        }
        if prose(&mut cursor).is_none() {
            cursor.bump();
        }
        text += &cursor.text[start..cursor.at];
        skip(&mut cursor);
    }
    text
}

/// A rule starts at a name with `=` after it, whatever its indentation.
fn starts_rule(mut cursor: Cursor<'_>) -> bool {
    let named = !name(&mut cursor).is_empty();
    skip(&mut cursor);
    named && cursor.eat("=")
}

impl Reader {
    fn find(&self, name: &str) -> Option<usize> {
        self.defined.get(&name.to_ascii_lowercase()).copied()
    }

    fn define(&mut self, name: &str, span: Span, body: Node) {
        self.defined.insert(name.to_ascii_lowercase(), self.grammar.rules.len());
        self.grammar.add(name, span, Role::Plain, body);
    }

    /// Among paragraphs, what starts like a rule and is none is taken for an example.
    fn rules(&mut self, mut cursor: Cursor<'_>, has_prose: bool) -> Read<()> {
        skip(&mut cursor);
        while cursor.peek().is_some() {
            let start = cursor;
            match self.rule(&mut cursor) {
                Err(mistake) if has_prose && starts_rule(start) && !self.is_twice(start) => {
                    let message =
                        format!("this is left out, since it is no rule: {}", mistake.message);
                    cursor = start;
                    let line = cursor.take_while(|c| c != '\n');
                    self.grammar.omit(mistake.span, line, &message);
                    while cursor.peek().is_some() && !starts_rule(cursor) {
                        cursor.take_while(|c| c != '\n');
                        skip(&mut cursor);
                    }
                }
                read => read?,
            }
        }
        Ok(())
    }

    /// Whether a rule that can be read stands here, whose name is taken.
    fn is_twice(&self, mut cursor: Cursor<'_>) -> bool {
        let is_taken = self.find(name(&mut { cursor })).is_some();
        is_taken && Reader::default().rule(&mut cursor).is_ok()
    }

    fn rule(&mut self, cursor: &mut Cursor<'_>) -> Read<()> {
        if !starts_rule(*cursor) {
            return cursor.error("expected a rule, as in `name = ...`");
        }
        let (start, name) = (*cursor, name(cursor));
        let (span, known) = (cursor.since(start.at), self.find(name));
        skip(cursor);
        let extends = cursor.eat("=/") || !cursor.eat("=");
        if !extends && let Some(stub) = self.stub(name, cursor) {
            if known.is_none() {
                self.stubs.insert(self.grammar.rules.len(), stub);
                self.define(name, span, Node::EMPTY);
            }
            return Ok(());
        }
        let body = self.alternatives(cursor)?;
        if cursor.peek().is_some() && !starts_rule(*cursor) {
            return cursor.error("expected a rule, as in `name = ...`");
        }
        let is_new = self.definitions.insert(without_layout(start, cursor.at));
        match known {
            Some(_) if !is_new => {}
            Some(at) if extends => self.grammar.rules[at].body.add_branches(body),
            Some(at) if self.stubs.remove(&at).is_some() => {
                (self.grammar.rules[at].body, self.grammar.rules[at].span) = (body, span)
            }
            Some(_) => {
                return start.error(format!("`{name}` is defined twice; `=/` adds alternatives"));
            }
            None => {
                self.extended.extend(extends.then_some(self.grammar.rules.len()));
                self.define(name, span, body);
            }
        }
        Ok(())
    }

    /// Reads the body of a rule if that is only prose, and not the name of another rule.
    fn stub(&self, own: &str, cursor: &mut Cursor<'_>) -> Option<(Span, String)> {
        let mut ahead = *cursor;
        skip(&mut ahead);
        let (start, value) = (ahead.at, prose(&mut ahead)?);
        let span = ahead.since(start);
        skip(&mut ahead);
        let is_other = self.named_by(value).is_some_and(|name| !name.eq_ignore_ascii_case(own));
        (!is_other && (ahead.peek().is_none() || starts_rule(ahead))).then_some(())?;
        *cursor = ahead;
        Some((span, value.to_owned()))
    }

    /// The rule whose name is all that a prose value has.
    fn named_by<'t>(&self, value: &'t str) -> Option<&'t str> {
        Some(value[1..value.len() - 1].trim())
            .filter(|name| self.names.contains(&name.to_ascii_lowercase()))
    }

    fn alternatives(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        // The older RFCs write `|`.
        cursor.alternatives(&["/", "|"], |cursor| {
            skip(cursor);
            let more = !starts_rule(*cursor) && cursor.peek().is_some_and(|c| !"/|)]".contains(c));
            more.then(|| self.repetition(cursor)).transpose()
        })
    }

    fn repetition(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        let (start, min, list) = (cursor.at, cursor.number(10)?, cursor.eat("#"));
        let bounds = if list || cursor.eat("*") {
            Some((min.unwrap_or(0), cursor.number(10)?))
        } else {
            min.map(|count| (count, Some(count)))
        };
        match bounds {
            Some((min, Some(max))) if min > max => {
                cursor.error("this repetition's minimum is above its maximum")
            }
            Some((_, Some(0))) if cursor.eat("<") => {
                cursor.take_while(|c| c != '>');
                cursor.expect(">").map(|()| Node::EMPTY)
            }
            // HTTP's list, with commas and optional blanks between its items.
            Some((min, max)) if list && max != Some(0) => {
                let item = self.element(cursor)?;
                cursor.may_copy(start, &item, 2)?;
                let further =
                    Node::seq(vec![Node::Regex(r"[ \t]*,[ \t]*".to_owned(), false), item.clone()]);
                let items = Node::seq(vec![
                    item,
                    further.repeated(min.saturating_sub(1), max.map(|max| max - 1)),
                ]);
                Ok(if min == 0 { items.repeated(0, Some(1)) } else { items })
            }
            Some((min, max)) => Ok(self.element(cursor)?.repeated(min, max)),
            None => self.element(cursor),
        }
    }

    fn element(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        let start = cursor.at;
        let exact = cursor.eat("%s") || cursor.eat("%S");
        let _ = cursor.eat("%i") || cursor.eat("%I");
        if cursor.eat("\"") {
            let text = cursor.take_while(|c| c != '"' && c != '\n').to_owned();
            cursor
                .expect("\"")
                .map(|()| if exact { Node::Text(text) } else { Node::Caseless(text) })
        } else if cursor.eat("(") {
            cursor
                .nested(|cursor| self.alternatives(cursor))
                .and_then(|inner| cursor.expect(")").map(|()| inner))
        } else if cursor.eat("[") {
            cursor
                .nested(|cursor| self.alternatives(cursor))
                .and_then(|inner| cursor.expect("]").map(|()| inner.repeated(0, Some(1))))
        } else if let Some(value) = prose(cursor) {
            Ok(match self.named_by(value) {
                Some(name) => Node::Rule(name.to_owned(), cursor.since(start)),
                None => {
                    self.grammar.omit(cursor.since(start), value, PROSE);
                    Node::EMPTY
                }
            })
        } else if cursor.eat("<") {
            cursor.error("this prose needs a `>` at its end")
        } else if cursor.eat("%") {
            self.value(cursor)
        } else {
            match name(cursor) {
                "" => cursor.error("expected a rule's name, a quoted text, a value or a bracket"),
                name => Ok(Node::Rule(name.to_owned(), cursor.since(start))),
            }
        }
    }

    fn value(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        let Some((_, base)) = [('b', 2), ('d', 10), ('x', 16)]
            .into_iter()
            .find(|base| cursor.peek().is_some_and(|c| c.eq_ignore_ascii_case(&base.0)))
        else {
            return cursor.error("expected `b`, `d`, `x`, `s` or `i`");
        };
        cursor.bump();
        let number = |cursor: &mut Cursor<'_>| {
            cursor
                .number(base)?
                .map_or_else(|| cursor.error("expected the number of a character"), Ok)
        };
        let mut values = vec![number(cursor)?];
        let high = if cursor.eat("-") { Some(number(cursor)?) } else { None };
        while high.is_none() && cursor.eat(".") {
            values.push(number(cursor)?);
        }
        let most = values.iter().copied().chain(high).max().unwrap_or(0);
        self.unicode |= most > 0xff;
        let bytes = most > 0x7f && !self.unicode;
        match high.map(|high| regex_range(values[0], high)) {
            Some(range) if range.is_empty() => cursor.error("this range has no characters"),
            Some(range) => Ok(Node::Regex(format!("[{range}]"), bytes)),
            None if bytes => Ok(Node::Bytes(values.into_iter().map(|value| value as u8).collect())),
            None => values.into_iter().map(char::from_u32).collect::<Option<String>>().map_or_else(
                || cursor.error("a surrogate, or a value above 10FFFF, is no character"),
                |text| Ok(Node::Text(text)),
            ),
        }
    }
}

//! ABNF, as RFC 5234 and RFC 7405 define it, and as RFCs print it.

use super::cursor::{Cursor, Read};
use super::grammar::{Grammar, Node, Role, Rule, regex_range};

const CORE: &str = "ALPHA = %x41-5A / %x61-7A\nBIT = \"0\" / \"1\"\nCHAR = %x01-7F\nCR = %x0D\nCRLF = CR LF\nCTL = %x00-1F / %x7F\n\
    DIGIT = %x30-39\nDQUOTE = %x22\nHEXDIG = DIGIT / %x41-46 / %x61-66\nHTAB = %x09\nLF = %x0A\nLWSP = *(WSP / CRLF WSP)\n\
    OCTET = %x00-FF\nSP = %x20\nVCHAR = %x21-7E\nWSP = SP / HTAB\n";

struct Reader<'g> {
    grammar: &'g mut Grammar,
    /// Some value is above 255, so values are characters and not bytes.
    unicode: bool,
}

pub fn read(files: Vec<Cursor<'_>>, grammar: &mut Grammar) -> Read<()> {
    let mut reader = Reader { grammar: &mut Grammar::default(), unicode: false };
    files.iter().try_for_each(|&file| reader.rules(file))?;
    let mut reader = Reader { unicode: reader.unicode, grammar };
    files.iter().try_for_each(|&file| reader.rules(file))?;
    grammar.root = grammar.rules.first().map(|rule| rule.name.clone());
    let mut core = Grammar::default();
    Reader { grammar: &mut core, unicode: false }.rules(Cursor::new(0, CORE))?;
    // Names are the same in any case, and the core rules need no definition.
    let mut index = 0;
    while let Some(mut body) = grammar.rules.get(index).map(|rule| rule.body.clone()) {
        body.visit(&mut |node| {
            let Node::Rule(name, _) = node else { return };
            let same = |rule: &Rule| rule.name.eq_ignore_ascii_case(name);
            if !grammar.rules.iter().any(same) {
                grammar.rules.extend(core.rules.iter().position(same).map(|at| core.rules.remove(at)));
            }
            *name = grammar.rules.iter().find(|rule| same(rule)).map_or(name.clone(), |rule| rule.name.clone());
        });
        grammar.rules[index].body = body;
        index += 1;
    }
    Ok(())
}

fn name<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    if cursor.peek().is_some_and(|c| c.is_ascii_alphabetic()) {
        cursor.take_while(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    } else {
        ""
    }
}

/// Skips blanks, comments, and the lines that an RFC has at a page break.
fn skip(cursor: &mut Cursor<'_>) {
    loop {
        let blanks = cursor.take_while(char::is_whitespace);
        let line = cursor.rest().lines().next().unwrap_or_default().trim_end();
        let page_break =
            blanks.contains('\n') && (line.ends_with(']') && line.contains("  [Page ") || line.starts_with("RFC ") && line.contains("   "));
        if !line.starts_with(';') && !page_break {
            return;
        }
        cursor.at += line.len();
    }
}

/// A rule starts at a name with `=` after it, whatever its indentation.
fn starts_rule(mut cursor: Cursor<'_>) -> bool {
    let named = !name(&mut cursor).is_empty();
    skip(&mut cursor);
    named && cursor.eat("=")
}

impl Reader<'_> {
    fn rules(&mut self, mut cursor: Cursor<'_>) -> Read<()> {
        skip(&mut cursor);
        while cursor.peek().is_some() {
            if !starts_rule(cursor) {
                return cursor.error("expected a rule, as in `name = ...`");
            }
            let (start, name) = (cursor, name(&mut cursor));
            skip(&mut cursor);
            let extends = cursor.eat("=/") || !cursor.eat("=");
            let body = self.alternatives(&mut cursor)?;
            let branches = |node: Node| if let Node::Choice(branches) = node { branches } else { vec![node] };
            match self.grammar.rules.iter_mut().find(|rule| rule.name.eq_ignore_ascii_case(name)) {
                Some(rule) if extends => rule.body = Node::Choice([branches(rule.body.clone()), branches(body)].concat()),
                Some(_) => return start.error(format!("`{name}` is defined twice; `=/` adds alternatives")),
                None => self.grammar.rules.push(Rule { name: name.to_owned(), role: Role::Plain, body }),
            }
        }
        Ok(())
    }

    fn alternatives(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        let (mut branches, mut items) = (Vec::new(), Vec::new());
        loop {
            skip(cursor);
            if !starts_rule(*cursor) && cursor.peek().is_some_and(|c| !"/)]".contains(c)) {
                items.push(self.repetition(cursor)?);
                continue;
            } else if items.is_empty() {
                return cursor.error("expected an element");
            }
            branches.push(Node::seq(std::mem::take(&mut items)));
            if !cursor.eat("/") {
                return Ok(Node::choice(branches));
            }
        }
    }

    fn repetition(&mut self, cursor: &mut Cursor<'_>) -> Read<Node> {
        let min = cursor.number(10)?;
        let bounds = if cursor.eat("*") { Some((min.unwrap_or(0), cursor.number(10)?)) } else { min.map(|count| (count, Some(count))) };
        match bounds {
            Some((min, Some(max))) if min > max => cursor.error("this repetition's minimum is above its maximum"),
            Some((_, Some(0))) if cursor.eat("<") => {
                cursor.take_while(|c| c != '>');
                cursor.expect(">").map(|()| Node::EMPTY)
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
            cursor.expect("\"").map(|()| if exact { Node::Text(text) } else { Node::Caseless(text) })
        } else if cursor.eat("(") {
            cursor.nested(|cursor| self.alternatives(cursor)).and_then(|inner| cursor.expect(")").map(|()| inner))
        } else if cursor.eat("[") {
            cursor.nested(|cursor| self.alternatives(cursor)).and_then(|inner| cursor.expect("]").map(|()| inner.repeated(0, Some(1))))
        } else if cursor.eat("<") {
            cursor.take_while(|c| c != '>');
            cursor.expect(">")?;
            self.grammar.omit(cursor.since(start), &cursor.text[start..cursor.at], "this prose is imported as the empty text");
            Ok(Node::EMPTY)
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
        let Some((_, base)) =
            [('b', 2), ('d', 10), ('x', 16)].into_iter().find(|base| cursor.peek().is_some_and(|c| c.eq_ignore_ascii_case(&base.0)))
        else {
            return cursor.error("expected `b`, `d`, `x`, `s` or `i`");
        };
        cursor.bump();
        let number = |cursor: &mut Cursor<'_>| {
            cursor.number(base)?.filter(|&value| value <= 0x10_ffff).map_or_else(|| cursor.error("expected the number of a character"), Ok)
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
            None => values
                .into_iter()
                .map(char::from_u32)
                .collect::<Option<String>>()
                .map_or_else(|| cursor.error("a surrogate is no character"), |text| Ok(Node::Text(text))),
        }
    }
}

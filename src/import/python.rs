//! The little Python that has an equivalent in a spec: string literals, and constraints made of
//! comparisons, arithmetic, logic, selectors and quantifiers.

use super::cursor::{Cursor, Read};
use super::fandango::{eat, skip, symbol};
use super::grammar::{Node, identifier, quoted};

pub fn string(cursor: &mut Cursor<'_>) -> Read<Node> {
    let start = *cursor;
    let prefix = cursor.take_while(|c| "rbRB".contains(c)).to_lowercase();
    let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| cursor.eat(quote)) else {
        return start.error("expected a `<symbol>`, a string or a bracket");
    };
    let (raw, bytes, mut text) = (prefix.contains('r'), prefix.contains('b'), String::new());
    while !cursor.eat(quote) {
        let Some(c) = cursor.bump().filter(|&c| c != '\n' || quote.len() > 1) else {
            return start.error("this string has no closing quote");
        };
        let escaped = if c == '\\' { cursor.bump().unwrap_or(c) } else { c };
        let simple = [
            ('n', '\n'),
            ('r', '\r'),
            ('t', '\t'),
            ('a', '\x07'),
            ('b', '\x08'),
            ('f', '\x0c'),
            ('v', '\x0b'),
            ('\\', '\\'),
            ('\'', '\''),
            ('"', '"'),
        ];
        match (simple.iter().find(|known| known.0 == escaped), [('x', 2), ('u', 4), ('U', 8)].iter().find(|known| known.0 == escaped)) {
            _ if c != '\\' => text.push(c),
            // In our regexes these would be word boundaries.
            _ if raw && "<>'\"".contains(escaped) => text.push(escaped),
            _ if !raw && escaped == '\n' => {}
            _ if !raw && escaped.is_digit(8) => {
                let more = cursor.rest().bytes().take(2).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
                text.extend(u32::from_str_radix(&cursor.text[cursor.at - 1..cursor.at + more], 8).ok().and_then(char::from_u32));
                cursor.at += more;
            }
            (Some(known), _) if !raw => text.push(known.1),
            (_, Some(&(_, width))) if !raw => {
                let value = cursor.rest().get(..width).and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?));
                text.push(value.map_or_else(|| cursor.error("expected the hexadecimal number of a character"), Ok)?);
                cursor.at += width;
            }
            _ => text.extend([c, escaped]),
        }
    }
    Ok(match (raw, bytes) {
        (true, _) => Node::Regex(unanchored(&text).to_owned(), bytes),
        (false, true) => Node::Bytes(text.chars().map(|c| c as u8).collect()),
        (false, false) => Node::Text(text),
    })
}

/// A regex of ours matches a whole string anyway.
fn unanchored(regex: &str) -> &str {
    let is_escaped = |before: &str| (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
    let regex = regex.trim_start_matches('^');
    regex.strip_suffix('$').filter(|before| !is_escaped(before)).unwrap_or(regex)
}

/// A constraint as an expression, with the rules that it needs as labels. A symbol that no quantifier
/// binds stands for each of its nodes.
pub fn constraint(mut cursor: Cursor<'_>, root: &str) -> Option<(String, Vec<String>)> {
    let mut translator = Translator { root: identifier(root), bound: Vec::new(), free: Vec::new(), labels: Vec::new(), depth: 0 };
    let body = translator.expression(&mut cursor)?;
    skip(&mut cursor);
    let quantifiers: String = translator.free.iter().map(|(variable, list)| format!("forall {variable} in {list}: ")).collect();
    cursor.peek().is_none().then(|| (quantifiers + &body, translator.labels))
}

struct Translator {
    root: String,
    bound: Vec<String>,
    /// The variables for unbound symbols, with the lists that they range over.
    free: Vec<(String, String)>,
    labels: Vec<String>,
    depth: usize,
}

pub fn keyword(cursor: &mut Cursor<'_>, wanted: &str) -> bool {
    let mut after = *cursor;
    skip(&mut after);
    let found = after.word() == wanted;
    *cursor = if found { after } else { *cursor };
    found
}

impl Translator {
    /// Operators keep their order, since both languages give them the same precedence.
    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        const OPERATORS: [(&str, &str); 16] = [
            ("==", "=="),
            ("!=", "!="),
            ("<=", "<="),
            (">=", ">="),
            ("<<", "<<"),
            (">>", ">>"),
            ("->", "implies"),
            ("//", "/"),
            ("<", "<"),
            (">", ">"),
            ("+", "+"),
            ("-", "-"),
            ("*", "*"),
            ("%", "%"),
            ("&", "&"),
            ("^", "^"),
        ];
        self.depth += 1;
        (self.depth < 50).then_some(())?;
        let mut text = String::new();
        loop {
            while keyword(cursor, "not") {
                text += "not ";
            }
            text += &self.operand(cursor)?;
            let negated = if keyword(cursor, "not") { "not " } else { "" };
            let operator = ["and", "or", "in"]
                .into_iter()
                .find(|word| keyword(cursor, word))
                .or_else(|| OPERATORS.iter().find(|known| eat(cursor, known.0)).map(|known| known.1));
            let Some(operator) = operator else { break };
            text += &format!(" {negated}{operator} ");
        }
        self.depth -= 1;
        Some(text)
    }

    fn list(&mut self, cursor: &mut Cursor<'_>, close: &str) -> Option<Vec<String>> {
        let mut items = Vec::new();
        while !eat(cursor, close) {
            items.push(self.expression(cursor)?);
            eat(cursor, ",");
        }
        Some(items)
    }

    fn operand(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        let sign = if eat(cursor, "-") { "-" } else { "" };
        skip(cursor);
        let mut text = if let Some(quantifier) = ["forall", "exists"].into_iter().find(|word| keyword(cursor, word)) {
            let variable = identifier(symbol(cursor)?);
            let list = keyword(cursor, "in").then(|| self.selector(cursor, true))??;
            self.bound.push(variable.clone());
            let body = eat(cursor, ":").then(|| self.expression(cursor))??;
            self.bound.pop();
            return Some(format!("{quantifier} {variable} in {list}: {body}"));
        } else if cursor.peek()? == '<' {
            self.selector(cursor, false)?
        } else if cursor.eat("(") {
            let items = self.list(cursor, ")")?;
            if items.len() == 1 { format!("({})", items[0]) } else { format!("[{}]", items.join(", ")) }
        } else if cursor.eat("[") {
            format!("[{}]", self.list(cursor, "]")?.join(", "))
        } else if "\"'".contains(cursor.peek()?) {
            let Node::Text(text) = string(cursor).ok()? else { return None };
            quoted(&text)
        } else {
            match cursor.word() {
                word @ ("True" | "False") => word.to_lowercase(),
                word if word.starts_with(|c: char| c.is_ascii_digit()) => word.to_owned(),
                word @ ("int" | "str" | "len" | "abs" | "min" | "max") if cursor.eat("(") => {
                    let args = self.list(cursor, ")")?.join(", ");
                    // The length of a tree is its number of children, and that of a string is in characters.
                    match word {
                        "len" => args.starts_with("text(").then(|| format!("count(chars({args}))"))?,
                        "str" if ["count(", "int("].iter().any(|number| args.starts_with(number)) => format!("digits({args})"),
                        _ => format!("{}({args})", word.replace("str", "text")),
                    }
                }
                _ => return None,
            }
        };
        while cursor.eat(".") {
            let (_, function) = [("startswith(", "starts_with"), ("endswith(", "ends_with"), ("lower(", "lower"), ("upper(", "upper")]
                .into_iter()
                .find(|method| cursor.eat(method.0))?;
            text = format!("{function}({})", [vec![text], self.list(cursor, ")")?].concat().join(", "));
        }
        Some(format!("{sign}{text}"))
    }

    /// `<a>.<b>..<c>`, as one node or, if `all`, as the list of those that it selects.
    fn selector(&mut self, cursor: &mut Cursor<'_>, all: bool) -> Option<String> {
        let first = identifier(symbol(cursor)?);
        let (mut text, mut many) = match first {
            _ if self.bound.contains(&first) => (first, false),
            _ if first == self.root => ("start".to_owned(), false),
            _ => (format!("start..{first}"), true),
        };
        while cursor.rest().starts_with(".<") || cursor.rest().starts_with("..<") {
            let (deep, name) = (cursor.take_while(|c| c == '.').len() == 2, identifier(symbol(cursor)?));
            self.labels.extend((!deep).then(|| name.clone()));
            (text, many) = match (deep, many) {
                (true, _) => (format!("{text}..{name}"), true),
                (false, true) if all => (format!("[x.{name} for x in {text} if present(x.{name})]"), true),
                (false, _) => (format!("{}.{name}", if many { self.each(text)? } else { text }), false),
            };
        }
        if many && !all { self.each(text) } else { Some(if all && !many { format!("[{text}]") } else { text }) }
    }

    fn each(&mut self, list: String) -> Option<String> {
        // Its quantifier goes outermost, where an inner variable is not visible.
        list.starts_with("start.").then_some(())?;
        let variable = format!("each_{}", list.trim_start_matches("start").trim_start_matches('.').replace("..", "_").replace('.', "_"));
        self.free.extend((!self.free.iter().any(|known| known.0 == variable)).then(|| (variable.clone(), list)));
        Some(variable)
    }
}

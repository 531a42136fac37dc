//! The little Python that has an equivalent in a spec: string literals, and constraints made of
//! comparisons, arithmetic, logic, selectors and quantifiers.

use rustc_hash::FxHashSet;

use super::cursor::{Cursor, Read};
use super::fandango::{eat, skip, symbol};
use super::grammar::{Node, identifier, quoted};
use super::python_regex;

pub fn string(cursor: &mut Cursor<'_>) -> Read<Node> {
    let start = *cursor;
    let prefix = cursor.take_while(|c| "rbRB".contains(c)).to_lowercase();
    let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| cursor.eat(quote))
    else {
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
        match (
            simple.iter().find(|known| known.0 == escaped),
            [('x', 2), ('u', 4), ('U', 8)].iter().find(|known| known.0 == escaped),
        ) {
            _ if c != '\\' => text.push(c),
            _ if raw && "'\"".contains(escaped) => text.push(escaped),
            _ if !raw && !bytes && escaped == 'N' => {
                return cursor.error(
                    "a character cannot be imported by its name; write `\\u` and its number",
                );
            }
            _ if !raw && escaped == '\n' => {}
            _ if !raw && escaped.is_digit(8) => {
                let more = cursor
                    .rest()
                    .bytes()
                    .take(2)
                    .take_while(|byte| (b'0'..=b'7').contains(byte))
                    .count();
                text.extend(
                    u32::from_str_radix(&cursor.text[cursor.at - 1..cursor.at + more], 8)
                        .ok()
                        .and_then(char::from_u32),
                );
                cursor.at += more;
            }
            (Some(known), _) if !raw => text.push(known.1),
            (_, Some(&(_, width))) if !raw => {
                let value = cursor
                    .rest()
                    .get(..width)
                    .and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?));
                text.push(value.map_or_else(
                    || cursor.error("expected the hexadecimal number of a character"),
                    Ok,
                )?);
                cursor.at += width;
            }
            _ => text.extend([c, escaped]),
        }
    }
    Ok(match (raw, bytes) {
        (true, _) => Node::Regex(python_regex::translate(&text), bytes),
        (false, true) => Node::Bytes(text.chars().map(|c| c as u8).collect()),
        (false, false) => Node::Text(text),
    })
}

/// The digits that Python's `int` reads in a text with blanks around it, or with `_` between them.
pub const NUMERAL: &str = "fn numeral(x: text) -> text =\n    if matches(x, r\"\\s*[+-]?[0-9A-Za-z]+(_[0-9A-Za-z]+)*\\s*\")\n    \
    then join([x[i:i + 1] for i in range(len(x)) if not matches(x[i:i + 1], rb\"[\\s_\\x80-\\xff]\")]) else x;";

/// A constraint as an expression, with the rules that it needs as labels. `padded` are the rules whose text
/// needs [`NUMERAL`].
pub fn constraint(
    mut cursor: Cursor<'_>,
    root: &str,
    padded: &FxHashSet<String>,
) -> Option<(String, Vec<String>)> {
    let (bound, free, labels, selected) = Default::default();
    let mut translator =
        Translator { root: identifier(root), padded, bound, free, labels, selected, depth: 0 };
    let body = translator.formula(&mut cursor)?;
    skip(&mut cursor);
    cursor.peek().is_none().then_some((body, translator.labels))
}

struct Translator<'a> {
    root: String,
    padded: &'a FxHashSet<String>,
    /// The variables of quantifiers, with the rules of their nodes.
    bound: Vec<(String, String)>,
    /// The variables for unbound symbols, with the lists that they range over.
    free: Vec<(String, String)>,
    labels: Vec<String>,
    /// The rule of the nodes that the latest selector gives.
    selected: String,
    depth: usize,
}

fn connective(cursor: &mut Cursor<'_>) -> Option<&'static str> {
    ["and", "or"]
        .into_iter()
        .find(|word| keyword(cursor, word))
        .or_else(|| eat(cursor, "->").then_some("implies"))
}

pub fn keyword(cursor: &mut Cursor<'_>, wanted: &str) -> bool {
    let mut after = *cursor;
    skip(&mut after);
    let found = after.word() == wanted;
    *cursor = if found { after } else { *cursor };
    found
}

impl Translator<'_> {
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = (self.depth < 50).then(|| read(self)).flatten();
        self.depth -= 1;
        result
    }

    /// Atoms with `and`, `or` and `->` between them. Operators keep their order here and in expressions,
    /// since both languages give them the same precedence.
    fn formula(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        let mut text = String::new();
        loop {
            let (atom, operator) = (self.nested(|this| this.atom(cursor))?, connective(cursor));
            let is_open = atom.starts_with("forall ") && (operator.is_some() || !text.is_empty());
            text += &if is_open { format!("({atom})") } else { atom };
            let Some(operator) = operator else { return Some(text) };
            text += &format!(" {operator} ");
        }
    }

    /// In each atom by itself, a symbol that no quantifier binds stands for each of its nodes.
    fn atom(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        let outer = std::mem::take(&mut self.free);
        let body = self
            .quantifier(cursor)
            .or_else(|| self.bracketed(cursor))
            .or_else(|| self.comparison(cursor));
        let free = std::mem::replace(&mut self.free, outer);
        Some(
            free.iter()
                .map(|(variable, list)| format!("forall {variable} in {list}: "))
                .collect::<String>()
                + &body?,
        )
    }

    fn quantifier(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        let mut after = *cursor;
        let quantifier = ["forall", "exists"].into_iter().find(|word| keyword(&mut after, word))?;
        let variable = identifier(symbol(&mut after)?);
        let list = keyword(&mut after, "in").then(|| self.selector(&mut after, true))??;
        self.bound.push((variable.clone(), self.selected.clone()));
        let body = eat(&mut after, ":").then(|| self.formula(&mut after)).flatten();
        self.bound.pop();
        body.inspect(|_| *cursor = after)
            .map(|body| format!("{quantifier} {variable} in {list}: {body}"))
    }

    /// A formula in brackets, unless they are only the start of an expression.
    fn bracketed(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        let mut after = *cursor;
        let inner = eat(&mut after, "(")
            .then(|| self.formula(&mut after))?
            .filter(|_| eat(&mut after, ")"))?;
        skip(&mut after);
        (after.peek().is_none_or(|c| c == ')') || connective(&mut { after }).is_some())
            .then(|| *cursor = after)?;
        Some(format!("({inner})"))
    }

    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        let mut text = self.nested(|this| this.comparison(cursor))?;
        while let Some(operator) = connective(cursor) {
            text += &format!(" {operator} {}", self.nested(|this| this.comparison(cursor))?);
        }
        Some(text)
    }

    /// An expression up to the next connective.
    fn comparison(&mut self, cursor: &mut Cursor<'_>) -> Option<String> {
        const OPERATORS: [(&str, &str); 15] = [
            ("==", "=="),
            ("!=", "!="),
            ("<=", "<="),
            (">=", ">="),
            ("<<", "<<"),
            (">>", ">>"),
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
        let mut text = String::new();
        loop {
            while keyword(cursor, "not") {
                text += "not ";
            }
            text += &self.operand(cursor)?;
            if connective(&mut { *cursor }).is_some() {
                return Some(text);
            }
            let negated = if keyword(cursor, "not") { "not " } else { "" };
            let operator = keyword(cursor, "in").then_some("in").or_else(|| {
                OPERATORS.iter().find(|known| eat(cursor, known.0)).map(|known| known.1)
            });
            let Some(operator) = operator else { return Some(text) };
            // With a negative divisor, Python rounds the other way.
            (!(["/", "%"].contains(&operator) && eat(cursor, "-"))).then_some(())?;
            text += &format!(" {negated}{operator} ");
        }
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
        let mut text = if cursor.peek()? == '<' {
            self.selector(cursor, false)?
        } else if cursor.eat("(") {
            let items = self.list(cursor, ")")?;
            if items.len() == 1 {
                format!("({})", items[0])
            } else {
                format!("[{}]", items.join(", "))
            }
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
                    self.selected.clear();
                    let mut args = self.list(cursor, ")")?;
                    if let Some(number) = args
                        .first_mut()
                        .filter(|_| word == "int" && self.padded.contains(&self.selected))
                    {
                        *number = format!("numeral({number})");
                    }
                    let args = args.join(", ");
                    // The length of a tree is its number of children, and that of a string is in characters.
                    match word {
                        "len" => {
                            args.starts_with("text(").then(|| format!("count(chars({args}))"))?
                        }
                        "str"
                            if ["count(", "int("].iter().any(|number| args.starts_with(number)) =>
                        {
                            format!("digits({args})")
                        }
                        _ => format!("{}({args})", word.replace("str", "text")),
                    }
                }
                _ => return None,
            }
        };
        while cursor.eat(".") {
            let (_, function) = [
                ("startswith(", "starts_with"),
                ("endswith(", "ends_with"),
                ("lower(", "lower"),
                ("upper(", "upper"),
            ]
            .into_iter()
            .find(|method| cursor.eat(method.0))?;
            text = format!(
                "{function}({})",
                [vec![text], self.list(cursor, ")")?].concat().join(", ")
            );
        }
        Some(format!("{sign}{text}"))
    }

    /// `<a>.<b>..<c>`, as one node or, if `all`, as the list of those that it selects.
    fn selector(&mut self, cursor: &mut Cursor<'_>, all: bool) -> Option<String> {
        let first = identifier(symbol(cursor)?);
        let bound = self.bound.iter().rfind(|bound| bound.0 == first);
        self.selected = bound.map_or(&first, |bound| &bound.1).clone();
        let (mut text, mut many) = match first {
            _ if bound.is_some() => (first, false),
            _ if first == self.root => ("start".to_owned(), false),
            _ => (format!("start..{first}"), true),
        };
        while cursor.rest().starts_with(".<") || cursor.rest().starts_with("..<") {
            let (deep, name) =
                (cursor.take_while(|c| c == '.').len() == 2, identifier(symbol(cursor)?));
            // Fandango counts a node among its own descendants.
            (std::mem::replace(&mut self.selected, name.clone()) != name || !deep).then_some(())?;
            self.labels.extend((!deep).then(|| name.clone()));
            (text, many) = match (deep, many) {
                (true, _) => (format!("{text}..{name}"), true),
                (false, true) if all => {
                    (format!("[x.{name} for x in {text} if present(x.{name})]"), true)
                }
                (false, _) => {
                    (format!("{}.{name}", if many { self.each(text) } else { text }), false)
                }
            };
        }
        Some(match (many, all) {
            (true, false) => self.each(text),
            (false, true) => format!("[{text}]"),
            _ => text,
        })
    }

    fn each(&mut self, list: String) -> String {
        let variable = format!(
            "each_{}",
            list.strip_prefix("start.")
                .unwrap_or(&list)
                .trim_start_matches('.')
                .replace("..", "_")
                .replace('.', "_")
        );
        self.free.extend(
            (!self.free.iter().any(|known| known.0 == variable)).then(|| (variable.clone(), list)),
        );
        variable
    }
}

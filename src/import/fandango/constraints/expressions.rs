//! The Python expressions that have an equivalent in a spec. A Python string has characters and our
//! text has bytes, so each value keeps track of the rule that it comes from.

use std::ops::Range;

use super::{Selected, Translator, connective};
use crate::cursor::Cursor;
use crate::fandango::facts::{Encoding, Numerals};
use crate::fandango::python::{keyword, string};
use crate::fandango::{eat, skip};
use crate::grammar::quoted;

/// The digits that Python's `int` reads in a text with blanks around it, or with `_` between them.
pub const NUMERAL: &str = "fn numeral(x: text) -> text =\n    if matches(x, r\"\\s*[+-]?[0-9A-Za-z]+(_[0-9A-Za-z]+)*\\s*\")\n    \
    then join([x[i:i + 1] for i in range(len(x)) if not matches(x[i:i + 1], rb\"[\\s_\\x80-\\xff]\")]) else x;";

const NOT_A_NUMBER: &str = "`int` can meet a text that is no number in ASCII digits; \
                            that violates the constraint here, and may not in Fandango";
const ASCII_CASE: &str = "`upper` and `lower` change only ASCII letters here, \
                          and this text can have others";
const DIVISOR: &str = "if this constraint's divisor is ever 0 or negative, \
                       the result here is not Fandango's";

/// Each `String` but a literal's is code.
pub enum Value {
    Number(String),
    Truth(String),
    Literal(String),
    Tree(Selected),
    /// The string of a node of this rule, or else of a number.
    Text(String, Option<usize>),
    List(Vec<Value>),
}

/// One comparison of a chain, or an expression without any, with the steps of its selectors.
pub struct Link {
    pub value: Value,
    pub steps: Range<usize>,
}

impl Value {
    pub fn truth(self) -> Option<String> {
        if let Value::Truth(code) = self { Some(code) } else { None }
    }

    fn number(self) -> Option<String> {
        if let Value::Number(code) = self { Some(code) } else { None }
    }

    /// The value, or its items if it is a list.
    fn items(&self) -> &[Value] {
        if let Value::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    fn code(&self, encoding: Encoding) -> Option<String> {
        Some(match self {
            Value::Literal(text) if encoding == Encoding::Latin1 && !text.is_ascii() => {
                let bytes = text.chars().map(|c| u8::try_from(c).ok());
                format!("b\"{}\"", bytes.collect::<Option<Vec<_>>>()?.escape_ascii())
            }
            Value::Literal(text) => quoted(text),
            Value::List(items) => {
                let items = items.iter().map(|item| item.code(encoding));
                format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(", "))
            }
            Value::Number(code)
            | Value::Truth(code)
            | Value::Text(code, _)
            | Value::Tree(Selected { code, .. }) => code.clone(),
        })
    }
}

fn comparison_operator(cursor: &mut Cursor<'_>) -> Option<&'static str> {
    let mut after = *cursor;
    let operator = if keyword(&mut after, "not") {
        keyword(&mut after, "in").then_some("not in")
    } else if keyword(&mut after, "in") {
        Some("in")
    } else {
        ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|mark| eat(&mut after, mark))
    };
    operator.inspect(|_| *cursor = after)
}

fn arithmetic_operator(cursor: &mut Cursor<'_>) -> Option<&'static str> {
    if connective(&mut { *cursor }).is_some() {
        return None;
    }
    ["<<", ">>", "//", "+", "-", "*", "%", "&", "^"].into_iter().find(|mark| eat(cursor, mark))
}

/// Operators keep their order, since both languages give them the same precedence.
impl Translator<'_, '_> {
    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<Value> {
        let mut value = self.nested(|this| this.inversion(cursor))?;
        while let Some(operator) = connective(cursor) {
            let right = self.nested(|this| this.inversion(cursor))?.truth()?;
            value = Value::Truth(value.truth()? + &format!(" {operator} {right}"));
        }
        Some(value)
    }

    /// An expression up to the next connective.
    pub fn inversion(&mut self, cursor: &mut Cursor<'_>) -> Option<Value> {
        if keyword(cursor, "not") {
            let operand = self.nested(|this| this.inversion(cursor))?.truth()?;
            return Some(Value::Truth(format!("not {operand}")));
        }
        let mut links = self.chain(cursor)?;
        if links.len() == 1 {
            return links.pop().map(|link| link.value);
        }
        let links = links.into_iter().map(|link| link.value.truth());
        Some(Value::Truth(format!("({})", links.collect::<Option<Vec<_>>>()?.join(" and "))))
    }

    /// `a < b < c`, or just `a`.
    pub fn chain(&mut self, cursor: &mut Cursor<'_>) -> Option<Vec<Link>> {
        let (mut from, mut left) = (self.steps.len(), self.arithmetic(cursor)?);
        let (mut links, mut has_in) = (Vec::new(), false);
        while let Some(operator) = comparison_operator(cursor) {
            let (middle, right) = (self.steps.len(), self.arithmetic(cursor)?);
            let value = Value::Truth(self.compare(&left, operator, &right)?);
            links.push(Link { value, steps: from..self.steps.len() });
            has_in |= operator.ends_with("in");
            (from, left) = (middle, right);
        }
        if links.is_empty() {
            links.push(Link { value: left, steps: from..self.steps.len() });
        }
        // Fandango does not split such a chain.
        (!has_in || links.len() == 1).then_some(links)
    }

    fn compare(&self, left: &Value, operator: &str, right: &Value) -> Option<String> {
        // Trees of different symbols are unequal whatever their texts, which is hardly ever meant.
        let is_foreign = |other: &Value| match (left, other) {
            (Value::Tree(one), Value::Tree(other)) => one.rule != other.rule,
            _ => false,
        };
        let is_order = operator.starts_with(['<', '>']);
        if matches!(left, Value::List(_)) || !is_order && right.items().iter().any(is_foreign) {
            return None;
        }
        let (one, other) = self.in_one_encoding(left, right)?;
        Some(match (operator, right) {
            ("in", Value::Text(..) | Value::Literal(_)) if !matches!(left, Value::Tree(_)) => {
                format!("contains({other}, {one})")
            }
            ("not in", Value::Text(..) | Value::Literal(_)) if !matches!(left, Value::Tree(_)) => {
                format!("not contains({other}, {one})")
            }
            _ => format!("{one} {operator} {other}"),
        })
    }

    /// None if it is not the same in all inputs.
    fn encoding(&self, value: &Value) -> Option<Encoding> {
        match value {
            Value::Tree(Selected { rule, .. }) | Value::Text(_, Some(rule)) => {
                self.facts.encoding(*rule)
            }
            _ => Some(Encoding::Ascii),
        }
    }

    /// The code of two values, if equal characters in them are equal bytes.
    fn in_one_encoding(&self, left: &Value, right: &Value) -> Option<(String, String)> {
        let values = || left.items().iter().chain(right.items());
        let is_ascii = |value: &&Value| match value {
            Value::Literal(text) => text.is_ascii(),
            _ => self.encoding(value) == Some(Encoding::Ascii),
        };
        let wide: Vec<&Value> = values().filter(|value| !is_ascii(value)).collect();
        let mut encoding = Encoding::Ascii;
        // Against ASCII alone, any encoding gives the same answer.
        if wide.len() > 1 {
            for value in wide.into_iter().filter(|value| !matches!(value, Value::Literal(_))) {
                let own = self.encoding(value)?;
                (encoding == Encoding::Ascii || encoding == own).then(|| encoding = own)?;
            }
        }
        left.code(encoding).zip(right.code(encoding))
    }

    fn arithmetic(&mut self, cursor: &mut Cursor<'_>) -> Option<Value> {
        let mut value = self.factor(cursor)?;
        while let Some(operator) = arithmetic_operator(cursor) {
            let right = self.factor(cursor)?.number()?;
            let is_positive = right.starts_with(|c: char| c.is_ascii_digit()) && right != "0";
            if ["//", "%"].contains(&operator) && !is_positive {
                // With a negative divisor, Python rounds the other way.
                (!right.starts_with('-')).then(|| self.caveats.insert(DIVISOR))?;
            }
            let operator = if operator == "//" { "/" } else { operator };
            value = Value::Number(value.number()? + &format!(" {operator} {right}"));
        }
        Some(value)
    }

    fn factor(&mut self, cursor: &mut Cursor<'_>) -> Option<Value> {
        let negative = eat(cursor, "-");
        let mut value = self.primary(cursor)?;
        while cursor.eat(".") {
            let (name, arguments) =
                (cursor.word(), cursor.eat("(").then(|| self.list(cursor, ")")));
            value = self.method(value, name, &arguments??)?;
        }
        if negative { Some(Value::Number(format!("-{}", value.number()?))) } else { Some(value) }
    }

    fn list(&mut self, cursor: &mut Cursor<'_>, close: &str) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        while !eat(cursor, close) {
            items.push(self.expression(cursor).filter(|item| !matches!(item, Value::List(_)))?);
            if !eat(cursor, ",") {
                return eat(cursor, close).then_some(items);
            }
        }
        Some(items)
    }

    fn primary(&mut self, cursor: &mut Cursor<'_>) -> Option<Value> {
        let at_string = |cursor: &mut Cursor<'_>| {
            skip(cursor);
            cursor.rest().starts_with(['"', '\''])
        };
        if at_string(cursor) {
            let mut text = String::new();
            while at_string(cursor) {
                text += &string(cursor).ok()?.text;
            }
            Some(Value::Literal(text))
        } else if cursor.peek()? == '<' {
            self.selector(cursor, None).map(Value::Tree)
        } else if cursor.eat("[") {
            self.list(cursor, "]").map(Value::List)
        } else if cursor.eat("(") {
            let first = self.expression(cursor)?;
            if eat(cursor, ",") {
                return Some(Value::List(
                    [first].into_iter().chain(self.list(cursor, ")")?).collect(),
                ));
            }
            eat(cursor, ")").then(|| match first {
                Value::Number(code) => Value::Number(format!("({code})")),
                Value::Truth(code) => Value::Truth(format!("({code})")),
                tight => tight,
            })
        } else {
            match cursor.word() {
                word @ ("True" | "False") => Some(Value::Truth(word.to_lowercase())),
                word if word.starts_with(|c: char| c.is_ascii_digit()) => {
                    Some(Value::Number(word.to_owned()))
                }
                name => {
                    let arguments = cursor.eat("(").then(|| self.arguments(cursor))??;
                    self.function(name, arguments)
                }
            }
        }
    }

    /// As `list`, but one list may stand for them all, as in `max([a, b])`.
    fn arguments(&mut self, cursor: &mut Cursor<'_>) -> Option<Vec<Value>> {
        if eat(cursor, "[") {
            let items = self.list(cursor, "]")?;
            return eat(cursor, ")").then(|| vec![Value::List(items)]);
        }
        self.list(cursor, ")")
    }

    fn function(&mut self, name: &str, arguments: Vec<Value>) -> Option<Value> {
        Some(match (name, &arguments[..]) {
            ("str", [Value::Tree(node)]) => {
                Value::Text(format!("text({})", node.code), Some(node.rule))
            }
            ("str", [Value::Number(code)]) => Value::Text(format!("digits({code})"), None),
            ("str", [Value::Text(..) | Value::Literal(_)]) => arguments.into_iter().next()?,
            // The length of a tree is its number of children.
            ("len", [text @ Value::Text(code, _)]) => Value::Number(match self.encoding(text)? {
                Encoding::Utf8 => format!("count(chars({code}))"),
                Encoding::Ascii | Encoding::Latin1 => format!("len({code})"),
            }),
            ("int", [Value::Tree(Selected { code, rule }) | Value::Text(code, Some(rule))]) => {
                Value::Number(format!("int({})", self.numeral(code, *rule, 10)))
            }
            ("int", [Value::Text(code, Some(rule)), Value::Number(base)]) => {
                let base = base.parse().ok().filter(|base| (2..=36).contains(base))?;
                Value::Number(format!("int({}, {base})", self.numeral(code, *rule, base)))
            }
            ("abs" | "min" | "max", _) => {
                let is_number = |item: &Value| matches!(item, Value::Number(_));
                arguments.iter().flat_map(Value::items).all(is_number).then_some(())?;
                let codes = arguments.iter().map(|argument| argument.code(Encoding::Ascii));
                Value::Number(format!("{name}({})", codes.collect::<Option<Vec<_>>>()?.join(", ")))
            }
            _ => return None,
        })
    }

    /// The argument for our `int`. Python's reads bytes as digits too.
    fn numeral(&mut self, code: &str, rule: usize, base: u32) -> String {
        let numerals = self.facts.numerals(rule, base);
        if matches!(numerals, Numerals::Other { .. }) {
            self.caveats.insert(NOT_A_NUMBER);
        }
        match numerals {
            Numerals::Padded | Numerals::Other { padded: true } => format!("numeral({code})"),
            Numerals::Plain | Numerals::Other { padded: false } => code.to_owned(),
        }
    }

    fn method(&mut self, receiver: Value, name: &str, arguments: &[Value]) -> Option<Value> {
        match (name, arguments) {
            ("startswith" | "endswith", [affix]) => {
                let (text, affix) = self.in_one_encoding(&receiver, affix)?;
                Some(Value::Truth(format!("{}({text}, {affix})", name.replace("with", "_with"))))
            }
            ("upper" | "lower", []) => {
                if self.encoding(&receiver) != Some(Encoding::Ascii) {
                    self.caveats.insert(ASCII_CASE);
                }
                Some(match receiver {
                    Value::Literal(text) if name == "upper" => Value::Literal(text.to_uppercase()),
                    Value::Literal(text) => Value::Literal(text.to_lowercase()),
                    Value::Text(code, rule) => Value::Text(format!("{name}({code})"), rule),
                    // That of a tree with bytes is no string.
                    Value::Tree(Selected { code, rule }) if !self.facts.has_bytes(rule) => {
                        Value::Text(format!("{name}({code})"), Some(rule))
                    }
                    _ => return None,
                })
            }
            _ => None,
        }
    }
}

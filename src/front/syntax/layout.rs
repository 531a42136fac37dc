//! Lays a spec out. Its lines break where its author broke them; spaces and indentation are settled here.

use super::token::{RESERVED, Token};

const INDENT: usize = 4;
/// The items that have expressions or types, and no grammar.
const NOT_GRAMMAR: [&str; 8] = ["use", "set", "type", "names", "fn", "const", "require", "let"];
/// The contextual keywords that an expression may follow.
const LEADING: [&str; 4] = ["when", "prefer", "declare", "forget"];

#[derive(Clone, Copy)]
struct Open {
    mark: char,
    /// That of the line that it is on.
    indent: usize,
    is_grammar: bool,
    /// It is the brace of a count, as in `item{3}`.
    is_count: bool,
}

struct Layout<'s> {
    tokens: &'s [(usize, Token<'s>, usize)],
    open: Vec<Open>,
    /// The current item has a grammar.
    is_rule: bool,
}

/// `tokens` are those of `text`, which has no mistake of syntax.
pub fn lay_out(text: &str, tokens: &[(usize, Token<'_>, usize)]) -> String {
    let (mut layout, mut out) =
        (Layout { tokens, open: Vec::new(), is_rule: false }, String::new());
    let (mut end, mut line) = (0, (0, 0));
    for (at, &(start, _, next)) in tokens.iter().enumerate() {
        if at == 0 || layout.open.is_empty() && layout.fixed(at - 1) == ";" {
            let is_name = ["=", "|=", "["].contains(&layout.fixed(at + 1));
            layout.is_rule = is_name || !NOT_GRAMMAR.contains(&layout.fixed(at));
        }
        let gap = &text[end..start];
        let (inner, own) = layout.indents(at, line);
        let starts_line = write_comments(gap, inner.max(own - own % INDENT), &mut out);
        if starts_line {
            line = (at, own);
            out += &" ".repeat(own);
        } else if at > 0 && layout.is_spaced(at, !gap.is_empty()) || !gap.trim().is_empty() {
            out.push(' ');
        }
        out += &text[start..next];
        layout.pass(at, line.1 - line.1 % INDENT);
        end = next;
    }
    write_comments(&text[end..], 0, &mut out);
    let out = out.trim_end();
    if out.is_empty() { String::new() } else { format!("{out}\n") }
}

/// Writes the comments and the line breaks of a gap, and says whether it ends at the start of a line.
fn write_comments(mut gap: &str, indent: usize, out: &mut String) -> bool {
    loop {
        let (blank, rest) = gap.split_at(gap.len() - gap.trim_start().len());
        let breaks = if out.is_empty() { 0 } else { blank.matches('\n').count().min(2) };
        out.extend(std::iter::repeat_n('\n', breaks));
        let starts_line = breaks > 0 || out.is_empty();
        let length = match rest.strip_prefix("/*") {
            _ if rest.is_empty() => return starts_line,
            Some(inside) => inside.find("*/").map_or(rest.len(), |at| at + 4),
            None => rest.find('\n').unwrap_or(rest.len()),
        };
        // Comments at the ends of lines may be aligned with each other.
        *out += &" ".repeat(if starts_line { indent } else { blank.len().max(1) });
        *out += rest[..length].trim_end();
        gap = &rest[length..];
    }
}

impl Layout<'_> {
    /// The keyword or the mark at `at`, or else nothing.
    fn fixed(&self, at: usize) -> &str {
        if let Some((_, Token::Fixed(text), _)) = self.tokens.get(at) { text } else { "" }
    }

    fn in_grammar(&self) -> bool {
        self.open.last().map_or(self.is_rule, |open| open.is_grammar)
    }

    /// The indentation inside the innermost brackets, and that of a line which starts at `at`. The line
    /// before has its first token and its indentation in `last`.
    fn indents(&self, at: usize, last: (usize, usize)) -> (usize, usize) {
        let inner = self.open.last().map_or(0, |open| open.indent + INDENT);
        let is_first = at == 0 || [";", "{", "[", "(", ","].contains(&self.fixed(at - 1));
        let is_in_line = self.open.last().is_some_and(|open| open.mark != '{');
        match self.fixed(at) {
            ")" | "]" | "}" => (inner, inner.saturating_sub(INDENT)),
            "else" if ["if", "else"].contains(&self.fixed(last.0)) => (inner, last.1),
            _ if is_first || is_in_line => (inner, inner),
            // The first of several alternatives lines up with the others, after their bars.
            _ if ["=", "|="].contains(&self.fixed(at - 1))
                && self.open.is_empty()
                && self.has_bars(at) =>
            {
                (inner, INDENT + 2)
            }
            own if own != "|" && self.in_grammar() && self.fixed(last.0) == "|" => {
                (inner, 2 * INDENT)
            }
            own if own != "|" && self.in_grammar() && last.1 > INDENT => (inner, 2 * INDENT),
            _ => (inner, inner + INDENT),
        }
    }

    /// Whether the rule or the type whose body starts at `at` has several alternatives.
    fn has_bars(&self, at: usize) -> bool {
        let mut depth = 0;
        let outermost = (at..self.tokens.len()).map(|at| self.fixed(at)).filter(|&mark| {
            depth += i32::from(["(", "[", "{"].contains(&mark))
                - i32::from([")", "]", "}"].contains(&mark));
            depth == 0
        });
        self.fixed(at) != "|" && outermost.take_while(|&mark| mark != ";").any(|mark| mark == "|")
    }

    fn pass(&mut self, at: usize, indent: usize) {
        match self.fixed(at).chars().next() {
            Some(mark @ ('(' | '[' | '{')) => {
                let is_count = mark == '{' && self.in_grammar() && self.fixed(at - 1) != "where";
                let is_grammar = mark == '(' && self.in_grammar();
                let indent = if self.fixed(at.saturating_sub(1)) == "where" {
                    indent.min(INDENT)
                } else {
                    indent
                };
                self.open.push(Open { mark, indent, is_grammar, is_count });
            }
            Some(')' | ']' | '}') => _ = self.open.pop(),
            _ => {}
        }
    }

    /// Whether the token at `at` ends an operand.
    fn is_operand(&self, at: usize) -> bool {
        let text = self.fixed(at);
        let starts_statement = at == 0 || [";", "{"].contains(&self.fixed(at - 1));
        let is_word = text.starts_with(char::is_alphabetic) && !RESERVED.contains(&text);
        ["", ")", "]", "}", "self", "true", "false"].contains(&text)
            || is_word && !(starts_statement && LEADING.contains(&text))
    }

    /// Whether a space stands before the token at `at`. Where that depends on more than is known
    /// here, it is as `written`.
    fn is_spaced(&self, at: usize, written: bool) -> bool {
        let (before, own, open) = (self.fixed(at - 1), self.fixed(at), self.open.last());
        let in_count = open.is_some_and(|open| open.is_count);
        match (before, own) {
            ("(" | "[" | "." | "..", _) | (_, ")" | "]" | "," | ";" | "." | ".." | ":") => false,
            ("{", "}") => false,
            ("{" | ",", _) | (_, "}") if in_count => false,
            _ if self.in_grammar() => match (before, own) {
                (":" | "<", _) | (_, "?" | "*" | "+" | "<" | ">" | "[") => false,
                (_, "{") => before == "where",
                // A group, or the argument of a hint or of an action.
                (_, "(") if self.is_operand(at - 1) => written || !self.takes_argument(at - 1),
                _ => true,
            },
            (":", _) if open.is_some_and(|open| open.mark == '[') => written,
            ("-", _) => at >= 2 && self.is_operand(at - 2),
            (_, "(" | "[") => !self.is_operand(at - 1),
            _ => true,
        }
    }

    fn takes_argument(&self, at: usize) -> bool {
        matches!(self.tokens[at].1, Token::Hint("size"))
            || at > 0 && ["->", ","].contains(&self.fixed(at - 1))
    }
}

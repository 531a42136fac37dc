//! The text of a spec: tokens, the AST and diagnostics. Knows nothing of what a spec means.

pub mod ast;
mod diagnostic;
mod escape;
mod layout;
mod source;
mod sugar;
pub mod token;

pub use diagnostic::{Diagnostic, did_you_mean, printable};
pub use layout::lay_out;
pub use source::{Sources, Span, decode};

use lalrpop_util::{ParseError, lalrpop_mod};
use token::Token;

lalrpop_mod!(
    #[allow(clippy::all, unused)]
    spec
);

/// Parses a file, going on after each mistake.
pub fn parse_file(file: u32, text: &str, problems: &mut Vec<Diagnostic>) -> Vec<ast::Item> {
    let before = problems.len();
    let tokens = token::tokenize(file, text, problems);
    let lexical: Vec<usize> =
        problems[before..].iter().map(|problem| problem.span.start as usize).collect();
    let ends: Vec<usize> =
        tokens.iter().filter(|token| token.1 == Token::Fixed(";")).map(|token| token.0).collect();
    let statement = |offset: usize| ends.partition_point(|&end| end < offset);
    // A last `;` lets the parser recover from an item that the end of the text cuts short.
    let is_open = tokens.last().is_some_and(|last| last.1 != Token::Fixed(";"));
    let end = tokens.last().map_or(0, |last| last.2);
    let mut recovered = Vec::new();
    let result =
        spec::FileParser::new().parse(file, &mut recovered, tokens.iter().cloned().map(Ok));
    let (items, last) = match result {
        Ok(items) => (items, None),
        Err(error) => {
            let closed = tokens.into_iter().chain(is_open.then_some((end, Token::Fixed(";"), end)));
            (
                spec::FileParser::new()
                    .parse(file, &mut Vec::new(), closed.map(Ok))
                    .unwrap_or_default(),
                Some(error),
            )
        }
    };
    let errors = recovered.into_iter().map(|recovery| recovery.error).chain(last);
    // A token that is left out breaks its statement, which is no news.
    let is_news = |found: &Diagnostic| {
        lexical.iter().all(|&at| statement(at) != statement(found.span.start as usize))
    };
    problems.extend(errors.map(|error| explain(file, text, error)).filter(is_news));
    items
}

/// Parses a text that holds one expression.
pub fn parse_expr(file: u32, text: &str, problems: &mut Vec<Diagnostic>) -> Option<ast::Expr> {
    let before = problems.len();
    let tokens = token::tokenize(file, text, problems);
    if problems.len() > before {
        return None;
    }
    spec::ExprParser::new()
        .parse(file, &mut Vec::new(), tokens.into_iter().map(Ok))
        .map_err(|error| problems.push(explain(file, text, error)))
        .ok()
}

/// The `///` comment that stands directly above `offset`, as one line.
pub fn doc_comment(text: &str, offset: usize) -> String {
    let before = text[..offset].trim_end_matches(|c: char| c.is_whitespace() && c != '\n');
    let Some(above) = before.strip_suffix('\n') else { return String::new() };
    let mut lines: Vec<&str> = above
        .rsplit('\n')
        .map_while(|line| line.trim().strip_prefix("///"))
        .map(str::trim)
        .collect();
    lines.reverse();
    lines.join(" ")
}

fn explain(file: u32, text: &str, error: ParseError<usize, Token<'_>, Diagnostic>) -> Diagnostic {
    let (start, end, expected) = match error {
        ParseError::User { error } => return error,
        ParseError::InvalidToken { location } => (location, location, Vec::new()),
        ParseError::ExtraToken { token } => (token.0, token.2, Vec::new()),
        ParseError::UnrecognizedEof { location, expected } => (location, location, expected),
        ParseError::UnrecognizedToken { token, expected } => (token.0, token.2, expected),
    };
    let found = &text[start..end];
    let expects = |what: &str| expected.iter().any(|name| name.trim_matches('"') == what);
    let message = match found {
        "" => "the text ends too early".to_owned(),
        _ => format!("unexpected `{}`", found.chars().take(40).collect::<String>()),
    };
    let help = if found == "=" && expects("==") {
        "write `==` to compare, or end the statement before this one with `;`".to_owned()
    } else if found == "=" && expects(";") {
        "the rule before this one needs a `;` at its end".to_owned()
    } else if matches!(found, "<" | ">") && !expects("==") {
        "a rule's name stands bare: write `name`, not `<name>`".to_owned()
    } else if matches!(found, ":" | "->" | "<") && expects("=") && expects("[") {
        "a rule is written `name = ...;`".to_owned()
    } else if found == "where" && expects(")") {
        "`where` follows a whole alternative; move this group into a rule of its own".to_owned()
    } else if token::RESERVED.contains(&found) && expects("name") && !expects(";") {
        format!("`{found}` is a reserved word; choose another name")
    } else {
        summarise(&expected)
    };
    Diagnostic::error(Span::new(file, start, end), message).with_help(help)
}

/// The tokens that could have come, without the operators that would bury the useful ones.
fn summarise(expected: &[String]) -> String {
    let names: Vec<&str> = expected.iter().map(|name| name.trim_matches('"')).collect();
    let useful = |name: &&str| match *name {
        name if token::CONTEXTUAL.contains(&name) => !names.contains(&"name"),
        "name" | "text" | "number" | "regex" | ";" | ")" | "]" | "}" | "," | "=" | "=>"
        | "then" | "else" => true,
        _ => names.len() <= 8,
    };
    let shown: Vec<String> = names
        .iter()
        .copied()
        .filter(useful)
        .map(|name| match name {
            "name" | "number" | "regex" => format!("a {name}"),
            "text" => "quoted text".to_owned(),
            _ => format!("`{name}`"),
        })
        .collect();
    match shown.split_last() {
        None => "remove it".to_owned(),
        Some((only, [])) => format!("expected {only}"),
        Some((last, rest)) => format!("expected {} or {last}", rest.join(", ")),
    }
}

//! Splits a spec into tokens.

use dashu_int::IBig;
use logos::{Lexer, Logos};

use super::ast::Regex;
use super::escape::unescape;
use super::{Diagnostic, Span};

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'s> {
    Name(&'s str),
    /// A keyword or a punctuation mark.
    Fixed(&'s str),
    Int(IBig),
    Decimal((IBig, u16)),
    Text(Vec<u8>),
    Caseless(Vec<u8>),
    Regex(Regex),
    Hint(&'s str),
    Weight(u32),
}

pub const RESERVED: &[&str] = &[
    "where", "if", "then", "else", "for", "in", "not", "and", "or", "implies", "forall", "exists",
    "is", "match", "self", "true", "false",
];
pub const CONTEXTUAL: &[&str] = &[
    "use", "token", "skip", "reject", "set", "type", "names", "hoisted", "fn", "require", "let",
    "prefer", "when", "scope", "declare", "forget", "after", "const",
];

const MAX_BRACKETS: usize = 200;
const MAX_DIGITS: usize = 20_000;
const MAX_PLACES: usize = 1000;
const MAX_WEIGHT: u32 = 1_000_000;
const MAX_ERRORS: usize = 20;

#[derive(Logos, Clone, Copy)]
#[logos(skip r"\s+")]
enum Lexeme {
    #[token("//", |lexer| _ = skip_past(lexer, "\n"))]
    LineComment,
    #[token("/*", |lexer| skip_past(lexer, "*/"))]
    BlockComment(bool),
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex("[0-9][A-Za-z0-9_]*")]
    Number,
    #[regex(r"[0-9]+\.[0-9]+")]
    Decimal,
    #[regex("[bi]?\"", quoted)]
    Quoted(bool),
    #[regex("(r|rb|br)#*\"", raw)]
    Raw(bool),
    #[regex("@[a-z_]+")]
    Hint,
    #[regex("@[0-9]+")]
    Weight,
    #[regex(r"[(\[{]")]
    Open,
    #[regex(r"[)\]}]")]
    Close,
    #[regex(r"[;:,.=?*+/%&|^<>-]|\.\.|=>|->|\+\+|<<|>>|[=!<>|]=")]
    Mark,
    #[regex(r"::=|:=|&&|\|\||'[^'\n]*'|[“„‘][^”“’\n]*[”“’]")]
    Foreign,
}

/// Tokens with their byte ranges. Each mistake is reported, and left out.
pub fn tokenize<'s>(
    file: u32,
    text: &'s str,
    problems: &mut Vec<Diagnostic>,
) -> Vec<(usize, Token<'s>, usize)> {
    let mut tokens = Vec::new();
    let (mut depth, mut errors) = (0usize, 0);
    for (lexeme, range) in Lexeme::lexer(text).spanned() {
        let span = Span::new(file, range.start, range.end);
        match lexeme {
            Ok(Lexeme::Open) => depth += 1,
            Ok(Lexeme::Close) => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_BRACKETS {
            problems.push(Diagnostic::error(
                span,
                format!("brackets nest deeper than the limit of {MAX_BRACKETS}"),
            ));
            break;
        }
        match token(lexeme.unwrap_or(Lexeme::Foreign), &text[range.clone()], span) {
            Ok(token) => tokens.extend(token.map(|token| (range.start, token, range.end))),
            Err(problem) => {
                problems.push(problem);
                errors += 1;
                if errors == MAX_ERRORS {
                    break;
                }
            }
        }
    }
    tokens
}

/// The words that stand where a definition has its name, whether or not the text around them parses.
pub fn seemingly_defined(text: &str) -> Vec<&str> {
    let lexemes: Vec<&str> = Lexeme::lexer(text).spanned().map(|(_, range)| &text[range]).collect();
    let is_defining = |at: &usize| {
        let before = at.checked_sub(1).map_or(";", |before| lexemes[before]);
        CONTEXTUAL.contains(&before)
            || before == ";"
            || lexemes[*at].starts_with(char::is_uppercase)
            || lexemes
                .get(at + 1)
                .is_some_and(|after| ["=", ":", "[", "::=", ":=", "->", ">"].contains(after))
    };
    (0..lexemes.len()).filter(is_defining).map(|at| lexemes[at]).collect()
}

fn token(lexeme: Lexeme, text: &str, span: Span) -> Result<Option<Token<'_>>, Diagnostic> {
    let opening = Span { end: span.start + 1, ..span };
    Ok(Some(match lexeme {
        Lexeme::LineComment | Lexeme::BlockComment(true) => return Ok(None),
        Lexeme::BlockComment(false) => {
            return Err(Diagnostic::error(opening, "this comment has no closing `*/`"));
        }
        Lexeme::Quoted(false) | Lexeme::Raw(false) => {
            return Err(Diagnostic::error(opening, "this literal has no closing quote"));
        }
        Lexeme::Word if !RESERVED.contains(&text) && !CONTEXTUAL.contains(&text) => {
            Token::Name(text)
        }
        Lexeme::Word | Lexeme::Open | Lexeme::Close | Lexeme::Mark => Token::Fixed(text),
        Lexeme::Number => Token::Int(number(text).map_err(|why| Diagnostic::error(span, why))?),
        Lexeme::Decimal => {
            let (whole, fraction) = text.split_once('.').unwrap_or_default();
            if fraction.len() > MAX_PLACES {
                return Err(Diagnostic::error(
                    span,
                    format!("this has more than the limit of {MAX_PLACES} places"),
                ));
            }
            let digits =
                number(&[whole, fraction].concat()).map_err(|why| Diagnostic::error(span, why))?;
            Token::Decimal((digits, fraction.len() as u16))
        }
        Lexeme::Hint => Token::Hint(&text[1..]),
        Lexeme::Weight => match text[1..].parse() {
            Ok(weight) if weight <= MAX_WEIGHT => Token::Weight(weight),
            _ => return Err(Diagnostic::error(span, format!("a weight is at most {MAX_WEIGHT}"))),
        },
        Lexeme::Quoted(true) => {
            let (prefix, rest) = text.split_once('"').unwrap_or_default();
            let bytes = unescape(&rest[..rest.len() - 1], prefix == "b").map_err(|(at, why)| {
                let start = span.start + (prefix.len() + 1 + at) as u32;
                Diagnostic::error(Span { start, end: start + 1, ..span }, why)
            })?;
            if prefix == "i" { Token::Caseless(bytes) } else { Token::Text(bytes) }
        }
        Lexeme::Raw(true) => {
            let (prefix, rest) = text.split_once('"').unwrap_or_default();
            let pattern = &rest[..rest.len() - 1 - prefix.matches('#').count()];
            let start = span.start + prefix.len() as u32 + 1;
            let span = Span { start, end: start + pattern.len() as u32, ..span };
            Token::Regex(Regex { pattern: pattern.to_owned(), bytes: prefix.contains('b'), span })
        }
        Lexeme::Foreign => {
            let help = match text.chars().next() {
                Some(':') => Some("a rule is written `name = ...;`"),
                Some('&') => Some("write `and`"),
                Some('|') => Some("write `or`"),
                Some('!') => Some("write `not`"),
                Some('#') => Some("a comment starts with `//`"),
                Some('\'' | '“' | '”' | '„' | '‘' | '’') => {
                    Some("text stands in straight double quotes: \"text\"")
                }
                _ => None,
            };
            return Err(Diagnostic::error(span, format!("unexpected `{text}`"))
                .with_help(help.map(String::from)));
        }
    }))
}

fn number(text: &str) -> Result<IBig, String> {
    let digits = text.replace('_', "");
    if digits.len() > MAX_DIGITS {
        return Err(format!("this number has more than the limit of {MAX_DIGITS} digits"));
    }
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0o", rest)) => (rest, 8),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits.as_str(), 10),
    };
    IBig::from_str_radix(digits, radix).map_err(|_| format!("`{text}` is not a number"))
}

/// Moves past `end`, or to the end of the text. Says whether `end` was found.
fn skip_past(lexer: &mut Lexer<'_, Lexeme>, end: &str) -> Option<bool> {
    let found = lexer.remainder().find(end);
    lexer.bump(found.map_or(lexer.remainder().len(), |at| at + end.len()));
    Some(found.is_some())
}

fn raw(lexer: &mut Lexer<'_, Lexeme>) -> Option<bool> {
    let closing = format!("\"{}", "#".repeat(lexer.slice().matches('#').count()));
    skip_past(lexer, &closing)
}

fn quoted(lexer: &mut Lexer<'_, Lexeme>) -> Option<bool> {
    let mut escaped = false;
    let found = lexer.remainder().bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    lexer.bump(found.map_or(lexer.remainder().len(), |at| at + 1));
    Some(found.is_some())
}

//! An ECMAScript regex, which may match anywhere, as tests of a whole text.

use super::test::Test;
use crate::grammar::{NOTHING, regex_char, regex_literal};
use crate::ir::{Dfa, Pattern};
use crate::syntax::Span;
use crate::syntax::ast::Regex;

const ANYTHING: &str = "(?s:.*)";
const SPACES: &str =
    r"\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";
const MAX_PATHS: usize = 256;
const MAX_DEPTH: usize = 50;

/// The error says why a pattern cannot be carried over.
type Carried<T> = Result<T, String>;

/// A text matches if it passes all checks of one of the options.
pub struct Matcher(Vec<Vec<Check>>);

struct Check {
    wanted: bool,
    regex: String,
    automaton: Dfa,
}

#[derive(Clone)]
enum Piece {
    Regex(String),
    Start,
    End,
    /// A look-ahead, and whether it must match.
    Ahead(Vec<Path>, bool),
}

/// One way through a regex. Groups with more than plain regexes in them are multiplied out.
type Path = Vec<Piece>;

impl Matcher {
    pub fn new(pattern: &str) -> Carried<Matcher> {
        let mut reader = Reader { rest: pattern };
        let paths = reader.paths(0)?;
        if !reader.rest.is_empty() {
            return Err("it has a `)` too many".to_owned());
        }
        let (mut plain, mut options) = (Vec::new(), Vec::new());
        for path in &paths {
            match whole(path, false)? {
                Some((regex, checks)) if checks.is_empty() => plain.push(regex),
                Some((regex, mut checks)) => {
                    checks.push(Check::new(true, regex)?);
                    options.push(checks);
                }
                None => {}
            }
        }
        if !plain.is_empty() {
            options.insert(0, vec![Check::new(true, plain.join("|"))?]);
        }
        Ok(Matcher(options))
    }

    pub fn accepts(&self, text: &str) -> bool {
        let passes = |check: &Check| check.automaton.accepts(text.as_bytes()) == check.wanted;
        self.0.iter().any(|checks| checks.iter().all(passes))
    }

    pub fn test(&self, text: &str) -> Test {
        let test = |check: &Check| {
            let test =
                Test::atom(format!("matches({text}, {})", regex_literal(&check.regex, false)));
            if check.wanted { test } else { !test }
        };
        Test::any(self.0.iter().map(|checks| Test::all(checks.iter().map(test))))
    }
}

impl Check {
    fn new(wanted: bool, regex: String) -> Carried<Check> {
        let automaton = Dfa::build([&parse(&regex)?]).ok_or("its automaton is too large")?;
        Ok(Check { wanted, regex, automaton })
    }
}

fn parse(regex: &str) -> Carried<Pattern> {
    Pattern::parse(&Regex { pattern: regex.to_owned(), bytes: false, span: Span::default() })
        .map_err(|mistake| mistake.message)
}

/// The regex for the whole texts that have a match of `path`, and its look-aheads. None if no text has.
fn whole(path: &Path, mut at_start: bool) -> Carried<Option<(String, Vec<Check>)>> {
    let (mut regex, mut checks, mut at_end) = (String::new(), Vec::new(), false);
    let can_be_empty = |regex: &str| Ok::<_, String>(parse(regex)?.lengths().0 == 0);
    for piece in path {
        match piece {
            Piece::Regex(text) if at_end && !can_be_empty(text)? => return Ok(None),
            Piece::Regex(_) if at_end => {}
            Piece::Regex(text) => regex += text,
            Piece::Start if !can_be_empty(&regex)? => return Ok(None),
            Piece::Start => (regex, at_start) = (String::new(), true),
            Piece::End => at_end = true,
            Piece::Ahead(paths, wanted) if at_start && regex.is_empty() && !at_end => {
                let mut branches = Vec::new();
                for (regex, inner) in paths
                    .iter()
                    .filter_map(|path| whole(path, true).transpose())
                    .collect::<Carried<Vec<_>>>()?
                {
                    if !inner.is_empty() {
                        return Err("it has a look-ahead in another".to_owned());
                    }
                    branches.push(regex);
                }
                let regex = if branches.is_empty() { NOTHING.into() } else { branches.join("|") };
                checks.push(Check::new(*wanted, regex)?);
            }
            Piece::Ahead(..) => return Err("it has a look-ahead that is not just after `^`".into()),
        }
    }
    let margin = |is_anchored| if is_anchored { "" } else { ANYTHING };
    Ok(Some((format!("{}{regex}{}", margin(at_start), margin(at_end)), checks)))
}

struct Reader<'t> {
    rest: &'t str,
}

/// What an escape stands for.
enum Escape {
    Character(u32),
    Class(String),
}

impl Reader<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Carried<char> {
        let c = self.rest.chars().next().ok_or("it ends too early")?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn until(&mut self, end: char) -> Carried<&str> {
        let (inside, rest) = self.rest.split_once(end).ok_or("it ends too early")?;
        self.rest = rest;
        Ok(inside)
    }

    /// Alternatives, up to a `)` or the end.
    fn paths(&mut self, depth: usize) -> Carried<Vec<Path>> {
        let (mut done, mut open) = (Vec::new(), vec![Path::new()]);
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            if self.eat("|") {
                done.append(&mut std::mem::replace(&mut open, vec![Path::new()]));
                continue;
            }
            let atom = self.atom(depth)?;
            let tails = quantified(atom, &self.quantifier())?;
            if let [only] = &tails[..] {
                open.iter_mut().for_each(|path| path.extend(only.iter().cloned()));
            } else if open.len() * tails.len() > MAX_PATHS {
                return Err("it has anchors in too many groups".to_owned());
            } else {
                let longer = |head: &Path| {
                    Vec::from_iter(tails.iter().map(|tail| [&head[..], tail].concat()))
                };
                open = open.iter().flat_map(longer).collect();
            }
        }
        done.append(&mut open);
        Ok(done)
    }

    fn atom(&mut self, depth: usize) -> Carried<Vec<Path>> {
        let piece = match self.next()? {
            '^' => Piece::Start,
            '$' => Piece::End,
            '.' => Piece::Regex(r"[^\n\r\x{2028}\x{2029}]".to_owned()),
            '[' => Piece::Regex(self.class()?),
            '*' | '+' | '?' => return Err("a quantifier in it has nothing to repeat".to_owned()),
            '\\' if self.rest.starts_with(['b', 'B']) => return Err("it has `\\b` or `\\B`".into()),
            '\\' => Piece::Regex(match self.escape()? {
                Escape::Character(c) => regex_char(c),
                Escape::Class(class) => class,
            }),
            '(' if depth == MAX_DEPTH => return Err("its groups nest too deep".to_owned()),
            '(' => return self.group(depth + 1),
            c => Piece::Regex(regex_char(c.into())),
        };
        Ok(vec![vec![piece]])
    }

    fn group(&mut self, depth: usize) -> Carried<Vec<Path>> {
        let ahead = if self.eat("?=") { Some(true) } else { self.eat("?!").then_some(false) };
        if self.eat("?<=") || self.eat("?<!") {
            return Err("it has a look-behind".to_owned());
        } else if self.eat("?<") || self.eat("?P<") {
            self.until('>')?;
        } else if !self.eat("?:") && self.eat("?") {
            return Err("it has flags, or a kind of group that ECMAScript lacks".to_owned());
        }
        let paths = self.paths(depth)?;
        self.next()?;
        let plain = |path: &Path| {
            let text = |piece: &Piece| {
                if let Piece::Regex(text) = piece { Some(text.clone()) } else { None }
            };
            path.iter().map(text).collect::<Option<String>>()
        };
        Ok(match (ahead, paths.iter().map(plain).collect::<Option<Vec<_>>>()) {
            (Some(wanted), _) => vec![vec![Piece::Ahead(paths, wanted)]],
            (None, Some(branches)) => vec![vec![Piece::Regex(format!("({})", branches.join("|")))]],
            (None, None) => paths,
        })
    }

    fn quantifier(&mut self) -> String {
        let braced = self.rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let length = match braced.map(|(inside, _)| inside) {
            Some(inside) if is_count(inside) => inside.len() + 2,
            _ => usize::from(self.rest.starts_with(['*', '+', '?'])),
        };
        let (quantifier, rest) = self.rest.split_at(length);
        // Stopping early chooses among matches, and leaves alone whether there is one.
        self.rest = rest.strip_prefix('?').filter(|_| length > 0).unwrap_or(rest);
        quantifier.to_owned()
    }

    fn class(&mut self) -> Carried<String> {
        let (is_negated, mut members) = (self.eat("^"), String::new());
        while !self.eat("]") {
            let low = self.member()?;
            let high = if !self.rest.starts_with("-]") && self.eat("-") {
                Some(self.member()?)
            } else {
                None
            };
            let is_range =
                matches!((&low, &high), (Escape::Character(_), Some(Escape::Character(_))));
            let spelled = [Some(low), high].into_iter().flatten().map(|member| match member {
                Escape::Character(c) => regex_char(c),
                Escape::Class(class) => class,
            });
            members += &spelled.collect::<Vec<_>>().join(if is_range { "-" } else { r"\-" });
        }
        Ok(match (is_negated, members.is_empty()) {
            (true, true) => "(?s:.)".to_owned(),
            (false, true) => NOTHING.to_owned(),
            (true, false) => format!("[^{members}]"),
            (false, false) => format!("[{members}]"),
        })
    }

    fn member(&mut self) -> Carried<Escape> {
        match self.next()? {
            '\\' => self.escape(),
            c => Ok(Escape::Character(c.into())),
        }
    }

    fn escape(&mut self) -> Carried<Escape> {
        let letter = self.next()?;
        let class = |members: &str| {
            Ok(Escape::Class(format!(
                "[{}{members}]",
                if letter.is_uppercase() { "^" } else { "" }
            )))
        };
        Ok(Escape::Character(match letter {
            'd' | 'D' => return class("0-9"),
            'w' | 'W' => return class("A-Za-z0-9_"),
            's' | 'S' => return class(SPACES),
            'p' | 'P' if self.eat("{") => {
                return Ok(Escape::Class(format!("\\{letter}{{{}}}", self.until('}')?)));
            }
            '1'..='9' | 'k' => return Err("it has a back-reference".to_owned()),
            'c' => u32::from(self.next()?) % 32,
            'x' => self.hexadecimal(2)?,
            'u' if self.eat("{") => hexadecimal(self.until('}')?)?,
            'u' => match self.hexadecimal(4)? {
                high @ 0xd800..0xdc00 if self.eat("\\u") => {
                    0x10000 + ((high & 0x3ff) << 10 | self.hexadecimal(4)? & 0x3ff)
                }
                unit => unit,
            },
            _ if letter.is_ascii_alphanumeric() => match "0btnvfr".find(letter) {
                Some(at) => b"\0\x08\t\n\x0b\x0c\r"[at].into(),
                None => return Err(format!("ECMAScript has no `\\{letter}`")),
            },
            _ => letter.into(),
        }))
    }

    fn hexadecimal(&mut self, length: usize) -> Carried<u32> {
        let (digits, rest) = self.rest.split_at_checked(length).ok_or("it ends too early")?;
        self.rest = rest;
        hexadecimal(digits)
    }
}

fn hexadecimal(digits: &str) -> Carried<u32> {
    u32::from_str_radix(digits, 16).map_err(|_| format!("`{digits}` is not hexadecimal"))
}

fn is_count(inside: &str) -> bool {
    let (min, max) = inside.split_once(',').unwrap_or((inside, ""));
    !min.is_empty() && [min, max].concat().bytes().all(|byte| byte.is_ascii_digit())
}

fn quantified(mut paths: Vec<Path>, quantifier: &str) -> Carried<Vec<Path>> {
    match (&mut paths[..], quantifier) {
        (_, "") => {}
        ([path], _) if let [Piece::Regex(text)] = &path[..] => {
            *path = vec![Piece::Regex(format!("{text}{quantifier}"))];
        }
        (_, "?") => paths.push(Path::new()),
        _ => return Err("it repeats an anchor or a look-ahead".to_owned()),
    }
    Ok(paths)
}

//! An ECMAScript regex, which may match anywhere, as tests of a whole text.

use super::test::Test;
use crate::grammar::{NOTHING, regex_char, regex_literal};
use crate::ir::{Dfa, Pattern, UNBOUNDED};
use crate::syntax::Span;
use crate::syntax::ast::Regex;

const ANYTHING: &str = "(?s:.*)";
const SPACES: &str =
    r"\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";
const MAX_PATHS: usize = 256;
/// A count is taken out of a regex with more states than this, where the length of the text can stand for it.
const MOST_POSITIONS: u64 = 3000;
/// A narrowed pattern repeats an item at most so many times more than it must.
const FEW_MORE: u64 = 6;
const MAX_DEPTH: usize = 50;

/// The error says why a pattern cannot be carried over.
type Carried<T> = Result<T, String>;

/// A text matches if it passes all checks of one of the options.
pub struct Matcher(Vec<Vec<Check>>);

struct Check {
    wanted: bool,
    regex: String,
    automaton: Dfa,
    /// Bounds on the number of characters, in place of a count in the regex.
    lengths: Option<(u64, u64)>,
}

#[derive(Clone)]
enum Piece {
    Regex(String),
    /// An atom, with the least and the most times.
    Counted(String, u64, u64),
    Start,
    End,
    /// A look-ahead, and whether it must match.
    Ahead(Vec<Path>, bool),
}

/// One way through a regex. Groups with more than plain regexes in them are multiplied out.
type Path = Vec<Piece>;

impl Matcher {
    pub fn new(pattern: &str) -> Carried<Matcher> {
        Matcher::read(Reader { rest: pattern, most_more: UNBOUNDED })
    }

    /// For a pattern that is too large: those of its texts that have few repetitions.
    pub fn narrowed(pattern: &str) -> Option<Matcher> {
        Matcher::read(Reader { rest: pattern, most_more: FEW_MORE }).ok()
    }

    fn read(mut reader: Reader<'_>) -> Carried<Matcher> {
        let paths = reader.paths(0)?;
        if !reader.rest.is_empty() {
            return Err("it has a `)` too many".to_owned());
        }
        let (mut plain, mut options) = (Vec::new(), Vec::new());
        for path in &paths {
            let (path, lengths) = uncounted(path)?;
            match whole(&path, false)? {
                Some((regex, checks)) if checks.is_empty() && lengths.is_none() => {
                    plain.push(regex)
                }
                Some((regex, mut checks)) => {
                    checks.push(Check { lengths, ..Check::new(true, regex)? });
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
        let fits = |(least, most)| (least..=most).contains(&(text.chars().count() as u64));
        let passes = |check: &Check| {
            check.automaton.accepts(text.as_bytes()) == check.wanted
                && check.lengths.is_none_or(fits)
        };
        self.0.iter().any(|checks| checks.iter().all(passes))
    }

    pub fn test(&self, text: &str) -> Test {
        let test = |check: &Check| {
            let test =
                Test::atom(format!("matches({text}, {})", regex_literal(&check.regex, false)));
            let bound = |op, n: u64| Test::relation(format!("count(chars({text})) {op} {n}"));
            let (least, most) = check.lengths.unwrap_or((0, UNBOUNDED));
            let bounds = [
                (least > 0).then(|| bound(">=", least)),
                (most < UNBOUNDED).then(|| bound("<=", most)),
            ];
            Test::all(
                [if check.wanted { test } else { !test }]
                    .into_iter()
                    .chain(bounds.into_iter().flatten()),
            )
        };
        Test::any(self.0.iter().map(|checks| Test::all(checks.iter().map(test))))
    }
}

impl Check {
    fn new(wanted: bool, regex: String) -> Carried<Check> {
        let automaton = Dfa::build([&parse(&regex)?]).ok_or("its automaton is too large")?;
        Ok(Check { wanted, regex, automaton, lengths: None })
    }
}

fn parse(regex: &str) -> Carried<Pattern> {
    Pattern::parse(&Regex { pattern: regex.to_owned(), bytes: false, span: Span::default() })
        .map_err(|mistake| mistake.message)
}

impl Piece {
    fn regex(&self) -> Option<String> {
        match self {
            Piece::Regex(text) => Some(text.clone()),
            Piece::Counted(atom, min, max) if min == max => Some(format!("{atom}{{{min}}}")),
            Piece::Counted(atom, min, UNBOUNDED) => Some(format!("{atom}{{{min},}}")),
            Piece::Counted(atom, min, max) => Some(format!("{atom}{{{min},{max}}}")),
            _ => None,
        }
    }
}

/// The number of characters in each text of a pattern, if that is the same for all.
fn characters(pattern: &Pattern) -> Option<u64> {
    match pattern {
        Pattern::Literal(bytes) => Some(str::from_utf8(bytes).ok()?.chars().count() as u64),
        Pattern::Class(_) => Some(1),
        Pattern::Seq(items) => {
            items.iter().try_fold(0u64, |sum, item| sum.checked_add(characters(item)?))
        }
        Pattern::Choice(branches) => {
            let first = characters(&branches.first()?.1)?;
            branches.iter().all(|own| characters(&own.1) == Some(first)).then_some(first)
        }
        Pattern::Repeat { item, min, max } => {
            characters(item)?.checked_mul(*min).filter(|_| min == max)
        }
    }
}

/// A path without a count that would make its automaton large, if all else in it has one length.
/// Then also the bounds on the length of the text that say the same.
fn uncounted(path: &Path) -> Carried<(Path, Option<(u64, u64)>)> {
    let is_anchored = matches!(path[..], [Piece::Start, .., Piece::End]);
    let (mut path, mut fixed, mut large) = (path.clone(), Some(0u64), None);
    for at in 0..path.len() {
        let Some(text) = path[at].regex() else { continue };
        let is_free_end = at == 0 || at + 1 == path.len();
        let pattern = parse(&text)?;
        match &mut path[at] {
            // Anything may stand beside a match, so more than the least is never needed there.
            Piece::Counted(_, min, max) if is_free_end => *max = *min,
            Piece::Counted(atom, min, max)
                if large.is_none() && pattern.positions() > MOST_POSITIONS =>
            {
                large = Some((at, atom.clone(), *min, *max))
            }
            _ => fixed = fixed.zip(characters(&pattern)).and_then(|(a, b)| a.checked_add(b)),
        }
    }
    let Some(((at, atom, min, max), fixed)) = large.zip(fixed).filter(|_| is_anchored) else {
        return Ok((path, None));
    };
    let Some(width @ 1..) = characters(&parse(&atom)?) else { return Ok((path, None)) };
    path[at] = Piece::Regex(format!("{atom}{}", if min == 0 { "*" } else { "+" }));
    let [least, most] = [min, max].map(|count| count.saturating_mul(width).saturating_add(fixed));
    Ok((path, Some((if min > 1 { least } else { 0 }, most))))
}

/// The regex for the whole texts that have a match of `path`, and its look-aheads. None if no text has.
fn whole(path: &Path, mut at_start: bool) -> Carried<Option<(String, Vec<Check>)>> {
    let (mut regex, mut checks, mut at_end) = (String::new(), Vec::new(), false);
    let can_be_empty = |regex: &str| Ok::<_, String>(parse(regex)?.lengths().0 == 0);
    for piece in path {
        let text = piece.regex().unwrap_or_default();
        match piece {
            Piece::Regex(_) | Piece::Counted(..) if at_end && !can_be_empty(&text)? => {
                return Ok(None);
            }
            Piece::Regex(_) | Piece::Counted(..) if at_end => {}
            Piece::Regex(_) | Piece::Counted(..) => regex += &text,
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
    /// The most times that a count may allow beyond its least.
    most_more: u64,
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
            let tails = quantified(atom, &self.quantifier(), self.most_more)?;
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
        let plain = |path: &Path| path.iter().map(Piece::regex).collect::<Option<String>>();
        let is_bare = paths.len() == 1 && !self.rest.starts_with(['*', '+', '?', '{']);
        Ok(match (ahead, paths.iter().map(plain).collect::<Option<Vec<_>>>()) {
            (Some(wanted), _) => vec![vec![Piece::Ahead(paths, wanted)]],
            (None, Some(branches)) if !is_bare => {
                vec![vec![Piece::Regex(format!("({})", branches.join("|")))]]
            }
            (None, _) => paths,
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

fn quantified(mut paths: Vec<Path>, quantifier: &str, most_more: u64) -> Carried<Vec<Path>> {
    match (&mut paths[..], quantifier) {
        (_, "") => {}
        ([path], _) if let [Piece::Regex(text)] = &path[..] => {
            let count = |digits: &str| digits.parse().unwrap_or(UNBOUNDED);
            *path =
                vec![match quantifier.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                    Some(inside) => {
                        let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
                        let most = count(max).min(count(min).saturating_add(most_more));
                        Piece::Counted(
                            text.clone(),
                            count(min),
                            if most > u32::MAX.into() { UNBOUNDED } else { most },
                        )
                    }
                    None => Piece::Regex(format!("{text}{quantifier}")),
                }];
        }
        (_, "?") => paths.push(Path::new()),
        _ => return Err("it repeats an anchor or a look-ahead".to_owned()),
    }
    Ok(paths)
}

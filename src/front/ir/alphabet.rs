//! The characters that generation is to draw from. All that leaves them gets weight 0, so a
//! narrowed pattern has the same strings as before.

use regex_syntax::hir::{self, HirKind};

use super::{Class, Pattern, unescape};

/// An escape with more spellings than this is not looked into.
const MOST_SPELLINGS: usize = 4096;

#[derive(Clone)]
pub struct Alphabet {
    characters: hir::ClassUnicode,
    bytes: hir::ClassBytes,
}

/// The worst that a pattern draws once it is narrowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Nothing outside the alphabet but literals that are taken for syntax: those of ASCII, and bytes that are no text.
    Inside,
    /// A class of printable ASCII that has nothing of the alphabet, such as digits among letters.
    Outside,
    /// A class of control characters, or a literal tab or line break.
    Control,
    /// A character beyond ASCII, or an escape for one that the alphabet lacks.
    Foreign,
}

impl Alphabet {
    /// The error says what is wrong with the class.
    pub fn parse(class: &str) -> Result<Alphabet, String> {
        const FORM: &str = "it must be one class of characters, such as `[a-z0-9]` or `\\p{Greek}`";
        let wrong = |why: &str| format!("bad alphabet `{class}`: {why}");
        let hir = regex_syntax::parse(class).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => wrong(&error.kind().to_string()),
            regex_syntax::Error::Translate(error) => wrong(&error.kind().to_string()),
            other => wrong(&other.to_string()),
        })?;
        let characters = match hir.kind() {
            HirKind::Class(hir::Class::Unicode(own)) => Some(own.clone()),
            HirKind::Class(hir::Class::Bytes(own)) => own.to_unicode_class(),
            HirKind::Literal(own) => str::from_utf8(&own.0)
                .ok()
                .and_then(|text| text.parse::<char>().ok())
                .map(|only| hir::ClassUnicode::new([hir::ClassUnicodeRange::new(only, only)])),
            HirKind::Empty => Some(hir::ClassUnicode::empty()),
            _ => None,
        };
        match characters {
            None => Err(wrong(FORM)),
            Some(own) if own.ranges().is_empty() => Err(wrong("it has no character")),
            Some(own) => Ok(Alphabet::new(own)),
        }
    }

    /// Of these characters of ASCII.
    pub fn of(ascii: &[u8]) -> Alphabet {
        let range = |&byte: &u8| hir::ClassUnicodeRange::new(byte.into(), byte.into());
        Alphabet::new(hir::ClassUnicode::new(ascii.iter().map(range)))
    }

    /// A byte beyond ASCII is no character, so it is in only where all up to U+00FF are.
    fn new(characters: hir::ClassUnicode) -> Alphabet {
        let has = |byte: &u8| has_character(&characters, char::from(*byte));
        let last = if (0x80..=0xff).all(|byte| has(&byte)) { 0xff } else { 0x7f };
        let bytes = (0..=last).filter(has).map(|byte| hir::ClassBytesRange::new(byte, byte));
        Alphabet { bytes: hir::ClassBytes::new(bytes), characters }
    }

    /// Keeps the bytes that it has, if there are any.
    pub fn narrow_bytes(&self, bytes: &mut Vec<u8>) {
        let has = |byte: &u8| self.bytes.iter().any(|own| (own.start()..=own.end()).contains(byte));
        if bytes.iter().any(has) {
            bytes.retain(has);
        }
    }

    /// The members of `class` that it has, if there are any.
    fn common(&self, class: &Class) -> Option<Class> {
        let mut set = class.set.clone();
        match &mut set {
            hir::Class::Unicode(own) => own.intersect(&self.characters),
            hir::Class::Bytes(own) => own.intersect(&self.bytes),
        }
        (!set.is_empty()).then(|| Class::new(set))
    }

    /// Whether the pattern draws from a class of the alphabet, and needs nothing outside it.
    pub fn is_drawn_by(&self, pattern: &Pattern) -> bool {
        self.meets(pattern, &|_| true) && self.fit_of(pattern, true) == Fit::Inside
    }

    /// The same, by a class that is open to other scripts, such as `[^"]`. Where that has weight 0,
    /// it is mostly there to accept what narrower regexes beside it do not draw.
    pub fn is_caught_by(&self, pattern: &Pattern) -> bool {
        self.meets(pattern, &|class| !class.wide.is_empty()) && self.is_drawn_by(pattern)
    }

    pub fn fit(&self, pattern: &Pattern) -> Fit {
        self.fit_of(pattern, self.is_drawn_by(pattern))
    }

    /// Whether some class that is drawn and `counts` has a character of the alphabet.
    fn meets(&self, pattern: &Pattern, counts: &dyn Fn(&Class) -> bool) -> bool {
        match pattern {
            Pattern::Literal(_) => false,
            Pattern::Class(class) => counts(class) && self.common(class).is_some(),
            Pattern::Seq(items) => items.iter().any(|item| self.meets(item, counts)),
            Pattern::Choice(branches) => drawn(branches).any(|branch| self.meets(branch, counts)),
            Pattern::Repeat { item, .. } => self.meets(item, counts),
        }
    }

    /// Unless it `is_strict`, a pattern keeps its classes that are outside: a number must not
    /// become 0 because the alphabet is one of letters.
    fn fit_of(&self, pattern: &Pattern, is_strict: bool) -> Fit {
        match pattern {
            Pattern::Literal(bytes) => {
                let Ok(text) = str::from_utf8(bytes) else { return Fit::Inside };
                let fit = |character| match character {
                    '\t' | '\n' | '\r' => Fit::Control,
                    '\0'..='\x7f' => Fit::Inside,
                    _ => Fit::Foreign,
                };
                let lacking = text.chars().filter(|&own| !has_character(&self.characters, own));
                lacking.map(fit).max().unwrap_or(Fit::Inside)
            }
            Pattern::Class(class) if self.common(class).is_some() => Fit::Inside,
            Pattern::Class(class) if class.single.iter().any(u8::is_ascii_graphic) => Fit::Outside,
            Pattern::Class(class) if class.single.iter().any(u8::is_ascii) => Fit::Control,
            Pattern::Class(_) => Fit::Foreign,
            Pattern::Seq(items) => {
                items.iter().map(|item| self.fit_of(item, is_strict)).max().unwrap_or(Fit::Inside)
            }
            Pattern::Choice(branches) => {
                let fits = Vec::from_iter(drawn(branches).map(|own| self.fit_of(own, is_strict)));
                let kept = fits.iter().filter(|&&fit| fit <= tolerated(is_strict)).max();
                *kept.or(fits.iter().min()).unwrap_or(&Fit::Foreign)
            }
            Pattern::Repeat { item, min, .. } => match self.fit_of(item, is_strict) {
                fit if *min == 0 && fit > tolerated(is_strict) => Fit::Inside,
                fit => fit,
            },
        }
    }

    /// The same strings, of which only those are drawn that keep to the alphabet as far as they can.
    pub fn narrowed(&self, pattern: &Pattern) -> Pattern {
        if let Pattern::Choice(branches) = pattern
            && !drawn(branches).any(|own| self.is_drawn_by(own))
            && drawn(branches).any(|own| self.fit(own) > Fit::Inside)
            && let Some(at) = branches.iter().position(|own| self.is_caught_by(&own.1))
        {
            let others = branches.iter().map(|branch| (0, branch.1.clone()));
            let mut branches = Vec::from_iter(others);
            branches[at] = (1, self.narrowed(&branches[at].1));
            return Pattern::Choice(branches);
        }
        self.narrow(pattern, self.is_drawn_by(pattern))
    }

    fn narrow(&self, pattern: &Pattern, is_strict: bool) -> Pattern {
        match pattern {
            Pattern::Literal(_) => pattern.clone(),
            Pattern::Class(class) => match self.common(class).filter(|common| common != class) {
                Some(common) => preferring(Pattern::Class(common), pattern.clone()),
                None => pattern.clone(),
            },
            Pattern::Seq(items) => {
                Pattern::Seq(items.iter().map(|item| self.narrow(item, is_strict)).collect())
            }
            Pattern::Choice(branches) => {
                let worst = self.fit_of(pattern, is_strict).max(tolerated(is_strict));
                let narrow = |(weight, branch): &(u32, Pattern)| {
                    let is_kept = self.fit_of(branch, is_strict) <= worst;
                    (if is_kept { *weight } else { 0 }, self.narrow(branch, is_strict))
                };
                Pattern::Choice(branches.iter().map(narrow).collect())
            }
            Pattern::Repeat { item, min: 0, .. }
                if self.fit_of(item, is_strict) > tolerated(is_strict) =>
            {
                preferring(Pattern::Literal(Vec::new()), pattern.clone())
            }
            Pattern::Repeat { item, min, max } => self.narrow(item, is_strict).repeated(*min, *max),
        }
    }

    /// For a text that `unescape` reads: the pattern with each escape made a choice among its
    /// spellings, of which only those for characters of the alphabet are drawn. None if it needs another.
    pub fn with_its_escapes(&self, pattern: &Pattern) -> Option<Pattern> {
        match pattern {
            Pattern::Class(_) => Some(pattern.clone()),
            Pattern::Literal(_) => self.escapes_among(std::slice::from_ref(pattern)),
            Pattern::Seq(items) => self.escapes_among(items),
            Pattern::Choice(branches) => {
                let narrow = |(weight, branch): &(u32, Pattern)| {
                    self.with_its_escapes(branch).map_or((0, branch.clone()), |own| (*weight, own))
                };
                let branches = Vec::from_iter(branches.iter().map(narrow));
                branches.iter().any(|branch| branch.0 > 0).then_some(Pattern::Choice(branches))
            }
            Pattern::Repeat { item, min, max } => match self.with_its_escapes(item) {
                Some(item) => Some(item.repeated(*min, *max)),
                None => (*min == 0).then(|| preferring(Pattern::Seq(Vec::new()), pattern.clone())),
            },
        }
    }

    fn escapes_among(&self, mut items: &[Pattern]) -> Option<Pattern> {
        let mut done = Vec::new();
        while let [first, rest @ ..] = items {
            if !first.literal().is_some_and(|text| text.contains(&b'\\')) {
                let is_plain = first.literal().is_some();
                done.push(if is_plain { first.clone() } else { self.with_its_escapes(first)? });
                items = rest;
                continue;
            }
            // The escape ends with the first item after which every spelling can be decoded.
            let (length, spellings) = (1..=items.len()).find_map(|length| {
                let spellings = spellings(&Pattern::Seq(items[..length].to_vec()))?;
                spellings.iter().all(|text| unescape(text).is_some()).then_some((length, spellings))
            })?;
            let has = |own: char| has_character(&self.characters, own);
            let is_inside = |text: &Vec<u8>| {
                let text = unescape(text).and_then(|bytes| String::from_utf8(bytes).ok());
                text.is_some_and(|text| text.chars().all(has))
            };
            let kept = spellings.into_iter().filter(is_inside);
            let mut kept = Vec::from_iter(kept.map(|text| (1, Pattern::Literal(text))));
            (!kept.is_empty()).then_some(())?;
            kept.push((0, Pattern::Seq(items[..length].to_vec())));
            done.push(Pattern::Choice(kept));
            items = &items[length..];
        }
        Some(Pattern::Seq(done))
    }
}

fn has_character(class: &hir::ClassUnicode, character: char) -> bool {
    let at = class.ranges().partition_point(|range| range.end() < character);
    class.ranges().get(at).is_some_and(|range| range.start() <= character)
}

/// The worst fit of a part that is kept although the pattern could do without it.
fn tolerated(is_strict: bool) -> Fit {
    if is_strict { Fit::Inside } else { Fit::Outside }
}

fn drawn(branches: &[(u32, Pattern)]) -> impl Iterator<Item = &Pattern> {
    let has_weight = branches.iter().any(|branch| branch.0 > 0);
    branches.iter().filter(move |branch| branch.0 > 0 || !has_weight).map(|branch| &branch.1)
}

fn preferring(part: Pattern, whole: Pattern) -> Pattern {
    Pattern::Choice(vec![(1, part), (0, whole)])
}

/// All strings of a pattern, if they are few and it has only classes of single bytes.
fn spellings(pattern: &Pattern) -> Option<Vec<Vec<u8>>> {
    let joined = |items: &mut dyn Iterator<Item = &Pattern>| {
        let mut texts = vec![Vec::new()];
        for item in items {
            let ends = spellings(item).filter(|ends| ends.len() * texts.len() <= MOST_SPELLINGS)?;
            let longer =
                |text: &Vec<u8>| Vec::from_iter(ends.iter().map(|end| [&text[..], end].concat()));
            texts = texts.iter().flat_map(longer).collect();
        }
        Some(texts)
    };
    match pattern {
        Pattern::Literal(bytes) => Some(vec![bytes.clone()]),
        Pattern::Class(class) => {
            class.wide.is_empty().then(|| class.single.iter().map(|&byte| vec![byte]).collect())
        }
        Pattern::Seq(items) => joined(&mut items.iter()),
        Pattern::Choice(branches) => {
            Some(drawn(branches).map(spellings).collect::<Option<Vec<_>>>()?.concat())
        }
        Pattern::Repeat { item, min, max } if min == max && *max <= 8 => {
            joined(&mut std::iter::repeat_n(&**item, *max as usize))
        }
        Pattern::Repeat { .. } => None,
    }
}

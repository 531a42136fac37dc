//! The values that a field may take, as code that narrows them once all before it is known.

use std::sync::{Arc, OnceLock};

use specgen_front::ir::{Arith, Comparison, Dfa, Expr, Pattern};
use specgen_plan::{Interval, Set};

use crate::machine::code::{Operand, Routine};
use crate::machine::sampler::Sampler;

/// The numbers of a field with no more texts than this are listed one by one.
const FEW_TEXTS: usize = 48;

#[derive(Clone)]
pub struct Solver {
    pub domain: Domain,
    /// None if the field cannot be written as a whole, so only its length is steered.
    pub leaf: Option<Leaf>,
    /// The length that a computed count gives it.
    pub length: Option<Operand>,
    /// The slot of an earlier node of its own language, if all that is asked is to have that text.
    pub copied: Option<u32>,
    /// Narrowing makes random decisions, so it is worth doing again.
    pub is_random: bool,
    /// The tests that hold of every number in the domain, unless a bound is loose.
    pub proves: Vec<Expr>,
    /// If there are such: all else that follows the field.
    pub unproved: Option<Routine>,
}

#[derive(Clone)]
pub struct Leaf {
    pub id: usize,
    /// The texts that are generated, and all that can stand for the field.
    pub drawn: Arc<Language>,
    pub all: Arc<Language>,
    pub token: Option<u32>,
    /// Its slot takes its text in place of a node.
    pub is_text: bool,
    pub reading: Option<Reading>,
    /// The numbers that it can spell or, if they are many, an interval around them.
    pub numbers: Set,
}

pub struct Language {
    pub pattern: Arc<Pattern>,
    pub lengths: (u64, u64),
    /// It has every string of bytes of its one length.
    pub is_full: bool,
    dfa: OnceLock<Option<Dfa>>,
    sampler: OnceLock<Sampler>,
    is_lax: OnceLock<bool>,
}

/// How a number is read out of a text.
#[derive(Clone)]
pub enum Reading {
    Digits(u32),
    BigEndian,
    LittleEndian,
    Decimal(u16),
    /// By an expression of the spec, which is inverted by probing it. The number is that of its tables.
    Probed(Operand, usize),
}

#[derive(Clone)]
pub enum Domain {
    Any,
    /// A condition that does not read the field.
    Known(Operand),
    All(Vec<Domain>),
    /// A union, or one branch at random.
    Union(Vec<Domain>),
    Either(Vec<Domain>),
    If(Operand, Box<[Domain; 2]>),
    /// Over a known list, with the slot of its variable.
    Forall(Operand, u32, Box<Domain>),
    Exists(Operand, u32, Box<Domain>),
    /// It is dropped where it leaves no value.
    Advice(Box<Domain>),
    Compare(Path, Comparison, Bound),
    /// A number among the keys of a namespace or the items of a list.
    Among(Path, Operand, Operand),
    Pick(Box<Pick>),
    Matching(Arc<Sampler>),
    Related(Relation, Operand),
}

/// Of the field's text to a known one.
#[derive(Clone, Copy)]
pub enum Relation {
    Prefix,
    Suffix,
    Infix,
    /// The known text starts with the field's.
    Start,
    Order(Comparison),
}

/// The operators from a compared value down to the field, outermost first.
#[derive(Clone)]
pub struct Path {
    pub links: Vec<(Link, Bound)>,
    pub is_length: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Plus,
    Minus,
    From,
    Times,
    Over,
    Modulo,
    Xor,
}

/// The range of an operand.
#[derive(Clone)]
pub enum Bound {
    Known(Operand),
    Fixed(Interval),
    Arith(Arith, Box<[Bound; 2]>),
    /// The greater of two if true, and otherwise the less.
    Extreme(bool, Box<[Bound; 2]>),
}

/// A text that is one value, or among many.
#[derive(Clone)]
pub struct Pick {
    pub source: Operand,
    pub is_one: bool,
    /// From a candidate to the field's text.
    pub unwraps: Vec<Unwrap>,
    /// From the field to a candidate.
    pub key: Operand,
}

#[derive(Clone)]
pub enum Unwrap {
    Case,
    Prefix(Operand),
    Suffix(Operand),
    /// An item of a list, or a field of a variant.
    Part(usize),
}

impl Reading {
    /// Of a text that is a plain number of up to 16 bytes.
    pub fn value(&self, text: &[u8]) -> Option<i128> {
        let append = |number: i128, byte: &u8| number.checked_mul(256)?.checked_add((*byte).into());
        match self {
            Reading::Digits(base) => i128::from_str_radix(str::from_utf8(text).ok()?, *base).ok(),
            Reading::BigEndian => text.iter().try_fold(0, append),
            Reading::LittleEndian => text.iter().try_rfold(0, append),
            Reading::Decimal(_) | Reading::Probed(..) => None,
        }
    }
}

impl Solver {
    /// Whether it does nothing but pick a text among many, and write it as it is.
    pub fn only_picks(&self) -> bool {
        let is_plain =
            matches!(&self.domain, Domain::Pick(pick) if !pick.is_one && pick.unwraps.is_empty());
        is_plain && self.leaf.is_some() && self.length.is_none()
    }
}

impl Language {
    pub fn new(pattern: Arc<Pattern>) -> Language {
        let (lengths, is_full, (dfa, sampler)) =
            (pattern.lengths(), is_full(&pattern), Default::default());
        Language { pattern, lengths, is_full, dfa, sampler, is_lax: OnceLock::new() }
    }

    /// Whether a number in it can have a needless sign, or start with its point.
    pub fn is_lax(&self) -> bool {
        let starts = |dfa: &Dfa| {
            dfa.edges(dfa.start).any(|edge| edge.0.iter().any(|own| b"+.".contains(own)))
        };
        *self.is_lax.get_or_init(|| self.dfa().is_some_and(|dfa| starts(dfa) || dfa.accepts(b"-0")))
    }

    pub fn dfa(&self) -> Option<&Dfa> {
        self.dfa.get_or_init(|| Dfa::if_modest(&self.pattern)).as_ref()
    }

    #[inline]
    pub fn has(&self, text: &[u8]) -> bool {
        if self.is_full {
            text.len() as u64 == self.lengths.0
        } else {
            self.dfa().is_some_and(|dfa| dfa.accepts(text))
        }
    }

    /// All of its texts, if they are few.
    pub fn texts(&self) -> Option<Vec<Vec<u8>>> {
        let dfa = self.dfa().filter(|_| self.lengths.1 <= 16)?;
        let (mut open, mut texts) = (vec![(dfa.start, Vec::new())], Vec::new());
        while let Some((state, text)) = open.pop() {
            for (bytes, next) in dfa.edges(state) {
                open.extend(bytes.iter().map(|&byte| (next, [&text[..], &[byte]].concat())));
            }
            texts.extend(dfa.is_final(state).then_some(text));
            (open.len() + texts.len() <= FEW_TEXTS).then_some(())?;
        }
        Some(texts)
    }

    pub fn sampler(&self) -> &Sampler {
        self.sampler.get_or_init(|| Sampler::new(&self.pattern))
    }
}

impl Domain {
    pub fn all(mut parts: Vec<Domain>) -> Domain {
        parts.retain(|part| !matches!(part, Domain::Any));
        parts.sort_by_key(Domain::rank);
        if parts.len() > 1 { Domain::All(parts) } else { parts.pop().unwrap_or(Domain::Any) }
    }

    /// If it is just an equation between the number itself and a known one: that one.
    #[inline(always)]
    pub fn only_value(&self) -> Option<&Operand> {
        match self {
            Domain::Compare(path, Comparison::Eq, Bound::Known(value))
                if path.links.is_empty() && !path.is_length =>
            {
                Some(value)
            }
            _ => None,
        }
    }

    /// What draws from the values left goes after what only narrows them, the coarsest digit first.
    pub fn rank(&self) -> (u8, i64) {
        let period = |path: &Path| {
            let factor = |(link, bound): &(Link, Bound)| match (link, bound) {
                (Link::Over | Link::Modulo, Bound::Known(Operand::Const(word))) => {
                    word.number().max(1)
                }
                _ => 1,
            };
            let is_periodic = path.links.iter().any(|link| link.0 == Link::Modulo);
            is_periodic.then(|| path.links.iter().map(factor).fold(-1, i64::saturating_mul))
        };
        match self {
            Domain::Compare(path, ..) | Domain::Among(path, ..)
                if let Some(period) = period(path) =>
            {
                (3, period)
            }
            Domain::Any | Domain::Known(_) | Domain::Compare(..) => (0, 0),
            Domain::Advice(inner) => inner.rank().max((1, 0)),
            Domain::Among(..) | Domain::Exists(..) | Domain::Pick(_) => (2, 0),
            Domain::Matching(_) | Domain::Related(..) => (2, 0),
            Domain::Either(parts) => parts.iter().map(Domain::rank).fold((2, 0), Ord::max),
            Domain::All(parts) | Domain::Union(parts) => {
                parts.iter().map(Domain::rank).max().unwrap_or_default()
            }
            Domain::If(_, both) => both[0].rank().max(both[1].rank()),
            Domain::Forall(.., inner) => inner.rank(),
        }
    }

    /// Whether `test` holds of it or of any part.
    pub fn has(&self, test: &impl Fn(&Domain) -> bool) -> bool {
        test(self)
            || match self {
                Domain::All(parts) | Domain::Union(parts) | Domain::Either(parts) => {
                    parts.iter().any(|part| part.has(test))
                }
                Domain::If(_, both) => both.iter().any(|part| part.has(test)),
                Domain::Forall(.., inner) | Domain::Exists(.., inner) | Domain::Advice(inner) => {
                    inner.has(test)
                }
                _ => false,
            }
    }

    pub fn narrows(&self) -> bool {
        self.has(&|part| {
            matches!(
                part,
                Domain::Compare(..)
                    | Domain::Among(..)
                    | Domain::Pick(_)
                    | Domain::Matching(_)
                    | Domain::Related(..)
            )
        })
    }

    pub fn is_random(&self) -> bool {
        self.has(&|part| match part {
            Domain::Compare(..) => part.rank().0 > 0,
            _ => matches!(
                part,
                Domain::Either(_) | Domain::Exists(..) | Domain::Among(..) | Domain::Advice(_)
            ),
        })
    }
}

fn is_full(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Class(class) => class.single.len() == 256,
        Pattern::Repeat { item, min, max } => min == max && is_full(item),
        Pattern::Seq(items) => items.iter().all(is_full),
        Pattern::Choice(branches) => matches!(&branches[..], [only] if is_full(&only.1)),
        Pattern::Literal(_) => false,
    }
}

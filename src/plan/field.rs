//! What a regular element can spell: its lengths, its numbers, and strings to order.

use dashu_int::{IBig, UBig};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use specgen_front::eval::parse_int;
use specgen_front::ir::Dfa;
use specgen_front::random::Random;

use super::Measure;
use crate::smt::IntSet;

/// For each length, the states that can accept after exactly that many more bytes. The sequence
/// ends up repeating, so it is finite.
pub struct Lengths {
    ready: Vec<Vec<u64>>,
    /// Where the repeating part starts.
    cycle: usize,
    /// The lengths of the language, or a set around them.
    pub set: IntSet,
}

/// The numbers that an element's strings spell, or a set around them.
pub struct Numbers {
    pub set: IntSet,
    /// Those of each of the shorter lengths, from 0.
    pub by_length: Vec<IntSet>,
    /// Every string spells a number.
    pub total: bool,
    /// Every string has a digit other than 0 after its point, and no exponent.
    pub is_never_whole: bool,
}

const MAX_TABLE_WORDS: usize = 4 << 20;
const MAX_RANGES: usize = 64;
/// How many casings of a prefix are followed at once.
const MAX_CASINGS: usize = 32;

impl Lengths {
    /// None if the table would be too large.
    pub fn new(dfa: &Dfa) -> Option<Lengths> {
        let states = dfa.states() as u32;
        let set_of = |test: &dyn Fn(u32) -> bool| {
            let mut set = vec![0u64; dfa.states().div_ceil(64)];
            (0..states)
                .filter(|&state| test(state))
                .for_each(|state| set[state as usize / 64] |= 1 << (state % 64));
            set
        };
        let mut ready = vec![set_of(&|state| dfa.is_final(state))];
        let mut seen = FxHashMap::from_iter([(ready[0].clone(), 0)]);
        let cycle = loop {
            let next =
                set_of(&|state| dfa.edges(state).any(|edge| has(&ready[ready.len() - 1], edge.1)));
            if let Some(&first) = seen.get(&next) {
                break first;
            } else if ready.len() * dfa.states() > 8 * MAX_TABLE_WORDS {
                return None;
            }
            seen.insert(next.clone(), ready.len());
            ready.push(next);
        };
        let possible: Vec<u64> = (0..ready.len() as u64)
            .filter(|&length| has(&ready[length as usize], dfa.start))
            .collect();
        let repeating: Vec<u64> =
            possible.iter().copied().filter(|&length| length >= cycle as u64).collect();
        let set = match (&possible[..], &repeating[..], (ready.len() - cycle) as u64) {
            (_, &[first], period @ 2..)
                if possible.iter().all(|length| (first - length) % period == 0) =>
            {
                IntSet::counts(possible[0], u64::MAX).intersect(&IntSet::congruent(
                    &IBig::ONE,
                    &first.into(),
                    &period.into(),
                ))
            }
            _ => IntSet::union(
                possible
                    .iter()
                    .map(|&length| IntSet::one(length))
                    .chain(repeating.first().map(|&first| IntSet::counts(first, u64::MAX))),
            ),
        };
        Some(Lengths { ready, cycle, set })
    }

    pub fn can_finish(&self, state: u32, length: u64) -> bool {
        has(&self.ready[self.row(length)], state)
    }

    fn row(&self, length: u64) -> usize {
        let (cycle, known) = (self.cycle as u64, self.ready.len() as u64);
        (if length < known {
            length
        } else if known - cycle == 1 {
            cycle
        } else {
            cycle + (length - cycle) % (known - cycle)
        }) as usize
    }

    /// Appends a string of exactly `length` bytes that takes `state` to acceptance, if there is one.
    /// Printable ASCII is favoured, unless the automaton takes all bytes alike.
    pub fn write(
        &self,
        dfa: &Dfa,
        mut state: u32,
        length: u64,
        random: &mut Random,
        out: &mut Vec<u8>,
    ) -> bool {
        if !self.can_finish(state, length) {
            return false;
        }
        let weight = |bytes: &[u8]| {
            if bytes[0] < 0x80 && bytes[bytes.len() - 1] >= b' ' {
                40 * bytes.len() as u64
            } else {
                1 + bytes.len() as u64 / 4
            }
        };
        let mut open: SmallVec<[(u64, &[u8], u32); 8]> = SmallVec::new();
        let mut known = None;
        let mut left = length;
        while left > 0 {
            left -= 1;
            // A long run stays in one state, with the same ways on.
            let place = Some((state, self.row(left)));
            if std::mem::replace(&mut known, place) != place {
                open.clear();
                open.extend(
                    dfa.edges(state)
                        .filter(|edge| self.can_finish(edge.1, left))
                        .map(|edge| (weight(edge.0), edge.0, edge.1)),
                );
            }
            if let [(_, &[byte], next)] = open[..]
                && next == state
                && self.ready.len() == self.cycle + 1
                && let Some(run) = left.checked_sub(self.cycle as u64)
            {
                out.resize(out.len() + run as usize, byte);
                left -= run;
            }
            let index = if open.len() == 1 {
                Some(0)
            } else {
                random.weighted(open.iter().map(|edge| edge.0))
            };
            let Some((_, bytes, next)) = index.map(|index| open[index]) else { return false };
            let byte = bytes[random.index(bytes.len())];
            out.push(if byte < b' ' && bytes.len() < 200 {
                bytes[random.index(bytes.len())]
            } else {
                byte
            });
            state = next;
        }
        true
    }
}

fn has(set: &[u64], state: u32) -> bool {
    set[state as usize / 64] >> (state % 64) & 1 == 1
}

/// Every string of the language, shortest first, if there are at most `most`.
pub fn strings(dfa: &Dfa, most: usize) -> Option<Vec<Vec<u8>>> {
    let (mut found, mut layer, mut bytes) = (Vec::new(), vec![(dfa.start, Vec::new())], 0);
    while !layer.is_empty() {
        let mut next = Vec::new();
        for (state, text) in layer {
            next.extend(
                dfa.edges(state)
                    .flat_map(|(bytes, target)| bytes.iter().map(move |&byte| (target, byte)))
                    .map(|(target, byte)| (target, [&text[..], &[byte]].concat())),
            );
            bytes += text.len();
            found.extend(dfa.is_final(state).then_some(text));
            // Every live prefix leads to a string of its own.
            if found.len() + next.len() > most || bytes > 200 * most {
                return None;
            }
        }
        layer = next;
    }
    Some(found)
}

/// Changes the case of letters so that `dfa` accepts the text, and says whether that worked. Where
/// there is a choice, `change` makes it.
pub fn recase(dfa: &Dfa, text: &mut [u8], mut change: impl FnMut() -> bool) -> bool {
    // Each state that a prefix can lead to, with the last byte and the index of the step before.
    let mut steps = SmallVec::<[(u32, u8, usize); 32]>::from_slice(&[(dfa.start, 0, 0)]);
    let mut layer = 0..1;
    for &byte in &*text {
        let other = if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { byte };
        let cases = if change() { [other, byte] } else { [byte, other] };
        for (from, byte) in layer.clone().flat_map(|from| cases.map(|byte| (from, byte))) {
            let state = dfa.step(steps[from].0, byte);
            let reached = &steps[layer.end..];
            if state != Dfa::DEAD
                && reached.len() < MAX_CASINGS
                && reached.iter().all(|step| step.0 != state)
            {
                steps.push((state, byte, from));
            }
        }
        layer = layer.end..steps.len();
    }
    let Some(mut at) = layer.find(|&index| dfa.is_final(steps[index].0)) else { return false };
    for byte in text.iter_mut().rev() {
        (_, *byte, at) = steps[at];
    }
    true
}

/// Between numbers and the texts that spell them.
pub trait Spelling {
    /// The number that `text` spells.
    fn read(self, text: &[u8]) -> Option<IBig>;

    /// Appends a spelling of `n` that `dfa` accepts, with one of `lengths`: the shortest, if there is one.
    fn spell(self, n: &IBig, dfa: &Dfa, lengths: &IntSet, out: &mut Vec<u8>) -> bool;
}

impl Spelling for Measure {
    fn read(self, text: &[u8]) -> Option<IBig> {
        match self {
            Measure::Int(base) => parse_int(text, base),
            Measure::Decimal(places) => specgen_front::ir::decimal::read(text, places),
            Measure::Be => Some(UBig::from_be_bytes(text).into()),
            Measure::Le => Some(UBig::from_le_bytes(text).into()),
            Measure::Len => Some(text.len().into()),
            _ => None,
        }
    }

    fn spell(self, n: &IBig, dfa: &Dfa, lengths: &IntSet, out: &mut Vec<u8>) -> bool {
        if let Measure::Decimal(places) = self {
            let fits = |text: &String| {
                dfa.accepts(text.as_bytes()) && lengths.contains(&text.len().into())
            };
            return specgen_front::ir::decimal::spellings(n, places)
                .find(fits)
                .map(|text| out.extend(text.bytes()))
                .is_some();
        }
        let negative = *n < IBig::ZERO;
        let magnitude = if negative { -n } else { n.clone() };
        let (digits, signs): (Vec<u8>, &[&[u8]]) = match (self, UBig::try_from(magnitude)) {
            (Measure::Int(base), Ok(n)) => (
                n.in_radix(base as _).to_string().into_bytes(),
                if negative { &[b"-"] } else { &[b"", b"+"] },
            ),
            (Measure::Be, Ok(n)) if !negative => (n.to_be_bytes().into(), &[b""]),
            (Measure::Le, Ok(n)) if !negative => (n.to_le_bytes().into(), &[b""]),
            _ => return false,
        };
        let written = matches!(self, Measure::Int(_));
        let (start, least) =
            (out.len(), lengths.min().and_then(|least| usize::try_from(least).ok()).unwrap_or(0));
        let most = lengths.max().and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
        for extra in 0..=most.saturating_sub(least.max(digits.len())).min(40) {
            for (sign, upper) in signs
                .iter()
                .flat_map(|sign| [(sign, false), (sign, true)])
                .filter(|form| !form.1 || matches!(self, Measure::Int(11..)))
            {
                let padding = least.saturating_sub(sign.len() + digits.len()) + extra;
                out.extend_from_slice(sign);
                out.resize(
                    out.len() + if self == Measure::Le { 0 } else { padding },
                    if written { b'0' } else { 0 },
                );
                out.extend(
                    digits
                        .iter()
                        .map(|digit| if upper { digit.to_ascii_uppercase() } else { *digit }),
                );
                out.resize(start + sign.len() + digits.len() + padding, 0);
                if dfa.accepts(&out[start..]) && lengths.contains(&(out.len() - start).into()) {
                    return true;
                }
                out.truncate(start);
            }
        }
        false
    }
}

impl Numbers {
    /// A range around the decimals of an automaton, from the most digits that it takes before a point.
    fn of_decimals(dfa: &Dfa, places: u16) -> Numbers {
        let steps = |states: &[u32], bytes: &[u8]| {
            let next = states
                .iter()
                .flat_map(|&state| bytes.iter().map(move |&byte| dfa.step(state, byte)));
            Vec::from_iter(
                next.filter(|&state| state != Dfa::DEAD)
                    .collect::<std::collections::BTreeSet<u32>>(),
            )
        };
        let has_exponent = !steps(&Vec::from_iter(0..dfa.states() as u32), b"eE").is_empty();
        let most = |mut states: Vec<u32>| {
            if states.is_empty() {
                return Some(IBig::ZERO);
            }
            let digits = (0..100).find(|_| {
                states = steps(&states, b"0123456789");
                states.is_empty()
            });
            digits
                .filter(|_| !has_exponent)
                .map(|digits| specgen_front::ir::decimal::power(digits + places) - 1)
        };
        let positive = [vec![dfa.start], steps(&[dfa.start], b"+")].concat();
        let set =
            IntSet::between(most(steps(&[dfa.start], b"-")).map(|most| -most), most(positive));
        // Whether the point has been read, and whether a digit after it is not 0.
        let class = |byte: u8| (byte == b'.', matches!(byte, b'1'..=b'9'));
        let step = |&(point, fraction): &(bool, bool), byte| {
            (point || class(byte).0, fraction || point && class(byte).1)
        };
        let whole = dfa.filtered(class, (false, false), step, |state| !state.1);
        let is_never_whole = !has_exponent && whole.is_some_and(|own| own.start == Dfa::DEAD);
        Numbers { set, by_length: Vec::new(), total: false, is_never_whole }
    }

    pub fn new(dfa: &Dfa, lengths: &IntSet, measure: Measure) -> Numbers {
        let longest = lengths
            .max()
            .and_then(|longest| usize::try_from(longest).ok())
            .filter(|&longest| longest <= 200 && dfa.states() < 2000);
        if let Measure::Decimal(places) = measure {
            return Numbers::of_decimals(dfa, places);
        }
        let known = longest.unwrap_or(if dfa.states() < 2000 { 20 } else { 0 });
        let base = if let Measure::Int(base) = measure { base } else { 256 };
        let mut digits = Digits { dfa, base, memo: FxHashMap::default() };
        let signs = [(b'-', true), (b'+', false)].map(|(sign, negate)| {
            (if base == 256 { Dfa::DEAD } else { dfa.step(dfa.start, sign) }, negate)
        });
        let few = strings(dfa, 256);
        let of_length = |length: usize| match &few {
            Some(all) => IntSet::union(
                all.iter()
                    .filter(|text| text.len() == length)
                    .filter_map(|text| measure.read(text))
                    .map(IntSet::one),
            ),
            None if !lengths.contains(&length.into()) || length == 0 && base != 256 => {
                IntSet::empty()
            }
            None if measure == Measure::Le && length > 1 => {
                IntSet::between(Some(IBig::ZERO), Some((IBig::ONE << (8 * length)) - 1))
            }
            None => {
                let signed: Vec<IntSet> = signs
                    .iter()
                    .filter(|_| length > 1)
                    .map(|&(state, negate)| {
                        digits.values(state, length - 1).moved(negate, &IBig::ZERO)
                    })
                    .collect();
                IntSet::union(signed.into_iter().chain([digits.values(dfa.start, length)]))
            }
        };
        let by_length: Vec<IntSet> = (0..=known).map(of_length).collect();
        let mut longer = Vec::new();
        for (state, negate) in signs
            .into_iter()
            .chain([(dfa.start, false)])
            .filter(|start| longest.is_none() && start.0 != Dfa::DEAD)
        {
            let padded = measure == Measure::Le
                || dfa.edges(dfa.step(state, if base == 256 { 0 } else { b'0' })).next().is_some();
            let least =
                if padded || known < 2 { IBig::ZERO } else { IBig::from(base).pow(known - 1) };
            longer.push(IntSet::between(Some(least), None).moved(negate, &IBig::ZERO));
        }
        let set = IntSet::union(by_length.iter().cloned().chain(longer));
        Numbers {
            set: if set.ranges().len() > 4 * MAX_RANGES { set.hull() } else { set },
            by_length,
            total: base == 256 || only_numbers(dfa, base),
            is_never_whole: false,
        }
    }
}

fn only_numbers(dfa: &Dfa, base: u32) -> bool {
    let is_digit = |byte: &u8| char::from(*byte).is_digit(base);
    let mut stack: Vec<u32> = dfa.edges(dfa.start).map(|edge| edge.1).collect();
    let starts_well = dfa.edges(dfa.start).all(|(bytes, next)| {
        bytes.iter().all(|byte| is_digit(byte) || b"+-".contains(byte) && !dfa.is_final(next))
    });
    let mut seen = vec![false; dfa.states()];
    while let Some(state) = stack.pop() {
        if !dfa.edges(state).all(|edge| edge.0.iter().all(is_digit)) {
            return false;
        } else if !std::mem::replace(&mut seen[state as usize], true) {
            stack.extend(dfa.edges(state).map(|edge| edge.1));
        }
    }
    starts_well && !dfa.is_final(dfa.start)
}

struct Digits<'a> {
    dfa: &'a Dfa,
    base: u32,
    memo: FxHashMap<(u32, usize), IntSet>,
}

impl Digits<'_> {
    /// The values of the strings of `length` digits that take `state` to acceptance.
    fn values(&mut self, state: u32, length: usize) -> IntSet {
        if length == 0 || state == Dfa::DEAD {
            return if self.dfa.is_final(state) { IntSet::one(0) } else { IntSet::empty() };
        } else if let Some(known) = self.memo.get(&(state, length)) {
            return known.clone();
        }
        let (unit, mut parts) = (IBig::from(self.base).pow(length - 1), Vec::new());
        for (bytes, next) in self.dfa.edges(state) {
            let base = self.base;
            let digits: Vec<u32> = bytes
                .iter()
                .filter_map(|&byte| {
                    if base == 256 { Some(byte.into()) } else { char::from(byte).to_digit(base) }
                })
                .collect();
            let rest =
                if digits.is_empty() { IntSet::empty() } else { self.values(next, length - 1) };
            parts.extend(digits.into_iter().map(|digit| rest.moved(false, &(&unit * digit))));
        }
        let set = IntSet::union(parts);
        self.memo
            .entry((state, length))
            .or_insert(if set.ranges().len() > MAX_RANGES { set.hull() } else { set })
            .clone()
    }
}

//! From a number to a text that a field can have.
//!
//! A reading that the spec defines itself, such as that of a varint, is probed: for each length, what
//! each byte adds at each position. The digits are then chosen greedily, the weightiest first.

use dashu_int::IBig;
use specgen_front::ir::{Dfa, Op, decimal};
use specgen_front::random::Random;
use specgen_plan::Interval;
use specgen_plan::numbers::interval::floor_div;

use super::narrow::Want;
use super::node::Ask;
use crate::machine::Machine;
use crate::machine::code::Operand;
use crate::machine::steps::domain::{Language, Leaf, Reading};
use crate::machine::value::Word;
use crate::policy::ODD_SPELLING;

/// How many lengths past the shortest are probed.
const PROBED_LENGTHS: u64 = 10;

/// By length, from the shortest on.
#[derive(Default)]
pub struct Tables(Vec<Option<Table>>);

struct Table {
    range: Interval,
    /// The positions, the weightiest first, each with what its bytes add to the least, in order.
    digits: Vec<(usize, Vec<(i128, u8)>)>,
    /// Those that add nothing, with their bytes.
    free: Vec<(usize, Vec<u8>)>,
}

/// For each position of the strings of a length, the bytes that can stand there. The first of each make one.
fn alphabets(dfa: &Dfa, length: usize) -> Option<Vec<Vec<u8>>> {
    let states = 0..dfa.states() as u32;
    let mut ending: Vec<Vec<bool>> =
        vec![states.clone().map(|state| dfa.is_final(state)).collect()];
    for left in 0..length {
        ending.push(
            states
                .clone()
                .map(|state| dfa.edges(state).any(|edge| ending[left][edge.1 as usize]))
                .collect(),
        );
    }
    let (mut reached, mut all) = (vec![dfa.start], Vec::new());
    for next in ending[..length].iter().rev() {
        let edges =
            reached.iter().flat_map(|&state| dfa.edges(state)).filter(|edge| next[edge.1 as usize]);
        let (mut bytes, mut targets) = (Vec::new(), Vec::new());
        for (own, target) in edges {
            bytes.extend(own.iter().filter(|byte| !bytes.contains(*byte)).collect::<Vec<&u8>>());
            targets.extend((!targets.contains(&target)).then_some(target));
        }
        reached = targets;
        all.push(Some(bytes).filter(|bytes| !bytes.is_empty())?);
    }
    Some(all)
}

impl Table {
    /// Whether its positions all weigh the same.
    fn is_sum(&self) -> bool {
        let weight = |digit: &(usize, Vec<(i128, u8)>)| digit.1.last().map(|most| most.0);
        matches!(&self.digits[..], [first, .., last] if self.free.is_empty() && weight(first) == weight(last))
    }

    /// With `random`, each digit is any that the later ones might make up for, and not the greatest.
    fn spell(&self, number: i128, mut random: Option<&mut Random>, text: &mut Vec<u8>) -> bool {
        let (mut left, mut later) = (number - self.range.low, self.range.high - self.range.low);
        text.clear();
        text.resize(self.digits.len(), 0);
        for (position, digits) in &self.digits {
            later -= digits[digits.len() - 1].0;
            let mut at = digits.partition_point(|digit| digit.0 <= left).saturating_sub(1);
            if let Some(random) =
                random.as_mut().filter(|_| at > 0 && left - digits[at - 1].0 <= later)
            {
                at -= random.index(at + 1 - digits.partition_point(|digit| left - digit.0 > later));
            }
            (text[*position], left) = (digits[at].1, left - digits[at].0);
        }
        if let Some(random) = random {
            self.free.iter().for_each(|(at, bytes)| text[*at] = bytes[random.index(bytes.len())]);
        }
        left == 0
    }
}

impl Machine<'_> {
    pub(super) fn read_number(
        &mut self,
        ask: &Ask<'_>,
        reading: &Reading,
        text: Word,
    ) -> Option<i128> {
        let word = match reading {
            Reading::Digits(10) => self.decimal_int(text),
            Reading::Digits(base) => self.written_int(text, Word::int((*base).into())),
            Reading::BigEndian => self.binary_int(Op::Be, text),
            Reading::LittleEndian => self.binary_int(Op::Le, text),
            Reading::Decimal(places) => self.apply(Op::Decimal(*places), &mut [text]),
            Reading::Probed(number, _) => self.probe(ask, number, text),
        };
        self.heap.wide(word)
    }

    fn probe(&mut self, ask: &Ask<'_>, number: &Operand, text: Word) -> Word {
        let (address, text) = (ask.frame + ask.child.slot as usize, self.text(text));
        let (before, steps) = (std::mem::replace(&mut self.slots[address], text), self.steps);
        let word = number.get(self);
        // Tables are kept from one input to the next, so making one must count for nothing.
        (self.slots[address], self.steps) = (before, steps);
        word
    }

    fn table(
        &mut self,
        ask: &Ask<'_>,
        number: &Operand,
        language: &Language,
        length: usize,
    ) -> Option<Table> {
        let alphabets =
            alphabets(language.dfa().filter(|dfa| dfa.states() <= 2000 && length <= 64)?, length)?;
        let base: Vec<u8> = alphabets.iter().map(|bytes| bytes[0]).collect();
        let mut value_of = |text: &[u8]| {
            let text = self.heap.text(text);
            let word = self.probe(ask, number, text);
            self.heap.wide(word).filter(|n| n.abs() < 1 << 100)
        };
        let origin = value_of(&base)?;
        let (mut range, mut digits, mut free) = (Interval::point(origin), Vec::new(), Vec::new());
        for (position, bytes) in alphabets.iter().enumerate() {
            let mut text = base.clone();
            let weigh = |&byte: &u8| {
                text[position] = byte;
                Some((value_of(&text)? - origin, byte))
            };
            let mut own: Vec<(i128, u8)> = bytes.iter().filter_map(weigh).collect();
            own.sort_by_key(|digit| digit.0);
            let (least, most) = (own[0].0, own[own.len() - 1].0);
            own.iter_mut().for_each(|digit| digit.0 -= least);
            range = range.plus(Interval::new(least, most));
            free.extend((least == most && bytes.len() > 1).then(|| (position, bytes.clone())));
            digits.push((position, own));
        }
        digits.sort_by_key(|(_, own)| -own[own.len() - 1].0);
        Some(Table { range, digits, free })
    }

    /// Makes sure of the tables up to the length so many past the shortest.
    fn probe_length(
        &mut self,
        ask: &Ask<'_>,
        number: &Operand,
        id: usize,
        language: &Language,
        index: usize,
    ) {
        for next in self.search.numerals[id].0.len()..=index {
            let table = self.table(ask, number, language, language.lengths.0 as usize + next);
            self.search.numerals[id].0.push(table);
        }
    }

    /// A numeral whose shortest texts are not negative is taken to have no sign.
    #[inline(always)]
    pub(super) fn bound_by_probing(&mut self, ask: &Ask<'_>, leaf: &Leaf, want: &mut Want<'_>) {
        if let Some(Reading::Probed(number, id)) = &leaf.reading {
            self.probe_length(ask, number, *id, &leaf.all, 0);
            if self.search.numerals[*id].0[0].as_ref().is_some_and(|table| table.range.low >= 0) {
                want.number.keep(Interval { low: 0, ..Interval::ALL });
            }
        }
    }

    /// Leaves the text of a wanted number in `text`.
    pub(super) fn spell_wanted(
        &mut self,
        ask: &Ask<'_>,
        leaf: &Leaf,
        want: &Want<'_>,
        text: &mut Vec<u8>,
    ) -> bool {
        let Some(reading) = &leaf.reading else { return false };
        // A branch of weight 0 is only for a number that is the one choice.
        let is_forced = want.number.point().is_some();
        let numbers = &want.number;
        (0..if is_forced { 1 } else { 3 }).any(|_| {
            let mut number = numbers.draw(&mut self.random);
            if let Reading::Decimal(places) = reading {
                let unit = 10i128
                    .pow(u32::from(places.saturating_sub(self.random.below(4) as u16).min(37)));
                let round = floor_div(number, unit) * unit;
                number = [round, round.saturating_add(unit)]
                    .into_iter()
                    .find(|&near| numbers.contains(near))
                    .unwrap_or(number);
            }
            let lengths = want.has_length.then_some(&want.length);
            self.spell(ask, leaf, &leaf.drawn, number, lengths, text)
                || is_forced && self.spell(ask, leaf, &leaf.all, number, lengths, text)
        })
    }

    fn is_spelled_oddly(&mut self, language: &Language) -> bool {
        language.is_lax() && self.random.percent(ODD_SPELLING)
    }

    /// The signs that a number can be written with, mostly the plainest first.
    fn signs(
        &mut self,
        number: i128,
        language: &Language,
    ) -> impl Iterator<Item = &'static [u8]> + use<> {
        let signs: &[&[u8]] = match number {
            ..0 => &[b"-"],
            0 => &[b"", b"+", b"-"],
            1.. => &[b"", b"+"],
        };
        let first =
            if self.is_spelled_oddly(language) { self.random.index(signs.len()) } else { 0 };
        signs[first..].iter().chain(&signs[..first]).copied()
    }

    fn spell(
        &mut self,
        ask: &Ask<'_>,
        leaf: &Leaf,
        language: &Language,
        number: i128,
        lengths: Option<&specgen_plan::numbers::interval::Set>,
        text: &mut Vec<u8>,
    ) -> bool {
        let suits = |text: &[u8]| {
            lengths.is_none_or(|lengths| lengths.contains(text.len() as i128)) && language.has(text)
        };
        let least = language
            .lengths
            .0
            .max(lengths.map_or(0, |lengths| lengths.hull().low.clamp(0, 64) as u64));
        let widths = |needed: usize| {
            least.max(needed as u64) as usize
                ..=language.lengths.1.min(least.max(needed as u64) + 10) as usize
        };
        match leaf.reading.as_ref() {
            Some(reading @ (Reading::BigEndian | Reading::LittleEndian))
                if number >= 0 && least < 1 << 16 =>
            {
                widths((135 - number.leading_zeros() as usize) / 8).any(|width| {
                    text.clear();
                    text.extend_from_slice(&number.to_le_bytes());
                    text.resize(width, 0);
                    if matches!(reading, Reading::BigEndian) {
                        text.reverse();
                    }
                    suits(text)
                })
            }
            Some(&Reading::Digits(base)) if least < 1 << 16 => {
                let (mut digits, mut first, mut left) = ([0; 128], 128, number.unsigned_abs());
                while first == 128 || left > 0 {
                    let rest = u64::try_from(left).map_or_else(
                        |_| left / u128::from(base),
                        |left| (left / u64::from(base)).into(),
                    );
                    first -= 1;
                    (digits[first], left) = (
                        b"0123456789abcdefghijklmnopqrstuvwxyz"
                            [(left - rest * u128::from(base)) as usize],
                        rest,
                    );
                }
                let digits = &digits[first..];
                self.signs(number, language).any(|sign| {
                    widths(sign.len() + digits.len()).any(|width| {
                        text.clear();
                        text.extend_from_slice(sign);
                        text.resize(width - digits.len(), b'0');
                        text.extend_from_slice(digits);
                        suits(text)
                            || base > 10 && {
                                text.make_ascii_uppercase();
                                suits(text)
                            }
                    })
                })
            }
            Some(&Reading::Decimal(places)) => {
                let (magnitude, is_odd) =
                    (IBig::from(number.unsigned_abs()), self.is_spelled_oddly(language));
                self.signs(number, language).any(|sign| {
                    let mut fits = |spelling: &str| {
                        *text = [sign, spelling.as_bytes()].concat();
                        suits(text)
                    };
                    decimal::spellings(&magnitude, places).take(8).any(|own| {
                        let bare = own.strip_prefix('0').filter(|rest| rest.starts_with('.'));
                        let mut forms = [Some(&*own), bare];
                        forms.rotate_left(is_odd.into());
                        forms.into_iter().flatten().any(&mut fits)
                    })
                })
            }
            Some(Reading::Probed(reading, id)) => {
                let last = (leaf.all.lengths.1 - leaf.all.lengths.0).min(PROBED_LENGTHS) as usize;
                // The shortest text is the usual one for a numeral, but a sum has none.
                self.probe_length(ask, reading, *id, &leaf.all, last.min(2));
                let is_sum =
                    self.search.numerals[*id].0[last.min(2)].as_ref().is_some_and(Table::is_sum);
                let first = if is_sum { self.random.index(last + 1) } else { 0 };
                (first..=last).chain(0..first).any(|index| {
                    self.probe_length(ask, reading, *id, &leaf.all, index);
                    let (tables, random) = (&self.search.numerals[*id].0, &mut self.random);
                    let Some(table) = &tables[index] else { return false };
                    let is_spelt = (table.range.low..=table.range.high).contains(&number)
                        && (table.spell(number, Some(random), text)
                            || table.spell(number, None, text));
                    if !is_spelt || index == last {
                        return is_spelt && suits(text);
                    }
                    // Where the number is only a part of the text, the rest may be of any length.
                    self.probe_length(ask, reading, *id, &leaf.all, index + 1);
                    let (tables, random) = (&self.search.numerals[*id].0, &mut self.random);
                    if let Some((at, bytes)) =
                        tables[index + 1].as_ref().and_then(|own| own.free.last())
                    {
                        let near = (text.len() as u64 + random.geometric(6))
                            .min(language.lengths.1)
                            .into();
                        let length = lengths.map_or(Some(near), |own| own.nearest(near));
                        let more = length
                            .map_or(0, |own| own.clamp(0, 1 << 16) as usize)
                            .saturating_sub(text.len());
                        text.splice(*at..*at, (0..more).map(|_| bytes[random.index(bytes.len())]));
                    }
                    suits(text)
                })
            }
            _ => false,
        }
    }
}

//! Draws the texts of a pattern.

pub mod characters;

use std::sync::Arc;

use specgen_front::ir::{Class, Pattern};
use specgen_front::random::Random;

use super::output::Literal;
use super::table::Table;
use super::value::Word;
use characters::Characters;

/// The random counts of nested repetitions multiply. Past this product, those further in add no more copies.
const MOST_COPIES: u64 = 256;

pub struct Sampler {
    pub(super) kind: Kind,
    /// The lengths of its shortest and its longest text.
    pub least: u64,
    most: u64,
    /// If it is one byte, of a few that are all common: those, over and over.
    pub(super) byte: Option<Box<[u8; 256]>>,
}

pub(super) enum Kind {
    Text(Literal),
    /// So many characters at least, and up to so many more.
    Run(Arc<Characters>, u64, u64),
    Seq(Vec<Sampler>),
    /// If all of its branches are short constants, it has those as words too.
    Choice(Box<Table>, Vec<(u32, Sampler)>, Box<[Word]>),
    Repeat(Box<Sampler>, u64, u64),
}

impl Sampler {
    pub fn new(pattern: &Pattern) -> Sampler {
        let among = |common: &[u8], class: Option<&Class>, min, more| {
            Kind::Run(Arc::new(Characters::new(common, class)), min, more)
        };
        let run = |class: &Class, min, more| {
            let has_unusual = class.single.len() > class.common.len() || !class.wide.is_empty();
            among(&class.common, has_unusual.then_some(class), min, more)
        };
        let (least, most) = pattern.lengths();
        let kind = match pattern {
            Pattern::Literal(bytes) => Kind::Text(Literal::new(bytes)),
            Pattern::Class(class) => run(class, 1, 0),
            Pattern::Repeat { item, min, max } => match &**item {
                Pattern::Class(class) => run(class, *min, max - min),
                Pattern::Literal(bytes) if min == max && least <= 4096 => {
                    Kind::Text(Literal::new(&bytes.repeat(least.min(*min) as usize)))
                }
                Pattern::Literal(bytes) if bytes.len() == 1 => among(bytes, None, *min, max - min),
                item => Kind::Repeat(Box::new(Sampler::new(item)), *min, max - min),
            },
            Pattern::Seq(items) => {
                let items: Vec<Sampler> = items.iter().map(Sampler::new).collect();
                match items.iter().map(Sampler::literal).collect::<Option<Vec<_>>>() {
                    Some(texts) => Kind::Text(Literal::new(&texts.concat())),
                    None => Kind::Seq(items),
                }
            }
            Pattern::Choice(branches) if let [only] = &branches[..] => {
                return Sampler::new(&only.1);
            }
            Pattern::Choice(branches) => {
                let has_weight = branches.iter().any(|branch| branch.0 > 0);
                let drawn = branches.iter().filter(|branch| {
                    (branch.0 > 0 || !has_weight) && branch.1.lengths().0 != u64::MAX
                });
                let drawn: Vec<(u32, Sampler)> =
                    drawn.map(|branch| (branch.0.max(1), Sampler::new(&branch.1))).collect();
                let table = Table::new(&Vec::from_iter(drawn.iter().map(|branch| branch.0 as f32)));
                let short = |branch: &(u32, Sampler)| {
                    branch
                        .1
                        .literal()
                        .filter(|text| text.len() <= Word::LONGEST_SHORT)
                        .map(Word::short)
                };
                let words = drawn.iter().map(short).collect::<Option<_>>().unwrap_or_default();
                Kind::Choice(Box::new(table), drawn, words)
            }
        };
        let byte = match &kind {
            Kind::Run(own, 1, 0) => own.table(),
            _ => None,
        };
        Sampler { kind, least, most, byte }
    }

    pub fn literal(&self) -> Option<&[u8]> {
        if let Kind::Text(text) = &self.kind { Some(&text.bytes) } else { None }
    }

    pub fn is_compound(&self) -> bool {
        !matches!(self.kind, Kind::Text(_) | Kind::Run(..))
    }

    pub fn is_one_byte(&self) -> bool {
        matches!(self.kind, Kind::Run(_, 1, 0)) && self.most == 1
    }

    /// Appends so many texts of a pattern that is one character.
    pub fn write_many(&self, random: &mut Random, out: &mut Vec<u8>, count: usize) {
        if let Kind::Run(characters, ..) = &self.kind {
            characters.write(count, random, out)
        }
    }

    /// Appends a text. The first repetition that can takes up the `spare` bytes.
    #[inline(always)]
    pub fn write(&self, random: &mut Random, out: &mut Vec<u8>, spare: u32) {
        match &self.byte {
            Some(table) => out.push(table[usize::from(random.characters() as u8)]),
            None => self.write_longer(random, out, spare),
        }
    }

    #[inline(never)]
    fn write_longer(&self, random: &mut Random, out: &mut Vec<u8>, spare: u32) {
        self.part(random, out, &mut spare.into(), 1)
    }

    /// `copies` is the product of the random counts around it.
    #[inline(always)]
    fn part(&self, random: &mut Random, out: &mut Vec<u8>, spare: &mut u64, copies: u64) {
        match &self.kind {
            Kind::Text(text) => text.write(out),
            Kind::Run(characters, min, more) => {
                let count = min + extra(*more, 5, 1, random, spare);
                characters.write(count as usize, random, out)
            }
            Kind::Choice(table, _, words) if !words.is_empty() => {
                words[table.draw(random.next())].write_short(out)
            }
            _ => self.compound(random, out, spare, copies),
        }
    }

    fn compound(&self, random: &mut Random, out: &mut Vec<u8>, spare: &mut u64, copies: u64) {
        match &self.kind {
            Kind::Seq(items) => items.iter().for_each(|item| item.part(random, out, spare, copies)),
            Kind::Choice(table, branches, _) => {
                let stretching = branches
                    .iter()
                    .map(|branch| if branch.1.most >= *spare { branch.0.into() } else { 0 });
                let index = (*spare >= 8).then(|| random.weighted(stretching)).flatten();
                if let Some(branch) =
                    branches.get(index.unwrap_or_else(|| table.draw(random.next())))
                {
                    branch.1.part(random, out, spare, copies)
                }
            }
            Kind::Repeat(item, min, more) => {
                // The count is that of the shortest items, and those drawn may be far longer.
                let end =
                    (*spare > 4).then(|| (out.len() as u64).saturating_add(*spare + self.least));
                let (count, base) =
                    (min + extra(*more, 3, item.least.max(1), random, spare), (*min).max(1));
                let count = if copies > MOST_COPIES { base.min(count) } else { count };
                let copies = if end.is_some() {
                    copies
                } else {
                    copies.saturating_mul(count.div_ceil(base))
                };
                for index in 0..count {
                    if index >= *min && end.is_some_and(|end| out.len() as u64 >= end) {
                        break;
                    }
                    item.part(random, out, &mut 0, copies);
                }
            }
            Kind::Text(_) | Kind::Run(..) => self.part(random, out, spare, copies),
        }
    }

    /// Appends a text that has `length` bytes, or is as near to that as is easily found.
    pub fn write_exactly(&self, random: &mut Random, out: &mut Vec<u8>, length: u64) {
        let end = (out.len() as u64).saturating_add(length);
        let left = |out: &Vec<u8>| end.saturating_sub(out.len() as u64);
        match &self.kind {
            Kind::Text(text) => text.write(out),
            Kind::Run(characters, min, more)
                if length > min.saturating_add(*more) && length <= self.most =>
            {
                let widest = self.most / (min + more);
                for later in (0..min + more).rev() {
                    let least = left(out).saturating_sub(later * widest);
                    characters.write_wide(least, random, out);
                }
            }
            Kind::Run(characters, min, more) if characters.common.is_empty() => {
                (0..min.saturating_add(*more))
                    .take_while(|&index| {
                        let goes_on = index < *min || left(out) > 0;
                        characters.write(goes_on.into(), random, out);
                        goes_on
                    })
                    .count();
            }
            Kind::Run(characters, min, more) => characters.common(
                length.clamp(*min, min.saturating_add(*more)) as usize,
                random,
                out,
            ),
            Kind::Seq(items) => {
                for (index, item) in items.iter().enumerate() {
                    if item.least == item.most {
                        item.write(random, out, 0);
                        continue;
                    }
                    let rest = |size: fn(&Sampler) -> u64| {
                        items[index + 1..].iter().map(size).fold(0, u64::saturating_add)
                    };
                    let (low, high) = (
                        left(out).saturating_sub(rest(|item| item.most)),
                        left(out).saturating_sub(rest(|item| item.least)),
                    );
                    item.write_between(random, out, low, high);
                }
            }
            Kind::Choice(table, branches, _) => {
                let fitting = branches.iter().map(|branch| {
                    if (branch.1.least..=branch.1.most).contains(&length) {
                        branch.0.into()
                    } else {
                        0
                    }
                });
                if let Some(branch) = branches
                    .get(random.weighted(fitting).unwrap_or_else(|| table.draw(random.next())))
                {
                    branch.1.write_exactly(random, out, length)
                }
            }
            Kind::Repeat(item, min, more) => {
                let most = min.saturating_add(*more);
                for index in 0..most.min(length.max(*min)) {
                    if index >= *min && left(out) < item.least.max(1) {
                        break;
                    }
                    let (needed, possible) = (
                        min.saturating_sub(index + 1).saturating_mul(item.least),
                        (most - index - 1).saturating_mul(item.most),
                    );
                    // What is left must be nothing, or enough for another item.
                    let is_last =
                        left(out) < 2 * item.least + 4 && left(out) <= item.most && needed == 0;
                    let low = if is_last { left(out) } else { left(out).saturating_sub(possible) };
                    let high =
                        left(out).saturating_sub(needed.max(if is_last { 0 } else { item.least }));
                    item.write_between(random, out, low, high.max(low));
                }
            }
        }
    }

    /// A text as it comes if its length is between these, and otherwise one of the nearest length.
    fn write_between(&self, random: &mut Random, out: &mut Vec<u8>, low: u64, high: u64) {
        if low >= high {
            return self.write_exactly(random, out, low);
        }
        let start = out.len();
        self.write(random, out, 0);
        let length = (out.len() - start) as u64;
        if !(low..=high).contains(&length) {
            out.truncate(start);
            self.write_exactly(random, out, if length < low { low } else { high });
        }
    }
}

/// How many items of a `width` to add to the least, of at most `more`. With no bytes to spare, about `mean`.
#[inline(always)]
pub(super) fn extra(more: u64, mean: u64, width: u64, random: &mut Random, spare: &mut u64) -> u64 {
    match more {
        0 => 0,
        5.. if *spare > 4 => {
            let count = more.min(if width == 1 { *spare } else { *spare / width });
            *spare -= count * width;
            count
        }
        1..=16 => random.below(more + 1),
        _ => {
            let bits = random.next();
            match bits & 63 {
                0 => Random::geometric_from(bits, 24).min(more),
                1..5 if more <= 64 => more - (bits >> 63),
                _ => Random::geometric_from(bits, mean).min(more),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use specgen_front::ir::Pattern;
    use specgen_front::random::Random;
    use specgen_front::syntax::ast::Regex;

    #[test]
    fn the_shortest_and_the_longest_text_are_drawn_at_once() {
        for text in ["[a-zà-öあ-ん😀-😏]{1,6}", r#""([a-z]|""){0,12}""#, "[Aé][aé]{1,20}"]
        {
            let regex = Regex { pattern: text.into(), bytes: false, span: Default::default() };
            let pattern = Pattern::parse(&regex).ok().unwrap();
            let (sampler, (least, most)) = (super::Sampler::new(&pattern), pattern.lengths());
            let mut random = Random::default();
            for length in [least, most].repeat(20) {
                let mut out = Vec::new();
                sampler.write_exactly(&mut random, &mut out, length);
                assert_eq!(out.len() as u64, length, "{text}");
            }
        }
    }
}

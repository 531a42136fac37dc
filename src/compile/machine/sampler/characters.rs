//! Draws runs of characters from a class, many at a time.

use specgen_front::ir::Class;
use specgen_front::random::Random;
use wide::bytemuck::cast;
use wide::{i8x16, u16x8};

use crate::machine::value::mix;

/// The bytes that are drawn at once. Writing them all and taking some back is quicker than a loop
/// of random length.
const BLOCK: usize = 16;

/// The characters of two, three and four bytes.
const WIDTHS: [(char, char); 3] =
    [('\u{80}', '\u{7ff}'), ('\u{800}', '\u{ffff}'), ('\u{10000}', char::MAX)];

pub struct Characters {
    pub common: Vec<u8>,
    ranges: Option<Ranges>,
    /// All of them, if some are not common.
    class: Option<Class>,
}

/// Up to four ranges of bytes, in a form that vector instructions can draw from.
struct Ranges {
    count: u16x8,
    first: i8x16,
    /// The last index before each gap, and the gap's width.
    gaps: [[i8x16; 2]; 3],
}

impl Ranges {
    /// None for a count that one random byte cannot be spread over about evenly.
    fn new(bytes: &[u8]) -> Option<Ranges> {
        matches!(bytes.len(), 1..=128 | 256).then_some(())?;
        let (mut gaps, mut used) = ([[i8x16::ZERO; 2]; 3], 0);
        for (index, pair) in bytes.windows(2).enumerate() {
            let width = pair[1].wrapping_sub(pair[0]).wrapping_sub(1);
            if width != 0 {
                *gaps.get_mut(used)? = [index as i8, width as i8].map(i8x16::splat);
                used += 1;
            }
        }
        Some(Ranges {
            count: u16x8::splat(bytes.len() as u16),
            first: i8x16::splat(bytes[0] as i8),
            gaps,
        })
    }

    #[inline(always)]
    fn draw(&self, bits: u64) -> [u8; BLOCK] {
        let pairs: u16x8 = cast([bits, mix(0, bits)].map(u64::to_le));
        let low: u16x8 = ((pairs & u16x8::splat(0xff)) * self.count) >> 8;
        let high: u16x8 = pairs >> 8;
        let indices: i8x16 = cast(low | (high * self.count) & u16x8::splat(0xff00));
        let skip = |bytes, [last, width]: &[i8x16; 2]| bytes + (indices.simd_gt(*last) & *width);
        cast(self.gaps.iter().fold(indices + self.first, skip))
    }
}

impl Characters {
    /// `class` has all of them, unless all are common.
    pub fn new(common: &[u8], class: Option<&Class>) -> Characters {
        Characters { common: common.to_vec(), ranges: Ranges::new(common), class: class.cloned() }
    }

    /// Each of them about as often, if all are common and they are few.
    pub fn table(&self) -> Option<Box<[u8; 256]>> {
        let count = self.common.len();
        (self.class.is_none() && matches!(count, 1..=128 | 256))
            .then(|| Box::new(std::array::from_fn(|at| self.common[at * count / 256])))
    }

    #[inline(always)]
    pub fn write(&self, count: usize, random: &mut Random, out: &mut Vec<u8>) {
        match (&self.class, &self.ranges) {
            (None, Some(ranges)) if count <= BLOCK => {
                out.extend_from_slice(&ranges.draw(random.characters()));
                out.truncate(out.len() - (BLOCK - count));
            }
            (None, _) => self.common(count, random, out),
            (Some(class), _) => self.mixed(class, count, random, out),
        }
    }

    #[inline(never)]
    pub fn common(&self, count: usize, random: &mut Random, out: &mut Vec<u8>) {
        let (end, common) = (out.len() + count, &self.common);
        while out.len() < end && !common.is_empty() {
            if let Some(ranges) = &self.ranges {
                out.extend_from_slice(&ranges.draw(random.characters()));
                continue;
            }
            let mut bits = random.characters();
            out.extend_from_slice(&std::array::from_fn::<u8, 8, _>(|_| {
                let product = u128::from(bits) * common.len() as u128;
                bits = product as u64;
                common[(product >> 64) as usize]
            }));
        }
        out.truncate(end);
    }

    /// One of the narrowest characters that have at least so many bytes.
    pub fn write_wide(&self, least: u64, random: &mut Random, out: &mut Vec<u8>) {
        if least <= 1 && !self.common.is_empty() {
            return self.common(1, random, out);
        }
        let wide = self.class.as_ref().map_or(&[][..], |class| &class.wide);
        for (first, last) in WIDTHS.into_iter().filter(|own| own.0.len_utf8() as u64 >= least) {
            let ranges = wide.iter().map(|&(low, high)| low.max(first)..=high.min(last));
            let count = |range: std::ops::RangeInclusive<char>| range.size_hint().0 as u64;
            if let Some(index) = random.weighted(ranges.clone().map(count)) {
                let mut range = ranges.clone().nth(index).expect("it was drawn");
                let character =
                    range.nth(random.below(count(range.clone())) as usize).unwrap_or(first);
                return out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        self.write(1, random, out)
    }

    /// About one character in 128 is an unusual one.
    fn mixed(&self, class: &Class, mut count: usize, random: &mut Random, out: &mut Vec<u8>) {
        while count > 0 {
            let usual =
                if self.common.is_empty() { 0 } else { count.min(random.geometric(127) as usize) };
            self.common(usual, random, out);
            if usual < count {
                Characters::unusual(class, random, out);
            }
            count = count.saturating_sub(usual + 1);
        }
    }

    #[cold]
    fn unusual(class: &Class, random: &mut Random, out: &mut Vec<u8>) {
        match random.pick(&class.wide).filter(|_| class.single.is_empty() || random.percent(70)) {
            Some(&(low, high)) => {
                // Every length of encoding turns up, and so do the ends of the range.
                let most = (high as u32 - low as u32)
                    .min([0x7f, 0x77f, 0xff7f, 0x10_ffff][random.index(4)]);
                let drawn = char::from_u32(low as u32 + random.below(u64::from(most) + 1) as u32);
                let character = if random.percent(4) { high } else { drawn.unwrap_or(low) };
                out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            None => out.extend(random.pick(&class.single)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use specgen_front::random::Random;

    #[test]
    fn just_the_bytes_of_a_class_turn_up_in_every_place() {
        let classes: [Vec<u8>; 5] = [
            (b'a'..=b'z').collect(),
            (b'0'..=b'9').chain(b'A'..=b'Z').chain([b'_']).chain(b'a'..=b'z').collect(),
            (0..=255).collect(),
            (0..64).chain(192..=255).collect(),
            (0..=255).step_by(5).collect(),
        ];
        for class in classes {
            let (characters, mut random) =
                (super::Characters::new(&class, None), Random::default());
            let mut out = Vec::new();
            (0..5000).for_each(|_| characters.write(16, &mut random, &mut out));
            for place in 0..16 {
                let found = BTreeSet::from_iter(out.iter().skip(place).step_by(16));
                assert!(found.into_iter().eq(&class), "place {place} of {class:?}");
            }
        }
    }
}

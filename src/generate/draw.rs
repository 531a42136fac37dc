//! Draws a string from a pattern.

use crate::ir::{Class, Pattern};
use crate::random::Random;

/// The random counts of nested repetitions multiply. Past this product, those further in add no more copies.
const MAX_COPIES: u64 = 256;

/// Appends a string of `pattern`. The first repetition that can takes up the `spare` bytes.
#[inline(always)]
pub fn sample(pattern: &Pattern, random: &mut Random, out: &mut Vec<u8>, spare: &mut u64) {
    sample_part(pattern, random, out, spare, 1)
}

/// `copies` is the product of the random counts around `pattern`.
#[inline(always)]
fn sample_part(
    pattern: &Pattern,
    random: &mut Random,
    out: &mut Vec<u8>,
    spare: &mut u64,
    copies: u64,
) {
    match pattern {
        Pattern::Literal(bytes) if bytes.len() == 1 => out.push(bytes[0]),
        _ => sample_compound(pattern, random, out, spare, copies),
    }
}

fn sample_compound(
    pattern: &Pattern,
    random: &mut Random,
    out: &mut Vec<u8>,
    spare: &mut u64,
    copies: u64,
) {
    match pattern {
        Pattern::Literal(bytes) => out.extend_from_slice(bytes),
        Pattern::Class(class) => characters(class, 1, random, out),
        Pattern::Seq(items) => {
            items.iter().for_each(|item| sample_part(item, random, out, spare, copies))
        }
        Pattern::Choice(branches) => {
            let stretches = |branch: &&(u32, Pattern)| *spare < 8 || branch.1.lengths().1 >= *spare;
            let index =
                random.weighted(branches.iter().map(|branch| {
                    Some(branch).filter(stretches).map_or(0, |branch| branch.0.into())
                }));
            let index = index
                .or_else(|| random.weighted(branches.iter().map(|branch| branch.0.into())))
                .unwrap_or_else(|| random.index(branches.len()));
            sample_part(&branches[index].1, random, out, spare, copies);
        }
        Pattern::Repeat { item, min, max } => {
            let extra = match max - min {
                0 => 0,
                room if *spare > 4 && room > 4 => {
                    return stretch(item, *min, room, random, out, spare);
                }
                narrow @ 1..=16 => random.below(narrow + 1),
                wide @ ..=64 if random.below(16) == 0 => wide - random.below(2),
                wide if random.below(64) == 0 => random.geometric(24).min(wide),
                wide => random
                    .geometric(if matches!(**item, Pattern::Class(_)) { 5 } else { 3 })
                    .min(wide),
            };
            match &**item {
                Pattern::Class(class) => characters(class, (min + extra) as usize, random, out),
                Pattern::Literal(bytes)
                    if let [byte] = bytes[..]
                        && copies == 1 =>
                {
                    out.resize(out.len() + (min + extra) as usize, byte)
                }
                item => {
                    let base = (*min).max(1);
                    let count =
                        if copies > MAX_COPIES { base.min(min + extra) } else { min + extra };
                    let copies = copies * count.div_ceil(base);
                    (0..count).for_each(|_| sample_part(item, random, out, &mut 0, copies));
                }
            }
        }
    }
}

/// Repeats `item` `min` times, and up to `room` more to take up the `spare` bytes.
fn stretch(
    item: &Pattern,
    min: u64,
    room: u64,
    random: &mut Random,
    out: &mut Vec<u8>,
    spare: &mut u64,
) {
    let width = item.lengths().0.max(1);
    let extra = room.min(*spare / width);
    *spare -= extra * width;
    if let Pattern::Class(class) = item {
        return characters(class, (min + extra) as usize, random, out);
    }
    (0..min).for_each(|_| sample(item, random, out, &mut 0));
    // The count is that of the shortest items, and those drawn may be far longer.
    let end = out.len() as u64 + 2 * extra * width + 4096;
    for _ in 0..extra {
        if out.len() as u64 > end {
            break;
        }
        sample(item, random, out, &mut 0);
    }
}

#[inline]
fn characters(class: &Class, count: usize, random: &mut Random, out: &mut Vec<u8>) {
    let unusual = class.single.len() > class.common.len() || !class.wide.is_empty();
    let mut left = count;
    // One draw gives eight common characters, and says whether one is to be an unusual one.
    while left > 0 {
        let (mut bits, mut now) = (random.characters(), left.min(8));
        left -= now;
        if class.common.is_empty() || unusual && bits & 0x7f < now as u64 {
            (0..if class.common.is_empty() { now } else { 1 })
                .for_each(|_| unusual_character(class, random, out));
            now = if class.common.is_empty() { 0 } else { now - 1 };
        }
        if now > 0 {
            // Writing all eight and taking some back is quicker than a loop whose length is random.
            out.extend_from_slice(&std::array::from_fn::<u8, 8, _>(|_| {
                let product = u128::from(bits) * class.common.len() as u128;
                bits = product as u64;
                class.common[(product >> 64) as usize]
            }));
            out.truncate(out.len() - (8 - now));
        }
    }
}

#[cold]
fn unusual_character(class: &Class, random: &mut Random, out: &mut Vec<u8>) {
    match random.pick(&class.wide).filter(|_| class.single.is_empty() || random.percent(70)) {
        Some(&(low, high)) => {
            // Every length of encoding turns up, and so do the ends of the range.
            let most =
                (high as u32 - low as u32).min([0x7f, 0x77f, 0xff7f, 0x10_ffff][random.index(4)]);
            let c = if random.percent(4) {
                Some(high)
            } else {
                char::from_u32(low as u32 + random.below(u64::from(most) + 1) as u32)
            };
            out.extend_from_slice(c.unwrap_or(low).encode_utf8(&mut [0; 4]).as_bytes());
        }
        None => out.extend(random.pick(&class.single)),
    }
}

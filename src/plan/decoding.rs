//! Runs a decoding backwards: finds the text of a field from which the spec computes a given number.
//!
//! The decoding is a black box, such as a varint's. It is taken to weigh each byte by its position,
//! as nearly all do, so the bytes are settled one at a time, the weightiest first.

use dashu_int::IBig;
use dashu_int::ops::Abs;
use specgen_front::eval::Machine;
use specgen_front::ir::{Dfa, Expr, NONE};
use specgen_front::random::Random;

use super::Lengths;

/// The widths that are looked at, from the narrowest on.
const MAX_WIDTHS: usize = 12;
const MAX_WIDTH: u64 = 40;

pub struct Decoding<'a> {
    /// Of the text in the item hole.
    pub expr: &'a Expr,
    pub field: &'a Dfa,
}

/// The texts of one length.
#[derive(Clone)]
pub struct Width {
    pub least: IBig,
    pub most: IBig,
    /// The text of the least, and its positions with the weightiest first.
    pub text: Vec<u8>,
    order: Vec<usize>,
}

impl Width {
    pub fn bytes(&self) -> usize {
        self.text.len()
    }
}

impl Decoding<'_> {
    pub fn value(&self, machine: &mut Machine<'_>, text: &[u8]) -> Option<IBig> {
        let (hole, limit, steps) =
            (machine.heap.text(text), machine.limit, (machine.steps, machine.repeatable_steps));
        let outer = std::mem::replace(&mut machine.holes[0], hole);
        let value = machine.run(self.expr, machine.frame(machine.program.root_alt(), NONE));
        // The answers are kept between inputs, so what they cost must not count for any.
        (machine.holes[0], machine.limit, (machine.steps, machine.repeatable_steps)) =
            (outer, limit, steps);
        machine.heap.big(value)
    }

    pub fn widths(&self, machine: &mut Machine<'_>, lengths: &Lengths) -> Vec<Width> {
        let width = |length: u64| {
            let mut text = Vec::new();
            lengths
                .write(
                    self.field,
                    self.field.start,
                    length,
                    &mut Random::new(length, &[]),
                    &mut text,
                )
                .then_some(())?;
            let most = self.climb(machine, &mut text, true)?;
            let least = self.climb(machine, &mut text, false)?;
            let weight = |at: usize| {
                let options = self.options(&text, at).into_iter().take(2);
                let values = options.filter_map(|byte| self.with(machine, &text, at, byte));
                values.reduce(|a, b| (a - b).abs()).unwrap_or_default()
            };
            let weights: Vec<IBig> = (0..text.len()).map(weight).collect();
            let mut order: Vec<usize> = (0..text.len()).collect();
            order.sort_by_key(|&at| std::cmp::Reverse(&weights[at]));
            Some(Width { least, most, text, order })
        };
        (0..=MAX_WIDTH).filter_map(width).take(MAX_WIDTHS).collect()
    }

    /// A text of this width with the value `wanted`, if one is found.
    pub fn spell(
        &self,
        machine: &mut Machine<'_>,
        width: &Width,
        wanted: &IBig,
    ) -> Option<Vec<u8>> {
        let mut text = width.text.clone();
        for &at in &width.order {
            let mut options = self.options(&text, at);
            if self.with(machine, &text, at, options[0])
                > self.with(machine, &text, at, options[options.len() - 1])
            {
                options.reverse();
            }
            let below = options.partition_point(|&byte| {
                self.with(machine, &text, at, byte).is_some_and(|value| value <= *wanted)
            });
            text[at] = options[below.saturating_sub(1)];
        }
        // Where the value does not rise with each byte, as in a signed one, every byte is tried.
        for &at in width.order.iter().cycle().take(2 * text.len()) {
            if self.value(machine, &text).as_ref() == Some(wanted) {
                break;
            }
            let miss = |&byte: &u8| {
                self.with(machine, &text, at, byte).map(|value| (value - wanted).abs()).ok_or(())
            };
            text[at] = self.options(&text, at).into_iter().min_by_key(miss)?;
        }
        (self.value(machine, &text).as_ref() == Some(wanted)).then_some(text)
    }

    /// Moves `text` to the greatest or the least value that changes of one byte lead to.
    fn climb(&self, machine: &mut Machine<'_>, text: &mut [u8], upward: bool) -> Option<IBig> {
        for at in (0..text.len()).chain(0..text.len()) {
            let options = self.options(text, at);
            let middle = options.len() / 2;
            let tried = [0, middle.saturating_sub(1), middle, options.len() - 1]
                .map(|index| options[index]);
            let rank = |&byte: &u8| {
                self.with(machine, text, at, byte).map(|value| if upward { value } else { -value })
            };
            text[at] = tried.into_iter().max_by_key(rank)?;
        }
        self.value(machine, text)
    }

    /// The bytes that the field allows at one position, given the others. Its own is one of them.
    fn options(&self, text: &[u8], at: usize) -> Vec<u8> {
        let edges = self.field.edges(self.field.run(self.field.start, &text[..at]));
        let fitting =
            edges.filter(|edge| self.field.is_final(self.field.run(edge.1, &text[at + 1..])));
        let mut bytes: Vec<u8> = fitting.flat_map(|edge| edge.0).copied().collect();
        bytes.sort_unstable();
        bytes
    }

    fn with(&self, machine: &mut Machine<'_>, text: &[u8], at: usize, byte: u8) -> Option<IBig> {
        let mut changed = smallvec::SmallVec::<[u8; 16]>::from_slice(text);
        changed[at] = byte;
        self.value(machine, &changed)
    }
}

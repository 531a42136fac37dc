//! The outline of a call: as much of its arguments and its demands as the pilot tells apart.

use super::node::Ask;
use crate::machine::Machine;
use crate::machine::steps::Site;
use crate::machine::value::{Word, mix, seed, tag};
use crate::policy::SMALL_NUMBER;

impl<'e> Machine<'e> {
    /// The outline of a value. It does not depend on where anything was interned.
    #[inline(always)]
    pub(super) fn shape(&self, word: Word) -> u64 {
        match word.tag() {
            tag::DATA | tag::BOOL => u64::from(word.0 as u32),
            tag::LIST | tag::SHORT | tag::TEXT if word != Word::EMPTY => self.shape_of_text(word),
            // A recursion is mostly asked for a small number, such as a width or a depth.
            tag::INT if !self.search.lessons.is_typed => {
                tag::INT | (word.number().clamp(-1, SMALL_NUMBER) as u64) << 8
            }
            tag::BIG => tag::INT,
            other => other,
        }
    }

    /// A constant of the spec is its own shape, and that of a list which starts with it.
    fn shape_of_text(&self, word: Word) -> u64 {
        let is_list = word.tag() == tag::LIST;
        let text = if is_list { self.heap.items[word.high()] } else { word };
        if text.is_text() && self.code.texts.contains(&text) {
            text.0
        } else {
            tag::SHORT | u64::from(is_list) << 8
        }
    }

    #[inline(always)]
    pub(super) fn outline(&mut self, site: &Site, args: usize, ask: Option<&Ask<'e>>) -> u64 {
        let id = seed(site.id.into());
        let mut outline = self.slots[args..args + site.args.len()]
            .iter()
            .fold(id, |outline, &arg| mix(outline, self.shape(arg)));
        if let Some(ask) = ask.filter(|_| site.is_operand) {
            let mut demand = id + u64::from(self.search.is_daring);
            for given in &ask.child.checks.givens {
                let given = given.get(self);
                (demand, outline) = (mix(demand, given.0), mix(outline, self.shape(given)));
            }
            ask.demand.set(demand);
            ask.shape.set(outline);
        }
        mix(outline, 1) | 1
    }
}

//! A text that starts with, ends with, contains, or sorts after or before a known one.

use specgen_front::ir::Comparison;

use super::SizeBudget;
use crate::machine::Machine;
use crate::machine::steps::domain::{Leaf, Relation};
use crate::machine::value::Word;
use crate::policy::FIELD_TRIES;

impl Relation {
    fn holds(self, text: &[u8], known: &[u8]) -> bool {
        match self {
            Relation::Prefix => text.starts_with(known),
            Relation::Start => known.starts_with(text),
            Relation::Suffix => text.ends_with(known),
            Relation::Infix => memchr::memmem::find(text, known).is_some(),
            Relation::Order(Comparison::Lt) => text < known,
            Relation::Order(Comparison::Le) => text <= known,
            Relation::Order(Comparison::Gt) => text > known,
            Relation::Order(_) => text >= known,
        }
    }
}

impl Machine<'_> {
    /// None if two texts have none.
    pub(super) fn common_start(&mut self, a: Word, b: Word) -> Option<Word> {
        let (a, b) = (self.heap.bytes(a).to_vec(), self.heap.bytes(b));
        let shared = a.iter().zip(b.iter()).take_while(|pair| pair.0 == pair.1).count();
        (shared > 0).then(|| self.heap.text(&a[..shared]))
    }

    /// Draws texts, and splices the known one into each, until the language has one.
    pub(super) fn write_related(
        &mut self,
        Leaf { drawn: language, all, .. }: &Leaf,
        (relation, known): (Relation, Word),
        budget: SizeBudget,
        text: &mut Vec<u8>,
    ) -> bool {
        let (known, random) = (self.heap.bytes(known), &mut self.random);
        if let Relation::Start = relation {
            // Mostly the longest start, as a lexer would take.
            let most = language.lengths.1.min(known.len() as u64) as usize;
            let mut ends = (0..=most).rev().filter(|&end| language.has(&known[..end])).peekable();
            let longest = ends.peek().copied();
            let end = ends.nth(random.geometric(1) as usize / 4).or(longest);
            return end.inspect(|&end| text.extend_from_slice(&known[..end])).is_some();
        }
        (0..FIELD_TRIES).any(|tries| {
            text.clear();
            language.sampler().write(random, text, budget.spare(language.lengths.0 as u32));
            // The known text takes the place of as many bytes, of none, of all, or of fewer.
            let taken =
                [known.len().min(text.len()), 0, text.len()].get(tries as usize % 4).copied();
            let taken = taken.unwrap_or_else(|| random.index(known.len().min(text.len()) + 1));
            let (place, part) = match relation {
                // Sharing a start keeps the step small, which leaves room for the texts after it.
                Relation::Order(_) => {
                    let shared = random.index(known.len() + 1);
                    (0..shared.min(text.len()), &known[..shared])
                }
                _ if relation.holds(text, &known) => return true,
                Relation::Prefix | Relation::Start => (0..taken, &known[..]),
                Relation::Suffix => (text.len() - taken..text.len(), &known[..]),
                Relation::Infix => {
                    let at = random.index(text.len() - taken + 1);
                    (at..at + taken, &known[..])
                }
            };
            text.splice(place, part.iter().copied());
            // The known text may be outside an alphabet.
            let language = if self.program.alphabet.is_some() { all } else { language };
            relation.holds(text, &known) && language.has(text)
        })
    }
}

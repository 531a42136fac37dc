//! Meets an equation on a whole text, such as a checksum over its own field. Most such sums change
//! in step with any one field, so what the equation is off by with that field at zero tells its value.

use dashu_int::IBig;
use dashu_int::ops::RemEuclid;

use super::Search;
use super::culprit::Equation;
use super::spell::Need;
use crate::ir::{ElemId, Measure};
use crate::smt::IntSet;
use crate::tree::{DECODED, Draft};

const MAX_WIDTH: u64 = 8;
/// So many fields are tried.
const MOST_FIELDS: usize = 3;
const NUMBERS: [Measure; 4] = [Measure::Be, Measure::Le, Measure::Int(16), Measure::Int(10)];

impl<'p> Search<'p> {
    /// The draft in which a field inside `piece` has a text with which the equation holds.
    pub(super) fn balanced(
        &mut self,
        draft: &Draft,
        piece: u32,
        equation: &Equation<'p>,
    ) -> Option<Draft> {
        let program = self.program;
        let is_field = |&own: &u32| {
            let element = program.element(draft.piece(own).element);
            let is_short =
                element.size.min == element.size.max && (1..=MAX_WIDTH).contains(&element.size.min);
            let is_plain = draft.span(own).start as u32 & DECODED == 0;
            is_plain && is_short && element.inert && element.label.is_some()
        };
        let is_read = |own: u32| {
            let element = program.element(draft.piece(own).element);
            element
                .label
                .is_some_and(|label| program.alt(element.alt).labels[usize::from(label)].read)
        };
        let mut fields =
            Vec::from_iter(draft.extent(piece).filter(|&own| own > 0).filter(is_field));
        // What nothing else reads comes first.
        fields.sort_by_cached_key(|&own| (is_read(own), self.random.next()));
        fields.into_iter().take(MOST_FIELDS).find_map(|field| {
            let (id, span) = (draft.piece(field).element, draft.span(field));
            let found = NUMBERS.iter().find_map(|&own| self.balance(id, span.start, own, equation));
            self.machine.tree.bytes[span].copy_from_slice(draft.text(field));
            self.machine.forget_attributes(equation.frame);
            self.written(draft, field, &found?, Need::Forced)
        })
    }

    /// Tries texts in place, at the offset `at`, and leaves the last one there.
    fn balance(
        &mut self,
        id: ElemId,
        at: usize,
        measure: Measure,
        equation: &Equation<'p>,
    ) -> Option<Vec<u8>> {
        let width = self.program.element(id).size.min;
        let base: IBig = if let Measure::Int(base) = measure { base.into() } else { 256.into() };
        let (values, mut text) = (base.pow(width as usize), Vec::new());
        let mut off_by = |n: &IBig| {
            text = self.spelling(id, measure, n, Some(&IntSet::one(width)))?;
            let machine = &mut self.machine;
            machine.tree.bytes[at..at + text.len()].copy_from_slice(&text);
            machine.forget_attributes(equation.frame);
            let mut sides = equation.sides.iter().map(|side| {
                let value = machine.run_with(side, equation.frame, &equation.variables);
                machine.heap.big(value)
            });
            Some(sides.next()?? - sides.next()??)
        };
        let gap = off_by(&IBig::ZERO)?;
        // A sum that carries around has one value fewer.
        let moduli = [values.clone(), values - 1];
        let guesses =
            moduli.iter().flat_map(|modulus| [&gap, &-&gap].map(|n| n.rem_euclid(modulus)));
        let is_met = { guesses }.any(|n| off_by(&n.into()) == Some(IBig::ZERO));
        is_met.then_some(text)
    }
}

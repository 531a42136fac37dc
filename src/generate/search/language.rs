//! Draws a field from the automaton of all its texts that pass the regular tests of it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Search;
use crate::eval::Frame;
use crate::ir::{Dfa, ElemId, Expr, Op, Value};
use crate::plan::{Known, Lengths, TextTest};
use crate::smt::IntSet;
use crate::tree::Draft;

const MOST_KEPT: usize = 256;
/// The work that making an automaton counts for, whether it was known or not.
const AUTOMATON_WORK: u64 = 100;

/// By a field and its tests. None where the automaton would be too large.
pub type Languages = FxHashMap<(ElemId, TextTest<Known>), Option<Arc<(Dfa, Lengths)>>>;

/// An expression without the operators that only take the text of a node.
pub fn bare(expr: &Expr) -> &Expr {
    match expr.split() {
        Some((Op::Content | Op::Text, [inner])) => bare(inner),
        _ => expr,
    }
}

impl<'p> Search<'p> {
    /// A condition as a test of the text of `subject`, with its other operands as they are.
    pub(super) fn text_test(
        &mut self,
        condition: &Expr,
        subject: &Expr,
        frame: Frame<'p>,
    ) -> Option<TextTest<Known>> {
        let test = TextTest::parse(self.program, condition, &|part| bare(part) == subject)?;
        test.evaluated(&mut |operand| match self.machine.run(operand, frame) {
            Value::Int(length) => length.try_into().ok().map(Known::Length),
            text => self.machine.bytes_of(text).map(|text| Known::Text(text.to_vec())),
        })
    }

    /// Those that the node above a piece has of it.
    fn tests_of(&mut self, draft: &Draft, piece: u32) -> Option<Vec<TextTest<Known>>> {
        let owner =
            draft.ancestry(piece).skip(1).find(|&own| draft.alt(own).is_some()).unwrap_or(0);
        let (frame, label) =
            (self.frame_at(owner)?, self.program.element(draft.piece(piece).element).label?);
        let subject =
            Expr::Slot(frame.alt.labels.get(usize::from(label)).filter(|own| !own.list)?.slot);
        let mut tests = Vec::new();
        for (condition, _) in self.conditions_at(draft, owner, frame) {
            let whole = self.program.opened(frame.alt, condition).normal();
            let conjuncts = whole.operands_of(Op::And).into_iter();
            tests.extend(conjuncts.filter_map(|own| self.text_test(own, &subject, frame)));
        }
        Some(tests)
    }

    /// A text for a piece that passes a test and, if it can, those of its own node.
    pub(super) fn passing(
        &mut self,
        draft: &Draft,
        piece: u32,
        test: &TextTest<Known>,
    ) -> Option<Vec<u8>> {
        let mut tests = self.tests_of(draft, piece).unwrap_or_default();
        tests.extend((!tests.contains(test)).then(|| test.clone()));
        self.drawn(draft, piece, tests).or_else(|| self.drawn(draft, piece, vec![test.clone()]))
    }

    fn drawn(
        &mut self,
        draft: &Draft,
        piece: u32,
        mut tests: Vec<TextTest<Known>>,
    ) -> Option<Vec<u8>> {
        let (program, id, mut lengths) = (self.program, draft.piece(piece).element, IntSet::all());
        // To count in the automaton would multiply its states.
        tests.retain(|test| match test {
            &TextTest::Length(op, Known::Length(bound)) => {
                lengths = lengths.intersect(&IntSet::compared(op, bound.into()));
                false
            }
            _ => true,
        });
        if self.languages.len() > MOST_KEPT {
            self.languages.clear();
        }
        let (field, _) = (piece > 0).then(|| self.spec.plan.drawn(id))??;
        self.work += AUTOMATON_WORK;
        let language = self.languages.entry((id, TextTest::All(tests))).or_insert_with_key(|key| {
            let dfa = key.1.within(program, field)?;
            Lengths::new(&dfa).map(|lengths| Arc::new((dfa, lengths)))
        });
        let ((dfa, possible), mut text) = (&**language.as_ref()?, Vec::new());
        let lengths = lengths.intersect(&possible.set);
        let least = u64::try_from(lengths.min()?).ok()?;
        let length = lengths.preferring_up_to(least + 12).sample(&mut self.random)?;
        let length = u64::try_from(length).ok().filter(|&own| own <= program.limits.size())?;
        possible.write(dfa, dfa.start, length, &mut self.random, &mut text).then_some(text)
    }
}

//! Gives a piece a text that has been chosen for it, with a derivation of that text.

use dashu_int::IBig;

use super::Search;
use crate::ir::{Dfa, ElemId, Kind, Measure, RuleId, Value};
use crate::parse::{self, Fragment};
use crate::plan::Spelling;
use crate::smt::IntSet;
use crate::tree::{Draft, Goal, NodeKind, Part, Splice, Writer};

/// Whether a text may be one that has weight 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// No other would do.
    Forced,
    Chosen,
}

impl Search<'_> {
    /// One that the element generates or, failing that, one that it accepts.
    pub(super) fn spelling(
        &self,
        id: ElemId,
        measure: Measure,
        number: &IBig,
        lengths: Option<&IntSet>,
    ) -> Option<Vec<u8>> {
        let Some(all) = self.program.language(id) else {
            return (measure == Measure::Int(10)).then(|| number.to_string().into_bytes());
        };
        let (size, mut text) = (self.program.element(id).size, Vec::new());
        let any = IntSet::counts(size.min, size.max);
        let mut both = self.spec.plan.drawn(id).map(|drawn| drawn.0).into_iter().chain([all]);
        both.any(|dfa| measure.spell(number, dfa, lengths.unwrap_or(&any), &mut text))
            .then_some(text)
    }

    /// None if the grammar does not allow the text there.
    pub(super) fn written(
        &mut self,
        draft: &Draft,
        piece: u32,
        text: &[u8],
        need: Need,
    ) -> Option<Draft> {
        let part = self.replacement(draft, piece, text, need)?;
        Some(self.with_parts(draft, &[(piece, part)]))
    }

    /// With each of some pieces replaced by all of a draft.
    pub(super) fn with_parts(&self, draft: &Draft, parts: &[(u32, Draft)]) -> Draft {
        let splices = parts.iter().map(|(piece, part)| {
            Splice::replace(draft, *piece, Part::Copy(part.piece(0).element, part, 0))
        });
        draft.spliced(self.program, &Vec::from_iter(splices))
    }

    /// It may be of another branch of the choice that has led to the piece.
    pub(super) fn replacement(
        &mut self,
        draft: &Draft,
        piece: u32,
        text: &[u8],
        need: Need,
    ) -> Option<Draft> {
        let (program, id) = (self.program, draft.piece(piece).element);
        let is_choice = |&id: &ElemId| matches!(program.element(id).kind, Kind::Choice(_));
        let choices = program.ancestry(id).skip(1).take_while(is_choice);
        let outermost = choices.take_while(|&id| program.is_single(id)).last();
        let others = outermost.into_iter().flat_map(|choice| program.makers(choice));
        let mut makers =
            (piece > 0).then_some(id).into_iter().chain(others.filter(|&own| own != id));
        let (plan, is_any) =
            (&self.spec.plan, need == Need::Forced || self.terms.largest_move.is_some());
        let is_generated = |&id: &ElemId| {
            is_any
                || program.is_generated(id)
                    && plan.drawn(id).is_none_or(|own| {
                        program.lexer.is_some() && program.sole_terminal(id).is_none()
                            || own.0.accepts(text)
                    })
        };
        let mut part =
            makers.by_ref().filter(is_generated).find_map(|id| self.derivation(id, text))?;
        let goal = draft.piece(piece).goal;
        part.pieces[0].goal = goal.filter(|&own| own == Goal::Place && part.piece(0).element == id);
        Some(part)
    }

    /// The spelling of a number for a piece. The place of a goal keeps its length.
    pub(super) fn spelling_for(
        &self,
        draft: &Draft,
        piece: u32,
        measure: Measure,
        number: &IBig,
    ) -> Option<Vec<u8>> {
        let length = draft.piece(piece).goal.map(|_| IntSet::one(draft.text(piece).len()));
        self.spelling(draft.piece(piece).element, measure, number, length.as_ref())
    }

    fn derivation(&mut self, id: ElemId, text: &[u8]) -> Option<Draft> {
        let (program, element) = (self.program, self.program.element(id));
        let is_one_piece = program.lexer.is_none() || program.sole_terminal(id).is_some();
        let language = program.language(id).filter(|_| is_one_piece);
        language.is_none_or(|dfa| dfa.accepts(text)).then_some(())?;
        self.work += 1 + text.len() as u64 / 16;
        let (mut writer, width) = (Writer::new(program), self.spec.plan.item_width(id));
        let is_opaque = element.inert && language.is_some();
        match (&element.kind, element.kind.item()) {
            (_, None) if is_opaque => writer.text((id, NodeKind::Leaf, None), &[], text),
            (&Kind::Call(rule, _), _) => {
                let parsed = self.parsed(rule, text)?;
                writer.copy(id, &parsed, 0, &[]);
                return Some(writer.finish(&[]));
            }
            (_, Some(_)) if let Some(width) = width.filter(|_| is_opaque && !element.itemised) => {
                let count = (text.len() as u64 / width) as u32;
                writer.text((id, NodeKind::Repeat { count }, None), &[], text)
            }
            (_, Some(item)) => {
                let mut items = Vec::new();
                for text in longest_words(program.language(item).filter(|_| is_one_piece)?, text)? {
                    items.push(
                        program
                            .makers(item)
                            .into_iter()
                            .find_map(|id| self.derivation(id, text))?,
                    );
                }
                writer.node((id, NodeKind::Repeat { count: 0 }, None), None, |writer| {
                    items.iter().for_each(|own| writer.copy(own.piece(0).element, own, 0, &[]))
                });
                return Some(writer.finish(&[]));
            }
            _ => return None,
        }
        Some(writer.finish(&[]))
    }

    /// Its best derivation where nothing is known of its context.
    fn parsed(&mut self, rule: RuleId, text: &[u8]) -> Option<Draft> {
        let (program, machine) = (self.program, &mut self.reader);
        parse::load(machine, text);
        let args = &vec![Value::Excused; program.rule(rule).params.len()];
        let fragment = Fragment { rule, args, ..Fragment::whole(machine, true) };
        let parsed = parse::parse(machine, self.spec.lookahead(), &mut self.chart, fragment);
        self.work += text.len() as u64;
        Some(Draft::of(program, &machine.tree, parsed.ok()?.root?))
    }
}

/// Splits a text as a lexer would.
fn longest_words<'t>(dfa: &Dfa, mut text: &'t [u8]) -> Option<Vec<&'t [u8]>> {
    let mut words = Vec::new();
    while !text.is_empty() {
        let states = text.iter().scan(dfa.start, |state, &byte| {
            *state = dfa.step(*state, byte);
            (*state != Dfa::DEAD).then_some(*state)
        });
        let (end, _) = (1..).zip(states).filter(|own| dfa.is_final(own.1)).last()?;
        words.push(text.split_off(..end)?);
    }
    Some(words)
}

//! Solves for the fields of a draft together. Its conditions become a formula over the fields that
//! it has, for local search on numbers and then z3.

use std::collections::BTreeMap;
use std::sync::Arc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use specgen_compile::edit::Tolerance;

use super::culprit::Want;
use super::spell::Need;
use super::{Changed, Judged, Search};
use crate::generate::policy::SOLVING;
use crate::ir::{ElemId, Measure, Value};
use crate::plan::{Aspect, Site, Subject, Symbolic, World};
use crate::smt::{self, Formula, IntSet, Sampler, Term};
use crate::tree::{DECODED, Draft, NodeId};

const MOST_SAMPLERS: usize = 256;
const MOST_TERMS: usize = 20_000;

/// By piece: each measure of it that is to change, with its present value and its new one.
type Assignments = BTreeMap<u32, Vec<(Aspect, [IBig; 2])>>;

impl<'p> Search<'p> {
    /// None if nothing changes. `sizes` frees lengths and counts too.
    pub(super) fn solved(
        &mut self,
        Judged { draft, .. }: &Judged<'p>,
        sizes: bool,
    ) -> Option<Changed> {
        let frames =
            (0..draft.pieces.len() as u32).filter_map(|own| Some((own, self.frame_at(own)?)));
        let conditions = frames.flat_map(|(piece, frame)| {
            self.conditions_at(draft, piece, frame)
                .into_iter()
                .map(move |own| (piece, frame, own.0, own.1))
        });
        let (conditions, movable) = (Vec::from_iter(conditions), &movable(draft));
        let world = World::Tree { movable, root: NodeId(0), sizes };
        let mut symbolic = Symbolic::new(&self.spec.plan, &mut self.machine, world);
        for (piece, frame, expr, strictly) in conditions {
            let site = Site { subject: Subject::Node(NodeId(piece)), frame };
            let holds = symbolic.holds(expr, site, strictly);
            symbolic.builder.assert(holds);
        }
        self.work += (draft.pieces.len() + symbolic.builder.values.len()) as u64 / 2;
        if symbolic.exhausted() {
            self.work += 50_000;
            return None;
        }
        let Symbolic { builder, unknowns, texts, .. } = symbolic;
        let mut present = vec![IBig::ZERO; builder.formula.vars.len()];
        for (term, value) in builder.formula.terms.iter().zip(&builder.values) {
            if let Term::Var(var) = term {
                present[*var as usize] = value.clone();
            }
        }
        let mut solution = present.clone();
        for (formula, vars, asserts) in builder.formula.clusters() {
            if !vars.is_empty() && !asserts.iter().all(|&t| builder.values[t as usize].is_one()) {
                let start = Vec::from_iter(vars.iter().map(|&var| present[var as usize].clone()));
                let found = self.model(formula, &start, sizes).into_iter().flatten();
                vars.iter().zip(found).for_each(|(&var, value)| solution[var as usize] = value);
            }
        }
        let mut assignments = Assignments::new();
        for &(subject, aspect, term) in &unknowns {
            if let (Subject::Node(node), &Term::Var(var)) =
                (subject, &builder.formula.terms[term as usize])
                && let both = [&present, &solution].map(|all| all[var as usize].clone())
                && both[0] != both[1]
            {
                assignments.entry(node.0).or_default().push((aspect, both));
            }
        }
        let draft = self.assigned(draft, assignments, &texts)?;
        Some(Changed { draft, is_resized: sizes })
    }

    fn model(&mut self, formula: Formula, start: &[IBig], sizes: bool) -> Option<Vec<IBig>> {
        let (limits, mut terms) = (self.program.limits, 0);
        let most = limits.budget(SOLVING * self.terms.patience);
        let mut found = smt::search(&formula, start, &mut self.random, most, &mut terms);
        // With sizes fixed, a field or two may well have no solution, which is not worth a slow question.
        let is_worth = (sizes || formula.vars.len() > 2) && formula.terms.len() <= MOST_TERMS;
        if found.is_none() && is_worth && self.terms.questions > 0 {
            (self.terms.questions, self.work) = (self.terms.questions - 1, self.work + 1000);
            if self.samplers.len() > MOST_SAMPLERS {
                self.samplers.clear();
            }
            let new = |formula: &Formula| Sampler::new(formula.clone(), 3, limits.budget(200_000));
            let sampler = self.samplers.entry(formula).or_insert_with_key(new);
            found = sampler.sample(&mut self.random);
        }
        self.work += terms / 8;
        found
    }

    /// From the last piece to the first, so that each change leaves the indices of the next as they are.
    fn assigned(
        &mut self,
        draft: &Arc<Draft>,
        assignments: Assignments,
        texts: &[Value],
    ) -> Option<Draft> {
        let (mut current, mut parts) = (draft.clone(), Vec::<(u32, Draft)>::new());
        // The texts for names that the formula has made up.
        let mut fresh = FxHashMap::<&IBig, Vec<u8>>::default();
        for (&piece, values) in assignments.iter().rev() {
            let mut bytes = None;
            for (aspect, [present, value]) in values {
                let known = || usize::try_from(value).ok().and_then(|id| texts.get(id));
                match *aspect {
                    Aspect::Byte(at) => {
                        let bytes = bytes.get_or_insert_with(|| draft.text(piece).to_vec());
                        *bytes.get_mut(at as usize)? = value.try_into().ok()?;
                    }
                    Aspect::Whole(Measure::Text) if let Some(&text) = known() => {
                        bytes = self.machine.bytes_of(text).map(Vec::from)
                    }
                    Aspect::Whole(Measure::Text) if let Some(text) = fresh.get(value) => {
                        bytes = Some(text.clone())
                    }
                    Aspect::Whole(Measure::Text) => {
                        let size = draft.text(piece).len() as u64 + 8;
                        let drawn = self.redrawn(draft, piece, size, Tolerance::Lenient(0), None);
                        let drawn = drawn.filter(|own| (piece as usize) < own.pieces.len());
                        bytes = drawn.map(|own| own.text(piece).to_vec());
                        fresh.extend(bytes.clone().map(|text| (value, text)));
                    }
                    Aspect::Whole(measure) if measure.is_content() => {
                        let length = values.iter().find(|own| own.0 == Aspect::Whole(Measure::Len));
                        let lengths = length.map(|own| IntSet::one(own.1[1].clone()));
                        bytes = self.spelling(
                            draft.piece(piece).element,
                            measure,
                            value,
                            lengths.as_ref(),
                        );
                    }
                    Aspect::Whole(_) if bytes.is_some() => {}
                    Aspect::Whole(measure) => {
                        current = self.flushed(current, &mut parts);
                        let present = if measure == Measure::Len {
                            &current.text(piece).len().into()
                        } else {
                            present
                        };
                        let want =
                            Want::Number(measure, IntSet::one(value.clone()), present.clone());
                        if let Some(changed) = self.given(&current, piece, &want) {
                            current = Arc::new(changed.draft);
                        }
                    }
                }
            }
            parts.extend(bytes.and_then(|text| {
                Some((piece, self.replacement(&current, piece, &text, Need::Chosen)?))
            }));
        }
        Arc::into_inner(self.flushed(current, &mut parts))
    }

    fn flushed(&self, draft: Arc<Draft>, parts: &mut Vec<(u32, Draft)>) -> Arc<Draft> {
        if parts.is_empty() {
            draft
        } else {
            Arc::new(self.with_parts(&draft, &std::mem::take(parts)))
        }
    }
}

/// The pieces that may be replaced, with their elements.
fn movable(draft: &Draft) -> FxHashMap<NodeId, ElemId> {
    let all = || (0..).zip(&draft.pieces).skip(1);
    let plain = all().filter(|own| draft.span(own.0).start as u32 & DECODED == 0);
    let mut movable = FxHashMap::from_iter(plain.map(|(index, own)| (NodeId(index), own.element)));
    for piece in all().filter(|own| own.1.goal.is_some()).flat_map(|own| draft.ancestry(own.0)) {
        movable.remove(&NodeId(piece));
    }
    movable
}

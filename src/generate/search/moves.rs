//! The moves against a fault: to the value that would make it hold, or any change near what it reads.

use std::sync::Arc;

use dashu_int::IBig;
use specgen_compile::edit::Extent;

use super::culprit::{Culprit, Want};
use super::faults::{Cause, Fault, Judged};
use super::inverse::Should;
use super::spell::Need;
use super::{Changed, Search};
use crate::generate::policy::{AIMED, AT_CULPRIT, LARGEST_GOAL_PART, SCATTERING};
use crate::ir::{Measure, Value};
use crate::plan::Spelling;
use crate::smt::IntSet;
use crate::tree::{Draft, Part, Splice};

/// So many faults have their fields computed again at once, and each so many fields.
const MOST_RECOMPUTED: usize = 64;

impl<'p> Search<'p> {
    /// One move against one fault.
    pub(super) fn moved(&mut self, judged: &Judged<'p>) -> Option<Changed> {
        let (draft, fault) = (&judged.draft, *self.random.pick(&judged.faults)?);
        if matches!(fault.cause, Cause::Count(_)) {
            let is_resized = self.random.percent(50);
            return Some(Changed { draft: self.recounted(judged, fault, is_resized)?, is_resized });
        }
        let culprit = self.culprit(fault, Should::Differ);
        if let Some(culprit) = culprit.as_ref().filter(|_| self.random.percent(AIMED)) {
            let (piece, equation) = (culprit.node.0, culprit.equation.as_ref());
            let balanced = equation.and_then(|own| self.balanced(draft, piece, own));
            let balanced = balanced.map(|draft| Changed { draft, is_resized: false });
            let balanced = balanced.or_else(|| self.swapped(draft, piece, fault));
            if let Some(changed) =
                balanced.or_else(|| self.given(draft, piece, culprit.want.as_ref()?))
            {
                return Some(changed);
            }
        }
        let piece = match culprit.filter(|_| self.random.percent(AT_CULPRIT)) {
            Some(culprit) => culprit.node.0,
            None => *self.random.pick(&self.pieces_read(&fault))?,
        };
        let piece = self.near(draft, piece)?;
        self.changed(draft, piece, &**draft)
    }

    /// Now and then, with a piece in the place of another that the fault comes from, and that in its.
    fn swapped(&mut self, draft: &Draft, piece: u32, fault: Fault<'p>) -> Option<Changed> {
        self.random.percent(30).then_some(())?;
        let is_alike = |&other: &u32| {
            draft.piece(other).element == draft.piece(piece).element
                && !draft.extent(piece.min(other)).contains(&piece.max(other))
        };
        let other = (0..3)
            .find_map(|_| Some(self.culprit(fault, Should::Differ)?.node.0).filter(is_alike))?;
        let put =
            |at, from| Splice::replace(draft, at, Part::Copy(draft.piece(at).element, draft, from));
        let draft = draft.spliced(self.program, &[put(piece, other), put(other, piece)]);
        Some(Changed { draft, is_resized: false })
    }

    /// With each field written over that an equation leaves one value, as it does a length or an offset.
    pub(super) fn recomputed(&mut self, judged: &Judged<'p>) -> Option<Draft> {
        let (draft, kept, mut parts) = (&judged.draft, self.kept_fields(judged), Vec::new());
        let faults = judged.faults.iter().filter(|own| matches!(own.cause, Cause::Constraint(_)));
        for &fault in faults.take(MOST_RECOMPUTED) {
            // One fault may be that of many items.
            for _ in 0..MOST_RECOMPUTED {
                let Some(Culprit { node, want: Some(want), .. }) = self.derived_culprit(fault)
                else {
                    break;
                };
                let (piece, Want::Number(measure, allowed, _)) = (node.0, want) else { break };
                let is_open = measure.is_content()
                    && !kept.contains(&piece)
                    && parts.iter().all(|own: &(u32, _)| own.0 != piece);
                let number = allowed.only().filter(|_| is_open && piece > 0);
                let text = number.and_then(|own| self.spelling_for(draft, piece, measure, own));
                let Some(part) =
                    text.and_then(|text| self.replacement(draft, piece, &text, Need::Forced))
                else {
                    break;
                };
                parts.push((piece, part));
            }
        }
        (!parts.is_empty()).then(|| self.with_parts(draft, &parts))
    }

    /// A valid draft after a random walk among valid ones, which leads away from those that are easiest to make.
    pub fn scattered(&mut self, mut draft: Arc<Draft>) -> Arc<Draft> {
        for step in 0..SCATTERING {
            let nudged = (step > SCATTERING / 4).then(|| self.nudged(&draft)).flatten();
            let next = match nudged {
                Some(nudged) => self.judge(nudged),
                None => self
                    .near(&draft, 0)
                    .and_then(|piece| self.changed(&draft, piece, &*draft))
                    .and_then(|changed| self.settled(changed, 0)),
            };
            draft = next.filter(|own| own.faults.is_empty()).map_or(draft, |own| own.draft);
        }
        draft
    }

    /// With a field that spells a number a little up or down.
    fn nudged(&mut self, draft: &Draft) -> Option<Draft> {
        let (program, measure) = (self.program, Measure::Int(10));
        let is_read = |&own: &u32| program.element(draft.piece(own).element).observed;
        let fields = (1..draft.pieces.len() as u32).filter(is_read);
        let numbers =
            Vec::from_iter(fields.filter_map(|own| Some((own, measure.read(draft.text(own))?))));
        let (piece, number) = self.random.pick(&numbers)?;
        let step = IBig::from(1 + self.random.geometric(1));
        let number = if self.random.percent(50) { number + step } else { number - step };
        let text = self.spelling(draft.piece(*piece).element, measure, &number, None)?;
        // A sign or a 0 that it could do without stays, so those are as common as the steps make them.
        let own = self.spelling(
            draft.piece(*piece).element,
            measure,
            &measure.read(draft.text(*piece))?,
            None,
        )?;
        let text = [draft.text(*piece).strip_suffix(&own[..]).unwrap_or_default(), &text].concat();
        self.written(draft, *piece, &text, Need::Chosen)
    }

    /// A piece itself, one inside it or one around it.
    fn near(&mut self, draft: &Draft, piece: u32) -> Option<u32> {
        (0..8).find_map(|_| {
            let near = match self.random.below(10) {
                ..3 => piece,
                3..7 => piece + self.random.index(draft.extent(piece).len()) as u32,
                _ => draft.ancestry(piece).nth(1 + self.random.geometric(1) as usize)?,
            };
            let is_small = self
                .terms
                .largest_move
                .is_none_or(|most| draft.text(near).len() <= most || draft.count(near).is_some());
            (is_small && self.can_vary(draft, near)).then_some(near)
        })
    }

    /// Makes a count and its list agree: by what states the count if `is_resized`, else by the list.
    pub(super) fn recounted(
        &mut self,
        Judged { draft, .. }: &Judged<'p>,
        fault: Fault<'p>,
        is_resized: bool,
    ) -> Option<Draft> {
        let Cause::Count(list) = fault.cause else { return None };
        let count = draft.count(list)?;
        if is_resized
            && let Some(culprit) = self.culprit(fault, Should::BeAmong(IntSet::one(count)))
            && let Some(changed) =
                culprit.want.and_then(|own| self.given(draft, culprit.node.0, &own))
        {
            return Some(changed.draft);
        }
        let Value::Int(wanted) = self.machine.run(fault.condition, fault.frame) else {
            return None;
        };
        self.resized(draft, list, wanted.try_into().ok()?)
    }

    /// The draft in which a piece is as it is wanted, or nearer to that.
    pub(super) fn given(&mut self, draft: &Arc<Draft>, piece: u32, want: &Want) -> Option<Changed> {
        let (id, plan) = (draft.piece(piece).element, &self.spec.plan);
        let (measure, allowed, present) = match want {
            Want::Number(measure, allowed, present) => (*measure, allowed, present),
            Want::Edit(range, bytes) => {
                let own = draft.text(piece);
                let text =
                    [own.get(..range.start)?, bytes, own.get(range.end..).unwrap_or_default()]
                        .concat();
                return Some(Changed {
                    draft: self.written(draft, piece, &text, Need::Chosen)?,
                    is_resized: true,
                });
            }
            Want::Passing(test) => {
                let text = self.passing(draft, piece, test)?;
                return Some(Changed {
                    draft: self.written(draft, piece, &text, Need::Chosen)?,
                    is_resized: true,
                });
            }
        };
        let allowed = match measure {
            _ if piece == 0 => allowed.clone(),
            Measure::Count if draft.count(piece).is_none() => allowed.clone(),
            _ => allowed.intersect(&plan.range(id, measure).0),
        };
        let need = if allowed.only().is_some() { Need::Forced } else { Need::Chosen };
        let is_nearest = !measure.is_content() || self.random.percent(50);
        let number =
            if is_nearest { allowed.nearest(present) } else { allowed.sample(&mut self.random) }?;
        let draft = match measure {
            Measure::Len => self.stretched(draft, piece, (&number - present).try_into().ok()?),
            Measure::Count => self.grown(draft, piece, (&number - present).try_into().ok()?),
            _ => self
                .spelling_for(draft, piece, measure, &number)
                .and_then(|text| self.written(draft, piece, &text, need)),
        };
        Some(Changed { draft: draft?, is_resized: !measure.is_content() })
    }

    /// With so many more items in a list, or so many more like one item.
    fn grown(&mut self, draft: &Arc<Draft>, piece: u32, more: i64) -> Option<Draft> {
        let is_list = draft.count(piece).is_some();
        let item = draft.ancestry(piece).find(|&own| draft.is_item(own)).filter(|_| !is_list);
        let list = if is_list { piece } else { draft.piece(item?).parent };
        let count = u32::try_from(i64::from(draft.count(list)?) + more).ok()?;
        match item.filter(|_| self.random.percent(50)) {
            Some(item) if self.may_have(draft, list, count) => {
                let part = Part::Copy(draft.piece(item).element, draft, item);
                let parts = vec![part; usize::try_from(more + 1).unwrap_or(0)];
                let splice = Splice { parts, ..Splice::remove(draft, draft.extent(item)) };
                Some(draft.spliced(self.program, &[splice]))
            }
            _ => self.resized(draft, list, count),
        }
    }

    /// With this count for a list, which keeps as many of its first items as it can.
    pub(super) fn resized(&mut self, draft: &Arc<Draft>, list: u32, count: u32) -> Option<Draft> {
        self.may_have(draft, list, count).then_some(())?;
        let end = draft.piece(list).after;
        match draft.children(list).nth(count as usize) {
            Some(first) => Some(draft.spliced(self.program, &[Splice::remove(draft, first..end)])),
            None => {
                // A count that chance has made huge is better mended than followed.
                let item = self.program.element(draft.piece(list).element).kind.item()?;
                let more = u64::from(count - draft.count(list)?);
                let least = more.saturating_mul(self.program.element(item).size.min);
                (least <= LARGEST_GOAL_PART.max(draft.input().len() as u64)).then_some(())?;
                let each = draft.text(list).len() as u64 / u64::from(draft.count(list)?.max(1)) + 4;
                let bytes = each * u64::from(count)
                    - draft.text(list).len().min((each * u64::from(count)) as usize) as u64;
                let redraw = self.redraw(list, end..end, Extent::Rest(Some(count)), bytes);
                self.revised(draft, Some(redraw), Vec::new())
            }
        }
    }

    /// With so many more bytes in a piece, or in one of its parts.
    pub(super) fn stretched(&mut self, draft: &Arc<Draft>, piece: u32, more: i64) -> Option<Draft> {
        let (program, plan) = (self.program, &self.spec.plan);
        let length = |piece: u32| u64::try_from(draft.text(piece).len() as i64 + more).ok();
        let suits = |&own: &u32| {
            let is_whole =
                draft.extent(own).len() == 1 || plan.item_width(draft.piece(own).element).is_some();
            let lengths = || plan.range(draft.piece(own).element, Measure::Len).0;
            is_whole
                && draft.piece(own).goal.is_none()
                && length(own).is_some_and(|n| lengths().contains(&IBig::from(n)))
        };
        (more.unsigned_abs() <= LARGEST_GOAL_PART).then_some(())?;
        let parts =
            Vec::from_iter(draft.extent(piece).filter(|&own| own > 0).take(400).filter(suits));
        let Some(&part) =
            self.random.pick(&parts).filter(|&&own| own == piece || self.random.percent(80))
        else {
            let redraw = self.redraw_of(draft, piece, length(piece)?)?;
            return self.revised(
                draft,
                Some(specgen_compile::edit::Redraw { fills: true, ..redraw }),
                Vec::new(),
            );
        };
        let (id, length, mut text) = (draft.piece(part).element, length(part)?, Vec::new());
        if let Some(width) = plan.item_width(id).filter(|_| !program.element(id).inert) {
            return self.resized(draft, part, (length / width) as u32);
        }
        let (dfa, lengths) = plan.drawn(id)?;
        lengths.write(dfa, dfa.start, length, &mut self.random, &mut text).then_some(())?;
        self.written(draft, part, &text, Need::Chosen)
    }
}

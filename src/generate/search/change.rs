//! Random changes to one piece of a draft. Mutation makes them anywhere, and the search near a fault.

use std::ops::Range;
use std::sync::Arc;

use specgen_compile::edit::{Extent, Redraw, Tolerance};
use specgen_compile::route::Route;

use super::{Changed, Search};
use crate::generate::policy::LARGEST_GOAL_PART;
use crate::ir::{ElemId, Kind, Program};
use crate::random::Random;
use crate::tree::{Draft, Part, Splice};

/// Where parts to put in come from.
pub trait Donors {
    /// A piece that can stand for the element.
    fn donor(&self, program: &Program, id: ElemId, random: &mut Random) -> Option<(&Draft, u32)>;
}

impl Donors for Draft {
    fn donor(&self, program: &Program, id: ElemId, random: &mut Random) -> Option<(&Draft, u32)> {
        let can_stand = |&piece: &u32| {
            let own = self.piece(piece).element;
            match (&program.element(id).kind, &program.element(own).kind, self.alt(piece)) {
                (Kind::Call(rule, _), _, Some(alt)) => {
                    program.stand_ins(*rule)[program.alt(alt).rule]
                }
                (Kind::Call(a, _), Kind::Call(b, _), None) => a == b,
                (Kind::Terminal(a), Kind::Terminal(b), _) => a == b,
                _ => own == id,
            }
        };
        let all = Vec::from_iter((1..self.pieces.len() as u32).filter(can_stand));
        random.pick(&all).map(|&piece| (self, piece))
    }
}

impl<'p> Search<'p> {
    /// Whether a piece could be other than it is.
    pub fn can_vary(&self, draft: &Draft, piece: u32) -> bool {
        let (program, id) = (self.program, draft.piece(piece).element);
        let is_literal = |own| program.terminal(own).pattern.literal().is_some();
        piece > 0
            && (!program.sole_terminal(id).is_some_and(is_literal)
                || draft.is_item(piece)
                || self.choices_above(draft, piece).next().is_some())
    }

    /// Those that have led to a piece since its parent, the innermost first.
    fn choices_above(&self, draft: &Draft, piece: u32) -> impl Iterator<Item = ElemId> + use<'p> {
        let (program, own) = (self.program, draft.piece(piece));
        let is_transparent =
            |id: &ElemId| matches!(program.element(*id).kind, Kind::Choice(_) | Kind::Seq(_));
        let above = program.ancestry(own.element).skip(1).take_while(is_transparent);
        above.filter(|&id| matches!(program.element(id).kind, Kind::Choice(_)))
    }

    /// Whether the grammar lets a list have this count, and that is not absurd.
    pub fn may_have(&self, draft: &Draft, list: u32, count: u32) -> bool {
        let range = match self.program.element(draft.piece(list).element).kind {
            Kind::Repeat { min, max, .. } => min..=max,
            _ => 0..=u64::MAX,
        };
        let most = LARGEST_GOAL_PART + u64::from(draft.count(list).unwrap_or(0));
        range.contains(&count.into()) && u64::from(count) <= most
    }

    pub fn changed(
        &mut self,
        draft: &Arc<Draft>,
        piece: u32,
        donors: &dyn Donors,
    ) -> Option<Changed> {
        let (program, own) = (self.program, draft.piece(piece));
        let has_goal =
            draft.pieces[piece as usize..own.after as usize].iter().any(|it| it.goal.is_some());
        if draft.count(piece).is_some() && (has_goal || self.random.percent(80)) {
            let item = self.random.pick(&Vec::from_iter(draft.children(piece))).copied();
            if item.is_some() || draft.text(piece).is_empty() {
                return self.changed_list(draft, piece, item, donors);
            }
        } else if draft.is_item(piece) && (has_goal || self.random.percent(50)) {
            return self.changed_list(draft, own.parent, Some(piece), donors);
        }
        let is_large = self.terms.largest_move.is_some_and(|most| draft.text(piece).len() > most);
        let bytes = self.random.share(draft.text(piece).len().min(2000) as u64 + 12, 30, 200);
        let draft = match self.random.below(10) {
            roll if (roll < 2 || has_goal)
                && let Some(choice) = self.choice_in(draft, piece) =>
            {
                let range = draft.made_by(program, piece + 1..own.after, choice);
                let redraw = self.redraw(piece, range, Extent::Element(choice), bytes.min(40));
                self.revised(draft, Some(redraw), Vec::new())
            }
            _ if has_goal || is_large && own.after > piece + 1 => None,
            ..=2 if let Some(range) = draft.optional(program, piece) => {
                Some(draft.spliced(program, &[Splice::remove(draft, range)]))
            }
            3..=5
                if let Some((from, part)) =
                    donors.donor(program, own.element, &mut self.random)
                    && from.text(part) != draft.text(piece) =>
            {
                let part = Part::Copy(own.element, from, part);
                Some(draft.spliced(program, &[Splice::replace(draft, piece, part)]))
            }
            _ => self.redrawn(draft, piece, bytes, Tolerance::Lenient(0), None),
        };
        Some(Changed { draft: draft?, is_resized: false })
    }

    /// One of the choices directly in a piece, which need not have made any child.
    fn choice_in(&mut self, draft: &Draft, piece: u32) -> Option<ElemId> {
        let (program, id) = (self.program, draft.piece(piece).element);
        let mut open = match (draft.alt(piece), &program.element(id).kind) {
            (Some(alt), _) => vec![program.alt(alt).body],
            (_, Kind::Group(inner)) => vec![*inner],
            _ => return None,
        };
        let mut choices = Vec::new();
        while let Some(id) = open.pop() {
            match &program.element(id).kind {
                Kind::Seq(items) => open.extend(items),
                Kind::Choice(_) => choices.push(id),
                _ => {}
            }
        }
        self.random.pick(&choices).copied()
    }

    /// Removes, moves or repeats an item, puts one beside it, or makes it and those after it again.
    fn changed_list(
        &mut self,
        draft: &Arc<Draft>,
        list: u32,
        item: Option<u32>,
        donors: &dyn Donors,
    ) -> Option<Changed> {
        let (program, count, end) = (self.program, draft.count(list)?, draft.piece(list).after);
        let id = program.element(draft.piece(list).element).kind.item()?;
        let own = item.map_or(end..end, |item| draft.extent(item));
        let at = if self.random.percent(50) { own.start } else { own.end };
        let (grows, shrinks) = (
            self.may_have(draft, list, count + 1),
            count > 0 && self.may_have(draft, list, count - 1),
        );
        let copy = |item: u32| Part::Copy(draft.piece(item).element, draft, item);
        let spliced =
            |range, parts| Some(draft.spliced(program, &[Splice { parent: list, range, parts }]));
        let length = item.map_or(0, |item| draft.text(item).len().min(2000)) as u64;
        let bytes = self.random.share(length + 12, 30, 200);
        let draft = match (self.random.below(12), item) {
            (0..=1, Some(_)) if shrinks => spliced(own, Vec::new()),
            (2, Some(item)) if own.end < end => {
                spliced(item..draft.piece(own.end).after, vec![copy(own.end), copy(item)])
            }
            (3, Some(item)) if grows => spliced(at..at, vec![copy(item)]),
            (4..=5, Some(item))
                if grows
                    && let element = draft.piece(item).element
                    && let Some((from, part)) =
                        donors.donor(program, element, &mut self.random) =>
            {
                spliced(at..at, vec![Part::Copy(element, from, part)])
            }
            (6..=7, _) if self.terms.largest_move.is_none() => {
                let rest = draft.siblings(at..end).map(|own| draft.text(own).len() as u64);
                let redraw =
                    self.redraw(list, at..end, Extent::Rest(None), rest.sum::<u64>() + bytes / 2);
                self.revised(draft, Some(redraw), Vec::new())
            }
            (roll, _) => {
                let range = if grows && (roll < 10 || item.is_none()) {
                    at..at
                } else {
                    item.map(|_| own)?
                };
                let redraw = self.redraw(list, range, Extent::Element(id), bytes);
                self.revised(draft, Some(redraw), Vec::new())
            }
        };
        Some(Changed { draft: draft?, is_resized: true })
    }

    pub(super) fn redraw(
        &mut self,
        parent: u32,
        range: Range<u32>,
        extent: Extent,
        bytes: u64,
    ) -> Redraw<'p> {
        let (bytes, fills) = (bytes.min(1 << 30) as u32, self.random.percent(30));
        Redraw {
            parent,
            range,
            extent,
            bytes,
            fills,
            tolerance: Tolerance::Lenient(0),
            route: None,
        }
    }

    /// For a piece, or a choice that has led to it. What has weight 0 gives way to what has weight.
    pub(super) fn redraw_of(
        &mut self,
        draft: &Draft,
        piece: u32,
        bytes: u64,
    ) -> Option<Redraw<'p>> {
        let program = self.program;
        let (piece, id) = draft.ancestry(piece).find_map(|piece| {
            let own = draft.piece(piece).element;
            let all = [own].into_iter().chain(self.choices_above(draft, piece));
            let all = Vec::from_iter(all.filter(|&id| program.is_generated(id)));
            let is_outermost = draft.is_item(piece) || self.random.percent(50);
            Some((piece, *if is_outermost { all.last() } else { self.random.pick(&all) }?))
        })?;
        let parent = draft.piece(piece).parent;
        let among = if draft.is_item(piece) {
            draft.extent(piece)
        } else {
            parent + 1..draft.piece(parent).after
        };
        Some(self.redraw(parent, draft.made_by(program, among, id), Extent::Element(id), bytes))
    }

    /// With a piece made again in about so many bytes, by a route if there is one.
    pub fn redrawn(
        &mut self,
        draft: &Arc<Draft>,
        piece: u32,
        bytes: u64,
        tolerance: Tolerance,
        route: Option<Route<'p>>,
    ) -> Option<Draft> {
        let redraw = self.redraw_of(draft, piece, bytes)?;
        let fills = redraw.fills && bytes > 0;
        self.revised(draft, Some(Redraw { tolerance, route, fills, ..redraw }), Vec::new())
    }
}

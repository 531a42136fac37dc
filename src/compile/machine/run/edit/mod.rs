//! The runs of editable code, whose every element is a [`Step::Piece`]. They record a draft, follow
//! one, and can keep what fails a test, for a search to mend.

mod follow;
mod record;

use std::ops::Range;
use std::sync::Arc;

use specgen_front::tree::{Draft, Goal};

use super::node::Ask;
use super::{Fail, Journey, Made, SizeBudget};
use crate::edit::{Redraw, Revision, Tolerance};
use crate::machine::Machine;
use crate::machine::steps::{Body, Child, Piece, Step};
use crate::machine::value::Word;
use crate::policy::{BOLD_FAULTS, STRICT_WORK};
use record::Recording;

/// What a failing test does, and how the next pieces are made.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// It refuses.
    #[default]
    Strict,
    /// It is forgiven, unless it is one of a further piece.
    Forgiving,
    /// Each piece is made in the strictest of these three modes that works.
    Lenient,
    /// It is forgiven, and the pieces are those of a draft.
    Following,
}

#[derive(Default)]
pub struct Editor<'e> {
    mode: Mode,
    boldness: u64,
    /// The tests that have been forgiven.
    pub faults: u32,
    pub recording: Recording,
    draft: Arc<Draft>,
    guide: Guide,
    redraw: Option<Redraw<'e>>,
    mended: Vec<bool>,
    /// The pieces that are to be changed, in order.
    touched: Vec<u32>,
}

/// The pieces that the next steps are to follow.
#[derive(Default, Clone)]
struct Guide {
    parent: u32,
    among: Range<u32>,
    /// It is one piece, which a rule passes on from an element that it does not have.
    is_passed: bool,
}

impl Editor<'_> {
    pub fn is_strict(&self) -> bool {
        self.mode == Mode::Strict
    }

    pub fn is_following(&self) -> bool {
        self.mode == Mode::Following
    }

    /// Whether what has failed a test is kept.
    #[cold]
    pub fn forgives(&mut self) -> bool {
        self.faults += u32::from(!self.is_strict());
        !self.is_strict()
    }
}

impl<'e> Machine<'e> {
    /// A whole input with its derivation.
    pub fn draft(&mut self, size: u32, has_size: bool, tolerance: Tolerance) -> Option<Draft> {
        let editor = &mut self.search.editor;
        (editor.mode, editor.boldness) = match tolerance {
            Tolerance::Strict => (Mode::Strict, 0),
            Tolerance::Lenient(boldness) => (Mode::Lenient, boldness),
        };
        editor.faults = 0;
        self.input(size, has_size, 2)?;
        let end = self.out.tokens.last().map_or(self.out.bytes.len(), |last| last.end as usize);
        Some(self.search.editor.recording.whole(self.program, &self.out.bytes[end..]))
    }

    /// None unless something has been made again.
    pub fn revise(&mut self, Revision { draft, redraw, mended }: Revision<'e>) -> Option<Draft> {
        let bytes = draft.input().len() as u32 + redraw.as_ref().map_or(0, |own| own.bytes);
        self.search.journey = Journey::default();
        self.begin_input(bytes, false, 2);
        self.search.most_work += draft.pieces.len() as u32;
        let mut touched = Vec::from_iter((0..).zip(&mended).filter(|it| *it.1).map(|it| it.0));
        touched.extend(redraw.as_ref().map(|own| own.parent));
        touched.sort_unstable();
        let recording = std::mem::take(&mut self.search.editor.recording);
        let (mode, guide) = (Mode::Following, Guide { among: draft.extent(0), ..Guide::default() });
        *self.search.editor = Editor {
            mode,
            recording,
            draft: draft.clone(),
            guide,
            redraw,
            mended,
            touched,
            ..Editor::default()
        };
        let root = self.followed_node(0, 0);
        self.node(root, [0; 2], SizeBudget { bytes, fill: false })
            .ok()
            .filter(|_| !self.is_spent())?;
        self.search.editor.recording.spliced_into(self.program, &draft)
    }

    fn in_mode<T>(&mut self, mode: Mode, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.search.editor.mode, mode);
        let made = make(self);
        self.search.editor.mode = outer;
        made
    }

    #[inline(never)]
    pub(super) fn piece(&mut self, piece: &'e Piece, budget: SizeBudget) -> Made {
        match self.search.editor.mode {
            Mode::Strict => self.recorded(piece, budget),
            Mode::Forgiving => self.in_mode(Mode::Strict, |m| m.recorded(piece, budget)),
            Mode::Lenient => self.leniently(piece, budget),
            Mode::Following => self.followed(piece, budget),
        }
    }

    /// The steps of a whole node.
    #[inline(never)]
    pub(super) fn body(&mut self, body: &'e Body, budget: SizeBudget) -> Made {
        if self.search.editor.is_following() {
            return self.followed_body(body, budget);
        }
        let first = self.search.editor.recording.len();
        let made = self.emit(&body.step, budget)?;
        self.record_rule(body.alt, body.twin.map(Goal::Twin), first);
        Ok(made)
    }

    fn leniently(&mut self, piece: &'e Piece, budget: SizeBudget) -> Made {
        // The last part of the work is kept to finish the draft, in any way and as soon as can be.
        let reserve = self.search.most_work - self.search.most_work / 4;
        if self.search.work >= reserve {
            return self.recorded(piece, SizeBudget { bytes: 0, fill: false });
        }
        let editor = &self.search.editor;
        let (boldness, is_inert) = (
            if editor.faults < BOLD_FAULTS { editor.boldness } else { 0 },
            self.program.element(piece.element).inert,
        );
        if let Some(child) = piece.step.child().filter(|own| own.solver.is_some())
            && !self.search.is_routed
            && self.random.percent(boldness / 2)
        {
            return self.recorded_as(piece.element, |m| {
                m.kept_child(child, |m| m.emit(&child.step, budget))
            });
        }
        let is_bold = !is_inert && self.random.percent(boldness);
        let (mark, is_routed, faults) =
            (self.mark(), self.search.is_routed, self.search.editor.faults);
        for mode in [Mode::Strict, Mode::Forgiving].into_iter().filter(|_| !is_bold) {
            let goal = if is_routed { self.search.journey.manner.size } else { 0 };
            let most =
                STRICT_WORK.0 + STRICT_WORK.1 * budget.bytes.saturating_add(goal).min(1 << 24);
            let outer = self.search.most_work;
            self.search.most_work = reserve.min(self.search.work.saturating_add(most));
            let made = self.in_mode(mode, |m| m.recorded(piece, budget));
            self.search.most_work = outer;
            let made =
                made.and_then(|made| if self.resume() { Err(Fail::Again) } else { Ok(made) });
            if made.is_ok() || self.is_spent() {
                return made;
            }
            self.rewind(mark);
            (self.search.is_routed, self.search.editor.faults) = (is_routed, faults);
        }
        self.in_mode(Mode::Lenient, |m| m.recorded(piece, budget))
    }

    /// A field whose domain has no value gets any, where its tests are forgiven.
    fn unrefused(&mut self, step: &'e Step, budget: SizeBudget) -> Made {
        let (mark, is_routed) = (self.mark(), self.search.is_routed);
        match (self.emit(step, budget), step.child()) {
            (Err(_), Some(child)) if child.solver.is_some() && !self.search.editor.is_strict() => {
                self.rewind(mark);
                self.search.is_routed = is_routed;
                self.kept_child(child, |m| m.emit(&child.step, budget))
            }
            (made, _) => made,
        }
    }

    /// A child that is made once, in a mode that forgives.
    fn kept_child(&mut self, child: &'e Child, make: impl FnOnce(&mut Self) -> Made) -> Made {
        let (ask, is_rehearsed) = (Ask::new(self, child), self.search.is_rehearsing);
        self.search.is_rehearsing = false;
        let made = make(self)?;
        if is_rehearsed {
            return Ok(made);
        }
        let node: Word = self.judge(&ask, made).ok_or(Fail::Again)?;
        self.enlist(child, node);
        Ok(node)
    }
}

//! Steps that write what a draft has, so that what is made again has its context: the names, the
//! earlier values, and the demands on it. A piece for which no step is compiled is just text there.

use std::ops::Range;

use specgen_front::ir::{AltId, ElemId, Kind, Program, RuleId};
use specgen_front::tree::{Draft, Goal, NodeKind};

use super::{Guide, Mode};
use crate::edit::{Extent, Redraw, Tolerance};
use crate::machine::Machine;
use crate::machine::run::{Fail, Journey, Made, NOTHING, SizeBudget};
use crate::machine::steps::{Body, Choice, Node, Piece, Repeat, Site, Step, Target};

/// Whether a rule has an alternative, or passes it on from another.
fn can_be(program: &Program, rule: RuleId, alt: AltId) -> bool {
    program.stand_ins(rule)[program.alt(alt).rule]
}

impl<'e> Machine<'e> {
    fn guided<T>(&mut self, guide: Guide, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.search.editor.guide, guide);
        let made = make(self);
        self.search.editor.guide = outer;
        made
    }

    fn inside<T>(&mut self, parent: u32, make: impl FnOnce(&mut Self) -> T) -> T {
        let among = parent + 1..self.search.editor.draft.piece(parent).after;
        self.guided(Guide { parent, among, is_passed: false }, make)
    }

    pub(super) fn followed_body(&mut self, body: &'e Body, budget: SizeBudget) -> Made {
        let (guide, piece) = (&self.search.editor.guide, self.search.editor.guide.among.start);
        match self.search.editor.draft.alt(piece) == Some(body.alt) {
            true => self.inside(piece, |m| m.emit(&body.step, budget)),
            false => self
                .guided(Guide { is_passed: true, ..guide.clone() }, |m| m.emit(&body.step, budget)),
        }
    }

    /// The node with an id, or its twin if the piece is one.
    pub(super) fn followed_node(&self, id: usize, piece: u32) -> &'e Node {
        let twin = match self.search.editor.draft.piece(piece).goal {
            Some(Goal::Twin(twin)) => self.code.twins.get(&(twin as usize, id)),
            _ => None,
        };
        twin.unwrap_or(&self.code.nodes[id])
    }

    pub(super) fn followed(&mut self, piece: &'e Piece, budget: SizeBudget) -> Made {
        let editor = &self.search.editor;
        let (draft, Guide { parent, among, is_passed }) = (&editor.draft, editor.guide.clone());
        let own = if is_passed { among } else { draft.made_by(self.program, among, piece.element) };
        let is_redrawn = |it: &Redraw<'_>| {
            (it.parent, &it.range, it.extent) == (parent, &own, Extent::Element(piece.element))
        };
        if !is_passed && editor.redraw.as_ref().is_some_and(is_redrawn) {
            return self.redrawn(|m, budget| m.piece(piece, budget));
        }
        let is_mended = !is_passed
            && !own.is_empty()
            && editor.mended.get(own.start as usize) == Some(&true)
            && self.program.is_single(piece.element);
        let (faults, mark, first) = (editor.faults, self.mark(), editor.recording.len());
        let bytes = own.clone().next().map_or(0, |own| draft.text(own).len() as u32);
        let follow = |m: &mut Self| m.follow_step(piece.element, &piece.step, own.clone(), budget);
        let made = follow(self);
        if !is_mended || self.search.editor.faults == faults {
            return made;
        }
        self.rewind(mark);
        if let Ok(made) =
            self.in_mode(Mode::Strict, |m| m.recorded(piece, SizeBudget { bytes, fill: false }))
        {
            self.search.editor.faults = faults;
            self.record_change(parent, own, first);
            return Ok(made);
        }
        self.rewind(mark);
        follow(self)
    }

    /// Makes what is to be drawn again. If that fails, so does the whole run.
    fn redrawn(&mut self, make: impl FnOnce(&mut Self, SizeBudget) -> Made) -> Made {
        let (editor, first) = (&self.search.editor, self.search.editor.recording.len());
        let redraw = editor.redraw.as_ref().ok_or(Fail::Never)?;
        let (parent, range) = (redraw.parent, redraw.range.clone());
        let budget = SizeBudget { bytes: redraw.bytes, fill: redraw.fills };
        let (mode, boldness) = match redraw.tolerance {
            Tolerance::Strict => (Mode::Strict, 0),
            Tolerance::Lenient(boldness) => (Mode::Lenient, boldness),
        };
        if let Some(route) = redraw.route.clone() {
            (self.search.journey, self.search.is_routed) = (Journey::new(route), true);
        }
        (self.search.editor.boldness, self.search.patience) = (boldness, u8::MAX.into());
        let made = self.in_mode(mode, |m| make(m, budget));
        self.search.is_routed = false;
        match made {
            Ok(_) => self.record_change(parent, range, first),
            Err(_) => self.search.most_work = 0,
        }
        made
    }

    /// The step of an element, which has made the pieces `own`.
    fn follow_step(
        &mut self,
        id: ElemId,
        step: &'e Step,
        own: Range<u32>,
        budget: SizeBudget,
    ) -> Made {
        let (draft, piece) = (&self.search.editor.draft, own.start);
        let is_choice = matches!(self.program.element(id).kind, Kind::Choice(_));
        let is_opaque = own.len() == 1 && draft.piece(piece).kind == NodeKind::Leaf;
        match step {
            Step::Child(child) => {
                self.kept_child(child, |m| m.follow_step(id, &child.step, own, budget))
            }
            Step::Tally(slot, step) => {
                self.follow_step(id, step, own, budget).inspect(|_| self.increment(*slot))
            }
            Step::Reuse(reuse) => {
                self.pooled(reuse, |m| m.follow_step(id, &reuse.step, own, budget))
            }
            Step::Apart(step, _) => self.follow_step(id, step, own, budget),
            Step::Site(site) if is_choice || !is_opaque && !own.is_empty() => {
                let mark = self.mark();
                match self.follow_site(id, site, own.clone(), budget) {
                    Some(Ok(made)) => Ok(made),
                    _ if self.is_spent() => Err(Fail::Never),
                    _ => {
                        self.rewind(mark);
                        self.write_pieces(own)
                    }
                }
            }
            _ if is_choice || is_opaque || own.is_empty() => self.write_pieces(own),
            Step::Repeat(repeat) => self.follow_list(repeat, piece, budget),
            Step::Seq(_) => self.inside(piece, |m| m.emit(step, budget)),
            Step::Encoded(..) => {
                let start = self.out.bytes.len();
                let node = self.inside(piece, |m| m.emit(step, budget))?;
                // The same content has many encodings.
                self.out.bytes.truncate(start);
                self.write_pieces(own)?;
                self.extend_to_here(node.high());
                Ok(node)
            }
            _ => self.write_pieces(own),
        }
    }

    /// None if the site has no option for the pieces, or need not look into them.
    fn follow_site(
        &mut self,
        id: ElemId,
        site: &'e Site,
        own: Range<u32>,
        budget: SizeBudget,
    ) -> Option<Made> {
        let (program, editor) = (self.program, &self.search.editor);
        let (draft, piece) = (&editor.draft, own.start);
        let element = |option: &Choice| ElemId(option.element);
        let option = if let Kind::Choice(_) = program.element(id).kind {
            let is_it = |option: &&Choice| match own.is_empty() {
                true => {
                    program.element(element(option)).size.min == 0
                        && !program.is_single(element(option))
                }
                false => program.is_inside(draft.piece(piece).element, element(option)),
            };
            site.options.iter().filter(is_it).min_by_key(|option| option.size.max)?
        } else {
            let next = editor.touched.get(editor.touched.partition_point(|&it| it < own.start));
            let is_plain =
                program.element(id).inert && site.args.is_empty() && !self.out.has_tokens;
            let is_passed_over = !editor.touched.is_empty() && next.is_none_or(|&it| it >= own.end);
            let (alt, alt_of) =
                (draft.alt(piece)?, |own: &Choice| program.element(element(own)).alt);
            let passes_on = |option: &&Choice| {
                program.alt(alt_of(option)).passes.is_some_and(|rule| can_be(program, rule, alt))
            };
            let found = site.options.iter().find(|option| alt_of(option) == alt);
            found
                .or_else(|| site.options.iter().find(passes_on))
                .filter(|_| !(is_plain && is_passed_over))?
        };
        if editor.touched.is_empty() && site.options.len() > 1 {
            self.choose(option.element);
        }
        Some(match &option.target {
            Target::Branch(step) => self.emit(step, budget),
            &Target::Node(node) => {
                let (node, args) = (self.followed_node(node, piece), self.arguments(site));
                let guide = Guide { among: own, ..self.search.editor.guide.clone() };
                self.guided(guide, |m| m.call(site, node, args, budget))
            }
        })
    }

    fn follow_list(&mut self, repeat: &'e Repeat, piece: u32, budget: SizeBudget) -> Made {
        let (mut items, node) = self.open_items(repeat, budget);
        let draft = self.search.editor.draft.clone();
        let redraw = self.search.editor.redraw.as_ref().filter(|own| own.parent == piece);
        let mut redraw = redraw.map(|own| (own.range.clone(), own.extent));
        let Range { start: mut next, end } = piece + 1..draft.piece(piece).after;
        if next == end && redraw.is_none() {
            self.write_pieces(piece..end)?;
            items.count = draft.count(piece).unwrap_or(0);
        }
        loop {
            match redraw.take_if(|own| own.0.start == next) {
                Some((_, Extent::Rest(count))) => {
                    return self.redrawn(|m, budget| {
                        items.budget = budget;
                        m.in_mode(Mode::Forgiving, |m| m.further_items(repeat, items, count))?;
                        Ok(node)
                    });
                }
                Some((range, Extent::Element(_))) => {
                    self.redrawn(|m, budget| m.emit(&repeat.item, budget))?;
                    next = range.end;
                }
                None if next == end => break,
                None => {
                    let guide =
                        Guide { parent: piece, among: draft.extent(next), is_passed: false };
                    self.guided(guide, |m| m.emit(&repeat.item, budget))?;
                    next = draft.piece(next).after;
                }
            }
            items.count += 1;
        }
        self.end_items(&items);
        Ok(node)
    }

    /// Writes their text, and evaluates nothing.
    fn write_pieces(&mut self, pieces: Range<u32>) -> Made {
        let (program, out) = (self.program, &mut self.out);
        let draft: &Draft = &self.search.editor.draft;
        let Some(lexer) = &program.lexer else {
            draft.siblings(pieces).for_each(|own| out.bytes.extend_from_slice(draft.text(own)));
            return Ok(NOTHING);
        };
        for leaf in pieces.filter(|&own| draft.extent(own).len() == 1) {
            let (text, terminal) =
                (draft.text(leaf), program.sole_terminal(draft.piece(leaf).element));
            let any = || lexer.dfa.pattern(lexer.dfa.run(lexer.dfa.start, text));
            let kind = terminal.and_then(|own| program.terminal(own).token).unwrap_or_else(any);
            if let Some(lexeme) = Some(kind)
                .filter(|&kind| (kind as usize) < lexer.kinds.len())
                .and_then(|kind| out.lexeme(program, kind, text))
            {
                out.token(lexer, program.settings.spaced, lexeme, text);
            }
        }
        Ok(NOTHING)
    }
}

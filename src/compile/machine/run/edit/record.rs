//! The nodes that have been made, each after its children, and the drafts that they make up.

use std::ops::Range;

use specgen_front::ir::{AltId, ElemId, Kind, NONE, Program};
use specgen_front::tree::{Draft, Goal, NodeKind, Part, Splice, Writer};

use crate::machine::run::{Made, SizeBudget};
use crate::machine::steps::Piece;
use crate::machine::value::Word;
use crate::machine::{Machine, Undo};

#[derive(Default)]
pub struct Recording {
    records: Vec<Record>,
    texts: Vec<u8>,
    changes: Vec<Change>,
}

struct Record {
    element: ElemId,
    kind: NodeKind,
    goal: Option<Goal>,
    /// Its first descendant.
    first: u32,
    /// Among the texts: the skipped text before it, its own, and their end. Those of a node with
    /// children are kept only for an encoding and its content.
    text: [u32; 3],
}

/// Some records, in the place of some children of a draft's piece.
struct Change {
    parent: u32,
    range: Range<u32>,
    records: Range<u32>,
}

impl Recording {
    pub fn len(&self) -> u32 {
        self.records.len() as u32
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.texts.clear();
        self.changes.clear();
    }

    pub fn drop_record(&mut self) {
        self.texts.truncate(self.records.pop().map_or(0, |own| own.text[0] as usize));
    }

    pub fn drop_change(&mut self) {
        self.changes.pop();
    }

    /// The outermost of some records, in the order in which they were made.
    fn outermost(&self, Range { start, mut end }: Range<u32>) -> Vec<u32> {
        let mut found = Vec::new();
        while end > start {
            found.push(end - 1);
            end = self.records[end as usize - 1].first;
        }
        found.reverse();
        found
    }

    fn text(&self, index: u32) -> [&[u8]; 2] {
        let [lead, start, end] = self.records[index as usize].text.map(|at| at as usize);
        [&self.texts[lead..start], &self.texts[start..end]]
    }

    fn write(&self, program: &Program, writer: &mut Writer<'_>, index: u32) {
        let Record { element, kind, goal, first, .. } = self.records[index as usize];
        let [lead, text] = self.text(index);
        if first == index {
            return writer.text((element, kind, goal), lead, text);
        }
        let mut children = self.outermost(first..index);
        // A patch is made after what follows it.
        children.sort_by_key(|&child| program.element(self.records[child as usize].element).stage);
        let known = (kind == NodeKind::Encoded).then(|| [self.text(index - 1)[1], text]);
        writer.node((element, kind, goal), known, |writer| {
            children.into_iter().for_each(|child| self.write(program, writer, child))
        })
    }

    pub(super) fn whole(&self, program: &Program, tail: &[u8]) -> Draft {
        let mut writer = Writer::new(program);
        self.write(program, &mut writer, self.len() - 1);
        writer.finish(tail)
    }

    /// None if nothing has changed.
    pub(super) fn spliced_into(&self, program: &Program, draft: &Draft) -> Option<Draft> {
        let (mut writer, mut counts) = (Writer::new(program), Vec::new());
        writer.node((ElemId::NONE, NodeKind::Group, None), None, |writer| {
            for change in &self.changes {
                let own = self.outermost(change.records.clone());
                own.iter().for_each(|&index| self.write(program, writer, index));
                counts.push(own.len());
            }
        });
        let made = writer.finish(&[]);
        let mut parts = made.children(0).map(|own| Part::Copy(made.piece(own).element, &made, own));
        let splice = |(Change { parent, range, .. }, count): (&Change, usize)| Splice {
            parent: *parent,
            range: range.clone(),
            parts: parts.by_ref().take(count).collect(),
        };
        let splices = Vec::from_iter(self.changes.iter().zip(counts).map(splice));
        (!splices.is_empty()).then(|| draft.spliced(program, &splices))
    }
}

impl<'e> Machine<'e> {
    /// Makes an element, and records its node.
    pub(super) fn recorded(&mut self, piece: &'e Piece, budget: SizeBudget) -> Made {
        self.recorded_as(piece.element, |m| m.unrefused(&piece.step, budget))
    }

    pub(super) fn recorded_as(&mut self, id: ElemId, make: impl FnOnce(&mut Self) -> Made) -> Made {
        let (first, start) = (self.search.editor.recording.len(), self.out.position());
        let is_routed = self.search.is_routed && self.search.journey.ends_at_a_place();
        let (program, made) = (self.program, make(self)?);
        let has_children = self.search.editor.recording.len() > first;
        let text = self.out.text(Word::span(start, self.out.position()));
        // A text that was written as a whole does not say which branch it is of.
        let suits = |&id: &ElemId| program.language(id).is_none_or(|dfa| dfa.accepts(text));
        let maker = match program.element(id).kind {
            Kind::Choice(_) if has_children || !program.is_single(id) => None,
            Kind::Choice(_) => program.makers(id).into_iter().find(suits),
            Kind::Call(..) if has_children => None,
            _ => Some(id),
        };
        if let Some(id) = maker {
            let kind = match &program.element(id).kind {
                Kind::Encoded(..) => NodeKind::Encoded,
                Kind::Group(_) if has_children => NodeKind::Group,
                kind => kind.item().map_or(NodeKind::Leaf, |item| {
                    let width = program.element(item).size.min.max(1);
                    NodeKind::Repeat { count: (text.len() as u64 / width) as u32 }
                }),
            };
            self.record(id, kind, first);
        }
        let Recording { records, texts, .. } = &mut self.search.editor.recording;
        let is_marked = is_routed && records[first as usize..].iter().any(|own| own.goal.is_some());
        let Some(last) = records[first as usize..].last_mut() else { return Ok(made) };
        if program.element(id).kind.rule().is_some() {
            last.element = id;
        }
        if is_routed && !is_marked && self.search.journey.left == 0 {
            last.goal = Some(Goal::Place);
        }
        let is_encoding = |id: ElemId| matches!(program.element(id).kind, Kind::Encoded(..));
        if maker.is_some() && !has_children || program.ancestry(id).take(2).any(is_encoding) {
            let span = start..self.out.position();
            texts.truncate(last.text[0] as usize);
            texts.extend_from_slice(self.out.skipped_before(span.clone()));
            last.text[1] = texts.len() as u32;
            texts.extend_from_slice(self.out.text(Word::span(span.start, span.end)));
            last.text[2] = texts.len() as u32;
        }
        Ok(made)
    }

    fn record(&mut self, element: ElemId, kind: NodeKind, first: u32) {
        let Recording { records, texts, .. } = &mut self.search.editor.recording;
        records.push(Record { element, kind, goal: None, first, text: [texts.len() as u32; 3] });
        self.trail.push(Undo::Recorded);
    }

    /// The call gives it its element.
    pub(super) fn record_rule(&mut self, alt: AltId, goal: Option<Goal>, first: u32) {
        if self.program.alt(alt).passes.is_none() || alt == self.program.root_alt() {
            self.record(ElemId::NONE, NodeKind::Rule { alt, slots: NONE }, first);
            self.search
                .editor
                .recording
                .records
                .last_mut()
                .into_iter()
                .for_each(|own| own.goal = goal);
        }
    }

    /// What has been recorded from `first` on is to take the place of some children of a piece.
    pub(super) fn record_change(&mut self, parent: u32, range: Range<u32>, first: u32) {
        let recording = &mut self.search.editor.recording;
        recording.changes.push(Change { parent, range, records: first..recording.len() });
        self.trail.push(Undo::Changed);
    }
}

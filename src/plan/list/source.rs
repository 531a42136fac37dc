//! Which generated nodes are the items of a list that an expression reads.

use crate::Plan;
use crate::ir::{
    AltId, ElemId, Expr, Op, Program, RuleId, SELF_SLOT, Stage, Symbol, reach, reversed,
};

pub struct Source {
    /// As the alternative reads it, once it is whole.
    pub list: Expr,
    /// The top-level elements that its items can be in.
    pub start: Stage,
    pub end: Stage,
    /// The stage from which an expression can read it.
    pub known: Stage,
    /// Its items are all the descendants of this rule, or else those at `depth` rules down.
    pub rule: Option<RuleId>,
    pub depth: usize,
    /// The elements that make its items.
    pub elements: Vec<ElemId>,
    /// The repetitions that can add to it, in order.
    repetitions: Vec<ElemId>,
}

/// An element's place in a mask, which it shares with others.
#[inline]
pub fn bit(id: ElemId) -> u64 {
    1 << (id.index() % 64)
}

impl Source {
    pub(super) fn parse(plan: &Plan, id: AltId, list: &Expr) -> Option<Source> {
        let (program, alt) = (&*plan.program, plan.program.alt(id));
        let (outermost, mut node) = match list.split() {
            Some((op @ (Op::Items | Op::Descendants(_)), [inner])) => (Some(op), inner),
            _ => (None, list),
        };
        let mut path: Vec<Symbol> = Vec::new();
        while let Some((Op::Member(name), [parent])) = node.split() {
            path.insert(0, name);
            node = parent;
        }
        let Expr::Slot(slot) = *node else { return None };
        let (label, known) = (alt.label_at(slot), alt.stage_of(list));
        let stages = label.map(|label| program.element(label.elements[0]).stage..label.stage);
        if let Some(Op::Descendants(rule)) = outermost {
            let stages = stages
                .or((slot == SELF_SLOT).then_some(0..alt.stages))
                .filter(|_| path.is_empty())?;
            let calls = ElemId::all()
                .zip(&program.elements)
                .filter(|call| call.1.kind.rule() == Some(rule));
            let elements: Vec<ElemId> = calls.map(|call| call.0).collect();
            let source = Source::holding(program, id, stages, &elements)?;
            return Some(Source {
                list: list.clone(),
                known,
                rule: Some(rule),
                elements,
                ..source
            });
        }
        let mut labels = vec![label?];
        for name in &path {
            let rules = labels
                .iter()
                .flat_map(|label| &label.elements)
                .filter_map(|&id| program.element(id).kind.rule());
            let alts =
                rules.flat_map(|rule| &plan.choices(rule).picks).map(|pick| program.alt(pick.alt));
            labels = alts.flat_map(|alt| &alt.labels).filter(|label| label.name == *name).collect();
        }
        labels.retain(|label| label.list == outermost.is_none());
        let mut elements: Vec<ElemId> =
            labels.iter().flat_map(|label| label.elements.clone()).collect();
        if outermost.is_some() {
            let items = elements.iter().filter_map(|&id| program.element(id).kind.item());
            elements = items.flat_map(|item| program.makers(item)).collect();
        }
        let around = |&id: &ElemId| {
            std::iter::successors(Some(id), |&id| {
                Some(program.element(id).parent).filter(|&id| id != ElemId::NONE)
            })
        };
        let mut repetitions: Vec<ElemId> = elements
            .iter()
            .flat_map(around)
            .filter(|&id| program.element(id).kind.item().is_some() && !elements.contains(&id))
            .collect();
        repetitions.sort_unstable();
        let (start, end) =
            stages.map(|stages| (stages.start, stages.end)).filter(|_| !elements.is_empty())?;
        Some(Source {
            list: list.clone(),
            start,
            end,
            known,
            rule: None,
            depth: path.len(),
            elements,
            repetitions,
        })
    }

    /// What adds to the scope that the alternative opens, if `condition` reads that at its end.
    pub(super) fn of_declarations(plan: &Plan, id: AltId, condition: &Expr) -> Option<Source> {
        let (program, inner) = (&*plan.program, Expr::Slot(plan.program.alt(id).inner?));
        let is_read = |entry: u16| condition.has(&Op::Env(entry).of([inner.clone()]));
        let declaring = program
            .alts
            .iter()
            .filter(|alt| alt.declares.iter().any(|declare| is_read(declare.entry)));
        let bodies: Vec<ElemId> = declaring.map(|alt| alt.body).collect();
        Source::holding(program, id, 0..program.alt(id).stages, &bodies)
    }

    /// A source without items, that grows wherever one of `elements` can be.
    fn holding(
        program: &Program,
        id: AltId,
        stages: std::ops::Range<Stage>,
        elements: &[ElemId],
    ) -> Option<Source> {
        let rules = elements.iter().map(|&id| program.alt(program.element(id).alt).rule);
        let leading = reach(&reversed(&program.call_graph()), rules);
        let mut holds = vec![false; program.elements.len()];
        elements.iter().for_each(|&id| holds[id] = true);
        // Children come before their parents.
        for (index, element) in program.elements.iter().enumerate() {
            holds[index] |= element.kind.rule().is_some_and(|rule| leading[rule]);
            if holds[index] && element.parent != ElemId::NONE {
                holds[element.parent] = true;
            }
        }
        let stages: Vec<Stage> =
            stages.filter(|&stage| holds[program.body(id)[stage as usize]]).collect();
        let is_repetition = |&id: &ElemId| holds[id] && program.element(id).kind.item().is_some();
        Some(Source {
            list: Expr::TRUE,
            start: *stages.first()?,
            end: stages.last()? + 1,
            known: program.alt(id).stages,
            rule: None,
            depth: 0,
            elements: Vec::new(),
            repetitions: ElemId::below(holds.len()).filter(is_repetition).collect(),
        })
    }

    /// The bits of the elements that make its items, and of the repetitions that can add to it.
    pub fn masks(&self) -> [u64; 2] {
        [&self.elements, &self.repetitions].map(|ids| ids.iter().fold(0, |all, &id| all | bit(id)))
    }

    pub fn grows_in(&self, repetition: ElemId) -> bool {
        self.repetitions.binary_search(&repetition).is_ok()
    }
}

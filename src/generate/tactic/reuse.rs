//! Gives a field the text of an earlier one that it is compared with. By chance two keys are
//! hardly ever equal, so what a constraint says of items with one key would never apply.

use std::cell::RefCell;

use super::spell::node_of;
use crate::generate::context::Context;
use crate::generate::demand::Demands;
use crate::generate::failure::Outcome;
use crate::generate::policy::{FEW_CANDIDATES, REUSED_KEY};
use crate::generate::run::{Run, Scrutiny, Tactic, Turn};
use crate::ir::{ElemId, Symbol, Value};
use crate::parse::Chart;
use crate::tree::{Edge, NodeId};

#[derive(Default)]
pub struct Reuse {
    /// The fields so far, each with its label's name and its text.
    fields: RefCell<Vec<(NodeId, Symbol, Value)>>,
}

impl<'p> Tactic<'p> for Reuse {
    fn forget(&self) {
        self.fields.borrow_mut().clear();
    }

    #[inline]
    fn rewind(&self, first: NodeId) {
        while self.fields.borrow_mut().pop_if(|field| field.0 >= first).is_some() {}
    }

    #[inline]
    fn scrutiny(&self, cx: &Context<'p>, id: ElemId) -> Scrutiny {
        if cx.plan.joins.of(id).is_some() { Scrutiny::Tested } else { Scrutiny::None }
    }

    #[inline]
    fn make(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        demands: &Demands<'p>,
    ) -> Option<Outcome<NodeId>> {
        let cx = &mut *run.cx;
        let (_, others) = cx.plan.joins.of(id)?;
        let is_free = turn.number == 0 && !turn.task.has_goal && demands.wants.is_empty();
        (is_free && cx.program.element(id).inert && cx.random.percent(REUSED_KEY)).then_some(())?;
        let fields = self.fields.borrow();
        let recent = fields.iter().rev().take(FEW_CANDIDATES);
        let texts: Vec<Value> =
            recent.filter(|field| others.contains(&field.1)).map(|field| field.2).collect();
        drop(fields);
        let text = *texts.get(cx.random.geometric(1) as usize % texts.len().max(1))?;
        let text = cx.machine.bytes_of(text)?.to_vec();
        node_of(run, &mut Chart::default(), id, &text).map(Ok)
    }

    fn take(&self, run: &mut Run<'_, 'p>, edge: Edge) {
        let machine = &mut run.cx.machine;
        if let Some((name, _)) = run.cx.plan.joins.of(edge.element) {
            let text = machine.heap.text(machine.tree.text(edge.node));
            self.fields.borrow_mut().push((edge.node, name, text));
        }
    }
}

//! Encoded content, which is parsed on its own. Its best derivation is tried first. Its others are
//! looked for only if that leads nowhere, and if an expression outside can tell them apart.

use std::ops::Range;

use super::*;
use crate::ir::deeper;
use crate::tree::NodeKind;

pub struct Content {
    /// The item that stood before it.
    before: Item,
    element: ElemId,
    /// Where its encoding ends, and where it lies decoded.
    end: u32,
    range: Range<u32>,
    /// The signatures and the environments of the derivations that have been tried.
    tried: Vec<(u64, u32)>,
}

impl Parser<'_, '_> {
    pub(super) fn encoded(&mut self, item: &Item, codec: Codec, element: ElemId) -> bool {
        if let Some((used, range)) = decode(self.machine, codec, item.pos, self.limit(item)) {
            self.steps += range.len() as u64 / 16;
            let (end, tried) = (item.pos + used, Vec::new());
            self.chart.contents.push(Content { before: *item, element, end, range, tried });
            self.derive_content(self.chart.contents.len() - 1, None);
        }
        false
    }

    /// `item` has been put off by the violations that the derivations may have.
    pub(super) fn rivals(&mut self, item: &Item) -> bool {
        let index = item.split as usize;
        if !self.hasty {
            let most = item.violated - self.chart.contents[index].before.violated;
            self.derive_content(index, Some(most));
        }
        false
    }

    fn derive_content(&mut self, index: usize, all_up_to: Option<u32>) {
        let Content { before, element, ref range, .. } = self.chart.contents[index];
        let Kind::Call(rule, args) = &self.program.element(element).kind else { return };
        let (from, to, args) = (range.start, range.end, self.arguments(&before, args));
        let args = &self.machine.heap.items(args).to_vec();
        let (rule, env, guessed_in) = (*rule, before.env, None);
        let fragment =
            Fragment { rule, args, env, from, to, guessed_in, all_up_to, ..self.fragment };
        let parsed =
            deeper(|| parse(self.machine, self.lookahead, &mut Chart::default(), fragment));
        let nodes = self.machine.tree.nodes.len() - self.first_node.index();
        self.chart.signatures.resize(nodes, (0, 0));
        let Ok(parsed) = parsed.map_err(|limit| self.machine.hit(limit)) else { return };
        self.steps += all_up_to.map_or(0, |_| parsed.steps);
        self.inexact |= !parsed.exact;
        self.may_be_valid |= parsed.may_be_valid && self.level == 0;
        if let Some(next) = parsed.untried.filter(|_| self.lookahead.shows_inside(rule)) {
            let (violated, split) = (before.violated + next, index as u32);
            self.push(Item { phase: Phase::Rivals, violated, split, ..before });
        }
        parsed.derivations.into_iter().for_each(|own| self.go_on_after(index, own));
    }

    fn go_on_after(&mut self, index: usize, derivation: Derivation) {
        let Derivation { node, violated, fulfilled, signature } = derivation;
        let Content { before: mut item, element, end, ref mut tried, .. } =
            self.chart.contents[index];
        let env =
            if self.program.env.is_empty() { item.env } else { self.machine.evaluate(node).env };
        if tried.contains(&(signature.0, env)) {
            return;
        }
        tried.push((signature.0, env));
        self.chart.links.push((Edge { element, node }, NONE));
        let link = self.chart.links.len() as u32 - 1;
        let node = self.make_node(NodeKind::Encoded, item.pos, end, item.env, link, signature);
        self.add_child(&mut item, node);
        let (violated, fulfilled) = (item.violated + violated, item.fulfilled + fulfilled);
        self.push(Item { pos: end, phase: Phase::Exit, env, violated, fulfilled, ..item });
    }
}

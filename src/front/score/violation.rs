//! Violations, with the values that explain them.

use serde::Serialize;

use super::Scorer;
use crate::eval::Instance;
use crate::ir::{ElemId, Expr, Op, Value};
use crate::tree::{DECODED, Edge, NodeId};

/// One instance of a constraint that does not hold.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The constraint's name.
    pub constraint: String,
    /// The offset of the first byte of the node, or of the element of an outer `forall`.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
    /// How far it is from passing: the least total change of the integers that it compares, where
    /// any other failed test counts as 1.
    pub distance: u64,
    /// The constraint as the spec writes it.
    pub condition: String,
    /// Where the spec states it, as `file:line:column`.
    pub place: String,
    /// Its doc comment.
    pub doc: String,
    /// Parts of the condition, and their values here.
    pub values: Vec<(String, String)>,
}

impl Violation {
    /// The values that break it, in words.
    pub(super) fn explanation(&self) -> String {
        self.values
            .iter()
            .map(|(part, value)| format!("{part} is {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// Only this many violations of one input are explained by values.
const MOST_EXPLAINED: usize = 1000;

impl Scorer<'_> {
    pub(super) fn describe(&mut self, root: NodeId, instances: &[Instance]) -> Vec<Violation> {
        let mut found: Vec<Violation> = instances
            .iter()
            .enumerate()
            .filter_map(|(index, instance)| self.violation(root, instance, index < MOST_EXPLAINED))
            .collect();
        found.sort_by_key(|violation| (violation.start, violation.end));
        found
    }

    fn violation(
        &mut self,
        root: NodeId,
        instance: &Instance,
        explained: bool,
    ) -> Option<Violation> {
        let machine = &mut self.machine;
        let (program, frame) = (machine.program, machine.frame_of(instance.node)?);
        let require = &frame.alt.requires[instance.require];
        let (condition, variables) = match (require.run.split(), &instance.element) {
            (Some((Op::Forall, [_, body])), Some(element)) => (body, std::slice::from_ref(element)),
            _ => (&require.run, &[][..]),
        };
        let mut values: Vec<(String, String)> = Vec::new();
        let usable = |part: &Expr| part.is_closed() || !variables.is_empty();
        for (span, part) in require.shown.iter().filter(|shown| explained && usable(&shown.1)) {
            let (source, value) =
                (program.sources.excerpt(*span), machine.run_with(part, frame, variables));
            if values.iter().all(|known| known.0 != source) {
                values.push((source, machine.show(value)));
            }
        }
        let distance = machine.distance(condition, true, frame, variables).max(1);
        let place =
            if let Some(Value::Node(element)) = instance.element { element } else { instance.node };
        let node = self.machine.tree.node(self.visible(root, place));
        let constraint = &program.constraints[instance.constraint];
        Some(Violation {
            constraint: constraint.name.clone(),
            start: node.start as usize,
            end: node.end as usize,
            distance,
            condition: program.sources.excerpt(require.span),
            place: program.sources.locate(require.span),
            doc: constraint.doc.clone(),
            values,
        })
    }

    /// The node itself or, if it is in decoded content, the encoded element that the input shows.
    fn visible(&self, root: NodeId, node: NodeId) -> NodeId {
        let tree = &self.machine.tree;
        if tree.node(node).start & DECODED == 0 {
            return node;
        }
        let before = tree
            .preorder(Edge { element: ElemId::NONE, node: root })
            .map(|edge| edge.node)
            .take_while(|&other| other != node);
        before.filter(|&other| tree.node(other).start & DECODED == 0).last().unwrap_or(root)
    }
}

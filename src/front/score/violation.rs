//! Violations, with the values that explain them.

use serde::Serialize;

use super::Scorer;
use crate::eval::Instance;
use crate::ir::{ElemId, Expr, Op, Value, decimal};
use crate::tree::{DECODED, Edge, NodeId};

/// One instance of a constraint that does not hold.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The constraint's name.
    pub constraint: String,
    /// The offset of the first byte of the node, or of the item at which a `forall` fails.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
    /// How far it is from passing: the least total change of the numbers that it compares, where
    /// any other failed test counts as 1.
    pub distance: u64,
    /// What `distance` counts: 1, the last place of the decimals that it compares, or a larger power
    /// of ten for a distance of over 15 digits.
    pub unit: f64,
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
    /// Its distance in words, if that says more than that it fails.
    pub(super) fn away(&self) -> Option<String> {
        match self.unit.log10().round() as i32 {
            0 => (self.distance > 1).then(|| self.distance.to_string()),
            exponent @ -40..0 => decimal::spellings(&self.distance.into(), -exponent as u16).next(),
            _ => Some(format!("about {:.3e}", self.distance as f64 * self.unit)),
        }
    }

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
        let (distance, exponent) = machine.measured_distance(condition, frame, variables);
        let nodes = match instance.element {
            _ if explained => machine.culprits(&require.run, instance.element, frame),
            Some(Value::Node(element)) => vec![element],
            _ => Vec::new(),
        };
        let span = |&node: &NodeId| {
            let node = self.machine.tree.node(self.visible(root, node));
            (node.start, node.end)
        };
        let covered = nodes.iter().map(span).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (start, end) = covered.unwrap_or_else(|| span(&instance.node));
        let constraint = &program.constraints[instance.constraint];
        Some(Violation {
            constraint: constraint.name.clone(),
            start: start as usize,
            end: end as usize,
            distance: distance.max(1),
            unit: format!("1e{}", exponent.max(-307)).parse().unwrap_or(1.0),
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

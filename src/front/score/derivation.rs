//! The derivation that an input is judged by, for people who debug a spec.

use serde::Serialize;

use super::Scorer;
use crate::error::Error;
use crate::ir::{Kind, Value};
use crate::tree::{DECODED, NodeKind};

/// One node of a derivation.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DerivationNode {
    /// 0 for the root.
    #[serde(skip)]
    pub depth: usize,
    /// A rule's name, with `#` and the number of the alternative if it has several; or a terminal,
    /// a group or a repetition as the spec writes it.
    pub name: String,
    /// Its label in its parent.
    pub label: Option<String>,
    /// The offset of its first byte, in the input or in the decoded content that it is part of.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
    /// The start of its text, quoted, if it has no children.
    pub text: Option<String>,
    /// Its attributes, and their values.
    pub attributes: Vec<(String, String)>,
    /// The constraints that are violated at it.
    pub violations: Vec<String>,
}

impl Scorer<'_> {
    /// The nodes of the input's best derivation, each before its children. None if it has none.
    pub fn derivation(&mut self, input: &[u8]) -> Result<Option<Vec<DerivationNode>>, Error> {
        let Some(root) = self.classify(input, true)?.1.root else { return Ok(None) };
        let (program, machine) = (self.machine.program, &mut self.machine);
        let mut violations = machine.evaluate(root).violations;
        let mut stack: Vec<_> =
            machine.tree.children(root).iter().map(|&edge| (edge, 0, 0)).collect();
        // Top-level constraints are shown at the start rule.
        violations
            .iter_mut()
            .filter(|instance| instance.node == root)
            .for_each(|instance| instance.node = stack[0].0.node);
        violations.sort_by_key(|instance| instance.node);
        let mut nodes = Vec::new();
        while let Some((edge, depth, base)) = stack.pop() {
            let (node, element) = (*machine.tree.node(edge.node), program.element(edge.element));
            let label = element
                .label
                .filter(|_| depth > 0)
                .map(|label| {
                    program.symbol(program.alt(element.alt).labels[label as usize].name).to_owned()
                })
                .filter(|label| !label.is_empty());
            let name = match (node.kind, &element.kind) {
                (NodeKind::Rule { alt, .. }, _) => program.path_name(&[alt]),
                (_, Kind::Terminal(terminal)) => program.terminal(*terminal).name.clone(),
                _ => program.sources.excerpt(element.span),
            };
            let attributes = machine.frame_of(edge.node).into_iter().flat_map(|frame| {
                (0..)
                    .zip(&frame.alt.lets)
                    .map(move |(index, attribute)| (attribute.name, frame.attribute(index)))
            });
            let own = violations
                [violations.partition_point(|instance| instance.node < edge.node)..]
                .iter()
                .take_while(|instance| instance.node == edge.node);
            nodes.push(DerivationNode {
                depth,
                name,
                label,
                start: ((node.start & !DECODED) - base) as usize,
                end: ((node.end & !DECODED) - base) as usize,
                text: (node.edge_count == 0).then(|| machine.show(Value::Node(edge.node))),
                attributes: attributes
                    .map(|(name, slot)| {
                        (program.symbol(name).to_owned(), machine.show(machine.tree.slots[slot]))
                    })
                    .collect(),
                violations: own
                    .map(|instance| program.constraint_name(instance.constraint).to_owned())
                    .collect(),
            });
            let children = machine.tree.children(edge.node);
            let base = children
                .first()
                .filter(|_| node.kind == NodeKind::Encoded)
                .map_or(base, |content| machine.tree.node(content.node).start & !DECODED);
            stack.extend(children.iter().rev().map(|&child| (child, depth + 1, base)));
        }
        Ok(Some(nodes))
    }
}

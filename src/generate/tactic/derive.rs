//! Fields that an equation fixes from what follows them: lengths, counts, offsets and checksums.
//! Each is a placeholder until the rest of its node is made. Then a plain one is written over, and
//! any other, such as a varint, is generated again under the demand that its value makes.

use smallvec::SmallVec;

use super::spell::spell_value;
use crate::generate::budget::Task;
use crate::generate::context::{Context, Layer};
use crate::generate::demand::Demands;
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{CIRCULAR_ROUNDS, FIELD_FIRST};
use crate::generate::run::{Run, Site, Tactic, Turn};
use crate::ir::{ElemId, SELF_SLOT, Value};
use crate::tree::{DECODED, Edge, NodeId, NodeKind};

#[derive(Default)]
pub struct Derive;

impl<'p> Tactic<'p> for Derive {
    #[inline]
    fn make(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        _: &Demands<'p>,
    ) -> Option<Outcome<NodeId>> {
        let cx = &mut *run.cx;
        let (element, active) = (cx.program.element(id), &cx.stack[cx.level()]);
        let label = element.label.filter(|&label| {
            label < 64
                && !active.reopened
                && active.child_plans(Some(label)).any(|child| child.derived)
        })?;
        let in_place = active
            .plans()
            .flat_map(|plan| &plan.derives)
            .any(|derive| derive.label == label && derive.in_place.is_some());
        // A goal in the field, or a want of it, decides its value, and the rest must follow.
        let is_decided = turn.task.has_goal
            || cx.route.forces(id).is_some() && cx.route.reached.is_none()
            || active.wants.iter().any(|want| want.0 == id);
        let has_forms =
            element.kind.rule().is_some_and(|rule| cx.plan.choices(rule).picks.len() > 1)
                && !in_place;
        if is_decided || turn.number > 0 || has_forms && cx.random.percent(FIELD_FIRST) {
            cx.top().postponed &= !(1 << label);
            return None;
        }
        cx.top().postponed |= 1 << label;
        let start = cx.checkpoint();
        // What is made again in any case only holds a place, with as many bytes as it has at least.
        let count = match in_place || element.inert {
            true => cx.plain(id, Task::SMALLEST),
            false if cx.program.lexer.is_some() => 0,
            false => {
                let bytes = &mut cx.machine.tree.bytes;
                bytes.resize(bytes.len() + element.drawn.min as usize, 0);
                0
            }
        };
        Some(Ok(cx.node_since(
            start,
            element.kind.item().map_or(NodeKind::Leaf, |_| NodeKind::Repeat { count }),
        )))
    }

    fn complete(&self, run: &mut Run<'_, 'p>, node: NodeId) -> Outcome<()> {
        let active = &run.cx.stack[run.cx.level()];
        let (frame, postponed) = (active.open.frame, active.postponed);
        let layers: SmallVec<[Layer<'p>; 2]> =
            active.layers().filter_map(|index| active.layer(index)).collect();
        let derives = || {
            let all = layers
                .iter()
                .flat_map(|&layer| layer.plan.derives.iter().map(move |derive| (layer, derive)));
            all.filter(|(_, derive)| derive.label < 64 && postponed >> derive.label & 1 == 1)
        };
        let slot = |label: u16| frame.slot(frame.alt.labels[label as usize].slot);
        run.cx.machine.tree.slots[frame.slot(SELF_SLOT)] = Value::Node(node);
        for (_, derive) in derives() {
            let placeholder = field(run.cx, node, derive.label);
            run.cx.machine.tree.slots[slot(derive.label)] = match placeholder {
                None => Value::Excused,
                Some(edge) if run.cx.program.element(edge.element).inert => Value::Node(edge.node),
                Some(_) => Value::Unknown,
            };
        }
        for _ in 0..if derives().any(|(_, derive)| derive.circular) { CIRCULAR_ROUNDS } else { 1 } {
            let length = run.cx.machine.tree.bytes.len();
            let mut changed = false;
            for (layer, derive) in derives() {
                let Some(edge) = field(run.cx, node, derive.label) else { continue };
                if let Some((measure, (_, value))) = derive.in_place.zip(derive.equation.as_ref()) {
                    let cx = &mut *run.cx;
                    cx.machine.forget_attributes(frame);
                    cx.fill_holes(layer.values);
                    let (value, mut text) =
                        (cx.machine.run(value, frame), std::mem::take(&mut cx.output.scratch));
                    if spell_value(cx, edge.element, measure, value, &mut text)
                        && text != cx.machine.tree.text(edge.node)
                    {
                        overwrite(cx, edge, node, &text);
                        changed = true;
                    }
                    cx.output.scratch = text;
                } else {
                    // While it is made, the bytes of the node are as they were, which is right if its width is.
                    run.cx.machine.tree.slots[slot(derive.label)] = Value::Unknown;
                    let site = Site { edge, owner: node };
                    let made =
                        run.regenerate(node, site, &layers, Task::SMALLEST, &Demands::default());
                    let made = made.or_else(|_| {
                        run.regenerate(node, site, &[], Task::SMALLEST, &Demands::default())
                    });
                    run.cx.machine.tree.slots[slot(derive.label)] =
                        Value::Node(made.map_err(|_| Failure::OutOfBudget)?);
                }
            }
            if !changed && run.cx.machine.tree.bytes.len() == length {
                break;
            }
        }
        Ok(())
    }
}

fn field(cx: &Context<'_>, node: NodeId, label: u16) -> Option<Edge> {
    cx.machine
        .tree
        .children(node)
        .iter()
        .copied()
        .find(|edge| cx.program.element(edge.element).label == Some(label))
}

/// Gives a leaf under `owner` another text.
fn overwrite(cx: &mut Context<'_>, edge: Edge, owner: NodeId, text: &[u8]) {
    let (tree, lexer) = (&mut cx.machine.tree, cx.program.lexer.as_ref());
    let old = *tree.node(edge.node);
    if text.len() as u32 == old.end - old.start && old.start & DECODED == 0 {
        cx.output.needs_parsing |= lexer.is_some();
        return tree.bytes[old.start as usize..old.end as usize].copy_from_slice(text);
    }
    let (width, end) = (cx.plan.item_width(edge.element), tree.bytes.len() as u32);
    let kind = match old.kind {
        NodeKind::Repeat { .. } => {
            NodeKind::Repeat { count: (text.len() as u64 / width.unwrap_or(1)) as u32 }
        }
        kind => kind,
    };
    cx.output.needs_parsing |= kind != NodeKind::Leaf && width.is_none();
    let start = cx.checkpoint();
    cx.write(edge.element, text);
    let node = cx.node_since(crate::generate::context::Checkpoint::with_env(start, old.env), kind);
    cx.output.needs_parsing |=
        !cx.machine.tree.replace(lexer, owner, (edge.node, Edge { node, ..edge }), end);
    cx.output.moved = true;
    let frame = cx.top().open.frame;
    cx.machine.bind(frame, Edge { node, ..edge });
}

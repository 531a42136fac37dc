//! The moves of local search: each makes one node again.

use super::balance::balance;
use super::culprit::culprit;
use super::faults::{Fault, Faults, Movable, Subtree, frame_at, plan_at};
use crate::eval::Frame;
use crate::generate::budget::Task;
use crate::generate::context::{Context, Layer};
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::policy::{CULPRIT, DESCEND, LARGEST_GOAL_PART, UNDOING};
use crate::generate::run::{Run, Site};
use crate::generate::tactic::spell::spell_value;
use crate::ir::{ElemId, Expr, Measure, Value};
use crate::plan::{Pointers, Spelling};
use crate::tree::{Edge, NodeId, NodeKind};

/// A child to make again, by these plans of its owner and with these demands besides.
struct Move<'p> {
    site: Site,
    layers: Vec<Layer<'p>>,
    demands: Demands<'p>,
}

/// Computes derived fields again, from the inside out, where what they depend on has changed.
pub fn rederive<'p>(
    run: &mut Run<'_, 'p>,
    subtree: Subtree<'_, 'p>,
    faults: &Faults<'p>,
    movable: &Movable,
) -> bool {
    let mut changed = false;
    let mut nodes: Vec<(NodeId, Frame<'p>)> =
        faults.list.iter().map(|fault| (fault.node, fault.frame)).collect();
    nodes.dedup_by_key(|node| node.0);
    nodes.retain(|_| run.cx.settings.engines.construction);
    let has_moved = run.cx.output.moved;
    for (owner, frame) in nodes {
        let plan = plan_at(run.cx, owner, frame.id);
        for pointers in &plan.pointers {
            changed |= point(run, subtree.root, frame, pointers, movable);
        }
        if !has_moved {
            continue;
        }
        let field = |cx: &Context<'p>, label| {
            let mut children = cx.machine.tree.children(owner).iter().copied();
            let edge = children.find(|edge| cx.program.element(edge.element).label == Some(label));
            edge.filter(|edge| movable.elements.contains_key(&edge.node))
                .map(|edge| Site { edge, owner })
        };
        for (label, measure, value) in plan.equations() {
            let (Some(site), cx) = (field(run.cx, label), &mut *run.cx) else { continue };
            cx.machine.forget_attributes(frame);
            let value = cx.machine.run(value, frame);
            changed |= write_over(run, subtree.root, site, measure, value);
        }
        for derive in plan.derives.iter().filter(|derive| derive.in_place.is_none()) {
            run.cx.machine.forget_attributes(frame);
            let holds =
                run.cx.passes(&plan.children[derive.label as usize].tests, Layer::own(plan), frame);
            if let Some(site) = field(run.cx, derive.label).filter(|_| !holds) {
                changed |= run
                    .regenerate(
                        subtree.root,
                        site,
                        &[Layer::own(plan)],
                        Task::SMALLEST,
                        &Demands::default(),
                    )
                    .is_ok();
            }
        }
    }
    changed
}

/// Gives a field this value, and says whether it had another.
fn write_over(
    run: &mut Run<'_, '_>,
    root: NodeId,
    site: Site,
    measure: Measure,
    value: Value,
) -> bool {
    let (cx, mut text) = (&mut *run.cx, Vec::new());
    let present = cx.machine.tree.text(site.edge.node);
    let holds = measure.read(present).is_some_and(|n| Some(n) == cx.machine.heap.big(value));
    !holds && spell_value(cx, site.edge.element, measure, value, &mut text) && text != present && {
        let want = Want::own(Measure::Text, Allowed::Texts(cx.machine.heap.text(&text)));
        run.regenerate(root, site, &[], Task::SMALLEST, &Demands::of([want])).is_ok()
    }
}

/// Writes one field of each entry of a directory.
fn point<'p>(
    run: &mut Run<'_, 'p>,
    root: NodeId,
    frame: Frame<'p>,
    pointers: &Pointers,
    movable: &Movable,
) -> bool {
    let Value::List(indices) = run.cx.machine.run(&pointers.indices, frame) else { return false };
    let mut changed = false;
    for index in run.cx.machine.heap.items(indices).to_vec() {
        let machine = &mut run.cx.machine;
        machine.locals.push(index);
        let [field, value] =
            [&pointers.field, &pointers.value].map(|expr| machine.run(expr, frame));
        machine.locals.pop();
        if let Value::Node(field) = field
            && let Some(site) = movable.site(field)
        {
            changed |= write_over(run, root, site, pointers.measure, value);
        }
    }
    changed
}

/// Makes one move against one fault, with this `chance` by way of demands. Says whether anything has changed.
pub fn make_one<'p>(
    run: &mut Run<'_, 'p>,
    subtree: Subtree<'_, 'p>,
    faults: &Faults<'p>,
    movable: &Movable,
    chance: u64,
) -> bool {
    let fault = faults.list[run.cx.random.index(faults.list.len())];
    let layers = subtree.layers(run.cx, fault.node, fault.frame.id);
    let (culprit, constructs) = (culprit(run.cx, fault), run.cx.settings.engines.construction);
    let balanced = culprit.as_ref().and_then(|culprit| {
        let (site, text) = balance(run.cx, culprit.node, culprit.equation.as_ref()?, movable)?;
        let want = Want::own(Measure::Text, Allowed::Texts(run.cx.machine.heap.text(&text)));
        Some(Move { site, layers: Vec::new(), demands: Demands::of([want]) })
    });
    let undone = balanced.or_else(|| {
        let culprit = culprit.as_ref().filter(|_| constructs && run.cx.random.percent(UNDOING))?;
        let (site, demands) = (movable.site(culprit.node)?, Demands::of([culprit.want.clone()?]));
        // Its owner's conditions may be what is wrong, and may leave it no value.
        let is_alone = run.cx.random.percent(50);
        Some(if is_alone {
            Move { site, layers: Vec::new(), demands }
        } else {
            by_owner(run.cx, site, demands)
        })
    });
    let directed = undone.or_else(|| {
        (constructs && run.cx.random.percent(chance))
            .then(|| directed(run, fault, layers, movable))?
    });
    let length = |cx: &Context<'p>, site: Site| cx.machine.tree.text(site.edge.node).len() as u64;
    let (found, task) = match directed {
        Some(found) => {
            let task = Task::up_to(length(run.cx, found.site) + 8);
            (found, task)
        }
        None => {
            let culprit = culprit.filter(|_| run.cx.random.percent(CULPRIT));
            let site = culprit.and_then(|culprit| part_of(run.cx, culprit.node, movable));
            let Some(site) = site.or_else(|| suspect(run.cx, fault, movable)) else { return false };
            // Each move that comes nearer may be followed by a larger one, so growth needs an end.
            let length = length(run.cx, site);
            let most = LARGEST_GOAL_PART.min(run.cx.program.limits.size()).max(length);
            let bytes = run.cx.random.share(length + 8, 0, 250).min(most);
            (
                by_owner(run.cx, site, Demands::default()),
                Task { bytes, fill: run.cx.random.percent(50), has_goal: false },
            )
        }
    };
    let node = run.cx.machine.tree.node(found.site.edge.node);
    let is_kept = |most| node.edge_count > 0 && (node.end - node.start) as usize > most;
    !run.cx.settings.largest_move.is_some_and(is_kept)
        && run.regenerate(subtree.root, found.site, &found.layers, task, &found.demands).is_ok()
}

fn by_owner<'p>(cx: &Context<'p>, site: Site, demands: Demands<'p>) -> Move<'p> {
    let layers = match cx.machine.tree.node(site.owner).kind {
        NodeKind::Rule { alt, .. } => vec![Layer::own(plan_at(cx, site.owner, alt))],
        _ => Vec::new(),
    };
    Move { site, layers, demands }
}

/// Follows a failing condition down, as far as demands can carry it, to a node that can meet it.
fn directed<'p>(
    run: &mut Run<'_, 'p>,
    fault: Fault<'p>,
    layers: Vec<Layer<'p>>,
    movable: &Movable,
) -> Option<Move<'p>> {
    let proposal =
        layers.iter().rev().find_map(|&layer| run.tactics.propose(run, fault.frame, layer));
    let cx = &mut *run.cx;
    let (node, demands, whole) = match proposal {
        Some((item, demands)) => {
            (item, demands.clone(), movable.site(item).map(|site| by_owner(cx, site, demands)))
        }
        None => {
            let slots = fault.frame.alt.slots_read(fault.condition);
            let is_read = |edge: &&Edge| {
                cx.program.element(edge.element).label.is_some_and(|label| {
                    slots.contains(&fault.frame.alt.labels[label as usize].slot)
                })
            };
            let children: Vec<Edge> =
                cx.machine.tree.children(fault.node).iter().filter(is_read).copied().collect();
            let edge = *cx.random.pick(&children)?;
            let (label, mut demands) =
                (cx.program.element(edge.element).label? as usize, Demands::default());
            for &layer in &layers {
                let requests =
                    layer.plan.children.get(label).into_iter().flat_map(|child| &child.requests);
                demands
                    .conditions
                    .extend(requests.filter_map(|asked| cx.asked(asked, layer, fault.frame)));
            }
            (
                edge.node,
                demands,
                movable.site(edge.node).map(|site| Move {
                    site,
                    layers,
                    demands: Demands::default(),
                }),
            )
        }
    };
    let inside = frame_at(cx, node)
        .filter(|_| whole.is_none() || cx.random.percent(DESCEND))
        .and_then(|frame| {
            let of = |demand: &crate::generate::demand::Demand| Layer {
                values: demand.values,
                strict: demand.strict,
                ..Layer::own(cx.plan.meeting(demand.id, frame.id))
            };
            let layers: Vec<Layer<'p>> = [Layer::own(plan_at(cx, node, frame.id))]
                .into_iter()
                .chain(demands.conditions.iter().map(of))
                .collect();
            let failing = layers[1..].iter().copied().find(|&layer| !cx.meets(layer, frame))?;
            let condition: &'p Expr = &failing.plan.conditions.first()?.expr;
            Some((Fault { node, frame, condition, element: None, values: failing.values }, layers))
        });
    inside
        .and_then(|(fault, layers)| crate::ir::deeper(|| directed(run, fault, layers, movable)))
        .or(whole)
}

/// A node that a failing condition reads, or a part of one.
fn suspect<'p>(cx: &mut Context<'p>, fault: Fault<'p>, movable: &Movable) -> Option<Site> {
    let slots = fault.frame.alt.slots_read(fault.condition).into_iter();
    let mut values: Vec<Value> =
        slots.map(|slot| cx.machine.tree.slots[fault.frame.slot(slot)]).collect();
    if matches!(fault.element, Some(Value::Node(_))) && cx.random.percent(80) {
        values = fault.element.into_iter().collect();
    }
    let items = values.iter().flat_map(|value| {
        if let Value::List(list) = value {
            cx.machine.heap.items(*list)
        } else {
            std::slice::from_ref(value)
        }
    });
    let nodes: Vec<NodeId> = items
        .filter_map(|value| if let Value::Node(node) = value { Some(*node) } else { None })
        .collect();
    let node = *cx.random.pick(&nodes)?;
    part_of(cx, node, movable)
}

/// A node itself or a part of it, if any may be replaced.
fn part_of(cx: &mut Context<'_>, node: NodeId, movable: &Movable) -> Option<Site> {
    let under = cx.machine.tree.preorder(Edge { element: ElemId::NONE, node });
    let inside: Vec<NodeId> =
        under.map(|edge| edge.node).filter(|node| movable.elements.contains_key(node)).collect();
    movable.site(*if cx.random.percent(35) { inside.first() } else { cx.random.pick(&inside) }?)
}

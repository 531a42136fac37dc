//! Goes through a finished list again, to find an item that is to blame and what it should be.

use super::watcher::Watcher;
use crate::eval::Frame;
use crate::generate::context::{Context, Layer};
use crate::generate::demand::Demands;
use crate::ir::Value;
use crate::plan::Duty;
use crate::tree::NodeId;

pub fn propose<'p>(
    cx: &mut Context<'p>,
    frame: Frame<'p>,
    layer: Layer<'p>,
) -> Option<(NodeId, Demands<'p>)> {
    let open_references = std::mem::replace(&mut cx.settings.open_references, false);
    let (mut watchers, mut proposals) = (Vec::<Watcher<'p>>::new(), Vec::new());
    for watch in &layer.plan.watches {
        let mut watcher = Watcher::new(cx, watch, layer, (0, frame));
        cx.fill_holes(layer.values);
        let items: Vec<NodeId> = match cx.machine.run(&watch.source.list, frame) {
            Value::List(list) => cx
                .machine
                .heap
                .items(list)
                .iter()
                .filter_map(|item| if let Value::Node(node) = item { Some(*node) } else { None })
                .collect(),
            _ => Vec::new(),
        };
        cx.effort.work += items.len() as u64 / 4;
        let blamed = replay(cx, &mut watcher, &watchers, &items);
        proposals.extend(blamed.filter(|_| !watch.waived));
        watchers.push(watcher);
    }
    cx.settings.open_references = open_references;
    (!proposals.is_empty()).then(|| proposals.swap_remove(cx.random.index(proposals.len())))
}

/// Notes every item, and proposes a change of one if the watch does not hold.
fn replay<'p>(
    cx: &mut Context<'p>,
    watcher: &mut Watcher<'p>,
    before: &[Watcher<'p>],
    items: &[NodeId],
) -> Option<(NodeId, Demands<'p>)> {
    let (watch, mut failing) = (watcher.watch, Vec::new());
    let element = watch.source.elements.first().copied()?;
    for &node in items {
        watcher.fill_holes(cx, before, Value::Node(node));
        let is_accepted = match &watch.duty {
            Duty::Refer { target } => {
                let key = watcher.key_of(cx, target);
                !key.is_defined()
                    || !watcher.counts(cx)
                    || before
                        .last()
                        .is_some_and(|notes| notes.items.iter().any(|noted| noted.1 == key))
            }
            Duty::Each { .. } | Duty::Note { .. } => {
                !watcher.decide(cx, None, false) && watcher.accepts(cx)
            }
            _ => true,
        };
        failing.extend((!is_accepted).then_some((node, watcher.items.len())));
        watcher.note(cx, node);
    }
    let (mut demands, all) = (Demands::default(), watcher.items.clone());
    let (node, position, plan) = match &watch.duty {
        Duty::Last(item) => all
            .last()
            .filter(|last| last.1.fails())
            .map(|last| (last.0, all.len() - 1, Some(item)))?,
        Duty::Count { total, .. } | Duty::Sum { total, .. } => {
            let (tally, total) = watcher
                .tally(cx)
                .zip(watcher.total(cx, total))
                .filter(|(tally, total)| !total.contains(tally))?;
            let up_to = |cx: &Context<'p>, end: usize| {
                end.checked_sub(1)
                    .and_then(|last| cx.machine.heap.big(all[last].1))
                    .unwrap_or_default()
            };
            let term =
                |cx: &Context<'p>, position: usize| up_to(cx, position + 1) - up_to(cx, position);
            let is_short = total.nearest(&tally)? > tally;
            let can_help = |&position: &usize| {
                matches!(watch.duty, Duty::Sum { .. }) || term(cx, position).is_zero() == is_short
            };
            let helpful: Vec<usize> = (0..all.len()).filter(can_help).collect();
            let position = *cx.random.pick(&helpful)?;
            let wanted = total.moved(false, &(term(cx, position) - tally));
            watcher.aim_term(cx, &wanted);
            let plan = match &watch.duty {
                Duty::Count { witness, other, .. } => {
                    if is_short {
                        witness
                    } else {
                        other
                    }
                }
                Duty::Sum { within, .. } => within,
                _ => return None,
            };
            (all[position].0, position, Some(plan))
        }
        _ => cx.random.pick(&failing).map(|&(node, position)| (node, position, None))?,
    };
    watcher.items.truncate(position);
    watcher.fill_holes(cx, before, Value::Unknown);
    match plan {
        Some(plan) => watcher.ask(cx, plan, element, &mut demands),
        None => watcher.demand(cx, element, None, &mut demands),
    }
    watcher.items = all;
    Some((node, demands))
}

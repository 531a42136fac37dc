//! Goals that need something declared first, such as a `const` variable to assign to. Which
//! declaration that is cannot be read off the goal, so the lists on the way to it get many small
//! ones in front. Those that the input turns out not to need are taken out at the end (`prune.rs`).

use crate::generate::budget::Task;
use crate::generate::context::{Context, Lead};
use crate::generate::policy::{COMMON_LEAD, LEAD_BYTES, LEAD_WORK, TRAIT_DEPTH};
use crate::generate::route::Route;
use crate::generate::run::{Run, Tactic};
use crate::ir::{AltId, ElemId, EnvEntry, Value};

#[derive(Default)]
pub struct Declare;

/// A namespace's entry, and a variant with the index of one of its fields.
type Place = (usize, u32, usize);
type Traits = rustc_hash::FxHashSet<(Place, Value)>;

impl<'p> Tactic<'p> for Declare {
    #[inline]
    fn lead(&self, run: &mut Run<'_, 'p>, list: ElemId) -> u64 {
        let cx = &mut *run.cx;
        let is_due = cx.settings.leads > 0 && cx.top().has_goal && cx.route.reached.is_none();
        let item =
            cx.program.element(list).kind.item().filter(|_| is_due && cx.plan.routes().hosts[list]);
        let Some(item) = item else { return 0 };
        // Lists further in are made more often, and get fewer.
        let tries = cx.settings.leads / (cx.repetitions.len() as u64).pow(2).max(1);
        let (leads, route) = (std::mem::take(&mut cx.settings.leads), cx.route);
        let picks = cx.program.calls(item).flat_map(|rule| &cx.plan.choices(rule).picks);
        let is_large = &cx.plan.routes().is_large;
        // Where weights are kept, the goal may well need something that is common.
        let small = picks.filter(|pick| !is_large[pick.alt] || cx.settings.evenness == 0);
        // An alternative gains in weight each time that it declares something, and otherwise loses.
        let (mut options, mut count) = (Vec::from_iter(small.map(|pick| (pick.alt, 16u64))), 0);
        let mut seen = Traits::default();
        for _ in 0..tries {
            let Some(index) = run.cx.random.weighted(options.iter().map(|option| option.1)) else {
                break;
            };
            let (alt, weight) = &mut options[index];
            let outcome = lead(run, item, *alt, &mut seen);
            let is_kept = outcome == Some(true);
            *weight = if outcome.is_some() {
                (*weight * 2).min(if is_large[*alt] { 12 } else { 64 })
            } else {
                weight.div_ceil(4)
            };
            count += u64::from(is_kept);
        }
        (run.cx.settings.leads, run.cx.route) = (leads, route);
        count
    }
}

/// Makes one item with a node of `alt`, and says whether it is kept, if it declares something for
/// what follows. Most that bring nothing new are not, or picks would seldom find the rare ones.
fn lead(run: &mut Run<'_, '_>, item: ElemId, alt: AltId, seen: &mut Traits) -> Option<bool> {
    let (program, cx) = (run.cx.program, &mut *run.cx);
    cx.route = Route::default().via(cx.plan, alt);
    let bytes = program.element(item).drawn.min + cx.random.below(LEAD_BYTES);
    let (start, task) = (cx.checkpoint(), Task { bytes, fill: false, has_goal: true });
    let made = run.apart(LEAD_WORK, |run| run.element(item, task));
    let cx = &mut *run.cx;
    let (declared, edges) = (declared_since(cx, start.env), &cx.edges[start.edges..]);
    let (ends, known) = (edges.first().copied().zip(edges.last().copied()), seen.len());
    let declares = made.is_ok() && !declared.is_empty();
    for &(entry, _, value) in declared.iter().filter(|_| declares) {
        note_traits(cx, value, (entry, 0, 0), TRAIT_DEPTH, seen);
    }
    let is_kept = declares
        && (seen.len() > known
            || cx.settings.evenness == 0
            || cx.settings.habits.is_some()
            || cx.random.percent(COMMON_LEAD));
    let Some((first, last)) = ends.filter(|_| is_kept) else {
        run.rewind(start);
        return declares.then_some(false);
    };
    let keys = declared.into_iter().map(|declared| declared.1).collect();
    let (tree, first, last) = (&cx.machine.tree, first.node, last.node);
    let (from, to) = (tree.node(first).start, tree.node(last).end);
    let (leading, trailing) = match program.lexer {
        Some(_) => (
            tree.token_at(from).saturating_sub(start.tree.tokens as usize),
            tree.tokens.len() - tree.token_at(to),
        ),
        None => (
            from.saturating_sub(start.tree.bytes) as usize,
            tree.bytes.len().saturating_sub(to as usize),
        ),
    };
    cx.output.leads.push(Lead { first, last, leading, trailing, keys });
    Some(true)
}

/// Notes what kinds of value stand where in a declared one, and in those that it is a key of.
fn note_traits(cx: &Context<'_>, value: Value, place: Place, depth: u32, seen: &mut Traits) {
    let (heap, Some(depth)) = (&cx.machine.heap, depth.checked_sub(1)) else { return };
    let kind = match value {
        Value::Data(variant, fields) => {
            for (index, &field) in heap.items(fields).iter().enumerate() {
                note_traits(cx, field, (place.0, variant, index), depth, seen);
            }
            Value::Data(variant, 0)
        }
        Value::List(items) => {
            heap.items(items).iter().for_each(|&item| note_traits(cx, item, place, depth, seen));
            Value::List(items.min(1))
        }
        Value::Int(n) => {
            let namespaces = heap.items(cx.stack[cx.level()].open.env).iter();
            let look_up = |names: &Value| match *names {
                Value::Names(state, _) => heap.bindings.get(state, false, value),
                _ => None,
            };
            let found = namespaces
                .filter_map(look_up)
                .inspect(|&found| note_traits(cx, found, place, depth, seen));
            Value::Int(n.signum() + 4 * found.count() as i64)
        }
        Value::Bool(_) => value,
        _ => return,
    };
    seen.insert((place, kind));
}

/// What the top node's children have declared since its environment was `before`: each key and
/// its value, with the entry of its namespace.
fn declared_since(cx: &Context<'_>, before: u32) -> Vec<(usize, Value, Value)> {
    let (heap, after) = (&cx.machine.heap, cx.stack[cx.level()].open.env);
    let mut declared = Vec::new();
    for (entry, states) in heap.items(before).iter().zip(heap.items(after)).enumerate() {
        if let (EnvEntry::Names { .. }, (&Value::Names(old, _), &Value::Names(new, _))) =
            (cx.program.env[entry], states)
        {
            let added = heap.bindings.history(new).saturating_sub(heap.bindings.history(old));
            let keys = heap.bindings.declared(new, false).take(added as usize);
            declared.extend(
                keys.filter_map(|key| Some((entry, key, heap.bindings.get(new, false, key)?))),
            );
        }
    }
    declared
}

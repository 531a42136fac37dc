//! Solves for the fields of a finished subtree together. Its constraints become a formula over the
//! fields that it actually has, for local search and then z3.

use std::cell::RefCell;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::faults::{Movable, Subtree, frame_at, is_goal, preferences};
use crate::eval::Frame;
use crate::generate::budget::Task;
use crate::generate::context::Context;
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::run::Run;
use crate::ir::{Expr, Measure, Op, Value};
use crate::plan::{Aspect, FIRST_HOLE, Site, Subject, Symbolic, World};
use crate::smt::{self, Formula, IntSet, Sampler, Term};
use crate::tree::NodeId;

const MAX_SAMPLERS: usize = 256;

/// A measure of a node, its value in the solution, and whether that is new.
type Assignment<'a> = (Aspect, &'a IBig, bool);

/// Writes the new values, and says whether anything changed. `sizes` frees lengths and counts too.
pub fn solve<'p>(
    run: &mut Run<'_, 'p>,
    samplers: &RefCell<FxHashMap<Formula, Sampler>>,
    subtree: Subtree<'_, 'p>,
    movable: &Movable,
    sizes: bool,
) -> bool {
    let cx = &mut *run.cx;
    let work = cx.program.limits.budget(cx.settings.solving).saturating_sub(cx.effort.searched);
    if work == 0 && cx.settings.questions == 0 {
        return false;
    }
    let conditions = conditions(cx, subtree, movable);
    let mut symbolic = Symbolic::new(
        cx.plan,
        &mut cx.machine,
        World::Tree { movable: &movable.elements, root: subtree.root, sizes },
    );
    for (node, frame, expr, strictly, values) in conditions {
        let machine = &mut *symbolic.machine;
        (FIRST_HOLE as usize..)
            .zip(machine.heap.items(values))
            .for_each(|(hole, &value)| machine.holes[hole] = value);
        let holds = symbolic.holds(expr, Site { subject: Subject::Node(node), frame }, strictly);
        symbolic.builder.assert(holds);
    }
    if symbolic.exhausted() {
        cx.effort.work += 50_000;
        return false;
    }
    let Symbolic { builder, unknowns, texts, .. } = symbolic;
    cx.effort.work += builder.values.len() as u64 / 4;
    let mut present = vec![IBig::ZERO; builder.formula.vars.len()];
    for (term, value) in builder.formula.terms.iter().zip(&builder.values) {
        if let Term::Var(var) = term {
            present[*var as usize] = value.clone();
        }
    }
    let mut solution = present.clone();
    for (formula, vars, asserts) in builder.formula.clusters() {
        if vars.is_empty() || asserts.iter().all(|&t| builder.values[t as usize].is_one()) {
            continue;
        }
        let start: Vec<IBig> = vars.iter().map(|&var| present[var as usize].clone()).collect();
        let near = cx.settings.engines.local_search.then(|| {
            smt::search(&formula, &start, None, &mut cx.random, work, &mut cx.effort.searched)
        });
        let found =
            near.flatten().or_else(|| ask_z3(cx, &mut samplers.borrow_mut(), formula, sizes));
        vars.iter()
            .zip(found.into_iter().flatten())
            .for_each(|(&var, value)| solution[var as usize] = value);
    }
    let mut changes: FxHashMap<NodeId, Vec<Assignment<'_>>> = FxHashMap::default();
    for &(subject, aspect, term) in &unknowns {
        if let (Subject::Node(node), &Term::Var(var)) =
            (subject, &builder.formula.terms[term as usize])
        {
            changes.entry(node).or_default().push((
                aspect,
                &solution[var as usize],
                solution[var as usize] != present[var as usize],
            ));
        }
    }
    changes.retain(|_, values| values.iter().any(|value| value.2));
    let mut fresh: FxHashMap<&IBig, Value> = FxHashMap::default();
    // Children come before their parents, whose replacement would leave nothing to change.
    movable.sites.iter().rev().fold(false, |changed, &site| {
        let Some(values) = changes.get(&site.edge.node) else { return changed };
        let name = values
            .iter()
            .find(|value| value.0 == Aspect::Whole(Measure::Text) && value.2)
            .map(|value| value.1);
        let text = name.and_then(|name| {
            usize::try_from(name).ok().and_then(|id| texts.get(id)).or(fresh.get(name)).copied()
        });
        let demands = demands_of(run.cx, site.edge.node, values, text);
        let task = Task::up_to(run.cx.machine.tree.text(site.edge.node).len() as u64 + 8);
        let Ok(new) = run.regenerate(subtree.root, site, &[], task, &demands) else {
            return changed;
        };
        fresh.extend(
            name.map(|name| (name, run.cx.machine.apply(Op::Content, &[Value::Node(new)]))),
        );
        true
    })
}

/// All that must hold: each with its node, whether it must be true outright, and its holes' values.
fn conditions<'p>(
    cx: &Context<'p>,
    subtree: Subtree<'_, 'p>,
    movable: &Movable,
) -> Vec<(NodeId, Frame<'p>, &'p Expr, bool, u32)> {
    let mut all = Vec::new();
    for (node, frame) in movable.framed.iter().filter_map(|&node| Some((node, frame_at(cx, node)?)))
    {
        let aim = cx.route.aim.filter(|_| is_goal(cx, node));
        let waiver =
            cx.route.waiver(aim.is_some() || cx.route.aim.is_some_and(|aim| aim.passed_down));
        let requires = frame
            .alt
            .requires
            .iter()
            .filter(|require| !waiver.covers(require.constraint))
            .map(|require| &require.expr);
        let own = requires
            .chain(preferences(cx, frame))
            .chain(frame.alt.guards.iter().map(|guard| &guard.1));
        all.extend(
            own.map(|expr| (node, frame, expr, false, 0))
                .chain(aim.map(|aim| (node, frame, &aim.condition, true, 0))),
        );
    }
    for (layer, frame) in
        subtree.demands.iter().filter_map(|layer| Some((layer, frame_at(cx, subtree.root)?)))
    {
        all.extend(
            layer.plan.conditions.iter().map(|condition| {
                (subtree.root, frame, &condition.expr, layer.strict, layer.values)
            }),
        );
    }
    all
}

fn demands_of<'p>(
    cx: &mut Context<'p>,
    node: NodeId,
    values: &[Assignment<'_>],
    mut text: Option<Value>,
) -> Demands<'p> {
    if values.iter().any(|value| matches!(value, (Aspect::Byte(_), _, true))) {
        let mut bytes = cx.machine.tree.text(node).to_vec();
        for &(aspect, value, _) in values {
            // A change inside the node may have made it shorter since.
            if let (Aspect::Byte(index), Ok(byte)) = (aspect, u8::try_from(value))
                && let Some(place) = bytes.get_mut(index as usize)
            {
                *place = byte;
            }
        }
        text = Some(cx.machine.heap.text(&bytes));
    }
    let numbers = values.iter().filter_map(|value| match value.0 {
        Aspect::Whole(measure) if measure != Measure::Text => {
            Some(Want::own(measure, Allowed::Ints(IntSet::one(value.1.clone()))))
        }
        _ => None,
    });
    Demands::of(numbers.chain(text.map(|text| Want::own(Measure::Text, Allowed::Texts(text)))))
}

fn ask_z3(
    cx: &mut Context<'_>,
    samplers: &mut FxHashMap<Formula, Sampler>,
    formula: Formula,
    sizes: bool,
) -> Option<Vec<IBig>> {
    // With sizes fixed, a field or two may well have no solution, which is not worth a slow question.
    if !cx.settings.engines.solver
        || !sizes && formula.vars.len() < 3
        || formula.terms.len() > 20_000
    {
        return None;
    }
    cx.settings.questions = cx.settings.questions.checked_sub(1)?;
    cx.effort.work += 1000;
    if samplers.len() > MAX_SAMPLERS {
        samplers.clear();
    }
    let rlimit = cx.program.limits.budget(200_000);
    let sampler = samplers
        .entry(formula)
        .or_insert_with_key(|formula| Sampler::new(formula.clone(), 3, rlimit));
    sampler.sample(&mut cx.random, &mut cx.effort.searched)
}

//! Meets an equation on a whole text, such as a checksum over its own field. Most such sums change
//! in step with any one field, so what the equation is off by with that field at zero tells its value.

use dashu_int::IBig;
use dashu_int::ops::RemEuclid;

use super::culprit::Equation;
use super::faults::{Movable, frame_at, plan_at};
use crate::generate::context::Context;
use crate::generate::policy::BALANCING_FIELDS;
use crate::generate::run::Site;
use crate::generate::tactic::spell::spell_number;
use crate::ir::{ElemId, Measure};
use crate::smt::IntSet;
use crate::tree::{DECODED, NodeId};

const MAX_WIDTH: u64 = 8;
const NUMBERS: [Measure; 4] = [Measure::Be, Measure::Le, Measure::Int(16), Measure::Int(10)];

/// A field under `node`, and a text for it with which the equation holds.
pub fn balance<'p>(
    cx: &mut Context<'p>,
    node: NodeId,
    equation: &Equation<'p>,
    movable: &Movable,
) -> Option<(Site, Vec<u8>)> {
    let tree = &cx.machine.tree;
    let (start, end) = (tree.node(node).start, tree.node(node).end);
    let is_field = |site: &Site| {
        let (element, field) = (cx.program.element(site.edge.element), tree.node(site.edge.node));
        let is_inside = start <= field.start && field.end <= end && field.start & DECODED == 0;
        let is_short =
            element.size.min == element.size.max && (1..=MAX_WIDTH).contains(&element.size.min);
        is_inside && is_short && element.inert && element.label.is_some()
    };
    let mut fields: Vec<Site> = movable.sites.iter().copied().filter(is_field).collect();
    // What nothing else reads comes first.
    fields.sort_by_cached_key(|&site| (readers(cx, site), cx.random.next()));
    fields.into_iter().take(BALANCING_FIELDS).find_map(|site| {
        let field = cx.machine.tree.node(site.edge.node);
        let span = field.start as usize..field.end as usize;
        let before = cx.machine.tree.bytes[span.clone()].to_vec();
        let found = NUMBERS
            .iter()
            .find_map(|&measure| solve(cx, site.edge.element, span.start, measure, equation));
        cx.machine.tree.bytes[span].copy_from_slice(&before);
        cx.machine.forget_attributes(equation.frame);
        Some((site, found?))
    })
}

fn readers(cx: &Context<'_>, site: Site) -> u8 {
    let label = cx.program.element(site.edge.element).label.map(usize::from);
    frame_at(cx, site.owner).zip(label).map_or(0, |(frame, label)| {
        let is_tested = !plan_at(cx, site.owner, frame.id).children[label].is_free();
        u8::from(frame.alt.labels[label].read) + u8::from(is_tested)
    })
}

/// Tries texts in place, at the offset `at`, and leaves the last one there.
fn solve<'p>(
    cx: &mut Context<'p>,
    id: ElemId,
    at: usize,
    measure: Measure,
    equation: &Equation<'p>,
) -> Option<Vec<u8>> {
    let width = cx.program.element(id).size.min;
    let base: IBig = if let Measure::Int(base) = measure { base.into() } else { 256.into() };
    let (values, mut text) = (base.pow(width as usize), Vec::new());
    let mut off_by = |cx: &mut Context<'p>, n: &IBig| {
        text.clear();
        spell_number(cx, id, measure, n, Some(&IntSet::one(width)), &mut text).then_some(())?;
        cx.machine.tree.bytes[at..at + text.len()].copy_from_slice(&text);
        cx.machine.forget_attributes(equation.frame);
        let mut sides = equation.sides.iter().map(|side| {
            let value = cx.machine.run_with(side, equation.frame, &equation.variables);
            cx.machine.heap.big(value)
        });
        Some(sides.next()?? - sides.next()??)
    };
    let gap = off_by(cx, &IBig::ZERO)?;
    // A sum that carries around has one value fewer.
    let moduli = [values.clone(), values - 1];
    let guesses = moduli.iter().flat_map(|modulus| [&gap, &-&gap].map(|n| n.rem_euclid(modulus)));
    let is_met = { guesses }.any(|n| off_by(cx, &n.into()) == Some(IBig::ZERO));
    is_met.then_some(text)
}

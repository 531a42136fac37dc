//! Gives each step that can have one a stencil.

use std::sync::Arc;

use crate::machine::steps::stencil::Stencil;
use crate::machine::steps::{Node, Part, Seq, Step, Target};

pub fn flatten(nodes: &mut [Node]) {
    for id in (0..nodes.len()).rev() {
        let mut body = std::mem::replace(&mut nodes[id].body, Step::Never);
        flatten_step(&mut body, nodes);
        nodes[id].body = body;
    }
}

pub fn flatten_step(step: &mut Step, nodes: &[Node]) {
    flatten_parts(step, nodes);
    let is_worth_it = match &*step {
        Step::Pattern(sampler, _) => sampler.is_compound(),
        step => matches!(step, Step::Seq(_) | Step::Site(_) | Step::Repeat(_) | Step::Tally(..)),
    };
    if is_worth_it && let Some(stencil) = Stencil::new(step, nodes) {
        *step = Step::Stencil(Box::new((stencil, std::mem::replace(step, Step::Never))));
    }
}

fn flatten_parts(step: &mut Step, nodes: &[Node]) {
    let each = |step: &mut Step| specgen_front::ir::deeper(|| flatten_step(step, nodes));
    match step {
        Step::Seq(seq) => {
            join_blind_parts(seq, nodes);
            seq.parts.iter_mut().for_each(|part| each(&mut part.step))
        }
        Step::Site(site) => {
            Arc::get_mut(&mut site.options).into_iter().flatten().for_each(|option| {
                if let Target::Branch(step) = &mut option.target {
                    each(step)
                }
            })
        }
        Step::Repeat(repeat) => {
            each(&mut repeat.item);
            repeat.stencil = Stencil::of_items(repeat, nodes);
        }
        // A site draws another option itself where its parent refuses one.
        Step::Child(child) if matches!(child.step, Step::Site(_)) && !child.is_free => {
            flatten_parts(&mut child.step, nodes)
        }
        Step::Child(child) => each(&mut child.step),
        Step::Encoded(_, step) | Step::Tally(_, step) | Step::Owing(step, _) => each(step),
        Step::Apart(step, _) => each(step),
        Step::Reuse(reuse) => each(&mut reuse.step),
        Step::Replay(replay) => each(&mut replay.body),
        _ => {}
    }
}

/// Neighbours that need no share of a budget become one part, and so one stencil.
fn join_blind_parts(seq: &mut Seq, nodes: &[Node]) {
    for at in (1..seq.parts.len()).rev() {
        let joins = |index: usize| {
            let part = &seq.parts[index];
            part.is_blind
                && seq.mains.iter().all(|main| main.0 != index)
                && Stencil::new(&part.step, nodes).is_some()
        };
        if seq.parts.len() > 2 && seq.rehearsal.is_none() && joins(at - 1) && joins(at) {
            let mut parts: Vec<Part> = seq.parts.drain(at - 1..=at).collect();
            let (before, mut size) = (std::mem::take(&mut parts[0].before), parts[0].size);
            size.min += parts[1].size.min + parts[1].before.bytes.len() as u32;
            let Part { needed, growing, is_independent, is_blind, .. } = parts[0];
            let step = Step::Seq(Box::new(Seq { parts, ..Seq::default() }));
            let element = specgen_front::ir::ElemId::NONE;
            let both =
                Part { before, step, element, size, needed, growing, is_independent, is_blind };
            seq.parts.insert(at - 1, both);
            seq.mains.iter_mut().for_each(|main| main.0 -= usize::from(main.0 > at));
        }
    }
}

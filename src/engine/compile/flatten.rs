//! Gives each step that can have one a stencil.

use super::steps::{Node, Step, Target};
use crate::run::Stencil;

pub fn flatten(nodes: &mut [Node]) {
    for id in (0..nodes.len()).rev() {
        let mut body = std::mem::replace(&mut nodes[id].body, Step::Never);
        flatten_step(&mut body, nodes);
        nodes[id].body = body;
    }
}

fn flatten_step(step: &mut Step, nodes: &[Node]) {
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
        Step::Seq(seq) => seq.parts.iter_mut().for_each(|part| each(&mut part.step)),
        Step::Site(site) => site.options.iter_mut().for_each(|option| {
            if let Target::Branch(step) = &mut option.target {
                each(step)
            }
        }),
        Step::Repeat(repeat) => each(&mut repeat.item),
        // A site draws another option itself where its parent refuses one.
        Step::Child(child) if matches!(child.step, Step::Site(_)) && !child.is_free => {
            flatten_parts(&mut child.step, nodes)
        }
        Step::Child(child) => each(&mut child.step),
        Step::Encoded(_, step) | Step::Tally(_, step) | Step::Owing(step, _) => each(step),
        _ => {}
    }
}

//! Length fields come first. Without them a binary grammar can split a sample in many ways, so they
//! are tried as constraints, which lets the parser look for the split that they imply.

use std::collections::BTreeMap;

use super::draft::nodes;
use super::term::Term;
use super::{Candidate, Learner, MIN_INSTANCES, MIN_SAMPLES};
use crate::error::Error;
use crate::ir::{AltId, Program};

/// Each number of the alternative with each size of a label to its right.
fn pairs<'t>(program: &Program, id: AltId, terms: &'t [Term]) -> Vec<(&'t Term, &'t Term)> {
    let stage = |term: &Term| {
        let name = term.text.split_once('(')?.1.split([',', ')']).next()?;
        program
            .alt(id)
            .labels
            .iter()
            .find(|label| program.symbol(label.name) == name)
            .map(|label| label.stage)
    };
    let values = terms.iter().filter(|term| term.sort == "value" && term.values().len() > 2);
    let all = values.flat_map(|value| {
        terms.iter().filter(|term| term.sort == "size").map(move |size| (value, size))
    });
    all.filter(|(value, size)| {
        stage(value).zip(stage(size)).is_some_and(|(left, right)| left < right)
    })
    .collect()
}

impl Learner<'_> {
    pub(super) fn learn_lengths(&mut self) -> Result<(), Error> {
        let program = &*self.draft.base.program;
        let longest = self.valid.iter().map(Vec::len).max().unwrap_or(0) as i64;
        let mut open = Vec::new();
        for (&alt, terms) in &self.terms(false)? {
            for (value, size) in pairs(program, alt, terms) {
                let mut gaps = BTreeMap::<i64, usize>::new();
                value
                    .column
                    .iter()
                    .zip(&size.column)
                    .filter_map(|(a, b)| a.zip(*b))
                    .for_each(|(a, b)| *gaps.entry(a.saturating_sub(b)).or_default() += 1);
                // A wrong split is wrong in its own way each time, so the commonest gap may be the true one.
                let (gap, count) = gaps.into_iter().max_by_key(|gap| gap.1).unwrap_or_default();
                let fitting =
                    value.column.iter().flatten().filter(|n| (0..=longest).contains(*n)).count();
                let gaps = [
                    (count * 5 >= value.column.len() && gap != 0).then_some(gap),
                    (fitting * 2 > value.column.len()).then_some(0),
                ];
                open.extend(gaps.into_iter().flatten().map(|gap| Candidate {
                    alt,
                    name: format!("{}_matches_{}", value.name, size.name),
                    condition: format!(
                        "{} == {}{}",
                        value.text,
                        size.text,
                        [format!(" - {}", -gap), String::new(), format!(" + {gap}")]
                            [(gap.signum() + 1) as usize]
                    ),
                    nodes: value.column.len() as u64,

                    ..Candidate::default()
                }));
            }
        }
        open.sort_by_key(|candidate| std::cmp::Reverse(candidate.nodes));
        open.into_iter().try_for_each(|candidate| self.adopt_by_some_split(candidate).map(drop))
    }

    /// Chooses the candidate if each sample has some derivation in which it holds.
    pub(super) fn adopt_by_some_split(&mut self, mut candidate: Candidate) -> Result<bool, Error> {
        self.chosen.push(candidate.clone());
        let spec = self.draft.compile(&self.statements(), 10);
        self.chosen.pop();
        let (spec, before) = (spec?, std::mem::take(&mut candidate.nodes));
        let mut scorer = spec.general_scorer();
        for sample in &self.valid {
            let Some(nodes) = nodes(&mut scorer, sample) else { return Ok(false) };
            let count = nodes.iter().filter(|node| node.1.id == candidate.alt).count() as u64;
            (candidate.nodes, candidate.samples) =
                (candidate.nodes + count, candidate.samples + count.min(1));
        }
        candidate.exercised = candidate.nodes;
        // The parser could also have found a way around the alternative.
        let supported =
            candidate.samples >= MIN_SAMPLES && candidate.nodes >= MIN_INSTANCES.max(before / 2);
        self.chosen.extend(supported.then_some(candidate));
        Ok(supported)
    }
}

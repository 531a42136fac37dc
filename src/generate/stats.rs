//! What a run has tried and kept of each choice in its spec, and what it has fallen short of.

use std::sync::PoisonError;

use serde::Serialize;

use super::tally::Tally;
use super::{Generator, Mode};
use crate::ir::{ConstraintId, ElemId, Kind, Program, RuleId, reach};

/// A choice is missed if its weight would have given it this many times, and it was never kept.
const EXPECTED: u64 = 100;
/// A mean size is off if it is this many times too small or too large.
const TOLERANCE: u64 = 3;

/// How often one alternative of a rule, or one branch in it, was chosen.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ChoiceStats {
    /// Its rule.
    pub rule: String,
    /// Its words in the spec.
    pub choice: String,
    /// `file:line:column`.
    pub place: String,
    /// How often it was begun.
    pub tried: u64,
    /// How often it ended up in an input.
    pub kept: u64,
    /// No input has it, although by its weight many would.
    pub missed: bool,
}

impl Generator<'_> {
    /// The choices that were made by the runs that have ended, in the order of the spec. Those in a
    /// token, or in a field that got its text as a whole, are not counted.
    pub fn stats(&self) -> Vec<ChoiceStats> {
        let (program, tally) =
            (&*self.spec.program, self.tally.lock().unwrap_or_else(PoisonError::into_inner));
        let spelled = spelled_elements(program, &tally);
        let mut all = Vec::new();
        for options in choices(program) {
            let counts: Vec<[u64; 2]> =
                options.iter().map(|option| count(program, &tally, option.1, 0)).collect();
            let (made, weights) = (
                counts.iter().map(|count| count[1]).sum::<u64>(),
                options.iter().map(|option| option.0).sum::<u64>(),
            );
            for (&(weight, id), &[dropped, kept]) in
                options.iter().zip(&counts).filter(|_| counts.iter().any(|count| *count != [0; 2]))
            {
                let element = program.element(id);
                let words = if element.size.max == 0 {
                    "(nothing)".to_owned()
                } else {
                    program.sources.excerpt(element.span)
                };
                let is_due =
                    u128::from(made) * u128::from(weight) >= u128::from(EXPECTED * weights.max(1));
                all.push((
                    element.span,
                    ChoiceStats {
                        rule: program.rule(program.alt(element.alt).rule).name.clone(),
                        choice: words,
                        place: program.sources.locate(element.span),
                        tried: dropped + kept,
                        kept,
                        missed: kept == 0 && is_due && !spelled[id] && self.corpus.is_none(),
                    },
                ));
            }
        }
        all.sort_by_key(|(span, _)| (span.file, span.start));
        all.into_iter().map(|found| found.1).collect()
    }

    /// What has kept the valid inputs of the runs that have ended from [`Options::size`](super::Options::size), if anything has.
    pub fn size_warning(&self) -> Option<String> {
        let (program, tally) =
            (&*self.spec.program, self.tally.lock().unwrap_or_else(PoisonError::into_inner));
        let asked = self
            .options
            .size
            .filter(|_| self.options.mode == Mode::Valid && self.corpus.is_none())?;
        let (mean, sizes) =
            (tally.bytes.checked_div(tally.inputs)?, program.rule(program.root).drawn);
        let blamed = ConstraintId::all()
            .zip(&tally.blame)
            .max_by_key(|blamed| blamed.1)
            .filter(|blamed| *blamed.1 > 0);
        let is_small = mean.saturating_mul(TOLERANCE) < asked;
        let why = match blamed {
            _ if !is_small && mean <= asked.saturating_mul(TOLERANCE).max(64) => return None,
            _ if is_small && sizes.max < asked => {
                format!("the grammar allows at most {}", sizes.max)
            }
            _ if sizes.min > asked => format!("the grammar needs at least {}", sizes.min),
            Some((id, _)) => self.in_the_way(program.constraint_name(id)),
            None => "the counts and lengths in the spec decide it".to_owned(),
        };
        Some(format!("the mean size is {mean} bytes, not {asked}: {why}"))
    }
}

/// Each set of options to choose from, with their weights.
fn choices(program: &Program) -> impl Iterator<Item = Vec<(u64, ElemId)>> {
    let alts = RuleId::all()
        .zip(&program.rules)
        .filter(|(id, rule)| rule.reachable && *id != program.root)
        .map(|(_, rule)| {
            let option = |&id| {
                let alt = program.alt(id);
                (if alt.is_always_wrong() { 0 } else { alt.weight.unwrap_or(1).into() }, alt.body)
            };
            rule.alts.iter().map(option).collect()
        });
    alts.chain(program.elements.iter().filter_map(|element| match &element.kind {
        Kind::Choice(branches) => {
            Some(branches.iter().map(|&(weight, id)| (weight.into(), id)).collect())
        }
        _ => None,
    }))
}

/// How often an option was dropped and kept. One that only names a rule is skipped on the way to
/// that rule's alternatives, so it has their counts.
fn count(program: &Program, tally: &Tally, id: ElemId, depth: u32) -> [u64; 2] {
    let (own, alt) = ([tally.dropped[id], tally.kept[id]], program.alt(program.element(id).alt));
    let is_skipped = alt.body == id && alt.weight != Some(0) && own == [0; 2] && depth < 8;
    let passed = program
        .calls(id)
        .filter(|_| is_skipped && alt.passes.is_some())
        .flat_map(|rule| &program.rule(rule).alts);
    passed
        .map(|&alt| count(program, tally, program.alt(alt).body, depth + 1))
        .fold(own, |a, b| [a[0] + b[0], a[1] + b[1]])
}

/// By element: it has been part of a text that was chosen as a whole.
fn spelled_elements(program: &Program, tally: &Tally) -> Vec<bool> {
    let fields = || ElemId::all().zip(&tally.spelled).filter(|field| *field.1).map(|field| field.0);
    let rules = reach(&program.call_graph(), fields().flat_map(|id| program.calls(id)));
    let mut spelled: Vec<bool> =
        program.elements.iter().map(|element| rules[program.alt(element.alt).rule]).collect();
    fields().flat_map(|id| program.within(id)).for_each(|id| spelled[id] = true);
    spelled
}

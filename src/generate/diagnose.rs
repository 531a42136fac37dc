//! Says why a search gave up. It is run again without the constraints that were most often in its
//! way, and what it then finds is the closest input.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::goals::Goal;
use super::policy::{DIAGNOSIS_ALTS, DIAGNOSIS_ATTEMPTS, DIAGNOSIS_WORK};
use super::worker::Worker;
use super::{Generator, Options};
use crate::error::Error;
use crate::random::Random;
use crate::spec::Spec;
use crate::syntax::printable;

/// So many bytes of an input are shown.
const SHOWN: usize = 200;

/// The spec without some of its constraints, by their names.
#[derive(Default)]
pub struct Relaxed {
    specs: IndexMap<BTreeSet<String>, Option<Spec>>,
    /// The work on their inputs so far.
    work: u64,
}

impl Generator<'_> {
    /// For [`Error::GaveUp`]: where those constraints are, and the closest input with what it breaks.
    pub fn diagnose(&self, error: &Error) -> Option<String> {
        let Error::GaveUp(names) = error else { return None };
        self.diagnosis(None, names, &mut Relaxed::default())
    }

    /// A constraint's name with its place in the source.
    pub(super) fn pointed(&self, name: &str) -> String {
        let program = &self.spec.program;
        let mut requires = program.alts.iter().flat_map(|alt| &alt.requires);
        match requires.find(|require| program.constraint_name(require.constraint) == name) {
            Some(require) => format!("`{name}` ({})", program.sources.locate(require.span)),
            None => format!("`{name}`"),
        }
    }

    pub(super) fn diagnosis(
        &self,
        goal: Option<&Goal>,
        blamed: &[String],
        relaxed: &mut Relaxed,
    ) -> Option<String> {
        let own =
            goal.and_then(|goal| goal.constraint).map(|id| self.spec.program.constraint_name(id));
        let is_other = |name: &&String| {
            Some(name.as_str()) != own && self.spec.constraints().any(|known| known == *name)
        };
        let others: Vec<&String> = blamed.iter().filter(is_other).collect();
        let most = (DIAGNOSIS_ALTS / self.spec.program.alts.len()).clamp(1, 12);
        let most = if goal.is_some_and(|goal| self.is_crowded(goal)) { 0 } else { most };
        let closest = (1..=others.len()).find_map(|count| {
            let names = others[..count].iter().copied().cloned().collect();
            (relaxed.specs.len() < most || relaxed.specs.contains_key(&names)).then_some(())?;
            let spec = relaxed
                .specs
                .entry(names)
                .or_insert_with_key(|names| self.spec.without(names).ok());
            (relaxed.work < DIAGNOSIS_WORK).then_some(())?;
            self.closest(spec.as_ref()?, goal, own, &mut relaxed.work)
        });
        let Some((bytes, broken)) = closest else {
            return blamed
                .first()
                .map(|name| format!("{} was most often in the way", self.pointed(name)));
        };
        let names: Vec<String> = broken.iter().map(|name| self.pointed(name)).collect();
        let shown = printable(&bytes[..bytes.len().min(SHOWN)]).replace('\n', "\\n");
        let (too, more) =
            (if own.is_some() { " too" } else { "" }, if bytes.len() > SHOWN { "..." } else { "" });
        Some(format!(
            "every input that was found breaks {}{too}; the closest is \"{shown}{more}\"",
            names.join(" or ")
        ))
    }

    /// Of the inputs that reach the goal in `relaxed`, the one that breaks least besides `own`, and
    /// constraints of which each of them breaks one.
    fn closest(
        &self,
        relaxed: &Spec,
        goal: Option<&Goal>,
        own: Option<&str>,
        work: &mut u64,
    ) -> Option<(Vec<u8>, BTreeSet<String>)> {
        let options = Options { only: Vec::new(), ..self.options.clone() };
        let same = |goal: &Goal| {
            let mut goals = super::goals::list(&relaxed.plan, &options).ok()?.into_iter();
            let mut same = goals.rfind(|other| goal.name.starts_with(&other.name))?;
            same.prepare(&relaxed.plan, options.engines.solver);
            Some(same).filter(|same| !same.ways.is_empty())
        };
        let goal = goal.map(|goal| same(goal).ok_or(())).transpose().ok()?;
        let mut worker = Worker::new(relaxed, options.size, options.engines, None);
        let (most, mut found) = (*work + self.goal_work(0) / 8, Vec::new());
        for attempt in 0..DIAGNOSIS_ATTEMPTS {
            let aim =
                goal.as_ref().map(|goal| (goal, &goal.ways[attempt as usize % goal.ways.len()]));
            // Without some of its constraints, a spec may be far too ambiguous to parse by.
            if let Some(bytes) =
                worker.draft(aim, Random::new(self.options.seed, &[attempt]), attempt).ok()?
            {
                let violations = self.spec.score(&bytes).ok()?.violations.into_iter();
                let broken: BTreeSet<String> = violations
                    .map(|violation| violation.constraint)
                    .filter(|name| Some(name.as_str()) != own)
                    .collect();
                found.push((bytes, Some(broken).filter(|broken| !broken.is_empty())?));
            }
            *work += worker.cx.expense();
            if *work > most {
                break;
            }
        }
        found.sort_by_key(|(bytes, broken)| (broken.len(), bytes.len()));
        let (bytes, mut broken) = found.first()?.clone();
        for (_, other) in found {
            if other.is_disjoint(&broken) {
                broken.extend(other);
            }
        }
        Some((bytes, broken))
    }
}

//! Says why a search gave up: what was most often in its way, and the closest input that it found.

use super::Generator;
use super::policy::DIAGNOSIS_ATTEMPTS;
use super::search::{Cause, Obstacles};
use crate::error::Error;
use crate::ir::Expr;
use crate::random::Random;
use crate::syntax::printable;

/// So many bytes of an input are shown.
const SHOWN: usize = 200;

impl Generator<'_> {
    /// For [`Error::GaveUp`]: where those constraints are, and the closest input with what it breaks.
    pub fn diagnose(&self, error: &Error) -> Option<String> {
        let Error::GaveUp(names) = error else { return None };
        let mut worker = self.worker();
        worker.total = None;
        for attempt in 0..DIAGNOSIS_ATTEMPTS {
            _ = worker.search_valid(Random::new(self.options.seed, &[attempt]), attempt);
        }
        let closest = self.closest(&worker.take_obstacles(), false);
        closest.or_else(|| names.first().map(|name| self.in_the_way(name)))
    }

    /// With `is_violation`, a constraint was meant to be broken.
    pub(super) fn diagnosis(&self, obstacles: &Obstacles, is_violation: bool) -> Option<String> {
        let blamed = || self.blamed(obstacles).first().map(|name| self.in_the_way(name));
        self.closest(obstacles, is_violation).or_else(blamed)
    }

    /// The names of the statements that were most often in the way. A `prefer` has its words and its place.
    pub(super) fn blamed(&self, obstacles: &Obstacles) -> Vec<String> {
        let program = &self.spec.program;
        let name = |cause| match cause {
            Cause::Constraint(id) => Some(program.constraint_name(id).to_owned()),
            Cause::Preference(span) => {
                let (words, place) = (program.sources.excerpt(span), program.sources.locate(span));
                Some(format!("prefer {words} ({place})"))
            }
            _ => None,
        };
        let mut blamed = obstacles.blamed();
        // No draft has a node whose `prefer` is simply false.
        if blamed.is_empty() {
            let all = program
                .reachable_alts()
                .flat_map(|(_, alt)| alt.prefers.iter().zip(&alt.prefer_spans));
            blamed.extend(
                all.filter(|own| *own.0 == Expr::FALSE).map(|own| Cause::Preference(*own.1)),
            );
        }
        blamed.into_iter().filter_map(name).take(3).collect()
    }

    pub(super) fn in_the_way(&self, name: &str) -> String {
        format!("{} was most often in the way", self.pointed(name))
    }

    /// A constraint's name with its place in the source.
    fn pointed(&self, name: &str) -> String {
        let program = &self.spec.program;
        let mut requires = program.alts.iter().flat_map(|alt| &alt.requires);
        match requires.find(|require| program.constraint_name(require.constraint) == name) {
            Some(require) => format!("`{name}` ({})", program.sources.locate(require.span)),
            None => format!("`{name}`"),
        }
    }

    fn closest(&self, obstacles: &Obstacles, is_violation: bool) -> Option<String> {
        let (bytes, broken) = obstacles.closest()?;
        let names =
            broken.into_iter().map(|id| self.pointed(self.spec.program.constraint_name(id)));
        let shown = printable(&bytes[..bytes.len().min(SHOWN)]).replace('\n', "\\n");
        let (too, more) =
            (if is_violation { " too" } else { "" }, if bytes.len() > SHOWN { "..." } else { "" });
        Some(format!(
            "every input that was found breaks {}{too}; the closest is \"{shown}{more}\"",
            Vec::from_iter(names).join(" or ")
        ))
    }
}

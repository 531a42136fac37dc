//! What has kept a search from its end: the statements most often in its way, and its closest input.

use std::collections::BTreeSet;

use super::Cause;
use crate::ir::ConstraintId;
use crate::tree::Draft;

/// So many different sets of broken constraints are kept.
const MOST_KEPT: usize = 32;

#[derive(Default, Clone)]
pub struct Obstacles {
    blame: Vec<(Cause, u64)>,
    /// Of the drafts that have nothing else wrong with them: the constraints that each breaks, and the shortest.
    near: Vec<(BTreeSet<ConstraintId>, Vec<u8>)>,
}

impl Obstacles {
    /// It has been wrong at the end of an attempt.
    pub fn blame(&mut self, cause: Cause) {
        match self.blame.iter_mut().find(|own| own.0 == cause) {
            Some(known) => known.1 += 1,
            None if matches!(cause, Cause::Count(_)) => {}
            None => self.blame.push((cause, 1)),
        }
    }

    pub(super) fn note(&mut self, draft: &Draft, faults: impl Iterator<Item = Cause>) {
        let constraint = |cause| if let Cause::Constraint(id) = cause { Some(id) } else { None };
        let Some(broken): Option<BTreeSet<_>> = faults.map(constraint).collect() else { return };
        let has_room = self.near.len() < MOST_KEPT;
        match self.near.iter_mut().find(|own| own.0 == broken) {
            Some(known) if draft.input().len() < known.1.len() => known.1 = draft.input().to_vec(),
            None if has_room || broken.len() <= 1 => {
                self.near.push((broken, draft.input().to_vec()))
            }
            _ => {}
        }
    }

    /// The most often first.
    pub fn blamed(&self) -> Vec<Cause> {
        let mut blame = self.blame.clone();
        blame.sort_by_key(|own| std::cmp::Reverse(own.1));
        blame.into_iter().map(|own| own.0).collect()
    }

    /// The input that breaks least, and constraints of which each draft breaks one.
    pub fn closest(&self) -> Option<(&[u8], BTreeSet<ConstraintId>)> {
        let mut near = Vec::from_iter(&self.near);
        near.sort_by_key(|(broken, bytes)| (broken.len(), bytes.len()));
        let (first, bytes) = near.first().filter(|own| !own.0.is_empty())?;
        let mut broken = first.clone();
        for (other, _) in &near {
            if other.is_disjoint(&broken) {
                broken.extend(other);
            }
        }
        Some((bytes, broken))
    }
}

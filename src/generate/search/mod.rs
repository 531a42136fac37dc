//! The search behind the compiled steps: local search on a draft, by its distance from being right.
//!
//! A move changes one part that a failing condition reads. The engine makes that part again in its
//! context, or the part gets the value that would make the condition hold. Fields that are refused
//! after that are mended, and the result is kept unless it is further off. Where such moves do not
//! help, the fields are solved for together.

mod balance;
mod change;
mod culprit;
mod faults;
mod formula;
mod inverse;
mod language;
mod moves;
mod obstacles;
mod spell;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use specgen_compile::edit::{Redraw, Revision, Tolerance};
use specgen_compile::route::Route;
use specgen_compile::{Runner, Size};

use super::policy::{MENDING_ROUNDS, MOVES, MOVES_BEFORE_SOLVING, SOLVES};
use crate::eval::Machine;
use crate::ir::{AltId, ConstraintId, Limit, Program};
use crate::parse::Chart;
use crate::plan::alternative::twin::Twin;
use crate::random::Random;
use crate::smt::{Formula, Sampler};
use crate::spec::Spec;
use crate::tree::Draft;
pub use change::Donors;
pub use faults::{Cause, Judged};
pub use obstacles::Obstacles;

/// One thread's state for one editable engine.
pub struct Search<'p> {
    spec: &'p Spec,
    program: &'p Program,
    pub runner: Runner<'p>,
    twins: Vec<&'p Twin>,
    /// The first has the tree of the draft that was judged last. The other keeps that of the best.
    machine: Machine<'p>,
    spare: Machine<'p>,
    /// These two parse the texts that are chosen for pieces.
    reader: Machine<'p>,
    chart: Chart,
    /// z3's answers, by formula. They depend on nothing else, so keeping them changes no output.
    samplers: FxHashMap<Formula, Sampler>,
    languages: language::Languages,
    pub terms: Terms,
    pub random: Random,
    /// That of this attempt, and the limit that has stopped it.
    pub work: u64,
    pub limit: Option<Limit>,
    pub obstacles: Obstacles,
}

/// What one attempt may do, and may leave as it is.
#[derive(Default)]
pub struct Terms {
    /// It has so many times the usual moves.
    pub patience: u64,
    pub most_work: u64,
    /// Its first draft is not mended, so moves get their turn before the steps do.
    pub is_bold: bool,
    /// The questions to z3 that are left.
    pub questions: u32,
    /// The alternatives whose `prefer`s need not hold, in order, and the constraints that need not.
    pub tolerated: Vec<AltId>,
    pub waived: Vec<ConstraintId>,
    /// The most bytes that one move may replace.
    pub largest_move: Option<usize>,
}

/// A draft after a move.
pub struct Changed {
    pub draft: Draft,
    /// A list has gained or lost items, so what states its count is to follow it, and not the list that.
    pub is_resized: bool,
}

impl<'p> Search<'p> {
    pub fn new(spec: &'p Spec, runner: Runner<'p>, twins: Vec<&'p Twin>) -> Search<'p> {
        let [machine, spare, reader] = [(); 3].map(|()| Machine::new(&spec.program));
        Search {
            spec,
            program: &spec.program,
            runner,
            twins,
            machine,
            spare,
            reader,
            chart: Chart::default(),
            samplers: FxHashMap::default(),
            languages: Default::default(),
            terms: Terms::default(),
            random: Random::default(),
            work: 0,
            limit: None,
            obstacles: Obstacles::default(),
        }
    }

    /// Starts an attempt, which depends on nothing but these.
    pub fn begin(&mut self, terms: Terms, random: Random) {
        (self.terms, self.random, self.work, self.limit) = (terms, random, 1, None);
    }

    fn stream(&mut self) -> Random {
        let seed = self.random.next();
        self.random.fork(seed)
    }

    /// A whole input, which may be wrong where the steps could not make it right.
    pub fn draft(&mut self, route: Option<Route<'p>>, size: Size, boldness: u64) -> Option<Draft> {
        let random = self.stream();
        let draft = self.runner.draft(route, (size, Tolerance::Lenient(boldness)), random);
        self.work += self.runner.work();
        self.limit = self.limit.or(self.runner.limit().filter(|&own| own != Limit::Search));
        draft
    }

    fn revised(
        &mut self,
        draft: &Arc<Draft>,
        redraw: Option<Redraw<'p>>,
        mended: Vec<bool>,
    ) -> Option<Draft> {
        let (revision, random) = (Revision { draft: draft.clone(), redraw, mended }, self.stream());
        let revised = self.runner.revise(revision, random);
        self.work += self.runner.work() + draft.pieces.len() as u64 / 4;
        revised
    }

    /// Mends the counts and the fields that a change has left wrong, while it is further off than `bar`.
    pub fn settled(
        &mut self,
        Changed { draft, is_resized }: Changed,
        bar: u64,
    ) -> Option<Judged<'p>> {
        let mut judged = self.judge(draft)?;
        for round in 0..MENDING_ROUNDS {
            let miscount = judged.faults.iter().rfind(|own| matches!(own.cause, Cause::Count(_)));
            let mended = match miscount {
                _ if judged.distance <= bar || self.work > self.terms.most_work => break,
                Some(&fault) => self.recounted(&judged, fault, is_resized),
                None => {
                    (round % 4 != 3).then(|| self.recomputed(&judged)).flatten().or_else(|| {
                        let fields = self.suspect_fields(&judged);
                        self.revised(&judged.draft, None, fields)
                    })
                }
            };
            match mended.filter(|own| {
                own.input() != judged.draft.input() && has_same_goal(own, &judged.draft)
            }) {
                Some(mended) => judged = self.judge(mended)?,
                None => break,
            }
        }
        Some(judged)
    }

    /// Changes a draft until nothing is wrong with it.
    pub fn repaired(&mut self, changed: Changed) -> Option<Arc<Draft>> {
        let mut best = self.settled(changed, if self.terms.is_bold { u64::MAX } else { 0 })?;
        let mut left = self.terms.patience * (MOVES.0 + MOVES.1 * best.faults.len() as u64);
        let (mut misses, mut solves, length) = (0, 0, best.draft.input().len());
        while !best.faults.is_empty() && left > 0 && self.work <= self.terms.most_work {
            let is_stuck = misses >= MOVES_BEFORE_SOLVING << solves && solves < SOLVES;
            // Every other try leaves sizes alone, so that a length field follows its data.
            let changed =
                if is_stuck { self.solved(&best, solves % 2 == 1) } else { self.moved(&best) };
            (left, misses, solves) = (left - 1, misses + 1, solves + u32::from(is_stuck));
            // To throw most of it away would mend anything, and leave a trivial input.
            let is_apt = |own: &Changed| {
                let is_large = 2 * own.draft.input().len() >= length.min(best.draft.input().len());
                (is_large || misses > MOVES.0 / 2) && has_same_goal(&own.draft, &best.draft)
            };
            let Some(changed) = changed.filter(is_apt) else {
                self.work += 2;
                continue;
            };
            std::mem::swap(&mut self.machine, &mut self.spare);
            let bar = best.distance - u64::from(is_stuck);
            match self.settled(changed, bar).filter(|own| own.distance <= best.distance) {
                Some(next) => {
                    // Numbers can creep nearer for ever, so only a fault less earns more moves.
                    if next.faults.len() < best.faults.len() {
                        (left, misses) = (left + MOVES.1, 0);
                    }
                    best = next;
                }
                None => std::mem::swap(&mut self.machine, &mut self.spare),
            }
        }
        best.faults.iter().for_each(|fault| self.obstacles.blame(fault.cause));
        best.faults.is_empty().then_some(best.draft)
    }

    /// Computes the fields again that depend on one piece, whatever that has become.
    pub fn mended_around(&mut self, draft: Draft, piece: u32) -> Arc<Draft> {
        let draft = Arc::new(draft);
        let is_apart = |own: u32| !draft.extent(own).contains(&piece);
        let fields =
            (0..draft.pieces.len() as u32).map(|own| is_field(&draft, own) && is_apart(own));
        let fields = fields.collect();
        self.revised(&draft, None, fields).map_or(draft, Arc::new)
    }
}

/// Whether a piece is small enough to be made again just to suit the others.
fn is_field(draft: &Draft, piece: u32) -> bool {
    const LONGEST: usize = 12;
    draft.extent(piece).len() == 1 || draft.text(piece).len() <= LONGEST
}

/// Whether two drafts have the same goal's pieces, and its place has the same size.
fn has_same_goal(a: &Draft, b: &Draft) -> bool {
    fn goals(draft: &Draft) -> impl Iterator<Item = (crate::tree::Goal, Option<usize>)> {
        let size = |piece: u32| match draft.count(piece) {
            None if draft.extent(piece).len() == 1 => Some(draft.text(piece).len()),
            count => count.map(|count| count as usize),
        };
        (0..).zip(&draft.pieces).filter_map(move |(index, own)| Some((own.goal?, size(index))))
    }
    goals(a).eq(goals(b))
}

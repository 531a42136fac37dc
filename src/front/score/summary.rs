//! What a whole corpus reaches, in memory that does not grow with it.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use rustc_hash::FxHashSet;

use super::interest::{Demanded, repetition_goals};
use super::{Score, Scorer, Stage, paths_of};
use crate::eval::Places;
use crate::ir::{AltId, ElemId, Program};

/// Figures over many scores. `Display` gives them as text, and [`Summary::html`] as a page.
pub struct Summary<'s> {
    pub(super) program: &'s Program,
    max_repeat: u64,
    /// Each group's name, and its inputs by stage.
    pub(super) groups: Vec<(String, [u64; 4])>,
    /// The same by the word of programs, with a last count for rejections at no known stage.
    pub(super) verdicts: Vec<(String, [u64; 5])>,
    /// Of bytes, and of token sequences.
    pub(super) duplicates: [u64; 2],
    seen: [Bloom; 2],
    pub(super) constraints: Vec<ConstraintFigures>,
    /// Correctness, semantic interestingness and syntactic interestingness, in tenths.
    pub(super) histograms: [[u64; 10]; 3],
    pub(super) examples: Vec<Example>,
    reach: Reach,
}

#[derive(Default, Clone)]
pub(super) struct ConstraintFigures {
    pub exercised: u64,
    pub violating: u64,
    pub closest: Option<u64>,
}

/// A window on an input, around a fault.
pub(super) struct Example {
    pub name: String,
    pub fault: String,
    pub note: String,
    /// Before the fault, the fault, and after it.
    pub parts: [Vec<u8>; 3],
}

/// What one input, or all so far, reach of the spec.
#[derive(Debug, Default, Clone)]
pub struct Reach {
    /// The comparisons that are at their boundary.
    pub comparisons: BTreeSet<u32>,
    /// The repetitions that are at one of their goal counts.
    pub counts: BTreeSet<(ElemId, u64)>,
    pub paths: FxHashSet<Vec<AltId>>,
    pub tokens: u64,
}

/// The length of the grammar paths that a summary looks for.
pub const PATH_LENGTH: usize = 2;
const MOST_EXAMPLES: usize = 24;

/// Takes one input in a thousand for a repeat only after some ten million.
struct Bloom(Vec<u64>);

impl Bloom {
    const BITS: u64 = 1 << 28;

    /// Adds a hash, and says whether it was there.
    fn insert(&mut self, hash: u64) -> bool {
        (0..4).fold(true, |known, probe| {
            let bit = (hash >> 32).wrapping_add((hash | 1).wrapping_mul(probe)) % Self::BITS;
            let word = &mut self.0[bit as usize / 64];
            (std::mem::replace(word, *word | 1 << (bit % 64)) >> (bit % 64) & 1 == 1) & known
        })
    }
}

/// A hash that is the same in every run.
pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl<'s> Scorer<'s> {
    /// Makes this scorer's scores carry what a [`Summary`] needs, which takes some more time.
    pub fn for_summary(mut self) -> Self {
        self.surveying = true;
        self
    }

    /// An empty summary, for the scores of scorers like this one.
    pub fn summary(&self) -> Summary<'s> {
        let program = self.machine.program;
        Summary {
            program,
            max_repeat: self.max_repeat,
            groups: Vec::new(),
            verdicts: Vec::new(),
            duplicates: [0; 2],
            seen: [(); 2].map(|()| Bloom(vec![0; Bloom::BITS as usize / 64])),
            constraints: vec![ConstraintFigures::default(); program.constraints.len()],
            histograms: [[0; 10]; 3],
            examples: Vec::new(),
            reach: Reach::default(),
        }
    }
}

impl Summary<'_> {
    /// Counts an input, under a group such as its folder. Its score must come from a scorer
    /// that [`Scorer::for_summary`] has prepared, or it reaches no paths and no boundaries.
    pub fn add(&mut self, group: &str, name: &str, input: &[u8], score: &Score) {
        row(&mut self.groups, group)[score.stage as usize] += 1;
        let bytes = hash(input);
        let tokens = score
            .reach
            .as_ref()
            .filter(|_| self.program.lexer.is_some())
            .map_or(bytes, |reach| reach.tokens);
        for (kind, hash) in [bytes, tokens].into_iter().enumerate() {
            self.duplicates[kind] += u64::from(self.seen[kind].insert(hash));
        }
        for (histogram, value) in self.histograms.iter_mut().zip([
            Some(score.correctness),
            score.interestingness.semantic,
            score.interestingness.syntactic,
        ]) {
            value.into_iter().for_each(|value| histogram[((value * 10.0) as usize).min(9)] += 1);
        }
        for (constraint, figures) in self
            .program
            .constraints
            .iter()
            .zip(&mut self.constraints)
            .filter(|_| score.stage >= Stage::Semantic)
        {
            figures.exercised += u64::from(!score.unexercised.contains(&constraint.name));
            figures.violating += u64::from(
                score.violations.iter().any(|violation| violation.constraint == constraint.name),
            );
            figures.closest = score
                .boundaries
                .iter()
                .filter(|boundary| boundary.constraint == constraint.name)
                .map(|boundary| boundary.distance)
                .chain(figures.closest)
                .min();
        }
        if let Some(reach) = &score.reach {
            self.reach.comparisons.extend(&reach.comparisons);
            self.reach.counts.extend(&reach.counts);
            self.reach.paths.extend(reach.paths.iter().cloned());
        }
        self.keep_example(name, input, score);
    }

    /// Counts what a program made of an input, for a row of its own on the page. None stands for
    /// a rejection at no known stage.
    pub fn add_verdict(&mut self, program: &str, stage: Option<Stage>) {
        row(&mut self.verdicts, program)[stage.map_or(4, |stage| stage as usize)] += 1;
    }

    /// How many of the inputs repeat the bytes of an earlier one.
    pub fn duplicates(&self) -> u64 {
        self.duplicates[0]
    }

    /// The first input to show each fault.
    fn keep_example(&mut self, name: &str, input: &[u8], score: &Score) {
        let (fault, note, start, end) = match (score.violations.first(), score.error_offset) {
            (Some(violation), _) => (
                format!("violates {}", violation.constraint),
                violation.explanation(),
                violation.start,
                violation.end,
            ),
            (None, Some(at)) => (
                format!("{} error", score.stage.name()),
                score.edits.first().map(|edit| edit.advice()).unwrap_or_default(),
                at,
                input.len().min(at + 1),
            ),
            _ => return,
        };
        if self.examples.len() < MOST_EXAMPLES
            && self.examples.iter().all(|example| example.fault != fault)
        {
            let end = end.min(start + 400);
            let parts = [
                &input[start.saturating_sub(120)..start],
                &input[start..end],
                &input[end..input.len().min(end + 120)],
            ]
            .map(<[u8]>::to_vec);
            self.examples.push(Example { name: name.to_owned(), fault, note, parts });
        }
    }

    pub(super) fn stages(&self) -> [u64; 4] {
        std::array::from_fn(|stage| self.groups.iter().map(|group| group.1[stage]).sum())
    }

    /// What no input reaches: for each kind of thing, its name, how many there are, and those left.
    pub(super) fn unreached(&self) -> [(&'static str, usize, Vec<String>); 3] {
        let program = self.program;
        let place =
            |span| format!("{} ({})", program.sources.excerpt(span), program.sources.locate(span));
        let idle = program
            .constraints
            .iter()
            .zip(&self.constraints)
            .filter(|pair| pair.1.exercised == 0)
            .map(|pair| pair.0.name.clone());
        let (limits, demanded) = (Places::new(program).anywhere, Demanded::new(program));
        let comparisons = (0..limits.len() as u32)
            .filter(|&id| limits[id as usize] && !demanded.has_place(id))
            .map(|id| {
                (self.reach.comparisons.contains(&id), place(program.comparisons[id as usize]))
            });
        let elements = program.reachable_alts().flat_map(|(_, alt)| program.within(alt.body));
        let counts = elements.flat_map(|id| {
            repetition_goals(&program.element(id).kind, self.max_repeat)
                .into_iter()
                .map(move |count| (id, count))
        });
        let boundaries: Vec<(bool, String)> = comparisons
            .chain(counts.map(|goal| {
                (
                    self.reach.counts.contains(&goal),
                    format!("{} times {}", goal.1, place(program.element(goal.0).span)),
                )
            }))
            .collect();
        let paths = paths_of(program, PATH_LENGTH, 1_000_000).unwrap_or_default();
        [
            ("constraints", program.constraints.len(), idle.collect()),
            (
                "boundaries",
                boundaries.len(),
                boundaries
                    .into_iter()
                    .filter(|boundary| !boundary.0)
                    .map(|boundary| boundary.1)
                    .collect(),
            ),
            (
                "2-paths",
                paths.len(),
                paths
                    .iter()
                    .filter(|path| !self.reach.paths.contains(*path))
                    .map(|path| program.path_name(path))
                    .collect(),
            ),
        ]
    }
}

fn row<'a, const N: usize>(rows: &'a mut Vec<(String, [u64; N])>, name: &str) -> &'a mut [u64; N] {
    let index = rows.iter().rposition(|known| known.0 == name).unwrap_or_else(|| {
        rows.push((name.to_owned(), [0; N]));
        rows.len() - 1
    });
    &mut rows[index].1
}

pub(super) const STAGES: [Stage; 4] =
    [Stage::Lexical, Stage::Syntax, Stage::Semantic, Stage::Valid];

pub(super) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shares = |counts: [u64; 4]| {
            let total = counts.iter().sum();
            format!(
                "{total} inputs: {}",
                STAGES
                    .map(|stage| format!(
                        "{:.1}% {}",
                        percent(counts[stage as usize], total),
                        stage.name()
                    ))
                    .join(", ")
            )
        };
        for (name, counts) in self.groups.iter().filter(|_| self.groups.len() > 1) {
            writeln!(f, "{}: {}", crate::syntax::printable(name.as_bytes()), shares(*counts))?;
        }
        writeln!(f, "{}", shares(self.stages()))?;
        writeln!(
            f,
            "duplicates: {} of bytes, {} of token sequences",
            self.duplicates[0], self.duplicates[1]
        )?;
        let mut violated: Vec<_> = self
            .program
            .constraints
            .iter()
            .zip(&self.constraints)
            .filter(|pair| pair.1.violating > 0)
            .collect();
        violated.sort_by_key(|pair| std::cmp::Reverse(pair.1.violating));
        if !violated.is_empty() {
            writeln!(
                f,
                "most violated: {}",
                violated
                    .iter()
                    .take(8)
                    .map(|pair| format!("{} ({})", pair.0.name, pair.1.violating))
                    .collect::<Vec<_>>()
                    .join(", ")
            )?;
        }
        for (name, histogram) in ["semantic", "syntactic"]
            .iter()
            .zip(&self.histograms[1..])
            .filter(|pair| pair.1.iter().any(|&count| count > 0))
        {
            writeln!(
                f,
                "{name} interestingness, by tenths from 0 to 1: {}",
                histogram.map(|count| count.to_string()).join(" ")
            )?;
        }
        for (what, all, left) in self.unreached().into_iter().filter(|kind| kind.1 > 0) {
            writeln!(f, "{what} that no input reaches: {} of {all}", left.len())?;
            left.iter().take(5).try_for_each(|name| writeln!(f, "    {name}"))?;
            if left.len() > 5 {
                writeln!(f, "    ... (the HTML page lists more)")?;
            }
        }
        Ok(())
    }
}

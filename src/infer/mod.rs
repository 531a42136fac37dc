//! Learning a spec's missing constraints from samples. Candidates are templates filled with the
//! spec's own terms; the samples filter them; mutants choose among those that are left.

mod draft;
mod filter;
mod lengths;
mod oracle;
mod paths;
mod select;
mod survey;
mod template;
mod term;
mod terms;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crate::error::Error;
use crate::ir::AltId;
use crate::parallel::in_parallel;
use crate::random::Random;
use crate::score::Stage;
use crate::spec::Spec;

use draft::Draft;
use oracle::Oracle;
use template::Template;

/// What to learn constraints from.
///
/// ```
/// let spec = specgen::Spec::parse(r#"start = n:r"[0-9]+" ":" s:r"[a-z]*";"#)?;
/// let samples = (0..40).map(|n| format!("{n}:{}", &"abcde".repeat(9)[n % 5..][..n]).into_bytes()).collect();
/// let inferred = specgen::Inference::new(samples).run(&spec)?;
/// assert!(inferred.spec.contains("int(n) == len(s)"));
/// # Ok::<(), specgen::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Inference<'a> {
    /// Samples that the result must accept.
    pub valid: Vec<Vec<u8>>,
    /// Samples that it should reject.
    pub invalid: Vec<Vec<u8>>,
    /// A spec whose inputs are the templates to try, in place of `std.assertions`.
    pub assertions: Option<&'a Spec>,
    /// The seed of every random decision.
    pub seed: u64,
    /// The number of threads, which does not change the result.
    pub jobs: usize,
}

/// A spec with the constraints that were learnt.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Inferred {
    /// The text of its root file.
    pub spec: String,
    /// The names of the new constraints.
    pub constraints: Vec<String>,
    /// The positions in [`Inference::valid`] of the samples that the given spec rejects, which are not used.
    pub skipped: Vec<usize>,
    /// The positions in [`Inference::invalid`] of the samples that the result still accepts.
    pub unexplained: Vec<usize>,
    /// With a program to ask: the new constraints that it was not asked about, for want of budget or of an input that violates one alone.
    pub untested: Vec<String>,
    /// There are too few different samples to support anything.
    pub too_few: bool,
    /// How many candidates were tried.
    pub candidates: usize,
    /// How many of those every sample fulfils.
    pub survivors: usize,
    /// With a program to ask: the share of generated inputs that it accepts, before and after.
    pub accepted: Option<(f64, f64)>,
}

/// A constraint that might be.
#[derive(Clone, Default)]
struct Candidate {
    alt: AltId,
    name: String,
    condition: String,
    reads: term::Reads,
    /// It is about a length or a count, of which samples have accidental limits.
    of_size: bool,
    /// How many others like it were tried, any of which could have held by chance.
    rivals: usize,
    /// The samples have given it a constant.
    fitted: bool,
    /// Its support: the nodes at which it holds and the samples that have one; the samples and the times that exercise it.
    nodes: u64,
    occurs: u64,
    samples: u64,
    exercised: u64,
    /// It may well be an accident of the samples, so only an invalid sample can speak for it.
    doubtful: bool,
    /// A program has rejected inputs that violate it alone.
    tested: bool,
    /// For a bound: the condition without its constant, the constant, and the sign of a step outward.
    bound: Option<(String, i64, i64)>,
}

struct Learner<'s> {
    draft: Draft<'s>,
    templates: Vec<Template>,
    valid: Vec<Vec<u8>>,
    invalid: Vec<Vec<u8>>,
    seed: u64,
    jobs: usize,
    chosen: Vec<Candidate>,
    /// What a program has shown to be wrong.
    refuted: Vec<Candidate>,
    /// How many candidates were tried, and how many passed the filter.
    counts: (usize, usize),
}

/// The least support for a constraint.
const MIN_SAMPLES: u64 = 5;
const MIN_INSTANCES: u64 = 8;

impl Candidate {
    fn is(&self, other: &Candidate) -> bool {
        (self.alt, &self.condition) == (other.alt, &other.condition)
    }

    fn is_simple(&self) -> bool {
        !self.condition.contains(" implies ")
            && !self.condition.contains(" or ")
            && !self.condition.contains("not ((")
    }

    fn intricacy(&self) -> (usize, usize) {
        (
            self.condition
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty())
                .count()
                + usize::from(self.fitted),
            self.rivals,
        )
    }
}

impl<'a> Inference<'a> {
    /// From these valid samples alone, with seed 0 and one thread.
    pub fn new(valid: Vec<Vec<u8>>) -> Inference<'a> {
        Inference { valid, invalid: Vec::new(), assertions: None, seed: 0, jobs: 1 }
    }

    /// Learns the constraints that `spec` lacks.
    pub fn run(&self, spec: &Spec) -> Result<Inferred, Error> {
        self.infer(spec, None)
    }

    /// The same, testing each constraint against a program. `accepts` is asked at most `budget`
    /// times, and ends the questions early by breaking.
    pub fn run_against(
        &self,
        spec: &Spec,
        budget: u64,
        mut accepts: impl FnMut(&[u8]) -> ControlFlow<(), bool>,
    ) -> Result<Inferred, Error> {
        self.infer(spec, Some(Oracle::new(&mut accepts, budget)))
    }

    fn infer(&self, spec: &Spec, oracle: Option<Oracle<'_>>) -> Result<Inferred, Error> {
        let jobs = self.jobs.max(1);
        let accepted = |spec: &Spec, inputs: &[Vec<u8>], wanted: bool| {
            let verdicts = in_parallel(
                inputs.iter(),
                jobs,
                || spec.general_scorer(),
                |scorer, input| {
                    scorer.classify(input, false).is_ok_and(|found| found.0 == Stage::Valid)
                },
            );
            (0..inputs.len()).filter(|&index| verdicts[index] == wanted).collect::<Vec<usize>>()
        };
        let (skipped, mut seen) = (accepted(spec, &self.valid, false), BTreeSet::new());
        let usable = self.valid.iter().enumerate().filter(|(index, sample)| {
            skipped.binary_search(index).is_err() && seen.insert(*sample)
        });
        let templates = self
            .assertions
            .map_or_else(|| template::draw(&Spec::parse("use std.assertions;")?), template::draw)?;
        let mut learner = Learner {
            draft: Draft::new(spec),
            templates,
            valid: usable.map(|sample| sample.1.clone()).collect(),
            invalid: self.invalid.clone(),
            seed: self.seed,
            jobs,
            chosen: Vec::new(),
            refuted: Vec::new(),
            counts: (0, 0),
        };
        let asks = oracle.is_some();
        let too_few = (learner.valid.len() as u64) < MIN_SAMPLES.max(MIN_INSTANCES);
        let shares = match oracle {
            _ if too_few => None,
            Some(mut oracle) => learner.learn_from(&mut oracle)?,
            None => learner.learn().map(|()| None)?,
        };
        learner.chosen.sort_by_key(|candidate| candidate.alt);
        let unexplained =
            accepted(&learner.draft.compile(&learner.statements(), 100)?, &self.invalid, true);
        let (text, (candidates, survivors)) =
            (learner.draft.write(&learner.statements()).0, learner.counts);
        let untested = learner
            .names()
            .into_iter()
            .zip(&learner.chosen)
            .filter(|pair| asks && !pair.1.tested)
            .map(|pair| pair.0)
            .collect();
        Ok(Inferred {
            spec: text,
            untested,
            constraints: learner.names(),
            skipped,
            unexplained,
            too_few,
            candidates,
            survivors,
            accepted: shares,
        })
    }
}

impl Learner<'_> {
    fn learn(&mut self) -> Result<(), Error> {
        self.chosen.clear();
        self.learn_lengths()?;
        let mut survivors = loop {
            let (program, mut random) = (&*self.draft.base.program, Random::new(self.seed, &[]));
            let fill = |(&alt, terms): (&AltId, &Vec<term::Term>)| {
                template::instantiate(program, &self.templates, alt, terms, &mut random)
            };
            let candidates: Vec<Candidate> = self.terms(true)?.iter().flat_map(fill).collect();
            let usual = self
                .mutants(&self.draft.compile(&self.statements(), 30)?, 0, false)
                .into_iter()
                .map(|mutant| mutant.0)
                .collect::<Vec<_>>();
            if let Some(survivors) = self.filter(&candidates, &usual)? {
                self.counts = (candidates.len(), survivors.len());
                break survivors;
            }
        };
        survivors.retain(|candidate| self.refuted.iter().all(|refuted| !refuted.is(candidate)));
        self.select(&survivors)?;
        self.drop_implied()?;
        self.drop_contradicted()
    }

    /// As a constraint, a candidate can be an error where it was excused, or the other way round,
    /// so the parser has the last word.
    fn drop_contradicted(&mut self) -> Result<(), Error> {
        let (spec, names) = (self.draft.compile(&self.statements(), 100)?, self.names());
        let scores = in_parallel(
            self.valid.iter(),
            self.jobs,
            || spec.scorer(),
            |scorer, sample| scorer.score(sample).map(|score| score.violations),
        );
        let broken: BTreeSet<String> =
            scores.into_iter().flatten().flatten().map(|violation| violation.constraint).collect();
        let (before, mut names) = (self.chosen.len(), names.iter());
        self.chosen.retain(|_| names.next().is_some_and(|name| !broken.contains(name)));
        if self.chosen.len() < before { self.drop_contradicted() } else { Ok(()) }
    }

    /// A name for each chosen constraint that no other has.
    fn names(&self) -> Vec<String> {
        let program = &self.draft.base.program;
        let mut taken: BTreeSet<String> = self
            .draft
            .base
            .constraints()
            .chain(crate::syntax::token::RESERVED.iter().copied())
            .map(String::from)
            .collect();
        let name = |candidate: &Candidate| {
            let shared = self
                .chosen
                .iter()
                .any(|other| other.name == candidate.name && other.alt != candidate.alt);
            let is_clear = !shared && candidate.name.starts_with(|c: char| c.is_ascii_alphabetic());
            let rule = program.rule(program.alt(candidate.alt).rule).name.replace("the ", "");
            let stem = if is_clear {
                candidate.name.clone()
            } else {
                format!("{rule}_{}", candidate.name)
            };
            let mut spellings = (1..)
                .map(|number| if number == 1 { stem.clone() } else { format!("{stem}_{number}") });
            spellings.find(|name| taken.insert(name.clone())).unwrap_or_default()
        };
        self.chosen.iter().map(name).collect()
    }

    /// The chosen constraints, as the spec is to have them.
    fn statements(&self) -> Vec<(AltId, String)> {
        let statement = |(candidate, name): (&Candidate, String)| {
            let Candidate { alt, samples, exercised, .. } = *candidate;
            let support =
                format!("/// Inferred: it holds {exercised} times, in {samples} samples.");
            (alt, format!("{support}\nrequire {name}: {};", template::tidy(&candidate.condition)))
        };
        self.chosen.iter().zip(self.names()).map(statement).collect()
    }
}

//! Inputs on demand, for a fuzzer or a property test that makes the decisions itself.

use std::sync::Arc;

use super::edit::corpus::{Corpus, Seed};
use super::worker::Worker;
use super::{Generator, Sample};
use crate::error::Error;
use crate::random::Random;

/// Makes inputs in the mode of a [`Generator`], one at a time, on one thread.
///
/// ```
/// use specgen::{Mode, Options, Spec, Stage};
///
/// let spec = Spec::load("csv.spec")?;
/// let generator = spec.generator(Options::new(Mode::Valid))?;
/// let mut source = generator.source();
/// let input = source.draw(b"any bytes, such as a fuzzer's")?;
/// let mutant = source.mutate(&input.bytes, None, 7)?;
/// assert_eq!(spec.score(&mutant.bytes)?.stage, Stage::Valid);
/// # Ok::<(), specgen::Error>(())
/// ```
pub struct Source<'g> {
    generator: &'g Generator<'g>,
    worker: Worker<'g>,
    /// The latest inputs that were mutated. A fuzzer stays with one for many turns.
    parsed: Option<(u64, Option<Arc<Corpus>>)>,
}

impl Generator<'_> {
    /// A source of inputs whose decisions the caller drives.
    pub fn source(&self) -> Source<'_> {
        Source { generator: self, worker: self.worker(), parsed: None }
    }
}

impl Source<'_> {
    /// The input that a random number decides.
    pub fn sample(&mut self, seed: u64) -> Result<Sample, Error> {
        self.worker.corpus.clone_from(&self.generator.corpus);
        self.seeded(seed)
    }

    fn seeded(&mut self, seed: u64) -> Result<Sample, Error> {
        self.generator.sample(&mut self.worker, Random::new(seed, &[]).next(), &|attempt| {
            Random::new(seed, &[attempt])
        })
    }

    /// The input that these bytes decide, four bytes for each decision, so a small change of them
    /// is mostly a small change of the input. Any bytes will do, however few.
    pub fn draw(&mut self, decisions: &[u8]) -> Result<Sample, Error> {
        let (mut script, hash) = (Random::scripted(decisions), crate::score::hash(decisions));
        let index = script.next();
        self.worker.corpus.clone_from(&self.generator.corpus);
        self.generator.sample(&mut self.worker, index, &|attempt| {
            if attempt == 0 { script.clone() } else { Random::new(hash, &[attempt]) }
        })
    }

    /// As [`Source::draw`], with a length of decisions and those decisions taken from `data`.
    #[cfg(feature = "arbitrary")]
    pub fn arbitrary(
        &mut self,
        data: &mut arbitrary::Unstructured<'_>,
    ) -> arbitrary::Result<Sample> {
        let length = data.arbitrary_len::<u8>()?;
        self.draw(data.bytes(length)?).map_err(|_| arbitrary::Error::IncorrectFormat)
    }

    /// One attempt at a valid input, or at a valid variation of an input with parts of another.
    pub(crate) fn try_once(
        &mut self,
        inputs: Option<(&[u8], &[u8])>,
        seed: u64,
    ) -> Option<Vec<u8>> {
        self.worker.corpus = inputs.and_then(|(input, other)| self.corpus(input, Some(other)));
        if let Some(made) = self.worker.compiled(&|attempt| Random::new(seed, &[attempt])) {
            return Some(made.bytes);
        }
        self.worker.search_valid(Random::new(seed, &[]), 0).ok()?.map(|made| made.bytes)
    }

    /// A variation of `input`, perhaps with parts of `other`, that has the label of the mode. Where
    /// `input` does not parse, this gives what the generator itself would.
    pub fn mutate(
        &mut self,
        input: &[u8],
        other: Option<&[u8]>,
        seed: u64,
    ) -> Result<Sample, Error> {
        self.worker.corpus = self.corpus(input, other).or_else(|| self.generator.corpus.clone());
        self.seeded(seed)
    }

    fn corpus(&mut self, input: &[u8], other: Option<&[u8]>) -> Option<Arc<Corpus>> {
        let (key, worker) = (crate::score::hash((input, other)), &mut self.worker);
        if self.parsed.as_ref().is_none_or(|parsed| parsed.0 != key) {
            let corpus = Seed::parse(&mut worker.scorer, input).map(|base| {
                let seeds = [base]
                    .into_iter()
                    .chain(other.and_then(|other| Seed::parse(&mut worker.scorer, other)));
                Arc::new(Corpus::new(&worker.spec.program, seeds.collect(), 1))
            });
            self.parsed = Some((key, corpus));
        }
        self.parsed.as_ref()?.1.clone()
    }
}

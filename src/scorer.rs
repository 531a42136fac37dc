//! Scoring: the compiled reader first, and the general parser behind it.

use specgen_compile::Reader;

use crate::error::Error;
use crate::score::{self, DerivationNode, Reading, Score, Summary};
use crate::spec::Spec;

/// Scores inputs, reusing its memory from one to the next.
pub struct Scorer<'s> {
    general: score::Scorer<'s>,
    reader: LazyReader<'s>,
}

/// The spec is compiled for it on first use.
struct LazyReader<'s> {
    spec: &'s Spec,
    reader: Option<Option<Box<Reader<'s>>>>,
}

impl Spec {
    /// Scores one input. A [`Scorer`] is quicker for many.
    pub fn score(&self, input: &[u8]) -> Result<Score, Error> {
        self.scorer().score(input)
    }

    /// A scorer for one thread.
    pub fn scorer(&self) -> Scorer<'_> {
        Scorer::new(self)
    }
}

impl<'s> LazyReader<'s> {
    fn get(&mut self) -> Option<&mut Reader<'s>> {
        self.reader.get_or_insert_with(|| self.spec.reader().map(Box::new)).as_deref_mut()
    }
}

impl score::Reader for LazyReader<'_> {
    fn read(&mut self, input: &[u8], is_survey: bool) -> Option<Reading> {
        self.get()?.read(input, is_survey)
    }

    fn stop(&mut self, input: &[u8]) -> Option<(usize, usize)> {
        self.get().map_or(().stop(input), |reader| reader.stop(input))
    }
}

impl<'s> Scorer<'s> {
    pub(crate) fn new(spec: &'s Spec) -> Scorer<'s> {
        Scorer { general: spec.general_scorer(), reader: LazyReader { spec, reader: None } }
    }

    /// Sets the count that stands in for the maximum of an unbounded repetition.
    pub fn max_repeat(self, count: u64) -> Self {
        Scorer { general: self.general.max_repeat(count), ..self }
    }

    /// Makes this scorer's scores carry what a [`Summary`] needs, which takes some more time.
    pub fn for_summary(self) -> Self {
        Scorer { general: self.general.for_summary(), ..self }
    }

    /// An empty summary, for the scores of scorers like this one.
    pub fn summary(&self) -> Summary<'s> {
        self.general.summary()
    }

    /// Judges `input` byte for byte. Fails only where a limit is in the way.
    pub fn score(&mut self, input: &[u8]) -> Result<Score, Error> {
        self.general.score_with(input, &mut self.reader)
    }

    /// The nodes of the input's best derivation, each before its children. None if it has none.
    pub fn derivation(&mut self, input: &[u8]) -> Result<Option<Vec<DerivationNode>>, Error> {
        self.general.derivation(input)
    }
}

//! A LibAFL generator and mutator whose inputs have the label of a [`specgen::Generator`]'s mode.
//! `examples/launcher.rs` runs them on several cores.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

use std::borrow::Cow;

use libafl::Error;
use libafl::corpus::{Corpus, CorpusId};
use libafl::generators::Generator;
use libafl::inputs::BytesInput;
use libafl::mutators::{MutationResult, Mutator};
use libafl::state::{HasCorpus, HasMaxSize, HasRand};
use libafl_bolts::Named;
use libafl_bolts::rands::Rand;
use specgen::Source;

/// Makes inputs from nothing, by the fuzzer's own random numbers.
pub struct SpecGenerator<'g>(Source<'g>);

/// Changes an input, now and then with parts of another from the corpus. One that does not parse
/// is replaced.
pub struct SpecMutator<'g>(Source<'g>);

impl<'g> SpecGenerator<'g> {
    /// One that follows the spec and the options of `generator`.
    pub fn new(generator: &'g specgen::Generator<'_>) -> Self {
        SpecGenerator(generator.source())
    }
}

impl<'g> SpecMutator<'g> {
    /// One that follows the spec and the options of `generator`.
    pub fn new(generator: &'g specgen::Generator<'_>) -> Self {
        SpecMutator(generator.source())
    }
}

impl<S: HasRand> Generator<BytesInput, S> for SpecGenerator<'_> {
    fn generate(&mut self, state: &mut S) -> Result<BytesInput, Error> {
        let sample = self.0.sample(state.rand_mut().next());
        sample
            .map(|sample| sample.bytes.into())
            .map_err(|error| Error::illegal_state(error.to_string()))
    }
}

impl Named for SpecMutator<'_> {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("specgen")
    }
}

impl<S: HasRand + HasMaxSize + HasCorpus<BytesInput>> Mutator<BytesInput, S> for SpecMutator<'_> {
    fn mutate(&mut self, state: &mut S, input: &mut BytesInput) -> Result<MutationResult, Error> {
        let (seed, count) = (state.rand_mut().next(), state.corpus().count());
        let other = (seed % 8 == 0 && count > 1).then(|| {
            state.corpus().cloned_input_for_id(state.corpus().nth((seed / 8) as usize % count))
        });
        let other = other.and_then(Result::ok);
        match self.0.mutate(input.as_ref(), other.as_ref().map(|other| &other.as_ref()[..]), seed) {
            Ok(sample) if sample.bytes.len() <= state.max_size() => *input = sample.bytes.into(),
            _ => return Ok(MutationResult::Skipped),
        }
        Ok(MutationResult::Mutated)
    }

    fn post_exec(&mut self, _state: &mut S, _new: Option<CorpusId>) -> Result<(), Error> {
        Ok(())
    }
}

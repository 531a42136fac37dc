//! Handles that own what they need, for code that cannot hold a borrow: bindings, and spawned threads.

use std::sync::Arc;

use self_cell::self_cell;

use crate::{Error, Generator, Options, Sample, Samples, Spec};

self_cell!(
    struct GeneratorCell {
        owner: Arc<Spec>,
        #[covariant]
        dependent: Generator,
    }
);

self_cell!(
    struct SamplesCell {
        owner: OwnedGenerator,
        #[not_covariant]
        dependent: Samples,
    }
);

/// A [`Generator`] that keeps its spec alive. Its clones share it.
///
/// ```
/// use specgen::{Mode, Options, OwnedGenerator, Spec};
///
/// let generator = OwnedGenerator::new(Spec::load("csv.spec")?, Options::new(Mode::Valid).count(3))?;
/// let samples = generator.samples();
/// assert_eq!(std::thread::spawn(move || samples.count()).join().unwrap(), 3);
/// # Ok::<(), specgen::Error>(())
/// ```
#[derive(Clone)]
pub struct OwnedGenerator(Arc<GeneratorCell>);

/// As [`Samples`], with no lifetime.
pub struct OwnedSamples(SamplesCell);

impl OwnedGenerator {
    /// As [`Spec::generator`].
    pub fn new(spec: impl Into<Arc<Spec>>, options: Options) -> Result<OwnedGenerator, Error> {
        let cell = GeneratorCell::try_new(spec.into(), |spec| spec.generator(options))?;
        Ok(OwnedGenerator(Arc::new(cell)))
    }

    /// The generator itself.
    pub fn get(&self) -> &Generator<'_> {
        self.0.borrow_dependent()
    }

    /// As [`Generator::samples`].
    pub fn samples(&self) -> OwnedSamples {
        OwnedSamples(SamplesCell::new(self.clone(), |generator| generator.get().samples()))
    }
}

impl Iterator for OwnedSamples {
    type Item = Result<Sample, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.with_dependent_mut(|_, samples| samples.next())
    }
}

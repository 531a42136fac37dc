//! CPU time, and the rate of distinct output.

use std::hash::{BuildHasher, RandomState};

use specgen::{Options, Spec};

use crate::Result;

/// The CPU seconds of this thread so far.
pub fn thread_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// What one run of a generator gave, counting each distinct input once.
pub struct Output {
    pub seconds: f64,
    pub inputs: usize,
    pub bytes: usize,
    /// The first few.
    pub first: Vec<Vec<u8>>,
}

impl Output {
    pub fn of<'a>(inputs: impl Iterator<Item = &'a [u8]>, seconds: f64) -> Output {
        let (mut output, mut seen, hasher) = (
            Output { seconds, inputs: 0, bytes: 0, first: Vec::new() },
            std::collections::HashSet::new(),
            RandomState::new(),
        );
        for input in inputs.filter(|input| seen.insert(hasher.hash_one(input))) {
            (output.inputs, output.bytes) = (output.inputs + 1, output.bytes + input.len());
            output.first.extend((output.first.len() < 100).then(|| input.to_vec()));
        }
        output
    }

    /// Generates on this thread for about `seconds`, once the goals are settled.
    pub fn generate(spec: &Spec, options: Options, seconds: f64) -> Result<Output> {
        let generator = spec.generator(options.count(u64::MAX))?;
        let (mut samples, mut bytes, mut ends) =
            (generator.samples(), Vec::with_capacity(1 << 28), vec![0]);
        samples.by_ref().take(generator.goals().len()).count();
        let start = thread_seconds();
        while thread_seconds() - start < seconds {
            for sample in samples.by_ref().take(ends.len().div_ceil(8)) {
                bytes.extend_from_slice(&sample?.bytes);
                ends.push(bytes.len());
            }
        }
        let seconds = thread_seconds() - start;
        Ok(Output::of(ends.windows(2).map(|ends| &bytes[ends[0]..ends[1]]), seconds))
    }

    /// In bytes for each CPU second.
    pub fn rate(&self) -> f64 {
        self.bytes as f64 / self.seconds
    }
}

/// Three digits, with K or M.
pub fn short(n: f64) -> String {
    let (n, unit) = [(1e6, " M"), (1e3, " K")]
        .into_iter()
        .find(|unit| n >= unit.0)
        .map_or((n, ""), |unit| (n / unit.0, unit.1));
    format!("{n:.*}{unit}", usize::from(n < 100.0) + usize::from(n < 10.0))
}

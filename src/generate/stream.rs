//! The inputs of a run in order: on one thread or several, sharded, and without repeats if asked.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::worker::Worker;
use super::{Generator, Mode, Sample};
use crate::error::Error;
use crate::parallel::{Pool, in_order};

/// Long enough to be worth waking another thread. It decides only who makes an input, never what is made.
const BATCH_TIME: Duration = Duration::from_millis(4);

/// An iterator over the inputs of a [`Generator`].
pub struct Samples<'g> {
    generator: &'g Generator<'g>,
    worker: Worker<'g>,
    gate: Gate,
}

/// Counts what is given out, and holds back repeats.
struct Gate {
    /// The next position in this shard's stream.
    position: u64,
    left: u64,
    /// There is to be one input for each goal that is reached, so `left` is not known yet.
    is_counting_goals: bool,
    seen: Option<FxHashSet<u64>>,
    repeats: u64,
    /// Once random inputs only repeat: how much of the listed language has been looked through.
    listed: usize,
}

impl Gate {
    fn new(generator: &Generator<'_>) -> Gate {
        let options = &generator.options;
        let left = match (options.mode, options.count) {
            (Mode::Valid, _) => generator.expected(),
            _ if generator.reached(&mut generator.worker(), 0).is_none() => 0,
            (_, Some(_)) => generator.expected(),
            (_, None) => u64::MAX,
        };
        Gate {
            position: options.skip,
            left,
            is_counting_goals: left > 0 && options.mode != Mode::Valid && options.count.is_none(),
            seen: generator.options.unique.then(FxHashSet::default),
            repeats: 0,
            listed: 0,
        }
    }

    fn admits(&mut self, sample: &Sample) -> bool {
        let fresh = self.seen.as_mut().is_none_or(|seen| {
            seen.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(&sample.bytes))
        });
        self.position += 1;
        self.repeats = if fresh { 0 } else { self.repeats + 1 };
        self.left -= u64::from(fresh);
        fresh
    }

    /// Sets the number of inputs that are left, once every goal is settled.
    fn count_from_here(&mut self, generator: &Generator<'_>) {
        if std::mem::take(&mut self.is_counting_goals) {
            self.left = generator.expected().saturating_sub(u64::MAX - self.left);
        }
    }

    /// Whether the stream is still worth drawing from.
    fn is_open(&self) -> bool {
        self.left > 0
            && self.listed == 0
            && self
                .seen
                .as_ref()
                .is_none_or(|seen| self.repeats < 2000 + 10 * seen.len().min(100_000) as u64)
    }
}

impl<'g> Samples<'g> {
    pub(super) fn new(generator: &'g Generator<'g>) -> Samples<'g> {
        Samples { generator, worker: generator.worker(), gate: Gate::new(generator) }
    }
}

impl Iterator for Samples<'_> {
    type Item = Result<Sample, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let generator = self.generator;
        while self.gate.is_open() {
            let index = generator.index_at(self.gate.position);
            if self.gate.is_counting_goals && generator.reached(&mut self.worker, index).is_none() {
                self.gate.count_from_here(generator);
                continue;
            }
            match generator.nth(&mut self.worker, index) {
                Ok(sample) if self.gate.admits(&sample) => return Some(Ok(sample)),
                Ok(_) => {}
                Err(error) => {
                    self.gate.left = 0;
                    return Some(Err(error));
                }
            }
        }
        // What chance has missed of a small language is taken from its list.
        while self.gate.left > 0 && generator.options.mode == Mode::Valid {
            let made = generator.whole_language(&mut self.worker)?.get(self.gate.listed)?.clone();
            let sample = generator.label(generator.index_at(self.gate.position), made, None);
            self.gate.listed += 1;
            if self.gate.admits(&sample) {
                return Some(Ok(sample));
            }
        }
        None
    }
}

impl Generator<'_> {
    fn index_at(&self, position: u64) -> u64 {
        position.wrapping_mul(self.options.shard.1).wrapping_add(self.options.shard.0)
    }

    /// Gives `take` the same inputs as [`Generator::samples`], in the same order, made on
    /// [`Options::jobs`](super::Options::jobs) threads. Memory does not grow with their number.
    pub fn for_each(&self, mut take: impl FnMut(Sample) -> ControlFlow<()>) -> Result<(), Error> {
        let mut samples = self.samples();
        if self.options.jobs > 1 && samples.gate.left > 1 {
            if self.while_settling(&mut samples, &mut take)?.is_break() {
                return Ok(());
            }
            samples.gate.count_from_here(self);
            if samples.gate.is_open() && self.in_batches(&mut samples.gate, &mut take)?.is_break() {
                return Ok(());
            }
        }
        for sample in samples {
            if take(sample?).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Pursues the goals on several threads, and gives out the input of each that is reached.
    fn while_settling(
        &self,
        samples: &mut Samples<'_>,
        take: &mut impl FnMut(Sample) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        if !matches!(self.options.mode, Mode::Violate | Mode::Boundary) {
            return Ok(ControlFlow::Continue(()));
        }
        let (pool, mut known) = (Pool { jobs: self.options.jobs, backlog: self.order.len() }, 0);
        let pursue = |worker: &mut _, &goal: &usize| self.first_round(worker, goal).is_some();
        let ended = in_order(
            self.order.iter(),
            pool,
            || self.worker(),
            pursue,
            |is_reached| {
                known += u64::from(is_reached);
                while self.index_at(samples.gate.position) < known {
                    match samples.next() {
                        Some(Ok(sample)) => {
                            take(sample).continue_value().ok_or(Ok(ControlFlow::Break(())))?
                        }
                        Some(Err(error)) => return Err(Err(error)),
                        None => return Err(Ok(ControlFlow::Break(()))),
                    }
                }
                Ok(())
            },
        );
        ended.err().unwrap_or(Ok(ControlFlow::Continue(())))
    }

    /// A thread that is free claims the next positions: as many as take about `BATCH_TIME`.
    fn in_batches(
        &self,
        gate: &mut Gate,
        take: &mut impl FnMut(Sample) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        let end =
            if gate.seen.is_some() { u64::MAX } else { gate.position.saturating_add(gate.left) };
        let (jobs, size, mut next) =
            (gate.left.min(self.options.jobs as u64) as usize, &AtomicU64::new(1), gate.position);
        let batches = std::iter::from_fn(move || {
            let claimed = next..end.min(next.saturating_add(size.load(Relaxed)));
            next = claimed.end;
            Some(claimed).filter(|claimed| !claimed.is_empty())
        });
        let make = |worker: &mut _, positions: Range<u64>| {
            let (start, count, mut made) =
                (Instant::now(), positions.end - positions.start, Vec::new());
            for position in positions {
                made.push(self.nth(worker, self.index_at(position)));
                if let Some(Err(_)) = made.last() {
                    // The run ends here, so no other thread is to claim more.
                    size.store(0, Relaxed);
                    return made;
                }
            }
            let fitting = if start.elapsed() < BATCH_TIME {
                count.saturating_mul(2)
            } else {
                count.div_ceil(2)
            };
            let _ = size.fetch_update(Relaxed, Relaxed, |size| (size > 0).then_some(fitting));
            made
        };
        let ended = in_order(
            batches,
            Pool { jobs, backlog: 4 * jobs },
            || self.worker(),
            make,
            |batch| {
                batch.into_iter().try_for_each(|sample| match sample {
                    Err(error) => Err(Err(error)),
                    Ok(sample) => match gate.admits(&sample) && take(sample).is_break() {
                        true => Err(Ok(ControlFlow::Break(()))),
                        false => gate.is_open().then_some(()).ok_or(Ok(ControlFlow::Continue(()))),
                    },
                })
            },
        );
        ended.err().unwrap_or(Ok(ControlFlow::Continue(())))
    }
}

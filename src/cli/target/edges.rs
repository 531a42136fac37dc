//! The edges that a program with AFL++'s instrumentation executes, and how deep that shows an input to go.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::Command;

use serde::Serialize;

/// The instrumentation counts into the System V segment that this variable names.
const VARIABLE: &str = "__AFL_SHM_ID";
/// One byte an edge. It is AFL++'s own default for a map whose size it does not know.
const SIZE: usize = 8 << 20;

pub fn is_instrumented(program: &Path) -> bool {
    // The name is put together here, or this very program would seem instrumented.
    let marker = [std::hint::black_box("AFL_DUMP"), "_MAP_SIZE"].concat();
    std::fs::read(program)
        .is_ok_and(|bytes| memchr::memmem::find(&bytes, marker.as_bytes()).is_some())
}

pub struct Map {
    id: libc::c_int,
    words: *mut u64,
}

#[expect(unsafe_code, reason = "System V shared memory has no safe interface")]
impl Map {
    pub fn new() -> io::Result<Map> {
        // SAFETY: these calls take no pointers but null ones, and a failed one is checked for below.
        let (id, address, error) = unsafe {
            let id = libc::shmget(libc::IPC_PRIVATE, SIZE, libc::IPC_CREAT | 0o600);
            if id < 0 {
                return Err(io::Error::last_os_error());
            }
            let (address, error) =
                (libc::shmat(id, std::ptr::null(), 0), io::Error::last_os_error());
            // Linux lets others attach until the last one leaves, so not even SIGKILL leaks the segment.
            libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
            (id, address, error)
        };
        if address as isize == -1 { Err(error) } else { Ok(Map { id, words: address.cast() }) }
    }

    pub fn attach_to(&self, command: &mut Command) {
        command.env(VARIABLE, self.id.to_string()).env("AFL_MAP_SIZE", SIZE.to_string());
    }

    /// The edges since the last call, in order.
    pub fn take(&mut self) -> Vec<u32> {
        let mut edges = Vec::new();
        for index in 0..SIZE / 8 {
            // SAFETY: the segment has `SIZE` bytes, is aligned to a page, and stays attached until
            // the drop. Other processes may write it, so no reference to it is made.
            let word = unsafe { self.words.add(index).read_volatile() };
            if word != 0 {
                // SAFETY: as above.
                unsafe { self.words.add(index).write_volatile(0) };
                edges.extend(
                    (8 * index as u32..)
                        .zip(word.to_ne_bytes())
                        .filter(|edge| edge.1 != 0 && edge.0 != 0)
                        .map(|edge| edge.0),
                );
            }
        }
        edges
    }
}

#[expect(unsafe_code, reason = "System V shared memory has no safe interface")]
impl Drop for Map {
    fn drop(&mut self) {
        // SAFETY: the address is that of the attached segment, and is not used again.
        unsafe { libc::shmdt(self.words.cast()) };
    }
}

/// The edges of a run so far, against those of valid seeds.
#[derive(Default)]
pub struct Edges {
    covered: BTreeSet<u32>,
    /// The edges that all the seeds execute, and those that any does.
    baselines: Option<[BTreeSet<u32>; 2]>,
    inputs: u64,
    sums: [f64; 3],
}

/// Of one input, or the mean of all.
#[derive(Serialize)]
pub struct Depth {
    executed: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    share_of_all_seeds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    share_of_any_seed: Option<f64>,
}

impl Edges {
    pub fn add_seed(&mut self, edges: &[u32]) {
        let [all, any] =
            self.baselines.get_or_insert_with(|| [(); 2].map(|()| edges.iter().copied().collect()));
        all.retain(|edge| edges.binary_search(edge).is_ok());
        any.extend(edges);
    }

    pub fn add(&mut self, edges: &[u32]) -> Depth {
        let share = |baseline: &BTreeSet<u32>| {
            edges.iter().filter(|edge| baseline.contains(edge)).count() as f64
                / baseline.len().max(1) as f64
        };
        let [all, any] =
            self.baselines.as_ref().map_or([0.0; 2], |baselines| baselines.each_ref().map(share));
        let figures = [edges.len() as f64, all, any];
        self.covered.extend(edges);
        self.inputs += 1;
        self.sums.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
        self.depth(figures)
    }

    fn depth(&self, [executed, all, any]: [f64; 3]) -> Depth {
        let seeded = self.baselines.is_some();
        Depth {
            executed,
            share_of_all_seeds: seeded.then_some(all),
            share_of_any_seed: seeded.then_some(any),
        }
    }

    fn mean(&self) -> Depth {
        self.depth(self.sums.map(|sum| sum / self.inputs.max(1) as f64))
    }

    pub fn json(&self) -> serde_json::Value {
        let sizes = self
            .baselines
            .as_ref()
            .map(|[all, any]| serde_json::json!({"all": all.len(), "any": any.len()}));
        serde_json::json!({"covered": self.covered.len(), "mean": self.mean(), "seeds": sizes})
    }
}

impl std::fmt::Display for Edges {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mean = self.mean();
        write!(f, "edges: {} covered, {:.0} by the mean input", self.covered.len(), mean.executed)?;
        let (Some([all, any]), Some(of_all), Some(of_any)) =
            (&self.baselines, mean.share_of_all_seeds, mean.share_of_any_seed)
        else {
            return Ok(());
        };
        write!(
            f,
            ", which executes {:.1}% of the {} that all seeds do and {:.1}% of the {} that any does",
            100.0 * of_all,
            all.len(),
            100.0 * of_any,
            any.len()
        )
    }
}

//! Generated inputs, and where they come from.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use specgen::{OwnedGenerator, OwnedSamples, Status};

use crate::spec::{Data, Host};

/// One input, and its label.
#[pyclass(frozen, eq, hash, get_all, module = "specgen")]
#[derive(PartialEq, Hash)]
pub struct Sample {
    /// The input.
    bytes: Vec<u8>,
    /// What scoring says of it: "valid", "semantic", "syntax" or "lexical".
    stage: &'static str,
    /// The constraint that it violates, if its stage is "semantic".
    violates: Option<String>,
    /// What it was made to show, in words.
    goal: Option<String>,
    /// The output that the spec expects of it, if it states one.
    expected: Option<Vec<u8>>,
}

impl From<specgen::Sample> for Sample {
    fn from(sample: specgen::Sample) -> Sample {
        let specgen::Sample { bytes, stage, violates, goal, expected, .. } = sample;
        Sample { bytes, stage: stage.name(), violates, goal, expected }
    }
}

impl Sample {
    pub fn scored(score: specgen::Score, bytes: Vec<u8>) -> Sample {
        let violates = score.violations.into_iter().next().map(|first| first.constraint);
        Sample { bytes, stage: score.stage.name(), violates, goal: None, expected: score.expected }
    }
}

#[pymethods]
impl Sample {
    /// The input, decoded as UTF-8.
    #[getter]
    fn text(&self) -> PyResult<&str> {
        std::str::from_utf8(&self.bytes).map_err(|error| {
            pyo3::exceptions::PyValueError::new_err(format!("the input is not text: {error}"))
        })
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let violates =
            self.violates.as_ref().map(|name| format!(", violates='{name}'")).unwrap_or_default();
        Ok(format!(
            "Sample({}, stage='{}'{violates})",
            PyBytes::new(py, &self.bytes).repr()?,
            self.stage
        ))
    }
}

/// Something that a mode is to show, and what became of it.
#[pyclass(frozen, get_all, module = "specgen")]
pub struct Goal {
    /// The goal, in words.
    name: String,
    /// The constraint that it belongs to.
    constraint: Option<String>,
    /// "reached", "infeasible" if it is proved that no input can, or "unknown".
    status: &'static str,
    /// Why it was not reached.
    reason: Option<String>,
}

/// An iterator over inputs.
#[pyclass(frozen, module = "specgen")]
pub struct Samples {
    generator: OwnedGenerator,
    samples: Mutex<OwnedSamples>,
    host: Host,
}

impl Samples {
    pub fn new(generator: OwnedGenerator, host: Host) -> Samples {
        Samples { samples: Mutex::new(generator.samples()), generator, host }
    }
}

#[pymethods]
impl Samples {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Sample>> {
        let next =
            || self.samples.lock().unwrap_or_else(PoisonError::into_inner).next().transpose();
        Ok(self.host.run(py, next)?.map(Sample::from))
    }

    /// The goals of the mode. Those that no input has needed yet are pursued now.
    fn goals(&self, py: Python<'_>) -> PyResult<Vec<Goal>> {
        let goal = |report: &specgen::GoalReport| Goal {
            name: report.goal.clone(),
            constraint: report.constraint.clone(),
            status: match report.status {
                Status::Reached => "reached",
                Status::Infeasible => "infeasible",
                Status::Unknown => "unknown",
            },
            reason: report.reason.clone(),
        };
        self.host.run(py, || Ok(self.generator.get().goals().iter().map(goal).collect()))
    }
}

/// Makes inputs of one mode on demand.
#[pyclass(frozen, module = "specgen")]
pub struct Source {
    pub generator: OwnedGenerator,
    pub host: Host,
}

#[pymethods]
impl Source {
    /// The input that a number decides.
    fn sample(&self, py: Python<'_>, seed: u64) -> PyResult<Sample> {
        self.host.run(py, || self.generator.get().source().sample(seed).map(Sample::from))
    }

    /// A variation of `data`, perhaps with parts of `other`, that has the label of the mode.
    #[pyo3(signature = (data, other=None, *, seed=0))]
    fn mutate(
        &self,
        py: Python<'_>,
        data: Data,
        other: Option<Data>,
        seed: u64,
    ) -> PyResult<Sample> {
        let mutant = || {
            self.generator.get().source().mutate(
                data.bytes(),
                other.as_ref().map(Data::bytes),
                seed,
            )
        };
        self.host.run(py, mutant).map(Sample::from)
    }
}

//! The native part of the Python package. `specgen/_native.pyi` has its types.

mod samples;
mod scores;
mod spec;

use pyo3::create_exception;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

create_exception!(specgen, Error, PyException, "specgen could not do what was asked.");
create_exception!(specgen, SpecError, Error, "The spec has mistakes. The message shows where.");
create_exception!(specgen, Unsatisfiable, Error, "It is proved that no input fulfils the spec.");

fn raised(error: specgen::Error) -> PyErr {
    let message = error.to_string();
    match error {
        specgen::Error::Spec(_) => SpecError::new_err(message),
        specgen::Error::Unsatisfiable(_) => Unsatisfiable::new_err(message),
        _ => Error::new_err(message),
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::samples::{Goal, Sample, Samples, Source};
    #[pymodule_export]
    use super::scores::{Node, Score, Violation};
    #[pymodule_export]
    use super::spec::Spec;
    #[pymodule_export]
    use super::{Error, SpecError, Unsatisfiable};
}

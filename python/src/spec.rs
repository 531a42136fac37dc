//! Loading a spec, and all that starts from one.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use specgen::{Level, Loader, Mode, Options, OwnedGenerator, Side};

use crate::raised;
use crate::samples::{Sample, Samples, Source};
use crate::scores::{Node, Score};

/// The first exception that a host function has raised and no call has passed on yet.
#[derive(Clone, Default)]
pub struct Host(Arc<Mutex<Option<PyErr>>>);

impl Host {
    /// Runs `work` without the GIL. What it has made of a failed host function's result is dropped.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T, specgen::Error> + Send,
    ) -> PyResult<T> {
        let result = py.detach(work);
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .map_or_else(|| result.map_err(raised), Err)
    }

    fn call(&self, function: &Py<PyAny>, data: &[u8]) -> u64 {
        Python::attach(|py| {
            let result = function.call1(py, (PyBytes::new(py, data),)).and_then(|n| n.extract(py));
            result.unwrap_or_else(|error| {
                self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
                0
            })
        })
    }
}

/// An input: bytes, or a text that stands for its UTF-8.
#[derive(FromPyObject)]
pub enum Data {
    Text(String),
    Bytes(Vec<u8>),
}

impl Data {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Data::Text(text) => text.as_bytes(),
            Data::Bytes(bytes) => bytes,
        }
    }
}

fn one_of<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        PyValueError::new_err(format!("{what} is one of {names:?}, not {name:?}"))
    })
}

fn options(mode: &str, size: Option<u64>, alphabet: Option<String>) -> PyResult<Options> {
    let modes = [("valid", Mode::Valid), ("violate", Mode::Violate), ("boundary", Mode::Boundary)];
    let mut options = Options::new(one_of("mode", mode, &modes)?);
    (options.size, options.alphabet) = (size, alphabet);
    Ok(options)
}

/// A checked spec: a grammar with named constraints. It may be shared between threads.
#[pyclass(frozen, module = "specgen")]
pub struct Spec {
    spec: Arc<specgen::Spec>,
    host: Host,
}

type Functions = HashMap<String, Py<PyAny>>;

impl Spec {
    fn new(
        py: Python<'_>,
        (start, constraints, ignore): (Option<String>, Vec<String>, Vec<String>),
        functions: Option<Functions>,
        load: impl FnOnce(Loader) -> Result<specgen::Spec, specgen::Error> + Send,
    ) -> PyResult<Spec> {
        let (host, loader) =
            (Host::default(), start.into_iter().fold(Loader::new(), Loader::start));
        let loader = ignore
            .into_iter()
            .fold(constraints.into_iter().fold(loader, Loader::constraint), Loader::ignore);
        let loader = functions.into_iter().flatten().fold(loader, |loader, (name, function)| {
            let host = host.clone();
            loader.function(name, move |data| host.call(&function, data))
        });
        Ok(Spec { spec: Arc::new(host.run(py, || load(loader))?), host })
    }

    fn generator(&self, py: Python<'_>, options: Options) -> PyResult<OwnedGenerator> {
        self.host.run(py, || OwnedGenerator::new(self.spec.clone(), options))
    }
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
impl Spec {
    /// Loads a spec file, a built-in spec, a JSON Schema, or an ANTLR, ABNF or Fandango grammar.
    ///
    /// `schema` chooses from an OpenAPI document. The other arguments are those of `parse`.
    #[staticmethod]
    #[pyo3(signature = (path, *, start=None, constraints=Vec::new(), ignore=Vec::new(), functions=None, schema=None))]
    fn load(
        py: Python<'_>,
        path: PathBuf,
        start: Option<String>,
        constraints: Vec<String>,
        ignore: Vec<String>,
        functions: Option<Functions>,
        schema: Option<String>,
    ) -> PyResult<Spec> {
        Spec::new(py, (start, constraints, ignore), functions, |loader| {
            schema.into_iter().fold(loader, Loader::schema).load(path)
        })
    }

    /// Checks the text of a spec.
    ///
    /// `start` names another root, `constraints` are added at top level, and those in `ignore` are
    /// dropped. `functions` has a pure function from bytes to a number for each `fn` without a body.
    #[staticmethod]
    #[pyo3(signature = (text, *, start=None, constraints=Vec::new(), ignore=Vec::new(), functions=None))]
    fn parse(
        py: Python<'_>,
        text: &str,
        start: Option<String>,
        constraints: Vec<String>,
        ignore: Vec<String>,
        functions: Option<Functions>,
    ) -> PyResult<Spec> {
        Spec::new(py, (start, constraints, ignore), functions, |loader| loader.parse(text))
    }

    /// The names of its constraints.
    #[getter]
    fn constraints(&self) -> Vec<&str> {
        self.spec.constraints().collect()
    }

    /// What is suspicious in it, or what an import has left out, as the command prints that.
    #[getter]
    fn warnings(&self) -> String {
        self.spec.warnings().to_string()
    }

    /// The inputs that `specgen gen` gives with the same arguments.
    ///
    /// Without `count` there is one valid input, or one for each goal that is reached. `alphabet` is a
    /// class of a regex, such as `"[ -~]"`, that free characters come from.
    #[pyo3(signature = (mode="valid", count=None, seed=0, *, size=None, alphabet=None, unique=false, only=Vec::new(), level="constraint", side=None, max_repeat=None, seeds=Vec::new()))]
    fn generate(
        &self,
        py: Python<'_>,
        mode: &str,
        count: Option<u64>,
        seed: u64,
        size: Option<u64>,
        alphabet: Option<String>,
        unique: bool,
        only: Vec<String>,
        level: &str,
        side: Option<&str>,
        max_repeat: Option<u64>,
        seeds: Vec<Data>,
    ) -> PyResult<Samples> {
        let mut options = options(mode, size, alphabet)?.seed(seed);
        let levels = [
            ("constraint", Level::Constraint),
            ("syntax", Level::Syntax),
            ("lexical", Level::Lexical),
        ];
        let sides = [("inside", Side::Inside), ("outside", Side::Outside), ("both", Side::Both)];
        options.level = one_of("level", level, &levels)?;
        options.side = side.map(|side| one_of("side", side, &sides)).transpose()?;
        options.seeds = seeds.iter().map(|seed| seed.bytes().to_vec()).collect();
        (options.count, options.unique, options.only, options.max_repeat) =
            (count, unique, only, max_repeat);
        let generator = self.generator(py, options)?;
        self.host.run(py, || Ok(Samples::new(generator, self.host.clone())))
    }

    /// Inputs of a mode on demand: each from a seed of its own, or as a mutant of another.
    #[pyo3(signature = (mode="valid", *, size=None, alphabet=None))]
    fn source(
        &self,
        py: Python<'_>,
        mode: &str,
        size: Option<u64>,
        alphabet: Option<String>,
    ) -> PyResult<Source> {
        Ok(Source {
            generator: self.generator(py, options(mode, size, alphabet)?)?,
            host: self.host.clone(),
        })
    }

    /// Judges any input.
    fn score(&self, py: Python<'_>, data: Data) -> PyResult<Score> {
        self.host.run(py, || Ok(Score::new(self.spec.score(data.bytes())?, data.bytes())))
    }

    /// The input's best derivation, or None if it is not in the grammar.
    fn tree(&self, py: Python<'_>, data: Data) -> PyResult<Option<Py<Node>>> {
        let nodes = self.host.run(py, || self.spec.scorer().derivation(data.bytes()))?;
        Node::tree(py, nodes.unwrap_or_default())
    }

    /// Makes an input as small as it can while `test` stays true of it and it keeps its label.
    ///
    /// Lengths and checksums are computed again along the way. With `max_tests`, it stops after so many.
    #[pyo3(signature = (data, test, *, max_tests=None))]
    fn shrink(
        &self,
        py: Python<'_>,
        data: Data,
        test: Py<PyAny>,
        max_tests: Option<u64>,
    ) -> PyResult<Sample> {
        let (mut failure, mut left) = (None, max_tests.unwrap_or(u64::MAX));
        let ask = |input: &[u8]| {
            let Some(rest) = left.checked_sub(1) else { return ControlFlow::Break(()) };
            left = rest;
            match Python::attach(|py| test.call1(py, (PyBytes::new(py, input),))?.is_truthy(py)) {
                Ok(answer) => ControlFlow::Continue(answer),
                Err(error) => {
                    failure = Some(error);
                    ControlFlow::Break(())
                }
            }
        };
        let shrunk = self.host.run(py, || {
            let bytes = self.spec.shrink(data.bytes(), ask)?;
            Ok(Sample::scored(self.spec.score(&bytes)?, bytes))
        });
        failure.map_or(shrunk, Err)
    }
}

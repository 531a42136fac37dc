//! Verdicts on inputs, and their derivations.

use std::collections::BTreeMap;

use pyo3::prelude::*;

/// One place at which a constraint does not hold.
#[pyclass(frozen, get_all, module = "specgen")]
#[derive(Clone)]
pub struct Violation {
    /// Its name.
    constraint: String,
    /// The offset of the first byte that it is about.
    start: usize,
    /// The offset after the last.
    end: usize,
    /// The condition, as the spec writes it.
    condition: String,
}

/// The verdict on one input. `str` gives it as the command prints it.
#[pyclass(frozen, module = "specgen")]
pub struct Score {
    score: specgen::Score,
    input: Vec<u8>,
}

impl Score {
    pub fn new(score: specgen::Score, input: &[u8]) -> Score {
        Score { score, input: input.to_vec() }
    }
}

#[pymethods]
impl Score {
    /// The first check that it fails: "lexical", "syntax" or "semantic". Otherwise "valid".
    #[getter]
    fn stage(&self) -> &'static str {
        self.score.stage.name()
    }

    /// 1 if it is valid, and otherwise lower the earlier and the worse it fails.
    #[getter]
    fn correctness(&self) -> f64 {
        self.score.correctness
    }

    /// False if the search ran out before it had ruled out that the input is valid.
    #[getter]
    fn decided(&self) -> bool {
        self.score.decided
    }

    /// For an input that does not parse, the offset at which it first goes wrong.
    #[getter]
    fn error_offset(&self) -> Option<usize> {
        self.score.error_offset
    }

    /// In input order.
    #[getter]
    fn violations(&self) -> Vec<Violation> {
        let violation = |own: &specgen::Violation| Violation {
            constraint: own.constraint.clone(),
            start: own.start,
            end: own.end,
            condition: own.condition.clone(),
        };
        self.score.violations.iter().map(violation).collect()
    }

    fn __str__(&self) -> String {
        self.score.render("input", &self.input, false).trim_end().to_owned()
    }

    fn __repr__(&self) -> String {
        format!("Score(stage='{}', correctness={:.3})", self.stage(), self.correctness())
    }
}

/// A node of a derivation.
#[pyclass(frozen, get_all, module = "specgen")]
pub struct Node {
    /// Its rule, with `#` and the number of its alternative if that has several; or its element.
    name: String,
    /// Its label in its parent.
    label: Option<String>,
    /// The offset of its first byte.
    start: usize,
    /// The offset after its last.
    end: usize,
    /// Its attributes, and their values as text.
    attributes: BTreeMap<String, String>,
    /// The constraints that are violated at it.
    violations: Vec<String>,
    /// In input order.
    children: Py<pyo3::types::PyList>,
}

impl Node {
    /// The root of `nodes`, each of which stands before its children.
    pub fn tree(py: Python<'_>, nodes: Vec<specgen::DerivationNode>) -> PyResult<Option<Py<Node>>> {
        let mut open: Vec<Py<Node>> = Vec::new();
        for own in nodes {
            let specgen::DerivationNode {
                depth,
                name,
                label,
                start,
                end,
                attributes,
                violations,
                ..
            } = own;
            let (attributes, children) =
                (attributes.into_iter().collect(), pyo3::types::PyList::empty(py).unbind());
            let node =
                Py::new(py, Node { name, label, start, end, attributes, violations, children })?;
            open.truncate(depth);
            open.last().map(|parent| parent.get().children.bind(py).append(&node)).transpose()?;
            open.push(node);
        }
        Ok(open.into_iter().next())
    }
}

//! A value that candidates are made from.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::AltId;

/// Stands for an item of a list, in the text of its terms.
pub const ITEM: &str = "infer_item";

/// Whether something reads its node, or what the node is given: its parameters and ancestors.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reads {
    #[default]
    Own,
    Both,
    Context,
}

impl Reads {
    pub fn of_all<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Reads {
        terms
            .into_iter()
            .map(|term| term.reads)
            .reduce(|a, b| if a == b { a } else { Reads::Both })
            .unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Term {
    pub sort: &'static str,
    pub text: String,
    pub name: String,
    pub reads: Reads,
    /// It is not the same in all samples.
    pub varies: bool,
    /// It is a length or a count, or moves in step with one.
    pub is_size: bool,
    /// A number or a truth value at each node that was surveyed, where it has one.
    pub column: Vec<Option<i64>>,
    /// For a list: the terms of its items.
    pub items: Vec<Term>,
    /// For a span: the names of the only values that could be its checksum.
    pub partners: Option<Vec<String>>,
}

impl Term {
    pub fn new(sort: &'static str, text: String, name: &str, reads: Reads) -> Term {
        Term {
            sort,
            text,
            name: name.to_owned(),
            reads,
            varies: true,
            is_size: sort == "size",
            column: Vec::new(),
            items: Vec::new(),
            partners: None,
        }
    }

    pub fn values(&self) -> BTreeSet<i64> {
        self.column.iter().flatten().copied().collect()
    }
}

pub type Terms = BTreeMap<AltId, Vec<Term>>;

/// Bytes as a spec writes them.
pub fn literal(bytes: &[u8]) -> String {
    std::str::from_utf8(bytes)
        .map_or_else(|_| format!("b\"{}\"", bytes.escape_ascii()), |text| format!("{text:?}"))
}

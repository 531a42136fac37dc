//! What expressions come to, at the nodes of the samples.

use rustc_hash::FxHashMap;

use super::Learner;
use super::draft::nodes;
use crate::error::Error;
use crate::eval::Machine;
use crate::ir::{AltId, Value};
use crate::parallel::in_parallel;
use crate::tree::NodeKind;

/// A value that outlives its tree.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Datum {
    Undefined,
    /// One that is too wide is the nearest that is not.
    Int(i64),
    Bool(bool),
    /// A text or a node: its first bytes, its length, and its count if it is a repetition.
    Text {
        start: Vec<u8>,
        length: usize,
        count: Option<u32>,
    },
    /// A variant, by its index.
    Data(u32),
    /// Its first items, and its count.
    List(Vec<Datum>, usize),
}

pub const LONGEST_TEXT: usize = 64;
const MOST_ITEMS: usize = 12;
/// About this many nodes of each alternative are looked at.
const INSTANCES: usize = 1200;

impl Datum {
    fn of(machine: &Machine<'_>, value: Value) -> Datum {
        match value {
            Value::Int(n) => Datum::Int(n),
            Value::Big(_) => Datum::Int(i64::MAX),
            Value::Bool(b) => Datum::Bool(b),
            Value::Data(variant, _) => Datum::Data(variant),
            Value::List(list) => {
                let items = machine.heap.items(list);
                Datum::List(
                    items.iter().take(MOST_ITEMS).map(|&item| Datum::of(machine, item)).collect(),
                    items.len(),
                )
            }
            _ => machine.bytes_of(value).map_or(Datum::Undefined, |bytes| {
                let kind = if let Value::Node(node) = value {
                    machine.tree.node(node).kind
                } else {
                    NodeKind::Leaf
                };
                let count = if let NodeKind::Repeat { count } = kind { Some(count) } else { None };
                Datum::Text {
                    start: bytes[..bytes.len().min(LONGEST_TEXT)].to_vec(),
                    length: bytes.len(),
                    count,
                }
            }),
        }
    }
}

impl Learner<'_> {
    /// For each expression, its value at nodes of its alternative: the same nodes for all
    /// expressions there. One that is ill typed has no values.
    pub(super) fn survey(&self, exprs: &[(AltId, String)]) -> Result<Vec<Vec<Datum>>, Error> {
        let conditions: Vec<(AltId, String)> =
            exprs.iter().map(|(alt, expr)| (*alt, format!("present({expr})"))).collect();
        let probed = self.draft.probe(&self.statements(), &conditions)?;
        let samples = &self.valid[..self.valid.len().min(INSTANCES / 4)];
        let share = INSTANCES.div_ceil(samples.len().max(1));
        let found = in_parallel(
            samples.iter(),
            self.jobs,
            || probed.spec.general_scorer(),
            |scorer, sample| {
                let (mut by_alt, mut found) = (FxHashMap::<AltId, Vec<_>>::default(), Vec::new());
                nodes(scorer, sample)
                    .into_iter()
                    .flatten()
                    .for_each(|(_, frame)| by_alt.entry(frame.id).or_default().push(frame));
                for frame in by_alt
                    .values()
                    .flat_map(|frames| frames.iter().step_by(frames.len().div_ceil(share)))
                {
                    for (index, probe) in &probed.probes[frame.id] {
                        let value = probe.split().map_or(Value::Error, |(_, operands)| {
                            scorer.machine.run(&operands[0], *frame)
                        });
                        found.push((*index, Datum::of(&scorer.machine, value)));
                        scorer.machine.limit = None;
                    }
                }
                found
            },
        );
        let mut columns = vec![Vec::new(); exprs.len()];
        found.into_iter().flatten().for_each(|(index, datum)| columns[index].push(datum));
        Ok(columns)
    }
}

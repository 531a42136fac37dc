//! What counting says of the number of items in a repetition: keys that must differ run out, each
//! key that must be there takes an item, and a length leaves room for only so many.

use super::{Plan, strings};
use crate::Normalise;
use crate::ir::{Comparison, ElemId, Expr, Kind, Measure, Op, SELF_SLOT, Target, Value};

/// A key with more texts than this is as good as unbounded.
const MAX_KEYS: usize = 2000;

impl Plan {
    /// The fewest and the most items that a valid input can have in the repetition `id`, or wider.
    pub fn count_range(&self, id: ElemId) -> (u64, u64) {
        let (program, element) = (&*self.program, self.program.element(id));
        let alt = program.alt(element.alt);
        let Some(item) = element.kind.item().filter(|_| element.parent == alt.body) else {
            return (0, u64::MAX);
        };
        let label =
            element.label.map(|label| &alt.labels[label as usize]).filter(|label| !label.list);
        let list = label.map(|label| Op::Items.of([Expr::Slot(label.slot)]));
        let (mut least, mut most, mut needed) = (0, u64::MAX, Vec::<(Expr, Vec<Value>)>::new());
        for part in alt.requires.iter().flat_map(|require| program.conjuncts(alt, &require.expr)) {
            match part.split() {
                Some((Op::Distinct, [Expr::Op(Op::Map, map)]))
                    if Some(&map[0]) == list.as_ref() && map[1] == Expr::TRUE =>
                {
                    most = most.min(self.number_of_keys(item, &map[2]).unwrap_or(u64::MAX));
                }
                Some((Op::Compare(op, _), [a, b])) => {
                    let found = self
                        .room_for(id, op, a, b)
                        .or_else(|| self.room_for(id, op.flipped(), b, a));
                    (least, most) = found
                        .map_or((least, most), |found| (least.max(found.0), most.min(found.1)));
                }
                _ => {
                    let Some((key, values)) =
                        list.as_ref().and_then(|list| wanted_keys(&part, list))
                    else {
                        continue;
                    };
                    let is_apart = |other: &(Expr, Vec<Value>)| {
                        other.0 == key && values.iter().all(|value| !other.1.contains(value))
                    };
                    if self.key_fields(item, &key).is_some() && needed.iter().all(is_apart) {
                        needed.push((key, values));
                    }
                }
            }
        }
        (least.max(needed.len() as u64), most)
    }

    /// The elements whose text alone gives an item's key, if every item has one of them.
    fn key_fields(&self, item: ElemId, key: &Expr) -> Option<Vec<ElemId>> {
        let program = &*self.program;
        let target = Target::parse(key, false)
            .filter(|target| target.root == Expr::Local(0) && target.measure.is_content())?;
        match (&target.path[..], &program.element(item).kind) {
            ([], _) => Some(vec![item]),
            ([name], Kind::Call(rule, _)) => {
                let field = |&alt| {
                    let label = program.alt(alt).labels.iter().find(|label| label.name == *name)?;
                    (!label.list && !label.optional).then(|| label.elements.clone())
                };
                program
                    .rule(*rule)
                    .alts
                    .iter()
                    .map(field)
                    .collect::<Option<Vec<_>>>()
                    .map(|all| all.concat())
            }
            _ => None,
        }
    }

    fn number_of_keys(&self, item: ElemId, key: &Expr) -> Option<u64> {
        let (program, mut texts) = (&*self.program, Vec::new());
        for field in self.key_fields(item, key)? {
            let is_one_piece = program.lexer.is_none() || program.sole_terminal(field).is_some();
            (is_one_piece && program.element(field).size.max <= 64).then_some(())?;
            texts.extend(strings(program.language(field)?, MAX_KEYS)?);
        }
        texts.sort_unstable();
        texts.dedup();
        Some(texts.len() as u64)
    }

    /// The counts that `length op bound` leaves, where that is the length of the whole node.
    fn room_for(
        &self,
        id: ElemId,
        op: Comparison,
        length: &Expr,
        bound: &Expr,
    ) -> Option<(u64, u64)> {
        let (program, element) = (&*self.program, self.program.element(id));
        let is_own = Target::parse(length, false).is_some_and(|target| {
            target.slot() == Some(SELF_SLOT)
                && target.path.is_empty()
                && target.measure == Measure::Len
        });
        let (&Expr::Const(Value::Int(bound @ 0..)), true) =
            (bound, is_own && program.lexer.is_none())
        else {
            return None;
        };
        let (low, high) = match (op, bound as u64) {
            (Comparison::Eq, bound) => (bound, bound),
            (Comparison::Le | Comparison::Lt, bound) => (0, bound),
            (Comparison::Ge | Comparison::Gt, bound) => (bound, u64::MAX),
            (Comparison::Ne, _) => return None,
        };
        let others = program
            .body(element.alt)
            .iter()
            .filter(|&&other| other != id)
            .map(|&other| program.element(other).size);
        let (rest_min, rest_max) = others.fold((0u64, 0u64), |sum, size| {
            (sum.0.saturating_add(size.min), sum.1.saturating_add(size.max))
        });
        let item = program.element(element.kind.item()?).size;
        let most = high.saturating_sub(rest_min).checked_div(item.min).filter(|_| high < u64::MAX);
        Some((low.saturating_sub(rest_max).div_ceil(item.max.max(1)), most.unwrap_or(u64::MAX)))
    }
}

/// Reads a condition as: some item of `list` has one of these values for this key.
fn wanted_keys(condition: &Expr, list: &Expr) -> Option<(Expr, Vec<Value>)> {
    let (mut found, mut values) = (None, Vec::new());
    for side in condition.operands_of(Op::Or) {
        let (Op::Exists, [items, test]) = side.split()? else { return None };
        let (key, value) = match test.split()? {
            (
                Op::Equal | Op::Compare(Comparison::Eq, _),
                [key, Expr::Const(value)] | [Expr::Const(value), key],
            ) => (key, *value),
            _ => return None,
        };
        (items == list && *found.get_or_insert(key) == key).then_some(())?;
        values.push(value);
    }
    Some((found?.clone(), values))
}

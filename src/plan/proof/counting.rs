//! What counting says of the number of items in a repetition: keys that must differ run out, each
//! key that must be there takes an item, and a length leaves room for only so many.

use dashu_int::IBig;
use rustc_hash::FxHashSet;
use specgen_front::ir::{
    Alt, AltId, Comparison, ElemId, Expr, Kind, Label, Measure, Op, SELF_SLOT, Target, Value,
};

use crate::smt::IntSet;
use crate::{Normalise, Plan, strings};

/// A key with more texts than this is as good as unbounded.
const MAX_KEYS: usize = 2000;

impl Plan {
    /// The fewest and the most items that a valid input can have in the repetition `id`, or wider.
    /// The first is the greater where no valid input has the repetition.
    pub fn count_range(&self, id: ElemId) -> (u64, u64) {
        let (program, element) = (&*self.program, self.program.element(id));
        let alt = program.alt(element.alt);
        if let Some(range) = alt.labels.iter().find_map(|label| self.range_in_list(id, label)) {
            return range;
        }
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
                    let Some(wanted) = list.as_ref().and_then(|list| wanted_keys(&part, list))
                    else {
                        continue;
                    };
                    if self.key_fields(item, &wanted.0).is_some() && are_apart(&wanted, &needed) {
                        needed.push(wanted);
                    }
                }
            }
        }
        (least.max(needed.len() as u64), most)
    }

    /// The same where its items go to a list, as in `(xs:a ("," xs:a)*)?`. None if nothing is known of that list's length.
    fn range_in_list(&self, id: ElemId, label: &Label) -> Option<(u64, u64)> {
        let (program, owner) = (&*self.program, self.program.element(id).alt);
        let (alt, list, fixed) =
            (program.alt(owner), Expr::Slot(label.slot), self.items_beside(id, label)?);
        let conditions = alt.requires.iter().map(|require| &require.expr).chain(&alt.prefers);
        let (mut counts, mut needed) = (IntSet::all(), Vec::<(Expr, Vec<Value>)>::new());
        for part in conditions.flat_map(|condition| program.conjuncts(alt, condition)) {
            let allowed = match part.split() {
                Some((Op::Compare(op, _), [count, Expr::Const(Value::Int(n))]))
                    if *count == Op::Count.of([list.clone()]) =>
                {
                    IntSet::compared(op, (*n).into())
                }
                Some((Op::Distinct, [Expr::Op(Op::Map, map)]))
                    if map[0] == list && map[1] == Expr::TRUE =>
                {
                    IntSet::counts(
                        0,
                        self.number_of_constants(owner, &list, &map[2]).unwrap_or(u64::MAX),
                    )
                }
                _ => {
                    needed.extend(wanted_keys(&part, &list).filter(|own| are_apart(own, &needed)));
                    IntSet::counts(needed.len() as u64, u64::MAX)
                }
            };
            counts = counts.intersect(&allowed);
        }
        let end = |n: Option<&IBig>| n.and_then(|n| u64::try_from(n).ok());
        if counts.max().is_some_and(|most| *most < fixed.into()) {
            return Some((1, 0));
        }
        let most = end(counts.max()).map_or(u64::MAX, |most| most.saturating_sub(fixed));
        Some((end(counts.min())?.saturating_sub(fixed), most))
            .filter(|range| *range != (0, u64::MAX))
    }

    /// How many items a list has outside the repetition `id` wherever that stands, if it has one in each turn of that.
    fn items_beside(&self, id: ElemId, label: &Label) -> Option<u64> {
        let program = &*self.program;
        let above = |id: ElemId| {
            let parent =
                |&own: &ElemId| Some(program.element(own).parent).filter(|&up| up != ElemId::NONE);
            std::iter::successors(parent(&id), parent)
        };
        let is_plain =
            |own: &ElemId| matches!(program.element(*own).kind, Kind::Seq(_) | Kind::Group(_));
        let is_repeated = above(id).any(|own| program.element(own).kind.item().is_some());
        let (inside, outside): (Vec<ElemId>, _) = label
            .elements
            .iter()
            .partition(|&&own| above(own).find(|up| !is_plain(up)) == Some(id));
        let is_beside = |&own: &ElemId| {
            above(own).take_while(is_plain).any(|up| above(id).any(|other| other == up))
        };
        (label.list && !is_repeated && inside.len() == 1 && outside.iter().all(is_beside))
            .then_some(outside.len() as u64)
    }

    /// How many values a key of a list's items can have, if it is an attribute that each valid alternative
    /// sets to a constant, or computes from one field that must be among constants.
    fn number_of_constants(&self, alt: AltId, list: &Expr, key: &Expr) -> Option<u64> {
        let program = &*self.program;
        let (Op::Member(name), [item]) = key.split()? else { return None };
        let mut values = FxHashSet::default();
        for (owner, member) in program.members_of(alt, (item, name), std::slice::from_ref(list)) {
            let own = program.alt(owner);
            match program.inline(own, member, &|_| false) {
                // A variant that wraps one of the constants stands for that.
                Expr::Const(Value::Data(_, fields)) if let &[only] = program.heap.items(fields) => {
                    _ = values.insert(only)
                }
                Expr::Const(value) => _ = values.insert(value),
                computed => values.extend(self.choices_for(own, &computed)?),
            }
        }
        (!values.is_empty()).then_some(values.len() as u64)
    }

    /// The constants that a constraint allows for the one field which an attribute reads.
    fn choices_for(&self, alt: &Alt, attribute: &Expr) -> Option<Vec<Value>> {
        let field = Some(alt.slots_read(attribute)).filter(|slots| slots.len() == 1)?;
        let is_whole = |own: &Expr| {
            Target::parse(own, true).is_some_and(|target| {
                target.slot() == Some(field[0])
                    && (target.measure.is_content() || target.measure == Measure::Value)
            })
        };
        alt.requires.iter().find_map(|require| match require.expr.split()? {
            (Op::In, [own, Expr::Const(Value::List(list))]) if is_whole(own) => {
                Some(self.program.heap.items(*list).to_vec())
            }
            (Op::Equal | Op::Compare(Comparison::Eq, _), [own, Expr::Const(value)])
                if is_whole(own) =>
            {
                Some(vec![*value])
            }
            _ => None,
        })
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

/// Whether no item that has one of the values for a key can also have one that is `needed` already.
fn are_apart((key, values): &(Expr, Vec<Value>), needed: &[(Expr, Vec<Value>)]) -> bool {
    needed
        .iter()
        .all(|other| other.0 == *key && values.iter().all(|value| !other.1.contains(value)))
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

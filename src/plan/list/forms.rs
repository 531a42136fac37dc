//! Reads conditions on a whole list as tests of one item, given the items before it.

use super::{EARLIER, FIRST, INDEX, PREVIOUS, minus};
use crate::Normalise;
use crate::ir::{Arith, Comparison, Expr, Op, Program, Stage, Target, Value};

/// Each item of `list` that passes `filter` passes `test`.
pub struct Form {
    pub list: Expr,
    pub filter: Expr,
    pub test: Expr,
}

/// `total` is the sum of `term` over `list` or, if it `counts`, the number of items it is true of.
pub struct Tally {
    pub total: Expr,
    pub list: Expr,
    pub term: Expr,
    pub counts: bool,
}

/// The stage at which a list ends, filtered or not, if its items are generated here.
type End<'a> = &'a dyn Fn(&Expr) -> Option<Stage>;

/// The list under a comprehension, with the filter and the value of each item.
pub fn unfiltered(list: &Expr) -> (&Expr, Expr, Expr) {
    match list.split() {
        Some((Op::Map, [inner, filter, each])) if list.is_closed() => {
            (inner, filter.instantiate(&[Expr::ITEM]).normal(), each.instantiate(&[Expr::ITEM]))
        }
        _ => (list, Expr::TRUE, Expr::ITEM),
    }
}

impl Form {
    fn new(list: &Expr, test: Expr) -> Form {
        let (list, filter, _) = unfiltered(list);
        Form { list: list.clone(), filter, test }
    }
}

pub fn of_forall(condition: &Expr, end: End<'_>) -> Option<Form> {
    let (Op::Forall, [list, body]) = condition.split()? else { return None };
    match (list.split(), body.split()) {
        (Some((Op::Range, _)), Some((Op::Forall, [inner @ Expr::Op(Op::Range, _), body]))) => {
            index_pairs(list, inner, body, end)
        }
        (Some((Op::Range, _)), _) => by_index(list, body, end, false),
        (_, Some((Op::Forall, [inner, body]))) if inner == list => Some(pairs(list, body)),
        // The list that comes later is the one to fit the other.
        (_, Some((Op::Forall, [inner, body]))) if inner.is_closed() && end(inner) > end(list) => {
            let swapped = body.replace(&mut |part, depth| match *part {
                Expr::Local(index) if index == depth => Some(Expr::Local(depth + 1)),
                Expr::Local(index) if index == depth + 1 => Some(Expr::Local(depth)),
                _ => None,
            });
            of_forall(&Op::Forall.of([inner.clone(), Op::Forall.of([list.clone(), swapped])]), end)
        }
        (Some((Op::Slice, [inner, from, _])), _) => {
            let skipped = Expr::compare(Comparison::Lt, Expr::Hole(INDEX), from.clone());
            Some(by_item(inner, Op::Or.of([skipped, body.instantiate(&[Expr::ITEM])])))
        }
        _ => Some(by_item(list, body.instantiate(&[Expr::ITEM]))),
    }
}

fn by_item(list: &Expr, test: Expr) -> Form {
    Form::new(
        list,
        test.substitute(&Op::Index.of([list.clone(), Expr::int(0)]), &Expr::Hole(FIRST)),
    )
}

/// `body` holds of each pair of items, so of a new one with itself and with each one before it.
fn pairs(list: &Expr, body: &Expr) -> Form {
    let with = |a: Expr, b: Expr| in_order(&body.instantiate(&[a, b]));
    let both = Expr::all([with(Expr::Local(0), Expr::ITEM), with(Expr::ITEM, Expr::Local(0))]);
    Form::new(
        list,
        Expr::all([with(Expr::ITEM, Expr::ITEM), Op::Forall.of([Expr::Hole(EARLIER), both])]),
    )
}

/// Decides each comparison of the positions of the item and of the variable, which is before it.
fn in_order(test: &Expr) -> Expr {
    test.replace(&mut |part, depth| {
        let (Op::Compare(op, _), [a, b]) = part.split()? else { return None };
        let rank = |side: &Expr| match side.split()? {
            (Op::Offset, [node]) if *node == Expr::Local(depth) => Some(0),
            (Op::Offset, [Expr::Hole(0)]) => Some(1),
            _ => None,
        };
        Some(Expr::Const(Value::Bool(op.holds(rank(a)?.cmp(&rank(b)?)))))
    })
}

/// The keys that a condition on pairs says to differ, if it says no more.
pub fn distinct_keys(program: &Program, condition: &Expr) -> Option<Expr> {
    let (Op::Forall, [list, Expr::Op(Op::Forall, inner)]) = condition.split()? else { return None };
    let test =
        program.simplified(&pairs(list, Some(&inner[1]).filter(|_| inner[0] == *list)?).test);
    let key_of = |part: &Expr| {
        let (Op::Forall, [_, body]) = part.split()? else { return None };
        let same = body.negated();
        let (key, probe) = same.as_join()?;
        (key.instantiate(&[Expr::ITEM]) == probe).then(|| key.clone())
    };
    let keys: Vec<Expr> =
        test.operands_of(Op::And).into_iter().map(key_of).collect::<Option<_>>()?;
    keys.iter()
        .all(|key| *key == keys[0])
        .then(|| Op::Map.of([list.clone(), Expr::TRUE, keys[0].clone()]))
}

/// The key of an item is that of one before it.
pub fn repeated(keys: &Expr) -> Form {
    let (list, filter, key) = unfiltered(keys);
    let earlier =
        key.replace(&mut |part, depth| (*part == Expr::ITEM).then_some(Expr::Local(depth)));
    Form {
        list: list.clone(),
        filter,
        test: Op::In.of([key, Op::Map.of([Expr::Hole(EARLIER), Expr::TRUE, earlier])]),
    }
}

/// The lists that `test` indexes by `index` plus a constant, each with that constant.
fn accesses(test: &Expr, index: &Expr, end: End<'_>) -> Vec<(Expr, i64)> {
    let mut found = Vec::new();
    test.visit(&mut |part| {
        found.extend(
            access(part, index)
                .filter(|access| end(access.0).is_some())
                .map(|access| (access.0.clone(), access.1)),
        )
    });
    found
}

fn access<'e>(expr: &'e Expr, index: &Expr) -> Option<(&'e Expr, i64)> {
    let (Op::Index, [list, at]) = expr.split()? else { return None };
    match at.split() {
        _ if at == index => Some((list, 0)),
        Some((
            Op::Arith(op @ (Arith::Add | Arith::Sub)),
            [base, Expr::Const(Value::Int(by @ 0..100))],
        )) if base == index => Some((list, if op == Arith::Add { *by } else { -by })),
        _ => None,
    }
}

/// That `index` is outside a range. An end that counts `list` is left to the list itself.
fn outside(range: &Expr, index: &Expr, list: &Expr) -> Expr {
    let Some((_, [from, to])) = range.split() else { return Expr::FALSE };
    let counts_list = |end: &Expr| {
        end.contains(
            &|part| matches!(part.split(), Some((Op::Count, [counted])) if list.has(counted)),
        )
    };
    let ends: Vec<&Expr> = match to.split() {
        Some((Op::Min, [Expr::Op(Op::List, ends)])) => ends.iter().collect(),
        _ => vec![to],
    };
    let past = ends
        .into_iter()
        .filter(|end| !counts_list(end))
        .map(|end| Expr::compare(Comparison::Ge, index.clone(), end.clone()));
    Expr::any([Expr::compare(Comparison::Lt, index.clone(), from.clone())].into_iter().chain(past))
}

/// Lets other indices and slices of `list` read the items so far. What is not there yet is excused.
fn looking_back(test: &Expr, list: &Expr) -> Expr {
    let so_far = Op::Concat.of([Expr::Hole(EARLIER), Op::List.of([Expr::ITEM])]);
    test.replace(&mut |part, _| match part.split()? {
        (Op::Slice, [sliced, from, to]) if sliced == list => {
            let reaches_item = matches!(to, Expr::Op(Op::Arith(Arith::Add), _));
            Some(Op::Excuse.of([Op::Slice.of([
                if reaches_item { so_far.clone() } else { Expr::Hole(EARLIER) },
                from.clone(),
                to.clone(),
            ])]))
        }
        (Op::Index, [indexed, at]) if indexed == list => {
            Some(Op::Excuse.of([Op::Index.of([Expr::Hole(EARLIER), at.clone()])]))
        }
        _ => None,
    })
}

/// A condition that leaves the last item of its list free, as a test of the item before each.
pub fn of_all_but_last(condition: &Expr, end: End<'_>) -> Option<Form> {
    let (Op::Forall, [range @ Expr::Op(Op::Range, _), body]) = condition.split()? else {
        return None;
    };
    by_index(range, body, end, true)
}

/// `forall i in range(..): p(xs[i], xs[i + 1])`, as a test of the last item that it reads or, if it
/// `lags` and the range stops one short, of the item after that.
fn by_index(range: &Expr, body: &Expr, end: End<'_>, lags: bool) -> Option<Form> {
    let (index, test) = (Expr::Hole(INDEX), &body.instantiate(&[Expr::Hole(INDEX)]));
    // Of lists that keep step, the last to be generated is the one to follow the other.
    let mut found = accesses(test, &index, end);
    found.sort_by_cached_key(|access| (end(&access.0), access.1));
    let sliced = || {
        let mut list = None;
        test.visit(&mut |part| {
            list = list.take().or(part
                .split()
                .filter(|split| split.0 == Op::Slice && end(&split.1[0]).is_some())
                .map(|split| (split.1[0].clone(), 0)))
        });
        list
    };
    let (list, last) = found.pop().or_else(sliced)?;
    let last = last + i64::from(lags);
    let stops_short = || match range.split()?.1.last()?.split()? {
        (Op::Arith(Arith::Sub), [Expr::Op(Op::Count, of), short]) => {
            (list.has(&of[0]) && *short == Expr::int(last)).then_some(())
        }
        _ => None,
    };
    if lags {
        stops_short()?;
    }
    let position = minus(index.clone(), Expr::int(last));
    let test = test.replace(&mut |part, _| match access(part, &index)
        .filter(|access| *access.0 == list)
    {
        Some((_, offset)) if offset == last => Some(Expr::ITEM),
        Some((_, offset)) if offset == last - 1 => Some(Expr::Hole(PREVIOUS)),
        _ => (*part == index).then(|| position.clone()),
    });
    Some(Form::new(
        &list,
        Op::Or.of([outside(range, &position, &list), looking_back(&test, &list)]),
    ))
}

/// `forall i in range(..): forall j in range(..): p(xs[i], xs[j])`, as a test of the later of the two.
fn index_pairs(outer: &Expr, inner: &Expr, body: &Expr, end: End<'_>) -> Option<Form> {
    let (new, old) = (Expr::Hole(INDEX), Expr::Local(0));
    let read_at =
        |i: &Expr, j: &Expr| accesses(&body.instantiate(&[i.clone(), j.clone()]), &new, end).pop();
    let (list, _) = read_at(&new, &Expr::TRUE)
        .filter(|found| found.1 == 0 && Some(found) == read_at(&Expr::TRUE, &new).as_ref())?;
    let at = |i: &Expr, j: &Expr| {
        let range = inner.instantiate(std::slice::from_ref(i));
        let body = body
            .instantiate(&[i.clone(), j.clone()])
            .substitute(&Op::Index.of([list.clone(), new.clone()]), &Expr::ITEM);
        Expr::any([outside(outer, i, &list), outside(&range, j, &list), looking_back(&body, &list)])
    };
    let before = Op::Range.of([Expr::int(0), new.clone()]);
    Some(Form::new(&list, Op::Forall.of([before, Expr::all([at(&old, &new), at(&new, &old)])])))
}

/// A condition that reads a list at one index only, and whether that is the last.
pub fn at_one_index(condition: &Expr, end: End<'_>) -> Option<(Form, bool)> {
    let mut reads: Vec<&Expr> = Vec::new();
    condition.visit(&mut |part| {
        let is_read = matches!(part.split(), Some((Op::Index, [list, _])) if part.is_closed() && end(list).is_some());
        reads.extend((is_read && !reads.contains(&part)).then_some(part));
    });
    let (&[read], index) = (&reads[..], Expr::Hole(INDEX)) else { return None };
    let (_, [list, at]) = read.split()? else { return None };
    let count = Op::Count.of([list
        .split()
        .filter(|split| split.0 == Op::Items)
        .map_or(list, |split| &split.1[0])
        .clone()]);
    let test = condition.substitute(read, &Expr::ITEM);
    if *at == Expr::arith(Arith::Sub, count.clone(), Expr::int(1)) {
        return Some((
            Form::new(list, test.substitute(&count, &Expr::arith(Arith::Add, index, Expr::int(1)))),
            true,
        ));
    }
    let elsewhere = Expr::compare(Comparison::Ne, index, at.clone());
    (!at.has(&count)).then(|| (Form::new(list, Op::Or.of([elsewhere, test])), false))
}

/// `exists d in ds: d.key == item.key`, or `item.key in [d.key for d in ds]`: the keys, and the
/// field of the item.
pub fn reference(test: &Expr) -> Option<(Expr, Target)> {
    let (keys, probe) = match test.split()? {
        (Op::In, [probe, keys]) => (keys.clone(), probe.clone()),
        (Op::Exists, [list, body]) => {
            let (key, probe) = body.as_join()?;
            (Op::Map.of([list.clone(), Expr::TRUE, key.clone()]), probe)
        }
        _ => return None,
    };
    Some((keys, Target::behind(&probe).filter(|target| target.root == Expr::ITEM)?))
        .filter(|found| !found.0.has(&Expr::ITEM))
}

/// 1 if a test puts each item above the one before, and -1 if below.
pub fn trend(test: &Expr) -> i32 {
    let mut trend = 0;
    test.visit(&mut |part| {
        let Some((Op::Compare(op, _), [a, b])) = part.split() else { return };
        let (a, b) = if let Some((Op::Order, [a, b])) = a.split() { (a, b) } else { (a, b) };
        let is_earlier = |side: &Expr| side.has(&Expr::Hole(PREVIOUS)) && !side.has(&Expr::ITEM);
        let op = match (is_earlier(a), is_earlier(b)) {
            (true, false) if b.has(&Expr::ITEM) => op,
            (false, true) if a.has(&Expr::ITEM) => op.flipped(),
            _ => return,
        };
        trend += i32::from(matches!(op, Comparison::Lt | Comparison::Le))
            - i32::from(matches!(op, Comparison::Gt | Comparison::Ge));
    });
    trend.signum()
}

/// The count or the sum in a condition whose list ends last, as `end` tells. Where two of one list
/// are compared, the condition is rewritten to be of their difference.
pub fn tally(condition: &Expr, end: End<'_>) -> Option<(Expr, Tally)> {
    let read = |total: &Expr| {
        let (op @ (Op::Count | Op::Sum), [whole @ Expr::Op(Op::Map | Op::Descendants(_), _)]) =
            total.split().filter(|_| total.is_closed())?
        else {
            return None;
        };
        let (list, filter, each) = unfiltered(whole);
        end(list).map(|_| (list.clone(), filter, (op == Op::Sum).then_some(each)))
    };
    let either = |test: &Expr, a: Expr, b: Expr| {
        if *test == Expr::TRUE { a } else { Op::If.of([test.clone(), a, b]) }
    };
    if let Some((op @ Op::Compare(..), [a, b])) = condition.split()
        && let (Some((list, p, f)), Some((other, q, g))) = (read(a), read(b))
        && list == other
    {
        let (f, g) = (f.unwrap_or(Expr::int(1)), g.unwrap_or(Expr::int(1)));
        let without = |own: Expr| either(&q, minus(own.clone(), g.clone()), own);
        let (term, total) =
            (either(&p, without(f), without(Expr::int(0))), minus(a.clone(), b.clone()));
        return Some((
            op.of([total.clone(), Expr::int(0)]),
            Tally { total, list, term, counts: false },
        ));
    }
    let mut totals = Vec::new();
    condition.visit(&mut |part| totals.extend(read(part).map(|found| (part, found))));
    let (total, (list, filter, each)) = totals.into_iter().max_by_key(|total| end(&total.1.0))?;
    let (counts, term) =
        (each.is_none(), each.map_or(filter.clone(), |each| either(&filter, each, Expr::int(0))));
    Some((condition.clone(), Tally { total: total.clone(), list, term, counts }))
}

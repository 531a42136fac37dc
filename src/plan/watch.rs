//! Conditions on the items of a list, turned into duties that hold as each item is generated.

use super::{Bound, Domain, Target};
use crate::ir::{
    Alt, Arith, Comparison, ElemId, Expr, Op, Program, RuleId, SELF_SLOT, Symbol, Value,
};

pub struct Watch {
    pub source: Source,
    pub duty: Duty,
    pub applies: Applies,
}

/// Which generated nodes are the items of a list.
#[derive(PartialEq)]
pub struct Source {
    /// The top-level element that they are in, if they can only be in one.
    pub stage: Option<u16>,
    /// Either every descendant of a rule, or some elements at a given depth of rules.
    pub rule: Option<RuleId>,
    pub elements: Vec<ElemId>,
    pub depth: usize,
}

/// The expressions see four variables: the first item, the previous one, the index, and the item.
pub enum Duty {
    /// `test` holds, and so do its `bounds`.
    Each { test: Expr, bounds: Vec<Bound> },
    /// The keys of the items that pass `filter` are noted, and with `distinct` must differ.
    Note { filter: Expr, key: Expr, distinct: bool },
    /// `target` is one of the keys that the watch before this one has noted.
    Refer { target: Target },
}

/// One item of the list is chosen at random, to be the one that an `exists` asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Applies {
    All,
    Chosen,
    Others,
}

const FIRST: u16 = 3;
const PREVIOUS: u16 = 2;
const INDEX: u16 = 1;

/// The watches for one conjunct in negation normal form.
pub fn watches(
    program: &Program,
    alt: &Alt,
    condition: &Expr,
    applies: Applies,
) -> Option<Vec<Watch>> {
    let source = |list: &Expr| Source::parse(program, alt, list);
    match condition.split()? {
        (Op::Distinct, [list]) => Some(vec![note(source, list, true)?]),
        (op @ (Op::Forall | Op::Exists), [list, body]) => {
            let applies = if op == Op::Exists { Applies::Chosen } else { applies };
            let (list, test) = by_index(list, body).unwrap_or_else(|| by_item(list, body));
            let mut found = Vec::new();
            for part in test.operands_of(Op::And) {
                if let Some((keys, target)) = reference(source, part) {
                    found.extend([
                        keys,
                        Watch { source: source(&list)?, duty: Duty::Refer { target }, applies },
                    ]);
                }
            }
            let on_item = Target::all_in(&test).into_iter().filter(|target| target.root.is_none());
            let bounds = on_item
                .map(|target| Bound { domain: Domain::of(&test, &target), target })
                .filter(|bound| bound.domain.says_something())
                .collect();
            found.push(Watch {
                source: source(&list)?,
                duty: Duty::Each { test, bounds },
                applies,
            });
            Some(found)
        }
        _ => None,
    }
}

fn note(source: impl Fn(&Expr) -> Option<Source>, list: &Expr, distinct: bool) -> Option<Watch> {
    let (mut list, mut filter, mut key) = (list, Expr::TRUE, Expr::Local(0));
    while let Some((Op::Map, [inner, test, each])) = list.split() {
        let through = |outer: &Expr| outer.instantiate(std::slice::from_ref(each));
        (list, filter, key) =
            (inner, Op::If.of([test.clone(), through(&filter), Expr::FALSE]), through(&key));
    }
    let only_item = |expr: &Expr| !expr.reads_local(&|index| index > 0);
    (only_item(&filter) && only_item(&key)).then_some(Watch {
        source: source(list)?,
        duty: Duty::Note { filter, key, distinct },
        applies: Applies::All,
    })
}

/// `exists d in ds: d.key == item.key and ...`, or `item.key in [d.key for d in ds]`.
fn reference(
    source: impl Fn(&Expr) -> Option<Source>,
    condition: &Expr,
) -> Option<(Watch, Target)> {
    let (keys, probe) = match condition.split()? {
        (Op::In, [probe, keys]) => (keys.clone(), probe.clone()),
        (Op::Exists, [list, body]) => {
            let (key, probe) = body.operands_of(Op::And).into_iter().find_map(Expr::as_join)?;
            (Op::Map.of([list.clone(), Expr::TRUE, key.clone()]), probe)
        }
        _ => return None,
    };
    Some((
        note(source, &keys, false)?,
        Target::behind(&probe).filter(|target| target.root.is_none())?,
    ))
}

/// Lets `xs[0]` stand for the first item, and `[... if p]` and `xs[1:]` for conditions on the item.
fn by_item(list: &Expr, body: &Expr) -> (Expr, Expr) {
    let (list, body) = match list.split() {
        Some((Op::Map, [inner, filter, each])) => {
            (inner, Op::Or.of([filter.negated(), body.instantiate(std::slice::from_ref(each))]))
        }
        Some((Op::Slice, [inner, from, _])) => (
            inner,
            Op::Or.of([
                Expr::compare(Comparison::Lt, Expr::Local(INDEX), from.clone()),
                body.clone(),
            ]),
        ),
        _ => (list, body.clone()),
    };
    let first = Op::Index.of([list.clone(), Expr::int(0)]);
    (
        list.clone(),
        body.replace(&mut |part, depth| (*part == first).then_some(Expr::Local(FIRST + depth))),
    )
}

/// `forall i in range(..): p(xs[i], xs[i + 1])`, as a condition on an item and the previous one.
fn by_index(range: &Expr, body: &Expr) -> Option<(Expr, Expr)> {
    let (Op::Range, [from, to]) = range.split()? else { return None };
    let access = |part: &Expr, depth: u16| match part.split()? {
        (Op::Index, [list, index])
            if list.is_closed() && list.contains(&|e| matches!(e, Expr::Slot(_))) =>
        {
            match (index, index.split()) {
                (Expr::Local(local), _) if *local == depth => Some((list.clone(), 0)),
                (
                    _,
                    Some((
                        Op::Arith(op @ (Arith::Add | Arith::Sub)),
                        [Expr::Local(local), Expr::Const(Value::Int(by @ 0..100))],
                    )),
                ) if *local == depth => {
                    Some((list.clone(), if op == Arith::Add { *by } else { -by }))
                }
                _ => None,
            }
        }
        _ => None,
    };
    let mut accesses = Vec::new();
    body.replace(&mut |part, depth| {
        accesses.extend(access(part, depth));
        None
    });
    let is_nodes = |list: &Expr| {
        body.contains(&|part| {
            part.split().is_some_and(|(op, operands)| {
                (matches!(op, Op::Member(_)) || super::Measure::of(op, &operands[1.min(operands.len())..]).is_some())
                    && matches!(operands[0].split(), Some((Op::Index, [indexed, _])) if indexed == list)
            })
        })
    };
    let (list, last) =
        accesses.into_iter().filter(|access| is_nodes(&access.0)).max_by_key(|access| access.1)?;
    let position = |depth| Expr::arith(Arith::Sub, Expr::Local(INDEX + depth), Expr::int(last));
    let body = body.replace(&mut |part, depth| match access(part, depth)
        .filter(|access| access.0 == list)
    {
        Some((_, offset)) if offset == last => Some(Expr::Local(depth)),
        Some((_, offset)) if offset == last - 1 => Some(Expr::Local(PREVIOUS + depth)),
        _ => (*part == Expr::Local(depth)).then(|| position(depth)),
    });
    let mut exempt = vec![Expr::compare(Comparison::Lt, position(0), from.clone())];
    let counts_list = to.contains(&|part| matches!(part.split(), Some((Op::Count, [counted])) if list.contains(&|inner| inner == counted)));
    exempt.extend((!counts_list).then(|| Expr::compare(Comparison::Ge, position(0), to.clone())));
    Some((list, Expr::any(exempt.into_iter().chain([body]))))
}

impl Source {
    fn parse(program: &Program, alt: &Alt, list: &Expr) -> Option<Source> {
        let (mut node, mut path): (&Expr, Vec<Symbol>) = (list, Vec::new());
        let outermost = list.split().map(|split| split.0);
        if let Some((Op::Items | Op::Descendants(_), [inner])) = list.split() {
            node = inner;
        }
        while let Some((Op::Member(name), [parent])) = node.split() {
            path.insert(0, name);
            node = parent;
        }
        let Expr::Slot(slot) = *node else { return None };
        let label = alt.label_at(slot);
        let stage = label.filter(|label| !label.list).map(|label| label.stage - 1);
        if let Some(Op::Descendants(rule)) = outermost {
            return (path.is_empty() && (label.is_some() || slot == SELF_SLOT)).then_some(Source {
                stage,
                rule: Some(rule),
                elements: Vec::new(),
                depth: 0,
            });
        }
        let mut elements = label?.elements.clone();
        for name in &path {
            let alts = elements
                .iter()
                .filter_map(|&id| program.element(id).kind.rule())
                .flat_map(|rule| &program.rule(rule).alts);
            elements = alts
                .flat_map(|&alt| &program.alt(alt).labels)
                .filter(|label| label.name == *name)
                .flat_map(|label| label.elements.clone())
                .collect();
        }
        if outermost == Some(Op::Items) {
            elements = elements
                .iter()
                .filter_map(|&id| program.element(id).kind.item())
                .flat_map(|item| program.makers(item))
                .collect();
        }
        (!elements.is_empty()).then_some(Source { stage, rule: None, elements, depth: path.len() })
    }
}

//! Demands that bound the same number from the same side become one, so a recursion does not gather
//! one more at each level.

use indexmap::IndexMap;
use specgen_front::ir::{Comparison, Expr, Op, Value};

use super::prefix::plus;
use super::{Demand, ITEM};

/// A number of the node, or of each item in a list of it, and whether it is bounded from above.
#[derive(PartialEq, Eq, Hash)]
struct Bounded {
    list: Option<Expr>,
    number: Expr,
    is_upper: bool,
}

/// With the last value that is allowed, which is excused where a guard holds.
fn as_bound(test: &Expr) -> Option<(Bounded, Expr)> {
    let is_known = |expr: &Expr| expr.is_closed() && !expr.has(&ITEM);
    match test.split()? {
        (Op::Or, [guard, rest] | [rest, guard]) if is_known(guard) => {
            let (bounded, bound) = as_bound(rest)?;
            Some((bounded, Op::If.of([guard.clone(), Expr::Const(Value::Excused), bound])))
        }
        (Op::Forall, [list, body]) if list.is_closed() && list.has(&ITEM) => {
            let (bounded, bound) = as_bound(body).filter(|own| own.0.list.is_none())?;
            Some((Bounded { list: Some(list.clone()), ..bounded }, bound))
        }
        (Op::Compare(op, _), [a, b]) if is_known(a) != is_known(b) => {
            let (op, number, bound) = if is_known(b) { (op, a, b) } else { (op.flipped(), b, a) };
            // What else it reads may be an error just where a guard holds.
            let is_given = |part: &Expr| {
                matches!(
                    part,
                    Expr::Slot(_) | Expr::Let(_) | Expr::Hole(1..) | Expr::Op(Op::Order, _)
                )
            };
            (!number.contains(&is_given)).then_some(())?;
            let (is_upper, step) = match op {
                Comparison::Lt => (true, -1),
                Comparison::Le => (true, 0),
                Comparison::Ge => (false, 0),
                Comparison::Gt => (false, 1),
                Comparison::Eq | Comparison::Ne => return None,
            };
            Some((
                Bounded { list: None, number: number.clone(), is_upper },
                plus(bound.clone(), step),
            ))
        }
        _ => None,
    }
}

/// Demands of which one fails wherever one of these does.
pub fn merged<'d>(demands: impl Iterator<Item = &'d Demand>) -> Vec<Demand> {
    let (mut bounds, mut others) = (IndexMap::<Bounded, Expr>::new(), Vec::new());
    for demand in demands {
        let found = if let Demand::Test(test) = demand { as_bound(test) } else { None };
        let Some((bounded, bound)) = found else {
            others.extend((!others.contains(demand)).then(|| demand.clone()));
            continue;
        };
        let tightest = if bounded.is_upper { Op::Min } else { Op::Max };
        let with = |known: &mut Expr| {
            let both = tightest.of([Op::List.of([known.clone(), bound.clone()])]);
            let present = |own: &Expr| Op::Present.of([own.clone()]);
            let both = Op::If.of([present(&bound), both, known.clone()]);
            *known = Op::If.of([present(known), both, bound.clone()]);
        };
        bounds.entry(bounded).and_modify(with).or_insert_with(|| bound.clone());
    }
    bounds.sort_by(|a, _, b, _| a.is_upper.cmp(&b.is_upper));
    let demand = |(Bounded { list, number, is_upper }, bound): (Bounded, Expr)| {
        let op = if is_upper { Comparison::Le } else { Comparison::Ge };
        let test = Expr::compare(op, number, bound);
        Demand::Test(list.into_iter().fold(test, |test, list| Op::Forall.of([list, test])))
    };
    others.extend(bounds.into_iter().map(demand));
    others
}

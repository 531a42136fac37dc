//! What a conjunct on a late child implies for an earlier one, which has to make it possible.

use super::Planner;
use crate::Condition;
use crate::Normalise;
use crate::ir::{Arith, Expr, Kind, Measure, Op, Target};

/// A test of the joined texts of a list, as one that a single item can pass for all.
pub(super) fn by_one_item(part: &Expr) -> Option<Expr> {
    let (op, [Expr::Op(Op::Join, joined), piece]) = part.split()? else { return None };
    let list = &joined[0];
    let at = match op {
        Op::StartsWith => Expr::int(0),
        Op::EndsWith => Expr::arith(Arith::Sub, Op::Count.of([list.clone()]), Expr::int(1)),
        Op::Contains => {
            return Some(Op::Exists.of([list.clone(), op.of([Expr::Local(0), piece.shifted(1)])]));
        }
        _ => return None,
    };
    Some(op.of([Op::Index.of([list.clone(), at]), piece.clone()]))
}

impl Planner<'_> {
    /// A test of the item that a later field indexes needs a list with an item that passes it.
    pub(super) fn indexed_item(&self, part: &Expr, condition: &Condition) -> Option<Expr> {
        let (alt, mut found) = (self.alt, None);
        part.visit(&mut |item| {
            if let Some((Op::Index, [list, index])) = item.split()
                && item.is_closed()
                && alt.stage_of(index) > alt.stage_of(list)
            {
                found = found.or(Some((item, list)));
            }
        });
        let (item, list) = found.filter(|_| !condition.waived)?;
        let test =
            part.shifted(1).replace(&mut |it, depth| (it == item).then_some(Expr::Local(depth)));
        (alt.stage_of(&test) <= alt.stage_of(list))
            .then(|| self.program.simplified(&Op::Exists.of([list.clone(), test])))
    }

    /// What is said of the size of a counted repetition is said of its count.
    pub(super) fn through_counts(&self, part: &Expr) -> Option<Expr> {
        let size_of = |target: &Target| {
            let label =
                &self.alt.labels[self.label_of(target).filter(|_| target.path.is_empty())?];
            let repetition = match label.elements[..] {
                [only] if !label.list => only,
                _ => self.plan.counted(self.id, label).filter(|counted| counted.1 == 0)?.0,
            };
            let Kind::Counted { count, .. } = &self.program.element(repetition).kind else {
                return None;
            };
            let width = match target.measure {
                Measure::Count => 1,
                Measure::Len => i64::try_from(self.plan.item_width(repetition)?).ok()?,
                _ => return None,
            };
            let count = self.program.inline(self.alt, count, &|_| true);
            Some(if width == 1 { count } else { Expr::arith(Arith::Mul, count, Expr::int(width)) })
        };
        let implied = Target::all_in(part).iter().fold(part.clone(), |part, target| {
            size_of(target).map_or(part.clone(), |size| part.substitute(&target.expr, &size))
        });
        (implied != *part).then_some(implied)
    }
}

//! Lists that describe later ones, item by item, as the directory of a file does.

use super::Planner;
use crate::Condition;
use crate::alt::Pointers;
use crate::ir::{Comparison, ElemId, Expr, Kind, Measure, Op, Symbol, Target};

/// What an entry asks for of a number that sets the size of its item, where it has a choice.
const MODEST: (i64, i64) = (1, 12);

impl Planner<'_> {
    /// Plans to write a field of each entry afterwards, if it gives a place or a size that the
    /// later item cannot be made to have.
    pub(super) fn pointers(&mut self, part: &Expr, condition: &Condition) -> bool {
        let Some((Op::Forall, [indices @ Expr::Op(Op::Range, _), body])) = part.split() else {
            return false;
        };
        let Some(pointers) = self.as_pointers(indices, body) else {
            self.keep_entries_modest(body, condition);
            return false;
        };
        self.made.pointers.extend((!condition.waived).then_some(pointers));
        true
    }

    fn as_pointers(&self, indices: &Expr, body: &Expr) -> Option<Pointers> {
        let (Op::Compare(Comparison::Eq, _), [a, b]) = body.split()? else { return None };
        let (early, value) =
            if self.alt.stage_of(a) < self.alt.stage_of(b) { (a, b) } else { (b, a) };
        let is_rigid = |part: &Expr| match part.split() {
            Some((Op::Len, [item])) => {
                self.items_at(item).into_iter().any(|id| self.counts_by(id, None))
            }
            other => matches!(other, Some((Op::Offset, _))),
        };
        let (op, [field, rest @ ..]) = early.split()? else { return None };
        let measure = Measure::of(op, rest).filter(|measure| measure.is_content())?;
        let is_ahead = self.alt.stage_of(early) < self.alt.stage_of(value);
        (is_ahead && !field.is_closed() && value.contains(&is_rigid)).then(|| Pointers {
            indices: indices.clone(),
            field: field.clone(),
            measure,
            value: value.clone(),
        })
    }

    /// The numbers of an entry that a count in its item must agree with are mostly small.
    fn keep_entries_modest(&mut self, body: &Expr, condition: &Condition) {
        let (mut stage, mut entries) = (0, Vec::new());
        body.visit(&mut |part| match part.split() {
            Some((Op::Member(name), [item]))
                if self.items_at(item).into_iter().any(|id| self.counts_by(id, Some(name))) =>
            {
                stage = self.alt.stage_of(item)
            }
            Some((Op::Index, [list, Expr::Local(0)])) if list.is_closed() => {
                entries.push((part, list))
            }
            _ => {}
        });
        entries.retain(|entry| self.alt.stage_of(entry.1) < stage);
        let Some(&(entry, list)) = entries.first() else { return };
        let numbers = Target::all_in(&body.substitute(entry, &Expr::ITEM)).into_iter();
        let numbers = numbers.filter(|it| it.root == Expr::ITEM && it.measure != Measure::Text);
        let limits = numbers.flat_map(|number| {
            let number = number.expr.substitute(&Expr::ITEM, &Expr::Local(0));
            [(Comparison::Ge, MODEST.0), (Comparison::Le, MODEST.1)]
                .map(|(op, end)| Expr::compare(op, number.clone(), Expr::int(end)))
        });
        self.add_fork(vec![Op::Forall.of([list.clone(), Expr::all(limits)])], condition);
    }

    /// The elements that make `list[i]`.
    fn items_at(&self, item: &Expr) -> Vec<ElemId> {
        let Some((Op::Index, [list, Expr::Local(0)])) = item.split() else { return Vec::new() };
        self.lists().source(list).map_or(Vec::new(), |source| source.elements)
    }

    /// Whether the rule of an element has a computed count, which reads this field if one is named.
    fn counts_by(&self, id: ElemId, field: Option<Symbol>) -> bool {
        let program = self.program;
        let alts = program.element(id).kind.rule().map_or(&[][..], |rule| &program.rule(rule).alts);
        alts.iter().map(|&alt| program.alt(alt)).any(|alt| {
            program.within(alt.body).into_iter().any(|id| {
                let Kind::Counted { count, .. } = &program.element(id).kind else { return false };
                let mut read =
                    alt.slots_read(count).into_iter().filter_map(|slot| alt.label_at(slot));
                read.any(|label| field.is_none_or(|name| name == label.name))
            })
        })
    }
}

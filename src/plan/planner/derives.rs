//! The fields that an equation fixes from what follows them, and the order in which they are made.

use super::Planner;
use crate::AltPlan;
use crate::alt::Derive;
use crate::ir::{Comparison, ElemId, Expr, Kind, Measure, Op, SELF_SLOT, Target};

impl Planner<'_> {
    /// Plans to make a child at the end, if an equation fixes it and it comes before the other side.
    pub(super) fn derive(&mut self, part: &Expr) -> bool {
        let (program, alt) = (self.program, self.alt);
        let Some((Op::Equal | Op::Compare(Comparison::Eq, _), sides)) = part.split() else {
            return false;
        };
        let (mut candidates, targets) = (Vec::new(), Target::all_in(part));
        for target in targets.iter().cloned() {
            let is_content =
                target.is_whole() || matches!(target.measure, Measure::Value | Measure::Decoded);
            let Some(index) =
                self.label_of(&target).filter(|&index| is_content && !alt.labels[index].list)
            else {
                continue;
            };
            let (label, value) =
                (&alt.labels[index], self.solver(&target).domain(part).equation().cloned());
            let is_alone = |side: &&Expr| {
                self.labels_read(side) == [index] && alt.stage_of(side) == label.stage
            };
            let other =
                sides.iter().position(|side| is_alone(&side)).map(|own| sides[1 - own].clone());
            // Several fields of a child, such as the sides of an area, are better made first.
            let is_one_field =
                targets.iter().filter(|other| other.root == target.root).count() == 1;
            let Some(source) =
                value.clone().or(other).filter(|_| is_one_field || target.path.is_empty())
            else {
                continue;
            };
            let reads_offset = source.contains(&|part| matches!(part, Expr::Op(Op::Offset, _)));
            if alt.stage_of(&source) < label.stage
                && !reads_offset
                && value.is_some()
                && target.measure != Measure::Decoded
            {
                if !target.path.is_empty()
                    && source.contains(&|part| matches!(part, Expr::Op(Op::Len | Op::Count, _)))
                {
                    continue;
                }
                return false;
            }
            let is_movable = |&id: &ElemId| {
                let mut above = std::iter::successors(Some(program.element(id).parent), |&id| {
                    Some(program.element(id).parent)
                })
                .take_while(|&id| id != alt.body);
                let declares = program
                    .calls(id)
                    .any(|rule| self.plan.declares[rule] || program.rule(rule).has_operands);
                !declares
                    && above.all(|id| {
                        matches!(program.element(id).kind, Kind::Seq(_) | Kind::Choice(_))
                    })
            };
            let is_leaf = |&id: &ElemId| {
                program.element(id).inert
                    && (program.element(id).kind.item().is_none()
                        || target.measure != Measure::Text)
                    && (program.lexer.is_none() || program.sole_terminal(id).is_some())
                    && program.language(id).is_some()
            };
            let in_place = (target.is_whole()
                && target.path.is_empty()
                && value.is_some()
                && label.elements.iter().all(is_leaf))
            .then_some(target.measure);
            // A length or a count follows its data. A checksum of it is as well made as it comes.
            let measures_later = alt.stage_of(&source) >= label.stage
                && source.contains(&|part| {
                    matches!(part, Expr::Op(Op::Len | Op::Count | Op::Sum | Op::Offset, _))
                });
            // A part that holds a length of the whole would have another size each time it is made.
            let is_measured = source.has(&Expr::Slot(SELF_SLOT))
                && !target.path.is_empty()
                && label.elements.iter().any(|&id| program.element(id).size.branches);
            let follows = (in_place.is_some() || measures_later || reads_offset) && !is_measured;
            // Its other fields may set the sizes of what follows.
            let is_free = |plan: &AltPlan| {
                let child = &plan.children[index];
                !child.frozen
                    && !child.derived
                    && child.sizes.iter().all(|size| size.0.path == target.path)
            };
            let is_ahead = alt.stage_of(&source) >= label.stage || reads_offset;
            if follows
                && is_ahead
                && !self.labels_read(&source).contains(&index)
                && label.elements.iter().all(is_movable)
                && is_free(&self.made)
                && self.base.is_none_or(is_free)
            {
                let circular = reads_offset || source.has(&Expr::Slot(SELF_SLOT));
                candidates.push(Derive {
                    label: index as u16,
                    equation: value.map(|value| (target, value)),
                    in_place,
                    source,
                    circular,
                });
            }
        }
        let Some(derive) =
            candidates.into_iter().max_by_key(|derive| alt.labels[derive.label as usize].stage)
        else {
            return false;
        };
        self.made.children[derive.label as usize].derived = true;
        let is_written_over = derive.in_place.is_some();
        self.made.derives.push(derive);
        is_written_over
    }

    pub(super) fn order_derives(&mut self) {
        let mut waiting = std::mem::take(&mut self.made.derives);
        while !waiting.is_empty() {
            let waits = |derive: &Derive| {
                let read = self.labels_read(&derive.source);
                waiting.iter().any(|other| {
                    other.label != derive.label && read.contains(&(other.label as usize))
                })
            };
            let next = (0..waiting.len())
                .min_by_key(|&index| (waits(&waiting[index]), waiting[index].circular));
            self.made.derives.push(waiting.remove(next.unwrap_or(0)));
        }
    }

    pub(super) fn through_derives(&self, part: &Expr) -> Option<Expr> {
        let derives =
            self.made.derives.iter().chain(self.base.into_iter().flat_map(|base| &base.derives));
        let equations = derives.filter_map(|derive| derive.equation.as_ref()).filter(|equation| {
            !part.has(&equation.1) || part.size() > equation.1.size() + equation.0.expr.size() + 1
        });
        Some(
            equations
                .fold(part.clone(), |part, (target, value)| part.substitute(&target.expr, value)),
        )
        .filter(|implied| implied != part)
    }

    pub(super) fn is_derived(&self, label: usize) -> bool {
        self.base.into_iter().chain([&self.made]).any(|plan| plan.children[label].derived)
    }

    pub(super) fn is_source_of_derive(&self, label: usize, target: &Target, part: &Expr) -> bool {
        let mut derives = self.made.derives.iter().filter(|derive| derive.label as usize != label);
        derives.any(|derive| {
            part.has(&derive.source) && derive.source.has(&target.expr)
                || derive.equation.as_ref().is_some_and(|equation| part.has(&equation.0.expr))
        })
    }
}

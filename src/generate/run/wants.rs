//! Shares what is wanted of a node out among its elements.

use super::Run;
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::policy::FULL_FIELD;
use crate::ir::{Expr, Measure, SELF_SLOT};
use crate::plan::Bound;
use crate::smt::IntSet;

impl<'p> Run<'_, 'p> {
    /// The lengths that are wanted of the top node, if it has several elements to share them out to.
    #[inline]
    pub(super) fn own_lengths(&mut self) -> Option<IntSet> {
        let active = self.cx.top();
        let alt = active.open.frame.alt;
        if alt.stages < 2
            || active.wants.is_empty() && active.plans().all(|plan| plan.own.is_empty())
        {
            return None;
        }
        let wanted = active.wants.extract_if(.., |want| want.0 == alt.body).map(|want| want.1);
        let wanted = Demands::of(wanted);
        let (lengths, cx) = (self.bounded_lengths(wanted, |_| true)?, &mut *self.cx);
        let least = cx.program.element(alt.body).drawn.min.into();
        let is_least = !cx.settings.has_size && cx.random.percent(FULL_FIELD);
        let shortest = lengths.min().filter(|&shortest| is_least && *shortest >= least).cloned();
        Some(shortest.map_or(lengths, IntSet::one))
    }

    /// Those of `lengths` that the children so far leave, as a kind or a length field may.
    pub(super) fn lengths_now(&mut self, lengths: Option<&IntSet>) -> Option<IntSet> {
        let active = self.cx.top();
        if active.open.frame.alt.stages < 2 || active.plans().all(|plan| plan.own.is_empty()) {
            return lengths.cloned();
        }
        match (self.bounded_lengths(Demands::default(), |bound| bound.relative), lengths) {
            (Some(now), Some(first)) => {
                Some(Some(now.intersect(first)).filter(|both| !both.is_empty()).unwrap_or(now))
            }
            (now, first) => now.or(first.cloned()),
        }
    }

    fn bounded_lengths(
        &mut self,
        mut demands: Demands<'p>,
        applies: impl Fn(&Bound) -> bool,
    ) -> Option<IntSet> {
        let cx = &mut *self.cx;
        let (frame, constructs) = (cx.top().open.frame, cx.settings.engines.construction);
        for index in cx.top().layers().filter(|_| constructs) {
            let layer = cx.top().layer(index)?;
            cx.fill_holes(layer.values);
            for bound in layer.plan.own.iter().filter(|bound| applies(bound)) {
                cx.machine.forget_attributes(frame);
                cx.want(bound, frame, 0, &mut demands);
            }
        }
        demands.ints(Measure::Len)
    }

    /// Hands a want on to the elements of the top node.
    pub fn pass_on(&mut self, want: &Want<'p>) {
        let cx = &mut *self.cx;
        let (frame, plan) = (cx.top().open.frame, cx.top().plan);
        let (alt, body) = (frame.alt, cx.program.body(frame.id));
        let Some((&name, rest)) = want.path.split_first() else {
            let takers = match body {
                [only] => cx.program.makers(*only),
                _ => Vec::from_iter((want.measure == Measure::Len).then_some(alt.body)),
            };
            return cx.top().wants.extend(takers.into_iter().map(|id| (id, want.clone())));
        };
        let (label, mut inner) =
            match (alt.labels.iter().position(|label| label.name == name), alt.member(name)) {
                (Some(label), _) => (label, Want { path: rest.into(), ..want.clone() }),
                (None, Some(Expr::Let(index))) if rest.is_empty() => match plan
                    .attributes
                    .get(*index as usize)
                    .and_then(Option::as_ref)
                {
                    Some(target) => {
                        let inner = Want {
                            any_case: target.any_case || want.any_case,
                            ..Want::on(target, want.allowed.clone())
                        };
                        match alt.labels.iter().position(|label| Some(label.slot) == target.slot())
                        {
                            Some(label) => (label, inner),
                            None if target.slot() == Some(SELF_SLOT) => {
                                return self.pass_on(&inner);
                            }
                            None => return,
                        }
                    }
                    // The value of a literal is often the number that it spells, by some roundabout way.
                    None if body.len() == 1
                        && want.allowed.ints().is_some()
                        && want.is_narrow()
                        && cx.random.percent(70) =>
                    {
                        return self.pass_on(&Want::own(Measure::Int(10), want.allowed.clone()));
                    }
                    None => return,
                },
                _ => return,
            };
        match (plan.children.get(label).and_then(|child| child.counted), &mut inner.allowed) {
            (Some((repeat, fixed)), Allowed::Ints(set)) if inner.measure == Measure::Count => {
                *set = set.moved(false, &-dashu_int::IBig::from(fixed));
                cx.top().wants.push((repeat, inner));
            }
            _ if alt.labels[label].list => {}
            _ => cx
                .top()
                .wants
                .extend(alt.labels[label].elements.iter().map(|&id| (id, inner.clone()))),
        }
    }
}

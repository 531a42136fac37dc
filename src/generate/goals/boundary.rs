//! Boundary mode: the edges of comparisons, the extremes of repetitions and regexes, and deep nesting.

use super::{Lister, Outcome, Way};
use crate::generate::aim::{Force, Place};
use crate::generate::options::Side;
use crate::ir::{
    Alt, AltId, Comparison, ConstraintId, ElemId, Expr, Kind, NO_PLACE, Op, RuleId, Site, Slot,
    UNBOUNDED, cases, components, is_steerable,
};
use crate::score::repetition_goals;

const MAX_USES: usize = 12;

impl Lister<'_> {
    pub(super) fn boundaries(&mut self, side: Side, max_repeat: u64) {
        self.edges(side);
        self.near_misses(Some(side));
        if side == Side::Outside {
            return;
        }
        let program = self.program;
        for id in program
            .reachable_alts()
            .flat_map(|(_, alt)| program.within(alt.body))
            .filter(|&id| program.is_generated(id))
        {
            self.counts(id, max_repeat);
            self.lengths(id, max_repeat);
        }
        self.widths(max_repeat);
        self.nestings(max_repeat);
        self.unbounded(max_repeat);
    }

    /// Every statement that has conditions in it, opened up, with the constraint that it is.
    pub(super) fn statements(&self) -> Vec<(AltId, Option<ConstraintId>, Vec<Site>)> {
        let program = self.program;
        let alts = program.reachable_alts().filter(|alt| program.is_generated(alt.1.body));
        alts.flat_map(|(id, alt)| {
            program.statements(alt).into_iter().map(move |found| (id, found.0, found.1))
        })
        .collect()
    }

    pub(super) fn edges(&mut self, side: Side) {
        for (id, constraint, sites) in self.statements() {
            let alt = self.program.alt(id);
            let program = self.program;
            let is_moved =
                |expr: &Expr| is_steerable(alt, expr) || program.reads_only_arguments(alt, expr);
            for site in sites.iter().filter(|site| program.limit_at(alt, site).is_some()) {
                for (branches, comparison) in cases(&site.expr) {
                    let Some((Op::Compare(op, place), [a, b])) =
                        comparison.split().filter(|_| is_moved(&comparison))
                    else {
                        continue;
                    };
                    // Which of two nodes comes first has no edge.
                    if [a, b]
                        .iter()
                        .all(|side| matches!(side.split(), Some((Op::Offset, [Expr::Local(_)]))))
                    {
                        continue;
                    }
                    let (op, a, b) = if is_moved(a) { (op, a, b) } else { (op.flipped(), b, a) };
                    let whole = self.in_whole_numbers(op, (a, b));
                    let (a, b) = whole.as_ref().map_or((a, b), |(a, b)| (a, b));
                    let edges = match op {
                        Comparison::Eq | Comparison::Ne => {
                            let sides = [Comparison::Lt, Comparison::Gt].into_iter();
                            [Comparison::Eq]
                                .into_iter()
                                .chain(sides.filter(|&side| self.has_neighbour(id, (side, a, b))))
                                .collect()
                        }
                        _ => vec![op, op.negated()],
                    };
                    for edge in edges {
                        let holds = if matches!(op, Comparison::Eq | Comparison::Ne) {
                            (edge == Comparison::Eq) == (op == Comparison::Eq)
                        } else {
                            edge == op
                        };
                        let outside = constraint.filter(|_| site.polarity == Some(!holds));
                        if side == [Side::Outside, Side::Inside][usize::from(outside.is_some())]
                            || site.demanded && op == Comparison::Eq && holds
                        {
                            continue;
                        }
                        let Some((edge, b)) = &self.nearest_edge((edge, a, b)) else { continue };
                        let edge = *edge;
                        let outcome = outside.map_or(Outcome::Valid, Outcome::ValidOrViolates);
                        let way = |decisively: bool| {
                            let context = |part: Expr| {
                                site.reach(
                                    Expr::all(branches.iter().cloned().chain([part])),
                                    decisively,
                                )
                            };
                            match edge {
                                Comparison::Eq => Way::when(
                                    id,
                                    context(Expr::compare(edge, a.clone(), b.clone())),
                                    outcome,
                                ),
                                _ => Way::on_edge((program, id), &context, (edge, a, b), outcome),
                            }
                        };
                        let ways: Vec<Way> = site
                            .has_rivals()
                            .then(|| way(true))
                            .into_iter()
                            .chain([way(false)])
                            .collect();
                        // The comparison that the spec has tells the places of its decimals.
                        let shown = ways[ways.len() - 1].aim.condition.replace(&mut |part, _| {
                            let (Op::Compare(op, NO_PLACE), [own, last]) = part.split()? else {
                                return None;
                            };
                            (own == a && whole.is_none())
                                .then(|| Op::Compare(op, place).of([a.clone(), last.clone()]))
                        });
                        let name = format!(
                            "{} {} {}: {}",
                            if outside.is_some() { "just outside" } else { "just inside" },
                            constraint
                                .map_or("an attribute", |id| self.program.constraint_name(id)),
                            self.place_in(id, constraint, self.program.comparisons[place as usize]),
                            self.print(id, &shown),
                        );
                        self.add(name, constraint, outcome, ways);
                    }
                }
            }
        }
    }

    /// That of an element's own label, if that is read.
    fn read_slot(&self, id: ElemId) -> Option<Slot> {
        let element = self.program.element(id);
        let label = &self.program.alt(element.alt).labels[element.label? as usize];
        (label.read && !label.list && label.elements.len() == 1).then_some(label.slot)
    }

    /// A size of an element that constraints read is an edge like any other, so that the solver can
    /// move it to where it can be reached. Any other is simply forced.
    fn sized(&self, id: ElemId, force: Force, upper: bool, size: u64) -> Way {
        let (element, alt) =
            (self.program.element(id), self.program.alt(self.program.element(id).alt));
        let own = self.read_slot(id).map(|slot| (slot, 0));
        let counted = || {
            alt.labels.iter().filter(|label| label.read && label.list).find_map(|label| {
                Some((
                    label.slot,
                    self.plan.counted(element.alt, label).filter(|found| found.0 == id)?.1,
                ))
            })
        };
        let (op, n, (slot, fixed)) = match (force, own) {
            (Force::Count(count), _) if let Some(found) = own.or_else(counted) => {
                (Op::Count, count, found)
            }
            (Force::Length(length), Some(found)) => (Op::Len, length, found),
            _ => return Way::at(Place::Element(id, force), size),
        };
        let edge = (
            if upper { Comparison::Le } else { Comparison::Ge },
            &op.of([Expr::Slot(slot)]),
            &Expr::int((n + fixed) as i64),
        );
        Way {
            size,
            ..Way::on_edge((self.program, element.alt), &|part| part, edge, Outcome::Valid)
        }
    }

    fn counts(&mut self, id: ElemId, max_repeat: u64) {
        let element = self.program.element(id);
        let (counts, &Kind::Repeat { item, min, .. }) =
            (repetition_goals(&element.kind, max_repeat), &element.kind)
        else {
            return;
        };
        let (program, (least, most)) = (self.program, self.plan.count_range(id));
        let is_never_valid = |part: ElemId| {
            let alts = program.element(part).kind.rule().map(|rule| &program.rule(rule).alts);
            alts.is_some_and(|alts| alts.iter().all(|&alt| program.alt(alt).is_always_wrong()))
        };
        let parts = match &program.element(item).kind {
            Kind::Seq(parts) => parts.clone(),
            &Kind::Group(inner) if let Kind::Seq(parts) = &program.element(inner).kind => {
                parts.clone()
            }
            _ => vec![item],
        };
        let most = if parts.into_iter().any(is_never_valid) { 0 } else { most };
        if least > most {
            return;
        }
        let mut taken = Vec::new();
        for asked in counts {
            // An input with the count that is left may still be impossible, but none is nearer.
            let count = asked.clamp(least, most);
            let moved = match asked.abs_diff(count) {
                0 => String::new(),
                away => format!(", as near as it can be: {away} away"),
            };
            if taken.contains(&count) {
                continue;
            }
            taken.push(count);
            let way = self.sized(
                id,
                Force::Count(count),
                asked > min + 1,
                count.saturating_mul(self.program.element(item).drawn.min),
            );
            self.add(
                format!(
                    "repeat {} {} {asked} times{moved}",
                    self.program.sources.excerpt(element.span),
                    self.whereabouts(element.alt, element.span)
                ),
                None,
                Outcome::Valid,
                vec![Way { count: Some((id, count)), ..way }],
            );
        }
    }

    fn lengths(&mut self, id: ElemId, max_repeat: u64) {
        let (program, element) = (self.program, self.program.element(id));
        let Kind::Terminal(terminal) = element.kind else { return };
        // In the standard library, several regexes of a rule only vary what it draws, and their ends are no edges.
        let is_one_of_several = program.rule(program.alt(element.alt).rule).alts.len() > 1;
        if is_one_of_several && program.is_standard(element.span) {
            return;
        }
        let Some(lengths) = (element.size.min != element.size.max)
            .then(|| self.plan.drawn(id))
            .flatten()
            .map(|drawn| &drawn.1.set)
            .filter(|set| set.min() != set.max())
        else {
            return;
        };
        // A rule that is only a name for the regex is constrained where it is used.
        let is_name = |id: ElemId| {
            program.element(id).alt != program.root_alt()
                && program.rule(program.alt(program.element(id).alt).rule).alts.len() == 1
                && program.sole_terminal(program.alt(program.element(id).alt).body).is_some()
        };
        let uses = ElemId::below(program.elements.len()).filter(|&other| {
            program.element(other).kind.rule().is_some()
                && program.sole_terminal(other) == Some(terminal)
                && !is_name(other)
                && program.is_generated(other)
        });
        let mut sites: Vec<ElemId> = uses.filter(|_| is_name(id)).take(MAX_USES + 1).collect();
        // A proof must cover every use, so where not all are listed the regex itself stands in.
        // It does so too for the uses that nothing reads, which need have no step of their own.
        let uses = sites.len();
        sites.retain(|&site| self.read_slot(site).is_some());
        if sites.len() < uses || !(1..=MAX_USES).contains(&uses) {
            sites.push(id);
        }
        let least = u64::from(program.lexer.is_some());
        let ends = [
            ("shortest", lengths.nearest(&least.into())),
            ("longest", lengths.max().cloned().or_else(|| lengths.nearest(&max_repeat.into()))),
        ];
        for (which, length) in ends.into_iter().filter_map(|(which, length)| {
            Some((which, u64::try_from(length?).ok().filter(|&length| length != UNBOUNDED)?))
        }) {
            let ways = sites
                .iter()
                .map(|&site| self.sized(site, Force::Length(length), which == "longest", length))
                .collect();
            self.add(
                format!(
                    "the {which} {} {}: {length} bytes",
                    program.terminal(terminal).name,
                    self.whereabouts(element.alt, element.span)
                ),
                None,
                Outcome::Valid,
                ways,
            );
        }
    }

    /// One goal for each rule that names itself, and one for each cycle of several rules.
    fn nestings(&mut self, depth: u64) {
        let program = self.program;
        for (mut members, _) in
            components(&program.call_graph()).into_iter().filter(|group| group.1 && depth > 0)
        {
            members.sort_unstable();
            let calling = |callers: &[RuleId],
                           callees: &dyn Fn(RuleId, RuleId) -> bool|
             -> Vec<AltId> {
                let recurs = |alt: &Alt| {
                    program.within(alt.body).into_iter().any(|id| {
                        program.is_generated(id)
                            && program
                                .element(id)
                                .kind
                                .rule()
                                .is_some_and(|callee| callees(alt.rule, callee))
                    })
                };
                callers
                    .iter()
                    .flat_map(|&rule| &program.rule(rule).alts)
                    .copied()
                    .filter(|&alt| program.alt(alt).passes.is_none() && recurs(program.alt(alt)))
                    .collect()
            };
            let direct = members
                .iter()
                .map(|&rule| (calling(&[rule], &|caller, callee| caller == callee), ""));
            for (alts, others) in direct.chain([(
                calling(&members, &|caller, callee| caller != callee && members.contains(&callee)),
                " and the rules in a cycle with it",
            )]) {
                let growth = |&alt: &AltId| {
                    program
                        .element(program.alt(alt).body)
                        .drawn
                        .min
                        .saturating_sub(program.rule(program.alt(alt).rule).drawn.min)
                };
                let Some((rule, growth)) = alts
                    .first()
                    .map(|&alt| program.rule(program.alt(alt).rule))
                    .zip(alts.iter().map(growth).min())
                else {
                    continue;
                };
                let name = format!(
                    "nest {} ({}){others} {depth} deep",
                    rule.name,
                    program.sources.locate(rule.span)
                );
                self.add(
                    name,
                    None,
                    Outcome::Valid,
                    vec![Way::at(Place::Nest(alts, depth), depth.saturating_mul(growth))],
                );
            }
        }
    }
}

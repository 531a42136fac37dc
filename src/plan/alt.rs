//! The plan of one alternative: for each child, what is known of it in advance and what is tested
//! after it; and which fields are computed at the end.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use super::watch::watches;
use super::{Applies, Domain, Measure, Plan, Solved, Target, Waiver, Watch};
use crate::ir::{
    Alt, AltId, Comparison, ConstraintId, ElemId, EnvEntry, Expr, Kind, Op, Program, SELF_SLOT,
    Slot, Stage, reach, reversed,
};

/// Something that a node is generated to satisfy.
#[derive(Clone)]
pub struct Condition {
    pub expr: Expr,
    pub constraint: Option<ConstraintId>,
    /// It must be true, and not merely excused.
    pub strict: bool,
    /// It is a constraint that one item is to violate, so it holds only for the others.
    pub waived: bool,
}

#[derive(Default)]
pub struct AltPlan {
    pub conditions: Vec<Condition>,
    /// Tests that need no child.
    pub opening: Vec<Test>,
    /// By label.
    pub children: Vec<ChildPlan>,
    /// Bounds on `self`, where that is just the only element.
    pub own: Vec<Bound>,
    /// In the order to compute them.
    pub derives: Vec<Derive>,
    pub watches: Vec<Watch>,
    /// By attribute: the measure that it simply is.
    pub attributes: Vec<Option<Target>>,
    /// Some condition relates several fields in a way that bounds may not meet.
    pub coupled: bool,
    /// An equation ties three fields or more, so going from left to right is not worth a try.
    pub narrow: bool,
    /// Every condition is about names and types, where repair has nothing to offer.
    pub hard: bool,
    /// A child is an expression that may be a name, so witnesses can be sought for it.
    pub has_operands: bool,
    /// It looks up a hoisted name, so its verdicts are provisional until the input is whole.
    pub provisional: bool,
    /// Top-level elements that declare hoisted names which earlier ones use, and those names' entries.
    pub rehearsed: Option<(RangeInclusive<Stage>, Vec<u16>)>,
    /// A condition computes with the bytes of the whole node, so repair needs a node for every field.
    pub reads_own_bytes: bool,
    pub solved: OnceLock<Option<Solved>>,
}

#[derive(Default)]
pub struct ChildPlan {
    pub bounds: Vec<Bound>,
    /// Numbers in it that set the size of something later, so should suit the size budget.
    pub sizes: Vec<Target>,
    pub tests: Vec<Test>,
    /// A test is about names and types: it is pushed down into the child, and must pass.
    pub hard: bool,
    /// An attribute that others read depends on it.
    pub feeds: bool,
    pub derived: bool,
    /// For a list: the repetition that sets its count, and how many items stand outside that.
    pub counted: Option<(ElemId, u64)>,
    /// What follows it was generated from its value, so it cannot be changed afterwards.
    pub frozen: bool,
}

#[derive(Clone)]
pub struct Test {
    pub expr: Expr,
    pub constraint: Option<ConstraintId>,
    pub strict: bool,
}

pub struct Bound {
    pub target: Target,
    pub domain: Domain,
}

pub struct Derive {
    pub label: u16,
    pub measure: Measure,
    pub value: Expr,
    /// Its value can depend on its own length.
    pub circular: bool,
}

impl ChildPlan {
    /// Whether nothing is asked of it.
    #[inline]
    pub fn is_free(&self) -> bool {
        self.bounds.is_empty()
            && self.tests.is_empty()
            && self.sizes.is_empty()
            && !self.hard
            && !self.derived
    }
}

impl Condition {
    pub fn all_of(alt: &Alt, waiver: Waiver) -> Vec<Condition> {
        let requires = alt.requires.iter().map(|require| (&require.expr, Some(require.constraint)));
        let others =
            alt.guards.iter().map(|guard| &guard.1).chain(&alt.prefers).map(|expr| (expr, None));
        let condition = |(expr, constraint): (&Expr, Option<ConstraintId>)| Condition {
            expr: expr.clone(),
            constraint,
            strict: false,
            waived: constraint.is_some_and(|id| waiver.covers(id)),
        };
        requires.chain(others).map(condition).collect()
    }
}

impl Program {
    /// `expr` with the attributes and the calls inlined through which it reads measures of children,
    /// in negation normal form.
    pub fn exposed(&self, alt: &Alt, expr: &Expr) -> Expr {
        let reads_child = |arg: &Expr| match (arg, arg.split()) {
            (Expr::Slot(slot), _) => *slot == SELF_SLOT || alt.label_at(*slot).is_some(),
            (Expr::Local(_), _) => true,
            (_, Some((Op::Arith(_), _))) => !Target::all_in(arg).is_empty(),
            _ => Target::parse(arg, false).is_some(),
        };
        self.inline(alt, expr, &|args| args.iter().any(reads_child)).normal()
    }
}

impl AltPlan {
    pub fn new(plan: &Plan, id: AltId, conditions: Vec<Condition>) -> AltPlan {
        let (program, alt) = (&*plan.program, plan.program.alt(id));
        let mut this = AltPlan {
            children: alt
                .labels
                .iter()
                .map(|label| ChildPlan {
                    counted: plan.counted(id, label).filter(|_| label.list),
                    ..ChildPlan::default()
                })
                .collect(),
            hard: true,
            ..AltPlan::default()
        };
        this.attributes = alt
            .lets
            .iter()
            .map(|attribute| Target::behind(&program.exposed(alt, &attribute.expr)))
            .collect();
        this.note_uses(program, id);
        let mut parts: Vec<Expr> = Vec::new();
        for condition in &conditions {
            for written in condition.expr.operands_of(Op::And) {
                let mut constructed = true;
                for part in program.exposed(alt, written).operands_of(Op::And) {
                    let found = watches(
                        program,
                        alt,
                        part,
                        if condition.waived { Applies::Others } else { Applies::All },
                    );
                    if condition.waived {
                        this.watches.extend(
                            found
                                .into_iter()
                                .flatten()
                                .filter(|_| matches!(part, Expr::Op(Op::Forall, _))),
                        );
                    } else if let Some(found) = found {
                        this.watches.extend(found);
                    } else if !this.derive(plan, alt, part, &mut parts) {
                        parts.push(part.clone());
                        constructed = false;
                    }
                }
                let hard = program.is_hard(alt, written);
                this.hard &= hard || condition.waived;
                if !constructed {
                    this.test(
                        alt,
                        Test {
                            expr: written.optimised(),
                            constraint: condition.constraint,
                            strict: condition.strict,
                        },
                        hard,
                    );
                }
            }
        }
        this.order_derives(alt);
        this.reads_own_bytes = parts.iter().any(|part| {
            alt.slots_read(part).contains(&SELF_SLOT)
                && program
                    .inline(alt, part, &|_| true)
                    .contains(&|inner| matches!(inner, Expr::Op(Op::Bytes, _)))
        });
        for part in &parts {
            // What is said of a derived field is said of what it is derived from.
            let part = part.replace(&mut |inner, _| {
                let target = Target::parse(inner, false).filter(|target| target.path.is_empty())?;
                let derive = this.derives.iter().find(|derive| {
                    Some(alt.labels[derive.label as usize].slot) == target.root
                        && derive.measure == target.measure
                })?;
                Some(derive.value.clone())
            });
            this.bound(program, id, &part);
        }
        let mut callees = alt
            .labels
            .iter()
            .flat_map(|label| &label.elements)
            .filter_map(|&element| program.element(element).kind.rule());
        this.has_operands = callees.any(|rule| !plan.choices(rule).lookups.is_empty());
        this.rehearsed = rehearsed(program, id);
        this.conditions = conditions;
        this
    }

    /// Each field that an equation fixes, whether from what follows it or from what comes before:
    /// its label, what is read of it, and its value.
    pub fn equations(&self) -> impl Iterator<Item = (u16, Measure, &Expr)> {
        let bounds = (0..)
            .zip(&self.children)
            .flat_map(|(label, child)| child.bounds.iter().map(move |bound| (label, bound)));
        let bounds =
            bounds.filter(|(_, bound)| bound.target.path.is_empty() && bound.target.is_whole());
        let earlier = bounds.filter_map(|(label, bound)| {
            Some((label, bound.target.measure, bound.domain.equation()?))
        });
        self.derives
            .iter()
            .map(|derive| (derive.label, derive.measure, &derive.value))
            .chain(earlier)
    }

    fn children_of<'a>(
        &'a mut self,
        alt: &'a Alt,
        slots: &'a [Slot],
    ) -> impl Iterator<Item = &'a mut ChildPlan> {
        self.children
            .iter_mut()
            .zip(&alt.labels)
            .filter(|(_, label)| {
                slots.contains(&label.slot)
                    || label.latest.is_some_and(|slot| slots.contains(&slot))
            })
            .map(|pair| pair.0)
    }

    fn note_uses(&mut self, program: &Program, id: AltId) {
        let alt = program.alt(id);
        for member in program.rule(alt.rule).exports.iter().filter_map(|&name| alt.member(name)) {
            self.children_of(alt, &alt.slots_read(member)).for_each(|child| child.feeds = true);
        }
        let mut used: Vec<&Expr> = alt
            .declares
            .iter()
            .map(|declare| &declare.pairs)
            .chain(alt.publishes.iter().map(|publish| &alt.lets[publish.1 as usize].expr))
            .collect();
        for element in program.within(alt.body) {
            match &program.element(element).kind {
                Kind::Call(_, args) => used.extend(args),
                Kind::Counted { count, .. } => {
                    used.push(count);
                    self.note_sizes(
                        alt,
                        &Expr::arith(
                            crate::ir::Arith::Add,
                            program.exposed(alt, count),
                            Expr::int(0),
                        ),
                    );
                }
                _ => {}
            }
        }
        let stated = alt
            .requires
            .iter()
            .map(|require| &require.expr)
            .chain(alt.lets.iter().map(|attribute| &attribute.expr))
            .chain(&alt.prefers);
        let is_hoisted = |part: &Expr| matches!(*part, Expr::Op(Op::Env(entry), _) if program.env[entry as usize] == EnvEntry::Whole);
        self.provisional =
            stated.chain(used.iter().copied()).any(|expr| expr.contains(&is_hoisted));
        used.into_iter().for_each(|expr| {
            self.children_of(alt, &alt.slots_read(expr)).for_each(|child| child.frozen = true)
        });
    }

    fn note_sizes(&mut self, alt: &Alt, expr: &Expr) {
        for target in Target::all_in(expr).into_iter().filter(|target| {
            !matches!(target.measure, Measure::Len | Measure::Count | Measure::Text)
        }) {
            self.children_of(alt, target.root.as_slice())
                .for_each(|child| child.sizes.push(target.clone()));
        }
    }

    /// Notes the numbers that a condition compares with the size of something later.
    fn note_compared_sizes(&mut self, alt: &Alt, condition: &Expr) {
        let is_last_size = |target: &Target| {
            matches!(target.measure, Measure::Len | Measure::Count)
                && alt.stage_of(&target.expr) == alt.stage_of(condition)
        };
        match condition.split() {
            Some((Op::Compare(..), _)) if Target::all_in(condition).iter().any(is_last_size) => {
                self.note_sizes(alt, condition)
            }
            Some((Op::And | Op::Or, parts) | (Op::If, [_, parts @ ..])) => {
                parts.iter().for_each(|part| self.note_compared_sizes(alt, part))
            }
            _ => {}
        }
    }

    fn test(&mut self, alt: &Alt, test: Test, hard: bool) {
        let slots = alt.slots_read(&test.expr);
        if alt.stage_of(&test.expr) == 0 {
            return self.opening.push(test);
        }
        for child in self.children_of(alt, &slots) {
            child.tests.push(test.clone());
            child.hard |= hard;
        }
    }

    /// Plans to compute a field from an equation, if the field comes before what it depends on.
    fn derive(&mut self, plan: &Plan, alt: &Alt, part: &Expr, implied: &mut Vec<Expr>) -> bool {
        let program = &*plan.program;
        if !matches!(part, Expr::Op(Op::Equal | Op::Compare(Comparison::Eq, _), _)) {
            return false;
        }
        let mut candidates = Vec::new();
        for target in Target::all_in(part).into_iter().filter(Target::is_whole) {
            let Some(index) =
                alt.labels.iter().position(|label| Some(label.slot) == target.root && !label.list)
            else {
                continue;
            };
            let (label, domain) = (&alt.labels[index], Domain::of(part, &target));
            let Some(value) = domain.equation() else { continue };
            if alt.stage_of(value) < label.stage
                && !value.contains(&|part| matches!(part, Expr::Op(Op::Offset, _)))
            {
                return false;
            }
            let simple = label.elements.iter().all(|&id| {
                let mut above = std::iter::successors(Some(program.element(id).parent), |&id| {
                    Some(program.element(id).parent)
                })
                .take_while(|&id| id != alt.body);
                let one_token = program.lexer.is_none() || program.sole_terminal(id).is_some();
                program.element(id).inert
                    && program.element(id).kind.item().is_none() | (target.measure != Measure::Text)
                    && one_token
                    && program.language(id).is_some()
                    && above.all(|id| {
                        matches!(program.element(id).kind, Kind::Seq(_) | Kind::Choice(_))
                    })
            });
            if simple
                && target.path.is_empty()
                && !self.children[index].frozen
                && !self.children[index].derived
            {
                candidates.push((label.stage, index, target.measure, value.clone()));
            }
        }
        let Some((_, index, measure, value)) =
            candidates.into_iter().max_by_key(|candidate| candidate.0)
        else {
            return false;
        };
        if let (&[element], false) = (&alt.labels[index].elements[..], measure == Measure::Text) {
            let range = plan.range(element, measure).0;
            let ends = [(Comparison::Ge, range.min()), (Comparison::Le, range.max())];
            implied.extend(
                ends.into_iter()
                    .filter_map(|(op, end)| {
                        Some(Expr::compare(op, value.clone(), Expr::int(end?.try_into().ok()?)))
                    })
                    .filter(|end| end.split().is_some_and(|(_, sides)| sides[1] != Expr::int(0))),
            );
        }
        let circular =
            value.contains(&|part| matches!(part, Expr::Slot(SELF_SLOT) | Expr::Op(Op::Offset, _)));
        self.children[index].derived = true;
        self.derives.push(Derive { label: index as u16, measure, value, circular });
        true
    }

    fn order_derives(&mut self, alt: &Alt) {
        let mut waiting = std::mem::take(&mut self.derives);
        while !waiting.is_empty() {
            let reads = |derive: &Derive, other: &Derive| {
                other.label != derive.label
                    && alt
                        .slots_read(&derive.value)
                        .contains(&alt.labels[other.label as usize].slot)
            };
            let next = (0..waiting.len()).min_by_key(|&index| {
                (waiting.iter().any(|other| reads(&waiting[index], other)), waiting[index].circular)
            });
            self.derives.push(waiting.remove(next.unwrap_or(0)));
        }
    }

    fn bound(&mut self, program: &Program, id: AltId, part: &Expr) {
        let alt = program.alt(id);
        let targets = Target::all_in(part);
        let numeric = targets.iter().filter(|target| target.measure != Measure::Text).count();
        let values = targets
            .iter()
            .filter(|target| target.measure.is_content() && target.measure != Measure::Text)
            .count();
        let (mut last_is_bounded, stage) = (false, alt.stage_of(part));
        self.note_compared_sizes(alt, part);
        for target in targets {
            let index = alt.labels.iter().position(|label| Some(label.slot) == target.root);
            let own = target.root == Some(SELF_SLOT)
                && target.path.is_empty()
                && program.body(id).len() == 1;
            let domain =
                if own || index.is_some() { Domain::of(part, &target) } else { Domain::Any };
            let early = |expr: &Expr| own || alt.stage_of(expr) <= alt.stage_of(&target.expr);
            if !domain.says_something()
                || matches!(&domain, Domain::Compare(_, expr) | Domain::Among(expr) if !early(expr))
            {
                continue;
            }
            last_is_bounded |= alt.stage_of(&target.expr) == stage;
            index
                .map_or(&mut self.own, |index| &mut self.children[index].bounds)
                .push(Bound { target, domain });
        }
        self.narrow |= values > 2 && matches!(part, Expr::Op(Op::Compare(Comparison::Eq, _), _));
        self.coupled |= numeric > 1 || numeric == 1 && !last_is_bounded;
    }
}

fn rehearsed(program: &Program, id: AltId) -> Option<(RangeInclusive<Stage>, Vec<u16>)> {
    let hoisted = program
        .alt(id)
        .scoped
        .iter()
        .copied()
        .filter(|&entry| program.env[entry as usize] == EnvEntry::Whole);
    let (stages, entries): (Vec<_>, Vec<u16>) =
        hoisted.filter_map(|entry| Some((declared_late(program, id, entry)?, entry))).unzip();
    Some((
        stages.iter().map(|range| *range.start()).min()?
            ..=stages.iter().map(|range| *range.end()).max()?,
        entries,
    ))
}

/// The top-level elements that declare a hoisted namespace's names, if a use comes before them all.
fn declared_late(program: &Program, id: AltId, entry: u16) -> Option<RangeInclusive<Stage>> {
    let mut graph = vec![Vec::new(); program.rules.len()];
    for alt in program.alts.iter().filter(|alt| !alt.scoped.contains(&entry)) {
        graph[alt.rule as usize].extend(program.calls(alt.body));
    }
    let callers = reversed(&graph);
    let stages_with = |test: &dyn Fn(&Alt) -> bool| {
        let leads =
            reach(&callers, program.alts.iter().filter(|alt| test(alt)).map(|alt| alt.rule));
        (0..)
            .zip(program.body(id))
            .filter(|(_, top)| program.calls(**top).any(|rule| leads[rule as usize]))
            .map(|pair| pair.0)
            .collect::<Vec<Stage>>()
    };
    let reads = |expr: &Expr| {
        expr.contains(&|part| matches!(part, Expr::Op(Op::Env(read), _) if *read == entry))
    };
    let first_use = *stages_with(&|alt| {
        alt.requires.iter().any(|require| reads(&require.expr))
            || alt.lets.iter().any(|attribute| reads(&attribute.expr))
    })
    .first()?;
    let declaring =
        stages_with(&|alt| alt.declares.iter().any(|declare| declare.entry == entry - 1));
    Some(*declaring.first().filter(|&&stage| stage > first_use)?..=*declaring.last()?)
}

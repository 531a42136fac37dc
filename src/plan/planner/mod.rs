//! Gives each conjunct of an alternative's conditions, in normal form, the tactics that can meet it.

mod derives;
mod directory;
mod implied;
mod uses;

use super::alt::Asked;
use super::demand::FIRST_HOLE;
use super::domain::Solver;
use super::{AltPlan, Bound, ChildPlan, Condition, Domain, Plan, Test, list};
use crate::Normalise;
use crate::ir::{
    Alt, AltId, Comparison, ElemId, EnvEntry, Expr, Measure, Op, Program, SELF_SLOT, Slot, Target,
};

/// An `or` with more branches than this is left to its last field.
const MAX_BRANCHES: usize = 8;

pub struct Planner<'a> {
    plan: &'a Plan,
    program: &'a Program,
    id: AltId,
    alt: &'a Alt,
    /// The plan of the node's own constraints, if this one is for more.
    base: Option<&'a AltPlan>,
    made: AltPlan,
}

impl Plan {
    /// Whether an alternative is a bare use of a hoisted name, which nothing else depends on.
    pub(super) fn only_refers(program: &Program, alt: &Alt) -> bool {
        let is_hoisted = |part: &Expr| matches!(*part, Expr::Op(Op::Env(entry), _) if program.env[entry as usize] == EnvEntry::Whole);
        let is_use =
            |expr: &Expr| matches!(expr.split(), Some((Op::In, [_, names])) if is_hoisted(names));
        alt.lets.is_empty()
            && alt.declares.is_empty()
            && alt.requires.iter().any(|require| require.expr.contains(&is_use))
    }
    /// Whether `condition` reads inside `subject`, a node of these elements, so that it is met
    /// there. The types of an expression are not: its operands are found by their witnesses.
    pub(super) fn takes_demands(
        &self,
        elements: &[ElemId],
        condition: &Expr,
        subject: &Expr,
    ) -> bool {
        let program = &*self.program;
        let is_open =
            |&id: &ElemId| {
                program.element(id).kind.rule().is_some_and(|rule| {
                    !program.rule(rule).inert && !program.rule(rule).has_operands
                })
            };
        let reads_inside = |part: &Expr| matches!(part.split(), Some((Op::Member(_) | Op::Descendants(_), [node])) if node == subject);
        elements.iter().any(is_open) && condition.contains(&reads_inside)
    }
}

impl<'a> Planner<'a> {
    pub fn new(plan: &'a Plan, id: AltId, base: Option<&'a AltPlan>) -> Planner<'a> {
        let (program, alt) = (&*plan.program, plan.program.alt(id));
        let children = alt.labels.iter().enumerate().map(|(index, label)| ChildPlan {
            counted: plan.counted(id, label).filter(|_| label.list),
            frozen: base.is_some_and(|base| base.children[index].frozen),
            ..ChildPlan::default()
        });
        let made = AltPlan { children: children.collect(), typed: true, ..AltPlan::default() };
        Planner { plan, program, id, alt, base, made }
    }

    pub fn plan(mut self, conditions: Vec<Condition>) -> AltPlan {
        let (program, alt) = (self.program, self.alt);
        if self.base.is_none() {
            self.note_uses();
        }
        let (mut parts, mut watched) = (Vec::<(Expr, &Condition, bool)>::new(), Vec::new());
        for condition in &conditions {
            for written in condition.expr.operands_of(Op::And) {
                let typed = program.is_hard(alt, written) && program.rule(alt.rule).has_operands;
                self.made.typed &= typed || condition.waived || alt.stage_of(written) == 0;
                let conjuncts = program.conjuncts(alt, written);
                let mut tested = Vec::new();
                for part in conjuncts {
                    self.note_dependent(&part);
                    if !typed && self.pointers(&part, condition) {
                        continue;
                    }
                    // A field that counts a list follows the list, where it can.
                    let derives = self.made.derives.len();
                    let is_written_over = !condition.waived && self.derive(&part);
                    if let Expr::Op(Op::Forall, _) = part {
                        self.note_compared_sizes(&part);
                    }
                    if self.made.derives.len() > derives {
                        self.made.watches.extend(self.lists().mixed(&part));
                    }
                    if self.made.derives.len() == derives && self.watch(&part, condition, typed)
                        || condition.waived
                    {
                        watched.push((part, condition, typed));
                        continue;
                    }
                    tested.extend((!is_written_over).then(|| part.clone()));
                    parts.push((part, condition, typed));
                }
                // Types are tested as they are written, where attributes and calls are remembered.
                let tests =
                    if typed && !tested.is_empty() { vec![written.clone()] } else { tested };
                tests.iter().for_each(|test| self.test(test, condition, typed));
            }
        }
        self.order_derives();
        // What is said of a derived field is said of what it is derived from.
        for (part, condition, typed) in watched.iter().chain(&parts) {
            let implied = self.through_derives(part);
            for implied in implied.into_iter().chain(self.indexed_item(part, condition)) {
                if self.lists().watches(&implied).is_some() {
                    self.watch(&implied, condition, *typed);
                }
            }
        }
        self.lists().note_orders(&mut self.made.watches);
        // Where one constraint is to fail, a lookup that it guards may be excused in the others.
        let waives = conditions.iter().any(|condition| condition.waived);
        let is_lookup = |part: &Expr| {
            matches!(part.split(), Some((Op::Index, [Expr::Op(Op::Env(_) | Op::LocalNames, _), _])))
        };
        self.made.looks_up = parts.iter().any(|(part, ..)| part.contains(&is_lookup));
        parts.retain(|(part, condition, _)| {
            !waives || condition.strict || !part.contains(&is_lookup)
        });
        for (part, condition, typed) in &parts {
            self.bound(part, condition, *typed);
            self.bound_presence(part);
            for implied in self.through_derives(part).into_iter().chain(self.through_counts(part)) {
                self.bound(&implied, condition, *typed);
            }
            self.made.reads_own_bytes |= alt.slots_read(part).contains(&SELF_SLOT)
                && program
                    .inline(alt, part, &|_| true)
                    .contains(&|inner| matches!(inner, Expr::Op(Op::Bytes, _)));
        }
        // What stands before a list must not use up more than a limit on their total allows.
        for (part, condition, typed) in watched.iter().filter(|it| !it.1.waived) {
            let Expr::Op(Op::Compare(op, _), _) = part else { continue };
            if !matches!(op, Comparison::Eq | Comparison::Ne) {
                let coupled = self.made.coupled;
                self.bound(part, condition, *typed);
                self.made.coupled = coupled;
            }
        }
        let made = &self.made;
        let is_quiet =
            made.children.iter().all(|child| child.is_free() && child.searched.is_none())
                && made.opening.len() + made.own.len() + made.watches.len() + made.forks.len() == 0
                && !(made.coupled || made.has_operands)
                && made.recursion.is_none();
        AltPlan { conditions, is_quiet, ..self.made }
    }

    fn lists(&self) -> list::Planner<'a> {
        list::Planner { plan: self.plan, alt: self.id }
    }

    fn labels_read(&self, expr: &Expr) -> Vec<usize> {
        let slots = self.alt.slots_read(expr);
        let is_read = |slot: Slot| slots.contains(&slot);
        let labels = self.alt.labels.iter().enumerate();
        labels
            .filter(|(_, label)| is_read(label.slot) || label.latest.is_some_and(is_read))
            .map(|label| label.0)
            .collect()
    }

    fn label_of(&self, target: &Target) -> Option<usize> {
        self.alt.labels.iter().position(|label| Some(label.slot) == target.slot())
    }

    /// The child that is read last, if the condition is met inside it.
    fn demanded_of(&self, part: &Expr) -> Option<usize> {
        let last =
            self.labels_read(part).into_iter().max_by_key(|&index| self.alt.labels[index].stage)?;
        let label = &self.alt.labels[last];
        let is_last = !label.list
            && label.stage == self.alt.stage_of(part)
            && !self.alt.slots_read(part).contains(&SELF_SLOT);
        (is_last && self.plan.takes_demands(&label.elements, part, &Expr::Slot(label.slot)))
            .then_some(last)
    }

    /// Adds the watches for a condition on a list, and says whether they alone keep it.
    fn watch(&mut self, part: &Expr, condition: &Condition, typed: bool) -> bool {
        let lists = self.lists();
        let is_kept_by_others = !condition.waived || matches!(part, Expr::Op(Op::Forall, _));
        if !is_kept_by_others {
            return false;
        }
        // Where a later child is to meet it, the list only has to leave that room.
        let is_demanded = !condition.waived && self.demanded_of(part).is_some();
        let shaped = (!is_demanded).then(|| lists.watches(part)).flatten();
        let is_kept = shaped.is_some();
        let whole = || (!is_demanded).then(|| lists.whole(part)).flatten();
        let loosely = || whole().or_else(|| lists.in_advance(part));
        let watches = shaped.or_else(|| (!typed && !condition.waived).then(loosely)?);
        let Condition { waived, strict, cause, .. } = *condition;
        let watches = watches.into_iter().flatten().map(|watch| super::Watch {
            waived,
            typed,
            strict,
            cause,
            ..watch
        });
        self.made.watches.extend(watches);
        is_kept
    }

    fn test(&mut self, expr: &Expr, condition: &Condition, typed: bool) {
        let numbers =
            Target::all_in(expr).into_iter().filter(|target| target.measure != Measure::Text);
        let numbers: Vec<Target> = numbers.filter(|_| !typed).collect();
        let estimate = (!numbers.is_empty()).then(|| self.plan.estimate_truth(self.id, &[], expr));
        let test = Test {
            expr: expr.optimised(),
            estimate,
            cause: condition.cause,
            strict: condition.strict,
        };
        if self.alt.stage_of(expr) == 0 {
            return self.made.opening.push(test);
        }
        for label in self.labels_read(expr) {
            let is_own = |target: &&Target| {
                self.label_of(target) == Some(label)
                    && target.path.is_empty()
                    && target.measure.is_content()
            };
            let searched = numbers.iter().find(is_own).cloned();
            let child = &mut self.made.children[label];
            child.searched = child.searched.take().or(searched);
            child.tests.push(test.clone());
            child.typed |= typed;
        }
    }

    fn solver<'t>(&'t self, target: &'t Target) -> Solver<'t> {
        Solver { plan: self.plan, alt: self.id, items: &[], target }
    }

    /// Rules an optional child out where a conjunct could not hold with it, whatever it were.
    fn bound_presence(&mut self, part: &Expr) {
        for label in self.labels_read(part) {
            let root = Expr::Slot(self.alt.labels[label].slot);
            let with_it = part.substitute(&Op::Present.of([root.clone()]), &Expr::TRUE);
            let length = Target::parse(&Op::Len.of([root.clone()]), true);
            if let Some(target) = length.filter(|_| with_it != *part && !with_it.has(&root)) {
                let domain = Domain::When(with_it.optimised());
                let bound = Bound { target, domain, decoding: None, relative: false };
                self.made.children[label].bounds.push(bound);
            }
        }
    }

    /// Works out what a conjunct says of each child in advance.
    fn bound(&mut self, part: &Expr, condition: &Condition, typed: bool) {
        let (alt, stage, targets) = (self.alt, self.alt.stage_of(part), Target::all_in(part));
        self.note_compared_sizes(part);
        let (cause, strict) = (condition.cause, condition.strict);
        let subject = |label: usize| Expr::Slot(alt.labels[label].slot);
        let isolated = |target: &Target| match self.solver(target).domain(part) {
            Domain::Compare(op, bound, _)
                if matches!(part, Expr::Op(Op::Compare(..), _)) && !bound.has(&target.root) =>
            {
                Some(Expr::compare(op, target.expr.clone(), bound))
            }
            _ => None,
        };
        // With the child's field alone on one side, a recursion makes the same demand at each level.
        let request = |label: usize| {
            let simplest =
                targets.iter().find(|target| target.root == subject(label)).and_then(isolated);
            self.plan.request(simplest.as_ref().unwrap_or(part), &subject(label))
        };
        let is_inside = |label: usize| {
            !alt.labels[label].list
                && self.plan.takes_demands(&alt.labels[label].elements, part, &subject(label))
        };
        let requests: Vec<_> = self
            .labels_read(part)
            .into_iter()
            .filter(|&label| is_inside(label))
            .filter_map(|label| Some((label, request(label)?)))
            .collect();
        let asked: Vec<usize> = requests.iter().map(|request| request.0).collect();
        for (label, request) in requests {
            self.made.children[label].requests.push(Asked { request, range: None, cause, strict });
        }
        let mut last_is_bounded = asked.iter().any(|&label| alt.labels[label].stage == stage);
        for target in &targets {
            let (label, is_last) = (self.label_of(target), alt.stage_of(&target.expr) == stage);
            let is_own = target.slot() == Some(SELF_SLOT)
                && target.path.is_empty()
                && (alt.stages == 1 || target.measure == Measure::Len);
            // Running a decoding backwards is too much work for a mere estimate of what follows.
            let is_checksum = target.measure == Measure::Decoded
                && (!is_last && !label.is_some_and(|label| self.is_derived(label))
                    || label.is_some_and(|label| self.is_source_of_derive(label, target, part)));
            let Some(bound) = ((is_own || label.is_some()) && !is_checksum)
                .then(|| self.solver(target).bound(part))
                .flatten()
            else {
                continue;
            };
            last_is_bounded |= is_last;
            match label {
                None => self.made.own.push(bound),
                Some(label) if target.path.is_empty() || !asked.contains(&label) => {
                    self.made.children[label].bounds.push(bound)
                }
                Some(label) if !is_last && target.measure != Measure::Text && !typed => {
                    let ends = [(Comparison::Ge, FIRST_HOLE), (Comparison::Le, FIRST_HOLE + 1)];
                    let within = Expr::all(ends.map(|(op, hole)| {
                        Expr::compare(op, target.expr.clone(), Expr::Hole(hole))
                    }));
                    let request = self
                        .plan
                        .request(&within, &target.root)
                        .filter(|_| !matches!(bound.domain, Domain::Among(_)));
                    let range = Some(bound.domain);
                    self.made.children[label].requests.extend(request.map(|request| Asked {
                        request,
                        range,
                        cause,
                        strict: false,
                    }));
                }
                Some(_) => {}
            }
        }
        let numeric = targets.iter().filter(|target| target.measure != Measure::Text);
        let values = numeric.clone().filter(|target| target.measure.is_content()).count();
        let is_derived = targets.iter().any(|target| {
            self.label_of(target).is_some_and(|label| self.made.children[label].derived)
        });
        self.made.narrow |= values > 2
            && !is_derived
            && matches!(part, Expr::Op(Op::Compare(Comparison::Eq, _), _));
        self.made.coupled |= !is_derived
            && (numeric.clone().count() > 1 || numeric.count() == 1 && !last_is_bounded);
        if !typed {
            self.fork(part, condition);
            if let Some(enough) = implied::by_one_item(part) {
                self.add_fork(vec![enough], condition);
            }
        }
    }

    /// Plans each way through an `or` or an `if` whose sides are met in different places. Left to
    /// the last field, it would always be met by the same side.
    fn fork(&mut self, part: &Expr, condition: &Condition) {
        let branches: Vec<Expr> = match part.split() {
            Some((Op::Or, _)) => {
                let sides = part.operands_of(Op::Or);
                // Each side of a constraint is to show alone. Those of a `when` or a `prefer` need not.
                let is_shown =
                    condition.cause.map_or(self.base.is_some(), |it| it.constraint.is_some());
                let only = |index: usize| {
                    Expr::all(
                        sides[..if is_shown || condition.strict { index } else { 0 }]
                            .iter()
                            .map(|earlier| earlier.negated())
                            .chain([sides[index].clone()]),
                    )
                };
                (0..sides.len()).map(only).collect()
            }
            Some((Op::If, [test, a, b])) => {
                vec![Expr::all([test.normal(), a.clone()]), Expr::all([test.negated(), b.clone()])]
            }
            _ => return,
        };
        let labels = self.labels_read(part);
        let is_bounded = |label: usize| {
            let child = &self.made.children[label];
            !child.requests.is_empty() || !child.bounds.is_empty()
        };
        let is_one_field = matches!(labels[..], [only] if is_bounded(only) && !self.alt.labels[only].optional)
            || labels.is_empty() && self.alt.stages == 1;
        // A table of texts, as in a `match`, says which ones are allowed and not that all are wanted.
        let is_table = labels.len() == 1
            && self.alt.slots_read(part).len() == 1
            && Target::all_in(part)
                .iter()
                .all(|target| target.measure == Measure::Text && target.path.is_empty());
        if !is_one_field
            && !is_table
            && branches.len() <= MAX_BRANCHES
            && self.alt.stage_of(part) > 0
        {
            self.add_fork(branches, condition);
        }
    }

    fn add_fork(&mut self, branches: Vec<Expr>, condition: &Condition) {
        let base = self.base.unwrap_or(&self.made);
        let plan = |expr| {
            let conditions = vec![Condition { expr, ..condition.clone() }];
            AltPlan::beside(self.plan, self.id, Some(base), conditions)
        };
        let plans = branches.into_iter().map(plan).collect();
        self.made.forks.push(plans);
    }
}

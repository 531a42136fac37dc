//! What an alternative does with its children apart from testing them: passes them on, declares
//! them, or takes a size from them.

use super::Planner;
use crate::Normalise;
use crate::ir::{Arith, Comparison, EnvEntry, Expr, Kind, Measure, Op, SELF_SLOT, Stage, Target};
use crate::{FIRST_HOLE, Plan, hoisting};

const SMALL_FACTOR: i128 = 64;

impl Planner<'_> {
    /// What the alternative's own statements and elements do with its children.
    pub(super) fn note_uses(&mut self) {
        let (program, alt) = (self.program, self.alt);
        let behind =
            |attribute: &crate::ir::Let| Target::behind(&program.exposed(alt, &attribute.expr));
        self.made.attributes = alt.lets.iter().map(behind).collect();
        for member in program.rule(alt.rule).exports.iter().filter_map(|&name| alt.member(name)) {
            self.labels_read(member)
                .into_iter()
                .for_each(|label| self.made.children[label].feeds = true);
        }
        let published = alt.publishes.iter().map(|publish| &alt.lets[publish.1 as usize].expr);
        let mut used: Vec<&Expr> =
            alt.declares.iter().map(|declare| &declare.pairs).chain(published).collect();
        for element in program.within(alt.body) {
            let known = used.len();
            match &program.element(element).kind {
                Kind::Call(_, args) => used.extend(args),
                Kind::Counted { count, item } => {
                    used.push(count);
                    if let [label] = self.labels_read(count)[..] {
                        let unit = &mut self.made.children[label].unit;
                        *unit = unit.saturating_add(program.element(*item).drawn.min);
                    }
                    let count = program.simplified(&program.exposed(alt, count));
                    self.note_sizes(&sum_of([growing_part(&count)]));
                }
                _ => {}
            }
            if used[known..].iter().any(|expr| !self.labels_read(expr).is_empty()) {
                self.made.dependent.push(program.element(element).stage);
            }
        }
        let stated = alt
            .requires
            .iter()
            .map(|require| &require.expr)
            .chain(alt.lets.iter().map(|attribute| &attribute.expr));
        let is_hoisted = |part: &Expr| matches!(*part, Expr::Op(Op::Env(entry), _) if program.env[entry as usize] == EnvEntry::Whole);
        self.made.provisional = stated
            .chain(&alt.prefers)
            .chain(used.iter().copied())
            .any(|expr| expr.contains(&is_hoisted));
        for expr in used {
            self.labels_read(expr)
                .into_iter()
                .for_each(|label| self.made.children[label].frozen = true);
        }
        let mut callees = alt
            .labels
            .iter()
            .flat_map(|label| &label.elements)
            .filter_map(|&id| program.element(id).kind.rule());
        self.made.has_operands = callees.any(|rule| !self.plan.choices(rule).lookups.is_empty());
        self.made.refers = Plan::only_refers(program, alt);
        let tail = program.body(self.id).last().map(|&tail| (tail, &program.element(tail).kind));
        if let Some((tail, Kind::Call(rule, args))) =
            tail.filter(|_| !program.rule(alt.rule).has_operands)
        {
            let stage = args.iter().map(|arg| alt.stage_of(arg)).max();
            self.made.recursion =
                stage.filter(|&stage| *rule == alt.rule && stage > 0).map(|stage| (tail, stage));
        }
        self.made.hoists =
            alt.scoped.iter().any(|&entry| program.env[entry as usize] == EnvEntry::Whole);
        self.made.closes_hoisting = self.made.hoists && hoisting::is_closed(program, self.id);
        self.made.rehearsed = hoisting::rehearsed(program, self.id);
    }

    /// Notes the elements that a condition reads, after the first.
    pub(super) fn note_dependent(&mut self, condition: &Expr) {
        let (program, alt) = (self.program, self.alt);
        let elements = self.labels_read(condition).into_iter().flat_map(|index| {
            let (label, items) = (&alt.labels[index], Expr::Slot(alt.labels[index].slot));
            let rest = condition.substitute(&Op::Count.of([items]), &Expr::int(0));
            match &self.made.children[index].counted {
                // The items outside its repetition have no bearing on a count.
                Some((repetition, _)) if !self.labels_read(&rest).contains(&index) => {
                    std::slice::from_ref(repetition)
                }
                _ => &label.elements[..],
            }
        });
        let mut stages: Vec<Stage> = elements.map(|&id| program.element(id).stage).collect();
        if alt.slots_read(condition).contains(&SELF_SLOT) {
            stages.extend(0..alt.stages);
        }
        let first = stages.iter().copied().min();
        self.made.read.extend(&stages);
        self.made.dependent.extend(stages.into_iter().filter(|&stage| Some(stage) != first));
    }

    pub(super) fn note_sizes(&mut self, expr: &Expr) {
        // The greatest of some numbers, as in `abs`, grows with each.
        let expr = expr.replace(&mut |part, _| match part.split()? {
            (Op::Max, [Expr::Op(Op::List, parts)]) => Some(sum_of(parts.iter().cloned())),
            _ => None,
        });
        for target in Target::all_in(&expr) {
            let is_number =
                !matches!(target.measure, Measure::Len | Measure::Count | Measure::Text);
            let Some(label) = self.label_of(&target).filter(|_| is_number) else { continue };
            // A product is kept small by its factors, of which the first is made before the last is known.
            if let Some(factors) = self.factors(label, &target) {
                self.note_sizes(&sum_of(factors));
                continue;
            }
            let most = Expr::Hole(FIRST_HOLE);
            let mut below = Expr::compare(Comparison::Le, target.expr.clone(), most.clone());
            // An attribute may have a sign, of which a size takes no notice.
            if target.measure == Measure::Value {
                let least = Expr::arith(Arith::Sub, Expr::int(0), most);
                below =
                    Expr::all([below, Expr::compare(Comparison::Ge, target.expr.clone(), least)]);
            }
            let is_inside =
                self.plan.takes_demands(&self.alt.labels[label].elements, &below, &target.root);
            let request = is_inside.then(|| self.plan.request(&below, &target.root)).flatten();
            if self.made.children[label].sizes.iter().all(|known| known.0 != target) {
                self.made.children[label].sizes.push((target, request));
            }
        }
    }

    /// The fields that an attribute of a child is a product of, apart from those that are always small.
    fn factors(&self, label: usize, target: &Target) -> Option<Vec<Expr>> {
        let (program, label) = (self.program, &self.alt.labels[label]);
        let (&[element], &[name]) = (&label.elements[..], &target.path[..]) else { return None };
        let rule = program.rule(program.element(element).kind.rule()?);
        let &[id] = &rule.alts[..] else { return None };
        let alt = program.alt(id);
        let value = program.exposed(alt, alt.member(name).filter(|_| !rule.recursive)?);
        let is_product = |part: &Expr| matches!(part.split(), Some((Op::Arith(Arith::Mul), sides)) if sides.iter().all(|side| alt.stage_of(side) > 0));
        value.contains(&is_product).then_some(())?;
        let is_large = |field: &Target| {
            let most = self.plan.estimate(id, &[], &field.expr).at_first().high();
            most.is_none_or(|most| most > SMALL_FACTOR)
        };
        let from_outside = |field: Target| {
            let member = Op::Member(alt.label_at(field.slot()?)?.name).of([target.root.clone()]);
            Some(field.expr.substitute(&field.root, &member))
        };
        Target::all_in(&value).into_iter().filter(is_large).map(from_outside).collect()
    }

    /// Notes the numbers that a condition compares with the size of something later.
    pub(super) fn note_compared_sizes(&mut self, condition: &Expr) {
        let is_last_size = |target: &Target| {
            matches!(target.measure, Measure::Len | Measure::Count)
                && self.alt.stage_of(&target.expr) == self.alt.stage_of(condition)
        };
        match condition.split() {
            Some((Op::Compare(..), _)) if Target::all_in(condition).iter().any(is_last_size) => {
                self.note_sizes(&growing_part(condition))
            }
            Some((Op::Forall, [list, body])) => {
                let (body, stage) = (body.instantiate(&[Expr::ITEM]), self.alt.stage_of(list));
                let is_item_size = |target: &Target| {
                    target.root == Expr::ITEM
                        && matches!(target.measure, Measure::Len | Measure::Count)
                };
                for part in body
                    .operands_of(Op::And)
                    .into_iter()
                    .filter(|part| matches!(part, Expr::Op(Op::Compare(..), _)))
                {
                    if self.alt.stage_of(part) < stage
                        && Target::all_in(part).iter().any(is_item_size)
                    {
                        self.note_sizes(&growing_part(part));
                    }
                }
            }
            Some((Op::And | Op::Or, parts) | (Op::If, [_, parts @ ..])) => {
                parts.iter().for_each(|part| self.note_compared_sizes(part))
            }
            _ => {}
        }
    }
}

/// Each part stands in it as a number, so an attribute among them is a target.
fn sum_of(parts: impl IntoIterator<Item = Expr>) -> Expr {
    parts.into_iter().fold(Expr::int(0), |sum, part| Expr::arith(Arith::Add, sum, part))
}

/// A count without the parts that only select or mask: a number that stands there does not make it grow.
fn growing_part(count: &Expr) -> Expr {
    count.replace(&mut |part, _| match part.split()? {
        (Op::If, [_, a, b]) => Some(Expr::arith(Arith::Add, growing_part(a), growing_part(b))),
        (Op::Arith(Arith::And | Arith::Mod), [_, Expr::Const(crate::ir::Value::Int(..=1024))]) => {
            Some(Expr::int(0))
        }
        _ => None,
    })
}

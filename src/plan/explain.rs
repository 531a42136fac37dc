//! The plan in words, for `specgen check --explain`.

use std::fmt::Write;

use super::{AltPlan, Bound, Condition, Domain, Duty, Plan, print};
use crate::eval::Machine;
use crate::ir::{AltId, Measure, Target};

/// How many rules down a demand is followed.
const MAX_DEPTH: u32 = 4;

/// Of all constraints, or `only` of one.
pub fn explain(plan: &Plan, only: Option<&str>) -> String {
    let (program, mut text) = (&*plan.program, String::new());
    let explainer = Explainer { plan, machine: Machine::new(program) };
    for (id, alt) in program.reachable_alts() {
        for require in &alt.requires {
            let (name, place) =
                (program.constraint_name(require.constraint), program.sources.locate(require.span));
            if only.is_some_and(|only| only != name) {
                continue;
            }
            let _ = writeln!(text, "{name}, in {} ({place})", program.rule(alt.rule).name);
            let mut tactics = indexmap::IndexSet::new();
            explainer.tactics(
                id,
                &AltPlan::new(plan, id, vec![Condition::of(require.expr.clone())]),
                0,
                &mut tactics,
            );
            tactics.extend(
                tactics
                    .is_empty()
                    .then(|| "repair: by local search and z3, once the node is made".to_owned()),
            );
            text.extend(tactics.iter().map(|tactic| format!("    {tactic}\n")));
        }
    }
    text
}

struct Explainer<'p> {
    plan: &'p Plan,
    machine: Machine<'p>,
}

impl Explainer<'_> {
    fn tactics(
        &self,
        id: AltId,
        plan: &AltPlan,
        depth: u32,
        found: &mut indexmap::IndexSet<String>,
    ) {
        let (program, alt) = (&*self.plan.program, self.plan.program.alt(id));
        let field = |target: &Target| print(&self.machine, alt, &target.expr);
        let bound = |bound: &Bound| match (&bound.domain, bound.target.measure) {
            (Domain::Among(_) | Domain::Some(..), _) => {
                format!("pick: {} from among what fits", field(&bound.target))
            }
            (Domain::Language(_), _) => {
                format!("domain: {} from the automaton of the texts allowed", field(&bound.target))
            }
            (_, Measure::Decoded) => format!(
                "domain: {} from the values allowed, decoded backwards",
                field(&bound.target)
            ),
            _ => format!("domain: {} from the values allowed", field(&bound.target)),
        };
        found.extend(
            (!plan.opening.is_empty())
                .then(|| "domain: the alternative is chosen only where this holds".to_owned()),
        );
        found.extend(
            (!plan.forks.is_empty())
                .then(|| "branch: one side of an `or` is chosen first".to_owned()),
        );
        found.extend(
            (!plan.pointers.is_empty())
                .then(|| "derive: a field of each item is written at the end".to_owned()),
        );
        let derives = plan.children.iter().any(|child| child.derived);
        for (label, child) in alt.labels.iter().zip(&plan.children) {
            let name = program.symbol(label.name);
            if derives {
                found.extend(child.derived.then(|| format!("derive: {name} is made at the end")));
                continue;
            }
            found.extend(child.bounds.iter().map(bound));
            found.extend(
                (child.typed && child.bounds.is_empty())
                    .then(|| format!("operand: {name} is tested as it grows")),
            );
            found.extend(
                (child.searched.is_some() && child.bounds.is_empty())
                    .then(|| format!("bisect: {name}, by interval arithmetic")),
            );
            let rules = label.elements.iter().filter_map(|&id| program.element(id).kind.rule());
            for (rule, asked) in rules
                .flat_map(|rule| child.requests.iter().map(move |asked| (rule, asked)))
                .filter(|_| depth < MAX_DEPTH)
            {
                found.extend((id != program.root_alt()).then(|| format!("demand: of {name}")));
                for pick in self.plan.choices(rule).picks.iter().take(8) {
                    self.tactics(
                        pick.alt,
                        self.plan.meeting(asked.request.demand, pick.alt),
                        depth + 1,
                        found,
                    );
                }
            }
        }
        found.extend(plan.own.iter().map(bound));
        found.extend(plan.watches.iter().filter_map(|watch| match &watch.duty {
            Duty::Each { .. } => Some("list: each item is made to fit those before it".to_owned()),
            Duty::Last(_) => Some("list: it ends with an item that fits".to_owned()),
            Duty::Note { distinct, .. } => {
                distinct.as_ref().map(|_| "list: each item gets a fresh key".to_owned())
            }
            Duty::Refer { target } => {
                Some(format!("pick: {} from among the keys so far", field(target)))
            }
            Duty::Count { .. } => Some("list: some items are chosen as witnesses".to_owned()),
            Duty::Sum { .. } => Some("list: a running sum, which the last items close".to_owned()),
            Duty::Whole { .. } => {
                Some("list: it goes on until it holds of the items so far".to_owned())
            }
        }));
        found.extend(
            (plan.coupled && !plan.typed && !derives)
                .then(|| "solve: with z3, where the fields so far leave no value".to_owned()),
        );
    }
}

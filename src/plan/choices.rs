//! The alternatives that a rule is generated from. Those that only pass on another rule are replaced
//! by that rule's, so that a chain of precedence levels is one weighted choice and starves nothing.

use super::{Menu, Part, Plan};
use crate::ir::{AltId, Program, RuleId, Size};

pub struct Choices {
    pub picks: Vec<Pick>,
    /// The leaves that look a name up, from which witnesses are drawn.
    pub lookups: Vec<AltId>,
    /// The bodies of the picks.
    pub menu: Menu,
}

#[derive(Debug, Clone, Copy)]
pub struct Pick {
    pub alt: AltId,
    pub weight: u64,
    pub size: Size,
}

/// The weight of an alternative that states none. It leaves room to share a stated weight out.
const UNIT: u64 = 1 << 12;

impl Choices {
    pub fn new(plan: &Plan, rule: RuleId, flat: bool) -> Choices {
        let program = &*plan.program;
        let picks = flatten(program, rule, &mut vec![rule], if flat { 40 } else { 0 });
        let menu = Menu::new(
            picks
                .iter()
                .map(|pick| (pick.weight, Part::new(plan, program.alt(pick.alt).body)))
                .collect(),
        );
        let looks_up = |pick: &&Pick| program.looks_up(program.alt(pick.alt));
        Choices {
            lookups: picks.iter().filter(looks_up).map(|pick| pick.alt).collect(),
            picks,
            menu,
        }
    }
}

fn flatten(program: &Program, rule: RuleId, open: &mut Vec<RuleId>, most: usize) -> Vec<Pick> {
    let alts = &program.rule(rule).alts;
    let all_zero = alts.iter().all(|&alt| program.alt(alt).weight == Some(0));
    let mut picks: Vec<Pick> = Vec::new();
    for &id in alts {
        let alt = program.alt(id);
        let weight =
            if all_zero { None } else { alt.weight.map(|weight| u64::from(weight) * UNIT) };
        let transparent = |inner: &RuleId| {
            let rule = program.rule(*inner);
            rule.size_hint.is_none()
                && !open.contains(inner)
                && open.len() < most
                && picks.len() < 2000
        };
        match alt.passes.filter(transparent) {
            _ if weight == Some(0) => {}
            None => picks.push(Pick {
                alt: id,
                weight: weight.unwrap_or(UNIT),
                size: program.element(alt.body).drawn,
            }),
            Some(inner) => {
                open.push(inner);
                let inner = flatten(program, inner, open, most);
                let total: u128 = inner.iter().map(|pick| u128::from(pick.weight)).sum();
                let scaled = |pick: &Pick| {
                    weight.map_or(pick.weight, |weight| {
                        (u128::from(pick.weight) * u128::from(weight) / total).max(1) as u64
                    })
                };
                picks.extend(inner.iter().map(|pick| Pick { weight: scaled(pick), ..*pick }));
            }
        }
    }
    picks
}

//! The alternatives that a rule is generated from. Those that only pass on another rule are replaced
//! by that rule's, so that a chain of precedence levels is one weighted choice and starves nothing.

use indexmap::IndexMap;

use super::{Menu, Part, Plan};
use crate::ir::{AltId, Expr, Program, RuleId, Size, Symbol, Value};

pub struct Choices {
    pub picks: Vec<Pick>,
    /// The leaves that look a name up, from which witnesses are drawn.
    pub lookups: Vec<AltId>,
    /// The bodies of the picks. One that is always wrong has no weight there.
    pub menu: Menu,
    /// Each attribute that some picks have as a constant, with that constant by pick.
    constants: Vec<(Symbol, Vec<Option<Value>>)>,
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
        let is_wrong = |pick: &Pick| program.alt(pick.alt).is_always_wrong();
        let has_right = !picks.iter().all(is_wrong);
        let option = |pick: &Pick| {
            let weight = if has_right && is_wrong(pick) { 0 } else { pick.weight };
            (weight, Part::new(plan, program.alt(pick.alt).body))
        };
        let menu = Menu::new(picks.iter().map(option).collect());
        let looks_up = |pick: &&Pick| program.looks_up(program.alt(pick.alt));
        Choices {
            lookups: picks.iter().filter(looks_up).map(|pick| pick.alt).collect(),
            constants: constants(program, &picks),
            picks,
            menu,
        }
    }

    #[inline]
    pub fn has_constants(&self) -> bool {
        !self.constants.is_empty()
    }

    pub fn constants(&self, attribute: Symbol) -> Option<&[Option<Value>]> {
        self.constants.iter().find(|known| known.0 == attribute).map(|known| &known.1[..])
    }
}

fn constants(program: &Program, picks: &[Pick]) -> Vec<(Symbol, Vec<Option<Value>>)> {
    let mut found = IndexMap::<Symbol, Vec<Option<Value>>>::new();
    for (index, alt) in picks.iter().map(|pick| program.alt(pick.alt)).enumerate() {
        for (name, member) in &alt.members {
            if let Expr::Let(at) = *member
                && let Expr::Const(value) = alt.lets[at as usize].expr
            {
                found.entry(*name).or_insert_with(|| vec![None; picks.len()])[index] = Some(value);
            }
        }
    }
    found.into_iter().collect()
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

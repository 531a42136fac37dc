//! How alternatives begin, and the ways to go on at each symbol.

use rustc_hash::FxHashMap;
use specgen_front::ir::{AltId, ElemId, Expr, FIRST_PARAM, Kind, Op, Program, RuleId};
use specgen_front::parse::Lookahead;

use super::{Compiler, longest_first};
use crate::read::code::{Alternative, Corner, Goal, Head, Instruction, Menu};

/// The heads, those that start with each rule, and the goals.
pub fn arrange(
    compiler: &mut Compiler<'_, '_>,
    alts: &[Option<Alternative>],
) -> (Vec<Head>, Vec<Vec<u32>>, Vec<Goal>) {
    let (program, mut heads, mut of_rules) = (compiler.program, Vec::new(), Vec::new());
    for rule in &program.rules {
        let first = heads.len() as u32;
        let bodies = rule.alts.iter().filter_map(|&id| Some(alts[id.index()].as_ref()?.body));
        for body in longest_first(program, bodies) {
            heads.extend(heads_of(compiler, program.element(body).alt));
        }
        of_rules.push(first..heads.len() as u32);
    }
    let mut users = vec![Vec::new(); program.rules.len()];
    for (id, head) in (0..).zip(&heads) {
        head.corner.into_iter().for_each(|corner| users[corner].push(id));
    }
    let mut goals = Vec::new();
    for (id, &(rule, _)) in (0..).zip(&compiler.goals) {
        let mut goal = Goal {
            rule,
            starts: Vec::new(),
            ranks: FxHashMap::default(),
            corners: FxHashMap::default(),
        };
        let mut pending = vec![(None, Some((rule, false, true)))];
        while let Some((head, corner)) = pending.pop() {
            let Some((rule, grows, passes)) = corner else {
                goal.starts.extend(head);
                continue;
            };
            let rank = goal.ranks.len();
            head.into_iter().for_each(|head| _ = goal.ranks.entry(head).or_insert(rank));
            let (menu, is_new) = (compiler.menus.len() as u32, !goal.corners.contains_key(&rule));
            let own = goal.corners.entry(rule).or_insert(Corner { menu, grows, passes });
            if is_new {
                compiler.menus.push(Menu::Climbs(id, rule));
            } else if (own.grows || !grows) && (own.passes || !passes) {
                continue;
            }
            (own.grows, own.passes) = (own.grows | grows, own.passes | passes);
            for at in of_rules[rule.index()].clone().rev() {
                let head = &heads[at as usize];
                let corner = head
                    .corner
                    .map(|inner| (inner, own.grows || head.grows, own.passes && head.passes));
                pending.extend((is_new || corner.is_some()).then_some((Some(at), corner)));
            }
        }
        goals.push(goal);
    }
    (heads, users, goals)
}

fn heads_of(compiler: &Compiler<'_, '_>, id: AltId) -> Vec<Head> {
    let (program, alt) = (compiler.program, compiler.program.alt(id));
    let is_plain = !alt.framed && !program.rule(alt.rule).collected;
    let head = |element: ElemId, corner: Option<RuleId>| {
        let entry = compiler.entries[element] + u32::from(corner.is_some());
        Head {
            alt: id,
            rule: alt.rule,
            element,
            entry,
            corner,
            passes: corner.is_some() && alt.passes.is_some(),
            is_leaf: is_plain
                && matches!(
                    compiler.instructions[entry as usize..],
                    [Instruction::Terminal(_), Instruction::End, ..]
                )
                && corner.is_none(),
            grows: rest(program, compiler.lookahead, element)
                .any(|own| program.element(own).size.max > 0),
        }
    };
    // A corner is read before the alternative is opened, so nothing may have to come first.
    let can_wait = alt.scoped.is_empty()
        && !alt.views.iter().any(|view| view.0 == 0)
        && !alt.declares.iter().any(|declare| declare.stage == 0)
        && !program.rule(alt.rule).collected;
    let (mut heads, mut pending) = (Vec::new(), Vec::from_iter(can_wait.then_some(alt.body)));
    while let Some(at) = pending.pop() {
        let is_steered = |own: ElemId| compiler.entries[own] != compiler.entries[at];
        let is_param =
            |(index, arg): (u16, &Expr)| *arg == Op::Excuse.of([Expr::Slot(FIRST_PARAM + index)]);
        let is_solid = |own: &ElemId| !matches!(program.element(*own).kind, Kind::Layout(_));
        match &program.element(at).kind {
            Kind::Seq(items) => match items.iter().copied().find(is_solid) {
                Some(first) if !is_steered(first) => pending.push(first),
                _ => heads.push(head(at, None)),
            },
            Kind::Group(inner) => pending.push(*inner),
            Kind::Choice(branches) => {
                let ordered = longest_first(program, branches.iter().map(|own| own.1));
                pending.extend(ordered.into_iter().rev());
            }
            Kind::Call(rule, args)
                if program.rule(*rule).size.min > 0
                    && args.len() <= program.rule(alt.rule).params.len()
                    && (0..).zip(args).all(is_param) =>
            {
                heads.push(head(at, Some(*rule)))
            }
            _ => heads.push(head(at, None)),
        }
    }
    let acts_between = (1..alt.stages).any(|stage| {
        alt.acts_at(stage) && heads.iter().any(|own| program.element(own.element).stage >= stage)
    });
    match heads.iter().any(|own| own.corner.is_some()) && !acts_between {
        true => heads,
        false => vec![head(alt.body, None)],
    }
}

/// The elements that come after one which is in no repetition, to the end of its alternative.
pub fn rest(program: &Program, lookahead: &Lookahead, id: ElemId) -> impl Iterator<Item = ElemId> {
    let present = |id: ElemId| Some(id).filter(|&id| id != ElemId::NONE);
    let around = std::iter::successors(Some(id), move |&id| present(program.element(id).parent));
    let later = move |id: ElemId| {
        std::iter::successors(present(lookahead.next[id]), move |&id| present(lookahead.next[id]))
    };
    around.flat_map(later)
}

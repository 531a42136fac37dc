//! Goals on a rule's arguments, which are decided where the rule is named.

use super::{Lister, Way};
use crate::generate::aim::{Aim, Place};
use crate::ir::{AltId, Expr, Kind, is_steerable};

/// How many rules an argument is followed up through, and to how many places.
const MAX_LEVELS: u32 = 4;
const MAX_WAYS: usize = 4;

impl Lister<'_> {
    /// Puts before each way that asks only something of arguments those that ask it of the fields
    /// which the arguments are computed from.
    pub(super) fn through_callers(&self, ways: Vec<Way>) -> Vec<Way> {
        let mut all = Vec::new();
        for mut way in ways {
            if let Place::Alt(id) = way.aim.place
                && self.program.reads_only_arguments(self.program.alt(id), &way.aim.condition)
            {
                way.aim.on_arguments = true;
                for (caller, condition) in
                    self.at_callers(id, &way.aim.condition, MAX_LEVELS).into_iter().take(MAX_WAYS)
                {
                    let mut aim = Aim::new(Place::Alt(caller), condition, way.aim.waiver);
                    aim.passed_down = true;
                    all.push(Way { aim, edge: None, size: way.size, count: None });
                }
            }
            all.push(way);
        }
        all
    }

    /// The alternatives that always have a node of `id` under them, each with the condition on its
    /// fields that makes `condition` true there.
    fn at_callers(&self, id: AltId, condition: &Expr, levels: u32) -> Vec<(AltId, Expr)> {
        let (program, rule, mut found) = (self.program, self.program.alt(id).rule, Vec::new());
        for (caller, alt) in
            program.reachable_alts().filter(|_| levels > 0 && program.rule(rule).alts.len() == 1)
        {
            for mut call in program.body(caller).iter().copied() {
                while let Kind::Group(inner) | Kind::Repeat { item: inner, min: 1.., .. } =
                    program.element(call).kind
                {
                    call = inner;
                }
                let Kind::Call(callee, args) = &program.element(call).kind else { continue };
                if *callee != rule {
                    continue;
                }
                let passed = program.opened(alt, &condition.at_call(args));
                if program.reads_only_arguments(alt, &passed) {
                    found.extend(self.at_callers(caller, &passed, levels - 1));
                } else if passed.contains(&|part| is_steerable(alt, part)) {
                    found.push((caller, passed));
                }
            }
        }
        found
    }
}

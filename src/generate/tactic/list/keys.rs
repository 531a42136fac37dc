//! Items whose alternative settles their key, as the members of a record do. The alternative is
//! chosen to suit the watches, so no item is made only to be turned down for its key.

use super::watcher::Watcher;
use super::{List, progress};
use crate::generate::budget::Task;
use crate::generate::context::Context;
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::KEY_DRAWS;
use crate::generate::run::Search;
use crate::ir::{Comparison, ElemId, Expr, Op, Symbol, Value};
use crate::plan::{Choices, Duty};

/// The attribute of the item that `expr` is.
fn attribute(expr: &Expr) -> Option<Symbol> {
    match expr.split()? {
        (Op::Member(name), [Expr::Hole(0)]) => Some(name),
        _ => None,
    }
}

impl Watcher<'_> {
    /// The attribute that the next item must have, or must not have, as this constant.
    fn asked_key(&self) -> Option<(Symbol, Value, bool)> {
        let plan = self.chosen.filter(|_| !self.exempt && self.watch.filter == Expr::TRUE)?;
        let (test, is_wanted) = match plan.test.split()? {
            (Op::Not, [inner]) => (inner, false),
            _ => (&plan.test, true),
        };
        let (op, [read, Expr::Const(key)] | [Expr::Const(key), read]) = test.split()? else {
            return None;
        };
        let is_equal = match op {
            Op::Equal | Op::Compare(Comparison::Eq, _) => true,
            Op::Compare(Comparison::Ne, _) => false,
            _ => return None,
        };
        Some((attribute(read)?, *key, is_equal == is_wanted))
    }

    fn refuses(&self, choices: &Choices, pick: usize) -> bool {
        let own = |name| choices.constants(name).and_then(|keys| keys[pick]);
        match &self.watch.duty {
            Duty::Note { key, distinct: Some(_) } if self.watch.filter == Expr::TRUE => {
                attribute(key).and_then(own).is_some_and(|key| self.keys.contains(&key))
            }
            _ => self.asked_key().is_some_and(|(name, key, is_wanted)| {
                own(name).is_some_and(|own| (own == key) != is_wanted)
            }),
        }
    }
}

impl<'p> List<'p> {
    /// Whether the alternatives of the item `id` settle a key that must be new.
    pub(super) fn is_keyed(&self, cx: &Context<'p>, id: ElemId, watching: &[usize]) -> bool {
        let Some(rule) = cx.program.element(id).kind.rule() else { return false };
        watching.iter().any(|&index| match &self.watchers.borrow()[index].watch.duty {
            Duty::Note { key, distinct: Some(_) } => {
                attribute(key).is_some_and(|name| cx.plan.choices(rule).constants(name).is_some())
            }
            _ => false,
        })
    }

    /// A list that may end does so more readily the more of its keys it has used.
    pub(super) fn pick_by_key(
        &self,
        cx: &mut Context<'p>,
        search: &Search<'_>,
        task: &mut Task,
    ) -> Option<Outcome<usize>> {
        let (choices, id) = (search.choices, cx.stack.last()?.element);
        cx.program.elements.get(id.index())?;
        let (watching, watchers) = (self.on(cx, cx.level(), id), self.watchers.borrow());
        let watching = || watching.iter().map(|&index| &watchers[index]);
        let is_open = |pick: &usize| {
            !search.tried.contains(&(*pick as u32))
                && !watching().any(|watcher| watcher.refuses(choices, *pick))
        };
        let may_end = progress(cx, watching().next()?).is_some_and(|found| !found.1.closing);
        let wanted = watching().filter_map(Watcher::asked_key).find(|asked| asked.2);
        if let Some((name, key, _)) = wanted.filter(|_| !task.has_goal)
            && let Some(keys) = choices.constants(name).filter(|keys| keys.contains(&Some(key)))
        {
            let fitting = (0..keys.len()).map(|pick| {
                if keys[pick] == Some(key) && is_open(&pick) {
                    choices.picks[pick].weight
                } else {
                    0
                }
            });
            return Some(cx.random.weighted(fitting).ok_or(Failure::RuledOut));
        }
        let mut draws = (0..if may_end { 1 } else { KEY_DRAWS })
            .filter_map(|_| cx.choose(choices, task, search.tried, search.wants));
        Some(draws.find(is_open).ok_or(Failure::RuledOut))
    }
}

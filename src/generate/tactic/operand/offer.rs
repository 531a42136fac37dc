//! Offers an unfinished child to its parent's tests, that node to its own parent, and so on.

use std::cell::RefCell;

use smallvec::SmallVec;

use crate::eval::Open;
use crate::generate::context::Context;
use crate::generate::run::Run;
use crate::ir::Value;

#[derive(Default)]
pub struct Offers {
    /// By level: what the tests of its current child have said of attribute values, by their hash.
    verdicts: RefCell<Vec<Verdicts>>,
}

type Verdicts = SmallVec<[(u64, bool); 8]>;

/// What a parent can tell of an unfinished child.
enum Summary {
    /// Nothing yet.
    Blank,
    /// Only the values of its attributes, which have this hash.
    Attributes(u64),
    Whole,
}

impl Offers {
    /// The node at `level` starts on another child.
    #[inline]
    pub fn clear(&self, level: usize) {
        let mut verdicts = self.verdicts.borrow_mut();
        if verdicts.len() <= level {
            verdicts.resize(level + 1, SmallVec::new());
        }
        verdicts[level].clear();
    }

    /// Offers a child to the node at `level`, and to `reach` more above it.
    pub fn offer(
        &self,
        run: &mut Run<'_, '_>,
        level: usize,
        value: Value,
        env: u32,
        reach: usize,
    ) -> bool {
        let key = match summary(run.cx, level, value) {
            Summary::Blank => return true,
            Summary::Attributes(hash) => Some(hash),
            Summary::Whole => None,
        };
        if let Some(known) = self.verdicts.borrow()[level].iter().find(|known| Some(known.0) == key)
        {
            return known.1;
        }
        let verdict = run.accepts_at(level, value, env)
            && (reach == 0 || !run.forwards(level) || self.pass_up(run, level, env, reach - 1));
        let verdicts = &mut self.verdicts.borrow_mut()[level];
        verdicts.extend(key.filter(|_| verdicts.len() < 64).map(|key| (key, verdict)));
        verdict
    }

    /// Offers the unfinished node at `level` to its parent.
    pub fn pass_up(&self, run: &mut Run<'_, '_>, level: usize, env: u32, reach: usize) -> bool {
        let open = Open { env, ..run.cx.stack[level].open };
        let env = run.cx.machine.outside(&open);
        self.offer(run, level - 1, Value::Building(open.frame.id, open.frame.base), env, reach)
    }
}

fn summary(cx: &mut Context<'_>, level: usize, value: Value) -> Summary {
    let rule = cx.program.element(cx.stack[level].element).kind.rule();
    let (Value::Building(..) | Value::Witness(..), Some(rule)) = (value, rule) else {
        return Summary::Whole;
    };
    let (mut hash, mut is_blank) = (0u64, true);
    cx.machine.refuel();
    for &name in &cx.program.rule(rule).exports {
        let member = cx.machine.member(value, name);
        if matches!(member, Value::Node(_) | Value::Building(..) | Value::List(1..)) {
            return Summary::Whole;
        }
        let (tag, payload) = member.bits();
        hash = (hash.rotate_left(29) ^ payload ^ u64::from(tag) << 58)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        is_blank &= member == Value::Unknown;
    }
    if is_blank { Summary::Blank } else { Summary::Attributes(hash) }
}

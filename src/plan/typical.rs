//! How large an input of a grammar is when nothing cuts it short.

use specgen_front::ir::{ElemId, Kind, Program, RuleId, deeper};

/// The items of a list, and the bytes that a terminal has beyond its shortest text.
const ITEMS: u64 = 3;
const SPARE: u64 = 4;
/// A list that constraints read has those for each kind of item, of so many at most: one kind may need others before it.
const MOST_KINDS: u64 = 10;
/// A recursive rule would otherwise multiply its lists at each level of precedence.
/// It gets this much, or room for so many of its largest alternative at its smallest.
const MOST_RECURSIVE: (u64, u64) = (60, 6);

/// The mean size of an input with a few items in each list. Recursion goes two levels deep.
pub fn typical_size(program: &Program) -> u64 {
    let unknown = vec![None; program.rules.len()];
    let mut sizes = Sizes { program, inner: unknown.clone(), rules: unknown.clone() };
    sizes.of_rule(program.root);
    Sizes { program, inner: sizes.rules, rules: unknown }.of_rule(program.root)
}

struct Sizes<'p> {
    program: &'p Program,
    /// What a rule comes to inside itself, if that is more than its least.
    inner: Vec<Option<u64>>,
    rules: Vec<Option<u64>>,
}

impl Sizes<'_> {
    fn of_rule(&mut self, id: RuleId) -> u64 {
        let (program, rule) = (self.program, self.program.rule(id));
        let least = rule.drawn.min;
        let size = self.rules[id].or(rule.size_hint).unwrap_or_else(|| {
            self.rules[id] = self.inner[id].or(Some(least));
            let bodies = rule.alts.iter().map(|&alt| program.alt(alt).body);
            let drawn = bodies.clone().filter(|&body| program.is_drawn(body));
            let largest = drawn.map(|body| program.element(body).drawn.min).max().unwrap_or(0);
            let room = largest.saturating_mul(MOST_RECURSIVE.1).max(MOST_RECURSIVE.0);
            let most = if rule.recursive { least.saturating_add(room) } else { u64::MAX };
            // A tree that is balanced or ordered shows that only with a few levels.
            let is_tree = rule.recursive && !rule.has_operands && rule.exports.len() > 1;
            let size = deeper(|| self.largest(bodies)).min(most);
            if is_tree { size.saturating_mul(2) } else { size }
        });
        *self.rules[id].insert(size)
    }

    /// Half way between the mean of some options and the largest, which should have room too.
    fn largest(&mut self, options: impl Iterator<Item = ElemId>) -> u64 {
        let program = self.program;
        let sizes: Vec<u64> =
            options.filter(|&id| program.is_drawn(id)).map(|id| self.of(id)).collect();
        let mean = sizes.iter().map(|size| size / sizes.len() as u64).sum::<u64>();
        mean.midpoint(sizes.into_iter().max().unwrap_or(0))
    }

    /// The ways through the widest choice in an element, outside of lists and recursion.
    fn kinds(&self, id: ElemId) -> u64 {
        let program = self.program;
        let each = |ids: Vec<ElemId>| {
            let drawn = ids.into_iter().filter(|&id| program.is_drawn(id));
            drawn.take(MOST_KINDS as usize).map(|id| deeper(|| self.kinds(id)))
        };
        match &program.element(id).kind {
            Kind::Call(rule, _) if !program.rule(*rule).recursive => {
                each(program.rule(*rule).alts.iter().map(|&alt| program.alt(alt).body).collect())
                    .sum()
            }
            kind @ Kind::Choice(_) => each(kind.children().to_vec()).sum(),
            kind @ (Kind::Seq(_) | Kind::Group(_)) => {
                each(kind.children().to_vec()).max().unwrap_or(1)
            }
            _ => 1,
        }
    }

    fn of(&mut self, id: ElemId) -> u64 {
        let element = self.program.element(id);
        let size = match &element.kind {
            Kind::Terminal(_) => element.drawn.min.saturating_add(SPARE).min(element.drawn.max),
            Kind::Call(rule, _) => self.of_rule(*rule),
            Kind::Choice(branches) => self.largest(branches.iter().map(|branch| branch.1)),
            &Kind::Repeat { item, min, max } => {
                let kinds = if element.inert { 1 } else { self.kinds(item).min(MOST_KINDS) };
                self.of(item).saturating_mul((ITEMS * kinds).clamp(min, max))
            }
            &Kind::Counted { item, .. } => self.of(item).saturating_mul(ITEMS),
            kind => {
                kind.children().into_iter().map(|child| self.of(child)).fold(0, u64::saturating_add)
            }
        };
        size.max(element.drawn.min)
    }
}

//! The order in which an alternative's elements are made, by what depends on what.
//!
//! A field that a comparison derives from later ones, such as a length or a checksum, is a hole at
//! first and is patched in after them. What declares hoisted names for an earlier element is
//! rehearsed before that element.

use specgen_front::ir::{Arith, Comparison, EnvEntry, Expr, Op, Slot};

use super::fields::measures;
use super::{AltPlan, Move, Query, SELF, Test, computed_by};
use crate::normal::{escapes, with_attributes, with_calls};

/// Times count the moves that are done.
#[derive(Default)]
pub struct Order {
    pub moves: Vec<Move>,
    /// By element: when it is begun in earnest, and when it is final.
    pub begun: Vec<usize>,
    pub done: Vec<usize>,
    /// By stage: the first and the last time at which the environment is that of the stage.
    pub first: Vec<usize>,
    pub last: Vec<usize>,
    /// The element before which another is rehearsed, and that other.
    pub rehearsal: Option<(usize, usize)>,
}

/// A field, and a comparison that gives it from what comes later.
struct Derived {
    slot: Slot,
    stage: usize,
    comparison: Expr,
}

impl Order {
    /// `after` gives, for each element to patch, the elements that must be final before it. None if
    /// they depend on each other in a circle.
    fn new(stages: usize, after: &[(usize, Vec<usize>)]) -> Option<Order> {
        let mut order = Order {
            begun: vec![0; stages],
            done: vec![usize::MAX; stages],
            first: vec![0],
            ..Order::default()
        };
        for stage in 0..stages {
            order.last.push(order.moves.len());
            let is_hole = after.iter().any(|patch| patch.0 == stage);
            order.push(if is_hole { Move::Hole(stage) } else { Move::Make(stage) });
            order.first.push(order.moves.len());
            while let Some(ready) = after.iter().find(|(own, needs)| {
                let is_final = |&other: &usize| order.done[other] != usize::MAX;
                *own <= stage && !is_final(own) && needs.iter().all(is_final)
            }) {
                order.push(Move::Patch(ready.0));
            }
        }
        order.last.push(order.moves.len());
        (!order.done.contains(&usize::MAX)).then_some(order)
    }

    fn push(&mut self, next: Move) {
        if let Move::Make(stage) | Move::Patch(stage) = next {
            (self.begun[stage], self.done[stage]) = (self.moves.len(), self.moves.len() + 1);
        }
        self.moves.push(next);
    }
}

/// The parts of `expr` that read a number out of `node`.
pub fn numbers_of<'a>(expr: &'a Expr, node: &Expr) -> Vec<&'a Expr> {
    let mut found = Vec::new();
    expr.visit(&mut |part| match part.split() {
        Some((op, [of, ..])) if of == node && is_number(op) => found.push(part),
        _ => {}
    });
    found
}

/// Whether only arithmetic stands between a comparison and a number in it. A multiple of the number
/// does not count, since most values are none, and neither does a quotient by it.
fn is_on_spine(expr: &Expr, number: &Expr) -> bool {
    let operands = match expr.split() {
        Some((Op::Arith(Arith::Mul), _)) => &[],
        Some((Op::Arith(Arith::Div | Arith::Mod | Arith::Shl | Arith::Shr), both)) => &both[..1],
        Some((Op::Compare(..) | Op::Arith(_) | Op::Min | Op::Max | Op::List, operands)) => operands,
        Some((Op::If, [_, branches @ ..])) => branches,
        _ => &[],
    };
    expr == number || operands.iter().any(|operand| is_on_spine(operand, number))
}

fn is_number(op: Op) -> bool {
    matches!(op, Op::Int | Op::Be | Op::Le | Op::Decimal(_) | Op::Member(_))
}

/// The comparisons and equations that a condition is made of, outside of quantifiers.
pub fn comparisons(condition: &Expr) -> Vec<&Expr> {
    match condition.split() {
        Some((Op::And | Op::Or, both)) => both.iter().flat_map(comparisons).collect(),
        Some((Op::If, [_, branches @ ..])) => branches.iter().flat_map(comparisons).collect(),
        Some((Op::Compare(..) | Op::Equal | Op::In, _)) => vec![condition],
        _ => Vec::new(),
    }
}

impl AltPlan<'_, '_> {
    /// Decides the order, and gives what the fields that are patched imply of the others.
    pub(super) fn arrange(&mut self, tests: &[Test], checks: &[Test]) -> Vec<Expr> {
        self.adopt(Order::new(self.body.len(), &[]).unwrap_or_default());
        let has_patches = self.facts.program.lexer.is_none() && self.body.len() > 1;
        let opened: Vec<Expr> =
            tests.iter().filter(|_| has_patches).map(|test| self.exposed(&test.expr)).collect();
        // A lookup that is one way among others to meet a condition is no reason to wait for its key.
        let is_optional = |condition: &Expr, own: &Expr| {
            let is_way = |other: &&&Expr| !matches!(other, Expr::Op(Op::In, _));
            own.contains(&|part| matches!(part, Expr::Op(Op::Env(_), _)))
                && comparisons(condition).iter().filter(is_way).count() > 1
                && matches!(condition, Expr::Op(Op::Or, _))
        };
        let all = opened.iter().flat_map(|condition| {
            comparisons(condition).into_iter().filter(|own| !is_optional(condition, own))
        });
        // What bounds each item of a list must be there before the list.
        let bounds_items = |own: &Derived| {
            let between = self.time_of(&Expr::Slot(own.slot)) + 1..=self.time_of(&own.comparison);
            opened.iter().any(|condition| matches!(condition.split(), Some((Op::Forall, [over, body])) if body.has(&Expr::Slot(own.slot)) && between.contains(&self.time_of(over))))
        };
        // What is given already can only be asked for, unless it is a size.
        let is_given = |own: &Derived| {
            let fixes = |condition: &Expr| {
                matches!(condition, Expr::Op(Op::Compare(Comparison::Eq, _), _))
                    && !condition.has(&SELF)
                    && self.fields_in(condition) == [own.slot]
            };
            !measures(&own.comparison) && opened.iter().any(fixes)
        };
        let derived = all.filter_map(|comparison| self.derived(comparison));
        let candidates: Vec<Derived> =
            derived.filter(|own| !bounds_items(own) && !is_given(own)).collect();
        let mut kept: Vec<&Derived> = Vec::new();
        for candidate in &candidates {
            kept.push(candidate);
            let is_sound = self.order_for(&kept).is_some_and(|order| {
                self.adopt(order);
                self.keeps_environments(tests.iter().chain(checks))
            });
            if !is_sound {
                kept.pop();
                self.adopt(self.order_for(&kept).unwrap_or_default());
            }
        }
        self.order.rehearsal = self.rehearsal();
        for derived in &kept {
            self.exercise(&derived.comparison);
            self.advise_forms(&derived.comparison, derived.slot);
        }
        kept.iter().flat_map(|derived| self.implied(derived, &opened)).collect()
    }

    /// A condition with all that hides its fields written out. It serves only as advice.
    pub(super) fn exposed(&self, condition: &Expr) -> Expr {
        let opened = with_attributes(condition, &|index| self.lets.get(usize::from(index)));
        with_calls(self.facts.program, &opened, &|arg| !self.fields_in(arg).is_empty()).normal()
    }

    fn adopt(&mut self, order: Order) {
        self.order = order;
        self.let_times = vec![0; self.lets.len()];
        for index in 0..self.lets.len() {
            self.let_times[index] = self.time_of(&self.lets[index]);
        }
    }

    fn derived(&self, comparison: &Expr) -> Option<Derived> {
        let mut read = self.fields_in(comparison);
        read.sort_by_key(|&slot| self.time_of(&Expr::Slot(slot)));
        let is_text = matches!(comparison, Expr::Op(Op::Equal, _));
        let is_settable = |slot: Slot| {
            let is_whole_text = |side: &Expr| matches!(side.split(), Some((Op::Content | Op::Text, [of])) if *of == Expr::Slot(slot));
            let is_attribute = |part: &&Expr| !matches!(part, Expr::Op(Op::Member(name), _) if !self.facts.program.int_attributes.contains(name));
            match comparison.split() {
                // A list of this alternative can owe the value instead.
                Some((Op::In, [own, list])) => {
                    let is_own = is_whole_text(own) || numbers_of(own, &Expr::Slot(slot)) == [own];
                    is_own
                        && matches!(list, Expr::Op(Op::Member(_), _))
                        && !matches!(own, Expr::Op(Op::Member(_), _))
                }
                Some((_, sides)) if is_text => sides.iter().any(is_whole_text),
                _ => {
                    let numbers = numbers_of(comparison, &Expr::Slot(slot));
                    numbers.iter().all(is_attribute)
                        && numbers.iter().any(|number| is_on_spine(comparison, number))
                }
            }
        };
        // What a recursion comes to is more easily written down than asked for.
        let nests = |slot: Slot| {
            let makers = self.field(slot).map_or(&[][..], |field| &field.makers);
            makers.iter().any(|&id| self.facts.has(id, Query::Recursive))
        };
        let settable = read.iter().copied().filter(|&slot| is_settable(slot));
        let slot = settable.clone().max_by_key(|&slot| !nests(slot))?;
        // Of several that could wait for a later field, it is the one that the equation gives.
        let is_side = |&slot: &Slot| {
            let sides = comparison.split().map_or(&[][..], |own| own.1);
            sides.iter().any(|side| numbers_of(side, &Expr::Slot(slot)) == [side]) && !nests(slot)
        };
        let slot = settable.filter(|_| read.last() != Some(&slot)).rfind(is_side).unwrap_or(slot);
        let stage = usize::from(self.field(slot)?.whole?);
        let element = self.facts.program.element(self.body[stage]);
        let computed = self.facts.computed(self.alt);
        let is_free = element.drawn.min > 0
            && element.drawn.min < 1 << 16
            && !self.facts.has(self.body[stage], Query::Contextual)
            && !computed.iter().any(|expr| self.fields_in(expr).contains(&slot))
            && self
                .facts
                .program
                .within(self.body[stage])
                .into_iter()
                .all(|id| self.is_self_contained(id, slot));
        let reads_later =
            read.last() != Some(&slot) || escapes(comparison, &SELF, &|op| op == Op::Offset);
        (is_free && reads_later).then(|| Derived { slot, stage, comparison: comparison.clone() })
    }

    /// Whether an element of a field can be made later: it fills no other label, and has no arguments.
    fn is_self_contained(&self, id: specgen_front::ir::ElemId, slot: Slot) -> bool {
        use specgen_front::ir::Kind;
        let is_other = |field: &super::Field| field.slot != slot && field.makers.contains(&id);
        !self.fields.iter().any(is_other)
            && match &self.facts.program.element(id).kind {
                Kind::Call(_, args) => args
                    .iter()
                    .all(|arg| !arg.contains(&|part| matches!(part, Expr::Op(Op::Env(_), _)))),
                kind => !matches!(kind, Kind::Counted { .. } | Kind::Encoded(..)),
            }
    }

    fn order_for(&self, derived: &[&Derived]) -> Option<Order> {
        let reads_bytes = |own: &Derived| {
            escapes(&own.comparison, &SELF, &|op| matches!(op, Op::Len | Op::Offset))
        };
        let mut after: Vec<(usize, Vec<usize>)> = Vec::new();
        for own in derived {
            let fields =
                self.fields_in(&own.comparison).into_iter().filter_map(|slot| self.field(slot));
            let mut needs: Vec<usize> = fields.map(|field| field.last.into()).collect();
            if escapes(&own.comparison, &SELF, &|op| op == Op::Offset) {
                // Of those that read the whole node, a length comes before a checksum.
                let waits = |other: &&&Derived| {
                    other.comparison.has(&SELF)
                        && (reads_bytes(other), other.stage) > (reads_bytes(own), own.stage)
                };
                let is_before = |stage: &usize| {
                    !derived.iter().filter(waits).any(|other| other.stage == *stage)
                };
                needs.extend((0..self.body.len()).filter(is_before));
            }
            needs.retain(|&stage| stage != own.stage);
            match after.iter_mut().find(|known| known.0 == own.stage) {
                Some(known) => known.1.extend(needs),
                None => after.push((own.stage, needs)),
            }
        }
        Order::new(self.body.len(), &after)
    }

    /// Whether each statement can still be evaluated while the environment is the one that it means.
    fn keeps_environments<'t>(&'t self, tests: impl Iterator<Item = &'t Test>) -> bool {
        let is_in_time = |expr: &Expr| {
            let is_late = |part: &Expr| matches!(part.split(), Some((Op::Env(_), [view])) if self.time_of(expr) > self.order.last[self.stage_of_view(view)]);
            !expr.contains(&is_late)
        };
        let is_by =
            |expr: &Expr, stage: u16| self.time_of(expr) <= self.order.last[usize::from(stage)];
        tests.map(|test| &test.expr).chain(&self.lets).all(is_in_time)
            && self.alt.declares.iter().all(|declare| is_by(&declare.pairs, declare.stage))
            && self.alt.publishes.iter().all(|&(_, index)| {
                is_by(&Expr::Let(index), self.alt.lets[usize::from(index)].stage)
            })
    }

    /// What is said of a derived number, and its own range, are also said of the value that it gets.
    fn implied(&self, derived: &Derived, conditions: &[Expr]) -> Vec<Expr> {
        let node = Expr::Slot(derived.slot);
        let Some((Op::Compare(Comparison::Eq, _), [a, b])) = derived.comparison.split() else {
            return Vec::new();
        };
        let is_number = |side: &Expr| numbers_of(side, &node).first() == Some(&side);
        let Some((number, value)) = [(a, b), (b, a)].into_iter().find(|sides| is_number(sides.0))
        else {
            return Vec::new();
        };
        let is_size = value.contains(&|part| matches!(part, Expr::Op(Op::Len | Op::Count, _)));
        if value.has(&SELF) || !is_size || !conditions.contains(&derived.comparison) {
            return Vec::new();
        }
        let reads_environment =
            |expr: &Expr| expr.contains(&|part| matches!(part, Expr::Op(Op::Env(_), _)));
        let others =
            conditions.iter().filter(|other| **other != derived.comparison && other.has(number));
        let mut implied: Vec<Expr> = others.map(|other| other.substitute(number, value)).collect();
        let width = self.facts.program.element(self.body[derived.stage]).size.max;
        if matches!(number, Expr::Op(Op::Be | Op::Le, _)) && width <= 2 {
            implied.push(Expr::compare(Comparison::Lt, value.clone(), Expr::int(1 << (8 * width))));
        }
        implied.retain(|condition| !condition.has(&node) && !reads_environment(condition));
        implied
    }

    fn rehearsal(&self) -> Option<(usize, usize)> {
        let (facts, env) = (self.facts, &self.facts.program.env);
        let wholes =
            || (0..env.len() as u16).filter(|&entry| env[usize::from(entry)] == EnvEntry::Whole);
        let declares =
            |stage: usize, whole: u16| facts.has(self.body[stage], Query::Declares(whole - 1));
        let declares_any = |stage: usize| wholes().any(|whole| declares(stage, whole));
        let declaring = (0..self.body.len()).find(|&stage| declares_any(stage))?;
        let using = (0..declaring).find(|&stage| {
            wholes().any(|whole| {
                declares(declaring, whole) && facts.has(self.body[stage], Query::Reads(whole))
            })
        })?;
        let inside = facts.program.within(self.body[declaring]).into_iter();
        let mut computed = inside.flat_map(|id| computed_by(&facts.program.element(id).kind));
        let is_ready = computed.all(|expr| self.is_known_at(expr, self.order.begun[using]));
        let is_plain = self.order.moves.len() == self.body.len()
            && self.alt.declares.iter().all(|own| !(using..=declaring).contains(&own.stage.into()));
        (is_ready && is_plain).then_some((using, declaring))
    }
}

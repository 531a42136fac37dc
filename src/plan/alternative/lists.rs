//! What is left of a condition on a list after each item.
//!
//! A comprehension over the list is kept in a *register* as the items come. From there a condition
//! is one of: a demand on each item, which may read those before it; something that the list *owes*
//! before it may end; or a *residual*, which is evaluated on the items so far.

use rustc_hash::FxHashMap;
use specgen_front::ir::{Comparison, ElemId, Expr, Kind, Op, RuleId, Slot};

use super::trailers::distance;
use super::{AltPlan, Demand, ITEM, Note, Query, SELF, Test};
use crate::normal::with_calls;

#[derive(Default)]
pub struct Lists {
    pub registers: Vec<Register>,
    /// By repetition.
    pub endings: FxHashMap<ElemId, Ending>,
    /// By element that makes items: what the list owes.
    pub owed: FxHashMap<ElemId, Vec<Owed>>,
}

pub struct Register {
    pub slot: Slot,
    list: Expr,
    note: Note,
}

/// The conditions that decide where a repetition ends.
#[derive(Default)]
pub struct Ending {
    /// Items are added until these hold.
    pub until: Vec<Expr>,
    pub residual: Vec<Expr>,
    /// How far some of those are from holding.
    pub distance: Option<Expr>,
    /// The count of the list, as those read it.
    pub count: Option<Expr>,
    /// A rule of which the list owes a descendant.
    pub sought: Option<RuleId>,
    /// Each item may cost one in a later list, so it takes up no budget.
    pub is_modest: bool,
    /// What an item may be depends on all before it, so one item can leave no other possible.
    pub is_trace: bool,
}

/// Where the items of a list come from.
pub(super) struct Source {
    /// The elements that make them or, for descendants, the calls that lead to them.
    pub makers: Vec<ElemId>,
    /// The rule of the descendants, and whether the nodes of those calls are left out.
    pub below: Option<(RuleId, bool)>,
}

/// A comprehension, with `ITEM` for its variable. Any list is one.
pub(super) struct Mapped {
    pub list: Expr,
    pub source: Source,
    pub filter: Expr,
    pub key: Expr,
}

impl Lists {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let endings = self.endings.values().flat_map(|own| own.until.iter().chain(&own.residual));
        endings.chain(self.owed.values().flatten().flat_map(Owed::exprs))
    }
}

pub(super) fn unless(filter: &Expr, condition: Expr) -> Expr {
    if *filter == Expr::TRUE { condition } else { Op::Or.of([filter.negated(), condition]) }
}

pub(super) fn passing(filter: &Expr, condition: Expr) -> Expr {
    if *filter == Expr::TRUE { condition } else { Op::And.of([filter.clone(), condition]) }
}

/// The keys of a list, if a condition says of each pair of its items that they are one, or differ in those.
fn pairwise_keys(condition: &Expr) -> Option<Expr> {
    let (Op::Forall, [list, Expr::Op(Op::Forall, inner)]) = condition.split()? else { return None };
    let [first, second] = inner[1].operands_of(Op::Or)[..] else { return None };
    // What one expression says of both items, in either order.
    let of_both = |[a, b]: [&Expr; 2]| {
        let [one, other] = [[0, 1], [1, 0]].map(|own| own.map(|at| [ITEM, Expr::TRUE][at].clone()));
        [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
            let key = a.instantiate(&one);
            (key.has(&ITEM) && key == b.instantiate(&other)).then_some(key)
        })
    };
    let key = [(first, second), (second, first)].into_iter().find_map(|(same, differ)| {
        let (Op::Compare(Comparison::Eq | Comparison::Le | Comparison::Ge, _), [a, b]) =
            same.split()?
        else {
            return None;
        };
        (of_both([a, b])? == Op::Offset.of([ITEM])).then_some(())?;
        match differ.split()? {
            (Op::Not, [Expr::Op(Op::Equal, sides)]) => of_both([&sides[0], &sides[1]]),
            (Op::Compare(Comparison::Ne, _), [a, b]) => of_both([a, b]),
            _ => None,
        }
    })?;
    let key = key.replace(&mut |part, depth| (*part == ITEM).then_some(Expr::Local(depth)));
    (inner[0] == *list && list.is_closed() && !key.has(&Expr::TRUE))
        .then(|| Op::Map.of([list.clone(), Expr::TRUE, key]))
}

impl AltPlan<'_, '_> {
    fn source(&self, list: &Expr) -> Option<Source> {
        let program = self.facts.program;
        let single = |node: &Expr| match *node {
            Expr::Slot(slot) => {
                self.field(slot).filter(|field| !field.is_list).map(|field| &field.makers[..])
            }
            _ => None,
        };
        let (makers, below) = match (list, list.split()) {
            (Expr::Slot(slot), _) => {
                (self.field(*slot).filter(|field| field.is_list)?.makers.clone(), None)
            }
            (_, Some((Op::Items, [node]))) if let Some(&[only]) = single(node) => {
                (self.facts.makers(program.element(only).kind.item()?), None)
            }
            (_, Some((Op::Descendants(rule), [node]))) if self.may_push_deep() => {
                let roots = if *node == SELF { &[self.alt.body][..] } else { single(node)? };
                let calls =
                    roots.iter().filter(|&&id| program.element(id).kind.rule().is_some()).count();
                (calls == 0 || calls == roots.len()).then_some(())?;
                (self.calls_to(rule, roots), Some((rule, calls > 0)))
            }
            _ => return None,
        };
        Some(Source { makers, below })
    }

    /// None unless it is over a list of this alternative, and all else that it reads comes before.
    pub(super) fn mapped(&self, list: &Expr) -> Option<Mapped> {
        let mapped = match list.split() {
            Some((Op::Map, [inner, filter, key])) if list.is_closed() && !list.has(&ITEM) => {
                let inner = self.mapped(inner)?;
                let [filter, key] =
                    [filter, key].map(|part| part.instantiate(std::slice::from_ref(&inner.key)));
                let filters = [inner.filter, filter].into_iter().filter(|own| *own != Expr::TRUE);
                Mapped { filter: Expr::all(filters), key, ..inner }
            }
            _ => Mapped {
                source: self.source(list)?,
                list: list.clone(),
                filter: Expr::TRUE,
                key: ITEM,
            },
        };
        (self.is_ready(&mapped.source, &mapped.filter)
            && self.is_ready(&mapped.source, &mapped.key))
        .then_some(mapped)
    }

    /// The same value, with the calls written out that are given a list of this alternative.
    pub(super) fn with_lists(&self, expr: &Expr) -> Expr {
        let is_list = |arg: &Expr| self.mapped(arg).is_some();
        let is_given = |part: &Expr| matches!(part.split(), Some((Op::Call(_), args)) if args.iter().any(is_list));
        if expr.contains(&is_given) {
            with_calls(self.facts.program, expr, &is_list).normal()
        } else {
            expr.clone()
        }
    }

    pub(super) fn is_ready(&self, source: &Source, expr: &Expr) -> bool {
        self.time_of(expr) <= self.start_of(&source.makers)
    }

    pub(super) fn demand_of_items(&mut self, source: &Source, demand: Demand) {
        match source.below {
            Some((rule, are_proper)) => {
                self.demand_of_descendants(rule, &source.makers, are_proper, &demand)
            }
            None => source.makers.iter().for_each(|&id| self.demand_of(id, demand.clone())),
        }
    }

    /// The note that keeps a comprehension in a register.
    pub(super) fn register(&mut self, mapped: &Mapped) -> &mut Note {
        let is_it = |own: &Register| {
            own.list == mapped.list
                && own.note.filter == mapped.filter
                && own.note.key == mapped.key
        };
        let known = self.lists.registers.iter().position(is_it).unwrap_or_else(|| {
            let (slot, filter, key) = (self.new_slot(), mapped.filter.clone(), mapped.key.clone());
            let note = Note {
                register: Expr::Slot(slot),
                filter,
                key,
                is_distinct: false,
                most: None,
                is_last: false,
                constraint: None,
            };
            self.lists.registers.push(Register { slot, list: mapped.list.clone(), note });
            self.lists.registers.len() - 1
        });
        &mut self.lists.registers[known].note
    }

    /// The values of a comprehension for the items before the one that is being made, and a
    /// placeholder for them that is known from the start.
    pub(super) fn before(&mut self, mapped: &Mapped) -> Expr {
        let note = self.register(mapped);
        note.is_last |= mapped.source.below.is_some();
        Op::Items.of([note.register.clone()])
    }

    /// Whether it is what `before` gives, with or without one more item.
    pub(super) fn is_earlier(&self, list: &Expr) -> bool {
        match list.split() {
            Some((Op::Items, [node])) => {
                self.lists.registers.iter().any(|own| own.note.register == *node)
            }
            Some((Op::Concat, [start, _])) => self.is_earlier(start),
            _ => false,
        }
    }

    pub(super) fn finish_lists(&mut self) {
        // Chance seldom brings a trace back to a state in which it may end.
        let traces =
            self.lists.endings.values_mut().filter(|own| own.is_trace && own.until.is_empty());
        for ending in traces.filter(|own| !own.residual.is_empty()) {
            ending.distance = Some(distance(&Expr::all(ending.residual.iter().cloned())));
        }
        for index in 0..self.lists.registers.len() {
            let Register { list, note, .. } = &self.lists.registers[index];
            let (source, note) = (self.source(list).expect("it has been recognised"), note.clone());
            let note = Demand::Note(note);
            if source.below.is_some() {
                self.demand_of_items(&source, note);
                continue;
            }
            for id in source.makers {
                // What is tested here must see the register without the item.
                let mut owed = self.lists.owed.get(&id).into_iter().flatten();
                let is_tested_here = self.local.contains_key(&id)
                    || owed.any(|owed| owed.payments.iter().any(|own| !self.can_push(id, own)));
                match is_tested_here {
                    true => self.local.entry(id).or_default().push(note.clone()),
                    false => self.demand_of(id, note.clone()),
                }
            }
        }
    }

    /// None unless a test is about a list. Otherwise, what must still be evaluated at its end.
    pub(super) fn on_list(&mut self, test: &Test) -> Option<Option<Expr>> {
        let mut lists = Vec::new();
        self.opened(&test.expr, 0).visit(&mut |part| {
            let counted = part
                .split()
                .filter(|(op, _)| *op == Op::Count)
                .map(|(_, node)| Op::Items.of([node[0].clone()]));
            for list in [Some(part.clone()), counted].into_iter().flatten() {
                lists.extend(self.source(&list).map(|source| (self.time_of(&list), source, list)));
            }
        });
        let (_, source, list) = lists.into_iter().max_by_key(|found| found.0)?;
        let condition = self.with_lists(&self.opened(&test.expr, self.start_of(&source.makers)));
        let mut left = Some(test.expr.clone());
        if let Some(rest) = self.unless_empty(&condition, &list) {
            self.on_list(&Test { expr: rest.clone(), constraint: None });
            self.leave_residual(condition, &source, &list);
            return Some(left);
        }
        match condition.split()? {
            (Op::Distinct, [keys]) if let Some(mapped) = self.mapped(keys) => {
                let note = self.register(&mapped);
                (note.is_distinct, note.constraint) = (true, test.constraint);
                left = None;
            }
            // Only where a key is excused does that leave anything to be said of the others.
            _ if let Some(mapped) = pairwise_keys(&condition).and_then(|own| self.mapped(&own)) => {
                let note = self.register(&mapped);
                (note.is_distinct, note.constraint) = (true, test.constraint);
                let are_known = Op::Present.of([Op::Items.of([note.register.clone()])]);
                left = Some(Op::If.of([are_known, Expr::TRUE, test.expr.clone()]));
            }
            (Op::Forall, [over, body]) if let Some(demand) = self.each(over, body) => {
                self.demand_of_items(&self.source(over)?, Demand::Test(demand));
                left = None;
            }
            _ if self.replay_entries(test, &condition).is_some() => return Some(None),
            (Op::Forall, [over, body]) if self.hint_forall(over, body).is_some() => {
                let how = "each item is made to fit those before it";
                self.account.extend(test.constraint.map(|constraint| (constraint, how)));
            }
            (Op::Equal, [a, b]) if let Some(counts) = self.hint_equal(a, b) => {
                self.on_list(&Test { expr: counts, constraint: None });
            }
            _ if self.hint_at_places(&condition).is_some() => {}
            _ if let Some(owed) = self.owes(&condition) => left = owed.or(left),
            _ if self.replay_items(test, &condition).is_some() => return Some(None),
            _ => {
                self.hint_sum(&condition, false);
                if self.close_by(&condition, &list).is_some() {
                    return Some(left);
                }
                let condition = self.in_registers(&condition);
                left = Some(condition.clone());
                self.leave_residual(condition, &source, &list)
            }
        }
        // A register for a comprehension over another leaves out errors of the inner one.
        let is_nested =
            |part: &Expr| matches!(part.split(), Some((Op::Map, [Expr::Op(Op::Map, _), ..])));
        Some(if condition.contains(&is_nested) { Some(test.expr.clone()) } else { left })
    }

    /// The same value, with each search of a comprehension made in its register.
    pub(super) fn in_registers(&mut self, condition: &Expr) -> Expr {
        condition.replace(&mut |part, _| match part.split() {
            Some((Op::In, [value, list @ Expr::Op(Op::Map, _)]))
                if let Some(mapped) = self.mapped(list) =>
            {
                Some(
                    Op::In.of([
                        value.clone(),
                        Op::Items.of([self.register(&mapped).register.clone()]),
                    ]),
                )
            }
            _ => None,
        })
    }

    fn each(&self, list: &Expr, body: &Expr) -> Option<Expr> {
        let source = self.source(list)?;
        Some(body.instantiate(&[ITEM])).filter(|demand| self.is_ready(&source, demand))
    }

    /// The repetitions around the last element that makes items, from the inside out.
    fn repetitions(&self, source: &Source) -> Vec<ElemId> {
        let program = self.facts.program;
        let parents = std::iter::successors(source.makers.iter().copied().max(), |&id| {
            Some(program.element(id).parent).filter(|&parent| parent != self.alt.body)
        });
        parents.skip(1).filter(|&id| program.element(id).kind.item().is_some()).collect()
    }

    /// The one that the list ends with: the outermost, unless that only makes it optional.
    pub(super) fn last_repetition(&self, source: &Source) -> Option<ElemId> {
        let (program, all) = (self.facts.program, self.repetitions(source));
        let repeats =
            |id: &&ElemId| !matches!(program.element(**id).kind, Kind::Repeat { max: 1, .. });
        all.iter().rfind(repeats).or(all.last()).copied()
    }

    fn leave_residual(&mut self, condition: Expr, source: &Source, list: &Expr) {
        let Some(repetition) = self.last_repetition(source) else { return };
        let node = match list.split() {
            Some((Op::Items, [node])) => node,
            _ => list,
        };
        let holds_items =
            |id: ElemId| source.below.is_none_or(|(rule, _)| self.facts.has(id, Query::Of(rule)));
        let others = condition.substitute(node, &Expr::TRUE);
        if self.time_of(&others) <= self.start_of(&[repetition]) && holds_items(repetition) {
            let outer = self.repetitions(source).into_iter().skip_while(|&id| id != repetition);
            for option in Vec::from_iter(outer.skip(1)) {
                self.lists.endings.entry(option).or_default().residual.push(condition.clone());
            }
            let ending = self.lists.endings.entry(repetition).or_default();
            ending.residual.push(condition);
            ending.count = ending.count.take().or(source.below.is_none().then(|| node.clone()));
        }
    }
}

pub struct Owed {
    pub is_paid: Expr,
    pub due: Due,
    /// An item is made with the first of these that it can meet.
    pub payments: Vec<Demand>,
}

impl Owed {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.payments.iter().flat_map(Demand::exprs).chain([&self.is_paid])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Due {
    /// Any item can pay it for good.
    Soon,
    /// It takes the last item.
    Last,
    /// The list may end without it.
    Never,
}

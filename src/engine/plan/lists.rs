//! What is left of a condition on a list after each item.
//!
//! A comprehension over the list is kept in a *register* as the items come. From there a condition
//! is one of: a demand on each item, which may read those before it; something that the list *owes*
//! before it may end; or a *residual*, which is evaluated on the items so far.

use rustc_hash::FxHashMap;
use specgen_front::ir::{Arith, Comparison, ElemId, Expr, Op, RuleId, Slot, Value};

use super::fields::SELF;
use super::{AltPlan, Demand, INDEX, ITEM, Note, Query, Test};

#[derive(Default)]
pub struct Lists {
    pub registers: Vec<Register>,
    /// By repetition.
    pub endings: FxHashMap<ElemId, Ending>,
    /// By element that makes items: what the list owes, and the demand on an item that pays it.
    pub owed: FxHashMap<ElemId, Vec<(Expr, Expr)>>,
}

pub struct Register {
    pub slot: Slot,
    list: Expr,
    note: Note,
}

/// The conditions that decide where a repetition ends.
#[derive(Default)]
pub struct Ending {
    /// More items can make these true, and never false.
    pub until: Vec<Expr>,
    pub residual: Vec<Expr>,
    /// The count of the list, as those read it.
    pub count: Option<Expr>,
    /// A rule of which the list owes a descendant.
    pub sought: Option<RuleId>,
}

/// Where the items of a list come from.
struct Source {
    /// The elements that make them or, for descendants, the calls that lead to them.
    makers: Vec<ElemId>,
    /// The rule of the descendants, and whether the nodes of those calls are left out.
    below: Option<(RuleId, bool)>,
}

/// A comprehension, with `ITEM` for its variable. Any list is one.
struct Mapped {
    list: Expr,
    source: Source,
    filter: Expr,
    key: Expr,
}

impl Lists {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let endings = self.endings.values().flat_map(|own| own.until.iter().chain(&own.residual));
        endings.chain(self.owed.values().flatten().flat_map(|owed| [&owed.0, &owed.1]))
    }
}

fn unless(filter: &Expr, condition: Expr) -> Expr {
    if *filter == Expr::TRUE { condition } else { Op::Or.of([filter.negated(), condition]) }
}

fn plus(expr: Expr, constant: i64) -> Expr {
    if constant == 0 { expr } else { Expr::arith(Arith::Add, expr, Expr::int(constant)) }
}

/// How far an index is from `INDEX`.
fn offset_of(index: &Expr) -> Option<i64> {
    match index.split() {
        None => (*index == INDEX).then_some(0),
        Some((
            Op::Arith(Arith::Add),
            [inner, Expr::Const(Value::Int(n))] | [Expr::Const(Value::Int(n)), inner],
        )) => offset_of(inner)?.checked_add(*n),
        Some((Op::Arith(Arith::Sub), [inner, Expr::Const(Value::Int(n))])) => {
            offset_of(inner)?.checked_sub(*n)
        }
        _ => None,
    }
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
    fn mapped(&self, list: &Expr) -> Option<Mapped> {
        let mapped = match list.split() {
            Some((Op::Map, [inner, filter, key])) if list.is_closed() => Mapped {
                source: self.source(inner)?,
                list: inner.clone(),
                filter: filter.instantiate(&[ITEM]),
                key: key.instantiate(&[ITEM]),
            },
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

    fn is_ready(&self, source: &Source, expr: &Expr) -> bool {
        self.time_of(expr) <= self.start_of(&source.makers)
    }

    fn demand_of_items(&mut self, source: &Source, demand: Demand) {
        match source.below {
            Some((rule, are_proper)) => {
                self.demand_of_descendants(rule, &source.makers, are_proper, &demand)
            }
            None => source.makers.iter().for_each(|&id| self.demand_of(id, demand.clone())),
        }
    }

    /// The note that keeps a comprehension in a register.
    fn register(&mut self, mapped: &Mapped) -> &mut Note {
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
    fn before(&mut self, mapped: &Mapped) -> Expr {
        let note = self.register(mapped);
        note.is_last |= mapped.source.below.is_some();
        Op::Items.of([note.register.clone()])
    }

    pub(super) fn finish_lists(&mut self) {
        for index in 0..self.lists.registers.len() {
            let Register { list, note, .. } = &self.lists.registers[index];
            let (source, note) = (self.source(list).expect("it has been recognised"), note.clone());
            self.demand_of_items(&source, Demand::Note(note));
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
        let condition = self.opened(&test.expr, self.start_of(&source.makers));
        let mut left = Some(test.expr.clone());
        match condition.split()? {
            (Op::Distinct, [keys]) if let Some(mapped) = self.mapped(keys) => {
                let note = self.register(&mapped);
                (note.is_distinct, note.constraint) = (true, test.constraint);
                left = None;
            }
            (Op::Forall, [over, body]) if let Some(demand) = self.each(over, body) => {
                self.demand_of_items(&self.source(over)?, Demand::Test(demand));
                left = None;
            }
            (Op::Forall, [over, body]) if self.hint(over, body).is_some() => {}
            _ if let Some(owed) = self.owes(&condition) => left = owed.or(left),
            _ => {
                let condition = self.in_registers(&condition);
                left = Some(condition.clone());
                self.leave_residual(condition, &source, &list)
            }
        }
        Some(left)
    }

    /// The same value, with each search of a comprehension made in its register.
    fn in_registers(&mut self, condition: &Expr) -> Expr {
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

    /// Gives each item the instances of `forall` in which it is the latest.
    fn hint(&mut self, over: &Expr, body: &Expr) -> Option<()> {
        if let Some((Op::Range, [from, to])) = over.split() {
            return self.hint_by_index([from, to], &body.instantiate(&[INDEX]));
        }
        if let Some((Op::Forall, [inner, pair])) = body.split().filter(|_| over.is_closed())
            && let Some(mapped) =
                self.mapped(inner).filter(|mapped| self.is_ready(&mapped.source, over))
        {
            let demand =
                Op::Forall.of([over.clone(), pair.instantiate(std::slice::from_ref(&mapped.key))]);
            self.is_ready(&mapped.source, &demand).then_some(())?;
            self.demand_of_items(&mapped.source, Demand::Test(unless(&mapped.filter, demand)));
            return Some(());
        }
        let mapped = self.mapped(over)?;
        let demand = match body.split() {
            Some((Op::Forall, [inner, pair])) if inner == over => {
                self.is_ready(&mapped.source, &pair.instantiate(&[ITEM, ITEM])).then_some(())?;
                let (before, new) = (self.before(&mapped), &mapped.key);
                let with = |sides: [Expr; 2]| {
                    let body = pair.replace(&mut |part, depth| match *part {
                        Expr::Local(index) if index >= depth => {
                            Some(sides[usize::from(index == depth)].shifted(depth))
                        }
                        _ => None,
                    });
                    Op::Forall.of([before.clone(), body])
                };
                Op::And
                    .of([with([Expr::Local(0), new.clone()]), with([new.clone(), Expr::Local(0)])])
            }
            _ => Some(body.instantiate(std::slice::from_ref(&mapped.key)))
                .filter(|demand| self.is_ready(&mapped.source, demand))?,
        };
        self.demand_of_items(&mapped.source, Demand::Test(unless(&mapped.filter, demand)));
        Some(())
    }

    fn hint_by_index(&mut self, [from, to]: [&Expr; 2], body: &Expr) -> Option<()> {
        let mut indexed = Vec::new();
        body.visit(&mut |part| match part.split() {
            Some((Op::Index, [list, index])) if let Some(offset) = offset_of(index) => {
                indexed.push((list, offset))
            }
            _ => {}
        });
        let &(list, latest) =
            indexed.iter().max_by_key(|found| (self.time_of(found.0), found.1))?;
        let mapped = self.mapped(list)?;
        let counts = |part: &Expr| matches!(part.split(), Some((Op::Count, [of])) if of == list || *list == Op::Items.of([of.clone()]));
        let rewritten = |before: &Expr| {
            let (count, index) =
                (Op::Count.of([before.clone()]), plus(Op::Count.of([before.clone()]), -latest));
            let body = body.replace(&mut |part, _| match part.split() {
                Some((Op::Index, [of, at])) if of == list => Some(match offset_of(at)? {
                    offset if offset == latest => mapped.key.clone(),
                    _ => Op::Index.of([before.clone(), at.clone()]),
                }),
                _ => None,
            });
            let to = to.replace(&mut |part, _| counts(part).then(|| plus(count.clone(), 1)));
            let is_inside = Op::And.of([
                Expr::compare(Comparison::Le, from.clone(), INDEX),
                Expr::compare(Comparison::Lt, INDEX, to),
            ]);
            unless(&mapped.filter, unless(&is_inside, body)).substitute(&INDEX, &index)
        };
        self.is_ready(&mapped.source, &rewritten(&Expr::Const(Value::EMPTY_LIST))).then_some(())?;
        let demand = rewritten(&self.before(&mapped));
        self.demand_of_items(&mapped.source, Demand::Test(demand));
        Some(())
    }

    /// Takes on a condition that some item is there, or that bounds how many pass a filter. Gives
    /// the condition in terms of a register, if that has the same value.
    fn owes(&mut self, condition: &Expr) -> Option<Option<Expr>> {
        let (op, operands) = condition.split()?;
        let (mapped, demand, in_register) = match (op, operands) {
            (Op::In, [value, list]) => {
                let mapped =
                    self.mapped(list).filter(|mapped| self.is_ready(&mapped.source, value))?;
                let demand = Op::Equal.of([mapped.key.clone(), value.clone()]);
                let so_far = Op::Items.of([self.register(&mapped).register.clone()]);
                (mapped, demand, Some(Op::In.of([value.clone(), so_far])))
            }
            (Op::Or, _) => {
                let is_search = |part: &Expr| matches!(part.split(), Some((Op::In, [value, list])) if self.mapped(list).is_some_and(|mapped| self.is_ready(&mapped.source, value)));
                let is_guard = |part: &&Expr| {
                    is_search(part)
                        || matches!(part.split(), Some((Op::Not, [inner])) if is_search(inner))
                };
                let branches =
                    Some(condition.operands_of(Op::Or)).filter(|all| all.iter().all(is_guard))?;
                let (_, [value, list]) =
                    branches.into_iter().rfind(|part| is_search(part))?.split()?
                else {
                    return None;
                };
                let mapped = self.mapped(list)?;
                let demand = Op::Equal.of([mapped.key.clone(), value.clone()]);
                (mapped, demand, Some(self.in_registers(condition)))
            }
            (Op::Exists, [list, body]) => {
                let mapped = self.mapped(list)?;
                let demand = body.instantiate(std::slice::from_ref(&mapped.key));
                self.is_ready(&mapped.source, &demand).then_some(())?;
                (mapped, demand, None)
            }
            (Op::Compare(op, _), [a, b]) => {
                let (op, count, bound) = if self.time_of(a) > self.time_of(b) {
                    (op, a, b)
                } else {
                    (op.flipped(), b, a)
                };
                let (Op::Count, [list]) = count.split()? else { return None };
                let is_filtered = |mapped: &Mapped| {
                    mapped.filter != Expr::TRUE
                        || mapped.source.below.is_some()
                        || mapped.key != ITEM
                };
                let mapped = self
                    .mapped(list)
                    .filter(|mapped| is_filtered(mapped) && self.is_ready(&mapped.source, bound))?;
                let note = self.register(&mapped);
                match op {
                    Comparison::Eq | Comparison::Le => note.most = Some(bound.clone()),
                    Comparison::Lt => note.most = Some(plus(bound.clone(), -1)),
                    _ => {}
                }
                let (count, most) = (Op::Count.of([note.register.clone()]), note.most.clone());
                let in_register = Expr::compare(op, count.clone(), bound.clone());
                if let Some(most) =
                    most.filter(|_| mapped.filter == Expr::TRUE && mapped.source.below.is_some())
                {
                    self.demand_of_items(
                        &mapped.source,
                        Demand::Test(Expr::compare(Comparison::Lt, count, most)),
                    );
                }
                if matches!(op, Comparison::Le | Comparison::Lt) {
                    return Some(Some(in_register));
                }
                (mapped, Expr::TRUE, Some(in_register))
            }
            _ => return None,
        };
        let until = in_register.clone().unwrap_or_else(|| condition.clone());
        let demand =
            if mapped.filter == Expr::TRUE { demand } else { Op::And.of([mapped.filter, demand]) };
        for &id in mapped
            .source
            .makers
            .iter()
            .filter(|_| mapped.source.below.is_none() && demand != Expr::TRUE)
        {
            self.lists.owed.entry(id).or_default().push((until.clone(), demand.clone()));
        }
        if let Some(repetition) = self.last_repetition(&mapped.source) {
            let ending = self.lists.endings.entry(repetition).or_default();
            ending.until.push(until);
            ending.sought = mapped.source.below.map(|below| below.0).or(ending.sought);
        }
        Some(in_register)
    }

    /// The outermost repetition around the last element that makes items.
    fn last_repetition(&self, source: &Source) -> Option<ElemId> {
        let program = self.facts.program;
        let parents = std::iter::successors(source.makers.iter().copied().max(), |&id| {
            Some(program.element(id).parent).filter(|&parent| parent != self.alt.body)
        });
        parents.skip(1).filter(|&id| program.element(id).kind.item().is_some()).last()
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
            let ending = self.lists.endings.entry(repetition).or_default();
            ending.residual.push(condition);
            ending.count = ending.count.take().or(source.below.is_none().then(|| node.clone()));
        }
    }
}

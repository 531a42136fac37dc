//! What a list owes before it may end, and the demands on an item that pays it.

use specgen_front::ir::{Arith, Comparison, ElemId, Expr, Op};

use super::hints::by_index;
use super::lists::{Due, Mapped, Owed, Source, passing, unless};
use super::prefix::{Reach, indexed, plus};
use super::{AltPlan, Demand, INDEX, ITEM};
use crate::normal::projected;

impl AltPlan<'_, '_> {
    /// Takes on a condition that some item is there, or that bounds how many pass a filter. Gives
    /// the condition in terms of a register, if that has the same value.
    pub(super) fn owes(&mut self, condition: &Expr) -> Option<Option<Expr>> {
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
                let own = self
                    .mapped(list)
                    .map(|own| (body.instantiate(std::slice::from_ref(&own.key)), own));
                let (mapped, demand) = match own {
                    Some((demand, own)) if self.is_ready(&own.source, &demand) => (own, demand),
                    _ => {
                        self.owe_earlier_witness(list, body);
                        self.witness(list, body)?
                    }
                };
                (mapped, demand, None)
            }
            (Op::Forall, [over, body]) => {
                return self.owes_each(condition, over, body).map(|()| None);
            }
            (Op::Compare(..), _) => {
                let (op, count, bound) = self.sides(condition)?;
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
                // A filter is not handed down to descendants, and without one a repetition keeps its own count.
                let is_demanded = mapped.source.below.is_some() == (mapped.filter == Expr::TRUE);
                if let Some(most) = most.filter(|_| is_demanded) {
                    let has_room = Expr::compare(Comparison::Lt, count, most);
                    self.demand_of_items(
                        &mapped.source,
                        Demand::Test(unless(&mapped.filter, has_room)),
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
        let demand = passing(&mapped.filter, demand);
        self.owe(
            &mapped.source,
            until,
            Due::Soon,
            Vec::from_iter((demand != Expr::TRUE).then_some(demand)),
        );
        Some(in_register)
    }

    /// A witness that is a place in several lists is first owed by the earliest, for what is said of that alone.
    fn owe_earlier_witness(&mut self, over: &Expr, body: &Expr) -> Option<()> {
        let body = projected(self.facts.program, &by_index(over, body)?.1);
        let lists = indexed(&body).into_iter().filter(|own| *own.1 == INDEX).map(|own| own.0);
        let first = lists.min_by_key(|list| self.time_of(list))?;
        (self.time_of(first) < self.time_of(&body)).then_some(())?;
        let item = Op::Index.of([first.clone(), INDEX]);
        let parts = body.operands_of(Op::And).into_iter().filter(|part| part.has(&item));
        let parts = parts.map(|part| {
            part.replace(&mut |own, depth| (*own == item).then_some(Expr::Local(depth)))
        });
        let is_own = |part: &Expr| !part.has(&INDEX) && self.time_of(part) < self.time_of(first);
        let own = Some(Expr::all(parts.filter(is_own))).filter(|own| *own != Expr::TRUE)?;
        self.owes(&Op::Exists.of([first.clone(), own])).map(drop)
    }

    pub(super) fn owe(&mut self, source: &Source, until: Expr, due: Due, payments: Vec<Expr>) {
        let is_paid = if due == Due::Soon { until.clone() } else { Expr::FALSE };
        // A descendant can be asked where the list itself names its rule.
        let program = self.facts.program;
        let is_item = |&&id: &&ElemId| {
            let is_listed =
                program.ancestry(id).any(|own| program.element(own).kind.item().is_some());
            source.below.is_none_or(|(rule, are_proper)| {
                is_listed && !are_proper && program.element(id).kind.rule() == Some(rule)
            })
        };
        for &id in source.makers.iter().filter(is_item).filter(|_| !payments.is_empty()) {
            let owed = self.lists.owed.entry(id).or_default();
            match owed.iter_mut().find(|own| own.due == Due::Last && due == Due::Last) {
                Some(Owed { payments: known, .. }) => {
                    known[0] =
                        known[0].map(&mut |own| Op::And.of([own.clone(), payments[0].clone()]));
                    known.extend(payments[1..].iter().cloned().map(Demand::Test))
                }
                None => {
                    let payments = payments.iter().cloned().map(Demand::Test).collect();
                    owed.push(Owed { is_paid: is_paid.clone(), due, payments })
                }
            }
        }
        if let Some(repetition) = self.last_repetition(source).filter(|_| due != Due::Never) {
            let ending = self.lists.endings.entry(repetition).or_default();
            ending.until.push(until);
            ending.sought = source.below.map(|below| below.0).or(ending.sought);
        }
    }

    /// A list must have a match for each item of a known one, or for each of its own. A payment adds one that it lacks.
    fn owes_each(&mut self, condition: &Expr, over: &Expr, body: &Expr) -> Option<()> {
        let latest = body.operands_of(Op::Or).into_iter().max_by_key(|own| self.time_of(own))?;
        let ((Op::In, [_, list]) | (Op::Exists, [list, _])) = latest.split()? else { return None };
        let (own, known) = (self.mapped(list)?, self.mapped(over));
        let earlier = known.as_ref().filter(|known| known.list == own.list);
        (earlier.is_some() || self.is_ready(&own.source, over)).then_some(())?;
        let is_matched = self.at_item(body, &own, Reach::Last)?;
        let lacks = self.at_item(body, &own, Reach::Before)?.negated();
        let unmatched = earlier.map_or_else(|| over.clone(), |earlier| self.before(earlier));
        let payment = Op::Exists.of([unmatched, Op::And.of([lacks, is_matched])]);
        self.owe(&own.source, condition.clone(), Due::Soon, vec![payment]);
        let other = known.as_ref().filter(|_| earlier.is_none());
        if let Some(known) = other.and_then(|known| self.last_repetition(&known.source)) {
            self.lists.endings.entry(known).or_default().is_modest = true;
        }
        Some(())
    }

    /// Takes on a condition that one more item can make true: one on the last item, an equation, or
    /// a lower bound on a sum. An item that cannot reach it at least gets nearer.
    pub(super) fn close_by(&mut self, condition: &Expr, list: &Expr) -> Option<()> {
        let last = indexed(condition).into_iter().find_map(|own| self.mapped(own.0));
        let reads_last = last.is_some();
        let own = last.or_else(|| self.mapped(list)).filter(|own| own.source.below.is_none())?;
        let is_total = |part: &Expr| matches!(part.split(), Some((Op::Sum, [of])) if !self.is_ready(&own.source, of));
        let difference = match condition.split()? {
            _ if reads_last => None,
            (Op::Or, both)
                if both.iter().all(|own| {
                    own.contains(&is_total) && matches!(self.sides(own), Some((Comparison::Eq, ..)))
                }) =>
            {
                None
            }
            (Op::Compare(Comparison::Eq, _), [a, b]) if condition.contains(&is_total) => {
                Some((a, b))
            }
            (Op::Compare(Comparison::Ge | Comparison::Gt, _), [a, b])
            | (Op::Compare(Comparison::Le | Comparison::Lt, _), [b, a])
                if a.contains(&is_total) && self.is_ready(&own.source, b) =>
            {
                Some((a, b))
            }
            _ => return None,
        };
        let exact = self.at_item(condition, &own, Reach::Last)?;
        let mut payments = vec![passing(&own.filter, exact)];
        if let Some((a, b)) = difference {
            let difference = Expr::arith(Arith::Sub, a.clone(), b.clone());
            let before = self.at_item(&difference, &own, Reach::Before)?;
            let after = self.at_item(&difference, &own, Reach::Last)?;
            let between = |op: Comparison| {
                let nearer = Expr::compare(op, before.clone(), after.clone());
                Op::And.of([nearer, Expr::compare(op, after.clone(), Expr::int(0))])
            };
            let is_short = Expr::compare(Comparison::Lt, before.clone(), Expr::int(0));
            payments.push(Op::If.of([is_short, between(Comparison::Lt), between(Comparison::Gt)]));
        }
        match self.last_repetition(&own.source) {
            Some(_) => self.owe(&own.source, condition.clone(), Due::Last, payments),
            None => {
                self.demand_of(*own.source.makers.iter().max()?, Demand::Test(payments.remove(0)))
            }
        }
        Some(())
    }

    /// Chance hardly ever meets an equation, or a comparison at the end of a range. Where a field is
    /// derived from the items that meet one, some items are made to.
    pub(super) fn exercise(&mut self, derivation: &Expr) {
        fn equations(body: &Expr, found: &mut Vec<Expr>) {
            let is_own = !body.is_closed() && !body.reads_local(&|index| index > 0);
            match body.split() {
                Some((Op::Compare(Comparison::Eq | Comparison::Ne, _), [a, b])) if is_own => {
                    found.push(Expr::compare(Comparison::Eq, a.clone(), b.clone()))
                }
                Some((Op::Compare(..), _)) if is_own => {
                    found.extend([body.clone(), body.negated()])
                }
                Some((Op::Equal | Op::In, _)) if is_own => found.push(body.clone()),
                Some((op, operands)) => (operands.iter().enumerate())
                    .filter(|own| !op.binds(own.0))
                    .for_each(|own| equations(own.1, found)),
                None => {}
            }
        }
        let mut loops = Vec::new();
        derivation.visit(&mut |part| match part.split().filter(|_| part.is_closed()) {
            Some((Op::Map, [list, bodies @ ..])) => loops.push((list, bodies)),
            Some((Op::Fold | Op::Scan, [list, _, Expr::Op(Op::Each, step)])) => {
                loops.push((list, &step[..]))
            }
            _ => {}
        });
        for (list, bodies) in loops {
            let (Some(own), mut found) = (self.mapped(list), Vec::new()) else { continue };
            bodies.iter().for_each(|body| equations(body, &mut found));
            for equation in found {
                let demand = equation.instantiate(std::slice::from_ref(&own.key));
                if self.is_ready(&own.source, &demand) {
                    self.owe(&own.source, Expr::TRUE, Due::Never, vec![demand]);
                }
            }
        }
    }
}

//! Which fields, lengths and counts get a domain, and from which conditions.

use std::sync::Arc;

use specgen_front::ir::{Arith, ElemId, Expr, Kind, Op, Pattern, RuleId, Slot};
use specgen_plan::alternative::{self, Demand, ITEM, POSITION};
use specgen_plan::normal::escapes;
use specgen_plan::{Interval, Query, Set};

use super::elements::Use;
use super::invert::{Inverter, Subject, reading};
use super::node::Builder;
use crate::machine::sampler::Sampler;
use crate::machine::steps::domain::{Domain, Language, Leaf, Reading, Solver};
use crate::machine::steps::{Ending, Reuse, Step};

impl Builder<'_, '_, '_> {
    /// None if no condition says anything that can be inverted.
    pub fn solver(
        &mut self,
        id: ElemId,
        usage: &Use,
        conditions: &[(Expr, bool)],
        settled: Vec<Slot>,
        stage: usize,
    ) -> Option<Box<Solver>> {
        let start = self.plan.order.begun[stage];
        let (plan, program, node) =
            (self.plan, self.compiler.program, Expr::Slot(usage.slot? as Slot));
        let kind = &program.element(id).kind;
        let is_read =
            conditions.iter().any(|condition| plan.opened(&condition.0, start).has(&node));
        // A computed count of items of one width is a length.
        let length =
            match kind {
                Kind::Counted { item, count } => {
                    let size = program.element(*item).size;
                    Some((size.min == size.max && (1..1 << 20).contains(&size.min)).then(|| {
                        Expr::arith(Arith::Mul, count.clone(), Expr::int(size.min as i64))
                    }))
                }
                _ => None,
            };
        // Its language leaves out what has conditions, so that is better not drawn for a length or a list.
        let is_spelled =
            |own: &(Expr, bool)| escapes(&plan.opened(&own.0, start), &node, &|op| op == Op::Len);
        let is_list = kind.item().is_some_and(|item| program.element(item).size.max > 1);
        let is_partial =
            plan.facts.has(id, Query::Fallible) && (is_list || !conditions.iter().any(is_spelled));
        let is_leaf =
            is_read && !is_partial && !matches!(length, Some(None)) && self.is_leaf(id, usage);
        // Of a node that is no leaf, only the length can be steered.
        let is_measured = || {
            let is_member = |op| matches!(op, Op::Member(_));
            conditions.iter().any(|own| escapes(&plan.opened(&own.0, start), &node, &is_member))
        };
        if !is_read || !is_leaf && (kind.item().is_some() || !is_measured()) {
            return None;
        }
        let subject = if is_leaf { Subject::Leaf } else { Subject::Length };
        let is_in_place =
            program.lexer.is_none() && plan.order.moves.contains(&alternative::Move::Make(stage));
        let offset = Op::Offset.of([node.clone()]);
        let placed = |expr: &Expr| {
            if is_in_place { expr.substitute(&offset, &POSITION) } else { expr.clone() }
        };
        let is_bound = |test: &Expr| {
            let opened = plan.opened(test, start);
            let Some((Op::Compare(..), [a, b])) = opened.split() else { return false };
            let is_exact = |own| {
                matches!(
                    reading(own, &node),
                    Some(Reading::Digits(_) | Reading::BigEndian | Reading::LittleEndian)
                )
            };
            // What reads a namespace or the node around it may give another value after the field.
            let is_steady = |other: &Expr| {
                let moves = |part: &Expr| {
                    *part == node
                        || *part == alternative::SELF
                        || matches!(
                            part,
                            Expr::Op(
                                Op::Env(_) | Op::Offset | Op::Call(_) | Op::Items | Op::Count,
                                _
                            )
                        )
                };
                !other.contains(&moves) && plan.is_known_at(other, start)
            };
            is_exact(a) && is_steady(b) || is_exact(b) && is_steady(a)
        };
        let tests = conditions.iter().filter(|own| !own.1 && is_leaf).map(|own| &own.0);
        let mut proves: Vec<Expr> = tests.filter(|test| is_bound(test)).cloned().collect();
        let copy = conditions.iter().filter(|own| !own.1 && is_leaf && length.is_none());
        let copy = copy
            .filter_map(|own| Some((self.original(&own.0, &node, id, start)?, own.0.clone())))
            .next();
        let conditions: Vec<_> = conditions
            .iter()
            .map(|(expr, is_advice)| (placed(&plan.opened(expr, start)), *is_advice))
            .collect();
        let all = plan.facts.terminal(id).map(|terminal| &program.terminal(terminal).pattern);
        let others = all.and_then(Pattern::other_cases).map(|own| Arc::new(Sampler::new(own)));
        let mut inverter =
            Inverter { settled, others, ..Inverter::new(self, node, subject, start) };
        let domain = inverter.conditions(&conditions)?;
        let (number, node) = (inverter.number, inverter.node);
        let leaf = if is_leaf { Some(self.leaf(id, number.as_ref(), &node)?) } else { None };
        let length = length.flatten().map(|length| self.operand(&length));
        // The field has one number, and any other reading of it has no part in the domain.
        proves.retain(|test| {
            number.as_ref().is_some_and(|number| {
                plan.opened(test, start).split().is_some_and(|own| own.1.contains(number))
            })
        });
        let copied = copy.filter(|_| matches!(domain, Domain::Pick(_))).map(|(slot, test)| {
            proves = vec![test];
            slot.into()
        });
        Some(Box::new(Solver {
            copied,
            proves,
            unproved: None,
            length,
            is_random: domain.is_random(),
            domain,
            leaf,
        }))
    }

    /// Whether any text of an element's language can be written in its place.
    fn is_leaf(&self, id: ElemId, usage: &Use) -> bool {
        let (plan, program) = (self.plan, self.compiler.program);
        let is_asked = |id: ElemId| {
            plan.pushed.get(&id).is_some_and(|all| {
                all.iter().any(|demand| !matches!(demand, Demand::Advice(_) | Demand::Late(_)))
            })
        };
        let has_members = |&id: &ElemId| match &program.element(id).kind {
            Kind::Call(rule, _) => usage.is_whole && !program.rule(*rule).exports.is_empty(),
            kind => kind.item().is_some() && usage.is_counted,
        };
        usage.paying.is_none()
            && !plan.facts.makers(id).iter().any(has_members)
            && !program
                .within(id)
                .into_iter()
                .any(|inner| is_asked(inner) || inner != id && !self.is_free(inner))
            && plan.facts.plain(id, false).is_some()
    }

    /// The step of a field, which may repeat an earlier one if the spec compares fields with each other.
    pub fn reusing(&mut self, step: Step, id: ElemId, usage: &Use) -> Step {
        let element = self.compiler.program.element(id);
        let is_key = (self.plan.facts.has_joins
            || self.compiler.has_twins && self.plan.facts.is_small())
            && element.kind.item().is_none()
            && self.is_leaf(id, usage)
            && self.language(id, true).is_some_and(|own| own.texts().is_none());
        let Some(leaf) = is_key.then(|| self.leaf(id, None, &ITEM)).flatten() else {
            return step;
        };
        let pools = &mut self.compiler.pools;
        let pool = pools.iter().position(|own| own.pattern == leaf.all.pattern);
        let pool = pool.unwrap_or_else(|| {
            pools.push(leaf.all.clone());
            pools.len() - 1
        });
        Step::Reuse(Box::new(Reuse { step, pool, leaf, is_usual: self.plan.facts.has_joins }))
    }

    /// If a test says that `node`, of the element `id`, equals an earlier node of the same rule: that one's slot.
    fn original(&self, test: &Expr, node: &Expr, id: ElemId, start: usize) -> Option<Slot> {
        let (Op::Equal, [Expr::Op(Op::Text | Op::Content, a), Expr::Op(Op::Text | Op::Content, b)]) =
            test.split()?
        else {
            return None;
        };
        let other = [(a, b), (b, a)].into_iter().find(|sides| sides.0[0] == *node)?.1;
        let (plan, Expr::Slot(slot)) = (self.plan, &other[0]) else { return None };
        let element = plan.body[usize::from(plan.field(*slot)?.whole?)];
        let is_same =
            self.language_key(id).is_ok() && self.language_key(element) == self.language_key(id);
        let is_there = plan.time_of(&other[0]) <= start && self.compiler.program.lexer.is_none();
        (is_same && is_there).then_some(*slot)
    }

    /// The lengths that a node may have, by what is known at `start`.
    pub fn lengths(&mut self, node: &Expr, start: usize) -> Option<Domain> {
        let plan = self.plan;
        let is_own = |condition: &&(Expr, bool)| {
            *node != alternative::SELF || condition.0.has(&Op::Len.of([alternative::SELF]))
        };
        let conditions: Vec<_> = plan
            .conditions
            .iter()
            .filter(is_own)
            .map(|(expr, is_advice)| (plan.opened(expr, start), *is_advice))
            .collect();
        Inverter::new(self, node.clone(), Subject::Length, start).conditions(&conditions)
    }

    /// Sorts the conditions that decide the end of a list.
    pub fn end_by(
        &mut self,
        own: &alternative::Ending,
        id: ElemId,
        usage: &Use,
        ending: &mut Ending,
    ) {
        let start = self.plan.start_of(&[id]);
        (ending.is_modest, ending.is_trace) = (own.is_modest, own.is_trace);
        ending.until = own.until.iter().map(|test| self.closure(test)).collect();
        ending.distance = own.distance.as_ref().map(|distance| self.closure(distance));
        ending.sought = own.sought.map(|rule| self.plan.facts.distances(Query::Of(rule)));
        ending.lengths = usage.slot.and_then(|slot| self.lengths(&Expr::Slot(slot as Slot), start));
        let mut counts = Vec::new();
        for test in &own.residual {
            let mut domain = None;
            if let Some(node) = &own.count {
                let mut inverter = Inverter::new(self, node.clone(), Subject::Count, start);
                domain = inverter.conditions(&[(test.clone(), false)]);
            }
            let is_exact = |node: &Expr| {
                let counted = Op::Count.of([Op::Items.of([node.clone()])]);
                !specgen_plan::normal::escapes(
                    &test.substitute(&counted, &Expr::TRUE),
                    node,
                    &|op| op == Op::Count,
                )
            };
            if domain.is_none() || !own.count.as_ref().is_some_and(is_exact) {
                ending.residual.push(self.closure(test));
            }
            counts.extend(domain);
        }
        if let Some(node) = own.count.as_ref().filter(|_| !counts.is_empty()) {
            ending.counts =
                Some((Domain::all(counts), self.operand(&Op::Count.of([node.clone()]))));
        }
    }

    fn language_key(&self, id: ElemId) -> Result<RuleId, ElemId> {
        self.compiler.program.element(id).kind.rule().ok_or(id)
    }

    fn language(&mut self, id: ElemId, is_drawn: bool) -> Option<Arc<Language>> {
        let (pattern, key) = (self.plan.facts.plain(id, is_drawn)?, self.language_key(id));
        let language = || Arc::new(Language::new(pattern));
        Some(self.compiler.languages.entry((key, is_drawn)).or_insert_with(language).clone())
    }

    fn leaf(&mut self, id: ElemId, number: Option<&Expr>, node: &Expr) -> Option<Leaf> {
        let (program, all) = (self.compiler.program, self.language(id, false)?);
        let drawn = self
            .language(id, true)
            .filter(|drawn| drawn.pattern != all.pattern)
            .unwrap_or_else(|| all.clone());
        let reading = number.map(|number| match reading(number, node) {
            Some(reading) => reading,
            None => {
                let key = (self.language_key(id), number.substitute(node, &ITEM));
                Reading::Probed(self.operand(number), self.compiler.numerals.insert_full(key).0)
            }
        });
        let listed = reading.as_ref().filter(|_| !all.is_full).and_then(|reading| {
            let number = |text: &Vec<u8>| reading.value(text).map(Interval::point);
            all.texts()?.iter().map(number).collect::<Option<Set>>()
        });
        let range = match (number, &reading) {
            (None, _) | (_, Some(Reading::Probed(..))) => Interval::ALL,
            (Some(number), _) => specgen_plan::spelled_range(number, &all.pattern),
        };
        let token =
            self.plan.facts.terminal(id).and_then(|terminal| program.terminal(terminal).token);
        self.compiler.spelled.push(id);
        Some(Leaf {
            id: self.compiler.spelled.len() - 1,
            drawn,
            all,
            token: token.filter(|_| program.lexer.is_some()),
            is_text: false,
            reading,
            numbers: listed.unwrap_or(Set::of(range)),
        })
    }
}

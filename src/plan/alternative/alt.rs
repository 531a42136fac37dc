//! The plan of one alternative under one set of demands.
//!
//! Each condition is split into conjuncts, and each conjunct belongs to the last child that it reads.
//! If that child is a rule, the conjunct becomes a demand on it. Otherwise it is a test, which is
//! evaluated as soon as the child is there. Every conjunct is met in exactly one of those ways, or as
//! a condition on a list. Hints are further tests, which only make a failure come sooner.

use rustc_hash::{FxHashMap, FxHashSet};
use specgen_front::eval::Machine;
use specgen_front::ir::{Alt, AltId, ElemId, Expr, FIRST_PARAM, Op, RuleId, Slot, Symbol};

use super::constants::Arguments;
use super::fields::Field;
use super::lists::Lists;
use super::order::Order;
use super::replay::Replay;
use super::twin::Twin;
use super::{AltPlan, Demand, Facts, ITEM, Move, Note, Query, SELF, Test};
use crate::facts::members;
use crate::normal::idioms::plainer;
use crate::normal::{MOST_INLINED, conjuncts, escapes, isolated, normalised, reads_text};

/// A recursion could make ever more and ever larger demands. These bound their number, and the
/// operations between a demand and its node.
const MOST_RECURSIVE_DEMANDS: usize = 8;
const MOST_RECURSIVE_OPERATIONS: usize = 10;

/// The members of a node that anything reads.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Wanted {
    All,
    Only(Vec<Symbol>),
}

/// What the code of a plan must keep.
pub struct Needs {
    pub lets: Vec<bool>,
    /// The fields that are read.
    pub fields: Vec<Need>,
    /// What is read of the children's nodes.
    pub wanted: Wanted,
    pub reads_self: bool,
    /// An attribute hands `self` to something that could read an attribute which is not there yet.
    pub is_circular: bool,
}

#[derive(Clone, Copy)]
pub struct Need {
    pub slot: Slot,
    /// More is read of it than its text and its count.
    pub is_whole: bool,
    pub is_counted: bool,
}

impl Wanted {
    pub const NOTHING: Wanted = Wanted::Only(Vec::new());

    pub fn has(&self, name: Symbol) -> bool {
        match self {
            Wanted::All => true,
            Wanted::Only(names) => names.contains(&name),
        }
    }
}

/// Whether an expression hands `self` to something that could read any of its members.
pub fn hands_on_self(expr: &Expr) -> bool {
    escapes(expr, &SELF, &|op| {
        reads_text(op) || matches!(op, Op::Offset | Op::Present | Op::Descendants(_))
    })
}

/// A condition with the attributes written out that only name it, or one of its conjuncts.
fn with_truths(alt: &Alt, condition: &Expr) -> Expr {
    match (condition, condition.split()) {
        (&Expr::Let(index), _) => with_truths(alt, &alt.lets[usize::from(index)].expr),
        (_, Some((Op::And | Op::Not, _))) => condition.map_operands(|own| with_truths(alt, own)),
        _ => condition.clone(),
    }
}

impl<'a, 'p> AltPlan<'a, 'p> {
    /// None if the alternative can never meet its conditions.
    pub fn new(
        facts: &'a Facts<'p>,
        folder: &mut Machine<'p>,
        (id, twin): (AltId, Option<(&Twin, &'p Alt)>),
        (arguments, demands): (Arguments, &[Demand]),
        may_push: bool,
    ) -> Option<AltPlan<'a, 'p>> {
        let (program, alt) = (facts.program, twin.map_or(facts.program.alt(id), |own| own.1));
        let mut plan = AltPlan {
            facts,
            alt,
            body: program.body(id),
            arguments,
            slots: alt.slots.max(FIRST_PARAM) + alt.lets.len() as Slot,
            fields: Vec::new(),
            lets: Vec::new(),
            let_times: Vec::new(),
            order: Order::default(),
            tests: Vec::new(),
            notes: Vec::new(),
            conditions: Vec::new(),
            pushed: FxHashMap::default(),
            local: FxHashMap::default(),
            lists: Lists::default(),
            replay: Replay::default(),
            apart: FxHashSet::default(),
            has_moved: false,
            excuses: twin.is_some_and(|own| !own.0.waived.is_empty()),
            account: Vec::new(),
            may_push,
            inherited: demands.len(),
        };
        plan.add_labels();
        plan.fold_attributes(folder);
        let tests = plan.split_conditions(folder, demands)?;
        let is_denied = |test: &Test| match test.expr.split() {
            Some((Op::Not, [denied])) => tests.iter().any(|other| other.expr == *denied),
            _ => false,
        };
        (!tests.iter().any(is_denied)).then_some(())?;
        let (tests, checks) = plan.with_idioms(folder, tests);
        let hints = plan.arrange(&tests, &checks);
        plan.tests = vec![Vec::new(); plan.order.moves.len() + 1];
        plan.notes = vec![Vec::new(); plan.order.moves.len() + 1];
        let hints = hints.iter().flat_map(conjuncts).map(|expr| Test { expr, constraint: None });
        let prospects = twin.map(|own| plan.prospects(folder, &own.0.condition));
        let prospects = prospects.into_iter().flatten().chain(plan.in_range(&tests));
        let prospects = prospects.map(|expr| Test { expr, constraint: None });
        let mut tests: Vec<Test> = tests.into_iter().chain(hints).chain(prospects).collect();
        for demand in demands {
            plan.inherit(demand, &mut tests);
        }
        plan.inherit_late(demands);
        plan.await_names(&tests);
        plan.advise_sizes(&tests);
        let replays = [
            AltPlan::replay_member,
            AltPlan::replay_inside,
            AltPlan::replay_filler,
            AltPlan::replay_places,
        ];
        tests.retain(|test| replays.iter().all(|takes_on| takes_on(&mut plan, test).is_none()));
        tests.iter().for_each(|test| _ = plan.advise_entries(test));
        plan.advise_parts(&tests);
        plan.advise_bounds(&tests);
        tests.extend(plan.advise_debts().into_iter().map(|expr| Test { expr, constraint: None }));
        tests.into_iter().for_each(|test| plan.place(test));
        for check in checks {
            let time = plan.time_of(&check.expr);
            let is_replayed = !plan.replay.tests.is_empty() && plan.may_replay(&check.expr);
            if is_replayed { &mut plan.replay.tests } else { &mut plan.tests[time] }.push(check);
        }
        if let Some((twin, _)) = twin {
            let condition = plan.without_self(&twin.condition);
            let (time, expr) = (plan.time_of(&condition), Op::Present.of([condition]));
            plan.tests[time].push(Test { expr, constraint: None });
        }
        plan.finish_lists();
        Some(plan)
    }

    fn split_conditions(
        &mut self,
        folder: &mut Machine<'p>,
        demands: &[Demand],
    ) -> Option<Vec<Test>> {
        let alt = self.alt;
        let demanded = demands.iter().filter_map(|demand| match demand {
            Demand::Test(expr) => Some((self.on_self(expr), None)),
            _ => None,
        });
        let soft = alt.guards.iter().map(|guard| &guard.1).chain(&alt.prefers);
        let own =
            alt.requires.iter().map(|require| (require.expr.clone(), Some(require.constraint)));
        let all: Vec<_> =
            demanded.chain(soft.map(|expr| (expr.clone(), None))).chain(own).collect();
        let mut tests = Vec::new();
        for (condition, constraint) in all {
            let condition = self.without_self(&with_truths(alt, &condition));
            for expr in conjuncts(&normalised(folder, &self.with_constants(&condition))) {
                if matches!(expr, Expr::Const(value) if value.fails()) {
                    return None;
                }
                tests.push(Test { expr, constraint });
            }
        }
        Some(tests)
    }

    /// The tests, with each loop as the operator that it stands for. Those that had such a loop are
    /// also given as they were, to be evaluated and not planned for.
    fn with_idioms(&self, folder: &mut Machine<'p>, written: Vec<Test>) -> (Vec<Test>, Vec<Test>) {
        fn rewritten(expr: &Expr, lets: &[Option<Expr>]) -> Option<Expr> {
            let is_found = |part: &Expr| match *part {
                Expr::Let(index) => lets.get(usize::from(index)).is_some_and(Option::is_some),
                _ => plainer(part).is_some(),
            };
            expr.contains(&is_found).then(|| match *expr {
                Expr::Let(index) => lets[usize::from(index)].clone().expect("it is found"),
                _ => {
                    let own =
                        expr.map_operands(|part| rewritten(part, lets).unwrap_or(part.clone()));
                    plainer(&own).unwrap_or(own)
                }
            })
        }
        let (mut lets, mut tests, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        for own in &self.lets {
            lets.push(rewritten(own, &lets).filter(|own| own.size() <= MOST_INLINED));
        }
        for test in written {
            let Some(plain) = rewritten(&test.expr, &lets) else {
                tests.push(test);
                continue;
            };
            let parts = conjuncts(&normalised(folder, &plain)).into_iter();
            tests.extend(parts.map(|expr| Test { expr, constraint: test.constraint }));
            checks.push(test);
        }
        (tests, checks)
    }

    /// Takes on a demand other than a test or late advice.
    fn inherit(&mut self, demand: &Demand, tests: &mut Vec<Test>) {
        match demand {
            Demand::Test(_) | Demand::Late(_) => {}
            Demand::Copy(copy) => tests.extend(self.copy(copy)),
            Demand::Advice(expr) => {
                let test = Test { expr: self.without_self(&self.on_self(expr)), constraint: None };
                if self.replay_filler(&test).is_none() {
                    self.advise(test.expr)
                }
            }
            Demand::Note(_) => {
                let Demand::Note(note) =
                    demand.map(&mut |expr| self.without_self(&self.on_self(expr)))
                else {
                    return;
                };
                let time = note.exprs().map(|expr| self.time_of(expr)).max().unwrap_or(0);
                self.notes[if note.is_last { self.order.moves.len() } else { time }].push(note);
            }
            Demand::Each(rule, inner) => {
                let calls = self.calls_to(*rule, &[self.alt.body]);
                self.demand_of_descendants(*rule, &calls, false, inner)
            }
        }
    }

    /// The calls inside some elements that can lead to a rule.
    pub(super) fn calls_to(&self, rule: RuleId, roots: &[ElemId]) -> Vec<ElemId> {
        let program = self.facts.program;
        let leads = |&id: &ElemId| {
            program.element(id).kind.rule().is_some() && self.facts.has(id, Query::Of(rule))
        };
        roots.iter().flat_map(|&root| program.within(root)).filter(leads).collect()
    }

    /// With `are_proper`, the nodes of the calls themselves do not count.
    pub(super) fn demand_of_descendants(
        &mut self,
        rule: RuleId,
        calls: &[ElemId],
        are_proper: bool,
        demand: &Demand,
    ) {
        let program = self.facts.program;
        for &call in calls {
            let is_one = program.element(call).kind.rule() == Some(rule);
            let pushed = self.pushed.entry(call).or_default();
            pushed.extend((is_one && !are_proper).then(|| demand.clone()));
            let nests = !is_one || program.rule(rule).recursive;
            pushed.extend(nests.then(|| Demand::Each(rule, Box::new(demand.clone()))));
        }
    }

    /// Whether a demand on the node of an element goes into its rule.
    pub fn can_push(&self, id: ElemId, demand: &Demand) -> bool {
        let program = self.facts.program;
        let is_recursive =
            program.element(id).kind.rule().is_some_and(|rule| program.rule(rule).recursive);
        let mut operations = 0;
        let exprs = demand.exprs();
        exprs
            .iter()
            .for_each(|expr| expr.visit(&mut |part| operations += usize::from(part.has(&ITEM))));
        let is_modest =
            self.inherited < MOST_RECURSIVE_DEMANDS && operations <= MOST_RECURSIVE_OPERATIONS;
        self.may_push
            && (!is_recursive || is_modest)
            && exprs.iter().any(|expr| expr.has(&ITEM) && self.facts.is_inside(id, expr, &ITEM))
    }

    /// Whether conditions on descendants may still be handed down.
    pub(super) fn may_push_deep(&self) -> bool {
        let is_recursive = self.facts.program.rule(self.alt.rule).recursive;
        self.may_push && (!is_recursive || self.inherited < MOST_RECURSIVE_DEMANDS)
    }

    /// Asks something of each node that an element inside a group or a list makes.
    pub(super) fn demand_of(&mut self, id: ElemId, demand: Demand) {
        let demands = if self.can_push(id, &demand) { &mut self.pushed } else { &mut self.local };
        demands.entry(id).or_default().push(demand);
    }

    /// When the first of some elements is begun. Nothing that comes later is known to a rehearsal.
    pub fn start_of(&self, elements: &[ElemId]) -> usize {
        let stage_of = |&id: &ElemId| usize::from(self.facts.program.element(id).stage);
        let begun = |stage| match self.order.rehearsal {
            Some((using, declaring)) if stage == declaring => self.order.begun[using],
            _ => self.order.begun[stage],
        };
        elements.iter().map(stage_of).map(begun).min().unwrap_or(0)
    }

    /// A condition as a demand on a field, if all else that it reads is known before that is begun.
    pub(super) fn as_demand(&self, condition: &Expr, field: &Field) -> Option<Expr> {
        let start = self.start_of(&field.makers);
        let demand = self.opened(condition, start).substitute(&Expr::Slot(field.slot), &ITEM);
        (!field.is_list && demand.has(&ITEM) && self.time_of(&demand) <= start).then_some(())?;
        // Any other could wander for ever in a recursion, so it is left to grow until it is too large to be pushed.
        let moved = Some(isolated(&demand, &ITEM)).filter(|own| *own != demand);
        Some(moved.filter(|own| self.is_on_natural(own, &field.makers)).unwrap_or(demand))
    }

    pub(super) fn last_field(&self, condition: &Expr) -> Option<&Field> {
        let read = self.fields_in(condition).into_iter().filter_map(|slot| self.field(slot));
        read.max_by_key(|field| self.order.done[usize::from(field.last)])
    }

    fn place(&mut self, test: Test) {
        let mut time = self.time_of(&test.expr);
        if let Some(parts) = self.parts_of(&test.expr) {
            parts.into_iter().for_each(|expr| self.place(Test { expr, constraint: None }));
            let how = "each of its parts is made to fit";
            self.account.extend(test.constraint.map(|constraint| (constraint, how)));
            return self.tests[time].push(test);
        }
        self.conditions.push((test.expr.clone(), false));
        let mut expr = test.expr.clone();
        let field = self.last_field(&expr);
        let demand = field.and_then(|field| self.as_demand(&expr, field)).map(Demand::Test);
        if let (Some(field), Some(demand)) = (field, demand) {
            let (makers, slot) = (field.makers.clone(), field.slot);
            let is_patch = field
                .whole
                .is_some_and(|stage| self.order.moves.contains(&Move::Patch(stage.into())));
            // A patch is made at the end of the output, and can change the offsets after its hole.
            let reads_offset =
                demand.exprs()[0].contains(&|part| matches!(part, Expr::Op(Op::Offset, _)));
            let is_pushed = makers.iter().all(|&id| self.can_push(id, &demand));
            if field.whole.is_some() && is_pushed {
                makers.iter().for_each(|&id| self.demand_of(id, demand.clone()));
                if !(is_patch && reads_offset) {
                    return self.note_moved(&test, "demanded of the child's rule");
                }
            } else if field.whole.is_none() && !self.is_on_items(&expr, slot) {
                makers.iter().for_each(|&id| self.demand_of(id, demand.clone()));
                self.note_moved(&test, "demanded of the child, where it is there");
                expr = Op::If.of([Op::Present.of([Expr::Slot(slot)]), Expr::TRUE, expr]);
                time = time.max(self.time_of(&expr));
                return self.tests[time].push(Test { expr, ..test });
            }
        } else if let Some(field) = field.filter(|field| field.whole.is_some() && expr.has(&SELF)) {
            // What reads the node around a patch sees the hole, so it is only advice to the patch.
            let (makers, slot) = (field.makers.clone(), field.slot);
            let advice =
                self.opened(&expr, self.start_of(&makers)).substitute(&Expr::Slot(slot), &ITEM);
            if self.order.moves.last() == Some(&Move::Patch(field.last.into())) {
                self.push_advice(&makers, advice);
            }
        }
        match self.on_list(&test) {
            Some(None) if self.replay.tests.last().is_some_and(|own| own.expr == test.expr) => {}
            Some(None) => self.note_moved(&test, "kept item by item"),
            Some(Some(left)) => self.tests[time].push(Test { expr: left, ..test }),
            None => self.tests[time].push(test),
        }
    }

    /// Whether a condition reads a repetition's items or their count.
    fn is_on_items(&self, condition: &Expr, slot: Slot) -> bool {
        let is_it = |part: &Expr| matches!(part.split(), Some((Op::Items | Op::Count, [of])) if *of == Expr::Slot(slot));
        self.opened(condition, 0).contains(&is_it)
    }

    fn note_moved(&mut self, test: &Test, how: &'static str) {
        self.has_moved |= test.constraint.is_some();
        self.account.extend(test.constraint.map(|constraint| (constraint, how)));
    }

    /// What must be kept for the plan's own expressions, and for a parent that reads `wanted`.
    pub fn needs(&self, wanted: &Wanted) -> Needs {
        let alt = self.alt;
        let published: Vec<Expr> =
            alt.publishes.iter().map(|publish| Expr::Let(publish.1)).collect();
        let expected =
            self.facts.program.settings.expected.filter(|_| alt.rule == self.facts.program.root);
        let published: Vec<Expr> = published.into_iter().chain(expected.map(Expr::Let)).collect();
        let mut exprs: Vec<&Expr> = self.tests.iter().flatten().map(|test| &test.expr).collect();
        exprs.extend(self.notes.iter().flatten().flat_map(Note::exprs));
        exprs.extend(
            self.pushed.values().chain(self.local.values()).flatten().flat_map(Demand::exprs),
        );
        exprs.extend(
            self.conditions.iter().filter(|condition| condition.1).map(|condition| &condition.0),
        );
        exprs.extend(self.replay.exprs());
        exprs.extend(self.lists.exprs().chain(&published).chain(self.facts.computed(alt)));
        exprs.extend(alt.declares.iter().map(|declare| &declare.pairs));
        let is_circular = self.lets.iter().any(hands_on_self);
        let wanted = if is_circular || exprs.iter().any(|expr| hands_on_self(expr)) {
            &Wanted::All
        } else {
            wanted
        };
        let as_read = |(name, member): &(Symbol, Expr)| match member {
            Expr::Slot(_) if !self.facts.read_whole.contains(name) => {
                Op::Count.of([member.clone()])
            }
            _ => member.clone(),
        };
        let exports = &self.facts.program.rule(alt.rule).exports;
        let shown: Vec<Expr> = alt
            .members
            .iter()
            .filter(|member| alt.framed && wanted.has(member.0) && exports.contains(&member.0))
            .map(as_read)
            .collect();
        exprs.extend(&shown);

        let (mut lets, mut done) = (vec![false; self.lets.len()], 0);
        while let Some(&expr) = exprs.get(done) {
            expr.visit(&mut |part| match *part {
                Expr::Let(index) if !std::mem::replace(&mut lets[usize::from(index)], true) => {
                    exprs.push(&self.lets[usize::from(index)])
                }
                _ => {}
            });
            done += 1;
        }
        let need = |field: &Field| {
            let slots = || [field.slot].into_iter().chain(field.latest).map(Expr::Slot);
            let is_read = slots().any(|slot| exprs.iter().any(|expr| expr.has(&slot)));
            let is_text = |op| reads_text(op) || matches!(op, Op::Offset | Op::Present | Op::Count);
            let is_beyond = |test: &dyn Fn(Op) -> bool| {
                slots().any(|slot| exprs.iter().any(|expr| escapes(expr, &slot, &test)))
            };
            let is_counted = |op| is_text(op) && op != Op::Count;
            is_read.then(|| Need {
                slot: field.slot,
                is_whole: is_beyond(&is_text),
                is_counted: is_beyond(&is_counted),
            })
        };
        let wanted = match wanted {
            Wanted::All => Wanted::All,
            Wanted::Only(names) => Wanted::Only(
                [&members(exprs.iter().copied())[..], names, &self.facts.read_from_afar].concat(),
            ),
        };
        let fields = self.fields.iter().filter_map(need).collect();
        Needs {
            fields,
            lets,
            wanted,
            reads_self: exprs.iter().any(|expr| expr.has(&SELF)),
            is_circular,
        }
    }
}

//! The operands of a typed expression. A parent's tests of a child's attributes are run as the child
//! grows, by three-valued evaluation up the stack. Before an alternative is expanded, a witness is
//! sought for each operand: attribute values that are known to be buildable here, and that pass.
//! Later operands stay pinned to theirs while earlier ones grow.

mod offer;

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::spell::node_of;
use crate::eval::{Frame, Open};
use crate::generate::budget::Task;
use crate::generate::context::Context;
use crate::generate::demand::{Allowed, Demands};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{MAX_CHAIN, WITNESS_DRAWS, WITNESS_POOL};
use crate::generate::run::{Attempt, Run, Scrutiny, Search, Tactic, Turn};
use crate::ir::{AltId, ElemId, EnvEntry, Expr, Kind, Measure, Value};
use crate::parse::Chart;
use crate::plan::{AltPlan, Choices};
use crate::tree::NodeId;
use offer::Offers;

#[derive(Default)]
pub struct Operand {
    /// What can be built here, by the first lookup of its family of rules, each with the number of
    /// scopes that were open.
    witnesses: RefCell<FxHashMap<AltId, Vec<(u32, Value)>>>,

    offers: Offers,
}

impl<'p> Tactic<'p> for Operand {
    fn forget(&self) {
        self.witnesses.borrow_mut().values_mut().for_each(Vec::clear);
    }

    /// An untried alternative that has made something acceptable before or, failing that, a leaf.
    fn suggest(&self, run: &mut Run<'_, 'p>, search: &Search<'_>) -> Option<usize> {
        let (family, is_untried) =
            (search.choices, |index: &usize| !search.tried.contains(&(*index as u32)));
        let pool = self.witnesses.borrow().get(&family.lookups[0]).map_or(0, Vec::len);
        let (recent, offset) = (pool.min(WITNESS_POOL), run.cx.random.index(WITNESS_POOL));
        for step in 0..recent.min(WITNESS_POOL / 2) {
            let witness =
                self.witnesses.borrow()[&family.lookups[0]][pool - 1 - (offset + step) % recent].1;
            let Value::Witness(alt, _) = witness else { continue };
            let is_affordable =
                |index: &usize| run.cx.may_retry() || !family.picks[*index].size.branches;
            let index = family
                .picks
                .iter()
                .position(|pick| pick.alt == alt)
                .filter(|index| is_untried(index) && is_affordable(index));
            if index.is_some()
                && self.offers.offer(run, run.cx.level(), witness, search.env, MAX_CHAIN)
            {
                return index;
            }
        }
        // Nothing that has been built will do, so most likely nothing will.
        let cx = &mut *run.cx;
        cx.effort.deadline = cx.effort.deadline.min(cx.waste() + cx.program.limits.budget(30));
        let leaves = family.picks.iter().enumerate().map(|(index, pick)| {
            if is_untried(&index) && !pick.size.branches { pick.weight } else { 0 }
        });
        let is_odd_turn = (search.tried.len() as u32 + search.failures) % 2 == 1;
        (is_odd_turn || !cx.may_retry()).then(|| cx.random.weighted(leaves)).flatten()
    }

    #[inline]
    fn begin(&self, run: &mut Run<'_, 'p>, attempt: Attempt) -> Outcome<()> {
        let active = run.cx.top();
        let (open, plan, scrutinised) = (active.open, active.plan, active.scrutinised);

        Failure::RuledOut.unless(
            !scrutinised || self.offers.pass_up(run, run.cx.level(), open.env, MAX_CHAIN),
        )?;
        // A goal may need an operand of a kind that nothing has had a reason to build.
        let has_goal = attempt.is_goal || attempt.task.has_goal;
        Failure::RuledOut.unless(
            !plan.has_operands || self.pin_witnesses(run) || has_goal && run.cx.random.percent(50),
        )
    }

    #[inline]
    fn demand(&self, run: &mut Run<'_, 'p>, _: ElemId, _: Task, _: &mut Demands<'p>) {
        self.offers.clear(run.cx.level());
    }

    /// A leaf with the text of a name that is already declared: some tests want one.
    #[inline]
    fn make(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        demands: &Demands<'p>,
    ) -> Option<Outcome<NodeId>> {
        let cx = &mut *run.cx;
        let is_due =
            turn.number % 2 == 1 && turn.scrutiny != Scrutiny::None && demands.wants.is_empty();
        (is_due && cx.program.element(id).inert && cx.program.element(id).kind.item().is_none())
            .then_some(())?;
        let (env, heap) = (cx.stack[cx.level()].open.env, &cx.machine.heap);
        let has_texts = |(entry, names): (&EnvEntry, &Value)| match (entry, *names) {
            (EnvEntry::Names { .. }, Value::Names(state, _)) => {
                matches!(heap.bindings.declared(state, false).next(), Some(Value::Text(_)))
                    .then_some(*names)
            }
            _ => None,
        };
        let namespaces: SmallVec<[Value; 8]> =
            cx.program.env.iter().zip(heap.items(env)).filter_map(has_texts).collect();
        let (names, offset) = (*cx.random.pick(&namespaces)?, cx.random.next() as u32);
        let Value::Text(text) = cx.candidate(names, (offset, 0))? else { return None };
        let text = cx.machine.heap.bytes(text).to_vec();
        cx.plan.drawn(id).filter(|drawn| drawn.0.accepts(&text))?;
        node_of(run, &mut Chart::default(), id, &text).map(Ok)
    }

    fn confirms(&self, run: &mut Run<'_, 'p>, env: u32) -> bool {
        !run.cx.top().scrutinised || self.offers.pass_up(run, run.cx.level(), env, MAX_CHAIN - 1)
    }

    /// Drops the witnesses of a scope that closes.
    #[inline]
    fn end(&self, run: &mut Run<'_, 'p>) {
        if !run.cx.top().open.frame.alt.scoped.is_empty() {
            let open = run.cx.top().scopes - 1;
            for pool in self.witnesses.borrow_mut().values_mut() {
                pool.truncate(
                    pool.iter().rposition(|entry| entry.0 <= open).map_or(0, |last| last + 1),
                );
            }
        }
    }

    /// Remembers that a node like this one can be built here.
    fn made(&self, run: &mut Run<'_, 'p>, family: &Choices, node: NodeId) {
        let scopes = run.cx.stack.last().map_or(0, |active| active.scopes);
        self.remember(run.cx, family, node, scopes);
    }
}

impl Operand {
    fn remember(&self, cx: &mut Context<'_>, family: &Choices, node: NodeId, scopes: u32) {
        if let Some(frame) = cx.machine.frame_of(node).filter(|_| cx.route.reached.is_none()) {
            let witness = witness_of(cx, frame);
            self.add_witness(cx, family, witness, scopes);
        }
    }

    /// Finds witnesses for the operands and the picks of the top node, and leaves them in their slots.
    fn pin_witnesses<'p>(&self, run: &mut Run<'_, 'p>) -> bool {
        let active = run.cx.top();
        let (open, plan, scrutinised) = (active.open, active.plan, active.scrutinised);
        let (program, frame) = (run.cx.program, open.frame);
        let mut operands: SmallVec<[(ElemId, usize, Option<&'p Choices>); 4]> = SmallVec::new();
        for (label, child) in frame.alt.labels.iter().zip(&plan.children) {
            let (&[element], true) = (
                &label.elements[..],
                !label.list && !label.optional && (child.typed || scrutinised && child.feeds),
            ) else {
                continue;
            };
            let family = match &program.element(element).kind {
                Kind::Call(rule, args) if args.is_empty() => {
                    Some(run.cx.plan.choices(*rule)).filter(|choices| !choices.lookups.is_empty())
                }
                _ => None,
            };
            if family.is_some()
                || !operands.is_empty()
                    && program.element(element).inert
                    && !child.bounds.is_empty()
            {
                operands.push((element, frame.slot(label.slot), family));
            }
        }
        // Outside a choice among operators there is nothing to prune, and a lone operand pins nothing.
        let prunes = !run.cx.plan.choices(frame.alt.rule).lookups.is_empty()
            || scrutinised && operands.len() > 1;
        if !prunes && operands.len() < 2 {
            return true;
        }
        operands
            .iter()
            .filter_map(|operand| operand.2)
            .for_each(|family| self.seed_witnesses(run, family, open.env));
        let found = operands.is_empty()
            || (0..if run.cx.may_retry() { operands.len().min(2) } else { 1 }).any(|_| {
                operands
                    .iter()
                    .for_each(|operand| run.cx.machine.tree.slots[operand.1] = Value::Unknown);
                operands
                    .iter()
                    .all(|&(element, slot, family)| self.pin(run, (element, slot), family, open))
            });
        // The first has served its purpose, and a pick is made again once what it depends on is real.
        for (index, operand) in operands.iter().enumerate() {
            if index == 0 || !found || operand.2.is_none() {
                run.cx.machine.tree.slots[operand.1] = Value::Unknown;
            }
        }
        run.cx.top().element = ElemId::NONE;
        found || !prunes
    }

    /// Starts a family's pool with its literals, which are made and taken back.
    fn seed_witnesses<'p>(&self, run: &mut Run<'_, 'p>, family: &'p Choices, env: u32) {
        match self.witnesses.borrow_mut().entry(family.lookups[0]).or_default() {
            pool if pool.is_empty() => pool.push((0, Value::Unknown)),
            _ => return,
        }
        let start = run.cx.checkpoint();
        for pick in family
            .picks
            .iter()
            .filter(|pick| !pick.size.branches && !family.lookups.contains(&pick.alt))
            .cycle()
            .take(12)
        {
            if let Ok(node) = run.unasked(pick.alt, env) {
                // A literal can be built in any scope.
                self.remember(run.cx, family, node, 0);
            }
            run.rewind(start);
        }
    }

    fn pin<'p>(
        &self,
        run: &mut Run<'_, 'p>,
        (element, slot): (ElemId, usize),
        family: Option<&'p Choices>,
        open: Open<'p>,
    ) -> bool {
        let (program, level, plan) = (run.cx.program, run.cx.level(), run.cx.top().plan);
        run.cx.top().element = element;
        self.offers.clear(level);
        let offset = run.cx.random.next() as u32;
        let picks =
            if family.is_none() { picks_of(run.cx, element, open.frame, plan) } else { None };
        // What has structure can be put in brackets, but a leaf must be one that the operand can be.
        let fits = |witness: Value| match (witness, family) {
            (Value::Witness(alt, _), Some(family)) => {
                program.element(program.alt(alt).body).drawn.branches
                    || family.picks.iter().rev().any(|pick| pick.alt == alt)
            }
            _ => true,
        };
        for draw in 0..WITNESS_DRAWS {
            run.cx.effort.work += 1;
            let witness = match (family, &picks) {
                // With nothing to draw on, the operand is simply tried.
                (Some(family), _) => self
                    .draw_witness(run.cx, family, open.env, offset.wrapping_add(draw))
                    .unwrap_or(Value::Unknown),
                (None, Some(Allowed::Texts(texts)))
                    if let Some(text) = run.cx.candidate(*texts, (offset, draw)) =>
                {
                    text
                }
                (None, picks) => return picks.is_none(),
            };
            if fits(witness) && self.offers.offer(run, level, witness, open.env, MAX_CHAIN) {
                run.cx.machine.tree.slots[slot] = witness;
                return true;
            }
        }
        false
    }

    fn draw_witness(
        &self,
        cx: &mut Context<'_>,
        family: &Choices,
        env: u32,
        turn: u32,
    ) -> Option<Value> {
        let (known, recent) =
            self.witnesses.borrow().get(&family.lookups[0]).map_or((None, 0), |pool| {
                let pool = &pool[pool.len().saturating_sub(WITNESS_POOL)..];
                (
                    pool.get(turn as usize % pool.len().max(1))
                        .map(|entry| entry.1)
                        .filter(|witness| witness.is_defined()),
                    pool.len(),
                )
            });
        if known.is_some() && cx.random.percent(if recent < 8 { 40 } else { 75 }) {
            return known;
        }
        let alt = family.lookups[cx.random.index(family.lookups.len())];
        let scopes = cx.top().scopes;
        look_up(cx, alt, env)
            .inspect(|&witness| self.add_witness(cx, family, witness, scopes))
            .or(known)
    }

    /// Witnesses that differ only in their numbers count as one, or constants would crowd out types.
    fn add_witness(&self, cx: &Context<'_>, family: &Choices, witness: Value, scopes: u32) {
        let values = |witness: Value| {
            if let Value::Witness(_, values) = witness {
                cx.machine.heap.items(values)
            } else {
                &[]
            }
        };
        let alike = |(a, b): (&Value, &Value)| {
            a == b || matches!((a, b), (Value::Int(a), Value::Int(b)) if (*a == 0) == (*b == 0))
        };
        let (mut pools, own) = (self.witnesses.borrow_mut(), values(witness));
        let pool = pools.entry(family.lookups[0]).or_default();
        match pool.iter_mut().rev().take(WITNESS_POOL).find(|known| {
            values(known.1).len() == own.len() && values(known.1).iter().zip(own).all(alike)
        }) {
            Some(known) => known.1 = witness,
            None => pool.push((scopes, witness)),
        }
    }
}

/// The texts that a leaf is picked from, if that is known.
fn picks_of<'p>(
    cx: &mut Context<'p>,
    element: ElemId,
    frame: Frame<'p>,
    plan: &AltPlan,
) -> Option<Allowed> {
    let child = &plan.children[cx.program.element(element).label? as usize];
    cx.machine.forget_attributes(frame);
    let on_text = child.bounds.iter().filter(|bound| bound.target.measure == Measure::Text);
    on_text
        .filter_map(|bound| cx.allowed(&bound.domain, frame))
        .find(|allowed| !matches!(allowed, Allowed::Language(_)))
}

/// The attributes that a lookup would have with some name that is in scope.
fn look_up(cx: &mut Context<'_>, id: AltId, env: u32) -> Option<Value> {
    let (plan, slots) = (cx.plan.alt(id), cx.machine.tree.slots.len());
    let index = cx.program.alt(id).labels.iter().position(|label| label.read)?;
    let frame = cx.machine.new_frame(id, &[], 0);
    cx.preview(&cx.machine.reopen(frame, env, env), 0);
    let (label, offset) = (&frame.alt.labels[index], cx.random.next() as u32);
    let name = match picks_of(cx, label.elements[0], frame, plan) {
        Some(Allowed::Texts(texts)) => cx.candidate(texts, (offset, 0)),
        _ => None,
    };
    let witness = name.filter(|name| name.is_defined()).and_then(|name| {
        cx.machine.tree.slots[frame.slot(label.slot)] = name;
        cx.machine.forget_attributes(frame);
        plan.children[index]
            .tests
            .iter()
            .all(|test| !cx.machine.run(&test.expr, frame).fails())
            .then(|| witness_of(cx, frame))
    });
    cx.machine.tree.slots.truncate(slots);
    witness
}

fn witness_of<'p>(cx: &mut Context<'p>, frame: Frame<'p>) -> Value {
    let value = |index: u16| match cx.machine.run(&Expr::Let(index), frame) {
        // A witness outlives the nodes that it was taken from.
        Value::List(list)
            if matches!(
                cx.machine.heap.items(list).first(),
                Some(Value::Node(_) | Value::List(_))
            ) =>
        {
            Value::Unknown
        }
        Value::Node(_) => Value::Unknown,
        other => other,
    };
    let values: SmallVec<[Value; 8]> = (0..frame.alt.lets.len() as u16).map(value).collect();
    Value::Witness(frame.id, cx.machine.heap.list_id(&values))
}

//! The push-down tactic. A parent's conditions on a child's attributes are a predicate that the
//! child tests as it grows, by three-valued evaluation up the stack. Before an alternative is
//! expanded, a witness is sought for each operand: attribute values that are known to be buildable
//! here, and that satisfy the predicate. Later operands stay pinned to theirs while earlier ones grow.

use smallvec::SmallVec;

use super::build::{Builder, Scrutiny, Task};
use super::wants::{Allowed, Want};
use crate::eval::{Frame, Open};
use crate::ir::{AltId, ElemId, Kind, NONE, Stage, Value};
use crate::plan::{Choices, Measure, Test};
use crate::tree::{Edge, NodeId};

/// A predicate reaches this many levels up. What lies above is tested when those levels finish.
const MAX_CHAIN: usize = 10;
const DRAWS: u32 = 10;
const POOL: usize = 48;

/// What a parent can tell of an unfinished child.
enum Summary {
    /// Nothing yet.
    Blank,
    /// Only the values of its attributes, which have this hash.
    Attributes(u64),
    Whole,
}

impl<'p> Builder<'p> {
    /// Gets the alternative on top of the stack ready. False if it cannot work here.
    pub fn prepare(&mut self, wants: &[Want], task: Task, attempt: u32, is_goal: bool) -> bool {
        wants.iter().for_each(|want| self.pass_on(want));
        let (open, plan, demanded) = (self.top().open, self.top().plan, self.top().demanded);
        if open.frame.base == NONE {
            return true;
        }
        if attempt > 0 || plan.narrow || !self.engines.construction {
            self.solve_fields();
        }
        if !self.engines.construction {
            return true;
        }
        self.preview(&open, 0);
        if !self.passes(&plan.opening, open.frame)
            || demanded && !self.pass_up(self.stack.len() - 1, open.env, MAX_CHAIN)
        {
            return false;
        }
        // A goal may need an operand of a kind that nothing has had a reason to build.
        !plan.has_operands
            || self.pin_witnesses()
            || (is_goal || task.carry) && self.random.percent(50)
    }

    /// Lets the statements from `stage` on see the names as they are now, until their turn comes.
    #[inline]
    pub fn preview(&mut self, open: &Open<'p>, stage: Stage) {
        for &(_, slot) in open.frame.alt.views.iter().filter(|view| view.0 >= stage) {
            self.machine.tree.slots[open.frame.slot(slot)] =
                Value::List(self.machine.outside(open));
        }
    }

    fn passes(&mut self, tests: &[Test], frame: Frame<'p>) -> bool {
        let failed = tests.iter().find(|test| match self.machine.run(&test.expr, frame) {
            Value::Excused => test.strict,
            value => value.fails(),
        });
        self.blame(failed.and_then(|test| test.constraint));
        failed.is_none()
    }

    /// How the current child of the top alternative is to be taken.
    pub fn scrutiny(&mut self) -> Scrutiny {
        let active = self.stack.last().filter(|_| self.engines.construction);
        let child = active.and_then(|active| {
            active.plan.children.get(self.program.element(active.element).label? as usize)
        });
        match (active, child) {
            (Some(active), Some(child)) if child.hard || active.demanded && child.feeds => {
                Scrutiny::Hard
            }
            (Some(active), _) if !active.watches.is_empty() => Scrutiny::Hard,
            (_, Some(child)) if !child.tests.is_empty() => Scrutiny::Soft,
            _ => Scrutiny::None,
        }
    }

    /// Whether nothing known so far speaks against `value` as the current child of the top alternative.
    /// `env` is the environment after it.
    pub fn accepts(&mut self, value: Value, env: u32) -> bool {
        self.offer(self.stack.len() - 1, value, env, MAX_CHAIN)
    }

    /// Offers a child to the node at `level`, that node to its own parent, and so on.
    fn offer(&mut self, level: usize, value: Value, env: u32, reach: usize) -> bool {
        let key = match self.summary(level, value) {
            Summary::Blank => return true,
            Summary::Attributes(hash) => Some(hash),
            Summary::Whole => None,
        };
        if let Some(known) = self.stack[level].verdicts.iter().find(|known| Some(known.0) == key) {
            return known.1;
        }
        let verdict = self.accepts_at(level, value, env)
            && (reach == 0 || !self.forwards(level) || self.pass_up(level, env, reach - 1));
        let verdicts = &mut self.stack[level].verdicts;
        verdicts.extend(key.filter(|_| verdicts.len() < 64).map(|key| (key, verdict)));
        verdict
    }

    fn summary(&mut self, level: usize, value: Value) -> Summary {
        let (Value::Building(..) | Value::Witness(..), Some(rule)) =
            (value, self.program.element(self.stack[level].element).kind.rule())
        else {
            return Summary::Whole;
        };
        let (mut hash, mut blank) = (0u64, true);
        self.machine.refuel();
        for &name in &self.program.rule(rule).exports {
            let member = self.machine.member(value, name);
            if matches!(member, Value::Node(_) | Value::Building(..) | Value::List(1..)) {
                return Summary::Whole;
            }
            let (tag, payload) = member.bits();
            hash = (hash.rotate_left(29) ^ payload ^ u64::from(tag) << 58)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15);
            blank &= member == Value::Unknown;
        }
        if blank { Summary::Blank } else { Summary::Attributes(hash) }
    }

    /// An untried alternative that has made something acceptable before or, failing that, a leaf.
    pub fn known_way(
        &mut self,
        family: &Choices,
        tried: &[u32],
        env: u32,
        turn: u32,
    ) -> Option<usize> {
        let untried = |index: &usize| !tried.contains(&(*index as u32));
        let pool = self.witnesses.get(&family.lookups[0]).map_or(0, Vec::len);
        let (recent, offset) = (pool.min(POOL), self.random.index(POOL));
        for step in 0..recent.min(24) {
            let witness @ Value::Witness(alt, _) =
                self.witnesses[&family.lookups[0]][pool - 1 - (offset + step) % recent].1
            else {
                continue;
            };
            let index = family.picks.iter().position(|pick| pick.alt == alt).filter(|index| {
                untried(index) && (self.may_retry() || !family.picks[*index].size.branches)
            });
            if index.is_some() && self.accepts(witness, env) {
                return index;
            }
        }
        // Nothing that has been built will do, so most likely nothing will.
        self.hurry();
        let leaves = family.picks.iter().enumerate().map(|(index, pick)| {
            if untried(&index) && !pick.size.branches { pick.weight } else { 0 }
        });
        (turn % 2 == 1 || !self.may_retry()).then(|| self.random.weighted(leaves)).flatten()
    }

    fn forwards(&self, level: usize) -> bool {
        let active = &self.stack[level];
        active.demanded
            && self
                .program
                .element(active.element)
                .label
                .and_then(|label| active.plan.children.get(label as usize))
                .is_some_and(|child| child.feeds)
    }

    /// Offers the unfinished node at `level` to its parent.
    fn pass_up(&mut self, level: usize, env: u32, reach: usize) -> bool {
        let open = Open { env, ..self.stack[level].open };
        let env = self.machine.outside(&open);
        self.offer(level - 1, Value::Building(open.frame.id, open.frame.base), env, reach)
    }

    fn accepts_at(&mut self, level: usize, value: Value, env: u32) -> bool {
        let active = &self.stack[level];
        let (open, plan, element) =
            (active.open, active.plan, self.program.element(active.element));
        if let Some((label, child)) = element
            .label
            .and_then(|label| {
                Some((&open.frame.alt.labels[label as usize], plan.children.get(label as usize)?))
            })
            .filter(|pair| pair.0.read && !pair.0.list)
        {
            self.machine.tree.slots[open.frame.slot(label.slot)] = value;
            self.machine.forget_attributes(open.frame);
            if env != open.env || value_is_final(value) {
                self.preview(&Open { env, ..open }, element.stage + 1);
            }
            if !self.passes(&child.tests, open.frame) {
                return false;
            }
        }
        self.stack[level].watches.is_empty() || self.watches_accept(level, value)
    }

    /// After a choice: whether the optional labels that it has left out may be absent.
    pub fn absence_suits(&mut self, choice: ElemId) -> bool {
        let (open, plan, demanded) = (self.top().open, self.top().plan, self.top().demanded);
        let (frame, element) = (open.frame, self.program.element(choice));
        if element.parent != frame.alt.body || !self.engines.construction {
            return true;
        }
        let mut absent: SmallVec<[usize; 2]> = (0..plan.children.len()).collect();
        absent.retain(|index| {
            let label = &frame.alt.labels[*index];
            label.read
                && !label.list
                && label.stage == element.stage + 1
                && !matches!(self.machine.tree.slots[frame.slot(label.slot)], Value::Node(_))
                && !plan.children[*index].derived
        });
        if absent.is_empty() {
            return true;
        }
        absent.iter().for_each(|&index| {
            self.machine.tree.slots[frame.slot(frame.alt.labels[index].slot)] = Value::Excused
        });
        self.machine.forget_attributes(frame);
        let suits = absent.iter().all(|&index| self.passes(&plan.children[index].tests, frame))
            && (!demanded
                || !absent.iter().any(|&index| plan.children[index].feeds)
                || self.pass_up(self.stack.len() - 1, open.env, MAX_CHAIN));
        absent.iter().for_each(|&index| {
            self.machine.tree.slots[frame.slot(frame.alt.labels[index].slot)] = Value::Unknown
        });
        suits
    }

    /// Gives a finished child to its label and its watches.
    #[inline]
    pub fn take(&mut self, edge: Edge) {
        let frame = self.top().open.frame;
        if !self.is_derived(edge.element) {
            self.machine.bind(frame, edge);
        }
        if !self.top().watches.is_empty() {
            self.watches_note(edge.node);
        }
    }

    /// Finds witnesses for the operands and the picks of the top alternative, and leaves them in their slots.
    fn pin_witnesses(&mut self) -> bool {
        let (open, plan, demanded) = (self.top().open, self.top().plan, self.top().demanded);
        let (program, frame) = (self.program, open.frame);
        let mut operands: SmallVec<[(ElemId, Option<&'p Choices>); 4]> = SmallVec::new();
        for (label, child) in
            frame.alt.labels.iter().zip(&plan.children).filter(|(label, child)| {
                !label.list && !label.optional && (child.hard || demanded && child.feeds)
            })
        {
            let &[element] = &label.elements[..] else { continue };
            let family = match &program.element(element).kind {
                Kind::Call(rule, args) if args.is_empty() => {
                    Some(self.plan.choices(*rule)).filter(|choices| !choices.lookups.is_empty())
                }
                _ => None,
            };
            if family.is_some()
                || !operands.is_empty()
                    && program.element(element).inert
                    && !child.bounds.is_empty()
            {
                operands.push((element, family));
            }
        }
        // Outside a choice among operators there is nothing to prune, and a lone operand pins nothing.
        let prunes =
            !self.plan.choices(frame.alt.rule).lookups.is_empty() || demanded && operands.len() > 1;
        if !prunes && operands.len() < 2 {
            return true;
        }
        operands
            .iter()
            .filter_map(|operand| operand.1)
            .for_each(|family| self.seed_witnesses(family, open.env));
        let slot = |element: ElemId| {
            program
                .element(element)
                .label
                .map_or(0, |label| frame.slot(frame.alt.labels[label as usize].slot))
        };
        let found = operands.is_empty()
            || (0..if self.may_retry() { operands.len().min(2) } else { 1 }).any(|_| {
                operands
                    .iter()
                    .for_each(|operand| self.machine.tree.slots[slot(operand.0)] = Value::Unknown);
                operands.iter().all(|&(element, family)| self.pin(element, family, open))
            });
        // The first has served its purpose, and a pick is made again once what it depends on is real.
        for (index, operand) in operands.iter().enumerate() {
            if index == 0 || !found || operand.1.is_none() {
                self.machine.tree.slots[slot(operand.0)] = Value::Unknown;
            }
        }
        self.top().element = NONE;
        found || !prunes
    }

    /// Starts a family's pool with its literals, which are made and taken back.
    fn seed_witnesses(&mut self, family: &'p Choices, env: u32) {
        let pool = self.witnesses.entry(family.lookups[0]).or_default();
        if !pool.is_empty() {
            return;
        }
        pool.push((0, Value::Unknown));
        let (start, scopes) = (self.checkpoint(), std::mem::take(&mut self.scopes));
        for &pick in family
            .picks
            .iter()
            .filter(|pick| !pick.size.branches && !family.lookups.contains(&pick.alt))
            .cycle()
            .take(12)
        {
            if let Some(node) = self.unasked(pick, env) {
                self.note_witness(family, node);
            }
            self.rewind(start);
        }
        self.scopes = scopes;
    }

    fn pin(&mut self, element: ElemId, family: Option<&'p Choices>, open: Open<'p>) -> bool {
        self.top().element = element;
        self.top().verdicts.clear();
        let offset = self.random.next() as u32;
        let picks = if family.is_none() {
            self.pick_of(element, open.frame, self.stack[self.stack.len() - 1].plan)
        } else {
            None
        };
        // What has structure can be put in brackets, but a leaf must be one that the operand can be.
        let program = self.program;
        let fits = |witness: Value| match (witness, family) {
            (Value::Witness(alt, _), Some(family)) => {
                program.element(program.alt(alt).body).drawn.branches
                    || family.picks.iter().rev().any(|pick| pick.alt == alt)
            }
            _ => true,
        };
        for draw in 0..DRAWS {
            self.work += 1;
            let witness = match (family, &picks) {
                (Some(family), _) => self.draw_witness(family, open.env, offset, draw),
                (None, Some(allowed)) => match self.candidate(allowed, (offset, draw)) {
                    Ok(text) => Some(text),
                    Err(_) => return false,
                },
                (None, None) => return true,
            };
            // With nothing to draw on, the operand is simply tried.
            let witness = witness.unwrap_or(Value::Unknown);
            if fits(witness) && self.accepts(witness, open.env) {
                let label = self.program.element(element).label.unwrap_or_default();
                self.machine.tree.slots
                    [open.frame.slot(open.frame.alt.labels[label as usize].slot)] = witness;
                return true;
            }
        }
        false
    }

    /// The texts that a leaf is picked from, if that is known.
    fn pick_of(
        &mut self,
        element: ElemId,
        frame: Frame<'p>,
        plan: &'p crate::plan::AltPlan,
    ) -> Option<Allowed> {
        let child = &plan.children[self.program.element(element).label? as usize];
        self.machine.forget_attributes(frame);
        child
            .bounds
            .iter()
            .filter(|bound| bound.target.measure == Measure::Text)
            .find_map(|bound| self.allowed(&bound.domain, frame, &[]))
    }

    fn draw_witness(
        &mut self,
        family: &'p Choices,
        env: u32,
        offset: u32,
        draw: u32,
    ) -> Option<Value> {
        let pool = self
            .witnesses
            .get(&family.lookups[0])
            .map_or(&[][..], |pool| &pool[pool.len().saturating_sub(POOL)..]);
        let known = pool
            .get((offset as usize + draw as usize) % pool.len().max(1))
            .map(|entry| entry.1)
            .filter(|witness| witness.is_defined());
        if known.is_some() && self.random.percent(if pool.len() < 8 { 40 } else { 75 }) {
            return known;
        }
        let alt = family.lookups[self.random.index(family.lookups.len())];
        self.look_up(alt, env).inspect(|&witness| self.add_witness(family, witness)).or(known)
    }

    /// The attributes that a lookup would have with some name that is in scope.
    fn look_up(&mut self, id: AltId, env: u32) -> Option<Value> {
        let (plan, slots) = (self.plan.alt(id), self.machine.tree.slots.len());
        let frame = self.machine.new_frame(id, &[], 0);
        self.preview(&self.machine.reopen(frame, env, env), 0);
        let index = frame.alt.labels.iter().position(|label| label.read)?;
        let offset = self.random.next() as u32;
        let name = self
            .pick_of(frame.alt.labels[index].elements[0], frame, plan)
            .and_then(|allowed| self.candidate(&allowed, (offset, 0)).ok());
        let witness = name.filter(|name| name.is_defined()).and_then(|name| {
            self.machine.tree.slots[frame.slot(frame.alt.labels[index].slot)] = name;
            self.machine.forget_attributes(frame);
            plan.children[index]
                .tests
                .iter()
                .all(|test| !self.machine.run(&test.expr, frame).fails())
                .then(|| self.witness_of(frame))
        });
        self.machine.tree.slots.truncate(slots);
        witness
    }

    fn witness_of(&mut self, frame: Frame<'p>) -> Value {
        let values: SmallVec<[Value; 8]> = (0..frame.alt.lets.len() as u16)
            .map(|index| self.machine.run(&crate::ir::Expr::Let(index), frame))
            .collect();
        let outlives = |value: Value| match value {
            Value::List(list)
                if matches!(
                    self.machine.heap.items(list).first(),
                    Some(Value::Node(_) | Value::List(_))
                ) =>
            {
                Value::Unknown
            }
            Value::Node(_) => Value::Unknown,
            other => other,
        };
        let values: SmallVec<[Value; 8]> = values.into_iter().map(outlives).collect();
        Value::Witness(frame.id, self.machine.heap.list_id(&values))
    }

    /// Remembers that a node like this one can be built here.
    #[inline]
    pub fn note_witness(&mut self, family: &Choices, node: NodeId) {
        if !family.lookups.is_empty()
            && self.mission.reached.is_none()
            && let Some(frame) = self.machine.frame_of(node)
        {
            let witness = self.witness_of(frame);
            self.add_witness(family, witness);
        }
    }

    /// Witnesses that differ only in their numbers count as one, or constants would crowd out types.
    fn add_witness(&mut self, family: &Choices, witness: Value) {
        let (pool, heap) =
            (self.witnesses.entry(family.lookups[0]).or_default(), &self.machine.heap);
        let values = |witness: Value| {
            if let Value::Witness(_, values) = witness { heap.items(values) } else { &[] }
        };
        let alike = |a: &Value, b: &Value| {
            a == b || matches!((a, b), (Value::Int(a), Value::Int(b)) if (*a == 0) == (*b == 0))
        };
        let own = values(witness);
        match pool.iter_mut().rev().take(POOL).find(|known| {
            values(known.1).len() == own.len()
                && values(known.1).iter().zip(own).all(|(a, b)| alike(a, b))
        }) {
            Some(known) => known.1 = witness,
            None => pool.push((self.scopes, witness)),
        }
    }

    /// Drops the witnesses of a scope that has closed.
    pub fn forget_witnesses(&mut self) {
        for pool in self.witnesses.values_mut() {
            pool.truncate(
                pool.iter().rposition(|entry| entry.0 <= self.scopes).map_or(0, |last| last + 1),
            );
        }
    }
}

/// A finished child has left the names as later statements will see them.
fn value_is_final(value: Value) -> bool {
    matches!(value, Value::Node(_))
}

//! The elements of one alternative.

use smallvec::SmallVec;

use super::build::{Builder, Checkpoint, Scrutiny, Stuck, Task};
use super::route::Force;
use super::wants::{Allowed, Want};
use crate::eval::Open;
use crate::ir::{Codec, ElemId, Expr, Kind, NONE, RuleId, Stage, Value};
use crate::plan::{ChildPlan, Measure, Part};
use crate::random::Random;
use crate::tree::{Edge, Node, NodeId, NodeKind};

/// How often a child is made again because an attribute of it sets a huge size.
const MAX_REDRAWS: u32 = 48;

/// The progress of one repetition.
pub struct Run {
    item: Part,
    min: u64,
    max: u64,
    /// The count to reach, unless the budget decides.
    wanted: Option<u64>,
    task: Task,
    start: usize,
    /// The offset of the latest item.
    latest: usize,
    pub count: u64,
}

impl<'p> Builder<'p> {
    /// Generates the top-level elements, and runs the statements between them.
    pub fn children(&mut self, task: Task) -> Result<(), Stuck> {
        let (frame, plan) = (self.top().open.frame, self.top().plan);
        let body = self.program.body(frame.id);
        let sequence = self.plan.sequence(frame.alt.body, body);
        let mut shares = self.shares(sequence, task);
        if let Some((stages, entries)) =
            plan.rehearsed.as_ref().filter(|_| self.engines.construction)
        {
            let tasks: Vec<Task> = sequence
                .parts
                .iter()
                .enumerate()
                .map(|(index, part)| self.share(&mut shares, index, part, task))
                .collect();
            let mut random = self.rehearse(stages.clone(), entries, &tasks)?;
            return (0..).zip(body).zip(tasks).try_for_each(|((stage, &id), task)| {
                match stages.contains(&stage) {
                    true => self.in_isolation(&mut random, entries, |builder| {
                        builder.stage(stage, id, task)
                    }),
                    false => self.stage(stage, id, task),
                }
            });
        }
        for (stage, part) in (0..).zip(&sequence.parts) {
            if part.literal
                && !task.carry
                && !frame.alt.acts_at(stage)
                && self.top().wants.is_empty()
                && plan.own.is_empty()
            {
                shares.skip(part);
                self.plain(part.id, Task::SMALLEST);
                continue;
            }
            let task = self.share(&mut shares, stage as usize, part, task);
            if frame.base == NONE {
                self.element(part.id, task, &[])?
            } else {
                self.stage(stage, part.id, task)?
            }
        }
        Ok(())
    }

    #[inline]
    fn stage(&mut self, stage: Stage, id: ElemId, task: Task) -> Result<(), Stuck> {
        let mut open = self.top().open;
        if open.frame.alt.acts_at(stage) {
            if !self.machine.reach(&mut open, stage) {
                return Err(Stuck);
            }
            self.top().open = open;
        }
        self.preview(&open, stage + 1);
        self.element(id, task, &[])?;
        self.machine.pass(&open, stage);
        Ok(())
    }

    /// Generates the elements that declare hoisted names and takes them back, to learn the names.
    /// Gives the random state that makes them come out the same again.
    fn rehearse(
        &mut self,
        stages: std::ops::RangeInclusive<Stage>,
        entries: &[u16],
        tasks: &[Task],
    ) -> Result<Random, Stuck> {
        let (start, before) = (self.checkpoint(), self.top().open);
        let seed = Random::new(self.random.next(), &[]);
        let slots =
            self.machine.tree.slots[before.frame.slot(0)..before.frame.attribute(0)].to_vec();
        let body = self.program.body(before.frame.id);
        let mut random = seed.clone();
        stages.into_iter().try_for_each(|stage| {
            self.in_isolation(&mut random, entries, |builder| {
                builder.stage(stage, body[stage as usize], tasks[stage as usize])
            })
        })?;
        let after = self.top().open.env;
        self.rewind(start);
        self.machine.tree.slots[before.frame.slot(0)..][..slots.len()].copy_from_slice(&slots);
        let mut env = before.env;
        for &entry in entries {
            let Value::Names(all, _) = self.machine.heap.items(after)[entry as usize - 1] else {
                return Err(Stuck);
            };
            let outer = self.machine.heap.items(before.outer);
            let whole = self.machine.hoist(
                outer[entry as usize - usize::from(outer[entry as usize] == Value::Unknown)],
                all,
            );
            env = self.machine.with_entry(env, entry, whole);
        }
        self.top().open = Open { env, ..before };
        Ok(seed)
    }

    /// Runs `work` on a random state of its own, knowing no witnesses and only the hoisted names so far.
    fn in_isolation(
        &mut self,
        random: &mut Random,
        entries: &[u16],
        work: impl FnOnce(&mut Self) -> Result<(), Stuck>,
    ) -> Result<(), Stuck> {
        let env = self.top().open.env;
        self.top().open.env = entries
            .iter()
            .fold(env, |env, &entry| self.machine.with_entry(env, entry, Value::Unknown));
        let witnesses = std::mem::take(&mut self.witnesses);
        std::mem::swap(random, &mut self.random);
        let result = work(self);
        std::mem::swap(random, &mut self.random);
        self.witnesses = witnesses;
        let after = self.top().open.env;
        self.top().open.env = entries.iter().fold(after, |after, &entry| {
            self.machine.with_entry(after, entry, self.machine.heap.items(env)[entry as usize])
        });
        result
    }

    #[inline]
    pub fn element(&mut self, id: ElemId, task: Task, given: &[Want]) -> Result<(), Stuck> {
        let element = self.program.element(id);
        if !(element.inert && given.is_empty() && !task.carry && self.is_free(id)) {
            return self.inspected(id, task, given);
        }
        // What can vary in length gets a node, so that repair can resize it.
        let (tree, Open { frame, env, .. }) =
            (&self.machine.tree, self.stack[self.stack.len() - 1].open);
        let (bytes, tokens, repeats) =
            (tree.bytes.len() as u32, tree.tokens.len(), element.kind.item().is_some());
        let count = self.plain(id, task);
        let is_varied = frame.base != NONE
            && (element.size.min != element.size.max || self.top().plan.reads_own_bytes);
        if element.observed || repeats || is_varied || self.plan.reads_offsets {
            let tree = &mut self.machine.tree;
            let (kind, start) = (
                if repeats { NodeKind::Repeat { count } } else { NodeKind::Leaf },
                tree.tokens.get(tokens).map_or(bytes, |token| token.start),
            );
            let edge = Edge {
                element: id,
                node: tree.add(kind, start, tree.bytes.len() as u32, env, &[]),
            };
            self.edges.push(edge);
            self.machine.bind(frame, edge);
        }
        Ok(())
    }

    /// Whether any text of an inert element will do.
    #[inline]
    fn is_free(&self, id: ElemId) -> bool {
        let (active, element) = (&self.stack[self.stack.len() - 1], self.program.element(id));
        let wanted = |want: &(ElemId, Want)| {
            self.program.element(want.0).stage == element.stage
                && (want.0 == id || element.label.is_none())
        };
        if active.wants.iter().any(wanted) {
            return false;
        } else if !element.observed && element.kind.item().is_none() {
            return true;
        }
        // Nothing can be told of a list before it is whole.
        let is_read =
            |label: u16| active.demanded && !active.open.frame.alt.labels[label as usize].list;
        let child = element
            .label
            .and_then(|label| Some((label, active.plan.children.get(label as usize)?)));
        child.is_none_or(|(label, child)| child.is_free() && !(child.feeds && is_read(label)))
            && active.plan.own.is_empty()
            && self.watches_on(id).is_empty()
    }

    fn inspected(&mut self, id: ElemId, mut task: Task, given: &[Want]) -> Result<(), Stuck> {
        let (program, element) = (self.program, self.program.element(id));
        match &element.kind {
            Kind::Layout(hint) => self.layout(*hint),
            Kind::Seq(items) => {
                let sequence = self.plan.sequence(id, items);
                let mut shares = self.shares(sequence, task);
                for (index, part) in sequence.parts.iter().enumerate() {
                    let task = self.share(&mut shares, index, part, task);
                    self.element(part.id, task, if items.len() == 1 { given } else { &[] })?;
                }
            }
            Kind::Choice(branches) => {
                let (start, mut tried) = (self.checkpoint(), SmallVec::<[usize; 4]>::new());
                loop {
                    let index = self
                        .choose_branch(self.plan.menu(id, branches), &mut task, &tried)
                        .ok_or(Stuck)?;
                    let (branch, size) =
                        (branches[index].1, program.element(branches[index].1).drawn);
                    let counting = size.min <= task.bytes
                        || !self.plan.appetite[branch as usize].nests
                        || program
                            .within(branch)
                            .iter()
                            .any(|&id| matches!(&program.element(id).kind, Kind::Call(_, args) if !args.is_empty()));
                    if self.overdrawing(size, element.drawn, task, counting, |builder| {
                        builder.element(branch, task, given).is_ok()
                    }) == Some(true)
                        && self.absence_suits(id)
                    {
                        break;
                    }
                    self.rewind(start);
                    tried.push(index);
                }
            }
            Kind::Group(inner)
                if !element.observed
                    && given.is_empty()
                    && !(task.carry && self.mission.forces(id).is_some()) =>
            {
                self.element(*inner, task, &[])?
            }
            _ => self.child(id, task, given)?,
        }
        Ok(())
    }

    #[inline]
    pub fn node_since(&mut self, start: Checkpoint, kind: NodeKind) -> NodeId {
        let ((from, to), env) = (self.span_since(start), start.env());
        let node = self.machine.tree.add(kind, from, to, env, &self.edges[start.edges..]);
        self.edges.truncate(start.edges);
        node
    }

    /// Generates an element that makes a node, until the conditions on it hold.
    pub fn child(&mut self, id: ElemId, mut task: Task, given: &[Want]) -> Result<(), Stuck> {
        let watches = self.watches_on(id);
        if watches.is_empty() && given.is_empty() && !task.carry && self.is_unasked(id) {
            return self.unasked_child(id, task);
        }
        let outer = (
            std::mem::replace(&mut self.top().element, id),
            std::mem::replace(&mut self.top().watches, watches),
        );
        let scrutiny = self.scrutiny();
        self.top().verdicts.clear();
        let mut wants = self.wants_for(id, task);
        given.iter().for_each(|want| wants.push(want.clone()));
        let force = self.mission.forces(id).filter(|_| task.carry);
        if let Some(force) = force {
            task.carry = false;
            wants.extend(force.want());
        }
        let start = self.checkpoint();
        let mut result = self.tries(id, task, &mut wants, scrutiny);
        for _ in 0..MAX_REDRAWS {
            if !result.as_ref().is_ok_and(|&node| self.sets_huge_size(id, node, &wants)) {
                break;
            }
            self.rewind(start);
            result = self.tries(id, task, &mut wants, scrutiny);
        }
        // Earlier fields may have left this one no value, which repair can mend by changing those.
        if result.is_err()
            && scrutiny == Scrutiny::Soft
            && given.is_empty()
            && force.is_none()
            && !wants.is_empty()
            && self.leaves_to_repair(id)
        {
            result = self.tries(id, task, &mut Vec::new(), Scrutiny::None);
        }
        // A text that other wants have chosen may be of another size.
        if result.as_ref().is_ok_and(|&node| {
            force.is_some_and(|force| !force.is_met_by(self.machine.tree.node(node)))
        }) {
            result = Err(Stuck);
        }
        let result = result.map(|node| {
            let edge = Edge { element: id, node };
            self.edges.push(edge);
            self.take(edge);
            if force.is_some() {
                self.mission.reached = Some(edge);
            }
        });
        (self.top().element, self.top().watches) = outer;
        result
    }

    /// Whether the top alternative asks nothing of an element, watches aside.
    #[inline]
    fn is_unasked(&self, id: ElemId) -> bool {
        let (active, element) = (&self.stack[self.stack.len() - 1], self.program.element(id));
        let child = element.label.and_then(|label| active.plan.children.get(label as usize));
        let is_counted = |child: &ChildPlan| {
            child.counted.is_some_and(|counted| counted.0 == id) && !child.bounds.is_empty()
        };
        child.is_none_or(|child| child.is_free() && !(child.feeds && active.demanded))
            && active.plan.own.is_empty()
            && active.watches.is_empty()
            && active.wants.iter().all(|want| want.0 != id)
            && (element.kind.item().is_none() || !active.plan.children.iter().any(is_counted))
    }

    /// As `child`, where the first node that is made will do.
    fn unasked_child(&mut self, id: ElemId, task: Task) -> Result<(), Stuck> {
        let (element, outer) =
            (self.program.element(id), std::mem::replace(&mut self.top().element, id));
        self.hopeless = false;
        let node = match &element.kind {
            Kind::Call(rule, args) if !element.inert => {
                self.call(*rule, args, task, &[], Scrutiny::None)
            }
            _ => {
                let start = self.checkpoint();
                self.work += 1;
                self.make(id, task, &[], start).inspect_err(|Stuck| {
                    self.rewind(start);
                    self.hopeless = false;
                })
            }
        };
        let active = self.top();
        let (frame, edge) = (active.open.frame, node.map(|node| Edge { element: id, node }));
        active.element = outer;
        edge.map(|edge| {
            self.edges.push(edge);
            self.machine.bind(frame, edge);
        })
    }

    #[inline]
    fn call(
        &mut self,
        rule: RuleId,
        args: &[Expr],
        task: Task,
        wants: &[Want],
        scrutiny: Scrutiny,
    ) -> Result<NodeId, Stuck> {
        let (open, mut values) = (self.top().open, SmallVec::<[Value; 4]>::new());
        if !args.is_empty() {
            self.machine.forget_attributes(open.frame);
            args.iter().for_each(|arg| values.push(self.machine.compute(&open, arg)));
        }
        let (node, env) = self.rule(rule, &values, open.env, task, wants, scrutiny)?;
        self.top().open.env = env;
        Ok(node)
    }

    fn leaves_to_repair(&mut self, id: ElemId) -> bool {
        let (alt, plan) = (self.top().open.frame.id, self.top().plan);
        !plan.hard
            && self.program.element(id).stage > 0
            && self.may_retry()
            && (self.loose || !self.would_solve(alt, plan))
    }

    fn tries(
        &mut self,
        id: ElemId,
        mut task: Task,
        wants: &mut Vec<Want>,
        scrutiny: Scrutiny,
    ) -> Result<NodeId, Stuck> {
        let element = self.program.element(id);
        self.hopeless =
            wants.iter().any(|want| matches!(&want.allowed, Allowed::Ints(set) if set.is_empty()));
        if self.hopeless {
            return Err(Stuck);
        } else if self.is_derived(id) {
            return if task.carry || !wants.is_empty() && self.mission.forces(id).is_some() {
                Err(Stuck)
            } else {
                Ok(self.placeholder(id))
            };
        }
        let spelled = !task.carry && self.is_spelled(id, wants);
        if let (Kind::Counted { item, count }, true) = (&element.kind, spelled) {
            let count = self.computed_count(*item, count)?;
            wants.extend(Force::Count(count).want());
        }
        if let (Kind::Call(rule, args), false) =
            (&element.kind, spelled || element.inert && !task.carry && wants.is_empty())
        {
            return self.call(*rule, args, task, wants, scrutiny);
        }
        let cheap = element.inert && !element.drawn.branches || spelled;
        let most = match scrutiny {
            Scrutiny::None if !spelled => 1,
            Scrutiny::Hard if cheap => 24,
            _ if cheap => 8,
            _ => 3,
        };
        let (offset, start) = (self.random.next() as u32, self.checkpoint());
        for attempt in 0..most {
            self.work += 1;
            let made = if spelled {
                self.spell(id, task, wants, offset, attempt)
            } else {
                let recycled = if scrutiny == Scrutiny::Hard && attempt % 2 == 1 && element.inert {
                    self.recycle(id)
                } else {
                    None
                };
                recycled.map_or_else(|| self.make(id, task, wants, start), Ok).map(Some)
            };
            match made {
                Ok(Some(node))
                    if scrutiny == Scrutiny::None
                        || scrutiny == Scrutiny::Soft && attempt + 1 == most =>
                {
                    return Ok(node);
                }
                Ok(Some(node)) => {
                    let env = self.top().open.env;
                    if self.accepts(Value::Node(node), env) {
                        return Ok(node);
                    }
                }
                Ok(None) => {}
                Err(Stuck) => break,
            }
            self.rewind(start);
            if !cheap && !self.may_retry() {
                break;
            }
            // Fresh keys run out among the short ones.
            task = Task {
                bytes: task.bytes.max(element.drawn.min + u64::from(attempt)),
                firm: task.firm || attempt > 8,
                ..task
            };
        }
        self.rewind(start);
        // The candidates have been gone through, and would be the same again.
        self.hopeless = wants.iter().any(|want| matches!(want.allowed, Allowed::Texts(_)));
        Err(Stuck)
    }

    fn make(
        &mut self,
        id: ElemId,
        task: Task,
        wants: &[Want],
        start: Checkpoint,
    ) -> Result<NodeId, Stuck> {
        let element = self.program.element(id);
        let kind = match &element.kind {
            &Kind::Repeat { item, min, max } => {
                let count = if wants.is_empty() {
                    None
                } else {
                    self.wanted_count(id, min, max, task, wants)?
                };
                NodeKind::Repeat { count: self.repeat(item, min, max, task, count)? }
            }
            Kind::Counted { item, count } => {
                let count = self.computed_count(*item, count)?;
                NodeKind::Repeat { count: self.repeat(*item, count, count, task, Some(count))? }
            }
            Kind::Encoded(codec, content) => return self.encoded(*codec, *content, task, wants),
            Kind::Group(inner) if !element.inert || task.carry => {
                self.element(*inner, task, &[])?;
                NodeKind::Group
            }
            _ => {
                self.plain(id, task);
                NodeKind::Leaf
            }
        };
        Ok(self.node_since(start, kind))
    }

    pub fn computed_count(&mut self, item: ElemId, count: &Expr) -> Result<u64, Stuck> {
        let open = self.top().open;
        self.machine.forget_attributes(open.frame);
        let Value::Int(count @ 0..0xffff_ffff) = self.machine.compute(&open, count) else {
            return Err(Stuck);
        };
        Some(count as u64)
            .filter(|count| {
                count.saturating_mul(self.program.element(item).drawn.min.max(1))
                    <= self.program.limits.size()
            })
            .ok_or(Stuck)
    }

    fn wanted_count(
        &mut self,
        id: ElemId,
        min: u64,
        max: u64,
        task: Task,
        wants: &[Want],
    ) -> Result<Option<u64>, Stuck> {
        let (item, width) =
            (self.program.element(id).kind.item().ok_or(Stuck)?, self.plan.item_width(id));
        if let [Want { path, measure: Measure::Count, allowed: Allowed::Ints(set), .. }] = wants
            && let Some(count) = set.only().filter(|_| path.is_empty())
        {
            let count = u64::try_from(count)
                .ok()
                .filter(|count| (min..=max).contains(count))
                .ok_or(Stuck)?;
            return if self
                .has_room(count.saturating_mul(self.program.element(item).drawn.min.max(1)))
            {
                Ok(Some(count))
            } else {
                Err(Stuck)
            };
        }
        let sets = wants.iter().filter(|want| want.path.is_empty()).filter_map(|want| {
            match (want.measure, &want.allowed, width) {
                (Measure::Count, Allowed::Ints(set), _) => Some(set.clone()),
                (Measure::Len, Allowed::Ints(set), Some(width)) => Some(set.divided(&width.into())),
                _ => None,
            }
        });
        let Some(allowed) = sets.reduce(|a, b| a.intersect(&b)) else { return Ok(None) };
        let allowed = allowed.intersect(&crate::smt::IntSet::counts(min, max));
        let size = self.program.element(item).drawn;
        let room =
            task.bytes / if size.min == size.max { size.min.max(1) } else { 2 * size.min + 2 };
        let natural = if task.firm { room } else { self.natural_count(min, max, size) };
        let count = if allowed.contains(&natural.into()) {
            Some(natural.into())
        } else {
            allowed.preferring_up_to(room.max(min + 8)).sample(&mut self.random)
        };
        let count = count.and_then(|count| u64::try_from(count).ok()).ok_or(Stuck)?;
        if self.has_room(count.saturating_mul(size.min.max(1))) {
            Ok(Some(count))
        } else {
            Err(Stuck)
        }
    }

    #[inline]
    pub fn run_of(
        &mut self,
        item: Part,
        min: u64,
        max: u64,
        task: Task,
        count: Option<u64>,
    ) -> Run {
        let least = item.size.min.max(1);
        let (min, max) = count.map_or((min, max), |count| (count, count));
        let wanted = match max - min {
            0 => Some(min),
            _ if !task.firm => Some(self.natural_count(min, max, item.size)),
            room if room <= 8 && max.saturating_mul(least) < task.bytes => {
                Some(max - self.random.below(room + 1) / 2)
            }
            _ => None,
        };
        Run { item, min, max, wanted, task, start: self.spent(), latest: usize::MAX, count: 0 }
    }

    /// The task for one more item, if there is to be one.
    #[inline]
    pub fn next_item(&mut self, run: &mut Run) -> Option<Task> {
        let used = (self.spent() - run.start) as u64;
        self.end_part(std::mem::replace(&mut run.latest, self.machine.tree.bytes.len()));
        let (left, size) = (run.task.bytes.saturating_sub(used.max(run.count / 2)), run.item.size);
        // What is left is less than an item needs, or than half of a typical one.
        let is_spent = if run.wanted.is_some() {
            left < size.min
        } else {
            left < size.min / 2 || left.saturating_mul(2 * run.count + 2) < used
        };
        let short = !size.branches && size.min <= 2 && !run.task.firm && run.count < 3;
        let done = run.count >= run.wanted.unwrap_or(run.max)
            || run.count >= run.min && (left == 0 || is_spent) && !short;
        if done || self.machine.limit.is_some() || run.count % 1024 == 1023 && !self.has_room(0) {
            return None;
        } else if size.min == size.max {
            return Some(Task { bytes: size.min, ..Task::SMALLEST });
        }
        Some(self.item_task(
            &run.item,
            left,
            run.wanted.map(|wanted| wanted - run.count),
            run.task.firm,
        ))
    }

    /// Generates the items of a repetition. One of them, late enough to have a context, takes the goal.
    fn repeat(
        &mut self,
        item: ElemId,
        min: u64,
        max: u64,
        task: Task,
        count: Option<u64>,
    ) -> Result<u32, Stuck> {
        let mut run = self.run_of(Part::new(self.plan, item), min, max, task, count);
        let (mut carrying, mut failures, mut misses) = (task.carry, 0, 0);
        let due = if carrying && self.mission.nest == 0 {
            self.random.share(task.bytes, 0, 100)
        } else {
            0
        };
        if let (Some(count), Some(text), false) = (count, self.constant_text(item), carrying) {
            let bytes = &mut self.machine.tree.bytes;
            match text {
                [] => {}
                [byte] => bytes.resize(bytes.len() + count as usize, *byte),
                _ => (0..count).for_each(|_| bytes.extend_from_slice(text)),
            }
            return Ok(count as u32);
        }
        let quick = self.program.element(item).inert && !self.program.element(item).observed;
        loop {
            let next = self.next_item(&mut run);
            let used = (self.spent() - run.start) as u64;
            let last_chance = next.is_none() || run.count + 1 == run.max;
            let carry = carrying
                && run.count < run.max
                && (last_chance || used >= due && (misses == 0 || self.random.percent(60)));
            let task = match next {
                _ if carry && self.mission.nest > 0 => Task { carry, ..Task::SMALLEST },
                Some(task) => Task {
                    carry,
                    bytes: if carry { task.bytes.max(run.task.bytes / 3) } else { task.bytes },
                    ..task
                },
                None if carry => Task { carry, bytes: run.task.bytes / 3, firm: false },
                None if run.count < run.max && failures == 0 && self.chooses_next(item) => {
                    self.item_task(&run.item, task.bytes / 3, Some(1), false)
                }
                None => break,
            };
            if quick && !carry {
                self.plain(item, task);
                run.count += 1;
                continue;
            }
            let start = self.checkpoint();
            if self.element(item, Task { bytes: task.bytes + 4 * failures, ..task }, &[]).is_ok() {
                (run.count, failures, carrying) = (run.count + 1, 0, carrying && !carry);
                continue;
            }
            self.rewind(start);
            if carry {
                misses += 1
            } else {
                failures += 1
            }
            let patience = match (run.count < run.min, self.may_retry()) {
                (true, true) => 12,
                (_, true) if run.task.firm => 8,
                _ if run.task.firm && run.count > 0 => 4,
                _ => 2,
            };
            let hopeless = misses > 6 || failures > patience || carry && !self.may_retry();
            if hopeless || self.machine.limit.is_some() {
                break;
            }
        }
        if carrying || run.count < run.min { Err(Stuck) } else { Ok(run.count as u32) }
    }

    fn constant_text(&self, id: ElemId) -> Option<&'p [u8]> {
        let (program, element) = (self.program, self.program.element(id));
        program
            .terminal(
                program
                    .sole_terminal(id)
                    .filter(|_| program.lexer.is_none() && element.inert && !element.observed)?,
            )
            .pattern
            .literal()
    }

    fn encoded(
        &mut self,
        codec: Codec,
        content: ElemId,
        task: Task,
        wants: &[Want],
    ) -> Result<NodeId, Stuck> {
        let start = self.checkpoint();
        let inner: Vec<Want> = wants
            .iter()
            .filter(|want| !want.path.is_empty())
            .map(|want| Want { path: want.path[1..].into(), ..want.clone() })
            .collect();
        self.machine.tree.begin_content();
        let made = self.child(content, task, &inner);
        let tree = &mut self.machine.tree;
        let plain = tree.end_content(start.tree.nodes);
        made?;
        tree.bytes.extend(codec.encode(&plain, [0, 1, 6, 9][self.random.index(4)]));
        // Base64 takes all the digits that it can, which may be more than were meant.
        self.doubtful |= codec == Codec::Base64;
        self.moved = true;
        Ok(self.node_since(start, NodeKind::Encoded))
    }
}

impl Force {
    fn is_met_by(self, node: &Node) -> bool {
        match self {
            Force::Count(wanted) => {
                matches!(node.kind, NodeKind::Repeat { count } if u64::from(count) == wanted)
            }
            Force::Length(length) => u64::from(node.end - node.start) == length,
            Force::Visit => true,
        }
    }

    fn want(self) -> Option<Want> {
        let (measure, n) = match self {
            Force::Count(count) => (Measure::Count, count),
            Force::Length(length) => (Measure::Len, length),
            Force::Visit => return None,
        };
        Some(Want::own(measure, Allowed::Ints(crate::smt::IntSet::one(n))))
    }
}

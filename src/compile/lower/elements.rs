//! The elements of an alternative, each with the slots that it fills.

use std::sync::Arc;

use specgen_front::ir::{self, ElemId, EnvEntry, Expr, Kind, Slot, TermId};
use specgen_plan::Query;
use specgen_plan::alternative::{Demand, Field, ITEM, Need, Owed, Wanted};

use super::node::Builder;
use super::sequence::Row;
use crate::machine::code::{Routine, Statement};
use crate::machine::output::Literal;
use crate::machine::sampler::Sampler;
use crate::machine::steps::domain::Domain;
use crate::machine::steps::{Checks, Child, Debt, Ending, Piece, Repeat, Size, Step};

/// What is to become of an element's node.
#[derive(Default, Clone)]
pub struct Use {
    /// The slot that takes it.
    pub slot: Option<u32>,
    /// More is read of it than its text, and at least its count.
    pub is_whole: bool,
    pub is_counted: bool,
    /// One more demand on it.
    pub paying: Option<Demand>,
}

fn narrow(n: u64) -> u32 {
    n.min(u32::MAX.into()) as u32
}

impl Child {
    /// The same without a slot, if its one test has been left out since a declared name is picked.
    pub fn into_name(mut self: Box<Child>) -> Result<Step, Box<Child>> {
        let is_plain = self.is_free && self.is_picked;
        match self.solver.take_if(|_| is_plain).map(|solver| (solver.domain, solver.leaf)) {
            Some((Domain::Pick(pick), Some(leaf))) => Ok(Step::Name(Arc::new((pick.source, leaf)))),
            _ => Err(self),
        }
    }

    fn into_step(mut self) -> Step {
        let Checks { typed, rest, late, class, .. } = &self.checks;
        self.is_free = [typed, rest, late].into_iter().all(Routine::is_empty) && class.is_empty();
        if let Some(leaf) = self.solver.as_mut().and_then(|solver| solver.leaf.as_mut()) {
            leaf.is_text = self.is_text;
        }
        Step::Child(Box::new(self))
    }
}

impl Builder<'_, '_, '_> {
    pub fn size(&self, id: ElemId) -> Size {
        let (facts, ir::Size { min, max, branches, .. }) =
            (self.plan.facts, self.compiler.program.element(id).drawn);
        Size {
            min: narrow(min),
            max: narrow(max),
            branches,
            is_hinted: facts.has(id, Query::Hinted),
            nests: facts.has(id, Query::Recursive),
            is_constrained: !self.compiler.program.element(id).inert,
        }
    }

    /// Whether an element fails only at a limit.
    pub fn is_sure(&self, id: ElemId) -> bool {
        let (plan, program) = (self.plan, self.compiler.program);
        let is_asked = |id: ElemId| {
            plan.pushed.contains_key(&id)
                || plan.local.contains_key(&id)
                || plan.lists.endings.contains_key(&id)
                || plan.apart.contains(&id)
        };
        !(program.lexer.as_ref().is_some_and(|lexer| !lexer.moves.is_empty())
            || plan.facts.has(id, Query::Fallible)
            || program.has_hoisted_names() && plan.facts.has(id, Query::Contextual)
            || program.within(id).into_iter().any(is_asked))
    }

    pub fn need(&self, slot: Slot) -> Option<Need> {
        self.needs.fields.iter().copied().find(|need| need.slot == slot)
    }

    /// Whether a field's slot has the text of a token in place of its node.
    pub fn holds_text(&self, slot: Slot) -> bool {
        let (program, field) =
            (self.compiler.program, self.plan.field(slot).expect("it is a field's"));
        let is_plain = self.need(slot).is_some_and(|need| !need.is_counted);
        let makers = || field.makers.iter();
        program.lexer.is_some()
            && !self.compiler.linker.reads_offsets
            && !field.is_list
            && is_plain
            && makers().all(|&id| {
                self.plan
                    .facts
                    .terminal(id)
                    .is_some_and(|terminal| program.terminal(terminal).token.is_some())
            })
    }

    /// An element without the choices around it that have one branch to generate, unless a draft may have another.
    pub fn reduced(&self, id: ElemId) -> ElemId {
        if self.is_editable() { id } else { self.plan.facts.reduced(id) }
    }

    pub fn is_editable(&self) -> bool {
        self.compiler.linker.is_editable
    }

    /// The step of an element, as editable code has it.
    pub fn piece(&self, element: ElemId, step: Step) -> Step {
        let kind = &self.compiler.program.element(element).kind;
        match step {
            Step::Never => step,
            _ if !self.is_editable() || matches!(kind, Kind::Seq(_) | Kind::Layout(_)) => step,
            _ => Step::Piece(Box::new(Piece { element, step })),
        }
    }

    /// A top-level element, with the actions of the time after it.
    pub fn top_level(&mut self, stage: usize, time: usize, is_name: bool) -> Step {
        let id = self.reduced(self.plan.body[stage]);
        let step = self.tested(id, stage, time, is_name);
        self.piece(id, step)
    }

    fn tested(&mut self, id: ElemId, stage: usize, time: usize, is_name: bool) -> Step {
        let plan = self.plan;
        let field = plan.fields.iter().find(|field| field.whole == Some(stage as u16));
        let need = field.and_then(|field| self.need(field.slot));
        let usage = need.map_or_else(Use::default, |need| Use {
            slot: Some(need.slot.into()),
            is_whole: need.is_whole,
            is_counted: need.is_counted,
            paying: None,
        });
        let step = match if field.is_some() { self.bare(id, &usage) } else { self.element(id) } {
            Step::Piece(piece) if piece.element == id => piece.step,
            step => step,
        };
        if need.is_none() && (!self.acts_at(time) || step.is_constant()) {
            return step;
        }
        let step = if need.is_some() { self.reusing(step, id, &usage) } else { step };
        let slot = usage.slot.unwrap_or_else(|| self.frame.new_slot());
        let (mut child, node) = (self.child(step, slot), Expr::Slot(slot as Slot));
        let is_operand =
            matches!(&child.step, Step::Site(site) if site.is_operand) && need.is_some();
        if need.is_some() {
            child.solver = self.solver(id, &usage, &plan.conditions, Vec::new(), stage);
        }
        let solver = child.solver.as_ref().filter(|_| !self.is_editable());
        self.picked = solver.filter(|own| own.only_picks()).map(|_| node.clone());
        let rest = self.add_checks(time, is_operand.then_some(&node), is_name, &mut child.checks);
        self.leave_unproved(&mut child, rest.filter(|_| !is_name));
        let is_variable = |&id: &ElemId| self.size(id).min < self.size(id).max;
        if is_operand && plan.body[stage + 1..].iter().any(is_variable) {
            child.checks.class = self.class_of(&node);
        }
        if is_name {
            (child.is_name, child.checks.is_blind) = (true, !self.needs.reads_self);
        }
        child.is_picked = self.picked.take().is_some() && !plan.tests[time].is_empty();
        let is_apart = field.is_some_and(|own| own.makers.iter().any(|id| plan.apart.contains(id)));
        self.finish_child(child, id, is_apart)
    }

    fn finish_child(&self, child: Child, id: ElemId, is_apart: bool) -> Step {
        match child.into_step() {
            step if is_apart && !step.is_constant() => {
                Step::Apart(Box::new(step), self.size(id).min)
            }
            step => step,
        }
    }

    /// A field that is made after later ones. What reads its place waits until it has been moved there.
    pub fn patch(&mut self, stage: usize, time: usize) -> Step {
        if !self.reads_surroundings(time) {
            self.is_patching = true;
            let step = self.top_level(stage, time, false);
            self.is_patching = false;
            return step;
        }
        let done = std::mem::replace(&mut self.frame.done, usize::MAX);
        let step = self.top_level(stage, time, false);
        self.frame.done = done;
        step
    }

    fn child(&mut self, step: Step, slot: u32) -> Child {
        self.uses_frame = true;
        Child {
            step,
            slot,
            is_nested: false,
            is_text: self.frame.texts.contains(&slot),
            latest: None,
            list: None,
            items: None,
            checks: Checks::default(),
            is_free: false,
            solver: None,
            is_name: false,
            is_picked: false,
        }
    }

    /// An element inside a group or a list.
    pub fn element(&mut self, id: ElemId) -> Step {
        let id = self.reduced(id);
        let plain = self.nested(id, None);
        let Some(owed) = self.plan.lists.owed.get(&id) else { return plain };
        let paying = |owed: &Owed| Debt {
            is_paid: self.closure(&owed.is_paid),
            due: owed.due,
            payments: owed.payments.iter().map(|own| self.nested(id, Some(own.clone()))).collect(),
        };
        Step::Owing(Box::new(plain), owed.iter().map(paying).collect())
    }

    /// Whether an element has no slot to fill and nothing to meet.
    pub fn is_free(&self, id: ElemId) -> bool {
        let plan = self.plan;
        let is_kept = |field: &&Field| {
            field.makers.contains(&id) && field.whole.is_none() && self.need(field.slot).is_some()
        };
        plan.fields.iter().find(is_kept).is_none()
            && self.items_of(id).is_none()
            && !plan.local.contains_key(&id)
            && !plan.lists.owed.contains_key(&id)
    }

    /// The slot of the repetition that keeps an element's nodes as its items.
    fn items_of(&self, id: ElemId) -> Option<u32> {
        let &(item, slot) = self.repetitions.last()?;
        slot.filter(|_| self.compiler.program.makers(item).contains(&id))
    }

    fn nested(&mut self, id: ElemId, paying: Option<Demand>) -> Step {
        let plan = self.plan;
        let field =
            plan.fields.iter().find(|field| field.makers.contains(&id) && field.whole.is_none());
        let field = field.and_then(|field| Some((field, self.need(field.slot)?)));
        let step = match field {
            Some((field, _)) if self.is_tallied(field) => {
                self.uses_frame = true;
                Step::Tally(field.slot.into(), Box::new(self.kept(id, None, paying)))
            }
            _ => self.kept(id, field, paying),
        };
        self.piece(id, step)
    }

    /// Whether a list label has just the count of its items in its slot.
    pub fn is_tallied(&self, field: &Field) -> bool {
        field.is_list
            && field.latest.is_none()
            && self.need(field.slot).is_some_and(|need| !need.is_whole)
    }

    fn kept(&mut self, id: ElemId, field: Option<(&Field, Need)>, paying: Option<Demand>) -> Step {
        let (plan, items) = (self.plan, self.items_of(id));
        let (pushed, kept): (Vec<_>, Vec<_>) =
            paying.into_iter().partition(|demand| plan.can_push(id, demand));
        let local: Vec<&Demand> = plan.local.get(&id).into_iter().flatten().chain(&kept).collect();
        let mut usage = Use { paying: pushed.into_iter().next(), ..Use::default() };
        if field.is_none() && items.is_none() && local.is_empty() {
            return self.bare(id, &usage);
        }
        let own = field.filter(|(field, _)| !field.is_list).map(|(field, _)| u32::from(field.slot));
        let slot = own.unwrap_or_else(|| self.frame.new_slot());
        let node = Expr::Slot(slot as Slot);
        let local: Vec<Demand> = local
            .into_iter()
            .map(|demand| demand.map(&mut |expr| expr.substitute(&ITEM, &node)))
            .collect();
        let reads_more = |expr: &Expr| {
            specgen_plan::normal::escapes(expr, &node, &|op| {
                specgen_plan::normal::reads_text(op) || op == ir::Op::Offset
            })
        };
        usage.slot = Some(slot);
        usage.is_whole = items.is_some()
            || field.is_some_and(|(_, need)| need.is_whole)
            || local.iter().flat_map(Demand::exprs).any(reads_more);
        usage.is_counted = usage.is_whole || field.is_some_and(|(_, need)| need.is_counted);
        let step = self.bare(id, &usage);
        let step = self.reusing(step, id, &usage);
        let mut child = Child { is_nested: own.is_some(), items, ..self.child(step, slot) };
        if let Some((field, _)) = field.filter(|(field, _)| field.is_list) {
            (child.list, child.latest) = (Some(field.slot.into()), field.latest.map(u32::from));
        }
        let (mut conditions, mut statements) = (Vec::new(), Vec::new());
        for demand in &local {
            match demand {
                Demand::Test(test) => {
                    statements.insert(0, Statement::Test(test.clone(), None));
                    conditions.push((test.clone(), false));
                }
                Demand::Advice(advice) | Demand::Late(advice) => {
                    conditions.push((advice.clone(), true))
                }
                Demand::Note(note) => statements.push(Statement::Note(note.clone())),
                Demand::Each(..) | Demand::Copy(_) => unreachable!("those are only for rules"),
            }
        }
        child.checks.rest = self.statements(&statements);
        conditions.extend(
            plan.conditions.iter().filter(|condition| condition.1 && own.is_some()).cloned(),
        );
        let stage = usize::from(self.compiler.program.element(id).stage);
        let (start, size) = (plan.order.begun[stage], self.size(id));
        let may_vary = own.is_some() && !(size.min == size.max && child.step.is_constant());
        let settled = if may_vary { plan.settled_before(id) } else { Vec::new() };
        conditions.extend(plan.closed_by(slot as Slot, &settled, start));
        child.solver = self.solver(id, &usage, &conditions, settled, stage);
        self.leave_unproved(&mut child, Some(statements));
        let is_late = local.iter().any(|demand| matches!(demand, Demand::Late(_)));
        self.finish_child(child, id, is_late || plan.apart.contains(&id))
    }

    /// Compiles what follows a child again, without the tests that its domain proves.
    fn leave_unproved(&mut self, child: &mut Child, statements: Option<Vec<Statement>>) {
        let (Some(solver), Some(mut statements)) = (&mut child.solver, statements) else { return };
        let all = statements.len();
        statements
            .retain(|own| !matches!(own, Statement::Test(test, _) if solver.proves.contains(test)));
        solver.unproved = (statements.len() < all).then(|| self.statements(&statements));
    }

    /// An element, without what becomes of its node.
    pub fn bare(&mut self, id: ElemId, usage: &Use) -> Step {
        let (program, facts) = (self.compiler.program, self.plan.facts);
        if let Some(terminal) = facts.terminal(id).filter(|_| !self.plan.pushed.contains_key(&id)) {
            return self.terminal(terminal);
        }
        match &program.element(id).kind {
            Kind::Terminal(terminal) => self.terminal(*terminal),
            Kind::Layout(_) if program.lexer.is_none() => Step::Text(Literal::default()),
            Kind::Layout(hint) => Step::Layout(*hint),
            Kind::Call(..) => self.call(&[(1, id)], usage),
            Kind::Choice(branches) => self.choice(id, &facts.branches(branches), usage),
            Kind::Seq(items) => {
                let mut row = Row::default();
                for &item in items {
                    let is_independent = row.len() == 0 || !self.uses_frame;
                    row.add(self.element(item), (item, self.size(item)), is_independent);
                }
                row.finish(None)
            }
            Kind::Group(item) => {
                let mut row = Row::default();
                row.add(self.element(*item), (*item, self.size(*item)), true);
                row.finish_without_node(None)
            }
            Kind::Encoded(codec, content) => {
                let usage = Use {
                    slot: usage.slot.filter(|_| usage.is_whole),
                    paying: None,
                    ..usage.clone()
                };
                let step = self.bare(*content, &usage);
                Step::Encoded(*codec, Box::new(self.piece(*content, step)))
            }
            &Kind::Repeat { max, .. } if usage.slot.is_none() && (max == 0 || self.is_void(id)) => {
                Step::Text(Literal::default())
            }
            &Kind::Repeat { item, min, max } => self.repeat(id, item, [min, max], None, usage),
            Kind::Counted { item, count } => {
                self.repeat(id, *item, [0, u64::MAX], Some(count), usage)
            }
        }
    }

    /// Whether it writes nothing, and nothing reads or asks anything of what is in it.
    fn is_void(&self, id: ElemId) -> bool {
        let (program, element) = (self.compiler.program, self.compiler.program.element(id));
        element.size.max == 0 && element.inert && program.lexer.is_none() && self.is_sure(id)
    }

    fn terminal(&mut self, id: TermId) -> Step {
        let (program, terminal) = (self.compiler.program, self.compiler.program.terminal(id));
        let sampler = || Arc::new(Sampler::new(&terminal.pattern.drawn()));
        let sampler = self.compiler.samplers.entry(id).or_insert_with(sampler).clone();
        let least = narrow(sampler.least);
        match (&program.lexer, terminal.token, sampler.literal()) {
            (Some(_), Some(kind), Some(text)) => self
                .compiler
                .out
                .lexeme(program, kind, text)
                .map_or(Step::Never, |lexeme| Step::Token(lexeme, text.into())),
            (Some(_), Some(kind), None) => Step::Word(sampler, least, kind),
            (Some(_), None, _) => Step::Text(Literal::default()),
            (None, _, Some(text)) => Step::Text(Literal::new(text)),
            (None, _, None) => Step::Pattern(sampler, least),
        }
    }

    fn repeat(
        &mut self,
        id: ElemId,
        item: ElemId,
        [min, max]: [u64; 2],
        count: Option<&Expr>,
        usage: &Use,
    ) -> Step {
        let (plan, program) = (self.plan, self.compiler.program);
        let has_items = usage.is_whole && program.element(id).itemised;
        let is_read = self.repetitions.is_empty() && !program.element(id).inert;
        self.repetitions.push((item, usage.slot.filter(|_| has_items)));
        let step = if max == 0 { Step::Never } else { self.element(item) };
        self.repetitions.pop();
        let mut ending = Ending::default();
        if let Some(own) = plan.lists.endings.get(&id) {
            self.end_by(own, id, usage, &mut ending);
        } else if let Some(slot) = usage.slot {
            ending.lengths = self.lengths(&Expr::Slot(slot as Slot), plan.start_of(&[id]));
        }
        for whole in (0..program.env.len()).filter(|&entry| program.env[entry] == EnvEntry::Whole) {
            let query = Query::Declares(whole as u16 - 1);
            ending
                .pays
                .extend(plan.facts.has(item, query).then(|| (whole, plan.facts.distances(query))));
        }
        let has_ending = plan.lists.endings.contains_key(&id)
            || ending.lengths.is_some()
            || !ending.pays.is_empty();
        let is_bytes = match &step {
            Step::Pattern(sampler, _) => sampler.is_one_byte(),
            step => matches!(step, Step::Text(text) if text.bytes.len() == 1),
        };
        Step::Repeat(Box::new(Repeat {
            id,
            is_bytes,
            stencil: None,
            is_plain: !is_bytes && !has_ending && count.is_none() && usage.slot.is_none(),
            is_blind: step.is_blind(),
            item: step,
            element: item.0,
            size: self.size(item),
            min: narrow(min),
            max: narrow(max),
            count: count.map(|count| self.operand(count)),
            node: usage.slot.map(|slot| (slot, has_items)),
            is_sure: self.is_sure(item),
            ending: has_ending.then(|| Box::new(ending)),
            is_read,
            patience: if program.rule(plan.alt.rule).has_operands { u16::MAX } else { 0 },
        }))
    }

    /// What is read of the nodes of a rule.
    pub fn wanted_of(&self, call: ElemId, usage: &Use) -> Wanted {
        let (facts, program) = (self.plan.facts, self.compiler.program);
        let rule = program.rule(program.element(call).kind.rule().expect("it is a call"));
        match &self.needs.wanted {
            _ if rule.collected || rule.has_operands && rule.recursive => Wanted::All,
            _ if !usage.is_whole => Wanted::NOTHING,
            Wanted::All => Wanted::All,
            Wanted::Only(names) => {
                let mut names: Vec<_> = names
                    .iter()
                    .copied()
                    .filter(|&name| facts.has(call, Query::HasMember(name)))
                    .collect();
                names.sort_unstable();
                names.dedup();
                Wanted::Only(names)
            }
        }
    }
}

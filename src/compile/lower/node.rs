//! One alternative: its frame, its moves, and the actions after each.

use specgen_front::ir::{Alt, ElemId, EnvEntry, Expr, Op, Symbol};
use specgen_plan::alternative::constants::constant;
use specgen_plan::alternative::twin::Twin;
use specgen_plan::alternative::{
    self, AltPlan, Demand, MOST_GIVENS, Move, Needs, SELF, Test, Wanted,
};

use super::{Compiler, Variant};
use crate::machine::code::declare::Declare;
use crate::machine::code::{self, Closure, Coder, Operand, Routine, Statement};
use crate::machine::steps::{
    Body, Bookkeeping, Checks, Effects, Frame, Node, Rehearsal, Replay, Scope, Step,
};
use crate::machine::value::Word;

/// The compiler while it is at one alternative.
pub struct Builder<'c, 'a, 'p> {
    pub compiler: &'c mut Compiler<'a, 'p>,
    pub plan: &'c AltPlan<'a, 'p>,
    pub needs: Needs,
    pub frame: code::Frame<'p>,
    /// The repetitions that are being compiled and have a node with items, each with its slot.
    pub repetitions: Vec<(ElemId, Option<u32>)>,
    /// The attributes that are not evaluated yet.
    pending: Vec<bool>,
    pub uses_frame: bool,
    pub is_patching: bool,
    /// The field whose tests are being compiled, if its text is always picked as it is.
    pub picked: Option<Expr>,
}

impl<'p> Compiler<'_, 'p> {
    /// A twin comes with the alternative that it makes of the variant's.
    pub(super) fn node(
        &mut self,
        Variant { alt: id, arguments, demands, wanted }: Variant,
        twin: Option<(&Twin, &'p Alt)>,
    ) -> Node {
        let may_push = self.may_specialise();
        let Some(plan) = AltPlan::new(
            self.facts,
            &mut self.linker.folder,
            (id, twin),
            (arguments, &demands),
            may_push,
        ) else {
            return Node {
                alt: id,
                body: Step::Never,
                frame: None,
                is_fixed: true,
                is_name: false,
            };
        };
        let account = plan.account.iter().filter(|_| twin.is_none());
        self.account.extend(account.map(|&(constraint, how)| (id, constraint, how)));
        let mut givens = 0;
        for expr in demands.iter().flat_map(Demand::exprs) {
            expr.visit(&mut |part| match *part {
                Expr::Hole(hole) if usize::from(hole) <= MOST_GIVENS => {
                    givens = givens.max(hole.into())
                }
                _ => {}
            });
        }
        let (holes, needs) = (u32::from(plan.slots), plan.needs(&wanted));
        let (saved, size) = (holes + givens, holes + givens + plan.alt.scoped.len() as u32);
        let frame = code::Frame {
            alt: Some((id, plan.alt)),
            arguments: plan.arguments.clone(),
            holes,
            saved,
            size,
            ..code::Frame::default()
        };
        let is_evaluated = |(&is_needed, expr)| is_needed && constant(expr).is_none();
        let pending = needs.lets.iter().zip(&plan.lets).map(is_evaluated).collect();
        let mut builder = Builder {
            compiler: self,
            plan: &plan,
            needs,
            frame,
            repetitions: Vec::new(),
            pending,
            uses_frame: false,
            is_patching: false,
            picked: None,
        };
        builder.node(&wanted)
    }
}

impl<'p> Builder<'_, '_, 'p> {
    pub fn coder(&mut self) -> Coder<'_, 'p> {
        self.uses_frame = true;
        Coder { linker: &mut self.compiler.linker, frame: &mut self.frame }
    }

    pub fn operand(&mut self, expr: &Expr) -> Operand {
        self.coder().compile(expr)
    }

    pub fn closure(&mut self, expr: &Expr) -> Closure {
        self.operand(expr).closure()
    }

    fn node(&mut self, wanted: &Wanted) -> Node {
        let (plan, program) = (self.plan, self.compiler.program);
        let (id, alt) = self.frame.alt.expect("a node's frame has its alternative");
        let is_name = plan.body.len() == 1 && alt.scoped.is_empty() && program.looks_up(alt);
        self.frame.texts = plan
            .fields
            .iter()
            .filter(|field| self.holds_text(field.slot))
            .map(|field| field.slot.into())
            .collect();
        let tallied = plan.fields.iter().filter(|field| self.is_tallied(field));
        self.frame.tallies = tallied.map(|field| field.slot.into()).collect();
        let mut row = super::sequence::Row::default();
        row.add_check(self.actions(0));
        let mut parts = vec![0; plan.body.len()];
        let mut holes = vec![0; plan.body.len()];
        for (time, &next) in (1..).zip(&plan.order.moves) {
            if let Some(stage) = plan.order.last.iter().position(|&last| last == time - 1) {
                row.add_effects(self.effects(stage));
            }
            match next {
                Move::Make(stage) => {
                    parts[stage] = row.len();
                    let step = self.top_level(stage, time, is_name);
                    let element = (plan.body[stage], self.size(plan.body[stage]));
                    row.add(step, element, self.is_independent(stage, time));
                }
                Move::Hole(stage) => {
                    holes[stage] = self.frame.new_slot();
                    let size = self.size(plan.body[stage]);
                    row.add(
                        Step::Hole(holes[stage], size.min as usize),
                        (ElemId::NONE, size.fixed()),
                        true,
                    );
                }
                Move::Patch(stage) => {
                    let step = self.patch(stage, time);
                    row.add(
                        Step::Patch(holes[stage], Box::new(step)),
                        (plan.body[stage], Default::default()),
                        false,
                    );
                }
            }
            row.add_check(self.actions(time));
        }
        let rehearsal = plan.order.rehearsal.map(|(using, declaring)| {
            let wholes =
                (0..program.env.len()).filter(|&entry| program.env[entry] == EnvEntry::Whole);
            Rehearsal { using: parts[using], declaring: parts[declaring], wholes: wholes.collect() }
        });
        let body = self.replayed(row.finish(rehearsal));
        let size = program.element(alt.body).drawn;
        let is_fixed = size.min == size.max && body.is_constant();
        let frame = self.frame(wanted);
        let is_unread = alt.members.iter().all(|member| !wanted.has(member.0));
        let (body, frame) = match body {
            Step::Child(child)
                if is_unread && frame.as_ref().is_some_and(|own| own.bookkeeping.is_none()) =>
            {
                match child.into_name() {
                    Ok(name) => (name, None),
                    Err(child) => (Step::Child(child), frame),
                }
            }
            body => (body, frame),
        };
        let body = match self.is_editable() && !matches!(body, Step::Never) {
            true => Step::Body(Box::new(Body { alt: id, twin: None, step: body })),
            false => body,
        };
        Node { alt: id, body, is_name: is_name && frame.is_some(), frame, is_fixed }
    }

    fn replayed(&mut self, body: Step) -> Step {
        let replay = &self.plan.replay;
        if replay.tests.is_empty() {
            return body;
        }
        let tests =
            replay.tests.iter().map(|own| Statement::Test(own.expr.clone(), own.constraint));
        let tests = self.statements(&Vec::from_iter([Statement::Extend].into_iter().chain(tests)));
        let guesses = replay.guesses.iter().map(|own| (own.0.into(), self.operand(&own.1)));
        Step::Replay(Box::new(Replay { body, tests, guesses: guesses.collect() }))
    }

    fn frame(&mut self, wanted: &Wanted) -> Option<Frame> {
        let (plan, program, alt) = (self.plan, self.compiler.program, self.plan.alt);
        let declares = self.declares(plan.body.len());
        let lengths = self.lengths(&SELF, 0);
        let collected = program.rule(alt.rule).collected.then_some(alt.rule);
        let is_read = alt.framed && alt.members.iter().any(|member| wanted.has(member.0));
        let is_read = is_read || self.needs.lets.contains(&true);
        if !(self.uses_frame || is_read || collected.is_some() || !alt.scoped.is_empty()) {
            return None;
        }
        let scope = |&entry: &u16| match program.env[usize::from(entry)] {
            EnvEntry::Inside(rule, _) => {
                (entry.into(), Scope::Context(Word::bool(rule == alt.rule)))
            }
            EnvEntry::Enclosing(..) => (entry.into(), Scope::Context(Word::NONE)),
            _ => (entry.into(), Scope::Names),
        };
        let attribute = |index: usize| u32::from(alt.slots) + index as u32;
        let attributes = || (0..alt.lets.len()).filter(|&index| self.needs.lets[index]);
        let mut blanks =
            Vec::from_iter(plan.replay.guesses.iter().map(|own| (own.0.into(), Word::NONE)));
        for field in plan
            .fields
            .iter()
            .filter(|field| self.need(field.slot).is_some() && field.whole.is_none())
        {
            blanks.push((
                field.slot.into(),
                if self.is_tallied(field) {
                    Word::int(0)
                } else if field.is_list {
                    Word::EMPTY
                } else {
                    Word::NONE
                },
            ));
            blanks.extend(field.latest.map(|slot| (slot.into(), Word::NONE)));
        }
        let is_constant = |index: usize| constant(&plan.lets[index]).is_some();
        for index in attributes() {
            let known = constant(&plan.lets[index]).map(|own| self.compiler.linker.constant(own));
            let blank = known.or(self.needs.is_circular.then_some(Word::ERROR));
            blanks.extend(blank.map(|blank| (attribute(index), blank)));
        }
        let can_fail = |&index: &usize| !alt.requires.is_empty() && !is_constant(index);
        let is_plain = plan.lists.registers.len() + alt.scoped.len() + declares.len() == 0
            && lengths.is_none()
            && alt.here.is_none()
            && collected.is_none()
            && !self.needs.is_circular;
        let bookkeeping = (!is_plain).then(|| Bookkeeping {
            saved: self.frame.saved as usize,
            lengths,
            registers: plan.lists.registers.iter().map(|register| register.slot.into()).collect(),
            here: alt.here.map(u32::from),
            collected,
            scopes: alt.scoped.iter().map(scope).collect(),
            declares,
            is_unsure: self.needs.is_circular,
        });
        Some(Frame {
            size: self.frame.size,
            params: plan.arguments.len() as u32,
            constants: plan
                .arguments
                .iter()
                .rfold(0, |bits, own| bits << 1 | u32::from(own.is_some())),
            givens: self.frame.holes..self.frame.saved,
            blanks: blanks.into(),
            attributes: attributes().filter(can_fail).map(attribute).collect(),
            has_moved: plan.has_moved,
            bookkeeping: bookkeeping.map(Box::new),
        })
    }

    /// Whether what an element must meet depends on no earlier child.
    fn is_independent(&self, stage: usize, time: usize) -> bool {
        let (plan, program) = (self.plan, self.compiler.program);
        let inside = program.within(plan.body[stage]);
        let demands =
            inside.iter().flat_map(|id| plan.pushed.get(id).into_iter().chain(plan.local.get(id)));
        let mut exprs: Vec<&Expr> = demands.flatten().flat_map(Demand::exprs).collect();
        exprs.extend(plan.tests[time].iter().map(|test| &test.expr));
        exprs.extend(
            inside.iter().flat_map(|&id| alternative::computed_by(&program.element(id).kind)),
        );
        let is_earlier =
            |slot| plan.field(slot).is_some_and(|field| usize::from(field.last) < stage);
        !exprs
            .into_iter()
            .any(|expr| expr.has(&SELF) || plan.fields_in(expr).into_iter().any(is_earlier))
    }

    /// The actions of a time, unless a child has taken them.
    pub fn actions(&mut self, time: usize) -> Routine {
        let mut checks = Checks::default();
        self.add_checks(time, None, false, &mut checks);
        checks.rest
    }

    /// Whether anything is to be evaluated at a time.
    pub fn acts_at(&self, time: usize) -> bool {
        let is_due = |index: usize| self.pending[index] && self.plan.let_times[index] == time;
        !self.plan.tests[time].is_empty()
            || !self.plan.notes[time].is_empty()
            || (0..self.pending.len()).any(is_due)
    }

    /// Whether what is evaluated at a time reads the node around it, or an offset.
    pub fn reads_surroundings(&self, time: usize) -> bool {
        let plan = self.plan;
        let lets =
            plan.lets.iter().zip(&plan.let_times).filter(|own| *own.1 == time).map(|own| own.0);
        let notes = plan.notes[time].iter().flat_map(alternative::Note::exprs);
        let reads = |part: &Expr| *part == SELF || matches!(part, Expr::Op(Op::Offset, _));
        plan.tests[time]
            .iter()
            .map(|test| &test.expr)
            .chain(lets)
            .chain(notes)
            .any(|expr| expr.contains(&reads))
    }

    /// `operand` is the node of a child that is an operand. The tests of a name are late ones.
    /// Gives the statements, unless some are typed.
    pub fn add_checks(
        &mut self,
        time: usize,
        operand: Option<&Expr>,
        is_name: bool,
        checks: &mut Checks,
    ) -> Option<Vec<Statement>> {
        let plan = self.plan;
        if std::mem::replace(&mut self.frame.done, time + 1) > time {
            return None;
        }
        let (mut givens, mut others) = (Vec::new(), Vec::new());
        let (mut typed, mut rest) = (Vec::new(), Vec::new());
        // While a patch is made, the output ends in bytes that are not yet in their place.
        if self.needs.reads_self
            && !self.is_patching
            && (self.acts_at(time) || plan.ends_descendants(time))
        {
            rest.push(Statement::Extend);
        }
        if self.needs.is_circular {
            self.prepare_all(time, &mut rest);
        }
        for test in &plan.tests[time] {
            if let Some((id, _)) = self.frame.alt.filter(|_| self.is_met_by_picking(&test.expr)) {
                let how = "constructed: a declared name is picked";
                self.compiler.account.extend(test.constraint.map(|own| (id, own, how)));
                continue;
            }
            match operand
                .filter(|_| !self.needs.is_circular)
                .and_then(|child| self.givens(&test.expr, child, time))
            {
                Some(own) => {
                    givens.extend(
                        own.into_iter().filter(|given| !givens.contains(given)).collect::<Vec<_>>(),
                    );
                    self.add_test(test, time, &mut typed);
                }
                None => others.push(test),
            }
        }
        if others.iter().any(|test| alternative::hands_on_self(&test.expr)) {
            self.prepare_all(time, &mut rest);
        }
        others.into_iter().for_each(|test| self.add_test(test, time, &mut rest));
        self.prepare_all(time, &mut rest);
        let is_late = |own: &mut Statement| is_name && matches!(own, Statement::Test(..));
        checks.late = self.statements(&Vec::from_iter(rest.extract_if(.., is_late)));
        rest.extend(plan.notes[time].iter().cloned().map(Statement::Note));
        (checks.typed, checks.rest) = (self.statements(&typed), self.statements(&rest));
        checks.givens = givens.iter().map(|given| self.operand(given)).collect();
        typed.is_empty().then_some(rest)
    }

    /// Whether a test says just that the picked field is in a namespace that is not hoisted. That is
    /// then where it is picked from, since any second source would be part of its domain.
    fn is_met_by_picking(&self, test: &Expr) -> bool {
        let Some((Op::In, [own, Expr::Op(Op::Env(entry), _)])) = test.split() else { return false };
        let is_text = matches!(own.split(), Some((Op::Text | Op::Content, [of])) if Some(of) == self.picked.as_ref());
        is_text
            && matches!(
                self.compiler.program.env.get(usize::from(*entry)),
                Some(EnvEntry::Names { .. })
            )
    }

    pub fn statements(&mut self, statements: &[Statement]) -> Routine {
        if statements.is_empty() { Routine::default() } else { self.coder().statements(statements) }
    }

    fn add_test(&mut self, test: &Test, time: usize, into: &mut Vec<Statement>) {
        self.prepare(&test.expr, time, into);
        into.push(Statement::Test(test.expr.clone(), test.constraint));
    }

    fn prepare_all(&mut self, time: usize, into: &mut Vec<Statement>) {
        (0..self.pending.len() as u16)
            .for_each(|index| self.prepare(&Expr::Let(index), time, into));
    }

    /// Evaluates the attributes of this time that `expr` reads.
    fn prepare(&mut self, expr: &Expr, time: usize, into: &mut Vec<Statement>) {
        let (plan, mut due) = (self.plan, Vec::new());
        let mut open = vec![expr];
        while let Some(expr) = open.pop() {
            expr.visit(&mut |part| match *part {
                Expr::Let(index)
                    if plan.let_times[usize::from(index)] == time
                        && std::mem::take(&mut self.pending[usize::from(index)]) =>
                {
                    due.push(index);
                    open.push(&plan.lets[usize::from(index)]);
                }
                _ => {}
            });
        }
        due.sort_unstable();
        let statement = |index: u16| {
            let value = plan.lets[usize::from(index)].clone();
            let value = if plan.excuses { Op::Excuse.of([value]) } else { value };
            Statement::Let(u32::from(plan.alt.slots) + u32::from(index), value)
        };
        into.extend(due.into_iter().map(statement));
    }

    /// If a test reads a child only through its attributes: its largest parts that are known before.
    fn givens(&self, test: &Expr, child: &Expr, time: usize) -> Option<Vec<Expr>> {
        let (mut found, mut open, mut seen) = (Vec::new(), vec![test], Vec::new());
        while let Some(part) = open.pop() {
            match part {
                Expr::Const(_) | Expr::Local(_) => {}
                Expr::Op(Op::Member(_), of) if of[0] == *child => {}
                _ if self.plan.time_of(part) < time && part.is_closed() && !part.has(&SELF) => {
                    found.push(part.clone())
                }
                Expr::Op(Op::Env(_), _) => {}
                Expr::Op(_, operands) => open.extend(operands),
                Expr::Let(index) if seen.contains(index) => {}
                Expr::Let(index) => {
                    seen.push(*index);
                    open.push(&self.plan.lets[usize::from(*index)]);
                }
                _ => return None,
            }
        }
        Some(found)
    }

    /// The attributes of a child that anything reads, numbers aside.
    pub fn class_of(&mut self, child: &Expr) -> Box<[u32]> {
        let (plan, mut names) = (self.plan, Vec::<Symbol>::new());
        let tests = plan.tests.iter().flatten().map(|test| &test.expr);
        for expr in tests.chain(&plan.lets).chain(plan.facts.computed(plan.alt)) {
            expr.visit(&mut |part| match part.split() {
                Some((Op::Member(name), [of])) if of == child && !names.contains(&name) => {
                    names.push(name)
                }
                _ => {}
            });
        }
        names.retain(|name| !self.compiler.program.int_attributes.contains(name));
        names.into_iter().map(|name| self.compiler.linker.column(name)).collect()
    }

    fn effects(&mut self, stage: usize) -> Option<Effects> {
        let alt = self.plan.alt;
        let own = alt
            .publishes
            .iter()
            .filter(|own| usize::from(alt.lets[usize::from(own.1)].stage) == stage);
        let publishes: Vec<_> =
            own.map(|own| (own.0.into(), u32::from(alt.slots) + u32::from(own.1))).collect();
        let declares = self.declares(stage);
        (publishes.len() + declares.len() > 0).then_some(Effects { publishes, declares })
    }

    fn declares(&mut self, stage: usize) -> Vec<Declare> {
        let has_any = self.plan.alt.declares.iter().any(|own| usize::from(own.stage) == stage);
        if has_any { self.coder().declares(stage) } else { Vec::new() }
    }
}

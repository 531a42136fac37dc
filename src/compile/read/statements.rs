//! The statements of one stage: compiling them, and running them.

use specgen_front::ir::{ConstraintId, Op, Stage};
use specgen_plan::alternative::hands_on_self;

use super::Reader;
use super::backtrack::CONTEXT;
use super::code::{Act, Frame, Instances, Statements};
use super::compile::Builder;
use super::history::Change;
use super::log::MANY;
use super::trace::Tracer;
use crate::machine::code::declare::Declare;
use crate::machine::code::{Routine, Statement};
use crate::machine::value::{Word, tag};

/// The bits of an event, less that which marks a count.
const BLOCK: usize = 63;

impl Builder<'_, '_, '_> {
    fn tracer(&self) -> Tracer<'_> {
        let (program, places) = (self.compiler.program, self.compiler.places);
        Tracer { program, places, carriers: &self.compiler.linker.carriers, frame: &self.frame }
    }

    fn block(&mut self, constraints: Vec<ConstraintId>) -> u32 {
        self.compiler.blocks.push(constraints);
        self.compiler.blocks.len() as u32 - 1
    }

    /// None if there are none.
    pub fn statements(&mut self, stage: Stage) -> Option<Statements> {
        let (first, declares) = (self.clauses.len(), self.coder().declares(stage.into()));
        let acts = if self.compiler.is_exhaustive {
            self.add_clauses(stage);
            Vec::new()
        } else {
            self.acts(stage)
        };
        let clauses = first..self.clauses.len();
        (acts.len() + clauses.len() + declares.len() > 0).then(|| Statements {
            acts: acts.into(),
            clauses,
            declares: declares.into(),
        })
    }

    fn acts(&mut self, stage: Stage) -> Vec<Act> {
        let (alt, mut acts) = (self.alt, self.attributes(stage));
        for (_, guard) in alt.guards.iter().filter(|own| own.0 == stage) {
            acts.push(Act::Guard(self.coder().routine(guard)));
        }
        let mut plain = Vec::new();
        for require in alt.requires.iter().filter(|own| alt.stage_of(&own.expr) == stage) {
            let (constraint, traced) = (require.constraint, self.tracer().traced(&require.run));
            let expr = traced.as_ref().unwrap_or(&require.run);
            self.frame.is_traced = traced.is_some();
            let (list, condition) = match expr.split() {
                Some((Op::Forall, [list, body])) => {
                    let list = self.coder().compile(list);
                    let (slot, body) = self.coder().binding(|coder| coder.routine(body));
                    (Some((list, slot)), body)
                }
                _ => (None, self.coder().routine(expr)),
            };
            if std::mem::take(&mut self.frame.is_traced) || list.is_some() {
                let block = self.block(vec![constraint]);
                acts.push(Act::Instances(Box::new(Instances {
                    constraint,
                    block,
                    list,
                    condition,
                })));
            } else {
                plain.push((constraint, condition));
            }
        }
        while !plain.is_empty() {
            let (constraints, tests): (_, Vec<_>) = plain.drain(..plain.len().min(BLOCK)).unzip();
            acts.push(Act::Requires(tests.into(), self.block(constraints)));
        }
        let published =
            alt.publishes.iter().filter(|own| alt.lets[usize::from(own.1)].stage == stage);
        acts.extend(published.map(|own| Act::Publish(own.0, u32::from(alt.slots + own.1))));
        acts
    }

    fn attributes(&mut self, stage: Stage) -> Vec<Act> {
        let (alt, mut acts, mut plain) = (self.alt, Vec::new(), Vec::new());
        for (index, attribute) in alt.lets.iter().enumerate() {
            debug_assert!(!hands_on_self(&attribute.expr));
            let slot = u32::from(alt.slots) + index as u32;
            if attribute.stage != stage || !self.lets[index] {
                continue;
            } else if !self.compiler.linker.carriers.contains(&attribute.name) {
                plain.push(Statement::Let(slot, attribute.expr.clone()));
                continue;
            } else if !plain.is_empty() {
                acts.push(Act::Attributes(self.coder().statements(&std::mem::take(&mut plain))));
            }
            let expr = self.tracer().traced(&attribute.expr).unwrap_or(attribute.expr.clone());
            self.frame.is_traced = true;
            let routine = self.coder().statements(&[Statement::Let(slot, expr)]);
            self.frame.is_traced = false;
            acts.push(Act::Carrier(routine, slot + alt.lets.len() as u32));
        }
        acts.extend((!plain.is_empty()).then(|| Act::Attributes(self.coder().statements(&plain))));
        acts
    }
}

impl<'e> Reader<'e> {
    /// Runs the statements of a stage before the last. False if one fails.
    #[inline(never)]
    pub(super) fn judge(&mut self, statements: &'e Statements) -> bool {
        self.act(&statements.acts) && {
            self.declarations(&statements.declares, true);
            // What is declared around a scope cannot be taken back while that is open.
            if statements.declares.iter().any(|declare| declare.is_outer) {
                self.choices.truncate(self.call.running.choices as usize);
            }
            self.declare_all();
            true
        }
    }

    /// The same for the last, whose declarations wait until its scopes are closed.
    #[inline(never)]
    pub(super) fn conclude(&mut self, frame: &'e Frame) -> bool {
        let is_error = |m: &Self, slot: u32| m.m.slot(slot) == Word::ERROR;
        // Where a constraint is excused, the reference evaluator may excuse an attribute too.
        self.act(&frame.last.acts)
            && (self.m.slot(1) != Word::TRUE
                || !frame.attributes.iter().any(|&slot| is_error(self, slot))
                || self.doubts(self.call.lookups))
            && {
                self.declarations(&frame.last.declares, false);
                true
            }
    }

    #[inline(always)]
    fn act(&mut self, acts: &'e [Act]) -> bool {
        for act in acts {
            let lookups = self.m.trace.lookups;
            self.m.begin_statement();
            let holds = match act {
                Act::Attributes(routine) => routine.run(&mut self.m) == Word::TRUE,
                Act::Carrier(routine, slot) => {
                    self.m.trace.begin();
                    routine.run(&mut self.m);
                    let kept = self.m.trace.keep();
                    self.m.set(*slot, kept);
                    true
                }
                Act::Guard(guard) => !guard.run(&mut self.m).fails() || self.doubts(lookups),
                Act::Requires(..) | Act::Instances(_) if self.is_lenient => true,
                Act::Requires(tests, block) => {
                    self.requires(tests, *block) || self.doubts(self.call.lookups)
                }
                Act::Instances(instances) => {
                    self.instances(instances) || self.doubts(self.call.lookups)
                }
                &Act::Publish(entry, slot) => {
                    let value = self.m.slot(slot).excused();
                    let old = std::mem::replace(&mut self.m.context[usize::from(entry)], value);
                    self.undo.push((u32::from(entry) | CONTEXT, old));
                    self.history.add(Change::Published(entry, value));
                    true
                }
            };
            if !holds {
                return false;
            }
        }
        self.note_lookups();
        true
    }

    /// False if it fails.
    #[inline(always)]
    fn excuses(&mut self, value: Word) -> bool {
        value == Word::NONE && {
            self.assign(self.m.frame + 1, Word::TRUE);
            true
        }
    }

    #[inline(always)]
    fn requires(&mut self, tests: &[Routine], block: u32) -> bool {
        let mut held = 0;
        for (bit, test) in tests.iter().enumerate() {
            self.m.begin_statement();
            match test.run(&mut self.m) {
                Word::TRUE => held |= 1 << bit,
                value if self.excuses(value) => {}
                _ => return false,
            }
        }
        self.log.held(block, held);
        true
    }

    #[inline(never)]
    fn instances(&mut self, own: &Instances) -> bool {
        self.m.trace.begin();
        let list = own.list.as_ref().map(|(list, slot)| (list.get(&mut self.m), *slot));
        let count = match list {
            Some((list, _)) if list.tag() != tag::LIST => return self.excuses(list),
            Some((list, _)) => list.low(),
            None => 1,
        };
        let mut held = 0;
        self.steps += count as u64 / 4;
        self.m.steps -= count as i64;
        for index in 0..count {
            if let Some((list, slot)) = list {
                self.m.set(slot, self.m.heap.items[list.high() + index]);
                self.m.fuel = self.m.most_fuel;
            }
            match own.condition.run(&mut self.m) {
                Word::TRUE => held += 1,
                value if self.excuses(value) => self.m.trace.begin(),
                _ => return false,
            }
            for (place, is_equal, distance) in self.m.trace.read.drain(..) {
                self.log.distance((own.constraint, place, is_equal), distance);
            }
        }
        if held > 0 {
            self.log.held(own.block, held | MANY);
        }
        true
    }

    /// Evaluates them, and leaves them to wait.
    #[inline(always)]
    fn declarations(&mut self, declares: &[Declare], is_inside: bool) {
        for declare in declares {
            let (m, declared) = (&mut self.m, &mut self.history.declared);
            let mut add = |pair: [Word; 2]| {
                let change =
                    Change::Declared(declare.entry as u16, pair, declare.is_outer && is_inside);
                declared.extend((!pair[0].is_undefined()).then_some(change))
            };
            m.begin_statement();
            declare.for_each(m, &mut add);
            self.note_lookups();
        }
    }
}

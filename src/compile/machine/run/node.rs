//! The life of a node: its frame, its scopes, and the judging of each child.

use std::cell::Cell;

use specgen_front::ir::FIRST_PARAM;

use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::code::declare::{Declare, Pairs};
use crate::machine::lessons::Verdict;
use crate::machine::names::FORGOTTEN;
use crate::machine::steps::{Bookkeeping, Child, Effects, Frame, Node, Scope, Step};
use crate::machine::value::{Word, mix, tag};
use crate::machine::{FIRST_ALT, Machine, Undo};
use crate::policy::{FIELD_TRIES, PATIENCE};

/// A parent that waits for one child.
#[derive(Clone)]
pub struct Ask<'e> {
    pub child: &'e Child,
    pub frame: usize,
    /// Where the child starts, and how many nodes have been collected before it.
    pub start: u32,
    pub collected: u32,
    /// Hashes of the givens of an operand: of their values, and of their shapes.
    pub demand: Cell<u64>,
    pub shape: Cell<u64>,
}

impl<'e> Ask<'e> {
    /// For a child that starts here.
    #[inline(always)]
    pub fn new(m: &Machine<'_>, child: &'e Child) -> Ask<'e> {
        let (start, collected) = (m.out.position() as u32, m.collected.len() as u32);
        Ask { child, frame: m.frame, start, collected, demand: Cell::new(0), shape: Cell::new(0) }
    }
}

impl Declare {
    /// Evaluates it, and gives `take` each key with its value.
    #[inline(always)]
    pub fn for_each(&self, m: &mut Machine<'_>, mut take: impl FnMut([Word; 2])) {
        let mut take =
            |[key, value]: [Word; 2]| take([key, if self.forgets { FORGOTTEN } else { value }]);
        match &self.pairs {
            Pairs::One([filter, key, value]) if filter.get(m) == Word::TRUE => {
                let (key, value) = (key.get(m), value.get(m));
                take([m.frozen(key), m.frozen(value)]);
            }
            Pairs::One(_) => {}
            Pairs::List(pairs) => {
                let pairs = Some(pairs.get(m)).filter(|pairs| pairs.tag() == tag::LIST);
                for pair in m.heap.items(pairs.unwrap_or(Word::EMPTY)) {
                    take([0, 1].map(|at| m.heap.items[pair.high() + at]));
                }
            }
        }
    }
}

impl<'e> Machine<'e> {
    /// `args` has the addresses of the arguments and of the givens.
    pub(super) fn node(&mut self, node: &'e Node, args: [usize; 2], budget: SizeBudget) -> Made {
        match &node.frame {
            Some(frame) => self.framed_node(node, frame, args, budget),
            None => self.emit(&node.body, budget).map(|_| NOTHING),
        }
    }

    #[inline(never)]
    pub(super) fn framed_node(
        &mut self,
        node: &'e Node,
        frame: &'e Frame,
        [args, givens]: [usize; 2],
        mut budget: SizeBudget,
    ) -> Made {
        let start = self.out.position();
        let is_collected = self.code.collects
            && frame.bookkeeping.as_ref().is_some_and(|own| own.collected.is_some());
        let base = self.new_frame(
            frame.size as usize,
            start,
            self.collected.len() + usize::from(is_collected),
        );
        let own = Word::new(tag::NODE, FIRST_ALT + node.alt.index(), base);
        let (given, slots) = self.slots.split_at_mut(base);
        slots[1] = Word::FALSE;
        let (mut from, mut constants) = (args, frame.constants);
        for at in 0..frame.params as usize {
            if constants & 1 == 0 {
                slots[usize::from(FIRST_PARAM) + at] = given[from];
                from += 1;
            }
            constants >>= 1;
        }
        for (to, from) in frame.givens.clone().zip(givens..) {
            slots[to as usize] = given[from];
        }
        frame.blanks.iter().for_each(|&(slot, blank)| slots[slot as usize] = blank);
        let (caller, outlooks) =
            (std::mem::replace(&mut self.frame, base), self.search.outlooks.len());
        if let Some(bookkeeping) = &frame.bookkeeping {
            budget = self.open(bookkeeping, own, budget);
        }
        let room = std::mem::replace(&mut self.search.room, budget.bytes);
        let fills = std::mem::replace(&mut self.search.fills, budget.fill && self.search.has_size);
        let mut made = self.emit(&node.body, budget).map(|_| own);
        (self.search.room, self.search.fills) = (room, fills);
        if made.is_ok() {
            self.slots[base] = Word::span(start, self.out.position());
            let is_error = |&slot: &u32| self.slot(slot) == Word::ERROR;
            if (frame.has_moved || self.slots[base + 1] == Word::TRUE)
                && frame.attributes.iter().any(is_error)
                && !self.search.editor.forgives()
            {
                made = Err(Fail::Again);
            }
            if self.code.collects {
                self.extend_to_here(base);
            }
        }
        if frame
            .bookkeeping
            .as_ref()
            .is_some_and(|bookkeeping| !self.close(bookkeeping, made.is_ok()))
            && !self.search.editor.forgives()
        {
            made = made.and(Err(Fail::Again));
        }
        self.frame = caller;
        if self.search.outlooks.len() > outlooks {
            self.note_outlooks(outlooks, made.is_ok());
        }
        made
    }

    #[cold]
    fn note_outlooks(&mut self, first: usize, is_finished: bool) {
        for keys in self.search.outlooks.drain(first..) {
            self.search.notes.iter_mut().for_each(|notes| notes.note_outlook(keys, is_finished));
        }
    }

    #[inline(never)]
    fn open(&mut self, frame: &'e Bookkeeping, own: Word, budget: SizeBudget) -> SizeBudget {
        if let Some(rule) = frame.collected {
            self.collected.push((rule, own));
            self.trail.push(Undo::Collected);
        }
        if let Some(slot) = frame.here {
            let here = if self.out.has_tokens {
                self.out.position()
            } else {
                self.out.offset(self.slot(0))
            };
            self.set(slot, Word::int(here as i64));
        }
        for &slot in &frame.registers {
            let register = self.leaf(self.out.position(), 0, Word::EMPTY);
            self.set(slot, register);
        }
        for (index, (entry, scope)) in frame.scopes.iter().enumerate() {
            match scope {
                Scope::Names => self.open_scope(*entry),
                Scope::Context(word) => {
                    self.slots[self.frame + frame.saved + index] =
                        std::mem::replace(&mut self.context[*entry], *word)
                }
            }
        }
        frame.lengths.as_ref().map_or(budget, |lengths| self.budget_within(lengths, budget))
    }

    /// False if the scopes turn out otherwise than was assumed.
    #[inline(never)]
    fn close(&mut self, frame: &'e Bookkeeping, is_made: bool) -> bool {
        if is_made {
            self.declarations(&frame.declares);
            self.is_unsure |= frame.is_unsure;
        }
        let mut holds = true;
        for (index, (entry, scope)) in frame.scopes.iter().enumerate().rev() {
            match scope {
                Scope::Names => holds &= self.close_scope(*entry),
                Scope::Context(_) => {
                    self.context[*entry] = self.slots[self.frame + frame.saved + index]
                }
            }
        }
        self.declare_all();
        holds
    }

    pub(super) fn effects(&mut self, effects: &'e Effects) {
        self.declarations(&effects.declares);
        effects
            .publishes
            .iter()
            .for_each(|&(entry, slot)| self.context[entry] = self.slot(slot).excused());
        self.declare_all();
    }

    /// Evaluates them, and leaves them to wait: all of one stage see the names as they are before any of them.
    #[inline(always)]
    fn declarations(&mut self, declares: &'e [Declare]) {
        for declare in declares {
            self.fuel = self.most_fuel;
            let mut declared = std::mem::take(&mut self.search.declared);
            declare.for_each(self, |pair| declared.push((declare, pair)));
            self.search.declared = declared;
        }
    }

    #[inline(always)]
    fn declare_all(&mut self) {
        for at in 0..self.search.declared.len() {
            let (declare, [key, value]) = self.search.declared[at];
            if !key.is_undefined() {
                self.declare(declare.entry, key, value, declare.is_outer);
            }
        }
        self.search.declared.clear();
    }

    #[inline(never)]
    pub(super) fn child(&mut self, child: &'e Child, budget: SizeBudget) -> Made {
        let ask = Ask::new(self, child);
        let node = match (&child.step, child.solver.as_deref()) {
            _ if child.is_name | self.search.is_rehearsing | self.search.is_routed => {
                self.special_child(&ask, budget)?
            }
            (step, None) if child.is_free => {
                let made = self.emit(step, budget)?;
                self.bind(&ask, made)
            }
            (_, Some(solver)) => self.solve(&ask, None, solver, budget)?,
            (Step::Site(site), None) => self.asked_site(site, budget, Some(&ask))?,
            _ => self.retry(&ask, None, budget)?,
        };
        self.enlist(child, node);
        Ok(node)
    }

    /// Adds a child's node to the lists that it is an item of.
    #[inline(always)]
    pub(super) fn enlist(&mut self, child: &Child, node: Word) {
        if let Some(slot) = child.list {
            self.append(self.frame + slot as usize, node);
            child
                .latest
                .into_iter()
                .for_each(|latest| self.assign(self.frame + latest as usize, node));
        }
        if let Some(slot) = child.items {
            self.append(self.slot(slot).high() + 1, node);
        }
    }

    /// A name, or a child that is only rehearsed, or is on the route.
    #[inline(never)]
    fn special_child(&mut self, ask: &Ask<'e>, budget: SizeBudget) -> Made {
        if std::mem::take(&mut self.search.is_rehearsing) {
            return self.emit(&ask.child.step, budget);
        }
        let up = self.search.offer.take();
        match (&ask.child.step, ask.child.solver.as_deref()) {
            (_, Some(solver)) if !self.search.is_routed => {
                self.solve(ask, up.as_ref(), solver, budget)
            }
            (Step::Site(site), _) if up.is_none() => self.asked_site(site, budget, Some(ask)),
            _ => self.retry(ask, up.as_ref(), budget),
        }
    }

    #[inline(always)]
    fn append(&mut self, address: usize, item: Word) {
        let list = self.heap.appended(self.slots[address], item);
        self.assign(address, list);
    }

    /// Makes a child until it is accepted. `up` is the parent of a name.
    #[inline(never)]
    pub(super) fn retry(
        &mut self,
        ask: &Ask<'e>,
        up: Option<&Ask<'e>>,
        mut budget: SizeBudget,
    ) -> Made {
        let (mark, start, step) = (self.mark(), self.search.work, &ask.child.step);
        let patience = self.search.patience;
        for tries in 1..=FIELD_TRIES {
            self.search.patience = patience;
            match self.emit(step, budget) {
                Ok(made) if let Some(node) = self.judge_name(ask, up, made) => return Ok(node),
                Ok(_) if !step.is_constant() && self.work() => self.rewind(mark),
                Err(Fail::Again) if self.work() => self.rewind(mark),
                _ => return Err(Fail::Never),
            }
            if tries > 1 && self.search.work - start > u32::from(patience) + PATIENCE {
                break;
            }
            budget.bytes -= budget.bytes / 8 * u32::from(tries > 1);
        }
        Err(Fail::Again)
    }

    /// Puts a child in its slot, as a node if it is none yet.
    #[inline(always)]
    pub(super) fn bind(&mut self, ask: &Ask<'_>, made: Word) -> Word {
        let node = match made {
            NOTHING if ask.child.is_text => self.last_token(),
            NOTHING => self.leaf(ask.start as usize, ask.collected as usize, Word::NONE),
            _ => made,
        };
        let address = ask.frame + ask.child.slot as usize;
        if ask.child.is_nested {
            self.assign(address, node)
        } else {
            self.slots[address] = node
        }
        node
    }

    /// Gives the child's node if it is accepted.
    #[inline(always)]
    pub(super) fn judge(&mut self, ask: &Ask<'_>, made: Word) -> Option<Word> {
        let node = self.bind(ask, made);
        (self.suits(ask, node)
            && self.act(&ask.child.checks.rest)
            && self.act(&ask.child.checks.late))
        .then_some(node)
    }

    /// A name is first shown to the parent of its node, which refuses most.
    #[inline(always)]
    pub(super) fn judge_name(
        &mut self,
        ask: &Ask<'_>,
        up: Option<&Ask<'_>>,
        made: Word,
    ) -> Option<Word> {
        match up {
            Some(up) => self.judge_written(ask, up, made),
            None => self.judge(ask, made),
        }
    }

    #[inline(never)]
    fn judge_written(&mut self, ask: &Ask<'_>, up: &Ask<'_>, made: Word) -> Option<Word> {
        self.judge_unwritten(ask, up, made, |_| true)
    }

    /// The same for a name that is written only once the types of its parent have accepted it.
    #[inline(always)]
    pub(super) fn judge_unwritten(
        &mut self,
        ask: &Ask<'_>,
        up: &Ask<'_>,
        made: Word,
        write: impl FnOnce(&mut Self) -> bool,
    ) -> Option<Word> {
        let (node, checks) = (self.bind(ask, made), &ask.child.checks);
        self.act(&checks.rest).then_some(())?;
        self.frame = up.frame;
        let name = self.bind(up, Word::new(tag::NODE, self.search.name_layout, ask.frame));
        self.memo.read = 0;
        let suits = self.suits(up, name);
        self.search.verdict =
            if suits { Verdict::Passed } else { Verdict::Refused(self.memo.read) };
        let is_accepted = suits && write(self) && {
            self.extend_to_here(ask.frame);
            self.act(&up.child.checks.rest) && self.act(&up.child.checks.late)
        };
        self.frame = ask.frame;
        (is_accepted && self.act(&checks.late)).then_some(node)
    }

    /// The part of judging that depends only on the givens and the child's attributes.
    #[inline(always)]
    fn suits(&mut self, ask: &Ask<'_>, node: Word) -> bool {
        let checks = &ask.child.checks;
        let is_hopeless =
            |m: &Self, column| m.search.lessons.is_hopeless(m.prospect(ask, node, column)[1]);
        self.act(&checks.typed)
            && (self.search.is_daring
                || !checks.class.iter().any(|&column| is_hopeless(self, column))
                || !self.search.editor.is_strict())
    }

    /// The keys of one attribute of an operand in its situation: without its shape, and with it.
    #[inline(always)]
    pub(super) fn prospect(&self, ask: &Ask<'_>, node: Word, column: u32) -> [u64; 2] {
        let situation = mix(ask.shape.get(), column.into());
        [situation, mix(situation, self.shape(self.member(node, column)))]
    }
}

//! Runs the reader's code. A function that gives a place to go on at gives None where it fails.

use specgen_front::ir::{AltId, Codec, Dfa, ElemId, FIRST_PARAM, SteerKind};

use super::backtrack::{Call, Running};
use super::code::{Alternative, Binding, Extent, Frame, Instruction, Site, Tail, Terminal};
use super::ways::{Finder, Way};
use super::{Latest, MOST_BYTES, Reader};
use crate::machine::run::NOTHING;
use crate::machine::value::{Word, tag};
use crate::machine::{ENCODED, FIRST_ALT, LEAF, Undo};

impl<'e> Reader<'e> {
    pub(super) fn run(&mut self) -> Option<()> {
        let (instructions, mut at) = (&self.grammar.instructions[..], 0);
        loop {
            let next = Some(at + 1);
            let found = match &instructions[at as usize] {
                Instruction::Terminal(terminal) => next.filter(|_| self.terminal(terminal)),
                Instruction::Call(site) => self.enter(site, at),
                Instruction::Choose(menu) => {
                    let ways = self.ways(*menu);
                    self.take(ways)
                }
                Instruction::Jump(to) => Some(*to),
                Instruction::Begin(temps) => {
                    self.begin(*temps);
                    next
                }
                Instruction::Group(temps) => {
                    self.latest = temps.map_or(self.whole(NOTHING), |own| self.begun(own, NOTHING));
                    next
                }
                Instruction::Bind(binding) => {
                    self.bind(binding);
                    next
                }
                Instruction::Enter(repetition) => self.repeat(repetition, at),
                Instruction::Again(entry) => self.again(*entry),
                Instruction::Leave(entry) => {
                    self.leave(*entry);
                    next
                }
                Instruction::Judge(statements) => next.filter(|_| self.judge(statements)),
                Instruction::Narrow(extent, temps) => self.narrow(extent, *temps).and(next),
                Instruction::Widen(temps) => self.widen(*temps).and(next),
                Instruction::Decode(codec, temps) => self.decode(*codec, *temps).and(next),
                Instruction::Decoded(temps) => self.decoded(*temps).and(next),
                Instruction::End => self.end(),
                Instruction::Accept => return Some(()),
            };
            at = match found {
                Some(found) => found,
                None => self.backtrack()?,
            };
        }
    }

    #[inline(always)]
    pub(super) fn temps<const N: usize>(&mut self, first: u32) -> &mut [u32; N] {
        let temps = &mut self.temps[(self.call.temps + first) as usize..];
        temps.first_chunk_mut().expect("an alternative has its temps")
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, temps: u32) {
        *self.temps(temps) = [self.pos, self.m.collected.len() as u32];
    }

    #[inline(always)]
    pub(super) fn begun(&mut self, temps: u32, node: Word) -> Latest {
        let [start, collected] = *self.temps(temps);
        Latest { node, start, collected }
    }

    /// What the current call has read so far.
    #[inline(always)]
    pub(super) fn whole(&self, node: Word) -> Latest {
        Latest { node, start: self.call.start.pos, collected: self.call.collected }
    }

    #[inline(always)]
    fn terminal(&mut self, terminal: &Terminal) -> bool {
        let start = self.pos;
        let rest = || &self.m.out.bytes[start as usize..self.limit as usize];
        let length = match *terminal {
            Terminal::Token(symbol) | Terminal::Byte(symbol) => {
                (self.symbol() == symbol).then_some(1)
            }
            Terminal::Literal(ref bytes) => rest().starts_with(bytes).then_some(bytes.len()),
            Terminal::Regex(id, element) => self.longest(self.m.program.dfa(id), element),
        };
        self.pos += length.unwrap_or(0) as u32;
        self.latest = Latest { node: NOTHING, start, collected: self.m.collected.len() as u32 };
        length.is_some()
    }

    /// The longest match that the next byte can follow.
    #[inline(never)]
    fn longest(&mut self, dfa: &Dfa, element: ElemId) -> Option<usize> {
        let rest = &self.m.out.bytes[self.pos as usize..self.limit as usize];
        let fits = |end: usize| {
            rest.get(end)
                .is_none_or(|&byte| self.lookahead.can_follow(element, usize::from(byte) + 1))
        };
        let (found, passed) = dfa.longest(rest, |_| true);
        let found = if found.is_none_or(fits) { found } else { dfa.longest(rest, fits).0 };
        self.steps += passed as u64 / 16;
        found
    }

    /// Where the ways of a menu start, at the next symbol.
    #[inline(always)]
    fn ways(&mut self, menu: u32) -> u32 {
        let symbol = self.symbol();
        match self.tables.get(menu, symbol) {
            0 => {
                let (program, grammar, lookahead) = (self.m.program, self.grammar, self.lookahead);
                self.tables.fill(Finder { program, grammar, lookahead, symbol }, menu)
            }
            ways => ways,
        }
    }

    /// Takes the first of these ways, and keeps the others for later.
    #[inline(always)]
    pub(super) fn take(&mut self, mut ways: u32) -> Option<u32> {
        loop {
            let &[way, next] = self.tables.ways[ways as usize..].first_chunk()?;
            if way != Way::None && next != Way::None {
                self.keep_ways(ways + 1);
            }
            match way {
                Way::None => return None,
                Way::Jump(to) => return Some(to),
                Way::Leaf { alt, at, menu, .. } => {
                    ways = self.leaf(alt, at).then(|| self.ways(menu))?
                }
                Way::Open { head, menu, is_last } => return self.open(head, menu, is_last),
                Way::Done => return self.finish(),
            }
        }
    }

    #[inline(always)]
    fn leaf(&mut self, alt: AltId, at: u32) -> bool {
        let instruction = &self.grammar.instructions[at as usize];
        let has_matched = matches!(instruction, Instruction::Terminal(own) if self.terminal(own));
        self.latest.node = Word::int(alt.0.into());
        has_matched
    }

    #[inline(always)]
    pub(super) fn ends_well(&self, site: &Site, is_exact: bool) -> bool {
        self.lookahead.can_follow(site.element, self.symbol())
            && (!is_exact || self.pos == self.limit)
    }

    #[inline(always)]
    fn enter(&mut self, site: &'e Site, at: u32) -> Option<u32> {
        let is_exact = match site.tail {
            Tail::Nothing => false,
            Tail::Alternative => self.call.running.is_exact,
            Tail::Extent(temp) => *self.temps(temp) == [1],
        };
        let (mut ways, start) = (self.ways(site.starts), self.pos);
        while let Way::Leaf { alt, at: leaf, is_all: true, .. } = self.tables.ways[ways as usize] {
            if self.leaf(alt, leaf) && self.ends_well(site, is_exact) {
                self.note_call(site.element);
                return Some(at + 1);
            }
            self.furthest = self.furthest.max(self.pos);
            (self.pos, ways) = (start, ways + 1);
        }
        (self.tables.ways[ways as usize] != Way::None && self.step()).then_some(())?;
        let args = self.m.allocate(site.args.len());
        if !site.args.is_empty() {
            self.arguments(site, args);
        }
        if site.is_recursive && self.is_open(site.goal) {
            return None;
        } else if site.is_recursive
            && let Some(has_matched) = self.recall(site, at, args, is_exact)
        {
            return has_matched.then_some(at + 1);
        }
        let temps = self.call.temps + self.call.running.temps;
        let call = Call {
            site: at,
            goal: site.goal,
            start: self.mark(),
            args: args as u32,
            choices: self.choices.len() as u32,
            collected: self.m.collected.len() as u32,
            temps,
            steps: self.steps as u32,
            lookups: self.m.trace.lookups,
            outcomes: self.outcomes.places.len() as u32,
            is_exact,
            refused: Default::default(),
            running: Running::default(),
        };
        self.callers.push(std::mem::replace(&mut self.call, call));
        self.take(ways)
    }

    #[inline(never)]
    fn arguments(&mut self, site: &Site, args: usize) {
        for (address, arg) in (args..).zip(&site.args) {
            let value = self.m.evaluate(arg);
            self.m.slots[address] = self.m.frozen(value);
        }
        self.note_lookups();
    }

    #[inline(always)]
    pub(super) fn alternative(&self, head: u32) -> &'e Alternative {
        let alt = &self.grammar.alts[self.grammar.heads[head as usize].alt.index()];
        alt.as_ref().expect("a head has its alternative")
    }

    #[inline(always)]
    pub(super) fn open(&mut self, head: u32, menu: u32, is_last: bool) -> Option<u32> {
        let alt = self.alternative(head);
        self.step().then_some(())?;
        self.call.running = Running {
            head,
            menu,
            frame: 0,
            temps: alt.temps,
            choices: self.choices.len() as u32,
            undo: self.undo.len() as u32,
            is_exact: is_last && self.call.is_exact,
            has_scopes: false,
        };
        let temps = (self.call.temps + alt.temps) as usize;
        if self.temps.len() < temps {
            self.temps.resize(temps + 64, 0);
        }
        if let Some(frame) = &alt.frame {
            self.open_frame(alt, frame).then_some(())?;
        }
        let head = &self.grammar.heads[head as usize];
        if head.corner.is_some() {
            self.note_call(head.element);
        }
        Some(head.entry)
    }

    #[inline(never)]
    fn open_frame(&mut self, alt: &Alternative, frame: &'e Frame) -> bool {
        let first = self.call.collected + u32::from(frame.collected.is_some());
        let base = self.new_frame(frame.size, self.call.start.pos, first);
        let (given, slots) = self.m.slots.split_at_mut(base);
        slots[1] = Word::FALSE;
        for at in 0..frame.params as usize {
            slots[usize::from(FIRST_PARAM) + at] = given[self.call.args as usize + at];
        }
        frame.blanks.iter().for_each(|&(slot, blank)| slots[slot as usize] = blank);
        (self.m.frame, self.call.running.frame) = (base, base as u32);
        if let Some(slot) = frame.here {
            let (out, start) = (&self.m.out, self.call.start.pos as usize);
            let here = if out.has_tokens { start } else { out.offset(self.m.slot(0)) };
            self.m.set(slot, Word::int(here as i64));
        }
        if let Some(rule) = frame.collected {
            self.m.collected.push((rule, Word::new(tag::NODE, FIRST_ALT + alt.id.index(), base)));
            self.m.trail.push(Undo::Collected);
        }
        if !frame.scopes.is_empty() {
            self.open_scopes(alt.id, frame);
        }
        frame.first.as_ref().is_none_or(|first| self.judge(first))
    }

    /// For a node from `start` to here.
    #[inline(always)]
    pub(super) fn new_frame(&mut self, size: u32, start: u32, collected: u32) -> usize {
        let extra = usize::from(self.m.code.collects);
        let frame = self.m.allocate(size as usize + extra) + extra;
        self.extend(frame, start, collected);
        frame
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, frame: usize, start: u32, collected: u32) {
        self.m.place(frame, start..self.pos, collected);
    }

    /// Ends an alternative, and climbs on from it.
    #[inline(always)]
    fn end(&mut self) -> Option<u32> {
        let (running, alt) = (self.call.running, self.alternative(self.call.running.head));
        let mut node = Word::int(alt.id.0.into());
        let fits = !running.is_exact || self.pos == self.limit;
        (fits && self.lookahead.can_follow(alt.body, self.symbol())).then_some(())?;
        if let Some(frame) = &alt.frame {
            let first = self.call.collected + u32::from(frame.collected.is_some());
            self.extend(self.m.frame, self.call.start.pos, first);
            self.conclude(frame).then_some(())?;
            node = Word::new(tag::NODE, FIRST_ALT + alt.id.index(), self.m.frame);
        }
        self.choices.truncate(running.choices as usize);
        self.undo.truncate(running.undo as usize);
        if let Some(frame) = &alt.frame {
            if running.has_scopes && !self.close_scopes(alt.id, frame) {
                return self.read_again();
            }
            self.declare_all();
        }
        self.latest = self.whole(node);
        let ways = self.ways(running.menu);
        self.take(ways)
    }

    /// Starts the running alternative again, now that its hoisted names are known.
    #[cold]
    fn read_again(&mut self) -> Option<u32> {
        let Running { head, menu, is_exact, .. } = self.call.running;
        self.rewind(self.call.start);
        self.history.may_read_again.then(|| self.open(head, menu, is_exact))?
    }

    #[inline(always)]
    fn node(&mut self) -> Word {
        if self.latest.node.tag() != tag::NODE {
            let frame = self.new_frame(2, self.latest.start, self.latest.collected);
            self.m.slots[frame + 1] = Word::NONE;
            self.latest.node = Word::new(tag::NODE, LEAF, frame);
        }
        self.latest.node
    }

    #[inline(always)]
    fn bind(&mut self, binding: &Binding) {
        let node = self.node();
        if let Some(slot) = binding.slot {
            self.assign(self.m.frame + slot as usize, node);
        }
        let items = binding.items.map(|temps| self.node_of_repetition(temps) + 1);
        for address in
            binding.list.map(|slot| self.m.frame + slot as usize).into_iter().chain(items)
        {
            let list = self.m.heap.appended(self.m.slots[address], node);
            self.assign(address, list);
        }
    }

    /// The temps are the limit before, whether the element must reach the new one, and the choices before.
    #[inline(never)]
    fn narrow(&mut self, extent: &Extent, temps: u32) -> Option<()> {
        let mut end = None;
        for (kind, length) in &extent.ends {
            let origin = match kind {
                SteerKind::Len => self.pos,
                SteerKind::End => self.call.start.pos,
                _ => {
                    self.pos
                        - self.m.out.offset(Word::span(self.pos as usize, self.pos as usize)) as u32
                }
            };
            match self.m.evaluate(length) {
                Word::NONE => {}
                value if value.tag() != tag::INT => return None,
                value => end = end.or(Some(origin.checked_add(value.number().try_into().ok()?)?)),
            }
        }
        let is_exact = end.is_some() || self.call.running.is_exact && extent.is_rest_fixed;
        let end = end.or(self.limit.checked_sub(extent.leaves));
        let end = end.filter(|end| (self.pos..=self.limit).contains(end))?;
        *self.temps(temps) = [self.limit, is_exact.into(), self.choices.len() as u32];
        self.limit = end;
        Some(())
    }

    #[inline(never)]
    fn widen(&mut self, temps: u32) -> Option<()> {
        let [limit, is_exact, choices] = *self.temps(temps);
        if is_exact == 1 {
            (self.pos == self.limit).then_some(())?;
            self.choices.truncate(choices as usize);
        }
        self.limit = limit;
        Some(())
    }

    /// The content is put after the input. The temps are those of `narrow`, the element's end, and its start.
    #[inline(never)]
    fn decode(&mut self, codec: Codec, temps: u32) -> Option<()> {
        let (out, most) = (&mut self.m.out, self.m.program.limits.size() as usize);
        let room = most.min(MOST_BYTES).saturating_sub(out.bytes.len());
        let (used, content) =
            codec.decode(&out.bytes[self.pos as usize..self.limit as usize], room).ok()??;
        let start = out.begin_content() as u32;
        out.bytes.extend_from_slice(&content);
        self.steps += content.len() as u64 / 16;
        *self.temps(temps) = [self.limit, 1, self.choices.len() as u32, self.pos + used as u32];
        self.begin(temps + 4);
        (self.pos, self.limit) = (start, start + content.len() as u32);
        Some(())
    }

    #[inline(never)]
    fn decoded(&mut self, temps: u32) -> Option<()> {
        let content = self.node();
        self.widen(temps)?;
        [self.pos] = *self.temps(temps + 3);
        let latest = self.begun(temps + 4, NOTHING);
        let frame = self.new_frame(2, latest.start, latest.collected);
        self.m.slots[frame + 1] = content;
        self.latest = Latest { node: Word::new(tag::NODE, ENCODED, frame), ..latest };
        Some(())
    }
}

//! Runs the code. A function that gives a place to go on at gives None where it fails.

use specgen_front::ir::{AltId, Codec, Dfa, ElemId, FIRST_PARAM, SteerKind};

use super::{Call, Rest, Running, Verifier};
use crate::machine::run::NOTHING;
use crate::machine::value::{Word, mix, tag};
use crate::machine::{ENCODED, FIRST_ALT, LEAF, Undo};
use crate::read::code::{Alternative, Binding, Extent, Instruction, Repetition, Site, Terminal};
use crate::read::ways::{Finder, Way};
use crate::read::{Latest, MOST_BYTES};

/// The temps of a repetition, after its start.
const NODE: u32 = 2;
const COUNT: u32 = 3;
const BOUNDS: u32 = 4;
const ITEM_START: u32 = 6;

impl<'e> Verifier<'e> {
    /// Goes on until a derivation is whole. False if no other is left.
    pub(super) fn run(&mut self, mut at: u32) -> bool {
        let instructions = &self.grammar.instructions[..];
        loop {
            let next = Some(at + 1);
            let found = match &instructions[at as usize] {
                Instruction::Terminal(terminal) => {
                    let first = self.ends.len() as u32;
                    self.add_ends(terminal);
                    self.take_end(first, at + 1)
                }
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
                    self.path.latest = temps.map_or(self.whole(NOTHING), |own| self.begun(own));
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
                Instruction::Accept if self.path.pos == self.path.limit => return true,
                Instruction::Accept => None,
            };
            match found.or_else(|| self.backtrack()) {
                Some(found) => at = found,
                None => return false,
            }
        }
    }

    #[inline(always)]
    fn symbol_at(&self, pos: u32) -> usize {
        self.tables.symbol(&self.m.out, pos, self.path.limit)
    }

    #[inline(always)]
    fn can_follow(&self, element: ElemId, pos: u32) -> bool {
        self.lookahead.can_follow(element, self.symbol_at(pos))
    }

    #[inline(always)]
    fn temp(&self, index: u32) -> u32 {
        self.m.slots[(self.path.running.temps + index) as usize].high() as u32
    }

    #[inline(always)]
    fn set_temps<const N: usize>(&mut self, first: u32, values: [u32; N]) {
        for (address, value) in (self.path.running.temps + first..).zip(values) {
            self.m.assign(address as usize, Word::new(tag::INT, 0, value as usize));
        }
    }

    #[inline(always)]
    fn begin(&mut self, temps: u32) {
        self.set_temps(temps, [self.path.pos, self.m.collected.len() as u32]);
    }

    #[inline(always)]
    fn begun(&self, temps: u32) -> Latest {
        Latest { node: NOTHING, start: self.temp(temps), collected: self.temp(temps + 1) }
    }

    #[inline(always)]
    fn whole(&self, node: Word) -> Latest {
        let call = &self.calls[self.path.call as usize];
        Latest { node, start: call.start, collected: call.collected }
    }

    /// Notes each end that a terminal can have, the longest last.
    #[inline(always)]
    fn add_ends(&mut self, terminal: &Terminal) {
        let (pos, limit) = (self.path.pos, self.path.limit);
        match *terminal {
            Terminal::Token(symbol) | Terminal::Byte(symbol) => {
                self.ends.extend((self.symbol_at(pos) == symbol).then_some(pos + 1))
            }
            Terminal::Literal(ref bytes) => {
                let is_there = self.m.out.bytes[pos as usize..limit as usize].starts_with(bytes);
                self.ends.extend(is_there.then_some(pos + bytes.len() as u32))
            }
            Terminal::Regex(id, element) => self.add_matches(self.m.program.dfa(id), element),
        }
    }

    fn add_matches(&mut self, dfa: &Dfa, element: ElemId) {
        let (mut state, mut end) = (dfa.start, self.path.pos);
        for &byte in &self.m.out.bytes[end as usize..self.path.limit as usize] {
            if dfa.is_final(state) && self.lookahead.can_follow(element, usize::from(byte) + 1) {
                self.ends.push(end);
            }
            (state, end) = (dfa.step(state, byte), end + 1);
            if state == Dfa::DEAD {
                break;
            }
        }
        self.ends.extend(dfa.is_final(state).then_some(end));
        self.spend((end - self.path.pos) as usize / 16);
    }

    /// Takes the last of the ends from `first` on, and keeps the others for later.
    #[inline(always)]
    pub(super) fn take_end(&mut self, first: u32, next: u32) -> Option<u32> {
        let end = (self.ends.len() > first as usize).then(|| self.ends.pop())??;
        if self.ends.len() > first as usize {
            self.keep(Rest::Ends(first, next));
        }
        let start = std::mem::replace(&mut self.path.pos, end);
        self.path.latest =
            Latest { node: NOTHING, start, collected: self.m.collected.len() as u32 };
        Some(next)
    }

    #[inline(always)]
    fn ways(&mut self, menu: u32) -> u32 {
        let symbol = self.symbol_at(self.path.pos);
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
    pub(super) fn take(&mut self, ways: u32) -> Option<u32> {
        let &[way, next] = self.tables.ways[ways as usize..].first_chunk()?;
        if way != Way::None && next != Way::None {
            self.keep(Rest::Ways(ways + 1));
        }
        match way {
            Way::None => None,
            Way::Jump(to) => Some(to),
            Way::Leaf { alt, at, menu, .. } => self.open(alt, menu).then_some(at),
            Way::Open { head, menu, .. } => {
                let head = &self.grammar.heads[head as usize];
                self.open(head.alt, menu).then_some(head.entry)
            }
            Way::Done => self.finish(),
        }
    }

    #[inline(always)]
    fn enter(&mut self, site: &'e Site, at: u32) -> Option<u32> {
        let first = self.ends.len() as u32;
        if let Some(dfa) = site.spelled.and_then(|own| self.m.program.language(own)) {
            self.add_matches(dfa, site.element);
            return self.take_end(first, at + 1);
        }
        let (ways, pos) = (self.ways(site.starts), self.path.pos);
        if self.add_leaves(ways, site.element) {
            return self.take_end(first, at + 1);
        }
        self.is_in_doubt |= site.is_recursive && self.is_open(site.goal);
        self.spend(1).then_some(())?;
        let args = self.m.allocate(site.args.len());
        for (address, arg) in (args..).zip(&site.args) {
            let value = self.m.evaluate(arg);
            self.m.slots[address] = self.m.frozen(value);
        }
        self.serial += 1;
        self.calls.push(Call {
            site: at,
            goal: site.goal,
            caller: self.path.call,
            interrupted: self.path.running,
            start: pos,
            args: args as u32,
            choices: self.choices.len() as u32,
            collected: self.m.collected.len() as u32,
            serial: self.serial,
            outcome: 0,
        });
        self.path.call = self.calls.len() as u32 - 1;
        self.take(ways)
    }

    /// If each way is one terminal that is all of its call: notes their ends, each once.
    #[inline(always)]
    fn add_leaves(&mut self, ways: u32, element: ElemId) -> bool {
        let is_leaf = |way: &Way| matches!(way, Way::Leaf { is_all: true, .. });
        let count = self.tables.ways[ways as usize..].iter().take_while(|way| is_leaf(way)).count();
        if self.tables.ways[ways as usize + count] != Way::None {
            return false;
        }
        let first = self.ends.len();
        for way in ways as usize..ways as usize + count {
            if let Way::Leaf { at, .. } = self.tables.ways[way]
                && let Instruction::Terminal(terminal) = &self.grammar.instructions[at as usize]
            {
                self.add_ends(terminal);
            }
        }
        self.ends[first..].sort_unstable();
        let mut kept = first;
        for at in first..self.ends.len() {
            let end = self.ends[at];
            if (kept == first || self.ends[kept - 1] != end) && self.can_follow(element, end) {
                (self.ends[kept], kept) = (end, kept + 1);
            }
        }
        self.ends.truncate(kept);
        true
    }

    /// Whether a call of the goal would be a left recursion that climbing does not cover.
    fn is_open(&self, goal: u32) -> bool {
        let mut at = self.path.call as usize;
        while let Some(call) = self.calls.get(at).filter(|call| call.start == self.path.pos) {
            if call.goal == goal {
                return true;
            }
            at = if at == 0 { usize::MAX } else { call.caller as usize };
        }
        false
    }

    #[inline(always)]
    pub(super) fn alternative(&self, id: AltId) -> &'e Alternative {
        self.grammar.alts[id.index()].as_ref().expect("it has every alternative")
    }

    #[inline(always)]
    fn open(&mut self, id: AltId, menu: u32) -> bool {
        let alt = self.alternative(id);
        let temps = self.m.allocate(alt.temps as usize) as u32;
        self.path.running = Running { alt: id, menu, frame: 0, temps };
        let Some(frame) = &alt.frame else { return self.spend(1) };
        let Call { start, args, collected, .. } = self.calls[self.path.call as usize];
        let first = collected + u32::from(frame.collected.is_some());
        let base = self.new_frame(frame.size, start, first);
        let (given, slots) = self.m.slots.split_at_mut(base);
        slots[1] = Word::FALSE;
        for at in 0..frame.params as usize {
            slots[usize::from(FIRST_PARAM) + at] = given[args as usize + at];
        }
        frame.blanks.iter().for_each(|&(slot, blank)| slots[slot as usize] = blank);
        (self.m.frame, self.path.running.frame) = (base, base as u32);
        if let Some(slot) = frame.here {
            let out = &self.m.out;
            let here = if out.has_tokens { start as usize } else { out.offset(self.m.slot(0)) };
            self.m.set(slot, Word::int(here as i64));
        }
        if let Some(rule) = frame.collected {
            self.m.collected.push((rule, Word::new(tag::NODE, FIRST_ALT + id.index(), base)));
            self.m.trail.push(Undo::Collected);
        }
        self.open_scopes(frame);
        self.spend(2) && frame.first.as_ref().is_none_or(|first| self.judge(first))
    }

    #[inline(always)]
    fn new_frame(&mut self, size: u32, start: u32, collected: u32) -> usize {
        let extra = usize::from(self.m.code.collects);
        let frame = self.m.allocate(size as usize + extra) + extra;
        self.m.place(frame, start..self.path.pos, collected);
        frame
    }

    /// Ends an alternative, and climbs on from it.
    #[inline(always)]
    fn end(&mut self) -> Option<u32> {
        let (running, mut node) = (self.path.running, NOTHING);
        let alt = self.alternative(running.alt);
        self.can_follow(alt.body, self.path.pos).then_some(())?;
        if let Some(frame) = &alt.frame {
            let Latest { start, collected, .. } = self.whole(NOTHING);
            let first = collected + u32::from(frame.collected.is_some());
            self.m.place(self.m.frame, start..self.path.pos, first);
            self.conclude(frame).then_some(())?;
            node = Word::new(tag::NODE, FIRST_ALT + alt.id.index(), self.m.frame);
        }
        self.path.latest = self.whole(node);
        let ways = self.ways(running.menu);
        self.take(ways)
    }

    /// Returns from the current call, unless it has had the same outcome before.
    #[inline(always)]
    fn finish(&mut self) -> Option<u32> {
        let Call { site: at, caller, interrupted, choices, outcome, .. } =
            self.calls[self.path.call as usize];
        let Instruction::Call(site) = &self.grammar.instructions[at as usize] else { return None };
        self.can_follow(site.element, self.path.pos).then_some(())?;
        if outcome != 0 || self.choices.len() > choices as usize {
            self.is_new_outcome(site.element).then_some(())?;
        }
        self.path.latest = self.whole(self.path.latest.node);
        (self.path.call, self.path.running) = (caller, interrupted);
        self.m.frame = interrupted.frame as usize;
        Some(at + 1)
    }

    /// Outcomes are the same if nothing that comes later can tell them apart.
    fn is_new_outcome(&mut self, element: ElemId) -> bool {
        let (path, index) = (self.path, self.path.call as usize);
        let (node, program) = (path.latest.node, self.m.program);
        let violated = path.violated.map_or(0, |id| id.0 + 1);
        let mut hash = mix(path.state, u64::from(path.pos) << 32 | u64::from(path.fulfilled));
        hash = mix(hash, self.calls[index].serial << 24 ^ u64::from(violated));
        if self.m.collected.len() > self.calls[index].collected as usize {
            return true;
        } else if node.tag() == tag::NODE && program.element(element).observed {
            let alt = self.alternative(AltId::new(node.low() - FIRST_ALT));
            for &slot in alt.frame.iter().flat_map(|frame| &frame.members) {
                let member = self.m.slots[node.high() + slot as usize];
                hash = mix(mix(hash, alt.id.0.into()), self.fingerprint(member));
            }
        }
        match &mut self.calls[index].outcome {
            first @ 0 => *first = hash | 1,
            first => return *first != hash | 1 && self.outcomes.insert(hash),
        }
        true
    }

    #[inline(always)]
    fn node(&mut self) -> Word {
        let latest = self.path.latest;
        if latest.node.tag() != tag::NODE {
            let frame = self.new_frame(2, latest.start, latest.collected);
            self.m.slots[frame + 1] = Word::NONE;
            self.path.latest.node = Word::new(tag::NODE, LEAF, frame);
        }
        self.path.latest.node
    }

    #[inline(always)]
    fn bind(&mut self, binding: &Binding) {
        let node = self.node();
        if let Some(slot) = binding.slot {
            self.m.assign(self.m.frame + slot as usize, node);
        }
        let items = binding.items.map(|temps| self.temp(temps + NODE) as usize + 1);
        for address in
            binding.list.map(|slot| self.m.frame + slot as usize).into_iter().chain(items)
        {
            let list = self.m.heap.appended(self.m.slots[address], node);
            self.m.assign(address, list);
        }
    }

    /// Once the one violation is made, what a constraint says of a length or a count is binding.
    fn is_bound(&self) -> bool {
        self.path.violated.is_some()
    }

    fn repetition(&self, entry: u32) -> &'e Repetition {
        match &self.grammar.instructions[entry as usize] {
            Instruction::Enter(repetition) => repetition,
            _ => unreachable!("a repetition is entered there"),
        }
    }

    fn repeat(&mut self, own: &Repetition, entry: u32) -> Option<u32> {
        let (mut min, mut max) = own.bounds;
        if let Some((count, is_advice)) = own.count.as_ref().filter(|own| !own.1 || self.is_bound())
            && let count = self.m.evaluate(count)
            && (count.tag() == tag::INT || !is_advice)
        {
            let count = u32::try_from(count.number()).ok().filter(|_| count.tag() == tag::INT)?;
            (min, max) = (min..=max).contains(&count).then_some((count, count))?;
        }
        let (start, collected) = (self.path.pos, self.m.collected.len() as u32);
        let mut node = 0;
        if own.has_node {
            node = self.new_frame(2, start, collected);
            self.m.slots[node + 1] = Word::EMPTY;
        }
        self.set_temps(own.temps, [start, collected, node as u32]);
        if !own.is_plain {
            self.set_temps(own.temps + COUNT, [0, min, max]);
            return self.next_item(own, entry);
        }
        let last = self.path.limit.min(start.saturating_add(max));
        let (first, bytes) = (self.ends.len(), &self.m.out.bytes[start as usize..last as usize]);
        let run = self.lookahead.run_of(own.item, bytes);
        for count in min..=run {
            self.ends.extend(self.can_follow(own.element, start + count).then_some(start + count));
        }
        self.spend(run as usize / 16);
        self.take_end(first as u32, own.exit)
    }

    #[inline(always)]
    fn next_item(&mut self, own: &Repetition, entry: u32) -> Option<u32> {
        let [count, min, max] = [COUNT, BOUNDS, BOUNDS + 1].map(|at| self.temp(own.temps + at));
        let symbol = self.symbol_at(self.path.pos);
        let may_end = count >= min && self.lookahead.can_follow(own.element, symbol);
        if count == max || !self.lookahead.can_enter(own.item, symbol) {
            return may_end.then_some(own.exit);
        } else if may_end {
            self.keep(Rest::Jump(own.exit));
        }
        self.set_temps(own.temps + ITEM_START, [self.path.pos]);
        Some(entry + 1)
    }

    /// An item past the least count must not be empty.
    fn again(&mut self, entry: u32) -> Option<u32> {
        let own = self.repetition(entry);
        let [count, min, start] = [COUNT, BOUNDS, ITEM_START].map(|at| self.temp(own.temps + at));
        ((self.path.pos > start || count < min) && self.spend(1)).then_some(())?;
        self.set_temps(own.temps + COUNT, [count + 1]);
        self.next_item(own, entry)
    }

    fn leave(&mut self, entry: u32) {
        let own = self.repetition(entry);
        let (mut latest, node) = (self.begun(own.temps), self.temp(own.temps + NODE) as usize);
        if own.has_node {
            self.m.place(node, latest.start..self.path.pos, latest.collected);
            latest.node = Word::new(tag::NODE, LEAF, node);
        }
        if own.has_node && !own.has_items {
            let count = match own.is_plain {
                true => self.path.pos - latest.start,
                false => self.temp(own.temps + COUNT),
            };
            self.m.slots[node + 1] = Word::int(count.into());
        }
        self.path.latest = latest;
    }

    /// The temps are the limit before, and whether the element must reach the new one.
    fn narrow(&mut self, extent: &Extent, temps: u32) -> Option<()> {
        let (pos, mut end) = (self.path.pos, None);
        for (kind, length) in extent.ends.iter().take(usize::from(self.is_bound())) {
            let origin = match kind {
                SteerKind::Len => pos,
                SteerKind::End => self.whole(NOTHING).start,
                _ => pos - self.m.out.offset(Word::span(pos as usize, pos as usize)) as u32,
            };
            let length = self.m.evaluate(length);
            if length.tag() == tag::INT {
                end = Some(origin.checked_add(length.number().try_into().ok()?)?);
            }
        }
        end.is_none_or(|end| (pos..=self.path.limit).contains(&end)).then_some(())?;
        self.set_temps(temps, [self.path.limit, end.is_some().into()]);
        self.path.limit = end.unwrap_or(self.path.limit);
        Some(())
    }

    fn widen(&mut self, temps: u32) -> Option<()> {
        (self.temp(temps + 1) == 0 || self.path.pos == self.path.limit).then_some(())?;
        self.path.limit = self.temp(temps);
        Some(())
    }

    /// The content is put after the input. The temps are those of `narrow`, the element's end, and its start.
    fn decode(&mut self, codec: Codec, temps: u32) -> Option<()> {
        let (out, most) = (&mut self.m.out, self.m.program.limits.size() as usize);
        let room = most.min(MOST_BYTES).saturating_sub(out.bytes.len());
        let decoded =
            codec.decode(&out.bytes[self.path.pos as usize..self.path.limit as usize], room);
        self.is_in_doubt |= decoded.is_err();
        let (used, content) = decoded.ok()??;
        let start = out.begin_content() as u32;
        out.bytes.extend_from_slice(&content);
        self.set_temps(temps, [self.path.limit, 1, self.path.pos + used as u32]);
        self.begin(temps + 3);
        (self.path.pos, self.path.limit) = (start, start + content.len() as u32);
        self.spend(100 + content.len() / 16).then_some(())
    }

    fn decoded(&mut self, temps: u32) -> Option<()> {
        let content = self.node();
        self.widen(temps)?;
        self.path.pos = self.temp(temps + 2);
        let latest = self.begun(temps + 3);
        let frame = self.new_frame(2, latest.start, latest.collected);
        self.m.slots[frame + 1] = content;
        self.path.latest = Latest { node: Word::new(tag::NODE, ENCODED, frame), ..latest };
        Some(())
    }
}

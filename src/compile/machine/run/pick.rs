//! A field whose text is one known value, or among many.

use smallvec::SmallVec;

use super::node::Ask;
use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::Machine;
use crate::machine::code::Operand;
use crate::machine::heap::released;
use crate::machine::lessons::Verdict;
use crate::machine::memo::VOLATILE;
use crate::machine::names::{FORGOTTEN, View};
use crate::machine::steps::domain::{Leaf, Pick, Unwrap};
use crate::machine::value::{Word, mix, tag};
use crate::policy::{FORWARD, MIXED_CASE, SCANNED_NAMES, TRIED_NAMES};

/// Visits each index below a count once, from a random start and by a random prime stride.
pub struct Scan {
    at: usize,
    stride: usize,
    count: usize,
    left: usize,
}

impl Iterator for Scan {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        self.at += self.stride;
        self.at -= if self.at >= self.count { self.count } else { 0 };
        Some(self.at)
    }
}

impl<'e> Machine<'e> {
    #[inline(always)]
    pub(super) fn scan(&mut self, count: usize) -> Scan {
        const PRIMES: [u32; 8] = [1009, 2003, 3001, 4001, 5003, 6007, 7001, 8009];
        let random = if count > 1 { self.random.next() } else { 0 };
        let at = (((random >> 32) * count as u64) >> 32) as usize;
        let stride =
            if count > 1 { (PRIMES[random as usize % 8] % count as u32) as usize } else { 0 };
        Scan { at, stride, count, left: count.min(SCANNED_NAMES) }
    }

    /// A list, a view or a map as something whose candidates can be counted, and their number.
    #[inline(always)]
    pub(super) fn candidates(&mut self, source: Word) -> (Word, usize) {
        match source.tag() {
            tag::LIST => (source, source.low()),
            tag::VIEW => (source, self.names[View::of(source).entry].range(View::of(source)).len()),
            tag::MAP => {
                let (state, is_local) = (source.high() as u32, source.low() == 1);
                let keys = self.heap.maps.declared(state, is_local).take(4 * SCANNED_NAMES);
                let keys = keys.filter(|&key| self.heap.maps.get(state, is_local, key).is_some());
                let keys: Vec<Word> = keys.map(released).collect();
                (self.heap.list(&keys), keys.len())
            }
            _ => (source, 0),
        }
    }

    /// A key with its value and the class of that, unless a later declaration hides it.
    #[inline(always)]
    pub(super) fn candidate(&self, source: Word, index: usize) -> Option<(Word, Word, u8)> {
        if source.tag() == tag::LIST {
            return Some((self.heap.items[source.high() + index], Word::NONE, 0));
        }
        let (view, names) = (View::of(source), &self.names[View::of(source).entry]);
        let entry = names.entries.get(names.range(view).start + index)?;
        (!entry.is_hidden && entry.value != FORGOTTEN).then_some((
            entry.key,
            entry.value,
            entry.class,
        ))
    }

    /// The hoisted namespace of a source, if this use is to be of a name that it has yet to declare.
    #[inline(always)]
    pub(super) fn forward_in(&mut self, source: Word, count: usize) -> Option<usize> {
        let view = View::of(source);
        let may = source.tag() == tag::VIEW
            && self.is_whole(view.entry)
            && !self.search.is_closing
            && self.search.lessons.keeps_promises(view.entry)
            && view.depth == self.names[view.entry].scopes.len()
            && self.hoisting[view.entry].debts.len() < 3;
        // Outside of a list that can declare it, a name is seldom declared in time.
        let chance = || match self.hoisting[view.entry].payers {
            0 => FORWARD / 10,
            _ if count == 0 => 2 * FORWARD,
            _ => FORWARD,
        };
        may.then(chance).is_some_and(|chance| self.random.percent(chance)).then_some(view.entry)
    }

    /// Promises the key of a field that has just been bound, unless it is declared.
    pub(super) fn promise_key(&mut self, whole: usize, key: Word) {
        if !key.is_undefined() && self.names[whole].get(self.view(whole, false), key).is_none() {
            self.promise(whole, key);
            // In a list that can pay, it counts once its item is made.
            if let Some(notes) =
                self.search.notes.as_mut().filter(|_| self.hoisting[whole].payers == 0)
            {
                notes.note_promises(&self.trail[self.trail.len() - 1..], false);
            }
        }
    }

    #[inline(never)]
    pub(super) fn pick(
        &mut self,
        ask: &Ask<'e>,
        up: Option<&Ask<'e>>,
        leaf: &Leaf,
        pick: &Pick,
        source: Word,
        budget: SizeBudget,
    ) -> Made {
        let mark = self.mark();
        if pick.is_one {
            let node = self
                .write_candidate(leaf, pick, source)
                .and_then(|made| self.judge_name(ask, up, made));
            return node.ok_or(Fail::Never);
        }
        let (source, count) = self.candidates(source);
        if let Some(whole) = self.forward_in(source, count) {
            let made = self.emit(&ask.child.step, budget)?;
            let node = self.bind(ask, made);
            let key = pick.key.get(self);
            self.promise_key(whole, key);
            match self.judge_name(ask, up, node) {
                Some(node) => return Ok(node),
                None => self.rewind(mark),
            }
        }
        // A value that these givens have refused is skipped without building anything.
        let demand = up
            .filter(|_| source.tag() == tag::VIEW)
            .map(|up| mix(up.demand.get(), self.search.name_layout as u64));
        let mut tries = 0;
        if count == 0 {
            return Err(Fail::Never);
        }
        let situation =
            demand.and(up).map(|up| mix(up.shape.get(), self.search.name_layout as u64));
        let unsuited = situation
            .filter(|_| !self.search.is_daring)
            .and_then(|own| self.search.lessons.unsuited(own))
            .unwrap_or_default();
        for index in self.scan(count) {
            let candidate = self.candidate(source, index);
            let Some((key, value, class)) = candidate.filter(|own| !unsuited.has(own.2)) else {
                continue;
            };
            let refusal = demand.map(|demand| mix(demand, value.0));
            if refusal
                .and_then(|refusal| self.search.refusals.get(&refusal))
                .is_some_and(|&stamp| self.memo.stands(stamp))
            {
                continue;
            }
            self.search.verdict = Verdict::NotAsked;
            let node = match up.filter(|_| {
                leaf.is_text
                    && pick.unwraps.is_empty()
                    && ask.child.checks.is_blind
                    && key.is_text()
            }) {
                Some(up) => self.judge_unwritten(ask, up, key, |m| m.write_word(leaf, key)),
                None => self
                    .write_candidate(leaf, pick, key)
                    .and_then(|made| self.judge_name(ask, up, made)),
            };
            if let (Some(notes), Some(situation)) = (&mut self.search.notes, situation) {
                notes.note_name(situation, class, self.search.verdict);
            }
            if let Some(node) = node {
                return Ok(node);
            }
            self.rewind(mark);
            match (self.search.verdict, refusal) {
                (Verdict::Refused(read), Some(refusal)) if read & VOLATILE == 0 => {
                    self.search.refusals.insert(refusal, self.memo.stamp(read));
                }
                (Verdict::Passed, _) if tries + 1 == TRIED_NAMES => break,
                (Verdict::Passed, _) => {
                    (tries, self.search.work) = (tries + 1, self.search.work + 1)
                }
                (Verdict::NotAsked, _) => self.search.work += u32::from(index % 4 == 0),
                _ => {}
            }
        }
        self.search.work += count.min(SCANNED_NAMES) as u32 / 16;
        Err(Fail::Never)
    }

    /// Writes any name of a namespace that the field can have.
    #[inline(always)]
    pub(super) fn name(&mut self, names: &Operand, leaf: &Leaf) -> Result<(), Fail> {
        let names = names.get(self);
        let (names, count) = self.candidates(names);
        for index in self.scan(count) {
            let key = self.candidate(names, index).map(|own| own.0).filter(|key| key.is_text());
            if key.is_some_and(|key| self.write_word(leaf, key)) {
                return Ok(());
            }
        }
        Err(Fail::Never)
    }

    /// Writes the text that gives a candidate. None if the field has no such text.
    #[inline(always)]
    fn write_candidate(&mut self, leaf: &Leaf, pick: &Pick, candidate: Word) -> Option<Word> {
        let (mut text, mut is_caseless) = (candidate, false);
        for unwrap in &pick.unwraps {
            is_caseless |= matches!(unwrap, Unwrap::Case);
            text = self.unwrapped(unwrap, text)?;
        }
        text.is_text().then_some(())?;
        if is_caseless && self.random.percent(MIXED_CASE) {
            let mut other = SmallVec::<[u8; 32]>::from_slice(&self.heap.bytes(text));
            let letters = other.iter_mut().filter(|byte| byte.is_ascii_alphabetic());
            letters.for_each(|letter| *letter ^= self.random.next() as u8 & 0x20);
            if leaf.token.is_none() && leaf.drawn.has(&other) && self.write_text(leaf, &other) {
                return Some(NOTHING);
            }
        }
        if self.write_word(leaf, text) {
            return Some(if self.out.has_tokens && leaf.is_text { text } else { NOTHING });
        }
        let cases = [u8::to_ascii_uppercase, u8::to_ascii_lowercase];
        cases.into_iter().filter(|_| is_caseless).find_map(|case| {
            let other: SmallVec<[u8; 32]> = self.heap.bytes(text).iter().map(case).collect();
            self.write_text(leaf, &other).then_some(NOTHING)
        })
    }

    fn unwrapped(&mut self, unwrap: &Unwrap, value: Word) -> Option<Word> {
        let affix = match unwrap {
            Unwrap::Case => return Some(value),
            Unwrap::Part(at) if value.tag() == tag::LIST => {
                return self.heap.items(value).get(*at).copied();
            }
            Unwrap::Part(at) => {
                let fields = self
                    .program
                    .variants
                    .get(value.low())
                    .filter(|_| value.tag() == tag::DATA)?
                    .fields
                    .len();
                return (*at < fields).then(|| self.heap.items[value.high() + at]);
            }
            Unwrap::Prefix(affix) | Unwrap::Suffix(affix) => affix.get(self),
        };
        let (whole, affix) = (self.bytes(value)?, self.bytes(affix)?);
        let rest = if matches!(unwrap, Unwrap::Prefix(_)) {
            whole.strip_prefix(&*affix)
        } else {
            whole.strip_suffix(&*affix)
        };
        let rest = SmallVec::<[u8; 32]>::from_slice(rest?);
        Some(self.heap.text(&rest))
    }

    /// As `write_text`, from the heap.
    #[inline(always)]
    fn write_word(&mut self, leaf: &Leaf, word: Word) -> bool {
        let (program, text, out) = (self.program, self.heap.bytes(word), &mut self.out);
        match (&program.lexer, leaf.token) {
            (Some(lexer), Some(kind)) => out
                .known_lexeme(program, kind, word, &text)
                .is_some_and(|lexeme| out.token(lexer, program.settings.spaced, lexeme, &text)),
            (None, _) if word.tag() == tag::SHORT => {
                leaf.all.has(&text) && {
                    word.write_short(&mut out.bytes);
                    true
                }
            }
            _ => super::field::write(program, out, leaf, &text),
        }
    }
}

//! Deterministic automata over bytes, trimmed so that every live state can still accept.

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use rustc_hash::FxHashMap;

use super::{NONE, Pattern};

#[derive(Clone)]
pub struct Dfa {
    classes: [u8; 256],
    /// The bytes of each class.
    members: Vec<Vec<u8>>,
    next: Vec<u32>,
    /// For each state, the first pattern that accepts there, or `NONE`.
    accepts: Vec<u32>,
    pub start: u32,
}

impl Dfa {
    pub const DEAD: u32 = 0;
    /// The most memory that building one automaton may take, in bytes.
    pub const MAX_BYTES: usize = 64 << 20;

    /// None if the automaton would be too large.
    pub fn build<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Option<Dfa> {
        Dfa::within(Self::MAX_BYTES, patterns)
    }

    /// Its classes of bytes, each split by what `class` tells apart.
    fn split_classes<C: Eq + std::hash::Hash>(&self, class: impl Fn(u8) -> C) -> [u8; 256] {
        let mut ids = FxHashMap::default();
        std::array::from_fn(|byte| {
            let fresh = ids.len() as u8;
            *ids.entry((self.classes[byte], class(byte as u8))).or_insert(fresh)
        })
    }

    /// None unless it is about as large as the pattern. Parts whose ends are not marked, such as
    /// varints before any bytes, can take seconds to tell apart, and their users can do without.
    pub fn if_modest(pattern: &Pattern) -> Option<Dfa> {
        let most = pattern.positions().saturating_mul(1024).saturating_add(256 << 10);
        Dfa::within(most.min(Self::MAX_BYTES as u64) as usize, [pattern])
    }

    fn within<'a>(most: usize, patterns: impl IntoIterator<Item = &'a Pattern>) -> Option<Dfa> {
        let hirs: Vec<_> = patterns.into_iter().map(Pattern::to_hir).collect();
        let config = thompson::Config::new()
            .utf8(false)
            .which_captures(thompson::WhichCaptures::None)
            .nfa_size_limit(Some(most / 4));
        let nfa = thompson::Compiler::new().configure(config).build_many_from_hir(&hirs).ok()?;
        let config = dense::Config::new()
            .match_kind(MatchKind::All)
            .start_kind(StartKind::Anchored)
            .accelerate(false)
            .dfa_size_limit(Some(most))
            .determinize_size_limit(Some(most));
        let dense = dense::Builder::new().configure(config).build_from_nfa(&nfa).ok()?;
        let first = dense.start_state(&start::Config::new().anchored(Anchored::Yes)).ok()?;
        let classes = std::array::from_fn(|byte| dense.byte_classes().get(byte as u8));
        Some(Dfa::explore(
            classes,
            first,
            |state, byte| dense.next_state(state, byte),
            |state| {
                let end = dense.next_eoi_state(state);
                let matches = if dense.is_match_state(end) { dense.match_len(end) } else { 0 };
                (0..matches).map(|i| dense.match_pattern(end, i).as_u32()).min().unwrap_or(NONE)
            },
        ))
    }

    /// The strings that this automaton gives to `pattern`.
    pub fn only(&self, pattern: u32) -> Dfa {
        Dfa::explore(
            self.classes,
            self.start,
            |state, byte| self.step(state, byte),
            |state| if self.pattern(state) == pattern { 0 } else { NONE },
        )
    }

    /// The strings that this accepts, and that `other` accepts or, if not `agree`, rejects.
    pub fn intersect(&self, other: &Dfa, agree: bool) -> Option<Dfa> {
        if self.states() * other.states() > 1 << 20 {
            return None;
        }
        let classes = self.split_classes(|byte| other.class(byte));
        let step = |(a, b), byte| (self.step(a, byte), other.step(b, byte));
        let accept = |(a, b)| if self.is_final(a) && other.is_final(b) == agree { 0 } else { NONE };
        Some(Dfa::explore(classes, (self.start, other.start), step, accept))
    }

    /// The strings that this accepts and that `test`, an automaton given by its steps, does too.
    /// Bytes that `class` does not tell apart must be alike to it. None if it has too many states.
    pub fn filtered<S: Clone + Eq + std::hash::Hash, C: Eq + std::hash::Hash>(
        &self,
        class: impl Fn(u8) -> C,
        first: S,
        step: impl Fn(&S, u8) -> S,
        accepts: impl Fn(&S) -> bool,
    ) -> Option<Dfa> {
        const MOST_STATES: usize = 20_000;
        let classes = self.split_classes(class);
        let states = std::cell::RefCell::new(
            indexmap::IndexSet::<_, rustc_hash::FxBuildHasher>::from_iter([(self.start, first)]),
        );
        let advance = |id: Option<usize>, byte| {
            let mut states = states.borrow_mut();
            let (own, other) = &states[id.filter(|_| states.len() < MOST_STATES)?];
            let own = Some(self.step(*own, byte)).filter(|&own| own != Self::DEAD)?;
            let next = (own, step(other, byte));
            Some(states.insert_full(next).0)
        };
        let is_final =
            |id: usize| self.is_final(states.borrow()[id].0) && accepts(&states.borrow()[id].1);
        let dfa = Dfa::explore(classes, Some(0), advance, |id| {
            if id.is_some_and(is_final) { 0 } else { NONE }
        });
        (states.borrow().len() < MOST_STATES).then_some(dfa)
    }

    #[inline]
    pub fn class(&self, byte: u8) -> u8 {
        self.classes[byte as usize]
    }

    fn explore<S: Copy + Eq + std::hash::Hash>(
        classes: [u8; 256],
        first: S,
        step: impl Fn(S, u8) -> S,
        accept: impl Fn(S) -> u32,
    ) -> Dfa {
        let mut members =
            vec![Vec::new(); classes.iter().map(|&class| class as usize + 1).max().unwrap_or(1)];
        (0..=255u8).for_each(|byte| members[classes[byte as usize] as usize].push(byte));
        let (mut states, mut ids, mut next) =
            (vec![first], FxHashMap::from_iter([(first, 0u32)]), Vec::new());
        let mut sources: Vec<Vec<u32>> = vec![Vec::new()];
        let mut done = 0;
        while let Some(&state) = states.get(done) {
            let mut latest = None;
            for class in &members {
                // Most classes lead where the one before does.
                let target = step(state, class[0]);
                if latest.replace(target) == Some(target) {
                    next.push(next[next.len() - 1]);
                    continue;
                }
                let id = *ids.entry(target).or_insert_with(|| {
                    states.push(target);
                    sources.push(Vec::new());
                    states.len() as u32 - 1
                });
                if sources[id as usize].last() != Some(&(done as u32)) {
                    sources[id as usize].push(done as u32);
                }
                next.push(id);
            }
            done += 1;
        }

        let accepts: Vec<u32> = states.iter().map(|&state| accept(state)).collect();
        let mut live: Vec<u32> =
            (0..states.len() as u32).filter(|&id| accepts[id as usize] != NONE).collect();
        let mut renamed = vec![Self::DEAD; states.len()];
        live.iter().zip(1..).for_each(|(&id, name)| renamed[id as usize] = name);
        let mut done = 0;
        while let Some(&id) = live.get(done) {
            for &source in &sources[id as usize] {
                if renamed[source as usize] == Self::DEAD {
                    live.push(source);
                    renamed[source as usize] = live.len() as u32;
                }
            }
            done += 1;
        }
        let width = members.len();
        let rows = live
            .iter()
            .flat_map(|&id| &next[id as usize * width..][..width])
            .map(|&id| renamed[id as usize]);
        Dfa {
            classes,
            next: std::iter::repeat_n(Self::DEAD, width).chain(rows).collect(),
            accepts: [NONE]
                .into_iter()
                .chain(live.iter().map(|&id| accepts[id as usize]))
                .collect(),
            members,
            start: renamed[0],
        }
    }

    #[inline]
    pub fn step(&self, state: u32, byte: u8) -> u32 {
        self.next[state as usize * self.members.len() + self.classes[byte as usize] as usize]
    }

    #[inline]
    pub fn pattern(&self, state: u32) -> u32 {
        self.accepts[state as usize]
    }

    #[inline]
    pub fn is_final(&self, state: u32) -> bool {
        self.pattern(state) != NONE
    }

    /// Whether any bytes at all are accepted from `state` on, which they never leave.
    pub fn takes_anything(&self, state: u32) -> bool {
        let row = &self.next[state as usize * self.members.len()..][..self.members.len()];
        self.is_final(state) && row.iter().all(|&next| next == state)
    }

    #[inline]
    pub fn run(&self, mut state: u32, mut bytes: &[u8]) -> u32 {
        // A long text mostly stays in one state, and there no step waits for the one before.
        while let Some((block, rest)) = bytes.split_first_chunk::<16>() {
            if state == Self::DEAD {
                return state;
            } else if block.iter().any(|&byte| self.step(state, byte) != state) {
                state = block.iter().fold(state, |state, &byte| self.step(state, byte));
            }
            bytes = rest;
        }
        bytes.iter().fold(state, |state, &byte| self.step(state, byte))
    }

    /// The longest start of `bytes` that is accepted and `fits`, and how many were read to know that.
    #[inline]
    pub fn longest(&self, bytes: &[u8], fits: impl Fn(usize) -> bool) -> (Option<usize>, usize) {
        let (mut state, mut at, mut best) = (self.start, 0, None);
        while state != Self::DEAD {
            let row = &self.next[state as usize * self.members.len()..][..self.members.len()];
            let (first, mut next) = (at, Self::DEAD);
            // While it stays in one state, no step waits for the one before.
            while let Some(&byte) = bytes.get(at) {
                next = row[usize::from(self.classes[usize::from(byte)])];
                if next != state {
                    break;
                }
                (at, next) = (at + 1, Self::DEAD);
            }
            if self.is_final(state) {
                best = (first..at + 1).rev().find(|&end| fits(end)).or(best);
            }
            (state, at) = (next, at + 1);
        }
        (best, at)
    }

    pub fn accepts(&self, bytes: &[u8]) -> bool {
        self.is_final(self.run(self.start, bytes))
    }

    /// A shortest string that is accepted and not empty; nothing if there is none.
    pub fn shortest(&self) -> Vec<u8> {
        let (mut queue, mut seen) = (
            std::collections::VecDeque::from([(self.start, Vec::new())]),
            vec![false; self.states()],
        );
        while let Some((state, text)) = queue.pop_front() {
            if self.is_final(state) && !text.is_empty() {
                return text;
            }
            let fresh = self
                .edges(state)
                .filter(|edge| !std::mem::replace(&mut seen[edge.1 as usize], true));
            queue.extend(fresh.map(|(bytes, next)| (next, [&text[..], &bytes[..1]].concat())));
        }
        Vec::new()
    }

    /// The bytes that its strings have, in order.
    pub fn bytes(&self) -> Vec<u8> {
        let is_used = |class: usize| {
            self.next.iter().skip(class).step_by(self.members.len()).any(|&own| own != Self::DEAD)
        };
        let used = Vec::from_iter((0..self.members.len()).map(is_used));
        (0..=255).filter(|&byte| used[usize::from(self.class(byte))]).collect()
    }

    pub fn is_ascii(&self) -> bool {
        self.bytes().is_ascii()
    }

    /// The number of states, the dead one included.
    pub fn states(&self) -> usize {
        self.accepts.len()
    }

    /// The live transitions out of `state`: the bytes, and where they lead.
    pub fn edges(&self, state: u32) -> impl Iterator<Item = (&[u8], u32)> + Clone {
        let row = &self.next[state as usize * self.members.len()..][..self.members.len()];
        self.members
            .iter()
            .zip(row)
            .filter(|edge| *edge.1 != Self::DEAD)
            .map(|(bytes, &target)| (bytes.as_slice(), target))
    }
}

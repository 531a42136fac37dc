//! The grammar as one automaton for each rule, over bytes or token kinds, for the search for edits.

use rustc_hash::FxHashMap;

use crate::ir::{Dfa, ElemId, Kind, NONE, Program, TermId, UNBOUNDED};

pub struct Network {
    pub states: Vec<State>,
    /// The spec's rules, then its regexes.
    pub rules: Vec<Rule>,
    /// Sets of symbols, sorted.
    pub classes: Vec<Vec<u32>>,
    /// It allows more than the grammar: any count for a computed one, say.
    pub loose: bool,
    regexes: FxHashMap<TermId, u32>,
}

#[derive(Default)]
pub struct State {
    pub moves: Vec<(Move, u32)>,
    /// The rule that may end here, or `NONE`.
    pub ends: u32,
    /// The fewest symbols from here to the end of its rule, and the move that starts them.
    pub rest: (u32, u32),
}

#[derive(Clone, Copy)]
pub enum Move {
    Free,
    Symbol(u32),
    Call(u32),
}

pub struct Rule {
    pub start: u32,
}

/// Past this many states repetitions are no longer unrolled, and past twice as many terminals are not spelled out.
const MAX_STATES: usize = 400_000;

impl Network {
    pub fn new(program: &Program) -> Network {
        let mut network = Network {
            states: Vec::new(),
            rules: Vec::new(),
            classes: Vec::new(),
            loose: false,
            regexes: FxHashMap::default(),
        };
        program.rules.iter().for_each(|_| _ = network.rule());
        for (_, alt) in program.reachable_alts() {
            let end = network.element(program, alt.body, network.rules[alt.rule].start);
            let last = network.after(end, Move::Free);
            network.states[last as usize].ends = alt.rule.0;
        }
        network.measure();
        network
    }

    fn state(&mut self) -> u32 {
        self.states.push(State { moves: Vec::new(), ends: NONE, rest: (NONE, NONE) });
        self.states.len() as u32 - 1
    }

    fn rule(&mut self) -> u32 {
        let start = self.state();
        self.rules.push(Rule { start });
        self.rules.len() as u32 - 1
    }

    fn link(&mut self, from: u32, step: Move, to: u32) {
        self.states[from as usize].moves.push((step, to));
    }

    fn after(&mut self, from: u32, step: Move) -> u32 {
        let to = self.state();
        self.link(from, step, to);
        to
    }

    fn symbols(&mut self, symbols: impl IntoIterator<Item = u32>) -> Move {
        self.classes.push(symbols.into_iter().collect());
        Move::Symbol(self.classes.len() as u32 - 1)
    }

    /// Adds paths for an element that start at `from`, and gives their end. None leads back to `from`.
    fn element(&mut self, program: &Program, id: ElemId, from: u32) -> u32 {
        match &program.element(id).kind {
            Kind::Terminal(id) => self.terminal(program, *id, from),
            Kind::Call(rule, _) => self.after(from, Move::Call(rule.0)),
            Kind::Seq(items) => {
                items.iter().fold(from, |state, &item| self.element(program, item, state))
            }
            Kind::Choice(branches) => {
                let end = self.state();
                for &(_, branch) in branches {
                    let last = self.element(program, branch, from);
                    self.link(last, Move::Free, end);
                }
                end
            }
            Kind::Group(inner) => self.element(program, *inner, from),
            &Kind::Repeat { item, min, max } => self.repeat(program, item, (min, max), from),
            &Kind::Counted { item, .. } => {
                self.loose = true;
                self.repeat(program, item, (0, UNBOUNDED), from)
            }
            Kind::Encoded(..) => self.any_bytes(from),
            Kind::Layout(_) => from,
        }
    }

    /// Stands in for what the network cannot hold.
    fn any_bytes(&mut self, from: u32) -> u32 {
        let (any, state) = (self.symbols(0..256), self.after(from, Move::Free));
        self.link(state, any, state);
        self.loose = true;
        self.after(state, Move::Free)
    }

    fn repeat(
        &mut self,
        program: &Program,
        item: ElemId,
        (min, max): (u64, u64),
        mut state: u32,
    ) -> u32 {
        let (end, mut count) = (self.state(), 0);
        while count < if max == UNBOUNDED { min } else { max } && self.states.len() < MAX_STATES {
            if count >= min {
                self.link(state, Move::Free, end);
            }
            let next = self.after(state, Move::Free);
            (state, count) = (self.element(program, item, next), count + 1);
        }
        self.loose |= count < min || count < max && max != UNBOUNDED;
        if count < max {
            state = self.after(state, Move::Free);
            let last = self.element(program, item, state);
            self.link(last, Move::Free, state);
        }
        self.link(state, Move::Free, end);
        end
    }

    fn terminal(&mut self, program: &Program, id: TermId, from: u32) -> u32 {
        let terminal = program.terminal(id);
        let sequence: Vec<u32> = match (terminal.token, terminal.pattern.literal()) {
            (Some(kind), _) => vec![kind],
            (None, _) if self.states.len() > 2 * MAX_STATES => return self.any_bytes(from),
            (None, Some(bytes)) => bytes.iter().map(|&byte| byte.into()).collect(),
            (None, None) if program.dfa(id).states() <= 64 => {
                return self.automaton(program.dfa(id), from);
            }
            (None, None) => {
                let rule = self.regexes.get(&id).copied().unwrap_or_else(|| {
                    let rule = self.rule();
                    let end = self.automaton(program.dfa(id), self.rules[rule as usize].start);
                    self.states[end as usize].ends = rule;
                    *self.regexes.entry(id).or_insert(rule)
                });
                return self.after(from, Move::Call(rule));
            }
        };
        sequence.into_iter().fold(from, |state, symbol| {
            let step = self.symbols([symbol]);
            self.after(state, step)
        })
    }

    fn automaton(&mut self, dfa: &Dfa, from: u32) -> u32 {
        let first = self.states.len() as u32;
        (0..dfa.states()).for_each(|_| _ = self.state());
        let end = self.state();
        self.link(from, Move::Free, first + dfa.start);
        for state in 1..dfa.states() as u32 {
            let mut edges: Vec<(u32, u32)> = dfa
                .edges(state)
                .flat_map(|(bytes, next)| bytes.iter().map(move |&byte| (next, byte.into())))
                .collect();
            edges.sort_unstable();
            for group in edges.chunk_by(|a, b| a.0 == b.0) {
                let step = self.symbols(group.iter().map(|edge| edge.1));
                self.link(first + state, step, first + group[0].0);
            }
            if dfa.is_final(state) {
                self.link(first + state, Move::Free, end);
            }
        }
        end
    }

    /// The fewest symbols that a move can stand for.
    pub fn width(&self, step: Move) -> u32 {
        match step {
            Move::Free => 0,
            Move::Symbol(_) => 1,
            Move::Call(rule) => self.states[self.rules[rule as usize].start as usize].rest.0,
        }
    }

    /// Finds each state's shortest way out, nearest first.
    fn measure(&mut self) {
        let mut dependents = vec![Vec::new(); self.states.len()];
        let mut queue = std::collections::BinaryHeap::new();
        for (id, state) in (0..).zip(&self.states) {
            for (index, &(step, to)) in (0..).zip(&state.moves) {
                dependents[to as usize].push((id, index));
                if let Move::Call(rule) = step {
                    dependents[self.rules[rule as usize].start as usize].push((id, index));
                }
            }
            queue.extend((state.ends != NONE).then_some(std::cmp::Reverse((0, id, NONE))));
        }
        while let Some(std::cmp::Reverse((length, id, index))) = queue.pop() {
            if self.states[id as usize].rest.0 != NONE {
                continue;
            }
            self.states[id as usize].rest = (length, index);
            for &(source, index) in &dependents[id as usize] {
                let (step, to) = self.states[source as usize].moves[index as usize];
                let total = self.width(step).saturating_add(self.states[to as usize].rest.0);
                queue.extend((total != NONE).then_some(std::cmp::Reverse((total, source, index))));
            }
        }
    }

    /// The classes of a rule's shortest sentence.
    pub fn shortest(&self, rule: u32) -> impl Iterator<Item = u32> {
        let mut stack = vec![self.rules[rule as usize].start];
        std::iter::from_fn(move || {
            loop {
                let state = &self.states[stack.pop()? as usize];
                let Some(&(step, to)) =
                    state.moves.get(state.rest.1 as usize).filter(|_| state.rest.0 > 0)
                else {
                    continue;
                };
                stack.push(to);
                match step {
                    Move::Symbol(class) => return Some(class),
                    Move::Call(rule) => stack.push(self.rules[rule as usize].start),
                    Move::Free => {}
                }
            }
        })
    }

    /// The symbol of a class that is best shown: among bytes, a letter or a digit.
    pub fn example(&self, class: u32) -> u32 {
        let plainness = |symbol: &u32| {
            char::from_u32(*symbol).map(|own| (own.is_ascii_alphanumeric(), own.is_ascii_graphic()))
        };
        self.classes[class as usize].iter().copied().rev().max_by_key(plainness).unwrap_or(NONE)
    }

    #[inline]
    pub fn has(&self, class: u32, symbol: u32) -> bool {
        self.classes[class as usize].binary_search(&symbol).is_ok()
    }
}

//! The compiled reader: it parses a valid input and judges it in one pass, with no tree.
//!
//! It is a left-corner parser. A call starts with an alternative that can read the next symbol, and
//! *climbs* from that node through the alternatives that start with it, up to the rule that was
//! called. It takes the longest way first and never goes back into a call that has matched, so it
//! can miss a derivation. What it finds is valid, and the general parser stands behind it.

mod backtrack;
mod code;
mod compile;
mod history;
mod log;
mod names;
mod outcomes;
mod repeat;
mod run;
mod statements;
pub mod trace;
mod verify;
mod ways;

use std::sync::Arc;

use specgen_front::eval::Places;
use specgen_front::ir::{ElemId, Program};
use specgen_front::parse::Lookahead;
use specgen_front::score::{self, Reading};

use crate::machine::run::Search;
use crate::machine::value::{Word, tag};
use crate::machine::{FIRST_ALT, Machine};
use backtrack::{Call, Choice};
pub use code::Grammar;
use history::History;
use log::Log;
use outcomes::Outcomes;
pub use verify::{Exhaustive, Verdict, Verifier};
use ways::Tables;

/// The steps that may be taken for each symbol that is passed, and to begin with.
const STEPS_PER_SYMBOL: u64 = 300;
const FIRST_STEPS: u64 = 20_000;
/// Spans and frames have 30 bits.
const MOST_BYTES: usize = 1 << 29;

/// Reads inputs on one thread.
pub struct Reader<'e> {
    m: Machine<'e>,
    grammar: &'e Grammar,
    lookahead: &'e Lookahead,
    tables: Tables,
    /// Constraints are left aside.
    is_lenient: bool,
    /// The log has the alternative of each call.
    is_survey: bool,
    /// Repeated declarations may be left out, and some have been.
    may_skip: bool,
    has_skipped: bool,
    pos: u32,
    /// The current element cannot end after this.
    limit: u32,
    latest: Latest,
    call: Call,
    callers: Vec<Call>,
    choices: Vec<Choice>,
    /// What the running alternatives keep of their groups and repetitions.
    temps: Vec<u32>,
    /// The slots that they have changed since their choices, with what those held.
    undo: Vec<(u32, Word)>,
    outcomes: Outcomes,
    history: History,
    log: Log,
    steps: u64,
    /// The steps at which the limits are next looked at, and the furthest position that was then seen.
    checkpoint: u64,
    furthest: u32,
}

/// The element that has just been read. In place of a node, an alternative without a frame has its id.
#[derive(Default, Clone, Copy)]
struct Latest {
    node: Word,
    start: u32,
    collected: u32,
}

impl Grammar {
    /// None where one pass cannot tell what the reference evaluator would say.
    pub fn new(program: &Program, lookahead: &Lookahead, places: &Places) -> Option<Grammar> {
        specgen_front::ir::deeper(|| compile::compile(program, lookahead, places, false))
    }

    pub fn reader<'e>(&'e self, program: &'e Program, lookahead: &'e Lookahead) -> Reader<'e> {
        let search = Search::new(&self.code, Arc::default(), 0).unlimited();
        let mut m = Machine::new(program, &self.code, search);
        m.trace.is_on = true;
        Reader {
            m,
            grammar: self,
            lookahead,
            tables: Tables::new(self, lookahead),
            is_lenient: false,
            is_survey: false,
            may_skip: true,
            has_skipped: false,
            pos: 0,
            limit: 0,
            latest: Latest::default(),
            call: Call::default(),
            callers: Vec::new(),
            choices: Vec::new(),
            temps: Vec::new(),
            undo: Vec::new(),
            outcomes: Outcomes::default(),
            history: History::new(program),
            log: Log::default(),
            steps: 0,
            checkpoint: 0,
            furthest: 0,
        }
    }
}

impl score::Reader for Reader<'_> {
    fn read(&mut self, input: &[u8], is_survey: bool) -> Option<Reading> {
        self.is_survey = is_survey;
        (self.derives(input, false) && !self.m.is_unsure).then_some(())?;
        let expected = self.m.expected(self.latest.node);
        Some(Reading { expected, ..self.log.reading(self.m.program, &self.grammar.blocks) })
    }

    fn stop(&mut self, input: &[u8]) -> Option<(usize, usize)> {
        let (out, symbol) =
            (!self.derives(input, true)).then_some((&self.m.out, self.furthest as usize))?;
        let token = out.tokens.get(symbol).map_or(input.len(), |token| token.start as usize);
        Some((symbol, if out.has_tokens { token } else { symbol }))
    }
}

impl Reader<'_> {
    fn derives(&mut self, input: &[u8], is_lenient: bool) -> bool {
        (self.is_lenient, self.furthest) = (is_lenient, 0);
        if input.len() >= MOST_BYTES {
            return false;
        }
        let mut has_matched = false;
        for may_skip in [true, false] {
            (self.may_skip, self.has_skipped) = (may_skip, false);
            self.load(input);
            has_matched = self.run().is_some() && !self.m.is_halted;
            self.unwind();
            if !(self.has_skipped && self.m.is_unsure) {
                break;
            }
        }
        has_matched
    }

    fn load(&mut self, input: &[u8]) {
        self.m.reset();
        self.m.trace.clear();
        self.m.out.bytes.extend_from_slice(input);
        if let Some(lexer) = &self.m.program.lexer {
            lexer.split(input, 0, &mut self.m.out.tokens);
        }
        (self.pos, self.limit) = (0, self.m.out.position() as u32);
        (self.steps, self.checkpoint) = (0, 0);
        // One statement may go over all of a long input.
        self.m.most_fuel =
            self.m.program.limits.fuel.saturating_mul(1 + (input.len() >> 18) as u64);
        self.call = Call { is_exact: true, ..Call::default() };
        self.outcomes.forget(0);
        self.outcomes.places.clear();
        self.history.clear();
        self.log.clear();
    }

    /// The next symbol, as the lookahead numbers them.
    #[inline(always)]
    fn symbol(&self) -> usize {
        self.tables.symbol(&self.m.out, self.pos, self.limit)
    }

    /// The latest node is what this element has called.
    #[inline(always)]
    fn note_call(&mut self, element: ElemId) {
        if self.is_survey {
            let node = self.latest.node;
            let alt = if node.tag() == tag::NODE { node.low() - FIRST_ALT } else { node.low() };
            self.log.call(element, alt);
        }
    }

    /// Counts a step, and says whether the search may go on.
    #[inline(always)]
    fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps < self.checkpoint || self.is_within_limits()
    }

    #[cold]
    fn is_within_limits(&mut self) -> bool {
        let limits = self.m.program.limits;
        self.furthest = self.furthest.max(self.pos);
        let usual = FIRST_STEPS + STEPS_PER_SYMBOL * u64::from(self.furthest);
        let most = limits.budget(usual).max(usual);
        let stacks = size_of_val(&self.callers[..]) + size_of_val(&self.choices[..]);
        let records = self.log.footprint() + self.history.footprint();
        let bytes = stacks + 8 * self.m.top + self.m.heap.footprint() + records;
        self.m.is_halted |= self.steps > most || bytes > limits.parser_memory();
        self.checkpoint = if self.m.is_halted { 0 } else { self.steps + 1024 };
        !self.m.is_halted
    }
}

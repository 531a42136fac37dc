//! The verifier: it tries every derivation of a small input that violates at most one constraint.
//!
//! It runs the reader's code, but keeps every choice, and goes back into calls that have matched. So
//! what it does not find does not exist. Where it cannot be sure of that, it gives no verdict.

mod clauses;
mod names;
mod run;

use rustc_hash::FxHashSet;
use specgen_front::eval::Places;
use specgen_front::ir::{AltId, ConstraintId, NONE, Program};
use specgen_front::parse::Lookahead;

pub use super::code::Clause;
use super::code::Grammar;
use super::ways::Tables;
use super::{Latest, MOST_BYTES};
use crate::machine::Machine;
use crate::machine::run::Search;
use names::Change;

/// The steps that may be taken for each symbol, and to begin with.
const STEPS_PER_SYMBOL: u64 = 60;
const FIRST_STEPS: u64 = 3000;

/// A spec, compiled for verifying.
pub struct Exhaustive(Grammar);

/// What the best derivation of an input is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Valid,
    /// It has one violated instance.
    Violates(ConstraintId),
    /// It has more, or there is none.
    Worse,
}

/// Verifies inputs on one thread.
pub struct Verifier<'e> {
    m: Machine<'e>,
    grammar: &'e Grammar,
    lookahead: &'e Lookahead,
    tables: Tables,
    /// Any derivation will do, whatever it violates.
    is_lenient: bool,
    /// The bytes of the input.
    length: usize,
    path: Path,
    /// Those on the path, ended or not.
    calls: Vec<Call>,
    choices: Vec<Choice>,
    /// The ends that choices of a terminal have left.
    ends: Vec<u32>,
    changes: Vec<Change>,
    /// The outcomes that calls have had after their first.
    outcomes: FxHashSet<u64>,
    /// Counts the calls, and whatever else needs a number of its own.
    serial: u64,
    steps: u64,
    is_in_doubt: bool,
}

/// How far the current derivation has come.
#[derive(Default, Clone, Copy)]
struct Path {
    pos: u32,
    limit: u32,
    call: u32,
    running: Running,
    latest: Latest,
    violated: Option<ConstraintId>,
    fulfilled: u32,
    /// A hash of all that has been declared and published.
    state: u64,
}

/// The alternative that a call is at.
#[derive(Default, Clone, Copy)]
struct Running {
    alt: AltId,
    /// That of the climbs after it.
    menu: u32,
    /// The addresses of its slots, and of its temps.
    frame: u32,
    temps: u32,
}

struct Call {
    site: u32,
    goal: u32,
    caller: u32,
    interrupted: Running,
    start: u32,
    args: u32,
    /// How many of each there were before it.
    choices: u32,
    collected: u32,
    serial: u64,
    /// A hash of its first outcome, or 0.
    outcome: u64,
}

struct Choice {
    path: Path,
    rest: Rest,
    /// How many of each there were.
    calls: u32,
    changes: u32,
    trail: u32,
    top: u32,
}

/// What a choice has left to try.
#[derive(Clone, Copy)]
enum Rest {
    Ways(u32),
    /// The ends from this one on, and the place to go on at after each.
    Ends(u32, u32),
    Jump(u32),
}

impl Exhaustive {
    /// None where the reader's code does not have every derivation.
    pub fn new(program: &Program, lookahead: &Lookahead, places: &Places) -> Option<Exhaustive> {
        let compile = || super::compile::compile(program, lookahead, places, true);
        let grammar = specgen_front::ir::deeper(compile)?;
        let is_whole = program.reachable_alts().all(|(id, _)| grammar.alts[id.index()].is_some());
        is_whole.then_some(Exhaustive(grammar))
    }

    pub fn verifier<'e>(&'e self, program: &'e Program, lookahead: &'e Lookahead) -> Verifier<'e> {
        let search = Search::new(&self.0.code, Default::default(), 0).unlimited();
        let mut m = Machine::new(program, &self.0.code, search);
        m.trace.is_on = true;
        Verifier {
            m,
            grammar: &self.0,
            lookahead,
            tables: Tables::new(&self.0, lookahead),
            is_lenient: false,
            length: 0,
            path: Path::default(),
            calls: Vec::new(),
            choices: Vec::new(),
            ends: Vec::new(),
            changes: Vec::new(),
            outcomes: FxHashSet::default(),
            serial: 0,
            steps: 0,
            is_in_doubt: false,
        }
    }
}

impl Verifier<'_> {
    /// None if it cannot tell.
    pub fn verdict(&mut self, input: &[u8]) -> Option<Verdict> {
        self.search(input, false)
    }

    /// Whether the input has a derivation. None if it cannot tell.
    pub fn parses(&mut self, input: &[u8]) -> Option<bool> {
        Some(self.search(input, true)? != Verdict::Worse)
    }

    /// Whether the last input has a symbol that no terminal can match.
    pub fn has_strays(&self) -> bool {
        let (out, length) = (&self.m.out, self.length);
        out.tokens.iter().any(|token| token.kind == NONE)
            || !out.has_tokens
                && out.bytes[..length].iter().any(|&byte| !self.lookahead.knows(byte))
    }

    fn search(&mut self, input: &[u8], is_lenient: bool) -> Option<Verdict> {
        (input.len() < MOST_BYTES).then_some(())?;
        self.load(input, is_lenient);
        // Of those with the most fulfilled instances: what they violate, unless they differ in that.
        let (mut best, mut at) = (None::<(u32, Option<ConstraintId>)>, Some(0));
        let mut verdict = Verdict::Worse;
        while at.is_some_and(|at| self.run(at)) {
            let Path { violated, fulfilled, .. } = self.path;
            match best {
                _ if violated.is_none() => {
                    (verdict, best) = (Verdict::Valid, None);
                    break;
                }
                Some((most, _)) if fulfilled < most => {}
                Some((most, other)) if fulfilled == most && other != violated => {
                    best = Some((most, None))
                }
                _ => best = Some((fulfilled, violated)),
            }
            at = self.backtrack();
        }
        self.undo_changes(0);
        if let Some((_, violated)) = best {
            verdict = Verdict::Violates(violated?);
        }
        (!self.has_doubts()).then_some(verdict)
    }

    fn load(&mut self, input: &[u8], is_lenient: bool) {
        self.m.reset();
        self.m.trace.clear();
        self.m.out.bytes.extend_from_slice(input);
        if let Some(lexer) = &self.m.program.lexer {
            lexer.split(input, 0, &mut self.m.out.tokens);
        }
        self.path = Path { limit: self.m.out.position() as u32, ..Path::default() };
        self.calls.clear();
        self.choices.clear();
        self.ends.clear();
        self.outcomes.clear();
        self.steps = FIRST_STEPS + STEPS_PER_SYMBOL * u64::from(self.path.limit.min(1 << 16));
        (self.is_lenient, self.length, self.is_in_doubt) = (is_lenient, input.len(), false);
    }

    /// A hoisted name may be declared later, so its lookup is a doubt too.
    #[inline(always)]
    fn has_doubts(&self) -> bool {
        self.is_in_doubt | self.m.is_halted | self.m.is_unsure | (self.m.trace.lookups != 0)
    }

    /// Counts so many steps, and says whether the search may go on.
    #[inline(always)]
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_sub(steps as u64);
        self.is_in_doubt |= self.steps == 0;
        !self.has_doubts()
    }

    #[inline(always)]
    fn keep(&mut self, rest: Rest) {
        self.choices.push(Choice {
            path: self.path,
            rest,
            calls: self.calls.len() as u32,
            changes: self.changes.len() as u32,
            trail: self.m.trail.len() as u32,
            top: self.m.top as u32,
        });
    }

    /// Goes on at the latest choice that is left.
    fn backtrack(&mut self) -> Option<u32> {
        while self.spend(1) {
            let choice = self.choices.pop()?;
            self.calls.truncate(choice.calls as usize);
            self.undo_changes(choice.changes as usize);
            self.m.undo_to(choice.trail as usize);
            (self.path, self.m.top) = (choice.path, choice.top as usize);
            self.m.frame = self.path.running.frame as usize;
            let next = match choice.rest {
                Rest::Ways(ways) => self.take(ways),
                Rest::Ends(first, next) => self.take_end(first, next),
                Rest::Jump(to) => Some(to),
            };
            if next.is_some() {
                return next;
            }
        }
        None
    }
}

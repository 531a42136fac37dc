//! Compiles a checked spec to steps and closures, and runs them to make valid inputs, and to read them.
//!
//! This crate is a part of `specgen`, and has no stable API of its own.

#![forbid(unsafe_code)]

pub mod edit;
mod explain;
mod lower;
mod machine;
mod pilot;
mod policy;
mod read;
pub mod route;

use std::sync::Arc;

use specgen_front::ir::{AltId, ElemId, Limit, Program};
use specgen_front::random::Random;
use specgen_front::tree::Draft;
use specgen_plan::alternative::twin::Twin;

use edit::{Revision, Tolerance};
use lower::Account;
use machine::Machine;
use machine::lessons::Lessons;
pub use machine::lessons::Record;
pub use machine::run::Luck;
use machine::run::{Journey, Search};
pub use machine::sampler::Sampler;
use machine::steps::Code;
pub use read::{Exhaustive, Grammar, Reader, Verdict, Verifier};
use route::Route;

/// The largest size that the pilot tries.
const PILOT_SIZE: u64 = 4000;

/// A compiled spec, with what its pilot has learnt. It is immutable, and shared between threads.
pub struct Engine {
    program: Arc<Program>,
    code: Code,
    /// The alternatives that are always wrong, and have a twin.
    spared: Vec<AltId>,
    lessons: Arc<Lessons>,
    account: Vec<Account>,
    purpose: Purpose,
}

/// What an engine's runners can do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Make inputs, as quickly as can be.
    Inputs,
    /// Make and revise drafts.
    Drafts,
}

/// The mean size to aim for.
#[derive(Clone, Copy)]
pub struct Size {
    pub bytes: u64,
    /// The caller or the spec has asked for it, so it is no guess.
    pub is_asked: bool,
}

/// Makes inputs on one thread.
pub struct Runner<'e> {
    machine: Machine<'e>,
    size: Size,
}

/// An input, while its runner has not gone on to the next.
pub struct Input<'r> {
    pub bytes: &'r [u8],
    pub expected: Option<Vec<u8>>,
    /// It is valid by construction. Otherwise it is very likely so, and must be parsed to be sure.
    pub is_sure: bool,
    /// The bytes at which its route ends.
    pub span: Option<std::ops::Range<usize>>,
    pub luck: Option<&'r Luck>,
}

impl Engine {
    /// `usual` is the spec's own size. None if it is too large to compile.
    pub fn new(
        program: Arc<Program>,
        usual: Size,
        twins: &[Twin],
        purpose: Purpose,
    ) -> Option<Engine> {
        let alts = twins.iter().map(|twin| twin.alt);
        let mut spared = Vec::from_iter(alts.filter(|&alt| program.alt(alt).is_always_wrong()));
        spared.dedup();
        let (code, account) =
            lower::compile(&program, (&spared, twins), purpose == Purpose::Drafts)?;
        let lessons =
            Lessons::learn(&program, &code, usual.bytes.min(PILOT_SIZE) as u32, usual.is_asked);
        Some(Engine { program, code, spared, lessons: Arc::new(lessons), account, purpose })
    }

    /// One with other twins, and the same lessons.
    pub fn with_twins(&self, twins: &[Twin]) -> Option<Engine> {
        let (program, spared, purpose) = (self.program.clone(), self.spared.clone(), self.purpose);
        let (code, account) =
            lower::compile(&program, (&spared, twins), purpose == Purpose::Drafts)?;
        let lessons = Arc::new(self.lessons.extended(&code));
        Some(Engine { program, code, spared, lessons, account, purpose })
    }

    /// How often the pilot has kept an option.
    pub fn kept(&self, option: ElemId) -> u64 {
        self.lessons.kept[option]
    }

    pub fn pilot(&self) -> Record {
        self.lessons.record
    }

    /// How each constraint, or `only` one, is met, and the steps of its alternative.
    pub fn explain(&self, only: Option<&str>) -> String {
        explain::explain(&self.program, &self.code, &self.account, only)
    }

    pub fn runner(&self, size: Size) -> Runner<'_> {
        let search = Search::new(&self.code, self.lessons.clone(), self.program.constraints.len());
        Runner { machine: Machine::new(&self.program, &self.code, search), size }
    }
}

impl<'e> Runner<'e> {
    pub const ATTEMPTS: u64 = policy::ATTEMPTS;

    /// One attempt, which depends on nothing but `random`.
    pub fn attempt(&mut self, random: Random, attempt: u64) -> Option<Input<'_>> {
        self.input(self.size, random, attempt)
    }

    /// The same for an input that takes a route. A runner that has made one makes no others.
    pub fn follow(
        &mut self,
        (route, size): (Route<'e>, Size),
        luck: Option<Luck>,
        random: Random,
    ) -> Option<Input<'_>> {
        self.machine.search.journey = Journey::new(route).with_luck(luck);
        self.input(size, random, 0)
    }

    /// One attempt at an input with its derivation, by a route if there is one.
    pub fn draft(
        &mut self,
        route: Option<Route<'e>>,
        (size, tolerance): (Size, Tolerance),
        random: Random,
    ) -> Option<Draft> {
        self.machine.search.journey = route.map(Journey::new).unwrap_or_default();
        self.machine.random = random;
        let draft = self.machine.draft(size.bytes.min(1 << 30) as u32, size.is_asked, tolerance);
        self.discard();
        draft
    }

    /// None unless something has been made again.
    pub fn revise(&mut self, revision: Revision<'e>, random: Random) -> Option<Draft> {
        self.machine.random = random;
        let draft = self.machine.revise(revision);
        self.discard();
        draft
    }

    /// Counts the choices of a draft as kept.
    pub fn keep(&mut self, draft: Arc<Draft>) {
        self.machine.revise(Revision { draft, redraw: None, mended: Vec::new() });
    }

    #[inline(always)]
    fn input(&mut self, size: Size, random: Random, attempt: u64) -> Option<Input<'_>> {
        let machine = &mut self.machine;
        machine.random = random;
        let root = machine.input(size.bytes.min(1 << 30) as u32, size.is_asked, attempt)?;
        let (expected, out) = (machine.expected(root), &machine.out);
        Some(Input {
            bytes: &out.bytes,
            expected,
            is_sure: !machine.is_unsure && !machine.code.is_unsure,
            span: machine.search.journey.span.clone().and_then(|span| out.bytes_of(span)),
            luck: machine.search.journey.twin.luck.as_ref(),
        })
    }

    /// That of the last attempt.
    pub fn work(&self) -> u64 {
        u64::from(self.machine.search.work) + self.machine.out.bytes.len() as u64 / 16
    }

    /// The limit that has stopped the last attempt.
    pub fn limit(&self) -> Option<Limit> {
        self.machine.limit()
    }

    /// Takes back the last input, so that its choices do not count as kept.
    pub fn discard(&mut self) {
        self.machine.rewind(Default::default());
    }

    /// The fields that can get their text as a whole, so the choices inside them are not all counted.
    pub fn spelled(&self) -> &[ElemId] {
        &self.machine.code.spelled
    }

    /// By element: how often it was chosen, and how often that was undone.
    pub fn choices(&self) -> &[[u64; 2]] {
        &self.machine.choices
    }

    /// By constraint: how often it has refused something.
    pub fn blame(&self) -> &[u64] {
        &self.machine.search.blame
    }
}

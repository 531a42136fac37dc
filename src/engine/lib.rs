//! Compiles a checked spec to steps and closures, and runs them to make valid inputs, and to read them.
//!
//! This crate is a part of `specgen`, and has no stable API of its own.

#![forbid(unsafe_code)]

mod code;
mod compile;
mod explain;
mod machine;
mod pilot;
mod plan;
mod policy;
mod read;
mod run;

use std::sync::{Arc, OnceLock};

use specgen_front::ir::{ElemId, Program};
use specgen_front::random::Random;

use compile::{Account, Code};
use machine::Machine;
use pilot::Lessons;
pub use pilot::Record;
pub use read::{Grammar, Reader};
use run::Search;

/// The largest size that the pilot tries.
const PILOT_SIZE: u64 = 4000;

/// A compiled spec, with what its pilot has learnt. It is immutable, and shared between threads.
pub struct Engine {
    program: Arc<Program>,
    code: Code,
    lessons: Arc<Lessons>,
    account: Vec<Account>,
    starved: Vec<ElemId>,
    scales: OnceLock<bool>,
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
}

impl Engine {
    /// `usual` is the spec's own size. None if it is too large to compile.
    pub fn new(program: Arc<Program>, usual: Size) -> Option<Engine> {
        let (code, account) = specgen_front::ir::deeper(|| compile::compile(&program))?;
        let (lessons, starved) =
            Lessons::learn(&program, &code, usual.bytes.min(PILOT_SIZE) as u32, usual.is_asked);
        Some(Engine {
            program,
            code,
            lessons: Arc::new(lessons),
            account,
            starved,
            scales: OnceLock::new(),
        })
    }

    pub fn pilot(&self) -> Record {
        self.lessons.record
    }

    /// Whether its inputs grow with their size, and its work about as they do, up to this size.
    pub fn scales_to(&self, bytes: u64) -> bool {
        let pilot = self.pilot();
        let probe = || {
            let mut runner = self.runner(Size { bytes: 8 * pilot.size, is_asked: true });
            let (mut made, mut work) = (0, 0);
            for index in 0..3 {
                let input = runner.attempt(Random::new(0, &[index]), 2);
                made += input.map_or(0, |input| input.bytes.len() as u64);
                work += u64::from(runner.machine.search.work);
            }
            let most = self.program.rule(self.program.root).drawn.max;
            made >= most.min(8 * pilot.size)
                && work * pilot.bytes <= made * (4 * pilot.work + pilot.bytes)
        };
        bytes <= 3 * pilot.size || *self.scales.get_or_init(probe)
    }

    /// The alternatives and branches that the pilot has often tried, and hardly ever kept.
    pub fn starved(&self) -> &[ElemId] {
        &self.starved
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

impl Runner<'_> {
    pub const ATTEMPTS: u64 = policy::ATTEMPTS;

    /// One attempt, which depends on nothing but `random`.
    pub fn attempt(&mut self, random: Random, attempt: u64) -> Option<Input<'_>> {
        let machine = &mut self.machine;
        machine.random = random;
        let root =
            machine.input(self.size.bytes.min(1 << 30) as u32, self.size.is_asked, attempt)?;
        let expected = machine.expected(root);
        Some(Input {
            bytes: &machine.out.bytes,
            expected,
            is_sure: !machine.is_unsure && !machine.code.is_unsure,
        })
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

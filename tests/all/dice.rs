//! What the tests of random specs share.

use proptest::prelude::*;
use specgen::{Level, Limits, Loader, Mode, Options, Side, Spec};

use crate::support::{CRITERIA, options};

/// The decisions that make a spec. Zeros give the simplest one, so failures shrink.
pub struct Dice(pub std::vec::IntoIter<u8>);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

pub fn load(source: &str) -> Spec {
    let mut limits = Limits::default();
    (limits.effort, limits.max_size) = (15, 4096);
    Loader::new().limits(limits).parse(source).unwrap_or_else(|error| panic!("{source}\n{error}"))
}

pub fn every_mode(dice: &mut Dice) -> Vec<Options> {
    let modes = [
        Options::new(Mode::Valid).count(6),
        Options::new(Mode::Violate),
        options(Mode::Violate, |o| {
            (o.level, o.count) = (dice.pick(&[Level::Syntax, Level::Lexical]), Some(4))
        }),
        options(Mode::Boundary, |o| {
            (o.side, o.max_repeat) = (Some(dice.pick(&[Side::Inside, Side::Both])), Some(4))
        }),
        options(Mode::Cover, |o| o.criterion = dice.pick(&CRITERIA)),
    ];
    let vary = |mut options: Options| {
        // The solver takes most of the time, so most runs go without it.
        options.uses_solver = dice.below(4) == 3;
        options.size(10).seed(dice.below(256) as u64)
    };
    modes.map(vary).into()
}

pub fn dice() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 160)
}

//! From what has been seen of an option to what is expected of it.

use crate::policy::{BOOST, EXPLORATION, FUTILE_TRIES, PRIOR, WASTE};

/// `made` counts the tokens of what was kept, and `wasted` the work on what was not.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub tried: f32,
    pub kept: f32,
    /// Of those that were kept, the ones that no ancestor has undone.
    pub lasted: f32,
    pub made: f32,
    pub wasted: f32,
}

impl Count {
    pub fn is_futile(self) -> bool {
        self.kept == 0. && self.tried >= FUTILE_TRIES
    }
}

/// What is expected of one try at an option.
pub struct Outlook {
    pub chance: f32,
    pub waste: f32,
    /// The factor for its weight.
    pub gain: f32,
    /// It has been tried often, and never kept.
    pub is_futile: bool,
    /// It is not fallen back on either.
    pub is_dropped: bool,
    /// Here it wastes far more than it makes.
    pub is_barren: bool,
}

impl Outlook {
    pub(super) fn new(levels: [Count; 2], explores: bool, is_typed: bool) -> Outlook {
        // Each level is the prior of the next.
        let [mut chance, mut made, mut waste] = [1., 2., 0.];
        for count in levels {
            let seen = [(count.kept, chance), (count.made, made), (count.wasted, waste)];
            [chance, made, waste] =
                seen.map(|(seen, prior)| (seen + PRIOR * prior) / (count.tried + PRIOR));
        }
        // What is often refused gets more tries, so that it is kept as often as its weight says,
        // but only as many as it can pay for in tokens.
        let hope = chance.max(0.5 / (levels[0].tried + EXPLORATION));
        let floor = if explores { hope * EXPLORATION } else { 0. };
        // Outside of types, what fails is mostly waiting for a state that is rare.
        let floor = if is_typed { floor } else { floor.max(1. / (1. + waste)) };
        let gain = (1. / chance).min(BOOST).min(floor.max(WASTE * made / waste)).max(1e-6);
        let is_futile = levels[0].is_futile();
        let is_dropped = match is_typed {
            true => is_futile,
            false => levels.iter().any(|count| count.is_futile()) && waste > WASTE,
        };
        Outlook { chance, waste, gain, is_barren: false, is_dropped, is_futile }
    }
}

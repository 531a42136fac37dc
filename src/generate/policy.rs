//! Every number that tunes the search. None of them can change a label, only what an input costs
//! and how inputs vary. Chances are in percent, sizes in bytes, and work in nodes made.

// Whole inputs

/// The mean size where none is asked for, at least and at most. Between those it is what the
/// grammar comes to with a few items in each list.
pub const DEFAULT_SIZES: (u64, u64) = (100, 1500);
/// So many compiled attempts after one that has failed must come to the usual size over this number.
pub const EVASIVE: (u64, u64) = (4, 4);
/// A spec is left to search if fewer than one in so many of the pilot's attempts give an input.
pub const SELDOM: u64 = 6;
/// A small language is covered evenly if, in so many attempts, no input comes up more than so
/// many percent as often as the mean one. The third is the work for those attempts.
pub const EVEN: (u64, u64, u64) = (1000, 160, 100_000);
/// Where it is not, each input takes so many random steps among the valid ones.
pub const SCATTERING: u32 = 30;
/// The inputs that are searched for, to tell whether the steps miss some, and the work for them.
pub const TRIAL: (u64, u64) = (16, 4000);
/// A language of at most this many strings can be searched by listing it.
pub const MAX_LISTED: usize = 200_000;

// The search

/// The attempts at one valid input, and the work for all of them.
pub const ATTEMPTS: u64 = 200;
pub const WORK: u64 = 2_500_000;
/// The work of a short attempt: a constant, and so much for each byte.
pub const ATTEMPT_WORK: (u64, u64) = (4000, 20);
/// Its moves: a constant, and so many for each fault.
pub const MOVES: (u64, u64) = (16, 4);
/// From this attempt on, other sizes are tried.
pub const RESIZE_FROM: u64 = 4;
/// An attempt has one of these chances that a part of its draft is not first tried strictly.
pub const BOLDNESS: [u64; 3] = [0, 40, 90];
/// So many attempts all start from a seed: at a valid input, and at a goal.
pub const SEEDED_ATTEMPTS: [u64; 2] = [60, 12];
/// Without seeds, the chance that an attempt at a goal starts from one of so many valid inputs.
pub const FROM_VALID: u64 = 50;
pub const BASES: u64 = 12;
/// An input that is nearly empty is refused for so many attempts and so much work, except with this chance.
pub const CHOOSY: (u64, u64, u64) = (12, 30_000, 10);
/// How often fields are mended after one change.
pub const MENDING_ROUNDS: u32 = 8;
/// The chance that a move gives a part the value that would make a condition hold, where one is known.
pub const AIMED: u64 = 60;
/// The chance that any other is near the part which the condition's value comes from.
pub const AT_CULPRIT: u64 = 70;
/// The moves in a row that may fail before the fields are first solved for together, and how often they are.
pub const MOVES_BEFORE_SOLVING: u64 = 2;
pub const SOLVES: u32 = 6;
/// The terms that a short attempt may evaluate for that, and the questions to z3 for any later one.
pub const SOLVING: u64 = 8000;
pub const QUESTIONS: u32 = 2;
/// The attempts at the closest input to a valid one that was not found.
pub const DIAGNOSIS_ATTEMPTS: u64 = 7;

// Goals

/// So many attempts at a goal keep to the usual limit on a part: most goals need no more, and a large violation is slow to confirm.
pub const SMALL_GOAL_ATTEMPTS: u64 = 8;
/// Every other attempt after those has this constant, which leaves room for the edges of 16 bits.
pub const LARGEST_GOAL_PART: u64 = 70_000;
/// One in eight has this one. A length field that is drawn before its data could ask for gigabytes.
pub const HUGE_GOAL_PART: u64 = 300_000;
/// By the steps: the attempts and the work of a goal's first try, and of each later round.
pub const CONSTRUCTING: [(u64, u64); 2] = [(24, 6000), (400, 60_000)];
/// Among types, where a goal may need rare declarations: the same for a later round, and the most work for all goals in one.
pub const CONSTRUCTING_TYPED: (u64, u64, u64) = (4000, 135_000, 25_000_000);
/// A goal with a way to fall back on gets only one part in so many of that.
pub const SHARED_AMONG_WAYS: u64 = 4;
/// The first attempts keep to the weights.
pub const PLAIN_ATTEMPTS: u64 = 2;
/// An attempt has one of these mean numbers of items in front of its goal.
pub const PRELUDE_ITEMS: [u32; 4] = [0, 1, 1, 3];
/// A bound in this range may be one on a size, so every other attempt gives its node so many bytes.
pub const STRETCHED: std::ops::Range<u64> = 64..5000;
/// What is added to the number of times that the pilot has made a variant, and what a maker that is never chosen counts for.
pub const KEPT: (u64, u64) = (10, 50);
pub const WAYWARD: Chances = Chances {
    plain: 12,
    sticky: [22, 80],
    errand: 45,
    lures: [70, 40],
    own: 20,
    around: 75,
    above: 12,
};

/// In percent, for an attempt at a goal.
pub struct Chances {
    /// That a later one keeps to the weights, that it is sticky, in the first round and after it, and that it has an errand.
    pub plain: u64,
    pub sticky: [u64; 2],
    pub errand: u64,
    /// That a keyword lures its choices, and that the maker of a variant does.
    pub lures: [u64; 2],
    /// That it passes a node of the goal's own alternative, of one that its condition asks after, or of any above it.
    pub own: u64,
    pub around: u64,
    pub above: u64,
}

pub const PROBING: Probing =
    Probing { successes: 4, work: 3000, most: 7, halves: 6, cheap: 100, dearer: 3 };

/// For the recipes that make more inputs for a goal.
pub struct Probing {
    /// Each is tried for so many inputs or so much work, and so many are tried.
    pub successes: u64,
    pub work: u64,
    pub most: usize,
    /// Failing those, so many that draw half of the characters anew.
    pub halves: u32,
    /// One that takes no more work than this, beyond a unit for each byte, is good enough.
    pub cheap: u64,
    /// One that keeps nothing may be so many times dearer than one that keeps the goal's node.
    pub dearer: u64,
}

/// Where a goal's node is kept, one input in so many looks for another first.
pub const AFRESH: u64 = 8;
/// Where the parser needs all of its budget to confirm an input, one in so many later ones is new.
pub const DEAR: u64 = 50;
/// The work of a search or a replay for a later input: a constant, and a multiple of the median goal's.
pub const SEARCHED_AGAIN: (u64, u64) = (1000, 4);
/// The mean work on a recipe: a constant, and a multiple of the median goal's and one attempt's.
/// The turns that a dearer one misses go to variations of the goal's first input.
pub const FOLLOWED: (u64, u64) = (300, 2);
/// Where nothing else works, so many percent of the parts in front of a goal are drawn anew in turn.
pub const REDRAWN: [u64; 5] = [50, 25, 12, 6, 0];
/// Failing that, its first input is salted, sparing the draws that have these bits.
pub const SPARED: [u32; 2] = [0, 1];
/// A later attempt is given up after so much work, and so many times that of the first success.
pub const RESTART: (u64, u64) = (500, 4);
/// Of the optional goals at one place that the steps miss, the search first gets so many.
pub const SCOUTS: usize = 3;
/// By search: the attempts for one goal in one round, and their work.
pub const GOAL_ATTEMPTS: u64 = 96;
pub const GOAL_WORK: u64 = 600_000;
/// Outside of types, a goal first gets only this much. Those that are then missed share the second
/// number in each round, so a spec with many goals that cannot be reached still ends soon.
pub const GOAL_SPRINT: (u64, u64) = (12_000, 600_000);
/// Past this many goals, the first round gives each less work, but at least so much.
pub const MANY_GOALS: (u64, u64) = (50, 15_000);
/// What an input for a goal has beyond the least, where no size is asked for, which doubles after so many attempts.
pub const GOAL_SIZE: (u64, u64) = (160, 16);
/// An attempt may come to its goal by way of a place up to so many calls above it.
pub const DETOUR: u64 = 8;
/// The rounds for a constraint that has no input yet: in most specs, and in one with types, where
/// the right declarations may be rare.
pub const GOAL_ROUNDS: (u64, u64) = (2, 13);
/// Of many goals, some are sure to be unlucky. There the second is a round for so many, up to a limit.
pub const GOALS_A_ROUND: (u64, u64) = (8, 34);
/// The rounds for every goal that is missed, while each has the search reach some.
pub const FRUITFUL_ROUNDS: u64 = 4;

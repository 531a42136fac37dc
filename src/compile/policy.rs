//! The tuning constants. None of them decides what is valid.

/// A budget below this many bytes is too small to be worth filling.
pub const SLACK: u32 = 8;
/// Where no size is asked for, the chances in percent that the whole input, and that a choice
/// without recursion, disregards the size that was guessed.
pub const ANY_WHOLE: u64 = 4;
pub const ANY_OPTION: u64 = 60;
/// There too: the chance that a list is just a few items, and that one which nests gets most of the room.
pub const FEW_ITEMS: u64 = 30;
pub const ROOMY_ITEM: u64 = 40;
/// The chance in percent that a part is made large enough for a longer form of its size field, and up to
/// so many times that. Such a form starts within these bytes, and a size that is asked for is no less.
pub const LARGE_PART: u64 = 8;
pub const LARGE_FACTOR: u64 = 4;
/// The favourites that each input has at a choice, under `set swarm`.
pub const FAVOURITES: u64 = 4;

/// The most bytes for an operand of a typed language, and the least for one with a `@size`.
pub const OPERAND_BYTES: u32 = 40;
pub const OVERDRAFT: u32 = 14;
/// From this budget on, an operand that cannot grow has `LEAF_WEIGHT` times its weight.
pub const ROOMY_OPERAND: u32 = 16;
pub const LEAF_WEIGHT: f32 = 0.4;

/// The attempts at an input, and the work that one may take: a constant, and so much for each byte.
/// Early attempts get at most `RESTART` times what the pilot's inputs took, and each one twice as much.
pub const ATTEMPTS: u64 = 60;
pub const WORK: u64 = 4000;
pub const WORK_PER_BYTE: u64 = 40;
pub const RESTART: u64 = 8;
/// From this attempt on the size is less, at random: where it is a guess, and where it is asked for.
pub const SHRINKING: [u64; 2] = [3, 12];
/// The work that a site may waste beyond what its parent has kept, in a typed language and elsewhere.
/// Its first retry may take `DEAR` times as much.
pub const TYPED_PATIENCE: u32 = 4;
pub const PATIENCE: u32 = 40;
/// A trace goes back from so many dead ends for each of its items.
pub const RETREATS: u32 = 4;
/// The chance that a number first tries a needless sign, or no 0 before its point.
pub const ODD_SPELLING: u64 = 20;
pub const DEAR: u32 = 8;
/// The levels that a recursion may be forced past its budget.
pub const FORCED: usize = 8;
/// The tries at a field, and the items in a row that a list may fail at.
pub const FIELD_TRIES: u32 = 12;
pub const ITEM_TRIES: u32 = 3;
/// The names that a pick looks at, and those that it tries beyond what their types decide.
pub const SCANNED_NAMES: usize = 48;
pub const TRIED_NAMES: u32 = 4;
/// The chance in percent that a text which is compared in any case gets a random one.
pub const MIXED_CASE: u64 = 30;
/// The items that a list may add past its budget to pay what it owes, for each thing owed.
pub const OWED_ITEMS: u32 = 12;
/// The items that are tried for one that brings a list nearer to its end, before one is kept that does not.
pub const NEARING: u32 = 12;
/// The chance in percent that a field which is compared has an earlier text. Each input has one of these.
pub const REUSED: [u64; 4] = [0, 20, 40, 60];
/// That it then extends that text.
pub const EXTENDED: u64 = 30;
/// The items through which a condition on a list may stay false, once it has held.
pub const FALSE_ITEMS: u32 = 2;
/// The chances in percent that an item pays what its list owes, and that it meets an equation which
/// a derived field counts.
pub const PAYING: u64 = 60;
pub const EXERCISED: u64 = 25;
/// The work on a part of a draft before it may be wrong: a constant, and so much for each byte.
pub const STRICT_WORK: (u32, u32) = (60, 3);
/// Once a draft has so many faults, each further part is first tried strictly.
pub const BOLD_FAULTS: u32 = 3;
/// The most passes over a node that is replayed.
pub const PASSES: u32 = 4;
/// The chance in percent that a use of a hoisted name comes before its declaration.
pub const FORWARD: u64 = 30;

/// On the route to a goal, a step may waste so much work, and so many percent of that on its context.
pub const ROUTE_PATIENCE: (u32, u32) = (6, 200);
/// The same for each child of the twin, of the work since the last try at that. A deep route has more for each level.
pub const TWIN_PATIENCE: (u32, u32) = (15, 50);
pub const LEVEL_PATIENCE: u32 = 100;
/// The most bytes that a step is given beyond its budget.
pub const GOAL_BYTES: u32 = 48;
/// What a way's weight is multiplied by for each step that it is longer than the shortest.
pub const DETOUR: f32 = 0.35;
/// The chances in percent of a longer way once the shortest is closed, and of the last part that can have the goal.
pub const FARTHER: u64 = 25;
pub const LAST_PART: u64 = 25;
/// Once a twin has been made and lost: the chances that a step tries again, and that the twin is made as before.
pub const RETRIEVAL: u64 = 55;
pub const LUCKY: u64 = 80;
/// The mean size of an item in front of a goal. The chances that a list has several, and that one runs the errand.
pub const PRELUDE_BYTES: u32 = 25;
pub const LONG_PRELUDE: u64 = 60;
pub const ERRAND: u64 = 70;
/// In a wayward input, the chances that a choice disregards the weights, and that a favourite does.
pub const EVENNESS: [u64; 2] = [35, 10];
/// That a choice takes its favourite, and that it goes towards a lure next to it.
pub const STICKINESS: u64 = 92;
pub const LURED: u64 = 50;
/// That a token repeats an earlier one, outside of the twin and in it.
pub const ECHO: [u64; 2] = [15, 50];
/// An option of up to so many bytes need not fit the budget there.
pub const WAYWARD_BYTES: u32 = 30;

/// The pilot tells the numbers apart that are given to a rule, up to this one.
pub const SMALL_NUMBER: i64 = 5;
/// The pilot's inputs, and its work. It ends early if less than one try in `CLEAN` is wasted.
pub const PILOT_INPUTS: u64 = 127;
pub const PILOT_WORK: u64 = 110_000;
/// A larger spec has more to learn: this is more work for each operation in it.
pub const PILOT_WORK_PER_OPERATION: u64 = 22;
/// Inputs for goals are few and small, so their pilot gets one part in so many of that.
pub const PILOT_FOR_GOALS: u64 = 5;
pub const CLEAN: f32 = 20.;
/// What its earlier rounds count for, and the weight of a prior in tries.
pub const FADE: f32 = 0.7;
pub const PRIOR: f32 = 1.5;
/// Fewer tries than this say nothing.
pub const EVIDENCE: f32 = 3.;
/// The most that an option's weight is raised by, the work that it may waste for each token that it
/// makes, and the most that one failure counts for.
pub const BOOST: f32 = 3.;
pub const WASTE: f32 = 2.;
pub const WORST_FAILURE: u32 = 40;
/// How much more than its chance an option is still tried, and the chance below which an operand is not.
pub const EXPLORATION: f32 = 4.;
pub const DEAD: f32 = 0.0003;
/// An option that fails so often, and is never kept, is not fallen back on.
pub const FUTILE_TRIES: f32 = 12.;
/// In a typed language, an option is barren where it wastes so much work for each token that it makes.
/// It is then left out, unless the work at stake is high.
pub const BARREN: f32 = 3.;
pub const HIGH_STAKE: u16 = 50;
/// So is an option that its ancestors let stand so many times less often than another of its site.
pub const DOOMED: f32 = 16.;
/// An operand is scarce if its weight is for so many times as many as are kept, unless there are
/// `ENOUGH` in an input. After each round its weight is raised by `BOOST`, unless its chance is `HOPELESS`.
pub const SCARCE: f32 = 8.;
pub const ENOUGH: f32 = 0.35;
pub const HOPELESS: f32 = 0.005;
/// An operand is no longer shown a class of names of which it has refused so many, and taken none.
pub const UNSUITED_NAMES: u8 = 8;
/// One input in so many disregards what the pilot found hopeless.
pub const DARING: u64 = 16;

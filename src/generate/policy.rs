//! Every number that tunes the search. None of them can change a label, only what an input costs
//! and how inputs vary. Chances are in percent, sizes in bytes, and work in nodes made.

// Whole inputs

/// The mean size where none is asked for, at least and at most. Between those it is what the
/// grammar comes to with a few items in each list.
pub const DEFAULT_SIZES: (u64, u64) = (100, 1500);
/// The attempts at one valid input, and the work for all of them.
pub const ATTEMPTS: u64 = 200;
pub const WORK: u64 = 2_500_000;
/// So many compiled attempts after one that has failed must come to the usual size over this number.
pub const EVASIVE: (u64, u64) = (4, 4);
/// A small language is covered evenly if, of so many attempts, at most so many give one input.
pub const EVEN: (u64, u64) = (512, 80);
/// From this attempt on, other sizes are tried: the size may be what is in the way.
pub const RESIZE_FROM: u64 = 6;
/// One in so many attempts leaves demands on children to repair.
pub const DEFERRING: u64 = 3;
/// Where no size is asked for, the chance that a choice is open to options that cannot use it up.
pub const ANY_OPTION: u64 = 60;
/// Where none is, the chance that the whole input is.
pub const ANY_WHOLE: u64 = 4;
/// Where none is, the chance that a constrained item which nests gets most of what its list has left.
pub const ROOMY_ITEM: u64 = 40;
/// In all but one of so many attempts, no part is larger than a constant and so many times the size.
pub const LARGEST_PART: (u64, u64, u64) = (8, 4000, 20);
/// So many of the other attempts at a valid input raise that by this factor each, before it is
/// lifted: one huge count, drawn by chance, would take the work of all.
pub const LARGER_PART: (u64, u64) = (2, 16);
/// A whole input for a goal is no larger than so many of its largest part.
pub const LARGEST_PARTS: u64 = 4;
/// So many attempts at a goal keep to the usual limit: most goals need no more, and a large violation is slow to confirm.
pub const SMALL_GOAL_ATTEMPTS: u64 = 8;
/// Every other attempt after those has this constant, which leaves room for the edges of 16 bits.
pub const LARGEST_GOAL_PART: u64 = 70_000;
/// The attempts that are otherwise free have this one, which each round at a goal doubles: a length field that is
/// drawn before its data could ask for gigabytes.
pub const HUGE_GOAL_PART: u64 = 300_000;
/// The work that one attempt may waste: a constant, and so much for each byte.
pub const WASTE: (u64, u64) = (6000, 40);
/// What a fresh start is taken to cost, besides 1 for each byte so far. In the first attempt, no
/// search spends more than that without getting anywhere. Later ones may spend a multiple.
pub const PATIENCE: u64 = 150;
/// Under `set swarm`, the favourites that an input has at each choice.
pub const FAVOURITES: u64 = 4;
/// A language of at most this many strings can be searched by listing it.
pub const MAX_LISTED: usize = 200_000;

// Goals

/// On the compiled engine: the attempts and the work of a goal's first try, and of each later round.
pub const CONSTRUCTING: [(u64, u64); 2] = [(24, 6000), (400, 60_000)];
/// Among types, where a goal may need rare declarations: the same for a later round, and the most work for all goals in one.
pub const CONSTRUCTING_TYPED: (u64, u64, u64) = (4000, 135_000, 25_000_000);
/// A goal with a way to fall back on gets only one part in so many of that.
pub const SHARED_AMONG_WAYS: u64 = 4;
/// The first attempts keep to the weights.
pub const PLAIN_ATTEMPTS: u64 = 2;
/// An attempt has one of these mean numbers of items in front of its goal.
pub const LEADS_IN_FRONT: [u32; 4] = [0, 1, 1, 3];
/// A bound in this range may be one on a size, so every other attempt gives its node so many bytes.
pub const STRETCHED: std::ops::Range<u64> = 64..5000;
/// What is added to the number of times that the pilot has made a variant, and what a maker that is never chosen counts for.
pub const KEPT: (u64, u64) = (10, 50);
pub const WAYWARD: Chances = Chances {
    plain: 12,
    habits: [22, 80],
    errand: 45,
    lures: [70, 40],
    own: 20,
    around: 75,
    above: 12,
};

/// In percent, for an attempt at a goal.
pub struct Chances {
    /// That a later one keeps to the weights, that it has habits, in the first round and after it, and that it has an errand.
    pub plain: u64,
    pub habits: [u64; 2],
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
/// Of the optional goals at one place that the compiled engine misses, the interpreter first gets so many.
pub const SCOUTS: usize = 3;
/// The attempts for one goal in one round, and their work.
pub const GOAL_ATTEMPTS: u64 = 96;
pub const GOAL_WORK: u64 = 600_000;
/// Outside of types, a goal first gets only this much. Those that are then missed share the second
/// number in each round, so a spec with many goals that cannot be reached still ends soon.
pub const GOAL_SPRINT: (u64, u64) = (12_000, 600_000);
/// Past this many goals, the first round gives each less work, but at least so much.
pub const MANY_GOALS: (u64, u64) = (50, 15_000);
/// What an input for a goal has beyond the least, where no size is asked for, which doubles after so many attempts.
pub const GOAL_SIZE: (u64, u64) = (160, 16);
/// From this attempt at a goal on, most disregard the weights with this chance at each choice.
pub const EVENNESS: (u64, u64) = (2, 50);
/// Such a choice may take an option of up to this size, whatever its budget, down to this depth.
pub const EVEN_BYTES: (u64, usize) = (30, 28);
/// In an attempt that has habits, the chance that a choice goes as it did the last time.
pub const HABIT: u64 = 75;
/// The chance that an attempt comes to its goal by way of a place up to so many calls above it.
pub const DETOUR: (u64, u64) = (55, 8);
/// The chance of a way through another list that can declare, from the outermost and from any other.
pub const THROUGH_LIST: (u64, u64) = (40, 20);
/// From this attempt on, every other one puts declarations in front of its goal: so many, and then
/// up to two doublings more.
pub const LEADS: (u64, u64) = (3, 10);
/// For one of those: its most bytes, and its work.
pub const LEAD_BYTES: u64 = 60;
pub const LEAD_WORK: u64 = 300;
/// How deep two declarations are compared, to tell whether they are alike.
pub const TRAIT_DEPTH: u32 = 8;
/// The chance that a declaration is kept although it is like those before it.
pub const COMMON_LEAD: u64 = 10;

/// Among types, an attempt is begun anew if it has not reached its goal with this much work, and so
/// much for each byte.
pub const TYPED_GOAL_WORK: (u64, u64) = (400, 4);
/// Once it has, it gets so many times that.
pub const PAST_GOAL: u64 = 16;
/// After those, the work for one try at the goal, for each step of the way, and for all tries: a
/// multiple of theirs, and a constant.
pub const LED_TRIES: (u64, u64, u64) = (12, 3, 600);
/// With fewer, at a low effort, even cheap goals are a matter of luck.
pub const FEWEST_GOAL_ATTEMPTS: u64 = 12;
/// The rounds for a constraint that has no input yet: in most specs, and in one with types, where
/// the right declarations may be rare.
pub const GOAL_ROUNDS: (u64, u64) = (2, 13);
/// Of many goals, some are sure to be unlucky. There the second is a round for so many, up to a limit.
pub const GOALS_A_ROUND: (u64, u64) = (8, 34);
/// The attempts at the closest input to what was not found, and the alternatives that one run may
/// load again for that, in specs that lack some constraints. Those attempts are all small ones.
pub const DIAGNOSIS_ATTEMPTS: u64 = 7;
pub const DIAGNOSIS_ALTS: usize = 1000;
/// The work for all of them.
pub const DIAGNOSIS_WORK: u64 = 200_000;
/// The chance of the shortest way to a goal at each choice on the route, and where declarations lead up to it.
pub const DIRECT_ROUTE: (u64, u64) = (65, 92);

// One rule

/// How often an alternative that fails by chance is tried again before another is drawn. Without
/// this, easy alternatives take the share of hard ones.
pub const PERSISTENCE: u32 = 3;
/// A node that has cost this much counts three times when it fails: it would do so again.
pub const LARGE_NODE: u64 = 300;
/// How far nodes may go past their size budgets by choice, in all.
pub const MAX_OVERDRAFT: u32 = 40_000;
/// A node with this many bytes is mended, where a smaller one is made again.
pub const WORTH_MENDING: usize = 96;
/// One with fewer than this is not mended to meet a parent's demand, if its rule has other alternatives.
pub const TINY_NODE: usize = 8;
/// The chance that a narrow want goes only to the alternatives that can pass it on.
pub const SERVE_WANTS: u64 = 90;
/// The chance that the branch of an `or` is chosen in advance, at the first attempt and later.
pub const FORK: (u64, u64) = (70, 50);
/// The chance of a branch that stands alone: one easy way to meet a condition.
pub const SHORTCUT: u64 = 90;
/// The chance that a decoding is met where another side, on the same field, is still open.
pub const LATE_FORK: u64 = 70;

// One child

/// The tries at a field that must pass, at one that is cheap, and at anything else.
pub const TYPED_FIELD_TRIES: u32 = 24;
pub const FIELD_TRIES: u32 = 10;
pub const CHILD_TRIES: u32 = 3;
/// From this try on, a number is found by bisection, within so many estimates.
pub const BISECT_FROM: u32 = 2;
pub const BISECT_STEPS: u32 = 300;
/// A field with at most this many texts is gone through in full once chance has failed.
pub const SMALL_FIELD: usize = 512;
/// Up to this many candidates are each tried in turn. Of more, mostly recent ones are.
pub const FEW_CANDIDATES: usize = 24;
/// The chance that a length field of several forms is made first, so that its rarer forms show.
pub const FIELD_FIRST: u64 = 15;
/// The rounds for a derived field whose own width can change its value, as in `int(n) == len(self)`.
pub const CIRCULAR_ROUNDS: usize = 4;
/// The chance of a wider spelling than a decoded number needs.
pub const WIDE_SPELLING: u64 = 8;
/// The most texts that are drawn for an item of a sorted list, of which the first in order is kept.
pub const ORDERED_DRAWS: u32 = 12;
/// Up to this many characters, a text that is to have so many may have wide ones.
pub const WIDE_TEXT: u64 = 64;
/// Fields with at most this many solutions together are drawn evenly from a list of them, if that
/// takes no more than so many estimates to make.
pub const SMALL_CLUSTER: (usize, u32) = (1024, 6000);

/// The chance that the attributes of a child which set later sizes are held to the budget, and not just kept
/// from being hopeless: where nothing else is asked of it, and where something is.
pub const SMALL_SIZES: (u64, u64) = (60, 30);
/// A computed count may be this high however large its items are.
pub const MODEST_COUNT: u64 = 6;
/// The chance that a field with a limit is filled up to it, and that a node is as short as it may be.
pub const FULL_FIELD: u64 = 8;

// Lists

/// Where no size is asked for, the chance that the outermost list has just a few items, however
/// small they are. It has that many in any case, however large.
pub const FEW_ITEMS: u64 = 30;
/// The chance that references are left open while a list grows, so that some point forward: at
/// the first attempt at an input, and later.
pub const OPEN_REFERENCES: (u64, u64) = (20, 50);
/// Above this size they never are, since each one is mended alone.
pub const OPEN_REFERENCES_BELOW: u64 = 1500;
/// In deep recursion only the nodes of this many watches are looked at. Repair covers for the others.
pub const NEAREST_WATCHES: usize = 16;
/// The chances that an item is made a witness that is still needed, of which each list draws one.
pub const EAGERNESS: [u64; 4] = [15, 30, 50, 100];
/// The chance that a key which is compared with those of other items is one of theirs.
pub const REUSED_KEY: u64 = 50;
/// The chance that an item which has failed is tried as a witness.
pub const RETRIED_WITNESS: u64 = 50;
/// The chance of one more than is needed.
pub const SPARE_WITNESS: u64 = 12;
/// The chance that a condition on a whole list is kept from getting worse with each item, in a
/// list that can go on until it holds, and in one that cannot or that folds a state, which seldom
/// recovers; up to this many items.
pub const INVARIANT: (u64, u64) = (40, 85);
pub const INVARIANT_ITEMS: u64 = 200;
/// The draws for an alternative whose key is new, where the list needs one more item.
pub const KEY_DRAWS: u32 = 8;
/// Where no size is asked for, a spare item that fails counts once more for so much work, up to so often.
pub const SPARE_ITEM: (u64, u64) = (4, 4);
/// Keys that must differ are steered clear of once one has been repeated, up to so many.
pub const AVOIDED_KEYS: usize = 64;
/// The items in a row that may fail to bring a list nearer to its end.
pub const CLOSING_TRIES: u64 = 30;
/// The chance that such an item may hold another list of the same kind.
pub const NESTED_DEBT: u64 = 3;
/// The chance that one which brings it no nearer is kept, since the next may need it. Each failure adds as much.
pub const SIDEWAYS: u64 = 10;

// Operands

/// A test of types reaches this many levels up. What lies above is tested as those levels finish.
pub const MAX_CHAIN: usize = 10;
/// The work that an operand may waste inside another, and that any other typed child may.
pub const OPERAND_WORK: u64 = 60;
pub const TYPED_WORK: u64 = 100;
/// The chance that names are simply tried as an operand, which is quicker than finding all that fit.
pub const BLIND_PICK: u64 = 80;
/// The witnesses that are drawn for one operand, from the latest so many.
pub const WITNESS_DRAWS: u32 = 10;
pub const WITNESS_POOL: usize = 48;

// Repair

/// The moves for one subtree, and for one under demands, which its parent may have made impossible.
/// There are two more for each thing that is wrong with it and each move that helps.
pub const REPAIR_ROUNDS: (usize, usize) = (40, 8);
/// Where demands are left to it, each move that helps earns this much work for each node.
pub const EARNED_WORK: u64 = 16;
/// How often derived fields are computed again after a move, before it is taken back.
pub const FOLLOWING_ROUNDS: u32 = 2;
/// It ends after so many turns in a row without any move to make.
pub const IDLE_ROUNDS: u32 = 6;
/// How deep repairs may nest: in any case, and while there is work left.
pub const NESTED_REPAIRS: (u32, u32) = (3, 12);
/// The moves in a row that may fail before the fields are solved for together.
pub const MOVES_BEFORE_SOLVING: u32 = 2;
/// The questions to z3 for one input.
pub const SOLVER_QUESTIONS: u32 = 6;
/// The first attempt that may ask any: from the grammar, and from seeds.
pub const ASK_FROM: (u64, u64) = (2, 8);
/// The terms that solving for fields together may evaluate in one input: at first, and at most.
/// Each attempt has twice as many as the one before.
pub const SOLVING: (u64, u64) = (2000, 1_000_000);
/// Past this size, each scope of hoisted names is judged again as it ends, and not with the whole input.
pub const JUDGE_SCOPES_FROM: usize = 2000;
/// The chance that a move follows demands down: in so many first moves, and in later ones.
pub const DIRECTED: (usize, u64, u64) = (4, 80, 40);
/// The chance that a move gives a field the value that would make a condition hold, where one is known.
pub const UNDOING: u64 = 70;
/// The chance that any other changes a node which the condition's value comes from.
pub const CULPRIT: u64 = 80;
/// The expressions that one walk to such a node may look at.
pub const CULPRIT_STEPS: u32 = 200;
/// The fields that are tried, to balance a checksum.
pub const BALANCING_FIELDS: usize = 3;
/// The chance that a move goes further into a child, where it can, and leaves the rest as it is.
pub const DESCEND: u64 = 75;
/// The chance that a use of a hoisted name is drawn again once all names are known, for at most so
/// many uses.
pub const FORWARD_REFERENCE: (u64, u64) = (40, 32);
/// The chance that a goal which is missed among hoisted names is mended once all of them are known.
pub const FORWARD_GOAL: u64 = 30;
/// In a large tree there are fewer: this number over that of its nodes.
pub const FORWARD_NODES: u64 = 100_000;

/// The inputs that the interpreter makes to be compared with the compiled engine, and its work for them.
pub const TRIAL: (u64, u64) = (16, 4000);
/// It takes over a spec if fewer than one in so many of the pilot's attempts give an input.
pub const SELDOM: u64 = 6;

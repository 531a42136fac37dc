//! The tuning constants of plans. None of them decides what is valid.

/// A terminal that can be this long can take up a budget.
pub const STRETCHY: u32 = 40;

pub const LARGE_FORMS: std::ops::RangeInclusive<i128> = 100..=1000;

/// A number that rises from item to item takes at most one part in so many of its range, and in one more for so many bytes of budget.
pub const STEPS: i64 = 16;

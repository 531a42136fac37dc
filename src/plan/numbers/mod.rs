//! Sets of integers: quick ones of 128 bits for the steps, and exact ones for proofs.

pub mod interval;
pub mod set;

//! Inputs that are made from others: mutated, shrunk or defaced.

pub mod corpus;
pub mod deface;
pub mod shrink;

//! Checks specs, and parses, evaluates and scores inputs. Knows nothing of generating them.
//!
//! This crate is a part of `specgen`, and has no stable API of its own.

#![forbid(unsafe_code)]

#[warn(missing_docs)]
pub mod error;
pub mod eval;
pub mod ir;
pub mod parse;
pub mod random;
#[warn(missing_docs)]
pub mod score;
pub mod syntax;
pub mod tree;

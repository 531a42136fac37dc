//! A declaration, with its keys and values as closures.

use super::Operand;

#[derive(Clone)]
pub struct Declare {
    pub forgets: bool,
    pub entry: usize,
    /// The alternative opens a scope of that namespace, and declares around it.
    pub is_outer: bool,
    pub pairs: Pairs,
}

#[derive(Clone)]
pub enum Pairs {
    /// A filter, a key and a value.
    One([Operand; 3]),
    List(Operand),
}

//! Indices into the tables of a program or a tree. Each table has a type of its own for them.

use std::ops::{Index, IndexMut};

/// What the graph algorithms need of a vertex.
pub trait Id: Copy + Eq {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

impl Id for u32 {
    fn new(index: usize) -> u32 {
        index as u32
    }

    fn index(self) -> usize {
        self as usize
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        #[allow(dead_code, reason = "not every kind of id needs all of these")]
        impl $name {
            /// Stands for none, where an `Option` would double a hot table.
            pub const NONE: $name = $name(u32::MAX);

            #[inline(always)]
            pub const fn new(index: usize) -> $name {
                $name(index as u32)
            }

            #[inline(always)]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// The ids from the first on, to pair with the items of their table.
            pub fn all() -> impl Iterator<Item = $name> + Clone {
                (0..).map($name)
            }

            /// The ids of a table of this length.
            pub fn below(len: usize) -> impl DoubleEndedIterator<Item = $name> + Clone {
                (0..len as u32).map($name)
            }
        }

        impl Id for $name {
            fn new(index: usize) -> $name {
                $name::new(index)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }

        ids!(@index $name for Vec<T>);
        ids!(@index $name for [T]);
    )*};
    (@index $name:ident for $table:ty) => {
        impl<T> Index<$name> for $table {
            type Output = T;

            #[inline(always)]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $table {
            #[inline(always)]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

ids! {
    /// A rule of the grammar.
    RuleId;
    /// An alternative of a rule.
    AltId;
    /// An element of an alternative.
    ElemId;
    /// A literal or a regex.
    TermId;
    /// All the `require`s of one name.
    ConstraintId;
    /// An interned name of a label, an attribute or a field.
    Symbol;
    /// A node of a derivation.
    NodeId;
}

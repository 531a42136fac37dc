//! The value that a condition is about, and how the spec spells its parts.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub const ALL: [Kind; 6] =
        [Kind::Object, Kind::Array, Kind::String, Kind::Number, Kind::Boolean, Kind::Null];

    pub fn name(self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self as usize]
    }

    pub fn is_container(self) -> bool {
        matches!(self, Kind::Array | Kind::Object)
    }
}

/// An array has its `items`, and an object its `members` and their `names`.
#[derive(Clone, Copy)]
pub struct Subject {
    pub kind: Kind,
    /// The expression for its truth, its number or its text; for a container, its `Json`.
    pub term: &'static str,
    /// Whether a number is whole, if its spelling tells.
    pub is_whole: Option<bool>,
    /// It is a node of the grammar, and not a `Json` in a function.
    pub is_node: bool,
}

impl Subject {
    /// As a function's `match` binds it.
    pub fn in_function(kind: Kind) -> Subject {
        let term = ["", "truth", "n", "s", "value", "value"][kind as usize];
        Subject { kind, term, is_whole: None, is_node: false }
    }

    pub fn node(kind: Kind, term: &'static str) -> Subject {
        Subject { kind, term, is_whole: None, is_node: true }
    }

    /// The `Json` of one of its `items`.
    pub fn value_of(&self, item: &str) -> String {
        if self.is_node { format!("{item}.value") } else { item.to_owned() }
    }
}

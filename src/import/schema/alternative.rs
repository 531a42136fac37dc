//! One alternative of a rule that is being written.

use super::conditions::Condition;

#[derive(Clone, Default)]
pub struct Alternative {
    pub weight: u32,
    pub elements: String,
    /// Those that are no `require`.
    pub statements: Vec<String>,
    pub conditions: Vec<Condition>,
    /// The expression for its `Json`, unless that is passed on.
    pub value: Option<String>,
    /// The rules whose `Json` that reads.
    pub children: Vec<String>,
}

impl Alternative {
    pub fn new(weight: u32, elements: impl Into<String>) -> Alternative {
        Alternative { weight, elements: elements.into(), ..Alternative::default() }
    }

    pub fn is_wrong(&self) -> bool {
        self.conditions.iter().any(|condition| condition.test.is(false))
    }
}

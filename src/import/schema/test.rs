//! Conditions as the text of a spec, with what is constant in them worked out.

use std::fmt;

#[derive(Clone, PartialEq, Eq)]
pub struct Test {
    text: String,
    binding: Binding,
}

/// How tightly the outermost operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Open,
    Or,
    And,
    Relation,
    Atom,
}

impl Test {
    pub fn atom(text: String) -> Test {
        Test { text, binding: Binding::Atom }
    }

    pub fn relation(text: String) -> Test {
        Test { text, binding: Binding::Relation }
    }

    /// That `value` is one of `choices`.
    pub fn among(value: &str, choices: &[String]) -> Test {
        match choices {
            [] => false.into(),
            [only] => Test::relation(format!("{value} == {only}")),
            _ => Test::relation(format!("{value} in [{}]", choices.join(", "))),
        }
    }

    pub fn is(&self, truth: bool) -> bool {
        self.text == if truth { "true" } else { "false" }
    }

    pub fn all(tests: impl IntoIterator<Item = Test>) -> Test {
        Test::join(tests, true, " and ", Binding::And)
    }

    pub fn any(tests: impl IntoIterator<Item = Test>) -> Test {
        Test::join(tests, false, " or ", Binding::Or)
    }

    fn join(
        tests: impl IntoIterator<Item = Test>,
        idle: bool,
        word: &str,
        binding: Binding,
    ) -> Test {
        let mut kept = Vec::new();
        for test in tests {
            if test.is(!idle) {
                return test;
            } else if !test.is(idle) && !kept.contains(&test) {
                kept.push(test);
            }
        }
        if kept.len() <= 1 {
            return kept.pop().unwrap_or(idle.into());
        }
        let operands: Vec<String> = kept.iter().map(|test| test.under(binding)).collect();
        Test { text: operands.join(word), binding }
    }

    pub fn implies(self, then: Test) -> Test {
        if self.binding == Binding::Atom && (self.is(true) || self.is(false))
            || then.is(true)
            || then.is(false)
        {
            return Test::any([!self, then]);
        }
        Test { text: format!("{} implies {then}", self.under(Binding::Or)), binding: Binding::Open }
    }

    /// That it holds for every value of a binder such as `x in xs`.
    pub fn for_all(self, binder: &str) -> Test {
        if self.is(true) {
            return self;
        }
        Test { text: format!("forall {binder}: {self}"), binding: Binding::Open }
    }

    pub fn for_some(self, binder: &str) -> Test {
        if self.is(false) {
            return self;
        }
        Test { text: format!("exists {binder}: {self}"), binding: Binding::Open }
    }

    fn under(&self, binding: Binding) -> String {
        if self.binding < binding { format!("({self})") } else { self.text.clone() }
    }
}

impl From<bool> for Test {
    fn from(truth: bool) -> Test {
        Test::atom(truth.to_string())
    }
}

impl std::ops::Not for Test {
    type Output = Test;

    fn not(self) -> Test {
        if self.is(true) || self.is(false) {
            return self.is(false).into();
        }
        Test::relation(format!("not {}", self.under(Binding::Atom)))
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

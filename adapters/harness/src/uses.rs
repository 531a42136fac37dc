//! What the code of a file refers to, and the constants that it holds each name against.

use std::collections::{BTreeSet, HashMap};

use clang::{Entity, EntityKind, EntityVisitResult, EvaluationResult, Linkage};
use indexmap::IndexSet;

const LONGEST_WORD: usize = 16;

#[derive(Default)]
pub struct Uses<'t> {
    /// By function or variable: the functions and the variables that its definition names.
    named: HashMap<Entity<'t>, IndexSet<Entity<'t>>>,
    words: HashMap<Entity<'t>, BTreeSet<String>>,
    pub constants: HashMap<Entity<'t>, BTreeSet<i128>>,
}

impl<'t> Uses<'t> {
    pub fn add(&mut self, definition: Entity<'t>) {
        let owner = definition.get_canonical_entity();
        definition.visit_children(|entity, _| {
            match (entity.get_kind(), &entity.get_children()[..]) {
                (EntityKind::DeclRefExpr, _) => {
                    let is_global = |named: &Entity<'_>| {
                        matches!(named.get_kind(), EntityKind::FunctionDecl | EntityKind::VarDecl)
                            && named.get_linkage() != Some(Linkage::Automatic)
                    };
                    let named = entity.get_reference().filter(is_global);
                    self.named
                        .entry(owner)
                        .or_default()
                        .extend(named.map(|named| named.get_canonical_entity()));
                }
                (EntityKind::BinaryOperator, &[a, b]) => {
                    self.hold(a, b);
                    self.hold(b, a);
                }
                (EntityKind::SwitchStmt, &[subject, body]) => {
                    _ = body.visit_children(|inner, _| {
                        let label =
                            inner.get_child(0).filter(|_| inner.get_kind() == EntityKind::CaseStmt);
                        label.into_iter().for_each(|label| self.hold(subject, label));
                        if inner.get_kind() == EntityKind::SwitchStmt {
                            EntityVisitResult::Continue
                        } else {
                            EntityVisitResult::Recurse
                        }
                    })
                }
                (EntityKind::CharacterLiteral | EntityKind::StringLiteral, _) => {
                    self.words.entry(owner).or_default().extend(word(entity));
                }
                _ => {}
            }
            EntityVisitResult::Recurse
        });
    }

    fn hold(&mut self, mut subject: Entity<'t>, constant: Entity<'t>) {
        use EntityKind::*;
        while let (UnexposedExpr | ParenExpr | ArraySubscriptExpr | UnaryOperator, Some(inner)) =
            (subject.get_kind(), subject.get_child(0))
        {
            subject = inner;
        }
        let named = subject
            .get_reference()
            .filter(|_| matches!(subject.get_kind(), DeclRefExpr | MemberRefExpr));
        if let Some((named, n)) = named.zip(number(constant)) {
            self.constants.entry(named.get_canonical_entity()).or_default().insert(n);
        }
    }

    /// `from`, and all that its definition leads to.
    pub fn reach(&self, from: impl IntoIterator<Item = Entity<'t>>) -> IndexSet<Entity<'t>> {
        let mut found: IndexSet<_> =
            from.into_iter().map(|entity| entity.get_canonical_entity()).collect();
        let mut next = 0;
        while let Some(entity) = found.get_index(next) {
            found.extend(self.named.get(entity).into_iter().flatten());
            next += 1;
        }
        found
    }

    pub fn words_in(&self, definitions: &IndexSet<Entity<'t>>) -> BTreeSet<String> {
        definitions.iter().filter_map(|entity| self.words.get(entity)).flatten().cloned().collect()
    }
}

fn number(entity: Entity<'_>) -> Option<i128> {
    match entity.evaluate()? {
        EvaluationResult::SignedInteger(n) => Some(n.into()),
        EvaluationResult::UnsignedInteger(n) => Some(n.into()),
        _ => None,
    }
}

/// The text of a literal, if it is short and plain.
fn word(literal: Entity<'_>) -> Option<String> {
    let text = match literal.get_kind() {
        EntityKind::CharacterLiteral => {
            char::from(u8::try_from(number(literal)?).ok()?).to_string()
        }
        _ => serde_json::from_str(&literal.get_name()?).ok()?,
    };
    let is_plain = text.chars().all(|c| (' '..='~').contains(&c) && c != '`');
    (is_plain && (1..=LONGEST_WORD).contains(&text.len())).then_some(text)
}

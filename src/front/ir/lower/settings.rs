//! `set` items. The first value of a setting wins, so a spec overrides those that it uses.

use super::*;
use crate::syntax::ast::{ExprKind, Literal};

const SETTINGS: [(&str, &str); 11] = [
    ("line_token", "the name of a token"),
    ("brackets", "tokens that open and close in turn, such as [\"(\", \")\"]"),
    ("expected", "a text"),
    ("swarm", "a percentage"),
    ("max_repeat", "a count"),
    ("extension", "letters and digits in quotes, such as \"xml\""),
    ("size", "a number of bytes"),
    ("spaced", "`true` or `false`"),
    ("no_space_before", "a list of tokens, such as [\",\", \";\"]"),
    ("no_space_after", "a list of tokens, such as [\"(\"]"),
    ("advice", "a regex and a message, such as [r\"#define\", \"preprocess it first\"]"),
];

impl Lowerer<'_> {
    pub(super) fn lower_settings(&mut self) {
        let items: Vec<&Item> = self.items().collect();
        for item in items.into_iter().rev() {
            let Item::Setting(name, value) = item else { continue };
            match SETTINGS.iter().find(|setting| setting.0 == name.text) {
                None => {
                    let help = format!(
                        "the settings are {}",
                        SETTINGS.map(|setting| setting.0).join(", ")
                    );
                    self.error_with(name.span, format!("no setting named `{}`", name.text), help);
                }
                Some((_, takes)) if self.apply(&name.text, value).is_none() => {
                    self.error(value.span, format!("`{}` takes {takes}", name.text))
                }
                Some(_) => {}
            }
        }
    }

    fn apply(&mut self, name: &str, value: &ast::Expr) -> Option<()> {
        let settings = &mut self.program.settings;
        match (name, &value.kind) {
            ("extension", _) => {
                let extension = text(value).filter(|text| {
                    (1..=16).contains(&text.len()) && text.iter().all(u8::is_ascii_alphanumeric)
                })?;
                settings.extension = String::from_utf8(extension).ok();
            }
            ("size", ExprKind::Literal(Literal::Int(size))) => {
                settings.size = Some(size.try_into().ok()?)
            }
            ("max_repeat", ExprKind::Literal(Literal::Int(count))) => {
                settings.max_repeat = Some(u32::try_from(count).ok()?.into())
            }
            // It is an expression, which is checked with the others.
            ("expected", _) => {}
            // These name tokens, so they are read with the lexer.
            ("line_token", ExprKind::Name(_)) => {}
            ("brackets", ExprKind::List(items))
                if items.len() % 2 == 0 && items.iter().all(|item| text(item).is_some()) => {}
            ("swarm", ExprKind::Literal(Literal::Int(chance))) => {
                settings.swarm = chance.try_into().ok().filter(|&chance| chance <= 100)?
            }
            ("spaced", ExprKind::Literal(Literal::Bool(spaced))) => settings.spaced = *spaced,
            ("no_space_before", ExprKind::List(items)) => {
                settings.no_space_before = items.iter().map(text).collect::<Option<_>>()?
            }
            ("no_space_after", ExprKind::List(items)) => {
                settings.no_space_after = items.iter().map(text).collect::<Option<_>>()?
            }
            ("advice", ExprKind::List(items)) => {
                let [ast::Expr { kind: ExprKind::Regex(regex), .. }, message] = &items[..] else {
                    return None;
                };
                let message = String::from_utf8(text(message)?).ok()?;
                let pattern = self.regex(regex)?;
                let terminal = self.test_terminal(pattern.anywhere(), regex.span);
                self.program.settings.hints.insert(0, (terminal, message));
            }
            _ => return None,
        }
        Some(())
    }
}

fn text(expr: &ast::Expr) -> Option<Vec<u8>> {
    if let ExprKind::Literal(Literal::Text(bytes)) = &expr.kind {
        Some(bytes.clone())
    } else {
        None
    }
}

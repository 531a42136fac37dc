//! What makes a lexer keep a state: modes, and the token that starts a line.

use super::*;
use crate::ir::lexer::{Action, Lines};
use crate::syntax::ast::{ExprKind, Literal};

const MAIN: &str = "main";
const MAX_MODES: usize = 200;

impl<'a> Lowerer<'a> {
    /// The names of the modes. The first is the one that input starts in.
    pub(super) fn mode_names(&mut self) -> Vec<&'a str> {
        let mut names = vec![MAIN];
        let skips = self.items().filter_map(|item| match item {
            Item::Skip(mode, ..) => mode.as_ref(),
            _ => None,
        });
        let tokens = self.rule_sources.iter().filter_map(|rule| rule.mode.as_ref());
        for mode in tokens.chain(skips).collect::<Vec<_>>() {
            if !names.contains(&mode.text.as_str()) {
                names.push(&mode.text);
                if names.len() > MAX_MODES {
                    self.give_up(
                        mode.span,
                        format!("the lexer has more than the limit of {MAX_MODES} modes"),
                    );
                }
            }
        }
        names
    }

    pub(super) fn mode(&mut self, name: Option<&Name>, modes: &[&str]) -> u8 {
        let Some(name) = name else { return 0 };
        let found = modes.iter().position(|&known| known == name.text);
        if found.is_none() {
            let help = did_you_mean(&name.text, modes.iter().copied());
            self.error_with(
                name.span,
                format!("no token is in a mode named `{}`", name.text),
                help,
            );
        }
        found.unwrap_or(0) as u8
    }

    pub(super) fn actions(&mut self, written: &[ast::Action], modes: &[&str]) -> Vec<Action> {
        let action = |(verb, mode): &ast::Action| match (verb.text.as_str(), mode) {
            ("push", Some(_)) => vec![Action::Push(self.mode(mode.as_ref(), modes))],
            ("switch", Some(_)) => vec![Action::Switch(self.mode(mode.as_ref(), modes))],
            ("pop", None) => vec![Action::Pop],
            _ => {
                self.error(verb.span, "what follows `->` is `push(mode)`, `switch(mode)` or `pop`");
                Vec::new()
            }
        };
        written.iter().flat_map(action).collect()
    }

    /// The terminal of a token rule.
    pub(super) fn terminal_of(&self, rule: RuleId) -> Option<TermId> {
        let body = self.program.alt(*self.program.rule(rule).alts.first()?).body;
        let terminal = |id| {
            if let Kind::Terminal(terminal) = self.program.element(id).kind {
                Some(terminal)
            } else {
                None
            }
        };
        self.program.within(body).into_iter().find_map(terminal)
    }

    fn setting(&self, wanted: &str) -> Option<&'a ast::Expr> {
        self.items().find_map(|item| match item {
            Item::Setting(name, value) if name.text == wanted => Some(value),
            _ => None,
        })
    }

    /// What `set line_token` and `set brackets` say, once tokens have their kinds.
    pub(super) fn lines(&mut self) -> Option<Lines> {
        let (named, brackets) = (self.setting("line_token"), self.setting("brackets"));
        let Some(named) = named else {
            self.error(
                brackets?.span,
                "`brackets` suspend indentation, which needs `use std.indentation;`",
            );
            return None;
        };
        let rule = builtin::bare_name(named)
            .and_then(|name| self.rules.get(&name.text, self.is_standard(name.span)));
        let terminal = rule
            .filter(|&rule| self.rule_sources[rule].token)
            .and_then(|rule| self.terminal_of(rule));
        let Some(kind) = terminal.and_then(|id| self.program.terminal(id).token) else {
            self.error(named.span, "`line_token` takes the name of a token that the grammar uses");
            return None;
        };
        let mut lines = Lines { kind, brackets: Vec::new() };
        let items = if let Some(ExprKind::List(items)) = brackets.map(|list| &list.kind) {
            &items[..]
        } else {
            &[]
        };
        for item in items {
            let ExprKind::Literal(Literal::Text(text)) = &item.kind else { continue };
            match self.literals.get(text).and_then(|&id| self.program.terminal(id).token) {
                Some(kind) => lines.brackets.push(kind),
                None => self.error(item.span, "this is no token of the grammar"),
            }
        }
        Some(lines)
    }
}
